"""What the units alone show of a sum of tables: its sign, and the tables that vanish with it.

Sample units propose, and the kernel's rule `mean` decides. A sign costs one pass over the sample. The
equations that forbidden units bring cost a null space, which is cubic in the tables.
"""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.lp.rationals import null_space
from pchlogic.engines.polynomial.factors import as_poly
from pchlogic.engines.system import ONE, System, degree
from pchlogic.kernel.frame import Cell, Frame
from pchlogic.kernel.polynomials import Factor, Poly, add, constant, integral, lone, scale, subtract, unknowns
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact, Prover

Units = Mapping[Cell, NDArray[Any]]  # each cell's value in each unit

MOST_ENTRIES = 2_000_000  # of the matrix that says which unit lies in which table
SAMPLES = 6  # random units inside each table
MOST_WEIGHT = 1 << 40  # of the coefficients of a sum, so that its values fit machine integers


class Support:
    def __init__(self, system: System) -> None:
        self.prover, frame = system.prover, system.frame
        tables = [table for x in system.unknowns if (table := frame.table(x))]
        random = np.random.default_rng(0)
        cells = dict.fromkeys(cell for table in tables for cell, _ in table)
        self._count = SAMPLES * len(tables) + 64
        self._units = {cell: random.integers(frame.sizes[cell[0]], size=self._count) for cell in cells}
        for n, table in enumerate(tables):
            for cell, value in table:
                self._units[cell][SAMPLES * n : SAMPLES * (n + 1)] = value
        self._holds = {x: _holding(frame, x, self._units) for x in system.unknowns if frame.table(x)}
        self._inside = {x: _bits(flags) for x, flags in self._holds.items()}
        self._shares: dict[Factor, int] = {}
        self._signs: dict[Factor, Fact | None] = {}
        strict = (fact for fact in system.signs if fact.sign.relation == ">" and self._is_sum(fact.sign.poly))
        self._positive = [(fact, _bits(self._values(fact.sign.poly) > 0)) for fact in strict]

    def sign(self, factor: Factor) -> Fact | None:
        """That the factor, or its opposite, is positive or at least not negative."""
        if factor not in self._signs:
            poly = as_poly(factor)
            self._signs[factor] = self._sum_sign(poly) if self._is_sum(poly) else None
        return self._signs[factor]

    def share(self, factor: Factor) -> int:
        """How many sample units give it a value other than 0."""
        if factor not in self._shares:
            poly = dict(factor)
            self._shares[factor] = int(np.count_nonzero(self._values(poly))) if self._is_sum(poly) else 0
        return self._shares[factor]

    def vanishing(self, zero: Fact, tables: Iterable[int]) -> Iterator[tuple[int, Fact]]:
        """Those of the tables that are 0 because `zero` says so of a sum that no unit makes negative."""
        poly = zero.sign.poly
        if not self._is_sum(poly) or not (weight := self._weight(poly)):
            return
        empty = _bits(self._values(poly) == 0)
        for x in tables:
            if x in self._inside and not self._inside[x] & empty:
                table = lone(x)
                with contextlib.suppress(Rejected):
                    inside = self._mean(subtract(scale(poly, weight), table))
                    below = self.prover.combine([(ONE, [inside]), (constant(-weight), [zero])], None)
                    yield x, squeeze(self.prover, self.prover.combine([(table, [])], None), below)

    def coincidences(self, equations: Iterable[Fact], tables: Sequence[int]) -> Iterator[Fact]:
        """The linear equations among tables that hold because some of these equations forbid units."""
        prover, terms = self.prover, []
        for fact in equations:
            if self._is_sum(poly := fact.sign.poly) and (weight := self._weight(poly)):
                terms.append((constant(weight), [fact]))
        if not terms:
            return
        none = prover.combine(terms, None)
        held = list(dict.fromkeys([*tables, *unknowns(none.sign.poly)]))
        units = _every_unit(prover.frame, held)
        holds = {x: _holding(prover.frame, x, units) for x in held}
        left = sum(int(c) * (holds[m[0]] if m else 1) for m, c in none.sign.poly.items()) == 0
        columns = np.array([np.ones(np.count_nonzero(left)), *(holds[x][left] for x in tables)], np.float32)
        monomials = [(), *((x,) for x in tables)]
        for vector in null_space((columns @ columns.T).astype(int).tolist(), len(monomials)):
            poly = {monomial: c for monomial, c in zip(monomials, vector, strict=True) if c}
            size = sum(abs(c) for c in vector)
            with contextlib.suppress(Rejected):
                means = [prover.mean(add([scale(poly, s), scale(none.sign.poly, size)])) for s in (1, -1)]
                sides = (prover.combine([(ONE, [mean]), (constant(-size), [none])], None) for mean in means)
                yield squeeze(prover, *sides)

    def _weight(self, poly: Poly) -> Fraction:
        """What makes its values at units whole and not negative; 0 if they have both signs."""
        values = self._values(poly)
        return Fraction(
            0 if values.min() < 0 < values.max() else -1 if values.min() < 0 else 1, integral(poly)[0]
        )

    def _sum_sign(self, poly: Poly) -> Fact | None:
        prover, values = self.prover, self._values(poly)
        if values.min() < 0 < values.max():
            return None
        poly = scale(poly, -1) if values.min() < 0 else poly
        empty = _bits(values == 0)
        with contextlib.suppress(Rejected):
            if not empty:
                return prover.combine([(ONE, [self._mean(subtract(poly, ONE))]), (ONE, [])], None)
        for fact, where in self._positive:
            if not where & empty:
                part = constant(Fraction(1, sum(max(c, -c) for c in fact.sign.poly.values())))
                with contextlib.suppress(Rejected):
                    rest = self._mean(subtract(poly, scale(fact.sign.poly, part[()])))
                    return prover.combine([(ONE, [rest]), (part, [fact])], None)
        with contextlib.suppress(Rejected):
            return self._mean(poly)
        return None

    def _mean(self, poly: Poly) -> Fact:
        if poly and self.prover.frame.nonnegative(poly):
            return self.prover.combine([(poly, [])], None)
        return self.prover.mean(poly)

    def _is_sum(self, poly: Poly) -> bool:
        linear = degree(poly) == 1 and all(monomial[0] in self._holds for monomial in poly if monomial)
        return linear and sum(map(abs, integral(poly)[1].values())) <= MOST_WEIGHT

    def _values(self, poly: Poly) -> NDArray[Any]:
        """At the sample units, up to a positive factor."""
        values = np.zeros(self._count, np.int64)
        for monomial, c in integral(poly)[1].items():
            values += c * self._holds[monomial[0]] if monomial else c
        return values


