"""Rows and columns that would make a table mean something else: totals, captions, gaps and unread weights.

Each finding only ever leads to a refusal.
"""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache

from pchlogic import limits
from pchlogic.documents.cells import MARGIN, Weight, is_value
from pchlogic.documents.layout import Layout
from pchlogic.documents.numerals import PLAIN, readings
from pchlogic.documents.sheets import STATISTIC, refuse_statistics, tidy
from pchlogic.errors import InputError
from pchlogic.models.records import Column
from pchlogic.syntax.text import name_text, quoted

_FILTER = re.compile(r"(?i)filter_[$._]?")  # the column by which SPSS leaves out rows
_ARMS = ("arm", "treatment", "treated", "trt")
_WHOLE = re.compile(r"(?i)all( .*)?|both sexes|persons|insgesamt|ensemble|tota(le|al)")  # or else a value
_ROUNDING = Fraction(1, 50)  # by which a published total may miss the sum of its parts
_FOOTERS = 6  # rows of statistics below the records
_CHANCE = 20  # fewer records than this may equal the sum of some others by chance


def doubtful_values(layout: Layout) -> str | None:
    """Cells that only a declared domain could show to be values."""
    if _is_captioned(layout):
        return "the first row seems to hold other titles: remove it"
    if _has_footnote(layout):
        return "the last row seems to be a remark: remove it"
    if _has_grand_total(layout):
        return "the first or the last row has the total of the others: remove it"
    for name, place in layout.places.items() if layout.kind != "records" else ():
        words = layout.cells.columns[place].entries
        label = _total(layout, place) if 2 < len(words) <= _CHANCE else None
        if label and label in (words[0], words[-1]) and is_value(label) and not readings(label):
            return f"`{label}` has the total of the other values of {name}: remove its rows"
    return None


