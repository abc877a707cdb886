"""The one reader of tables of records, counts, weights or probabilities, from files and Python values.

A cell is read only if it has exactly one meaning in its column, and a row is taken as one record only if no
column that is passed over could weigh it.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from decimal import Decimal
from functools import cache
from typing import NamedTuple, TypeAlias

from pchlogic import limits
from pchlogic.documents import extraneous
from pchlogic.documents.cells import NO_ANSWER, TRUTH, Values, Weight, is_value, probability
from pchlogic.documents.layout import Clause, Layout
from pchlogic.documents.numerals import PLAIN, ambiguous, numbers_in, possible_codes, readings
from pchlogic.documents.sheets import Sheet, tidy
from pchlogic.errors import InputError
from pchlogic.models.records import Column, Records
from pchlogic.syntax.tree import Domains, Measurements, Value

Fixed: TypeAlias = tuple[str, Sequence[Value], Value]  # a variable, its domain, and its value in the head

_SHOWN = 20  # values of a variable, in a note


class Table(NamedTuple):
    records: Records
    kind: str  # `records`, `counts`, `weights` or `probabilities`
    account: str  # of what was read
    figures: tuple[str, ...]  # the titles of the columns of numbers that were ignored

    @property
    def weights(self) -> dict[tuple[Value, ...], Weight]:
        """Of each tuple of values. Only counts are ints."""
        return self.records.totals()


def read_table(sheet: Sheet, columns: Domains, fixed: Sequence[Fixed], clause: Clause) -> Table:
    """Its rows, with the values in the order of `columns`.

    A `fixed` variable needs no column; if it has one, the rows with another value are left out.
    """
    line = next(sheet.rows())[0]
    try:
        layout = Layout(sheet, list(columns), [name for name, _, _ in fixed], clause)
        reading = _Reading(layout, columns, fixed, clause.complete)
        extraneous.refuse_gaps(layout)
        try:
            records = reading.records()
        except InputError as error:
            line, fault = reading.first_fault() or (line, error)
            raise fault from None
        if not records.count:
            lacking = " with the values that are fixed" if reading.left_out else " without a missing value"
            raise InputError("the table has no rows" + lacking * bool(reading.left_out or reading.incomplete))
        extraneous.refuse_margins(layout, records.count)
        extraneous.refuse_pooling(layout, {name: len(domain) for name, domain, _ in fixed})
        if clause.word != "records":
            extraneous.refuse_filter(layout)
        if not clause.word and not sheet.entries:
            extraneous.refuse_doubt(layout)
            extraneous.refuse_sums(layout)
    except InputError as error:
        raise sheet.error(error.cause, line) if error.span is None else error from None
    account = layout.account(records, reading.left_out, reading.incomplete)
    account += "".join(_codes_taken(columns, clause.complete))
    last = layout.cells.last
    figures = (title for at, title in layout.spare.items() if title and at < len(last) and readings(last[at]))
    return Table(records, layout.kind, account, tuple(figures))


def _codes_taken(columns: Domains, complete: bool) -> Iterator[str]:
    """Says which values were kept, where one of them might mark a missing value."""
    for name, domain in columns.items():
        if complete and 2 < len(domain) <= _SHOWN and any(isinstance(value, str) for value in domain):
            yield f"; took {', '.join(map(str, domain))} as values of {name}"
        numbers = (
            domain if isinstance(domain, Measurements) else [x for x in domain if not isinstance(x, str)]
        )
        if codes := sorted(code for code in possible_codes(numbers) if code < 0):
            yield f"; took {', '.join(map(str, codes))} as {'values' if codes[1:] else 'a value'} of {name}"


def occurring(
    sheet: Sheet,
    columns: Sequence[str],
    fixed: Sequence[str],
    clause: Clause,
    spoken: Container[object] = (),
    declared: Container[str] = (),
) -> Iterator[tuple[str, Collection[Value]]]:
    """The values in each column: its numbers, or else its words. Any other cell `read_table` will refuse.

    Truth values are 0 and 1, unless one of them is among the `spoken` words. Nor is a number the code for a
    missing value if it is spoken of with its variable.
    """
    try:
        layout = Layout(sheet, columns, fixed, clause)
    except InputError:
        return
    if doubt := extraneous.doubtful_values(layout):
        raise sheet.error(f"{doubt}, or list the values in a `var` (or --var)", next(sheet.rows())[0])
    for name, place in layout.places.items():
        entries, title = layout.cells.columns[place].entries, layout.titles[place]
        if _holds_numbers(layout.cells.columns[place], title):
            numbers = numbers_in(entries)
            if name not in declared and (doubt := _doubt(name, entries, numbers, spoken, clause)):
                raise sheet.error(doubt, next(sheet.rows())[0])
            yield name, numbers
            continue
        cells = set(map(tidy, entries))
        if title in cells and (len(layout.titles) == 1 or layout.repeats_header()):
            cells.remove(title)
        signs = {"-" * text.count("+") for text in cells if text.endswith("+")}  # as in a test's + and -
        texts = [text for text in cells if (is_value(text) and not readings(text)) or text in signs]
        if clause.complete and name not in declared:
            unsure = [text for text in texts if NO_ANSWER.fullmatch(text) and text not in spoken]
            if "NA" in cells and texts and all(re.fullmatch("[A-Z]{2}", text) for text in texts):
                unsure.append("NA")  # Namibia, or North America
            if unsure:
                raise sheet.error(_undeclared(min(unsure), name), next(sheet.rows())[0])
        is_truth = texts and all(text.casefold() in TRUTH and text not in spoken for text in texts)
        yield name, {0, 1} if is_truth else set(texts)


def _holds_numbers(column: Column[str], title: str) -> bool:
    """Rather than words. The other kind is then refused, so this only decides which cell is blamed."""
    first = Counter(map(tidy, itertools.islice(column, limits.SHAPE_ROWS)))
    votes = [n if readings(text) else -n for text, n in first.items() if text != title and is_value(text)]
    texts = map(tidy, column.entries)
    return sum(votes) >= 0 and any(text != title and readings(text) and is_value(text) for text in texts)


def _doubt(
    name: str, cells: Sequence[str], numbers: Collection[Value], spoken: Container[object], clause: Clause
) -> str:
    if unsure := ambiguous(cells, numbers):
        cause = f"`{unsure}` is ambiguous as a value of {name}: its mark may separate thousands"
        return f"{cause}. Write it without, or declare the domain"
    codes = {x for x in possible_codes(numbers) if (name, x) not in spoken}
    if not clause.complete and 1 in numbers:  # whole numbers that go on below 0 without a gap are a scale
        codes.difference_update(itertools.takewhile(numbers.__contains__, itertools.count(0, -1)))
    code = max(codes, default=0)
    return _undeclared(str(Decimal(code.numerator) / code.denominator), name) if code else ""


def _undeclared(cell: str, name: str) -> str:
    return (
        f"`{cell}` is not a value of {name} unless a `var` (or --var) lists it: it may stand for a missing "
        "one. If so, declare the domain without it and add `complete`"
    )


class _Reading:
    """Column by column. Each distinct cell is interpreted once, and rows are read only for a fault."""

    def __init__(self, layout: Layout, columns: Domains, fixed: Sequence[Fixed], complete: bool) -> None:
        self.layout, self.left_out, self.incomplete = layout, 0, 0
        places = layout.places
        self._readers = [(places[name], Values(name, domain).read) for name, domain in columns.items()]
        domains = {**columns, **{name: domain for name, domain, _ in fixed if name in places}}
        self._missing = {
            places[name]: Values(name, domain).missing(layout.cells.columns[places[name]].entries)
            for name, domain in (domains.items() if complete else ())
        }
        self._tests = [(places[v], Values(v, domain).read, x) for v, domain, x in fixed if v in places]

    def records(self) -> Records:
        body, weighs = self.layout.cells, self.layout.weighs
        if body.misshapen:
            raise InputError("a row has too few or too many cells")
        cells = dict(body.columns)

        def keep(place: int, test: Callable[[str], bool]) -> int:
            """Only the rows that pass; tells how many do not."""
            passing = list(cells[place].read(test))
            if not all(passing):
                cells.update({at: column.where(passing) for at, column in cells.items()})
            return passing.count(False)

        def drop_missing(place: int) -> None:
            if missing := self._missing.get(place):
                self.incomplete += keep(place, lambda cell: cell not in missing)

        for place, read, value in self._tests:
            drop_missing(place)
            self.left_out += keep(place, lambda cell: read(cell) == value)  # noqa: B023
        for place, _ in self._readers:
            drop_missing(place)
        columns = [cells[place].read(read) for place, read in self._readers]
        return Records(columns, None if weighs is None else cells[weighs].read(self._amount))

    def _amount(self, cell: str) -> Weight | str:
        """A plain weight is kept as text, since each record may have its own."""
        if self.layout.kind == "weights" and PLAIN.fullmatch(cell) and cell[0] != "-":
            return cell
        return probability(cell) if self.layout.kind == "probabilities" else self.layout.amount(cell)

    def first_fault(self) -> tuple[int, InputError] | None:
        """The line of the first row that cannot be read, and why."""
        layout, tests = self.layout, [(place, cache(read), value) for place, read, value in self._tests]
        readers: list[tuple[int, Callable[[str], object]]] = [(n, cache(read)) for n, read in self._readers]
        readers += [] if layout.weighs is None else [(layout.weighs, cache(self._amount))]
        for line, row in itertools.islice(layout.sheet.rows(), 1, None):
            try:
                is_read = layout.holds_data(row) and all(row[n] not in s for n, s in self._missing.items())
                if is_read and all(read(row[place]) == value for place, read, value in tests):
                    for place, interpret in readers:
                        interpret(row[place])
            except InputError as error:
                return line, error
        return None
