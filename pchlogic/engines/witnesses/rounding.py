"""Round masses for a witness that must meet equations, such as two models that agree.

The mechanisms stay, and the masses are the unknowns. One after another is pinned to 0 or to a simple
fraction, while a local search moves the rest back onto the solutions, as a dive does in integer programming.
The last masses follow from the equations, and are simple if the pins were. A pin costs a few dense solves.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.numeric.floats import FloatSystem
from pchlogic.engines.numeric.local_search import ZERO, project, region
from pchlogic.engines.prover.models import belongs, satisfies
from pchlogic.engines.system import Law, Point, System, cells_of
from pchlogic.engines.witnesses.tidying import roughness
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Formula
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.polynomials import scale
from pchlogic.kernel.premises import statement
from pchlogic.kernel.rules import Prover
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.theory import Agrees, Data, Positive, Theory
from pchlogic.models import reals
from pchlogic.models.elaboration import core_model
from pchlogic.models.scm import Model

_STEPS = 800_000
_GRIDS = (4, 6, 12, 8, 4, 6, 12, 10, 24)  # one for each dive
_MARGIN = 2.0**-8  # by which strict signs must hold, unless they hold by less at the start
_LONGEST = 100_000  # denominator that is recognised


def rounded(model: Model, theory: Theory, goal: Formula, wanted: Callable[[Model], bool] = bool) -> Model:
    """No rougher, and as it is if data set the masses. `wanted` may only ask which of them are 0."""
    best, positive = model, replace(theory, assumptions=(Positive(),))
    formula = core.Every((goal, *map(statement, theory.assumptions)))
    if theory.says(Data) or theory.says(Agrees) or not satisfies(model, formula):
        return model

    def allowed(position: Array) -> bool:
        even = masses.model([Fraction(int(each > ZERO)) for each in position])
        return wanted(even) and (not theory.says(Positive) or belongs(even, positive))

    with suppress(budget.GaveUp, OverflowError, np.linalg.LinAlgError), budget.within(steps=_STEPS):
        masses = _Masses(model, formula)
        for seed, grid in enumerate(_GRIDS):
            position = _dive(masses.floats, masses.start, grid, allowed, random.Random(seed))
            found = masses.model([Fraction(each).limit_denominator(_LONGEST) for each in position])
            if roughness(found) < roughness(best) and satisfies(found, goal) and belongs(found, theory):
                best = found
            if not roughness(best):
                break
    budget.tick(0)
    return best


class _Masses:
    """The signs that make a formula true in a model, as polynomials in the masses of its noise."""

    def __init__(self, model: Model, formula: Formula) -> None:
        self._model, written = model, core_model(model)
        # Each block becomes a variable without edges, whose values are the numbers of its rows.
        domains = {str(n): tuple(range(len(block.masses))) for n, block in enumerate(model.noise)}
        noise = (
            replace(block, masses={row: core.chance([(name, k)]) for k, row in enumerate(block.masses)})
            for name, block in zip(domains, written.noise, strict=True)
        )
        general = replace(written, noise=tuple(noise))
        prover = Prover(Frame(Theory(domains, Diagram(tuple(domains))), (), tuple(domains), None))
        laws: list[Law] = [
            [(mass, {(name, ()): k}) for k, mass in enumerate(block.masses.values())]
            for name, block in zip(domains, model.noise, strict=True)
        ]
        point, encoder, facts = Point(prover.frame, laws), Encoder(prover.frame), []
        for atom in dict.fromkeys(_true_atoms(model, formula)):
            term = core.replaced(
                atom.term, lambda m: general.polynomial(m.quantity) if isinstance(m, core.Mean) else None
            )
            above, below = encoder.term(term).sides()
            side = reals.sign(point.at(above)) or reals.sign(point.at(below))
            facts.append(prover.suppose(scale(above, side), atom.relation.replace("!=", ">")))
        system = System(prover).plus(facts)
        if not system.signs:
            raise budget.GaveUp("no mass matters")
        self._places = [int(cells_of(prover.frame, block)[0][0]) for block in system.blocks]
        self.floats = FloatSystem(system, [[unit for _, unit in laws[n]] for n in self._places])
        self.start = np.array([mass for n in self._places for mass, _ in laws[n]], float)

    def model(self, weights: Sequence[Fraction]) -> Model:
        noise, left = list(self._model.noise), iter(weights)
        for n in self._places:
            own = dict(zip(noise[n].masses, left, strict=False))
            noise[n] = replace(noise[n], masses={row: w / sum(own.values()) for row, w in own.items()})
        return replace(self._model, noise=tuple(noise))


def _true_atoms(model: Model, formula: Formula) -> Iterator[Atom]:
    """Of a disjunction, those of its first part that holds."""
    if isinstance(found := shape(formula), Atom):
        yield found
    elif isinstance(found, core.Every):
        yield from (atom for part in found.parts for atom in _true_atoms(model, part))
    else:
        yield from _true_atoms(model, next(part for part in found.parts if satisfies(model, part)))


def _dive(
    floats: FloatSystem, start: Array, grid: int, allowed: Callable[[Array], bool], rng: random.Random
) -> Array:
    """First some masses are dropped, and then the others are pinned, small blocks first as a rule."""
    area, position = region(floats, 1), start
    area = replace(area, levels=area.levels * np.minimum(_MARGIN, floats.heights(start) / 2))

    def pin(n: int, value: float) -> bool:
        nonlocal area, position
        forms, values = np.vstack([area.forms, np.arange(floats.width) == n]), np.append(area.values, value)
        pinned = replace(area, forms=forms, values=values)
        moved = project(pinned, np.where((forms[-1] > 0) & (value == 0), 0, position), revive=value > 0)
        if moved is None or (((moved > ZERO) != (position > ZERO)).any() and not allowed(moved)):
            return False
        area, position = pinned, moved
        return True

    for n in sorted(range(floats.width), key=lambda n: start[n] * rng.random()):
        if position[n] < 1 - ZERO:
            pin(n, 0)
    # From masses that are nearly even, no pin squeezes the others.
    even = project(area, floats.normalised((position > ZERO) * [rng.uniform(1, 2) for _ in position]))
    position = even if even is not None and ((even > ZERO) == (position > ZERO)).all() else position
    sizes = floats.totals @ (position > ZERO)
    ranks = [size * rng.uniform(0.3, 1) for size in sizes]
    for n in sorted(range(floats.width), key=lambda n: (ranks[floats.owners[n]], rng.random())):
        jacobian = area.jacobian(position, 1.0 * area.equal)
        along = np.arange(floats.width) == n
        budget.tick(100 + jacobian.size * len(jacobian) // 1_000)
        if np.linalg.norm(along - np.linalg.pinv(jacobian, 1e-9) @ (jacobian @ along)) > 1e-6:  # it can move
            any(
                pin(n, value)
                for value in _near(position[n], grid * math.ceil(sizes[floats.owners[n]] / grid))
            )
    return position


def _near(value: float, grid: int) -> list[float]:
    """The two nearest points between 0 and 1 on the grid, and then on finer ones."""
    grids = ([k / parts for k in range(1, parts)] for parts in (grid, 2 * grid, 6 * grid))
    nearest = (sorted(points, key=lambda at: abs(at - value))[:2] for points in grids)
    return list(dict.fromkeys(at for points in nearest for at in points))
