"""The text as it was written: tokens and the trees that the grammar makes of them, with no name resolved."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from pchlogic import limits
from pchlogic.errors import InputError, Span
from pchlogic.kernel import budget


class Source(NamedTuple):
    file: str
    text: str


@dataclass(slots=True, eq=False)
class Node:
    """`kind` is a rule of the grammar, a class of tokens such as NAME, or a sign in its plain spelling."""

    kind: str
    children: list[Node]
    text: str
    source: Source
    start: int
    end: int
    depth: int = 0
    type: str = ""  # Lark's name for a token's kind

    @property
    def span(self) -> Span:
        return Span(*self.source, self.start, self.end)

    @property
    def quoted(self) -> str:
        """The user's own words, cut to fit in a message."""
        words = " ".join(self.span.text[:200].split()).strip("`")
        return f"`{words}`" if len(words) <= 60 else f"`{words[:57]}...`"

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.span)

    def token(self, kind: str, text: str = "") -> Node:
        """Another token in the same place."""
        return Node(kind, [], text, self.source, self.start, self.end)

    def walk(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))

    def bare(self) -> Node:
        """Without the brackets that only group it."""
        node = self
        while node.kind in GROUPS and len(node.children) == 1:
            node = node.children[0]
        return node

    def members(self) -> list[Node]:
        """The entries of a bracketed list; anything else is a list of one."""
        return self.children if self.kind in GROUPS else [self]


GROUPS = ("parens", "brackets", "braces")
WORDS = ("NAME", "STRING")
TOO_DEEP = f"this passes the limit of {limits.NESTING} levels of nesting"


@contextmanager
def blaming(node: Node) -> Iterator[None]:
    """Give the place of `node` to an error that has none."""
    try:
        yield
    except InputError as error:
        if error.span is not None:
            raise
        raise node.error(error.cause) from None
    except budget.TooLarge as limit:
        raise node.error(f"{limit}, which passes a limit") from None
    except RecursionError:  # a flat run such as a / b / c ... nests only once it is resolved
        raise node.error(TOO_DEEP) from None
