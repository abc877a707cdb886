"""Rows of cells under a header, from a CSV file as people save it or from a Python value.

Nothing is guessed from the look of a file. The header is the first line that names every variable, and the
delimiter is the one under which it does. What the cells mean is left to `tables.py`.
"""

import csv
import io
import itertools
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from pchlogic import limits
from pchlogic.documents.decoding import read_text
from pchlogic.errors import InputError, Span
from pchlogic.kernel import budget
from pchlogic.models.records import Column

# Blanks separate only where nothing else does, since any title is a row of words.
_DELIMITERS = (",;\t|", " ")
# Full-width forms, as typed on East Asian keyboards, and the invisible marks that pasting brings along.
_PLAIN = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF])
_CHUNK = 100_000  # characters
_BATCH = 500  # rows; more would wake the garbage collector
STATISTIC = re.compile(
    r"(?i)n|count|n?unique|top|freq|sum|mean|median|std|sd|var|min(imum)?|max(imum)?|pct|percent|prop|\d*%"
)


class Body(NamedTuple):
    """Some columns of the rows that hold data."""

    columns: Mapping[int, Column[str]]
    last: Sequence[str]  # the last of them, whole
    empty: int = 0  # rows of empty cells, which were passed over
    misshapen: bool = False  # whether some were left out for having too few or too many cells


@dataclass(frozen=True)
class ValueSheet:
    name: str
    header: Sequence[str]
    cells: Callable[[], Iterable[Sequence[str]]]  # row by row
    entries: bool = False  # as in a mapping, the last column weighs the rows, whatever its title
    quickly: Callable[[Sequence[int]], Body] | None = None  # where the value is kept by column itself
    bodies: dict[tuple[int, ...], Body] = field(default_factory=dict, compare=False)
    has_blank_rows = False

    def rows(self) -> Iterator[tuple[int, Sequence[str]]]:
        return enumerate(itertools.chain([self.header], self.cells()), -1)

    def body(self, places: tuple[int, ...], holds_data: Callable[[Sequence[str]], bool]) -> Body:
        if self.quickly is None:
            return _body(iter(self.cells()), len(self.header), places, holds_data)
        return self.quickly(places)

    def error(self, cause: str, line: int) -> InputError:
        return InputError(cause if line < 0 else f"in row {line} of {self.name}, counting from 0: {cause}")


@dataclass(frozen=True)
class FileSheet:
    file: str
    text: str
    top: int  # the number of lines above the header
    delimiter: str
    row_names: bool = False  # R's `write.table` begins each row with a name, for which the header has no cell
    has_blank_rows: bool = True  # as layout; else such a row is a record whose values are missing
    bodies: dict[tuple[int, ...], Body] = field(default_factory=dict, compare=False, init=False)
    entries = False

    @property
    def name(self) -> str:
        return Path(self.file).name

    def rows(self) -> Iterator[tuple[int, Sequence[str]]]:
        """From the header on, each row with the number of its first line."""
        reader = self._reader()
        line = first = self.top + 1
        try:
            for row in reader:
                yield line, ["", *row] if self.row_names and line == first else row
                line = first + reader.line_num
                budget.tick()
        except csv.Error as error:
            cause = f"this row has a stray quote, or a cell that never ends ({error})"
            raise self.error(cause, line) from None

    def body(self, places: tuple[int, ...], holds_data: Callable[[Sequence[str]], bool]) -> Body:
        reader = self._reader()
        width = len(next(reader)) + self.row_names
        try:
            return _body(reader, width, places, holds_data)
        except csv.Error:
            deque(self.rows(), maxlen=0)  # which says where
            raise

    def _reader(self) -> Any:
        text = (
            re.sub(f'" +(?=[{self.delimiter}\n]|$)', '"', self.text) if self.delimiter != " " else self.text
        )
        lines = itertools.islice(_lines(text), self.top, None)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)

    def error(self, cause: str, line: int) -> InputError:
        start = sum(map(len, itertools.islice(_lines(self.text), line - 1)))
        end = self.text.find("\n", start)
        span = Span(self.file, self.text, start, len(self.text) if end < 0 else end)
        if "\ufffd" in span.text or "\0" in span.text:
            cause += "; the file is not UTF-8 text, so save it again as CSV in UTF-8"
        return InputError(cause, span)


Sheet: TypeAlias = FileSheet | ValueSheet
# Those that a text names in place of files. A Python value may need to be told its columns first.
Sheets: TypeAlias = Mapping[str, Sheet | Callable[[Sequence[str]], Sheet]]
NO_SHEETS: Sheets = MappingProxyType({})


