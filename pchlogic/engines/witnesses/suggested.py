"""Random models of the graphs that a question names, as in `markov(G)`.

Such a model is Markov to its graph, a causal Bayesian network for it, and almost surely faithful. So it
settles most claims that do not follow from those properties. A chain graph takes one joint table.
"""

import itertools
import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.witnesses.guessing import MOST_CELLS, guesses
from pchlogic.graphs.chain_graphs import ChainGraph
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.theory import Theory
from pchlogic.models.assembly import Law, Unit, assemble
from pchlogic.models.scm import Model
from pchlogic.syntax.tree import Domains, Value, assignments

_EACH = 12  # models of one graph


def suggested(theory: Theory, graphs: Iterable[Diagram]) -> Iterator[Model]:
    """One of each graph in turn. They need not belong to the theory."""
    streams = [
        _fields(graph, theory.domains)
        if isinstance(graph, ChainGraph)
        else itertools.islice(guesses(replace(theory, diagram=graph), graph.nodes), 0, None, 3)
        for graph in graphs
    ]
    for models in itertools.islice(zip(*streams, strict=False), _EACH):
        yield from models


def _fields(graph: ChainGraph, domains: Domains) -> Iterator[Model]:
    """Given its parents, each component has the product of a random potential for each edge into it."""
    nodes = graph.nodes
    budget.fit(
        math.prod(len(domains[node]) for node in nodes), MOST_CELLS, "entries in a random distribution"
    )
    rows = [dict(row) for row in assignments(nodes, domains)]
    units: list[Unit] = [{(node, ()): row[node] for node in nodes} for row in rows]
    rng = random.Random(0)
    for most in itertools.count(3):
        masses = [Fraction(1)] * len(rows)
        for component in graph.components.values():
            edges = [edge for edge in graph.arrows + graph.lines if edge[1] in component]
            potentials = {
                edge: {at: rng.randint(1, most) for at in assignments(edge, domains)} for edge in edges
            }
            weights = [math.prod(potentials[e][tuple((v, row[v]) for v in e)] for e in edges) for row in rows]
            strata = [tuple(row[node] for node in nodes if node not in component) for row in rows]
            totals: dict[tuple[Value, ...], int] = dict.fromkeys(strata, 0)
            for stratum, weight in zip(strata, weights, strict=True):
                totals[stratum] += weight
            budget.tick(len(rows) * (len(edges) + 5))
            masses = [m * w / totals[s] for m, w, s in zip(masses, weights, strata, strict=True)]
        weighted = list(zip(masses, units, strict=True))
        yield assemble(domains, dict.fromkeys(nodes, ()), [Law(nodes, weighted, shared=False)])
