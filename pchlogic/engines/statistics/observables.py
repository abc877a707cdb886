"""Terms over the data between which a mean lies in every model, whatever the numbers in the tables are.

They are its estimand if the diagram gives one. Otherwise Fréchet's (1935) inequalities part its worlds, and
each world gets the natural bounds of Robins (1989) and Manski (1990), at each value of the instruments.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.identification.candidates import rewritten, scopes
from pchlogic.engines.identification.ignorability import by_ignorability
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.margins import by_world
from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.engines.statistics.conditionals import records_in
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import as_stated, treatments
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Extremum, Mean, Operation, Outcome, Product, Quantity, Rational, Sum, Term
from pchlogic.kernel.quantities import demands, inputs, is_event, summands, value_of
from pchlogic.models.elaboration import core_term
from pchlogic.models.quotation import quoted
from pchlogic.models.theory import Data, Holds, Theory
from pchlogic.syntax import tree
from pchlogic.syntax.ground import ground_anywhere

_ALGEBRA = 1_000_000  # steps
_STRATA = range(1_200, 25_001)  # that an estimand may have; each takes a millisecond or two
_VALUES = 12  # of outcomes that are compared across worlds; each costs a share of the risk
_SETTINGS = 16  # of the instruments; each costs an identification, and a share of the risk


def sources_of(theory: Theory) -> list[Distribution]:
    return [each.distribution for each in theory.assumptions if isinstance(each, Data)]


def estimand_of(term: tree.Term, theory: Theory) -> Term | None:
    """It holds without positivity, for some laws in the place of undefined conditionals."""
    found = _by_diagram(term, theory) or by_ignorability(theory, term, sources_of(theory))
    if found is None or _has_too_many_strata(found, theory):
        return None
    return core_term(ground_anywhere(found, theory.domains))


def _has_too_many_strata(estimand: tree.Term, theory: Theory) -> bool:
    """With under four records to a stratum, the natural bounds are about as narrow, and far quicker."""
    summed = {s.variable for node in tree.walk(estimand) if isinstance(node, tree.Bind) for s in node.symbols}
    records = max((records_in(each) for each in theory.assumptions if isinstance(each, Data)), default=0)
    strata = math.prod(len(theory.domains[name]) for name in summed)
    return strata > min(max(records // 4, _STRATA[0]), _STRATA[-1])


def _by_diagram(term: tree.Term, theory: Theory) -> tree.Term | None:
    if theory.structure is None:
        if isinstance(term, tree.Prob | tree.Mean):
            return as_stated(term, sources_of(theory), theory.domains)
        return None
    problem, found = Problem.of(theory, term, sources_of(theory)), None
    with suppress(NoEstimand):
        diagram, found = problem.diagram, problem.estimand(problem.term)
        # Each factor adds an error, so the covariates had better make one, which they do if confounded.
        covariates = diagram.sort({*tree.variables(found)} - {*diagram.descendants(treatments(term))})
        if len(covariates) > 1:
            joined = replace(diagram, arcs=(*diagram.arcs, *itertools.pairwise(covariates)))
            found = replace(problem, diagram=joined).estimand(problem.term)
    return found


def assumed_estimand(term: tree.Term, theory: Theory) -> Term | None:
    """By the algebra of response types, as under monotonicity. The data are positive."""
    if theory.structure is None or not theory.says(Holds) or theory.parameters:
        return None
    sources = sources_of(theory)
    problem = Problem.of(theory.given(sources), term, sources)
    with suppress(budget.GaveUp, NoEstimand), budget.within(steps=_ALGEBRA):
        for keep in scopes(problem)[:1]:
            if equal := rewritten(problem, keep):
                return estimand_of(equal, theory)
    return None


def between(mean: Mean, theory: Theory) -> tuple[Term, Term] | None:
    """None where not even the mean's form bounds it."""
    if (estimand := estimand_of(quoted(mean), theory)) is not None:
        return estimand, estimand
    parts = [_product(factors, theory) for factors in summands(mean.quantity)]
    if len(found := [part for part in parts if part]) < len(parts):
        return None
    return Sum(tuple(low for low, _ in found)), Sum(tuple(high for _, high in found))


