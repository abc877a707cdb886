"""The value of a quantity at one unit. The evaluator and the rules both read events through this."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from . import budget
from .core import Exogenous, Intervention, Lookup, Operation, Outcome, Quantity, Rational, Value
from .rejection import Rejected

MOST_BITS = 1 << 24  # of a power; a longer number takes minutes to print

RELATIONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class NoValue(Rejected):
    """The quantity divides by zero, calculates with a named value, or misses a row of its table."""


def value_of(quantity: Quantity, read: Callable[[Any], Value]) -> Value:
    """Evaluate from left to right, and `read` only the outcomes and the noise that the value turns on."""
    if isinstance(quantity, (Outcome, Exogenous)):
        return read(quantity)
    if isinstance(quantity, Lookup):
        if (listed := quantity.rows.get(tuple([value_of(each, read) for each in quantity.operands]))) is None:
            raise NoValue("a table lacks a row")
        return listed
    if not isinstance(quantity, Operation):
        return quantity
    name, operands = quantity.operator, quantity.operands
    if name in ("=", "!="):
        left, right = operands
        return int(RELATIONS[name](value_of(left, read), value_of(right, read)))
    if name == "if":
        test, then, otherwise = operands
        return value_of(then if numeric(value_of(test, read)) else otherwise, read)
    if name == "not":
        (operand,) = operands
        return int(not numeric(value_of(operand, read)))
    numbers = (numeric(value_of(operand, read)) for operand in operands)
    match name:
        case "and" | "or":
            return int(all(numbers) if name == "and" else any(numbers))
        case "+":
            return sum(numbers)
        case "min" | "max":
            return min(numbers) if name == "min" else max(numbers)
        case "*":  # it stops at a 0, so that a factor can guard a later division
            factors = list(itertools.takewhile(bool, numbers))
            return math.prod(factors) if len(factors) == len(operands) else 0
    first, second = numbers
    if name in RELATIONS:
        return int(RELATIONS[name](first, second))
    if name == "/" and second:
        return Fraction(first, second)
    if name == "^" and second.denominator == 1 and (first or second >= 0):
        return power(first, int(second))
    raise NoValue("a quantity divides by zero, or takes a power that is not whole")


def is_event(quantity: Quantity) -> bool:
    """Whether, by its form, it is 0 or 1."""
    return isinstance(quantity, Operation) and quantity.operator in (*RELATIONS, "not", "and", "or")


def numeric(value: Value | None) -> Rational:
    if value is None or isinstance(value, str):
        raise NoValue("a quantity has no value, or one that is no number")
    return value


def power(base: Rational, exponent: int) -> Fraction:
    bits = max(abs(base.numerator), base.denominator).bit_length() - 1
    budget.fit(bits * abs(exponent), MOST_BITS, "binary digits in one number")
    return Fraction(base) ** exponent


def parts(quantity: Quantity) -> list[Quantity]:
    """The quantity and all its operands, from left to right, but not what stands in an intervention."""
    found, stack = [], [quantity]
    while stack:
        found.append(part := stack.pop())
        if isinstance(part, Operation | Lookup):
            stack += reversed(part.operands)
    return found


def inputs(quantity: Quantity) -> list[Outcome | Exogenous]:
    return list({part: None for part in parts(quantity) if isinstance(part, Outcome | Exogenous)})


def renamed(quantity: Quantity, name: Callable[[str], str]) -> Quantity:
    """With other names for the variables. `name` must keep their order."""
    match quantity:
        case Outcome(variable, world):
            settings = tuple((name(other), renamed(value, name)) for other, value in world.settings)
            return Outcome(name(variable), Intervention(settings))
        case Operation(symbol, operands):
            return Operation(symbol, tuple(renamed(operand, name) for operand in operands))
        case Lookup(operands, rows):
            return Lookup(tuple(renamed(operand, name) for operand in operands), rows)
    return quantity


def summands(quantity: Quantity) -> Iterator[tuple[Quantity, ...]]:
    """The quantity as a sum of products, so that a difference of two worlds never joins them."""
    match quantity:
        case Operation("+", operands):
            for operand in operands:
                yield from summands(operand)
        case Operation("*", operands) if not any(map(_divides, parts(quantity))):
            for choice in itertools.product(*map(summands, operands)):
                budget.tick()
                yield sum(choice, ())
        case _:
            yield (quantity,)


def _divides(quantity: Quantity) -> bool:
    """Whether it may have no value where a factor beside it is 0."""
    match quantity:
        case Operation("/", (_, below)):
            return not (isinstance(below, Rational) and below)
        case Operation("^", (_, exponent)):
            return not (isinstance(exponent, int) and exponent >= 0)
    return False


def demands(*factors: Quantity) -> tuple[list[tuple[Outcome, Value]], list[Quantity]]:
    """The tests `outcome = value` without which a product is 0, and its other factors and conjuncts."""
    tests, others, stack = [], [], list(reversed(factors))
    while stack:
        match factor := stack.pop():
            case Operation("and", operands):
                stack += reversed(operands)
            case Operation("=", (Outcome() as outcome, int() | Fraction() | str() as value)):
                tests.append((outcome, value))
            case _:
                others.append(factor)
    return tests, others
