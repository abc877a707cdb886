"""Separation, the basis of independences and Markov equivalence, against the enumeration of paths."""

import graphlib
import itertools

from pchlogic.graphs.equivalence import cpdag, lost_separation
from pchlogic.graphs.independences import basis, blanket, screening
from pchlogic.graphs.separation import open_path
from pchlogic.kernel.diagram import Diagram
from tests.support import paths


def test_a_path_is_found_exactly_when_one_is_open_and_it_is_a_shortest():
    for diagram, rng in paths.diagrams(400, "ABCDEF"):
        xs, ys, given = paths.roles(rng, diagram.nodes, (1, 2), (1, 2), (0, 1, 2, 3))
        opened = [route for route in paths.paths(diagram, xs, ys) if paths.is_open(diagram, *route, given)]
        path = open_path(diagram, xs, ys, given)
        assert (path is not None) == bool(opened)
        if path:
            assert (path.nodes, path.links) in opened
            assert len(path.nodes) == min(len(nodes) for nodes, _ in opened)


def test_a_long_chain_needs_no_recursion():
    nodes = tuple(f"V{index}" for index in range(20_000))
    chain = Diagram(nodes, tuple(itertools.pairwise(nodes)))
    assert open_path(chain, nodes[:1], nodes[-1:]).nodes == nodes
    assert open_path(chain, nodes[:1], nodes[-1:], [nodes[9_000]]) is None


def test_the_basis_is_the_ordered_local_markov_property():
    for diagram, _ in paths.diagrams(80, "ABCDEF", arrows=0.3, arcs=0.3):
        wanted = set()
        for index, node in enumerate(diagram.order):
            largest = {}
            for part in paths.subsets(diagram.order[:index]):
                if set(diagram.ancestors([node, *part])) == {node, *part}:
                    key = blanket(diagram, node, {node, *part})
                    largest[key] = screening(diagram, node, {node, *part})
            wanted |= {statement for statement in largest.values() if statement.others}
        found = list(basis(diagram))
        assert wanted <= set(found)
        assert len(set(found)) == len(found)
        for statement in found:
            assert statement.others
            assert open_path(diagram, [statement.node], statement.others, statement.given) is None


def _neighbour(diagram, rng):
    """The diagram with one edge turned round, or turned into the other kind."""
    arrows, arcs = list(diagram.arrows), list(diagram.arcs)
    edges = rng.choice([arrows, arrows, arcs])
    if edges:
        edge = edges.pop(rng.randrange(len(edges)))
        rng.choice([arrows, arcs]).append(edge[:: rng.choice([1, -1])])
    changed = Diagram(diagram.nodes, tuple(arrows), tuple(arcs), diagram.latents)
    return changed if _acyclic(changed) else diagram


def _acyclic(diagram):
    try:
        return bool(diagram.order)
    except graphlib.CycleError:
        return False


def test_a_separation_is_lost_exactly_when_the_other_diagram_lacks_one():
    equivalent = 0
    for first, rng in paths.diagrams(200, "ABCDE"):
        second = _neighbour(_neighbour(first, rng), rng)
        own, other = paths.separations(first), paths.separations(second)
        equivalent += own == other and first != second
        lost = lost_separation(first, second)
        assert (lost is None) == (own <= other)
        if lost:
            assert (*sorted([lost.node, *lost.others]), tuple(sorted(lost.given))) in own - other
    assert equivalent > 20


def test_a_discriminating_path_tells_diagrams_with_the_same_colliders_apart():
    shared = (("A", "B"), ("B", "D"))
    collider = Diagram(tuple("ABCD"), shared, (("B", "C"), ("C", "D")))
    chain = Diagram(tuple("ABCD"), (*shared, ("C", "D")), (("B", "C"),))
    assert lost_separation(collider, chain).given == ("B",)
    assert lost_separation(chain, collider).given == ("B", "C")


def test_the_cpdag_keeps_the_arrows_that_all_equivalent_dags_share():
    def immoralities(dag):
        linked = {frozenset(arrow) for arrow in dag.arrows}
        pairs = ((frozenset(p), n) for n in dag.nodes for p in itertools.combinations(dag.parents[n], 2))
        return {(pair, node) for pair, node in pairs if pair not in linked}

    for dag, _ in paths.diagrams(60, "ABCDE", arrows=0.55, arcs=0):
        common = set(dag.arrows)
        for order in itertools.permutations(dag.nodes):
            other = Diagram(dag.nodes, tuple(tuple(sorted(arrow, key=order.index)) for arrow in dag.arrows))
            if immoralities(other) == immoralities(dag):
                common &= set(other.arrows)
        directed, undirected = cpdag(dag)
        assert (set(directed.arrows), set(undirected)) == (common, set(dag.arrows) - common)
