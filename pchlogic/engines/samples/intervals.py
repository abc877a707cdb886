"""The usual asymptotic intervals: by the delta method for a value, and Imbens and Manski's (2004) for bounds.

An end that is the best of several formulas is biased inwards where they nearly tie. It is moved outwards by
what a simulation of that tie shows, as in moment selection (Andrews and Soares 2010).

The plain delta method covers too seldom with small strata, rare events, ratios and weak denominators.
Each has its usual remedy here, and none of those changes the interval in a large sample.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pchlogic.engines.samples.derivatives import Doubt, Side, Statistic, covariance, noise
from pchlogic.engines.samples.records import Floats

NORMAL = NormalDist()
FEW_RECORDS = 10  # with fewer events, or fewer in its `support`, a standard error cannot be trusted
_SMALL = 30  # records in a stratum
_STRONG = 10  # standard errors between a denominator and 0, past which it does no harm (Lee and others 2022)
_DRAWS = range(100, 2_001)  # as many as `_NUMBERS` allows
_EXPONENT = 200  # a greater one might overflow
_NUMBERS = 20_000_000  # in all the arrays of a simulation


def doubt_of(unit: float, means: Floats, squares: Floats, events: Floats, sizes: Floats) -> Doubt:
    """From each stratum's mean and mean square in this unit, its share that is not 0, and its effective size.

    The residuals of n records miss one part in n of their variance, which is taken from the strata together.
    And Wilson's (1927) interval allows for some more events than a sample has shown.
    """
    whole = max(float(sizes.sum()), 1)
    within = float((sizes * (squares - means**2)).sum())
    overall = float((sizes * squares).sum()) / whole - (float((sizes * means).sum()) / whole) ** 2
    pooled = max(within + overall, 0) / (float(np.maximum(sizes - 1, 0).sum()) + 1)
    variances = pooled * ((sizes > 0) & (sizes < _SMALL)) / np.maximum(sizes, 1) ** 2
    ends = (0, 1) if np.allclose(means, squares, atol=0) else (1,)
    rare = (end for end in ends if (sizes * abs(1 - end - events)).sum() < FEW_RECORDS)
    return Doubt(variances * unit**2, [unit * (end - means) * (sizes > 0) / whole for end in rare])


class End:
    """A statistic, with its sampling error."""

    def __init__(self, statistic: Statistic) -> None:
        self.statistic, self.value, self.gradient = statistic, float(statistic), statistic.gradient()
        doubts = [(node.doubt, rates) for node, rates in statistic.sensitivities().items() if node.doubt]
        missed = sum(float((doubt.variances * rates**2).sum()) for doubt, rates in doubts)
        self.error = math.sqrt(covariance(self.gradient, self.gradient) + missed)
        self._steps = [float((step * rates).sum()) for doubt, rates in doubts for step in doubt.steps]
        self._draws: tuple[Floats, Floats] | None = None
        if statistic.has_kinks and self.gradient:
            count = min(max(_NUMBERS // statistic.size, _DRAWS[0]), _DRAWS[-1])
            directions = noise(list(self.gradient), count)
            self._draws = statistic.changes(directions), statistic.changes(directions, ties=True)

    def beyond(self, side: Side, errors: float) -> float:
        """So many standard errors below (-1) or above (1) the value, and further for ties and rare events."""
        plain, tied = (
            np.quantile(-side * each, NORMAL.cdf(errors)) for each in self._draws or np.zeros((2, 1))
        )
        unseen = errors * max([0, *(side * step for step in self._steps)])
        return self.value + side * (errors * math.hypot(self.error, unseen) + max(float(tied - plain), 0))

    @property
    def support(self) -> float:
        """About how many records make up the variance."""
        pairs = [(sample.squares * rates**2, sample) for sample, rates in self.gradient.items()]
        fourth = sum(float(part**2 @ (each.squares / each.weights**2)) for part, each in pairs)
        return self.error**4 / fourth if fourth else 0


@dataclass(frozen=True)
class Inference:
    lower: float
    upper: float
    interval: tuple[float, float]


def inference(low: End, high: End, level: float) -> Inference:
    """Bounds that cross are taken for one value, between them, whose interval is added (Stoye 2020)."""
    errors = _critical(high.value - low.value, max(low.error, high.error), level)
    interval = low.beyond(-1, errors), high.beyond(1, errors)
    if low.value <= high.value:
        return Inference(low.value, high.value, interval)
    share = low.error / (low.error + high.error) if low.error + high.error else 1 / 2
    middle = low.value + share * (high.value - low.value)
    variance = ((1 - share) * low.error) ** 2 + (share * high.error) ** 2
    variance += 2 * share * (1 - share) * covariance(low.gradient, high.gradient)
    margin = errors * math.sqrt(max(variance, 0))
    return Inference(middle, middle, (min(interval[0], middle - margin), max(interval[1], middle + margin)))


def of_a_ratio(ratio: End, origin: float, level: float) -> tuple[float, float]:
    """By the logarithm of its distance from a value that it cannot pass, such as 0."""
    distance = ratio.value - origin
    factor = math.exp(min(_critical(0, 1, level) * ratio.error / abs(distance), _EXPONENT))
    ends = origin + distance / factor, origin + distance * factor
    return min(ends), max(ends)


def of_a_quotient(quotient: End, denominators: Sequence[End], level: float) -> tuple[float, float] | None:
    """Fieller's (1954) interval for the weakest denominator; None if all are far from 0."""
    weak = [each for each in denominators if 0 < abs(each.value) < _STRONG * each.error]
    if not weak:
        return None
    below, errors = max(weak, key=lambda each: each.error / abs(each.value)), _critical(0, 1, level)
    curvature = 1 - (errors * below.error / below.value) ** 2
    if curvature <= 0:
        return -math.inf, math.inf
    slope = errors**2 * covariance(quotient.gradient, below.gradient) / below.value

    def end(side: Side) -> float:
        margin = quotient.beyond(side, errors) - quotient.value
        return quotient.value + (side * math.sqrt(slope**2 + curvature * margin**2) - slope) / curvature

    return end(-1), end(1)


def _critical(width: float, error: float, level: float) -> float:
    """It falls from the two-sided quantile to the one-sided one as the bounds draw apart."""
    apart = max(width, 0) / error if error else 0
    low, high = 0.0, -NORMAL.inv_cdf(max((1 - level) / 2, 1e-300))
    for _ in range(50):
        middle = (low + high) / 2
        covered = NORMAL.cdf(middle + apart) - NORMAL.cdf(-middle) >= level
        low, high = (low, middle) if covered else (middle, high)
    return high
