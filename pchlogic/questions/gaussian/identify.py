"""`identify` and `collapse` with real variables.

`identify` presupposes that the denominators of its estimand are not zero, as it presupposes positivity of
discrete variables. `collapse` presupposes nothing, so an instrument of no effect makes it fail.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pchlogic.engines.tasks import NotApplicable
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Conditions, Distribution
from pchlogic.graphs.properties import subsets
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Frame
from pchlogic.models.elaboration import core_term, core_theory
from pchlogic.models.gaussian.estimands import Effect, Effects, in_effects, random_system, ratio
from pchlogic.models.gaussian.families import with_arcs
from pchlogic.models.gaussian.membership import has_full_rank, has_premises, value_in
from pchlogic.models.gaussian.moments import Moments, effect
from pchlogic.models.gaussian.rivals import hedge
from pchlogic.models.question import Find, Identify, Question
from pchlogic.models.reals import is_zero, real_term
from pchlogic.models.scm import Model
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
    known_moments,
    pair,
    sides,
)
from pchlogic.questions.trust import by_algorithm
from pchlogic.syntax.ground import free_symbols, ground, substitute
from pchlogic.syntax.outcomes import under
from pchlogic.syntax.tree import (
    OWN,
    Apply,
    Compare,
    Formula,
    Param,
    Term,
    conjunction,
    difference,
    product,
    settings,
    total,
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
        found = _by_pieces(question, term, pairs, options) or _by_agreement(question, pairs)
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


def _by_pieces(question: Question, term: Term, pairs: Pairs, options: Options) -> Answer | None:
    """Elimination in the parameters of the family that has each model. A mean is affine in its symbols."""
    from pchlogic.engines.identification.piecewise import Synthesis
    from pchlogic.engines.identification.projection import Neighbourhood
    from pchlogic.questions.formulas import by_roots

    def near(part: Term, model: Model) -> Neighbourhood:
        named = conjunction(Compare("=", each, each) for each in (*known, part))
        for reading in readings(checking(question, named)):
            if (at := reading.coordinates([model])) is not None:
                plain = {each: core_term(ground(reading.moments.plain(each), {})) for each in (*known, part)}
                frame = Frame(core_theory(reading.question.theory), (), (), None)
                point = Model(model.name, {}, (), {}, values={**model.values, **at})
                return Neighbourhood(frame, point, plain[part], {each: plain[each] for each in known})
        raise NotApplicable

    def refute(claim: Formula) -> Model | None:
        proofs[claim] = proof = answer_claim(checking(question, claim), options)
        if not proof.models and proof.verdict != Verdict.VALID:
            raise NotApplicable
        return next(iter(proof.models), None)

    known, proofs = (
        [each for each in known_moments(question) if is_given(each, question)],
        dict[Formula, Answer](),
    )
    origin = dict.fromkeys(symbols := free_symbols(term), 0)
    base = substitute(term, origin)
    # A divisor may be presupposed only if random models show that it is seldom 0.
    examples = [model for model, _ in pairs.typical]
    if not (generic := bool(examples) and not any(value_in(each, base) is None for each in examples)):
        examples = list(
            answer_claim(replace(question, command=Find(Compare("=", base, base))), options).models
        )
    parts = [base, *(difference(substitute(term, {**origin, each: 1}), base) for each in symbols)]

    def affine(values: Sequence[Term]) -> Term:
        return total([values[0], *map(product, zip(symbols, values[1:], strict=True))])

    with suppress(budget.GaveUp, InputError), budget.within(steps=_INTERPOLATION_STEPS):
        solved = (Synthesis(each, partial(near, each), value_in, generic=generic) for each in parts)
        found = [solution for each in solved if (solution := each.solution(examples, refute))]
        estimands = [each.estimand for each in found if each.estimand]
        whole = Compare("=", term, affine(estimands if len(estimands) == len(parts) else parts))
        if len(found) < len(parts) or refute(whole):
            return None
        if len(estimands) == len(parts):
            return _identified(question, term, whole.right, proofs[whole])
        claims = [*[whole] * bool(symbols), *(claim for each in found for claim in each.claims)]
        used = [proofs[claim] for claim in claims]
        answer = by_roots(claims, by_algorithm(*(each.evidence for each in used)))
        return replace(answer, provisos=tuple(dict.fromkeys(each for p in used for each in p.provisos)))
    return None


def _by_agreement(question: Question, pairs: Pairs) -> Answer:
    """That random models have no rival is no proof."""
    from pchlogic.questions.formulas import by_agreement

    found = pairs.searched(question)
    if isinstance(found, Separation):
        return Unknown(
            reason="random models have no rival, but special ones do. `collapse` shows those, and with an "
            "assumption that rules them out the term may be identifiable"
        )
    return found if isinstance(found, Unknown) else by_agreement(found)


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
