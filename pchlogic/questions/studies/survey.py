"""Conjecture search: one question, put to every diagram on its variables.

A diagram is a bit mask over the possible edges. Of diagrams that differ only by a relabelling of the
variables that the question does not name, the least mask stands for all.
"""

import functools
import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from pchlogic import budget, limits
from pchlogic.errors import InputError
from pchlogic.graphs.diagram import Diagram, reach
from pchlogic.models.question import Adjust, Check, Collapse, Derive, Find, Identify, Question, Separated
from pchlogic.questions.answers import Options, Verdict
from pchlogic.questions.dispatch import Result, Status, ask
from pchlogic.questions.studies.parallel import Workers, parallel_map

Standing: TypeAlias = Literal["holds", "fails", "inconsistent", "unknown"]

_DAGS = (1, 1, 3, 25, 543, 29_281, 3_781_503)  # labelled, by the number of nodes (Robinson 1973)
_COMMANDS = (
    "check",
    "find",
    "bound",
    "collapse",
    "identify",
    "separated",
    "derive",
    "backdoor",
    "frontdoor",
    "adjust",
)
_HOPED_FOR: dict[type, str] = {
    Check: "valid",
    Find: "sat",
    Collapse: "collapses",
    Identify: "identifiable",
    Separated: "holds",
    Adjust: "holds",
    Derive: "holds",
}


@dataclass(frozen=True)
class Trial:
    diagram: Diagram
    verdict: str
    standing: Standing


@dataclass(frozen=True)
class Survey:
    """`trials` go by the number of edges. There are fewer than `total` if the search was interrupted."""

    question: Question
    total: int
    trials: tuple[Trial, ...]
    largest_holding: tuple[Diagram, ...]  # it holds on these, and on none with one more edge
    smallest_failing: tuple[Diagram, ...]  # it fails on these, and on none with one edge less
    failure: Result | None = None  # on the first of `smallest_failing`

    def where(self, standing: Standing) -> tuple[Diagram, ...]:
        return tuple(trial.diagram for trial in self.trials if trial.standing == standing)


class Diagrams:
    """The diagrams on `nodes`, up to relabelling of those that are `anonymous`."""

    def __init__(self, nodes: Sequence[str], anonymous: Collection[str], confounding: bool = True) -> None:
        self.nodes = tuple(nodes)
        self.edges = [(a, b, "->") for a, b in itertools.permutations(nodes, 2)]
        self.edges += [(a, b, "<->") for a, b in itertools.combinations(nodes, 2) if confounding]
        bit = {edge: 1 << index for index, edge in enumerate(self.edges)}
        bit |= {(b, a, kind): mask for (a, b, kind), mask in bit.items() if kind == "<->"}
        movable = [node for node in nodes if node in anonymous]
        renamings = (dict(zip(movable, image, strict=True)) for image in itertools.permutations(movable))
        self._relabellings = [
            [bit[new.get(a, a), new.get(b, b), kind] for a, b, kind in self.edges] for new in renamings
        ]

    def masks(self, max_edges: int | None = None) -> list[int]:
        """By the number of edges. Refuses at once a family that is too large."""
        most = len(self.edges) if max_edges is None else min(max_edges, len(self.edges))
        arcs = sum(kind == "<->" for _, _, kind in self.edges)
        labelled = min(
            _DAGS[len(self.nodes)] << arcs, sum(math.comb(len(self.edges), k) for k in range(most + 1))
        )
        if labelled > limits.SEARCH_DIAGRAMS * len(self._relabellings):
            raise InputError(
                f"this search passes the limit of {limits.SEARCH_DIAGRAMS:,} diagrams: "
                "ask for fewer nodes, for no confounding, or for a largest number of edges"
            )
        levels = [[0]]
        for _ in range(most):
            levels.append(sorted({larger for mask in levels[-1] for larger in self.larger(mask)}))
        return [mask for level in levels for mask in level]

    def diagram(self, mask: int) -> Diagram:
        edges = [self.edges[index] for index in self._indices(mask)]
        arrows, arcs = (tuple((a, b) for a, b, kind in edges if kind == wanted) for wanted in ("->", "<->"))
        return Diagram(self.nodes, arrows, arcs)

    def larger(self, mask: int) -> Iterator[int]:
        parents = self.diagram(mask).parents
        ancestors = {node: reach([node], parents.__getitem__) for node in self.nodes}
        for index, (a, b, kind) in enumerate(self.edges):
            if not mask >> index & 1 and (kind == "<->" or b not in ancestors[a]):
                yield self._least(mask | 1 << index)

    def smaller(self, mask: int) -> Iterator[int]:
        return (self._least(mask ^ 1 << index) for index in self._indices(mask))

    def _least(self, mask: int) -> int:
        indices = self._indices(mask)
        return min(sum(map(image.__getitem__, indices)) for image in self._relabellings)

    def _indices(self, mask: int) -> list[int]:
        return [index for index in range(mask.bit_length()) if mask >> index & 1]


