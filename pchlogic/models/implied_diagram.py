"""The diagram that a theory states in other words: by an order, exclusions and independences.

With a total order every model has the complete diagram. An arrow goes if the assumptions equate all responses
that differ only in its tail. Arcs go where they make whole response functions independent. So the theory has
the same models with that diagram as without it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from pchlogic.graphs.chain_graphs import graph_of
from pchlogic.graphs.cliques import arcs_within
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.theory import Assumption, Holds, Order, Theory
from pchlogic.syntax.ground import bindings, substitute
from pchlogic.syntax.layers import layer
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Compare,
    Connective,
    Const,
    Domains,
    Formula,
    Independent,
    Outcome,
    Prob,
    Property,
    Value,
    assignments,
    walk,
)

MOST_ROWS = 1 << 10  # joint values of the variables, beyond which a complete diagram is of no use
MOST_DEFINED = 4  # variables, beyond which no search gets through the orders

_Setting: TypeAlias = frozenset[tuple[str, Value]]


def with_diagram(theory: Theory) -> Theory:
    """The theory as it is, unless it has a total order and no graph."""
    domains = theory.domains
    if theory.diagram is not None or theory.members or not theory.says(Order):
        return theory
    links = [
        pair for a in theory.assumptions if isinstance(a, Order) for pair in itertools.pairwise(a.variables)
    ]
    later = Diagram(tuple(domains), tuple(links)).children
    counts = {v: len(reach([v], later.__getitem__)) for v in domains}
    if (
        set(counts.values()) != set(range(1, len(domains) + 1))
        or math.prod(map(len, domains.values())) > MOST_ROWS
    ):
        return theory
    order = sorted(domains, key=counts.__getitem__, reverse=True)
    said = [part for formula in theory.formulas for part in conjuncts(formula)]
    equal = [pair for formula in said for pair in _equated(formula, domains)]
    parents = {v: _parents(v, order[:n], equal, domains) for n, v in enumerate(order)}
    blocks = _blocks(order, [f for f in said if isinstance(f, Independent) and not f.given], parents, domains)
    arrows = tuple((parent, v) for v in order for parent in parents[v])
    arcs = arcs_within(blocks)
    return replace(theory, diagram=Diagram(tuple(domains), arrows, arcs))


def for_claims(theory: Theory) -> Theory:
    """A claim about one model gains only from independences; the prover reads the rest as it is stated."""
    drawn = with_diagram(theory)
    return drawn if drawn is not theory and drawn.diagram and len(drawn.diagram.districts()) > 1 else theory


def named_graphs(theory: Theory, asked: Sequence[Formula]) -> tuple[Diagram, ...]:
    """Those of each `markov(G)` and its kin, in the assumptions and in what is asked."""
    found = (
        node for formula in (*theory.formulas, *asked) for node in walk(formula) if isinstance(node, Property)
    )
    return tuple(dict.fromkeys(graph_of(node.paths, tuple(theory.domains)) for node in found))


def causal_networks(theory: Theory) -> Iterator[Diagram]:
    """Each G on all the variables for which it assumes `cbn(G)`. Do-calculus holds by such a graph."""
    parts = theory.formulas
    for part in parts:
        if not isinstance(part, Property):
            parts += part.operands if isinstance(part, Connective) and part.connector == "and" else ()
        elif part.name == "cbn" and part.covers(theory.domains):
            yield graph_of(part.paths, tuple(theory.domains))


def suited(theory: Theory, claim: Formula) -> Theory:
    """With each `assume cbn(G)` as its definition, if the claim is a counterfactual or an inequality.

    The solved form settles identities by substitution, but has a higher degree, which slows any other search.
    """

    def defined(said: Assumption) -> Assumption:
        if type(said) is not Holds or not isinstance(part := said.formula, Property):
            return said
        if part.name != "cbn" or not part.covers(theory.domains):
            return said
        from pchlogic.graphs.properties import cbn

        return replace(
            said, formula=replace(part, operands=(cbn(graph_of(part.paths, tuple(theory.domains))),))
        )

    if theory.diagram is not None or theory.members or next(causal_networks(theory), None) is None:
        return theory
    while isinstance(claim, Connective) and claim.connector == "implies":
        claim = claim.operands[1]
    unequal = any(isinstance(node, Compare) and node.relation not in ("=", "!=") for node in walk(claim))
    if len(theory.domains) > MOST_DEFINED or not (unequal or layer(claim) == 3):
        return theory
    return replace(theory, assumptions=tuple(map(defined, theory.assumptions)))


def _equated(formula: Formula, domains: Domains) -> list[tuple[Outcome, Outcome]]:
    match formula:
        case Compare(
            "=", Prob(Compare("=" | "!=" as relation, Outcome(), Outcome()) as test, None, ()), Const(p)
        ):
            cases = (substitute(test, at) for at in bindings(test, domains) if p == (relation == "="))
            sides = ((case.left, case.right) for case in cases if isinstance(case, Compare))
            return [(a, b) for a, b in sides if isinstance(a, Outcome) and isinstance(b, Outcome)]
    return []


def _setting(outcome: Outcome, among: Sequence[str]) -> _Setting | None:
    """What it sets among these. None if it sets its own variable, or sets any by more than a value."""
    values = {name: to.value for name, to in outcome.settings if isinstance(to, Const)}
    if len(values) < len(outcome.settings) or outcome.variable in values:
        return None
    return frozenset(pair for pair in values.items() if pair[0] in among)


def _parents(
    variable: str, earlier: Sequence[str], equal: Sequence[tuple[Outcome, Outcome]], domains: Domains
) -> list[str]:
    same: dict[_Setting, list[_Setting]] = {}
    for a, b in equal:
        one, other = _setting(a, earlier), _setting(b, earlier)
        if a.variable == b.variable == variable and one is not None and other is not None:
            same.setdefault(one, []).append(other)
            same.setdefault(other, []).append(one)

    def idle(parent: str) -> bool:
        for rest in assignments([name for name in earlier if name != parent], domains):
            first, *others = (frozenset([*rest, (parent, value)]) for value in domains[parent])
            if not set(others) <= set(reach([first], lambda setting: same.get(setting, ()))):
                return False
        return True

    return [parent for parent in earlier if not idle(parent)]


def _blocks(
    order: Sequence[str],
    independences: Sequence[Independent],
    parents: Mapping[str, Sequence[str]],
    domains: Domains,
) -> list[list[str]]:
    """Groups of variables whose responses are mutually independent. A group splits if two sides cover it."""

    def whole(side: Sequence[Outcome]) -> set[str]:
        listed = {(outcome.variable, _setting(outcome, parents[outcome.variable])) for outcome in side}
        return {
            v for v in order if all((v, frozenset(row)) in listed for row in assignments(parents[v], domains))
        }

    sides = [(whole(each.left), whole(each.right)) for each in independences]

    def split(block: list[str]) -> list[list[str]]:
        for left, right in sides:
            one, other = [v for v in block if v in left], [v for v in block if v not in left]
            if one and other and right.issuperset(other):
                return split(one) + split(other)
        return [block]

    return split(list(order))
