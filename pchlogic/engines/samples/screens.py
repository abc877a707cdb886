"""The independences that a diagram gives the distribution of one table (Richardson 2003).

Those of one outcome after another, given what comes before it, are separate questions to a sample.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.independences import basis
from pchlogic.graphs.separation import connected, separated
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.tree import (
    Assignment,
    Compare,
    Domains,
    Formula,
    Independent,
    Outcome,
    Term,
    assignments,
    probability,
)


@dataclass(frozen=True)
class Screen:
    """An independence in one distribution. All that its design fixes is on the right or given."""

    head: Distribution
    left: tuple[str, ...]
    right: tuple[str, ...]
    given: tuple[str, ...]

    @property
    def formula(self) -> Formula:
        def outcomes(names: Sequence[str]) -> tuple[Outcome, ...]:
            return tuple(map(Outcome, names))

        return Independent(outcomes(self.left), outcomes(self.right), outcomes(self.given))

    def size(self, domains: Domains) -> int:
        return math.prod(len(domains[name]) for name in self.left + self.right + self.given)

    def equations(self, domains: Domains) -> Iterator[Compare]:
        fixed, do = {v: (x,) for v, x in self.head.given + self.head.do if x is not None}, dict(self.head.do)

        def entry(left: Assignment, rest: Assignment) -> Term:
            return probability(left, [p for p in rest if p[0] not in do], [p for p in rest if p[0] in do])

        sides = (
            list(assignments(side, {**domains, **fixed})) for side in (self.left, self.right, self.given)
        )
        lefts, (first, *rights), givens = sides
        for left, right, given in itertools.product(lefts[1:], rights, givens):
            yield Compare("=", entry(left, right + given), entry(left, first + given))


def seen_in(diagram: Diagram, head: Distribution) -> Diagram:
    return diagram.mutilated(into=dict(head.do)).projection(head.variables)


def ordered(diagram: Diagram | None, head: Distribution) -> Iterator[Screen]:
    """Each outcome, against the design and the outcomes before it."""
    if diagram is None:
        return
    seen, earlier = seen_in(diagram, head), [name for name, _ in head.given + head.do]
    fixed = {name for name, value in head.given + head.do if value is not None}
    for node in seen.sort(head.outcomes):
        near = connected(seen, [node], earlier) | fixed
        if idle := seen.sort(set(earlier) - near):
            yield Screen(head, (node,), idle, seen.sort(near.intersection(earlier)))
        earlier.append(node)


def is_repeated(screen: Screen, heads: Sequence[Distribution]) -> bool:
    """Whether a wider table, which may well hold the same records, is asked the same."""
    names = screen.left + screen.right + screen.given
    margin = replace(screen.head, outcomes=tuple(name for name in screen.head.outcomes if name in names))
    return any(len(head.given) < len(margin.given) and head.determines(margin) for head in heads)


def unordered(diagram: Diagram | None, head: Distribution) -> Iterator[Screen]:
    """Those that hold only once some earlier variables are summed out."""
    if diagram is None or not any(diagram.siblings.values()):
        return
    seen, design = seen_in(diagram, head), {name for name, _ in head.given + head.do}
    known = {screen.left: screen.right for screen in ordered(diagram, head)}
    for claim in (claim for claim in basis(seen) if claim.node in head.outcomes):
        right = tuple(other for other in claim.others if other not in known.get((claim.node,), ()))
        given = seen.sort(design.difference(right).union(claim.given))
        if right and separated(seen, [claim.node], right, given):
            yield Screen(head, (claim.node,), right, given)
