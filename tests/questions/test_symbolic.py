"""Symbolic bounds and constraints: the published formulas, and agreement with the numeric engine."""

import random
from dataclasses import replace

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.models.question import Check, Question
from pchlogic.models.valuation import holds
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply, Compare, conjunction
from tests.support import envelopes

INSTRUMENT = "graph Z -> X -> Y, X <-> Y"
MEDIATION = "graph X -> M -> Y, X -> Y"
MONOTONE = "assume P(X_{Z=1} >= X_{Z=0}) = 1"
EFFECT = "E[Y_{X=1} - Y_{X=0}]"
BENEFIT = "P(Y_{X=1}=1, Y_{X=0}=0)"
DIRECT = "E[Y_{X=1, M_{X=0}} - Y_{X=0}]"


def question(source):
    return load(source).questions[-1]


def answer(source):
    return ask(question(source)).answer


def sides(envelope):
    return {text(term) for term in envelope.lower}, {text(term) for term in envelope.upper}


def test_tian_and_pearl_without_a_graph():
    found = answer(f"var X, Y; bound {BENEFIT} from P(X, Y), P(Y | do(X))")
    assert found.verdict == "sharp"
    assert sides(found) == (
        {
            "0",
            "P(Y=1 | do(X=1)) - P(Y=1 | do(X=0))",
            "P(Y=1) - P(Y=1 | do(X=0))",
            "P(Y=1 | do(X=1)) - P(Y=1)",
        },
        {
            "P(Y=0 | do(X=0))",
            "P(Y=1 | do(X=1))",
            "P(X=0, Y=0) + P(X=1, Y=1)",
            "P(X=0, Y=1) + P(X=1, Y=0) + P(Y=1 | do(X=1)) - P(Y=1 | do(X=0))",
        },
    )


def test_necessity_has_its_denominator():
    assert sides(answer("var X, Y; bound P(Y_{X=0}=0 | X=1, Y=1) from P(X, Y), P(Y | do(X))")) == (
        {"0", "(P(Y=1) - P(Y=1 | do(X=0))) / P(X=1, Y=1)"},
        {"1", "(P(Y=0 | do(X=0)) - P(X=0, Y=0)) / P(X=1, Y=1)"},
    )


def test_the_effect_among_compliers_is_the_wald_ratio():
    found = answer(f"{INSTRUMENT}; {MONOTONE}; bound {EFFECT[:-1]} | X_{{Z=1}} > X_{{Z=0}}] from P(X, Y | Z)")
    assert sides(found) == ({"(P(Y=1 | Z=1) - P(Y=1 | Z=0)) / (P(X=1 | Z=1) - P(X=1 | Z=0))"},) * 2


@pytest.mark.parametrize(
    ("theory", "term", "sources", "verdict", "count"),
    [
        (INSTRUMENT, EFFECT, "P(X, Y | Z)", "sharp", 8),
        (f"var Z in 0..2; {INSTRUMENT}", EFFECT, "P(X, Y | Z)", "sharp", 39),
        (f"var Z in 0..3; {INSTRUMENT}", EFFECT, "P(X, Y | Z)", "sharp", 112),
        (f"var Z in 0..4; {INSTRUMENT}", EFFECT, "P(X, Y | Z)", "sharp", 245),
        (INSTRUMENT, EFFECT, "P(Z, X, Y)", "sharp", 8),
        (INSTRUMENT, EFFECT, "P(X | Z), P(Y | X, Z)", "sharp", 8),
        (INSTRUMENT, EFFECT, "P(X | Z), P(Y | Z)", "sharp", 10),
        (INSTRUMENT, EFFECT, "P(X, Y | Z=1)", "sharp", 1),
        (INSTRUMENT, EFFECT, "P(Y | X)", "outer", 1),
        (INSTRUMENT, "E[Y_{X=1} - Y_{X=0} | X=1]", "P(Z, X, Y)", "sharp", 4),
        (f"{MEDIATION}, M <-> Y", DIRECT, "P(M, Y | X)", "sharp", 3),
        (f"{MEDIATION}; semantics ffrcistg", DIRECT, "P(M, Y | X)", "sharp", 4),
        (MEDIATION, DIRECT, "P(M, Y | X)", "sharp", 1),
        ("graph X -> M -> Y", BENEFIT, "P(X, M, Y)", "sharp", 1),
        ("graph X -> M -> Y", BENEFIT, "P(X, Y)", "sharp", 2),
        ("graph Z -> X -> Y, Z -> Y", BENEFIT, "P(Z, X, Y)", "sharp", 4),
        ("graph X -> Y", "P(Y_{X=0}=0 | X=1, Y=1)", "P(X, Y)", "sharp", 2),
        ("graph X -> Y", f"(P(Y=1) - 1/2) * {BENEFIT}", "P(X, Y)", "sharp", 1),
        ("graph W -> Z -> X -> Y, W <-> X, W <-> Y", EFFECT, "P(W, Z, X, Y)", "sharp", 1),
    ],
)
def test_formulas_agree_with_the_numeric_engine(theory, term, sources, verdict, count):
    asked = question(f"{theory}; bound {term} from {sources}")
    found = ask(asked).answer
    assert (found.verdict, len(found.lower), len(found.upper)) == (verdict, count, count)
    for model in envelopes.models_of(asked.theory.diagram, asked.theory.domains, 2):
        numeric = envelopes.compare(asked, found, model, 0.2 if verdict == "outer" else 20)
        assert "outer" in verdict or numeric.verdict == "sharp"


