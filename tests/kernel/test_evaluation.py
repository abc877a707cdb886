"""Values, signs, membership and agreement, as the kernel finds them and as brute force does."""

import decimal
import itertools
import math
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

from pchlogic.kernel import agreement, budget, scm
from pchlogic.kernel.core import Division, Power, Product, Root, Sum, difference
from pchlogic.kernel.membership import require_member
from pchlogic.kernel.reals import equal, isolated, sign
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.valuation import NUMBERS, Undefined, Valuation
from pchlogic.models.elaboration import core_model, core_term, core_theory
from pchlogic.models.scm import Model, Noise
from pchlogic.models.theory import Markovian, Order, Positive, Theory
from pchlogic.syntax.ground import ground
from pchlogic.syntax.tree import Table
from tests.support import naive, terms
from tests.support.neighbours import neighbours
from tests.support.verdicts import belongs, posed


@pytest.mark.parametrize(("wide", "listed"), [(6, 4096), (1, 0)], ids=["narrow", "wide"])
def test_the_value_of_a_term(wide, listed, monkeypatch):
    monkeypatch.setattr(scm, "_WIDE", wide)
    monkeypatch.setattr(scm, "_LISTED", listed)
    seen = Counter()
    for seed in range(20):
        rng = random.Random(seed + wide)
        if seed % 2:
            model = terms.random_expression_model(rng, "ABCD", blocks=2)
        else:
            model = naive.random_model(rng, naive.random_domains(rng, "ABC", (1, 2, 2, 3)))
        valuation = Valuation([core_model(model)])
        for term in (terms.random_term(rng, model.domains) for _ in range(4)):
            try:
                wanted = naive.evaluate(model, term)
            except ZeroDivisionError:
                wanted = None
            try:
                found = valuation.value(core_term(ground(term, model.domains)))
            except Undefined:
                found = None
            assert found == wanted, seed
            seen[wanted if wanted in (None, 0) else 1] += 1
    assert len(seen) == 3


def root(n, degree=2):
    """The positive root of that degree, of a number that is no such power."""
    low = math.floor(n ** (1 / degree))
    return Root((-n, *[0] * (degree - 1), 1), low, low + 1)


def random_number(rng, depth):
    """A term, and its value to the precision of the context."""
    if not depth:
        n, degree = rng.choice([2, 3, 6]), rng.choice([2, 2, 3])
        return rng.choice([(root(n, degree), n ** (decimal.Decimal(1) / degree)), (-n, decimal.Decimal(-n))])
    (a, x), (b, y) = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    options = [(Sum((a, b)), x + y), (Product((a, b)), x * y), (Power(a, 3), x**3)]
    return rng.choice(options + ([(Division(a, b), x / y)] if abs(y) > 1e-9 else []))


def test_a_sign_shows_in_the_fortieth_digit():
    with decimal.localcontext(prec=90):
        for seed in range(30):
            term, value = random_number(random.Random(seed), 2)
            for side in (-1, 1):
                assert sign(difference(Fraction(value) + Fraction(side, 10**40), term)) == side, seed


def test_a_zero_in_disguise():
    two, three, six = root(2), root(3), root(6)
    nested = Root((1, 0, -10, 0, 1), 3, Fraction(13, 4))
    reducible = Root((6, 0, -5, 0, 1), Fraction(141, 100), Fraction(142, 100))
    for first, second in [
        (Product((two, three)), six),
        (Sum((two, three)), nested),
        (Division(1, difference(three, two)), nested),
        (reducible, two),
        (Root((-4, 0, 1), 1, 3), 2),
    ]:
        assert equal(first, second) and sign(difference(first, second)) == 0
        assert sign(difference(first, Sum((second, Fraction(1, 10**60))))) == -1
        with pytest.raises(Undefined):
            NUMBERS.value(Division(1, difference(first, second)))


@pytest.mark.parametrize(
    "stated",
    [
        Root((1, 0, 1), -1, 1),
        Root((-2, 0, 1), -2, 2),
        Root((0, -1, 0, 1), -2, 2),
        Root((-2, 0, 1), 2, 1),
        Root((-1, 1, 0), 0, 2),
        Root((), 0, 1),
    ],
    ids=["none", "two", "three", "reversed", "no leading term", "no polynomial"],
)
def test_an_interval_must_hold_one_root(stated):
    with pytest.raises(Rejected):
        isolated(stated)


def is_member(model, theory):
    try:
        require_member(core_model(model), core_theory(theory), NUMBERS)
    except Rejected:
        return False
    return True


