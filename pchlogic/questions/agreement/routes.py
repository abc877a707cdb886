"""`check`, `find` and `bound` with `agrees`: the product of the models, and weaker questions if that is slow.

The product goes first, since the kernel checks all of its proofs, and last, since it is complete.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.prover.models import belongs, holds_of, merged, unmerged
from pchlogic.kernel import budget, core
from pchlogic.kernel.product import translated
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.question import Bound, Find, Question
from pchlogic.models.scm import Model
from pchlogic.models.tuples import core_scope, searched
from pchlogic.questions.agreement.weakening import (
    CARRIED,
    Weakenings,
    has_agreement,
    subject,
    with_layers,
)
from pchlogic.questions.answers import Answer, Interval, Options, Tabulation, Verdict
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.cases import in_words
from pchlogic.questions.evidence.finishing import with_round_masses
from pchlogic.questions.evidence.proofs import presupposed
from pchlogic.syntax.tree import Agreement

_FIRST_STEPS = 150_000  # for the product; five times as many under graphs, where no orders multiply
_WEAKER_STEPS = 1_500_000  # for each weaker question
_WITNESSED = (Verdict.INVALID, Verdict.SAT)
_LESS = ("It is enough that the models agree on the probabilities and the variables that are named.",)


def answer_several(question: Question, options: Options) -> Answer:
    if not has_agreement(question):
        return handled(question, options)
    drawn = all(each.diagram for each in question.theory.declared.values())
    with budget.within(steps=_FIRST_STEPS * (5 if drawn else 1)):
        found = handled(question, replace(options, fewest_units=False))
    if found.verdict in (Verdict.UNKNOWN, Verdict.OUTER):
        try:
            weaker = by_weakening(question, replace(options, fewest_units=False, progress=None))
        except budget.Interrupted:
            raise budget.Interrupted(found) from None  # what it had reached is about another question
        if weaker is None:
            last = handled(question, options)
            if last.verdict not in _WITNESSED or options.fewest_units:
                return found if last.verdict == Verdict.UNKNOWN != found.verdict else last
        found = weaker or last
    if found.verdict not in _WITNESSED:
        return found
    if not options.fewest_units:
        return with_round_masses(question, found)
    least = handled(question, options)
    return (
        least if least.models else replace(found, explanation=(("Another witness may have fewer units.",),))
    )


def by_weakening(question: Question, options: Options) -> Answer | None:
    weakenings = Weakenings(question)
    with suppress(budget.GaveUp):
        for weaker in weakenings:
            if witness := next(filter(None, (_witness(question, pair) for pair in weakenings.pairs)), None):
                return witness
            if weaker is None:
                continue
            with budget.within(steps=_WEAKER_STEPS):
                found = handled(weaker, options)
            if found.verdict in _WITNESSED:
                if witness := _witness(question, unmerged(core_scope(weaker.theory), found.models[0])[0]):
                    return witness
            elif found.verdict in CARRIED and _counts(question, found):
                proofs = found.grounds.refutations if found.grounds and found.verdict != Verdict.SHARP else ()
                lines = (line for proof in proofs for line in in_words(proof))
                return replace(found, reading=weaker, explanation=(_LESS, *lines))
    return None


def _counts(question: Question, answer: Answer) -> bool:
    """Whether the models on which it rests meet the question's own assumptions. A limit is no such model."""
    if isinstance(answer, Tabulation):
        return all(_counts(question, row) for _, row in answer.rows)
    if isinstance(answer, Interval) and not all(answer.attained):
        return False
    example = answer.grounds and answer.grounds.example
    models = (*answer.models, *([example] if example else []))
    return all(belongs(model, searched(question.theory)) for model in models)


def _witness(question: Question, models: Sequence[Model]) -> Answer | None:
    """If these models of the members' theories meet the whole question."""
    theory, find = question.theory, isinstance(question.command, Find)
    if isinstance(question.command, Bound) or theory.parameters or len(models) != len(theory.members):
        return None
    if any(model.values or model.domains != models[0].domains for model in models):
        return None
    named = dict(zip(theory.members, models, strict=True))

    def agree(each: Agreement) -> bool:
        assert isinstance(each.on, int)
        return disagreement(named[each.first], named[each.second], each.on) is None

    *said, claim = (with_layers(theory, each, agree) for each in (*theory.formulas, subject(question)))
    if not holds_of(models, core.defined(core.Every((*said, claim if find else core.Not(claim))))):
        return None
    bare = replace(theory, assumptions=())
    return Answer(
        verdict=Verdict.SAT if find else Verdict.INVALID,
        evidence="witness",
        models=(merged(core_scope(bare), dict(enumerate(models))),),
        provisos=presupposed(bare, translated(core_scope(bare), claim)),
    )
