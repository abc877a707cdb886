"""Refutations for every domain size: a tableau whose branches end in goals about fixed domains.

A branch knows some schemas to be defined, and true or false. Of each open variable it *names* some values,
which differ. Where it ends, its formulas are put in normal form. A table of named values then has the same
probability in a small model, in which one more value stands for all that are not named, and a sum over the
others becomes an unknown constant. docs/certificates.md has the argument.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeAlias

from . import core
from .entropy import Shannon
from .rejection import Rejected, require
from .schemas import (
    Form,
    Schema,
    Symbol,
    form,
    has,
    independence,
    is_test,
    provisos,
    put,
    require_closed,
    symbols,
    walk,
)
from .sums import Sums, canonical
from .theory import Order, Range, Theory

Signed: TypeAlias = tuple[Schema, bool]
Named: TypeAlias = Mapping[str, tuple[Schema, ...]]


@dataclass(frozen=True)
class Name:
    """Names a value that every domain of the variable has, before any symbol is named for it."""

    variable: str
    value: int


@dataclass(frozen=True)
class Split:
    """Takes a known formula apart."""

    formula: int


@dataclass(frozen=True)
class Cut:
    """A formula that presupposes nothing new is true, or else false."""

    formula: Schema


@dataclass(frozen=True)
class Spread:
    """A known comparison is one of two sums over the symbol, so some two of their summands compare so."""

    formula: int
    symbol: Symbol
    left: Schema
    right: Schema


@dataclass(frozen=True)
class End:
    """These known formulas conflict, in the diagram's projection on `keep`, or with no diagram."""

    formulas: tuple[int, ...]
    keep: tuple[str, ...] | None


Step: TypeAlias = Name | Split | Cut | Spread | End | Shannon


@dataclass(frozen=True)
class Branch:
    """An `open` variable has the domain 0..k-1, for any k that is no less than in the theory."""

    theory: Theory
    open: tuple[str, ...]
    known: tuple[Signed, ...]
    named: Named  # of a variable that is not open, all values

    def after(self, step: Step) -> list[Branch]:
        """Each model of this branch is one of some branch in the list, if the goal of an `End` is refuted."""
        match step:
            case Name(variable, value):
                values = self.named[variable]
                require(value in self.theory.domains[variable] and value not in values, "no such new value")
                require(not any(isinstance(each, Symbol) for each in values), "a symbol may have this value")
                return [replace(self, named={**self.named, variable: (*values, value)})]
            case Split(n):
                return self._split(*self.known[n])
            case Cut(formula):
                self._require_formula(formula)
                granted = provisos(form("and", *(each for each, _ in self.known)))
                require(set(provisos(formula)) <= set(granted), "the formula may be undefined")
                return [self._knowing([(formula, truth)]) for truth in (True, False)]
            case Spread(n, symbol, left, right):
                whole, truth = self.known[n]
                if not isinstance(whole, Form) or whole.head not in (("<",) if truth else ("<", "=")):
                    raise Rejected("this says nothing of a summand")
                part = form(whole.head, left, right)
                sides = (_adds_up(a, b, symbol) for a, b in zip(whole.parts, part.parts, strict=True))
                require(symbol not in walk(whole) and all(sides), "these are not the summands")
                self._require_formula(none := form("all", symbol, form("not", part) if truth else part))
                return self._split(none, False)
            case Shannon(conclusion):
                require((independence(conclusion), False) in self.known, "the conclusion is not denied")
                step.check(self.theory, lambda triple: (independence(triple), True) in self.known)
                return []
            case End():
                return []
        raise Rejected("this is no step")

    def _split(self, formula: Schema, truth: bool) -> list[Branch]:
        cases: list[list[Signed]]
        match formula:
            case Form("not", (inner,)):
                cases = [[(inner, not truth)]]
            case Form("and" | "or" as head, parts):
                signed = [(part, truth) for part in parts]
                cases = [signed] if (head == "and") == truth else [[each] for each in signed]
            case Form("if", (test, then, otherwise)):
                cases = [[(test, True), (then, truth)], [(test, False), (otherwise, truth)]]
            case Form("all", (Symbol(variable) as symbol, body)):
                values = self.named[variable]
                signed = [(put(body, {symbol: value}), truth) for value in values]
                cases = [signed] if truth else [[each] for each in signed]
                if variable in self.open and not truth:  # it may fail at a value that has no name yet
                    new = Symbol(variable, len(values))
                    wider = replace(self, named={**self.named, variable: (*values, new)})
                    return [*map(self._knowing, cases), wider._knowing([(put(body, {symbol: new}), False)])]
            case _:
                raise Rejected("this formula has no parts")
        return list(map(self._knowing, cases))

    def _require_formula(self, schema: Schema) -> None:
        require_closed(schema, list(itertools.chain(*self.named.values())))
        require(is_test(schema), "a term stands where a formula belongs")

    def _knowing(self, more: Sequence[Signed]) -> Branch:
        return replace(self, known=(*self.known, *more))


