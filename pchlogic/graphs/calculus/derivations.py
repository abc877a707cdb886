"""Derives an identifiable effect by do-calculus, in steps that are each one of algebra or one of rules.

A probability is first tried against the rules alone, then against a back-door set. Otherwise it follows Tian's
algorithm, which makes the search complete: expand over ancestors by the chain rule, take each factor to the
kernel of its district, and from there to a conditional in a larger district, which is expanded in turn.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pchlogic import budget, limits
from pchlogic.graphs.adjustment import back_door
from pchlogic.graphs.calculus.factors import (
    Effect,
    Factor,
    equation,
    probs_in,
    with_probs,
    without_means,
)
from pchlogic.graphs.calculus.rules import Shape, route, use
from pchlogic.graphs.diagram import Diagram
from pchlogic.graphs.independences import district, family
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    product,
    symbol_for,
    walk,
)

# Each level of districts within districts at least doubles the formula, so a deeper one passes any limit.
_LEVELS = 16


@dataclass(frozen=True)
class Hedge(Exception):
    """The kernel of `inner` cannot be parted from that of `outer`, so no derivation exists."""

    inner: tuple[str, ...]
    outer: tuple[str, ...]


@dataclass(frozen=True)
class _Tree:
    """The forms that rules give a probability, and then its expansion: a sum of a product, or a quotient."""

    forms: tuple[Prob, ...]
    parts: tuple[_Tree, ...] = ()
    symbols: tuple[Symbol, ...] = ()
    quotient: bool = False

    def term(self, depth: int, moves: int) -> Term:
        """With the trees above `depth` expanded, and those at it after so many moves."""
        if depth == 0 or not self.parts:
            return self.forms[-1 if depth else min(moves, len(self.forms) - 1)]
        terms = [part.term(depth - 1, moves) for part in self.parts]
        if self.quotient:
            return Apply("/", tuple(terms))
        body = product(terms)
        return Bind("sum", self.symbols, body) if self.symbols else body


@dataclass(frozen=True)
class _Scope:
    values: Mapping[str, Expr]
    taken: frozenset[Symbol]  # what a new sum must not bind


def derivation(diagram: Diagram, domains: Domains, term: Term) -> Iterator[Term]:
    """`term`, then each next line, down to one without interventions. Raises `Hedge` if there is none."""
    deriver = _Deriver(diagram, domains)
    taken = frozenset(node for node in walk(term) if isinstance(node, Symbol))
    scope = _Scope({symbol.variable: symbol for symbol in reversed(free_symbols(term))}, taken)
    plain = without_means(term, lambda variable: deriver.fresh(variable, scope))
    if any(isinstance(node, Mean) for node in walk(plain)):
        raise budget.GaveUp("only the expectation of a variable, or of sums and differences, can be derived")
    scope = replace(scope, taken=frozenset(node for node in walk(plain) if isinstance(node, Symbol)))
    level = roots = [deriver.root(prob, scope) for prob in probs_in(plain)]
    lines = [term, plain]
    for depth in itertools.takewhile(lambda _: level, itertools.count()):
        for moves in range(max(len(tree.forms) for tree in level)):
            lines.append(with_probs(plain, (root.term(depth, moves) for root in roots)))
        level = [part for tree in level for part in tree.parts]
    return (line for line, _ in itertools.groupby(lines))


class _Deriver:
    def __init__(self, diagram: Diagram, domains: Domains) -> None:
        self._diagram, self._domains = diagram, domains
        self._sizes = itertools.count(1)

    def fresh(self, variable: str, scope: _Scope) -> Symbol:
        spellings = (symbol_for(variable, self._domains, primes) for primes in itertools.count())
        return next(symbol for symbol in spellings if symbol not in scope.taken)

    def root(self, prob: Prob, scope: _Scope) -> _Tree:
        effect = Effect.of(self._diagram, Factor.of(prob))
        if effect and not effect.shape.done:
            return _Tree((prob,))
        facts = [fact for fact in map(equation, effect.claims) if fact] if effect else []
        if effect is None or not len(facts) == len(effect.claims) == len(effect.shape.outcomes):
            raise budget.GaveUp(
                "do-calculus derives terms of the form P(y | do(x), z), with each variable once; "
                "`identify` takes any term"
            )
        values = {**scope.values, **effect.values, **{outcome.variable: value for outcome, value in facts}}
        return self._query(effect.shape, replace(scope, values=values))

    def _query(self, shape: Shape, scope: _Scope) -> _Tree:
        if short := self._shortcut(shape, scope):
            return short
        # A conditional effect is identifiable iff its joint is, once rule 2 has made `do` of all that it can.
        goal = shape
        for node in self._diagram.sort(shape.seen):
            moved = Shape(goal.outcomes, goal.seen - {node}, goal.done | {node})
            goal = goal if use(self._diagram, goal, moved).obstacle else moved
        relevant = frozenset(self._diagram.mutilated(into=goal.done).ancestors(goal.outcomes | goal.seen))
        shapes = [shape, *self._route(shape, goal)]
        return self._tree(shapes, relevant - goal.done, scope)

    def _tree(self, shapes: Sequence[Shape], over: frozenset[str], scope: _Scope) -> _Tree:
        """Pass through `shapes`, and expand the last over an ancestral set of its world."""
        shape = shapes[-1]
        forms, scope = self._forms(shapes, scope)
        if rest := self._shortcut(shape, scope) or (len(over) == 1 and self._factor(shape, over, scope)):
            return replace(rest, forms=forms + rest.forms[1:])
        if shape.seen:
            joints = (Shape(nodes, done=shape.done) for nodes in (shape.outcomes | shape.seen, shape.seen))
            return _Tree(forms, tuple(self._tree([joint], over, scope) for joint in joints), quotient=True)
        order = self._diagram.sort(over.intersection(self._diagram.induced(over).ancestors(shape.outcomes)))
        if len(order) == 1:
            return self._tree(shapes, frozenset(order), scope)
        symbols, scope = self._bind([node for node in order if node not in shape.outcomes], scope)
        parts = [
            self._factor(
                Shape(frozenset([node]), frozenset(order[:i]), shape.done), frozenset(order[: i + 1]), scope
            )
            for i, node in enumerate(order)
        ]
        return _Tree(forms, tuple(parts), symbols)

    def _factor(self, shape: Shape, among: frozenset[str], scope: _Scope) -> _Tree:
        """A factor of the chain rule: the last node of `among`, given the others."""
        (node,) = shape.outcomes
        core = frozenset(district(self._diagram, node, among))
        blanket = frozenset(family(self._diagram, core)) - {node}
        kernel = Shape(shape.outcomes, core - {node}, blanket - core)
        host = self._host(core)
        done = frozenset(family(self._diagram, host)) - host
        goal = Shape(shape.outcomes, blanket - done, done)
        return self._tree([shape, *self._route(shape, goal, via=kernel)], host, scope)

    def _host(self, core: frozenset[str]) -> frozenset[str]:
        """The last district of Tian's descent to `core`; empty if the observations themselves will do."""
        host: frozenset[str] = frozenset()
        ancestors = self._diagram.ancestors(core)
        for level in itertools.count():
            budget.fit(level, _LEVELS, "levels of nested quotients")
            part = frozenset(district(self._diagram, min(core), set(ancestors)))
            if part == core:
                break
            if part == host:
                raise Hedge(self._diagram.sort(core), self._diagram.sort(host))
            host, ancestors = part, self._diagram.induced(part).ancestors(core)
        return host

    def _shortcut(self, shape: Shape, scope: _Scope) -> _Tree | None:
        """By the rules alone, or by them after a sum over a back-door set."""
        budget.fit(next(self._sizes), limits.DERIVATION_FACTORS, "factors in a derivation")
        shapes = [shape]
        for node in self._diagram.sort(shape.done):
            fewer = replace(shapes[-1], done=shapes[-1].done - {node})
            shapes = shapes if use(self._diagram, shape, fewer).obstacle else [shape, fewer]
        shape = shapes[-1]
        observed = Shape(shape.outcomes, shape.seen | shape.done)
        if not shape.done or not use(self._diagram, shape, observed).obstacle:
            return _Tree(self._forms([*shapes, observed] if shape.done else shapes, scope)[0])
        criterion = back_door(
            self._diagram, self._diagram.sort(shape.done), self._diagram.sort(shape.outcomes)
        )
        covariates = None if shape.seen else next(criterion.minimal_sets(), None)
        if covariates is None:
            return None
        forms, scope = self._forms(shapes, scope)
        symbols, scope = self._bind(covariates, scope)
        strata = frozenset(covariates)
        parts = [
            [replace(shape, seen=strata), replace(observed, seen=strata | shape.done)],
            [Shape(strata, done=shape.done), Shape(strata)],
        ]
        return _Tree(forms, tuple(_Tree(self._forms(part, scope)[0]) for part in parts), symbols)

    def _route(self, start: Shape, goal: Shape, via: Shape | None = None) -> list[Shape]:
        found = route(self._diagram, start, goal)
        if found is None and via:
            return self._route(start, via) + self._route(via, goal)
        assert found is not None
        return [shape for shape, _ in found]

    def _bind(self, variables: Sequence[str], scope: _Scope) -> tuple[tuple[Symbol, ...], _Scope]:
        symbols = {variable: self.fresh(variable, scope) for variable in variables}
        return tuple(symbols.values()), _Scope(
            {**scope.values, **symbols}, scope.taken.union(symbols.values())
        )

    def _forms(self, shapes: Sequence[Shape], scope: _Scope) -> tuple[tuple[Prob, ...], _Scope]:
        """A variable that rule 3 brings in keeps the value that it has around it, or gets a free symbol."""
        new = {
            v: symbol_for(v, self._domains) for shape in shapes for v in shape.done if v not in scope.values
        }
        scope = _Scope({**scope.values, **new}, scope.taken.union(new.values()))
        claims = tuple(
            Compare("=", Outcome(v), scope.values[v]) for v in self._diagram.sort(shapes[0].outcomes)
        )
        return tuple(Effect(claims, shape, scope.values).prob(self._diagram) for shape in shapes), scope
