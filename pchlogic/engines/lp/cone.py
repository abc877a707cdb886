"""The double description method: the lines and extreme rays of a cone, as constraints are added to it.

Read the other way round, it gives the equations and the facets of the hull of the vectors added.
"""

import operator
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from pchlogic import budget
from pchlogic.engines.lp.pricing import Array, members
from pchlogic.engines.lp.rationals import primitive

Vector: TypeAlias = tuple[int, ...]

_RAYS = 300_000  # each is a tuple of Python integers; time runs out long before memory at this number


def dot(left: Sequence[int], right: Sequence[int]) -> int:
    result: int = sum(map(operator.mul, left, right))
    return result


class Cone:
    """The vectors y with `dot(constraint, y) >= 0` for every constraint added so far."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.lines = [tuple(int(i == j) for j in range(dimension)) for i in range(dimension)]
        self.rays: dict[Vector, int] = {}  # each with the constraints tight at it, as a bit mask
        self._count = 0

    def add(self, constraint: Vector) -> None:
        budget.fit(len(self.rays), _RAYS, "facets of a polyhedron")
        bit = 1 << self._count
        self._count += 1
        slack = {ray: dot(constraint, ray) for ray in self.rays}
        line = next((line for line in self.lines if dot(constraint, line)), None)
        if line is not None:
            self.lines.remove(line)
            line = line if dot(constraint, line) > 0 else tuple(-entry for entry in line)
            rise = dot(constraint, line)
            self.lines = [_meet(line, rise, other, dot(constraint, other)) for other in self.lines]
            self.rays = {_meet(line, rise, ray, slack[ray]): tight | bit for ray, tight in self.rays.items()}
            self.rays[line] = bit - 1
            return
        inside, outside = [r for r in slack if slack[r] > 0], [r for r in slack if slack[r] < 0]
        new = {
            _meet(kept, slack[kept], lost, slack[lost]): self.rays[kept] & self.rays[lost] | bit
            for kept, lost in self._edges(inside, outside)
        }
        self.rays = {r: tight if slack[r] else tight | bit for r, tight in self.rays.items() if slack[r] >= 0}
        self.rays |= new

    def _edges(self, inside: Sequence[Vector], outside: Sequence[Vector]) -> Iterator[tuple[Vector, Vector]]:
        """Two rays are adjacent if no third is tight wherever both are."""
        if not inside or not outside:
            return
        rays, masks = list(self.rays), list(self.rays.values())
        words = self._words(masks)
        kept = set(inside)
        needed = self.dimension - len(self.lines) - 2
        for lost in outside:
            budget.tick()
            tight = self.rays[lost]
            shared = np.bitwise_count(words & self._words([tight])).sum(axis=0, dtype=np.intp)
            near = np.flatnonzero(shared >= needed)
            # A ray that refutes adjacency shares more with `lost`, so it comes earlier.
            maximal: list[int] = []
            for index in near[np.argsort(-shared[near], kind="stable")].tolist():
                common = masks[index] & tight
                if rays[index] is not lost and not any(common & other == common for other in maximal):
                    maximal.append(common)
                    if rays[index] in kept:
                        yield rays[index], lost

    def _words(self, masks: Sequence[int]) -> Array:
        """The masks as the columns of an array."""
        width = self._count // 64 + 1
        packed = b"".join(mask.to_bytes(8 * width, "little") for mask in masks)
        return np.ascontiguousarray(np.frombuffer(packed, np.uint64).reshape(len(masks), width).T)

    def irredundant(self) -> list[int]:
        """The numbers of the constraints that define facets, the first of each, and of those tight everywhere."""
        faces = [0] * self._count
        for index, tight in enumerate(self.rays.values()):
            for constraint in members(tight):
                faces[constraint] |= 1 << index
        whole = (1 << len(self.rays)) - 1
        facets: dict[int, int] = {}
        for constraint in sorted(range(self._count), key=lambda c: -faces[c].bit_count()):
            budget.tick()
            face = faces[constraint]
            if face != whole and not any(face & other == face for other in facets):
                facets[face] = constraint
        return sorted([*facets.values(), *(c for c, face in enumerate(faces) if face == whole)])


def _meet(first: Vector, rise: int, second: Vector, fall: int) -> Vector:
    """`second`, moved along `first` to the hyperplane at which they have the heights `rise` > 0 and `fall`."""
    return primitive(rise * b - fall * a for a, b in zip(first, second, strict=True)) if fall else second
