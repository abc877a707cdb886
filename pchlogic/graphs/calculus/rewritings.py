"""Which rules lead from one probability to another.

Two effects are related by do-calculus. Otherwise the conditions that only one of them has are dropped by
independence, first as they are written and then as consistency restates them. That costs a few separations.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pchlogic.graphs.calculus.normal_form import NEVER, Events, Normaliser
from pchlogic.graphs.calculus.probabilities import Effect, Probability, distinct_in, equation
from pchlogic.graphs.calculus.rules import Shape, Use, rewrites, use
from pchlogic.graphs.calculus.worlds import Conditions, Worlds, as_effect, restated
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.parallel_worlds import relevant
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.outcomes import map_outcomes
from pchlogic.syntax.tree import Const, Domains, Expr, Prob, Symbol, Term, rebuild, variables


@dataclass(frozen=True)
class Rewriting:
    """What two paired factors become, and by which rules."""

    forms: tuple[Prob, Prob]
    uses: tuple[Use, ...] = ()
    laws: tuple[str, ...] = ()
    single: bool = True  # no other order of rules could be meant

    @property
    def licensed(self) -> bool:
        return all(step.obstacle is None for step in self.uses)


@dataclass(frozen=True)
class Rewriter:
    diagram: Diagram
    domains: Domains
    single_world: bool
    sides: Sequence[Term]  # of the step
    blurred: frozenset[Symbol]  # those that the other side may spell otherwise

    @cached_property
    def normaliser(self) -> Normaliser:
        """With consistency and causal irrelevance."""
        return self._consistent(self.diagram)

    def laws(self, equal: Callable[[Normaliser], bool]) -> tuple[str, ...]:
        """Which of the two an equality needs. In a complete diagram no ancestor is irrelevant."""
        if equal(Normaliser(lambda events: events)):
            return ()
        worlds = Worlds(self.diagram)
        if equal(Normaliser(lambda events: frozenset(map_outcomes(e, worlds.name) for e in events))):
            return ("causal irrelevance",)
        named = self.diagram.sort({variable for side in self.sides for variable in variables(side)})
        complete = complete_diagram(named, confounded=False)
        return ("consistency",) + ("causal irrelevance",) * (not equal(self._consistent(complete)))

    def outline(self, factor: Probability) -> Hashable:
        """A factor without the spelling of its bound symbols."""
        return tuple(frozenset(map(self._blur, events)) for events in (factor.claims, factor.given))

    def rewriting(self, first: Probability, second: Probability) -> Rewriting | None:
        source, target = Effect.of(self.diagram, first), Effect.of(self.diagram, second)
        if source and target:
            literal = self._by_rules(source, target)
            if not literal.uses:
                return replace(literal, laws=self._needed((first, second.prob)))
            if literal.licensed:
                return literal
            return self._by_independence(first, second) or literal
        forms, uses = self._without_differences(first, second)
        # A condition that is no equation may fix a value all the same, which no separation sees.
        single = len(uses) == 1 and all(map(equation, first.given + second.given))
        literal = Rewriting((forms[0].prob, forms[1].prob), uses, single=single)
        if literal.licensed and (rest := self._by_consistency(*forms)):
            return replace(rest, uses=uses + rest.uses)
        return self._by_independence(first, second) or (literal if uses else None)

    def _by_rules(self, source: Effect, target: Effect) -> Rewriting:
        changed = frozenset(
            variable
            for variable in source.shape.done & target.shape.done
            if self._blur(source.values[variable]) != self._blur(target.values[variable])
        )
        goal = replace(target.shape, done=target.shape.done - changed)
        uses = source.passage(self.diagram, target.shape, changed)
        if uses is None:
            uses = [self._first_failure(source.shape, goal) or use(self.diagram, goal, target.shape)]
        # The rules hold for all values, so neither factor depends on a variable that the other lacks.
        common = min(target, source, key=lambda effect: len(effect.values))
        idle = changed | (source.values.keys() ^ target.values.keys())
        unshared = {variable: Const(self.domains[variable][0]) for variable in idle}
        first, second = (
            Effect(effect.claims, common.shape, {**effect.values, **unshared}).prob(self.diagram)
            for effect in (source, target)
        )
        single = source.shape == target.shape if changed else len(rewrites(source.shape, goal)) == 1
        return Rewriting((first, second), tuple(uses), single=single)

    def _first_failure(self, shape: Shape, goal: Shape) -> Use | None:
        while shape != goal:
            following = rewrites(shape, goal)[0]
            if (step := use(self.diagram, shape, following)).obstacle is not None:
                return step
            shape = following
        return None

    def _without_differences(self, *factors: Probability) -> tuple[list[Probability], tuple[Use, ...]]:
        """Each without the conditions that the other lacks."""

        def topic(event: Expr) -> Expr:
            return self._blur(map_outcomes(event, lambda outcome: relevant(self.diagram, outcome)))

        shared = set(map(topic, factors[0].given)) & set(map(topic, factors[1].given))
        return self._without(factors, [[e for e in f.given if topic(e) not in shared] for f in factors])

    def _without(
        self, factors: Sequence[Probability], dropped: Sequence[Sequence[Expr]]
    ) -> tuple[list[Probability], tuple[Use, ...]]:
        found = [
            self._conditions(factor).without(events) if events else (factor, None)
            for factor, events in zip(factors, dropped, strict=True)
        ]
        return [form for form, _ in found], tuple(step for _, step in found if step)

    def _by_independence(self, first: Probability, second: Probability) -> Rewriting | None:
        """Restate both, and drop the conditions that can go, unless both can spare them."""
        full = [restated(self.diagram, factor) for factor in (first, second)]
        spare = [self._conditions(factor).spare() for factor in full]
        shared = set(map(self._blur, spare[0])) & set(map(self._blur, spare[1]))
        dropped = [[event for event in each if self._blur(event) not in shared] for each in spare]
        forms, uses = self._without(full, dropped)
        if (rest := self._by_consistency(*forms)) is None:
            return None
        laws = self._needed((first, full[0].prob), (second, full[1].prob))
        return replace(rest, uses=uses + rest.uses, laws=laws + rest.laws)

    def _by_consistency(self, first: Probability, second: Probability) -> Rewriting | None:
        """Perhaps with do-calculus, if both are then effects."""
        if self.outline(first) == self.outline(second):
            return Rewriting((first.prob, second.prob))
        one, other = (restated(self.diagram, factor) for factor in (first, second))
        if self.outline(one) == self.outline(other):
            return Rewriting((one.prob, other.prob), laws=self._needed((first, second.prob)))
        source, target = (as_effect(self.diagram, factor) for factor in (first, second))
        if source is None or target is None or source.shape.outcomes != target.shape.outcomes:
            return None
        if not (rest := self._by_rules(source, target)).licensed:
            return None
        ends = (effect.prob(self.diagram) for effect in (source, target))
        return replace(rest, laws=self._needed((first, next(ends)), (second, next(ends))))

    def _needed(self, *pairs: tuple[Probability, Prob]) -> tuple[str, ...]:
        """The laws by which each factor is the form beside it."""
        ends = [(self._blur(factor.prob), self._blur(form)) for factor, form in pairs]
        return self.laws(lambda normal: all(normal(first) == normal(second) for first, second in ends))

    def _conditions(self, factor: Probability) -> Conditions:
        return Conditions(self.diagram, factor, single_world=self.single_world)

    def _consistent(self, diagram: Diagram) -> Normaliser:
        distinct = distinct_in(*self.sides)

        def restate(events: Events) -> Events:
            worlds = Worlds(diagram)
            found = frozenset(worlds.assumed(events))
            return NEVER if worlds.contradictory(distinct) else found

        return Normaliser(restate)

    def _blur(self, expr: Expr) -> Expr:
        if isinstance(expr, Symbol):
            return Symbol(expr.variable, "") if expr in self.blurred else expr
        return rebuild(expr, self._blur) if self.blurred else expr
