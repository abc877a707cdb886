"""From ground terms to quotients of polynomials, and from atoms to signs of polynomials."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.kernel.events import leaves, probability, summands
from pchlogic.kernel.formulas import Atom
from pchlogic.kernel.frame import Frame, Quotient
from pchlogic.kernel.polynomials import (
    Factor,
    Poly,
    Ratio,
    constant,
    expand,
    factored,
    integral,
    multiply,
    plus,
    scale,
    subtract,
    times,
    unknowns,
)
from pchlogic.syntax.meaning import numeric
from pchlogic.syntax.tree import Apply, Connective, Const, Mean, Prob, Term


@dataclass(frozen=True, eq=False)
class Sign:
    """`poly relation 0`, where the relation is one of = != > >=."""

    poly: Poly
    relation: str


FALSE = Sign({}, "!=")


class Encoder:
    """Encodes in the light of signs that are known to hold: values of unknowns, and factors that are not 0.

    With `naming`, a quotient that does not cancel becomes an unknown, which keeps degrees low.
    """

    def __init__(self, frame: Frame, known: Iterable[Sign] = (), naming: bool = False) -> None:
        self.frame, self.naming = frame, naming
        self.values: dict[int, Poly] = {}
        self.directions: dict[Factor, int] = {}  # of non-zero factors: 1, -1, or 0 if it could be either
        self._terms: dict[int, tuple[Term, Ratio]] = {}
        for sign in known:
            nonconstant = sign.poly.keys() - {()}
            if sign.relation == "=" and len(nonconstant) == 1 and len(monomial := min(nonconstant)) == 1:
                self.values[monomial[0]] = constant(Fraction(-sign.poly.get((), 0), sign.poly[monomial]))
            elif sign.relation in (">", "!=") and list((ratio := factored(sign.poly)).powers.values()) == [1]:
                (factor,) = ratio.powers
                direction = (1 if ratio.scale > 0 else -1) if sign.relation == ">" else 0
                self.directions[factor] = direction or self.directions.get(factor, 0)
        self._means = frame.means.setdefault(frozenset((x, v.get(())) for x, v in self.values.items()), {})

    def direction(self, factor: Factor) -> int:
        """The sign that a factor has if it is not zero, or 0 if that is not evident."""
        return self.directions.get(factor) or int(self.frame.nonnegative(dict(factor)))

    def term(self, term: Term) -> Ratio:
        """Raises ZeroDivisionError if a denominator is zero in every model."""
        if id(term) not in self._terms:
            self._terms[id(term)] = term, self._ratio(term)  # holding the term keeps its id from being reused
        return self._terms[id(term)][1]

    def _ratio(self, term: Term) -> Ratio:
        match term:
            case Const(value):
                return Ratio(numeric(value), {})
            case Prob(quantity) | Mean(quantity):
                if term not in self._means:
                    indicator = Connective("and", (quantity,))
                    products = [(indicator,)] if isinstance(term, Prob) else summands(quantity)
                    cases = [case for factors in products for case in leaves(self.frame, factors)]
                    parts = [times([Ratio(w, {}), probability(self.frame, d, self.values)]) for d, w in cases]
                    self._means[term] = plus(parts, self.frame.marginalised)
                return self._means[term]
            case Apply("+", operands):
                return plus(list(map(self.term, operands)), self.frame.marginalised)
            case Apply("neg", (operand,)):
                return times([Ratio(-1, {}), self.term(operand)])
            case Apply("*", operands):
                return times(map(self.term, operands))
            case Apply("^", (base, Const(int(exponent)))):
                return self.term(base) ** exponent
            case Apply("/", (above, below)):
                ratio = times([self.term(above), self.term(below) ** -1])
                if not self.naming or min(ratio.powers.values(), default=0) >= 0:
                    return ratio
                sides = (frozenset(integral(side)[1].items()) for side in Ratio(1, ratio.powers).sides())
                return factored({(self.frame.unknown(Quotient(*sides)),): ratio.scale})
        return factored({(self.frame.unknown(term),): 1})

    def atom(self, atom: Atom) -> tuple[Sign, ...]:
        """Signs that together say what the atom says, given its provisos; the first is the main one."""
        try:
            ratio = self.term(atom.term)
        except ZeroDivisionError:
            return (FALSE,)
        number, kept, signs = (ratio.scale > 0) - (ratio.scale < 0), {}, []
        for factor, power in ratio.powers.items():
            direction, nonzero = self.direction(factor), factor in self.directions
            if not nonzero and (power < 0 or atom.relation in (">", "!=")):
                nonzero = True
                signs.append(Sign(dict(sorted(factor)), ">" if direction else "!="))
            if nonzero and (direction or power % 2 == 0 or atom.relation in ("=", "!=")):
                number *= -1 if direction < 0 and power % 2 else 1
            else:
                kept[factor] = abs(power)
        signs.insert(0, Sign(scale(expand(kept), number), atom.relation))
        defined = set()
        for sign in signs if self.naming else ():
            for x in unknowns(sign.poly):
                if isinstance(quotient := self.frame.meanings[x], Quotient) and x not in defined:
                    defined.add(x)
                    above, below = dict(sorted(quotient.numerator)), dict(sorted(quotient.denominator))
                    signs.append(Sign(subtract(multiply({(x,): 1}, below), above), "="))
        return tuple(signs)
