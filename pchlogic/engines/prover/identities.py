"""Refutations by normal form alone: the goal denies an equation whose two sides are the same polynomial.

The normal form may be exponentially long in the responses, so one evaluation modulo a prime first rules out
most that are not 0 (Schwartz 1980).
"""

import math
from collections.abc import Mapping

from pchlogic.engines.prover.impossibilities import on_no_unit
from pchlogic.engines.prover.premises import Premises, unfold
from pchlogic.engines.structure import free
from pchlogic.engines.system import System, atom_of, false, in_each_case
from pchlogic.kernel.core import Every, Mean, Some, Term
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.frame import Frame, Table
from pchlogic.kernel.polynomials import Poly, unknowns
from pchlogic.kernel.rules import Fact
from pchlogic.kernel.shapes import Atom

CHEAP = 4_000  # terms of a normal form that is worked out on the off chance


def identity(state: Premises, fact: Fact, nonzero: Mapping[Term, Fact] | None = None) -> Fact | None:
    """A refutation of a formula that needs none of its provisos spelled out, and no linear program.

    `nonzero` holds the terms that the conjuncts of the whole formula say are not 0.
    """
    prover = state.system.prover
    if nonzero is None:
        atoms, disjunctions = unfold(prover, [fact])
        nonzero = {atom_of(a).term: a for a in atoms if disjunctions and atom_of(a).relation == "!="}
    match fact.says:
        case Every(parts):
            attempts = (identity(state, prover.part(fact, n), nonzero) for n in reversed(range(len(parts))))
            return next(filter(None, attempts), None)
        case Some():
            return in_each_case(prover, fact, lambda case: identity(state, case, nonzero))
        case Atom(term, "=") if nonzero and term in nonzero:
            factors = state.encode(nonzero[term])
            signs = iter([*factors, *state.knowing(factors[1:]).encode(fact)])
            return next((prover.absurd(each) for each in signs if false(each.sign)), None)
        case Atom(term, "!=") if not isinstance(term, Mean):
            signs = (f for f in state.encode(fact) if _may_vanish(prover.frame, f.sign.poly))
            proof = next((prover.absurd(f) for f in signs if not prover.frame.normal(f.sign.poly)), None)
            return proof or on_no_unit(state, fact)
        case Atom(_, "!=" | ">"):
            return on_no_unit(state, fact)
    return None


def contradiction(system: System) -> Fact | None:
    """From one sign of the goal whose normal form is a constant."""
    frame = system.frame
    for fact in system.signs:
        poly, relation = fact.sign.poly, fact.sign.relation
        if false(fact.sign):
            return system.prover.absurd(fact)
        if fact.given and relation in ("!=", ">") and not frame.nonnegative(poly):
            firsts = (
                [frame.sizes[v] for x in m for (v, _), n in frame.table(x) or () if not n] for m in poly
            )
            if sum(map(math.prod, firsts)) < CHEAP and false(Sign(frame.normal(poly), relation)):
                return system.prover.absurd(fact)
    return None


def _may_vanish(frame: Frame, poly: Poly) -> bool:
    """Whether it is 0 at one point of no special kind, which is far quicker to see than a normal form."""
    modulus = 2**61 - 1
    groups = [frame.keep] if frame.diagram is None else frame.diagram.districts()
    homes = {variable: group for group in groups for variable in group}
    shares = {group: hash((group, 0)) * free(frame, ((v, ()) for v in group)) for group in groups}

    def chance(cell: object, value: int, size: int) -> int:
        others = [hash((cell, n)) for n in range(1, size)]
        return others[value - 1] if value else 1 - sum(others)

    def probability(table: Table) -> int:
        """Where the frame allows it, responses are dependent: they come from a mixture of two laws."""
        product = 1
        for group in dict.fromkeys(homes[variable] for (variable, _), _ in table):
            share = shares[group]
            first, second = (
                math.prod(chance((c, law), v, frame.sizes[c[0]]) for c, v in table if c[0] in group)
                for law in (0, 1)
            )
            product = product * (share * first + (1 - share) * second) % modulus
        return product

    values = {x: probability(t) if (t := frame.table(x)) else hash((x,)) for x in unknowns(poly)}
    total = 0
    for monomial, c in poly.items():
        term = c.numerator * pow(c.denominator, -1, modulus)
        for x in monomial:
            term = term * values[x] % modulus
        total += term
    return total % modulus == 0
