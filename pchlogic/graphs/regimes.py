"""The diagram of a regime (Correa and Bareinboim 2020), where its settings are new mechanisms.

They are if each right side reads other variables as they are in the regime itself, and no natural value. The
regime is then a model of its own, whose diagram has each policy's inputs as its parents. Telling so takes one
pass over the ancestors of each input.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.syntax.layers import layer
from pchlogic.syntax.outcomes import map_outcomes, outcomes_in, under
from pchlogic.syntax.regimes import Varied, draws
from pchlogic.syntax.tree import Const, Expr, Independent, Mean, Outcome, Prob, Settings, rebuild

Parents: TypeAlias = Mapping[str, Iterable[str]] | None  # None where any variable may read any other


def mechanism(value: Expr) -> Expr:
    """A right side, without the worlds in which it reads."""
    return map_outcomes(value, lambda outcome: Outcome(outcome.variable))


def is_model(world: Settings, parents: Parents) -> bool:
    """Whether the settings replace mechanisms, and read no natural value."""
    mechanisms = {variable: mechanism(value) for variable, value in world}
    varying = {v: name for name, value in world if isinstance(value, Varied) for v in value.variables}

    def causes(variable: str) -> list[str]:
        assert parents is not None
        return [*parents.get(variable, ()), *([varying[variable]] if variable in varying else [])]

    def inside(outcome: Outcome, readers: tuple[str, ...]) -> bool:
        own = dict(outcome.settings)
        if parents is None:
            reached = [outcome.variable, *own, *(name for name in mechanisms if name not in readers)]
        else:
            reached = reach([outcome.variable], lambda node: () if node in own else causes(node))
        return all(
            mechanisms.get(name) == (mechanism(own[name]) if name in own else None)
            and all(inside(each, (*readers, name)) for each in outcomes_in(own.get(name)))
            for name in reached
        )

    return all(inside(outcome, (variable,)) for variable, value in world for outcome in outcomes_in(value))


def regime_layer(expr: Expr, parents: Parents) -> int:
    """The layer, where a world that is a model of its own counts as one intervention."""

    def flat(outcome: Outcome) -> Outcome:
        if not is_model(outcome.settings, parents):
            return outcome
        world = (
            (name, Const(repr(mechanism(to))) if outcomes_in(to) else to) for name, to in outcome.settings
        )
        return Outcome(outcome.variable, tuple(world))

    def flattened(node: Expr) -> Expr:
        match node:
            case Prob(body, given, do) | Mean(body, given, do):
                inside, condition = (part and map_outcomes(under(part, do), flat) for part in (body, given))
                return type(node)(inside or body, condition)
            case Independent():
                return map_outcomes(under(node, ()), flat)
        return rebuild(node, flattened)

    return min(layer(expr), max(2, layer(flattened(expr))))


def regime_diagram(diagram: Diagram, world: Settings) -> Diagram:
    """With a selection node for each `vary`. A variable that reads its natural value keeps its edges.

    The end of an edge that is set to a value loses that arrow. Shared fresh noise is an arc.
    """
    arrows, cut, replaced = list[tuple[str, str]](), set[tuple[str, str]](), set[str]()
    for variable, value in world:
        if isinstance(value, Varied):
            arrows += ((variable, child) for child in value.variables if child not in _set(world))
            continue
        for read in outcomes_in(value):
            if read.variable != variable:
                arrows.append((read.variable, variable))
            elif read == value:
                for parent, to in (pair for pair in read.settings if pair not in world):
                    arrows += ((o.variable, variable) for o in outcomes_in(to) if o.variable != variable)
                    cut.add((parent, variable))
        if variable not in (read.variable for read in outcomes_in(value)):
            replaced.add(variable)
    laws = {variable: {drawn.law or drawn for drawn in draws(mechanism(value))} for variable, value in world}
    arcs = [(a, b) for a, b in itertools.combinations(laws, 2) if laws[a] & laws[b]]
    rest = diagram.mutilated(replaced)
    return replace(
        rest,
        nodes=(*rest.nodes, *selection_nodes(world)),
        arrows=tuple(dict.fromkeys([*(a for a in rest.arrows if a not in cut or a in arrows), *arrows])),
        arcs=(*rest.arcs, *(arc for arc in arcs if arc[0] not in rest.siblings[arc[1]])),
    )


def selection_nodes(world: Settings) -> tuple[str, ...]:
    return tuple(name for name, value in world if isinstance(value, Varied))


def _set(world: Settings) -> list[str]:
    """The variables whose own mechanisms count for nothing."""
    return [v for v, value in world if v not in (read.variable for read in outcomes_in(value))]


def common_world(outcomes: Iterable[Outcome], diagram: Diagram) -> Settings | None:
    """The settings of all these outcomes, if they are the same and make a model."""
    worlds = {tuple(sorted(outcome.settings, key=lambda pair: pair[0])) for outcome in outcomes}
    return next(iter(worlds)) if len(worlds) == 1 and is_model(next(iter(worlds)), diagram.parents) else None


def in_one_regime(diagram: Diagram, claim: Independent) -> tuple[Diagram, Independent]:
    """An independence within one policy as one of its diagram, where a policy's variable can be given."""
    sides = claim.left, claim.right, claim.given
    world = common_world(itertools.chain(*sides), diagram)
    if world is None or not outcomes_in(*(value for _, value in world)):
        return diagram, claim
    constant = [variable for variable, value in world if not outcomes_in(value)]
    plain = (tuple(Outcome(outcome.variable) for outcome in side) for side in sides)
    return regime_diagram(diagram, world).mutilated(out_of=constant), Independent(*plain)
