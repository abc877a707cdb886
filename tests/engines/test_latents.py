"""Bounds from data where a confounded component is no clique. Brute force checks the witnesses again."""

import math
from fractions import Fraction

import numpy as np
import pytest

from pchlogic.documents.loader import load
from pchlogic.engines.latents import fitting
from pchlogic.engines.latents.arrays import draws, margins
from pchlogic.kernel import budget
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from tests.engines.test_numeric import data
from tests.support import naive
from tests.support.verdicts import belongs

TABLE = data({"u": 2, "v": 2, "Z": 2, "X": 2, "Y": 2}, {"Z": "u", "X": "Zuv", "Y": "Xv"}, 2)
EFFECT = "P(Y_{X=1}=1) - P(Y_{X=0}=1)"
SLOW = {"elimination", "substitution", "numeric", "products", "boxes", "z3"}


def bounded(arcs, term, without=()):
    (question,) = load(f"graph Z -> X -> Y, {arcs}\n{TABLE}\nbound {term}").questions
    return question, ask(question, Options(timeout=120, without=set(without))).answer


@pytest.mark.parametrize("term", [EFFECT, "P(Y_{X=1}=1, Y_{X=0}=0)"])
def test_a_confounded_instrument_gives_the_bounds_of_a_plain_one(term):
    question, answer = bounded("Z <-> X, X <-> Y", term, SLOW)
    _, plain = bounded("X <-> Y", term)
    assert (answer.verdict, answer.evidence) == ("sharp", "certificate")
    assert (answer.lower, answer.upper) == (plain.lower, plain.upper)
    for model, end in zip(answer.models, (answer.lower, answer.upper), strict=True):
        assert belongs(model, question.theory)
        assert naive.evaluate(model, question.command.term, {}) == end


def test_a_fit_that_is_too_large_to_write_out_does_not_end_the_search(monkeypatch):
    written, tried = fitting._model, []

    def second_time(ascent, *rest):
        """Each search has an `ascent` of its own."""
        tried.append(ascent)
        if len(tried) == 1:
            raise budget.TooLarge("this needs too many rows in a mechanism")
        return written(ascent, *rest)

    monkeypatch.setattr(fitting, "_model", second_time)
    assert bounded("Z <-> X, X <-> Y", EFFECT, SLOW)[1].verdict == "sharp"
    assert any(later is tried[0] for later in tried[1:])


def test_the_missing_arc_narrows_the_bounds():
    _, chain = bounded("Z <-> X, X <-> Y", EFFECT, SLOW)
    _, clique = bounded("Z <-> X, X <-> Y, Z <-> Y", EFFECT)
    assert clique.lower < chain.lower < chain.upper < clique.upper == clique.lower + Fraction(1)


def test_one_draw_gives_each_law_its_masses():
    laws = np.random.RandomState(0).dirichlet([1, 1, 1], (3, 2))
    found = list(draws(laws))
    assert np.allclose(sum(share * picks for share, picks in found), laws)
    assert all((picks.sum(axis=-1) == 1).all() for _, picks in found)


@pytest.mark.parametrize("kind", [float, object])
def test_margins_by_elimination_are_those_of_the_whole_product(kind):
    rng = np.random.RandomState(0)
    scopes = [{0}, {0, 1}, {1, 2}, {2, 3}, {3, 0}, {3, 4}]
    factors = [rng.randint(0, 3, [6 if k in s else 1 for k in range(5)] + [2]).astype(kind) for s in scopes]
    whole = math.prod(factors)
    for scope, margin in zip(scopes, margins(factors), strict=True):
        assert (margin == whole.sum(tuple(set(range(5)) - scope), keepdims=True)).all()


def test_a_fit_is_rounded_where_the_causal_order_does_not_solve_the_equations():
    table = data(dict.fromkeys("uvwABCD", 2), {"A": "uv", "B": "uw", "C": "ABw", "D": "Av"}, 1)
    graph = "graph A -> C, A -> D, B -> C, A <-> B, A <-> D, B <-> C"
    (question,) = load(f"{graph}\n{table}\nbound P(D_{{A=1}}=1)").questions
    answer = ask(question, Options(timeout=120, without=SLOW)).answer
    assert (answer.verdict, answer.evidence) == ("sharp", "certificate")
