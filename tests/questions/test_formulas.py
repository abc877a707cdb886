"""`identify` where a term is fixed by cases, by an inverted table or by a root."""

import random

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.questions.dispatch import ask
from tests.support import naive, pieces
from tests.support.identification import audit_estimand, censuses_of

EITHER_WAY = "assume P(Y_{X=1} < Y_{X=0}) = 0 or P(Y_{X=1} > Y_{X=0}) = 0"
HELPED = "P(Y_{X=1}=1, Y_{X=0}=0)"
SQUARE = "graph X -> Y; assume P(Y=1) = P(X=1)^2"
SLOPE = "E[Y_{X=1} - Y_{X=0}]"


def asked(source):
    (result,) = pchlogic.run(source)
    assert result.verdict == "identifiable"
    return result


@pytest.mark.parametrize(
    ("source", "formula"),
    [
        (f"graph X -> Y; {EITHER_WAY}; identify {HELPED}", "max(0, P(Y=1 | X=1) - P(Y=1 | X=0))"),
        (
            f"var X, Y; {EITHER_WAY}; identify P(y_x, y'_{{x'}}) from P(Y | do(X))",
            "max(P(y' | do(x')) - P(y' | do(x)), 0)",
        ),
        (
            f"graph X -> Y; identify min({HELPED}, P(Y_{{X=1}}=0, Y_{{X=0}}=1)) - {HELPED}",
            "min(0, P(Y=1 | X=0) - P(Y=1 | X=1))",
        ),
        (
            "graph X -> Y, X <-> Y; assume P(Y_{X=0}=1 | X=1) = (if P(X=1) > 1/2 then 0 else 1); "
            "identify P(Y_{X=0}=1, X=1)",
            "if P(X=1) > 1/2 then 0 else P(X=1)",
        ),
        (
            f"var X, Y in real; graph X -> Y, X <-> Y; assume {SLOPE} = max(0, Cov[X, Y]); identify {SLOPE}",
            "max(0, Cov[X, Y])",
        ),
        (f"{SQUARE}; data P(Y) {{0: 3, 1: 1}}; identify P(X=1) from P(Y)", "1/2"),
    ],
)
def test_cases_get_a_formula_and_a_certificate(source, formula):
    result = asked(f"{source} expect {formula}")
    assert result.ok and pchlogic.verify(result.certificate()).verdict == "identifiable"


@pytest.mark.parametrize(
    "source",
    [
        "graph X -> Y -> R; assume not X _||_ Y; identify P(Y=1) from P(X, R), P(X, Y | R=1)",
        "graph X -> A, X -> B; assume not X _||_ A or not X _||_ B; "
        "identify P(X=1) from P(A), P(B), P(A | X), P(B | X)",
        "graph U -> X -> Y, U -> Y, U -> W, U -> Z -> X; assume positive; "
        "assume P(W=1 | Z=0, X=1) != P(W=1 | Z=1, X=1); identify P(Y=1 | do(X=1)) from P(X, Y, W, Z)",
    ],
    ids=["shadow", "either proxy", "proximal"],
)
def test_a_table_is_inverted(source):
    (question,) = load(source).questions
    said = [each.formula for each in question.theory.assumptions if hasattr(each, "formula")]
    censuses = censuses_of(random.Random(0), question.theory, 6)
    fitting = [each for each in censuses if all(naive.evaluate(each.model, f) for f in said)]
    audit_estimand(question.command, ask(question).answer.estimand, fitting)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 13, 35, 47])
def test_answers_hold_in_all_models_on_a_grid(seed):
    assert pieces.audited(pieces.random_question(seed)) not in ("unknown", "identifiable")


def test_a_root_has_its_equation_and_the_proof_that_no_two_models_differ():
    result = asked(f"{SQUARE}; identify P(X=1) from P(Y)")
    assert list(map(str, result.equations)) == ["P(X=1)^2 = P(Y=1)", "2 * P(X=1) >= 0"]
    data = result.certificate()
    assert pchlogic.verify(data).verdict == "identifiable"
    with pytest.raises(InputError, match="not about the problem"):
        pchlogic.verify({**data, "problem": data["problem"].replace("P(X=1)^2", "P(X=1) * P(X=0)")})


def test_an_algebraic_constant_is_known():
    result = asked("var X, Y; assume P(X=1) = P(Y=1) / sqrt(2); identify P(X=1) from P(Y)")
    assert "sqrt(2)" in str(result.estimand)


def test_two_roots_are_no_identification():
    (result,) = pchlogic.run("var X, Y; assume P(Y=1) = P(X=1) * P(X=0); identify P(X=1) from P(Y)")
    assert result.verdict == "unidentifiable"


