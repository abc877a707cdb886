"""Displayed formulas as they are pasted: their lines, alignment marks and equation numbers."""

import itertools
import re
from collections.abc import Iterator

from pchlogic.syntax.surface import Node

_RELATIONS = frozenset({"=", "!=", "<", "<=", ">", ">=", "_||_"})
_CONNECTORS = frozenset({"and", "or", "xor", "implies", "iff"})
_OF_FORMULAS = _RELATIONS | _CONNECTORS | {"not", "forall", "exists"}
_BREAKS = frozenset({"LINE", "DISPLAY"})
_INFIX = _RELATIONS | _CONNECTORS | {"+", "-", "*", "/"}
_DEPTHS = dict.fromkeys(("(", "[", "{", "_{"), 1) | dict.fromkeys((")", "]", "}"), -1)
_NUMBERED = re.compile(r"[(\[][1-9][0-9.]*(?:[-–][0-9]+)?[)\]]")
_LETTERED = re.compile(r"\([a-z]\)")
_LAST_DIGITS = re.compile(r"[0-9]*\.[0-9]+\([0-9]+\)")
_TWO_SIGNS = re.compile(r"(?=[-+]-\s|[-−–]\s*?(?:\n|\\\\))(.)(?:[\s&]|\\\\|\\q?quad|\{\})*+([-−–])")
_WIDE = re.compile(r"quad|[$\n\t]|\\[\\;]|  ")
_HALF = re.compile(r"[*^]1/[0-9]")
_RAISED_POINT = re.compile("[0-9][·⋅∙][0-9]")


def joined(tokens: list[Node]) -> list[Node]:
    """Without the marks of displays. A LINE is left only where it parts two formulas."""
    if not any(token.kind in _BREAKS or token.text == "and" for token in tokens):
        return tokens
    tokens = _unaligned(tokens)
    _check_rows(tokens)
    kept: list[Node] = []
    depth, states, several = 0, False, False  # whether this line states something, and is not the first
    for index, token in enumerate(tokens):
        if token.kind != "LINE":
            kept.append(token)
            opens_block = token.kind == "{" and tokens[index - 2].text in ("model", "theory")
            depth = max(0, depth + _DEPTHS.get(token.kind, 0) - opens_block)
            states |= not depth and token.kind in _OF_FORMULAS
            if token.kind in ("NEWLINE", ";"):
                states = several = False
        elif states and not depth and kept[-1].kind not in _INFIX and _parts(token, tokens, index, several):
            if kept[-1].kind == ",":
                kept.pop()
            kept.append(token)
            states, several = False, True
    return kept


def _check_rows(tokens: list[Node]) -> None:
    """Papers set the arguments of `max` and `min` one below the other, and those must not run together."""
    owners = [""]  # the word before each open bracket
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if depth := _DEPTHS.get(token.kind):
            owners = [*owners, before.text] if depth > 0 else owners[:-1] or [""]
        elif token.kind == "LINE" and owners[-1] in ("max", "min"):
            goes_on = before.kind in _INFIX or _DEPTHS.get(before.kind) == 1 or _DEPTHS.get(after.kind) == -1
            if not goes_on and "," not in (before.kind, after.kind):
                raise token.error(f"put a comma here if a new argument of `{owners[-1]}` begins")


def _unaligned(tokens: list[Node]) -> list[Node]:
    """Without the delimiters of displays, the line ends in them, and each `&` that only aligns."""
    kept: list[Node] = []
    opened: list[Node] = []
    kinds = ["", *(token.kind for token in tokens), ""]
    for before, token, after in zip(kinds, tokens, kinds[2:], strict=False):
        if token.kind == "DISPLAY":
            closes = token.text.startswith(("\\end", "\\]")) or (
                opened and opened[-1].text == token.text == "$$"
            )
            if kept and kept[-1].kind == ("," if closes else "NEWLINE"):
                kept.pop()
            opened = opened[:-1] if closes else [*opened, token]
        elif token.kind == "and" and token.span.text == "&":
            if before not in _BREAKS | _INFIX | {"NEWLINE"} and after not in _BREAKS | _RELATIONS:
                kept.append(token)
        elif token.kind != "NEWLINE" or not (opened or before == "LINE"):
            kept.append(token)
    if opened:
        raise opened[0].error(f"this {opened[0].quoted} is never closed")
    return kept


