"""A guess at a counterfactual term in probabilities of single worlds, such as P(y_x) - P(y_x') for PNS.

On the joint outcomes that have mass in one model of many response types, each event is written as a linear
combination of events in one world each. That is a small linear system. Only a proof makes the guess count.
The system has a row for each of those joint outcomes, and is solved in cubic time.
"""

from __future__ import annotations

from fractions import Fraction

from pchlogic.engines.identification.candidates import by_cases
from pchlogic.engines.identification.rewriting import linear_combination
from pchlogic.engines.lp.rationals import null_space
from pchlogic.engines.registry import NotApplicable
from pchlogic.models.scm import Model
from pchlogic.models.valuation import joint
from pchlogic.syntax.ground import bindings, ground
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Mean,
    Outcome,
    Prob,
    Term,
    Value,
    children,
    conjunction,
    rebuild,
)


def fitted(model: Model, term: Term) -> Term:
    """Raises `NotApplicable` if some event is no such combination."""

    def fit(node: Term) -> Term:
        return _combination(model, node) if isinstance(node, Prob | Mean) else rebuild(node, fit)

    return by_cases([(at, fit(ground(term, model.domains, at))) for at in bindings(term, model.domains)])


def _combination(model: Model, atom: Prob | Mean) -> Term:
    quantity = children(atom)[0]
    outcomes = outcomes_in(quantity)
    worlds = dict.fromkeys(outcome.settings for outcome in outcomes)
    if any(not isinstance(value, Const) for world in worlds for _, value in world):
        raise NotApplicable
    if len(worlds) < 2:
        return atom
    rows = [
        dict(zip(outcomes, row, strict=True)) for row in sorted(joint(model, outcomes), key=str, reverse=True)
    ]
    events = list(
        dict.fromkeys(tuple((o, row[o]) for o in outcomes if o.settings == w) for row in rows for w in worlds)
    )

    def value(row: dict[Outcome, Value]) -> int | Fraction:
        found = numeric(value_of(quantity, row.__getitem__))
        return int(found != 0) if isinstance(atom, Prob) else found

    matrix = [[*(int(all(row[o] == x for o, x in event)) for event in events), -value(row)] for row in rows]
    solution = next((vector for vector in null_space(matrix, len(events) + 1) if vector[-1]), None)
    if solution is None:
        raise NotApplicable
    return linear_combination(
        [
            (Fraction(weight, solution[-1]), Prob(conjunction(Compare("=", o, Const(x)) for o, x in event)))
            for weight, event in zip(solution, events, strict=False)
            if weight
        ]
    )
