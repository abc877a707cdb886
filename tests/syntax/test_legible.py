"""What is printed loads again and has the same value, whatever is declared after a `let`."""

import random

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.documents.writer import command_text, question_text
from pchlogic.errors import InputError
from pchlogic.syntax.ground import bindings, substitute
from tests.support import naive

VARIABLES = [("X", "Y", "Z"), ("x", "y", "z"), ("Age", "X", "dose"), ("P", "E", "Y")]


def term(chance, variables):
    """Shorthand of all kinds, of which some is refused."""

    def symbol(variable=None):
        return (variable or chance.choice(variables)).lower() + chance.choice(["", "", "", "'", "_1", "^*"])

    def outcome():
        name, other = chance.choice(variables), chance.choice(variables)
        index = chance.choice([symbol(other), f"{other}=1", f"{other}={symbol()}", f"{other}={name}"])
        return name if chance.random() < 0.6 else f"{name}_{{{index}}}"

    def quantity():
        return chance.choice(
            [outcome(), outcome(), f"{outcome()} * {symbol()}", f"{outcome()}**{chance.randrange(3)}"]
        )

    def event(depth=1):
        if depth and chance.random() < 0.4:
            return f"({event(0)}) {chance.choice(['and', 'or', 'xor', 'implies'])} ({event(0)})"
        tests = [f"{outcome()}=1", f"{quantity()} {chance.choice('=<>')} ({quantity()})", "true"]
        return chance.choice([symbol(), symbol(), f"not {symbol()}", f"{symbol()} > {symbol()}", *tests])

    def factor():
        given = chance.choice(["", "", f" | do({symbol()})", f" | {event()}"])
        return chance.choice([f"P({event()}{given})", f"P({event()})", f"E[{quantity()}{given}]", symbol()])

    return chance.choice(["", f"sum_{{{symbol()}}} "]) + f"{factor()} {chance.choice('*+')} {factor()}"


def values(question):
    """At each choice for its free symbols, in the order in which they first stand."""
    expr, found = question.command.term, []
    for binding in bindings(expr, question.model.domains):
        try:
            found.append(naive.evaluate(question.model, substitute(expr, binding)))
        except ZeroDivisionError:
            found.append(None)
    return found


@pytest.mark.parametrize("seed", range(4))
def test_a_printed_question_has_the_same_value(seed):
    chance, loaded = random.Random(seed), 0
    for _ in range(60):
        a, b, c = variables = chance.choice(VARIABLES)
        late = chance.choice(variables).lower() + chance.choice(["", "", "_1"])
        later = chance.choice([f"param {late}", f"let {late} = 1", ""])
        model = f"U ~ uniform(0..6); {a} := U > 2; {b} := (U = 1 or U > 4) xor {a}; {c} := (U = 3) xor {b}"
        source = (
            f"var {a}, {b}, {c}; let T = {term(chance, variables)}; {later}; model M {{ {model}; eval @ }}"
        )
        try:
            (question,) = load(source.replace("@", "T")).questions
        except InputError:
            continue
        loaded += 1
        for printed in (question_text(question), source.replace("eval @", command_text(question.command))):
            assert values(*load(printed).questions) == values(question), printed
    assert loaded > 10


@pytest.mark.parametrize(
    "source",
    [
        "var X; let A = E[X] * x; param x; check A >= x",
        "var X, Y; assume P(Y=x) > x / 2; param x; check P(Y=1) >= x",
        "var Age, Y; assume P(age) > 0; var AGE; check P(Y=1) >= 0",
        "var X, Y; data P(Y_x, X) {(0, 0, 0): 1, (0, 0, 1): 1}; param x; check P(y) >= x",
        "var X, Y; let T = collapses(P(Y=1), P(Y_x)); param x; check T",
        'var X, D in {x, y}; check sum_x P(x, D="x") <= 1',
        "var X; param L2; collapse (L2) to L1",
    ],
)
def test_a_later_name_captures_nothing_in_a_printed_problem(source):
    (question,) = load(source).questions
    (again,) = load(printed := question_text(question)).questions
    assert again.command == question.command and question_text(again) == printed


@pytest.mark.parametrize("seed", range(3))
def test_polynomial_forms_and_estimands_read_back_as_their_terms(seed):
    chance, checked = random.Random(seed), 0
    for _ in range(12):
        a, b, c = variables = chance.choice(VARIABLES)
        theory, written = pchlogic.Theory(f"graph {a} -> {b} -> {c}, {a} -> {c}"), term(chance, variables)
        try:
            form = theory.ask(f"explain {written}").to_dict()["items"][1].partition(": ")[2]
        except InputError:
            continue
        for printed in filter(None, (form, theory.identify(written).to_dict().get("estimand"))):
            assert theory.check(f"({written}) = ({printed})").verdict in ("valid", "inconsistent")
            checked += 1
    assert checked > 5


def test_a_sum_may_run_over_a_variable_that_no_event_reads():
    assert (
        pchlogic.identify("sum_x E[Z_{Y=Z} * x] * x", graph="X -> Y -> Z, X -> Z").verdict == "unidentifiable"
    )


def test_a_symbol_is_the_same_in_a_model_whose_noise_has_its_name():
    models = "model M { x ~ bernoulli(1/3); X := x }; model N { U ~ bernoulli(1/3); X := U }"
    (question,) = load(f"{models}; check M.P(X) = N.P(X)").questions
    assert question.command.formula.left.body == question.command.formula.right.body
