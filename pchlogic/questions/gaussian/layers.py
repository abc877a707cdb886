"""`identify`, `collapse` and `compare` with real variables.

An estimand comes from the diagram, and a pair of models from linear algebra. What those leave open goes to
the engines as a `check` or a `find`. `identify` presupposes that its estimand's denominators are not zero,
and `collapse` presupposes nothing.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.solver.parameters import differing_point
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.properties import subsets
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.gaussian.estimands import Effect, Effects, in_effects, partial, random_system, ratio
from pchlogic.models.gaussian.families import diagrams, with_arcs
from pchlogic.models.gaussian.functions import ONE, ZERO, Field, vanishes
from pchlogic.models.gaussian.membership import has_full_rank, parameters_of
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.rivals import Rivals, hedge, hedged
from pchlogic.models.gaussian.systems import System, model_at, model_of, system_of
from pchlogic.models.membership import breach, mismatch
from pchlogic.models.question import Question
from pchlogic.models.reals import is_zero, real_term
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Agrees, Holds, Theory
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.questions.answers import Answer, Identification, Line, Options, Separation, Unknown, Verdict
from pchlogic.questions.gaussian.claims import WEAKEST_FIRST, answer_claim, guesses, solved
from pchlogic.questions.gaussian.readings import readings
from pchlogic.questions.gaussian.restating import checking, equations, experiment, is_given, pair, sides
from pchlogic.syntax.ground import free_symbols, substitute
from pchlogic.syntax.tree import (
    OWN,
    Compare,
    Const,
    Formula,
    Mean,
    Outcome,
    Param,
    Term,
    conjunction,
    settings,
    variables,
    walk,
)

_PROOF_STEPS = 600_000  # for the kernel's check of what is known already
_FAMILIES = 6  # whose models are tried for a pair
_ROUNDS = 8  # of guessing an estimand from examples
_COVARIATES = 5  # whose subsets are tried in that


def value_in(model: Model, term: Term) -> Real | None:
    """None where it is undefined."""
    system = system_of(model, Field())
    try:
        plain = Moments(system.numbers, {OWN: system}, model.domains).plain(term)
        return evaluate(parameters_of(model), plain, strict=True)
    except Undefined:
        return None


def _has_premises(theory: Theory) -> bool:
    return theory.says(Holds) or theory.says(Agrees)


def _vacuous(question: Question, options: Options) -> Answer | None:
    """The answer if there is no model in which the term is defined."""
    higher = sides(question)[0]
    if isinstance(higher, int) and (question.model or not question.theory.assumptions):
        return None
    with suppress(budget.GaveUp), budget.within(steps=_PROOF_STEPS):
        found = answer_claim(
            checking(question, Const(1) if isinstance(higher, int) else Compare("=", higher, higher)), options
        )
        return found if found.verdict in (Verdict.INCONSISTENT, Verdict.UNDEFINED) else None
    if _has_premises(question.theory):
        raise budget.GaveUp("no model of the assumptions was found")
    return None


def _proved(question: Question, formula: Formula, options: Options) -> Answer | None:
    """The kernel's word on what is known to hold, if that is quick."""
    with suppress(budget.GaveUp), budget.within(steps=_PROOF_STEPS):
        found = answer_claim(replace(checking(question, formula), model=None), options)
        return None if isinstance(found, Unknown) else found
    return None


def _provisos(question: Question, *terms: Term) -> tuple[Formula, ...]:
    reading = next(readings(checking(question, conjunction(Compare("=", term, term) for term in terms))))
    # At numbers, since only the form of the denominators matters.
    systems = {OWN: random_system(reading.families[OWN].diagram, random.Random(0), 10**6)}
    moments = Moments(systems[OWN].numbers, systems, question.theory.domains)
    for term in terms:
        moments.plain(term)
    return tuple(moments.provisos)


