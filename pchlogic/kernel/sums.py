"""A normal form of schemas, whose every step is an identity at all domain sizes.

A mean becomes a sum, over the values of the responses that it calls on, of a *table*: the probability that
those responses have those values. Tables factorise over confounded components (Tian and Pearl 2002a). A sum
vanishes where an equation fixes its symbol, or where it takes a table's margin. What is left is a polynomial
in *atoms* and their inverses. It is defined, and has the schema's value, wherever the schema is defined.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from . import budget
from .core import Rational, Value
from .diagram import linked
from .polynomials import Monomial, Poly, add, constant, multiply, scale, subtract
from .rejection import Rejected, require
from .schemas import Form, Schema, Symbol, form, has, key, outcome, put, symbols, walk
from .theory import Theory


class Sums:
    """`theory` gives the diagram, and values that every domain has. Those of one `named` variable differ."""

    def __init__(self, theory: Theory, named: Mapping[str, Sequence[Schema]]) -> None:
        self.theory, self.named = theory, named
        self._atoms: list[Schema] = []  # in a monomial, n is atom n and ~n its inverse
        self._numbers: dict[Schema, int] = {}
        self._known: dict[Schema, Poly] = {}
        self._fresh = itertools.count(-1, -1)  # the named symbols have the numbers from 0 up

    def simplified(self, schema: Schema) -> Schema:
        return self._schema(self._normal(schema))

    def identical(self, formula: Schema) -> bool:
        """Whether it is an equation, perhaps under `all`, that holds by the normal form."""
        if isinstance(formula, Form) and formula.head == "all":
            return self.identical(self._opened(formula)[1])
        return self.simplified(formula) == 1

    def _normal(self, schema: Schema) -> Poly:
        if schema not in self._known:
            budget.tick(100)
            self._known[schema] = self._worked_out(schema)
        return self._known[schema]

    def _worked_out(self, schema: Schema) -> Poly:
        match schema:
            case int() | Fraction():
                return constant(schema)
            case Form("+", parts):
                return add(map(self._normal, parts))
            case Form("*" | "and", parts):
                return _product(map(self._normal, parts))
            case Form("not", (inner,)):
                return subtract(constant(1), self._normal(inner))
            case Form("or", parts):
                return self._normal(form("not", form("and", *(form("not", part) for part in parts))))
            case Form("inverse", (inner,)):
                poly = self._normal(inner)
                require(poly, "a denominator is 0")
                ((monomial, c),) = (poly if len(poly) == 1 else self._atom(self._schema(poly))).items()
                return {tuple(sorted(~n for n in monomial)): 1 / Fraction(c)}
            case Form("if", (test, then, otherwise)):
                if (truth := self.simplified(test)) in (0, 1):
                    return self._normal(then if truth else otherwise)
                then, otherwise = self.simplified(then), self.simplified(otherwise)
                require(not has(form("+", then, otherwise), "inverse"), "a branch may be undefined")
                return self._normal(form("+", form("*", test, then), form("*", form("not", test), otherwise)))
            case Form("=" | "<" as head, (left, right)):
                gap = subtract(self._normal(left), self._normal(right))
                if gap.keys() <= {()}:
                    return constant(int(not gap if head == "=" else gap.get((), 0) < 0))
                sides = self.simplified(left), self.simplified(right)
                named = any(set(sides) <= set(values) for values in self.named.values())
                differ = head == "=" and (named or all(isinstance(side, Value) for side in sides))
                return {} if differ else self._atom(Form(head, sides))
            case Form("min" | "max" as head, parts):
                return self._atom(Form(head, tuple(map(self.simplified, parts))))
            case Form("E", (quantity,)):
                require(not has(quantity, "E", "sum", "all", "inverse"), "this is no plain quantity")
                calls: dict[Form, Symbol] = {}
                value = self._read(quantity, calls)
                table = form("table", *(form("is", *call) for call in calls.items()))
                return self._total(list(calls.values()), form("*", value, table))
            case Form("table", entries):
                return self._table(entries)
            case Form("sum"):
                return self._total(*self._opened(schema))
            case Form():
                raise Rejected(f"`{schema.head}` cannot stand here")
        return self._atom(schema)

    def _read(self, quantity: Schema, calls: dict[Form, Symbol]) -> Schema:
        """With a symbol for each outcome. `calls` gets the response for which each symbol stands."""
        if not isinstance(quantity, Form):
            return quantity
        if quantity.head != "outcome":
            return Form(quantity.head, tuple(self._read(part, calls) for part in quantity.parts))
        parts: Any = quantity.parts
        world = {name: self._read(to, calls) for name, to in (setting.parts for setting in parts[1:])}
        require(world.keys() | {parts[0]} <= self.theory.domains.keys(), "no such variable")
        diagram = self.theory.diagram
        for v in [parts[0]] if diagram is None else diagram.mutilated(world).ancestors(parts[:1]):
            if v not in world:
                inputs = world.items() if diagram is None else [(p, world[p]) for p in diagram.parents[v]]
                world[v] = calls.setdefault(outcome(v, inputs), Symbol(v, next(self._fresh)))
        return world[parts[0]]

    def _table(self, entries: Sequence[Any]) -> Poly:
        """A response that is listed twice has one value, and separate components are independent."""
        values: dict[Any, Schema] = {}
        factors, inputs = [], set()
        for response, value in (entry.parts for entry in entries):
            settings = [(s.parts[0], self.simplified(s.parts[1])) for s in response.parts[1:]]
            inputs.update(settings)
            first = values.setdefault(outcome(response.parts[0], settings), value)
            factors.append(self._normal(form("=", first, value)))
        diagram, present = self.theory.diagram, {response.parts[0] for response in values}
        one_world = len(dict(inputs)) == len(inputs)
        if diagram and (one_world or not self.theory.single_world):
            groups = diagram.districts(present)
        else:
            groups = (tuple(present),) if present else ()
        for group in groups:
            own = (form("is", response, x) for response, x in values.items() if response.parts[0] in group)
            factors.append(self._atom(form("table", *own)))
        return _product(factors)

    def _total(self, bound: list[Symbol], body: Schema) -> Poly:
        """The sum over these symbols, one monomial at a time."""
        poly = self._normal(body)
        return add(scale(self._summed(bound, monomial), c) for monomial, c in poly.items()) if bound else poly

    def _summed(self, bound: list[Symbol], monomial: Monomial) -> Poly:
        factors = self._factors(monomial)
        budget.tick(10 * len(factors))
        # The sum over x of [x = t] f(x) is f(t), if t is in the domain.
        values: dict[Symbol, Schema] = {}
        for sides in (factor.parts for factor in factors if isinstance(factor, Form) and factor.head == "="):
            for x, t in (sides, sides[::-1]):
                untouched = x not in (*values, *values.values()) and t not in values
                if isinstance(x, Symbol) and x in bound and untouched and self._is_value(t, x.variable):
                    values[x] = t
        if values:
            return self._total([s for s in bound if s not in values], put(form("*", *factors), values))
        # A response whose value nothing else reads is summed out of its table.
        uses = Counter(node for factor in factors for node in walk(factor) if node in bound)
        for n, factor in enumerate(factors):
            entries: Any = factor.parts if isinstance(factor, Form) and factor.head == "table" else ()
            if gone := [entry.parts[1] for entry in entries if uses[entry.parts[1]] == 1]:
                factors[n] = form("table", *(entry for entry in entries if entry.parts[1] not in gone))
                return self._total([s for s in bound if s not in gone], form("*", *factors))
        # A sum within the sum joins it.
        for n, factor in enumerate(factors):
            if isinstance(factor, Form) and factor.head == "sum" and factor.symbols.intersection(bound):
                inner, factors[n] = self._opened(factor)
                return self._total(bound + inner, form("*", *factors))
        # What shares no symbol is summed apart, and a factor with none of them stands outside.
        found = []
        items: list[Schema] = [*bound, *(form("*", factor) for factor in factors)]
        for group in linked(items, lambda item: symbols(item).intersection(bound)):
            own = [item for item in group if isinstance(item, Symbol)]
            part = form("*", *(item.parts[0] for item in group if isinstance(item, Form)))
            found.append(self._atom(form("sum", *own, part)) if own else self._normal(part))
        return _product(found)

    def _is_value(self, schema: Schema, variable: str) -> bool:
        if isinstance(schema, Symbol):
            return schema.variable == variable
        return schema in self.theory.domains[variable]

    def _opened(self, binder: Form) -> tuple[list[Symbol], Schema]:
        fresh = {symbol: Symbol(symbol.variable, next(self._fresh)) for symbol in binder.bound}
        return list(fresh.values()), put(binder.parts[-1], fresh)

    def _atom(self, schema: Schema) -> Poly:
        if (atom := canonical(schema, {}, 0)) not in self._numbers:
            self._numbers[atom] = len(self._atoms)
            self._atoms.append(atom)
        return {(self._numbers[atom],): 1}

    def _factors(self, monomial: Monomial) -> list[Schema]:
        return [self._atoms[n] if n >= 0 else form("inverse", self._atoms[~n]) for n in monomial]

    def _schema(self, poly: Poly) -> Schema:
        # Schemas are sorted by their text, so a whole number must have only one.
        numbers = {m: c.numerator if c.denominator == 1 else c for m, c in poly.items()}
        terms = [_joined("*", [c] * (c != 1) + self._factors(m), 1) for m, c in numbers.items()]
        return _joined("+", terms, 0)


def _joined(head: str, parts: Sequence[Schema], empty: Rational) -> Schema:
    return form(head, *parts) if len(parts) > 1 else parts[0] if parts else empty


def _product(polys: Iterable[Poly]) -> Poly:
    """An atom cancels against its inverse."""
    whole = multiply(*polys)
    if all(n >= 0 for monomial in whole for n in monomial):
        return whole
    return add({tuple(sorted((Counter(m) - Counter(~n for n in m)).elements())): c} for m, c in whole.items())


def canonical(schema: Schema, names: Mapping[Schema, Symbol], depth: int) -> Schema:
    """The same, with its bound symbols named by their depth, and sorted where the order does not matter."""
    if not isinstance(schema, Form):
        return names.get(schema, schema)
    budget.tick(4)
    if schema.head != "sum":
        parts = [canonical(part, names, depth) for part in schema.parts]
        return form(
            schema.head, *(sorted(parts, key=key) if schema.head in ("+", "*", "=", "table") else parts)
        )
    groups = [
        [s for s in schema.bound if s.variable == v] for v in sorted({s.variable for s in schema.bound})
    ]
    new = [Symbol(s.variable, str(depth + n)) for n, s in enumerate(itertools.chain(*groups))]
    orders = (itertools.chain(*order) for order in itertools.product(*map(itertools.permutations, groups)))
    bodies = (
        canonical(schema.parts[-1], {**names, **dict(zip(o, new, strict=True))}, depth + len(new))
        for o in orders
    )
    return form("sum", *new, min(bodies, key=key))
