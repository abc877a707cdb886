"""One term or formula, from text to its typed tree."""

from collections.abc import Iterable

from pchlogic.errors import InputError
from pchlogic.syntax.grammar import statements
from pchlogic.syntax.names import Names
from pchlogic.syntax.surface import Node
from pchlogic.syntax.terms import resolve
from pchlogic.syntax.tree import Domains, Expr


def parse(text: str, domains: Domains, parameters: Iterable[str] = ()) -> Expr:
    """Parse a term or a formula over these variables and the parameters of these names."""
    names = Names(dict(domains), set(parameters))
    return resolve(only_statement(text, "<formula>", "assume", names).children[1], names)


def only_statement(text: str, file: str, lead: str, known: Names | None = None) -> Node:
    """Parse a text that must be one statement, less its first word."""
    found = statements(text, file, lead, known)
    if not found:
        raise InputError(f"{file} is empty")
    if len(found) > 1:
        raise found[1].error("only one statement may stand here")
    return found[0]
