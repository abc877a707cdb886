"""Derives any identifiable term from given distributions, in steps that are each one of algebra or of rules.

A probability loses the conditions that it can spare, and if it is then an effect that one distribution gives,
do-calculus takes over (`effects.py`). Otherwise it is unnested and expanded by the chain rule, over the
outcomes that its own outcomes read. Each factor is then independent of all but its district, and an effect by
consistency. These are the steps of ctfID (Correa, Lee and Bareinboim 2021), which also cover policies, paths
and other populations. They take polynomial time, but for the effects.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic import limits
from pchlogic.graphs.adjustment import shrunk
from pchlogic.graphs.calculus.effects import Scope, Tree, Underivable, effect_tree
from pchlogic.graphs.calculus.probabilities import (
    Effect,
    Probability,
    distinct_in,
    equation,
    is_token,
    joint_values,
    probs_in,
    symbols_in,
    unnested,
    with_probs,
    without_means,
)
from pchlogic.graphs.calculus.rules import Shape
from pchlogic.graphs.calculus.steps import Calculus
from pchlogic.graphs.calculus.worlds import Conditions, Worlds, as_effect, is_impossible, is_orderly, restated
from pchlogic.graphs.distribution import Distribution, fresh_symbol
from pchlogic.graphs.identification.atoms import Identifier, pin
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import as_stated
from pchlogic.graphs.parallel_worlds import relevant
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    children,
    difference,
    rebuild,
    variables,
    walk,
)


def derivation(
    calculus: Calculus, term: Term, sources: Sequence[Distribution] | None = None
) -> Iterator[Term]:
    """`term`, then each next line, down to one in the sources, or in P(V).

    Raises `NoEstimand` where it finds none, and `Underivable` for an effect that P(V) does not give.
    """
    plain = without_means(term, calculus.domains, symbols_in(term))
    if any(isinstance(node, Mean) for node in walk(plain)):
        raise budget.GaveUp("only the expectation of an event, or of arithmetic on outcomes, can be derived")
    deriver = _Deriver(
        calculus, [Distribution(calculus.diagram.nodes)] if sources is None else sources, plain
    )
    scope = Scope({symbol.variable: symbol for symbol in reversed(free_symbols(term))}, symbols_in(plain))
    level = roots = [deriver.root(prob, scope) for prob in probs_in(plain)]
    lines = [term, plain]
    depth = 0
    while level:
        for rewrites in range(max(len(tree.forms) for tree in level)):
            lines.append(with_probs(plain, (root.term(depth, rewrites) for root in roots)))
        depth, level = depth + 1, [part for tree in level for part in tree.parts]
    lines.append(with_probs(plain, (root.term(depth, 0) for root in roots)))
    return (line for line, _ in itertools.groupby(lines))


def is_positive(calculus: Calculus, term: Term, named: Collection[str]) -> bool:
    """Whether the term is plainly positive, if the distribution of the named variables is."""
    match term:
        case Apply("+" | "*" | "/") | Bind("sum"):
            return all(is_positive(calculus, part, named) for part in children(term))
        case Prob():
            factor = Probability.of(term)
            joint = restated(calculus.diagram, Probability(factor.claims + factor.given))
            if not is_orderly(calculus.diagram, joint.claims) or not all(
                _can_hold(event, calculus.domains) for event in joint.claims
            ):
                return False
            if Effect.of(calculus.diagram, joint):
                return True
            # If that distribution identifies it, it is a sum of products of effects.
            diagram = calculus.diagram.projection(named)
            sources = [Distribution(diagram.nodes)]
            identifier = Identifier(diagram, sources, calculus.domains, Const(0), calculus.single_world)
            return identifier.obstacle(_with_tokens(joint.prob)) is None
    return isinstance(term, Const) and not isinstance(term.value, str) and term.value > 0


class _Deriver:
    def __init__(self, calculus: Calculus, sources: Sequence[Distribution], term: Term) -> None:
        self._diagram, self._domains = calculus.diagram, calculus.domains
        self._single_world, self._sources = calculus.single_world, sources
        self._calculus, self._distinct = calculus, distinct_in(term)
        self._sizes = itertools.count(1)
        self._within: dict[Distribution, Diagram] = {}

    def root(self, prob: Prob, scope: Scope) -> Tree:
        effect = Effect.of(self._diagram, Probability.of(prob))
        if effect and _is_plain(effect) and self._sources == [Distribution(self._diagram.nodes)]:
            if not effect.shape.done:
                return Tree((prob,))
            if tree := self._from_source(effect, self._sources[0], scope):
                return tree.after(prob)
        return self._tree(prob, scope)

    def _tree(self, prob: Prob, scope: Scope) -> Tree:
        budget.fit(next(self._sizes), limits.DERIVATION_FACTORS, "factors in a derivation")
        factor = Probability.of(prob)
        full = restated(self._diagram, factor)
        if is_impossible(self._diagram, factor.claims + factor.given, self._distinct):
            if is_impossible(self._diagram, factor.given, self._distinct):
                raise budget.GaveUp("the term has a condition that cannot hold")
            return Tree((prob,), Const(0))
        if not full.claims:
            return Tree((prob,), Const(1))
        if len(full.claims) < len(factor.claims):
            return Tree((prob,), full.prob, (self._tree(full.prob, scope),))
        if tree := self._directly(prob, scope):
            return tree
        opened = unnested(prob, self._domains, scope.taken, self._calculus.binary)
        # Where one outcome has two names, restating first lets `unnested` see that.
        parts = [Probability.of(part).claims for part in probs_in(opened)]
        if full != factor and not all(is_orderly(self._diagram, claims) for claims in parts):
            return self._tree(full.prob, scope).after(prob)
        if opened != prob:
            scope = replace(scope, taken=scope.taken | symbols_in(opened))
            return Tree((prob,), opened, tuple(self._tree(part, scope) for part in probs_in(opened)))
        if is_orderly(self._diagram, factor.given + factor.claims) and (tree := self._chained(prob, scope)):
            return tree
        if not factor.given:
            for pair in self._calculus.complements(prob, self._distinct):
                with suppress(NoEstimand):
                    return Tree((prob,), difference(*pair), tuple(self._tree(part, scope) for part in pair))
            raise NoEstimand
        if (fewer := self._sparing(full)) != full:
            return self._tree(fewer.prob, scope).after(prob)
        both = Probability(tuple(dict.fromkeys(factor.claims + factor.given)))
        halves = (self._tree(part.prob, scope) for part in (both, Probability(factor.given)))
        return Tree.quotient((prob,), *halves)

    def _sparing(self, factor: Probability) -> Probability:
        """Without the conditions that it can spare."""
        spare = Conditions(self._diagram, factor, single_world=self._single_world).spare()
        return replace(factor, given=tuple(event for event in factor.given if event not in spare))

    def _directly(self, prob: Prob, scope: Scope) -> Tree | None:
        """As an effect that one source gives, perhaps after independence and consistency."""
        if as_stated(prob, self._sources, self._domains):
            return Tree((prob,))
        factor = Probability.of(prob)
        if len(factor.claims) != sum(1 for claim in factor.claims if equation(claim)):
            return None
        for form in self._reductions(factor):
            effect = Effect.of(self._diagram, form) if form is factor else as_effect(self._diagram, form)
            trees = []
            for source in self._sources if effect and _is_plain(effect) else ():
                assert effect is not None
                with suppress(Underivable):
                    trees.append(self._from_source(effect, source, scope))
            if best := min(filter(None, trees), key=lambda tree: tree.size, default=None):
                # The first step may act on the subscripts as they stand.
                skipped = best.size > 1 and Effect.of(self._diagram, form) is not None
                return replace(best, forms=best.forms[skipped:]).after(prob, form.prob)
        return None

    def _reductions(self, factor: Probability) -> Iterator[Probability]:
        yield factor
        if Effect.of(self._diagram, fewer := self._sparing(factor)):
            yield fewer
        yield self._sparing(restated(self._diagram, factor))

    def _from_source(self, effect: Effect, source: Distribution, scope: Scope) -> Tree | None:
        """Move the effect into the source's experiment by the rules, and derive it there."""
        shape, seen = effect.shape, frozenset(source.outcomes)
        if not shape.outcomes <= seen:
            return None
        facts = filter(None, map(equation, effect.claims))
        values = {**scope.values, **effect.values, **{outcome.variable: value for outcome, value in facts}}
        for variable, at in source.do + source.given:
            values[variable] = (
                values.get(variable, Const(self._domains[variable][0])) if at is None else Const(at)
            )
        changed = frozenset(
            variable for variable, value in effect.values.items() if value != values[variable]
        )
        base, given = (
            {variable: values[variable] for variable, _ in part} for part in (source.do, source.given)
        )
        inner = Shape(shape.outcomes, shape.seen & seen, shape.done & seen)
        if given:  # such a table is read as it stands
            inner = Shape(shape.outcomes, inner.seen.union(inner.done, given))
        goal = replace(inner, done=inner.done.union(base))
        if not changed <= shape.done & goal.done or effect.passage(self._diagram, goal, changed) is None:
            return None
        if given:
            last = Effect(effect.claims, goal, values).prob(self._diagram)
            return Tree((last,)).after(effect.prob(self._diagram))
        if source not in self._within:
            rest = self._diagram.induced(set(self._diagram.nodes) - base.keys()) if base else self._diagram
            self._within[source] = rest if seen.issuperset(rest.nodes) else rest.projection(seen)
        within = Scope(values, scope.taken, tuple(base.items()))
        tree = effect_tree(self._within[source], self._domains, inner, within, self._sizes)
        return tree.after(effect.prob(self._diagram))

    def _chained(self, prob: Prob, scope: Scope) -> Tree | None:
        """The chain rule over the claims and the outcomes that they read, each given the conditions too."""
        factor = Probability.of(prob)
        if (diagram := self._least_projection(factor)) is None:
            return None
        worlds = Worlds(diagram)
        worlds.assumed(factor.claims + factor.given)
        events, symbols = list(factor.claims), list[Symbol]()
        for number, copy in enumerate(worlds.copies):
            if number not in worlds.observed:
                symbols.append(fresh_symbol(copy.variable, self._domains, scope.taken.union(symbols)))
                outcome = Outcome(copy.variable, copy.world)
                events.append(Compare("=", outcome if prob.do else relevant(diagram, outcome), symbols[-1]))
        if len(events) == 1:
            return None
        events.sort(key=lambda event: diagram.rank[outcomes_in(event)[0].variable])
        scope, parts = replace(scope, taken=scope.taken.union(symbols)), []
        given = factor.given

        def world(event: Expr) -> Hashable:
            return event if event in factor.claims else relevant(diagram, outcomes_in(event)[0]).settings

        # The outcomes of one world make one factor if they can, as covariates do.
        pending = [tuple(group) for _, group in itertools.groupby(events, world)]
        while pending:
            part = Probability(pending.pop(0), given)
            effect = Effect.of(self._diagram, part) if prob.do else None
            if tree := self._directly(effect.prob(self._diagram) if effect else part.prob, scope):
                parts.append(tree)
                given += part.claims
            elif len(part.claims) > 1:
                pending[:0] = zip(part.claims)
            else:
                return None
        return Tree.summed((prob,), tuple(symbols), parts)

    def _least_projection(self, factor: Probability) -> Diagram | None:
        """Without all the nodes that identification can spare. None if even all of them do not suffice."""
        atom = _with_tokens(factor.prob)
        needed = {name for source in self._sources for name, _ in source.do + source.given}
        needed.update(variables(atom))
        named = self._diagram.sort(needed)

        def enough(nodes: tuple[str, ...]) -> tuple[str, ...] | None:
            kept = {*named, *nodes}
            sources = [source.among(kept) for source in self._sources]
            identifier = Identifier(
                self._diagram.projection(kept), sources, self._domains, Const(0), self._single_world
            )
            return None if identifier.obstacle(atom) else nodes

        observed = {name for source in self._sources for name in source.outcomes}
        others = tuple(node for node in self._diagram.ancestors(named) if node in observed - needed)
        return None if enough(others) is None else self._diagram.projection(named + shrunk(others, enough))


def _can_hold(event: Expr, domains: Domains) -> bool:
    """Whether it gives an outcome a value that is in its domain, whatever the symbols are."""
    if (fact := equation(event)) is None:
        return False
    allowed = set(domains[fact[0].variable])
    return bool(pin(event, domains)) or all(values <= allowed for values in joint_values([fact[1]], domains))


def _is_plain(effect: Effect) -> bool:
    """Whether its claims give each of its outcomes one value."""
    return len(effect.claims) == len(effect.shape.outcomes) and all(map(equation, effect.claims))


def _with_tokens(prob: Prob) -> Prob:
    """With a symbol in the place of each value that is computed."""

    def token(variable: str, value: Expr) -> Expr:
        return value if is_token(variable, value) else Symbol(variable, repr(value))

    def plain(node: Expr) -> Expr:
        if fact := equation(node):
            outcome, value = fact
            world = tuple((variable, token(variable, to)) for variable, to in outcome.settings)
            return Compare("=", Outcome(outcome.variable, world), token(outcome.variable, value))
        return rebuild(node, plain)

    found = plain(prob)
    assert isinstance(found, Prob)
    return found
