"""Generic claims: regions that are not dense or not open, and orders without a witness, are rejected."""

import pytest

from pchlogic.kernel.acceptance import accept
from pchlogic.kernel.claims import Claim, Generic, Premises, Proof, Scope, Verdict, Witness
from pchlogic.kernel.core import (
    Choice,
    Comparison,
    Division,
    Lookup,
    Mean,
    Outcome,
    Parameter,
    Product,
    Some,
    chance,
    difference,
)
from pchlogic.kernel.density import require_families
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.kernel.theory import Agrees, Holds, Range, Theory
from tests.support.certificates import problems_of, proved, witness

COIN = "U ~ bernoulli(1/2); "
X, Y = chance([("X", 1)]), chance([("Y", 1)])
EFFECT = Comparison("!=", chance([("Y", 1)], [("X", 1)]), chance([("Y", 1)], [("X", 0)]))


@pytest.mark.parametrize(
    ("text", "verdict", "region", "source", "barren", "cause"),
    [
        ("check generic P(X=1) > 1/3", "valid", Comparison(">", 1, Y), "X := 1; Y := 0", (), "thin"),
        ("check generic P(X=1) != 1", "invalid", Comparison("=", X, 1), "X := 1; Y := 0", (), "not be open"),
        ("check generic P(X=1) != 0", "valid", Comparison("!=", X, 0), "X := 0; Y := 0", (), "outside"),
        ("check generic P(y_x) != P(y_{x'})", "valid", EFFECT, COIN + "X := U; Y := X", (), "no witness"),
        ("check generic 0 = 0", "valid", EFFECT, COIN + "X := U; Y := X", ((("Y", "X"),),), "not refuted"),
        # Two crossing lines, on one of which P(X=1) is 0 throughout.
        ("assume P(X=1) P(Y=1) = 0; check generic P(X=1) > 0", "valid",
         Comparison("!=", X, 0), "X := 1; Y := 0", (), "neither"),
    ],
)  # fmt: skip
def test_near_misses(text, verdict, region, source, barren, cause):
    (problem,) = problems_of(f"var X, Y; {text}")
    proof = Proof((witness(f"var X, Y; {source}"),), (), Premises(region=region, barren=barren))
    with pytest.raises(Rejected, match=cause):
        accept(Claim(problem, Verdict(verdict)), proof)


@pytest.mark.parametrize(
    ("text", "convex"),
    [
        ("graph Z -> X -> Y, X <-> Y; assume P(X_{Z=1} < X_{Z=0}) = 0", True),
        ("graph X -> Y; assume P(X=1) P(Y=1) > 1/8", True),
        ("graph X -> Y; data P(X, Y) {(0,0): 1, (0,1): 2, (1,0): 3, (1,1): 4}", True),
        ("graph X -> Y; assume P(X=1, Y=1) = 0", False),
        ("graph X <-> Z <-> Y; assume P(X=1, Z=1, Y=1) = 0", False),
        ("var X, Y; assume P(X=1) = 0 or P(Y=1) = 0", False),
        ("var X, Y; assume markovian; assume P(X=1, Y=1) = 0", False),
        ("graph X -> Y; semantics ffrcistg; assume P(X=1, Y_{X=0}=1, Y_{X=1}=0) = 0", False),
    ],
)
def test_which_assumptions_leave_one_family_for_each_order(text, convex):
    (problem,) = problems_of(f"{text}; check generic P(X=1) > 0")
    if convex:
        require_families(problem.scope.theories[0])
    else:
        with pytest.raises(Rejected):
            require_families(problem.scope.theories[0])


@pytest.mark.parametrize("owner", [None, 0], ids=["a written model", "an agreement"])
def test_a_model_must_be_one_on_all_of_the_ranges(owner):
    p, ranges = Parameter("p", owner), (Range("p", 0, 1, (True, True)),)
    nonzero, domains = Comparison("!=", p, 0), {"X": (0, 1)}

    def generic(mass, **values):
        model = Scm(domains, (Noise(("U",), {(0,): mass, (1,): difference(1, mass)}),), {"X": 0}, values)
        if owner is None:
            scope, point = Scope((model,), ranges), Witness((), {"p": 1})
        else:
            theory = Theory(domains, assumptions=(Agrees(model, 1, ("X",)),), parameters=ranges)
            scope, point = Scope((theory,)), Witness((Scm(domains, (), {"X": 0}, {"p": 1}),))
        return proved(Generic(scope, nonzero), "valid", witnesses=[point], premises=Premises(region=nonzero))

    assert generic(p) and generic(0, v=Division(1, difference(2, p)))
    ends = Product((p, difference(p, 1)))  # only p = 0 and p = 1 give a model
    with pytest.raises(Rejected, match="not refuted"):
        generic(ends)
    with pytest.raises(Rejected, match="not refuted"):
        generic(0, v=Division(1, Choice(Comparison("=", ends, 0), 1, 0)))


@pytest.mark.parametrize("assumed", [True, False], ids=["in an assumption", "in the formula"])
def test_a_quantity_without_a_value_is_no_open_condition(assumed):
    """It has one just if P(X=1) P(Y=1) = 0, and on one of those two lines P(X=1) is 0 throughout."""
    (plain,) = problems_of("graph X, Y; check generic P(X=1) != 0")
    point, region = witness("var X, Y; X := 1; Y := 0"), plain.formula

    def generic(rows):
        negative = Comparison("<", Mean(Lookup((Outcome("X"), Outcome("Y")), dict.fromkeys(rows, 1))), 0)
        theory = plain.scope.theories[0].assuming(*[Holds(Comparison("!=", negative.left, 0))] * assumed)
        problem = Generic(Scope((theory,)), region if assumed else Some((region, negative)))
        return accept(Claim(problem, Verdict.VALID), Proof((point,), (), Premises(region=region)))

    with pytest.raises(Rejected, match="lacks a row"):
        generic([(0, 0), (0, 1), (1, 0)])
    with pytest.raises(Rejected, match="not refuted"):  # all that is left is the proof
        generic([(0, 0), (0, 1), (1, 0), (1, 1)])
