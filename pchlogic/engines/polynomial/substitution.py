"""Changes of coordinates, until the coefficients show that some constraint fails, or that all of them hold.

The unknowns are weights that are not negative. A constraint of degree 1 in one of them is *absorbed*: its
slack takes the place of that weight, so that it holds all over the new orthant. Where the signs of its
coefficients are open, they are split on first, as in a cylindrical decomposition (Collins 1975) whose
sections are rational functions. Where nothing is linear, two weights are compared, as in difference
substitution. Each case ends in the test of Pólya (1928). The cases can be exponentially many, so short
attempts try other charts and other orders.
"""

from __future__ import annotations

import itertools
import math
import random
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from pchlogic.engines.numeric.multistart import rounded
from pchlogic.engines.polynomial.cases import Case, Closed
from pchlogic.engines.polynomial.charts import Chart, chart, last_cells
from pchlogic.engines.polynomial.orthant import Form, Lemma, Orthant, Swell, direction
from pchlogic.engines.registry import ENGINES, working
from pchlogic.engines.system import Point, System
from pchlogic.engines.tasks import NotApplicable, Task, attempt, patiently
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Cell
from pchlogic.kernel.rules import Fact

ENGINE = "substitution"
LONG = 1_000_000  # steps for writing a chart or a proof, which is not done again
ROUND = 8  # attempts, after which they get twice as many steps and may make moves that are twice as dear
MOST_DEPTH = 60  # of moves, one inside another
STRIDE = 5  # moves between the places from which a failed search is tried once more
DEAR = 150  # the cost at which a search fails, but for the last of a round
NOISE = 1  # in the logarithm of a cost, once a search has failed or its chart comes round again
PROJECTING = 0.1  # the cost of a term that projection adds
LAST_RESORT = 1e9
SAMPLES = 3  # of a case that has solutions


