"""What stands in `do( )`, in a subscript or in a `regime` block: settings, regimes and their statements."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from pchlogic.syntax import literals, typography
from pchlogic.syntax.names import Names, suggestion
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.regimes import Drawn, Law, Path, Regime, Varied, draws
from pchlogic.syntax.resolver import assigns
from pchlogic.syntax.spellings import STAR
from pchlogic.syntax.surface import WORDS, Node
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import Const, Expr, Outcome

_RUNS = ("comparison", "conjunction", "disjunction", "implication", "equivalence")


class Events(Protocol):
    """What reads the right sides: the resolver of `events.py`."""

    names: Names
    noise: dict[str, Drawn]
    laws: dict[int, Law]

    def expr(self, node: Node) -> Expr: ...

    def unstated(self, variable: str) -> Expr: ...

    def setting(self, node: Node, variable: str, *, mechanism: bool = False) -> Expr: ...


def regime_of(
    items: Iterable[Node], done: Container[Node], events: Events, name: str | None = None
) -> Regime:
    """The items that are `done` stood in `do( )`. Like those with `:=`, they read the others' world."""
    reading, outer, listed = _Reading(events, name), events.noise, list(items)
    events.noise, by_order = dict(outer), list[Node]()
    names, regime, before = events.names, reading.regime, events.names.rests_on_order
    for item in sorted(listed, key=lambda item: item.kind != "noise"):
        names.rests_on_order = False
        reading.add(item, item in done)
        by_order += [item] * names.rests_on_order
    names.rests_on_order = before or bool(by_order)
    events.noise = outer
    # Such a right side was written out before the arrows of the other policies were known.
    if by_order and (name or len(regime.policies) + len(regime.paths) > 1):
        raise by_order[0].error(
            "in a named regime, or beside another policy, a right side cannot hold paths or several policies "
            "of its own; write them as nested subscripts"
        )
    used = draws(*regime.settings.values(), *regime.paths.values()) if reading.declared else []
    for word, drawn in reading.declared:
        if drawn not in used:
            hint = suggestion(word.text, names.domains)
            raise word.error(f"{word.quoted} is no variable, and nothing in this regime reads it{hint}")
    for law in reading.laws:
        ends = regime.settings | {path[-1]: value for path, value in regime.paths.items()}
        own = {word for each in reading.laws for word in each.names}
        said = (item for item in listed if any(node.text in own for node in item.walk()))
        law.words = name_text(name) if name else ", ".join(" ".join(item.span.text.split()) for item in said)
        law.sets = tuple(v for v, to in ends.items() if name or any(d.law in reading.laws for d in draws(to)))
    return regime


def is_regime(item: Node, regimes: Container[str]) -> bool:
    """Whether it is a regime's name, or a statement that only a regime has."""
    if item.kind == "implication":
        return item.children[0].kind in WORDS and any(map(assigns, item.children[-1].children))
    return item.kind in ("noise", "vary") or (item.kind in WORDS and item.text in regimes)


