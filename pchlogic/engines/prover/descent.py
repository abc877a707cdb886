"""The least value of a term: better and better witnesses, until "less than the best" is refuted.

On a linear or multilinear problem each step is one of Dinkelbach (1967), so few are needed. Where the last
refutation does not come, probes between a sure floor and the best witness narrow the gap from both sides.
Each step is one search of the theory.
"""

from __future__ import annotations

import copy
import graphlib
import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.prover.branching import Lower, Witness
from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.engines.prover.models import value_in
from pchlogic.engines.prover.search import Decision, Search
from pchlogic.engines.tasks import Task, for_a_while, gather, race
from pchlogic.engines.witnesses.limits import extrapolations, mixture, receding
from pchlogic.kernel import budget
from pchlogic.kernel.core import Comparison, Every, Formula, Parameter, Product, Rational, Sum, Term, negated
from pchlogic.kernel.membership import require_member
from pchlogic.kernel.obligations import below
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.sharpness import reaches
from pchlogic.kernel.theory import Data
from pchlogic.kernel.valuation import NUMBERS, Valuation
from pchlogic.models import reals
from pchlogic.models.elaboration import core_model, core_number
from pchlogic.models.scm import Model, Real

PATIENCE = 500_000  # steps before the first probe
STEPS = 6  # of descent, after which a probe goes first every other time
MOST_STEPS = 200
CREEP = Fraction(1, 10**9)  # a step so short means that the descent will not end by itself
PRECISION = Fraction(1, 10**7)  # at which the narrowing stops
BOLD, TIMID = Fraction(1, 2), Fraction(9, 10)  # the shares of the gap that a probe would leave

_LEVEL = Parameter("the level of the bound")


