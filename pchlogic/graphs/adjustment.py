"""Back-door, general and front-door adjustment: why a set fails, and the minimal sets that do not.

The criteria are those of Pearl (1995a) and Shpitser and others (2010). To test a set takes linear time.
The treatments, the outcomes and a set put to the test are disjoint. Where the data are selected on further
nodes, the effect is still that in the whole population, and each factor of the formula is given those nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from pchlogic import limits
from pchlogic.graphs.independences import family
from pchlogic.graphs.separation import Path, connected, open_path
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach

Nodes: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Covariates:
    """A criterion of the form: no node of the set is forbidden, and it separates in a pruned diagram."""

    pruned: Diagram
    treatments: Nodes
    outcomes: Nodes
    forbidden: frozenset[str]
    offence: str  # what is wrong with a forbidden node
    selected: Nodes = ()

    def flaw(self, nodes: Nodes) -> str | None:
        for node in nodes:
            if node in self.forbidden:
                return f"{node} {self.offence}"
        if path := open_path(self.pruned, self.selected, self.outcomes):
            return f"the selection is tied to the outcome by the path {path}"
        path = open_path(self.pruned, self.treatments, self.outcomes, nodes + self.selected)
        return f"the non-causal path {path} is open" if path else None

    def minimal_sets(self, including: Nodes = ()) -> Iterator[Nodes]:
        if self.forbidden.isdisjoint(including) and not open_path(self.pruned, self.selected, self.outcomes):
            given = including + self.selected
            for cut in minimal_separators(self.pruned, self.treatments, self.outcomes, self.forbidden, given):
                yield self.pruned.sort(cut + including)


def back_door(diagram: Diagram, treatments: Nodes, outcomes: Nodes, selected: Nodes = ()) -> Covariates:
    """Selection can open paths that leave a treatment by an arrow, so then those are examined too."""
    forbidden = frozenset(diagram.descendants(treatments))
    pruned = (
        general(diagram, treatments, outcomes).pruned
        if selected
        else diagram.mutilated(out_of=set(treatments))
    )
    return Covariates(pruned, treatments, outcomes, forbidden, "descends from a treatment", selected)


def general(diagram: Diagram, treatments: Nodes, outcomes: Nodes, selected: Nodes = ()) -> Covariates:
    """Met exactly when the adjustment formula holds in every model (Shpitser and others 2010).

    With selection it is the criterion of Correa, Tian and Bareinboim (2018), without unselected data.
    """
    forced = diagram.mutilated(into=set(treatments))
    causal = set(forced.descendants(treatments)).intersection(forced.ancestors(outcomes)) - set(treatments)
    arrows = tuple(
        (tail, head) for tail, head in diagram.arrows if tail not in treatments or head not in causal
    )
    pruned = Diagram(diagram.nodes, arrows, diagram.arcs, diagram.latents)
    offence = "lies on a causal path from a treatment to an outcome, or descends from a node that does"
    return Covariates(pruned, treatments, outcomes, frozenset(forced.descendants(causal)), offence, selected)


def minimal_separators(
    diagram: Diagram, xs: Nodes, ys: Nodes, forbidden: Collection[str], given: Nodes
) -> Iterator[Nodes]:
    """Each minimal set without a forbidden node that separates along with `given`, with polynomial delay.

    They are the minimal cuts (Takata 2010) of the moral graph of the ancestors. In it each district's family
    is a clique, which a search crosses once, so that no search is quadratic.
    """
    ancestors = diagram.ancestors(xs + ys + given)
    cliques = [set(family(diagram, members)).difference(given) for members in diagram.districts(ancestors)]
    memberships: dict[str, list[int]] = {node: [] for node in ancestors}
    for index, clique in enumerate(cliques):
        for node in clique:
            memberships[node].append(index)
    allowed = set(ancestors).difference(forbidden, xs, ys)

    def spread(start: Collection[str], walls: set[str]) -> tuple[set[str], set[str]]:
        """What can be reached without crossing the walls, and the walls that it touches."""
        crossed: set[int] = set()

        def step(node: str) -> Iterator[str]:
            for index in memberships[node]:
                if node not in walls and index not in crossed:
                    crossed.add(index)
                    yield from cliques[index]

        found = set(reach(start, step))
        return found - walls, found & walls

    # Each branch holds the separators that leave `near` on the side of `xs` and contain `pinned`.
    stack: list[tuple[set[str], frozenset[str]]] = [(set(xs), frozenset())]
    while stack:
        budget.tick()
        near, pinned = stack.pop()
        near, rim = spread(near, allowed - near)
        if not near.isdisjoint(ys):
            continue
        cut = spread(ys, rim)[1]
        if not pinned <= cut:
            continue
        yield diagram.sort(cut)
        near, undecided = spread(xs, cut)[0], diagram.sort(cut - pinned)
        stack += [(near | {node}, pinned.union(undecided[:index])) for index, node in enumerate(undecided)]


def front_door(diagram: Diagram, treatments: Nodes, outcomes: Nodes, selected: Nodes = ()) -> FrontDoor:
    """The selected units form a model too, in which the noise that decides the selection is confounded."""
    if not selected:
        return FrontDoor(diagram, treatments, outcomes)
    tie = open_path(diagram.mutilated(into=treatments), selected, treatments + outcomes)
    deciding = tuple(reach(diagram.ancestors(selected), diagram.siblings.__getitem__))
    return FrontDoor(replace(diagram, latents=(*diagram.latents, ("", deciding))), treatments, outcomes, tie)


@dataclass(frozen=True)
class FrontDoor:
    diagram: Diagram
    treatments: Nodes
    outcomes: Nodes
    tie: Path | None = None  # by which the effect among the selected may differ from that among all

    def flaw(self, nodes: Nodes) -> str | None:
        if self.tie:
            return f"the selection is tied to the effect by the path {self.tie}"
        if path := self._bypass(nodes):
            return f"the causal path {path} avoids the set"
        if path := open_path(self.diagram.mutilated(out_of=self.treatments), self.treatments, nodes):
            return f"the back-door path {path} into the set is open"
        path = open_path(self.diagram.mutilated(out_of=set(nodes)), nodes, self.outcomes, self.treatments)
        return f"the back-door path {path} out of the set is open given the treatments" if path else None

    def minimal_sets(self) -> Iterator[Nodes]:
        """Any further minimal set lacks a node of the one just found, so the search tries each such loss."""
        confounded = connected(self.diagram.mutilated(out_of=self.treatments), self.treatments)
        pool = [
            n for n in self.diagram.ancestors(self.outcomes) if n not in confounded and n not in self.outcomes
        ]
        found: list[Nodes] = []
        stack: list[tuple[frozenset[str], frozenset[str]]] = [] if self.tie else [(frozenset(), frozenset())]
        while stack:
            budget.fit(len(stack), limits.SEARCHED_SETS, "candidate sets")
            banned, pinned = stack.pop()
            nodes = next((known for known in found if banned.isdisjoint(known)), None)
            if nodes is None:
                largest = self._largest([node for node in pool if node not in banned])
                if largest is None:
                    continue
                found.append(nodes := shrunk(largest, self._largest))
                yield nodes
            free = [node for node in nodes if node not in pinned]
            stack += [(banned | {node}, pinned.union(free[:index])) for index, node in enumerate(free)]

    def _bypass(self, nodes: Collection[str]) -> Path | None:
        avoiding = self.diagram.mutilated(out_of=set(nodes))
        onward = Diagram(avoiding.nodes, avoiding.arrows).induced(avoiding.descendants(self.treatments))
        return open_path(onward.mutilated(into=self.treatments), self.treatments, self.outcomes)

    def _largest(self, nodes: Sequence[str]) -> Nodes | None:
        """The union of the front-door sets among `nodes`, which is itself one, if there are any."""
        while True:
            cut = self.diagram.mutilated(out_of=set(nodes))
            if not set(reach(self.treatments, cut.children.__getitem__)).isdisjoint(self.outcomes):
                return None
            exposed = connected(cut, self.outcomes, self.treatments)
            if exposed.isdisjoint(nodes):
                return tuple(nodes)
            nodes = [node for node in nodes if node not in exposed]


def shrunk(nodes: Nodes, enough: Callable[[Nodes], Nodes | None]) -> Nodes:
    """A minimal sufficient part of `nodes`. `enough` finds a sufficient part of a set, if it has one."""
    # Dropping whole blocks, of halving size, takes few tests where few nodes are needed.
    size = len(nodes)
    while size:
        for block in [set(nodes[start : start + size]) for start in range(0, len(nodes), size)]:
            fewer = enough(tuple(node for node in nodes if node not in block))
            nodes = nodes if fewer is None else fewer
        size //= 2
    return nodes