def answer_identify(question: Question, options: Options) -> Answer:
    term = question.command.term  # type: ignore[union-attr]
    if found := _vacuous(question, options):
        return found
    for estimand, sure in _by_diagram(question, term):
        proof = _proved(question, Compare("=", term, estimand), options)
        if proof.verdict == Verdict.VALID if proof else sure:
            return _identified(question, estimand, proof)
    if separation := _by_algebra(question, options, special=False):
        return replace(separation, verdict=Verdict.UNIDENTIFIABLE)
    if found := _by_examples(question, term, options):
        return found
    if (found := _by_search(question, options)).verdict == Verdict.COLLAPSES:
        return Unknown(reason="the sources fix the term, but no formula for it was found")
    return replace(found, verdict=Verdict.UNIDENTIFIABLE) if isinstance(found, Separation) else found


def _identified(question: Question, estimand: Term, proof: Answer | None) -> Identification:
    return Identification(
        verdict=Verdict.IDENTIFIABLE,
        evidence=proof.evidence if proof else "algorithm",
        estimand=estimand,
        provisos=proof.provisos if proof else _provisos(question, question.command.term, estimand),  # type: ignore[union-attr]
    )


def _by_diagram(question: Question, term: Term) -> Iterator[tuple[Term, bool]]:
    """Estimands, each with whether it needs no further proof."""
    theory, lower = question.theory, sides(question)[1]
    if is_given(term, question):
        yield term, True
    names = tuple(theory.domains)
    first, *others = itertools.islice(
        diagrams(theory, names, names if theory.diagram else variables(term)), 2
    )
    tables = [names] if isinstance(lower, int) else [s.outcomes for s in lower if isinstance(s, Distribution)]
    for seen in tables:
        effects = Effects(
            first if len(seen) == len(names) else first.projection({*seen, *variables(term)}),
            instruments=True,
        )

        def formula(wanted: Effect, effects: Effects = effects) -> Term | None:
            return known if is_given(known := experiment(wanted), question) else effects(wanted)

        estimand = in_effects(term, None if others else first, formula)
        if estimand is not None and is_given(estimand, question):
            yield estimand, not (others or effects.by_sample or _has_premises(theory))


def _by_examples(question: Question, term: Term, options: Options) -> Answer | None:
    """Under assumptions: for each effect the first ratio that fits the models so far, until it is proved."""
    names = tuple(question.theory.domains)
    if not _has_premises(question.theory):
        return None
    examples = list(answer_claim(replace(question, command=q.Find(Const(1))), options).models)

    def candidates(cause: str, outcome: str) -> Iterator[Term]:
        others = [v for v in names if v not in (cause, outcome)][:_COVARIATES]
        for source in (cause, *others):
            yield from (
                ratio(source, cause, outcome, given) for given in subsets(others) if source not in given
            )

    def formula(wanted: Effect) -> Term | None:
        values = [value_in(model, experiment(wanted)) for model in examples]
        for each in (
            *(real_term(value) for value in values[:1] if value is not None),
            *candidates(*wanted[:2]),
        ):
            found = [value_in(model, each) for model in examples]
            pairs = [(a, b) for a, b in zip(found, values, strict=True) if a is not None and b is not None]
            if each not in vacuous and all(is_zero(a - b) for a, b in pairs):
                latest.append(each)
                return each
        return None

    vacuous: list[Term] = []
    for _ in range(_ROUNDS):
        latest: list[Term] = []
        if (estimand := in_effects(term, None, formula)) is None or not is_given(estimand, question):
            break
        proof = answer_claim(checking(question, Compare("=", term, estimand)), options)
        if proof.verdict == Verdict.VALID:
            return _identified(question, estimand, proof)
        examples += proof.models
        vacuous += latest * (not proof.models)
    return None


