"""Bound symbols renamed apart (Barendregt's convention), so that one name never stands for two values."""

import itertools
from collections.abc import Iterable, Mapping

from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import Bind, Expr, Symbol, rebuild, walk


def apart(expr: Expr, outside: Iterable[Symbol] = ()) -> Expr:
    """With more primes on each bound symbol that is also free, bound further out or among `outside`."""
    nodes = list(walk(expr))
    if not (bound := {symbol for node in nodes if isinstance(node, Bind) for symbol in node.symbols}):
        return expr
    used = bound.union(outside, (node for node in nodes if isinstance(node, Symbol)))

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

    return renamed(expr, {symbol: symbol for symbol in (*free_symbols(expr), *outside)}, frozenset())
