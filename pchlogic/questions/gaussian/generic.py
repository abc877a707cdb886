"""`check generic` with real variables.

A formula that is generic in each family is generic in their union. The converse fails under assumptions,
which may confine one family to models that are limits of another's. A failure there is no open set.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from pchlogic.models import question as q
from pchlogic.models.gaussian.families import edge_terms
from pchlogic.models.gaussian.membership import has_premises
from pchlogic.models.question import Question
from pchlogic.models.theory import Holds
from pchlogic.questions.answers import Answer, Options, Unknown, Verdict
from pchlogic.questions.gaussian.claims import answer_claim, decided, told
from pchlogic.questions.gaussian.readings import Reading, readings, subject_of
from pchlogic.questions.gaussian.restating import checking
from pchlogic.syntax.ground import for_all_reals
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Compare,
    Const,
    Expr,
    Formula,
    Independent,
    Mean,
    children,
    conjunction,
    negation,
)


def may_be_thin(question: Question) -> bool:
    """Whether all the models of one family could be limits of those of others."""
    return has_premises(question.theory) and len(list(itertools.islice(readings(question), 2))) > 1


def answer_generic(question: Question, options: Options) -> Answer:
    found = answer_claim(question, options)
    if found.verdict != Verdict.INVALID or not may_be_thin(question):
        return found
    return (
        _with_all_edges(question, options)
        or _off_all_boundaries(question, options)
        or Unknown(
            reason="it fails in models that may be limits of those with other arrows. "
            "A `graph` fixes the arrows"
        )
    )


def _with_all_edges(question: Question, options: Options) -> Answer | None:
    """Near a model that uses every edge of a largest diagram, no other diagram has a model."""
    for reading in () if question.theory.faithful else readings(question):
        family = reading.families[OWN]
        used = (Holds(Compare("!=", term, Const(0))) for term in edge_terms(family.diagram))
        theory = family.theory.assuming(*used)
        inner = Reading(question, {OWN: replace(family, theory=theory)})
        if (found := decided(inner.question, options)).verdict == Verdict.INVALID:
            return told(inner, found)
    return None


def _off_all_boundaries(question: Question, options: Options) -> Answer | None:
    """A formula keeps its truth value near a model in which only those equations hold that hold in all."""
    if question.has_collapses:
        return None
    formula, domains = subject_of(question), question.theory.domains
    special = [
        each
        for each in dict.fromkeys(_boundaries(formula))
        if answer_claim(checking(question, each), options).verdict != Verdict.VALID
    ]
    goal = conjunction(negation(for_all_reals(each, domains)) for each in (formula, *special))
    found = answer_claim(replace(question, command=q.Find(goal)), options)
    return replace(found, verdict=Verdict.INVALID) if found.verdict == Verdict.SAT else None


def _boundaries(expr: Expr) -> Iterator[Formula]:
    """The equations at which its truth value may change."""
    if isinstance(expr, Independent | Agreement):
        yield expr
    elif not isinstance(expr, Mean):
        if isinstance(expr, Compare):
            yield replace(expr, relation="=")
        yield from (each for child in children(expr) for each in _boundaries(child))
