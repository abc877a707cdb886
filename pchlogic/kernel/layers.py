"""Which terms a layer or some distributions determine, and which few terms determine a layer."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from . import budget
from .core import (
    Assignment,
    Comparison,
    Division,
    Domains,
    Every,
    Exogenous,
    Formula,
    Intervention,
    Mean,
    Operation,
    Outcome,
    Parameter,
    Power,
    Product,
    Quantity,
    Sum,
    Term,
    Value,
    assignments,
    chance,
    children,
    do,
    probability,
)
from .diagram import Diagram, complete, linked
from .quantities import demands, inputs, summands
from .theory import Distribution, Joint, Positive, Source, Strata, Theory

MOST_TERMS = 20_000  # probabilities that are compared between two models

Lower: TypeAlias = int | Sequence[Source]


def determined(node: Term | Formula, lower: Lower) -> bool:
    """Whether, by its form, it has one value in any two models that agree on the lower."""
    match node:
        case Parameter(_, model):
            return model is None
        case Mean(quantity, model):
            return model == 0 and all(_within(factors, lower) for factors in summands(quantity))
        case Division(Mean(above, 0), Mean(below, 0)) if not isinstance(lower, int):
            if any(_is_conditional(above, below, source) for source in lower):
                return True
    return all(determined(child, lower) for child in children(node))


def _within(factors: Sequence[Quantity], lower: Lower) -> bool:
    read = [leaf for factor in factors for leaf in inputs(factor)]
    if lower == 3 or not read:
        return not any(map(_reads_noise, read))
    if isinstance(lower, int):
        world = _one_world(read)
        return world is not None and (lower == 2 or not world.settings)
    return any(not source.given and _holds(source, factors, read) for source in lower)


def _holds(source: Source, factors: Sequence[Quantity], read: Sequence[Outcome | Exogenous]) -> bool:
    """Whether the product is a weighted sum of the source's rows, each jointly with its condition."""
    if isinstance(source, Distribution):
        return _shows(source, read)
    tests, stratum = set(demands(*factors)[0]), {outcome for outcome, _ in source.given}
    rows = {*source.outcomes, *stratum, *(outcome for outcome, _ in source.part)}
    within = stratum.issuperset(read) or (rows.issuperset(read) and tests.issuperset(source.part))
    return within and tests.issuperset(source.given)


def _reads_noise(leaf: Outcome | Exogenous) -> bool:
    return isinstance(leaf, Exogenous) or any(
        _reads_noise(x) for _, to in leaf.world.settings for x in inputs(to)
    )


def _one_world(read: Sequence[Outcome | Exogenous]) -> Intervention | None:
    """The intervention of all these outcomes, if it is the same for all and sets only values."""
    worlds = {leaf.world if isinstance(leaf, Outcome) else None for leaf in read}
    world = worlds.pop() if len(worlds) == 1 else None
    return world if world and all(isinstance(to, Value) for _, to in world.settings) else None


def _shows(source: Distribution, read: Sequence[Outcome | Exogenous]) -> bool:
    """Whether these are variables of the distribution, all under one of its interventions."""
    world, names = _one_world(read), {leaf.variable for leaf in read if isinstance(leaf, Outcome)}
    if world is None or not names.issubset(source.variables):
        return False
    return dict(world.settings).keys() == dict(source.do).keys() and _fits(dict(world.settings), source.do)


def _fits(values: Mapping[str, Quantity], strata: Strata) -> bool:
    return all(name in values and fixed in (None, values[name]) for name, fixed in strata)


def _is_conditional(above: Quantity, below: Quantity, source: Source) -> bool:
    """Whether both are 0 outside one stratum of the distribution, whose probability then cancels."""
    factors = above.operands if isinstance(above, Operation) and above.operator == "*" else (above,)
    if isinstance(source, Joint):
        return _holds(source, factors, inputs(above)) and _holds(source, [below], inputs(below))
    stratum = {o.variable: value for o, value in demands(below)[0] if o.variable in dict(source.given)}
    within = set(stratum.items()) <= {(outcome.variable, value) for outcome, value in demands(*factors)[0]}
    return within and _fits(stratum, source.given) and _shows(source, [*inputs(above), *inputs(below)])


