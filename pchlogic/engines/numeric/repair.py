"""From a solution in floats to a rational one.

As many probabilities as the equations leave free are pinned to simple fractions. That isolates a solution,
which Newton's method works out to many digits, and continued fractions recognise. It is rational if the
equations are linear in each group of unknowns once the earlier groups are known, so pins go in that order.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pchlogic import budget
from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.numeric.landscape import Landscape, sums_of
from pchlogic.engines.numeric.moves import ZERO, Region, project
from pchlogic.engines.system import Point

GRIDS = (2, 4, 6, 10, 20, 100, 1_000, 10**4, 10**6, 10**9)
_RANK = 1e-8  # a singular value below this is taken for 0
_LOSS = 1e-12  # of the aim, that rounding may cost


def repair(area: Region, position: Array, bits: int, rng: random.Random | None = None) -> Point | None:
    """A solution on the same face, with an aim as large. `bits` caps the precision; `rng` varies pins."""
    land = area.land
    position = np.where(land.is_mass & (position < ZERO), 0, position)
    tight = area.equal | (area.slack(position)[0] < ZERO)
    if land.aim is None:
        tight &= ~land.strict
    face = replace(area, equal=tight, levels=np.where(tight, area.levels, np.minimum(area.levels / 100, 0)))
    forms = _pins(face, position, rng)
    failures = 0
    for values, moved in _roundings(face, position, forms):
        pinned = _pinned(face, forms, values)
        exact = _recognised(pinned, moved, [*[Fraction(1)] * len(face.forms), *values], bits)
        if exact is not None and (point := land.point(exact)) is not None:
            return point
        if (failures := failures + 1) > 2:
            break
    return None


def _pinned(face: Region, forms: Array, values: Sequence[Fraction]) -> Region:
    return replace(
        face, forms=np.vstack([face.forms, forms]), values=np.append(face.values, np.array(values, float))
    )


def _roundings(face: Region, position: Array, forms: Array) -> Iterator[tuple[list[Fraction], Array]]:
    """Values for the pins, simple ones first, each with the solution that they leave."""
    land, present = face.land, (forms @ position).tolist()
    least = None if land.aim is None else land.heights(position)[land.aim] - _LOSS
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
            if (face.slack(moved)[0][land.strict] > ZERO).all():
                yield values, moved
        elif land.heights(moved)[land.aim] > least or grid == GRIDS[-1]:
            yield values, moved


def _rounded(value: float, grid: int) -> Fraction:
    """The nearest point of the grid, unless the value is itself a simple fraction."""
    simple = Fraction(value).limit_denominator(min(grid, 1_000))
    return simple if abs(float(simple) - value) < 1e-7 < 100 / grid else Fraction(round(value * grid), grid)


def _pins(face: Region, position: Array, rng: random.Random | None) -> Array:
    """Sums of coordinates that are local coordinates of the face."""
    land = face.land
    live = ~land.is_mass | (position > 0)
    _, singular, axes = np.linalg.svd(face.jacobian(position, 1.0 * face.equal)[:, live])
    tangents = axes[(singular > _RANK).sum() :].T
    chosen: list[Array] = []
    for group in _groups(land, live, rng):
        if len(chosen) == len(axes) - (singular > _RANK).sum():
            break
        motions = group[:, live] @ tangents
        while (lengths := np.linalg.norm(motions, axis=1)).max() > 100 * _RANK:
            budget.tick()
            best = lengths.argmax()
            chosen.append(group[best])
            unit = motions[best] / lengths[best]
            motions, tangents = (each - np.outer(each @ unit, unit) for each in (motions, tangents))
    return np.array(chosen).reshape(-1, land.width)


def _groups(land: Landscape, live: Array, rng: random.Random | None) -> Iterator[Array]:
    """Mechanisms with few masses first, so that the largest is solved for; margins before joint tables."""
    system, frame = land.system, land.system.frame
    names = [frozenset(variable for variable, _ in units[0]) for units in land.supports]
    sizes = Counter(names[n] for n in land.owners[live & land.is_mass])
    order = sorted(sizes, key=lambda name: sizes[name] * (rng.uniform(0.2, 1) if rng else 1))
    for name in order:
        blocks = [n for n, own in enumerate(names) if own == name]
        stages: dict[tuple[int, float], list[int]] = {}
        for x in (x for n in blocks for x in system.blocks[n]):
            stage = len(frame.table(x) or ()), rng.randrange(3) if rng else 0
            stages.setdefault(stage, []).append(land.places[x])
        yield from (land.forms[stages[stage]] for stage in sorted(stages))
        yield _coordinates(land, live & np.isin(land.owners, blocks))
    if land.reals:
        yield _coordinates(land, ~land.is_mass)


def _coordinates(land: Landscape, which: Array) -> Array:
    result: Array = 1.0 * (np.flatnonzero(which)[:, None] == np.arange(land.width))
    return result


def _recognised(
    pinned: Region, position: Array, values: Sequence[Fraction], bits: int
) -> list[Fraction] | None:
    """The isolated solution, if it seems rational. Residuals are exact, so each step gains as many digits."""
    land = pinned.land
    live = ~land.is_mass | (position > ZERO)
    position = position * live
    signs = pinned.slack(position)[1] * pinned.equal
    inverse = np.linalg.pinv(pinned.jacobian(position, signs)[:, live], _RANK / 100)
    levels = {n: Fraction(pinned.levels[n]) * int(signs[n]) for n in np.flatnonzero(signs).tolist()}
    numerators, known = _whole(position * 2.0**40), 40
    while known < bits:
        heights = land.exact_heights(numerators, 1 << known)
        sums = sums_of(pinned.forms, numerators)
        errors = [
            *((heights[n] - level) * (1 << known) * int(signs[n]) for n, level in levels.items()),
            *(total - value * (1 << known) for total, value in zip(sums, values, strict=True)),
        ]
        if max(map(abs, errors), default=0) > 2**30:
            return None
        numerators, known = numerators << 24, known + 24
        numerators[live] -= _whole(inverse @ np.array(errors, float) * 2.0**24)
        if (fractions := _fractions(numerators, known)) is not None:
            return fractions
    return None


def _whole(numbers: Array) -> Array:
    return np.array(list(map(round, numbers.tolist())), object)


def _fractions(numerators: Array, known: int) -> list[Fraction] | None:
    """Fractions that are much closer to the numbers than fractions of their size come by chance."""
    fractions = []
    for numerator in numerators.tolist():
        number = Fraction(numerator, 1 << known)
        fractions.append(number.limit_denominator(1 << (known // 2 - 16)))
        if abs(fractions[-1] - number) * (1 << (known - 16)) > 1:
            return None
    return fractions
