"""The exact check that two models, which differ in one mechanism, are positive and agree on the sources.

A source is a product of one factor for each district (Tian and Pearl 2002a), and only the factor that holds
the changed mechanism is compared. So the cost is exponential in that district, and not in the diagram.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pchlogic.engines.identification.problem import Problem
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.mechanisms import inputs, tabulate
from pchlogic.models.scm import Model, Real
from pchlogic.models.valuation import joint
from pchlogic.syntax.tree import Domains, Outcome, Value, settings


@dataclass(frozen=True)
class Focus:
    """The one factor of a source that holds a node: the law of `seen` in `inside`, with `outside` set."""

    inside: tuple[str, ...]
    outside: tuple[str, ...]
    seen: tuple[str, ...]
    source: Distribution

    @staticmethod
    def of(diagram: Diagram, source: Distribution, node: str) -> Focus | None:
        world = diagram.mutilated(into=dict(source.do))
        observed = {*source.outcomes, *dict(source.given)}
        active = set(world.ancestors(observed)).difference(dict(source.do))
        if node not in active:
            return None

        def tied(member: str) -> Iterator[str]:
            yield from world.siblings[member]
            yield from (parent for parent in world.parents[member] if parent not in observed)
            yield from () if member in observed else world.children[member]

        inside = active if source.given else set(reach([node], lambda n: active.intersection(tied(n))))
        outside = {parent for member in inside for parent in world.parents[member]} - inside
        return Focus(world.sort(inside), world.sort(outside), world.sort(inside & observed), source)

    def size(self, domains: Domains) -> int:
        return math.prod(len(domains[node]) for node in self.inside + self.outside)


def agree(problem: Problem, models: tuple[Model, Model], pivot: str) -> bool:
    """Only the factor that holds the pivot can differ. Each block of noise must be one variable."""
    first, second = models
    readers: dict[str, list[str]] = {block.names[0]: [] for block in first.noise}
    for node in first.mechanisms:
        for name in {*inputs(first, node), *inputs(second, node)}.intersection(readers):
            readers[name].append(node)
    shared = tuple((name, tuple(nodes)) for name, nodes in readers.items() if len(nodes) > 1)
    if first.noise != second.noise or any(
        first.mechanisms[v] != second.mechanisms[v] for v in first.mechanisms if v != pivot
    ):
        return False
    private = readers.keys() - dict(shared).keys()
    if not all(_positive(model, node, private) for model in models for node in model.mechanisms):
        return False
    actual = replace(problem.diagram, arcs=(), latents=shared)
    for focus in filter(None, (Focus.of(actual, given, pivot) for given in problem.givens)):
        fixed = {name: (value,) for name, value in focus.source.do if value is not None}
        choices = {name: fixed.get(name, problem.domains[name]) for name in focus.outside}
        for values in itertools.product(*choices.values()):
            world = settings(sorted(zip(choices, values, strict=True)))
            one, other = (joint(model, [Outcome(node, world) for node in focus.seen]) for model in models)
            if _conditioned(one, focus) != _conditioned(other, focus):
                return False
    return True


def _positive(model: Model, node: str, private: set[str]) -> bool:
    """Whether its own noise can give the node any value, whatever else it reads."""
    places = [place for place, name in enumerate(inputs(model, node)) if name not in private]
    reached: dict[tuple[Value, ...], set[Value]] = {}
    for row, value in tabulate(model, node).items():
        reached.setdefault(tuple(row[place] for place in places), set()).add(value)
    return all(len(values) == len(model.domains[node]) for values in reached.values())


def _conditioned(law: Mapping[tuple[Value, ...], Real], focus: Focus) -> dict[tuple[Value, ...], Real]:
    given = [(focus.seen.index(name), value) for name, value in focus.source.given]
    strata = {
        row: tuple(row[at] for at, _ in given) for row in law if all(v in (None, row[at]) for at, v in given)
    }
    totals: dict[tuple[Value, ...], Real] = {}
    for row, stratum in strata.items():
        totals[stratum] = totals.get(stratum, 0) + law[row]
    return {row: law[row] / totals[stratum] for row, stratum in strata.items()}
