"""Exact linear algebra. FLINT's numbers do not compare equal to Python's, so they never leave this module."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from pchlogic.kernel import budget

Rational: TypeAlias = int | Fraction

TINY = 12  # up to this order Python is nearly as quick as FLINT, which is slow to import
_SMALL = 40  # up to this order a dense solve beats looking for sparse pivots
_FILL = (0, 6, 40)  # the entries that a sparse pivot may touch, in successive passes
_DENSE = 2_000  # a dense solve cannot be interrupted, and takes seconds at this order
_BATCH = 100_000  # entries of a matrix that are reduced at once


class Singular(ArithmeticError):
    pass


def integers(numbers: Iterable[Rational]) -> tuple[list[int], int]:
    """The numerators over the least common denominator, and that denominator."""
    listed = list(numbers)
    denominator = math.lcm(*(number.denominator for number in listed))
    return [number.numerator * (denominator // number.denominator) for number in listed], denominator


def primitive(numbers: Iterable[Rational]) -> tuple[int, ...]:
    """The shortest whole vector of the same direction."""
    whole, _ = integers(numbers)
    divisor = math.gcd(*whole) or 1
    return tuple(number // divisor for number in whole)


def null_space(rows: Sequence[Sequence[Rational]], width: int) -> list[tuple[int, ...]]:
    """A basis of the vectors that every row annuls. Each ends at a place where the others are zero."""
    from flint import fmpz_mat

    reduced: list[list[int]] = []
    scale = 1
    # FLINT cannot be interrupted, so the rows of a tall matrix join the echelon form a batch at a time.
    for start in range(0, len(rows), batch := max(width, _BATCH // max(width, 1))):
        height = len(reduced) + min(batch, len(rows) - start)
        budget.fit(height * width, _DENSE**2, "entries in a dense exact system")
        for row in rows[start : start + batch]:
            budget.tick(width)
            reduced.append(integers(row)[0])
        echelon, divisor, rank = fmpz_mat(height, width, list(itertools.chain(*reduced))).rref()
        scale, reduced = int(divisor), [[int(echelon[i, j]) for j in range(width)] for i in range(rank)]
    pivots = {next(j for j, entry in enumerate(row) if entry): row for row in reduced}
    sign = 1 if scale > 0 else -1
    return [
        primitive(sign * (-pivots[j][free] if j in pivots else scale * (j == free)) for j in range(width))
        for free in range(width)
        if free not in pivots
    ]


def independent(rows: Sequence[Sequence[Rational]], width: int) -> list[int]:
    """The columns that are not combinations of earlier ones."""
    ends = {max(j for j, entry in enumerate(vector) if entry) for vector in null_space(rows, width)}
    return [j for j in range(width) if j not in ends]


def solve(equations: Sequence[Mapping[int, int]], sides: Sequence[int]) -> tuple[list[int], int]:
    """Solve a square sparse system: the numerators of the unknowns, and their positive denominator."""
    if len(sides) <= TINY:
        return _fraction_free(equations, sides)
    from flint import fmpq, fmpq_mat

    rows = {i: {j: fmpq(a) for j, a in equation.items()} for i, equation in enumerate(equations)}
    right = [fmpq(side) for side in sides]
    pivots = _eliminate(rows, right) if len(rows) > _SMALL else []
    budget.fit(len(rows), _DENSE, "rows in a dense exact system")
    budget.tick(10 * len(sides) + len(rows) ** 2 + len(rows) ** 3 // 500)
    solved = {j for j, _, _ in pivots}
    place = {j: k for k, j in enumerate(j for j in range(len(sides)) if j not in solved)}
    matrix = fmpq_mat(len(rows), len(rows))
    for k, row in enumerate(rows.values()):
        for j, entry in row.items():
            matrix[k, place[j]] = entry
    try:
        core = matrix.solve(fmpq_mat(len(rows), 1, [right[i] for i in rows]))
    except ZeroDivisionError:
        raise Singular from None
    values = dict(zip(place, core.entries(), strict=True))
    for j, row, side in reversed(pivots):
        values[j] = side - sum(entry * values[k] for k, entry in row.items())
    numerators, denominator = fmpq_mat(1, len(sides), [values[j] for j in range(len(sides))]).numer_denom()
    return [int(numerator) for numerator in numerators.entries()], int(denominator)


def _fraction_free(equations: Sequence[Mapping[int, int]], sides: Sequence[int]) -> tuple[list[int], int]:
    """Gauss-Jordan elimination in which each division is exact (Bareiss 1968); cleared columns go."""
    order, last = len(sides), 1
    budget.tick(order * order)
    rows = [
        [*(row.get(j, 0) for j in range(order)), side] for row, side in zip(equations, sides, strict=True)
    ]
    for k in range(order):
        if (place := next((i for i in range(k, order) if rows[i][0]), None)) is None:
            raise Singular
        pivot = (top := rows.pop(place)).pop(0)
        for i, row in enumerate(rows):
            if (lead := row.pop(0)) or pivot != last:
                rows[i] = [(a * pivot - lead * b) // last for a, b in zip(row, top, strict=True)]
        rows.insert(k, top)
        last = pivot
    return [side if last > 0 else -side for (side,) in rows], abs(last)


def _eliminate(rows: dict[int, dict[int, Any]], right: list[Any]) -> list[tuple[int, dict[int, Any], Any]]:
    """Take out the pivots that cause little fill, each as `unknown + row = side`."""
    holders: list[set[int]] = [set() for _ in right]
    for i, row in rows.items():
        for j in row:
            holders[j].add(i)
    pivots = []
    for fill in _FILL:
        waiting = dict.fromkeys(rows)
        while waiting:
            budget.tick()
            i, _ = waiting.popitem()
            row = rows[i]
            if not row:
                raise Singular
            j = min(row, key=lambda k: len(holders[k]))
            if (len(row) - 1) * (len(holders[j]) - 1) > fill:
                continue
            for k in rows.pop(i):
                holders[k].remove(i)
            pivot = row.pop(j)
            row, side = {k: entry / pivot for k, entry in row.items()}, right[i] / pivot
            pivots.append((j, row, side))
            for h in holders[j]:
                other, factor = rows[h], rows[h].pop(j)
                right[h] -= factor * side
                waiting[h] = None
                for k, entry in row.items():
                    other[k] = other.get(k, 0) - factor * entry
                    holders[k].add(h)
                    if not other[k]:
                        del other[k]
                        holders[k].remove(h)
            waiting.update((h, None) for k in row if len(holders[k]) == 1 for h in holders[k])
    return pivots
