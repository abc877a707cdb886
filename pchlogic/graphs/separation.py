"""m-separation, which is d-separation where there are no arcs. A latent counts as arcs between its children.

One breadth-first search over (node, whether the last edge pointed at it) takes linear time (Geiger, Verma and
Pearl 1990). Colliders pass when they are ancestors of the condition, and under that rule a shortest open
walk repeats no node.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach

_State: TypeAlias = tuple[str, bool]
_Trail: TypeAlias = dict[_State, tuple[_State, str] | None]


@dataclass(frozen=True)
class Path:
    nodes: tuple[str, ...]
    links: tuple[str, ...]  # `->`, `<-` or `<->`, between each node and the next

    def __str__(self) -> str:
        steps = (f" {link} {node}" for link, node in zip(self.links, self.nodes[1:], strict=True))
        return self.nodes[0] + "".join(steps)


def open_path(
    diagram: Diagram, xs: Iterable[str], ys: Iterable[str], given: Iterable[str] = ()
) -> Path | None:
    """A shortest open path. A node of `given` is connected to nothing, and any other to itself."""
    condition = set(given)
    targets = set(ys) - condition
    trail: _Trail = {}
    for state in _search(diagram, xs, condition, trail):
        if state[0] in targets:
            nodes, links = [state[0]], []
            while (previous := trail[state]) is not None:
                state, link = previous
                nodes.append(state[0])
                links.append(link)
            return Path(tuple(reversed(nodes)), tuple(reversed(links)))
    return None


def separated(diagram: Diagram, xs: Iterable[str], ys: Iterable[str], given: Iterable[str] = ()) -> bool:
    return open_path(diagram, xs, ys, given) is None


def connected(diagram: Diagram, xs: Iterable[str], given: Iterable[str] = ()) -> set[str]:
    """The nodes at which an open path from `xs` ends, those of `given` included."""
    return {node for node, _ in _search(diagram, xs, set(given), {})}


def _search(diagram: Diagram, xs: Iterable[str], given: Collection[str], trail: _Trail) -> Iterator[_State]:
    budget.tick()
    opened = set(reach(given, diagram.parents.__getitem__))
    queue = [(node, False) for node in xs if node not in given]
    trail.update(dict.fromkeys(queue))
    for state in queue:
        yield state
        node, pointed_at = state
        exits = [] if node in given else [("->", diagram.children[node])]
        if node in opened if pointed_at else node not in given:
            exits += [("<-", diagram.parents[node]), ("<->", diagram.siblings[node])]
        for link, others in exits:
            for other in others:
                if (following := (other, link != "<-")) not in trail:
                    trail[following] = state, link
                    queue.append(following)
