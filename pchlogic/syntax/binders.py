"""Symbols renamed apart (Barendregt's convention), so that one name never stands for two things."""

import itertools
from collections.abc import Collection, Iterable, Mapping

from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Symbol,
    is_formula,
    rebuild,
    symbol_for,
    walk,
)


def apart(expr: Expr, outside: Iterable[Symbol] = ()) -> Expr:
    """With more primes on each bound symbol that is also free, bound further out or among `outside`."""
    nodes = list(walk(expr))
    if not (bound := [symbol for node in nodes if isinstance(node, Bind) for symbol in node.symbols]):
        return expr
    free = dict.fromkeys([*free_symbols(expr), *outside])
    if len(set(bound) - free.keys()) == len(bound):
        return expr
    used = {*bound, *free}

    def renamed(node: Expr, visible: Mapping[Symbol, Symbol], taken: frozenset[Symbol]) -> Expr:
        if isinstance(node, Symbol):
            return visible[node]
        if not isinstance(node, Bind):
            return rebuild(node, lambda child: renamed(child, visible, taken))
        new = {}
        for symbol in node.symbols:
            others = (symbol.primed(primes) for primes in itertools.count(1))
            new[symbol] = (
                next(s for s in others if s not in used and s not in taken) if symbol in visible else symbol
            )
            taken |= {new[symbol]}
        return Bind(node.binder, tuple(new.values()), renamed(node.body, {**visible, **new}, taken))

    return renamed(expr, {symbol: symbol for symbol in free}, frozenset())


def giving_way(expr: Expr, taken: Collection[str], domains: Domains) -> Expr:
    """With its variable's name for each symbol whose own has been declared as something else."""
    spelling = _as_they_are(expr)
    for symbol in spelling:
        if (stem := symbol.name.rstrip("'")) != symbol.variable and stem in taken:
            declared = {**dict.fromkeys(taken), **domains}
            primes = itertools.count(len(symbol.name) - len(stem))
            options = (symbol_for(symbol.variable, declared, count) for count in primes)
            spelling[symbol] = next(option for option in options if option not in spelling.values())
    return _respelled(expr, spelling)


def primed(expr: Expr, symbols: Collection[Symbol]) -> Expr:
    """With more primes on these symbols. Free ones must stay, so each is tied to a new, bound one."""
    spelling = _as_they_are(expr)
    for symbol in symbols:
        options = map(symbol.primed, itertools.count(1))
        spelling[symbol] = next(option for option in options if option not in spelling.values())
    found = _respelled(expr, spelling)
    for symbol in (symbol for symbol in free_symbols(expr) if symbol in symbols):
        same = Compare("=", spelling[symbol], symbol)
        if is_formula(expr):
            found = Bind("forall", (spelling[symbol],), Connective("implies", (same, found)))
        else:
            found = Bind("sum", (spelling[symbol],), If(same, found, Const(0)))
    return found


def _as_they_are(expr: Expr) -> dict[Symbol, Symbol]:
    groups = (node.symbols if isinstance(node, Bind) else [node] for node in walk(expr))
    return {node: node for group in groups for node in group if isinstance(node, Symbol)}


def _respelled(expr: Expr, spelling: Mapping[Symbol, Symbol]) -> Expr:
    def changed(node: Expr) -> Expr:
        if isinstance(node, Bind):
            return Bind(node.binder, tuple(map(spelling.__getitem__, node.symbols)), changed(node.body))
        return spelling[node] if isinstance(node, Symbol) else rebuild(node, changed)

    return expr if all(old == new for old, new in spelling.items()) else changed(expr)
