"""Branch and reduce (Ryoo and Sahinidis 1996), with McCormick's (1976) relaxation of products.

Linear programs shrink a box of ranges, and one that is neither refuted nor shrunk is cut in two. Only the
*axes* are cut: a few unknowns whose values would make the system linear. The boxes grow exponentially in
their number.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.linear.duality import is_linear
from pchlogic.engines.linear.echelon import rewritten
from pchlogic.engines.polynomial.coordinates import identities
from pchlogic.engines.polynomial.forms import in_forms
from pchlogic.engines.polynomial.inequalities import masses, table_bounds
from pchlogic.engines.polynomial.relaxation import Deferred, Moments, Relaxation, deferred
from pchlogic.engines.system import ONE, Point, System, T, settles
from pchlogic.engines.tasks import GROWTH, NotApplicable, Task, finish, patiently
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Monomial, Poly, constant, integral, multiply, subtract, unknowns
from pchlogic.kernel.rules import Fact

Box: TypeAlias = Mapping[tuple[int, int], Deferred]  # that side * unknown is at least some number

BOXES = 30  # that are opened at the least effort
MOST_DEPTH = 100  # a box this deep that still stands most likely holds a solution
MOST_ROWS = 3_000  # of the linear program of one box
MOST_MASSES = 16  # of one block; a larger one is seen through its tables alone
FEW_AXES = 4  # with which a search is likely to end
FEW_FACTORS = 12  # unknowns in products; of more, only the axes are shrunk in later boxes
SHRUNK = 0.75  # of an axis's width, at which a box is relaxed again before it is cut
TINY = 1e-4  # the width below which a box is only cut
MARGIN = 1e-7  # that an end keeps from what floats say
REACHES = (1e-6, 1e-9, 1e-12)  # within which a value may be a rounded fraction
EXACT = 1e-12  # moments that miss their products by less are those of a solution


def refute(system: System, effort: int) -> Fact | Point | None:
    return finish(_Search(system, BOXES * GROWTH**effort).explore({}, 0))


def with_few_axes(system: System) -> Task[Fact | Point]:
    """One search that pauses, and is never started again."""
    search = yield from _step(lambda: _Search(system, math.inf))
    if len(search.axes) > FEW_AXES or (found := (yield from search.explore({}, 0))) is None:
        raise NotApplicable
    return found


def _step(work: Callable[[], T]) -> Task[T]:
    (result,) = yield from patiently("boxes", lambda _: (work(),))
    yield
    return result


class _Search:
    def __init__(self, system: System, boxes: float) -> None:
        self.given, self.boxes = system, boxes  # that may still be opened
        prover = self.prover = system.prover
        signs = [fact for fact in system.signs if fact.sign.relation != "!="]
        uses = Counter(x for fact in signs for m in fact.sign.poly if len(m) > 1 for x in m)
        budget.fit(uses.total(), MOST_ROWS, "factors to bound")
        homes: dict[int, list[int]] = {}
        if (facts := in_forms(prover, signs)) is not None and len(_cover(facts)) < len(_cover(signs)):
            self.system = system
        else:
            tables = sorted(itertools.chain(*system.blocks), key=lambda x: -uses[x])
            sides = [(any(map(uses.get, b)) and masses(prover, b, MOST_MASSES)) or b for b in system.blocks]
            solved = identities(prover, list(dict.fromkeys(itertools.chain(tables, *sides))))
            bounds = itertools.chain(*(table_bounds(prover, each) for each in sides))
            facts = [rewritten(prover, fact, solved) for fact in (*signs, *bounds)]
            self.system = system.plus(facts)
            homes = {x: block for block in self.system.blocks for x in block}
        facts = list(map(self._whole, System(prover).plus(facts).signs))
        self.facts, self.products, self.axes = list(map(deferred, facts)), _products(facts), _cover(facts)
        self.factors = sorted(set(itertools.chain(*self.products)))
        # A product is a head of axes times one more unknown, and so is each head in its turn.
        self.tails: dict[Monomial, set[int]] = {}
        for monomial in self.products:
            *head, tail = sorted(monomial, key=lambda x: (x not in self.axes, x))
            for n in range(len(head), 0, -1):
                for part in itertools.combinations(head, n):
                    self.tails.setdefault(part, set()).update(homes.get(tail, [tail]))
            for n in range(1, len(head)):
                self.tails[tuple(head[:n])].add(head[n])
        linear = ((set(unknowns(fact.sign.poly)), deferred(fact)) for fact in facts if is_linear(fact))
        # The box has all that is said of a lone factor.
        self.linear = [(xs, side) for xs, side in linear if homes and (len(xs) > 1 or xs - {*self.factors})]

    def explore(self, box: Box, depth: int) -> Task[Fact | Point | None]:
        budget.fit(depth, MOST_DEPTH, "cuts of one box")
        relaxation = yield from _step(lambda: self._relaxation(box))
        found = yield from _step(relaxation.solve)
        if isinstance(found, Fact):
            return found
        self.boxes -= 1
        if self.boxes < 0:
            return None
        old, box = box, (yield from self._shrunk(box, relaxation, depth < 2))
        if not depth or any(_width(box, x) < SHRUNK * _width(old, x) > TINY for x in self.axes):
            return (yield from self.explore(box, depth + 1))
        if (choice := self._cut(box, found)) is None:
            return (yield from _step(lambda: self._solution(box, found)))
        x, cut = choice
        above = self.prover.suppose(_end(x, 1, cut), ">=")
        first = yield from self.explore({**box, (x, 1): deferred(above)}, depth + 1)
        if not isinstance(first, Fact) or settles(first, above):
            return first
        below = deferred(self.prover.conclude(above, first))
        return (yield from self.explore({**box, (x, -1): below}, depth + 1))

    def _solution(self, box: Box, moments: Moments) -> Point:
        """With the axes fixed at simple fractions near these values, which is exact, or else left free."""
        for reach in (*REACHES, 0) if self.given.rational else ():
            values = {x: _simple(moments[x,], reach) for x in self.axes if reach}
            ends = {(x, side): _end(x, side, side * values[x]) for x in values for side in (1, -1)}
            fixed = {name: deferred(self.prover.suppose(end, ">=")) for name, end in ends.items()}
            point = self._relaxation({**box, **fixed}).point()
            if point is not None and all(map(point.meets, self.given.signs)):
                return point
        raise NotApplicable  # the box only seems to hold a solution

    def _whole(self, fact: Fact) -> Fact:
        size = 1 / Fraction(integral(fact.sign.poly)[0])
        return fact if size == 1 else self.prover.combine([(constant(size), [fact])], None)

    def _relaxation(self, box: Box) -> Relaxation:
        plans = list(itertools.islice(self._plans(box), MOST_ROWS + 1))
        budget.fit(len(plans), MOST_ROWS, "products in a box")
        relaxation = Relaxation(self.system, [])
        relaxation.extend([*self.facts, *box.values(), *map(self._product, plans)], scaled=True)
        return relaxation

    def _plans(self, box: Box) -> Iterator[list[Deferred]]:
        """The distances to a corner of each head's box, times each linear constraint on its tails."""
        for head, tails in self.tails.items():
            sides = [side for held, side in self.linear if held & tails]
            sides += (end for (x, _), end in box.items() if x in tails)
            ends = ([name for name in ((x, 1), (x, -1)) if name in box] for x in head)
            for corner in dict.fromkeys(tuple(sorted(choice)) for choice in itertools.product(*ends)):
                yield from ([*map(box.__getitem__, corner), side] for side in sides)

    def _product(self, factors: Sequence[Deferred]) -> Deferred:
        return Deferred(
            multiply(*(each.poly for each in factors)),
            "=" if factors[-1].relation == "=" else ">=",
            lambda: self.prover.combine([(ONE, [each.proof() for each in factors])], None),
        )

    def _shrunk(self, box: Box, relaxation: Relaxation, early: bool) -> Task[Box]:
        """With the ends that move by a tenth of the width, rounded outward unless they are plain."""
        ends = dict(box)
        chosen = self.factors if early or len(self.factors) <= FEW_FACTORS else sorted(self.axes)
        for x, side in itertools.product(chosen, (1, -1)):
            if (found := (yield from _step(functools.partial(relaxation.lowest, {(x,): side})))) is None:
                continue
            (least, cited), new = found, (x, side) not in box
            gain = min(least - side * _range(box, x)[side < 0], 1 + abs(least))
            if new and abs((plain := _simple(least, MARGIN)) - least) * plain.denominator**2 < MARGIN:
                ends[x, side] = self._shown(_end(x, side, plain), cited)
            elif new or gain > min(_width(ends, x), 1 + abs(least)) / 10 + 10 * MARGIN:
                spare = gain / 50 + MARGIN
                ends[x, side] = self._shown(_end(x, side, _simple(least - MARGIN - spare, spare)), cited)
        return ends

    def _shown(self, end: Poly, cited: Sequence[Deferred]) -> Deferred:
        @functools.cache
        def proof() -> Fact:
            (relaxation := Relaxation(self.system, [])).extend(cited)
            exact = relaxation.least({m: c for m, c in end.items() if m})
            if exact is None or (spare := subtract(end, exact.sign.poly)).get((), 0) < 0:
                raise NotApplicable  # the floats were wrong
            return self.prover.combine([(ONE, [exact]), (spare, [])], None)

        return Deferred(end, ">=", proof)

    def _cut(self, box: Box, moments: Moments) -> tuple[int, Fraction] | None:
        """Across the widest axis of the product that is most wrong; None if all products are right.

        It is at a simple fraction near the solution and well inside the range.
        """
        errors = {m: abs(moments[m] - math.prod(moments[x,] for x in m)) for m in self.products}
        if max(errors.values(), default=0) < EXACT:
            return None
        x = max(self.axes.intersection(max(errors, key=errors.__getitem__)), key=lambda x: _width(box, x))
        value, (low, high) = moments[x,], _range(box, x)
        low, high = max(low, value - 1 - abs(value)), min(high, value + 1 + abs(value))
        margin = (high - low) / 5
        return x, _simple(min(max(value, low + margin), high - margin), margin / 2)


