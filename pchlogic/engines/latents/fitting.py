"""A solution of a system by fitting latents: small ones first, from seeded random starts.

The models with finite latents are a part of what a diagram allows, so finding nothing here proves nothing.
Latents of some finite size always suffice (Rosset, Gisin and Wolfe 2018), but far larger ones than are tried.
Each start costs one ascent (`ascent.py`), and a promising one a rounding (`rounding.py`).
"""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pchlogic.engines.latents.arrays import Kernels, LatentModel, Part, draws
from pchlogic.engines.latents.ascent import Ascent, State, essential
from pchlogic.engines.latents.rounding import rational
from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.system import Point, System
from pchlogic.engines.tasks import NotApplicable, Task, attempt
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import unknowns
from pchlogic.kernel.theory import Positive
from pchlogic.models.assembly import assemble
from pchlogic.models.expressions import Rows, mechanism_for
from pchlogic.models.mechanisms import pruned
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Domains, Outcome, Quantity, Table, Value, fresh

ENGINE = "small-latents"
STATES = (1, 60, 200, 200, 400, 400, 800)  # joint values of a variable's latents, at successive starts
WIDER = 20  # times as many for all the latents of a district
STARTS = 40
MOST_ENTRIES = 20_000_000  # of the derivatives of all constraints by all the entries of the kernels
MOST_ROWS = 200_000  # of the table that turns a variable's own noise into its value
FLAT = 32  # the rows up to which a mechanism is one table, or an expression
NOISY = 20  # values of noise that make it worth enlarging a second latent
SMALL = 1e-3  # entries below this may be meant for 0
TIE = 1e-10  # heights that floats cannot tell apart
CLOSE = 1e-5  # heights that differ by less are taken for the same optimum

T = TypeVar("T")
_POOLS = ThreadpoolController()


def solve(system: System, patient: bool) -> Task[Point]:
    """A point with its model, once two starts agree on how large the aim can be.

    Unless it is `patient`, it gives up after a few starts, or where two agree that there is no solution.
    """
    tables_only = all(map(system.frame.table, system.unknowns))
    if not system.unknowns or not tables_only or system.frame.theory.parameters:
        raise NotApplicable
    # A descent asks again with a higher threshold, and then gets other starts.
    rng = random.Random(patient + hash(system.aim.sign.poly.get((), 0) if system.aim else 0))
    ascent = Ascent(LatentModel(essential(system)))
    best: list[State] = []  # those of the greatest height so far
    for start in range(len(STATES) - 1, STARTS) if patient else range(len(STATES) - 1):
        found = _attempt(partial(_climbed, ascent, start, rng))
        gain = -math.inf if found is None else found.height - (best[0].height if best else 0)
        if found is not None and gain > -CLOSE:
            best = [found] if gain > CLOSE else [*best, found]
        if best and (
            system.aim is None or len(best) > 1 or (start > 3 and gain < CLOSE) or start == len(STATES) - 2
        ):
            yield
            if point := _attempt(partial(_finished, ascent, best)):
                return point
            if not patient and best[0].height < CLOSE:
                break
            best = []
        yield
    raise budget.GaveUp("no model was found with latents of few values")


def _attempt(work: Callable[[], T | None]) -> T | None:
    # The matrices are small, and on a busy machine the threads of BLAS make their products five times slower.
    with _POOLS.limit(limits=1, user_api="blas"):
        return attempt(ENGINE, work, math.inf)


def _climbed(ascent: Ascent, start: int, rng: random.Random) -> State | None:
    states = STATES[start] if start < len(STATES) else rng.choice(STATES[1:])
    shapes = ascent.model.shapes(_sizes(ascent.model, states, rng, start / len(STATES)))
    budget.fit(sum(map(math.prod, shapes)) * (len(ascent.facts) + 1), MOST_ENTRIES, "numbers in a matrix")
    draws = np.random.RandomState(rng.getrandbits(32))
    state = ascent.state([draws.gamma(3, 1, shape) for shape in shapes], 0.1 * ascent.loose)
    near = ascent.settled(state, 1e-3)
    return ascent.climbed(near, 1.4 if start < 3 else 1.25) if near and ascent.model.system.aim else near


