"""The commands that answer no question themselves: `verify`, `examples` and `repl`."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from pchlogic.kernel.rejection import Rejected
from pchlogic.questions.dispatch import Status
from pchlogic.syntax.phrases import counted
from pchlogic.views import files
from pchlogic.views.cli import console, flags
from pchlogic.views.terminal import printable

_REPROVED = ", by proving the claim again, since the file is of format 1"


@click.command(params=[click.Argument(["paths"], nargs=-1, required=True), flags.JSON, flags.TIMEOUT])
@click.option("--quiet", is_flag=True, help="Name only the files that are rejected.")
def verify(paths: Sequence[str], as_json: bool, quiet: bool, timeout: float) -> Status:
    """Check certificates, in files or folders, and print the claim and the verdict of each.

    The exit status is 0 if all are accepted, and 1 if not.
    """
    from pchlogic.questions.evidence import certificates

    rows: list[dict[str, object]] = []
    for path in files.under(paths, "*.json"):
        try:
            shown = certificates.verify(Path(path), timeout)
        except Rejected as cause:
            rows.append({"file": path, "ok": False, "cause": str(cause)})
            lines = [f"{path}: REJECTED: {cause}"]
        else:
            rows.append({"file": path, "ok": True, "cause": None, **asdict(shown)})
            # A row without a result keeps its place, so that the others are not taken for it.
            results = "; ".join(", ".join(row) or "-" for row in shown.results if any(shown.results))
            lines = [f"{path}: accepted{_REPROVED if shown.reproved else ''}"]
            lines += (f"  {line}" for line in shown.problem.splitlines())
            lines.append(f"  verdict: {shown.verdict}" + f": {results}" * bool(results))
        if not as_json and not (quiet and rows[-1]["ok"]):
            console.say("\n".join(map(printable, lines)))
    rejected = sum(not row["ok"] for row in rows)
    if as_json:
        console.say(json.dumps({"results": rows}))
    elif len(rows) > 1:
        console.say(f"{counted(len(rows), 'certificate')}: {rejected or 'none'} rejected.")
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