def test_three_indicators_give_the_square_of_a_loading():
    theory = "var X, Y, A, B in real; graph X -> Y, X -> A, X -> B; assume Var[X] = 1"
    result = asked(f"{theory}; assume {SLOPE} > 0; identify {SLOPE} from P(Y, A, B)")
    assert str(result.equations[0]) == f"{SLOPE}^2 = Cov[Y, B] * Cov[Y, A] / Cov[A, B]"


@pytest.mark.parametrize(
    "source",
    [
        f"graph X -> Y; {EITHER_WAY}; identify {HELPED}",
        f"var X, Y; {EITHER_WAY}; identify {HELPED} from P(Y | do(X))",
        f"var X, Y in real; graph X -> Y, X <-> Y; assume {SLOPE} = max(0, Cov[X, Y]); identify {SLOPE}",
    ],
)
def test_a_term_that_is_determined_is_identifiable_without_a_formula_too(monkeypatch, source):
    monkeypatch.setattr("pchlogic.engines.identification.piecewise.Synthesis.solution", lambda *_: None)
    result = asked(source)
    assert "No two models" in str(result) and pchlogic.verify(result.certificate()).verdict == "identifiable"


def test_an_unknown_has_advice_about_identification_and_what_was_found(monkeypatch):
    def give_up(*_):
        raise budget.OutOfTime("the time-out was reached. What may help: one claim at a time")

    monkeypatch.setattr("pchlogic.questions.check.answer_find", give_up)
    (result,) = pchlogic.run("graph X -> Y; assume P(Y=1) = 1/3; identify P(y | do(x))")
    assert result.verdict == "unknown" and "one claim" not in str(result)
    assert "fewer assumptions" in str(result) and "the term equals P(y | x)" in str(result)


TIED = "var X; var Y in 0..2; assume P(X=1) * (P(Y=1) - 1/3) = P(Y=2) - 1/3"
ON_X, ON_Y = "not P(X=1 | do(Y=1)) = P(X=1 | do(Y=0))", "not P(Y=1 | do(X=1)) = P(Y=1 | do(X=0))"
ODD = "(7 * P(Y=1 | do(X=1)) - 1)"


@pytest.mark.parametrize(
    "source",
    [
        "graph X -> Y, X <-> Y; assume P(Y=1 | do(X=1)) = P(Y=1 | X=1) or P(Y=1 | X=1) = 1/7; "
        f"identify 1 / {ODD}",
        f"{TIED}; assume P(Y=1) != 1/3 or {ON_Y}; identify P(X=1) from P(Y)",
        f"{TIED}; graph X -- Y -- Z; assume markovian; assume P(Y=1) != 1/3 or {ON_X} and "
        "(P(Z=1 | do(Y=1)) != P(Z=1 | do(Y=0)) and P(X=1) = 1/2 "
        "or P(Y=1 | do(Z=1)) != P(Y=1 | do(Z=0)) and P(X=1) = 1/3); identify P(X=1) from P(Y)",
    ],
    ids=["graph", "no graph", "class"],
)
def test_models_may_differ_just_where_a_guess_divides_by_zero(source):
    (result,) = pchlogic.run(source)
    assert (result.verdict, result.evidence) == ("unidentifiable", "witness")


@pytest.mark.parametrize(
    "source",
    [
        f"{TIED}; graph X -- Y; assume markovian; assume P(Y=1) != 1/3 or {ON_X} and P(X=1) = 1/2; "
        "identify P(X=1) from P(Y)",
        f"graph X -> Y, X <-> Y; assume P(X=1) = 1/2; identify {ODD} / {ODD}",
    ],
    ids=["in another member", "a divisor that cancels"],
)
def test_an_estimand_is_defined_wherever_the_term_is(source):
    assert pchlogic.verify(asked(source).certificate()).verdict == "identifiable"


@pytest.mark.parametrize("experiment", ["P(Y | do(X))", "P(X | do(Y))"])
def test_an_estimand_has_no_values_on_data_on_which_members_disagree(experiment):
    theory = "graph X -- Y; assume markovian; data P(X, Y) {(0,0): 1, (0,1): 2, (1,0): 3, (1,1): 7}"
    command = f"identify P(Y=1 | do(X=1)) from P(X, Y), {experiment}"
    assert not asked(f"{theory}; {command}").rows
    assert str(asked(f"{theory}; data P(X | do(Y=1)) {{0: 3, 1: 10}}; {command}").value) == "7/10"


def test_a_root_is_compared_with_the_term_that_is_expected():
    source = f"{SQUARE}; assume P(Y=1) = 1/2; identify P(X=1) from P(Y) expect"
    assert asked(f"{source} sqrt(2) / 2").ok and not asked(f"{source} 1/2").ok
