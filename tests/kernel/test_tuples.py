"""Near misses for assumptions about a tuple, diagrams with cycles, and tables of any outcomes."""

from fractions import Fraction

import pytest

from pchlogic.kernel.acceptance import accept
from pchlogic.kernel.claims import Claim, Collapse, Find, Proof, Scope, Verdict, Witness
from pchlogic.kernel.core import TRUE, Comparison, Division, Exogenous, Outcome, chance, do, probability
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.layers import determined
from pchlogic.kernel.product import about
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.kernel.theory import Joint, Theory

DOMAINS = {"X": (0, 1), "Y": (0, 1)}
ANY = Theory(DOMAINS)
X, Y, Y1 = Outcome("X"), Outcome("Y"), Outcome("Y", do([("X", 1)]))
COIN = Noise(("U",), {(0,): Fraction(1, 2), (1,): Fraction(1, 2)})
COPY, FORK = (Scm(DOMAINS, (COIN,), {"X": Exogenous("U"), "Y": y}) for y in (X, Exogenous("U")))


def test_a_witness_meets_the_assumptions_about_its_tuple():
    effect = chance([("Y", 1)], [("X", 1)])
    claim = Claim(
        Find(Scope((ANY, ANY), (), (Comparison(">", effect, about(effect, 1)),)), TRUE), Verdict.SAT
    )
    assert accept(claim, Proof((Witness((COPY, FORK)),))).claim == claim
    with pytest.raises(Rejected, match="break an assumption"):
        accept(claim, Proof((Witness((FORK, COPY)),)))


def test_a_frame_must_break_each_cycle():
    theory = Theory(DOMAINS, Diagram(("X", "Y"), (("X", "Y"), ("Y", "X"))))
    assert Frame(theory, [("Y", "X")], ("X", "Y"), None).diagram.arrows == (("Y", "X"),)
    with pytest.raises(Rejected, match="cycle"):
        Frame(theory, [], ("X", "Y"), None)
    with pytest.raises(Rejected, match="cycle"):
        Scope((theory,))


def test_a_pair_agrees_on_each_joint():
    effect = probability([(Y1, 1)])

    def separates(joint):
        claim = Claim(Collapse(Scope((ANY,)), (effect,), (joint,)), Verdict.SEPARATES, (effect,))
        return accept(claim, Proof((Witness((COPY, FORK)),)))

    assert separates(Joint((Y1,), given=((X, 1),)))
    for joint in (Joint((Y1,), given=((X, 0),)), Joint((Y1, X)), Joint((X,), part=((Y1, 1),))):
        with pytest.raises(Rejected, match="a source differs"):
            separates(joint)


def test_a_joint_determines_only_what_it_covers():
    part, conditional = [Joint((Y1,), part=((X, 1),))], [Joint((Y1,), given=((X, 1),))]
    inside, outside, stratum = (probability(t) for t in ([(Y1, 1), (X, 1)], [(Y1, 1), (X, 0)], [(X, 1)]))
    assert determined(inside, part) and determined(stratum, part)
    assert not any(
        determined(t, part) for t in (outside, probability([(Y1, 1)]), probability([(Y, 1), (X, 1)]))
    )
    assert determined(Division(inside, stratum), conditional)
    assert not any(determined(t, conditional) for t in (inside, stratum, Division(outside, stratum)))
    assert not determined(Division(inside, probability([(Y1, 1)])), conditional)
