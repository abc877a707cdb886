"""Exact laws in a network of independent sources and deterministic gates.

This is variable elimination (Zhang and Poole 1994) in a plain order. Take in the sources one at a time, depth
first from what is asked for; work out each gate as soon as its inputs are there; and keep the joint law of
the nodes that are still needed. The cost follows the number of rows in that law. Weights are whole numbers
over a common total, or polynomials where a mass is not rational.
"""
# ruff: noqa: B905 (the columns have one length, and a strict `zip` would slow the innermost loops)

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from . import budget
from .core import Row, Term
from .diagram import postorder
from .polynomials import Poly, add, constant
from .reals import Ring, product

MOST_ENTRIES = 1 << 23  # rows times columns of one joint law: a few hundred megabytes

Law: TypeAlias = dict[Row, Term]  # rows that are left out have mass 0
Evidence: TypeAlias = Sequence[tuple[int, Any]]  # nodes, each with a value


@dataclass(frozen=True, eq=False)
class _Symbolic:
    """A weight that is a polynomial in roots and parameters."""

    ring: Ring
    poly: Poly

    def __add__(self, other: _Symbolic | int) -> _Symbolic:
        term = constant(other) if isinstance(other, int) else other.poly
        return _Symbolic(self.ring, add([self.poly, term]))

    def __mul__(self, other: _Symbolic | int) -> _Symbolic:
        factor = constant(other) if isinstance(other, int) else other.poly
        return _Symbolic(self.ring, self.ring.times(self.poly, factor))

    __radd__, __rmul__ = __add__, __mul__


class Network:
    """Nodes are numbers. Two gates with one function and the same inputs are one node."""

    def __init__(self) -> None:
        self._inputs: list[tuple[int, ...]] = []
        self._sources: dict[int, tuple[Sequence[Any], Sequence[_Symbolic | int], int]] = {}
        self._gates: dict[int, Callable[[Any], Any]] = {}
        self._numbers: dict[Any, int] = {}
        self._ring = Ring()

    def source(self, values: Sequence[Any], weights: Sequence[Any], total: int) -> int:
        """A new node, independent of all others. The weights are terms, which must sum to the total."""
        budget.tick(len(values))
        if set(map(type, weights)) != {int}:
            weights = [_Symbolic(self._ring, self._ring.fraction(w, dividing=False)[0]) for w in weights]
        self._sources[node := len(self._inputs)] = values, weights, total
        self._inputs.append(())
        return node

    def uniform(self, values: Sequence[Any]) -> int:
        return self.source(values, [1] * len(values), len(values))

    def constant(self, value: Any) -> int:
        if (value,) not in self._numbers:
            self._numbers[value,] = self.gate(lambda _: value, [])
        return self._numbers[value,]

    def gate(self, function: Callable[[tuple[Any, ...]], Any], inputs: Iterable[int]) -> int:
        node = self._numbers.setdefault((function, inputs := tuple(inputs)), len(self._inputs))
        if node == len(self._inputs):
            self._gates[node] = function
            self._inputs.append(inputs)
        return node

    def ancestors(self, targets: Iterable[int]) -> list[int]:
        """The targets and all that they read, each after its inputs."""
        return postorder(targets, self._inputs.__getitem__)

    def law(self, targets: Sequence[int], evidence: Evidence = ()) -> Law:
        """The probability of each row of values of the targets, jointly with each node of the evidence."""
        weights, total = self.weights(targets, evidence)
        return {row: self._mass(weight, total) for row, weight in weights.items()}

    def weights(self, targets: Sequence[int], evidence: Evidence = ()) -> tuple[dict[Row, Any], int]:
        """The same rows, with weights that are still to be divided by a total."""
        order, inputs = self.ancestors([*(node for node, _ in evidence), *targets]), self._inputs
        ready: dict[int, int] = {}  # the place of the last source that each node waits for
        for place, node in enumerate(order):
            own = place if node in self._sources else -1
            ready[node] = max(map(ready.__getitem__, inputs[node]), default=own)
        order.sort(key=ready.__getitem__)
        last_use = {used: node for node in order for used in (node, *inputs[node])} | dict.fromkeys(targets)
        wanted: dict[int, list[Any]] = {}
        for node, value in evidence:
            wanted.setdefault(node, []).append(value)
        joint = _Joint()
        for node in order:
            if node in self._sources:
                joint.join(node, *self._sources[node])
            else:
                joint.columns[node] = list(map(self._gates[node], joint.rows(inputs[node])))
            budget.tick(8 + len(joint.weights) // 2)
            for value in wanted.get(node, ()):
                joint.select([each == value for each in joint.columns[node]])
            if not joint.weights:
                return {}, 1
            for used in {node, *inputs[node]}:
                if last_use[used] == node:
                    del joint.columns[used]
        return joint.margin(targets), joint.total

    def _mass(self, weight: _Symbolic | int, total: int) -> Term:
        if isinstance(weight, int):
            return Fraction(weight, total)
        return product([Fraction(1, total), self._ring.term(weight.poly)])


class _Joint:
    """A joint law: a column of values for each node, and a weight for each row. Rows may repeat."""

    def __init__(self) -> None:
        self.columns: dict[int, Sequence[Any]] = {}
        self.weights: list[Any] = [1]
        self.total = 1

    def rows(self, nodes: Collection[int]) -> Iterable[tuple[Any, ...]]:
        return zip(*map(self.columns.__getitem__, nodes)) if nodes else [()] * len(self.weights)

    def margin(self, nodes: Collection[int]) -> dict[Row, Any]:
        sums: dict[Row, Any] = defaultdict(int)
        for row, weight in zip(self.rows(nodes), self.weights):
            sums[row] += weight
        return sums

    def select(self, kept: Sequence[bool]) -> None:
        self.columns = {node: list(itertools.compress(column, kept)) for node, column in self.columns.items()}
        self.weights = list(itertools.compress(self.weights, kept))

    def join(self, node: int, values: Sequence[Any], weights: Sequence[Any], total: int) -> None:
        """Merge the rows that repeat, and then pair each with each value of the source."""
        sums = self.margin(self.columns)
        size = len(sums) * len(values) * (len(self.columns) + 1)
        budget.fit(size, MOST_ENTRIES, "entries in one joint law")
        budget.tick(size // 4)
        self.columns = {other: column * len(values) for other, column in zip(self.columns, zip(*sums))}
        self.columns[node] = [value for value, _ in itertools.product(values, sums)]
        self.weights = [a * b for a, b in itertools.product(weights, sums.values())]
        self.total *= total
