"""Whether a model's responses are as independent as a diagram's arcs and latents demand.

Noise that only a clique of arcs reads needs no test. Otherwise the joint law of the responses is computed for
each maximal pair of sets with no edge between them, and these may be exponentially many.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.inference.worlds import Worlds, worlds_of
from pchlogic.models.mechanisms import components, independent
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Value, assignments

Sides: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]


def dependence(model: Model, diagram: Diagram, *, single_world: bool) -> Sides | None:
    """Two sets that nothing in the diagram joins, though their responses are dependent.

    Raises GaveUp where there are none, and yet the noise does not show how the latents could act.
    """
    worlds = worlds_of(model)
    arcs = diagram.only_arcs
    broods = [set(children) for _, children in diagram.latents]
    latent = {block for block in model.noise if any(b.issuperset(worlds.readers[block]) for b in broods)}
    for component in components(model):
        if _dependence(worlds, component, arcs, latent, single_world) is None:
            continue
        sides = _dependence(worlds, component, diagram, set(), single_world)
        if sides is not None:
            return _least(worlds, sides, single_world)
        # That test is all there is to ask of a district that one latent covers, or that none touches.
        for district in map(set, diagram.districts(component)):
            touched = [brood for brood in broods if len(brood & district) > 1]
            if touched and not any(brood >= district for brood in touched):
                if _dependence(worlds, component, arcs, set(), single_world) is None:
                    break
                raise budget.GaveUp(
                    f"the noise that {', '.join(component)} share is not split into blocks,"
                    " each for the children of one latent"
                )
    return None


def _dependence(
    worlds: Worlds, component: Sequence[str], diagram: Diagram, latent: set[Noise], single_world: bool
) -> Sides | None:
    """The test, with each response taken as a function of the `latent` blocks as well as of the parents."""
    near = {variable: {variable, *diagram.siblings[variable]} for variable in component}
    blocks = dict.fromkeys(block for v in component for block in worlds.reads[v] if block not in latent)
    loose = [readers for block in blocks for readers in [worlds.readers[block]] if not _clique(readers, near)]
    if not loose:
        return None
    pairs = (((a,), (b,)) for group in loose for a, b in itertools.combinations(group, 2) if b not in near[a])
    # Neighbours in the noise come first: they are cheap, and nearly always show a dependence if there is one.
    for left, right in itertools.chain(pairs, _apart(component, near)):
        linked = any(set(left).intersection(group) and set(right).intersection(group) for group in loose)
        if linked and _dependent(worlds, (left, right), latent, single_world):
            return left, right
    return None


def _clique(variables: Sequence[str], near: Mapping[str, set[str]]) -> bool:
    return all(near[variable].issuperset(variables) for variable in variables)


def _apart(variables: Sequence[str], near: Mapping[str, set[str]]) -> Iterator[Sides]:
    """The pairs of sets with no edge between them to which no variable can be added."""

    def far(group: Iterable[str]) -> tuple[str, ...]:
        touched = set().union(*(near[member] for member in group))
        return tuple(variable for variable in variables if variable not in touched)

    if all(len(near[variable] & set(variables)) == 1 for variable in variables):
        # With no edges, it is enough that each is independent of those before it.
        yield from ((tuple(variables[:k]), (variables[k],)) for k in range(1, len(variables)))
        return
    found = [tuple(variables)]
    seen = set(found)
    for side in found:
        for variable in variables:
            budget.tick()
            smaller = tuple(member for member in side if member not in near[variable])
            if smaller and smaller not in seen:
                seen.add(smaller)
                found.append(smaller)
                if smaller < (other := far(smaller)):
                    yield smaller, other


def _dependent(worlds: Worlds, sides: Sides, latent: set[Noise], single_world: bool) -> bool:
    network = worlds.network

    def responses(variable: str, world: Mapping[str, Value]) -> list[int]:
        names = [name for name in worlds.inputs[variable] if not _own(worlds, name, latent)]
        choices = [
            (world[n],) if n in world else worlds.domains.get(n) or network.ranges[worlds.noise(n)]
            for n in names
        ]
        budget.fit(math.prod(map(len, choices)), limits.RESPONSES, "potential outcomes")
        rows = (
            dict(zip(names, map(network.constant, row), strict=True)) for row in itertools.product(*choices)
        )
        return [worlds.response(variable, row) for row in rows]

    causes = list(dict.fromkeys(p for v in (*sides[0], *sides[1]) for p in worlds.parents[v] if single_world))
    for world in map(dict, assignments(causes, worlds.domains)):
        budget.tick()
        first, second = ([node for v in side for node in responses(v, world)] for side in sides)
        if not independent(*worlds.law(first + second), len(first)):
            return True
    return False


def _own(worlds: Worlds, name: str, latent: set[Noise]) -> bool:
    return name in worlds.blocks and worlds.blocks[name] not in latent


def _least(worlds: Worlds, sides: Sides, single_world: bool) -> Sides:
    """Dependent sides, less every variable that their dependence can do without."""
    for variable in (*sides[0], *sides[1]):
        left, right = (tuple(member for member in side if member != variable) for side in sides)
        if left and right and _dependent(worlds, (left, right), set(), single_world):
            sides = left, right
    return sides
