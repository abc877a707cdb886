"""The answers of the cases of a union. They take turns, so that a hard one does not hide a decisive one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from pchlogic.engines.tasks import GROWTH
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models import question as q
from pchlogic.models.laws import law_of
from pchlogic.questions.answers import (
    Answer,
    Evidence,
    Interval,
    Options,
    Sweep,
    Tabulation,
    Unknown,
    Verdict,
)
from pchlogic.questions.classes.cases import WITNESSED, Case
from pchlogic.questions.dispatch import handled
from pchlogic.questions.relevance import relevant, restored

_FIRST_STEPS = 3_000_000
_WRITTEN_OUT = 4  # variables, up to which faithfulness is a premise from the start

_EMPTY = (Verdict.INCONSISTENT, Verdict.UNSAT)
_OF_ALL_MODELS = (Verdict.VALID, Verdict.IDENTIFIABLE, Verdict.COLLAPSES, Verdict.CONDITION)
_WEAKEST_FIRST = ("solver", "algorithm", "evaluation", "witness", "certificate")


class Row(NamedTuple):
    case: Case
    answer: Answer


def weakest(rows: Iterable[Row]) -> Evidence:
    return min(
        (row.answer.evidence or "algorithm" for row in rows), key=_WEAKEST_FIRST.index, default="algorithm"
    )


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
    ask: Callable[[Case, Options], Answer] | None = None,
) -> list[Row]:
    """All, or the first that has a witness. Those left open are taken up again until it is `enough`."""
    rows: dict[Case, Row] = {}
    steps: float = _FIRST_STEPS
    while True:
        unfinished = []
        for case in cases:
            start = budget.spent()
            with budget.within(steps=steps):
                answer = (ask or answered)(case, options)
            if answer.verdict in WITNESSED and not isinstance(case.question.command, q.Generic):
                return [Row(case, answer)]
            if case not in rows or answer.verdict != Verdict.UNKNOWN:
                rows[case] = Row(case, answer)
            if answer.verdict in (Verdict.UNKNOWN, Verdict.OUTER) and budget.spent() - start > steps:
                unfinished.append(case)
            if budget.remaining() < 0 and steps > _FIRST_STEPS:
                return list(rows.values())
        if not unfinished or budget.remaining() < 0 or enough(list(rows.values())):
            return list(rows.values())
        cases, steps = unfinished, steps * GROWTH if len(unfinished) > 1 else math.inf


def answered(case: Case, options: Options) -> Answer:
    """Faithfulness is left out where that is seen to change nothing."""
    command = case.question.command
    if not case.is_loose:
        return asked(case.strict, options)
    if isinstance(command, q.SymbolicBound | q.ConfidenceBound | q.Constraints):
        return _outer(asked(case.loose, options))
    if isinstance(command, q.Check | q.Find | q.Bound) and len(case.question.theory.domains) <= _WRITTEN_OUT:
        return asked(case.strict, options)
    loose = asked(case.loose, options)
    if loose.verdict in _EMPTY or (loose.verdict in WITNESSED and _are_faithful(case, loose)):
        return loose
    if loose.verdict in _OF_ALL_MODELS and case.is_bare and not case.question.has_collapses:
        return replace(loose, evidence="solver" if loose.evidence == "solver" else "algorithm", grounds=None)
    try:
        strict = asked(case.strict, options)
    except (budget.GaveUp, InputError) as cause:  # on writing out the formula
        strict = Unknown(reason=f"faithfulness could not be written out: {cause}")
    bounded = loose.verdict in (Verdict.SHARP, Verdict.OUTER)
    return _outer(loose) if bounded and strict.verdict == Verdict.UNKNOWN else strict


def _are_faithful(case: Case, answer: Answer) -> bool:
    diagram = case.loose.theory.structure
    if diagram is None or not answer.models or isinstance(case.question.command, q.Generic):
        return False
    laws = (law_of(model) for model in answer.models)
    return all(law and len(law.names) == len(diagram.nodes) and not law.unfaithful(diagram) for law in laws)


def _outer(answer: Answer) -> Answer:
    """Bounds over more models than the theory has."""
    if isinstance(answer, Tabulation | Sweep):
        answer = replace(answer, rows=tuple((at, _outer(row)) for at, row in answer.rows))
    if answer.verdict not in (Verdict.SHARP, Verdict.OUTER):
        return answer
    answer = replace(answer, inner=None) if isinstance(answer, Interval) else answer
    note = ("Models that are not faithful were not left out.",)
    return replace(answer, verdict=Verdict.OUTER, models=(), explanation=(*answer.explanation, note))
