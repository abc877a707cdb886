"""A certificate of format 1 keeps the meaning that its problem had in release 0.1.0."""

import pytest

from pchlogic.kernel.rejection import Rejected
from pchlogic.questions.evidence.certificates import verify


def valid(claim):
    problem = f"var A, L, B, Y in {{0, 1}}\ngraph A -> L -> B -> Y, A -> Y, L -> Y\ncheck {claim}\n"
    return {
        "format": "pchlogic certificate",
        "version": 1,
        "problem": problem,
        "verdict": "valid",
        "models": [],
    }


@pytest.mark.parametrize(
    ("claim", "today"),
    [
        ("P(Y=1 | do(A=1, B=L)) = P(Y_{A=1, B=L}=1)", "P(Y_{A=1, B=L}=1) = P(Y_{A=1, B=L}=1)"),
        ("E[L | do(a, L=A)] = E[A]", "E[L_{a, L=A}] = E[A]"),
        ("P(A=1 | do(A=L, L=A)) = P(L=1)", "P(A_{A=L, L=A}=1) = P(L=1)"),
        ("P(Y=1, 1) = P(Y=1 or 0)", "P(Y=1, (1)) = P(Y=1 or (0))"),
        ("E[Y^1] = E[Y]", "E[Y**1] = E[Y]"),
        ("P(y) <= sum_y P(y)", "P(y) <= sum_{y'} P(y')"),
    ],
)
def test_a_true_claim_is_accepted_and_restated(claim, today):
    assert today in verify(valid(claim)).problem


def test_a_claim_that_is_true_only_as_read_today_is_rejected():
    with pytest.raises(Rejected, match="counterexample"):
        verify(valid("P(Y=1 | do(A=1, B=L)) = P(Y_{A=1, B=L_{A=1}}=1)"))
