"""The answers of the cases of a union. They take turns, so that a hard one does not hide a decisive one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from pchlogic.engines.tasks import GROWTH
from pchlogic.kernel import budget
from pchlogic.models import question as q
from pchlogic.questions.answers import (
    Answer,
    Evidence,
    Options,
    Unknown,
    Verdict,
)
from pchlogic.questions.classes.cases import WITNESSED, Case
from pchlogic.questions.dispatch import handled
from pchlogic.questions.relevance import relevant, restored
from pchlogic.questions.trust import weakest_of

_FIRST_STEPS = 3_000_000


class Row(NamedTuple):
    case: Case
    answer: Answer


def weakest(rows: Iterable[Row]) -> Evidence:
    return weakest_of(row.answer.evidence or "algorithm" for row in rows) or "algorithm"


def asked(question: q.Question, options: Options) -> Answer:
    """Of one theory, once the kernel has had its say."""
    answer = handled(relevant(question), options)
    if question.theory.members:
        from pchlogic.questions.tuples import taken_apart

        answer = taken_apart(question, answer)
    return restored(question, answer)


def answers(
    cases: Iterable[Case],
    options: Options,
    enough: Callable[[list[Row]], bool],
    ask: Callable[[Case, Options], Answer],
) -> list[Row]:
    """All, or the first that has a witness. Those left open are taken up again until it is `enough`."""
    rows: dict[Case, Row] = {}
    options = replace(options, progress=None)
    steps: float = _FIRST_STEPS
    while True:
        unfinished = []
        for case in cases:
            start = budget.spent()
            try:
                with budget.within(steps=math.inf if case.question.theory.diagram else steps):
                    answer = ask(case, options)
            except budget.GaveUp as cause:
                answer = Unknown(reason=str(cause))
            except budget.Interrupted:  # what one member has reached says nothing of the union
                raise KeyboardInterrupt from None
            if answer.verdict in WITNESSED and not isinstance(case.question.command, q.Generic):
                return [Row(case, answer)]
            if case not in rows or answer.verdict != Verdict.UNKNOWN:
                rows[case] = Row(case, answer)
            limited = not case.question.theory.diagram and budget.spent() - start > steps
            if answer.verdict in (Verdict.UNKNOWN, Verdict.OUTER) and limited:
                unfinished.append(case)
            if budget.remaining() < 0 and steps > _FIRST_STEPS:
                return list(rows.values())
        if not unfinished or budget.remaining() < 0 or enough(list(rows.values())):
            return list(rows.values())
        cases, steps = unfinished, steps * GROWTH if len(unfinished) > 1 else math.inf
