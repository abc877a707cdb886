"""Whether an answer is what `expect` asked for. Every comparison is exact."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from pchlogic import budget
from pchlogic.models.question import Check, Expectation, Question
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Real
from pchlogic.models.theory import Positive, Theory
from pchlogic.questions.answers import (
    Answer,
    Envelope,
    Evaluation,
    Identification,
    Interval,
    Sweep,
    Tabulation,
    Unknown,
)
from pchlogic.syntax.ground import fix, substitute
from pchlogic.syntax.tree import Apply, Compare, Const, Term, number

Oracle: TypeAlias = Callable[[Question], Answer]


def expectation(question: Question, answer: Answer) -> Expectation | None:
    """What the user wrote; failing that, a claim is expected to be true."""
    if question.expectation is not None:
        return question.expectation
    if isinstance(question.command, Check):
        return "valid"
    return "holds" if answer.verdict in ("holds", "fails") else None


def meets(question: Question, answer: Answer, oracle: Oracle) -> bool:
    """`oracle` answers the `check` that two terms are equal. Raises `GaveUp` where it cannot tell."""
    expected = expectation(question, answer)
    if expected is None:
        return answer.verdict != "unknown"
    if isinstance(expected, str):
        return answer.verdict == expected
    lower, upper = expected if isinstance(expected, tuple) else (expected, expected)

    def equal(found: Term, wanted: Term, theory: Theory = question.theory) -> bool:
        if found == wanted:
            return True
        if isinstance(found, Const) and isinstance(wanted, Const):
            return False
        outcome = oracle(Question(Check(Compare("=", found, wanted)), theory, question.model))
        if isinstance(outcome, Unknown):
            raise budget.GaveUp(outcome.reason)
        return outcome.verdict == "valid"

    def reaches(end: Real | None, wanted: Term) -> bool:
        return end is not None and equal(real_term(end), wanted)

    def fits(found: Answer, lower: Term, upper: Term) -> bool:
        match found:
            case Evaluation(value=value):
                return reaches(value, lower) and (lower is upper or reaches(value, upper))
            case Interval(verdict="sharp"):
                return reaches(found.lower, lower) and reaches(found.upper, upper)
            case Envelope(verdict="sharp"):
                return equal(Apply("max", found.lower), lower) and equal(Apply("min", found.upper), upper)
            case Identification(estimand=estimand):
                positive = replace(question.theory, assumptions=(*question.theory.assumptions, Positive()))
                return equal(estimand, lower, positive) and (
                    lower is upper or equal(estimand, upper, positive)
                )
            case Tabulation(rows=rows):
                return all(fits(row, substitute(lower, at), substitute(upper, at)) for at, row in rows)
            case Sweep(parameter=name, rows=points):
                return all(
                    fits(row, fix(lower, name, number(at)), fix(upper, name, number(at)))
                    for at, row in points
                )
        return False

    return fits(answer, lower, upper)
