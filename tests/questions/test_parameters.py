"""Models with parameters, against the same questions put to their members one by one."""

import random
from fractions import Fraction

import pytest

import pchlogic
from tests.support.command import run

MASSES = ["p", "1 - p", "p / 2", "p^2", "(2 * p - 1)^2", "1/2", "1/3"]
MECHANISMS = ["V", "X", "X and V", "X xor V", "U and V"]
TERMS = ["L2", "P(Y_{X=1}=1)", "p * P(Y_{X=1}=1)", "P(Y_{X=0}=1 | X=1)", "P(Y_{X=0}=1, Y_{X=1}=1)"]


def answer(source):
    return run(source, "--json").results[-1]


@pytest.mark.parametrize("seed", range(12))
def test_a_family_collapses_only_if_its_members_do(seed):
    rng = random.Random(seed)
    theory = rng.choice(["var X, Y", "graph X -> Y, X <-> Y", "graph X -> Y"])
    body = f"U ~ bernoulli({rng.choice(MASSES)}); V ~ bernoulli({rng.choice(MASSES)}); X := U; Y := "
    body += rng.choice(MECHANISMS[:-1] if theory == "graph X -> Y" else MECHANISMS)
    command = f"collapse {rng.choice(TERMS)} to L1"

    def asked(parameter):
        return answer(f"{theory}\nmodel M {{ {parameter}; {body}; {command} }}")

    family = asked("param p in [0, 1]")
    points = {"0", "1/2", "1", *family.get("at", {}).values()}
    members = {p: asked(f"let p = {p}")["verdict"] for p in points}
    assert family["verdict"] == max(members.values(), key=["collapses", "separates", "undefined"].index)
    if family["verdict"] == "separates":
        assert members[family["at"]["p"]] == "separates"
        for model, value in zip(family["models"], family["values"], strict=True):  # for every p that it takes
            pasted = f"{model['source'].removesuffix('}')} check {family['term']} = {value} }}"
            assert answer(f"{theory}\n{pasted}")["verdict"] == "valid"


def test_compare_keeps_a_shared_parameter_in_both_ranges():
    def compared(interval):
        first = "model M { param p in (0, 1); U ~ bernoulli(p); X := U }"
        return run(
            f"{first}; model N {{ param p in {interval}; U ~ bernoulli(p^2); X := U }}; compare M, N",
            "--json",
        )

    assert Fraction(compared("(3/4, 1)").results[0]["at"]["p"]) > Fraction(3, 4)
    assert compared("[1, 1]").status == 2


def test_an_export_declares_each_name_once(tmp_path):
    run("var X, Y; find P(Y_{X=1}=1, X_{Y=1}=1) = sqrt(2)/2", "--smtlib", tmp_path)
    (script,) = (path.read_text() for path in tmp_path.iterdir())
    declared = [line for line in script.splitlines() if line.startswith("(declare-const")]
    assert len(set(declared)) == len(declared) and script.count("(declare-const root") == 1


@pytest.mark.parametrize(
    ("mass", "cause"),
    [
        ("p * p / p", "is a divisor, and zero at p = 0"),
        ("p^2 * p^(-1)", "is a divisor, and zero at p = 0"),
        ("(3 * p - 1) / (6 * p - 2)", "is a divisor, and zero at p = 1/3"),
        ("(p - 0.123) * (p - 0.1231)", "is no probability at p = "),
    ],
)
def test_a_law_must_hold_at_all_values_though_no_question_uses_it(mass, cause):
    source = f"model M {{ param p in [0, 1]; U ~ bernoulli({mass}); X := U }}"
    assert run(source).status == 2
    for make in (pchlogic.Model, pchlogic.Theory):
        with pytest.raises(pchlogic.InputError, match=cause):
            make(source)
    pchlogic.Model(source.replace("[0, 1]", "[1/2, 1]"))


def test_a_models_own_arrows_do_not_order_the_policies_of_its_rivals():
    term = "P(Y=1 | do(A=K, B=L))"
    model = pchlogic.Model("U ~ bernoulli(1/2); K := U; A := K; L := A; B := L; Y := B")
    assert model.eval(term).value == Fraction(1, 2)
    with pytest.raises(pchlogic.InputError, match="can form a cycle"):
        model.collapse(term, to="L2")
    # Here A does not affect L, but in a rival it may.
    source = f"model M {{ K := 1; A := 0; L := 0; B := 0; Y := B; let T = {term}; collapse T to L1 }}"
    separation = answer(f"graph K -> A -> L -> B -> Y\n{source}")
    assert separation["verdict"] == "separates" and "L_{A=K}" in separation["term"]
