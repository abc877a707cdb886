"""The two models of `separates` and `unidentifiable`, made as plain as they can quickly be.

However the pair was found, a change is kept only if the kernel accepts the answer with it.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.prover.models import merged, satisfies, unmerged
from pchlogic.engines.prover.pairs import rivalry
from pchlogic.engines.witnesses.restating import parted, restated
from pchlogic.engines.witnesses.tidying import Models, can_be_rounded, tidied_together, unit_count
from pchlogic.errors import InputError
from pchlogic.graphs.identification.queries import treatments
from pchlogic.kernel import budget, claims
from pchlogic.kernel.product import qualified
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.theory import Distribution
from pchlogic.models.elaboration import core_model
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.models.parameters import model_at
from pchlogic.models.question import Collapse, Identify, Question
from pchlogic.models.scm import Model, Real
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.questions.answers import Options, Separation
from pchlogic.questions.evaluation import separation
from pchlogic.questions.evidence.certification import theorems
from pchlogic.questions.evidence.problems import problems
from pchlogic.syntax.phrases import counted

_STEPS, _ROUNDING_STEPS = 150_000, 1_000_000
_MOST_VARIABLES = 8  # a larger pair is not read, and each trial would cost as much as the answer


def plain_pair(question: Question, answer: Separation, options: Options) -> Separation:
    """A model that the user wrote stays as it is, and its rival stays close to it."""
    if question.model is None and len(question.theory.domains) <= _MOST_VARIABLES:
        with suppress(budget.GaveUp), budget.within(steps=_STEPS):
            answer = _tidied(question, answer, options)
        if can_be_rounded(*answer.models):
            with suppress(budget.GaveUp, InputError), budget.within(steps=_ROUNDING_STEPS):
                answer = _rounded(question, answer, options)
    return _fewest(question, answer) if options.fewest_units else answer


def _problem(question: Question) -> claims.Collapse:
    (problem,) = problems(question)
    assert isinstance(problem, claims.Collapse)
    return problem


def _treated(answer: Separation, options: Options) -> list[str]:
    """A treatment that varies goes on varying, or the pair would show no more than a gap in the data."""
    return [v for v in treatments(answer.term) if not options.fewest_units and _varies(answer.models[0], v)]


def _varies(model: Model, variable: str) -> bool:
    return len(core_model(model).worlds.stratum([variable])) > 1


def _rounded(question: Question, answer: Separation, options: Options) -> Separation:
    """The two models are one witness of a product theory."""
    from pchlogic.engines.witnesses.rounding import rounded  # brings in numpy

    _, scope, task = rivalry(_problem(question), tuple(question.theory.domains))
    # Its goal has the first model give the larger value.
    turn = 1 if satisfies(merged(scope, dict(enumerate(answer.models))), task.goal) else -1
    treated = [qualified(scope, int(turn < 0), variable) for variable in _treated(answer, options)]
    whole = merged(scope, dict(enumerate(answer.models[::turn])))
    found = rounded(whole, task.theory, task.goal, lambda model: all(_varies(model, v) for v in treated))
    pair = zip(unmerged(scope, found)[0][::turn], answer.models, strict=True)
    first, second = (replace(new, name=old.name) for new, old in pair)
    if found is whole or not (plain := _separation(question, first, second, {})):
        return answer
    changed = replace(answer, models=plain.models, term=plain.term, values=plain.values)
    return _tidied(question, changed, options)


def _tidied(question: Question, answer: Separation, options: Options) -> Separation:
    treated, least = _treated(answer, options), _least(_problem(question))

    def admits(models: Models) -> bool:
        """Only the kernel evaluates a trial. The values are worked out for the pair that is kept."""
        if min(map(unit_count, models)) < least:
            return False
        with suppress(Rejected, InputError):
            shown = replace(answer, models=models)
            return all(_varies(models[0], v) for v in treated) and bool(theorems(question, shown))
        return False

    models = answer.models
    if (apart := parted(*models)) != models and admits(apart):
        models = apart
    models = tuple(map(restated, models))
    if (shorter := tidied_together(models, admits)) is not models:
        models = tuple(map(restated, shorter))
    return _with(question, answer, models) or answer


def _with(question: Question, answer: Separation, models: Models) -> Separation | None:
    """The answer with these models, if they show it."""
    with suppress(Undefined, Rejected, InputError):
        first, second = (evaluate(model, answer.term) for model in models)
        if first != second:
            theorems(question, changed := replace(answer, models=models, values=(first, second)))
            return changed
    return None


def _fewest(question: Question, answer: Separation) -> Separation:
    """The two models are one witness of a product theory, in which their numbers of units multiply."""
    from pchlogic.engines.prover.search import Search
    from pchlogic.engines.witnesses.fewest import Fewest, fewest

    if question.written and question.written.noise:  # its draws would count as units
        uncounted = ("Units are not counted where a distribution is under a random regime.",)
        return replace(answer, explanation=(*answer.explanation, uncounted))
    problem, sought = _problem(question), answer.models[question.model is not None :]
    count = math.prod(map(unit_count, sought))
    try:
        _, scope, task = rivalry(problem, tuple(question.theory.domains))
        least = fewest(Search(task.theory), task.goal, count, _least(problem) ** len(sought))
        if least.model is not None:
            found, point = unmerged(scope, least.model)
            named = (replace(new, name=old.name) for new, old in zip(found, sought, strict=True))
            first, second = (*answer.models[: 2 - len(sought)], *named)
            if point and question.model is not None:  # which the rival shares
                first = model_at(question.model, point)
                second = replace(second, values={**first.values, **second.values})
            if not (smaller := _separation(question, first, second, point)):
                raise budget.GaveUp("a smaller pair did not stand up to its check")
            answer = replace(
                answer, models=smaller.models, term=smaller.term, values=smaller.values, at=point
            )
    except (budget.GaveUp, InputError) as cause:
        least = Fewest(None, 1, str(cause))
    counts = [unit_count(model) for model in answer.models[-len(sought) :]]
    if len(counts) == 1:
        has = f"The rival has {counted(counts[0], 'unit')}."
    else:
        pairs = counted(math.prod(counts), "pair")
        has = f"The models have {counts[0]} and {counts[1]} units, which makes {pairs} of units."
    return replace(answer, explanation=(*answer.explanation, (f"{has} {least.assurance}",)))


def _least(problem: claims.Collapse) -> int:
    """Each model needs a unit for each row of a positive distribution; and with one unit, L2 fixes L3."""
    if isinstance(problem.lower, int):
        return 2 if problem.lower == 2 and not problem.theory.parameters else 1
    domains = problem.theory.domains
    positive = (source for source in problem.lower if isinstance(source, Distribution))
    return max((math.prod(len(domains[v]) for v in source.outcomes) for source in positive), default=1)


def _separation(question: Question, first: Model, second: Model, at: Mapping[str, Real]) -> Separation | None:
    """The smaller pair may differ on another term."""
    command = question.command
    assert isinstance(command, Collapse | Identify)
    higher = command.term if isinstance(command, Identify) else command.higher
    if isinstance(higher, int):
        if (clue := disagreement(first, second, higher)) is None:
            return None
        higher = separating_term(first, second, clue)
    found = separation(first, second, higher)
    return found and _with(question, replace(found, at=at), (first, second))