def squeeze(prover: Prover, weak: Fact, opposite: Fact) -> Fact:
    """That a polynomial is 0, where neither it nor its opposite is negative."""
    nonzero = prover.suppose(weak.sign.poly, "!=")
    strict = prover.sharpen(weak, nonzero) if weak.sign.relation == ">=" else weak
    total = prover.combine([(ONE, [strict]), (ONE, [opposite])], None)
    return prover.conclude(nonzero, prover.absurd(total))


def _every_unit(frame: Frame, tables: Sequence[int]) -> Units:
    """Over the cells of these tables; a random sample if they are too many."""
    cells = list(dict.fromkeys(cell for x in tables for cell, _ in frame.table(x) or ()))
    sizes = [frame.sizes[variable] for variable, _ in cells]
    most = MOST_ENTRIES // len(tables)
    if math.prod(sizes) <= most:
        return dict(zip(cells, np.unravel_index(np.arange(math.prod(sizes)), sizes), strict=True))
    random = np.random.default_rng(0)
    return {cell: random.integers(size, size=most) for cell, size in zip(cells, sizes, strict=True)}


def _holding(frame: Frame, unknown: int, units: Units) -> NDArray[np.bool_]:
    flags: NDArray[np.bool_] = np.logical_and.reduce([units[c] == v for c, v in frame.table(unknown) or ()])
    return flags


def _bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags).tobytes())
