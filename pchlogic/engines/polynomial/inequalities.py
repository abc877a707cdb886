"""Valid inequalities: linear bounds that hold in every model, and serve as the factors of products."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence

from pchlogic.engines.system import ONE, System, cells_of
from pchlogic.kernel.frame import Cell, Quotient, Rejected
from pchlogic.kernel.polynomials import Poly, add, lone, multiply, scale, subtract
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


def quotient_bounds(system: System) -> Iterator[Fact]:
    """That a quotient lies between 0 and 1, where it is a conditional probability."""
    prover, frame = system.prover, system.frame
    facts = {(fact.sign.relation, frozenset(fact.sign.poly.items())): fact for fact in system.signs}
    for x in system.unknowns:
        if isinstance(quotient := frame.meanings[x], Quotient):
            above, below = dict(quotient.numerator), dict(quotient.denominator)
            divisor = facts.get((">", quotient.denominator))
            definition = facts.get(("=", frozenset(subtract(multiply(lone(x), below), above).items())))
            if divisor is None or definition is None:
                continue
            for inequality, multiple, side in (
                (lone(x), above, 1),
                (subtract(ONE, lone(x)), subtract(below, above), -1),
            ):
                with contextlib.suppress(Rejected):
                    terms = [(ONE, [prover.mean(multiple)]), (scale(ONE, side), [definition])]
                    yield prover.divide(prover.combine(terms, None), divisor, inequality)
