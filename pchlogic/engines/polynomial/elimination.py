"""Refutation by the method of Wu (1986): eliminate unknowns, with a case split wherever an initial may be 0.

Each case ends in a triangular set, and what that leaves goes to linear programming. The cases, and the size
of the polynomials, can grow exponentially, so an attempt limits the terms of each product.
"""

import contextlib
from dataclasses import dataclass

from pchlogic.engines.linear.duality import Linear, is_linear
from pchlogic.engines.polynomial import boxes, products
from pchlogic.engines.polynomial.back_substitution import back_substituted
from pchlogic.engines.polynomial.factors import as_poly
from pchlogic.engines.polynomial.inequalities import table_bounds
from pchlogic.engines.polynomial.premise_cache import premises_eliminated
from pchlogic.engines.polynomial.relevance import nearest
from pchlogic.engines.polynomial.signs import Refuted
from pchlogic.engines.polynomial.triangular import ExpressionSwell, TriangularSet
from pchlogic.engines.registry import working
from pchlogic.engines.system import Point, System, settles
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.rules import Fact

ROOM = 1_500  # terms in one product, at the least effort
MOST_EFFORT = 6
MOST_SPLITS = 400  # one inside another; each takes a frame of the interpreter


def solve(system: System, effort: int) -> Fact | Point | None:
    if effort > MOST_EFFORT:
        raise NotApplicable
    proof = near_goal(system, effort) if effort else None
    return proof or _Cases(system, effort, whole=True).run()


def near_goal(system: System, effort: int = 0) -> Fact | None:
    """Where there are many non-linear equations, a try with those near the goal alone."""
    near = nearest(system)
    found = None if near is None else _Cases(near, effort, whole=False).run()
    return found if isinstance(found, Fact) else None


@dataclass(frozen=True)
class _Cases:
    system: System
    effort: int
    whole: bool  # false for a part of a system, on which linear programs would be wasted

    def run(self) -> Fact | Point | None:
        try:
            return self.explore(*premises_eliminated(self.system, ROOM * 4**self.effort), 0)
        except Refuted as refuted:
            return refuted.proof
        except ExpressionSwell:
            return None

    def explore(self, chain: TriangularSet, facts: list[Fact], depth: int) -> Fact | Point | None:
        """The generic case comes first; the other is needed only if the proof used the supposition."""
        prover = self.system.prover
        budget.fit(depth, MOST_SPLITS, "nested case splits")
        try:
            while True:
                chain.settle(facts)
                if (doubt := chain.doubt()) is None:
                    return self._leaf(chain) if self.whole else None
                supposition = prover.suppose(as_poly(doubt[0]), doubt[1])
                found = self.explore(chain.copy(), [supposition], depth + 1)
                if not isinstance(found, Fact) or settles(found, supposition):
                    return found
                facts = [prover.conclude(supposition, found)]
        except Refuted as refuted:
            return refuted.proof

    def _leaf(self, chain: TriangularSet) -> Fact | Point | None:
        """Linear programming on what elimination leaves, and then products."""
        system, prover, signs = self.system, self.system.prover, chain.signs
        solved = (x for x in chain.solved if system.frame.table(x))
        positive = (fact for fact in system.signs if is_linear(fact) and fact.sign.relation == ">")
        sides = map(chain.reduced, [*table_bounds(prover, list(solved)), *positive])
        left = System(prover).plus([*signs.known.values(), *signs.mixed, *chain.pending, *sides])
        equations = (solution.equation for solution in chain.solved.values())
        everything = system.plus([*left.signs, *equations])
        if (absurd := everything.contradiction()) is not None:
            return absurd
        linear = Linear(prover, list(filter(is_linear, everything.signs)), system.unknowns)
        if isinstance(inside := linear.solve(), Fact):
            return inside
        if system.rational and (point := back_substituted(system, chain, linear, inside)) is not None:
            return point
        if not self.effort:
            return None
        for name, engine in (("products", products.refute), ("boxes", boxes.refute)):
            with contextlib.suppress(NotApplicable, budget.TooLarge), working(name) as work:
                if isinstance(proof := engine(left, self.effort - 1), Fact):
                    work.results += 1
                    return proof
        return None
