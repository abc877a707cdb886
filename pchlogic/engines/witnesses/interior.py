"""Separating pairs: a model inside a theory, moved along the null space of the lower layer.

In the first model the variables have independent responses, of types that the assumptions allow. A *move*
adds to their law a product of signed measures, each of total 0, on some variables that arcs connect. Moves
that share a variable, the *pivot*, keep the diagram's independences and change every probability linearly.
So the combinations that the lower layer does not see are a null space, which is found exactly. The cost is
exponential in the number of variables that are moved, and small sets come first.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.lp.rationals import null_space
from pchlogic.engines.witnesses.supports import Response, Supports
from pchlogic.kernel import budget
from pchlogic.kernel.theory import Theory
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.scm import Model

Pair: TypeAlias = tuple[Model, Model]
_Types: TypeAlias = dict[str, list[Response]]
_Array: TypeAlias = NDArray[np.int64]

MOST_MOVED = 6  # variables
MOST_ENTRIES = 2_000_000  # of one linear system


def lively(theory: Theory) -> Model:
    """Independent responses of many allowed types. It may still break an assumption."""
    supports = Supports(theory)
    types = {v: _types(supports, [v], v, {})[v] for v in supports.diagram.order}
    return _assembled(
        supports, [_uniform(supports, *entry) for entry in types.items() if entry[1]], "Example"
    )


def pairs(
    theory: Theory, lower: int, higher: int | Callable[[Pair], bool], causes: Sequence[str], *, positive: bool
) -> Iterator[Pair | None]:
    """Models that agree on `lower` and differ on a layer, or by a test; None after each try that fails.

    Only `causes` are moved. Unless the models must be `positive`, one variable may be held at one value, so
    that L1 is blind to what its other values would do.
    """
    supports = Supports(theory)
    diagram = supports.diagram
    live = [variable for variable in reversed(diagram.sort(causes)) if supports.sizes[variable] > 1]
    tries: list[tuple[tuple[str, ...], Mapping[str, int]]] = []
    if lower == 1 and not positive:
        tries += [((v,), {p: n}) for n in (0, -1) for v in live for p in diagram.parents[v]]
    for moved, held in itertools.chain(tries, ((nodes, {}) for nodes in _connected(supports, live))):
        for pivot in reversed(moved):
            with suppress(budget.TooLarge):
                yield from _Moves(supports, moved, pivot, held).pairs(lower, higher)
            yield None


def _connected(supports: Supports, among: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The sets that arcs connect, small ones first."""
    diagram = supports.diagram
    sets: list[tuple[str, ...]] = [(variable,) for variable in among]
    seen = set(sets)
    for nodes in sets:
        yield nodes
        near = (s for node in nodes for s in diagram.siblings[node] if s in among and s not in nodes)
        for larger in (diagram.sort((*nodes, other)) for other in near if len(nodes) < MOST_MOVED):
            if larger not in seen:
                seen.add(larger)
                sets.append(larger)


def _types(supports: Supports, moved: Sequence[str], pivot: str | None, held: Mapping[str, int]) -> _Types:
    """Constants, and one type for each arrow. Moved variables get more, and the pivot most."""
    types: _Types = {variable: [] for variable in supports.diagram.order}

    def add(variable: str, options: Sequence[Response], count: int | None = None) -> None:
        new = (each for each in dict.fromkeys(options) if each not in types[variable])
        types[variable] += itertools.islice((r for r in new if supports.allows(variable, r, types)), count)

    for variable in types:
        constants = supports.constants(variable)
        add(variable, [constants[held[variable]]] if variable in held else constants)
    for variable in (variable for variable in types if variable not in held):
        for parent in supports.diagram.parents[variable]:
            steps = supports.steps(variable, [parent])
            for options in steps if variable in moved else itertools.islice(steps, 1):
                add(variable, options, 1)
    for variable in moved:
        parents = supports.diagram.parents[variable]
        inside = [parent for parent in parents if parent in moved]
        groups = [c for n in range(2, len(inside) + 1) for c in itertools.combinations(inside, n)]
        if variable == pivot:
            groups = [*(c for n in (1, 2) for c in itertools.combinations(parents, n)), *groups]
        for options in (options for group in groups for options in supports.steps(variable, group)):
            add(variable, options, None if variable == pivot else 1)
    return types


def _uniform(supports: Supports, variable: str, kinds: Sequence[Response]) -> Law:
    return Law((variable,), [(Fraction(1, len(kinds)), supports.unit([variable], [kind])) for kind in kinds])


def _assembled(supports: Supports, laws: Sequence[Law], name: str) -> Model:
    parents = {variable: supports.diagram.parents[variable] for variable in supports.diagram.order}
    return assemble(supports.domains, parents, laws, name=name)


