"""Time and size budgets. Long loops call `tick`, so a hard question ends as `unknown`, and promptly."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class GaveUp(Exception):
    """No conclusion was reached; the message says why, in words for the user."""


class OutOfTime(GaveUp):
    pass


class TooLarge(GaveUp):
    pass


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, passed on with whatever was finished by then: a handler raises it with its `Answer` so far."""

    def __init__(self, finished: Any) -> None:
        super().__init__()
        self.finished = finished


def remaining() -> float:
    return _deadline.get() - time.monotonic()


def tick() -> None:
    if time.monotonic() > _deadline.get():
        raise OutOfTime("the time-out was reached")


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Tighten the deadline of this thread for the length of the block."""
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def fit(size: int, most: int, what: str) -> None:
    """Give up, before memory runs out, on more than `most` of `what` (a plural)."""
    tick()
    if size > most:
        raise TooLarge(f"this needs more than {most:,} {what}")
