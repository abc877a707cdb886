"""The identities among tables: some are coordinates, and the others are sums of those.

They are found by sparse Gaussian elimination on the tables' normal forms, in cubic time at worst.
"""

from collections.abc import Sequence
from fractions import Fraction

from pchlogic.kernel import budget
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.polynomials import Monomial, Poly, Rational
from pchlogic.kernel.rules import Fact, Prover

Vector = dict[Monomial, Rational]


def identities(prover: Prover, tables: Sequence[int], total: bool = True) -> dict[int, Fact]:
    return {x: prover.combine([], zero) for x, zero in dependences(prover.frame, tables, total).items()}


def dependences(frame: Frame, tables: Sequence[int], total: bool = True) -> dict[int, Poly]:
    """For each table that earlier ones determine, a polynomial that is always 0 and says how.

    Without `total`, that probabilities add up to 1 is left out.
    """
    normal = {(x,): frame.normal({(x,): 1}) for x in tables}
    # Where leaving out a cell makes the others independent, the normal form holds products.
    products = list(dict.fromkeys(m for poly in normal.values() for m in poly if len(m) > 1))
    first = [*([()] if total else []), *((x,) for m in products for x in m), *products]
    given: dict[Monomial, Poly] = {m: {m: 1} for m in first}
    ranks = {m: (_length(frame, m), m) for poly in (*given.values(), *normal.values()) for m in poly}
    basis: dict[Monomial, tuple[Vector, Vector]] = {}  # by leading term: a normal form, and whose it is
    found: dict[int, Poly] = {}
    for monomial, poly in (given | normal).items():
        rest: Vector = dict(poly)
        origin: Vector = {monomial: 1}
        while rest and (lead := max(rest, key=ranks.__getitem__)) in basis:
            budget.tick()
            theirs, their_origin = basis[lead]
            share = Fraction(rest[lead], theirs[lead])
            _take(rest, theirs, share)
            _take(origin, their_origin, share)
        if rest:
            basis[lead] = rest, origin
        else:
            found[monomial[0]] = origin
    return found


def _length(frame: Frame, monomial: Monomial) -> int:
    return sum(len(frame.table(x) or ()) for x in monomial)


def _take(vector: Vector, other: Vector, share: Fraction) -> None:
    times = share.numerator if share.denominator == 1 else share
    for monomial, c in other.items():
        if left := vector.get(monomial, 0) - times * c:
            vector[monomial] = left
        else:
            del vector[monomial]