def _adds_up(whole: Schema, part: Schema, symbol: Symbol) -> bool:
    """Whether, by their form, the part is defined where the whole is, and its sum is the whole."""
    match whole, part:
        # A sum over the same variable, and its summand.
        case Form("sum", (Symbol(symbol.variable) as own, body)), _ if put(body, {own: symbol}) == part:
            return True
        # Total probability: at each unit the outcome has just one of the symbol's values.
        case Form("E", (q,)), Form("E", (Form("*", (Form("=", (Form("outcome") as o, x)), r)),)) if q == r:
            plain = symbol not in symbols(o) and not has(o, "inverse")
            return plain and x == symbol and o.parts[0] == symbol.variable
        # The whole, times shares that add up to 1.
        case _, Form("*", (share, same)) if same == whole:
            return _adds_up(form("E", 1), share, symbol)
        # Linearity: in all terms of a `+`, or in one factor, or under another sum.
        case Form("+" | "*" | "sum" as head, wholes), Form(other, parts) if head == other:
            pairs = list(zip(wholes, parts, strict=True))
            if head == "+":
                return all(_adds_up(*pair, symbol) for pair in pairs)
            changed = [pair for pair in pairs if pair[0] != pair[1]]
            return len(changed) == 1 and _adds_up(*changed[0], symbol)
    return whole == part == 0


