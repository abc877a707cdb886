"""The plain form has no shorthand left, and the same value as the original in every model tried."""

import itertools
import random

import pytest

from pchlogic.documents.loader import load, load_question
from pchlogic.models.valuation import evaluate, holds
from pchlogic.questions.answers import Options
from pchlogic.questions.explain import answer_explain
from pchlogic.syntax.ground import bindings, substitute
from pchlogic.syntax.parser import parse
from pchlogic.syntax.plain_form import plain_form
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply, Bind, Independent, Mean, Prob, is_formula, walk


def random_model(seed):
    """Every response type of X -> Y has positive mass."""
    weights = random.Random(seed).choices(range(1, 30), k=18)
    units = itertools.product((0, 1), (-1, 0, 2), (-1, 0, 2))
    rows = ", ".join(f"{unit}: {weight}/{sum(weights)}" for unit, weight in zip(units, weights, strict=True))
    return load(f"model M {{ (A, B, C) ~ {{{rows}}}; X := A; Y := if X then B else C }}").models["M"]


MODELS = [random_model(seed) for seed in range(12)]


@pytest.mark.parametrize(
    "written",
    [
        "P(Y=2 | X=1) > P(Y=2 | X=0)",
        "1 / (P(X=1) - 0.501) < 3",
        "P(Y=0) / E[Y_{X=1} - Y_{X=0}] >= P(Y=2 | X=1)^2 / (P(X=0) - P(Y=0))^-1",
        "max(P(Y=0 | X=1), P(Y=2), 1/3) <= abs(E[Y | X=0]) + min(P(X=1), P(X=0))",
        "if X _||_ Y then 0 = 1 else exists y: P(y | X=1) > 0.4",
        "P(y | x) < P(y_x) + 1/50",
        "E[x * Y_x - 3 | Y_{X=0} != 0] / 2",
        "E[X / Y | Y != 0] + E[(X=1) * Y^2]",
        "sum_x P(x | Y=0) / (1 + P(Y=2 | x)) - max(P(X=1), 1/2)",
    ],
)
def test_the_plain_form_says_the_same(written):
    expr = parse(written, MODELS[0].domains)
    plain, _ = plain_form(expr, MODELS[0].domains)
    for node in walk(plain):
        assert not isinstance(node, Bind | Independent | Mean)
        assert not isinstance(node, Prob) or (node.given is None and not node.do)
        assert not (is_formula(expr) and isinstance(node, Apply)) or node.operator in ("+", "neg", "*", "^")
    value = holds if is_formula(expr) else evaluate
    for model, binding in itertools.product(MODELS, bindings(expr, MODELS[0].domains)):
        assert value(model, substitute(plain, binding)) == value(model, substitute(expr, binding))


def test_explain_gives_the_layer_the_form_and_the_provisos():
    answer = answer_explain(load_question("explain", "P(y | do(x)) <= P(y | x)"), Options())
    assert answer.verdict == "L2"
    assert text(answer.items[1][1]) == "P(y_{x}) * P(x) <= P(y, x)"
    assert [text(proviso) for proviso in answer.provisos] == ["P(x) > 0"]


def test_a_denominator_of_unknown_sign_is_cleared_by_its_square():
    answer = answer_explain(load_question("explain", "P(Y=1) / (P(X=1) - P(X=0 | Y=0)) < 1"), Options())
    gap = "(P(X=1) * P(Y=0) - P(X=0, Y=0))"
    assert text(answer.items[1][1]) == f"P(Y=1) * P(Y=0) * {gap} < {gap}^2"


def test_the_layer_is_given_even_where_the_form_is_too_long():
    answer = answer_explain(
        load_question("explain", "sum_{a, b} P(Y=1 | do(a), b) > 0", values=30), Options()
    )
    assert answer.verdict == "L2"
    assert "left out" in answer.items[1][0]
