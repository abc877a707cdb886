"""Inequalities among conditional means q = n / d, by two textbook steps and one linear program.

By total expectation, a linear inequality among means is multiplied by each denominator d. By Jensen's
inequality, where a sign holds q², the squares d (q - t)² are added, for t the mean of all such q or another
mean that the sign squares. Either way the program has about one row for each two means.
"""

from collections.abc import Iterator
from fractions import Fraction

from pchlogic.engines.linear.duality import is_linear
from pchlogic.engines.polynomial.products import by_monomials
from pchlogic.engines.polynomial.quadratics import squared, with_tangents
from pchlogic.engines.system import ONE, System
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import Poly, add, lone, scale, subtract, unknowns
from pchlogic.kernel.rules import Fact

MOST_ROWS = 2_000


def by_total_expectation(system: System) -> Fact:
    """Each quotient must be an unknown. Raises `NotApplicable` if there is no such proof."""
    means = {x: m for x in system.unknowns if isinstance(m := system.frame.meanings[x], Quotient)}
    below = {frozenset(mean.denominator) for mean in means.values()}
    weights = [f for f in system.signs if f.sign.relation == ">" and frozenset(f.sign.poly.items()) in below]
    among = [f for f in system.signs if is_linear(f) and means.keys() >= set(unknowns(f.sign.poly))]
    budget.fit(len(weights) * len(among), MOST_ROWS, "products of constraints")
    pairs = ([weight, fact] for fact in among if fact.sign.relation != "!=" for weight in weights)
    added = [system.prover.combine([(ONE, pair)], None) for pair in pairs]
    if not added or (proof := by_monomials(system.plus(added))) is None:
        raise NotApplicable
    return proof


def by_jensen(system: System) -> Fact:
    """Where the quotients are written n² / d, by their tangents. Else it raises `NotApplicable`."""
    added = [new for fact in system.signs if ">" in fact.sign.relation for new in _squares(system, fact)]
    wider = system.plus(added) if added else with_tangents(system, 1)
    if wider is None or (proof := by_monomials(wider)) is None:
        raise NotApplicable
    return proof


def _squares(system: System, fact: Fact) -> Iterator[Fact]:
    """The weighted squares, and the multiples of the equations d q = n that cancel their cross terms."""
    prover, frame = system.prover, system.frame
    means = {x: m for x in unknowns(fact.sign.poly) if isinstance(m := frame.meanings[x], Quotient)}
    leads = {x: _coefficient_of_square(fact.sign.poly, x) for x in means}
    finer = {x: scale(lead, -1) for x, lead in leads.items() if lead and max(lead.values()) < 0}
    coarser = [x for x, lead in leads.items() if lead and x not in finer]
    overall = _overall_mean(system, {means[x]: lead for x, lead in finer.items()})
    centres = [*map(lone, (*coarser, *squared(fact))), *overall]
    budget.fit(len(finer) * len(centres), MOST_ROWS, "squares")
    known = {(frozenset(each.sign.poly.items()), each.sign.relation): each for each in system.signs}
    for x in (*finer, *coarser) if finer else ():
        equation = known.get((frozenset(means[x].equation(lone(x)).items()), "="))
        weight = known.get((frozenset(means[x].denominator), ">"))
        if equation is None or weight is None:
            continue
        for centre in centres if x in finer else [lone(x)]:
            yield prover.combine([(centre, [equation])], None)
            if x in finer:
                yield prover.combine([(ONE, [weight, prover.square(subtract(lone(x), centre))])], None)


def _coefficient_of_square(poly: Poly, x: int) -> Poly:
    return {tuple(y for y in monomial if y != x): c for monomial, c in poly.items() if monomial.count(x) == 2}


def _overall_mean(system: System, weights: dict[Quotient, Poly]) -> Iterator[Poly]:
    """It is a polynomial if each mean is weighted by its denominator, and the weights have a constant sum."""
    total, parts = system.frame.normal(add(weights.values())), []
    for mean, weight in weights.items():
        below = dict(mean.denominator)
        if weight.keys() != below.keys():
            return
        parts.append(scale(dict(mean.numerator), Fraction(weight[min(below)], below[min(below)])))
    if list(total) == [()]:
        yield scale(add(parts), 1 / Fraction(total[()]))
