"""What an answer says beside its verdict: needed assumptions, chains, conflicts and reasons for `unknown`."""

from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.models.valuation import evaluate
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.text import text

INSTRUMENT = "graph Z -> X -> Y, X <-> Y\n"


def answer(source, **options):
    return ask(load(source).questions[-1], Options(**options)).answer


def lines(found):
    return ["".join(p if isinstance(p, str) else text(p) for p in line) for line in found.explanation]


def test_valid_names_only_the_assumptions_that_it_needs_and_shows_the_chain():
    found = answer(
        "var X, Y; assume P(X=1) = 1/2; assume P(Y_{X=1} < Y_{X=0}) = 0; check P(Y_{X=1}=1) >= P(Y_{X=0}=1)"
    )
    said = lines(found)
    assert [line for line in said if line.startswith("It needs")] == [
        "It needs: assume P(Y_{X=1} < Y_{X=0}) = 0"
    ]
    assert said[-2].endswith("for the sides differ by P(Y_{X=0}=0, Y_{X=1}=1)")


def test_a_conflict_is_minimal():
    found = answer(
        "graph X -> Y, X <-> Y; assume P(Y=1) > 0.1; assume P(X=1, Y=1) = 0.6; assume P(Y_{X=1}=1) = 0.5\n"
        "check P(y | x) > 0"
    )
    assert found.conflict == ("assume P(X=1, Y=1) = 3/5", "assume P(Y_{X=1}=1) = 1/2")


def test_a_proviso_can_be_part_of_a_conflict():
    found = answer("var X, Y; assume P(X=1) = 0; check P(Y=1 | X=1) + P(Y=1 | X=0) <= 2")
    assert found.conflict == ("assume P(X=1) = 0", "proviso P(X=1) != 0")


def test_data_that_break_an_inequality_say_which_and_by_how_much():
    table = "data P(X, Y | Z) {(0,0,0): 8, (1,0,0): 2, (0,1,1): 7, (1,1,1): 3}\n"
    constraint, excess, advice = answer(INSTRUMENT + table + "bound P(Y_{X=1}=1)").explanation
    assert ask(load(f"{INSTRUMENT}check {text(constraint[1])}").questions[0]).answer.verdict == "valid"
    # The same table, in a model where the instrument may act on the outcome.
    (model,) = answer(INSTRUMENT + "graph Z -> Y\n" + table + "find P(Z=1) = 1/2").models
    gap = evaluate(model, constraint[1].right) - evaluate(model, constraint[1].left)
    assert gap == excess[1].value > 0
    assert "confidence 0.95" in advice[0]


def test_data_that_break_an_equation_say_which_and_by_how_much():
    rows = "(0,0,0): 3, (0,0,1): 1, (1,0,0): 1, (1,0,1): 1"
    found = answer(f"graph W -> X -> Y; data P(W, X, Y) {{{rows}}}; bound P(Y=1)")
    assert lines(found)[:2] == [
        "Every model has P(Y=0 | W=1, X=0) = P(Y=0 | W=0, X=0)",
        "The data give 1/2 and 3/4: it fails by 1/4 (about 0.25)",
    ]


def test_unknown_says_what_was_tried_and_what_would_help():
    # Zhang and Yeung's implication, which Shannon's inequalities do not give.
    claim = "A _||_ B and A _||_ B | C and C _||_ D | A and C _||_ D | B implies C _||_ D"
    found = answer(f"var A, B, C, D in 0..2; check {claim}", timeout=0.5)
    assert found.verdict == "unknown"
    assert (
        "writing out the question, the polynomial normal form" in found.reason
        and "smaller domains" in found.reason
    )


@pytest.mark.parametrize(
    ("source", "ends", "attained"),
    [
        ("var X, Y; assume positive; bound P(X=1)", (0, 1), (False, False)),
        ("var X; assume P(X=1) < 1/3; bound P(X=1)", (0, Fraction(1, 3)), (True, False)),
        ("var X, Y; bound P(Y_{X=1}=1) / P(Y_{X=0}=1)", (0, None), (True, False)),
    ],
)
def test_ends_that_are_only_approached(source, ends, attained):
    found = answer(source)
    assert (found.verdict, (found.lower, found.upper), found.attained) == ("sharp", ends, attained)


def test_a_term_too_large_to_write_out_still_gets_an_outer_bound():
    chain = " -> ".join(f"M{n}" for n in range(24))
    tables = "".join(
        f"data P(M{n + 1} | M{n}) {{(0,0): 2, (1,0): 1, (0,1): 1, (1,1): 3}}\n" for n in range(23)
    )
    found = answer(f"graph {chain}\n{tables}bound P(M23_{{M0=1}}=1, M23_{{M0=0}}=0)", timeout=8)
    assert found.verdict == "outer"
    assert found.lower <= found.inner[0] <= found.inner[1] <= found.upper


@pytest.mark.parametrize("layers", ["L3 to L2", "L2 to L1"])
def test_a_theory_too_large_for_random_models_still_separates(layers):
    found = answer(f"var A, B, C, D, F, G, H, K, L, M, N, Q; collapse {layers}")
    assert found.verdict == "separates"
    first, second = (evaluate(model, found.term) for model in found.models)
    assert (first, second) == found.values and first != second


@pytest.mark.parametrize("relation", ["=", "!="])
def test_a_divisor_of_zero_is_no_identity(relation):
    found = answer(f"graph X -> Y; assume P(X=1) = 0; find P(Y=1 | X=1) {relation} 1/2")
    assert found.verdict == "unsat" and "same polynomial" not in " ".join(lines(found))


def test_an_identity_in_each_order_is_not_called_one_identity():
    found = answer("var X, Y; check P(Y=1 | do(X=1)) = P(Y=1) or P(X=1 | do(Y=1)) = P(X=1)")
    assert found.verdict == "valid" and lines(found)[0].startswith("In each causal order")


def test_an_empty_list_of_constraints_keeps_its_doubt_in_a_line_of_its_own():
    """The answer for a class gathers the doubts of its members by that line."""
    said = "assume markovian; assume P(X=1) > 0; constraints from P(X, Y)"
    assert lines(answer(f"graph X -> Y; {said}"))[-1] == "None was found."
    for graph in ("X -> Y", "like X -> Y"):
        assert any(line.startswith("There may be more") for line in lines(answer(f"graph {graph}; {said}")))
