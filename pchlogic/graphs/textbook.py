"""The textbook formulas that a diagram gives: the factorisation, adjustment and the front door."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Const,
    Domains,
    Formula,
    Outcome,
    Prob,
    Symbol,
    Term,
    conjunction,
    product,
    symbol_for,
)


def factorisation(parents: Mapping[str, Sequence[str]], domains: Domains) -> Formula:
    factors = (_prob(_symbols([node], domains), _symbols(given, domains)) for node, given in parents.items())
    return Compare("=", _prob(_symbols(parents, domains)), product(factors))


def adjustment_formula(
    treatments: Sequence[str],
    outcomes: Sequence[str],
    covariates: Sequence[str],
    domains: Domains,
    selected: Sequence[str] = (),
) -> Formula:
    xs, ys, zs = (_symbols(nodes, domains) for nodes in (treatments, outcomes, covariates))
    prob = partial(_prob, selected=selected)
    return _effect(xs, ys, Bind("sum", zs, product([prob(ys, xs + zs), prob(zs)])) if zs else prob(ys, xs))


def front_door_formula(
    treatments: Sequence[str],
    outcomes: Sequence[str],
    mediators: Sequence[str],
    domains: Domains,
    selected: Sequence[str] = (),
) -> Formula:
    xs, ys, zs = (_symbols(nodes, domains) for nodes in (treatments, outcomes, mediators))
    natural = _symbols(treatments, domains, primes=1)
    prob = partial(_prob, selected=selected)
    onward = Bind("sum", natural, product([prob(ys, natural + zs), prob(natural)]))
    return _effect(xs, ys, Bind("sum", zs, product([prob(zs, xs), onward])) if zs else prob(ys))


def _symbols(nodes: Iterable[str], domains: Domains, primes: int = 0) -> tuple[Symbol, ...]:
    return tuple(symbol_for(node, domains, primes) for node in nodes)


def _prob(
    outcomes: Sequence[Symbol],
    given: Sequence[Symbol] = (),
    do: Sequence[Symbol] = (),
    selected: Sequence[str] = (),
) -> Prob:
    event, condition = ([Compare("=", Outcome(s.variable), s) for s in part] for part in (outcomes, given))
    condition += [Compare("=", Outcome(node), Const(1)) for node in selected]
    settings = tuple((s.variable, s) for s in do)
    return Prob(conjunction(event), conjunction(condition) if condition else None, settings)


def _effect(treatments: Sequence[Symbol], outcomes: Sequence[Symbol], estimand: Term) -> Formula:
    return Compare("=", _prob(outcomes, do=treatments), estimand)
