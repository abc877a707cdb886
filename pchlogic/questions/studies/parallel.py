"""One parallel map, for this machine's cores or a Dask cluster.

Results come back in the order of the tasks, so nothing depends on how many workers there were.
"""

import concurrent.futures
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from pchlogic.errors import InputError
from pchlogic.kernel import budget

Task = TypeVar("Task")
Value = TypeVar("Value")

_SECONDS_ALONE = 0.3  # about what it costs to start workers, so a short job starts none
_SECONDS_A_BATCH = 0.2  # long beside the cost of sending a batch, and little to lose on Ctrl-C
_SECONDS_A_LOOK = 0.2  # between a worker's looks at whether its parent is still there
_SECONDS_IDLE = 10  # after which a worker ends, also on Windows, where it cannot see its parent go
_SECONDS_TO_CONNECT = 10
_QUIET = "ignore:resource_tracker"  # it frees the semaphores of a parent that was killed, and need not say so


@dataclass(frozen=True, kw_only=True)
class Workers:
    """`jobs` processes (one a core by default), or the Dask scheduler at an address."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Callable[[int, int], None] | None = None  # called with the tasks done, and their total


def parallel_map(function: Callable[[Task], Value], tasks: Sequence[Task], workers: Workers) -> list[Value]:
    """On Ctrl-C, `budget.Interrupted` carries the list of the values that were finished."""
    finished: dict[int, Value] = {}

    def keep(first: int, values: Sequence[Value]) -> None:
        finished.update(enumerate(values, first))
        if workers.progress is not None:
            workers.progress(len(finished), len(tasks))

    try:
        start = time.monotonic()
        while workers.scheduler is None and len(finished) < len(tasks):
            if workers.jobs != 1 and time.monotonic() - start > _SECONDS_ALONE:
                break
            keep(len(finished), [function(tasks[len(finished)])])
        if len(finished) < len(tasks):
            with _cluster(workers.scheduler) if workers.scheduler else _cores(workers.jobs) as (pool, count):
                _share(pool, count, function, tasks, len(finished), keep)
    except KeyboardInterrupt:
        raise budget.Interrupted([finished[index] for index in sorted(finished)]) from None
    return [finished[index] for index in range(len(tasks))]


def _share(
    pool: concurrent.futures.Executor,
    count: int,
    function: Callable[[Task], Value],
    tasks: Sequence[Task],
    first: int,
    keep: Callable[[int, Sequence[Value]], None],
) -> None:
    """Keep two batches in hand for each worker, sized by how long the last one took."""
    waiting = deque([range(first, len(tasks))])
    running: dict[concurrent.futures.Future[tuple[list[Value], float]], range] = {}
    size = 1
    while waiting or running:
        while waiting and len(running) < 2 * count:
            stretch = waiting.popleft()
            batch, rest = stretch[:size], stretch[size:]
            waiting.extendleft([rest] if rest else [])
            running[pool.submit(_work, function, [tasks[index] for index in batch])] = batch
        for future in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
            batch = running.pop(future)
            values, seconds = future.result()
            keep(batch.start, values)
            waiting.extendleft([rest] if (rest := batch[len(values) :]) else [])
            size = max(1, min(4 * len(values), int(len(values) * _SECONDS_A_BATCH / max(seconds, 1e-6))))


def _work(function: Callable[[Task], Value], batch: Sequence[Task]) -> tuple[list[Value], float]:
    """Do a batch, or its first part if it turns out to be slow."""
    start = time.monotonic()
    values = []
    for task in batch:
        values.append(function(task))
        if time.monotonic() - start > 4 * _SECONDS_A_BATCH:
            break
    return values, time.monotonic() - start


@contextmanager
def _cores(jobs: int | None) -> Iterator[tuple[concurrent.futures.Executor, int]]:
    import loky  # unlike the standard library's pools, it needs no main guard and can kill its workers

    count = jobs or loky.cpu_count()
    with ExitStack() as stack:
        sys.warnoptions.append(_QUIET)  # which the processes that start from now on inherit
        stack.callback(sys.warnoptions.remove, _QUIET)
        pool = loky.ProcessPoolExecutor(
            count, timeout=_SECONDS_IDLE, initializer=_serve, initargs=(os.getpid(),)
        )
        stack.callback(pool.shutdown, kill_workers=True)
        yield pool, count


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does: one that is killed cannot stop its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_A_LOOK)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[tuple[concurrent.futures.Executor, int]]:
    try:
        import distributed
    except ImportError:
        raise InputError("a scheduler needs Dask: install pchlogic with its `cluster` extra") from None
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:  # closing it cancels the tasks that are left
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
