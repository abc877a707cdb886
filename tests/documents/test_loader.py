"""What files mean: scopes, declarations, data, and every command."""

import itertools
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load, load_file, load_question
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.scm import Parameter
from pchlogic.models.valuation import evaluate
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text

BINARY = {"X": (0, 1), "Y": (0, 1), "Z": (0, 1)}


def values(source):
    return [evaluate(question.model, question.command.term) for question in load(source).questions]


def test_a_command_sees_the_statements_above_it_and_a_block_inherits_them():
    document = load("""
        var X
        check P(x) >= 0; check P(x) <= 1
        assume positive
        theory Inner { var Y; assume markovian; check P(y) > 0 }
        check P(x) > 0""")
    first, second, inner, last = (question.theory for question in document.questions)
    assert first is second
    assert [len(theory.assumptions) for theory in (first, inner, last)] == [0, 2, 1]
    assert (list(inner.domains), list(last.domains)) == (["X", "Y"], ["X"])
    assert document.theory is last
    assert document.theories["Inner"] is inner


def test_a_model_may_be_written_in_any_order():
    assert values("""model M {
        eval Gain
        let Gain = E[Y_{X=1} - Y_{X=0}] + twice; let twice = 2 * p; let p = 1/4
        Y := X + 2 * p
        X := U
        U ~ bernoulli(p) }""") == [Fraction(3, 2)]


def test_domains_are_declared_or_inferred():
    model = load("""model M {
        U ~ uniform({0, 2, 5}); var W in 0..3
        W := 0; Zero := 0; Sum := U + W; Kind := table(U) {0: low, 2: "<5", 5: low}; Low := Kind = low }""")
    assert model.models["M"].domains == {
        "W": (0, 1, 2, 3),
        "Zero": (0, 1),
        "Sum": (0, 1, 2, 3, 4, 5, 6, 7, 8),
        "Kind": ("low", "<5"),
        "Low": (0, 1),
    }


def test_values_apply_only_where_no_domain_was_given():
    theory = load("graph X -> Y -> Z; var Y in {0, 1}; var X", values=3).theory
    assert theory.domains == {"X": (0, 1, 2), "Y": (0, 1), "Z": (0, 1, 2)}


def test_statement_words_are_not_reserved():
    assert values("""model model {
        order ~ bernoulli(1/4); check ~ bernoulli(1/2)
        data := order; P := data and check; E := P; sum_x := E; given := sum_x; END := given
        eval P(data=1) + E[P + E] + P(sum_x=1, END=1) }""") == [Fraction(5, 8)]


def test_a_statement_runs_on_only_where_it_is_unfinished():
    (question,) = load("""var X,
            Y
        check P(y) =   # the law of total probability
            sum_x
            P(y |
              x) *

            P(x)
            expect valid""").questions
    assert text(question.command.formula) == "P(y) = sum_x P(y | x) * P(x)"
    assert (question.expectation, question.span.line) == ("valid", 3)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_saved_file_gives_the_clean_result(tmp_path, line_end):
    path = tmp_path / "saved.pch"
    path.write_bytes(line_end.join(["var\u00a0X # note", "check P(x) >= 0", ""]).encode("utf-8-sig"))
    (question,) = load_file(path).questions
    assert (question.span.line, question.span.text) == (2, "check P(x) >= 0")


def test_a_let_keeps_its_meaning_and_its_free_symbols_can_be_bound():
    first, second, third = load("""var X, Y
        let Joint = P(x, y); let Margin = sum_x Joint; let Complier = Y_{X=1} > Y_{X=0}
        check sum_y Margin = 1
        check P(Complier) >= 0
        param x
        check Joint >= x""").questions
    assert first.command.formula == parse("sum_y sum_x P(x, y) = 1", BINARY)
    assert second.command.formula == parse("P(Y_{X=1} > Y_{X=0}) >= 0", BINARY)
    assert third.command.formula.left == parse("P(X, y)", BINARY, ["x"])


def test_a_block_may_replace_a_let_from_outside():
    source = (
        "let k = 1; model M { X := k; eval E[X] + j; let j = k; let k = 2 }; model N { X := k; eval E[X] }"
    )
    assert values(source) == [4, 1]
    with pytest.raises(InputError, match="already a definition"):
        load("let k = 1; let k = 2")


