"""`python -m tests.sweeps.samples FIRST LAST`: `estimate` and `fit` against `bound`, on counts that fit."""

import random
import sys

from pchlogic import Theory
from tests.support.samples import TERMS, drawn


def faults(seed):
    rng = random.Random(seed)
    names = rng.choice(["ZXY", "WZXY", "ZXMY"])
    text, counts = drawn(rng, names, rng.choice([2, 2, 3]))
    theory, term = Theory(text, data={f"P({', '.join(names)})": counts}), rng.choice(TERMS)
    found, exact, test = theory.estimate(term), theory.bound(term, timeout=2), theory.fit()
    said = f"{seed}: {text!r} {term}"
    if found.verdict != "estimate" or test.verdict != "holds" or test.p_value < 0.99:
        yield f"{said}: {found.verdict}, {test.verdict}"
    elif exact.verdict in ("sharp", "outer") and exact.models:
        low, high = map(float, exact.answer.inner or (exact.lower, exact.upper))
        slack = low - found.lower, found.upper - high
        claims_sharp = exact.verdict == "sharp" and "wider" not in str(found.explanation)
        if min(slack) < -1e-7 or (claims_sharp and max(slack) > 1e-7):
            yield f"{said}: [{found.lower}, {found.upper}], but exactly [{low}, {high}]"


if __name__ == "__main__":
    wrong = [print(fault, flush=True) for seed in range(*map(int, sys.argv[1:])) for fault in faults(seed)]
    sys.exit(bool(wrong))
