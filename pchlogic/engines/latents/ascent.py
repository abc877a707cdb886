"""A local optimum of a system's aim among models with finite latents, in floating point.

This is natural-gradient ascent (Amari 1998) with multiplicative updates. Each step is projected on the
linearised constraints, which costs one dense solve in as many unknowns as there are constraints. The steps
grow as the gradient fades, so some thirty of them bring the entries that should be 0 close to it. Linear
programs, one mechanism at a time, then leave few entries that are neither 0 nor 1.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from highspy import Highs, MatrixFormat, ObjSense

from pchlogic.engines.latents.arrays import Kernels, LatentModel
from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.lp.proposals import run, simplex_solver
from pchlogic.engines.lp.rationals import independent
from pchlogic.engines.numeric.floats import Rows
from pchlogic.engines.system import ONE, System, degree
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import unknowns
from pchlogic.kernel.rules import Fact

ROUNDS = 120  # of one ascent
STRIDE = 2.0  # the most by which a step changes the logarithm of an entry
FLOOR = 1e-10  # under an entry during the ascent, so that it can come back
ASTRAY = 3e-2  # the most by which a step may miss a constraint
MARGIN = 2.0**-16  # by which strict inequalities hold
SOLVED = 1e-13
STALLED = 1e-6  # the gain of eight rounds at which the ascent ends


@dataclass(frozen=True)
class State:
    kernels: Kernels
    slack: Array  # of each constraint; 0 for an equation
    weights: list[Array]
    values: Array
    errors: Array  # of the constraints with their slack, and last the height of the aim

    @property
    def error(self) -> float:
        return float(abs(self.errors[:-1]).max(initial=0))

    @property
    def height(self) -> float:
        return float(self.errors[-1])


def essential(system: System) -> System:
    """Short tables first, and without what the rest implies.

    That is inequalities on tables whose values are stated, and equations that are sums of others.
    """
    frame = system.frame
    facts = sorted(
        system.signs,
        key=lambda fact: max((len(frame.table(x) or ()) for x in unknowns(fact.sign.poly)), default=0),
    )
    equations = [fact for fact in facts if fact.sign.relation == "="]
    known = {xs[0] for f in equations if degree(f.sign.poly) == 1 and len(xs := unknowns(f.sign.poly)) == 1}
    normals = [frame.normal(fact.sign.poly) for fact in equations]
    matrix = [[poly.get(m, 0) for poly in normals] for m in dict.fromkeys(itertools.chain(*normals))]
    basis = {equations[n] for n in independent(matrix, len(normals))}

    def needed(fact: Fact) -> bool:
        if fact.sign.relation == "=":
            return fact in basis
        return fact is system.aim or not known.issuperset(unknowns(fact.sign.poly))

    return replace(system, signs=tuple(filter(needed, facts)))


class Ascent:
    def __init__(self, model: LatentModel) -> None:
        self.model, system = model, model.system
        self.facts = [f for f in system.signs if f is not system.aim and f.sign.relation != "!="]
        polys = [*(fact.sign.poly for fact in self.facts), system.aim.sign.poly if system.aim else ONE]
        places = {x: n for n, x in enumerate(model.unknowns)}
        self.rows = Rows(polys, places, np.full(len(places), 0.25))
        relations = np.array([fact.sign.relation for fact in self.facts], str)
        self.loose, self.strict = relations != "=", relations == ">"

    def state(self, kernels: Kernels, slack: Array) -> State:
        kernels = [kernel / kernel.sum(axis=2, keepdims=True) for kernel in kernels]
        weights = self.model.weights(kernels)
        values = self.model.values(weights)
        errors = self.rows.heights(values) - np.append(slack + MARGIN * self.strict, 0)
        return State(kernels, slack, weights, values, errors)

    def slopes(self, state: State) -> list[Array]:
        """For each kernel, the derivatives of the rows by the logarithms of its entries, each taken alone."""
        gradients, found = self.rows.gradients(state.values).T, []
        for part, kernel, weight in zip(self.model.parts, state.kernels, state.weights, strict=True):
            own = gradients[self.model.spans[part.district]]
            if part.cells:
                own = (part.incidence[:, :, None] * own[:, None, :]).reshape(len(own), -1)
            budget.tick(60 + own.size // 300 + kernel.size * len(state.errors) // 70)
            found.append((weight @ own).reshape(*kernel.shape, -1))
        return found

    def _directions(self, state: State) -> tuple[Array, Array, Array, Array]:
        """Back to the constraints, and up the aim along them; the multipliers of that; and the metric."""
        slopes = [
            (slope - kernel[..., None] * slope.sum(axis=2, keepdims=True)).reshape(kernel.size, -1)
            for slope, kernel in zip(self.slopes(state), state.kernels, strict=True)
        ]
        jacobian = np.vstack([*slopes, -np.eye(len(state.slack), len(state.errors)) * state.slack[:, None]])
        contexts = zip(self.model.contexts(state.kernels), state.kernels, strict=True)
        metric = np.concatenate([*((mass[:, None, None] * k).ravel() for mass, k in contexts), state.slack])
        budget.tick(250 + jacobian.size * len(state.errors) // 20_000 + len(state.errors) ** 3 // 10_000)
        natural = jacobian / np.maximum(metric, 1e-200)[:, None]
        gram = jacobian.T @ natural
        damping = 1e-13 * gram.trace() + 1e-3 * state.error**2 + 1e-200
        sides = np.stack([state.errors[:-1], gram[:-1, -1]], axis=1)
        back, up = -np.linalg.solve(gram[:-1, :-1] + damping * np.eye(len(sides)), sides).T
        up = np.append(up, 1)
        return natural[:, :-1] @ back, natural @ up, up, metric

    def _moved(self, state: State, step: Array, floor: float) -> State:
        arrays = [*state.kernels, state.slack]
        factors = np.split(np.exp(step.clip(-STRIDE, STRIDE)), np.cumsum([each.size for each in arrays[:-1]]))
        *kernels, slack = (
            np.maximum(each * factor.reshape(each.shape), floor)
            for each, factor in zip(arrays, factors, strict=True)
        )
        return self.state(kernels, slack * self.loose)

    def settled(self, state: State, error: float = SOLVED) -> State | None:
        """On the constraints, by Newton's method. An entry that is 0 stays so."""
        errors = []
        while state.error > error:
            errors.append(state.error)
            if len(errors) > 6 and state.error > 0.7 * errors[-6]:
                return None
            back, _, _, metric = self._directions(state)
            state = self._moved(state, back / max(1, 2 * math.sqrt(metric @ back**2)), 0)
        return state

    def climbed(self, state: State, haste: float) -> State | None:
        """From near the constraints to near a local optimum. Each good step is `haste` times the last."""
        rate, merits = 0.0, []
        for _ in range(ROUNDS):
            back, up, multipliers, metric = self._directions(state)
            rate = rate or 0.3 / math.sqrt(metric @ up**2 + 1e-12)
            merits.append(state.errors @ multipliers)
            if len(merits) > 12 and abs(merits[-1] - merits[-8]) < STALLED:
                break
            for trial in range(5):
                moved = self._moved(state, back + rate * up, FLOOR)
                if moved.errors @ multipliers > merits[-1] - 1e-12 and moved.error < ASTRAY:
                    state, rate = moved, rate * (1 if trial else haste)
                    break
                rate /= 2
            else:
                if state.error < 1e-6 or (nearer := self.settled(state, state.error / 10)) is None:
                    break
                state = nearer
        return self.settled(state, 1e-7)

    def snapped(self, state: State, least: float) -> State | None:
        """With entries below `least` at 0, and without the values of latents that then have no mass."""
        kernels = [np.where(kernel < least, 0, kernel) for kernel in state.kernels]
        return self.settled(
            self.state(self.model.trimmed(kernels), np.where(state.slack < least, 0, state.slack))
        )

    def at_vertices(self, state: State, *, aiming: bool) -> State:
        """Each sheet of each kernel in turn goes to a vertex of what keeps the constraints as they are.

        The aim rises if `aiming`, and else stays as it is too.
        """
        highs = simplex_solver()
        for n, part in enumerate(self.model.parts):
            for sheet in part.sheets(state.kernels[n].shape[2]):
                kernel = state.kernels[n].copy()
                open_ = (kernel > 0) & ((kernel > 0).sum(axis=2, keepdims=True) > 1)
                open_[:, np.setdiff1d(np.arange(kernel.shape[1]), sheet)] = False
                if not open_.any():
                    continue
                present = kernel[open_]
                slopes = self.slopes(state)[n][open_].T / present
                laws = np.unique(np.flatnonzero(open_) // kernel.shape[2], return_inverse=True)[1]
                slopes /= np.maximum(abs(slopes).max(axis=1, keepdims=True), 1e-9)
                if (
                    best := _vertex(highs, slopes[-1], slopes[:-1] if aiming else slopes, laws, present)
                ) is not None:
                    kernel[open_] = np.where(best < 1e-11, 0, best)
                    state = self.state([*state.kernels[:n], kernel, *state.kernels[n + 1 :]], state.slack)
        return state


def _vertex(highs: Highs, gains: Array, rows: Array, laws: Array, present: Array) -> Array | None:
    """The best masses that keep these rows, and the total of each law, at their present values."""
    matrix = np.hstack([rows.T, np.ones((len(present), 1))])
    columns, places = np.nonzero(abs(matrix) > 1e-12)
    entries = matrix[columns, places]
    places = np.where(places < len(rows), places, len(rows) + laws[columns])
    sides: Array = np.bincount(places, entries * present[columns])
    shape = len(present), len(sides), len(entries), int(MatrixFormat.kColwise), int(ObjSense.kMaximize), 0.0
    starts = np.searchsorted(columns, np.arange(len(present)))
    sparse = starts.astype(np.int32), places.astype(np.int32), entries
    zero: Array = np.zeros(len(present))
    highs.setOptionValue("primal_feasibility_tolerance", 1e-9)
    highs.passModel(*shape, gains, zero, zero + np.inf, sides, sides, *sparse, zero.astype(np.int32))
    return np.array(highs.getSolution().col_value) if run(highs) else None
