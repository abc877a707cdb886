"""Claims in words, so that a reader sees what was accepted. The notation is close to the user's language."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, assert_never

from . import claims, core, theory
from .core import Formula, Quantity, Row, Term, Value
from .product import about
from .quantities import is_event
from .schemas import Form, Schema, Symbol
from .scm import Scm
from .theory import Distribution, Range, Theory


def describe(claim: claims.Claim) -> Iterator[str]:
    problem = claim.problem
    yield from (f"constant {_range(each)}" for each in problem.scope.constants)
    for n, model in enumerate(problem.scope.models):
        yield f"M{n} is this model:" if isinstance(model, Scm) else f"M{n} is any model of:"
        yield from (f"  {line}" for line in (_model(model) if isinstance(model, Scm) else _theory(model, n)))
    yield from (f"assume {text(formula)}" for formula in problem.scope.assumptions)
    match problem:
        case claims.Check(_, formula) | claims.Find(_, formula) | claims.When(_, formula):
            yield f"{type(problem).__name__.lower()} {text(formula)}"
        case claims.Generic(_, formula):
            yield f"check generic {text(formula)}"
        case claims.Eval(_, term):
            yield f"eval {text(term)}"
        case claims.Bound(_, term, conditions, sources):
            yield f"bound {text(term)}" + f" from {_list(map(_source, sources))}" * bool(sources)
            presupposed = core.provisos(*filter(None, claim.results)) if sources else ()
            yield from (f"  where {text(each)}" for each in dict.fromkeys((*conditions, *presupposed)))
        case claims.Collapse(_, higher, lower):
            start = f"L{higher}" if isinstance(higher, int) else _list(map(text, higher))
            end = f"L{lower}" if isinstance(lower, int) else _list(_source(s, "positive ") for s in lower)
            yield f"collapse {start} to {end}" + " in M1" * (problem.model is not None)
        case claims.AnySize(_, variables, assumptions, command, asked, layer):
            yield f"  or with any larger domain 0..k-1 for each of {_list(map(_name, variables))}"
            yield from (f"  assume {text(each)}" for each in assumptions)
            to = f" to L{layer} the left side in" * (command == "collapse")
            yield f"{command}{to} {_joined(asked, 'and', 'true')}"
        case claims.Compare():
            yield "compare M0, M1"
    results = _list("infinite" if result is None else text(result) for result in claim.results)
    yield f"verdict: {claim.verdict}" + f": {results}" * bool(results)


def text(node: Term | Formula | Quantity | Schema) -> str:
    """With brackets around every compound."""
    match node:
        case int() | Fraction():
            return str(node) if node >= 0 and node.denominator == 1 else f"({node})"
        case str():
            return json.dumps(node)
        case core.Outcome(variable, world):
            return _name(variable) + f"_{{{_pairs(world.settings)}}}" * bool(world.settings)
        case core.Exogenous(name):
            return f"~{_name(name)}"
        case core.Lookup(operands, rows):
            return f"table({_list(map(text, operands))}) {_table(rows)}"
        case core.Operation("and", (event,)) if is_event(event):
            return text(event)
        case core.Operation(name, parts) if name not in ("min", "max", "not", "if") and len(parts) > 1:
            return _joined(parts, name)
        case core.Operation(name, parts) | core.Extremum(name, parts) | Form(name, parts):
            return f"{name}({_list(map(text, parts))})"
        case Symbol(variable, name):
            return f"{_name(str(name))}:{_name(variable)}"
        case core.Mean(quantity, model):
            return f"M{model}." * (model != 0) + f"{'P' if is_event(quantity) else 'E'}[{text(quantity)}]"
        case core.Parameter("L1" | "L2" | "L3" | "infinite" as name, None):  # else a layer, or no end
            return f"`{json.dumps(name)}`"
        case core.Parameter(name, model):
            return f"M{model}." * (model is not None) + _name(name)
        case core.Root(coefficients, low, high):
            return f"root({_list(map(str, coefficients))}; from {low} to {high})"
        case core.Sum(terms) | core.Product(terms):
            return _joined(terms, "+", "0") if isinstance(node, core.Sum) else _joined(terms, "*", "1")
        case core.Every(formulas):
            return _joined(formulas, "and", "true")
        case core.Some(formulas):
            return _joined(formulas, "or", "false")
        case core.Division() | core.Iff():
            return _joined(core.children(node), "/" if isinstance(node, core.Division) else "iff")
        case core.Power(base, exponent):
            return _joined((base, exponent), "^")
        case core.Comparison(relation, left, right):
            return _joined((left, right), relation)
        case core.Choice(test, then, otherwise):
            return f"(if {text(test)} then {text(then)} else {text(otherwise)})"
        case core.Not(inner):
            return f"(not {text(inner)})"
    assert_never(node)


def _theory(stated: Theory, place: int) -> Iterator[str]:
    """Its assumptions call its own model 0, and the print calls that by its place in the scope."""
    yield from _domains(stated.domains)
    yield from (f"param {_range(each)}" for each in stated.parameters)
    if (diagram := stated.diagram) is not None:
        links = ((" -> ", diagram.arrows), (" <-> ", diagram.arcs))
        listed = _list(link.join(map(_name, edge)) for link, edges in links for edge in edges)
        yield f"graph {listed or 'with no edge'}"
        yield from (f"latent {_name(name)} -> {_list(map(_name, group))}" for name, group in diagram.latents)
    yield from ["semantics ffrcistg"] * stated.single_world
    for assumption in stated.assumptions:
        match assumption:
            case theory.Holds(formula):
                yield f"assume {text(about(formula, place))}"
            case theory.Data(outcomes, strata):
                for s in strata:
                    yield f"data {_source(Distribution(outcomes, s.given, s.do))} {_table(s.masses)}"
            case theory.Agrees(model, layer, variables):
                yield f"assume agreement on L{layer} over {_list(map(_name, variables))} with:"
                yield from (f"  {line}" for line in _model(model.mapped(lambda term: about(term, place))))
            case theory.Order(variables):
                yield f"order {_list(map(_name, variables))}"
            case theory.Positive() | theory.Markovian():
                yield f"assume {type(assumption).__name__.lower()}"


def _model(model: Scm) -> Iterator[str]:
    yield from _domains(model.domains)
    yield from (f"let {_name(name)} = {text(value)}" for name, value in model.values.items())
    for block in model.noise:
        names = _list(f"~{_name(name)}" for name in block.names)
        yield f"({names}) has the law {_table(block.masses)}"
    yield from (f"{_name(variable)} := {text(each)}" for variable, each in model.mechanisms.items())


def _domains(domains: Mapping[str, Row]) -> Iterator[str]:
    groups: dict[Row, list[str]] = {}
    for variable, values in domains.items():
        groups.setdefault(values, []).append(_name(variable))
    return (f"var {_list(names)} in {{{_list(map(text, values))}}}" for values, names in groups.items())


def _source(source: theory.Source, presupposed: str = "") -> str:
    if isinstance(source, theory.Joint):
        part, given = ([f"{text(o)}={text(x)}" for o, x in t] for t in (source.part, source.given))
        return f"P({_list([*map(text, source.outcomes), *part])}{' | ' * bool(given)}{_list(given)})"
    conditions = [_pairs(source.given)] * bool(source.given) + [f"do({_pairs(source.do)})"] * bool(source.do)
    return (
        f"{presupposed}P({_list(map(_name, source.outcomes))}{' | ' * bool(conditions)}{_list(conditions)})"
    )


def _range(each: Range) -> str:
    lower, upper = "-inf" if each.lower is None else each.lower, "inf" if each.upper is None else each.upper
    return f"{_name(each.name)} in {'(['[each.closed[0]]}{lower}, {upper}{')]'[each.closed[1]]}"


def _pairs(pairs: Iterable[tuple[str, Quantity | None]]) -> str:
    return _list(_name(name) + ("" if value is None else f"={text(value)}") for name, value in pairs)


def _table(rows: Mapping[Row, Term | Value]) -> str:
    return "{" + _list(f"({_list(map(text, row))}): {text(entry)}" for row, entry in rows.items()) + "}"


def _name(name: str) -> str:
    """Any but a plain name is escaped, so that it cannot pass for a part of the claim."""
    return name if name.isascii() and name.isidentifier() else f"`{json.dumps(name)}`"


def _joined(parts: Iterable[Any], symbol: str, empty: str = "") -> str:
    listed = list(map(text, parts))
    return f"({f' {symbol} '.join(listed)})" if len(listed) > 1 else listed[0] if listed else empty


def _list(parts: Iterable[str]) -> str:
    return ", ".join(parts)
