"""A picture as DOT, SVG or TikZ. The Graphviz that pygraphviz bundles lays it out.

A name is only ever a label, escaped, unless it is a plain word. A label of the form `Y_{X=x}` has its
subscript lowered. The two halves of a split node share one box: edges enter on the left and leave on the
right.
"""

import html
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pchlogic.graphs.patterns import Pattern
from pchlogic.questions.answers import Picture
from pchlogic.syntax.latex import name_latex

# Graphviz cannot be interrupted. Past so many nodes and edges, layers give way to springs, then rings.
_LAYERED, _SPRUNG = 400, 3_000
_GRAPHVIZ = threading.Lock()  # it keeps its state in globals
_POINTS_PER_CM = 72 / 2.54

_DOT_EDGES = {
    "arrow": [],
    "arc": ["dir=both", "style=dashed", "constraint=false"],
    "latent": ["style=dashed", "color=gray45"],
    "undirected": ["dir=none"],
    "partial": ["dir=both", "arrowtail=odot"],
    "nondirected": ["dir=both", "arrowtail=odot", "arrowhead=odot"],
}
_TIKZ_EDGES = {"arrow": "->", "arc": "<->, dashed", "latent": "->, dashed, gray", "undirected": "-"}
_TIKZ_EDGES |= {"partial": "->", "nondirected": "-"}
_TIKZ_CIRCLES = {"partial": 1, "nondirected": 2}  # how many ends have one
_ANCHORS = {"e": "east", "w": "west", "sw": "200"}


@dataclass(frozen=True)
class _Node:
    key: str
    name: str
    fixed: str | None = None
    latent: bool = False
    selection: bool = False


def dot(picture: Picture) -> str:
    nodes = _nodes(picture)
    lines = ["rankdir=LR", 'node [fontname="Times-Italic", height=0.45, width=0.45, margin=0.06]']
    lines.append("edge [arrowsize=0.7]")
    for node in dict.fromkeys(nodes.values()):
        attributes = [] if node.key == node.name and not node.fixed else [f"label=<{_markup(node.name)}>"]
        if node.fixed:
            label = f'label=<{_markup(node.name)} | <font color="firebrick">{_markup(node.fixed)}</font>>'
            attributes = [label, "shape=box", "style=rounded", 'margin="0.12,0.06"']
        if node.selection:
            attributes += ["shape=box", "style=filled", "fillcolor=gray85"]
        if node.latent:
            attributes += ["latent=true", "style=dashed", "color=gray45", "fontcolor=gray30"]
        lines.append(_statement(f'"{node.key}"', attributes))
    for index, (tail, head, kind) in enumerate(_edges(picture, nodes)):
        sides = zip(("tailport", "headport"), (tail, head), _ports(kind), strict=True)
        ports = [f"{end}={side}" for end, node, side in sides if node.fixed]
        lines.append(_statement(f'"{tail.key}" -> "{head.key}"', [*_DOT_EDGES[kind], *ports, f"key={index}"]))
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def svg(picture: Picture) -> str:
    """One `svg` element, which can be a file or stand in a page."""
    with _GRAPHVIZ:
        drawn: str = _laid_out(picture).draw(format="svg").decode()
    return drawn[drawn.index("<svg") :]


