"""Refutation by elimination, with a case split wherever an initial or a factor may be 0."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pchlogic import budget
from pchlogic.engines.elimination import echelon
from pchlogic.engines.linear import Linear, is_linear
from pchlogic.engines.polynomial import boxes, products
from pchlogic.engines.polynomial.completion import completed
from pchlogic.engines.polynomial.coordinates import identities
from pchlogic.engines.polynomial.factors import as_poly
from pchlogic.engines.polynomial.relaxation import require_rational
from pchlogic.engines.polynomial.relevance import compositions, goals, is_bent, nearest, preferred
from pchlogic.engines.polynomial.signs import Refuted, Signs
from pchlogic.engines.polynomial.support import Support, squeeze
from pchlogic.engines.polynomial.triangle import Swollen, Triangle
from pchlogic.engines.polynomial.walls import walls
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
    system = system.plus(compositions(system))
    near = nearest(system)
    for part in [near, system] if len(near.signs) < len(system.signs) else [system]:
        with contextlib.suppress(Swollen):
            triangle = _triangle(part, ROOM * 4**effort)
            free = [x for x in triangle.tables if x not in triangle.solved]
            equations = [fact for fact in part.signs if fact.sign.relation == "="]
            hidden = [*triangle.signs.support.coincidences(equations, free), *_flat(triangle, equations)]
            found = _Cases(part, effort, part is system).explore(triangle, [*part.signs, *hidden], 0)
            if found is not None:
                return found
    return None


def _triangle(system: System, room: int) -> Triangle:
    """Unknowns far from the goal are solved for first, and then long tables."""
    frame = system.frame
    tables = preferred(system)
    places = {x: n for n, x in enumerate(tables)}
    goal = {x for fact in ([system.aim] if system.aim else goals(system)) for x in unknowns(fact.sign.poly)}
    asked = {x for block in system.blocks if goal.intersection(block) for x in block}

    def rank(x: int) -> tuple[Any, ...]:
        return x in asked or not frame.table(x), -len(frame.table(x) or ()), -places.get(x, 0)

    triangle = Triangle(Signs(system.prover, Support(system)), rank, tables, room)
    for x, identity in identities(system.prover, tables).items():
        triangle.enter(x, identity)
    return triangle


def _flat(triangle: Triangle, equations: list[Fact]) -> list[Fact]:
    """The linear equations that are sums of curved ones."""
    curved = (triangle.reduced(fact) for fact in equations if is_bent(fact))
    return [fact for lead, fact in echelon(triangle.signs.prover, curved).items() if len(lead) < 2]


@dataclass(frozen=True)
class _Cases:
    system: System
    effort: int
    whole: bool  # false for a part of a system, on which linear programs would be wasted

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
        for engine in (products.refute, boxes.refute):
            with contextlib.suppress(NotApplicable, budget.TooLarge):
                if (proof := engine(left, self.effort - 1)) is not None:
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
