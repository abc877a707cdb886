"""`eval`, `check` and `compare` on models with zeros, parameters and algebraic masses."""

from fractions import Fraction
from itertools import pairwise

import pytest

from pchlogic.documents.loader import load
from pchlogic.errors import InputError
from pchlogic.models.reals import real_term
from pchlogic.questions.answers import Options
from pchlogic.questions.evaluation import answer_check_in_model, answer_compare, answer_eval
from pchlogic.syntax.text import text

NOISY = "U ~ bernoulli(a); V ~ bernoulli(b); X := U; Y := X xor V"
OPEN, CLOSED = f"param a, b in (0, 1)\n{NOISY}", f"param a, b in [0, 1]\n{NOISY}"


def ask(handler, body, command):
    return handler(load(f"model M {{\n{body}\n{command}\n}}").questions[0], Options())


def words(answer):
    return ["".join(p if isinstance(p, str) else text(p) for p in line) for line in answer.explanation]


def test_free_symbols_give_a_table_with_its_undefined_cells():
    answer = ask(answer_eval, "U ~ bernoulli(1/3); X := 0; Y := U", "eval P(Y=1 | x)")
    assert [row.value for _, row in answer.rows] == [Fraction(1, 3), None]
    assert words(answer.rows[1][1]) == ["It divides by zero: P(X=1) = 0"]


def test_algebraic_masses_give_exact_values():
    body = "U ~ bernoulli(sqrt(2)/2); V ~ bernoulli(sqrt(2)/2); X := U; Y := V"
    assert ask(answer_eval, body, "eval P(X=1, Y=1)").value == Fraction(1, 2)
    assert text(real_term(ask(answer_eval, body, "eval P(X=1) / P(X=0)").value)) == "1 + sqrt(2)"


@pytest.mark.parametrize(
    ("body", "claim", "verdict", "evidence"),
    [
        (OPEN, "P(y | x) = P(y | do(x))", "valid", "evaluation"),
        (OPEN, "0 < P(Y=1) < 1", "valid", "evaluation"),
        (OPEN, "P(X=1) * P(X=0) <= 1/4", "valid", "evaluation"),
        (OPEN, "P(X=1) * P(X=0) < 1/4", "invalid", "evaluation"),
        (OPEN, "b < 1/2 implies P(Y=1 | X=1) > P(Y=1 | X=0)", "valid", "solver"),
        (OPEN, "P(X=1, Y=0) <= min(a, b)", "valid", "solver"),
        (OPEN, "2 * P(X=1)^2 != 1", "invalid", "evaluation"),
        (CLOSED, "P(Y=1) < 1", "invalid", "evaluation"),
        (CLOSED, "P(y | x) = P(y | do(x))", "undefined", "solver"),
        (CLOSED, "P(y) = sum_x P(y | x) P(x)", "valid", "solver"),
        (CLOSED, "P(Y=1 | X=1) P(X=0) >= 0", "undefined", "solver"),
        ("X := 0; Y := 1", "P(Y=1 | x) = 0", "undefined", "evaluation"),
        ("X := 0; Y := 1", "sum_x P(Y=1 | x) P(x) = 1", "valid", "evaluation"),
    ],
)
def test_a_check_holds_for_all_values_of_the_parameters(body, claim, verdict, evidence):
    answer = ask(answer_check_in_model, body, f"check {claim}")
    assert (answer.verdict, answer.evidence) == (verdict, evidence)


def test_a_refutation_shows_the_values():
    answer = ask(answer_check_in_model, "U ~ bernoulli(1/3); X := U; Y := U", "check P(Y=1 | x) = P(Y=1)")
    assert words(answer) == ["It fails for x = 0", "P(Y=1 | X=0) = 0", "P(Y=1) = 1/3"]


@pytest.mark.parametrize("mass", ["2 * a", "a - b", "5 * a * (1 - a)", "a / (a + b - 1)"])
def test_parameters_must_keep_a_distribution(mass):
    with pytest.raises(InputError, match="probabilit"):
        ask(answer_eval, f"param a, b in (0, 1)\nU ~ bernoulli({mass}); X := U", "eval P(X=1)")


def compare(first, second):
    source = f"model A {{\n{first}\n}}\nmodel B {{\n{second}\n}}\ncompare A, B"
    return answer_compare(load(source).questions[0], Options())


def test_example_8_with_its_eleven_noises():
    dice = "U1 ~ uniform(1..6); U2 ~ uniform(1..6); Y := U1 - U2\n"
    rolls = [(a + b, a - b) for a in range(1, 7) for b in range(1, 7)]
    lines, cases = [], []
    for k in range(-5, 6):
        others = [total for total, gap in rolls if gap != k]
        lines.append(
            f"N{k + 5} ~ {{{', '.join(f'{x}: {others.count(x)}/{len(others)}' for x in range(2, 13))}}}"
        )
        cases.append(f"(Y = {k} and U1 - U2 != {k}) * N{k + 5}")
    other = dice + "\n".join(lines) + f"\nX := (Y = U1 - U2) * (U1 + U2) + {' + '.join(cases)}"
    assert compare(dice + "X := U1 + U2", other).verdict == "L2"
    assert ask(answer_eval, other, "eval P(X_{Y=0} = 7 | Y = 5)").value == Fraction(1, 5)


def test_a_long_chain_and_its_reverse_agree_on_observations_only():
    def chain(order):
        lines = [f"U{a} ~ bernoulli(1/5); V{a} := V{b} xor U{a}" for b, a in pairwise(order)]
        return "\n".join([f"U ~ bernoulli(1/2); V{order[0]} := U", *lines])

    assert compare(chain(range(25)), chain(range(25)[::-1])).verdict == "L1"


def test_models_over_different_variables_are_not_compared():
    with pytest.raises(InputError, match="A cannot be compared with B: it has no variable Y"):
        compare("X := 0", "X := 0; Y := 0")
