"""Taking turns. A task is a generator that pauses when it is stuck, so no hard case starves an easy one."""

import heapq
import itertools
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias, TypeVar

from pchlogic import budget

T = TypeVar("T")
Task: TypeAlias = Generator[None, None, T]

LONGEST_TURN = 0.25  # seconds that a run of easy cases may keep other tasks waiting
GROWTH = 3  # of a time slice from one attempt to the next, so that restarts waste at most a half


class NotApplicable(budget.GaveUp):
    """A task bows out, and leaves the reason for an `unknown` to the others."""

    def __init__(self) -> None:
        super().__init__("no method applies")


def finish(task: Task[T]) -> T:
    while True:
        try:
            next(task)
        except StopIteration as stop:
            result: T = stop.value
            return result


def sliced(work: Callable[[], T | None], seconds: float) -> T | None:
    """The result, or None if it takes longer than that."""
    try:
        with budget.within(seconds):
            return work()
    except budget.OutOfTime:
        budget.tick()
        return None


def patiently(work: Callable[[int], T | None], seconds: float) -> Task[T]:
    """Try with more effort and more time, until there is a result."""
    for effort in itertools.count():
        result = sliced(partial(work, effort), seconds * GROWTH ** min(effort, 20))
        if result is not None:
            return result
        yield
    raise AssertionError


def for_a_while(task: Task[object], seconds: float) -> Task[bool]:
    """Whether the task finishes in about that long; if not, it can be taken up again."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        try:
            next(task)
        except StopIteration:
            return True
        except budget.GaveUp:
            budget.tick()
            break
        yield
    return False


def race(tasks: Sequence[Task[T]], handicaps: Sequence[float] = ()) -> Task[T]:
    """The result of the first task to finish. A handicap multiplies the time that a task is charged."""
    for event in _turns(tasks, handicaps):
        if event is not None:
            return event[1]
        yield
    raise NotApplicable


def seconded(task: Task[T], other: Task[T], seconds: float, handicap: float) -> Task[T]:
    """A race that the other task joins only once the first has had about that long, or has given up."""
    while seconds > 0:
        start = time.monotonic()
        try:
            next(task)
        except StopIteration as stop:
            result: T = stop.value
            return result
        except budget.GaveUp as failure:
            with suppress(budget.GaveUp):
                return (yield from other)
            budget.tick()
            raise failure
        seconds -= time.monotonic() - start
        yield
    return (yield from race([task, other], [1, handicap]))


def gather(tasks: Sequence[Task[T]], decisive: Callable[[int, T], bool]) -> Task[T | list[T]]:
    """The first decisive result, or else all the results in order."""
    results: dict[int, T] = {}
    pause = time.monotonic() + LONGEST_TURN
    for event in _turns(tasks, ()):
        if event is not None:
            if decisive(*event):
                return event[1]
            results[event[0]] = event[1]
        if event is None or (time.monotonic() > pause and len(results) < len(tasks)):
            yield
            pause = time.monotonic() + LONGEST_TURN
    return [results[n] for n in range(len(tasks))]


def _turns(tasks: Sequence[Task[T]], handicaps: Sequence[float]) -> Iterator[tuple[int, T] | None]:
    """Run whichever task has had least time; None for a pause. Ends by raising if any task gave up."""
    queue = [(0.0, n) for n in range(len(tasks))]
    failures: list[tuple[bool, int, budget.GaveUp]] = []
    while queue:
        budget.tick()
        spent, n = heapq.heappop(queue)
        start = time.monotonic()
        try:
            next(tasks[n])
        except StopIteration as stop:
            yield n, stop.value
        except OverflowError:
            failures.append((False, n, budget.TooLarge("its numbers are too long for a search in floats")))
        except budget.GaveUp as failure:
            budget.tick()
            failures.append((isinstance(failure, NotApplicable), n, failure))
        else:
            charge = (time.monotonic() - start) * (handicaps[n] if handicaps else 1)
            heapq.heappush(queue, (spent + charge, n))
            yield None
    if failures:
        raise min(failures)[2]
