"""What the nodes, edges and attributes of another program's graph say as a causal diagram.

Attributes that only affect the picture are ignored. Where one suggests a meaning that the text does not
state, as a dashed node or an edge without arrowheads does, the graph is refused. A note names any other
attribute that is passed over.
"""

import graphlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pchlogic.documents.latents import hide
from pchlogic.errors import InputError, Span
from pchlogic.graphs.patterns import Pattern
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge

_HEADS = {"->": (False, True), "<-": (True, False), "<->": (True, True)}  # at the left end, at the right
_OPEN = {"pdag": ("--",), "mag": ("--",), "pag": ("--", "@->", "@-@")}  # the kinds that stand for a class
_DIRECTIONS = {"forward": (False, True), "back": (True, False), "both": (True, True)}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MARKS = {"latent": "latent", "unobserved": "latent", "selected": "selected", "adjusted": "adjusted"}
SHORT_MARKS = {mark[0]: mark for mark in _MARKS}
_LIKE_A_MARK = re.compile(
    r"(is.?|un)?(latents?|observ(ed|able)|hidden|measured|select(ed|ion)|adjust(ed)?|controlled|conditioned"
    r"|visible)([_. ]?(var|variable|node)?)",
    re.I,
)
_UNSEEN = re.compile(r"\b((un|not |non-?)(obs(erv|\b)|measured)|unknown|latent|hidden)\w*", re.I)
_OTHER_EDGE = re.compile(
    r"(bi|un).?direct|<->|\bo-[o>]|<-o\b|\b(type|kind|class|name|key) (latent|confound)"
    r"|\bconfound\w* (true|yes|1)|\bdirected (false|no|0)|\b(type|kind|mark) (--+(?![->])|<|oo\b|circle)"
    r"|\barrows .*from|\bx?label ((un(observed|measured)|hidden|latent) )?confounding",
    re.I,
)
# Those that are read, on nodes and on edges, and those that serve only the picture or name a role.
_READ = re.compile(
    "latent|(un)?observed|selected|adjusted|dir|arrow(head|tail)?|directed|(source|target)Arrow"
)
_LOOKS = re.compile(
    r"[xywhd]|\w*(colou?r|label|tooltip|URL|href|font|fill|sep|rank|margin|width|height|size|style)\w*|caption.*"
    r"|(head|tail)(port|clip|_lp)|same(head|tail)|x?lp|_\w*draw_|pos|bb|pin|shape|sides|peripheries|group|image\w*"
    r"|id|name|key|weight|constraint|(min)?len|layout|splines|overlap|concentrate|compound|center|ordering|ratio"
    r"|pad|dpi|charset|comment|decorate|outline\w*|(Label)?[gG]raphics|multigraph|exposure|outcome|[eo]|source|target",
    re.ASCII,
)
_MANNER = re.compile(r"\w*(colou?r|style|shape)|peripheries|fill|outline|penwidth|arrowhead|fontname", re.I)
_TELLING = re.compile(r"[?ρ↔]|\b(U(_?\w)?\b|(?i:u\b|confound|corr|cov|bias|rho|spurious|common|assoc))")
_ONE_HEAD = re.compile(r"(-\|?>|simple|fancy|wedge)(,.*)?", re.I)  # of matplotlib's `arrowstyle`
_NO_HEAD = re.compile("none|tee|box|diamond")  # beside another head, these are no sign of confounding
_NOUGHT = re.compile(r"0\.?0*")
_FIELDS = re.compile(r"(?:^|[|{])\s*<\w+>|\bport=", re.I)  # the ports of a record or a table
_BROKEN = re.compile("dash|dotted|^(--|:|-[.])$")  # the last are matplotlib's
_COLOURLESS = re.compile("invis|transparent|none|white|#(ffffff|.{6}00)", re.I)


@dataclass(frozen=True)
class Drawn(Diagram):
    """A diagram, with the nodes on which its data are selected and those that its analysis adjusts for."""

    selected: tuple[str, ...] = ()
    adjusted: tuple[str, ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)  # on what the text has that is not read


@dataclass(frozen=True)
class DrawnPattern(Drawn, Pattern):
    """Likewise for a class of diagrams."""


class Stroke(NamedTuple):
    left: str
    link: str
    right: str
    attributes: dict[str, str]
    span: Span


