"""The diagrams that have the same m-separations, listed without a look at any others.

Each diagram has one maximal ancestral graph (MAG), which keeps its ancestors and joins the pairs that nothing
separates (Richardson and Spirtes 2002). A class is walked in two steps: its MAGs, by orienting the circles of
its PAG; and for each MAG the diagrams that have it. Those add arcs beside its arrows, and drop edges that an
inducing path makes up for. Both kinds of change are closed under subsets, so each diagram costs a few tests.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pchlogic.graphs.identification.masks import Graph, image, members
from pchlogic.graphs.pags import Edges, Link, Marks, orientations, pag
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram


def graph_of(size: int, edges: Iterable[Link]) -> Graph:
    parents, children, siblings = [0] * size, [0] * size, [0] * size
    for tail, head, arc in edges:
        (siblings if arc else parents)[head] |= 1 << tail
        (siblings if arc else children)[tail] |= 1 << head
    return Graph((1 << size) - 1, parents, children, siblings)


def edges_of(diagram: Diagram) -> Edges:
    """A latent counts as arcs between its children."""
    number = {node: n for n, node in enumerate(diagram.nodes)}
    arcs = ((number[a], number[b]) for a in diagram.nodes for b in diagram.siblings[a])
    arrows = (Link(number[a], number[b]) for a, b in diagram.arrows)
    return frozenset([*arrows, *(Link(a, b, True) for a, b in arcs if a < b)])


def diagram_with(nodes: Sequence[str], edges: Edges) -> Diagram:
    listed = sorted(edges)
    arrows, arcs = (tuple((nodes[a], nodes[b]) for a, b, arc in listed if arc == kind) for kind in (0, 1))
    return Diagram(tuple(nodes), arrows, arcs)


def _ancestors(graph: Graph) -> list[int]:
    return [graph.ancestors(1 << node) for node in members(graph.nodes)]


def _collider_paths(graph: Graph, node: int, within: int) -> int:
    """The ends of the paths from the node on which all between are colliders."""
    heads = graph.district((1 << node | graph.children[node]) & within, within)
    return heads | image(graph.parents, heads)


def inseparable(graph: Graph, ancestors: Sequence[int] | None = None) -> list[int]:
    """For each node, those that an edge or an inducing path joins to it."""
    ancestors = ancestors or _ancestors(graph)
    found = [p | c | s for p, c, s in zip(graph.parents, graph.children, graph.siblings, strict=True)]
    budget.tick(6 * len(found))
    for a, above in enumerate(ancestors):
        if others := graph.nodes & ~found[a] & -(2 << a):
            for b in members(others & _collider_paths(graph, a, -1)):
                if _collider_paths(graph, a, above | ancestors[b]) >> b & 1:
                    found[a] |= 1 << b
                    found[b] |= 1 << a
    return found


def mag_of(size: int, edges: Edges) -> Edges:
    graph = graph_of(size, edges)
    above = _ancestors(graph)
    return frozenset(
        Link(b, a) if above[a] >> b & 1 else Link(a, b, not above[b] >> a & 1)
        for a, b in Marks.circles(inseparable(graph, above)).pairs()
    )


@dataclass(frozen=True)
class EquivalenceClass:
    """Given by one of its MAGs."""

    size: int
    mag: Edges

    @staticmethod
    def of(diagram: Diagram) -> EquivalenceClass:
        return EquivalenceClass(len(diagram.nodes), mag_of(len(diagram.nodes), edges_of(diagram)))

    @cached_property
    def graph(self) -> Graph:
        return graph_of(self.size, self.mag)

    @cached_property
    def marks(self) -> Marks:
        """Its PAG."""
        return pag(inseparable(self.graph, self._ancestors), self._separator)

    @cached_property
    def _ancestors(self) -> list[int]:
        return _ancestors(self.graph)

    def _separator(self, a: int, b: int) -> int:
        return (self._ancestors[a] | self._ancestors[b]) & ~(1 << a | 1 << b)

    def mags(self, marks: Marks, only: int = -1) -> Iterator[Edges]:
        """Those with the marks, which must include its own. Among DAGs, every orientation is one.

        Of those that are alike among the nodes of `only`, one at most is given.
        """
        return filter(self._separates, orientations(marks, dags=False, only=only))

    def _separates(self, mag: Edges) -> bool:
        """Given the right unshielded colliders, only the ends of longer collider paths are in doubt."""
        graph = graph_of(self.size, mag)
        for a, near in enumerate(self.marks.adjacent):
            budget.tick(10)
            ends = _collider_paths(graph, a, -1) | _collider_paths(self.graph, a, -1)
            for b in members(ends & ~near & -(2 << a)):
                if not graph.separated(1 << a, 1 << b, self._separator(a, b)):
                    return False
        return True

    def diagrams(self, mag: Edges) -> Iterator[Edges]:
        """All that have this MAG."""
        graph, fits = graph_of(self.size, mag), self._test(mag)
        above = _ancestors(graph)
        spare = [e for e in sorted(mag) if e.arc or above[e.head] & graph.children[e.tail] != 1 << e.head]
        for top in _changes(mag, _bows(mag), fits):
            yield from _changes(top, spare, fits)

    def largest(self, mag: Edges, only: int = -1) -> Iterator[Edges]:
        """Some that have this MAG, of which one has all the edges of any other among `only`."""
        fits = self._test(mag)
        stack = [(mag, [arc for arc in _bows(mag) if only >> arc.tail & only >> arc.head & 1])]
        while stack:
            edges, arcs = stack.pop()
            arcs = [arc for arc in arcs if fits(edges | {arc})]
            if len(arcs) < 2 or fits(edges.union(arcs)):
                yield edges.union(arcs)
            else:
                stack += [(edges, arcs[1:]), (edges | {arcs[0]}, arcs[1:])]

    def _test(self, mag: Edges) -> Callable[[Edges], bool]:
        """Whether a diagram with the ancestors of the MAG has that MAG."""
        above = _ancestors(graph_of(self.size, mag))
        return lambda edges: inseparable(graph_of(self.size, edges), above) == self.marks.adjacent


def _bows(mag: Edges) -> list[Link]:
    return [Link(min(tail, head), max(tail, head), True) for tail, head, arc in sorted(mag) if not arc]


def _changes(start: Edges, links: list[Link], fits: Callable[[Edges], bool]) -> Iterator[Edges]:
    """With each set of the links toggled, among those that fit. Any part of such a set must fit too."""
    stack = [(start, links)]
    while stack:
        edges, links = stack.pop()
        yield edges
        links = [link for link in links if fits(edges ^ {link})]
        stack += ((edges ^ {link}, links[n + 1 :]) for n, link in enumerate(links))


def with_marks(marks: Marks, *, dags: bool, new_colliders: bool = False) -> Iterator[EquivalenceClass]:
    """The class of each MAG that has these marks."""
    size = len(marks.adjacent)
    for mag in orientations(marks, dags=dags, new_colliders=new_colliders):
        if dags or inseparable(graph_of(size, mag)) == marks.adjacent:
            yield EquivalenceClass(size, mag)


def every_class(size: int, pairs: Sequence[tuple[int, int]], *, dags: bool) -> Iterator[EquivalenceClass]:
    """Each class in which only these pairs may be inseparable, once; those with fewer of them first."""
    for count in range(len(pairs) + 1):
        for joined in itertools.combinations(pairs, count):
            adjacent = graph_of(size, (Link(a, b, True) for a, b in joined)).siblings
            seen: set[tuple[int, ...]] = set()
            for each in with_marks(Marks.circles(adjacent), dags=dags, new_colliders=True):
                # Unshielded colliders tell classes of DAGs apart, and are quicker to find than a PAG.
                into = _colliders(each.graph.parents, adjacent) if dags else tuple(each.marks.into)
                if into not in seen:
                    seen.add(into)
                    yield each


def _colliders(parents: Sequence[int], adjacent: Sequence[int]) -> tuple[int, ...]:
    return tuple(sum(1 << a for a in members(own) if own & ~adjacent[a] != 1 << a) for own in parents)
