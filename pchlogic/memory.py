"""Caches that outlive a question, and so must not change its count of steps; and the garbage collector."""

import functools
import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pchlogic.kernel import budget

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_ENTRIES = 4096
_OBJECTS = 100_000  # made between two runs of the garbage collector


def uncounted(function: Callable[[K], T]) -> Callable[[K], T]:
    """Remember its results. Its work is not counted, since an earlier question may have done it."""

    @functools.lru_cache(maxsize=_ENTRIES)
    @functools.wraps(function)
    def remembered(argument: K) -> T:
        with budget.uncounted():
            return function(argument)

    return remembered


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Trees and exact numbers are many objects and few cycles. Sweeping them can take half of the time."""
    young, *older = gc.get_threshold()
    if not 0 < young < _OBJECTS:  # switched off, or raised by another call, which will put it back
        yield
        return
    try:
        gc.set_threshold(_OBJECTS, *older)
        yield
    finally:
        gc.set_threshold(young, *older)
