"""From .pch text to questions. Whatever has no meaning is refused here, with its place and its cause."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pchlogic import limits
from pchlogic.documents import declarations, members
from pchlogic.documents.commands import Place, expandable, layer_named, model_named, properties_in
from pchlogic.documents.decoding import read_text
from pchlogic.documents.distributions import data_of
from pchlogic.documents.inference import declare_from_file, infer_variables
from pchlogic.documents.regimes import check_acyclic, declare_regime
from pchlogic.documents.scope import Scope
from pchlogic.documents.sheets import NO_SHEETS, Sheets
from pchlogic.errors import InputError
from pchlogic.kernel.diagram import Diagram
from pchlogic.memory import seldom_collecting
from pchlogic.models.question import Question
from pchlogic.models.scm import Model
from pchlogic.models.sizes import needs_sizes
from pchlogic.models.theory import Agrees, Assumption, Holds, Markovian, Order, Positive, Theory
from pchlogic.syntax import doubts
from pchlogic.syntax.grammar import statements
from pchlogic.syntax.names import Names, suggestion
from pchlogic.syntax.parser import only_statement
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.terms import LAYERS

_PROPERTIES: Mapping[str, type[Positive | Markovian]] = {"positive": Positive, "markovian": Markovian}


@dataclass(frozen=True, eq=False)
class Document:
    """`models` and `theories` hold every named block; of two with one name, the later."""

    questions: tuple[Question, ...]
    models: Mapping[str, Model]
    theories: Mapping[str, Theory]
    scope: Scope = field(repr=False)
    # What is in force at the end of each named block, for questions that are put to it later.
    settings: Mapping[Model | Theory, Place] = field(default_factory=dict, repr=False)

    @property
    def theory(self) -> Theory:
        """The file's own theory, at its end."""
        return self.scope.theory()

    @seldom_collecting()
    def extend(
        self, text: str, file: str = "<text>", *, directory: Path | None = None, sheets: Sheets = NO_SHEETS
    ) -> Document:
        """Go on with more text. The result holds the new questions only, and this document stays as it is."""
        body = statements(text, file, known=self.scope.names)
        return _Loading(directory, self, sheets).run(body, self.scope.copy())


def load(
    text: str, file: str = "<text>", *, directory: Path | None = None, values: int | None = None
) -> Document:
    """Files that the text names are found in `directory`. A variable without a domain has `values` values."""
    return _empty(values).extend(text, file, directory=directory)


def load_statements(body: Sequence[Node], directory: Path) -> Document:
    start = _empty(None)
    return _Loading(directory, start, NO_SHEETS).run(body, start.scope)


def load_file(path: str | Path, *, values: int | None = None) -> Document:
    return load(
        read_text(Path(path), limits.TEXT_LENGTH), str(path), directory=Path(path).parent, values=values
    )


def load_question(
    command: str,
    text: str,
    *,
    graph: Iterable[str] = (),
    assume: Iterable[str] = (),
    data: Iterable[str] = (),
    declare: Iterable[str] = (),
    values: int | None = None,
    sheets: Sheets = NO_SHEETS,
) -> Question:
    """One question without a file. Variables are inferred, unless a `var` among `declare` gives them.

    `declare` holds whole statements; each other text is a statement less its first word.
    """
    loading, scope, rest = _inferred(command, text, values, declare, sheets, graph, assume=assume, data=data)
    return loading.run(rest, scope).questions[-1]


def load_conjecture(
    command: str,
    text: str,
    nodes: int,
    *,
    assume: Iterable[str] = (),
    declare: Iterable[str] = (),
    values: int | None = None,
) -> tuple[Question, tuple[str, ...]]:
    """Likewise, on a graph of so many isolated nodes; also those of them that no text names."""
    loading, scope, rest = _inferred(command, text, values, declare, NO_SHEETS, assume=assume)
    named = tuple(scope.names.domains)
    if scope.graphs:
        raise InputError("a search draws the graphs itself, so it takes no `graph` or `latent`")
    if nodes > limits.SEARCH_NODES:
        raise InputError(f"this search passes the limit of {limits.SEARCH_NODES} nodes")
    if nodes < len(named):
        raise InputError(f"this names {len(named)} variables, so it needs at least {len(named)} nodes")
    unused = (
        name
        for name in "ZWVTSRABCDFGHKLMN"
        if name not in scope.names and not scope.names.symbol(name.lower())
    )
    anonymous = tuple(itertools.islice(unused, nodes - len(named)))
    scope.draw(Diagram(named + anonymous), rest[-1])
    return loading.run(rest, scope).questions[-1], anonymous


