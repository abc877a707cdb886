"""What is said about a result, decided once. The terminal, the web page and LaTeX only lay it out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from pchlogic import limits
from pchlogic.documents.writer import asked_text
from pchlogic.errors import Span
from pchlogic.models.question import Check, Command, CompareModels, Find, Generic, Question
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Real
from pchlogic.questions.answers import (
    Answer,
    Discovery,
    Envelope,
    Estimation,
    Evaluation,
    Identification,
    Inconsistent,
    Interval,
    Line,
    Listing,
    Picture,
    Separation,
    Significance,
    Sweep,
    Tabulation,
    Unknown,
)
from pchlogic.questions.dispatch import Result, Status
from pchlogic.questions.expectations import expectation
from pchlogic.questions.regimes import in_names
from pchlogic.syntax.ground import Binding
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Compare, Const, Expr, Param, Value, extremum, number
from pchlogic.views.pair_tables import pair_tables
from pchlogic.views.wording import (
    EVIDENCE,
    approximate,
    condition_line,
    domains_of,
    domains_text,
    interval_line,
    joined,
    numeral,
    rounded,
    value_line,
)

_PROVISOS_SHOWN = 16


@dataclass(frozen=True)
class Items:
    title: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Grid:
    head: tuple[Line, ...]
    rows: tuple[tuple[Line, ...], ...]
    values: int = 1  # how many of the last columns hold values; the others say what they are values of
    marked: frozenset[int] = frozenset()  # the rows on which two models differ


@dataclass(frozen=True)
class Exhibit:
    """A model, with what it shows. The user has the source of one that is not `new`."""

    model: Model
    caption: Line
    new: bool = True


@dataclass(frozen=True)
class Exhibits:
    """One model, or several side by side."""

    models: tuple[Exhibit, ...]
    folded: str = ""  # what to say in their place, where they are shown only on request


@dataclass(frozen=True)
class Range:
    """An interval to plot, and the part of it that models are known to reach."""

    label: str
    ends: tuple[Fraction, Fraction]
    reached: tuple[Fraction, Fraction] | None
    at: Fraction | None = None  # the parameter's value, in a sweep


@dataclass(frozen=True)
class Ranges:
    ranges: tuple[Range, ...]
    parameter: str = ""


Block: TypeAlias = Line | Items | Grid | Exhibits | Ranges | Picture


@dataclass(frozen=True)
class Presentation:
    place: str
    command: str
    question: Line  # the command, with its formula apart for typesetting
    verdict: str
    headline: Line  # what follows the verdict
    status: Status
    surprise: Line  # what was expected instead
    blocks: tuple[Block, ...]
    small_print: tuple[Line, ...]


def present(result: Result, *, stats: bool = False) -> Presentation:
    question, answer = result.question, result.answer
    command = asked_text(question)
    return Presentation(
        place=_place(question.span),
        command=command,
        question=(command,) if question.written else _typeset(question.command, command),
        verdict=_verdict(answer),
        headline=_headline(answer),
        status=result.status,
        surprise=tuple(_surprise(result)),
        blocks=(
            *_body(question, answer),
            *answer.explanation,
            *_tables(question, answer),
            *_exhibits(question, answer),
        ),
        small_print=(*_small_print(question, answer), *(_work(result) if stats else ())),
    )


def _place(span: Span | None) -> str:
    """A file such as <check> stands for text that was typed on the spot."""
    return "" if span is None or span.file.startswith("<") else f"{span.file}:{span.line}"


def _typeset(command: Command, written: str) -> Line:
    subject = next(iter(vars(command).values()), None)
    if not isinstance(subject, Expr):
        return (written,)
    word = "check generic" if isinstance(command, Generic) else written.partition(" ")[0]
    return (f"{word} ", subject, written.removeprefix(f"{word} ").removeprefix(text(subject)))


def _verdict(answer: Answer) -> str:
    """A table, a list or a picture needs no word before it."""
    return "" if answer.verdict == "value" and not isinstance(answer, Evaluation) else answer.verdict


def _headline(answer: Answer) -> Line:
    match answer:
        case Evaluation(value=value) if value is not None:
            return value_line(value)
        case Interval(confidence=level):
            closed = answer.attained if answer.verdict == "sharp" else (True, True)
            ends = interval_line(answer.lower, answer.upper, closed)
            return ends if level is None else (*ends, f" at confidence {float(level * 100):.10g}%")
        case Estimation(value=point, confidence=level):
            found = f"bounds {rounded(answer.lower, answer.upper)}" if point is None else rounded(point)
            return (f"{found}, with the {float(level * 100):.10g}% interval {rounded(*answer.interval)}",)
        case Significance(p_value=p_value):
            return (f"p = {p_value:.3g}",)
        case Identification(estimand=estimand):
            return (estimand,)
        case Separation(term=term, values=(first, second)):
            return (term, " is ", real_term(first), " in one model and ", real_term(second), " in the other")
        case Unknown(reason=reason):
            return (reason,)
        case Answer(condition=condition) if condition is not None:
            return condition_line(condition)
    return ()


def _surprise(result: Result) -> Line:
    """An expectation that nobody wrote is worth a word only where it fails in a file."""
    question = result.question
    expected = expectation(question, result.answer)
    worth_saying = question.expectation is not None or (
        result.status is Status.FAILED and _place(question.span)
    )
    if result.ok or expected is None or not worth_saying:
        return ()
    wanted: Line = (
        ("[", expected[0] or "-inf", ", ", expected[1] or "inf", "]")
        if isinstance(expected, tuple)
        else (expected,)
    )
    return (
        "expected ",
        *(part if isinstance(part, str) else in_names(question, part) for part in wanted),
        *([f", which could not be compared: {result.doubt}"] if result.doubt else []),
    )


def _body(question: Question, answer: Answer) -> Iterator[Block]:
    match answer:
        case Inconsistent(conflict=conflict) if conflict:
            yield Items("No model meets all of these:", tuple((statement,) for statement in conflict))
        case Interval():
            if answer.inner is not None and answer.verdict != "sharp":
                yield ("It is not shown to be tight. Models reach ", *interval_line(*answer.inner))
            yield from _ranges([("", None, answer)])
        case Estimation():
            yield from _ranges([("", None, answer)])
        case Separation(at=at) if at:
            yield ("They differ at ", *joined([Compare("=", Param(p), real_term(v)) for p, v in at.items()]))
            if answer.condition is not None:
                yield ("It collapses exactly when ", *condition_line(answer.condition))
        case Envelope(lower=lower, upper=upper):
            yield Items("At least each of:", tuple((term,) for term in lower))
            yield Items("At most each of:", tuple((term,) for term in upper))
        case Tabulation(rows=rows):
            yield _by_symbols([(at, _cell(row)) for at, row in rows])
            yield from _ranges(
                [(", ".join(f"{s.name}={v}" for s, v in at.items()), None, row) for at, row in rows]
            )
        case Sweep(parameter=name, rows=points):
            yield _by_parameter(name, points)
            yield from _ranges([(f"{name}={numeral(at)}", at, row) for at, row in points], name)
        case Identification(values=values) if values:
            yield Items("On the data:", ()) if values[0][0] else ("On the data: ", *value_line(values[0][1]))
            if values[0][0]:
                yield _by_symbols([(at, value_line(value)) for at, value in values])
        case Discovery(evidence="statistical"):
            yield answer
        case Discovery(items=items):
            rest = [(f"and {len(items) - limits.LISTED:,} more, which --json lists",)] * (
                len(items) > limits.LISTED
            )
            yield Items(f"{counted(len(items), 'diagram')} with a model:", (*items[: limits.LISTED], *rest))
            yield ("The marks that they share:",)
            yield answer
        case Listing(items=items) if items:
            yield Items("", tuple(items))
        case Picture():
            yield answer
        case Answer(equations=equations) if equations:
            among = "In the model and its rivals:" if question.model else "In every model of the theory:"
            yield Items(among, tuple((equation,) for equation in equations))


def _cell(answer: Answer) -> Line:
    headline = _headline(answer)
    if isinstance(answer, Envelope):
        low = extremum("max", answer.lower) if answer.lower else "-inf"
        headline = "[", low, ", ", extremum("min", answer.upper) if answer.upper else "inf", "]"
    if answer.verdict in ("value", "sharp", "estimate"):
        return headline
    return (answer.verdict, ": ", *headline) if headline else (answer.verdict,)


def _by_symbols(rows: list[tuple[Binding, Line]]) -> Grid:
    symbols = rows[0][0] if rows else {}
    return Grid(
        (*((symbol,) for symbol in symbols), ()),
        tuple((*((Const(at[symbol]),) for symbol in symbols), cell) for at, cell in rows),
    )


def _by_parameter(name: str, points: Sequence[tuple[Fraction, Answer]]) -> Grid:
    """Where the term has free symbols, a row for each of their values at each of the parameter's."""
    rows = [
        (value, at, _cell(row))
        for value, answer in points
        for at, row in (answer.rows if isinstance(answer, Tabulation) else [({}, answer)])
    ]
    symbols = max((at for _, at, _ in rows), key=len, default={})
    return Grid(
        ((name,), *((symbol,) for symbol in symbols), ()),
        tuple(
            ((number(value),), *((Const(at[s]),) if s in at else () for s in symbols), cell)
            for value, at, cell in rows
        ),
    )


