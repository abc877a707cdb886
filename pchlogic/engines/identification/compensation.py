"""Witnesses in which several mechanisms change together, as they must under selection or missingness.

Each arc becomes a hidden bit, which leaves a Bayesian network. One node's table is moved in a way that the
sources on it and the nodes before it do not see. Each later node in turn then restores the sources on the
nodes so far. Every step is a linear system, and the cost is that of the joint law, so this is for a few
variables.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.identification.perturbation import with_causes, without_causes
from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.engines.identification.subgraphs import Subgraph
from pchlogic.engines.lp.rationals import null_space
from pchlogic.engines.structure import coupled
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.scm import Model
from pchlogic.syntax.tree import assignments

_Array: TypeAlias = NDArray[Any]  # exact, with one axis for each node and a last one for alternatives
_Tables: TypeAlias = dict[str, _Array]

_CELLS = 1 << 9  # joint values of the variables and the hidden bits
_STARTS = 2
_STEPS = (Fraction(1, 10), Fraction(1, 200))  # the largest change to an entry of the first table


def compensated_witnesses(subgraphs: Iterable[Subgraph]) -> Iterator[Witnesses]:
    for problem in (subgraph.problem for subgraph in subgraphs):
        staged = with_causes(problem)
        with suppress(budget.TooLarge):
            for seed, node in itertools.product(range(_STARTS), reversed(problem.diagram.order)):
                network = _Network(staged, random.Random(seed))
                if other := next(filter(None, (network.moved(node, step) for step in _STEPS)), None):
                    pair = network.model("First", network.tables), network.model("Second", other)
                    if found := problem.witnesses([without_causes(m, problem.domains) for m in pair]):
                        yield found


class _Network:
    def __init__(self, problem: Problem, rng: random.Random) -> None:
        self.problem, self.rng, self.order = problem, rng, problem.diagram.order
        self.sizes = {node: len(problem.domains[node]) for node in self.order}
        budget.fit(math.prod(self.sizes.values()), _CELLS, "joint values of a small network")
        self.tables = {node: self._table(node) for node in self.order}

    def _table(self, node: str) -> _Array:
        family = {node, *self.problem.diagram.parents[node]}
        shape = [self.sizes[v] if v in family else 1 for v in self.order]
        weights = np.array([Fraction(self.rng.randint(1, 4)) for _ in range(math.prod(shape))]).reshape(
            *shape, 1
        )
        return np.asarray(weights / weights.sum(self.order.index(node), keepdims=True))

    def moved(self, first: str, step: Fraction) -> _Tables | None:
        """Positive tables that give the same sources, or None."""
        tables = dict(self.tables)
        for at in range(self.order.index(first), len(self.order)):
            node, changes = self.order[at], self._changes(at)
            options = {**tables, node: np.concatenate([changes, tables[node]], -1)}
            rows = [row for source in self.problem.givens for row in self._gaps(source, options, at)]
            vectors = null_space(rows, changes.shape[-1] + 1)
            # Only the last vector can hold the table as it stands; the others are changes that go unseen.
            if not vectors or not vectors[-1][-1] or (node == first and len(vectors) == 1):
                return None
            if node == first:
                change = changes.dot(
                    sum(self.rng.choice((-1, 1)) * np.array(v[:-1], object) for v in vectors[:-1])
                )
                change = change * step / max(map(abs, change.flat))
            else:
                change = changes.dot(np.array(vectors[-1][:-1], object)) * Fraction(1, vectors[-1][-1])
            tables[node] = tables[node] + change[..., None]
            if min(tables[node].flat) <= 0:
                return None
        return tables

    def _changes(self, at: int) -> _Array:
        """Each moves mass from the node's first value to another, for one row of its parents."""
        shape = self.tables[self.order[at]].shape[:-1]
        cells = [cell for cell in np.ndindex(*shape) if cell[at]]
        changes = np.zeros((*shape, len(cells)), object)
        for n, cell in enumerate(cells):
            changes[(*cell, n)], changes[(*cell[:at], 0, *cell[at + 1 :], n)] = 1, -1
        return changes

    def _gaps(self, source: Distribution, options: _Tables, at: int) -> list[list[Fraction]]:
        """For each entry of the source on the nodes so far, how far each alternative is off, crosswise."""
        nodes, width = self.order[: at + 1], options[self.order[at]].shape[-1]
        free = tuple(self.order.index(node) for node in source.outcomes if node in nodes)
        if not free or not set(nodes).issuperset(dict(source.given)):
            return []
        new, old = (self._law(source, tables, nodes) for tables in (options, self.tables))
        gaps = new * old.sum(free, keepdims=True) - old * new.sum(free, keepdims=True)
        if nodes[-1] in dict(source.do):  # its table plays no part
            gaps = gaps * np.array([0] * (width - 1) + [1], object)
        return list(gaps.reshape(-1, width).tolist())

    def _law(self, source: Distribution, tables: _Tables, nodes: Sequence[str]) -> _Array:
        law = math.prod(tables[node] for node in nodes if node not in dict(source.do))
        assert isinstance(law, np.ndarray)
        budget.tick(10 * law.size)
        law = law.sum(tuple(n for n, node in enumerate(nodes) if node not in source.variables), keepdims=True)
        for name, value in source.given + source.do:
            if value is not None and law.shape[axis := self.order.index(name)] > 1:
                law = law.take([self.problem.domains[name].index(value)], axis)
        return np.asarray(law)

    def model(self, name: str, tables: _Tables) -> Model:
        domains, parents = self.problem.domains, self.problem.diagram.parents

        def entry(node: str, cell: dict[str, Any]) -> Fraction:
            index = [domains[v].index(cell[v]) if v in cell else 0 for v in self.order]
            return Fraction(tables[node][(*index, 0)])

        laws = []
        for node in self.order:
            rows: Any = [
                [(entry(node, {**dict(row), node: value}), {(node, row): value}) for value in domains[node]]
                for row in assignments(parents[node], domains)
            ]
            units: Any = coupled(rows)
            laws.append(Law((node,), units))
        return assemble(
            {v: domains[v] for v in self.order}, {v: parents[v] for v in self.order}, laws, name=name
        )
