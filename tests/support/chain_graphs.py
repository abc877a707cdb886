"""Separation in chain graphs, from the definition."""

import itertools

from pchlogic.graphs.chain_graphs import ChainGraph
from tests.support.paths import subsets


def random_chain_graph(rng, nodes):
    level = {node: rng.randrange(1 + rng.randrange(3)) for node in nodes}
    pairs = [pair for pair in itertools.combinations(sorted(nodes, key=level.get), 2) if rng.random() < 0.5]
    arrows, lines = ([(a, b) for a, b in pairs if (level[a] == level[b]) == same] for same in (False, True))
    return ChainGraph(tuple(nodes), tuple(arrows), lines=tuple(lines))


def all_chain_graphs(skeleton):
    """Those that join only nodes that this one joins."""
    pairs = skeleton.arrows + getattr(skeleton, "lines", ())
    for kinds in itertools.product(["", "->", "<-", "--"], repeat=len(pairs)):
        edges = list(zip(kinds, pairs, strict=True))
        arrows = tuple(pair[:: 1 if kind == "->" else -1] for kind, pair in edges if kind in ("->", "<-"))
        graph = ChainGraph(skeleton.nodes, arrows, lines=tuple(pair for kind, pair in edges if kind == "--"))
        if not any(head in grown([tail], [*arrows, *both(graph.lines)]) for tail, head in arrows):
            yield graph


def both(edges):
    return [*edges, *((b, a) for a, b in edges)]


def grown(start, edges):
    """With all that leads to it."""
    found = set(start)
    while more := {a for a, b in edges if b in found} - found:
        found |= more
    return found


def separated(graph, xs, ys, given):
    lines = both(graph.lines)
    kept = grown([*xs, *ys, *given], [*graph.arrows, *lines])
    arrows = [arrow for arrow in graph.arrows if arrow[1] in kept]
    married = [(a, b) for a, c in arrows for b, d in arrows if c in grown([d], lines)]
    moral = [edge for edge in (*lines, *both(arrows), *married) if kept.difference(given).issuperset(edge)]
    return grown(xs, moral).isdisjoint(ys)


def separations(graph):
    return {
        (a, b, frozenset(given))
        for a, b in itertools.permutations(graph.nodes, 2)
        for given in subsets(set(graph.nodes) - {a, b})
        if separated(graph, [a], [b], given)
    }


def triples(graph):
    """All disjoint sets of nodes, with whether the third separates the others."""
    for labels in itertools.product(range(4), repeat=len(graph.nodes)):
        xs, ys, given = (
            [v for v, own in zip(graph.nodes, labels, strict=True) if own == k] for k in range(3)
        )
        if xs and xs < ys:
            yield xs, ys, given, separated(graph, xs, ys, given)
