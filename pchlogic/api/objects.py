"""Models and theories, which are asked questions, and the results, whose witnesses are models in turn."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar, Unpack

from pchlogic.api import statements
from pchlogic.api.values import Formula, Graph
from pchlogic.documents.commands import Place
from pchlogic.documents.loader import Document, load
from pchlogic.documents.members import names_of
from pchlogic.documents.scope import Scope
from pchlogic.documents.writer import model_text, theory_lines
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import scm, theory
from pchlogic.models.mechanisms import diagram_of
from pchlogic.models.question import Question
from pchlogic.models.scm import Real
from pchlogic.questions import answers, dispatch
from pchlogic.syntax.parser import only_statement
from pchlogic.syntax.surface import blaming
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Domains
from pchlogic.views import files, page, paper, records
from pchlogic.views.presentation import present
from pchlogic.views.terminal import Terminal, line_text, printable
from pchlogic.views.wording import domains_of, summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kind = TypeVar("Kind", bound=answers.Answer)

_TRUTH = dict.fromkeys(("valid", "sat", "holds", "identifiable", "collapses"), True)
_TRUTH |= dict.fromkeys(("invalid", "unsat", "fails", "unidentifiable", "separates"), False)


class Effort(TypedDict, total=False):
    """The options of every question."""

    timeout: float
    fewest_units: bool
    without: Sequence[str]


class _Askable(ABC):
    def ask(self, command: str, **effort: Unpack[Effort]) -> Result:
        """Any one command of the language, such as `separated X _||_ Y | Z`."""
        return self._ask("", command, effort)

    def check(self, formula: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("check", formula, effort)

    def when(self, formula: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("when", formula, effort)

    def collapse(self, higher: str = "L3", *, to: str = "L2", **effort: Unpack[Effort]) -> Result:
        """`higher` is a layer or a term."""
        return self._ask("collapse", f"{higher} to {to}", effort)

    @abstractmethod
    def _place(self) -> Place: ...

    def _ask(self, word: str, text: str, effort: Effort) -> Result:
        place = self._place()
        statement = only_statement(text, f"<{word or 'ask'}>", word, place.scope.names)
        if statement.kind != "question":
            raise statement.error("this is a statement, and a command is needed here")
        with blaming(statement):
            question = place.question(statement)
        return answered([question], effort)[0]


class Model(_Askable):
    """A structural causal model, from a `model` block or its inside, or from Python values."""

    def __init__(
        self,
        text: str = "",
        *,
        noise: statements.Laws | None = None,
        mechanisms: statements.Mechanisms | None = None,
        variables: statements.Variables = (),
        parameters: statements.Texts = (),
        name: str = "M",
    ) -> None:
        lines = statements.model_statements(variables, parameters, noise or {}, mechanisms or {})
        if lines or not statements.has_block(text):
            text = f"model {name_text(name)} {{ " + "\n".join([text, *lines, "}"])
        document = load(text, "<model>")
        if len(document.models) != 1:
            raise InputError("this text has several models: `pchlogic.Theory(text).models` holds them all")
        (self.scm,) = document.models.values()
        dispatch.admit_all([self.scm])
        self._setting = document.settings[self.scm]

    @classmethod
    def of(cls, model: scm.Model, setting: Place | None = None) -> Self:
        """Around a model that the package made; without a setting, its rivals are all models."""
        names = names_of(model)
        wrapped = cls.__new__(cls)
        wrapped.scm = model
        wrapped._setting = setting or Place(
            Scope((0, 1), names), theory.Theory(model.domains), model, {}, Path()
        )
        return wrapped

    @property
    def name(self) -> str:
        return self.scm.name

    @property
    def domains(self) -> Domains:
        return self.scm.domains

    @property
    def source(self) -> str:
        return model_text(self.scm)

    @property
    def graph(self) -> Graph:
        return _graph(diagram_of(self.scm))

    def eval(self, term: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("eval", term, effort)

    def to_dict(self) -> dict[str, Any]:
        return records.model_record(self.scm)

    def latex(self) -> str:
        """For math mode."""
        return paper.model_latex(self.scm)

    def _place(self) -> Place:
        return self._setting

    def __repr__(self) -> str:
        return printable(self.source)

    def _repr_html_(self) -> str:
        return page.fragment(page.model_html(self.scm))


class Theory(_Askable):
    """All the models that fit some statements. A whole file is one, with its blocks and questions."""

    def __init__(
        self,
        text: str = "",
        *,
        variables: statements.Variables = (),
        graph: statements.Edges = (),
        assume: statements.Texts = (),
        data: statements.Tables = (),
        treatment: str | None = None,
        models: Iterable[Model] = (),
        values: int | None = None,
    ) -> None:
        """`models` are there for `agrees(M, L2)` to name."""
        empty = load("".join(statements.treatment_statements(treatment)), "<theory>", values=values)
        start = Document((), {model.name: model.scm for model in models}, {}, empty.scope)
        self._document = _extended(start, text, variables, graph, assume, data)
        dispatch.admit_all(self._document.settings)

    @classmethod
    def of(cls, document: Document) -> Self:
        wrapped = cls.__new__(cls)
        wrapped._document = document
        dispatch.admit_all(document.settings)
        return wrapped

    def extend(
        self,
        text: str = "",
        *,
        variables: statements.Variables = (),
        graph: statements.Edges = (),
        assume: statements.Texts = (),
        data: statements.Tables = (),
    ) -> Theory:
        """A new theory that says more; its questions are those of `text`."""
        return Theory.of(_extended(self._document, text, variables, graph, assume, data))

    @property
    def domains(self) -> Domains:
        return self._document.theory.domains

    @property
    def source(self) -> str:
        return "\n".join(theory_lines(self._document.theory))

    @property
    def graph(self) -> Graph | None:
        diagram = self._document.theory.diagram or self._document.theory.like
        return None if diagram is None else _graph(diagram)

    @property
    def models(self) -> Mapping[str, Model]:
        """The `model` blocks of the text, by name."""
        settings = self._document.settings
        return {name: Model.of(model, settings.get(model)) for name, model in self._document.models.items()}

    @property
    def theories(self) -> Mapping[str, Theory]:
        """The `theory` blocks of the text, by name, each as it stands at its end."""
        document = self._document
        return {
            name: Theory.of(
                Document((), document.models, {}, document.settings[inner].scope, document.settings)
            )
            for name, inner in document.theories.items()
        }

    def run(self, **effort: Unpack[Effort]) -> Results:
        """Answer the commands that stand in the text."""
        return answered(self._document.questions, effort)

    def find(self, formula: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("find", formula, effort)

    def bound(self, term: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("bound", term, effort)

    def identify(self, term: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("identify", term, effort)

    def estimate(self, term: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("estimate", term, effort)

    def fit(self, **effort: Unpack[Effort]) -> Result:
        return self._ask("", "fit", effort)

    def discover(self, **effort: Unpack[Effort]) -> Result:
        """The diagrams that have a model in it: `.items`, and `.graph` for the marks that they share."""
        return self._ask("", "discover", effort)

    def _place(self) -> Place:
        return Place(self._document.scope, self._document.theory, None, self._document.models, Path())

    def __repr__(self) -> str:
        blocks = [
            *(f"# model {name}" for name in self.models),
            *(f"# theory {name}" for name in self.theories),
        ]
        return printable("\n".join(filter(None, [self.source, *blocks])))

    def _repr_html_(self) -> str:
        parts = [page.theory_html(self.source, self._document.theory.diagram)]
        return page.fragment("".join([*parts, *map(page.model_html, self._document.models.values())]))


def _graph(diagram: Diagram) -> Graph:
    return Graph(answers.Picture(verdict=answers.Verdict.VALUE, diagram=diagram))


def _extended(
    document: Document,
    text: str,
    variables: statements.Variables,
    graph: statements.Edges,
    assume: statements.Texts,
    data: statements.Tables,
) -> Document:
    """Domains and graph come first, for the text to speak of; assumptions last, to use its definitions."""
    declared, columns = statements.var_statements(variables)
    before = [
        *declared,
        *(f"graph {each}" for each in statements.graph_texts(graph)),
    ]
    after = [f"assume {each}" for each in statements.texts(assume)]
    tables, sheets = statements.data_texts(data)
    after += [f"data {each}" for each in tables]
    middle = document.extend("\n".join(before), "<theory>", sheets=columns).extend(text)
    return replace(middle.extend("\n".join(after), "<theory>", sheets=sheets), questions=middle.questions)


class Result(dispatch.Result):
    """An attribute that this kind of answer lacks raises AttributeError, which names the verdict."""

    @property
    def verdict(self) -> str:
        return str(self.answer.verdict)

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
    def equations(self) -> tuple[Formula, ...]:
        """Of `collapses` in a theory: the higher layer or term, in probabilities of the lower layer."""
        return tuple(map(Formula.of, self.answer.equations))

    @property
    def explanation(self) -> tuple[str, ...]:
        return tuple(map(line_text, self.answer.explanation))

    @cached_property
    def models(self) -> tuple[Model, ...]:
        return tuple(map(Model.of, self.answer.models))

    @property
    def value(self) -> Real | None:
        """Of `eval`, of `estimate`, or of an estimand on the data. None where it is undefined."""
        match self.answer:
            case answers.Estimation(value=point) if point is not None:
                return point
            case answers.Identification(values=((binding, value),)) if not binding:
                return value
        return self._as(answers.Evaluation, "one value").value

    @property
    def lower(self) -> Real | None:
        """None where there is no lower bound."""
        return self._ends("a numeric lower bound").lower

    @property
    def upper(self) -> Real | None:
        return self._ends("a numeric upper bound").upper

    @property
    def interval(self) -> tuple[float, float]:
        return self._as(answers.Estimation, "an estimate's interval").interval

    @property
    def p_value(self) -> float:
        return self._as(answers.Significance, "a p-value").p_value

    @property
    def constraint(self) -> str | None:
        """Of `fit`: the one that fits worst."""
        worst = self._as(answers.Significance, "a constraint").constraint
        return None if worst is None else line_text(worst)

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
        if isinstance(self.answer, answers.Estimation) and self.answer.estimand is not None:
            return Formula.of(self.answer.estimand)
        return Formula.of(self._as(answers.Identification, "an estimand").estimand)

    @property
    def condition(self) -> Formula:
        """Of `when`, or under which a model with parameters collapses."""
        if self.answer.condition is None:
            raise AttributeError(f"this answer, `{self.verdict}`, does not have a condition")
        return Formula.of(self.answer.condition)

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
        return paper.presentation_latex(present(self))

    def certificate(self) -> dict[str, Any] | None:
        """For `verify`; None if the answer is not certified."""
        from pchlogic.questions.evidence.certificates import certificate_of

        return certificate_of(self.question, self.answer)

    def smtlib(self) -> str | None:
        from pchlogic.questions.export import smtlib_of

        return smtlib_of(self.question)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        return Results([self]).plot(path)

    def _ends(self, what: str) -> answers.Interval | answers.Estimation:
        return (
            self.answer if isinstance(self.answer, answers.Estimation) else self._as(answers.Interval, what)
        )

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
        return Terminal().presentation(present(self))

    def _repr_html_(self) -> str:
        return page.fragment(page.presentation_html(present(self)))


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

        return plots.save(plots.bounds_figure(list(map(present, self))), path)

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self), *([] if len(self) == 1 else [summary(self)])])

    def _repr_html_(self) -> str:
        return page.fragment("".join(page.presentation_html(present(result)) for result in self))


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
        verdict=answers.Verdict.UNDEFINED if value is None else answers.Verdict.VALUE,
        evidence="evaluation",
        value=value,
    )
