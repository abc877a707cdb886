"""Engines spell a symbol knowing only the variables. Here it gives way to a parameter or a `let` as well."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from pchlogic.questions.answers import Answer
from pchlogic.syntax.binders import giving_way
from pchlogic.syntax.tree import Domains, Expr


def respelled(part: Any, taken: Collection[str], domains: Domains) -> Any:
    """An answer, or a part of one, in which a symbol with a taken name bears its variable's instead."""
    if isinstance(part, Answer):
        return replace(part, **{name: respelled(each, taken, domains) for name, each in vars(part).items()})
    if type(part) is tuple:
        return tuple(respelled(each, taken, domains) for each in part)
    return giving_way(part, taken, domains) if isinstance(part, Expr) else part
