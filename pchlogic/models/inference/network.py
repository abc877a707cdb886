"""A network of independent sources and of gates that compute quantities from them.

Equal gates are one node. A quantity with many inputs is taken apart into a gate for each operator, so its
table is never written out.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach
from pchlogic.models.inference.elimination import Gate, Potential, Row, Weights, eliminate, marginal
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import Apply, Connective, If, Outcome, Quantity, Table, rebuild

_NARROW = 256  # a gate stays whole if its inputs, the widest aside, have no more joint values than this
_ASSOCIATIVE = ("+", "*", "min", "max", "and", "or")


@dataclass(frozen=True)
class Fault:
    """The value of a quantity that has none. It is an error only where it is read with positive mass."""

    cause: str


class Function(dict[Row, Any]):
    """A quantity as a table over the values of its leaves, filled in on demand."""

    def __init__(self, quantity: Quantity) -> None:
        self.quantity = quantity
        self.leaves = outcomes_in(quantity)
        if isinstance(quantity, Table) and quantity.inputs == self.leaves:
            self.update(quantity.rows)

    def __missing__(self, row: Row) -> Any:
        budget.tick()
        values = dict(zip(self.leaves, row, strict=True))

        def read(leaf: Outcome) -> Any:
            if isinstance(value := values[leaf], Fault):
                raise InputError(value.cause)
            return value

        try:
            result: Any = value_of(self.quantity, read)
        except InputError as error:
            result = Fault(error.cause)
        if len(self) < limits.TABLE_ROWS // 8:
            self[row] = result
        return result

    @cached_property
    def parts(self) -> tuple[Function, list[Function]]:
        """The outermost operator, over placeholders, and its operands. A long sum or the like is halved."""
        whole = self.quantity
        match whole:
            case Apply(name, operands) | Connective(name, operands) if name in _ASSOCIATIVE and operands[2:]:
                kind: Any = type(whole)
                half = len(operands) // 2
                whole = kind(name, (kind(name, operands[:half]), kind(name, operands[half:])))
        pieces: list[Function] = []

        def placeholder(operand: Quantity) -> Quantity:
            pieces.append(Function(operand))
            return Outcome(str(len(pieces)))

        return Function(rebuild(whole, placeholder)), pieces


class Network:
    def __init__(self) -> None:
        self.ranges: dict[int, Sequence[Any]] = {}  # holds every value that a node takes with positive mass
        self._numbers = itertools.count()
        self._sources: dict[int, tuple[Potential, int]] = {}
        self._gates: dict[int, Gate] = {}
        self._known: dict[object, int] = {}

    def source(self, weights: Weights, total: int) -> tuple[int, ...]:
        """A node for each column of a new independent table, whose masses are its weights over `total`."""
        columns = (map(itemgetter(place), weights) for place in range(len(next(iter(weights)))))
        nodes = tuple(self._node(tuple(dict.fromkeys(column))) for column in columns)
        self._sources.update(dict.fromkeys(nodes, (Potential(nodes, weights), total)))
        return nodes

    def free(self, values: Iterable[Any]) -> int:
        """A new independent node that gives weight 1 to each value."""
        return self.source({(value,): 1 for value in values}, 1)[0]

    def constant(self, value: Any) -> int:
        if (value,) not in self._known:
            self._known[value,] = self._node((value,))
        return self._known[value,]

    def gate(self, table: Mapping[Row, Any], inputs: Sequence[int], values: Sequence[Any] = ()) -> int:
        """The node that looks its inputs up in a table. `values` spares the search for what it can be."""
        key = (id(table), tuple(inputs))
        if key not in self._known:
            choices = [self.ranges[node] for node in inputs]
            size = math.prod(map(len, choices))
            if not values or size == 1:
                budget.fit(size, limits.TABLE_ROWS, "rows in one table")
                values = tuple(dict.fromkeys(map(table.__getitem__, itertools.product(*choices))))
            if len(values) == 1:
                return self.constant(values[0])
            node = self._node(values)
            self._gates[node] = Gate((*inputs, node), table)  # keeps the table, and so its `id`, alive
            self._known[key] = node
        return self._known[key]

    def compute(self, function: Function, inputs: Sequence[int], values: Sequence[Any] = ()) -> int:
        """The node of a quantity, given the nodes of its leaves."""
        if isinstance(function.quantity, Outcome):
            return inputs[0]
        sizes = sorted(len(self.ranges[node]) for node in inputs)
        if math.prod(sizes[:-1]) <= _NARROW or len(sizes) <= 2:
            return self.gate(function, inputs, values)
        nodes = dict(zip(function.leaves, inputs, strict=True))
        outer, operands = function.parts
        inner = [self.compute(operand, [nodes[leaf] for leaf in operand.leaves]) for operand in operands]
        if isinstance(outer.quantity, If) and tuple(self.ranges[inner[0]]) in ((0,), (1,)):
            inner[1 + self.ranges[inner[0]][0]] = inner[0]  # the branch that is never taken is not read
        return self.gate(outer, inner, values)

    def law(self, nodes: Sequence[int], evidence: Mapping[int, Any] | None = None) -> tuple[Weights, int]:
        """The weight of each row of values together with the evidence, and the weight of certainty."""
        evidence = evidence or {}
        if any(value not in self.ranges[node] for node, value in evidence.items()):
            return {}, 1
        reached = reach([*nodes, *evidence], lambda n: self._gates[n].scope if n in self._gates else ())
        ranges = {node: (evidence[node],) if node in evidence else self.ranges[node] for node in reached}
        sources = {id(source): source for node in reached if (source := self._sources.get(node))}.values()
        factors = [_restrict(factor, ranges, evidence) for factor, _ in sources]
        gates = [self._gates[node] for node in reached if node in self._gates]
        keep = tuple(dict.fromkeys(nodes))
        weights = eliminate(factors, gates, ranges, keep)
        if len(keep) < len(nodes):
            weights = marginal(weights, [keep.index(node) for node in nodes])
        return weights, math.prod(total for _, total in sources)

    def _node(self, values: Sequence[Any]) -> int:
        node = next(self._numbers)
        self.ranges[node] = values
        return node


def _restrict(factor: Potential, needed: Collection[int], evidence: Mapping[int, Any]) -> Potential:
    """The rows of a source that fit the evidence, on the columns that are needed."""
    weights = factor.weights
    for place, node in enumerate(factor.scope):
        if node in evidence:
            weights = {row: weight for row, weight in weights.items() if row[place] == evidence[node]}
    places = [place for place, node in enumerate(factor.scope) if node in needed]
    if len(places) == len(factor.scope):
        return Potential(factor.scope, weights)
    return Potential(tuple(factor.scope[place] for place in places), marginal(weights, places))
