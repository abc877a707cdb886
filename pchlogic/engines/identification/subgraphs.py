"""A subgraph in which a probability is still not identified, and from which no edge can go.

A model of a subgraph is a model of the diagram, so witnesses can be sought there, among a few variables.
Edges are taken nearest first until identification fails, and then dropped in blocks of halving size. That
takes a few runs of identification for each edge that stays, times the logarithm of the number of edges.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pchlogic.engines.identification.problem import Problem
from pchlogic.graphs.identification.atoms import Identifier, Obstacle
from pchlogic.graphs.identification.mixed_sources import Deducer
from pchlogic.kernel.diagram import Diagram, Edge, reach
from pchlogic.syntax.tree import Mean, Prob, variables

_Link = tuple[bool, Edge]  # an arc or not


# The most nodes among which the search goes on with every arrow, and with every edge.
_ALL_ARROWS = 60
_ALL_EDGES = 8


@dataclass(frozen=True)
class Subgraph:
    problem: Problem
    suspects: tuple[str, ...]  # the nodes whose mechanisms the sources may leave open


def subgraphs(problem: Problem, obstacle: Obstacle | None) -> Iterator[Subgraph]:
    """The least subgraph first. In it the term's parts may cancel, or small domains identify it."""
    relevant = problem.diagram.induced(_relevant(problem))
    if found := obstacle and _minimal(problem, obstacle.atom):
        part, smaller = found
        # Where every source is a whole joint law, only the factor that fails can be at fault.
        others = (node for node in part.diagram.order if part.mixed and node not in smaller.district)
        yield Subgraph(part, (*reversed(smaller.district), *others))
        if len(relevant.nodes) <= _ALL_ARROWS and len(part.diagram.arrows) < len(relevant.arrows):
            wider = Diagram(relevant.nodes, relevant.arrows, part.diagram.arcs)
            yield Subgraph(problem.within(wider), smaller.district[::-1])
    if len(relevant.nodes) <= _ALL_EDGES:
        yield Subgraph(problem.within(relevant), relevant.order[::-1])


def _relevant(problem: Problem) -> list[str]:
    selected = [name for given in problem.givens for name, _ in given.given]
    return reach([*variables(problem.term), *selected], problem.diagram.parents.__getitem__)


def _minimal(problem: Problem, atom: Prob | Mean) -> tuple[Problem, Obstacle] | None:
    diagram, named = problem.diagram, variables(problem.term)
    relevant = set(_relevant(problem))

    def neighbours(node: str) -> list[str]:
        around = diagram.parents[node] + diagram.siblings[node] + diagram.children[node]
        return [other for other in around if other in relevant]

    nearness = {node: index for index, node in enumerate(reach(named, neighbours))}
    links = [(False, (parent, node)) for node in nearness for parent in diagram.parents[node]]
    links += [(True, (a, b)) for b in nearness for a in diagram.siblings[b] if a in relevant and a < b]
    links.sort(key=lambda link: max(map(nearness.__getitem__, link[1])))

    def attempt(kept: Sequence[_Link]) -> tuple[Problem, Obstacle] | None:
        nodes = diagram.sort({*named, *(node for _, edge in kept for node in edge)})
        arrows, arcs = (tuple(edge for arc, edge in kept if arc == kind) for kind in (False, True))
        part = problem.within(Diagram(nodes, arrows, arcs))
        seen = {*named, *(name for given in part.givens for name in given.variables)}
        visible = part.diagram if len(seen) == len(nodes) else part.diagram.projection(seen)
        method = Deducer if part.mixed and len(seen) <= _ALL_EDGES else Identifier
        identifier = method(visible, part.givens, part.domains, part.term, part.theory.single_world)
        obstacle = identifier.obstacle(atom)
        return (part, obstacle) if obstacle else None

    size = 16
    while not (found := attempt(links[:size])):
        if size >= len(links):
            return None
        size *= 2
    links = links[:size]
    while size > 1:
        size //= 2
        for start in reversed(range(0, len(links), size)):
            if smaller := attempt(fewer := links[:start] + links[start + size :]):
                found, links = smaller, fewer
    return found
