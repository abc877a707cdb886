"""Exact arithmetic on terms that hold no probability, and the signs of real algebraic numbers.

A sign other than zero shows once intervals around the roots are narrow enough. Zero shows by Liouville's
inequality, which says how close to zero an algebraic number of known degree and size can be without being it.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from . import budget
from .core import Division, Parameter, Power, Product, Rational, Root, Sum, Term, difference, walk
from .polynomials import Poly, add, constant, integral, lone, multiply, unknowns
from .quantities import MOST_BITS
from .rejection import require

Interval: TypeAlias = tuple[Rational, Rational]

# In a witness, a positive number that is small enough. No sign changes as it shrinks further.
SMALL = Parameter("infinitesimal", None)


def total(terms: Iterable[Term]) -> Term:
    """The sum, which is a rational if they all are."""
    return _folded(tuple(terms), sum, Sum)


def product(terms: Iterable[Term]) -> Term:
    return _folded(tuple(terms), math.prod, Product)


def _folded(parts: tuple[Term, ...], fold: Callable[[Any], Term], kind: type[Sum | Product]) -> Term:
    if len(parts) == 1:
        return parts[0]
    return fold(parts) if set(map(type, parts)) <= {int, Fraction} else kind(parts)


def quotient(above: Term, below: Term) -> Term:
    rational = isinstance(above, Rational) and isinstance(below, Rational)
    return Fraction(above, below) if rational else Division(above, below)  # type: ignore[arg-type]


def closed(term: Term) -> bool:
    """Whether it is a number: it holds no parameter."""
    return isinstance(term, Rational) or not any(isinstance(node, Parameter) for node in walk(term))


def equal(first: Term, second: Term) -> bool:
    """Whether two numbers are equal, or two functions of parameters are evidently so wherever defined."""
    if isinstance(first, Rational) and isinstance(second, Rational):
        return first == second
    ring = Ring()
    above, _ = ring.fraction(difference(first, second))
    return all(isinstance(ring.atoms[x], Root) for x in unknowns(above)) and not (above and ring.sign(above))


def sign(number: Term) -> int:
    """The sign of a term of rationals, roots and the four operations, none of whose denominators is zero."""
    if isinstance(number, Rational):
        return (number > 0) - (number < 0)
    ring = Ring()
    return math.prod(map(ring.sign, ring.fraction(number)))


class Ring:
    """Polynomials whose unknowns are *atoms*: roots, parameters, and whatever else is not taken apart."""

    def __init__(self) -> None:
        self.atoms: list[Term] = []
        self._numbers: dict[Term, int] = {}

    def fraction(self, term: Term, *, dividing: bool = True) -> tuple[Poly, Poly]:
        """A numerator and a denominator. Without `dividing`, a division is an atom, and the denominator 1."""
        one = constant(1)
        match term:
            case int() | Fraction():
                return constant(term), one
            case Division(top, bottom) if dividing:
                (a, b), (c, d) = self.fraction(top), self.fraction(bottom)
                return self.times(a, d), self.times(b, c)
            case Power(base, exponent):
                budget.fit(exponent, 1 << 16, "factors in one power")
                a, b = self.fraction(base, dividing=dividing)
                return self.times(*[a] * exponent), self.times(*[b] * exponent)
            case Product(parts):
                pairs = [self.fraction(part, dividing=dividing) for part in parts]
                return self.times(*(a for a, _ in pairs)), self.times(*(b for _, b in pairs))
            case Sum(parts):
                a, b = constant(0), one
                for c, d in (self.fraction(part, dividing=dividing) for part in parts):
                    if b != d:
                        a, c, b = self.times(a, d), self.times(c, b), self.times(b, d)
                    a = add([a, c])
                return a, b
        if term not in self._numbers:
            self._numbers[term] = len(self.atoms)
            self.atoms.append(isolated(term) if isinstance(term, Root) else term)
        return lone(self._numbers[term]), one

    def term(self, poly: Poly) -> Term:
        return total(product([c, *map(self.atoms.__getitem__, monomial)]) for monomial, c in poly.items())

    def times(self, *polys: Poly) -> Poly:
        """The product, in which each root's power stays below the degree of its polynomial."""
        return functools.reduce(lambda a, b: self._reduced(multiply(a, b)), polys, constant(1))

    def _reduced(self, poly: Poly) -> Poly:
        for x in unknowns(poly):
            if isinstance(root := self.atoms[x], Root):
                *lower, leading = root.coefficients
                vanishing = {(x,) * k: Fraction(-c, leading) for k, c in enumerate(root.coefficients) if c}
                while high := [(m, c) for m, c in poly.items() if m.count(x) >= len(lower)]:
                    rest = {m[: m.index(x)] + m[m.index(x) + len(lower) :]: c for m, c in high}
                    poly = add([poly, multiply(rest, vanishing)])
        return poly

    def sign(self, poly: Poly) -> int:
        """Of a polynomial in roots and `SMALL`, whose lowest power outweighs the others."""
        if SMALL in self._numbers and (small := self._numbers[SMALL]) in unknowns(poly):
            parts = (
                {tuple(x for x in m if x != small): c for m, c in poly.items() if m.count(small) == k}
                for k in sorted({m.count(small) for m in poly})
            )
            return next(filter(None, map(self.sign, parts)), 0)
        whole = integral(poly)[1]
        roots = {x: root for x in unknowns(whole) if isinstance(root := self.atoms[x], Root)}
        require(len(roots) == len(unknowns(whole)), "a number turns on a parameter or a probability")
        # Times `scale` it is an algebraic integer, of at most this degree, whose conjugates are below `size`.
        # Unless it is zero, their product is at least 1.
        degree = math.prod(len(root.coefficients) - 1 for root in roots.values())
        scale = math.prod(abs(r.coefficients[-1]) ** max(m.count(x) for m in whole) for x, r in roots.items())
        radius = {x: 1 + max(map(abs, root.coefficients)) for x, root in roots.items()}
        size = scale * sum(abs(c) * math.prod(map(radius.__getitem__, m)) for m, c in whole.items())
        enough = scale.bit_length() + (degree - 1) * size.bit_length()
        boxes, bits = {x: (root.low, root.high) for x, root in roots.items()}, 32
        while True:
            budget.fit(bits, MOST_BITS, "binary digits in one number")
            boxes = {x: _narrowed(roots[x].coefficients, box, bits) for x, box in boxes.items()}
            ends = [functools.reduce(_times, [(c, c), *map(boxes.__getitem__, m)]) for m, c in whole.items()]
            low, high = sum(low for low, _ in ends), sum(high for _, high in ends)
            if low > 0 or high < 0:
                return 1 if low > 0 else -1
            width = high - low
            if not width or width.denominator.bit_length() - width.numerator.bit_length() > enough:
                return 0
            bits *= 2


