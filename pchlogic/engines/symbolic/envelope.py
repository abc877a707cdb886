"""Bounds on a term, as formulas in the given entries.

The term is a polynomial in tables, over denominators that the entries fix. Its parts are removed one at a
time: each linear form of a part is replaced by its value, or by whichever of its ends lowers the polynomial.
That is always sound. It is sharp if the open forms of each part rise and fall together, since one point of
the part then takes them all to their ends. The cost is that of the facets of each part.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.symbolic.linearisation import Linearisation, Part
from pchlogic.engines.symbolic.vocabulary import Vocabulary
from pchlogic.graphs.product_rule import in_entries
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import (
    Monomial,
    Poly,
    Rational,
    add,
    integral,
    multiply,
    scale,
    substitute,
    unknowns,
)
from pchlogic.models.elaboration import core_term
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply, Const, Mean, Param, Prob, Term, walk

Frozen: TypeAlias = frozenset[tuple[Monomial, Rational]]

_FLAT = 64  # a sum of maxima is multiplied out into one maximum if that has no more terms than this
_CASES = 256  # of forms whose coefficients may have either sign


@dataclass(frozen=True)
class _End:
    """The least (-1) or the greatest (1) value of a linear form, or its only one (0)."""

    part: Part
    form: Frozen
    side: int


@dataclass(frozen=True)
class _Reciprocal:
    poly: Frozen


class Bounds:
    """Polynomials here mix the frame's unknowns with symbols for data, which have negative numbers."""

    def __init__(self, linear: Linearisation, term: Term) -> None:
        self._linear, self._frame = linear, linear.frame
        self._vocabulary = Vocabulary(linear.theory.domains)
        self._symbols: dict[_End | _Reciprocal, int] = {}
        self._unsigned: set[int] = set()  # the symbols that may be negative
        self._alternatives: dict[int, list[Poly]] = {}
        self._losses: dict[str, None] = {}
        leaves = (
            linear.encoder.term(core_term(node)) for node in walk(term) if isinstance(node, Prob | Mean)
        )
        self._parts = linear.parts([dict(factor) for ratio in leaves for factor in ratio.powers])
        target = self._polynomial(term)
        self._lower = self._least(target, ())
        self._upper = [scale(poly, -1) for poly in self._least(scale(target, -1), ())]

    @property
    def losses(self) -> list[str]:
        """Why the bounds may not be sharp. What was left out cannot matter to a term that is fixed."""
        return [] if self.meet else [*self._linear.losses, *self._losses]

    @property
    def meet(self) -> bool:
        """Whether the given entries fix the term."""
        return not any(self._side(x) for poly in self._lower for x in unknowns(poly))

    def value(self) -> Term | None:
        """The term as a formula in the given entries, if they fix it."""
        if not self.meet:
            return None
        return in_entries(self.terms()[0][0], self._linear.sources, self._linear.theory.domains)

    def terms(self) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
        return self._envelope(self._lower, -1), self._envelope(self._upper, 1)

    @property
    def parts(self) -> list[Part]:
        return list(dict.fromkeys(self._parts.values()))

    def extremes(self, side: int) -> Iterator[tuple[Part, Poly, int, Term]]:
        """The forms that are at their least (-1) or greatest (1) at this end, each with that value."""
        poly, *others = self._upper if side > 0 else self._lower
        if others:
            raise budget.GaveUp("which forms are at their ends depends on the data")
        for x in unknowns(poly):
            if isinstance(end := self._meaning(x), _End) and end.side:
                yield end.part, dict(end.form), end.side, self._vocabulary.term(self._written({(x,): 1}, {}))

    def _polynomial(self, term: Term) -> Poly:
        match term:
            case Const() | Param() | Prob() | Mean() | Apply("/", (Prob() | Mean(), Prob())):
                ratio = self._linear.encoder.term(core_term(term))
                powers = [(dict(sorted(factor)), power) for factor, power in ratio.powers.items()]
                return scale(self._product(powers, term), ratio.scale)
            case Apply("+", operands):
                return add(map(self._polynomial, operands))
            case Apply("neg", (operand,)):
                return scale(self._polynomial(operand), -1)
            case Apply("*", operands):
                return self._product([(self._polynomial(operand), 1) for operand in operands], term)
            case Apply("/", (above, below)):
                return self._product([(self._polynomial(above), 1), (self._polynomial(below), -1)], term)
            case Apply("^", (base, Const(int(power)))):
                return self._product([(self._polynomial(base), power)], term)
        raise budget.GaveUp(f"symbolic bounds take sums, products and quotients, and {text(term)} is none")

    def _product(self, powers: Sequence[tuple[Poly, int]], term: Term) -> Poly:
        factors = []
        alone = sum(abs(power) for poly, power in powers if unknowns(poly)) == 1
        for poly, power in powers:
            fixed = None if alone and power > 0 else self._fixed(poly)
            if power > 0:
                factors += [poly if fixed is None else fixed] * power
            elif power < 0 and fixed is None:
                raise budget.GaveUp(
                    f"the given distributions were not shown to fix the denominator of {text(term)}, "
                    "so the problem is not linear; a numeric `bound` needs no such thing"
                )
            elif power < 0 and fixed is not None:
                if not fixed:
                    raise budget.GaveUp(f"the assumptions make the denominator of {text(term)} zero")
                if not unknowns(fixed):
                    factors.append({(): Fraction(fixed[()]) ** power})
                    continue
                sign = self._sign(fixed)
                inverse = self._symbol(_Reciprocal(frozenset(scale(fixed, sign or 1).items())), bool(sign))
                factors += [scale(inverse, sign or 1)] * -power
        return multiply(*factors)

    def _fixed(self, poly: Poly) -> Poly | None:
        """The polynomial in symbols alone, if the given entries fix it."""
        poly = self._settled(poly)
        return None if self._present(poly) else poly

    def _settled(self, poly: Poly) -> Poly:
        """Without the tables that are always zero, and the parts all of whose forms are fixed."""
        poly = substitute(poly, lambda x: None if x < 0 or self._parts[x].polytope.signs({(x,): 1}) else {})
        while True:
            for part in self._present(poly):
                forms, rest = _split(poly, part)
                if all(part.polytope.value(form) is not None for form in forms.values()):
                    poly = add([rest, *(multiply({m: 1}, self._end(part, f, 0)) for m, f in forms.items())])
                    break
            else:
                return poly

    def _least(self, poly: Poly, opened: tuple[Part, ...]) -> list[Poly]:
        """Polynomials in symbols, the least of which is a lower bound."""
        poly = self._settled(poly)
        if not (present := self._present(poly)):
            return [poly]
        part = present[0]
        forms, rest = _split(poly, part)
        classes: list[dict[Monomial, int]] = []  # forms by their cofactors, each with its way to the first
        for cofactor, form in forms.items():
            if part.polytope.value(form) is not None:
                rest = add([rest, multiply({cofactor: 1}, self._end(part, form, 0))])
                continue
            for members in classes:
                if way := part.polytope.alignment(forms[next(iter(members))], form):
                    members[cofactor] = way
                    break
            else:
                classes.append({cofactor: 1})
        if part.loss:
            self._losses[part.loss] = None
        if len(classes) > 1 or part in opened:
            self._losses["forms that depend on one another were bounded one by one"] = None
        choices = [(-sign,) if (sign := self._sign(members)) else (-1, 1) for members in classes]
        results: list[Poly] = []
        for sides in itertools.product(*choices):
            budget.fit(len(results), _CASES, "cases for the signs of coefficients")
            ends = (
                multiply({cofactor: 1}, self._end(part, forms[cofactor], side * way))
                for members, side in zip(classes, sides, strict=True)
                for cofactor, way in members.items()
            )
            results += self._least(add([rest, *ends]), (*opened, part))
        return results

    def _present(self, poly: Poly) -> list[Part]:
        return list(dict.fromkeys(self._parts[x] for x in unknowns(poly) if x >= 0))

    def _sign(self, poly: Poly) -> int:
        """1 or -1 if it evidently never has the other sign, else 0."""
        if any(x in self._unsigned or (x >= 0 and self._frame.table(x) is None) for x in unknowns(poly)):
            return 0
        return all(weight > 0 for weight in poly.values()) - all(weight < 0 for weight in poly.values())

    def _end(self, part: Part, form: Poly, side: int) -> Poly:
        if not side and not any((value := part.polytope.value(form) or [])[1:]):
            return add([{(): value[0]}])
        signs = part.polytope.signs(form)
        flip = -1 if signs == {-1} or (len(signs) == 2 and form[max(form)] < 0) else 1
        size, whole = integral(scale(form, flip))
        return scale(
            self._symbol(_End(part, frozenset(whole.items()), side * flip), len(signs) < 2), size * flip
        )

    def _symbol(self, meaning: _End | _Reciprocal, signed: bool) -> Poly:
        x = self._symbols.setdefault(meaning, ~len(self._symbols))
        if not signed:
            self._unsigned.add(x)
        return {(x,): 1}

    def _meaning(self, x: int) -> _End | _Reciprocal:
        return list(self._symbols)[~x]

    def _side(self, x: int) -> int:
        return meaning.side if isinstance(meaning := self._meaning(x), _End) else 0

    def _options(self, x: int) -> list[Poly]:
        """A symbol as polynomials in the vocabulary: a least value is their max, a greatest their min."""
        if x not in self._alternatives:
            match self._meaning(x):
                case _Reciprocal(poly):
                    self._alternatives[x] = [self._vocabulary.reciprocal(self._written(dict(poly), {}))]
                case _End(part, form, side):
                    polytope, turn = part.polytope, -side or 1
                    found = (
                        polytope.floor(scale(dict(form), turn), part.swaps())
                        if side
                        else [polytope.value(dict(form)) or []]
                    )
                    if not found:
                        raise budget.GaveUp("the term is not bounded")
                    polys = self._vocabulary.sums(list(part.given), found, polytope.equations)
                    self._alternatives[x] = [scale(poly, turn) for poly in polys]
        return self._alternatives[x]

    def _written(self, poly: Poly, chosen: dict[int, Poly]) -> Poly:
        def image(x: int) -> Poly:
            if x in chosen or len(self._options(x)) == 1:
                return chosen.get(x, self._options(x)[0])
            terms = tuple(map(self._vocabulary.term, sorted(self._options(x), key=_length)))
            return self._vocabulary.word(Apply("min" if self._side(x) > 0 else "max", terms))

        products = (multiply({(): weight}, *map(image, monomial)) for monomial, weight in poly.items())
        return self._vocabulary.short(add(products))

    def _envelope(self, polys: Sequence[Poly], side: int) -> tuple[Term, ...]:
        if len(polys) > 1:
            cases = dict.fromkeys(self._vocabulary.term(self._written(poly, {})) for poly in polys)
            return (Apply("max" if side > 0 else "min", tuple(cases)),)
        return tuple(
            dict.fromkeys(map(self._vocabulary.term, sorted(self._flattened(polys[0], side), key=_length)))
        )

    def _flattened(self, poly: Poly, side: int) -> Iterator[Poly]:
        """A max can be drawn out of a sum in which it has a positive coefficient."""
        several = [x for x in unknowns(poly) if len(self._options(x)) > 1]
        leaders = {x: next(y for y in several if self._together(x, y)) for x in several}
        counts = {x: len(self._options(x)) for x in leaders.values()}
        outermost = all(sum(x in several for x in monomial) < 2 for monomial in poly) and all(
            self._sign(_cofactor(poly, x)) == side * self._side(x) for x in several
        )
        if not outermost or math.prod(counts.values()) > max([_FLAT, *counts.values()]):
            leaders, counts = {}, {}
        for choice in itertools.product(*map(range, counts.values())):
            budget.tick()
            places = dict(zip(counts, choice, strict=True))
            yield self._written(poly, {x: self._options(x)[places[y]] for x, y in leaders.items()})

    def _together(self, x: int, y: int) -> bool:
        """Whether one point reaches both ends, so that their options match."""
        match self._meaning(x), self._meaning(y):
            case _End(part, form, side), _End(same, other, way) if part is same:
                return x == y or part.polytope.alignment(dict(form), dict(other)) == side * way
        return False


def _split(poly: Poly, part: Part) -> tuple[dict[Monomial, dict[Monomial, Rational]], Poly]:
    """The linear forms in one part that multiply each monomial, and the terms that do not touch it."""
    members = set(part.unknowns)
    forms: dict[Monomial, dict[Monomial, Rational]] = {}
    rest = {}
    for monomial, weight in poly.items():
        at = next((i for i, x in enumerate(monomial) if x in members), None)
        if at is None:
            rest[monomial] = weight
        else:
            forms.setdefault(monomial[:at] + monomial[at + 1 :], {})[monomial[at : at + 1]] = weight
    # A cofactor on its own is the constant of its form, and may cancel against it.
    for cofactor in forms.keys() & rest.keys():
        forms[cofactor][()] = rest.pop(cofactor)
    return forms, rest


def _cofactor(poly: Poly, x: int) -> Poly:
    return {
        tuple(y for y in monomial if y != x): weight for monomial, weight in poly.items() if x in monomial
    }


def _length(poly: Poly) -> tuple[int, list[Monomial]]:
    return len(poly), sorted(poly)