def _product(factors: Sequence[Quantity], theory: Theory) -> tuple[Term, Term] | None:
    scale = math.prod(factor for factor in factors if isinstance(factor, Rational))
    rest = _with_covariates_moved(tuple(each for each in factors if not isinstance(each, Rational)), theory)
    groups = by_world(rest) if all(map(is_event, rest)) else []
    ends: tuple[Term, Term] | None
    if len(groups) > 1:
        ends = _within_the_treated(groups, theory) or _frechet(
            [_in_one_piece(group, theory) or (0, 1) for group in groups], 1
        )
    else:
        ends = _in_one_piece(rest[0] if len(rest) == 1 else Operation("*", rest), theory) if rest else (1, 1)
    if ends is None:
        return None
    low, high = ends if scale > 0 else reversed(ends)
    return Product((scale, low)), Product((scale, high))


def _frechet(parts: Sequence[tuple[Term, Term]], whole: Term) -> tuple[Term, Term]:
    """For the meet of some events, all within one of probability `whole`."""
    lows, highs = zip(*parts, strict=True)
    return Extremum("max", (0, Sum((*lows, Product((1 - len(lows), whole)))))), Extremum("min", highs)


def _within_the_treated(groups: Sequence[Quantity], theory: Theory) -> tuple[Term, Term] | None:
    """Fréchet's bounds among the units with the actual treatment and covariates that the event asks for."""
    leaves = [leaf for group in groups for leaf in inputs(group) if isinstance(leaf, Outcome)]
    treated = {name for leaf in leaves for name, _ in leaf.world.settings}
    later = set(theory.structure.descendants(treated) if theory.structure else theory.domains) - treated
    shared = [
        Operation("=", test)
        for test in demands(*groups)[0]
        if not test[0].world.settings and test[0].variable not in later
    ]
    if not shared:
        return None
    found = [_identified(Operation("and", (*shared, *more)), theory) for more in [(), *zip(groups)]]
    if len(known := [each for each in found if each is not None]) < len(found):
        return None
    return _frechet([(each, each) for each in known[1:]], known[0])


def _identified(quantity: Quantity, theory: Theory) -> Term | None:
    """Its mean's estimand. With an experiment, E[Y_0; X=1] is E[Y_0] - E[Y; X=0] (Tian and Pearl 2000)."""
    if (estimand := estimand_of(quoted(Mean(quantity)), theory)) is not None:
        return estimand
    factors = quantity.operands if isinstance(quantity, Operation) and quantity.operator == "*" else ()
    tests, others = demands(*factors or [quantity])
    for actual, value in tests if any(source.do for source in sources_of(theory)) else ():
        remaining = [(actual.variable, x) for x in theory.domains[actual.variable] if x != value]
        if actual.world.settings or len(remaining) != 1:
            continue
        rest = Operation("*", (*others, *(Operation("=", test) for test in tests if test != (actual, value))))
        if {leaf.world for leaf in inputs(rest) if isinstance(leaf, Outcome)} == {core.do(remaining)}:
            untreated = Operation("=", (actual, remaining[0][1]))
            seen = Operation("*", (untreated, _moved(rest, core.Intervention())))
            whole, part = (estimand_of(quoted(Mean(each)), theory) for each in (rest, seen))
            if whole is not None and part is not None:
                return Sum((whole, Product((-1, part))))
    return None


def _rectangles(event: Quantity, holds: bool, theory: Theory) -> Iterator[Term]:
    """Floors under the chance that an event about two outcomes has this truth value (Makarov 1981)."""
    one, other = leaves = [leaf for leaf in inputs(event) if isinstance(leaf, Outcome)]
    firsts, seconds = (theory.domains[leaf.variable] for leaf in leaves)
    partners = {
        b: tuple(a for a in firsts if bool(value_of(event, {one: a, other: b}.__getitem__)) == holds)
        for b in seconds
    }
    for side in filter(None, dict.fromkeys(partners.values())):
        sides = side, [b for b in seconds if {*side} <= {*partners[b]}]
        events = (
            Operation("or", tuple(Operation("=", (leaf, value)) for value in values))
            for leaf, values in zip(leaves, sides, strict=True)
        )
        yield Sum((-1, *((_in_one_piece(each, theory) or (0, 1))[0] for each in events)))


