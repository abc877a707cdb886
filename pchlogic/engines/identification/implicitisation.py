"""One rational function as a quotient of polynomials in some others, by undetermined coefficients.

q * t = p is a linear system in the coefficients of p and q, with a row for each random point. It is solved
modulo a prime, in cubic time, and the fractions are recovered from their residues (Wang 1981). Unlike
elimination, this does not mind that the unknowns themselves are only roots, as with proxies of a confounder.
"""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from flint import fmpq, nmod_mat

from pchlogic.kernel import budget

Polynomial: TypeAlias = Any  # FLINT's

_PRIME = 2**61 - 1
_COEFFICIENTS = 1_500
_RANDOM = 10**15  # the largest coordinate of a point


def implicit(quotients: Mapping[int, Sequence[Polynomial]]) -> Iterator[Polynomial]:
    """Guesses q * t - p, low degrees first. Each quotient has its number in the ring, and the last is t."""
    *known, last = quotients
    ring, rng = quotients[last][0].context(), random.Random(0)
    for degree in range(1, _COEFFICIENTS if known else 0):
        above = [m for n in range(degree + 1) for m in itertools.combinations_with_replacement(known, n)]
        monomials = [*above, *((*m, last) for m in above if len(m) < degree)]
        if len(monomials) > _COEFFICIENTS:
            return
        rows = []
        for _ in range(len(monomials) + 2):
            budget.tick(len(monomials) + 20 * len(quotients))
            point = [rng.randint(1, _RANDOM) for _ in range(ring.nvars())]
            at = {x: _residue(a(*point) / b(*point)) for x, (a, b) in quotients.items()}
            values = {(): 1} | dict.fromkeys(monomials[1:], 0)
            for monomial in monomials[1:]:
                values[monomial] = values[monomial[:-1]] * at[monomial[-1]] % _PRIME
            rows.append(list(values.values()))
        basis, count = nmod_mat(rows, _PRIME).nullspace()
        for column in range(count):
            budget.tick(len(monomials))
            weights = ((m, int(basis[n, column])) for n, m in enumerate(monomials))
            terms = [math.prod(map(ring.gen, m), start=ring.constant(_fraction(c))) for m, c in weights if c]
            if (fit := sum(terms, ring.constant(0))).degrees()[last] > 0:
                yield fit


def is_free(quotients: Mapping[int, Sequence[Polynomial]]) -> bool:
    """Whether the last can move while the others stay, by the rank of their gradients at a random point."""
    rng, rows = random.Random(0), []
    point = [rng.randint(1, _RANDOM) for _ in range(next(iter(quotients.values()))[0].context().nvars())]
    for above, below in quotients.values():
        top, bottom, row = above(*point), below(*point), [0] * len(point)
        for x in (x for x, degree in enumerate((above * below).degrees()) if degree > 0):
            budget.tick(20 + len(point) // 2 + len(above))
            row[x] = _residue(above.derivative(x)(*point) * bottom - below.derivative(x)(*point) * top)
        rows.append(row)
    return bool(nmod_mat(rows, _PRIME).rank() > nmod_mat([[0] * len(point), *rows[:-1]], _PRIME).rank())


def _residue(value: fmpq) -> int:
    return int(value.p) * pow(int(value.q), -1, _PRIME) % _PRIME


def _fraction(residue: int) -> fmpq:
    before, after = (_PRIME, 0), (residue, 1)
    while 2 * after[0] ** 2 > _PRIME:
        times = before[0] // after[0]
        before, after = after, (before[0] - times * after[0], before[1] - times * after[1])
    return fmpq(*after)
