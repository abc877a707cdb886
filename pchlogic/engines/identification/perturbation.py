"""Witnesses on a few variables: one positive model, perturbed both ways where its sources do not notice.

Start with independent mechanisms. A *perturbation* adds the product of signed measures, each of total 0, on
the responses of some nodes that arcs connect. Perturbations that share a node, the *pivot*, change every
probability linearly, so the combinations that no source sees are a null space, which is found exactly. One
that changes the term gives the two models. The cost is exponential in the pivot's district and its parents.
"""

from __future__ import annotations

import itertools
import math
import random
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.identification.agreement import Focus, agree
from pchlogic.engines.identification.bits import BITS, narrowed, widened
from pchlogic.engines.identification.perturbed_models import (
    Combination,
    ConditionalTable,
    Measure,
    Perturbation,
    Response,
    realise,
)
from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.engines.identification.subgraphs import Subgraph
from pchlogic.engines.lp.rationals import null_space
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach
from pchlogic.models.mechanisms import substituted
from pchlogic.models.scm import Model
from pchlogic.syntax.layers import layer
from pchlogic.syntax.tree import Const, Domains, fresh, walk

_STARTS = 4  # the first is the simplest model; the others are random, in case it is degenerate
_TRIES = 100  # combinations evaluated for one start and one shared node
_CELLS = 1 << 13  # joint values of the variables around the perturbed district
_ENTRIES = 3_000_000  # of the matrix, whose null space then takes a few seconds

_Test = tuple[int, ...]  # for each parent a value, or 0 to ignore it; it holds if an odd number match


def perturbed_witnesses(subgraphs: Iterable[Subgraph]) -> Iterator[Witnesses]:
    """Variables carry one bit each at first, which is nearly always enough and keeps the system small."""
    for start, subgraph in itertools.product(range(_STARTS), subgraphs):
        problem = subgraph.problem
        wide = any(len(problem.domains[node]) > 2 for node in problem.diagram.nodes)
        for version, pivot in itertools.product([narrowed(problem)] * wide + [problem], subgraph.suspects):
            with suppress(budget.TooLarge):
                if witnesses := _attempt(subgraph, version, pivot, start):
                    yield witnesses


