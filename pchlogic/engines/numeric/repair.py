"""From a solution in floats to a rational one.

As many probabilities as the equations leave free are pinned to simple fractions. That isolates a solution,
which Newton's method works out to many digits, and continued fractions recognise. It is rational if the
equations are linear in each group of unknowns once the earlier groups are known, so pins go in that order.
It costs two singular value decompositions, and one exact evaluation of the system for every 24 bits.
"""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.lp.rationals import integers, null_space
from pchlogic.engines.numeric.floats import FloatSystem, sums_of
from pchlogic.engines.numeric.local_search import ZERO, Region, project
from pchlogic.engines.system import Point
from pchlogic.kernel import budget

Exact: TypeAlias = list[Fraction]

GRIDS = (2, 4, 6, 10, 20, 100, 1_000, 10**4, 10**6, 10**9)
_RANK = 1e-8  # a singular value below this is taken for 0
_GAIN = 24  # bits that one step of refinement adds
_LOSS = 1e-12  # of the aim, that rounding may cost


def repair(area: Region, position: Array, bits: int, rng: random.Random | None = None) -> Point | None:
    """A solution on the same face, with an aim as large. `bits` caps the precision; `rng` varies pins."""
    floats = area.floats
    position = np.where(floats.is_mass & (position < ZERO), 0, position)
    tight = area.equal | (area.slack(position)[0] < ZERO)
    if floats.aim is None:
        tight &= ~floats.strict
    face = replace(area, equal=tight, levels=np.where(tight, area.levels, np.minimum(area.levels / 100, 0)))
    forms = _pins(face, position, rng)
    for values, moved in itertools.islice(_roundings(face, position, forms), 2):
        pinned = _pinned(face, forms, values)
        exact = _recognised(pinned, moved, [*[Fraction(1)] * len(face.forms), *values], bits)
        if exact is not None and (point := floats.point(exact)) is not None:
            return point
    return None


def _pinned(face: Region, forms: Array, values: Sequence[Fraction]) -> Region:
    return replace(
        face, forms=np.vstack([face.forms, forms]), values=np.append(face.values, np.array(values, float))
    )


def _roundings(face: Region, position: Array, forms: Array) -> Iterator[tuple[list[Fraction], Array]]:
    """Values for the pins, simple ones first, each with the solution that they leave."""
    floats, present = face.floats, (forms @ position).tolist()
    least = None if floats.aim is None else floats.heights(position)[floats.aim] - _LOSS
    tried = []
    for grid in GRIDS:
        values = [_rounded(value, grid) for value in present]
        if values in tried:
            continue
        tried.append(values)
        moved = project(_pinned(face, forms, values), position)
        if moved is None:
            continue
        if least is None:
            if (face.slack(moved)[0][floats.strict] > ZERO).all():
                yield values, moved
        elif floats.heights(moved)[floats.aim] > least or grid == GRIDS[-1]:
            yield values, moved


def _rounded(value: float, grid: int) -> Fraction:
    """The nearest point of the grid, unless the value is itself a simple fraction."""
    simple = Fraction(value).limit_denominator(min(grid, 1_000))
    return simple if abs(float(simple) - value) < 1e-7 < 100 / grid else Fraction(round(value * grid), grid)


