"""Data frames, series, mappings and lists of records as sheets, so that they are read just as files are.

No library is imported: pandas, polars, Arrow and NumPy values are known by their methods.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pchlogic.documents.numerals import readings
from pchlogic.documents.sheets import Body, ValueSheet, is_numbering
from pchlogic.errors import InputError
from pchlogic.models.records import Column

_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_WHOLE = re.compile(r"[0-9]+(\.0)?")
_NARROW = ("float16", "float32")
_FEW_ROWS = 12  # so few that a table of counts may repeat its entries by chance
_TINY_ROWS = 5  # so few that a matrix is more likely a table than a sample, however small its entries


def sheet_of(table: Any, columns: Sequence[str], clause: str) -> ValueSheet:
    """Cells that have no titles are those of `columns`, in that order. `clause` follows the head."""
    clause = re.sub(r"^(records\s+)?complete$", r"\1", clause).strip()
    if isinstance(table, set | frozenset):
        raise InputError("a set has lost the records that repeat: give a list")
    table = _widened(table.collect() if hasattr(table, "sink_csv") else table, columns)  # a lazy frame
    if getattr(getattr(table, "columns", None), "nlevels", 1) > 1:
        raise InputError("the frame's columns have titles on several levels: flatten them, or `stack()` it")
    if framed := _framed(table):
        return framed
    header, listed, entries = _parts(table, columns)
    rows = list(listed)
    cells = [list(map(str, header)), *([_text(cell) for cell in cells_of(row)] for row in rows)]
    name, head = f"the {type(table).__name__}", f"P({', '.join(columns)})"
    widths = set(map(len, cells[1:]))
    if header is columns and widths == {len(columns) + 1} and clause.startswith(("counts", "weights")):
        cells[0], header, entries = [*columns, ""], (), True
    elif len(widths) == 1 and widths != {len(header)} and (entries or header is columns):
        hint = "" if entries else "; if it ends in its count, add `counts` after the head"
        raise InputError(f"each {'key' if entries else 'row'} of {name} must fit {head}{hint}")
    if not clause and _is_crossed(table, columns) and all(_WHOLE.fullmatch(row[-1]) for row in cells[1:]):
        raise InputError(
            f"{name} is a cross table, which does not tell counts from sums, maxima or percentages: add "
            f'`counts` after the head if it counts records, as in "{head} counts", or `weights` for shares'
        )
    if not clause and entries and _may_be_column(cells[1:]):
        raise InputError(
            f"{name} could map the numbers of rows to values, or values to counts: give the values as a "
            "list, or add `counts` after the head"
        )
    if clause == "records":
        return ValueSheet(name, cells[0], lambda: cells[1:], entries)
    if header is columns and _may_be_counts(cells[1:], not any(isinstance(row, tuple) for row in rows)):
        key = ", ".join("0" * len(columns))
        raise InputError(
            f"{name} could be a table of counts or probabilities, or a list of records: for a table, map "
            f"values to entries, as in {{({key}): 40, ...}}; for records, add `records` after the head, "
            f'as in "{head} records"'
        )
    if _is_summary(table, header, columns):
        raise InputError(
            f"{name} has one row for each value of its index, as the sums or means of groups do: give the "
            "records themselves or their `value_counts()`, or add `records` after the head if these are they"
        )
    return ValueSheet(name, cells[0], lambda: cells[1:], entries)


def _widened(table: Any, columns: Sequence[str]) -> Any:
    """A frame with the narrow floats of these columns as they print: 0.1, and not 0.10000000149."""
    if not hasattr(table, "iter_rows") and not hasattr(table, "itertuples"):
        return table
    wanted = {name.casefold() for name in columns}
    for place, (title, kind) in enumerate(zip(table.columns, table.dtypes, strict=True)):
        if str(kind).lower() in _NARROW and str(title).casefold() in wanted:
            if hasattr(table, "iter_rows"):
                table = table.with_columns(table[title].cast(str).cast(float))
            else:
                table, column = table.copy(deep=False), table.iloc[:, place]
                table.isetitem(place, column.astype("string").astype("Float64"))
    return table


def _framed(table: Any) -> ValueSheet | None:
    """A long frame with a plain index, of which only the columns that are read become text."""
    is_plain = hasattr(table, "iter_rows") or (
        hasattr(table, "itertuples") and table.index.names == [None] and table.index.dtype.kind != "O"
    )
    if not is_plain or len(table) <= _FEW_ROWS:
        return None

    def cells(frame: Any) -> Iterator[list[str]]:
        return (list(map(_text, row)) for row in _parts(frame, ())[1])

    def column(place: int) -> Column[str]:
        values = (table.iloc[:, place] if hasattr(table, "iloc") else table[:, place]).to_list()
        try:
            return Column.of(values).read(_text)
        except TypeError:  # a cell that cannot be hashed
            return Column.of(map(_text, values))

    def body(places: Sequence[int]) -> Body:
        return Body({place: column(place) for place in places}, next(cells(table.tail(1))))

    header = list(map(str, table.columns))
    return ValueSheet(f"the {type(table).__name__}", header, lambda: cells(table), quickly=body)


def _is_crossed(table: Any, columns: Sequence[str]) -> bool:
    """Whether its axes are named, and hold all the variables."""
    if not hasattr(table, "itertuples"):
        return False
    axes = {table.columns.name, *table.index.names}
    return None not in axes and axes >= set(columns)


def _may_be_column(rows: Sequence[Sequence[str]]) -> bool:
    """Whether keys count off many rows of 0 and 1, as the `to_dict()` of a column gives them."""
    numbered = len(rows) > _FEW_ROWS and is_numbering([row[0] for row in rows])
    return numbered and {row[-1] for row in rows} == {"0", "1"}


def _is_summary(table: Any, header: Sequence[Any], columns: Sequence[str]) -> bool:
    """Whether some variables key the rows and the others are cells, as after `groupby("X").sum()`."""
    levels = set(getattr(getattr(table, "index", None), "names", ()))
    crossed = getattr(getattr(table, "columns", None), "name", None) in columns
    return bool(levels) and levels < set(columns) <= set(header) and table.index.is_unique and not crossed


def _may_be_counts(rows: Sequence[Sequence[str]], matrix: bool) -> bool:
    """Whether untitled cells are all amounts, and do not look like the codes of values.

    Codes are 0 and 1, or whole numbers below the number of rows, or they repeat down a long column. A tiny
    `matrix`, whose rows are no tuples, has no room to show that. It must be of 0 and 1, be no table of
    conditional probabilities, and have a third row or a row of zeros.
    """
    found = {cell: readings(cell) for cell in {cell for row in rows for cell in row}}
    if not all(options and options[0] >= 0 for options in found.values()):
        return False
    amounts = {cell: options[0] for cell, options in found.items()}
    if matrix and 2 <= len(rows) <= _TINY_ROWS:
        sums = {sum(amounts[cell] for cell in row) for row in rows}
        if max(amounts.values(), default=0) > 1 or sums == {1} or (len(rows) == 2 and 0 not in sums):
            return True
    if all(amount.denominator == 1 and amount < max(len(rows), 2) for amount in amounts.values()):
        return False
    columns = [{amounts[cell] for cell in column} for column in zip(*rows, strict=False)]
    if len(rows) > _FEW_ROWS:
        return all(2 * len(column) > len(rows) for column in columns)
    return len(rows) <= 2 or not any(column == {0, 1} for column in columns)


def cells_of(key: Any) -> tuple[Any, ...]:
    return tuple(key) if _is_sequence(key) else (key,)


def _parts(table: Any, columns: Sequence[str]) -> tuple[Sequence[Any], Iterable[Any], bool]:
    """The header, the rows, and whether the last column is known to weigh them."""
    if isinstance(table, Mapping) and not any(map(_is_sequence, table.values())):
        return [*columns, ""], ((*cells_of(key), entry) for key, entry in table.items()), True
    if isinstance(table, Mapping):
        if set(columns) <= set(table) and all(isinstance(each, Mapping) for each in table.values()):
            labels = dict.fromkeys(label for column in table.values() for label in column)  # of `to_dict()`
            indexed = ([label, *(each.get(label) for each in table.values())] for label in labels)
            return ["", *table], indexed, False
        lengths = {len(cells_of(column)) for column in table.values()}
        if any(isinstance(column, Mapping) for column in table.values()):
            raise InputError(
                "nested mappings do not say which level is which variable: map tuples of values to "
                "entries, as in {(0, 1): 40, ...}, or give a list of records"
            )
        if len(lengths) > 1:
            raise InputError("a mapping of titles to columns needs lists of one length")
        return list(table), zip(*table.values(), strict=True), False
    if _is_crossed(table, columns):
        table = table.stack()
    levels = list(getattr(getattr(table, "index", None), "names", ()))
    if levels and not hasattr(table, "columns"):
        return _series(table, levels, columns)
    if named := [level for level in levels if level is not None and level not in table.columns]:
        table = table.reset_index(named)
    if hasattr(table, "iter_rows"):
        return table.columns, table.iter_rows(), False
    if hasattr(table, "itertuples"):
        labelled = levels == [None] and table.index.dtype.kind == "O"  # as by `Total` or `mean`
        return [""] * labelled + list(table.columns), table.itertuples(index=labelled, name=None), False
    if hasattr(table, "columns") and hasattr(table, "to_dict"):
        return table.columns, (row.values() for row in table.to_dict("records")), False
    if titles := getattr(getattr(table, "dtype", None), "names", None):
        return titles, table.tolist(), False
    listed = table.to_pylist() if hasattr(table, "to_pylist") else table
    if not _is_sequence(listed) or hasattr(table, "groups"):
        raise InputError(
            f"this {type(table).__name__} is no table: give a frame, a mapping, records or a path"
        )
    rows = list(listed)
    if rows and all(type(row) is tuple and len(row) == 2 and type(row[0]) is tuple for row in rows):
        return [*columns, ""], ((*key, entry) for key, entry in rows), True  # the items of a mapping
    if rows and all(isinstance(row, Mapping) for row in rows):
        titles = list(dict.fromkeys(title for row in rows for title in row))
        return titles, (map(row.get, titles) for row in rows), False
    if rows and columns[1:] and set(columns) <= set(map(str, cells_of(rows[0]))):
        return cells_of(rows[0]), rows[1:], False  # a header, as `csv.reader` gives it
    if hasattr(table, "is_sorted") and table.name:  # a column of polars
        return [table.name], rows, False
    titles = _titles(table, rows[0]) if rows else ()
    titled = {str(title).casefold() for title in titles} & {name.casefold() for name in columns}
    return titles if titled else columns, rows, False


def _titles(table: Any, row: Any) -> Sequence[Any]:
    """Those of a named tuple, or of a database's row or cursor."""
    if hasattr(row, "keys"):
        return list(row.keys())
    return getattr(row, "_fields", None) or [column[0] for column in getattr(table, "description", ())]


