"""The files that commands read, and those that they write, which are replaced whole or not at all."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from pchlogic.errors import InputError


def write(path: str | os.PathLike[str], content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # such as /dev/stdout: not ours to replace
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def stem(file: str) -> str:
    """A source's name, fit to begin the name of an output file."""
    return re.sub(r"[^\w.-]+", "", Path(file).stem) or "question"


def under(paths: Iterable[str], pattern: str) -> Iterator[str]:
    """Each path, with a folder standing for the files below it that match, if there are any."""
    for path in paths:
        below = sorted(Path(path).rglob(pattern)) if os.path.isdir(path) else []
        yield from map(str, below) if below else [path]


def plot_format(path: Path) -> str:
    kind = path.suffix.removeprefix(".").lower()
    if kind not in ("png", "svg", "pdf", "eps", "jpg", "jpeg"):
        raise InputError(f"a plot is a .png, .svg, .pdf, .eps or .jpg file, and {path} is none of these")
    return kind
