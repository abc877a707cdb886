"""An interval that holds a ground term's value in every model, by interval arithmetic alone."""

import itertools
import math
from fractions import Fraction
from typing import TypeAlias

from pchlogic.syntax.meaning import numeric
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, Domains, Expr, If, Mean, Outcome, Prob

End: TypeAlias = Fraction | float  # a float only for an infinity
Enclosure: TypeAlias = tuple[End, End]

_UNIT: Enclosure = Fraction(0), Fraction(1)
_LINE: Enclosure = -math.inf, math.inf


def enclosure(expr: Expr, domains: Domains) -> Enclosure:
    match expr:
        case Const(value):
            return Fraction(numeric(value)), Fraction(numeric(value))
        case Outcome(variable):
            values = [Fraction(numeric(value)) for value in domains[variable]]
            return min(values), max(values)
        case Prob() | Compare() | Connective():
            return _UNIT
        case Mean(quantity):
            return enclosure(quantity, domains)
        case If(_, then, otherwise):
            ends = [*enclosure(then, domains), *enclosure(otherwise, domains)]
            return min(ends), max(ends)
        case Apply("/", (Prob(Connective("and", (_, condition))), Prob(given))) if condition == given:
            return _UNIT
        case Apply("/", (Mean(Apply("*", (condition, quantity))), Prob(given))) if condition == given:
            return enclosure(quantity, domains)
        case Apply("^", (base, Const(int(power)))):
            inner = enclosure(base, domains)
            return _product([inner if power % 2 else _applied("abs", [inner])] * power)
        case Apply(operator, operands):
            return _applied(operator, [enclosure(operand, domains) for operand in operands])
    return _LINE


def _applied(operator: str, parts: list[Enclosure]) -> Enclosure:
    lows, highs = zip(*parts, strict=True)
    match operator:
        case "+":
            return sum(lows), sum(highs)
        case "neg":
            return -highs[0], -lows[0]
        case "min" | "max":
            pick = min if operator == "min" else max
            return pick(lows), pick(highs)
        case "abs":
            return max(Fraction(0), lows[0], -highs[0]), max(highs[0], -lows[0])
        case "*":
            return _product(parts)
        case "/" if lows[1] >= 0 < highs[1]:
            least = Fraction(0) if highs[1] == math.inf else 1 / highs[1]
            return _product([parts[0], (least, 1 / lows[1] if lows[1] else math.inf)])
    return _LINE


def _product(parts: list[Enclosure]) -> Enclosure:
    result: Enclosure = Fraction(1), Fraction(1)
    for part in parts:
        corners = [a * b if a and b else Fraction(0) for a, b in itertools.product(result, part)]
        result = min(corners), max(corners)
    return result
