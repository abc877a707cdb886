"""Z3 in a process of its own, because only killing it keeps a time-out.

Each thread has one process, which starts on first use, serves later questions too, and ends with the thread.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.models.reals import calculate
from pchlogic.models.scm import Real

_PATIENCE = 0.1  # seconds between looks at the clock, and at Ctrl-C
_START = 5_000  # steps for a call
# Steps for one unit of Z3's `rlimit`. Most take under a microsecond, but one on long algebraic numbers can
# take seconds, and no other engine runs meanwhile. So long runs of Z3 come late.
_WEIGHT = 4

_local = threading.local()


def solve(smtlib: str, names: Sequence[str], seed: int = 0) -> dict[str, Real] | None:
    """Exact values of these real unknowns that meet the assertions, or None if there are none.

    A seed other than 0 shuffles the order of the unknowns.
    """
    budget.tick(_START + len(smtlib) // 10)
    left = budget.steps_left() / _WEIGHT
    rlimit = int(left) + 1 if left < 2**31 else 0
    worker = getattr(_local, "worker", None)
    if worker is None or not worker.usable():
        worker = _local.worker = _Worker()
    try:
        reply = worker.ask([smtlib, list(names), rlimit, seed])
    except BaseException:
        worker.stop()
        raise
    budget.tick(_WEIGHT * reply.get("work", 0))
    if "reason" in reply:
        worker.stop()  # after running out of memory, Z3 is in no state to go on
        raise budget.GaveUp(f"Z3 gave up ({reply['reason']})")
    if reply["values"] is None:
        return None
    numbers = ([Fraction(part) for part in value] for value in reply["values"])
    return {
        n: parts[0] if len(parts) == 1 else calculate("root", parts)
        for n, parts in zip(names, numbers, strict=True)
    }


class _Worker:
    def __init__(self) -> None:
        script = Path(__file__).with_name("z3_process.py")
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(script), str(limits.SOLVER_MEGABYTES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._owner = os.getpid()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=_relay, args=(self._process.stdout, self._replies), daemon=True).start()
        self.stop = weakref.finalize(self, _kill, self._process, self._owner)

    def usable(self) -> bool:
        """A forked child must not speak to its parent's process."""
        return self._owner == os.getpid() and self._process.poll() is None

    def ask(self, request: object) -> Any:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # if the process has died, the empty reply says so
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        while True:
            budget.tick(0)
            with contextlib.suppress(queue.Empty):
                line = self._replies.get(timeout=max(0, min(_PATIENCE, budget.remaining())))
                return json.loads(line) if line.endswith(b"\n") else {"reason": "its process ended"}


def _relay(stream: IO[bytes], replies: queue.SimpleQueue[bytes]) -> None:
    with stream:
        for line in stream:
            replies.put(line)
    replies.put(b"")


def _kill(process: subprocess.Popen[bytes], owner: int) -> None:
    if owner == os.getpid():
        process.kill()
        process.wait()
        with contextlib.suppress(OSError):
            assert process.stdin is not None
            process.stdin.close()
