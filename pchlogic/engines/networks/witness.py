"""A mechanism for a table: one noise variable whose quantiles run through the values of every row."""

from __future__ import annotations

import bisect
import itertools
from dataclasses import replace
from fractions import Fraction

from pchlogic import limits
from pchlogic.engines.networks.tables import Candidate, Tables
from pchlogic.kernel import budget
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
    size, network = 0, Candidate(tables.theory, tables.diagram)
    for variable in (v for v in tables.diagram.order if v not in model.domains):
        parents, values = network.diagram.parents[variable], domains[variable]
        sums = {
            row: list(itertools.accumulate(weights.get((value,), 0) for value in values))
            for row, weights in network[variable].rows.items()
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
