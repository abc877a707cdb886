"""`pch repl`: the language, one statement or block at a time."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from pchlogic.documents.decoding import read_text
from pchlogic.documents.loader import Document, load
from pchlogic.documents.writer import model_text, theory_lines
from pchlogic.errors import InputError
from pchlogic.models.question import Question
from pchlogic.syntax import spellings
from pchlogic.syntax.grammar import grammar_text
from pchlogic.syntax.scanner import scan
from pchlogic.syntax.surface import Source
from pchlogic.views.cli import console
from pchlogic.views.cli.run import Run
from pchlogic.views.terminal import printable

_HELP = """\
Type statements as in a .pch file. What is said outside any block stays in force.
  graph X -> Y, X <-> Y
  check P(y | do(x)) = P(y | x)
Enter goes on to a new line while a statement or block is open; Tab completes; Ctrl-C stops a question.
  :show [MODEL]  the theory so far, or a model     :load FILE  read a file
  :undo          take back the last statement      :reset      start again
  :help                                            :quit       (or Ctrl-D)"""
_DIRECTIVES = (":show", ":load", ":undo", ":reset", ":help", ":quit")
_RUN_ON = (set(spellings.SIGNS.values()) | spellings.RESERVED) - {")", "]", "}", ";"}
_ASSUMPTIONS = ("positive", "markovian", "ffrcistg", "npsem", "L1", "L2", "L3")


@dataclass
class Conversation:
    """`documents` holds the state after each entry that declared something, the empty one first."""

    documents: list[Document]
    timeout: float
    all_models: bool

    def enter(self, entry: str) -> None:
        directive, _, argument = entry.strip().partition(" ")
        argument = argument.strip()
        match directive:
            case ":help" | "help" if not argument:
                console.say(_HELP)
            case ":quit" | "quit" | "exit" if not argument:
                raise EOFError
            case ":show":
                self._show(argument)
            case ":undo" | ":reset":
                del self.documents[1 if directive == ":reset" else max(1, len(self.documents) - 1) :]
            case ":load":
                self._answer(None, argument.strip("\"'"))
            case _ if directive.startswith(":"):
                console.complain(f"unknown directive; there are {', '.join(_DIRECTIVES)}")
            case _:
                self._answer(entry, "<repl>")

    def words(self) -> list[str]:
        document = self.documents[-1]
        names = document.scope.names
        declared = [*names.domains, *names.definitions, *names.parameters, *document.models]
        declared += [variable for model in document.models.values() for variable in model.domains]
        keywords = re.findall(r'"([a-z]{2,})"', grammar_text("pch"))
        return sorted({*declared, *keywords, *spellings.FUNCTIONS, *_ASSUMPTIONS, *_DIRECTIVES})

    def _answer(self, text: str | None, file: str) -> None:
        def questions() -> Sequence[Question]:
            before = self.documents[-1]
            if text is None:
                after = before.extend(read_text(Path(file)), file, directory=Path(file).parent)
            else:
                after = before.extend(text, file)
            if _state(after) != _state(before):
                self.documents.append(after)
            return after.questions

        Run(timeout=self.timeout, interactive=True, all_models=self.all_models).answer([questions])

    def _show(self, name: str) -> None:
        document = self.documents[-1]
        if name and name not in document.models:
            console.complain(f"unknown model; there are: {', '.join(document.models) or 'none yet'}")
            return
        try:
            shown = model_text(document.models[name]) if name else "\n".join(theory_lines(document.theory))
        except InputError as error:
            console.complain(str(error))
        else:
            console.say(printable(shown) or "Nothing is declared yet.")


def is_unfinished(entry: str) -> bool:
    """Whether a bracket is open, or the last line ends in an operator or a comma."""
    try:
        kinds = [token.kind for token in scan(Source("", entry), "") if token.kind != "NEWLINE"]
    except InputError:
        return False
    depth = sum((kind in ("(", "[", "{", "_{")) - (kind in (")", "]", "}")) for kind in kinds)
    return depth > 0 or (bool(kinds) and kinds[-1] in _RUN_ON and not entry.lstrip().startswith(":"))


def _state(document: Document) -> tuple[object, ...]:
    return document.scope.names, document.scope.said, document.scope.graphs, document.models


def converse(paths: Sequence[str], values: int | None, timeout: float, all_models: bool) -> None:
    conversation = Conversation([load("", values=values)], timeout, all_models)
    with contextlib.suppress(EOFError):
        for path in paths:
            conversation.enter(f":load {path}")
        for entry in _typed(conversation) if sys.stdin.isatty() else _piped(sys.stdin):
            conversation.enter(entry)


def _typed(conversation: Conversation) -> Iterator[str]:
    keys = KeyBindings()

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if is_unfinished(buffer.text) and not buffer.text.endswith("\n\n"):  # blank lines force the matter
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    session: PromptSession[str] = PromptSession(
        "pch> ",
        multiline=True,
        prompt_continuation="...  ",
        key_bindings=keys,
        history=_history(),
        completer=WordCompleter(conversation.words, pattern=re.compile(r"^\w+:?|^:")),  # it reads backwards
        complete_while_typing=False,
    )
    console.say("pchlogic: type :help for help, and Ctrl-D to leave.")
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            yield session.prompt()


def _piped(lines: Iterable[str]) -> Iterator[str]:
    entry = ""
    for line in lines:
        entry += line
        if not is_unfinished(entry):
            yield entry
            entry = ""
    yield entry


def _history() -> History:
    path = Path(click.get_app_dir("pchlogic"), "history")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)
