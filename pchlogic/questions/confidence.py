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
from pchlogic.engines.identification.ignorability import independences_in
from pchlogic.engines.prover.enclosure import Enclosure, enclosure
from pchlogic.engines.statistics.direct import direct_interval
from pchlogic.engines.statistics.observables import assumed_estimand, estimand_of, sources_of
from pchlogic.engines.statistics.regions import confidence_regions, interval_count, is_one_program, plausible
from pchlogic.kernel import budget, core
from pchlogic.models.elaboration import core_term
from pchlogic.models.question import Bound, ConfidenceBound, Question
from pchlogic.models.quotation import quoted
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
    "No estimand was found, or its strata are too many. The interval lies around Fréchet's and the natural "
    "bounds, by Hoeffding's and Bernstein's inequalities. Of the assumptions it uses only ignorability."
)
_BOTH = "This is what an interval around simple bounds and the range over a confidence region have in common."
_BY_PARTS = "The search over the confidence region was cut short, so its means were also bounded one by one."
_SEARCH, _TRIAL = 1_500_000, 700_000  # steps for the range over a region: alone, and beside another interval


def answer_confidence(question: Question, options: Options) -> Answer:
    command, theory = question.command, question.theory
    assert isinstance(command, ConfidenceBound)
    if (rows := direct_rows(question)) is None:
        return _by_region(theory, command, options)
    risk = 1 - command.level
    is_small = interval_count(theory) <= _FEW or is_one_program(theory)
    if _identified(rows) or not (is_small or theory.says(Tally)):
        return _directly(theory, command, rows, risk)
    # Only the search uses all that is assumed, but it may not get far. So each method has half the risk.
    direct = _directly(theory, command, rows, risk / 2)
    with suppress(budget.GaveUp), budget.within(steps=_TRIAL):
        searched = _over_regions(theory, command, 1 - risk / 2, options)
        return _within_both(direct, searched, _BOTH)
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
    if independences_in(theory):  # they make even a small region hard to search
        return _rows(command.term, theory)
    if (count := interval_count(theory)) <= (_FEW if theory.says(Tally) else _FEW_IDENTIFIED):
        return None
    rows = _rows(command.term, theory)
    linear = is_one_program(theory) and not core.denominators(*(row.term for row in rows))
    return None if count <= _FEW and linear and not _identified(rows) else rows


def _identified(rows: Sequence[Row]) -> bool:
    return all(row.estimand is not None for row in rows)


def _rows(term: Term, theory: Theory) -> list[Row]:
    return [_row(at, substitute(term, at), theory) for at in bindings(term, theory.domains)]


def _row(at: Binding, term: Term, theory: Theory) -> Row:
    written = core_term(ground(term, theory.domains))
    listed, estimand = presupposed(theory, written), estimand_of(term, theory)
    if estimand is None and (estimand := assumed_estimand(term, theory)) is not None:
        listed = (*(source.positivity(theory.domains) for source in sources_of(theory)), *listed)
    return Row(at, written, estimand, listed)


def _directly(theory: Theory, command: ConfidenceBound, rows: Sequence[Row], risk: Fraction) -> Answer:
    def interval(row: Row) -> Interval:
        ends = direct_interval(row.term, row.estimand, theory, risk / len(rows))
        return _outer(ends, row, command, _AROUND_BOUNDS if row.estimand is None else _AROUND_ESTIMAND)

    return _table([(row.at, interval(row)) for row in rows])


def _by_region(theory: Theory, command: ConfidenceBound, options: Options) -> Answer:
    """The region takes all the risk, so if the search is cut short, only the region may be asked again."""
    searched = None
    with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=_SEARCH):
        searched = _over_regions(theory, command, command.level, options)
    if searched is not None and searched.verdict != Verdict.OUTER:
        return searched
    ranges: dict[object, Enclosure | None] = {}

    def known(node: core.Term | core.Quantity) -> Enclosure | None:
        if isinstance(node, core.Mean) and node not in ranges:
            ranges[node], part = None, replace(command, term=quoted(node))
            with suppress(budget.GaveUp), budget.within(steps=_TRIAL // 2):
                match _over_regions(theory, part, command.level, options):
                    case Interval(lower=Fraction() | int() as low, upper=Fraction() | int() as high):
                        ranges[node] = Fraction(low), Fraction(high)
        return ranges.get(node)

    rows = _rows(command.term, theory)
    with budget.within(steps=_TRIAL):
        ends = [enclosure(row.term, theory.domains, known) for row in rows]
    parts = _table([(row.at, _outer(e, row, command, _BY_PARTS)) for row, e in zip(rows, ends, strict=True)])
    return parts if searched is None else _within_both(parts, searched, _BY_PARTS)


def _outer(ends: Enclosure, row: Row, command: ConfidenceBound, how: str) -> Interval:
    return Interval(
        verdict=Verdict.OUTER,
        evidence="algorithm",
        lower=finite(ends[0]),
        upper=finite(ends[1]),
        confidence=command.level,
        provisos=row.provisos,
        explanation=((how,),),
    )


def _table(rows: Sequence[tuple[Binding, Answer]]) -> Answer:
    if not rows[0][0]:
        return rows[0][1]
    given = tuple(dict.fromkeys(proviso for _, row in rows for proviso in row.provisos))
    return Tabulation(verdict=Verdict.OUTER, evidence="algorithm", provisos=given, rows=tuple(rows))


def _within_both(direct: Answer, searched: Answer, how: str) -> Answer:
    match direct, searched:
        case Tabulation(rows=rows), Tabulation(rows=others):
            pairs = zip(rows, others, strict=True)
            return _table([(at, _within_both(a, b, how)) for (at, a), (_, b) in pairs])
        case Interval(), Interval():
            lower = highest(Floor(each.lower) for each in (direct, searched)).value
            upper = highest(Floor(each.upper and -each.upper) for each in (direct, searched)).value
            if lower is not None and upper is not None and sign(lower + upper) > 0:
                return direct  # the sample speaks against the assumptions
            return replace(direct, lower=lower, upper=upper and -upper, explanation=((how,),))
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
        return labelled(answer_bound(Question(Bound(command.term), plausible(theory, level)), options))
    except budget.Interrupted as stop:
        raise budget.Interrupted(labelled(stop.finished)) from None
