"""Bad input, and the place in the user's text where it stands."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one source text; offsets count characters, lines and columns start at 1."""

    file: str
    source: str
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def __repr__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class InputError(ValueError):
    """Input that has no meaning, or lies past a stated limit."""

    def __init__(self, cause: str, span: Span | None = None) -> None:
        super().__init__(cause, span)
        self.cause = cause
        self.span = span

    def __str__(self) -> str:
        if self.span is None:
            return self.cause
        span, margin = self.span, 60
        before = span.source[span.start - span.column + 1 : span.start][-margin:]
        rest = span.source[span.start : span.start + 2 * margin].partition("\n")[0]
        underline = " " * len(before) + "^" * max(1, min(span.end - span.start, len(rest)))
        shown = (before + rest).replace("\t", " ").rstrip()
        return f"{span!r}: {self.cause}\n  {shown}\n  {underline}"
