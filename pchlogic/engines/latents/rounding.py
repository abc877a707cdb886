"""From a model with finite latents in floats to a rational one that has the same zeros.

As many entries as there are independent equations are solved for, and the others are rounded. The equations
are affine in each kernel. They are often triangular too, in some order of the kernels: data are so in causal
order, as each variable's mechanism can give its own conditional law. Then one exact step of Newton's method
for each kernel solves them. Orders are tried in floats, since an exact evaluation costs many times more.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pchlogic.engines.latents.arrays import Kernels, LatentModel
from pchlogic.engines.latents.ascent import Ascent, State
from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.lp.rationals import integers, null_space
from pchlogic.engines.system import Point
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Poly

GRIDS = (10**2, 10**4, 10**7, 10**10)
MOST_BITS = 2_000  # of the numbers that a step starts from; it makes them many times longer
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
    jacobian = _jacobian(ascent, state, moves)[tight] * [_entry(state.kernels, move) for move in moves]
    rows = tight[_independent(jacobian, [[n] for n in range(len(tight))])].tolist()
    tried = []
    for order in _orders(ascent.model, state):
        groups = [[k for k, move in enumerate(moves) if move.part == n] for n in reversed(order)]
        basis = [moves[k] for k in _independent(jacobian[np.isin(tight, rows)].T, groups)]
        stages = [n for n in order if any(move.part == n for move in basis)]
        tried.append((basis, stages))
        if (
            len(basis) != len(rows)
            or tried[-1] in tried[:-1]
            or not _triangular(ascent, state, basis, rows, stages)
        ):
            continue
        for grid in GRIDS:
            near = _solved(
                ascent, ascent.state(_pinned(state.kernels, moves, grid), state.slack), basis, rows, stages
            )
            if near is not None and near.height > state.height - _LOSS and _inside(ascent, near):
                return _exact(ascent, _pinned(state.kernels, moves, grid, Fraction), basis, rows, stages)
    return None


def _entry(kernels: Kernels, move: _Move) -> float:
    return float(kernels[move.part][move.context, move.cell, move.value])


def _inside(ascent: Ascent, state: State) -> bool:
    room = state.errors[:-1] + state.slack
    return min(kernel.min() for kernel in state.kernels) >= 0 and bool((room > -1e-6).all())


def _orders(model: LatentModel, state: State) -> Iterator[list[int]]:
    """Causal order first; then with the largest latent last, or before some of the last variables."""
    parts, latents = range(len(model.parts)), len(model.latents)
    *small, largest = sorted(parts[:latents], key=lambda n: state.kernels[n].size)
    for place in (latents, *reversed(range(latents + 1, len(parts) + 1))):
        yield [*small, *parts[latents:place], largest, *parts[place:]]


def _independent(vectors: Array, groups: Sequence[Sequence[int]]) -> list[int]:
    """A basis of their span, which takes from each group in turn all that it can, long vectors first."""
    chosen, rests = [], vectors.copy()
    for group in filter(None, groups):
        while (lengths := np.linalg.norm(rests[group], axis=1)).max() > _RANK:
            budget.tick(20 + rests.size // 300)
            chosen.append(group[int(lengths.argmax())])
            unit = rests[chosen[-1]] / lengths.max()
            rests -= np.outer(rests @ unit, unit)
    return chosen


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


def _triangular(
    ascent: Ascent, state: State, basis: Sequence[_Move], rows: Sequence[int], stages: Sequence[int]
) -> bool:
    """Whether one step for each kernel comes back from a shake of all that is solved for."""
    kernels = [kernel.copy() for kernel in state.kernels]
    for k, move in enumerate(basis):
        move.apply(kernels, _entry(kernels, move) * math.sin(k + 1) / 100)
    return _solved(ascent, ascent.state(kernels, state.slack), basis, rows, stages) is not None


def _solved(
    ascent: Ascent, state: State, basis: Sequence[_Move], rows: Sequence[int], stages: Sequence[int]
) -> State | None:
    for stage in stages:
        if min(_entry(state.kernels, move) for move in basis) <= 0:
            return None
        step = np.linalg.lstsq(_jacobian(ascent, state, basis)[rows], -state.errors[rows], rcond=None)[0]
        kernels = [kernel.copy() for kernel in state.kernels]
        for move, amount in zip(basis, step, strict=True):
            move.apply(kernels, amount * (move.part == stage))
        state = ascent.state(kernels, state.slack)
    return state if abs(state.errors[rows]).max(initial=0) < 1e-13 else None


def _exact(
    ascent: Ascent, kernels: Kernels, basis: Sequence[_Move], rows: Sequence[int], stages: Sequence[int]
) -> tuple[Kernels, Point] | None:
    model, polys = ascent.model, [ascent.facts[n].sign.poly for n in rows]
    for stage in stages:
        point, weights, wholes = _evaluated(model, kernels)
        if max(wholes).bit_length() > MOST_BITS:
            return None
        columns = [_column(model, kernels, weights, wholes, move) for move in basis]
        gradients = [_gradient(poly, point) for poly in polys]
        budget.tick(30 * len(rows) ** 2)
        matrix = [
            [
                *(sum(c * column[x] for x, c in gradient.items() if x in column) for column in columns),
                point.at(poly),
            ]
            for gradient, poly in zip(gradients, polys, strict=True)
        ]
        solutions = null_space(matrix, len(basis) + 1)
        if not solutions or not solutions[-1][-1]:
            return None
        *step, below = solutions[-1]
        for move, amount in zip(basis, step, strict=True):
            if move.part == stage:
                move.apply(kernels, Fraction(amount, below))
        if min(kernels[stage].flat) < 0 or not all(_entry(kernels, move) for move in basis):
            return None
    point = _evaluated(model, kernels)[0]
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
