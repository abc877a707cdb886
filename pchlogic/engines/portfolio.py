"""Solving one system of polynomial signs: linear programming first, then the non-linear engines in turns.

Whatever the frame demands beyond the signs is added lazily, as in a cutting-plane method: a solution is
tested against it, and the system is solved again with the demands that were broken.
"""

import functools
import inspect
import itertools
import math
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines import structure
from pchlogic.engines.linear import instruments
from pchlogic.engines.linear.duality import Linear, Peak, is_linear
from pchlogic.engines.linear.echelon import simplified
from pchlogic.engines.polynomial import finner, inflation, quadratics, vanishing
from pchlogic.engines.registry import working
from pchlogic.engines.system import (
    Engine,
    Outcome,
    Point,
    System,
    by_sign,
    degree,
    has_equation,
    has_non_linear_inequality,
)
from pchlogic.engines.tasks import NotApplicable, Task, attempt, once, patiently, race, seconded
from pchlogic.kernel import budget
from pchlogic.kernel.core import Root
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import Poly, lone, unknowns
from pchlogic.kernel.rules import Fact
from pchlogic.kernel.theory import Data

# By their names in `registry.py`, and imported on first use. Those that give certificates or rational
# witnesses come before Z3.
NON_LINEAR = {
    "numeric": "numeric.multistart:solve",
    "products": "polynomial.products:refute",
    "boxes": "polynomial.boxes:refute",
    "z3": "solver.semialgebraic:solve",
}
# Elimination comes before those, because it does best on the tables as the question wrote them.
ALGEBRA = ("elimination", "polynomial.elimination:solve")

LOCAL_FROM = (
    8  # non-linear signs, beyond which a linear program over all tables costs more than a local proof
)
INSTRUMENTS_FIRST = 3_000_000  # steps for the linear independences, before the non-linear engines have all
SMALL = 60  # unknowns
BRIEF, QUICK = 8_000, 50_000  # steps
BEFORE_BOXES = 150_000  # steps of the other engines on a bound, before branch and bound gets most
FITS = 3  # efforts at fitting latents of one size
NEAR = Fraction(1, 1000)  # how far from an end that is only approached its witness stays


def solve(system: System, reduced: bool = False) -> Task[Outcome]:
    """A contradiction, or a point that meets the signs and the demands of the frame."""
    if not reduced and sum(degree(f.sign.poly) > 1 for f in system.signs) > LOCAL_FROM:
        near_goal = pkgutil.resolve_name(f"{__package__}.polynomial.elimination:near_goal")
        if isinstance(proof := once("local-elimination", lambda: near_goal(system)), Fact):
            return proof
    system = vanishing.parted(system).plus(_roots(system))
    frame = system.frame
    if not reduced and frame.diagram is not None and frame.diagram.latents:
        system = system.plus(once("inflation", lambda: list(finner.stated(system)) or None) or ())
    if reduced or not frame.theory.says(Data) or frame.theory.single_world or not structure.has_gaps(system):
        return (yield from _lazily(system, reduced))
    return (yield from seconded(_lazily(system, reduced), _with_instruments(system), 1, 1, INSTRUMENTS_FIRST))


def _lazily(system: System, reduced: bool) -> Task[Outcome]:
    while True:
        outcome = yield from _convex(system)
        if isinstance(outcome, Point) and not system.rational:
            outcome = None  # a linear program reads an irrational constant as a free unknown
        if outcome is None and not reduced:
            yield
            outcome = yield from _non_linear(system)
        if outcome is None:
            outcome = yield from race([_engine(system, *entry) for entry in NON_LINEAR.items()])
        if not isinstance(outcome, Point) or structure.keeps(outcome):
            return outcome
        if outcome.frame.diagram is not None:
            yield
        system = system.plus((yield from patiently("encoding", _defects(system, outcome))))


