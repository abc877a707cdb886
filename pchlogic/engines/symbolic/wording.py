"""Combinations of given entries, made short and written as terms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic import budget
from pchlogic.engines.symbolic.polytope import Combination
from pchlogic.engines.symbolic.sources import Entry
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
        lines = [{j: entry for j, entry in enumerate(zero) if entry} for zero in zeros]
        keys: list[Entry | Param] = [(), *given]
        for key in keys:
            self._monomial(key)
        polys = []
        for combination in combinations:
            budget.tick()
            sparse = zip(
                keys,
                _sparsest(_sparsest(combination, lines, [0, *prices]), lines, [30, *prices]),
                strict=True,
            )
            merged = self._merged({key: weight for key, weight in sparse if weight})
            polys.append(add({self._monomial(key): weight} for key, weight in merged.items()))
        return polys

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
        return self._monomials[key]

    def _firsts(self, entry: Entry | Param) -> int:
        outcomes = () if isinstance(entry, Param) else entry[-1].outcomes
        return sum(value == self.domains[variable][0] for variable, value in outcomes)

    def _merged(self, weights: dict[Entry | Param, Rational]) -> dict[Entry | Param, Rational]:
        """Entries that run through all values of one outcome of their last conditional become one."""
        for entry, weight in weights.items():
            if isinstance(entry, Param) or not entry:
                continue
            last = entry[-1]
            for at, (variable, _) in enumerate(last.outcomes):
                before, after = last.outcomes[:at], last.outcomes[at + 1 :]
                varied = ((*before, (variable, value), *after) for value in self.domains[variable])
                family = [(*entry[:-1], replace(last, outcomes=outcomes)) for outcomes in varied]
                if all(weights.get(member) == weight for member in family):
                    rest = {key: other for key, other in weights.items() if key not in family}
                    margin = entry[:-1] + (
                        (replace(last, outcomes=before + after),) if before + after else ()
                    )
                    rest[margin] = rest.get(margin, 0) + weight
                    return self._merged(rest)
        return weights


def _sparsest(
    combination: Combination, lines: Sequence[Mapping[int, Rational]], prices: Sequence[int]
) -> list[Rational]:
    """Add multiples of the lines while that lowers the price of the entries used, or failing that their size.

    Where the lines share only the constant, as those that normalise a table do, no form has fewer entries.
    """
    weights = list(combination)

    def price(part: Mapping[int, Rational]) -> tuple[int, Rational]:
        return sum(prices[j] for j, weight in part.items() if weight), sum(max(w, -w) for w in part.values())

    improved = True
    while improved:
        improved = False
        for line in lines:
            present = {j: weights[j] for j in line}
            steps = {weights[j] * a if abs(a) == 1 else Fraction(weights[j], a) for j, a in line.items()}
            options = ({j: weights[j] - step * a for j, a in line.items()} for step in sorted(steps) if step)
            best = min([present, *options], key=price)
            if best is not present:
                improved = True
                for j, weight in best.items():
                    weights[j] = weight
    return weights
