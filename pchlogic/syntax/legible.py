"""Symbols respelled for the names among which they are printed, where more is declared than at a `let`."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.names import Names
from pchlogic.syntax.text import stranded
from pchlogic.syntax.tree import Agreement, Bind, Collapses, Expr, Joint, Symbol, rebuild, walk


def legible(parts: tuple[Any, ...], names: Names) -> tuple[Any, ...]:
    """The parts of one statement, which says the same after any renaming that keeps its symbols distinct."""
    exprs = list(_trees(parts))
    groups = (node.symbols if isinstance(node, Bind) else [node] for expr in exprs for node in walk(expr))
    spelling = {node: node for group in groups for node in group if isinstance(node, Symbol)}
    lost = stranded(exprs) if any(symbol.name == symbol.variable for symbol in spelling) else set()
    read = {symbol: names.symbol(symbol.name) for symbol in spelling if symbol.variable in names.domains}
    for symbol, meant in read.items():
        is_sole = symbol.name == symbol.variable and sum(s.variable == symbol.variable for s in read) == 1
        if is_sole and not any(symbol in free_symbols(expr) for expr in exprs):
            continue  # `sum_X` reads in any scope
        if symbol in lost or meant != symbol:
            taken = {*spelling.values(), *(other for each, other in read.items() if each != symbol)}
            spelling[symbol] = next(s for s in _spellings(symbol.variable, names) if s not in taken)
    changed = any(old != new for old, new in spelling.items())
    return tuple(_respelled(part, spelling) for part in parts) if changed else parts


def _spellings(variable: str, names: Names) -> Iterator[Symbol]:
    """Those that can stand anywhere, as the variable's bare name cannot."""
    for primes in itertools.count():
        own = Symbol(variable, variable).primed(primes)
        usual = names.symbol(own.name) or own
        found = usual if names.symbol(usual.name) == usual else own
        if found.name != variable and not names.is_value(found.name):
            yield found


def _trees(part: object) -> Iterator[Expr]:
    if isinstance(part, tuple):
        for each in part:
            yield from _trees(each)
    elif isinstance(part, Joint):
        yield part.carrier
    elif isinstance(part, Expr):
        yield part
        for node in walk(part):
            if isinstance(node, Agreement | Collapses):
                yield from _trees(node.on if isinstance(node, Agreement) else node.lower)


def _respelled(part: Any, spelling: Mapping[Symbol, Symbol]) -> Any:
    if isinstance(part, Symbol):
        return spelling[part]
    if isinstance(part, Bind | Joint | Agreement | Collapses):
        return replace(part, **{name: _respelled(getattr(part, name), spelling) for name in part.__slots__})
    if isinstance(part, Expr):
        return rebuild(part, lambda child: _respelled(child, spelling))
    return tuple(_respelled(each, spelling) for each in part) if type(part) is tuple else part
