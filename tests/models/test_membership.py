"""Membership of a theory, against its definition and on the cases that tell its clauses apart."""

import itertools
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.models.membership import breach
from pchlogic.models.scm import Parameter
from pchlogic.models.theory import Holds, Order, Positive, Theory
from pchlogic.models.valuation import joint
from pchlogic.syntax.parser import parse
from pchlogic.syntax.tree import Outcome
from tests.support import naive

COINS = "U ~ bernoulli(1/2); V ~ bernoulli(1/2); W ~ bernoulli(1/2); "
PARITY = COINS + "A := U; B := V; C := U xor V"
CROSS_WORLD = COINS + "A := U; B := if A then V else W; C := if A then W else V"


def cause(theory, body, others=""):
    model = load(f"model M {{ {body} }}").models["M"]
    document = load(f"{others}\ntheory T {{\n{theory}\n}}")
    found = breach(model, document.theories["T"])
    return found and found.cause


@pytest.mark.parametrize(
    ("theory", "body", "wanted"),
    [
        ("var A in 0..2", "A := 0", "its A takes the values {0, 1}, not {0, 1, 2}"),
        ("var A, B", "A := 0", "it has no variable B"),
        ("graph A, B", COINS + "A := U; B := A", "B responds to A, but the graph has no arrow A -> B"),
        ("graph A, B", "U ~ {0: 1, 1: 0}; A := 0; B := A and U", None),
        ("graph A, B", COINS + "A := U; B := U", "A and B are confounded"),
        ("graph A, B", COINS + "A := U; B := U xor V", None),
        ("graph A, B, C", PARITY, "{A, B} and C are confounded"),
        ("graph A <-> B, C", PARITY, "are confounded"),
        ("graph A <-> C <-> B", PARITY, None),
        ("graph A <-> B <-> C", COINS + "A := U; B := U; C := U", "A and C are confounded"),
        ("graph A -> B, A -> C", CROSS_WORLD, "B and C are confounded"),
        ("graph A -> B, A -> C; semantics ffrcistg", CROSS_WORLD, None),
        ("var A, B, C; assume markovian", CROSS_WORLD, "are confounded"),
        ("latent L -> A, B; latent K -> B, C", COINS + "A := U; B := U and V; C := V", None),
        ("latent L -> A, B; graph B <-> C", COINS + "A := U; B := U and V; C := V", None),
        ("latent L -> A, B; latent K -> B, C", COINS + "A := U; B := U; C := U", "A and C are confounded"),
        (
            "latent L -> A, B; latent K -> B, C; latent J -> A, C",
            COINS + "A := U; B := U; C := U",
            "cannot be shown",
        ),
        ("latent L -> A, B; graph C", "U ~ uniform(0..3); A := U > 1; B := U > 1; C := U = 1 or U = 3", None),
        ("var A, B, C; order C, A", COINS + "A := U; B := A; C := B", "against this order"),
        ("var A, B, C; order C, A", COINS + "A := U; B := A - A; C := B", None),
        ("var A, B; assume positive", COINS + "A := U; B := A or V", "P(A=1, B=0) must be positive"),
        ("var A, B, C; assume positive", COINS + "A := U; B := U xor V; C := V xor W", None),
        ("var A, B; assume P(B=1 | A=1) P(A=1) = 0", "A := 0; B := 0", "divides by P(A=1)"),
        ("var A, B; assume P(b | do(a)) = P(b)", COINS + "A := U; B := A", "false"),
        ("var A, B; data P(B | A) {(1, 1): 3}", COINS + "A := U; B := A", None),
        ("var A, B; data P(B | A) {(1, 1): 3}", "A := 0; B := A", "P(A=1) must be positive"),
        ("var A, B; data P(B | do(A)) {(1, 1): 3, (0, 1): 1}", "A := 0; B := A", "is 1 in it, not 3/4"),
    ],
)
def test_each_statement(theory, body, wanted):
    found = cause(theory, body)
    assert found is None if wanted is None else wanted in found


def test_agreement_is_over_the_other_model_s_variables():
    other = "model N { U ~ bernoulli(1/2); A := U; C := A }"
    assert cause("var A, B, C; assume agrees(N, L3)", COINS + "A := V; B := not A; C := not B", other) is None
    assert cause("var A, B, C; assume agrees(N, L1)", COINS + "B := V; A := B; C := B", other) is None
    assert "do(A=" in cause("var A, B, C; assume agrees(N, L2)", COINS + "B := V; A := B; C := B", other)


