"""Models and theories, built from text or from Python values, and the questions that can be put to them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

from pchlogic.api import statements
from pchlogic.api.results import Effort, Graph, Result, Results, answered
from pchlogic.documents.commands import Setting
from pchlogic.documents.loader import Document, load
from pchlogic.documents.scope import Scope
from pchlogic.documents.writer import model_text, theory_lines
from pchlogic.errors import InputError
from pchlogic.graphs.diagram import Diagram
from pchlogic.models import scm, theory
from pchlogic.models.mechanisms import diagram_of
from pchlogic.questions.answers import Picture
from pchlogic.syntax.names import Names
from pchlogic.syntax.parser import only_statement
from pchlogic.syntax.surface import blaming
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Domains
from pchlogic.views import page, paper, records
from pchlogic.views.terminal import printable


class _Askable(ABC):
    def ask(self, command: str, **effort: Unpack[Effort]) -> Result:
        """Any one command of the language, such as `separated X _||_ Y | Z`."""
        return self._ask("", command, effort)

    def check(self, formula: str, **effort: Unpack[Effort]) -> Result:
        return self._ask("check", formula, effort)

    def collapse(self, higher: str = "L3", *, to: str = "L2", **effort: Unpack[Effort]) -> Result:
        """`higher` is a layer or a term."""
        return self._ask("collapse", f"{higher} to {to}", effort)

    @abstractmethod
    def _place(self) -> Setting: ...

    def _ask(self, word: str, text: str, effort: Effort) -> Result:
        statement = only_statement(text, f"<{word or 'ask'}>", word)
        if statement.kind != "question":
            raise statement.error("this is a statement, and a command is needed here")
        with blaming(statement):
            question = self._place().question(statement)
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
        self._setting = document.settings[self.scm]

    @classmethod
    def of(cls, model: scm.Model, setting: Setting | None = None) -> Self:
        """Around a model that the package made; without a setting, its rivals are all models."""
        names = Names(dict(model.domains), {parameter.name for parameter in model.parameters})
        wrapped = cls.__new__(cls)
        wrapped.scm = model
        wrapped._setting = setting or Setting(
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

    def _place(self) -> Setting:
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

    @classmethod
    def of(cls, document: Document) -> Self:
        wrapped = cls.__new__(cls)
        wrapped._document = document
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
        diagram = self._document.theory.diagram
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

    def _place(self) -> Setting:
        return Setting(self._document.scope, self._document.theory, None, self._document.models, Path())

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
    return Graph(Picture(verdict="value", diagram=diagram))


def _extended(
    document: Document,
    text: str,
    variables: statements.Variables,
    graph: statements.Edges,
    assume: statements.Texts,
    data: statements.Tables,
) -> Document:
    """Domains and graph come first, for the text to speak of; assumptions last, to use its definitions."""
    before = [
        *statements.var_statements(variables),
        *(f"graph {each}" for each in statements.graph_texts(graph)),
    ]
    after = [f"assume {each}" for each in statements.texts(assume)]
    tables, sheets = statements.data_texts(data)
    after += [f"data {each}" for each in tables]
    middle = document.extend("\n".join(before), "<theory>").extend(text)
    return replace(middle.extend("\n".join(after), "<theory>", sheets=sheets), questions=middle.questions)
