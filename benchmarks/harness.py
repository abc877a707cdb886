"""What every benchmark shares: the row of a table, and ways to time a call, a process and a peer.

Times are wall-clock seconds. A peer lives in an interpreter of its own, and is driven by a script in
`benchmarks/peers/` that reads a JSON request on standard input and prints, as its last line, a JSON object
with the key `seconds`: the time of the job alone, without start-up and imports.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parent.parent
DRIVERS = Path(__file__).parent / "peers"
PCH = (sys.executable, "-c", "from pchlogic.views.cli import main; main()")
START_UP = 15  # seconds that a peer may take to import itself, beyond its cap


@dataclass(frozen=True)
class Timing:
    """How one job ended. If it was `capped`, `seconds` is the cap, which the true time exceeds."""

    seconds: float | None  # None if the job could not be run or failed; `failure` then says why
    capped: bool = False
    failure: str = ""
    megabytes: float | None = None  # peak resident memory of a whole process
    output: str = field(default="", repr=False)
    reply: Mapping[str, Any] = field(default_factory=dict, repr=False)  # what a peer's driver printed

    def __str__(self) -> str:
        if self.seconds is None:
            return self.failure
        return f"no answer in {self.seconds:g} s" if self.capped else f"{self.seconds:.3g}"


ABSENT = Timing(None, failure="absent")


@dataclass(frozen=True)
class Row:
    """One problem, beside at most one peer or baseline. A plain number stands for that many seconds."""

    problem: str
    ours: Timing | float
    peer: str = ""
    theirs: Timing | float | None = None
    megabytes: float | None = None  # our peak memory, if `ours` does not hold it
    within: float | None = None  # target: the most seconds that we may take
    speedup: float | None = None  # target: how many times faster than the peer
    under: float | None = None  # target: the most megabytes
    note: str = ""


def time_call(job: Callable[[], T], repeat: int = 1) -> tuple[float, T]:
    """The least time of `repeat` calls, and the last result. The job must build its input afresh."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_process(
    command: Sequence[str | Path], *, cap: float = 60, stdin: str = "", fine: Sequence[int] = (0,)
) -> Timing:
    """Time a whole process, such as `[*PCH, "run", absolute_path]`, whose exit status must be `fine`."""
    with tempfile.TemporaryDirectory() as scratch:  # some peers write logs where they run
        report = Path(scratch, "report")
        with subprocess.Popen(
            [sys.executable, "-IS", ROOT / "benchmarks" / "stopwatch.py", report, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            cwd=scratch,
            env={"PYTHONPATH": str(ROOT), **os.environ},
            start_new_session=True,
        ) as process:
            try:
                output, errors = process.communicate(stdin, timeout=cap)
            except subprocess.TimeoutExpired:
                return Timing(cap, capped=True)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        seconds, megabytes, status = report.read_text().split() if report.exists() else ("", "", "127")
    if int(status) not in fine:
        cause = errors.strip().rpartition("\n")[2][:80] or f"exit status {status}"
        return Timing(None, failure=f"failed: {cause}", output=output)
    return Timing(float(seconds), megabytes=float(megabytes), output=output)


@dataclass(frozen=True)
class Peer:
    """A tool in another interpreter: the one that $PCH_PEER_<NAME> names, else `program` on the PATH."""

    name: str  # also its package; its driver is peers/drive_<name in lower case>.py or .R
    program: str = "python3"  # or "Rscript"

    @property
    def interpreter(self) -> str | None:
        return shutil.which(os.environ.get(f"PCH_PEER_{self.name.upper()}", self.program))

    def present(self) -> bool:
        if self.interpreter is None:
            return False
        if self.program == "Rscript":
            test = ["-e", f"find.package('{self.name}')"]
        else:
            test = ["-c", f"import importlib.util as u; assert u.find_spec('{self.name.lower()}')"]
        return not time_process([self.interpreter, *test]).failure

    def run(self, request: Mapping[str, Any], *, cap: float) -> Timing:
        """Run the peer's driver on one request. The driver may reply `"capped": true` or `"failure": why`."""
        if self.interpreter is None or not self.present():
            return ABSENT
        driver = DRIVERS / f"drive_{self.name.lower()}.{'R' if self.program == 'Rscript' else 'py'}"
        whole = time_process([self.interpreter, driver], cap=cap + START_UP, stdin=json.dumps(request))
        if whole.seconds is None:
            return whole
        reply = {"capped": True} if whole.capped else json.loads(whole.output.strip().rpartition("\n")[2])
        if "failure" in reply:
            return Timing(None, failure=reply["failure"])
        if reply.get("capped") or reply["seconds"] > cap:
            return Timing(cap, capped=True, megabytes=whole.megabytes, reply=reply)
        return Timing(reply["seconds"], megabytes=whole.megabytes, reply=reply)
