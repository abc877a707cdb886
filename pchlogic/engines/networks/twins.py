"""The mean of a product of quantities, in the twin network (Balke and Pearl 1994) of a theory's tables.

A variable has one node for each setting of its parents' nodes. Where none has two, the tables fix the mean,
and one elimination gives it. Where some have two, the tables leave open how each such pair is coupled, and
`couplings.py` bounds the mean.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from pchlogic import limits
from pchlogic.engines.networks.tables import Tables
from pchlogic.engines.registry import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.core import Intervention, Outcome, Quantity, Value
from pchlogic.kernel.diagram import reach
from pchlogic.kernel.quantities import NoValue, inputs, numeric, value_of
from pchlogic.models.inference.elimination import Potential, Row, Weights, picker, sum_product, whole_weights


class Node(NamedTuple):
    variable: str | None  # None for a value that was set
    parents: tuple[int, ...] = ()


class Twins:
    """The nodes that some outcomes need, numbered in causal order, with the values that each can take."""

    def __init__(self, tables: Tables, outcomes: Iterable[Outcome], tests: Sequence[tuple[Outcome, Value]]):
        self.tables = tables
        self.nodes: list[Node] = []
        self.ranges: dict[int, Sequence[Value]] = {}
        self.copies: dict[str, list[int]] = {}
        self._numbers: dict[object, int] = {}
        self._worlds: dict[Intervention, dict[str, int]] = {}
        self.needed = self.ancestors(map(self.node, [*outcomes, *(outcome for outcome, _ in tests)]))
        for node in self.needed:
            if (variable := self.nodes[node].variable) is not None:
                self.copies.setdefault(variable, []).append(node)
        self.pairs = [self.copies[v] for v in tables.diagram.sort(self.copies) if len(self.copies[v]) > 1]
        # A test on any other node is met by leaving out its other values.
        paired = {node for pair in self.pairs for node in pair}
        self.tests = [(self.node(outcome), value) for outcome, value in tests]
        for node in self.needed:
            wanted = {value for tested, value in self.tests if tested == node and node not in paired}
            self.ranges[node] = [value for value in self._possible(node) if wanted <= {value}]

    def node(self, setting: Quantity) -> int:
        if isinstance(setting, Value):
            number = self._number(setting, Node(None))
            self.ranges.setdefault(number, [setting])
            return number
        if not isinstance(setting, Outcome):
            raise NotApplicable
        if setting.world not in self._worlds:
            self._worlds[setting.world] = {name: self.node(to) for name, to in setting.world.settings}
        world, diagram = self._worlds[setting.world], self.tables.diagram
        unset = reach([setting.variable], lambda v: () if v in world else diagram.parents[v])
        for variable in diagram.sort(v for v in unset if v not in world):
            budget.tick(5)
            node = Node(variable, tuple(world[parent] for parent in diagram.parents[variable]))
            causes = (self.nodes[parent].variable for parent in node.parents)
            if any(cause is not None and diagram.rank[cause] >= diagram.rank[variable] for cause in causes):
                raise NotApplicable
            world[variable] = self._number(node, node)
        return world[setting.variable]

    def ancestors(self, nodes: Iterable[int]) -> list[int]:
        return sorted(reach(nodes, lambda node: self.nodes[node].parents))

    def size(self, nodes: Iterable[int]) -> int:
        return math.prod(len(self.ranges[node]) for node in set(nodes))

    def laws(self, node: int) -> dict[Row, Weights]:
        """The node's row of its table, for all values of its parents."""
        variable, parents = self.nodes[node]
        assert variable is not None
        rows = self.tables[variable].rows
        if self.size(parents) > len(rows):
            raise NotApplicable
        budget.tick(self.size(parents))
        try:
            return {row: rows[row] for row in itertools.product(*map(self.ranges.__getitem__, parents))}
        except KeyError:
            raise NotApplicable from None

    def total(self, node: int) -> int:
        variable = self.nodes[node].variable
        return 1 if variable is None else self.tables[variable].total

    def factor(self, node: int) -> Potential:
        """Its table, over `total`. A node with one value is left out of the scope."""
        variable, parents = self.nodes[node]
        if variable is None:
            return Potential((), {(): 1} if self.ranges[node] else {})
        scope, values = (*parents, node), {(value,) for value in self.ranges[node]}
        laws = self.laws(node)
        if len(set(parents)) < len(parents):  # one node was put in the place of two parents
            first = picker([parents.index(parent) for parent in parents])
            laws = {row: law for row, law in laws.items() if first(row) == row}
        pick = picker([scope.index(each) for each in self.varying(scope)])
        weights = {pick(row + v): w for row, law in laws.items() for v, w in law.items() if v in values}
        budget.tick(len(weights) // 2)
        return Potential(self.varying(scope), weights)

    def varying(self, nodes: Iterable[int]) -> tuple[int, ...]:
        return tuple(node for node in dict.fromkeys(nodes) if len(self.ranges[node]) != 1)

    def test(self, node: int, value: Value) -> Potential:
        return Potential(
            scope := self.varying([node]), {(value,)[: len(scope)]: 1} if value in self.ranges[node] else {}
        )

    def tabulated(self, quantity: Quantity) -> tuple[Potential, int]:
        """Its values as whole numbers, and their denominator."""
        leaves = {leaf: self.node(leaf) for leaf in inputs(quantity)}
        scope = self.varying(leaves.values())
        budget.fit(self.size(scope), limits.EVENT_CASES, "cases of one event")
        values, at = {}, {node: self.ranges[node][0] for node in leaves.values() if node not in scope}
        for row in itertools.product(*map(self.ranges.__getitem__, scope)):
            budget.tick(10)
            at.update(zip(scope, row, strict=True))
            try:
                values[row] = numeric(value_of(quantity, lambda leaf: at[leaves[leaf]]))
            except NoValue:
                raise NotApplicable from None
        weights, total = whole_weights(values)
        return Potential(scope, weights), total

    def summed(
        self, parts: Sequence[Potential], nodes: Collection[int], keep: Sequence[int] = ()
    ) -> tuple[Weights, int]:
        """The product of the parts and of these nodes' tables, summed onto `keep`, and its denominator."""
        factors = [*parts, *map(self.factor, nodes)]
        total = math.prod(map(self.total, nodes))
        if not all(factor.weights for factor in factors):
            return {}, total
        return sum_product(factors, self.ranges, keep, limits.ELIMINATION_ROWS), total

    def _number(self, key: object, node: Node) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.nodes)
            self.nodes.append(node)
        return self._numbers[key]

    def _possible(self, node: int) -> Sequence[Value]:
        if (variable := self.nodes[node].variable) is None:
            return self.ranges[node]
        given = set().union(*self.laws(node).values())
        return [value for value in self.tables.theory.domains[variable] if (value,) in given]


def law(
    tables: Tables, outcomes: Sequence[Outcome], given: Sequence[tuple[Outcome, Value]]
) -> dict[Row, Fraction]:
    """The joint law of outcomes in one world, given others there. It is empty if those are impossible."""
    twins = Twins(tables, outcomes, given)
    nodes = list(map(twins.node, outcomes))
    weights, _ = twins.summed((), twins.needed, keep := tuple(dict.fromkeys(nodes)))
    total = sum(weights.values())
    pick = picker([keep.index(node) for node in nodes])
    return {pick(row): Fraction(weight, total) for row, weight in weights.items()}
