"""The tables of a theory as arrays, with an entry for each *cell*: a combination of values that occurs.

Each stratum is an independent sample. Its weights are scaled to add up to its effective size (Kish 1965),
so that counts are their own weights.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pchlogic.documents.writer import distribution_text
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Conditions, Distribution
from pchlogic.kernel import budget
from pchlogic.models.theory import Data, Stratum, Tally, Theory
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import Domains, Quantity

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
        names = [outcome.variable for outcome in outcomes_in(quantity)]
        _, firsts, places = np.unique(self.groups(names), return_index=True, return_inverse=True)
        budget.tick(3 * len(firsts))
        columns = {name: [self.domains[name][n] for n in self.codes[name][firsts].tolist()] for name in names}

        def at(row: int) -> float:
            return float(numeric(value_of(quantity, lambda outcome: columns[outcome.variable][row])))

        return np.array(list(map(at, range(len(firsts)))))[places]


def numbered(first: Ints, *others: Ints) -> Ints:
    """Numbers from 0 up, equal where all the columns are."""
    for column in others:
        first = np.unique(first * (column.max() + 1) + column, return_inverse=True)[1]
    return first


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
    places = {name: {value: n for n, value in enumerate(domains[name])} for name in first.variables}
    codes: dict[str, list[int]] = {name: [] for name in places}
    amounts, origins = [], []
    for origin, data in enumerate(tables):
        _admit_weights(data)
        for stratum in data.strata:
            budget.tick(len(stratum.masses))
            for name, column in zip(
                data.distribution.outcomes, zip(*stratum.masses, strict=True), strict=True
            ):
                codes[name] += map(places[name].__getitem__, column)
            for name, value in stratum.given + stratum.do:
                codes[name] += [places[name][value]] * len(stratum.masses)
            amounts.append(_amounts(stratum))
            origins += [origin] * len(stratum.masses)

    def shared(side: Conditions) -> Conditions:
        """The arms of a study, given one by one, are the whole study."""
        heads = [data.distribution.given + data.distribution.do for data in tables]
        return tuple((name, x if all((name, x) in head for head in heads) else None) for name, x in side)

    head = Distribution(first.outcomes, shared(first.given), shared(first.do))
    weights, squares = map(np.concatenate, zip(*amounts, strict=True))
    arrays = {name: np.array(column) for name, column in codes.items()}
    live = {name for name in places if len(domains[name]) > 1}
    return Sample(head.among(live), domains, arrays, weights, squares, np.array(origins))


def _amounts(stratum: Stratum) -> tuple[Floats, Floats]:
    masses = np.array(list(map(float, stratum.masses.values())))
    if stratum.spread is not None:
        squares = np.array([stratum.spread.squares[row] for row in stratum.masses])
        return masses / squares.sum(), squares / squares.sum() ** 2
    if stratum.size is None:
        return masses * _EXACT, 0 * masses
    counts = np.rint(masses * stratum.size)
    return counts, counts


def _admit_weights(data: Data) -> None:
    """A row for each cell is a table of shares, and its rows are no records."""
    if not data.weighted:
        return
    cells = sum(len(stratum.masses) for stratum in data.strata)
    rows = sum(len(s.masses) if s.spread is None else s.spread.records for s in data.strata)
    columns = zip(*(row for stratum in data.strata for row in stratum.masses), strict=True)
    sizes = [len(set(column)) for column in columns]
    is_written = any(stratum.spread is None for stratum in data.strata)
    is_grid = max(sizes) <= _CATEGORIES and 2 * cells >= len(data.strata) * math.prod(sizes)
    if is_written or (rows == cells and is_grid):
        raise InputError(
            f"the weights of {distribution_text(data.distribution)} are shares of cells, which do not tell "
            "how large the sample is; give counts, or a row for each record with its weight"
        )
