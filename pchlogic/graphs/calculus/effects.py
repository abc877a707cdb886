"""Derives an identifiable effect by do-calculus, in steps that are each one of algebra or one of rules.

A probability is first tried against the rules alone, then against a back-door set. Otherwise, in the least
projection of the diagram that still identifies it, it follows Tian's algorithm, which makes the search
complete (Huang and Valtorta 2006): expand over ancestors by the chain rule, take each factor to the kernel of
its district, and from there to a conditional in a larger district, which is expanded in turn. The length is
exponential in how deeply the districts nest.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pchlogic import limits
from pchlogic.graphs.adjustment import back_door, shrunk
from pchlogic.graphs.calculus.probabilities import Effect, Probability, with_probs
from pchlogic.graphs.calculus.rules import Shape, route, use, within_kernel
from pchlogic.graphs.distribution import Distribution, fresh_symbol
from pchlogic.graphs.identification.kernels import Regime, regimes
from pchlogic.graphs.identification.masks import mask_of, members
from pchlogic.graphs.independences import family
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Domains,
    Expr,
    Outcome,
    Prob,
    Settings,
    Symbol,
    Term,
    product,
    symbol_for,
)

# Each level of districts within districts at least doubles the formula, so a deeper one passes any limit.
_LEVELS = 16


@dataclass
class Underivable(Exception):
    """The kernel of `inner` cannot be parted from that of `outer`, so no derivation exists."""

    inner: tuple[str, ...]
    outer: tuple[str, ...]


@dataclass(frozen=True)
class Tree:
    """The forms that rules give a probability, and then its expansion, with a part for each probability."""

    forms: tuple[Prob, ...]
    expansion: Term | None = None
    parts: tuple[Tree, ...] = ()

    @staticmethod
    def summed(forms: tuple[Prob, ...], symbols: tuple[Symbol, ...], parts: Sequence[Tree]) -> Tree:
        body = product(part.forms[0] for part in parts)
        return Tree(forms, Bind("sum", symbols, body) if symbols else body, tuple(parts))

    @staticmethod
    def quotient(forms: tuple[Prob, ...], above: Tree, below: Tree) -> Tree:
        return Tree(forms, Apply("/", (above.forms[0], below.forms[0])), (above, below))

    @property
    def size(self) -> int:
        return len(self.forms) + sum(part.size for part in self.parts)

    def after(self, *forms: Prob) -> Tree:
        """With earlier forms. Of those that differ only in notation, the first stays."""
        alike = itertools.groupby(forms + self.forms, lambda form: Probability.of(form).events)
        return replace(self, forms=tuple(next(group) for _, group in alike))

    def term(self, depth: int, rewrites: int) -> Term:
        """With the trees above `depth` expanded, and those at it after so many rewrites."""
        if depth == 0 or self.expansion is None:
            return self.forms[-1 if depth else min(rewrites, len(self.forms) - 1)]
        return with_probs(self.expansion, (part.term(depth - 1, rewrites) for part in self.parts))


@dataclass(frozen=True)
class Scope:
    values: Mapping[str, Expr]
    taken: frozenset[Symbol]  # what a new sum must not bind
    base: Settings = ()  # the experiment within which all is derived, whose nodes the diagram lacks


def effect_tree(diagram: Diagram, domains: Domains, shape: Shape, scope: Scope, sizes: Iterator[int]) -> Tree:
    """Down to the joint distribution of the diagram's nodes; or else raises `Underivable`."""
    if short := _Deriver(diagram, domains, sizes).shortcut(shape, scope):
        return short
    # A conditional effect is identifiable iff its joint is, once rule 2 has made `do` of all that it can.
    goal = shape
    for node in diagram.sort(shape.seen):
        moved = Shape(goal.outcomes, goal.seen - {node}, goal.done | {node})
        goal = goal if use(diagram, goal, moved).obstacle else moved
    return _Deriver(_least_projection(diagram, goal), domains, sizes).query(shape, goal, scope)


def _least_projection(diagram: Diagram, shape: Shape) -> Diagram:
    """Without all the nodes that identification can spare. It has the same separations among the others."""
    named = diagram.sort(shape.outcomes | shape.seen | shape.done)

    def hedges(among: Diagram) -> Sequence[tuple[int, int]]:
        return _regime(among).plan(mask_of(among.rank[node] for node in _relevant(among, shape))).hedges

    if found := hedges(diagram):
        raise Underivable(*(tuple(diagram.order[index] for index in members(mask)) for mask in found[0]))
    others = tuple(node for node in diagram.order if node not in named)
    needed = shrunk(others, lambda nodes: None if hedges(diagram.projection(named + nodes)) else nodes)
    return diagram.projection(named + needed)


def _regime(diagram: Diagram) -> Regime:
    return regimes(diagram, [Distribution(diagram.nodes)])[0]


