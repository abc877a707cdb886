"""`check` and `find` in a theory."""

from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.search import Search
from pchlogic.engines.witnesses.tidying import tidied
from pchlogic.kernel.formulas import provisos
from pchlogic.models.question import Check, Find, Question
from pchlogic.questions.answers import Answer, Line, Options
from pchlogic.questions.evidence.obligations import claim_is
from pchlogic.questions.evidence.proofs import (
    checked,
    evidence,
    example,
    explaining,
    inconsistency,
    needs,
    presupposed,
)
from pchlogic.questions.evidence.reasons import chain
from pchlogic.syntax.ground import closure
from pchlogic.syntax.tree import Formula, conjunction


def answer_find(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, Find)
    theory, search = question.theory, Search(question.theory)
    claim = closure(question.command.formula, theory.domains)
    listed = presupposed(theory, claim)
    with explaining(search):
        found = search.decide(goal := claim_is(claim, True))
    if isinstance(found, Witness):
        return _witnessed("sat", search, goal, found, listed, options)
    return Answer(
        verdict="unsat",
        evidence=evidence(found),
        certificate=checked(none=found),
        provisos=listed,
        explanation=tuple(chain(found)),
    )


def answer_check(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, Check)
    theory, search = question.theory, Search(question.theory)
    claim = closure(question.command.formula, theory.domains)
    listed = presupposed(theory, claim)
    with explaining(search):
        found = search.decide(goal := claim_is(claim, False))
        if isinstance(found, Witness):
            return _witnessed("invalid", search, goal, found, listed, options)
        some = example(search, conjunction(provisos(claim)))
    if not isinstance(some, Witness):
        return inconsistency(theory, provisos(claim), some)
    proof = checked(none=found)
    return Answer(
        verdict="valid",
        evidence=evidence(found),
        certificate=proof and {**proof, "example": some.model},
        provisos=listed,
        explanation=tuple(needs(theory, goal, found)),
    )


def _witnessed(
    verdict: str, search: Search, goal: Formula, found: Witness, listed: tuple[Formula, ...], options: Options
) -> Answer:
    model = tidied(found.model, lambda other: search.admits(other, goal))
    explanation: tuple[Line, ...] = ()
    if options.fewest_units:
        from pchlogic.engines.witnesses.fewest import fewest  # brings in numpy

        least = fewest(search, goal, model)
        model, explanation = least.model, ((least.summary,),)
    return Answer(
        verdict=verdict, evidence="witness", models=(model,), provisos=listed, explanation=explanation
    )
