"""Questions about several models. Handlers search the product; here their answers are taken apart again."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from pchlogic.engines.prover.models import split, unmerged
from pchlogic.errors import InputError
from pchlogic.kernel import claims
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.valuation import NUMBERS, Undefined, Valuation
from pchlogic.models.elaboration import core_model, core_number
from pchlogic.models.question import Eval, Explain, Question
from pchlogic.models.quotation import real
from pchlogic.models.reals import real_term
from pchlogic.models.theory import Theory
from pchlogic.models.tuples import attributed, core_scope
from pchlogic.questions.answers import (
    Answer,
    Evaluation,
    Grounds,
    Interval,
    Line,
    Options,
    Sweep,
    Tabulation,
    Verdict,
)
from pchlogic.questions.evidence.problems import problems, swept
from pchlogic.syntax.ground import bindings, free_symbols
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import OWN, Compare, Param, conjunction


def answer_eval(question: Question, options: Options) -> Answer:
    """A term in several written models."""
    assert isinstance(question.command, Eval)
    scope, term = core_scope(question.theory), question.command.term
    if scope.constants:
        raise InputError("with parameters, `eval` takes one model at a time: put it in that model's block")
    valuation = Valuation(
        [NUMBERS.concrete(each) for each in scope.models if isinstance(each, Scm)], lenient=True
    )

    def row(problem: claims.Problem) -> Evaluation:
        assert isinstance(problem, claims.Eval)
        try:
            value = real(valuation.value(problem.term))
        except Undefined:
            why = (("It divides by zero.",),)
            return Evaluation(verdict=Verdict.UNDEFINED, evidence="evaluation", value=None, explanation=why)
        return Evaluation(verdict=Verdict.VALUE, evidence="evaluation", value=value)

    rows = list(map(row, problems(question)))
    if not free_symbols(term):
        return rows[0]
    verdict = Verdict.VALUE if any(each.value is not None for each in rows) else Verdict.UNDEFINED
    table = tuple(zip(bindings(term, question.theory.domains), rows, strict=True))
    return Tabulation(verdict=verdict, evidence="evaluation", rows=table)


def taken_apart(question: Question, answer: Answer) -> Answer:
    """With a tuple for each model of the product, and with its formulas in the members' own names."""
    theory, changes = question.theory, dict[str, Any]()
    if not theory.members or isinstance(question.command, Eval | Explain):
        return answer
    if isinstance(answer, Sweep):
        rows = tuple((at, taken_apart(swept(question, at), row)) for at, row in answer.rows)
        provisos = dict.fromkeys(proviso for _, row in rows for proviso in row.provisos)
        return replace(answer, rows=rows, provisos=tuple(provisos))
    if isinstance(answer, Tabulation):
        changes["rows"] = tuple((at, taken_apart(question, row)) for at, row in answer.rows)
    lines = [_line(theory, line) for line in answer.explanation]
    shown, tuples = [], []
    for merged in answer.models:
        models, point = unmerged(core_scope(theory), merged)
        constants = {name: core_number(value) for name, value in point.items()}
        tuples.append(claims.Witness(tuple(map(core_model, models)), constants))
        end = merged.name.lower() if isinstance(answer, Interval) else ""
        for name, model in zip(theory.declared, models, strict=True):
            label = merged.name if name == OWN else f"{name}_{end}" if end else name
            shown.append(replace(model, name=label))
        if point:
            at = conjunction(Compare("=", Param(name), real_term(value)) for name, value in point.items())
            lines.append((f"At the {end} end, " if end else "Here ", at, "."))
    grounds = answer.grounds or Grounds()
    tuples += (claims.Witness(split(core_scope(theory), limit)) for limit in grounds.limits)
    return replace(
        answer,
        models=tuple(shown),
        grounds=replace(grounds, witnesses=tuple(tuples)),
        provisos=tuple(dict.fromkeys(attributed(theory, each) for each in answer.provisos)),
        explanation=tuple(lines),
        **changes,
    )


def _line(theory: Theory, line: Line) -> Line:
    names = [f"{name_text(name)}." if name != OWN else "" for name in theory.members]

    def plain(words: str) -> str:
        """The causal order of a case is stated in words, where the product's names stand in backticks."""
        return re.sub(
            r"(?:(?<=order )|(?<=`, ))`([0-9]+)\.([^`]+)`", lambda m: names[int(m[1])] + m[2], words
        )

    return tuple(plain(part) if isinstance(part, str) else attributed(theory, part) for part in line)