def open_sheet(path: Path, columns: Sequence[str]) -> FileSheet:
    # A letter in an older encoding does no harm in a title or a spare column, and matches no value.
    sheet = _find_header(str(path), read_text(path, errors="replace"), columns)
    sheet = replace(sheet, row_names=_has_row_names(sheet))
    return _with_gaps(sheet) if len(next(sheet.rows())[1]) == 1 else sheet


def _with_gaps(sheet: FileSheet) -> FileSheet:
    """In a single column a blank line between values is a missing one, unless all the lines are spaced so."""
    start = sum(map(len, itertools.islice(_lines(sheet.text), sheet.top + 1)))
    body = sheet.text[start:].rstrip()
    if body.startswith("\n") and not re.search(r"\S *\n *\S", body):
        return sheet
    return replace(sheet, text=sheet.text[:start] + re.sub(r"(?m)^$", '""', body), has_blank_rows=False)


def tidy(cell: str) -> str:
    return " ".join(
        (cell if cell.isascii() else unicodedata.normalize("NFC", cell).translate(_PLAIN)).split()
    )


def is_numbering(cells: Sequence[str]) -> bool:
    return any(all(cell == str(place) for place, cell in enumerate(cells, start)) for start in (0, 1))


def refuse_statistics(labels: Sequence[str]) -> None:
    """Rows that are mostly labelled `mean`, `max` and the like, each once, sum up records and are none."""
    found = list(filter(STATISTIC.fullmatch, labels))
    worded = any("%" not in label for label in found)  # percentages alone are shares, and no quantiles
    if worded and 2 * len(found) > len(labels) and len(set(labels)) == len(labels):
        raise InputError(
            f"rows such as `{found[0]}` hold summary statistics: give the records themselves or their "
            "counts, or add `records` after the file's name or a Python table's head if these are they"
        )


def _has_row_names(sheet: FileSheet) -> bool:
    """Every row is one cell longer than the header; the first cells differ, and are quoted or count up."""
    header, *rows = (row for _, row in itertools.islice(sheet.rows(), limits.SHAPE_ROWS) if row)
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    names = [row[0] for row in rows]
    quoted = all(line[0] == '"' for line in itertools.islice(_lines(sheet.text), sheet.top, sheet.top + 2))
    return len(set(names)) == len(names) and (quoted or (len(names) > 3 and is_numbering(names)))


def _lines(text: str) -> Iterator[str]:
    ends = sorted({text.find("\n", start) + 1 or len(text) for start in range(0, len(text), _CHUNK)})
    chunks = itertools.pairwise([0, *ends, len(text)])
    return itertools.chain.from_iterable(io.StringIO(text[start:end], "\n") for start, end in chunks)


def _body(
    rows: Iterator[Sequence[str]],
    width: int,
    places: Sequence[int],
    holds_data: Callable[[Sequence[str]], bool],
) -> Body:
    """In batches, so that no Python code runs for a row that is in order."""
    found = {place: (defaultdict[str, int](itertools.count().__next__), list[int]()) for place in places}
    empty, misshapen = 0, False
    last: Sequence[str] = ()
    while batch := list(itertools.islice(rows, _BATCH)):
        budget.tick(len(batch))
        if set(map(len, batch)) != {width} or not all(map(str.strip, map(itemgetter(places[0]), batch))):
            written, batch = batch, []
            for row in written:
                try:
                    batch += [row] * (holding := holds_data(row))
                    empty += bool(row) and not holding
                except InputError:
                    misshapen = True
        last = batch[-1] if batch else last
        for place, (numbering, codes) in found.items():
            codes += map(numbering.__getitem__, map(itemgetter(place), batch))
    return Body(
        {place: Column(list(cells), codes) for place, (cells, codes) in found.items()}, last, empty, misshapen
    )


def _find_header(file: str, text: str, names: Sequence[str]) -> FileSheet:
    lines = list(itertools.islice(_lines(text), limits.TITLE_LINES))
    nearest, missing = FileSheet(file, text, 0, ","), list(names)
    for delimiters in _DELIMITERS:
        for top in range(len(lines)):
            splits = {delimiter: _first_row(lines[top:], delimiter) for delimiter in delimiters}
            for delimiter, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
                found = {tidy(cell).casefold() for cell in cells}
                absent = [name for name in names if tidy(name).casefold() not in found]
                if not absent:
                    return FileSheet(file, text, top, delimiter)
                if len(absent) < len(missing):
                    nearest, missing = FileSheet(file, text, top, delimiter), absent
    cause = f"there is no column for {', '.join(missing)}; the header must name {', '.join(names)}"
    raise nearest.error(cause, nearest.top + 1)


def _first_row(lines: Sequence[str], delimiter: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
