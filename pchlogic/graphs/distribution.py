"""A distribution by its name, such as P(X, Y | Z, S=1, do(W)), without its numbers."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.ground import fixed, free_symbols
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    Formula,
    Joint,
    Outcome,
    Prob,
    Settings,
    Symbol,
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


Source: TypeAlias = Distribution | Joint


def simplified(joint: Joint) -> Source:
    """As a `Distribution` if it is one: a whole table, all in one world."""
    views = list(plain_views(joint))
    whole = len(views) == 1 and len(views[0].outcomes) == len(joint.columns)
    return views[0] if whole and len(_worlds(joint)) == 1 else joint


def plain_views(source: Source) -> Iterator[Distribution]:
    """The distributions of one world each that it determines. A part of a table gives a conditional one."""
    if isinstance(source, Distribution):
        yield source
        return
    conditions = [*fixed(source.columns), *_valued(source.given)]
    for world in _worlds(source):
        do = dict(source.do) | dict(world)
        own = [o.variable for o in source.columns if isinstance(o, Outcome) and o.settings == world]
        if (
            own
            and all(outcome.settings == world for outcome, _ in conditions)
            and all(
                type(to) is Const or (isinstance(to, Symbol) and to.variable == v) for v, to in do.items()
            )
            and not do.keys() & {*own, *(outcome.variable for outcome, _ in conditions)}
        ):
            settings = tuple((v, to.value if isinstance(to, Const) else None) for v, to in do.items())
            yield Distribution(tuple(own), tuple((o.variable, x) for o, x in conditions), settings)


def factorises(diagram: Diagram, source: Source) -> bool:
    """Whether it is a product of c-factors: it sums over no ancestor, and its conditions select on none."""
    if isinstance(source, Joint):
        return False
    seen, given, done = set(source.variables), dict(source.given), dict(source.do)
    return all(seen.issuperset(diagram.parents[v]) for v in source.outcomes) and all(
        other in given or other in done for v in given for other in diagram.parents[v] + diagram.siblings[v]
    )


def entry(source: Source, domains: Domains) -> Prob:
    """Its general entry, with a symbol of its own for each outcome whose value is not fixed."""
    if isinstance(source, Distribution):
        return source.entry(domains)
    taken = list(free_symbols(source.carrier))

    def test(part: Expr) -> Expr:
        if not isinstance(part, Outcome):
            return part
        taken.append(fresh_symbol(part.variable, domains, taken))
        return Compare("=", part, taken[-1])

    event, given = (list(map(test, parts)) for parts in (source.columns, source.given))
    return Prob(conjunction(event), conjunction(given) if given else None, source.do)


def fresh_symbol(variable: str, domains: Domains, taken: Container[Symbol]) -> Symbol:
    symbols = (symbol_for(variable, domains, primes) for primes in itertools.count())
    return next(symbol for symbol in symbols if symbol not in taken)


def positivity(source: Source, domains: Domains) -> Iterator[Formula]:
    """What `identify` presupposes of it.

    A variable's outcomes in several worlds are tied by consistency, so one of each is taken at a time.
    """
    if isinstance(source, Distribution):
        yield source.positivity(domains)
        return
    choices: dict[str, list[Expr]] = {}
    taken = free_symbols(source.carrier)
    for outcome, value in (*_valued(source.columns), *_valued(source.given)):
        if outcome.variable not in dict(source.do + outcome.settings):
            # With a symbol of its own, which `forall` lets coincide with the others.
            to = fresh_symbol(outcome.variable, domains, taken) if value is None else Const(value)
            choices.setdefault(outcome.variable, []).append(Compare("=", outcome, to))
    for tests in itertools.product(*choices.values()) if choices else ():
        claim = Compare(">", Prob(conjunction(tests), None, source.do), Const(0))
        clashing = len({symbol.variable for symbol in free_symbols(claim)}) < len(free_symbols(claim))
        yield Bind("forall", free_symbols(claim), claim) if clashing else claim


def _valued(entries: Sequence[Expr]) -> list[tuple[Outcome, Value | None]]:
    """Each outcome, with its fixed value if it has one."""
    found: list[tuple[Outcome, Value | None]] = []
    for entry in entries:
        found += [(entry, None)] if isinstance(entry, Outcome) else fixed([entry])
    return found


def _worlds(joint: Joint) -> list[Settings]:
    return list(dict.fromkeys(o.settings for o, _ in _valued(joint.columns + joint.given)))


def ranging(names: Sequence[str]) -> Conditions:
    return tuple((name, None) for name in names)