def _parts(line: Node, tokens: list[Node], index: int, several: bool) -> bool:
    """Whether a new formula begins after this line break. If not, the old one goes on."""
    rest = list(_outermost(tokens[after] for after in range(index + 1, len(tokens))))
    if not any(token.kind in _OF_FORMULAS for token in rest):
        return False
    first = rest[0]
    indented = "&" in line.source.text[line.end : first.start]
    if (first.kind == "-" and indented) or (first.kind in _CONNECTORS and several):
        raise first.error("it is unclear what this line goes on from; use `and` and brackets")
    return first.kind == "-" or first.kind not in _INFIX


def _outermost(tokens: Iterator[Node]) -> Iterator[Node]:
    """The tokens up to the end of the line, less those inside brackets."""
    depth = 0
    for token in tokens:
        if depth < 0 or token.kind in ("LINE", "NEWLINE", ";", "expect"):
            return
        if not depth:
            yield token
        depth += _DEPTHS.get(token.kind, 0)


def check_factors(product: Node) -> None:
    """Refuse a factor that may be an equation number, as in `P(y) (3)`, or a part of one number."""
    for left, sign, right in zip(product.children, product.children[1:], product.children[2:], strict=False):
        if _RAISED_POINT.fullmatch(sign.source.text, left.end - 1, right.start + 1):
            raise sign.error(f"{sign.quoted} between digits may be a decimal point: write `.` or `*`")
        if left.kind == "power" and _HALF.match(sign.source.text, left.end - 2):
            raise sign.error("an exponent that is a fraction needs brackets, as in 2^(1/2)")
        is_wide = sign.kind == "/" and (left.end + 1 < right.start or sign.span.text != "/")
        if is_wide and sign.source.text.startswith("/", right.end) and right is not product.children[-1]:
            raise sign.error("`a / b/c` is ambiguous: write `a / (b/c)` or `(a / b) / c`")
    for left, right in _adjacent(product):
        if _LAST_DIGITS.fullmatch(left.source.text, left.start, right.end):
            raise right.error(
                f"{right.quoted} may be digits that repeat, or an error: write a fraction, or `*`"
            )
        gap, is_number = left.source.text[left.end : right.start], right.bare().kind == "NUMBER"
        if is_number and gap and left.kind == "NUMBER" and not _NUMBERED.fullmatch(right.span.text):
            raise right.error(f"{right.quoted} may be a standard error; write `*` if it is a factor")
        apart = gap or (is_number and left.kind in ("prob", "mean"))
        for part in (left, right) if apart else ():
            lettered = {left.kind, right.kind} & {"prob", "mean"} and _LETTERED.fullmatch(
                part.source.text, part.start, part.end
            )
            if lettered or _NUMBERED.fullmatch(part.source.text, part.start, part.end):
                raise part.error(
                    f"{part.quoted} needs `*` if it is a factor, or `\\qquad` if an equation number"
                )
        if ("quad" in gap or "$" in gap) and "\\\\" not in gap:
            raise right.error(f"put `and` before {right.quoted} if a new formula begins here, or else `*`")
        if left.kind == "NUMBER" and [part.bare().kind for part in right.children] == [
            "\\frac",
            *["NUMBER"] * 2,
        ]:
            raise right.error(f"put `+` before {right.quoted} for a mixed number, or else `*`")


def check_signs(addition: Node) -> None:
    """Refuse a minus that is repeated after a line break, and the `--` and `+-` that stand for one sign."""
    parts = addition.children
    for before, sign, term in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        if before.kind == term.kind == "NUMBER" and sign.source.text[before.end : term.start] == "–":
            raise sign.error("this dash may be a range, or part of an equation number: a minus is `-`")
        if doubled := _TWO_SIGNS.match(sign.source.text, sign.start, term.end):
            raise sign.error(f"`{doubled[1]}` and `{doubled[2]}` may be one sign: drop one, or use brackets")


def check_chain(comparison: Node) -> None:
    """Refuse two comparisons that only space parts: in `a = b \\quad c = d`, b and c would multiply."""
    parts = comparison.children[2:-1:2]
    for part in parts:
        if part.kind in ("addition", "product", "binding", "signed"):
            parts += part.children
        for left, right in _adjacent(part) if part.kind == "product" else ():
            gap, last = part.source.text[left.end : right.start], comparison.children[-1]
            ends = left.kind == last.kind == "NUMBER" and (
                comparison.children[1].kind == "=" or left.text == "0"
            )
            if (gap and ends and right.kind in ("prob", "mean")) or _WIDE.search(gap):
                raise right.error(
                    f"put `and` before {right.quoted} if a new formula begins here, or else `*`"
                )


def _adjacent(product: Node) -> Iterator[tuple[Node, Node]]:
    """The factors with no sign between them."""
    return ((a, b) for a, b in itertools.pairwise(product.children) if not {a.kind, b.kind} & {"*", "/"})