def _inferred(
    command: str,
    text: str,
    values: int | None,
    declare: Iterable[str],
    sheets: Sheets,
    graph: Iterable[str] = (),
    **pieces: Iterable[str],
) -> tuple[_Loading, Scope, list[Node]]:
    """A scope with all the variables, and the statements that are still to be read, the question last."""
    document, sheets = _empty(values), dict(sheets)
    loading, scope = _Loading(None, document, sheets), document.scope
    loading.run([statement for piece in graph for statement in statements(piece, "<graph>", "graph")], scope)
    declared = statements("\n".join(declare), "<declare>", known=scope.names)
    loading.run(declared, scope)
    rest = [
        statement
        for word in pieces
        for piece in pieces[word]
        for statement in statements(piece, f"<{word}>", word, scope.names)
    ]
    asked, lead = (text, command) if text.strip() else (command, "")
    rest.append(only_statement(asked, f"<{command}>", lead, scope.names))
    given = [
        word.text
        for statement in declared
        if statement.kind == "var"
        for word in statement.children[1].children
    ]
    infer_variables(rest, scope, given, sheets)
    return loading, scope, rest


def _empty(values: int | None) -> Document:
    if values is not None and not 1 <= values <= limits.DOMAIN_SIZE:
        raise InputError(f"the number of values must lie between 1 and the limit of {limits.DOMAIN_SIZE:,}")
    return Document((), {}, {}, Scope(tuple(range(values or 2))))


