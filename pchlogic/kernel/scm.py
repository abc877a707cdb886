"""Structural causal models, and the joint law of their potential outcomes.

All the worlds of a model form one network over the same noise (Balke and Pearl 1994).
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from . import budget
from .core import (
    Assignment,
    Comparison,
    Domains,
    Exogenous,
    Formula,
    Intervention,
    Lookup,
    Operation,
    Outcome,
    Quantity,
    Rational,
    Row,
    Term,
    Value,
    assignments,
    do,
)
from .network import Law, Network
from .quantities import NoValue, demands, inputs, numeric, summands, value_of
from .reals import Ring, product, total
from .rejection import require

MOST_RESPONSES = 50_000  # of one variable, whose joint law is listed
_WIDE = 6  # inputs, where noise counts twice
_LISTED = 1 << 12  # a joint law with so few rows is worked out whole and kept, since its other rows come next


@dataclass(frozen=True)
class Noise:
    """The joint law of some exogenous variables, which are independent of all others."""

    names: tuple[str, ...]
    masses: Mapping[Row, Term]

    @functools.cached_property
    def rational(self) -> bool:
        return set(map(type, self.masses.values())) <= {int, Fraction}

    @functools.cached_property
    def weighted(self) -> tuple[list[Row], list[Any], int]:
        """The rows whose mass is not 0, their weights and the total. Rationals become whole numbers."""
        weights: list[Any] = list(self.masses.values())
        whole = 1
        if self.rational:
            ratios = [mass.as_integer_ratio() for mass in weights]
            whole = math.lcm(*{below for _, below in ratios})
            weights = [above * (whole // below) for above, below in ratios]
        return list(itertools.compress(self.masses, weights)), list(filter(None, weights)), whole


@dataclass(frozen=True)
class Scm:
    """Each mechanism reads noise and the variables listed before it.

    Where a mechanism has no value in its variable's domain, the variable takes the first value of the domain.
    The masses may hold parameters; this is then a model at those of their values that make each law one.
    `values` are this model's values of the parameters of its theory.
    """

    domains: Domains
    noise: tuple[Noise, ...]
    mechanisms: Mapping[str, Quantity]
    values: Mapping[str, Term] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_domains(self.domains)
        require(self.mechanisms.keys() == self.domains.keys(), "each variable needs one mechanism")
        require(len(self.blocks) == sum(len(block.names) for block in self.noise), "two noises have one name")
        for block in self.noise:
            require(set(map(len, block.masses)) == {len(block.names)}, "a row of noise has the wrong length")
        known: set[Outcome | Exogenous] = set(map(Exogenous, self.blocks))
        for variable, function in self.functions.items():
            require(known.issuperset(function.inputs), f"{variable} reads what does not come before it")
            known.add(Outcome(variable))

    @functools.cached_property
    def blocks(self) -> Mapping[str, int]:
        """For each exogenous variable, the place of its law."""
        return {name: n for n, block in enumerate(self.noise) for name in block.names}

    @functools.cached_property
    def rank(self) -> Mapping[str, int]:
        return {variable: n for n, variable in enumerate(self.mechanisms)}

    @functools.cached_property
    def functions(self) -> Mapping[str, Function]:
        return {v: Function(mechanism, self.domains[v]) for v, mechanism in self.mechanisms.items()}

    @functools.cached_property
    def parents(self) -> Mapping[str, list[str]]:
        """The variables that each mechanism names."""
        return {
            v: [x.variable for x in f.inputs if isinstance(x, Outcome)] for v, f in self.functions.items()
        }

    @property
    def arrows(self) -> list[tuple[str, str]]:
        return [(parent, variable) for variable, parents in self.parents.items() for parent in parents]

    @functools.cached_property
    def reads(self) -> Mapping[str, list[str]]:
        """The noise that each mechanism names."""
        return {v: [x.name for x in f.inputs if isinstance(x, Exogenous)] for v, f in self.functions.items()}

    @functools.cached_property
    def readers(self) -> Mapping[int, set[str]]:
        """For the place of each law of noise, the variables that name some of it."""
        found: dict[int, set[str]] = {}
        for variable, names in self.reads.items():
            for name in names:
                found.setdefault(self.blocks[name], set()).add(variable)
        return found

    @functools.cached_property
    def worlds(self) -> Worlds:
        return Worlds(self, Network())

    @functools.cached_property
    def _ring(self) -> Ring:
        """Its atoms are numbered as the masses first name them."""
        ring = Ring()
        for mass in (mass for block in self.noise for mass in block.masses.values()):
            ring.fraction(mass, dividing=False)
        return ring

    def support(self, name: str) -> tuple[Value, ...]:
        """The values of an exogenous variable, but for those whose mass is plainly 0."""
        block = self.noise[self.blocks[name]]
        return tuple(dict.fromkeys(map(operator.itemgetter(block.names.index(name)), block.weighted[0])))

    def polynomial(self, quantity: Quantity) -> Term:
        """Its mean in one fixed form, so that no goal turns on how the sum was worked out."""
        if isinstance(mean := self.worlds.mean(quantity), Rational):
            return mean
        return self._ring.term(dict(sorted(self._ring.fraction(mean, dividing=False)[0].items())))

    def lawful(self) -> tuple[Formula, ...]:
        """That the masses of each block are a law."""
        return (
            *(Comparison(">=", mass, 0) for block in self.noise for mass in block.masses.values()),
            *(Comparison("=", total(block.masses.values()), 1) for block in self.noise),
        )

    def mapped(self, change: Callable[[Term], Term]) -> Scm:
        """With each mass and each value of a parameter changed."""
        noise = (
            Noise(block.names, {row: change(m) for row, m in block.masses.items()}) for block in self.noise
        )
        values = {name: change(value) for name, value in self.values.items()}
        return Scm(self.domains, tuple(noise), self.mechanisms, values)


def require_domains(domains: Domains) -> None:
    require(all(0 < len(d) == len(set(d)) for d in domains.values()), "a domain is empty or repeats a value")


def same_domains(first: Domains, second: Domains) -> bool:
    """Whatever the order of the variables and of their values."""
    return first.keys() == second.keys() and all(set(first[v]) == set(second[v]) for v in first)


class Function(dict[Row, Value | None]):
    """The values of a quantity for values of its inputs, worked out as they are needed. None is no value.

    A quantity with many inputs is a function of its operands instead, so that no law has to list them all.
    """

    def __init__(self, quantity: Quantity, domain: Sequence[Value] = ()) -> None:
        self.quantity, self.domain = quantity, domain
        self.inputs = sorted(inputs(quantity), key=lambda leaf: isinstance(leaf, Exogenous))
        self.parts: dict[Outcome | Exogenous, Function] = {}
        width = sum(2 if isinstance(leaf, Exogenous) else 1 for leaf in self.inputs)
        if width > _WIDE and isinstance(quantity, Operation):
            name, operands, half = quantity.operator, quantity.operands, len(quantity.operands) // 2
            if name in ("+", "*", "and", "or", "min", "max") and len(operands) > 2:
                operands = Operation(name, operands[:half]), Operation(name, operands[half:])
            parts = {Exogenous(str(n)): Function(operand) for n, operand in enumerate(operands)}
            self.quantity = Operation(name, tuple(parts))
            self.parts = dict(sorted(parts.items(), key=lambda entry: -len(entry[1].inputs)))

    def __missing__(self, row: Row) -> Value | None:
        budget.tick(5)
        known = {leaf: x for leaf, x in zip(self.parts or self.inputs, row, strict=True) if x is not None}
        try:
            value = value_of(self.quantity, known.__getitem__)
        except (NoValue, KeyError):
            value = None
        return self.setdefault(row, value if not self.domain or value in self.domain else self.domain[0])

    def node(self, network: Network, read: Callable[[Any], int]) -> int:
        nodes = [part.node(network, read) for part in self.parts.values()] or map(read, self.inputs)
        return network.gate(self.__getitem__, nodes)


class Worlds:
    """One draw of a model's noise in a network, and the nodes of its variables in any worlds."""

    def __init__(self, model: Scm, network: Network) -> None:
        self.model, self.network = model, network
        self._draws: dict[int, int] = {}
        self._noise: dict[str, int] = {}
        self._worlds: dict[Intervention, dict[str, int]] = {}
        self._laws: dict[tuple[int, ...], dict[Row, Law]] = {}

    def noise(self, name: str) -> int:
        if name not in self._noise:
            block = self.model.noise[place := self.model.blocks[name]]
            rows, weights, whole = block.weighted
            if len(block.names) == 1:
                self._noise[name] = self.network.source([value for (value,) in rows], weights, whole)
            else:
                if place not in self._draws:
                    self._draws[place] = self.network.source(rows, weights, whole)
                column = block.names.index(name)
                self._noise[name] = self.network.gate(lambda rows: rows[0][column], [self._draws[place]])
        return self._noise[name]

    def response(
        self, variable: str, parents: Mapping[str, int], held: Mapping[str, int] | None = None
    ) -> int:
        """The mechanism's value, at these nodes for its parents and for any noise that is `held`."""

        def read(leaf: Outcome | Exogenous) -> int:
            if isinstance(leaf, Outcome):
                return parents[leaf.variable]
            return held[leaf.name] if held and leaf.name in held else self.noise(leaf.name)

        return self.model.functions[variable].node(self.network, read)

    def responses(self, variable: str, parents: Domains, held: Domains) -> list[int]:
        """Its responses to all these values of its parents, and of the noise that is held."""
        budget.fit(math.prod(map(len, [*parents.values(), *held.values()])), MOST_RESPONSES, "responses")
        settings = itertools.product(assignments(parents, parents), assignments(held, held))
        nodes = ([{name: self.network.constant(x) for name, x in each} for each in pair] for pair in settings)
        return [self.response(variable, *pair) for pair in nodes]

    def node(self, quantity: Quantity) -> int:
        """An outcome's is the setting, if its world has one, and else the response to its parents there."""
        require(not isinstance(quantity, Exogenous), "only a mechanism may read noise")
        if isinstance(quantity, Operation | Lookup):
            return Function(quantity).node(self.network, self.node)
        if not isinstance(quantity, Outcome):
            return self.network.constant(quantity)
        if (world := self._worlds.get(quantity.world)) is None:
            world = {variable: self._setting(variable, value) for variable, value in quantity.world.settings}
            self._worlds[quantity.world] = world
        stack = [quantity.variable]
        while stack:
            if (variable := stack.pop()) not in world:
                if missing := [parent for parent in self.model.parents[variable] if parent not in world]:
                    stack += [variable, *missing]
                else:
                    world[variable] = self.response(variable, world)
        return world[quantity.variable]

    def _setting(self, variable: str, value: Quantity) -> int:
        def checked(row: Row) -> Value:
            require(row[0] in self.model.domains[variable], f"{variable} is set outside its domain")
            return row[0]

        if isinstance(value, Value):
            return self.network.constant(checked((value,)))
        return self.network.gate(checked, [self.node(value)])

    def law(self, quantities: Sequence[Quantity], tests: Sequence[tuple[Outcome, Value]] = ()) -> Law:
        """The masses of their rows, jointly with the tests. Those for other values of the tests are kept."""
        nodes = [self.node(each) for each in (*(outcome for outcome, _ in tests), *quantities)]
        split = len(tests)
        if (key := (split, *nodes)) not in self._laws:
            laws: dict[Row, Law] = {}
            for row, mass in self.network.law(nodes).items():
                laws.setdefault(row[:split], {})[row[split:]] = mass
            self._laws[key] = laws
        return self._laws[key].get(tuple(value for _, value in tests), {})

    def stratum(self, outcomes: Sequence[str], setting: Assignment = (), given: Assignment = ()) -> Law:
        """The masses of the rows of these variables under the intervention, jointly with the condition."""
        budget.tick()
        world = do(setting)
        return self.law([Outcome(v, world) for v in outcomes], [(Outcome(v, world), x) for v, x in given])

    def mean(self, quantity: Quantity) -> Term:
        return total(self._mean(factors) for factors in summands(quantity))

    def _mean(self, factors: tuple[Quantity, ...]) -> Term:
        """Of a product: the law of its value, among the units that pass its tests."""
        tests, others = demands(*factors)
        if not others and math.prod(len(self.model.domains[o.variable]) for o, _ in tests) <= _LISTED:
            return self.law([], tests).get((), 0)
        evidence: list[tuple[int, Any]] = [(self.node(outcome), value) for outcome, value in tests]
        rest = [] if not others else [self.node(Operation("*", factors))]
        law = self.network.law(rest, evidence)
        weighted = ((numeric(row[0]) if row else 1, mass) for row, mass in law.items())
        return total(product([value, mass]) for value, mass in weighted if value)
