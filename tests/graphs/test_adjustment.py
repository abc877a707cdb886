"""Adjustment criteria, against their definitions on paths and the exact value of their formulas."""

import itertools

import pytest

from pchlogic.graphs.adjustment import FrontDoor, back_door, general
from pchlogic.graphs.diagram import Diagram
from pchlogic.graphs.textbook import adjustment_formula, front_door_formula
from pchlogic.models.valuation import holds
from tests.support import naive, paths

CRITERIA = [(back_door, adjustment_formula), (general, adjustment_formula), (FrontDoor, front_door_formula)]


@pytest.mark.parametrize("build", [back_door, general, FrontDoor])
def test_each_minimal_set_is_listed_once(build):
    several = 0
    for diagram, rng in paths.diagrams(300, "ABCDEFG", arrows=0.35, arcs=0.04):
        xs, ys = paths.roles(rng, diagram.nodes, (1, 1, 2), (1, 1, 2))
        if rng.random() < 0.6:
            xs, ys = (diagram.order[0 if build is FrontDoor else -2],), diagram.order[-1:]
        criterion = build(diagram, xs, ys)
        others = [node for node in diagram.order if node not in xs + ys]
        good = [set(nodes) for nodes in paths.subsets(others) if criterion.flaw(nodes) is None]
        minimal = [sorted(nodes) for nodes in good if not any(other < nodes for other in good)]
        assert sorted(map(sorted, criterion.minimal_sets())) == sorted(minimal)
        several += len(minimal) > 1
    assert several > 5


def test_the_general_criterion_blocks_the_proper_non_causal_paths():
    for diagram, rng in paths.diagrams(400, "ABCDE"):
        xs, ys, zs = paths.roles(rng, diagram.nodes, (1, 2), (1, 2), (0, 1, 2))
        proper = list(paths.paths(diagram, xs, ys))
        causal = {node for nodes, links in proper if set(links) == {"->"} for node in nodes[1:]}
        forbidden = diagram.mutilated(into=xs).descendants(causal)
        leaks = any(
            set(links) != {"->"} and paths.is_open(diagram, nodes, links, zs) for nodes, links in proper
        )
        assert (general(diagram, xs, ys).flaw(zs) is None) == (not leaks and set(zs).isdisjoint(forbidden))


@pytest.mark.parametrize(("build", "formula"), CRITERIA)
def test_the_formula_of_an_admitted_set_is_exact(build, formula):
    admitted = 0
    for diagram, rng in [*paths.diagrams(60, "ABCDE", arcs=0.1), *paths.tangles(60, "ABCDE")]:
        xs, ys = paths.roles(rng, diagram.nodes, (1, 1, 2), (1, 1, 2))
        criterion = build(diagram, xs, ys)
        good = [zs for zs in paths.subsets(sorted(set(diagram.nodes) - {*xs, *ys})) if not criterion.flaw(zs)]
        if set(diagram.descendants(xs)) & set(ys) and good:
            zs = rng.choice(good)
            admitted += 1
            domains = dict.fromkeys(diagram.nodes, (0, 1))
            model = naive.random_model_of(rng, diagram, domains, positive=True)
            assert holds(model, formula(xs, ys, zs, domains))
    assert admitted >= 3


def test_sets_come_one_at_a_time_from_exponentially_many():
    forks = [(f"A{index}", f"B{index}") for index in range(300)]
    arrows = [arrow for a, b in forks for arrow in [(a, "X"), (a, b), (b, "Y")]]
    diagram = Diagram(("X", "Y", *itertools.chain(*forks)), (("X", "Y"), *arrows))
    sets = list(itertools.islice(back_door(diagram, ("X",), ("Y",)).minimal_sets(), 20))
    assert len(set(sets)) == 20
    assert {len(nodes) for nodes in sets} == {300}
