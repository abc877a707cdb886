"""Bounds from other theories, where the given entries or the assumptions are not linear in this one.

Confounded variables have one law of responses, in which those entries are linear. What the diagram's
independences say is then lost, unless they identify the term from P(V): that estimand is bounded instead.
For X -> Y and the two margins, this gives the bounds of Duncan and Davis (1953).
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.symbolic.envelope import Bounds
from pchlogic.engines.symbolic.linearisation import Linearisation
from pchlogic.engines.symbolic.strata import Stratified, stratifications
from pchlogic.graphs.distribution import Distribution, Source, plain_views
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.theory import Theory
from pchlogic.syntax.ground import ground
from pchlogic.syntax.tree import Term

_STEPS = 1_000_000  # for one theory and one term
_ARCS = "some of the graph's independences were left out, since the entries are not linear under them"
_TEST_STEPS = 200_000  # to find a theory in which the sources are linear


@dataclass(frozen=True)
class Relaxation:
    linear: Linearisation
    term: Term  # the one that was asked about, or its estimand
    lower: tuple[Term, ...]
    upper: tuple[Term, ...]
    losses: Sequence[str]  # why the bounds may not be sharp


def with_arcs(theory: Theory, term: Term, sources: Sequence[Source]) -> Relaxation | None:
    """That with the fewest new arcs in which no source is left out, or else the widest."""
    if (diagram := theory.structure) is None:
        return None
    terms, found = [term], None
    with suppress(NoEstimand):
        problem = Problem.of(theory, term, [Distribution(diagram.nodes)])
        terms.insert(0, problem.estimand(problem.term))

    def attempt(wider: Theory, bounded: Term) -> Relaxation | None:
        with suppress(budget.GaveUp), budget.within(steps=_STEPS):
            linear = Linearisation(wider, sources, [bounded], hidden=False)
            bounds = Bounds(linear, ground(bounded, theory.domains))
            losses = [] if bounds.meet else [_ARCS, *linear.losses]
            return Relaxation(linear, bounded, *bounds.terms(), losses)
        budget.tick(0)
        return None

    for wider in map(theory.confounded, _apart(diagram, sources)):
        found = next(filter(None, (attempt(wider, each) for each in terms)), found)
        if found and not found.linear.omitted:
            break
    return found


def in_strata(theory: Theory, term: Term, sources: Sequence[Source]) -> Iterator[Relaxation]:
    """One for each set of variables within whose values some assumption speaks."""
    for names in stratifications(theory, sources):
        found = []
        with suppress(budget.GaveUp), budget.within(steps=_STEPS):
            linear = Stratified(theory, sources, ground(term, theory.domains), names)
            bounds = Bounds(linear, linear.term)
            found.append(Relaxation(linear, term, *bounds.terms(), bounds.losses))
        budget.tick(0)
        yield from found


def linear_theory(theory: Theory, sources: Sequence[Source]) -> Theory:
    """That with the fewest new arcs in which all sources are linear; the same if that is slow to find."""
    if (diagram := theory.structure) is None:
        return theory
    with suppress(budget.GaveUp), budget.within(steps=_TEST_STEPS):
        for wider in itertools.chain([theory], map(theory.confounded, _apart(diagram, sources))):
            if not Linearisation(wider, sources, [], hidden=False).omitted:
                break
        return wider
    return theory


def _apart(diagram: Diagram, sources: Sequence[Source]) -> list[frozenset[str]]:
    """Sets of variables that may keep their independences: a source has each with all that bears on it."""
    behind = {v: reach([v], lambda n: diagram.parents[n] + diagram.siblings[n]) for v in diagram.nodes}
    found = []
    for view in (view for source in sources for view in plain_views(source)):
        seen = {*view.outcomes, *(name for name, value in view.given + view.do if value is None)}
        found.append(frozenset(v for v in seen if seen.issuperset(behind[v])))
    return sorted(dict.fromkeys([*found, frozenset[str]()]), key=len, reverse=True)
