"""Whether a model belongs to a theory. Every witness passes through here, so a doubt is a refusal."""

from __future__ import annotations

import graphlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import TypeAlias, assert_never

from pchlogic.errors import Span
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.confounding import dependence
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.models.inference.elimination import Row
from pchlogic.models.inference.worlds import worlds_of
from pchlogic.models.mechanisms import components, influences, restriction
from pchlogic.models.parameters import in_range, model_at, signs
from pchlogic.models.reals import calculate, is_zero, real_term
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Agrees, Assumption, Data, Holds, Markovian, Order, Positive, Theory
from pchlogic.models.valuation import Undefined, evaluate, holds, joint
from pchlogic.syntax.any_values import REAL, real_variables
from pchlogic.syntax.text import text, value_text
from pchlogic.syntax.tree import (
    Assignment,
    Domains,
    Formula,
    Outcome,
    Prob,
    Term,
    event,
    probability,
    settings,
)

Test: TypeAlias = Callable[[], str | None]  # gives the cause, if the model fails it


@dataclass(frozen=True)
class Breach:
    cause: str
    span: Span | None = None


def breach(model: Model, theory: Theory) -> Breach | None:
    """The first statement of the theory that the model breaks, or cannot be shown to meet."""
    for test, span in _tests(model, theory):
        try:
            cause = test()
        except budget.OutOfTime:
            raise
        except budget.GaveUp as doubt:
            cause = f"this cannot be shown to hold: {doubt}"
        if cause is not None:
            return Breach(cause, span)
    return None


def mismatch(domains: Domains, wanted: Domains) -> str | None:
    """Why `domains` does not give each wanted variable its wanted values."""
    for variable, values in wanted.items():
        if variable not in domains:
            return f"it has no variable {variable}"
        if set(domains[variable]) != set(values):
            if REAL in (domains[variable], values):
                return f"its {variable} is {'real' if domains[variable] is REAL else 'not real'}"
            own, other = (", ".join(map(value_text, each)) for each in (domains[variable], values))
            return f"its {variable} takes the values {{{own}}}, not {{{other}}}"
    return None


def _tests(model: Model, theory: Theory) -> Iterator[tuple[Test, Span | None]]:
    yield partial(_signature, model, theory), None
    if real_variables(model.domains):
        from pchlogic.models.gaussian.membership import tests

        yield from tests(model, theory)
        return
    if theory.diagram is not None:
        span = next(iter(theory.diagram_spans), None)
        yield partial(_arrows, model, theory.diagram), span
        yield partial(_unconfounded, model, theory.diagram, theory.single_world), span
    for assumption in theory.assumptions:
        yield partial(_assumption, model, assumption, theory), assumption.span


def _signature(model: Model, theory: Theory) -> str | None:
    for variable in model.domains:
        if variable not in theory.domains:
            return f"the theory has no variable {variable}"
    for each in theory.parameters:
        if each.name in model.values and not in_range(model.values[each.name], each):
            return f"its value of {each.name} is outside the parameter's range"
    return mismatch(model.domains, theory.domains)


def _assumption(model: Model, assumption: Assumption, theory: Theory) -> str | None:
    match assumption:
        case Holds(formula):
            return _formula(model, formula)
        case Data():
            return _data(model, assumption)
        case Positive():
            return _positive(model)
        case Markovian():
            return _unconfounded(model, Diagram(tuple(model.domains)), theory.single_world)
        case Agrees(other, layer):
            return mismatch(model.domains, other.domains) or _agrees(model, other, layer)
        case Order():
            said = theory.assumptions[: theory.assumptions.index(assumption) + 1]
            return _order(model, [a.variables for a in said if isinstance(a, Order)])
    assert_never(assumption)


def _arrows(model: Model, diagram: Diagram) -> str | None:
    for variable, parents in worlds_of(model).parents.items():
        for parent in parents:
            if parent not in diagram.parents[variable] and influences(model, parent, variable):
                return f"{variable} responds to {parent}, but the graph has no arrow {parent} -> {variable}"
    return None


def _unconfounded(model: Model, diagram: Diagram, single_world: bool) -> str | None:
    sides = dependence(model, diagram, single_world=single_world)
    if sides is None:
        return None
    left, right = (side[0] if len(side) == 1 else f"{{{', '.join(side)}}}" for side in sides)
    return f"{left} and {right} are confounded: their responses are not independent"


