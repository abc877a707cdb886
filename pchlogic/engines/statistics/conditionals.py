"""A term over the data, as a polynomial in the cells of the conditional distributions that it reads.

The polynomial depends on the term and on which tables there are, and never on their counts.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, reduce
from typing import NamedTuple, TypeAlias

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
)
from pchlogic.kernel.quantities import demands, inputs, numeric, value_of
from pchlogic.models.theory import Data, Theory

_MONOMIALS = 500_000  # each takes some microseconds in every pass


class NotMultilinear(Exception):
    """The term is no sum of products of different conditionals of the data."""


@dataclass(frozen=True, eq=False)
class Factor:
    """One conditional distribution of a table, such as P(Y | X, Z)."""

    data: Data
    outcomes: tuple[str, ...]
    given: tuple[str, ...]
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
                found.setdefault(condition, Counter())[cell] += count  # type: ignore[assignment]
        return found


class Condition(NamedTuple):
    factor: Factor
    do: Assignment
    given: Row


Cell: TypeAlias = tuple[Condition, Row]
Polynomial: TypeAlias = dict[tuple[Cell, ...], Rational]  # the cells of a monomial are in the order of rank


class Conditionals:
    def __init__(self, theory: Theory) -> None:
        self.domains = theory.domains
        self.tables = [each for each in theory.assumptions if isinstance(each, Data)]
        self._place = (
            theory.structure.rank if theory.structure else {v: n for n, v in enumerate(self.domains)}
        )
        self._factors: dict[tuple[Data, tuple[str, ...], tuple[str, ...]], Factor] = {}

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
        (tests, _), (given, others) = demands(*factors or [quantity]), demands(condition)
        leaves = [leaf for leaf in inputs(quantity) if isinstance(leaf, Outcome)]
        worlds, at = {leaf.world for leaf in leaves}, {leaf.variable: value for leaf, value in given}
        if others or len(worlds) != 1 or len(at) < len(set(given)) or not set(given) <= set(tests):
            raise NotMultilinear
        do = tuple(
            (name, value) for name, value in worlds.pop().settings if isinstance(value, Rational | str)
        )
        if len(do) < len(leaves[0].world.settings):
            raise NotMultilinear
        factor = self._factor(sorted({leaf.variable for leaf in leaves} - at.keys()), at, dict(do))
        stratum = Condition(factor, do, tuple(at[v] for v in factor.given))
        pinned = {leaf.variable: value for leaf, value in tests}
        columns = [[x for x in self.domains[v] if pinned.get(v, x) == x] for v in factor.outcomes]
        budget.fit(math.prod(map(len, columns)), _MONOMIALS, "cells of one conditional")
        weights = {}
        for row in itertools.product(*columns):
            budget.tick(10)
            values = at | dict(zip(factor.outcomes, row, strict=True))
            if weight := numeric(value_of(quantity, lambda leaf: values[leaf.variable])):  # noqa: B023
                weights[row] = weight
        if all(each.size for each in factor.data.strata):
            return {((stratum, row),): weight for row, weight in weights.items()}
        if not (masses := factor.counts.get(stratum)):
            raise NotMultilinear
        return {(): Fraction(sum(weight * masses[row] for row, weight in weights.items()), masses.total())}

    def _factor(
        self, outcomes: Sequence[str], given: Mapping[str, object], do: Mapping[str, object]
    ) -> Factor:
        for data in self.tables:
            head = data.distribution
            if (
                {name for name, _ in head.do} == do.keys()
                and all(value in (None, do[name]) for name, value in head.do)
                and all(name in given and value in (None, given[name]) for name, value in head.given)
                and {*outcomes, *given} <= {*head.outcomes, *dict(head.given)}
            ):
                key = data, tuple(outcomes), tuple(sorted(given))
                last = max(self._place[name] for name in (*outcomes, *given))
                rank = last, len(outcomes) + len(given), len(self._factors)
                return self._factors.setdefault(key, Factor(*key, rank))
        raise NotMultilinear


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
