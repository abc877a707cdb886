"""Whether an answer is what `expect` asked for. Every comparison is exact."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from pchlogic.kernel import budget
from pchlogic.models.question import Check, Expectation, Generic, Identify, Question
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Real
from pchlogic.models.theory import Positive, Theory
from pchlogic.questions.answers import (
    Answer,
    Discovery,
    Envelope,
    Evaluation,
    Identification,
    Interval,
    Sweep,
    Tabulation,
    Unknown,
    Verdict,
)
from pchlogic.syntax.ground import closure, fix, for_all_reals, substitute
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, Formula, Term, conjunction, number

Oracle: TypeAlias = Callable[[Question], Answer]


def expectation(question: Question, answer: Answer) -> Expectation | None:
    """What the user wrote; failing that, a claim is expected to be true."""
    if question.expectation is not None:
        return question.expectation
    if isinstance(question.command, Check | Generic):
        return "valid"
    return "holds" if answer.verdict in ("holds", "fails") else None


def meets(question: Question, answer: Answer, oracle: Oracle) -> bool:
    """`oracle` answers the `check` that two things are equal. Raises `GaveUp` where it cannot tell."""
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
        return valid(Compare("=", found, wanted), theory)

    def valid(claim: Formula, theory: Theory) -> bool:
        outcome = oracle(Question(Check(claim), theory, question.model))
        if isinstance(outcome, Unknown):
            raise budget.GaveUp(outcome.reason)
        return outcome.verdict == Verdict.VALID

    def reaches(end: Real | None, wanted: Term | None) -> bool:
        return end is wanted if end is None or wanted is None else equal(real_term(end), wanted)

    def fits(found: Answer, lower: Term | None, upper: Term | None) -> bool:
        match found:
            case Answer(verdict=Verdict.CONDITION, condition=condition) if condition and lower:
                domains = question.theory.domains
                closed = for_all_reals if question.is_real else closure
                same = Connective("iff", (closed(condition, domains), closed(lower, domains)))
                return valid(Connective("implies", (conjunction(found.provisos), same)), question.theory)
            case Discovery(items=items):
                return lower is not None and equal(number(len(items)), lower)
            case Evaluation(value=value):
                return reaches(value, lower)
            case Interval(verdict=Verdict.SHARP):
                return reaches(found.lower, lower) and reaches(found.upper, upper)
            case Envelope(verdict=Verdict.SHARP) if lower and upper:
                return equal(Apply("max", found.lower), lower) and equal(Apply("min", found.upper), upper)
            case Answer(verdict=Verdict.IDENTIFIABLE) if lower and isinstance(question.command, Identify):
                positive = question.theory.assuming(Positive())
                own = found.estimand if isinstance(found, Identification) else question.command.term
                return equal(own, lower, positive)
            case Tabulation(rows=rows):
                return all(
                    fits(row, *(end and substitute(end, at) for end in (lower, upper))) for at, row in rows
                )
            case Sweep(parameter=name, rows=points):
                return all(
                    fits(row, *(end and fix(end, name, number(at)) for end in (lower, upper)))
                    for at, row in points
                )
        return False

    return fits(answer, lower, upper)
