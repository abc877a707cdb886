"""From a model with finite latents in floats to a rational one that has the same zeros.

As many entries as there are independent equations are solved for, and the others are rounded. The equations
are affine in each kernel, and often triangular too: some entries of one kernel span the same directions
whatever the rest is, so they can be solved for last. Beside those directions the same holds of some entries
of another, and so on. Then one exact linear solve for each of these *stages* meets all the equations. The
stages are found in floats, from the derivatives at the model and at a shaken copy of it. Each solve is cubic
in the number of equations, and multiplies the length of the numbers.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from pchlogic.engines.latents.arrays import Kernels, LatentModel
from pchlogic.engines.latents.ascent import Ascent, State
from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.lp.rationals import integers, null_space
from pchlogic.engines.system import Point
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Poly

GRIDS = (10**2, 10**4, 10**7, 10**10)
MOST_BITS = 4_000  # of the numbers that a step starts from; it makes them many times longer
_RANK = 1e-9  # a column or a row this close to the span of the others is taken to be in it
_LOSS = 1e-9  # of the aim, that rounding may cost


@dataclass(frozen=True)
class _Move:
    """Mass goes to one value of a cell from the `source`, which is its likeliest."""

    part: int
    context: int
    cell: int
    value: int
    source: int

    def apply(self, kernels: Kernels, amount: float | Fraction) -> None:
        kernels[self.part][self.context, self.cell, self.value] += amount
        kernels[self.part][self.context, self.cell, self.source] -= amount


Stages: TypeAlias = Sequence[Sequence[_Move]]


def rational(ascent: Ascent, state: State) -> tuple[Kernels, Point] | None:
    """Exact kernels, and the values that they give the tables. `state` is on the constraints."""
    moves = [
        _Move(n, context, cell, value, source)
        for n, kernel in enumerate(state.kernels)
        for context, cell, value in np.argwhere((kernel > 0) & (kernel < 1)).tolist()
        if value != (source := int(kernel[context, cell].argmax()))
    ]
    tight = np.flatnonzero(~ascent.strict & (state.slack == 0))
    # An entry is the better to solve for, the further it is from 0.
    entries = [_entry(state.kernels, move) for move in moves]
    jacobian = _jacobian(ascent, state, moves) * entries
    rows = tight[_independent(jacobian[tight], in_order=True)[0]].tolist()
    noise = np.random.RandomState(0)
    shaken = ascent.state([k * noise.uniform(0.7, 1.3, k.shape) for k in state.kernels], state.slack)
    stages = _stages(moves, jacobian[rows].T, (_jacobian(ascent, shaken, moves) * entries)[rows].T)
    for grid in GRIDS if sum(map(len, stages)) == len(rows) else ():
        near = _solved(ascent, ascent.state(_pinned(state.kernels, moves, grid), state.slack), stages, rows)
        if near is not None and near.height > state.height - _LOSS and _inside(ascent, near):
            return _exact(ascent, _pinned(state.kernels, moves, grid, Fraction), stages, rows)
    return None


def _entry(kernels: Kernels, move: _Move) -> float:
    return float(kernels[move.part][move.context, move.cell, move.value])


def _room(kernels: Kernels, move: _Move) -> bool:
    return bool(kernels[move.part][move.context, move.cell, [move.value, move.source]].all())


def _inside(ascent: Ascent, state: State) -> bool:
    room = state.errors[:-1] + state.slack
    return min(kernel.min() for kernel in state.kernels) >= 0 and bool((room > -1e-6).all())


def _stages(moves: Sequence[_Move], here: Array, there: Array) -> list[list[_Move]]:
    """In the order of solving. The arrays hold each move's derivatives at two models."""
    parts, stages = np.array([move.part for move in moves]), list[list[_Move]]()
    while True:
        options = [_steady(np.flatnonzero(parts == n), here, there) for n in np.unique(parts)[::-1]]
        chosen, span = max(options, key=lambda option: len(option[0]), default=([], here))
        if not chosen:
            return stages
        stages.insert(0, [moves[k] for k in chosen])
        here, there = (each - each @ span.T @ span for each in (here, there))


def _steady(places: Array, here: Array, there: Array) -> tuple[list[int], Array]:
    """A basis of the most of these moves that have one span at both models, and an orthonormal one."""
    while True:
        chosen, span = _independent(here[places])
        within = np.linalg.norm(there[places] - there[places] @ span.T @ span, axis=1) < _RANK
        if within.all():
            return places[chosen].tolist(), span
        places = places[within]


