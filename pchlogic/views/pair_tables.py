"""The tables that go with a pair of models. They are worked out only for a view that shows them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pchlogic.graphs.distribution import Source
from pchlogic.kernel.claims import LAYERS
from pchlogic.models.question import Check, Collapse, Find, Identify, Question
from pchlogic.questions.answers import Answer, Separation
from pchlogic.questions.regimes import in_names
from pchlogic.syntax.tree import Agreement

if TYPE_CHECKING:
    from pchlogic.models.hierarchy.contrast import Shared, Types

_MOST_VARIABLES = 12


def pair_tables(question: Question, answer: Answer) -> tuple[Shared | None, list[Types]]:
    """Masses that are functions of parameters are not tabulated."""
    if answer.rooted:  # the tables of another population, by its name
        table, _ = pair_tables(question, answer.rooted)
        return table and replace(table, terms=tuple(in_names(question, term) for term in table.terms)), []
    if question.is_real or not (isinstance(answer, Separation) or _is_pair(question, answer)):
        return None, []
    from pchlogic.models.hierarchy.contrast import response_types

    first, second = answer.models
    if first.parameters or second.parameters or len(first.domains) > _MOST_VARIABLES:
        return None, []
    lower: int | Sequence[Source] | None
    match question.command:
        case Collapse(_, lower) | Identify(_, lower):
            pass
        case Check() | Find():
            lower = _agreed(question)
        case _:
            lower = LAYERS.index(answer.verdict)
    return _shared(answer, lower) if lower else None, response_types(first, second)


def _shared(answer: Answer, lower: int | Sequence[Source]) -> Shared | None:
    from pchlogic.models.hierarchy.contrast import shared

    first, second = answer.models
    return shared(first, second, min(lower, 2) if isinstance(lower, int) else lower)


def _is_pair(question: Question, answer: Answer) -> bool:
    """Whether it is a witness of two models over the same variables, and of no others."""
    if not isinstance(question.command, Check | Find) or len(question.theory.members) != 2:
        return False
    return len(answer.models) == 2 and answer.models[0].domains == answer.models[1].domains


def _agreed(question: Question) -> int | Sequence[Source] | None:
    """What the question first asks the two models to agree on."""
    from pchlogic.questions.agreement.weakening import requirements

    said = (each for each in requirements(question) if isinstance(each, Agreement))
    return next((each.on for each in said if each.first != each.second), None)
