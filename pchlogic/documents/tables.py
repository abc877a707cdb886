"""The one reader of tables of records, counts, weights or probabilities, from files and Python values.

A cell is read only if it has exactly one meaning in its column, and a row is taken as one record only if no
column that is passed over could weigh it.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from fractions import Fraction
from functools import cache, cached_property, partial
from operator import call, itemgetter
from typing import NamedTuple, TypeAlias

from pchlogic import limits
from pchlogic.documents.numerals import readings
from pchlogic.documents.sheets import STATISTIC, Sheet, refuse_statistics, tidy
from pchlogic.errors import InputError
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import name_text, quoted, value_text
from pchlogic.syntax.tree import Domains, Value, number

Weight: TypeAlias = int | Fraction
Fixed: TypeAlias = tuple[str, Sequence[Value], Value]  # a variable, its domain, and its value in the head

_TITLES = {"counts": ("count", "counts"), "probabilities": ("probability", "prob")}
_TRUTH = {"false": 0, "no": 0, "true": 1, "yes": 1}
# What programs write for a missing value, and in the margins of a table.
_MISSING = re.compile(r"(?i)|[-.?*]+|-99+(\.0*)?|\.[a-z]|<?n/?a>?|na[nt]|null|\\n|#.*|\(?(missing|blank)\)?")
_MARGIN = re.compile(r"(?i:(.* )?(sub)?total|overall|gesamt(ergebnis)?)|All|\(all\)|Sum")
_NINES = re.compile(r"-?9+")
_CHANCE = 20  # fewer records than this may equal the sum of some others by chance


class Clause(NamedTuple):
    """What a row stands for: `counts N`, `weights W` or `records`; no word leaves it to the table."""

    word: str = ""
    column: str | None = None


class Table(NamedTuple):
    weights: dict[tuple[Value, ...], Weight]  # only counts are ints
    account: str  # of what was read


def read_table(sheet: Sheet, columns: Domains, fixed: Sequence[Fixed], clause: Clause) -> Table:
    """The weight of each tuple of values, in the order of `columns`.

    A `fixed` variable needs no column; if it has one, the rows with another value are left out.
    """
    rows = sheet.rows()
    line = top = next(rows)[0]
    weights: dict[tuple[Value, ...], Weight] = {}
    read = left_out = empty = 0
    try:
        layout = _Layout(sheet, list(columns), [name for name, _, _ in fixed], clause)
        places = [layout.places[name] for name in columns]
        pick = itemgetter(*places, places[0])  # a tuple even for one column; `map` drops the repeat
        # Each distinct cell of a column is interpreted once.
        readers = [cache(partial(_value, name, domain)) for name, domain in columns.items()]
        weigh = cache(_probability if layout.kind == "probabilities" else layout.amount)
        tests = [
            (layout.places[name], cache(partial(_value, name, domain)), value)
            for name, domain, value in fixed
            if name in layout.places
        ]
        for line, row in rows:  # noqa: B007 (an error reports it)
            if not layout.holds_data(row):
                empty += bool(row)
                continue
            if tests and not all(value_in(row[place]) == value for place, value_in, value in tests):
                left_out += 1
                continue
            key = tuple(map(call, readers, pick(row)))
            weights[key] = weights.get(key, 0) + (1 if layout.weighs is None else weigh(row[layout.weighs]))
            read, last = read + 1, row
        line = top
        if not weights:
            raise InputError("the table has no rows" + " with the values that are fixed" * bool(left_out))
        layout.refuse_margins(last, read)
        if not clause.word and not sheet.entries:
            layout.refuse_doubt()
    except InputError as error:
        raise sheet.error(error.cause, line) if error.span is None else error from None
    return Table(weights, layout.account(sum(weights.values()), read, left_out, empty))


def occurring(
    sheet: Sheet, columns: Sequence[str], fixed: Sequence[str], clause: Clause, spoken: Container[str]
) -> Iterator[tuple[str, Value]]:
    """The values in each column: its numbers, or else its words. Any other cell `read_table` will refuse.

    Truth values are 0 and 1, unless one of them is among the `spoken` words.
    """
    try:
        layout = _Layout(sheet, columns, fixed, clause)
    except InputError:
        return
    places = list(layout.places.values())
    distinct = set(map(itemgetter(*places, places[0]), layout.body()))
    for name, cells in zip(layout.places, zip(*distinct, strict=True), strict=False):
        texts = sorted(filter(_is_value, set(map(tidy, set(cells))) - {layout.titles[layout.places[name]]}))
        if numbers := list(filter(None, map(readings, texts))):
            sure = [found[0] for found in numbers if len(found) == 1]
            missing = _missing_codes(set(sure))
            yield from ((name, number(each).value) for each in sure if each not in missing)
        elif all(text.casefold() in _TRUTH and text not in spoken for text in texts):
            yield from ((name, truth) for truth in (0, 1))
        else:
            yield from ((name, text) for text in texts)


class _Layout:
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
        if len(places) > 1:
            raise InputError(f"columns {places[0] + 1} and {places[1] + 1} both match {names[0]}; rename one")
        for place in places:
            self.spare.pop(place, None)
        return places[0] if places else None

    def body(self) -> Iterator[Sequence[str]]:
        return (row for _, row in itertools.islice(self.sheet.rows(), 1, None) if len(row) >= self.named)

    def holds_data(self, row: Sequence[str]) -> bool:
        # A blank line is layout, but a row of a frame whose cells are all missing is a record.
        if not "".join(row).strip() and self.sheet.has_blank_rows:
            return False
        width = len(self.titles)
        if len(row) != width and (len(row) < self.named or "".join(row[width:]).strip()):
            raise InputError(f"this row has {counted(len(row), 'cell')}, the header {self.named}")
        return True

    def refuse_doubt(self) -> None:
        from pchlogic.documents.shapes import possible_weights

        rows = filter(self.holds_data, itertools.islice(self.body(), limits.SHAPE_ROWS))
        sample = [list(map(cache(tidy), cells)) for cells in itertools.zip_longest(*rows, fillvalue="")]
        spare = {place: title for place, title in self.spare.items() if place < len(sample)}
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

    def refuse_margins(self, last: Sequence[str], rows: int) -> None:
        """Rows that repeat the others, by their label in an ignored column or by their counts."""
        tabulated = self.kind == "counts" or rows <= limits.SHAPE_ROWS  # more weights are those of records
        for place in (place for place in self.spare if place < self.named):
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
        named = bool(statistic or _MARGIN.fullmatch(word))
        return named and sum(row[place] == word for row in self.body()) == 1

    def _total(self, place: int) -> str | None:
        """A label that is called a total, or has in each of its cells the sum of several others' entries.

        Under SQL's `ROLLUP` it has that sum once for each level.
        """
        if self.weighs is None:
            return None
        cell_of, size_of = itemgetter(*self.places.values()), cache(_size)
        labels = defaultdict[str, defaultdict[object, Weight]](lambda: defaultdict(int))
        totals = defaultdict[object, Weight](int)
        for row in self.body():
            if size := size_of(row[self.weighs]):
                labels[row[place]][cell_of(row)] += size
                totals[cell_of(row)] += size
        if len(labels) > 1 and all(map(STATISTIC.fullmatch, labels)):  # `n` and `pct` in one column
            return list(labels)[-1]
        spread = Counter(cell for sizes in labels.values() for cell in sizes)
        for label, sizes in labels.items():
            if any(2 * size < totals[cell] for cell, size in sizes.items()):
                continue
            ratios = {Fraction(totals[cell] - size, size) for cell, size in sizes.items()}
            summed = len(ratios) == 1 and min(ratios).numerator == 1 and sum(sizes.values()) >= _CHANCE
            if summed and len(sizes) > 1 and any(spread[cell] > 2 for cell in sizes):
                return label
            if _MARGIN.fullmatch(label) and any(ratios):
                return label
        return None

    def amount(self, cell: str) -> Weight:
        """A count or a weight."""
        text, noun = tidy(cell), self.kind.removesuffix("s")
        options = readings(text)
        if len(options) > 1 and self.kind == "weights" and len(self._decimal_marks) == 1:
            options = (min(options) if self._decimal_marks <= set(text) else max(options),)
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
        cells = {tidy(row[self.weighs]) for row in self.body()}
        sure = (cell for cell in cells if len(found := readings(cell)) == 1 and found[0].denominator > 1)
        return {marks[-1] for cell in sure if (marks := re.findall("[.,]", cell))}

    def account(self, total: Weight, rows: int, left_out: int, empty: int) -> str:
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
            f"passed over {counted(empty, 'empty row')}" * bool(empty),
            ignored and f"ignored {ignored}",
        ]
        return "; ".join(filter(None, parts))

    def _listed(self, places: Sequence[int]) -> str:
        titles = [f"`{self.titles[at][:40]}`" if self.titles[at] else f"untitled ({at + 1})" for at in places]
        return ", ".join(titles[:12]) + f" and {len(titles) - 12} more" * (len(titles) > 12)


def _size(cell: str) -> Weight:
    size = max((Fraction(0), *readings(cell)))
    return size.numerator if size.denominator == 1 else size


def _missing_codes(numbers: set[Fraction]) -> set[Fraction]:
    """9, 99, -9 and the like, where they lie far beyond the other values."""
    nines = {each for each in numbers if _NINES.fullmatch(str(each))}
    others = [abs(each) for each in numbers - nines]
    return {each for each in nines if len(others) > 1 and abs(each) > 4 * max(others)}


def _is_value(text: str) -> bool:
    garbled = re.search("[\0-\x1f\ufffd]", text)
    return not (garbled or _MISSING.fullmatch(text) or _MARGIN.fullmatch(text))


def _value(name: str, domain: Sequence[Value], cell: str) -> Value:
    text = tidy(cell)
    if not text:
        raise InputError(f"the cell for {name} is empty or NaN")
    meanings: list[Value] = [number(reading).value for reading in readings(text)]
    if text in domain and not any(meaning in domain for meaning in meanings):
        return text
    if text.casefold() in _TRUTH and set(domain) == {0, 1}:
        meanings.append(_TRUTH[text.casefold()])
    matches = [
        value
        for value in domain
        if (tidy(value).casefold() == text.casefold() if isinstance(value, str) else value in meanings)
    ]
    if not matches:
        shown = ", ".join(map(str, domain[:12])) + ", ..." * (len(domain) > 12)
        raise InputError(f"`{text[:40]}` is not a value of {name}, whose domain is {{{shown}}}")
    if len(matches) > 1:
        options = " or ".join(map(value_text, matches[:2]))
        raise InputError(f"`{text}` is ambiguous as a value of {name}: it may be {options}")
    return matches[0]


def _probability(cell: str) -> Weight:
    text = tidy(cell)
    for probability in readings(text):
        if 0 <= probability <= 1:
            return probability
    raise InputError(f"`{text[:40]}` is not a probability" if text else "the probability is missing")
