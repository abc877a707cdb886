"""`identify`: every estimand is held to its value in random models, and every witness to a re-evaluation."""

import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.documents.writer import model_text
from pchlogic.engines.identification import agreement, parity
from pchlogic.engines.identification.ignorability import adjustment
from pchlogic.engines.identification.perturbation import perturbed_witnesses
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.subgraphs import subgraphs
from pchlogic.graphs.identification import queries
from pchlogic.models.question import Check, Question
from pchlogic.models.theory import Theory
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Compare
from tests.support import naive
from tests.support.identification import (
    Census,
    all_diagrams,
    all_effects,
    audit_estimand,
    audit_witnesses,
    audited,
    censuses_of,
    random_problem,
)

BACK_DOOR = "graph Z -> X -> Y, Z -> Y"
FRONT_DOOR = "graph X -> Z -> Y, X <-> Y"
NAPKIN = "graph W -> Z -> X -> Y, W <-> X, W <-> Y"
MEDIATION = "graph X -> M -> Y, X -> Y"
BOW = "graph X -> Y, X <-> Y"
INSTRUMENT = "graph Z -> X -> Y, X <-> Y"
BOTH = "from P(X, Y), P(Y | do(X))"
MONOTONE = "assume P(Y_{X=1} >= Y_{X=0}) = 1"
TWO_HEDGES = "graph X -> Y, W -> Y, X <-> Y <-> W"
EACH_HEDGE = "P(y | do(x, w)) from P(W, Y | do(X)), P(X, Y | do(W))"


def asked(theory, query):
    (question,) = load(f"{theory}\nidentify {query}").questions
    return question, ask(question).answer


def explained(answer):
    return " ".join(part for line in answer.explanation for part in line if isinstance(part, str))


@pytest.mark.parametrize(
    ("theory", "query", "formula"),
    [
        (BACK_DOOR, "P(z, y | do(x))", "P(z) * P(y | z, x)"),
        (BACK_DOOR, "P(y | do(x))", "sum_z P(z) * P(y | z, x)"),
        (BACK_DOOR, "E[Y_x | x']", "sum_z P(z | x') * E[Y | z, x]"),
        (BACK_DOOR, "P(z | do(x), y)", "P(z) * P(y | z, x) / (sum_{z'} P(z') * P(y | z', x))"),
        (BACK_DOOR, "P(y | do(x)) from P(Z), P(Y | X, Z)", "sum_z P(z) * P(y | z, x)"),
        (BACK_DOOR, "P(y | do(x)) from P(Y | do(X=0)), P(Y | do(X=1))", "P(y | do(x))"),
        (BACK_DOOR, "P(y_x, y'_x)", "0"),
        ("graph A -> B -> Y, A -> X -> M -> Y", "P(y | do(x))", "sum_a P(a) * P(y | a, x)"),
        (FRONT_DOOR, "P(y | do(x))", "sum_z P(z | x) * sum_{x'} P(x') * P(y | x', z)"),
        (FRONT_DOOR, "P(y | do(x')) - P(x)", "sum_z P(z | x') * sum_{x''} P(x'') * P(y | x'', z) - P(x)"),
        (NAPKIN, "P(y | do(x))", "(sum_w P(w) * P(x, y | w, Z=0)) / (sum_w P(w) * P(x | w, Z=0))"),
        (MEDIATION, "P(Y_{x, M_{x'}} = y)", "sum_m P(m | x') * P(y | x, m)"),
        (f"var Y in 0..3; {MEDIATION}", "P(Y >= 2 | do(x))", "P(Y >= 2 | x)"),
        ("graph X -> Y, X -> S", "P(y | do(x)) from P(X, Y | S=1)", "P(y | x, S=1)"),
        (f"{BOW}; assume markovian", "P(y | do(x))", "P(y | x)"),
        (f"{BOW}; order Y, X", "P(y | do(x))", "P(y)"),
        (f"var X in {{1}}; {BOW}", "P(y | do(x))", "P(y)"),
        ("graph X -> Y, Z", "P(Y_{X=1-Z}=1, Z=0)", "P(Z=0) * P(Y=1 | X=1)"),
        (BOW, f"P(y_x | x') {BOTH}", "(P(y | do(x)) - P(x, y)) / P(x')"),
        (
            f"{BOW}; {MONOTONE}",
            f"P(Y_{{X=0}}=0 | X=1, Y=1) {BOTH}",
            "(P(Y=1) - P(Y=1 | do(X=0))) / P(X=1, Y=1)",
        ),
        (f"graph X -> Y; {MONOTONE}", "P(Y_{X=1}=1, Y_{X=0}=0)", "P(Y=1 | X=1) - P(Y=1 | X=0)"),
        ("graph X -> Y", "P(Y_{X=1} > Y_{X=0}) - P(Y_{X=1} < Y_{X=0})", "P(Y=1 | X=1) - P(Y=1 | X=0)"),
        (
            f"{INSTRUMENT}; assume P(X_{{Z=1}} < X_{{Z=0}}) = 0",
            "E[Y_{X=1} - Y_{X=0} | X_{Z=1} > X_{Z=0}]",
            "(P(Y=1 | Z=1) - P(Y=1 | Z=0)) / (P(X=1 | Z=1) - P(X=1 | Z=0))",
        ),
        (f"{BACK_DOOR}, X <-> Y; assume Y_x _||_ X | Z", "P(y | do(x))", "sum_z P(z) * P(y | z, x)"),
    ],
)
def test_textbook_formulas_are_found_and_proved(theory, query, formula):
    question, answer = asked(theory, query)
    assert text(answer.estimand) == formula
    claim = Check(Compare("=", question.command.term, answer.estimand))
    assert ask(Question(claim, question.theory)).answer.verdict == "valid"


