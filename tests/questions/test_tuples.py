"""Several models in one question, held against random pairs and the naive evaluator."""

import random
from dataclasses import replace

import pytest
import z3

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.documents.writer import question_text
from pchlogic.errors import InputError
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.valuation import NUMBERS, Valuation
from pchlogic.models.elaboration import core_model
from pchlogic.models.hierarchy.rivals import rivals
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.problems import problems
from pchlogic.syntax.text import text
from tests.support import naive, tuples
from tests.support.command import run

DOMAINS = {"X": (0, 1), "Y": (0, 1)}
FORWARD, BACKWARD = Diagram(("X", "Y"), (("X", "Y"),)), Diagram(("X", "Y"), (("Y", "X"),))
BOW = replace(FORWARD, arcs=(("X", "Y"),))
# Each theory with diagrams whose models it has.
THEORIES = {
    "graph X -> Y": [FORWARD],
    "graph Y -> X": [BACKWARD],
    "graph X -> Y, X <-> Y": [FORWARD, BOW],
    "var X, Y": [FORWARD, BACKWARD, BOW],
    "var X, Y; assume markovian": [FORWARD, BACKWARD],
}
SHARED = ["L1", "L2", "L3", "P(Y | X)", "P(Y_x, X)", "P(X, Y=1)", "P(X), P(Y | do(X))", "P(Y_{X=1} | X=0)"]
TERMS = ["P(Y=1)", "P(Y_{X=1}=1)", "P(X_{Y=0}=1)", "P(Y_{X=1} > Y_{X=0})", "P(Y_{X=0}=1, X=1)"]


def setting(first, second):
    return f"theory A {{ {first} }}\ntheory B {{ {second} }}\nmodels M in A, N in B\n"


def pairs(rng, first, second):
    """Random ones, and near ones, which often agree on a layer."""
    for _ in range(3):
        one, other = (naive.random_model_of(rng, rng.choice(THEORIES[t]), DOMAINS) for t in (first, second))
        yield {"M": one, "N": other}
    for diagram in (each for each in THEORIES[first] if each in THEORIES[second]):
        one = naive.random_model_of(rng, diagram, DOMAINS)
        yield {"M": one, "N": one}
        if second == "var X, Y":
            yield from ({"M": one, "N": rival} for rival, _ in rivals(one, 3, 1, 1))


@pytest.mark.parametrize("shared", SHARED)
def test_the_equations_of_agrees_say_what_it_means(shared):
    rng, seen = random.Random(shared), set()
    for first, second in [("graph X -> Y",) * 2, *((each, "var X, Y") for each in THEORIES)]:
        (question,) = load(setting(first, second) + f"find agrees(M, N, {shared})").questions
        (problem,) = problems(question)
        for models in pairs(rng, first, second):
            point = Valuation([NUMBERS.concrete(core_model(model)) for model in models.values()])
            seen.add(truth := tuples.holds(models, question.command.formula))
            assert point.satisfies(problem.formula) == truth
    assert seen == {True, False}


def test_under_positivity_the_factors_of_l1_say_what_it_does():
    rng, seen = random.Random(0), set()
    source = "graph X -> Y, X <-> Y; assume positive; models M, N; find agrees(M, N, L1)"
    (problem,) = problems(load(source).questions[0])
    for _ in range(4):
        one, other = (naive.random_model_of(rng, BOW, DOMAINS, positive=True) for _ in range(2))
        for second in (other, *(rival for rival, _ in rivals(one, 2, 1, 1))):
            point = Valuation([NUMBERS.concrete(core_model(model)) for model in (one, second)])
            seen.add(truth := tuples.agree(one, second, 1))
            assert point.satisfies(problem.formula) == truth
    assert seen == {True, False}


