"""Tian's algorithm: Q[C], the law of C when all else is set, from the distributions of one regime.

Two steps alternate (Tian and Pearl 2002a, Huang and Valtorta 2006). An ancestral subset's kernel is a
marginal, and a district's is a product of conditionals. Where neither makes progress, the set reached and the
district sought form a hedge. Each step shrinks the set, and is one pass over it. Districts are sought
together for as long as they can be, since taking them apart multiplies the formula.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pchlogic import limits
from pchlogic.graphs.distribution import Conditions, Distribution
from pchlogic.graphs.identification.estimands import Algebra, Product, Source, divide, multiply, size
from pchlogic.graphs.identification.masks import Graph, mask_of
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.tree import Value


@dataclass(frozen=True)
class Step:
    """Take the kernel of `district` from that of an earlier step, or of the source, and keep `ancestral`."""

    origin: int | None
    district: int
    ancestral: int
    settled: int  # the districts of `ancestral` that were sought


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step]
    hedges: Sequence[tuple[int, int]]  # a district sought, and the larger set from which it cannot be parted
    missing: int  # the nodes sought whose conditionals no source holds


@dataclass(frozen=True, eq=False)
class Regime:
    """Sources under one intervention and one selection, and their diagram projected on what they observe."""

    graph: Graph
    sources: Sequence[Source]
    fixed: Mapping[int, Value]  # the nodes that are set or selected at one value only

    def plan(self, target: int) -> Plan:
        graph, scope = self.graph, self.graph.ancestors(target)
        steps: list[Step] = []
        hedges, missing = [], 0
        pending: list[tuple[int | None, int, int]] = []
        for district in graph.districts(scope):
            if district & target and self._observes(district):
                pending.append((None, district, district & target))
            else:
                missing |= district & target
        for origin, district, sought in pending:
            budget.tick()
            if sought == district:
                steps.append(Step(origin, district, district, district))
            elif (ancestral := graph.ancestors(sought, district)) != district:
                parts = [part for part in graph.districts(ancestral) if part & ~sought]
                pending.extend((len(steps), part, part & sought) for part in parts if part & sought)
                steps.append(Step(origin, district, ancestral, ancestral - sum(parts)))
            elif len(parts := list(graph.districts(sought))) > 1:
                pending.extend((origin, district, part) for part in parts)
            else:
                hedges.append((sought, district))
        return Plan(steps, hedges, missing)

    def kernel(self, plan: Plan, algebra: Algebra) -> Product:
        """The product of the kernels sought. It may name nodes on whose values it does not depend."""
        kernels: list[Product] = []
        found = []
        for step in plan.steps:
            if step.origin is None:
                whole = multiply(*(algebra.conditional(*term) for term in self._conditionals(step.district)))
            else:
                scope = plan.steps[step.origin].ancestral
                whole = self._part(kernels[step.origin], scope, step.district, algebra)
            kernels.append(algebra.sum(step.district ^ step.ancestral, whole))
            budget.fit(size(kernels[-1]), limits.ESTIMAND, "symbols to write out the estimand")
            found.append(self._part(kernels[-1], step.ancestral, step.settled, algebra))
        return multiply(*found)

    def _observes(self, district: int) -> bool:
        if any(
            not source.given and source.outcomes | source.do == self.graph.nodes for source in self.sources
        ):
            return True
        return sum(outcome for _, outcome, _ in self._conditionals(district)) == district

    def _conditionals(self, district: int) -> Iterator[tuple[Source, int, int]]:
        """Each node given its blanket, from the first source that holds that conditional."""
        for node, blanket in self.graph.blankets(district):
            for source in self.sources:
                forced = source.given | source.do
                if (
                    source.outcomes >> node & 1
                    and not blanket & ~(source.outcomes | forced)
                    and self.graph.separated(1 << node, source.given & ~blanket, blanket | source.do)
                ):
                    yield source, 1 << node, blanket | forced
                    break

    def _part(self, kernel: Product, scope: int, part: int, algebra: Algebra) -> Product:
        """The kernel of some districts of `scope`: one conditional for each run of them in a causal order."""
        runs = []
        while part & scope:
            before = self.graph.ancestors(part & scope, scope)
            kernel = algebra.sum(scope ^ before, kernel)
            scope = self.graph.ancestors(before & ~part, before)
            marginal = algebra.sum(before ^ scope, kernel) if scope else {}
            runs.append(divide(kernel, marginal))
            kernel = marginal
        return multiply(*reversed(runs))


def regimes(diagram: Diagram, givens: Sequence[Distribution]) -> list[Regime]:
    """Each source alone, observational ones first; then those together that share a regime."""
    rank = diagram.rank
    shared: dict[object, list[Distribution]] = {}
    for given in givens:
        selection = frozenset(pair for pair in given.given if pair[1] is not None)
        shared.setdefault((frozenset(given.do), selection), []).append(given)
    alone = [[given] for given in sorted(givens, key=lambda given: len(given.do) + len(given.given))]

    def nodes(pairs: Conditions) -> int:
        return mask_of(rank[name] for name, _ in pairs)

    result = []
    for group in alone + [group for group in shared.values() if len(group) > 1]:
        world = diagram.mutilated(into=dict(group[0].do)) if group[0].do else diagram
        observed = {name for given in group for name in given.variables}
        graph = Graph.of(world.projection(observed) if len(observed) < len(rank) else world, rank)
        sources = [
            Source(mask_of(rank[name] for name in given.outcomes), nodes(given.given), nodes(given.do), graph)
            for given in group
        ]
        fixed = {rank[name]: value for name, value in group[0].given + group[0].do if value is not None}
        result.append(Regime(graph, sources, fixed))
    return result
