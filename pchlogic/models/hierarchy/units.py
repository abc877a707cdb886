"""The units of some variables of a model, and the models that a swap between two of them leaves."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import TypeAlias

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.assembly import Law, realise
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.hierarchy.response_types import ResponseSpace, ResponseType
from pchlogic.models.hierarchy.swaps import Swap
from pchlogic.models.inference.elimination import picker
from pchlogic.models.inference.worlds import worlds_of
from pchlogic.models.reals import calculate, is_constant, normal, sign
from pchlogic.models.scm import Model, Noise, Real
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import If, Quantity, Value, event, fresh

Draw: TypeAlias = tuple[Value, ...]  # a row of each block of noise, one after the other

_DRAWS = limits.TABLE_ROWS // 8  # listed one by one, in a few seconds
_FEW_TYPES = 1 << 10


class Population:
    """The joint responses of some variables that share no noise with the others."""

    def __init__(self, model: Model, variables: Sequence[str]) -> None:
        self.model = model
        self._worlds = worlds = worlds_of(model)
        self.space = ResponseSpace(model.domains, worlds.parents, tuple(variables))
        self.blocks = tuple(dict.fromkeys(block for v in variables for block in worlds.reads[v]))
        self.names = [name for block in self.blocks for name in block.names]
        self.size = math.prod(len(worlds.support(block)) for block in self.blocks)
        self.examples: dict[ResponseType, Draw] = {}  # a draw for each type that has been met

    @property
    def condenses(self) -> bool:
        """Whether many draws of several noises can make only few types."""
        many = len(self.blocks) > 1 and self.size > _FEW_TYPES
        return many and self.space.responses <= _FEW_TYPES.bit_length() and self.space.count <= _FEW_TYPES

    def draws(self) -> Iterator[tuple[Draw, ResponseType]]:
        """Each value of the noise that has positive mass, with its type."""
        readers = list(map(self._reader, self.space.listed))
        for rows in itertools.product(*(self._worlds.support(block) for block in self.blocks)):
            draw = sum(rows, ())
            yield draw, tuple([respond(pick(draw)) for pick, respond in readers])

    def types(self) -> Iterator[ResponseType]:
        """The distinct types, as they are met among the first draws."""
        for draw, kind in itertools.islice(self.draws(), _DRAWS):
            budget.tick()
            if kind not in self.examples:
                self.examples[kind] = draw
                yield kind

    def law(self) -> dict[ResponseType, Real]:
        if self.condenses or self.size > _DRAWS:
            return self._eliminated()
        masses: dict[ResponseType, Real] = {}
        for draw, kind in self.draws():
            budget.tick()
            masses[kind] = normal(masses.get(kind, 0) + self.mass(draw))
        return masses

    def mass(self, draw: Draw) -> Real:
        values = iter(draw)
        masses = (block.masses[tuple(itertools.islice(values, len(block.names)))] for block in self.blocks)
        return normal(math.prod(masses, start=Fraction(1)))

    def _eliminated(self) -> dict[ResponseType, Real]:
        """The law without a list of the draws."""
        tables, nodes = self.space.settings, list(map(self._worlds.node, self.space.outcomes()))
        ends = list(itertools.pairwise(itertools.accumulate(map(len, tables.values()), initial=0)))
        return {tuple(row[a:b] for a, b in ends): mass for row, mass in self._worlds.masses(nodes).items()}

    def _reader(self, variable: str) -> tuple[Callable[[Draw], Draw], Callable[[Draw], tuple[Value, ...]]]:
        inputs, function = self._worlds.inputs[variable], self._worlds.functions[variable]
        own = [name for name in inputs if name not in self.model.domains]
        arrange = picker([[*self.space.parents[variable], *own].index(name) for name in inputs])
        settings = [tuple(setting.values()) for setting in self.space.settings[variable]]
        respond = cache(lambda noise: tuple([function[arrange(setting + noise)] for setting in settings]))
        return picker([self.names.index(name) for name in own]), respond


def rewritten(
    population: Population, space: ResponseSpace, law: Mapping[ResponseType, Real], swap: Swap
) -> Model:
    """The swap carried out on the law of the types, which is then written afresh with a single noise."""
    model, first, second = population.model, *swap.units
    moved = _movable(law[first], law[second])
    changed = [v for v, a, b in zip(space.listed, first, second, strict=True) if a != b and v != swap.pivot]
    parents = {**space.parents, **{v: tuple(dict.fromkeys([*space.parents[v], swap.pivot])) for v in changed}}
    wider = ResponseSpace(space.domains, parents, space.listed)

    def widened(kind: ResponseType) -> ResponseType:
        """The same responses, as tables over the new parents."""
        unit = space.unit(kind)
        return tuple(
            tuple(unit[v, tuple((p, setting[p]) for p in space.parents[v])] for setting in rows)
            for v, rows in wider.settings.items()
        )

    kinds = [(mass - moved if kind in swap.units else mass, widened(kind)) for kind, mass in law.items()]
    kinds += [(moved, kind) for kind in _exchanged(wider, swap, widened(first), widened(second))]
    units = [(mass, wider.unit(kind)) for mass, kind in kinds]
    kept = [block for block in model.noise if block not in population.blocks]
    taken = names_in(replace(model, noise=tuple(kept)))
    noise, mechanisms = realise(Law(space.listed, units), model.domains, parents, taken)
    return revised(model, mechanisms, [*kept, *noise])


def reweighed(population: Population, swap: Swap) -> Model | None:
    """The same mechanisms with four masses changed, if one block of noise has rows for the swapped units."""
    space, pivot = population.space, swap.pivot
    changed = [v for v, a, b in zip(space.listed, *swap.units, strict=True) if a != b and v != pivot]
    if len(population.blocks) != 1 or any(pivot not in space.parents[variable] for variable in changed):
        return None
    wanted = set(_exchanged(space, swap, *swap.units))
    gaining = []
    for draw, kind in population.draws():
        if kind in wanted:
            wanted.remove(kind)
            gaining.append(draw)
        if not wanted:
            [block], losing = population.blocks, [population.examples[kind] for kind in swap.units]
            moved = _movable(*map(population.mass, losing))
            masses = {**block.masses, **{row: normal(block.masses[row] - moved) for row in losing}}
            masses.update((row, normal(masses[row] + moved)) for row in gaining)
            model = population.model
            return revised(model, {}, [Noise(b.names, masses) if b is block else b for b in model.noise])
    return None


def patched(population: Population, swap: Swap) -> Model:
    """The model's own mechanisms, with an exception at one draw of each unit. Coins even out the masses."""
    model, space = population.model, population.space
    draws = [population.examples[kind] for kind in swap.units]
    masses = list(map(population.mass, draws))
    noise, tests = list(model.noise), []
    for draw, mass in zip(draws, masses, strict=True):
        values = [(swap.pivot, swap.value), *zip(population.names, draw, strict=True)]
        if (share := calculate("/", [_movable(*masses), mass])) != 1:
            coin = fresh("Coin", names_in(model), noise[-1].names)
            noise.append(Noise((coin,), {(0,): normal(1 - share), (1,): share}))
            values.append((coin, 1))
        tests.append(event(values))
    mechanisms = {}
    for variable, *tables in zip(space.listed, *swap.units, strict=True):
        settings = space.settings[variable]
        inside = [
            k for k, setting in enumerate(settings) if setting.get(swap.pivot, swap.value) == swap.value
        ]
        if variable != swap.pivot and any(tables[0][k] != tables[1][k] for k in inside):
            mechanism = model.mechanisms[variable]
            for test, table in zip(tests[::-1], tables, strict=True):
                rows = {tuple(settings[k].values()): table[k] for k in inside}
                response = mechanism_for(
                    space.parents[variable], rows, model.domains, model.domains[variable]
                )
                mechanism = If(test, response, mechanism)
            mechanisms[variable] = mechanism
    return revised(model, mechanisms, noise)


