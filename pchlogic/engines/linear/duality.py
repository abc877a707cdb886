"""The linear signs of a system as an exact linear program, whose dual solutions become proofs."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

from pchlogic.engines.lp import program as lp
from pchlogic.engines.system import ONE, Point, System, cells_of, degree, numbered
from pchlogic.kernel.polynomials import Poly, Rational, add, constant, integral, scale
from pchlogic.kernel.rules import Fact, Prover

T = TypeVar("T")

SLACK = -1  # the unknown by which every strict inequality must hold

# A bound solves one program for many objectives, so programs outlive the systems that made them.
_programs: weakref.WeakKeyDictionary[Prover, dict[Hashable, tuple[lp.Program, dict[Hashable, Any]]]] = (
    weakref.WeakKeyDictionary()
)
_MOST_PROGRAMS = 256


@dataclass(frozen=True)
class Peak:
    """The largest value of a polynomial where strict inequalities are read as weak ones."""

    value: Fraction | None  # None if there is none; `point` then makes the polynomial positive
    point: Point
    proof: Callable[[], Fact]  # that value - polynomial >= 0


def is_linear(fact: Fact) -> bool:
    return fact.sign.relation != "!=" and degree(fact.sign.poly) < 2


def form(poly: Poly) -> lp.Form:
    return {monomial[0]: c for monomial, c in poly.items() if monomial}


class Linear:
    """Linear facts, over their own unknowns and the given ones."""

    def __init__(self, prover: Prover, facts: Sequence[Fact], unknowns: Iterable[int] = ()) -> None:
        self.prover, self.facts, frame = prover, facts, prover.frame
        self.system = System(prover, tuple(facts))
        self.unknowns = sorted({*unknowns, *self.system.unknowns})
        self.reals = [x for x in self.unknowns if not frame.table(x)]
        self.cells = cells_of(frame, self.unknowns)
        self.strict = any(fact.sign.relation == ">" for fact in facts)
        name = tuple(self.unknowns), *((f.sign.relation, *f.sign.poly.items()) for f in facts)
        programs = _programs.setdefault(prover, {})
        if name not in programs:
            if len(programs) >= _MOST_PROGRAMS:
                programs.clear()
            sizes, events = numbered(frame, self.unknowns)
            limits = [lp.Row({SLACK: 1}), lp.Row({SLACK: -1}, 1)] if self.strict else []
            programs[name] = lp.Program(sizes, events, [*map(_row, facts), *limits]), {}
        self.program, self._memory = programs[name]

    def remembered(self, question: Hashable, work: Callable[[], T]) -> T:
        """Something about this program that is worked out only once."""
        if question not in self._memory:
            self._memory[question] = work()
        result: T = self._memory[question]
        return result

    def _minimise(self, objective: lp.Form) -> lp.Optimum | lp.Infeasible | lp.Unbounded:
        return self.remembered(frozenset(objective.items()), lambda: self.program.minimise(objective))

    def solve(self, aim: Poly | None = None) -> Point | Fact:
        """A solution, as far inside the strict inequalities as can be, or a contradiction.

        Naming an `aim` that will be maximised next may save a linear program.
        """
        objective: lp.Form = {SLACK: -1} if self.strict else {}
        if aim is not None and degree(aim) == 1 and not (self.strict or self.reals):
            objective = form(_falling(aim)[1])
        result = self._minimise(objective)
        assert not isinstance(result, lp.Unbounded)
        if isinstance(result, lp.Optimum) and (result.value < 0 or not self.strict):
            return self.point(result)
        return self.prover.absurd(self.floor({}, result))

    def maximise(self, poly: Poly) -> Peak:
        """Needs a program that has a solution."""
        size, negated = _falling(poly)
        result = self._minimise(form(negated))
        assert not isinstance(result, lp.Infeasible)
        point = self.point(result)
        if isinstance(result, lp.Unbounded):
            slope = sum(c * result.ray.get(x, 0) for x, c in form(poly).items())
            step = 1 + abs(point.at(poly)) / slope
            far = {x: point.value(x) + step * result.ray.get(x, 0) for x in self.reals}
            ray = {x: Fraction(result.ray.get(x, 0)) for x in self.reals}
            return Peak(None, Point(point.frame, point.laws, far, ray=ray), _no_proof)
        return Peak(
            poly.get((), 0) - size * result.value,
            point,
            lambda: self.prover.combine([(constant(size), [self.floor(negated, result)])], None),
        )

    def point(self, found: lp.Point[Fraction]) -> Point:
        laws = [[(m, {self.cells[n]: v for n, v in unit.items()}) for m, unit in law] for law in found.laws]
        reals = {x: found.values.get(x, Fraction(0)) for x in self.reals}
        tables = {x: found.values[x] for x in self.unknowns if x not in reals}
        return Point(self.prover.frame, laws, reals, values=dict(tables))

    def floor(self, poly: Poly, dual: lp.Optimum | lp.Infeasible) -> Fact:
        """That poly - dual.value is not negative, or positive if a strict inequality takes part."""
        return dual_bound(self.prover, poly, dual.value, zip(dual.multipliers, self.facts, strict=False))


def dual_bound(
    prover: Prover, poly: Poly, least: Fraction, weighted: Iterable[tuple[Fraction, Fact]]
) -> Fact:
    """That poly - least is not negative: it is the weighted facts, plus what no unit makes negative."""
    total = prover.combine([(constant(weight), [fact]) for weight, fact in weighted if weight], None)
    rest = prover.mean(add([poly, constant(-least), scale(total.sign.poly, -1)]))
    return prover.combine([(ONE, [total]), (ONE, [rest])], None)


def _falling(poly: Poly) -> tuple[Rational, Poly]:
    """A positive number and a whole polynomial, whose product is minus the terms that are not constant."""
    return integral({monomial: -c for monomial, c in poly.items() if monomial})


def _row(fact: Fact) -> lp.Row:
    poly, relation = fact.sign.poly, fact.sign.relation
    return lp.Row(
        {**form(poly), SLACK: -1} if relation == ">" else form(poly), poly.get((), 0), relation == "="
    )


def _no_proof() -> Fact:
    raise AssertionError("an unbounded polynomial has no ceiling")
