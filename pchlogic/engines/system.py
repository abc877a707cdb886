"""What an engine is given, a conjunction of polynomial signs, and what it may give back."""

from __future__ import annotations

import enum
import math
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias, TypeVar

from pchlogic.engines.tasks import Task, gather
from pchlogic.kernel import core
from pchlogic.kernel.core import Every, Formula, Parameter, Root, Some, Term, do, probability
from pchlogic.kernel.diagram import Edge, linked
from pchlogic.kernel.encoding import FALSE, Sign
from pchlogic.kernel.frame import Cell, Frame, Quotient, Table
from pchlogic.kernel.polynomials import Poly, constant, integral
from pchlogic.kernel.quantities import RELATIONS
from pchlogic.kernel.rules import Fact, Prover
from pchlogic.kernel.shapes import Atom
from pchlogic.models import reals
from pchlogic.models.scm import Model, Real

Law: TypeAlias = Sequence[tuple[Real, Mapping[Cell, int]]]  # positive masses of units over the same cells
T = TypeVar("T")

ONE = constant(1)

_keys: weakref.WeakKeyDictionary[Sign, Hashable] = weakref.WeakKeyDictionary()


ONLY_A_RELAXATION = "only a relaxation of the theory could be solved"


class Unordered(Exception):
    """The search cannot go on until it is settled which of two variables comes first."""

    def __init__(self, pair: Edge) -> None:
        super().__init__(pair)
        self.pair = pair


class Hearsay(enum.Enum):
    SOLVER = "Z3 found no solution"


Unsat: TypeAlias = Fact | Hearsay


@dataclass(frozen=True, eq=False)
class Point:
    """Independent laws over disjoint sets of cells, and values of the unknowns that are not tables.

    `limit` is a point that solutions like this one approach, and where the system's aim is larger;
    if that point has a `ray`, the aim grows without bound as the unknowns that are not tables move along it.
    """

    frame: Frame
    laws: Sequence[Law]
    reals: Mapping[int, Real] = field(default_factory=dict)
    limit: Point | None = None
    ray: Mapping[int, Fraction] | None = None
    values: dict[int, Real] = field(default_factory=dict)  # those worked out so far
    model: Model | None = None  # which gives all the values, where an engine found no laws but a model

    @cached_property
    def homes(self) -> Mapping[Cell, int]:
        return {cell: n for n, law in enumerate(self.laws) for cell in law[0][1]}

    def probability(self, table: Table) -> Real:
        """A cell that is in no law has its first value."""
        parts: dict[int, list[tuple[Cell, int]]] = {}
        for cell, value in table:
            if cell in self.homes:
                parts.setdefault(self.homes[cell], []).append((cell, value))
            elif value:
                return Fraction(0)
        return math.prod(
            (
                sum((mass for mass, unit in self.laws[n] if all(unit[c] == v for c, v in part)), Fraction(0))
                for n, part in parts.items()
            ),
            start=Fraction(1),
        )

    def value(self, unknown: int) -> Real:
        if unknown not in self.values:
            meaning = self.frame.meanings[unknown]
            if isinstance(meaning, tuple):
                self.values[unknown] = self.probability(meaning)
            elif isinstance(meaning, Quotient) and reals.sign(below := self.at(dict(meaning.denominator))):
                self.values[unknown] = self.at(dict(meaning.numerator)) / below
            else:
                self.values[unknown] = self.reals.get(unknown, Fraction(0))
        return self.values[unknown]

    def at(self, poly: Poly) -> Real:
        return reals.normal(
            sum((math.prod(map(self.value, m), start=c) for m, c in poly.items()), Fraction(0))
        )

    def meets(self, fact: Fact) -> bool:
        return RELATIONS[fact.sign.relation](reals.sign(self.at(fact.sign.poly)), 0)

    def toward(self, other: Point, share: Fraction) -> Point:
        """Each law mixed with its counterpart, which has the weight `share`."""
        laws = []
        for law in self.laws:
            theirs = other.laws[other.homes[next(iter(law[0][1]))]]
            laws.append([*((m * (1 - share), u) for m, u in law), *((m * share, u) for m, u in theirs)])
        mixed = {x: value * (1 - share) + other.value(x) * share for x, value in self.reals.items()}
        return Point(self.frame, laws, mixed)


