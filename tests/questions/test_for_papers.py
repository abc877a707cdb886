"""What makes an answer fit to print: formulas of a collapse, whole proofs, tables and plain pairs."""

import random
import re
from fractions import Fraction

import pytest

from pchlogic.questions.evidence import cases, plain_pairs, reductions
from pchlogic.syntax.tree import Const
from tests.questions.test_pasted_back import answer, assumed, pasted_back
from tests.support.command import run

MONOTONE = "graph X -> Y; assume P(Y_{X=1} < Y_{X=0}) = 0"
BOW = "graph X -> Y, X <-> Y"
NO_DEFIERS = "graph Z -> X -> Y, X <-> Y\nassume P(X_{Z=1} < X_{Z=0}) = 0"
LATE = (
    "check E[Y_{X=1} - Y_{X=0} | X_{Z=1} > X_{Z=0}] = (E[Y | Z=1] - E[Y | Z=0]) / (E[X | Z=1] - E[X | Z=0])"
)
PNS = "P(Y_{X=1}=1, Y_{X=0}=0)"


def test_under_monotonicity_necessity_and_sufficiency_is_the_risk_difference():
    assert answer(MONOTONE, f"collapse {PNS} to L2")["equations"] == [
        f"{PNS} = P(Y_{{X=1}}=1) - P(Y_{{X=0}}=1)"
    ]


@pytest.mark.parametrize(
    ("theory", "command", "count"),
    [
        (MONOTONE, "collapse L3 to L2", 4),
        ("graph X -> Y; assume positive", "collapse L2 to L1", 1),
        ("var X, Y", "collapse P(Y_{X=1}=1, X=0) to L2", 1),
    ],
)
def test_the_formulas_of_a_collapse_hold_and_stay_in_the_lower_layer(theory, command, count):
    result = answer(theory, command)
    assert len(result["equations"]) == count
    for equation in result["equations"]:
        assert answer(theory + assumed(result["provisos"]), f"check {equation}")["verdict"] == "valid"
        lower = equation.partition(") = ")[2]
        assert "_{" not in lower and ("do(" not in lower or command.endswith("L2"))


def test_a_collapse_in_a_model_has_its_formula():
    model = "model M { U ~ bernoulli(1/2); V ~ bernoulli(1/3); X := U; Y := X or V"
    assert answer(model, f"collapse {PNS} to L2 }}")["equations"] == [
        f"{PNS} = P(Y_{{X=1}}=1) - P(Y_{{X=0}}=1)"
    ]


def test_a_wrong_formula_is_not_shown(monkeypatch):
    monkeypatch.setattr(reductions, "_guesses", lambda *_: iter([Const(0)]))
    result = answer(MONOTONE, "collapse L3 to L2")
    assert (result["verdict"], result.get("equations")) == ("collapses", None)


@pytest.mark.parametrize(
    ("module", "limit", "theory", "command", "verdict"),
    [
        (reductions, "_STEPS", MONOTONE, "collapse L3 to L2", "collapses"),
        (plain_pairs, "_STEPS", BOW, "collapse L2 to L1", "separates"),
        (cases, "_STEPS", NO_DEFIERS, LATE, "valid"),
    ],
)
def test_no_explanation_costs_the_answer(monkeypatch, module, limit, theory, command, verdict):
    monkeypatch.setattr(module, limit, 1)
    assert answer(theory, command)["verdict"] == verdict


def test_the_proof_of_late_is_the_textbook_s():
    assert answer(NO_DEFIERS, LATE)["explanation"][1:] == [
        "(1) by response types, E[Y | Z=1] - E[Y | Z=0] = E[(X_{Z=1} > X_{Z=0}) * (Y_{X=1} - Y_{X=0})]"
        " - E[(X_{Z=1} < X_{Z=0}) * (Y_{X=1} - Y_{X=0})]",
        "(2) by response types, E[X | Z=1] - E[X | Z=0] = P(X_{Z=1} > X_{Z=0}) - P(X_{Z=1} < X_{Z=0})",
        "(3) the assumptions give P(X_{Z=1} < X_{Z=0}) = 0",
        "Only such units add to the extra terms, so those are 0; dividing gives the claim.",
    ]
    assert pasted_back(NO_DEFIERS, LATE)["step"] == 3


