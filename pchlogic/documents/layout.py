"""Which column of a table holds what, and the rows and columns that would make it mean something else."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

from pchlogic import limits
from pchlogic.documents.cells import MARGIN, Weight, is_value
from pchlogic.documents.numerals import PLAIN, decimal_marks, readings, settled
from pchlogic.documents.sheets import STATISTIC, Body, Sheet, refuse_statistics, tidy
from pchlogic.errors import InputError
from pchlogic.models.records import Column, Records
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import name_text, quoted

_TITLES = {"counts": ("count", "counts"), "probabilities": ("probability", "prob")}
_FILTER = re.compile(r"(?i)filter_[$._]?")  # the column by which SPSS leaves out rows
_FOOTERS = 6  # rows of statistics below the records
_CHANCE = 20  # fewer records than this may equal the sum of some others by chance


class Clause(NamedTuple):
    """What a row stands for: `counts N`, `weights W` or `records`; no word leaves it to the table."""

    word: str = ""
    column: str | None = None
    complete: bool = False  # rows with a missing value are left out


class Layout:
    """Which column holds what."""

    def __init__(self, sheet: Sheet, columns: Sequence[str], fixed: Sequence[str], clause: Clause) -> None:
        self.sheet, self.kind = sheet, clause.word or "records"
        self.titles = [tidy(cell) for cell in next(sheet.rows())[1]]
        self.named = max((place + 1 for place, title in enumerate(self.titles) if title), default=0)
        # Letter case counts only where it tells two columns apart that are both read.
        exact = {*columns, *fixed, clause.column}
        self.spare = {place: title for place, title in enumerate(self.titles) if title not in exact}
        self.weighs: int | None = None
        if sheet.entries:
            self.weighs, self.kind = len(self.titles) - 1, clause.word or "counts"
            self.spare.pop(self.weighs, None)
        found = {name: self._take([tidy(name)], exact=name) for name in (*columns, *fixed)}
        self.places = {name: place for name, place in found.items() if place is not None}
        if absent := [name for name in columns if name not in self.places]:
            raise InputError(f"there is no column for {', '.join(absent)}")
        if clause.column is not None:
            self.weighs = self._take([tidy(clause.column)], exact=clause.column)
        if clause.word in ("counts", "weights") and self.weighs in (None, *self.places.values()):
            options = self._listed(list(self.spare)) or "there is none"
            raise InputError(f"`{clause.word}` needs the title of a column that is no variable: {options}")
        self.named = max(
            self.named, (self.weighs or 0) + 1
        )  # an untitled column of counts needs its cells too
        if clause.word == "records":
            if self.weighs is not None:
                raise InputError(f"{sheet.name} has an entry for each row, so its rows are not `records`")
            return
        for kind, titles in _TITLES.items():
            if self.weighs is None and (place := self._take(titles)) is not None:
                self.kind, self.weighs = kind, place

    def _take(self, names: Sequence[str], exact: str | None = None) -> int | None:
        """The one column with any of these titles, which then is spare no longer."""
        wanted = [name.casefold() for name in names]
        places = [
            place
            for place, title in enumerate(self.titles)
            if title == exact or (place in self.spare and title.casefold() in wanted)
        ]
        # R and pandas call the second of two columns `X.1`.
        places += [place for place, title in self.spare.items() if places and title == f"{exact}.1"]
        if len(places) > 1:
            raise InputError(f"columns {places[0] + 1} and {places[1] + 1} both match {names[0]}; rename one")
        for place in places:
            self.spare.pop(place, None)
        return places[0] if places else None

    @property
    def cells(self) -> Body:
        """The columns that are read. The sheet keeps them, since `occurring` may have asked already."""
        places = (*self.places.values(), *([] if self.weighs is None else [self.weighs]))
        if places not in self.sheet.bodies:
            self.sheet.bodies[places] = self.sheet.body(places, self.holds_data)
        return self.sheet.bodies[places]

    def doubtful_values(self) -> str | None:
        """Cells that only a declared domain could show to be values."""
        if self._is_captioned():
            return "the first row seems to hold longer titles: remove it"
        for name, place in self.places.items() if self.kind != "records" else ():
            words = self.cells.columns[place].entries
            label = self._total(place) if 2 < len(words) <= _CHANCE else None
            if label and label in (words[0], words[-1]) and is_value(label) and not readings(label):
                return f"`{label}` has the total of the other values of {name}: remove its rows"
        return None

    def _is_captioned(self) -> bool:
        """Whether the first row holds phrases that never recur, above shorter values that do."""
        columns = [self.cells.columns[place] for place in self.places.values()]
        return (
            self.weighs is None
            and all(
                len(each.codes) > len(each.entries) > 1
                and len(each.entries[0]) > max(map(len, each.entries[1:]))
                and not readings(tidy(each.entries[0]))
                and each.codes.count(0) == 1
                for each in columns
            )
            and (len(columns) > 1 or " " in columns[0].entries[0].strip())
        )

    def body(self) -> Iterator[Sequence[str]]:
        return (row for _, row in itertools.islice(self.sheet.rows(), 1, None) if len(row) >= self.named)

    def repeats_header(self) -> bool:
        """As two files do that were joined. Otherwise a cell that is spelled like its title is a value."""
        return any(list(map(tidy, row)) == self.titles for row in self.body())

    def holds_data(self, row: Sequence[str]) -> bool:
        # A blank line is layout, but a row of a frame whose cells are all missing is a record.
        if not "".join(row).strip() and self.sheet.has_blank_rows:
            return False
        width = len(self.titles)
        if len(row) != width and (len(row) < self.named or "".join(row[width:]).strip()):
            raise InputError(f"this row has {counted(len(row), 'cell')}, the header {self.named}")
        return True

    def refuse_doubt(self) -> None:
        from pchlogic.documents.shapes import possible_summary, possible_weights

        rows = filter(self.holds_data, itertools.islice(self.body(), limits.SHAPE_ROWS))
        sample = [list(map(cache(tidy), cells)) for cells in itertools.zip_longest(*rows, fillvalue="")]
        spare = {place: title for place, title in self.spare.items() if place < len(sample)}
        if 0 in spare and 0 < 2 * sum(cell.startswith("#") for cell in sample[0]) < len(sample[0]):
            raise InputError("some rows begin with `#`, which makes no comment here: remove them, or the `#`")
        if self.weighs is None:
            for place in spare:
                refuse_statistics(sample[place])
        found = possible_weights(sample, list(self.places.values()), spare, self.weighs)
        if found is not None:
            name = title if (title := self.titles[found]) == name_text(title) else quoted(title)
            raise InputError(
                f"the column {self._listed([found])} may weigh the rows: add `counts {name}` "
                f"if it counts records, `weights {name}` if it holds weights or shares, "
                "or `records` if each row is one record, after the file's name or a Python table's head"
            )
        if (found := possible_summary(sample, list(self.places.values()), spare, self.weighs)) is not None:
            clause = "records" if self.weighs is None else f"counts {quoted(self.titles[self.weighs])}"
            raise InputError(
                f"the column {self._listed([found])} has one number for each group, as the sums or means of "
                f"groups do: give the records themselves or their counts, or add `{clause}` after the file's "
                "name or a Python table's head if these are its values"
            )

    def refuse_sums(self) -> None:
        """A spreadsheet puts the sums, means or counts of the columns below or above them, with no label."""
        columns = sorted(self.cells.columns.values(), key=lambda column: len(column.entries))
        unlabelled = any(not self.cells.last[place].strip() for place in self.spare if place < self.named)
        size, least = len(columns[0].codes), 4 if unlabelled or len(columns) > 1 else _CHANCE // 2
        if self.weighs is not None or size < least:
            return
        rows = {size - 1, *([0, *range(size - _FOOTERS, size)] if size >= _CHANCE else [])}
        for column in columns:
            rows = rows and _summaries(column, rows)
        if any(
            column.codes.count(column.codes[row]) <= 2 - (size < _CHANCE)
            for row in rows
            for column in columns
        ):
            which = "first row" if 0 in rows else "last row" if size - 1 in rows else "foot of the table"
            raise InputError(f"the {which} has the sums or means of the others: remove it, or add `records`")

    def refuse_filter(self) -> None:
        for place, title in self.spare.items():
            if _FILTER.fullmatch(title) and len({row[place] for row in self.body()}) > 1:
                raise InputError(
                    f"SPSS leaves out some rows by `{title}`: remove those rows, or else that column"
                )

    def refuse_gaps(self) -> None:
        """A pivot table or a merged cell gives a label once, above empty cells that are not missing."""
        last = max((*self.places.values(), *self.spare))
        for name, place in (each for each in self.places.items() if each[1] < last):
            cells = list(itertools.islice(self.cells.columns[place].read(str.strip), limits.SHAPE_ROWS))
            below = [(cell, under) for cell, under in itertools.pairwise(cells) if cell]
            spaced = 2 * sum(not under for _, under in below) >= max(len(below), 4) and len(set(cells)) > 2
            if spaced and cells[0] and len(set(cells)) < _CHANCE and all(a != b for a, b in below):
                raise InputError(
                    f"the empty cells for {name} seem to repeat the value above them, as in a pivot table: "
                    "fill them in, or write NA where the value is missing"
                )

    def refuse_margins(self, rows: int) -> None:
        """Rows that repeat the others, by their label in an ignored column or by their counts."""
        tabulated = self.kind == "counts" or rows <= limits.SHAPE_ROWS  # more weights are those of records
        ignored = [place for place in self.spare if place < self.named]
        last = self.cells.last
        for place in ignored:
            label = last[place] if self._is_footer(place, last[place]) else None
            if label is None and tabulated:
                label = self._total(place)
            if label is not None:
                raise InputError(
                    f"the rows with {f'`{label}`' if label else 'an empty cell'} repeat the others as a "
                    f"total or a statistic; remove them, or else the column {self._listed([place])}"
                )

    def _is_footer(self, place: int, word: str) -> bool:
        """The last row alone is called a total, or `mean` and the like under a column of numbers."""
        statistic = word.isalpha() and STATISTIC.fullmatch(word) and readings(next(self.body())[place])
        named = bool(statistic or MARGIN.fullmatch(word))
        return named and sum(row[place] == word for row in self.body()) == 1

    def _total(self, place: int) -> str | None:
        """A label that is called a total, or has in each of its cells the sum of several others' entries.

        Under SQL's `ROLLUP` it has that sum once for each level.
        """
        if self.weighs is None:
            return None
        keys, size_of = [at for at in self.places.values() if at != place], cache(_size)
        labels = defaultdict[str, defaultdict[object, Weight]](lambda: defaultdict(int))
        totals = defaultdict[object, Weight](int)
        for row in self.body():
            if size := size_of(row[self.weighs]):
                labels[row[place]][cell := tuple([row[at] for at in keys])] += size
                totals[cell] += size
        if len(labels) > 1 and all(map(STATISTIC.fullmatch, labels)):  # `n` and `pct` in one column
            return list(labels)[-1]
        spread = Counter(cell for sizes in labels.values() for cell in sizes)
        for label, sizes in labels.items():
            if any(2 * size < totals[cell] for cell, size in sizes.items()):
                continue
            ratios = {Fraction(totals[cell] - size, size) for cell, size in sizes.items()}
            summed = len(ratios) == 1 and min(ratios).numerator == 1 and sum(sizes.values()) >= _CHANCE
            if summed and (len(sizes) > 1 or not keys) and any(spread[cell] > 2 for cell in sizes):
                return label
            if MARGIN.fullmatch(label) and any(ratios):
                return label
        return None

    def amount(self, cell: str) -> Weight:
        """A count or a weight."""
        text, noun = tidy(cell), self.kind.removesuffix("s")
        options = readings(text)
        if len(options) > 1 and self.kind == "weights":
            options = settled(text, options, self._decimal_marks)
        elif len(options) > 1 and self._is_grouped:
            options = (max(options),)
        match options:
            case (amount,) if amount >= 0:
                return amount.numerator if amount.denominator == 1 and "%" not in text else amount
            case (first, second) if first >= 0:
                raise InputError(
                    f"the {noun} `{text}` is ambiguous: the mark may be a decimal point or separate "
                    f"thousands; write {max(first, second)}, or {text}0 for a decimal"
                )
        raise InputError(f"`{text[:40]}` is not a {noun}" if text else f"the {noun} is missing")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Those that other weights, such as 0.87 or 1,25, use beyond doubt."""
        assert self.weighs is not None
        return decimal_marks(map(tidy, self.cells.columns[self.weighs].entries))

    @cached_property
    def _is_grouped(self) -> bool:
        """Whether commas part the cells, and counts such as 2,000 stand only beside others such as 500."""
        assert self.weighs is not None
        texts = set(map(tidy, self.cells.columns[self.weighs].entries)) - {"0"}
        is_whole = all(re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})*", text) for text in texts)
        return (
            is_whole and getattr(self.sheet, "delimiter", "") == "," and any(t.count(",") != 1 for t in texts)
        )

    def account(self, records: Records, left_out: int, incomplete: int) -> str:
        rows, empty = records.count, self.cells.empty
        total = sum(records.totals().values()) if self.kind == "counts" and records.amounts else None
        title = "" if self.weighs is None else self.titles[self.weighs]
        where = f" in `{title}`" * bool(title)
        if self.weighs is None:
            read = f"{counted(rows, 'record')}, one for each row"
        elif self.kind == "counts" and isinstance(total, int):
            read = f"{counted(total, 'record')}, from {counted(rows, 'row')} of counts{where}"
        else:
            read = f"{counted(rows, 'row')} of {self.kind.replace('counts', 'probabilities')}{where}"
        ignored = self._listed([place for place in self.spare if place < self.named])
        parts = [read, f"left out {counted(left_out, 'row')} with other values" * bool(left_out)]
        parts += [
            f"left out {counted(incomplete, 'row')} with a missing value" * bool(incomplete),
            f"passed over {counted(empty, 'empty row')}" * bool(empty),
            ignored and f"ignored {ignored}",
        ]
        return "; ".join(filter(None, parts))

    def _listed(self, places: Sequence[int]) -> str:
        titles = [f"`{self.titles[at][:40]}`" if self.titles[at] else f"untitled ({at + 1})" for at in places]
        return ", ".join(titles[:12]) + f" and {len(titles) - 12} more" * (len(titles) > 12)


def _summaries(column: Column[str], rows: set[int]) -> set[int]:
    """Those with the sum, number or mean (if whole) of the cells above; for row 0, of those below."""
    texts = (tidy(cell) for cell in column.entries)
    values = [float(t if PLAIN.fullmatch(t) else min(readings(t), default=math.nan)) for t in texts]
    cells, found = list(map(values.__getitem__, column.codes)), set()
    for row in rows:
        cell, others = cells[row], list(itertools.filterfalse(math.isnan, cells[:row] or cells[1:]))
        total = math.fsum(others)
        is_mean = abs(cell * len(others) - total) <= len(others) / 100 and all(map(float.is_integer, others))
        is_count = cell == len(others) >= _CHANCE and cell > 2 * max(others)
        if math.isclose(cell, total) or (is_mean and not cell.is_integer()) or is_count:
            found.add(row)
    return found


def _size(cell: str) -> Weight:
    size = max((Fraction(0), *readings(cell)))
    return size.numerator if size.denominator == 1 else size
