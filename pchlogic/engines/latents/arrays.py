"""Models with finite latents as arrays: the probabilities of a system's tables, and their derivatives.

Each district has latents that cover its confounding. Given those, every response is drawn by itself. A model
is a list of *kernels*, arrays of probabilities by context, cell and value. A latent's kernel has one context
and one cell; a variable's contexts are the joint values of the latents that it reads. An evaluation costs
the number of tables times the joint values of the latents that variable elimination must hold at once.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.system import System, cells_of
from pchlogic.engines.witnesses.restrictions import Latent, separate_causes
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Cell
from pchlogic.syntax.tree import fresh

Kernels: TypeAlias = list[Array]  # of floats, or of whole numbers that have one sum in each kernel

MOST_STATES = 15_000  # joint values of the latents of a district, when one absorbs its children's noise
_SMALL = 10_000  # floats in a product that is quicker to write out than to take apart


@dataclass(frozen=True)
class Part:
    """What one kernel is for: a latent, which has no cells, or a variable."""

    name: str
    reads: tuple[str, ...]  # latents; a latent reads itself
    cells: Sequence[Cell]
    district: int
    picks: Array  # for each table of the district, its entries by cell and value, padded with one past them
    width: int = 0  # the entries of one context of a variable

    @functools.cached_property
    def incidence(self) -> Array:
        """Whether each table of the district holds each entry."""
        found = np.zeros((len(self.picks), self.width + 1))
        found[np.arange(len(found))[:, None], self.picks] = 1
        return found[:, :-1]

    def sheets(self, size: int) -> list[list[int]]:
        """Sets of its cells of which no table holds two, so that each table is affine in each set."""
        if not self.cells:
            return [[0]]
        held = self.incidence.reshape(len(self.picks), -1, size).sum(axis=2)
        together, found = held.T @ held, list[list[int]]()
        for cell in range(len(together)):
            if (sheet := next((each for each in found if not together[cell, each].any()), None)) is None:
                found.append(sheet := [])
            sheet.append(cell)
        return found


class LatentModel:
    """The latents come first among the parts, and then the variables in causal order."""

    def __init__(self, system: System) -> None:
        frame, diagram = system.frame, system.frame.diagram
        assert diagram is not None
        self.system = system
        cells = cells_of(frame, system.unknowns)
        present = diagram.sort({variable for variable, _ in cells})
        diagram = diagram.induced(present)
        self.latents: list[Latent] = []
        for name, group in separate_causes(diagram, cliques=True):
            self.latents.append((fresh(name, frame.theory.domains, dict(self.latents)), group))
        groups = diagram.districts()
        homes = {variable: n for n, group in enumerate(groups) for variable in group}
        tables = {x: table for x in system.unknowns if (table := frame.table(x))}
        self.tables = [[x for x, t in tables.items() if homes[t[0][0][0]] == n] for n in range(len(groups))]
        self.unknowns = [x for own in self.tables for x in own]
        ends = itertools.accumulate(map(len, self.tables), initial=0)
        self.spans = [slice(*pair) for pair in itertools.pairwise(ends)]  # of each district among those
        self.parts = [
            Part(name, (name,), (), homes[group[0]], np.zeros((1, 1))) for name, group in self.latents
        ]
        for variable in present:
            own, size = [cell for cell in cells if cell[0] == variable], frame.sizes[variable]
            places = {cell: n * size for n, cell in enumerate(own)}
            entries = [
                [places[cell] + value for cell, value in tables[x] if cell in places]
                for x in self.tables[homes[variable]]
            ]
            depth = max(map(len, entries))
            picks = np.array([row + [len(own) * size] * (depth - len(row)) for row in entries])
            reads = tuple(name for name, group in self.latents if variable in group)
            self.parts.append(Part(variable, reads, own, homes[variable], picks, len(own) * size))

    def shapes(self, sizes: Mapping[str, int]) -> list[tuple[int, int, int]]:
        """Of the kernels, where the latents have these numbers of values."""
        values = self.system.frame.sizes
        return [
            (math.prod(sizes[name] for name in part.reads), len(part.cells), values[part.name])
            if part.cells
            else (1, 1, sizes[part.name])
            for part in self.parts
        ]

    def sizes(self, kernels: Kernels) -> dict[str, int]:
        return {name: kernel.shape[2] for (name, _), kernel in zip(self.latents, kernels, strict=False)}

    def weights(self, kernels: Kernels) -> list[Array]:
        """For each part, the joint probability of each value of the latents that it reads and each table."""
        sizes, found = self.sizes(kernels), {}
        for district, tables in enumerate(self.tables):
            own = {n: part for n, part in enumerate(self.parts) if part.district == district}
            axes = [part.name for part in own.values() if not part.cells]
            factors = []
            for n, part in own.items():
                flat = kernels[n].reshape(len(kernels[n]), -1)
                if part.cells:
                    flat = np.hstack([flat, kernels[n][:, 0].sum(axis=1, keepdims=True)])
                    flat = functools.reduce(operator.mul, (flat[:, column] for column in part.picks.T))
                shape = [sizes[name] if name in part.reads else 1 for name in axes]
                factors.append(flat.reshape(*shape, len(tables) if part.cells else 1))
            for n, margin in zip(own, margins(factors), strict=True):
                found[n] = margin.reshape(-1, len(tables))
        return [found[n] for n in range(len(self.parts))]

    def values(self, weights: Sequence[Array]) -> Array:
        """Of the unknowns."""
        last = {part.district: weight for part, weight in zip(self.parts, weights, strict=True)}
        return np.concatenate([last[n].sum(axis=0) for n in range(len(self.tables))])

    def contexts(self, kernels: Kernels) -> list[Array]:
        """For each part, the probabilities of its contexts."""
        laws = {name: kernel.ravel() for (name, _), kernel in zip(self.latents, kernels, strict=False)}
        return [
            functools.reduce(np.multiply.outer, map(laws.__getitem__, part.reads), np.ones(1)).ravel()
            if part.cells
            else np.ones(1)
            for part in self.parts
        ]

    def trimmed(self, kernels: Kernels) -> Kernels:
        """Without the values of latents that have no mass."""
        live = {name: kernel.ravel() > 0 for (name, _), kernel in zip(self.latents, kernels, strict=False)}
        kept = (
            functools.reduce(np.multiply.outer, map(live.__getitem__, p.reads)).ravel() for p in self.parts
        )
        return [
            kernel[mask] if part.cells else kernel[:, :, mask]
            for part, kernel, mask in zip(self.parts, kernels, kept, strict=True)
        ]

    def absorbed(self, kernels: Kernels, latent: int) -> Kernels:
        """With more values of one latent, which hold a draw for each of its children."""
        name, sizes = self.parts[latent].name, self.sizes(kernels)
        axes = {
            n: part.reads.index(name)
            for n, part in enumerate(self.parts)
            if part.cells and name in part.reads
        }
        shaped = {
            n: kernels[n].reshape(*map(sizes.__getitem__, self.parts[n].reads), *kernels[n].shape[1:])
            for n in axes
        }
        district = (part for part in self.parts if part.district == self.parts[latent].district)
        others = math.prod(sizes[part.name] for part in district if not part.cells) // sizes[name]
        choices, masses = [], list[float]()
        for value, mass in enumerate(kernels[latent].ravel()):
            options = [list(draws(shaped[n].take(value, axis))) for n, axis in axes.items()]
            budget.fit(
                (len(masses) + math.prod(map(len, options))) * others, MOST_STATES, "values of latents"
            )
            for choice in itertools.product(*options):
                masses.append(mass * math.prod(share for share, _ in choice))
                choices.append([picks for _, picks in choice])
        found = {
            n: np.stack(slices, axis).reshape(-1, *kernels[n].shape[1:])
            for (n, axis), slices in zip(axes.items(), zip(*choices, strict=True), strict=True)
        }
        found[latent] = np.array([[masses]])
        return [found.get(n, kernel) for n, kernel in enumerate(kernels)]


def margins(factors: Sequence[Array]) -> list[Array]:
    """For each factor, the product of them all, summed over the axes that it lacks. The last axis stays.

    Where the whole product is large, one axis is summed out first, and what the rest says of it is passed
    back by a division (Jensen, Lauritzen and Olesen 1990).
    """
    shapes = [factor.shape for factor in factors]
    whole, exact = tuple(map(max, zip(*shapes, strict=True))), factors[0].dtype == object
    axis, size = None, math.prod(whole)
    for k in range(len(whole) - 1) if size > (0 if exact else _SMALL) else ():
        near = [shape for shape in shapes if shape[k] > 1]
        if near and (own := math.prod(map(max, zip(*near, strict=True)))) < size:
            axis, size = k, own
    bucket = [n for n, shape in enumerate(shapes) if axis is None or shape[axis] > 1]
    budget.tick(len(bucket) * (25 + size // (3 if exact else 400)))
    joint, found = functools.reduce(operator.mul, sorted((factors[n] for n in bucket), key=np.size)), {}
    if axis is not None:
        rest, message = [n for n in range(len(factors)) if n not in bucket], joint.sum(axis, keepdims=True)
        *others, top = margins([*(factors[n] for n in rest), message])
        found = dict(zip(rest, others, strict=True))
        divisor = np.where(message == 0, 1, message)
        joint = joint * (top // divisor if exact else top / divisor)
    for n in bucket:
        found[n] = joint.sum(tuple(k for k, size in enumerate(shapes[n][:-1]) if size == 1), keepdims=True)
    return [found[n] for n in range(len(factors))]


def draws(laws: Array) -> Iterator[tuple[float, Array]]:
    """The values that one uniform draw picks from all these laws at once, each with its probability.

    That couples the cells of a context, which changes the tables that hold two of them.
    """
    sums = laws.cumsum(axis=-1).round(12)
    for low, high in itertools.pairwise(np.unique(np.append(sums, 0))):
        budget.tick(30 + sums.size // 100)
        yield high - low, np.diff(sums > low, prepend=False, axis=-1).astype(float)
