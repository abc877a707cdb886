"""Statistics that know their derivatives in the weights of the cells, for the delta method.

This is automatic differentiation (Griewank and Walther 2008) on arrays: backwards for a gradient, and
forwards for many random directions at once. Each costs about as much as the value, for each direction.
An array has an axis for each symbol in scope, counted from the right, and a last axis for the directions.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.samples.records import Floats, Ints, Sample, sums
from pchlogic.kernel import budget

Gradient: TypeAlias = dict[Sample, Floats]
Side: TypeAlias = Literal[-1, 1]  # the least, or the greatest

HUGE = 1e60  # stands for infinity, so that 0 times it is 0
_ENTRIES = 4_000_000  # of one array; some twenty are held at once
_TIE = 1.5  # standard errors by which an option may trail the best, and still be taken for its equal


@dataclass(frozen=True, eq=False)
class Reading:
    """Each of the `cells` adds its weight, times its rate, to one place of an array."""

    sample: Sample
    cells: Ints
    places: Ints
    rates: Floats


@dataclass(frozen=True, eq=False)
class Doubt:
    """What the derivatives of some means miss where the records are few."""

    variances: Floats
    steps: Sequence[Floats]  # by which one record of a rare kind, in a random stratum, would move them


@dataclass(frozen=True, eq=False)
class Statistic:
    value: Floats
    inputs: Sequence[tuple[Statistic, Floats | float]] = ()  # each with the partial derivative
    reading: Reading | None = None
    kink: Side | None = None  # where the value is the least or the greatest of the inputs
    doubt: Doubt | None = None

    def __float__(self) -> float:
        return float(self.value.item())

    def __neg__(self) -> Statistic:
        return Statistic(-self.value, [(self, -1.0)])

    def __mul__(self, other: Statistic) -> Statistic:
        admit(np.broadcast_shapes(self.value.shape, other.value.shape))
        value = np.clip(self.value * other.value, -HUGE, HUGE)
        return Statistic(value, [(self, other.value), (other, self.value)])

    def inverse(self, wherever: NDArray[np.bool_] | bool, otherwise: Floats | float) -> Statistic:
        inverse = np.divide(1, self.value, out=np.zeros_like(self.value), where=np.bool_(wherever))
        return Statistic(np.where(wherever, inverse, otherwise), [(self, -(inverse**2))])

    def summed(self, axes: int) -> Statistic:
        """Over its first axes."""
        return Statistic(self.value.sum(tuple(range(axes))), [(self, 1.0)])

    @functools.cached_property
    def _history(self) -> list[Statistic]:
        """All that it is computed from, inputs first."""
        done: dict[Statistic, None] = {}
        stack = [self]
        while stack:
            waiting = [] if stack[-1] in done else [each for each, _ in stack[-1].inputs if each not in done]
            stack += waiting
            if not waiting:
                done[stack.pop()] = None
        return list(done)

    def sensitivities(self) -> dict[Statistic, Floats]:
        """The derivative of the sum of its entries in each entry of all that it is computed from."""
        found = {self: np.ones_like(self.value)}
        for node in reversed(self._history):
            budget.tick(10 + node.value.size // 100)
            for each, partial in node.inputs:
                found[each] = found.get(each, 0) + _fitted(found[node] * partial, each.value.shape)
        return found

    def gradient(self) -> Gradient:
        """Likewise, in the weight of each cell."""
        found: Gradient = {}
        for node, rates in self.sensitivities().items():
            if (read := node.reading) is not None:
                shares = rates.ravel()[read.places] * read.rates
                found[read.sample] = found.get(read.sample, 0) + sums(
                    read.cells, shares, len(read.sample.weights)
                )
        return found

    @property
    def has_kinks(self) -> bool:
        return any(node.kink for node in self._history)

    @property
    def size(self) -> int:
        """How many numbers one direction takes."""
        return sum(
            node.value.size + (len(node.reading.cells) if node.reading else 0) for node in self._history
        )

    def changes(self, directions: Mapping[Sample, Floats], *, ties: bool = False) -> Floats:
        """To the first order, as the weights move. With `ties`, any option that is near the best may win."""
        found: dict[Statistic, Floats] = {}
        count = next(iter(directions.values())).shape[-1]
        for node in self._history:
            budget.tick(10 + node.value.size * count // 200)
            change = np.zeros((*node.value.shape[:-1], count))
            if (read := node.reading) is not None:
                moved = directions[read.sample][read.cells] * read.rates[:, None]
                np.add.at(change.reshape(-1, count), read.places, moved)
            for each, partial in node.inputs:
                change += _fitted(found[each] * partial, change.shape)
            if ties and node.kink:
                best = node.kink * change
                for each, _ in node.inputs:
                    lead = _TIE * (found[each] - change).std(axis=-1, keepdims=True)
                    gap = np.maximum(abs(each.value - node.value) - lead, 0)
                    best = np.maximum(best, node.kink * found[each] - gap)
                change = node.kink * best
            found[node] = change
        return found[self]


def admit(shape: Sequence[int]) -> None:
    budget.fit(
        int(np.prod(shape, dtype=object)), _ENTRIES, "strata; merge values, or estimate `by doubly robust`"
    )


def constant(value: Floats | float) -> Statistic:
    return Statistic(np.atleast_1d(np.asarray(value, float)))


def read(reading: Reading, shape: Sequence[int]) -> Statistic:
    amounts = reading.sample.weights[reading.cells] * reading.rates
    totals = sums(reading.places, amounts, int(np.prod(shape)))
    return Statistic(totals.reshape(shape), reading=reading)


def added(parts: Sequence[Statistic]) -> Statistic:
    admit(np.broadcast_shapes(*{part.value.shape for part in parts}))
    return Statistic(sum((part.value for part in parts), np.zeros(1)), [(part, 1.0) for part in parts])


def extreme(side: Side, options: Sequence[Statistic], *, kink: bool = True) -> Statistic:
    values = np.array(np.broadcast_arrays(*(option.value for option in options)))
    best = (side * values).argmax(axis=0)
    inputs = [(option, (best == place).astype(float)) for place, option in enumerate(options)]
    return Statistic(side * (side * values).max(axis=0), inputs, kink=side if kink else None)


def covariance(first: Gradient, second: Gradient) -> float:
    """Of two statistics that do not change when the weights of a stratum are all scaled."""
    return sum(float(each.squares @ (first[each] * second[each])) for each in first if each in second)


def noise(samples: Sequence[Sample], count: int) -> dict[Sample, Floats]:
    """Directions in which the weights move from one sample to the next, in the normal approximation."""
    draw = np.random.default_rng(0).standard_normal
    return {each: np.sqrt(each.squares)[:, None] * draw((len(each.squares), count)) for each in samples}


def _fitted(array: Floats, shape: tuple[int, ...]) -> Floats:
    """Summed over the axes that the shape lacks, and repeated along those that the array lacks."""
    if array.shape == shape:
        return array
    extra = tuple(-n for n in range(1, array.ndim + 1) if n > len(shape) or shape[-n] == 1)
    summed = array.sum(extra, keepdims=True)
    return np.broadcast_to(summed.reshape(summed.shape[-len(shape) :]), shape)
