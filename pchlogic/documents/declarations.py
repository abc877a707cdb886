"""The statements that theories and models share, and graphs as they are written."""

import itertools
from fractions import Fraction
from pathlib import Path

from pchlogic import limits
from pchlogic.documents.decoding import NOWHERE, read_text
from pchlogic.documents.drawing import Drawn, DrawnPattern, called_unseen
from pchlogic.documents.scope import Scope, acyclic_union
from pchlogic.errors import InputError, Span
from pchlogic.graphs.patterns import LINKS, Pattern
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.models.scm import Parameter
from pchlogic.syntax import literals
from pchlogic.syntax.any_values import ANY, REAL
from pchlogic.syntax.spellings import OPEN_EDGES
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.terms import define
from pchlogic.syntax.tree import TruthValues, Value


def declare_variables(statement: Node, scope: Scope) -> None:
    word, names, *given = statement.children
    domain = TruthValues((0, 1)) if word.kind == "prop" else _domain(given[1]) if given else None
    for node in names.children:
        scope.declare(node, domain)


def _domain(node: Node) -> tuple[Value, ...]:
    if (node.kind, node.text) == ("NAME", "any"):
        return ANY
    if (node.kind, node.text) == ("NAME", "real"):
        return REAL
    if node.kind in ("NAME", "STRING"):
        raise node.error(
            "values are written as a range such as 0..2, a set such as {low, high}, `real` or `any`"
        )
    return literals.domain(node)


def declare_treatment(name: Node, scope: Scope) -> None:
    if name.text not in scope.names.domains:
        scope.declare(name)
        scope.provisional.add(name.text)
    scope.names.treatment = name.text


def declare_parameters(statement: Node, scope: Scope) -> None:
    _, names, *given = statement.children
    lower = upper = None
    closed = (False, False)
    if given:
        opening, first, last, closing = given[1].children
        lower, upper = _end(first, "-"), _end(last, "+")
        closed = (
            opening.kind == "closed" and lower is not None,
            closing.kind == "closed" and upper is not None,
        )
        if (
            lower is not None
            and upper is not None
            and (lower > upper or (lower == upper and not all(closed)))
        ):
            raise given[1].error("this interval is empty")
    for node in names.children:
        scope.add_parameter(node, Parameter(node.text, lower, upper, closed))


def _end(node: Node, side: str) -> Fraction | None:
    return None if literals.is_infinite(node, side) else Fraction(literals.rational(node))


def declare_definition(statement: Node, scope: Scope) -> None:
    _, name, _, body = statement.children
    define(name.text if name.text in scope.inherited else scope.claim(name), body, scope.names)
    scope.inherited.discard(name.text)
    scope.provisional.clear()


def file_of(node: Node, directory: Path) -> Path:
    if directory == NOWHERE:
        raise node.error("this text must be whole in itself, so it cannot name a file")
    if "\0" in node.text:
        raise node.error("this is not the name of a file")
    return directory / node.text


def diagram_of(graph: Node, directory: Path) -> Diagram:
    """One in which each edge has its direction."""
    found = graph_of(graph, directory)
    if arrow := next((part for part in graph.walk() if part.kind in OPEN_EDGES), None):
        raise arrow.error(f"{arrow.quoted} leaves a direction open; here an edge is `->` or `<->`")
    if isinstance(found, Pattern) and (found.is_open or found.kind == "pag"):
        raise graph.error("this stands for a class of diagrams, and here one is needed; give a `dag`")
    return found


def class_of(graph: Node, directory: Path) -> DrawnPattern:
    """`like G`: all the diagrams with its separations."""
    from pchlogic.graphs.marks import example_of

    found = graph_of(graph, directory)
    whole = acyclic_union([(found, graph.span)])
    own = example_of(whole) if isinstance(whole, Pattern) else whole
    marks = {key: value for key, value in vars(found).items() if key in ("selected", "adjusted", "notes")}
    return DrawnPattern(own.nodes, own.arrows, own.arcs, own.latents, **marks)


