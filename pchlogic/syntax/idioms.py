"""Idioms of papers that span several tokens, rewritten as the tokens of their plain forms."""

from collections.abc import Callable

from pchlogic.syntax.displays import outermost
from pchlogic.syntax.spellings import DENIAL, DEPTHS, PROBABILITY, STAR
from pchlogic.syntax.surface import Node
from pchlogic.syntax.typography import is_star

_WORDS = frozenset({"word", "NAME", "STRING"})
_IN_A_LIST = _WORDS | {"NUMBER", "^", ","}
_IN_A_RANGE = _WORDS | {"NUMBER", "forall", ",", "in", "..", "{", "}", "!=", "<", "<=", ">", ">="}
_SPACED = frozenset({"|", ",", "=", "!=", "<", "<=", ">", ">=", "_||_", "+", "-", "*", "/"})
_SPACED |= {"and", "or", "xor", "implies", "iff", "in"}


def rewritten(tokens: list[Node]) -> list[Node]:
    """The last token is the end of the text. The rules go backwards, since they insert and delete."""
    if _RULES.keys().isdisjoint([token.kind for token in tokens]):
        return tokens
    for place in reversed(range(len(tokens))):
        if place < len(tokens) and (rule := _RULES.get(tokens[place].kind)):
            rule(tokens, place)
    return tokens


def _arguments(tokens: list[Node], place: int) -> None:
    """Without braces an argument is one character or one command, as in `\\frac14`."""
    command, place = tokens[place], place + 1
    if command.kind == "\\sqrt":
        command.kind = "word"
    for _ in range(1 + (command.kind == "\\frac")):
        token = tokens[place]
        if token.kind == "NUMBER" and token.text[0].isdigit() and token.text[1:2].isdigit():
            rest = Node("NUMBER", [], token.text[1:], token.source, token.start + 1, token.end)
            token.text, token.end = token.text[0], rest.start
            tokens.insert(place + 1, rest)
        if token.kind in ("NUMBER", "word") and len(token.text) == 1:
            tokens[place : place + 1] = [token.token("{", "{"), token, token.token("}", "}")]
        place = min(_past(tokens, place, 1), len(tokens) - 1)


def _past(tokens: list[Node], place: int, step: int) -> int:
    """The place beyond this token, or beyond the brackets that it opens or closes."""
    depth = DEPTHS.get(tokens[place].kind, 0) * step
    while depth > 0 and 0 <= place + step < len(tokens):
        place += step
        depth += DEPTHS.get(tokens[place].kind, 0) * step
    return place + step


def _tie(tokens: list[Node], place: int) -> None:
    """LaTeX's `~` is surely a space before a bar or a comma, or on both sides of a sign."""
    sign, mirror = tokens[place + 1], tokens[min(place + 2, len(tokens) - 1)]
    if tokens[place].span.text != "~" or sign.kind not in _SPACED:
        return
    if mirror.span.text == "~" and (tokens[place].end, sign.end) == (sign.start, mirror.start):
        del tokens[place + 2], tokens[place]
    elif sign.kind in ("|", ",") and tokens[place - 1].kind in {*_WORDS, "NUMBER", ")", "]", "}"}:
        del tokens[place]


def _star(tokens: list[Node], place: int) -> None:
    """The a* of Y_{a*}, where no factor follows."""
    word, star = tokens[place - 1], tokens[place]
    if not is_star(word, star) or tokens[place - 2].kind == "^":
        return
    after, rest = tokens[place + 1].kind, outermost(tokens[each] for each in range(place + 2, len(tokens)))
    if after in (",", ")", "}") or (
        after == "|" and all(token.text != "|" and token.span.text != "||" for token in rest)
    ):
        if word.kind != "word" or len(word.text) > 1 or not word.text.islower():
            raise star.error(f"no factor follows this `*`; {STAR}")
        word.text, word.end = word.text + "^*", star.end
        del tokens[place]


