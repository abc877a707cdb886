"""Schemas: terms and formulas that keep their symbols, so that they speak of every domain size at once.

    outcome(V, set(W, a), ...)   V at a unit, once W is set to a       E(q)          the mean over the units
    sum(x, ..., t), all(x, f)    over the values of x's variable       if(f, a, b)   a if f holds, else b
    +, *, inverse, min, max      arithmetic                            =, <, not, and, or   are 1 or 0

A schema is *defined* where no `inverse` meets a 0, for any values of its bound symbols and in any branch that
is taken. A mechanism reads a setting outside the domain as it reads the first value.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .core import Parameter, Value
from .rejection import require

TESTS = ("=", "<", "not", "and", "or", "all")


@dataclass(frozen=True)
class Symbol:
    """A value of the variable. Bound ones have names and free ones numbers, so none is captured."""

    variable: str
    name: str | int


@dataclass(frozen=True)
class Form:
    head: str
    parts: tuple[Schema, ...]

    @functools.cached_property
    def key(self) -> str:
        """To sort by."""
        return f"{self.head}({' '.join(map(key, self.parts))})"

    @functools.cached_property
    def symbols(self) -> frozenset[Symbol]:
        """Those that it does not bind."""
        return frozenset().union(*map(symbols, self.parts)).difference(self.bound)

    @property
    def bound(self) -> tuple[Symbol, ...]:
        binding = self.parts[:-1] if self.head in ("sum", "all") else ()
        return tuple(part for part in binding if isinstance(part, Symbol))

    def __hash__(self) -> int:
        return hash(self.key)


Schema: TypeAlias = Value | Parameter | Symbol | Form
Triple: TypeAlias = tuple[tuple[Form, ...], tuple[Form, ...], tuple[Form, ...]]  # A _||_ B | C, of outcomes


def form(head: str, *parts: Schema) -> Form:
    return Form(head, parts)


def outcome(variable: str, settings: Iterable[tuple[str, Schema]] = ()) -> Form:
    return form("outcome", variable, *(form("set", *each) for each in sorted(settings, key=lambda s: s[0])))


def key(schema: Schema) -> str:
    return schema.key if isinstance(schema, Form) else repr(schema)


def symbols(schema: Schema) -> frozenset[Symbol]:
    if isinstance(schema, Form):
        return schema.symbols
    return frozenset([schema] if isinstance(schema, Symbol) else ())


def walk(schema: Schema) -> Iterator[Schema]:
    yield schema
    for part in schema.parts if isinstance(schema, Form) else ():
        yield from walk(part)


def has(schema: Schema, *heads: str) -> bool:
    return any(isinstance(node, Form) and node.head in heads for node in walk(schema))


def put(schema: Schema, values: Mapping[Symbol, Schema]) -> Schema:
    """With these values for the symbols that it does not bind."""
    if not isinstance(schema, Form) or schema.symbols.isdisjoint(values):
        return values.get(schema, schema) if isinstance(schema, Symbol) else schema
    free = {symbol: value for symbol, value in values.items() if symbol in schema.symbols}
    return Form(schema.head, tuple(put(part, free) for part in schema.parts))


def require_closed(schema: Schema, free: Sequence[Schema] = ()) -> None:
    """It is well formed, and has no free symbols but these."""
    require(symbols(schema) <= set(free), "a symbol is not bound")
    require(all(map(_well_formed, walk(schema))), "a schema is malformed")


def _well_formed(node: Schema) -> bool:
    """Variables are named outright, so it stays well formed whatever is put for its symbols."""
    match node:
        case Form("outcome", (str(variable), *settings)):  # not set itself, it has a value of its domain
            changed = {each.parts[0] for each in settings if isinstance(each, Form) and each.head == "set"}
            return len(changed - {variable}) == len(settings)
        case Form("sum", (*bound, _)):
            return len({s for s in bound if isinstance(s, Symbol) and isinstance(s.name, str)}) == len(bound)
        case Form("all", (Symbol(_, str()), test)) | Form("if", (test, _, _)) | Form("not", (test,)):
            return is_test(test)
        case Form("and" | "or", parts):
            return all(map(is_test, parts))
        case Form("set", (str(), _)) | Form("=" | "<", (_, _)) | Form("E" | "inverse", (_,)):
            return True
        case Form("+" | "*") | Form("min" | "max", (_, *_)):
            return True
    return not isinstance(node, Form)


def is_test(schema: Schema) -> bool:
    if isinstance(schema, Form) and schema.head == "if":
        return all(map(is_test, schema.parts))
    return isinstance(schema, Form) and schema.head in TESTS


def provisos(schema: Schema) -> list[Schema]:
    """What must hold for it to be defined. Each is defined if those before it hold."""
    match schema:
        case Form("sum" | "all", (*_, body)):
            return [for_all([s for s in schema.bound if s in symbols(p)], p) for p in provisos(body)]
        case Form("if", (test, then, otherwise)):
            sides = (test, then), (form("not", test), otherwise)
            return provisos(test) + [
                form("if", t, p, form("and")) for t, side in sides for p in provisos(side)
            ]
        case Form(head, parts):
            own = [form("not", form("=", *parts, 0))] * (head == "inverse")
            return list(dict.fromkeys([*(p for part in parts for p in provisos(part)), *own]))
    return []


def for_all(bound: Sequence[Symbol], body: Schema) -> Schema:
    return form("all", bound[0], for_all(bound[1:], body)) if bound else body


def independence(triple: Triple) -> Schema:
    """P(a, b, c) P(c) = P(a, c) P(b, c) for all values."""
    taken = {node.name for group in triple for o in group for node in walk(o) if isinstance(node, Symbol)}
    bound = [
        [Symbol(str(o.parts[0]), f"#{n}.{m}") for m, o in enumerate(group)] for n, group in enumerate(triple)
    ]
    require(taken.isdisjoint(symbol.name for group in bound for symbol in group), "a symbol is captured")
    a, b, c = (
        [form("=", *test) for test in zip(*pair, strict=True)] for pair in zip(triple, bound, strict=True)
    )
    abc, only, ac, bc = (form("E", form("and", *tests)) for tests in (a + b + c, c, a + c, b + c))
    return for_all([s for group in bound for s in group], form("=", form("*", abc, only), form("*", ac, bc)))
