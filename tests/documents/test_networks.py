"""Bayesian networks in BIF."""

from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.documents.networks import read_network
from pchlogic.errors import InputError
from pchlogic.questions.dispatch import ask

HEAD = """network "test" { property author = "a; b"; }
variable Age { type discrete [ 3 ] { <5, 5-12, 12+ }; property position = (1, 2); }
variable X { type discrete [2] { 0, 1 }; }  // a treatment
variable Y { type discrete [ 2 ] { Asy/Patch, ok }; }
probability ( Age ) { table 0.25, 0.75, 0; }
probability ( X ) { table 5e-1 .5; }
"""
ROWS = """probability ( Y | Age, X ) {
  (<5, 0) 0.1, 0.9; (<5, 1) 0.2, 0.8; (5-12, 0) 0.3, 0.7;
  (12+, 1) 1.0, 0.0; (5-12, 1) 0.3, 0.7; (12+, 0) 0.3, 0.7;
}"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "net.bif").write_text(text, encoding="utf-8")
        return read_network(tmp_path / "net.bif")

    return read


@pytest.mark.parametrize(
    "block",
    [
        ROWS,
        "probability (Y | Age, X) { default .3, .7; (<5, 0) .1, .9; (<5, 1) .2, .8; (12+, 1) 1, 0; }",
        'probability ("Y" "Age" "X") { table .1 .2 .3 .3 .3 1 // 2 values\n .9 .8 .7 .7 .7 0 /* 1 */; }',
    ],
)
def test_each_table_is_a_law_under_intervention_on_the_parents(read, block):
    theory = read(HEAD + block)
    assert theory.domains == {"Age": ("<5", "5-12", "12+"), "X": (0, 1), "Y": ("Asy/Patch", "ok")}
    assert (theory.diagram.arrows, theory.diagram.arcs, theory.notes) == ((("Age", "Y"), ("X", "Y")), (), ())
    age, _, outcome = theory.assumptions
    assert age.strata[0].masses == {("<5",): Fraction(1, 4), ("5-12",): Fraction(3, 4)}
    assert {stratum.do: 10 * stratum.masses["Asy/Patch",] for stratum in outcome.strata} == {
        (("Age", age), ("X", x)): tenths
        for age, row in {"<5": (1, 2), "5-12": (3, 3), "12+": (3, 10)}.items()
        for x, tenths in enumerate(row)
    }


@pytest.mark.parametrize("third", ["0.33", "0.3333333", "0.3333333432674408"])
def test_rounded_rows_are_rescaled_and_noted(read, third):
    theory = read(HEAD.replace("0.25, 0.75, 0", f"{third}, {third}, {third}") + ROWS)
    assert set(theory.assumptions[0].strata[0].masses.values()) == {Fraction(1, 3)}
    [note] = theory.notes
    assert note.startswith("Rescaled 1 row that missed 1 by rounding") and note.endswith("in net.bif: Age.")


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("0.1, 0.9", "0.1, 0.8", 8, "miss 1 by more than rounding"),
        ("0.1, 0.9", "0.101, 0.895", 8, "miss 1 by more than rounding"),
        ("0.1, 0.9", "-0.1, 1.1", 8, "-0.1 is not a probability"),
        ("0.1, 0.9", "0.1, 0.8, 0.1", 8, "Y needs 2 probabilities here, not 3"),
        ("(<5, 0) 0.1, 0.9;", "", 7, "no row for (<5, 0)"),
        ("(12+, 1)", "(<5, 1)", 9, "gives this row twice"),
        ("(12+, 1)", "(13+, 1)", 9, "13+ is not a value of Age"),
        ("(12+, 1)", "(12+)", 9, "one value for each of its 2 parents"),
        ("Y | Age, X", "Y | Age, Z", 7, "Z is not a declared variable"),
        ("Y | Age, X", "Y | Age, Y", 7, "names a variable twice"),
        ("[ 3 ]", "[ 4 ]", 2, "said to have 4 values, but lists 3"),
        ("{ 0, 1 }", "{ 0, 0 }", 3, "has the value 0 twice"),
        ("variable X", "variable Age", 3, "Age is declared twice"),
        ("probability ( X ) { table 5e-1 .5; }", "", 3, "X has no table"),
        ("( X ) { table", "( X | Y ) { default", 7, "cycle: Y -> X -> Y"),
        ("discrete [2]", "continuous [2]", 3, "expected `discrete`, but found `continuous`"),
    ],
)
def test_refusals(read, old, new, line, cause):
    with pytest.raises(InputError) as caught:
        read((HEAD + ROWS).replace(old, new))
    assert cause in caught.value.cause and caught.value.span.line == line


def test_a_file_can_name_the_values_of_its_network(tmp_path):
    (tmp_path / "net.bif").write_text(HEAD + ROWS, encoding="utf-8")
    # Nobody is 12+, so no conditional distribution could fix these rows.
    text = """network "net.bif"
    bound P(Y="Asy/Patch" | do(Age="12+")) expect [0.65, 0.65]
    bound P(Age="<5" | Y=ok, X=1) expect [8/29, 8/29]
    bound P(Y_{X=0}=ok | X=1, Age="<5", Y="Asy/Patch") expect [1/2, 1]"""
    assert [ask(question).ok for question in load(text, directory=tmp_path).questions] == [True] * 3
