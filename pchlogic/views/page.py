"""Cards as HTML, for reports and notebooks. A page needs no script, font or network.

Everything that came from the user passes through `escape` or is the text of a MathML element.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from html import escape
from pathlib import Path
from typing import assert_never

from pchlogic.documents.writer import model_text
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.mechanisms import diagram_of
from pchlogic.models.scm import Model
from pchlogic.questions.answers import Line, Picture, Verdict
from pchlogic.questions.dispatch import Result
from pchlogic.views import drawing
from pchlogic.views.mathml import mathml
from pchlogic.views.model_layout import Equation, equations
from pchlogic.views.presentation import (
    Block,
    Exhibit,
    Exhibits,
    Grid,
    Items,
    Presentation,
    Range,
    Ranges,
    present,
)
from pchlogic.views.terminal import printable
from pchlogic.views.wording import numeral, summary

# Past these sizes a picture or a typeset model is too large to read, and slow to make.
_DRAWN_NODES = 30
_TYPESET_CHARACTERS = 3_000

_STYLE = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def report(results: Sequence[Result], remarks: Iterable[str] = ()) -> str:
    """One page; the graph of a theory is shown before the first question that is put to it."""
    parts = [f"<pre class='remark'>{_words(remark)}</pre>" for remark in remarks]
    file, diagram = None, None
    for result in results:
        question = result.question
        span = question.span
        if span is not None and span.file != file and not span.file.startswith("<"):
            file, diagram = span.file, None
            parts.append(f"<h2>{_words(file)}</h2>")
        shown = question.model is None and question.theory.diagram != diagram
        diagram = question.theory.diagram if question.model is None else None
        parts.append(
            presentation_html(
                present(result), diagram if shown and not isinstance(result.answer, Picture) else None
            )
        )
    return (
        "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>"
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        "<meta name='viewport' content='width=device-width, initial-scale=1'>"
        f"<title>pchlogic report</title><style>{_STYLE}</style></head>\n"
        f"<body class='pch pch-report'><h1>pchlogic report</h1><p class='summary'>{summary(results)}</p>\n"
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def fragment(content: str) -> str:
    """For a notebook, whose page we do not own."""
    return f"<div class='pch'><style>{_STYLE}</style>{content}</div>"


def presentation_html(said: Presentation, diagram: Diagram | None = None) -> str:
    return (
        f"<section class='card {said.status.name.lower()}'>"
        f"<header><b>{line_html(said.question)}</b><span class='place'>{_words(said.place)}</span></header>"
        + ("" if diagram is None else f"<aside>{diagram_html(diagram)}</aside>")
        + f"<p><span class='verdict'>{_words(said.verdict)}</span> {line_html(said.headline)}</p>"
        + (f"<p class='surprise'>but {line_html(said.surprise)}</p>" if said.surprise else "")
        + "".join(map(block_html, said.blocks))
        + f"<footer>{' '.join(map(line_html, said.small_print))}</footer></section>"
    )


def line_html(line: Line) -> str:
    return "".join(
        _words(part).replace(" ~ ", " ≈ ") if isinstance(part, str) else mathml(part) for part in line
    )


def block_html(block: Block) -> str:
    match block:
        case tuple():
            return f"<p>{line_html(block)}</p>"
        case Items(title, lines):
            entries = "".join(f"<li>{line_html(line)}</li>" for line in lines)
            return (f"<p>{_words(title)}</p>" if title else "") + f"<ul>{entries}</ul>"
        case Grid(head, rows, _, marked):
            body = "".join(_row(row, "td", n in marked) for n, row in enumerate(rows))
            return f"<table>{_row(head, 'th')}{body}</table>"
        case Exhibits(models, folded):
            shown = f"<div class='models'>{''.join(map(_exhibit, models))}</div>"
            return f"<details><summary>{folded}</summary>{shown}</details>" if folded else shown
        case Ranges(ranges):
            return _plot(ranges)
        case Picture():
            return f"<div class='picture'>{drawing.svg(block)}</div>"
    assert_never(block)


def diagram_html(diagram: Diagram) -> str:
    return (
        block_html(Picture(verdict=Verdict.VALUE, diagram=diagram))
        if len(diagram.nodes) <= _DRAWN_NODES
        else ""
    )


def model_html(model: Model) -> str:
    """Its diagram and its typeset equations, with the source to paste one click away."""
    source = model_text(model)
    small = len(source) <= _TYPESET_CHARACTERS
    lines = "".join(map(_equation, equations(model))) if small else ""
    picture = diagram_html(diagram_of(model)) if len(model.domains) <= _DRAWN_NODES else ""
    return (
        f"<h3>{_words(model.name)}</h3><div class='equations'>{lines}</div>{picture}"
        f"<details><summary>source</summary><pre>{_words(source)}</pre></details>"
    )


def theory_html(source: str, diagram: Diagram | None) -> str:
    return f"<pre>{_words(source)}</pre>" + ("" if diagram is None else diagram_html(diagram))


def _equation(equation: Equation) -> str:
    sign = "∼" if equation.drawn else "←"
    return f"<span>{line_html(equation.left)}</span><span>{sign}</span>{block_html(equation.right)}"


def _exhibit(exhibit: Exhibit) -> str:
    return (
        f"<figure>{model_html(exhibit.model)}<figcaption>{line_html(exhibit.caption)}</figcaption></figure>"
    )


def _row(cells: Iterable[Line], tag: str, marked: bool = False) -> str:
    inside = "".join(f"<{tag}>{line_html(cell)}</{tag}>" for cell in cells)
    return f"<tr class='marked'>{inside}<td>differs</td></tr>" if marked else f"<tr>{inside}</tr>"


def _plot(ranges: Sequence[Range]) -> str:
    """Bars on an axis that covers [0, 1]: pale for the outer interval, dark for what is reached."""
    least = min(0, *(int(each.ends[0] // 1) for each in ranges))
    most = max(1, *(-int(-each.ends[1] // 1) for each in ranges))
    left, width, step = 20 + 8 * max(len(each.label) for each in ranges), 480, 20
    foot = step * len(ranges) + 6

    def x(value: Fraction | int) -> float:
        return round(left + width * float(Fraction(value - least, most - least)), 2)

    marks = [f"<path class='axis' d='M{left} {foot}h{width}'/>"]
    for tick in (least + Fraction((most - least) * quarter, 4) for quarter in range(5)):
        marks.append(f"<path class='axis' d='M{x(tick)} {foot}v5'/>")
        marks.append(f"<text x='{x(tick)}' y='{foot + 18}' text-anchor='middle'>{numeral(tick)}</text>")
    for row, each in enumerate(ranges):
        y = step * row + step // 2
        marks.append(f"<text x='{left - 12}' y='{y + 4}' text-anchor='end'>{_words(each.label)}</text>")
        for kind, ends in (("outer", each.ends), ("reached", each.reached)):
            if ends is not None:
                marks.append(f"<path class='{kind}' d='M{x(ends[0])} {y}H{x(ends[1])}'/>")
    across, down = left + width + 30, foot + 24
    size = f"width='{across}' height='{down}' viewBox='0 0 {across} {down}'"
    return f"<svg class='ranges' role='img' aria-label='The bounds' {size}>{''.join(marks)}</svg>"


def _words(words: str) -> str:
    return escape(printable(words))
