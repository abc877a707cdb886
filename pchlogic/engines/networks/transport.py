"""The cheapest coupling of two laws, in whole numbers, by the transportation simplex (Dantzig 1951).

A pivot costs one pass over the costs. The masses are perturbed so that no basis is degenerate (Orden 1956).
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from pchlogic.kernel import budget

Costs: TypeAlias = Sequence[Sequence[int]]


def in_order(supplies: Sequence[int], demands: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """The coupling by quantiles (the north-west corner rule): each row, column and mass in it."""
    column, room = -1, 0
    for row, left in enumerate(supplies):
        while left:
            while not room:
                column += 1
                room = demands[column]
            yield row, column, (mass := min(left, room))
            left, room = left - mass, room - mass


def cheapest(costs: Costs, supplies: Sequence[int], demands: Sequence[int]) -> int:
    """The least total cost, for masses with equal sums. Equal rows count as one, and so do columns."""
    rows, supplies = _merged(costs, supplies)
    columns, demands = _merged(list(zip(*rows, strict=True)), demands)
    costs, height = list(zip(*columns, strict=True)), len(rows)
    scale = height + 1
    raised = [mass * scale for mass in demands]
    raised[-1] += height
    flows = {(i, height + j): mass for i, j, mass in in_order([m * scale + 1 for m in supplies], raised)}
    while True:
        budget.tick(20 + height * len(columns) // 2)
        prices, above = _tree(flows, costs)
        gain, i, j = min(
            (cost - prices[i] - prices[j], i, j)
            for i, row in enumerate(costs)
            for j, cost in enumerate(row, height)
        )
        if gain >= 0:
            return sum(prices[node] * mass for node, mass in enumerate([*supplies, *demands]))
        up, down = (list(_path(node, above)) for node in (i, j))
        while up and down and up[-1] == down[-1]:
            del up[-1], down[-1]
        cycle = up + down[::-1]
        moved, leaving = min((flows[edge], edge) for edge in cycle[::2])
        for place, edge in enumerate(cycle):
            flows[edge] += moved if place % 2 else -moved
        del flows[leaving]
        flows[i, j] = moved


def _merged(costs: Costs, masses: Sequence[int]) -> tuple[Costs, list[int]]:
    sums: dict[tuple[int, ...], int] = {}
    for row, mass in zip(map(tuple, costs), masses, strict=True):
        if mass:
            sums[row] = sums.get(row, 0) + mass
    return list(sums), list(sums.values())


def _tree(flows: dict[tuple[int, int], int], costs: Costs) -> tuple[dict[int, int], dict[int, int]]:
    """The dual prices of a basis, and each node's neighbour towards the first. Rows are the first nodes."""
    around: dict[int, list[int]] = {}
    for i, j in flows:
        around.setdefault(i, []).append(j)
        around.setdefault(j, []).append(i)
    prices, above, queue = {0: 0}, {}, [0]
    for node in queue:
        for other in around[node]:
            if other not in prices:
                prices[other] = costs[min(node, other)][max(node, other) - len(costs)] - prices[node]
                above[other] = node
                queue.append(other)
    return prices, above


def _path(node: int, above: dict[int, int]) -> Iterator[tuple[int, int]]:
    while node in above:
        yield min(node, above[node]), max(node, above[node])
        node = above[node]
