"""An event about several worlds, as a sum of products of counterfactual factors.

A *cell* is one variable's response to one setting of its parents. Worlds share a cell wherever its parents
stand in the same slots, so nesting and consistency need no rules of their own. Cells of different
districts are independent, and those of one district form a kernel if they agree on every variable's slot.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from pchlogic import budget
from pchlogic.graphs.identification.estimands import unions
from pchlogic.graphs.identification.masks import Graph, image, mask_of, members
from pchlogic.syntax.tree import Const, Expr, Outcome, Settings, Symbol

Token = Const | Symbol


class Unsupported(Exception):
    """The event has no one factorisation for all values of its symbols, or sets a variable by a formula."""


class Impossible(Exception):
    """The event gives one cell two values."""


@dataclass(frozen=True)
class District:
    nodes: int
    slots: int  # those of its cells and of their parents
    reads: int  # those of the parents alone
    cells: frozenset[tuple[int, tuple[int, ...]]]  # each one's own slot, and those of its parents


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


class Worlds:
    def __init__(self, graph: Graph, rank: Mapping[str, int], distinct: Collection[Symbol]) -> None:
        self.graph, self.rank, self.distinct = graph, rank, distinct
        self.tokens: dict[int, Token] = {}
        self._slots: dict[tuple[int, Hashable], int] = {}
        self._copies = [0] * len(rank)

    def slot_of(self, node: int, token: Token) -> int:
        slot = self._slot(node, token)
        self.tokens[slot] = token
        return slot

    def factorise(self, pins: Sequence[tuple[Outcome, Token]], opened: Sequence[Outcome]) -> Factorisation:
        """The event that each pinned outcome has its value, and each open one the value of its slot."""
        needed = self._needed([*(outcome for outcome, _ in pins), *opened])
        pinned: dict[int, list[tuple[Settings, Token]]] = {}
        for outcome, token in pins:
            source = self._resolve(outcome)
            if isinstance(source, Outcome):
                pinned.setdefault(self.rank[source.variable], []).append((source.settings, token))
            else:
                self._agree(source, token)
        position = {world: index for index, world in enumerate(needed)}
        values: list[dict[int, int]] = [{} for _ in needed]
        copied: dict[int, list[tuple[int, int]]] = {}  # (from, to): a world that takes a node from another
        for index, (world, nodes) in enumerate(needed.items()):
            read = image(self.graph.parents, nodes) if world else 0
            for name, value in world:
                if read >> (node := self.rank[name]) & 1:
                    source = self._resolve(value)
                    if isinstance(source, Outcome):
                        copied.setdefault(node, []).append((position[source.settings], index))
                    else:
                        values[index][node] = self.slot_of(node, source)

        everything = hidden = 0
        found: dict[int, list[tuple[int, tuple[int, ...]]]] = {}
        for nodes in needed.values():
            everything |= nodes
        for node in members(everything):
            budget.tick()
            parents = tuple(members(self.graph.parents[node]))
            cells = {
                index: tuple([values[index][parent] for parent in parents])
                for index, nodes in enumerate(needed.values())
                if nodes >> node & 1
            }
            known: dict[tuple[int, ...], Token] = {}
            for world, token in pinned.get(node, ()):
                self._agree(known.setdefault(cells[position[world]], token), token)
            found[node] = []
            for index, cell in cells.items():
                slot = self.slot_of(node, known[cell]) if cell in known else self._slot(node, cell)
                values[index][node] = slot
                found[node].append((slot, cell))
                hidden |= (cell not in known) << slot
            for origin, index in copied.get(node, ()):
                values[index][node] = values[origin][node]

        slots = {}
        for outcome in opened:
            source, node = self._resolve(outcome), self.rank[outcome.variable]
            if isinstance(source, Outcome):
                slots[outcome] = values[position[source.settings]][node]
            else:
                slots[outcome] = self.slot_of(node, source)
        districts = []
        for nodes in self.graph.districts(everything):
            inside = frozenset(cell for node in members(nodes) for cell in found[node])
            reads = mask_of(slot for _, parents in inside for slot in parents)
            districts.append(District(nodes, reads | mask_of(slot for slot, _ in inside), reads, inside))
        return Factorisation(districts, hidden & ~mask_of(slots.values()), slots)

    def _needed(self, outcomes: list[Outcome]) -> dict[Settings, int]:
        """For each world, the nodes whose mechanisms the outcomes turn on."""
        needed: dict[Settings, int] = {}
        for outcome in outcomes:
            source = self._resolve(outcome)
            if isinstance(source, Outcome):
                world, start = source.settings, 1 << self.rank[source.variable]
                if not start & (old := needed.get(world, 0)):
                    fresh = self.graph.ancestors(
                        start, ~(old | mask_of(self.rank[name] for name, _ in world))
                    )
                    needed[world] = old | fresh
                    for name, value in world:
                        if isinstance(value, Outcome) and self.graph.children[self.rank[name]] & fresh:
                            outcomes.append(value)
        return needed

    def _resolve(self, value: Expr) -> Outcome | Token:
        """Follow settings to a value, or to an outcome that its own world leaves free."""
        while isinstance(value, Outcome):
            for name, setting in value.settings:
                own = isinstance(setting, Outcome | Symbol) and setting.variable == name
                if not own and not isinstance(setting, Const):
                    raise Unsupported
            if (inner := dict(value.settings).get(value.variable)) is None:
                return value
            value = inner
        assert isinstance(value, Token)
        return value

    def _agree(self, first: Token, second: Token) -> None:
        if first != second:
            constants = isinstance(first, Const) and isinstance(second, Const)
            distinct = first in self.distinct and second in self.distinct
            raise Impossible if constants or distinct else Unsupported

    def _slot(self, node: int, key: Hashable) -> int:
        slot = self._slots.get((node, key))
        if slot is None:
            slot = self._slots[node, key] = self._copies[node] * len(self.rank) + node
            self._copies[node] += 1
        return slot
