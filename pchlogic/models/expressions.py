"""A short mechanism for some rows of a table: an expression where that is shorter, and else the table.

The expression is a decision tree, grown greedily, with one pass over the rows for each split that is tried.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import (
    Compare,
    Connective,
    Connector,
    Const,
    Domains,
    If,
    Outcome,
    Quantity,
    Table,
    Value,
    disjunction,
    negation,
    walk,
)

Rows: TypeAlias = Mapping[tuple[Value, ...], Value]
Split: TypeAlias = tuple[int, Sequence[Value], list[tuple[list[str], Rows]]]  # an input, a case, both sides

_READABLE = 128  # no one reads an expression for more rows than this
_SMALL_TABLE, _FEW_CASES = 24, 3
_CASES = 12  # an input with more cases than this is halved, which keeps expressions shallow


def mechanism_for(inputs: Sequence[str], rows: Rows, domains: Domains, domain: Sequence[Value]) -> Quantity:
    """A total mechanism into `domain` with these rows. It drops the first inputs that it can do without."""
    inputs, rows = _essential(inputs, rows)
    size = math.prod(len(domains[name]) for name in inputs)
    if len(rows) <= _READABLE or size > 16 * len(rows):
        expression = _expression(inputs, rows, domains, domain)
        if size > limits.TABLE_ROWS or _reads_well(expression, size, len(inputs)):
            return expression
    keys = itertools.product(*(domains[name] for name in inputs))
    return Table(tuple(map(Outcome, inputs)), {key: rows.get(key, domain[0]) for key in keys})


def _reads_well(expression: Quantity, rows: int, inputs: int) -> bool:
    """Whether it is shorter than the table, and has not many nested cases where a small table would do."""
    nodes = list(walk(expression))
    tangled = rows <= _SMALL_TABLE and sum(isinstance(node, If) for node in nodes) > _FEW_CASES
    return not tangled and len(nodes) <= max(8, rows * (inputs + 1))


def _essential(inputs: Sequence[str], rows: Rows) -> tuple[list[str], Rows]:
    kept = list(inputs)
    for name in inputs:
        budget.tick(10 + len(rows) // 2)
        place = kept.index(name)
        fewer: dict[tuple[Value, ...], Value] = {}
        if all(fewer.setdefault(key[:place] + key[place + 1 :], v) == v for key, v in rows.items()):
            del kept[place]
            rows = fewer
    return kept, rows


def _expression(inputs: Sequence[str], rows: Rows, domains: Domains, domain: Sequence[Value]) -> Quantity:
    """For rows that need all these inputs."""
    if (simple := _simple(inputs, rows, domains, domain)) is not None:
        return simple

    def split(place: int, values: Sequence[Value]) -> Split:
        chosen = set(values)
        sides = ({k: v for k, v in rows.items() if (k[place] in chosen) == side} for side in (True, False))
        return place, values, [_essential(inputs, side) for side in sides]

    def trouble(option: Split) -> tuple[int, int]:
        _, values, sides = option
        return sum(len(r) * len(i) for i, r in sides if _simple(i, r, domains, domain) is None), len(values)

    options = [(place, values) for place in range(len(inputs)) for values in _cases(rows, place)]
    tried = options if len(rows) <= _READABLE else options[-1:]
    place, values, sides = min(itertools.starmap(split, tried), key=trouble)
    then, otherwise = (_expression(*side, domains, domain) for side in sides)
    test = _among(inputs[place], values, domains)
    if not set(domain) <= {0, 1}:
        return If(test, then, otherwise)
    opposite = _among(inputs[place], [v for v in domains[inputs[place]] if v not in values], domains)
    match then, otherwise:
        case Const(value), Const():
            return test if value else opposite
        case Const(value), _:
            return _joined("or", test, otherwise) if value else _joined("and", opposite, otherwise)
        case _, Const(value):
            return _joined("or", opposite, then) if value else _joined("and", test, then)
    return If(test, then, otherwise)


def _simple(inputs: Sequence[str], rows: Rows, domains: Domains, domain: Sequence[Value]) -> Quantity | None:
    """A constant, a copy, a negation or a comparison of two inputs, if one of those has these rows."""
    if not inputs:
        return Const(rows.get((), domain[0]))
    if (
        len(inputs) == 1
        and set(domains[inputs[0]]) <= set(domain)
        and all(k[0] == v for k, v in rows.items())
    ):
        return Outcome(inputs[0])
    if len(inputs) > 2 or 0 not in domain or 1 not in domain:
        return None
    if len(inputs) == 1:
        flips = set(domains[inputs[0]]) == {0, 1} and all(v == int(k[0] == 0) for k, v in rows.items())
        return negation(Outcome(inputs[0])) if flips else None
    if all(value == int(a == b) for (a, b), value in rows.items()):
        return Compare("=", *map(Outcome, inputs))
    unequal = all(value == int(a != b) for (a, b), value in rows.items())
    return Compare("!=", *map(Outcome, inputs)) if unequal else None


def _cases(rows: Rows, place: int) -> list[list[Value]]:
    """The values of one input, grouped by what the rows say at them."""
    slices: dict[Value, list[object]] = {}
    for key, value in rows.items():
        slices.setdefault(key[place], []).append((key[:place] + key[place + 1 :], value))
    groups: dict[frozenset[object], list[Value]] = {}
    for value, entries in slices.items():
        groups.setdefault(frozenset(entries), []).append(value)
    return list(groups.values()) if len(groups) <= _CASES else [list(slices)[: len(slices) // 2]]


def _among(name: str, values: Sequence[Value], domains: Domains) -> Quantity:
    read, chosen = Outcome(name), set(values)
    others = [value for value in domains[name] if value not in chosen]
    if len(values) > 1 and len(others) == 1:
        return Compare("!=", read, Const(others[0]))
    inside, outside = ([v for v in group if not isinstance(v, str)] for group in (values, others))
    if len(values) > 1 and len(inside) + len(outside) == len(domains[name]):
        if max(inside) < min(outside):
            return Compare("<=", read, Const(max(inside)))
        if min(inside) > max(outside):
            return Compare(">=", read, Const(min(inside)))
    return disjunction(Compare("=", read, Const(value)) for value in values)


def _joined(connector: Connector, *parts: Quantity) -> Quantity:
    """Flat, but for a list of one input's values, which reads best as it is."""
    groups = (
        p.operands
        if isinstance(p, Connective) and p.connector == connector and len(outcomes_in(p)) > 1
        else (p,)
        for p in parts
    )
    return Connective(connector, tuple(itertools.chain.from_iterable(groups)))
