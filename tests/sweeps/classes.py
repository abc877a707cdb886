"""`python -m tests.sweeps.classes [COUNT [SEED]]`: `discover` against the prover, one diagram at a time.

It also lists every class on four nodes. It exits 1 on a difference.
"""

import random
import sys

from pchlogic.documents.writer import diagram_text
from pchlogic.kernel import budget
from tests.support.classes import answer, classes, data, discovered, texts

NODES = ("A", "B", "C", "D")


def main(count=20, seed=0):
    faults = compared = undecided = 0
    rng = random.Random(seed)
    for number in range(count):
        members = rng.choice([each for each in classes(NODES) if 5 < len(each) < 200])
        true = rng.choice(members)
        tables = [data(true, number), *[data(true, number, ((rng.choice(NODES), 1),))] * (number % 2)]
        with budget.within(steps=10_000_000):
            found = answer(NODES, "assume faithful", *tables, "discover")
        if found.verdict != "value":
            faults, undecided = faults + (found.verdict != "unknown"), undecided + 1
            continue
        for text in texts(rng.sample(members, min(len(members), 10))):
            with budget.within(steps=1_000_000):
                verdict = answer(NODES, text, *tables, "find 1 = 1").verdict
            compared += verdict != "unknown"
            if verdict == ("unsat" if (text,) in found.items else "sat"):
                faults += 1
                print(number, text, verdict)
    print(f"{compared} diagrams compared, {undecided} of {count} lists undecided", flush=True)
    for members in classes(NODES):
        faults += discovered(NODES, diagram_text(members[-1]).replace("graph", "graph like")) != texts(
            members
        )
    print(f"{faults} differences")
    return faults


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
