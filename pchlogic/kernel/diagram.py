"""Causal diagrams: acyclic arrows, bidirected arcs and independent latents.

Every method returns nodes in a fixed order, so that no answer depends on how strings hash.
"""

from __future__ import annotations

import graphlib
import heapq
import itertools
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, TypeVar

Node = TypeVar("Node")
Edge: TypeAlias = tuple[str, str]
Neighbours: TypeAlias = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Diagram:
    nodes: tuple[str, ...]
    arrows: tuple[Edge, ...] = ()
    arcs: tuple[Edge, ...] = ()
    latents: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each name with its children; not among `nodes`

    @cached_property
    def parents(self) -> Neighbours:
        return self._neighbours((head, tail) for tail, head in self.arrows)

    @cached_property
    def children(self) -> Neighbours:
        return self._neighbours(self.arrows)

    @cached_property
    def siblings(self) -> Neighbours:
        """The nodes with which each shares an arc or a latent."""
        shared = (pair for _, group in self.latents for pair in itertools.permutations(group, 2))
        return self._neighbours(itertools.chain(self.arcs, ((b, a) for a, b in self.arcs), shared))

    @cached_property
    def only_arcs(self) -> Diagram:
        """Without its arrows and its latents."""
        return Diagram(self.nodes, arcs=self.arcs)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The topological order closest to `nodes`; raises `graphlib.CycleError` if there is none."""
        position = {node: index for index, node in enumerate(self.nodes)}
        sorter = graphlib.TopologicalSorter(self.parents)
        sorter.prepare()
        ready: list[int] = []
        result = []
        while sorter.is_active():
            for node in sorter.get_ready():
                heapq.heappush(ready, position[node])
            result.append(self.nodes[heapq.heappop(ready)])
            sorter.done(result[-1])
        return tuple(result)

    @cached_property
    def acyclic(self) -> bool:
        try:
            return len(self.order) == len(self.nodes)
        except graphlib.CycleError:
            return False

    @cached_property
    def rank(self) -> Mapping[str, int]:
        return {node: index for index, node in enumerate(self.order)}

    def sort(self, nodes: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(nodes, key=self.rank.__getitem__))

    def ancestors(self, nodes: Iterable[str]) -> tuple[str, ...]:
        """In topological order, the nodes themselves included."""
        return self.sort(reach(nodes, self.parents.__getitem__))

    def descendants(self, nodes: Iterable[str]) -> tuple[str, ...]:
        """In topological order, the nodes themselves included."""
        return self.sort(reach(nodes, self.children.__getitem__))

    def districts(self, among: Iterable[str] | None = None) -> tuple[tuple[str, ...], ...]:
        """The confounded components of the subgraph on `among`."""
        left = dict.fromkeys(self.order if among is None else self.sort(among))
        result = []
        for node in tuple(left):
            if node in left:
                result.append(self.sort(reach([node], lambda n: (s for s in self.siblings[n] if s in left))))
                for member in result[-1]:
                    del left[member]
        return tuple(result)

    def induced(self, nodes: Iterable[str]) -> Diagram:
        keep = set(nodes)
        latents = ((name, tuple(child for child in group if child in keep)) for name, group in self.latents)
        return Diagram(
            tuple(node for node in self.nodes if node in keep),
            tuple(edge for edge in self.arrows if keep.issuperset(edge)),
            tuple(edge for edge in self.arcs if keep.issuperset(edge)),
            tuple(latent for latent in latents if latent[1]),
        )

    def mutilated(self, into: Collection[str] = (), out_of: Collection[str] = ()) -> Diagram:
        """Without the edges that point into the first nodes, and the arrows that leave the second."""
        latents = (
            (name, tuple(child for child in group if child not in into)) for name, group in self.latents
        )
        return Diagram(
            self.nodes,
            tuple((tail, head) for tail, head in self.arrows if head not in into and tail not in out_of),
            tuple((a, b) for a, b in self.arcs if a not in into and b not in into),
            tuple(latent for latent in latents if latent[1]),
        )

    def projection(self, nodes: Iterable[str]) -> Diagram:
        """The latent projection: the marginal on `nodes` of every model of this diagram is a model of it."""
        keep = set(nodes)
        kept = tuple(node for node in self.nodes if node in keep)
        # A kept node absorbs the noise of the hidden nodes that reach it through hidden nodes alone.
        absorbed = {v: reach([v], lambda n: (p for p in self.parents[n] if p not in keep)) for v in kept}
        arrows = [(p, v) for v in kept for n in absorbed[v] for p in self.parents[n] if p in keep]
        holders = self._neighbours((n, v) for v in kept for n in absorbed[v])
        links = itertools.chain(self.arcs, ((node, node) for node in self.nodes if node not in keep))
        arcs = [(min(a, b), max(a, b)) for m, n in links for a in holders[m] for b in holders[n] if a != b]
        latents = [(name, self.sort({v for n in group for v in holders[n]})) for name, group in self.latents]
        return Diagram(
            kept,
            tuple(dict.fromkeys(arrows)),
            tuple(dict.fromkeys(arcs)),
            tuple(latent for latent in latents if latent[1]),
        )

    def _neighbours(self, pairs: Iterable[Edge]) -> Neighbours:
        found: dict[str, dict[str, None]] = {node: {} for node in self.nodes}
        for node, other in pairs:
            found[node][other] = None
        return {node: tuple(others) for node, others in found.items()}


def complete(nodes: tuple[str, ...], *, confounded: bool = True) -> Diagram:
    """What stands for no graph: any node may be a parent of any other. It has cycles."""
    pairs = tuple(itertools.permutations(nodes, 2))
    return Diagram(nodes, pairs, tuple((a, b) for a, b in pairs if a < b and confounded))


def reach(start: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The nodes of `start` and all that can be reached from them, nearest first."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for node in found:
        for other in step(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def postorder(start: Iterable[Node], step: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The same nodes of an acyclic graph, depth first, and each after those that it leads to."""
    done: dict[Node, None] = {}
    stack = [(node, False) for node in start][::-1]
    while stack:
        node, seen = stack.pop()
        if seen:
            done[node] = None
        elif node not in done:
            stack.append((node, True))
            for other in reversed(step(node)):
                stack.append((other, False))
    return list(done)


def linked(items: Iterable[Node], links: Callable[[Node], Iterable[Hashable]]) -> list[list[Node]]:
    """The classes of items that share a link, directly or through others, in order of appearance."""
    listed = list(items)
    roots = list(range(len(listed)))
    owners: dict[Hashable, int] = {}

    def root(n: int) -> int:
        while roots[n] != n:
            roots[n] = roots[roots[n]]
            n = roots[n]
        return n

    for n, item in enumerate(listed):
        for link in links(item):
            roots[root(n)] = root(owners.setdefault(link, n))
    classes: dict[int, list[Node]] = {}
    for n, item in enumerate(listed):
        classes.setdefault(root(n), []).append(item)
    return list(classes.values())
