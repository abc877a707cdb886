"""`collapse` relative to a model: by its rivals where they settle it, and else through the prover."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.solver.parameters import thin_points
from pchlogic.kernel import budget
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.rivals import changeable, rivals
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.models.membership import breach
from pchlogic.models.parameters import model_at
from pchlogic.models.question import Collapse, Question
from pchlogic.models.scm import Model
from pchlogic.questions.answers import Answer, Options, Separation, Verdict
from pchlogic.questions.evaluation import separation, undefined_in
from pchlogic.syntax.layers import layer
from pchlogic.syntax.tree import Param, walk

_RIVALS = 24  # so many of each kind are tried against a theory or a term, before the prover is asked
_STEPS = 5_000_000  # likewise


def answer_model_collapse(question: Question, options: Options) -> Answer:
    answer = decided(question, options)
    if isinstance(answer, Separation) and answer.at:
        from pchlogic.questions.conditions.when import with_condition

        return with_condition(question, answer)
    return answer


def decided(question: Question, options: Options) -> Answer:
    """For all values of the model's parameters."""
    assert isinstance(question.command, Collapse) and question.model is not None
    theory, higher = question.theory, question.command.higher
    if not isinstance(higher, int) and (answer := undefined_in(question.model, higher)):
        return answer
    if not isinstance(question.command.lower, int):
        from pchlogic.questions.pair_search import PairSearch

        return PairSearch(theory, higher, question.command.lower).answer(question.model)
    complete = isinstance(higher, int) and theory.diagram is None and not theory.assumptions
    if complete:
        if (answer := _by_rivals(question, question.model, question.command)) is None:
            raise budget.GaveUp("no rival of the model stood up to its check")
        return answer
    with suppress(budget.GaveUp), budget.within(steps=_STEPS):
        answer = _by_rivals(question, question.model, question.command)
        # A parameter of the theory is in no layer: a rival may agree on them all, and value it differently.
        loose = not isinstance(higher, int) and {Param(p.name) for p in theory.parameters} & {*walk(higher)}
        if answer is not None and not (loose and answer.verdict == Verdict.COLLAPSES):
            return answer
    from pchlogic.questions.collapse import answer_collapse

    return answer_collapse(question, options)


def _by_rivals(question: Question, model: Model, command: Collapse) -> Answer | None:
    higher, lower = command.higher, command.lower
    assert isinstance(lower, int)
    top = higher if isinstance(higher, int) else layer(higher)
    if top <= lower:
        return _collapses(f"It belongs to L{lower} already.")
    if not changeable(model.domains):
        return _collapses("No two variables have two values each, so no intervention has any effect.")
    found = False
    for rival, clue in rivals(model, top, lower, _RIVALS):
        found = True
        if isinstance(higher, int):  # a plain probability, which divides by nothing
            answer = separation(model, rival, separating_term(model, rival, clue))
        else:
            answer = None if undefined_in(rival, higher) else separation(model, rival, higher)
        if answer and breach(rival, question.theory) is None and disagreement(model, rival, lower) is None:
            return answer
    if found or lower == 1:
        return None
    for point in thin_points(model):  # with fewer units there may be fewer arrows, and so more orders
        thin = _by_rivals(question, model_at(model, point), command)
        if thin is None or thin.verdict != Verdict.COLLAPSES:
            return replace(thin, at=point) if isinstance(thin, Separation) else None
    return _collapses("No two units can exchange responses unseen, so L2 fixes the law of all responses.")


def _collapses(reason: str) -> Answer:
    return Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=((reason,),))
