"""The formulas by which a term or a layer collapses: each higher probability in terms of the lower layer.

The diagram, the algebra of `identify` and the example's own value propose them, and the kernel checks each
as the estimand of a `collapses`. They are no part of the verdict's proof, so finding none costs nothing.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.identification.candidates import rewritten, scopes
from pchlogic.engines.identification.problem import Problem
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution, ranging, simplified
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import treatments
from pchlogic.kernel import budget, core
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.layers import response_groups
from pchlogic.kernel.obligations import evident
from pchlogic.kernel.rejection import Rejected
from pchlogic.models.elaboration import core_theory
from pchlogic.models.question import Collapse, Question
from pchlogic.models.quotation import quoted
from pchlogic.models.reals import real_term
from pchlogic.models.theory import Markovian, Order, Theory
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.questions.answers import Answer, Grounds, Verdict
from pchlogic.questions.evidence.certification import theorems
from pchlogic.questions.evidence.problems import collapse_problem
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import Compare, Joint, Term

_STEPS = 800_000  # for all the formulas
_MOST_FORMULAS = 16
_MOST_VARIABLES = 6  # L2 is a distribution for each set of them


def reductions(question: Question, answer: Answer) -> tuple[Compare, ...]:
    """An equation for the term, or for each of some terms that determine the layer; or none at all."""
    command, theory = question.command, question.theory
    assert isinstance(command, Collapse)
    higher, lower, grounds = command.higher, command.lower, answer.grounds or Grounds()
    if grounds.estimand is not None and not isinstance(higher, int):
        return (Compare("=", higher, grounds.estimand),)
    if lower == 2 and len(theory.domains) > _MOST_VARIABLES:
        return ()
    if isinstance(higher, int) and isinstance(lower, int) and higher <= lower:
        return ()
    with suppress(budget.GaveUp, InputError), budget.within(steps=_STEPS):
        terms = _generators(theory, higher) if isinstance(higher, int) else [higher]
        wanted = (term for term in terms if not evident(collapse_problem(theory, term, lower)))
        listed = list(itertools.islice(wanted, _MOST_FORMULAS + 1))
        budget.fit(len(listed), _MOST_FORMULAS, "formulas")
        return tuple(Compare("=", term, _formula(theory, term, lower, grounds)) for term in listed)
    return ()


def _formula(theory: Theory, term: Term, lower: int | tuple[Joint, ...], grounds: Grounds) -> Term:
    question = Question(Collapse(term, lower), theory)
    for guess in _guesses(theory, term, lower, grounds):
        claim = Answer(verdict=Verdict.COLLAPSES, grounds=Grounds(example=grounds.example, estimand=guess))
        with suppress(Rejected):
            theorems(question, claim)
            return guess
    raise budget.GaveUp("no formula was found")


def _guesses(theory: Theory, term: Term, lower: int | tuple[Joint, ...], grounds: Grounds) -> Iterator[Term]:
    diagram = _diagram(theory, treatments(term))
    for sources in _sources(tuple(theory.domains), term, lower):
        problem = Problem.of(replace(theory, diagram=diagram), term, sources)
        with suppress(NoEstimand):
            yield problem.estimand(problem.term)
        for keep in scopes(problem):
            with suppress(NoEstimand):
                if (found := rewritten(problem, keep)) is not None:
                    yield found
                    yield problem.estimand(found)
    if grounds.example is not None and not free_symbols(term):
        with suppress(Undefined):
            yield real_term(evaluate(grounds.example, term))


def _sources(
    names: tuple[str, ...], term: Term, lower: int | tuple[Joint, ...]
) -> Iterator[list[Distribution]]:
    """Of L2, experiments on the term's own treatments come first: they are few, and a reader expects them."""
    if not isinstance(lower, int):
        yield [source for source in map(simplified, lower) if isinstance(source, Distribution)]
        return
    for settable in dict.fromkeys([tuple(treatments(term)), names] if lower > 1 else [()]):
        forced = (do for do in _subsets(settable) if len(do) < len(names))
        yield [Distribution(tuple(v for v in names if v not in do), (), ranging(do)) for do in forced]


def _diagram(theory: Theory, causes: Sequence[str] = ()) -> Diagram:
    """Without a graph, a formula for all models holds in those of one order, where it can be sought."""
    if theory.diagram is not None:
        return theory.diagram
    stated = [v for each in theory.assumptions if isinstance(each, Order) for v in each.variables]
    order = tuple(dict.fromkeys([*stated, *causes, *theory.domains]))
    links = tuple(itertools.combinations(order, 2))
    return Diagram(order, links, () if theory.says(Markovian) else links)


def _generators(theory: Theory, higher: int) -> Iterator[Term]:
    """Tian's factors determine L2, and the law of the response types determines L3."""
    diagram = _diagram(theory)
    if higher == 2:
        for district in diagram.districts():
            budget.fit(len(district), _MOST_VARIABLES, "confounded variables")
            for group in (s for s in _subsets(district)[1:] if len(diagram.districts(s)) == 1):
                causes = diagram.sort({p for v in group for p in diagram.parents[v]} - set(group))
                yield Distribution(group, (), ranging(causes)).entry(theory.domains)
        return
    for responses in response_groups(core_theory(theory)):
        for values in itertools.product(*(theory.domains[each.variable] for each in responses)):
            budget.tick()
            yield quoted(core.probability(zip(responses, values, strict=True)))


def _subsets(names: Sequence[str]) -> list[tuple[str, ...]]:
    return [group for size in range(len(names) + 1) for group in itertools.combinations(names, size)]