def _raised_do(tokens: list[Node], place: int) -> None:
    """P^{do(X=1)} is P_{do(X=1)}."""
    is_measure = tokens[place - 1].text in (*PROBABILITY, "E")
    if is_measure and [token.text for token in tokens[place + 1 : place + 3]] == ["{", "do"]:
        tokens[place : place + 2] = [tokens[place + 1].token("_{", "_{")]


def _trails(tokens: list[Node], place: int) -> bool:
    """Whether no `:` follows the symbols of this `forall`."""
    while tokens[place].kind in _IN_A_RANGE:
        place += 1
    return tokens[place].kind != ":"


def _forall(tokens: list[Node], place: int) -> None:
    """After its formula, `forall` may have a comma or a break before it, and come twice."""
    if place and _trails(tokens, place):
        if tokens[place + 1].kind == "word" and tokens[place + 2].kind == "forall":
            tokens[place + 2] = tokens[place + 2].token(",", ",")
        while tokens[place - 1].kind in (",", "~", "LINE") or tokens[place - 1].span.text in ("&", "&&"):
            del tokens[(place := place - 1)]


def _stroke(tokens: list[Node], place: int) -> None:
    """`\\not\\in`, and the sign of independence with a stroke through it."""
    before, token, after = tokens[place - 1], tokens[place], tokens[place + 1]
    if after.kind == "in":
        token.kind = "not"
    elif sign := next((each for each in (after, before) if each.kind == "_||_"), None):
        sign.text, sign.start, sign.end = "not", min(sign.start, token.start), max(sign.end, token.end)
        del tokens[place]
    else:
        raise token.error(DENIAL)


def _independence(tokens: list[Node], place: int) -> None:
    """The sign is often set as two. A list beside it gets its braces, unless it lies between two signs."""
    sign, before, after = tokens[place], tokens[place - 1], tokens[place + 1]
    if (before.kind, after.kind) == ("{", "}") and tokens[place - 2].kind == "\\not":
        del tokens[place + 1], tokens[place - 1]  # the sign moves to the place that comes next
        return
    if after.start == sign.end and after.kind in ("word", "_{") and after.text.startswith("_"):
        end = _past(tokens, place + 1, 1)
        if "".join(token.text for token in tokens[place + 1 : end]) not in ("_P", "_{P}"):
            raise after.error("`_||_` is independence in P; for separation in a graph, ask `separated`")
        del tokens[place + 1 : end]
    if place and before.kind in ("_||_", "\\not"):
        before.text = "not" if "not" in (sign.text, before.text) or before.kind == "\\not" else sign.text
        before.kind, before.end = "_||_", sign.end
        del tokens[place]
        return
    for step in (1, -1):
        end, listed = place + step, False
        while 0 <= end < len(tokens) and _goes_on(tokens, end, step):
            listed |= tokens[end].kind == ","
            end = _past(tokens, end, step)
        first, last = sorted((place + step, end - step))
        if listed and last < len(tokens) and tokens[end % len(tokens)].kind not in ("_||_", "\\not"):
            tokens.insert(last + 1, tokens[last].token("}", "}"))
            tokens.insert(first, tokens[first].token("{", "{"))


def _goes_on(tokens: list[Node], place: int, step: int) -> bool:
    """Whether a list of outcomes reaches this token. A word before a word begins the statement."""
    token, inner = tokens[place], tokens[place - step]
    if token.kind == ",":
        return tokens[place + step].kind in {*_WORDS, "NUMBER", ")", "]", "}"}
    if token.kind in _WORDS and inner.kind in _WORDS:
        return (inner if step < 0 else token).text.startswith("_")
    return token.kind in _IN_A_LIST or DEPTHS.get(token.kind) == step


_RULES: dict[str, Callable[[list[Node], int], None]] = {
    "\\frac": _arguments,
    "\\sqrt": _arguments,
    "~": _tie,
    "*": _star,
    "^": _raised_do,
    "forall": _forall,
    "\\not": _stroke,
    "_||_": _independence,
}