def test_a_parameter_of_an_assumption_is_a_symbol():
    found = answer(f"var X, Y; param d in [0, 1]; assume {BENEFIT} <= d; bound {EFFECT} from P(X, Y)")
    assert found.verdict == "sharp"
    assert sides(found)[1] == {"d", "P(X=0, Y=0) + P(X=1, Y=1)"}


def test_other_tables_are_used_as_numbers():
    trial = "data P(Y | do(X=0)) {0: 3/4, 1: 1/4}"
    found = answer(f"var X, Y; {trial}; data P(X) {{0: 1, 1: 1}}; bound {EFFECT} from P(X, Y)")
    assert sides(found) == ({"P(X=1, Y=1) - 1/4"}, {"3/4 - P(X=1, Y=0)"})


@pytest.mark.parametrize(
    "source",
    [
        f"var X, Y in 0..2; graph X -> M -> Y; bound {BENEFIT} from P(X, Y)",
        f"var X, Y; assume Y_x _||_ X; bound {BENEFIT} from P(X, Y)",
        f"var X, Y; assume markovian; bound {BENEFIT} from P(X, Y)",
        "var X, Y; bound P(Y_{X=1} > Y_{X=0}) + P(X_{Y=1} > X_{Y=0}) from P(X, Y)",
        "latent U -> A, B; latent V -> B, C; latent W -> A, C; bound P(A = B = C) from P(A), P(B), P(C)",
    ],
)
def test_what_is_left_out_is_said(source):
    found = answer(source)
    assert found.verdict == "outer" and "may not be sharp" in found.explanation[0][0]


def test_no_model_no_formula():
    compliers = "P(Y=1 | X_{Z=1} < X_{Z=0})"
    assert answer(f"{INSTRUMENT}; {MONOTONE}; bound {compliers} from P(X, Y | Z)").verdict == "inconsistent"
    assert answer("var X; assume P(X=1) > 1; constraints from P(X)").verdict == "inconsistent"
    assert "denominator" in answer(f"{INSTRUMENT}; bound 1 / {EFFECT} from P(X, Y | Z)").reason


def test_free_symbols_give_a_table():
    found = answer("var X, Y; bound P(y | do(x)) from P(X, Y)")
    assert found.verdict == "sharp" and len(found.rows) == 4
    assert sides(found.rows[-1][1]) == ({"P(X=1, Y=1)"}, {"1 - P(X=1, Y=0)"})


def test_the_formulas_can_be_checked_and_none_can_be_spared():
    asked = question(f"{INSTRUMENT}; bound {EFFECT} from P(X, Y | Z)")
    found = ask(asked).answer
    lower, upper = (", ".join(side) for side in sides(found))
    assert answer(f"{INSTRUMENT}; check max({lower}) <= {EFFECT} <= min({upper})").verdict == "valid"
    for term in found.lower:
        others = Apply("max", tuple(other for other in found.lower if other != term))
        assert ask(Question(Check(Compare("<=", term, others)), asked.theory)).answer.verdict == "invalid"


def listed(source):
    found = answer(source)
    assert found.verdict == "value"
    return [text(formula) for (formula,) in found.items], found.explanation[0][0]


@pytest.mark.parametrize(
    ("assumption", "complete"),
    [
        ("assume P(Y_{X=1}=1) <= 1/2", True),
        ("data P(Y | do(X=1)) {0: 1, 1: 1}", True),
        ("assume P(Y_{X=1}=1) < 1/2", False),
        ("assume P(X=1) != 1/2", False),
        ("assume P(X=1) > 0", False),
        ("assume P(Y=1 | X=1) >= 1/2", False),
        ("assume positive", False),
        ("param d in (0, 1); assume P(X=1) = d", False),
        ("data P(X) {0: 1, 1: 1}", False),
    ],
)
def test_a_list_is_complete_only_if_no_assumption_was_weakened(assumption, complete):
    note = listed(f"graph X -> Y, X <-> Y; {assumption}; constraints from P(X, Y)")[1]
    assert ("may be more" not in note) == complete


