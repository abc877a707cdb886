"""Arithmetic nodes in their one form: what is rational is a constant, and a coefficient holds the sign."""

from fractions import Fraction

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.syntax.meaning import ARITHMETIC
from pchlogic.syntax.tree import Apply, Const, Expr, Operator, number, walk

_BITS = limits.DIGITS * 10 // 3


def rational_of(expr: Expr) -> int | Fraction | None:
    return expr.value if isinstance(expr, Const) and not isinstance(expr.value, str) else None


def is_constant(expr: Expr) -> bool:
    return all(isinstance(node, Const | Apply) for node in walk(expr))


def is_radical(expr: Expr) -> bool:
    match expr:
        case Apply("sqrt" | "root") | Apply("^", (_, Const(Fraction()))):
            return True
    return False


def negative(expr: Expr) -> Expr:
    match expr:
        case Apply("*", (first, *rest)) if coefficient := rational_of(first):
            return Apply("*", (Const(-coefficient), *rest))
    return apply("neg", expr)


def apply(operator: Operator, *operands: Expr) -> Expr:
    if len(operands) == 1 and operator in ("+", "*", "min", "max"):
        return operands[0]
    if operator in ("^", "sqrt", "root"):
        _check_radical(operator, operands)
    numbers = [value for value in map(rational_of, operands) if value is not None]
    if len(numbers) < len(operands) or operator not in ARITHMETIC:
        return Apply(operator, operands)
    if operator == "^" and numbers[1].denominator != 1:
        return Apply(operator, operands) if numbers[1].denominator == 2 else _higher_root(*numbers)
    if operator in ("*", "^"):
        _admit(_bits(numbers[0]) * abs(numbers[1].numerator) if operator == "^" else sum(map(_bits, numbers)))
    try:
        result = ARITHMETIC[operator](*numbers)
    except ZeroDivisionError:
        return Apply(operator, operands)
    _admit(_bits(result))
    return number(result)


def _higher_root(base: int | Fraction, power: int | Fraction) -> Expr:
    """b^(p/q), as the largest real root of t^q - b^p."""
    raised, degree = apply("^", Const(base), Const(power.numerator)), power.denominator
    if base == 0:
        return raised
    return apply("root", Const(2 - degree % 2), negative(raised), *[Const(0)] * (degree - 1), Const(1))


def _bits(value: int | Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length()) - 1


def _admit(bits: int) -> None:
    if bits > _BITS:
        raise InputError(f"this number passes the limit of {limits.DIGITS:,} digits")


def _check_radical(operator: Operator, operands: tuple[Expr, ...]) -> None:
    if operator == "root":
        index, *coefficients = map(rational_of, operands)
        if not isinstance(index, int) or None in coefficients or not any(coefficients[1:]):
            raise InputError(
                "`root(k, c0, ..., cn)` takes a whole k and the rational coefficients of a polynomial"
            )
        if not 1 <= index < len(coefficients):
            raise InputError(f"this polynomial has no real root number {index}; they are counted from 1")
        degree = len(coefficients) - 1
    else:
        base = operands[0]
        power = Fraction(1, 2) if operator == "sqrt" else rational_of(operands[1])
        if power is None:
            raise InputError("an exponent must be a rational number")
        if power.denominator != 1 and not is_constant(base):
            raise InputError(
                "roots and fractional powers are taken of numbers only; square both sides instead"
            )
        if power.denominator != 1 and (rational_of(base) or 0) < 0:
            raise InputError("a negative number has no square root and no fractional power")
        degree = max(abs(power.numerator), power.denominator)
    if degree > limits.EXPONENT:
        raise InputError(f"this passes the limit of {limits.EXPONENT:,} on exponents")
