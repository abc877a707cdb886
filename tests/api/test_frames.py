"""Python values are read as the files that hold the same table."""

import sqlite3
from collections import namedtuple
from contextlib import closing
from fractions import Fraction

import numpy
import pandas
import polars
import pytest

import pchlogic
from pchlogic.errors import InputError

CELLS = {(0, 0): 4, (0, 1): 1, (1, 0): 2, (1, 1): 3}
FRAME = pandas.DataFrame([cell for cell, count in CELLS.items() for _ in range(count)], columns=["X", "Y"])
WIDE = FRAME.assign(id=range(10), age=[31, 45, 28, 62, 50, 39, 71, 24, 33, 58], notes=[[]] * 10)
SIZES = FRAME.groupby(["Y", "X"]).size()


def effect(rows, clause=""):
    return pchlogic.bound("E[Y_{X=1} - Y_{X=0}]", graph="X -> Y", data={f"P(X, Y) {clause}": rows}).lower


@pytest.mark.parametrize(
    "rows",
    [
        WIDE,
        WIDE.set_index("X"),
        pandas.concat([WIDE.age, WIDE], axis=1),
        FRAME.astype("category"),
        FRAME.astype({"X": bool, "Y": "float32"}),
        FRAME.astype({"X": "Int64", "Y": str}),
        FRAME[["Y", "X"]].value_counts(),
        FRAME.value_counts(normalize=True),
        FRAME.value_counts().reset_index(),
        FRAME.value_counts().to_dict(),
        FRAME.groupby(["X", "Y"])["Y"].count(),
        SIZES,
        pandas.Series(CELLS),
        pandas.crosstab(FRAME.Y, FRAME.X, normalize=True),
        FRAME.set_axis(list("abcdefghij")),
        [namedtuple("Row", "y x")(y, x) for x, y in FRAME.to_numpy()],
        FRAME.to_dict("list"),
        FRAME.to_records(),
        list(FRAME[["Y", "X"]].itertuples()),
        polars.DataFrame(FRAME.to_dict("list")),
        polars.LazyFrame(FRAME.to_dict("list")),
        FRAME.astype(str).map(str.encode),
        {cell: Fraction(count, 10) for cell, count in CELLS.items()},
    ],
)
def test_values_that_leave_no_doubt(rows):
    assert effect(rows) == Fraction(2, 5)


@pytest.mark.parametrize(
    ("rows", "clause"),
    [
        (SIZES.reset_index(), "counts 0"),
        (SIZES.reset_index(name="n"), "counts n"),
        (SIZES.reset_index(name="Freq").to_dict("records"), "counts Freq"),
        (WIDE.groupby(["X", "Y"]).count(), "counts id"),
        (WIDE.groupby(["X", "Y"]).age.count(), "counts age"),
        (polars.DataFrame(FRAME.to_dict("list")).group_by("X", "Y").len(), "counts len"),
        (FRAME.assign(ipw=1.125), "weights ipw"),
    ],
)
def test_a_column_that_may_weigh_the_rows_must_be_named(rows, clause):
    with pytest.raises(InputError, match="may weigh the rows"):
        effect(rows)
    assert effect(rows, clause) == Fraction(2, 5)


def test_the_entries_of_a_mapping_may_be_weights():
    rows = {cell: count * 1.125 for cell, count in CELLS.items()}
    with pytest.raises(InputError, match="`weights` after a table"):
        effect(rows)
    assert effect(rows, "weights") == Fraction(2, 5)


def test_one_variable():
    column = pandas.Series(["low", "high", "high"], name="X", dtype="category")
    for rows in (column, column.rename(None), column.value_counts(), iter(column), numpy.array(column)):
        result = pchlogic.bound("P(X=high)", data={"P(X)": rows})
        assert result.lower == Fraction(2, 3) and "3 records" in result.notes[0]
    with pytest.raises(InputError, match="name the Series"):
        pchlogic.bound("P(X=1)", data={"P(X)": pandas.Series({0: 40, 1: 10})})


@pytest.mark.parametrize("kind", ["float", "Int64", "category", "object"])
@pytest.mark.parametrize("columns", [["Y"], ["X", "Y"]])
def test_a_missing_value_is_placed(kind, columns):
    frame = FRAME.astype(float)
    frame.loc[7, columns] = None
    with pytest.raises(InputError, match=f"row 7 of the DataFrame.*cell for {columns[0]} is empty or NaN"):
        effect(frame.astype(kind))


