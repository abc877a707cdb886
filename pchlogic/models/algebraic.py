"""Real algebraic numbers, written as sympy expressions and decided with integers alone.

Rational enclosures settle every sign but zero. The minimal polynomial, found by resultants, settles that. Its
degree may be the product of those of all the roots in the number (Basu, Pollack and Roy 2006).
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any, TypeAlias

import flint
import sympy

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.memory import uncounted

Enclosure: TypeAlias = tuple[Fraction, Fraction]
Polynomial: TypeAlias = tuple[int, ...]  # from the constant term up

_UNKNOWN = sympy.Dummy("t")
_PLAIN_DEGREE = 9  # a number in a larger field is left as it is written
_CLOSE = Fraction(1, 10**40)


def sign(number: sympy.Expr) -> int:
    enclosures = _enclosures(number)
    low, high = next(enclosures)
    if low <= 0 <= high and minimal_polynomial(number) == (0, 1):
        return 0
    while low <= 0 <= high:
        low, high = next(enclosures)
    return 1 if low > 0 else -1


def simplest(number: sympy.Expr) -> sympy.Expr:
    """A rational as such, a quadratic irrational as a + b sqrt(c), and a sum of square roots expanded."""
    if _degree_bound(number) > _PLAIN_DEGREE:  # only a rational that is plain to see is worth the proof
        low = next(low for low, high in _enclosures(number) if high - low < _CLOSE)
        near = low.limit_denominator(10**12)
        guess = sympy.Rational(near.numerator, near.denominator)
        above, below = map(sympy.expand, number.as_numer_denom())
        return guess if abs(near - low) < _CLOSE and sign(above - guess * below) == 0 else above / below
    polynomial = minimal_polynomial(number)
    if len(polynomial) == 2:
        return sympy.Rational(-polynomial[0], polynomial[1])
    if len(polynomial) > 3 and not number.has(sympy.CRootOf):
        return sympy.expand(number)
    return roots(polynomial)[_locate(number)[0]]


def roots(coefficients: Sequence[int | Fraction]) -> list[sympy.Expr]:
    """The distinct real roots, in increasing order."""
    _limit_degree(len(coefficients) - 1)
    polynomial = sympy.Poly(
        [sympy.Rational(c.numerator, c.denominator) for c in coefficients[::-1]], _UNKNOWN
    )
    found = polynomial.sqf_part().real_roots(radicals=False) if polynomial.degree() > 0 else []
    return [root.replace(lambda part: isinstance(part, sympy.CRootOf), _radical) for root in found]


def isolation(number: sympy.Expr) -> tuple[Polynomial, Enclosure]:
    """Its minimal polynomial, and an interval in which that has no other root."""
    return minimal_polynomial(number), _locate(number)[1]


@uncounted
def minimal_polynomial(number: sympy.Expr) -> Polynomial:
    factors = [tuple(map(int, factor.coeffs())) for factor, _ in _annihilator(number).factor()[1]]
    enclosures = _enclosures(number)
    while len(factors) > 1:  # irreducible factors share no root, so all but one drop out
        enclosure = next(enclosures)
        factors = [factor for factor in factors if _may_vanish(factor, enclosure)]
    return factors[0] if factors[0][-1] > 0 else tuple(-c for c in factors[0])


def _degree_bound(number: sympy.Expr) -> int:
    """About the degree of the field of its roots, where they are unrelated."""
    powers = [power for power in number.atoms(sympy.Pow) if not power.exp.is_Integer]
    primes = {p for power in powers if power.base.is_Integer for p in sympy.factorint(power.base, limit=100)}
    nested = math.prod(int(power.exp.q) for power in powers if not power.base.is_Integer)
    return int(
        2 ** len(primes) * nested * math.prod(root.poly.degree() for root in number.atoms(sympy.CRootOf))
    )


def _locate(number: sympy.Expr) -> tuple[int, Enclosure]:
    """Its place, from 0, among the real roots of its minimal polynomial, and an enclosure of it alone."""
    rivals = {index: _enclosures(root) for index, root in enumerate(roots(minimal_polynomial(number)))}
    enclosures = _enclosures(number)
    while True:
        low, high = next(enclosures)
        bounds = {index: next(rival) for index, rival in rivals.items()}
        rivals = {index: rivals[index] for index, (a, b) in bounds.items() if a <= high and low <= b}
        if len(rivals) == 1:
            return next(iter(rivals)), (low, high)


def _radical(root: sympy.Expr) -> sympy.Expr:
    if root.poly.degree() != 2:
        return root
    a, b, c = root.poly.all_coeffs()
    return -b / (2 * a) + (2 * root.index - 1) * sympy.sqrt(b * b - 4 * a * c) / abs(2 * a)


def _annihilator(number: sympy.Expr) -> Any:
    """An integer polynomial, not zero, that vanishes at the number."""
    if number.is_Rational:
        return flint.fmpz_poly([-int(number.p), int(number.q)])
    if isinstance(number, sympy.CRootOf):
        return flint.fmpz_poly([int(c) for c in reversed(number.poly.all_coeffs())])
    ring: Any = flint.fmpz_mpoly_ctx.get(("x", "y"), "lex")
    x, y = ring.gens()
    if number.is_Pow:
        inner, power, degree = minimal_polynomial(number.base), int(number.exp.p), int(number.exp.q)
        relation = x**degree - y**power if power > 0 else x**degree * y**-power - 1
    else:
        half = len(number.args) // 2
        inner, other = (
            minimal_polynomial(number.func(*part)) for part in (number.args[:half], number.args[half:])
        )
        degree = len(other) - 1
        if number.is_Mul and (0, 1) in (inner, other):
            return flint.fmpz_poly([0, 1])
        relation = sum(
            c * ((x - y) ** k if number.is_Add else x**k * y ** (degree - k)) for k, c in enumerate(other)
        )
    _limit_degree((len(inner) - 1) * degree)
    terms = relation.resultant(sum(c * y**k for k, c in enumerate(inner)), "y").to_dict()
    return flint.fmpz_poly([terms.get((k, 0), 0) for k in range(max(terms)[0] + 1)])


def _limit_degree(degree: int) -> None:
    if degree > limits.ALGEBRAIC_DEGREE:
        raise budget.TooLarge(
            f"this needs more than {limits.ALGEBRAIC_DEGREE} degrees in an algebraic number"
        )


def _enclosures(number: sympy.Expr) -> Iterator[Enclosure]:
    """Rational intervals that hold the number and shrink towards it."""
    for step in itertools.count():
        budget.tick(0)  # not counted, because `minimal_polynomial` remembers what earlier questions found
        try:
            yield _enclose(number, 32 << step)
        except ZeroDivisionError:  # a divisor is not yet told from zero
            continue


def _enclose(number: sympy.Expr, bits: int) -> Enclosure:
    if number.is_Rational:
        return (Fraction(int(number.p), int(number.q)),) * 2
    if isinstance(number, sympy.CRootOf):
        return _enclose_root(number, bits)
    if number.is_Add or number.is_Mul:
        parts = [_enclose(part, bits) for part in number.args]
        if number.is_Mul:
            return reduce(_times, parts)
        return sum((low for low, _ in parts), Fraction(0)), sum((high for _, high in parts), Fraction(0))
    if not (number.is_Pow and number.exp.is_Rational):
        raise InputError(f"{number} is not a real algebraic number")
    low, high = _enclose(number.base, bits)
    power, degree = int(number.exp.p), int(number.exp.q)
    if degree > 1:
        below, above = (max(0, math.floor(end * 2 ** (bits * degree))) for end in (low, high))
        low = Fraction(int(flint.fmpz(below).root(degree)), 2**bits)
        high = Fraction(int(flint.fmpz(above).root(degree)) + 1, 2**bits)
    if power < 0 and low <= 0 <= high:
        raise ZeroDivisionError
    ends = [low**power, high**power, *([Fraction(0)] if low < 0 < high else [])]
    return min(ends), max(ends)


@lru_cache(maxsize=4096)
def _enclose_root(root: sympy.Expr, bits: int) -> Enclosure:
    isolated = root.poly.intervals(sqf=True)[root.index]
    low, high = root.poly.refine_root(*isolated, eps=sympy.Rational(1, 2**bits))
    return Fraction(int(low.p), int(low.q)), Fraction(int(high.p), int(high.q))


def _times(first: Enclosure, second: Enclosure) -> Enclosure:
    corners = [a * b for a in first for b in second]
    return min(corners), max(corners)


def _may_vanish(polynomial: Polynomial, enclosure: Enclosure) -> bool:
    low = high = Fraction(0)
    for coefficient in reversed(polynomial):
        low, high = (end + coefficient for end in _times((low, high), enclosure))
    return low <= 0 <= high