def _compares_worlds(quantity: Quantity, theory: Theory) -> bool:
    leaves = [leaf for leaf in inputs(quantity) if isinstance(leaf, Outcome)]
    is_pair = len(inputs(quantity)) == len({leaf.world for leaf in leaves}) == 2
    return is_pair and is_event(quantity) and all(len(theory.domains[o.variable]) <= _VALUES for o in leaves)


def _with_covariates_moved(factors: tuple[Quantity, ...], theory: Theory) -> tuple[Quantity, ...]:
    """Into the one world that the others are in, where they have the same values."""
    worlds = {leaf.world for factor in factors for leaf in inputs(factor) if isinstance(leaf, Outcome)}
    if theory.structure is None or len(worlds := worlds - {core.Intervention()}) != 1:
        return factors
    world = worlds.pop()
    affected = theory.structure.descendants(name for name, _ in world.settings)
    return tuple(_moved(factor, world, affected) for factor in factors)


def _in_one_piece(quantity: Quantity, theory: Theory) -> tuple[Term, Term] | None:
    if (estimand := _identified(quantity, theory)) is not None:
        return estimand, estimand
    if _compares_worlds(quantity, theory):
        inside, outside = (Extremum("max", (0, *_rectangles(quantity, h, theory))) for h in (True, False))
        return inside, Sum((1, Product((-1, outside))))
    least, most = enclosure(quantity, theory.domains)
    if not (isinstance(least, Fraction) and isinstance(most, Fraction)):
        return None
    return (
        Extremum("max", (least, *_natural(quantity, least, theory))),
        Extremum("min", (most, *_natural(quantity, most, theory))),
    )


def _natural(quantity: Quantity, otherwise: Fraction, theory: Theory) -> Iterator[Term]:
    """Its mean, with `otherwise` for the units that do not take the treatment by themselves."""
    leaves = [leaf for leaf in inputs(quantity) if isinstance(leaf, Outcome)]
    settings = {leaf.world.settings for leaf in leaves}
    if len(settings) != 1 or any(inputs(value) for _, value in next(iter(settings))):
        return
    treatment, read = dict(settings.pop()), {leaf.variable for leaf in leaves}
    if read & treatment.keys():
        return
    for world in map(core.do, _instruments(list(treatment), read, theory)):
        takes = Operation("and", tuple(Operation("=", (Outcome(v, world), x)) for v, x in treatment.items()))
        gain = Operation("*", (takes, Operation("+", (_moved(quantity, world), -otherwise))))
        if (estimand := estimand_of(quoted(Mean(gain)), theory)) is not None:
            yield Sum((otherwise, estimand))


def _instruments(treated: Sequence[str], read: set[str], theory: Theory) -> Iterator[core.Assignment]:
    """Settings of causes of the treatment that reach what is read only through it, the empty one first."""
    yield ()
    if (diagram := theory.structure) is not None:
        matter = {*diagram.mutilated(into=treated).ancestors(read), *treated}
        causes = diagram.sort({p for v in treated for p in diagram.parents[v]} - matter)
        yield from itertools.islice(core.assignments(causes, theory.domains), _SETTINGS if causes else 0)


def _moved(quantity: Quantity, world: core.Intervention, but: Container[str] = ()) -> Quantity:
    match quantity:
        case Outcome(variable) if variable not in but:
            return Outcome(variable, world)
        case Operation(operator, operands):
            return Operation(operator, tuple(_moved(operand, world, but) for operand in operands))
        case core.Lookup(operands, rows):
            return core.Lookup(tuple(_moved(operand, world, but) for operand in operands), rows)
    return quantity
