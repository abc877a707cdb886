"""Clopper-Pearson intervals, rounded outwards to decimals. Every end rests on a rigorous bound on a tail."""

import bisect
from fractions import Fraction

from flint import arb

from pchlogic.kernel import budget

_TERMS = 300  # of a tail that are added up; a geometric series stands for the rest
_ONE = 2**48  # sums are kept in multiples of 1 / _ONE, rounded up


def interval(hits: int, trials: int, risk: Fraction, digits: int) -> tuple[Fraction, Fraction]:
    """Whatever the true rate is, the interval misses it with probability at most `risk`."""
    return _lower(hits, trials, risk / 2, 10**digits), 1 - _lower(trials - hits, trials, risk / 2, 10**digits)


def _lower(hits: int, trials: int, risk: Fraction, grid: int) -> Fraction:
    """A rate at which, and so below which, this many hits or more have probability at most `risk`."""
    budget.tick()
    ways = arb(trials + 1).lgamma() - arb(hits + 1).lgamma() - arb(trials - hits + 1).lgamma()

    def plausible(above: int) -> bool:
        below = grid - above
        # The tail over its first term. Below the observed rate, the ratios of its terms fall from under 1.
        term, tail, count = _ONE, 0, hits
        while term > _ONE // grid + 1 and count < min(trials, hits + _TERMS):
            tail += term
            term = term * (trials - count) * above // ((count + 1) * below) + 1
            count += 1
        tail += term * (count + 1) * below // ((count + 1) * below - (trials - count) * above) + 1
        first = ways + hits * (arb(above) / grid).log() + (trials - hits) * (arb(below) / grid).log()
        # A comparison of balls is true only if it is sure.
        return not first.exp() * tail * risk.denominator < arb(risk.numerator * _ONE)

    return Fraction(bisect.bisect_left(range(1, hits * grid // trials), True, key=plausible), grid)
