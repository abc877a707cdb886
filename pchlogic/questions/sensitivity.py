"""`bound TERM for d in ...`: one bound for each value of a parameter."""

from collections.abc import Callable
from fractions import Fraction

from pchlogic.engines.tasks import Task, finish, share
from pchlogic.kernel import budget
from pchlogic.models.question import Question, Sensitivity
from pchlogic.questions.answers import Answer, Options, Sweep, Unknown, Verdict
from pchlogic.questions.bound import Bounding
from pchlogic.questions.evidence.problems import swept
from pchlogic.questions.trust import weakest_of


def answer_sensitivity(question: Question, options: Options) -> Answer:
    command = question.command
    assert isinstance(command, Sensitivity)
    searches: dict[Fraction, Bounding] = {}
    answers: dict[Fraction, Answer] = {}  # of the rows that have ended

    def row(value: Fraction) -> Task[None]:
        searches[value] = Bounding(swept(question, value), options)
        try:
            yield from searches[value].run()
        except budget.GaveUp as cause:
            answers[value] = Unknown(reason=str(cause))
        if answer := searches.pop(value).answer():
            answers[value] = answer

    def found(value: Fraction) -> Answer | None:
        return searches[value].answer() if value in searches else answers.get(value)

    try:
        finish(share([row(value) for value in dict.fromkeys(command.values)]))
    except budget.GaveUp as cause:
        answers |= {value: Unknown(reason=str(cause)) for value in command.values if not found(value)}
        searches = {value: search for value, search in searches.items() if value not in answers}
    except KeyboardInterrupt:
        if not any(map(found, command.values)):
            raise KeyboardInterrupt from None
        raise budget.Interrupted(sweep_of(command, found)) from None
    return sweep_of(command, found)


def sweep_of(command: Sensitivity, found: Callable[[Fraction], Answer | None]) -> Sweep:
    """The table is as good as its worst row. That some values admit no model is a finding, and no fault."""
    rows = [(value, row) for value in command.values if (row := found(value))]
    verdicts = {row.verdict for _, row in rows}
    return Sweep(
        verdict=next(
            v for v in (Verdict.UNKNOWN, Verdict.OUTER, Verdict.SHARP, Verdict.INCONSISTENT) if v in verdicts
        ),
        evidence=weakest_of(row.evidence for _, row in rows),
        provisos=tuple(dict.fromkeys(proviso for _, row in rows for proviso in row.provisos)),
        parameter=command.parameter,
        rows=tuple(rows),
    )
