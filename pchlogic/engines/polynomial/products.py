"""Refutation by a sum of products of constraints (Handelman 1988), found by linear programming.

This is the reformulation-linearisation technique of Sherali and Adams (1990), with squares added as cutting
planes. Products of k among n constraints give a program of about n^k / k! rows; the effort sets k.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pchlogic.engines.linear.duality import is_linear
from pchlogic.engines.linear.echelon import echelon, rewritten
from pchlogic.engines.polynomial.coordinates import identities
from pchlogic.engines.polynomial.inequalities import masses, table_bounds
from pchlogic.engines.polynomial.quadratics import with_tangents
from pchlogic.engines.polynomial.relaxation import Relaxation
from pchlogic.engines.polynomial.squares import squares
from pchlogic.engines.system import ONE, System, T, degree, key
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import linked
from pchlogic.kernel.polynomials import unknowns
from pchlogic.kernel.rules import Fact

MOST_MASSES = 32  # of one block; a larger one is seen through its tables alone
MOST_PRODUCTS = 6_000  # past this the exact linear program takes too long to be of use
LEVELS = 3  # the factors that may be added to a product that the system holds
ROUNDS = 8  # of adding squares, for each unit of effort

Shape = tuple[int, ...]  # of a product: for each factor, the group of unknowns that it speaks of


def refute(system: System, effort: int) -> Fact | None:
    if effort > 2 * LEVELS:
        raise NotApplicable
    weaker = with_tangents(system, 8 if effort else 4)
    return (weaker and _refuted(weaker, 0, ROUNDS)) or _refuted(
        system, min(effort, LEVELS), ROUNDS * (effort + 1)
    )


def by_monomials(system: System) -> Fact | None:
    """With no further products: a sum of the system's own signs in which the monomials cancel."""
    lift = _Lift(system)
    found = Relaxation(lift.system, [*lift.linear, *lift.non_linear]).solve()
    return found if isinstance(found, Fact) else None


def _refuted(system: System, level: int, rounds: int) -> Fact | None:
    lift = _Lift(system)
    relaxation = Relaxation(lift.system, [*lift.linear, *lift.non_linear, *lift.products(level)])
    for _ in range(rounds):
        found = relaxation.solve()
        if isinstance(found, Fact):
            return found
        if not relaxation.add(squares(system.prover, found, [w for ws in lift.factors for w in ws])):
            break
    return None


class _Lift:
    """A system in coordinates that leave no linear equation, with the linear inequalities of each group."""

    def __init__(self, system: System) -> None:
        prover = self.prover = system.prover
        signs = [fact for fact in system.signs if fact.sign.relation != "!="]
        monomials = {m for fact in signs if not is_linear(fact) for m in fact.sign.poly}
        units: list[int] = []
        sides: list[Fact] = []
        for block in system.blocks:
            members = set(block)
            if power := max((sum(x in members for x in m) for m in monomials), default=0):
                own = masses(prover, block, MOST_MASSES)
                own = own if math.comb(len(own) + power - 1, power) <= MOST_PRODUCTS // 4 else []
                units += own
                sides += table_bounds(prover, own or block)
        solved = identities(prover, list(dict.fromkeys([*units, *itertools.chain(*system.blocks)])))
        self.system = system.plus([*sides, *solved.values()])
        linear_facts = (
            rewritten(prover, f, solved) for f in signs if is_linear(f) and f.sign.relation == "="
        )
        basis = echelon(prover, linear_facts)
        solved |= {lead[0]: fact for lead, fact in basis.items() if len(lead) == 1}
        facts = _distinct(rewritten(prover, fact, solved) for fact in (*signs, *sides))
        self.linear = list(filter(is_linear, [*basis.values(), *facts]))
        self.non_linear = [fact for fact in facts if not is_linear(fact)]
        sides = [f for f in facts if degree(f.sign.poly) == 1 and f.sign.relation != "="]
        links: dict[int, list[object]] = {x: [] for fact in facts for x in unknowns(fact.sign.poly)}
        for fact in sides:
            for x in unknowns(fact.sign.poly):
                links[x].append(fact)
        self.groups = linked(links, links.__getitem__)
        self.homes = {x: n for n, group in enumerate(self.groups) for x in group}
        self.factors: list[list[Fact]] = [[] for _ in self.groups]
        for fact in sides:
            self.factors[self.homes[unknowns(fact.sign.poly)[0]]].append(fact)

    def products(self, level: int) -> Iterator[Fact]:
        """Each non-linear sign times `level` factors, and the products of factors that have those shapes."""
        near = sorted({n for fact in self.non_linear for shape in self._shapes(fact) for n in shape})
        extras = [e for n in range(level + 1) for e in itertools.combinations_with_replacement(near, n)]
        plans: list[tuple[list[Fact], Shape]] = [([f], e) for f in self.non_linear for e in extras if e]
        own = dict.fromkeys(shape for fact in self.non_linear for shape in self._shapes(fact))
        shapes = dict.fromkeys(tuple(sorted(shape + extra)) for shape in own for extra in extras)
        if level:
            ordered = [fact for fact in self.non_linear if fact.sign.relation != "="]
            plans += ((list(pair), ()) for pair in itertools.combinations_with_replacement(ordered, 2))
        plans += (([], shape) for shape in shapes if len(shape) > 1)
        size = sum(self._count(shape) for _, shape in plans)
        budget.fit(size, MOST_PRODUCTS, "products of constraints")
        for facts, shape in plans:
            if facts and facts[0].sign.relation == "=":
                for monomial in _choices(self.groups, shape):
                    yield self.prover.combine([({tuple(sorted(monomial)): 1}, facts)], None)
            else:
                for factors in _choices(self.factors, shape):
                    yield self.prover.combine([(ONE, [*facts, *factors])], None)

    def _shapes(self, fact: Fact) -> list[Shape]:
        return [tuple(sorted(self.homes[x] for x in monomial)) for monomial in fact.sign.poly]

    def _count(self, shape: Shape) -> int:
        return math.prod(math.comb(len(self.factors[n]) + k - 1, k) for n, k in Counter(shape).items())


def _choices(options: Sequence[Sequence[T]], shape: Shape) -> Iterator[tuple[T, ...]]:
    picks = (itertools.combinations_with_replacement(options[n], k) for n, k in Counter(shape).items())
    return (sum(choice, ()) for choice in itertools.product(*picks))


def _distinct(facts: Iterable[Fact]) -> list[Fact]:
    return list({key(fact.sign): fact for fact in facts}.values())
