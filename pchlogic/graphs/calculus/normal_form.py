"""A normal form for plain probability algebra: terms with the same one are equal wherever both are defined.

A conditional becomes a quotient of joint probabilities, so that the chain rule, Bayes' rule and cancelling
are arithmetic on exponents. Products are multiplied out. A sum takes in the sums below it, marginalises what
it can, gives up the factors that it does not bind, and names its symbols canonically.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from itertools import count
from typing import TypeAlias

from pchlogic import limits
from pchlogic.graphs.calculus.probabilities import Probability, equation
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import linked
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import Apply, Bind, Const, Expr, If, Prob, Symbol, Term, rebuild

Events: TypeAlias = frozenset[Expr]
Renaming: TypeAlias = Mapping[Symbol, Symbol]

NEVER: Events = frozenset([Const(0)])


@dataclass(frozen=True)
class Joint:
    """The probability that all the events hold."""

    events: Events

    @cached_property
    def free(self) -> Counter[Symbol]:
        """In how many events each symbol stands."""
        return Counter(symbol for event in self.events for symbol in free_symbols(event))


@dataclass(frozen=True)
class Sum:
    """A polynomial summed over symbols. With none, it is a divisor that has several terms."""

    symbols: frozenset[Symbol]
    body: frozenset[tuple[Monomial, Fraction]]
    height: int  # above that of every sum within, which keeps their canonical names apart

    @cached_property
    def free(self) -> frozenset[Symbol]:
        inner = (symbol for monomial, _ in self.body for atom, _ in monomial for symbol in atom.free)
        return frozenset(inner) - self.symbols


@dataclass(frozen=True)
class Opaque:
    term: Term

    @cached_property
    def free(self) -> frozenset[Symbol]:
        return frozenset(free_symbols(self.term))


Atom: TypeAlias = Joint | Sum | Opaque
Monomial: TypeAlias = frozenset[tuple[Atom, int]]
Polynomial: TypeAlias = dict[Monomial, Fraction]


class Normaliser:
    """`restate` may replace a conjunction of events by one that holds at the same units, as `NEVER` may."""

    def __init__(self, restate: Callable[[Events], Events]) -> None:
        self._restate = restate
        self._numbers = count()

    def __call__(self, term: Term) -> Polynomial:
        budget.tick()
        match term:
            case Const(value) if not isinstance(value, str):
                return _collected([(frozenset(), Fraction(value))])
            case Prob():
                factor = Probability.of(term)
                given = self._restate(frozenset(factor.given))
                both = self._restate(frozenset(factor.claims + factor.given))
                if given == NEVER:
                    return _alone([(Opaque(term), 1)])
                return {} if both == NEVER else _alone([(Joint(both), 1), (Joint(given), -1)])
            case If(test, then, Const(0)):
                return _times(_alone([(Opaque(If(test, Const(1), Const(0))), 1)]), self(then))
            case Apply("+", operands):
                return _collected(pair for operand in operands for pair in self(operand).items())
            case Apply("neg", (operand,)):
                return {monomial: -weight for monomial, weight in self(operand).items()}
            case Apply("*", operands):
                return reduce(_times, map(self, operands))
            case Apply("/", (dividend, divisor)):
                return _times(self(dividend), _inverse(self(divisor)))
            case Bind("sum", symbols, body):
                fresh = self._fresh(symbols)
                return _collected(
                    (self._summed(set(fresh.values()), monomial), weight)
                    for monomial, weight in self(_renamed_term(body, fresh)).items()
                )
        return _alone([(Opaque(term), 1)])

    def _fresh(self, symbols: Iterable[Symbol]) -> dict[Symbol, Symbol]:
        ordered = sorted(symbols, key=lambda symbol: symbol.name)
        return {symbol: Symbol(symbol.variable, f"fresh {next(self._numbers):09}") for symbol in ordered}

    def _summed(self, bound: set[Symbol], monomial: Monomial) -> Monomial:
        powers: list[tuple[Atom, int]] = []
        for atom, power in monomial:
            if isinstance(atom, Sum) and atom.symbols and power == 1 and not bound.isdisjoint(atom.free):
                ((inner, _),) = atom.body
                fresh = self._fresh(atom.symbols)
                bound.update(fresh.values())
                powers += _renamed(inner, fresh)
            else:
                powers.append((atom, power))
        monomial = _monomial(powers)
        while marginal := self._marginalised(bound, monomial):
            bound, monomial = marginal
        return _pushed_in(bound, monomial)

    def _marginalised(self, bound: set[Symbol], monomial: Monomial) -> tuple[set[Symbol], Monomial] | None:
        """Sum out the symbols that stand in one plain factor alone, and there as the value of an outcome."""
        budget.tick()
        holders = Counter(symbol for atom, _ in monomial for symbol in atom.free)
        lonely = {symbol for symbol in bound if holders[symbol] == 1}
        left, powers = set(bound), []
        for atom, power in monomial:
            if isinstance(atom, Joint) and power == 1 and not lonely.isdisjoint(atom.free):
                gone, atom = self._summed_out(atom, lonely)
                left -= gone
            powers.append((atom, power))
        return None if left == bound else (left, _monomial(powers))

    def _summed_out(self, joint: Joint, symbols: set[Symbol]) -> tuple[set[Symbol], Joint]:
        """The outcome takes the symbol's place in the other events: P(y_m, m_x) gives P(y_{M_x})."""
        pins = {
            event: (fact[1], fact[0])
            for event in joint.events
            if (fact := equation(event))
            and isinstance(fact[1], Symbol)
            and fact[1] in symbols
            and fact[1].variable == fact[0].variable
            and fact[1] not in free_symbols(fact[0])
        }
        spent = {event: symbol for event, (symbol, _) in pins.items() if joint.free[symbol] == 1}
        if spent or not pins:
            return set(spent.values()), Joint(joint.events.difference(spent))
        symbol, outcome = pins[first := min(pins, key=repr)]
        others = (_renamed_term(event, {symbol: outcome}) for event in joint.events - {first})
        return {symbol}, Joint(self._restate(frozenset(others)))