class Descent:
    """Invariant: floor <= least value <= best <= reached, which `model` gives. None is minus infinity."""

    def __init__(self, search: Search, conditions: Sequence[Formula], term: Term, model: Model) -> None:
        self.search, self.conditions, self.term = search, conditions, term
        self.model, self.reached = model, value_in(model, term)
        self.best: Real | None = self.reached
        low = enclosure(term, search.theory.domains)[0]
        self.floor: Real | None = low if isinstance(low, Fraction) else None
        self.proof: Decision | None = None  # that nothing is below the floor; None if intervals show it
        self.openness: Decision | None = None  # that nothing is at the floor either
        self.limit: Scm | None = None  # a checked model that tends to the least value, if none attains it
        self._approaching: Witness | None = None  # the witness that gave `best`
        self._guessed: list[Real] = []
        self._witnesses = 0  # so far. A linear problem needs only one.

    @property
    def attained(self) -> bool:
        return _same(self.reached, self.floor)

    @property
    def sharp(self) -> bool:
        return (
            self.best is None or self.attained or (_same(self.best, self.floor) and self.openness is not None)
        )

    def run(self, report: Callable[[], None]) -> Task[None]:
        if self.search.lead:
            yield from self._from_both_sides(report)
        start, steps, previous = budget.spent() + self.search.lead, 0, None
        while (best := self.best) is not None and not (_same(best, self.floor) and self.proof is not None):
            steps += 1
            closing = self._close(best)
            creeping = _near(previous, best, CREEP) and best not in (*self._guessed, self.floor)
            if creeping or _near(best, self.floor, PRECISION):
                # What is left is worth only short waits, and then narrowing.
                if not _same(best, self.floor):
                    yield from self._guess(best)
                if self.best is best and not creeping:
                    yield from for_a_while(closing, 4 * PATIENCE)
                yield from self._narrow(best, report)
                if self.best is best or steps > MOST_STEPS:
                    break
            elif steps > STEPS and steps % 2:
                yield from race([self._probe(self._level(best, left)) for left in (BOLD, TIMID)], [1, 2])
            elif not (yield from for_a_while(closing, start + PATIENCE - budget.spent())):
                unfinished = [closing] if inspect.getgeneratorstate(closing) != inspect.GEN_CLOSED else []
                yield from race([*unfinished, self._narrow(best, report)], [1, 3])
            previous = None if self.best is best else best
            report()
        if self.best is not None and _same(self.best, self.floor) and not self.attained:
            found = yield from self._reach(self.best)
            self.openness = None if isinstance(found, Witness) else found
        if self.sharp and not self.attained and self._approaching is not None:
            self.limit = self._tending(self._approaching)

    def _from_both_sides(self, report: Callable[[], None]) -> Task[None]:
        """Fitted latents from above and linear programs from below, which most often meet."""
        with suppress(budget.GaveUp):
            for _ in gather([self._relax(), self._fit(report)], lambda *_: False):
                if self.attained and self.proof is not None:
                    return
                yield
        budget.tick(0)

    def _relax(self) -> Task[None]:
        """Raise the floor to the least value of ever tighter relaxations, each by Dinkelbach's steps."""
        from pchlogic.engines.linear.instruments import ROWS

        for rows in ROWS:
            level = self.best
            for _ in range(STEPS):
                if not isinstance(level, Fraction) or self._shown(level):
                    break
                end = Fraction(level)
                try:
                    found = yield from self.search.relaxed(below(self.conditions, self.term, end), end, rows)
                except Lower as lower:
                    level = lower.level
                    continue
                if not self._shown(level):
                    self.floor, self.proof = level, found
            yield

    def _shown(self, level: Real) -> bool:
        """Whether a proof that nothing is below it would add nothing."""
        gain = 1 if self.floor is None else reals.sign(level - self.floor)
        return gain < 0 or (gain == 0 and self.proof is not None)

    def _fit(self, report: Callable[[], None]) -> Task[None]:
        for patient in (False, True):
            with suppress(budget.GaveUp):
                while self.best is not None and not self.attained:
                    end = threshold(self.best)
                    goal = below(self.conditions, self.term, end)
                    found = yield from self.search.fitted(goal, end, patient=patient)
                    if not isinstance(found, Witness):
                        return
                    self._improve(found)
                    report()
                    yield
            budget.tick(0)

    def _tending(self, witness: Witness) -> Scm | None:
        approach, near = witness.approach, core_model(witness.model)
        with suppress(Rejected, graphlib.CycleError):
            if approach and approach.ray is not None:
                model = receding(near, approach.ray)
            elif approach and approach.limit is not None:
                model = mixture(core_model(approach.limit), near)
            else:
                return None
            if self._tends(model, None if self.best is None else core_number(self.best)):
                return model
        return None

    def _tends(self, model: Scm, end: Term | None) -> bool:
        with suppress(Rejected):
            point = Valuation([NUMBERS.concrete(model)])
            require_member(point.models[0], self.search.theory, NUMBERS)
            return point.satisfies(Every(tuple(self.conditions))) and reaches(point, self.term, end)
        return False

    def _extrapolate(self, near: Model) -> None:
        """A witness on the way to an end often shows, by its small masses, how that is approached."""
        for end, model in extrapolations(core_model(near), self.term):
            if self._beats_best(end) and self._tends(model, end):
                self.best, self.limit, self._approaching = end, model, None

    def _close(self, best: Real) -> Task[None]:
        end = threshold(best)
        if not isinstance(shape(Comparison(">", end, self.term)), Atom):
            # The least of a maximum is where its branches cross, which only a level above them all can find.
            goal = Every(
                (*self.conditions, Comparison(">=", _LEVEL, self.term), Comparison(">", end, _LEVEL))
            )
            found = yield from self.search.task(goal, end)
            if isinstance(found, Witness):
                values = {name: value for name, value in found.model.values.items() if name != _LEVEL.name}
                return self._improve(replace(found, model=replace(found.model, values=values)))
        found = yield from self._ask(below(self.conditions, self.term, end), end)
        if not isinstance(found, Witness):
            self.floor, self.proof = best, found

    def _guess(self, best: Real) -> Task[None]:
        """Witnesses that creep up to an optimum often show what number it is."""
        close = [self.floor] if self.floor is not None and _near(best, self.floor, PRECISION) else []
        for guess in itertools.chain(close, _plain_numbers(best)):
            if guess not in self._guessed and (self.floor is None or reals.sign(guess - self.floor) >= 0):
                self._guessed.append(guess)
                yield from for_a_while(self._reach(guess), 4 * PATIENCE)
                if self.best is not best:
                    return
                if isinstance(guess, Fraction):
                    yield from for_a_while(self._probe(guess), 4 * PATIENCE)

    def _narrow(self, best: Real, report: Callable[[], None]) -> Task[None]:
        """Raise the floor, until it is close or a better witness turns up.

        A bold probe, which leaves less of the gap each time that it succeeds, races a series of timid ones.
        """

        def creep(level: Fraction) -> Task[None]:
            while self.best is best and (self.floor is None or reals.sign(level - self.floor) > 0):
                yield from self._probe(self._level(best, TIMID))
                report()
                yield

        left = BOLD
        while self.best is best and not _near(best, self.floor, PRECISION):
            level = self._level(best, left)
            yield from race([self._probe(level), creep(level)], [1, 2])
            left = max(left / 3, BOLD / 27) if self.floor == level else BOLD
            report()
            yield

    def _level(self, best: Real, left: Fraction) -> Fraction:
        """A simple fraction that leaves about that share of the gap."""
        top = Fraction(float(best)).limit_denominator(10**15) if not isinstance(best, Fraction) else best
        if not isinstance(self.floor, Fraction):
            return Fraction(
                math.floor(top - 2 * abs(top) - 1 if left <= BOLD else top - 100 * abs(top) - 100)
            )
        gap, play = top - self.floor, min(left, 1 - left) / 4
        return _simplest(top - (left + play) * gap, top - (left - play) * gap)

    def _probe(self, level: Fraction) -> Task[None]:
        end = threshold(level)
        found = yield from self._ask(below(self.conditions, self.term, end), end, fitting=False)
        if not isinstance(found, Witness):
            self.floor, self.proof = level, found

    def _reach(self, level: Real) -> Task[Decision]:
        """A sum is at the floor that intervals give it only if each summand is at its own."""
        parts = _summands(self.term)
        lows = [enclosure(part, self.search.theory.domains)[0] for part in parts]
        if isinstance(level, Fraction) and sum(lows) == level:
            reached = [Comparison(">=", Fraction(low), part) for low, part in zip(lows, parts, strict=True)]
        else:
            reached = [Comparison(">=", core_number(level), self.term)]
        return self._ask(Every((*self.conditions, *reached)))

    def _ask(self, goal: Formula, end: Term | None = None, *, fitting: bool = True) -> Task[Decision]:
        found = yield from self.search.task(goal, end, fitting=fitting)
        if isinstance(found, Witness):
            self._improve(found)
        return found

    def _beats_best(self, value: Real | None) -> bool:
        return self.best is not None and (value is None or reals.sign(value - self.best) < 0)

    def _improve(self, witness: Witness) -> None:
        value = value_in(witness.model, self.term)
        if reals.sign(value - self.reached) < 0:
            self.model, self.reached = witness.model, value
        for candidate in [value, *([witness.approach.value] if witness.approach else [])]:
            if self._beats_best(candidate):
                self.best, self.limit, self._approaching = candidate, None, witness
        if _same(self.reached, self.best):
            self.limit = None
        self._witnesses += 1
        if self._witnesses > 1 and not _same(self.best, self.floor) and not self.search.theory.says(Data):
            self._extrapolate(witness.model)
        if self.best is None:
            self.floor = None