def _products(facts: Sequence[Fact]) -> list[Monomial]:
    return list(dict.fromkeys(m for fact in facts for m in fact.sign.poly if len(m) > 1))


def _cover(facts: Sequence[Fact]) -> set[int]:
    """Few unknowns, chosen greedily, that leave at most one factor of each product."""
    axes, products = set[int](), _products(facts)
    while uncovered := [rest for m in products if len(rest := [x for x in m if x not in axes]) > 1]:
        budget.tick(2 * len(products))
        axes.add(Counter(itertools.chain(*uncovered)).most_common(1)[0][0])
    return axes


def _end(x: int, side: int, least: Fraction) -> Poly:
    return subtract({(x,): side * least.denominator}, constant(least.numerator))


def _range(box: Box, x: int) -> tuple[float, float]:
    ends = {side: box[x, side].poly for side in (1, -1) if (x, side) in box}
    at = {side: float(-end.get((), 0) / end[x,]) for side, end in ends.items()}
    return at.get(1, -math.inf), at.get(-1, math.inf)


def _width(box: Box, x: int) -> float:
    low, high = _range(box, x)
    return high - low


def _simple(aim: float, reach: float) -> Fraction:
    near = (Fraction(aim).limit_denominator(2**n) for n in range(64))
    return next((cut for cut in near if abs(cut - aim) <= reach), Fraction(aim))
