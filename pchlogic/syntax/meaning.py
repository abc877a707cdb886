"""The value of a ground quantity at one unit. The evaluator and the kernel both read events through this."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, Expr, If, Outcome, Table, Value

_TOO_LONG = 10**limits.DIGITS

RELATIONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC: Mapping[str, Callable[..., int | Fraction]] = {
    "+": lambda *terms: sum(terms),
    "neg": operator.neg,
    "*": lambda *factors: math.prod(factors),
    "/": Fraction,
    "^": lambda base, power: Fraction(base) ** power,
    "min": lambda *terms: min(terms),
    "max": lambda *terms: max(terms),
    "abs": abs,
}


def value_of(quantity: Expr, read: Callable[[Outcome], Value]) -> Value:
    """Evaluate from left to right, and `read` only the outcomes that the value turns on."""
    # Commonest first, and without positional patterns: all evaluation spends its time here.
    match quantity:
        case Outcome():
            return read(quantity)
        case Const():
            return quantity.value
        case Compare():
            first, second = value_of(quantity.left, read), value_of(quantity.right, read)
            if quantity.relation not in ("=", "!="):
                first, second = numeric(first), numeric(second)
            return int(RELATIONS[quantity.relation](first, second))
        case Connective():
            connector = quantity.connector
            truths = (numeric(value_of(operand, read)) != 0 for operand in quantity.operands)
            if connector in ("and", "or"):
                return int(all(truths) if connector == "and" else any(truths))
            if connector == "not":
                return int(not next(truths))
            if connector == "implies":
                return int(not next(truths) or next(truths))
            return int((next(truths) == next(truths)) == (connector == "iff"))
        case If(condition, then, otherwise):
            return value_of(then if numeric(value_of(condition, read)) else otherwise, read)
        case Table(inputs, rows):
            key = tuple(value_of(entry, read) for entry in inputs)
            if key not in rows:
                raise InputError(f"the table has no row for ({', '.join(map(str, key))})")
            return rows[key]
        case Apply(name, operands) if name in ARITHMETIC:
            numbers = []
            for operand in operands:
                numbers.append(numeric(value_of(operand, read)))
                if name == "*" and numbers[-1] == 0:
                    return 0
            if name == "^" and numbers[1].denominator != 1:
                raise InputError("a variable's value can be raised to a whole power only")
            try:
                result = ARITHMETIC[name](*numbers)
            except ZeroDivisionError:
                raise InputError("this divides by zero for some values of its variables") from None
            if abs(result.numerator) >= _TOO_LONG or result.denominator >= _TOO_LONG:
                raise budget.TooLarge(f"this needs more than {limits.DIGITS:,} digits in one number")
            return result.numerator if result.denominator == 1 else result
    raise InputError("only rational arithmetic on variables and values may stand in an event or a mechanism")


def numeric(value: Value) -> int | Fraction:
    if isinstance(value, str):
        raise InputError(f"`{value}` is a named value, not a number: it can only be compared with = or !=")
    return value