@pytest.mark.parametrize("seed", range(10))
def test_verdicts_stand_up_to_random_pairs(seed):
    rng = random.Random(seed)
    first, second = rng.choice(list(THEORIES)), rng.choice(list(THEORIES))
    term, relation = rng.choice(TERMS), rng.choice(["=", "<=", "<= 1/2 +"])
    claim = f"check agrees(M, N, {rng.choice(SHARED)}) implies M.{term} {relation} N.{term}"
    (question,) = load(setting(first, second) + claim).questions
    answer, formula = ask(question).answer, question.command.formula
    if answer.verdict == "invalid":
        assert [model.name for model in answer.models] == ["M", "N"]
        assert not tuples.holds(dict(zip("MN", answer.models, strict=True)), formula)
    else:
        assert (answer.verdict, answer.evidence) == ("valid", "certificate")
        assert all(tuples.holds(models, formula) for models in pairs(rng, first, second))


COINS = "model Coins { U ~ bernoulli(1/2); V ~ bernoulli(1/3); X := U; Y := V }\n"
CERTIFIED = [
    (
        setting("graph X -> Y", "var X, Y") + "check agrees(M, N, L2) implies N.P(y_x, x) = N.P(y_x) N.P(x)",
        "valid",
    ),
    ("graph X -> Y; param d; assume P(Y=1) = d; models M, N; find M.d > 2 N.d > 0", "sat"),
    (
        "var X; models M, N; param g in [0, 1/3]; assume M.P(X=1) = N.P(X=1) + g; bound M.E[X] - N.E[X]",
        "sharp",
    ),
    (
        COINS + "graph X -> Y; models N; assume agrees(N, Coins, L1) and N.P(X=1) = 0; check N.P(x) = 0",
        "inconsistent",
    ),
    (COINS + "graph X -> Y; check agrees(Coins, P(Y | do(X))) implies P(Y=1) = Coins.P(Y=1)", "valid"),
    (COINS + "model F { param a in [0, 1]; U ~ bernoulli(a); X := U }\ncheck F.P(x) = Coins.P(x)", "invalid"),
    (
        "param a in [0, 1]; model F { U ~ bernoulli(a); X := U }\nvar X; models M; find F.a > M.a + M.P(X=1)",
        "sat",
    ),
    ("graph X -> Y; models M, N; assume 0 < M.P(X=1) < N.P(X=1); bound M.P(X=1) - N.P(X=1)", "sharp"),
    ("graph X -> Y, X <-> Y; collapse L1 to P(X), P(Y | X)", "collapses"),
    ("var X, Y; identify P(y_x | x') from P(X, Y), P(Y | do(X))", "identifiable"),
    ("graph X -> Y, X <-> Y; data P(Y_x, X=1) {(0,0): 1/4, (1,0): 1/4, (1,1): 1/2}; bound P(Y=1)", "sharp"),
]


@pytest.mark.parametrize(("source", "verdict"), CERTIFIED)
def test_a_certificate_restates_the_question(source, verdict):
    (result,) = pchlogic.run(source)
    assert pchlogic.verify(result.certificate()).verdict == result.verdict == verdict
    (again,) = load(written := question_text(result.question)).questions
    assert question_text(again) == written


def test_a_script_for_another_solver_keeps_the_graph_of_one_model():
    for claim, expected in (("M.(Y_x _||_ X)", z3.unsat), ("N.(Y_x _||_ X)", z3.sat)):
        (result,) = pchlogic.run(setting("graph X -> Y", "var X, Y") + f"check {claim}")
        solver = z3.Solver()
        solver.from_string(result.smtlib())
        assert solver.check() == expected


def test_a_bound_shows_the_tuple_of_each_end():
    theory = pchlogic.Theory("graph X -> Y; models M, N", assume="agrees(M, N, L2)")
    result = theory.bound("M.P(Y_{X=1} > Y_{X=0}) - N.P(Y_{X=1} > Y_{X=0})")
    assert [model.name for model in result.models] == ["M_lower", "N_lower", "M_upper", "N_upper"]
    assert "P^{M}(Y_{X=1} > Y_{X=0})" in result.latex()
    assert "<msup><mi>P</mi><mi>N</mi></msup>" in result._repr_html_()
    assert theory.source.splitlines()[-2:] == ["models M, N", "assume agrees(M, N, L2)"]


