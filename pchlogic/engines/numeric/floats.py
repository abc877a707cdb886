"""A system in floating point: the values of its polynomials and their derivatives, as dense arrays.

A *position* gives a mass to each listed unit, and then a value to each free real.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias, cast

import numpy as np

from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.system import Point, System, degree
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Cell, Quotient
from pchlogic.kernel.polynomials import Factor, Poly, integral

Units: TypeAlias = Sequence[Mapping[Cell, int]]

MOST_ENTRIES = 4_000_000  # of a dense matrix, which then takes about a second to factor


class Rows:
    """Polynomials in the unknowns that `places` numbers, each scaled to about 1 at the `typical` values."""

    def __init__(self, polys: Sequence[Poly], places: Mapping[int, int], typical: Array) -> None:
        whole = [integral(poly)[1] or {(): 0} for poly in polys]  # each row needs a term
        depth, one = max(1, *map(degree, whole)), len(places)
        padded = [[*map(places.__getitem__, m), *[one] * (depth - len(m))] for p in whole for m in p]
        self._count, self._factors = len(polys), np.array(padded)
        self._rows = np.repeat(np.arange(len(whole)), list(map(len, whole)))
        self._whole = np.array([c for poly in whole for c in poly.values()], object)
        largest = [max(map(abs, poly.values())) or 1 for poly in whole]
        self._weights = np.array([c / top for p, top in zip(whole, largest, strict=True) for c in p.values()])
        shifts = np.frexp(np.bincount(self._rows, abs(self._terms(typical))))[1]
        self._weights = np.ldexp(self._weights, -shifts[self._rows])
        self._scales = [top * Fraction(2) ** int(shift) for top, shift in zip(largest, shifts, strict=True)]

    def _terms(self, values: Array) -> Array:
        budget.tick(30 + self._factors.size // 100)
        result: Array = self._weights * np.append(values, 1)[self._factors].prod(axis=1)
        return result

    def heights(self, values: Array) -> Array:
        return np.bincount(self._rows, self._terms(values))

    def shares(self, values: Array) -> Array:
        """For each column of values, each height as a share of the sum of its terms' sizes."""
        budget.tick(50 + self._factors.size * values.shape[1] // 400)
        values, terms = np.vstack([values, np.ones(values.shape[1])]), self._weights[:, None]
        for factor in self._factors.T:
            terms = terms * values[factor]
        rows = 1.0 * (np.arange(self._count)[:, None] == self._rows)
        result: Array = rows @ terms / (rows @ abs(terms) + 1e-300)
        return result

    def gradients(self, values: Array) -> Array:
        budget.tick(80 + self._factors.size // 20)
        values = np.append(values, 1)
        factors = values[self._factors]
        others = np.ones_like(factors)
        others[:, 1:] = factors[:, :-1].cumprod(axis=1)
        others[:, :-1] *= factors[:, :0:-1].cumprod(axis=1)[:, ::-1]
        entries = (self._rows[:, None] * len(values) + self._factors).ravel()
        sums = np.bincount(entries, (others * self._weights[:, None]).ravel(), self._count * len(values))
        return sums.reshape(-1, len(values))[:, :-1]

    def exact_heights(self, numerators: Sequence[int], denominator: int) -> list[Fraction]:
        budget.tick(100 + self._factors.size)
        terms = self._whole * np.array([*numerators, denominator], object)[self._factors].prod(axis=1)
        sums = np.add.reduceat(terms, np.flatnonzero(np.diff(self._rows, prepend=-1)))
        below = denominator ** self._factors.shape[1]
        return [total / (scale * below) for total, scale in zip(sums, self._scales, strict=True)]


class FloatSystem:
    """A row for each sign, scaled to about 1 amid the simplices. `supports` lists units for each block."""

    def __init__(self, system: System, supports: Sequence[Units]) -> None:
        self.system, self.supports, frame = system, supports, system.frame
        if not system.rational:
            raise budget.GaveUp("the numeric search finds only rational points")
        self.reals = [x for x in system.unknowns if frame.table(x) is None]
        self.owners = np.repeat(np.arange(len(supports) + 1), [*map(len, supports), len(self.reals)])
        self.is_mass = self.owners < len(supports)
        self.width = len(self.owners)
        longest = max(self.width, len(system.unknowns), len(system.signs))
        budget.fit(longest * (len(system.unknowns) + len(system.signs)), MOST_ENTRIES, "numbers in a matrix")
        self.totals = (self.owners == np.arange(len(supports))[:, None]).astype(float)
        self.places = {x: n for n, x in enumerate(system.unknowns)}
        self.forms = self._forms()

        middle = self.forms @ self.normalised(np.ones(self.width))
        self._rows = Rows([fact.sign.poly for fact in system.signs], self.places, middle)

        relations = np.array([fact.sign.relation for fact in system.signs])
        self.equal, self.nonzero = relations == "=", relations == "!="
        self.strict = self.nonzero | (relations == ">")
        self.aim = None if system.aim is None else system.signs.index(system.aim)

    def _forms(self) -> Array:
        """Each unknown as a sum of coordinates."""
        forms = np.zeros((len(self.places), self.width))
        for n, (block, units) in enumerate(zip(self.system.blocks, self.supports, strict=True)):
            budget.tick(len(block) * (20 + len(units) // 10))
            columns = np.flatnonzero(self.owners == n)
            responses = {cell: np.array([unit[cell] for unit in units]) for cell in units[0]}
            for x in block:
                holds = [responses[cell] == value for cell, value in self.system.frame.table(x) or ()]
                forms[self.places[x], columns] = np.logical_and.reduce(holds)
        forms[[self.places[x] for x in self.reals], np.flatnonzero(~self.is_mass)] = 1
        return forms

    def positive(self) -> Array:
        """The coordinates that one sign says outright are not 0."""
        strict = (f.sign.poly for f in self.system.signs if f.sign.relation == ">" and len(f.sign.poly) == 1)
        forms = self.forms[[self.places[x] for poly in strict for monomial in poly for x in monomial]]
        result: Array = forms[forms.sum(axis=1) == 1].any(axis=0)
        return result

    def normalised(self, position: Array) -> Array:
        sums = np.append(np.maximum(self.totals @ position, 1e-300), 1)
        result: Array = position / sums[self.owners]
        return result

    def with_quotients(self, masses: Array) -> Array:
        """The positions that have these columns of masses, where every real is a quotient."""
        values = self.forms[:, self.is_mass] @ masses

        def at(factor: Factor) -> Array:
            budget.tick(15 * len(factor))
            terms = [float(c) * values[[self.places[x] for x in m]].prod(axis=0) for m, c in sorted(factor)]
            result: Array = np.sum(terms, axis=0)
            return result

        for x in self.reals:
            quotient = cast(Quotient, self.system.frame.meanings[x])
            below = at(quotient.denominator)
            values[self.places[x]] = at(quotient.numerator) / np.where(abs(below) > 1e-12, below, np.inf)
        return np.vstack([masses, values[[self.places[x] for x in self.reals]]])

    def shares(self, positions: Array) -> Array:
        return self._rows.shares(self.forms @ positions)

    def heights(self, position: Array) -> Array:
        budget.tick(self.forms.size // 2_000)
        return self._rows.heights(self.forms @ position)

    def gradients(self, position: Array) -> Array:
        """The derivatives of the rows by the unknowns."""
        budget.tick(len(self.equal) * self.forms.size // 20_000)
        return self._rows.gradients(self.forms @ position)

    def slopes(self, position: Array) -> Array:
        """The derivatives of the rows by the coordinates."""
        result: Array = self.gradients(position) @ self.forms
        return result

    def exact_heights(self, numerators: Array, denominator: int) -> list[Fraction]:
        budget.tick(self.forms.size // 50)
        return self._rows.exact_heights(sums_of(self.forms, numerators), denominator)

    def point(self, position: Sequence[Fraction]) -> Point | None:
        """The exact position as a point, if it solves the system. Quotients may be left out."""
        values = iter(position)
        laws = [[(mass, unit) for unit in units if (mass := next(values))] for units in self.supports]
        if any(sum(m for m, _ in law) != 1 or min(m for m, _ in law) < 0 for law in laws):
            return None
        point = Point(self.system.frame, laws, dict(zip(self.reals, values, strict=False)))
        return point if all(map(point.meets, self.system.signs)) else None


def sums_of(forms: Array, numerators: Array) -> list[int]:
    """The product of a matrix of zeros and ones with whole numbers of any size."""
    return [sum(numerators[row].tolist()) for row in forms > 0]
