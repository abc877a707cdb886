"""Near misses of sharp bounds: ends that are only approached, reweighted models, and lemmas."""

from dataclasses import replace
from fractions import Fraction

import pytest

from pchlogic.engines.prover.search import Search
from pchlogic.kernel.acceptance import accept
from pchlogic.kernel.claims import Bound, Claim, Premises, Proof, Reweighting, Scope, Verdict, Witness
from pchlogic.kernel.core import (
    Comparison,
    Division,
    Exogenous,
    Extremum,
    Operation,
    Outcome,
    Parameter,
    Power,
    Product,
    Sum,
    chance,
    difference,
)
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.obligations import goals
from pchlogic.kernel.printing import describe
from pchlogic.kernel.product import obligation
from pchlogic.kernel.reals import SMALL, sign
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.kernel.theory import Distribution, Holds, Positive, Theory

DOMAINS = {"X": (0, 1), "Y": (0, 1)}
X, Y, BOTH = chance([("X", 1)]), chance([("Y", 1)]), chance([("X", 1), ("Y", 1)])
HALF, U = Fraction(1, 2), Parameter("u", None)


def model(x, y=0, both=0):
    neither = Sum((difference(1, x), difference(both, y)))
    masses = {(0, 0): neither, (0, 1): difference(y, both), (1, 0): difference(x, both), (1, 1): both}
    return Scm(DOMAINS, (Noise(("A", "B"), masses),), {"X": Exogenous("A"), "Y": Exogenous("B")})


def accepted(bound, ends, models, premises=Premises(), verdict=Verdict.SHARP):  # noqa: B008
    """With a refutation of each goal that has one."""
    claim = Claim(bound, verdict, ends)
    try:
        tasks = [obligation(*goal) for goal in goals(claim, premises)]
        found = tuple(Search(task.theory, guessing=False).decide(task.goal) for task in tasks)
        return bool(accept(claim, Proof(tuple(Witness((m,)) for m in models), found, premises)))
    except (Rejected, ValueError):
        return False


def scope(*assumptions, diagram=None):
    return Scope((Theory(DOMAINS, diagram, assumptions),))


def test_the_lowest_power_decides_a_sign():
    assert sign(difference(SMALL, Power(SMALL, 2))) == sign(difference(Fraction(1, 10**99), SMALL)) == 1
    assert sign(difference(Division(Power(SMALL, 2), SMALL), SMALL)) == 0


def test_an_end_must_be_approached_and_not_just_near():
    bound = Bound(scope(Holds(Comparison(">", X, HALF))), X)
    assert accepted(bound, (HALF, 1), [model(Sum((HALF, SMALL))), model(1)])
    for near in Sum((HALF, Fraction(1, 10**99), SMALL)), difference(HALF, SMALL), HALF:
        assert not accepted(bound, (HALF, 1), [model(near), model(1)])
    assert not accepted(bound, (HALF, 1), [model(Sum((HALF, SMALL))), model(Sum((1, SMALL)))])


def test_an_infinite_end_must_be_approached_on_its_own_side():
    bound = Bound(scope(), Division(1, X), (Comparison("!=", X, 0),))
    assert accepted(bound, (1, None), [model(1), model(SMALL)])
    assert not accepted(bound, (1, None), [model(1), model(Fraction(1, 10**99))])
    assert not accepted(bound, (None, None), [model(1), model(SMALL)])


def test_a_claim_cannot_hold_the_infinitesimal():
    bound = Bound(scope(Holds(Comparison(">=", X, SMALL))), X)
    assert not accepted(bound, (None, 1), [model(SMALL)], verdict=Verdict.OUTER)
    assert accepted(Bound(scope(), X), (None, 1), [model(SMALL)], verdict=Verdict.OUTER)


# Frechet's bounds, with u for P(X=1, Y=1).
MARGINS = Distribution(("X",)), Distribution(("Y",))
LOW, HIGH = Extremum("max", (0, difference(Sum((X, Y)), 1))), Extremum("min", (X, Y))
LAWFUL = ((1,), X), ((1,), Y), ((-1,), difference(1, Sum((X, Y))))


