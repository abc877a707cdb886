"""The lower side of `collapses( )`, spelled out as probabilities, and what a formula grants beside it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TypeAlias

from pchlogic.engines.symbolic.fibres import Chain
from pchlogic.kernel import budget
from pchlogic.kernel.layers import MOST_TERMS, Lower, determined, interventional_terms
from pchlogic.kernel.theory import Theory
from pchlogic.models.elaboration import core_sources, core_term
from pchlogic.syntax.ground import bindings, free_symbols, ground
from pchlogic.syntax.outcomes import demanded
from pchlogic.syntax.tree import (
    Collapses,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Joint,
    Outcome,
    Prob,
    conjunction,
    has_collapses,
    walk,
)

Given: TypeAlias = int | tuple[Joint, ...]


def chains(theory: Theory, given: Given) -> list[Chain]:
    """Each entry, after those of its margins that end where a causal order leaves a confounded component.

    The distributions have no conditions.
    """
    if given == 2:
        return [[term] for term in interventional_terms(theory, tuple(theory.domains))]
    joints = (Joint(tuple(map(Outcome, theory.domains))),) if isinstance(given, int) else given
    found: list[Chain] = []
    for chain in (chain for joint in joints for chain in _chains(theory, joint)):
        found.append(chain)
        budget.fit(len(found), MOST_TERMS, "probabilities to compare")
    return found


def _chains(theory: Theory, joint: Joint) -> Iterator[Chain]:
    columns, domains, ends = list(joint.columns), theory.domains, []
    if theory.diagram is not None:
        diagram = theory.diagram.mutilated(into=[variable for variable, _ in joint.do])
        columns.sort(key=lambda column: diagram.rank[_outcome(column).variable])
        home = {variable: district for district in diagram.districts() for variable in district}
        groups = [home[_outcome(column).variable] for column in columns]
        ends = [
            n
            for n in range(1, len(columns))
            if groups[n - 1] != groups[n] and all(isinstance(later, Outcome) for later in columns[n:])
        ]

    def tests(part: Expr) -> list[Expr]:
        values = domains[part.variable] if isinstance(part, Outcome) else ()
        return [Compare("=", part, Const(value)) for value in values] or [part]

    for binding in bindings(joint.carrier, domains):
        for row in itertools.product(*map(tests, columns)):
            links = (Prob(conjunction(row[:n]), None, joint.do) for n in (*ends, len(row)))
            yield [core_term(ground(link, domains, binding)) for link in links]


def _outcome(column: Expr) -> Outcome:
    outcome = column.left if isinstance(column, Compare) else column
    assert isinstance(outcome, Outcome)
    return outcome


def premises(formula: Expr, node: Collapses) -> Iterator[Expr]:
    """Closed formulas without `collapses( )` under which the formula turns on this one, or may do so."""
    if not isinstance(formula, Connective):
        return
    parts = formula.operands
    for place in itertools.islice((n for n, part in enumerate(parts) if node in walk(part)), 1):
        truth = formula.connector != "or" and (formula.connector, place) != ("implies", 0)
        said = (each for other in (*parts[:place], *parts[place + 1 :]) for each in demanded(other, truth))
        yield from (each for each in said if not (has_collapses(each) or free_symbols(each)))
        yield from premises(parts[place], node)


def core_lower(given: Given, domains: Domains) -> Lower:
    return given if isinstance(given, int) else core_sources(given, domains)


def unconditional(given: Given, theory: Theory) -> tuple[Given, Given]:
    """Distributions without conditions that say no more than these, and others that say no less."""
    if isinstance(given, int):
        return given, given
    less, more = ([joint for joint in given if not joint.given] for _ in range(2))
    for joint in (joint for joint in given if joint.given):
        margin, whole = Joint(joint.given, (), joint.do), Joint(joint.given + joint.columns, (), joint.do)
        known = core_sources(less, theory.domains)
        if all(determined(chain[-1], known) for chain in _chains(theory, margin)):
            less.append(whole)
            more.append(whole)
        else:
            more += [margin, whole]
    return tuple(less), tuple(more)