def answer_collapse(question: Question, options: Options) -> Answer:
    theory, model, (higher, lower) = question.theory, question.model, sides(question)
    if found := _vacuous(question, options):
        return found
    regular = model is None or has_full_rank(model, tuple(model.domains))
    known = None
    with suppress(budget.TooLarge):
        known = equations(question) if regular or lower == 2 else None
    if known is not None:
        proof = _proved(question, conjunction(known), options) if model is None else None
        return Answer(
            verdict=Verdict.COLLAPSES,
            evidence="certificate" if proof and proof.evidence == "certificate" else "algorithm",
            equations=tuple(known) if model is None else (),
            provisos=proof.provisos if proof else (),
            explanation=(_AFFINE,) * (lower == 2),
        )
    own = not isinstance(higher, int) and any(Param(each.name) in walk(higher) for each in theory.parameters)
    if lower == 2 and not own:
        return Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=(_AFFINE,))
    if (
        lower == 1
        and regular
        and not own
        and theory.structure
        and _has_no_hedge(with_arcs(theory.structure), higher)
    ):
        line = ("No variable that matters has a hedge, so the covariances fix its coefficients.",)
        return Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=(line,))
    return _by_algebra(question, options, special=True) or _by_search(question, options)


_AFFINE: Line = ("Each counterfactual is affine in the variables, with weights that experiments give.",)


def _has_no_hedge(diagram: Diagram, higher: int | Term) -> bool:
    matter = diagram.order if isinstance(higher, int) else diagram.ancestors(variables(higher))
    return all(len(hedge(diagram, [v])) == 1 for v in matter)


def _by_algebra(question: Question, options: Options, *, special: bool) -> Answer | None:
    """A pair with one L1. Unless it may be `special`, there is such a pair at a random model too."""
    theory, model, (higher, lower) = question.theory, question.model, sides(question)
    names = tuple(theory.domains)
    if lower == 2 or (
        not isinstance(lower, int) and any(not isinstance(s, Distribution) or s.do for s in lower)
    ):
        return None
    families = list(itertools.islice(diagrams(theory, names, names), _FAMILIES))
    complete = len(families) < _FAMILIES and model is not None and not model.parameters and lower == 1
    complete &= not theory.parameters

    def separated(first: Model) -> Separation | None:
        nonlocal complete
        base, near = system_of(first, Field()), names if isinstance(higher, int) else variables(higher)
        steps = (ONE, -ONE, ONE / 16, -ONE / 16) if _has_premises(theory) else (ONE,)
        for diagram in families:
            rivals = Rivals(base, diagram)
            complete &= rivals.complete
            for system in rivals.systems(steps, diagram.ancestors(near)):
                second = model_of(system, "Rival" if model else "Second", names, first.values)
                if (found := _separation(first, second, higher)) and not breach(second, theory):
                    return found
        return None

    if model is not None:
        for at in itertools.islice(guesses(model.parameters), 3):
            if found := separated(model_at(model, at) if at else model):
                return _witnessed(question, replace(found, at=at), options)
        line = ("One variable after another, the covariances leave only this model's coefficients.",)
        return (
            Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=(line,)) if complete else None
        )
    values = next(guesses(theory.parameters))

    def written(systems: Iterable[System]) -> Iterator[Model]:
        models = (model_of(system, "First", names, values) for system in systems)
        return (each for each in models if not breach(each, theory))

    rng = random.Random(0)
    found = next(filter(None, map(separated, written(random_system(d, rng, 10**4) for d in families))), None)
    if found is not None:
        plainer = written(random_system(d, rng, size) for size in (1, 2, 3, 5) for d in families[:1])
        found = next(filter(None, map(separated, plainer)), found)
    elif special:
        hedges = (hedged(d, v) for d in families for v in d.order if len(hedge(d, [v])) > 1)
        found = next(filter(None, map(separated, written(hedges))), None)
    if found is None and _has_premises(theory):
        some = answer_claim(replace(question, command=q.Find(Const(1))), options).models
        found = next(filter(None, (separated(replace(each, name="First")) for each in some if special)), None)
    return found and _witnessed(question, found, options)


def _witnessed(question: Question, found: Separation, options: Options) -> Separation:
    with suppress(budget.GaveUp), budget.within(steps=_PROOF_STEPS):
        if any(
            answer.verdict == Verdict.SAT and answer.evidence == "witness"
            for _, answer in shown(question, found, options)
        ):
            return replace(found, evidence="witness")
    return found


