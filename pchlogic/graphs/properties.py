"""`markov`, `faithful`, `minimal` and `cbn` as formulas: what each says of a distribution, given a diagram.

Equalities are cross-multiplied, so the formulas are always defined. The conditions are those of Bareinboim,
Correa, Ibeling and Icard (2022). Written out, each formula is exponential in the number of variables. But for
`cbn`, the graph may be a `ChainGraph`.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from pchlogic.graphs.calculus.rules import Shape, within_kernel
from pchlogic.graphs.chain_graphs import ChainGraph
from pchlogic.graphs.equivalence import deletions, lost_separation
from pchlogic.graphs.independences import Screening, basis, contexts, family
from pchlogic.graphs.separation import connected, open_path, separated
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Formula,
    Independent,
    Outcome,
    Prob,
    Settings,
    Symbol,
    conjunction,
    negation,
    product,
)


def markov(diagram: Diagram, done: Sequence[str] = ()) -> Formula:
    """Each separation is an independence, however the variables in `done` are set."""
    return _for_all(done, conjunction(_independent(each, done) for each in separations(diagram, done)))


def faithful(diagram: Diagram) -> Formula:
    """Each independence is a separation. The converse is `markov`."""
    return conjunction(negation(_independent(statement)) for statement in connections(diagram))


def minimal(diagram: Diagram) -> Formula:
    """Markov, and to no graph of its kind with strictly more separations."""
    if is_dag(diagram):
        rivals: Iterable[Formula] = map(_independent, deletions(diagram))
    else:
        rivals = map(markov, sparser(diagram))
    return conjunction([markov(diagram), *map(negation, rivals)])


def cbn(diagram: Diagram) -> Formula:
    """Under each intervention: Markov, and the conditions for missing directed and bidirected links."""
    parts: dict[Formula, None] = {}
    for done in subsets(diagram.order):
        parts[markov(diagram, done)] = None
        parts.update((_equal(a, b), None) for _, a, b in missing_links(diagram, frozenset(done)) if a != b)
    return conjunction(parts)


def factorises(diagram: Diagram) -> Formula:
    """`cbn` solved for the distributions, so that a prover need not divide by masses that may be 0.

    Under each intervention, P(v) is the product of the Q[C] = P(c | do(the parents of C)) of the districts
    that are left (Tian and Pearl 2002a); and so is what is left of a Q[C] without a childless member. Either
    formula gives the other by induction on ancestral sets, with no need of positivity.
    """
    parts: dict[Formula, None] = {}
    for kept in map(frozenset, subsets(diagram.order)):
        budget.tick(100)
        shapes = [Shape(kept, frozenset(), frozenset(diagram.nodes) - kept)]
        if len(diagram.districts(kept)) == 1:
            childless = (node for node in diagram.sort(kept) if kept.isdisjoint(diagram.children[node]))
            shapes += (replace(_kernel(diagram, kept), outcomes=kept - {node}) for node in childless)
        for shape in shapes:
            kernels = [_kernel(diagram, members) for members in diagram.districts(shape.outcomes)]
            if kernels not in ([], [shape]):
                factors = product(_mass(kernel.outcomes, kernel.done) for kernel in kernels)
                equation = Compare("=", _mass(shape.outcomes, shape.done), factors)
                parts[_for_all(shape.outcomes | shape.done, equation)] = None
    return conjunction(parts)


PROPERTIES = {"markov": markov, "faithful": faithful, "minimal": minimal, "cbn": cbn}


def subsets(nodes: Sequence[str]) -> Iterable[tuple[str, ...]]:
    return (part for size in range(len(nodes) + 1) for part in itertools.combinations(nodes, size))


def is_dag(diagram: Diagram) -> bool:
    return not isinstance(diagram, ChainGraph) and not any(diagram.siblings.values())


def separations(diagram: Diagram, done: Sequence[str] = ()) -> Iterator[Screening]:
    """Those from which the others follow in every distribution, positive or not."""
    if isinstance(diagram, ChainGraph):
        return diagram.basis()
    return basis(diagram.induced(node for node in diagram.nodes if node not in done))


def connections(diagram: Diagram) -> Iterator[Screening]:
    """The independences of two nodes that it does not show.

    Pairs suffice: two sets are connected only if two of their members are, given the same condition, and
    an independence of the sets gives one of those members.
    """
    for given in subsets(diagram.order):
        rest = [node for node in diagram.order if node not in given]
        for index, node in enumerate(rest):
            if isinstance(diagram, ChainGraph):
                linked = {other for other in rest[index + 1 :] if diagram.route([node], [other], given)}
            else:
                linked = connected(diagram, [node], given)
            yield from (Screening(node, (other,), given) for other in rest[index + 1 :] if other in linked)


def lost(first: Diagram, second: Diagram) -> Screening | None:
    """A separation of the first that fails in the second, which is a chain graph only if the first is."""
    if not isinstance(first, ChainGraph):
        return lost_separation(first, second)
    return next((each for each in first.basis() if connection(second, each)), None)


def connection(diagram: Diagram, statement: Screening) -> str | None:
    """In words, an open path that keeps the diagram from showing the statement."""
    sets = [statement.node], statement.others, statement.given
    if isinstance(diagram, ChainGraph):
        return f"{' -- '.join(nodes)} of the moral graph" if (nodes := diagram.route(*sets)) else None
    return str(path) if (path := open_path(diagram, *sets)) else None


def missing_links(diagram: Diagram, done: frozenset[str]) -> Iterator[tuple[str, Shape, Shape]]:
    """The instances of the two missing-link conditions from which the others follow.

    Each equates two conditionals of one variable. The first names every variable that the second does.
    """
    world = diagram.induced(node for node in diagram.nodes if node not in done)
    for node in world.order:
        outcome = frozenset([node])
        within = frozenset(world.nodes).difference(world.descendants([node])) | outcome
        for context in contexts(world, node, within):
            kernel = within_kernel(diagram, node, context)
            forced = replace(kernel, done=done | kernel.done)
            yield "missing bidirected link", Shape(outcome, (kernel.seen | kernel.done) - done, done), forced
            yield "missing directed link", forced, kernel


def subgraphs(diagram: Diagram) -> Iterator[Diagram]:
    """Without each edge in turn. A latent counts as arcs."""

    def less(edges: tuple[Edge, ...]) -> Iterator[tuple[Edge, ...]]:
        return (edges[:index] + edges[index + 1 :] for index in range(len(edges)))

    if isinstance(diagram, ChainGraph):
        yield from (replace(diagram, lines=lines) for lines in less(diagram.lines))
    else:
        arcs = tuple((a, b) for a in diagram.order for b in diagram.siblings[a] if a < b)
        diagram = Diagram(diagram.nodes, diagram.arrows, arcs)
    yield from (replace(diagram, arrows=arrows) for arrows in less(diagram.arrows))
    yield from (replace(diagram, arcs=arcs) for arcs in less(diagram.arcs))


def sparser(diagram: Diagram) -> list[Diagram]:
    """Of the graphs of its kind with strictly more separations, those with the fewest; one of each class.

    A Markov field loses one line. Every diagram has the separations of an ancestral graph (Richardson and
    Spirtes 2002), which like a chain graph joins two nodes by one edge at most, and only if nothing separates
    them. So k inseparable pairs give 4^k candidates.
    """
    pairs = list(itertools.combinations(diagram.order, 2))
    if isinstance(diagram, ChainGraph):
        if not diagram.arrows:
            return list(subgraphs(diagram))
        pairs = [(a, b) for a, b in pairs if a in diagram.boundary(b)]
    else:
        pairs = [
            (a, b)
            for a, b in pairs
            if not separated(diagram, [a], [b], {*diagram.ancestors([a, b])} - {a, b})
        ]
    found: list[Diagram] = []
    stack = [((ChainGraph if isinstance(diagram, ChainGraph) else Diagram)(diagram.nodes), 0)]
    while stack:
        budget.tick(100)
        rival, decided = stack.pop()
        if lost(diagram, rival):  # which no further edge would bring back
            continue
        if decided < len(pairs):
            stack += ((option, decided + 1) for option in (rival, *_joined(rival, *pairs[decided])))
        elif lost(rival, diagram) and all(lost(other, rival) for other in found):
            found = [*(other for other in found if lost(rival, other)), rival]
    return found


def _joined(graph: Diagram, a: str, b: str) -> list[Diagram]:
    """With each edge between the two nodes that makes no cycle."""
    if isinstance(graph, ChainGraph):
        chains = [replace(graph, arrows=(*graph.arrows, arrow)) for arrow in ((b, a), (a, b))]
        return [
            each for each in (replace(graph, lines=(*graph.lines, (a, b))), *chains) if each.chain.acyclic
        ]
    directed = (replace(graph, arrows=(*graph.arrows, arrow)) for arrow in ((b, a), (a, b)))
    return [replace(graph, arcs=(*graph.arcs, (a, b))), *(each for each in directed if each.acyclic)]


def _independent(statement: Screening, done: Iterable[str] = ()) -> Formula:
    budget.tick(20)
    groups = [statement.node], statement.others, statement.given
    return Independent(*(tuple(Outcome(node, _world(done)) for node in group) for group in groups))


def _equal(first: Shape, second: Shape) -> Formula:
    budget.tick(20)
    sides = (
        product(
            [
                _mass(one.outcomes | one.seen, one.done),
                *([_mass(other.seen, other.done)] if other.seen else []),
            ]
        )
        for one, other in ((first, second), (second, first))
    )
    return _for_all(first.outcomes | first.seen | first.done, Compare("=", *sides))


def _kernel(diagram: Diagram, members: Collection[str]) -> Shape:
    return Shape(frozenset(members), frozenset(), frozenset(family(diagram, members).difference(members)))


def _mass(variables: Iterable[str], done: Iterable[str]) -> Prob:
    tests = (Compare("=", Outcome(name), value) for name, value in _world(variables))
    return Prob(conjunction(tests), None, _world(done))


def _world(variables: Iterable[str]) -> Settings:
    return tuple((name, Symbol(name, name)) for name in sorted(variables))


def _for_all(variables: Iterable[str], formula: Formula) -> Formula:
    symbols = tuple(Symbol(name, name) for name in sorted(variables))
    return Bind("forall", symbols, formula) if symbols else formula
