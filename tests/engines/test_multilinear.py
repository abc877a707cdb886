"""Maxima over products of polytopes, against all the vertices of a box."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from pchlogic.engines.linear import multilinear
from pchlogic.engines.linear.duality import Linear
from pchlogic.kernel.polynomials import constant, subtract
from tests.support.frames import prover_of


@pytest.mark.parametrize("seed", range(12))
def test_the_peak_is_the_best_corner_and_an_ascent_stays_below_it(seed):
    rng = random.Random(seed)
    prover = prover_of("graph A, B, C, D")
    axes = [prover.frame.unknown((((variable, ()), 1),)) for variable in "ABCD"]
    ranges = [(Fraction(rng.randint(0, 3), 8), Fraction(rng.randint(4, 8), 8)) for _ in axes]
    walls = [
        prover.suppose({m: c for m, c in (((x,), side), ((), -side * end)) if c}, ">=")
        for x, ends in zip(axes, ranges, strict=True)
        for side, end in zip((1, -1), ends, strict=True)
    ]
    monomials = [m for n in (1, 2, 3) for m in itertools.combinations(axes, n)]
    poly = {m: rng.choice([-3, -1, 2, 5]) for m in [tuple(axes[:2]), *rng.sample(monomials, 5)]}

    def value(corner):
        return sum(c * math.prod(corner[axes.index(x)] for x in m) for m, c in poly.items())

    linear = Linear(prover, walls)
    inside = linear.solve()
    peak = multilinear.maximise(linear, inside, poly)
    assert peak.value == peak.point.at(poly) == max(map(value, itertools.product(*ranges)))
    assert peak.proof().sign.poly.get((), 0) == peak.value


@pytest.mark.parametrize("signs", [(1, 1, 1, 1), (1, -1, -1, 1), (-1, -1, -1, -1)])
@pytest.mark.parametrize("most", [4, Fraction(3, 2)], ids=["box", "cut box"])
def test_a_point_that_is_best_for_each_axis_gives_the_peak_of_the_projection(signs, most, monkeypatch):
    prover = prover_of("graph A -> Y, B -> Y")
    a = prover.frame.unknown(((("A", ()), 1),))
    cells = [("Y", (("A", i), ("B", j))) for i in (0, 1) for j in (0, 1)]
    axes = [prover.frame.unknown(((cell, 1),)) for cell in cells]
    walls = [{(x,): -1, (): Fraction(n + 2, 7)} for n, x in enumerate([a, *axes])]
    walls += [{(x,): 1, (): Fraction(-1, 9)} for x in (a, *axes)]
    walls.append({(): most} | {(x,): -1 for x in axes})
    poly = {(a, x): sign * n for n, (x, sign) in enumerate(zip(axes, signs, strict=True), 1)} | {(a,): -1}
    linear = Linear(prover, [prover.suppose(wall, ">=") for wall in walls])
    peak = multilinear.maximise(linear, linear.solve(), poly)
    monkeypatch.setattr(multilinear, "FEW_AXES", 4)
    assert peak.value == peak.point.at(poly) == multilinear.maximise(linear, linear.solve(), poly).value
    assert not prover.frame.normal(subtract(peak.proof().sign.poly, subtract(constant(peak.value), poly)))
