"""Complete diagrams, and cliques of arcs, whose responses may have any joint law."""

import itertools
from collections.abc import Iterable, Sequence

from pchlogic.kernel.diagram import Diagram, Edge


def complete_diagram(order: Sequence[str], *, confounded: bool = True, nodes: Iterable[str] = ()) -> Diagram:
    """An arrow from each variable to each later one, and if `confounded` an arc too.

    Its nodes are those of the order, unless others are given.
    """
    pairs = tuple(itertools.combinations(order, 2))
    return Diagram(tuple(nodes) or tuple(order), pairs, pairs if confounded else ())


def arcs_within(groups: Iterable[Iterable[str]]) -> tuple[Edge, ...]:
    """Those that make each group a clique."""
    return tuple(pair for group in groups for pair in itertools.combinations(group, 2))


def all_siblings(diagram: Diagram, group: Iterable[str]) -> bool:
    """Whether every two of these nodes share an arc or a latent."""
    return all(b in diagram.siblings[a] for a, b in itertools.combinations(group, 2))
