"""The tables that go with a pair of models. They are worked out only for a view that shows them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel.claims import LAYERS
from pchlogic.models.question import Collapse, Identify, Question
from pchlogic.questions.answers import Answer, Separation

if TYPE_CHECKING:
    from pchlogic.models.hierarchy.contrast import Shared, Types

_MOST_VARIABLES = 12


def pair_tables(question: Question, answer: Answer) -> tuple[Shared | None, list[Types]]:
    """Masses that are functions of parameters are not tabulated."""
    if not isinstance(answer, Separation):
        return None, []
    from pchlogic.models.hierarchy.contrast import response_types, shared

    first, second = answer.models
    if first.parameters or second.parameters or len(first.domains) > _MOST_VARIABLES:
        return None, []
    match question.command:
        case Collapse(_, lower) | Identify(_, lower):
            pass
        case _:
            lower = LAYERS.index(answer.verdict)
    plain = isinstance(lower, int) or all(isinstance(source, Distribution) for source in lower)
    return shared(first, second, lower) if plain else None, response_types(first, second)