class _Reading:
    def __init__(self, events: Events, name: str | None) -> None:
        self.events, self.names, self.name = events, events.names, name
        self.regime = Regime()
        self.laws: list[Law] = []
        self.declared: list[tuple[Node, Drawn]] = []  # its noise that sets no variable

    def add(self, item: Node, done: bool) -> None:
        names, events = self.names, self.events
        match item := item.bare():
            case Node("noise"):
                self._noise(item)
            case Node("vary", [_, listed, *_]):
                self._vary([word for word in listed.walk() if word.kind in WORDS], item)
            case Node("mechanism", [target, _, body]):
                self._assign([target], body, item)
            case Node("edge", [path, _, body]):
                self._assign(_route(path.children), body, item)
            case Node("comparison", [Node("NAME" | "STRING") as target, Node("=") as sign, body]):
                if assigns(sign):
                    self._assign([target], body, item)
                else:
                    variable = self._variable(target)
                    self._set(variable, events.setting(body, variable), item, done)
            case _ if parts := self._assignment(item):
                self._assign(*parts, item)
            case Node("conjunction", parts):
                for part in parts[::2]:
                    before = dict(self.regime.settings)
                    self.add(part, done)
                    new = (value for name, value in self.regime.settings.items() if name not in before)
                    if part is not parts[-1] and outcomes_in(*new):
                        raise item.error(
                            "part these settings by commas, or put a right side with `and` in brackets"
                        )
            case Node("call", [Node(_, _, "do"), Node(_, parts)]):
                self._include(regime_of(parts, parts, events), item)
            case Node("NAME" | "STRING", _, name) if name in names.regimes:
                self._include(names.regimes[name], item)
            case Node("negation", [_, Node("NAME", _, name)]) if names.is_proposition(name):
                self._set(name, Const(0), item, done)
            case Node("NAME" | "STRING", _, name) if symbol := names.symbol(name):
                self._set(
                    symbol.variable, events.unstated(name) if name in names.domains else symbol, item, done
                )
            case Node("NAME", _, name) if name not in names and all(map(names.symbol, name)):  # y_{xz}
                for letter in name:
                    self.add(item.token("NAME", letter), done)
            case Node("NAME" | "subscript" | "call" | "power") if isinstance(
                nested := events.expr(item), Outcome
            ):
                self._set(nested.variable, nested, item, done)
            case Node("product") if typography.starred(item, names):
                raise item.error(f"{item.quoted} is a product, and sets no variable; {STAR}")
            case _:
                raise item.error(f"{item.quoted} sets no variable; write X=1, x or M_{{X=0}}")

    def _assignment(self, item: Node) -> tuple[list[Node], Node] | None:
        """The path and the right side of `X -> Y := A or B`, which is parsed as if `:=` were `=`."""
        route, rest = [], item
        if item.kind == "implication" and all(part.kind in WORDS for part in item.children[:-1:2]):
            route, rest = item.children[:-1], item.children[-1]
        first = rest
        while first.kind in _RUNS[1:]:
            first = first.children[0]
        if first.kind != "comparison" or first.children[0].kind not in WORDS:
            return None
        target, sign, value, *_ = first.children
        if not assigns(sign):
            return None
        if rest.kind == "conjunction" and not route:  # X := 1 and Z := 0 are two settings
            reads = any(
                word.text in self.names.domains or word.text in self.events.noise for word in value.walk()
            )
            if not reads or sum(map(assigns, rest.walk())) > 1:
                return None
        return _route([*route, target]), _right_side(rest)

    def _variable(self, target: Node) -> str:
        symbol = self.names.symbol(target.text)
        if symbol and target.text == symbol.variable.lower():
            return symbol.variable
        return self.names.variable(target)

    def _assign(self, route: Sequence[Node], body: Node, item: Node) -> None:
        path = tuple(map(self._variable, route))
        value = self.events.setting(body, path[0], mechanism=True)
        if len(path) == 1:
            self._set(path[0], value, item, True)
            return
        parents = self.names.by_diagram().parents
        if parents is None:
            raise item.error("an edge or a path needs one diagram, so a `graph` must come first, not a class")
        for (tail, head), word in zip(itertools.pairwise(path), route[1:], strict=True):
            if tail not in parents.get(head, ()):
                raise word.error(f"{_path_text((tail, head))} is not in the diagram")
        self._send(path, value, item)

    def _set(self, variable: str, value: Expr, item: Node, covered: bool) -> None:
        known = self.regime.settings.setdefault(variable, value)
        if known != value:
            raise item.error(
                f"contradictory intervention: {variable} is set to both "
                f"{_value_text(known)} and {_value_text(value)}"
            )
        for path in (path for path in self.regime.paths if variable in path[1:]):
            raise item.error(_cut_off(variable, path))
        for name, other in self.regime.settings.items() if isinstance(value, Varied) else ():
            if name != variable and isinstance(other, Varied) and isinstance(value, Varied):
                for shared in (each for each in value.variables if each in other.variables):
                    raise item.error(f"contradictory intervention: {name} and {variable} both vary {shared}")
        if covered:
            self.regime.covered.add(variable)

    def _send(self, path: Path, value: Expr, item: Node) -> None:
        known = self.regime.paths.setdefault(path, value)
        if known != value:
            raise item.error(
                f"contradictory intervention: {_path_text(path)} is set to both "
                f"{text(known)} and {text(value)}"
            )
        for variable in (each for each in path[1:] if each in self.regime.settings):
            raise item.error(_cut_off(variable, path))
        for other in self.regime.paths:
            short, long = sorted((path, other), key=len)
            if short != long and long[: len(short)] == short:
                raise item.error(
                    f"no listed path may begin another, and {_path_text(short)} begins {_path_text(long)}"
                )

    def _include(self, other: Regime, item: Node) -> None:
        for variable, value in other.settings.items():
            self._set(variable, value, item, variable in other.covered)
        for path, value in other.paths.items():
            self._send(path, value, item)

    def _noise(self, statement: Node) -> None:
        names, events = self.names, self.events
        subject = statement.children[0]
        words = [part for part in subject.walk() if part.kind not in ("exogenous", "names", "parens")]
        if not words or not all(word.kind in WORDS for word in words):
            raise subject.error("before `~` stands a variable or a name for noise, as in X ~ bernoulli(1/2)")
        if names.laws is None:
            raise statement.error("a law cannot stand here")
        self.laws.append(law := events.laws.setdefault(statement.start, names.laws(statement, names)))
        for place, (word, drawn) in enumerate(zip(words, law.parts, strict=True)):
            if word.text in law.names[:place] or word.text in (each.text for each, _ in self.declared):
                raise word.error(f"{word.quoted} already has a law here")
            if word.text in names.domains:
                for value in (value for value in drawn.values if value not in names.domains[word.text]):
                    raise literals.outside(statement.children[2], value, word.text, names.domains[word.text])
                self._set(word.text, drawn, statement, False)
            else:
                events.noise[names.claim(word)] = drawn
                self.declared.append((word, drawn))

    def _vary(self, words: list[Node], item: Node) -> None:
        """A named regime has one selection node. Inline, each variable has one, wherever it stands."""
        varied = [self.names.variable(word) for word in words]
        if not varied:
            raise item.error("`vary` needs a variable")
        if self.name is None:
            for variable in varied:
                self._set(f"vary {variable}", Varied(1, f"vary {variable}", (variable,)), item, False)
            return
        before = self.regime.settings.pop(self.name, None)
        varied = [*(before.variables if isinstance(before, Varied) else ()), *varied]
        self._set(self.name, Varied(1, self.name, tuple(dict.fromkeys(varied))), item, False)


def _route(parts: Sequence[Node]) -> list[Node]:
    """The nodes of a path, from the nodes and the arrows between them."""
    for arrow in parts[1::2]:
        if arrow.kind != "->" and arrow.span.text not in ("->", "→", "\\to", "\\rightarrow"):
            raise arrow.error("a path goes from cause to effect, as in X -> M -> Y := 0")
    return list(parts[::2])


def _right_side(node: Node) -> Node:
    """Without the name and the `:=` that it begins with."""
    first, _, *rest = node.children
    parts = rest if node.kind == "comparison" else [_right_side(first), *node.children[1:]]
    return replace(node, children=parts, start=parts[0].start) if parts[1:] else parts[0]


def _value_text(value: Expr) -> str:
    return "a random value" if isinstance(value, Drawn) else text(value)


def _path_text(path: Path) -> str:
    return " -> ".join(map(name_text, path))


def _cut_off(variable: str, path: Path) -> str:
    return f"contradictory intervention: {name_text(variable)} is set, which cuts {_path_text(path)}"
