"""Semidefinite cuts (Sherali and Fraticelli 2002): squares that a relaxation's moments make negative.

They are the negative eigenvectors of a moment matrix, rounded to small whole numbers; the cost is cubic.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pchlogic.engines.polynomial.relaxation import Moments
from pchlogic.engines.system import ONE
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Monomial
from pchlogic.kernel.rules import Fact, Prover

# A tight bound needs the very square that vanishes at the optimum, and its coefficients are most often small.
GRIDS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 1000)
VIOLATION = 1e-7


def squares(prover: Prover, moments: Moments, weights: Sequence[Fact]) -> Iterator[Fact]:
    """Violated squares, alone or times one of the weights."""
    roots = [m[::2] for m in moments if m[::2] == m[1::2]]
    for weight in (None, *weights):
        budget.tick()
        poly = weight.sign.poly if weight else ONE
        basis: list[Monomial] = []
        for root in sorted(roots, key=len):
            if all(tuple(sorted(m + root + other)) in moments for other in (*basis, root) for m in poly):
                basis.append(root)
        if len(basis) < 2:
            continue
        matrix = sum(
            float(c) * np.array([[moments[tuple(sorted(m + a + b))] for a in basis] for b in basis])
            for m, c in poly.items()
        )
        values, vectors = np.linalg.eigh(matrix)
        for vector in vectors.T[values < -VIOLATION][:3]:
            for grid in GRIDS:
                whole = np.rint(vector * grid / abs(vector).max())
                if whole @ matrix @ whole < -VIOLATION * grid**2:
                    square = prover.square({m: int(c) for m, c in zip(basis, whole, strict=True) if c})
                    yield prover.combine([(ONE, [square, weight])], None) if weight else square
