"""What a written model with real variables must meet: a law for its noise, and the theory around it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pchlogic.errors import Span
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.gaussian.families import precedences, with_arcs
from pchlogic.models.gaussian.functions import (
    ONE,
    Field,
    Matrix,
    as_real,
    echelon,
    swept,
    vanishes,
)
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.systems import System, system_of
from pchlogic.models.parameters import signs
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Agrees, Assumption, Holds, Markovian, Order, Theory
from pchlogic.models.valuation import Undefined, evaluate, holds
from pchlogic.syntax.ground import fix
from pchlogic.syntax.tree import OWN, Agreement, Const, Expr, Formula, If, is_formula, variables

WRITTEN = " "  # the name under which the model of an `agrees` is read


def pivots(matrix: Matrix) -> Iterator[Real]:
    """A symmetric matrix is positive semidefinite exactly when none of these is negative."""
    while matrix:
        if vanishes(pivot := matrix[0][0]):
            yield from (as_real(-entry * entry) for entry in matrix[0][1:] if entry)
        yield as_real(pivot)
        matrix = swept(matrix)


def variances(covariance: Sequence[Sequence[Real]]) -> list[Real]:
    """Of each variable given the earlier ones, or else a negative number."""
    numbers = Field()
    return list(pivots([list(map(numbers.real, row)) for row in covariance]))


def parameters_of(model: Model) -> Model:
    """The model without its variables."""
    return replace(model, domains={}, noise=(), mechanisms={})


def value_in(model: Model, term: Expr) -> Real | None:
    """None where it is undefined. A formula is 1 if it holds for all values of its symbols, and else 0."""
    system = system_of(model, Field())
    try:
        moments = Moments(system.numbers, {OWN: system}, model.domains)
        plain = If(moments.closed(term), Const(1), Const(0)) if is_formula(term) else moments.plain(term)
        return evaluate(parameters_of(model), plain, strict=True)
    except Undefined:
        return None


def has_premises(theory: Theory) -> bool:
    """Whether it says more than its diagram and its orders."""
    return theory.says(Holds) or theory.says(Agrees) or theory.faithful


def stated(assumption: Assumption, moments: Moments, model: str = OWN) -> Formula | None:
    """What it says of the parameters; None if it speaks of the diagram, or holds at full rank."""
    if isinstance(assumption, Agrees):
        systems = {**moments.systems, WRITTEN: system_of(assumption.model, moments.numbers)}
        both = Moments(moments.numbers, systems, moments.domains)
        formula = both.plain(Agreement(model, WRITTEN, assumption.layer))
        for name, value in systems[model].values.items():  # its parameters are those of the theory
            formula = fix(formula, name, value)
        return formula
    return moments.closed(assumption.formula, model) if isinstance(assumption, Holds) else None


def tests(model: Model, theory: Theory) -> Iterator[tuple[Callable[[], str | None], Span | None]]:
    """Each gives the cause if the model breaks the statement in that place."""
    if theory.diagram is None and not theory.assumptions:
        return
    system = system_of(model, Field())
    own, moments = _whole_diagram(model, system), Moments(system.numbers, {OWN: system}, model.domains)

    def edges(allowed: Diagram) -> str | None:
        arrows = (f"{b} depends on {a}" for a, b in own.arrows if a not in allowed.parents[b])
        arcs = (f"{a} and {b} are confounded" for a, b in own.arcs if a not in allowed.siblings[b])
        return next(itertools.chain(arrows, arcs), None)

    def meets(said: Assumption) -> str | None:
        if isinstance(said, Markovian):
            return edges(Diagram(own.nodes, own.arrows))
        if isinstance(said, Order):
            return (
                None if Diagram(own.nodes, (*own.arrows, *precedences(theory))).acyclic else "no order fits"
            )
        try:
            true = holds(parameters_of(model), stated(said, moments) or Const(1), strict=True)
        except Undefined:
            return "this is undefined in it"
        return None if true else "this is false in it"

    if theory.diagram is not None:
        yield partial(edges, with_arcs(theory.diagram)), next(iter(theory.diagram_spans), None)
    yield from ((partial(meets, each), each.span) for each in theory.assumptions)


def has_full_rank(model: Model) -> bool:
    """Whether its errors are normal, and shown to have full rank for all values of the parameters."""
    if degenerate(model, tuple(model.domains)):
        return False
    system = system_of(model, Field())
    matrix = (
        []
        if system.regular or not model.parameters
        else system.covariances([{v: ONE} for v in model.domains])
    )
    return all(signs(pivot, model.parameters) == {1} for pivot in pivots(matrix))


def degenerate(model: Model, names: Sequence[str]) -> bool:
    """Whether the errors of these variables are not normal, or lack full rank whatever the parameters are."""
    system = system_of(model, Field())
    if any(key is not None for v in names for key in system.offsets[v]):
        return True
    matrix = system.covariances([{v: ONE} for v in names]) if not system.regular else []
    return len(echelon(matrix, len(matrix))[1]) < len(matrix)


def _whole_diagram(model: Model, system: System) -> Diagram:
    """With the discrete variables, and an arc wherever two mechanisms read one block of discrete noise."""
    arrows, arcs = dict.fromkeys(system.diagram.arrows), dict.fromkeys(system.diagram.arcs)
    if system.discrete is not None:
        reads = {v: variables(f) for v, f in model.mechanisms.items()}
        arrows |= {(p, v): None for v in reads for p in reads[v] if p in system.discrete.domains}
        for block in system.discrete.noise:
            readers = [v for v in model.domains if set(block.names) & set(reads[v])]
            arcs |= {(a, b): None for a, b in itertools.combinations(readers, 2) if (b, a) not in arcs}
    return Diagram(tuple(model.domains), tuple(arrows), tuple(arcs))


def diagram_of(model: Model) -> Diagram:
    return _whole_diagram(model, system_of(model, Field()))
