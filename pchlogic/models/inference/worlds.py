"""The network of all the worlds of one model, grown as terms ask for them and kept with the model.

Copies of a variable in two worlds are one node wherever their inputs are, and only ancestors are built.
This is the twin network of Balke and Pearl (1994), for any number of worlds.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.inference.elimination import Row, Weights, marginal
from pchlogic.models.inference.network import Fault, Function, Network
from pchlogic.models.reals import is_zero, normal
from pchlogic.models.scm import Model, Noise, Real
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, Outcome, Quantity, Settings

_QUERY_ROWS = 64  # a query of its own costs about as much as this many rows of a joint law
_CACHED_ROWS = 500_000


class _Memory(threading.local):
    def __init__(self) -> None:
        self.worlds: WeakKeyDictionary[Model, Worlds] = WeakKeyDictionary()
        self.functions: WeakValueDictionary[int, Function] = WeakValueDictionary()  # each keeps its key alive


_memory = _Memory()


def worlds_of(model: Model) -> Worlds:
    return _memory.worlds.get(model) or _memory.worlds.setdefault(model, Worlds(model))


def forget() -> None:
    """Drop what this thread has worked out about models, so that it cannot change a count of steps."""
    _memory.worlds.clear()
    _memory.functions.clear()


class Worlds:
    def __init__(self, model: Model) -> None:
        self.network = Network()
        self.domains = model.domains
        self.functions = {variable: _function(mechanism) for variable, mechanism in model.mechanisms.items()}
        self.inputs = {v: tuple(leaf.variable for leaf in f.leaves) for v, f in self.functions.items()}
        self.parents = {v: tuple(n for n in names if n in model.domains) for v, names in self.inputs.items()}
        self.blocks = {name: block for block in model.noise for name in block.names}
        self.reads = {
            variable: tuple(dict.fromkeys(self.blocks[name] for name in names if name in self.blocks))
            for variable, names in self.inputs.items()
        }
        self.readers: dict[Noise, list[str]] = {block: [] for block in model.noise}
        for variable, blocks in self.reads.items():
            for block in blocks:
                self.readers[block].append(variable)
        self._noise: dict[str, int] = {}
        self._weighted: dict[Noise, tuple[Weights, int]] = {}
        self._worlds: dict[Settings, dict[str, int]] = {}
        self._laws: dict[tuple[int, ...], tuple[Weights, int]] = {}
        self._asked: dict[tuple[int, ...], int] = {}
        self._latest: tuple[tuple[int, ...], Weights, int] = ((), {(): 1}, 1)
        self._stored = 0

    @cached_property
    def units(self) -> int:
        return math.prod(len(self.support(block)) for block in self.readers)

    def support(self, block: Noise) -> Collection[Row]:
        """Its rows of positive mass."""
        return self._weigh(block)[0]

    def noise(self, name: str) -> int:
        """The node of an exogenous variable."""
        if name not in self._noise:
            block = self.blocks[name]
            self._noise.update(zip(block.names, self.network.source(*self._weigh(block)), strict=True))
        return self._noise[name]

    def response(self, variable: str, nodes: Mapping[str, int]) -> int:
        """The node of a mechanism whose inputs are these nodes, and otherwise the model's noise."""
        inputs = [nodes[name] if name in nodes else self.noise(name) for name in self.inputs[variable]]
        return self.network.compute(self.functions[variable], inputs, self.domains[variable])

    def node(self, quantity: Quantity) -> int:
        """The node of a ground quantity."""
        if isinstance(quantity, Const):
            return self.network.constant(quantity.value)
        if not isinstance(quantity, Outcome):
            function = Function(quantity)
            return self.network.compute(function, [self.node(leaf) for leaf in function.leaves])
        if quantity.variable in self.blocks:
            return self.noise(quantity.variable)
        world = self._worlds.get(quantity.settings)
        if world is None:
            world = {variable: self._setting(variable, value) for variable, value in quantity.settings}
            self._worlds[quantity.settings] = world
        stack = [quantity.variable]
        while stack:
            variable = stack.pop()
            if variable not in world:
                if missing := [parent for parent in self.parents[variable] if parent not in world]:
                    stack += [variable, *missing]
                else:
                    world[variable] = self.response(variable, world)
                    self._stored += 1
        return world[quantity.variable]

    def law(self, nodes: Sequence[int]) -> tuple[Weights, int]:
        """Like the network's, but remembered. The caller must not change the weights."""
        nodes = tuple(nodes)
        law = self._laws.get(nodes)
        if law is None:
            scope, weights, total = self._latest  # a condition is asked for just after its joint event
            if all(node in scope for node in nodes):
                law = marginal(weights, [scope.index(node) for node in nodes]), total
            else:
                law = self.network.law(nodes)
                if sum(law[0].values()) == law[1]:  # else a `free` node would count in every marginal
                    self._latest = (nodes, *law)
            self._stored += len(law[0])
            if self._stored > _CACHED_ROWS:
                self._laws, self._worlds, self._asked, self._stored = {}, {}, {}, 0
            self._laws[nodes] = law
        return law

    def masses(self, nodes: Sequence[int]) -> dict[Row, Real]:
        weights, total = self.law(nodes)
        return {row: mass(weight, total) for row, weight in weights.items()}

    def mean(self, quantity: Quantity) -> Real:
        if isinstance(quantity, Apply) and quantity.operator == "+":
            return normal(sum(map(self.mean, quantity.operands), Fraction(0)))
        weights, total = self._values(quantity)
        if named := [value for value in weights if isinstance(value, str)]:
            raise InputError(f"`{named[0]}` is a named value, not a number: it has no expectation")
        scale = math.lcm(*(value.denominator for value in weights))
        return mass(sum(int(value * scale) * weight for value, weight in weights.items()), total * scale)

    def probability(self, event: Quantity) -> Real:
        evidence: dict[int, Any] = {}
        for test in conjuncts(event):
            match test:
                case Compare("=", Outcome() as outcome, Const(value)):
                    if evidence.setdefault(self.node(outcome), value) != value:
                        return Fraction(0)
                case _:
                    weights, total = self._values(Connective("and", (event,)))
                    return mass(weights.get(1, 0), total)
        nodes = tuple(sorted(evidence))
        if self._worth_listing(nodes):
            weights, total = self.law(nodes)
            return mass(weights.get(tuple(map(evidence.__getitem__, nodes)), 0), total)
        weights, total = self.network.law((), evidence)
        return mass(weights.get((), 0), total)

    def _values(self, quantity: Quantity) -> tuple[dict[Any, Any], int]:
        """The law of a quantity."""
        function = Function(quantity)
        nodes = tuple(self.node(leaf) for leaf in function.leaves)
        found: dict[Any, Any] = {}
        if self._worth_listing(nodes):
            weights, total = self.law(nodes)
            for row, weight in weights.items():
                found[function[row]] = found.get(function[row], 0) + weight
        else:
            weights, total = self.network.law([self.network.compute(function, nodes)])
            found = {value: weight for (value,), weight in weights.items()}
        for value in found:
            if isinstance(value, Fault):
                raise InputError(value.cause)
        return found, total

    def _worth_listing(self, nodes: tuple[int, ...]) -> bool:
        """Whether the queries about these nodes have by now cost as much as their joint law would."""
        budget.tick(40)
        if nodes in self._laws:
            return True
        asked = self._asked[nodes] = self._asked.get(nodes, 0) + 1
        most = min(asked * _QUERY_ROWS, limits.TABLE_ROWS // 8)
        return math.prod(len(self.network.ranges[node]) for node in nodes) <= most or self.units <= most

    def _weigh(self, block: Noise) -> tuple[Weights, int]:
        """Its rows of positive mass, as whole numbers or else as polynomials, with their total."""
        if block not in self._weighted:
            if block.rational:
                rows, weights, total = block.rational.weighted
                self._weighted[block] = dict(zip(rows, weights, strict=True)), total
            else:
                self._weighted |= _polynomials([each for each in self.readers if not each.rational])
        return self._weighted[block]

    def _setting(self, variable: str, value: Quantity) -> int:
        node, domain = self.node(value), self.domains[variable]
        possible = self.network.ranges[node]
        if all(each in domain for each in possible):
            return node
        for (taken,) in self.law([node])[0]:
            if taken not in domain:
                outside = f"this sets {variable} to {taken}, which is outside its domain"
                raise InputError(taken.cause if isinstance(taken, Fault) else outside)
        return self.network.gate(
            {(each,): each if each in domain else domain[0] for each in possible}, [node]
        )


def mass(weight: Any, total: int) -> Real:
    return Fraction(weight, total) if isinstance(weight, int) else normal(weight.as_expr() / total)


def _function(mechanism: Quantity) -> Function:
    """Models with a mechanism in common, such as a model and its witness, fill in one table between them."""
    known = _memory.functions.get(id(mechanism))
    return _memory.functions.setdefault(id(mechanism), Function(mechanism)) if known is None else known


def _polynomials(blocks: Sequence[Noise]) -> dict[Noise, tuple[Weights, int]]:
    """The masses that are not 0, all in one ring."""
    from sympy.polys.rings import sring

    kept = list({m: None for block in blocks for m in block.masses.values() if not is_zero(m)})
    ring = dict(zip(kept, sring(kept, field=True)[1], strict=True))
    return {block: ({row: ring[m] for row, m in block.masses.items() if m in ring}, 1) for block in blocks}