def _independent(vectors: Array, *, in_order: bool = False) -> tuple[list[int], Array]:
    """The places of a basis of their span, long vectors first unless `in_order`; and an orthonormal basis."""
    chosen, units, rests = list[int](), [], vectors.copy()
    while (lengths := np.linalg.norm(rests, axis=1)).max(initial=0) > _RANK:
        budget.tick(30 + rests.size // 200)
        chosen.append(int((lengths > max(_RANK, lengths.max() / 1000) if in_order else lengths).argmax()))
        units.append(unit := rests[chosen[-1]] / lengths[chosen[-1]])
        rests -= np.outer(rests @ unit, unit)
    return chosen, np.array(units).reshape(len(units), vectors.shape[1])


def _pinned(kernels: Kernels, moves: Sequence[_Move], grid: int, number: type = float) -> Kernels:
    """Rounded to the grid, but to no new 0."""
    found = [(np.arange(k.shape[2]) == k.argmax(axis=2)[..., None]).astype(int) for k in kernels]
    found = [kernel.astype(float if number is float else object) for kernel in found]
    for move in moves:
        entry = _entry(kernels, move)
        fine = grid * 10 ** int(-math.log10(entry))
        move.apply(found, number(Fraction(round(entry * fine), fine)))
    return found


def _jacobian(ascent: Ascent, state: State, moves: Sequence[_Move]) -> Array:
    slopes, found = ascent.slopes(state), np.zeros((len(state.errors), len(moves)))
    budget.tick(10 * len(moves))
    for k, move in enumerate(moves):
        place, ends = (move.context, move.cell), [move.value, move.source]
        to, source = slopes[move.part][place][ends] / state.kernels[move.part][place][ends, None]
        found[:, k] = to - source
    return found


def _solved(ascent: Ascent, state: State, stages: Stages, rows: Sequence[int]) -> State | None:
    basis = list(itertools.chain(*stages))
    for stage in stages:
        if min(_entry(state.kernels, move) for move in basis) <= 0:
            return None
        step = np.linalg.lstsq(_jacobian(ascent, state, basis)[rows], -state.errors[rows], rcond=None)[0]
        kernels = [kernel.copy() for kernel in state.kernels]
        for move, amount in zip(stage, step, strict=False):
            move.apply(kernels, amount)
        state, basis = ascent.state(kernels, state.slack), basis[len(stage) :]
    return state if abs(state.errors[rows]).max(initial=0) < 1e-12 else None


def _exact(
    ascent: Ascent, kernels: Kernels, stages: Stages, rows: Sequence[int]
) -> tuple[Kernels, Point] | None:
    model, polys = ascent.model, [ascent.facts[n].sign.poly for n in rows]
    point, weights, wholes = _evaluated(model, kernels)

    def slopes(moves: Sequence[_Move]) -> list[list[Fraction | int]]:
        gradients = [_gradient(poly, point) for poly in polys]
        budget.tick(10 * len(rows) * len(moves))
        return [
            [sum(c * column[x] for x, c in gradient.items() if x in column) for gradient in gradients]
            for column in (_column(model, kernels, weights, wholes, move) for move in moves)
        ]

    # What the later stages span never changes, so it is taken while the numbers are short.
    later = slopes(list(itertools.chain(*stages)))
    for stage in stages:
        if max(wholes).bit_length() > MOST_BITS or not all(_room(kernels, move) for move in stage):
            return None
        later = later[len(stage) :]
        columns = [*later, *slopes(stage), list(map(point.at, polys))]
        solutions = null_space([list(row) for row in zip(*columns, strict=True)], len(columns))
        if not solutions or not (below := solutions[-1][-1]):
            return None
        for move, amount in zip(stage, solutions[-1][len(later) :], strict=False):
            move.apply(kernels, Fraction(amount, below))
        if min(kernels[stage[0].part].flat) < 0:
            return None
        point, weights, wholes = _evaluated(model, kernels)
    return (kernels, point) if all(map(point.meets, model.system.signs)) else None


def _evaluated(model: LatentModel, kernels: Kernels) -> tuple[Point, list[Array], list[int]]:
    """The values of the tables; the weights in whole numbers; and what those are out of, in each district."""
    numerators, wholes = [], [1] * len(model.tables)
    for part, kernel in zip(model.parts, kernels, strict=True):
        budget.tick(kernel.size)
        whole, below = integers(kernel.flat)
        numerators.append(np.array(whole, object).reshape(kernel.shape))
        wholes[part.district] *= below ** part.picks.shape[1]
    weights = model.weights(numerators)
    belows = (below for below, tables in zip(wholes, model.tables, strict=True) for _ in tables)
    values = dict(zip(model.unknowns, map(Fraction, model.values(weights), belows), strict=True))
    return Point(model.system.frame, [], values=dict(values)), weights, wholes


def _column(
    model: LatentModel, kernels: Kernels, weights: Sequence[Array], wholes: Sequence[int], move: _Move
) -> dict[int, Fraction]:
    """The derivatives of the tables along a move."""
    part, law = model.parts[move.part], kernels[move.part][move.context, move.cell]
    found: dict[int, Fraction] = {}
    for value, sign in ((move.value, 1), (move.source, -1)):
        row = weights[move.part][move.context if part.cells else value]
        held = part.incidence[:, move.cell * len(law) + value] if part.cells else np.ones(len(row))
        for n in np.flatnonzero(held * (row != 0)).tolist():
            budget.tick()
            x = model.tables[part.district][n]
            found[x] = found.get(x, 0) + Fraction(sign * row[n], wholes[part.district]) / law[value]
    return found


def _gradient(poly: Poly, point: Point) -> dict[int, Fraction]:
    found: dict[int, Fraction] = {}
    for monomial, c in poly.items():
        for k, x in enumerate(monomial):
            found[x] = found.get(x, 0) + point.at({monomial[:k] + monomial[k + 1 :]: c})
    return found
