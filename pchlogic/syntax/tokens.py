"""What a token is, given its neighbours: where statements end, and what a sign or a bracket stands for."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from pchlogic.syntax import displays, idioms, spellings
from pchlogic.syntax.names import Names
from pchlogic.syntax.scanner import scan
from pchlogic.syntax.surface import Node, Source
from pchlogic.syntax.words import CLOSERS, Words

Readings: TypeAlias = tuple[Node, tuple[str, ...]]

_COMPLETE = frozenset({"word", "NAME", "NUMBER", "STRING", "ROWS", "DRAWING", "robust", ")", "]", "}"})


class Tokens(Words):
    """The tokens of a text, before which the `known` names were declared.

    With a `lead`, each statement is read as if it began with that word.
    """

    def __init__(self, source: Source, lead: str, known: Names) -> None:
        end = len(source.text.rstrip())
        tokens = [*displays.joined(list(scan(source, lead))), Node("EOF", [], "", source, end, end)]
        super().__init__(idioms.rewritten(tokens), known)
        self.lead = lead
        self.blocks: list[Node] = []
        self.relates = False  # whether the present statement has had a `_||_`
        self.factors: set[Node] = set()  # those of indicators
        self.closed: Node | None = None  # the latest closer after which a factor needs no `*`

    def __iter__(self) -> Iterator[Readings]:
        while self.ahead:
            token = self.ahead.pop()
            if token.kind == "NEWLINE" and self._runs_on():
                continue
            if token.kind == ";" and self.event_depth is not None:
                raise token.error(
                    "inside P( ), `,` joins events, `|` conditions and `do( )` intervenes; `;` does none"
                )
            if token.kind == ";" and self.brackets and self.brackets[-1] in self.factors:
                raise token.error("the language has no mutual information; `X _||_ Y | Z` says that it is 0")
            if token.kind in ("NEWLINE", ";", "EOF") or (token.kind == "}" and not self.brackets):
                yield from self._end(token)
                continue
            if self.first is None and self.lead:
                self.ahead.append(token)
                token = token.token("word", self.lead)
            if self.event_depth is not None and (sign := self._missing_sign(token)):
                self.ahead.append(token)
                token = sign
            readings = self._read(token)
            self.relates = token.kind == "_||_" or (self.relates and self.first is not None)
            if self.last.kind in ("sum", "prod") or (self.last.kind == "^" and self.earlier is self.index):
                self.index = token
            self.first = self.first or token
            self.earlier, self.last = self.last, token
            if token.kind == "{" and not self.brackets and self._opens_block():
                self.blocks.append(token)
                self.first = None
            else:
                self._nest(token)
            if readings:
                yield token, readings

    def _missing_sign(self, token: Node) -> Node | None:
        """The comma of Y_{1M_0}, and the `*` of (1 - X)Y, which has no text."""
        if token.text == "1" and self.last.kind == "NAME" and self._is_indicator(token, self._peek()):
            return token.token("*")
        if token.kind not in ("word", "NAME") or token.text.startswith("_"):
            return None
        if self.last.kind in ("NAME", "NUMBER") and self._begins_a_setting(self.earlier):
            return None if self.last.text == "do" else token.token(",", ",")
        touches = self.last.kind == "NUMBER" and (self.last.end == token.start or self.earlier.kind == "^")
        if (
            touches
            or self.last is self.closed
            or (self.last.kind == "NAME" and token.text in self.indicators)
        ):
            return None if self.last is self.index else token.token("*")
        return None

    def _runs_on(self) -> bool:
        while self._peek().kind == "NEWLINE":
            self.ahead.pop()
        following = self._peek()
        stacked = self.last.kind in (")", "]") and following.text in (*spellings.PROBABILITY, "E")
        if stacked and self.lead and not self.brackets:  # a fraction, as a PDF gives it
            raise following.error("this line may be a denominator: put `/`, `*` or `and` before it")
        return (
            self.first is None
            or bool(self.brackets)
            or self.lead not in ("", "graph")
            or (self.last.kind not in _COMPLETE and self.last is not self.first)
            or following.kind in ("then", "else", "expect", "=", "{", "ROWS")
            or self.last is self.index
        )

    def _end(self, token: Node) -> Iterator[Readings]:
        if self.brackets or (token.kind == "EOF" and self.blocks):
            opening = (self.brackets or self.blocks)[-1]
            raise opening.error(f"this {opening.quoted} is never closed")
        if self.first is not None:
            yield Node("END", [], "", token.source, self.last.end, self.last.end), ("END",)
            self.first = None
        if token.kind == "}":
            if not self.blocks:
                raise token.error("this `}` closes nothing")
            self.blocks.pop()
            yield token, ("}",)
            yield token.token("END"), ("END",)

    def _nest(self, token: Node) -> None:
        if token.kind in CLOSERS:
            self.brackets.append(token)
            if token.kind == "_{" or (token.kind == "{" and self.earlier.kind == "^"):
                self.indices.add(token)
            elif self.earlier.text == spellings.INDICATOR:
                self.factors.add(token)
            if self.earlier.kind == "in" and token.kind != "{":
                token.text = "in"  # an interval, which either bracket may close
        elif token.kind in (")", "]", "}"):
            if not self.brackets:
                raise token.error(f"this {token.quoted} closes nothing")
            opening = self.brackets.pop()
            if CLOSERS[opening.kind] != token.kind and opening.text != "in":
                raise opening.error(f"this {opening.quoted} is never closed")
            if opening.kind == "(" or opening in self.factors or opening in self.indices:
                self.closed = token
            if opening is self.index:
                self.index = token
            if self.event_depth == len(self.brackets) and opening.kind != "_{":
                self.event_depth = None
            if self.graph_depth == len(self.brackets):
                self.graph_depth = None

    def _read(self, token: Node) -> tuple[str, ...]:
        if token.kind in ("(", ")", "]", "=", "+"):  # the commonest, which are never anything else
            return (token.kind,)
        following = self._peek()
        match token.kind:
            case "-" | "word" | "<-" if self._in_graph() and (pieces := self._edge_pieces(token)):
                token.kind = token.text = "".join(piece.text for piece in pieces)
                token.end = pieces[-1].end
                del self.ahead[1 - len(pieces) :]
            case "word" | "NAME" if following.kind == "DOT" and self._may_name_a_model():
                token.kind = "OWNER"
                self.ahead.pop()
            case "DRAWING":
                self.drawn.update(re.findall(r"\w+", token.text))
            case "DOT":
                raise token.error("the character `.` has no meaning here; a value that holds it needs quotes")
            case "word" if following.kind == "^" and (raised := self._raised_model(token)):
                # P^{M}(y) is read as M.P(y).
                name = next(part for part in self.ahead[-raised:] if part.kind in ("word", "NAME"))
                del self.ahead[-raised:]
                indexed = self._peek().kind == "word" and self._peek().text.startswith("_")
                self.ahead.append(
                    token.token("word", token.text + (self.ahead.pop().text if indexed else ""))
                )
                token.kind, token.text = "OWNER", name.text
            case "word":
                return self._word(token, following)
            case "or" if token.span.text == "||" and self._in_bars():  # E[|Y||X]
                self.ahead.append(token.token("|", "|"))
                self._bar(token)
            case "|":
                self._bar(token)
            case "and" if self.last is self.index and token.span.text == "&":  # it only aligns
                return ()
            case "NUMBER" if token.text == "1" and self._is_indicator(token, following):
                token.kind, token.text = "FUNCTION", spellings.INDICATOR
            case "," if following.kind == "}":
                return ()
            case "{" if (
                token.span.text == "\\{"
                and self.last.kind in (")", "]", "}", "NUMBER")
                and self._may_name_a_model()
            ):
                self.ahead.append(token)  # P(y)\{1 - P(y)\} is a product
                for closer in self._group()[-1:]:
                    closer.kind = ")"
                self.ahead.pop().kind = "("
            case "[" if self._opens_box():
                token.kind = "BOX"
            case "->" | "<->" | "<-" | "←" | ":=":
                token.kind = self._arrow(token)
            case "~" if self.last.kind not in (")", "NAME", "STRING"):
                token.kind = "not"
            case "∉":
                self.ahead.append(token.token("in", "in"))
                token.kind = "not"
        return (token.kind,)

    def _in_bars(self) -> bool:
        return bool(self.brackets) and self.brackets[-1].text == "|"

    def _bar(self, token: Node) -> None:
        """It opens an absolute value where no condition can start, and then the next such bar closes it."""
        is_complete = self.last.kind in _COMPLETE and self.last is not self.index
        if is_complete and self._in_bars():
            token.kind = ")"
            return
        is_factor = (
            self._may_name_a_model() and not self.relates and self.last.kind in ("NUMBER", ")", "]", "}")
        )
        if not is_complete or (is_factor and self.first and self.first.kind != "let"):
            self.ahead.append(token.token("(", "|"))
            token.kind, token.text = "FUNCTION", "abs"

    def _raised_model(self, token: Node) -> int:
        """How many tokens the `^{M}` after a P or an E has; 0 if there is none."""
        stem = token.text.partition("_")[0]
        if self._peek().span.text != "^" or stem not in (*spellings.PROBABILITY, "E"):
            return 0
        kinds = [self._peek(n).kind.replace("NAME", "word") for n in range(2, 6)]
        length = 4 if kinds[:3] == ["{", "word", "}"] else 2 if kinds[0] == "word" else 0
        opens = length and (kinds[length - 1] in ("(", "[", "_{") or self._peek(length + 1).text[:1] == "_")
        return length if opens and self._may_name_a_model() and token.text not in self.names else 0

    def _in_graph(self) -> bool:
        statement = self.first.kind if self.first else ""
        return self.graph_depth is not None or statement in spellings.TAKE_GRAPHS

    def _edge_pieces(self, token: Node) -> list[Node]:
        """The tokens that spell `--` or an edge with a circle. Elsewhere than between nodes `o` is a name."""
        pieces = [token]
        while len(pieces) < 3 and self._peek(len(pieces)).start == pieces[-1].end:
            pieces.append(self._peek(len(pieces)))
            if "".join(piece.text for piece in pieces) in spellings.OPEN_EDGES:
                after = self._peek(len(pieces)).kind
                starts = token.text != "o" or self.last.kind in ("NAME", "STRING", "}")
                ends = token.kind != "<-" or after in ("word", "NAME", "STRING", "{")
                return pieces if starts and ends and all(p.kind != "NAME" for p in pieces) else []
        return []

    def _arrow(self, token: Node) -> str:
        statement = self.first.kind if self.first else ""
        if self._in_graph() or statement == "latent" or self._is_on_a_route(token):
            return "<-" if token.kind == "←" else token.kind
        if token.kind in ("->", "<->"):
            towards = statement == "collapse" and not self.brackets
            return "iff" if token.kind == "<->" else "to" if towards else "implies"
        if self.last is self.first:
            return ":="
        in_box = self.brackets and self.brackets[-1].kind == "BOX"
        if token.kind == "<-" and not in_box and self._peek().start == token.end:
            self.ahead.append(token.token("-", "-"))  # X<-1
            return "<"
        return "=" if self.brackets or statement == "let" else token.kind

    def _is_on_a_route(self, arrow: Node) -> bool:
        """In `X -> M -> Y := 0`."""
        distance = 2
        while arrow.kind == "->" and self._peek(distance).kind == "->":
            distance += 2
        return arrow.kind == "->" and not self.brackets and self._peek(distance).kind == ":="

    def _holds_literals(self) -> bool:
        """Whether this bracket is like that of [A ∧ ¬B] Y, with an event after it."""
        distance = 1
        while self._peek(distance).kind in ("word", "NAME", "not", "~", "and", ","):
            distance += 1
        closer, first, second = (self._peek(distance + step).kind for step in range(3))
        return closer == "]" and first in ("word", "NAME", "not") and second != "in"

    def _opens_box(self) -> bool:
        indexes = self.last.kind == "NAME" and self.last.source.text.startswith("[", self.last.end)  # Y[D=1]
        if indexes or self.last.kind in ("PROB", "MEAN", "FUNCTION"):
            return False
        if self.event_depth is not None and self._holds_literals():
            return True
        if self._peek().kind not in ("word", "NAME"):
            return False
        if self._peek(2).kind == "=":
            return self._peek(4).kind == "," or self._peek(5).kind in ("word", "NAME", "not", "(")
        return self._peek(2).kind in ("<-", "←", ":=")