def _ranges(answers: list[tuple[str, Fraction | None, Answer]], parameter: str = "") -> Iterator[Ranges]:
    def finite(lower: Real | None, upper: Real | None) -> tuple[Fraction, Fraction] | None:
        low, high = approximate(lower), approximate(upper)
        return None if low is None or high is None else (low, high)

    ranges = tuple(
        Range(label, ends, ends if row.verdict == "sharp" else row.inner and finite(*row.inner), at)
        for label, at, row in answers
        if isinstance(row, Interval) and (ends := finite(row.lower, row.upper))
    )
    ranges += tuple(
        Range(label, (Fraction(low), Fraction(high)), (Fraction(row.lower), Fraction(row.upper)))
        for label, _, row in answers
        if isinstance(row, Estimation)
        for low, high in [row.interval]
        if math.isfinite(high - low)
    )
    if ranges:
        yield Ranges(ranges, parameter)


def _exhibits(question: Question, answer: Answer) -> Iterator[Exhibits]:
    models, folded, size = answer.models, "", len(question.theory.declared) or 1
    captions: list[Line] = [()] * len(models)
    match answer, question.command:
        case Separation(term=term, values=values), _:
            captions = [(term, " = ", real_term(value)) for value in values]
        case Interval(), _ if len(models) == 2 * size:
            ends = answer.inner or (answer.lower, answer.upper)
            captions = [
                () if end is None else ("reaches ", real_term(end)) for end in ends for _ in range(size)
            ]
            folded = "A model reaches each end" if size == 1 else "Models reach each end"
            if answer.inner is not None:
                folded = (
                    "An open end is only approached"
                    if answer.verdict == "sharp"
                    else "Two models show that"
                    if size == 1
                    else "Models show that"
                )
            elif answer.lower == answer.upper:
                models, folded = (
                    models[:size],
                    "A model has this value" if size == 1 else "Models have this value",
                )
        case _, Check():
            captions = [("counterexample",)] * len(models)
        case _, Generic():
            captions = [("it fails around this model",)] * len(models)
        case _, Find():
            captions = [("example",)] * len(models)
    theirs = isinstance(question.command, CompareModels)
    exhibits = tuple(
        Exhibit(model, caption, new=not theirs and model is not question.model)
        for model, caption in zip(models, captions, strict=False)
    )
    if exhibits:
        yield Exhibits(exhibits, folded)


