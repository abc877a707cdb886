"""Numbers and ground arithmetic as SMT-LIB text over the reals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import assert_never

from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Formula, Term
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.polynomials import Poly, integral

_HIGHEST_POWER = 1024


def numeral(value: int | Fraction) -> str:
    size = f"{abs(value.numerator)}.0"
    size = size if value.denominator == 1 else f"(/ {size} {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size


def applied(operator: str, operands: Iterable[str], empty: str = "") -> str:
    """An associative operator on any number of operands."""
    parts = list(operands)
    return f"({operator} {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else empty


def polynomial(poly: Poly, name: Callable[[int], str]) -> str:
    budget.tick()
    factors = ([*([] if c == 1 else [numeral(c)]), *map(name, monomial)] for monomial, c in poly.items())
    return applied("+", (applied("*", each, "1.0") for each in factors), "0.0")


def sign_text(sign: Sign, name: Callable[[int], str]) -> str:
    relation = "distinct" if sign.relation == "!=" else sign.relation
    return f"({relation} {polynomial(integral(sign.poly)[1], name)} 0.0)"


def remark(words: str) -> str:
    """A comment, which no line break in a user's value can end."""
    return f"; {' '.join(words.split())}"


class Script:
    """Declarations and assertions, built up in order.

    `leaf` gives the text of a parameter, a probability or an expectation. Division is SMT-LIB's, which is
    total: the caller asserts that each denominator is not zero.
    """

    def __init__(self, leaf: Callable[[core.Mean | core.Parameter], str]) -> None:
        self.leaf = leaf
        self.lines: list[str] = []
        self._named: dict[core.Root, str] = {}

    def __str__(self) -> str:
        return "\n".join(self.lines) + "\n"

    def declare(self, name: str) -> str:
        self.lines.append(f"(declare-const {name} Real)")
        return name

    def remark(self, words: str) -> None:
        self.lines.append(remark(words))

    def require(self, condition: str) -> None:
        self.lines.append(f"(assert {condition})")

    def formula(self, formula: Formula) -> str:
        match formula:
            case core.Comparison(relation, left, right):
                return (
                    f"({'distinct' if relation == '!=' else relation} {self.term(left)} {self.term(right)})"
                )
            case core.Every(parts):
                return applied("and", map(self.formula, parts), "true")
            case core.Some(parts):
                return applied("or", map(self.formula, parts), "false")
            case core.Not(inner):
                return f"(not {self.formula(inner)})"
            case core.Iff(one, other):
                return f"(= {self.formula(one)} {self.formula(other)})"
        assert_never(formula)

    def term(self, term: Term) -> str:
        budget.tick()
        match term:
            case int() | Fraction():
                return numeral(term)
            case core.Sum(parts):
                return applied("+", map(self.term, parts), "0.0")
            case core.Product(parts):
                return applied("*", map(self.term, parts), "1.0")
            case core.Division(above, below):
                return f"(/ {self.term(above)} {self.term(below)})"
            case core.Extremum(pick, parts):
                best, better = self.term(parts[0]), "<=" if pick == "min" else ">="
                for other in parts[1:]:
                    best = f"(let ((?a {best}) (?b {self.term(other)})) (ite ({better} ?a ?b) ?a ?b))"
                return best
            case core.Power(base, exponent):
                budget.fit(exponent, _HIGHEST_POWER, "factors in one power")
                return f"(let ((?a {self.term(base)})) {applied('*', ['?a'] * exponent, '1.0')})"
            case core.Root(coefficients, low, high):
                if term not in self._named:
                    name = self._named[term] = self.declare(f"root!{len(self.lines)}")
                    self.require(f"(= {_horner(coefficients, name)} 0.0)")
                    self.require(f"(<= {numeral(low)} {name} {numeral(high)})")
                return self._named[term]
            case core.Choice(test, then, otherwise):
                return f"(ite {self.formula(test)} {self.term(then)} {self.term(otherwise)})"
        return self.leaf(term)


def _horner(coefficients: Sequence[int], name: str) -> str:
    result = numeral(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = f"(+ {numeral(coefficient)} (* {name} {result}))"
    return result