class Coarsening:
    """Writes what a branch knows as formulas about a small model and some constants."""

    def __init__(self, branch: Branch, keep: Sequence[str] | None) -> None:
        theory, self.open, self.named = branch.theory, branch.open, branch.named
        kept = {v: values for v, values in theory.domains.items() if keep is None or v in keep}
        stated = [each.variables for each in theory.assumptions if isinstance(each, Order)]
        diagram = theory.diagram and theory.diagram.projection(kept)
        if diagram and keep is None:  # it is dropped, but its models keep their causal order
            stated, diagram = stated or [diagram.order], None
        orders = tuple(Order(tuple(v for v in order if v in kept)) for order in stated)
        relaxed = Theory(kept, diagram, orders, theory.single_world, theory.parameters)
        self.sums = Sums(relaxed, self.named)
        small = {v: tuple(range(max(2, len(self.named[v]) + 1))) for v in kept if v in self.open}
        self.theory = replace(relaxed, domains={**relaxed.domains, **small})
        self.constants: dict[Schema, Range] = {}

    def goal(self, known: Sequence[Signed]) -> core.Formula | None:
        """None if one of them is false by the normal form."""
        if core.FALSE in (said := [self.formula(*each) for each in known]):
            return None
        for values in self.named.values():
            numbers = [self._constant(value, 0) for value in values if value in self.constants]
            said += [core.Comparison("!=", *pair) for pair in itertools.combinations(numbers, 2)]
        return core.defined(core.Every(tuple(said)))

    def formula(self, schema: Schema, truth: bool) -> core.Formula:
        """What follows if it has this truth value. With no open variable, the converse holds as well."""
        match schema:
            case Form("not", (inner,)):
                return self.formula(inner, not truth)
            case Form("and", parts):
                said = tuple(self.formula(part, truth) for part in parts)
                return core.Every(said) if truth else core.Some(said)
            case Form("or", parts):
                return self.formula(form("and", *(form("not", part) for part in parts)), not truth)
            case Form("if", (test, then, otherwise)) if (taken := self.sums.simplified(test)) in (0, 1):
                return self.formula(then if taken else otherwise, truth)
            case Form("all") if not truth and self.sums.identical(schema):
                return core.FALSE
            case Form("all", (Symbol(variable) as symbol, body)):
                cases = form("and", *(put(body, {symbol: value}) for value in self.named[variable]))
                return self.formula(cases, truth) if truth or variable not in self.open else core.TRUE
            case Form("=" | "<" as head):
                if not isinstance(normal := self.sums.simplified(schema), Form):
                    return core.TRUE if normal == truth else core.FALSE
                comparison = core.Comparison(head, *map(self._term, normal.parts))
                return comparison if truth else core.Not(comparison)
        raise Rejected("this is no formula, or its guard is not decided")

    def _term(self, normal: Schema) -> core.Term:
        match normal:
            case int() | Fraction() | core.Parameter(_, 0):
                return normal
            case Symbol(variable):
                least = next(n for n in itertools.count() if n not in self.named[variable])
                return self._constant(normal, least)
            case Form("+" | "*" as head, parts):
                return (core.Sum if head == "+" else core.Product)(tuple(map(self._term, parts)))
            case Form("min" | "max" as head, parts):
                return core.Extremum(head, tuple(map(self._term, parts)))
            case Form("inverse", (inner,)):
                return core.Division(1, self._term(inner))
            case Form("=" | "<"):
                return core.Choice(self.formula(normal, True), 1, 0)
            case Form("table", entries):
                return core.probability(map(self._entry, entries))
            case Form("sum", (*_, body)):
                if fixed := [s for s in normal.bound if s.variable not in self.open]:
                    inner = form("sum", *(s for s in normal.bound if s not in fixed), body)
                    return core.Sum(self._summands(fixed, inner))
                named = self._summands(normal.bound, body)
                return core.Sum((*named, self._constant(normal, 0 if self._positive(body) else None)))
        raise Rejected("this is no number")

    def _summands(self, bound: Sequence[Symbol], body: Schema) -> tuple[core.Term, ...]:
        """Those at named values."""
        rows = itertools.product(*(self.named[symbol.variable] for symbol in bound))
        bodies = (put(body, dict(zip(bound, row, strict=True))) for row in rows)
        return tuple(self._term(canonical(self.sums.simplified(each), {}, 0)) for each in bodies)

    def _entry(self, entry: Any) -> tuple[core.Outcome, core.Value]:
        def small(variable: str, value: Schema) -> core.Value:
            require(value in self.named[variable], "a value has no name")
            return self.theory.domains[variable][self.named[variable].index(value)]

        (variable, *settings), value = entry.parts[0].parts, entry.parts[1]
        world = core.do((setting.parts[0], small(*setting.parts)) for setting in settings)
        return core.Outcome(variable, world), small(variable, value)

    def _constant(self, meaning: Schema, least: int | None) -> core.Parameter:
        new = Range(str(len(self.constants)), least, None, (least is not None, False))
        return core.Parameter(self.constants.setdefault(meaning, new).name, None)

    def _positive(self, normal: Schema) -> bool:
        """Whether, by its form, it is never negative."""
        match normal:
            case Form("sum", (*_, body)):
                return self._positive(body)
            case Form("+" | "*" | "inverse" | "min" | "max", parts):
                return all(map(self._positive, parts))
            case Symbol(variable):
                return variable in self.open
            case Form("table" | "=" | "<"):
                return True
        return isinstance(normal, core.Rational) and normal >= 0
