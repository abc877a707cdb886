"""Answers as claims of the core logic, and their way through the kernel.

Every answer that is to say `certificate` or `witness` passes through `certified`. Other answers get their
proofs only when a certificate is asked for.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pchlogic.errors import InputError
from pchlogic.graphs.product_rule import in_entries
from pchlogic.kernel import budget, claims, core
from pchlogic.kernel.acceptance import Theorem, accept
from pchlogic.kernel.claims import Claim, Premises, Problem, Proof, Scope, Verdict, Witness
from pchlogic.kernel.obligations import conditions_of, evident, goals
from pchlogic.kernel.product import obligation
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact, Fork, Refutation, includes, refutes
from pchlogic.kernel.theory import Distribution, Theory
from pchlogic.models.elaboration import Elaborator, core_model, core_number, core_term
from pchlogic.models.question import Check, Eval, Identify, Question, Sensitivity, SymbolicBound, When
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.questions.answers import (
    DESPITE_ZEROS,
    Answer,
    Envelope,
    Evaluation,
    Evidence,
    Grounds,
    Identification,
    Interval,
    Separation,
    Sweep,
    Tabulation,
    Unknown,
)
from pchlogic.questions.evidence.open_problems import shown
from pchlogic.questions.evidence.problems import problems, reader, swept
from pchlogic.syntax.ground import bindings, ground, ground_anywhere, substitute
from pchlogic.syntax.mixtures import with_plain_events
from pchlogic.syntax.tree import Compare, Prob

# What an answer rests on instead, if its evidence is too large for the kernel.
_UNCHECKED: dict[Evidence | None, Evidence] = {"certificate": "algorithm", "witness": "evaluation"}
_SHARPNESS = 3_000_000  # steps for the proof that one pair of symbolic bounds is sharp
_POSITIVE_CELLS = 256  # of a source whose positivity a proof may cite


def certified(question: Question, answer: Answer) -> Answer:
    """The answer once the kernel has accepted it, or with weaker evidence if the kernel could not finish."""
    if not any(row.evidence in _UNCHECKED for row in _leaves(answer)):
        return answer
    try:
        question = shown(question, answer)
        for problem, row in _rows(question, answer):
            if row.evidence in _UNCHECKED:
                _theorem(question, problem, row)
    except Rejected as cause:
        return Unknown(reason=f"the kernel rejected the evidence for `{answer.verdict}`: {cause}")
    except (budget.GaveUp, InputError, RecursionError):
        return unchecked(answer)
    return answer


def for_every_size(answer: Answer) -> bool:
    """Whether it rests on a tableau, which counts only once the kernel has checked it."""
    return answer.grounds is not None and bool(answer.grounds.premises.steps)


def unchecked(answer: Answer) -> Answer:
    if for_every_size(answer):
        return Unknown(reason=f"a proof of `{answer.verdict}` was found, but the kernel could not finish it")
    rows: Any = getattr(answer, "rows", None)
    changes: dict[str, Any] = {"rows": tuple((at, unchecked(row)) for at, row in rows)} if rows else {}
    return replace(answer, evidence=_UNCHECKED.get(answer.evidence, answer.evidence), **changes)


def theorems(question: Question, answer: Answer) -> list[Theorem]:
    """One for each row. Raises `GaveUp` or `Rejected` where no proof is found."""
    if DESPITE_ZEROS in answer.explanation:
        raise budget.GaveUp("a certificate speaks of positive distributions, and the data have zeros")
    positive = (p.left for p in answer.provisos if isinstance(p, Compare) and p.relation == ">")
    if isinstance(_leaves(answer)[0], Envelope) and not all(isinstance(each, Prob) for each in positive):
        raise budget.GaveUp("a certificate cannot presuppose that the lower bound of a divisor is positive")
    if question.model is not None and not question.is_real:
        _require_stated(question.model, question.command, answer)
    question = shown(question, answer)
    return [_theorem(question, problem, row) for problem, row in _rows(question, answer)]


def _require_stated(model: Model, command: object, answer: Answer) -> None:
    """Some true answers about a model are no claims of the kernel."""
    from pchlogic.questions.evaluation import undefined_in

    if answer.verdict == Verdict.UNDEFINED:
        if isinstance(command, When) or (isinstance(command, Eval) and model.parameters):
            raise budget.GaveUp("a certificate cannot state that this is undefined")
    elif isinstance(command, Check) and undefined_in(model, command.formula):
        raise budget.GaveUp("in a certificate's claim, a factor 0 rescues no term that divides by zero")


def _leaves(answer: Answer) -> list[Answer]:
    if isinstance(answer, Tabulation | Sweep):
        return [leaf for _, row in answer.rows for leaf in _leaves(row)]
    return [answer]


def _rows(question: Question, answer: Answer) -> Iterator[tuple[Problem, Answer]]:
    question = answer.reading or question
    if isinstance(answer, Sweep) and isinstance(question.command, Sensitivity):
        for value, row in answer.rows:
            yield from _rows(swept(question, value), row)
    elif isinstance(answer, Tabulation):
        yield from zip(problems(question), _leaves(answer), strict=True)
    else:
        yield from ((problem, answer) for problem in problems(question))


def _theorem(question: Question, problem: Problem, answer: Answer) -> Theorem:
    """From what the handler found if that is enough, and else after a search for the rest."""
    grounds = answer.grounds or Grounds()
    claim, witnesses = _claim(question, problem, answer), _witnesses(problem, answer, grounds)
    if isinstance(answer, Envelope) and claim.verdict == Verdict.SHARP and len(set(claim.results)) > 1:
        outer = _theorem(question, problem, replace(answer, verdict=Verdict.OUTER))
        steps = min(_SHARPNESS, budget.steps_left() / 2)
        with suppress(budget.GaveUp, Rejected), budget.within(steps=steps):
            return _attained(question, claim, outer.proof.refutations)
        return outer
    try:
        return accept(claim, Proof(witnesses, grounds.refutations, grounds.premises))
    except Rejected:
        if isinstance(answer, Separation) and not problem.scope.constants:  # there is nothing to search for
            raise
        if isinstance(problem, claims.AnySize) and not grounds.premises.steps:
            raise budget.GaveUp("no proof for every size states it") from None
    premises = grounds.premises if grounds.premises != Premises() else _premises(claim)
    refutations = tuple(_refutations(claim, premises, grounds.refutations, grounds.wider))
    return accept(claim, Proof(witnesses or _sought(claim, premises), refutations, premises))


def _attained(question: Question, claim: Claim, known: Sequence[Refutation]) -> Theorem:
    """That symbolic bounds are sharp."""
    from pchlogic.engines.symbolic.attainment import reweightings

    command, problem = question.command, claim.problem
    assert isinstance(command, SymbolicBound) and isinstance(problem, claims.Bound)
    premises = Premises(reweightings=reweightings(question.theory, quoted(problem.term), command.sources))
    refutations = tuple(_refutations(claim, premises, known))
    return accept(claim, Proof(_sought(claim, premises), refutations, premises))


def _claim(question: Question, problem: Problem, answer: Answer) -> Claim:
    domains, verdict = question.theory.domains, answer.verdict
    results: Sequence[core.Term | None] = ()
    constants = Elaborator(constants=[each.name for each in problem.scope.constants])
    estimand = (
        answer.estimand if isinstance(answer, Identification) else answer.grounds and answer.grounds.estimand
    )
    match answer:
        case Evaluation(value=value) if value is not None:
            results = [constants.number(value)]
        case Interval():
            results = [None if end is None else core_number(end) for end in (answer.lower, answer.upper)]
            limits = answer.grounds.limits if answer.grounds else ()
            verdict = verdict if sum(answer.attained) + len(limits) == 2 else Verdict.OUTER
        case Envelope():
            sources = getattr(question.command, "sources", ())
            lower, upper = (
                tuple(constants.term(ground(in_entries(t, sources, domains), domains)) for t in side)
                for side in (answer.lower, answer.upper)
            )
            results = [_extreme("max", lower), _extreme("min", upper)]
        case Answer(verdict=Verdict.CONDITION, condition=condition) if condition is not None:
            results = [core.Choice(reader(question.model).formula(ground(condition, domains)), 1, 0)]
        case Separation(term=term):
            results = [reader(question.model, question.theory).term(ground(term, domains))]
        case _ if estimand:
            command: Any = question.command
            asked = command.term if isinstance(command, Identify) else command.higher
            cases = (substitute(estimand, binding) for binding in bindings(asked, domains))
            results = [core_term(with_plain_events(ground_anywhere(case, domains))) for case in cases]
        case Answer(verdict=Verdict.IDENTIFIABLE):  # with no estimand: no two models differ
            verdict = Verdict.COLLAPSES
    return Claim(problem, Verdict(verdict), tuple(results))


def _extreme(pick: Any, terms: tuple[core.Term, ...]) -> core.Term | None:
    return core.Extremum(pick, terms) if len(terms) > 1 else terms[0] if terms else None


def _witnesses(problem: Problem, answer: Answer, grounds: Grounds) -> tuple[Witness, ...]:
    if grounds.witnesses:
        return grounds.witnesses
    if isinstance(answer, Separation):
        shown = answer.models[len(problem.scope.models) - len(problem.scope.theories) :]
        point = {name: core_number(value) for name, value in answer.at.items()}
        return (Witness(tuple(map(core_model, shown)), point),)
    scope, models = problem.scope, answer.models
    if scope.settled:
        return (Witness(),)
    if isinstance(problem, claims.Collapse) or (len(scope.models) == 1 and not scope.constants):
        written = map(core_model, models or filter(None, [grounds.example]))
        return tuple(Witness((model,)) for model in (*written, *grounds.limits))
    return (_point(scope, grounds.example),) if grounds.example else ()


def _point(scope: Scope, merged: Model) -> Witness:
    """From a model of the product."""
    from pchlogic.engines.prover.models import unmerged

    models, point = unmerged(scope, merged)
    return Witness(tuple(map(core_model, models)), {name: core_number(x) for name, x in point.items()})


def _premises(claim: Claim) -> Premises:
    from pchlogic.engines.prover.pairs import premises_for

    problem = claim.problem
    if not isinstance(problem, claims.Collapse):
        return Premises()
    theory = problem.theory
    if claim.verdict == Verdict.COLLAPSES and not claim.results and not evident(problem):
        return premises_for(problem, tuple(theory.domains))
    if not isinstance(problem.lower, int):
        divisors = core.denominators(*(each for each in claim.results if each is not None))
        needed = theory.assumptions or not all(isinstance(each, core.Mean) for each in divisors)
        return Premises(positive=_positive_cells(problem) if needed else ())
    return Premises()


def _positive_cells(problem: claims.Collapse) -> tuple[core.Term, ...]:
    """Of those distributions that are small enough to list."""
    from pchlogic.engines.prover.pairs import cells

    domains, lower = problem.theory.domains, () if isinstance(problem.lower, int) else problem.lower
    tables = (source for source in lower if isinstance(source, Distribution))
    small = [each for each in tables if math.prod(len(domains[v]) for v in each.variables) <= _POSITIVE_CELLS]
    return cells(problem.theory, small)


def _refutations(
    claim: Claim, premises: Premises, known: Sequence[Refutation], wider: Theory | None = None
) -> Iterator[Refutation]:
    from pchlogic.engines.prover.search import Search

    searches: dict[int, Search] = {}

    def decided(theory: Theory, goal: core.Formula) -> Any:
        return searches.setdefault(id(theory), Search(theory, guessing=False)).decide(goal)

    for task in [obligation(scope, goal) for scope, goal in goals(claim, premises) if not scope.settled]:
        decision = next((proof for proof in known if refutes(proof, task.theory, task.goal)), None)
        if decision is None and wider and includes(wider, task.theory):
            decision = found if isinstance(found := decided(wider, task.goal), Fork | Fact) else None
        decision = decision or decided(task.theory, task.goal)
        if hasattr(decision, "model"):
            raise Rejected("there is a counterexample")
        if not isinstance(decision, Fork | Fact):
            raise budget.GaveUp("only the solver could show it")
        yield decision


def _sought(claim: Claim, premises: Premises) -> tuple[Witness, ...]:
    """A point at which the claim is not vacuous, or at which it fails or is undefined."""
    from pchlogic.engines.prover.search import Search
    from pchlogic.questions.evidence.proofs import example

    problem, scope = claim.problem, claim.problem.scope
    nodes: Sequence[core.Term | core.Formula] = [each for each in claim.results if each is not None]
    match problem:
        case claims.Bound(_, term, _, sources) if sources and core.denominators(*nodes):
            nodes = [term, *nodes]
        case _ if claim.verdict in (Verdict.INCONSISTENT, Verdict.UNSAT, Verdict.OUTER):
            return ()
        case claims.Check(_, formula) | claims.Find(_, formula):
            nodes = [formula]
        case claims.Eval(_, term) | claims.Bound(_, term):
            nodes = [term, *nodes]
        case claims.Collapse():
            nodes = problem.terms
            scope = scope if problem.model is None else Scope((problem.model,), scope.constants)
    wanted: list[core.Formula] = [core.Every((*core.provisos(*nodes), *getattr(problem, "conditions", ())))]
    if claim.verdict == Verdict.UNDEFINED:
        wanted = [core.defined(core.Comparison("=", each, 0)) for each in core.denominators(*nodes)]
    elif isinstance(problem, claims.Check) and claim.verdict in (Verdict.INVALID, Verdict.FAILS):
        wanted = [core.defined(core.Not(problem.formula))]
    elif isinstance(problem, claims.Collapse) and problem.model is None:
        positive = Premises(positive=premises.positive or _positive_cells(problem))
        wanted = [core.Every(conditions_of(problem, positive))]
    for task in (obligation(scope, formula) for formula in wanted if not scope.settled):
        if model := getattr(example(Search(task.theory), task.goal), "model", None):
            return (_point(scope, model),)
    return (Witness(),)
