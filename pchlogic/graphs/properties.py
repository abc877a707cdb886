"""`markov`, `faithful`, `minimal` and `cbn` as formulas: what each says of a distribution, given a diagram.

Equalities are cross-multiplied, so the formulas are always defined. The conditions are those of Bareinboim,
Correa, Ibeling and Icard (2022). Written out, each formula is exponential in the number of variables.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pchlogic.graphs.calculus.rules import Shape, within_kernel
from pchlogic.graphs.equivalence import deletions, lost_separation
from pchlogic.graphs.independences import Screening, basis, contexts
from pchlogic.graphs.separation import connected, separated
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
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
    free = diagram.induced(node for node in diagram.nodes if node not in done)
    return _for_all(done, conjunction(_independent(statement, done) for statement in basis(free)))


def faithful(diagram: Diagram) -> Formula:
    return conjunction(negation(_independent(statement)) for statement in connections(diagram))


def minimal(diagram: Diagram) -> Formula:
    """Markov, and to no diagram with strictly more separations. Without arcs, its rivals have none."""
    if any(diagram.siblings.values()):
        rivals: Iterable[Formula] = map(markov, _sparser(diagram))
    else:
        rivals = map(_independent, deletions(diagram))
    return conjunction([markov(diagram), *map(negation, rivals)])


def cbn(diagram: Diagram) -> Formula:
    """Under each intervention: Markov, and the conditions for missing directed and bidirected links."""
    parts: dict[Formula, None] = {}
    for done in subsets(diagram.order):
        parts[markov(diagram, done)] = None
        parts.update((_equal(a, b), None) for _, a, b in missing_links(diagram, frozenset(done)) if a != b)
    return conjunction(parts)


PROPERTIES = {"markov": markov, "faithful": faithful, "minimal": minimal, "cbn": cbn}


def subsets(nodes: Sequence[str]) -> Iterable[tuple[str, ...]]:
    return (part for size in range(len(nodes) + 1) for part in itertools.combinations(nodes, size))


def connections(diagram: Diagram) -> Iterator[Screening]:
    """The independences of two nodes that it does not show. Pairs suffice, since separations compose."""
    for given in subsets(diagram.order):
        rest = [node for node in diagram.order if node not in given]
        for index, node in enumerate(rest):
            linked = connected(diagram, [node], given)
            yield from (Screening(node, (other,), given) for other in rest[index + 1 :] if other in linked)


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


def _sparser(diagram: Diagram) -> list[Diagram]:
    """Of the diagrams with strictly more separations, those with the fewest; one of each class.

    Every diagram has the separations of an ancestral graph, which joins two nodes by one edge at most, and
    only if nothing separates them (Richardson and Spirtes 2002). So k inseparable pairs give 4^k candidates.
    """
    pairs = [
        (a, b)
        for a, b in itertools.combinations(diagram.order, 2)
        if not separated(diagram, [a], [b], set(diagram.ancestors([a, b])) - {a, b})
    ]
    found: list[Diagram] = []
    stack = [(Diagram(diagram.nodes), 0)]
    while stack:
        budget.tick(100)
        rival, decided = stack.pop()
        if lost_separation(diagram, rival):  # which no further edge would bring back
            continue
        if decided < len(pairs):
            a, b = pairs[decided]
            arrows = ((tail, head) for tail, head in ((b, a), (a, b)) if head not in rival.ancestors([tail]))
            joined = [replace(rival, arrows=(*rival.arrows, arrow)) for arrow in arrows]
            options = rival, replace(rival, arcs=(*rival.arcs, (a, b))), *joined
            stack += ((option, decided + 1) for option in options)
        elif lost_separation(rival, diagram) and all(lost_separation(other, rival) for other in found):
            found = [*(other for other in found if lost_separation(rival, other)), rival]
    return found


def _independent(statement: Screening, done: Iterable[str] = ()) -> Formula:
    budget.tick(20)
    groups = [statement.node], statement.others, statement.given
    return Independent(*(tuple(Outcome(node, _world(done)) for node in group) for group in groups))


def _equal(first: Shape, second: Shape) -> Formula:
    def mass(variables: frozenset[str], shape: Shape) -> Prob:
        tests = (Compare("=", Outcome(name), value) for name, value in _world(variables))
        return Prob(conjunction(tests), None, _world(shape.done))

    budget.tick(20)
    sides = (
        product([mass(one.outcomes | one.seen, one), *([mass(other.seen, other)] if other.seen else [])])
        for one, other in ((first, second), (second, first))
    )
    return _for_all(first.outcomes | first.seen | first.done, Compare("=", *sides))


def _world(variables: Iterable[str]) -> Settings:
    return tuple((name, Symbol(name, name)) for name in sorted(variables))


def _for_all(variables: Iterable[str], formula: Formula) -> Formula:
    symbols = tuple(Symbol(name, name) for name in sorted(variables))
    return Bind("forall", symbols, formula) if symbols else formula
