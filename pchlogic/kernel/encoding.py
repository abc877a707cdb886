"""From terms to quotients of polynomials, and from atoms to signs of polynomials.

Every atom comes from a formula that is defined, so none of its denominators is zero.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from types import MappingProxyType

from .core import Division, Mean, Parameter, Power, Product, Root, Sum, Term, denominators
from .events import leaves, probability
from .frame import Frame, Quotient
from .polynomials import (
    Factor,
    Poly,
    Ratio,
    constant,
    expand,
    factored,
    is_factor,
    plus,
    primitive,
    scale,
    times,
    unknowns,
)
from .quantities import summands
from .rejection import Rejected, require
from .shapes import Atom


@dataclass(frozen=True, eq=False)
class Sign:
    """`poly relation 0`, where the relation is one of = != > >=."""

    poly: Poly
    relation: str

    def __post_init__(self) -> None:
        if not isinstance(self.poly, MappingProxyType):
            object.__setattr__(self, "poly", MappingProxyType(self.poly))


FALSE = Sign({}, "!=")


class Encoder:
    """Encodes in the light of signs that are known to hold: values of unknowns, and factors that are not 0.

    With `naming`, a quotient that does not cancel becomes an unknown, which keeps degrees low.
    """

    def __init__(self, frame: Frame, known: Iterable[Sign] = (), naming: bool = False) -> None:
        self.frame, self.known, self.naming = frame, tuple(known), naming
        self.values: dict[int, Poly] = {}
        self.directions: dict[Factor, int] = {}  # of non-zero factors: 1, -1, or 0 if it could be either
        self._terms: dict[int, tuple[Term, Ratio]] = {}
        for sign in self.known:
            match sign.relation, [monomial for monomial in sign.poly if monomial]:
                case "=", [(x,)]:
                    self.values[x] = constant(Fraction(-sign.poly.get((), 0), sign.poly[x,]))
                case ">", [_, *_]:
                    number, factor = primitive(sign.poly)
                    self.directions[factor] = 1 if number > 0 else -1
                case "!=", [_, *_]:
                    self.directions.setdefault(primitive(sign.poly)[1], 0)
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
            case int() | Fraction():
                return Ratio(term, {})
            case Mean(quantity, 0):
                if (mean := self._means.get(term)) is None:
                    cases = [case for factors in summands(quantity) for case in leaves(self.frame, factors)]
                    parts = [times([Ratio(w, {}), probability(self.frame, d, self.values)]) for d, w in cases]
                    mean = self._means[term] = plus(parts, self.frame.marginalised)
                return mean
            case Parameter() | Root():
                return factored({(self.frame.unknown(term),): 1})
            case Sum(operands):
                return plus(list(map(self.term, operands)), self.frame.marginalised)
            case Product(operands):
                return times(map(self.term, operands))
            case Power(base, exponent):
                return self.term(base) ** exponent
            case Division(above, below):
                ratio = times([self.term(above), self.term(below) ** -1])
                if not self.naming or min(ratio.powers.values(), default=0) >= 0:
                    return ratio
                name = self.frame.unknown(Quotient(frozenset(ratio.powers.items())))
                return factored({(name,): ratio.scale})
        raise Rejected("this term is not about the frame's model, or makes a choice")

    def atom(self, atom: Atom, stated: Sequence[Ratio] | None = None) -> tuple[Sign, ...]:
        """Signs that together say what the atom says, where it is defined; the first is the main one."""
        try:
            ratio = self.term(atom.term) if stated is None else self._checked(atom, stated)
        except ZeroDivisionError:
            return (FALSE,)
        number = (ratio.scale > 0) - (ratio.scale < 0)
        kept, signs = {}, []
        for factor, power in ratio.powers.items():
            direction, nonzero = self.direction(factor), factor in self.directions
            # No divisor is 0, and no factor of what is not 0.
            if not nonzero and (power < 0 or atom.relation in (">", "!=")):
                nonzero = True
                signs.append(Sign(dict(sorted(factor)), ">" if direction else "!="))
            # Such a factor can be divided out if its sign is known, or makes no difference.
            if nonzero and (direction or power % 2 == 0 or atom.relation in ("=", "!=")):
                number *= -1 if direction < 0 and power % 2 else 1
            else:
                kept[factor] = abs(power)  # 1 / f has the sign of f
        signs.insert(0, Sign(scale(expand(kept), number), atom.relation))
        return self._with_definitions(signs) if self.naming else tuple(signs)

    def _with_definitions(self, signs: list[Sign]) -> tuple[Sign, ...]:
        """With the equation of each quotient in them, or in those equations."""
        defined = set()
        for sign in signs:
            for x in unknowns(sign.poly):
                if isinstance(quotient := self.frame.meanings[x], Quotient) and x not in defined:
                    defined.add(x)
                    signs.append(Sign(quotient.equation({(x,): 1}), "="))
        return tuple(signs)

    def _checked(self, atom: Atom, stated: Sequence[Ratio]) -> Ratio:
        """The last of the stated ratios, once each is seen to equal its term and to divide by no 0.

        The others are the denominators, inner ones first, so each may divide by the factors of earlier ones.
        """
        terms, nonzero = (*denominators(atom.term), atom.term), set[Factor]()
        for n, (term, ratio) in enumerate(zip(terms, stated, strict=False)):
            plain = self._without_names(ratio, nonzero)
            if ratio != self.term(term):
                own = Encoder(self.frame, self.known).term(term)
                gap = plus([plain, times([Ratio(-1, {}), own])])
                above = (factor for factor, power in gap.powers.items() if power > 0)
                vanishes = not gap.scale or any(not self.frame.normal(dict(factor)) for factor in above)
                require(vanishes, "a term is not as stated")
            if n == len(terms) - 1:
                return ratio
            if not ratio.scale:
                raise ZeroDivisionError
            nonzero.update(ratio.powers)
        raise Rejected("a ratio is missing")

    def _without_names(self, ratio: Ratio, nonzero: set[Factor]) -> Ratio:
        """With each quotient written out. Every divisor on the way must be among those that are not 0."""

        def unknown(x: int) -> Ratio:
            require(0 <= x < len(self.frame.meanings), "no such unknown")
            if not isinstance(meaning := self.frame.meanings[x], Quotient):
                return factored({(x,): 1})
            require(len(powers := dict(meaning.powers)) == len(meaning.powers), "a factor occurs twice")
            return self._without_names(Ratio(1, powers), nonzero)

        def polynomial(factor: Factor) -> Ratio:
            used = unknowns(dict(factor))
            if all(x >= 0 and not isinstance(self.frame.meanings[x], Quotient) for x in used):
                return Ratio(1, {factor: 1})
            return plus([times([Ratio(c, {}), *map(unknown, monomial)]) for monomial, c in sorted(factor)])

        require(all(p and is_factor(f) for f, p in ratio.powers.items()), "no such factor")
        require(all(p > 0 or f in nonzero for f, p in ratio.powers.items()), "a divisor may be 0")
        return times([Ratio(ratio.scale, {}), *(polynomial(f) ** p for f, p in ratio.powers.items())])
