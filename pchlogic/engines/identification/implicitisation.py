"""One rational function as a quotient of polynomials in some others, by undetermined coefficients.

Gradients at a random point show on which of the others it depends (the Jacobian criterion). Then q * t = p is
a linear system in the coefficients of p and q, with a row for each random point. It is solved modulo a prime,
in cubic time, and the fractions are recovered from their residues (Wang 1981). The result is a guess. Unlike
elimination, this does not mind that the unknowns themselves are only roots, as with proxies of a confounder.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from flint import fmpq, nmod_mat

from pchlogic.kernel import budget

Polynomial: TypeAlias = Any  # FLINT's
Quotients: TypeAlias = Sequence[Sequence[Polynomial]]  # numerators and denominators; the last is t
Equation: TypeAlias = dict[tuple[int, ...], fmpq]  # its monomials list places among the quotients

_PRIME = 2**61 - 1
_COEFFICIENTS = 1_500
_RANDOM = 10**15  # the largest coordinate of a point


def needed(quotients: Quotients) -> list[int] | None:
    """The places of a few others that leave t finitely many values. None if it can move while all stay."""
    point, gradients = _point(quotients, random.Random(0)), []
    for above, below in quotients:
        top, bottom, row = above(*point), below(*point), [0] * len(point)
        for x in (x for x, degree in enumerate((above * below).degrees()) if degree > 0):
            budget.tick(20 + len(point) // 2 + len(above))
            row[x] = _residue(above.derivative(x)(*point) * bottom - below.derivative(x)(*point) * top)
        gradients.append(row)
    echelon, rank = nmod_mat(gradients, _PRIME).transpose().rref()
    rows = (row for row in echelon.tolist()[:rank] if row[-1])
    pivots = [next(n for n, entry in enumerate(row) if entry) for row in rows]
    return None if len(quotients) - 1 in pivots else pivots


def implicit(quotients: Quotients) -> Iterator[Equation]:
    """Guesses q * t - p, low degrees first."""
    last, rng = len(quotients) - 1, random.Random(0)
    for degree in range(1, _COEFFICIENTS if last else 0):
        above = [
            m for n in range(degree + 1) for m in itertools.combinations_with_replacement(range(last), n)
        ]
        monomials = [*above, *((*m, last) for m in above if len(m) < degree)]
        if len(monomials) > _COEFFICIENTS:
            return
        rows = []
        for _ in range(len(monomials) + 2):
            budget.tick(len(monomials) + 20 * len(quotients))
            point = _point(quotients, rng)
            at = [_residue(a(*point) / b(*point)) for a, b in quotients]
            values = {(): 1} | dict.fromkeys(monomials[1:], 0)
            for monomial in monomials[1:]:
                values[monomial] = values[monomial[:-1]] * at[monomial[-1]] % _PRIME
            rows.append(list(values.values()))
        basis, count = nmod_mat(rows, _PRIME).nullspace()
        for column in range(count):
            budget.tick(len(monomials))
            fit = {m: _fraction(int(basis[n, column])) for n, m in enumerate(monomials) if basis[n, column]}
            if any(last in monomial for monomial in fit):
                yield fit


def _point(quotients: Quotients, rng: random.Random) -> list[int]:
    return [rng.randint(1, _RANDOM) for _ in range(quotients[-1][0].context().nvars())]


def _residue(value: fmpq) -> int:
    return int(value.p) * pow(int(value.q), -1, _PRIME) % _PRIME


def _fraction(residue: int) -> fmpq:
    before, after = (_PRIME, 0), (residue, 1)
    while 2 * after[0] ** 2 > _PRIME:
        times = before[0] // after[0]
        before, after = after, (before[0] - times * after[0], before[1] - times * after[1])
    return fmpq(*after)
