"""An intervention that is computed from outcomes or from fresh noise, as a sum of plain ones.

By total probability P(Y_{X=f(W)} = y) is the sum over w of P(Y_{X=f(w)} = y, W = w), and a random policy adds
a sum over x with its chance given w. The summand is identified once, with symbols in the place of the values,
so the estimand grows neither with the domains nor with the number of stages. Under a back door it is the
extended g-formula (Richardson and Robins 2013). A condition first becomes a setting where rule 2 allows that
in the regime's diagram (Correa and Bareinboim 2020).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Container, Mapping, Sequence

from pchlogic.graphs.identification.atoms import pin
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.parallel_worlds import relevant
from pchlogic.graphs.regimes import common_world, regime_diagram
from pchlogic.graphs.separation import open_path
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.arithmetic import apply
from pchlogic.syntax.ground import free_symbols, substitute
from pchlogic.syntax.mixtures import outcomes, worked_out
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.regimes import draws
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    If,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    children,
    conjunction,
    product,
    rebuild,
    symbol_for,
    walk,
)

_CHANCES = 4096  # the cases in which a policy's chances are written out


def by_readings(
    atom: Prob | Mean,
    diagram: Diagram,
    domains: Domains,
    taken: Container[str],
    identified: Callable[[Term], Term],
) -> Term | None:
    """The estimand, or None if no setting is computed. `identified` takes the sums of plain atoms."""
    body, *given = (under(part, atom.do) for part in (children(atom)[0], *conjuncts(atom.given)))
    if not any(map(_is_computed, (body, *given))):
        return None
    body, *given = _exchanged(body, given, diagram, domains)

    def summed(kind: type[Prob | Mean], inside: Expr, tests: Sequence[Expr], known: Sequence[Expr]) -> Term:
        return _Summation(diagram, domains, taken).estimand(kind, inside, tests, known, identified)

    plain = [map_outcomes(test, lambda outcome: relevant(diagram, outcome)) for test in given]
    if not any(map(_is_computed, plain)):
        return summed(type(atom), body, [], plain)
    return Apply("/", (summed(type(atom), body, given, []), summed(Prob, conjunction(given), [], [])))


def _is_computed(expr: Expr) -> bool:
    return any(
        not isinstance(to, Const) and not (isinstance(to, Outcome | Symbol) and to.variable == name)
        for node in walk(expr)
        if isinstance(node, Outcome)
        for name, to in node.settings
    )


def _exchanged(body: Expr, given: list[Expr], diagram: Diagram, domains: Domains) -> list[Expr]:
    """The event and the conditions, with a setting for each condition that rule 2 can exchange."""
    for test in given:
        others = [each for each in given if each != test]
        world = common_world(outcomes_in(body, *given), diagram)
        if world is None or (found := pin(test, domains)) is None:
            continue
        variable, read = found[0].variable, [outcome.variable for outcome in outcomes_in(body)]
        known = [o.variable for o in outcomes_in(*others)]
        if variable in read or variable in known or not all(pin(each, domains) for each in others):
            continue
        constant = [name for name, to in world if not outcomes_in(to) and not draws(to)]
        graph = regime_diagram(diagram, world).mutilated(out_of=[variable, *constant])
        if variable not in constant and not open_path(graph, [variable], read, known):
            body, *others = (_with_setting(each, variable, found[1]) for each in (body, *others))
            return _exchanged(body, others, diagram, domains)
    return [body, *given]


def _with_setting(expr: Expr, variable: str, value: Expr) -> Expr:
    """With the variable set in every world, whatever set it before."""

    def moved(outcome: Outcome) -> Expr:
        world = {name: _with_setting(to, variable, value) for name, to in outcome.settings} | {
            variable: value
        }
        return (
            value if outcome.variable == variable else Outcome(outcome.variable, tuple(sorted(world.items())))
        )

    return map_outcomes(expr, moved)


class _Summation:
    """One probability or mean, as a sum over what its policies read and over what they draw."""

    def __init__(self, diagram: Diagram, domains: Domains, taken: Container[str]) -> None:
        self.diagram, self.domains, self.taken = diagram, domains, taken
        self.pinned: dict[Outcome, Expr] = {}  # by the event or the condition
        self.read: dict[Outcome, Symbol] = {}
        self.chosen: dict[tuple[str, Expr], Expr] = {}  # the value that a policy gives, at what it has read
        self.own: list[Symbol] = []  # those of them that no event fixes
        self.seen: dict[tuple[str, Expr], Expr] = {}  # what the event says that a policy gives
        self.plainer: dict[Outcome, Outcome] = {}

    def estimand(
        self,
        kind: type[Prob | Mean],
        body: Expr,
        tests: Sequence[Expr],
        given: Sequence[Expr],
        identified: Callable[[Term], Term],
    ) -> Term:
        """Of the body jointly with `tests`, given conditions that no policy affects."""
        self.pinned.update(filter(None, (pin(test, self.domains) for test in given)))
        tests = self._events([*(conjuncts(body) if kind is Prob else ()), *tests])
        quantity = map_outcomes(body, self._value) if kind is Mean else None
        tests += (Compare("=", outcome, value) for outcome, value in self.read.items())
        summand = self._summand(quantity, tests, given)
        weights, formulas, symbols = list[Term](), dict[Expr, Expr](), list(self.read.values())
        laws = [{drawn.law for drawn in draws(policy)} for _, policy in self.chosen]
        if any(one & other for one, other in itertools.combinations(laws, 2)):
            raise NoEstimand  # one draw serves two policies, and the caller's mixture has to
        # A policy may replace its symbol in a subscript, but it is no term where the quantity reads it.
        read = {*walk(map_outcomes(quantity, lambda _: Const(0)))} if quantity else ()
        for (variable, policy), value in self.chosen.items():
            policy = worked_out(_replaced(policy, formulas))
            if value in self.own and not draws(policy) and value not in read:
                formulas[value] = policy
            else:
                weights.append(self._chance(variable, policy, value))
                symbols += [each for each in self.own if each == value]
        # The symbols are bound while the summand is identified, since they need not differ as free ones do.
        bound = (*self.read.values(), *self.own)
        found = identified(Bind("sum", bound, summand) if bound else summand)
        found = _replaced(found.body if bound and isinstance(found, Bind) else found, formulas)
        factors = found.operands if isinstance(found, Apply) and found.operator == "*" else (found,)
        found = product([*weights, *(each for each in factors if each != Const(1))])
        return Bind("sum", tuple(symbols), found) if symbols else found

    def _events(self, tests: Sequence[Expr]) -> list[Expr]:
        """In causal order, so that a policy finds the value that the event gives to what it reads."""
        pins = {test: pin(test, self.domains) for test in tests}
        found: list[Expr] = []

        def depth(test: Expr) -> float:
            if (pair := pins[test]) is None:
                return math.inf
            outcome = relevant(self.diagram, pair[0])
            return sum(1 for _ in walk(outcome)) - (outcome.variable in dict(outcome.settings)) / 2

        for test in sorted(pins, key=depth):
            if (pair := pins[test]) is None:
                found.append(map_outcomes(test, self._value))
                continue
            outcome, value = pair
            if (policy := dict(outcome.settings).get(outcome.variable)) is None:
                outcome = self._plain(outcome)
                if outcome not in self.read:
                    self.pinned.setdefault(outcome, value)
                found.append(Compare("=", outcome, value))
            elif self._choice(outcome.variable, policy, value) != value:
                raise NoEstimand
        return found

    def _summand(self, quantity: Expr | None, tests: Sequence[Expr], given: Sequence[Expr]) -> Term:
        condition = conjunction(given) if given else None
        if quantity is not None and not outcomes_in(quantity):  # the mean of what policies give
            if not all(isinstance(node, Apply | Const | Symbol) for node in walk(quantity)):
                raise NoEstimand
            return product([quantity, Prob(conjunction(tests), condition)])
        if quantity is None or not tests:
            return Prob(conjunction(tests), condition) if quantity is None else Mean(quantity, condition)
        names = [outcome.variable for outcome in outcomes_in(*tests, *given)]
        if len(set(names)) < len(names) or not all(pin(test, self.domains) for test in tests):
            return Mean(product([conjunction(tests), quantity]), condition)  # some tests may be impossible
        return product([Prob(conjunction(tests), condition), Mean(quantity, conjunction([*tests, *given]))])

    def _value(self, outcome: Outcome) -> Expr:
        """For an event or a quantity, which takes a policy's value as given."""
        policy = dict(outcome.settings).get(outcome.variable)
        return self._plain(outcome) if policy is None else self._choice(outcome.variable, policy)

    def _reading(self, outcome: Outcome) -> Expr:
        if not isinstance(value := self._value(outcome), Outcome):
            return value
        return (
            self.pinned.get(value)
            or self.read.get(value)
            or self.read.setdefault(value, self._symbol(value.variable))
        )

    def _plain(self, outcome: Outcome) -> Outcome:
        if outcome not in self.plainer:
            world = tuple((v, self._choice(v, to)) for v, to in relevant(self.diagram, outcome).settings)
            self.plainer[outcome] = Outcome(outcome.variable, world)
        return self.plainer[outcome]

    def _choice(self, variable: str, policy: Expr, value: Expr | None = None) -> Expr:
        """A value or a symbol for what the policy gives; `value` is what the event says that it gives."""
        if isinstance(policy, Const) or (isinstance(policy, Symbol) and policy.variable == variable):
            return policy
        key = variable, map_outcomes(policy, self._reading)
        if value is None and isinstance(key[1], Symbol) and key[1].variable == variable:
            return key[1]
        if key not in self.chosen:
            self.own += [self._symbol(variable)] if value is None else []
            self.chosen[key] = value or self.own[-1]
        return self.chosen[key]

    def _symbol(self, variable: str) -> Symbol:
        spellings = (symbol_for(variable, self.domains, primes) for primes in itertools.count())
        used = {each.name for each in (*self.read.values(), *self.own)}
        return next(each for each in spellings if each.name not in self.taken and each.name not in used)

    def _chance(self, variable: str, policy: Expr, value: Expr) -> Term:
        """That the policy gives this value, case by case for its symbols."""
        symbols = free_symbols(Compare("=", policy, value))
        cases = math.prod(len(self.domains[symbol.variable]) for symbol in symbols)
        budget.fit(cases, _CHANCES, "cases in the chances of a policy")

        def chance(test: Expr, rest: Sequence[Symbol]) -> Term:
            if not rest:
                return apply(
                    "+", *[mass for mass, at in outcomes(test) if worked_out(at) == Const(1)] or [Const(0)]
                )
            options = [
                (x, chance(substitute(test, {rest[0]: x}), rest[1:])) for x in self.domains[rest[0].variable]
            ]
            found = last = options[-1][1]
            for x, option in reversed(options):
                found = found if option == last else If(Compare("=", rest[0], Const(x)), option, found)
            return found

        return chance(Compare("=", policy, value), symbols)


def _replaced(expr: Expr, formulas: Mapping[Expr, Expr]) -> Expr:
    if isinstance(expr, Symbol):
        return formulas.get(expr, expr)
    return rebuild(expr, lambda child: _replaced(child, formulas)) if formulas else expr
