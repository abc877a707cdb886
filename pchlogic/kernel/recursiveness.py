"""Which potential outcomes one unit of a recursive model can have together, when no diagram is given.

Go through the variables in causal order, and keep the worlds in *classes* that have agreed so far. The
worlds of a class that do not set the next variable must give it one value, and nothing else is required.
"""

import functools
import itertools
from collections.abc import Mapping, Set
from typing import TypeAlias

from . import budget
from .frame import Setting, Table

Classes: TypeAlias = frozenset[tuple[Setting, ...]]


def completion(table: Table, sizes: Mapping[str, int], later: Mapping[str, Set[str]]) -> Table | None:
    """Further values that tell the worlds apart in time, or None if no order that fits `later` will do."""
    demanded = dict(table)
    worlds = tuple(dict.fromkeys(world for _, world in demanded))
    names = {name for variable, world in demanded for name in (variable, *dict(world))}

    def choices(variable: str, group: tuple[Setting, ...]) -> list[int]:
        values = {demanded[variable, world] for world in group if (variable, world) in demanded}
        if values:
            return list(values) if len(values) == 1 else []
        forced = {dict(world).get(variable) for world in group}
        spare = [value for value in range(sizes[variable]) if value not in forced]
        return spare[:1] or list(range(sizes[variable]))

    @functools.cache
    def extend(left: frozenset[str], classes: Classes) -> Table | None:
        budget.tick(10 * len(left) * len(worlds))
        groups = sorted(classes)
        options = {variable: [choices(variable, group) for group in groups] for variable in sorted(left)}
        if all(map(all, options.values())):
            return ()
        for variable in (v for v in options if not any(v in later[other] for other in left)):
            for values in itertools.product(*options[variable]):
                parts: dict[tuple[int, int], tuple[Setting, ...]] = {}
                for n, (group, value) in enumerate(zip(groups, values, strict=True)):
                    for world in group:
                        key = n, dict(world).get(variable, value)
                        parts[key] = (*parts.get(key, ()), world)
                # A variable that splits no class can wait, unless another must come after it.
                if len(parts) > len(groups) or later[variable] & left:
                    rest = extend(left - {variable}, frozenset(p for p in parts.values() if len(p) > 1))
                    if rest is not None:
                        chosen = zip(groups, values, strict=True)
                        return (*(((variable, world), v) for group, v in chosen for world in group), *rest)
        return None

    # A quick refusal: two worlds differ on a variable only after one that they set differently.
    clashes = [
        (v, set(a) ^ set(b))
        for (v, a), (w, b) in itertools.combinations(demanded, 2)
        if v == w and demanded[v, a] != demanded[v, b]
    ]
    waiting = set(names)
    while ready := waiting - {v for v, apart in clashes if waiting.issuperset(dict(apart))}.union(
        *map(later.__getitem__, waiting)
    ):
        waiting -= ready
    return None if waiting else extend(frozenset(names), frozenset([worlds]))
