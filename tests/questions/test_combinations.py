"""Constructs in one question together: each gives an answer or a refusal, and two ways to ask agree."""

import random

import pytest

import pchlogic
from pchlogic.errors import InputError
from tests.support.command import pch, run

CHAIN = "graph Z -- X -- Y; assume markovian"
GRAPHS = ["graph Z -> X -> Y", "graph X -> Y, X <-> Y", "order X, Y", "graph X o-> Y", "graph like X -> Y"]
ASSUMPTIONS = ["positive", "Y_x _||_ X", "P(Y_{X=0} > Y_{X=1}) = 0", "E[Y | do(R)] = 1/2", "E[X] = 1"]
REGIMES = ["X ~ bernoulli(1/3)", "X := 1 - X", "X := 1"]
TERMS = ["E[Y_{X=1} - Y_{X=0}]", "E[Y | do(R)]", "E[Y_{X=0} * X]", "E[Y_{X=1} * Y_{X=0}]"]


@pytest.mark.parametrize("seed", range(8))
def test_collapse_agrees_with_the_claim_about_two_models(seed):
    graph, regime, said, term, layer = map(
        random.Random(seed).choice, (GRAPHS, REGIMES, ASSUMPTIONS, TERMS, ["L1", "L2"])
    )
    collapse, claim = pchlogic.run(
        f"var X, Y; {graph}; regime R {{ {regime} }}; assume {said}; collapse {term} to {layer}\n"
        f"models M, K; check agrees(M, K, {layer}) implies M.({term}) = K.({term})\n"
    )
    assert (collapse.verdict, claim.verdict) in [("collapses", "valid"), ("separates", "invalid")]


def test_an_assumption_about_a_regime_decides_the_members_of_a_class():
    said = "regime R { X ~ bernoulli(1/3) }; assume E[Y | do(R)] > E[Y | do(X=0)]"
    (picture,) = run(f"graph X -- Y; assume markovian; {said}; pag", "--json").results
    assert picture["verdict"] == "value" and picture["graph"]["arrows"] == [["X", "Y"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{CHAIN}; regime R {{ vary Y }}; assume E[Y | do(R)] = 1/2; pag", "can neither `vary`"),
        (
            "var X, Y in real; regime R { vary Y }; models M, K; bound M.E[Y | do(R)] - K.E[Y]",
            "finitely many values",
        ),
    ],
)
def test_what_does_not_combine_is_refused_by_its_name(text, cause):
    with pytest.raises(InputError, match=cause):
        pchlogic.run(text + "\n")


def test_a_collapse_over_a_class_with_an_empty_member_is_certified(tmp_path):
    data = "data P(Y_{X=0}, X) {(0,0): 1/4, (0,1): 1/4, (1,0): 1/8, (1,1): 3/8}"
    outcome = run(f"{CHAIN}; {data}; collapse Cov[X, Y] to L1", "--certificates", tmp_path)
    assert not outcome.err and "collapses" in pch("verify", tmp_path).out


@pytest.mark.parametrize(
    "text",
    [
        "var X, Y in any; graph X -> Y; assume faithful; collapse Cov[X, Y] to L2",
        "var X, Y in real; regime R { vary X }; explain E[Y | do(R)]",
    ],
)
def test_an_answer_without_a_certificate_is_no_fault(text, tmp_path):
    outcome = run(text, "--certificates", tmp_path)
    assert outcome.status == 0 and "fault" not in outcome.err and "cannot be stated" not in outcome.err


def test_a_false_independence_for_every_size_needs_no_long_search_for_a_proof():
    theory = "var Z, X, Y in any; graph Z -> X -> Y, Z -> Y; assume Y_x _||_ X | Z"
    (result,) = run(f"{theory}; check X _||_ Y | Z", "--json", "--stats").results
    assert result["verdict"] == "invalid" and sum(work["steps"] for work in result["work"]) < 500_000
