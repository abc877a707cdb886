"""The formulas by which a term or a layer collapses: each higher probability in terms of the lower layer.

The diagram, the algebra of `identify` and the example's own value propose them, and the kernel checks each
as the estimand of a `collapses`. In a model they are checked by evaluation.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from pchlogic.engines.identification.candidates import rewritten, scopes
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.single_worlds import fitted
from pchlogic.engines.tasks import NotApplicable
from pchlogic.errors import InputError
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.distribution import Distribution, ranging, simplified
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import treatments
from pchlogic.kernel import budget, core
from pchlogic.kernel.claims import Proof
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.layers import response_groups
from pchlogic.kernel.obligations import evident
from pchlogic.kernel.premises import units
from pchlogic.kernel.rejection import Rejected
from pchlogic.models.elaboration import core_model, core_theory
from pchlogic.models.parameters import inside, model_at
from pchlogic.models.question import Check, Collapse, Question
from pchlogic.models.quotation import quoted
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model
from pchlogic.models.theory import Holds, Markovian, Order, Theory
from pchlogic.models.tuples import structure_of
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.questions.answers import Answer, Grounds, Options, Verdict
from pchlogic.questions.evaluation import answer_check_in_model
from pchlogic.questions.evidence.certification import theorems
from pchlogic.questions.evidence.problems import collapse_problem
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import Compare, Const, Joint, Term, variables

Lower: TypeAlias = int | tuple[Joint, ...]

_ORDERS = 3  # in which formulas are sought, where there is no graph
_STEPS = 800_000  # for all the formulas
_MOST_FORMULAS = 16
_MOST_VARIABLES = 6  # L2 is a distribution for each set of them


def reductions(question: Question, answer: Answer) -> tuple[Compare, ...]:
    """An equation for the term, or for each of some terms that determine the layer; or none at all."""
    command, theory, model = question.command, question.theory, question.model
    assert isinstance(command, Collapse)
    higher, lower, grounds = command.higher, command.lower, answer.grounds or Grounds()
    if grounds.estimand is not None and not isinstance(higher, int):
        return (Compare("=", higher, grounds.estimand),)
    if lower == 2 and len(theory.domains) > _MOST_VARIABLES:
        return ()
    if isinstance(higher, int) and isinstance(lower, int) and higher <= lower:
        return ()

    def formula(term: Term) -> Term:
        if model is not None:
            return _in_model(theory, model, term, lower, of_a_unit=higher == 3)
        return proved_formula(theory, term, lower, grounds.example)[0]

    with suppress(budget.GaveUp, InputError), budget.within(steps=_STEPS):
        terms = _generators(theory, higher, model) if isinstance(higher, int) else [higher]
        wanted = (term for term in terms if not evident(collapse_problem(theory, term, lower, model)))
        listed = list(itertools.islice(wanted, _MOST_FORMULAS + 1))
        budget.fit(len(listed), _MOST_FORMULAS, "formulas")
        return tuple(Compare("=", term, formula(term)) for term in listed)
    return ()


def proved_formula(theory: Theory, term: Term, lower: Lower, example: Model | None) -> tuple[Term, Proof]:
    """Raises `NotApplicable` if no guess equals the term in every model of the theory."""
    question = Question(Collapse(term, lower), theory)
    for guess in _distinct(_guesses(theory, term, lower), _value(example, term)):
        claim = Answer(verdict=Verdict.COLLAPSES, grounds=Grounds(example=example, estimand=guess))
        with suppress(Rejected):
            return guess, theorems(question, claim)[0].proof
    raise NotApplicable


def _in_model(theory: Theory, model: Model, term: Term, lower: Lower, *, of_a_unit: bool) -> Term:
    """The term has one value in all the rivals, so any formula that is right in the model is so in them."""

    def on_its_units() -> Iterator[Term]:
        with suppress(NotApplicable):
            yield fitted(model_at(model, {each.name: inside(each) for each in model.parameters}), term)

    guesses = () if of_a_unit and lower == 2 else _guesses(theory, term, lower, unconfounded=True)
    for guess in _distinct(guesses, on_its_units(), _value(model, term)):
        equation = Question(Check(Compare("=", term, guess)), theory, model)
        known = evident(collapse_problem(theory, guess, lower, model))
        if known and answer_check_in_model(equation, Options()).verdict == Verdict.VALID:
            return guess
    raise NotApplicable


def _distinct(*streams: Iterable[Term]) -> Iterator[Term]:
    seen = set()
    for guess in itertools.chain(*streams):
        if guess not in seen:
            seen.add(guess)
            yield guess


def _value(model: Model | None, term: Term) -> Iterator[Term]:
    if model is not None and not free_symbols(term):
        with suppress(Undefined):
            yield real_term(evaluate(model, term))


def _guesses(theory: Theory, term: Term, lower: Lower, *, unconfounded: bool = False) -> Iterator[Term]:
    """Assumptions may undo the confounding, as ignorability does; so diagrams without it are tried too."""
    diagrams = list(itertools.islice(_diagrams(theory, term), _ORDERS))
    if unconfounded or theory.says(Holds):
        diagrams += [replace(each, arcs=(), latents=()) for each in diagrams if each.arcs]
    for sources in _sources(tuple(theory.domains), term, lower):
        problems = [Problem.of(replace(theory, diagram=diagram), term, sources) for diagram in diagrams]
        for problem in problems:
            with suppress(NoEstimand):
                yield problem.estimand(problem.term)
        for problem, keep in ((each, keep) for each in problems for keep in scopes(each)):
            with suppress(NoEstimand):
                if (found := rewritten(problem, keep)) is not None:
                    yield found
                    yield problem.estimand(found)


def _sources(names: tuple[str, ...], term: Term, lower: Lower) -> Iterator[list[Distribution]]:
    """Of L2, experiments on the term's own treatments come first: they are few, and a reader expects them."""
    if not isinstance(lower, int):
        yield [source for source in map(simplified, lower) if isinstance(source, Distribution)]
        return
    for settable in dict.fromkeys([tuple(treatments(term)), names] if lower > 1 else [()]):
        forced = (do for do in _subsets(settable) if len(do) < len(names))
        yield [Distribution(tuple(v for v in names if v not in do), (), ranging(do)) for do in forced]


