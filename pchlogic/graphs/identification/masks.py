"""A diagram whose sets of nodes are the bits of an integer, so that set algebra on 1,000 nodes is cheap.

Bits are numbered in a topological order.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram


def members(mask: int) -> Iterator[int]:
    """The positions of the bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mask_of(positions: Iterable[int]) -> int:
    mask = 0
    for position in positions:
        mask |= 1 << position
    return mask


def image(neighbours: Sequence[int], mask: int) -> int:
    found = 0
    while mask:
        top = mask.bit_length() - 1
        found |= neighbours[top]
        mask ^= 1 << top
    return found


def closure(neighbours: Sequence[int], start: int, within: int) -> int:
    found = fresh = start
    while fresh:
        fresh = image(neighbours, fresh) & within & ~found
        found |= fresh
    return found


@dataclass(frozen=True)
class Graph:
    nodes: int
    parents: Sequence[int]
    children: Sequence[int]
    siblings: Sequence[int]

    @staticmethod
    def of(diagram: Diagram, rank: Mapping[str, int]) -> Graph:
        parents, children, siblings = ([0] * len(rank) for _ in range(3))
        for tail, head in diagram.arrows:
            parents[rank[head]] |= 1 << rank[tail]
            children[rank[tail]] |= 1 << rank[head]
        for group in (*diagram.arcs, *(group for _, group in diagram.latents)):
            clique = mask_of(rank[node] for node in group)
            for node in group:
                siblings[rank[node]] |= clique
        return Graph(mask_of(rank[node] for node in diagram.nodes), parents, children, siblings)

    def mutilated(self, into: int, out_of: int) -> Graph:
        """Without the edges that point into the first nodes, and the arrows that leave the second."""

        def cut(neighbours: Sequence[int], own: int, theirs: int) -> list[int]:
            return [0 if own >> node & 1 else mask & ~theirs for node, mask in enumerate(neighbours)]

        parents, children = cut(self.parents, into, out_of), cut(self.children, out_of, into)
        return Graph(self.nodes, parents, children, cut(self.siblings, into, into))

    def ancestors(self, start: int, within: int = -1) -> int:
        return closure(self.parents, start, within)

    def district(self, start: int, within: int) -> int:
        return closure(self.siblings, start, within)

    def districts(self, within: int) -> Iterator[int]:
        while within:
            district = self.district(within & -within, within)
            yield district
            within ^= district

    def blankets(self, district: int) -> Iterator[tuple[int, int]]:
        """Each node of a district, with what screens it off from the rest of its predecessors."""
        pieces: list[tuple[int, int]] = []  # the districts of the nodes so far, each with its parents
        for node in members(district):
            budget.tick()
            joined, parents, apart = 1 << node, self.parents[node], []
            for piece in pieces:
                if piece[0] & self.siblings[node]:
                    joined, parents = joined | piece[0], parents | piece[1]
                else:
                    apart.append(piece)
            pieces = [*apart, (joined, parents)]
            yield node, (joined | parents) ^ 1 << node

    def separated(self, first: int, second: int, given: int) -> bool:
        """m-separation: among the ancestors, a district and its parents are a clique that passes paths."""
        if not first or not second:
            return True
        left = self.ancestors(first | second | given)
        found = fresh = first
        while fresh and not found & second:
            heads = self.district((fresh | image(self.children, fresh)) & left, left)
            left ^= heads
            fresh = (heads | image(self.parents, heads)) & ~(given | found)
            found |= fresh
        return not found & second
