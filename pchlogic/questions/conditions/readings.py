"""A question with `collapses( )` is answered by questions without it, whose verdicts carry over."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pchlogic.kernel import budget, core
from pchlogic.models import question as commands
from pchlogic.models.hierarchy.rivals import changeable
from pchlogic.models.question import Question
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.models.sizes import least_sizes, open_variables, sized
from pchlogic.models.theory import Order, Positive
from pchlogic.questions.answers import Answer, Options, Unknown, Verdict
from pchlogic.questions.conditions.brackets import Elaboration
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.open_problems import shown
from pchlogic.questions.evidence.reasons import chain
from pchlogic.syntax.ground import closure
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import (
    Collapses,
    Connective,
    Const,
    Expr,
    If,
    conjunction,
    disjunction,
    has_collapses,
    negation,
    rebuild,
    walk,
)

_ONE_SIDED_STEPS = 3_000_000
_EITHER = (Verdict.INCONSISTENT, Verdict.UNDEFINED)
_IF_STRONGER = (Verdict.VALID, Verdict.SAT, *_EITHER)
_IF_WEAKER = (Verdict.INVALID, Verdict.UNSAT, *_EITHER)


@dataclass(frozen=True)
class Reading:
    """Those of its verdicts that are the original question's too; with None, all are."""

    question: Question
    verdicts: tuple[Verdict, ...] | None = None

    def carries(self, verdict: str) -> bool:
        return self.verdicts is None or verdict in self.verdicts


def readings(question: Question) -> Iterator[Reading]:
    """Ever closer ones. Raises `GaveUp` after the last, unless that is exact."""
    command: Any = question.command
    if open_variables(question.theory.domains):
        if (plain := _at_every_size(question)) is not None:
            yield Reading(replace(question, command=replace(command, formula=plain), expectation=None))
        return
    formula = closure(command.formula, question.theory.domains)
    nodes = dict.fromkeys(node for node in walk(formula) if isinstance(node, Collapses))
    elaborations = {node: Elaboration(question, node) for node in nodes}

    def reading(*, stronger: bool) -> Question:
        plain = _bounded(formula, elaborations, stronger=stronger)
        return replace(question, command=replace(command, formula=plain), expectation=None)

    def one_sided(seen: list[object]) -> Iterator[Reading]:
        for stronger in () if isinstance(command, commands.When) else (True, False):
            with suppress(_TwoSided):
                if (stronger, (asked := reading(stronger=stronger)).command) not in seen:
                    seen.append((stronger, asked.command))
                    yield Reading(asked, _IF_STRONGER if stronger else _IF_WEAKER)

    seen: list[object] = []
    plainest = list(one_sided(seen))
    for methods in zip(*(each.methods for each in elaborations.values()), strict=True):
        for each, method in zip(elaborations.values(), methods, strict=True):
            each.narrow(method)
        if all(each.bracket.exact for each in elaborations.values()):
            break
        yield from one_sided(seen)
    else:
        if elaborations:
            yield from plainest
            node, each = next((n, e) for n, e in elaborations.items() if not e.bracket.exact)
            causes = "; ".join(each.losses) or "no method applies"
            raise budget.GaveUp(f"no exact condition for `{text(node)}` was found: {causes}")
    yield Reading(reading(stronger=True))


def _at_every_size(question: Question) -> Expr | None:
    """Among all models of two variables or more, no layer collapses to L1."""
    command: Any = question.command
    theory = question.theory
    free = theory.diagram is None and all(isinstance(each, Order | Positive) for each in theory.assumptions)

    def plain(expr: Expr) -> Expr:
        return Const(0) if expr in (Collapses(2, 1), Collapses(3, 1)) else rebuild(expr, plain)

    found = plain(command.formula)
    return found if free and changeable(theory.domains) and not has_collapses(found) else None


class _TwoSided(Exception):
    """A `collapses( )` stands inside a term, where only an exact condition will do."""


