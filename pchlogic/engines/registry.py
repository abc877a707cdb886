"""The engines by name, and the ledger of what each one did for the question at hand.

An engine's work runs inside `working(name)`, which the scheduler in `tasks.py` sees to. That counts its
steps, and refuses an engine that has been switched off.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from pchlogic.kernel import budget


@dataclass(frozen=True)
class Engine:
    title: str  # as the reason for an `unknown` calls it
    steps: int  # for its first attempt; each later one gets `tasks.GROWTH` times as many


ENGINES = {
    "encoding": Engine("writing out the question", 100_000),
    "margins": Engine("the margins and tables of the data", 3_000_000),
    "normal-form": Engine("the polynomial normal form", 300_000),
    "random-models": Engine("random models", 1_000_000),
    "lp": Engine("linear programming", 2_000_000),
    "vertices": Engine("vertex enumeration", 2_000_000),
    "instruments": Engine("independences that are linear", 2_000_000),
    "local-elimination": Engine("elimination near the goal", 4_000_000),
    "elimination": Engine("elimination", 1_000_000),
    "substitution": Engine("changes of coordinates", 100_000),
    "squares": Engine("completing squares", 3_000_000),
    "numeric": Engine("numeric search", 1_000_000),
    "products": Engine("products of constraints", 500_000),
    "boxes": Engine("branch and bound", 300_000),
    "z3": Engine("Z3", 400_000),
    "inflation": Engine("inflation", 2_000_000),
    "small-latents": Engine("latents with few values", 1_500_000),
    "entropies": Engine("Shannon's inequalities", 120_000),
    "definitions": Engine("replacing probabilities by their definitions", 3_000_000),
    "tableau": Engine("proofs for every size", 600_000),
    "sizes": Engine("small domains", 200_000),
    "null-space": Engine("moves that the lower layer does not see", 1_000_000),
    "support": Engine("the responses that can have mass", 20_000_000),
    "identification": Engine("identification", 1_000_000),
}


class NotApplicable(budget.GaveUp):
    """A task bows out, and leaves the reason for an `unknown` to the others."""

    def __init__(self) -> None:
        super().__init__("no method applies")


@dataclass
class Work:
    """What one engine did. Its steps leave out those of the engines that it called."""

    engine: str
    attempts: int = 0
    results: int = 0
    steps: int = 0


@dataclass
class Ledger:
    without: Set[str] = frozenset()
    entries: dict[str, Work] = field(default_factory=dict)
    booked: int = 0  # the steps of all the entries


LEDGER: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def working(name: str) -> Iterator[Work]:
    """One attempt of an engine, in a block that holds no `yield`. The block adds to `results` itself."""
    ledger = LEDGER.get() or Ledger()
    if name in ledger.without:
        raise NotApplicable
    work = ledger.entries.setdefault(name, Work(name))
    work.attempts += 1
    unbooked = budget.spent() - ledger.booked
    try:
        yield work
    finally:
        own = budget.spent() - ledger.booked - unbooked
        work.steps += own
        ledger.booked += own


def tried() -> list[str]:
    """The titles of the engines that have worked on this question."""
    return [ENGINES[name].title for name in (LEDGER.get() or Ledger()).entries]
