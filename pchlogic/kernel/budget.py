"""Counted work. Long loops call `tick`, and every choice between methods is made by the count of steps.

A step stands for about a microsecond of work, but the count is the same on every machine. The clock decides
nothing: it only ends a question.
"""

import math
import threading
import time
from contextvars import ContextVar
from typing import Any

ROUND = 25  # steps, for one round of a loop that does not weigh its work


class GaveUp(Exception):
    """No conclusion was reached; the message says why, in words for the user."""


class OutOfTime(GaveUp):
    pass


class OutOfSteps(OutOfTime):
    """One attempt has used up what it was allowed; the question may go on."""


class TooLarge(GaveUp):
    pass


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, passed on with whatever was finished by then: a handler raises it with its `Answer` so far."""

    def __init__(self, finished: Any) -> None:
        super().__init__()
        self.finished = finished


class _Count(threading.local):
    steps = 0


_count = _Count()
_ends: ContextVar[tuple[float, float]] = ContextVar("deadline and last step", default=(math.inf, math.inf))


def tick(steps: int = ROUND) -> None:
    """Count some work, and raise if the time or the steps have run out. `tick(0)` only looks."""
    _count.steps = total = _count.steps + steps
    deadline, last = _ends.get()
    if time.monotonic() > deadline:
        raise OutOfTime("the time-out was reached")
    if total > last:
        raise OutOfSteps("it takes more work than is set aside for it")


def fit(size: int, most: int, what: str) -> None:
    """Give up, before memory runs out, on more than `most` of `what` (a plural). Counts as one `tick()`."""
    tick()
    if size > most:
        raise TooLarge(f"this needs more than {most:,} {what}")


def spent() -> int:
    """The steps of this thread so far. Only differences mean anything."""
    return _count.steps


def steps_left() -> float:
    return _ends.get()[1] - _count.steps


def remaining() -> float:
    """Seconds until the time-out: for stopping a library or a process, never for sharing out work."""
    return _ends.get()[0] - time.monotonic()


class within:
    """Tighten the deadline or the allowance of steps for a block, which must not hold a `yield`.

    This is no generator, because one that is interrupted cleans up when it is collected, in a later question.
    """

    def __init__(self, seconds: float = math.inf, *, steps: float = math.inf) -> None:
        self._seconds, self._steps = seconds, steps

    def __enter__(self) -> None:
        deadline, last = self._outer = _ends.get()
        _ends.set((min(deadline, time.monotonic() + self._seconds), min(last, _count.steps + self._steps)))

    def __exit__(self, *_: object) -> None:
        _ends.set(self._outer)


class uncounted(within):
    """A block whose steps are neither counted nor limited. The deadline still holds."""

    def __enter__(self) -> None:
        self._outer, self._start = _ends.get(), _count.steps
        _ends.set((self._outer[0], math.inf))

    def __exit__(self, *_: object) -> None:
        _count.steps = self._start
        _ends.set(self._outer)
