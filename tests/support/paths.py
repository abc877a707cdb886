"""Separation by the definition: every path is listed and looked at."""

import itertools
import random

from pchlogic.kernel.diagram import Diagram
from tests.support.naive import random_diagram


def subsets(nodes):
    nodes = list(nodes)
    return [part for size in range(len(nodes) + 1) for part in itertools.combinations(nodes, size)]


def edges_at(diagram, node):
    kinds = {"->": diagram.children, "<-": diagram.parents, "<->": diagram.siblings}
    return [(link, other) for link, neighbours in kinds.items() for other in neighbours[node]]


def paths(diagram, xs, ys):
    """Each as its nodes and its links. Only the first node is in `xs`."""
    stack = [((x,), ()) for x in xs]
    while stack:
        nodes, links = stack.pop()
        if nodes[-1] in ys:
            yield nodes, links
        for link, other in edges_at(diagram, nodes[-1]):
            if other not in nodes and other not in xs:
                stack.append(((*nodes, other), (*links, link)))


def is_open(diagram, nodes, links, given):
    for node, before, after in zip(nodes[1:], links, links[1:], strict=False):
        collider = before.endswith(">") and after.startswith("<")
        if not set(diagram.descendants([node])) & set(given) if collider else node in given:
            return False
    return True


def separated(diagram, xs, ys, given):
    return not any(is_open(diagram, *path, given) for path in paths(diagram, xs, ys))


def separations(diagram):
    """Every separation of two nodes."""
    found = set()
    for a, b in itertools.combinations(sorted(diagram.nodes), 2):
        routes = list(paths(diagram, [a], [b]))
        for given in subsets(sorted(set(diagram.nodes) - {a, b})):
            if not any(is_open(diagram, *route, given) for route in routes):
                found.add((a, b, given))
    return found


def diagrams(count, variables, seed=0, **chances):
    """Seeded diagrams, each with a generator for further choices. Some have a latent."""
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        diagram = random_diagram(rng, variables, **({"arrows": 0.45, "arcs": 0.2} | chances))
        if chances.get("arcs") != 0 and rng.random() < 0.15:
            latent = ("L", tuple(rng.sample(diagram.nodes, 3)))
            diagram = Diagram(diagram.nodes, diagram.arrows, diagram.arcs, (latent,))
        yield diagram, rng


def tangles(count, variables, seed=0):
    """Chains with arcs between distant nodes, where effects are often identifiable, but not easily."""
    distant = [(a, b) for index, a in enumerate(variables) for b in variables[index + 2 :]]
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        draws = {pair: rng.random() for pair in distant}
        arrows = [edge for edge in itertools.pairwise(variables) if rng.random() < 0.9]
        arrows += [pair for pair in distant if draws[pair] > 0.85]
        yield Diagram(tuple(variables), tuple(arrows), tuple(p for p in distant if draws[p] < 0.4)), rng


def roles(rng, nodes, *sizes):
    """Disjoint sets, each with one of the sizes that are offered for it."""
    rest = iter(rng.sample(nodes, len(nodes)))
    return [tuple(itertools.islice(rest, rng.choice(offered))) for offered in sizes]
