"""The solver's process: exact values, the time-out, and its end."""

import itertools
import json
import subprocess
import sys
import threading
from fractions import Fraction

import pytest

from pchlogic.engines.solver import z3_worker
from pchlogic.engines.solver.smtlib import Script
from pchlogic.engines.solver.z3_worker import solve
from pchlogic.kernel import budget
from pchlogic.models.elaboration import core_formula
from pchlogic.models.reals import real_of
from pchlogic.syntax.parser import parse


def pigeons(holes):
    """One pigeon too many: no solver refutes this in good time."""
    names = [f"p{k}" for k in range(holes + 1)]
    lines = [
        f"(declare-const {p} Real) (assert (or {' '.join(f'(= {p} {h}.0)' for h in range(holes))}))"
        for p in names
    ]
    return "\n".join(lines + [f"(assert (distinct {a} {b}))" for a, b in itertools.combinations(names, 2)])


def solution(source):
    script = Script(lambda leaf: leaf.name)
    script.declare("t")
    script.require(script.formula(core_formula(parse(source, {}, ["t"]))))
    return (solve(str(script), ["t"]) or {}).get("t")


@pytest.mark.parametrize(
    "source",
    [
        "-7/3",
        "sqrt(2)/2",
        "root(2, 1, -3, 0, 1)",
        "max(1, min(5, 3, 4), abs(-2)) * 2^3",
        "sqrt(2) - root(1, -2, 0, 0, 1)",
    ],
)
def test_numbers_go_there_and_back_exactly(source):
    assert solution(f"t = {source}") == real_of(parse(source, {}))


def test_connectives_and_unsatisfiability():
    assert solution("(t > 0 implies t = 2) and not t <= 0") == Fraction(2)
    assert solution("t^2 < 0 or (t = 1 iff t != 1)") is None


def test_a_time_out_kills_the_process_and_the_next_question_gets_another():
    assert solution("t = 1") == 1
    process = z3_worker._local.worker._process
    with pytest.raises(budget.OutOfTime), budget.within(0.1):
        solve(pigeons(30), [])
    assert process.poll() is not None
    assert solution("t = 2") == 2


def test_a_thread_has_a_process_of_its_own_that_ends_with_it():
    processes = []
    thread = threading.Thread(
        target=lambda: solve("", []) == {} and processes.append(z3_worker._local.worker._process)
    )
    thread.start()
    thread.join()
    assert processes[0].wait(timeout=10) is not None


def test_a_busy_process_ends_when_its_parent_s_pipe_closes():
    command = [sys.executable, "-P", z3_worker.__file__.replace("z3_worker", "z3_process"), "500"]
    request = json.dumps([pigeons(30), [], 0, 0]) + "\n"
    assert subprocess.run(command, input=request, text=True, capture_output=True, timeout=30).returncode == 0
