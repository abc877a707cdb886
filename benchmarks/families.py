"""Many small questions at once: how many are decided, and how long the slowest takes, in CPU seconds."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

from benchmarks.harness import Row
from pchlogic.documents.loader import load
from pchlogic.questions.answers import Answer, Options
from pchlogic.questions.dispatch import ask

LIMIT = 10  # CPU seconds for a question


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    seconds: float

    @property
    def verdict(self) -> str:
        return self.answer.verdict if self.seconds <= LIMIT else "unknown"


@contextmanager
def cpu_clock() -> Iterator[None]:
    """Time-outs count this process's CPU seconds, so that the load does not change what is reached."""
    with mock.patch("time.monotonic", time.process_time), mock.patch("signal.setitimer"):
        yield


def outcome(text: str) -> Outcome:
    """The time-out goes by the wall clock, so it leaves room for a busy machine."""
    (question,) = load(text).questions
    start = time.process_time()
    answer = ask(question, Options(timeout=2 * LIMIT)).answer
    return Outcome(answer, time.process_time() - start)


def slowest(problem: str, outcomes: Sequence[Outcome], within: float | None, note: str = "") -> Row:
    """The time is that of the slowest question that was decided."""
    times = [each.seconds for each in outcomes if each.verdict != "unknown"]
    counts = ", ".join(
        f"{n} {verdict}" for verdict, n in Counter(each.verdict for each in outcomes).most_common()
    )
    summary = f"{counts}; median {statistics.median(times):.2g}; CPU seconds{note}"
    return Row(f"{problem}, the slowest of {len(outcomes)}", max(times), within=within, note=summary)
