"""Exact extremes: the least weighted sum of events over all units, and the vertices of a polytope.

The first is bucket elimination (Dechter 1999), and the second the double description method (Motzkin, Raiffa,
Thompson and Thrall 1953). Both can take exponential time.
"""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from operator import add
from typing import TypeAlias, TypeVar

from . import budget

C = TypeVar("C", bound=Hashable)
Scope: TypeAlias = tuple[int, ...]  # cells, by their places in the order of elimination

MOST_ENTRIES = 1 << 20  # of one dense table; past that, branching takes over
MOST_VERTICES = 20_000


def least(terms: Sequence[tuple[Mapping[C, int], int]], sizes: Mapping[C, int]) -> int:
    """The least total weight of the events that hold, over all values of the cells."""
    order = _elimination_order([list(event) for event, _ in terms], sizes)
    if order is None:  # try each value of the commonest cell
        ((cell, _),) = Counter(cell for event, _ in terms for cell in event).most_common(1)
        return min(least(_given(terms, cell, value), sizes) for value in range(sizes[cell]))
    position, widths = {cell: n for n, cell in enumerate(order)}, [sizes[cell] for cell in order]
    # A table has a weight for each row of values of its scope, whose first cell varies fastest.
    tables: dict[Scope, list[int]] = {}
    for event, weight in terms:
        scope = tuple(sorted(position[cell] for cell in event))
        index, size = 0, 1
        for n in scope:
            index, size = index + size * event[order[n]], size * widths[n]
        if scope not in tables:
            tables[scope] = [0] * size
        tables[scope][index] += weight
    for n, width in enumerate(widths):
        # Add up the tables that hold this cell, once for each of its values, and keep the least of each row.
        bucket = {scope: tables.pop(scope) for scope in list(tables) if scope[:1] == (n,)}
        rest = tuple(sorted({m for scope in bucket for m in scope[1:]}))
        totals = [tables.get(rest) or [0] * math.prod(widths[m] for m in rest)] * width
        for scope, table in bucket.items():
            budget.tick(10 + len(totals[0]) * width // 5)
            places = _places(scope[1:], rest, widths)
            for value in range(width):
                totals[value] = list(map(add, totals[value], map(table[value::width].__getitem__, places)))
        tables[rest] = list(map(min, zip(*totals, strict=True)))
    return tables.get((), [0])[0]


def _given(
    terms: Sequence[tuple[Mapping[C, int], int]], cell: C, value: int
) -> list[tuple[dict[C, int], int]]:
    """What is left of the events once the cell has this value."""
    possible = ((event, weight) for event, weight in terms if event.get(cell, value) == value)
    return [({c: v for c, v in event.items() if c != cell}, weight) for event, weight in possible]


def _places(scope: Scope, wider: Scope, widths: Sequence[int]) -> list[int]:
    """For each row of the wider scope, the place of its part in a table over this one."""
    places, stride = [0], 1
    for m in wider:
        step = stride if m in scope else 0
        places = [place + step * value for value in range(widths[m]) for place in places]
        stride *= widths[m] if m in scope else 1
    return places


def _elimination_order(scopes: list[list[C]], sizes: Mapping[C, int]) -> list[C] | None:
    """Always the cell with the smallest table next; None if one is too large. Any order is sound."""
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
    """The extreme rays of the cone y >= 0, row . y >= 0 (= 0 where flagged)."""
    everything = (1 << dimension) - 1
    # Each ray carries the set of constraints that it meets with equality, as the bits of a number.
    found = [(tuple(int(i == j) for j in range(dimension)), everything ^ (1 << i)) for i in range(dimension)]
    for n, (row, equal) in enumerate(rows, dimension):
        # The rays that meet the new row stay, and each two neighbours on opposite sides give one on it.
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
                if sum(shared & tight == shared for _, _, tight in rated) == 2:  # no third is on their face
                    mix = [above * b - below * a for a, b in zip(first, second, strict=True)]
                    divisor = math.gcd(*mix)
                    found.append((tuple(y // divisor for y in mix), shared | 1 << n))
    return [ray for ray, _ in found]
