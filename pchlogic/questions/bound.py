"""`bound`: the least and the greatest value of a term over the models of a theory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic import budget
from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.descent import Descent, threshold
from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.engines.prover.search import Decision, Search
from pchlogic.engines.tasks import NotApplicable, Task, finish, gather, share
from pchlogic.kernel import claims
from pchlogic.kernel.core import Every, Formula, Term, negated
from pchlogic.kernel.obligations import below
from pchlogic.kernel.product import translated
from pchlogic.models.question import Bound, Question
from pchlogic.models.scm import Real
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Answer, Evidence, Interval, Options, Tabulation, Verdict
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
from pchlogic.syntax.ground import bindings, free_symbols
from pchlogic.syntax.tree import Expr

WEAKEST_FIRST: tuple[Evidence, ...] = ("solver", "algorithm", "certificate")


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

    def run(self) -> Task[None]:
        theory, rows = self.theory, [row for row in problems(self._question) if isinstance(row, claims.Bound)]
        search, scope = search_of(theory), rows[0].scope
        conditions = [translated(scope, condition) for condition in rows[0].conditions]
        terms = [translated(scope, row.term) for row in rows]
        with explaining(search):
            some = yield from first_model(
                search, Every(tuple(conditions)), _low_model(search, conditions, terms[0])
            )
        if not isinstance(some, Witness):
            self._conflict = inconsistency(theory, conditions, some)
            return
        self._listed = presupposed(theory, *terms)
        self._rows = [
            [Descent(search, conditions, side, some.model) for side in (term, negated(term))]
            for term in terms
        ]
        yield from share([self._narrow(*ends) for ends in self._rows])

    def _narrow(self, low: Descent, high: Descent) -> Task[None]:
        def report() -> None:
            if self.options.progress is not None:
                outer = (-math.inf if end.floor is None else float(end.floor) for end in (low, high))
                self.options.progress((next(outer), -next(outer)), (float(low.reached), -float(high.reached)))

        with suppress(budget.GaveUp):
            yield from gather([low.run(report), high.run(report)], lambda *_: False)

    def answer(self) -> Answer | None:
        """None until a first model is found, or shown not to exist."""
        if not self._rows:
            return self._conflict
        scope = problems(self._question)[0].scope
        alone = len(scope.models) == 1 and not scope.constants  # a limit is not split into several models
        rows = [_so_far(low, high, self._listed, alone) for low, high in self._rows]
        return _tabulated(self.theory, self.term, rows, self._listed)


def _tabulated(theory: Theory, term: Expr, rows: Sequence[Interval], listed: tuple[Expr, ...]) -> Answer:
    if not free_symbols(term):
        return rows[0]
    return Tabulation(
        verdict=Verdict.SHARP if all(row.verdict == Verdict.SHARP for row in rows) else Verdict.OUTER,
        evidence=min((row.evidence for row in rows), key=WEAKEST_FIRST.index),
        provisos=listed,
        rows=tuple(zip(bindings(term, theory.domains), rows, strict=True)),
    )


def _low_model(search: Search, conditions: Sequence[Formula], term: Term) -> Task[Decision]:
    """A first model that is already a step of the descent, so that its linear program is not wasted."""
    highest = enclosure(term, search.theory.domains)[1]
    if isinstance(highest, Fraction):
        ceiling = threshold(highest + 1)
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