def _non_linear(system: System) -> Task[Outcome]:
    """A small system without an aim first gets the quick attempts that settle most of its kind."""
    if system.aim is None and _has_second_moments(system):
        jensen = pkgutil.resolve_name(f"{__package__}.polynomial.means:by_jensen")
        if isinstance(proof := once("squares", lambda: jensen(system)), Fact):
            return proof
    small = system.aim is None and len(system.unknowns) <= SMALL and not structure.has_gaps(system)
    substitution = _substituted(system)
    if small and (found := next(filter(None, _quick(system, substitution)), None)) is not None:
        return found
    if inspect.getgeneratorstate(substitution) == inspect.GEN_CLOSED:  # it has given up
        substitution = race([])
    others = [_simplified(system), _completed(system)]
    if small and _inequalities(system):
        return (yield from race([substitution, *others, _engine(system, *ALGEBRA, QUICK)], [1, 4, 1, 8]))
    tasks = [_engine(system, *ALGEBRA), *others, substitution]
    rest = race(tasks, [1, 1, 1, 0.5 if _inequalities(system) else 2])
    return (yield from seconded(rest, _boxed(system), BEFORE_BOXES, 0.3) if system.aim else rest)


def _quick(system: System, substitution: Task[Outcome]) -> Iterator[Outcome | None]:
    """What each attempt gives. Elimination suits equations; urns and substitution suit inequalities."""
    from pchlogic.engines.numeric import multistart as numeric  # brings in numpy

    def eliminated(steps: int) -> Outcome | None:
        return once(ALGEBRA[0], lambda: _loaded(ALGEBRA[1])(system, 0), steps)

    def substituted() -> Outcome | None:
        try:
            next(substitution)
        except StopIteration as stop:
            outcome: Outcome | None = stop.value
            return outcome
        except (budget.GaveUp, OverflowError):
            budget.tick(0)
        return None

    # A diagram that parts the tables into blocks makes them independent, which amounts to equations.
    parted = len(system.blocks) > 1 and system.frame.theory.diagram is not None
    if inequalities := has_non_linear_inequality(system) and not parted:
        yield eliminated(BRIEF if _inequalities(system) else 2 * BRIEF)
        yield once("numeric", lambda: numeric.briefly(system), QUICK)
        yield substituted()
        found = once("numeric", lambda: numeric.search(system, int(has_equation(system))), 3 * QUICK)
    else:
        yield eliminated(QUICK)
        found = once("numeric", lambda: numeric.search(system, 0), QUICK)
    if found is numeric.Irrational.PROBABLY:
        # A proof has time to come with a certificate, so only a solution counts here.
        solved = once("z3", lambda: _loaded(NON_LINEAR["z3"])(system, 0), QUICK)
        yield solved if isinstance(solved, Point) else None
    else:
        yield found
    if not parted:
        yield eliminated(QUICK) if inequalities else substituted()


def _defects(system: System, point: Point) -> Callable[[int], list[Fact]]:
    return lambda _: structure.defects(system, point)


def _with_instruments(system: System) -> Task[Outcome]:
    """What linear programs settle once they have the independences that are linear."""
    for most in instruments.ROWS:
        outcome = yield from _convex((yield from _linearised(system, most)))
        if outcome is None:
            break
        if not isinstance(outcome, Point) or (system.rational and structure.keeps(outcome)):
            return outcome
        yield
    raise NotApplicable


def _linearised(system: System, most: int) -> Task[System]:
    return patiently("instruments", lambda _: instruments.linearised(system, most))


def relaxed(system: System, most: int) -> Task[Outcome]:
    """A contradiction, or the peak of the aim under the linear signs and so many linear independences."""
    if (absurd := system.contradiction()) is not None:
        return absurd
    system = yield from _linearised(system, most)
    if system.aim is None:
        raise NotApplicable
    linear, inside = _linear(system, system.aim.sign.poly)
    if isinstance(inside, Fact):
        return inside
    peak = yield from _peak(linear, inside, system.aim.sign.poly)
    if peak is None or peak.value is None:
        raise NotApplicable
    return peak.point if peak.value > 0 else system.prover.absurd(system.add(peak.proof(), system.aim))


