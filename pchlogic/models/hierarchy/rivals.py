"""Models that agree with a given one on a layer, and not on the next; the nearest and shortest come first.

Each comes with outcomes whose joint law it changes. There is none only if the layer collapses.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TypeAlias

from pchlogic.models.hierarchy.comparison import Clue
from pchlogic.models.hierarchy.response_types import ResponseSpace, narrowed, outcome_at
from pchlogic.models.hierarchy.separating_terms import differs
from pchlogic.models.hierarchy.swaps import Swap, swaps
from pchlogic.models.hierarchy.units import Population, names_in, patched, revised, reweighed, rewritten
from pchlogic.models.inference.worlds import worlds_of
from pchlogic.models.mechanisms import components, substituted
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Compare, Const, Domains, If, Outcome, assignments, event, fresh

Rival: TypeAlias = tuple[Model, Clue]

_FEW_UNITS = 16  # a law on so few is written afresh, and reads better than the model with exceptions
_LOCAL_DRAWS = 1 << 16
_LOCAL_RESPONSES = 256
_TRIES = 8  # settings of a variable's parents at which a copy of its noise is tried


def changeable(domains: Domains) -> bool:
    """Whether two variables have two values each. Otherwise no intervention has any effect to show."""
    return sum(len(values) > 1 for values in domains.values()) > 1


def rivals(model: Model, higher: int, lower: int, most: int) -> Iterator[Rival]:
    """So many of each kind that agrees with the model on the lower layer, and may not on the higher."""
    if lower == 1:
        yield from itertools.islice(observational_rivals(model), most)
    if higher == 3:
        yield from itertools.islice(interventional_rivals(model), most)


def observational_rivals(model: Model) -> Iterator[Rival]:
    """A later variable reads the noise of the first, and so can tell when that is forced off its value."""
    if not changeable(model.domains):
        return
    cause, *effects = (variable for variable in model.mechanisms if len(model.domains[variable]) > 1)
    natural = model.mechanisms[cause]
    for effect in effects:
        own = model.mechanisms[effect]
        confounded = substituted(own, {cause: natural})
        guarded = (If(Compare("=", Outcome(cause), natural), own, Const(v)) for v in model.domains[effect])
        for mechanism in itertools.chain([confounded] if confounded != own else [], guarded):
            rival = revised(model, {effect: mechanism}, model.noise)
            others = {
                p: model.domains[p][0] for p in worlds_of(model).parents[effect] if effect != effects[0]
            }
            clues = ((outcome_at(effect, {**others, cause: value}),) for value in model.domains[cause])
            if clue := next((clue for clue in clues if differs(model, rival, clue)), None):
                yield rival, clue


def interventional_rivals(model: Model) -> Iterator[Rival]:
    groups = [Population(model, group) for group in components(model)]
    # Variables with parents, and late ones, can be changed without a new arrow against the model's order.
    groups = [group for group in reversed(groups) if group.size > 1]
    groups.sort(
        key=lambda group: (
            group.space.responses == len(group.space.listed),
            group.size * group.space.responses,
        )
    )
    local = [
        group for group in groups if group.size <= _LOCAL_DRAWS and group.space.responses <= _LOCAL_RESPONSES
    ]
    if not groups or not changeable(model.domains):
        return
    for group in local:
        yield from _swapped(group)
    yield from _decoupled(model)
    for group in groups:
        if group not in local:
            yield from _swapped(group)
    # Last, the complete search: all the units, with the arrows that they really have.
    whole = Population(model, tuple(model.mechanisms))
    law = whole.law()
    space, types = narrowed(whole.space, list(law))
    for swap in swaps(space, types):
        yield rewritten(whole, space, dict(zip(types, law.values(), strict=True)), swap), _clue(swap)


def _swapped(group: Population) -> Iterator[Rival]:
    if group.condenses and not any(swaps(group.space, group.law())):
        return
    if group.size > _FEW_UNITS:
        for swap in swaps(group.space, group.types()):
            shifted = reweighed(group, swap) if group.space.responses <= _LOCAL_RESPONSES else None
            yield shifted or patched(group, swap), _clue(swap)
        return
    law = group.law()
    # Units of equal mass trade places whole, so that the witness needs no more units than the model.
    for swap in sorted(swaps(group.space, law), key=lambda swap: law[swap.units[0]] != law[swap.units[1]]):
        yield rewritten(group, group.space, law, swap), _clue(swap)


def _decoupled(model: Model) -> Iterator[Rival]:
    """At one value of a pivot, the readers of a block of noise read an independent copy of it."""
    worlds = worlds_of(model)
    space = ResponseSpace(model.domains, worlds.parents, ())
    for block, readers in sorted(worlds.readers.items(), key=lambda item: len(item[1])):
        pivot = next((pivot for pivot in space.pivots(tuple(readers)) if pivot not in readers), None)
        if pivot is None or not readers or len(worlds.support(block)) == 1:
            continue
        taken = names_in(model)
        copies: dict[str, str] = {}
        for name in block.names:
            copies[name] = fresh(f"{name}_copy", taken, copies.values())
        first, second, *_ = model.domains[pivot]
        renaming = {name: Outcome(copy) for name, copy in copies.items()}
        mechanisms = {
            reader: If(event([(pivot, first)]), substituted(own, renaming), own)
            for reader in readers
            for own in [model.mechanisms[reader]]
        }
        rival = revised(model, mechanisms, [*model.noise, Noise(tuple(copies.values()), block.masses)])
        parents = [parent for parent in worlds.parents[readers[0]] if parent != pivot]
        for world in map(dict, itertools.islice(assignments(parents, model.domains), _TRIES)):
            clue = tuple(outcome_at(readers[0], {**world, pivot: value}) for value in (first, second))
            if differs(model, rival, clue):
                yield rival, clue
                break


def _clue(swap: Swap) -> Clue:
    inside, outside = outcome_at(*swap.inside), outcome_at(*swap.outside)
    return (outside, inside) if outside.variable == swap.pivot else (inside, outside)
