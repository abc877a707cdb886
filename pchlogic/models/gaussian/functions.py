"""Rational functions of parameters in lowest terms, and matrices of them, by FLINT.

A `Number` is an `fmpq` whenever it is constant. An irrational constant is one more unknown of the
polynomials, so only `vanishes` tells for sure whether a number is zero.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models import reals
from pchlogic.models.scm import Real
from pchlogic.syntax.arithmetic import apply, is_constant, negative
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply, Const, Expr, Param, Term, number, product, total

Number: TypeAlias = Any  # an `fmpq` or a `Function`
Matrix: TypeAlias = list[list[Number]]

ZERO, ONE = fmpq(0), fmpq(1)
_PRODUCTS = 20_000_000  # of two monomials, in one multiplication
_ATOMS = 2_000
_WRITTEN = 20_000  # monomials of a polynomial that is written as a term


class Field:
    """The rational functions of the parameters and irrational constants that have been met so far."""

    def __init__(self) -> None:
        self.atoms: list[Expr] = []
        self.context = fmpq_mpoly_ctx.get(("x", 8), "lex")
        self.irrational = False
        self._functions: dict[Expr, Function] = {}

    def atom(self, atom: Expr) -> Function:
        if atom not in self._functions:
            budget.fit(len(self.atoms), _ATOMS, "parameters")
            if len(self.atoms) == self.context.nvars():
                self.context = fmpq_mpoly_ctx.get(("x", 2 * len(self.atoms)), "lex")
            self._functions[atom] = Function(
                self, self.context.gen(len(self.atoms)), self.context.constant(1)
            )
            self.atoms.append(atom)
            self.irrational |= not isinstance(atom, Param)
        return self._functions[atom]

    def of(self, term: Term) -> Number:
        """Raises ZeroDivisionError if it divides by zero for all values of the parameters."""
        match term:
            case Const(int() | Fraction() as value):
                return fmpq(value.numerator, value.denominator)
            case Param():
                return self.atom(term)
            case Apply("+", parts):
                return sum(map(self.of, parts), ZERO)
            case Apply("*", parts):
                return math.prod(map(self.of, parts), start=ONE)
            case Apply("neg", (part,)):
                return -self.of(part)
            case Apply("/", (above, below)):
                return self.of(above) * inverse(self.of(below))
            case Apply("^", (base, Const(int(power)))):
                return math.prod(
                    [self.of(base) if power > 0 else inverse(self.of(base))] * abs(power), start=ONE
                )
            case Apply() if is_constant(term):
                value = reals.real_of(term)
                return self.real(value) if isinstance(value, Fraction) else self.atom(term)
        raise InputError(f"`{text(term)}` is not made of numbers and parameters by + - * / and powers")

    def real(self, value: Real) -> Number:
        return self.of(reals.real_term(value))


class Function:
    """A quotient of polynomials with no common factor, which is not constant."""

    __slots__ = ("_parts", "field")

    def __init__(self, field: Field, above: Any, below: Any) -> None:
        self.field, self._parts = field, (above, below)

    def parts(self, other: Number = None) -> tuple[Any, Any]:
        """Its numerator and denominator, or those of another number, over all the field's atoms."""
        context = self.field.context
        if isinstance(other, Function):
            return other.parts()
        if other is not None:
            return context.constant(other), context.constant(1)
        if self._parts[0].context() is not context:
            above, below = (part.project_to_context(context) for part in self._parts)
            self._parts = above, below
        return self._parts

    def reduced(self, above: Any, below: Any) -> Number:
        budget.tick(10 + len(above) * (8 + len(self.field.atoms)) // 64)
        if not below.is_constant():
            budget.tick(10 * (len(above) + len(below)))
            common = above.gcd(below)
            above, below = above / common, below / common
        if not below.is_one():
            above, below = above / below.leading_coefficient(), below / below.leading_coefficient()
        if above.is_constant() and below.is_one():
            return above.leading_coefficient() if above else ZERO
        return Function(self.field, above, below)

    def __add__(self, other: Number) -> Number:
        (a, b), (c, d) = self.parts(), self.parts(other)
        return self.reduced(a + c, b) if b == d else self.reduced(_times(a, d) + _times(c, b), _times(b, d))

    def __mul__(self, other: Number) -> Number:
        (a, b), (c, d) = self.parts(), self.parts(other)
        return self.reduced(_times(a, c), _times(b, d))

    def __neg__(self) -> Function:
        return Function(self.field, -self._parts[0], self._parts[1])

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


def _times(first: Any, second: Any) -> Any:
    budget.fit(len(first) * len(second), _PRODUCTS, "products of monomials in one covariance")
    budget.tick(len(first) * len(second) // 8)
    return first * second


def vanishes(value: Number) -> bool:
    """Whether it is zero for all values of the parameters."""
    if isinstance(value, Function):
        return value.field.irrational and reals.is_zero(as_real(value))
    return not value


def inverse(value: Number) -> Number:
    if vanishes(value):
        raise ZeroDivisionError
    return value.reduced(*value.parts()[::-1]) if isinstance(value, Function) else ONE / value


def numerator(value: Number) -> Number:
    return value.reduced(value.parts()[0], value.parts(1)[0]) if isinstance(value, Function) else value


def coefficients(value: Number, atoms: Sequence[Expr]) -> list[Number]:
    """Those of its numerator, as a polynomial in these atoms."""
    if not isinstance(value, Function):
        return [value]
    field, groups = value.field, dict[tuple[int, ...], dict[tuple[int, ...], Any]]()
    places = [n for n, atom in enumerate(field.atoms) if atom in atoms]
    for powers, c in value.parts()[0].terms():
        rest = tuple(0 if n in places else power for n, power in enumerate(powers))
        groups.setdefault(tuple(powers[n] for n in places), {})[rest] = c
    return [value.reduced(field.context.from_dict(group), value.parts(1)[0]) for group in groups.values()]


def limit(value: Number) -> Fraction | float:
    """Of a function of one atom, as that falls to 0."""
    if isinstance(value, Function):
        (n, above), (m, below) = (
            min((sum(powers), c) for powers, c in part.terms()) for part in value.parts()
        )
        if n < m:
            return math.inf if above / below > 0 else -math.inf
        value = above / below if n == m else ZERO
    return Fraction(int(value.p), int(value.q))


def rational_zeros(value: Number) -> list[Number]:
    """Of a function of one atom."""
    if not isinstance(value, Function) or len(value.field.atoms) > 1:
        return []
    lines = (factor.coeffs() for factor, _ in value.parts()[0].factor()[1] if factor.total_degree() == 1)
    return [-sum(rest, ZERO) / slope for slope, *rest in lines]


def as_real(value: Number) -> Real:
    return reals.real_of(as_term(value))


def as_term(value: Number) -> Term:
    """A quotient of products of irreducible polynomials."""
    if not isinstance(value, Function):
        return number(Fraction(int(value.p), int(value.q)))
    sides = []
    for part in value.parts():
        budget.fit(len(part), _WRITTEN, "monomials in one covariance")
        sides.append(part.factor())
    (content, upper), (divisor, lower) = sides
    scale = content / divisor
    upper, lower = (sorted(side, key=lambda pair: (len(pair[0]), str(pair[0]))) for side in (upper, lower))
    for n, (factor, power) in enumerate(upper):
        if scale < 0 and power % 2 and min(factor.coeffs()) < 0:  # b - a reads better than -(a - b)
            scale, upper[n] = -scale, (-factor, power)
    above, below = (
        [_raised(_polynomial(f, value.field.atoms), n) for f, n in side] for side in (upper, lower)
    )
    top = product([as_term(abs(scale))] * (abs(scale) != 1) + above)
    top = negative(top) if scale < 0 else top
    return Apply("/", (top, product(below))) if below else top


def _polynomial(poly: Any, atoms: Sequence[Expr]) -> Term:
    budget.tick(len(poly) * (100 + len(atoms)))
    monomials = []
    for powers, c in sorted(poly.terms(), key=lambda entry: entry[1] < 0):
        factors = [_raised(atom, power) for atom, power in zip(atoms, powers, strict=False) if power]
        size = product([as_term(abs(c))] * (abs(c) != 1) + factors)
        monomials.append(negative(size) if c < 0 else size)
    return total(monomials)


def _raised(base: Term, power: int) -> Term:
    return base if power == 1 else apply("^", base, Const(int(power)))


def is_rational(*matrices: Matrix) -> bool:
    return not any(Function in set(map(type, row)) for matrix in matrices for row in matrix)


def congruence(rows: Matrix, middle: Matrix) -> Matrix:
    """R M Rᵀ, for a symmetric M."""
    if rows and middle and is_rational(rows, middle):
        budget.tick(len(middle) * (len(rows) + len(middle)))
        left = fmpq_mat(rows)
        return list((left * fmpq_mat(middle) * left.transpose()).tolist())

    def dot(first: Sequence[Number], second: Sequence[Number]) -> Number:
        return sum((a * b for a, b in zip(first, second, strict=True) if a and b), ZERO)

    budget.tick(len(rows) * len(middle) * (len(rows) + len(middle)) // 10)
    halves = [[dot(row, column) for column in middle] for row in rows]
    lower = [[dot(half, row) for row in rows[: n + 1]] for n, half in enumerate(halves)]
    return [[lower[max(i, j)][min(i, j)] for j in range(len(rows))] for i in range(len(rows))]


def echelon(matrix: Matrix, width: int) -> tuple[Matrix, list[int]]:
    """The reduced row echelon form and its pivots, which are taken from the first `width` columns."""
    if matrix and matrix[0] and is_rational(matrix):
        budget.tick(len(matrix) * len(matrix[0]))
        reduced, rank = fmpq_mat(matrix).rref()
        rows = reduced.tolist()
        found = [next(n for n, entry in enumerate(row) if entry) for row in rows[:rank]]
        return rows, [column for column in found if column < width]
    rows, pivots = list(matrix), list[int]()
    for column in range(width):
        top = len(pivots)
        if (place := next((n for n in range(top, len(rows)) if not vanishes(rows[n][column])), None)) is None:
            continue
        scale = inverse(rows[place][column])
        lead = [entry * scale for entry in rows.pop(place)]
        rows = [[a - r[column] * b for a, b in zip(r, lead, strict=True)] if r[column] else r for r in rows]
        rows.insert(top, lead)
        pivots.append(column)
    return rows, pivots


def swept(matrix: Matrix) -> Matrix:
    """The Schur complement of the first entry: covariances given the first variable."""
    (pivot, *first), *rest = matrix
    scale = ZERO if vanishes(pivot) else inverse(pivot)
    budget.tick(len(first) ** 2)
    slopes = [entry * scale for entry in first]
    return [[a - row[0] * b for a, b in zip(row[1:], slopes, strict=True)] for row in rest]


def conditioned(matrix: Matrix, size: int) -> tuple[Matrix, list[Number]]:
    """Covariances, with perhaps a column of means, given that the first so many variables are zero.

    Also numbers that are not zero, and would have to be for a singular set of conditions to agree.
    """
    rows, basis = echelon(matrix[:size], size)
    pairs = list(zip(basis, rows, strict=False))
    rest = [
        [line[n] - sum((line[p] * row[n] for p, row in pairs), ZERO) for n in range(size, len(line))]
        for line in matrix[size:]
    ]
    return rest, [row[-1] for row in rows[len(basis) :] if not vanishes(row[-1])]
