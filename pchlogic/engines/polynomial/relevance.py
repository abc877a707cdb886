"""Which facts an elimination starts from: the equations near the goal, and the best coordinates."""

import itertools
from collections import Counter
from dataclasses import replace

from pchlogic.engines.polynomial.coordinates import dependences
from pchlogic.engines.system import System, degree
from pchlogic.kernel.frame import Frame, Quotient
from pchlogic.kernel.polynomials import unknowns
from pchlogic.kernel.rules import Fact

TOLERANCE = 2  # an unknown counts as among the rarest of an equation up to this ratio
FEW = 8  # non-linear equations; among no more it is not worth choosing


def is_non_linear_equation(fact: Fact) -> bool:
    return fact.sign.relation == "=" and degree(fact.sign.poly) > 1


def goals(system: System) -> list[Fact]:
    """The signs that most likely deny the claim: those of the goal that are not evident, or else its last."""
    others = [fact for fact in system.signs if fact.sign.relation != "=" and fact.given]
    unsure = [fact for fact in others if not system.frame.nonnegative(fact.sign.poly)]
    return unsure or others[-1:]


def nearest(system: System) -> System | None:
    """With only those non-linear equations that the goal calls on, through tables that few equations hold.

    A table calls on the equations in which it is among the rarest, and on the tables that it is a sum of.
    None if that would leave most of them.
    """
    equations = {fact: unknowns(fact.sign.poly) for fact in filter(is_non_linear_equation, system.signs)}
    if len(equations) <= FEW:
        return None
    uses = Counter(itertools.chain(*equations.values()))
    calls: dict[int, list[Fact]] = {}
    for fact, held in equations.items():
        rarest = min(map(uses.__getitem__, held))
        for x in held:
            if uses[x] <= TOLERANCE * rarest:
                calls.setdefault(x, []).append(fact)
    sums = dependences(system.frame, preferred(system), needs_total(system))
    queue = [x for fact in goals(system) for x in unknowns(fact.sign.poly)]
    seen: set[int] = set()
    near: set[Fact] = set()
    for x in queue:
        if x not in seen:
            seen.add(x)
            near.update(calls.get(x, ()))
            queue += itertools.chain(unknowns(sums.get(x, {})), *map(equations.__getitem__, calls.get(x, ())))
    signs = (fact for fact in system.signs if fact in near or fact not in equations)
    return replace(system, signs=tuple(signs)) if 2 * len(near) <= len(equations) else None


def preferred(system: System) -> list[int]:
    """The tables, with those first that make the best coordinates: short ones that many equations hold."""
    frame = system.frame
    uses = Counter(
        x for fact in filter(is_non_linear_equation, system.signs) for x in unknowns(fact.sign.poly)
    )
    return sorted(filter(frame.table, system.unknowns), key=lambda x: (-uses[x], len(frame.table(x) or ())))


def needs_total(system: System) -> bool:
    """False if no sign minds the scale of the tables. One of them is then not 1 less all the others."""
    frame = system.frame
    powers = {x: _power(frame, x) for x in system.unknowns}
    return any(len({sum(powers[x] for x in m) for m in fact.sign.poly}) > 1 for fact in system.signs)


def _power(frame: Frame, unknown: int) -> int:
    """How an unknown scales with the tables, as far as one term shows."""
    if isinstance(meaning := frame.meanings[unknown], Quotient):
        above, below = min(meaning.numerator)[0], min(meaning.denominator)[0]
        return sum(_power(frame, x) for x in above) - sum(_power(frame, x) for x in below)
    return int(isinstance(meaning, tuple))
