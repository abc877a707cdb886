"""How the kernel says no, and how it keeps others from saying yes in its name."""

from typing import Any, NoReturn, Self, TypeVar

S = TypeVar("S", bound="Sealed")


class Rejected(ValueError):
    """The evidence does not show the claim, or one of them is malformed."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Rejected(cause)


class Sealed:
    """A result that only the kernel's checks make. It cannot be constructed, copied or altered."""

    def __new__(cls, *_: object, **__: object) -> Self:
        raise TypeError(f"only the kernel makes a {cls.__name__}")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be altered")


def _seal(kind: type[S], **fields: Any) -> S:
    made = object.__new__(kind)
    made.__dict__.update(fields)
    return made
