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
from pchlogic.engines.identification.ignorability import adjustment
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.margins import by_world
from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import as_stated, treatments
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Extremum, Mean, Operation, Outcome, Product, Quantity, Rational, Sum, Term
from pchlogic.kernel.quantities import inputs, is_event, summands
from pchlogic.models.elaboration import core_term
from pchlogic.models.quotation import quoted
from pchlogic.models.theory import Data, Holds, Theory
from pchlogic.syntax import tree
from pchlogic.syntax.ground import ground_anywhere

_ALGEBRA = 1_000_000  # steps
_SETTINGS = 16  # of the instruments; each costs an identification, and a share of the risk


def sources_of(theory: Theory) -> list[Distribution]:
    return [each.distribution for each in theory.assumptions if isinstance(each, Data)]


def estimand_of(term: tree.Term, theory: Theory) -> Term | None:
    """By the diagram. It holds without positivity, for some laws in the place of undefined conditionals."""
    if theory.structure is None:
        stated = isinstance(term, tree.Prob | tree.Mean) and as_stated(
            term, sources_of(theory), theory.domains
        )
        return core_term(ground_anywhere(stated, theory.domains)) if stated else None
    problem, found = Problem.of(theory, term, sources_of(theory)), None
    with suppress(NoEstimand):
        diagram, found = problem.diagram, problem.estimand(problem.term)
        # Each factor adds an error, so the covariates had better make one, which they do if confounded.
        covariates = diagram.sort({*tree.variables(found)} - {*diagram.descendants(treatments(term))})
        if len(covariates) > 1:
            joined = replace(diagram, arcs=(*diagram.arcs, *itertools.pairwise(covariates)))
            found = replace(problem, diagram=joined).estimand(problem.term)
    return None if found is None else core_term(ground_anywhere(found, theory.domains))


def assumed_estimand(term: tree.Term, theory: Theory) -> Term | None:
    """By ignorability, or by the algebra of response types, as under monotonicity. The data are positive."""
    if theory.structure is None or not theory.says(Holds) or theory.parameters:
        return None
    sources = sources_of(theory)
    problem = Problem.of(theory.given(sources), term, sources)
    with suppress(budget.GaveUp, NoEstimand), budget.within(steps=_ALGEBRA):
        if found := adjustment(problem):
            return core_term(ground_anywhere(found, theory.domains))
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
    rest = tuple(factor for factor in factors if not isinstance(factor, Rational))
    rest = _with_covariates_moved(rest, theory)
    groups = by_world(rest) if all(map(is_event, rest)) else []
    ends: tuple[Term, Term] | None
    if len(groups) > 1:
        lows, highs = zip(*(_in_one_piece(group, theory) or (0, 1) for group in groups), strict=True)
        ends = Extremum("max", (0, Sum((*lows, 1 - len(lows))))), Extremum("min", highs)
    else:
        ends = _in_one_piece(rest[0] if len(rest) == 1 else Operation("*", rest), theory) if rest else (1, 1)
    if ends is None:
        return None
    low, high = ends if scale > 0 else reversed(ends)
    return Product((scale, low)), Product((scale, high))


def _with_covariates_moved(factors: tuple[Quantity, ...], theory: Theory) -> tuple[Quantity, ...]:
    """Into the one world that the others are in, where they have the same values."""
    worlds = {leaf.world for factor in factors for leaf in inputs(factor) if isinstance(leaf, Outcome)}
    if theory.structure is None or len(worlds := worlds - {core.Intervention()}) != 1:
        return factors
    world = worlds.pop()
    affected = theory.structure.descendants(name for name, _ in world.settings)
    return tuple(_moved(factor, world, affected) for factor in factors)


def _in_one_piece(quantity: Quantity, theory: Theory) -> tuple[Term, Term] | None:
    if (estimand := estimand_of(quoted(Mean(quantity)), theory)) is not None:
        return estimand, estimand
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
