"""The units of a block, as far as its events tell them apart."""

from collections.abc import Sequence
from typing import TypeAlias

from pchlogic.kernel import budget

Event: TypeAlias = tuple[tuple[int, int], ...]
Unit: TypeAlias = tuple[int, ...]  # a value for each cell of the block


class Block:
    """Cells that events link. Cells and events are numbered from 0 here."""

    def __init__(self, sizes: Sequence[int], events: Sequence[Event]) -> None:
        self.sizes, self.events = sizes, events
        # Sets of events are bit masks. `_keeps[cell][value]` holds those that the value leaves possible.
        everything = self._everything = (1 << len(events)) - 1
        asks = [[0] * size for size in sizes]
        for index, event in enumerate(events):
            for cell, value in event:
                asks[cell][value] |= 1 << index
        silent = [everything & ~sum(masks) for masks in asks]  # the events that ask nothing of each cell
        self._keeps = [[rest | mask for mask in masks] for rest, masks in zip(silent, asks, strict=True)]

    def holding(self, unit: Unit) -> list[int]:
        """The events that a unit lies in."""
        mask = self._everything
        for keeps, value in zip(self._keeps, unit, strict=True):
            mask &= keeps[value]
        return members(mask)

    def listed(self, most: int) -> list[Unit] | None:
        """One unit of each kind that the events tell apart, unless there are more than `most`."""
        units: dict[int, Unit] = {self._everything: ()}
        for keeps in self._keeps:
            choices, shorter, units = list(enumerate(keeps))[::-1], units, {}
            for mask, unit in shorter.items():
                budget.tick(2 + len(keeps))
                units.update({mask & keep: (*unit, value) for value, keep in choices})
                if len(units) > most:
                    return None
        return list(units.values())


def members(mask: int) -> list[int]:
    """The places of the bits that are set."""
    found = []
    while mask:
        found.append(mask.bit_length() - 1)
        mask ^= 1 << found[-1]
    return found