def _attempt(subgraph: Subgraph, version: Problem, pivot: str, start: int) -> Witnesses | None:
    problem, staged = subgraph.problem, with_causes(version, pivot if start < _STARTS // 2 else None)
    search = _Search(replace(subgraph, problem=staged), pivot, random.Random(start) if start else None)
    for combination in itertools.islice(search.combinations(), _TRIES):
        plain = realise(staged.diagram, staged.domains, search.tables, combination, pivot, search.rng)
        models = [without_causes(model, version.domains) for model in plain]
        if version is not problem:
            models = [widened(model, problem.domains) for model in models]
        if (found := problem.witnesses(models, models)) and agree(staged, plain, pivot):
            return found
    return None


def with_causes(problem: Problem, pivot: str | None = None) -> Problem:
    """With a hidden bit behind each arc outside the district of a pivot, so that arcs tie too."""
    diagram, domains = problem.diagram, dict(problem.domains)
    moved = () if pivot is None else reach([pivot], diagram.siblings.__getitem__)
    causes = {}
    for group in (*diagram.arcs, *(children for _, children in diagram.latents)):
        if group[0] not in moved:
            causes[name := fresh("_".join(("C", *group)), domains)] = group
            domains[name] = BITS
    arrows = (*diagram.arrows, *((name, node) for name, group in causes.items() for node in group))
    wider = replace(diagram, nodes=(*causes, *diagram.nodes), arrows=arrows)
    return replace(problem, theory=replace(problem.theory, domains=domains), diagram=wider)


def without_causes(model: Model, domains: Domains) -> Model:
    """Each hidden bit is a function of its own noise, which its children can read instead."""
    causes = {name: mechanism for name, mechanism in model.mechanisms.items() if name not in domains}
    mechanisms = {name: substituted(own, causes) for name, own in model.mechanisms.items() if name in domains}
    return Model(model.name, {name: domains[name] for name in mechanisms}, model.noise, mechanisms)


class _Search:
    def __init__(self, subgraph: Subgraph, pivot: str, rng: random.Random | None) -> None:
        problem = self.problem = subgraph.problem
        self.diagram, self.pivot, self.rng = problem.diagram, pivot, rng
        self.suspects = set(subgraph.suspects)
        self.size = {node: len(problem.domains[node]) for node in self.diagram.nodes}
        for node, parents in self.diagram.parents.items():
            budget.fit(math.prod(self.size[v] for v in (node, *parents)), _CELLS, "cells in one mechanism")
        self.rows = {
            node: list(itertools.product(*(range(self.size[parent]) for parent in parents)))
            for node, parents in self.diagram.parents.items()
        }
        named = {node.value for node in walk(problem.term) if isinstance(node, Const)}
        # The values after the first, those that the term names before the others.
        self.values = {
            node: [v for _, v in sorted((problem.domains[node][v] not in named, v) for v in range(1, size))]
            for node, size in self.size.items()
        }
        self.district = reach([pivot], self.diagram.siblings.__getitem__)
        self.tables = {node: self._table(node) for node in self.diagram.order}

    def combinations(self) -> Iterator[Combination]:
        """Those that no source sees. The kinds take turns, the cheapest first."""
        streams: list[Iterator[Combination]] = []
        if layer(self.problem.term) == 3:
            streams += map(self._recouplings, self._connected_sets(self.suspects))
            streams += [self._links_across_worlds()] * self.problem.theory.single_world
        queue = deque([*streams, self._null_vectors()])
        while queue:
            with suppress(StopIteration, budget.TooLarge):
                stream = queue.popleft()
                yield next(stream)
                queue.append(stream)

    def _table(self, node: str) -> ConditionalTable:
        """Half a fair die, and half a function of the parents; or all a die, where it may be perturbed."""
        size, rng = self.size[node], self.rng
        if rng is None and (node in self.district or not self.diagram.parents[node]):
            return [[Fraction(1, size)] * size for _ in self.rows[node]]
        favourites = [rng.randrange(size) if rng else sum(row) % size for row in self.rows[node]]
        return [[Fraction(1 + size * (v == best), 2 * size) for v in range(size)] for best in favourites]

    def _connected_sets(self, among: Container[str]) -> list[tuple[str, ...]]:
        sets: list[tuple[str, ...]] = [(self.pivot,)]
        seen = set(sets)
        for nodes in sets:
            budget.fit(len(sets), _CELLS, "sets of confounded variables")
            for other in (
                s for node in nodes for s in self.diagram.siblings[node] if s in among and s not in nodes
            ):
                if (larger := self.diagram.sort((*nodes, other))) not in seen:
                    seen.add(larger)
                    sets.append(larger)
        return sets

    def _tests(self, node: str) -> list[_Test]:
        tests = itertools.product(*([0, *self.values[parent]] for parent in self.diagram.parents[node]))
        return sorted(tests, key=lambda test: sum(map(bool, test)))

    def _response(self, node: str, test: _Test, passed: int, failed: int) -> Response:
        matches = (sum(0 < a == b for a, b in zip(test, row, strict=True)) for row in self.rows[node])
        return tuple(passed if count % 2 else failed for count in matches)

    def _tilt(self, node: str, test: _Test, value: int) -> Measure:
        return {self._response(node, test, value, 0): 1, self._response(node, test, 0, value): -1}

    def _tilts(self, node: str) -> list[Measure]:
        """A basis of the changes to the node's law given its parents."""
        return [self._tilt(node, test, v) for test in self._tests(node) for v in self.values[node]]

    def _recouplings(self, nodes: Sequence[str]) -> Iterator[Combination]:
        """The pivot's responses to different inputs are paired anew, which no one world shows."""
        others, values = [node for node in nodes if node != self.pivot], self.values[self.pivot]
        for tilts in itertools.product(*map(self._tilts, others)):
            for test, a, b in itertools.product(self._tests(self.pivot)[1:], values, values):
                pairs = ((a, b, 1), (0, 0, 1), (a, 0, -1), (0, b, -1))
                measure = {self._response(self.pivot, test, x, y): sign for x, y, sign in pairs}
                yield [(1, {self.pivot: measure, **dict(zip(others, tilts, strict=True))})]

    def _links_across_worlds(self) -> Iterator[Combination]:
        """Two nodes are tied only where they read different values of one parent."""
        pivot, parents = self.pivot, self.diagram.parents
        for other in (node for node in self.diagram.sort(self.suspects) if node != pivot):
            for shared in (parent for parent in parents[pivot] if parent in parents[other]):
                for value in self.values[shared]:
                    choices = (self._blind_and_reading(node, shared, value) for node in (pivot, other))
                    for (a, b), (c, d) in itertools.product(*choices):
                        yield [(1, {pivot: a, other: d}), (-1, {pivot: b, other: c})]
                        yield [(1, {pivot: a, other: c}), (-1, {pivot: b, other: d})]

    def _blind_and_reading(self, node: str, parent: str, value: int) -> Iterator[tuple[Measure, Measure]]:
        """Each tilt that ignores the parent, and the same with its sign turned at one value of the parent."""
        at = self.diagram.parents[node].index(parent)
        for test, own in itertools.product(self._tests(node), self.values[node]):
            if not test[at]:
                yield self._tilt(node, test, own), self._tilt(node, (*test[:at], value, *test[at + 1 :]), own)

    def _null_vectors(self) -> Iterator[Combination]:
        focuses = [f for given in self.problem.givens if (f := Focus.of(self.diagram, given, self.pivot))]
        sets = self._connected_sets(self.district)
        tilts = {node: self._tilts(node) for node in self.district}
        cells = sum(focus.size(self.problem.domains) for focus in focuses)
        width = sum(math.prod(len(tilts[node]) for node in nodes) for nodes in sets)
        budget.fit(
            max(cells * width, width * width // 8), _ENTRIES, "entries in a linear system for witnesses"
        )
        # Those that the term may see go last, so that each ends a null vector of its own.
        sets = sorted(sets, key=self.suspects.issuperset)
        basis = [
            dict(zip(s, choice, strict=True))
            for s in sets
            for choice in itertools.product(*map(tilts.__getitem__, s))
        ]
        blocks = [np.stack([self._effect(focus, each) for each in basis], axis=1) for focus in focuses]
        rows = dict.fromkeys(tuple(row) for block in blocks for row in block.tolist())
        vectors = [
            [(weight, each) for weight, each in zip(vector, basis, strict=True) if weight]
            for vector in null_space(list(rows), width)
        ]
        yield from sorted((v for v in vectors if self.suspects.issuperset(v[-1][1])), key=len)

    def _effect(self, focus: Focus, perturbation: Perturbation) -> NDArray[np.int64]:
        """The change, up to one scale, in each entry of the source's factor."""
        change = self._law(focus, perturbation)
        if not set(focus.inside).issuperset(perturbation):
            change = 0 * change
        axes = focus.seen + focus.outside
        if focus.source.given:
            free = tuple(axes.index(node) for node in focus.seen if node in focus.source.outcomes)
            change, law = change.astype(object), self._law(focus, {}).astype(object)
            change = change * law.sum(free, keepdims=True) - law * change.sum(free, keepdims=True)
        for name, value in focus.source.given + focus.source.do:
            if value is not None and name in axes:
                change = change.take([self.problem.domains[name].index(value)], axes.index(name))
        return change.ravel()

    def _law(self, focus: Focus, perturbation: Perturbation) -> NDArray[np.int64]:
        budget.tick()
        axes = focus.inside + focus.outside
        budget.fit(focus.size(self.problem.domains), _CELLS, "joint values around one district")
        operands: list[Any] = []
        for node in focus.inside:
            scale, scope = 2 * self.size[node], (*self.diagram.parents[node], node)
            if node in perturbation:
                table = np.zeros((len(self.rows[node]), self.size[node]), np.int64)
                for response, weight in perturbation[node].items():
                    table[range(len(response)), response] += weight * scale
            else:
                table = np.array(
                    [[p.numerator * scale // p.denominator for p in row] for row in self.tables[node]]
                )
            operands += [table.reshape([self.size[v] for v in scope]), [axes.index(v) for v in scope]]
        kept = [axis for axis, node in enumerate(axes) if node in focus.seen + focus.outside]
        law: NDArray[np.int64] = np.einsum(*operands, kept)
        return law