class _Moves:
    """Each moved variable has a basis: its uniform law first, and then each later type less the first."""

    def __init__(self, supports: Supports, moved: Sequence[str], pivot: str, held: Mapping[str, int]) -> None:
        self.supports, self.diagram = supports, supports.diagram
        self.moved, self.pivot, self.held = moved, pivot, held
        self.types = _types(supports, moved, pivot, held)
        self.shape = [len(self.types[variable]) for variable in moved]
        outside = {parent for variable in moved for parent in self.diagram.parents[variable]}
        self.axes = self.diagram.sort(outside.union(moved))

    def pairs(self, lower: int, higher: int | Callable[[Pair], bool]) -> Iterator[Pair]:
        if not all(self.types.values()):
            return
        cells = math.prod(self.supports.sizes[v] for v in self.axes) << len(self.moved) - 1
        budget.fit(math.prod(self.shape) * cells, MOST_ENTRIES, "entries in a linear system")
        columns = [n for n, index in enumerate(np.ndindex(*self.shape)) if self._is_move(index)]
        if not columns:
            return
        rows = np.unique(self._effects(lower)[:, columns], axis=0)
        vectors = sorted(null_space(rows.tolist(), len(columns)), key=lambda v: len(v) - v.count(0))

        def pair(vector: Sequence[int]) -> Pair:
            return self._pair(dict(zip(columns, vector, strict=True)))

        if higher == 2:
            effects = self._effects(2)[:, columns].astype(object)
            vectors = [vector for vector in vectors if effects.dot(np.array(vector, object)).any()]
        if isinstance(higher, int):
            yield from map(pair, vectors[:1])
            return

        def changes(some: Sequence[Sequence[int]]) -> bool:
            rng = random.Random(0)
            weights = np.array([rng.randint(1, 1000) for _ in some], object)
            return higher(pair(weights.dot(np.array(some, object))))

        if vectors and changes(vectors):
            while len(vectors) > 1:  # to the shortest one that does
                half = len(vectors) // 2
                vectors = vectors[:half] if changes(vectors[:half]) else vectors[half:]
            yield pair(vectors[0])

    def _is_move(self, index: Sequence[int]) -> bool:
        budget.tick()
        changed = [variable for variable, n in zip(self.moved, index, strict=True) if n]
        return self.pivot in changed and len(self.diagram.districts(changed)) == 1

    def _basis(self, variable: str) -> _Array:
        """One row for each member, in whole numbers."""
        basis = np.eye(len(self.types[variable]), dtype=np.int64)
        basis[:, 0], basis[0] = -1, 1
        return basis

    def _effects(self, layer: int) -> _Array:
        """A column for each product of members: how it changes the layer's factors (Tian and Pearl 2002a).

        L1 has one factor for all the moved variables, and L2 one for each subset, with the others set.
        """
        others = [variable for variable in self.moved if variable != self.pivot]
        subsets = (
            c for n in range(len(others) + 1 if layer == 2 else 1) for c in itertools.combinations(others, n)
        )
        blocks = []
        for forced in subsets:
            block = np.ones([self.supports.sizes[v] for v in self.axes] + [1], np.int64)
            for variable in self.moved:
                factor = self._basis(variable).sum(1) if variable in forced else self._factor(variable)
                block = (block[..., None] * factor[..., None, :]).reshape(*block.shape[:-1], -1)
            for variable, value in self.held.items() if layer == 1 else ():
                block = block.take([value], self.axes.index(variable))
            budget.tick(block.size // 10)
            blocks.append(block.reshape(-1, block.shape[-1]))
        return np.concatenate(blocks)

    def _factor(self, variable: str) -> _Array:
        """For all values of the axes, the mass with which each member gives the variable its value."""
        sizes, types = self.supports.sizes, np.array(self.types[variable])
        values = dict(zip(self.axes, np.indices([sizes[v] for v in self.axes]), strict=True))
        row = np.zeros_like(values[variable])
        for parent in self.diagram.parents[variable]:
            row = row * sizes[parent] + values[parent]
        fits: _Array = (types.T[row] == values[variable][..., None]).astype(np.int64)
        return fits @ self._basis(variable).T

    def _pair(self, weights: Mapping[int, int]) -> Pair:
        """Uniform laws, plus and minus as much of the move as leaves every mass positive."""
        move = np.zeros(self.shape, object)
        move.flat[list(weights)] = list(weights.values())
        for variable in self.moved:
            move = np.tensordot(move, self._basis(variable).astype(object), (0, 0))
        # The pivot's own law plays no part in the null space, so it needs only the types that the move uses.
        at = self.moved.index(self.pivot)
        kinds = enumerate(self.types[self.pivot])
        used = [n for n, kind in kinds if len(set(kind)) == 1 or move.take([n], at).any()]
        move, types = (
            move.take(used, at),
            {**self.types, self.pivot: [self.types[self.pivot][n] for n in used]},
        )
        reach = 2 * max(1, *map(abs, move.flat))
        rest = [_uniform(self.supports, v, types[v]) for v in types if v not in self.moved]
        rows = itertools.product(*(types[variable] for variable in self.moved))
        units = [self.supports.unit(self.moved, kinds) for kinds in rows]

        def model(name: str, sign: int) -> Model:
            masses = (Fraction(reach + sign * change, reach * move.size) for change in move.flat)
            law = Law(tuple(self.moved), list(zip(masses, units, strict=True)), shared=False)
            return _assembled(self.supports, [*rest, law], name)

        return model("First", 1), model("Second", -1)
