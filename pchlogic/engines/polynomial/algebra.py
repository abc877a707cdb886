"""Refutation by elimination, with a case split wherever an initial or a factor may be 0."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pchlogic import budget
from pchlogic.engines.linear import Linear, is_linear
from pchlogic.engines.polynomial import products
from pchlogic.engines.polynomial.completion import completed
from pchlogic.engines.polynomial.coordinates import identities
from pchlogic.engines.polynomial.factors import as_poly
from pchlogic.engines.polynomial.relevance import compositions, goals, nearest, preferred
from pchlogic.engines.polynomial.signs import Refuted, Signs
from pchlogic.engines.polynomial.support import Support, squeeze
from pchlogic.engines.polynomial.triangle import Swollen, Triangle
from pchlogic.engines.polynomial.walls import walls
from pchlogic.engines.system import Point, System, settles
from pchlogic.kernel.polynomials import unknowns
from pchlogic.kernel.rules import Fact
from pchlogic.syntax.tree import Apply

ROOM = 1_500  # terms in one product, at the least effort
MOST_SPLITS = 400  # one inside another; each takes a frame of the interpreter


def solve(system: System, effort: int) -> Fact | Point | None:
    if any(isinstance(system.frame.meanings[x], Apply) for x in system.unknowns):
        raise budget.GaveUp("elimination cannot speak of irrational constants")
    if effort > products.LEVELS + 1:
        raise budget.GaveUp("elimination ends in no contradiction")
    system = system.plus(compositions(system))
    near = nearest(system)
    for part in [near, system] if len(near.signs) < len(system.signs) else [system]:
        with contextlib.suppress(Swollen):
            triangle = _triangle(part, ROOM * 4**effort)
            free = [x for x in triangle.tables if x not in triangle.solved]
            equations = [fact for fact in part.signs if fact.sign.relation == "="]
            hidden = triangle.signs.support.coincidences(equations, free)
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
        sides = [triangle.reduced(wall) for wall in walls(prover, list(solved))]
        left = System(prover).plus([*signs.known.values(), *signs.mixed, *triangle.pending, *sides])
        equations = (solution.equation for solution in triangle.solved.values())
        everything = system.plus([*left.signs, *equations])
        if (absurd := everything.contradiction()) is not None:
            return absurd
        linear = Linear(prover, [fact for fact in everything.signs if is_linear(fact)], system.unknowns)
        if isinstance(inside := linear.solve(), Fact):
            return inside
        if (point := completed(system, triangle, linear, inside)) is not None or not self.effort:
            return point
        if pins := list(
            _pinned(
                linear, inside, [x for f in left.signs if not is_linear(f) for x in unknowns(f.sign.poly)]
            )
        ):
            return self.explore(triangle, pins, depth + 1)
        return products.contradiction(left, self.effort - 1, products.ROUNDS * self.effort)


def _pinned(linear: Linear, inside: Point, candidates: Iterable[int]) -> Iterator[Fact]:
    """The values of those unknowns that the linear facts leave no room to move."""
    points = [inside]
    for x in dict.fromkeys(candidates):
        if all(point.value(x) == inside.value(x) for point in points):
            high, low = (linear.maximise({(x,): side}) for side in (1, -1))
            points += [high.point, low.point]
            if high.value is not None and low.value == -high.value:
                yield squeeze(linear.prover, high.proof(), low.proof())
