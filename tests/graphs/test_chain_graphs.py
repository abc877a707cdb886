"""Chain graphs and Markov fields, against moralising by hand and closing under the semi-graphoid axioms."""

import itertools
import random

import pytest

from pchlogic.graphs.chain_graphs import ChainGraph
from pchlogic.graphs.properties import connections, sparser
from tests.support.chain_graphs import all_chain_graphs, random_chain_graph, separations, triples


def closure(statements):
    """Of the elementary statements (a, b, given), under the one axiom that they need."""
    known, size = set(), -1
    for s in statements:
        for b in s.others:
            rest = [other for other in s.others if other != b]
            parts = (part for n in range(len(rest) + 1) for part in itertools.combinations(rest, n))
            known |= {(s.node, b, frozenset([*s.given, *part])) for part in parts}
    while size < len(known):
        size = len(known)
        known |= {(b, a, given) for a, b, given in known}
        for a, b, given in list(known):
            for c in given:
                if (a, c, given - {c}) in known:
                    known |= {(a, b, given - {c}), (a, c, given - {c} | {b})}
    return known


GRAPHS = [random_chain_graph(random.Random(seed), "ABCDE" if seed % 8 else "ABCDEF") for seed in range(40)]


def test_the_basis_gives_exactly_the_separations():
    for graph in GRAPHS:
        assert closure(graph.basis()) == separations(graph), graph


def test_pairs_tell_which_sets_are_connected():
    for graph in GRAPHS[1:8]:
        linked = {(frozenset([s.node, *s.others]), frozenset(s.given)) for s in connections(graph)}
        for xs, ys, given, separated in triples(graph):
            pairs = ((frozenset(pair), frozenset(given)) for pair in itertools.product(xs, ys))
            assert separated == linked.isdisjoint(pairs) == (graph.route(xs, ys, given) is None)


@pytest.mark.parametrize(
    "graph",
    [
        ChainGraph(tuple("ABCD"), (("A", "C"), ("B", "D")), lines=(("C", "D"),)),
        ChainGraph(tuple("ABCD"), (("A", "B"), ("A", "C")), lines=(("B", "C"), ("C", "D"))),
    ],
)
def test_every_sparser_chain_graph_is_covered(graph):
    own, found = separations(graph), list(map(separations, sparser(graph)))
    assert all(own < each for each in found)
    for other in map(separations, all_chain_graphs(graph)):
        assert (own < other) == any(each <= other for each in found)
