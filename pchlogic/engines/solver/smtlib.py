"""Numbers and ground arithmetic as SMT-LIB text over the reals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from pchlogic import budget
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.polynomials import Poly, integral
from pchlogic.models.reals import real_of, real_term
from pchlogic.models.scm import Parameter, Real
from pchlogic.syntax.meaning import numeric
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, Expr, Formula, If, Term

_CONNECTORS = {"not": "not", "and": "and", "or": "or", "xor": "xor", "implies": "=>", "iff": "="}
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

    def __init__(self, leaf: Callable[[Expr], str]) -> None:
        self.leaf = leaf
        self.lines: list[str] = []
        self._named: dict[Expr, str] = {}

    def __str__(self) -> str:
        return "\n".join(self.lines) + "\n"

    def declare(self, name: str) -> str:
        self.lines.append(f"(declare-const {name} Real)")
        return name

    def remark(self, words: str) -> None:
        self.lines.append(remark(words))

    def require(self, condition: str) -> None:
        self.lines.append(f"(assert {condition})")

    def confine(self, name: str, parameter: Parameter) -> None:
        """Keep an unknown in a parameter's range."""
        if parameter.lower is not None:
            self.require(f"({'<=' if parameter.closed[0] else '<'} {numeral(parameter.lower)} {name})")
        if parameter.upper is not None:
            self.require(f"({'<=' if parameter.closed[1] else '<'} {name} {numeral(parameter.upper)})")

    def real(self, value: Real) -> str:
        return self.term(real_term(value))

    def formula(self, formula: Formula) -> str:
        match formula:
            case Const(value):
                return "true" if value else "false"
            case Compare("=" | "!=" as relation, Const(left), Const(right)):  # these may be named values
                return "true" if (left == right) == (relation == "=") else "false"
            case Compare(relation, left_side, right_side):
                sides = f"{self.term(left_side)} {self.term(right_side)}"
                return f"({'distinct' if relation == '!=' else relation} {sides})"
            case Connective(connector, operands):
                return f"({_CONNECTORS[connector]} {' '.join(map(self.formula, operands))})"
            case If(condition, then, otherwise):
                return f"(ite {self.formula(condition)} {self.formula(then)} {self.formula(otherwise)})"
        return f"(distinct {self.term(formula)} 0.0)"

    def term(self, term: Term) -> str:
        budget.tick()
        match term:
            case Const(value):
                return numeral(numeric(value))
            case Apply("+" | "*" | "/" as operator, operands):
                return applied(operator, map(self.term, operands))
            case Apply("neg", (operand,)):
                return f"(- {self.term(operand)})"
            case Apply("abs", (operand,)):
                return self.term(Apply("max", (operand, Apply("neg", (operand,)))))
            case Apply("min" | "max" as operator, (first, *others)):
                best, better = self.term(first), "<=" if operator == "min" else ">="
                for other in others:
                    best = f"(let ((?a {best}) (?b {self.term(other)})) (ite ({better} ?a ?b) ?a ?b))"
                return best
            case Apply("^", (base, exponent)):
                return self._power(base, real_of(exponent))
            case Apply("sqrt" | "root" as operator, operands):
                if term not in self._named:
                    name = self._named[term] = self.declare(f"root!{len(self.lines)}")
                    self.require(self._square(name, *operands) if operator == "sqrt" else _root(name, term))
                return self._named[term]
            case If(condition, then, otherwise):
                return f"(ite {self.formula(condition)} {self.term(then)} {self.term(otherwise)})"
            case Compare() | Connective():
                return f"(ite {self.formula(term)} 1.0 0.0)"
        return self.leaf(term)

    def _power(self, base: Term, exponent: Real) -> str:
        if not isinstance(exponent, Fraction) or exponent.denominator > 2:
            raise budget.GaveUp("the solver takes only powers that are whole numbers, or halves of them")
        budget.fit(abs(exponent.numerator), _HIGHEST_POWER, "factors in one power")
        factor = self.term(Apply("sqrt", (base,)) if exponent.denominator == 2 else base)
        power = f"(let ((?a {factor})) {applied('*', ['?a'] * abs(exponent.numerator), '1.0')})"
        return power if exponent >= 0 else f"(/ 1.0 {power})"

    def _square(self, name: str, square: Term) -> str:
        return f"(and (>= {name} 0.0) (= (* {name} {name}) {self.term(square)}))"


def _root(name: str, root: Term) -> str:
    """Its minimal polynomial vanishes, inside an interval that holds no other root."""
    value = real_of(root)
    if isinstance(value, Fraction):
        return f"(= {name} {numeral(value)})"
    from pchlogic.models.algebraic import isolation

    polynomial, (low, high) = isolation(value)
    return f"(and (= {_horner(polynomial, name)} 0.0) (<= {numeral(low)} {name} {numeral(high)}))"


def _horner(coefficients: Sequence[int], name: str) -> str:
    result = numeral(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = f"(+ {numeral(coefficient)} (* {name} {result}))"
    return result
