"""A question with `collapses( )` is answered by questions without it, whose verdicts carry over."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from pchlogic.kernel import budget, core
from pchlogic.kernel.density import is_clique
from pchlogic.models import question as commands
from pchlogic.models.elaboration import core_theory
from pchlogic.models.hierarchy.rivals import changeable
from pchlogic.models.question import Question
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.models.sizes import least_sizes, open_variables, sized
from pchlogic.models.theory import Markovian, Order, Positive
from pchlogic.questions.answers import Answer, Line, Options, Unknown, Verdict
from pchlogic.questions.conditions.brackets import Elaboration, collapses
from pchlogic.questions.conditions.given import premises
from pchlogic.questions.conditions.units import by_units
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.cases import in_words
from pchlogic.questions.evidence.open_problems import shown
from pchlogic.syntax.ground import closure, free_symbols
from pchlogic.syntax.layers import layer
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import (
    Bind,
    Collapses,
    Compare,
    Connective,
    Const,
    Expr,
    If,
    Param,
    conjunction,
    disjunction,
    has_collapses,
    negation,
    rebuild,
    walk,
)

Sides: TypeAlias = dict[Collapses, tuple[Expr, Expr]]  # a sufficient and a necessary formula for each

_ONE_SIDED_STEPS = 3_000_000
_LINES, _LETTERS = 4, 200  # of replacements that are shown
_NEVER = ("At any sizes, each model has a rival that agrees with it on L1 and not on L2.",)
_ALMOST_NEVER = ("At any sizes, a model that gives mass to some constant units has a rival that differs.",)
_BY_RANK = " is false in almost every model: the derivatives of its two sides are linearly independent."
_EITHER = (Verdict.INCONSISTENT, Verdict.UNDEFINED)
_IF_STRONGER = (Verdict.VALID, Verdict.SAT, *_EITHER)
_IF_WEAKER = (Verdict.INVALID, Verdict.UNSAT, *_EITHER)


@dataclass(frozen=True)
class Reading:
    """Those of its verdicts that are the original question's too; with None, all are."""

    question: Question
    verdicts: tuple[Verdict, ...] | None = None
    reason: tuple[Line, ...] = ()  # why they are
    almost: bool = False  # it is the question only in almost every model

    def carries(self, verdict: str) -> bool:
        return self.verdicts is None or verdict in self.verdicts


def readings(question: Question) -> Iterator[Reading]:
    """Ever closer ones. Raises `GaveUp` after the last, unless that is exact."""
    command: Any = question.command
    if open_variables(question.theory.domains):
        yield from _at_every_size(question)
        return
    formula = closure(command.formula, question.theory.domains)
    elaborations = {node: Elaboration(question, node) for node in _nodes(formula)}

    def reading(verdicts: tuple[Verdict, ...] | None, *, stronger: bool) -> Reading:
        sides = {node: each.sides for node, each in elaborations.items()}
        plain = replace(command, formula=_bounded(formula, sides, stronger=stronger))
        reason = tuple(_stated(elaborations))
        return Reading(replace(question, command=plain, expectation=None), verdicts, reason)

    def one_sided(seen: list[object]) -> Iterator[Reading]:
        for stronger in () if isinstance(command, commands.When) else (True, False):
            with suppress(_TwoSided):
                found = reading(_IF_STRONGER if stronger else _IF_WEAKER, stronger=stronger)
                if (stronger, found.question.command) not in seen:
                    seen.append((stronger, found.question.command))
                    yield found

    seen: list[object] = []
    plainest = list(one_sided(seen))
    for methods in zip(*(each.methods for each in elaborations.values()), strict=True):
        for each, method in zip(elaborations.values(), methods, strict=True):
            each.narrow(method)
        if all(each.bracket.exact for each in elaborations.values()):
            break
        yield from one_sided(seen)
    else:
        for each in elaborations.values() if isinstance(command, commands.When) else ():
            each.persist()
        if not all(each.bracket.exact for each in elaborations.values()):
            yield from plainest
            node, each = next((n, e) for n, e in elaborations.items() if not e.bracket.exact)
            causes = "; ".join(each.losses) or "no method applies"
            generic = isinstance(command, commands.Generic)
            if thin := [n for n, e in elaborations.items() if generic and e.neglect()]:
                reason = tuple((n, _BY_RANK) for n in thin)
                yield from (replace(found, reason=reason, almost=True) for found in one_sided([]))
            raise budget.GaveUp(f"no exact condition for `{text(node)}` was found: {causes}")
    yield reading(None, stronger=True)


def _nodes(formula: Expr) -> list[Collapses]:
    return list(dict.fromkeys(node for node in walk(formula) if isinstance(node, Collapses)))


def _at_every_size(question: Question) -> Iterator[Reading]:
    """By the moves of constant units, which look at no size, and then by `collapse` at every size."""
    command: Any = question.command
    theory, nodes, generic = question.theory, _nodes(command.formula), isinstance(command, commands.Generic)
    if not all(isinstance(node.lower, int) for node in nodes):
        return
    harmless = (Order, Positive, Markovian) if theory.diagram else (Order, Positive)
    free = all(isinstance(each, harmless) for each in theory.assumptions)
    free &= not (theory.diagram and theory.says(Order))
    necessary = {node: _by_constants(question, node) if free else core.TRUE for node in nodes}
    false = [
        node for node, side in necessary.items() if side == core.FALSE or (generic and side != core.TRUE)
    ]
    if generic and free:  # almost every model is positive
        question = replace(question, theory=theory.assuming(Positive()))
    sides = {node: (Const(0), Const(0)) if node in false else _by_premises(question, node) for node in nodes}
    reason = (_ALMOST_NEVER if generic else _NEVER,) * bool(false)
    finding = isinstance(command, commands.Find)
    with suppress(_TwoSided):
        formula = _bounded(command.formula, sides, stronger=not finding)
        asked = commands.Check(formula) if generic else replace(command, formula=formula)
        verdicts = None if false == nodes and not generic else (Verdict.UNSAT if finding else Verdict.VALID,)
        yield Reading(replace(question, command=asked, expectation=None), verdicts, reason)


