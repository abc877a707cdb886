"""The lines and extreme rays of a cone, by the double description method (Motzkin and others 1953).

Constraints are added one at a time, and the rays can be exponentially many in their number. Read the other
way round, it gives the equations and the facets of the hull of the vectors added.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from pchlogic.engines.lp.pricing import Array
from pchlogic.kernel import budget

Vector: TypeAlias = tuple[int, ...]

_BYTES = 150_000_000  # of the rays and their incidences with constraints; a step holds three or four copies


class Cone:
    """The vectors whose product with every constraint added so far is at least 0."""

    def __init__(self, dimension: int) -> None:
        self._lines: Array = np.eye(dimension, dtype=np.int64)
        self._rays: Array = np.zeros((0, dimension), np.int64)
        self._tight: Array = np.zeros((0, 0), bool)  # by ray and constraint

    @property
    def lines(self) -> list[Vector]:
        return list(map(tuple, self._lines.tolist()))

    @property
    def rays(self) -> dict[Vector, int]:
        """Each with the constraints that are tight at it, as a bit mask."""
        return dict(zip(map(tuple, self._rays.tolist()), _masks(self._tight), strict=True))

    def add(self, constraint: Sequence[int]) -> None:
        budget.tick(100 + (self._tight.size + 8 * self._rays.size) // 200)
        largest = max(int(abs(part).max(initial=0)) for part in (self._rays, self._lines))
        if largest**2 * sum(map(abs, constraint)) >= 2**62:  # what follows might overflow 64 bits
            self._rays, self._lines = self._rays.astype(object), self._lines.astype(object)
        normal = np.array(constraint, self._rays.dtype)
        rays, tight, slack, tilt = self._rays, self._tight, self._rays @ normal, self._lines @ normal
        if tilt.any():
            at = np.flatnonzero(tilt)[0]
            line, rise = self._lines[at] * (1 if tilt[at] > 0 else -1), abs(tilt[at])
            self._lines = _primitive(np.delete(rise * self._lines - tilt[:, None] * line, at, axis=0))
            self._rays = np.vstack([_primitive(rise * rays - slack[:, None] * line), line])
            self._tight = np.ones((len(tight) + 1, tight.shape[1] + 1), bool)
            self._tight[:-1, :-1], self._tight[-1, -1] = tight, False
            return
        room = _BYTES // (tight.shape[1] + 8 * len(normal))  # in rays, and checked before they are made
        edges = list(itertools.islice(self._edges(slack), room))
        budget.fit(len(rays) + len(edges), room, "facets or vertices")
        kept, lost = np.array(edges, np.intp).reshape(-1, 2).T
        new = _primitive(slack[kept, None] * rays[lost] - slack[lost, None] * rays[kept])
        stay = slack >= 0
        self._rays = np.vstack([rays[stay], new])
        last = np.concatenate([slack[stay] == 0, np.ones(len(new), bool)])
        self._tight = np.column_stack([np.vstack([tight[stay], tight[kept] & tight[lost]]), last])

    def irredundant(self) -> list[int]:
        """The numbers of the constraints that are tight everywhere, and of the first for each facet."""
        faces, whole = _masks(self._tight.T), (1 << len(self._rays)) - 1
        facets: dict[int, int] = {}
        for constraint in sorted(range(len(faces)), key=lambda c: -faces[c].bit_count()):
            budget.tick()
            face = faces[constraint]
            if face != whole and not any(face & other == face for other in facets):
                facets[face] = constraint
        return sorted([*facets.values(), *(c for c, face in enumerate(faces) if face == whole)])

    def _edges(self, slack: Array) -> Iterator[tuple[int, int]]:
        """The adjacent rays on opposite sides: no third ray is tight wherever both are."""
        outside = np.flatnonzero(slack < 0).tolist()
        if not outside:
            return
        masks, faces = _masks(self._tight), _masks(self._tight.T)
        [inside] = _masks((slack > 0)[None])
        padded = np.pad(self._tight, ((0, 0), (0, -self._tight.shape[1] % 64)))
        words = np.packbits(padded, axis=1).view(np.uint64).T.copy()
        needed = self._rays.shape[1] - len(self._lines) - 2
        for lost in outside:
            budget.tick(50 + words.size // 100)
            shared = np.bitwise_count(words & words[:, lost, None]).sum(axis=0, dtype=np.int32)
            shared[lost] = -1
            [rivals] = _masks((shared >= needed)[None])
            # Of the rays left, the one that shares most with `lost` is adjacent, and rules out its inferiors.
            level = shared.max() + 1
            while rivals & inside:
                level -= 1
                [tied] = _masks((shared == level)[None])
                while tied := tied & rivals:
                    ray = tied.bit_length() - 1
                    if inside >> ray & 1:
                        yield ray, lost
                    others, rest = 0, masks[lost] & ~masks[ray]
                    while rest:
                        constraint = rest.bit_length() - 1
                        others |= faces[constraint]
                        rest ^= 1 << constraint
                    rivals &= others


def _masks(rows: Array) -> list[int]:
    return [int.from_bytes(row, "little") for row in np.packbits(rows, axis=1, bitorder="little").copy()]


def _primitive(rows: Array) -> Array:
    divisors: Array = np.gcd.reduce(abs(rows), axis=1, keepdims=True)
    return rows // divisors
