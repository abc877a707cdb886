"""From the user's language to the kernel's schemas, which keep their symbols. `pch verify` does it again."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from fractions import Fraction

from pchlogic.kernel import budget, core, schemas
from pchlogic.kernel.schemas import Form, Schema, for_all, form, is_test
from pchlogic.models.theory import Data, Holds, Markovian, Order, Positive, Theory
from pchlogic.syntax.any_values import AnyValues
from pchlogic.syntax.ground import free_symbols, ground
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Independent,
    Mean,
    Outcome,
    Param,
    Prob,
    Symbol,
    children,
    conjunction,
    number,
    probability,
    symbol_for,
    walk,
)

TRUE = form("and")


class Unstated(budget.GaveUp):
    """Something has a meaning at each size, but no schema."""

    def __init__(self, expr: Expr) -> None:
        super().__init__(f"no proof for every size can speak of `{text(expr)}`")


def assumed(theory: Theory) -> tuple[Schema, ...]:
    """What the statements say beside the structure, one schema for each."""
    found = []
    for statement in theory.assumptions:
        match statement:
            case Holds(formula):
                found.append(closed(formula, theory.domains))
            case Positive():
                row = conjunction(Compare("=", Outcome(v), Symbol(v, v)) for v in theory.domains)
                found.append(closed(Compare(">", Prob(row), Const(0)), theory.domains))
            case Data(head, strata):
                rows = list(itertools.product(*(theory.domains[v] for v in head.outcomes)))
                equations = (
                    Compare(
                        "=",
                        probability(zip(head.outcomes, row, strict=True), s.given, s.do),
                        number(s.masses.get(row, 0)),
                    )
                    for s in strata
                    for row in rows
                )
                found.append(closed(conjunction(equations), theory.domains))
            case Order() | Markovian():
                found.append(TRUE)
            case _:
                raise budget.GaveUp("no proof for every size can speak of a written model")
    return tuple(found)


def closed(formula: Expr, domains: Domains) -> Schema:
    """For all values of its free symbols in which two symbols of one variable differ."""
    free = list(map(symbol, free_symbols(formula)))
    body = _test(schema(formula, domains))
    return for_all(free, body if distinct(free) == TRUE else form("if", distinct(free), body, TRUE))


def distinct(symbols: Sequence[schemas.Symbol]) -> Form:
    pairs = ((a, b) for a, b in itertools.combinations(symbols, 2) if a.variable == b.variable)
    return form("and", *(form("not", form("=", a, b)) for a, b in pairs))


def symbol(written: Symbol) -> schemas.Symbol:
    return schemas.Symbol(written.variable, written.name)


def schema(expr: Expr, domains: Domains) -> Schema:
    """Of a term or a formula."""
    match expr:
        case Prob() | Mean():
            return _grounded(_written_out(expr, domains))
        case Bind("sum" | "forall" | "exists" as binder, symbols, body):
            inner = schema(body, domains)
            for each in map(symbol, reversed(symbols)):
                inner = (
                    form("sum", each, inner) if binder == "sum" else _quantified(binder, each, _test(inner))
                )
            return inner
        case Independent(left, right, given):
            a, b, c = (_varying(group, domains) for group in (left, right, given))
            return schemas.independence((a, b, c))
    return _applied(expr, [schema(child, domains) for child in children(expr)])


def unschematic(*whole: Schema) -> list[Expr]:
    """To be shown. The symbols of one variable get ever more primes, the named ones first."""
    inside = {s for each in whole for s in schemas.walk(each) if isinstance(s, schemas.Symbol)}
    met = sorted(inside, key=lambda each: (isinstance(each.name, str), each.name))

    def named(own: schemas.Symbol) -> Symbol:
        primes = [each for each in met if each.variable == own.variable].index(own)
        return symbol_for(own.variable, [own.variable], primes)

    def shown(part: Schema) -> Expr:
        match part:
            case schemas.Symbol():
                return named(part)
            case core.Parameter(name):
                return Param(name)
            case Form("outcome", (str(variable), *settings)):
                pairs = (each.parts for each in settings if isinstance(each, Form))
                return Outcome(variable, tuple((str(name), shown(value)) for name, value in pairs))
            case Form("sum" | "all" as head, (*_, body)):
                return Bind("sum" if head == "sum" else "forall", tuple(map(named, part.bound)), shown(body))
            case Form("E", (quantity,)) if all(map(is_test, factors := factors_of(quantity))):
                return Prob(conjunction(map(shown, factors)))
            case Form(head, parts):
                return _from_parts(head, tuple(map(shown, parts)))
        return Const(part)

    return list(map(shown, whole))


def factors_of(quantity: Schema) -> list[Schema]:
    if isinstance(quantity, Form) and quantity.head in ("*", "and"):
        return [factor for part in quantity.parts for factor in factors_of(part)]
    return [quantity]


def _from_parts(head: str, parts: tuple[Expr, ...]) -> Expr:
    match head, parts:
        case "*", (above, Apply("/", (Const(1), below))):
            return Apply("/", (above, below))
        case "*", (Const(1), inner) | (inner, Const(1)):
            return inner
        case "not", (Compare("=", left, right),):
            return Compare("!=", left, right)
        case "*", (Const(-1), inner):
            return Apply("neg", (inner,))
        case "+" | "*" | "min" | "max", _:
            return Apply(head, parts)
        case "=" | "<", _:
            return Compare(head, *parts)
        case "and" | "or" | "not", _:
            return Connective(head, parts)
    return If(*parts) if head == "if" else Mean(parts[0]) if head == "E" else Apply("/", (Const(1), *parts))


def _written_out(expr: Expr, domains: Domains) -> Expr:
    """`ground`, which would take the few values that an open domain lists for all."""
    bound = (s for node in walk(expr) if isinstance(node, Bind) for s in node.symbols)
    if any(isinstance(domains[s.variable], AnyValues) for s in bound):
        raise Unstated(expr)
    return ground(expr, domains)


def _varying(outcomes: Sequence[Outcome], domains: Domains) -> tuple[Form, ...]:
    """One side of an independence. A variable that is set to a value is a constant, and adds nothing."""
    found = []
    for each in outcomes:
        if isinstance(said := _grounded(_written_out(each, domains)), Form):
            if said.head != "outcome" or schemas.has(said, "inverse"):
                raise Unstated(each)
            found.append(said)
    return tuple(found)


def _quantified(binder: str, bound: schemas.Symbol, body: Schema) -> Schema:
    return (
        form("all", bound, body) if binder == "forall" else form("not", form("all", bound, form("not", body)))
    )


def _grounded(expr: Expr) -> Schema:
    """For a part in which `do` and conditions are written out."""
    parts = list(map(_grounded, children(expr)))
    match expr:
        case Prob():
            return form("E", _test(*parts))
        case Mean():
            if schemas.has(parts[0], "inverse"):
                raise Unstated(expr)
            return _joined("+", [form("E", each) for each in _summands(*parts)])
        case Outcome(variable, settings):
            world = dict(zip(dict(settings), parts, strict=True))
            return world.get(variable, schemas.outcome(variable, world.items()))
    return _applied(expr, parts)


def _summands(quantity: Schema) -> list[Schema]:
    """So that a difference of two worlds never joins them."""
    match quantity:
        case Form("+", parts):
            return [each for part in parts for each in _summands(part)]
        case Form("*", parts):
            return [form("*", *choice) for choice in itertools.product(*map(_summands, parts))]
    return [quantity]


def _applied(expr: Expr, parts: list[Schema]) -> Schema:
    match expr:
        case Const(value):
            return value
        case Param(name):
            return core.Parameter(name)
        case Symbol():
            return symbol(expr)
        case Compare(relation):
            left, right = parts[::-1] if relation in (">", "<=") else parts
            said = form("=", left, right) if relation in ("=", "!=") else _less(left, right)
            return said if relation in ("=", "<", ">") else form("not", said)
        case Connective(connector):
            return _connected(connector, list(map(_test, parts)))
        case If(condition):
            test, then, otherwise = _test(parts[0]), *parts[1:]
            if not any(isinstance(node, Prob | Mean | Independent | Param) for node in walk(condition)):
                return form("if", test, then, otherwise)
            # Both branches are presupposed, whichever is taken; unless `ground` finds the condition constant.
            may_vanish = any(isinstance(node, If | Independent) for node in walk(condition))
            if may_vanish and schemas.provisos(form("+", then, otherwise)):
                raise Unstated(expr)
            join, case = ("or", "and") if is_test(then) and is_test(otherwise) else ("+", "*")
            return form(join, form(case, test, then), form(case, form("not", test), otherwise))
        case Apply("+" | "*" | "min" | "max" as operator):
            return form(operator, *parts)
        case Apply("neg"):
            return form("*", -1, *parts)
        case Apply("abs"):
            return form("max", *parts, form("*", -1, *parts))
        case Apply("/"):
            above, below = parts
            number = isinstance(below, core.Rational) and below
            return form("*", above, 1 / Fraction(number) if number else form("inverse", below))
        case Apply("^", (_, Const(int(power)))):
            raised = form("*", *[parts[0]] * abs(power)) if power else form("+", 1, form("*", 0, parts[0]))
            return raised if power >= 0 else form("inverse", raised)
    raise Unstated(expr)


def _less(left: Schema, right: Schema) -> Schema:
    """With the cases of a `min` or `max` on either side set apart."""
    match left, right:
        case Form("min" | "max" as pick, parts), _:
            return form("or" if pick == "min" else "and", *(_less(part, right) for part in parts))
        case _, Form("min" | "max" as pick, parts):
            return form("and" if pick == "min" else "or", *(_less(left, part) for part in parts))
    return form("<", left, right)


def _connected(connector: str, parts: list[Schema]) -> Schema:
    match connector, parts:
        case "implies", [first, second]:
            return form("or", form("not", first), second)
        case "iff", [first, second]:
            return form("and", _connected("implies", [first, second]), _connected("implies", [second, first]))
        case "xor", _:
            return form("not", _connected("iff", parts))
    return form(connector, *parts)


def _test(said: Schema) -> Schema:
    """Any number but 0 is true."""
    if isinstance(said, core.Rational):
        return TRUE if said else form("or")
    if isinstance(said, Form) and said.head == "if":
        return form("if", *map(_test, said.parts))
    return said if is_test(said) else form("not", form("=", said, 0))


def _joined(head: str, parts: list[Schema]) -> Schema:
    return parts[0] if len(parts) == 1 else form(head, *parts)
