"""Valuation against the naive sum over all noise, and on models that such a sum could never finish."""

import itertools
import random
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.inference import elimination, network, worlds
from pchlogic.models.scm import Model, Noise
from pchlogic.models.valuation import Undefined, evaluate, holds, joint
from pchlogic.syntax.parser import parse
from pchlogic.syntax.tree import Apply, Compare, Const, Mean, Outcome, Param, Prob, event
from tests.support import naive, terms
from tests.support.command import run


def model_of(body):
    return load(f"model M {{\n{body}\n}}").models["M"]


def value(model, term):
    return evaluate(model, parse(term, model.domains))


def chain(length, flip="1/10"):
    lines = ["U0 ~ bernoulli(1/2); V0 := U0"]
    lines += [f"U{k} ~ bernoulli({flip}); V{k} := V{k - 1} xor U{k}" for k in range(1, length)]
    return model_of("\n".join(lines))


@pytest.mark.parametrize("seed", range(48))
def test_every_route_agrees_with_the_naive_sum(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(network, "_NARROW", rng.choice([1, 256]))
    monkeypatch.setattr(elimination, "_FEW_UNITS", rng.choice([0, 256]))
    monkeypatch.setattr(worlds, "_QUERY_ROWS", rng.choice([0, 64]))
    monkeypatch.setattr(elimination, "_LONG_RUN", rng.choice([0, 10**9]))
    monkeypatch.setattr(elimination, "_ARRAY_CELLS", 2)
    if seed % 2:
        model = terms.random_expression_model(rng, "ABCD")
    else:
        domains = naive.random_domains(rng, "ABC", (1, 2, 2, 3))
        model = naive.random_model_of(rng, naive.random_diagram(rng, "ABC"), domains)
    for _ in range(3):
        term = terms.random_term(rng, model.domains)
        try:
            wanted = naive.evaluate(model, term)
        except ZeroDivisionError:
            with pytest.raises(Undefined):
                evaluate(model, term)
        else:
            assert evaluate(model, term) == wanted


def test_joint_lists_positive_masses_across_worlds():
    model = model_of("U ~ {0: 1/3, 1: 2/3, 2: 0}; X := U >= 1; Y := X and U = 1")
    outcomes = [Outcome("X"), Outcome("Y", (("X", Const(0)),)), Outcome("X", (("Y", Const(1)),))]
    assert joint(model, outcomes) == {(0, 0, 0): Fraction(1, 3), (1, 0, 1): Fraction(2, 3)}


def test_a_factor_zero_rescues_a_product_unless_strict():
    model = model_of("U ~ bernoulli(1/3); X := 0; Y := U")
    term = parse("sum_x P(Y=1 | x) P(x)", model.domains)
    assert evaluate(model, term) == Fraction(1, 3)
    with pytest.raises(Undefined) as caught:
        evaluate(model, term, strict=True)
    assert caught.value.denominator == Prob(event([("X", 1)]))
    with pytest.raises(Undefined):
        value(model, "P(Y=1 | X=1) * P(Y=1)")


def test_a_deep_model_needs_no_recursion():
    model = chain(1200)
    assert value(model, "P(V1199_{V0=1} = 1 | V0 = 0)") == (1 + Fraction(4, 5) ** 1199) / 2
    assert value(model, "P(V1199_{V0=1} = V1199_{V0=0})") == 0


def test_events_and_means_over_many_variables_list_no_joint_law():
    model, names = chain(60), [f"V{k}" for k in range(60)]
    assert value(model, f"P({', '.join(f'{v}=1' for v in names)})") == Fraction(9, 10) ** 59 / 2
    assert value(model, f"P({' + '.join(names)} = 0)") == Fraction(9, 10) ** 59 / 2
    assert value(model, f"E[{' + '.join(names)} | V0 = 1]") == sum(
        (1 + Fraction(4, 5) ** k) / 2 for k in range(60)
    )


def test_a_mechanism_with_many_inputs_stays_an_expression():
    coins = [f"U{k}" for k in range(41)]
    model = model_of("\n".join(f"{u} ~ bernoulli(1/2)" for u in coins) + f"\nY := {' + '.join(coins)} > 20")
    assert value(model, "P(Y=1)") == Fraction(1, 2)


def test_a_noise_of_thousands_of_values():
    model = model_of(
        "U ~ uniform(1..5000); W ~ bernoulli(1/4); X := U > 1000; Y := if X then U > 4000 else W"
    )
    assert value(model, "P(Y_{X=0}=1, Y=1 | X=1)") == Fraction(1, 16)


def test_many_terms_of_one_world_share_a_joint_law(monkeypatch):
    model, calls, eliminate = chain(12), [], network.eliminate
    monkeypatch.setattr(network, "eliminate", lambda *parts: calls.append(1) or eliminate(*parts))
    rows = itertools.product((0, 1), repeat=12)
    assert sum(evaluate(model, Prob(event(zip(model.domains, row, strict=True)))) for row in rows) == 1
    assert len(calls) < 100


def test_an_event_fails_only_where_it_has_mass():
    model = model_of("var X in 0..2\nU ~ uniform(1..2); X := U; Y := X = 2")
    assert evaluate(model, Mean(Apply("/", (Outcome("Y"), Outcome("X"))))) == Fraction(1, 4)
    with pytest.raises(InputError, match="divides by zero"):
        evaluate(model, Mean(Apply("/", (Outcome("X"), Outcome("Y")))))
    with pytest.raises(InputError, match="sets Y to 2, which is outside its domain"):
        evaluate(model, Prob(Compare("=", Outcome("X", (("Y", Outcome("X")),)), Const(1))))


def test_a_witness_carries_the_values_of_its_parameters():
    noise = Noise(("U",), {(0,): Fraction(1, 4), (1,): Fraction(3, 4)})
    model = Model("M", {"X": (0, 1)}, (noise,), {"X": Outcome("U")}, values={"d": Fraction(3, 4)})
    assert holds(model, Compare("=", Prob(event([("X", 1)])), Param("d")))


def test_too_dense_a_model_is_given_up_before_memory_runs_out(monkeypatch):
    monkeypatch.setattr("pchlogic.limits.TABLE_ROWS", 1000)
    with pytest.raises(budget.TooLarge, match="1,000 rows"):
        joint(chain(12), [Outcome(f"V{k}") for k in range(12)])


def test_a_factor_that_cancels_a_denominator_rescues_nothing():
    model = "model M { param p in [0, 1]; U ~ bernoulli(p); X := U; "
    assert run(model + "check 1 / P(X=1) * p = 1 expect undefined }").status == 0
    assert run(model + "check P(X=1 | X=1) * p = p }").status == 0
