"""Plurals and lists, as messages spell them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def alternatives(options: Sequence[str]) -> str:
    """Such as `a, b or c`."""
    return " or ".join(filter(None, [", ".join(options[:-1]), *options[-1:]]))
