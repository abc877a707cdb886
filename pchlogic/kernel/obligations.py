"""What must be refuted for each verdict. A goal fails wherever one of its denominators is zero."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from . import claims, universal
from .claims import Bound, Claim, Collapse, Premises, Scope, Verdict
from .core import (
    TRUE,
    Choice,
    Comparison,
    Every,
    Formula,
    Iff,
    Mean,
    Not,
    Outcome,
    Parameter,
    Some,
    Term,
    chance,
    defined,
    denominators,
    probability,
    provisos,
    walk,
)
from .density import ordered
from .layers import Lower, determined, equations, interventional_terms, positive, response_groups, rows
from .membership import require_structure
from .premises import units
from .product import about
from .rejection import require
from .sharpness import attainment, is_numeric, sides
from .theory import Agrees, Theory

Goal = tuple[Scope, Formula]  # the formula is defined and true nowhere in the scope


def goals(claim: Claim, premises: Premises) -> Iterator[Goal]:
    scope, results = claim.problem.scope, [result for result in claim.results if result is not None]
    match claim.problem, claim.verdict:
        case claims.AnySize() as schematic, _:
            yield from universal.goals(schematic, claim.verdict, premises)
        case claims.Check(_, formula), Verdict.VALID | Verdict.HOLDS | Verdict.INVALID | Verdict.FAILS:
            if not scope.theories:  # in a written model a proviso is no condition, but a part of the claim
                yield from _always_defined(scope, formula)
            if claim.verdict in (Verdict.VALID, Verdict.HOLDS):
                yield scope, defined(Not(formula))
        case claims.Check() | claims.Generic() | claims.When() as asked, Verdict.INCONSISTENT:
            yield scope, Every(provisos(asked.formula))
        case claims.Generic(_, formula), Verdict.VALID:
            yield scope, defined(Every((premises.region, Not(formula))))
            for theory, precedences in itertools.product(scope.theories.values(), premises.barren):
                yield Scope((ordered(theory, precedences),), scope.constants), Every(provisos(formula))
            if premises.region != TRUE:
                yield from _lawful_throughout(scope)
        case claims.Generic(_, formula), Verdict.INVALID:
            yield scope, defined(Every((premises.region, formula)))
        case claims.When(_, formula), Verdict.CONDITION if results[0] != Choice(formula, 1, 0):
            yield scope, defined(Not(Iff(formula, Comparison("!=", results[0], 0))))
        case claims.Find(_, formula), Verdict.UNSAT:
            yield scope, defined(formula)
        case claims.Eval(_, term), Verdict.VALUE if not scope.settled:
            yield from _defined_where(scope, provisos(term), results, ())
            yield scope, defined(Comparison("!=", term, results[0]))
        case Bound() as bound, Verdict.SHARP | Verdict.OUTER:
            yield from _defined_where(scope, bound.conditions, results, bound.sources)
            yield from _ends(bound, claim, premises)
        case Bound(_, _, conditions), Verdict.INCONSISTENT:
            yield scope, Every(conditions)
        case Collapse() as problem, Verdict.INCONSISTENT:
            yield scope, Every(conditions_of(problem, premises))
        case Collapse() as problem, Verdict.COLLAPSES | Verdict.IDENTIFIABLE | Verdict.SEPARATES:
            if problem.model is not None:
                yield from _always_defined(Scope((problem.model,), scope.constants), *problem.terms)
            if claim.verdict == Verdict.SEPARATES:
                return
            if results or claim.verdict == Verdict.IDENTIFIABLE:
                yield from _estimands(problem, results, premises)
            elif not evident(problem):
                for lemma in premises.lemmas:
                    yield from _entailed(Scope((problem.theory,), scope.constants), (), lemma)
                yield rival(problem, premises) if problem.model else pair(problem, premises)


def _ends(bound: Bound, claim: Claim, premises: Premises) -> Iterator[Goal]:
    ends = sides(bound, claim.results)
    for lemma in premises.lemmas:
        yield from _entailed(bound.scope, bound.conditions, lemma)
    known = (*bound.conditions, *map(defined, premises.lemmas))
    yield from ((bound.scope, below(known, term, end)) for term, end in ends if end is not None)
    if claim.verdict == Verdict.SHARP and not is_numeric(bound, claim.results):
        require(None not in claim.results, "only a numeric bound is sharp at infinity")
        lower, upper = claim.results
        require(len(premises.reweightings) == 2 * (lower != upper), "each sharp end needs a reweighting")
        for (term, end), way in zip(ends, premises.reweightings, strict=False):
            assert end is not None
            for entailment in attainment(bound, term, end, way):
                yield from _entailed(*entailment)


def _lawful_throughout(scope: Scope) -> Iterator[Goal]:
    """Each written model is one on all of the ranges. Else a few isolated points might be all there is."""
    for each in scope.models:
        if isinstance(each, Theory):
            written = [said.model for said in each.assumptions if isinstance(said, Agrees)]
            ranges = Scope((Theory({}, parameters=each.parameters),), scope.constants)
        else:
            written, ranges = [each], Scope((), scope.constants)
        for model in written:
            valued = provisos(*model.values.values())
            if valued or not all(block.rational for block in model.noise):
                yield from _entailed(ranges, (), Every((*model.lawful(), *valued)))


def _entailed(scope: Scope, given: Sequence[Formula], formula: Formula) -> Iterator[Goal]:
    """Wherever the given formulas hold, this one is defined and true."""
    for each in denominators(formula):
        if Comparison("!=", each, 0) not in given:
            yield scope, Every((*given, defined(Comparison("=", each, 0))))
    yield scope, Every((*given, *provisos(formula), Not(formula)))


def below(conditions: Sequence[Formula], term: Term, end: Term) -> Formula:
    return Every((*conditions, *provisos(end), Comparison(">", end, term)))


def conditions_of(problem: Collapse, premises: Premises) -> tuple[Formula, ...]:
    evidently = (positive(term, problem.theory, problem.lower) for term in premises.positive)
    require(all(evidently), "a term may not be positive")
    return *provisos(*problem.terms), *(Comparison(">", term, 0) for term in premises.positive)


def evident(problem: Collapse) -> bool:
    """Whether the higher already belongs to the lower."""
    if isinstance(problem.higher, int):
        return isinstance(problem.lower, int) and problem.higher <= problem.lower
    return all(determined(term, problem.lower) for term in problem.higher)


def pair(problem: Collapse, premises: Premises) -> Goal:
    """Two models of the theory agree on the shared terms, and differ on the higher."""
    theory, lower, shared = problem.theory, problem.lower, premises.shared
    conditions = conditions_of(problem, premises)
    require(all(determined(term, lower) for term in shared), "a shared term is not of the lower layer")
    require(all(positive(d, theory, lower) for d in denominators(*shared)), "a shared term may be undefined")
    # A response that is certain has, by L2, one value in both models, and adds nothing to the others' law.
    known = premises.lemmas if lower == 2 else ()
    # The two models can change places, so one direction will do.
    differ = Some(tuple(Comparison(">", t, about(t, 1)) for t in generators(theory, problem.higher, known)))
    same = (*(Comparison("=", t, about(t, 1)) for t in shared), *equations(lower, theory.domains))
    goal = Every((*conditions, *(about(each, 1) for each in conditions), *same, differ))
    return Scope((theory, theory), problem.scope.constants), goal


def certain(theory: Theory, outcome: Outcome) -> Formula:
    """That the outcome has one value at all units."""
    chances = (probability([(outcome, value)]) for value in theory.domains[outcome.variable])
    return Every(tuple(Some((Comparison("=", p, 0), Comparison("=", p, 1))) for p in chances))


def rival(problem: Collapse, premises: Premises) -> Goal:
    """A model of the theory agrees with the written one on the lower layer, and differs on the higher."""
    theory, model = problem.theory, problem.model
    assert model is not None
    require_structure(model, theory)  # else the generators would not determine its layer
    if problem.higher == 3:
        # Masses add up to 1, so a model that differs gives less to some unit of this one.
        terms = [unit for group in response_groups(theory) for unit, _ in units(model, group)]
    else:
        terms = generators(theory, problem.higher)
    differ = Some(tuple(Comparison("<" if problem.higher == 3 else "!=", t, about(t, 1)) for t in terms))
    if isinstance(problem.lower, int):
        theory = theory.assuming(Agrees(model, problem.lower, premises.seen))
    goal = Every((*conditions_of(problem, premises), *equations(problem.lower, theory.domains), differ))
    return Scope((theory, model), problem.scope.constants), goal


def _estimands(problem: Collapse, estimands: Sequence[Term], premises: Premises) -> Iterator[Goal]:
    """Each term equals its estimand, which is defined and which the lower determines."""
    require(problem.model is None and len(estimands) == len(problem.terms) > 0, "each term needs an estimand")
    require(all(determined(e, problem.lower) for e in estimands), "an estimand needs more than is given")
    conditions = conditions_of(problem, premises)
    yield from _defined_where(problem.scope, conditions, estimands, problem.lower)
    differ = Some(tuple(Comparison("!=", *sides) for sides in zip(problem.terms, estimands, strict=True)))
    yield problem.scope, Every((*conditions, *provisos(*estimands), differ))


def _defined_where(
    scope: Scope, conditions: Sequence[Formula], results: Sequence[Term], lower: Lower
) -> Iterator[Goal]:
    """A result says nothing where it is undefined, so it must be defined in each model that counts."""
    for denominator in denominators(*results):
        vanishes = defined(Comparison("=", denominator, 0))
        if not any(isinstance(node, Mean | Parameter) for node in walk(denominator)):
            yield Scope(()), vanishes
        elif not (0 in scope.theories and positive(denominator, scope.theories[0], lower)):
            yield scope, Every((*conditions, vanishes))


def _always_defined(scope: Scope, *nodes: Term | Formula) -> Iterator[Goal]:
    """Inner denominators come first, so each goal is defined once the earlier ones are refuted."""
    return ((scope, defined(Comparison("=", denominator, 0))) for denominator in denominators(*nodes))


def generators(theory: Theory, higher: int | Sequence[Term], known: Sequence[Formula] = ()) -> list[Term]:
    """Terms that determine the layer, or the problem's own; less the responses known to be certain."""
    if not isinstance(higher, int):
        return list(higher)
    if higher == 1:
        return list(map(chance, rows(theory, tuple(theory.domains))))
    if higher == 2:
        return list(interventional_terms(theory, tuple(theory.domains)))
    groups = ([o for o in group if certain(theory, o) not in known] for group in response_groups(theory))
    return [
        probability((outcome, value) for outcome, (_, value) in zip(group, row, strict=True))
        for group in filter(None, groups)
        for row in rows(theory, [outcome.variable for outcome in group])
    ]
