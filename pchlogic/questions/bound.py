"""`bound`: the least and the greatest value of a term over the models of a theory."""

from __future__ import annotations

import inspect
import math
from collections.abc import Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.descent import Descent, threshold
from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.engines.prover.search import Decision, Search
from pchlogic.engines.statistics.regions import completed
from pchlogic.engines.tasks import NotApplicable, Task, finish, for_a_while, gather, race, share
from pchlogic.graphs.distribution import factorises
from pchlogic.kernel import budget, claims
from pchlogic.kernel.core import Every, Formula, Term, negated
from pchlogic.kernel.obligations import below
from pchlogic.kernel.product import translated
from pchlogic.models.question import Bound, Question
from pchlogic.models.scm import Real
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Answer, Inconsistent, Interval, Options, Tabulation, Verdict
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.proofs import (
    evidence,
    explaining,
    first_model,
    grounds,
    inconsistency,
    presupposed,
    search_of,
)
from pchlogic.questions.tabled import NO_MODEL, Floor, first_bounds, highest, proof_steps, says_nothing
from pchlogic.questions.trust import weakest_of
from pchlogic.syntax.ground import bindings, free_symbols
from pchlogic.syntax.tree import Expr

_HEAD_START = 300_000  # steps of a search with more confounding, before the exact one begins


def answer_bound(question: Question, options: Options) -> Answer:
    bounding = Bounding(question, options)
    try:
        finish(bounding.run())
    except budget.GaveUp:
        if bounding.answer() is None:
            raise
    except KeyboardInterrupt:
        if (so_far := bounding.answer()) is None:
            raise
        raise budget.Interrupted(so_far) from None
    answer = bounding.answer()
    assert answer is not None
    return answer


class Bounding:
    """The search for both ends of each instance of the term, which can be read at any time."""

    def __init__(self, question: Question, options: Options) -> None:
        assert isinstance(question.command, Bound)
        self.theory, self.term, self.options = question.theory, question.command.term, options
        self._question = question
        self._conflict: Answer | None = None
        self._rows: list[list[Descent]] = []
        self._listed: tuple[Expr, ...] = ()
        self._first: Sequence[Interval] = ()  # what the data say without a search, for each row
        self._wider: list[Bounding] = []  # the same question, with more confounding
        self._stated = self.theory  # in whose words a conflict is told

    def run(self) -> Task[None]:
        first = first_bounds(self._question)
        if isinstance(first, Inconsistent):
            self._conflict = first
        else:
            self._first = first
        if self._conflict or (self._first and all(row.verdict == Verdict.SHARP for row in self._first)):
            with suppress(budget.GaveUp), budget.within(steps=proof_steps(self.theory)):
                finish(self._search())
            return
        tasks = [self._search()]
        points = self._first and all(row.lower is not None and row.lower == row.upper for row in self._first)
        for theory in () if points else _wider_theories(self.theory):
            wider = Bounding(replace(self._question, theory=theory), replace(self.options, progress=None))
            wider._stated = self.theory
            self._wider.append(wider)
            if (yield from for_a_while(task := self._widened(wider), _HEAD_START)):
                return
            if inspect.getgeneratorstate(task) != inspect.GEN_CLOSED:
                tasks.append(task)
        yield from race(tasks)

    def _widened(self, wider: Bounding) -> Task[None]:
        """It ends a race only by showing that there is no model."""
        with suppress(budget.GaveUp):
            yield from wider._search()
        if wider._conflict is None:
            raise NotApplicable
        self._conflict = wider._conflict

    def _search(self) -> Task[None]:
        theory, rows = self.theory, [row for row in problems(self._question) if isinstance(row, claims.Bound)]
        search, scope = search_of(theory), rows[0].scope
        conditions = [translated(scope, condition) for condition in rows[0].conditions]
        terms = [translated(scope, row.term) for row in rows]
        with explaining(search, "a term over fewer variables, or in fewer worlds"):
            some = yield from first_model(
                search, Every(tuple(conditions)), _low_model(search, conditions, terms[0])
            )
        if not isinstance(some, Witness):
            self._conflict = inconsistency(self._stated, conditions, some)
            return
        self._listed = presupposed(theory, *terms)
        self._rows = [
            [Descent(search, conditions, side, some.model) for side in (term, negated(term))]
            for term in terms
        ]
        yield from share([self._narrow(row, *ends) for row, ends in enumerate(self._rows)])

    def _narrow(self, row: int, low: Descent, high: Descent) -> Task[None]:
        def report() -> None:
            if self.options.progress is not None:
                outer = (-math.inf if end.floor is None else float(end.floor) for end in (low, high))
                self.options.progress((next(outer), -next(outer)), (float(low.reached), -float(high.reached)))

        def descend(side: int, end: Descent) -> Task[None]:
            end.floor, end.proof = self._floor(row, side)
            for _ in end.run(report):
                yield
                end.floor, end.proof = self._floor(row, side)
                if end.attained and end.proof is not None:
                    return

        with suppress(budget.GaveUp):
            yield from gather([descend(0, low), descend(1, high)], lambda *_: False)

    def _floor(self, row: int, side: int) -> Floor:
        """The best that is known from below, of the term (side 0) or of its negative."""
        searches = (each for each in (self, *self._wider) if each._rows)
        floors = [Floor(end.floor, end.proof) for each in searches for end in [each._rows[row][side]]]
        if self._first:
            floors.append(Floor(_negated(self._first[row].upper) if side else self._first[row].lower))
        return highest(floors)

    def answer(self) -> Answer | None:
        """None while there is no model, and no more is known of the term than its form says."""
        return Context().run(self._answer)  # without the deadline, after which it is read too

    def _answer(self) -> Answer | None:
        if self._conflict:
            return self._conflict
        count = max(len(rows) for rows in (self._rows, self._first, *(each._rows for each in self._wider)))
        rows = [self._interval(row) for row in range(count)]
        if not rows or (not self._rows and says_nothing(self._question, rows)):
            return None
        return _tabulated(self.theory, self.term, rows, rows[0].provisos)

    def _interval(self, row: int) -> Interval:
        first, floors = self._first[row] if self._first else None, [self._floor(row, side) for side in (0, 1)]
        if self._rows:
            for end, floor in zip(self._rows[row], floors, strict=True):
                end.floor, end.proof = floor
            scope = problems(self._question)[0].scope
            alone = not scope.constants  # a limit gives them no values
            found = _so_far(self._rows[row][0], self._rows[row][1], self._listed, alone)
            return first if first and first.verdict == Verdict.SHARP != found.verdict else found
        if first and first.verdict == Verdict.SHARP:
            return first
        proofs = [floor.proof for floor in floors if floor.proof is not None]
        rests_on = evidence(*proofs)
        return Interval(
            verdict=Verdict.OUTER,
            evidence="algorithm" if len(proofs) < 2 and rests_on == "certificate" else rests_on,
            grounds=grounds(*proofs),
            lower=floors[0].value,
            upper=_negated(floors[1].value),
            provisos=first.provisos if first else next((w._listed for w in self._wider if w._rows), ()),
            explanation=first.explanation if first else (NO_MODEL,),
        )