@pytest.mark.parametrize(
    ("theory", "query"),
    [
        (BACK_DOOR, "P(Y=1 or Z=0 | do(x))"),
        (BACK_DOOR, "sum_{x'} P(y_x, x') + P(y, Y=1 | do(x))"),
        (BACK_DOOR, "max(P(y_x) / P(y_{x'}), 1)"),
        (BOW, f"P(y_x, X=1) {BOTH}"),
        (f"var X in 0..2; {BOW}", f"P(Y_{{X=0}}=1 | X != 0) {BOTH}"),
        (f"var Y in {{1, 2, 7}}; {NAPKIN}", "E[Y^2 - 3 * Y | do(x)]"),
        (f"var Y in 0..2; {NAPKIN}", "P(Y > y | do(x))"),
        (f"semantics ffrcistg; {FRONT_DOOR}", "P(y_x | x')"),
    ],
)
def test_any_kind_of_term_gets_an_estimand(theory, query):
    question, answer = asked(theory, query)
    audit_estimand(question.command, answer.estimand, censuses_of(random.Random(0), question.theory, 3))


@pytest.mark.parametrize(
    ("theory", "query", "reason"),
    [
        (BOW, "E[Y_{X=1} - Y_{X=0}]", "{X, Y} and {Y} form a hedge"),
        (f"var X in {{a, b, c}}; var Y in {{2, 5, 7}}; {BOW}", "P(y | do(x))", "hedge"),
        (f"var X in 0..2; {BOW}", f"P(Y_{{X=0}}=1 | X=1) {BOTH}", "values differ at X"),
        ("graph X -> Z -> Y; latent U -> X, Z, W; latent V -> W, Y", "P(y | do(x))", "hedge"),
        ("graph A -> B -> C, A <-> B, C <-> D", "P(d | do(a), c)", "hedge"),
        ("graph A -> B -> C, A <-> B, C <-> D", "P(d | C_{A=1}=1, A=0)", "differ at A"),
        ("graph C -> W -> B -> X -> D -> Y, W -> Y, X <-> W <-> B <-> C <-> D", "P(y | do(x))", "hedge"),
        ("graph B -> A -> D -> F, B -> F, A <-> B <-> F <-> D", "P(A=1, F_{A=0}=f)", "differ at A"),
        (TWO_HEDGES, EACH_HEDGE, "under do(W)"),
        (f"var X, Y in 0..2; {TWO_HEDGES}", EACH_HEDGE, "under do(X)"),
        ("graph X -> L -> M -> Y, L -> Y, X -> Y", "P(Y_{X=1, M_{X=0}}=1)", "responses of {L}"),
        (f"semantics ffrcistg; {MEDIATION}", "P(Y_{X=1, M_{X=0}}=1)", "responses of {M, Y}"),
        ("var X, Y in 0..12; graph X -> Y", "P(Y_{X=9} > Y_{X=11})", "differ at X"),
        (BACK_DOOR, "P(y | do(x)) from P(X, Y)", "hedge"),
        ("graph X -> Y", "P(y) from P(Y | X)", "No given distribution"),
        (f"{BOW}; assume positive; order X, Y", "P(y | do(x))", "hedge"),
    ],
)
def test_witnesses_hold_up_and_can_be_pasted_back(theory, query, reason):
    question, answer = asked(theory, query)
    assert reason in explained(answer)
    pasted = load("\n".join(map(model_text, answer.models))).models.values()
    audit_witnesses(question.theory, question.command, replace(answer, models=tuple(pasted)))


