"""Response types: all that a unit would do, as a table for each variable over the values of its parents.

A law on the types fixes all three layers (Balke and Pearl 1994). A variable with k values and r settings of
its parents has k^r tables, so types are numbered, and listed only where they have mass.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach
from pchlogic.models.assembly import Unit
from pchlogic.syntax.tree import Domains, Outcome, Value, assignments, settings

ResponseType: TypeAlias = tuple[tuple[Value, ...], ...]  # for each listed variable, its table
ParentValues: TypeAlias = dict[str, Value]


def outcome_at(variable: str, world: Mapping[str, Value]) -> Outcome:
    return Outcome(variable, settings(sorted(world.items())))


@dataclass(frozen=True)
class ResponseSpace:
    """A causal graph, and the variables of it whose responses are listed; the others respond alike."""

    domains: Domains
    parents: Mapping[str, tuple[str, ...]]
    listed: tuple[str, ...]
    _pivots: dict[tuple[str, ...], list[str]] = field(default_factory=dict, repr=False)

    @cached_property
    def responses(self) -> int:
        """How many entries a type has."""
        return sum(math.prod(len(self.domains[p]) for p in self.parents[v]) for v in self.listed)

    @cached_property
    def settings(self) -> Mapping[str, list[ParentValues]]:
        """For each listed variable, the values of its parents, in the order of its responses."""
        budget.fit(self.responses, limits.RESPONSES, "potential outcomes")
        return {v: list(map(dict, assignments(self.parents[v], self.domains))) for v in self.listed}

    @cached_property
    def count(self) -> int:
        """How many types there are."""
        return math.prod(len(self.domains[v]) ** len(rows) for v, rows in self.settings.items())

    def outcomes(self) -> tuple[Outcome, ...]:
        """The potential outcomes whose values make a type, table after table."""
        return tuple(outcome_at(v, setting) for v, rows in self.settings.items() for setting in rows)

    def numbered(self, number: int) -> ResponseType:
        """The type whose responses are the digits of the number, the last variable's lowest."""
        tables = []
        for variable in reversed(self.listed):
            domain, table = self.domains[variable], []
            for _ in self.settings[variable]:
                number, digit = divmod(number, len(domain))
                table.append(domain[digit])
            tables.append(tuple(table))
        return tuple(reversed(tables))

    def unit(self, kind: ResponseType) -> Unit:
        cells = ((v, tuple(setting.items())) for v, rows in self.settings.items() for setting in rows)
        return dict(zip(cells, (value for table in kind for value in table), strict=True))

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {variable: [] for variable in self.parents}
        for variable, parents in self.parents.items():
            for parent in parents:
                found[parent].append(variable)
        return found

    def pivots(self, variables: tuple[str, ...]) -> list[str]:
        """The variables with two values that none of these is a proper ancestor of, their parents first."""
        if variables not in self._pivots:
            later = set(reach((c for v in variables for c in self.children[v]), self.children.__getitem__))
            ranked = dict.fromkeys([*(p for v in variables for p in self.parents[v]), *self.parents])
            self._pivots[variables] = [v for v in ranked if v not in later and len(self.domains[v]) > 1]
        return self._pivots[variables]


def narrowed(space: ResponseSpace, types: Sequence[ResponseType]) -> tuple[ResponseSpace, list[ResponseType]]:
    """The same types, without the parents to which none of them responds."""
    parents = dict(space.parents)
    columns = []
    for variable, tables in zip(space.listed, zip(*types, strict=True), strict=True):
        rows, distinct = space.settings[variable], set(tables)
        kept = list(range(len(rows)))
        for parent in space.parents[variable]:
            budget.tick()
            # The settings at each value of one parent come in the same order, so places match.
            slices = [[k for k in kept if rows[k][parent] == value] for value in space.domains[parent]]
            if all(
                len({table[k] for k in ks}) == 1 for ks in zip(*slices, strict=True) for table in distinct
            ):
                kept = slices[0]
                parents[variable] = tuple(other for other in parents[variable] if other != parent)
        columns.append([tuple(table[k] for k in kept) for table in tables])
    return ResponseSpace(space.domains, parents, space.listed), list(zip(*columns, strict=True))
