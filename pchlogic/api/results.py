"""What questions return. Each prints as `pch` would show it, and displays typeset in a notebook."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from pchlogic import budget
from pchlogic.errors import InputError
from pchlogic.models.question import Question
from pchlogic.models.scm import Real
from pchlogic.questions import answers, dispatch
from pchlogic.syntax.latex import latex
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Domains, Expr
from pchlogic.views import drawing, files, page, paper, records
from pchlogic.views.cards import card
from pchlogic.views.terminal import Terminal, line_text
from pchlogic.views.wording import domains_of, summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pchlogic.api.objects import Model

Kind = TypeVar("Kind", bound=answers.Answer)

_TRUTH = dict.fromkeys(("valid", "sat", "holds", "identifiable", "collapses"), True)
_TRUTH |= dict.fromkeys(("invalid", "unsat", "fails", "unidentifiable", "separates"), False)


class Effort(TypedDict, total=False):
    """The options of every question."""

    timeout: float
    fewest_units: bool


class Formula(str):
    """The text of a term or formula, which can go straight into another question."""

    tree: Expr

    @classmethod
    def of(cls, tree: Expr) -> Formula:
        formula = cls(text(tree))
        formula.tree = tree
        return formula

    def latex(self) -> str:
        return latex(self.tree)

    def _repr_html_(self) -> str:
        return page.fragment(page.line_html((self.tree,)))


@dataclass(frozen=True)
class Graph:
    picture: answers.Picture

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.picture.diagram.nodes

    @property
    def arrows(self) -> tuple[tuple[str, str], ...]:
        return self.picture.diagram.arrows

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        return self.picture.diagram.arcs

    def svg(self) -> str:
        return drawing.svg(self.picture)

    def dot(self) -> str:
        return drawing.dot(self.picture)

    def tikz(self) -> str:
        return drawing.tikz(self.picture)

    def __repr__(self) -> str:
        return Terminal().text([self.picture])

    def _repr_svg_(self) -> str:
        return self.svg()


class Result(dispatch.Result):
    """An attribute that this kind of answer lacks raises AttributeError, which names the verdict."""

    @property
    def verdict(self) -> str:
        return self.answer.verdict

    @property
    def evidence(self) -> answers.Evidence | None:
        return self.answer.evidence

    @property
    def domains(self) -> Domains:
        return domains_of(self.question)

    @property
    def provisos(self) -> tuple[Formula, ...]:
        return tuple(map(Formula.of, self.answer.provisos))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read from tables, and what was rescaled."""
        return self.question.theory.notes

    @property
    def explanation(self) -> tuple[str, ...]:
        return tuple(map(line_text, self.answer.explanation))

    @cached_property
    def models(self) -> tuple[Model, ...]:
        from pchlogic.api.objects import Model

        return tuple(map(Model.of, self.answer.models))

    @property
    def value(self) -> Real | None:
        """Of `eval`, or of an estimand on the data. None where it is undefined."""
        match self.answer:
            case answers.Identification(values=((binding, value),)) if not binding:
                return value
        return self._as(answers.Evaluation, "one value").value

    @property
    def lower(self) -> Real | None:
        """None where there is no lower bound."""
        return self._as(answers.Interval, "a numeric lower bound").lower

    @property
    def upper(self) -> Real | None:
        return self._as(answers.Interval, "a numeric upper bound").upper

    @property
    def lower_terms(self) -> tuple[Formula, ...]:
        return tuple(map(Formula.of, self._as(answers.Envelope, "symbolic bounds").lower))

    @property
    def upper_terms(self) -> tuple[Formula, ...]:
        return tuple(map(Formula.of, self._as(answers.Envelope, "symbolic bounds").upper))

    @property
    def term(self) -> Formula:
        return Formula.of(self._as(answers.Separation, "a separating term").term)

    @property
    def values(self) -> tuple[Real, Real]:
        return self._as(answers.Separation, "a separating term").values

    @property
    def estimand(self) -> Formula:
        return Formula.of(self._as(answers.Identification, "an estimand").estimand)

    @property
    def items(self) -> tuple[str, ...]:
        return tuple(map(line_text, self._as(answers.Listing, "a list").items))

    @property
    def graph(self) -> Graph:
        return Graph(self._as(answers.Picture, "a graph"))

    @property
    def rows(self) -> tuple[tuple[dict[str, Any], Result], ...]:
        """A result for each choice of the free symbols, or for each value of a swept parameter."""
        rows: list[tuple[dict[str, Any], answers.Answer]]
        match self.answer:
            case answers.Sweep(parameter=name, rows=points):
                rows = [({name: at}, row) for at, row in points]
            case answers.Identification(values=values):
                rows = [({s.name: v for s, v in at.items()}, _evaluation(value)) for at, value in values]
            case _:
                table = self._as(answers.Tabulation, "a table").rows
                rows = [({s.name: v for s, v in at.items()}, row) for at, row in table]
        return tuple((at, Result(self.question, row, self.ok, self.seconds)) for at, row in rows)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return records.result_record(self)

    def latex(self) -> str:
        return paper.card_latex(card(self))

    def certificate(self) -> dict[str, Any] | None:
        """For `verify`; None if the answer is not certified."""
        from pchlogic.questions.evidence.certificates import certificate_of

        return certificate_of(self.question, self.answer)

    def smtlib(self) -> str | None:
        from pchlogic.questions.export import smtlib_of

        return smtlib_of(self.question)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        return Results([self]).plot(path)

    def _as(self, kind: type[Kind], what: str) -> Kind:
        if not isinstance(self.answer, kind):
            reason = f" ({self.answer.reason})" if isinstance(self.answer, answers.Unknown) else ""
            raise AttributeError(f"this answer, `{self.verdict}`{reason}, does not have {what}")
        return self.answer

    def __bool__(self) -> bool:
        """So that `if check(...)` is never true of an `invalid`, nor false of an `unknown`."""
        if self.verdict not in _TRUTH:
            raise TypeError(f"the verdict `{self.verdict}` is neither true nor false: test .verdict instead")
        return _TRUTH[self.verdict]

    def __repr__(self) -> str:
        return Terminal().card(card(self))

    def _repr_html_(self) -> str:
        return page.fragment(page.card_html(card(self)))


