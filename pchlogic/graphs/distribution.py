"""A distribution by its name, such as P(X, Y | Z, S=1, do(W)), without its numbers."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from typing import TypeAlias

from pchlogic.syntax.tree import Value

Setting: TypeAlias = tuple[tuple[str, Value | None], ...]  # a variable with None ranges over its domain


@dataclass(frozen=True)
class Distribution:
    """The head of a `data` statement, or an entry of a `from` list."""

    outcomes: tuple[str, ...]
    given: Setting = ()
    do: Setting = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.outcomes, *(name for name, _ in self.given + self.do))

    def among(self, nodes: Container[str]) -> Distribution:
        """Its marginal on the nodes. Conditions and settings outside them must be without effect."""
        given, do = (tuple(pair for pair in pairs if pair[0] in nodes) for pairs in (self.given, self.do))
        return Distribution(tuple(name for name in self.outcomes if name in nodes), given, do)
