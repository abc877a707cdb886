"""Which potential outcomes one unit of a recursive model can have together, when no diagram is given.

Go through the variables in causal order, and keep the worlds in *classes* that have agreed so far. The
worlds of a class that do not set the next variable must give it one value, and nothing else is required.
"""

import functools
import itertools
from collections.abc import Iterable, Mapping, Set
from typing import TypeAlias

from . import budget
from .frame import Cell, Setting, Table

Classes: TypeAlias = frozenset[tuple[Setting, ...]]


def completion(table: Table, sizes: Mapping[str, int], later: Mapping[str, Set[str]]) -> Table | None:
    """Further values that tell the worlds apart in time, or None if no order that fits `later` will do."""
    demanded = dict(table)
    worlds = tuple(dict.fromkeys(world for _, world in demanded))
    names = {name for variable, world in demanded for name in (variable, *dict(world))}

    def choices(variable: str, group: tuple[Setting, ...]) -> list[int]:
        """The values worth trying in one class. One that no world sets tells the most worlds apart."""
        values = {demanded[variable, world] for world in group if (variable, world) in demanded}
        if values:
            return list(values) if len(values) == 1 else []
        forced = {dict(world).get(variable) for world in group}
        spare = [value for value in range(sizes[variable]) if value not in forced]
        return spare[:1] or list(range(sizes[variable]))

    @functools.cache
    def extend(left: frozenset[str], classes: Classes) -> Table | None:
        """Try each variable that may come next, with each choice of its values."""
        budget.tick(10 * len(left) * len(worlds))
        groups = sorted(classes)
        options = {variable: [choices(variable, group) for group in groups] for variable in sorted(left)}
        if all(map(all, options.values())):  # no class is asked for two values any more
            return ()
        for variable in (v for v in options if not any(v in later[other] for other in left)):
            for values in itertools.product(*options[variable]):
                chosen = list(zip(groups, values, strict=True))
                parts = [part for group, value in chosen for part in _split(group, variable, value)]
                # A variable that splits no class can wait, unless another must come after it.
                if len(parts) > len(groups) or later[variable] & left:
                    rest = extend(left - {variable}, frozenset(part for part in parts if len(part) > 1))
                    if rest is not None:
                        return (*(((variable, world), v) for group, v in chosen for world in group), *rest)
        return None

    return None if _is_circular(demanded, names, later) else extend(frozenset(names), frozenset([worlds]))


def _split(group: tuple[Setting, ...], variable: str, value: int) -> Iterable[tuple[Setting, ...]]:
    """The class by the variable's value, which is this one in the worlds that do not set it."""
    parts: dict[int, list[Setting]] = {}
    for world in group:
        parts.setdefault(dict(world).get(variable, value), []).append(world)
    return map(tuple, parts.values())


def _is_circular(demanded: Mapping[Cell, int], names: Set[str], later: Mapping[str, Set[str]]) -> bool:
    """A quick refusal: two worlds differ on a variable only after one that they set differently."""
    clashes = [
        (v, set(a) ^ set(b))
        for (v, a), (w, b) in itertools.combinations(demanded, 2)
        if v == w and demanded[v, a] != demanded[v, b]
    ]
    waiting = set(names)
    while True:
        blocked = {v for v, apart in clashes if waiting.issuperset(dict(apart))}
        blocked.update(*map(later.__getitem__, waiting))
        if waiting <= blocked:
            return bool(waiting)
        waiting &= blocked
