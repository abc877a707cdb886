"""Markov equivalence: whether two diagrams have the same m-separations, and the CPDAG of a class of DAGs.

Both take polynomial time.
"""

from collections.abc import Collection, Iterator

from pchlogic import limits
from pchlogic.graphs.independences import Screening, district, family, prefixes
from pchlogic.graphs.separation import open_path, separated
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge


def lost_separation(first: Diagram, second: Diagram) -> Screening | None:
    """A separation of two nodes in `first` that fails in `second`, with no condition to spare."""
    changed = [
        node
        for node in first.nodes
        if not set(second.parents[node]) <= set(first.parents[node])
        or not set(second.siblings[node]) <= set(first.siblings[node])
    ]
    for statement in _generators(first, set(first.descendants(changed))):
        node, given = statement.node, statement.given
        if path := open_path(second, [node], statement.others, given):
            other = path.nodes[-1:]
            for spare in statement.given:
                fewer = tuple(member for member in given if member != spare)
                if separated(first, [node], other, fewer) and not separated(second, [node], other, fewer):
                    given = fewer
            return Screening(node, other, given)
    return None


def _generators(diagram: Diagram, touching: Collection[str]) -> Iterator[Screening]:
    """Polynomially many separations that imply the rest in any other diagram.

    m-separation is a compositional graphoid, so it is enough that each separable pair is separated in its
    least context. Pairs outside `touching` are left out, and pairs with one blanket share a statement.
    """
    ancestors: dict[str, set[str]] = {}
    for node, earlier in prefixes(diagram):
        own = ancestors[node] = {node}.union(*(ancestors[parent] for parent in diagram.parents[node]))
        core = frozenset(district(diagram, node, own))
        rim = {sibling for member in core for sibling in diagram.siblings[member]} - own
        groups: dict[frozenset[str], list[str]] = {}
        for other in diagram.sort(earlier if node in touching else earlier.intersection(touching)):
            widened = not rim.isdisjoint(ancestors[other])
            members = frozenset(district(diagram, node, own | ancestors[other])) if widened else core
            groups.setdefault(members, []).append(other)
        for members, candidates in groups.items():
            near = family(diagram, members)
            if others := tuple(other for other in candidates if other not in near):
                yield Screening(node, others, diagram.sort(near - {node}))


def cpdag(dag: Diagram) -> tuple[Diagram, tuple[Edge, ...]]:
    """The arrows that all equivalent DAGs share, and the edges that point either way (Chickering 1995)."""
    compelled: dict[str, set[str]] = {}
    for node in dag.order:
        budget.tick()
        parents = set(dag.parents[node])
        if not parents:
            compelled[node] = set()
            continue
        last = dag.sort(parents)[-1]
        reversible = compelled[last] <= parents <= {last, *dag.parents[last]}
        compelled[node] = compelled[last] if reversible else parents
    arrows = tuple((tail, head) for tail, head in dag.arrows if tail in compelled[head])
    undirected = tuple((tail, head) for tail, head in dag.arrows if tail not in compelled[head])
    return Diagram(dag.nodes, arrows), undirected


def deletions(dag: Diagram) -> Iterator[Screening]:
    """For each arrow of each equivalent DAG, the independence that lets it go (Chickering 2002)."""
    directed, undirected = cpdag(dag)
    loose = Diagram(dag.nodes, arcs=undirected).siblings
    adjacent = Diagram(dag.nodes, arcs=dag.arrows).siblings
    for tail, head in (*dag.arrows, *((head, tail) for tail, head in undirected)):
        fixed = [parent for parent in directed.parents[head] if parent != tail]
        cliques: list[tuple[str, ...]] = [()]
        for node in loose[head]:
            if node in adjacent[tail]:
                cliques += [(*clique, node) for clique in cliques if set(clique) <= set(adjacent[node])]
                budget.fit(len(cliques), limits.SEARCHED_SETS, "parent sets")
        for clique in cliques:
            yield Screening(head, (tail,), dag.sort([*fixed, *clique]))
