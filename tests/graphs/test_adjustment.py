"""Adjustment criteria, against their definitions on paths and the exact value of their formulas."""

import itertools

import pytest

from pchlogic.graphs.adjustment import FrontDoor, back_door, front_door, general
from pchlogic.graphs.textbook import adjustment_formula, front_door_formula
from pchlogic.kernel.diagram import Diagram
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


def selections(count):
    """A path from A to C, some other edges, and a selection on one or two of the other nodes."""
    for diagram, rng in paths.diagrams(count, "ABCDEF", arrows=0.25, arcs=0.05):
        a, b, c = diagram.sort(rng.sample(diagram.nodes, 3))
        selected, *others = rng.sample([node for node in diagram.nodes if node not in (a, b, c)], 3)
        arrows = tuple(dict.fromkeys([*diagram.arrows, (a, b), (b, c)]))
        xs = (a, others.pop()) if rng.random() < 0.2 else (a,)
        chosen = (selected, others.pop()) if rng.random() < 0.2 else (selected,)
        yield Diagram(diagram.nodes, arrows, diagram.arcs), xs, (c,), chosen, [b, *others], rng


@pytest.mark.parametrize("build", [back_door, general, front_door])
def test_minimal_sets_under_selection(build):
    listed = 0
    for diagram, xs, ys, selected, others, rng in selections(300):
        criterion = build(diagram, xs, ys, selected)
        held = (others.pop(),) if build is not front_door and rng.random() < 0.5 else ()
        good = [{*nodes, *held} for nodes in paths.subsets(others) if not criterion.flaw((*nodes, *held))]
        minimal = [sorted(nodes) for nodes in good if not any(other < nodes for other in good)]
        found = criterion.minimal_sets(held) if held else criterion.minimal_sets()
        assert sorted(map(sorted, found)) == sorted(minimal)
        listed += any(minimal)
    assert listed > 10


@pytest.mark.parametrize(("build", "formula"), [*CRITERIA[:2], (front_door, front_door_formula)])
def test_the_formula_recovers_the_effect_from_selected_data(build, formula):
    admitted = 0
    for diagram, xs, ys, selected, others, rng in selections(80):
        criterion = build(diagram, xs, ys, selected)
        if good := [zs for zs in paths.subsets(others) if not criterion.flaw(zs)]:
            admitted += 1
            domains = dict.fromkeys(diagram.nodes, (0, 1))
            model = naive.random_model_of(rng, diagram, domains, positive=True)
            assert holds(model, formula(xs, ys, rng.choice(good), domains, selected))
    assert admitted >= 10


def test_sets_come_one_at_a_time_from_exponentially_many():
    forks = [(f"A{index}", f"B{index}") for index in range(300)]
    arrows = [arrow for a, b in forks for arrow in [(a, "X"), (a, b), (b, "Y")]]
    diagram = Diagram(("X", "Y", *itertools.chain(*forks)), (("X", "Y"), *arrows))
    sets = list(itertools.islice(back_door(diagram, ("X",), ("Y",)).minimal_sets(), 20))
    assert len(set(sets)) == 20
    assert {len(nodes) for nodes in sets} == {300}
