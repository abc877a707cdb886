"""Ends of a bound that no model attains, and what is left of a bound when its time is up."""

from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.kernel import budget
from pchlogic.models import elaboration
from pchlogic.questions.answers import Options
from pchlogic.questions.bound import answer_bound
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certificate_of, verify

TREATED = "graph A -> B -> C, A -> C; bound P(C_{B=1}=1 | B=0) - E[C_{B=1} - C_{B=0}]"


@pytest.mark.parametrize(
    ("source", "lower", "upper", "attained"),
    [
        (TREATED, -1, 2, (False, False)),
        ("graph A -> C; bound P(C_{A=0}=0 | A=1, C=1) - P(C_{A=1}=1)", -1, 1, (True, False)),
        ("var A, B; bound (Var[B] + 2) / P(B=1)", 2, None, (True, False)),
        (
            "graph B -> C, B <-> C; assume P(B=1) = 1/2; "
            "bound P(C_{B=0}=0 | B=1, C=1) - P(C_{B=1}=1, C_{B=0}=0)",
            Fraction(-1, 2),
            1,
            (True, False),
        ),
    ],
)
def test_an_end_that_needs_a_rare_condition_is_sharp_and_open(source, lower, upper, attained):
    (question,) = load(source).questions
    answer = ask(question).answer
    assert (answer.lower, answer.upper, answer.attained) == (lower, upper, attained)
    assert verify(certificate_of(question, answer)).verdict == "sharp"


def test_a_bound_is_read_after_its_budget_has_run_out():
    def exhaust(*_):
        elaboration.forget()
        budget.tick(10**9)

    (question,) = load(TREATED).questions
    with budget.within(steps=10**8):
        answer = answer_bound(question, Options(progress=exhaust))
    assert (answer.verdict, answer.lower, answer.upper) == ("outer", -1, 2)