@dataclass
class Drawing:
    """The nodes and edges met so far, each with the place that first gave it."""

    kind: str = "digraph"
    nodes: dict[str, tuple[Span, dict[str, str]]] = field(default_factory=dict)
    edges: dict[Hashable, Stroke] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)  # of the graph and its subgraphs
    remarks: dict[str, str] = field(default_factory=dict)  # the reader's first of each kind

    @property
    def dagitty(self) -> bool:
        return self.kind not in ("digraph", "graph")

    def node(self, written: str, attributes: Mapping[str, str], span: Span) -> str:
        name = unicodedata.normalize("NFC", written.strip())
        if not name or not re.sub("[\u200c\u200d]", "", name).isprintable():  # some scripts need the joiners
            raise InputError("a node's name must be some printable text", span)
        if name not in self.nodes:
            self.nodes[name] = span, dict(attributes)
        return name

    def go_by(self, key: str) -> None:
        """Name the nodes by this attribute, if each has one of its own."""
        old, self.nodes = self.nodes, {}
        new = {name: self.node(said.get(key) or name, said, span) for name, (span, said) in old.items()}
        if len(self.nodes) < len(old):
            raise InputError(f"each node needs a `{key}` of its own")
        self.edges = {k: e._replace(left=new[e.left], right=new[e.right]) for k, e in self.edges.items()}

    def diagram(self) -> Drawn:
        arrows: dict[Edge, Span] = {}
        looks: list[tuple[Edge, dict[str, str]]] = []  # the attributes of each arrow
        arcs: dict[frozenset[str], Edge] = {}
        broken = defaultdict[str, dict[str, bool]](dict)  # whether the arrow to each child is dashed
        loose: dict[str, list[Edge]] = {"--": [], "@->": [], "@-@": []}
        for edge in self.edges.values():
            budget.tick()
            if edge.link == "<-@":
                edge = edge._replace(left=edge.right, link="@->", right=edge.left)
            is_open = edge.link in _OPEN.get(self.kind, ())
            if (heads := self._heads(edge._replace(link="->") if is_open else edge)) is None:
                continue
            if edge.left == edge.right:
                cause = f"this edge joins {edge.left} to itself. {self.remarks.get('comma', '')}"
                raise InputError(cause.rstrip(". "), edge.span)
            ends = edge.left, edge.right
            if is_open:
                loose[edge.link].append(ends)
            elif all(heads):
                arcs.setdefault(frozenset(ends), ends)
            else:
                arrows.setdefault(arrow := ends if heads[1] else ends[::-1], edge.span)
                looks.append((arrow, edge.attributes))
                is_broken = any(
                    _BROKEN.search(edge.attributes.get(key, "")) for key in ("style", "linestyle")
                )
                if broken[arrow[0]].setdefault(arrow[1], is_broken) != is_broken:
                    cause = "this arrow is drawn both solid and dashed; confounding is `<->`, or dir=both"
                    raise InputError(cause, edge.span)
        graph = Diagram(tuple(self.nodes), tuple(arrows), tuple(arcs.values()))
        try:
            marks = {name: self._marks(name, broken[name]) for name in graph.order}
        except graphlib.CycleError as error:
            cycle = error.args[1]
            where = arrows[cycle[-2], cycle[-1]]
            raise InputError(f"the graph has a cycle: {' -> '.join(cycle)}", where) from None
        selected, adjusted, latent = (
            tuple(name for name in self.nodes if mark in marks[name])
            for mark in ("selected", "adjusted", "latent")
        )
        notes = tuple(self._notes(graph, looks, broken, latent))
        if self.kind in _OPEN and (any(loose.values()) or not (self.kind == "pdag" and (arcs or latent))):
            if latent:
                raise InputError(
                    f"the marks of a {self.kind} speak of observed nodes", self.nodes[latent[0]][0]
                )
            kind: Literal["pdag", "pag"] = "pdag" if self.kind == "pdag" else "pag"
            lines, partial, circles = map(tuple, loose.values())
            edges = graph.arrows, graph.arcs, (), kind, lines, partial, circles
            return DrawnPattern(graph.nodes, *edges, selected, adjusted, notes)
        graph = hide(graph, set(latent) - set(selected))  # a selected node is known to be 1
        if not graph.nodes:
            raise InputError("this graph has no observed nodes")
        return Drawn(graph.nodes, graph.arrows, graph.arcs, graph.latents, selected, adjusted, notes)

    def _notes(
        self,
        graph: Diagram,
        looks: Sequence[tuple[Edge, Mapping[str, str]]],
        broken: Mapping[str, Mapping[str, bool]],
        latent: Container[str],
    ) -> Iterator[str]:
        """What may have been meant to say something, though no program gives it a causal meaning."""
        yield from self.remarks.values()
        yield from self._slips(latent)
        own = [*(said for _, said in self.nodes.values()), *(edge.attributes for edge in self.edges.values())]
        keys = {key for said in own for key, value in said.items() if value}
        keys = {key for key in keys if not _READ.fullmatch(key)} | self.settings.keys()
        if unread := sorted(key for key in keys if not _LOOKS.fullmatch(key)):
            yield f"Of the graph's attributes, these are not read: {', '.join(unread)}."
        if not latent and (found := _UNSEEN.search(" ".join(self.settings.values()))):
            yield f"The graph's text says `{found[0]}`, but no node has latent=true, so all are observed."
        seen = {name: said for name, (_, said) in self.nodes.items() if name not in latent}
        labels = {name: said.get("label") or said.get("name", "") for name, said in seen.items()}
        for name in [n for n, label in labels.items() if label.strip() not in ("", "\\N", n)][:1]:
            yield f"A variable goes by its node's name, so the one labelled {labels[name][:40]} is {name}."
        for name in (name for name in graph.nodes if name not in latent):
            for child in (c for c in graph.children[name] if broken[name][c] and c not in latent):
                yield f"The dashed {name} -> {child} is an ordinary arrow; confounding is dir=both."
        unmarked = {
            name: _manner(said, said.get("label") == "")
            for name, (_, said) in self.nodes.items()
            if not marks_in(said)
        }
        yield from called_unseen(unmarked, "mark the node [latent]")
        vouched = [n for n, said in seen.items() if said.get("observed") and not _looks(n, said, broken[n])]
        if vouched and unmarked:
            yield f"Unmarked, and observed like {vouched[0]}: {_few(unmarked)}. Else say latent=true."
        if odd := _unlike(list(unmarked.items())):
            yield f"Drawn unlike the other nodes, and observed like them: {odd}. Else say latent=true."
        solid = [
            (f"{tail} -> {head}", _manner(said, _is_telling(said.get("label", ""))))
            for (tail, head), said in looks
            if tail in unmarked and head not in latent and not broken[tail][head]
        ]
        if odd := _unlike(solid):
            yield (
                f"Drawn unlike the other arrows, and ordinary like them: {odd}. "
                "Confounding is dir=both, or comes from a node with latent=true."
            )

    def _slips(self, latent: Container[str]) -> Iterator[str]:
        """A name that is misspelled once makes a node of its own."""
        joined = {end for edge in self.edges.values() for end in (edge.left, edge.right)}
        spelled: dict[str, str] = {}
        for name in self.nodes:
            other = spelled.setdefault(re.sub(r"(?<=\D)[ _.-]", "", name.casefold()), name)
            if other != name:
                yield f"`{other}` and `{name}` are two nodes."
            elif re.search("->|<-|^[-.]+$", name) or (name not in joined and name in _MARKS):
                yield f"`{name}` is the name of a node, and no edge or mark."
            elif name in latent and name not in joined:
                yield f"The latent {name} has no edge, so it confounds nothing."

    def _heads(self, edge: Stroke) -> tuple[bool, bool] | None:
        """Whether the edge has an arrowhead at its left end, and at its right; None if it is invisible."""
        said = {key: value for key, value in edge.attributes.items() if value}
        refuse_marks(said, edge.span)
        directed = "dir" in said and edge.link in ("->", "--")
        left, right = (_DIRECTIONS.get(said["dir"]) if directed else _HEADS.get(edge.link)) or (False, False)
        tips = [said.get("arrowtail", "") if left else "none", said.get("arrowhead", "") if right else "none"]
        tips = [re.sub("(none)+", "none", tip) for tip in tips]
        heads = None if "invis" in said.get("style", "") else (tips[0] != "none", tips[1] != "none")
        odd = heads == (True, True) and any(map(_NO_HEAD.search, tips))
        if heads and (not any(heads) or odd or re.search("dot|circle", " ".join(tips))):
            cause = "leaves its direction open; use `->` or `<->` (in DOT, dir=both; in GML, `directed 1`)"
            cause += ", or else `--` in a `pdag`, and `@->` or `@-@` in a `pag`"
        elif self.dagitty and heads != _HEADS.get(edge.link):
            cause = "has attributes that Graphviz obeys and dagitty does not; drop them, or give a `digraph`"
        elif heads and not directed and said.get("arrowtail", "none") != "none":  # as TETRAD has saved them
            cause = "has an `arrowtail` that Graphviz does not draw; say dir=both or dir=forward"
        elif heads and not all(heads) and not _ONE_HEAD.fullmatch(said.get("arrowstyle", "->")):
            cause = "has an `arrowstyle` that is no plain arrow; confounding is `<->`, or dir=both"
        elif heads and ("lhead" in said or "ltail" in said):
            cause = "is drawn to a whole cluster; name its nodes, as in `A -> {B C}`"
        elif heads and _COLOURLESS.fullmatch(said.get("color", "")):
            cause = "has no colour; give it one, or say style=invis if it only steers the layout"
        elif heads and any(_NOUGHT.fullmatch(said.get(key, "")) for key in ("penwidth", "arrowsize")):
            cause = "has a line or a head of size 0; say style=invis if it only steers the layout"
        elif (
            heads
            and not all(heads)
            and _OTHER_EDGE.search(" ".join(map(" ".join, said.items())).replace("_", " "))
        ):
            cause = "is drawn as an arrow and called something else; confounding is `<->`, or dir=both"
        else:
            return heads
        raise InputError(f"this edge {cause}", edge.span)

    def _marks(self, name: str, broken: Mapping[str, bool]) -> set[str]:
        span, attributes = self.nodes[name]
        ways = "latent=true or " + ("observed=true" if self.dagitty else "latent=false")
        said: dict[str, bool] = {}
        for key, value in attributes.items():
            if not value or not _LIKE_A_MARK.fullmatch(key):
                continue
            if key not in (*_MARKS, "observed"):
                cause = f"{name} is marked `{key}`; the marks are `latent`, `selected` and `adjusted`"
                raise InputError(cause, span)
            mark, truth = _MARKS.get(key, "latent"), _TRUTH.get(value.lower())
            meant = truth != (key == "observed")
            # dagitty takes a mark as set whatever its value.
            if (
                truth is None
                or said.setdefault(mark, meant) != meant
                or (self.dagitty and not truth and not meant)
            ):
                fix = ways if mark == "latent" else f"{mark}=true or nothing"
                raise InputError(f"{name} is marked unclearly; say {fix}", span)
        looks = _looks("" if self.dagitty else name, attributes, broken)  # a name in dagitty gets a note
        if looks and "latent" not in said:
            raise InputError(f"{name} is drawn as {looks[0]}, and may be unobserved; say {ways}", span)
        for label in (attributes.get(key, name) for key in ("label", "name")):  # igraph writes both
            if label != name and label in self.nodes:
                cause = f"{name} is labelled as the node {label}, but a variable goes by its name"
                raise InputError(cause, span)
        if len(_FIELDS.findall(attributes.get("label", ""))) > 1:
            raise InputError(f"{name} is a record of several fields; give each variable its own node", span)
        if attributes.get("isGroup") == "1":
            raise InputError(f"{name} is a group of nodes, and no variable; ungroup them", span)
        if said.get("latent") and said.get("adjusted"):
            raise InputError(f"{name} is latent, so it cannot be adjusted for", span)
        return {mark for mark in said if said[mark]}


