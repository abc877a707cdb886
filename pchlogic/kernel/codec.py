"""The kernel's values from JSON. Reading goes by the declared types, so nothing ill-typed gets in.

An instance of a class is `{"Class": [its fields in order]}`, and a mapping is a list of pairs.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
import types
import typing
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from . import budget
from .rejection import Rejected, require
from .rules import Fact


def parse(text: str | bytes) -> Any:
    """JSON in which no key is repeated, so that a reader and the kernel see the same thing."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(found := dict(pairs)) == len(pairs), "a key occurs twice in one JSON object")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (json.JSONDecodeError, UnicodeError) as error:
        raise Rejected(f"it is not JSON: {error}") from None


def record(data: Any, **kinds: Any) -> list[Any]:
    """The values of an object that has just these keys. A `list` or a `dict` is left for later."""
    keys = ", ".join(kinds)
    require(type(data) is dict and data.keys() == kinds.keys(), f"an object needs just the keys {keys}")
    return [data[key] if type(data[key]) is kind else read(data[key], kind) for key, kind in kinds.items()]


def read(data: Any, kind: Any, steps: Sequence[Fact] = ()) -> Any:
    """The value of this type that the data stand for."""
    budget.tick(2)
    origin, parts = _shape(kind)
    if origin is typing.Union:
        fitting = next((part for part in parts if _may_be(data, part)), None)
        require(fitting is not None, "something is not of a type that may stand there")
        return read(data, fitting, steps)
    require(_may_be(data, kind), f"something stands where a {getattr(origin, '__name__', 'word')} belongs")
    if origin is Fact:
        require(0 <= data < len(steps), "a step cites none before it")
        return steps[data]
    if isinstance(data, dict):
        (fields,) = data.values()
        return origin(*read(fields, _fields(origin), steps))
    if not isinstance(data, list):
        return origin(data) if isinstance(origin, enum.EnumType) else data
    if origin is Mapping:
        pairs = read(data, tuple[tuple[parts], ...], steps)  # type: ignore[valid-type]
        require(len(found := dict(pairs)) == len(pairs), "a key occurs twice")
        return found
    if origin is tuple and parts[-1:] != (...,):
        require(len(data) == len(parts), "a list has the wrong length")
        return tuple(read(item, part, steps) for item, part in zip(data, parts, strict=True))
    return (frozenset if origin is frozenset else tuple)(read(item, parts[0], steps) for item in data)


def _may_be(data: Any, kind: Any) -> bool:
    origin, parts = _shape(kind)
    match data:
        case list():
            return origin in (tuple, Sequence, Mapping, frozenset)
        case dict():
            named = list(data) == [getattr(origin, "__name__", None)]
            return named and (origin is Fraction or dataclasses.is_dataclass(origin))
        case str() if origin is typing.Literal or isinstance(origin, enum.EnumType):
            return data in (parts or list(kind))
    return origin is type(data) or (origin is Fact and type(data) is int)


@functools.cache
def _shape(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    origin = typing.get_origin(kind) or kind
    return typing.Union if origin is types.UnionType else origin, typing.get_args(kind)


@functools.cache
def _fields(kind: type) -> Any:
    hints = (int, int) if kind is Fraction else tuple(typing.get_type_hints(kind).values())
    return tuple[hints]  # type: ignore[valid-type]