@pytest.mark.parametrize(
    ("head", "rows"),
    [
        ("P(X, Y)", [[40, 10], [20, 30]]),
        ("P(X, Y)", numpy.array([[3, 1], [1, 3]])),
        ("P(X, Y)", [[9, 0], [4, 1]]),
        ("P(X, Y)", [[5, 5], [5, 5], [8, 2]]),
        ("P(X, Y)", numpy.arange(40).reshape(20, 2)),
        ("P(Y | X)", ((0.8, 0.2), (0.4, 0.6))),
        ("P(X, Y)", [[2, 1], [1, 1], [0, 1]]),
        ("P(X, Y)", numpy.array([[1, 1], [0, 1]])),
        ("P(X, Y)", [[1, 0], [0, 1], [0, 1]]),
        ("P(Y)", numpy.array([2, 1, 1])),
        ("P(Y)", [40, 60]),
        ("P(Y)", pandas.Series({0: 50, 1: 50})),
    ],
)
def test_bare_numbers_that_may_be_counts_are_records_only_if_called_so(head, rows):
    with pytest.raises(InputError, match=r"table of counts.*map values to entries.*add `records`"):
        pchlogic.bound("P(Y=1)", data={head: rows})
    assert f"{len(rows)} records" in pchlogic.bound("P(Y > 1)", data={f"{head} records": rows}).notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 0], [1, 1]],
        [(1, 2), (2, 1), (2, 2), (1, 1)],
        [(10, 0), (20, 1), (20, 0), (30, 1)],
        [(10, 1), (20, 2)] * 7,
        [("drug", 1), ("placebo", 2)],
    ],
)
def test_ordinary_records_need_no_word(rows):
    assert pchlogic.bound("P(Y=1)", data={"P(X, Y)": rows}).lower == Fraction(1, 2)


@pytest.mark.parametrize("rows", [FRAME.groupby("X").sum(), FRAME.groupby("X").Y.mean()])
def test_a_summary_of_groups_is_not_taken_for_records(rows):
    with pytest.raises(InputError, match="sums or means of groups"):
        effect(rows)
    assert "2 records" in pchlogic.bound("P(X=1)", data={"P(X, Y) records": rows}).notes[0]


@pytest.mark.parametrize(
    "rows", [FRAME.describe(), FRAME.describe().reset_index(), FRAME.agg(["min", "max"]), FRAME.agg(["sum"])]
)
def test_summary_statistics_are_not_taken_for_records(rows):
    with pytest.raises(InputError, match="summary statistics"):
        pchlogic.bound("E[Y]", data={"P(X, Y)": rows})
    assert f"{len(rows)} record" in pchlogic.bound("E[Y]", data={"P(X, Y) records": rows}).notes[0]


def test_saved_summary_statistics_are_not_taken_for_records(tmp_path):
    FRAME.describe().to_csv(tmp_path / "summary.csv")
    with pytest.raises(InputError, match="summary statistics"):
        effect(tmp_path / "summary.csv")


def test_records_may_be_named_like_a_statistic():
    rows = pandas.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 1, 1]}, index=["Max", "Ann", "Min", "Bo"])
    assert effect(rows) == Fraction(1, 2)


def test_counts_that_are_written_with_their_letter_are_not_ignored():
    with pytest.raises(InputError, match="`patients` may weigh the rows"):
        effect([{"X": x, "Y": y, "patients": f"n = {count}"} for (x, y), count in CELLS.items()])


def test_a_cross_table_of_whole_numbers_must_be_called_counts():
    counts = pandas.crosstab(FRAME.Y, FRAME.X)
    for rows in (counts, WIDE.pivot_table(index="X", columns="Y", values="age", aggfunc="max")):
        with pytest.raises(InputError, match="does not tell counts from sums"):
            effect(rows)
    assert effect(counts, "counts") == effect(counts, "weights") == Fraction(2, 5)


def test_the_rows_of_a_database_are_read_by_their_titles():
    with closing(sqlite3.connect(":memory:")) as database:
        FRAME.to_sql("trial", database)
        assert effect(database.execute("select y, x from trial")) == Fraction(2, 5)
        database.row_factory = sqlite3.Row
        assert effect(database.execute("select y, x from trial").fetchall()) == Fraction(2, 5)


