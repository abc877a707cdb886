"""The tables that go with a pair of models. They are worked out only for a view that shows them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from pchlogic.graphs.distribution import Distribution, simplified
from pchlogic.kernel.claims import LAYERS
from pchlogic.models.question import Collapse, Identify, Question
from pchlogic.questions.answers import Answer, Separation
from pchlogic.questions.regimes import in_names

if TYPE_CHECKING:
    from pchlogic.models.hierarchy.contrast import Shared, Types

_MOST_VARIABLES = 12


def pair_tables(question: Question, answer: Answer) -> tuple[Shared | None, list[Types]]:
    """Masses that are functions of parameters are not tabulated."""
    if answer.rooted:  # the tables of another population, by its name
        table, _ = pair_tables(question, answer.rooted)
        return table and replace(table, terms=tuple(in_names(question, term) for term in table.terms)), []
    if not isinstance(answer, Separation) or question.is_real:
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
    if isinstance(lower, int):
        return shared(first, second, lower), response_types(first, second)
    sources = (source if isinstance(source, Distribution) else simplified(source) for source in lower)
    plain = [source for source in sources if isinstance(source, Distribution)]
    return shared(first, second, plain) if len(plain) == len(lower) else None, response_types(first, second)