def positive(term: Term, theory: Theory, lower: Lower) -> bool:
    """Whether, by its form, it is positive in each model of the theory in which the distributions are."""
    match term:
        case int() | Fraction():
            return term > 0
        case Sum(parts) | Product(parts):
            return bool(parts) and all(positive(part, theory, lower) for part in parts)
        case Division(above, below):
            return positive(above, theory, lower) and positive(below, theory, lower)
        case Power(base):
            return positive(base, theory, lower)
        case Mean(quantity, 0):
            tests, others = demands(quantity)
            read: list[Outcome | Exogenous] = [outcome for outcome, _ in tests]
            if others or (world := _one_world(read)) is None:
                return not (others or tests)
            row = [*world.settings, *((outcome.variable, value) for outcome, value in tests)]
            if len(set(row)) > len(dict(row)) or any(value not in theory.domains[v] for v, value in row):
                return False
            sources = () if isinstance(lower, int) else [s for s in lower if isinstance(s, Distribution)]
            # P(y | do(x)) is at least P(x, y), and an event that holds a row of a stratum is at least that.
            return theory.says(Positive) or any(
                _shows(source, read)
                and all(fixed in (None, dict(row).get(v, fixed)) for v, fixed in source.given)
                for source in sources
            )
    return False


def agreement(joint: Joint, domains: Domains, first: int = 0, second: int = 1) -> Every:
    """P(a, c) P'(c) = P'(a, c) P(c), so a condition of probability zero in either model asks nothing.

    The events a are margins that grow by one outcome at a time. A first value is the rest, and is left out.
    """
    tests = [[(outcome, value) for value in domains[outcome.variable]] for outcome in joint.outcomes]
    budget.fit(math.prod(map(len, tests)), MOST_TERMS, "probabilities to compare")
    margins = (itertools.product(*tests[:n], last[1:]) for n, last in enumerate(tests))

    def side(row: Sequence[tuple[Outcome, Value]], own: int, other: int) -> Term:
        cell = probability((*row, *joint.part, *joint.given), own)
        return Product((cell, probability(joint.given, other))) if joint.given else cell

    events = itertools.chain([()] if joint.part else [], *margins)
    return Every(tuple(Comparison("=", side(a, first, second), side(a, second, first)) for a in events))


def equations(lower: Lower, domains: Domains) -> list[Formula]:
    """That models 0 and 1 agree on each `Joint` among the sources."""
    return [] if isinstance(lower, int) else [agreement(s, domains) for s in lower if isinstance(s, Joint)]


def interventional_terms(theory: Theory, variables: Sequence[str]) -> Iterator[Term]:
    """P(c | do(the other parents of C)) for each confounded set C of the variables.

    Each L2 term in these variables is a polynomial in those (Tian and Pearl 2002a).
    """
    diagram, count = _diagram(theory, variables), 0
    for district in _districts(diagram):
        for members in (c for n in range(len(district)) for c in itertools.combinations(district, n + 1)):
            budget.tick()
            if theory.diagram is None or len(diagram.districts(members)) == 1:
                outside = sorted({p for v in members for p in diagram.parents[v]} - set(members))
                for setting, row in itertools.product(rows(theory, outside), rows(theory, members)):
                    budget.fit(count := count + 1, MOST_TERMS, "interventional probabilities")
                    yield chance(row, setting)


def response_groups(theory: Theory) -> list[list[Outcome]]:
    """Each variable's responses to its parents, in groups that are independent. Their laws determine L3."""
    diagram = _diagram(theory, tuple(theory.domains))
    return [
        [Outcome(v, do(setting)) for v in group for setting in rows(theory, sorted(diagram.parents[v]))]
        for group in ([diagram.nodes] if theory.single_world else _districts(diagram))
    ]


def _diagram(theory: Theory, variables: Sequence[str]) -> Diagram:
    """Nodes come in the order of the domains."""
    nodes = tuple(variable for variable in theory.domains if variable in variables)
    return replace(theory.diagram.projection(nodes), nodes=nodes) if theory.diagram else complete(nodes)


def _districts(diagram: Diagram) -> list[list[str]]:
    return linked(diagram.nodes, lambda node: (node, *diagram.siblings[node]))


def rows(theory: Theory, variables: Sequence[str]) -> list[Assignment]:
    budget.fit(math.prod(len(theory.domains[v]) for v in variables), MOST_TERMS, "probabilities to compare")
    return list(assignments(variables, theory.domains))
