"""The maximum of a polynomial that is affine on each of several independent polytopes.

It lies at vertices, as in any disjoint bilinear program (Konno 1976), so `maximise` goes through their
combinations, which are exponentially many. Each polytope is first projected on the probabilities that the
polynomial holds. One that has a point at which each of those is at its best needs no projection.
"""

import functools
import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.engines.linear.duality import Linear, Peak
from pchlogic.engines.lp.hull import Hull, hull
from pchlogic.engines.system import Point, degree
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import linked
from pchlogic.kernel.polynomials import (
    Monomial,
    Poly,
    at_vertex,
    constant,
    integral,
    scale,
    substitute,
    subtract,
    unknowns,
)
from pchlogic.kernel.rules import Fact

_Corner = tuple[dict[Monomial, int], tuple[int, ...]]  # what is left, and at which vertex of each polytope

MOST_CORNERS = 200_000
FEW_AXES = 3  # on which a polytope is quickly projected


@dataclass(frozen=True)
class _Polytope:
    linear: Linear
    axes: list[int]
    shape: Hull
    below: int  # the common denominator of its vertices

    def proofs(self) -> list[Fact]:
        facts = []
        for facet in itertools.chain(self.shape.facets, *self.shape.equations):
            inequality: Poly = {(x,): c for x, c in zip(self.axes, facet.normal, strict=True) if c}
            facts.append(self.linear.floor(inequality, facet.optimum))
        return facts


def maximise(linear: Linear, inside: Point, poly: Poly) -> Peak | None:
    """None unless the polynomial is of that kind. `inside` solves the linear facts."""
    if degree(poly) < 2:
        return linear.maximise(poly)
    parts = _parts(linear, poly)
    if parts is None:
        return None
    parts.sort(key=lambda part: -len(part[1]))
    for part, axes in parts:
        if len(axes) > FEW_AXES and (peak := _dominated(linear, inside, poly, part, axes)) is not None:
            return peak
    apart = _apart([axes for _, axes in parts], poly)
    final = [part for n, part in enumerate(parts) if n in apart]
    polytopes = [_project(*part) for n, part in reversed(list(enumerate(parts))) if n not in apart]
    facts, among = (
        [f for part, _ in final for f in part.facts],
        [x for part, _ in final for x in part.unknowns],
    )
    last = Linear(linear.prover, facts, among)
    # The constant is left out, so that the next step of a descent finds all this done.
    size, whole = integral({monomial: c for monomial, c in poly.items() if monomial})

    def reduced() -> tuple[bool, list[_Corner]]:
        corners: list[_Corner] = functools.reduce(_corners, polytopes, [(whole, ())])
        # Projections are cheaper than a linear program for each of very many corners.
        many = len(corners) > math.prod(4 ** (len(axes) - 1) for _, axes in final)
        return many, functools.reduce(_corners, (_project(*part) for part in final if many), corners)

    projected, corners = linear.remembered(("corners", frozenset(whole.items())), reduced)
    polytopes += [_project(*part) for part in final if projected]
    peaks = [(last.maximise(rest) if degree(rest) else None, rest, picks) for rest, picks in corners]
    peak, rest, picks = max(peaks, key=lambda entry: _height(entry[0], entry[1]))
    highest = _height(peak, rest)
    value = poly.get((), 0) + size * highest / math.prod(polytope.below for polytope in polytopes)
    chosen = [p.linear.point(p.shape.vertices[n].point) for p, n in zip(polytopes, picks, strict=True)]
    chosen += [peak.point] if peak else []

    def proof() -> Fact:
        prover = linear.prover
        lemmas = [
            prover.combine([(constant(1), [top.proof()]), (constant(highest - _height(top, rest)), [])], None)
            for top, rest, _ in peaks
            if top is not None
        ]
        return prover.vertices(subtract(constant(value), poly), [p.proofs() for p in polytopes], lemmas)

    return Peak(value, _moved(inside, chosen), proof)


