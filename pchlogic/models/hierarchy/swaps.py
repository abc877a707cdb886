"""Swaps between two units, which decide whether L3 collapses to L2 relative to a model.

Take a variable X, the *pivot*, whose ancestors respond alike in two units, and a value x that it takes in
both or in neither, whatever its parents are. Exchange the units' responses under X = x: no experiment can
tell. If they differ both there and elsewhere, a counterfactual can. Where no two units of positive mass allow
such a swap, L2 fixes L3 among the models of all causal orders; docs/collapse.md has the argument.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from pchlogic import budget
from pchlogic.graphs.diagram import reach
from pchlogic.syntax.tree import Domains, Value, assignments

Type: TypeAlias = tuple[tuple[Value, ...], ...]  # for each listed variable, its response to each setting
Setting: TypeAlias = dict[str, Value]


@dataclass(frozen=True)
class Shape:
    """A causal graph, and the variables of it whose responses are listed; the others respond alike."""

    domains: Domains
    parents: Mapping[str, tuple[str, ...]]
    listed: tuple[str, ...]
    _pivots: dict[tuple[str, ...], list[str]] = field(default_factory=dict, repr=False)

    @cached_property
    def settings(self) -> Mapping[str, list[Setting]]:
        """For each listed variable, the values of its parents, in the order of its responses."""
        return {v: list(map(dict, assignments(self.parents[v], self.domains))) for v in self.listed}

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


@dataclass(frozen=True)
class Swap:
    """Two responses in which the units differ: one that is exchanged, and one that is not."""

    units: tuple[Type, Type]
    pivot: str
    value: Value
    inside: tuple[str, Setting]
    outside: tuple[str, Setting]


def swaps(shape: Shape, types: Iterable[Type]) -> Iterator[Swap]:
    """A swap for each pair of these distinct types that has one. They are read only as far as is needed."""
    if len(shape.listed) == 1 and set(shape.pivots(shape.listed)) <= set(shape.listed):
        return  # a pivot cannot be the only variable that differs
    earlier: list[Type] = []
    for second in types:
        for first in earlier:
            if (swap := _swap(shape, first, second)) is not None:
                yield swap
        earlier.append(second)


def narrowed(shape: Shape, types: Sequence[Type]) -> tuple[Shape, list[Type]]:
    """The same types, without the parents to which none of them responds."""
    parents = dict(shape.parents)
    columns = []
    for variable, tables in zip(shape.listed, zip(*types, strict=True), strict=True):
        settings, distinct = shape.settings[variable], set(tables)
        kept = list(range(len(settings)))
        for parent in shape.parents[variable]:
            budget.tick()
            # The settings at each value of one parent come in the same order, so places match.
            slices = [[k for k in kept if settings[k][parent] == value] for value in shape.domains[parent]]
            if all(
                len({table[k] for k in ks}) == 1 for ks in zip(*slices, strict=True) for table in distinct
            ):
                kept = slices[0]
                parents[variable] = tuple(other for other in parents[variable] if other != parent)
        columns.append([tuple(table[k] for k in kept) for table in tables])
    return Shape(shape.domains, parents, shape.listed), list(zip(*columns, strict=True))


def _swap(shape: Shape, first: Type, second: Type) -> Swap | None:
    budget.tick()
    gaps = {
        variable: [(s, a, b) for s, a, b in zip(shape.settings[variable], one, other, strict=True) if a != b]
        for variable, one, other in zip(shape.listed, first, second, strict=True)
        if one != other
    }
    for pivot in shape.pivots(tuple(gaps)):
        own = gaps.get(pivot, [])
        others = [
            (variable, setting)
            for variable, found in gaps.items()
            if variable != pivot
            for setting, *_ in found
        ]
        for value in shape.domains[pivot] if others else ():
            if any(value in (a, b) for _, a, b in own):
                continue
            another = next(each for each in shape.domains[pivot] if each != value)
            inside = ((v, {pivot: value, **s}) for v, s in others if s.get(pivot, value) == value)
            outside = ((v, {pivot: another, **s}) for v, s in others if s.get(pivot, another) != value)
            moved, left = next(inside, None), (pivot, own[0][0]) if own else next(outside, None)
            if moved is not None and left is not None:
                return Swap((first, second), pivot, value, moved, left)
    return None