class _Loading:
    def __init__(self, directory: Path | None, start: Document, sheets: Sheets) -> None:
        self.directory, self.sheets = Path(directory or ""), sheets
        self.questions: list[Question] = []
        self.models = dict(start.models)
        self.theories = dict(start.theories)
        self.settings = dict(start.settings)
        self.written = {name: self._names_of(model) for name, model in self.models.items()}

    def _names_of(self, model: Model) -> Names:
        if model in self.settings:
            return members.exported(self.settings[model].scope)
        return members.names_of(model)

    def run(self, body: Sequence[Node], scope: Scope) -> Document:
        named: set[tuple[str, str]] = set()
        scope.names.models = ChainMap(scope.members, self.written)
        scope.names.properties = properties_in(self.directory)
        for statement in body:
            if statement.kind in ("model", "theory"):
                name = statement.children[1]
                if (statement.kind, name.text) in named:
                    raise name.error(f"there is already a {statement.kind} {name.quoted}")
                named.add((statement.kind, name.text))
            with blaming(statement):
                self._statement(statement, scope)
        scope.diagram()  # a cycle is an error even where no command meets it
        return Document(tuple(self.questions), self.models, self.theories, scope, self.settings)

    def _statement(self, statement: Node, scope: Scope) -> None:
        _, *parts = statement.children
        match statement.kind:
            case kind if scope.base is not None and kind not in (*members.STATEMENTS, "noise", "mechanism"):
                word = statement.children[0]
                raise word.error(f"{word.quoted} speaks of one model, so it must come before `models`")
            case "models":
                blocks = {name: self.settings[theory].scope for name, theory in self.theories.items()}
                members.declare_models(statement, scope, blocks)
            case "theory":
                inner = scope.copy()
                inner.say(inner.said)  # so that it is a theory of its own, even if it only adds definitions
                self.run(parts[1:], inner)
                self.theories[parts[0].text] = theory = inner.theory()
                self.settings[theory] = Place(inner, theory, None, self.models, self.directory)
            case "model":
                self._model(parts[0], parts[1:], scope)
            case "question":
                setting = Place(scope, scope.theory(), None, self.models, self.directory)
                self.questions.append(setting.question(statement))
            case "var" if parts[-1].kind == "STRING":
                declare_from_file(statement, scope, self.directory, self.sheets)
            case "var":
                declarations.declare_variables(statement, scope)
            case "treatment":
                declarations.declare_treatment(parts[0], scope)
            case "param":
                declarations.declare_parameters(statement, scope)
            case "let":
                declarations.declare_definition(statement, scope)
            case "regime":
                declare_regime(statement, scope)
            case "vary" | "edge":
                raise statement.error("this belongs inside a block `regime NAME { ... }`, or in `do( )`")
            case "edges":
                read = declarations.class_of if parts[0].kind == "like" else declarations.graph_of
                scope.draw(read(parts[-1], self.directory), statement, declarations.words_of(parts[-1]))
                if notes := declarations.notes_on(parts[-1]):
                    scope.say(replace(scope.said, notes=scope.said.notes + notes))
                for name, regime in scope.names.regimes.items():
                    check_acyclic(regime, scope.names, statement, f"with these arrows, the regime `{name}`")
            case "latent":
                _latent(statement, scope)
            case "order":
                scope.assume(_order(statement, scope))
            case "semantics":
                _semantics(parts[0], scope)
            case "assume" if _is_faithful(parts[0], scope):
                members.assume_faithful(scope)
            case "assume":
                members.assume(self._assumption(statement, scope), scope, self.models)
            case "data":
                data, notes = data_of(statement, scope.names, self.directory, self.sheets)
                scope.assume(data)
                scope.say(replace(scope.said, notes=scope.said.notes + notes))
            case "network":
                self._network(statement, scope)
            case _:
                raise statement.error("noise and mechanisms belong inside a block `model NAME { ... }`")

    def _model(self, name: Node, body: list[Node], outer: Scope) -> None:
        from pchlogic.documents.model_block import model_of

        needs_sizes(outer.names.domains, "a model has one size (or let it stand outside this theory)")
        if name.text in outer.members or name.text in outer.names.cited:
            raise name.error(f"{name.quoted} already names another model here")
        model, theory, scope = model_of(name, body, members.around_a_model(outer, self.written))
        self.models[name.text], self.written[name.text] = model, members.exported(scope)
        self.settings[model] = setting = Place(scope, theory, model, self.models, self.directory)
        self.questions += [setting.question(statement) for statement in body if statement.kind == "question"]

    def _assumption(self, statement: Node, scope: Scope) -> Assumption:
        match claim := statement.children[1]:
            case Node("NAME", _, word) if word not in scope.names.definitions:
                if word in _PROPERTIES:
                    return _PROPERTIES[word](span=statement.span)
                if hint := suggestion(word, [*_PROPERTIES, "faithful"]):
                    raise claim.error(f"unknown assumption {claim.quoted}{hint}")
            case Node("call", [Node(_, _, "agrees"), Node(_, [name, Node("NAME") as layer])]) if (
                scope.base is None and layer.text not in self.models.keys() - LAYERS.keys()
            ):
                model = model_named(name, self.models)
                for variable, domain in model.domains.items():
                    scope.declare(name.token("NAME", variable), domain)
                for parameter in model.parameters:
                    if parameter not in scope.said.parameters:
                        scope.add_parameter(name.token("NAME", parameter.name), parameter)
                return Agrees(model, layer_named(layer), span=statement.span)
        wider = replace(scope, names=scope.names.widened(claim))
        formula = expandable(claim, wider, "formula")
        scope.names.rests_on_graph |= wider.names.rests_on_graph
        doubts.assumed(claim, formula, scope.names)
        return Holds(formula, span=statement.span)

    def _network(self, statement: Node, scope: Scope) -> None:
        from pchlogic.documents.networks import read_network

        file = statement.children[1]
        with blaming(file):
            network = read_network(declarations.file_of(file, self.directory))
        for variable, domain in network.domains.items():
            scope.declare(file.token("NAME", variable), domain)
        assert network.diagram is not None
        scope.draw(network.diagram, statement)
        scope.assume(*network.assumptions)
        scope.say(replace(scope.said, notes=scope.said.notes + network.notes))


def _is_faithful(claim: Node, scope: Scope) -> bool:
    return (claim.kind, claim.text) == ("NAME", "faithful") and claim.text not in scope.names.definitions


def _latent(statement: Node, scope: Scope) -> None:
    _, name, arrow, listed = statement.children
    if arrow.kind != "->":
        raise arrow.error("a latent points at its children, as in `latent U -> A, B`")
    children = tuple(dict.fromkeys(child.text for child in listed.children))
    scope.draw(Diagram(children, latents=((name.text, children),)), statement, [name, *listed.children])


def _order(statement: Node, scope: Scope) -> Order:
    listed: dict[str, None] = {}
    for word in statement.children[1].children:
        if word.text not in scope.names:
            hint = suggestion(word.text, scope.names.domains) or "; `order` declares nothing, `var` does"
            raise word.error(f"unknown variable {word.quoted}{hint}")
        if scope.names.variable(word) in listed:
            raise word.error(f"{word.quoted} stands twice in this order")
        listed[word.text] = None
    return Order(tuple(listed), span=statement.span)


def _semantics(word: Node, scope: Scope) -> None:
    if word.text.lower() not in ("npsem", "ffrcistg"):
        raise word.error(f"the semantics is `npsem` or `ffrcistg`, not {word.quoted}")
    scope.say(replace(scope.said, single_world=word.text.lower() == "ffrcistg"))
