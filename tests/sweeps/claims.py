"""Audit the prover at length. Prints, as .pch text, each question that fails, stays open or is slow.

python -m tests.sweeps.claims FIRST_SEED COUNT [SECONDS]

COUNT counts claims, of which each seed gives several. SECONDS is the prover's time-out for each.
Now and then Z3 ignores its limits on the naive encoding, so run this under `timeout`, in several ranges.
"""

import itertools
import sys
import time
import traceback

from tests.support.verdicts import Audit, posed

SLOW = 1.0  # seconds of this process's own time, the audit included


def main(first, count, seconds="2"):
    audit = Audit(float(seconds))
    claims = ((seed, *claim) for seed in itertools.count(int(first)) for claim in posed(seed))
    for n, (seed, text, question, models) in enumerate(itertools.islice(claims, int(count)), 1):
        start = time.process_time()
        try:
            answer = audit.run(question, models)
            note = f"{answer.verdict} {getattr(answer, 'reason', '')}" * (
                answer.verdict in ("unknown", "outer")
            )
        except Exception as fault:
            kind = "DISAGREEMENT" if isinstance(fault, AssertionError) else "CRASH"
            place = traceback.extract_tb(fault.__traceback__)[-1]
            audit.counts[kind] += 1
            note = f"{kind} {fault!r:.200} at {place.name}:{place.lineno}"
        if note or time.process_time() - start > SLOW:
            print(f"# seed {seed}: {note or f'slow {answer.verdict}'}\n{text}\n", flush=True)
        if n % 500 == 0 or n == int(count):
            print(f"# after {n}: {dict(sorted(audit.counts.items()))}\n", flush=True)
    return audit.counts["DISAGREEMENT"] + audit.counts["CRASH"]


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
