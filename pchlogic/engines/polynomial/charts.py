"""Ways to write a system in weights that are not negative, so that Pólya's test can read it.

The weights are the masses of units, or those of the chain rule. Polynomials are made homogeneous in them, as
Pólya (1928) requires, which multiplies out each monomial over all the units of its blocks.
"""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from flint import fmpq, fmpq_mpoly_ctx

from pchlogic.engines.polynomial.orthant import Form, Lemma, Orthant
from pchlogic.engines.system import ONE, Point, System, cells_of, degree
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Cell, Frame, Table
from pchlogic.kernel.polynomials import Poly, add, constant, integral, lone, subtract, unknowns
from pchlogic.kernel.rules import Fact

MOST_AXES = 40


@dataclass(frozen=True)
class Chart:
    orthant: Orthant
    lemmas: Sequence[Lemma]
    ceilings: Sequence[Lemma]  # upper bounds on weights
    axes: Sequence[int]  # the unknown on each
    laws: Sequence[Mapping[Table, Poly]]  # for each block, the weights of its units

    def point(self, values: Sequence[fmpq]) -> Point | None:
        """None if these weights give no laws."""
        frame = self.orthant.prover.frame
        weights = {x: Fraction(int(v.p), int(v.q)) for x, v in zip(self.axes, values, strict=False)}
        at, laws = Point(frame, [], values=dict(weights)).at, []
        for law in self.laws:
            masses = {unit: cast(Fraction, at(weight)) for unit, weight in law.items()}
            if min(masses.values()) < 0 or not (total := sum(masses.values())):
                return None
            laws.append([(mass / total, dict(unit)) for unit, mass in masses.items() if mass])
        return Point(frame, laws, {x: value for x, value in weights.items() if not frame.table(x)})


def last_cells(system: System) -> list[tuple[Cell | None, ...]]:
    """Ways to choose one cell or none in each block, first those that promise the shortest polynomials."""
    tables = {x: dict(table) for x in system.unknowns if (table := system.frame.table(x))}
    monomials = [m for fact in system.signs if degree(fact.sign.poly) > 1 for m in fact.sign.poly]

    def ranked(block: Sequence[int], cells: Sequence[Cell]) -> list[Cell | None]:
        def terms(last: Cell | None) -> tuple[int, int]:
            budget.tick(3 * len(block) + 2 * len(monomials))
            sizes = {cell: system.frame.sizes[cell[0]] for cell in cells}
            lengths = {
                x: math.prod(size for cell, size in sizes.items() if cell != last and cell not in tables[x])
                * (sizes[last] if last and tables[x].get(last) == 0 else 1)
                for x in block
            }
            return sum(math.prod(lengths.get(x, 1) for x in m) for m in monomials), sum(lengths.values())

        return sorted([None, *cells[::-1]], key=terms) if len(cells) > 1 else [None]

    choices = list(map(ranked, system.blocks, _cells(system)))
    return [tuple(each[n % len(each)] for each in choices) for n in range(max(map(len, choices), default=1))]


def _cells(system: System) -> list[list[Cell]]:
    return [cells_of(system.frame, block) for block in system.blocks]


def chart(system: System, last: Sequence[Cell | None]) -> Chart:
    """A block's weights are the masses of its units, unless one cell is put `last` in the chain rule."""
    prover, frame = system.prover, system.frame
    images: dict[int, Poly] = {x: lone(x) for x in system.unknowns}
    totals: dict[int, Poly] = {}  # for a table whose block is made homogeneous, the weights that add up to 1
    laws: list[Mapping[Table, Poly]] = []
    sides: list[Fact] = []
    ceilings: list[Fact] = []
    for block, cells, cell in zip(system.blocks, _cells(system), last, strict=True):
        if len(block) == 1:
            table, rest = frame.table(block[0]) or (), subtract(ONE, lone(block[0]))
            other = tuple((cell, (value + 1) % frame.sizes[cell[0]]) for cell, value in table)
            laws.append({other: rest, table: lone(block[0])})
            ceilings.append(prover.mean(rest))
            continue
        units = _units(frame, cells, cell)
        laws.append(units)
        total = add(units.values())
        sides.append(prover.combine([(ONE, [])], total))
        ceilings += (prover.mean(weight) for weight in units.values() if len(weight) > 1)
        for x in block:
            images[x] = add(
                weight for unit, weight in units.items() if set(frame.table(x) or ()) <= set(unit)
            )
            totals[x] = total
    weights = (weight for law in laws for weight in law.values())
    axes = unknowns({monomial: 1 for poly in (*images.values(), *weights) for monomial in poly})
    if len(axes) > MOST_AXES:
        raise NotApplicable
    ring = fmpq_mpoly_ctx.get(("x", len(axes) + 1))
    places = {x: ring.gen(n) for n, x in enumerate(axes)}

    def form(poly: Poly) -> Form:
        budget.tick(5 * len(poly))
        terms = (math.prod((places[x] for x in m), start=ring.constant(int(c))) for m, c in poly.items())
        return sum(terms, ring.constant(0))

    def given(written: Form, relation: str, recipe: functools.partial[Fact]) -> Lemma:
        return Lemma(written, relation, frozenset(), recipe)

    signs = {
        n: given(places[x], ">=", functools.partial(prover.mean, lone(x)))
        for n, x in enumerate(axes)
        if frame.table(x)
    }
    orthant = Orthant(
        prover, ring, {n: functools.partial(int, x) for n, x in enumerate(axes)}, signs, len(axes)
    )
    forms = {x: form(image) for x, image in images.items()}
    groups = [(set(block), form(totals[block[0]])) for block in system.blocks if block[0] in totals]

    def restated(fact: Fact, written: Form) -> Fact:
        content = integral(fact.sign.poly)[0]
        return prover.combine([(constant(1 / Fraction(content)), [fact])], orthant.poly(written))

    def plain(fact: Fact) -> Lemma:
        return Lemma(form(fact.sign.poly), fact.sign.relation, frozenset(), lambda: fact)

    lemmas = list(map(plain, sides))
    for fact in (fact for fact in system.signs if fact.sign.relation != "!="):
        poly = integral(fact.sign.poly)[1]
        tops = [max((sum(x in block for x in m) for m in poly), default=0) for block, _ in groups]
        written = ring.constant(0)
        for monomial, c in poly.items():
            padding = [
                total
                for (block, total), top in zip(groups, tops, strict=True)
                for _ in range(top - sum(x in block for x in monomial))
            ]
            term = ring.constant(c)
            for factor in (*map(forms.__getitem__, monomial), *padding):
                budget.tick(3 + len(term) * len(factor) // 4)
                term *= factor
            written += term
        lemmas.append(given(written, fact.sign.relation, functools.partial(restated, fact, written)))
    return Chart(orthant, lemmas, list(map(plain, ceilings)), axes, laws)


def _units(frame: Frame, cells: Sequence[Cell], last: Cell | None) -> dict[Table, Poly]:
    """The mass of each unit. Where `last` has its first value, that is a margin less the other masses."""
    ranges = [range(frame.sizes[variable]) for variable, _ in cells]
    if math.prod(map(len, ranges)) > MOST_AXES:
        raise NotApplicable
    tables = [tuple(zip(cells, values, strict=True)) for values in itertools.product(*ranges)]
    masses = {table: lone(frame.unknown(table)) for table in tables}
    if last is not None:
        for table in (table for table in tables if (last, 0) in table):
            rest = tuple(entry for entry in table if entry[0] != last)
            others = (masses[other] for other in tables if other != table and set(rest) < set(other))
            masses[table] = subtract(lone(frame.unknown(rest)), add(others))
    return masses