def inflating(system: System) -> Task[Outcome]:
    """`solve`, with those inequalities of independent latents added that its points break."""
    while isinstance(outcome := (yield from solve(system)), Point):
        cuts = yield from _cuts(system, outcome)
        if not cuts:
            break
        system = system.plus(cuts)
        yield
    return outcome


def _cuts(system: System, point: Point) -> Task[list[Fact]]:
    return patiently("inflation", lambda _: inflation.cuts(system, point))


def latents(system: System, patient: bool = False) -> Task[Outcome]:
    """A witness with independent latents, or nothing."""
    from pchlogic.engines.latents.fitting import solve as fit  # on first use, like the other engines

    return (yield from fit(system, patient))


def more_latents(system: System) -> Task[Outcome]:
    return latents(system, patient=True)


def fitting(system: System) -> Task[Outcome]:
    """For a restriction of the theory, where a proof would show nothing: the numeric search alone."""
    if (absurd := system.contradiction()) is not None:
        return absurd
    if not system.signs:
        return Point(system.frame, [])

    def fit(effort: int) -> Outcome | None:
        if effort >= FITS:
            raise NotApplicable
        return _loaded(NON_LINEAR["numeric"])(system, effort)

    return (yield from patiently("small-latents", fit))


def _simplified(system: System) -> Task[Outcome]:
    full = system.plus(structure.demands(system))
    system = yield from patiently("encoding", lambda _: simplified(full), 500_000)
    return (yield from solve(system, reduced=True))


def _roots(system: System) -> list[Fact]:
    """What defines the irrational constants."""
    prover = system.prover
    facts = (prover.root(lone(x)) for x in system.unknowns if isinstance(system.frame.meanings[x], Root))
    return [prover.part(fact, n) for fact in facts for n in range(3)]


def _completed(system: System) -> Task[Outcome]:
    """With the linear equations that a sum of squares amounts to."""
    if not any(map(quadratics.has_square, system.signs)):
        raise NotApplicable
    return (yield from solve((yield from patiently("squares", lambda _: quadratics.completed(system)))))


def _has_second_moments(system: System) -> bool:
    """Whether a quotient is squared, or has a square in its numerator."""
    quotients = {x: m for x in system.unknowns if isinstance(m := system.frame.meanings[x], Quotient)}
    monomials = (monomial for fact in system.signs for monomial in fact.sign.poly)
    return any(power == 2 for each in quotients.values() for _, power in each.powers) or any(
        x == y and x in quotients for monomial in monomials for x, y in itertools.pairwise(monomial)
    )


def _inequalities(system: System) -> bool:
    """Whether it has no aim or root, and what is not linear is inequalities and the quotients it names."""
    non_linear = [fact.sign for fact in system.signs if degree(fact.sign.poly) > 1]
    plain = any(s.relation == "=" and all(map(system.frame.table, unknowns(s.poly))) for s in non_linear)
    return system.aim is None and system.rational and not plain and any(">" in s.relation for s in non_linear)


def _substituted(system: System) -> Task[Outcome]:
    from pchlogic.engines.polynomial import substitution  # on first use, like the other engines

    return (yield from substitution.solve(system))


def _boxed(system: System) -> Task[Outcome]:
    from pchlogic.engines.polynomial import boxes  # on first use, like the other engines

    return (yield from boxes.with_few_axes(system))


def _engine(system: System, name: str, place: str, steps: int | None = None) -> Task[Outcome]:
    return (yield from patiently(name, functools.partial(_loaded(place), system), steps))


def _loaded(place: str) -> Engine:
    engine: Engine = pkgutil.resolve_name(f"{__package__}.{place}")
    return engine


