"""The floating-point search: HiGHS on a copy of the master problem, with column generation. It only proposes.

Rows are divided by their largest entry. While columns are generated (Gilmore and Gomory 1961), artificial
columns keep the problem feasible. Their penalty confines the duals to a box, so that few rounds are needed.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np
from highspy import Highs, HighsModelStatus, HighsStatus

from pchlogic.engines.lp.master import HUGE, PENALTY, Column, Master, Proposal, Sign, quotient
from pchlogic.engines.lp.pricing import Array
from pchlogic.kernel import budget

_TOLERANCE = 1e-9
_DUAL, _PRIMAL = 1, 4  # HiGHS's simplex strategies
_OPTIONS = {"presolve": "off", "solver": "simplex", "parallel": "off"}


def simplex_solver() -> Highs:
    """HiGHS's serial simplex method, whose pivots depend on nothing but the problem."""
    highs = Highs()  # type: ignore[no-untyped-call]
    highs.setOptionValue("output_flag", False)
    for option, setting in _OPTIONS.items():
        highs.setOptionValue(option, setting)
    return highs


def run(highs: Highs) -> bool:
    """Whether an optimum was found. The pivots are counted as steps, and end where the steps do."""
    entries = highs.getNumNz()
    budget.tick(600 + entries // 5)
    pivot = 6 + (highs.getNumRow() + highs.getNumCol()) // 50 + entries // 1_000
    highs.setOptionValue("simplex_iteration_limit", int(min(budget.steps_left() / pivot, 2**30)) + 1)
    highs.setOptionValue("time_limit", highs.getRunTime() + max(budget.remaining(), 0.0))
    highs.run()
    budget.tick(pivot * max(0, highs.getInfo().simplex_iteration_count))
    return bool(highs.getModelStatus() == HighsModelStatus.kOptimal)


class Search:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._highs = simplex_solver()
        for side in ("primal", "dual"):
            self._highs.setOptionValue(f"{side}_feasibility_tolerance", _TOLERANCE)
        self._rows = self._columns = 0  # how many HiGHS has
        self._artificial: list[int] = []  # the positions of the artificial columns
        self._relaxed = 0  # the rows before this one have them
        self._strategy = _DUAL
        self._feasible = False

    def propose(self, objective: Mapping[int, int], scale: int) -> Proposal:
        """Minimise `objective / scale`."""
        self._prune()
        self._copy()
        if self._master.priced and not self._feasible:
            self._feasible = self._descend(objective, scale, PENALTY) and not self._violated()
            if self._feasible:
                return Proposal(self._basis(), optimal=True)
        elif self._descend(objective, scale, None):
            return Proposal(self._basis(), optimal=True)
        if self._descend({}, 1, 1) and self._violated():
            return Proposal(self._basis(), infeasible=True)
        self._feasible = self._descend(objective, scale, None)
        return Proposal(self._basis(), optimal=self._feasible)

    def refine(self, costs: Sequence[float], shifts: Mapping[int, float]) -> Proposal:
        """Solve for a correction to an exact basic solution, whose errors have been magnified to about 1.

        `costs` are its reduced costs and `shifts` its values, on the basis.
        """
        self._copy()
        signs = [column.sign for column in self._master.columns]
        self._highs.changeColsCost(len(costs), _range(len(costs)), np.array(costs, float))
        self._open(None)
        self._strategy = _DUAL
        try:
            self._shift(shifts, [shifts.get(~row, 0.0) for row in range(self._rows)], signs)
            optimal, infeasible = self._run(), False
            if self._highs.getModelStatus() == HighsModelStatus.kInfeasible:
                self._price({}, 1, 1)
                infeasible = self._run() and self._violated()
            return Proposal(self._basis(), optimal, infeasible)
        finally:  # the program may be solved again after a time-out
            self._shift(dict.fromkeys(shifts, 0.0), self._sides(0), signs)

    def solution(self) -> tuple[list[float], list[float]]:
        """The values of the columns, and the duals of the scaled rows."""
        solution = self._highs.getSolution()
        return list(solution.col_value), list(solution.row_dual)

    def _descend(self, objective: Mapping[int, int], scale: int, penalty: int | None) -> bool:
        """Generate columns until none improves; artificial ones are held at zero without a penalty."""
        master = self._master
        self._price(objective, scale, penalty)
        if not master.priced:
            return self._run()
        keys = [key for index in master.priced for key in master.groups[index]]
        costs = np.array([objective.get(key, 0) / scale for key in keys])
        starts, rows, entries = self._sparse([master.incidence[key] for key in keys])
        owners = np.repeat(np.arange(len(keys)), np.diff(starts, append=len(rows)))
        while self._run():
            if penalty and not objective and self._highs.getObjectiveValue() < _TOLERANCE:
                return True
            duals = np.array(self._highs.getSolution().row_dual)
            weights = costs - np.bincount(owners, entries * duals[rows], len(keys))
            self._prune()
            limits = (duals[: len(master.blocks)] - _TOLERANCE).tolist()
            if not master.generate(dict(zip(keys, weights.tolist(), strict=True)), limits):
                return self._run()
            self._copy([cost / scale for cost in master.costs(objective, start=self._columns)])
        return False

    def _price(self, objective: Mapping[int, int], scale: int, penalty: int | None) -> None:
        master = self._master
        if penalty:
            for row in range(max(self._relaxed, len(master.blocks)), self._rows):
                for entry in (master.norms[row], -master.norms[row]):
                    self._artificial.append(len(master.columns))
                    master.columns.append(Column(Sign.ZERO, {row: entry}))
            self._relaxed = self._rows
            self._copy()
        costs = [cost / scale for cost in master.costs(objective, (penalty or PENALTY) * scale)]
        self._highs.changeColsCost(self._columns, _range(self._columns), np.array(costs))
        self._open(penalty)

    def _open(self, penalty: int | None) -> None:
        if count := len(self._artificial):
            upper = np.full(count, np.inf if penalty else 0.0)
            self._highs.changeColsBounds(count, np.array(self._artificial, np.int32), np.zeros(count), upper)

    def _shift(self, shifts: Mapping[int, float], sides: Sequence[float], signs: Sequence[Sign]) -> None:
        sides = list(sides)
        for position, shift in shifts.items():
            if position >= 0 and signs[position] is Sign.POSITIVE:
                self._highs.changeColBounds(position, -shift if shift < HUGE else -np.inf, np.inf)
            elif position >= 0 and signs[position] is Sign.ZERO:
                [(row, entry)] = self._master.columns[position].entries.items()
                sides[row] += shift if entry > 0 else -shift
        for row, side in enumerate(sides):
            self._highs.changeRowBounds(row, side, side)

    def _run(self) -> bool:
        self._highs.setOptionValue("simplex_strategy", self._strategy)
        optimal = run(self._highs)
        self._strategy = _PRIMAL if optimal else _DUAL
        return optimal

    def _violated(self) -> bool:
        values = self._highs.getSolution().col_value
        return sum(values[position] for position in self._artificial) > 10 * _TOLERANCE

    def _basis(self) -> list[int] | None:
        if not self._highs.getInfo().basis_validity:
            return None
        status, basis = self._highs.getBasicVariables()  # type: ignore[attr-defined]
        return basis.tolist() if status == HighsStatus.kOk else None

    def _prune(self) -> None:
        """Forget the dearest generated columns when there are many: each one slows every pivot."""
        master = self._master
        if not master.priced or self._columns < 6 * self._rows + 500:
            return
        reduced = self._highs.getSolution().col_dual
        idle = [
            position
            for position, column in enumerate(master.columns[: len(reduced)])
            if column.unit is not None and column.unit[0] in master.priced and reduced[position] > 1e-6
        ]
        dropped = sorted(sorted(idle, key=reduced.__getitem__)[self._rows :])
        if len(dropped) > self._rows:
            self._highs.deleteCols(len(dropped), np.array(dropped, np.int32))
            master.discard(dropped)
            self._columns -= len(dropped)
            self._artificial = [j for j, column in enumerate(master.columns) if column.sign is Sign.ZERO]

    def _copy(self, costs: Sequence[float] = ()) -> None:
        """Give HiGHS the rows and columns that it lacks."""
        master = self._master
        if count := len(master.sides) - self._rows:
            rows: list[list[tuple[int, float]]] = [[] for _ in range(count)]
            for position, column in enumerate(master.columns[: self._columns]):
                for row, entry in column.entries.items():
                    if row >= self._rows:
                        rows[row - self._rows].append((position, entry / master.norms[row]))
            starts = np.array([0, *accumulate(map(len, rows))][:-1], np.int32)
            positions = np.array([position for row in rows for position, _ in row], np.int32)
            entries = np.array([entry for row in rows for _, entry in row])
            sides = np.array(self._sides(self._rows), float)
            self._highs.addRows(count, sides, sides, len(entries), starts, positions, entries)
            self._rows += count
            self._strategy, self._feasible = _DUAL, False
        if new := master.columns[self._columns :]:
            lower = np.array([-np.inf if column.sign is Sign.FREE else 0.0 for column in new])
            upper = np.full(len(new), np.inf)
            matrix = self._sparse([column.entries for column in new])
            prices = np.array(costs) if costs else np.zeros(len(new))
            self._highs.addCols(len(new), prices, lower, upper, len(matrix[1]), *matrix)
            self._columns += len(new)

    def _sides(self, start: int) -> list[float]:
        pairs = zip(self._master.sides[start:], self._master.norms[start:], strict=True)
        return [quotient(side.numerator, side.denominator * norm) for side, norm in pairs]

    def _sparse(self, columns: Sequence[Mapping[int, int]]) -> tuple[Array, Array, Array]:
        norms = self._master.norms
        return (
            np.array([0, *accumulate(map(len, columns))][:-1], np.int32),
            np.array([row for column in columns for row in column], np.int32),
            np.array([entry / norms[row] for column in columns for row, entry in column.items()]),
        )


def _range(count: int) -> Array:
    return np.arange(count, dtype=np.int32)
