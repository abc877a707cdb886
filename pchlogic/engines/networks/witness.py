"""A mechanism for a table: one noise variable whose quantiles run through the values of every row."""

from __future__ import annotations

import bisect
import itertools
import math
from dataclasses import replace
from fractions import Fraction

from pchlogic import budget, limits
from pchlogic.engines.networks.tables import Tables
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import Outcome, fresh


def extended(model: Model, tables: Tables) -> Model:
    """With each variable that it lacks following its table, and uniform where that has no row."""
    domains, noise, mechanisms = tables.theory.domains, list(model.noise), dict(model.mechanisms)
    taken = {*domains, *(name for block in noise for name in block.names)}
    if any(name in domains for block in noise for name in block.names):
        raise budget.GaveUp("its noise has the name of a variable")
    size = 0
    for variable in (v for v in tables.diagram.order if v not in model.domains):
        rows, total = tables.stated(variable)
        parents, values = tables.diagram.parents[variable] if rows else (), domains[variable]
        settings = [domains[parent] for parent in parents]
        budget.fit(size + math.prod(map(len, settings)), limits.NETWORK_WITNESS, "rows in a model")
        # The sums of each row's weights, in units of 1 / (total * values), so that a uniform row is whole
        # too.
        sums = {
            row: list(
                itertools.accumulate(
                    len(values) * rows[row].get((v,), 0) if row in rows else total for v in values
                )
            )
            for row in itertools.product(*settings)
        }
        cuts = sorted({0, *itertools.chain(*sums.values())})
        budget.fit(size := size + len(sums) * len(cuts), limits.NETWORK_WITNESS, "rows in a model")
        taken.add(name := fresh(f"U_{variable}", taken))
        table = {
            (*row, u): values[bisect.bisect(own, cut)]
            for row, own in sums.items()
            for u, cut in enumerate(cuts[:-1])
        }
        ranges = {**domains, name: tuple(range(len(cuts) - 1))}
        mechanisms[variable] = mechanism_for((*parents, name), table, ranges, values)
        if Outcome(name) in outcomes_in(mechanisms[variable]):
            shares = (Fraction(high - low, cuts[-1]) for low, high in itertools.pairwise(cuts))
            noise.append(Noise((name,), {(u,): share for u, share in enumerate(shares)}))
    return replace(model, domains=domains, noise=tuple(noise), mechanisms=mechanisms)
