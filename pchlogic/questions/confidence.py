"""`bound TERM confidence 0.95`: bounds over all the models that a sample leaves plausible.

The true model lies in the confidence region with the stated probability, and the bounds then hold.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.documents.writer import statement_text
from pchlogic.engines.statistics.regions import completed, confidence_regions, plausible
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.kernel.claims import Premises
from pchlogic.models.elaboration import core_formula, core_theory
from pchlogic.models.question import Bound, ConfidenceBound, Question
from pchlogic.models.reals import real_term
from pchlogic.models.theory import Data, Theory
from pchlogic.questions.answers import Answer, Grounds, Inconsistent, Interval, Options, Tabulation, Verdict
from pchlogic.questions.bound import answer_bound
from pchlogic.questions.evidence.proofs import presupposed
from pchlogic.questions.symbolic import identified
from pchlogic.syntax.ground import Binding, bindings, ground, substitute
from pchlogic.syntax.tree import Apply, Compare, Term

_TRIAL = 1_500_000  # steps for the sharp bounds of a hard problem
_SUMMAND = 5_000_000  # steps for one summand of an estimand
_WIDER = (("The bounds may not be sharp: independences within a confounded component were left out.",),)


def answer_confidence(question: Question, options: Options) -> Answer:
    command, theory = question.command, question.theory
    assert isinstance(command, ConfidenceBound)
    regions = confidence_regions(theory, command.level)
    sources = [a.distribution for a in theory.assumptions if isinstance(a, Data)]
    # The conditions of the intervals were seen in the sample, so they need no proviso.
    seen = set(presupposed(Theory(theory.domains, assumptions=tuple(regions.values()))))

    def labelled(answer: Answer) -> Answer:
        answer = replace(answer, provisos=tuple(p for p in answer.provisos if p not in seen))
        match answer:
            case Interval():
                return replace(answer, confidence=command.level)
            case Tabulation(rows=rows):
                return replace(answer, rows=tuple((at, labelled(row)) for at, row in rows))
            case Inconsistent(conflict=conflict):
                tables = {statement_text(region): statement_text(data) for data, region in regions.items()}
                return replace(
                    answer,
                    conflict=tuple(tables.get(statement, statement) for statement in conflict),
                    explanation=(
                        ("The conflict stands with sampling error allowed for.",),
                        *answer.explanation,
                    ),
                )
        return answer

    try:
        return labelled(_bound(plausible(theory, command.level), command.term, sources, options))
    except budget.Interrupted as stop:
        raise budget.Interrupted(labelled(stop.finished)) from None


def _bound(theory: Theory, term: Term, sources: Sequence[Distribution], options: Options) -> Answer:
    """Independences within a component make the problem hard. If they do, the bounds go without them."""
    if completed(theory) is theory:
        return answer_bound(Question(Bound(term), theory), options)
    with suppress(budget.GaveUp), budget.within(steps=_TRIAL):
        if (exact := answer_bound(Question(Bound(term), theory), options)).verdict != Verdict.OUTER:
            return exact
    rows: list[tuple[Binding, Answer]] = []
    for at in bindings(term, theory.domains):
        try:
            row = _outer(theory, substitute(term, at), sources, options)
        except budget.Interrupted:
            raise KeyboardInterrupt from None  # what was finished answers another question
        if not isinstance(row, Interval) or not at:
            return row
        rows.append((at, row))
    given = tuple(dict.fromkeys(proviso for _, row in rows for proviso in row.provisos))
    return Tabulation(verdict=Verdict.OUTER, evidence="algorithm", provisos=given, rows=tuple(rows))


def _outer(theory: Theory, term: Term, sources: Sequence[Distribution], options: Options) -> Answer:
    row = answer_bound(Question(Bound(term), completed(theory)), options)
    if not isinstance(row, Interval):
        return row
    row = replace(
        row, verdict=Verdict.OUTER, models=(), inner=None, attained=(True, True), explanation=_WIDER
    )
    try:
        return _narrowed(row, theory, term, sources, options)
    except budget.GaveUp:
        return row


def _narrowed(
    row: Interval, theory: Theory, term: Term, sources: Sequence[Distribution], options: Options
) -> Interval:
    """An estimand says what those independences give, and each of its summands is an easy problem."""
    point = identified(theory, term, sources)
    if point is None:
        return row
    [estimand] = point.lower
    summands = estimand.operands if isinstance(estimand, Apply) and estimand.operator == "+" else (estimand,)
    lower = upper = Fraction(0)
    lemmas = [Compare("=", term, estimand)]
    for summand in summands:
        with budget.within(steps=_SUMMAND):
            part = answer_bound(Question(Bound(summand), completed(theory)), options)
        if not isinstance(part, Interval) or part.lower is None or part.upper is None:
            return row
        lower, upper = lower + part.lower, upper + part.upper
        lemmas += Compare(">=", summand, real_term(part.lower)), Compare("<=", summand, real_term(part.upper))
    lower = lower if row.lower is None else max(lower, row.lower)
    upper = upper if row.upper is None else min(upper, row.upper)
    if lower > upper:  # the sample speaks against the independences
        return row
    premises = Premises(lemmas=tuple(core_formula(ground(lemma, theory.domains)) for lemma in lemmas))
    return replace(
        row,
        grounds=Grounds(premises=premises, wider=core_theory(completed(theory))),
        lower=lower,
        upper=upper,
        evidence="algorithm",
        provisos=(*row.provisos, *point.provisos),
        explanation=(("These are bounds on the estimand ", estimand, "."),),
    )
