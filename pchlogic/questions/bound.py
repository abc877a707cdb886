"""`bound`: the least and the greatest value of a term over the models of a theory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic import budget
from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.descent import Descent
from pchlogic.engines.prover.search import Decision, Search
from pchlogic.engines.tasks import NotApplicable, Task, finish, gather
from pchlogic.models.question import Bound, Question
from pchlogic.models.scm import Model, Real
from pchlogic.questions.answers import Answer, Interval, Options, Tabulation
from pchlogic.questions.evidence.obligations import beyond, conditions_of, facing, instances
from pchlogic.questions.evidence.proofs import (
    checked,
    evidence,
    example,
    explaining,
    inconsistency,
    presupposed,
)
from pchlogic.syntax.enclosure import enclosure
from pchlogic.syntax.ground import bindings, free_symbols
from pchlogic.syntax.tree import Formula, Term, conjunction, number

_WEAKEST_FIRST = ("solver", "algorithm", "certificate")


def answer_bound(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, Bound)
    theory, term = question.theory, question.command.term
    search, conditions = Search(theory), conditions_of(theory, term)
    terms = instances(term, theory)
    with explaining(search):
        some = example(search, conjunction(conditions), _low_model(search, conditions, terms[0]))
    if not isinstance(some, Witness):
        return inconsistency(theory, conditions, some)
    listed = presupposed(theory, conjunction(conditions))
    rows = []
    for n, instance in enumerate(terms):
        with budget.within(budget.remaining() / (len(terms) - n)):
            rows.append(_interval(search, conditions, instance, some.model, listed, options))
    if not free_symbols(term):
        return rows[0]
    return Tabulation(
        verdict="sharp" if all(row.verdict == "sharp" for row in rows) else "outer",
        evidence=min((row.evidence for row in rows), key=_WEAKEST_FIRST.index),
        provisos=listed,
        rows=tuple(zip(bindings(term, theory.domains), rows, strict=True)),
    )


def _low_model(search: Search, conditions: Sequence[Formula], term: Term) -> Task[Decision]:
    """A first model that is already a step of the descent, so that its linear program is not wasted."""
    highest = enclosure(term, search.theory.domains)[1]
    if isinstance(highest, Fraction):
        ceiling = number(highest + 1)
        found = yield from search.task(beyond(conditions, ceiling, ">", term), ceiling)
        if isinstance(found, Witness):
            return found
    raise NotApplicable


def _interval(
    search: Search,
    conditions: Sequence[Formula],
    term: Term,
    model: Model,
    listed: tuple[Formula, ...],
    options: Options,
) -> Interval:
    low, high = ends = [Descent(search, conditions, facing(term, side), model) for side in (0, 1)]

    def report() -> None:
        if options.progress is not None:
            outer = (-math.inf if end.floor is None else float(end.floor) for end in ends)
            options.progress((next(outer), -next(outer)), (float(low.reached), -float(high.reached)))

    try:
        with suppress(budget.GaveUp):
            finish(gather([end.run(report) for end in ends], lambda *_: False))
    except KeyboardInterrupt:
        raise budget.Interrupted(_so_far(low, high, listed)) from None
    return _so_far(low, high, listed)


def _so_far(low: Descent, high: Descent, listed: tuple[Formula, ...]) -> Interval:
    sharp = low.sharp and high.sharp
    proofs = {
        f"{name}{suffix}": proof
        for name, end in (("lower", low), ("upper", high))
        for suffix, proof in (("", end.proof), ("_open", end.openness))
        if proof is not None and end.floor is not None
    }
    by_intervals = any(end.proof is None and end.floor is not None for end in (low, high)) or not proofs
    rests_on = evidence(*proofs.values())
    return Interval(
        verdict="sharp" if sharp else "outer",
        evidence="algorithm" if by_intervals and rests_on == "certificate" else rests_on,
        certificate=None if by_intervals else checked(**proofs),
        lower=low.floor,
        upper=_negated(high.floor),
        attained=(low.attained, high.attained),
        inner=None if low.attained and high.attained else (low.reached, -high.reached),
        models=(replace(low.model, name="Lower"), replace(high.model, name="Upper")),
        provisos=listed,
    )


def _negated(value: Real | None) -> Real | None:
    return None if value is None else -value