def threshold(level: Real) -> Term:
    """The level as a new object, by which `Branches` knows the atom to aim at."""
    return copy.copy(term) if not isinstance(term := core_number(level), Rational) else Fraction(term)


def _summands(term: Term) -> list[Term]:
    match term:
        case Sum(parts):
            return [each for part in parts for each in _summands(part)]
        case Product((-1, inner)):
            return list(map(negated, _summands(inner)))
    return [term]


def _same(first: Real | None, second: Real | None) -> bool:
    return first is not None and second is not None and reals.is_zero(first - second)


def _near(high: Real | None, low: Real | None, distance: Fraction) -> bool:
    return high is not None and low is not None and reals.sign(high - low - distance) < 0


def _plain_numbers(best: Real) -> Iterator[Real]:
    """Numbers just below `best` that are short to write: a fraction, then roots of small polynomials."""
    if not isinstance(best, Fraction):
        return
    for reach in (1000 * CREEP, 100_000 * CREEP):
        if (simple := _simplest(best - reach, best)) < best and simple.denominator**2 * reach < Fraction(
            1, 100
        ):
            yield simple
    if not 1e-3 < abs(best) < 1e3:  # its powers would vanish beside each other in floats
        return
    import mpmath

    from pchlogic.models import algebraic

    for degree in (2, 3):
        coefficients = mpmath.findpoly(float(best), degree, maxcoeff=10 ** (9 // (degree + 1)), tol=1e-11)
        for root in algebraic.roots([Fraction(c) for c in reversed(coefficients)]) if coefficients else ():
            if reals.sign(best - root) > 0 and _near(best, root, CREEP):
                yield reals.normal(root)


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator from `low` to `high`."""
    if math.ceil(low) <= high:
        return Fraction(min(max(0, math.ceil(low)), math.floor(high)))
    whole = math.floor(low)
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))
