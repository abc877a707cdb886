"""How a model's distributions stand to a diagram: Markov, faithful, minimal, causal Bayesian network.

Each test gives the first instance that fails, or None. It decides the formula of `graphs/properties.py`
without writing that out: what the model's own diagram implies is not computed. Two of the tests go through
all sets of variables.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias

from pchlogic import limits
from pchlogic.graphs.calculus.rules import Shape, route
from pchlogic.graphs.equivalence import deletions
from pchlogic.graphs.independences import Screening
from pchlogic.graphs.properties import (
    connections,
    is_dag,
    lost,
    missing_links,
    separations,
    sparser,
    subgraphs,
    subsets,
)
from pchlogic.graphs.separation import connected, separated
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.confounding import dependence
from pchlogic.models.mechanisms import diagram_of
from pchlogic.models.reals import calculate, is_zero
from pchlogic.models.scm import Model, Real
from pchlogic.models.valuation import joint
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.tree import Assignment, Outcome, Prob, Value, assignments, probability, settings

_Law: TypeAlias = dict[tuple[Value, ...], Real]


@dataclass(frozen=True)
class Mismatch:
    """Two defined conditionals that the diagram makes equal, and that differ in the model."""

    condition: str
    first: Prob
    second: Prob


def sound_diagram(model: Model) -> Diagram:
    """The model's diagram, with more arcs where noise is independent in pairs but not as a whole."""
    diagram = diagram_of(model)
    if any(len(block.names) > 2 for block in model.noise) and not real_variables(model.domains):
        while sides := dependence(model, diagram, single_world=False):
            diagram = replace(diagram, arcs=(*diagram.arcs, *itertools.product(*sides)))
    return diagram


class Distributions:
    """The observational and interventional distributions of one model."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._own = sound_diagram(model)

    def not_markov(self, diagram: Diagram, done: Sequence[str] = ()) -> Mismatch | None:
        own = self._own.mutilated(into=done)
        if lost(diagram.mutilated(into=done) if done else diagram, own) is None:
            return None
        return next(filter(None, (self._dependence(each, done) for each in separations(diagram, done))), None)

    def unfaithful(self, diagram: Diagram) -> Screening | None:
        """An independence that the diagram does not show."""
        return next((each for each in connections(diagram) if not self._dependence(each)), None)

    def not_minimal(self, diagram: Diagram) -> Screening | None:
        """For a Markov diagram: a separation that a strictly preferred one, also Markov, has beyond it."""
        if is_dag(diagram):
            return next((each for each in deletions(diagram) if not self._dependence(each)), None)
        # Subgraphs are few, and a faithful model has no rival at all.
        for rivals in (subgraphs, lambda graph: sparser(graph) if self.unfaithful(graph) else []):
            for rival in rivals(diagram):
                if (gained := lost(rival, diagram)) and not self.not_markov(rival):
                    return gained
        return None

    def not_causal(self, diagram: Diagram) -> Mismatch | None:
        """The three conditions on a causal Bayesian network, under each intervention and causal order."""
        own = self._own
        if all(
            {*own.parents[v]} <= {*diagram.parents[v]} and {*own.siblings[v]} <= {*diagram.siblings[v]}
            for v in own.nodes
        ):
            return None
        for done in subsets(diagram.order):
            if found := self.not_markov(diagram, done):
                return found
            for condition, first, second in missing_links(diagram, frozenset(done)):
                if route(own, first, second) is None and (found := self._mismatch(condition, first, second)):
                    return found
        return None

    def _dependence(self, statement: Screening, done: Sequence[str] = ()) -> Mismatch | None:
        own = self._own.mutilated(into=done) if done else self._own
        if separated(own, [statement.node], statement.others, (*statement.given, *done)):
            return None
        # Given these, the model's own diagram screens the node off from the remaining others.
        near = connected(own, [statement.node], (*statement.others, *statement.given, *done))
        screened = Shape(frozenset([statement.node]), frozenset(statement.given), frozenset(done))
        informed = replace(screened, seen=screened.seen | near.intersection(statement.others))
        return self._mismatch("Markov", informed, screened)

    def _mismatch(self, condition: str, first: Shape, second: Shape) -> Mismatch | None:
        """Compare two conditionals of one variable. The first names every variable that the second does."""
        (node,) = first.outcomes
        tables = [self._conditionals(shape) for shape in (first, second)]
        named = self._own.sort(second.seen | second.done)
        for key, (law, mass, world, given) in tables[0].items():
            values = dict(key)
            if match := tables[1].get(tuple((variable, values[variable]) for variable in named)):
                other_law, other_mass, other_world, other_given = match
                for value in self._model.domains[node]:
                    budget.tick()
                    zero = Fraction(0)
                    if not is_zero(
                        law.get((value,), zero) * other_mass - other_law.get((value,), zero) * mass
                    ):
                        terms = (
                            probability([(node, value)], seen, forced)
                            for seen, forced in [(given, world), (other_given, other_world)]
                        )
                        return Mismatch(condition, *terms)
        return None

    def _conditionals(self, shape: Shape) -> dict[Assignment, tuple[_Law, Real, Assignment, Assignment]]:
        """For each possible condition: the outcome's masses, their sum, what is set and what is seen."""
        order, domains = self._own.sort, self._model.domains
        seen, done = order(shape.seen), order(shape.done)
        table = {}
        for world in assignments(done, domains):
            laws: dict[tuple[Value, ...], _Law] = {}
            outcomes = [Outcome(v, settings(sorted(world))) for v in (*shape.outcomes, *seen)]
            for row, mass in joint(self._model, outcomes).items():
                laws.setdefault(row[1:], {})[row[:1]] = mass
            for row, law in laws.items():
                given = tuple(zip(seen, row, strict=True))
                key = tuple(sorted(world + given, key=lambda pair: self._own.rank[pair[0]]))
                table[key] = law, calculate("+", list(law.values())), world, given
            budget.fit(len(table), limits.EXPANSION, "conditions")
        return table
