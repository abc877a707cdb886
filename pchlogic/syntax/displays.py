"""Displayed formulas as they are pasted: their lines, alignment marks and equation numbers."""

import itertools
import re
from collections.abc import Iterator, Sequence

from pchlogic.syntax.spellings import DEPTHS, IN_BRACES, INDICATOR, PROVISO, PROVISOS
from pchlogic.syntax.surface import Node

_RELATIONS = frozenset({"=", "!=", "<", "<=", ">", ">=", "_||_", "in", "∉", "\\not"})
_CONNECTORS = frozenset({"and", "or", "xor", "implies", "iff", "->", "<->"})
_OF_FORMULAS = _RELATIONS | _CONNECTORS | {"not", "forall", "exists"}
_BREAKS = frozenset({"LINE", "DISPLAY"})
_INFIX = _RELATIONS | _CONNECTORS | {"+", "-", "*", "/"}
_NUMBERED = re.compile(r"[(\[][1-9][0-9.]*(?:[-–][0-9]+)?[)\]]")
LETTERED = re.compile(r"\([a-z]\)")
_REPEATED = re.compile(r"[-−–]\s*\\\\(?:[\s&]|\\q?quad|\{\})*+[-−–]")
_APART = re.compile(r"quad|hspace|hfill|\$|\\(?:[])]|tag|label|end)")  # between formulas, and seldom factors
_NEW_DISPLAY = re.compile(r"\$|\\(?:[])]|end\b)[^[(]*\\(?:[\[(]|begin)")
_AFTER_NOUGHT = re.compile("0[·⋅∙][0-9]")
_LOOSE = ("implication", "equivalence", "disjunction")
_ALIGNED_AFTER = _BREAKS | _INFIX | {":", "("}
_ALIGNED_BEFORE = _BREAKS | _INFIX - {"-"}


def joined(tokens: list[Node]) -> list[Node]:
    """Without the marks of displays. A LINE is left only where it parts two formulas."""
    if not any(token.kind in _BREAKS or token.text == "and" for token in tokens):
        return tokens
    tokens = _unaligned(tokens)
    _check_rows(tokens)
    kept: list[Node] = []
    depth, stated, several = 0, "", False  # this line's last relation, and whether it is not the first
    for index, token in enumerate(tokens):
        if token.kind != "LINE":
            kept.append(token)
            opens_block = token.kind == "{" and tokens[index - 2].text in ("model", "theory")
            depth = max(0, depth + DEPTHS.get(token.kind, 0) - opens_block)
            stated = token.kind if not depth and token.kind in _OF_FORMULAS else stated
            if token.kind in ("NEWLINE", ";"):
                stated, several = "", False
        elif stated and not depth and _parts(kept, tokens, index, stated, several):
            if kept[-1].kind == ",":
                kept.pop()
            kept.append(token)
            stated, several = "", True
    return kept


def _check_rows(tokens: list[Node]) -> None:
    """Papers set the arguments of `max` and `min` one below the other, and those must not run together."""
    owners = [""]  # the word before each open bracket
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if depth := DEPTHS.get(token.kind):
            owners = [*owners, before.text] if depth > 0 else owners[:-1] or [""]
        elif token.kind == "LINE" and owners[-1] in ("max", "min"):
            goes_on = before.kind in _INFIX or DEPTHS.get(before.kind) == 1 or DEPTHS.get(after.kind) == -1
            if not goes_on and "," not in (before.kind, after.kind):
                raise token.error(f"put a comma here if a new argument of `{owners[-1]}` begins")