def test_graph_statements_add_up(tmp_path):
    (tmp_path / "more.dot").write_text("digraph { W -> Z }")
    source = (
        'graph Y <- X -> {Z, W}, X <-> Y; graph dag { Y <-> X; X -> Y }; graph "more.dot"; latent U -> Z, V'
    )
    assert load(source, directory=tmp_path).theory.diagram == Diagram(
        ("Y", "X", "Z", "W", "V"),
        (("X", "Y"), ("X", "Z"), ("X", "W"), ("W", "Z")),
        (("X", "Y"),),
        (("U", ("Z", "V")),),
    )


def test_a_network_joins_the_theory(tmp_path):
    (tmp_path / "one.bif").write_text(
        "network n {} variable A { type discrete [2] { <5, 5+ }; } probability (A) { table 0.25, 0.75; }"
    )
    (question,) = load('network "one.bif"; bound P(A="<5")', directory=tmp_path).questions
    assert question.theory.domains == {"A": ("<5", "5+")}
    assert question.theory.assumptions[0].strata[0].masses["<5",] == Fraction(1, 4)


@pytest.mark.parametrize(
    "table",
    [
        "{(0,0,1): 1, (1,0,1): 3, (1,1,0): 5, (0,1,0): 0}",
        "{ # 7: 7\n (0, 0, 1): 1, # (0,1,1): 9\n (1, 0, 1): 3,\n (1, 1, 0): 5, }",
        "{(0,0,1): 2 - 1, (1,0,1): 3, (1,1,0): 5}",
        '"rows.csv"',
    ],
)
def test_data_rows_follow_the_written_order(tmp_path, table):
    (tmp_path / "rows.csv").write_text("X,Y,Z,count\n1,0,0,1\n1,1,0,3\n0,1,1,5\n")
    (data,) = load(
        f"var X, Y, Z, S; data P(Y | Z, S=1, do(X)) {table}", directory=tmp_path
    ).theory.assumptions
    assert data.distribution == Distribution(("Y",), (("Z", None), ("S", 1)), (("X", None),))
    assert [(s.do, s.given, s.masses, s.size) for s in data.strata] == [
        ((("X", 1),), (("Z", 0), ("S", 1)), {(0,): Fraction(1, 4), (1,): Fraction(3, 4)}, 4),
        ((("X", 0),), (("Z", 1), ("S", 1)), {(1,): 1}, 5),
    ]


def test_probabilities_are_no_sample():
    (data,) = load("var X, Y; data P(Y | X) {(0,0): 0.5, (1,0): 1/2, (1,1): 1}").theory.assumptions
    assert [stratum.size for stratum in data.strata] == [None, None]


def test_parameters():
    assert load("param a, b in (0, 1]; param c in [-1/2, inf); param d").theory.parameters == (
        Parameter("a", 0, 1, (False, True)),
        Parameter("b", 0, 1, (False, True)),
        Parameter("c", Fraction(-1, 2), None, (True, False)),
        Parameter("d"),
    )


def test_a_model_may_give_a_parameter_of_its_theory_a_value():
    source = "var X; param d in [0, 1]; assume P(X=1) = d; model M { let d = 1/4; U ~ bernoulli(%s); X := U }"
    assert load(source % "d").models["M"].values == {"d": Fraction(1, 4)}
    with pytest.raises(InputError, match="breaks `assume P"):
        load(source % "1/2")


TERM = parse("P(Y=1 | do(X=1))", BINARY)
SOURCES = (Distribution(("X", "Y"), (("Z", None),)), Distribution(("Y",), do=(("X", 1),)))
STEPS = (Fraction(0), Fraction(1, 10), Fraction(1, 5))


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("bound T from P(X, Y | Z), P(Y | do(X=1))", q.SymbolicBound(TERM, SOURCES)),
        ("bound T confidence 0.95", q.ConfidenceBound(TERM, Fraction(19, 20))),
        ("bound T for d in {0, 0.1, 1/5}", q.Sensitivity(TERM, "d", STEPS)),
        ("bound T for d from 0 to 0.2 step 0.1", q.Sensitivity(TERM, "d", STEPS)),
        ("constraints from P(X, Y | Z)", q.Constraints(SOURCES[:1])),
        ("identify T", q.Identify(TERM, (Distribution(("Z", "X", "Y")),))),
        ("collapse T to L1", q.Collapse(TERM, 1)),
        ("collapse L3 to L2", q.Collapse(3, 2)),
        ("diagram do(X) cut(Z, Y)", q.Draw("diagram", ("X",), ("Z", "Y"))),
        ("swig do(x)", q.Draw("swig", ("X",))),
        ("factorization", q.Describe("factorization")),
        ("separated Y_x _||_ X | Z", q.Separated(parse("Y_x _||_ X | Z", BINARY))),
        ("equivalent X <- Y", q.Equivalent(Diagram(("Z", "X", "Y"), (("Y", "X"),)))),
        ("backdoor X to Y", q.Adjust("backdoor", ("X",), ("Y",))),
        ("adjust {X, Z} to Y given {}", q.Adjust("adjust", ("X", "Z"), ("Y",), ())),
        ("derive T = T = 1", q.Derive((TERM, TERM, parse("1", {})))),
    ],
)
def test_commands(written, command):
    source = f"graph Z -> X -> Y; param d in [0, 1]; let T = P(Y=1 | do(X=1)); {written}"
    assert load(source).questions[0].command == command


