"""Fresh noise, summed out. It has a known law and is independent of the model's noise.

So by total probability a term under a random policy is a mixture of terms under the policies that it may
draw. The mixture has one part for each joint value of the noise that one probability reads.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pchlogic.errors import InputError
from pchlogic.syntax.any_values import ANY, AnyValues
from pchlogic.syntax.arithmetic import apply
from pchlogic.syntax.ground import check_terms, event_of, ground, in_context, strata
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.regimes import Drawn, Law, draws, leaves
from pchlogic.syntax.tree import (
    Agreement,
    Apply,
    Bind,
    Collapses,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Independent,
    InModel,
    Mean,
    Param,
    Prob,
    Symbol,
    Table,
    Term,
    children,
    conjunction,
    in_model,
    product,
    rebuild,
    symbol_for,
    total,
    variables,
    walk,
)

_WRITTEN_OUT = 16  # the most parts of a mixture


def mixed(expr: Expr, domains: Domains, shared: Container[str] = ()) -> Expr:
    """The same without fresh noise. Among several models, `shared` parameters are no one's."""
    match expr:
        case Prob(body, given, do) | Mean(body, given, do) if draws(expr):
            if given is None or not draws(Prob(given, None, do)):
                return _mixture(expr, domains)
            both = (
                Prob(conjunction([body, given])) if isinstance(expr, Prob) else Mean(product([given, body]))
            )
            return Apply(
                "/", (_mixture(replace(both, do=do), domains), _mixture(Prob(given, None, do), domains))
            )
        case Prob() | Mean():
            return expr
        case Independent() if draws(expr):
            if any(isinstance(domains.get(variable), AnyValues) for variable in variables(expr)):
                return mixed(in_context(expr, (), lambda variable: symbol_for(variable, domains)), domains)
            return mixed(ground(expr, domains), domains)
        case Agreement() if any(leaves(expr)):
            return mixed(conjunction(_agreeing(expr, domains)), domains, shared)
        case InModel(model, body):
            inner = mixed(body, domains)
            own = {node.name for node in walk(inner) if isinstance(node, Param) and node.name not in shared}
            return in_model(model, inner, own) if inner != body else expr
        case Collapses(_, tuple(joints)) if draws(*(joint.carrier for joint in joints)):
            raise InputError("`collapses( )` takes no distribution under a random regime; `collapse` does")
    return rebuild(expr, lambda child: mixed(child, domains, shared))


def instances(expr: Expr) -> Iterator[Expr]:
    """The expression at each choice of values for its noise, whether or not that has mass."""
    found = draws(expr)
    check_terms(math.prod(len(drawn.values) for drawn in found))
    for values in itertools.product(*(drawn.values for drawn in found)):
        yield _at(expr, dict(zip(found, map(Const, values), strict=True))) if found else expr


def outcomes(expr: Expr) -> Iterator[tuple[Term, Expr]]:
    """Each mass that is not zero, with the expression at that value of the noise."""
    found = draws(expr)
    laws: dict[Law, None] = {}
    for drawn in found:
        if drawn.law is None:
            raise InputError(f"the noise {drawn.name} is one model's own, so a regime cannot read it here")
        laws[drawn.law] = None
    check_terms(math.prod(len(law.masses) for law in laws) * sum(1 for _ in walk(expr)))
    for rows in itertools.product(*(law.masses for law in laws)):
        chosen = dict(zip(laws, rows, strict=True))
        masses = [law.masses[row] for law, row in chosen.items()]
        if Const(0) not in masses:
            values = {d: Const(chosen[d.law][d.law.names.index(d.name)]) for d in found if d.law}
            yield apply("*", *masses) if masses else Const(1), _at(expr, values)


