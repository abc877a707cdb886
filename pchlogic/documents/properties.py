"""The graph of `markov`, `faithful`, `minimal` and `cbn`, which may have `--`, and those as formulas."""

from dataclasses import replace
from pathlib import Path

from pchlogic import limits
from pchlogic.documents.declarations import rival_diagram, words_of
from pchlogic.documents.scope import Scope
from pchlogic.graphs.chain_graphs import ChainGraph, paths_of
from pchlogic.graphs.properties import PROPERTIES, factorises
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.sizes import open_variables
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.names import Names
from pchlogic.syntax.surface import Node
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Formula, Property


def property_of(node: Node, names: Names, directory: Path) -> Formula:
    """`markov(G)` and its kin, written out."""
    word, graph = node.children
    foreign = names.borrowed.difference(each.text for each in words_of(graph))
    own = replace(names, domains={v: domain for v, domain in names.domains.items() if v not in foreign})
    diagram = tested_graph(word.text, graph, Scope((), own), directory)
    if word.text == "cbn" and (real := real_variables(own.domains)):
        raise word.error(
            f"`cbn( )` compares probabilities of values, and the real {name_text(real[0])} has none"
        )
    # Proofs at one size go by substitution, and those for every size by conditionals.
    solved = word.text == "cbn" and not open_variables(own.domains)
    try:
        with budget.within(steps=limits.PROPERTY_STEPS):
            formula = (factorises if solved else PROPERTIES[word.text])(diagram)
    except (budget.OutOfSteps, budget.TooLarge):
        raise node.error(
            f"writing this out passes the limit of {limits.PROPERTY_STEPS:,} steps; "
            f"in a model, the command `{word.text} GRAPH` does without that"
        ) from None
    return formula if diagram.latents else Property("and", (formula,), word.text, paths_of(diagram))


def tested_graph(test: str, graph: Node, scope: Scope, directory: Path) -> Diagram:
    edges = [edge for path in graph.children for edge in path.children[1::2]]
    lines = [edge for edge in edges if edge.kind == "--"]
    if not lines:
        return rival_diagram(graph, scope, directory)
    if test == "cbn":
        raise lines[0].error("`cbn` speaks of causes, so its graph has `->` and `<->`, and no `--`")
    if arc := next((edge for edge in edges if edge.kind == "<->"), None):
        raise arc.error("a graph with `--` is a Markov field or a chain graph, which has no `<->`")
    # Lines are read as arcs, which are as symmetric.
    paths = [
        replace(path, children=[part.token("<->") if part.kind == "--" else part for part in path.children])
        for path in graph.children
    ]
    read = rival_diagram(replace(graph, children=paths), scope, directory)
    found = ChainGraph(read.nodes, read.arrows, lines=read.arcs)
    if not found.chain.acyclic:
        tail, head = next(arrow for arrow in found.arrows if arrow[1] in reach(arrow[:1], found.boundary))
        raise graph.error(
            f"this is no chain graph: {name_text(tail)} -> {name_text(head)} lies on a cycle of `->` and `--`"
        )
    return found