def _pins(face: Region, position: Array, rng: random.Random | None) -> Array:
    """Sums of coordinates that are local coordinates of the face."""
    floats = face.floats
    live = ~floats.is_mass | (position > 0)
    budget.tick(200 + int(live.sum()) ** 3 // 2_000)
    _, singular, axes = np.linalg.svd(face.jacobian(position, 1.0 * face.equal)[:, live])
    tangents = axes[(singular > _RANK).sum() :].T
    chosen: list[Array] = []
    for group in _groups(floats, live, rng):
        if len(chosen) == len(axes) - (singular > _RANK).sum():
            break
        rates = group[:, live] @ tangents
        while (lengths := np.linalg.norm(rates, axis=1)).max() > 100 * _RANK:
            budget.tick(50 + tangents.size // 200)
            best = lengths.argmax()
            chosen.append(group[best])
            unit = rates[best] / lengths[best]
            rates, tangents = (each - np.outer(each @ unit, unit) for each in (rates, tangents))
    return np.array(chosen).reshape(-1, floats.width)


def _groups(floats: FloatSystem, live: Array, rng: random.Random | None) -> Iterator[Array]:
    """Mechanisms with few masses first, so that the largest is solved for; margins before joint tables."""
    system, frame = floats.system, floats.system.frame
    names = [frozenset(variable for variable, _ in units[0]) for units in floats.supports]
    sizes = Counter(names[n] for n in floats.owners[live & floats.is_mass])
    order = sorted(sizes, key=lambda name: sizes[name] * (rng.uniform(0.2, 1) if rng else 1))
    for name in order:
        blocks = [n for n, own in enumerate(names) if own == name]
        stages: dict[tuple[int, float], list[int]] = {}
        for x in (x for n in blocks for x in system.blocks[n]):
            stage = len(frame.table(x) or ()), rng.randrange(3) if rng else 0
            stages.setdefault(stage, []).append(floats.places[x])
        yield from (floats.forms[stages[stage]] for stage in sorted(stages))
        yield _coordinates(floats, live & np.isin(floats.owners, blocks))
    if floats.reals:
        yield _coordinates(floats, ~floats.is_mass)


def _coordinates(floats: FloatSystem, which: Array) -> Array:
    result: Array = 1.0 * (np.flatnonzero(which)[:, None] == np.arange(floats.width))
    return result


def _recognised(pinned: Region, position: Array, values: Sequence[Fraction], bits: int) -> Exact | None:
    """The isolated solution, if it seems rational. Residuals are exact, so each step gains as many digits."""
    floats = pinned.floats
    live = ~floats.is_mass | (position > ZERO)
    position = position * live
    signs = pinned.slack(position)[1] * pinned.equal
    jacobian = pinned.jacobian(position, signs)
    inverse = np.linalg.pinv(jacobian[:, live], _RANK / 100)
    levels = {n: Fraction(pinned.levels[n]) for n in np.flatnonzero(signs).tolist()}

    def residual(numerators: Array, below: int) -> Exact:
        heights, sums = floats.exact_heights(numerators, below), sums_of(pinned.forms, numerators)
        return [
            *(heights[n] * int(signs[n]) - level for n, level in levels.items()),
            *(Fraction(total, below) - value for total, value in zip(sums, values, strict=True)),
        ]

    numerators, known = _whole(position * 2.0**40), 40
    while known < bits:
        for _ in range(known // (3 * _GAIN) + 1):
            errors = [error * (1 << known) for error in residual(numerators, 1 << known)]
            if max(map(abs, errors), default=0) > 2**30:
                return None
            numerators, known = numerators << _GAIN, known + _GAIN
            numerators[live] -= _whole(inverse @ np.array(errors, float) * 2.0**_GAIN)
        fractions = [_fraction(numerator, known) for numerator in numerators.tolist()]
        unknown = np.array([fraction is None for fraction in fractions])
        start = [fraction or Fraction(0) for fraction in fractions]
        if not unknown.any():
            return start
        # The longest fractions are those of the last group, in which the equations are linear.
        elsewhere = pinned.jacobian(position * ~unknown, signs)
        if abs(elsewhere - jacobian)[:, unknown].max() < _RANK:
            return _linear(residual, start, np.flatnonzero(unknown).tolist())
    return None


def _linear(residual: Callable[[Array, int], Exact], start: Exact, places: Sequence[int]) -> Exact | None:
    """A zero of a residual that is affine in the coordinates at these places, which are 0 in `start`."""
    whole, below = integers(start)
    origin = np.array(whole, object)
    base, columns = residual(origin, below), []
    for place in places:
        origin[place] = below
        columns.append([a - b for a, b in zip(residual(origin, below), base, strict=True)])
        origin[place] = 0
    solutions = null_space(list(zip(*columns, base, strict=True)), len(places) + 1)
    if not solutions or not solutions[-1][-1]:
        return None
    solved = {place: Fraction(x, solutions[-1][-1]) for place, x in zip(places, solutions[-1], strict=False)}
    return [solved.get(n, value) for n, value in enumerate(start)]


def _whole(numbers: Array) -> Array:
    return np.array(list(map(round, numbers.tolist())), object)


def _fraction(numerator: int, known: int) -> Fraction | None:
    """A fraction that is much closer to numerator / 2^known than one of its size comes by chance."""
    number = Fraction(numerator, 1 << known)
    near = number.limit_denominator(1 << (known // 2 - 16))
    return near if abs(near - number) * (1 << (known - 12)) <= 1 else None
