"""Graphs written for dagitty or for Graphviz (DOT), read as causal diagrams.

Attributes that only affect the picture are ignored. Where the picture suggests a meaning that the text does
not state, as a dashed node or an edge without arrowheads does, the graph is refused.
"""

import graphlib
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from lark import Token, Tree

from pchlogic import budget, limits
from pchlogic.documents.formats import parse_tree, span_of, subtrees, tokens
from pchlogic.documents.latents import hide
from pchlogic.errors import InputError, Span
from pchlogic.graphs.diagram import Diagram, Edge
from pchlogic.syntax.surface import TOO_DEEP

Attributes: TypeAlias = Mapping[str, str]

_DOT = ("digraph", "graph")
_HEADS = {"->": (False, True), "<-": (True, False), "<->": (True, True)}  # at the left end, at the right
_DIRECTIONS = {"forward": (False, True), "back": (True, False), "both": (True, True)}
_TRUTH = {"": True, "true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MEANS_HIDDEN = {"latent": True, "unobserved": True, "l": True, "u": True, "observed": False}


def read_graph(text: str, file: str) -> Diagram:
    kind, *_, body = parse_tree("graph", text, file).children
    assert isinstance(kind, Token) and isinstance(body, Tree)
    drawing = _Drawing(file, text, dot=kind.lower() in _DOT)
    try:
        if kind.lower() in ("mag", "pag"):
            raise InputError(f"the edges of a {kind} speak of ancestors, not of direct causes; give a `dag`")
        drawing.group(body, {"node": {}, "edge": {}, "graph": {}}, depth=0)
        if not (diagram := drawing.diagram()).nodes:
            raise InputError("this graph has no observed nodes")
        return diagram
    except InputError as error:
        raise InputError(error.cause, error.span or drawing.span(kind)) from None


@dataclass
class _Drawing:
    """The nodes and edges met so far, each with the token that first gave it."""

    file: str
    text: str
    dot: bool
    nodes: dict[str, tuple[Token, dict[str, str]]] = field(default_factory=dict)
    arrows: dict[Edge, Token] = field(default_factory=dict)
    arcs: dict[Edge, Token] = field(default_factory=dict)

    def span(self, token: Token) -> Span:
        return span_of(token, self.file, self.text)

    def group(self, tree: Tree[Token], inherited: Mapping[str, Attributes], depth: int) -> list[str]:
        """Read the statements between two braces, and return the nodes that they name."""
        if depth > limits.NESTING:
            raise InputError(TOO_DEEP)
        defaults = dict(inherited)
        members: list[str] = []
        for statement in subtrees(tree):
            match statement:
                case Tree("chain", [Tree("node", [Token(_, word)]), Tree() as listed]) if (
                    self.dot and word.lower() in defaults
                ):
                    defaults[word.lower()] = {**defaults[word.lower()], **_attributes(listed)}
                case Tree("chain", [*parts, Tree() as listed]):
                    members += self.chain(parts, _attributes(listed), defaults, depth)
        return list(dict.fromkeys(members))

    def chain(
        self,
        parts: Sequence[Tree[Token] | Token],
        own: Attributes,
        defaults: Mapping[str, Attributes],
        depth: int,
    ) -> list[str]:
        """A comma joins the nodes of one end in DOT, and separates statements in dagitty."""
        members: list[str] = []
        ends: list[list[str]] = [[]]
        links: list[Token] = []
        for part in parts:
            if isinstance(part, Tree):
                found = (
                    self.group(part, defaults, depth + 1)
                    if part.data == "group"
                    else [self.node(part, defaults)]
                )
                ends[-1] += found
                members += found
            elif part != ",":
                ends.append([])
                links.append(part)
            elif not self.dot:
                self.join(ends, links, {})
                ends, links = [[]], []
        if links:
            self.join(ends, links, {**defaults["edge"], **own})
        else:
            for name in ends[0]:
                self.nodes[name][1].update(own)
        return members

    def node(self, tree: Tree[Token], defaults: Mapping[str, Attributes]) -> str:
        token, *_ = tokens(tree)  # the rest is a port: where an edge touches the node
        name = _unquoted(token)
        if not name or not name.isprintable():
            raise InputError("a node's name must be some printable text", self.span(token))
        self.nodes.setdefault(name, (token, dict(defaults["node"])))
        return name

    def join(self, ends: list[list[str]], links: list[Token], attributes: Attributes) -> None:
        if "invis" in attributes.get("style", ""):
            return  # such edges only steer the layout
        for (lefts, rights), link in zip(itertools.pairwise(ends), links, strict=True):
            left_head, right_head = self.heads(link, attributes)
            budget.tick()
            if len(self.arrows) + len(self.arcs) + len(lefts) * len(rights) > limits.EXPANSION:
                raise InputError(
                    f"this graph passes the limit of {limits.EXPANSION:,} edges", self.span(link)
                )
            for left, right in itertools.product(lefts, rights):
                if left == right:
                    raise InputError(f"this edge joins {left} to itself", self.span(link))
                if not (left_head and right_head):
                    self.arrows.setdefault((left, right) if right_head else (right, left), link)
                elif (right, left) not in self.arcs:
                    self.arcs.setdefault((left, right), link)

    def heads(self, link: Token, attributes: Attributes) -> tuple[bool, bool]:
        """Whether the edge has an arrowhead at its left end, and at its right."""
        drawn = (
            _DIRECTIONS.get(attributes["dir"])
            if "dir" in attributes and link in ("->", "--")
            else _HEADS.get(link)
        )
        left, right = drawn or (False, False)
        marks = [
            attributes.get("arrowtail", "") if left else "none",
            attributes.get("arrowhead", "") if right else "none",
        ]
        if marks == ["none", "none"] or any("dot" in mark for mark in marks):
            cause = "this edge leaves its direction open; use `->` or `<->` (in DOT, dir=both)"
            raise InputError(cause, self.span(link))
        return marks[0] != "none", marks[1] != "none"

    def is_hidden(self, name: str) -> bool:
        token, attributes = self.nodes[name]
        said = {
            _TRUTH[attributes[key]] == meaning if attributes[key] in _TRUTH else None
            for key, meaning in _MEANS_HIDDEN.items()
            if key in attributes
        }
        looks = re.search("dashed|dotted|invis", attributes.get("style", "")) or re.match(
            "unobserved|latent", attributes.get("label", "")
        )
        if None in said or len(said) > 1 or (looks and not said):
            why = (
                f"is drawn as {looks[0]}, and may be unobserved"
                if looks and not said
                else "is marked unclearly"
            )
            raise InputError(f"{name} {why}; say latent=true or latent=false", self.span(token))
        return True in said

    def diagram(self) -> Diagram:
        graph = Diagram(tuple(self.nodes), tuple(self.arrows), tuple(self.arcs))
        try:
            return hide(graph, {name for name in graph.order if self.is_hidden(name)})
        except graphlib.CycleError as error:
            cycle = error.args[1]
            where = self.span(self.arrows[cycle[-2], cycle[-1]])
            raise InputError(f"the graph has a cycle: {' -> '.join(cycle)}", where) from None


def _attributes(tree: Tree[Token]) -> Attributes:
    pairs = ([_unquoted(token).lower() for token in tokens(pair)] for pair in subtrees(tree))
    return {key: "".join(value) for key, *value in pairs}


def _unquoted(name: str) -> str:
    return name[1:-1].replace('\\"', '"').replace("\\\n", "").strip() if name.startswith('"') else str(name)