def _mixture(atom: Prob | Mean, domains: Domains) -> Term:
    """A long one is a sum over symbols, as far as the noise has the values of a variable that is set."""
    found = draws(atom)
    if math.prod(len(drawn.values) for drawn in found) > _WRITTEN_OUT:
        used = {node for node in walk(atom) if isinstance(node, Symbol)}
        finite = (v for v in reversed(variables(atom)) if not isinstance(domains.get(v, ANY), AnyValues))
        owners = {frozenset(domains[v]): v for v in finite}
        symbols, masses = dict[Drawn, Symbol](), list[Term]()
        for drawn in found:
            if drawn.law and len(drawn.law.names) == 1 and (owner := owners.get(frozenset(drawn.values))):
                spellings = (
                    Symbol(owner, f"{symbol_for(owner, domains).name}_{n}") for n in itertools.count(1)
                )
                used.add(symbol := symbols.setdefault(drawn, next(s for s in spellings if s not in used)))
                *cases, (_, mass) = drawn.law.masses.items()
                for (value,), other in cases:
                    mass = If(Compare("=", symbol, Const(value)), other, mass)
                masses.append(mass)
        if symbols:
            rest: Any = _at(atom, symbols)
            return Bind("sum", tuple(symbols.values()), product([*masses, _mixture(rest, domains)]))
    weights: dict[Expr, list[Term]] = {}
    for mass, instance in outcomes(atom):
        weights.setdefault(instance, []).append(mass)
    if len(weights) == 1:
        return next(iter(weights))
    return total(product([apply("+", *masses), instance]) for instance, masses in weights.items())


def _at(expr: Expr, values: Mapping[Drawn, Expr]) -> Expr:
    """With what is then constant worked out, so that X := Z or R sets X to 1 where R is 1."""
    if isinstance(expr, Drawn):
        return values.get(expr, expr)
    return folded(rebuild(expr, lambda child: _at(child, values)))


def worked_out(quantity: Expr) -> Expr:
    """With its constant parts as values."""
    return _at(quantity, {})


def with_plain_events(term: Term) -> Term:
    """With the constant parts of its events and settings as values."""
    return worked_out(term) if isinstance(term, Prob | Mean) else rebuild(term, with_plain_events)


def folded(expr: Expr) -> Expr:
    """A quantity with its constant operands worked in."""
    parts = children(expr)
    known = [part.value for part in parts if isinstance(part, Const)]
    if not known or not isinstance(expr, Apply | Compare | Connective | If | Table):
        return expr
    match expr:
        case _ if len(known) == len(parts):
            with suppress(InputError):  # it may stand in a branch that is never taken
                return Const(value_of(expr, lambda _: 0))
        case Table(inputs, rows):
            free = [n for n, part in enumerate(inputs) if not isinstance(part, Const)]
            kept = (key for key in rows if [x for n, x in enumerate(key) if n not in free] == known)
            return Table(tuple(inputs[n] for n in free), {tuple(k[n] for n in free): rows[k] for k in kept})
        case If(Const(test), then, otherwise):
            return then if test else otherwise
        case If(_, then, otherwise) if then == otherwise:
            return then
        case Connective("or") if any(known):
            return Const(1)
        case Connective("and") if not all(known):
            return Const(0)
        case Connective("and" | "or" as connector):
            rest = tuple(part for part in parts if not isinstance(part, Const))
            alone = len(rest) == 1 and isinstance(rest[0], Compare | Connective)
            return rest[0] if alone else Connective(connector, rest) if rest[1:] else expr
    return expr


def _agreeing(claim: Agreement, domains: Domains) -> Iterator[Expr]:
    """Its equations, with denominators cleared: a condition of probability zero in either asks nothing."""
    assert not isinstance(claim.on, int)
    for each in (stratum for joint in claim.on for stratum in strata(joint, domains)):
        given = [Prob(event_of(each.given))] if each.given else []
        for row in itertools.product(*(domains[outcome.variable] for outcome in each.outcomes)):
            cell = Prob(event_of((*zip(each.outcomes, row, strict=True), *each.part, *each.given)))
            left, right = (
                product([in_model(one, cell), *(in_model(other, part) for part in given)])
                for one, other in itertools.permutations((claim.first, claim.second))
            )
            yield Compare("=", left, right)
