"""Linear-Gaussian models, beside their covariance matrix in sympy (exact) and in numpy (floats)."""

import random
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import sympy
from sympy.polys.matrices import DomainMatrix

import pchlogic
from benchmarks.harness import PCH, Row, time_call, time_process

Coefficients = list[dict[int, Fraction]]
FEW = range(50, 200, 60)


def coefficients(size: int, parents: int = 3) -> Coefficients:
    rng = random.Random(size)
    chosen = (rng.sample(range(n), min(n, parents)) for n in range(size))
    return [{p: Fraction(rng.randint(1, 9), 10) for p in each} for each in chosen]


def source(rows: Coefficients) -> str:
    return "\n".join(
        f"U{n} ~ normal(0, 1); V{n} := " + " + ".join([*(f"{c} * V{p}" for p, c in row.items()), f"U{n}"])
        for n, row in enumerate(rows)
    )


def term(size: int, seen: range) -> str:
    """The mean of the last variable, given that some others are 1."""
    return f"E[V{size - 1} | {', '.join(f'V{n}=1' for n in seen)}]"


def _system(rows: Coefficients, matrix: Any) -> Any:
    """I - B, from the identity."""
    for n, row in enumerate(rows):
        for parent, coefficient in row.items():
            matrix[n, parent] = -coefficient
    return matrix


def by_sympy(rows: Coefficients, seen: range) -> Fraction:
    total = DomainMatrix.from_Matrix(_system(rows, sympy.eye(len(rows)))).to_field().to_dense().inv()
    sigma, given = total * total.transpose(), list(seen)
    ones = DomainMatrix.ones((len(given), 1), sigma.domain)
    mean = sigma.extract([len(rows) - 1], given) * sigma.extract(given, given).inv() * ones
    return Fraction(str(mean.to_Matrix()[0]))


def by_numpy(rows: Coefficients, seen: range) -> Any:
    total = np.linalg.inv(_system(rows, np.eye(len(rows))))
    sigma = total @ total.T
    return sigma[-1, seen] @ np.linalg.solve(sigma[np.ix_(seen, seen)], np.ones(len(seen)))


def run() -> Iterator[Row]:
    for size, seen in ((200, FEW), (200, range(1, 199)), (1000, range(50, 1000, 400))):
        rows = coefficients(size)
        reading, model = time_call(partial(pchlogic.Model, source(rows)), 2)
        seconds, found = time_call(partial(model.eval, term(size, seen)), 3)
        floats, near = time_call(partial(by_numpy, rows, seen), 3)
        theirs, exact = time_call(partial(by_sympy, rows, seen))
        assert exact == found.value and abs(near - float(exact)) < 1e-6 * (1 + abs(near))
        note = f"reading the model takes {reading:.2g} s more; numpy's floats take {floats:.2g} s"
        yield Row(f"a mean given {len(seen)} of {size} variables", seconds, "sympy", theirs, note=note)
    text = f"model M {{\n{source(coefficients(200))}\neval {term(200, FEW)}\n}}"
    yield Row("the first of these, as a process", time_process([*PCH, "run", "-"], stdin=text), within=1)