def frechet(low=LOW, within=None, limits=None, family=None, unknowns=("u",), witnesses=1):
    limits = (*LAWFUL, ((1,), low)) if limits is None else limits
    lower = Reweighting(family or model(X, Y, U), unknowns, limits)
    upper = Reweighting(model(X, Y, HIGH), (), ())
    bound, example = Bound(within or scope(), BOTH, (), MARGINS), model(HALF, HALF, HALF / 2)
    return accepted(bound, (low, HIGH), [example] * witnesses, Premises(reweightings=(lower, upper)))


def test_a_reweighting_shows_symbolic_ends_to_be_sharp():
    assert frechet()


@pytest.mark.parametrize(
    "change",
    [
        {"low": 0},  # its limits cannot always be met
        {"low": 0, "limits": (((1,), 0),)},  # a mass may be negative
        {"low": 0, "limits": LAWFUL},  # the end is not attained
        {"low": 0, "limits": (), "family": model(X, 0, 0)},  # a source changes
        {"low": 0, "limits": (*LAWFUL, ((1,), 0), ((0,), Division(1, 0)))},  # a limit is never defined
        {"limits": (*LAWFUL, ((1,), LOW), ((-1,), difference(-1, U)))},  # a limit names an unknown
        {"family": model(X, Y, Division(U, Division(X, X)))},  # a mass may be undefined
        {"within": scope(Holds(Comparison(">=", BOTH, Fraction(1, 8))))},  # the model leaves the theory
        {"within": scope(Positive())},
        {"within": scope(diagram=Diagram(("X", "Y")))},
        {"low": 0, "unknowns": ("u", "u"), "limits": (((1, -1), -1),)},  # two unknowns are one
        {"within": replace(scope(), assumptions=(Comparison(">=", BOTH, Fraction(1, 8)),))},
        {"witnesses": 0},
    ],
)
def test_a_reweighting_that_misses(change):
    assert not frechet(**change)


def test_numbers_are_not_sharp_for_sources_just_because_some_model_attains_them():
    ends, models = (0, 1), [model(0), model(1, 1, 1)]
    assert accepted(Bound(scope(), BOTH), ends, models)
    assert not accepted(Bound(scope(), BOTH, (), MARGINS), ends, models)


def test_an_end_that_divides_by_data_must_be_defined_somewhere():
    def outer(assumed, lower, *models):
        bound = Bound(scope(Holds(assumed)), Y, (), MARGINS)
        return accepted(bound, (Division(Product((lower, X)), X), None), models, verdict=Verdict.OUTER)

    never = Comparison("=", X, 0)
    assert not outer(never, 5) and not outer(never, 5, model(0))
    assert outer(Comparison("=", X, 1), 0, model(1))


def test_the_print_says_where_an_end_holds():
    claim = Claim(Bound(scope(), Y, (), MARGINS), Verdict.OUTER, (0, Division(Y, X)))
    assert "  where (P[(X = 1)] != 0)" in describe(claim)


def test_a_mean_has_one_form_however_it_is_summed():
    family, either = model(X, Y, U), Operation("or", (Outcome("X"), Outcome("Y")))
    assert family.polynomial(X.quantity) == Product((1, X))
    assert family.polynomial(either) == Sum((Product((1, X)), Product((-1, U)), Product((1, Y))))
    assert family.polynomial(Operation("+", (either, Operation("not", (either,))))) == 1


def test_a_lemma_must_be_defined_and_true():
    def outer(lemma, upper):
        premises = Premises(lemmas=(lemma,))
        return accepted(Bound(scope(), BOTH), (0, upper), [], premises, Verdict.OUTER)

    assert outer(Comparison("<=", BOTH, X), 1)
    assert not outer(Comparison("<=", BOTH, HALF), HALF)
    assert not outer(Comparison("=", Division(1, 0), 0), HALF)
