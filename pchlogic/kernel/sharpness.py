"""That a lower end is sharp. An upper end is the lower one of the negated term.

An end that is a number is reached by a witness, at least in the limit. One that is a function of the sources
must be reached whatever they are, so each model has to be turned into another that attains it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from .claims import Bound, Reweighting, Scope
from .core import (
    Comparison,
    Division,
    Every,
    Formula,
    Mean,
    Node,
    Parameter,
    Product,
    Sum,
    Term,
    difference,
    negated,
    probability,
    provisos,
    replaced,
    walk,
)
from .extremes import rays
from .layers import rows
from .membership import require_structure
from .reals import SMALL, closed, sign
from .rejection import require
from .theory import Holds, Joint, Markovian, Order, Range, Source, Theory
from .valuation import Valuation

Entailment = tuple[Scope, Sequence[Formula], Formula]  # where those hold, this one is defined and true


def is_numeric(bound: Bound, ends: Sequence[Term | None]) -> bool:
    return not bound.sources and all(closed(end) for end in ends if end is not None)


def sides(bound: Bound, ends: Sequence[Term | None]) -> list[tuple[Term, Term | None]]:
    """The term and its negation, each with its lower end."""
    lower, upper = ends
    return [(bound.term, lower), (negated(bound.term), None if upper is None else negated(upper))]


def reaches(point: Valuation, term: Term, end: Term | None) -> bool:
    """Whether the term is the end, or tends to it as the infinitesimal shrinks. None is minus infinity."""
    gap = point.value(term if end is None else difference(term, end))
    if end is None:
        return sign(gap) < 0 < sign(difference(Product((gap, gap, SMALL)), 1))
    return not sign(gap) or sign(difference(SMALL, Product((gap, gap)))) > 0


def attainment(bound: Bound, term: Term, end: Term, way: Reweighting) -> Iterator[Entailment]:
    """The limits can be met, and then the model counts, keeps the sources and attains the end."""
    scope, theory, model = bound.scope, bound.scope.theories[0], way.model
    plain = all(isinstance(each, Holds | Markovian | Order) for each in theory.assumptions)
    require(plain and len(scope.models) == 1 and not theory.parameters, "such models cannot be reweighted")
    require_structure(model, theory)
    assumed = [*scope.assumptions, *(each.formula for each in theory.assumptions if isinstance(each, Holds))]
    given, tops = (*bound.conditions, *provisos(term, end)), tuple(top for _, top in way.limits)
    nodes = (part for node in (*assumed, *given, term, end, *tops) for part in walk(node))
    taken = {each.name for each in (*nodes, *scope.constants) if isinstance(each, Parameter | Range)}
    require(len(set(way.unknowns) - taken) == len(way.unknowns), "an unknown is not new")

    # Farkas's lemma: A u <= t has a solution u >= 0 if y . t >= 0 for all y >= 0 with y A >= 0.
    columns = [([weights[n] for weights, _ in way.limits], False) for n in range(len(way.unknowns))]
    tests = (_nonnegative(y, tops) for y in sorted(rays(len(tops), columns)))
    yield scope, given, Every((*provisos(*tops), *tests))

    def there(node: Node) -> Node:
        return replaced(node, lambda n: model.polynomial(n.quantity) if isinstance(n, Mean) else None)

    unknowns = [Parameter(name, None) for name in way.unknowns]
    met = (Comparison("<=", _dot(weights, unknowns), top) for weights, top in way.limits)
    wanted = (
        *model.lawful(),
        *map(there, (*assumed, *bound.conditions)),
        *(Comparison("=", there(entry), entry) for each in bound.sources for entry in _entries(each, theory)),
        Comparison("<=", there(term), end),
    )
    ranges = (Range(name, 0, None, (True, False)) for name in way.unknowns)
    wider = replace(scope, constants=(*scope.constants, *ranges))
    yield wider, (*given, *provisos(*tops), *met), Every(wanted)


def _dot(weights: Sequence[int], terms: Sequence[Term]) -> Term:
    return Sum(tuple(Product(pair) for pair in zip(weights, terms, strict=True) if pair[0]))


def _nonnegative(weights: Sequence[int], terms: Sequence[Term]) -> Formula:
    """That their weighted sum is. The last term stands alone, so that a maximum there needs no cases."""
    last = max(n for n, weight in enumerate(weights) if weight)
    others = Product((Fraction(-1, weights[last]), _dot(weights[:last], terms[:last])))
    return Comparison(">=", terms[last], others)


def _entries(source: Source, theory: Theory) -> Iterator[Term]:
    for joint in [source] if isinstance(source, Joint) else source.joints(theory.domains):
        for row in rows(theory, [outcome.variable for outcome in joint.outcomes]):
            tests = zip(joint.outcomes, (value for _, value in row), strict=True)
            entry = probability((*tests, *joint.part, *joint.given))
            yield Division(entry, probability(joint.given)) if joint.given else entry
