"""The equation that ties a term to known terms near one model, by model-based projection.

The model picks a case of each disjunction, `min`, `max` and `if`. The equations of those cases lose one
unknown after another by pseudo-division (Wu 1986), which on a linear system is Cramer's rule. Of each
polynomial only the factor that is 0 at the model is kept, and no divisor is 0 there (Jovanović and de Moura
2012). What comes out is true of the model and a guess about others. Each step may multiply the degrees.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from pchlogic.engines.identification.implicitisation import Polynomial, implicit, needed
from pchlogic.engines.identification.rewriting import entailed, linear_combination
from pchlogic.engines.prover.framing import variables
from pchlogic.engines.prover.models import satisfies, value_in
from pchlogic.engines.system import term_of
from pchlogic.kernel import budget, core
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.polynomials import Poly, unknowns
from pchlogic.kernel.premises import samples, statement
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.theory import Holds
from pchlogic.models.logic import conjuncts
from pchlogic.models.quotation import quoted
from pchlogic.models.reals import is_zero, normal, sign
from pchlogic.models.scm import Model, Real
from pchlogic.syntax.tree import Apply, Const, Term, number, product

_TERMS = 1_000  # of one polynomial; an elimination that swells this far seldom comes back
_FIRST_STEPS = 250_000  # of elimination, before a quotient is fitted instead


@dataclass(frozen=True)
class Relation:
    """With these coefficients, c0 = c1 t + c2 t^2 + ... at the term t."""

    coefficients: tuple[Term, ...]
    borders: tuple[Term, ...]  # the factors of its first and last coefficients, and of its discriminant

    @property
    def quotient(self) -> Term | None:
        """The term, if the degree is 1."""
        above, below, *higher = self.coefficients
        return None if higher else above if below == Const(1) else Apply("/", (above, below))


class Neighbourhood:
    """Of a model of the frame. `known` has each known term as it is written, and as the frame reads it."""

    def __init__(self, frame: Frame, model: Model, term: core.Term, known: Mapping[Term, core.Term]) -> None:
        self._frame, self._encoder, self._model, self._term = frame, Encoder(frame), model, term
        stated = [statement(each) for each in frame.theory.assumptions if isinstance(each, Holds)]
        self._said = [part for each in stated for part in conjuncts(each) if self._is_kept(part)]
        self._known: dict[Term, core.Term] = {
            label: each for label, each in known.items() if satisfies(model, core.Every(core.provisos(each)))
        }
        nodes = (node for each in (term, *self._said) for node in core.walk(each))
        self._known |= {quoted(node): node for node in nodes if isinstance(node, core.Root)}

    def relation(self) -> Relation | None:
        """None if the known terms are not seen to leave the term finitely many values."""
        found = self._projected(self._term, ())
        if found is None and (rows := [atom for row in self._rows() for atom in self._implicant(row)]):
            return self._projected(self._term, rows) or self._projected(self._term, [*rows, *self._tight])
        return found or (self._projected(self._term, self._tight) if self._tight else None)

    def borders(self) -> Iterator[Relation]:
        """For the difference of each two terms that are compared, where that is known."""
        nodes = (node for each in (self._term, *self._said) for node in core.walk(each))
        compared = (node for node in nodes if isinstance(node, core.Comparison | core.Extremum))
        sides: Iterator[Any] = (
            two for node in compared for two in itertools.combinations(core.children(node), 2)
        )
        for left, right in dict.fromkeys(sides):
            if found := self._projected(core.difference(left, right), ()):
                yield found

    @cached_property
    def _tight(self) -> list[Atom]:
        """The inequalities that are equations in the model."""
        weak = (atom for each in self._said for atom in self._implicant(each) if atom.relation == ">=")
        return [Atom(atom.term, "=") for atom in weak if is_zero(value_in(self._model, atom.term))]

    def _projected(self, term: core.Term, more: Sequence[Atom]) -> Relation | None:
        tests: list[core.Formula] = []
        named = [*self._known.values(), self._branch(term, tests)]
        atoms = [*(atom for each in (*self._said, *tests) for atom in self._implicant(each)), *more]
        sides = [list(map(self._frame.normal, self._encoder.term(each).sides())) for each in named]
        equations = entailed(self._encoder, atoms, [side for pair in sides for side in pair])
        first = len(self._frame.meanings)
        hidden = sorted(
            {x for poly in (*equations, *(s for pair in sides for s in pair)) for x in unknowns(poly)}
        )
        point = {x: value_in(self._model, term_of(self._frame, x)) for x in hidden}
        point |= {x: value_in(self._model, each) for x, each in enumerate(named, first)}
        return _Projection(point, list(self._known)).relation(equations, sides)

    def _is_kept(self, formula: core.Formula) -> bool:
        return variables(formula).issubset(self._frame.keep)

    def _rows(self) -> Iterator[core.Formula]:
        for table in (table for each in self._frame.theory.assumptions for table in samples(each)):
            for row, mass in table.masses.items():
                cell = core.chance((*table.given, *zip(table.outcomes, row, strict=True)), table.do)
                share = core.Product((mass, core.chance(table.given, table.do)))
                yield from filter(self._is_kept, [core.Comparison("=", cell, share)])

    def _branch(self, term: core.Term, tests: list[core.Formula]) -> core.Term:
        """Without its choices. `tests` gains the conditions on the way."""

        def chosen(node: core.Term | core.Formula) -> core.Term | None:
            if isinstance(node, core.Extremum):
                equal = (p for p in node.parts if satisfies(self._model, core.Comparison("=", p, node)))
                return self._branch(next(equal), tests)
            if isinstance(node, core.Choice):
                holds = satisfies(self._model, node.test)
                tests.append(node.test if holds else core.Not(node.test))
                return self._branch(node.then if holds else node.otherwise, tests)
            return None

        return core.replaced(term, chosen)

    def _implicant(self, formula: core.Formula) -> list[Atom]:
        """Atoms that are true in the model and imply the formula, with few equations among them."""
        match shape(formula):
            case core.Every(parts):
                return [atom for part in parts for atom in self._implicant(part)]
            case core.Some(parts):
                ways = (self._implicant(part) for part in parts if satisfies(self._model, part))
                return min(ways, key=lambda atoms: sum(atom.relation == "=" for atom in atoms))
            case atom:
                return [atom]


class _Equation:
    """With the cost of solving it for each of its unknowns: the degree, and how plain the lead is."""

    def __init__(self, poly: Polynomial, hidden: int, vanishes: Callable[[Polynomial], bool]) -> None:
        self.poly, self.degrees = poly, list(map(int, poly.degrees()))
        self.costs: dict[int, tuple[int, ...]] = {}
        for x in (x for x in (*range(hidden), len(self.degrees) - 1) if self.degrees[x]):
            budget.tick(20 + len(self.degrees) // 2 + len(poly))
            lead = _lead(poly, x)
            plainness = any(lead.degrees()[:hidden]), len(lead), int(lead.total_degree())
            self.costs[x] = (self.degrees[x], vanishes(lead), self.degrees[-1], *plainness, len(poly))


class _Projection:
    """The point has the unknowns, then the known terms, and last the term."""

    def __init__(self, point: Mapping[int, Real], labels: Sequence[Term]) -> None:
        self._places, self._point = {x: n for n, x in enumerate(point)}, list(point.values())
        self._labels, self._hidden = labels, len(point) - len(labels) - 1
        self._linear: list[Polynomial] = []  # equations among the known terms
        self._ring = fmpq_mpoly_ctx.get(("x", len(point)))
        self._rationals = [
            fmpq(x.numerator, x.denominator) for x in self._point if isinstance(x, int | Fraction)
        ]

    def relation(self, equations: Sequence[Poly], sides: Sequence[Sequence[Poly]]) -> Relation | None:
        """`sides` are those of the quotient that each known term is, and last the term."""
        quotients = {x: [*map(self._converted, pair)] for x, pair in enumerate(sides, self._hidden)}
        defining = dict(self._independent(quotients))
        basis, names = [quotients[x] for x in defining], [self._ring.gen(x) for x in defining]
        if not any(equations) and needed(basis) is None:
            return None
        polys = [*defining.values(), *map(self._converted, equations)]
        with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=_FIRST_STEPS):
            return self._eliminated(polys)
        budget.tick(0)
        for guess in () if any(equations) else implicit(basis):
            fit = sum(math.prod((names[n] for n in m), start=c) for m, c in guess.items())
            if self._sign(_lead(fit, len(self._point) - 1)) and not self._sign(fit):
                return self._eliminated([fit])
        return self._eliminated(polys)

    def _eliminated(self, polys: Sequence[Polynomial]) -> Relation | None:
        last, system = len(self._point) - 1, self._equations(polys)
        while any(last in each.costs for each in system):
            own = (each for each in system if list(each.costs) == [last] and each.costs[last][:2] == (1, 0))
            if solved := min(own, key=lambda each: each.costs[last], default=None):
                return self._written(solved.poly)
            counts = Counter(x for each in system for x in each.costs)
            budget.tick(2 * counts.total())
            ranked = (
                (x == last, c[1], counts[x] > 1, c, x) for each in system for x, c in each.costs.items()
            )
            system, pivot = self._without(system, x := min(ranked)[-1])
            if x == last and pivot:
                return self._written(pivot.poly)
        return None

    def _independent(self, quotients: Mapping[int, Sequence[Polynomial]]) -> Iterator[tuple[int, Polynomial]]:
        """The equation of each, but not of a known term that is linear in earlier ones."""
        echelons: dict[str, dict[tuple[int, ...], tuple[Polynomial, Polynomial]]] = {}
        for x, (above, below) in quotients.items():
            rows = echelons.setdefault(str(below), {below.monomial(0): (below, self._ring.constant(1))})
            rest, line = above, self._ring.gen(x)
            while rest and (row := rows.get(rest.monomial(0))):
                budget.tick(10 + len(self._point) // 4)
                ratio = rest.coefficient(0) / row[0].coefficient(0)
                rest, line = rest - ratio * row[0], line - ratio * row[1]
            if rest:
                rows[rest.monomial(0)] = rest, line
            if rest or x == len(self._point) - 1:
                yield x, above - self._ring.gen(x) * below if rest else line
            else:
                self._linear.append(line)

    def _without(self, system: list[_Equation], x: int) -> tuple[list[_Equation], _Equation | None]:
        """Euclid's algorithm in one unknown: the equations that lack it, and the last one that has it."""
        while own := sorted((each for each in system if x in each.costs), key=lambda each: each.costs[x]):
            (pivot, *others), system = own, [each for each in system if x not in each.costs]
            if pivot.costs[x][1]:
                lead, power = _lead(pivot.poly, x), self._ring.gen(x) ** pivot.degrees[x]
                system += [*others, *self._equations([lead, pivot.poly - lead * power])]
                continue
            if not others:
                return system, pivot
            system += [pivot, *self._equations(_remainder(each.poly, pivot.poly, x) for each in others)]
        return system, None

    def _equations(self, polys: Iterable[Polynomial]) -> list[_Equation]:
        """Those that are not about the known terms alone."""
        found = []
        for poly in filter(None, polys):
            zeros = (factor for factor, _ in _factors(poly)[1] if not self._sign(factor))
            factor = max(zeros, key=lambda each: (each.degrees()[-1] > 0, len(each)))
            found.append(_Equation(factor, self._hidden, lambda lead: not self._sign(lead)))
        return [each for each in found if each.costs]

    def _converted(self, poly: Poly) -> Polynomial:
        terms = {}
        for monomial, c in poly.items():
            exponents = [0] * len(self._point)
            for x in monomial:
                exponents[self._places[x]] += 1
            terms[tuple(exponents)] = fmpq(c.numerator, c.denominator)
        budget.tick(len(poly) * (2 + len(self._point) // 8))
        return self._ring.from_dict(terms)

    def _sign(self, poly: Polynomial) -> int:
        if len(self._rationals) == len(self._point):
            value = poly(*self._rationals)
            return int(value > 0) - int(value < 0)
        budget.tick(200 * len(poly))
        terms = (_fraction(c) * math.prod(map(pow, self._point, map(int, row))) for row, c in poly.terms())
        return sign(normal(sum(terms)))

    def _written(self, poly: Polynomial) -> Relation:
        last = len(self._point) - 1
        rest = poly = poly * self._sign(_lead(poly, last))
        coefficients = []
        for power in range(1, poly.degrees()[last] + 2):
            coefficients.append(rest.subs({last: 0}))
            rest = rest.derivative(last) / power
        borders = [coefficients[-1], coefficients[0], poly.discriminant(last)]
        factors = (factor for each in borders for factor, _ in _factors(each)[1])
        coefficients[0] = -coefficients[0]
        unit = _factors(coefficients[-1])[0]
        return Relation(
            tuple(self._product(c / abs(unit)) for c in coefficients), tuple(map(self._sum, factors))
        )

    def _product(self, poly: Polynomial) -> Term:
        """Its sums are positive at the point, unless one of them takes the sign of the whole."""
        unit, factors = _factors(poly)
        signs = [-1 if len(factor) > 1 and self._sign(factor) < 0 else 1 for factor, _ in factors]
        unit *= math.prod(each**power for each, (_, power) in zip(signs, factors, strict=True))
        factors = [(each * factor, power) for each, (factor, power) in zip(signs, factors, strict=True)]
        if unit < 0 and (odd := [n for n, (f, power) in enumerate(factors) if power == 1 and len(f) > 1]):
            unit, factors[odd[0]] = -unit, (-factors[odd[0]][0], 1)
        parts = [raised(self._sum(factor), power) for factor, power in factors]
        if unit == -1 and parts:
            return Apply("neg", (product(parts),))
        return product([number(_fraction(unit))] * (unit != 1) + parts)

    def _shortened(self, poly: Polynomial) -> Polynomial:
        """Greedily, by putting for a known term what a linear equation says of it."""
        while True:
            options, degrees = [poly], poly.degrees()
            for line in self._linear:
                for x in (x for x, degree in enumerate(line.degrees()) if degree and degrees[x] > 0):
                    budget.tick(30 + 2 * len(poly))
                    options.append(_remainder(poly, line / _lead(line, x), x))
            if (best := min(options, key=len)) is poly:
                return poly
            poly = best

    def _sum(self, poly: Polynomial) -> Term:
        poly = self._shortened(poly)
        rows = ((zip(self._labels, row[self._hidden :], strict=False), c) for row, c in poly.terms())
        return linear_combination(
            [(_fraction(c), product(raised(k, n) for k, n in row if n)) for row, c in rows]
        )


def raised(base: Term, power: int) -> Term:
    return base if power == 1 else Apply("^", (base, Const(int(power))))


def _lead(poly: Polynomial, x: int) -> Polynomial:
    for power in range(poly.degrees()[x], 0, -1):
        poly = poly.derivative(x) / power
    return poly


def _remainder(poly: Polynomial, divisor: Polynomial, x: int) -> Polynomial:
    """Of the polynomial times a power of the divisor's lead."""
    lead, degree = _lead(divisor, x), divisor.degrees()[x]
    while (excess := poly.degrees()[x] - degree) >= 0:
        budget.tick(20 + len(poly) * len(divisor) // 4)
        poly = lead * poly - _lead(poly, x) * poly.context().gen(x) ** excess * divisor
    return poly


def _factors(poly: Polynomial) -> tuple[Any, list[tuple[Polynomial, int]]]:
    budget.fit(len(poly), _TERMS, "terms in a polynomial")
    budget.tick(50 + 30 * len(poly))
    unit, factors = poly.factor()
    return unit, factors


def _fraction(value: Any) -> Fraction:
    return Fraction(int(value.p), int(value.q))
