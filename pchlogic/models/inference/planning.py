"""Orders in which to sum out the nodes of a network, found greedily: by a sweep, or by least fill-in."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pchlogic.kernel import budget

_SECOND_TRY = 4000  # rows a node, above which another plan may repay its making
_HUB = 24  # a sweep does not start at a node with more neighbours


class Plan(NamedTuple):
    cost: int  # the number of rows that it visits, at most
    order: list[int]


def plan(scopes: Sequence[Sequence[int]], sizes: Mapping[int, int], keep: Collection[int], most: int) -> Plan:
    """A sweep suits long, narrow networks, and adding few edges bushy ones. A plan stops short at `most`."""
    first = _greedy(scopes, sizes, keep, most, sweep=True)
    if min(most, first.cost) <= _SECOND_TRY * len(sizes):
        return first
    return min(first, _greedy(scopes, sizes, keep, min(most, first.cost), sweep=False))


def _greedy(
    scopes: Sequence[Sequence[int]],
    sizes: Mapping[int, int],
    keep: Collection[int],
    most: int,
    *,
    sweep: bool,
) -> Plan:
    around: dict[int, set[int]] = {node: set() for node, size in sizes.items() if size > 1}
    for scope in scopes:
        members = [node for node in scope if node in around]
        for node in members:
            around[node].update(members)
    touched = dict.fromkeys(around, 0)  # when the front last passed each node
    height = dict.fromkeys(sizes, 0)  # the longest way down from each; a scope ends with its output
    for *inputs, output in sorted(scopes, key=lambda scope: -scope[-1]):
        for node in inputs:
            height[node] = max(height[node], height[output] + 1)

    mentions = Counter(node for scope in scopes for node in scope)
    # Noise that only the copies of one variable read goes first, which leaves their joint conditional law.
    private = {scope[0] for scope in scopes if len(scope) == 1 and mentions[scope[0]] <= 3}

    def rows(node: int) -> int:
        return math.prod(map(sizes.__getitem__, around[node]))

    def score(node: int) -> tuple[int, ...]:
        clique = around[node]
        if not sweep:
            return sum([len(clique - around[other]) for other in clique]), rows(node), node
        if node in private or all(map(clique.issubset, map(around.__getitem__, clique))):
            return 0, rows(node), node
        return 1, -touched[node], rows(node) if touched[node] else len(clique) > _HUB, -height[node], node

    scores = {node: score(node) for node in around if node not in keep}
    heap = sorted(scores.values())
    order: list[int] = []
    cost = math.prod(sizes.get(node, 1) for node in keep)
    while heap:
        entry = heapq.heappop(heap)
        node = entry[-1]
        if scores.get(node) is not entry:
            continue
        budget.tick()
        del scores[node]
        order.append(node)
        cost += rows(node)
        if cost >= most:
            break
        clique = around.pop(node)
        clique.remove(node)
        for other in clique:
            around[other] |= clique
            around[other].remove(node)
            if entry[0]:
                touched[other] = len(order)
        for other in clique:
            if other in scores:
                scores[other] = score(other)
                heapq.heappush(heap, scores[other])
    return Plan(cost, order)