def _relevant(diagram: Diagram, shape: Shape) -> frozenset[str]:
    return frozenset(diagram.mutilated(into=shape.done).ancestors(shape.outcomes | shape.seen)) - shape.done


class _Deriver:
    def __init__(self, diagram: Diagram, domains: Domains, sizes: Iterator[int]) -> None:
        self._diagram, self._domains, self._sizes = diagram, domains, sizes
        self._regime = _regime(diagram)

    def query(self, shape: Shape, goal: Shape, scope: Scope) -> Tree:
        return self._tree([shape, *self._route(shape, goal)], _relevant(self._diagram, goal), scope)

    def _tree(self, shapes: Sequence[Shape], over: frozenset[str], scope: Scope) -> Tree:
        """Pass through `shapes`, and expand the last over an ancestral set of its world."""
        shape = shapes[-1]
        forms, scope = self._forms(shapes, scope)
        if rest := self.shortcut(shape, scope) or (len(over) == 1 and self._factor(shape, over, scope)):
            return replace(rest, forms=forms + rest.forms[1:])
        if shape.seen:
            above, below = (
                Shape(nodes, done=shape.done) for nodes in (shape.outcomes | shape.seen, shape.seen)
            )
            halves = (
                self._tree([above], over, scope),
                self._tree([below], _relevant(self._diagram, below), scope),
            )
            return Tree.quotient(forms, *halves)
        order = self._diagram.sort(over)
        symbols, scope = self._bind([node for node in order if node not in shape.outcomes], scope)
        parts = [
            self._factor(
                Shape(frozenset([node]), frozenset(order[:i]), shape.done), frozenset(order[: i + 1]), scope
            )
            for i, node in enumerate(order)
        ]
        return Tree.summed(forms, symbols, parts)

    def _factor(self, shape: Shape, among: frozenset[str], scope: Scope) -> Tree:
        """A factor of the chain rule: the last node of `among`, given the others."""
        (node,) = shape.outcomes
        kernel = within_kernel(self._diagram, node, among)
        core, blanket = kernel.seen | {node}, kernel.seen | kernel.done
        # The last district of Tian's descent to the core; none if the observations themselves will do.
        steps = self._regime.plan(mask_of(self._diagram.rank[member] for member in core)).steps
        budget.fit(len(steps), _LEVELS, "levels of nested quotients")
        host = frozenset(self._diagram.order[index] for index in members(steps[-1].district))
        host = frozenset() if host == core else host
        done = frozenset(family(self._diagram, host)) - host
        goal = Shape(shape.outcomes, blanket - done, done)
        return self._tree([shape, *self._route(shape, goal, via=kernel)], host, scope)

    def shortcut(self, shape: Shape, scope: Scope) -> Tree | None:
        """By the rules alone, or by them after a sum over a back-door set."""
        budget.fit(next(self._sizes), limits.DERIVATION_FACTORS, "factors in a derivation")
        shapes = [shape]
        for node in self._diagram.sort(shape.done):
            fewer = replace(shapes[-1], done=shapes[-1].done - {node})
            shapes = shapes if use(self._diagram, shape, fewer).obstacle else [shape, fewer]
        shape = shapes[-1]
        observed = Shape(shape.outcomes, shape.seen | shape.done)
        if not shape.done or not use(self._diagram, shape, observed).obstacle:
            return Tree(self._forms([*shapes, observed] if shape.done else shapes, scope)[0])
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
        return Tree.summed(forms, symbols, [Tree(self._forms(part, scope)[0]) for part in parts])

    def _route(self, start: Shape, goal: Shape, via: Shape | None = None) -> list[Shape]:
        found = route(self._diagram, start, goal)
        if found is None and via:
            return self._route(start, via) + self._route(via, goal)
        assert found is not None
        return [shape for shape, _ in found]

    def _bind(self, variables: Sequence[str], scope: Scope) -> tuple[tuple[Symbol, ...], Scope]:
        symbols = {variable: fresh_symbol(variable, self._domains, scope.taken) for variable in variables}
        return tuple(symbols.values()), Scope(
            {**scope.values, **symbols}, scope.taken.union(symbols.values()), scope.base
        )

    def _forms(self, shapes: Sequence[Shape], scope: Scope) -> tuple[tuple[Prob, ...], Scope]:
        """A variable that rule 3 brings in keeps the value that it has around it, or gets a free symbol."""
        new = {
            v: symbol_for(v, self._domains) for shape in shapes for v in shape.done if v not in scope.values
        }
        scope = Scope({**scope.values, **new}, scope.taken.union(new.values()), scope.base)
        claims = tuple(
            Compare("=", Outcome(v), scope.values[v]) for v in self._diagram.sort(shapes[0].outcomes)
        )
        forms = (Effect(claims, shape, scope.values).prob(self._diagram) for shape in shapes)
        return tuple(replace(form, do=scope.base + form.do) for form in forms), scope
