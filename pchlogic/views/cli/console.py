"""Standard output and standard error."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pchlogic.errors import InputError
from pchlogic.questions.answers import Options
from pchlogic.views.terminal import Terminal, printable

_BAR = 40
_SECONDS_A_FRAME = 0.05


def terminal(all_models: bool = False) -> Terminal:
    watched = sys.stdout is not None and sys.stdout.isatty()
    colour = watched and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Terminal(
        shutil.get_terminal_size((Terminal.columns, 24)).columns,
        colour,
        None if all_models else "see --models",
    )


def say(words: str) -> None:
    """Print. Once the reader has gone, go on in silence: the files and the exit status are still wanted."""
    try:
        print(words, flush=True)
    except OSError as error:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot write the output: {error.strerror}") from None


def complain(words: str) -> None:
    print(printable(words), file=sys.stderr, flush=True)


def show_status(words: str) -> None:
    """Replace the passing line at the foot of a terminal; no words wipe it."""
    if sys.stderr.isatty():
        room = shutil.get_terminal_size().columns - 1
        print(f"\r\x1b[K{words[:room]}", end="", file=sys.stderr, flush=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    shown = 0.0

    def update(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > _SECONDS_A_FRAME:
            shown, filled = time.monotonic(), _BAR * done // total
            show_status(f"[{'#' * filled}{'.' * (_BAR - filled)}] {done:,} of {total:,}")

    try:
        yield update
    finally:
        show_status("")


def options(timeout: float, fewest_units: bool = False) -> Options:
    """With bounds that narrow visibly, where somebody is watching."""

    def narrowing(outer: tuple[float, float], inner: tuple[float, float]) -> None:
        show_status(
            f"  within [{outer[0]:.6g}, {outer[1]:.6g}], models reach [{inner[0]:.6g}, {inner[1]:.6g}]"
        )

    return Options(
        timeout=timeout, fewest_units=fewest_units, progress=narrowing if sys.stderr.isatty() else None
    )
