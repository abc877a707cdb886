"""Audit `identify` at length, and print each question that fails or stays open.

python -m tests.sweeps.identification diagrams PART PARTS   (0 1 for every effect at once)
python -m tests.sweeps.identification effect|sources|partial|counterfactual FIRST_SEED END_SEED
python -m tests.sweeps.identification pieces FIRST_SEED END_SEED
"""

import random
import sys
from collections import Counter
from functools import partial

from pchlogic.documents.writer import diagram_text, distribution_text
from pchlogic.models.theory import Theory
from tests.support import pieces
from tests.support.identification import all_diagrams, all_effects, audited, censuses_of, random_problem


def every_diagram(part, parts):
    for size in (2, 3, 4):
        for number, diagram in enumerate(all_diagrams(size)):
            theory = Theory(dict.fromkeys(diagram.nodes, (0, 1)), diagram)
            censuses = censuses_of(random.Random(number), theory)
            terms = list(all_effects(diagram.nodes))[(number + part) % parts :: parts]
            yield from ((theory, term, [], censuses) for term in terms)


def random_problems(kind, start, stop):
    for seed in range(start, stop):
        theory, term, sources, rng = random_problem(seed, kind)
        yield theory, term, sources, censuses_of(rng, theory, 2)


def in_pieces(start, stop):
    verdicts = Counter()
    for source in map(pieces.random_question, range(start, stop)):
        verdicts[verdict := pieces.audited(source)] += 1
        if verdict in ("unknown", "identifiable"):
            print(f"theory T{verdicts.total()} {{ {source} }}  # {verdict}, and no formula", flush=True)
    print("#", dict(verdicts))


def main(kind, first, second):
    if kind == "pieces":
        return in_pieces(int(first), int(second))
    verdicts = Counter()
    problems = every_diagram if kind == "diagrams" else partial(random_problems, kind)
    for theory, term, sources, censuses in problems(int(first), int(second)):
        try:
            verdict = audited(theory, term, sources, censuses)
        except Exception as fault:
            verdict = f"FAULT {fault!r:.150}"
        verdicts[verdict.split()[0]] += 1
        if "identifiable" not in verdict and verdict != "inconsistent":
            sizes = "".join(f"var {v} in 0..{len(d) - 1}; " for v, d in theory.domains.items() if len(d) != 2)
            semantics = "semantics ffrcistg; " * theory.single_world
            origin = f" from {', '.join(map(distribution_text, sources))}" if sources else ""
            graph = diagram_text(theory.diagram).replace("\n", "; ")
            question = f"{sizes}{semantics}{graph}; identify {term}{origin}"
            print(f"theory T{verdicts.total()} {{ {question} }}  # {verdict}", flush=True)
    print("#", dict(verdicts))
    return verdicts["FAULT"]


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
