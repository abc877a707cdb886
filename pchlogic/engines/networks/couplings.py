"""Bounds on a mean across two worlds, over all the ways in which each variable's two copies can be coupled.

Go backwards through the variables that have two copies. For each state of the earlier nodes, couple the two
rows of the table in the cheapest way; equal rows are one response, and leave no choice. This is the dynamic
program for bicausal transport (Backhoff, Beiglböck, Lin and Zalashko 2017). It lets a coupling depend on more
than a mechanism can see, so its value is a bound. That bound is attained if one law of responses does as well
in every state. The cost is exponential in the width of the twin network; past a limit, Fréchet's inequalities
are applied within the strata of causes that the worlds share.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from pchlogic import limits
from pchlogic.engines.networks.tables import Tables
from pchlogic.engines.networks.transport import cheapest, in_order
from pchlogic.engines.networks.twins import Twins
from pchlogic.engines.registry import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.core import Operation, Outcome, Quantity, Value
from pchlogic.kernel.diagram import linked
from pchlogic.kernel.quantities import demands, inputs
from pchlogic.models.inference.elimination import Potential, Row, Weights, picker

STRATA = 2_000  # within which Fréchet's inequalities are applied
_LONG = 100_000  # steps
_REMEMBERED = 32

_remembered: dict[object, tuple[Fraction, int]] = {}


class Ends(NamedTuple):
    """If `sharp`, the models with the tables reach both ends."""

    low: Fraction
    high: Fraction
    sharp: bool


def mean(tables: Tables, factors: Sequence[Quantity], copies: int) -> Ends:
    """Of their product. Not applicable where a row is missing, or a variable has more `copies` (1 or 2)."""
    tests, others = demands(*factors)
    # A conjunct counts as its truth value, even if it is a factor as well.
    numbers = [factor for factor in factors if demands(factor)[1] == [factor]]
    others = numbers + [Operation("and", (other,)) for other in others]
    leaves = [leaf for other in others for leaf in inputs(other) if isinstance(leaf, Outcome)]
    worlds = {outcome.world for outcome in (*leaves, *(outcome for outcome, _ in tests))}
    nested = any(not isinstance(to, Value) for world in worlds for _, to in world.settings)
    if tables.theory.single_world and (nested or len(worlds) > 1):
        raise NotApplicable
    twins = Twins(tables, leaves, tests)
    if not all(twins.ranges[node] for node in twins.needed):
        return Ends(Fraction(0), Fraction(0), True)
    if any(len(pair) > copies for pair in twins.pairs):
        raise NotApplicable
    tabulated = [twins.tabulated(other) for other in others]
    parts = [*itertools.starmap(twins.test, twins.tests), *(part for part, _ in tabulated)]
    scale = math.prod(total for _, total in tabulated)
    if not twins.pairs:
        return Ends(value := _fixed(twins, parts, tuple(factors)) / scale, value, True)
    low, attained = _least(twins, parts)
    high, reached = _least(twins, [*parts, Potential((), {(): -1})])
    return Ends(low / scale, -high / scale, attained and reached)


def _fixed(twins: Twins, parts: Sequence[Potential], factors: tuple[Quantity, ...]) -> Fraction:
    """Questions about one network often share a condition, so the last long eliminations are remembered.

    One that is recalled counts its steps again, so that earlier questions change no later answer.
    """
    tables, start = twins.tables, budget.spent()
    key = factors, tuple((*tables.sources[v], tables.diagram.parents[v]) for v in twins.copies)
    if recalled := _remembered.get(key):
        budget.tick(recalled[1])
        return recalled[0]
    value = _least(twins, parts)[0]
    if (steps := budget.spent() - start) > _LONG:
        if len(_remembered) >= _REMEMBERED:
            _remembered.clear()
        _remembered[key] = value, steps
    return value


def _least(twins: Twins, parts: Sequence[Potential]) -> tuple[Fraction, bool]:
    """A lower bound on the mean of the product of the parts, and whether it is attained."""
    pairs, scale, attained = list(twins.pairs), 1, True
    waiting = [node for node in twins.needed if not any(node in pair for pair in pairs)]
    while pairs:
        earlier = set(twins.ancestors(node for pair in pairs for node in pair))
        pair = pairs.pop()
        idle = [node for node in waiting if node not in earlier]
        # What descends from the pair must be summed out before it. So may the rest, if that is not dear.
        later = [node for node in idle if node > min(pair)]
        later = [node for node in later if not set(pair).isdisjoint(twins.ancestors([node]))]
        choices = [(done, _frontier(twins, parts, done, pair)) for done in (idle, later)]
        family = [*pair, *(parent for node in pair for parent in twins.nodes[node].parents)]
        sizes = [twins.size([*keep, *family]) for _, keep in choices]
        budget.fit(min(sizes), limits.TWIN_STATES, "states of two worlds")
        done, keep = choices[sizes[0] > min(limits.TWIN_STATES, 4 * sizes[1])]
        costs, total = twins.summed(parts, done, (*keep, *pair))
        part, realised = _coupled(twins, pair, keep, costs)
        parts, scale, attained = [part], scale * total * twins.total(pair[0]), attained and realised
        waiting = [node for node in waiting if node not in done]
    weights, total = twins.summed(parts, waiting)
    return Fraction(weights.get((), 0), scale * total), attained


def _frontier(twins: Twins, parts: Sequence[Potential], done: list[int], pair: list[int]) -> tuple[int, ...]:
    """The nodes beside the pair on which the parts depend, once these are summed out."""
    read = [*(part.scope for part in parts), *(twins.nodes[node].parents for node in done)]
    gone = {*done, *pair}
    return twins.varying(node for scope in read for node in scope if node not in gone)


def _coupled(twins: Twins, pair: list[int], keep: tuple[int, ...], costs: Weights) -> tuple[Potential, bool]:
    """The least mean cost in each state of the earlier nodes, and whether one law of responses gives it."""
    parents = [twins.nodes[node].parents for node in pair]
    scope = twins.varying([*keep, *parents[0], *parents[1]])
    nodes = tuple(dict.fromkeys([*scope, *parents[0], *parents[1]]))
    context, first, second = (picker([nodes.index(node) for node in each]) for each in (keep, *parents))
    laws, values = [twins.laws(node) for node in pair], [twins.ranges[node] for node in pair]
    orders = _orders(costs, values, apart=laws[0].keys().isdisjoint(laws[1]))
    weights: Weights = {}
    seen: dict[tuple[Row, Row], object] = {}  # the costs that each two rows were first coupled for
    consistent = True
    for state in itertools.product(*map(twins.ranges.__getitem__, nodes)):
        budget.tick(10 + len(values[0]) * len(values[1]) // 4)
        at, rows = context(state), (first(state), second(state))
        one, other = laws[0][rows[0]], laws[1][rows[1]]
        if rows[0] == rows[1]:
            least = sum(mass * costs.get(at + value + value, 0) for value, mass in one.items())
        else:
            matrix = [[costs.get(at + a + b, 0) for b in other] for a in one]
            least = cheapest(matrix, list(one.values()), list(other.values()))
            if len({*itertools.chain(*matrix)}) > 1:
                consistent &= seen.setdefault(rows, matrix) == matrix
            orders = [order for order in orders if _by_quantiles(order, one, other, costs, at) == least]
        if least:
            weights[state[: len(scope)]] = least
    # Couplings along the edges of a forest can be glued into one joint law (Vorob'ev 1962).
    forest = all(len({*itertools.chain(*edges)}) > len(edges) for edges in linked(seen, iter))
    return Potential(scope, weights), bool(orders) or (consistent and forest)


def _orders(costs: Weights, values: Sequence[Sequence[Value]], *, apart: bool) -> list[list[list[Row]]]:
    """Likely orders in which one uniform noise may run through the values, in each world.

    They may differ only if the worlds read rows that lie `apart`.
    """
    sums = [dict.fromkeys(zip(itertools.chain(*values)), 0) for _ in values]
    for row, cost in costs.items():
        sums[0][row[-2:-1]] += cost
        sums[1][row[-1:]] += cost
    if not apart:
        return [[sorted(sums[0], key=lambda value: sums[0][value] - sums[1][value])] * 2]
    one, other = (sorted(own, key=own.__getitem__) for own in sums)
    return [[one, other], [one, other[::-1]]]


def _by_quantiles(order: list[list[Row]], one: Weights, other: Weights, costs: Weights, at: Row) -> int:
    plan = in_order([one.get(value, 0) for value in order[0]], [other.get(value, 0) for value in order[1]])
    return sum(mass * costs.get(at + order[0][i] + order[1][j], 0) for i, j, mass in plan)


def stratified(tables: Tables, events: Sequence[Quantity]) -> Ends:
    """Fréchet's inequalities for a conjunction of events, each of one world, given their common causes."""
    leaves = [[leaf for leaf in inputs(event) if isinstance(leaf, Outcome)] for event in events]
    twins = Twins(tables, itertools.chain(*leaves), ())
    causes = [twins.ancestors(map(twins.node, own)) for own in leaves]
    paired = {node for pair in twins.pairs for node in pair}
    if tables.theory.single_world or any(
        len(set(pair) & set(own)) > 1 for pair in twins.pairs for own in causes
    ):
        raise NotApplicable
    shared = set(causes[0]).intersection(*causes) - paired
    strata: tuple[int, ...] = ()
    for node in twins.varying(p for n in sorted(paired, reverse=True) for p in twins.nodes[n].parents):
        strata += (node,) if node in shared and twins.size([*strata, node]) <= STRATA else ()
    sums = [twins.summed([], twins.ancestors(strata), strata)]
    sums += (
        twins.summed([twins.tabulated(e)[0]], own, strata) for e, own in zip(events, causes, strict=True)
    )
    scale = math.lcm(*(total for _, total in sums))
    factors = [scale // total for _, total in sums]
    low = high = 0
    for row in sums[0][0]:
        whole, *masses = (weights.get(row, 0) * f for (weights, _), f in zip(sums, factors, strict=True))
        low, high = low + max(0, whole - sum(whole - mass for mass in masses)), high + min(masses)
    return Ends(Fraction(low, scale), Fraction(high, scale), False)
