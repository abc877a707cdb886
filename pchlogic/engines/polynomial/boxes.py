"""Refutation by spatial branch and bound, with McCormick's (1976) relaxation of products.

Each box of ranges costs one linear program, and one that is not refuted is cut in two. Only the *axes* are
cut: a few unknowns whose values would make the system linear. The boxes grow exponentially in their number.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.linear.duality import is_linear
from pchlogic.engines.linear.echelon import rewritten
from pchlogic.engines.polynomial.coordinates import identities
from pchlogic.engines.polynomial.inequalities import table_bounds
from pchlogic.engines.polynomial.relaxation import Moments, Relaxation
from pchlogic.engines.system import ONE, System, settles
from pchlogic.engines.tasks import GROWTH, NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Monomial, constant, lone, subtract, unknowns
from pchlogic.kernel.rules import Fact

Box: TypeAlias = Mapping[tuple[int, int], Fact]  # that side * unknown is at least some number

BOXES = 15  # that are cut at the least effort
MOST_DEPTH = 120  # a box this deep that still stands most likely holds a solution
MOST_ROWS = 3_000  # of the linear program of one box
GRID = 1 << 12  # ends are rounded outward to this, so that their products stay short
EXACT = 1e-12  # moments that miss their products by less are those of a solution


def refute(system: System, effort: int) -> Fact | None:
    search = _Search(system, BOXES * GROWTH**effort)
    box: Box = {}
    for _ in range(2):
        relaxation = search.relaxation(box)
        ends = {(x, side): relaxation.least({(x,): side}) for x in search.in_products for side in (1, -1)}
        box = {name: search.rounded(end) for name, end in ends.items() if end} or box
    return search.explore(box, 0)


class _Search:
    def __init__(self, system: System, boxes: int) -> None:
        self.boxes = boxes  # that may still be opened
        prover = self.prover = system.prover
        signs = [fact for fact in system.signs if fact.sign.relation != "!="]
        uses = Counter(x for fact in signs for m in fact.sign.poly if len(m) > 1 for x in m)
        tables = sorted(itertools.chain(*system.blocks), key=lambda x: -uses[x])
        budget.fit(uses.total(), MOST_ROWS, "factors to bound")
        solved = identities(prover, tables)
        facts = (rewritten(prover, fact, solved) for fact in (*signs, *table_bounds(prover, tables)))
        self.system, self.facts = system, System(prover).plus(facts).signs
        self.products = list(dict.fromkeys(m for fact in self.facts for m in fact.sign.poly if len(m) > 1))
        self.in_products = sorted(set(itertools.chain(*self.products)))
        self.axes = _cover(self.products)
        # A product is a head of axes times one more unknown, and so is each head in its turn.
        self.tails: dict[Monomial, set[int]] = {}
        homes = {x: block for block in system.blocks for x in block}
        for monomial in self.products:
            *head, tail = sorted(monomial, key=lambda x: (x not in self.axes, x))
            for n in range(len(head), 0, -1):
                for part in itertools.combinations(head, n):
                    self.tails.setdefault(part, set()).update(homes.get(tail, [tail]))
            for n in range(1, len(head)):
                self.tails[tuple(head[:n])].add(head[n])
        self.linear = [(set(unknowns(fact.sign.poly)), fact) for fact in self.facts if is_linear(fact)]

    def explore(self, box: Box, depth: int) -> Fact | None:
        budget.fit(depth, MOST_DEPTH, "cuts of one box")
        found = self.relaxation(box).solve()
        if isinstance(found, Fact):
            return found
        self.boxes -= 1
        if self.boxes < 0:
            return None
        x = self._axis(box, found)
        above = self.prover.suppose(subtract(lone(x), constant(_cut(*_range(box, x), found[x,]))), ">=")
        first = self.explore({**box, (x, 1): above}, depth + 1)
        if first is None or settles(first, above):
            return first
        return self.explore({**box, (x, -1): self.prover.conclude(above, first)}, depth + 1)

    def relaxation(self, box: Box) -> Relaxation:
        plans = list(itertools.islice(self._plans(box), MOST_ROWS + 1))
        budget.fit(len(plans), MOST_ROWS, "products in a box")
        products = (self.prover.combine([(ONE, facts)], None) for facts in plans)
        return Relaxation(self.system, [*self.facts, *box.values(), *products])

    def rounded(self, end: Fact) -> Fact:
        offset = end.sign.poly.get((), 0)
        spare = Fraction(math.ceil(offset * GRID), GRID) - offset if offset.denominator > GRID**2 else 0
        return self.prover.combine([(ONE, [end]), (constant(spare), [])], None)

    def _plans(self, box: Box) -> Iterator[list[Fact]]:
        """The distances to a corner of each head's box, times each linear constraint on its tails."""
        for head, tails in self.tails.items():
            sides = [fact for held, fact in self.linear if held & tails]
            sides += (end for (x, _), end in box.items() if x in tails)
            ends = ([name for name in ((x, 1), (x, -1)) if name in box] for x in head)
            for corner in dict.fromkeys(tuple(sorted(choice)) for choice in itertools.product(*ends)):
                yield from ([*map(box.__getitem__, corner), side] for side in sides)

    def _axis(self, box: Box, moments: Moments) -> int:
        """The widest axis of the product that the relaxation has most wrong."""

        def error(monomial: Monomial) -> float:
            return abs(moments[monomial] - math.prod(moments[x,] for x in monomial))

        worst = max(self.products, key=error, default=())
        if not worst or error(worst) < EXACT:
            raise NotApplicable  # the box seems to hold a solution
        return min((x for x in worst if x in self.axes), key=lambda x: (r := _range(box, x))[0] - r[1])


def _cover(products: Sequence[Monomial]) -> set[int]:
    """Few unknowns, chosen greedily, that leave at most one factor of each product."""
    axes: set[int] = set()
    while uncovered := [rest for m in products if len(rest := [x for x in m if x not in axes]) > 1]:
        axes.add(Counter(itertools.chain(*uncovered)).most_common(1)[0][0])
    return axes


def _range(box: Box, x: int) -> tuple[float, float]:
    low, high = (box[x, side].sign.poly.get((), 0) if (x, side) in box else math.inf for side in (1, -1))
    return -float(low), float(high)


def _cut(low: float, high: float, value: float) -> Fraction:
    """A simple fraction near the value and well inside the range: optima are often simple fractions."""
    reach = 1 + abs(value)
    low, high = max(low, value - reach), min(high, value + reach)
    margin = (high - low) / 5
    aim = Fraction(min(max(value, low + margin), high - margin))
    near = (aim.limit_denominator(2**n) for n in range(64))
    return next((cut for cut in near if abs(cut - aim) <= margin / 2), aim)
