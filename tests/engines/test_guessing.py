"""Random models and restrictions stay inside the theory, and break a false claim early."""

import itertools

import pytest

from pchlogic.documents.loader import load
from pchlogic.engines.witnesses.guessing import guesses
from pchlogic.engines.witnesses.restrictions import separate_causes, skeleton
from pchlogic.syntax.tree import variables
from tests.support import naive
from tests.support.verdicts import belongs, defined


@pytest.mark.parametrize(
    ("graph", "claim"),
    [
        ("A -> Z -> B -> Y, Z -> Y", "P(y | do(a, b)) = P(y | a, b)"),
        ("Z -> X -> Y, Z -> Y", "P(y | do(x)) = P(y | x)"),
        ("X -> M -> Y, X <-> Y", "P(y | do(x)) = P(y | x)"),
        ("A -> B -> C -> D", "P(d | a) = P(d)"),
    ],
)
def test_the_first_models_of_the_skeleton_refute(graph, claim):
    (question,) = load(f"graph {graph}\ncheck {claim}").questions
    formula = question.command.formula
    thin = skeleton(question.theory, touched := variables(formula))
    models = list(map(thin.extend, itertools.islice(guesses(thin.theory, touched), 4)))
    assert all(belongs(model, question.theory) for model in models)
    assert any(defined(model, formula) and not naive.holds(model, formula) for model in models)


def test_only_districts_that_are_no_cliques_get_latents():
    diagram = load("graph A <-> B <-> C <-> A, C <-> D, X <-> Y").theory.diagram
    assert sorted(sorted(group) for _, group in separate_causes(diagram)) == [["A", "B", "C"], ["C", "D"]]
