"""The weaker questions that stand in for one with `agrees`."""

from collections import Counter

import pytest

import pchlogic
from tests.support import agreement
from tests.support.certificates import certified

THREE = "var X, Y, Z; models M, N; "


def test_the_weaker_questions_answer_as_the_product_does():
    tally = sum(map(agreement.audit, range(6)), Counter())
    assert {"valid", "invalid"} <= tally.keys()


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("var X, Y, Z, W; models M, N; check agrees(M, N, L3) implies agrees(M, N, L2)", "valid"),
        (THREE + "check agrees(M, N, L2) implies agrees(M, N, P(Y_{X=0}, X))", "valid"),
    ],
)
def test_a_proof_from_less_agreement_has_a_certificate(source, verdict):
    (result,) = pchlogic.run(source)
    assert "does not check what was drawn from `agrees`" in str(result)
    assert pchlogic.verify(result.certificate()).verdict == result.verdict == verdict


def test_the_search_for_pairs_reaches_where_the_equations_do_not():
    (result,) = pchlogic.run("var X, Y, Z, W; models M, N; check agrees(M, N, L2) implies agrees(M, N, L3)")
    assert result.verdict == "invalid"
    first, second = result.answer.models
    assert agreement.tuples.agree(first, second, 2)
    assert not agreement.tuples.agree(first, second, 3)


def test_a_witness_of_the_weaker_question_must_meet_the_whole_agreement():
    """The agreement is dropped from this bound, as it names no term of L2."""
    term = "bound M.P(Y_{X=1}=1, Y_{X=0}=0) + N.P(Y_{X=1}=0, Y_{X=0}=0)"
    data = certified(f"graph X -> Y; models M, N; assume true; {term}")
    with pytest.raises(pchlogic.InputError, match="break an assumption"):
        pchlogic.verify({**data, "problem": f"graph X -> Y; models M, N; assume agrees(M, N, L2); {term}"})


def test_a_witness_of_two_models_shows_what_they_share():
    (result,) = pchlogic.run("var X, Y; models M, N; find agrees(M, N, L1) and not agrees(M, N, L2)")
    assert "The two models both give" in str(result) and "<- differs" in str(result)
