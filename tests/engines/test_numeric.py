"""The numeric search, on its own: every point is exact, and an aim is met at its rational optimum."""

import itertools
import math
import random
from dataclasses import replace
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.engines.numeric import multistart
from pchlogic.engines.prover.search import Search
from pchlogic.engines.system import Point, System
from pchlogic.engines.tasks import finish
from pchlogic.kernel import budget
from pchlogic.kernel.core import TRUE
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.shapes import shape
from pchlogic.models.elaboration import core_theory
from tests.support.frames import grounded, prover_of
from tests.support.verdicts import belongs


def system_of(theory, *atoms, aim=False):
    """The signs of the atoms; with `aim`, the last one is to be made large."""
    prover = prover_of(theory)
    encoder = Encoder(prover.frame)
    signs = [encoder.atom(shape(grounded(prover, atom))) for atom in atoms]
    facts = [[prover.suppose(sign.poly, sign.relation) for sign in each] for each in signs]
    system = System(prover).plus(itertools.chain(*facts))
    return replace(system, aim=facts[-1][0]) if aim else system


def solved(system):
    point = multistart.solve(system, 0) or multistart.solve(system, 1)
    assert all(map(point.meets, system.signs))
    assert all(sum(m for m, _ in law) == 1 and min(m for m, _ in law) > 0 for law in point.laws)
    return point


def test_an_optimum_inside_the_simplex_is_exact():
    system = system_of("graph X", "P(X=1) * P(X=0)^2 > 0", "P(X=1) * P(X=0)^2 > 1/10", aim=True)
    (law,) = solved(system).laws
    assert {unit["X", ()]: mass for mass, unit in law} == {0: Fraction(2, 3), 1: Fraction(1, 3)}


@pytest.mark.parametrize("seed", range(6))
def test_the_end_of_a_selection_bound_is_exact(seed):
    """P(Y=0) P(S=1 | Y=0) = a and P(Y=1) P(S=1 | Y=1) = b leave P(Y=1) at most 1 - a."""
    rng = random.Random(seed)
    a, b = (Fraction(rng.randrange(10**6, 4 * 10**6), 10**7 + 19) for _ in range(2))
    atoms = f"P(Y=0, S=1) = {a}", f"P(Y=1, S=1) = {b}", "P(Y=1) > 1/100"
    system = system_of("graph Y -> S", *atoms, aim=True)
    assert solved(system).probability(((("Y", ()), 1),)) == 1 - a


def test_independences_are_met_with_few_units():
    atoms = [f"P(X=1, {v}=1) = P(X=1) P({v}=1)" for v in "YZ"] + ["P(X=1, Y=Z) != P(X=1) P(Y=Z)"]
    (law,) = solved(system_of("graph X <-> Y <-> Z <-> X", *atoms)).laws
    assert len(law) <= 6 and max(mass.denominator for mass, _ in law) <= 10_000


def test_an_urn_meets_zeros_and_ties_in_small_numbers():
    atoms = (
        "P(X=1 | Y=1) >= 1",
        "P(X=1, Z=1) >= P(X=1) P(Z=1)",
        "P(Z=1 | X=1) <= P(Z=1)",
        "P(Y=1 | Z=0) > 1/2",
    )
    system = system_of("graph X <-> Y <-> Z <-> X", *atoms)
    point = multistart.briefly(system)
    assert all(map(point.meets, system.signs)) and max(mass.denominator for mass, _ in point.laws[0]) <= 50


def test_no_urn_is_made_up():
    assert multistart.briefly(system_of("graph X", "P(X=1) P(X=0) >= 1/4 + 1/10^15")) is None


def test_parameters_are_free_reals():
    system = system_of("graph X\nparam a in (0, 100)", "a * P(X=1) = 7", "a * P(X=0) = 2")
    assert list(solved(system).reals.values()) == [9]


@pytest.mark.parametrize(
    "atoms",
    [["P(X=1)^2 = 1/2"], ["P(X=1) P(X=0) > 1/4"], ["P(X=1) P(X=0) >= 1/4 + 1/10^15"]],
    ids=["irrational", "touching", "almost"],
)
def test_no_point_is_made_up(atoms):
    assert multistart.solve(system_of("graph X", *atoms), 0) is None


def test_an_irrational_constant_is_left_to_others():
    with pytest.raises(budget.GaveUp, match="rational"):
        multistart.solve(system_of("graph X", "P(X=1)^2 = sqrt(2) / 2"), 0)


def test_long_fractions_are_rounded():
    system = system_of("graph X, Y", "P(X=1) P(Y=1) = 1/5")
    x = Fraction(2**40 + 12345, 2**41)
    laws = [[(p, {(v, ()): 1}), (1 - p, {(v, ()): 0})] for v, p in (("X", x), ("Y", 1 / (5 * x)))]
    point = multistart.rounded(system, Point(system.frame, laws))
    assert all(map(point.meets, system.signs))
    assert max(mass.denominator for law in point.laws for mass, _ in law) <= 20


def data(sizes, inputs, seed):
    """The table of a random network; lower-case names are hidden."""
    rng, counts = random.Random(seed), {}
    rows = {}
    for values in itertools.product(*map(range, sizes.values())):
        at, mass = dict(zip(sizes, values, strict=True)), 1
        for v, size in sizes.items():
            row = rows.setdefault((v, *(at[p] for p in inputs.get(v, ""))), rng.sample(range(1, 7), size))
            mass *= Fraction(row[at[v]], sum(row))
        key = tuple(at[v] for v in sizes if v.isupper())
        counts[key] = counts.get(key, 0) + mass
    scale = math.lcm(*(mass.denominator for mass in counts.values()))
    table = ", ".join(f"{key}: {mass * scale}" for key, mass in counts.items())
    return f"data P({', '.join(filter(str.isupper, sizes))}) {{{table}}}"


@pytest.mark.parametrize(
    ("structure", "sizes", "inputs"),
    [
        (
            "latent U -> A, B\nlatent V -> B, C\nlatent W -> A, C",
            {"u": 3, "v": 3, "w": 3, "A": 2, "B": 2, "C": 2},
            {"A": "uw", "B": "uv", "C": "vw"},
        ),
        (
            "var X in 0..2\ngraph W -> Z -> X -> Y, W <-> X, W <-> Y",
            {"u": 2, "v": 2, "W": 2, "Z": 2, "X": 3, "Y": 2},
            {"W": "uv", "Z": "W", "X": "Zu", "Y": "Xv"},
        ),
    ],
    ids=["triangle", "napkin"],
)
def test_data_are_fitted_with_finite_latents(structure, sizes, inputs):
    (question,) = load(f"{structure}\n{data(sizes, inputs, 1)}\nfind 1 > 0").questions
    with budget.within(60):
        found = finish(Search(core_theory(question.theory)).task(TRUE))
    assert belongs(found.model, question.theory)
