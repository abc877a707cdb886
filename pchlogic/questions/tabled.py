"""Answers from `engines/margins.py`: the first bounds on any term, and what a Bayesian network settles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from pchlogic import limits
from pchlogic.engines.margins import Range, margins_of
from pchlogic.engines.networks.tables import cells, is_table
from pchlogic.engines.networks.witness import extended
from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.engines.prover.search import Decision
from pchlogic.kernel import budget, claims
from pchlogic.kernel.core import Every, Formula, Term, provisos
from pchlogic.models import reals
from pchlogic.models.elaboration import core_formula
from pchlogic.models.question import Check, Find, Question
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Data, Theory
from pchlogic.questions import check
from pchlogic.questions.answers import Answer, Inconsistent, Interval, Line, Options, Verdict
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.proofs import brief, presupposed
from pchlogic.syntax.ground import closure
from pchlogic.syntax.text import text

_FOR_A_PROOF = 1_000_000  # steps
_SMALL_NETWORK = 100  # probabilities

NO_MODEL: Line = ("No model of the theory has been found, so it may have none.",)


def proof_steps(theory: Theory) -> int:
    """What the prover may spend on models and a certificate for an answer that is already known.

    A Bayesian network is its own witness, and so gets others only if it is small.
    """
    diagram = theory.structure
    network = diagram is not None and all(is_table(data, diagram) for data in margins_of(theory).data)
    return _FOR_A_PROOF if cells(theory) <= (_SMALL_NETWORK if network else limits.NETWORK_CELLS) else 0


class Floor(NamedTuple):
    """No model gives the term less than `value`. None is minus infinity."""

    value: Real | None
    proof: Decision | None = None


def highest(floors: Iterable[Floor]) -> Floor:
    """Of equal ones, the first that has a proof."""
    best = Floor(None)
    for floor in floors:
        if floor.value is not None:
            gain = 1 if best.value is None else reals.sign(floor.value - best.value)
            if gain > 0 or (gain == 0 and best.proof is None):
                best = floor
    return best


def _terms(question: Question) -> list[Term]:
    return [row.term for row in problems(question) if isinstance(row, claims.Bound)]


def says_nothing(question: Question, rows: Sequence[Interval]) -> bool:
    """Whether the rows show neither that there is a model, nor more than the form of the term does."""
    ranges = (map(finite, enclosure(term, question.theory.domains)) for term in _terms(question))
    return all(
        NO_MODEL in row.explanation and (row.lower, row.upper) == tuple(ends)
        for row, ends in zip(rows, ranges, strict=True)
    )


def finite(end: Fraction | float) -> Fraction | None:
    return None if isinstance(end, float) else Fraction(end)


def first_bounds(question: Question) -> Sequence[Interval] | Inconsistent:
    """An interval for each row of a `bound`, if the theory has data."""
    theory = question.theory
    if not theory.says(Data) or theory.members:
        return []
    terms = _terms(question)
    margins, conditions = margins_of(theory), provisos(*terms)
    possible = margins.evident and margins.truth(Every(conditions))
    if margins.evident and possible is False:
        return _conflict(theory, conditions)
    listed, ranges = presupposed(theory, *terms), list(map(margins.range, terms))

    def interval(found: Range) -> Interval:
        return Interval(
            verdict=Verdict.SHARP if possible and found.sharp else Verdict.OUTER,
            evidence="algorithm",
            lower=finite(found.low),
            upper=finite(found.high),
            provisos=listed,
            explanation=() if possible else (NO_MODEL,),
        )

    # Ends that cross show that the data conflict, and the prover says which.
    return list(map(interval, ranges)) if all(each.low <= each.high for each in ranges) else []


def answer_claim(question: Question, options: Options) -> Answer:
    """`check` or `find`, by the tables where they settle it."""
    search = check.answer_check if isinstance(question.command, Check) else check.answer_find
    if (known := _settled(question)) is None:
        return search(question, options)
    with suppress(budget.GaveUp), budget.within(steps=proof_steps(question.theory)):
        return search(question, options)
    return known


def _settled(question: Question) -> Answer | None:
    theory, command = question.theory, question.command
    assert isinstance(command, Check | Find)
    if (
        not theory.says(Data)
        or theory.members
        or not (margins := margins_of(theory)).evident
        or margins.tables is None
    ):
        return None
    claim = core_formula(closure(command.formula, theory.domains))
    defined, listed = margins.truth(Every(provisos(claim))), presupposed(theory, claim)
    if defined is False and isinstance(command, Check):
        return _conflict(theory, provisos(claim))
    if (truth := defined and margins.truth(claim)) is None:
        return None
    if truth == isinstance(command, Check):
        return Answer(
            verdict=Verdict.VALID if truth else Verdict.UNSAT, evidence="algorithm", provisos=listed
        )
    verdict = Verdict.SAT if truth else Verdict.INVALID
    with suppress(budget.GaveUp):
        if cells(theory) <= limits.NETWORK_CELLS:
            model = extended(Model("Witness", {}, (), {}), margins.tables)
            return Answer(verdict=verdict, evidence="witness", models=(model,), provisos=listed)
    why = f"It is {'true' if truth else 'false'} in every model; the tables are too large to write one out."
    return Answer(verdict=verdict, evidence="algorithm", provisos=listed, explanation=((why,),))


def _conflict(theory: Theory, conditions: Sequence[Formula]) -> Inconsistent:
    broken = next(each for each in conditions if margins_of(theory).truth(each) is False)
    return Inconsistent(
        conflict=(*map(brief, theory.assumptions), f"proviso {text(quoted(broken))}"),
        evidence="algorithm",
        explanation=(("It was not shown that no fewer statements conflict.",),),
    )
