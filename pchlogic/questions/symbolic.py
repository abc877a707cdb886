"""`bound TERM from ...` and `constraints from ...`: answers that are formulas in the given distributions."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.provisos import plainly_possible, provisos
from pchlogic.engines.symbolic.constraints import constraints
from pchlogic.engines.symbolic.envelope import Bounds
from pchlogic.engines.symbolic.linearisation import Linearisation
from pchlogic.graphs.distribution import Distribution, Source, plain_views
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.kernel import budget
from pchlogic.models.elaboration import core_theory
from pchlogic.models.question import Check, Constraints, Find, Question, SymbolicBound
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import (
    Answer,
    Envelope,
    Grounds,
    Inconsistent,
    Line,
    Listing,
    Options,
    Tabulation,
    Verdict,
)
from pchlogic.syntax.arithmetic import is_constant
from pchlogic.syntax.ground import bindings, closure, event_of, free_symbols, ground, strata, substitute
from pchlogic.syntax.tree import Compare, Const, Formula, Joint, Prob, Quantity, Term, conjunction

Found = TypeVar("Found")
_ZEROS = "the graph's independences were left out, since the theory makes a condition of theirs impossible"
_WIDER_STEPS = 2_000_000  # for a second try, with the hidden ancestors


def answer_symbolic_bound(question: Question, options: Options) -> Answer:
    command, theory = question.command, question.theory
    assert isinstance(command, SymbolicBound)
    if conflict := _conflict(theory, command.term, command.sources, options):
        return conflict

    def row(term: Term) -> Envelope:
        found = _envelope(theory, term, command.sources, options)
        if not _are_ruled_out(theory.given(command.sources), found.provisos, options):
            return found
        wide = _envelope(theory.confounded(), term, command.sources, options)
        return _stated(wide.lower, wide.upper, wide.provisos, [_ZEROS])

    rows = tuple((at, row(substitute(command.term, at))) for at in bindings(command.term, theory.domains))
    if not free_symbols(command.term):
        return rows[0][1]
    verdict = Verdict.SHARP if all(row.verdict == Verdict.SHARP for _, row in rows) else Verdict.OUTER
    given = tuple(dict.fromkeys(proviso for _, row in rows for proviso in row.provisos))
    return Tabulation(verdict=verdict, evidence="algorithm", provisos=given, rows=rows)


def answer_constraints(question: Question, options: Options) -> Answer:
    command, theory = question.command, question.theory
    assert isinstance(command, Constraints)
    if conflict := _conflict(theory, Const(0), command.sources, options):
        return conflict
    linear, found, losses = _best(theory, command.sources, [], constraints)
    if _are_ruled_out(theory.given(command.sources), _conditions(linear, command.sources), options):
        linear, found, _ = _best(theory.confounded(), command.sources, [], constraints)
        losses = [_ZEROS]
    start = (
        "The list is complete: distributions that meet it"
        if found
        else "There are none: any such distributions"
    )
    worlds = [frozenset(dict(source.do)) for source in command.sources]
    coherent = ", if they fit together by the rules of probability" * (len(set(worlds)) < len(worlds))
    complete = f"{start} come from a model of the theory{coherent}."
    doubts = _reasons("There may be more constraints", losses)
    return Listing(
        verdict=Verdict.VALUE,
        evidence="algorithm",
        items=tuple((formula,) for formula in found),
        provisos=_conditions(linear, command.sources),
        explanation=(*doubts, *[("None was found.",)] * (not found)) if doubts else ((complete,),),
    )


def _envelope(theory: Theory, term: Term, sources: Sequence[Source], options: Options) -> Envelope:
    """The first bounds that are sharp, or else all that read any data."""

    def attempt(linear: Linearisation) -> tuple[Bounds, list[str]]:
        bounds = Bounds(linear, ground(term, theory.domains))
        return bounds, bounds.losses

    try:
        linear, bounds, losses = _best(theory, sources, [term], attempt)
    except budget.GaveUp as failure:
        found = identified(theory, term, sources) or _relaxed(theory, term, sources, options, None)
        if found := found or _by_parts(theory, term, sources, options):
            return found
        raise failure from None
    if losses and (point := identified(theory, term, sources)):
        return point
    own = _stated(*bounds.terms(), [*_conditions(linear, sources), *provisos(term)], losses)
    if losses and linear.losses:
        with suppress(budget.GaveUp), budget.within(steps=2 * _WIDER_STEPS):
            return _relaxed(theory, term, sources, options, own, arcs=bool(linear.omitted)) or own
    return own


def _stated(
    lower: tuple[Term, ...], upper: tuple[Term, ...], needs: Iterable[Formula], losses: Sequence[str]
) -> Envelope:
    return Envelope(
        verdict=Verdict.OUTER if losses else Verdict.SHARP,
        evidence="algorithm",
        lower=lower,
        upper=upper,
        provisos=tuple(dict.fromkeys(needs)),
        explanation=_reasons("The bounds may not be sharp", losses),
    )


def _relaxed(
    theory: Theory,
    term: Term,
    sources: Sequence[Source],
    options: Options,
    own: Envelope | None,
    *,
    arcs: bool = True,
) -> Envelope | None:
    """With more confounding, and within strata. `own` are the bounds that left out what is not linear."""
    from pchlogic.engines.symbolic.relaxations import in_strata, with_arcs

    envelopes, wide = [own] if own else [], with_arcs(theory, term, sources) if arcs else None
    for found in itertools.chain(filter(None, [wide]), in_strata(theory, term, sources)):
        needs = [*_conditions(found.linear, sources), *provisos(term), *provisos(found.term)]
        if _possible(theory.given(sources), needs, options):
            envelope = _stated(found.lower, found.upper, needs, found.losses)
            if found is wide and found.term == term:
                wider = core_theory(found.linear.theory.given(sources))
                envelope = replace(envelope, grounds=Grounds(wider=wider))
            if not found.losses or (found is not wide and not found.linear.losses):
                return envelope
            envelopes.append(envelope)
    telling = [each for each in envelopes if not all(map(is_constant, each.lower + each.upper))]
    return functools.reduce(_both, telling) if telling else next(iter(envelopes), None)


def _both(one: Envelope, other: Envelope) -> Envelope:
    lower, upper = (tuple(dict.fromkeys(ends)) for ends in (one.lower + other.lower, one.upper + other.upper))
    both = _stated(lower, upper, one.provisos + other.provisos, ())
    explanation = tuple(dict.fromkeys(one.explanation + other.explanation))
    return replace(both, verdict=Verdict.OUTER, explanation=explanation)


def _by_parts(theory: Theory, term: Term, sources: Sequence[Source], options: Options) -> Envelope | None:
    from pchlogic.engines.symbolic.intervals import Ends, composed

    def bounds(part: Term) -> Ends:
        found = _envelope(theory, part, sources, options)
        return Ends(found.lower, found.upper, found.provisos)

    with suppress(budget.GaveUp):
        ends = composed(ground(term, theory.domains), theory.domains, bounds)
        needs = [*provisos(term), *ends.provisos]
        if _possible(theory.given(sources), needs, options):
            return _stated(ends.lower, ends.upper, needs, ["the parts of the term were bounded one by one"])
    budget.tick(0)
    return None


def _possible(theory: Theory, needs: Sequence[Formula], options: Options) -> bool:
    """Whether some model meets the provisos, without which the bounds would say nothing."""
    if not theory.assumptions and all(plainly_possible(each, theory.domains) for each in needs):
        return True
    return _sought(theory, needs, options) == Verdict.SAT


def _are_ruled_out(theory: Theory, needs: Sequence[Formula], options: Options) -> bool:
    """The conditionals of a factorisation are defined in no model, if the assumptions make a zero."""
    doubtful = needs and theory.assumptions and theory.diagram is not None
    return bool(doubtful) and _sought(theory, needs, options) == Verdict.UNSAT


def _sought(theory: Theory, needs: Sequence[Formula], options: Options) -> Verdict:
    from pchlogic.questions.check import answer_find

    formula = conjunction(closure(each, theory.domains) for each in needs)
    with suppress(budget.GaveUp), budget.within(steps=_WIDER_STEPS):
        return answer_find(Question(Find(formula), theory), replace(options, verdict_only=True)).verdict
    return Verdict.UNKNOWN


def identified(theory: Theory, term: Term, sources: Sequence[Source]) -> Envelope | None:
    """Outside the linear class, the diagram may still give the term's value."""
    if theory.structure is None:
        return None
    views = [view for source in sources for view in plain_views(source)]
    problem = Problem.of(theory, term, views)
    try:
        ends = (problem.estimand(problem.term),)
    except NoEstimand:
        return None
    given = (*(view.positivity(theory.domains) for view in views), *provisos(term))
    return Envelope(verdict=Verdict.SHARP, evidence="algorithm", lower=ends, upper=ends, provisos=given)


