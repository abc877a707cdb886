"""The maximum of a polynomial that is affine on each of several independent polytopes.

It lies at vertices. All polytopes but the largest are projected on the probabilities that the polynomial
holds, and the largest is left to linear programming.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pchlogic import budget
from pchlogic.engines.linear import Linear, Peak
from pchlogic.engines.lp.hull import Facet, Hull, hull
from pchlogic.engines.system import Point, degree, linked
from pchlogic.kernel.polynomials import Poly, constant, substitute, subtract, unknowns
from pchlogic.kernel.rules import Fact

MOST_CORNERS = 200_000


@dataclass(frozen=True)
class _Polytope:
    linear: Linear
    axes: list[int]
    vertices: Sequence[Point]
    facets: Sequence[Facet]

    def proofs(self) -> list[Fact]:
        walls: Iterator[Poly] = (
            {(x,): c for x, c in zip(self.axes, facet.normal, strict=True) if c} for facet in self.facets
        )
        return [
            self.linear.floor(wall, facet.optimum) for wall, facet in zip(walls, self.facets, strict=True)
        ]


def maximise(linear: Linear, inside: Point, poly: Poly) -> Peak | None:
    """None unless the polynomial is of that kind. `inside` solves the linear facts."""
    if degree(poly) < 2:
        return linear.maximise(poly)
    parts = _parts(linear, poly)
    if parts is None:
        return None
    *others, (last, last_axes) = sorted(parts, key=lambda part: len(part[1]))
    polytopes = [_project(*part) for part in others]
    corners = _corners(polytopes, poly)
    # One projection is cheaper than a linear program for each of very many corners.
    if len(corners) > 4 ** len(last_axes) // 4:
        polytopes.append(_project(last, last_axes))
        corners = _corners(polytopes[-1:], poly, corners)
    peaks = [(last.maximise(rest) if degree(rest) else None, rest, points) for rest, points in corners]
    peak, rest, points = max(peaks, key=lambda entry: _height(entry[0], entry[1]))
    value = _height(peak, rest)
    chosen = [*points, *([peak.point] if peak else [])]
    moved = {cell for point in chosen for cell in point.homes}
    laws = [law for law in inside.laws if moved.isdisjoint(law[0][1])] + [
        law for p in chosen for law in p.laws
    ]

    def proof() -> Fact:
        prover = linear.prover
        lemmas = [
            prover.combine([(constant(1), [top.proof()]), (constant(value - _height(top, rest)), [])], None)
            for top, rest, _ in peaks
            if top is not None
        ]
        return prover.vertices(subtract(constant(value), poly), [p.proofs() for p in polytopes], lemmas)

    return Peak(value, Point(inside.frame, laws, inside.reals), proof)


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


def _project(linear: Linear, axes: list[int]) -> _Polytope:
    shape = hull(linear.program, [{x: 1} for x in axes])
    assert isinstance(shape, Hull)
    facets = [*shape.facets, *(facet for pair in shape.equations for facet in pair)]
    return _Polytope(linear, axes, [linear.point(vertex.point) for vertex in shape.vertices], facets)


def _corners(
    polytopes: Sequence[_Polytope], poly: Poly, start: Sequence[tuple[Poly, list[Point]]] = ()
) -> Sequence[tuple[Poly, list[Point]]]:
    """The distinct polynomials that are left at the vertices, each with the points that give it."""
    corners = start or [(poly, [])]
    for polytope in polytopes:
        budget.fit(len(corners) * len(polytope.vertices), MOST_CORNERS, "combinations of vertices")
        found = {}
        for vertex in polytope.vertices:
            values = {x: constant(vertex.value(x)) for x in polytope.axes}
            for rest, points in corners:
                left = substitute(rest, values.get)
                found[frozenset(left.items())] = left, [*points, vertex]
        corners = list(found.values())
    return corners
