"""Domains of mechanisms, diagrams of models, and models assembled from response types."""

import itertools
import random
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.errors import InputError
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.mechanisms import diagram_of, escape, infer_domain, inputs, tabulate
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply, Const, Outcome, Prob, event
from tests.support import naive


def test_a_wide_mechanism_has_its_exact_domain_and_names_an_escape():
    ranges = {f"U{k}": (0, 2) for k in range(30)}
    total = Apply("+", tuple(map(Outcome, ranges)))
    assert infer_domain(total, ranges) == tuple(range(0, 61, 2))
    assert escape(total, ranges, range(0, 61, 2)) is None
    assert sum(value for _, value in escape(total, ranges, set(range(61)) - {14})) == 14


def test_a_mechanism_without_a_value_names_the_input():
    with pytest.raises(InputError, match=r"divides by zero .* \(at X=0\)"):
        infer_domain(Apply("/", (Const(1), Outcome("X"))), {"X": (1, 0, 2)})


def test_a_diagram_has_arcs_for_shared_and_for_dependent_noise():
    rows = ", ".join(f"({a}, {b}, {b}): 1/4" for a in (0, 1) for b in (0, 1))
    model = load(f"model M {{ (U, V, W) ~ {{{rows}}}; A := U; B := V; C := A and W; D := U }}").models["M"]
    diagram = diagram_of(model)
    assert (diagram.arrows, set(diagram.arcs)) == ((("A", "C"),), {("A", "D"), ("B", "C")})
    assert inputs(model, "C") == ("A", "W")
    assert tabulate(model, "C") == {(0, 0): 0, (0, 1): 0, (1, 0): 0, (1, 1): 1}


def test_a_mechanism_has_its_rows_and_stays_in_its_domain():
    rng = random.Random(0)
    choices = [(0, 1), (0, 1), (0, 1, 2), (1, 2), ("low", "high", 0), tuple(range(20))]
    for _ in range(150):
        ranges = {name: rng.choice(choices[: 6 if name == "C" else 5]) for name in "ABC"}
        domain, keys = rng.choice(choices[:5]), list(itertools.product(*ranges.values()))
        rows = {key: rng.choice(domain) for key in rng.sample(keys, rng.randint(0, min(len(keys), 14)))}
        mechanism = mechanism_for("ABC", rows, ranges, domain)
        for key in keys:
            found = value_of(mechanism, lambda leaf, key=key: key["ABC".index(leaf.variable)])
            assert found in domain and found == rows.get(key, found)


@pytest.mark.parametrize(
    ("function", "shown"),
    [
        (lambda a, b: a, "A"),
        (lambda a, b: 1 - b, "not B"),
        (lambda a, b: a ^ b, "A != B"),
        (min, "A = 1 and B"),
    ],
)
def test_simple_tables_become_expressions(function, shown):
    rows = {key: function(*key) for key in itertools.product((0, 1), repeat=2)}
    found = text(mechanism_for("AB", rows, dict.fromkeys("AB", (0, 1)), (0, 1)))
    assert len(found) <= len(shown)


@pytest.mark.parametrize("shared", [True, False])
def test_an_assembled_model_has_the_law_of_its_units(shared):
    rng = random.Random(1)
    for _ in range(10):
        domains, parents = naive.random_domains(rng, "XYZ"), {"X": (), "Y": ("X",)}
        keys = [("X", ()), *(("Y", (("X", x),)) for x in domains["X"])]
        units = [
            (m, {k: rng.choice(domains[k[0]]) for k in keys}) for m in naive.random_masses(rng, 5, zeros=True)
        ]
        model = assemble(domains, parents, [Law(("X", "Y"), units, shared=shared)], spread=True)
        for _, unit in units:
            tests = tuple(event([(variable, value)], world) for (variable, world), value in unit.items())
            wanted = sum(mass for mass, other in units if other == unit)
            assert naive.evaluate(model, Prob(Apply("*", tests))) == wanted
        assert naive.evaluate(model, Prob(event([("Z", 0)]))) == Fraction(1, len(domains["Z"]))


def test_partial_units_with_many_parents_need_no_table():
    names = tuple(f"V{k}" for k in range(30))
    world = tuple((name, 1) for name in names)
    units = [(Fraction(1, 2), {("Y", world): 1, ("Y", (("V0", 0), *world[1:])): y}) for y in (0, 1)]
    model = assemble(dict.fromkeys((*names, "Y"), (0, 1)), {"Y": names}, [Law(("Y",), units)])
    assert set(inputs(model, "Y")) == {"V0", "U_Y"}
