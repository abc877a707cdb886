"""What the drivers of the bounds peers share: one request, one timed job, one reply.

A request holds `values` (how many each variable has, in causal order), `arrows`, `arcs`, `facts` (pairs of an
event and its probability), `counts` (the joint table, if it is known), `objective` (pairs of a coefficient
and an event) and `cap`. An event is a list of [variable, intervention, value].
"""

import json
import os
import resource
import signal
import sys
import time

MEMORY = 8 * 2**30  # some peers list every response type, however many there are


def serve(job, prepare=dict):
    """`job(prepare(request))` returns the lower and the upper bound; only the job is timed."""

    def reply(**fields):
        print(f"\n{json.dumps(fields)}", flush=True)
        os._exit(0)  # without waiting for the solvers that a peer has left running

    request = prepare(json.load(sys.stdin))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGALRM, lambda *_: reply(capped=True))
    signal.setitimer(signal.ITIMER_REAL, request["cap"])
    start = time.perf_counter()
    try:
        lower, upper = job(request)
    except MemoryError:
        reply(failure=f"over {MEMORY // 2**30} GB")
    reply(seconds=time.perf_counter() - start, bounds=[float(lower), float(upper)])
