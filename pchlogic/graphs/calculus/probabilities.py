"""The probabilities in a term, read as lists of events, with `do` written as subscripts."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pchlogic import limits
from pchlogic.graphs.calculus.rules import Shape, Use, route
from pchlogic.graphs.distribution import fresh_symbol
from pchlogic.graphs.parallel_worlds import relevant
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.any_values import AnyValues, RealValues
from pchlogic.syntax.ground import free_symbols, substitute
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.regimes import Drawn
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    Value,
    children,
    conjunction,
    disjunction,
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
    def events(self) -> tuple[frozenset[Expr], frozenset[Expr]]:
        """What is left of it if notation and order do not count."""
        return frozenset(self.claims), frozenset(self.given)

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
        if len({outcome.settings for outcome in outcomes}) > 1:
            world.update(pair for outcome in outcomes for pair in relevant(diagram, outcome).settings)
        full = tuple(sorted(world.items()))
        for outcome in outcomes:
            lifted = Outcome(outcome.variable, full)
            if outcome != lifted and relevant(diagram, outcome) != relevant(diagram, lifted):
                return None
        seen = {fact[0].variable: fact[1] for fact in map(equation, factor.given) if fact}
        claimed = frozenset(outcome.variable for outcome in outcomes_in(*factor.claims))
        disjoint = len({*claimed, *seen, *world}) == len(claimed) + len(factor.given) + len(world)
        if not disjoint or not all(map(is_value, world.values())):
            return None
        claims = tuple(map_outcomes(claim, lambda o: Outcome(o.variable)) for claim in factor.claims)
        return Effect(claims, Shape(claimed, frozenset(seen), frozenset(world)), {**seen, **world})

    def prob(self, diagram: Diagram) -> Prob:
        seen = [Compare("=", Outcome(v), self.values[v]) for v in diagram.sort(self.shape.seen)]
        world = tuple((variable, self.values[variable]) for variable in diagram.sort(self.shape.done))
        return Prob(conjunction(self.claims), conjunction(seen) if seen else None, world)

    def passage(self, diagram: Diagram, goal: Shape, changed: frozenset[str]) -> list[Use] | None:
        """The rules that lead to `goal`. The settings that are `changed` go, and come back by rule 3."""
        for end in (self.shape, goal)[: 1 + bool(changed)]:
            middle = replace(end, done=end.done - changed)
            there, back = route(diagram, self.shape, middle), route(diagram, middle, goal)
            if there is not None and back is not None:
                return [step for _, step in there + back]
        return None


def is_value(expr: Expr) -> bool:
    """Whether it is the same at every unit."""
    return isinstance(expr, Const | Symbol) or not any(isinstance(n, Outcome | Drawn) for n in walk(expr))


def is_token(variable: str, expr: Expr) -> bool:
    """Whether it is a constant, or a symbol of that very variable."""
    return isinstance(expr, Const) or (isinstance(expr, Symbol) and expr.variable == variable)


def equation(event: Expr) -> tuple[Outcome, Expr] | None:
    """The two sides of an event that gives an outcome a value."""
    match event:
        case Compare("=", Outcome() as outcome, value) if is_value(value):
            return outcome, value
    return None


def joint_values(
    exprs: Sequence[Expr], domains: Domains, distinct: Collection[Symbol] = ()
) -> Iterator[set[Value]]:
    """The values of the expressions, for each choice of their symbols in which the `distinct` ones differ."""
    symbols = free_symbols(Apply("+", tuple(exprs)))
    for values in itertools.product(*(domains[symbol.variable] for symbol in symbols)):
        budget.tick()
        binding = dict(zip(symbols, values, strict=True))
        taken = [(symbol.variable, value) for symbol, value in binding.items() if symbol in distinct]
        if len(set(taken)) == len(taken):
            yield {value_of(substitute(expr, binding), lambda _: 0) for expr in exprs}


def distinct_in(*terms: Term) -> frozenset[Symbol]:
    """The symbols that are free wherever they stand, so that two of one variable differ."""
    return symbols_in(*terms) - bound_in(*terms)


def symbols_in(*terms: Term) -> frozenset[Symbol]:
    nodes = [node for term in terms for node in walk(term)]
    return frozenset(node for node in nodes if isinstance(node, Symbol)) | bound_in(*terms)


def bound_in(*terms: Term) -> frozenset[Symbol]:
    return frozenset(s for term in terms for n in walk(term) if isinstance(n, Bind) for s in n.symbols)


def probs_in(term: Term) -> list[Prob]:
    return [node for node in walk(term) if isinstance(node, Prob)]


def with_probs(term: Term, replacements: Iterator[Term]) -> Term:
    """The term with its probabilities replaced, in the order of `probs_in`."""
    if isinstance(term, Prob):
        return next(replacements)
    return rebuild(term, lambda child: with_probs(child, replacements))


def without_means(term: Term, domains: Domains, taken: Collection[Symbol]) -> Term:
    """Write expectations as sums of probabilities, as far as a term can say what they average."""
    match term:
        case Mean(Apply("+" | "neg") as linear, given, do):
            return rebuild(linear, lambda part: without_means(Mean(part, given, do), domains, taken))
        case Mean(quantity, given, do):
            factors, readings = _factors(quantity), _Readings(domains, taken)
            tests = [factor for factor in factors if isinstance(factor, Compare | Connective)]
            numbers = [factor for factor in factors if factor not in tests]
            if not all(map(_is_arithmetic, numbers)):
                return term
            weights = [map_outcomes(factor, readings.value) for factor in numbers]
            events = [*readings.events, *tests]
            return readings.summed(product(weights + [Prob(conjunction(events), given, do)] * bool(events)))
    return rebuild(term, lambda child: without_means(child, domains, taken))


def unnested(prob: Prob, domains: Domains, taken: Collection[Symbol], binary: Container[str]) -> Term:
    """Sum over values until each claim gives one plain outcome one value.

    So P(y_{M_x}) is the sum of P(y_m, m_x) over m, and P(Y > 0) that of P(y) over the positive y.
    """
    factor, readings = Probability.of(prob), _Readings(domains, taken)
    for outcome, value in filter(None, map(equation, (*factor.given, *factor.claims))):
        if is_token(outcome.variable, value) and all(is_value(to) for _, to in outcome.settings):
            readings.known.setdefault(outcome, value)

    def flat(outcome: Outcome) -> Outcome:
        return Outcome(outcome.variable, tuple((v, computed(to)) for v, to in outcome.settings))

    def computed(setting: Expr) -> Expr:
        """A function of one binary symbol may be that symbol, or a constant."""
        value = map_outcomes(setting, read)
        symbols = free_symbols(value)
        if value != setting and is_value(value) and len(symbols) == 1 and symbols[0].variable in binary:
            candidates: list[Expr] = [*symbols, *map(Const, domains[symbols[0].variable])]
            for simple in candidates:
                if all(len(values) == 1 for values in joint_values([value, simple], domains)):
                    return simple
        return value

    def read(outcome: Outcome) -> Expr:
        outcome = flat(outcome)
        return dict(outcome.settings).get(outcome.variable) or readings.value(outcome)

    claims: list[Expr] = []
    tests = []
    for claim in factor.claims:
        if fact := equation(claim):
            outcome, value = flat(fact[0]), fact[1]
            own = outcome.variable not in dict(outcome.settings) and is_token(outcome.variable, value)
            if own and readings.known.setdefault(outcome, value) == value:
                claims.append(Compare("=", outcome, value))
                continue
        if not _is_test(claim):
            claims.append(claim)
        elif is_value(test := map_outcomes(claim, read)):
            tests.append(_as_formula(test, domains))
        else:  # it reads a regime's noise, which differs from unit to unit
            claims.append(map_outcomes(claim, flat))
    if not tests and not readings.events and tuple(claims) == factor.claims:
        return prob
    if Const(0) in tests:
        return Const(0)
    claims += (event for event in readings.events if event not in claims)
    body: Term = Probability(tuple(claims), factor.given).prob if claims else Const(1)
    tests = [test for test in tests if test != Const(1)]
    return readings.summed(If(conjunction(tests), body, Const(0)) if tests else body)


def _as_formula(test: Expr, domains: Domains) -> Expr:
    """A test of symbols, as it can stand outside P( ). One of a policy's value lists the cases that pass."""
    symbols = free_symbols(test)
    if isinstance(test, Compare) and test.relation == "=" and test.left == test.right:
        return Const(1)
    sides = [side for node in walk(test) if isinstance(node, Compare) for side in children(node)]
    unlisted = any(isinstance(domains[symbol.variable], AnyValues | RealValues) for symbol in symbols)
    if unlisted or (symbols and all(map(_is_arithmetic, sides))):
        return test
    rows = list(itertools.product(*([(s, x) for x in domains[s.variable]] for s in symbols)))
    budget.fit(len(rows), limits.DERIVATION_FACTORS, "cases of a policy")
    passing = [row for row in rows if value_of(substitute(test, dict(row)), lambda _: 0)]
    if len(passing) == len(rows):
        return Const(1)
    return disjunction(conjunction(Compare("=", s, Const(x)) for s, x in row) for row in passing)