def _best(
    theory: Theory,
    sources: Sequence[Source],
    terms: Sequence[Term],
    attempt: Callable[[Linearisation], tuple[Found, list[str]]],
) -> tuple[Linearisation, Found, list[str]]:
    """Work among the variables that are mentioned, or with their ancestors if that is exact."""
    linear = Linearisation(theory, sources, terms, hidden=False)
    found, losses = attempt(linear)
    if losses and linear.hides:
        with suppress(budget.GaveUp), budget.within(steps=_WIDER_STEPS):
            wider = Linearisation(theory, sources, terms, hidden=True)
            exact, lost = attempt(wider)
            if not lost:
                return wider, exact, lost
    return linear, found, losses


def _conflict(theory: Theory, term: Term, sources: Sequence[Source], options: Options) -> Answer | None:
    """The answer, if no model of the theory makes the term and the sources defined."""
    theory = theory.given(sources)
    if not theory.assumptions and all(plainly_possible(p, theory.domains) for p in provisos(term)):
        return None
    from pchlogic.questions.check import answer_check

    # A truism fails to be valid only for want of a model in which its terms are defined.
    given = [
        s.conditional(s.outcomes[:1]).entry(theory.domains) for s in sources if isinstance(s, Distribution)
    ]
    given += (Prob(Const(1), event) for event in _strata(theory, sources))
    truism = conjunction(Compare("=", part, part) for part in (term, *given))
    answer = answer_check(Question(Check(truism), theory), options)
    return answer if isinstance(answer, Inconsistent) else None


def _strata(theory: Theory, sources: Sequence[Source]) -> list[Quantity]:
    """The conditions of the sources that are no plain distributions."""
    tables = (each for s in sources if isinstance(s, Joint) and s.given for each in strata(s, theory.domains))
    return [event_of(each.given) for each in tables]


def _conditions(linear: Linearisation, sources: Sequence[Source]) -> tuple[Formula, ...]:
    """That the conditionals in which the answer is written are defined."""
    steps = ((source, step) for source, factor in linear.c_factors for step in factor)
    terms = (
        source.conditional(step.outcomes, step.given).entry(linear.theory.domains) for source, step in steps
    )
    possible = (Compare(">", Prob(event), Const(0)) for event in _strata(linear.theory, sources))
    return tuple(dict.fromkeys([*(proviso for term in terms for proviso in provisos(term)), *possible]))


def _reasons(claim: str, losses: Iterable[str]) -> tuple[Line, ...]:
    return tuple((f"{claim}: {loss}.",) for loss in dict.fromkeys(losses))
