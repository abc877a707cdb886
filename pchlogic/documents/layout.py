"""Which column of a table holds what, and the account of what was read."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pchlogic.documents.cells import Weight
from pchlogic.documents.numerals import decimal_marks, readings, settled
from pchlogic.documents.sheets import Body, Sheet, tidy
from pchlogic.errors import InputError
from pchlogic.models.records import Records
from pchlogic.syntax.phrases import counted

_TITLES = {"counts": ("count", "counts"), "probabilities": ("probability", "prob")}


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
            options = self.listed(list(self.spare)) or "there is none"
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
            hint = ", with its `#`" * (self.titles[0] == "#")
            raise InputError(f"this row has {counted(len(row), 'cell')}, the header {self.named}{hint}")
        return True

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
        ignored = self.listed([place for place in self.spare if place < self.named])
        parts = [read, f"left out {counted(left_out, 'row')} with other values" * bool(left_out)]
        parts += [
            f"left out {counted(incomplete, 'row')} with a missing value" * bool(incomplete),
            f"passed over {counted(empty, 'empty row')}" * bool(empty),
            ignored and f"ignored {ignored}",
        ]
        return "; ".join(filter(None, parts))

    def listed(self, places: Sequence[int]) -> str:
        titles = [f"`{self.titles[at][:40]}`" if self.titles[at] else f"untitled ({at + 1})" for at in places]
        return ", ".join(titles[:12]) + f" and {len(titles) - 12} more" * (len(titles) > 12)
