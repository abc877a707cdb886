"""Seeded random models as witnesses: two networks with one P(V), and faithful models near given ones."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic import limits
from pchlogic.engines.networks.tables import Tables
from pchlogic.engines.networks.witness import extended
from pchlogic.graphs.cliques import all_siblings
from pchlogic.graphs.distribution import Distribution, ranging
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, linked
from pchlogic.models.inference.elimination import Row
from pchlogic.models.laws import law_of
from pchlogic.models.mechanisms import components
from pchlogic.models.scm import Model, Noise
from pchlogic.models.theory import Data, Stratum, Theory
from pchlogic.syntax.tree import Compare, Const, If, Outcome, Quantity, Table, assignments, fresh

_WEIGHTS = range(1, 8)  # few enough to read, and enough that no two dependences are likely to cancel
_SHARES = (3, 5, 7, 10, 20, 50, 100, 1000)  # one unit in so many follows the random mechanisms


def network_pair(first: Theory, second: Theory) -> tuple[Model, ...]:
    """The first is positive and seeded. Nothing if the arrows of the second cannot give its law."""
    domains, chance, tables = first.domains, random.Random(0), []
    budget.fit(math.prod(map(len, domains.values())), 4 * limits.NETWORK_CELLS, "rows in a table")
    one, other = (Diagram(each.nodes, each.arrows) for each in (first.diagram, second.diagram) if each)
    for name, parents in one.parents.items():
        strata = []
        for setting in assignments(parents, domains):
            weights = {(value,): chance.choice(_WEIGHTS) for value in domains[name]}
            total = sum(weights.values())
            strata.append(Stratum(setting, (), {row: Fraction(w, total) for row, w in weights.items()}))
        tables.append(Data(Distribution((name,), do=ranging(parents)), tuple(strata)))
    model = _network(first, one, tables)
    if (law := law_of(model)) is None or law.breaks(other):
        return ()
    whole = Data(Distribution(law.names), (Stratum((), (), law.masses(law.names)),))
    return model, _network(second, other, [whole])


def _network(theory: Theory, dag: Diagram, data: list[Data]) -> Model:
    return extended(Model("Network", {}, (), {}), Tables(replace(theory, assumptions=tuple(data)), dag))


def mixtures(models: Sequence[Model], diagram: Diagram) -> Iterator[tuple[Model, ...]]:
    """Ever nearer to the models. Now and then a variable follows a random mechanism, the same in all of them.

    Variables that share noise switch together if arcs join them all, so that models with one P(V) keep one.
    """
    domains, chance = models[0].domains, random.Random(0)
    taken = {*domains, *(name for model in models for block in model.noise for name in block.names)}
    shared = [group for model in models for group in components(model)]
    groups = linked(diagram.order, lambda v: (n for n, group in enumerate(shared) if v in group))
    cliques = (g for g in groups if all_siblings(diagram, g))
    switches = {v: fresh(f"S_{v}", taken) for v in domains}
    switches |= {v: switches[group[0]] for group in cliques for v in group}
    causes = [*diagram.arcs, *(children for _, children in diagram.latents), *zip(domains)]
    dice = {fresh("_".join(("R", *group)), taken): group for group in causes}
    sides = {die: range(2 if group[1:] else 2 * len(domains[group[0]])) for die, group in dice.items()}
    for share in _SHARES:
        tables: dict[str, Quantity] = {}
        for v in diagram.order:
            read = {
                **{p: domains[p] for p in diagram.parents[v]},
                **{d: sides[d] for d in dice if v in dice[d]},
            }
            budget.fit(math.prod(map(len, read.values())), limits.NETWORK_CELLS, "rows in a mechanism")
            rows = {row: chance.choice(domains[v]) for row in itertools.product(*read.values())}
            tables[v] = Table(tuple(map(Outcome, read)), rows)
        coin: dict[Row, Fraction] = {(0,): 1 - Fraction(1, share), (1,): Fraction(1, share)}
        noise = [Noise((switch,), coin) for switch in dict.fromkeys(switches.values())]
        noise += (
            Noise((die,), {(x,): Fraction(2 * (x + 1), len(s) * (len(s) + 1)) for x in s})
            for die, s in sides.items()
        )
        yield tuple(
            replace(
                model,
                noise=(*model.noise, *noise),
                mechanisms={
                    v: If(Compare("=", Outcome(switches[v]), Const(1)), tables[v], model.mechanisms[v])
                    for v in tables
                },
            )
            for model in models
        )