def isolated(root: Root) -> Root:
    """The root, once it is seen that its polynomial changes sign in the interval and is monotone there."""
    polynomial, box = root.coefficients, (root.low, root.high)
    require(len(polynomial) > 2 and polynomial[-1] and root.low < root.high, "a root is malformed")
    (first, _), (last, _) = (_image(polynomial, (end, end)) for end in box)
    least, most = _image(_derivative(polynomial), box)
    require(first * last < 0 and least * most > 0, "an interval does not isolate its root")
    return root


def _narrowed(polynomial: Sequence[int], box: Interval, bits: int) -> Interval:
    """By the interval Newton method (Moore 1966), rounded outwards, until the width is below 2^-bits."""
    (low, high), grid = box, 1 << (bits + 4)
    while (high - low) * (1 << bits) > 1:
        budget.tick(bits)
        middle = Fraction(low + high, 2)
        value = _image(polynomial, (middle, middle))[0]
        ends = [middle - value / slope for slope in _image(_derivative(polynomial), (low, high))]
        low = max(low, Fraction(math.floor(min(ends) * grid), grid))
        high = min(high, Fraction(math.ceil(max(ends) * grid), grid))
    return low, high


def _derivative(polynomial: Sequence[int]) -> list[int]:
    return [k * c for k, c in enumerate(polynomial)][1:]


def _image(polynomial: Sequence[int], box: Interval) -> Interval:
    """An interval that holds the polynomial's values, by Horner's scheme."""
    low: Rational = 0
    high: Rational = 0
    for c in reversed(polynomial):
        low, high = (end + c for end in _times((low, high), box))
    return low, high


def _times(first: Interval, second: Interval) -> Interval:
    corners = [a * b for a in first for b in second]
    return min(corners), max(corners)
