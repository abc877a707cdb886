"""CSV files of records, counts or probabilities, as people save them.

Nothing is guessed from the look of a file. The header is the first line that names every variable, and the
delimiter is the one under which it does; a cell is read only if it has exactly one meaning in its column.
"""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from operator import call, itemgetter
from pathlib import Path
from typing import TypeAlias

from pchlogic import budget, limits
from pchlogic.documents.decoding import read_text
from pchlogic.documents.numerals import readings
from pchlogic.errors import InputError, Span
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.tree import Domains, Value, number

Weight: TypeAlias = int | Fraction
Fixed: TypeAlias = tuple[str, Sequence[Value], Value]  # a variable, its domain, and its value in the head

# Blanks separate only where nothing else does, since any title is a row of words.
_DELIMITERS = (",;\t|", " ")
_COUNT = ("count", "counts")
_PROBABILITY = ("probability", "prob")
# Other programs put counts under these names, and ignoring those would make every row one record.
_LIKE_COUNT = re.compile("n|(?i:freq|frequency)")
_LIKE_COUNT_IF_NO_ROW_REPEATS = re.compile("(?i)n|p|weights?|total|number|cases")
# Full-width forms, as typed on East Asian keyboards, and the invisible marks that pasting brings along.
_PLAIN = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF])
_TRUTH = {"false": 0, "no": 0, "true": 1, "yes": 1}