def test_a_witness_s_parameters_lie_in_their_ranges():
    model, share = load("model M { A := 1 }").models["M"], Parameter("d", Fraction(0), Fraction(2))
    claim = Holds(parse("P(A=1) <= d", model.domains, ["d"]))
    theory = Theory(model.domains, assumptions=(claim,), parameters=(share,))
    causes = [breach(replace(model, values={"d": Fraction(k, 2)}), theory) for k in (1, 2, 4)]
    assert [found is None for found in causes] == [False, True, False]
    assert "cannot be shown" in breach(model, theory).cause


def test_a_long_confounded_chain_is_checked_by_its_structure():
    lines = [f"C{k} ~ bernoulli(1/3); U{k} ~ bernoulli(1/4)" for k in range(61)]
    lines += [f"V{k} := (C{k} and C{k + 1}) xor U{k}" for k in range(60)]
    graph = " <-> ".join(f"V{k}" for k in range(60))
    assert cause(f"graph {graph}; assume positive", "\n".join(lines)) is None


def responses(model):
    """For each unit, each variable's response to every full assignment."""
    points = [
        dict(zip(model.domains, row, strict=True)) for row in itertools.product(*model.domains.values())
    ]
    units = []
    for unit, mass in naive.units(model):
        others = (
            (v, [[(w, x) for w, x in point.items() if w != v] for point in points]) for v in model.domains
        )
        units.append(({v: [naive.solve(model, unit, do)[v] for do in dos] for v, dos in others}, mass))
    return points, units


def influence(points, units):
    return {
        (cause, variable)
        for (i, a), (j, b) in itertools.combinations(enumerate(points), 2)
        if len(changed := [v for v in a if a[v] != b[v]]) == 1
        for cause, variable in itertools.product(changed, a)
        if any(unit[variable][i] != unit[variable][j] for unit, _ in units)
    }


def independent(units, left, right, places):
    both, first, second = Counter(), Counter(), Counter()
    for unit, mass in units:
        a, b = (tuple(unit[v][k] for v in side for k in places) for side in (left, right))
        both[a, b] += mass
        first[a] += mass
        second[b] += mass
    return all(both[a, b] == first[a] * second[b] for a in first for b in second)


def test_membership_is_its_definition():
    rng, seen = random.Random(0), Counter()
    for _ in range(40):
        domains = dict.fromkeys("ABCD"[: rng.choice([3, 3, 4])], (0, 1))
        own = naive.random_diagram(rng, domains, arrows=0.3, arcs=0.3)
        model = (
            naive.random_model_of(rng, own, domains)
            if len(domains) == 3
            else naive.random_model(rng, domains, units=2)
        )
        points, units = responses(model)
        arrows = influence(points, units)
        diagram = replace(
            own,
            arrows=tuple(sorted(arrows))[rng.random() < 0.2 :],
            arcs=naive.random_diagram(rng, domains, arcs=0.5).arcs,
        )
        for single_world in (False, True):
            worlds = [[k] for k in range(len(points))] if single_world else [range(len(points))]
            fits = arrows <= set(diagram.arrows) and all(
                independent(
                    units, left, [v for v in domains if not {v, *diagram.siblings[v]} & set(left)], places
                )
                for size in range(1, len(domains))
                for left in itertools.combinations(domains, size)
                for places in worlds
            )
            seen["graph", fits] += 1
            assert (breach(model, Theory(domains, diagram, single_world=single_world)) is None) == fits
        listed = rng.sample(list(domains), 3)
        fits = any(
            all(order.index(a) < order.index(b) for a, b in [*arrows, *itertools.pairwise(listed)])
            for order in itertools.permutations(domains)
        )
        seen["order", fits] += 1
        assert (breach(model, Theory(domains, assumptions=(Order(tuple(listed)),))) is None) == fits
        fits = len(naive.layer_theory(model, 1)) == len(points)
        seen["positive", fits] += 1
        assert (breach(model, Theory(domains, assumptions=(Positive(),))) is None) == fits
    assert len(seen) == 6


def test_the_test_for_positivity_leaves_later_values_alone():
    """It weighs every value of a parent with 1, and such a law has no true marginals."""
    text = "U ~ uniform(0..3); V ~ bernoulli(1/2); W := V; Y := U <= 1; Z := if Y then W = U else W + 2 = U"
    (model,) = load(f"model M {{ {text} }}").models.values()
    assert breach(model, Theory(model.domains, assumptions=(Positive(),))) is None
    assert joint(model, [Outcome("Y")]) == {(0,): Fraction(1, 2), (1,): Fraction(1, 2)}
