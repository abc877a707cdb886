"""The value of a formula with the shares of the samples in place of its probabilities.

Sums are not written out: each symbol is an axis of an array, so the cost is linear in the cells and strata.
A mean in an empty stratum may be anything in its range, so values are intervals (Moore 1966), mostly points.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.engines.samples import derivatives
from pchlogic.engines.samples.derivatives import HUGE, Doubt, Reading, Statistic, added, constant, extreme
from pchlogic.engines.samples.intervals import FEW_RECORDS, End, doubt_of
from pchlogic.engines.samples.records import Floats, Sample, sums
from pchlogic.graphs.identification.queries import as_stated
from pchlogic.kernel import budget
from pchlogic.models.elaboration import core_term
from pchlogic.models.reals import real_of
from pchlogic.syntax.arithmetic import is_radical
from pchlogic.syntax.ground import FOLDS, free_symbols, ground, substitute
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.outcomes import conjuncts, outcomes_in
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    If,
    Mean,
    Measurements,
    Outcome,
    Param,
    Prob,
    Quantity,
    Symbol,
    Term,
    Value,
    children,
    conjunction,
    product,
    variables,
    walk,
)

Scope: TypeAlias = tuple[Symbol, ...]  # the first has the last axis but one, and so on leftwards
Ends: TypeAlias = Mapping[str, tuple[Term | None, Term | None]]  # between which each parameter lies

NAMED = 1_000  # empty strata of one conditional
_AXES = 60  # NumPy has 64


class Range(NamedTuple):
    low: Statistic
    high: Statistic

    @staticmethod
    def point(value: Statistic) -> Range:
        return Range(value, value)

    @property
    def is_point(self) -> bool:
        return self.low is self.high

    @property
    def ends(self) -> tuple[Statistic, ...]:
        return tuple(dict.fromkeys(self))


_ONE = Range.point(constant(1))


@dataclass(frozen=True)
class _Gap:
    """The strata in which a condition has no record."""

    condition: Expr
    scope: Scope
    empty: Floats
    fillers: Range


class PlugIn:
    def __init__(self, samples: Sequence[Sample], domains: Domains, ends: Ends | None = None) -> None:
        self.versions: Mapping[Term, Sequence[Term]] = {}  # of a part of a formula, all equal in the theory
        self.samples = sorted(samples, key=lambda sample: -sample.weights.sum())
        self.domains, self.ends = domains, ends or {}
        self._gaps: list[_Gap] = []
        self._atoms: dict[tuple[Term, Scope], Range] = {}
        self._totals: dict[tuple[Sample, Expr, tuple[Expr, ...], Scope], Statistic] = {}

    def value(self, term: Term, scope: Scope = ()) -> Range:
        if self.versions and not scope and term in self.versions:
            return _pooled([self._value(each, scope) for each in self.versions[term]])
        return self._value(term, scope)

    def _value(self, term: Term, scope: Scope) -> Range:
        budget.tick()
        if isinstance(term, Prob | Mean):
            if (term, scope) not in self._atoms:
                self._atoms[term, scope] = self._atom(term, scope)
            return self._atoms[term, scope]
        if not any(isinstance(node, Prob | Mean | Param | Bind) or is_radical(node) for node in walk(term)):
            return Range.point(constant(self._tabulated(term, scope)))
        match term:
            case Param(name):
                low, high = self.ends[name]
                return Range(
                    constant(-HUGE) if low is None else self.value(low).low,
                    constant(HUGE) if high is None else self.value(high).high,
                )
            case Bind("sum", symbols, body):
                inner = (*scope, *symbols)
                whole, summand = constant(np.ones(self._shape(symbols, inner))), self.value(body, inner)
                return _hull([(end * whole).summed(len(symbols)) for end in summand.ends], ordered=True)
            case Bind("prod", symbols, body):
                return self.value(FOLDS["prod"](substitute(body, at) for at in self._choices(symbols)), scope)
            case If(test, then, otherwise) if not any(isinstance(n, Prob | Mean | Param) for n in walk(test)):
                cases = (
                    product([If(test, Const(1 - n), Const(n)), t]) for n, t in enumerate((then, otherwise))
                )
                return self.value(Apply("+", tuple(cases)), scope)
            case Apply() if is_radical(term):
                return Range.point(constant(float(real_of(term))))
            case Apply("^", (base, Const(int(power)))):
                power_of = functools.reduce(_times, [self.value(base, scope)] * abs(power), _ONE)
                return power_of if power >= 0 else _inverse(power_of)
            case Apply("+" | "neg" | "*" | "/" | "min" | "max" | "abs" as operator, operands):
                return _calculated(operator, [self.value(operand, scope) for operand in operands])
        raise budget.GaveUp(f"{text(term)} does not vary smoothly with the data")

    def empty_strata(self, result: Range) -> tuple[list[Expr], list[Expr]]:
        """Those on which the result depends, and those that have no weight in it."""
        rates = [end.sensitivities() for end in result.ends] if self._gaps else []
        found: tuple[list[Expr], list[Expr]] = [], []
        for gap in self._gaps:
            weight = sum((abs(r[end]) for r in rates for end in gap.fillers if end in r), 0 * gap.empty)
            for strata, marked in zip(found, (gap.empty * weight, gap.empty * (weight == 0)), strict=True):
                strata += self._named(gap, marked)
        return list(dict.fromkeys(found[0])), list(dict.fromkeys(found[1]))

    def remarks(self) -> list[tuple[str]]:
        """On how the means were estimated."""
        return []

    def _named(self, gap: _Gap, marked: Floats) -> Iterator[Expr]:
        for index in np.argwhere(marked)[:NAMED].tolist():
            places = zip(gap.scope, index[-2::-1], strict=False)
            yield substitute(gap.condition, {s: self.domains[s.variable][place] for s, place in places})

    def _atom(self, atom: Prob | Mean, scope: Scope) -> Range:
        if atom.given is None and not outcomes_in(children(atom)[0]):
            return self.value(children(atom)[0], scope)
        sample, stated = self._source(atom)
        settings = [Compare("=", Outcome(name), to) for name, to in stated.do]
        condition, body = (*conjuncts(stated.given), *settings), children(stated)[0]
        if isinstance(stated, Prob):
            above = self._total(sample, Const(1), (*condition, *conjuncts(body)), scope)
        else:
            above = self._total(sample, body, condition, scope)
        below = self._total(sample, Const(1), condition, scope)
        mean, empty = above * below.inverse(below.value > 0, 0), (below.value == 0).astype(float)
        if sample.squares.any():
            mean = replace(mean, doubt=_doubt(above, below, body if isinstance(stated, Mean) else None))
        if not empty.any():
            return Range.point(mean)
        means = (substitute(Mean(body), at) for at in self._choices(free_symbols(body)))
        ends = [(0.0, 1.0)] if isinstance(stated, Prob) else [limits(each, self.domains) for each in means]
        fillers = Range(constant(empty * np.min(ends)), constant(empty * np.max(ends)))
        self._gaps.append(_Gap(conjunction(condition), scope, empty, fillers))
        return Range(*(added([mean, filler]) for filler in fillers))

    def _source(self, atom: Prob | Mean) -> tuple[Sample, Prob | Mean]:
        """The largest sample that holds the atom as it stands."""
        for sample in self.samples:
            if isinstance(stated := as_stated(atom, [sample.head], self.domains), Prob | Mean):
                return sample, stated
        raise budget.GaveUp(f"no table holds {text(atom)}")

    def _total(self, sample: Sample, quantity: Expr, tests: tuple[Expr, ...], scope: Scope) -> Statistic:
        """The sum of a quantity over the cells that pass the tests, for each value of the symbols."""
        if (key := (sample, quantity, tests, scope)) in self._totals:
            return self._totals[key]
        budget.tick(50 + len(sample.weights) // 20)
        passing, pinned, others = np.ones(len(sample.weights), bool), dict[Symbol, str](), []
        for test in tests:
            match test:
                case Compare("=", Outcome(name), Symbol(variable) as to) if (
                    name == variable and to not in pinned
                ):
                    pinned[to] = name
                case Compare("=", Outcome(name), Const(value)) if value in self.domains[name]:
                    passing &= sample.codes[name] == self.domains[name].index(value)
                case _:
                    others.append(test)
        rest = If(conjunction(others), quantity, Const(0)) if others else quantity
        symbols = free_symbols(rest)
        shape = self._shape([*pinned, *symbols], scope)
        parts = []
        for at in self._choices(symbols):
            codes = {s: np.full(len(passing), self.domains[s.variable].index(x)) for s, x in at.items()}
            rates = sample.values(substitute(rest, at)) * passing
            for symbol, name in pinned.items():
                rates = rates * (codes.setdefault(symbol, sample.codes[name]) == sample.codes[name])
            cells = np.flatnonzero(rates)
            strides = {symbol: int(np.prod(shape[_axis(symbol, scope) + 1 :])) for symbol in codes}
            places = sum((codes[symbol][cells] * stride for symbol, stride in strides.items()), 0 * cells)
            parts.append((cells, places, rates[cells]))
        reading = Reading(sample, *map(np.concatenate, zip(*parts, strict=True)))
        return self._totals.setdefault(key, derivatives.read(reading, shape))

    def _tabulated(self, term: Term, scope: Scope) -> Floats:
        symbols = sorted(free_symbols(term), key=lambda symbol: _axis(symbol, scope))
        shape = self._shape(symbols, scope)
        values = (numeric(value_of(substitute(term, at), lambda _: 0)) for at in self._choices(symbols))
        return np.array(list(map(float, values))).reshape(shape)

    def _shape(self, symbols: Sequence[Symbol], scope: Scope) -> list[int]:
        shape = [1] * (len(scope) + 1 if symbols else 1)
        budget.fit(len(shape), _AXES, "nested symbols")
        for symbol in symbols:
            shape[_axis(symbol, scope)] = len(self.domains[symbol.variable])
        derivatives.admit(shape)
        return shape

    def _choices(self, symbols: Sequence[Symbol]) -> Iterator[dict[Symbol, Value]]:
        for values in itertools.product(*(self.domains[symbol.variable] for symbol in symbols)):
            budget.tick()
            yield dict(zip(symbols, values, strict=True))


def limits(term: Term, domains: Domains) -> tuple[float, float]:
    """What the form of a term leaves possible."""
    ends = {name: extremes(domains[name]) for name in variables(term)}
    low, high = enclosure(core_term(ground(term, domains)), {**domains, **ends})
    return max(float(low), -HUGE), min(float(high), HUGE)


def extremes(domain: tuple[Value, ...]) -> tuple[Value, ...]:
    """The least and the greatest, or all if some are words."""
    if isinstance(domain, Measurements):
        return domain[0], domain[-1]
    return (
        domain
        if any(isinstance(x, str) for x in domain)
        else (min(domain, key=float), max(domain, key=float))
    )


def scale_of(sample: Sample, quantity: Quantity) -> tuple[float, float]:
    """Its commoner extreme, and the mean step from there: events count alike however they are coded."""
    values, weights = sample.values(quantity), sample.weights
    origin = max(values.min(), values.max(), key=lambda end: weights[values == end].sum())
    if (steps := values[values != origin] - origin).size:
        step = steps[0] if (steps == steps[0]).all() else np.average(steps, weights=weights[values != origin])
        return float(origin), float(step)
    least, most = limits(Mean(quantity), sample.domains)
    return least, most - least or 1


def _doubt(above: Statistic, below: Statistic, quantity: Quantity | None) -> Doubt:
    """About the quotient of two totals, which is a probability or the mean of a quantity."""
    assert above.reading and below.reading
    sample, read, shape, unit = above.reading.sample, above.reading, above.value.shape, 1.0
    if quantity is not None and not free_symbols(quantity):
        (origin, unit), read = scale_of(sample, quantity), below.reading
        read = replace(read, rates=(sample.values(quantity)[read.cells] - origin) / unit)

    totals = (
        derivatives.read(replace(read, rates=rates), shape).value
        for rates in (read.rates, read.rates**2, 1.0 * (read.rates != 0))
    )
    squares = sums(below.reading.places, sample.squares[below.reading.cells], below.value.size)
    sizes = below.value**2 / np.maximum(squares.reshape(below.value.shape), 1 / HUGE)
    arrays = np.broadcast_arrays(*(total / np.maximum(below.value, 1 / HUGE) for total in totals), sizes)
    return doubt_of(unit, *arrays)


def _axis(symbol: Symbol, scope: Scope) -> int:
    """The innermost binder hides the others."""
    return scope[::-1].index(symbol) - len(scope) - 1


def _pooled(versions: Sequence[Range]) -> Range:
    """Weighted by precision, but for those whose few records leave that in doubt."""
    ends = [End(each.low) for each in versions if float(each.low) == float(each.high)]
    sound = [end for end in ends if end.support >= FEW_RECORDS]
    if not sound:
        return Range.point(max(ends, key=lambda end: end.support).statistic) if ends else versions[0]
    whole = sum(end.error**-2 for end in sound)
    return Range.point(added([end.statistic * constant(end.error**-2 / whole) for end in sound]))


def _calculated(operator: str, parts: Sequence[Range]) -> Range:
    match operator, parts:
        case "neg", [part]:
            return _hull([-end for end in reversed(part.ends)], ordered=True)
        case "abs", [part]:
            sides = [part, _calculated("neg", parts)]
            return _calculated("max", sides if part.is_point else [*sides, Range.point(constant(0))])
        case "*", _:
            return functools.reduce(_times, parts)
        case "/", [above, below]:
            return _times(above, _inverse(below))
    columns = list(zip(*parts, strict=True))[: 1 if all(part.is_point for part in parts) else 2]
    if operator == "+":
        return _hull(list(map(added, columns)), ordered=True)
    return _hull([extreme(1 if operator == "max" else -1, column) for column in columns], ordered=True)


def _hull(corners: Sequence[Statistic], *, ordered: bool = False) -> Range:
    if ordered or len(corners) == 1:
        return Range(corners[0], corners[-1])
    return Range(extreme(-1, corners, kink=False), extreme(1, corners, kink=False))


def _times(first: Range, second: Range) -> Range:
    weighing = any(each.is_point and (each.low.value >= 0).all() for each in (first, second))
    return _hull([a * b for a in first.ends for b in second.ends], ordered=weighing)


def _inverse(part: Range) -> Range:
    low, high = (end.value for end in part)
    if part.is_point and low.all():
        return Range.point(part.low.inverse(True, 0))
    one_sign = (low >= 0) | (high <= 0)
    return Range(
        part.high.inverse(one_sign & (high != 0), -HUGE), part.low.inverse(one_sign & (low != 0), HUGE)
    )
