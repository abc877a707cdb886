"""The one place where a user's file becomes text."""

from pathlib import Path

from pchlogic import limits
from pchlogic.errors import InputError


def read_text(path: Path, most: int = limits.FILE_LENGTH) -> str:
    """UTF-8, with or without a byte-order mark, and with any kind of line end."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if len(text) > most:
        raise InputError(f"{path} passes the limit of {most:,} characters")
    return text
