"""The answer to a question with regimes, without the roots that stood for them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pchlogic.models.populations import Populations
from pchlogic.models.question import Question
from pchlogic.models.scm import Model
from pchlogic.questions.answers import Answer
from pchlogic.syntax.tree import OWN, Const, Expr


def in_regimes(question: Question, answer: Answer) -> Answer:
    """The evidence stays with the answer as it was found, which is its `rooted`."""
    written = question.written
    if written is None or not (written.populations or written.noise):
        return answer
    members = [written.populations.get(name) for name in question.theory.declared or [OWN]]
    dropped = {name: Const(question.theory.domains[name][0]) for name in written.noise}

    def model(number: int, found: Model) -> Model:
        populations = members[number % len(members)] or Populations({}, {})
        return populations.parted(found, dropped)

    def shown(part: Any) -> Any:
        if isinstance(part, Answer):
            changes = {name: shown(each) for name, each in vars(part).items() if name != "models"}
            return replace(part, **changes, models=tuple(model(*each) for each in enumerate(part.models)))
        if type(part) is tuple:
            return tuple(map(shown, part))
        return in_names(question, part) if isinstance(part, Expr) else part

    plain: Answer = shown(answer)
    return replace(plain, rooted=answer)


def in_names(question: Question, expr: Expr) -> Expr:
    for populations in question.written.populations.values() if question.written else ():
        expr = populations.shown(expr)
    return expr
