"""The mean of a polynomial in jointly normal quantities (Isserlis 1918), one monomial at a time.

A monomial of degree d gives at most d of lower degree, and equal ones are collected.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.gaussian.functions import ONE, ZERO, Matrix, Number, inverse
from pchlogic.models.gaussian.systems import Form, NotAffine, System
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply, Const, Outcome, Quantity

Polynomial = dict[tuple[int, ...], Number]  # in numbered forms, each monomial sorted


@dataclass(frozen=True)
class Law:
    """Of some forms: their covariances, and the weight and the means of each part of the mixture."""

    covariances: Matrix
    parts: list[tuple[Number, list[Number]]]


def polynomial_of(quantity: Quantity, system: System, forms: list[Form]) -> Polynomial:
    """In its affine parts, which are added to `forms`."""
    with suppress(NotAffine):
        forms.append(system.form(quantity))
        return {(len(forms) - 1,): ONE}
    match quantity:
        case Outcome():
            system.form(quantity)  # which names the setting that is not affine
        case Apply("+", parts):
            return _added(entry for part in parts for entry in polynomial_of(part, system, forms).items())
        case Apply("*", parts):
            return functools.reduce(times, (polynomial_of(part, system, forms) for part in parts))
        case Apply("neg", (part,)):
            return times({(): -ONE}, polynomial_of(part, system, forms))
        case Apply("/", (above, below)) if not outcomes_in(below):
            return times({(): inverse(system.numbers.of(below))}, polynomial_of(above, system, forms))
        case Apply("^", (base, Const(int(power)))) if power >= 0:
            return functools.reduce(times, [polynomial_of(base, system, forms)] * power, {(): ONE})
    raise InputError(
        f"a mean is exact only for a polynomial in real variables, and `{text(quantity)}` is none"
    )


def _added(entries: Iterable[tuple[tuple[int, ...], Number]]) -> Polynomial:
    found: Polynomial = {}
    for monomial, c in entries:
        budget.tick(2 + len(monomial) // 10)
        found[monomial] = found.get(monomial, ZERO) + c
    return found


def times(first: Polynomial, second: Polynomial) -> Polynomial:
    return _added((tuple(sorted(m + n)), a * b) for m, a in first.items() for n, b in second.items())


def mean_of(polynomial: Polynomial, law: Law) -> Number:
    """From the top degree down, by E[X f] = E[X] E[f] + the sum over Y of Cov[X, Y] E[df/dY]."""
    found = ZERO
    for weight, means in law.parts:
        left = dict(polynomial)
        for degree in range(max(map(len, left)), 0, -1):
            for monomial in [m for m in left if len(m) == degree]:
                budget.tick(5 + degree)
                c, first, rest = left.pop(monomial), monomial[0], monomial[1:]
                left[rest] = left.get(rest, ZERO) + c * means[first]
                for other, count in Counter(rest).items():
                    place = rest.index(other)
                    lower = rest[:place] + rest[place + 1 :]
                    left[lower] = left.get(lower, ZERO) + c * count * law.covariances[first][other]
        found += weight * left[()]
    return found
