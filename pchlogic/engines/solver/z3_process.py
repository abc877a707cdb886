"""The program that runs Z3 for `z3_worker`: a line of JSON in, a line of JSON out.

It is run as a script, and imports nothing of the package, so that it starts quickly.
"""

import json
import os
import queue
import signal
import sys
import threading
from typing import Any

import z3


def solve(smtlib: str, names: list[str], rlimit: int, seed: int) -> dict[str, Any]:
    """The reply counts the work in Z3's own units, of which `rlimit` are allowed, or any if it is 0."""
    context = z3.Context()  # a new one, so that no answer depends on earlier questions
    # Z3's default tactic for real arithmetic switches between its methods by the clock.
    nlsat = z3.With(z3.Tactic("qfnra-nlsat", context), seed=seed, shuffle_vars=seed > 0)
    linear = z3.Probe("is-qflra", context)
    solver = z3.Cond(linear, z3.Tactic("qflra", context), nlsat).solver()
    solver.set(rlimit=rlimit)
    solver.from_string(smtlib)
    reply = _reply(solver, names)
    return reply | {"work": solver.statistics().get_key_value("rlimit count")}


def _reply(solver: z3.Solver, names: list[str]) -> dict[str, Any]:
    verdict = solver.check()
    if verdict == z3.unknown:
        return {"reason": solver.reason_unknown()}
    if verdict == z3.unsat:
        return {"values": None}
    model = solver.model()
    values = (model.eval(z3.Real(name, solver.ctx), model_completion=True) for name in names)
    return {"values": [_exact(value) for value in values]}


def _exact(value: Any) -> list[str]:
    """A rational alone, or the operands of `root`."""
    if z3.is_rational_value(value):
        return [value.as_string()]
    return [str(value.index()), *(coefficient.as_string() for coefficient in value.poly())]


def _listen(requests: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)  # the pipe closes when the parent ends, however it ends


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    z3.set_param("memory_max_size", int(sys.argv[1]))
    z3.set_param("ctrl_c", False)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        try:
            reply = solve(*json.loads(requests.get()))
        except z3.Z3Exception as error:
            reply = {"reason": error.value.decode() if isinstance(error.value, bytes) else str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
