"""Graphs written for dagitty, for Graphviz (DOT) or in GML, read as those programs read them.

Graphviz's own parser is not used: it gives no place for an error, splits `1a` into two nodes, and passes over
all that follows the first graph.
"""

from __future__ import annotations

import html
import itertools
import re
from collections import ChainMap, Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lark import Token, Tree

from pchlogic import limits
from pchlogic.documents.drawing import SHORT_MARKS, Drawing, Drawn, Stroke, marks_in, refuse_marks
from pchlogic.documents.formats import parse_tree, span_of, subtrees, tokens
from pchlogic.errors import InputError, Span
from pchlogic.kernel import budget
from pchlogic.syntax.spellings import GML_OPENING
from pchlogic.syntax.surface import TOO_DEEP

_Run = Sequence[Tree[Token] | Token]


def read_graph(text: str, file: str) -> Drawn:
    reader = _Reader(file, text)
    try:
        if re.match(rf"(?:\s|#.*)*+{GML_OPENING}", text):
            reader.gml(parse_tree("gml", text, file))
        else:
            reader.dot(parse_tree("graph", text, file))
            if re.match(r"\s*/\* Created by igraph", text):  # which numbers the nodes
                reader.drawing.go_by("name")
        return reader.drawing.diagram()
    except InputError as error:
        raise InputError(error.cause, error.span or reader.span(reader.kind)) from None


@dataclass
class _Subgraph:
    """A name opens the same subgraph again. Where it sets no default, its parent's present one holds."""

    defaults: dict[str, ChainMap[str, str]]
    members: dict[str, None] = field(default_factory=dict)
    parts: dict[Hashable, _Subgraph] = field(default_factory=dict)

    def part(self, name: Hashable) -> _Subgraph:
        fresh = _Subgraph({word: defaults.new_child() for word, defaults in self.defaults.items()})
        return self.parts.setdefault(name, fresh)