def _unaligned(tokens: list[Node]) -> list[Node]:
    """Without the delimiters of displays, the line ends in them, and each `&` that only aligns."""
    kept: list[Node] = []
    opened: list[Node] = []
    aligned = False  # whether this statement has had a mark of alignment
    kinds = ["", *(token.kind for token in tokens), ""]
    for before, token, after in zip(kinds, tokens, kinds[2:], strict=False):
        aligned = (aligned or token.span.text == "&=") and (
            bool(opened) or token.kind not in ("NEWLINE", ";")
        )
        if token.kind == "DISPLAY":
            closes = token.text.startswith(("\\end", "\\]")) or (
                opened and opened[-1].text == token.text == "$$"
            )
            if kept and kept[-1].kind == ("," if closes else "NEWLINE"):
                kept.pop()
            opened = opened[:-1] if closes else [*opened, token]
        elif token.kind == "and" and token.span.text in ("&", "&&"):
            in_columns = any("begin" in each.text for each in opened)
            starts_a_line = before == "NEWLINE" and (in_columns or (kept and kept[-1].kind in _ALIGNED_AFTER))
            aligns = starts_a_line or before in _ALIGNED_AFTER or after in _ALIGNED_BEFORE
            signs = {after, *(each.kind for each in kept[-2:-1])}  # around the break, as in `eqnarray`
            goes_on = before in ("LINE", "NEWLINE") and not signs.isdisjoint(("+", "-"))
            if not aligns or (token.span.text == "&&" and not goes_on):
                kept.append(token.token("and", "&") if in_columns or aligned else token)
            aligned |= after in _RELATIONS
        elif token.kind == "LINE":
            kept.append(token.token("LINE", opened[-1].text if opened else ""))
        elif token.kind != "NEWLINE" or not (opened or before == "LINE"):
            kept.append(token)
    if opened:
        raise opened[0].error(f"this {opened[0].quoted} is never closed")
    return kept


def _parts(kept: list[Node], tokens: list[Node], index: int, stated: str, several: bool) -> bool:
    """Whether a new formula begins after this line break. If not, the old one goes on."""
    rest = list(outermost(tokens[after] for after in range(index + 1, len(tokens))))
    if kept[-1].kind in _INFIX | {":"} or not any(token.kind in _OF_FORMULAS for token in rest):
        return False
    line, first = tokens[index], rest[0]
    if first.text in PROVISOS:
        raise first.error(PROVISO)
    relation = next(token for token in rest if token.kind in _OF_FORMULAS)
    is_left_side = "&" not in between(line, first) and any(
        "&" in sign.source.text[max(sign.start - 3, 0) : sign.end + 2]
        for sign in rest
        if sign.kind in _RELATIONS | {"implies", "iff"}
    )
    if (first.kind == "-" and not is_left_side) or (first.kind in _CONNECTORS and several):
        raise first.error("it is unclear what this line goes on from; use `and` and brackets")
    if first.kind in _INFIX:
        return first.kind == "-"
    begins = relation.kind in ("_||_", "\\not") or first is relation or is_left_side
    if not begins and ("quad" in between(line, first) or not _is_closed(kept, stated, line, first)):
        raise _new_formula(first)
    return True


def _is_closed(kept: list[Node], stated: str, line: Node, first: Node) -> bool:
    """Whether the formula before this line break can take no further factor."""
    if kept[-1].kind == "," or stated in ("_||_", "forall", "in", "∉"):
        return True
    if kept[-1].kind == "NUMBER" and kept[-2].kind in _RELATIONS and "multline" not in line.text:
        return kept[-1].text in ("0", "1") or "&" not in between(line, first)
    side = itertools.takewhile(lambda token: token.kind not in ("LINE", "NEWLINE"), reversed(kept))
    return "gather" in line.text and all(token.kind not in ("sum", "prod") for token in side)


def check_connectives(node: Node) -> None:
    """Refuse signs of LaTeX that only look like connectives, and lines over which one may reach."""
    parts = node.children
    for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        if sign.text == "&":
            raise sign.error("this column may be a proviso or a reason: write `implies` or `and`, or drop it")
        kinds = {left.kind, right.kind}
        if sign.span.text in ("∪", "\\cup") and "independence" in kinds and len(kinds) > 1:
            raise sign.error(IN_BRACES)
    loose = [line for line in parts[::2] if _is_loose(line)] if parts[1].kind == "LINE" else []
    if loose and (len(loose) < len(parts[::2]) or any("\\\\" in line.span.text for line in loose)):
        raise loose[0].error(
            "it is unclear whether this reaches over the other lines; use `and` and brackets"
        )


