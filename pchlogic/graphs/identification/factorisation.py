"""An event about several worlds, as a sum of products of counterfactual factors.

The event's outcomes are merged in a parallel-worlds network, which takes care of nesting and consistency.
Each copy of a variable then has a slot for its value. The copies of different districts are independent, so
the probability is a sum over the hidden slots of one factor for each district (Correa, Lee and Bareinboim
2021). A factor is a kernel Q[C] if it has one slot for each variable. The cost is linear in the network.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from pchlogic.graphs.identification.estimands import unions
from pchlogic.graphs.identification.masks import Graph, mask_of, members
from pchlogic.graphs.parallel_worlds import ParallelWorlds, Source
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.tree import Const, Expr, Outcome, Symbol, walk

Token = Const | Symbol


class NoEstimand(Exception):
    """The diagram gives no formula.

    Unless it is an `Obstacle`, the event has no one factorisation for all values of its symbols, or sets a
    variable by a formula.
    """


class Impossible(Exception):
    """The event gives one copy two values."""


@dataclass(frozen=True)
class District:
    nodes: int
    slots: int  # those of its copies and of their parents
    reads: int  # those of the parents alone
    cells: frozenset[tuple[int, tuple[int, ...]]]  # for each copy its own slot, and those of its parents


@dataclass(frozen=True)
class Factorisation:
    districts: Sequence[District]
    hidden: int  # the slots to sum over
    slot: Mapping[Outcome, int]  # of the outcomes that were left open

    def blocks(self, open_slots: int) -> list[tuple[District, ...]]:
        """The groups of districts that no sum ties to another group."""
        summed = self.hidden | open_slots
        groups = unions(district.slots & summed for district in self.districts)
        alone = [(district,) for district in self.districts if not district.slots & summed]
        return alone + [tuple(d for d in self.districts if d.slots & group) for group in groups]


class Slots:
    """The slots of one probability, which its event and its condition share."""

    def __init__(self, diagram: Diagram, graph: Graph, distinct: Collection[Symbol]) -> None:
        self.diagram, self.graph, self.rank, self.distinct = diagram, graph, diagram.rank, distinct
        self.tokens: dict[int, Expr] = {}
        self._slots: dict[tuple[int, Hashable], int] = {}
        self._copies = [0] * len(self.rank)

    def slot_of(self, node: int, token: Expr) -> int:
        slot = self.slot(node, token)
        self.tokens[slot] = token
        return slot

    def factorise(self, pins: Sequence[tuple[Outcome, Token]], opened: Sequence[Outcome]) -> Factorisation:
        """The event that each pinned outcome has its value, and each open one the value of its slot."""
        if not all(map(_plain, [*(outcome for outcome, _ in pins), *opened])):
            raise NoEstimand
        network, rank = ParallelWorlds(self.diagram), self.rank
        # In causal order, so that a copy's value is known before anything reads it.
        for outcome, token in sorted(pins, key=lambda pin: rank[pin[0].variable]):
            source = network.source(outcome)
            self._agree(
                network.observed.setdefault(source, token) if isinstance(source, int) else source, token
            )
        sources = {outcome: network.source(outcome) for outcome in opened}

        own: list[int] = []  # the slot of each copy
        cells: dict[int, list[tuple[int, tuple[int, ...]]]] = {}
        hidden = 0

        def slot(variable: str, source: Source) -> int:
            return own[source] if isinstance(source, int) else self.slot_of(rank[variable], source)

        for number, (variable, inputs, _) in enumerate(network.copies):
            node, parents = rank[variable], tuple(map(slot, self.diagram.parents[variable], inputs))
            value = network.observed.get(number)
            own.append(self.slot(node, parents) if value is None else self.slot_of(node, value))
            hidden |= (value is None) << own[-1]
            cells.setdefault(node, []).append((own[-1], parents))
        slots = {outcome: slot(outcome.variable, source) for outcome, source in sources.items()}
        districts = []
        for nodes in self.graph.districts(mask_of(cells)):
            inside = frozenset(cell for node in members(nodes) for cell in cells[node])
            reads = mask_of(parent for _, parents in inside for parent in parents)
            districts.append(District(nodes, reads | mask_of(value for value, _ in inside), reads, inside))
        return Factorisation(districts, hidden & ~mask_of(slots.values()), slots)

    def _agree(self, first: Expr, second: Expr) -> None:
        if first != second:
            constants = isinstance(first, Const) and isinstance(second, Const)
            distinct = first in self.distinct and second in self.distinct
            raise Impossible if constants or distinct else NoEstimand

    def slot(self, node: int, key: Hashable) -> int:
        slot = self._slots.get((node, key))
        if slot is None:
            slot = self._slots[node, key] = self._copies[node] * len(self.rank) + node
            self._copies[node] += 1
        return slot


def _plain(outcome: Outcome) -> bool:
    """Whether each setting in it is a value, or a symbol or such an outcome of the variable that is set."""
    return all(
        isinstance(value, Const) or (isinstance(value, Symbol | Outcome) and value.variable == name)
        for node in walk(outcome)
        if isinstance(node, Outcome)
        for name, value in node.settings
    )
