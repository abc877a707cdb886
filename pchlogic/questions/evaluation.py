"""`eval` and `check` in a model, and `compare`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from pchlogic.engines.solver.parameters import differing_point, find_point, point_text
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.claims import LAYERS
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.models.membership import mismatch
from pchlogic.models.parameters import inside, model_at
from pchlogic.models.question import Check, CompareModels, Eval, Question
from pchlogic.models.reals import is_zero, real_term
from pchlogic.models.scm import Model, Real
from pchlogic.models.valuation import FALSE, TRUE, Undefined, Valuation, evaluate
from pchlogic.questions.answers import Answer, Evaluation, Line, Options, Separation, Tabulation, Verdict
from pchlogic.syntax.ground import Binding, bindings, free_symbols, ground, substitute
from pchlogic.syntax.tree import Compare, Connective, Const, Formula, Term, conjunction, is_formula, negation


def answer_eval(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, Eval) and question.model is not None
    model, term = question.model, question.command.term
    if not free_symbols(term):
        return _evaluation(model, term, {})
    rows = tuple((binding, _evaluation(model, term, binding)) for binding in bindings(term, model.domains))
    verdict = (
        Verdict.VALUE if any(answer.verdict == Verdict.VALUE for _, answer in rows) else Verdict.UNDEFINED
    )
    lines = tuple(dict.fromkeys(line for _, answer in rows for line in answer.explanation))
    provisos = tuple(dict.fromkeys(each for _, answer in rows for each in answer.provisos))
    return Tabulation(verdict=verdict, evidence="evaluation", rows=rows, explanation=lines, provisos=provisos)


def answer_check_in_model(question: Question, options: Options) -> Answer:
    """A denominator that is zero anywhere leaves the claim undefined, unless a factor 0 rescues its term."""
    assert isinstance(question.command, Check) and question.model is not None
    model, formula = question.model, question.command.formula
    valuation = Valuation(model)
    doubtful: list[tuple[Binding, Formula]] = []
    for binding in bindings(formula, model.domains):
        try:
            residue = valuation.truth(ground(formula, model.domains, binding))
        except Undefined as undefined:
            return _undefined(undefined.denominator)
        if residue != TRUE:
            doubtful.append((binding, residue))
    if answer := _hazard(valuation):
        return answer
    for binding, residue in doubtful:
        middle: dict[str, Real] = {each.name: inside(each) for each in model.parameters}
        point = middle if residue == FALSE else find_point(model.parameters, negation(residue))
        if point is not None:
            return _refutation(model, formula, binding, point)
    return Answer(verdict=Verdict.VALID, evidence="solver" if doubtful or valuation.hazards else "evaluation")


def answer_compare(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, CompareModels)
    first, second = question.command.first, question.command.second
    for model, other in ((first, second), (second, first)):
        if (cause := mismatch(model.domains, other.domains)) is not None:
            raise InputError(f"{model.name} cannot be compared with {other.name}: {cause}", question.span)
    parameters = tuple(dict.fromkeys(first.parameters + second.parameters))
    if len({each.name for each in parameters}) < len(parameters) and find_point(parameters, TRUE) is None:
        raise InputError(f"{first.name} and {second.name} share a parameter, but none of its values")
    for layer in (1, 2, 3):
        if (clue := disagreement(first, second, layer)) is not None:
            term = separating_term(first, second, clue)
            values = evaluate(first, term), evaluate(second, term)
            if (point := differing_point(parameters, *values)) is None:
                raise budget.GaveUp("the models differ only where the parameters leave their ranges")
            verdict, models = LAYERS[layer - 1], (first, second)
            return Separation(
                verdict=verdict, evidence="evaluation", models=models, term=term, values=values, at=point
            )
    return Answer(verdict=Verdict.L3, evidence="evaluation")


def separation(first: Model, second: Model, term: Term) -> Separation | None:
    """An instance of a defined term on which the models differ, for some values of their parameters."""
    for case in (substitute(term, binding) for binding in bindings(term, first.domains)):
        values = evaluate(first, case), evaluate(second, case)
        at = None if is_zero(values[0] - values[1]) else differing_point(first.parameters, *values)
        if at is not None:
            return Separation(
                verdict=Verdict.SEPARATES,
                evidence="witness",
                models=(first, second),
                term=case,
                values=values,
                at=at,
            )
    return None


def undefined_in(model: Model, term: Term | Formula) -> Answer | None:
    """The answer, if any denominator is zero for some values of the symbols and the parameters."""
    valuation = Valuation(model, strict=True)
    read: Callable[[Any], object] = valuation.truth if is_formula(term) else valuation.value
    try:
        for binding in bindings(term, model.domains):
            read(ground(term, model.domains, binding))
    except Undefined as undefined:
        return _undefined(undefined.denominator)
    return _hazard(valuation)


def _hazard(valuation: Valuation) -> Answer | None:
    for denominator, when in dict.fromkeys(valuation.hazards):
        if (point := find_point(valuation.model.parameters, when)) is not None:
            line = (*_zero(denominator), f" at {point_text(point)}")
            return Answer(verdict=Verdict.UNDEFINED, evidence="solver", explanation=(line,))
    return None


def _undefined(denominator: Term) -> Answer:
    return Answer(verdict=Verdict.UNDEFINED, evidence="evaluation", explanation=(_zero(denominator),))


def _evaluation(model: Model, term: Term, binding: Binding) -> Evaluation:
    valuation = Valuation(model)
    try:
        value = valuation.value(ground(term, model.domains, binding))
    except Undefined as undefined:
        lines = (_zero(undefined.denominator),)
        return Evaluation(verdict=Verdict.UNDEFINED, evidence="evaluation", value=None, explanation=lines)
    provisos = dict.fromkeys(Compare("!=", denominator, Const(0)) for denominator, _ in valuation.hazards)
    return Evaluation(verdict=Verdict.VALUE, evidence="evaluation", value=value, provisos=tuple(provisos))


def _refutation(model: Model, formula: Formula, binding: Binding, point: dict[str, Real]) -> Answer:
    """Evaluate the claim again at the values that are said to refute it, and show what it compares there."""
    valuation = Valuation(model_at(model, point) if point else model)
    claim = ground(formula, model.domains, binding)
    if valuation.truth(claim) != FALSE:
        raise budget.GaveUp(f"the solver's counterexample, {point_text(point)}, did not stand up")
    lines: list[Line] = [("It fails at ", point_text(point))] if point else []
    if binding:
        lines.append(("It fails for ", conjunction(Compare("=", s, Const(v)) for s, v in binding.items())))
    shown = substitute(formula, binding)
    for test in _culprits(valuation, shown if isinstance(shown, Compare) else claim):
        for side in (side for side in (test.left, test.right) if not isinstance(side, Const)):
            value = valuation.value(ground(side, model.domains))
            lines.append((Compare("=", side, real_term(value)),))
    return Answer(verdict=Verdict.INVALID, evidence="evaluation", explanation=tuple(dict.fromkeys(lines)))


def _culprits(valuation: Valuation, formula: Formula) -> Iterator[Compare]:
    """Comparisons that account for the truth value of a formula."""
    match formula:
        case Compare():
            yield formula
        case Connective("and" | "or" as connector, operands):
            decisive = FALSE if connector == "and" else TRUE
            first = next((operand for operand in operands if valuation.truth(operand) == decisive), None)
            for operand in operands[:3] if first is None else [first]:
                yield from _culprits(valuation, operand)
        case Connective(_, operands):
            for operand in operands:
                yield from _culprits(valuation, operand)


def _zero(denominator: Term) -> Line:
    return ("It divides by zero: ", Compare("=", denominator, Const(0)))
