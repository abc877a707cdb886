"""The terms of a symbolic bound that matter near the data, where there are too many to list.

Each is a vertex of the dual of the linear program of Balke and Pearl (1997), so it is a bound everywhere.
HiGHS finds the best one at the sample and at resamples, and exact arithmetic then sets its constant.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from pchlogic.engines.lp.proposals import run, simplex_solver
from pchlogic.engines.samples.records import Floats
from pchlogic.engines.symbolic.linearisation import Linearisation, Part
from pchlogic.engines.symbolic.polytope import Combination, Polytope, form_at
from pchlogic.engines.symbolic.sources import Entry
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Poly
from pchlogic.syntax.tree import Param, Term, product

Resampler: TypeAlias = Callable[[Sequence[Term]], Floats]  # a row of the terms' values for each point

_LISTING_STEPS = 200_000
_DENOMINATOR = 1_000
_PENALTY = 1e4  # on the distance from a point to the nearest one that a model gives


class Localised(Linearisation):
    resampler: Resampler

    def parts(self, polys: Sequence[Poly] = ()) -> dict[int, Part]:
        found = super().parts(polys)
        for part in dict.fromkeys(found.values()):
            if not any(isinstance(key, Param) for key in part.given):
                entries: list[Entry] = list(part.given)  # type: ignore[arg-type]
                terms = [product(conditional.term for conditional in entry) for entry in entries]
                part.polytope = _Near(part.polytope, lambda terms=terms: self.resampler(terms))  # type: ignore[misc]
        return found


class _Near(Polytope):
    def __init__(self, whole: Polytope, points: Callable[[], Floats]) -> None:
        vars(self).update(vars(whole))
        self._points, self._listed = points, True

    def _mirrored(self, form: Poly, shuffles: Iterable[Sequence[int]]) -> list[Combination] | None:
        return super()._mirrored(form, shuffles) if self._listed else None

    def _enumerated(self, form: Poly) -> list[Combination]:
        with suppress(budget.OutOfSteps), budget.within(steps=_LISTING_STEPS * self._listed):
            return super()._enumerated(form)
        self._listed = False
        costs = [form_at(form, generator) for generator in self.generators]
        corners, points = np.array(self._coordinates, float), self._points()
        points = np.column_stack([np.ones(len(points)), points])[:, self._free]
        duals = _duals(corners, np.array(costs, float), points)
        exact, found = np.array(self._coordinates, object), []
        for dual in dict.fromkeys(tuple(row) for row in np.round(duals, 7).tolist()):
            budget.tick(exact.size // 10)
            rates = [Fraction(rate).limit_denominator(_DENOMINATOR) for rate in dual]
            whole = np.array([rate.numerator if rate.denominator == 1 else rate for rate in rates], object)
            slack = zip(costs, exact @ whole, exact[:, 0], strict=True)
            rates[0] += min(Fraction(cost - floor, weight) for cost, floor, weight in slack)
            found.append(self._spread(rates))
        return found


def _duals(corners: Floats, costs: Floats, points: Floats) -> Floats:
    """For each point, of the cheapest mixture of the corners that comes nearest to it."""
    highs, width = simplex_solver(), corners.shape[1]
    columns = np.vstack([corners, np.eye(width)[1:], -np.eye(width)[1:]])
    count, rows = len(columns), np.arange(width, dtype=np.int32)
    owners, places = np.nonzero(columns)
    highs.addRows(width, points[0], points[0], 0, np.zeros(width, np.int32), rows[:0], np.zeros(0))
    prices = np.concatenate([costs, np.full(count - len(costs), _PENALTY * (1 + abs(costs).max()))])
    starts = np.searchsorted(owners, np.arange(count)).astype(np.int32)
    limits = np.zeros(count), np.full(count, np.inf)
    highs.addCols(
        count, prices, *limits, len(places), starts, places.astype(np.int32), columns[owners, places]
    )

    def solved(point: Floats) -> tuple[Floats, Floats]:
        for row, value in enumerate(point.tolist()):
            highs.changeRowBounds(row, value, value)
        if not run(highs):
            raise budget.GaveUp("a linear program failed")
        solution = highs.getSolution()
        return np.array(solution.col_value[: len(costs)]) @ corners, np.array(solution.row_dual)

    # A step inwards makes the dual a vertex that owes nothing to the penalty.
    return np.array(
        [solved(0.9999 * solved(point)[0] + 0.0001 * corners.mean(axis=0))[1] for point in points]
    )
