"""The options that several commands share."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import click

from pchlogic import limits
from pchlogic.questions.answers import Options
from pchlogic.syntax.text import quoted
from pchlogic.views import files

FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
TAKES_A_FORMULA = {"ignore_unknown_options": True}  # a formula may begin with a minus sign


def _seconds(_context: click.Context, _option: click.Parameter, seconds: float) -> float:
    if not seconds > 0:  # which NaN is not
        raise click.BadParameter("it must be a positive number of seconds")
    return seconds


def _plot(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path is not None:
        files.plot_format(path)  # refused before the work, not after it
    return path


def _graphs(_context: click.Context, _option: click.Parameter, graphs: Sequence[str]) -> list[str]:
    """A file needs no quotes of its own here, for the shell would take them."""
    return [quoted(graph) if "." in graph and os.path.isfile(graph) else graph for graph in graphs]


def _tables(_context: click.Context, _option: click.Parameter, tables: Sequence[str]) -> list[str]:
    for table in tables:
        if os.path.isfile(table):
            raise click.BadParameter(f"say which distribution the file holds, as in 'P(X, Y | Z) {table}'")
    bare = r'^([^{"]*?\))\s+([^\s{"|,()][^{"]*?\.\w+)(?=$|\s+(?:records|complete|counts|weights)(?!\S))'
    return [re.sub(bare, lambda found: f"{found[1]} {quoted(found[2])}", table) for table in tables]


PLOT = click.Option(
    ["--plot"], type=FILE, callback=_plot, metavar="FILE", help="Write a plot: .png, .svg or .pdf."
)
JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object, and nothing else.")
TIMEOUT = click.Option(
    ["--timeout"],
    type=float,
    default=Options.timeout,
    callback=_seconds,
    show_default=True,
    metavar="SECONDS",
    help="For each question.",
)
MODELS = click.Option(
    ["--models", "all_models"], is_flag=True, help="Also show the models that reach bounds."
)
VALUES = click.Option(
    ["--values"], type=click.IntRange(min=1), metavar="K", help="K values for each variable without a domain."
)
ASSUME = click.Option(["--assume"], multiple=True, metavar="FORMULA", help="An assumption; may be repeated.")
DECLARE = [
    click.Option(["--var"], multiple=True, metavar="DOMAIN", help="Such as 'Z in 0..2'; may be repeated."),
    click.Option(["--treatment"], metavar="VARIABLE", help="The variable that Y(1), Y_1 and Y^1 set."),
    click.Option(
        ["--declare"],
        multiple=True,
        metavar="STATEMENTS",
        help="Such as 'semantics ffrcistg; param d in [0, 1]'.",
    ),
]
WORKERS = [
    click.Option(
        ["--jobs"], type=click.IntRange(1, limits.JOBS), metavar="N", help="Processes; one a core by default."
    ),
    click.Option(["--scheduler"], metavar="ADDRESS", help="Run on the Dask cluster of this scheduler."),
]
THEORY = [
    click.Option(
        ["--graph"],
        multiple=True,
        callback=_graphs,
        metavar="GRAPH",
        help="Such as 'Z -> X -> Y, X <-> Y', or a file.",
    ),
    ASSUME,
    click.Option(
        ["--data"], multiple=True, callback=_tables, metavar="DATA", help="Such as 'P(X, Y | Z) trial.csv'."
    ),
    *DECLARE,
]
RUN = [
    JSON,
    TIMEOUT,
    click.Option(["--quiet"], is_flag=True, help="Show only the answers that are not as expected."),
    MODELS,
    click.Option(["--fewest-units"], is_flag=True, help="Give witnesses with provably the fewest units."),
    click.Option(["--stats"], is_flag=True, help="Show what each engine did."),
    click.Option(["--without"], multiple=True, metavar="ENGINE", help="Switch one off; may be repeated."),
    click.Option(["--latex"], is_flag=True, help="Print formulas and witnesses as LaTeX."),
    click.Option(["--report"], type=FILE, metavar="FILE.html", help="Write one self-contained web page."),
    PLOT,
    click.Option(["--certificates"], type=FOLDER, metavar="DIR", help="Write files for `pch verify`."),
    click.Option(["--smtlib"], type=FOLDER, metavar="DIR", help="Write the solver's encodings as SMT-LIB."),
    click.Option(["--draw"], type=FOLDER, metavar="DIR", help="Write the pictures of graphs."),
    click.Option(
        ["--format", "drawing_format"],
        type=click.Choice(["svg", "dot", "tikz"]),
        default="svg",
        show_default=True,
        help="For --draw.",
    ),
]


def question_text(words: Sequence[str]) -> str:
    """The words that no option took, unless one of them is a mistyped option."""
    for word in words:
        if mistyped := re.fullmatch(r"(--[a-z][a-z-]+)(=.*)?", word, re.DOTALL):
            context = click.get_current_context()
            known = [
                name for option in context.command.params for name in option.opts if name.startswith("--")
            ]
            raise click.NoSuchOption(mistyped[1], possibilities=known, ctx=context)
    return " ".join(words)


def declarations(var: Sequence[str], treatment: str | None, declare: Sequence[str]) -> list[str]:
    return [
        *(f"var {domain}" for domain in var),
        *([f"treatment {treatment}"] if treatment else []),
        *declare,
    ]
