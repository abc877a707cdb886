"""What an answer rests on, where it is put together from others."""

from collections.abc import Iterable

from pchlogic.questions.answers import Evidence

_WEAKEST_FIRST = ("statistical", "solver", "algorithm", "evaluation", "witness", "certificate")


def weakest_of(evidence: Iterable[Evidence | None]) -> Evidence | None:
    return min(filter(None, evidence), key=_WEAKEST_FIRST.index, default=None)


def by_algorithm(*evidence: Evidence | None) -> Evidence:
    """For a step that the kernel does not check, from answers that rest on this evidence."""
    return "solver" if "solver" in evidence else "algorithm"
