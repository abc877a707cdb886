"""An estimand as a term of the language. A sum never reuses a symbol of the query or of a sum around it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from pchlogic.graphs.identification.estimands import Conditional, Multiplicand, Product, Sum, multiply
from pchlogic.graphs.identification.masks import members
from pchlogic.kernel import budget
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Term,
    conjunction,
    product,
    symbol_for,
)


def quotient(numerator: Term, denominator: Sequence[Term]) -> Term:
    return Apply("/", (numerator, product(denominator))) if denominator else numerator


class Speller:
    def __init__(
        self, names: Sequence[str], domains: Domains, taken: Collection[str], values: Mapping[int, Expr]
    ) -> None:
        self.names, self.domains, self.taken = names, domains, set(taken)
        self.tests = {slot: Compare("=", Outcome(self.name(slot)), value) for slot, value in values.items()}

    def name(self, slot: int) -> str:
        return self.names[slot % len(self.names)]

    def term(self, estimand: Product) -> Term:
        return self._product(estimand, 0, None)

    def expectation(self, estimand: Product, slots: int, weight: Prob | Mean) -> Term | None:
        """The sum over `slots` of the weight times the estimand, if one conditional can absorb it."""
        inner = estimand
        while True:
            holders = [pair for pair in _tidied(inner, slots).items() if pair[0].free & slots]
            if len(holders) != 1 or holders[0][1] != 1:
                return None
            holder = holders[0][0]
            if isinstance(holder, Conditional):
                return self._product(estimand, slots, weight) if holder.outcomes == slots else None
            if holder.free & slots != slots:
                return None
            inner = holder.body

    def sum(self, slots: int, body: Callable[[], Term]) -> Term:
        outer = {slot: self.tests.get(slot) for slot in members(slots)}
        symbols = []
        for slot in outer:
            name = self.name(slot)
            spellings = (symbol_for(name, self.domains, primes) for primes in itertools.count())
            symbols.append(next(symbol for symbol in spellings if symbol.name not in self.taken))
            self.taken.add(symbols[-1].name)
            self.tests[slot] = Compare("=", Outcome(name), symbols[-1])
        term = Bind("sum", tuple(symbols), body())
        self.taken.difference_update(symbol.name for symbol in symbols)
        self.tests.update((slot, test) for slot, test in outer.items() if test is not None)
        return term

    def symbol(self, slot: int) -> Expr:
        return self.tests[slot].right

    def _product(self, estimand: Product, slots: int, weight: Prob | Mean | None) -> Term:
        above: list[Term] = []
        below: list[Term] = []
        # Sums go last, where they need no brackets.
        for factor, power in sorted(_tidied(estimand, slots).items(), key=lambda p: isinstance(p[0], Sum)):
            term = self._factor(factor, slots & factor.free, weight)
            (above if power > 0 else below).extend([term] * abs(power))
        return quotient(product(above), below)

    def _factor(self, factor: Multiplicand, slots: int, weight: Prob | Mean | None) -> Term:
        budget.tick()
        if isinstance(factor, Sum):
            return self.sum(factor.over, lambda: self._product(factor.body, slots, weight))
        width, do = len(self.names), factor.source.do
        conditions = sorted(members(factor.given), key=lambda slot: slot % width)
        seen = [self.tests[slot] for slot in conditions if not do >> slot % width & 1]
        given = conjunction(seen) if seen else None
        world = tuple((self.name(s), self.symbol(s)) for s in conditions if do >> s % width & 1) if do else ()
        if slots and isinstance(weight, Mean):
            return Mean(weight.quantity, given, world)
        if slots and isinstance(weight, Prob):
            return Prob(weight.event, given, world)
        outcomes = sorted(members(factor.outcomes), key=lambda slot: slot % width)
        return Prob(conjunction(self.tests[slot] for slot in outcomes), given, world)


def _tidied(estimand: Product, apart: int) -> Product:
    """With as few conditionals as the chain rule allows, and P(a, b | c) / P(b | c) as P(a | b, c)."""
    estimand = _chained(estimand, apart)
    for divisor, power in list(estimand.items()):
        if power < 0 and isinstance(divisor, Conditional) and (divided := _divided(estimand, divisor, apart)):
            estimand = multiply(divided, {divisor: 1})
    return estimand


def _divided(estimand: Product, divisor: Conditional, apart: int) -> Product | None:
    """The estimand over the divisor, if one of its conditionals can take that in."""
    for factor, power in estimand.items():
        new: Multiplicand | None = None
        if power < 0 or divisor.free & ~factor.free:
            continue
        if isinstance(factor, Sum):
            if body := _divided(_chained(factor.body, apart), divisor, apart):
                new = replace(factor, body=body)
        elif (
            factor.source is divisor.source and factor.given == divisor.given and factor.free != divisor.free
        ):
            new = replace(factor, outcomes=factor.outcomes ^ divisor.outcomes, given=divisor.free)
        if new:
            return multiply({new: 1}, estimand, {factor: -1})
    return None


def _chained(estimand: Product, apart: int) -> Product:
    """With P(a | c) P(b | a, c) as P(a, b | c), unless just one of a and b is in `apart`."""
    result: dict[Multiplicand, int] = {}
    ends: dict[tuple[object, int, int], Conditional] = {}
    for factor, power in sorted(estimand.items(), key=lambda pair: pair[0].size):
        if isinstance(factor, Conditional):
            first = ends.get((factor.source, factor.given, power))
            if first in result and bool(first.outcomes & apart) == bool(factor.outcomes & apart):
                del result[first]
                outcomes = first.outcomes | factor.outcomes
                factor = Conditional(factor.source, outcomes, first.given, factor.free, factor.size)
            ends[factor.source, factor.free, power] = factor
        result[factor] = power
    return result
