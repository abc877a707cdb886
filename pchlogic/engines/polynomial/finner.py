"""The inequality of Finner (1992): Hölder's, for events that each read only some of the independent sources.

A table's probability is at most the product of its parts', raised to weights that add up to at most 1 over
the parts that read any one source. The best weights at a point come from a small linear program over
logarithms.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from pchlogic.engines.lp import program as lp
from pchlogic.engines.lp.rationals import integers
from pchlogic.engines.system import Point, System
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Table
from pchlogic.kernel.polynomials import lone
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact

MOST_POWER = 12  # a cut of higher degree would be of no use to the other engines


def stated(system: System) -> Iterator[Fact]:
    """Those whose two sides are terms of one inequality of the system."""
    for poly in (fact.sign.poly for fact in system.signs if ">" in fact.sign.relation):
        powers = [m for m, c in poly.items() if c > 0 and len(m) > 1 and m[0] == m[-1]]
        for power, product in itertools.product(powers, (m for m, c in poly.items() if c < 0 and len(m) > 2)):
            budget.tick(100)
            with suppress(Rejected):
                parts = [(lone(x), count) for x, count in Counter(product).items()]
                yield system.prover.finner(lone(power[0]), len(power), parts)


def cut(system: System, point: Point) -> Fact | None:
    """One that the point breaks, if there is one."""
    tables = list(filter(None, map(system.frame.table, system.unknowns)))
    for joint in tables:
        variables = dict.fromkeys(variable for (variable, _), _ in joint)
        if len(variables) > 2 and float(point.probability(joint)) > 0:
            own = (tuple(entry for entry in joint if entry[0][0] == variable) for variable in variables)
            parts = list(dict.fromkeys([*own, *(table for table in tables if set(table) < set(joint))]))
            if (fact := _tightest(system, point, joint, parts)) is not None and not point.meets(fact):
                return fact
    return None


def _tightest(system: System, point: Point, joint: Table, parts: list[Table]) -> Fact | None:
    sources, frame = system.prover.sources(), system.frame
    readers: dict[str, dict[int, int]] = {}
    for n, part in enumerate(parts):
        for source in (source for (variable, _), _ in part for source in sources[variable]):
            readers.setdefault(source, {})[n] = -1
    rows = [*(lp.Row(form, 1) for form in readers.values()), *(lp.Row({n: 1}) for n in range(len(parts)))]
    logarithms = [round(1000 * math.log(float(point.probability(part)))) for part in parts]
    best = lp.Program([], {}, rows).minimise(dict(enumerate(logarithms)))
    assert isinstance(best, lp.Optimum)
    counts, power = integers(best.values.get(n, Fraction(0)) for n in range(len(parts)))
    if not 1 < power <= MOST_POWER:  # whole weights say only what the frame's independences do
        return None
    powers = [(lone(frame.unknown(part)), count) for part, count in zip(parts, counts, strict=True) if count]
    return system.prover.finner(lone(frame.unknown(joint)), power, powers)
