"""A sum of products of probabilities is 0 only if each product is, as when no stratum has a defier.

Elimination would solve such an equation for one unknown, and so lose the signs. The proof that parts it is
quadratic in the number of products.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pchlogic.engines.system import System, degree
from pchlogic.kernel.polynomials import Poly, constant, lone, scale, unknowns
from pchlogic.kernel.rules import Fact, Prover

MOST_PRODUCTS = 100


def parted(system: System) -> System:
    """With an equation for each product of such a sum, less its factors that are known to be positive."""
    sums = {fact: side for fact in system.signs if fact is not system.aim and (side := _side(system, fact))}
    if not sums:
        return system
    strict = (fact for fact in system.signs if fact.sign.relation == ">")
    positive = {x: fact for fact in strict for x in unknowns(fact.sign.poly) if fact.sign.poly == lone(x)}
    parts = (part for fact, side in sums.items() for part in _parts(system.prover, fact, side, positive))
    return replace(system, signs=tuple(fact for fact in system.signs if fact not in sums)).plus(parts)


def _side(system: System, fact: Fact) -> int:
    """The sign of all its products, if it is such an equation and is not linear; else 0."""
    poly = fact.sign.poly
    if fact.sign.relation != "=" or () in poly or not 1 < len(poly) <= MOST_PRODUCTS or degree(poly) < 2:
        return 0
    return next((side for side in (1, -1) if system.frame.nonnegative(scale(poly, side))), 0)


def _parts(prover: Prover, equation: Fact, side: int, positive: Mapping[int, Fact]) -> Iterator[Fact]:
    whole = scale(equation.sign.poly, side)
    for monomial, weight in whole.items():
        product: Poly = {monomial: 1}
        nonzero = prover.suppose(product, "!=")
        above = prover.sharpen(prover.combine([(product, [])], None), nonzero)
        others = {other: c for other, c in whole.items() if other != monomial}
        total = prover.combine(
            [(constant(-side), [equation]), (constant(weight), [above]), (others, [])], None
        )
        zero = prover.conclude(nonzero, prover.absurd(total))
        known = prover.combine([(constant(1), [positive[x] for x in monomial if x in positive])], None)
        yield prover.divide(zero, known, {tuple(x for x in monomial if x not in positive): 1})