def _looks(name: str, said: Mapping[str, str], broken: Mapping[str, bool]) -> list[str]:
    """The ways in which a node is drawn as unobserved ones are."""
    style = f"{said.get('style', '')} {said.get('shape', '')}"
    looks = re.findall("dashed|dotted|invis|point", style)
    looks += (found[0] for found in _UNSEEN.finditer(" ".join({"label": name, **said}.values())))
    looks += ["a blank"] * (said.get("label") == "" and bool(re.search("none|plain", style)))
    return looks + ["a source of dashed arrows"] * (len(broken) > 1 and all(broken.values()))


def _is_telling(label: str) -> bool:
    """Whether an arrow's label may speak of confounding. Most name a coefficient."""
    return bool(_UNSEEN.search(label) or _TELLING.search(label))


def _manner(said: Mapping[str, str], has_odd_label: bool) -> frozenset[object]:
    looks = (pair for pair in said.items() if pair[1] and _MANNER.fullmatch(pair[0]))
    return frozenset([*looks, *["label"] * has_odd_label])


def _unlike(drawn: Sequence[tuple[str, frozenset[object]]]) -> str:
    """A list of those that lack the plainest look, or of several such the commonest."""
    counts = Counter(manner for _, manner in drawn)
    usual = min(counts, key=lambda manner: (len(manner), -counts[manner]), default=None)
    return _few(dict.fromkeys(name for name, manner in drawn if manner != usual))


def _few(names: Collection[str]) -> str:
    return ", ".join(list(names)[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)


def marks_in(attributes: Mapping[str, object]) -> list[str]:
    return [key for key, value in attributes.items() if value != "" and _LIKE_A_MARK.fullmatch(str(key))]


def called_unseen(names: Iterable[str], advice: str) -> list[str]:
    """A note on observed nodes with names such as `Unmeasured confounder`."""
    found = _few([name for name in names if _UNSEEN.search(name)])
    return [f"Observed, whatever the name says: {found}. Else {advice}."] if found else []


def refuse_marks(attributes: Mapping[str, str], span: Span) -> None:
    """These attributes belong to an edge or a group, where other programs pass a mark over."""
    for key in attributes:
        if _LIKE_A_MARK.fullmatch(key):
            raise InputError(f"`{key}` marks nothing here; put it on a node, as in `U [{key}=true]`", span)