def test_witnesses_meet_the_assumptions_and_the_data():
    data = "data P(X, Y) {(0,0): 3, (0,1): 4, (1,0): 5, (1,1): 8}"
    question, answer = asked(f"{BOW}; {MONOTONE}; {data}", "P(Y=1 | do(X=1))")
    assert len(set(answer.values)) == 2
    for model, value in zip(answer.models, answer.values, strict=True):
        assert naive.holds(model, question.theory.assumptions[0].formula)
        assert Census(model).source(question.command.sources[0])[(), (1, 1)] == Fraction(8, 20)
        assert naive.evaluate(model, answer.term) == value


def test_an_assumption_about_one_arm_leaves_the_other_open():
    theory = "graph Z -> Y, X -> Y, Z <-> X, X <-> Y; assume P(Y_{X=0}=1 | X=1) = P(Y_{X=0}=1 | X=0)"
    assert text(asked(theory, "P(Y_{X=0}=1 | X=1)")[1].estimand) == "P(Y=1 | X=0)"
    assert asked(theory, "P(y_x | x')")[1].verdict == "unidentifiable"


def test_a_sample_of_all_small_diagrams():
    rng, verdicts = random.Random(0), Counter()
    for diagram in [
        *all_diagrams(2),
        *rng.sample(list(all_diagrams(3)), 15),
        *rng.sample(list(all_diagrams(4)), 40),
    ]:
        theory = Theory(dict.fromkeys(diagram.nodes, (0, 1)), diagram)
        censuses, effects = censuses_of(rng, theory), list(all_effects(diagram.nodes))
        verdicts.update(
            audited(theory, term, [], censuses) for term in rng.sample(effects, min(5, len(effects)))
        )
    assert verdicts.keys() == {"identifiable", "unidentifiable"}


@pytest.mark.parametrize(
    ("kind", "seeds"),
    # Some mixes of conditional sources take the whole time-out: those seeds are left to the sweep.
    [("effect", range(20)), ("sources", range(50)), ("counterfactual", range(50)), ("partial", range(5, 30))],
)
def test_random_problems(kind, seeds):
    verdicts = Counter()
    for seed in seeds:
        theory, term, sources, rng = random_problem(seed, kind)
        verdicts[audited(theory, term, sources, censuses_of(rng, theory))] += 1
    assert verdicts.keys() - {"inconsistent"} == {"identifiable", "unidentifiable"}


