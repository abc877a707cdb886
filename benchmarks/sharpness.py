"""Unselected `bound` questions on random diagrams, with the exact law of a random model as data."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.collapse import diagram, graph
from benchmarks.families import LIMIT, cpu_clock
from benchmarks.harness import Row, Timing
from pchlogic.documents.loader import load
from pchlogic.kernel.diagram import Diagram
from pchlogic.questions.answers import Answer, Options
from pchlogic.questions.dispatch import ask

COUNT = 40
CLOSE = 0.001  # an end counts as known if a model comes this close to it
WANTED = {"ABCD": 0.95, "ABCDF": 0.85}


def counts(drawn: Diagram, rng: random.Random) -> Counter[tuple[int, ...]]:
    """The law of a binary model with a hidden coin for each arc, in whole numbers."""
    inputs = {v: [*drawn.parents[v], *(arc for arc in drawn.arcs if v in arc)] for v in drawn.nodes}
    odds = {(arc, ()): (5 - n, n) for arc in drawn.arcs for n in [rng.randint(1, 4)]}
    for v, sources in inputs.items():
        for row in itertools.product((0, 1), repeat=len(sources)):
            weights = rng.randint(1, 4), rng.randint(1, 4)
            odds[v, row] = tuple(840 * weight // sum(weights) for weight in weights)
    names, law = [*drawn.nodes, *drawn.arcs], Counter[tuple[int, ...]]()
    for row in itertools.product((0, 1), repeat=len(names)):
        at = dict(zip(names, row, strict=True))
        shares = (odds[name, tuple(map(at.get, inputs.get(name, ())))][at[name]] for name in names)
        law[row[: len(drawn.nodes)]] += math.prod(shares)
    return law


def question(names: Sequence[str], rng: random.Random) -> str:
    drawn, y = diagram(names, rng, 0.4), names[-1]
    x = rng.choice([*drawn.parents[y], names[0]])
    terms = f"P({y}_{{{x}=1}}=1) - P({y}_{{{x}=0}}=1)", f"P({y}_{{{x}=1}}=1, {y}_{{{x}=0}}=0)"
    return f"{graph(drawn)}\ndata P({', '.join(names)}) {dict(counts(drawn, rng))}\nbound {rng.choice(terms)}"


def standing(answer: Answer) -> str:
    if answer.verdict == "outer" and answer.models:
        low, high = answer.inner or (answer.lower, answer.upper)
        if max(low - answer.lower, answer.upper - high) <= CLOSE:
            return "close"
    return answer.verdict


def run(seed: int) -> Iterator[Row]:
    for names, wanted in WANTED.items():
        rng, found, times = random.Random(seed), Counter[str](), []
        for _ in range(COUNT):
            (asked,) = load(question(names, rng)).questions
            with cpu_clock():
                result = ask(asked, Options(timeout=LIMIT))
            found[standing(result.answer)] += 1
            times.append(result.seconds)
        # The time within which the wanted share is done; a close answer has run until the time-out.
        share = (found["sharp"] + found["close"]) / COUNT
        note = ", ".join(f"{n} {word}" for word, n in found.most_common())
        ours = Timing(min(sorted(times)[math.ceil(wanted * COUNT) - 1], LIMIT), capped=share < wanted)
        yield Row(
            f"{wanted:.0%} of {COUNT} bounds on {len(names)} binary variables, seed {seed}",
            ours,
            within=LIMIT,
            note=f"{note}; median {sorted(times)[COUNT // 2]:.2g}; CPU seconds",
        )
