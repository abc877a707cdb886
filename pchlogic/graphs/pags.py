"""Partial ancestral graphs (PAGs): the marks that all diagrams with the same separations share.

An arrowhead at a node says that it is no ancestor of the other end, a tail that it is one, and a circle
leaves that open. There is no selection, so each tail faces an arrowhead. The rules are Zhang's (2008), under
his numbers; they are complete, and take polynomial time. Sets of nodes are bit masks.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pchlogic.graphs.identification.masks import closure, image, mask_of, members
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach

Separator: TypeAlias = Callable[[int, int], int]  # a set that separates two nodes that are not adjacent


class Link(NamedTuple):
    """An arrow between two nodes by their numbers, or an arc from the lower to the higher."""

    tail: int
    head: int
    arc: bool = False


Edges: TypeAlias = frozenset[Link]


@dataclass
class Marks:
    """For each node: its neighbours, those whose edge points into it, and of these its parents."""

    adjacent: Sequence[int]
    into: list[int]
    parents: list[int]

    @staticmethod
    def circles(adjacent: Sequence[int]) -> Marks:
        return Marks(adjacent, [0] * len(adjacent), [0] * len(adjacent))

    def copy(self) -> Marks:
        return Marks(self.adjacent, list(self.into), list(self.parents))

    def pairs(self) -> Iterator[tuple[int, int]]:
        return ((a, b) for a, near in enumerate(self.adjacent) for b in members(near) if a < b)

    def is_circle(self, node: int, other: int) -> bool:
        """Whether the edge between two neighbours has one at `node`."""
        return not (self.into[node] >> other & 1 or self.parents[other] >> node & 1)

    def possible_parents(self, node: int) -> int:
        return mask_of(other for other in members(self.adjacent[node]) if not self.into[other] >> node & 1)

    def possible_ancestors(self, nodes: int) -> int:
        return closure([self.possible_parents(node) for node in range(len(self.into))], nodes, -1)

    def point(self, tail: int, head: int, *, arrow: bool = False) -> None:
        self.into[head] |= 1 << tail
        self.parents[head] |= arrow << tail

    def add(self, link: Link) -> None:
        self.point(link.tail, link.head, arrow=not link.arc)
        if link.arc:
            self.point(link.head, link.tail)


def pag(adjacent: Sequence[int], separator: Separator) -> Marks:
    """If no diagram has these separations, the marks mean nothing."""
    marks = Marks.circles(adjacent)
    for b, near in enumerate(adjacent):
        for a, c in itertools.combinations(members(near), 2):
            budget.tick(2)
            if not adjacent[a] >> c & 1 and not separator(a, c) >> b & 1:
                marks.into[b] |= 1 << a | 1 << c
    ends = [end for pair in marks.pairs() for end in (pair, pair[::-1])]
    # Tails give no arrowheads, so the slower rules for them wait until the others are done.
    for rule in (_arrowheads, _tails):
        changed = True
        while changed:
            ends = [end for end in ends if marks.is_circle(*end)]
            budget.tick(10 * len(ends))
            changed = any([rule(marks, *end, separator) for end in ends if marks.is_circle(*end)])  # noqa: C419
    return marks


def _arrowheads(marks: Marks, b: int, c: int, separator: Separator) -> bool:
    """R1 to R4, on the circle at b of the edge between b and c. Whether it is gone."""
    adjacent, into, parents = marks.adjacent, marks.into, marks.parents
    beside = [a for a in members(into[b] & adjacent[c]) if not into[c] >> a & 1]
    if into[b] & ~adjacent[c]:
        marks.point(b, c, arrow=True)
    elif (image(parents, into[b]) | image(into, parents[b])) >> c & 1 or any(
        not adjacent[one] >> other & 1 for one, other in itertools.combinations(beside, 2)
    ):
        marks.point(c, b)
    elif (start := discriminating(marks, b, c)) is None:
        return False
    elif separator(start[0], c) >> b & 1:
        marks.point(b, c, arrow=True)
    else:
        marks.add(Link(b, c, True))
        marks.point(start[1], b)
    return True


def discriminating(marks: Marks, b: int, c: int) -> tuple[int, int] | None:
    """The first node of a path that discriminates b before c, and its last node before b."""
    into, inner = marks.into, marks.parents[c] & ~(1 << b)

    def step(node: int) -> Iterator[int]:
        return (other for other in members(into[node] & inner) if into[other] >> node & 1)

    for last in (node for node in members(inner) if into[node] >> b & 1):
        for collider in reach([last], step):
            if starts := into[collider] & ~marks.adjacent[c] & ~(1 << c):
                return next(members(starts)), last
    return None


def _tails(marks: Marks, a: int, c: int, _: Separator) -> bool:
    """R8 to R10, on the circle of a o-> c. Whether it is gone."""
    adjacent, into, parents = marks.adjacent, marks.into, marks.parents
    if not into[c] >> a & 1:
        return False

    def step(edge: tuple[int, int]) -> Iterator[tuple[int, int]]:
        budget.tick(3)
        last, node = edge
        return ((node, n) for n in members(adjacent[node] & ~into[node] & ~adjacent[last] & ~(1 << last)))

    # Where the uncovered, possibly directed paths from a lead, by their second node.
    seconds = members(adjacent[a] & ~into[a] & ~(1 << c))
    ends = {b: sum({1 << node for _, node in reach([(a, b)], step)}) for b in seconds}
    found = (
        image(parents, parents[c]) >> a & 1
        or any(ends[b] >> c & 1 and not adjacent[c] >> b & 1 for b in ends)
        or any(
            ends[b] & parents[c] and ends[d] & parents[c] and not adjacent[b] >> d & 1
            for b, d in itertools.combinations(ends, 2)
        )
    )
    if found:
        marks.point(a, c, arrow=True)
    return bool(found)


def orientations(
    marks: Marks, *, dags: bool, new_colliders: bool = False, banned: Edges = frozenset(), only: int = -1
) -> Iterator[Edges]:
    """The ancestral graphs with these marks, and unless `new_colliders` with no other unshielded collider.

    Of those that are alike among the nodes of `only`, just one is given.

    For a complete PAG the first comes without backtracking: o-> becomes ->, and the edges o-o follow a
    maximum cardinality search (Zhang 2008, theorem 2).
    """
    rank = _search_order(marks, only)
    choices = [_choices(marks, sorted(pair, key=rank.__getitem__), dags) for pair in marks.pairs()]
    choices = [[link for link in links if link not in banned] for links in choices]

    def stage(links: list[Link]) -> int:
        return 0 if len(links) < 2 else 1 if only >> links[0].tail & only >> links[0].head & 1 else 2

    choices.sort(key=lambda links: (stage(links), [rank[link.head] for link in links[:1]]))
    telling = sum(stage(links) < 2 for links in choices)
    stack: list[tuple[Marks, tuple[Link, ...]]] = [(marks, ())]
    while stack:
        state, chosen = stack.pop()
        if len(chosen) == len(choices):
            yield frozenset(chosen)
            while stack and len(stack[-1][1]) > telling:
                stack.pop()
            continue
        for link in reversed(choices[len(chosen)]):
            budget.tick(10 + len(rank) // 4)
            if new_colliders or not _collides(state, link):
                (following := state.copy()).add(link)
                if _is_ancestral(following, link):
                    stack.append((following, (*chosen, link)))


def local_orientations(marks: Marks, telling: Callable[[Marks], int], last: int) -> Iterator[Edges]:
    """One DAG with these marks for each way to orient the edges at the `telling` nodes.

    Those may depend on the arrowheads so far. The nodes of `last` get few ancestors. The delay is polynomial.
    """
    stack = [marks]
    while stack:
        if (dag := _extension(state := stack.pop(), last)) is None:
            continue
        ends = ((a, b) for a in members(telling(state)) for b in members(state.adjacent[a] & ~state.into[a]))
        if (pair := next(((a, b) for a, b in ends if not state.into[b] >> a & 1), None)) is None:
            yield dag
        for link in (Link(*pair[::-1]), Link(*pair)) if pair else ():
            if not _collides(state, link):
                stack.append(state.copy())
                stack[-1].add(link)


def _extension(marks: Marks, last: int) -> Edges | None:
    """A DAG with no further unshielded collider, by taking away sink after sink (Dor and Tarsi 1992)."""
    adjacent, into, links = marks.adjacent, marks.into, list[Link]()
    waiting = sorted(range(len(adjacent)), key=lambda node: last >> node & 1)
    left = (1 << len(adjacent)) - 1

    def is_sink(node: int) -> bool:
        budget.tick(3)
        near = adjacent[node] & left
        return not any(into[other] >> node & 1 for other in members(near)) and all(
            near & ~adjacent[other] == 1 << other for other in members(near & ~into[node])
        )

    while waiting:
        if (sink := next(filter(is_sink, waiting), None)) is None:
            return None
        waiting.remove(sink)
        left ^= 1 << sink
        links += (Link(other, sink) for other in members(adjacent[sink] & left))
    return frozenset(links)


def _choices(marks: Marks, pair: Sequence[int], dags: bool) -> list[Link]:
    a, b = pair
    arrows = [Link(tail, head) for tail, head in ((a, b), (b, a)) if not marks.into[tail] >> head & 1]
    tailed = marks.parents[a] >> b & 1 or marks.parents[b] >> a & 1
    return arrows if dags or tailed else [*arrows, Link(min(a, b), max(a, b), True)]


def _collides(marks: Marks, link: Link) -> bool:
    """Whether it adds an arrowhead that makes an unshielded collider."""
    ends = [(link.tail, link.head), (link.head, link.tail)][: 1 + link.arc]
    return any(not marks.into[b] >> a & 1 and marks.into[b] & ~marks.adjacent[a] for a, b in ends)


def _is_ancestral(marks: Marks, link: Link) -> bool:
    """No edge points from a node to one of its ancestors, given that none did without the link."""
    above = closure(marks.parents, 1 << link.tail, -1)
    if link.arc:
        return not (above >> link.head & 1 or closure(marks.parents, 1 << link.head, -1) >> link.tail & 1)
    return not closure(marks.parents, image(marks.into, above), -1) >> link.head & 1


def _search_order(marks: Marks, first: int) -> dict[int, int]:
    """Next comes the node that most edges o-o join to the earlier ones; if it can be, one of `first`."""
    waiting, rank = dict.fromkeys(range(len(marks.adjacent)), 0), dict[int, int]()
    while waiting:
        rank[node := max(waiting, key=lambda each: (waiting[each], first >> each & 1))] = len(rank)
        del waiting[node]
        for other in members(marks.adjacent[node] & ~marks.into[node]):
            if other in waiting and not marks.into[other] >> node & 1:
                waiting[other] += 1
    return rank
