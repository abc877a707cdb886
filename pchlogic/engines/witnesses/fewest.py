"""A witness with the fewest units: Z3 is asked for one with 1 unit, then with 2, and so on.

A unit is a joint value of all the noise that has positive mass. Independent districts multiply their numbers.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pchlogic.engines.prover.framing import Footprint
from pchlogic.engines.prover.search import Search
from pchlogic.engines.solver import z3_worker
from pchlogic.engines.solver.smtlib import applied
from pchlogic.engines.solver.transcription import Transcript, frames, premises
from pchlogic.engines.system import ONLY_A_RELAXATION, Point
from pchlogic.engines.witnesses.realisation import realise
from pchlogic.engines.witnesses.tidying import unit_count
from pchlogic.kernel import budget
from pchlogic.kernel.core import Every, Formula
from pchlogic.kernel.frame import Cell, Frame
from pchlogic.kernel.theory import Positive
from pchlogic.models.scm import Model


@dataclass(frozen=True)
class Fewest:
    model: Model | None  # None unless it has fewer units than the witness that was known
    least: int  # no witness has fewer units
    doubt: str | None = None  # why the witness may have more than it needs
    by_solver: bool = False  # whether it took Z3 to rule out fewer

    @property
    def assurance(self) -> str:
        if self.doubt is not None:
            known = f"It needs at least {self.least}. " * (self.least > 1)
            return f"{known}That fewer are impossible could not be shown: {self.doubt}."
        return f"Fewer are impossible{', which rests on Z3' * self.by_solver}."


def fewest(search: Search, goal: Formula, known: int, least: int = 1) -> Fewest:
    """The goal is known to have a witness with `known` units, and none with fewer than `least`."""
    theory = search.theory
    footprint, positive = Footprint(theory, goal), theory.says(Positive)
    if positive:  # a unit gives one assignment
        least = max(least, math.prod(map(len, theory.domains.values())))
    evident = least
    try:
        while least < known:
            covering = frames(footprint, tuple(theory.domains) if positive else footprint.variables)
            relaxed = False
            for point in (point for frame in covering for point in _points(frame, goal, least)):
                if unit_count(small := realise(point)) <= least and search.admits(small, goal):
                    return Fewest(small, least, by_solver=least > evident)
                relaxed = True
            if relaxed:
                return Fewest(None, least, ONLY_A_RELAXATION)
            least += 1
    except budget.GaveUp as cause:
        return Fewest(None, least, str(cause))
    return Fewest(None, least, by_solver=least > evident)


def _points(frame: Frame, goal: Formula, count: int) -> Iterator[Point]:
    """Solutions with that many units, one for each way to share them out among independent groups."""
    script = Transcript()
    script.enter(frame, "")
    script.require(script.claim(Every((goal, *premises(frame)))))
    groups = _groups(frame, sorted({cell for table in script.tables.values() for cell, _ in table}))
    for cells in groups:
        script.independences(cells)
    common = script.lines
    for sizes in _factorisations(count, len(groups)):
        script.lines = list(common)
        if (point := _solve(script, groups, sizes)) is not None:
            yield point


def _solve(script: Transcript, groups: Sequence[Sequence[Cell]], sizes: Sequence[int]) -> Point | None:
    """The responses of the units are Booleans, and their masses reals."""
    frame = script.frame
    masses = [script.simplex(f"p{g}_", size) for g, size in enumerate(sizes)]
    responses: dict[tuple[str, Cell], str] = {}
    for cells, own in zip(groups, masses, strict=True):
        script.require(f"(> {own[-1]} 0.0)")
        for heavier, lighter in itertools.pairwise(own):
            script.require(f"(>= {heavier} {lighter})")
        for mass, (n, cell) in itertools.product(own, enumerate(cells)):
            responses[mass, cell] = _response(script, f"{mass}_c{n}", frame.sizes[cell[0]])
        for x, table in script.tables.items():
            if table[0][0] in cells:
                budget.tick()
                tests = {m: applied("and", (f"{responses[m, c]}_{v}" for c, v in table)) for m in own}
                total = applied("+", (f"(ite {test} {mass} 0.0)" for mass, test in tests.items()))
                script.require(f"(= {script.name(x)} {total})")
    names = [*itertools.chain(*masses), *responses.values(), *script.parameters.values()]
    values = z3_worker.solve(str(script), names)
    if values is None:
        return None
    laws = [
        [(values[m], {cell: int(values[responses[m, cell]]) for cell in cells}) for m in own]
        for cells, own in zip(groups, masses, strict=True)
    ]
    return Point(frame, laws, {frame.unknown(p): values[name] for p, name in script.parameters.items()})


def _groups(frame: Frame, cells: Sequence[Cell]) -> list[list[Cell]]:
    """Sets of cells whose laws are independent in every model."""
    assert frame.diagram is not None
    present = {variable for variable, _ in cells}
    districts = [tuple(present)] if frame.theory.single_world and cells else frame.diagram.districts(present)
    return [[cell for cell in cells if cell[0] in district] for district in districts]


def _response(script: Transcript, name: str, size: int) -> str:
    """A real that holds the position of a value, and a test `name_v` for each position."""
    flags = [f"{name}_b{v}" for v in range(size - 1)]
    script.lines += (f"(declare-const {flag} Bool)" for flag in flags)
    for v in range(size):
        test = applied("and", [*(f"(not {flag})" for flag in flags[:v]), *flags[v : v + 1]], "true")
        script.lines.append(f"(define-fun {name}_{v} () Bool {test})")
    position = f"{size - 1}.0"
    for v in reversed(range(size - 1)):
        position = f"(ite {flags[v]} {v}.0 {position})"
    script.require(f"(= {script.declare(name)} {position})")
    return name


def _factorisations(number: int, length: int) -> Iterator[tuple[int, ...]]:
    if number == 1:
        yield (1,) * length
        return
    for place, first in itertools.product(reversed(range(length)), range(number, 1, -1)):
        if number % first == 0:
            rests = _factorisations(number // first, length - place - 1)
            yield from ((*(1,) * place, first, *rest) for rest in rests)
