"""Spatial branch and bound: cut the ranges of the unknowns until McCormick's products refute every box."""

import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import TypeAlias

from pchlogic import budget
from pchlogic.engines.polynomial.relaxation import Moments, Relaxation
from pchlogic.engines.polynomial.walls import quotient_walls
from pchlogic.engines.system import ONE, System, settles
from pchlogic.kernel.polynomials import Monomial, constant
from pchlogic.kernel.rules import Fact
from pchlogic.syntax.tree import Apply

Box: TypeAlias = Mapping[tuple[int, int], Fact]  # that side * unknown is at least some number

MOST_DEPTH = 120  # a box this deep that still stands most likely holds a solution
MOST_MONOMIALS = 2_000
GRID = 1 << 20  # ends are rounded outward to this, so that their products stay short
EXACT = 1e-12  # moments that miss their products by less are those of a solution


def refute(system: System, effort: int) -> Fact:
    if any(isinstance(system.frame.meanings[x], Apply) for x in system.unknowns):
        raise budget.GaveUp("boxes cannot speak of irrational constants")
    search = _Search(system)
    return search.explore(search.tightened({}, search.axes), 0)


class _Search:
    def __init__(self, system: System) -> None:
        self.system, self.prover = system, system.prover
        self.facts = [fact for fact in (*system.signs, *quotient_walls(system)) if fact.sign.relation != "!="]
        # A product of many unknowns is built up one at a time.
        held = (m for fact in self.facts for m in fact.sign.poly)
        self.products = list(dict.fromkeys(m[:n] for m in held for n in range(2, len(m) + 1)))
        budget.fit(sum(2 ** len(m) for m in self.products), 4 * MOST_MONOMIALS, "products to bound")
        self.axes = sorted({x for monomial in self.products for x in monomial})

    def explore(self, box: Box, depth: int) -> Fact:
        budget.fit(depth, MOST_DEPTH, "cuts of one box")
        found = self._relaxation(box).solve()
        if isinstance(found, Fact):
            return found
        x = self._axis(box, found)
        cut = _cut(*self._range(box, x), found[x,])
        above = self.prover.suppose({(x,): 1, **constant(-cut)}, ">=")
        first = self.explore({**box, (x, 1): above}, depth + 1)
        if settles(first, above):
            return first
        return self.explore({**box, (x, -1): self.prover.conclude(above, first)}, depth + 1)

    def tightened(self, box: Box, axes: list[int]) -> Box:
        for _ in range(2):
            relaxation = self._relaxation(box)
            ends = {(x, side): relaxation.least({(x,): side}) for x in axes for side in (1, -1)}
            box = {**box, **{name: self._rounded(end) for name, end in ends.items() if end}}
        return box

    def _rounded(self, end: Fact) -> Fact:
        """Rounded outward."""
        offset = end.sign.poly.get((), 0)
        spare = Fraction(math.ceil(offset * GRID), GRID) - offset if offset.denominator > GRID else 0
        return self.prover.combine([(ONE, [end]), (constant(spare), [])], None)

    def _relaxation(self, box: Box) -> Relaxation:
        return Relaxation(self.system, [*self.facts, *box.values(), *self._corners(box)])

    def _corners(self, box: Box) -> Iterator[Fact]:
        for monomial in self.products:
            ends = ([name for name in ((x, 1), (x, -1)) if name in box] for x in monomial)
            for names in dict.fromkeys(tuple(sorted(choice)) for choice in itertools.product(*ends)):
                yield self.prover.combine([(ONE, [box[name] for name in names])], None)

    def _range(self, box: Box, x: int) -> tuple[float, float]:
        low, high = (box[x, side].sign.poly.get((), 0) if (x, side) in box else math.inf for side in (1, -1))
        return -float(low), float(high)

    def _axis(self, box: Box, moments: Moments) -> int:
        """The widest unknown of the product that the relaxation has most wrong."""

        def error(monomial: Monomial) -> float:
            return abs(moments.get(monomial, 0.0) - math.prod(moments[x,] for x in monomial))

        worst = max(self.products, key=error, default=())
        if not worst or error(worst) < EXACT:
            raise budget.GaveUp("a box seems to hold a solution")
        return max(worst, key=lambda x: (ends := self._range(box, x))[1] - ends[0])


def _cut(low: float, high: float, value: float) -> Fraction:
    """A simple fraction near the value and well inside the range: optima are often simple fractions."""
    reach = 1 + abs(value)
    low, high = max(low, value - reach), min(high, value + reach)
    margin = (high - low) / 5
    aim = Fraction(min(max(value, low + margin), high - margin))
    near = (aim.limit_denominator(2**n) for n in range(64))
    return next((cut for cut in near if abs(cut - aim) <= margin / 2), aim)
