"""The variables of a question that comes without a file, read off its text.

A single lower-case letter is a symbol of its capital, and a variable is binary unless a larger value appears.
"""

import itertools
from collections.abc import Container, Iterator, Sequence

from pchlogic import limits
from pchlogic.documents.distributions import columns_of
from pchlogic.documents.scope import Scope
from pchlogic.syntax import literals, spellings
from pchlogic.syntax.surface import Node
from pchlogic.syntax.text import name_text, value_text
from pchlogic.syntax.tree import Value

_NOT_VARIABLES = ("positive", "markovian", "true", "false")


def infer_variables(statements: Sequence[Node], scope: Scope, given: Container[str] = ()) -> None:
    """Declare what the statements name, and widen all but the `given` domains to the values that appear."""
    parts = [part for statement in statements for part in _speaking(statement)]
    comparisons = [node for part in parts for node in part.walk() if node.kind == "comparison"]
    right_sides = {node.children[2] for node in comparisons if node.children[1].kind in ("=", "!=")}
    indices = {
        index
        for part in parts
        for node in part.walk()
        if node.kind == "subscript"
        for index in node.children[1:]
    }
    words = [word for part in parts for word in _words(part)]
    # Capitals first, so that `dose` is the symbol of `Dose` wherever that stands.
    for word in sorted(
        words, key=lambda word: (word in right_sides, len(word.text) > 1 and word.text.islower())
    ):
        if word.text in scope.names or word.text in _NOT_VARIABLES or scope.names.is_value(word.text):
            continue
        joined = (
            word in indices
            and word.text.isalpha()
            and word.text.islower()
            and not scope.names.symbol(word.text)
        )
        for name in word.text if joined else _pieces(word):  # y_{xz} sets X and Z
            stem = name.rstrip("'")
            if scope.names.symbol(stem):
                continue
            if len(stem) > 1 and stem.islower() and word in right_sides:
                raise word.error(
                    f"named values such as {word.quoted} need a `var` (or --var) that lists them all"
                )
            scope.declare(word.token("NAME", stem.upper() if len(stem) == 1 else stem))
    scope.provisional = set(scope.names.domains)
    ranges: dict[str, tuple[int, int]] = {}
    for variable, value, place in itertools.chain(_compared(comparisons, scope), _tabled(statements, scope)):
        if variable in given:
            continue
        if not isinstance(value, int):
            raise place.error(
                f"the value {value_text(value)} needs `var {name_text(variable)} in {{...}}` (or --var)"
            )
        least, most = ranges.get(variable, (0, len(scope.default) - 1))
        least, most = ranges[variable] = min(least, value), max(most, value)
        if most - least >= limits.DOMAIN_SIZE:
            raise place.error(f"this passes the limit of {limits.DOMAIN_SIZE:,} values")
    for variable, (least, most) in ranges.items():
        scope.declare(scope.places[variable], tuple(range(least, most + 1)))


def _speaking(statement: Node) -> list[Node]:
    """The parts of a statement in which a word is a variable or a symbol."""
    if statement.kind != "question":
        return [statement.children[1]]
    word, *parts = statement.children[0].children
    if word.kind == "collapse":
        return [] if parts[0].kind == "NAME" else parts[:1]
    return parts


def _words(part: Node) -> Iterator[Node]:
    for node in part.walk():
        if node.kind == "NAME" or (node.kind == "FUNCTION" and node.text not in spellings.FUNCTIONS):
            yield node


def _pieces(word: Node) -> list[str]:
    """The names in `y_x`; a longer name with an underscore is one name."""
    base, _, index = word.text.partition("_")
    if not index or len(base.rstrip("'")) != 1:
        return [word.text]
    if len(index.rstrip("'")) == 1 and index[0].isalpha():
        return [base, index]
    raise word.error(
        f"{word.quoted} is ambiguous: write {base}_{{X=1}} for an intervention, "
        "or name the variable without `_`"
    )


def _compared(comparisons: Sequence[Node], scope: Scope) -> Iterator[tuple[str, Value, Node]]:
    for comparison in comparisons:
        for left, right in itertools.pairwise(comparison.children[::2]):
            for subject, other in ((left, right), (right, left)):
                variable = _subject(subject.bare(), scope)
                constant = other.bare().children[-1] if other.bare().kind == "signed" else other.bare()
                if variable is not None and constant.kind in ("NUMBER", "STRING"):
                    value = literals.value(other)
                    ordered = all(sign.kind not in ("=", "!=") for sign in comparison.children[1::2])
                    if isinstance(value, int) or not ordered:
                        yield variable, value, other


def _subject(node: Node, scope: Scope) -> str | None:
    if (
        node.kind == "subscript"
        or node.kind == "call"
        or (node.kind == "power" and node.children[2].kind == "braces")
    ):
        node = node.children[0]
    name = node.text if node.text in scope.names else node.text.partition("_")[0]
    return name if name in scope.names.domains else None


def _tabled(statements: Sequence[Node], scope: Scope) -> Iterator[tuple[str, Value, Node]]:
    for statement in statements:
        if statement.kind == "data" and statement.children[2].kind != "STRING":
            columns = columns_of(statement.children[1], scope.names)
            for row in literals.rows(statement.children[2], len(columns)):
                yield from (
                    (column, value, row.place) for column, value in zip(columns, row.key, strict=True)
                )
