"""`discover` on the exact tables of random sparse models."""

import itertools
import random
from collections.abc import Iterator

from benchmarks.harness import Row, Timing, time_call
from pchlogic.documents.loader import load
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.questions.dispatch import ask
from tests.support.classes import data

SEEDS = 10
STEPS = 16_000_000  # about ten seconds, after which a question counts as undecided
# Variables, arrows, arcs and experiments.
SHAPES = ((5, 4, 1, 0), (5, 3, 2, 0), (5, 4, 1, 1), (12, 14, 0, 0), (12, 24, 0, 1))


def source(size: int, arrows: int, arcs: int, experiments: int, seed: int) -> str:
    rng = random.Random(seed)
    nodes = tuple(f"V{n}" for n in range(size))
    pairs = list(itertools.combinations(rng.sample(nodes, size), 2))
    true = Diagram(nodes, tuple(rng.sample(pairs, arrows)), tuple(rng.sample(pairs, arcs)))
    worlds = [(), *(((name, 1),) for name in rng.sample(nodes, experiments))]
    lines = [f"var {', '.join(nodes)}", "assume faithful", *["assume markovian"] * (not arcs)]
    return "\n".join([*lines, *(data(true, seed, do) for do in worlds), "discover"])


def run(first: int = 0) -> Iterator[Row]:
    for shape in SHAPES:
        times, counts = [], []
        for seed in range(first, first + SEEDS):
            (question,) = load(source(*shape, seed)).questions
            with budget.within(steps=STEPS):
                seconds, result = time_call(lambda question=question: ask(question))
            times.append(seconds)
            counts += [len(result.answer.items)] if result.answer.verdict == "value" else []
        problem = "`discover`, {} variables, {} arrows, {} arcs, {} experiments: slowest".format(*shape)
        note = f"{len(counts)} of {SEEDS} decided, with up to {max(counts, default=0):,} diagrams"
        slowest = Timing(max(times), capped=len(counts) < SEEDS)
        yield Row(problem, slowest, within=10, note=f"{note}; median {sorted(times)[SEEDS // 2]:.2f} s")
