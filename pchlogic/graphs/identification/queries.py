"""From a whole term to its estimand, by the diagram alone.

Hiding variables is always sound, and gives shorter formulas, so each probability is tried in a few latent
projections of the diagram (Verma and Pearl 1990), and in the whole diagram last.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.atoms import Identifier, Obstacle, pin
from pchlogic.graphs.identification.policies import by_readings
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.syntax.ground import free_symbols, with_plain_events
from pchlogic.syntax.layers import layer
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, under
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    children,
    conjunction,
    product,
    rebuild,
    variables,
    walk,
)

# Up to this many nodes, the simplifier finds the short formula by itself.
_SMALL = 12


def identify(
    diagram: Diagram,
    term: Term,
    domains: Domains,
    givens: Sequence[Distribution] | None = None,
    *,
    single_world: bool = False,
    method: type[Identifier] = Identifier,
) -> Term:
    """The estimand from `givens`, or from P(V). Raises `NoEstimand` where there is none."""
    sources = [Distribution(diagram.nodes)] if givens is None else givens
    identifiers: dict[frozenset[str], Identifier] = {}

    def identifier(kept: frozenset[str]) -> Identifier:
        if kept not in identifiers:
            if len(kept) == len(diagram.nodes):
                smaller, marginals = diagram, sources
            else:
                smaller = diagram.projection(kept)
                marginals = [source.among(kept) for source in sources]
            identifiers[kept] = method(smaller, marginals, domains, term, single_world)
        return identifiers[kept]

    free = free_symbols(term)
    names = {node.name for node in walk(term) if isinstance(node, Symbol)}

    def within(part: Term) -> Term:
        """Beside the whole term, whose free symbols differ and whose bound ones must not be captured."""
        own = part.symbols if isinstance(part, Bind) else ()  # a policy may read one that the summand lacks
        bound = tuple(
            dict.fromkeys(n for n in (*walk(term), *own) if isinstance(n, Symbol) and n not in free)
        )
        scoped = Bind("sum", bound, Apply("+", (part, *free, *bound)))
        found = identify(diagram, scoped, domains, sources, single_world=single_world)
        return children(children(found)[0])[0]

    def estimand(node: Expr) -> Term:
        if not isinstance(node, Prob | Mean):
            return rebuild(node, estimand)
        if isinstance(node, Mean) and (linear := _by_linearity(node)):
            return estimand(linear)
        if stated := as_stated(node, sources, domains):
            return stated
        if summed := by_readings(node, diagram, domains, names, within):
            return summed
        *shortcuts, whole = _projections(diagram, node, sources)
        for kept in shortcuts:
            try:
                return identifier(kept).estimand(node)
            except Obstacle:
                continue
        return identifier(whole).estimand(node)

    return estimand(with_plain_events(term, domains))


def treatments(term: Term) -> list[str]:
    """The variables that the term sets."""
    nodes = [node for node in walk(term) if isinstance(node, Outcome | Prob | Mean)]
    worlds = (node.settings if isinstance(node, Outcome) else node.do for node in nodes)
    return list(dict.fromkeys(name for world in worlds for name, _ in world))


def _by_linearity(mean: Mean) -> Term | None:
    match mean.quantity:
        case Const() | Symbol() if mean.given is None or isinstance(mean.quantity, Symbol):
            return mean.quantity
        case Apply("+" | "neg" as operator, operands):
            return Apply(operator, tuple(replace(mean, quantity=operand) for operand in operands))
        case Apply("*", (Const() as scale, *rest)):
            return product([scale, replace(mean, quantity=product(rest))])
        case Apply("/", (quantity, Const(value) as scale)) if value:
            return Apply("/", (replace(mean, quantity=quantity), scale))
    return None


def as_stated(atom: Prob | Mean, sources: Sequence[Distribution], domains: Domains) -> Term | None:
    """The atom itself, with `do` for its subscripts, if one source holds it as it stands."""
    parts = [under(part, atom.do) for part in (children(atom)[0], atom.given) if part is not None]
    outcomes = [node for part in parts for node in walk(part) if isinstance(node, Outcome)]
    pins = {p[0].variable: p[1] for test in conjuncts(atom.given) if (p := pin(test, domains))}
    if len({outcome.settings for outcome in outcomes}) != 1 or layer(Prob(conjunction(parts))) == 3:
        return None
    world, read = dict(outcomes[0].settings), {outcome.variable for outcome in outcomes}

    def plain(expr: Expr) -> Expr:
        return map_outcomes(expr, lambda outcome: Outcome(outcome.variable))

    for source in sources:
        if (
            world.keys() == dict(source.do).keys()
            and all(isinstance(value, Const | Symbol) for value in world.values())
            and all(value is None or world[name] == Const(value) for name, value in source.do)
            and all(name in pins and value in (None, _value(pins[name])) for name, value in source.given)
            and read <= {*source.outcomes, *dict(source.given)}
        ):
            given = None if atom.given is None else plain(atom.given)
            return type(atom)(plain(children(atom)[0]), given, outcomes[0].settings)
    return None


def _value(token: Const | Symbol) -> object:
    return token.value if isinstance(token, Const) else token


def _projections(diagram: Diagram, atom: Term, sources: Sequence[Distribution]) -> Iterator[frozenset[str]]:
    """The sets of variables to keep, in the order in which they are tried."""
    named = frozenset(variables(atom)).union(*(dict(source.given + source.do) for source in sources))
    observed = named.union(*(source.outcomes for source in sources))
    tries = []
    if len(observed) > _SMALL:
        treated = treatments(atom)
        ancestors = set(reach(named, diagram.parents.__getitem__))
        district = reach(treated, lambda node: (s for s in diagram.siblings[node] if s in ancestors))
        blanket = named.union(district, *(diagram.parents[node] for node in district))
        near = blanket.union(*(diagram.children[node] for node in treated))
        small = (kept & ancestors & observed for kept in (blanket, near))
        tries += [kept for kept in small if len(kept) <= 3 * _SMALL and 2 * len(kept) < len(ancestors)]
    tries += [named.union(source.outcomes) for source in sources]
    yield from (kept for kept in dict.fromkeys(tries) if kept != observed)
    yield observed
