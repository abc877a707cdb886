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
from benchmarks.harness import PCH, ROOT, Row, time_call, time_process

Coefficients = list[dict[int, Fraction]]


def coefficients(size: int, parents: int = 3) -> Coefficients:
    rng = random.Random(size)
    chosen = (rng.sample(range(n), min(n, parents)) for n in range(size))
    return [{p: Fraction(rng.randint(1, 9), 10) for p in each} for each in chosen]


def source(rows: Coefficients, seen: range) -> str:
    """It asks for the mean of the last variable, given that some others are 1."""
    lines = (
        f"U{n} ~ normal(0, 1); V{n} := " + " + ".join([*(f"{c} * V{p}" for p, c in row.items()), f"U{n}"])
        for n, row in enumerate(rows)
    )
    asked = f"eval E[V{len(rows) - 1} | {', '.join(f'V{n}=1' for n in seen)}]"
    return "\n".join(["model M {", *lines, asked, "}"])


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
    for size, seen in ((200, range(50, 200, 60)), (200, range(1, 199)), (1000, range(50, 1000, 400))):
        rows = coefficients(size)
        problem = f"a mean given {len(seen)} of {size} variables"
        seconds, [found] = time_call(partial(pchlogic.run, source(rows, seen)), 3)
        floats, near = time_call(partial(by_numpy, rows, seen))
        assert abs(near - float(found.value)) < 1e-6 * (1 + abs(near))
        note = f"with reading the text; numpy's floats take {floats:.2g} s"
        if size > 200:
            yield Row(problem, seconds, note=note)
            continue
        theirs, exact = time_call(partial(by_sympy, rows, seen))
        assert exact == found.value
        yield Row(problem, seconds, "sympy's DomainMatrix", theirs, within=1, note=note)
    whole = time_process([*PCH, "run", "-"], stdin=source(coefficients(200), range(50, 200, 60)))
    yield Row("the first of these, as a process", whole, within=1)
    yield Row(
        "classics/linear_models", time_process([*PCH, "run", ROOT / "theorems/classics/linear_models.pch"])
    )
