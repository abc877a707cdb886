"""Collapse as one search, for two models that agree on the lower layer and differ on the higher.

Agreement is stated on the factors of Tian and Pearl (2002a) where it can be, since each is linear in the law
of one confounded component. The search has the unknowns of both models.
"""

import itertools
from collections.abc import Iterator, Sequence

from pchlogic.kernel.claims import Collapse, Premises, Scope
from pchlogic.kernel.core import Division, Product, Term, chance
from pchlogic.kernel.layers import interventional_terms, rows
from pchlogic.kernel.obligations import pair, rival
from pchlogic.kernel.product import Obligation, obligation
from pchlogic.kernel.theory import Distribution, Positive, Source, Theory


def rivalry(problem: Collapse, seen: Sequence[str]) -> tuple[Premises, Scope, Obligation]:
    """The search in which the models agree at least on the variables that are `seen`."""
    premises = premises_for(problem, seen)
    scope, goal = rival(problem, premises) if problem.model else pair(problem, premises)
    return premises, scope, obligation(scope, goal)


def premises_for(problem: Collapse, seen: Sequence[str]) -> Premises:
    """Few terms that determine the lower layer, each about one confounded component if that can be had."""
    theory, lower = problem.theory, problem.lower
    if problem.model is not None:
        return Premises(seen=tuple(seen))
    if lower == 2:
        return Premises(tuple(interventional_terms(theory, seen)))
    if lower == 1 and not theory.says(Positive):
        return Premises(tuple(map(chance, rows(theory, seen))))
    sources = [Distribution(tuple(seen))] if isinstance(lower, int) else _plain(lower)
    shared = tuple(term for source in sources for term in _factors(theory, source))
    return Premises(shared, cells(theory, sources))


def cells(theory: Theory, sources: Sequence[Source]) -> tuple[Term, ...]:
    """The probabilities that are positive if the distributions are."""
    return tuple(
        chance(given + row, do)
        for source in _plain(sources)
        for do, given in source.strata(theory.domains)
        for row in rows(theory, source.outcomes)
    )


def _plain(sources: Sequence[Source]) -> list[Distribution]:
    """Those that are positive. The kernel states the agreement on the others itself."""
    return [source for source in sources if isinstance(source, Distribution)]


def _factors(theory: Theory, source: Distribution) -> Iterator[Term]:
    """Tian's factors: a product of conditionals for each district. They determine the distribution."""
    groups: Sequence[Sequence[str]] = [source.outcomes]
    order = source.outcomes
    if theory.diagram is not None:
        diagram = theory.diagram.mutilated(dict(source.do)).projection([*order, *dict(source.given)])
        order, groups = diagram.sort(order), diagram.districts(order)
    for (do, given), group in itertools.product(source.strata(theory.domains), groups):
        for row in rows(theory, order[: max(map(order.index, group)) + 1]):
            joints = [chance(given + row[:n], do) for n in range(len(row) + 1)]
            yield Product(
                tuple(Division(joints[n + 1], joints[n]) for n, (v, _) in enumerate(row) if v in group)
            )
