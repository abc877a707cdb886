"""The rows of a table, kept by column, so that a million cost little until their exact law is needed."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Generic, TypeAlias, TypeVar

from pchlogic.syntax.tree import Value

T = TypeVar("T")
U = TypeVar("U")
Row: TypeAlias = tuple[Value, ...]


@dataclass(frozen=True)
class Column(Generic[T]):
    entries: Sequence[T]
    codes: Sequence[int]  # for each row, the place of its entry

    def __iter__(self) -> Iterator[T]:
        return map(self.entries.__getitem__, self.codes)

    @staticmethod
    def of(items: Iterable[T]) -> Column[T]:
        numbering = defaultdict[T, int](itertools.count().__next__)
        codes = list(map(numbering.__getitem__, items))
        return Column(list(numbering), codes)

    def read(self, meaning: Callable[[T], U]) -> Column[U]:
        return Column(list(map(meaning, self.entries)), self.codes)

    def where(self, passing: Iterable[bool]) -> Column[T]:
        """Without the other rows, and the entries that only they have."""
        return Column.of(itertools.compress(self.codes, passing)).read(self.entries.__getitem__)

    def at(self, rows: Iterable[int]) -> Column[T]:
        return Column(self.entries, list(map(self.codes.__getitem__, rows)))


@dataclass(frozen=True, eq=False)
class Records(Mapping[Row, Fraction]):
    """As a mapping, the share of each combination of values that has any weight."""

    columns: Sequence[Column[Value]]
    amounts: Column[int | Fraction | str] | None  # a text is a plain decimal; with None each row counts once

    @property
    def count(self) -> int:
        return len(self.columns[0].codes)

    def totals(self) -> dict[Row, int | Fraction]:
        """In order of appearance. Only sums of ints are ints."""
        keys = zip(*(column.codes for column in self.columns), strict=True)
        weighing = self.amounts or Column([1], bytes(self.count))
        tallies, exact = Counter(zip(keys, weighing.codes, strict=True)), lru_cache(None, typed=True)(_exact)
        found: dict[Row, int | Fraction] = {}
        for (key, code), times in tallies.items():
            row = tuple([column.entries[n] for column, n in zip(self.columns, key, strict=True)])
            found[row] = found.get(row, 0) + times * exact(weighing.entries[code])
        return found

    def strata(self, inside: Sequence[int], outside: Sequence[int]) -> Iterator[tuple[Row, Records]]:
        """For each combination of values in the columns `outside`, its rows in those `inside`."""
        kept = [self.columns[place] for place in inside]
        if not outside:
            yield (), Records(kept, self.amounts)
            return
        groups = defaultdict[Row, list[int]](list)
        for row, key in zip(itertools.count(), zip(*(self.columns[n] for n in outside), strict=True)):
            groups[key].append(row)
        for key, rows in groups.items():
            yield key, Records([column.at(rows) for column in kept], self.amounts and self.amounts.at(rows))

    @cached_property
    def _masses(self) -> dict[Row, Fraction]:
        totals = self.totals()
        size = sum(totals.values())
        return {row: Fraction(weight, size) for row, weight in totals.items() if weight}

    def __getitem__(self, row: Row) -> Fraction:
        return self._masses[row]

    def __iter__(self) -> Iterator[Row]:
        return iter(self._masses)

    def __len__(self) -> int:
        return len(self._masses)


def _exact(amount: int | Fraction | str) -> int | Fraction:
    return Fraction(amount) if isinstance(amount, str) else amount
