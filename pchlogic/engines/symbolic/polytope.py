"""One linear part of a problem: the values that some linked unknowns can take together, and what is given.

It is held by its generators. The facets of its shadow on the given entries are the testable inequalities,
and with one more coordinate for a form they are the terms of that form's bounds (Balke and Pearl 1997).
They are found by the double description method (Motzkin and others 1953), and may be exponentially many.
"""

import itertools
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from pchlogic.engines.lp.cone import Cone, Vector
from pchlogic.engines.lp.rationals import independent, null_space, primitive
from pchlogic.kernel import budget
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.polynomials import Monomial, Poly, Rational

Generator: TypeAlias = Mapping[Monomial, int]  # its weight under the key (), and that times each unknown
Combination: TypeAlias = Sequence[Rational]  # a constant, and then a coefficient for each given entry

_MASSES = 1_500  # the units among which an inequality between probabilities may be imposed
_ENTRIES = 10_000_000  # of the dense matrix of generators, whose copies then take some 300 MB


class Polytope:
    """`units` are the corners before `rows` cut them; a `free` unknown is a parameter."""

    def __init__(
        self, units: Sequence[Generator], free: Sequence[int], rows: Sequence[Sign], given: Sequence[Poly]
    ) -> None:
        self.given = given
        self.generators = _cut(units, free, rows)
        if not any(generator.get(()) for generator in self.generators):
            raise budget.GaveUp("no model meets the assumptions")
        budget.fit(len(self.generators) * len(given), _ENTRIES, "pairs of a unit and a given probability")
        self._shadow = []
        for generator in self.generators:
            budget.tick(len(given))
            self._shadow.append([generator.get((), 0), *(form_at(form, generator) for form in given)])
        self._floors: list[tuple[Poly, list[Combination]]] = []
        self._width = len(given) + 1
        self._free = independent(self._shadow, self._width)
        self._coordinates = [[row[j] for j in self._free] for row in self._shadow]

    @cached_property
    def equations(self) -> list[Vector]:
        """A basis of the combinations that are always zero."""
        return null_space(self._shadow, self._width)

    def signs(self, form: Poly) -> set[int]:
        """Those of 1 and -1 that the form can have."""
        return {
            1 if value > 0 else -1 for generator in self.generators if (value := form_at(form, generator))
        }

    def value(self, form: Poly) -> Combination | None:
        """The form in terms of the given entries, if they fix it."""
        for *weights, weight in self._relations(form):
            return self._spread([_quotient(-entry, weight) for entry in weights])
        return None

    def alignment(self, first: Poly, second: Poly) -> int:
        """For two forms that are not fixed: 1 if they rise together, -1 if they are opposed, else 0."""
        for *_, one, other in self._relations(first, second):
            return 1 if one * other < 0 else -1
        return 0

    def floor(self, form: Poly, shuffles: Iterable[Sequence[int]] = ()) -> list[Combination]:
        """The least value of a form is the largest of these, and none can be spared.

        Forms that rise together have lists that match, place by place. `shuffles` are permutations of a
        combination's places that might turn an earlier problem into this one.
        """
        for known, floor in self._floors:
            for *weights, one, other in self._relations(known, form):
                if one * other < 0:
                    shift = self._spread([_quotient(weight, other) for weight in weights])
                    rate = _quotient(-one, other)
                    return [[rate * a - b for a, b in zip(c, shift, strict=True)] for c in floor]
        self._floors.append((form, self._mirrored(form, shuffles) or self._enumerated(form)))
        return self._floors[-1][1]

    def facets(self, signed: Container[int] = ()) -> Iterator[Combination]:
        """The combinations that cannot be negative, but for those that say so of one entry.

        The entries at the places in `signed` are parameters, of which that is worth saying.
        """
        rows = sorted(self._shadow)
        cone = Cone(len(self._free))
        for row in rows:
            cone.add(primitive(row[j] for j in self._free))
        places = (j for j in range(self._width) if j not in signed)
        plain = {sum((not row[j]) << i for i, row in enumerate(rows)) for j in places}
        return (self._spread(ray) for ray, tight in cone.rays.items() if tight not in plain)

    def _mirrored(self, form: Poly, shuffles: Iterable[Sequence[int]]) -> list[Combination] | None:
        """The upper bounds on an effect are its lower bounds with the treatments swapped."""
        pairs = list(zip(self.generators, self._shadow, strict=True))
        graph = {(form_at(form, generator), *row) for generator, row in pairs}
        for (known, floor), shuffle in itertools.product(self._floors, shuffles if self._floors else ()):
            budget.tick()
            if graph == {(form_at(known, generator), *(row[j] for j in shuffle)) for generator, row in pairs}:
                return [[combination[j] for j in shuffle] for combination in floor]
        return None

    def _enumerated(self, form: Poly) -> list[Combination]:
        points = [(form_at(form, g), *row) for g, row in zip(self.generators, self._coordinates, strict=True)]
        cone = Cone(len(self._free) + 1)
        cone.add([1] + [0] * len(self._free))
        # Low points first: the hulls on the way then stay near the final one in size.
        for point in sorted(points):
            cone.add(primitive(point))
        return [self._spread([_quotient(-a, weight) for a in rest]) for weight, *rest in cone.rays if weight]

    def _relations(self, *forms: Poly) -> list[Vector]:
        pairs = zip(self._coordinates, self.generators, strict=True)
        rows = [[*row, *(form_at(form, generator) for form in forms)] for row, generator in pairs]
        return null_space(rows, len(self._free) + len(forms))

    def _spread(self, weights: Sequence[Rational]) -> Combination:
        placed = dict(zip(self._free, weights, strict=True))
        return [placed.get(j, 0) for j in range(self._width)]


def _quotient(above: Rational, below: int) -> Rational:
    return Fraction(above, below) if above % below else above // below


def form_at(form: Poly, generator: Generator) -> Rational:
    return sum([weight * generator[monomial] for monomial, weight in form.items() if monomial in generator])


def _cut(units: Sequence[Generator], free: Sequence[int], rows: Sequence[Sign]) -> list[Generator]:
    """The generators of the mixtures that meet the rows."""
    general: list[Sign] = []
    for row in rows:
        values = [form_at(row.poly, unit) for unit in units] + [None for x in free if (x,) in row.poly]
        signs = {value if value is None else value > 0 for value in values if value != 0}
        if signs == {False} or (signs == {True} and row.relation == "="):  # it only excludes units
            units = [unit for unit, value in zip(units, values, strict=True) if not value]
        elif signs - {True}:
            general.append(row)
    if not general and not free:
        return list(units)
    budget.fit(len(units), _MASSES, "kinds of unit under an inequality")
    axes: list[Generator] = [{(x,): 1} for x in free]
    basis = [*units, *axes]
    cone = Cone(len(basis))
    for index in range(len(units)):
        cone.add([int(j == index) for j in range(len(basis))])
    for row in general:
        normal = primitive(form_at(row.poly, member) for member in basis)
        cone.add(normal)
        if row.relation == "=":
            cone.add([-entry for entry in normal])
    generators = []
    for mixture in [*cone.rays, *cone.lines, *([-entry for entry in line] for line in cone.lines)]:
        budget.tick()
        generator: dict[Monomial, int] = {}
        for mass, member in zip(mixture, basis, strict=True):
            for monomial in member if mass else ():
                generator[monomial] = generator.get(monomial, 0) + mass
        generators.append(generator)
    return list({frozenset(generator.items()): generator for generator in generators}.values())
