"""The tables of a theory as arrays, with an entry for each *cell*: a combination of values that occurs.

Each stratum is an independent sample. Its weights are scaled to add up to its effective size (Kish 1965),
so that counts are their own weights.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pchlogic.documents.writer import distribution_text
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Conditions, Distribution
from pchlogic.kernel import budget
from pchlogic.models.records import Column, Records
from pchlogic.models.theory import Data, Tally, Theory
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import Apply, Compare, Const, Domains, If, Measurements, Outcome, Quantity, Value

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

_EXACT = 1e15  # the size of a table of probabilities, beside which any sample is nothing
_CATEGORIES = 30  # with more values than this a column is a measurement, whose records may well all differ


@dataclass(frozen=True, eq=False)
class Sample:
    """All the tables of one distribution, pooled."""

    head: Distribution
    domains: Domains
    codes: Mapping[str, Ints]  # for each variable, the place of each cell's value in the domain
    weights: Floats
    squares: Floats  # the sum of the squared weights of a cell's records; 0 for exact probabilities
    origins: Ints  # the number of the table that holds the cell
    _known: dict[Quantity, Floats] = field(default_factory=dict, init=False)

    @property
    def design(self) -> tuple[str, ...]:
        """The variables whose values were chosen, and not drawn."""
        return tuple(name for name, _ in self.head.given + self.head.do)

    @property
    def is_counted(self) -> bool:
        return bool(np.allclose(self.weights, self.squares))

    def groups(self, names: Sequence[str]) -> Ints:
        """Numbers from 0 up, equal where cells agree on these variables."""
        return numbered(np.zeros_like(self.origins), *(self.codes[name] for name in names))

    def values(self, quantity: Quantity) -> Floats:
        """In each cell, of a quantity without symbols or settings."""
        if quantity not in self._known:
            self._known[quantity] = self._values(quantity)
        return self._known[quantity]

    def _values(self, quantity: Quantity) -> Floats:
        names = [outcome.variable for outcome in outcomes_in(quantity)]
        if any(isinstance(self.domains[name], Measurements) for name in names):
            with suppress(InputError):  # a part may divide by 0 where it does not count
                if (whole := self._at_once(quantity)) is not None:
                    return whole
        firsts = representatives(places := self.groups(names))
        budget.tick(3 * len(firsts))
        columns = {name: [self.domains[name][n] for n in self.codes[name][firsts].tolist()] for name in names}

        def at(row: int) -> float:
            return float(numeric(value_of(quantity, lambda outcome: columns[outcome.variable][row])))

        return np.array(list(map(at, range(len(firsts)))))[places]

    def _at_once(self, quantity: Quantity) -> Floats | None:
        """The common forms, where one value after another would be slow."""
        match quantity:
            case Outcome(name) if isinstance(domain := self.domains[name], Measurements):
                return np.array(domain.floats)[self.codes[name]]
            case Compare("<" | "<=" | ">" | ">=" as relation, Outcome(name), Const(int() | Fraction() as to)):
                first = (bisect_left if relation in ("<", ">=") else bisect_right)(self.domains[name], to)
                return np.where((self.codes[name] < first) == ("<" in relation), 1.0, 0.0)
            case If(test, then, Const(0)):
                return np.where(self.values(test), self.values(then), 0)
            case Apply("+" | "*" as operator, parts):
                return reduce(np.add if operator == "+" else np.multiply, map(self.values, parts))
            case Apply("neg", (part,)):
                return -self.values(part)
            case Apply("/", (part, Const(int() | Fraction() as divisor))) if divisor:
                return self.values(part) / float(divisor)
            case Apply("^", (part, Const(int(power)))) if power >= 0:
                return self.values(part) ** power
        return None


def numbered(first: Ints, *others: Ints) -> Ints:
    """Numbers from 0 up, equal where all the columns are."""
    for column in others:
        if int(first.max()) * int(column.max()) > 2**60:
            first = numbered(first)
        first = first * (column.max() + 1) + column
    if first.max() > 4 * len(first):
        return np.unique(first, return_inverse=True)[1]
    return np.cumsum(np.bincount(first) > 0, dtype=np.int64)[first] - 1


def representatives(numbers: Ints) -> Ints:
    """For each number from 0 up, a place at which it stands."""
    places = np.empty(numbers.max() + 1, np.int64)
    places[numbers] = np.arange(len(numbers))
    return places


def sums(places: Ints, amounts: Floats, count: int = 0) -> Floats:
    """Of the amounts at each place."""
    return np.bincount(places, amounts, count).astype(float)


def samples_of(theory: Theory, command: str) -> list[Sample]:
    """At least one of them has records."""
    for tally in (each for each in theory.assumptions if isinstance(each, Tally)):
        if tally.table.weighted or any(stratum.size for stratum in tally.table.strata):
            name = distribution_text(tally.head)
            raise budget.GaveUp(f"`{command}` takes samples of one world each, and {name} is none")
    kinds: dict[object, list[Data]] = {}
    for data in (each for each in theory.assumptions if isinstance(each, Data)):
        head = data.distribution
        kind = frozenset(head.outcomes), frozenset(dict(head.given)), frozenset(dict(head.do))
        kinds.setdefault(kind, []).append(data)
    samples = [_pooled(tables, theory.domains) for tables in kinds.values()]
    if not any(sample.squares.any() for sample in samples):
        raise InputError(f"`{command}` needs a `data` table of records or counts, and this theory has none")
    return samples


def without_tables(theory: Theory) -> Theory:
    return replace(theory, assumptions=tuple(a for a in theory.assumptions if not isinstance(a, Data)))


def _pooled(tables: Sequence[Data], domains: Domains) -> Sample:
    first = tables[0].distribution
    places = {name: _finder(domains[name]) for name in first.variables}
    parts = [(origin, _rows(data, places)) for origin, data in enumerate(tables)]
    codes = {name: np.concatenate([rows.codes[name] for _, rows in parts]) for name in places}
    origins = np.concatenate([np.full(len(rows.weights), origin) for origin, rows in parts])
    cells = numbered(origins, *codes.values())
    weights = sums(cells, np.concatenate([rows.weights for _, rows in parts]))
    squares = sums(cells, np.concatenate([rows.squares for _, rows in parts]))
    some, kept = representatives(cells)[weights > 0], weights > 0

    def shared(side: Conditions) -> Conditions:
        """The arms of a study, given one by one, are the whole study."""
        heads = [data.distribution.given + data.distribution.do for data in tables]
        return tuple((name, x if all((name, x) in head for head in heads) else None) for name, x in side)

    head = Distribution(first.outcomes, shared(first.given), shared(first.do))
    live = {name for name in places if len(domains[name]) > 1}
    columns = {name: column[some] for name, column in codes.items()}
    return Sample(head.among(live), domains, columns, weights[kept], squares[kept], origins[some])


class _Rows(NamedTuple):
    codes: Mapping[str, Ints]
    weights: Floats
    squares: Floats


def _rows(data: Data, places: Mapping[str, Callable[[Sequence[Value]], Ints]]) -> _Rows:
    codes: dict[str, list[Ints]] = {name: [] for name in places}
    amounts: list[tuple[Floats, Floats]] = []
    known: dict[int, NDArray[Any]] = {}  # the strata share the entries of each column

    def converted(column: Column[Any], convert: Callable[[Sequence[Any]], NDArray[Any]]) -> NDArray[Any]:
        if id(column.entries) not in known:
            known[id(column.entries)] = convert(column.entries)
        return known[id(column.entries)][np.fromiter(column.codes, np.int64, len(column.codes))]

    for stratum in data.strata:
        masses, outcomes = stratum.masses, data.distribution.outcomes
        if isinstance(masses, Records):
            for name, column in zip(outcomes, masses.columns, strict=True):
                codes[name].append(converted(column, places[name]))
            weights = converted(masses.amounts, _floats) if masses.amounts else np.ones(masses.count)
            weights = weights / weights.max()
            weights *= weights.sum() / (weights @ weights)
            amounts.append((weights, weights**2))
        else:
            for name, values in zip(outcomes, zip(*masses, strict=True), strict=True):
                codes[name].append(places[name](values))
            shares = np.array(list(map(float, masses.values())))
            counts = np.rint(shares * (stratum.size or 0))
            amounts.append((counts if stratum.size else shares * _EXACT, counts))
        budget.tick(len(amounts[-1][0]) // 4)
        for name, value in stratum.given + stratum.do:
            codes[name].append(np.full(len(amounts[-1][0]), places[name]([value])))
    columns = {name: np.concatenate(parts) for name, parts in codes.items()}
    is_written = not all(isinstance(stratum.masses, Records) for stratum in data.strata)
    if data.weighted and (is_written or _is_grid(list(columns.values()))):
        raise InputError(
            f"the weights of {distribution_text(data.distribution)} are shares of cells, which do not tell "
            "how large the sample is; give counts, or a row for each record with its weight"
        )
    return _Rows(columns, *map(np.concatenate, zip(*amounts, strict=True)))


def _floats(amounts: Sequence[Any]) -> Floats:
    return np.array(list(map(float, amounts)))


def _finder(domain: Sequence[Value]) -> Callable[[Sequence[Any]], Ints]:
    """Of the places of values in a domain."""
    if isinstance(domain, Measurements):
        floats = np.array(domain.floats)
        return lambda values: floats.searchsorted([each.numerator / each.denominator for each in values])
    places = {_key(value): n for n, value in enumerate(domain)}
    return lambda values: np.array([places[_key(value)] for value in values])


def _key(value: Value) -> object:
    """Pairs hash much faster than fractions."""
    return value if isinstance(value, str) else value.as_integer_ratio()


def _is_grid(columns: Sequence[Ints]) -> bool:
    """Whether there is one row for most combinations of values, and none repeats as records would."""
    sizes, rows = [np.count_nonzero(np.bincount(column)) for column in columns], len(columns[0])
    if max(sizes) > _CATEGORIES or not rows <= math.prod(map(int, sizes)) <= 2 * rows:
        return False
    return bool(numbered(0 * columns[0], *columns).max() == rows - 1)