def solve(system: System) -> Task[Fact | Point]:
    """Pauses after each attempt."""
    with working(ENGINE):
        lasts = last_cells(system)
    starts: dict[Hashable, Chart] = {}
    for turn in itertools.count():
        last = lasts[turn // 2 % len(lasts)]
        try:
            if last not in starts:
                starts[last] = yield from patiently(ENGINE, partial(_start, system, last), LONG)
        except Closed as closed:
            found: Lemma | Point | None = closed.proof
        else:
            search = partial(_Search(turn, noisy=turn >= 2 * len(lasts)).run, system, starts[last])
            found = attempt(ENGINE, search, ENGINES[ENGINE].steps * 2 ** (turn // ROUND))
        if isinstance(found, Point):
            return rounded(system, found)
        if found is not None:
            return (yield from patiently(ENGINE, partial(_written, found), LONG))
        yield
    raise AssertionError


def _start(system: System, last: tuple[Cell | None, ...], _: int) -> Chart:
    """A chart, without the weights that are 0 and the quotients that the system has named."""
    start = chart(system, last)
    case, ceilings = Case(start.orthant, start.lemmas), start.ceilings
    while (found := _definition(case)) is not None:
        equation, axis = found
        ceilings = [case.orthant.without(each, axis, equation, case.orthant.one) for each in ceilings]
        case = Case(*case.absorbing(equation, axis))
    # An upper bound that the system makes strict can wait like the others, but shows a margin to be positive.
    orthant = case.orthant
    strict = [each for each in case.open if each.strict and any(each.form == c.form for c in ceilings)]
    case = Case(orthant, [_margin(orthant, each) if each in strict else each for each in case.lemmas])
    ceilings = [next((each for each in strict if each.form == c.form), c) for c in ceilings]
    return replace(start, orthant=case.orthant, lemmas=case.lemmas, ceilings=ceilings)


def _definition(case: Case) -> tuple[Lemma, int] | None:
    """The shortest equation that makes a weight 0, or that can be solved for an axis without a sign."""
    for each in sorted((each for each in case.open if each.relation == "="), key=lambda each: len(each.form)):
        for axis in (axis for axis in each.axes if each.degrees[axis] == 1):
            is_zero = len(each.form) == len(each.axes) == 1
            if (is_zero or axis not in case.orthant.signs) and case.solves(each, axis):
                return each, axis
    return None


def _margin(orthant: Orthant, ceiling: Lemma) -> Lemma:
    masses = (orthant.signs[n] for n in ceiling.axes if direction(ceiling.form.derivative(n)) < 0)
    return orthant.crossed(*((each, orthant.one) for each in (ceiling, *masses)))


def _written(proof: Lemma, _: int) -> Fact:
    return proof.fact


class _Solvable(Exception):
    """Every point of some case meets all the constraints that were kept."""

    def __init__(self, orthant: Orthant) -> None:
        super().__init__()
        self.orthant = orthant


@dataclass(frozen=True)
class _Split:
    form: Form  # is positive, or is not


@dataclass(frozen=True)
class _Absorb:
    lemma: Lemma
    axis: int


@dataclass(frozen=True)
class _Ends:
    """A weight that one constraint alone holds, to the first power, may as well be very large or 0."""

    lemma: Lemma
    axis: int


@dataclass(frozen=True)
class _Project:
    axis: int


_Move: TypeAlias = tuple[float, _Split | _Absorb | _Ends | _Project]  # with a guess at its cost


class _Search:
    """One attempt. Even turns also project weights away."""

    def __init__(self, turn: int, noisy: bool) -> None:
        self.turn, self.random = turn, random.Random(turn)
        self.projects = turn % 2 == 0
        self.noise = NOISE if noisy else 0

    def run(self, system: System, start: Chart) -> Lemma | Point | None:
        """Each upper bound on a weight multiplies the cases, so they join only as solutions break them.

        The first to join is the one that most samples break, and if that is not enough, all do.
        """
        kept: list[Lemma] = []
        while True:
            try:
                return self.refuted(start.orthant, [*start.lemmas, *kept], 0)
            except Swell:
                return None
            except _Solvable as solvable:
                samples = [solvable.orthant.sample(self.random) for _ in range(SAMPLES)]
            for point in map(start.point, samples) if system.rational else ():
                if point is not None and all(map(point.meets, system.signs)):
                    if system.aim is not None:  # any point at all would be a poor answer
                        raise NotApplicable
                    return point
            left = [each for each in start.ceilings if each not in kept]
            broken = Counter(each for sample in samples for each in left if not each.holds(sample))
            if not broken:
                if self.projects:
                    return None
                raise NotApplicable
            kept += left if kept else [broken.most_common(1)[0][0]]

    def refuted(self, orthant: Orthant, lemmas: Sequence[Lemma], depth: int) -> Lemma:
        try:
            case = Case(orthant, lemmas)
        except Closed as closed:
            return closed.proof
        if depth % STRIDE == STRIDE - 1:
            with suppress(Swell):
                return self._moved(case, depth)
            self.noise = NOISE
        return self._moved(case, depth)

    def _moved(self, case: Case, depth: int) -> Lemma:
        if not case.open:
            raise _Solvable(case.orthant)
        orthant, prover = case.orthant, case.orthant.prover
        cost, move = self._cheapest(case)
        if depth > MOST_DEPTH or (cost > DEAR * 2 ** (self.turn // ROUND) and self.turn % ROUND != ROUND - 1):
            raise Swell
        if isinstance(move, _Absorb):
            return self.refuted(*case.absorbing(move.lemma, move.axis), depth + 1)
        if isinstance(move, _Project):
            linear = (each for each in case.open if each.degrees[move.axis] == 1)
            return self.refuted(orthant.forgetting(move.axis, *linear), case.projected(move.axis), depth + 1)
        form = move.form if isinstance(move, _Split) else move.lemma.form.derivative(move.axis)
        kept = [each for each in case.lemmas if isinstance(move, _Split) or each is not move.lemma]
        if isinstance(move, _Ends):
            orthant = orthant.forgetting(move.axis, move.lemma)
        tag = frozenset([object()])
        above = Lemma(form, ">", tag, lambda: prover.suppose(orthant.poly(form), ">"))
        first = self.refuted(orthant, [*kept, above], depth + 1)
        if not tag <= first.needs:
            return first
        below = Lemma(-form, ">=", first.needs - tag, lambda: prover.conclude(above.fact, first.fact))
        if isinstance(move, _Ends):
            below = orthant.at_zero(move.lemma, move.axis, below)
        return self.refuted(orthant, [*kept, below], depth + 1)

    def _cheapest(self, case: Case) -> _Move:
        """A move costs at least its size, so most are never looked at closely."""
        best: _Move = min((_blunt(case, lemma) for lemma in case.open), key=lambda move: move[0])
        for axis in case.orthant.signs if self.projects and best[0] >= 0 else ():
            if (move := _projection(case, axis)) is not None:
                cost = move[0] * self.random.lognormvariate(0, self.noise)
                best = min(best, (cost, move[1]), key=lambda move: move[0])
        options = []
        for n, lemma in enumerate(case.open):
            for axis in (axis for axis in lemma.axes if lemma.degrees[axis] == 1 and lemma.irreducible):
                size = _size(case, lemma, axis) * self.random.lognormvariate(0, self.noise)
                options.append((size, n, axis))
        for size, n, axis in sorted(options):
            if size < best[0] and (move := _linear(case, case.open[n], axis)) and size * move[0] < best[0]:
                best = size * move[0], move[1]
        return best


def _private(case: Case, lemma: Lemma, axis: int) -> bool:
    alone = not any(each.degrees[axis] for each in case.open if each is not lemma)
    if not alone or lemma.relation == "=" or (own := case.orthant.signs.get(axis)) is None:
        return False
    return lemma.strict or not (own.strict or any(each.degrees[axis] for each in case.positive))


def _size(case: Case, lemma: Lemma, axis: int) -> float:
    """How much absorbing it would add to the polynomials."""
    budget.tick(5 + len(case.open))
    terms = len(lemma.form)
    growth = sum(
        len(each.form) * terms ** (each.degrees[axis] / 2) for each in case.open if each.degrees[axis]
    )
    if _private(case, lemma, axis):
        return 0
    if axis not in case.orthant.signs:
        return terms
    return (terms + math.sqrt(growth)) * (0.3 if lemma.relation == "=" else 1)


def _blunt(case: Case, lemma: Lemma) -> _Move:
    """A move that needs no axis of degree 1."""
    orthant, form = case.orthant, lemma.form
    if orthant.evident(form):  # so each of its terms is 0
        weak = ([n for n in lemma.axes if row[n] and not orthant.signs[n].strict] for row in form.monoms())
        axis = min(weak, key=len)[0]
        return -1, _Absorb(lemma, axis) if len(form) == form.total_degree() == 1 else _Split(
            orthant.ring.gen(axis)
        )
    if not lemma.irreducible:
        factor = min((factor for factor, _ in lemma.factors), key=len)
        return 2 * len(factor), _Split(sign.form if (sign := case.sign(factor)) else factor)
    if free := [n for n in lemma.axes if n not in orthant.signs]:
        return LAST_RESORT, _Split(orthant.ring.gen(free[0]))
    ordered = sorted(lemma.axes, key=lambda n: -lemma.degrees[n])
    a, b, *_ = [*map(orthant.ring.gen, ordered), 1]
    return LAST_RESORT * len(form), _Split(a - b)


def _linear(case: Case, lemma: Lemma, axis: int) -> _Move | None:
    """The next step towards absorbing it, and how many times dearer its case splits make that."""
    if _private(case, lemma, axis):
        return 1, _Ends(lemma, axis)
    if lemma.relation == "=" and case.solves(lemma, axis):
        return 1, _Absorb(lemma, axis)
    initial, rest = lemma.form.derivative(axis), lemma.form.subs({axis: 0})
    own = case.orthant.signs.get(axis) if lemma.relation != "=" else None
    if doubts := case.doubts(initial) + (case.doubts(rest) if own else []):
        return None if any(map(case.sign, doubts)) else (3 ** len(doubts), _Split(min(doubts, key=len)))
    if own and direction(initial) < 0 and (lemma.strict or not own.strict):
        return (1, _Absorb(lemma, axis)) if lemma.strict else (3, _Split(own.form))
    if isinstance(positive := case.positive_or_doubt(initial), Lemma):
        return 1, _Absorb(lemma, axis)
    return 2, _Split(positive)


def _projection(case: Case, axis: int) -> _Move | None:
    holders = [each for each in case.open if each.degrees[axis]]
    if not holders or any(each.degrees[axis] > 2 or each.relation == "=" for each in holders):
        return None
    if (quadratics := sum(each.degrees[axis] == 2 for each in holders)) not in (0, 2):
        return None
    slopes, shapes = zip(*(each.slope(axis) for each in holders), strict=True)
    directions = list(map(direction, slopes))
    signed = [sign * shape for sign, shape in zip(directions, shapes, strict=True) if shape != 1]
    if not all(directions) or (quadratics and sum(signed) != 0):
        return None
    pairs = directions.count(-1) * (directions.count(1) + 1)
    cost = PROJECTING * (1 + pairs) * sum(len(each.form) for each in holders) / len(holders)
    doubt = next(
        (found for found in map(case.positive_or_doubt, slopes) if not isinstance(found, Lemma)), None
    )
    return (cost, _Project(axis)) if doubt is None else (2 * cost, _Split(doubt))