def _tables(question: Question, answer: Answer) -> Iterator[Block]:
    def cells(key: Sequence[Value], masses: Sequence[Real | None]) -> tuple[Line, ...]:
        numbers = ("undefined" if mass is None else real_term(mass) for mass in masses)
        return (*((Const(value),) for value in key), *((each,) for each in numbers))

    shared, types = pair_tables(question, answer)
    if shared is not None:
        yield (
            "The two models both give:"
            if shared.complete
            else "The two models both give these, and 0 in all other rows:",
        )
        head: tuple[Line, ...] = tuple((column,) for column in (*shared.symbols, *shared.terms))
        yield Grid(head, tuple(cells(*row) for row in shared.rows), len(shared.terms))
    if types:
        yield ("The masses of their response types differ:",)
    for table in types:
        names = (model.name for model in answer.models)
        head = (*((outcome,) for outcome in table.outcomes), *((name,) for name in names))
        yield Grid(head, tuple(cells(*row) for row in table.rows), 2, table.differing)


def _work(result: Result) -> Iterator[Line]:
    for work in result.work:
        tally = (
            counted(work.attempts, "attempt"),
            counted(work.results, "result"),
            counted(work.steps, "step"),
        )
        yield (f"Engine {work.engine}: {', '.join(tally)}.",)
    if not result.work:
        yield ("No engine had to search.",)


def _small_print(question: Question, answer: Answer) -> Iterator[Line]:
    if answer.provisos:
        more = len(answer.provisos) - _PROVISOS_SHOWN
        rest = f" and {more:,} more, which --json lists." if more > 0 else "."
        yield ("Provided that ", *joined(answer.provisos[:_PROVISOS_SHOWN]), rest)
    for note in question.theory.notes:
        yield (f"Note: {note}",)
    sentences = []
    if answer.evidence is not None:
        incomplete = (answer.verdict, answer.evidence) == ("outer", "algorithm")
        sentences.append(f"Rests on {'an exact algorithm' if incomplete else EVIDENCE[answer.evidence]}.")
        if question.over_union and answer.evidence in ("certificate", "witness"):
            sentences.append("The kernel does not check which diagrams the theory has.")
        if answer.reading is not None and question.has_collapses:
            sentences.append("The kernel does not check the step from `collapses( )` to a formula.")
        elif answer.reading is not None and question.theory.declared and not question.is_real:
            sentences.append("The kernel does not check what was drawn from `agrees`.")
    if domains := domains_of(question):
        sentences.append(f"For {domains_text(domains)}.")
    if sentences:
        yield (" ".join(sentences),)
