"""Runs grammar/pch.lark over the tokens, and puts a syntax error into words."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, UnexpectedToken
from lark.lexer import Lexer

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.syntax import displays, literals, spellings
from pchlogic.syntax.ground import check_terms
from pchlogic.syntax.names import Names, suggestion
from pchlogic.syntax.phrases import alternatives
from pchlogic.syntax.resolver import assigns
from pchlogic.syntax.surface import GROUPS, TOO_DEEP, Node, Source, blaming
from pchlogic.syntax.tokens import Tokens
from pchlogic.syntax.typography import is_star

_PUNCTUATION = frozenset({"(", ")", "[", "]", "{", "}", "_{", ",", "END", "BOX"})
_IGRAPH = "an arrow is `->` or `<-`, and not igraph's `-+` or `+-`"
_NOWHERE = Node("", [], "", Source("", ""), 0, 0)
# The infix operators that the grammar leaves flat, loosest first.
_LEVELS = {
    "equivalence": ("iff",),
    "implication": ("implies",),
    "disjunction": ("or", "xor"),
    "conjunction": ("and",),
    "comparison": ("=", "!=", "<", "<=", ">", ">="),
    "addition": ("+", "-"),
}
_CLASSES = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a text in quotes",
    "PROB": "a distribution such as P(X, Y)",
    "FUNCTION": "a name with its arguments",
    "END": "the end of the statement",
}


def statements(text: str, file: str, lead: str = "", known: Names | None = None) -> list[Node]:
    """Parse a text. With a `lead`, each statement is read as if it began with that word.

    The `known` names, which were declared before it, win over words such as `cov` and `generic`.
    """
    check_length(text, file)
    lark, terminals = _parser()
    parser = lark.parse_interactive("")
    state = parser.parser_state
    feed: Callable[..., Node] = state.feed_token
    before = [_NOWHERE, _NOWHERE]
    for token, readings in Tokens(Source(file, text), lead, known or Names()):
        fitting = state.parse_conf.states[state.position]
        options = ((kind, name) for kind in readings for name in terminals.get(kind, ()) if name in fitting)
        token.kind, token.type = next(options, (readings[0], ""))
        try:
            feed(token)
        except UnexpectedToken:
            raise _unexpected(token, before, parser) from None
        before = [before[1], token]
    return feed(Node("", [], "", Source(file, text), 0, 0, type="$END"), True).children


def check_length(text: str, file: str) -> None:
    if len(text) > limits.TEXT_LENGTH:
        raise InputError(f"{file} passes the limit of {limits.TEXT_LENGTH:,} characters")


def grammar_text(name: str) -> str:
    package = Path(__file__).parent.parent
    home = package if (package / "grammar").is_dir() else package.parent  # installed, or a checkout
    return (home / "grammar" / f"{name}.lark").read_text(encoding="utf-8")


class _Fed(Lexer):
    """Tokens are fed to the parser, so Lark need not build a lexer."""

    def __init__(self, _: object) -> None:
        pass

    def lex(self, *_: object) -> Any:
        return iter(())


class _Tree:
    """A class, since Lark knows its cache by how the options print, and a function prints its address."""

    def __new__(cls, rule: str, children: list[Node]) -> Any:
        return _node(str(rule), children)  # Lark may give a token, which is slow to compare


@cache
def _parser() -> tuple[Lark, dict[str, list[str]]]:
    """The parser, and for each kind of token the terminals that it can be."""
    # The tables take a quarter of a second to build. Lark keeps them beside the bytecode, where it may write.
    tables = str(Path(__file__).parent / "__pycache__" / "pch.lark.cache")
    lark = Lark(
        grammar_text("pch"), parser="lalr", lexer=_Fed, tree_class=_Tree, keep_all_tokens=True, cache=tables
    )
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in lark.terminals}
    terminals: dict[str, list[str]] = {}
    for name in dict.fromkeys(
        symbol.name for rule in lark.rules for symbol in rule.expansion if symbol.is_term
    ):
        pattern = patterns.get(name, name)
        for spelling in pattern[3:-1].split("|") if pattern.startswith("(?:") else [pattern]:
            terminals.setdefault(re.sub(r"\\(.)", r"\1", spelling), []).append(name)
    return lark, terminals


def _node(rule: str, children: list[Node]) -> Node:
    if rule.startswith("_") or not children:  # a list that is still growing, or an empty file
        return Node(rule, children, "", _NOWHERE.source, 0, 0)
    if rule == "membership":
        return _membership(children)
    if rule == "within":
        return _within(children)
    if rule == "trailing":
        return _trailing(*children)
    if rule == "limits":
        return _limits(children[1], children[-1].bare())
    return _split(children) if rule in ("expr", "arithmetic") else _join(rule, children)


def _limits(start: Node, upper: Node) -> Node:
    """The index of `sum_{x=0}^2` as `x in {0..2}`."""
    if [part.kind for part in start.children[:2]] != ["NAME", "="]:
        raise start.error("a sum with an upper limit has a lower one, as in `sum_{x=0}^2`")
    symbol, sign, lower = start.children
    return _membership([symbol, sign, _join("braces", [_join("range", [lower, upper])])])


def _trailing(body: Node, binder: Node, *index: Node) -> Node:
    """`F forall x` as `forall x: F`."""
    claims = body.children[::2] if body.kind == "conjunction" else [body]
    if binder.kind != "forall" or any(
        claim.kind not in ("comparison", "independence", "parens") for claim in claims
    ):
        raise binder.error(
            f"it is unclear what this {binder.quoted} covers: put it first, as in `{binder.kind} x: ...`"
        )
    found = _join("binding", [binder, *index, body])
    found.start, found.end = body.start, index[-1].end
    return found


def _within(parts: list[Node]) -> Node:
    """`t in (0, 1]` as `0 < t <= 1`."""
    subject, *words, opener, lower, _, upper, closer = parts
    is_a_term = any(part.kind in ("prob", "mean") for part in subject.walk())
    if words[-1].span.text == "in" and not is_a_term:
        raise opener.error("this may be a list or an interval: write `in {1, 3}`, or `1 <= W <= 3`")
    if subject.kind == "comparison":
        raise subject.error("it is unclear which side lies in the interval; use `and`")
    below, above = (end.token(*["<" if end.kind in "()" else "<="] * 2) for end in (opener, closer))
    chain = [lower, below] * (not literals.is_infinite(lower, "-")) + [subject]
    found = _join(
        "comparison", chain + [above, upper] * (not literals.is_infinite(upper, "+") or not chain[1:])
    )
    found = _join("negation", [words[0], found]) if len(words) == 2 else found
    found.start, found.end = subject.start, closer.end
    return found


def _membership(parts: list[Node]) -> Node:
    """`W in {1, 3}` as `W = 1 or W = 3`, and `W not in {1, 3}` as its negation."""
    subject, *words, listed = parts
    if subject.kind == "comparison" and len(subject.children) == 3 and assigns(subject.children[1]):
        target, sign, read = subject.children  # of X := W in {1, 3}
        return _join("comparison", [target, sign, _membership([read, *words, listed])])
    members: list[Node] = []
    if subject.kind in ("prob", "mean") and any(member.kind == "range" for member in listed.children):
        raise listed.error(f"{listed.quoted} holds whole numbers only; an interval is `0 <= P(y) <= 1`")
    size = sum(1 for _ in subject.walk())
    for member in listed.children or [listed]:
        spelled = literals.domain(member) if member.kind == "range" or member is listed else ()
        members += [member.token("NUMBER", str(value)) for value in spelled] or [member]
        with blaming(listed):
            check_terms(len(members) * size)
    run = [
        part
        for m in members
        for part in (listed.token("or"), _join("comparison", [subject, listed.token("=", "="), m]))
    ]
    found = _join("disjunction", run[1:]) if len(members) > 1 else run[1]
    found = _join("negation", [words[0], found]) if len(words) == 2 else found
    found.start, found.end = subject.start, listed.end
    return found


def _split(run: list[Node]) -> Node:
    """Give operands and infix operators their tree."""
    if len(run) == 1:
        return run[0]
    present = {operator.kind for operator in run[1::2]}
    kind, loosest = next(level for level in _LEVELS.items() if present.intersection(level[1]))
    parts, start = [], 0
    for index in range(1, len(run), 2):
        if run[index].kind in loosest:
            parts += [_split(run[start:index]), run[index]]
            start = index + 1
    return _join(kind, [*parts, _split(run[start:])])


def _join(kind: str, children: list[Node]) -> Node:
    kept = [child for child in children if child.kind not in _PUNCTUATION]
    only_groups = kind in GROUPS and len(kept) == 1
    depth = max([child.depth for child in kept], default=0) + (not only_groups)
    node = Node(kind, kept, "", children[0].source, children[0].start, children[-1].end, depth)
    if depth > limits.NESTING:
        raise node.error(TOO_DEEP)
    if kind == "product":
        displays.check_factors(node)
    elif kind == "addition":
        displays.check_signs(node)
    elif kind == "comparison":
        displays.check_chain(node)
    elif kind in ("conjunction", "disjunction"):
        displays.check_connectives(node)
    return node


def _unexpected(token: Node, before: list[Node], parser: Any) -> InputError:
    terminals = _parser()[1]
    accepted = parser.accepts()
    kinds = [kind for kind, names in terminals.items() if accepted.intersection(names)]
    earlier, last = before
    if ":=" in kinds and last.kind == "NAME" and earlier.kind in ("", "END", "{"):
        if token.kind == "=":
            return token.error("a mechanism is written with `:=`, and a definition begins with `let`")
        words = [kind for kind in terminals if kind.isalpha() and kind.islower()]
        hint = suggestion(last.text, [word for word in words if word not in spellings.RESERVED])
        return last.error(f"no statement begins with {last.quoted}{hint}")
    if token.kind in spellings.RESERVED and "NAME" in kinds and "NUMBER" not in kinds and "var" not in kinds:
        return token.error(f"{token.quoted} is a reserved word; as a name it needs backticks around it")
    if re.match(r"--?\+|\+-", token.source.text[token.start : token.start + 3]) and "--" in kinds:
        return token.error(_IGRAPH)
    if token.kind == "+" and last.kind == "--":
        return token.error(_IGRAPH)
    if token.kind in ("~", "(") and "--" in kinds and "~" in token.source.text[token.start :].split("\n")[0]:
        return token.error(
            "a graph is given by its arrows: R's `Y ~ X + Z` is `{X, Z} -> Y`, and `X ~~ Y` is `X <-> Y`"
        )
    is_no_law = last.kind == "not" or token.kind == "=" or (earlier.kind, token.kind) == (")", "NAME")
    if token.span.text == "~" or (last.span.text == "~" and is_no_law):
        return token.error(spellings.TILDE)
    if token.text in spellings.PROVISOS and "implies" in kinds and "END" in kinds:
        return token.error(spellings.PROVISO)
    if last.kind == "*" and is_star(earlier, last):
        return last.error(f"no factor follows this `*`; {spellings.STAR}")
    if last.span.text in ("|", "\\vert", "\\rvert") and earlier.kind != "FUNCTION" and "if" in kinds:
        return last.error("no condition follows this bar; an absolute value after a factor is `* abs( )`")
    if last.kind == "in" and token.kind == "{":
        return token.error("a set restricts one symbol; bind each by itself, as in `forall w in {0, 1}: ...`")
    if token.kind == "-" and "--" in kinds:
        return token.error("an edge without direction is `--`, and a name with `-` needs backticks around it")
    if token.kind == "|":
        return token.error("a condition stands in P( ) or E[ ], or after `_||_`; else write `or` or `abs( )`")
    line = token.source.text.split("\n")[token.source.text.count("\n", 0, token.start)]
    if token.kind == "," and any(sign in line for sign, plain in spellings.SIGNS.items() if plain == "_||_"):
        return token.error(spellings.IN_BRACES)
    found = "the statement ends" if token.kind == "END" else f"found {token.quoted}"
    if "*" in kinds and token.kind == "NUMBER" and last.kind in (")", "]", "}", "NAME"):
        return token.error(
            f"an operator, such as `*`, or a comma is missing before {token.quoted}; "
            "a power needs its `^`, and an index its `_`"
        )
    if "*" in kinds and token.kind in ("NAME", "NUMBER", "FUNCTION", "STRING"):
        return token.error(f"an operator, such as `*`, or a comma is missing before {token.quoted}")
    return token.error(f"expected {_wanted(kinds)}, but {found}")


def _wanted(kinds: list[str]) -> str:
    if "var" in kinds:
        return "a statement"
    if "if" in kinds:
        return "a number, a name or an expression"
    if "*" in kinds:
        closers = ("END", ")", "]", "}", "then", "else", "to", "step")
        options = ["an operator", *(_CLASSES.get(kind, f"`{kind}`") for kind in kinds if kind in closers)]
    else:
        hidden = ["ROWS", "LINE", "OWNER", "PROPERTY", "forall", "exists", *spellings.OPEN_EDGES]
        hidden += ["DRAWING", "STRING"] if "NAME" in kinds else []
        options = [_CLASSES.get(kind, f"`{kind}`") for kind in kinds if kind not in hidden]
    return alternatives(options)
