"""Local search in floating point: onto the solutions, up the aim along them, and towards fewer units.

The first is the Levenberg-Marquardt method (Marquardt 1963), at one dense linear solve an iteration. The
second is sequential linear programming in a trust region. Neither is sure to find what is there.
"""

from dataclasses import dataclass, replace

import numpy as np
from highspy import Highs, MatrixFormat, ObjSense

from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.lp.proposals import run, simplex_solver
from pchlogic.engines.numeric.floats import FloatSystem
from pchlogic.kernel import budget

SOLVED = 1e-13  # the length of a residual that counts as none
ZERO = 1e-9  # a mass or a slack below this is taken to vanish
_STEPS = 80
_FAR = 1e6  # a real beyond this is on its way to infinity


@dataclass(frozen=True)
class Region:
    """Where rows reach their `levels`, exactly if `equal`, and `forms` have their `values`."""

    floats: FloatSystem
    levels: Array  # minus infinity for a row that is left out
    equal: Array
    forms: Array
    values: Array

    def slack(self, position: Array) -> tuple[Array, Array]:
        """Of each row over its level, and the sign that makes a row that must not vanish positive."""
        heights = self.floats.heights(position)
        signs = np.where(self.floats.nonzero & (heights < 0), -1.0, 1.0)
        return heights * signs - self.levels, signs

    def residual(self, position: Array) -> tuple[Array, Array]:
        """And the factor of each row's slope in it: 0 for an inequality that holds."""
        slack, signs = self.slack(position)
        active = self.equal | (slack < 0)
        return np.concatenate([slack[active], self.forms @ position - self.values]), signs * active

    def jacobian(self, position: Array, factors: Array) -> Array:
        return np.vstack([(self.floats.slopes(position) * factors[:, None])[factors != 0], self.forms])


def region(floats: FloatSystem, margin: float, *, aiming: bool = False) -> Region:
    """The solutions at which strict signs hold by the margin; the aim is one of them only if `aiming`."""
    levels = margin * floats.strict
    if floats.aim is not None and not aiming:
        levels[floats.aim] = -np.inf
    return Region(floats, levels, floats.equal, floats.totals, np.ones(len(floats.totals)))


def project(area: Region, position: Array, *, revive: bool = False) -> Array | None:
    """A nearby position of the region, by Levenberg-Marquardt. A mass of 0 stays so, unless `revive`."""
    is_mass = area.floats.is_mass
    residual, factors = area.residual(position)
    errors, damping = [float(np.linalg.norm(residual))], 0.1 if revive else 0.001
    while (error := errors[-1]) > SOLVED:
        budget.tick()
        patience = 12 if revive else 4
        if len(errors) > 4 * _STEPS or (len(errors) > patience and error > 0.7 * errors[-patience]):
            return None
        jacobian = area.jacobian(position, factors)
        # Small masses move little, which keeps a step from running into the boundary of the simplex.
        ease = np.where(is_mass, position + revive * min(error, 0.02), 1 + position**2)
        for _ in range(6):
            moved = _step(jacobian, residual, position, ease, is_mass, damping * error**1.5 + 1e-14)
            after = area.residual(moved)
            if (new := float(np.linalg.norm(after[0]))) < error:
                break
            damping *= 10
        else:
            return None
        position, (residual, factors), damping = moved, after, damping / 4
        errors.append(new)
    return position


def _step(
    jacobian: Array, residual: Array, position: Array, ease: Array, is_mass: Array, damping: float
) -> Array:
    """Masses that would turn negative stop at 0, and the others make up for it."""
    start = moved = position
    for _ in range(4):
        budget.tick(60 + jacobian.size * (30 + len(jacobian)) // 10_000)
        weighted = jacobian * ease
        gram = weighted @ jacobian.T
        gram.flat[:: len(gram) + 1] += damping * (1 + gram.diagonal())
        moved = start - np.linalg.solve(gram, residual + jacobian @ (start - position)) @ weighted
        if not (negative := is_mass & (moved < 0)).any():
            break
        start, ease, moved = (np.where(negative, 0, each) for each in (start, ease, moved))
    return moved


def ascend(area: Region, position: Array) -> Array:
    """A local maximum of the aim: linear programs in a trust region, each followed by a way back."""
    floats, radius = area.floats, 1.0
    highs = simplex_solver()
    height = float(floats.heights(position)[floats.aim])
    for _ in range(_STEPS):
        step, gain = _direction(highs, area, position, radius)
        if gain < SOLVED / 100 or radius < ZERO or abs(position).max() > _FAR:
            break
        target = np.where(floats.is_mass & (position + step < SOLVED), 0, position + step)
        moved = project(area, target)
        reached = -np.inf if moved is None else float(floats.heights(moved)[floats.aim])
        if reached - height < gain / 4:
            radius = min(radius, abs(step).max()) / 3
        elif reached - height > gain * 3 / 4:
            radius = min(2 * radius, 1)
        if moved is not None and reached > height:
            position, height = moved, reached
    return position


def _direction(highs: Highs, area: Region, position: Array, radius: float) -> tuple[Array, float]:
    """The best step for the linearised rows, and what it promises. The program counts in radii."""
    budget.tick()
    floats = area.floats
    slack, signs = area.slack(position)
    slopes = floats.slopes(position) * signs[:, None]
    matrix = np.vstack([slopes, area.forms])
    level = np.zeros(len(area.forms))
    lower = np.concatenate([np.where(area.equal, 0, -np.maximum(slack, 0) / radius), level])
    upper = np.concatenate([np.where(area.equal, 0, np.inf), level])
    reach = np.where(floats.is_mass, 1, 1 + abs(position))
    floor = np.where(floats.is_mass, np.maximum(-1, -position / radius), -reach)
    rows, columns = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(len(matrix)))
    shape = floats.width, len(matrix), len(rows), int(MatrixFormat.kRowwise), int(ObjSense.kMaximize), 0.0
    costs = slopes[floats.aim] / (abs(slopes[floats.aim]).max() or 1)
    entries = starts.astype(np.int32), columns.astype(np.int32), matrix[rows, columns]
    highs.passModel(*shape, costs, floor, reach, lower, upper, *entries, np.zeros(floats.width, np.int32))
    if not run(highs):
        return 0 * position, 0.0
    step = radius * np.array(highs.getSolution().col_value)
    return step, float(slopes[floats.aim] @ step)


def thin(area: Region, position: Array, trials: int) -> Array:
    """With the lightest units dropped, many at a time while that works."""
    floats = area.floats
    area = replace(area, levels=area.levels / 2)
    needed, share = ~floats.is_mass | floats.positive(), 0.5
    for _ in range(trials):
        light = np.flatnonzero(~needed & (position > 0) & (position < 1 - ZERO))
        if not len(light):
            break
        dropped = light[position[light].argsort()][: max(1, int(share * len(light)))]
        sparse = position.copy()
        sparse[dropped] = 0
        if (moved := project(area, floats.normalised(sparse))) is not None:
            position = moved
        elif len(dropped) > 1:
            share /= 2
        else:
            needed[dropped] = True
    return position