class Results(tuple[Result, ...]):
    @property
    def ok(self) -> bool:
        return all(result.ok for result in self)

    def to_dict(self) -> dict[str, Any]:
        return {"results": [result.to_dict() for result in self]}

    def latex(self) -> str:
        return "\n\n".join(result.latex() for result in self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained web page."""
        files.write(path, page.report(self))

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """The bounds and sweeps, also saved if there is a path."""
        from pchlogic.views import plots

        return plots.save(plots.bounds_figure(list(map(card, self))), path)

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self), *([] if len(self) == 1 else [summary(self)])])

    def _repr_html_(self) -> str:
        return page.fragment("".join(page.card_html(card(result)) for result in self))


def answered(questions: Iterable[Question], effort: Effort) -> Results:
    """On Ctrl-C, `Interrupted.finished` holds the results so far."""
    options = answers.Options(**effort)
    if not options.timeout > 0:
        raise InputError("the time-out must be a positive number of seconds")
    results = []
    try:
        for question in questions:
            results.append(Result(**vars(dispatch.ask(question, options))))
    except KeyboardInterrupt as stop:
        partial = [Result(**vars(stop.finished))] if isinstance(stop, budget.Interrupted) else []
        raise budget.Interrupted(Results([*results, *partial])) from None
    return Results(results)


def _evaluation(value: Real | None) -> answers.Evaluation:
    return answers.Evaluation(
        verdict="undefined" if value is None else "value", evidence="evaluation", value=value
    )
