"""Notes on how a formula is set: spaces, signs and fonts that a reader may take otherwise."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from pchlogic.syntax.displays import LETTERED, adjacent, between, joints
from pchlogic.syntax.names import Names
from pchlogic.syntax.spellings import STAR
from pchlogic.syntax.surface import Node

_TWO_SIGNS = re.compile(r"[-+]-\s|[-−–]\s*?\n\s*+[-−–]")
_WIDE = re.compile(r"[\n\t\u2001-\u2003\u3000]|\\[;:]|\s\s|(?:\\[, ]\s*){2}")
# A negative exponent that a PDF has set on the line: 10−3 and 2−n, P(x)−1, and the −1 before a factor.
_FLAT_NUMBER = re.compile(
    r"10(?:-| ?[−–])[1-9][0-9]*|(?:[2-9]|[1-9][0-9]+|[0-9]*\.[0-9]+)[−–](?:[0-9]+|[a-z])"
)
_FLAT_GROUP = re.compile(r"[)\]}] ?[−–](?:[0-9]+|[kn])")
_HALF = re.compile(r"[*^]1/[0-9]")
_RAISED_POINT = re.compile("[0-9]+[·⋅∙][0-9]+")
_STARS = ("*", "∗", "\\ast")
_STARRED = re.compile(r"(?:[^\W\d]|\})(?:[*∗]|\\ast)")
_FONT = re.compile(r"(?:math)?(bf|bb|cal|sf)\b|(bold|bm)|[^\x00-\x7f]")
_STYLES = {"BOLD": "bf", "bold": "bf", "bm": "bf", "DOUBLE": "bb", "SCRIPT": "cal"}


def is_latex(node: Node) -> bool:
    """Whether its line has a LaTeX command or a `$`."""
    text = node.source.text
    line = (
        text[text.rfind("\n", 0, node.start) + 1 : node.end] + text[node.end : node.end + 200].split("\n")[0]
    )
    return bool(re.search(r"\\[A-Za-z]|\$", line))


def is_star(left: Node, sign: Node) -> bool:
    """Whether this sign may be the star of a^*, which a PDF sets on the line."""
    written = left.source.text[left.end - 1 : sign.end] if sign.kind == "*" and sign.text else ""
    return bool(_STARRED.fullmatch(written))


def starred(node: Node, names: Names) -> Node | None:
    """The first symbol that a product may be meant to star, as in a*m."""
    pairs = pairwise(node.children if node.kind == "product" else ())
    symbols = (pair for pair in pairs if pair[0].text.islower() and names.symbol(pair[0].text))
    return next((left for left, sign in symbols if sign.kind == "*" and sign.span.text in _STARS), None)


def product(node: Node, names: Names) -> None:
    parts, text = node.children, node.source.text
    for left, sign, right in zip(parts, parts[1:], parts[2:], strict=False):
        if left.kind == "NUMBER" and _RAISED_POINT.fullmatch(text, left.start, right.end):
            names.remark(replace(left, end=right.end), "is a product, and no decimal")
        if left.kind == "power" and _HALF.match(text, left.end - 2):
            names.remark(left, "is divided by what follows; an exponent that is a fraction needs brackets")
        nests = left.text not in names and ("_" in right.text or right.kind == "subscript")
        is_set = "_" in left.text and (nests or sign.span.text != "*")  # Y_a*M_a
        if is_star(left, sign) and (right.kind == "signed" or between(sign, right) == " " or is_set):
            names.remark(replace(left, end=right.end), f"is a product; {STAR}")
        is_wide = sign.kind == "/" and (left.end + 1 < right.start or sign.span.text != "/")
        if is_wide and text.startswith("/", right.end) and right is not parts[-1]:
            names.remark(node, f"divides by {right.quoted}, and then again by what follows it")
    for left, right in adjacent(node):
        gap, both = between(left, right), replace(left, end=right.end)
        numbers = [part.bare().kind for part in right.children] if left.kind == "NUMBER" else []
        if numbers == ["\\frac", "NUMBER", "NUMBER"]:
            if "{" not in right.span.text:
                raise both.error(f"{both.quoted} may be a mixed number: write `+` or `*`")
            names.remark(both, "is a product, and no mixed number")
        elif numbers == ["NUMBER"] and (gap or "." in left.text):
            names.remark(both, "is a product, and has no standard error or digits that repeat")
        elif left.kind == "NAME" and not gap and right.bare().kind in ("NAME", "NUMBER") and right.children:
            names.remark(both, f"is a product: {left.quoted} is no function, and takes no index")
        elif gap and any(LETTERED.fullmatch(text, part.start, part.end) for part in (left, right)):
            names.remark(both, "is a product, and has no equation number")
        elif re.search("quad|hspace", gap) and "\\\\" not in gap:
            names.remark(both, "is a product, and not two formulas")
    _unseen_braces(parts, names)


def addition(node: Node, names: Names) -> None:
    parts = node.children
    for sign, term in zip(parts[1::2], parts[2::2], strict=True):
        if _TWO_SIGNS.match(sign.source.text, sign.start, term.end):
            names.remark(replace(sign, end=term.end), "has two signs, and each counts")
        if sign.kind == "-":
            _unseen_braces([term], names)
    pluses = [between(left, sign) for left, sign in pairwise(parts) if sign.kind == "+"]
    for before, sign, term in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        is_usual = between(before, sign) in pluses  # set like the plus of P(x)+P(y)−1
        if sign.kind == "-" and sign.end == term.start and _may_be_exponent(before, term, is_usual):
            whole = replace(before, end=term.end)
            names.remark(whole, "is a difference; a negative exponent is written as in 10^-3 or P(x)^-1")


def _may_be_exponent(base: Node, term: Node, is_usual: bool) -> bool:
    """Whether the minus between them may have been raised, with what follows it."""
    while base.kind in ("product", "binding", "signed"):
        base = base.children[-1]
    first, *rest = term.children if term.kind == "product" else [term]
    if first.text == "1" and rest and rest[0].kind not in ("*", "/"):
        return True
    text = base.source.text
    if base.kind == "NUMBER":
        return bool(_FLAT_NUMBER.fullmatch(text, base.start, first.end))
    is_group = base.kind in ("prob", "mean", "parens", "brackets", "braces")
    return is_group and not is_usual and bool(_FLAT_GROUP.fullmatch(text, base.end - 1, first.end))


def _unseen_braces(parts: Sequence[Node], names: Names) -> None:
    for part in parts:
        is_sum = part.kind == "braces" and [child.kind for child in part.children] == ["addition"]
        if is_sum and part.span.text[0] == "{" and is_latex(part):
            names.remark(part, "is grouped by its braces, which LaTeX does not show")


def chain(parts: Sequence[Node], names: Names) -> None:
    """Two formulas side by side, as a PDF gives them, are one chain."""
    for left, right in joints(parts):
        gap = between(left, right)
        ends = left.kind == parts[-1].kind == "NUMBER" and (parts[1].kind == "=" or left.text == "0")
        is_wide = _WIDE.search(gap) and "\\\\" not in gap
        if is_wide or (gap and ends and right.kind in ("prob", "mean")):
            names.remark(right, f"goes on from {left.quoted}; a new formula needs `and` before it")


def fonts(node: Node, names: Names) -> None:
    """Many papers tell a set of variables from one of its members by a bold letter."""
    written = node.span.text
    if written.isascii() and "\\" not in written:
        return
    seen: dict[str, str] = {}
    sets = {part.children[3] for part in node.walk() if part.kind == "binding" and len(part.children) > 4}
    for word in (part for part in node.walk() if part.kind == "NAME" and part not in sets):
        if seen.setdefault(word.text, style := _style(word.span.text)) != style:
            names.remark(word, f"is the same {word.text} in every font")


def _style(written: str) -> str:
    found = _FONT.search(written)
    words = found[1] or found[2] or unicodedata.name(found[0], "") if found else ""
    return next((style for word, style in _STYLES.items() if word in words), words * words.islower())
