"""Short witnesses, witnesses with the fewest units, and the export to SMT-LIB."""

import itertools
from collections import Counter
from contextlib import suppress
from fractions import Fraction

import pytest
import z3

from pchlogic.documents.loader import load
from pchlogic.engines.solver import z3_worker
from pchlogic.engines.witnesses import tidying
from pchlogic.engines.witnesses.tidying import unit_count
from pchlogic.kernel import budget
from pchlogic.models.question import Bound
from pchlogic.models.valuation import satisfies
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from pchlogic.questions.export import smtlib_of
from pchlogic.syntax.ground import closure
from pchlogic.syntax.tree import Const
from tests.support import naive
from tests.support.verdicts import belongs, posed

TRIANGLE = "latent U -> A, B\nlatent V -> B, C\nlatent W -> A, C\n"


def question_of(text):
    return load(text).questions[-1]


def tidied(monkeypatch, text):
    monkeypatch.setattr(tidying, "STEPS", tidying.MOST_STEPS)
    question = question_of(text)
    claim = closure(question.command.formula, question.model.domains)
    model = tidying.tidied(question.model, lambda other: satisfies(other, claim))
    assert naive.holds(model, claim)
    return model


def test_idle_noise_and_variables_go(monkeypatch):
    text = """model M {
      U ~ {0: 13/97, 1: 31/97, 2: 23/97, 3: 30/97}
      V ~ bernoulli(17/41)
      X := U >= 2
      Y := U = 1 or U = 2
      Z := V xor X
      check P(X=1) P(Y=0) != P(X=1, Y=0)
    }"""
    model = tidied(monkeypatch, text)
    assert [list(block.masses.values()) for block in model.noise] == [[Fraction(1, 2)] * 2]
    assert isinstance(model.mechanisms["Z"], Const)


def test_masses_are_rounded_as_far_as_the_claim_allows(monkeypatch):
    text = "model M {\n U ~ bernoulli(2971/10007)\n X := not U\n check 0.68 < P(X=1) < 0.72\n}"
    (block,) = tidied(monkeypatch, text).noise
    assert block.masses == {(0,): Fraction(3, 10), (1,): Fraction(7, 10)}


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("var X, Y\nfind P(Y_{X=1} != Y_{X=0}) > 0", 1),
        ("var X, Y\ncheck P(y | do(x)) = P(y | x)", 2),
        ("var X in 0..2\nfind forall x: P(x) > 0", 3),
        ("graph X <-> Y\nfind 0 < P(X=1) < 1 and 0 < P(Y=1) < 1", 2),
        ("graph X, Y\nfind 0 < P(X=1) < 1 and 0 < P(Y=1) < 1", 4),
        ("graph X -> Y\nfind 0 < P(X=1) < 1 and 0 < P(Y=1) < 1", 2),
        ("graph A <-> B <-> C\nfind 0 < P(A=1) < 1 and 0 < P(C=1) < 1 and P(A=B) = 1", 4),
        ("graph X <-> Y, Z\nassume positive\nfind P(X=1) = 1/3", 8),
        ("var X\nparam a in (0, 1)\nfind P(X=1) = a^2 and a = 1/3", 2),
    ],
)
def test_the_fewest_units(text, units):
    question = question_of(text)
    answer = ask(question, Options(fewest_units=True)).answer
    assert unit_count(answer.models[0]) == units and belongs(answer.models[0], question.theory)
    ((line,),) = answer.explanation
    assert "Fewer are impossible" in line and ("Z3" in line) == (units > 1 and "positive" not in text)


def test_a_witness_outlives_a_failed_search_for_fewer_units(monkeypatch):
    def stuck(*_):
        raise budget.OutOfTime("the time-out was reached")

    question = question_of("var X, Y\ncheck P(y | do(x)) = P(y | x)")
    monkeypatch.setattr(z3_worker, "solve", stuck)
    answer = ask(question, Options(fewest_units=True)).answer
    assert answer.verdict == "invalid" and "could not be shown" in answer.explanation[0][0]


@pytest.mark.parametrize(
    ("text", "satisfiable"),
    [
        ("var X, Y\nfind P(Y_{X=1} != Y_{X=0}) > 0 and P(X_{Y=1} != X_{Y=0}) > 0", False),
        ("var X, Y\nfind P(X_{Y=1} != X_{Y=0}) > 0 and P(Y_{X=1} = Y_{X=0}) = 1", True),
        ("var X, Y\norder X, Y\nfind P(X_{Y=1} != X_{Y=0}) > 0", False),
        ("graph A <-> B <-> C\nfind P(A=B, B=C) = 1 and P(A=1) = 1/2", False),
        ("latent U -> A, B, C\nfind P(A=B, B=C) = 1 and P(A=1) = 1/2", True),
        ("var H in {0}\ngraph H -> X, H -> Y\nfind P(X=Y) = 1 and P(X=1) = 1/2", False),
        ("var X\nfind P(X=1) = sqrt(2) / 2", True),
        ("graph X -> Y\ncollapse L2 to L1", True),
        ("graph X -> Y\nassume positive\ncollapse L2 to L1", False),
        ('var X in {"a) (assert false", b}\nfind P(X="a) (assert false") = 1/2', True),
    ],
)
def test_a_script_stands_alone(text, satisfiable):
    script = smtlib_of(question_of(text))
    assert script.startswith("; ") and script.endswith("(check-sat)\n")
    context = z3.Context()
    script = f"(set-option :timeout 10000)\n{script}"
    reply = z3.Z3_eval_smtlib2_string(context.ref(), script)
    assert reply.strip() == ("sat" if satisfiable else "unsat")


@pytest.mark.parametrize("text", [TRIANGLE + "find P(A=B, B=C) = 1", "var X\nbound P(X=1)"])
def test_no_script_is_better_than_a_loose_one(text):
    assert smtlib_of(question_of(text)) is None


def test_scripts_agree_with_the_verdicts():
    seen = Counter()
    for text, question, _ in itertools.chain(*map(posed, range(8))):
        if isinstance(question.command, Bound) or (script := smtlib_of(question)) is None:
            continue
        verdict = ask(question, Options(timeout=1)).answer.verdict
        with suppress(budget.OutOfTime), budget.within(1):
            if verdict != "unknown":
                satisfiable = z3_worker.solve(script, []) is not None
                assert satisfiable == (verdict in ("sat", "invalid", "separates")), text
                seen[satisfiable] += 1
    assert min(seen[True], seen[False]) >= 5
