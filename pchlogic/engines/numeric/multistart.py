"""Multistart local search for a rational solution that has few units, or a locally largest aim.

The starts are pseudo-random with fixed seeds, and each level of effort triples their number.
"""

import enum
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pchlogic.engines.lp.blocks import Block
from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.numeric import urns
from pchlogic.engines.numeric.floats import FloatSystem, Units
from pchlogic.engines.numeric.local_search import SOLVED, ZERO, Region, ascend, project, region, thin
from pchlogic.engines.numeric.repair import repair
from pchlogic.engines.system import Point, System, cells_of, has_equation, has_non_linear_inequality, numbered
from pchlogic.kernel import budget

STARTS = 3  # at the least effort
GENERATIONS = 6  # of urns, at the least effort
ROUNDING = 200_000  # steps
UNITS = 800  # of a block; a larger one is sampled
# By which strict signs hold; powers of 2, because a repair may take them as exact.
MARGINS = (2.0**-6, 2.0**-9, 2.0**-14)
_TRIALS = 16  # to drop units
_BITS = 300  # of precision in a repair, at the least effort


class Irrational(enum.Enum):
    PROBABLY = "there are solutions in floats, and they resist repair"


def solve(system: System, effort: int) -> Point | None:
    return found if isinstance(found := search(system, effort), Point) else None


def search(system: System, effort: int) -> Point | Irrational | None:
    """More effort also allows longer fractions, and comes closer to an end that is only approached."""
    starts, care, rng = STARTS * 3 ** min(effort, 8), min(effort, 4), random.Random(effort + 1)
    floats = _floats(system, rng)
    bits, repairs, from_urns = (
        _BITS << care,
        1 + care,
        urns.suit(floats) and has_non_linear_inequality(system),
    )
    for start in range(starts):
        # The aim's denominators are cleared, so a climb from below 0 can end where they vanish.
        area = region(floats, MARGINS[start % len(MARGINS)], aiming=start % 2 == 1)
        weights = [rng.gammavariate(4 if start == 0 else 1, 1) for _ in range(floats.width)]
        first = floats.normalised(np.array(weights))
        if from_urns and start % 3 < 2:
            if isinstance(closest := urns.evolved(floats, starts + start, GENERATIONS << care), Point):
                return closest
            first, area = closest, _no_stricter(area, closest)
        position = project(area, first, revive=True)
        if position is None:
            continue
        if floats.aim is None:
            point, repairs = _simple(area, position, bits, rng), repairs - 1
        else:
            point = _highest(region(floats, 2.0 ** -(14 + 3 * care)), position, bits, rng)
        if point is not None or not repairs:
            return point or Irrational.PROBABLY
    return None


def briefly(system: System) -> Point | None:
    """An urn or, where equations need it, one start from the urn that came closest."""
    floats = _floats(system, rng := random.Random(0))
    if not urns.suit(floats):
        return None
    if isinstance(closest := urns.evolved(floats, 0, GENERATIONS), Point):
        return closest
    if not has_equation(system):
        return None
    area = _no_stricter(region(floats, MARGINS[1]), closest)
    position = project(area, closest, revive=True)
    return None if position is None else _simple(area, position, _BITS, rng)


def _floats(system: System, rng: random.Random) -> FloatSystem:
    return FloatSystem(system, [_support(system, block, rng) for block in system.blocks])


def _no_stricter(area: Region, position: Array) -> Region:
    """With margins that suit the sizes of the rows at this position. They stay powers of 2."""
    heights = abs(area.floats.heights(position))
    small = np.where(heights > ZERO, 2.0 ** np.frexp(heights)[1] / 16, 1)
    return replace(area, levels=np.minimum(area.levels, small))


def rounded(system: System, point: Point) -> Point:
    """A rational solution with simple fractions near the given one, or else that one."""
    laws = [point.laws[point.homes[cells_of(system.frame, block)[0]]] for block in system.blocks]
    with suppress(budget.GaveUp, OverflowError), budget.within(steps=ROUNDING):
        floats = FloatSystem(system, [[unit for _, unit in law] for law in laws])
        position = np.array([*(m for law in laws for m, _ in law), *map(point.value, floats.reals)], float)
        area = region(
            floats, 2.0 ** np.frexp(abs(floats.heights(position))[floats.strict].min(initial=1))[1] / 4
        )
        return (_simple if floats.aim is None else _highest)(area, position, _BITS, random.Random(0)) or point
    return point


def _simple(area: Region, position: Array, bits: int, rng: random.Random) -> Point | None:
    sparse = thin(area, position, _TRIALS)
    return repair(area, sparse, bits) or repair(area, position, bits) or repair(area, position, bits, rng)


def _highest(area: Region, position: Array, bits: int, rng: random.Random) -> Point | None:
    floats = area.floats
    top = ascend(area, position)
    if floats.heights(top)[floats.aim] < 100 * SOLVED:
        return None
    if (point := repair(area, top, bits) or repair(area, top, bits, rng)) is not None:
        return point
    # The top seems irrational, but a face of more dimensions has rational points close to it.
    for share in (1e-7, 1e-4):
        near = project(area, top + share * (position - top))
        if near is not None and floats.heights(near)[floats.aim] > 0 and (point := repair(area, near, bits)):
            return point
    return None


def _support(system: System, block: Sequence[int], rng: random.Random) -> Units:
    """One unit of each kind or, if they are too many, a sample with some in each table."""
    sizes, tables = numbered(system.frame, block)
    cells, events = cells_of(system.frame, block), list(tables.values())
    units = Block(sizes, events).listed(UNITS)
    if units is None:
        parts = (dict(events[n % len(events)]) for n in range(max(UNITS, 2 * len(events))))
        units = [tuple(part.get(n, rng.randrange(size)) for n, size in enumerate(sizes)) for part in parts]
    return [dict(zip(cells, unit, strict=True)) for unit in units]
