"""A triangular set of equations, kept by pseudo-division (Wu 1986).

Each equation is solved for an unknown that it holds to the first power and whose coefficient, its *initial*,
is known not to be 0. A solved unknown occurs in no equation but its own, so each new one costs a
pseudo-remainder of every equation that holds it.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pchlogic.engines.polynomial.factors import coefficient, factorise
from pchlogic.engines.polynomial.signs import Signs
from pchlogic.engines.system import ONE, degree
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import (
    Factor,
    Monomial,
    Poly,
    Ratio,
    Rational,
    constant,
    lone,
    multiply,
    times,
    unknowns,
)
from pchlogic.kernel.rules import Fact


class ExpressionSwell(Exception):
    """The polynomials have outgrown the room that this attempt gives them."""


@dataclass(frozen=True)
class Solution:
    equation: Fact
    initial: Ratio
    unknowns: frozenset[int]


class Step(NamedTuple):
    """What an equation offers: an unknown to solve for, once the `doubts` are known not to be 0."""

    cost: tuple[Any, ...]
    unknown: int | None
    doubts: tuple[Factor, ...]
    unknowns: frozenset[int]


@dataclass
class TriangularSet:
    signs: Signs
    rank: Callable[[int], Any]  # unknowns of low rank are solved for first
    tables: list[int]  # those not yet found to be 0
    room: int  # the terms that a reduction may multiply out
    solved: dict[int, Solution] = field(default_factory=dict)
    pending: dict[Fact, Step] = field(default_factory=dict)
    fresh: list[Fact] = field(default_factory=list)
    killed: set[Fact] = field(default_factory=set)  # that a table inside a zero sum is 0

    def copy(self) -> TriangularSet:
        return replace(
            self,
            signs=self.signs.copy(),
            solved=dict(self.solved),
            pending=dict(self.pending),
            fresh=list(self.fresh),
        )

    def settle(self, facts: Iterable[Fact]) -> None:
        """Take in facts, and do all that needs no case split. Raises `Refuted`."""
        self.fresh += facts
        while True:
            self._absorb()
            ready = [(fact, step) for fact, step in self.pending.items() if not step.doubts]
            equation, step = min(ready, key=lambda entry: entry[1].cost, default=(None, None))
            if equation is not None and step is not None and step.unknown is not None:
                del self.pending[equation]
                self._solve(step.unknown, equation)
            elif not self._refresh():
                return

    def doubt(self) -> tuple[Factor, str] | None:
        """The factor to split on next, and what to suppose of it."""
        for step in sorted(self.pending.values(), key=lambda step: step.cost):
            if step.doubts:
                return step.doubts[0], "!="
        return None

    def reduced(self, fact: Fact, keep: int | None = None) -> Fact:
        """Free of the solved unknowns other than `keep`."""
        budget.tick(2 * len(fact.sign.poly))
        held = [x for x in unknowns(fact.sign.poly) if x in self.solved and x != keep]
        if plain := [(lone(x), self.solved[x].equation) for x in held if not self.solved[x].initial.powers]:
            sizes = {x: len(self.solved[x].equation.sign.poly) - 1 for x in held}
            self._fit(sum(math.prod(sizes.get(x, 1) for x in monomial) for monomial in fact.sign.poly))
            fact = self.signs.prover.rewrite(fact, plain)
        for x in held:
            if self.solved[x].initial.powers:
                fact = self.signs.stripped(self._without(fact, x), keep)
        return fact

    def enter(self, unknown: int, equation: Fact) -> None:
        """Record a solution whose unknown no other equation holds."""
        poly = equation.sign.poly
        initial = factorise(coefficient(poly, unknown)[1])
        self.solved[unknown] = Solution(equation, initial, frozenset(unknowns(poly)))

    def _without(self, fact: Fact, unknown: int) -> Fact:
        """The pseudo-remainder."""
        solution = self.solved[unknown]
        facts, multiple = self.signs.product(solution.initial.powers, ">" in fact.sign.relation)
        cofactor = times([multiple, solution.initial**-1, Ratio(-1, {})]).sides()[0]
        while (top := coefficient(fact.sign.poly, unknown))[0]:
            self._fit(len(fact.sign.poly) * len(solution.equation.sign.poly) // 2)
            quotient = multiply(cofactor, top[1], {(unknown,) * (top[0] - 1): 1})
            fact = self.signs.prover.combine([(ONE, [fact, *facts]), (quotient, [solution.equation])], None)
        return fact

    def _fit(self, terms: int) -> None:
        if terms > self.room:
            raise ExpressionSwell

    def _absorb(self) -> None:
        """Linear equations are solved at once: they cost nothing, and may end the case."""
        queues: tuple[list[Fact], ...] = ([], [], [])
        while self.fresh or any(queues):
            budget.tick(100)
            for fact in self.fresh:
                queues[1 if fact.sign.relation != "=" else 2 * (degree(fact.sign.poly) > 1)].append(fact)
            self.fresh.clear()
            fact = self.reduced(next(filter(None, queues)).pop())
            if fact.sign.relation != "=":
                self.fresh += self.signs.learn(fact)
            elif degree((fact := self.signs.stripped(fact)).sign.poly) == 1:
                self._solve(min(unknowns(fact.sign.poly), key=self.rank), fact)
            elif fact.sign.poly:
                self._learn_product(fact)
                self.pending[fact] = self._step(fact.sign.poly)

    def _learn_product(self, equation: Fact) -> None:
        """Where a product equals a number other than 0, none of its factors is 0."""
        poly = equation.sign.poly
        if () in poly and sum(factorise({m: c for m, c in poly.items() if m}).powers.values()) > 1:
            terms = [(constant(-poly[()]), [equation]), (constant(poly[()] ** 2), [])]
            self.fresh += self.signs.learn(self.signs.prover.combine(terms, None))

    def _step(self, poly: Poly) -> Step:
        held = frozenset(unknowns(poly))
        powers = factorise(poly).powers
        if list(powers.values()) != [1]:
            factor = min(powers, key=self._doubtfulness)
            return Step((2, False, self._doubtfulness(factor), len(poly)), None, (factor,), held)
        initials: dict[int, dict[Monomial, Rational]] = {x: {} for x in held}
        squared: set[int] = set()
        for monomial, c in poly.items():
            for n, x in enumerate(monomial):
                initials[x][monomial[:n] + monomial[n + 1 :]] = c
            if len(set(monomial)) < len(monomial):
                squared.update(x for x, count in Counter(monomial).items() if count > 1)
        candidates = sorted(held - squared, key=lambda x: (self.rank(x), x))
        best = Step((4,), None, (), held)
        for x in candidates:
            if not degree(initials[x]):
                return Step((0, degree(poly), len(poly)), x, (), held)
        for x in candidates:
            doubts = tuple(f for f in factorise(initials[x]).powers if not self.signs.nonzero(f))
            if not doubts:
                return Step((1, self.rank(x), len(initials[x]), len(poly)), x, (), held)
            cost = (2, self.rank(x)[0], max(map(self._doubtfulness, doubts)), len(poly))
            best = min(best, Step(cost, x, doubts, held), key=lambda step: step.cost)
        return best

    def _doubtfulness(self, factor: Factor) -> tuple[Any, ...]:
        """Low for the probability of a large event, whose being 0 says most."""
        return self.signs.of(factor) is None, degree(dict(factor)), -self.signs.support.share(factor)

    def _solve(self, unknown: int, equation: Fact) -> None:
        poly = equation.sign.poly
        if degree(poly) == 1 and equation not in self.killed:
            zeros = dict(self.signs.support.vanishing(equation, self.tables))
            self.tables = [x for x in self.tables if x not in zeros]
            self.fresh += zeros.values()
            self.fresh += map(self.signs.known.__getitem__, self._holding(zeros.keys()))
            self.killed.update(zeros.values())
        self.enter(unknown, equation)
        for x, solution in list(self.solved.items()):
            if x != unknown and unknown in solution.unknowns:
                budget.tick(100)
                for factor in solution.initial.powers:
                    if any(unknown in monomial for monomial, _ in factor):
                        sign = self.signs.of(factor)
                        assert sign is not None
                        self.fresh += self.signs.learn(self.reduced(sign))
                self.enter(x, self.signs.stripped(self.reduced(solution.equation, x), x))
        for fact in [fact for fact, step in self.pending.items() if unknown in step.unknowns]:
            del self.pending[fact]
            self.fresh.append(fact)

    def _refresh(self) -> bool:
        """Bring the signs up to date with the solutions, and the equations with the signs."""
        signs = self.signs
        self.fresh += [signs.known.pop(factor) for factor in self._holding(self.solved.keys())]
        mixed, signs.mixed = signs.mixed, []
        for fact in mixed:
            self.fresh += signs.learn(self.reduced(fact))
        for fact in [fact for fact, step in self.pending.items() if any(map(signs.nonzero, step.doubts))]:
            del self.pending[fact]
            self.fresh.append(fact)
        return bool(self.fresh)

    def _holding(self, held: Set[int]) -> list[Factor]:
        return [f for f in self.signs.known if any(x in held for monomial, _ in f for x in monomial)]
