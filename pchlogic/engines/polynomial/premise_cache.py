"""The triangular set of a system's premises, cached for the cases of a claim and the steps of a bound."""

import functools
from collections.abc import Hashable, Set
from dataclasses import dataclass, field
from typing import Any

from pchlogic.engines.linear.duality import is_linear
from pchlogic.engines.linear.echelon import echelon, rewritten
from pchlogic.engines.polynomial.coordinates import dependences, identities
from pchlogic.engines.polynomial.relevance import goals, is_non_linear_equation, needs_total, preferred
from pchlogic.engines.polynomial.signs import Signs
from pchlogic.engines.polynomial.support import Support
from pchlogic.engines.polynomial.triangular import TriangularSet
from pchlogic.engines.system import System, key
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import unknowns
from pchlogic.kernel.rules import Fact, Prover


@dataclass(frozen=True)
class _Premises:
    """Facts that say the same under the same suppositions can stand for each other."""

    prover: Prover
    said: Hashable
    asked: frozenset[int]
    total: bool
    room: int
    system: System = field(compare=False)


def premises_eliminated(system: System, room: int) -> tuple[TriangularSet, list[Fact]]:
    """The triangular set of the premises, and the facts that are still to be reduced. Raises `Refuted`."""
    prover, frame = system.prover, system.frame
    goal = {x for fact in ([system.aim] if system.aim else goals(system)) for x in unknowns(fact.sign.poly)}
    asked = {x for block in system.blocks if goal.intersection(block) for x in block}
    premises = System(
        prover, tuple(f for f in system.signs if f is not system.aim and _is_premise(system, f))
    )
    tables = preferred(premises)
    new = [x for x in system.unknowns if frame.table(x) and x not in premises.unknowns]
    total = needs_total(system)
    sums = dependences(frame, [*tables, *new], total) if new else {}
    if not sums.keys() >= set(new):
        return _fresh(system, asked, total, room)
    said = frozenset((key(fact.sign), fact.given) for fact in premises.signs)
    chain = _settled(
        _Premises(prover, said, frozenset(asked.intersection(tables)), total, room, premises)
    ).copy()
    solved = {x: prover.combine([], sums[x]) for x in new}
    rest = [fact for fact in system.signs if fact not in premises.signs]
    # Quotients come first: in terms of them, a sum over strata has no denominators.
    chain.settle(rewritten(prover, fact, solved) for fact in rest if fact.sign.relation == "=")
    for x, identity in solved.items():
        chain.enter(x, chain.signs.stripped(chain.reduced(identity, x), x))
    return chain, [fact for fact in rest if fact.sign.relation != "="]


@functools.lru_cache(maxsize=16)
def _settled(premises: _Premises) -> TriangularSet:
    chain, facts = _fresh(premises.system, premises.asked, premises.total, premises.room)
    chain.settle(facts)
    return chain


def _is_premise(system: System, fact: Fact) -> bool:
    positive = fact.sign.relation == ">" and is_linear(fact) and system.frame.nonnegative(fact.sign.poly)
    named = any(isinstance(system.frame.meanings[x], Quotient) for x in unknowns(fact.sign.poly))
    return positive or (fact.sign.relation == "=" and not named)


def _fresh(system: System, asked: Set[int], total: bool, room: int) -> tuple[TriangularSet, list[Fact]]:
    """Unknowns outside the blocks that are asked about are solved for first, and then long tables."""
    prover, frame = system.prover, system.frame
    tables = preferred(system)
    places = {x: n for n, x in enumerate(tables)}

    def rank(x: int) -> tuple[Any, ...]:
        return x in asked or not frame.table(x), -len(frame.table(x) or ()), -places.get(x, 0)

    support = Support(system)
    chain = TriangularSet(Signs(prover, support), rank, tables, room)
    for x, identity in identities(prover, tables, total).items():
        chain.enter(x, identity)
    equations = [fact for fact in system.signs if fact.sign.relation == "="]
    coincidences = support.coincidences(equations, [x for x in tables if x not in chain.solved])
    span = echelon(prover, map(chain.reduced, filter(is_non_linear_equation, equations)))
    return chain, [*system.signs, *coincidences, *(fact for lead, fact in span.items() if len(lead) < 2)]