def test_every_case_is_shown():
    claim = f"check {PNS} >= max(0, P(Y_{{X=1}}=1) - P(Y_{{X=0}}=1), P(Y=1) - P(Y_{{X=0}}=1))"
    lines = answer(BOW, claim)["explanation"]
    assert [line[:7] for line in lines] == ["There a", "Case 1:", "Case 2:", "Case 3:"]
    assert pasted_back(BOW, claim)["step"] == 6


def test_cases_are_those_of_the_question_and_cite_its_premises():
    theory = "graph X -> Y\nmodels M, N"
    claim = "check agrees(M, N, L1) and M.(0 < P(X=1) < 1) implies agrees(M, N, L2)"
    lines = answer(theory, claim)["explanation"]
    labels = {line[:3] for line in lines if line.startswith("(")}
    told = [line for line in lines if line.startswith("Case")]
    assert "There are 6 cases to rule out." in lines and len(told) == 6
    assert {label for line in told for label in re.findall(r"\([a-z]\)", line)} == labels
    assert pasted_back(theory, claim)["step"] >= 6 + len(labels)


def test_too_many_cases_are_joined_and_none_is_left_out(monkeypatch):
    monkeypatch.setattr(cases, "_MOST_CASES", 3)
    lines = answer("var X, Y, Z", "check P(y_{x,z}) + P(x, y, z) >= P(y_z, x_z) + P(y_x, z_x)")["explanation"]
    assert [line.partition(":")[0] for line in lines[-2:]] == [
        "Case 1, with `order X, Z`",
        "Case 2, with `order Z, X`",
    ]


@pytest.mark.parametrize(
    ("theory", "command"),
    [
        (BOW, "identify P(y | do(x))"),
        ("var X, Y in 0..2", "collapse L3 to L2"),
        (
            "model A { U ~ bernoulli(1/3); X := U; Y := X }\nmodel B { U ~ bernoulli(1/3); X := U; Y := U }",
            "compare A, B",
        ),
    ],
)
def test_the_tables_of_a_pair_are_true_of_its_models(theory, command):
    result = answer(theory, command)
    shared, (types,) = result["shared"], result["response_types"]
    for place, model in enumerate(result["models"]):
        claims = []
        for row in shared["table"]:
            for term, value in zip(shared["terms"], row["values"], strict=True):
                at = re.sub(r"\b[xy]\b", lambda m, r=row: f"{m[0].upper()}={r['symbols'][m[0]]}", term)
                claims.append(f"{at} = {value}")
        for row in types["table"]:
            event = ", ".join(f"{o}={v}" for o, v in zip(types["outcomes"], row["type"], strict=True))
            claims.append(f"P({event}) = {row['masses'][place]}")
            assert row["differs"] == (row["masses"][0] != row["masses"][1])
        assert sum(Fraction(row["masses"][place]) for row in types["table"]) == 1
        assert answer(model["source"][:-1], f"check {' and '.join(claims)} }}")["verdict"] == "valid"


def test_each_view_marks_the_rows_that_differ(tmp_path):
    model = "U ~ bernoulli(1/3); W ~ uniform(0..3); X := U; Y := W = 0 or X and W < 3"
    source, page = f"model M {{ {model}; collapse L2 to L1 }}", tmp_path / "report.html"
    (types,) = answer("", source)["response_types"]
    count = sum(row["differs"] for row in types["table"])
    assert 0 < count < len(types["table"])
    assert run(source, "--report", page).out.count("<- differs") == count
    assert page.read_text(encoding="utf-8").count("<tr class='marked'>") == count
    assert run(source, "--latex").out.count(r"\ast") == count


def test_a_pair_is_tidied_but_its_treatment_still_varies():
    result = answer("var X, Y", "collapse L2 to L1")
    assert [model["noise"][0]["table"] for model in result["models"]] == [[[[0], "1/2"], [[1], "1/2"]]] * 2
    assert [len(model["noise"]) for model in result["models"]] == [1, 1]
    assert {row["symbols"]["x"] for row in result["shared"]["table"]} == {0, 1}


