"""Inequalities of independent latents, by inflation (Wolfe, Spekkens and Fritz 2019).

A larger model has two copies of each latent, and margins that are products of the original's probabilities.
If no joint law has those margins at a point, the dual of that linear program is an inequality that the point
breaks. The program is exponential in the number of copied variables.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from pchlogic.engines.lp import program as lp
from pchlogic.engines.polynomial import finner
from pchlogic.engines.system import Point, System, cells_of
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import linked
from pchlogic.kernel.frame import Cell, Setting, Table
from pchlogic.kernel.polynomials import Poly, integral, lone
from pchlogic.kernel.rules import Fact

MOST_EVENTS = 3_000  # rows of one linear program
SHARE = -1  # the unknown that says how far from the uniform law towards the point a joint law exists


class Copy(NamedTuple):
    cell: Cell
    reads: Setting  # which copy of each of its sources


Marks: TypeAlias = Mapping[Cell, Sequence[int]]  # the values that are told apart; the others count as one
Event: TypeAlias = tuple[tuple[Copy, int], ...]


def cuts(system: System, point: Point) -> list[Fact]:
    """An inequality of the frame that the point breaks, if some inflation shows one."""
    frame = system.frame
    if frame.diagram is None or not frame.diagram.latents or frame.theory.single_world:
        return []
    if (cut := finner.cut(system, point)) is not None:
        return [cut]
    if not all(isinstance(mass, Fraction) for law in point.laws for mass, _ in law):
        return []
    sources = system.prover.sources()
    scopes = {frozenset(cell for cell, _ in frame.table(x) or ()) for x in system.unknowns}
    for block in system.blocks:
        cells = cells_of(frame, block)
        for copies, marks in itertools.product(_inflations(cells, sources), _gradings(point, cells)):
            events = list(itertools.islice(_events(copies, marks, scopes), MOST_EVENTS + 1))
            if len(events) <= MOST_EVENTS and (cut := _cut(system, point, copies, events)) is not None:
                return [cut]
    return []


def _inflations(cells: Sequence[Cell], sources: Mapping[str, tuple[str, ...]]) -> Iterator[list[Copy]]:
    """Small ones first: one link cut, then the originals beside copies with one new source, with two, ..."""
    variables = list(dict.fromkeys(variable for variable, _ in cells))
    shared = {
        v: [s for s in sources[v] if any(s in sources[w] for w in variables if w != v)] for v in variables
    }

    def copy(cell: Cell, new: Sequence[str]) -> Copy:
        return Copy(cell, tuple((source, int(source in new)) for source in sources[cell[0]]))

    for variable in variables:
        for source in shared[variable]:
            yield [copy(cell, [source] if cell[0] == variable else []) for cell in cells]
    for most in range(1, 1 + max(map(len, shared.values()))):
        yield [
            copy(cell, new)
            for count in range(most + 1)
            for cell in cells
            for new in itertools.combinations(shared[cell[0]], count)
        ]


def _gradings(point: Point, cells: Sequence[Cell]) -> list[Marks]:
    """Each cell's likeliest value against the rest, and then all the values that it takes."""
    coarse, fine = {}, {}
    for cell in cells:
        masses = {v: point.probability(((cell, v),)) for v in range(point.frame.sizes[cell[0]])}
        taken = sorted((v for v in masses if masses[v]), key=lambda v: -float(masses[v]))
        coarse[cell], fine[cell] = taken[:1], taken[:-1] or taken
    return [coarse] if coarse == fine else [coarse, fine]


def _events(copies: Sequence[Copy], marks: Marks, scopes: set[frozenset[Cell]]) -> Iterator[Event]:
    """Those on marked values whose probability the original's tables give."""
    stack: list[tuple[tuple[Copy, ...], int]] = [((), 0)]
    while stack:
        budget.tick()
        chosen, start = stack.pop()
        for n in range(start, len(copies)):
            larger = (*chosen, copies[n])
            if all(_original(part, scopes) for part in _parts(larger)):
                stack.append((larger, n + 1))
                for values in itertools.product(*(marks[c.cell] for c in larger)):
                    yield tuple(zip(larger, values, strict=True))


def _parts(copies: Sequence[Copy]) -> list[list[Copy]]:
    """The independent parts of a set of copies."""
    return linked(copies, lambda copy: copy.reads)


def _original(part: Sequence[Copy], scopes: set[frozenset[Cell]]) -> bool:
    """Whether it reads one copy of each source, and so has the law of cells that the system speaks of."""
    reads = {read for copy in part for read in copy.reads}
    return len(dict(reads)) == len(reads) and any(all(c.cell in scope for c in part) for scope in scopes)


def _tables(event: Event) -> list[tuple[Table, Setting]]:
    values = dict(event)
    return [
        (tuple(sorted((c.cell, values[c]) for c in part)), tuple(sorted({r for c in part for r in c.reads})))
        for part in _parts(list(values))
    ]


def _cut(system: System, point: Point, copies: Sequence[Copy], events: Sequence[Event]) -> Fact | None:
    """Going from the uniform law towards the point, the facet at which joint laws cease."""
    frame, places = system.frame, {copy: n for n, copy in enumerate(copies)}
    sizes = [frame.sizes[copy.cell[0]] for copy in copies]
    tables = list(map(_tables, events))
    known = {table: point.probability(table) for table in {table for parts in tables for table, _ in parts}}
    rows = []
    for n, event in enumerate(events):
        uniform = Fraction(1, math.prod(sizes[places[copy]] for copy, _ in event))
        wanted = math.prod(known[table] for table, _ in tables[n])
        assert isinstance(wanted, Fraction)
        rows.append(lp.Row({n: 1, SHARE: uniform - wanted}, -uniform, True))
    numbered = {n: tuple((places[copy], value) for copy, value in event) for n, event in enumerate(events)}
    program = lp.Program(sizes, numbered, [*rows, lp.Row({SHARE: -1}, 1)])
    guess = program.estimate({SHARE: -1})
    if guess is not None and guess.value < -1 + 1e-9:
        return None
    best = program.minimise({SHARE: -1})
    if not isinstance(best, lp.Optimum) or best.value == -1:
        return None
    weights: Poly = {(n,): -m for n, m in enumerate(best.multipliers[: len(rows)]) if m}
    offset = sum(weight * rows[n].constant for (n,), weight in weights.items()) - best.value
    terms = [
        (weight, [(lone(frame.unknown(table)), reads) for n in name for table, reads in tables[n]])
        for name, weight in integral({**weights, (): offset} if offset else weights)[1].items()
    ]
    return system.prover.inflation(terms)
