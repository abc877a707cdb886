"""Values written out: numbers, named values, domains and the rows of tables."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from operator import itemgetter
from typing import NamedTuple

from pchlogic import limits
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.scanner import ROW
from pchlogic.syntax.surface import Node
from pchlogic.syntax.text import domain_text, name_text, value_text
from pchlogic.syntax.tree import Value, number

_ROW = re.compile(rf"\s*+(?:#[^\n]*|({ROW}))")


class Row(NamedTuple):
    key: tuple[Value, ...]
    entry: int | Fraction | Node  # a plain number is read at once
    place: Node


def numeral(text: str, place: Node) -> int | Fraction:
    """The exact value of 12, -0.5, 1e-3 or 3/4."""
    if len(text) < 20 and text.isdigit():
        return int(text)
    digits, _, power = text.strip().lower().partition("e")
    longest = max(map(len, digits.split("/")))
    if len(power) > 9 or longest + abs(int(power or 0)) > limits.DIGITS:
        raise place.error(f"this number passes the limit of {limits.DIGITS:,} digits")
    numerator, _, denominator = text.partition("/")
    value = Fraction(Decimal(numerator)) / int(denominator or 1)
    return value.numerator if value.denominator == 1 else value


def value(node: Node) -> Value:
    """A number such as -1/4, or a named value."""
    match node.bare():
        case Node("NAME" | "STRING", _, text):
            return text
        case Node("NUMBER", _, text):
            return numeral(text, node)
        case Node("signed", [sign, operand]):
            return rational(operand) * (-1 if sign.kind == "-" else 1)
        case Node("product", [top, Node("/"), bottom]) | Node("fraction", [_, top, bottom]) if rational(
            bottom
        ):
            return number(Fraction(rational(top), rational(bottom))).value
    raise node.error(f"{node.quoted} is not a value: a number, a name or a text in quotes")


def rational(node: Node) -> int | Fraction:
    found = value(node)
    if isinstance(found, str):
        raise node.error(f"a number is needed here, not {node.quoted}")
    return found


def is_infinite(node: Node, side: str) -> bool:
    """Whether it is `inf` with the sign `side`."""
    sign, size = (node.children[0].kind, node.children[1]) if node.kind == "signed" else ("+", node)
    return (sign, size.kind, size.text) == (side, "NAME", "inf")


def domain(node: Node) -> tuple[Value, ...]:
    """`0..2`, or `{none, low, high}`, in which ranges may stand."""
    if node.kind not in ("range", "braces"):
        raise node.error("values are written as a range, such as 0..2, or as a set, such as {low, high}")
    found: dict[Value, None] = {}
    for member in node.members():
        for each in _range(member) if member.kind == "range" else [value(member)]:
            if each in found:
                raise member.error(f"the value {value_text(each)} is listed twice")
            found[each] = None
            if len(found) > limits.DOMAIN_SIZE:
                raise node.error(f"this passes the limit of {limits.DOMAIN_SIZE:,} values")
    if not found:
        raise node.error(f"{node.quoted} holds no value")
    return tuple(found)


def _range(node: Node) -> range:
    first, last = rational(node.children[0]), rational(node.children[-1])
    if not isinstance(first, int) or not isinstance(last, int):
        raise node.error("the ends of a range are whole numbers")
    return range(first, last + 1)


def rows(table: Node, width: int) -> Iterator[Row]:
    """The rows of `{(0, 1): ..., ...}`, whose keys must differ and hold `width` values."""
    seen = set()
    for row in _plain_rows(table) if table.kind == "ROWS" else map(_row, table.members()):
        if len(row.key) != width:
            raise row.place.error(f"a row's key needs {counted(width, 'value')}, not {len(row.key)}")
        if row.key in seen:
            raise row.place.error(f"the row for ({', '.join(map(value_text, row.key))}) is listed twice")
        seen.add(row.key)
        yield row


def _row(node: Node) -> Row:
    if node.kind != "row":
        raise node.error("a row is written `(values): entry`")
    key, _, entry = node.children
    return Row(tuple(map(value, key.members())), entry, node)


def _plain_rows(table: Node) -> Iterator[Row]:
    for found in filter(itemgetter(1), _ROW.finditer(table.text)):
        place = Node("row", [], "", table.source, table.start + found.start(1), table.start + found.end(1))
        parts = map(str.strip, (found[2] or found[3]).split(","))
        key = tuple([part if part[0].isalpha() else numeral(part, place) for part in parts])
        yield Row(key, numeral(found[4].strip(), place), place)


def outside(place: Node, found: Value, variable: str, values: tuple[Value, ...]) -> Exception:
    return place.error(
        f"{value_text(found)} is not a value of {name_text(variable)}, whose domain is {domain_text(values)}"
    )
