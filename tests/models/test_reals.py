"""Exact signs and forms of algebraic numbers, and signs over the ranges of parameters."""

import itertools
import random
from fractions import Fraction

import pytest

from pchlogic.errors import InputError
from pchlogic.models.parameters import in_range, real_at, signs
from pchlogic.models.reals import calculate, parameter, real_of, real_term, sign
from pchlogic.models.scm import Parameter
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text

UNIT = [Parameter(name, Fraction(0), Fraction(1)) for name in "ab"]


def real(source):
    return real_of(parse(source, {}, ["a", "b"]))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("sqrt(2) + sqrt(3) - sqrt(5 + 2 * sqrt(6))", 0),
        ("sqrt(3 + 2 * sqrt(2)) - sqrt(2)", 1),
        ("root(1, -3, -1, 0, 1)^3 - root(1, -3, -1, 0, 1)", 3),
        ("root(1, 1, -3, 0, 1) + root(2, 1, -3, 0, 1) + root(3, 1, -3, 0, 1)", 0),
        ("root(2, 0, 0, -1, 0, 4)", 0),
        (
            "(sqrt(2) + sqrt(3) + sqrt(5) + sqrt(7)) / (sqrt(8) + sqrt(12) + sqrt(20) + sqrt(28))",
            Fraction(1, 2),
        ),
        ("1 / (sqrt(2) - 1) - sqrt(2)", 1),
        ("max(sqrt(2), 3/2, root(1, -3, 0, 0, 1))", Fraction(3, 2)),
        ("a * (sqrt(3 + 2 * sqrt(2)) - 1) - a * sqrt(2)", 0),
        ("(a^2 - b^2) / (a - b) - a - b", 0),
    ],
)
def test_a_rational_in_disguise_is_a_fraction(source, value):
    assert isinstance(real(source), Fraction) and real(source) == value


def test_signs_closer_to_zero_than_floats_can_tell():
    below = Fraction(1)
    for _ in range(200):
        below = (3 * below + 4) / (2 * below + 3)
    assert (sign(real("sqrt(2)") - below), sign(real("sqrt(2)") - 2 / below)) == (1, -1)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("root(2, -1, 0, 2)", "sqrt(2)/2"),
        ("1 / (1 + sqrt(2))", "sqrt(2) - 1"),
        ("1 + root(1, -2, 0, 0, 1)", "root(1, -3, 3, -3, 1)"),
        ("1 - a", "1 - a"),
    ],
)
def test_numbers_print_in_their_simplest_form(source, shown):
    assert text(real_term(real(source))).replace(" ", "") == shown.replace(" ", "")


@pytest.mark.parametrize(
    "source",
    [
        "-sqrt(sqrt(2))/3",
        "sqrt(2) - sqrt(3)",
        "root(1, -16, 0, 0, 1)/7",
        "-a/(1 + b)^2",
        "max(a, b) - abs(a - b)",
    ],
)
def test_printing_keeps_the_value(source):
    assert calculate("+", [real(text(real_term(real(source)))), -real(source)]) == 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [("sqrt(1 - sqrt(2))", "negative"), ("root(1, 1, 0, 1)", "0 real roots"), ("1/(sqrt(4) - 2)", "by zero")],
)
def test_what_is_no_real_number_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        real(source)


def test_signs_over_a_range_miss_none():
    rng, (a, b) = random.Random(0), map(parameter, "ab")
    ends = [(0, 1), (-1, 1), (0, None), (None, 1), (None, None)]
    grid = [Fraction(k, 2) for k in range(-3, 4)]
    decided = 0
    for _ in range(25):
        ranges = [
            Parameter(
                name,
                *(e if e is None else Fraction(e) for e in pair),
                tuple(e is not None and rng.random() < 0.5 for e in pair),
            )
            for name in "ab"
            for pair in [rng.choice(ends[: rng.choice([1, 5])])]
        ]
        function = sum(rng.choice([0, 0, 1, 1, -1]) * m for m in (a**0, a, b, a * b, a * a))
        found = signs(function, ranges)
        decided += len(found) < 3
        for x, y in itertools.product(*([v for v in grid if in_range(v, each)] for each in ranges)):
            assert sign(real_at(function, {"a": x, "b": y})) in found
    assert decided > 5
    assert signs(a * b + (1 - a) * (1 - b), UNIT) == {1}
