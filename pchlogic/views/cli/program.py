"""All the commands as one program. Bad input ends in a message and a status, never in a traceback."""

import io
import json
import sys
from collections.abc import Sequence

import click

from pchlogic.errors import InputError
from pchlogic.questions.dispatch import Status
from pchlogic.views.cli import asking, studies, tools
from pchlogic.views.cli.console import complain, say


@click.group(commands=[*asking.COMMANDS, *studies.COMMANDS, *tools.COMMANDS])
@click.version_option(package_name="pchlogic", message="pchlogic %(version)s")
def pch() -> None:
    """An exact logic checker for Pearl's Causal Hierarchy.

    \b
      pch check 'P(y | do(x)) = P(y | x)' --graph 'X -> Y, X <-> Y'
      pch examples example_07 | pch run -

    Exit status: 0 all as expected, 1 an expectation failed, 2 bad input, 3 an `unknown`, 130 Ctrl-C.
    """


def execute(arguments: Sequence[str]) -> Status:
    # Commands have no short options, so that no formula that begins with a minus is taken for one.
    words = ["--help" if word == "-h" else word for word in arguments]
    if words and words[0].endswith(".pch"):
        words.insert(0, "run")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.set_int_max_str_digits(100_000)  # the numbers in a certificate may be long
    failure: dict[str, object]
    try:
        return Status(pch.main(words or ["--help"], "pch", standalone_mode=False) or Status.OK)
    except click.ClickException as error:
        error.show()
        status, failure = Status.BAD_INPUT, {"errors": [{"cause": error.format_message()}]}
    except InputError as error:
        from pchlogic.views.records import error_record

        complain(str(error))
        status, failure = Status.BAD_INPUT, {"errors": [error_record(error)]}
    except click.Abort:
        status, failure = Status.INTERRUPTED, {"interrupted": True}
    if "--json" in words:
        say(json.dumps({"results": [], **failure}))
    return status