def _is_loose(line: Node) -> bool:
    if line.kind == "binding":
        return _is_loose(line.children[-1])
    if line.kind in _LOOSE:
        return bool(line.children[1].text)  # the `or` that stands for `in {0, 1}` has none
    return line.kind == "negation" and "\\begin" in line.span.text


def outermost(tokens: Iterator[Node]) -> Iterator[Node]:
    """The tokens up to the end of the line, less those inside brackets."""
    depth = 0
    for token in tokens:
        if depth < 0 or token.kind in ("LINE", "NEWLINE", ";", "expect"):
            return
        if not depth:
            yield token
        depth += DEPTHS.get(token.kind, 0)


def check_factors(product: Node) -> None:
    """Refuse a factor that may be an equation number, as in `P(y) (3)`, or a part of one number."""
    for left, right in zip(product.children, product.children[2:], strict=False):
        if left.kind == "NUMBER" and _AFTER_NOUGHT.fullmatch(left.source.text, left.start, right.start + 1):
            raise product.error("a raised dot after 0 may be a decimal point: write `.` or `*`")
    for left, right in adjacent(product):
        gap, is_number = between(left, right), right.bare().kind == "NUMBER"
        for part in (left, right) if gap or (is_number and left.kind in ("prob", "mean")) else ():
            is_lettered = "quad" in gap and LETTERED.fullmatch(part.span.text)
            if is_lettered or _NUMBERED.fullmatch(part.source.text, part.start, part.end):
                raise part.error(
                    f"{part.quoted} needs `*` if it is a factor, or `\\qquad` if an equation number"
                )
        if left.kind == "call" and left.children[0].text == INDICATOR and _is_argument(left, right):
            raise right.error(f"{right.quoted} may be the indicator's argument: leave it out, or write `*`")
        if _NEW_DISPLAY.search(gap) and "\\\\" not in gap:
            raise _new_formula(right)


def _is_argument(indicator: Node, group: Node) -> bool:
    """The (W) of 1_{W>0}(W)."""
    if group.kind not in ("parens", "brackets") or any(p.kind in ("prob", "mean") for p in group.walk()):
        return False
    tested, read = ({w.text.lower() for w in part.walk() if w.kind == "NAME"} for part in (indicator, group))
    is_indexed = indicator.children[1].span.text.startswith("_")
    return group.bare().kind == "NAME" or (is_indexed and bool(tested & read))


def check_signs(addition: Node) -> None:
    parts = addition.children
    for before, sign, term in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        if before.kind == term.kind == "NUMBER" and between(before, term) == "–":
            raise sign.error("this dash may be a range, or part of an equation number: a minus is `-`")
        if _REPEATED.match(sign.source.text, sign.start, term.end):
            raise sign.error(
                "a minus on both sides of a line break may be one sign: drop one, or use brackets"
            )


def check_chain(comparison: Node) -> None:
    """Refuse two comparisons that only space parts: in `a = b \\quad c = d`, b and c would multiply."""
    for left, right in joints(comparison.children):
        gap = between(left, right)
        if (right.kind != "-") if "\\\\" in gap else _APART.search(gap):
            raise _new_formula(right)


def joints(chain: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    """Where the inner sides of a chain could be cut in two: between bare factors, or before a minus."""
    parts = list(chain[2:-1:2])
    for part in parts:
        if part.kind in ("addition", "product", "binding", "signed"):
            parts += part.children
        if part.kind == "product":
            yield from adjacent(part)
        elif part.kind == "addition":
            yield from (pair for pair in itertools.pairwise(part.children) if pair[1].kind == "-")


def adjacent(product: Node) -> Iterator[tuple[Node, Node]]:
    """The factors with no sign between them."""
    return ((a, b) for a, b in itertools.pairwise(product.children) if not {a.kind, b.kind} & {"*", "/"})


def between(left: Node, right: Node) -> str:
    return left.source.text[left.end : right.start]


def _new_formula(start: Node) -> Exception:
    otherwise = "no wide space" if start.kind == "-" else "`*`"
    return start.error(f"put `and` before {start.quoted} if a new formula begins here, or else {otherwise}")