def _pushed_in(bound: set[Symbol], monomial: Monomial) -> Monomial:
    """One sum for each group of factors that bound symbols link."""
    powers = [pair for pair in monomial if bound.isdisjoint(pair[0].free)]
    items: list[Symbol | tuple[Atom, int]] = [*bound, *monomial.difference(powers)]
    for group in linked(
        items, lambda item: [item] if isinstance(item, Symbol) else bound & set(item[0].free)
    ):
        symbols = {item for item in group if isinstance(item, Symbol)}
        powers.append((_canonical(symbols, monomial.intersection(group)), 1))
    return _monomial(powers)


def _canonical(symbols: set[Symbol], body: Monomial) -> Sum:
    rivals = Counter(symbol.variable for symbol in symbols)

    def company(symbol: Symbol) -> list[tuple[int, list[str]]]:
        """What tells the symbols of one variable apart: the events around each, whatever the bound names."""
        found = []
        for atom, power in body if rivals[symbol.variable] > 1 else ():
            if isinstance(atom, Joint) and symbol in atom.free:
                marks = {
                    s: Symbol(s.variable, str(s == symbol)) for s in atom.free if s.name.startswith("fresh ")
                }
                found.append((power, sorted(repr(_renamed_term(event, marks)) for event in atom.events)))
        return sorted(found)

    height = _height([body])
    ordered = sorted(symbols, key=lambda symbol: (symbol.variable, company(symbol), symbol.name))
    names = {
        symbol: Symbol(symbol.variable, f"bound {height} {index:09}") for index, symbol in enumerate(ordered)
    }
    return Sum(frozenset(names.values()), frozenset([(_renamed(body, names), Fraction(1))]), height)


def _height(monomials: Iterable[Monomial]) -> int:
    sums = (atom for monomial in monomials for atom, _ in monomial if isinstance(atom, Sum))
    return 1 + max((atom.height for atom in sums), default=0)


def _renamed(monomial: Monomial, names: Renaming) -> Monomial:
    def renamed(atom: Atom) -> Atom:
        own = {symbol: names[symbol] for symbol in atom.free if symbol in names}
        if not own:
            return atom
        match atom:
            case Joint(events):
                return Joint(frozenset(_renamed_term(event, own) for event in events))
            case Sum(symbols, body, height):
                return Sum(symbols, frozenset((_renamed(part, own), weight) for part, weight in body), height)
            case Opaque(term):
                return Opaque(_renamed_term(term, own))

    budget.tick()
    return frozenset((renamed(atom), power) for atom, power in monomial)


def _renamed_term(term: Expr, names: Mapping[Symbol, Expr]) -> Expr:
    if isinstance(term, Symbol):
        return names.get(term, term)
    if isinstance(term, Bind):
        names = {old: new for old, new in names.items() if old not in term.symbols}
    return rebuild(term, lambda child: _renamed_term(child, names))


def _monomial(powers: Iterable[tuple[Atom, int]]) -> Monomial:
    net: Counter[Atom] = Counter()
    for atom, power in powers:
        net[atom] += power
    return frozenset((atom, power) for atom, power in net.items() if power and atom != Joint(frozenset()))


def _alone(powers: Iterable[tuple[Atom, int]]) -> Polynomial:
    return {_monomial(powers): Fraction(1)}


def _collected(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    net: Polynomial = {}
    for monomial, weight in terms:
        net[monomial] = net.get(monomial, Fraction(0)) + weight
    return {monomial: weight for monomial, weight in net.items() if weight}


def _times(first: Polynomial, second: Polynomial) -> Polynomial:
    budget.fit(len(first) * len(second), limits.DERIVATION_FACTORS, "terms")
    return _collected((_monomial([*a, *b]), u * v) for a, u in first.items() for b, v in second.items())


def _inverse(divisor: Polynomial) -> Polynomial:
    if not divisor:
        raise budget.GaveUp("a term of the derivation divides by zero")
    if len(divisor) > 1:
        return _alone([(Sum(frozenset(), frozenset(divisor.items()), _height(divisor)), -1)])
    ((monomial, weight),) = divisor.items()
    return {frozenset((atom, -power) for atom, power in monomial): 1 / weight}
