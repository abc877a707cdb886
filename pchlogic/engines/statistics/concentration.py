"""A confidence interval, valid at every sample size, for a polynomial that is linear in each conditional.

Put the sample's conditionals for the true ones, one factor after another in causal order. The error of each
change is a weighted sum of independent records, given the columns of the earlier factors, so the inequalities
of Hoeffding (1963) and Bernstein (in the form of Boucheron, Lugosi and Massart 2013, section 2.8) bound it.
The errors of the strata then add in squares, whereas intervals for single cells add outright. The weights
depend on the later, true conditionals, which are known to lie in such intervals.

Each factor takes one pass over the polynomial.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import TypeAlias

from flint import arb

from pchlogic.engines.statistics.conditionals import Cell, Condition, Factor, Polynomial, added
from pchlogic.graphs.separation import separated
from pchlogic.kernel import budget
from pchlogic.kernel.core import Rational, Row
from pchlogic.models.theory import Theory

Ends: TypeAlias = tuple[Rational, Rational]
Class: TypeAlias = Row | None  # of records under one condition; None has all rows that no monomial names

_FOR_CELLS = Fraction(1, 4)  # of the risk
_GRID = 10**12  # roots and logarithms are rounded up to multiples of its inverse


def confidence_interval(polynomial: Polynomial, theory: Theory, risk: Fraction) -> Ends:
    """It misses the polynomial's true value with probability at most `risk`."""
    box = _Box(polynomial, theory, risk * _FOR_CELLS)
    least, most = box.ends(polynomial)
    factors = sorted({condition.factor for condition in box.laws}, key=lambda factor: factor.rank)
    if not factors or not _independent(polynomial, theory):
        return least, most
    logarithm = _logarithm(2 * len(factors) / (risk * (1 - _FOR_CELLS)))
    below: Rational = 0
    above: Rational = 0
    for factor in factors:
        polynomial, (down, up) = _sampled(polynomial, factor, box, logarithm)
        below, above = below + down, above + up
    low, high = polynomial.get((), 0) + below, polynomial.get((), 0) + above
    return (max(low, least), min(high, most)) if low <= most and least <= high else (low, high)


class _Box:
    """For each condition, the law of its classes in the sample, and an interval for each true mass."""

    def __init__(self, polynomial: Polynomial, theory: Theory, risk: Fraction) -> None:
        named: dict[Condition, dict[Class, None]] = {}
        for condition, row in (cell for monomial in polynomial for cell in monomial):
            named.setdefault(condition, {})[row] = None
        for condition, classes in named.items():
            if len(classes) < math.prod(len(theory.domains[v]) for v in condition.factor.outcomes):
                classes[None] = None
        count = sum(len(classes) if len(classes) > 2 else 1 for classes in named.values())
        logarithm = _logarithm(2 * max(1, count) / risk)
        self.sizes: dict[Condition, int] = {}
        self.laws: dict[Condition, dict[Class, Fraction]] = {}
        self.limits: dict[Condition, dict[Class, Ends]] = {}
        for condition, classes in named.items():
            seen = condition.factor.counts.get(condition, Counter())
            self.sizes[condition] = size = seen.total()
            hits: dict[Class, int] = {row: seen[row] for row in classes if row is not None}
            hits |= {None: size - sum(hits.values())} if None in classes else {}
            self.laws[condition] = {
                row: Fraction(n, size) if size else Fraction(1, len(hits)) for row, n in hits.items()
            }
            self.limits[condition] = {
                row: _plausible(rate, logarithm / size) if size else (0, 1)
                for row, rate in self.laws[condition].items()
            }

    def ends(self, polynomial: Polynomial) -> Ends:
        low = high = polynomial.get((), 0)
        for condition, weights in _by_first_cell(polynomial).items():
            ends = {row: self.ends(weight) for row, weight in weights.items()}
            low -= self.greatest(condition, {row: -end for row, (end, _) in ends.items()})
            high += self.greatest(condition, {row: end for row, (_, end) in ends.items()})
        return low, high

    def greatest(self, condition: Condition, values: Mapping[Class, Rational]) -> Rational:
        """The greatest mean of the values, which the best classes reach by taking all that they may."""
        limits = self.limits[condition]
        budget.tick(20 * len(limits))
        spare, total = 1 - sum(low for low, _ in limits.values()), Fraction(0)
        for row in sorted(limits, key=lambda row: values.get(row, 0), reverse=True):
            low, high = limits[row]
            extra = min(spare, high - low)
            spare, total = spare - extra, total + (low + extra) * values.get(row, 0)
        return total


