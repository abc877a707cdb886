"""A term over the data, as a polynomial in the cells of the conditional distributions that it reads.

The polynomial depends on the term and on the tables' heads and sizes, and never on how the records fell.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, reduce
from typing import NamedTuple, TypeAlias

from pchlogic.engines.prover.enclosure import Enclosure, enclosure
from pchlogic.kernel import budget
from pchlogic.kernel.core import (
    Assignment,
    Division,
    Mean,
    Operation,
    Outcome,
    Product,
    Quantity,
    Rational,
    Row,
    Sum,
    Term,
    Value,
)
from pchlogic.kernel.quantities import demands, inputs, numeric, value_of
from pchlogic.models.theory import Data, Theory

_HIT, _MISS = ("hit",), ("miss",)
_RECORDS = 20  # for each cell of a conditional; with fewer, its mean is taken as a whole
_MONOMIALS = 500_000  # each takes some microseconds in every pass


class NotMultilinear(Exception):
    """The term is no sum of products of different conditionals of the data."""


@dataclass(frozen=True, eq=False)
class Factor:
    """One conditional distribution of a table, such as P(Y | X, Z)."""

    data: Data
    outcomes: tuple[str, ...]
    given: tuple[str, ...]
    score: Quantity | None  # in [0, 1]; if there is one, a record is that much of a hit, and the rest a miss
    rank: tuple[int, ...] = field(repr=False)  # later factors read later variables

    @cached_property
    def counts(self) -> Mapping[Condition, Counter[Row]]:
        """For each condition that occurs. Of a table of probabilities, these are its masses."""
        found: dict[Condition, Counter[Row]] = {}
        for stratum in self.data.strata:
            budget.tick(5 * len(stratum.masses))
            for row, mass in stratum.masses.items():
                at = dict(zip(self.data.distribution.outcomes, row, strict=True)) | dict(stratum.given)
                condition = Condition(self, tuple(sorted(stratum.do)), tuple(at[v] for v in self.given))
                cell = tuple(at[v] for v in self.outcomes)
                count = mass * stratum.size // 1 if stratum.size else mass
                tally = found.setdefault(condition, Counter())
                for kind, share in self._shares(cell):
                    tally[kind] += count * share  # type: ignore[assignment]
        return found

    def _shares(self, cell: Row) -> list[tuple[Row, Rational]]:
        if self.score is None:
            return [(cell, 1)]
        at = dict(zip(self.outcomes, cell, strict=True))
        hit = numeric(value_of(self.score, lambda leaf: at[leaf.variable]))
        return [(_HIT, hit), (_MISS, 1 - hit)]


class Condition(NamedTuple):
    factor: Factor
    do: Assignment
    given: Row


Cell: TypeAlias = tuple[Condition, Row]
Polynomial: TypeAlias = dict[tuple[Cell, ...], Rational]  # the cells of a monomial are in the order of rank


class Conditionals:
    def __init__(self, theory: Theory) -> None:
        self.domains = theory.domains
        tables = (each for each in theory.assumptions if isinstance(each, Data))
        # Probabilities come first, then the widest table, since factors of one sample give the least error.
        self.tables = sorted(
            tables, key=lambda t: (records_in(t) > 0, -len(t.distribution.variables), -records_in(t))
        )
        self._place = (
            theory.structure.rank if theory.structure else {v: n for n, v in enumerate(self.domains)}
        )
        self._factors: dict[tuple[Data, tuple[str, ...], tuple[str, ...], Quantity | None], Factor] = {}
        self._ranges: dict[Quantity, Enclosure] = {}

    def polynomial(self, term: Term) -> Polynomial:
        match term:
            case int() | Fraction():
                return {(): term}
            case Sum(parts):
                return added([self.polynomial(part) for part in parts])
            case Product(parts):
                return reduce(_multiplied, map(self.polynomial, parts), self.polynomial(1))
            case Division(above, int() | Fraction() as below) if below:
                return self.polynomial(Product((1 / Fraction(below), above)))
            case Division(Mean(above), Mean(below)):
                return self._mean(above, below)
            case Mean(quantity):
                return self._mean(quantity, Operation("and", ()))
        raise NotMultilinear

    def _mean(self, quantity: Quantity, condition: Quantity) -> Polynomial:
        """Of a quantity that is 0 outside the condition, given that."""
        factors = quantity.operands if isinstance(quantity, Operation) and quantity.operator == "*" else ()
        (tests, rest), (given, others) = demands(*factors or [quantity]), demands(condition)
        leaves = [leaf for leaf in inputs(quantity) if isinstance(leaf, Outcome)]
        worlds, at = {leaf.world for leaf in leaves}, {leaf.variable: value for leaf, value in given}
        if others or len(worlds) != 1 or len(at) < len(set(given)) or not set(given) <= set(tests):
            raise NotMultilinear
        do = tuple(
            (name, value) for name, value in worlds.pop().settings if isinstance(value, Rational | str)
        )
        if len(do) < len(leaves[0].world.settings):
            raise NotMultilinear
        outcomes = sorted({leaf.variable for leaf in leaves} - at.keys())
        data, pinned = self._table(outcomes, at, dict(do)), {leaf.variable: value for leaf, value in tests}
        columns = [
            (pinned[v],) if v in pinned and pinned[v] in self.domains[v] else self.domains[v]
            for v in outcomes
        ]
        cells = math.prod(map(len, columns))
        if cells > 2 and 0 < records_in(data) < _RECORDS * cells * math.prod(
            len(self.domains[v]) for v in at
        ):
            body = Operation("*", (*(Operation("=", test) for test in tests if test not in given), *rest))
            if scored := self._scored(body, data, outcomes, at, do):
                return scored
        factor = self._factor(data, outcomes, at, None)
        stratum = Condition(factor, do, tuple(at[v] for v in factor.given))
        budget.fit(math.prod(map(len, columns)), _MONOMIALS, "cells of one conditional")
        weights = {}
        for row in itertools.product(*columns):
            budget.tick(10)
            values = at | dict(zip(factor.outcomes, row, strict=True))
            if weight := numeric(value_of(quantity, lambda leaf: values[leaf.variable])):  # noqa: B023
                weights[row] = weight
        if records_in(data):
            return {((stratum, row),): weight for row, weight in weights.items()}
        if not (masses := factor.counts.get(stratum)):
            raise NotMultilinear
        return {(): Fraction(sum(weight * masses[row] for row, weight in weights.items()), masses.total())}

    def _scored(
        self, body: Quantity, data: Data, outcomes: Sequence[str], at: Mapping[str, Value], do: Assignment
    ) -> Polynomial | None:
        """A mean of scores in [0, 1] obeys the tail bounds of a rate (Hoeffding 1963, Theorem 1)."""
        if any(isinstance(leaf, Outcome) and leaf.variable in at for leaf in inputs(body)):
            return None
        if body not in self._ranges:
            self._ranges[body] = enclosure(body, self.domains)
        least, most = self._ranges[body]
        if isinstance(least, float) or isinstance(most, float):
            return None
        score = Operation("/", (Operation("+", (body, -least)), most - least or 1))
        factor = self._factor(data, outcomes, at, score)
        stratum = Condition(factor, do, tuple(at[v] for v in factor.given))
        return added([{(): least, ((stratum, _HIT),): most - least}])

    def _factor(
        self, data: Data, outcomes: Sequence[str], given: Collection[str], score: Quantity | None
    ) -> Factor:
        key = data, tuple(outcomes), tuple(sorted(given)), score
        last = max(self._place[name] for name in (*outcomes, *given))
        rank = last, len(outcomes) + len(given), len(self._factors)
        return self._factors.setdefault(key, Factor(*key, rank))

    def _table(self, outcomes: Sequence[str], given: Mapping[str, object], do: Mapping[str, object]) -> Data:
        for data in self.tables:
            head = data.distribution
            if (
                {name for name, _ in head.do} == do.keys()
                and all(value in (None, do[name]) for name, value in head.do)
                and all(name in given and value in (None, given[name]) for name, value in head.given)
                and {*outcomes, *given} <= {*head.outcomes, *dict(head.given)}
            ):
                return data
        raise NotMultilinear


def records_in(data: Data) -> int:
    """0 for a table of probabilities."""
    sizes = [stratum.size or 0 for stratum in data.strata]
    return sum(sizes) if all(sizes) else 0


def added(parts: Sequence[Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for part in parts:
        budget.tick(3 * len(part))
        for monomial, weight in part.items():
            total[monomial] = total.get(monomial, 0) + weight
    budget.fit(len(total), _MONOMIALS, "terms of an estimand")
    return {monomial: weight for monomial, weight in total.items() if weight}


def _multiplied(left: Polynomial, right: Polynomial) -> Polynomial:
    budget.fit(len(left) * len(right), _MONOMIALS, "terms of an estimand")
    parts = []
    for (one, a), (other, b) in itertools.product(left.items(), right.items()):
        if len({condition.factor for condition, _ in one + other}) < len(one + other):
            raise NotMultilinear
        parts.append({tuple(sorted(one + other, key=lambda cell: cell[0].factor.rank)): a * b})
    return added(parts)
