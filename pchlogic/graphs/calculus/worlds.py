"""The rules for potential outcomes: consistency, causal irrelevance and independence.

They are those of the po-calculus (Malinsky, Shpitser and Richardson 2019) and of the ctf-calculus (Correa and
Bareinboim 2025), and all are read off one parallel-worlds network. A policy is a node of it like any other,
so they give the σ-calculus too (Correa and Bareinboim 2020). The network is linear in the diagram for each
world, and to name an outcome takes one pass over it.
"""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from pchlogic.graphs.calculus.probabilities import Effect, Probability, equation, is_value
from pchlogic.graphs.calculus.rules import Use
from pchlogic.graphs.parallel_worlds import ParallelWorlds, Source
from pchlogic.graphs.separation import connected, open_path
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.syntax.outcomes import map_outcomes, outcomes_in
from pchlogic.syntax.regimes import Law, draws
from pchlogic.syntax.tree import Compare, Const, Expr, Independent, Outcome, Symbol


class Worlds(ParallelWorlds):
    """Gives outcomes that are equal, wherever the events assumed so far hold, one and the same name."""

    def __init__(self, diagram: Diagram) -> None:
        super().__init__(diagram)
        self._names: dict[int, Outcome] = {}
        self.pinned: list[tuple[Expr, Expr]] = []  # pairs of values that one outcome is said to have

    def assumed(self, events: Iterable[Expr]) -> tuple[Expr, ...]:
        """The same conjunction, with each value that it gives set in the outcomes that read it."""
        rank, found = self._base.rank, dict[Expr, None]()

        def place(event: Expr) -> tuple[int, str]:
            return rank[fact[0].variable] if (fact := equation(event)) else len(rank), repr(event)

        for event in sorted(events, key=place):
            if (fact := equation(event)) is None:
                found[map_outcomes(event, self.name)] = None
                continue
            outcome, value = fact
            source = self.source(outcome)
            known = source if not isinstance(source, int) and is_value(source) else self.observed.get(source)
            if known is None:
                self.observed[source] = value
            elif known != value:
                self.pinned.append((known, value))
            if source != value:
                found[Compare("=", self.name(outcome), value)] = None
        return tuple(found)

    def contradictory(self, distinct: Collection[Symbol]) -> bool:
        """Whether an outcome was given two values that differ."""

        def differ(first: Expr, second: Expr) -> bool:
            if isinstance(first, Symbol) and isinstance(second, Symbol):
                return first in distinct and second in distinct and first.variable == second.variable
            return isinstance(first, Const) and isinstance(second, Const)

        return any(differ(*pair) for pair in self.pinned)

    def name(self, outcome: Outcome) -> Outcome:
        variable, source = outcome.variable, self.source(outcome)
        if self._inputs(variable, source) is None:
            return Outcome(variable, ((variable, self._spelled(source)),))
        assert isinstance(source, int)
        return self.copy_name(source)

    def copy_name(self, number: int) -> Outcome:
        """It sets what the copy reads as values, and nests an outcome only where two worlds meet."""
        if number not in self._names:
            variable, rank = self.copies[number].variable, self._base.rank
            wanted: dict[str, Source] = {variable: number}
            pending, world = [(0, variable)], []
            while pending:
                budget.tick()
                _, node = heapq.heappop(pending)
                inputs = self._inputs(node, wanted[node])
                if inputs is None or any(wanted.get(parent, to) != to for parent, to in inputs.items()):
                    world.append((node, self._spelled(wanted[node])))
                    continue
                for parent in inputs.keys() - wanted.keys():
                    heapq.heappush(pending, (-rank[parent], parent))
                wanted.update(inputs)
            self._names[number] = Outcome(variable, tuple(sorted(world)))
        return self._names[number]

    def _inputs(self, variable: str, source: Source) -> Mapping[str, Source] | None:
        """What the variable's own mechanism reads, if that is where its value comes from."""
        if isinstance(source, int) and self.copies[source].variable == variable:
            return dict(zip(self._base.parents[variable], self.copies[source].inputs, strict=True))
        return None

    def _spelled(self, source: Source) -> Expr:
        if isinstance(source, int):
            return self.copy_name(source)
        return map_outcomes(source, lambda copy: self.copy_name(int(copy.variable)))


def is_impossible(diagram: Diagram, events: Iterable[Expr], distinct: Collection[Symbol]) -> bool:
    worlds = Worlds(diagram)
    worlds.assumed(events)
    return worlds.contradictory(distinct)