def graph_of(graph: Node, directory: Path) -> Diagram:
    """Paths such as `X -> Y <-> Z`, dagitty, DOT or GML text, or the name of a file of that in quotes."""
    match graph.children:
        case [Node("DRAWING") as drawing]:
            return _inline(drawing)
        case [Node("path", [Node("nodes", [Node("STRING") as name])])]:
            from pchlogic.documents.graph_text import read_graph

            path = file_of(name, directory)
            with blaming(name):
                return read_graph(read_text(path), str(path))
    edges: dict[str, list[Edge]] = {link: [] for link in LINKS}
    for path_node in graph.children:
        groups = [words_of(nodes) for nodes in path_node.children[::2]]
        for arrow, (left, right) in zip(path_node.children[1::2], itertools.pairwise(groups), strict=True):
            if sum(map(len, edges.values())) + len(left) * len(right) > limits.EXPANSION:
                raise arrow.error(f"this graph passes the limit of {limits.EXPANSION:,} edges")
            for a, b in itertools.product(left, right):
                if a.text == b.text:
                    raise b.error(f"an edge from {b.quoted} to itself is a cycle")
                link = {"<-": "->", "<-o": "o->"}.get(arrow.kind, arrow.kind)
                edges[link].append((a.text, b.text) if link == arrow.kind else (b.text, a.text))
    nodes = tuple({word.text: None for word in words_of(graph)})
    arrows, arcs, lines, partial, loose = map(tuple, edges.values())
    if lines or partial or loose:
        return Pattern(nodes, arrows, arcs, (), "pag" if partial or loose else "pdag", lines, partial, loose)
    return Diagram(nodes, arrows, arcs)


def notes_on(graph: Node) -> tuple[str, ...]:
    """In `Z -> X, Y` the lone name may be meant as a child, and a node `Unmeasured` as latent."""
    paths = [path for path in graph.children if path.kind == "path"]
    lone = {word.text: word for path in paths if len(path.children) == 1 for word in words_of(path)}
    joined = {word.text for path in paths if len(path.children) > 1 for word in words_of(path)}
    beside = {
        word.text
        for pair in itertools.pairwise(paths)
        for path, other in (pair, pair[::-1])
        if len(path.children) == 1 and any(arrow.kind in ("->", "<-") for arrow in other.children)
        for word in words_of(path)
    }
    idle = [] if joined <= lone.keys() else [lone[name].quoted for name in lone if name in joined | beside]
    notes = (f"The lone {name} in `graph` adds no edge; a group is `A -> {{B, C}}`." for name in idle[:1])
    return (*notes, *called_unseen(sorted(joined), "write `<->` or a `latent` statement"))


def rival_diagram(graph: Node, scope: Scope, directory: Path, *, like: bool = False) -> Diagram:
    """A graph that a command holds against the variables in scope; those that it leaves out are isolated.

    With `like` only its separations count, so it may be a CPDAG or a PAG.
    """
    diagram = class_of(graph, directory) if like else diagram_of(graph, directory)
    if isinstance(diagram, Drawn) and diagram.selected:
        raise graph.error("this command compares whole populations, so its graph can have no selected node")
    written = {word.text: word for word in words_of(graph)}
    for name in diagram.nodes:
        scope.names.variable(written.get(name) or graph.token("NAME", name))
    own = Diagram(diagram.nodes, diagram.arrows, diagram.arcs, diagram.latents)
    return acyclic_union([(Diagram(tuple(scope.names.domains)), graph.span), (own, graph.span)])


def words_of(node: Node) -> list[Node]:
    return [part for part in node.walk() if part.kind in ("NAME", "STRING")]


def _inline(drawing: Node) -> Diagram:
    from pchlogic.documents.graph_text import read_graph

    try:
        return read_graph(drawing.text, drawing.source.file)
    except InputError as error:
        if error.span is None:
            raise drawing.error(error.cause) from None
        span = Span(*drawing.source, drawing.start + error.span.start, drawing.start + error.span.end)
        raise InputError(error.cause, span) from None