def _plausible(rate: Fraction, divergence: Fraction) -> Ends:
    """They enclose the rates p with KL(rate, p) up to `divergence`, which is Chernoff's interval.

    KL(a, p) is at least 2 (a - p)², and at least (a - p)² / (2 max(a, p)); so it is for the complements.
    It is far quicker than Clopper and Pearson's, and matters little to the width.
    """

    def fall(start: Fraction) -> Fraction:
        rise_of_the_rest = divergence + _root(divergence * (2 - 2 * start + divergence))
        return _up(min(start, _root(divergence * min(2 * start, Fraction(1, 2))), rise_of_the_rest))

    return max(Fraction(0), rate - fall(rate)), min(Fraction(1), rate + fall(1 - rate))


def _by_first_cell(polynomial: Polynomial) -> dict[Condition, dict[Class, Polynomial]]:
    found: dict[Condition, dict[Class, Polynomial]] = {}
    for monomial, weight in polynomial.items():
        if monomial:
            condition, row = monomial[0]
            found.setdefault(condition, {}).setdefault(row, {})[monomial[1:]] = weight
    return found


def _sampled(
    polynomial: Polynomial, factor: Factor, box: _Box, logarithm: Fraction
) -> tuple[Polynomial, Ends]:
    """With the sample's numbers for the first factor, and how far the true value may lie from that."""
    own = {m: weight for m, weight in polynomial.items() if m and m[0][0].factor is factor}
    parts = [{m: weight for m, weight in polynomial.items() if m not in own}]
    squares = variance = largest = below = above = Fraction(0)
    for condition, weights in _by_first_cell(own).items():
        law, size = box.laws[condition], box.sizes[condition]
        parts += ({m: law[row] * c for m, c in weight.items()} for row, weight in weights.items())
        ends = {row: box.ends(weights.get(row, {})) for row in law}
        low, high = min(end for end, _ in ends.values()), max(end for _, end in ends.values())
        least, most = (sum(law[row] * ends[row][side] for row in law) for side in (0, 1))
        if not size:  # no record meets the condition, so its law may be any
            below, above = below + low - most, above + high - least
            continue
        centre = Fraction(round((least + most) * _GRID / 2), _GRID)
        spread = box.greatest(
            condition, {row: max(b - centre, centre - a) ** 2 for row, (a, b) in ends.items()}
        )
        squares += _up(Fraction((high - low) ** 2, size))
        variance += _up(Fraction(spread, size))
        largest = max(largest, Fraction(high - low, size))
    skew = largest * logarithm / 3
    radius = min(_root(squares * logarithm / 2), skew + _root(skew**2 + 2 * variance * logarithm))
    return added(parts), (below - radius, above + radius)


def _independent(polynomial: Polynomial, theory: Theory) -> bool:
    """Whether each factor's records keep their law given the columns of the factors before it.

    Two tables may share records, so nothing is known of them together.
    """
    earlier: dict[Factor, set[Factor]] = {}
    for chain in {tuple(map(_factor, monomial)) for monomial in polynomial}:
        for place, factor in enumerate(chain):
            earlier.setdefault(factor, set()).update(chain[:place])

    def keeps(factor: Factor) -> bool:
        columns = {v for other in earlier[factor] for v in other.outcomes + other.given} - set(factor.given)
        if any(other.data is not factor.data for other in earlier[factor]):
            return False
        if not columns or theory.structure is None:
            return not columns
        diagram = theory.structure.mutilated(into=dict(factor.data.distribution.do))
        return separated(diagram, factor.outcomes, columns, factor.given)

    return all(map(keeps, earlier))


def _factor(cell: Cell) -> Factor:
    return cell[0].factor


def _up(number: Fraction) -> Fraction:
    return Fraction(math.ceil(number * _GRID**2), _GRID**2)


def _root(number: Fraction) -> Fraction:
    return Fraction(math.isqrt(math.ceil(number * _GRID**2)) + bool(number), _GRID)


def _logarithm(number: Fraction) -> Fraction:
    ball = (arb(number.numerator) / number.denominator).log() * _GRID
    return Fraction(int(ball.upper().ceil().fmpz()), _GRID)
