"""The ways in which a law of responses can move, unseen by some given linear forms.

Take the polytope of all laws, and its shadow on the forms. The laws with one shadow point fill the units that
lie over the least face around that point. So a direction is open exactly where the point is off every facet
that misses the units which lose mass. The faces are visited from the top, and only while a new direction can
appear. The cost is that of the facets and of those faces, and may be exponential in the forms.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from pchlogic.engines.lp.rationals import independent, null_space, primitive
from pchlogic.engines.symbolic.polytope import Combination, Polytope, form_at
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Poly, Rational

Effect: TypeAlias = tuple[int, ...]  # how the watched forms change
Guard: TypeAlias = frozenset[int]  # sets of generators; a move is open if the point has mass in each
_Move: TypeAlias = tuple[int, Effect]  # with the generators that lose mass

_PAIRED = 40  # given forms, of which the difference of every two is tried as an inequality


class Shadow:
    """Sets of generators are bit masks."""

    def __init__(self, polytope: Polytope, watched: Sequence[Poly]) -> None:
        self.polytope, self._watched = polytope, len(watched)
        budget.tick(len(polytope.generators) * (len(polytope.given) + len(watched)))
        seen: list[Poly] = [{(): 1}, *polytope.given]
        pairs = (
            (tuple(form_at(f, g) for f in seen), tuple(form_at(f, g) for f in watched))
            for g in polytope.generators
        )
        self._points = list(dict.fromkeys(pairs))

    @cached_property
    def inequalities(self) -> dict[int, Combination]:
        """Valid inequalities, with all facets among them, by the generators at which they are strict."""
        width = len(self.polytope.given) + 1
        plain = ([sign * (j == k) for j in range(width)] for k in range(1, width) for sign in (1, -1))
        return self._by_support((*plain, *self.polytope.facets()))

    @cached_property
    def _short(self) -> dict[int, Combination]:
        """Likewise, those that are one form, or one less another."""
        width = len(self.polytope.given) + 1
        pairs = itertools.permutations(range(width if width <= _PAIRED else 0), 2)
        plain = ([int(j == k) for j in range(width)] for k in range(1, width))
        return self._by_support((*plain, *([(j == a) - (j == b) for j in range(width)] for a, b in pairs)))

    def _by_support(self, combinations: Iterable[Combination]) -> dict[int, Combination]:
        found: dict[int, Combination] = {}
        for weights in combinations:
            used = [(j, c) for j, c in enumerate(weights) if c]
            budget.tick(len(self._points) * len(used) // 2)
            values = [sum(c * seen[j] for j, c in used) for seen, _ in self._points]
            if min(values) >= 0 and any(values) and not all(values):
                found.setdefault(sum((value > 0) << n for n, value in enumerate(values)), weights)
        return found

    def inequality(self, support: int) -> Combination:
        """A short combination that is positive on just these generators, where some `inequalities` are."""
        if support in self._short or support in self.inequalities:
            return self._short.get(support) or self.inequalities[support]
        parts, left = [], support
        for off in sorted(self.inequalities, key=int.bit_count, reverse=True):
            if off & left and not off & ~support:
                parts.append(self.inequality(off))
                left &= ~off
        return [sum(column) for column in zip(*parts, strict=True)]

    def merged(self, guards: Iterable[Guard]) -> list[Guard]:
        """Fewer, of which one is met wherever one of these is. Mass in A or in B is mass in their union."""
        everything = (1 << len(self._points)) - 1
        kept: list[Guard] = []
        waiting = list(guards)[::-1]
        while waiting:
            guard = waiting.pop()
            budget.tick(len(kept) * 3)
            if any(_implies(guard, other) for other in kept):
                continue
            kept = [other for other in kept if not _implies(other, guard)]
            twin = next((other for other in kept if len(guard - other) == len(other - guard) == 1), None)
            if twin is None:
                kept.append(guard)
            else:
                kept.remove(twin)
                first, second = guard ^ twin
                waiting.append(_least([*(guard & twin), first | second]) - {everything})
        return kept

    def moves(self, enough: int) -> Iterator[tuple[Guard, Effect]]:
        """At each point the open ones span all effects that can be had there, or `enough` dimensions."""
        known: list[_Move] = []
        stack, visited = [(1 << len(self._points)) - 1], set()
        while stack:
            if (face := stack.pop()) in visited or not face:
                continue
            visited.add(face)
            budget.tick(20 + len(known))
            chosen = self._spanning([move for move in known if not move[0] & ~face], enough)
            if len(chosen) < enough:
                chosen = self._spanning([*chosen, *self._circuits(face)], enough)
            needed = 0
            for losing, effect in chosen:
                needed |= losing
                if (losing, effect) not in known:
                    known.append((losing, effect))
                    yield _least(off for off in self.inequalities if off & losing), effect
            if needed:
                stack += (face & ~off for off in self.inequalities if off & needed)

    def _spanning(self, moves: Sequence[_Move], enough: int) -> list[_Move]:
        if enough == 1 or len(moves) < 2:
            return list(moves[:1])
        rows = [[effect[k] for _, effect in moves] for k in range(self._watched)]
        return [moves[n] for n in independent(rows, len(moves))][:enough]

    def _circuits(self, face: int) -> list[_Move]:
        """Of a basis of the unseen directions in a face, those with an effect; the least demanding first."""
        firsts: dict[tuple[Rational, ...], int] = {}
        directions: list[dict[int, int]] = []
        for n, (seen, _) in enumerate(self._points):
            if face >> n & 1 and firsts.setdefault(seen, n) != n:
                directions.append({firsts[seen]: -1, n: 1})
        for vector in null_space(list(zip(*firsts, strict=True)), len(firsts)):
            directions.append({n: c for n, c in zip(firsts.values(), vector, strict=True) if c})
        found = []
        for direction in directions:
            budget.tick(len(direction) * self._watched + 5)
            effect = [
                sum(c * self._points[n][1][k] for n, c in direction.items()) for k in range(self._watched)
            ]
            if any(effect):
                found.append((sum(1 << n for n, c in direction.items() if c < 0), primitive(effect)))
        return sorted(found, key=lambda move: sum(bool(off & move[0]) for off in self.inequalities))


def _least(supports: Iterable[int]) -> Guard:
    """Mass in one set is mass in each that holds it."""
    listed = set(supports)
    return frozenset(s for s in listed if not any(other != s and not other & ~s for other in listed))


def _implies(guard: Guard, other: Guard) -> bool:
    return all(any(not own & ~support for own in guard) for support in other)