def _diagrams(theory: Theory, term: Term = Const(1)) -> Iterator[Diagram]:  # noqa: B008
    """Without a graph, a formula for all models holds in those of one order, where it can be sought."""
    if theory.diagram is not None:
        yield theory.diagram
        return
    stated = [v for each in theory.assumptions if isinstance(each, Order) for v in each.variables]
    causes = list(treatments(term))
    orders = [[*causes, *theory.domains]]
    others = [v for v in theory.domains if v not in causes]
    orders += ([*(v for v in others if v != last), *causes, last] for last in reversed(variables(term)))
    for order in dict.fromkeys(tuple(dict.fromkeys([*stated, *each, *others])) for each in orders):
        yield complete_diagram(order, confounded=not theory.says(Markovian))


def _generators(theory: Theory, higher: int, model: Model | None) -> Iterator[Term]:
    """Tian's factors determine L2, and the law of the response types determines L3.

    Of a model, the types that have mass are enough.
    """
    diagram = next(_diagrams(theory))
    if higher == 2:
        for district in diagram.districts():
            budget.fit(len(district), _MOST_VARIABLES, "confounded variables")
            for group in (s for s in _subsets(district)[1:] if len(diagram.districts(s)) == 1):
                causes = diagram.sort({p for v in group for p in diagram.parents[v]} - set(group))
                yield Distribution(group, (), ranging(causes)).entry(theory.domains)
    elif model is not None:
        for responses in response_groups(core_theory(Theory(model.domains, structure_of(model)))):
            yield from (quoted(unit) for unit, _ in units(core_model(model), responses))
    else:
        for responses in response_groups(core_theory(theory)):
            for values in itertools.product(*(theory.domains[each.variable] for each in responses)):
                budget.tick()
                yield quoted(core.probability(zip(responses, values, strict=True)))


def _subsets(names: Sequence[str]) -> list[tuple[str, ...]]:
    return [group for size in range(len(names) + 1) for group in itertools.combinations(names, size)]
