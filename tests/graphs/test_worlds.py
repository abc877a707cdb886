"""What networks of worlds, and Verma constraints, claim is true in random models."""

import itertools
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.graphs.independences import extended_parents
from pchlogic.graphs.parallel_worlds import obstacle
from pchlogic.graphs.textbook import factorisation
from pchlogic.graphs.verma import verma_constraints
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.membership import breach
from pchlogic.models.scm import Model, Noise
from pchlogic.models.theory import Theory
from pchlogic.models.valuation import holds
from pchlogic.syntax.parser import parse
from pchlogic.syntax.tree import If, Independent, Outcome
from tests.support import naive, paths
from tests.support.terms import random_outcome


def random_claim(rng, domains):
    groups = (rng.choice(sizes) for sizes in [(1, 1, 2), (1,), (0, 1, 2)])
    return Independent(*(tuple(random_outcome(rng, domains) for _ in range(size)) for size in groups))


def test_a_separation_of_counterfactuals_is_an_independence():
    shown = 0
    for diagram, rng in paths.diagrams(60, "ABCD", arrows=0.5, arcs=0.12):
        domains = dict.fromkeys(diagram.nodes, (0, 1))
        model = naive.random_model_of(rng, diagram, domains, positive=rng.random() < 0.7)
        for claim in (random_claim(rng, domains) for _ in range(15)):
            if obstacle(diagram, claim, single_world=False) is None:
                shown += 1
                assert holds(model, claim), claim
    assert shown > 200


def test_under_ffrcistg_only_single_worlds_are_separated():
    # The responses of M to X=0 and of Y to X=1 are one coin, which no single world shows.
    domains = dict.fromkeys("XMY", (0, 1))
    coins = tuple(Noise((name,), {(0,): Fraction(1, 2), (1,): Fraction(1, 2)}) for name in "UVW")
    x, u, v, w = map(Outcome, "XUVW")
    model = Model("Crossed", domains, coins, {"X": u, "M": If(x, v, w), "Y": If(x, w, v)})
    diagram = Diagram(tuple("XMY"), (("X", "M"), ("X", "Y")))
    assert breach(model, Theory(domains, diagram, single_world=True)) is None
    worlds = ["", "_{X=0}", "_{X=1}"]
    withheld = 0
    for first, second, given in itertools.product(worlds, worlds, ["", " | X"]):
        claim = parse(f"M{first} _||_ Y{second}{given}", domains)
        if obstacle(diagram, claim, single_world=True) is None:
            assert holds(model, claim)
        elif obstacle(diagram, claim, single_world=False) is None:
            withheld += not holds(model, claim)
    assert obstacle(diagram, parse("M_{X=0} _||_ Y_{X=0} | X", domains), single_world=True) is None
    assert withheld >= 6


def test_copies_that_must_be_equal_are_merged():
    theory = load("graph Z -> X -> Y, Z -> W -> Y").theory
    for claim, shown in [("Y_x _||_ X | W", True), ("Y_x _||_ X | Z_x", True), ("W_x _||_ W", False)]:
        found = obstacle(theory.diagram, parse(claim, theory.domains), single_world=False)
        assert (found is None) == shown


def test_verma_constraints_and_the_factorisation_hold_in_random_models():
    constraints = 0
    for diagram, rng in paths.tangles(40, "ABCDE"):
        domains = dict.fromkeys(diagram.nodes, (0, 1))
        if found := list(verma_constraints(diagram, domains)):
            constraints += len(found)
            model = naive.random_model_of(rng, diagram, domains, positive=True)
            for formula in [*found, factorisation(extended_parents(diagram), domains)]:
                assert holds(model, formula), formula
    assert constraints > 10


def test_a_verma_constraint_may_relate_variables_of_which_neither_causes_the_other():
    theory = load("graph B -> C -> V, C -> W, W <-> B, B <-> V").theory
    (constraint,) = verma_constraints(theory.diagram, theory.domains)
    _, rng = next(paths.diagrams(1, "ABC"))
    wider = Diagram(theory.diagram.nodes, theory.diagram.arrows, (*theory.diagram.arcs, ("V", "W")))
    assert holds(naive.random_model_of(rng, theory.diagram, theory.domains, positive=True), constraint)
    models = (naive.random_model_of(rng, wider, theory.domains, positive=True) for _ in range(5))
    assert not all(holds(model, constraint) for model in models)
