"""Projections against their definition, and cones against a search through all subsets of constraints."""

import itertools
import random
from fractions import Fraction

import pytest

from pchlogic.engines.lp.cone import Cone
from pchlogic.engines.lp.hull import hull
from pchlogic.engines.lp.program import Infeasible, Program, Row
from pchlogic.engines.lp.rationals import null_space


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


@pytest.mark.parametrize("seed", range(25))
def test_a_cone_has_the_rays_that_brute_force_finds(seed):
    rng = random.Random(seed)
    width = rng.randint(2, 5)
    constraints = [(1, *(rng.randint(-1, 1) for _ in range(width - 1))) for _ in range(9)]
    cone = Cone(width)
    for constraint in constraints:
        cone.add(constraint)
    assert len(cone.lines) == len(null_space(constraints, width))
    faces = set()
    for subset in itertools.combinations(constraints, width - len(cone.lines) - 1):
        if len(space := null_space([*subset, *cone.lines], width)) == 1:
            slacks = [dot(space[0], constraint) for constraint in constraints]
            if min(slacks) >= 0 or max(slacks) <= 0:
                faces.add(sum(1 << index for index, slack in enumerate(slacks) if not slack))
    assert sorted(cone.rays.values()) == sorted(faces)


@pytest.mark.parametrize("seed", range(15))
def test_a_hull_has_the_support_function_of_its_program(seed):
    rng = random.Random(seed)
    events = dict(
        enumerate(((a, x), (b, y)) for a, b in [(0, 1), (1, 2)] for x in range(3) for y in range(2))
    )
    program = Program([3, 3, 2], events, [Row({key: 1}, Fraction(-1, 7), key == 0) for key in (0, 3, 8)])
    forms = [{key: rng.randint(-1, 2) for key in rng.sample(range(12), 3)} for _ in range(3)]
    forms.append(forms[0])
    found = hull(program, forms)
    points = [vertex.coordinates for vertex in found.vertices]
    for _ in range(10):
        weights = [rng.randint(-5, 5) for _ in forms]
        objective = {key: dot(weights, [form.get(key, 0) for form in forms]) for key in events}
        assert min(dot(weights, point) for point in points) == program.minimise(objective).value
    assert len(found.equations) == len(null_space([(1, *point) for point in points], 5)) >= 1
    for facet in found.facets:
        assert min(dot(facet.normal, point) for point in points) == -facet.constant == facet.optimum.value
    for point in points:
        tight = [facet.normal for facet in found.facets if dot(facet.normal, point) == -facet.constant]
        assert not null_space(tight + [facet.normal for facet, _ in found.equations], 4)


def test_unbounded_empty_and_flat_hulls():
    wedge = hull(Program([], {}, [Row({0: 1}, -1), Row({1: 1, 0: -1})]), [{0: 1}, {1: 1}])
    assert [vertex.coordinates for vertex in wedge.vertices] == [(1, 1)]
    assert sorted(wedge.directions) == [(0, 1), (1, 1)] and len(wedge.facets) == 2
    assert isinstance(hull(Program([], {}, [Row({}, -1)]), [{0: 1}]), Infeasible)
    point = hull(Program([], {}, [Row({0: 2}, -1, True)]), [{0: 1}])
    assert (len(point.vertices), len(point.facets), len(point.equations)) == (1, 0, 1)
    assert len(hull(Program([], {}), []).vertices) == 1