def test_membership_of_a_structure():
    seen, domains = Counter(), dict.fromkeys("ABC", (0, 1))
    for seed in range(40):
        rng = random.Random(seed)
        own = naive.random_diagram(rng, domains, arrows=0.4)
        model = naive.random_model_of(rng, own, domains)
        if seed % 2:
            model = naive.random_model(rng, domains, units=rng.choice([2, 4]), order=own.order)
        diagram = replace(
            own, arrows=own.arrows[rng.random() < 0.2 :], arcs=naive.random_diagram(rng, domains).arcs
        )
        theories = {
            "graph": Theory(domains, diagram),
            "single world": Theory(domains, diagram, single_world=True),
            "order": Theory(domains, assumptions=(Order(tuple(rng.sample("ABC", 2))),)),
            "markovian": Theory(domains, assumptions=(Markovian(),)),
            "positive": Theory(domains, assumptions=(Positive(),)),
        }
        for kind, theory in rng.sample(list(theories.items()), 3):
            seen[kind, wanted := belongs(model, theory)] += 1
            assert is_member(model, theory) == wanted, (seed, kind)
    assert len(seen) == 10


def test_membership_of_a_theory_with_assumptions():
    seen = Counter()
    for seed in range(30):
        _, question, models = next(posed(seed))
        theory, rng = question.theory, random.Random(seed)
        for model in models[:1] if theory.assumptions and not theory.parameters else ():
            for each in (model, *neighbours(rng, model), uniform(model)):
                if not (theory.diagram and theory.diagram.latents):  # which brute force reads as arcs
                    seen[wanted := belongs(each, theory)] += 1
                    assert is_member(each, theory) == wanted, seed
    assert min(seen[True], seen[False]) > 4


def recoupled(rng, model):
    """One variable's responses to one setting, moved to other units of a uniform noise."""
    variable = rng.choice(list(model.domains))
    table = model.mechanisms[variable]
    *setting, _ = rng.choice(list(table.rows))
    keys = [key for key in table.rows if list(key[:-1]) == setting]
    moved = zip(keys, map(table.rows.get, rng.sample(keys, len(keys))), strict=True)
    return replace(
        model, mechanisms={**model.mechanisms, variable: Table(table.inputs, table.rows | dict(moved))}
    )


def uniform(model):
    noise = (Noise(b.names, dict.fromkeys(b.masses, Fraction(1, len(b.masses)))) for b in model.noise)
    return Model("Uniform", model.domains, tuple(noise), model.mechanisms)


@pytest.mark.parametrize(("listed", "wide"), [(1 << 14, 6), (0, 1)], ids=["listing", "collisions"])
def test_agreement_is_equality_of_theories(listed, wide, monkeypatch):
    monkeypatch.setattr(agreement, "_LISTED", listed)
    monkeypatch.setattr(scm, "_WIDE", wide)
    seen = Counter()
    for seed in range(24):
        rng = random.Random(seed + wide)
        domains = naive.random_domains(rng, "XYZ"[: 2 + seed % 2], (2, 2, 2, 3))
        if seed % 6 == 5:
            model = terms.random_expression_model(rng, "XY", blocks=2)
            other = terms.random_expression_model(rng, "XY", blocks=2)
            others = [other, replace(model, noise=uniform(model).noise)]
        else:
            if seed % 2:
                model = uniform(naive.random_model(rng, domains, units=3))
            else:
                model = uniform(naive.random_model_of(rng, naive.random_diagram(rng, domains), domains))
            others = [next(neighbours(rng, model)), recoupled(rng, model), recoupled(rng, model)]
        theories = {layer: naive.layer_theory(model, layer) for layer in (1, 2, 3)}
        for other in others:
            agreed = [theories[layer] == naive.layer_theory(other, layer) for layer in theories]
            found = [agreement.agree(core_model(model), core_model(other), layer) for layer in theories]
            assert found == agreed, seed
            seen[sum(agreed)] += 1
    assert len(seen) == 4


def test_models_that_differ_only_in_some_masses():
    """Their common mass is taken out before they are compared."""
    seen = Counter()
    for seed, layer in itertools.product(range(20), (1, 2, 3)):
        rng = random.Random(seed)
        model = naive.random_model(rng, dict.fromkeys("XY", (0, 1)), units=8)
        (block,), (a, b) = model.noise, rng.sample([(u,) for u in range(8)], 2)
        masses = {**block.masses, a: block.masses[a] + block.masses[b], b: Fraction(0)}
        other = replace(model, noise=(Noise(block.names, masses),))
        seen[wanted := naive.layer_theory(model, layer) == naive.layer_theory(other, layer)] += 1
        assert agreement.agree(core_model(model), core_model(other), layer) == wanted, seed
    assert len(seen) == 2


def test_arithmetic_counts_its_steps():
    term = 1
    for _ in range(20):  # a lenient product looks at each factor twice
        term = Product((term,))
    with pytest.raises(budget.OutOfSteps), budget.within(steps=1000):
        Valuation(lenient=True).value(term)
