"""The hierarchy theorem by sampling: how often the layers of a random model collapse."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.question import Generic, Question
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import Result, ask
from pchlogic.questions.studies.parallel import Workers, parallel_map
from pchlogic.questions.studies.sampling import Prior, Sample, decide, width
from pchlogic.syntax.tree import Collapses, Term, negation

_PROVED = 64  # joint values, up to which the theorem is proved beside the samples


@dataclass(frozen=True)
class Census:
    """`samples` is less than `requested` if the sampling was interrupted."""

    prior: Prior
    seed: int
    requested: int
    samples: int
    l2_to_l1: int
    l3_to_l2: int
    counterfactual: Term | None = None
    # Of the range that L2 leaves to it; None where that was not found.
    widths: tuple[Fraction | None, ...] = ()
    undecided: tuple[int, int] = (0, 0)  # samples, for each of the two collapses
    theorem: Result | None = None  # of `check generic not collapses(L3, L2)`, which the samples illustrate


def census(
    prior: Prior, *, samples: int, seed: int, widths: bool, timeout: float, workers: Workers
) -> Census:
    """On Ctrl-C, `budget.Interrupted` carries the census of the samples that were finished."""
    if not 1 <= samples <= limits.SAMPLES:
        raise InputError(f"the number of samples must lie between 1 and the limit of {limits.SAMPLES:,}")
    term = prior.counterfactual if widths else None
    theorem = None
    if prior.values**prior.variables <= _PROVED:
        claim = Generic(negation(Collapses(3, 2)))
        theorem = ask(Question(claim, prior.theory), Options(timeout=timeout))

    def counted(rows: Sequence[tuple[Sample, Fraction | None]]) -> Census:
        lower, higher = [row.l2_to_l1 for row, _ in rows], [row.l3_to_l2 for row, _ in rows]
        hits, undecided = (lower.count(True), higher.count(True)), (lower.count(None), higher.count(None))
        lengths = tuple(length for _, length in rows) if widths else ()
        return Census(prior, seed, samples, len(rows), *hits, term, lengths, undecided, theorem)

    try:
        return counted(
            parallel_map(functools.partial(_draw, prior, seed, widths, timeout), range(samples), workers)
        )
    except budget.Interrupted as stop:
        raise budget.Interrupted(counted(stop.finished)) from None


def _draw(
    prior: Prior, seed: int, widths: bool, timeout: float, index: int
) -> tuple[Sample, Fraction | None]:
    return decide(prior, seed, index, timeout), width(prior, seed, index, timeout) if widths else None
