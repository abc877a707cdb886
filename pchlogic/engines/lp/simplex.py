"""The exact simplex method, started from a proposed basis, which is usually optimal already.

Where it is not, its errors are magnified and handed back to the floating-point search (iterative
refinement; Gleixner, Steffy and Wolter 2016). Exact pivots finish whatever that leaves, at a few exact linear
solves each. The rule of Bland (1977) takes over whenever they make no progress, so the method always ends.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from pchlogic.engines.lp.master import PENALTY, Master, Proposal, Sign, quotient
from pchlogic.engines.lp.rationals import Singular, integers, solve
from pchlogic.kernel import budget

if TYPE_CHECKING:
    from pchlogic.engines.lp.proposals import Search

_REFINEMENTS = 6  # in a row, without new columns; each gains some eight digits
_PATIENCE = 20  # pivots without progress before Bland's rule takes over


@dataclass(frozen=True)
class Solution:
    """Optimal with a point and duals; infeasible with duals alone; unbounded with a point and a ray."""

    point: Mapping[int, Fraction] | None = None  # by column
    duals: Sequence[Fraction] | None = None  # by row
    ray: Mapping[int, Fraction] | None = None


class Simplex:
    """One minimisation. Vectors are whole numerators over a positive denominator."""

    def __init__(self, master: Master, search: Search | None, objective: Mapping[int, int]) -> None:
        self._master, self._search, self._objective = master, search, objective
        self._scale = max(map(abs, objective.values()), default=0) or 1
        self._sides, self._unit = integers(master.sides)
        self._basis = [~row for row in range(len(master.sides))] if search else master.basis

    def run(self) -> Solution:
        master, search = self._master, self._search
        proposal = search.propose(self._objective, self._scale) if search else None
        refinements = stalls = 0
        while True:
            budget.tick(100 + 3 * len(master.columns))
            if proposal is not None and (refutation := self._adopt(proposal)):
                return refutation
            proposal = None
            try:
                values, below = self._primal(self._sides)
            except Singular:
                self._basis = [~row for row in range(len(master.sides))]
                continue
            costs = master.costs(self._objective, PENALTY * self._scale)
            duals, under = self._dual(costs)
            reduced = self._reduced(costs, duals, under)
            misplaced, improving = self._misplaced(values), self._improving(reduced)
            if not misplaced and not improving:
                if not self._generate(self._objective, duals, under):
                    return Solution(self._point(values, below * self._unit), _fractions(duals, under))
                refinements = 0
            elif search and refinements < _REFINEMENTS:
                proposal = search.refine(*self._errors(values, misplaced, reduced, improving))
                stuck = proposal.basis is None or set(proposal.basis) == set(self._basis)
                grown = len(master.columns)
                if refutation := self._adopt(proposal):
                    return refutation
                if len(master.columns) == grown:
                    refinements = _REFINEMENTS if stuck else refinements + 1
                proposal = None
            elif misplaced:
                if refutation := self._restore(reduced):
                    return refutation
            else:
                entering = (
                    min(improving) if stalls > _PATIENCE else max(improving, key=lambda j: abs(reduced[j]))
                )
                sign = -1 if reduced[entering] > 0 else 1
                column = master.columns[entering].entries
                rates, per = self._primal([sign * column.get(row, 0) for row in range(len(values))])
                leaving = self._blocking(values, rates)
                if leaving is None:
                    ray = {**self._point([-rate for rate in rates], per), entering: Fraction(sign)}
                    return Solution(self._point(values, below * self._unit), ray=ray)
                stalls = 0 if values[leaving] else stalls + 1
                self._basis[leaving] = entering

    def _adopt(self, proposal: Proposal) -> Solution | None:
        """Take the basis, and if it is said to show infeasibility, see whether it does."""
        self._basis = proposal.basis or self._basis
        if not proposal.infeasible:
            return None
        try:
            duals, under = self._dual(self._master.costs({}, 1))
        except Singular:
            return None
        if self._improving(self._reduced([0] * len(self._master.columns), duals, under)):
            return None
        return self._refutation(duals, under) if sum(map(int.__mul__, duals, self._sides)) > 0 else None

    def _refutation(self, duals: Sequence[int], under: int) -> Solution | None:
        """Duals that refute the listed columns refute all, unless they price a new one."""
        return None if self._generate({}, duals, under) else Solution(duals=_fractions(duals, under))

    def _errors(
        self,
        values: Sequence[int],
        misplaced: Sequence[int],
        reduced: Sequence[int],
        improving: Sequence[int],
    ) -> tuple[list[float], dict[int, float]]:
        norms = [self._master.norms[~j] if j < 0 else 1 for j in self._basis]
        primal = max((abs(values[k]) // norms[k] for k in misplaced), default=max(map(abs, values))) or 1
        dual = max((abs(reduced[j]) for j in improving), default=max(map(abs, reduced))) or 1
        shifts = {
            j: quotient(value, primal * n) for j, value, n in zip(self._basis, values, norms, strict=True)
        }
        return [quotient(cost, dual) for cost in reduced], shifts

    def _restore(self, reduced: Sequence[int]) -> Solution | None:
        """The dual simplex method, on costs altered to make the basis optimal, until it is feasible."""
        master = self._master
        costs = [max(r, 0) * (c.sign is Sign.POSITIVE) for r, c in zip(reduced, master.columns, strict=True)]
        stalls = 0
        while misplaced := self._misplaced(values := self._primal(self._sides)[0]):
            budget.tick(100 + 3 * len(master.columns))
            urgency = self._basis if stalls > _PATIENCE else [-abs(value) for value in values]
            leaving = min(misplaced, key=urgency.__getitem__)
            sides = [(k == leaving) * (1 if values[k] > 0 else -1) for k in range(len(values))]
            duals, under = solve([self._entries(j) for j in self._basis], sides)
            rates = self._reduced([0] * len(master.columns), duals, under)
            candidates = self._improving(rates)
            if not candidates:
                return self._refutation(duals, under)
            entering = min(candidates, key=lambda j: Fraction(costs[j], abs(rates[j])))
            stalls = 0 if costs[entering] else stalls + 1
            step, rate = costs[entering], abs(rates[entering])
            costs = [cost * rate + step * change for cost, change in zip(costs, rates, strict=True)]
            divisor = math.gcd(*costs) or 1
            costs = [cost // divisor for cost in costs]
            self._basis[leaving] = entering
        return None

    def _blocking(self, values: Sequence[int], rates: Sequence[int]) -> int | None:
        """The place in the basis that first reaches its bound as the values fall at these rates."""
        blocking = self._misplaced([-rate for rate in rates])
        return min(blocking, key=lambda k: (Fraction(values[k], rates[k]), self._basis[k]), default=None)

    def _generate(self, objective: Mapping[int, int], duals: Sequence[int], under: int) -> int:
        master = self._master
        weights = {
            key: objective.get(key, 0) * under - sum(duals[i] * a for i, a in master.incidence[key].items())
            for index in master.priced
            for key in master.groups[index]
        }
        return master.generate(weights, duals)

    def _entries(self, position: int) -> Mapping[int, int]:
        return self._master.columns[position].entries if position >= 0 else {~position: 1}

    def _primal(self, sides: Sequence[int]) -> tuple[list[int], int]:
        rows: list[dict[int, int]] = [{} for _ in sides]
        for place, position in enumerate(self._basis):
            for row, entry in self._entries(position).items():
                rows[row][place] = entry
        return solve(rows, sides)

    def _dual(self, costs: Sequence[int]) -> tuple[list[int], int]:
        return solve(
            [self._entries(j) for j in self._basis], [costs[j] if j >= 0 else 0 for j in self._basis]
        )

    def _reduced(self, costs: Sequence[int], duals: Sequence[int], under: int) -> list[int]:
        return [
            cost * under - sum([duals[row] * entry for row, entry in column.entries.items()])
            for cost, column in zip(costs, self._master.columns, strict=True)
        ]

    def _misplaced(self, values: Sequence[int]) -> list[int]:
        """The places in the basis whose values have a forbidden sign."""
        signs = (self._master.columns[j].sign if j >= 0 else Sign.ZERO for j in self._basis)
        return [
            place
            for place, (value, sign) in enumerate(zip(values, signs, strict=True))
            if (value < 0 and sign is Sign.POSITIVE) or (value and sign is Sign.ZERO)
        ]

    def _improving(self, reduced: Sequence[int]) -> list[int]:
        return [
            position
            for position, (cost, column) in enumerate(zip(reduced, self._master.columns, strict=True))
            if (cost < 0 and column.sign is Sign.POSITIVE) or (cost and column.sign is Sign.FREE)
        ]

    def _point(self, values: Sequence[int], below: int) -> dict[int, Fraction]:
        return {j: Fraction(value, below) for j, value in zip(self._basis, values, strict=True) if value}


def _fractions(numerators: Sequence[int], denominator: int) -> list[Fraction]:
    return [Fraction(numerator, denominator) for numerator in numerators]