def _series(series: Any, levels: list[Any], columns: Sequence[str]) -> tuple[Sequence[Any], Any, bool]:
    """Counts under an index of values, as `value_counts` and `size` give them, or one column of a frame."""
    title = "" if series.name in (None, *levels) else series.name
    counted = title in ("count", "proportion") and title not in columns if title else series.index.is_unique
    if counted and title == "proportion" and series.max() > 1:
        raise InputError("these proportions pass 1: give them as shares, or give the counts")
    if levels == [None] and not (counted and title):
        if not title and series.is_unique:
            raise InputError("name the Series if it holds records, or its index if it holds counts")
        return [title] if title else columns, series, False
    options = {"allow_duplicates": True} if len(levels) > 1 else {}
    keys = _widened(series.index.to_frame(index=False, **options), columns).itertuples(index=False)
    rows = ((*cells_of(key[0]), *key[1:], entry) for key, entry in zip(keys, series, strict=True))
    return [*(levels if any(levels) else columns), title], rows, counted


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _text(cell: Any) -> str:
    """A float stands for the decimal that it prints as, and a missing value is an empty cell."""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)  # as from `read_sas`
    if isinstance(cell, str | bytes):
        return text
    if _THOUSANDS.fullmatch(text):
        return text + "0"  # 1.234 might be a thousand in a file, but not here
    return {"True": "1", "False": "0", "None": "", "nan": "", "NaN": "", "<NA>": "", "NaT": ""}.get(
        text, text
    )