def _is_captioned(layout: Layout) -> bool:
    """Whether the first row holds words that never recur, above shorter or far commoner values."""
    columns = [layout.cells.columns[place] for place in layout.places.values()]

    def stands_out(each: Column[str]) -> bool:
        longest = len(each.entries[0]) > max(map(len, each.entries[1:]))
        return _is_lone_word(each, 0) and (longest or len(each.codes) >= _CHANCE * len(each.entries) // 2)

    return (
        layout.weighs is None
        and all(len(each.codes) > len(each.entries) > 1 and stands_out(each) for each in columns)
        and (len(columns) > 1 or " " in columns[0].entries[0].strip())
    )


def _has_grand_total(layout: Layout) -> bool:
    """Whether such a row has words of its own for several variables, and half of all the weight."""
    columns = [layout.cells.columns[place] for place in layout.places.values()]
    if layout.weighs is None or len(columns) < 2 or len(columns[0].codes) < 4:
        return False
    for row in (row for row in (0, -1) if all(_is_lone_word(each, row) for each in columns)):
        sizes = list(layout.cells.columns[layout.weighs].read(_size))
        if abs(Fraction(sum(sizes) - 2 * sizes[row])) <= sizes[row] * _ROUNDING:
            return True
    return False


def _has_footnote(layout: Layout) -> bool:
    """Whether the last row alone holds a phrase, below values of fewer words."""
    for each in (layout.cells.columns[place] for place in layout.places.values() if layout.weighs is None):
        *others, last = [len(cell.split()) for cell in each.entries] or [0]
        if 0 < 2 * len(others) < len(each.codes) and last > max(2, *others) and _is_lone_word(each, -1):
            return True
    return False


def refuse_doubt(layout: Layout) -> None:
    from pchlogic.documents.shapes import possible_summary, possible_weights

    rows = filter(layout.holds_data, itertools.islice(layout.body(), limits.SHAPE_ROWS))
    sample = [list(map(cache(tidy), cells)) for cells in itertools.zip_longest(*rows, fillvalue="")]
    spare = {place: title for place, title in layout.spare.items() if place < len(sample)}
    if 0 in spare and 0 < 2 * sum(cell.startswith("#") for cell in sample[0]) < len(sample[0]):
        raise InputError("some rows begin with `#`, which makes no comment here: remove them, or the `#`")
    if layout.weighs is None:
        for place in spare:
            refuse_statistics(sample[place])
        if spare in ({0: ""}, {0: "index"}) and len(sample) == 2 and _are_amounts(sample[1]):
            raise InputError(
                f"`{layout.titles[1]}` may hold counts, shares or means for the values in the first column, "
                "as after `value_counts()`: title the values and their `count`, or else add `records`"
            )
    if suspects := possible_weights(sample, list(layout.places.values()), spare, layout.weighs):
        others = f", and so may {layout.listed(suspects[1:])}" * bool(suspects[1:])
        name = title if (title := layout.titles[suspects[0]]) == name_text(title) else quoted(title)
        raise InputError(
            f"the column {layout.listed(suspects[:1])} may weigh the rows{others}: add `counts {name}` "
            f"if it alone counts records, `weights {name}` if it holds weights or shares, "
            "or `records` if each row is one record, after the file's name or a Python table's head"
        )
    if (found := possible_summary(sample, list(layout.places.values()), spare, layout.weighs)) is not None:
        clause = "records" if layout.weighs is None else f"counts {quoted(layout.titles[layout.weighs])}"
        raise InputError(
            f"the column {layout.listed([found])} has one number for each group, as the sums or means of "
            f"groups do: give the records themselves or their counts, or add `{clause}` after the file's "
            "name or a Python table's head if these are its values"
        )


def refuse_sums(layout: Layout) -> None:
    """A spreadsheet puts the sums, means or counts of the columns below or above them, with no label."""
    columns = sorted(layout.cells.columns.values(), key=lambda column: len(column.entries))
    unlabelled = any(not layout.cells.last[place].strip() for place in layout.spare if place < layout.named)
    size, least = len(columns[0].codes), 4 if unlabelled or len(columns) > 1 else _CHANCE // 2
    if layout.weighs is not None or size < least:
        return
    rows = {size - 1, *([0, *range(size - _FOOTERS, size)] if size >= _CHANCE else [])}
    for column in columns:
        rows = rows and _summaries(column, rows)
    if any(
        column.codes.count(column.codes[row]) <= 2 - (size < _CHANCE) for row in rows for column in columns
    ):
        which = "first row" if 0 in rows else "last row" if size - 1 in rows else "foot of the table"
        raise InputError(f"the {which} has the sums or means of the others: remove it, or add `records`")


def refuse_pooling(layout: Layout, sizes: Mapping[str, int]) -> None:
    """A variable that the head fixes has no column, but one of as few values may be meant for it."""
    for name, (place, title) in itertools.product(sizes, layout.spare.items()):
        words = re.split(r"[\W_]+", title.casefold())
        alike = name not in layout.places and not {name.casefold(), *_ARMS}.isdisjoint(words)
        if alike and 1 < len(set(filter(is_value, (row[place] for row in layout.body())))) <= sizes[name]:
            raise InputError(f"the column `{title}` may hold {name}: call it `{name}`, or else remove it")


def refuse_filter(layout: Layout) -> None:
    for place, title in layout.spare.items():
        if _FILTER.fullmatch(title) and len({row[place] for row in layout.body()}) > 1:
            raise InputError(
                f"SPSS leaves out some rows by `{title}`: remove those rows, or else that column"
            )


def refuse_gaps(layout: Layout) -> None:
    """A pivot table or a merged cell gives a label once, above empty cells that are not missing."""
    last = max((*layout.places.values(), *layout.spare))
    for name, place in (each for each in layout.places.items() if each[1] < last):
        cells = list(itertools.islice(layout.cells.columns[place].read(str.strip), limits.SHAPE_ROWS))
        below = [(cell, under) for cell, under in itertools.pairwise(cells) if cell]
        spaced = 2 * sum(not under for _, under in below) >= max(len(below), 4) and len(set(cells)) > 2
        if spaced and cells[0] and len(set(cells)) < _CHANCE and all(a != b for a, b in below):
            raise InputError(
                f"the empty cells for {name} seem to repeat the value above them, as in a pivot table: "
                "fill them in, write NA where the value is missing, and remove any rows of subtotals"
            )


def refuse_margins(layout: Layout, rows: int) -> None:
    """Rows that repeat the others, by their label in an ignored column or by their counts."""
    tabulated = layout.kind == "counts" or rows <= limits.SHAPE_ROWS  # more weights are those of records
    ignored = [place for place in layout.spare if place < layout.named]
    last = layout.cells.last
    for place in ignored:
        label = last[place] if _is_footer(layout, place, last[place]) else None
        if label is None and tabulated:
            label = _total(layout, place)
        if label is not None:
            raise InputError(
                f"the rows with {f'`{label}`' if label else 'an empty cell'} repeat the others as a "
                f"total or a statistic; remove them, or else the column {layout.listed([place])}"
            )


def _is_footer(layout: Layout, place: int, word: str) -> bool:
    """The last row alone is called a total, or `mean` and the like under a column of numbers."""
    statistic = word.isalpha() and STATISTIC.fullmatch(word) and readings(next(layout.body())[place])
    named = bool(statistic or MARGIN.fullmatch(word))
    return named and sum(row[place] == word for row in layout.body()) == 1


def _total(layout: Layout, place: int) -> str | None:
    """A label that is called a total, or has in each of its cells the sum of several others' entries.

    Under SQL's `ROLLUP` it has that sum once for each level.
    """
    if layout.weighs is None:
        return None
    keys, size_of = [at for at in layout.places.values() if at != place], cache(_size)
    labels = defaultdict[str, defaultdict[object, Weight]](lambda: defaultdict(int))
    totals = defaultdict[object, Weight](int)
    for row in layout.body():
        if size := size_of(row[layout.weighs]):
            labels[row[place]][cell := tuple([row[at] for at in keys])] += size
            totals[cell] += size
    if len(labels) > 1 and all(map(STATISTIC.fullmatch, labels)):  # `n` and `pct` in one column
        return list(labels)[-1]
    spread = Counter(cell for sizes in labels.values() for cell in sizes)
    for label, sizes in labels.items():
        slack = _ROUNDING if len(sizes) > 1 else _ROUNDING / 4
        if any(totals[cell] - size > size * (1 + slack) for cell, size in sizes.items()):
            continue
        ratios = {Fraction(totals[cell] - size, size) for cell, size in sizes.items()}
        summed = min(ratios) >= 1 - slack or (len(ratios) == 1 and min(ratios).numerator == 1)
        whole = all(isinstance(size, int) for size in sizes.values())
        by_chance = sum(sizes.values()) < _CHANCE if whole else len(sizes) == 1
        if (
            summed
            and not by_chance
            and (len(sizes) > 1 or not keys)
            and max(map(spread.__getitem__, sizes)) > 2
        ):
            return label
        if (MARGIN.fullmatch(label) or _WHOLE.fullmatch(label)) and any(ratios):
            return label
    return None


def _are_amounts(cells: Sequence[str]) -> bool:
    """A few numbers, not all of which could be codes."""
    if len(cells) >= _CHANCE // 2 or not all(map(readings, cells)):
        return False
    return any(number > len(cells) or number.denominator > 1 for cell in cells for number in readings(cell))


def _is_lone_word(column: Column[str], row: int) -> bool:
    code = column.codes[row]
    return column.codes.count(code) == 1 and not readings(tidy(column.entries[code]))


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
