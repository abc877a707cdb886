"""A class of diagrams as it is written and drawn: `like G`, a CPDAG or a PAG.

A CPDAG or a PAG has the separations of the ancestral graphs that keep its marks and add no unshielded
collider. A mark that those separations do not force is background knowledge (Meek 1995), and is kept.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pchlogic.errors import InputError
from pchlogic.graphs.classes import EquivalenceClass, diagram_with, edges_of, graph_of, with_marks
from pchlogic.graphs.equivalence import cpdag
from pchlogic.graphs.identification.masks import members
from pchlogic.graphs.pags import Link, Marks, discriminating
from pchlogic.kernel.diagram import Diagram, Edge

LINKS = ("->", "<->", "--", "o->", "o-o")


@dataclass(frozen=True)
class Pattern(Diagram):
    """A `like` has no open edge, and a `pdag` has only arrows and `undirected` edges."""

    kind: Literal["like", "pdag", "pag"] = "like"
    undirected: tuple[Edge, ...] = ()  # A -- B
    partial: tuple[Edge, ...] = ()  # A o-> B
    nondirected: tuple[Edge, ...] = ()  # A o-o B

    @property
    def edges(self) -> list[tuple[str, str, str]]:
        """Each as it is written."""
        groups = self.arrows, self.arcs, self.undirected, self.partial, self.nondirected
        return [(a, link, b) for link, group in zip(LINKS, groups, strict=True) for a, b in group]

    @property
    def is_open(self) -> bool:
        return bool(self.undirected or self.partial or self.nondirected)

    @cached_property
    def separations(self) -> EquivalenceClass:
        """Raises `InputError` if no diagram has its marks."""
        if self.kind == "like":
            return EquivalenceClass.of(self)
        found = next(with_marks(self._written, dags=self.kind == "pdag"), None)
        if found is None:
            raise InputError(f"no diagram has these marks: {self._obstacle()}")
        for b, c in self._circles() if self.kind == "pag" else ():
            if (path := discriminating(self._written, b, c)) and not self._written.into[b] & ~self._near(c):
                first, middle, last = (self.nodes[node] for node in (path[0], b, c))
                raise InputError(
                    f"these marks leave open whether it takes {middle} to separate {first} from {last}; "
                    f"say `{middle} -> {last}` if it does, and else `{middle} <-> {last}`"
                )
        return found

    @cached_property
    def marks(self) -> Marks:
        """Those that the separations force, and the background knowledge."""
        marks = self.separations.marks.copy()
        if self.kind == "pag":
            marks.into = [a | b for a, b in zip(marks.into, self._written.into, strict=True)]
            marks.parents = [a | b for a, b in zip(marks.parents, self._written.parents, strict=True)]
        elif self.kind == "pdag":
            # An arrow of the CPDAG only stands for separations, which hidden causes may give as well.
            for link in edges_of(self) - edges_of(cpdag(self.example)[0]):
                marks.add(link)
        return marks

    @property
    def example(self) -> Diagram:
        """A diagram with its separations."""
        return diagram_with(self.nodes, self.separations.mag)

    @cached_property
    def _written(self) -> Marks:
        number = {node: n for n, node in enumerate(self.nodes)}
        links = (Link(number[a], number[b], True) for a, _, b in self.edges)
        marks = Marks.circles(graph_of(len(number), links).siblings)
        for link in edges_of(self):
            marks.add(link)
        for tail, head in self.partial:
            marks.point(number[tail], number[head])
        return marks

    def _near(self, node: int) -> int:
        return self._written.adjacent[node] | 1 << node

    def _circles(self) -> Iterator[tuple[int, int]]:
        ends = (end for pair in self._written.pairs() for end in (pair, pair[::-1]))
        return (end for end in ends if self._written.is_circle(*end))

    def _obstacle(self) -> str:
        """Names nodes among which the marks conflict, none of which can be left out."""
        kept = (1 << len(self.nodes)) - 1
        for node in range(len(self.nodes)):
            if not self._has_member(kept ^ 1 << node):
                kept ^= 1 << node
        names = ", ".join(self.nodes[node] for node in members(kept))
        if self._has_member(kept, new_colliders=True):
            return f"however the edges among {names} point, they make a cycle or a collider that is not drawn"
        return (
            f"among {names}, an arrowhead would point at an ancestor, or a path of colliders would join two "
            "nodes that have no edge"
        )

    def _has_member(self, among: int, *, new_colliders: bool = False) -> bool:
        def cut(masks: Sequence[int]) -> list[int]:
            return [mask & among if among >> node & 1 else 0 for node, mask in enumerate(masks)]

        marks = Marks(cut(self._written.adjacent), cut(self._written.into), cut(self._written.parents))
        return any(with_marks(marks, dags=self.kind == "pdag", new_colliders=new_colliders))


def shared_marks(size: int, mags: Iterable[Iterable[Link]]) -> Marks:
    """On the edges that all of these have."""
    heads, tails, adjacent = [-1] * size, [-1] * size, [-1] * size
    for mag in mags:
        graph = graph_of(size, mag)
        for node in range(size):
            tails[node] &= graph.parents[node]
            heads[node] &= graph.parents[node] | graph.siblings[node]
            adjacent[node] &= graph.parents[node] | graph.siblings[node] | graph.children[node]
    return Marks(adjacent, heads, tails)


def pattern_of(nodes: Sequence[str], marks: Marks, *, dags: bool) -> Pattern:
    """Among DAGs an edge with two circles is drawn as `--`."""
    edges: dict[str, list[Edge]] = {link: [] for link in ("->", "<->", "o->", "o-o")}
    for pair in marks.pairs():
        a, b = pair if marks.into[pair[1]] >> pair[0] & 1 or marks.is_circle(*pair) else pair[::-1]
        left = "<" if marks.into[a] >> b & 1 else "o" if marks.is_circle(a, b) else ""
        edges[f"{left}-{'o' if marks.is_circle(b, a) else '>'}"].append((nodes[a], nodes[b]))
    arrows, arcs, partial, loose = map(tuple, edges.values())
    if dags:
        return Pattern(tuple(nodes), arrows + partial, kind="pdag", undirected=loose)
    return Pattern(tuple(nodes), arrows, arcs, kind="pag", partial=partial, nondirected=loose)
