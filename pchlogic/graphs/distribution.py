"""A distribution by its name, such as P(X, Y | Z, S=1, do(W)), without its numbers."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Domains,
    Expr,
    Formula,
    Outcome,
    Prob,
    Value,
    conjunction,
    symbol_for,
)

Conditions: TypeAlias = tuple[tuple[str, Value | None], ...]  # a variable with None ranges over its domain


@dataclass(frozen=True)
class Distribution:
    """The head of a `data` statement, or an entry of a `from` list."""

    outcomes: tuple[str, ...]
    given: Conditions = ()
    do: Conditions = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.outcomes, *(name for name, _ in self.given + self.do))

    def entry(self, domains: Domains) -> Prob:
        """Its general entry, with a symbol for each value that is not fixed."""

        def values(pairs: Conditions) -> tuple[tuple[str, Expr], ...]:
            return tuple((name, symbol_for(name, domains) if v is None else Const(v)) for name, v in pairs)

        event, given = (
            [Compare("=", Outcome(name), value) for name, value in values(pairs)]
            for pairs in (ranging(self.outcomes), self.given)
        )
        return Prob(conjunction(event), conjunction(given) if given else None, values(self.do))

    def positivity(self, domains: Domains) -> Formula:
        """That every entry is defined and positive."""
        entry = self.entry(domains)
        joint = conjunction([*conjuncts(entry.event), *conjuncts(entry.given)])
        return Compare(">", Prob(joint, None, entry.do), Const(0))

    def conditional(self, outcomes: tuple[str, ...], given: Sequence[str] = ()) -> Distribution:
        """That of some of its outcomes, given others."""
        return Distribution(outcomes, self.given + ranging(given), self.do)

    def determines(self, other: Distribution) -> bool:
        """Whether the other is a margin or a conditional of this one."""
        known, asked = (ranging(each.outcomes) + each.given for each in (self, other))
        return (
            dict(self.do).keys() == dict(other.do).keys()
            and dict(self.given).keys() <= dict(other.given).keys()
            and all(pair in self.do or (pair[0], None) in self.do for pair in other.do)
            and all(pair in known or (pair[0], None) in known for pair in asked)
        )

    def among(self, nodes: Container[str]) -> Distribution:
        """Its marginal on the nodes. Conditions and settings outside them must be without effect."""
        given, do = (tuple(pair for pair in pairs if pair[0] in nodes) for pairs in (self.given, self.do))
        return Distribution(tuple(name for name in self.outcomes if name in nodes), given, do)


def ranging(names: Sequence[str]) -> Conditions:
    return tuple((name, None) for name in names)
