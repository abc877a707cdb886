"""The independences that a diagram implies, as a basis from which all the others follow.

A *context* of a node is an ancestral set in which it has no child. There its *blanket* (its district, with
the district's parents) screens it off from the rest. These statements, for the contexts within one causal
order, are the ordered local Markov property: by the semi-graphoid axioms they give every m-separation
(Richardson 2003). Without arcs there is one for each node. With arcs there may be exponentially many, and
each takes polynomial time to find.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach


@dataclass(frozen=True)
class Screening:
    """`node` is independent of `others` given `given`."""

    node: str
    others: tuple[str, ...]
    given: tuple[str, ...]


def district(diagram: Diagram, node: str, among: Collection[str]) -> list[str]:
    return reach([node], lambda member: (s for s in diagram.siblings[member] if s in among))


def family(diagram: Diagram, nodes: Iterable[str]) -> set[str]:
    """The nodes with their parents."""
    return {relative for node in nodes for relative in (node, *diagram.parents[node])}


def blanket(diagram: Diagram, node: str, context: Collection[str]) -> tuple[str, ...]:
    return diagram.sort(family(diagram, district(diagram, node, context)) - {node})


def extended_parents(diagram: Diagram) -> dict[str, tuple[str, ...]]:
    """Each node's blanket among the nodes before it: P(v) is the product of the P(v_i | these)."""
    return {node: blanket(diagram, node, earlier) for node, earlier in prefixes(diagram)}


def prefixes(diagram: Diagram) -> Iterator[tuple[str, frozenset[str]]]:
    """Each node, with itself and the nodes before it."""
    for index, node in enumerate(diagram.order):
        budget.tick()
        yield node, frozenset(diagram.order[: index + 1])


def screening(diagram: Diagram, node: str, context: Collection[str]) -> Screening:
    given = blanket(diagram, node, context)
    return Screening(node, diagram.sort(set(context).difference(given, [node])), given)


def basis(diagram: Diagram) -> Iterator[Screening]:
    """The statements of the ordered local Markov property that say something, with polynomial delay."""
    for node, earlier in prefixes(diagram):
        for context in contexts(diagram, node, earlier, screened=True):
            yield screening(diagram, node, context)


def contexts(
    diagram: Diagram, node: str, within: frozenset[str], *, screened: bool = False
) -> Iterator[frozenset[str]]:
    """For each district that `node` can have in an ancestral part of `within`, the largest such part.

    With `screened`, only the parts that hold more than the node and its blanket.
    """

    def grown(kept: frozenset[str], other: str) -> frozenset[str]:
        return kept.union(reach([other], lambda n: (p for p in diagram.parents[n] if p not in kept)))

    def screens(kept: frozenset[str], allowed: frozenset[str]) -> bool:
        # Blankets grow with the context, so a node is best screened off in the least context that holds it.
        if len(blanket(diagram, node, allowed)) + 1 < len(allowed):
            return True
        outside = allowed.difference(blanket(diagram, node, kept), [node])
        return any(other not in blanket(diagram, node, grown(kept, other)) for other in outside)

    stack = [(grown(frozenset(), node), within)]
    while stack:
        budget.tick()
        kept, allowed = stack.pop()
        if screened and not screens(kept, allowed):
            continue
        siblings = (s for member in district(diagram, node, kept) for s in diagram.siblings[member])
        undecided = next((s for s in siblings if s in allowed and s not in kept), None)
        if undecided is None:
            yield allowed
        else:
            stack.append((kept, allowed.difference(reach([undecided], diagram.children.__getitem__))))
            stack.append((grown(kept, undecided), allowed))
