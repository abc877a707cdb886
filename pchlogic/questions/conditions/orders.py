"""A theory without a graph as a union of complete diagrams, one for each causal order."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.search import Search
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import TRUE, Comparison, Formula, Term
from pchlogic.kernel.density import ordered
from pchlogic.kernel.frame import successors
from pchlogic.kernel.layers import rows
from pchlogic.kernel.theory import Markovian, Order, Theory
from pchlogic.models.logic import every

_ORDERS = 24


def stated_orders(theory: Theory) -> list[tuple[str, ...]]:
    """The causal orders that its `order` statements allow."""
    later = successors(theory, ())
    found: list[tuple[str, ...]] = [()]
    for _ in theory.domains:
        found = [
            (*order, v)
            for order in found
            for v in theory.domains
            if v not in order and all(u in order or v not in later[u] for u in theory.domains)
        ]
        budget.fit(len(found), _ORDERS, "causal orders")
    return found


def inhabited_orders(theory: Theory) -> list[tuple[str, ...]]:
    """Those that have a model."""
    found = stated_orders(theory)
    if len(found) < 2 or all(isinstance(each, Order | Markovian) for each in theory.assumptions):
        return found
    searches = (Search(ordered(theory, list(itertools.pairwise(order)))) for order in found)
    return [o for o, search in zip(found, searches, strict=True) if isinstance(search.decide(TRUE), Witness)]


def in_order(theory: Theory, order: tuple[str, ...]) -> Theory:
    return replace(theory, diagram=complete_diagram(order, confounded=not theory.says(Markovian)))


def fits(theory: Theory, family: Theory) -> Formula:
    """That nothing responds to what comes later in the family's order."""
    assert family.diagram is not None
    everything = tuple(theory.domains)
    return every(
        Comparison("=", responsiveness(theory, b, a, everything), 0) for a, b in family.diagram.arrows
    )


def responsiveness(theory: Theory, cause: str, effect: str, among: Sequence[str]) -> Term:
    """The chance that the effect responds to the cause, at some values of the other variables."""
    tests = (
        core.Operation("!=", tuple(core.Outcome(effect, core.do([*rest, (cause, x)])) for x in pair))
        for rest in rows(theory, [variable for variable in among if variable not in (cause, effect)])
        for pair in itertools.pairwise(theory.domains[cause])
    )
    return core.Mean(core.Operation("or", tuple(tests)))
