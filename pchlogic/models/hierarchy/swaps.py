"""Swaps between two units, which decide whether L3 collapses to L2 relative to a model.

Take a variable X, the *pivot*, whose ancestors respond alike in two units, and a value x that it takes in
both or in neither, whatever its parents are. Exchange the units' responses under X = x: no experiment can
tell. If they differ both there and elsewhere, a counterfactual can. Where no two units of positive mass allow
such a swap, L2 fixes L3 among the models of all causal orders; docs/collapse.md has the argument.
The cost is quadratic in the number of response types that have mass.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pchlogic.kernel import budget
from pchlogic.models.hierarchy.response_types import ParentValues, ResponseSpace, ResponseType
from pchlogic.syntax.tree import Value


@dataclass(frozen=True)
class Swap:
    """Two responses in which the units differ: one that is exchanged, and one that is not."""

    units: tuple[ResponseType, ResponseType]
    pivot: str
    value: Value
    inside: tuple[str, ParentValues]
    outside: tuple[str, ParentValues]


def swaps(space: ResponseSpace, types: Iterable[ResponseType]) -> Iterator[Swap]:
    """A swap for each pair of these distinct types that has one. They are read only as far as is needed."""
    if len(space.listed) == 1 and set(space.pivots(space.listed)) <= set(space.listed):
        return  # a pivot cannot be the only variable that differs
    earlier: list[ResponseType] = []
    for second in types:
        for first in earlier:
            if (swap := _swap(space, first, second)) is not None:
                yield swap
        earlier.append(second)


def _swap(space: ResponseSpace, first: ResponseType, second: ResponseType) -> Swap | None:
    budget.tick()
    gaps = {
        variable: [(s, a, b) for s, a, b in zip(space.settings[variable], one, other, strict=True) if a != b]
        for variable, one, other in zip(space.listed, first, second, strict=True)
        if one != other
    }
    for pivot in space.pivots(tuple(gaps)):
        own = gaps.get(pivot, [])
        others = [
            (variable, setting)
            for variable, found in gaps.items()
            if variable != pivot
            for setting, *_ in found
        ]
        for value in space.domains[pivot] if others else ():
            if any(value in (a, b) for _, a, b in own):
                continue
            another = next(each for each in space.domains[pivot] if each != value)
            inside = ((v, {pivot: value, **s}) for v, s in others if s.get(pivot, value) == value)
            outside = ((v, {pivot: another, **s}) for v, s in others if s.get(pivot, another) != value)
            moved, left = next(inside, None), (pivot, own[0][0]) if own else next(outside, None)
            if moved is not None and left is not None:
                return Swap((first, second), pivot, value, moved, left)
    return None
