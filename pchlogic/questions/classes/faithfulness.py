"""A question about one member under `assume faithful`, whose formula is exponentially long.

So it is first asked without. Where the theory says no more than the diagram, the faithful models are dense:
let each variable follow a faithful model with probability e, and all but finitely many e give a faithful one.
Then a universal answer is not vacuous, and a continuous term has the same bounds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from pchlogic.graphs.classes import graph_of
from pchlogic.kernel import budget
from pchlogic.models import question as q
from pchlogic.models.laws import law_of
from pchlogic.models.membership import breach
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Real
from pchlogic.questions.answers import (
    Answer,
    Interval,
    Line,
    Listing,
    Options,
    Separation,
    Tabulation,
    Unknown,
    Verdict,
)
from pchlogic.questions.classes.cases import WITNESSED, Case
from pchlogic.questions.classes.hull import as_outer
from pchlogic.questions.classes.members import asked
from pchlogic.questions.classes.networks import mixtures
from pchlogic.questions.evaluation import separation
from pchlogic.questions.evidence.certification import certified, unchecked
from pchlogic.questions.trust import by_algorithm
from pchlogic.syntax.ground import substitute
from pchlogic.syntax.tree import Compare, If, Term, walk

_AT_ONCE = (
    4  # variables of a single diagram, up to which a claim has faithfulness as a premise from the start
)
_SMALL = 6  # variables, up to which the formula takes a fraction of a second to check
_FOR_AN_END = 1_000_000  # steps, to decide whether a faithful model reaches it

_EMPTY = (Verdict.INCONSISTENT, Verdict.UNSAT)
_UNIVERSAL = (Verdict.VALID, Verdict.IDENTIFIABLE, Verdict.COLLAPSES)


def answered(case: Case, options: Options, will_do: Callable[[Answer], bool] = lambda _: False) -> Answer:
    """Outer bounds are not narrowed if they `will_do`."""
    question, command = case.question, case.question.command
    if not case.is_loose or isinstance(command, q.ConfidenceBound):
        return asked(case.loose, options)
    if isinstance(command, q.SymbolicBound | q.Constraints):
        return _outer(asked(case.loose, options))
    at_once = (
        isinstance(command, q.Check | q.Find)
        and question.theory.diagram
        and len(case.diagram.nodes) <= _AT_ONCE
    )
    if question.has_collapses or question.theory.members or isinstance(command, q.When) or at_once:
        return _strictly(case, options)
    if isinstance(command, q.Check | q.Find) and case.is_bare:
        ((union, edges),) = case.choices.values()
        if (truth := union.truth(command.formula, graph_of(union.size, edges))) == isinstance(
            command, q.Check
        ):
            return Answer(verdict=Verdict.VALID if truth else Verdict.UNSAT, evidence="algorithm")
    loose = asked(case.loose, options)
    if loose.verdict in _EMPTY or (loose.verdict in _UNIVERSAL and case.is_bare):
        return replace(loose, evidence=by_algorithm(loose.evidence), grounds=None)
    if loose.verdict in WITNESSED and not isinstance(command, q.Generic) and (found := _nearby(case, loose)):
        return certified(case.strict, found) if _is_small(case) else unchecked(found)
    bounded = loose.verdict in (Verdict.SHARP, Verdict.OUTER)
    if bounded and will_do(wider := _outer(loose)):
        return wider
    if isinstance(command, q.Bound) and (found := _narrowed(case, command.term, loose, options)):
        return found
    strict = _strictly(case, options)
    return _outer(loose) if bounded and strict.verdict == Verdict.UNKNOWN else strict


def _is_small(case: Case) -> bool:
    return len(case.question.theory.domains) <= _SMALL


def _strictly(case: Case, options: Options) -> Answer:
    try:
        return asked(case.strict, options)
    except budget.GaveUp as cause:  # on writing out the formula
        return Unknown(
            reason=f"faithfulness could not be written out: {cause}. "
            "In its place, assume the dependences that matter"
        )


def _nearby(case: Case, loose: Answer) -> Answer | None:
    """The answer with faithful models, at or near those of its witness."""
    if _are_faithful(case, loose.models):
        return loose
    question, command = case.loose, case.question.command
    if question.model or not loose.models or any(m.domains != question.theory.domains for m in loose.models):
        return None
    for models in mixtures(loose.models, case.diagram):
        if not _are_faithful(case, models) or any(breach(model, question.theory) for model in models):
            continue
        changed: Answer | None = replace(loose, models=models, grounds=None)
        if isinstance(loose, Separation):
            differing = separation(models[0], models[1], loose.term)
            changed = differing and replace(loose, models=models, values=differing.values, grounds=None)
        if changed and (found := certified(question, changed)).evidence == "witness":
            return replace(found, explanation=found.explanation * isinstance(command, q.Identify))
    return None


def _are_faithful(case: Case, models: Sequence[Model]) -> bool:
    laws = (law_of(model) for model in models)
    return bool(models) and all(
        law and len(law.names) == len(case.diagram.nodes) and not law.unfaithful(case.diagram) for law in laws
    )


def _narrowed(case: Case, term: Term, loose: Answer, options: Options) -> Answer | None:
    """The same sharp bounds, if each end is reached by a faithful model, or approached by such models."""
    if loose.verdict != Verdict.SHARP:
        return None
    if isinstance(loose, Tabulation):
        rows = [(at, _narrowed(case, substitute(term, at), row, options)) for at, row in loose.rows]
        whole = tuple((at, row) for at, row in rows if row)
        return replace(loose, rows=whole, evidence="algorithm") if len(whole) == len(rows) else None
    assert isinstance(loose, Interval)
    dense = case.is_bare and not any(isinstance(node, If) for node in walk(term))

    doubts: list[Line] = []

    def reaching(side: int, end: Real | None) -> Sequence[Model] | None:
        if end is None or not loose.attained[side]:
            return () if dense else None
        if _are_faithful(case, own := loose.models[side : side + 1]):
            return own
        found: Answer = Unknown(reason="the formula is too long")
        if _is_small(case):
            with budget.within(steps=_FOR_AN_END):
                found = _strictly(case.asking(q.Find(Compare("=", term, real_term(end)))), options)
        if found.verdict == Verdict.UNKNOWN:
            doubts.append(
                ("Faithful models tend to ", real_term(end), "; it is open whether one reaches it.")
            )
        return found.models or (() if dense else None)

    if (low := reaching(0, loose.lower)) is None or (high := reaching(1, loose.upper)) is None:
        return None
    models = (replace(low[0], name="Lower"), replace(high[0], name="Upper")) if low and high else ()
    narrowed = replace(loose, models=models, attained=(bool(low), bool(high)), inner=None, grounds=None)
    return replace(narrowed, evidence=by_algorithm(loose.evidence), explanation=tuple(doubts))


def _outer(answer: Answer) -> Answer:
    if isinstance(answer, Listing):
        why = "There may be more constraints: models that are not faithful were not left out."
        return replace(answer, explanation=((why,),))
    return as_outer(answer, ("Models that are not faithful were not left out.",))
