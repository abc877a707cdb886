"""Audit `derive` at length, and count which share of the identifiable terms gets a derivation.

python -m tests.sweeps.derivations FIRST_SEED END_SEED [counterfactual|sources|policy|path|transport ...]
"""

import random
import sys
from collections import Counter
from unittest import mock

from pchlogic.questions import derive
from tests.support.derivations import KINDS, audited, audited_slips, random_question


def main(start, stop, *kinds):
    for kind in kinds or KINDS:
        answers, slips = Counter(), Counter()
        for seed in range(int(start), int(stop)):
            try:
                theory, answer, lines = audited(seed, kind)
                with mock.patch.object(derive, "_PROVER_STEPS", 1):
                    slips.update(map(str, audited_slips(theory, lines[:6], random.Random(seed))))
                outcome = getattr(answer, "reason", str(answer.verdict))
            except Exception as fault:
                outcome = f"FAULT {fault!r:.400}"
            answers[outcome] += 1
            if outcome not in ("value", "fails"):
                print(kind, seed, outcome, random_question(seed, kind), flush=True)
        print(kind, dict(answers), "slips:", dict(slips))


if __name__ == "__main__":
    main(*sys.argv[1:])
