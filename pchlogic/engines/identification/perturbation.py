"""Witnesses on a few variables: one positive model, moved both ways where its sources do not notice.

Start with independent mechanisms. A *move* adds the product of signed measures, each of total 0, on the
responses of some nodes that arcs connect. Moves that share a node change every probability linearly, so the
combinations that no source sees are a null space, found exactly. One that changes the term is a witness.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pchlogic import budget
from pchlogic.engines.identification.moves import Combination, Kernel, Measure, Move, Response, realise
from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.engines.lp.rationals import null_space
from pchlogic.graphs.diagram import Diagram, reach
from pchlogic.graphs.identification.kernels import Given
from pchlogic.models.mechanisms import inputs, tabulate
from pchlogic.models.scm import Model, Real
from pchlogic.models.valuation import evaluate, joint
from pchlogic.syntax.layers import layer
from pchlogic.syntax.tree import Outcome, Value, settings

_STARTS = 4  # the first is the simplest model; the others are random, in case it is degenerate
_TRIES = 150  # combinations evaluated for one start and one shared node
_CELLS = 1 << 13  # joint values of the variables around the perturbed district
_ENTRIES = 3_000_000  # of the matrix, whose null space then takes a few seconds

_Test = tuple[int, ...]  # for each parent a value, or 0 to ignore it; it holds if an odd number match


@dataclass(frozen=True)
class _Focus:
    """The one factor of a source that holds a node: the law of `seen` in `inside`, with `outside` set."""

    inside: tuple[str, ...]
    outside: tuple[str, ...]
    seen: tuple[str, ...]
    source: Given

    @staticmethod
    def of(diagram: Diagram, source: Given, node: str) -> _Focus | None:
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
        return _Focus(world.sort(inside), world.sort(outside), world.sort(inside & observed), source)


def perturbed_witnesses(problem: Problem, suspects: Sequence[str]) -> Iterator[Witnesses]:
    """`suspects` are the nodes of a factor that the term needs and the sources do not give."""
    for start in range(_STARTS):
        rng = random.Random(start)
        for pivot in suspects:
            search = _Search(problem, pivot, suspects, rng if start else None)
            for moves in itertools.islice(search.combinations(), _TRIES):
                models = realise(problem.diagram, problem.domains, search.kernels, moves, pivot, search.rng)
                difference = problem.difference(*(partial(evaluate, model) for model in models))
                if difference and _agree(problem, models, pivot):
                    yield Witnesses((problem.completed(models[0]), problem.completed(models[1])), *difference)
                    break


class _Search:
    def __init__(
        self, problem: Problem, pivot: str, suspects: Sequence[str], rng: random.Random | None
    ) -> None:
        self.problem, self.diagram, self.pivot, self.rng = problem, problem.diagram, pivot, rng
        self.suspects = set(suspects)
        self.size = {node: len(problem.domains[node]) for node in self.diagram.nodes}
        for node, parents in self.diagram.parents.items():
            budget.fit(math.prod(self.size[v] for v in (node, *parents)), _CELLS, "cells in one mechanism")
        self.rows = {
            node: list(itertools.product(*(range(self.size[parent]) for parent in parents)))
            for node, parents in self.diagram.parents.items()
        }
        self.district = reach([pivot], self.diagram.siblings.__getitem__)
        self.kernels = {node: self._kernel(node) for node in self.diagram.order}

    def combinations(self) -> Iterator[Combination]:
        """Those that no source sees; ones that only a comparison of worlds could see come first."""
        sets = self._connected_sets()
        streams = []
        if layer(self.problem.term) == 3:
            streams += [self._recouplings(nodes) for nodes in sets if self.suspects.issuperset(nodes)]
            streams += [self._links_across_worlds()] * self.problem.theory.single_world
        streams.append(self._null_vectors(sets))
        return (moves for turn in itertools.zip_longest(*streams) for moves in turn if moves)

    def _kernel(self, node: str) -> Kernel:
        """Half a fair die, and half a function of the parents; or all a die, where moves do the rest."""
        size, rng = self.size[node], self.rng
        if rng is None and (node in self.district or not self.diagram.parents[node]):
            return [[Fraction(1, size)] * size for _ in self.rows[node]]
        favourites = [rng.randrange(size) if rng else sum(row) % size for row in self.rows[node]]
        return [[Fraction(1 + size * (v == best), 2 * size) for v in range(size)] for best in favourites]

    def _connected_sets(self) -> list[tuple[str, ...]]:
        sets: list[tuple[str, ...]] = [(self.pivot,)]
        seen = set(sets)
        for nodes in sets:
            budget.fit(len(sets), _CELLS, "sets of confounded variables")
            for other in (s for node in nodes for s in self.diagram.siblings[node] if s not in nodes):
                if (larger := self.diagram.sort((*nodes, other))) not in seen:
                    seen.add(larger)
                    sets.append(larger)
        return sets

    def _tests(self, node: str) -> list[_Test]:
        return sorted(self.rows[node], key=lambda test: sum(map(bool, test)))

    def _response(self, node: str, test: _Test, passed: int, failed: int) -> Response:
        matches = (sum(0 < a == b for a, b in zip(test, row, strict=True)) for row in self.rows[node])
        return tuple(passed if count % 2 else failed for count in matches)

    def _tilt(self, node: str, test: _Test, value: int) -> Measure:
        return {self._response(node, test, value, 0): 1, self._response(node, test, 0, value): -1}

    def _tilts(self, node: str) -> list[Measure]:
        """A basis of the changes to the node's law given its parents."""
        return [self._tilt(node, test, v) for test in self._tests(node) for v in range(1, self.size[node])]

    def _recouplings(self, nodes: Sequence[str]) -> Iterator[Combination]:
        """The pivot's responses to different inputs are paired anew, which no one world shows."""
        others, values = [node for node in nodes if node != self.pivot], range(1, self.size[self.pivot])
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
                for value in range(1, self.size[shared]):
                    choices = (self._blind_and_reading(node, shared, value) for node in (pivot, other))
                    for (a, b), (c, d) in itertools.product(*choices):
                        yield [(1, {pivot: a, other: d}), (-1, {pivot: b, other: c})]
                        yield [(1, {pivot: a, other: c}), (-1, {pivot: b, other: d})]

    def _blind_and_reading(self, node: str, parent: str, value: int) -> Iterator[tuple[Measure, Measure]]:
        """Each tilt that ignores the parent, and the same with its sign turned where the parent has the value."""
        at = self.diagram.parents[node].index(parent)
        for test, own in itertools.product(self._tests(node), range(1, self.size[node])):
            if not test[at]:
                yield self._tilt(node, test, own), self._tilt(node, (*test[:at], value, *test[at + 1 :]), own)

    def _null_vectors(self, sets: Sequence[tuple[str, ...]]) -> Iterator[Combination]:
        focuses = [f for given in self.problem.givens if (f := _Focus.of(self.diagram, given, self.pivot))]
        tilts = {node: self._tilts(node) for node in self.district}
        cells = sum(math.prod(self.size[node] for node in f.inside + f.outside) for f in focuses)
        width = sum(math.prod(len(tilts[node]) for node in nodes) for nodes in sets)
        budget.fit(
            max(cells * width, width * width // 8), _ENTRIES, "entries in a linear system for witnesses"
        )
        # The moves that the term may see go last, so that each ends a null vector of its own.
        sets = sorted(sets, key=self.suspects.issuperset)
        moves = [
            dict(zip(s, choice, strict=True))
            for s in sets
            for choice in itertools.product(*map(tilts.__getitem__, s))
        ]
        blocks = [np.stack([self._effect(focus, move) for move in moves], axis=1) for focus in focuses]
        rows = dict.fromkeys(tuple(row) for block in blocks for row in block.tolist())
        vectors = [
            [(weight, move) for weight, move in zip(vector, moves, strict=True) if weight]
            for vector in null_space(list(rows), width)
        ]
        yield from sorted((v for v in vectors if self.suspects.issuperset(v[-1][1])), key=len)

    def _effect(self, focus: _Focus, move: Move) -> NDArray[np.int64]:
        """The change, up to one scale, in each entry of the source's factor."""
        change = self._law(focus, move)
        if not set(focus.inside).issuperset(move):
            change = 0 * change
        axes = focus.inside + focus.outside
        if focus.source.given:
            free = tuple(axes.index(node) for node in focus.seen if node in focus.source.outcomes)
            change, law = change.astype(object), self._law(focus, {}).astype(object)
            change = change * law.sum(free, keepdims=True) - law * change.sum(free, keepdims=True)
        for name, value in focus.source.given + focus.source.do:
            if value is not None and name in axes:
                change = change.take([self.problem.domains[name].index(value)], axes.index(name))
        return change.ravel()

    def _law(self, focus: _Focus, move: Move) -> NDArray[np.int64]:
        budget.tick()
        axes = focus.inside + focus.outside
        budget.fit(math.prod(self.size[node] for node in axes), _CELLS, "joint values around one district")
        operands: list[Any] = []
        for node in focus.inside:
            scale, scope = 2 * self.size[node], (*self.diagram.parents[node], node)
            if node in move:
                table = np.zeros((len(self.rows[node]), self.size[node]), np.int64)
                for response, weight in move[node].items():
                    table[range(len(response)), response] += weight * scale
            else:
                table = np.array(
                    [[p.numerator * scale // p.denominator for p in row] for row in self.kernels[node]]
                )
            operands += [table.reshape([self.size[v] for v in scope]), [axes.index(v) for v in scope]]
        law: NDArray[np.int64] = np.einsum(*operands, list(range(len(axes))))
        return law.sum(tuple(axes.index(v) for v in focus.inside if v not in focus.seen), keepdims=True)


def _agree(problem: Problem, models: tuple[Model, Model], pivot: str) -> bool:
    """The exact check. The models differ in the pivot's mechanism alone, so only its factor can differ."""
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
    for focus in filter(None, (_Focus.of(actual, given, pivot) for given in problem.givens)):
        fixed = {name: (value,) for name, value in focus.source.do if value is not None}
        choices = (fixed.get(name, problem.domains[name]) for name in focus.outside)
        for values in itertools.product(*choices):
            world = settings(sorted(zip(focus.outside, values, strict=True)))
            laws = [joint(model, [Outcome(node, world) for node in focus.seen]) for model in models]
            if _conditioned(laws[0], focus) != _conditioned(laws[1], focus):
                return False
    return True


def _positive(model: Model, node: str, private: set[str]) -> bool:
    """Whether its own noise can give the node any value, whatever else it reads."""
    places = [place for place, name in enumerate(inputs(model, node)) if name not in private]
    reached: dict[tuple[Value, ...], set[Value]] = {}
    for row, value in tabulate(model, node).items():
        reached.setdefault(tuple(row[place] for place in places), set()).add(value)
    return all(len(values) == len(model.domains[node]) for values in reached.values())


def _conditioned(law: Mapping[tuple[Value, ...], Real], focus: _Focus) -> dict[tuple[Value, ...], Real]:
    given = [(focus.seen.index(name), value) for name, value in focus.source.given]
    strata = {
        row: tuple(row[at] for at, _ in given) for row in law if all(v in (None, row[at]) for at, v in given)
    }
    totals: dict[tuple[Value, ...], Real] = {}
    for row, stratum in strata.items():
        totals[stratum] = totals.get(stratum, 0) + law[row]
    return {row: law[row] / totals[stratum] for row, stratum in strata.items()}
