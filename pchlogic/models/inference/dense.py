"""Tables as numpy arrays of Python integers: as exact, and several times faster."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pchlogic.kernel import budget

_CALL = 60  # products of two cells that take as long as one call of numpy
_FEW = 1_000  # and as long as the choice of a method
_CONVERSION = 8  # and as one cell's way to or from FLINT
_IMPORT = 200_000  # and that are worth FLINT's import
_FLINT = 10  # how many times faster it multiplies
_BITS = 70_000  # the product of two lengths at which a multiplication takes twice as long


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
        return {row: int(weight) for row, weight in zip(rows, self.cells.flat, strict=True) if weight}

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
        product = _product(matrices(left, batch, own, summed), matrices(right, batch, summed, others))
        return Array(scope, product.reshape([sizes[node] for node in scope]))


def _product(left: Any, right: Any) -> Any:
    """Of two stacks of matrices. Where one is mostly zeros, only its other entries are multiplied."""
    (batch, height, _), width = left.shape, right.shape[2]
    if (whole := left.size * width) <= _FEW:
        budget.tick(whole // 10)
        return left @ right
    masks = left.astype(bool), right.astype(bool).swapaxes(1, 2)
    works = [
        int(mask.sum()) * other + _CALL * batch * mask.shape[1]
        for mask, other in zip(masks, (width, height), strict=True)
    ]
    # The price of one product of cells, in those of two short numbers.
    price = (
        1
        + math.prod(max(map(abs, side.flat[:: side.size // 50 + 1])).bit_length() for side in (left, right))
        // _BITS
    )
    by_flint = whole * price // _FLINT + _CONVERSION * (left.size + right.size + batch * height * width)
    budget.tick(min(min(*works, whole) * price, by_flint) // 10)
    if min(*works, whole) * price > _IMPORT or {type(left.flat[-1]), type(right.flat[-1])} != {int}:
        from flint import fmpz

        left, right = map(np.frompyfunc(fmpz, 1, 1), (left, right))  # once, and not in each product
    if min(*works, whole) * price > max(by_flint, _IMPORT):
        from flint import fmpz_mat

        products = (fmpz_mat(a.tolist()) * fmpz_mat(b.tolist()) for a, b in zip(left, right, strict=True))
        cells = (
            cell for each in products for cell in each.entries()
        )  # these stay FLINT's, to be quick later
        return np.fromiter(cells, dtype=object).reshape(batch, height, width)
    if whole <= min(works):
        return left @ right
    side = works.index(min(works))
    product = np.zeros((batch, height, width), dtype=object)
    first, second, result = (
        (each.swapaxes(1, 2) for each in (right, left, product)) if side else (left, right, product)
    )
    for at, row in zip(*masks[side].any(2).nonzero(), strict=True):
        (places,) = masks[side][at, row].nonzero()
        result[at, row] = first[at, row, places] @ second[at, places]
    return product