def revised(model: Model, mechanisms: Mapping[str, Quantity], noise: Iterable[Noise]) -> Model:
    """The model with these mechanisms for its own, in a causal order, and the noise that they read."""
    inputs = {
        **worlds_of(model).inputs,
        **{v: [leaf.variable for leaf in outcomes_in(f)] for v, f in mechanisms.items()},
    }
    arrows = tuple((name, variable) for variable, names in inputs.items() for name in names if name in inputs)
    read = {name for names in inputs.values() for name in names}
    return replace(
        model,
        name=fresh("Witness", [model.name]),
        noise=tuple(block for block in noise if read.intersection(block.names)),
        mechanisms={v: mechanisms.get(v, model.mechanisms[v]) for v in Diagram(tuple(inputs), arrows).order},
    )


def names_in(model: Model) -> set[str]:
    """The names that new noise must avoid."""
    noise = (name for block in model.noise for name in block.names)
    return {*model.domains, *noise, *(each.name for each in model.parameters), *model.values}


def _exchanged(
    space: ResponseSpace, swap: Swap, first: ResponseType, second: ResponseType
) -> Iterator[ResponseType]:
    """The two types, each with the other's responses where the pivot has the value of the swap."""
    for own, other in ((first, second), (second, first)):
        yield tuple(
            tuple(
                b if s.get(swap.pivot) == swap.value else a for s, a, b in zip(rows, kept, new, strict=True)
            )
            for rows, kept, new in zip(space.settings.values(), own, other, strict=True)
        )


def _movable(first: Real, second: Real) -> Real:
    """A positive mass that both units can spare, whatever the parameters are."""
    if is_constant(first - second):
        return first if sign(first - second) <= 0 else second
    return normal(first * second)