class _Reader:
    def __init__(self, file: str, text: str) -> None:
        self.file, self.text, self.drawing = file, text, Drawing()
        self.kind, self.strict = Token("KIND", ""), False

    def span(self, token: Token) -> Span:
        return span_of(token, self.file, self.text)

    def dot(self, tree: Tree[Token]) -> None:
        *strict, self.kind = (child for child in tree.children if isinstance(child, Token))
        self.strict, self.drawing.kind = bool(strict), self.kind.lower()
        self.body(subtrees(tree)[-1], _Subgraph({word: ChainMap() for word in ("node", "edge", "graph")}), 0)

    def body(self, tree: Tree[Token], graph: _Subgraph, depth: int) -> None:
        if depth > limits.NESTING:
            raise InputError(TOO_DEEP)
        for statement in subtrees(tree):
            match statement:
                case Tree("setting", [Tree() as key, Tree() as value]):
                    graph.defaults["graph"][_name(key)] = _name(value)
                    refuse_marks({_name(key): ""}, self.span(tokens(key)[0]))
                case Tree("chain", [Tree("node", [Tree(_, [Token() as word])]), Tree() as listed]) if (
                    word.lower() in graph.defaults and not (self.drawing.dagitty and word == "edge")
                ):
                    graph.defaults[word.lower()].update(self.attributes(listed))
                    refuse_marks(graph.defaults["graph"], self.span(word))
                case Tree("chain", [*parts, Tree() as listed]):
                    self.chain(parts, listed, graph, depth)
        self.neighbours(subtrees(tree))
        self.drawing.settings |= graph.defaults["graph"].maps[0]

    def neighbours(self, statements: Sequence[Tree[Token]]) -> None:
        """A blank parts statements, as does a comma in dagitty, but may be meant for a name or a list."""
        runs: list[list[Tree[Token] | Token]] = []  # the ends, links and attributes of each statement
        for statement in statements:
            runs.append([])
            *parts, listed = statement.children
            for part in parts if statement.data == "chain" else ():
                if part == "," and self.drawing.dagitty:
                    runs.append([])
                else:
                    runs[-1].append(part)
            if isinstance(listed, Tree) and listed.data == "attributes" and listed.children:
                runs[-1].append(listed)
        for before, after in itertools.pairwise(runs):
            has_edge = any(isinstance(part, Token) and part != "," for part in (*before, *after))
            written = self.side_by_side(before[-1], after[0]) if before and after else ""
            if written and has_edge:
                self.doubt(before, after, written)
            elif written and len(before) == 1 and isinstance(last := after[-1], Tree):
                marks = marks_in(self.attributes(last)) if last.data == "attributes" else ()
                if marks and (lone := _word(before[0])):
                    cause = f"`{marks[0]}` marks only the last of `{written}`; give each node its own mark"
                    if "," in written:
                        raise InputError(f"{cause}, or write `;`", self.span(lone))
                    self.drawing.remarks.setdefault("mark", f"{cause}.")

    def side_by_side(self, *ends: Tree[Token] | Token) -> str:
        """The text of two ends, if only blanks and commas part them. Of a group it has just the brace."""
        left, right = (word and self.span(word) for word in map(_word, ends))
        is_group = any(isinstance(end, Tree) and end.data == "group" for end in ends)
        if left and right:
            gap = left.end, right.start
        elif left and is_group:
            gap = left.end, self.text.find("{", left.end)
        elif right and is_group:
            gap = self.text.rfind("}", 0, right.start) + 1, right.start
        else:
            return ""
        written = self.text[left.start if left else gap[0] - 1 : right.end if right else gap[1] + 1]
        return "" if self.text[gap[0] : gap[1]].strip(" \t,") else written

    def doubt(self, before: _Run, after: _Run, written: str) -> None:
        for run, edge in ((before, after[:3]), (after, before[-3:])):
            if len(run) == 1 and (lone := _word(run[0])) and lone not in map(_word, edge):
                cause = (
                    f"`{written}` leaves {lone} outside the edge beside it: several nodes go in braces, "
                    "as in `{A B} -> C`, a name with a blank in quotes, and a lone node after `;`"
                )
                if self.drawing.dagitty and "," in written:  # a blank is dagitty's usual separator
                    raise InputError(cause, self.span(lone))
                self.drawing.remarks.setdefault("blank", f"{cause}.")
                return
        if re.fullmatch(r"[^\W\d]{2,} [^\W\d]{2,}", written):
            left, right = written.split()
            if self.counts[left] == self.counts[right] == self.counts[left, right]:  # neither occurs alone
                self.drawing.remarks.setdefault("words", f"`{written}` is two nodes; one name needs quotes.")

    @cached_property
    def counts(self) -> Counter[str | tuple[str, str]]:
        """Of each word of the text, and each two in a row."""
        words = re.findall(r"\w+|[^\w ]", self.text)
        return Counter([*words, *itertools.pairwise(words)])

    def chain(self, parts: _Run, listed: Tree[Token], graph: _Subgraph, depth: int) -> None:
        """A comma joins the nodes of one end in DOT, and separates statements in dagitty."""
        ends: list[list[Mapping[str, None]]] = [[]]
        links: list[Token] = []
        for part in parts:
            if isinstance(part, Tree):
                ends[-1].append(self.end(part, graph, depth))
                graph.members |= ends[-1][-1]
            elif part != ",":
                self.refuse_circle(part)
                ends.append([])
                links.append(part)
            elif self.drawing.dagitty:
                self.join(ends, links, {}, graph)
                ends, links = [[]], []
        for end in (end for end in ends[1:-1] if end[0] != end[-1]):
            names = ", ".join(itertools.chain(*end))
            remark = (
                f"In DOT each of `{names}` has the edges on both sides of the list; `;` parts statements."
            )
            self.drawing.remarks.setdefault("comma", remark)
        own = self.attributes(listed)
        if links:
            self.join(ends, links, own, graph)
        elif own and any(
            isinstance(part, Tree) and part.data == "group" for part in parts[-2 * len(ends[0]) + 1 :]
        ):
            refuse_marks(own, self.span(tokens(listed)[0]))
        else:
            for name in itertools.chain(*ends[0]):
                (said := self.drawing.nodes[name][1]).update(own)
                for key in (key for key in marks_in(graph.defaults["node"]) if key not in said):
                    remark = f"{name} is first named before `node [{key}]`, so it does not have that mark."
                    self.drawing.remarks.setdefault("default", remark)

    def refuse_circle(self, link: Token) -> None:
        """dagitty would read `A o-> B` as a lone A and an arrow from a node `o`."""
        span = self.span(link)
        before, after = self.text[max(span.start - 9, 0) : span.start], self.text[span.end : span.end + 9]
        touches = re.search(r'[\w"}][ \t]+o\Z', before) or re.match(r'o[ \t]+[\w"{]', after)
        if touches and self.drawing.kind not in ("dag", "digraph"):
            raise InputError("a circle is `@` here, as in `pag { A @-> B }`; a node `o` needs quotes", span)

    def end(self, tree: Tree[Token], graph: _Subgraph, depth: int) -> Mapping[str, None]:
        first, *rest = subtrees(tree)
        if tree.data == "node":  # the rest is a port: where an edge touches the node
            if rest and self.drawing.dagitty:
                raise InputError("a name with `:` needs quotes", self.span(tokens(first)[0]))
            name = self.drawing.node(_name(first), graph.defaults["node"], self.span(tokens(first)[0]))
            if rest and not re.fullmatch("[ns]?[ew]?|[c_]", port := _name(rest[0])):
                self.drawing.remarks.setdefault("port", f"`{name}:{port}` is the node {name}, at a port.")
            return {name: None}
        part = graph.part(_name(first) if rest else id(tree))
        self.body(rest[0] if rest else first, part, depth + 1)
        # A cluster's name and caption describe its nodes, wherever those were first met.
        title = _name(first).replace("_", " ") if rest else ""
        if caption := f"{title} {part.defaults['graph'].maps[0].get('label', '')}".strip():
            for name in part.members:
                self.drawing.nodes[name][1][f"caption {id(part)}"] = caption
        if outline := re.search("dashed|dotted", part.defaults["graph"].get("style", "")):
            for name in part.members:
                self.drawing.nodes[name][1]["clusterstyle"] = outline[0]
        return part.members

    def join(
        self,
        ends: list[list[Mapping[str, None]]],
        links: list[Token],
        own: Mapping[str, str],
        graph: _Subgraph,
    ) -> None:
        """An edge that is repeated in a strict graph, or with the same `key`, only gets more attributes."""
        edges, attributes = self.drawing.edges, {**graph.defaults["edge"], **own}
        groups = (list(itertools.chain(*end)) for end in ends)
        for (lefts, rights), link in zip(itertools.pairwise(groups), links, strict=True):
            budget.tick()
            span = self.span(link)
            if len(edges) + len(lefts) * len(rights) > limits.EXPANSION:
                raise InputError(f"this graph passes the limit of {limits.EXPANSION:,} edges", span)
            for left, right in itertools.product(lefts, rights):
                pair = frozenset((left, right)) if link == "--" else (left, link, right)
                key = attributes.get("dir") == "both" if self.strict else own.get("key", len(edges))
                edge = edges.setdefault((pair, key), Stroke(left, link, right, dict(attributes), span))
                edge.attributes.update(own)

    def attributes(self, tree: Tree[Token]) -> dict[str, str]:
        found = {}
        for key, *value in (map(_name, subtrees(pair)) for pair in subtrees(tree)):
            short = self.drawing.dagitty or not value
            found[SHORT_MARKS.get(key, key) if short else key] = value[0] if value else "true"
        return found

    def gml(self, tree: Tree[Token]) -> None:
        """networkx names a node by its `label`, igraph by its `name`, and both fall back on its `id`."""
        graphs = [inner for _, inner in _lists(tree, "graph")] or list(tree.find_data("list"))[-1:]
        if len(graphs) != 1:
            raise InputError(f"this GML holds {len(graphs)} graphs; give one")
        titles = ("name", "label") if "igraph" in _scalars(tree).get("Creator", "") else ("label", "name")
        refuse_marks(settings := _scalars(graphs[0]), self.span(self.kind))
        inner = {word: "" for word, _ in _lists(graphs[0]) if word not in ("node", "edge")}
        self.drawing.settings = {k: v for k, v in (settings | inner).items() if k != "directed"}
        read = {id(entry) for key in ("node", "edge") for _, entry in _lists(graphs[0], key)}
        for word, entry in (pair for part in tree.iter_subtrees() for pair in _lists(part)):
            if re.fullmatch("(node|edge)s?", word, re.I) and id(entry) not in read:
                raise InputError("GML has `node` and `edge`, directly in its `graph`", self.span(word))
        names: dict[str | None, str] = {}
        for span, said in self.entries(graphs[0], "node"):
            count = len(names) + 1
            title = next(filter(None, map(said.get, (*titles, "id"))), "")
            names[said.get("id")] = self.drawing.node(title, said, span)
            if None in names or not len(names) == len(self.drawing.nodes) == count:
                raise InputError("each node needs an `id` and a name of its own", span)
        for span, said in self.entries(graphs[0], "edge"):
            left, right = (names.get(said.pop(key, None)) for key in ("source", "target"))
            if left is None or right is None:
                raise InputError("an edge needs a `source` and a `target`, each the `id` of a node", span)
            if said.get("arrow", "last") != "last" or said.get("sourceArrow", "none") != "none":
                raise InputError(
                    'the arrowheads of this edge are redrawn; say `dir "both"` or `dir "back"`', span
                )
            has_head = said.get("directed", "1") == "1" and said.get("targetArrow") != "none"
            link = "->" if settings.get("directed") == "1" and has_head else "--"
            self.drawing.edges[len(self.drawing.edges)] = Stroke(left, link, right, said, span)

    def entries(self, graph: Tree[Token], key: str) -> list[tuple[Span, dict[str, str]]]:
        """The nodes or edges of GML. Editors such as yEd keep their looks in a list called `graphics`."""
        found = []
        for word, entry in _lists(graph, key):
            looks = {k: v for _, inner in _lists(entry, "graphics") for k, v in _scalars(inner).items()}
            lists = {str(key): "a list" for key, _ in _lists(entry)}
            looks = {"style": looks.get("outlineStyle", "")} | looks
            found.append((self.span(word), looks | lists | _scalars(entry)))
        return found


def _name(tree: Tree[Token]) -> str:
    inside = (token if token.type == "WORD" else token[1:-1] for token in tokens(tree))
    return "".join(piece.replace('\\"', '"').replace("\\\n", "") for piece in inside)


def _word(part: Tree[Token] | Token) -> Token | None:
    """The name of a node, as it is written."""
    return tokens(subtrees(part)[0])[0] if isinstance(part, Tree) and part.data == "node" else None


def _lists(tree: Tree[Token], key: str = "") -> list[tuple[Token, Tree[Token]]]:
    pairs = (pair.children for pair in subtrees(tree) if pair.data == "pair")
    return [(k, v) for k, v in pairs if isinstance(k, Token) and key in ("", k) and isinstance(v, Tree)]


def _scalars(tree: Tree[Token]) -> dict[str, str]:
    pairs = (pair.children for pair in subtrees(tree) if pair.data == "pair")
    return {str(k): html.unescape(v.strip('"')) for k, v in pairs if isinstance(v, Token)}
