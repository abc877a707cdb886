"""The master problem in whole numbers: columns x with A x = b, and the blocks that can supply more columns.

The first rows give each block mass 1. Block 0 has no cells and holds the empty events, so the matrix is
never empty.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from typing import TYPE_CHECKING

from pchlogic.engines.lp.blocks import Block, Event, Unit
from pchlogic.engines.lp.rationals import Rational, integers
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import linked

if TYPE_CHECKING:
    from pchlogic.engines.lp.pricing import PricedBlock

PENALTY = 2  # on artificial columns, where the largest coefficient of the objective is 1
HUGE = 10**12
_LISTED = 300  # a block with more kinds of unit than this is quicker to price than to list
_BATCH = 60  # the units that a block offers in one round
_ENTRIES = 20_000_000  # of the matrix: a Python dictionary spends some 50 bytes on each


class Sign(Enum):
    POSITIVE = "at least zero"
    FREE = "any real"
    ZERO = "an artificial column, which the floating-point search may use at a penalty"


@dataclass(frozen=True, slots=True)
class Column:
    sign: Sign
    entries: dict[int, int]  # by row
    unknowns: tuple[int, ...] = ()  # those that it adds to: a free one, or the events that a unit lies in
    unit: tuple[int, Unit] | None = None  # with its block


@dataclass(frozen=True)
class Proposal:
    """A basis lists a column for each row; `~row` stands for the unit vector of that row, held at zero."""

    basis: list[int] | None
    optimal: bool = False
    infeasible: bool = False  # the basis is then optimal for the sum of the artificial columns


def quotient(numerator: int, denominator: int) -> float:
    """As a float of a size that HiGHS accepts; the denominator is positive."""
    if abs(numerator) > HUGE * denominator:
        return HUGE if numerator > 0 else -HUGE
    return numerator / denominator


class Master:
    def __init__(self, sizes: Mapping[int, int] | Sequence[int], events: Mapping[int, Event]) -> None:
        blocks = linked(filter(events.get, events), lambda key: (cell for cell, _ in events[key]))
        self.groups = [[key for key, event in events.items() if not event], *blocks]
        self.cells = [sorted({cell for key in group for cell, _ in events[key]}) for group in self.groups]
        self.sides: list[Fraction] = [Fraction(1)] * len(self.groups)
        self.factors = [1] * len(self.groups)  # what each row was multiplied by to make it whole
        self.norms = [1] * len(self.groups)  # its largest entry
        self.incidence: dict[int, dict[int, int]] = {key: {} for key in events}  # of each unknown, by row
        self.columns: list[Column] = []
        self.blocks: list[Block] = []
        self.priced: dict[int, PricedBlock] = {}  # the blocks whose units are not all listed
        self.basis: list[int] = []  # where exact pivots start, if nothing is proposed
        self._known: set[tuple[int, tuple[int, ...]]] = set()
        self._entries = 0
        for index, (group, cells) in enumerate(zip(self.groups, self.cells, strict=True)):
            place = {cell: position for position, cell in enumerate(cells)}
            local = [tuple((place[cell], value) for cell, value in events[key]) for key in group]
            self.blocks.append(Block([sizes[cell] for cell in cells], local))
            units = self.blocks[-1].listed(_LISTED)
            if units is None:
                from pchlogic.engines.lp.pricing import PricedBlock  # brings in numpy

                self.priced[index] = PricedBlock(self.blocks[-1].sizes, local)
            self.basis.append(len(self.columns))
            self._admit(index, units or [(0,) * len(cells)])

    def declare(self, unknowns: Iterable[int]) -> None:
        """Give a free column to each unknown that is new."""
        for unknown in unknowns:
            if unknown not in self.incidence:
                self.incidence[unknown] = {}
                self.columns.append(Column(Sign.FREE, {}, (unknown,)))

    def extend(self, rows: Iterable[tuple[Mapping[int, Rational], Rational, bool]]) -> None:
        """Add the rows `form + constant = 0`, less a slack column where they are not equalities."""
        added: dict[int, list[tuple[int, int]]] = {}
        for form, constant, equal in rows:
            self.declare(form)
            row = len(self.sides)
            whole, factor = integers(form.values())
            self.sides.append(Fraction(-constant * factor))
            self.factors.append(factor)
            self.norms.append(max(map(abs, whole), default=0) or 1)
            for unknown, entry in zip(form, whole, strict=True):
                if entry:
                    self.incidence[unknown][row] = entry
                    added.setdefault(unknown, []).append((row, entry))
            self.basis.append(~row if equal else len(self.columns))
            if not equal:
                self.columns.append(Column(Sign.POSITIVE, {row: -self.norms[row]}))
        for column in self.columns:
            self._fill(column.entries, (added[unknown] for unknown in column.unknowns if unknown in added))

    def costs(self, objective: Mapping[int, int], artificial: int = 0, start: int = 0) -> list[int]:
        """Of the columns from `start` on."""
        return [
            artificial if column.sign is Sign.ZERO else sum([objective.get(u, 0) for u in column.unknowns])
            for column in self.columns[start:]
        ]

    def generate(self, weights: Mapping[int, float], limits: Sequence[float]) -> int:
        """Add units whose events weigh less than their block's limit, and count them."""
        before = len(self.columns)
        for index, block in self.priced.items():
            local = [weights[key] for key in self.groups[index]]
            self._admit(index, block.cheaper(local, limits[index], _BATCH))
        return len(self.columns) - before

    def discard(self, positions: Iterable[int]) -> None:
        """Forget generated columns; pricing finds them again if they are needed."""
        dropped = set(positions)
        for column in (self.columns[position] for position in dropped):
            assert column.unit is not None
            self._known.remove((column.unit[0], column.unknowns))
            self._entries -= len(column.entries) - 1
        self.columns = [column for position, column in enumerate(self.columns) if position not in dropped]

    def _admit(self, index: int, units: Iterable[Unit]) -> None:
        for unit in units:
            unknowns = tuple([self.groups[index][event] for event in self.blocks[index].holding(unit)])
            if (index, unknowns) not in self._known:
                entries = {index: 1}
                self._fill(entries, (self.incidence[unknown].items() for unknown in unknowns))
                self._known.add((index, unknowns))
                self.columns.append(Column(Sign.POSITIVE, entries, unknowns, (index, unit)))

    def _fill(self, entries: dict[int, int], parts: Iterable[Iterable[tuple[int, int]]]) -> None:
        self._entries -= len(entries)
        for part in parts:
            for row, entry in part:
                entries[row] = entries.get(row, 0) + entry
                if not entries[row]:
                    del entries[row]
        self._entries += len(entries)
        if self._entries > _ENTRIES:
            budget.fit(self._entries, _ENTRIES, "entries in a linear program")
