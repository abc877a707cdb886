"""The bounds over a union: the least lower end of its members, and the greatest upper one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cmp_to_key
from typing import Literal

from pchlogic.engines.identification.provisos import nonzero_divisors
from pchlogic.models import reals
from pchlogic.models.scm import Real
from pchlogic.questions.answers import (
    Answer,
    Envelope,
    Interval,
    Line,
    Sweep,
    Tabulation,
    Unknown,
    Verdict,
)
from pchlogic.questions.classes.members import Row, weakest
from pchlogic.syntax.tree import Apply, Term, extremum

_WORST_FIRST = (Verdict.UNKNOWN, Verdict.OUTER, Verdict.SHARP, Verdict.INCONSISTENT)


def hull(rows: Sequence[Row]) -> Answer:
    """Tables are joined row by row."""
    found = [row for row in rows if row.answer.verdict != Verdict.INCONSISTENT]
    if unknown := next((row.answer for row in found if isinstance(row.answer, Unknown)), None):
        return unknown
    first = (found or rows)[0].answer
    provisos = tuple(dict.fromkeys(proviso for row in found for proviso in row.answer.provisos))
    rests_on = weakest(rows)
    if isinstance(first, Tabulation | Sweep):
        tables = [
            [Row(case, each) for _, each in getattr(answer, "rows", ())] for case, answer in found or rows
        ]
        joined = [hull(column) for column in zip(*tables, strict=True)]
        verdict = min((each.verdict for each in joined), key=_WORST_FIRST.index)
        table = tuple(zip((at for at, _ in first.rows), joined, strict=True))
        return replace(first, rows=table, verdict=verdict, provisos=provisos, evidence=rests_on)  # type: ignore[arg-type]
    join = _formulas if isinstance(first, Envelope) else _numbers
    answer = join(found) if found else first
    if isinstance(answer, Envelope) and len(found) > 1:  # one member's divisor may be 0 in another's model
        divisors = (each for end in answer.lower + answer.upper for each in nonzero_divisors(end))
        provisos = tuple(dict.fromkeys([*provisos, *divisors]))
    return replace(answer, provisos=provisos, evidence=rests_on)


def as_outer(answer: Answer, *notes: Line) -> Answer:
    """Bounds over more models than the theory has."""
    if isinstance(answer, Tabulation | Sweep):
        answer = replace(answer, rows=tuple((at, as_outer(row, *notes)) for at, row in answer.rows))  # type: ignore[arg-type]
    if answer.verdict not in (Verdict.SHARP, Verdict.OUTER):
        return answer
    answer = replace(answer, inner=None) if isinstance(answer, Interval) else answer
    return replace(answer, verdict=Verdict.OUTER, models=(), explanation=(*answer.explanation, *notes))


def covers(rows: Sequence[Row], outer: Answer) -> bool:
    """Whether models of these members reach as far as the outer bounds allow."""
    if not rows or outer.verdict != Verdict.OUTER:
        return False
    apart = replace(rows[0].case)  # since rows are told apart by their cases
    return hull([*rows, Row(apart, outer)]).verdict == Verdict.SHARP


def _numbers(rows: Sequence[Row]) -> Interval:
    intervals = {case: answer for case, answer in rows if isinstance(answer, Interval)}

    def end(each: Interval, side: int) -> Real | None:
        return (each.lower, each.upper)[side]

    def reached(each: Interval, side: int) -> Real | None:
        return each.inner[side] if each.inner else end(each, side)

    def is_sharp(each: Interval, side: int) -> bool:
        return each.verdict == Verdict.SHARP or bool(each.models and each.attained[side])

    def extreme(side: int) -> tuple[Interval, Row | None]:
        """The interval with the farthest end, and the case whose model goes farthest."""
        best = sorted(intervals.values(), key=lambda i: (not is_sharp(i, side), not i.attained[side]))
        shown = [Row(case, each) for case, each in intervals.items() if each.models]
        farther = cmp_to_key(lambda a, b: _compared(a, b, side))
        outer = min(best, key=lambda each: farther(end(each, side)))
        model = min(shown, key=lambda row: farther(reached(intervals[row.case], side)), default=None)
        return outer, model if outer.models or not is_sharp(outer, side) else None

    (low, lowest), (high, highest) = extreme(0), extreme(1)
    attained = (is_sharp(low, 0) and low.attained[0], is_sharp(high, 1) and high.attained[1])
    # An end is open only if it is so in each member that has it.
    ties = [
        (each, side)
        for side, at in enumerate((low.lower, high.upper))
        for each in intervals.values()
        if at is not None and not attained[side] and _compared(end(each, side), at, side) == 0
    ]
    deciding = [(low, 0), (high, 1), *ties]
    sharp = all(is_sharp(*each) for each in deciding)
    answer = Interval(
        verdict=Verdict.SHARP if sharp else Verdict.OUTER,
        lower=low.lower,
        upper=high.upper,
        attained=attained,
        confidence=low.confidence,
        explanation=tuple(dict.fromkeys(line for each, _ in deciding for line in each.explanation)),
    )
    if lowest is None or highest is None:
        return answer
    size = len(lowest.answer.models) // 2
    ends = reached(intervals[lowest.case], 0), reached(intervals[highest.case], 1)
    lines: list[Line] = [
        (f"The model of the {word} end has the diagram: {row.case.name}",)
        for word, row in (("lower", lowest), ("upper", highest))
    ]
    return replace(
        answer,
        models=lowest.answer.models[:size] + highest.answer.models[size:],
        inner=None if all(attained) else ends,
        explanation=(*answer.explanation, *lines),
    )


def _compared(first: Real | None, second: Real | None, side: int) -> int:
    """Negative if the first lies farther out on that side. None is infinitely far."""
    if first is None or second is None:
        return (second is None) - (first is None)
    return reals.sign(second - first if side else first - second)


def _formulas(rows: Sequence[Row]) -> Envelope:
    """The ends of a member say nothing where it cannot give the distributions, but still count."""
    envelopes = [answer for _, answer in rows if isinstance(answer, Envelope)]

    def joined(sides: list[tuple[Term, ...]], own: Literal["min", "max"]) -> tuple[Term, ...]:
        distinct = list({frozenset(side): side for side in sides}.values())
        if len(distinct) == 1 or not all(distinct):
            return min(distinct, key=len)
        ends = tuple(extremum(own, side) for side in distinct)
        return (Apply("min" if own == "max" else "max", ends),)

    alike = len({(frozenset(each.lower), frozenset(each.upper)) for each in envelopes}) == 1
    sharp = all(each.verdict == Verdict.SHARP for each in envelopes) and (
        alike or all(case.has_all_observations for case, _ in rows)
    )
    notes = [line for each in envelopes for line in each.explanation]
    why = ("The bounds may not be sharp: some of the diagrams may be unable to give the distributions.",)
    return Envelope(
        verdict=Verdict.SHARP if sharp else Verdict.OUTER,
        lower=joined([each.lower for each in envelopes], "max"),
        upper=joined([each.upper for each in envelopes], "min"),
        explanation=() if sharp else tuple(dict.fromkeys(notes or [why])),
    )
