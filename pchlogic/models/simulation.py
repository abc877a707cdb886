"""Whether a diagram has a model with a given law P(V): a construction, and a split into smaller questions.

The law is taken to have the diagram's separations as independences. With arcs that is not enough: there are
also Verma constraints and inequalities. The construction tries orders of the variables, n! at worst, for a
fixed number of steps. The split is by the factors of Tian and Pearl (2002a).
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from pchlogic.graphs.independences import district, extended_parents
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.laws import Law
from pchlogic.syntax.tree import Domains, assignments

_STEPS = 20_000  # for the orders that are tried


def simulates(diagram: Diagram, law: Law) -> bool:
    """True only if there is such a model.

    In some order, draw each variable from its conditional law with a noise of its own. It reads the
    variables of its blanket where it has their arrows, and else works them out again from their noise. That
    is a model of the diagram if an arc joins any two variables that read one noise.
    """

    def completes(noise: dict[str, set[str]], blankets: dict[str, frozenset[str]]) -> bool:
        earlier = frozenset(noise)
        for node in (node for node in diagram.order if node not in noise):
            budget.tick()
            known = {**blankets, node: law.blanket(node, earlier)}
            own = {node}
            for other in reversed(known):
                own.update(known[other].difference(diagram.parents[node]) if other in own else ())
            sharing = (other for other, theirs in noise.items() if own & theirs)
            if set(sharing) <= set(diagram.siblings[node]) and completes({**noise, node: own}, known):
                return True
        return len(noise) == len(diagram.nodes)

    # Where all the nodes of a component have the same parents, their noise can be their own values.
    if all(len({frozenset(diagram.parents[v]) for v in group}) == 1 for group in diagram.districts()):
        return True
    with suppress(budget.OutOfSteps), budget.within(steps=_STEPS + 20 * len(law.weights) * len(law.names)):
        roots = [v for v in diagram.order if not diagram.parents[v] and not diagram.siblings[v]]
        return completes({v: {v} for v in roots}, dict.fromkeys(roots, frozenset()))
    budget.tick(0)
    return False


def with_arrows(diagram: Diagram, *, exactly: bool) -> Diagram:
    """With arrows for some arcs. The diagram has each P(V) that this has, and if `exactly` no other.

    Let a have one arc, to b, and no parent that b lacks. Then b can work a out from its noise, in place of
    reading it. Conversely, if b has an arc to all of its component, it can draw its noise given a and theirs.
    """
    for a, b in (ends for arc in diagram.arcs for ends in (arc, arc[::-1])):
        budget.tick()
        central = len(district(diagram, b, diagram.nodes)) == 1 + len(diagram.siblings[b])
        covered = diagram.siblings[a] == (b,) and {*diagram.parents[a]} <= {*diagram.parents[b]}
        if covered and (central or not exactly):
            arrows = tuple(dict.fromkeys([*diagram.arrows, (a, b)]))
            arcs = tuple(arc for arc in diagram.arcs if a not in arc)
            return with_arrows(Diagram(diagram.nodes, arrows, arcs), exactly=exactly)
    return diagram


def relaxations(diagram: Diagram) -> Iterator[Diagram]:
    """Each has every P(V) that it has: a node with one arc is an instrument for a clique of the others."""
    for group in diagram.districts():
        for a in (a for a in group if len(diagram.siblings[a]) == 1 < len(group) - 1):
            (b,), rest = diagram.siblings[a], [v for v in diagram.nodes if v in group and v != a]
            arrows = dict.fromkeys([*diagram.arrows, *((tail, b) for tail in (a, *diagram.parents[a]))])
            arcs = [*(arc for arc in diagram.arcs if arc[0] not in group), *itertools.combinations(rest, 2)]
            if (wider := Diagram(diagram.nodes, tuple(arrows), tuple(arcs))).acyclic:
                yield wider


Blankets = tuple[tuple[str, frozenset[str]], ...]


class Component(NamedTuple):
    """A confounded component below its other parents as roots, with the experiments on its members."""

    diagram: Diagram
    blankets: Blankets
    experiments: tuple[Law, ...]


def components(diagram: Diagram, experiments: Sequence[Law] = ()) -> Iterator[Component]:
    """Those of several nodes."""
    blankets = extended_parents(diagram)
    for group in (group for group in diagram.districts() if len(group) > 1):
        arrows = tuple(sorted(arrow for arrow in diagram.arrows if arrow[1] in group))
        nodes = tuple(v for v in diagram.nodes if v in group or any(v == tail for tail, _ in arrows))
        yield Component(
            Diagram(nodes, arrows, tuple(arc for arc in diagram.arcs if arc[0] in group)),
            tuple(sorted((v, frozenset(blankets[v])) for v in group)),
            tuple(law for law in experiments if any(name in group for name, _ in law.do)),
        )


def spared(diagram: Diagram, experiment: Law) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The nodes of the components that it does not touch, with their blankets."""
    done, blankets = dict(experiment.do), extended_parents(diagram)
    untouched = (group for group in diagram.districts() if done.keys().isdisjoint(group))
    return ((v, blankets[v]) for group in untouched for v in group)


def is_invariant(law: Law, experiment: Law, domains: Domains, node: str, blanket: Sequence[str]) -> bool:
    """Whether the node's law given its blanket is the same in the experiment."""
    done = tuple(setting for setting in experiment.do if setting[0] in blanket)
    rows = assignments([name for name in blanket if name in experiment.names], domains)
    return all(law.masses([node], (*done, *row)) == experiment.masses([node], row) for row in rows)


def factor(law: Law, domains: Domains, nodes: tuple[str, ...], blankets: Blankets) -> Law:
    """The component's factor of a positive law (Tian and Pearl 2002a), with its roots uniform.

    The diagram has a model with some laws exactly if each of its components has one with its factors.
    """
    nodes = tuple(name for name in nodes if name in law.names)
    masses = dict.fromkeys(itertools.product(*(domains[name] for name in nodes)), Fraction(1))
    for node, blanket in (each for each in blankets if each[0] in nodes):
        places = [n for n, name in enumerate(nodes) if name in blanket]
        given, own = [nodes[n] for n in places], nodes.index(node)
        above, below = law.margin([node, *given]), law.margin(given)
        budget.tick(5 * len(masses))
        for row in masses:
            key = tuple(row[n] for n in places)
            masses[row] *= Fraction(above[row[own], *key], below[key])
    return Law(nodes, masses, law.do)
