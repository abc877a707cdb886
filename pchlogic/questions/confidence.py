"""`bound TERM confidence 0.95`: an interval that holds the term's true value with that probability.

For a small table it is the range of the term over a confidence region. A larger one gets an interval that is
made for the term. The choice never looks at the counts, which would cost a share of the risk.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from pchlogic.documents.writer import statement_text
from pchlogic.engines.statistics.direct import direct_interval
from pchlogic.engines.statistics.observables import assumed_estimand, estimand_of, sources_of
from pchlogic.engines.statistics.regions import (
    completed,
    confidence_regions,
    interval_count,
    is_one_program,
    plausible,
)
from pchlogic.kernel import budget, core
from pchlogic.models.elaboration import core_term
from pchlogic.models.question import Bound, ConfidenceBound, Question
from pchlogic.models.reals import sign
from pchlogic.models.theory import Tally, Theory
from pchlogic.questions.answers import (
    Answer,
    Inconsistent,
    Interval,
    Options,
    Tabulation,
    Verdict,
)
from pchlogic.questions.bound import answer_bound
from pchlogic.questions.evidence.proofs import presupposed
from pchlogic.questions.tabled import Floor, finite, highest
from pchlogic.syntax.ground import Binding, bindings, ground, substitute
from pchlogic.syntax.tree import Formula, Term

# Up to so many intervals, a region is searched quickly, and the range over it is narrow.
_FEW_IDENTIFIED, _FEW = 12, 30
_AROUND_ESTIMAND = "The interval lies around the estimand, by Hoeffding's and Bernstein's inequalities."
_AROUND_BOUNDS = (
    "No estimand was found. The interval lies around Fréchet's and the natural bounds, by Hoeffding's and "
    "Bernstein's inequalities. Of the theory it uses the graph alone."
)
_BOTH = "This is what an interval around simple bounds and the range over a confidence region have in common."
_TRIAL = 1_000_000  # steps for the sharp bounds of a hard problem
_WIDER = (("The bounds may not be sharp: independences within a confounded component were left out.",),)


def answer_confidence(question: Question, options: Options) -> Answer:
    command, theory = question.command, question.theory
    assert isinstance(command, ConfidenceBound)
    if (rows := direct_rows(question)) is None:
        return _over_regions(theory, command, command.level, options)
    risk = 1 - command.level
    if _identified(rows) or not (interval_count(theory) <= _FEW or is_one_program(theory)):
        return _directly(theory, command, rows, risk)
    # Only the search uses all that is assumed, but it may not get far. So each method has half the risk.
    direct = _directly(theory, command, rows, risk / 2)
    with suppress(budget.GaveUp), budget.within(steps=_TRIAL):
        return _within_both(direct, _over_regions(theory, command, 1 - risk / 2, options))
    return direct


class Row(NamedTuple):
    at: Binding
    term: core.Term
    estimand: core.Term | None
    provisos: tuple[Formula, ...]


def direct_rows(question: Question) -> list[Row] | None:
    """The instances of the term, if they are to get intervals of their own and not those of a region."""
    command, theory = question.command, question.theory
    assert isinstance(command, ConfidenceBound)
    if (count := interval_count(theory)) <= _FEW_IDENTIFIED or theory.says(Tally):
        return None
    rows = [_row(at, substitute(command.term, at), theory) for at in bindings(command.term, theory.domains)]
    linear = is_one_program(theory) and not core.denominators(*(row.term for row in rows))
    return None if count <= _FEW and linear and not _identified(rows) else rows


def _identified(rows: Sequence[Row]) -> bool:
    return all(row.estimand is not None for row in rows)


def _row(at: Binding, term: Term, theory: Theory) -> Row:
    written = core_term(ground(term, theory.domains))
    listed, estimand = presupposed(theory, written), estimand_of(term, theory)
    if estimand is None and (estimand := assumed_estimand(term, theory)) is not None:
        listed = (*(source.positivity(theory.domains) for source in sources_of(theory)), *listed)
    return Row(at, written, estimand, listed)


def _directly(theory: Theory, command: ConfidenceBound, rows: Sequence[Row], risk: Fraction) -> Answer:
    def interval(row: Row) -> Interval:
        lower, upper = map(finite, direct_interval(row.term, row.estimand, theory, risk / len(rows)))
        return Interval(
            verdict=Verdict.OUTER,
            evidence="algorithm",
            lower=lower,
            upper=upper,
            confidence=command.level,
            provisos=row.provisos,
            explanation=((_AROUND_BOUNDS if row.estimand is None else _AROUND_ESTIMAND,),),
        )

    return _table([(row.at, interval(row)) for row in rows])


def _table(rows: Sequence[tuple[Binding, Answer]]) -> Answer:
    if not rows[0][0]:
        return rows[0][1]
    given = tuple(dict.fromkeys(proviso for _, row in rows for proviso in row.provisos))
    return Tabulation(verdict=Verdict.OUTER, evidence="algorithm", provisos=given, rows=tuple(rows))


def _within_both(direct: Answer, searched: Answer) -> Answer:
    match direct, searched:
        case Tabulation(rows=rows), Tabulation(rows=others):
            return _table([(at, _within_both(a, b)) for (at, a), (_, b) in zip(rows, others, strict=True)])
        case Interval(), Interval():
            lower = highest(Floor(each.lower) for each in (direct, searched)).value
            upper = highest(Floor(each.upper and -each.upper) for each in (direct, searched)).value
            if lower is not None and upper is not None and sign(lower + upper) > 0:
                return direct  # the sample speaks against the assumptions
            return replace(direct, lower=lower, upper=upper and -upper, explanation=((_BOTH,),))
    return searched if isinstance(searched, Inconsistent) else direct


def _over_regions(theory: Theory, command: ConfidenceBound, level: Fraction, options: Options) -> Answer:
    regions = confidence_regions(theory, level)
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
        return labelled(_bound(plausible(theory, level), command.term, options))
    except budget.Interrupted as stop:
        raise budget.Interrupted(labelled(stop.finished)) from None


def _bound(theory: Theory, term: Term, options: Options) -> Answer:
    """Independences within a component make the problem hard. If they do, the bounds go without them."""
    if completed(theory) is theory:
        return answer_bound(Question(Bound(term), theory), options)
    with suppress(budget.GaveUp), budget.within(steps=_TRIAL):
        if (exact := answer_bound(Question(Bound(term), theory), options)).verdict != Verdict.OUTER:
            return exact
    try:
        return _wider(answer_bound(Question(Bound(term), completed(theory)), options))
    except budget.Interrupted as stop:
        raise budget.Interrupted(_wider(stop.finished)) from None


def _wider(answer: Answer) -> Answer:
    match answer:
        case Tabulation(rows=rows):
            return replace(answer, verdict=Verdict.OUTER, rows=tuple((at, _wider(row)) for at, row in rows))
        case Interval():
            return replace(
                answer,
                verdict=Verdict.OUTER,
                models=(),
                inner=None,
                attained=(True, True),
                explanation=_WIDER,
            )
    return answer
