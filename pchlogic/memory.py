"""Caches that outlive a question, and so must not change its count of steps."""

import functools
from collections.abc import Callable, Hashable
from typing import TypeVar

from pchlogic.kernel import budget

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_ENTRIES = 4096


def uncounted(function: Callable[[K], T]) -> Callable[[K], T]:
    """Remember its results. Its work is not counted, since an earlier question may have done it."""

    @functools.lru_cache(maxsize=_ENTRIES)
    @functools.wraps(function)
    def remembered(argument: K) -> T:
        with budget.uncounted():
            return function(argument)

    return remembered
