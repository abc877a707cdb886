"""Each verdict has a true claim that the kernel accepts, and false ones that come close to it."""

from fractions import Fraction

import pytest

from pchlogic.kernel.certificate import check
from pchlogic.kernel.claims import Premises, Verdict
from pchlogic.kernel.core import chance
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.rejection import Rejected
from pchlogic.questions.evidence.certificates import verify
from pchlogic.questions.evidence.recording import written
from tests.support.certificates import certified, restated, with_claim

COIN = "model M { U ~ bernoulli(1/2); V ~ bernoulli(1/2); X := U; Y := V }; "
TWINS = COIN + "model N { U ~ bernoulli(1/2); V ~ bernoulli(1/2); X := U; Y := %s }; compare M, N"
MODEL = "model M { U ~ bernoulli(1/3); X := U; Y := X; %s }"
FAMILY = "model M { param p in (0, 1); U ~ bernoulli(p); X := U; %s }"
BOW = "graph X -> Y, X <-> Y; "
TABLE = "data P(X, Y) {(0,0): 1, (0,1): 2, (1,0): 3, (1,1): 4}; "

UNCERTIFIED = {"unknown", "condition", "estimate"}
STRONGER = {"holds": "valid", "fails": "invalid", "outer": "sharp"}  # whose evidence serves for both

# The verdict, a problem that has it, and an edit after which the problem has another.
NEAR_MISSES = [
    ("valid", "var X, Y; check P(X=1, Y=1) <= P(Y_{X=1}=1)", "<=", "<"),
    ("valid", "var X; check P(X=1 | X=1) = 1", "check", "assume P(X=1) = 0\ncheck"),
    ("invalid", BOW + "check P(Y=1 | X=1) = P(Y_{X=1}=1)", ", X <-> Y", ""),
    ("sat", "var X; find P(X=1) >= 1", ">=", ">"),
    ("unsat", "var X; find P(X=1) > 1", ">", ">="),
    ("inconsistent", "var X; assume P(X=1) > 1; check P(X=1) = 0", ">", ">="),
    ("inconsistent", "var X; assume P(X=1) > 1; bound P(X=1)", ">", ">="),
    ("inconsistent", "var X; assume P(X=1) > 1; collapse L2 to L1", ">", ">="),
    ("value", MODEL % "eval P(Y=1)", "1/3", "1/4"),
    ("value", FAMILY % "eval P(X=1)", "X=1", "X=0"),
    ("undefined", MODEL % "eval P(X=1 | X != Y)", "!=", "="),
    ("undefined", MODEL % "check P(X=1 | X != Y) >= 0", "!=", "="),
    ("holds", MODEL % "check P(Y=1) <= 1/3", "<=", "<"),
    ("holds", FAMILY % "check P(X=1) < 1", "(0, 1)", "(0, 1]"),
    ("fails", MODEL % "check P(Y=1) < 1/3", "<", "<="),
    ("fails", FAMILY % "check P(X=1) < 1/2", "(0, 1)", "(0, 1/2)"),
    ("sharp", BOW + TABLE + "bound P(Y_{X=1}=1)", ", X <-> Y", ""),
    ("outer", "var X; assume P(X=1) < 1/2; bound P(X=1)", "1/2", "2/3"),
    ("collapses", "graph X -> Y; assume positive; collapse L2 to L1", "X -> Y", "X -> Y, X <-> Y"),
    ("collapses", "graph X -> Y; assume positive; collapse L2 to L1", "L2", "L3"),
    ("collapses", MODEL % "collapse L3 to L2", "to L2", "to L1"),
    ("separates", "graph X -> Y; collapse L3 to L2", "X -> Y", "X, Y"),
    ("separates", MODEL % "collapse L2 to L1", "L2 to L1", "L3 to L2"),
    ("identifiable", "graph X -> Y; identify P(Y_{X=1}=1)", "X -> Y", "X -> Y, X <-> Y"),
    ("identifiable", "graph X -> Y; identify P(Y_{X=1}=1)", "from P(X, Y)", "from P(Y)"),
    ("unidentifiable", BOW + "identify P(Y_{X=1}=1)", "from P(X, Y)", "from P(Y | do(X))"),
    ("none", TWINS % "U", "Y := U", "Y := 1 - V"),
    ("L1", TWINS.replace("Y := V", "Y := U") % "X", "Y := X", "Y := V"),
    ("L2", TWINS % "X xor V", "X xor V", "1 - V"),
    ("L3", TWINS % "1 - V", "1 - V", "X xor V"),
]


def rejected(data, cause=None):
    with pytest.raises(Rejected, match=cause):
        check(data)


def test_every_verdict_has_a_near_miss():
    assert {verdict for verdict, *_ in NEAR_MISSES} == set(Verdict) - UNCERTIFIED


@pytest.mark.parametrize(("verdict", "text", "old", "new"), NEAR_MISSES, ids=[row[0] for row in NEAR_MISSES])
def test_evidence_does_not_carry_over_to_a_near_miss(verdict, text, old, new):
    own = certified(text)
    assert verify(own).verdict == STRONGER.get(verdict, verdict) and old in own["problem"]
    if verdict in STRONGER:
        own = with_claim(own, verdict=verdict)
        assert [theorem.claim.verdict for theorem in check(own)] == [verdict]
    rejected(restated(own, own["problem"].replace(old, new)))
    rejected(with_claim(own, witnesses=[], refutations=[]))
    for other in UNCERTIFIED:
        rejected(with_claim(own, verdict=other))


def test_a_premise_must_follow_from_what_is_given():
    own, effect = (
        certified("graph X -> Y; assume positive; collapse L2 to L1"),
        chance([("Y", 1)], [("X", 1)]),
    )
    rejected(with_claim(own, premises=written(Premises(shared=(effect,)))), "not of the lower layer")
    never = chance([("Y", 1), ("Y", 0)])
    for term in (never, Fraction(0)):
        rejected(with_claim(own, premises=written(Premises(positive=(term,)))), "may not be positive")


@pytest.mark.parametrize(
    "text",
    [
        "graph X -> Z -> Y, X <-> Y; check P(y_x) = sum_z P(z | x) sum_{x'} P(y | x', z) P(x')",
        "graph X <-> Y; check P(X=1, Y=0) + P(X=1, Y=1) - P(X=0, Y=1) <= 1",
    ],
)
def test_a_checker_need_not_repeat_the_provers_simplifications(text, monkeypatch):
    usual = certified(text)
    with monkeypatch.context() as patch:
        patch.setattr(Frame, "marginalised", lambda _, poly: poly)
        plain = certified(text)
        assert verify(usual).verdict == "valid"
    assert plain != usual and verify(plain).verdict == "valid"
