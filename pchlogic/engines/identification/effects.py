"""A term as a polynomial in effects, read off the kernel's normal form, with no condition to be positive.

The normal form multiplies out the sums over ancestors, so it may be exponentially long in them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pchlogic.graphs.distribution import fresh_symbol
from pchlogic.kernel import core, schemas
from pchlogic.kernel.schemas import Form, Schema
from pchlogic.kernel.sums import Sums
from pchlogic.models.elaboration import core_theory
from pchlogic.models.schematic import schema, symbol
from pchlogic.models.theory import Theory
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Const,
    Expr,
    Outcome,
    Prob,
    Symbol,
    Term,
    conjunction,
    number,
)


class _AcrossWorlds(Exception):
    pass


def by_effects(term: Term, theory: Theory) -> Term | None:
    """None unless each table of the normal form lies in one world (Tian and Pearl 2002)."""
    free = {symbol(each): each for each in free_symbols(term)}
    named = {v: [each for each in free if each.variable == v] for v in theory.domains}

    def written(node: Schema, names: Mapping[schemas.Symbol, Symbol]) -> Expr:
        match node:
            case schemas.Symbol():
                return names[node]
            case Form("sum", (*_, body)):
                wider = dict(names)
                for each in node.bound:
                    wider[each] = fresh_symbol(each.variable, theory.domains, wider.values())
                return Bind("sum", tuple(wider[each] for each in node.bound), written(body, wider))
            case Form("table"):
                values, world = _one_world(node)
                tests = (Compare("=", Outcome(v), written(value, names)) for v, value in values.items())
                return Prob(conjunction(tests), do=tuple((v, written(to, names)) for v, to in world.items()))
            case Form("inverse", (inner,)):
                return Apply("/", (Const(1), written(inner, names)))
            case Form("=" | "<" as relation, (left, right)):
                return Compare(relation, written(left, names), written(right, names))
            case Form("+" | "*" | "min" | "max" as operator, parts):
                return Apply(operator, tuple(written(part, names) for part in parts))
            case str():
                return Const(node)
        if not isinstance(node, core.Rational):
            raise _AcrossWorlds
        return number(node)

    try:
        return written(Sums(core_theory(theory), named).simplified(schema(term, theory.domains)), free)
    except _AcrossWorlds:
        return None


def _one_world(table: Any) -> tuple[dict[str, Schema], dict[str, Schema]]:
    """The values that it gives, and those to which the other parents are set."""
    values = {response.parts[0]: value for response, value in (entry.parts for entry in table.parts)}
    pairs = {setting.parts for entry in table.parts for setting in entry.parts[0].parts[1:]}
    if len(values) < len(table.parts) or len(dict([*pairs, *values.items()])) < len(
        {*pairs, *values.items()}
    ):
        raise _AcrossWorlds
    return values, dict(sorted((pair for pair in pairs if pair[0] not in values), key=lambda pair: pair[0]))
