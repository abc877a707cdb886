"""The usual asymptotic intervals: by the delta method for a value, and Imbens and Manski's (2004) for bounds.

An end that is the best of several formulas is biased inwards where they nearly tie. It is moved outwards by
what a simulation of that tie shows, as in moment selection (Andrews and Soares 2010).
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pchlogic.engines.samples.derivatives import Side, Statistic, covariance, noise
from pchlogic.engines.samples.records import Floats

NORMAL = NormalDist()
FEW_RECORDS = 10  # in the `support` of a standard error that can be trusted
_DRAWS = range(100, 2_001)  # as many as `_NUMBERS` allows
_NUMBERS = 20_000_000  # in all the arrays of a simulation


class End:
    """A statistic, with its sampling error."""

    def __init__(self, statistic: Statistic) -> None:
        self.statistic, self.value, self.gradient = statistic, float(statistic), statistic.gradient()
        self.error = math.sqrt(covariance(self.gradient, self.gradient))
        self._draws: tuple[Floats, Floats] | None = None
        if statistic.has_kinks and self.gradient:
            count = min(max(_NUMBERS // statistic.size, _DRAWS[0]), _DRAWS[-1])
            directions = noise(list(self.gradient), count)
            self._draws = statistic.changes(directions), statistic.changes(directions, ties=True)

    def beyond(self, side: Side, errors: float) -> float:
        """So many standard errors below (-1) or above (1) the value, and further for ties."""
        plain, tied = (
            np.quantile(-side * each, NORMAL.cdf(errors)) for each in self._draws or np.zeros((2, 1))
        )
        return self.value + side * (errors * self.error + max(float(tied - plain), 0))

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


def _critical(width: float, error: float, level: float) -> float:
    """It falls from the two-sided quantile to the one-sided one as the bounds draw apart."""
    apart = max(width, 0) / error if error else 0
    low, high = 0.0, -NORMAL.inv_cdf(max((1 - level) / 2, 1e-300))
    for _ in range(50):
        middle = (low + high) / 2
        covered = NORMAL.cdf(middle + apart) - NORMAL.cdf(-middle) >= level
        low, high = (low, middle) if covered else (middle, high)
    return high
