"""`check` and `find` in a theory."""

from dataclasses import replace

from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.search import Decision, Search
from pchlogic.engines.tasks import Task, finish, seconded
from pchlogic.engines.witnesses.tidying import tidied, unit_count
from pchlogic.kernel import claims
from pchlogic.kernel.core import Comparison, Every, Formula, Not, defined, denominators, provisos
from pchlogic.kernel.product import translated
from pchlogic.models.implied_diagram import for_claims
from pchlogic.models.question import Check, Find, Question
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Answer, Line, Options, Verdict
from pchlogic.questions.evidence.cases import in_words
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.proofs import (
    evidence,
    example,
    explaining,
    grounds,
    inconsistency,
    needs,
    presupposed,
    search_of,
)
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Expr

_BEFORE_A_RIVAL = 300_000  # steps


def answer_find(question: Question, options: Options) -> Answer:
    search, claim = _posed(question)
    listed = presupposed(question.theory, claim)
    with explaining(search):
        found = search.decide(goal := defined(claim))
    if isinstance(found, Witness):
        return _witnessed(Verdict.SAT, search, goal, found, listed, options)
    return Answer(
        verdict=Verdict.UNSAT,
        evidence=evidence(found),
        grounds=grounds(found),
        provisos=listed,
        explanation=tuple(in_words(found)),
    )


def answer_check(question: Question, options: Options, rival: Task[Answer] | None = None) -> Answer:
    """A `rival` joins a long search. It may prove the claim, but does not show that there is a model."""
    search, claim = _posed(question)
    listed = presupposed(question.theory, claim)
    with explaining(search):
        if question.theory.members and not question.theory.declared:
            # Of written models, a proviso is no condition but a part of the claim.
            for zero in (Comparison("=", each, 0) for each in denominators(claim)):
                if isinstance(at := search.decide(defined(zero)), Witness):
                    why = (("It divides by zero.",),)
                    return Answer(
                        verdict=Verdict.UNDEFINED, evidence="witness", models=(at.model,), explanation=why
                    )
            listed = ()
        task: Task[Decision | Answer] = search.task(goal := defined(Not(claim)))
        found = finish(seconded(task, rival, _BEFORE_A_RIVAL, 4) if rival else task)
        if isinstance(found, Witness):
            return _witnessed(Verdict.INVALID, search, goal, found, listed, options)
        some = example(search, Every(provisos(claim)))
    if not isinstance(some, Witness):
        return inconsistency(question.theory, provisos(claim), some)
    if isinstance(found, Answer):
        assert found.grounds is not None
        shown = replace(found.grounds, example=some.model)
        return replace(found, evidence="certificate", grounds=shown, provisos=listed)
    return Answer(
        verdict=Verdict.VALID,
        evidence=evidence(found),
        grounds=grounds(found, example=some.model),
        provisos=listed,
        explanation=drawn_from(question.theory, for_claims(question.theory))
        or tuple(needs(question.theory, goal, found)),
    )


def drawn_from(theory: Theory, drawn: Theory) -> tuple[Line, ...]:
    """Which graph was read off the assumptions, if one was."""
    if drawn is theory or (diagram := drawn.structure) is None:
        return ()
    edges = [
        link.join(map(name_text, e))
        for link, es in ((" -> ", diagram.arrows), (" <-> ", diagram.arcs))
        for e in es
    ]
    return ((f"The order and the assumptions give the graph {', '.join(edges) or 'with no edge'}.",),)


def _posed(question: Question) -> tuple[Search, Formula]:
    (problem,) = problems(question)
    assert isinstance(problem, claims.Check | claims.Find) and isinstance(question.command, Check | Find)
    theory = for_claims(question.theory) if isinstance(problem, claims.Check) else question.theory
    return search_of(theory, question.command.formula), translated(problem.scope, problem.formula)


def _witnessed(
    verdict: Verdict,
    search: Search,
    goal: Formula,
    found: Witness,
    listed: tuple[Expr, ...],
    options: Options,
) -> Answer:
    model = tidied(found.model, lambda other: search.admits(other, goal))
    explanation: tuple[Line, ...] = ()
    if options.fewest_units:
        from pchlogic.engines.witnesses.fewest import fewest  # brings in numpy

        least = fewest(search, goal, unit_count(model))
        model = least.model or model
        explanation = ((f"The witness has {counted(unit_count(model), 'unit')}. {least.assurance}",),)
    return Answer(
        verdict=verdict, evidence="witness", models=(model,), provisos=listed, explanation=explanation
    )
