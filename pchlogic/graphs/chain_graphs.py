"""Chain graphs, read by moralising (Frydenberg 1990), and so Markov fields.

Without positivity the pairwise and the local Markov property are weaker than the global one. So `basis` goes
through minimal separators, of which there can be exponentially many; a separation takes linear time.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pchlogic.graphs.independences import Screening, family
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge, Neighbours, reach


@dataclass(frozen=True)
class ChainGraph(Diagram):
    """Arrows and undirected lines, and no arcs. The lines join the nodes into *chain components*."""

    lines: tuple[Edge, ...] = ()

    @cached_property
    def neighbours(self) -> Neighbours:
        return Diagram(self.nodes, arcs=self.lines).siblings

    @cached_property
    def components(self) -> dict[str, tuple[str, ...]]:
        """Each by its first node."""
        return {group[0]: group for group in Diagram(self.nodes, arcs=self.lines).districts()}

    @cached_property
    def chain(self) -> Diagram:
        """The arrows between the components. It is a chain graph only if these form no cycle."""
        first = {node: name for name, group in self.components.items() for node in group}
        return Diagram(tuple(self.components), tuple((first[a], first[b]) for a, b in self.arrows))

    def boundary(self, node: str) -> tuple[str, ...]:
        return self.parents[node] + self.neighbours[node]

    def route(self, xs: Iterable[str], ys: Collection[str], given: Collection[str]) -> list[str] | None:
        """A shortest path past the condition, in the moral graph of all that is anterior to the three."""
        trail: dict[str, str | None] = dict.fromkeys(xs)
        anterior = set(reach([*trail, *ys, *given], self.boundary))
        budget.tick(5 * len(anterior))
        married = [
            self.sort(family(self, c).difference(c)) for c in self.components.values() if c[0] in anterior
        ]
        queue = list(trail)
        for node in queue:
            if node in ys:
                return reach([node], lambda n: filter(None, [trail[n]]))[::-1]
            spouses = (other for group in married if node in group for other in group)
            for other in (*self.boundary(node), *self.children[node], *spouses):
                if other in anterior and other not in trail and other not in given:
                    trail[other] = node
                    queue.append(other)
        return None

    def basis(self) -> Iterator[Screening]:
        """Separations from which the semi-graphoid axioms give all the others.

        Each component is taken with the earlier ones, as a Markov field in which those form a clique.
        """
        earlier: tuple[str, ...] = ()
        for name in self.chain.order:
            component, found = self.components[name], list[Screening]()
            for side, separator in self._sides(component, earlier):
                others = tuple(n for n in earlier + component if n not in side and n not in separator)
                for index, node in enumerate(side):
                    statement = Screening(node, others, self.sort([*separator, *side[:index]]))
                    if not any(_weakens(statement, known) for known in found):
                        found.append(statement)
                        yield statement
            earlier += component

    def _sides(
        self, component: tuple[str, ...], earlier: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, ...], set[str]]]:
        """Each minimal separator (Berry, Bordat and Cogis 2000), with all but one of its full components."""
        near = {node: {*self.boundary(node)} for node in component}
        near |= {node: {*earlier, *(c for c in self.children[node] if c in near)} for node in earlier}

        def parts(without: set[str]) -> Iterator[tuple[list[str], set[str]]]:
            """The connected parts that are left, with their rims. One with earlier nodes comes first."""
            seen = set(without)
            for node in earlier + component:
                if node not in seen:
                    part = reach([node], lambda n: near[n] - without)
                    budget.tick(len(part) * len(near) // 4)
                    seen.update(part)
                    yield part, set().union(*map(near.__getitem__, part)) & without

        separators = [rim for node in (*component, *earlier) for _, rim in parts(near[node] | {node})]
        met: set[frozenset[str]] = set()
        for separator in separators:
            if frozenset(separator) not in met:
                met.add(frozenset(separator))
                full = [part for part, rim in parts(separator) if rim == separator]
                full.sort(key=lambda part: (part[0] in component, -len(part)))
                yield from ((self.sort(part), separator) for part in full[1:])
                more = (parts(separator | near[node]) for node in self.sort(separator))
                separators += (rim for _, rim in itertools.chain(*more))


def paths_of(graph: Diagram) -> tuple[tuple[str, ...], ...]:
    """As it is written: edges of a kind joined where they follow one another, and then the isolated nodes."""
    lines = graph.lines if isinstance(graph, ChainGraph) else ()
    paths: list[list[str]] = []
    for link, edges in (("->", graph.arrows), ("<->", graph.arcs), ("--", lines)):
        for tail, head in edges:
            if not paths or paths[-1][-1] != tail or paths[-1][-2] != link or link == "<->":
                paths.append([tail])
            paths[-1] += (link, head)
    joined = set(itertools.chain(*(path[::2] for path in paths), *(group for _, group in graph.latents)))
    return (*map(tuple, paths), *((node,) for node in graph.nodes if node not in joined))


def graph_of(paths: Iterable[tuple[str, ...]], nodes: tuple[str, ...]) -> Diagram:
    """The inverse of `paths_of`, on these nodes. Edges that leave them are dropped."""
    edges = [path[n : n + 3] for path in paths for n in range(0, len(path) - 1, 2)]
    arrows, arcs, lines = (
        tuple((a, b) for a, link, b in edges if link == kind and a in nodes and b in nodes)
        for kind in ("->", "<->", "--")
    )
    return ChainGraph(nodes, arrows, lines=lines) if lines else Diagram(nodes, arrows, arcs)


def _weakens(statement: Screening, known: Screening) -> bool:
    """Whether it follows from the known one by decomposition and weak union."""
    budget.tick(2)
    return (
        statement.node == known.node
        and {*known.given} <= {*statement.given} <= {*known.given, *known.others}
        and {*statement.others} <= {*known.others}
    )
