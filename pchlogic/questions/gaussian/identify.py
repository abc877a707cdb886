"""`identify` and `collapse` with real variables.

`identify` presupposes that the denominators of its estimand are not zero, as it presupposes positivity of
discrete variables. `collapse` presupposes nothing, so an instrument of no effect makes it fail.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pchlogic.graphs.distribution import Conditions, Distribution
from pchlogic.graphs.properties import subsets
from pchlogic.kernel import budget
from pchlogic.models.gaussian.estimands import Effect, Effects, in_effects, random_system, ratio
from pchlogic.models.gaussian.families import with_arcs
from pchlogic.models.gaussian.membership import has_full_rank, has_premises, value_in
from pchlogic.models.gaussian.moments import Moments, effect
from pchlogic.models.gaussian.rivals import hedge
from pchlogic.models.question import Identify, Question
from pchlogic.models.reals import is_zero, real_term
from pchlogic.questions.answers import Answer, Identification, Line, Options, Separation, Unknown, Verdict
from pchlogic.questions.gaussian.claims import PROOF_STEPS, answer_claim, example
from pchlogic.questions.gaussian.pairs import Pairs
from pchlogic.questions.gaussian.readings import families_of, readings
from pchlogic.questions.gaussian.restating import (
    checking,
    defining,
    equations,
    experiment,
    is_given,
    pair,
    sides,
)
from pchlogic.syntax.outcomes import under
from pchlogic.syntax.tree import (
    OWN,
    Apply,
    Compare,
    Formula,
    Param,
    Term,
    conjunction,
    settings,
    variables,
    walk,
)

_ROUNDS = 8  # of guessing an estimand from examples
_INTERPOLATION_STEPS = 3_000_000
_EQUATIONS = 12  # of a collapse, beyond which the kernel sees them only for a certificate
_COVARIATES = 5  # whose subsets are tried in that

_AFFINE: Line = ("Each counterfactual is affine in the variables, with weights that experiments give.",)
_NO_HEDGE: Line = ("No variable that matters has a hedge, so the covariances fix its coefficients.",)


def answer_identify(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, Identify)
    term = question.command.term
    if vacuous := _vacuous(question, options):
        return vacuous
    for estimand, sure in _by_diagram(question, term):
        proof = _proved(question, Compare("=", term, estimand), options)
        if proof.verdict == Verdict.VALID if proof else sure:
            return _identified(question, term, estimand, proof)
    pairs = Pairs(question, options)
    found = (
        pairs.at_random()
        or _by_examples(question, term, options)
        or _by_interpolation(question, term, pairs, options)
        or pairs.searched_at_random()
    )
    if found.verdict == Verdict.COLLAPSES:
        return Unknown(reason="the sources seem to fix the term, but no formula for it was found")
    return replace(found, verdict=Verdict.UNIDENTIFIABLE) if isinstance(found, Separation) else found


def answer_collapse(question: Question, options: Options) -> Answer:
    theory, model, (higher, lower) = question.theory, question.model, sides(question)
    if vacuous := _vacuous(question, options):
        return vacuous
    collapses = Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=(_AFFINE,) * (lower == 2))
    if model is None:
        with suppress(budget.TooLarge):
            if (known := equations(question)) is not None:
                collapses = replace(collapses, equations=tuple(known))
                proof = _proved(question, conjunction(known), options) if len(known) <= _EQUATIONS else None
                proved = proof and proof.evidence == "certificate"
                return (
                    replace(collapses, evidence="certificate", provisos=proof.provisos)
                    if proof and proved
                    else collapses
                )
    if isinstance(higher, int) or not any(Param(each.name) in walk(higher) for each in theory.parameters):
        if lower == 2 or (not isinstance(higher, int) and is_given(higher, question)):
            return collapses
        if lower == 1 and theory.structure and (model is None or has_full_rank(model)):
            graph = with_arcs(theory.structure)
            matter = graph.order if isinstance(higher, int) else graph.ancestors(variables(higher))
            if model and equations(question) is not None:
                return collapses
            if all(len(hedge(graph, [v])) == 1 for v in matter):
                return replace(collapses, explanation=(_NO_HEDGE,))
    pairs = Pairs(question, options)
    return (
        pairs.of_the_model(model)
        if model
        else pairs.at_random() or pairs.at_hedges() or pairs.searched(question)
    )


def _vacuous(question: Question, options: Options) -> Answer | None:
    """The answer if there is no model in which the term is defined."""
    theory = question.theory
    if isinstance(sides(question)[0], int) and (
        question.model or not (theory.assumptions or theory.is_union)
    ):
        return None
    if has_premises(question.theory) and not question.model:
        found = answer_claim(defining(question), options)
        return None if found.verdict == Verdict.VALID else found
    with suppress(budget.GaveUp), budget.within(steps=PROOF_STEPS):
        found = answer_claim(defining(question), options)
        return found if found.verdict in (Verdict.INCONSISTENT, Verdict.UNDEFINED) else None
    return None


def _proved(question: Question, formula: Formula, options: Options) -> Answer | None:
    """The kernel's word on what is expected to hold, if that is quick."""
    with suppress(budget.GaveUp), budget.within(steps=PROOF_STEPS):
        found = answer_claim(checking(question, formula), options)
        return None if isinstance(found, Unknown) else found
    return None


