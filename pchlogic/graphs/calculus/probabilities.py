"""The probabilities in a term, read as lists of events, with `do` written as subscripts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from pchlogic.graphs.calculus.rules import Shape
from pchlogic.graphs.parallel_worlds import relevant
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Const,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    conjunction,
    product,
    rebuild,
    walk,
)


@dataclass(frozen=True)
class Probability:
    """P(claims | given)."""

    claims: tuple[Expr, ...]
    given: tuple[Expr, ...] = ()

    @staticmethod
    def of(prob: Prob) -> Probability:
        given = () if prob.given is None else _tests(under(prob.given, prob.do))
        return Probability(_tests(under(prob.event, prob.do)), given)

    @property
    def prob(self) -> Prob:
        return Prob(conjunction(self.claims), conjunction(self.given) if self.given else None)


@dataclass(frozen=True)
class Effect:
    """A factor that speaks of a single world. Its `claims` have no subscripts."""

    claims: tuple[Expr, ...]
    shape: Shape
    values: Mapping[str, Expr]  # of the variables that are seen or done

    @staticmethod
    def of(diagram: Diagram, factor: Probability) -> Effect | None:
        outcomes = outcomes_in(*factor.claims, *factor.given)
        world = dict(pair for outcome in outcomes for pair in outcome.settings)
        full = tuple(sorted(world.items()))
        for outcome in outcomes:
            lifted = Outcome(outcome.variable, full)
            if outcome != lifted and relevant(diagram, outcome) != relevant(diagram, lifted):
                return None
        seen = {fact[0].variable: fact[1] for fact in map(equation, factor.given) if fact}
        claimed = frozenset(outcome.variable for outcome in outcomes_in(*factor.claims))
        disjoint = len({*claimed, *seen, *world}) == len(claimed) + len(factor.given) + len(world)
        if not disjoint or not all(is_value(variable, value) for variable, value in full):
            return None
        claims = tuple(map_outcomes(claim, lambda o: Outcome(o.variable)) for claim in factor.claims)
        return Effect(claims, Shape(claimed, frozenset(seen), frozenset(world)), {**seen, **world})

    def prob(self, diagram: Diagram) -> Prob:
        seen = [Compare("=", Outcome(v), self.values[v]) for v in diagram.sort(self.shape.seen)]
        world = tuple((variable, self.values[variable]) for variable in diagram.sort(self.shape.done))
        return Prob(conjunction(self.claims), conjunction(seen) if seen else None, world)


def is_value(variable: str, expr: Expr) -> bool:
    return isinstance(expr, Const) or (isinstance(expr, Symbol) and expr.variable == variable)


def equation(event: Expr) -> tuple[Outcome, Expr] | None:
    """The two sides of an event that gives an outcome one of its values."""
    match event:
        case Compare("=", Outcome(variable) as outcome, value) if is_value(variable, value):
            return outcome, value
    return None


def probs_in(term: Term) -> list[Prob]:
    return [node for node in walk(term) if isinstance(node, Prob)]


def with_probs(term: Term, replacements: Iterator[Term]) -> Term:
    """The term with its probabilities replaced, in the order of `probs_in`."""
    if isinstance(term, Prob):
        return next(replacements)
    return rebuild(term, lambda child: with_probs(child, replacements))


def without_means(term: Term, fresh: Callable[[str], Symbol]) -> Term:
    """Write the expectations of outcomes, and of their sums and differences, as sums of probabilities."""
    match term:
        case Mean(Outcome(variable) as outcome, given, do):
            symbol = fresh(variable)
            return Bind("sum", (symbol,), product([symbol, Prob(Compare("=", outcome, symbol), given, do)]))
        case Mean(Apply("+" | "neg") as linear, given, do):
            return rebuild(linear, lambda part: without_means(Mean(part, given, do), fresh))
    return rebuild(term, lambda child: without_means(child, fresh))


def unnested(prob: Prob) -> Term:
    """Sum over the values of the outcomes in subscripts: P(y_{M_x}) is the sum of P(y_m, m_x) over m."""
    symbols: dict[Outcome, Symbol] = {}
    numbers = count()

    def flat(outcome: Outcome) -> Outcome:
        def value(variable: str, setting: Expr) -> Expr:
            if not isinstance(setting, Outcome) or setting.variable != variable:
                return setting
            return symbols.setdefault(flat(setting), Symbol(variable, f"nested {next(numbers)}"))

        return Outcome(outcome.variable, tuple((v, value(v, setting)) for v, setting in outcome.settings))

    factor = Probability.of(prob)
    claims = [map_outcomes(claim, flat) for claim in factor.claims]
    if not symbols:
        return prob
    claims += [Compare("=", outcome, symbol) for outcome, symbol in symbols.items()]
    return Bind("sum", tuple(symbols.values()), Probability(tuple(claims), factor.given).prob)


def _tests(event: Expr) -> tuple[Expr, ...]:
    return tuple(map(_outcome_first, conjuncts(event)))


def _outcome_first(test: Expr) -> Expr:
    match test:
        case Compare("=", Const() | Symbol() as value, Outcome() as outcome):
            return Compare("=", outcome, value)
    return test
