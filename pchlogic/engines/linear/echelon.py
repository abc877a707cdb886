"""Linear equations that hide in a system's equations, and the signs that they make simpler.

Gaussian elimination on normal forms, with the products eliminated first, finds what the data identify.
One round is cubic in the number of terms, and there is another whenever an unknown has been solved for.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.system import ONE, System, degree
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Monomial, Poly, Rational, constant, lone, scale, subtract, unknowns
from pchlogic.kernel.rules import Fact, Prover


def simplified(system: System) -> System:
    """A system with the same solutions among the frame's models, and degrees that are no higher."""
    prover = system.prover
    normal = {fact: normalised(prover, fact) for fact in system.signs if _matters(fact)}
    solved: dict[int, Fact] = {}
    while True:
        basis = echelon(prover, (fact for fact in normal.values() if fact.sign.relation == "="))
        new = {lead[0]: fact for lead, fact in basis.items() if len(lead) == 1}
        if () in basis:
            return system.plus([basis[()]])
        if not new:
            break
        solved |= new
        normal = {old: rewritten(prover, fact, new) for old, fact in normal.items()}
    better = {}
    for old, fact in normal.items():
        if degree(old.sign.poly) > 1:
            best = rewritten(prover, old, solved) if _is_identity(old) else fact
            if degree(best.sign.poly) < degree(old.sign.poly):
                better[old] = best
    if not better and not any(
        degree(prover.frame.normal(f.sign.poly)) > 1 for f in normal if _is_linear_equation(f)
    ):
        solved = {}
    signs = (better.get(fact, fact) for fact in system.signs)
    aim = system.aim and better.get(system.aim, system.aim)
    result = replace(system, signs=()).plus([*([aim] if aim else []), *signs, *solved.values()])
    return replace(result, aim=aim if aim in result.signs else None)


def normalised(prover: Prover, fact: Fact) -> Fact:
    poly = prover.frame.normal(fact.sign.poly)
    return fact if poly == fact.sign.poly else prover.combine([(ONE, [fact])], poly)


def rewritten(prover: Prover, fact: Fact, solved: Mapping[int, Fact]) -> Fact:
    """Without the solved unknowns. An equation may hold only unknowns that were solved after its own."""
    while equations := [(lone(x), solved[x]) for x in unknowns(fact.sign.poly) if x in solved]:
        fact = prover.rewrite(fact, equations)
    return fact


def echelon(prover: Prover, equations: Iterable[Fact]) -> dict[Monomial, Fact]:
    """A basis of their span, by leading monomial, in which products lead."""
    basis: dict[Monomial, Fact] = {}
    for fact in sorted(equations, key=lambda fact: len(fact.sign.poly)):
        poly = fact.sign.poly
        terms: list[tuple[Poly, list[Fact]]] = [(ONE, [fact])]
        while poly and (lead := max(poly, key=lambda monomial: (len(monomial), monomial))) in basis:
            budget.tick()
            other = basis[lead].sign.poly
            factor: Rational = Fraction(poly[lead]) / other[lead]
            terms.append((constant(-factor), [basis[lead]]))
            poly = subtract(poly, scale(other, factor))
        if poly:
            basis[lead] = prover.combine(terms, None) if len(terms) > 1 else fact
    return basis


def _matters(fact: Fact) -> bool:
    return fact.sign.relation == "=" or degree(fact.sign.poly) > 1


def _is_identity(fact: Fact) -> bool:
    """Such as an independence of the frame. Its normal form is 0 = 0, which would lose it."""
    return fact.rule == "combine" and not fact.arguments[0]


def _is_linear_equation(fact: Fact) -> bool:
    return fact.sign.relation == "=" and degree(fact.sign.poly) == 1