def _by_constants(question: Question, node: Collapses) -> core.Formula:
    """The necessary condition at the least sizes. In cliques it reads alike at all."""
    theory = core_theory(sized(question, least_sizes(question)).theory)
    diagram = theory.diagram
    if diagram and not all(is_clique(diagram, group) for group in diagram.districts()):
        return core.TRUE
    if isinstance(node.higher, int) and isinstance(node.lower, int) and changeable(theory.domains):
        return by_units(theory, node.higher, node.lower)[1]
    return core.TRUE


def _by_premises(question: Question, node: Collapses) -> tuple[Expr, Expr]:
    """The premises that the lower layer fixes are sufficient, if it collapses under them at every size."""
    command: Any = question.command
    assert isinstance(node.lower, int)
    term = Const(0) if isinstance(node.higher, int) else node.higher
    truism = Compare("=", term, term)  # which keeps its provisos, and the values that it names
    said = (each for each in premises(command.formula, node) if layer(each) <= node.lower)
    granted = [each for each in said if not any(isinstance(part, Param) for part in walk(each))]
    ranges, holds = [symbol.variable for symbol in free_symbols(term)], False
    with suppress(budget.GaveUp), budget.within(steps=_ONE_SIDED_STEPS):
        # `collapse` says nothing of two symbols that have one value.
        holds = len(set(ranges)) == len(ranges) and collapses(question, node, granted)
    budget.tick(0)
    return conjunction([truism, *granted, Const(int(holds))]), truism


def _stated(elaborations: dict[Collapses, Elaboration]) -> Iterator[Line]:
    """What stands for each `collapses( )`, where that is short."""
    for node, each in elaborations.items() if len(elaborations) <= _LINES else ():
        sufficient, necessary = quoted(each.bracket.sufficient), quoted(each.bracket.necessary)
        ways = [("holds if", sufficient), ("needs", necessary)]
        for words, side in [("holds just if", sufficient)] if sufficient == necessary else ways:
            if not isinstance(side, Const) and len(text(side)) <= _LETTERS:
                yield node, f" {words} ", side, "."


class _TwoSided(Exception):
    """A `collapses( )` stands inside a term, where only an exact condition will do."""


def _bounded(expr: Expr, sides: Sides, *, stronger: bool | None) -> Expr:
    """A formula that implies this one, or with False follows from it; with None, an equal one."""

    def again(part: Expr, *, flipped: bool = False) -> Expr:
        return _bounded(part, sides, stronger=None if stronger is None else stronger != flipped)

    exact = all(sides[node][0] == sides[node][1] for node in _nodes(expr))
    match expr:
        case Collapses() if exact or stronger is not None:
            return sides[expr][not stronger]
        case Collapses():
            raise _TwoSided
        case _ if not has_collapses(expr):
            return expr
        case Connective("and" | "or") | Bind("forall" | "exists"):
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
    return rebuild(expr, lambda child: _bounded(child, sides, stronger=None))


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
                return _carried(question, reading, answer)
            with budget.within(steps=_ONE_SIDED_STEPS):
                answer = handled(reading.question, replace(options, fewest_units=False))
            if not reading.carries(answer.verdict):
                candidates += answer.models
            elif reading.almost:  # its witness may be one of the exceptions
                if all(_verdict_in(model, question, options) == Verdict.INVALID for model in answer.models):
                    return replace(answer, explanation=reading.reason, reading=reading.question)
            elif (
                options.fewest_units and answer.models and not isinstance(question.command, commands.Generic)
            ):
                noted = replace(answer, explanation=(("Another witness may have fewer units.",),))
                in_reserve = in_reserve or _carried(question, reading, noted)
            else:
                return _carried(question, reading, answer)
    except budget.GaveUp as cause:
        if in_reserve:
            return in_reserve
        budget.tick(0)
        return _by_examples(question, candidates, options) or Unknown(reason=str(cause))
    return _at_small_sizes(question, options)


def _carried(question: Question, reading: Reading, answer: Answer) -> Answer:
    """As an answer to the question. With open domains, a witness is for the reading at its own sizes."""
    if open_variables(question.theory.domains):
        answer = replace(answer, explanation=reading.reason + (answer.explanation if answer.models else ()))
    elif (
        isinstance(question.command, commands.Check)
        and answer.verdict == Verdict.VALID
        and not question.model
    ):
        # The replacement rests on all the assumptions, however few of them the reading needs.
        proofs = answer.grounds.refutations if answer.grounds else ()
        answer = replace(
            answer, explanation=(*reading.reason, *(line for p in proofs for line in in_words(p)))
        )
    return replace(answer, reading=answer.reading or shown(reading.question, answer))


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
        if _verdict_in(model, question, options) == wanted:
            return Answer(verdict=verdict, evidence="evaluation", models=(model,))
    return None


def _verdict_in(model: Model, question: Question, options: Options) -> str:
    command: Any = question.command
    return handled(Question(commands.Check(command.formula), question.theory, model), options).verdict