def test_the_instrumental_inequalities():
    items, note = listed(f"{INSTRUMENT}; constraints from P(Z, X, Y)")
    assert len(items) == 4 and "P(X=0, Y=0 | Z=0) + P(X=0, Y=1 | Z=1) <= 1" in items and "complete" in note


def test_the_bell_inequalities():
    items, _ = listed("graph A -> X, B -> Y, X <-> Y; constraints from P(X, Y | A, B)")
    assert sum(" <= " in item for item in items) == 8
    assert len(items) == 12 and "P(X=0 | A=0, B=0) = P(X=0 | A=0, B=1)" in items


def test_independences_and_their_absence():
    assert listed("graph X -> M -> Y; constraints from P(X, M, Y)")[0] == ["Y _||_ X | M"]
    items, note = listed("graph X -> M -> Y, X <-> Y; constraints from P(X, M, Y)")
    assert not items and "none" in note
    triangle = "latent U -> A, B; latent V -> B, C; latent W -> A, C; constraints from P(A, B, C)"
    assert "may be more" in listed(triangle)[1]


def test_verma_constraints_hold_in_models_and_are_not_trivial():
    asked = question("graph A -> B -> C -> D, B <-> D; constraints from P(A, B, C, D)")
    formulas = [formula for (formula,) in ask(asked).answer.items]
    equations = [formula for formula in formulas if isinstance(formula, Compare) and formula.relation == "="]
    for model in envelopes.models_of(asked.theory.diagram, asked.theory.domains, 3):
        assert all(holds(model, formula) for formula in formulas)
    wider = replace(asked.theory.diagram, arrows=(*asked.theory.diagram.arrows, ("A", "D")))
    [rival] = envelopes.models_of(wider, asked.theory.domains, 1)
    assert len(equations) == 2 and not any(holds(rival, equation) for equation in equations)


def test_a_complete_list_decides_consistency():
    asked = question(f"var Z in 0..2; {INSTRUMENT}; constraints from P(X, Y | Z)")
    listing = conjunction(formula for (formula,) in ask(asked).answer.items)
    rng, seen = random.Random(0), set()
    for _ in range(12):
        counts = (
            ", ".join(f"({x},{y},{z}): {rng.randint(1, 6) ** 3}" for x in "01" for y in "01") for z in "012"
        )
        data = f"data P(X, Y | Z) {{{', '.join(counts)}}}"
        [model] = answer(f"var Z in 0..2; {INSTRUMENT}, Z -> Y; {data}; find P(X=1) > 0").models
        verdict = answer(f"var Z in 0..2; {INSTRUMENT}; {data}; find P(X=1) > 0").verdict
        assert holds(model, listing) == (verdict == "sat")
        seen.add(verdict)
    assert seen == {"sat", "unsat"}


@pytest.mark.parametrize("sources", ["P(X, Y), P(X, Y=1)", "P(X, Y=1), P(X, Y)"])
def test_a_probability_that_two_sources_hold_is_not_constrained_by_that(sources):
    assert not pchlogic.ask(f"constraints from {sources}", graph="X -> Y, X <-> Y").items


def test_a_complete_list_says_that_a_parameter_cannot_be_negative():
    theory = "graph X -> Y; param d in [-1, 1]; assume P(Y_{X=1} < Y_{X=0}) <= d"
    assert "0 <= d" in listed(f"{theory}; constraints from P(Y | do(X))")[0]


def test_overlapping_sources_must_fit_together():
    assert "fit together" in listed("var X, Y; constraints from P(X), P(Y), P(X | Y)")[1]


def test_no_answer_presupposes_what_the_theory_rules_out():
    theory = "graph X -> Y; assume P(X=1) = 0"
    found = answer(f"{theory}; bound P(Y=1 | do(X=1)) from P(X, Y)")
    assert (found.verdict, sides(found), found.provisos) == ("outer", ({"0"}, {"1"}), ())
    assert not answer(f"{theory}; constraints from P(X, Y)").provisos


def test_no_list_is_complete_under_faithfulness():
    assert "may be more" in listed("graph X -> Y; assume faithful; constraints from P(X, Y)")[1]


def test_bounds_over_a_class_presuppose_the_divisors_of_each_member():
    found = answer("graph X -- Y; assume markovian; bound P(Y_{X=1}=1) / P(Y_{X=0}=1) from P(X, Y)")
    assert "P(Y=1 | X=0) != 0" in map(text, found.provisos)