def test_a_document_goes_on_without_changing():
    start = load("var X; model M { X := 1 }; check P(x) >= 0")
    more = start.extend("check P(x) <= 1; var Y; compare M, M")
    assert more.questions[0].theory is start.questions[0].theory
    assert (len(more.questions), list(more.theory.domains), list(start.theory.domains)) == (
        2,
        ["X", "Y"],
        ["X"],
    )


@pytest.mark.parametrize(
    ("claim", "options", "domains"),
    [
        ("P(y_x) <= P(Y_{X=2, z}=1)", {}, {"X": (0, 1, 2), "Y": (0, 1), "Z": (0, 1)}),
        ("P(Cured_x=2) >= P(heart_rate=1)", {}, {"Cured": (0, 1, 2), "X": (0, 1), "heart_rate": (0, 1)}),
        ("P(y_{xz}) >= 0", {}, BINARY),
        ("P(dose) <= P(Dose=-1)", {}, {"Dose": (-1, 0, 1)}),
        ("E[Y(X=3)] >= 0", {"values": 3}, {"X": (0, 1, 2, 3), "Y": (0, 1, 2)}),
        ("P(Y_1=2) >= 0", {"graph": ["X -> Y_1; Z"]}, {"X": (0, 1), "Y_1": (0, 1, 2), "Z": (0, 1)}),
        ("P(y) > 0", {"assume": ["positive"], "data": ["P(X) {0: 1, 2: 1}"]}, {"X": (0, 2), "Y": (0, 1)}),
    ],
)
def test_variables_are_inferred_without_a_file(claim, options, domains):
    assert load_question("check", claim, **options).theory.domains == domains


@pytest.mark.parametrize(
    ("claim", "cause"), [("P(Y_1=1) > 0", "ambiguous"), ("P(D=high) > 0", "named values")]
)
def test_what_cannot_be_inferred_is_refused(claim, cause):
    with pytest.raises(InputError, match=cause):
        load_question("check", claim)


def test_long_inputs_do_not_recurse():
    chain = "; ".join(f"V{i} := V{i - 1}" for i in range(1500, 0, -1))
    assert list(load(f"model M {{ {chain}; V0 := 0 }}").models["M"].mechanisms)[:2] == ["V0", "V1"]
    (question,) = load("var X; check " + " + ".join(["P(X=1)"] * 1500) + " >= 0").questions
    assert len(question.command.formula.left.operands) == 1500
    assert values("model M { X := " + " xor ".join(["1"] * 1501) + "; eval E[X] }") == [1]
    rows = ", ".join(f"{key}: 1" for key in itertools.product(range(10), repeat=4))
    assert (
        load(f"var A, B, C, D in 0..9; data P(A, B, C, D) {{{rows}}}").theory.assumptions[0].strata[0].size
        == 10**4
    )


def test_the_values_in_a_file_make_an_inferred_domain(tmp_path):
    (tmp_path / "d.csv").write_text("Trial\nid;x;Y;count\n7;0;yes;40\n\n8;2,0;no;9\n")
    data = [f'P(X, Y) "{tmp_path / "d.csv"}"']
    assert load_question("bound", "P(Y=1)", data=data).theory.domains == {"X": (0, 2), "Y": (0, 1)}
    with pytest.raises(InputError, match="is not a value of X"):
        load_question("bound", "P(Y=1)", data=data, declare=["var X in 0..1"])


def test_rational_numbers_have_all_roots():
    powers = ["8^(1/3)", "16^(-3/4)", "0^(1/3)", "(2^(1/3))^6", "(1/32)^0.2", "$P(X=1) + 1.$"]
    source = "model M { X := 1\n" + "".join(f"eval {power}\n" for power in powers) + "}"
    assert values(source) == [2, Fraction(1, 8), 0, 4, Fraction(1, 2), 2]
