"""Collapse relative to a model, against a linear program over every order, and the shape of its witnesses."""

import itertools
import random
from collections import Counter
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.documents.writer import model_text
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.hierarchy import rivals
from pchlogic.models.question import Collapse, Question
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Options
from pchlogic.questions.model_collapse import answer_model_collapse
from pchlogic.syntax.layers import layer
from pchlogic.syntax.text import text
from tests.support import naive
from tests.support import rivals as brute

COINS = "U1 ~ bernoulli(1/2); U2 ~ bernoulli(1/2); X := U1; Y := U2"


def collapse(model, lower):
    return answer_model_collapse(
        Question(Collapse(lower + 1, lower), Theory(model.domains), model), Options()
    )


def ask(source):
    return answer_model_collapse(load(source).questions[0], Options())


def assert_witness(model, answer, lower):
    first, second = answer.models
    assert first is model and naive.layer_theory(first, lower) == naive.layer_theory(second, lower)
    assert layer(answer.term) == lower + 1 and answer.values[0] != answer.values[1]
    assert answer.values == tuple(naive.evaluate(each, answer.term) for each in answer.models)


def tree(domains):
    """The complete order's parents, and the nodes at which a unit responds."""
    parents = {variable: tuple(domains)[:place] for place, variable in enumerate(domains)}
    rows = ((v, ps, row) for v, ps in parents.items() for row in itertools.product(*map(domains.get, ps)))
    return parents, [(variable, tuple(zip(ps, row, strict=True))) for variable, ps, row in rows]


def model_of(domains, units, masses=None):
    masses = masses or [Fraction(1, len(units))] * len(units)
    return assemble(domains, tree(domains)[0], [Law(tuple(domains), list(zip(masses, units, strict=True)))])


def nearly_rigid(rng, sizes):
    """A few units that differ in a few responses, mostly of equal mass: here collapse is a close call."""
    domains = {variable: tuple(range(size)) for variable, size in zip("WXYZ", sizes, strict=False)}
    nodes = tree(domains)[1]
    units = [{node: rng.choice(domains[node[0]][: rng.choice([1, 3])]) for node in nodes}]
    for _ in range(rng.randint(1, 3)):
        changed = [nodes[0]] * (rng.random() < 0.6) + rng.sample(nodes, rng.randint(0, 3))
        units.append({**rng.choice(units), **{node: rng.choice(domains[node[0]]) for node in changed}})
    return model_of(domains, units, naive.random_masses(rng, len(units)) if rng.random() < 0.3 else None)


def test_the_supports_of_two_binary_variables_that_collapse():
    domains = {"X": (0, 1), "Y": (0, 1)}
    types = [dict(zip(tree(domains)[1], row, strict=True)) for row in itertools.product((0, 1), repeat=3)]
    supports = (units for size in range(1, 9) for units in itertools.combinations(types, size))
    sizes = Counter(
        len(units) for units in supports if collapse(model_of(domains, units), 2).verdict == "collapses"
    )
    assert sizes == {1: 8, 2: 22, 3: 32, 4: 16}


@pytest.mark.parametrize("sizes", [(2, 2), (2, 3), (3, 2), (3, 3), (2, 2, 2), (2, 1, 3)])
def test_verdicts_match_the_linear_program(sizes, monkeypatch):
    rng, verdicts = random.Random(str(sizes)), set()
    for _ in range(20):
        monkeypatch.setattr(rivals, "_FEW_UNITS", rng.choice([0, 16]))
        model = nearly_rigid(rng, sizes)
        answer = collapse(model, 2)
        verdicts.add(answer.verdict)
        assert (answer.verdict == "collapses") == brute.collapses(model)
        if answer.verdict == "separates":
            assert_witness(model, answer, 2)
        assert_witness(model, collapse(model, 1), 1)
    assert verdicts == {"collapses", "separates"}


@pytest.mark.parametrize(("few", "local"), [(16, 100), (0, 100), (0, 0)])
def test_every_kind_of_witness_holds_on_structured_models(few, local, monkeypatch):
    monkeypatch.setattr(rivals, "_FEW_UNITS", few)
    monkeypatch.setattr(rivals, "_LOCAL_DRAWS", local)
    rng = random.Random(few + local)
    for _ in range(8):
        domains = naive.random_domains(rng, "XY")
        model = naive.random_model_of(rng, naive.random_diagram(rng, domains), domains, positive=True)
        assert_witness(model, collapse(model, 2), 2)


def test_an_arrow_that_no_unit_uses_does_not_fix_the_order():
    answer = ask("model M { U ~ bernoulli(1/2); X := U; Y := X - X; collapse L3 to L2 }")
    assert_witness(answer.models[0], answer, 2)


def test_the_witness_for_two_coins_is_as_small_as_the_paper_s():
    answer = ask(f"model M {{ {COINS}; collapse L3 to L2 }}")
    assert [mass for _, mass in naive.units(answer.models[1])] == [Fraction(1, 4)] * 4
    assert text(answer.term) == "P(Y=1, Y_{X=1}=1)" and len(model_text(answer.models[1])) < 120


