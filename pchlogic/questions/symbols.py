"""Engines spell a symbol knowing only the variables. Here it gives way to a parameter or a `let` as well."""

import itertools
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from pchlogic.questions.answers import Answer
from pchlogic.syntax.tree import Bind, Domains, Expr, Symbol, rebuild, symbol_for, walk


def respelled(part: Any, taken: Collection[str], domains: Domains) -> Any:
    """An answer, or a part of one, in which a symbol with a taken name bears its variable's instead."""
    if isinstance(part, Answer):
        return replace(part, **{name: respelled(each, taken, domains) for name, each in vars(part).items()})
    if type(part) is tuple:
        return tuple(respelled(each, taken, domains) for each in part)
    if not isinstance(part, Expr):
        return part
    groups = (node.symbols if isinstance(node, Bind) else [node] for node in walk(part))
    spelling = {node: node for group in groups for node in group if isinstance(node, Symbol)}
    for symbol in spelling:
        if symbol.name.rstrip("'") in taken:
            declared = {**dict.fromkeys(taken), **domains}
            options = (symbol_for(symbol.variable, declared, n) for n in itertools.count())
            spelling[symbol] = next(option for option in options if option not in spelling.values())

    def changed(expr: Expr) -> Expr:
        if isinstance(expr, Bind):
            return Bind(expr.binder, tuple(map(spelling.__getitem__, expr.symbols)), changed(expr.body))
        return spelling[expr] if isinstance(expr, Symbol) else rebuild(expr, changed)

    return changed(part)