def is_orderly(diagram: Diagram, events: Sequence[Expr]) -> bool:
    """Whether each gives a value to an outcome of its own, which is not nested and is not itself set."""
    worlds, facts = Worlds(diagram), [fact for fact in map(equation, events) if fact]
    flat = all(is_value(value) for outcome, _ in facts for _, value in outcome.settings)
    return flat and len(facts) == len(events) == len(worlds.assumed(events)) and not worlds.pinned


def restated(diagram: Diagram, factor: Probability) -> Probability:
    """The same probability, in the names that consistency and causal irrelevance give its outcomes."""
    worlds = Worlds(diagram)
    given = worlds.assumed(factor.given)
    return Probability(tuple(claim for claim in worlds.assumed(factor.claims) if claim not in given), given)


def as_effect(diagram: Diagram, factor: Probability) -> Effect | None:
    """The effect that the probability is, perhaps by consistency."""
    if effect := Effect.of(diagram, factor):
        return effect
    full = restated(diagram, factor)
    outcomes = outcomes_in(*full.claims, *full.given)
    read = {outcome.variable for outcome in outcomes}
    world = tuple({v: to for o in outcomes for v, to in o.settings if v not in read}.items())
    claims, given = (
        tuple(map_outcomes(event, lambda o: Outcome(o.variable, tuple(sorted(world)))) for event in events)
        for events in (full.claims, full.given)
    )
    single = Probability(claims, given)
    return Effect.of(diagram, single) if restated(diagram, single) == full else None


class Conditions:
    """Which conditions of a probability its claims are independent of."""

    def __init__(self, diagram: Diagram, factor: Probability, *, single_world: bool) -> None:
        self._factor, self._worlds = factor, Worlds(diagram)
        self._nodes: dict[Expr, str] = {}
        self._labels: dict[str, Expr] = {}
        self._arrows: list[Edge] = []
        for event in (*factor.claims, *factor.given):
            self._nodes[event] = self._node(event)
        for number, copy in enumerate(self._worlds.copies):
            for source in copy.inputs:
                self._arrows += [] if isinstance(source, int) else self._noise(source, str(number))
        network = self._worlds.diagram([str(number) for number in range(len(self._worlds.copies))])
        self._diagram = replace(
            network, nodes=(*network.nodes, *self._labels), arrows=(*network.arrows, *self._arrows)
        )
        self._split = self._worlds.split_variable() if single_world else None

    def spare(self) -> tuple[Expr, ...]:
        """Those that can all go at once."""
        given = self._factor.given
        claims = self._of(self._factor.claims)
        reached = connected(self._diagram, claims, self._of(given)).union(claims)
        return () if self._split else tuple(event for event in given if self._nodes[event] not in reached)

    def without(self, dropped: Collection[Expr]) -> tuple[Probability, Use]:
        claims, given = self._factor.claims, self._factor.given
        groups = claims, tuple(e for e in given if e in dropped), tuple(e for e in given if e not in dropped)
        path = open_path(self._diagram, *map(self._of, groups))
        along = tuple(map(self._label, path.nodes)) if path else ()
        separation = Independent(*(outcomes_in(*group) for group in groups))
        step = Use("independence", separation, obstacle=path or self._split, along=along)
        return Probability(claims, groups[2]), step

    def _of(self, events: Iterable[Expr]) -> list[str]:
        return [self._nodes[event] for event in events]

    def _node(self, event: Expr) -> str:
        """The copy whose value the event gives, or else a new child of all that it reads."""
        subject = fact[0] if (fact := equation(event)) else event
        if isinstance(source := self._worlds.source(subject), int):
            return str(source)
        node = f"event {len(self._labels)}"
        self._labels[node] = subject
        self._arrows += [(copy.variable, node) for copy in outcomes_in(source)] + self._noise(source, node)
        return node

    def _noise(self, source: Expr, reader: str) -> list[Edge]:
        """The arrows from the fresh noise of a regime. What one law draws is one node."""
        laws: dict[Law | None, Expr] = {drawn.law: drawn for drawn in draws(source)}
        nodes = {f"noise {id(law)}": drawn for law, drawn in laws.items()}
        self._labels.update(nodes)
        return [(node, reader) for node in nodes]

    def _label(self, node: str) -> Expr:
        return self._labels[node] if node in self._labels else self._worlds.copy_name(int(node))