def _sizes(model: LatentModel, states: int, rng: random.Random, spread: float) -> dict[str, int]:
    """A latent is meant to tell its child with the most cells how the others respond."""
    system, cells = model.system, {part.name: len(part.cells) for part in model.parts}
    aimed = {
        cell[0]
        for x in (unknowns(system.aim.sign.poly) if system.aim else model.unknowns)
        for cell, _ in system.frame.table(x) or ()
    }
    wanted: dict[str, float] = {}
    for name, group in model.latents:
        *others, most = sorted(math.log2(system.frame.sizes[v]) * cells[v] for v in group)
        wanted[name] = 3 * 2 ** min(sum(others), 3.5) if others else most + 1
        wanted[name] = wanted[name] if aimed.intersection(group) else min(wanted[name], 4)
        wanted[name] = max(min(wanted[name], 4), wanted[name] * 2 ** (min(spread, 1) * rng.uniform(-1, 1.5)))
    sizes = dict.fromkeys(wanted, 2)
    for district in range(len(model.tables)):
        own = [part.name for part in model.parts if not part.cells and part.district == district]
        budget.fit(2 ** len(own), 2 * STATES[-1], "joint values of latents")
        while short := [name for name in own if sizes[name] < wanted[name]]:
            name = min(short, key=lambda name: sizes[name] / wanted[name] ** 0.7)
            sizes[name] += 1
            contexts = max(math.prod(sizes[each] for each in part.reads) for part in model.parts)
            if contexts > states or math.prod(map(sizes.__getitem__, own)) > WIDER * states:
                sizes[name] -= 1
                break
    return sizes


def _finished(ascent: Ascent, best: Sequence[State]) -> Point | None:
    doubts = 1  # faces at the threshold, of which floats cannot tell on which side they lie
    for state in _faces(ascent, best):
        doubts -= state.height < TIE
        if state.height < -TIE or doubts < 0:
            break
        if (exact := rational(ascent, state)) is not None:
            with suppress(budget.TooLarge):  # another face, or another start, may have less noise
                return replace(exact[1], model=_model(ascent, state, exact[0]))
    return None


def _faces(ascent: Ascent, best: Sequence[State]) -> Iterator[State]:
    """Those that the ascents were heading for. Last comes one just inside, where rounding is easy."""

    def sparse(state: State | None, aiming: bool = True) -> State | None:
        return state and ascent.snapped(ascent.at_vertices(state, aiming=aiming), 1e-8)

    def absorbing(state: State, latent: int) -> State | None:
        with suppress(budget.TooLarge):
            merged = sparse(ascent.state(model.absorbed(state.kernels, latent), state.slack))
            return merged if merged and merged.height > state.height - 1e-9 else None
        return None

    model = ascent.model
    for state in best:
        if (face := sparse(sparse(ascent.snapped(state, 1e-6)))) is not None:
            # Two entries whose product should be 0 both fall, and so neither falls far.
            if any(((kernel > 0) & (kernel < SMALL)).any() for kernel in face.kernels):
                barer = sparse(ascent.snapped(face, SMALL))
                face = barer if barer and barer.height > face.height - TIE else face
            # Once a latent holds its children's noise, the equations are affine in all of those together, and
            # the model has fewer units.
            first, *others = sorted(range(len(model.latents)), key=lambda n: -_noise(model, face.kernels, n))
            if merged := absorbing(face, first):
                second = max(others, key=lambda n: _noise(model, merged.kernels, n), default=first)
                twice = absorbing(merged, second) if _noise(model, merged.kernels, second) > NOISY else None
                yield from filter(None, [twice, merged])
            yield face
    blurred = ascent.state(
        [kernel + 2e-5 for kernel in best[-1].kernels], best[-1].slack + 1e-5 * ascent.loose
    )
    if inside := sparse(ascent.settled(blurred), aiming=False):
        yield inside


def _noise(model: LatentModel, kernels: Kernels, latent: int) -> int:
    """About how many values the noise of its children has."""
    pairs = zip(model.parts, kernels, strict=True)
    children = (kernel for part, kernel in pairs if part.cells and model.parts[latent].name in part.reads)
    return math.prod(1 + int(((kernel > 0).sum(axis=2) - 1).sum()) for kernel in children)


def _sheets(ascent: Ascent, state: State, n: int) -> list[list[int]]:
    """The cells of a variable that can share a draw: all of them, unless that would change some row."""
    kernel = state.kernels[n]
    if len(sheets := ascent.model.parts[n].sheets(kernel.shape[2])) > 1:
        coupled = sum(
            share * ascent.state([*state.kernels[:n], picks, *state.kernels[n + 1 :]], state.slack).errors
            for share, picks in draws(kernel)
        )
        if abs(coupled - state.errors).max() > 1e-10:
            return sheets
    return [list(range(kernel.shape[1]))]


