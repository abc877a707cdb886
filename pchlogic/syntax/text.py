"""Trees as plain text, which parses back to the same tree."""

import functools
import unicodedata
from collections.abc import Container, Iterable, Sequence
from decimal import Decimal

from pchlogic.syntax import spellings
from pchlogic.syntax.any_values import AnyValues, RealValues
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.notation import Level, Notation, Piece
from pchlogic.syntax.tree import Expr, Joint, Symbol, Value


def text(expr: Expr, declared: Container[str] = ()) -> str:
    """A named value that is also a `declared` name is put in quotes."""
    return _Plain(declared).whole(expr)


def stranded(exprs: Iterable[Expr]) -> set[Symbol]:
    """The free symbols that bear their variables' names, where the text would not show them to be symbols."""
    loose, bare = set[Symbol](), set[Symbol]()
    for expr in exprs:
        (plain := _Plain(())).at(expr)
        loose |= (plain.loose | plain.mistaken).intersection(free_symbols(expr))
        bare |= plain.bare - plain.mistaken
    return loose - bare


def joint_text(joint: Joint) -> str:
    return _Plain(()).joint(joint)


def graph_text(paths: Iterable[Sequence[str]]) -> str:
    return _Plain(()).graph(paths)


def value_text(value: Value) -> str:
    if isinstance(value, str):
        return value if _is_plain(value) and value not in ("true", "false") else quoted(value)
    # Decimal has no limit on digits, where str has.
    whole = str(Decimal(value.numerator))
    return whole if value.denominator == 1 else f"{whole}/{Decimal(value.denominator)}"


@functools.lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    return name if _is_plain(name) else "`" + name.replace("`", "``") + "`"


def quoted(words: str) -> str:
    return '"' + words.replace('"', '""') + '"'


def domain_text(values: Sequence[Value]) -> str:
    if isinstance(values, AnyValues | RealValues):
        return repr(values)
    first = values[0]
    if len(values) > 2 and isinstance(first, int) and list(values) == list(range(first, first + len(values))):
        return f"{first}..{values[-1]}"
    return "{" + ", ".join(map(value_text, values)) + "}"


def _is_plain(word: str) -> bool:
    """Whether the scanner reads it back as one name."""
    if not word.isidentifier() or word in spellings.RESERVED or word[0] == "_" or word[-1] == "_":
        return False
    if word.partition("_")[0] in spellings.BINDERS:
        return False
    return word.isascii() or (
        word == unicodedata.normalize("NFC", word).translate(spellings.LOOKALIKES)
        and not spellings.SUBSCRIPTS.search(word)
        and not any(letter in spellings.SIGNS or letter in spellings.WORDS for letter in word)
    )


class _Plain(Notation):
    def __init__(self, declared: Container[str]) -> None:
        super().__init__()
        self.declared = declared

    def name(self, name: str) -> str:
        return name_text(name)

    def words(self, written: str) -> str:
        return written

    def value(self, value: Value) -> Piece:
        if isinstance(value, str):
            return Piece(
                quoted(value) if value in self.declared or value in self.bound else value_text(value)
            )
        level = Level.PRODUCT if value.denominator != 1 else Level.SIGNED if value < 0 else Level.ATOM
        return Piece(value_text(value), level)

    def product(self, factors: list[str]) -> str:
        return " * ".join(factors)

    def quotient(self, top: Expr, bottom: Expr) -> Piece:
        return Piece(f"{self.at(top, Level.PRODUCT)} / {self.at(bottom, Level.POWER)}", Level.PRODUCT)

    def exponent(self, power: Expr) -> str:
        return self.at(power, Level.ATOM)

    def variable_power(self, base: Expr, power: Expr) -> str:
        return f"{self.at(base)}**{self.exponent(power)}"

    def index(self, symbols: list[str]) -> str:
        listed = ", ".join(symbols)
        return f"_{listed}" if listed.isalnum() else f"_{{{listed}}}"