def _dominated(linear: Linear, inside: Point, poly: Poly, part: Linear, axes: Sequence[int]) -> Peak | None:
    """None unless the polynomial is monotone in each axis, and one point of the part is best for them all."""
    slopes = {x: {tuple(y for y in m if y != x): c for m, c in poly.items() if x in m} for x in axes}
    signs = {x: 1 if min(slopes[x].values()) > 0 else -1 for x in axes}
    if not all(linear.prover.frame.nonnegative(scale(slopes[x], signs[x])) for x in axes):
        return None
    best, ends = part.maximise({(x,): signs[x] for x in axes}).point, {}
    for x in axes:
        ends[x] = part.maximise({(x,): signs[x]})
        if ends[x].value != signs[x] * best.value(x):
            return None
    values = {x: constant(signs[x] * (end.value or 0)) for x, end in ends.items()}
    if (rest := maximise(linear, inside, substitute(poly, values.get))) is None:
        return None

    def proof() -> Fact:
        losses = [(scale(slopes[x], signs[x]), [end.proof()]) for x, end in ends.items()]
        return linear.prover.combine([(constant(1), [rest.proof()]), *losses], None)

    return Peak(rest.value, _moved(rest.point, [best]), proof)


def _moved(point: Point, parts: Sequence[Point]) -> Point:
    """With their laws in place of its own on the same cells."""
    cells = {cell for part in parts for cell in part.homes}
    kept = [law for law in point.laws if cells.isdisjoint(law[0][1])]
    return Point(point.frame, kept + [law for part in parts for law in part.laws], point.reals)


def _height(peak: Peak | None, rest: Poly) -> Fraction:
    if peak is None:
        return Fraction(rest.get((), 0))
    assert peak.value is not None
    return peak.value


def _parts(linear: Linear, poly: Poly) -> list[tuple[Linear, list[int]]] | None:
    """The independent linear programs that the polynomial touches, each with its unknowns there."""
    frame, wanted = linear.prover.frame, set(unknowns(poly))
    rows: dict[int, list[Fact]] = {x: [] for x in linear.unknowns}
    for fact in linear.facts:
        for x in unknowns(fact.sign.poly):
            rows[x].append(fact)
    groups = linked(rows, lambda x: (*rows[x], *(cell for cell, _ in frame.table(x) or ())))
    groups = [group for group in groups if wanted.intersection(group)]
    home = {x: n for n, group in enumerate(groups) for x in group}
    if any(frame.table(x) is None for x in home) or any(len({home[x] for x in m}) < len(m) for m in poly):
        return None
    return [
        (
            Linear(linear.prover, list({f: None for x in group for f in rows[x]}), group),
            [x for x in group if x in wanted],
        )
        for group in groups
    ]


def _apart(axes: Sequence[Sequence[int]], poly: Poly) -> set[int]:
    """Polytopes, early ones first, of which no term holds two: one linear program serves them all."""
    home = {x: n for n, group in enumerate(axes) for x in group}
    together = {frozenset(home[x] for x in monomial) for monomial in poly}
    chosen: set[int] = set()
    for n in range(len(axes)):
        if not any(n in term and term & chosen for term in together):
            chosen.add(n)
    return chosen


def _project(linear: Linear, axes: list[int]) -> _Polytope:
    shape = linear.remembered(("hull", *axes), lambda: hull(linear.program, [{x: 1} for x in axes]))
    assert isinstance(shape, Hull)
    below = math.lcm(*(y.denominator for vertex in shape.vertices for y in vertex.coordinates))
    return _Polytope(linear, axes, shape, below)


def _corners(corners: Sequence[_Corner], polytope: _Polytope) -> list[_Corner]:
    """The distinct polynomials that are left at the vertices of one more polytope."""
    budget.fit(len(corners) * len(polytope.shape.vertices), MOST_CORNERS, "combinations of vertices")
    found: dict[Hashable, _Corner] = {}
    for n, vertex in enumerate(polytope.shape.vertices):
        whole = {x: int(y * polytope.below) for x, y in zip(polytope.axes, vertex.coordinates, strict=True)}
        for rest, picks in corners:
            left = at_vertex(rest, whole, polytope.below)
            found[frozenset(left.items())] = left, (*picks, n)
    return list(found.values())