def _identified(question: Question, term: Term, estimand: Term, proof: Answer | None) -> Identification:
    found = Identification(verdict=Verdict.IDENTIFIABLE, evidence="algorithm", estimand=estimand)
    if proof is not None:
        return replace(found, evidence=proof.evidence, provisos=proof.provisos)
    # Numbers will do for listing the denominators.
    claim = Compare("=", term, estimand)
    diagram = next(readings(checking(question, claim))).families[OWN].diagram
    system = random_system(diagram, random.Random(0), 10**6)
    moments = Moments(system.numbers, {OWN: system}, question.theory.domains)
    moments.plain(claim)
    return replace(found, provisos=tuple(moments.provisos))


def _by_diagram(question: Question, term: Term) -> Iterator[tuple[Term, bool]]:
    """Estimands, each with whether it needs no further proof."""
    theory, lower, names = question.theory, sides(question)[1], tuple(question.theory.domains)
    if is_given(term, question):
        yield term, True
    first, *others = (family.diagram for family in itertools.islice(families_of(pair(question), theory), 2))
    for seen in (
        [names] if isinstance(lower, int) else [s.outcomes for s in lower if isinstance(s, Distribution)]
    ):
        kept = {*seen, *variables(term)}
        effects = Effects(first.projection(kept) if len(kept) < len(names) else first, instruments=True)

        def formula(wanted: Effect, effects: Effects = effects) -> Term | None:
            return known if is_given(known := experiment(wanted), question) else effects(wanted)

        graph = None if others else first
        estimand, shorter = in_effects(term, graph, formula), in_effects(term, graph, formula, centred=True)
        # Means may cancel only by what the diagram says of the effects.
        if shorter is not None and shorter != estimand and is_given(shorter, question):
            yield shorter, False
        if estimand is not None and is_given(estimand, question):
            yield estimand, not (others or effects.by_sample or has_premises(theory))


def _by_interpolation(question: Question, term: Term, pairs: Pairs, options: Options) -> Answer | None:
    with suppress(budget.GaveUp, ZeroDivisionError), budget.within(steps=_INTERPOLATION_STEPS):
        guessed = (dependence.formula() for _, dependence in pairs.typical if dependence)
        for estimand in dict.fromkeys(filter(None, guessed)) if not pairs.can_move else ():
            proof = answer_claim(checking(question, Compare("=", term, estimand)), options)
            if proof.verdict == Verdict.VALID:
                return _identified(question, term, estimand, proof)
    return None


def _by_examples(question: Question, term: Term, options: Options) -> Answer | None:
    """For each effect the first ratio that fits the models so far, until that is proved.

    This serves assumptions, experiments and selected samples, of which a diagram knows nothing.
    """
    theory, lower = question.theory, sides(question)[1]
    listed = () if isinstance(lower, int) else (s for s in lower if isinstance(s, Distribution))
    worlds = dict.fromkeys([((), ()), *((tuple(dict(source.do)), source.given) for source in listed)])
    if not (has_premises(theory) or len(worlds) > 1) or (first := example(question, options)) is None:
        return None
    examples, chosen, useless = [first], list[Term](), list[Term]()

    def ratios(cause: str, outcome: str, done: tuple[str, ...], seen: Conditions) -> Iterator[Term]:
        others = [v for v in theory.domains if v not in (cause, outcome, *done, *dict(seen))][:_COVARIATES]
        for source, given in itertools.product((cause, *others), list(subsets(others))):
            if source not in given:
                found = ratio(source, cause, outcome, (*given, *dict(seen)), dict(seen))
                yield under(found, settings((name, 0) for name in done))
        yield from (Apply("/", (effect(z, outcome, done), effect(z, cause, done))) for z in done)

    def formula(wanted: Effect) -> Term | None:
        values = [value_in(model, experiment(wanted)) for model in examples]
        fixed = (real_term(value) for value in values[:1] if value is not None)
        for each in itertools.chain(fixed, *(ratios(*wanted[:2], *world) for world in worlds)):
            seen = zip((value_in(model, each) for model in examples), values, strict=True)
            usable = each not in useless and is_given(each, question)
            if usable and all(a is None or b is None or is_zero(a - b) for a, b in seen):
                chosen.append(each)
                return each
        return None

    for _ in range(_ROUNDS):
        chosen.clear()
        if (estimand := in_effects(term, None, formula)) is None or not is_given(estimand, question):
            break
        proof = answer_claim(checking(question, Compare("=", term, estimand)), options)
        if proof.verdict == Verdict.VALID:
            shorter = in_effects(term, None, formula, centred=True) or estimand
            brief = _proved(question, Compare("=", term, shorter), options) if shorter != estimand else None
            if brief and brief.verdict == Verdict.VALID:
                return _identified(question, term, shorter, brief)
            return _identified(question, term, estimand, proof)
        examples += proof.models
        useless += () if proof.models else chosen
    return None
