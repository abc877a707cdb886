"""Variable elimination on sparse tables of whole numbers and on functions that are never tabulated.

This is bucket elimination (Dechter 1999), whose cost is exponential in the width of the order that
`planning` finds. Nodes are numbers, and a gate's number is above those of its inputs. A node with a single
possible value is no variable at all: that is how both constants and evidence cut a network apart.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.models.inference.planning import Plan, plan

if TYPE_CHECKING:
    from pchlogic.models.inference.dense import Array

Row: TypeAlias = tuple[Any, ...]
Weights: TypeAlias = dict[Row, Any]  # positive integers, or polynomials where masses are irrational
Ranges: TypeAlias = Mapping[int, Sequence[Any]]

_FEW_UNITS = 256  # so many pass through the gates in less time than a plan takes
_LONG_RUN = 100_000  # rows that take as long as importing numpy
_ARRAY_RUN = 50_000_000  # rows of a plan whose tables all fit in memory as arrays
_ARRAY_CELLS = 64  # a smaller table gains nothing from being an array
_FILL = 8  # nor does one with fewer entries than one in this many cells


class Potential(NamedTuple):
    scope: tuple[int, ...]
    weights: Weights


class Gate(NamedTuple):
    scope: tuple[int, ...]  # the inputs, then the output
    function: Mapping[Row, Any]


Part: TypeAlias = Potential | Gate


def eliminate(factors: list[Potential], gates: list[Gate], ranges: Ranges, keep: Sequence[int]) -> Weights:
    """The weights of the values of `keep`, all other nodes summed out."""
    units = math.prod(len(factor.weights) for factor in factors)
    if units <= _FEW_UNITS:
        return _by_columns(factors, gates, ranges, keep) if units else {}
    parts: list[Part] = [*factors, *gates]
    direct = units * len(gates)  # the cost of running every unit through the gates
    if math.prod(len(ranges[node]) for node in keep) < direct:
        sizes = {node: len(ranges[node]) for part in parts for node in part.scope}
        planned = plan([part.scope for part in parts], sizes, keep, direct)
        if planned.cost < direct:
            parts = _reduce(parts, planned, ranges, keep)
    return _combine(parts, ranges, keep).weights


def sum_product(factors: Sequence[Potential], ranges: Ranges, keep: Sequence[int], most: int) -> Weights:
    """Like `eliminate`, for tables that may share nodes. Gives up if it could visit more than `most` rows."""
    scopes = [factor.scope for factor in factors if factor.scope]
    sizes = {node: len(ranges[node]) for scope in (*scopes, keep) for node in scope}
    planned = plan(scopes, sizes, keep, most + 1)
    budget.fit(planned.cost, most, "rows in one elimination")
    # Without gates a product of tables soon fills up, however many zeros each has.
    fill = math.inf if planned.cost <= _ARRAY_RUN else _FILL
    return _combine(_reduce(list(factors), planned, ranges, keep, fill), ranges, keep).weights


def whole_weights(masses: Mapping[Row, Any]) -> tuple[Weights, int]:
    """The positive ones of some rational masses, as whole numbers, and their common denominator."""
    ratios = [mass.as_integer_ratio() for mass in masses.values()]
    total = math.lcm(*{below for _, below in ratios})
    return {row: a * (total // b) for row, (a, b) in zip(masses, ratios, strict=True) if a}, total


def picker(places: Sequence[int]) -> Callable[[Row], Row]:
    """A fast function from a row to the tuple of its entries in these places."""
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def marginal(weights: Mapping[Row, Any], places: Sequence[int]) -> Weights:
    return summed(map(picker(places), weights), weights.values())


def summed(rows: Iterable[Row], weights: Iterable[Any]) -> Weights:
    """The weight of each distinct row."""
    result: Weights = {}
    for row, weight in zip(rows, weights, strict=True):
        result[row] = result[row] + weight if row in result else weight
    return result


def _by_columns(factors: list[Potential], gates: list[Gate], ranges: Ranges, keep: Sequence[int]) -> Weights:
    """From the value of each node at every unit."""
    scope, weights = functools.reduce(_join, factors, Potential((), {(): 1}))
    budget.tick((20 + len(weights)) * (1 + len(gates)) // 2)
    columns: dict[int, Sequence[Any]] = dict(zip(scope, zip(*weights, strict=True), strict=True))

    def rows(nodes: Sequence[int]) -> Iterable[Row]:
        chosen = [columns.get(node) or [*ranges[node]] * len(weights) for node in nodes]
        return zip(*chosen, strict=True) if chosen else [()] * len(weights)

    evidence = {}
    for (*inputs, output), function in sorted(gates, key=lambda gate: gate.scope[-1]):
        columns[output] = list(map(function.__getitem__, rows(inputs)))
        if len(ranges[output]) == 1:
            evidence[output] = ranges[output][0]
    fits = list(map(tuple(evidence.values()).__eq__, rows(list(evidence))))
    return summed(itertools.compress(rows(keep), fits), itertools.compress(weights.values(), fits))


def _reduce(
    parts: list[Part], planned: Plan, ranges: Ranges, keep: Collection[int], fill: float = _FILL
) -> list[Part]:
    """Sum out the nodes of the plan, one bucket at a time."""
    last = len(planned.order)
    turn = {node: index for index, node in enumerate(planned.order)}
    buckets: list[list[Part | Array]] = [[] for _ in range(last + 1)]
    readers = dict.fromkeys(ranges, 0)  # how many parts still mention each node
    whole = all(isinstance(w, int) for p in parts if isinstance(p, Potential) for w in p.weights.values())

    def file(part: Part | Array) -> None:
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
            if whole and planned.cost > _LONG_RUN and _dense(bucket, ranges, fill):
                file(_contract(bucket, ranges, live))
            else:
                file(_combine([_sparse(part, ranges) for part in bucket], ranges, live))
            bucket.clear()
    return [_sparse(part, ranges) for part in buckets[-1]]


def _dense(bucket: list[Part | Array], ranges: Ranges, fill: float) -> bool:
    """Whether the bucket holds a large table, and nothing that would be mostly zeros as an array."""
    largest = 0
    for part in bucket:
        cells = _cells(part.scope, ranges)
        if isinstance(part, Gate):
            if len(ranges[part.scope[-1]]) > _FILL:
                return False
        elif isinstance(part, Potential) and cells > fill * len(part.weights):
            return False
        else:
            largest = max(largest, cells)
    return largest >= _ARRAY_CELLS


def _contract(bucket: list[Part | Array], ranges: Ranges, keep: Sequence[int]) -> Array:
    from pchlogic.models.inference.dense import Array

    def array(part: Part | Array) -> Array:
        if isinstance(part, Gate):
            part = _combine([part], ranges, tuple(dict.fromkeys(part.scope)))
        return Array.of(*part, ranges) if isinstance(part, Potential) else part

    result, *waiting = sorted(map(array, bucket), key=lambda each: each.cells.size)
    while waiting:
        other = waiting.pop(0)
        needed = {*keep, *(node for each in waiting for node in each.scope)}
        _fit(
            _cells(needed.intersection(result.scope + other.scope), ranges),
            *map(int, other.cells.flat[:: other.cells.size // 2 + 1]),
        )
        result = result.times(other, needed)
    return result.onto(keep)


def _sparse(part: Part | Array, ranges: Ranges) -> Part:
    return part if isinstance(part, Potential | Gate) else Potential(part.scope, part.weights(ranges))


def _cells(nodes: Iterable[int], ranges: Ranges) -> int:
    return math.prod([len(ranges[node]) for node in set(nodes)])


def _combine(parts: list[Part], ranges: Ranges, keep: Sequence[int]) -> Potential:
    """Multiply the parts, each factor just before a gate needs it, and drop each node after its last use."""
    waiting = [part for part in parts if isinstance(part, Potential)]
    steps: list[Part] = []
    for gate in sorted((part for part in parts if isinstance(part, Gate)), key=lambda gate: gate.scope[-1]):
        inputs = set(gate.scope[:-1])
        steps += [factor for factor in waiting if not inputs.isdisjoint(factor.scope)]
        waiting = [factor for factor in waiting if inputs.isdisjoint(factor.scope)]
        steps.append(gate)
    steps += waiting
    last_use = {node: index for index, step in enumerate(steps) for node in step.scope}
    last_use.update(dict.fromkeys(keep, len(steps)))
    table = Potential((), {(): 1})
    for index, step in enumerate(steps):
        table = _join(table, step) if isinstance(step, Potential) else _apply(table, step, ranges)
        live = [node for node in table.scope if last_use[node] > index]
        if len(live) < len(table.scope) and index + 1 < len(steps):
            table = _project(table, live)
    return _project(_extend(table, keep, ranges), keep)


def _project(table: Potential, nodes: Sequence[int]) -> Potential:
    if tuple(nodes) == table.scope:
        return table
    return Potential(tuple(nodes), marginal(table.weights, [table.scope.index(node) for node in nodes]))


def _extend(table: Potential, nodes: Sequence[int], ranges: Ranges) -> Potential:
    """Add each of these nodes that is missing, at all of its values."""
    missing = tuple(node for node in dict.fromkeys(nodes) if node not in table.scope)
    if not missing:
        return table
    _fit(len(table.weights) * math.prod(len(ranges[node]) for node in missing))
    return _join(
        table, Potential(missing, dict.fromkeys(itertools.product(*(ranges[n] for n in missing)), 1))
    )


def _apply(table: Potential, gate: Gate, ranges: Ranges) -> Potential:
    scope, weights = _extend(table, gate.scope[:-1], ranges)
    budget.tick(25 + len(weights))
    output = gate.scope[-1]
    values = map(gate.function.__getitem__, map(picker([scope.index(n) for n in gate.scope[:-1]]), weights))
    rows = zip(weights.items(), values, strict=True)
    if output in scope:
        place = scope.index(output)
        return Potential(scope, {row: weight for (row, weight), value in rows if row[place] == value})
    if len(ranges[output]) == 1:
        return Potential(scope, {row: weight for (row, weight), value in rows if value == ranges[output][0]})
    return Potential((*scope, output), {(*row, value): weight for (row, weight), value in rows})


def _join(first: Potential, second: Potential) -> Potential:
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
    _fit(sum(map(len, partners)), *(next(iter(side.weights.values()), 0) for side in (first, second)))
    pairs = zip(first.weights.items(), partners, strict=True)
    weights = {row + more: weight * other for (row, weight), found in pairs for more, other in found}
    return Potential(first.scope + rest(second.scope), weights)


def _fit(rows: int, *weights: Any) -> None:
    """Long numbers take the room of several rows."""
    bits = sum(weight.bit_length() for weight in weights if isinstance(weight, int))
    budget.fit(rows, limits.TABLE_ROWS // (1 + bits // 2048), "rows in one table")
    budget.tick(rows)
