"""The one place where a user's file becomes text."""

import gzip
import zlib
from pathlib import Path
from typing import BinaryIO

import webencodings

from pchlogic import limits
from pchlogic.errors import InputError

NOWHERE = Path("\0")  # the directory of a text that may name no file


def read_text(path: Path, most: int = limits.FILE_LENGTH, *, errors: str = "strict") -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return read_stream(file, str(path), most, errors=errors)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def read_stream(file: BinaryIO | gzip.GzipFile, name: str, most: int, *, errors: str = "strict") -> str:
    """UTF-8, or what a byte-order mark says, with any kind of line end. `errors` is as for `bytes.decode`."""
    data = file.read(most + 1)
    if len(data) > most:
        raise InputError(f"{name} passes the limit of {most:,} bytes")
    try:
        text: str = webencodings.decode(data, "utf-8", errors)[0]
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text; save it again as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
