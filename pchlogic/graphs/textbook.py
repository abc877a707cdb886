"""The textbook formulas that a diagram gives: the factorisation, adjustment and the front door."""

from collections.abc import Iterable, Mapping, Sequence

from pchlogic.syntax.tree import (
    Bind,
    Compare,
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
    treatments: Sequence[str], outcomes: Sequence[str], covariates: Sequence[str], domains: Domains
) -> Formula:
    xs, ys, zs = (_symbols(nodes, domains) for nodes in (treatments, outcomes, covariates))
    return _effect(xs, ys, Bind("sum", zs, product([_prob(ys, xs + zs), _prob(zs)])) if zs else _prob(ys, xs))


def front_door_formula(
    treatments: Sequence[str], outcomes: Sequence[str], mediators: Sequence[str], domains: Domains
) -> Formula:
    xs, ys, zs = (_symbols(nodes, domains) for nodes in (treatments, outcomes, mediators))
    natural = _symbols(treatments, domains, primes=1)
    onward = Bind("sum", natural, product([_prob(ys, natural + zs), _prob(natural)]))
    return _effect(xs, ys, Bind("sum", zs, product([_prob(zs, xs), onward])) if zs else _prob(ys))


def _symbols(nodes: Iterable[str], domains: Domains, primes: int = 0) -> tuple[Symbol, ...]:
    return tuple(symbol_for(node, domains, primes) for node in nodes)


def _prob(outcomes: Sequence[Symbol], given: Sequence[Symbol] = (), do: Sequence[Symbol] = ()) -> Prob:
    def event(symbols: Sequence[Symbol]) -> Formula:
        return conjunction(Compare("=", Outcome(symbol.variable), symbol) for symbol in symbols)

    return Prob(event(outcomes), event(given) if given else None, tuple((s.variable, s) for s in do))


def _effect(treatments: Sequence[Symbol], outcomes: Sequence[Symbol], estimand: Term) -> Formula:
    return Compare("=", _prob(outcomes, do=treatments), estimand)
