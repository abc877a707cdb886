"""The cheapest units of a block, where a unit costs the sum of the weights of the events that it lies in.

Bucket elimination (Dechter 1999) does this in arrays, at a cost exponential in the treewidth of the events.
Where that is too much, a sweep branches on one cell after another, and merges the partial units that leave
the same events undecided.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.lp.blocks import Block, Unit, members
from pchlogic.kernel import budget

Array: TypeAlias = NDArray[Any]

_ENTRIES = 20_000_000  # in all the tables of an elimination
_STATES = 1_000_000  # at one step of a sweep
_BEAM = 200  # the partial units that a first, hasty sweep keeps


@dataclass(frozen=True)
class _Bucket:
    """The factors whose first cell to be eliminated is `scope[0]`; scopes are in the order of elimination."""

    scope: tuple[int, ...]
    tables: tuple[tuple[int, tuple[int, ...]], ...]  # where each starts among all entries, and its shape
    messages: tuple[tuple[int, tuple[int, ...]], ...]  # the bucket that sends each, and its shape


class PricedBlock(Block):
    def cheaper(self, weights: Sequence[float], limit: float, count: int) -> list[Unit]:
        """About `count` varied units that cost less than `limit`; none only if there is none.

        Whole weights are added exactly.
        """
        if self._plan is not None:
            return self._eliminate(weights, limit, count)
        return (self._sweep(weights, limit, _BEAM) or self._sweep(weights, limit, None))[:count]

    @cached_property
    def _order(self) -> list[int] | None:
        """A greedy order of elimination, smallest table first, if its tables fit."""
        near = {cell: {cell} for cell in range(len(self.sizes))}
        for scope in {tuple(cell for cell, _ in event) for event in self.events}:
            for cell in scope:
                near[cell].update(scope)
        entries = {cell: math.prod(self.sizes[other] for other in near[cell]) for cell in near}
        order, total = [], 0
        while entries:
            budget.tick()
            cell = min(reversed(entries), key=entries.__getitem__)
            total += entries.pop(cell)
            if total > _ENTRIES or len(near[cell]) > 30:  # numpy limits the number of axes
                return None
            order.append(cell)
            for other in near[cell] - {cell}:
                near[other] = (near[other] | near[cell]) - {cell}
                entries[other] = math.prod(self.sizes[third] for third in near[other])
        return order

    @cached_property
    def _plan(self) -> tuple[list[_Bucket], Array, int] | None:
        """The buckets, the place of each event among the entries of their tables, and how many those are."""
        if self._order is None:
            return None
        rank = {cell: index for index, cell in enumerate(self._order)}
        starts: dict[tuple[int, ...], int] = {}
        own: dict[int, list[tuple[int, ...]]] = {cell: [] for cell in rank}
        places, length = [], 0
        for event in self.events:
            pairs = sorted(event, key=lambda pair: rank[pair[0]])
            scope, place = tuple(cell for cell, _ in pairs), 0
            if scope not in starts:
                starts[scope] = length
                length += math.prod(self.sizes[cell] for cell in scope)
                own[scope[0]].append(scope)
            for cell, value in pairs:
                place = place * self.sizes[cell] + value
            places.append(starts[scope] + place)
        if length > _ENTRIES:
            return None

        def shape(part: Sequence[int], whole: Sequence[int]) -> tuple[int, ...]:
            return tuple(self.sizes[cell] if cell in part else 1 for cell in whole)

        buckets: list[_Bucket] = []
        senders: dict[int, list[int]] = {cell: [] for cell in rank}
        for cell in self._order:
            parts = [(cell,), *own[cell], *(buckets[sender].scope[1:] for sender in senders[cell])]
            scope = tuple(sorted({other for part in parts for other in part}, key=rank.__getitem__))
            if len(scope) > 1:
                senders[scope[1]].append(len(buckets))
            tables = tuple((starts[part], shape(part, scope)) for part in own[cell])
            messages = tuple((sender, shape(buckets[sender].scope[1:], scope)) for sender in senders[cell])
            buckets.append(_Bucket(scope, tables, messages))
        return buckets, np.array(places), length

    def _eliminate(self, weights: Sequence[float], limit: float, count: int) -> list[Unit]:
        assert self._plan is not None
        buckets, places, length = self._plan
        whole = isinstance(limit, int)
        kind = float if not whole else np.int64 if sum(map(abs, weights)) + abs(limit) < 2**61 else object
        entries = np.zeros(length, kind)
        np.add.at(entries, places, np.array(weights, kind))
        factors: list[list[Array]] = []
        least: list[Array] = []
        for bucket in buckets:
            budget.tick(150 + math.prod(self.sizes[cell] for cell in bucket.scope) // 50)
            parts = [entries[at : at + math.prod(shape)].reshape(shape) for at, shape in bucket.tables]
            # Last axes first, so that the sum grows by long contiguous runs.
            parts.sort(key=lambda part: part.shape[1:])
            parts += [least[sender].reshape(shape) for sender, shape in bucket.messages]
            factors.append(parts)
            least.append(sum(parts[1:], parts[0]).min(axis=0, keepdims=True))
        # Back through the buckets, each partial unit with the least cost of any way to finish it.
        units = np.zeros((1, len(self.sizes)), np.intp)
        costs = least[-1].reshape(1)
        if not costs[0] < limit:
            return []
        for bucket, parts in zip(buckets[::-1], factors[::-1], strict=True):
            options = np.zeros((self.sizes[bucket.scope[0]], len(units)), kind)
            for part in parts:
                axes = zip(bucket.scope[1:], part.shape[1:], strict=True)
                index: tuple[Any, ...] = (slice(None), *(units[:, cell] if n > 1 else 0 for cell, n in axes))
                options += part[index].reshape(len(part), -1)
            options = options - options.min(axis=0) + costs
            values, parents = np.nonzero(options < limit)
            costs = options[values, parents]
            # Each parent keeps its best child, so that early differences are not crowded out by late ones.
            departs = values != options.argmin(axis=0)[parents]
            kept = np.lexsort((costs.argsort().argsort(), departs))[:count]
            units, costs = units[parents[kept]], costs[kept]
            units[:, bucket.scope[0]] = values[kept]
        return [tuple(unit) for unit in units.tolist()]

    def _sweep(self, weights: Sequence[float], limit: float, beam: int | None) -> list[Unit]:
        """A partial unit's bound counts the events that it lies in, and the undecided ones that are cheap."""
        ending = [0] * len(self.sizes)
        for index, event in enumerate(self.events):
            ending[event[-1][0]] |= 1 << index
        cheap = sum(1 << index for index, weight in enumerate(weights) if weight < 0)
        dear = sum(1 << index for index, weight in enumerate(weights) if weight > 0)
        start = sum(weight for weight in weights if weight < 0)
        states: list[tuple[float, int, Unit]] = [(start, cheap | dear, ())]
        for cell, keeps in enumerate(self._keeps):
            best: dict[int, tuple[float, int, Unit]] = {}
            for bound, undecided, unit in states:
                budget.fit(len(best), _STATES, "partial units")
                for value, keep in enumerate(keeps):
                    possible = undecided & keep
                    new = bound - sum(weights[index] for index in members(undecided & ~keep & cheap))
                    new += sum(weights[index] for index in members(possible & ending[cell] & dear))
                    left = possible & ~ending[cell]
                    key = left if cell + 1 < len(self.sizes) else possible
                    if new < (best[key][0] if key in best else limit):
                        best[key] = new, left, (*unit, value)
            states = list(best.values()) if beam is None else heapq.nsmallest(beam, best.values())
        return [unit for _, _, unit in sorted(states)]
