"""Valid inequalities: linear bounds that hold in every model, and serve as the factors of products."""

import itertools
import math
from collections.abc import Iterator, Sequence

from pchlogic.engines.system import ONE, cells_of
from pchlogic.kernel.frame import Cell
from pchlogic.kernel.polynomials import Poly, add, lone, subtract
from pchlogic.kernel.rules import Fact, Prover


def masses(prover: Prover, block: Sequence[int], most: int) -> list[int]:
    """The table of each unit over the cells of a block, if they are few and none is a product."""
    frame = prover.frame
    cells = cells_of(frame, block)
    ranges = [range(frame.sizes[variable]) for variable, _ in cells]
    if math.prod(map(len, ranges)) > most:
        return []
    tables = [tuple(zip(cells, values, strict=True)) for values in itertools.product(*ranges)]
    return list(map(frame.unknown, tables)) if len(frame.pieces(tables[0])) == 1 else []


def table_bounds(prover: Prover, tables: Sequence[int]) -> Iterator[Fact]:
    """That tables are not negative, and that those over the same cells add up to at most 1."""
    families: dict[tuple[Cell, ...], list[Poly]] = {}
    for x in tables:
        families.setdefault(tuple(cell for cell, _ in prover.frame.table(x) or ()), []).append(lone(x))
        yield prover.combine([(lone(x), [])], None)
    for family in families.values():
        yield prover.mean(subtract(ONE, add(family)))