@pytest.mark.parametrize(
    "spelling",
    ["P^{M}(y | do(x))", "P^{M}_x(y)", "P^M(y | do(x))", r"P^{\mathcal{M}}_{x}(y)", "M.Q", "M.(Q)"],
)
def test_spellings_of_a_term_in_a_model(spelling):
    (question,) = load(f"var X, Y; models M; let Q = P(y | do(x)); bound {spelling}").questions
    assert text(question.command.term) == "M.P(y | do(x))"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("var X; models M, N; check P(x) >= 0", "each term names its model, as in `M.P(x)`"),
        ("var X; models M, M", "already names a model"),
        ("var X; models M; graph X -> Y", "must come before `models`"),
        ("var X, Y; models M; collapse L3 to L2", "must come before `models`"),
        ("var X; models M; eval M.P(x)", "`eval` needs written models"),
        ("var X; models M; bound M.P(x) from P(X)", "can name no model"),
        ("var X; models M; check K.P(x) >= 0", "unknown model `K`"),
        ("theory A { var X }; theory B { var X in 0..2 }; models M in A, N in B", "one domain"),
        ("theory A { var X }; theory B { var Y }; models M in A, N in B; find agrees(M, N, L1)", "in common"),
        ("theory A { var X }; theory B { var Y }; models M in A, N in B; let Q = P(y); bound M.Q", "of M"),
        ("var X; theory A { }; models M, N in A", "may range over this theory"),
        ("var X, Y; models M, N; check forall x: agrees(M, N, P(Y_x))", "cannot be bound"),
        ("var X, Y; collapse L3 to P(Y_x, x)", "lists the variable, X"),
        ("var X, S; data P(X, S=1) {0: 3, 1: 4}", "are probabilities"),
    ],
)
def test_refusals_name_their_cause(source, cause):
    with pytest.raises(InputError) as caught:
        load(source)
    assert cause in caught.value.cause


def test_counts_of_a_joint_are_a_sample():
    theory = pchlogic.Theory("var X, Y; data P(Y_{X=1}, X) {(0,0): 10, (0,1): 20, (1,0): 30, (1,1): 40}")
    result = theory.bound("P(Y_{X=1}=1, X=1) confidence 0.9")
    assert 0.25 < result.lower < 0.4 < result.upper < 0.55


def test_a_table_of_outcomes_is_read_from_a_file(tmp_path):
    (tmp_path / "t.csv").write_text("X,Y_{X=1},count\n0,0,1\n1,0,2\n0,1,3\n1,1,4\n")
    source = 'graph X -> Y, X <-> Y; data P(Y_{X=1}, X) "t.csv"; bound P(Y_{X=1}=1 | X=0) expect [3/4, 3/4]'
    assert ask(load(source, directory=tmp_path).questions[0]).ok


def test_a_proof_lists_the_positivity_that_shaped_the_equations_of_agreement():
    pair = "graph X -> Y; assume positive; models M, N; "
    claim = run(pair + "check agrees(M, N, L1) implies M.P(y_x) = N.P(y_x)")
    conflict = run(pair + "assume agrees(M, N, L1); assume M.E[Y_{X=1}] > N.E[Y_{X=1}]; check M.P(X=1) = 0")
    assert "The proof uses: assume positive" in claim.out
    assert "inconsistent" in conflict.out and "assume positive" in conflict.out


def test_a_term_about_two_written_models_has_a_value_and_a_table():
    value, table = pchlogic.run(
        "model M { U ~ bernoulli(1/3); X := U; Y := X }\n"
        "model N { U ~ bernoulli(1/2); X := U; Y := U }\n"
        "eval M.P(Y=1) - N.P(Y=1) expect -1/6\n"
        "eval M.P(Y_x=1) - N.P(Y_x=1)"
    )
    assert value.ok and [str(row.value) for _, row in table.answer.rows] == ["-1/2", "1/2"]
