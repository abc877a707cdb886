"""Exact linear programs over the probabilities of events, and over free reals.

A *cell* takes one of `sizes[cell]` values, a *unit* gives every cell a value, and an *event* is a partial
assignment. Cells that no event links form separate blocks, each with a law of mass 1 over its units.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from pchlogic.engines.lp.blocks import Event
from pchlogic.engines.lp.master import Master
from pchlogic.engines.lp.rationals import TINY, Rational, integers
from pchlogic.engines.lp.simplex import Simplex
from pchlogic.kernel import budget

if TYPE_CHECKING:
    from pchlogic.engines.lp.proposals import Search

__all__ = ["Estimate", "Event", "Form", "Infeasible", "Optimum", "Point", "Program", "Row", "Unbounded"]

Form: TypeAlias = Mapping[int, Rational]
Number = TypeVar("Number", Fraction, float)

_FEW_ENTRIES = 160


@dataclass(frozen=True)
class Row:
    """`form + constant = 0` if `equal`, else `form + constant >= 0`."""

    form: Form
    constant: Rational = 0
    equal: bool = False


@dataclass(frozen=True)
class Point(Generic[Number]):
    values: Mapping[int, Number]  # of every unknown
    laws: Sequence[Sequence[tuple[Number, Mapping[int, int]]]]  # for each block, masses with their units


@dataclass(frozen=True)
class Optimum(Point[Fraction]):
    """`objective - sum(multiplier * row)` has no free unknown, and is at least `value` at every unit."""

    value: Fraction
    multipliers: Sequence[Fraction]  # one for each row; not negative on inequalities


@dataclass(frozen=True)
class Infeasible:
    """`-sum(multiplier * row)` has no free unknown, and is at least `value` > 0 at every unit."""

    value: Fraction
    multipliers: Sequence[Fraction]


@dataclass(frozen=True)
class Unbounded(Point[Fraction]):
    """A feasible point, and a direction of the free unknowns along which the objective falls for ever."""

    ray: Mapping[int, Fraction]


@dataclass(frozen=True)
class Estimate(Point[float]):
    """An optimum in floats, which proves nothing."""

    value: float
    multipliers: Sequence[float]


class Program:
    """An unknown that is a key of `events` is the probability of that event; any other is a free real.

    Columns and the basis are kept from one solution to the next.
    """

    def __init__(
        self, sizes: Mapping[int, int] | Sequence[int], events: Mapping[int, Event], rows: Iterable[Row] = ()
    ) -> None:
        self.rows: list[Row] = []
        self._master = Master(sizes, events)
        self.add(rows)

    @cached_property
    def _search(self) -> Search:
        from pchlogic.engines.lp.proposals import Search  # brings in numpy and HiGHS

        return Search(self._master)

    def add(self, rows: Iterable[Row]) -> None:
        new = list(rows)
        budget.tick(100 + sum(10 + 2 * len(row.form) for row in new))
        self.rows += new
        self._master.extend((row.form, row.constant, row.equal) for row in new)

    def minimise(self, objective: Form) -> Optimum | Infeasible | Unbounded:
        master = self._master
        whole, factor = self._whole(objective)
        # A few exact pivots take less time than setting up the floats.
        rows = len(master.sides)
        tiny = rows <= TINY and rows * len(master.columns) <= _FEW_ENTRIES and not master.priced
        solution = Simplex(master, None if tiny else self._search, whole).run()
        if solution.duals is None:
            assert solution.point is not None and solution.ray is not None
            point, ray = self._point(solution.point, Fraction(0)), self._point(solution.ray, Fraction(0))
            return Unbounded(point.values, point.laws, ray.values)
        duals = solution.duals if factor == 1 else [dual / factor for dual in solution.duals]
        value = sum(
            (dual * side for dual, side in zip(duals, master.sides, strict=True) if dual), Fraction(0)
        )
        multipliers = [dual * by for dual, by in zip(duals, master.factors, strict=True)][
            len(master.blocks) :
        ]
        if solution.point is None:
            return Infeasible(value, multipliers)
        point = self._point(solution.point, Fraction(0))
        return Optimum(point.values, point.laws, value, multipliers)

    def estimate(self, objective: Form) -> Estimate | None:
        """None where floats find no optimum: the program then seems infeasible or unbounded."""
        master = self._master
        whole, factor = self._whole(objective)
        scale = max(map(abs, whole.values()), default=0) or 1
        if not self._search.propose(whole, scale).optimal:
            return None
        masses, duals = self._search.solution()
        point = self._point(
            {position: mass for position, mass in enumerate(masses) if abs(mass) > 1e-13}, 0.0
        )
        value = sum(float(weight) * point.values[unknown] for unknown, weight in objective.items())
        rows = list(zip(duals, master.factors, master.norms, strict=True))[len(master.blocks) :]
        multipliers = [dual * (by * scale / (norm * factor)) for dual, by, norm in rows]
        return Estimate(point.values, point.laws, value, multipliers)

    def _whole(self, objective: Form) -> tuple[dict[int, int], int]:
        self._master.declare(objective)
        whole, factor = integers(objective.values())
        return {unknown: cost for unknown, cost in zip(objective, whole, strict=True) if cost}, factor

    def _point(self, masses: Mapping[int, Number], zero: Number) -> Point[Number]:
        master = self._master
        values = dict.fromkeys(master.incidence, zero)
        laws: list[list[tuple[Number, Mapping[int, int]]]] = [[] for _ in master.blocks]
        for position, mass in sorted(masses.items()):
            column = master.columns[position]
            for unknown in column.unknowns:
                values[unknown] += mass
            if column.unit is not None:
                block, unit = column.unit
                laws[block].append((mass, dict(zip(master.cells[block], unit, strict=True))))
        return Point(values, laws[1:])