def test_the_routes_for_large_diagrams_hold_on_small_ones(monkeypatch):
    monkeypatch.setattr(queries, "_SMALL", 2)
    monkeypatch.setattr(parity, "_ELIMINATED", 0)
    for seed in range(100, 125):
        theory, term, sources, rng = random_problem(seed, "effect")
        assert "identifiable" in audited(theory, term, sources, censuses_of(rng, theory))
    for case in ((TWO_HEDGES, EACH_HEDGE), (f"var Y in 0..3; {BOW}", "E[Y_{X=1} - 2 * Y_{X=0}]")):
        question, answer = asked(*case)
        audit_witnesses(question.theory, question.command, answer)


def test_the_local_check_refuses_models_that_a_source_tells_apart():
    question, _ = asked("graph X -> Y", "P(Y_{X=0}=1, Y_{X=1}=1)")
    problem = Problem.of(question.theory, question.command.term, question.command.sources)
    first, second = next(perturbed_witnesses(subgraphs(problem, None))).models
    assert agreement.agree(problem, (first, second), "Y")
    other = load("model M { U_X ~ bernoulli(1/2); U_Y ~ uniform(0..3); X := U_X; Y := U_Y > X }").models["M"]
    assert not agreement.agree(problem, (first, replace(other, noise=first.noise)), "Y")


def test_a_thousand_nodes():
    nodes = [f"V{i}" for i in range(1000)]
    chain = f"graph {' -> '.join(nodes)}"
    assert text(asked(chain, "P(v999 | do(v0))")[1].estimand) == "P(v999 | v0)"
    hedge = f"{chain}, {' <-> '.join([*nodes[-2::-2], *nodes[1::2]])}"
    assert asked(hedge, "P(V999=1 | do(V998=1))")[1].values == (Fraction(1, 2), Fraction(1, 4))
    assert asked(hedge, "E[V999_{V998=1} - V999_{V998=0}]")[1].values == (0, Fraction(1, 2))


def test_a_hedge_too_tangled_for_variable_elimination():
    nodes = [f"V{i}" for i in range(200)]
    arcs = " <-> ".join(random.Random(2).sample(nodes, len(nodes)))
    answer = asked(f"graph {' -> '.join(nodes)}, {arcs}", "P(V199=1 | do(V100=1))")[1]
    assert answer.values == (Fraction(1, 2), Fraction(1, 4))


def test_values_on_data():
    table = (
        "data P(Z, X, Y) {(0,0,0): 3, (0,0,1): 4, (0,1,0): 5, (0,1,1): 8, (1,0,0): 1, (1,0,1): 4, (1,1,0): 2}"
    )
    answer = asked(f"{BACK_DOOR}; {table}", "P(Y=1 | do(x))")[1]
    wanted = [
        Fraction(20, 27) * Fraction(4, 7) + Fraction(7, 27) * Fraction(4, 5),
        Fraction(20, 27) * Fraction(8, 13),
    ]
    assert [value for _, value in answer.values] == wanted
    network = "data P(X) {0: 1, 1: 1}; data P(M | X) {(0,0): 1, (1,0): 3, (0,1): 1, (1,1): 1}"
    network += "; data P(Y | M) {(0,0): 1, (1,0): 1, (0,1): 1, (1,1): 4}"
    answer = asked(f"graph X -> M -> Y; {network}", "P(Y=1 | do(X=0))")[1]
    assert answer.values == (({}, Fraction(1, 4) * Fraction(1, 2) + Fraction(3, 4) * Fraction(4, 5)),)
    assert asked("graph X -> Y; data P(X) {0: 1, 1: 1}", "P(y | do(x))")[1].values == ()


@pytest.mark.parametrize(
    ("theory", "query"),
    [
        (f"{BOW}; assume P(X=1) > 1", "P(y | do(x))"),
        ("graph X -> Y; assume P(X=1) = 0", "P(y | do(x))"),
        ("graph X -> Y; data P(X, Y) {(0,0): 1, (0,1): 1}", "P(Y=1 | do(X=1))"),
        ("graph X -> Y", "P(y | x, X=1)"),
        ("graph X -> Y", "P(y | X_{X=0}=1)"),
        ("graph X -> Y", "P(y) / (P(X=1 | do(Y=0)) - P(X=1))"),
    ],
)
def test_a_question_without_a_model_is_inconsistent(theory, query):
    assert asked(theory, query)[1].verdict == "inconsistent"