def _bounded(expr: Expr, elaborations: Mapping[Collapses, Elaboration], *, stronger: bool | None) -> Expr:
    """A formula that implies this one, or with False follows from it; with None, an equal one."""

    def again(part: Expr, *, flipped: bool = False) -> Expr:
        return _bounded(part, elaborations, stronger=None if stronger is None else stronger != flipped)

    exact = all(elaborations[node].bracket.exact for node in walk(expr) if isinstance(node, Collapses))
    match expr:
        case Collapses() if exact or stronger is not None:
            each = elaborations[expr]
            below = core.denominators(*each.terms)
            # These truisms keep the provisos of the term.
            kept = (core.Comparison("!=", core.Division(1, d), 0) for d in below)
            side = each.bracket.sufficient if stronger else each.bracket.necessary
            return quoted(core.Every((*kept, side)) if below else side)
        case Collapses():
            raise _TwoSided
        case _ if not has_collapses(expr):
            return expr
        case Connective("and" | "or"):
            return rebuild(expr, again)
        case Connective("not", (inner,)):
            return negation(again(inner, flipped=True))
        case Connective("implies", (left, right)):
            return Connective("implies", (again(left, flipped=True), again(right)))
        case Connective(connector, (left, right)) if not exact:
            return again(
                If(left, right, negation(right)) if connector == "iff" else If(left, negation(right), right)
            )
        case If(test, then, otherwise) if not exact and stronger is not None:
            return again(disjunction([conjunction([test, then]), conjunction([negation(test), otherwise])]))
    return rebuild(expr, lambda child: _bounded(child, elaborations, stronger=None))


def answer_by_readings(question: Question, options: Options) -> Answer:
    candidates: list[Model] = []
    in_reserve: Answer | None = None  # a witness of a one-sided reading, which need not have the fewest units
    try:
        for reading in readings(question):
            if isinstance(question.command, commands.When):
                from pchlogic.questions.conditions.when import simplified

                return replace(simplified(reading.question, question), reading=reading.question)
            if reading.verdicts is None:
                answer = handled(reading.question, options)
                if in_reserve and isinstance(answer, Unknown):
                    return in_reserve
                return _carried(question, reading.question, answer)
            with budget.within(steps=_ONE_SIDED_STEPS):
                answer = handled(reading.question, replace(options, fewest_units=False))
            if not reading.carries(answer.verdict):
                candidates += answer.models
            elif (
                options.fewest_units and answer.models and not isinstance(question.command, commands.Generic)
            ):
                noted = replace(answer, explanation=(("Another witness may have fewer units.",),))
                in_reserve = in_reserve or _carried(question, reading.question, noted)
            else:
                return _carried(question, reading.question, answer)
    except budget.GaveUp as cause:
        if in_reserve:
            return in_reserve
        budget.tick(0)
        return _by_examples(question, candidates, options) or Unknown(reason=str(cause))
    return _at_small_sizes(question, options)


def _carried(question: Question, reading: Question, answer: Answer) -> Answer:
    """As an answer to the question. With open domains, a witness is for the reading at its own sizes."""
    if open_variables(question.theory.domains):
        line = ("At any sizes, each model has a rival that agrees with it on L1 and not on L2.",)
        answer = replace(answer, explanation=(line, *answer.explanation))
    elif (
        isinstance(question.command, commands.Check)
        and answer.verdict == Verdict.VALID
        and not question.model
    ):
        # The replacement rests on all the assumptions, however few of them the reading needs.
        proofs = answer.grounds.refutations if answer.grounds else ()
        answer = replace(answer, explanation=tuple(line for proof in proofs for line in chain(proof)))
    return replace(answer, reading=shown(reading, answer))


def _at_small_sizes(question: Question, options: Options) -> Answer:
    """With no reading for all sizes, only a witness settles it."""
    lines = []
    for more in (0, 1):
        sizes = {variable: size + more for variable, size in least_sizes(question).items()}
        listed = ", ".join(f"{name_text(variable)} has {size}" for variable, size in sizes.items())
        if (answer := handled(sized(question, sizes), options)).models:
            line = (f"All that is said of the witness is for the case that {listed} values.",)
            return replace(answer, explanation=(*answer.explanation, line))
        lines.append((f"The answer is `{answer.verdict}` where {listed} values.",))
    return Unknown(reason="this `collapses( )` is decided one size at a time", explanation=tuple(lines))


def _by_examples(question: Question, candidates: list[Model], options: Options) -> Answer | None:
    """In one model, `collapse` decides what no formula was found for."""
    command = question.command
    if question.model is not None or not isinstance(command, commands.Check | commands.Find):
        return None
    wanted, verdict = (
        (Verdict.VALID, Verdict.SAT) if isinstance(command, commands.Find) else (Verdict.INVALID,) * 2
    )
    for model in reversed(candidates):
        if (
            handled(Question(commands.Check(command.formula), question.theory, model), options).verdict
            == wanted
        ):
            return Answer(verdict=verdict, evidence="evaluation", models=(model,))
    return None