def split_command(question: str) -> tuple[str, str]:
    """The command's word and the rest; a bare formula is a `check`."""
    found = re.fullmatch(rf"\s*({'|'.join(_COMMANDS)})\s(.*)", question, re.DOTALL)
    return (found[1], found[2]) if found else ("check", question)


def search(
    question: Question,
    anonymous: Collection[str],
    *,
    confounding: bool,
    max_edges: int | None,
    options: Options,
    workers: Workers,
) -> Survey:
    """On Ctrl-C, `budget.Interrupted` carries the survey of the diagrams that were finished."""
    if question.expectation is None:
        if isinstance(question.command, Adjust) and question.command.given is None:
            raise InputError("a search needs a set to test, as in `backdoor X to Y given Z`", question.span)
        if type(question.command) not in _HOPED_FOR:
            raise InputError(
                "end this question with `expect ...`, to say what it is for it to hold", question.span
            )
        question = replace(question, expectation=_HOPED_FOR[type(question.command)])
    family = Diagrams(tuple(question.theory.domains), anonymous, confounding)
    masks = family.masks(max_edges)

    def survey(rows: Sequence[tuple[int, str, Standing]]) -> Survey:
        holding = dict.fromkeys(mask for mask, _, standing in rows if standing == "holds")
        failing = dict.fromkeys(mask for mask, _, standing in rows if standing == "fails")
        largest = [family.diagram(m) for m in holding if not any(n in holding for n in family.larger(m))]
        smallest = [family.diagram(m) for m in failing if not any(n in failing for n in family.smaller(m))]
        trials = tuple(Trial(family.diagram(mask), verdict, standing) for mask, verdict, standing in rows)
        return Survey(question, len(masks), trials, tuple(largest), tuple(smallest))

    try:
        rows = parallel_map(functools.partial(_try, question, options, family), masks, workers)
    except budget.Interrupted as stop:
        raise budget.Interrupted(survey(stop.finished)) from None
    try:
        whole = survey(rows)
        failures = (ask(_under(question, diagram), options) for diagram in whole.smallest_failing)
        return replace(whole, failure=next(failures, None))
    except KeyboardInterrupt:
        raise budget.Interrupted(survey(rows)) from None


def _try(question: Question, options: Options, family: Diagrams, mask: int) -> tuple[int, str, Standing]:
    result = ask(_under(question, family.diagram(mask)), options)
    verdict = result.answer.verdict
    if result.status is Status.FAILED:
        return mask, verdict, "inconsistent" if verdict == Verdict.INCONSISTENT else "fails"
    return mask, verdict, "holds" if result.ok else "unknown"


def _under(question: Question, diagram: Diagram) -> Question:
    return replace(question, theory=replace(question.theory, diagram=diagram, diagram_spans=()))