@dataclass(frozen=True, eq=False)
class System:
    """Facts that each give the sign of a polynomial. A solution should make `aim`, one of them, large."""

    prover: Prover
    signs: tuple[Fact, ...] = ()
    aim: Fact | None = None

    @property
    def frame(self) -> Frame:
        return self.prover.frame

    @cached_property
    def unknowns(self) -> list[int]:
        return sorted({x for fact in self.signs for monomial in fact.sign.poly for x in monomial})

    @cached_property
    def blocks(self) -> list[list[int]]:
        """The tables among the unknowns, grouped by the cells that link them."""
        tables = {x: table for x in self.unknowns if (table := self.frame.table(x))}
        return linked(tables, lambda x: (cell for cell, _ in tables[x]))

    @cached_property
    def rational(self) -> bool:
        """Whether no unknown stands for an irrational constant."""
        return not any(isinstance(self.frame.meanings[x], Root) for x in self.unknowns)

    def plus(self, facts: Iterable[Fact]) -> System:
        """With those facts too that say something new."""
        new = (fact for fact in facts if any(fact.sign.poly) or false(fact.sign))
        signs: dict[Hashable, Fact] = {}
        for fact in (*self.signs, *new):
            signs.setdefault(key(fact.sign), fact)
        return replace(self, signs=tuple(signs.values()))

    def contradiction(self) -> Fact | None:
        """From a constant of the wrong sign."""
        return next((self.prover.absurd(fact) for fact in self.signs if false(fact.sign)), None)

    def add(self, *facts: Fact) -> Fact:
        return self.prover.combine([(ONE, [fact]) for fact in facts], None)


Outcome: TypeAlias = Point | Unsat
# An engine gives None where more effort (0, 1, 2, ...) might help, and raises GaveUp where it would not.
Engine: TypeAlias = Callable[[System, int], Outcome | None]


def by_sign(system: System, nonzero: Fact, go_on: Callable[[Fact], Task[T | Unsat]]) -> Task[T | Unsat]:
    """Go on with the polynomial positive and with it negative."""
    prover = system.prover
    poly = nonzero.sign.poly
    sides = [prover.suppose(poly, ">"), prover.suppose({m: -c for m, c in poly.items()}, ">")]
    results = yield from gather([go_on(side) for side in sides], lambda n, result: settles(result, sides[n]))
    if not isinstance(results, list):
        return results
    above, below = results
    if not (isinstance(above, Fact) and isinstance(below, Fact)):
        return Hearsay.SOLVER
    negative = prover.sharpen(prover.conclude(sides[0], above), nonzero)
    return prover.absurd(system.add(negative, prover.conclude(sides[1], below)))


def settles(result: object, supposition: Fact) -> bool:
    """Whether one case's result makes the others needless: a solution, or a proof that did not use it."""
    return not supposition.given <= result.given if isinstance(result, Fact) else result is not Hearsay.SOLVER


def key(sign: Sign) -> Hashable:
    """The same for signs that differ only by a positive factor."""
    if (found := _keys.get(sign)) is None:
        found = _keys[sign] = sign.relation, frozenset(integral(sign.poly)[1].items())
    return found


def degree(poly: Poly) -> int:
    return max(map(len, poly), default=0)


def has_non_linear_inequality(system: System) -> bool:
    """Whether some inequality is not linear in the probabilities."""
    polys = (fact.sign.poly for fact in system.signs if ">" in fact.sign.relation)
    monomials = (monomial for poly in polys for monomial in poly)
    return any(
        len(m) > 1 or any(isinstance(system.frame.meanings[x], Quotient) for x in m) for m in monomials
    )


def has_equation(system: System) -> bool:
    """Whether it has more equations than those that define its quotients."""
    quotients = sum(isinstance(system.frame.meanings[x], Quotient) for x in system.unknowns)
    return sum(fact.sign.relation == "=" for fact in system.signs) > quotients


def false(sign: Sign) -> bool:
    return sign is FALSE or (degree(sign.poly) == 0 and not RELATIONS[sign.relation](sign.poly.get((), 0), 0))


def atom_of(fact: Fact) -> Atom:
    assert isinstance(fact.says, Atom)
    return fact.says


def cells_of(frame: Frame, unknowns: Iterable[int]) -> list[Cell]:
    return sorted({cell for x in unknowns for cell, _ in frame.table(x) or ()})


def numbered(
    frame: Frame, unknowns: Sequence[int]
) -> tuple[list[int], dict[int, tuple[tuple[int, int], ...]]]:
    """As `lp` takes them: the size of each of `cells_of`, and each table as an event on their places."""
    places = {cell: n for n, cell in enumerate(cells_of(frame, unknowns))}
    tables = {x: table for x in unknowns if (table := frame.table(x))}
    events = {x: tuple((places[cell], value) for cell, value in table) for x, table in tables.items()}
    return [frame.sizes[variable] for variable, _ in places], events


def parts_of(fact: Fact) -> tuple[Formula, ...]:
    assert isinstance(fact.says, Every | Some)
    return fact.says.parts


def term_of(frame: Frame, unknown: int) -> Term:
    """The probability of a table, or else the parameter or the root."""
    meaning, domains = frame.meanings[unknown], frame.theory.domains
    if isinstance(meaning, Parameter | Root):
        return meaning
    assert isinstance(meaning, tuple)
    return probability(
        (core.Outcome(v, do((p, domains[p][at]) for p, at in setting)), domains[v][value])
        for (v, setting), value in meaning
    )


def in_each_case(prover: Prover, disjunction: Fact, refute: Callable[[Fact], Fact | None]) -> Fact | None:
    """Its refutation, if each of its parts has one."""
    proofs = []
    for n in range(len(parts_of(disjunction))):
        if (proof := refute(prover.case(disjunction, n))) is None:
            return None
        proofs.append(proof)
    return prover.cases(disjunction, proofs)