def tikz(picture: Picture) -> str:
    """A `tikzpicture` that needs no TikZ library, only amsmath."""
    nodes = _nodes(picture)
    numbers = {node: f"n{index}" for index, node in enumerate(dict.fromkeys(nodes.values()))}
    edges = list(_edges(picture, nodes))
    with _GRAPHVIZ:
        graph = _laid_out(picture)
        places = {node: graph.get_node(node.key).attr["pos"] for node in numbers}
        splines = [graph.get_edge(a.key, b.key, str(i)).attr["pos"] for i, (a, b, _) in enumerate(edges)]
    lines = []
    for node, number in numbers.items():
        label = _math(node.name) + (rf" \mid \textcolor{{red}}{{{_math(node.fixed)}}}" if node.fixed else "")
        look = ", dashed, gray" * node.latent + ", sharp corners, fill=black!15" * node.selection
        lines.append(rf"\node[vertex{look}] ({number}) at {_at(places[node])} {{${label}$}}")
    for (tail, head, kind), spline in zip(edges, splines, strict=True):
        # Graphviz's own curve, from border to border of the nodes as TeX sets them.
        stops = [_at(point) for point in spline.split() if point[0] not in "se"]
        for end, node, side in zip((0, -1), (tail, head), _ports(kind), strict=True):
            stops[end] = f"({numbers[node]}.{_ANCHORS[side]})" if node.fixed else f"({numbers[node]})"
        pieces = (
            f" .. controls {stops[i]} and {stops[i + 1]} .. {stops[i + 2]}" for i in range(1, len(stops), 3)
        )
        curves = list(pieces)
        for end in range(_TIKZ_CIRCLES.get(kind, 0)):
            circle = f"node[pos={end}, draw, circle, fill=white, inner sep=1.3pt] {{}}"
            curves[-end] += f" {circle}"
        lines.append(rf"\draw[{_TIKZ_EDGES[kind]}] {stops[0]}{''.join(curves)}")
    style = ">=stealth, vertex/.style={draw, rounded corners=3mm, minimum size=7mm}"
    return (
        f"\\begin{{tikzpicture}}[{style}]\n"
        + "".join(f"  {line};\n" for line in lines)
        + "\\end{tikzpicture}\n"
    )


def _nodes(picture: Picture) -> dict[str, _Node]:
    """The node that stands for each name; a fixed half shares that of its random half."""
    diagram, halves = picture.diagram, dict(picture.fixed)
    latents = dict(diagram.latents)
    nodes = {}
    for index, name in enumerate((*diagram.nodes, *latents)):
        key = name if re.fullmatch(r"\w+", name) else f"#{index}"
        nodes[name] = _Node(key, name, halves.get(name), name in latents, name in picture.selection)
    return nodes | {half: nodes[name] for name, half in halves.items()}


def _edges(picture: Picture, nodes: dict[str, _Node]) -> Iterator[tuple[_Node, _Node, str]]:
    diagram = picture.diagram
    causes = tuple((name, child) for name, group in diagram.latents for child in group)
    kinds = {"arrow": diagram.arrows, "undirected": picture.undirected, "latent": causes, "arc": diagram.arcs}
    if isinstance(diagram, Pattern):
        kinds |= {
            "undirected": diagram.undirected,
            "partial": diagram.partial,
            "nondirected": diagram.nondirected,
        }
    return ((nodes[tail], nodes[head], kind) for kind, edges in kinds.items() for tail, head in edges)


def _ports(kind: str) -> tuple[str, str]:
    """Where an edge leaves and enters a split node: only arrows belong to the fixed half."""
    return ("sw", "sw") if kind == "arc" else ("e", "w")


def _laid_out(picture: Picture) -> Any:
    import pygraphviz

    graph = pygraphviz.AGraph(string=dot(picture), strict=False, directed=True)
    size = graph.number_of_nodes() + graph.number_of_edges()
    if size <= _LAYERED:
        graph.layout("dot")
    elif size <= _SPRUNG:
        graph.graph_attr.update(overlap="vpsc", maxiter=30)
        graph.layout("neato")
    else:
        graph.layout("twopi")
    return graph


def _statement(subject: str, attributes: list[str]) -> str:
    return f"{subject} [{', '.join(attributes)}]" if attributes else subject


def _parts(name: str) -> tuple[str, str | None]:
    """The stem and the subscript."""
    printable = "".join(character if character.isprintable() else "\ufffd" for character in name)
    match = re.fullmatch(r"(.+?)_\{(.+)\}", printable)
    return (match[1], match[2]) if match else (printable, None)


def _markup(name: str) -> str:
    stem, subscript = (part and html.escape(part).replace("\\", "\\\\") for part in _parts(name))
    return f"{stem}<sub>{subscript}</sub>" if subscript else f"{stem}"


def _math(name: str) -> str:
    def spelled(words: str) -> str:
        return "".join(p if p in ("=", ", ") else name_latex(p) for p in re.split("(=|, )", words) if p)

    stem, subscript = _parts(name)
    return spelled(stem) + (f"_{{{spelled(subscript)}}}" if subscript else "")


def _at(position: str) -> str:
    x, y = (float(part) / _POINTS_PER_CM for part in position.split(","))
    return f"({x:.2f}, {y:.2f})"
