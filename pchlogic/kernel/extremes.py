"""Exact extremes: the least weighted sum of events over all units, and the vertices of a polytope."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from operator import add
from typing import TypeVar

from . import budget

C = TypeVar("C", bound=Hashable)

MOST_ENTRIES = 1 << 20  # of one dense table; past that, branching takes over
MOST_VERTICES = 20_000


def least(terms: Sequence[tuple[Mapping[C, int], int]], sizes: Mapping[C, int]) -> int:
    """The least total weight of the events that hold, over all values of the cells."""
    order = _elimination_order([list(event) for event, _ in terms], sizes)
    if order is None:
        ((cell, _),) = Counter(cell for event, _ in terms for cell in event).most_common(1)
        return min(
            least(
                [({c: v for c, v in e.items() if c != cell}, w) for e, w in terms if e.get(cell, k) == k],
                sizes,
            )
            for k in range(sizes[cell])
        )
    position = {cell: n for n, cell in enumerate(order)}
    tables: dict[tuple[int, ...], list[int]] = {}  # the first cell of a scope varies fastest
    for event, weight in terms:
        scope = tuple(sorted(position[cell] for cell in event))
        index, size = 0, 1
        for n in scope:
            index, size = index + size * event[order[n]], size * sizes[order[n]]
        if scope not in tables:
            tables[scope] = [0] * size
        tables[scope][index] += weight
    for n, cell in enumerate(order):
        bucket = {scope: tables.pop(scope) for scope in list(tables) if scope[:1] == (n,)}
        rest = tuple(sorted({m for scope in bucket for m in scope[1:]}))
        totals = [tables.get(rest) or [0] * math.prod(sizes[order[m]] for m in rest)] * sizes[cell]
        for scope, table in bucket.items():
            budget.tick(10 + len(totals[0]) * sizes[cell] // 5)
            places, stride = [0], 1
            for m in rest:
                step, size = stride if m in scope else 0, sizes[order[m]]
                places = [place + step * value for value in range(size) for place in places]
                stride *= size if m in scope else 1
            rows = (table[value :: sizes[cell]].__getitem__ for value in range(sizes[cell]))
            totals = [
                list(map(add, total, map(row, places))) for total, row in zip(totals, rows, strict=True)
            ]
        tables[rest] = list(map(min, zip(*totals, strict=True)))
    return tables.get((), [0])[0]


def _elimination_order(scopes: list[list[C]], sizes: Mapping[C, int]) -> list[C] | None:
    around: dict[C, set[C]] = {}  # in the order of the scopes, which breaks ties
    for scope in scopes:
        for cell in scope:
            around.setdefault(cell, set()).update(scope)
    costs = {cell: math.prod(map(sizes.__getitem__, near)) for cell, near in around.items()}
    order = []
    while costs:
        budget.tick(20 + len(costs) // 10)
        order.append(cell := min(costs, key=costs.__getitem__))
        # A few long events are better met by branching than by one vast table.
        if costs.pop(cell) > min(MOST_ENTRIES, 2048 * len(scopes)):
            return None
        for other in around[cell] - {cell}:
            around[other] = (around[other] | around[cell]) - {cell}
            costs[other] = math.prod(map(sizes.__getitem__, around[other]))
    return order


def rays(dimension: int, rows: Sequence[tuple[Sequence[int], bool]]) -> list[tuple[int, ...]]:
    """The extreme rays of the cone y >= 0, row . y >= 0 (= 0 where flagged), by double description."""
    everything = (1 << dimension) - 1
    # Each ray carries the set of constraints that it meets with equality.
    found = [(tuple(int(i == j) for j in range(dimension)), everything ^ (1 << i)) for i in range(dimension)]
    for n, (row, equal) in enumerate(rows, dimension):
        rated = [(sum(a * y for a, y in zip(row, ray, strict=True)), ray, tight) for ray, tight in found]
        found = [(ray, t if s else t | 1 << n) for s, ray, t in rated if s == 0 or (s > 0 and not equal)]
        for above, first, mine in (entry for entry in rated if entry[0] > 0):
            budget.tick(len(rated) // 5)
            for below, second, yours in (entry for entry in rated if entry[0] < 0):
                shared = mine & yours
                if shared.bit_count() < dimension - 2:
                    continue
                budget.fit(len(found), MOST_VERTICES, "vertices")
                budget.tick(len(rated) // 10)
                if sum(shared & tight == shared for _, _, tight in rated) == 2:
                    mix = [above * b - below * a for a, b in zip(first, second, strict=True)]
                    divisor = math.gcd(*mix)
                    found.append((tuple(y // divisor for y in mix), shared | 1 << n))
    return [ray for ray, _ in found]