def test_a_variable_that_is_both_set_and_read_is_named():
    assert "X is both set and read" in explained(asked("graph X -> Y", "P(x, y | do(x))")[1])


def test_ignorability_gives_adjustment_for_many_covariates():
    names = "ABCDFG"
    graph = f"{BOW}, {', '.join(f'{name} -> X, {name} -> Y' for name in names)}"
    answer = asked(f"{graph}; assume X _||_ {{Y_{{X=0}}, Y_{{X=1}}}} | {{{', '.join(names)}}}", "E[Y_x]")[1]
    assert text(answer.estimand) == "sum_{a, b, c, d, f, g} P(a, b, c, d, f, g) * E[Y | a, b, c, d, f, g, x]"


@pytest.mark.parametrize(
    ("theory", "query"),
    [
        (f"{BOW}; assume Y_{{X=1}} _||_ X", "P(Y_{X=0}=1)"),
        (f"{BOW}; assume Y_x _||_ X", "P(Y_{X=0}=1, Y_{X=1}=1)"),
        (f"{BOW}, X -> Z, X <-> Z; assume Y_x _||_ X | Z", "P(y, z | do(x))"),
        (f"{BOW}, X -> W, X <-> W; assume Y_x _||_ X; assume W_x _||_ X", "P(y, w | do(x))"),
    ],
)
def test_ignorability_reaches_no_further_than_it_is_assumed(theory, query):
    (question,) = load(f"{theory}\nidentify {query}").questions
    assert adjustment(Problem.of(question.theory, question.command.term, question.command.sources)) is None


@pytest.mark.parametrize("divisor", ["max(P(Y=1), 1/2)", "(if P(Y=1) > 1/2 then P(X=1) else 1)"])
def test_algebra_identifies_a_term_whose_divisor_makes_a_choice(divisor):
    term = f"P(Y_{{X=0}}=1 | X=1) / {divisor}"
    (question,) = load(f"{BOW}\nidentify {term} from P(X, Y), P(Y | do(X))").questions
    assert ask(question).answer.verdict == "identifiable"


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        ("identify (if X _||_ Y_{X=1} then 1 else 0)", "unidentifiable"),
        ("identify (if X _||_ Y then 1 else 0) from P(X)", "unidentifiable"),
        ("identify (if markov(X, Y) then 1 else 0) from P(X)", "unidentifiable"),
        ("identify (if X _||_ Y then 1 else 0)", "identifiable"),
        ("var X, Y in any; identify (if X _||_ Y_{X=1} then 1 else 0)", "unidentifiable"),
        ("derive (if X _||_ Y_{X=1} then 1 else 0)", "fails"),
        ("bound (if X _||_ Y_{X=1} then 1 else 0) from P(X, Y)", "unknown"),
    ],
)
def test_an_independence_in_a_term_is_no_constant(question, verdict):
    *declared, command = question.split("; ")
    (asked,) = load("; ".join([*declared, "graph X -> Y, X <-> Y", command])).questions
    assert ask(asked).answer.verdict == verdict


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("graph X -> Y, X <-> Y; identify P(Y=1 | do(X=1)) from P(Y | X_{X=0})", "unidentifiable"),
        ("graph X -> Y, X <-> Y; bound P(Y=1 | do(X=1)) from P(Y | X_{X=0})", "outer"),
        (
            "graph A, B, C; assume positive; regime G { B ~ {0: 0, 1: 1} }; "
            "identify P(A=1, C=0 | B=1, do(G)) from P(A, C | B, do(G))",
            "identifiable",
        ),
    ],
)
def test_a_source_may_have_a_stratum_that_no_model_fills(source, verdict):
    (question,) = load(source).questions
    assert ask(question).answer.verdict == verdict
