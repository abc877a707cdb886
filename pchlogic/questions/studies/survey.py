"""Conjecture search: one question, put to every diagram on its variables.

A diagram is a bit mask over the possible edges. Of diagrams that differ only by a relabelling of the
variables that the question does not name, the least mask stands for all.
"""

import functools
import graphlib
import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from pchlogic import limits
from pchlogic.documents.declarations import diagram_of
from pchlogic.documents.loader import load_conjecture
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.question import (
    Adjust,
    Check,
    Collapse,
    Derive,
    Find,
    Generic,
    Identify,
    Question,
    Separated,
)
from pchlogic.questions.answers import Options, Verdict
from pchlogic.questions.dispatch import Result, Status, ask
from pchlogic.questions.studies.parallel import Workers, parallel_map
from pchlogic.syntax.parser import only_statement
from pchlogic.syntax.text import name_text

Standing: TypeAlias = Literal["holds", "fails", "inconsistent", "unknown"]
Link: TypeAlias = tuple[str, str, str]  # two nodes, and `->` or `<->`

_DAGS = (1, 1, 3, 25, 543, 29_281, 3_781_503)  # labelled, by the number of nodes (Robinson 1973)
_COMMANDS = (
    "check",
    "find",
    "when",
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
    Generic: "valid",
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


@dataclass(frozen=True)
class Conjecture:
    """A question on isolated nodes, those of them that nothing names, and what is settled of the edges."""

    question: Question
    anonymous: tuple[str, ...] = ()
    required: tuple[Link, ...] = ()
    forbidden: tuple[Link, ...] = ()


class Diagrams:
    """The diagrams on `nodes`, up to relabelling of those that are `anonymous`."""

    def __init__(
        self,
        nodes: Sequence[str],
        anonymous: Collection[str],
        confounding: bool = True,
        required: Collection[Link] = (),
        forbidden: Collection[Link] = (),
    ) -> None:
        self.nodes = tuple(nodes)
        self.edges = [(a, b, "->") for a, b in itertools.permutations(nodes, 2)]
        self.edges += [(a, b, "<->") for a, b in itertools.combinations(nodes, 2) if confounding]
        bit = {edge: 1 << index for index, edge in enumerate(self.edges)}
        bit |= {(b, a, kind): mask for (a, b, kind), mask in bit.items() if kind == "<->"}
        if not bit.keys() >= set(required):
            raise InputError("a search without confounding cannot require a `<->`")
        self._required, self._forbidden = (
            sum({bit.get(e, 0) for e in edges}) for edges in (required, forbidden)
        )
        if clash := self._required & self._forbidden:
            raise InputError(
                "{0} {2} {1} is both required and forbidden".format(*self.edges[clash.bit_length() - 1])
            )
        try:
            _ = self.diagram(self._required).order
        except graphlib.CycleError:
            raise InputError("the required arrows form a cycle") from None
        movable = [node for node in nodes if node in anonymous]
        renamings = (dict(zip(movable, image, strict=True)) for image in itertools.permutations(movable))
        self._relabellings = [
            [bit[new.get(a, a), new.get(b, b), kind] for a, b, kind in self.edges] for new in renamings
        ]

    def masks(self, max_edges: int | None = None) -> list[int]:
        """By the number of edges. Refuses at once a family that is too large."""
        free = [edge for n, edge in enumerate(self.edges) if not (self._required | self._forbidden) >> n & 1]
        most = len(free) if max_edges is None else min(max_edges - self._required.bit_count(), len(free))
        if most < 0:
            raise InputError("more edges are required than a diagram may have")
        arcs = sum(kind == "<->" for _, _, kind in free)
        labelled = min(_DAGS[len(self.nodes)] << arcs, sum(math.comb(len(free), k) for k in range(most + 1)))
        if labelled > limits.SEARCH_DIAGRAMS * len(self._relabellings):
            raise InputError(
                f"this search passes the limit of {limits.SEARCH_DIAGRAMS:,} diagrams: "
                "ask for fewer nodes, for no confounding, or for a largest number of edges"
            )
        levels = [[self._required]]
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
            if not (mask | self._forbidden) >> index & 1 and (kind == "<->" or b not in ancestors[a]):
                yield self._least(mask | 1 << index)

    def smaller(self, mask: int) -> Iterator[int]:
        return (self._least(mask ^ 1 << index) for index in self._indices(mask & ~self._required))

    def _least(self, mask: int) -> int:
        indices = self._indices(mask)
        return min(sum(map(image.__getitem__, indices)) for image in self._relabellings)

    def _indices(self, mask: int) -> list[int]:
        return [index for index in range(mask.bit_length()) if mask >> index & 1]


def split_command(question: str) -> tuple[str, str]:
    """The command's word and the rest; a bare formula is a `check`."""
    found = re.fullmatch(rf"\s*({'|'.join(_COMMANDS)})\s(.*)", question, re.DOTALL)
    return (found[1], found[2]) if found else ("check", question)


def conjecture(
    question: str,
    nodes: int,
    assume: Sequence[str] = (),
    declare: Sequence[str] = (),
    values: int | None = None,
    require: Sequence[str] = (),
    forbid: Sequence[str] = (),
) -> Conjecture:
    """A variable that only an edge names is one more of the nodes."""
    required, forbidden = _links(require, "<require>"), _links(forbid, "<forbid>")
    load = functools.partial(load_conjecture, *split_command(question), nodes, assume=assume, values=values)
    asked, anonymous = load(declare=declare)
    named = asked.theory.domains.keys() - anonymous
    if more := dict.fromkeys(
        name for a, b, _ in required + forbidden for name in (a, b) if name not in named
    ):
        asked, anonymous = load(declare=[*declare, f"var {', '.join(map(name_text, more))}"])
    return Conjecture(asked, anonymous, required, forbidden)


def _links(texts: Sequence[str], label: str) -> tuple[Link, ...]:
    graphs = [diagram_of(only_statement(text, label, "graph").children[1], Path()) for text in texts]
    if any(graph.latents for graph in graphs):
        raise InputError("a search draws arrows and `<->`, and no latents")
    return tuple(
        (a, b, kind) for g in graphs for kind, edges in (("->", g.arrows), ("<->", g.arcs)) for a, b in edges
    )


def search(
    asked: Conjecture,
    *,
    confounding: bool,
    max_edges: int | None,
    options: Options,
    workers: Workers,
) -> Survey:
    """On Ctrl-C, `budget.Interrupted` carries the survey of the diagrams that were finished."""
    question = asked.question
    if question.expectation is None:
        if isinstance(question.command, Adjust) and question.command.given is None:
            raise InputError("a search needs a set to test, as in `backdoor X to Y given Z`", question.span)
        if type(question.command) not in _HOPED_FOR:
            raise InputError(
                "end this question with `expect ...`, to say what it is for it to hold", question.span
            )
        question = replace(question, expectation=_HOPED_FOR[type(question.command)])
    family = Diagrams(
        tuple(question.theory.domains), asked.anonymous, confounding, asked.required, asked.forbidden
    )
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
    result = ask(_under(question, family.diagram(mask)), replace(options, verdict_only=True))
    verdict = result.answer.verdict
    if result.status is Status.FAILED:
        return mask, verdict, "inconsistent" if verdict == Verdict.INCONSISTENT else "fails"
    return mask, verdict, "holds" if result.ok else "unknown"


def _under(question: Question, diagram: Diagram) -> Question:
    return replace(question, theory=replace(question.theory, diagram=diagram, diagram_spans=()))