def _model(ascent: Ascent, state: State, kernels: Kernels) -> Model:
    """Of exact kernels, which `state` has in floats."""
    model = ascent.model
    theory, sizes = model.system.frame.theory, model.sizes(kernels)
    ranges = {**theory.domains, **{name: tuple(range(size)) for name, size in sizes.items()}}
    rest = {v: values for v, values in theory.domains.items() if all(v != part.name for part in model.parts)}
    idle = assemble(rest, {}, [], spread=theory.says(Positive))
    noise, mechanisms = list(idle.noise), dict(idle.mechanisms)
    for n, (part, kernel) in enumerate(zip(model.parts, kernels, strict=True)):
        if part.cells:
            taken = [*ranges, *(name for block in noise for name in block.names)]
            own, mechanisms[part.name] = _mechanism(part, kernel, _sheets(ascent, state, n), ranges, taken)
            noise += own
        else:
            noise.append(Noise((part.name,), {(u,): Fraction(mass) for u, mass in enumerate(kernel.flat)}))
    return pruned(Model(idle.name, theory.domains, tuple(noise), mechanisms))


def _mechanism(
    part: Part, kernel: Array, sheets: Sequence[Sequence[int]], ranges: Domains, taken: Sequence[str]
) -> tuple[list[Noise], Quantity]:
    """The parents and the latents choose a law, and a draw for the cell's sheet picks a value from that."""
    domain = ranges[part.name]
    inputs = [*(parent for parent, _ in part.cells[0][1]), *part.reads]
    laws: dict[tuple[int, tuple[Fraction, ...]], int] = {}  # by sheet and cumulative masses
    chosen: dict[tuple[Value, ...], int] = {}
    for context, latents in enumerate(itertools.product(*map(ranges.__getitem__, part.reads))):
        for n, sheet in enumerate(sheets):
            for cell in sheet:
                budget.tick(10)
                sums = tuple(itertools.accumulate(kernel[context, cell]))
                law = n if any(0 < total < 1 for total in sums) else 0, sums
                parents = (ranges[parent][value] for parent, value in part.cells[cell][1])
                chosen[(*parents, *latents)] = laws.setdefault(law, len(laws))
    cuts = [
        sorted({Fraction(0), Fraction(1), *(c for m, sums in laws if m == n for c in sums)})
        for n in range(len(sheets))
    ]
    noise: list[Noise] = []
    for own in cuts:
        name = fresh(f"U_{part.name}", taken, [block.names[0] for block in noise])
        noise.append(
            Noise((name,), {(u,): Fraction(b - a) for u, (a, b) in enumerate(itertools.pairwise(own))})
        )
    budget.fit(len(laws) * math.prod(len(block.masses) for block in noise), MOST_ROWS, "rows in a mechanism")
    rolls = list(itertools.product(*(range(len(block.masses)) for block in noise)))
    picked: Rows = {
        (k, *draw): domain[sum(total <= cuts[n][draw[n]] for total in sums)]
        for (n, sums), k in laws.items()
        for draw in rolls
    }
    names = [block.names[0] for block in noise]
    if len(rolls) == 1:
        return [], _written(
            inputs, {key: picked[(k, *rolls[0])] for key, k in chosen.items()}, ranges, domain
        )
    if len(chosen) * len(rolls) <= FLAT:
        rows = {(*key, *draw): picked[(k, *draw)] for key, k in chosen.items() for draw in rolls}
        ranges = {**ranges, **{block.names[0]: block.values(block.names[0]) for block in noise}}
        return noise, _written([*inputs, *names], rows, ranges, domain)
    choice = _written(inputs, chosen, ranges, range(len(laws)))
    return noise, Table((choice, *map(Outcome, names)), picked)


def _written(inputs: Sequence[str], rows: Rows, ranges: Domains, domain: Sequence[Value]) -> Quantity:
    """These rows follow no pattern, so a search for a short expression would be long and in vain."""
    size = math.prod(len(ranges[name]) for name in inputs)
    if len(rows) <= FLAT or size > MOST_ROWS:
        return mechanism_for(inputs, rows, ranges, domain)
    budget.tick(size)
    keys = itertools.product(*map(ranges.__getitem__, inputs))
    return Table(tuple(map(Outcome, inputs)), {key: rows.get(key, domain[0]) for key in keys})
