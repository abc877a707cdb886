"""What is done to an answer for its reader, once the verdict is settled."""

from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.witnesses.tidying import can_be_rounded, tidied
from pchlogic.errors import InputError
from pchlogic.kernel import budget, claims, core
from pchlogic.kernel.product import translated
from pchlogic.models.question import Check, Find, Question
from pchlogic.models.sizes import open_variables
from pchlogic.models.theory import Holds
from pchlogic.models.tuples import searched
from pchlogic.questions.answers import Answer, Options, Separation, Verdict
from pchlogic.questions.evidence.open_problems import shown
from pchlogic.questions.evidence.problems import problems

_STEPS = 1_500_000


def finished(question: Question, answer: Answer, options: Options) -> Answer:
    if question.is_real:
        return answer
    if isinstance(answer, Separation):
        from pchlogic.questions.evidence.plain_pairs import plain_pair

        return plain_pair(shown(question, answer), answer, options)
    if isinstance(question.command, Check | Find):
        # Without assumptions a witness seldom has equations to meet, and `tidying` rounds it.
        lone = question.theory.says(Holds) and not (question.model or question.theory.members)
        if not lone or options.fewest_units or question.has_collapses:
            return answer
        return with_round_masses(shown(question, answer), answer)
    if answer.verdict == Verdict.COLLAPSES and not open_variables(question.theory.domains):
        from pchlogic.questions.evidence.reductions import reductions

        equations = reductions(question, answer)
        stated = [equation.right for equation in equations]
        rest = tuple(line for line in answer.explanation if not any(part in stated for part in line))
        return replace(answer, equations=equations, explanation=rest)
    return answer


def with_round_masses(question: Question, answer: Answer) -> Answer:
    """Of `check` or `find`; with several models, before their product is taken apart."""
    if answer.verdict not in (Verdict.INVALID, Verdict.SAT) or not can_be_rounded(*answer.models):
        return answer
    from pchlogic.engines.prover.search import Search
    from pchlogic.engines.witnesses.rounding import rounded  # brings in numpy

    with suppress(budget.GaveUp, InputError), budget.within(steps=_STEPS):
        (problem,), search = problems(question), Search(searched(question.theory))
        assert isinstance(problem, claims.Check | claims.Find)
        claim = translated(problem.scope, problem.formula)
        goal = core.defined(claim if isinstance(problem, claims.Find) else core.Not(claim))
        model = rounded(answer.models[0], search.theory, goal)
        return replace(answer, models=(tidied(model, lambda other: search.admits(other, goal)),))
    return answer