class _Readings:
    """A value for each outcome that is read: one that is known, or else a new symbol to sum over."""

    def __init__(self, domains: Domains, taken: Collection[Symbol]) -> None:
        self._domains, self._taken = domains, taken
        self._symbols: list[Symbol] = []
        self.known: dict[Outcome, Expr] = {}
        self.events: list[Expr] = []

    def value(self, outcome: Outcome) -> Expr:
        if outcome not in self.known:
            self.known[outcome] = symbol = fresh_symbol(
                outcome.variable, self._domains, {*self._taken, *self._symbols}
            )
            self._symbols.append(symbol)
            self.events.append(Compare("=", outcome, symbol))
        return self.known[outcome]

    def summed(self, body: Term) -> Term:
        return Bind("sum", tuple(self._symbols), body) if self._symbols else body


def _factors(quantity: Expr) -> list[Expr]:
    if isinstance(quantity, Apply) and quantity.operator == "*":
        return [factor for operand in quantity.operands for factor in _factors(operand)]
    return [quantity]


def _is_arithmetic(quantity: Expr) -> bool:
    """Whether it is a term, and is defined, for all values of its outcomes."""
    if isinstance(quantity, Apply):
        safe = quantity.operator not in ("/", "^") or isinstance(quantity.operands[1], Const)
        return safe and all(map(_is_arithmetic, quantity.operands))
    return isinstance(quantity, Outcome) or (is_value(quantity) and not children(quantity))


def _is_test(event: Expr) -> bool:
    if isinstance(event, Connective):
        return all(map(_is_test, event.operands))
    return isinstance(event, Compare) and all(map(_is_arithmetic, children(event)))


def _tests(event: Expr) -> tuple[Expr, ...]:
    return tuple(map(_outcome_first, conjuncts(event)))


def _outcome_first(test: Expr) -> Expr:
    match test:
        case Compare("=", Const() | Symbol() as value, Outcome() as outcome):
            return Compare("=", outcome, value)
    return test
