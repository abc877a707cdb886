"""Unselected `collapse` questions on random diagrams, with and without positivity and monotonicity."""

import itertools
import random
from collections.abc import Iterator, Sequence

from benchmarks.families import LIMIT, outcome, slowest
from benchmarks.harness import Row
from pchlogic.kernel.diagram import Diagram

COUNT = 200


def diagram(names: Sequence[str], rng: random.Random, confounding: float = 0.3) -> Diagram:
    """One in which the first variable is a cause of the last."""
    pairs = list(itertools.combinations(names, 2))
    while True:
        arrows, arcs = (
            tuple(pair for pair in pairs if rng.random() < density) for density in (0.55, confounding)
        )
        drawn = Diagram(tuple(names), arrows, arcs)
        if len(arrows) >= len(names) - 1 and names[-1] in drawn.descendants(names[:1]):
            return drawn


def graph(drawn: Diagram) -> str:
    return "graph " + ", ".join(
        [*drawn.nodes, *map(" -> ".join, drawn.arrows), *map(" <-> ".join, drawn.arcs)]
    )


def question(names: Sequence[str], rng: random.Random) -> str:
    drawn, x, y = diagram(names, rng), names[0], names[-1]
    lines = [graph(drawn)]
    for cause, effect in drawn.arrows if rng.random() < 0.5 else ():
        others = "".join(f", {parent.lower()}" for parent in drawn.parents[effect] if parent != cause)
        lines.append(f"assume P({effect}_{{{cause}=1{others}}} < {effect}_{{{cause}=0{others}}}) = 0")
    lines += ["assume positive"] * (rng.random() < 0.5)
    treated, untreated = f"{y}_{{{x}=1}}=1", f"{y}_{{{x}=0}}=0"
    claims = ["L2 to L1", "L3 to L2", f"P({treated}, {untreated}) to L2", f"P({treated} | {x}=0) to L1"]
    return "\n".join([*lines, f"collapse {rng.choice(claims)}"])


def run(seed: int) -> Iterator[Row]:
    for names in ("ABCD", "ABCDF"):
        rng = random.Random(seed)
        outcomes = [outcome(question(names, rng)) for _ in range(COUNT)]
        yield slowest(f"Collapse on {len(names)} binary variables, seed {seed}", outcomes, LIMIT)
