"""The mean of a quantity, as a polynomial in tables.

The quantity is split into conjunctions of plain outcomes. With a diagram, the worlds of a conjunction are
merged where their mechanisms get the same inputs, and the unnamed ancestors are summed out one at a time.
What is left factorises over the confounded components (Correa, Lee and Bareinboim 2021).
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from . import budget
from .core import Exogenous, Operation, Outcome, Quantity, Rational, Value
from .diagram import Diagram, reach
from .frame import Cell, Frame, Setting
from .polynomials import MOST_TERMS, Poly, Ratio, add, factored, multiply, substitute, times
from .quantities import demands, numeric, value_of
from .rejection import Rejected, require

Demand: TypeAlias = dict[Cell, int]  # values of variables under interventions
Potential: TypeAlias = tuple[tuple[int, ...], Mapping[tuple[int, ...], Poly]]  # by the values of some calls


class Input(NamedTuple):
    """What a mechanism gets for one parent."""

    hidden: bool
    number: int  # of the call whose value is summed over, or else the value itself


class Call(NamedTuple):
    """A variable's mechanism at some inputs. It has one value, in however many worlds it occurs."""

    variable: str
    inputs: tuple[Input, ...]


def leaves(frame: Frame, factors: tuple[Quantity, ...]) -> Iterator[tuple[Demand, Rational]]:
    """Disjoint conjunctions of plain outcomes that cover where a product is not 0, with its value on each.

    An outcome that is read for the first time takes its first value, and each other value becomes a case
    that waits on the stack.
    """
    domains = frame.theory.domains
    seen: Demand = {}  # the case at hand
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
    if (merged := _merged_worlds(diagram, demand)) is None:
        return Ratio(0, {})
    calls, fixed = merged
    present = {call.variable for call in calls}
    dependent = frame.theory.single_world and len({world for _, world in demand}) > 1
    groups = [tuple(present)] if dependent else diagram.districts(present)
    potentials = [_potential(frame, diagram, calls, fixed, group, known) for group in groups]
    hidden = [n for n in range(len(calls)) if n not in fixed]
    while hidden:  # the order changes only the cost: first the call with the smallest joint table
        around = {n: {m for scope, _ in potentials if n in scope for m in scope} for n in hidden}
        call = min(hidden, key=lambda n: math.prod(frame.sizes[calls[m].variable] for m in around[n]))
        hidden.remove(call)
        bucket = [potential for potential in potentials if call in potential[0]]
        potentials = [*(p for p in potentials if call not in p[0]), _sum_out(call, bucket)]
    return times(factored(entries.get((), {})) for _, entries in potentials)


def _merged_worlds(diagram: Diagram, demand: Demand) -> tuple[list[Call], dict[int, int]] | None:
    """The distinct calls of all the worlds, and the values demanded of them. None if one would need two."""
    inputs: dict[Setting, dict[str, Input]] = {}  # what each variable passes to its children, in each world
    worlds: dict[str, list[Setting]] = {}  # those in which each variable's mechanism is needed
    for world in dict.fromkeys(world for _, world in demand):
        forced = inputs[world] = {variable: Input(False, value) for variable, value in world}
        wanted = [variable for variable, other in demand if other == world]
        for variable in reach(wanted, lambda v: diagram.parents[v] if v not in forced else ()):  # noqa: B023
            if variable not in forced:
                worlds.setdefault(variable, []).append(world)
    numbers: dict[Call, int] = {}
    fixed: dict[int, int] = {}
    for variable in diagram.sort(worlds):
        own = {}
        for world in worlds[variable]:
            call = Call(variable, tuple(inputs[world][parent] for parent in diagram.parents[variable]))
            own[world] = n = numbers.setdefault(call, len(numbers))
            value = demand.get((variable, world))
            if value is not None and fixed.setdefault(n, value) != value:
                return None
        for world, n in own.items():
            inputs[world][variable] = Input(False, fixed[n]) if n in fixed else Input(True, n)
    return list(numbers), fixed


def _potential(
    frame: Frame,
    diagram: Diagram,
    calls: list[Call],
    fixed: Mapping[int, int],
    group: tuple[str, ...],
    known: Mapping[int, Poly],
) -> Potential:
    """The probability of one group's cells, for each choice of the hidden values that it reads or gives."""
    scope: list[int] = []
    rows: list[tuple[dict[int, int], dict[Cell, int]]] = [({}, {})]  # values for the scope, and their table
    for n, (variable, inputs) in enumerate(calls):
        if variable not in group:
            continue
        for m in [*(each.number for each in inputs if each.hidden), n]:
            if m not in scope and m not in fixed:
                scope.append(m)
                size = frame.sizes[calls[m].variable]
                budget.fit(len(rows) * size, MOST_TERMS // 4, "response tables for one event")
                rows = [({**values, m: v}, dict(table)) for values, table in rows for v in range(size)]
        consistent = []  # two calls that happen to get the same inputs are one cell, and must agree
        for values, table in rows:
            setting = (values[each.number] if each.hidden else each.number for each in inputs)
            cell = variable, tuple(zip(diagram.parents[variable], setting, strict=True))
            value = fixed[n] if n in fixed else values[n]
            if table.setdefault(cell, value) == value:
                consistent.append((values, table))
        rows = consistent
    return tuple(scope), {
        tuple(values.values()): substitute(frame.product(tuple(sorted(table.items()))), known.get)
        for values, table in rows
    }


def _sum_out(call: int, bucket: list[Potential]) -> Potential:
    scope, entries = functools.reduce(_product, bucket)
    at = scope.index(call)
    sums: dict[tuple[int, ...], list[Poly]] = {}
    for values, poly in entries.items():
        sums.setdefault(values[:at] + values[at + 1 :], []).append(poly)
    return scope[:at] + scope[at + 1 :], {values: add(polys) for values, polys in sums.items()}


def _product(first: Potential, second: Potential) -> Potential:
    """Each entry of one times each of the other that agrees with it on the calls that they share."""
    (scope, entries), (more, others) = first, second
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
    return (*scope, *(more[i] for i in new)), joined
