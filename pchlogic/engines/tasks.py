"""The scheduler. A task is a generator that pauses when it is stuck, so no hard case starves an easy one.

The next turn goes to the task that has taken the fewest steps, and an engine that cannot pause is restarted
with a geometrically growing allowance. No clock is read, so the order of turns is the same on every machine.
"""

import heapq
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias, TypeVar

from pchlogic.engines.registry import ENGINES, working
from pchlogic.engines.registry import NotApplicable as NotApplicable
from pchlogic.kernel import budget

T = TypeVar("T")
Task: TypeAlias = Generator[None, None, T]

LONGEST_TURN = 250_000  # steps for which a run of easy cases may keep other tasks waiting
GROWTH = 3  # of an allowance from one attempt to the next, so that restarts waste at most a half


def finish(task: Task[T]) -> T:
    while True:
        try:
            next(task)
        except StopIteration as stop:
            result: T = stop.value
            return result


def attempt(engine: str, work: Callable[[], T | None], steps: float | None = None) -> T | None:
    """The result, or None if it takes more steps than these, which by default are the engine's own."""
    try:
        with working(engine) as record, budget.within(steps=steps or ENGINES[engine].steps):
            result = work()
    except budget.OutOfSteps:
        budget.tick(0)
        return None
    record.results += result is not None
    return result


def once(engine: str, work: Callable[[], T | None], steps: int | None = None) -> T | None:
    """One `attempt` that the question can do without: None also where the engine gives up."""
    with suppress(budget.GaveUp, OverflowError):
        return attempt(engine, work, steps)
    budget.tick(0)
    return None


def patiently(engine: str, work: Callable[[int], T | None], steps: int | None = None) -> Task[T]:
    """Attempts with more effort (0, 1, 2, ...) and more steps, until there is a result."""
    for effort in itertools.count():
        allowance = (steps or ENGINES[engine].steps) * GROWTH ** min(effort, 20)
        if (result := attempt(engine, partial(work, effort), allowance)) is not None:
            return result
        yield
    raise AssertionError


def retried(engine: str, work: Callable[[], T | None], steps: int) -> Task[T]:
    """Like `patiently`, for work whose None is final."""

    def final(_effort: int) -> T:
        if (result := work()) is None:
            raise NotApplicable
        return result

    return patiently(engine, final, steps)


def for_a_while(task: Task[object], steps: float) -> Task[bool]:
    """Whether the task finishes while about that many steps pass; if not, it can be taken up again."""
    end = budget.spent() + steps
    while budget.spent() < end:
        try:
            next(task)
        except StopIteration:
            return True
        except budget.GaveUp:
            budget.tick(0)
            break
        yield
    return False


def race(tasks: Sequence[Task[T]], handicaps: Sequence[float] = ()) -> Task[T]:
    """The result of the first task to finish. A handicap multiplies the steps that a task is charged."""
    for event in _turns(tasks, handicaps):
        if event is not None:
            return event[1]
        yield
    raise NotApplicable


def seconded(task: Task[T], other: Task[T], steps: int, handicap: float, lead: int = 0) -> Task[T]:
    """A race that the other task joins only once the first has taken that many steps, or has given up.

    The other then runs alone for `lead` steps.
    """
    while steps > 0:
        start = budget.spent()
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
        steps -= budget.spent() - start + 1
        yield
    if lead:
        return (yield from seconded(other, task, lead, 1 / handicap))
    return (yield from race([task, other], [1, handicap]))


def gather(tasks: Sequence[Task[T]], decisive: Callable[[int, T], bool]) -> Task[T | list[T]]:
    """The first decisive result, or else all the results in order."""
    results: dict[int, T] = {}
    pause = budget.spent() + LONGEST_TURN
    for event in _turns(tasks, ()):
        if event is not None:
            if decisive(*event):
                return event[1]
            results[event[0]] = event[1]
        if event is None or (budget.spent() > pause and len(results) < len(tasks)):
            yield
            pause = budget.spent() + LONGEST_TURN
    return [results[n] for n in range(len(tasks))]


def share(tasks: Sequence[Task[None]]) -> Task[None]:
    """Run them all: each in order for one long turn, so that few are open at once, and then evenly."""
    for _ in _turns(tasks, (), LONGEST_TURN):
        yield


def _turns(
    tasks: Sequence[Task[T]], handicaps: Sequence[float], start: int = 0
) -> Iterator[tuple[int, T] | None]:
    """Run whichever task has taken fewest steps; None for a pause. Ends by raising if any task gave up.

    Tasks that have taken fewer than `start` steps go in their order.
    """
    queue = [(0.0, n, 0.0) for n in range(len(tasks))]
    failures: list[tuple[bool, int, budget.GaveUp]] = []
    while queue:
        budget.tick()
        _, n, spent = heapq.heappop(queue)
        before = budget.spent()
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
            spent += (budget.spent() - before + budget.ROUND) * (handicaps[n] if handicaps else 1)
            heapq.heappush(queue, (spent if spent > start else 0, n, spent))
            yield None
    if failures:
        raise min(failures)[2]
