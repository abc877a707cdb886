"""Exact real numbers and functions of parameters: arithmetic, signs, and the way to and from terms.

Rationals never touch sympy, which is imported only once a root or a parameter appears.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.scm import Real
from pchlogic.syntax.meaning import ARITHMETIC, numeric
from pchlogic.syntax.tree import Apply, Const, Operator, Param, Term, number, product, total

_POWER_BITS = 1 << 24  # a longer number takes minutes to print
_FACTORED = 2000  # operations


def is_constant(real: Real) -> bool:
    """Whether it is free of parameters."""
    return isinstance(real, Fraction | int) or not real.free_symbols


def sign(real: Real) -> int:
    """The exact sign of a constant."""
    if isinstance(real, Fraction | int):
        return (real > 0) - (real < 0)
    from pchlogic.models import algebraic

    return algebraic.sign(real)


def is_zero(real: Real) -> bool:
    """Whether it is zero; a function of parameters must be so identically."""
    return bool(normal(real) == 0)


def normal(real: Real) -> Real:
    """The same value in lowest terms: a Fraction whenever it is rational."""
    if isinstance(real, Fraction | int):
        return real if isinstance(real, Fraction) else Fraction(real)
    from pchlogic.models import algebraic, quotients

    if real.free_symbols:
        real = quotients.lowest_terms(real)
    if not real.free_symbols:
        real = algebraic.simplest(real)
    return Fraction(int(real.p), int(real.q)) if real.is_Rational else real


def parameter(name: str) -> Real:
    import sympy

    return sympy.Symbol(name, real=True)


def calculate(operator: Operator, operands: Sequence[Real]) -> Real:
    """One step of arithmetic, in lowest terms. Raises ZeroDivisionError where it divides by zero."""
    if operator == "root":
        return _root(operands)
    if operator == "sqrt":
        return _power(operands[0], Fraction(1, 2))
    if operator == "^":
        return _power(*operands)
    if all(isinstance(operand, Fraction) for operand in operands):
        return normal(ARITHMETIC[operator](*operands))
    import sympy

    values = [_symbolic(operand) for operand in operands]
    match operator:
        case "+":
            return normal(sympy.Add(*values))
        case "*" if not all(map(is_constant, values)) and all(value.is_polynomial() for value in values):
            # Nothing cancels, so it stays a product.
            return Fraction(0) if 0 in values else sympy.Mul(*values)
        case "/":
            if is_zero(operands[1]):
                raise ZeroDivisionError
            return normal(values[0] / values[1])
        case "abs":
            return calculate("max", [values[0], -values[0]])
        case "min" | "max":
            if not all(map(is_constant, values)):
                return (sympy.Min if operator == "min" else sympy.Max)(*values, evaluate=False)
            best = values[0]
            for value in values[1:]:
                best = value if sign(value - best) == (1 if operator == "max" else -1) else best
            return normal(best)
    return normal(ARITHMETIC[operator](*values))


def real_of(term: Term) -> Real:
    """The value of a term that holds only numbers and parameters."""
    match term:
        case Const(value):
            return Fraction(numeric(value))
        case Param(name):
            return parameter(name)
        case Apply(operator, operands):
            try:
                return calculate(operator, [real_of(operand) for operand in operands])
            except ZeroDivisionError:
                raise InputError("this divides by zero") from None
    raise InputError("only numbers, parameters and arithmetic may stand here")


def real_term(real: Real) -> Term:
    if isinstance(real, Fraction | int):
        return number(real)
    import sympy

    if real.free_symbols:
        real = min(real, factored(real), key=sympy.count_ops)
    return _term(real)


def factored(function: Any) -> Any:
    """A function of parameters as a product of powers, unless it is too long for that to be quick."""
    import sympy

    return sympy.factor(function) if sympy.count_ops(function) <= _FACTORED else function


def _term(real: Any) -> Term:
    import sympy

    if real.is_Rational:
        return number(Fraction(int(real.p), int(real.q)))
    if real.is_Symbol:
        return Param(real.name)
    if isinstance(real, sympy.CRootOf):
        return Apply("root", tuple(Const(int(c)) for c in [real.index + 1, *real.poly.all_coeffs()[::-1]]))
    if real.is_Add:
        # Releases of sympy differ in the order in which they add numbers, so the rational one is put first.
        terms = sorted(real.as_ordered_terms(), key=lambda t: real.is_number and not t.is_Rational)
        return total(map(_term, sorted(terms, key=lambda t: t.could_extract_minus_sign())))
    if isinstance(real, sympy.Min | sympy.Max):
        return Apply("min" if isinstance(real, sympy.Min) else "max", tuple(map(_term, real.args)))
    if isinstance(real, sympy.Abs):
        return Apply("abs", (_term(real.args[0]),))
    if real.is_Mul and real.args[0].is_Rational and real.args[0] < 0:
        return Apply("neg", (_term(-real),))
    above, below = sympy.fraction(real)
    if below != 1:
        return Apply("/", (_term(above), _term(below)))
    if real.is_Mul:
        return product(map(_term, real.as_ordered_factors()))
    base, degree = _term(real.base), int(real.exp.q)
    while degree > 1:  # only square roots are ever taken, so the degree is a power of 2
        base, degree = Apply("sqrt", (base,)), degree // 2
    return base if real.exp.p == 1 else Apply("^", (base, Const(int(real.exp.p))))


def _symbolic(real: Real) -> Any:
    import sympy

    return sympy.Rational(real.numerator, real.denominator) if isinstance(real, Fraction | int) else real


def _power(base: Real, exponent: Real) -> Real:
    if not isinstance(exponent, Fraction) or exponent.denominator > 2:
        raise InputError("of an irrational number, only square roots are taken")
    if exponent < 0 and is_zero(base):
        raise ZeroDivisionError
    if isinstance(base, Fraction):
        size = max(abs(base.numerator), base.denominator).bit_length() - 1
        budget.fit(size * abs(exponent.numerator), _POWER_BITS, "binary digits in one number")
        if exponent.denominator == 1:
            return base**exponent.numerator
    if exponent.denominator == 2 and is_constant(base) and sign(base) < 0:
        raise InputError("this takes the square root of a negative number")
    return normal(_symbolic(base) ** _symbolic(exponent))


def _root(operands: Sequence[Real]) -> Real:
    from pchlogic.models import algebraic

    rationals = [operand for operand in operands if isinstance(operand, Fraction)]
    if len(rationals) < len(operands) or rationals[0].denominator != 1:
        raise InputError("`root` takes a whole number, then the rational coefficients of a polynomial")
    index, *coefficients = rationals
    scale = math.lcm(*(c.denominator for c in coefficients))
    found = algebraic.roots([c * scale for c in coefficients])
    if not 1 <= index <= len(found):
        raise InputError(f"there is no root number {index}: the polynomial has {len(found)} real roots")
    return normal(found[int(index) - 1])
