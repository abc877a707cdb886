"""Refutations from impossible events: a sum of means is 0 if it is 0 at every unit that can have mass.

The sum is written over disjoint tables, and each must have a piece that holds only where an impossible event
does. That is a question about the cells of one variable, so the cost is linear in the number of tables. It is
how the monotonicity of each mechanism carries over to a whole graph.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache

from pchlogic.engines.prover.premises import Premises
from pchlogic.engines.system import ONE, atom_of, degree
from pchlogic.kernel.events import leaves, probability
from pchlogic.kernel.frame import Table
from pchlogic.kernel.polynomials import Poly, add, constant, lone, scale, subtract, unknowns
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact, Prover
from pchlogic.models.logic import quantity_of

FEW_CELLS = 10  # among so few, linear programming is quick, and its proofs are shorter


def on_no_unit(state: Premises, fact: Fact) -> Fact | None:
    """Against an atom with `!=` or `>`."""
    prover, frame = state.system.prover, state.system.frame
    quantity = quantity_of(atom_of(fact).term)
    zeros = [
        f for f in state.system.signs if f.sign.relation == "=" and _is_impossibility(prover, f.sign.poly)
    ]
    if frame.diagram is None or quantity is None or not zeros:
        return None
    tables = (
        scale(probability(frame, row, {}).sides()[0], weight) for row, weight in leaves(frame, (quantity,))
    )
    whole = add(tables)
    if len({cell for x in unknowns(whole) for cell, _ in frame.table(x) or ()}) <= FEW_CELLS:
        return None

    @cache
    def empty(part: Table) -> Fact | None:
        own = [f for f in zeros if _variables(prover, f.sign.poly) == {part[0][0][0]}]
        return _emptied(prover, frame.product(part), own) if own else None

    @cache
    def vanishes(piece: int) -> Fact | None:
        table = frame.table(piece) or ()
        for variable in dict.fromkeys(variable for (variable, _), _ in table):
            if part := empty(tuple(entry for entry in table if entry[0][0] == variable)):
                return _emptied(prover, lone(piece), [part])
        return None

    cancelling: list[tuple[Poly, list[Fact]]] = []
    for monomial, c in whole.items():
        if (found := next(((n, f) for n, x in enumerate(monomial) if (f := vanishes(x))), None)) is None:
            return None
        cancelling.append(({monomial[: found[0]] + monomial[found[0] + 1 :]: -c}, [found[1]]))
    # The encoding says of each factor that it is not 0, and drops their number.
    plain = replace(state, known=(), knowledge=prover.knowledge((), False))
    main, *factors = plain.encode(fact)
    number = Fraction(plain.encoder.term(atom_of(fact).term).scale)
    if unknowns(main.sign.poly) or not number:
        return None
    with suppress(Rejected):  # if a factor is repeated
        restated = prover.combine([(ONE, factors)], scale(whole, 1 / number))
        rest = [(scale(multiplier, 1 / number), zero) for multiplier, zero in cancelling]
        return prover.absurd(prover.combine([(ONE, [restated]), *rest], None))
    return None


def _is_impossibility(prover: Prover, poly: Poly) -> bool:
    return degree(poly) == 1 and () not in poly and prover.frame.nonnegative(poly)


def _variables(prover: Prover, poly: Poly) -> set[str]:
    return {variable for x in unknowns(poly) for (variable, _), _ in prover.frame.table(x) or ()}


def _emptied(prover: Prover, table: Poly, zeros: Sequence[Fact]) -> Fact | None:
    """That the table has no mass, if each of its units lies in one of the tables that have none."""
    try:
        covered = prover.mean(subtract(add(zero.sign.poly for zero in zeros), table))
    except Rejected:
        return None
    nonzero = prover.suppose(table, "!=")
    positive = prover.sharpen(prover.mean(table), nonzero)
    terms = [(ONE, [positive]), (ONE, [covered]), *((constant(-1), [zero]) for zero in zeros)]
    return prover.conclude(nonzero, prover.absurd(prover.combine(terms, None)))
