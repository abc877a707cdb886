"""Certificates about a union. The kernel checks claims about members, and this that they are the right ones.

An answer with a witness needs one member, and any other the claims of every case. Two models from different
members make a claim about the theory without a graph, and each must then belong to a member.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic.kernel import budget, core
from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.claims import Verdict
from pchlogic.kernel.membership import require_member
from pchlogic.kernel.rejection import Rejected, require
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.valuation import NUMBERS
from pchlogic.models import question as q
from pchlogic.models.elaboration import core_theory
from pchlogic.models.quotation import real
from pchlogic.models.reals import sign
from pchlogic.questions.answers import Answer, Identification
from pchlogic.questions.classes.cases import WITNESSED, Case, Cases, graphless
from pchlogic.questions.evidence.open_problems import shown
from pchlogic.questions.evidence.problems import problems


def _spans(command: q.Command, verdict: str) -> bool:
    """Whether claims about members can show it. What is open in one member need not be so in the union."""
    if isinstance(command, q.Generic):
        return verdict == Verdict.VALID
    return isinstance(command, q.Check | q.Find | q.Bound | q.Identify | q.Collapse)


def union_theorems(question: q.Question, written: q.Question, answer: Answer) -> list[Theorem]:
    """`written` is the question as it was read back from its text. Raises `GaveUp` if they would not do."""
    from pchlogic.questions.evidence.certification import theorems
    from pchlogic.questions.relevance import written_out

    if not problems(question) and not question.has_collapses:
        return []
    if not answer.cases:
        raise budget.GaveUp("it rests on an exact algorithm over the diagrams")
    overruled = answer.verdict == Verdict.VALID and any(own.verdict in WITNESSED for _, own in answer.cases)
    if overruled or (question.theory.diagram is None and not _spans(question.command, answer.verdict)):
        raise budget.GaveUp("no proof spans the diagrams")
    if answer.verdict in WITNESSED and len(answer.cases) > 1:
        found = theorems(graphless(question), answer)
    else:
        found = []
        for member, own in answer.cases:
            if isinstance(answer, Identification) and isinstance(own, Identification):
                own = replace(own, estimand=answer.estimand)
            found += theorems(member(), written_out(member(), own))
    try:
        results_of(shown(written, answer), answer.verdict, found)
    except Rejected as cause:
        raise budget.GaveUp(str(cause)) from None
    return found


def results_of(
    question: q.Question, verdict: str, proved: Sequence[Theorem]
) -> list[Sequence[core.Term | None]]:
    """Those of each row. Raises `Rejected` unless the theorems show the verdict of the union."""
    command, stated = question.command, [theorem.claim.problem for theorem in proved]
    results: list[Sequence[core.Term | None]] = [theorem.claim.results for theorem in proved]
    if question.theory.diagram is not None:  # faithfulness, and one member
        asked: Iterable[q.Question] = (case.strict for case in Cases(question))
        if question.has_collapses:
            from pchlogic.questions.conditions.readings import readings

            asked = (each.question for own in asked for each in readings(own) if each.carries(verdict))
        require(any(stated == list(problems(each)) for each in asked), "its claims are about another theory")
        return results
    require(_spans(command, verdict) and not question.has_collapses, "no proof spans the diagrams")
    if verdict in WITNESSED:
        if verdict in (Verdict.INVALID, Verdict.SAT) or stated != list(problems(graphless(question))):
            require(any(_is_about(case, proved) for case in Cases(question)), "its claim is about no member")
        else:
            for model in proved[0].proof.witnesses[0].models:
                require(any(_has(case, model) for case in Cases(question)), "a model belongs to no member")
        return results
    rest, rows = list(proved), []
    for case in Cases(question):
        size = len(problems(case.loose))
        own, rest = rest[:size], rest[size:]
        require(_is_about(case, own), f"it has no claim about the diagram: {case.name}")
        rows += [[each.claim for each in own]] * all(
            each.claim.verdict != Verdict.INCONSISTENT for each in own
        )
    require(not rest, "a claim is about no member")
    if isinstance(command, q.Bound):
        return [hull([claim.results for claim in column]) for column in zip(*rows, strict=True)] or [()]
    estimands = {row[0].results for row in rows}
    if isinstance(command, q.Identify | q.Collapse) and len(rows) > 1:
        require(len(estimands) == 1 and all(estimands), "no proof covers two models of different diagrams")
    return [*estimands] or [()]


def _is_about(case: Case, proved: Sequence[Theorem]) -> bool:
    return [theorem.claim.problem for theorem in proved] == list(problems(case.strict))


def _has(case: Case, model: Scm) -> bool:
    with suppress(Rejected):
        require_member(NUMBERS.concrete(model), core_theory(case.strict.theory), NUMBERS)
        return True
    return False


def hull(ends: Sequence[Sequence[core.Term | None]]) -> list[core.Term | None]:
    def farthest(terms: Sequence[core.Term | None], direction: int) -> core.Term | None:
        best = terms[0]
        for term in terms:
            if best is not None and (term is None or sign(real(term) - real(best)) == direction):
                best = term
        return best

    return list(itertools.starmap(farthest, zip(zip(*ends, strict=True), (-1, 1), strict=True)))
