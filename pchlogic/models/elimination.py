"""Variable elimination on sparse tables of whole numbers and on functions that are never tabulated.

Nodes are numbers, and a gate's number is above those of its inputs. A node with a single possible value
is no variable at all: that is how both constants and evidence cut a network apart.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from pchlogic import budget, limits

Row: TypeAlias = tuple[Any, ...]
Weights: TypeAlias = dict[Row, Any]  # positive integers, or polynomials where masses are irrational
Ranges: TypeAlias = Mapping[int, Sequence[Any]]

_PLANNING = 40  # planning costs about as much, for each node, as passing this many rows through it


class Factor(NamedTuple):
    scope: tuple[int, ...]
    weights: Weights


class Gate(NamedTuple):
    scope: tuple[int, ...]  # the inputs, then the output
    function: Mapping[Row, Any]


def eliminate(factors: list[Factor], gates: list[Gate], ranges: Ranges, keep: Sequence[int]) -> Weights:
    """The weights of the values of `keep`, all other nodes summed out."""
    units = math.prod(len(factor.weights) for factor in factors)
    parts: list[Factor | Gate] = [*factors, *gates]
    if units > _PLANNING:
        sizes = {node: len(ranges[node]) for part in parts for node in part.scope}
        order, cost = _plan([part.scope for part in parts], sizes, keep)
        if cost < units * len(gates):  # else it is cheaper to run every unit through the gates
            parts = _reduce(parts, order, ranges, keep)
    return _combine(parts, ranges, keep).weights


def picker(places: Sequence[int]) -> Callable[[Row], Row]:
    """A fast function from a row to the tuple of its entries in these places."""
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def marginal(weights: Mapping[Row, Any], places: Sequence[int]) -> Weights:
    result: Weights = {}
    for row, weight in zip(map(picker(places), weights), weights.values(), strict=True):
        result[row] = result[row] + weight if row in result else weight
    return result


def _plan(
    scopes: list[tuple[int, ...]], sizes: dict[int, int], keep: Collection[int]
) -> tuple[list[int], int]:
    """A greedy order of elimination, and the number of rows that it visits at most."""
    around: dict[int, set[int]] = {node: set() for node, size in sizes.items() if size > 1}
    for scope in scopes:
        members = [node for node in scope if node in around]
        for node in members:
            around[node].update(members)

    def rows(node: int) -> int:
        return math.prod(map(sizes.__getitem__, around[node]))

    def score(node: int) -> tuple[int, int, int]:
        clique = around[node]
        return sum(len(clique - around[other]) for other in clique), rows(node), node

    scores = {node: score(node) for node in around if node not in keep}
    heap = sorted(scores.values())
    order, cost = [], 0
    while heap:
        entry = heapq.heappop(heap)
        node = entry[2]
        if scores.get(node) != entry:
            continue
        budget.tick()
        del scores[node]
        order.append(node)
        cost += rows(node)
        clique = around.pop(node)
        for other in clique - {node}:
            around[other] |= clique
            around[other].remove(node)
        for other in clique & scores.keys():
            scores[other] = score(other)
            heapq.heappush(heap, scores[other])
    return order, cost + math.prod(sizes.get(node, 1) for node in keep)


def _reduce(
    parts: list[Factor | Gate], order: list[int], ranges: Ranges, keep: Collection[int]
) -> list[Factor | Gate]:
    """Sum out the nodes of `order`, one bucket at a time."""
    last = len(order)
    turn = {node: index for index, node in enumerate(order)}
    buckets: list[list[Factor | Gate]] = [[] for _ in range(last + 1)]
    readers = dict.fromkeys(ranges, 0)  # how many parts still mention each node

    def file(part: Factor | Gate) -> None:
        buckets[min([turn.get(node, last) for node in part.scope], default=last)].append(part)
        for node in part.scope:
            readers[node] += 1

    for part in parts:
        file(part)
    for bucket in buckets[:-1]:
        if bucket:
            mentioned = [node for part in bucket for node in part.scope]
            for node in mentioned:
                readers[node] -= 1
            live = [n for n in dict.fromkeys(mentioned) if (readers[n] and n in turn) or n in keep]
            file(_combine(bucket, ranges, live))
            bucket.clear()
    return buckets[-1]


def _combine(parts: list[Factor | Gate], ranges: Ranges, keep: Sequence[int]) -> Factor:
    """Multiply the parts, each factor just before a gate needs it, and drop each node after its last use."""
    waiting = [part for part in parts if isinstance(part, Factor)]
    steps: list[Factor | Gate] = []
    for gate in sorted((part for part in parts if isinstance(part, Gate)), key=lambda gate: gate.scope[-1]):
        inputs = set(gate.scope[:-1])
        steps += [factor for factor in waiting if not inputs.isdisjoint(factor.scope)]
        waiting = [factor for factor in waiting if inputs.isdisjoint(factor.scope)]
        steps.append(gate)
    steps += waiting
    last_use = {node: index for index, step in enumerate(steps) for node in step.scope}
    last_use.update(dict.fromkeys(keep, len(steps)))
    table = Factor((), {(): 1})
    for index, step in enumerate(steps):
        table = _join(table, step) if isinstance(step, Factor) else _apply(table, step, ranges)
        live = [node for node in table.scope if last_use[node] > index]
        if len(live) < len(table.scope) and index + 1 < len(steps):
            table = _project(table, live)
    return _project(_extend(table, keep, ranges), keep)


def _project(table: Factor, nodes: Sequence[int]) -> Factor:
    if tuple(nodes) == table.scope:
        return table
    return Factor(tuple(nodes), marginal(table.weights, [table.scope.index(node) for node in nodes]))


def _extend(table: Factor, nodes: Sequence[int], ranges: Ranges) -> Factor:
    """Add each of these nodes that is missing, at all of its values."""
    missing = tuple(node for node in dict.fromkeys(nodes) if node not in table.scope)
    if not missing:
        return table
    _fit(len(table.weights) * math.prod(len(ranges[node]) for node in missing))
    return _join(table, Factor(missing, dict.fromkeys(itertools.product(*(ranges[n] for n in missing)), 1)))


def _apply(table: Factor, gate: Gate, ranges: Ranges) -> Factor:
    scope, weights = _extend(table, gate.scope[:-1], ranges)
    budget.tick()
    output = gate.scope[-1]
    values = map(gate.function.__getitem__, map(picker([scope.index(n) for n in gate.scope[:-1]]), weights))
    rows = zip(weights.items(), values, strict=True)
    if output in scope:
        place = scope.index(output)
        return Factor(scope, {row: weight for (row, weight), value in rows if row[place] == value})
    if len(ranges[output]) == 1:
        return Factor(scope, {row: weight for (row, weight), value in rows if value == ranges[output][0]})
    return Factor((*scope, output), {(*row, value): weight for (row, weight), value in rows})


def _join(first: Factor, second: Factor) -> Factor:
    if not first.scope and first.weights.get(()) == 1:
        return second
    shared = [node for node in second.scope if node in first.scope]
    own = [place for place, node in enumerate(second.scope) if node not in first.scope]
    key, rest = picker([second.scope.index(node) for node in shared]), picker(own)
    matches: dict[Row, list[tuple[Row, Any]]] = {}
    for row, weight in second.weights.items():
        matches.setdefault(key(row), []).append((rest(row), weight))
    keys = map(picker([first.scope.index(node) for node in shared]), first.weights)
    partners = list(map(matches.get, keys, itertools.repeat(())))
    _fit(sum(map(len, partners)))
    pairs = zip(first.weights.items(), partners, strict=True)
    weights = {row + more: weight * other for (row, weight), found in pairs for more, other in found}
    return Factor(first.scope + rest(second.scope), weights)


def _fit(rows: int) -> None:
    budget.fit(rows, limits.TABLE_ROWS, "rows in one table")
