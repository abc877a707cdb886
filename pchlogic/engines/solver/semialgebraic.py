"""Z3 on one real for each kind of unit that the polynomials can tell apart.

Its procedure (Jovanović and de Moura 2012) is complete, and doubly exponential in the number of reals.
"""

import itertools
from collections.abc import Mapping, Sequence
from fractions import Fraction

from pchlogic.engines.numeric.multistart import rounded
from pchlogic.engines.solver import z3_worker
from pchlogic.engines.solver.smtlib import Script, applied, sign_text
from pchlogic.engines.system import Hearsay, Outcome, Point, System
from pchlogic.kernel import budget
from pchlogic.kernel.core import Parameter, Term
from pchlogic.kernel.frame import Cell, Frame, Quotient
from pchlogic.kernel.polynomials import Monomial, Rational, integral
from pchlogic.models import reals

Kind = tuple[Mapping[Cell, int], frozenset[int]]  # a unit, and the tables that hold at it

MOST_UNITS = 1 << 17
MOST_KINDS = 5_000
SIMPLE = 100  # a solution with a larger denominator is rounded


def solve(system: System, effort: int) -> Outcome:
    encoding = Encoding(system)
    values = z3_worker.solve(str(encoding.script), encoding.names, seed=effort if effort % 2 else 0)
    if values is None:
        return Hearsay.SOLVER
    laws = [[(values[name], unit) for name, unit in law if reals.sign(values[name])] for law in encoding.laws]
    point = Point(system.frame, laws, {x: values[name] for x, name in encoding.reals.items()})
    if all(isinstance(value, Fraction) and value.denominator <= SIMPLE for value in values.values()):
        return point
    return rounded(system, point)


class Encoding:
    """A system as SMT-LIB."""

    def __init__(self, system: System) -> None:
        self.script, frame = Script(_no_leaf), system.frame
        self.laws: list[list[tuple[str, Mapping[Cell, int]]]] = []
        self.reals: dict[int, str] = {}
        self.texts: dict[int, str] = {}
        for block in system.blocks:
            named = [
                (self.script.declare(f"p{len(self.laws)}_{n}"), kind)
                for n, kind in enumerate(kinds(system, block))
            ]
            self.laws.append([(name, unit) for name, (unit, _) in named])
            self.script.require(f"(= 1.0 {applied('+', (name for name, _ in named), '0.0')})")
            for name, _ in named:
                self.script.require(f"(>= {name} 0.0)")
            for x in block:
                self.texts[x] = applied("+", (name for name, (_, tables) in named if x in tables), "0.0")
        for x in system.unknowns:
            meaning = frame.meanings[x]
            if isinstance(meaning, Parameter | Quotient):
                self.texts[x] = self.reals[x] = self.script.declare(f"r{x}")
            elif not isinstance(meaning, tuple):
                self.texts[x] = self.script.term(meaning)
        self.names = [*(name for law in self.laws for name, _ in law), *self.reals.values()]
        for fact in system.signs:
            self.script.require(sign_text(fact.sign, self.texts.__getitem__))


def kinds(system: System, block: Sequence[int]) -> list[Kind]:
    """One unit of the block for each way to move the polynomials, less those that must have no mass."""
    frame = system.frame
    empty = {
        x
        for fact in system.signs
        if fact.sign.relation == "="
        and all(len(m) == 1 for m in fact.sign.poly)
        and frame.nonnegative(fact.sign.poly)
        for (x,) in fact.sign.poly
    }
    # Mass can move between two units unnoticed if every coefficient of every derivative rates them alike.
    forms: dict[tuple[int, Monomial], dict[int, Rational]] = {}
    members = set(block)
    for n, fact in enumerate(system.signs):
        for monomial, c in fact.sign.poly.items():
            for x in members.intersection(monomial):
                at = monomial.index(x)
                forms.setdefault((n, monomial[:at] + monomial[at + 1 :]), {})[x] = c * monomial.count(x)
    distinct = list({frozenset(integral({(x,): c for x, c in f.items()})[1].items()) for f in forms.values()})
    found: dict[tuple[int, ...], Kind] = {}
    for unit, tables in units(frame, block, empty):
        budget.fit(len(found), MOST_KINDS, "kinds of unit for the solver")
        found.setdefault(
            tuple(sum(c for (x,), c in form if x in tables) for form in distinct), (unit, tables)
        )
    return list(found.values())


def units(frame: Frame, block: Sequence[int], empty: set[int]) -> list[Kind]:
    """A unit for each set of tables that can hold together, built one cell at a time."""
    tables = {x: dict(frame.table(x) or ()) for x in block}
    cells = list(dict.fromkeys(itertools.chain(*(tables[x] for x in block))))
    last = {x: max(map(cells.index, table)) for x, table in tables.items()}
    states: dict[frozenset[int], Mapping[Cell, int]] = {frozenset(block): {}}
    for n, cell in enumerate(cells):
        grown: dict[frozenset[int], Mapping[Cell, int]] = {}
        for value in range(frame.sizes[cell[0]]):
            budget.fit(len(grown), MOST_UNITS, "units for the solver")
            lost = {x for x, table in tables.items() if table.get(cell, value) != value}
            for alive, unit in states.items():
                if not any(last[x] == n for x in empty & alive - lost):
                    grown.setdefault(alive - lost, {**unit, cell: value})
        states = grown
    return [(unit, alive) for alive, unit in states.items()]


def _no_leaf(leaf: Term) -> str:
    raise budget.GaveUp("a root of a probability or a parameter is beyond the solver")
