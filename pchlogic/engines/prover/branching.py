"""The search within one frame: encode the atoms, solve, and split only a disjunction that a point breaks.

Cases are opened lazily, as in a solver for satisfiability modulo theories (Nieuwenhuis, Oliveras and Tinelli
2006). At worst they are exponentially many in the disjunctions, and each is a system for `portfolio.py`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, TypeAlias

from pchlogic.engines.prover.identities import contradiction, identity
from pchlogic.engines.prover.models import satisfies
from pchlogic.engines.prover.premises import Premises, positivity, unfold
from pchlogic.engines.system import (
    Hearsay,
    Outcome,
    Point,
    System,
    Unsat,
    atom_of,
    by_sign,
    degree,
    parts_of,
    settles,
)
from pchlogic.engines.tasks import NotApplicable, Task, gather, patiently, race, seconded
from pchlogic.engines.witnesses.realisation import realise
from pchlogic.kernel import budget
from pchlogic.kernel.core import Parameter, Some, Sum, Term
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.polynomials import Factor, Ratio, unknowns
from pchlogic.kernel.rules import Fact
from pchlogic.models import reals
from pchlogic.models.quotation import real
from pchlogic.models.scm import Model, Real

BEFORE_MEANS = 100_000  # steps with the denominators cleared, before the quotients are named as well
AIM_STEPS = 1_000_000  # for encoding the term of a bound, which every task needs


@dataclass(frozen=True)
class Approach:
    """Models like the witness come arbitrarily close to this value of the term; None is minus infinity."""

    value: Real | None
    limit: Model | None = None  # which its mixtures with the witness tend to
    ray: Mapping[str, Fraction] | None = None  # or the direction in which the witness's parameters move


@dataclass(frozen=True)
class Witness:
    model: Model
    approach: Approach | None = None
    system: System | None = None  # what it solves


Result: TypeAlias = Witness | Unsat
# A function of `portfolio`.
Method: TypeAlias = Literal["solve", "inflating", "fitting", "latents", "more_latents"]


class Branches:
    """With a `threshold`, the atom `threshold > term` is met with as small a term as can be found.

    That atom is known by the identity of the threshold, which must be an object of its own.
    """

    def __init__(self, threshold: Term | None, method: Method = "solve") -> None:
        self.threshold, self.method = threshold, method

    def start(self, state: Premises, goal: Fact) -> Task[Result]:
        def by_identity(effort: int) -> Fact:
            if (proof := identity(state, goal)) is None:
                raise NotApplicable
            return proof

        return (yield from race([patiently("normal-form", by_identity), self.explore(state, [goal])], [1, 3]))

    def explore(self, state: Premises, facts: Sequence[Fact], aim: Fact | None = None) -> Task[Result]:
        """`aim` is the atom with the threshold, if an earlier call has met it."""
        prover = state.system.prover
        atoms, disjunctions = unfold(prover, facts)
        state = replace(state, pending=(*disjunctions, *state.pending))
        for n, atom in enumerate(atoms):
            if self._aims(atom) and aim is None:
                aim = atoms.pop(n)
                break
        state = yield from self._state(state, atoms)
        if (absurd := contradiction(state.system)) is not None:
            return absurd
        for fact in disjunctions:
            # A lone disjunction is the negated claim: its cases are what there is to do.
            if len(disjunctions) == 1 or len(parts_of(fact)) < 2:
                return (yield from self._split(state, fact, aim))
        return (yield from self._solve(state, aim))

    def _aims(self, fact: Fact) -> bool:
        term = atom_of(fact).term
        return term is self.threshold or (isinstance(term, Sum) and term.parts[0] is self.threshold)

    def _state(self, state: Premises, atoms: Sequence[Fact]) -> Task[Premises]:
        def attempt(effort: int) -> Premises | None:
            with suppress(budget.OutOfSteps), budget.within(steps=budget.steps_left() * 0.8):
                return state.stating(atoms)
            return state.stating(atoms, naming=True) if effort > 1 else None

        return (yield from patiently("encoding", attempt))

    def _split(self, state: Premises, fact: Fact, aim: Fact | None) -> Task[Result]:
        prover = state.system.prover
        rest = replace(state, pending=tuple(other for other in state.pending if other is not fact))
        cases = [prover.case(fact, n) for n in range(len(parts_of(fact)))]
        tasks = [self.explore(rest, [case], aim) for case in cases]
        results = yield from gather(tasks, lambda n, result: settles(result, cases[n]))
        if not isinstance(results, list):
            return results
        proofs = [result for result in results if isinstance(result, Fact)]
        return prover.cases(fact, proofs) if len(proofs) == len(results) else Hearsay.SOLVER

    def _solve(self, state: Premises, aim: Fact | None) -> Task[Result]:
        aimed = (
            [] if aim is None else (yield from patiently("encoding", lambda _: state.encode(aim), AIM_STEPS))
        )
        for atom in (*state.quotients, *([aim] if aim else [])):
            if (divisor := state.unsigned(atom)) is not None:
                return (
                    yield from by_sign(
                        state.system, divisor, lambda side: self._solve(state.signed(divisor, side), aim)
                    )
                )
        system = _lean(state, state.named().stating(positivity(state.system.prover)).system)
        if aimed:
            system = system.plus(aimed)
            system = replace(system, aim=aimed[0] if aimed[0] in system.signs else None)
        return (yield from self._solved(state, system, aim))

    def _solved(self, state: Premises, system: System, aim: Fact | None) -> Task[Result]:
        from pchlogic.engines import portfolio  # brings in the engines, which an identity never needs

        task: Task[Outcome] = getattr(portfolio, self.method)(system)
        if self.method == "solve" and aim is None and len(state.quotients) > 1:
            task = seconded(task, _by_means(state), BEFORE_MEANS, 1)
        outcome = yield from task
        if not isinstance(outcome, Point):
            return outcome
        model = realise(outcome)
        for fact in state.pending:
            if outcome.limit is not None or not satisfies(model, Some(parts_of(fact))):
                return (yield from self._split(state, fact, aim))
        approach = None
        if aim is not None and outcome.limit is not None:
            approach = self._approach(state.encoder.term(atom_of(aim).term), outcome, outcome.limit)
        return Witness(model, approach, system)

    def _approach(self, gain: Ratio, near: Point, limit: Point) -> Approach | None:
        assert self.threshold is not None
        above, below = map(limit.at, gain.sides())
        # Only parameters grow without end, and one in the denominator may hold the quotient back.
        if limit.ray is not None and all(limit.frame.table(x) for x in unknowns(gain.sides()[1])):
            moves = ((limit.frame.meanings[x], speed) for x, speed in limit.ray.items())
            return Approach(None, ray={p.name: speed for p, speed in moves if isinstance(p, Parameter)})
        model = realise(limit) if limit.laws or limit.reals else None
        if reals.sign(below):
            return Approach(real(self.threshold) - above / below, model)
        # At a pole the gain keeps the sign that it has nearby only if its numerator does.
        return Approach(None, model) if reals.sign(above * near.at(gain.sides()[0])) > 0 else None


def _lean(state: Premises, system: System) -> System:
    """Without the non-linear signs `!=` that a strict inequality implies, which can be the longest of all."""
    odd: set[Factor] = set()
    for atom in (atom for atom in map(atom_of, state.quotients) if atom.relation == ">"):
        with suppress(ZeroDivisionError):
            odd.update(
                f for f, power in state.encoder.term(atom.term).powers.items() if power > 0 and power % 2
            )

    def is_implied(sign: Sign) -> bool:
        return sign.relation == "!=" and degree(sign.poly) > 1 and frozenset(sign.poly.items()) in odd

    return replace(system, signs=tuple(fact for fact in system.signs if not is_implied(fact.sign)))


def _by_means(state: Premises) -> Task[Outcome]:
    from pchlogic.engines.polynomial.means import by_total_expectation

    return (yield from patiently("products", lambda _: by_total_expectation(state.all_named().system)))


class Lower(Exception):
    """A relaxation lets the term fall to this level, which is below the threshold."""

    def __init__(self, level: Fraction) -> None:
        super().__init__(level)
        self.level = level


class Relaxing(Branches):
    """Seeks no witness: it refutes `threshold > term` by `portfolio.relaxed`, or raises `Lower`."""

    def __init__(self, threshold: Fraction, rows: int) -> None:
        super().__init__(threshold)
        self.level, self.rows = threshold, rows

    def _solved(self, state: Premises, system: System, aim: Fact | None) -> Task[Result]:
        from pchlogic.engines import portfolio
        from pchlogic.engines.linear.instruments import joined

        outcome = yield from portfolio.relaxed(system, self.rows)
        if not isinstance(outcome, Point):
            return outcome
        assert aim is not None
        sides = state.encoder.term(atom_of(aim).term).sides()
        above, below = (outcome.at(joined(system.frame, side)) for side in sides)
        if not (isinstance(above, Fraction) and isinstance(below, Fraction) and above * below > 0):
            raise NotApplicable
        raise Lower(self.level - above / below)
