"""An answer depends on its question alone: not on the clock, the hash seed or what was asked before."""

import gc
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.engines import registry, tasks
from pchlogic.engines.solver import z3_worker
from pchlogic.kernel import budget
from pchlogic.questions import instances
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask, timed
from pchlogic.questions.evidence.certificates import certificate_of
from pchlogic.views.records import result_record
from tests.engines.test_z3_worker import pigeons
from tests.support.command import run

QUESTIONS = """
model M {
  U ~ bernoulli(1/3)
  V ~ bernoulli(1/4)
  X := U
  Y := X xor V
  collapse L3 to L2
  collapse P(Y_{X=1}=1, Y_{X=0}=0) to L1
}
theory Adjustment {
  var X, Y, Z
  assume Y_x _||_ X | Z
  check P(y | do(x)) = sum_z P(y | x, z) P(z)
  check P(y | do(x)) = P(y | x) expect invalid
}
theory Selected {
  graph X -> Y -> S, X <-> Y
  data P(X, Y | S=1) {(0,0): 3, (0,1): 1, (1,0): 2, (1,1): 4}
  bound P(Y_{X=1}=1) - P(Y_{X=0}=1)
}
theory Plain {
  var X, Y
  check P(X=1, Y=1) - P(X=1) P(Y=1) <= 1/4
  find P(X=1)^2 = 1/2
}
theory Spread {
  var X in 0..2
  check Var[X] <= 1
}
"""


def everything(questions, timeout=100):
    """All that is said of each question, the count of each engine's steps included."""
    results = (ask(question, Options(timeout=timeout)) for question in questions)
    return [
        [result_record(r, stats=True) | {"seconds": 0}, certificate_of(r.question, r.answer, timeout)]
        for r in results
    ]


@pytest.fixture(scope="module")
def usual():
    found = json.loads(json.dumps(everything(load(QUESTIONS).questions)))
    helped = {work["engine"] for record, _ in found for work in record["work"] if work["results"]}
    assert helped >= {"lp", "elimination", "substitution", "products", "z3"}
    return found


def test_earlier_questions_change_nothing(usual):
    questions = load(QUESTIONS).questions
    everything(questions[:2])
    assert json.loads(json.dumps(everything(questions[::-1])))[::-1] == usual


def test_a_slow_machine_and_a_long_time_out_change_nothing(usual, monkeypatch):
    clock = SimpleNamespace(monotonic=itertools.count().__next__)  # a second passes between any two looks
    monkeypatch.setattr(budget, "time", clock)
    assert json.loads(json.dumps(everything(load(QUESTIONS).questions, 10**7))) == usual


def test_the_hash_seed_changes_nothing(usual):
    code = f"from {__name__} import *; print(json.dumps(everything(load(QUESTIONS).questions)))"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, check=True)
    assert json.loads(done.stdout) == usual


def test_z3_is_stopped_at_the_same_count_every_time():
    counts = set()
    for _ in range(2):
        start = budget.spent()
        with pytest.raises(budget.OutOfSteps), budget.within(steps=300_000):
            z3_worker.solve(pigeons(12), [])
        counts.add(budget.spent() - start)
    assert len(counts) == 1 and 300_000 < counts.pop() < 400_000


def test_a_row_that_never_ends_does_not_starve_the_next():
    done = []

    def endless():
        while not done:
            budget.tick(1000)
            yield

    def quick():
        done.append(True)
        yield

    with budget.within(steps=2 * tasks.LONGEST_TURN):
        tasks.finish(tasks.share([endless(), quick()]))
    assert done


@pytest.mark.parametrize("ending", ["error", "alarm"])
def test_a_deadline_that_is_never_taken_back_ends_with_its_question(monkeypatch, ending):
    def stuck(question, options):
        budget.within(0).__enter__()  # as when an interruption strikes before a block can clean up
        if ending == "alarm":
            time.sleep(30)
        budget.tick()

    with monkeypatch.context() as patch:
        patch.setattr(instances, "answer_instance", stuck)
        result = pchlogic.check("P(Y=1) <= 1", timeout=0.01)
    assert result.verdict == "unknown" and result.seconds < 20
    gc.collect()
    assert signal.getsignal(signal.SIGALRM) == signal.SIG_DFL
    assert pchlogic.check("P(Y=1) <= 1").verdict == "valid"


def test_an_alarm_in_a_finaliser_is_not_printed(monkeypatch):
    class Slow:
        def __del__(self):
            time.sleep(30)

    def work():
        Slow()
        time.sleep(30)

    printed = []
    monkeypatch.setattr(sys, "unraisablehook", printed.append)
    with pytest.raises(budget.OutOfTime):
        timed(work, 0.01)
    assert not printed and sys.unraisablehook == printed.append


def test_stats_show_the_engines_and_one_can_be_switched_off():
    claim = "var X in 0..2\ncheck Var[X] <= 1"
    assert "Engine products: " in run(claim, "--stats").out
    assert "work" not in run(claim, "--json").results[0]
    [result] = run(claim, "--json", "--stats", "--without", "products").results
    assert result["verdict"] == "valid" and "products" not in {work["engine"] for work in result["work"]}
    refusal = run(claim, "--without", "product")
    assert refusal.status == 2 and "there is no engine `product`" in refusal.err


@pytest.mark.parametrize("engine", registry.ENGINES)
def test_no_engine_works_once_it_is_switched_off(engine):
    result = pchlogic.check("P(y | x) = P(y_x)", without=engine, timeout=5)
    assert result.verdict in ("invalid", "unknown") and engine not in {work.engine for work in result.work}
