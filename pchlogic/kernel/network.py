"""Exact laws in a network of independent sources and deterministic gates.

This is variable elimination (Zhang and Poole 1994) in a plain order. Take in the sources one at a time, depth
first from what is asked for; work out each gate as soon as its inputs are there; and keep the joint law of
the nodes that are still needed. The cost follows the number of rows in that law. Weights are whole numbers
over a common total, or polynomials where a mass is not rational.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import budget
from .core import Row, Term
from .polynomials import Poly, add, constant
from .reals import Ring, product, quotient

MOST_ENTRIES = 1 << 23  # rows times columns of one joint law: a few hundred megabytes

Law: TypeAlias = dict[Row, Term]  # rows that are left out have mass 0


@dataclass(frozen=True, eq=False)
class _Symbolic:
    """A weight that is a polynomial in roots and parameters."""

    ring: Ring
    poly: Poly

    def __add__(self, other: _Symbolic | int) -> _Symbolic:
        return _Symbolic(
            self.ring, add([self.poly, constant(other) if isinstance(other, int) else other.poly])
        )

    def __mul__(self, other: _Symbolic | int) -> _Symbolic:
        factor = constant(other) if isinstance(other, int) else other.poly
        return _Symbolic(self.ring, self.ring.times(self.poly, factor))

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True, eq=False)
class _Source:
    values: Sequence[Any]
    weights: Sequence[_Symbolic | int]
    total: int
    inputs: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class _Gate:
    function: Callable[[tuple[Any, ...]], Any]
    inputs: tuple[int, ...]


class Network:
    """Nodes are numbers. Two gates with one function and the same inputs are one node."""

    def __init__(self) -> None:
        self._nodes: list[_Source | _Gate] = []
        self._numbers: dict[Any, int] = {}
        self._ring = Ring()

    def source(self, values: Sequence[Any], weights: Sequence[Term], total: int) -> int:
        """A new node, independent of all others. The weights must sum to the total."""
        budget.tick(len(values))
        masses: Sequence[Any] = weights
        if set(map(type, weights)) != {int}:
            masses = [_Symbolic(self._ring, self._ring.fraction(w, dividing=False)[0]) for w in weights]
        self._nodes.append(_Source(values, masses, total))
        return len(self._nodes) - 1

    def uniform(self, values: Sequence[Any]) -> int:
        return self.source(values, [1] * len(values), len(values))

    def constant(self, value: Any) -> int:
        if (value,) not in self._numbers:
            self._numbers[value,] = self.gate(lambda _: value, [])
        return self._numbers[value,]

    def gate(self, function: Callable[[tuple[Any, ...]], Any], inputs: Iterable[int]) -> int:
        key = function, tuple(inputs)
        if key not in self._numbers:
            self._numbers[key] = len(self._nodes)
            self._nodes.append(_Gate(*key))
        return self._numbers[key]

    def ancestors(self, targets: Iterable[int]) -> list[int]:
        """The targets and all that they read, each after its inputs."""
        done: dict[int, None] = {}
        stack = list(targets)[::-1]
        while stack:
            if waiting := [node for node in self._nodes[stack[-1]].inputs if node not in done]:
                stack += reversed(waiting)
            else:
                done[stack.pop()] = None
        return list(done)

    def law(self, targets: Sequence[int], evidence: Sequence[tuple[int, Any]] = ()) -> Law:
        """The probability of each row of values of the targets, jointly with each node of the evidence."""
        order = self.ancestors([*(node for node, _ in evidence), *targets])
        ready: dict[int, int] = {}  # the place of the last source that each node waits for
        for place, node in enumerate(order):
            entry = self._nodes[node]
            own = place if isinstance(entry, _Source) else -1
            ready[node] = max(map(ready.__getitem__, entry.inputs), default=own)
        order.sort(key=ready.__getitem__)
        last_reader = {source: node for node in order for source in self._nodes[node].inputs}
        wanted: dict[int, list[Any]] = {}
        for node, value in evidence:
            wanted.setdefault(node, []).append(value)
        kept, joint = set(targets), _Joint()
        for node in order:
            match entry := self._nodes[node]:
                case _Source():
                    joint.join(node, entry)
                case _Gate(function, inputs):
                    joint.columns[node] = list(map(function, joint.rows(inputs)))
            budget.tick(8 + len(joint.weights) // 2)
            for value in wanted.get(node, ()):
                joint.select([each == value for each in joint.columns[node]])
            for other in {node, *entry.inputs} - kept:
                if last_reader.get(other, node) == node:
                    del joint.columns[other]
        return {row: self._mass(weight, joint.total) for row, weight in joint.margin(targets).items()}

    def _mass(self, weight: _Symbolic | int, total: int) -> Term:
        if isinstance(weight, int):
            return quotient(weight, total)
        return product([quotient(1, total), self._ring.term(weight.poly)])


class _Joint:
    """A joint law: a column of values for each node, and a weight for each row. Rows may repeat."""

    def __init__(self) -> None:
        self.columns: dict[int, Sequence[Any]] = {}
        self.weights: list[Any] = [1]
        self.total = 1

    def rows(self, nodes: Sequence[int]) -> Iterable[tuple[Any, ...]]:
        return zip(*map(self.columns.__getitem__, nodes), strict=True) if nodes else [()] * len(self.weights)

    def margin(self, nodes: Sequence[int]) -> dict[Row, Any]:
        sums: dict[Row, Any] = {}
        for row, weight in zip(self.rows(nodes), self.weights, strict=True):
            sums[row] = sums[row] + weight if row in sums else weight
        return sums

    def select(self, kept: Sequence[bool]) -> None:
        self.columns = {node: list(itertools.compress(column, kept)) for node, column in self.columns.items()}
        self.weights = list(itertools.compress(self.weights, kept))

    def join(self, node: int, source: _Source) -> None:
        """Merge the rows that repeat, and then pair each with each value of the source."""
        if len(source.values) > 1:
            nodes = list(self.columns)
            sums = self.margin(nodes)
            size = len(sums) * len(source.values) * (len(nodes) + 1)
            budget.fit(size, MOST_ENTRIES, "entries in one joint law")
            budget.tick(size // 4)
            self.columns = {
                other: [row[n] for row in sums] * len(source.values) for n, other in enumerate(nodes)
            }
            self.weights = list(sums.values())
        self.columns[node] = [value for value in source.values for _ in self.weights]
        self.weights = [weight * other for weight in source.weights for other in self.weights]
        self.total *= source.total