@pytest.mark.parametrize("label", ["Total", "mean"])
def test_a_last_row_that_sums_up_the_others_is_no_record(label):
    with pytest.raises(InputError, match=f"`{label}` repeat the others"):
        effect(pandas.concat([FRAME, FRAME.sum().to_frame(label).T]))


def test_a_column_as_a_mapping_is_not_taken_for_counts():
    with pytest.raises(InputError, match="numbers of rows to values"):
        pchlogic.bound("P(X=1)", data={"P(X)": dict(enumerate([0, 1] * 10))})


def test_narrow_floats_stand_for_the_decimals_that_they_print_as():
    doses = FRAME.assign(Y=(FRAME.Y / 10).astype("float32"))
    narrow = polars.DataFrame(doses.to_dict("list")).cast({"Y": polars.Float32})
    for rows in (doses, pandas.concat([doses] * 2).astype("Float32"), doses.value_counts(), narrow):
        assert pchlogic.bound("P(0 < Y <= 0.1)", data={"P(X, Y)": rows}).lower == Fraction(2, 5)
    assert doses.Y.dtype == "float32"


@pytest.mark.parametrize("setting", ["R", "vary X", "X ~ bernoulli(1/2)"])
def test_a_regime_in_the_head_is_no_column(setting):
    for rows in ({1: 1, 2: 2}, [(1,), (2,), (2,)] * 5, pandas.DataFrame({"Y": [1, 2, 2]})):
        given = {"declare": "var X; regime R { vary X }", "data": {f"P(Y | do({setting}))": rows}}
        assert pchlogic.bound(f"E[Y | do({setting})]", **given).lower == Fraction(5, 3)


def test_the_keys_of_a_mapping_are_those_of_a_written_table():
    assert pchlogic.bound("E[Y_{X=0}]", data={"P(Y_x)": {(0, 0): 4, (1, 0): 6}}).lower == Fraction(3, 5)
    with pytest.raises(InputError, match="each key of the dict must fit"):
        effect({0: 4, 1: 6})


@pytest.mark.parametrize("cells", [["+", "-", "-", "NA"], ["#1", "#2", "#2", "#N/A"]])
def test_complete_keeps_the_values_that_only_look_missing(cells):
    result = pchlogic.bound(f'P(Y="{cells[0]}")', data={"P(Y) complete": {"Y": cells}})
    assert result.lower == Fraction(1, 3)


def test_a_lone_negative_nine_is_no_value():
    with pytest.raises(InputError, match="`-9` is not a value of age"):
        pchlogic.bound("E[age]", data={"P(age)": {"age": [30, 50, -9]}})
    assert pchlogic.bound("E[gain]", data={"P(gain)": {"gain": [15, -3, -9]}}).lower == 1
    assert pchlogic.bound("E[gain]", data={"P(gain) complete": {"gain": [150, -48, -99]}}).lower == 1


def test_titles_are_not_lost_outside_a_frame():
    rows = [["Y", "X"], ["ill", "drug"], ["well", "drug"], ["ill", "none"]]
    assert pchlogic.bound("P(X=drug)", data={"P(X, Y)": rows}).lower == Fraction(2, 3)
    with pytest.raises(InputError, match="no column for Y"):
        pchlogic.bound("P(Y=1)", data={"P(Y)": polars.Series("X", [0, 1, 1])})
    with pytest.raises(InputError, match="both match X"):
        effect(FRAME.groupby(["X", "X"]).size())


RECORDS = {"X": [0, 0, 1, 1, 1], "Y": [0, 1, 0, 1, 1]}


def mean_of_y(table, head="P(X, Y)", **options):
    return pchlogic.bound("E[Y]", data={head: table}, **options).lower


@pytest.mark.parametrize("last", [3, 0.6])
def test_an_unlabelled_row_of_sums_or_means_is_no_record(last):
    table = {name: [*column, last] for name, column in RECORDS.items()}
    with pytest.raises(InputError, match="sums or means"):
        mean_of_y(table)
    assert mean_of_y(table, "P(X, Y) records") == (3 + Fraction(str(last))) / 6


def test_columns_may_be_mappings_from_the_index():
    assert mean_of_y({name: dict(enumerate(column)) for name, column in RECORDS.items()}) == Fraction(3, 5)


