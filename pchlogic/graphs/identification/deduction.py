"""Distributions that follow from others by do-calculus and the probability calculus, searched forward.

This is do-search (Tikka, Hyttinen and Karvanen 2021). Each known distribution P(A | do(B), C) gives others by
one of Pearl's three rules, by a margin or a conditional, or as a product or a quotient with another. A
variable may be known at one value only, as a selection or response indicator is. Short formulas are taken
first. The cost is exponential in the number of variables, and no claim is made that the rules find all that
follows.
"""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from pchlogic.graphs.identification.masks import Graph, members
from pchlogic.kernel import budget
from pchlogic.syntax.tree import Value

Pins: TypeAlias = frozenset[tuple[int, Value]]  # nodes, each with the one value at which a head is known

_THOROUGH = 4  # with more nodes than these, nearness to the goal counts beside the length of a formula


class Head(NamedTuple):
    """P(outcomes | do(do), given), in masks that do not overlap."""

    outcomes: int
    given: int
    do: int
    pins: Pins

    @property
    def nodes(self) -> int:
        return self.outcomes | self.given | self.do

    @property
    def pinned(self) -> int:
        return sum(1 << node for node, _ in self.pins)


@dataclass(frozen=True, eq=False)
class Deduction:
    """`same` is the first premise as it stands, and `conditional` is it over its sum on the new outcomes."""

    head: Head
    rule: Literal["source", "same", "margin", "conditional", "product", "quotient"]
    premises: tuple[Deduction, ...]
    length: int  # about as many values as the formula names


def deduce(graph: Graph, sources: Sequence[Head], goal: Head) -> Deduction | None:
    """A deduction of the goal, at least at the values that it pins."""
    rules, pull = _Rules(graph), max(0, graph.nodes.bit_count() - _THOROUGH)
    best: dict[Head, int] = {}
    queue: list[tuple[int, int, Deduction]] = []
    counter = itertools.count()

    def offer(new: Deduction) -> None:
        budget.tick(3)
        if new.length < best.get(new.head, new.length + 1):
            best[new.head] = new.length
            distance = sum((a ^ b).bit_count() for a, b in zip(new.head[:3], goal[:3], strict=True))
            heapq.heappush(queue, (new.length + pull * distance, next(counter), new))

    for source in sources:
        offer(Deduction(source, "source", (), source.nodes.bit_count()))
    while queue:
        _, _, known = heapq.heappop(queue)
        if known.head[:3] == goal[:3] and known.head.pins <= goal.pins:
            return known
        if known.length == best[known.head] and rules.learn(known):
            for new in itertools.chain(rules.by_graph(known), rules.by_sums(known), rules.by_pairs(known)):
                offer(new)
    return None


class _Rules:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._worlds: dict[tuple[int, int], Graph] = {}
        self._pins: dict[tuple[int, ...], list[Pins]] = defaultdict(list)
        # What is known, under its intervention and its conditions; and under that and all that it reads.
        self._by_given: dict[tuple[int, int], list[Deduction]] = defaultdict(list)
        self._by_read: dict[tuple[int, int], list[Deduction]] = defaultdict(list)

    def learn(self, known: Deduction) -> bool:
        """False if it is known already, at these values or at more."""
        head = known.head
        if any(pins <= head.pins for pins in self._pins[head[:3]]):
            return False
        self._pins[head[:3]].append(head.pins)
        self._by_given[head.do, head.given].append(known)
        self._by_read[head.do, head.given | head.outcomes].append(known)
        return True

    def by_graph(self, known: Deduction) -> Iterator[Deduction]:
        """Pearl's rules, in both directions and one variable at a time."""
        outcomes, given, do, pins = known.head
        for node in members(self.graph.nodes & ~outcomes):
            budget.tick(30)
            bit = 1 << node
            seen, set_ = given & ~bit, do & ~bit
            absent = Head(outcomes, seen, set_, frozenset(pin for pin in pins if pin[0] != node))
            observed, forced = Head(outcomes, seen | bit, set_, pins), Head(outcomes, seen, set_ | bit, pins)
            cut = 0 if bit & self._world(set_, 0).ancestors(seen) else bit
            rules = (
                (absent, observed, set_, 0),
                (observed, forced, set_, bit),
                (absent, forced, set_ | cut, 0),
            )
            for one, other, into, out_of in rules:
                if known.head in (one, other) and self._world(into, out_of).separated(
                    outcomes, bit, seen | set_
                ):
                    yield Deduction(other if known.head == one else one, "same", (known,), known.length)

    def by_sums(self, known: Deduction) -> Iterator[Deduction]:
        """A sum needs all the values of its variables. Within a source it is no longer than what it sums."""
        outcomes, given, do, pins = known.head
        pinned, plain = known.head.pinned, _is_plain(known)
        for bit in (1 << node for node in members(outcomes) if outcomes != 1 << node):
            rest = outcomes ^ bit
            if not bit & pinned:
                length = known.length + (-1 if plain else 1)
                yield Deduction(Head(rest, given, do, pins), "margin", (known,), length)
        free = outcomes & ~pinned
        rest = free
        while rest:
            if rest != outcomes:
                length = known.length if plain else 2 * known.length + rest.bit_count()
                yield Deduction(
                    Head(rest, given | outcomes ^ rest, do, pins), "conditional", (known,), length
                )
            rest = rest - 1 & free

    def by_pairs(self, known: Deduction) -> Iterator[Deduction]:
        """The chain rule P(a, b | c) = P(a | b, c) P(b | c), solved for whichever of the three is missing."""
        outcomes, given, do, _ = known.head
        read = outcomes | given
        for other in self._by_read[do, given] + self._by_given[do, read]:
            heads = known.head, other.head
            yield from _paired(
                known, other, "product", outcomes | other.head.outcomes, heads[0].given & heads[1].given
            )
        for other in self._by_given[do, given] + self._by_read[do, read]:
            budget.tick()
            for whole, part in ((known, other), (other, known)):
                if (
                    rest := whole.head.outcomes & ~part.head.outcomes
                ) and not part.head.outcomes & ~whole.head.outcomes:
                    taken = part.head.outcomes if part.head.given == whole.head.given else 0
                    yield from _paired(whole, part, "quotient", rest, whole.head.given | taken)

    def _world(self, into: int, out_of: int) -> Graph:
        if (into, out_of) not in self._worlds:
            self._worlds[into, out_of] = self.graph.mutilated(into, out_of)
        return self._worlds[into, out_of]


def _paired(
    first: Deduction, second: Deduction, rule: Literal["product", "quotient"], outcomes: int, given: int
) -> Iterator[Deduction]:
    pins: Mapping[int, Value] = dict(both := first.head.pins | second.head.pins)
    if len(pins) == len(both):
        nodes = outcomes | given | first.head.do
        head = Head(outcomes, given, first.head.do, frozenset(pin for pin in both if nodes >> pin[0] & 1))
        yield Deduction(head, rule, (first, second), first.length + second.length)


def _is_plain(known: Deduction) -> bool:
    """Whether its formula is one conditional of a source."""
    return not known.premises or (len(known.premises) == 1 and _is_plain(known.premises[0]))
