"""`bound TERM for d in ...`: one bound for each value of a parameter."""

from dataclasses import replace
from fractions import Fraction

from pchlogic import budget
from pchlogic.models.question import Bound, Question, Sensitivity
from pchlogic.models.theory import Holds
from pchlogic.questions.answers import Answer, Options, Sweep, Unknown
from pchlogic.questions.bound import answer_bound
from pchlogic.syntax.ground import fix
from pchlogic.syntax.tree import number


def answer_sensitivity(question: Question, options: Options) -> Answer:
    command = question.command
    assert isinstance(command, Sensitivity)
    rows: list[tuple[Fraction, Answer]] = []
    for value in command.values:
        try:
            # A hard row takes no more than its share of the time that is left.
            with budget.within(budget.remaining() / (len(command.values) - len(rows))):
                rows.append((value, answer_bound(_fixed(question, command, value), options)))
        except budget.GaveUp as cause:
            rows.append((value, Unknown(reason=str(cause))))
        except KeyboardInterrupt:
            if not rows:
                raise KeyboardInterrupt from None
            raise budget.Interrupted(_sweep(command, rows)) from None
    return _sweep(command, rows)


def _fixed(question: Question, command: Sensitivity, value: Fraction) -> Question:
    theory, name, at = question.theory, command.parameter, number(value)
    fixed = replace(
        theory,
        assumptions=tuple(
            replace(a, formula=fix(a.formula, name, at)) if isinstance(a, Holds) else a
            for a in theory.assumptions
        ),
        parameters=tuple(parameter for parameter in theory.parameters if parameter.name != name),
    )
    return Question(Bound(fix(command.term, name, at)), fixed, span=question.span)


def _sweep(command: Sensitivity, rows: list[tuple[Fraction, Answer]]) -> Sweep:
    """The table is as good as its worst row. That some values admit no model is a finding, and no fault."""
    verdicts = {row.verdict for _, row in rows}
    grounds = {row.evidence for _, row in rows}
    return Sweep(
        verdict=next(v for v in ("unknown", "outer", "sharp", "inconsistent") if v in verdicts),
        evidence="solver" if "solver" in grounds else "certificate" if "certificate" in grounds else None,
        provisos=tuple(dict.fromkeys(proviso for _, row in rows for proviso in row.provisos)),
        parameter=command.parameter,
        rows=tuple(rows),
    )
