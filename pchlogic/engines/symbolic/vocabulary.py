"""Combinations of given entries, made short and written as terms."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.symbolic.polytope import Combination
from pchlogic.engines.symbolic.sources import Entry, Row, variable_of
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Monomial, Poly, Rational, add, scale
from pchlogic.syntax.tree import Apply, Const, Domains, Param, Term, number, product, total


class Vocabulary:
    """Numbers terms, so that formulas can be handled as polynomials in them."""

    def __init__(self, domains: Domains) -> None:
        self.domains = domains
        self._numbers: dict[Term, int] = {}
        self._terms: list[Term] = []
        self._divisors: dict[int, Poly] = {}
        self._monomials: dict[Entry | Param, Monomial] = {}
        self._entries: dict[Monomial, Entry | Param] = {}
        self._margins: dict[Monomial, list[tuple[list[Monomial], Monomial]]] = {}

    def word(self, term: Term) -> Poly:
        if term not in self._numbers:
            self._numbers[term] = len(self._terms)
            self._terms.append(term)
        return {(self._numbers[term],): 1}

    def reciprocal(self, poly: Poly) -> Poly:
        if not poly.keys() - {()}:
            return {(): 1 / Fraction(poly[()])}
        [(x,)] = word = self.word(Apply("/", (Const(1), self.term(poly))))
        self._divisors[x] = poly
        return word

    def sums(
        self,
        given: Sequence[Entry | Param],
        combinations: Iterable[Combination],
        zeros: Sequence[Combination],
    ) -> list[Poly]:
        """Each combination, made sparse with the help of `zeros`, and with whole margins merged."""
        # Of two equally short formulas, prefer the one that avoids first values: P(Y=1) to 1 - P(Y=0).
        prices = [100 + self._firsts(entry) for entry in given]
        # The constant is free at first, since it would stop two tables from changing together.
        passes = [[_Line(zero, [constant, *prices]) for zero in zeros] for constant in (0, 30)]
        monomials = [(), *map(self._monomial, given)]
        polys = []
        for combination in combinations:
            budget.tick()
            weights = list(combination)
            for lines in passes:
                while sum(line.shorten(weights) for line in lines):
                    pass
            poly: dict[Monomial, Rational] = {}
            for monomial, weight in itertools.compress(zip(monomials, weights, strict=True), weights):
                poly[monomial] = poly.get(monomial, 0) + weight  # two sources may hold one probability
            polys.append(self._merged({m: w for m, w in poly.items() if w}))
        return polys

    def short(self, poly: Poly) -> Poly:
        """With each entry cancelled against its reciprocal, and with whole margins merged."""

        def cancelled(monomial: Monomial) -> Monomial:
            rest = list(monomial)
            for x, y in itertools.product(monomial, repeat=2):
                if x in rest and y in rest and self._divisors.get(x) == {(y,): 1}:
                    rest.remove(x)
                    rest.remove(y)
            return tuple(rest)

        plain = add({cancelled(monomial): c} for monomial, c in poly.items()) if self._divisors else poly
        return self._merged(dict(plain))

    def term(self, poly: Poly) -> Term:
        """With the terms that have one denominator collected above it."""
        groups: dict[Monomial, dict[Monomial, Rational]] = {}
        for monomial, weight in poly.items():
            below = tuple(x for x in monomial if x in self._divisors)
            groups.setdefault(below, {})[tuple(x for x in monomial if x not in below)] = weight
        whole: list[Poly] = [groups.pop((), {})]
        fractions: list[Term] = []
        for below, above in groups.items():
            divisor = self._divisors[below[0]]
            ratio = Fraction(above.get(min(divisor), 0), divisor[min(divisor)])
            if len(below) == 1 and above == scale(divisor, ratio):
                whole.append({(): ratio})
            else:
                divisors = (self.term(self._divisors[x]) for x in below)
                fractions.append(Apply("/", (total(self._summands(above)), product(divisors))))
        return total([*fractions, *self._summands(add(whole))])

    def _summands(self, poly: Poly) -> list[Term]:
        """Positive ones first, and on either side the constant last."""
        result: list[Term] = []
        for monomial in sorted(poly, key=lambda m: (poly[m] < 0, not m, m)):
            size = max(poly[monomial], -poly[monomial])
            factors = [*([number(size)] if size != 1 else []), *(self._terms[x] for x in monomial)]
            result.append(product(factors) if poly[monomial] > 0 else Apply("neg", (product(factors),)))
        return result

    def _monomial(self, key: Entry | Param) -> Monomial:
        if key not in self._monomials:
            terms = [key] if isinstance(key, Param) else [conditional.term for conditional in key]
            self._monomials[key] = tuple(sorted(x for term in terms for (x,) in self.word(term)))
            self._entries[self._monomials[key]] = key
        return self._monomials[key]

    def _firsts(self, entry: Entry | Param) -> int:
        outcomes = () if isinstance(entry, Param) else entry[-1].outcomes
        return sum(value == self.domains[variable_of(column)][0] for column, value in outcomes)

    def _merged(self, poly: dict[Monomial, Rational]) -> Poly:
        """Entries that run through all values of one outcome of their last conditional become one."""
        for monomial, weight in poly.items():
            if monomial not in self._margins:
                entry = self._entries.get(monomial)
                families = self._families(entry) if entry else self._families_within(monomial)
                self._margins[monomial] = list(families)
            for family, margin in self._margins[monomial]:
                if all(poly.get(member) == weight for member in family):
                    rest = {other: poly[other] for other in poly if other not in family}
                    return self._merged(dict(add([rest, {margin: weight}])))
        return poly

    def _families_within(self, monomial: Monomial) -> Iterator[tuple[list[Monomial], Monomial]]:
        """Those of each entry that is a factor of it, times the other factors."""
        for at, word in enumerate(monomial):
            rest = monomial[:at] + monomial[at + 1 :]
            for family, margin in self._families(self._entries.get((word,), ())):
                yield [tuple(sorted(rest + member)) for member in family], tuple(sorted(rest + margin))

    def _families(self, entry: Entry | Param) -> Iterator[tuple[list[Monomial], Monomial]]:
        """For each outcome of the last conditional: the entries that differ in it alone, and their sum."""
        if isinstance(entry, Param) or not entry:
            return
        *earlier, last = entry

        def with_outcomes(outcomes: Row) -> Monomial:
            rest = [replace(last, outcomes=outcomes)] if outcomes or last.part else []
            return self._monomial((*earlier, *rest))

        for at, (column, _) in enumerate(last.outcomes):
            before, after = last.outcomes[:at], last.outcomes[at + 1 :]
            values = self.domains[variable_of(column)]
            family = [with_outcomes((*before, (column, value), *after)) for value in values]
            yield family, with_outcomes(before + after)


class _Line:
    """A combination that is always zero, so that any multiple of it may be added to another.

    Where lines share only the constant, as those that normalise tables do, using each in turn leaves
    the fewest entries possible.
    """

    def __init__(self, zero: Combination, prices: Sequence[int]) -> None:
        self._places = [place for place, entry in enumerate(zero) if entry]
        self._entries = [zero[place] for place in self._places]
        self._prices = [prices[place] for place in self._places]
        self._best: dict[tuple[Rational, ...], tuple[Rational, ...]] = {}

    def shorten(self, weights: list[Rational]) -> bool:
        """Lower the price of the entries used, or failing that their size; tell whether that was possible."""
        present = tuple([weights[place] for place in self._places])
        if present not in self._best:
            pairs = list(zip(present, self._entries, strict=True))
            steps = sorted({w * a if a in (1, -1) else Fraction(w, a) for w, a in pairs if w})
            options = (tuple([w - step * a for w, a in pairs]) for step in steps)
            self._best[present] = min([present, *options], key=self._price)
        for place, weight in zip(self._places, self._best[present], strict=True):
            weights[place] = weight
        return self._best[present] != present

    def _price(self, weights: Sequence[Rational]) -> tuple[int, Rational]:
        return sum(itertools.compress(self._prices, weights)), sum(max(w, -w) for w in weights)