@pytest.mark.parametrize("code", [-9, 99])
def test_complete_leaves_out_a_code_that_the_domain_lacks(code):
    table = {"X": [*RECORDS["X"], 1], "Y": [*RECORDS["Y"], code]}
    assert mean_of_y(table, "P(X, Y) complete", variables={"X": [0, 1], "Y": [0, 1]}) == Fraction(3, 5)


def test_a_value_may_be_spelled_like_its_column():
    table = {"drug": ["drug", "placebo", "drug", "drug"], "Y": [0, 1, 1, 1]}
    assert pchlogic.bound('P(drug="drug")', data={"P(drug, Y)": table}).lower == Fraction(3, 4)


def test_the_items_of_a_mapping_are_its_rows():
    assert mean_of_y(list(CELLS.items())) == Fraction(2, 5)


@pytest.mark.parametrize(
    ("term", "table"),
    [("E[Y_{X=0}]", {(-1, 0): 4, (1, 1): 3}), ("E[Y]", {(0, 0): 5, (1, 1): 4, (1, 8): 1})],
)
def test_an_inferred_domain_has_no_phantom_zero_and_no_code(term, table):
    with pytest.raises(InputError, match=r"`?[08]`? is not a value"):
        pchlogic.bound(term, data={"P(X, Y)": table})


def test_a_mark_that_may_separate_thousands_is_not_settled_by_an_inferred_domain():
    with pytest.raises(InputError, match="may separate thousands"):
        mean_of_y({"X": [0, 0, 1, 1], "Y": ["500", "1,000", "500", "1,000"]})


def test_percentages_are_no_counts():
    with pytest.raises(InputError, match="pass 1"):
        mean_of_y(FRAME.value_counts(normalize=True) * 100)


def test_a_minus_beside_grades_of_plus_is_a_value():
    found = pchlogic.bound('P(Y="-")', data={"P(Y) complete": {"Y": ["-", "1+", "2+", "NA", "-"]}})
    assert found.lower == Fraction(1, 2)


def test_a_set_is_no_sample():
    with pytest.raises(InputError, match="lost the records that repeat"):
        effect(set(CELLS))


def test_a_cross_table_may_have_more_axes_than_the_head():
    frame = pandas.DataFrame({"S": [0, 1, 1, 0, 1], "X": [0, 0, 1, 1, 1], "Y": [0, 1, 1, 0, 1]})
    crossed = pandas.crosstab([frame.S, frame.X], frame.Y)
    assert pchlogic.bound("P(Y=1 | X=1)", data={"P(X, Y) counts": crossed}).lower == Fraction(2, 3)
    assert pchlogic.bound(
        "P(Y=1)", data={"P(Y | X=1) counts": crossed}, assume="P(X=1) = 1"
    ).lower == Fraction(2, 3)
    with pytest.raises(InputError, match="several levels"):
        pchlogic.bound("P(Y=1)", data={"P(X, Y)": frame.groupby(["X", "Y"]).agg({"S": ["count", "mean"]})})


def test_rows_that_end_in_their_counts():
    rows = [(0, 0, 40), (0, 1, 10), (1, 0, 20), (1, 1, 30)]
    with pytest.raises(InputError, match="if it ends in its count"):
        pchlogic.bound("P(Y=1 | X=1)", data={"P(X, Y)": rows})
    assert pchlogic.bound("P(Y=1 | X=1)", data={"P(X, Y) counts": rows}).lower == Fraction(3, 5)


@pytest.mark.parametrize(
    ("head", "table", "cause"),
    [
        ("P(Y)", {"Y": {0: 230, 1: 170}}, "value_counts"),
        ("P(Y | X)", {0: 0.2, 1: 0.6}, "each key"),
        ("P(Y | do(X=1))", {"arm": [0, 1, 1], "Y": [0, 1, 1]}, "may hold X"),
        ("P(X, Y) complete", {"X": ["EU", "NA", "EU"], "Y": [0, 1, 1]}, "`NA` is not a value of X unless"),
        ("P(Y)", {"Y": [0, 1], "band": [20, 40], "Deaths": [7, 9]}, "and so may `Deaths`"),
    ],
)
def test_tables_with_another_likely_meaning(head, table, cause):
    with pytest.raises(InputError, match=cause):
        pchlogic.bound("E[Y]", data={head: table})
