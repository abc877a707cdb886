"""Refutation by elimination, with a case split wherever an initial or a factor may be 0."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pchlogic import budget
from pchlogic.engines.linear.duality import Linear, is_linear
from pchlogic.engines.polynomial import boxes, products
from pchlogic.engines.polynomial.completion import completed
from pchlogic.engines.polynomial.factors import as_poly
from pchlogic.engines.polynomial.opening import opening
from pchlogic.engines.polynomial.relaxation import require_rational
from pchlogic.engines.polynomial.relevance import compositions, nearest
from pchlogic.engines.polynomial.signs import Refuted
from pchlogic.engines.polynomial.support import squeeze
from pchlogic.engines.polynomial.triangle import Swollen, Triangle
from pchlogic.engines.polynomial.walls import walls
from pchlogic.engines.registry import working
from pchlogic.engines.system import Point, System, settles
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel.polynomials import unknowns
from pchlogic.kernel.rules import Fact

ROOM = 1_500  # terms in one product, at the least effort
MOST_EFFORT = 6
MOST_SPLITS = 400  # one inside another; each takes a frame of the interpreter


def solve(system: System, effort: int) -> Fact | Point | None:
    require_rational(system)
    if effort > MOST_EFFORT:
        raise NotApplicable
    proof = glance(system, effort) if effort else None
    return proof or _Cases(system.plus(compositions(system)), effort, whole=True).run()


def glance(system: System, effort: int = 0) -> Fact | None:
    """Where there are many curved equations, a try with those near the goal alone."""
    near = nearest(system.plus(compositions(system)))
    found = None if near is None else _Cases(near, effort, whole=False).run()
    return found if isinstance(found, Fact) else None


@dataclass(frozen=True)
class _Cases:
    system: System
    effort: int
    whole: bool  # false for a part of a system, on which linear programs would be wasted

    def run(self) -> Fact | Point | None:
        try:
            return self.explore(*opening(self.system, ROOM * 4**self.effort), 0)
        except Refuted as refuted:
            return refuted.proof
        except Swollen:
            return None

    def explore(self, triangle: Triangle, facts: list[Fact], depth: int) -> Fact | Point | None:
        """The generic case comes first; the other is needed only if the proof used the supposition."""
        prover = self.system.prover
        budget.fit(depth, MOST_SPLITS, "nested case splits")
        try:
            while True:
                triangle.settle(facts)
                if (doubt := triangle.doubt()) is None:
                    return self._leaf(triangle, depth) if self.whole else None
                supposition = prover.suppose(as_poly(doubt[0]), doubt[1])
                found = self.explore(triangle.copy(), [supposition], depth + 1)
                if not isinstance(found, Fact) or settles(found, supposition):
                    return found
                facts = [prover.conclude(supposition, found)]
        except Refuted as refuted:
            return refuted.proof

    def _leaf(self, triangle: Triangle, depth: int) -> Fact | Point | None:
        """Linear programming on what elimination leaves, and then products."""
        system, prover, signs = self.system, self.system.prover, triangle.signs
        solved = (x for x in triangle.solved if system.frame.table(x))
        positive = (fact for fact in system.signs if is_linear(fact) and fact.sign.relation == ">")
        sides = map(triangle.reduced, [*walls(prover, list(solved)), *positive])
        left = System(prover).plus([*signs.known.values(), *signs.mixed, *triangle.pending, *sides])
        equations = (solution.equation for solution in triangle.solved.values())
        everything = system.plus([*left.signs, *equations])
        if (absurd := everything.contradiction()) is not None:
            return absurd
        linear = Linear(prover, list(filter(is_linear, everything.signs)), system.unknowns)
        flat = filter(is_linear, system.signs)
        if isinstance(inside := linear.solve(), Fact):
            return inside
        if (point := completed(system, triangle, linear, inside)) is not None:
            return point
        bent = (x for fact in left.signs if not is_linear(fact) for x in unknowns(fact.sign.poly))
        if any(f.sign.relation == "=" for f in flat) and (pins := list(_pinned(linear, inside, bent))):
            return self.explore(triangle, pins, depth + 1)
        if not self.effort:
            return None
        for name, engine in (("products", products.refute), ("boxes", boxes.refute)):
            with contextlib.suppress(NotApplicable, budget.TooLarge), working(name) as work:
                if (proof := engine(left, self.effort - 1)) is not None:
                    work.results += 1
                    return proof
        return None


def _pinned(linear: Linear, inside: Point, candidates: Iterable[int]) -> Iterator[Fact]:
    """The values of those unknowns that the linear facts leave no room to move."""
    points = [inside]
    for x in dict.fromkeys(candidates):
        if all(point.value(x) == inside.value(x) for point in points):
            high, low = (linear.maximise({(x,): side}) for side in (1, -1))
            points += [high.point, low.point]
            if high.value is not None and low.value == -high.value:
                yield squeeze(linear.prover, high.proof(), low.proof())
