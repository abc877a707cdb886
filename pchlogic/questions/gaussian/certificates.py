"""Certificates about real variables. Their claims are those of the readings, about parameters alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pchlogic.kernel import budget
from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.certificate import overall
from pchlogic.kernel.core import Term
from pchlogic.kernel.printing import text
from pchlogic.kernel.rejection import Rejected, require
from pchlogic.models import question as q
from pchlogic.models.gaussian.admission import ABOUT_THE_GRAPH
from pchlogic.models.gaussian.membership import degenerate
from pchlogic.models.question import Question
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Answer, Identification, Options, Separation, Verdict
from pchlogic.questions.dispatch import admit_models
from pchlogic.questions.evidence.problems import problems, swept
from pchlogic.questions.gaussian.readings import BY_A_WITNESS, Reading, readings, rows_of, subject_of
from pchlogic.questions.gaussian.restating import defining, restatements
from pchlogic.syntax import text as surface
from pchlogic.syntax.tree import Apply, Const, Expr, If, Mean, walk


def with_result(question: Question, answer: Answer) -> Question:
    """With the estimand or the condition as what it expects, since the claims are about that."""
    condition = answer.condition if question.model is None else None
    result = answer.estimand if isinstance(answer, Identification) else condition
    return replace(as_printed(question), expectation=result)


def as_printed(question: Question) -> Question:
    """Without the theory around a model that needs no rivals, whose text would ask full rank of its noise."""
    if question.model and not (isinstance(question.command, q.Collapse) or question.has_collapses):
        return replace(question, theory=Theory({}))
    if question.model and degenerate(question.model, tuple(question.model.domains)):
        raise budget.GaveUp("proofs about a model's rivals need noise of full rank, which this one lacks")
    return question


def _readings(question: Question) -> Iterator[Reading]:
    command = question.command
    if isinstance(command, q.Sensitivity):
        return (reading for value in command.values for reading in readings(swept(question, value)))
    if isinstance(command, q.Eval):
        return (reading for _, row in rows_of(question) for reading in readings(row))
    return readings(question)


def _by_one(question: Question, verdict: Verdict) -> bool:
    return verdict in BY_A_WITNESS and not isinstance(question.command, q.Eval)


def proved(question: Question, answer: Answer) -> list[Theorem]:
    """The readings are answered again, and the same way. There are none for a question about a graph."""
    from pchlogic.questions.evidence.certification import theorems
    from pchlogic.questions.gaussian.bounds import bounded
    from pchlogic.questions.gaussian.claims import decided
    from pchlogic.questions.gaussian.pairs import shown

    if isinstance(question.command, (*ABOUT_THE_GRAPH, q.Explain)):
        return []
    options = Options()
    for asked, verdicts in restatements(question):
        for wanted in (inner for inner, outer in verdicts.items() if outer == answer.verdict):
            rows = (
                (
                    each.question,
                    bounded(each, options)
                    if isinstance(each.question.command, q.Bound)
                    else decided(each.question, options),
                )
                for each in _readings(asked)
            )
            if isinstance(answer, Separation) and wanted == Verdict.SAT:
                rows = (row for row in shown(question, answer, options))
            if _by_one(asked, wanted):
                rows = (row for row in [next((row for row in rows if row[1].verdict == wanted), None)] if row)
            found = list(rows)
            if found and not any(row.verdict == Verdict.UNKNOWN for _, row in found):
                proofs = [theorem for row in found for theorem in theorems(*row)]
                if len(proofs) == 1 and proofs[0].claim.verdict != wanted and asked is not question:
                    continue
                return proofs
    raise budget.GaveUp("no question about the parameters shows it")


def _is_typical(question: Question, verdict: Verdict) -> bool:
    """What the kernel does not see: that the claim is not one about a small part of the models, or none."""
    from pchlogic.questions.gaussian.dispatch import answer_real
    from pchlogic.questions.gaussian.generic import may_be_thin

    theory, result = question.theory, question.expectation
    nodes = list(walk(result)) if isinstance(result, Expr) else []
    match question.command, verdict:
        case q.Identify(), Verdict.IDENTIFIABLE if nodes:
            # A divisor may be zero in all the models of one order, or of one case of the assumptions.
            in_parts = theory.diagram is None or bool(theory.assumptions)
            in_parts |= any(map(_has_cases, walk(subject_of(question))))
            if not any(map(_may_divide, nodes)) or not (in_parts or any(map(_has_cases, nodes))):
                return True
            own = answer_real(question, Options())
            return isinstance(own, Identification) and surface.text(own.estimand) == surface.text(nodes[0])
        case q.When(), Verdict.CONDITION if question.model is None and any(map(_may_divide, nodes)):
            found = answer_real(question, Options()).condition
            return found is not None and surface.text(found) == surface.text(nodes[0])
        case q.Collapse() | q.Identify(), Verdict.COLLAPSES | Verdict.IDENTIFIABLE:
            return answer_real(defining(question), Options()).verdict == Verdict.VALID
        case q.Generic(), Verdict.INVALID:
            if question.over_union:  # one member's models may be limits of another's
                return False
            doubtful = may_be_thin(question)
        case _:
            doubtful = verdict == Verdict.UNIDENTIFIABLE
    return not doubtful or answer_real(question, Options()).verdict == verdict


def _may_divide(node: Expr) -> bool:
    match node:
        case Apply("/", (_, divisor)):
            return not isinstance(divisor, Const)
        case Apply("^", (_, power)):
            return not (isinstance(power, Const) and isinstance(power.value, int) and power.value >= 0)
    return isinstance(node, Mean) and node.given is not None


def _has_cases(node: Expr) -> bool:
    """A divisor with cases may be zero almost everywhere."""
    return isinstance(node, If) or (isinstance(node, Apply) and node.operator in ("abs", "min", "max"))


def shown_by(question: Question, proofs: Sequence[Theorem]) -> tuple[str, tuple[tuple[str, ...], ...]]:
    """The verdict and the results. Raises `Rejected` unless the theorems are about the question."""
    admit_models(question)
    stated, verdict = [each.claim.problem for each in proofs], overall(each.claim.verdict for each in proofs)
    for asked, verdicts in (
        () if isinstance(question.command, (*ABOUT_THE_GRAPH, q.Explain)) else restatements(question)
    ):
        own = (problem for reading in _readings(asked) for problem in problems(reading.question))
        if verdict in verdicts and (
            stated[0] in own and len(stated) == 1 if _by_one(asked, verdict) else stated == list(own)
        ):
            require(_is_typical(question, verdicts[verdict]), "it shows that of special models only")
            return verdicts[verdict], _results(question, verdicts[verdict], proofs)
    raise Rejected("its claims are not about the problem that it states")


def _results(question: Question, verdict: Verdict, proofs: Sequence[Theorem]) -> tuple[tuple[str, ...], ...]:
    """Those of the question. A bound has a claim for each reading, and its ends are their hull."""
    from pchlogic.questions.classes.certificates import hull

    command, claims = question.command, (each.claim for each in proofs)
    if verdict == Verdict.IDENTIFIABLE and not isinstance(question.expectation, Expr):
        return ((),)
    if verdict == Verdict.IDENTIFIABLE or (verdict == Verdict.CONDITION and question.model is None):
        assert isinstance(question.expectation, Expr)
        return ((surface.text(question.expectation),),)
    rows: list[Sequence[Term | None]] = []
    if isinstance(command, q.Bound | q.Sensitivity):
        for row in (
            [question] if isinstance(command, q.Bound) else (swept(question, x) for x in command.values)
        ):
            own = [next(claims) for reading in readings(row) for _ in problems(reading.question)]
            ends = [claim.results for claim in own if claim.results]
            rows.append(hull(ends) if ends else ())
    rows += (claim.results for claim in claims)
    return tuple(tuple("infinite" if r is None else text(r) for r in row) for row in rows)
