"""Polynomials over the rationals, and quotients of them that are kept in factored form.

Unknowns are ints. A polynomial maps sorted monomials to non-zero coefficients and is never changed.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from . import budget, quantities
from .core import Rational as Rational

Monomial: TypeAlias = tuple[int, ...]
Poly: TypeAlias = Mapping[Monomial, Rational]
Factor: TypeAlias = frozenset[tuple[Monomial, int]]  # coprime coefficients, the leading one positive

MOST_TERMS = 1_000_000  # about 300 MB
MOST_FACTORS = 100_000  # of one product that is multiplied out


def constant(value: Rational) -> Poly:
    return {(): value} if value else {}


def lone(unknown: int) -> Poly:
    return {(unknown,): 1}


def unknowns(poly: Poly) -> list[int]:
    return sorted({unknown for monomial in poly for unknown in monomial})


def add(polys: Iterable[Poly]) -> Poly:
    result: dict[Monomial, Rational] = {}
    budget.tick(15)
    for poly in polys:
        for monomial, c in poly.items():
            result[monomial] = result[monomial] + c if monomial in result else c
        budget.tick(5 * len(poly))
        if len(result) > MOST_TERMS:
            budget.fit(len(result), MOST_TERMS, "terms in a polynomial")
    return {monomial: c for monomial, c in result.items() if c}


def scale(poly: Poly, factor: Rational) -> Poly:
    return poly if factor == 1 else {monomial: c * factor for monomial, c in poly.items() if factor}


def subtract(left: Poly, right: Poly) -> Poly:
    return add([left, scale(right, -1)])


def multiply(*polys: Poly) -> Poly:
    result, *others = sorted(polys, key=len) or [constant(1)]
    for poly in others:
        result = add({tuple(sorted(m + n)): c * d for n, d in poly.items()} for m, c in result.items())
    return result


def substitute(poly: Poly, image: Callable[[int], Poly | None]) -> Poly:
    """Put its image for each unknown that has one. Horner's scheme lets terms cancel early."""
    kept: dict[Monomial, Rational] = {}
    cofactors: dict[int, dict[Monomial, Rational]] = {}
    for monomial, c in poly.items():
        at = next((i for i, unknown in enumerate(monomial) if image(unknown) is not None), None)
        if at is None:
            kept[monomial] = c
        else:
            cofactors.setdefault(monomial[at], {})[monomial[:at] + monomial[at + 1 :]] = c
    changed = (multiply(image(x) or {}, substitute(rest, image)) for x, rest in cofactors.items())
    return add([kept, add(changed)]) if cofactors else poly


def at_vertex(poly: Mapping[Monomial, int], vertex: Mapping[int, int], below: int) -> dict[Monomial, int]:
    """`below` times a polynomial that is affine in some unknowns, with `vertex / below` put for them."""
    result: dict[Monomial, int] = {}
    for monomial, c in poly.items():
        axis = next(filter(vertex.__contains__, monomial), None)
        rest = monomial if axis is None else tuple([x for x in monomial if x != axis])
        result[rest] = result.get(rest, 0) + c * (below if axis is None else vertex[axis])
    budget.tick(2 + len(poly))
    return {monomial: c for monomial, c in result.items() if c}


def integral(poly: Poly) -> tuple[Rational, dict[Monomial, int]]:
    """A positive number and a polynomial with coprime whole coefficients, whose product is `poly`."""
    below = math.lcm(*(c.denominator for c in poly.values()))
    above = math.gcd(*(c.numerator for c in poly.values())) or 1
    whole = {monomial: c.numerator // above * (below // c.denominator) for monomial, c in poly.items()}
    return (above if below == 1 else Fraction(above, below)), whole


@dataclass(frozen=True)
class Ratio:
    """scale * prod(factor ** power). No factor with a negative power is zero in the models at hand."""

    scale: Rational
    powers: Mapping[Factor, int]

    def __pow__(self, exponent: int) -> "Ratio":
        powers = {factor: n * exponent for factor, n in self.powers.items() if exponent}
        return Ratio(1 if self.scale == 1 else quantities.power(self.scale, exponent), powers)

    def sides(self) -> tuple[Poly, Poly]:
        """The numerator and the denominator."""
        return scale(expand(self.powers), self.scale), expand({f: -power for f, power in self.powers.items()})


def factored(poly: Poly) -> Ratio:
    """With the unknowns that divide every term set apart."""
    if not poly.keys() - {()}:
        return Ratio(poly.get((), 0), {})
    first, *others = poly
    shared = Counter({x: min(m.count(x) for m in poly) for x in set(first).intersection(*others)})
    if shared and not others:
        poly = {(): poly[first]}
    elif shared:
        poly = {tuple(sorted((Counter(monomial) - shared).elements())): c for monomial, c in poly.items()}
    content, rest = primitive(poly)
    powers: dict[Factor, int] = {frozenset([((unknown,), 1)]): power for unknown, power in shared.items()}
    if len(rest) > 1:
        powers[rest] = 1
    return Ratio(content, powers)


def primitive(poly: Poly) -> tuple[Rational, Factor]:
    """A number and a factor whose product is the polynomial, which is not 0."""
    content, whole = integral(poly)
    sign = 1 if whole[max(whole)] > 0 else -1
    return sign * content, frozenset((monomial, sign * c) for monomial, c in whole.items())


def is_factor(terms: Factor) -> bool:
    """Whether it is a polynomial, and one that `primitive` leaves as it is."""
    return all(c and list(m) == sorted(m) for m, c in terms) and primitive(dict(terms)) == (1, terms)


def expand(powers: Mapping[Factor, int]) -> Poly:
    """The product of the factors whose power is positive."""
    if (count := sum(n for n in powers.values() if n > 0)) > MOST_FACTORS:
        budget.fit(count, MOST_FACTORS, "factors in one product")
    factors = [factor for factor, n in powers.items() for _ in range(n)]
    terms = [term for factor in factors if len(factor) == 1 for term in factor]
    plain = {tuple(sorted(x for monomial, _ in terms for x in monomial)): math.prod(c for _, c in terms)}
    return multiply(plain, *(dict(sorted(factor)) for factor in factors if len(factor) != 1))


def times(ratios: Iterable[Ratio]) -> Ratio:
    number: Rational = 1
    powers: dict[Factor, int] = {}
    for ratio in ratios:
        number *= ratio.scale
        for factor, power in ratio.powers.items():
            powers[factor] = powers.get(factor, 0) + power
    return Ratio(number, {factor: power for factor, power in powers.items() if power and number})


def plus(ratios: Sequence[Ratio], tidy: Callable[[Poly], Poly] = dict) -> Ratio:
    """The sum, with common factors kept outside; `tidy` may rewrite the rest to an equal polynomial."""
    ratios = [ratio for ratio in ratios if ratio.scale]
    if len(ratios) < 2:
        return ratios[0] if ratios else Ratio(0, {})
    # Each factor's least power over all the terms, where a term without it has the power 0.
    common = {f: min(ratio.powers.get(f, 0) for ratio in ratios) for f in ratios[0].powers}
    for ratio in ratios:
        common.update((f, power) for f, power in ratio.powers.items() if power < min(0, common.get(f, 0)))
    outside = Ratio(1, {factor: power for factor, power in common.items() if power})
    inverse = Ratio(1, {factor: -power for factor, power in outside.powers.items()})
    rest = add(scale(expand(times([ratio, inverse]).powers), ratio.scale) for ratio in ratios)
    return times([outside, factored(tidy(rest))])
