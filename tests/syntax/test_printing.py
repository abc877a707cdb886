"""Printed trees parse back to themselves, and read as a paper would write them."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pchlogic.syntax.arithmetic import apply, negative
from pchlogic.syntax.binders import apart
from pchlogic.syntax.latex import latex
from pchlogic.syntax.notation import unambiguous
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import name_text, text, value_text
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Connective,
    Const,
    If,
    Independent,
    Mean,
    Outcome,
    Param,
    Prob,
    Symbol,
    number,
    rebuild,
    symbol_for,
)

NUMERIC = dict.fromkeys(["X", "P", "Do", "Sum_1", "Heart rate"], (-1, 0, Fraction(1, 2)))
DOMAINS = {**NUMERIC, "Dose": ("low", "<5", "if", "1", 'a"b')}


def opaque(strategy):
    """The same strategy with a short repr, which Hypothesis would otherwise spend seconds on."""
    return st.composite(lambda draw: draw(strategy))()


def trees(names, named):
    """Terms and formulas in the form that the parser gives them."""
    variables = st.sampled_from(names)
    symbols = st.builds(lambda name, primes: symbol_for(name, DOMAINS, primes), variables, st.integers(0, 1))
    numbers = st.fractions(-3, 3, max_denominator=4).map(number)
    relations = st.sampled_from(["<", "<=", ">", ">="])

    def settings_of(name):
        values = st.sampled_from(DOMAINS[name]).map(Const)
        nested = values.map(lambda value: Outcome(name, ((name, value),)))
        return st.tuples(st.just(name), values | nested | st.just(symbol_for(name, DOMAINS)))

    worlds = st.lists(st.one_of(*map(settings_of, names + named)), max_size=2, unique_by=lambda s: s[0]).map(
        tuple
    )
    worlds = opaque(worlds)
    outcomes = st.builds(Outcome, variables, worlds)
    tests = st.builds(
        lambda setting, world, relation: Compare(relation, Outcome(setting[0], world), setting[1]),
        st.one_of(*map(settings_of, names + named)),
        worlds,
        st.sampled_from(["=", "!="]),
    )

    def arithmetic(parts):
        lists = st.lists(parts, min_size=2, max_size=3)
        return st.one_of(
            st.builds(lambda op, xs: apply(op, *xs), st.sampled_from(["+", "*", "min", "max"]), lists),
            st.builds(lambda x, power: apply("^", x, Const(power)), parts, st.integers(0, 2)),
            parts.map(negative),
            parts.map(lambda x: apply("abs", x)),
        )

    def logic(parts):
        lists = st.lists(parts, min_size=2, max_size=3).map(tuple)
        return st.one_of(
            st.builds(Connective, st.sampled_from(["and", "or"]), lists),
            st.builds(Connective, st.sampled_from(["xor", "implies", "iff"]), st.tuples(parts, parts)),
            st.builds(Connective, st.just("not"), st.tuples(parts)),
            st.builds(Bind, st.sampled_from(["forall", "exists"]), st.tuples(symbols), parts),
            st.builds(If, parts, parts, parts),
        )

    quantities = st.recursive(outcomes | numbers, arithmetic, max_leaves=3)
    events = st.recursive(tests | st.builds(Compare, relations, outcomes, quantities), logic, max_leaves=3)
    conditions = st.none() | events
    measures = st.builds(Prob, events, conditions, worlds) | st.builds(Mean, quantities, conditions, worlds)

    def larger(parts):
        return st.one_of(
            arithmetic(parts),
            st.builds(lambda top, bottom: apply("/", top, bottom), parts, parts),
            st.builds(Bind, st.sampled_from(["sum", "prod"]), st.tuples(symbols), parts),
            st.builds(If, st.builds(Compare, relations, parts, parts), parts, parts),
        )

    terms = st.recursive(
        st.one_of(opaque(measures), numbers, symbols, st.just(Param("a"))), larger, max_leaves=8
    )
    groups = st.lists(outcomes, min_size=1, max_size=2).map(tuple)
    claims = st.builds(Compare, relations, terms, terms) | st.builds(
        Independent, groups, groups, groups | st.just(())
    )
    return (terms | st.recursive(opaque(claims), logic, max_leaves=3)).map(apart)


def as_printed(tree):
    """A `do` with several settings, of which one reads a variable, is printed as subscripts."""
    return unambiguous(tree) if isinstance(tree, Prob | Mean) else rebuild(tree, as_printed)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(trees(list(NUMERIC), ["Dose"]))
def test_text_parses_back_to_the_same_tree(tree):
    assert parse(text(tree), DOMAINS, ["a"]) == as_printed(tree)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(trees(["X", "P"], []))
def test_latex_parses_back_to_the_same_tree(tree):
    assert parse(latex(tree), DOMAINS, ["a"]) == as_printed(tree)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\n"), min_size=1, max_size=5))
def test_any_name_and_any_value_can_be_written(word):
    variable, value = f"{word}V", word
    written = f"P({name_text(variable)}={value_text(value)})"
    assert parse(written, {variable: (value, 0)}) == Prob(Compare("=", Outcome(variable), Const(value)))


@pytest.mark.parametrize(
    "written",
    [
        "sum_z P(y | x, z) * P(z)",
        "sum_z P(z | x) * sum_{x'} P(y | x', z) * P(x')",
        "(sum_z P(x, y | z) * P(z)) / (sum_z P(x | z) * P(z))",
        "P(y | do(x), z) - 2 * P(Y_{X=1, Z_{X=0}}=1) - 1/3",
        "E[Y_{X=1} - Y_{X=0} | X_{Z=1} > X_{Z=0}]",
        "{Y_{X=0}, Y_{X=1}} _||_ X | Z",
        "root(2, -2, 0, 1) + sqrt(2) / 2 + 2^(1/2)",
    ],
)
def test_paper_notation_is_kept(written):
    assert text(parse(written, dict.fromkeys("XYZ", (0, 1)))) == written


@pytest.mark.parametrize(
    ("tree", "written"),
    [
        (Apply("^", (Const(-2), Const(2))), "(-2)^2"),
        (Apply("/", (Param("a"), Const(Fraction(1, 2)))), "a / (1/2)"),
        (Apply("+", (Param("a"), Apply("neg", (Const(-1),)))), "a - -1"),
        (Apply("+", (Apply("*", (Param("a"),)),)), "a"),
        (Prob(Connective("and", (Outcome("X"), Const(1)))), "P(X != 0, (1))"),
        (Prob(If(Const(1), Outcome("X"), Symbol("X", "x"))), "P(if 1 then X != 0 else x != 0)"),
        (Const(10**5000), "1" + "0" * 5000),
    ],
    ids=range(7),
)
def test_trees_that_only_engines_build(tree, written):
    assert text(tree) == written


def test_latex_keeps_names_as_text():
    tree = Prob(Compare("=", Outcome(r"\input{x}"), Const("5% & $")))
    assert latex(tree) == r"P(\text{\textbackslash{}input\{x\}}=\text{5\% \& \$})"
