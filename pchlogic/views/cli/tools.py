"""The commands that answer no question themselves: `verify`, `examples` and `repl`."""

import json
import textwrap
from collections.abc import Sequence
from pathlib import Path

import click

from pchlogic.questions.dispatch import Status
from pchlogic.syntax.phrases import counted
from pchlogic.views import files
from pchlogic.views.cli import console, flags
from pchlogic.views.terminal import printable


@click.command(params=[click.Argument(["paths"], nargs=-1, required=True), flags.JSON])
@click.option("--quiet", is_flag=True, help="Name only the files that are rejected.")
def verify(paths: Sequence[str], as_json: bool, quiet: bool) -> Status:
    """Re-check certificates, in files or folders, with no solver.

    The exit status is 0 if all are accepted, and 1 if not.
    """
    from pchlogic.views.verification import rejection

    causes = {}
    for path in files.under(paths, "*.json"):
        causes[path] = cause = rejection(Path(path))
        if not as_json and (cause is not None or not quiet):
            console.say(printable(f"{path}: accepted" if cause is None else f"{path}: REJECTED: {cause}"))
    rejected = sum(cause is not None for cause in causes.values())
    if as_json:
        rows = [{"file": path, "ok": cause is None, "cause": cause} for path, cause in causes.items()]
        console.say(json.dumps({"results": rows}))
    elif len(causes) > 1:
        console.say(f"{counted(len(causes), 'certificate')}: {rejected or 'none'} rejected.")
    return Status.FAILED if rejected else Status.OK


@click.command()
@click.argument("name", required=False)
@click.option(
    "--path", "as_path", is_flag=True, help="Print where the example, or the library, is installed."
)
def examples(name: str | None, as_path: bool) -> None:
    """List the theorem library, or print one of its files."""
    from pchlogic.views import library

    if as_path:
        console.say(str(library.folder() if name is None else library.example(name).path))
    elif name is not None:
        console.say(library.example(name).text.removesuffix("\n"))
    else:
        entries = library.examples()
        width = max(len(entry.name) for entry in entries) + 2
        room = max(console.terminal().columns - width, 40)
        for entry in entries:
            console.say(f"{entry.name:{width}}{textwrap.shorten(entry.title, room, placeholder=' ...')}")


@click.command(params=[click.Argument(["paths"], nargs=-1), flags.VALUES, flags.TIMEOUT, flags.MODELS])
def repl(paths: Sequence[str], values: int | None, timeout: float, all_models: bool) -> None:
    """Answer as you type, after reading any files given."""
    from pchlogic.views.cli.repl import converse

    converse(paths, values, timeout, all_models)


COMMANDS = [verify, examples, repl]
