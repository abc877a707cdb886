"""The handler of each command, where there are real variables."""

from __future__ import annotations

from dataclasses import replace

from pchlogic.models import question as q
from pchlogic.models.question import Question
from pchlogic.questions.answers import Answer, Options, Verdict
from pchlogic.questions.evidence.problems import swept
from pchlogic.questions.gaussian import bounds, claims, generic, identify, pairs
from pchlogic.questions.gaussian.restating import fitting


def answer_real(question: Question, options: Options) -> Answer:
    match question.command:
        case q.Eval():
            return claims.answer_eval(question, options)
        case q.Generic():
            return generic.answer_generic(question, options)
        case q.When():
            return claims.answer_when(question, options)
        case q.Explain():
            return claims.answer_explain(question, options)
        case q.Bound():
            return bounds.answer_bound(question, options)
        case q.Sensitivity(values=values) as command:
            from pchlogic.questions.sensitivity import sweep_of

            return sweep_of(
                command, {v: bounds.answer_bound(swept(question, v), options) for v in values}.get
            )
        case q.Identify():
            return identify.answer_identify(question, options)
        case q.Collapse():
            return identify.answer_collapse(question, options)
        case q.CompareModels():
            return pairs.answer_compare(question, options)
        case q.Fits():
            found = claims.answer_claim(fitting(question), options)
            verdicts = {Verdict.VALID: Verdict.HOLDS, Verdict.INVALID: Verdict.FAILS}
            return replace(found, verdict=verdicts.get(found.verdict, found.verdict))
    return claims.answer_claim(question, options)
