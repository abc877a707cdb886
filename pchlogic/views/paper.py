"""Cards as LaTeX, for a document that loads amsmath, amssymb and (for graphs) tikz."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from pchlogic.models.scm import Model
from pchlogic.questions.answers import Line, Picture
from pchlogic.syntax.latex import escaped, latex
from pchlogic.views.model_layout import equations
from pchlogic.views.presentation import Block, Exhibit, Exhibits, Grid, Items, Presentation, Ranges
from pchlogic.views.terminal import printable


def presentation_latex(said: Presentation) -> str:
    verdict = rf"\textbf{{{_words(said.verdict)}}}" + (f": {_line(said.headline)}" if said.headline else "")
    parts = [
        rf"\medskip\noindent {_line(said.question)}" + (f"\\\\\n{verdict}" if said.verdict else ""),
        *([f"but {_line(said.surprise)}"] if said.surprise else []),
        *filter(None, map(_block, said.blocks)),
        rf"{{\footnotesize {' '.join(map(_line, said.small_print))}}}",
    ]
    return "% " + printable(f"{said.place} {said.command}").replace("\n", " ") + "\n" + "\n\n".join(parts)


def model_latex(model: Model) -> str:
    """For math mode."""
    rows = []
    for equation in equations(model):
        right = _array(equation.right) if isinstance(equation.right, Grid) else _math(equation.right)
        sign = r"\sim" if equation.drawn else r"\leftarrow"
        rows.append(f"  {_math(equation.left)} &{sign} \\textstyle {right}")
    return _environment("aligned", "[t]", rows)


def _block(block: Block) -> str:
    match block:
        case tuple():
            return _line(block)
        case Items(title, lines):
            entries = [rf"  \item{{}} {_line(line)}" for line in lines]
            listing = [r"\begin{itemize}", *entries, r"\end{itemize}"] if lines else []
            return "\n".join([_words(title), *listing]).strip()
        case Grid():
            return rf"\[ {_array(block)} \]"
        case Exhibits(models):
            return _side_by_side(models)
        case Picture():
            from pchlogic.views.drawing import tikz

            return tikz(block)
        case Ranges():
            return ""
    assert_never(block)


def _side_by_side(exhibits: Sequence[Exhibit]) -> str:
    def row(cells: Iterable[str]) -> str:
        return "\n&\n".join(cells)

    rows = [
        row(_math((exhibit.model.name,)) for exhibit in exhibits),
        "\\hline\n" + row(model_latex(exhibit.model) for exhibit in exhibits),
        "\\hline\n" + row(_math(exhibit.caption) for exhibit in exhibits),
    ]
    columns = r"@{\qquad}".join("l" * len(exhibits))
    return (
        "\\[\\renewcommand{\\arraystretch}{1.3}\n" + _environment("array", f"{{{columns}}}", rows) + "\n\\]"
    )


def _array(grid: Grid) -> str:
    head, *rows = ("    " + " & ".join(map(_math, row)) for row in (grid.head, *grid.rows))
    rows = [row + r" \rlap{$\;\ast$}" * (n in grid.marked) for n, row in enumerate(rows)]
    rows = [head, *(rf"    \hline{row}" for row in rows[:1]), *rows[1:]]
    return _environment("array", f"{{{'c' * (len(grid.head) - grid.values)}|{'c' * grid.values}}}", rows)


def _environment(name: str, options: str, rows: Iterable[str]) -> str:
    return rf"\begin{{{name}}}{options}" + "\n" + " \\\\\n".join(rows) + "\n" + rf"\end{{{name}}}"


def _line(line: Line) -> str:
    return "".join(_words(part) if isinstance(part, str) else f"${latex(part)}$" for part in line)


def _math(line: Line) -> str:
    return "".join(rf"\text{{{_words(part)}}}" if isinstance(part, str) else latex(part) for part in line)


def _words(words: str) -> str:
    return escaped(printable(words).replace("\n", " ")).replace(r" \textasciitilde{} ", r" $\approx$ ")
