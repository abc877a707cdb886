"""Identification of P(y | do(x)) on large diagrams, beside pqp and y0, and what its witnesses add.

Each tool goes from lists of edges to the text of its formula.
"""

import itertools
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.harness import PCH, Peer, Row, time_call, time_process
from pchlogic.documents.loader import load
from pchlogic.documents.writer import diagram_text, question_text
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.atoms import Obstacle
from pchlogic.graphs.identification.queries import identify
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.models.question import Identify, Question
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Identification
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Prob, event, settings

SIZES = (50, 200, 1000)
PEERS = (Peer("pqp"), Peer("y0"))


@dataclass(frozen=True)
class Effect:
    nodes: tuple[str, ...]
    arrows: tuple[Edge, ...]
    arcs: tuple[Edge, ...]
    treatments: tuple[str, ...]
    outcomes: tuple[str, ...]

    def question(self) -> Question:
        theory = Theory(dict.fromkeys(self.nodes, (0, 1)), Diagram(self.nodes, self.arrows, self.arcs))
        term = Prob(event((y, 1) for y in self.outcomes), None, settings((x, 1) for x in self.treatments))
        return Question(Identify(term, (Distribution(self.nodes),)), theory)

    def identifiable(self) -> bool:
        question = self.question()
        try:
            identify(question.theory.diagram, question.command.term, question.theory.domains)
        except Obstacle:
            return False
        return True

    def answer(self) -> tuple[str, int]:
        answer = ask(self.question()).answer
        return answer.verdict, len(text(answer.estimand)) if isinstance(answer, Identification) else 0


def drawn(size: int, *, window: int, arcs: float, treatments: int, identifiable: bool = True) -> Effect:
    """Each node has two parents among the `window` before it; the first seed with the wanted verdict."""
    nodes = tuple(f"V{i}" for i in range(size))
    for seed in itertools.count():
        rng = random.Random(seed)
        before = [nodes[max(0, i - window) : i] for i in range(size)]
        arrows = tuple(
            (p, v) for v, b in zip(nodes, before, strict=True) for p in rng.sample(b, min(2, len(b)))
        )
        pairs = ((rng.choice(before[i]), nodes[i]) for i in rng.choices(range(1, size), k=int(arcs * size)))
        diagram = Diagram(nodes, arrows, tuple(dict.fromkeys(pairs)))
        chosen = rng.sample(diagram.ancestors(nodes[-1:])[:-1], treatments)
        effect = Effect(nodes, arrows, diagram.arcs, tuple(chosen), nodes[-1:])
        if effect.identifiable() == identifiable:
            return effect
    raise AssertionError


def front_doors(size: int) -> Effect:
    """A chain whose even nodes form one district."""
    nodes = tuple(f"V{i}" for i in range(size))
    arcs = tuple(itertools.pairwise(nodes[::2]))
    return Effect(nodes, tuple(itertools.pairwise(nodes)), arcs, nodes[:1], nodes[-1:])


def long_hedge(size: int) -> Effect:
    """A hedge that needs every node: the treatment's one arc leads to the far end of a chain of arcs."""
    nodes = tuple(f"V{i}" for i in range(size))
    arcs = ((nodes[0], nodes[-2]), *itertools.pairwise(nodes[-2::-1][: size - 2]), (nodes[1], nodes[-1]))
    return Effect(
        nodes, tuple(itertools.pairwise((*nodes[1:-1], nodes[0], nodes[-1]))), arcs, nodes[:1], nodes[-1:]
    )


FAMILIES: dict[str, Callable[[int], Effect]] = {
    "sparse, one treatment": partial(drawn, window=1000, arcs=0.5, treatments=1),
    "deep, one treatment": partial(drawn, window=8, arcs=0.2, treatments=1),
    "deep, five treatments": partial(drawn, window=8, arcs=0.5, treatments=5),
    "chain of front doors": front_doors,
}
HEDGES: dict[str, Callable[[int], Effect]] = {
    "deep": partial(drawn, window=8, arcs=0.5, treatments=5, identifiable=False),
    "tangled": partial(drawn, window=100, arcs=2, treatments=1, identifiable=False),
    "one long hedge": long_hedge,
}


def transport(effect: Effect, *, transportable: bool) -> str:
    """Three populations, each with ten other mechanisms and one experiment. At the first seed that fits."""
    diagram = Diagram(effect.nodes, effect.arrows, effect.arcs)
    causes = [v for v in diagram.ancestors(effect.outcomes)[:-1] if v not in effect.treatments]
    settings_text = ", ".join(f"{x}=1" for x in effect.treatments)
    for seed in range(20):
        rng, lines, sources = random.Random(seed), [diagram_text(diagram)], []
        for name in ("A", "B", "C"):
            lines.append(f"regime {name} {{ vary {', '.join(rng.sample(causes, 10))} }}")
            done = effect.treatments if name == "A" else rng.sample(causes, 1)
            listed = ", ".join(v for v in effect.nodes if v not in done)
            sources.append(f"P({listed} | do({name}, {', '.join(done)}))")
        sources += [f"P({', '.join(effect.nodes)})"] * transportable
        lines.append(f"identify P({effect.outcomes[0]}=1 | do({settings_text})) from {', '.join(sources)}")
        source = "\n".join(lines)
        if (ask(load(source).questions[0]).answer.verdict == "identifiable") == transportable:
            return source
    raise AssertionError


def megabytes(effect: Effect) -> float | None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "effect.pch")
        path.write_text(question_text(effect.question()), encoding="utf-8")
        return time_process([*PCH, "run", "--json", path]).megabytes


def transport_rows() -> Iterator[Row]:
    for name, family, transportable in [
        ("transport from four populations", FAMILIES["deep, five treatments"], True),
        ("no transport from three populations, with witnesses", HEDGES["deep"], False),
    ]:
        (question,) = load(transport(family(SIZES[-1]), transportable=transportable)).questions
        seconds, _ = time_call(partial(ask, question), repeat=3)
        yield Row(f"{name}, {SIZES[-1]} nodes", seconds, within=1)


def run() -> Iterator[Row]:
    for (name, family), size in itertools.product(FAMILIES.items(), SIZES):
        effect = family(size)
        seconds, (verdict, length) = time_call(effect.answer, repeat=5)
        assert verdict == "identifiable"
        memory = megabytes(effect)
        for peer in PEERS:
            theirs = peer.run(vars(effect), cap=10)
            yield Row(
                f"{name}, {size} nodes",
                seconds,
                peer.name,
                theirs,
                megabytes=memory,
                speedup=2,
                under=1000,
                note=f"{length:,} characters",
            )
    yield from transport_rows()
    for name, family in HEDGES.items():
        effect = family(SIZES[-1])
        seconds, (verdict, _) = time_call(effect.answer, repeat=2)
        assert verdict == "unidentifiable"
        yield Row(
            f"verdict and witnesses: {name}, {SIZES[-1]} nodes",
            seconds,
            megabytes=megabytes(effect),
            within=1,
            under=1000,
        )
