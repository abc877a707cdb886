"""Maxima over products of polytopes, against all the vertices of a box."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from pchlogic.engines.linear import multilinear
from pchlogic.engines.linear.duality import Linear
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
