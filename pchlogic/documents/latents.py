"""From a graph whose hidden nodes stand anywhere to a diagram with the same models.

A hidden node of any cardinality can pass on its parents and its noise unchanged, and nobody intervenes on it.
So its parents may as well point straight at its children, and only its noise stays hidden (Evans, "Graphs
for margins of Bayesian networks", 2016). This holds on every layer, and no model is gained or lost.
"""

import itertools
from collections.abc import Collection

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach


def hide(graph: Diagram, hidden: Collection[str]) -> Diagram:
    """`graph` has no latents of its own. An arc at a hidden node is refused where no diagram can say it."""

    def readers(sources: Collection[str]) -> tuple[str, ...]:
        """The observed nodes that read the noise of the sources, directly or through hidden nodes."""
        budget.tick()
        found = reach(sources, lambda node: graph.children[node] if node in hidden else ())
        return tuple(node for node in found if node not in hidden)

    latents = []
    absorbed: set[str] = set()
    for district in graph.districts():
        if (name := next((node for node in district if node in hidden), None)) is None:
            continue
        # Only a clique of arcs is the same as one common cause.
        for a, b in itertools.combinations(district, 2):
            if b not in graph.siblings[a]:
                raise InputError(
                    f"the latent {name} is joined by `<->` edges to a group in which {a} and {b} share none, "
                    "and no diagram says exactly that; replace those edges by latent nodes"
                )
        absorbed.update(district)
        # The noise of a hidden node with a hidden parent can be drawn by that parent.
        if len(district) > 1 or not any(parent in hidden for parent in graph.parents[name]):
            latents.append((name, readers(district)))

    arrows = ((a, b) for a, head in graph.arrows if a not in hidden for b in readers([head]))
    return Diagram(
        tuple(node for node in graph.nodes if node not in hidden),
        tuple(dict.fromkeys(arrows)),
        tuple(arc for arc in graph.arcs if arc[0] not in absorbed),
        tuple(latent for latent in latents if len(latent[1]) > 1),
    )
