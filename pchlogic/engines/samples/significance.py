"""Chi-square statistics for constraints on samples, each with its mean and variance where they hold.

Those of separate constraints add up, and the sum is referred to a scaled chi-square (Satterthwaite 1946).
In large samples it is the likelihood-ratio statistic; in sparse ones it keeps its size, which that does not.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.samples.intervals import NORMAL
from pchlogic.engines.samples.records import Floats, Ints, Sample, numbered, representatives, sums
from pchlogic.kernel import budget

_RIDGE = 0.01  # on correlations, so that a constraint which repeats others, in any form, adds nothing
_NORMAL_FROM = 1_000  # degrees of freedom


@dataclass(frozen=True)
class ChiSquare:
    statistic: float = 0
    mean: float = 0
    variance: float = 0

    @property
    def p_value(self) -> float:
        if self.statistic == math.inf:
            return 0.0
        if min(self.mean, self.variance, self.statistic) < 1e-9:
            return 1.0
        freedom, ratio = 2 * self.mean**2 / self.variance, self.statistic / self.mean
        if freedom > _NORMAL_FROM:  # Wilson and Hilferty's cube root
            spread = 2 / (9 * freedom)
            return tail((ratio ** (1 / 3) - 1 + spread) / math.sqrt(spread))
        from mpmath import gammainc

        return float(gammainc(freedom / 2, freedom * ratio / 2, regularized=True))

    @property
    def surprise(self) -> tuple[float, float]:
        """For ranking, also where p-values underflow."""
        return -self.p_value, (self.statistic - self.mean) / math.sqrt(self.variance or 1)


def tail(errors: float) -> float:
    return math.erfc(errors / math.sqrt(2)) / 2


def combined(tests: Iterable[ChiSquare]) -> ChiSquare:
    return ChiSquare(*map(sum, zip(*((t.statistic, t.mean, t.variance) for t in tests), strict=True)))


def independence(sample: Sample, left: Ints, right: Ints, given: Ints) -> ChiSquare:
    """Pearson's statistic, summed over the strata, for three numberings of the cells.

    Its moments are exact given the margins (Haldane 1940), or Rao and Scott's (1984) under weights.
    """
    budget.tick(200 + len(given))
    row, column = numbered(given, left), numbered(given, right)
    cell = numbered(row, column)
    firsts = representatives(cell)
    row, column, stratum = row[firsts], column[firsts], given[firsts]
    counts, squares = sums(cell, sample.weights), sums(cell, sample.squares)
    n = sums(stratum, counts)
    across, down = sums(row, counts)[row], sums(column, counts)[column]

    def by_stratum(amounts: Floats) -> Floats:
        return sums(stratum, amounts)

    statistic = n * (by_stratum(counts**2 / (across * down)) - 1)
    rows, columns = np.rint(by_stratum(counts / across)), np.rint(by_stratum(counts / down))
    testable = (rows > 1) & (columns > 1)
    if not squares.any():  # exact probabilities meet a constraint or break it
        return ChiSquare(math.inf if (statistic / n > 1e-12).any() else 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        if sample.is_counted:
            mean = n * (rows - 1) * (columns - 1) / (n - 1)
            (nu, sigma), (mu, tau) = (
                ((k - 1) * (n - k) / (n - 1), (n * by_stratum(counts / margin**2) - k**2) / (n - 2))
                for k, margin in ((rows, across), (columns, down))
            )
            variance = 2 * n / (n - 3) * (nu - sigma) * (mu - tau) + n**2 / (n - 1) * sigma * tau
            testable &= n > 3
        else:
            r, c = across / n[stratum], down / n[stratum]
            effect = squares / (across * c)
            size = n**2 / by_stratum(squares)
            mean = by_stratum(effect * (1 - r) * (1 - c)) * size / (size - 1)
            variance = 2 * by_stratum(
                effect**2 * (1 - 2 * r) * (1 - 2 * c)
                + (1 - 2 * r) * effect * c * sums(row, effect * c)[row]
                + (1 - 2 * c) * effect * r * sums(column, effect * r)[column]
                + effect * r * c * by_stratum(effect * r * c)[stratum]
            )
            testable &= size > 3
    return ChiSquare(*(float(each[testable].sum()) for each in (statistic, mean, variance)))


@dataclass(frozen=True)
class Distance:
    test: ChiSquare
    binding: int  # how many constraints hold with equality at the nearest point
    slack: float  # in standard errors, how far the others are from that
    prices: Floats  # Lagrange's multipliers


def distance(excesses: Floats, correlations: Floats, equal: NDArray[np.bool_]) -> Distance:
    """Wald's statistic for the nearest point at which each excess is 0, or if not `equal` at most 0.

    The excesses are in standard errors. The degrees of freedom are those of the constraints that bind there
    (Cox and Shi 2023), which are found by the active-set method of Lawson and Hanson (1974).
    """
    matrix, active = correlations + _RIDGE * np.eye(len(excesses)), equal.copy()
    prices = np.zeros(len(excesses))
    while True:
        budget.tick(100 + int(active.sum()) ** 3 // 5_000)
        target = np.zeros(len(excesses))
        target[active] = np.linalg.solve(matrix[np.ix_(active, active)], excesses[active])
        if (blocking := np.flatnonzero(active & ~equal & (target < 0))).size:
            steps = prices[blocking] / (prices - target)[blocking]
            prices += steps.min() * (target - prices)
            active[blocking[steps.argmin()]] = False
            continue
        prices = target
        left = np.where(active, -np.inf, excesses - matrix @ prices)
        if left.max() < 1e-9:
            break
        active[left.argmax()] = True
    roots = np.linalg.eigvalsh(correlations[np.ix_(active, active)]).clip(0)
    shares = roots / (roots + _RIDGE)
    test = ChiSquare(float(prices @ excesses), float(shares.sum()), 2 * float(shares @ shares))
    nearness = correlations[active.argmax()] if active.any() else 0
    return Distance(test, int(active.sum()), float((-left / np.maximum(1 - nearness, 1e-9)).min()), prices)


def one_sided(p_value: float, distances: Sequence[Distance]) -> float:
    """Cox and Shi's refinement, where one inequality binds and nothing else is tested."""
    if sum(each.binding for each in distances) != 1:
        return p_value
    return p_value / (2 * NORMAL.cdf(min(each.slack for each in distances)))
