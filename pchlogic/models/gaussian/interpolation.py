"""A term as a rational function of some others, by undetermined coefficients.

Gradients at a random model pick a few of the others, of which the term is an algebraic function. Then
q * term = p is a linear system in the coefficients of the polynomials p and q, with a row for each further
random model. The result is a guess, which must be proved.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pchlogic.kernel import budget
from pchlogic.models.gaussian.estimands import Atoms
from pchlogic.models.gaussian.families import Family
from pchlogic.models.gaussian.functions import (
    ONE,
    ZERO,
    Field,
    Function,
    Number,
    as_term,
    echelon,
    inverse,
)
from pchlogic.models.gaussian.moments import Moments
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import OWN, Param, Term

_DEGREES = ((1, 0), (1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3), (4, 2))  # of p and of q
_COEFFICIENTS = 200
_RANDOM = 10**6  # the largest parameter of a model


class Dependence:
    """Of a term on the known terms and its own symbols, in one family."""

    def __init__(self, term: Term, known: Sequence[Term], family: Family) -> None:
        """Raises `InputError` if it has cases, and `ZeroDivisionError` if it is undefined."""
        self._numbers, self._rng = Field(), random.Random(0)
        moments = Moments(self._numbers, {OWN: family.system(self._numbers)}, family.theory.domains)
        self._target = self._numbers.of(moments.plain(term))
        constants = [atom for atom in self._numbers.atoms if not isinstance(atom, Param)]
        values = {t: self._numbers.of(moments.plain(t)) for t in (*constants, *free_symbols(term), *known)}
        self._values = {t: value for t, value in values.items() if isinstance(value, Function)}

    def _point(self) -> list[Number]:
        return [ONE * self._rng.randint(1, _RANDOM) for _ in range(self._numbers.context.nvars())]

    @cached_property
    def needed(self) -> list[Term] | None:
        """None if the term can move while all the known ones stay."""
        if not isinstance(self._target, Function):
            return []
        terms, at = list(self._values), self._point()
        gradients = [_gradient(each, at) for each in (*self._values.values(), self._target)]
        rows, basis = echelon([list(row) for row in zip(*gradients, strict=True)], len(gradients))
        if len(terms) in basis:
            return None
        return [terms[column] for column, row in zip(basis, rows, strict=False) if row[-1]]

    def formula(self) -> Term | None:
        if not self.needed:
            return None if self.needed is None else as_term(self._target)
        functions = [*(self._values[each] for each in self.needed), self._target]
        for degrees in _DEGREES:
            size = sum(math.comb(len(self.needed) + degree, degree) for degree in degrees)
            points = [self._point() for _ in range(size + 2 if size <= _COEFFICIENTS else 0)]
            samples = [[_value(each, at) for each in functions] for at in points]
            if samples and (found := _fitted(self.needed, samples, *degrees)):
                return found
        return None


def _value(function: Any, at: Sequence[Number]) -> Number:
    above, below = function.parts()
    budget.tick(len(above) + len(below))
    return above(*at) / below(*at)


def _gradient(function: Any, at: Sequence[Number]) -> list[Number]:
    """Up to a factor."""
    above, below = function.parts()
    budget.tick(len(at) * (len(above) + len(below)))
    top, bottom = above(*at), below(*at)
    return [above.derivative(n)(*at) * bottom - below.derivative(n)(*at) * top for n in range(len(at))]


def _fitted(
    terms: Sequence[Term], samples: Sequence[Sequence[Number]], upper: int, lower: int
) -> Term | None:
    """Each sample has the values of the terms, and last that of the quotient."""

    def monomials(values: Sequence[Number], degree: int) -> list[Number]:
        factors = itertools.combinations_with_replacement([ONE, *values], degree)
        return [math.prod(each, start=ONE) for each in factors]

    matrix = [[*monomials(xs, upper), *(y * m for m in monomials(xs, lower))] for *xs, y in samples]
    budget.tick(10 * len(matrix) ** 2)
    rows, basis = echelon(matrix, len(matrix[0]))
    atoms = Atoms()
    above, below = (monomials([*map(atoms, terms)], degree) for degree in (upper, lower))
    # The first column that the earlier ones span.
    first = next(n for n in itertools.count() if n not in basis)
    if not len(above) <= first < len(matrix[0]):
        return None
    weights = [row[first] for row in rows[:first]]
    p = sum((c * m for c, m in zip(weights, above, strict=False)), ZERO)
    q = sum((c * m for c, m in zip([*weights[len(above) :], -ONE], below, strict=False)), ZERO)
    return atoms.written(as_term(-p * inverse(q)))