@dataclass(frozen=True)
class _Sheet:
    file: str
    text: str
    top: int  # the number of lines above the header
    delimiter: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """From the header on, each row with the number of its first line."""
        text = (
            re.sub(f'" +(?=[{self.delimiter}\n]|$)', '"', self.text) if self.delimiter != " " else self.text
        )
        lines = itertools.islice(_lines(text), self.top, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = first = self.top + 1
        try:
            for row in reader:
                yield line, row
                line = first + reader.line_num
                budget.tick()
        except csv.Error as error:
            cause = f"this row has a stray quote, or a cell that never ends ({error})"
            raise self.error(cause, line) from None

    def error(self, cause: str, line: int) -> InputError:
        start = sum(map(len, itertools.islice(_lines(self.text), line - 1)))
        end = self.text.find("\n", start)
        span = Span(self.file, self.text, start, len(self.text) if end < 0 else end)
        if "\ufffd" in span.text or "\0" in span.text:
            cause += "; the file is not UTF-8 text, so save it again as CSV in UTF-8"
        return InputError(cause, span)


def read_counts(
    path: str | Path, columns: Domains, fixed: Sequence[Fixed] = ()
) -> dict[tuple[Value, ...], Weight]:
    """The weight of each tuple of values, in the order of `columns`. Only counts are ints.

    A `fixed` variable needs no column; if it has one, the rows with another value are left out.
    """
    sheet = _open(Path(path), tuple(columns))
    rows = sheet.rows()
    line, header = next(rows)
    weights: dict[tuple[Value, ...], Weight] = {}
    try:
        layout = _Layout(header, columns, fixed)
        for line, row in rows:  # noqa: B007 (an error reports it)
            if layout.holds_data(row) and (not fixed or layout.selects(row)):
                key = layout.values(row)
                weights[key] = weights.get(key, 0) + layout.weight(row)
        line = sheet.top + 1
        if not weights:
            raise InputError(
                "there are no rows below the header" + " with the values that are fixed" * bool(fixed)
            )
        if max(weights.values()) == 1:
            layout.refuse_lookalike(_LIKE_COUNT_IF_NO_ROW_REPEATS)
    except InputError as error:
        raise sheet.error(error.cause, line) if error.span is None else error from None
    return weights


def whole_numbers(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Those that stand in each column. Whatever else is there is left to `read_counts`."""
    rows = _open(path, columns).rows()
    try:
        layout = _Layout(next(rows)[1], dict.fromkeys(columns, ()), ())
    except InputError:
        return
    for cells in dict.fromkeys(layout.pick(row) for _, row in rows if len(row) >= layout.named):
        for column, cell in zip(columns, cells, strict=False):
            match readings(_tidy(cell)):
                case (reading,) if reading.denominator == 1:
                    yield column, reading.numerator


def _open(path: Path, columns: Sequence[str]) -> _Sheet:
    # A letter in an older encoding does no harm in a title or a spare column, and matches no value.
    return _find_header(str(path), read_text(path, errors="replace"), columns)


class _Layout:
    """Which column holds what. Each distinct cell of a column is interpreted once."""

    def __init__(self, header: Sequence[str], columns: Domains, fixed: Sequence[Fixed]) -> None:
        self.titles = [_tidy(cell) for cell in header]
        self.named = max((place + 1 for place, title in enumerate(self.titles) if title), default=0)
        # Letter case counts only where it tells two variables apart.
        self.spare = {place: title for place, title in enumerate(self.titles) if title not in columns}
        places = [self._place(name) for name in columns]
        self.pick = itemgetter(*places, places[0])  # a tuple even for one column; `map` drops the repeat
        self.readers = [cache(partial(_value, name, domain)) for name, domain in columns.items()]
        self.tests = [
            (place, cache(partial(_value, name, domain)), value)
            for name, domain, value in fixed
            if (place := self._take([_tidy(name)], exact=name)) is not None
        ]
        counts = self._take(_COUNT)
        self.weighs = self._take(_PROBABILITY) if counts is None else counts
        self.weigh = cache(_probability if counts is None else _count)
        self.refuse_lookalike(_LIKE_COUNT)

    def _place(self, name: str) -> int:
        if (place := self._take([_tidy(name)], exact=name)) is None:
            raise InputError(f"there is no column for {name}")
        return place

    def _take(self, names: Sequence[str], exact: str | None = None) -> int | None:
        """The one column with any of these titles, which then is spare no longer."""
        wanted = [name.casefold() for name in names]
        places = [
            place
            for place, title in enumerate(self.titles)
            if title == exact or (place in self.spare and title.casefold() in wanted)
        ]
        if len(places) > 1:
            raise InputError(f"columns {places[0] + 1} and {places[1] + 1} both match {names[0]}; rename one")
        for place in places:
            self.spare.pop(place, None)
        return places[0] if places else None

    def refuse_lookalike(self, pattern: re.Pattern[str]) -> None:
        if self.weighs is None and (title := next(filter(pattern.fullmatch, self.spare.values()), None)):
            raise InputError(
                f"the column `{title}` may weigh the rows; if it does, name it `count` or `probability`, "
                "and if each row is one record, name it anything else"
            )

    def holds_data(self, row: Sequence[str]) -> bool:
        if not "".join(row).strip():
            return False
        width = len(self.titles)
        if len(row) != width and (len(row) < self.named or "".join(row[width:]).strip()):
            raise InputError(f"this row has {counted(len(row), 'cell')}, the header {self.named}")
        return True

    def selects(self, row: Sequence[str]) -> bool:
        return all(read(row[place]) == value for place, read, value in self.tests)

    def values(self, row: Sequence[str]) -> tuple[Value, ...]:
        return tuple(map(call, self.readers, self.pick(row)))

    def weight(self, row: Sequence[str]) -> Weight:
        return 1 if self.weighs is None else self.weigh(row[self.weighs])


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(".*\n|.+", text))


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).translate(_PLAIN).split())


def _find_header(file: str, text: str, names: Sequence[str]) -> _Sheet:
    lines = list(itertools.islice(_lines(text), limits.TITLE_LINES))
    nearest, missing = _Sheet(file, text, 0, ","), list(names)
    for delimiters in _DELIMITERS:
        for top in range(len(lines)):
            splits = {delimiter: _first_row(lines[top:], delimiter) for delimiter in delimiters}
            for delimiter, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
                found = {_tidy(cell).casefold() for cell in cells}
                absent = [name for name in names if _tidy(name).casefold() not in found]
                if not absent:
                    return _Sheet(file, text, top, delimiter)
                if len(absent) < len(missing):
                    nearest, missing = _Sheet(file, text, top, delimiter), absent
    cause = f"there is no column for {', '.join(missing)}; the header must name {', '.join(names)}"
    raise nearest.error(cause, nearest.top + 1)


def _first_row(lines: Sequence[str], delimiter: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _value(name: str, domain: Sequence[Value], cell: str) -> Value:
    text = _tidy(cell)
    if not text:
        raise InputError(f"the cell for {name} is empty")
    if text in domain:
        return text
    meanings: list[Value] = [number(reading).value for reading in readings(text)]
    if text.casefold() in _TRUTH and set(domain) == {0, 1}:
        meanings.append(_TRUTH[text.casefold()])
    matches = [
        value
        for value in domain
        if (_tidy(value).casefold() == text.casefold() if isinstance(value, str) else value in meanings)
    ]
    if not matches:
        shown = ", ".join(map(str, domain[:12])) + ", ..." * (len(domain) > 12)
        raise InputError(f"`{text[:40]}` is not a value of {name}, whose domain is {{{shown}}}")
    if len(matches) > 1:
        raise InputError(
            f"`{text}` is ambiguous as a value of {name}: it may be {matches[0]} or {matches[1]}"
        )
    return matches[0]


def _count(cell: str) -> Weight:
    text = _tidy(cell)
    match readings(text):
        case (count,) if count >= 0:
            return count.numerator if count.denominator == 1 else count
        case (first, second) if first >= 0:
            raise InputError(
                f"the count `{text}` is ambiguous: the mark may be a decimal point or separate "
                f"thousands; write it without one, as in {max(first, second)}"
            )
    raise InputError(f"`{text[:40]}` is not a count" if text else "the count is missing")


def _probability(cell: str) -> Weight:
    text = _tidy(cell)
    for probability in readings(text):
        if 0 <= probability <= 1:
            return probability
    raise InputError(f"`{text[:40]}` is not a probability" if text else "the probability is missing")