def test_a_pair_keeps_no_type_of_unit_that_it_can_do_without():
    (types,) = answer(BOW, "collapse L3 to L2")["response_types"]
    assert sorted(row["masses"] for row in types["table"]) == [["0", "1/2"]] * 2 + [["1/2", "0"]] * 2


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (f"{BOW}; collapse L2 to L1", "The models have 1 and 1 units"),
        (f"{BOW}; collapse L3 to L2", "The models have 2 and 2 units"),
        (f"{BOW}; identify P(y | do(x))", "The models have 4 and 4 units"),
        (
            "model M { U ~ bernoulli(1/2); W ~ uniform(0..3); X := U; Y := W < 2; collapse L2 to L1 }",
            "4 units",
        ),
        (
            "model M { param q in [0, 1]; V ~ bernoulli(q); X := 1; Y := X xor V; collapse L3 to L2 }",
            "2 units",
        ),
    ],
)
def test_a_pair_with_the_fewest_units(source, said):
    (result,) = run(source, "--json", "--fewest-units").results
    assert said in result["explanation"][-1] and "Fewer are impossible" in result["explanation"][-1]
    assert result["evidence"] == "witness"


def test_the_estimand_of_a_shift_does_not_grow_with_the_domain():
    theory = "var X in 0..9; graph Z -> X -> Y, Z -> Y"
    result = answer(theory, "identify E[Y | do(X := min(X + 1, 9))]")
    assert result["estimand"] == "sum_x P(x) * sum_z P(z | x) * E[Y | z, X = min(x + 1, 9)]"
    assert result["explanation"] == []


@pytest.mark.parametrize(
    "term",
    [
        "P(y | do(X := min(X + 1, 2)))",
        "P(y | do(X := max(X - Z, 0)), z)",
        "E[Y | do(X := 2 * Z), Z=1]",
        "E[Y_{X=2 - X} - Y | X=0]",
        "sum_x P(x) * E[Y | do(X := max(X, x))]",
        "P(y_{X=max(X, x)}, z)",
        "E[Y | do(Z := 1 - Z, X := min(X + Z, 2))]",
    ],
)
def test_the_estimand_of_a_computed_intervention_is_its_value_in_a_random_model(term):
    theory = "var X in 0..2; graph Z -> X -> Y, Z -> Y"
    rng, laws = random.Random(term), []
    for name, size in (("A", 2), ("B", 3), ("C", 6)):
        weights = [rng.randint(1, 9) for _ in range(size)]
        laws.append(f"{name} ~ {{{', '.join(f'{n}: {w}/{sum(weights)}' for n, w in enumerate(weights))}}}")
    model = f"var X in 0..2; {'; '.join(laws)}; Z := A; X := if Z then B else 2 - B; Y := C <= X + 2 * Z"
    estimand = answer(theory, f"identify {term}")["estimand"]
    assert answer(f"model M {{ {model}", f"check {term} = {estimand} }}")["verdict"] == "valid"


@pytest.mark.parametrize(
    ("theory", "command"),
    [
        ("graph X -> Y -> S; assume positive", "collapse P(Y_{X=1}=1) to P(X, Y | S=1)"),
        ("var X, Y, Z; assume markovian; assume positive", "collapse L2 to L1"),
        ("var X in any; var Y; graph X -> Y, X <-> Y", "collapse P(Y_{X=0}=1 | X=1) to L2"),
        (
            "graph X -> Y -> S; assume positive; models M, N",
            "find agrees(M, N, P(X, Y | S=1)) and M.P(Y_{X=1}=1) > N.P(Y_{X=1}=1)",
        ),
    ],
)
def test_pairs_have_round_masses(theory, command):
    result = answer(theory, command)
    sources = " ".join(model["source"] for model in result["models"])
    assert result["evidence"] == "witness" and max(map(int, re.findall(r"/(\d+)", sources))) <= 12


def test_a_noise_that_is_only_renumbered_is_read_as_it_is():
    (model,) = answer("var X in any", "check exists x: P(x) >= 1/4")["models"]
    assert "table" not in model["source"]


def test_a_proof_for_every_size_shows_the_summands_that_it_compares():
    theory = "var X, Y, Z in any; assume Y_x _||_ X | Z"
    lines = answer(theory, "check P(y_x) = sum_z P(y | x, z) P(z)")["explanation"]
    assert lines[-1] == "For each z, it compares P(z, y_{x}) with P(y, x, z) / P(x, z) * P(z)."
