"""The prover against the naive encoding, random models and the solver-free collapse."""

import random
from collections import Counter
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.documents.writer import model_text
from pchlogic.engines.tasks import finish, patiently, race
from pchlogic.questions.answers import Options
from pchlogic.questions.collapse import answer_collapse
from pchlogic.questions.dispatch import ask
from tests.support import all_types, naive
from tests.support.verdicts import Audit, posed

PARAMETRIC = "model M { param p in [0, 1]; U ~ bernoulli(p); X := U; Y := U }; assume agrees(M, L1)"
COUNTS = "graph X -> Y, X <-> Y; data P(X, Y) {(0,0): 1, (0,1): 2, (1,0): 3, (1,1): 4}"


def test_generated_claims():
    """The time-out is short, to pass over the hard ones: only the answers that come are judged."""
    audit = Audit(0.5)
    for seed in range(200, 230):
        for text, question, models in posed(seed):
            try:
                audit.run(question, models)
            except Exception as fault:
                fault.add_note(text)
                raise
    counts = audit.counts
    assert counts["naive encoding agrees"] > 80 and counts["witnesses re-evaluated"] > 50
    assert all(
        counts[kind] > 2 for kind in ("check valid", "find unsat", "bound sharp", "collapse collapses")
    )


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("var X, Y; order X, Y; order Y, X; check P(X=1) = 2", "inconsistent"),
        ("var X, Y, Z; order X, Y; order Y, Z; find P(X_{Z=0} != X_{Z=1}) > 0", "unsat"),
        ("var X, Y, Z; order X, Y; order Z, Y; find P(X_{Z=0} != X_{Z=1}) > 0", "sat"),
        ("var H in {0}; graph X -> H -> Y; check P(y_x) = P(y)", "valid"),
        ("var X, Y in 0..2; graph X -> H -> Y; find forall x: P(Y_x = x) = 1", "unsat"),
        ("var X, Y; param d in (0, 1); assume P(Y_{X=1}=1) = d; collapse P(Y_{X=1}=1) to L1", "separates"),
        ("var X; param d in (0, 1); collapse d to L1", "separates"),
        ("graph Z -> X -> Y; assume positive; param d; collapse d + P(Y_{X=1}=1) to L1", "separates"),
        ("var X; param d in (0, 1); assume P(X=1) = d; collapse d to L1", "collapses"),
    ],
)
def test_corners(text, verdict):
    assert Audit(60).run(*load(text).questions).verdict == verdict


def test_an_engine_whose_floats_overflow_leaves_the_question_to_the_others():
    assert (
        finish(race([patiently("numeric", lambda _: float(10**400)), patiently("z3", lambda _: "exact")]))
        == "exact"
    )


def test_a_factor_that_guards_a_division_stays_whole():
    assert ask(*load("var X, Y; check E[(1 - (X=0)) * (Y / X + 1)] <= 2").questions).ok


@pytest.mark.parametrize(
    ("command", "verdict"),
    [("find P(X=1) = 0", "sat"), ("check P(X=1) = p", "valid"), ("collapse p to L1", "collapses")],
)
def test_agreeing_with_a_model_that_has_a_parameter(command, verdict):
    assert ask(*load(f"{PARAMETRIC}; {command}").questions).answer.verdict == verdict


@pytest.mark.parametrize(
    ("text", "lower", "upper", "attained"),
    [
        ("var X; assume positive; bound P(X=1)", 0, 1, (False, False)),
        ("var X, Y; assume P(X=1) > 1/2; bound P(X=1, Y=1) - P(X=0)", Fraction(-1, 2), 1, (False, True)),
        ("var X; bound 1 / P(X=1)", 1, None, (True, False)),
        ("var X; bound 1 / (P(X=1) - 1/2)", None, None, (False, False)),
        ("var X; param d in (1, inf); bound d + P(X=1)", 1, None, (False, False)),
        ("var X; param d in [1, inf); bound (d + P(X=1)) / d", 1, 2, (True, True)),
        ("graph X, Y; assume positive; bound P(X=1, Y=1)", 0, 1, (False, False)),
        (f"{COUNTS}; bound P(Y_{{X=1}}=1 | X=0, Y_{{X=1}} != Y)", 0, 1, (True, True)),
    ],
)
def test_open_and_infinite_ends(text, lower, upper, attained):
    answer = Audit(60).run(*load(text).questions)
    assert (answer.verdict, answer.lower, answer.upper, answer.attained) == ("sharp", lower, upper, attained)


def test_a_parameter_without_end_in_a_denominator_gives_no_infinite_end():
    answer = Audit(1).run(*load("var X; param d in [1, inf); bound 1 / d").questions)
    assert answer.verdict == "outer" or (answer.lower, answer.upper) == (0, 1)


def test_a_descent_that_creeps_toward_zero():
    answer = Audit(1).run(*load("var X; param d in (1, inf); bound 1 / d^2").questions)
    assert answer.lower == 0


def test_the_prover_agrees_with_the_solver_free_collapse():
    seen = Counter()
    for seed in range(24):
        rng = random.Random(seed)
        domains = {"X": (0, 1), "Y": tuple(range(rng.choice([1, 2, 2, 3])))}
        source = model_text(naive.random_model(rng, domains, units=rng.randint(1, 4))).removesuffix("}")
        commands = ("L3 to L2", "L2 to L1", "P(Y_{X=0}=0, Y_{X=1}=0) to L2", "P(Y_{X=1}=0) to L1")
        for question in load(source + "".join(f"collapse {each}\n" for each in commands) + "}").questions:
            verdict = ask(question).answer.verdict
            assert answer_collapse(question, Options()).verdict == verdict, (seed, question.command)
            seen[verdict] += 1
    assert seen.keys() == {"collapses", "separates"} and min(seen.values()) > 20


@pytest.mark.parametrize(
    ("text", "satisfiable"),
    [
        ("var X, Y; find P(X_{Y=1} != X_{Y=0}) > 0", True),
        ("var X, Y; find P(X_{Y=1} != X_{Y=0}) > 0 and P(Y_{X=1} != Y_{X=0}) > 0", False),
        ("graph A <-> B <-> C; find P(A=1, C=1) > P(A=1) P(C=1)", False),
        ("graph A <-> B <-> C; find P(A=1, B=1) > P(A=1) P(B=1)", True),
        ("graph X -> M, X -> Y; find P(M_{X=0}=1, Y_{X=1}=1) > P(M_{X=0}=1) P(Y_{X=1}=1)", False),
        (
            "graph X -> Y; semantics ffrcistg; find P(X=1) = 1/2 and P(X=1 iff Y_{X=0} = Y_{X=1}) = 1",
            True,
        ),
        (f"{COUNTS}; find P(Y_{{X=1}}=1) >= 7/10", True),
        (f"{COUNTS}; find P(Y_{{X=1}}=1) > 7/10", False),
    ],
)
def test_the_naive_encoding_knows_the_textbook(text, satisfiable):
    (question,) = load(text).questions
    goal = question.command.formula
    assert all_types.satisfiable(question.theory, lambda types: types.claim(goal)) == satisfiable