def shown(question: Question, found: Separation, options: Options) -> Iterator[tuple[Question, Answer]]:
    """The pair as the answer to each reading whose families may have it."""
    models = found.models[question.model is not None :]
    for reading in readings(pair(question)):
        with suppress(InputError):  # the errors lack full rank
            if (at := reading.coordinates(models)) is not None:
                yield reading.question, solved(reading, options, {**at, **found.at})


def _by_search(question: Question, options: Options) -> Answer:
    model, higher = question.model, sides(question)[0]
    if model is not None and not has_full_rank(model, tuple(model.domains)):
        return Unknown(reason="no rival was found, and the search for one needs noise of full rank")
    grounds = set()
    for reading in readings(pair(question)):
        if (found := solved(reading, options)).verdict == Verdict.SAT:
            point = found.models[0].values
            at = {each.name: point[each.name] for each in model.parameters} if model else {}
            first, second = [
                *([model_at(model, at) if at else model] if model else []),
                *reading.models(point, "Witness"),
            ]
            separation = _separation(first, second, higher)
            assert separation is not None
            return replace(separation, evidence=found.evidence, at=at)
        if isinstance(found, Unknown):
            return found
        grounds.add(found.evidence)
    return Answer(verdict=Verdict.COLLAPSES, evidence=min(filter(None, grounds), key=WEAKEST_FIRST.index))


def _separation(first: Model, second: Model, higher: int | Term) -> Separation | None:
    for term in _differences(first, second, higher) if isinstance(higher, int) else _instances(higher):
        a, b = value_in(first, term), value_in(second, term)
        if a is not None and b is not None and not is_zero(a - b):
            return Separation(
                verdict=Verdict.SEPARATES,
                evidence="evaluation",
                models=(first, second),
                term=term,
                values=(a, b),
            )
    return None


def _instances(term: Term) -> Iterator[Term]:
    """Enough of them for a polynomial of low degree in its symbols."""
    symbols = free_symbols(term)
    for values in itertools.islice(
        itertools.permutations((1, 0, *range(2, len(symbols) + 4)), len(symbols)), 50
    ):
        yield substitute(term, dict(zip(symbols, values, strict=True)))


def _differences(first: Model, second: Model, layer: int) -> Iterator[Term]:
    """Terms of the layer among which one tells the models apart, if any does and the lower layer does not."""
    numbers = Field()
    one, other = system_of(first, numbers), system_of(second, numbers)
    if layer == 1:
        (means, sigma), (other_means, other_sigma) = one.observed, other.observed
        yield from (Mean(Outcome(v)) for v in means if not vanishes(means[v] - other_means[v]))
        pairs = itertools.combinations_with_replacement(sigma, 2)
        yield from (partial(a, b) for a, b in pairs if not vanishes(sigma[a][b] - other_sigma[a][b]))
        return
    for variable, row in one.parents.items():
        theirs = other.parents[variable]
        causes = [
            p for p in first.domains if not (vanishes(row.get(p, ZERO)) and vanishes(theirs.get(p, ZERO)))
        ]
        for cause in (p for p in causes if not vanishes(row.get(p, ZERO) - theirs.get(p, ZERO))):
            for held, value in itertools.product(([cause], causes), (1, 0)):
                yield Mean(Outcome(variable), None, settings((p, value * (p == cause)) for p in held))


def answer_compare(question: Question, options: Options) -> Answer:
    """Two linear models that agree on L2 agree on L3."""
    command = question.command
    assert isinstance(command, q.CompareModels)
    first, second = command.first, command.second
    for model, other in ((first, second), (second, first)):
        if (cause := mismatch(model.domains, other.domains)) is not None:
            raise InputError(f"{model.name} cannot be compared with {other.name}: {cause}")
    parameters = tuple(dict.fromkeys(first.parameters + second.parameters))
    for layer, verdict in ((1, Verdict.NONE), (2, Verdict.L1)):
        if found := _separation(first, second, layer):
            if (at := differing_point(parameters, *found.values)) is None:
                raise budget.GaveUp("the models differ only where the parameters leave their ranges")
            return replace(found, verdict=verdict, at=at)
    return Answer(verdict=Verdict.L3, evidence="evaluation")
