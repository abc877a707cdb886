"""Running `pch` in this process, which spares each test the start-up."""

import contextlib
import io
import json
from dataclasses import dataclass
from unittest import mock

from pchlogic.views.cli.program import execute


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def results(self):
        return self.json["results"]


def pch(*arguments, stdin: str = "") -> Outcome:
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")),
        mock.patch.dict("os.environ", COLUMNS="120"),
    ):
        status = execute([str(argument) for argument in arguments])
    return Outcome(int(status), out.getvalue(), err.getvalue())


def run(text: str, *options) -> Outcome:
    return pch("run", "-", *options, stdin=text)
