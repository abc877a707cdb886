"""What the members that were asked spare the others.

The theory without its graph has the models of every member. So once the first members give the answer that it
gives, the rest can add nothing. And a member whose bounds lie within those of others needs no sharper ones.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from pchlogic.kernel import budget
from pchlogic.models import question as q
from pchlogic.questions.answers import Answer, Evidence, Options, Verdict
from pchlogic.questions.classes.cases import Case, Cases, graphless
from pchlogic.questions.classes.faithfulness import answered
from pchlogic.questions.classes.hull import as_outer, covers, hull
from pchlogic.questions.classes.members import Row, asked, weakest

_STEPS = 1_000_000  # before the theory is asked without its graph, and for that
_SETTLED = (Verdict.VALID, Verdict.UNSAT, Verdict.SHARP)


class Shortcuts:
    def __init__(self, cases: Cases, options: Options) -> None:
        self._cases, self._options, self._question = cases, options, cases.question
        self._rows: list[Row] = []  # with a verdict that leaves nothing open
        self.answer: Answer | None = None  # of the union, if the cases were cut short

    def ask(self, case: Case, options: Options) -> Answer:
        is_bound = isinstance(self._question.command, q.Bound)
        answer = answered(case, options, lambda outer: is_bound and covers(self._rows, outer))
        if answer.verdict in _SETTLED:
            self._rows.append(Row(case, answer))
        return answer

    def __iter__(self) -> Iterator[Case]:
        """A quick union is asked in full, since only that gives a certificate."""
        start, steps = budget.spent(), _STEPS
        for case in self._cases:
            if self._rows and budget.spent() - start > steps:
                steps *= 2
                self.answer = self._so_far()
                if self.answer is not None:
                    return
            yield case

    def _so_far(self) -> Answer | None:
        rows, wide = self._rows, self._graphless
        if wide is not None and wide.verdict in (Verdict.VALID, Verdict.UNSAT):
            found = replace(wide, grounds=None, explanation=())
        elif wide is not None and covers(rows, as_outer(wide)):
            found = hull(rows)
        else:
            return None
        rests_on: Evidence = "solver" if "solver" in (weakest(rows), wide.evidence) else "algorithm"
        line = ("The answer is the same with any diagram allowed, so not all of the theory's were asked.",)
        return replace(found, evidence=rests_on, explanation=(*found.explanation, line))

    @cached_property
    def _graphless(self) -> Answer | None:
        question = self._question
        if isinstance(question.command, q.Check | q.Find | q.Bound) and not question.theory.members:
            with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=_STEPS):
                return asked(graphless(question), replace(self._options, progress=None))
        return None
