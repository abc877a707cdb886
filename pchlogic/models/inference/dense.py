"""Tables with few zeros, as numpy arrays of Python integers: as exact, and several times faster."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Array(NamedTuple):
    """An axis for each node of the scope, in the order of its range."""

    scope: tuple[int, ...]
    cells: Any

    @staticmethod
    def of(
        scope: tuple[int, ...], weights: Mapping[tuple[Any, ...], int], ranges: Mapping[int, Sequence[Any]]
    ) -> Array:
        choices = [ranges[node] for node in scope]
        cells = np.fromiter(map(weights.get, itertools.product(*choices), itertools.repeat(0)), dtype=object)
        return Array(scope, cells.reshape([len(values) for values in choices]))

    def weights(self, ranges: Mapping[int, Sequence[Any]]) -> dict[tuple[Any, ...], int]:
        rows = itertools.product(*(ranges[node] for node in self.scope))
        return {row: weight for row, weight in zip(rows, self.cells.flat, strict=True) if weight}

    def onto(self, keep: Collection[int]) -> Array:
        dropped = tuple(axis for axis, node in enumerate(self.scope) if node not in keep)
        if not dropped:
            return self
        kept = tuple(node for node in self.scope if node in keep)
        return Array(kept, self.cells.sum(dropped, keepdims=True).squeeze(dropped))

    def times(self, other: Array, keep: Collection[int]) -> Array:
        """The product, summed onto `keep` as it is formed."""
        left, right = self.onto({*keep, *other.scope}), other.onto({*keep, *self.scope})
        both = [node for node in left.scope if node in right.scope]
        batch, summed = [n for n in both if n in keep], [n for n in both if n not in keep]
        own, others = ([node for node in side.scope if node not in both] for side in (left, right))
        sizes = dict(zip(left.scope + right.scope, left.cells.shape + right.cells.shape, strict=True))

        def matrices(array: Array, *groups: list[int]) -> Any:
            axes = [array.scope.index(node) for group in groups for node in group]
            return array.cells.transpose(axes).reshape([math.prod(sizes[n] for n in g) for g in groups])

        scope = (*batch, *own, *others)
        product = matrices(left, batch, own, summed) @ matrices(right, batch, summed, others)
        return Array(scope, product.reshape([sizes[node] for node in scope]))