def _wider_theories(theory: Theory) -> list[Theory]:
    """With arcs that make selected samples and margins linear, and with each component a clique."""
    found = [cliques := completed(theory)]
    tables, diagram = theory.whole_tables(), theory.structure
    if diagram is not None and not all(factorises(diagram, table) for table in tables):
        from pchlogic.engines.symbolic.relaxations import linear_theory

        found.insert(0, linear_theory(cliques, tables))
    return [each for each in dict.fromkeys(found) if each is not theory]


def _tabulated(theory: Theory, term: Expr, rows: Sequence[Interval], listed: tuple[Expr, ...]) -> Answer:
    if not free_symbols(term):
        return rows[0]
    return Tabulation(
        verdict=Verdict.SHARP if all(row.verdict == Verdict.SHARP for row in rows) else Verdict.OUTER,
        evidence=weakest_of(row.evidence for row in rows),
        provisos=listed,
        rows=tuple(zip(bindings(term, theory.domains), rows, strict=True)),
    )


def _low_model(search: Search, conditions: Sequence[Formula], term: Term) -> Task[Decision]:
    """A first model that is already a step of the descent, so that its linear program is not wasted."""
    most = enclosure(term, search.theory.domains)[1]
    if isinstance(most, Fraction):
        ceiling = threshold(most + 1)
        found = yield from search.task(below(conditions, term, ceiling), ceiling)
        if isinstance(found, Witness):
            return found
    raise NotApplicable


def _so_far(low: Descent, high: Descent, listed: tuple[Expr, ...], alone: bool) -> Interval:
    sharp = low.sharp and high.sharp
    finite = [end for end in (low, high) if end.floor is not None]
    proofs = [end.proof for end in finite if end.proof is not None]
    rests_on = evidence(*proofs, *(end.openness for end in finite if end.openness is not None))
    limits = tuple(end.limit for end in (low, high) if sharp and alone and end.limit is not None)
    # The kernel does not see interval arithmetic, and needs a witness for each end of a sharp bound.
    whole = len(proofs) == len(finite) and (
        low.attained + high.attained + len(limits) == 2 if sharp else finite
    )
    return Interval(
        verdict=Verdict.SHARP if sharp else Verdict.OUTER,
        evidence="algorithm" if not whole and rests_on == "certificate" else rests_on,
        grounds=replace(grounds(*proofs), limits=limits),
        lower=low.floor,
        upper=_negated(high.floor),
        attained=(low.attained, high.attained),
        inner=None if low.attained and high.attained else (low.reached, -high.reached),
        models=(replace(low.model, name="Lower"), replace(high.model, name="Upper")),
        provisos=listed,
    )


def _negated(value: Real | None) -> Real | None:
    return None if value is None else -value