def _order(model: Model, orders: Sequence[Sequence[str]]) -> str | None:
    """One causal order must serve all the statements."""
    earlier = {variable: list(parents) for variable, parents in worlds_of(model).parents.items()}
    listed = [pair for variables in orders for pair in itertools.pairwise(variables)]
    while True:
        graph = {v: parents + [a for a, b in listed if b == v] for v, parents in earlier.items()}
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            arrows = [(a, b) for a, b in itertools.pairwise(error.args[1]) if (a, b) not in listed]
            if not arrows:
                return "this order contradicts an earlier one"
            idle = next(((a, b) for a, b in arrows if not influences(model, a, b)), None)
            if idle is None:
                return " and ".join(f"{b} responds to {a}" for a, b in arrows) + ", against this order"
            earlier[idle[1]].remove(idle[0])
        else:
            return None


def _formula(model: Model, formula: Formula) -> str | None:
    try:
        return None if holds(model, formula, strict=True) else "this is false in it"
    except Undefined as undefined:
        return f"this divides by {text(undefined.denominator)}, which is 0 in it"


def _agrees(model: Model, other: Model, layer: int) -> str | None:
    part = restriction(model, other.domains)
    if point := {
        each.name: model.values[each.name] for each in other.parameters if each.name in model.values
    }:
        other = model_at(other, point)
    clue = disagreement(part, other, layer)
    if clue is None:
        return None
    term = separating_term(part, other, clue)
    return _instead(term, evaluate(part, term), evaluate(other, term))


def _data(model: Model, data: Data) -> str | None:
    names = data.distribution.outcomes
    laws: dict[tuple[Assignment, tuple[str, ...]], dict[Row, dict[Row, Real]]] = {}
    for stratum in data.strata:
        budget.tick()
        given = tuple(variable for variable, _ in stratum.given)
        if (stratum.do, given) not in laws:
            world = settings(sorted(stratum.do))
            strata = laws[stratum.do, given] = {}
            for row, mass in joint(model, [Outcome(variable, world) for variable in given + names]).items():
                strata.setdefault(row[: len(given)], {})[row[len(given) :]] = mass
        law = laws[stratum.do, given].get(tuple(value for _, value in stratum.given), {})
        share = calculate("+", [Fraction(0), *law.values()])
        if 0 in signs(share, model.parameters):
            return f"{text(probability(stratum.given, do=stratum.do))} must be positive"
        for row, wanted in stratum.masses.items():
            if not is_zero(law.get(row, 0) - wanted * share):
                term = probability(zip(names, row, strict=True), stratum.given, stratum.do)
                return _instead(term, evaluate(model, term), wanted)
    return None


def _positive(model: Model) -> str | None:
    """P(v) is the product, over groups with no noise in common, of the chance that each responds with v."""
    worlds = worlds_of(model)
    network = worlds.network

    def gap(group: Sequence[str], fixed: Sequence[str]) -> Assignment | None:
        """Values of the group and of its `fixed` inputs that may have probability zero."""
        free = {n: network.free(model.domains.get(n) or network.ranges[worlds.noise(n)]) for n in fixed}
        nodes = dict(free)
        for variable in group:
            nodes[variable] = worlds.response(variable, nodes)
        choices = [model.domains.get(name) or network.ranges[node] for name, node in nodes.items()]
        law = worlds.masses(list(nodes.values()))
        if len(law) == math.prod(map(len, choices)) and not model.parameters:
            return None
        rows = itertools.product(*choices)
        row = next((r for r in rows if 0 in signs(law.get(r, Fraction(0)), model.parameters)), None)
        return None if row is None else tuple(zip(nodes, row, strict=True))

    def shared(variable: str) -> list[str]:
        own = (name for name in worlds.inputs[variable] if name in worlds.blocks)
        return [*worlds.parents[variable], *(n for n in own if len(worlds.readers[worlds.blocks[n]]) > 1)]

    for group in components(model):
        # It is enough that each variable's private noise can give every value, whatever else it reads.
        if len(group) > 1 and not any(gap([variable], shared(variable)) for variable in group):
            continue
        outside = dict.fromkeys(p for variable in group for p in worlds.parents[variable] if p not in group)
        if (row := gap(group, list(outside))) is not None:
            return f"{text(Prob(event(row)))} must be positive"
    return None


def _instead(term: Term, found: Real, wanted: Real) -> str:
    return f"{text(term)} is {text(real_term(found))} in it, not {text(real_term(wanted))}"
