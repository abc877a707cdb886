"""What only a real process shows: signals, pipes, encodings and terminals."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

pexpect = pytest.importorskip("pexpect")

PCH = [sys.executable, "-m", "pchlogic"]
MODEL = "model M { U ~ bernoulli(1/3); Größe := U\n" + "eval P(Größe=1)\n" * 3 + "}"


def test_a_closed_pipe_loses_no_file_and_no_status(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PCH, "run", "-", "--report", tmp_path / "r.html"]
    done = subprocess.run(command, input=MODEL.encode(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"") and (tmp_path / "r.html").exists()


def test_a_terminal_that_knows_only_ascii():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*PCH, "run", "-"], input=MODEL.encode(), capture_output=True, env=environment)
    assert done.returncode == 0 and rb"P(Gr\xf6\xdfe=1)" in done.stdout


def test_ctrl_c_at_a_terminal_prints_what_is_finished_and_leaves_no_process():
    arguments = ["cht", "--variables", "3", "--samples", "5000000", "--jobs", "2", "--json"]
    child = pexpect.spawn(PCH[0], PCH[1:] + arguments, encoding="utf-8", timeout=120, dimensions=(24, 100))
    parent, workers = psutil.Process(child.pid), []
    while len(workers) < 2 or min(worker.cpu_times().user for worker in workers) < 0.5:
        child.expect(r"of 5,000,000")
        workers = [each for each in parent.children() if "popen_loky" in " ".join(each.cmdline())]
    family = parent.children(recursive=True)
    os.killpg(child.pid, signal.SIGINT)
    printed = child.read()
    child.close()
    census = json.loads(printed[printed.index("{") :])
    assert child.exitstatus == 130 and census["interrupted"] and 0 < census["samples"] < 5_000_000
    assert "Traceback" not in printed
    assert [each for each in psutil.wait_procs(family, 5)[1] if each.status() != psutil.STATUS_ZOMBIE] == []


BUSY = """
import pchlogic.engines.solver.z3_worker as z3, pchlogic.questions.studies.parallel as parallel, time
def work(_):
    z3.solve("(declare-const x Real) (assert (> x 0))", ["x"])
    print("busy", flush=True)
    time.sleep(60)
parallel._SECONDS_ALONE = -1
parallel.parallel_map(work, [0], parallel.Workers(jobs=2))
"""


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_busy_workers_and_their_solvers_end_with_the_parent(ending):
    with psutil.Popen([sys.executable, "-c", BUSY], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"busy\n"
        family = parent.children(recursive=True)
        assert len(family) >= 3
        parent.send_signal(getattr(signal, ending))
        assert parent.stderr.read() == b""
    assert [each for each in psutil.wait_procs(family, 5)[1] if each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import pchlogic, pchlogic.questions.studies.parallel as parallel\n"
        "parallel._SECONDS_ALONE = -1\n"
        "print(pchlogic.cht(2, support=1, samples=50, jobs=2).l3_to_l2)\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("50\n", "")


def test_the_repl_completes_continues_and_remembers(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "TERM": "xterm"}
    environment["PROMPT_TOOLKIT_NO_CPR"] = "1"
    child = pexpect.spawn(PCH[0], [*PCH[1:], "repl"], encoding="utf-8", timeout=120, env=environment)
    child.expect("pch>")
    child.send("model Coin {\rU ~ bernou\t")
    child.expect("lli")
    child.send("(1/7); X := U\reval P(X=1)\r}\r")
    child.expect("1/7 ~ 0.14286")
    child.expect("pch>")
    child.sendeof()
    child.expect(pexpect.EOF)
    child.close()
    (history,) = tmp_path.rglob("history")
    assert child.exitstatus == 0 and "bernoulli(1/7)" in history.read_text()