def _convex(system: System) -> Task[Outcome | None]:
    """What linear programs settle: the linear signs, and one more that is linear or multilinear."""
    if (absurd := system.contradiction()) is not None:
        return absurd
    try:
        linear, inside = _linear(system)
    except NotApplicable:
        return None
    if isinstance(inside, Fact):
        return inside
    point = inside
    rest = [f for f in system.signs if f is system.aim or (not is_linear(f) and not inside.meets(f))]
    for fact in (fact for fact in rest if fact.sign.relation in (">", ">=")):
        peak = yield from _peak(linear, inside, fact.sign.poly)
        if peak is None:
            continue
        if peak.value is not None and (peak.value < 0 or (peak.value == 0 and fact.sign.relation == ">")):
            return system.prover.absurd(system.add(peak.proof(), fact))
        near = _inside(system, peak, inside)
        if near is not None:
            return near
    broken = [fact for fact in system.signs if not point.meets(fact)]
    if not broken and system.aim is None:
        return point
    nonzero = next((f for f in system.signs if f.sign.relation == "!=" and degree(f.sign.poly) < 2), None)
    if nonzero is None or any(f.sign.relation == "=" for f in broken):
        return None
    nonzero = next((f for f in broken if f.sign.relation == "!=" and degree(f.sign.poly) < 2), nonzero)
    if nonzero not in broken and any(degree(fact.sign.poly) > 1 for fact in system.signs):
        return None
    others = replace(system, signs=tuple(fact for fact in system.signs if fact is not nonzero))
    return (yield from by_sign(system, nonzero, lambda side: solve(others.plus([side]))))


def _linear(system: System, aim: Poly | None = None) -> tuple[Linear, Point | Fact]:
    """The program of the linear signs but for the aim, and a solution or a contradiction."""
    facts = [fact for fact in system.signs if is_linear(fact) and fact is not system.aim]
    with working("lp") as work:
        linear = Linear(system.prover, facts, system.unknowns)
        inside = linear.solve(aim)
        work.results += 1
    return linear, inside


def _peak(linear: Linear, inside: Point, poly: Poly) -> Task[Peak | None]:
    """None unless the polynomial is linear, or multilinear with few enough vertices."""
    if degree(poly) < 2:
        return attempt("lp", lambda: linear.maximise(poly), math.inf)
    from pchlogic.engines.linear import multilinear  # brings in numpy

    try:
        return (
            yield from patiently("vertices", lambda _: [multilinear.maximise(linear, inside, poly)], 200_000)
        )[0]
    except (budget.TooLarge, NotApplicable):
        return None


def _inside(system: System, peak: Peak, inside: Point) -> Point | None:
    """The peak if it is a solution, or else a solution on the way from it to a point inside."""
    endless = peak.value is None and all(is_linear(f) or f.sign.relation == "!=" for f in system.signs)
    if all(map(peak.point.meets, system.signs)) and not endless:
        return peak.point
    if not all(peak.point.meets(fact) for fact in system.signs if fact.sign.relation == "="):
        return None
    top = peak.point
    convex = all(_lasting(system, fact) for fact in system.signs if fact is not system.aim)
    if system.frame.diagram is None:
        top, inside = (replace(point, laws=[structure.coupled(point.laws)]) for point in (top, inside))
    convex &= all(structure.free(system.frame, law[0][1]) for law in top.laws)
    share = NEAR if system.aim else Fraction(1, 2)
    for _ in range(8):
        near = top.toward(inside, share)
        if all(map(near.meets, system.signs)):
            # With the same units as `near`, the limit gets the same causal order.
            limit = replace(top.toward(inside, Fraction(0)), ray=top.ray if endless else None)
            return replace(near, limit=limit if convex else None)
        share = share / 2 if share > Fraction(1, 8) else share * share
    return None


def _lasting(system: System, fact: Fact) -> bool:
    """Whether a sign that holds at one mixture of two points holds at almost all nearer the first."""
    poly, relation = fact.sign.poly, fact.sign.relation
    return degree(poly) < 2 or relation == "!=" or (relation != "=" and system.frame.nonnegative(poly))
