"""The mean of a quantity, as a polynomial in tables.

The quantity is split into conjunctions of plain outcomes. With a diagram, the worlds of a conjunction are
merged where their mechanisms get the same inputs, and the unnamed ancestors are summed out one at a time.
What is left factorises over the confounded components (Correa, Lee and Bareinboim 2021).
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from . import budget
from .core import Exogenous, Operation, Outcome, Quantity, Rational, Value
from .diagram import Diagram, reach
from .frame import Cell, Frame, Setting
from .polynomials import MOST_TERMS, Poly, Ratio, add, factored, multiply, substitute, times
from .quantities import demands, numeric, value_of
from .rejection import Rejected, require

Demand: TypeAlias = dict[Cell, int]  # values of variables under interventions
Source: TypeAlias = tuple[bool, int]  # whether it is a node whose value is summed over; that node, or a value
Node: TypeAlias = tuple[str, tuple[Source, ...]]  # a variable, and the source of each parent's value
Potential: TypeAlias = tuple[tuple[int, ...], Mapping[tuple[int, ...], Poly]]


def leaves(frame: Frame, factors: tuple[Quantity, ...]) -> Iterator[tuple[Demand, Rational]]:
    """Disjoint conjunctions of plain outcomes that cover where a product is not 0, with its value on each."""
    domains = frame.theory.domains
    seen: Demand = {}
    stack = [seen]

    def locate(outcome: Outcome | Exogenous) -> Cell:
        if isinstance(outcome, Exogenous) or outcome.variable not in frame.sizes:
            raise Rejected("the frame does not keep all that is read")
        settings = outcome.world.settings
        require(
            frame.settable[outcome.variable].issuperset(dict(settings)), "the frame forbids an intervention"
        )
        return outcome.variable, tuple((v, domains[v].index(value_of(to, read))) for v, to in settings)

    def read(outcome: Outcome | Exogenous) -> Value:
        variable, world = cell = locate(outcome)
        if variable in dict(world):
            return domains[variable][dict(world)[variable]]
        if cell not in seen:
            stack.extend({**seen, cell: other} for other in range(1, frame.sizes[variable]))
            seen[cell] = 0
        return domains[variable][seen[cell]]

    # A plain test that must hold needs no branching.
    for outcome, value in demands(*factors)[0]:
        plain = all(v != outcome.variable and isinstance(to, Value) for v, to in outcome.world.settings)
        if plain and value in domains[outcome.variable]:
            seen[locate(outcome)] = domains[outcome.variable].index(value)
    for count in itertools.count():
        if not stack:
            return
        budget.fit(count + len(stack), MOST_TERMS, "cases of one event")
        seen = stack.pop()
        budget.tick(30 * len(seen))
        if weight := numeric(value_of(Operation("*", factors), read)):
            yield seen, weight


def probability(frame: Frame, demand: Demand, known: Mapping[int, Poly]) -> Ratio:
    """The probability of a conjunction, with `known` put for unknowns; one factor per independent part."""
    diagram = frame.diagram
    if diagram is None:
        return factored(substitute(frame.product(tuple(sorted(demand.items()))), known.get))
    nodes, fixed = _network(diagram, demand)
    if nodes is None:
        return Ratio(0, {})
    present = {variable for variable, _ in nodes}
    across = frame.theory.single_world and len({world for _, world in demand}) > 1
    groups = [tuple(present)] if across else diagram.districts(present)
    potentials = [_potential(frame, diagram, nodes, fixed, group, known) for group in groups]
    hidden = [n for n in range(len(nodes)) if n not in fixed]
    while hidden:
        around = {n: {m for scope, _ in potentials if n in scope for m in scope} for n in hidden}
        node = min(hidden, key=lambda n: math.prod(frame.sizes[nodes[m][0]] for m in around[n]))
        hidden.remove(node)
        bucket = [potential for potential in potentials if node in potential[0]]
        potentials = [*(p for p in potentials if node not in p[0]), _sum_out(node, bucket)]
    return times(factored(entries.get((), {})) for _, entries in potentials)


def _network(diagram: Diagram, demand: Demand) -> tuple[list[Node] | None, dict[int, int]]:
    """The mechanisms that the worlds call on, equal calls merged, and the values demanded of them."""
    sources: dict[Setting, dict[str, Source]] = {}
    worlds: dict[str, list[Setting]] = {}
    for world in dict.fromkeys(world for _, world in demand):
        forced = sources[world] = {variable: (False, value) for variable, value in world}
        wanted = [variable for variable, other in demand if other == world]
        for variable in reach(wanted, lambda v: diagram.parents[v] if v not in forced else ()):  # noqa: B023
            if variable not in forced:
                worlds.setdefault(variable, []).append(world)
    numbers: dict[Node, int] = {}
    fixed: dict[int, int] = {}
    for variable in diagram.sort(worlds):
        calls = {
            w: (variable, tuple(sources[w][p] for p in diagram.parents[variable])) for w in worlds[variable]
        }
        for world, call in calls.items():
            node, value = numbers.setdefault(call, len(numbers)), demand.get((variable, world))
            if value is not None and fixed.setdefault(node, value) != value:
                return None, {}
        for world, call in calls.items():
            node = numbers[call]
            sources[world][variable] = (False, fixed[node]) if node in fixed else (True, node)
    return list(numbers), fixed


def _potential(
    frame: Frame,
    diagram: Diagram,
    nodes: list[Node],
    fixed: Mapping[int, int],
    group: tuple[str, ...],
    known: Mapping[int, Poly],
) -> Potential:
    """The probability of one group's cells, for each choice of the hidden values that it reads or gives."""
    rows: list[tuple[dict[int, int], dict[Cell, int]]] = [({}, {})]
    scope: list[int] = []
    for n, (variable, sources) in enumerate(nodes):
        if variable not in group:
            continue
        for m in [*(m for hidden, m in sources if hidden), *([] if n in fixed else [n])]:
            if m not in scope:
                scope.append(m)
                size = frame.sizes[nodes[m][0]]
                budget.fit(len(rows) * size, MOST_TERMS // 4, "response tables for one event")
                rows = [({**values, m: v}, dict(table)) for values, table in rows for v in range(size)]
        consistent = []
        for values, table in rows:
            inputs = (values[m] if hidden else m for hidden, m in sources)
            cell = variable, tuple(zip(diagram.parents[variable], inputs, strict=True))
            value = fixed[n] if n in fixed else values[n]
            if table.setdefault(cell, value) == value:
                consistent.append((values, table))
        rows = consistent
    return tuple(scope), {
        tuple(values.values()): substitute(frame.product(tuple(sorted(table.items()))), known.get)
        for values, table in rows
    }


def _sum_out(node: int, bucket: list[Potential]) -> Potential:
    scope, entries = bucket[0]
    for more, others in bucket[1:]:
        new = [i for i, m in enumerate(more) if m not in scope]
        matches: dict[tuple[int, ...], list[tuple[tuple[int, ...], Poly]]] = {}
        for values, poly in others.items():
            shared = tuple(v for m, v in zip(more, values, strict=True) if m in scope)
            matches.setdefault(shared, []).append((tuple(values[i] for i in new), poly))
        places = [scope.index(m) for m in more if m in scope]
        joined, size = {}, 0
        for values, poly in entries.items():
            for extra, other in matches.get(tuple(values[i] for i in places), ()):
                joined[values + extra] = multiply(poly, other)
                size += len(joined[values + extra])
                budget.fit(size + len(joined), MOST_TERMS, "terms for one event")
        scope, entries = (*scope, *(more[i] for i in new)), joined
    at = scope.index(node)
    sums: dict[tuple[int, ...], list[Poly]] = {}
    for values, poly in entries.items():
        sums.setdefault(values[:at] + values[at + 1 :], []).append(poly)
    return scope[:at] + scope[at + 1 :], {values: add(polys) for values, polys in sums.items()}
