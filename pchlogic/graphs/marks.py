"""From a CPDAG or a PAG as it is written to its class of diagrams, and back.

It has the separations of the ancestral graphs that keep its marks and add no unshielded collider. A mark that
those separations do not force is background knowledge (Meek 1995), and is kept.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pchlogic.errors import InputError
from pchlogic.graphs.classes import EquivalenceClass, diagram_with, edges_of, graph_of, with_marks
from pchlogic.graphs.equivalence import cpdag
from pchlogic.graphs.identification.masks import members
from pchlogic.graphs.pags import Link, Marks, discriminating
from pchlogic.graphs.patterns import Pattern
from pchlogic.kernel.diagram import Diagram, Edge


class Kind(NamedTuple):
    """The diagrams of one class that have these marks."""

    separations: EquivalenceClass
    marks: Marks


def kind_of(pattern: Pattern) -> Kind:
    separations = separations_of(pattern)
    marks = separations.marks.copy()
    if pattern.kind == "pag":
        written = _written(pattern)
        marks.into = [a | b for a, b in zip(marks.into, written.into, strict=True)]
        marks.parents = [a | b for a, b in zip(marks.parents, written.parents, strict=True)]
    elif pattern.kind == "pdag":
        # An arrow of the CPDAG only stands for separations, which hidden causes may give as well.
        for link in edges_of(pattern) - edges_of(cpdag(diagram_with(pattern.nodes, separations.mag))[0]):
            marks.add(link)
    return Kind(separations, marks)


def example_of(pattern: Pattern) -> Diagram:
    """A diagram with its separations."""
    return diagram_with(pattern.nodes, separations_of(pattern).mag)


def separations_of(pattern: Pattern) -> EquivalenceClass:
    """Raises `InputError` if no diagram has its marks, or if they leave a separation open."""
    if pattern.kind == "like":
        return EquivalenceClass.of(pattern)
    marks, dags = _written(pattern), pattern.kind == "pdag"
    if (found := next(with_marks(marks, dags=dags), None)) is None:
        raise InputError(f"no diagram has these marks: {_obstacle(pattern.nodes, marks, dags)}")
    for b, c in (end for pair in marks.pairs() for end in (pair, pair[::-1]) if marks.is_circle(*end)):
        forced = dags or marks.into[b] & ~marks.adjacent[c]
        if not forced and (path := discriminating(marks, b, c)):
            first, middle, last = (pattern.nodes[node] for node in (path[0], b, c))
            raise InputError(
                f"these marks leave open whether it takes {middle} to separate {first} from {last}; "
                f"say `{middle} -> {last}` if it does, and else `{middle} <-> {last}`"
            )
    return found


def _written(pattern: Pattern) -> Marks:
    number = {node: n for n, node in enumerate(pattern.nodes)}
    links = (Link(number[a], number[b], True) for a, _, b in pattern.edges)
    marks = Marks.circles(graph_of(len(number), links).siblings)
    for link in edges_of(pattern):
        marks.add(link)
    for tail, head in pattern.partial:
        marks.point(number[tail], number[head])
    return marks


def _obstacle(nodes: Sequence[str], marks: Marks, dags: bool) -> str:
    """Names nodes among which the marks conflict, none of which can be left out."""

    def has_member(among: int, *, new_colliders: bool = False) -> bool:
        def cut(masks: Sequence[int]) -> list[int]:
            return [mask & among if among >> node & 1 else 0 for node, mask in enumerate(masks)]

        part = Marks(cut(marks.adjacent), cut(marks.into), cut(marks.parents))
        return any(with_marks(part, dags=dags, new_colliders=new_colliders))

    kept = (1 << len(nodes)) - 1
    for node in range(len(nodes)):
        if not has_member(kept ^ 1 << node):
            kept ^= 1 << node
    names = ", ".join(nodes[node] for node in members(kept))
    if has_member(kept, new_colliders=True):
        return f"however the edges among {names} point, they make a cycle or a collider that is not drawn"
    return (
        f"among {names}, an arrowhead would point at an ancestor, or a path of colliders would join two "
        "nodes that have no edge"
    )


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
