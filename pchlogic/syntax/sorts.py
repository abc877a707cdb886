"""What a resolved tree must satisfy before any engine sees it. The caller gives the errors their place."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.syntax.any_values import AnyValues, RealValues
from pchlogic.syntax.arithmetic import rational_of
from pchlogic.syntax.ground import check_terms, free_symbols, ground, substitute
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.regimes import Drawn
from pchlogic.syntax.surface import TOO_DEEP
from pchlogic.syntax.text import text, value_text
from pchlogic.syntax.tree import (
    Apply,
    Const,
    Domains,
    Expr,
    If,
    Outcome,
    Symbol,
    Value,
    children,
    walk,
)


def listed_values(expr: Expr, domains: Domains) -> tuple[Value, ...] | None:
    """The values of a constant, a variable, a symbol or a choice between those; None if they are computed."""
    match expr:
        case Const(value):
            return (value,)
        case Drawn():
            return expr.values
        case Outcome(variable) | Symbol(variable):
            return domains.get(variable)
        case If(_, then, otherwise):
            first, second = listed_values(then, domains), listed_values(otherwise, domains)
            return None if first is None or second is None else first + second
    return None


def check_size(expr: Expr) -> None:
    """Refuse a tree that is too deep, too large or of too high a degree once its `let`s are written out."""
    # Level by level, each shared node once, with how often it occurs and the degree that it is raised to.
    level, size = {id(expr): (expr, 1, 1)}, 0
    for _ in range(limits.NESTING):
        below: dict[int, tuple[Expr, int, int]] = {}
        for node, count, degree in level.values():
            size, degree = size + count, degree * _power(node)
            check_terms(size)
            if degree > limits.EXPONENT:
                raise InputError(
                    f"multiplied together, these pass the limit of {limits.EXPONENT:,} on exponents"
                )
            for child in children(node):
                _, seen, highest = below.get(id(child), (child, 0, 1))
                below[id(child)] = child, seen + count, max(highest, degree)
        if not below:
            return
        level = below
    raise InputError(TOO_DEEP)


def _power(expr: Expr) -> int:
    if isinstance(expr, Apply) and expr.operator == "^":
        power = rational_of(expr.operands[1]) or 1
        return max(abs(power.numerator), power.denominator)
    return 1


def check_symbols(symbols: Sequence[Symbol], domains: Domains) -> None:
    for variable, count in Counter(symbol.variable for symbol in symbols).items():
        if count > len(domains[variable]) and not isinstance(domains[variable], AnyValues | RealValues):
            names = ", ".join(text(symbol) for symbol in symbols if symbol.variable == variable)
            raise InputError(
                f"the free symbols {names} must all differ, but {variable} has only {len(domains[variable])} "
                "values; symbols bound by `forall` may be equal"
            )


def cases(quantity: Expr, domains: Domains) -> Iterator[tuple[Value, str]]:
    """Its value for all values of its variables and symbols, each with words for that case."""
    check_size(quantity)
    symbols = free_symbols(quantity)
    count = 0
    for chosen in itertools.product(*(domains[symbol.variable] for symbol in symbols)):
        binding = dict(zip(symbols, chosen, strict=True))
        instance = ground(substitute(quantity, binding), domains)
        outcomes = list(dict.fromkeys(node for node in walk(instance) if isinstance(node, Outcome)))
        leaves: list[Expr] = [*symbols, *outcomes]
        count += math.prod(len(domains[outcome.variable]) for outcome in outcomes)
        if count > limits.EVENT_CASES:
            raise InputError(
                f"checking that this has a value passes the limit of {limits.EVENT_CASES:,} cases"
            )
        for values in itertools.product(*(domains[outcome.variable] for outcome in outcomes)):
            unit = dict(zip(outcomes, values, strict=True))
            where = ", ".join(
                f"{text(leaf)}={value_text(at)}" for leaf, at in zip(leaves, chosen + values, strict=True)
            )
            where = f" (at {where})" if where else ""
            try:
                yield value_of(instance, unit.__getitem__), where
            except InputError as error:
                raise InputError(error.cause + where) from None
