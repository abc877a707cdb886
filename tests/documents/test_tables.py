"""CSV files: every way of saving a table gives the clean file's counts, or a refusal that names the cause."""

import csv
import io
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pchlogic.documents.layout import Clause
from pchlogic.documents.numerals import readings
from pchlogic.documents.sheets import open_sheet
from pchlogic.documents.tables import read_table
from pchlogic.errors import InputError

BINARY = {"X": (0, 1), "Y": (0, 1)}


def read_counts(path, columns):
    return read_table(open_sheet(path, list(columns)), columns, (), Clause()).weights


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "trial.csv"

    def read(text, columns=BINARY):
        path.write_bytes(text.encode())
        return read_counts(path, columns)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "X,Y,count\n0,1,3\n1,0,1\n",
        "X,Y\n0,1\n1,0\n0,1\n0,1",
        "\ufeffX,Y,count\r\n0,1,3\r\n1,0,1\r\n",
        "X,Y,count\r0,1,3\r1,0,1\r",
        "sep=;\nX;Y;count\n0,0;1,0;3,0\n1;0;1\n",
        "Y\tcount\tX\n1\t3\t0\n0\t1\t1\n",
        "X   Y  count\n0   1  3 \n1   0  1\n",
        'Counts of X and Y, "2024\n\n,,\nx,y,COUNT\n\n0,1,3\n , ,\n1,0,1\n\n\n',
        '"","X","Y","count"\n"1","0" , "1",3\n"2","1","0",1\n',
        'id,X,"a\nnote",Y,Count\n7,0,"so, so;\n""so""",1,3\n8,1,,0,1\n',
        " X , Y , count \n 0 ,\xa01\xa0, 3\n1.0,0.00,1e0\n",
        "Ｘ,Y\u200b,count\n０,１,３\n1,0,1\n",
        "X,Y,count,\n0,1,3\n1,0,1,,\n",
        "X,Y,count\nFALSE,TRUE,3\nyes,No,1\n",
        "site,X,Y,count\na,0,1,2\nb,0,1,1\nb,1,0,1\n",
        "X,Y,count,probability\n0,1,3,0.75\n1,0,1,0.25\n",
        "X,Y,age\n0,1,70\n1,0,82\n0,1,64\n0,1,70\n",
    ],
)
def test_variants_give_the_clean_counts(read, text):
    counts = read(text)
    assert counts == {(0, 1): 3, (1, 0): 1}
    assert all(type(count) is int for count in counts.values())


@pytest.mark.parametrize(
    "text",
    ["X;Y;probability\n0;1;0,750\n1;0;,25", "X,Y,Prob\n0,1,75%\n1,0,1/4", "X,Y,count\n0,1,0.750\n1,0,2.5E-1"],
)
def test_probabilities_are_exact(read, text):
    assert read(text) == {(0, 1): Fraction(3, 4), (1, 0): Fraction(1, 4)}


def test_a_certain_row_is_not_a_sample_of_one(read):
    [mass] = read("X,Y,probability\n0,1,1.000").values()
    assert mass == 1 and isinstance(mass, Fraction)


def test_named_and_fractional_values(read):
    columns = {"Âge": ("<5", "12+", "élevé"), "D": (Fraction(1, 2), -1, 1000)}
    text = "âge;d\n<5;0,5\n12+;−1\nE\u0301LEVE\u0301;1.000\n12+;-1"
    assert read(text, columns) == {("<5", Fraction(1, 2)): 1, ("12+", -1): 2, ("élevé", 1000): 1}


def test_declared_names_win(read):
    assert read("x,X\n0,1", {"X": (0, 1), "x": (0, 1)}) == {(1, 0): 1}
    assert read("count,n\n0,1\n0,1", {"Count": (0, 1), "N": (0, 1)}) == {(0, 1): 2}
    assert read("X\nA\na\na", {"X": ("a", "A")}) == {("A",): 1, ("a",): 2}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "no column for X, Y"),
        ("Title\nX,Z\n0,1", 2, "no column for Y"),
        ("X,Y\n\n", 1, "no rows"),
        ("Title\n\nX,Y\n0,1\n\n0,2", 6, "`2` is not a value of Y, whose domain is {0, 1}"),
        ('X,Y,note\n0,1,"a\nb"\nNA,1,c', 4, "`NA` is not a value of X"),
        ("X,Y\n0,1\n,1", 3, "the cell for X is empty"),
        ("X,Y\n0,1\n1", 3, "this row has 1 cell, the header 2"),
        ("X,Y,count\n0,1,1,234", 2, "this row has 4 cells, the header 3"),
        ("X,Y,count\n0,1,1.234", 2, "`1.234` is ambiguous"),
        ("X;Y;count\n0;1;1,234", 2, "`1,234` is ambiguous"),
        ("X,Y,count\n0,1,-3", 2, "`-3` is not a count"),
        ("X,Y,count\n0,1,1e999999999", 2, "is not a count"),
        ("X,Y,count\n0,1,", 2, "the count is missing"),
        ("X,Y,probability\n0,1,1.5", 2, "`1.5` is not a probability"),
        ("X,Y,count\n0,1,3\nTotal,,3", 3, "`Total` is not a value of X"),
        ("X,Y,x\n0,1,0", 1, "columns 1 and 3 both match X"),
        ("X,Y,count,Count\n0,1,3,3", 1, "columns 3 and 4 both match count"),
        ("X,Y,Freq\n0,1,3\n0,1,4", 1, "`Freq` may weigh the rows"),
        ("X,Y,weight\n0,1,3\n1,1,4", 1, "`weight` may weigh the rows"),
        ('X,Y,note\n0,1,"never closed\n1,1,swallowed', 2, "stray quote"),
    ],
)
def test_refusals_name_the_line_and_the_cause(read, text, line, cause):
    with pytest.raises(InputError) as caught:
        read(text)
    assert cause in caught.value.cause
    assert caught.value.span.line == line and caught.value.span.file.endswith("trial.csv")


def test_other_encodings(tmp_path):
    path, text = tmp_path / "trial.csv", "Étude\nX;note\nbas;été\n"
    for encoding in ("utf-16", "cp1252"):
        path.write_bytes(text.encode(encoding))
        assert read_counts(path, {"X": ("bas", "élevé")}) == {("bas",): 1}
    path.write_bytes(f"{text}élevé;".encode("cp1252"))
    with pytest.raises(InputError, match="save it again as CSV in UTF-8"):
        read_counts(path, {"X": ("bas", "élevé")})


def test_a_value_with_two_meanings_is_refused(read):
    with pytest.raises(InputError, match="may be 1 or 1000"):
        read("X\n1.000", {"X": (1, 1000)})


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("1,234,567", [1234567]),
        ("1.234,5", [Fraction(2469, 2)]),
        ("1\u202f234", [1234]),
        ("1'234", [1234]),
        ("1e+05", [100000]),
        ("0.125", [Fraction(1, 8)]),
        ("12,000", [12000, 12]),
        *((text, []) for text in ("", ".", "-", "1,23,4", "1/0", "nan", "1_000", "0x1", "e5", "2²", "½")),
    ],
)
def test_readings(text, numbers):
    assert list(readings(text)) == numbers


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    records=st.lists(
        st.tuples(st.integers(0, 1), st.integers(0, 1), st.text('ab,;\t|" \n', max_size=5)), min_size=1
    ),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_saves_is_counted_right(read, records, order, delimiter, quoting):
    out = io.StringIO()
    rows = ([row[place] for place in order] for row in [("X", "Y", "note"), *records])
    csv.writer(out, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert read(out.getvalue()) == Counter(record[:2] for record in records)
