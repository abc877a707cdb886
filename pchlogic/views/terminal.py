"""Cards as plain text. Colour is ours alone: no control character of the user's gets through."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import assert_never

from pchlogic.documents.writer import diagram_text, model_text
from pchlogic.graphs.patterns import Pattern
from pchlogic.questions.answers import Line, Picture
from pchlogic.questions.dispatch import Status
from pchlogic.syntax.text import name_text, text
from pchlogic.views.presentation import Block, Exhibit, Exhibits, Grid, Items, Presentation, Ranges

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {Status.OK: "1;32", Status.UNKNOWN: "1;33", Status.FAILED: "1;31"}
_BOLD, _FAINT = "1", "2"
_INDENT, _GUTTER = "  ", "  | "


def printable(words: str) -> str:
    """With control characters, and those that reorder text, written as escapes."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], words)


def line_text(line: Line) -> str:
    return printable("".join(part if isinstance(part, str) else text(part) for part in line))


@dataclass(frozen=True)
class Terminal:
    columns: int = 120
    colour: bool = False
    to_unfold: str | None = "see .models"  # how the reader gets at folded models; None shows them

    def presentation(self, said: Presentation) -> str:
        colour = _COLOURS[said.status]
        heading = self._paint(printable(said.command), _BOLD)
        if said.place:
            heading += self._paint(f"   # {printable(said.place)}", _FAINT)
        verdict = self._paint(said.verdict, colour)
        lines = (
            [f"{verdict}: {line_text(said.headline)}" if said.headline else verdict] if said.verdict else []
        )
        if said.surprise:
            lines.append(self._paint(f"but {line_text(said.surprise)}", colour))
        lines += self._blocks(said.blocks)
        lines += (self._paint(line_text(line), _FAINT) for line in said.small_print)
        return "\n".join([heading, *(_INDENT + line.replace("\n", "\n" + _INDENT) for line in lines)])

    def text(self, blocks: Iterable[Block]) -> str:
        return "\n".join(self._blocks(blocks))

    def _blocks(self, blocks: Iterable[Block]) -> Iterator[str]:
        for block in blocks:
            match block:
                case tuple():
                    yield line_text(block)
                case Items(title, lines):
                    yield from [title] if title else []
                    yield from (_INDENT + line_text(line) for line in lines)
                case Grid(head, rows, _, marked):
                    cells = (
                        [*map(line_text, row), "<- differs" * (n in marked)]
                        for n, row in enumerate((head, *rows), -1)
                    )
                    table = _aligned(list(cells), "  ")
                    yield from (_INDENT + row for row in table if row)
                case Exhibits(_, folded) if folded and self.to_unfold:
                    yield self._paint(f"{folded} ({self.to_unfold}).", _FAINT)
                case Exhibits(models):
                    yield from self._exhibits(models)
                case Picture():
                    yield from (printable(line) for line in _picture(block))
                case Ranges():
                    pass
                case _:
                    assert_never(block)

    def _exhibits(self, exhibits: Sequence[Exhibit]) -> Iterator[str]:
        """Side by side where they fit; then each new model follows on one line, to be pasted."""
        sources = [printable(model_text(exhibit.model)).splitlines() for exhibit in exhibits]
        captions = [line_text(exhibit.caption) for exhibit in exhibits]
        rows = [*itertools.zip_longest(*sources, fillvalue=""), captions]
        table = [_INDENT + row for row in _aligned(rows, _GUTTER)]
        if len(exhibits) == 1 or max(map(_width, table)) + len(_INDENT) > self.columns:
            for exhibit, source, caption in zip(exhibits, sources, captions, strict=True):
                if exhibit.new:
                    yield from (_INDENT + line for line in ([f"# {caption}"] if caption else []) + source)
                else:  # it may be hundreds of lines long, and the user wrote them
                    yield f"{_INDENT}# {caption} in model {printable(name_text(exhibit.model.name))}"
            return
        yield from table
        for exhibit, source in zip(exhibits, sources, strict=True):
            if exhibit.new:
                yield self._paint(f"To paste: {_one_line(source)}", _FAINT)

    def _paint(self, words: str, code: str) -> str:
        return f"\x1b[{code}m{words}\x1b[0m" if self.colour else words


def _picture(picture: Picture) -> Iterator[str]:
    yield diagram_text(picture.diagram)
    if picture.undirected and not isinstance(picture.diagram, Pattern):
        yield "undirected: " + ", ".join(f"{a} -- {b}" for a, b in picture.undirected)
    if picture.fixed:
        yield "split: " + ", ".join(f"{random} | {fixed}" for random, fixed in picture.fixed)


def _one_line(source: Sequence[str]) -> str:
    pieces = [line.strip() for line in source if line.strip()]
    return (
        "".join(
            piece + (" " if piece.endswith(("{", ",")) or after.startswith("}") else "; ")
            for piece, after in itertools.pairwise(pieces)
        )
        + pieces[-1]
    )


def _aligned(rows: Sequence[Sequence[str]], gap: str) -> Iterator[str]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        yield gap.join(cells).rstrip()


def _width(words: str) -> int:
    if words.isascii():
        return len(words)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in words if not unicodedata.combining(c))
