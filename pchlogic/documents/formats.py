"""Runs the small grammars of other programs' formats, and puts a syntax error into words."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from pchlogic.errors import InputError, Span
from pchlogic.syntax.grammar import check_length, grammar_text
from pchlogic.syntax.phrases import alternatives

_CLASSES = {
    "WORD": "a name",
    "STRING": "a name",
    "HTML": "a name",
    "KEY": "a key",
    "BARE": "a number",
    "EDGE": "an edge",
    "NUMBERS": "probabilities",
    "ROWS": "`(`",
    "KIND": "`dag` or `digraph`",
    "$END": "the end of the text",
}


def parse_tree(grammar: str, text: str, file: str) -> Tree[Token]:
    check_length(text, file)
    parser = _parser(grammar)
    try:
        return parser.parse(text)
    except UnexpectedCharacters as error:
        start = error.pos_in_stream or 0
        span, expected = Span(file, text, start, start + 1), error.allowed
    except UnexpectedToken as error:
        end = len(text.rstrip())
        span = Span(file, text, end, end) if error.token.type == "$END" else span_of(error.token, file, text)
        expected = error.accepts or error.expected
    plain = {
        terminal.name: f"`{terminal.pattern.value}`"
        for terminal in parser.terminals
        if terminal.pattern.type == "str"
    }
    options = sorted({word for kind in expected if (word := _CLASSES.get(kind, plain.get(kind)))})
    wanted = alternatives(options)
    found = f"found `{span.text.split()[0][:40]}`" if span.text.strip() else "the text ends"
    raise InputError(f"expected {wanted}, but {found}", span)


def span_of(token: Token, file: str, text: str) -> Span:
    return Span(file, text, token.start_pos or 0, token.end_pos or 0)


def subtrees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def tokens(tree: Tree[Token]) -> list[Token]:
    return list(tree.scan_values(lambda child: isinstance(child, Token)))


@cache
def _parser(grammar: str) -> Lark:
    return Lark(grammar_text(grammar), parser="lalr", maybe_placeholders=False)
