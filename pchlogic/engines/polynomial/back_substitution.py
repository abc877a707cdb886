"""From an elimination and a linear program over what it leaves, back to a solution of the whole system.

The free unknowns move along a path from the program's optimum inward, and the solved ones follow. All are
then rational functions of one small number, so whether solutions approach the optimum is decided exactly. It
costs a few linear programs, and one substitution into each sign.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.linear.duality import Linear, is_linear
from pchlogic.engines.polynomial.factors import coefficient
from pchlogic.engines.polynomial.inequalities import table_bounds
from pchlogic.engines.polynomial.triangular import TriangularSet
from pchlogic.engines.structure import free
from pchlogic.engines.system import Point, System
from pchlogic.kernel.polynomials import (
    Poly,
    Ratio,
    add,
    constant,
    factored,
    lone,
    plus,
    subtract,
    times,
    unknowns,
)
from pchlogic.kernel.quantities import RELATIONS
from pchlogic.kernel.rules import Fact

Path: TypeAlias = Mapping[int, Ratio]  # each unknown as a function of the step, which is unknown 0 there

STEPS = (Fraction(1, 10**3), Fraction(1, 10**6), Fraction(1, 10**12))


def back_substituted(system: System, chain: TriangularSet, linear: Linear, inside: Point) -> Point | None:
    """`inside` solves the linear facts. Where the system has an aim, only a best solution is of use."""
    peak, asked = inside, set()
    if system.aim is not None:
        if not is_linear(aim := system.aim) and not is_linear(aim := chain.reduced(aim)):
            return None
        peak = linear.maximise(aim.sign.poly).point
        asked = {x for block in system.blocks if set(block) & set(unknowns(aim.sign.poly)) for x in block}
    still = _followed(chain, {x: Ratio(_number(peak, x), {}) for x in system.unknowns})
    if still is not None and (point := _point(system, still, Fraction(0))) is not None:
        return point
    for line in _lines(system, chain, linear, peak, inside, asked) if asked else ():
        path = _followed(chain, line)
        if path is not None and _lawful(system, line, path) and all(_holds(f, path) for f in system.signs):
            limits = {x: _at(ratio, Fraction(0)) for x, ratio in path.items()}
            limit = Point(system.frame, [], values={x: v for x, v in limits.items() if v is not None})
            near = next(filter(None, (_point(system, path, step) for step in STEPS)), None)
            return near and replace(near, limit=None if None in limits.values() else limit)
    return None


def _lines(
    system: System, chain: TriangularSet, linear: Linear, peak: Point, inside: Point, asked: set[int]
) -> Iterator[Path]:
    """The other blocks keep pace with those that are asked about, or stay much nearer their least tables."""
    others = [x for x in system.unknowns if x not in asked and system.frame.table(x)]
    low = linear.maximise({(x,): -1 for x in others if x not in chain.solved}).point
    for start, pace in ((peak, 1), (low, 2)):
        ends = {x: (start, pace) if x in others else (peak, 1) for x in system.unknowns}
        yield {
            x: factored(add([constant(_number(end, x)), {(0,) * k: _number(inside, x) - _number(end, x)}]))
            for x, (end, k) in ends.items()
        }


def _followed(chain: TriangularSet, line: Path) -> Path | None:
    """With the solved unknowns worked out from the others; None if an initial is 0."""
    path = dict(line)
    for x, solution in chain.solved.items():
        poly = solution.equation.sign.poly
        if any(other not in line for other in unknowns(poly)):  # a table that the system does not hold
            return None
        initial = _value(coefficient(poly, x)[1], line)
        if not initial.scale:
            return None
        path[x] = times([_value({m: -c for m, c in poly.items() if x not in m}, line), initial**-1])
    return path


def _lawful(system: System, line: Path, path: Path) -> bool:
    """Whether laws give the tables these values: a block either stays on the line, or is one distribution."""
    frame = system.frame
    for block in system.blocks:
        scopes = {tuple(cell for cell, _ in frame.table(x) or ()) for x in block}
        if frame.diagram is None or not free(frame, (cell for scope in scopes for cell in scope)):
            return False
        moved = any(_sum([path[x], times([Ratio(-1, {}), line[x]])]).scale for x in block)
        if moved and (
            len(scopes) > 1
            or not all(_holds(inequality, path) for inequality in table_bounds(system.prover, block))
        ):
            return False
    return True


def _point(system: System, path: Path, step: Fraction) -> Point | None:
    values = {x: value for x, ratio in path.items() if (value := _at(ratio, step)) is not None}
    if len(values) < len(path) or not all(
        map(Point(system.frame, [], values={**values}).meets, system.signs)
    ):
        return None
    pins = [system.prover.suppose(subtract(lone(x), constant(value)), "=") for x, value in values.items()]
    found = Linear(system.prover, pins).solve()
    return found if isinstance(found, Point) else None


def _holds(fact: Fact, path: Path) -> bool:
    """For all steps that are small enough."""
    above, below = _value(fact.sign.poly, path).sides()
    return RELATIONS[fact.sign.relation](above[min(above)] * below[min(below)] if above else 0, 0)


def _value(poly: Poly, path: Path) -> Ratio:
    return _sum([times([Ratio(c, {}), *map(path.__getitem__, monomial)]) for monomial, c in poly.items()])


def _sum(ratios: list[Ratio]) -> Ratio:
    return plus(ratios, lambda poly: poly)


def _at(ratio: Ratio, step: Fraction) -> Fraction | None:
    above, below = (sum(c * step ** len(m) for m, c in side.items()) for side in ratio.sides())
    return Fraction(above, below) if below else None


def _number(point: Point, unknown: int) -> Fraction:
    value = point.value(unknown)
    assert isinstance(value, Fraction)
    return value
