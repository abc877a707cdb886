"""For `pch cht --graph`: the response types of a diagram, and whether a layer collapses among its models."""

from __future__ import annotations

from functools import lru_cache

from pchlogic.engines.prover.models import satisfies
from pchlogic.engines.witnesses.restrictions import Restriction, finite_latents, separate_causes
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.elaboration import core_theory
from pchlogic.models.question import Collapse, Generic, Question
from pchlogic.models.scm import Model
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Options, Verdict
from pchlogic.questions.conditions.brackets import Bracket, Elaboration
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.tree import Collapses, Const

LATENT_VALUES = 2


def theory_of(diagram: Diagram, values: int) -> Theory:
    return Theory(dict.fromkeys(diagram.nodes, tuple(range(values))), diagram)


@lru_cache(maxsize=8)
def explicit(diagram: Diagram, values: int) -> Restriction:
    """With a variable for each separate common cause, so that every confounded component is a clique."""
    return finite_latents(core_theory(theory_of(diagram, values)), separate_causes(diagram), LATENT_VALUES)


def collapses(model: Model, diagram: Diagram, values: int, higher: int, timeout: float) -> bool | None:
    """To the layer below. By the diagram's condition, or else by a search; None if both fail."""
    for count in range(1, len(_elaboration(diagram, values, higher).methods)):
        bracket = _bracket(diagram, values, higher, count)
        if not satisfies(model, bracket.necessary):
            return False
        if bracket.exact or satisfies(model, bracket.sufficient):
            return True
    question = Question(Collapse(higher, higher - 1), theory_of(diagram, values), model)
    verdict = ask(question, Options(timeout=timeout)).answer.verdict
    return None if verdict == Verdict.UNKNOWN else verdict == Verdict.COLLAPSES


@lru_cache(maxsize=8)
def _elaboration(diagram: Diagram, values: int, higher: int) -> Elaboration:
    return Elaboration(Question(Generic(Const(1)), theory_of(diagram, values)), Collapses(higher, higher - 1))


@lru_cache(maxsize=64)
def _bracket(diagram: Diagram, values: int, higher: int, count: int) -> Bracket:
    """Once so many methods have been tried. Those before the last have been already."""
    elaboration = _elaboration(diagram, values, higher)
    elaboration.narrow(elaboration.methods[count - 1])
    return elaboration.bracket
