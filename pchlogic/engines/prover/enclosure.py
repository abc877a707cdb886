"""An interval that holds a term's value in every model, by interval arithmetic alone (Moore 1966).

It takes one pass over the term. Occurrences of one probability are treated as unrelated, so the interval is
seldom tight.
"""

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

from pchlogic.kernel.core import (
    Choice,
    Division,
    Domains,
    Extremum,
    Mean,
    Operation,
    Outcome,
    Power,
    Product,
    Quantity,
    Sum,
    Term,
)
from pchlogic.kernel.quantities import is_event, numeric
from pchlogic.syntax.tree import Measurements

End: TypeAlias = Fraction | float  # a float only for an infinity
Enclosure: TypeAlias = tuple[End, End]
Known: TypeAlias = Callable[[Term | Quantity], Enclosure | None]

_UNIT: Enclosure = Fraction(0), Fraction(1)
_LINE: Enclosure = -math.inf, math.inf


def enclosure(node: Term | Quantity, domains: Domains, known: Known = lambda _: None) -> Enclosure:
    """`known` may say more about some of the term's parts."""
    low, high = _by_form(node, domains, known)
    least, most = known(node) or _LINE
    return max(low, least), min(high, most)


def _by_form(node: Term | Quantity, domains: Domains, known: Known) -> Enclosure:
    def each(*parts: Term | Quantity) -> list[Enclosure]:
        return [enclosure(part, domains, known) for part in parts]

    match node:
        case int() | Fraction() | str():
            return Fraction(numeric(node)), Fraction(numeric(node))
        case Outcome(variable):
            domain = domains[variable]
            listed = (domain[0], domain[-1]) if isinstance(domain, Measurements) else domain
            values = [Fraction(numeric(value)) for value in listed]
            return min(values), max(values)
        case Operation() if is_event(node):
            return _UNIT
        case Mean(quantity):
            return enclosure(quantity, domains)
        case Choice(_, then, otherwise) | Operation("if", (_, then, otherwise)):
            ends = list(itertools.chain(*each(then, otherwise)))
            return min(ends), max(ends)
        case Power(base, power) | Operation("^", (base, int(power))) if power >= 0:
            (inner,) = each(base)
            return _product([inner if power % 2 else _size(inner)] * power)
        case Extremum("max", (one, Product((-1, other)))) | Operation(
            "max", (one, Operation("*", (-1, other)))
        ) if one == other:
            return _size(*each(one))
        case Extremum(pick, parts) | Operation("min" | "max" as pick, parts):
            lows, highs = zip(*each(*parts), strict=True)
            return (min(lows), min(highs)) if pick == "min" else (max(lows), max(highs))
        case Sum((square, Product((-1, Product((one, other)))))) if (
            one == other and (spread := _deviating(square, one)) is not None
        ):
            low, high = enclosure(spread, domains)
            (above,), (mean,) = each(square), each(Power(one, 2))
            return max(Fraction(0), above[0] - mean[1]), min(above[1] - mean[0], (high - low) ** 2 / 4)
        case Sum(parts) | Operation("+", parts):
            summands = each(0, *parts)
            return sum(low for low, _ in summands), sum(high for _, high in summands)
        case Product(parts) | Operation("*", parts):
            return _product(each(*parts))
        case Division(above, below) | Operation("/", (above, below)):
            (low, high), (least, most) = _quotient(*each(above, below)), _conditional(above, below, domains)
            return max(low, least), min(high, most)
    return _LINE


def _deviating(square: Term, mean: Term) -> Quantity | None:
    """The quantity, if these are the means of its square and of itself, under one condition."""
    match mean:
        case Mean(quantity, model) if square == Mean(Operation("*", (quantity, quantity)), model):
            return quantity
        case Division(Mean(Operation("*", (condition, quantity)), model), below):
            above = Mean(Operation("*", (condition, Operation("*", (quantity, quantity)))), model)
            if below == Mean(condition, model) and square == Division(above, below) and is_event(condition):
                return quantity
    return None


def _quotient(above: Enclosure, below: Enclosure) -> Enclosure:
    low, high = below
    if low < 0 >= high:
        return _quotient((-above[1], -above[0]), (-high, -low))
    if low >= 0 < high:
        return _product(
            [above, (Fraction(0) if high == math.inf else 1 / high, 1 / low if low else math.inf)]
        )
    return _LINE


def _conditional(above: Term | Quantity, below: Term | Quantity, domains: Domains) -> Enclosure:
    """A conditional mean lies among the values of its quantity."""
    match above, below:
        case Mean(Operation("and", (_, condition)), one), Mean(given, other) if (condition, one) == (
            given,
            other,
        ):
            return _UNIT
        case Mean(Operation("*", (condition, quantity)), one), Mean(given, other) if (condition, one) == (
            given,
            other,
        ):
            return enclosure(quantity, domains)
    return _LINE


def _size(ends: Enclosure) -> Enclosure:
    return max(Fraction(0), ends[0], -ends[1]), max(ends[1], -ends[0])


def _product(parts: list[Enclosure]) -> Enclosure:
    result: Enclosure = Fraction(1), Fraction(1)
    for part in parts:
        corners = [a * b if a and b else Fraction(0) for a, b in itertools.product(result, part)]
        result = min(corners), max(corners)
    return result