@pytest.mark.parametrize("lower", [1, 2])
@pytest.mark.parametrize("faces", [2, 30])
def test_a_witness_with_named_values_can_be_pasted_back(lower, faces):
    model = load(
        f"""model M {{
          var Dose in {{none, low, high}}; var State in {{sick, well}}
          U ~ {{none: 1/2, low: 1/6, high: 1/3}}; W ~ uniform(1..{faces})
          Dose := U; State := if Dose = high or W = 1 and U != low then well else sick
        }}"""
    ).models["M"]
    answer = collapse(model, lower)
    assert_witness(model, answer, lower)
    pasted = load(model_text(answer.models[1])).models["Witness"]
    assert naive.layer_theory(pasted, 3) == naive.layer_theory(answer.models[1], 3)


def test_a_full_simplex_keeps_its_mechanisms():
    domains = dict.fromkeys("XYZ", (0, 1))
    units = [dict(zip(tree(domains)[1], row, strict=True)) for row in itertools.product((0, 1), repeat=7)]
    model = model_of(domains, units, naive.random_masses(random.Random(0), 128))
    answer = collapse(model, 2)
    assert answer.models[1].mechanisms == model.mechanisms
    assert_witness(model, answer, 2)


@pytest.mark.parametrize("mass", ["p", "sqrt(2)/2"])
def test_masses_need_not_be_rational(mass):
    noise = f"param p in (0, 1)\nU ~ bernoulli({mass}); V ~ bernoulli(1/3); X := U"
    assert ask(f"model M {{ {noise}; Y := X; collapse L3 to L2 }}").verdict == "collapses"
    assert ask(f"model M {{ {noise}; Y := U and V; collapse L3 to L2 }}").verdict == "separates"


@pytest.mark.parametrize(("interval", "verdict"), [("(0, 1/2)", "collapses"), ("[0, 1/2)", "separates")])
def test_a_unit_that_vanishes_may_free_the_order(interval, verdict):
    body = f"param p in {interval}\nU ~ {{0: 1/2 - p, 1: 1/2, 2: p}}; X := U = 1; Y := X and U = 2"
    assert ask(f"model M {{ {body}; collapse L3 to L2 }}").verdict == verdict


@pytest.mark.parametrize(
    ("noise", "mechanism", "verdict"),
    [
        ("U{k} ~ bernoulli(1/3)", "V{j} xor U{k}", "separates"),
        ("U{k} ~ bernoulli(1/3)", "V{j} xor (U{k} and U{j})", "separates"),
        ("", "V{j} xor U0 = 0", "collapses"),
        ("", "if U0 = 2 then V{j} else U0", "separates"),
        ("", "not V{j}", "collapses"),
    ],
)
def test_large_models_are_decided_locally(noise, mechanism, verdict):
    lines = [f"{noise}\nV{{k}} := {mechanism}".format(k=k, j=k - 1) for k in range(1, 60)]
    model = load("\n".join(["model M { U0 ~ uniform(0..2); V0 := U0 = 0", *lines, "}"])).models["M"]
    assert (collapse(model, 1).verdict, collapse(model, 2).verdict) == ("separates", verdict)


@pytest.mark.parametrize(
    ("theory", "body", "command", "verdict"),
    [
        ("", COINS, "P(Y=1 | do(X=1)) to L2", "collapses"),
        ("", COINS, "P(y_x, y'_{x'}) to L2", "separates"),
        ("", "U ~ bernoulli(1/2); X := U; Y := X", "P(Y_{X=0}=1, Y_{X=1}=1) to L2", "collapses"),
        ("graph X -> Y", COINS, "L3 to L2", "separates"),
        ("graph X -> Y", COINS, "L3 to L1", "separates"),
    ],
)
def test_terms_and_theories_that_need_no_prover(theory, body, command, verdict):
    assert ask(f"{theory}\nmodel M {{ {body}; collapse {command} }}").verdict == verdict


@pytest.mark.parametrize(
    ("mechanism", "verdict"),
    [
        ("X", "collapses"),
        ("X and {late}", "collapses"),
        ("X + {early} > 15", "collapses"),
        ("X xor ({late})", "separates"),
    ],
)
def test_many_coins_with_few_types_are_never_listed(mechanism, verdict):
    coins = [f"U{n}" for n in range(60)]
    early, late = " + ".join(coins[:30]), " and ".join(coins[30:])
    noise = "".join(f"{coin} ~ bernoulli(1/3); " for coin in coins)
    source = f"model M {{ {noise} X := {early} > 15; Y := {mechanism.format(early=early, late=late)} }}"
    model = load(source).models["M"]
    assert (collapse(model, 1).verdict, collapse(model, 2).verdict) == ("separates", verdict)
