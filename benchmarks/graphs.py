"""The graphical commands on sparse random diagrams of 1,000 nodes."""

import random
from collections.abc import Iterator

from benchmarks.harness import Row, time_call
from pchlogic.documents.loader import load
from pchlogic.questions.dispatch import ask

NODES = 1_000


def edges(arcs: int) -> str:
    """Each node has the one before it and one of the eight before it as parents, and arcs are as short."""
    rng = random.Random(arcs)

    def near(index: int) -> str:
        return f"V{rng.randrange(max(0, index - 8), index)}"

    arrows = [f"{parent} -> V{i}" for i in range(1, NODES) for parent in (f"V{i - 1}", near(i))]
    return ", ".join(arrows + [f"{near(i)} <-> V{i}" for i in rng.sample(range(1, NODES), arcs)])


def run() -> Iterator[Row]:
    for arcs in (0, 200):
        graph = edges(arcs)
        commands = {
            "separated": "separated V999_{V500=1} _||_ V500",
            "independences": "independences",
            "equivalent": f"equivalent {graph}, V0 <-> V1",
            "adjust": "adjust V500 to V999",
            "frontdoor": "frontdoor V500 to V999",
            "swig": "swig do(V500)",
            "derive": "derive P(V999=1 | do(V500=1))",
        }
        for name, command in commands.items():
            (question,) = load(f"graph {graph}\n{command}").questions
            seconds, result = time_call(lambda question=question: ask(question))
            problem = f"`{name}` on {NODES:,} nodes with {arcs} arcs"
            yield Row(problem, seconds, within=5, note=result.answer.verdict)
