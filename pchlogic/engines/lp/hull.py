"""The projection of a program's feasible set on a few linear forms, grown with the program as an oracle.

The hull of the points found so far lies inside the projection. Each of its facets is minimised over the
program: that either proves the facet, or yields a point beyond it. So there is about one linear program for
each vertex and each facet of the projection.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.engines.lp.cone import Cone, Vector
from pchlogic.engines.lp.program import Form, Infeasible, Optimum, Point, Program, Unbounded
from pchlogic.engines.lp.rationals import Rational, primitive


@dataclass(frozen=True)
class Vertex:
    coordinates: tuple[Fraction, ...]
    point: Point[Fraction]  # a feasible point above it: an `Optimum`, unless the projection is unbounded


@dataclass(frozen=True)
class Facet:
    """`constant + dot(normal, coordinates) >= 0`, proved by the minimum of that product."""

    constant: int
    normal: Vector
    optimum: Optimum


@dataclass(frozen=True)
class Hull:
    vertices: tuple[Vertex, ...]
    facets: tuple[Facet, ...]
    equations: tuple[tuple[Facet, Facet], ...]  # the affine hull, each equation as two opposite inequalities
    directions: tuple[Vector, ...]  # in which the projection is unbounded


def hull(program: Program, forms: Sequence[Form]) -> Hull | Infeasible:
    cone = Cone(len(forms) + 1)
    generators: list[Vertex | Vector] = []
    proved: dict[Vector, Facet] = {}
    # The first vector is negative everywhere, so it yields a first point.
    candidate: Vector | None = (-1, *[0] * len(forms))
    while candidate is not None:
        constant, normal = candidate[0], candidate[1:]
        objective: dict[int, Rational] = {}
        for weight, form in zip(normal, forms, strict=True):
            for unknown, coefficient in form.items():
                objective[unknown] = objective.get(unknown, 0) + weight * coefficient
        match program.minimise(objective):
            case Infeasible() as refutation:
                return refutation
            case Unbounded(ray=ray):
                generators.append(direction := primitive(_image(forms, ray)))
                cone.add((0, *direction))
            case Optimum() as optimum if optimum.value + constant < 0:
                generators.append(vertex := Vertex(_image(forms, optimum.values), optimum))
                cone.add(primitive((1, *vertex.coordinates)))
            case Optimum() as optimum:
                proved[candidate] = Facet(constant, normal, optimum)
        pending = [*cone.lines, *map(_opposite, cone.lines), *cone.rays]
        candidate = next((vector for vector in pending if vector not in proved), None)
    extreme = [generators[index] for index in cone.irredundant()]
    finite = sum(1 << index for index, generator in enumerate(generators) if isinstance(generator, Vertex))
    return Hull(
        tuple(generator for generator in extreme if isinstance(generator, Vertex)),
        tuple(proved[ray] for ray, tight in cone.rays.items() if tight & finite),
        tuple((proved[line], proved[_opposite(line)]) for line in cone.lines),
        tuple(generator for generator in extreme if not isinstance(generator, Vertex)),
    )


def _image(forms: Sequence[Form], values: Form) -> tuple[Fraction, ...]:
    return tuple(Fraction(sum(weight * values[unknown] for unknown, weight in f.items())) for f in forms)


def _opposite(vector: Vector) -> Vector:
    return tuple(-entry for entry in vector)
