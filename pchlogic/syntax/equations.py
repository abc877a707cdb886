"""The right side of `:=`: a function of noise and of other variables, in which any number but 0 is true."""

from collections import ChainMap

from pchlogic.syntax import doubts
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.arithmetic import is_constant
from pchlogic.syntax.events import check_rational, table_of
from pchlogic.syntax.names import Names
from pchlogic.syntax.resolver import Hint, Resolver
from pchlogic.syntax.sorts import check_size, listed_values
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.tree import Expr, Operator, Outcome, Param, Quantity, walk


def mechanism(node: Node, names: Names, domain: Hint) -> Quantity:
    """Resolve a mechanism whose inputs have their domains in `names`; `domain` is its own, if declared."""
    found = (_RealResolver if domain is REAL else _MechanismResolver)(names).expr(node, domain)
    with blaming(node):
        check_size(found)
    return found


def mentions(node: Node) -> list[Node]:
    """The words of a mechanism that may be its inputs: all but those in the rows of a table."""
    node = node.bare()
    if node.kind == "NAME":
        return [node]
    parts = node.children[:2] if node.kind == "call" else node.children
    return [word for part in parts for word in mentions(part)]


def not_a_number(word: Node) -> Exception:
    return word.error(f"in a mechanism, a `let` can name a number only, and {word.quoted} does not")


class _MechanismResolver(Resolver):
    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self.domains = ChainMap(names.domains, names.noise)

    def truth(self, node: Node) -> Expr:
        return self.number(node)

    def name(self, node: Node, hint: Hint) -> Expr:
        if node.text in self.domains:
            return Outcome(node.text)
        if node.text in self.names.parameters:
            raise node.error(
                f"the parameter {node.quoted} may stand in probabilities, but not in a mechanism"
            )
        if node.text not in self.names.definitions:
            return self.named_value(node, hint)
        body = self.names.definitions[node.text]
        if not is_constant(body):
            raise not_a_number(node)
        for part in walk(body):
            check_rational(part, node)
        return body

    def joined(self, node: Node, found: Expr) -> Expr:
        doubts.connectives(node, self.names)
        doubts.truth_values(node, found, self.names, self.domains)
        return found

    def power(self, node: Node) -> Expr:
        doubts.power(node, found := super().power(node), self.names)
        return found

    def side(self, node: Node, first: bool, hint: Hint = ()) -> Expr:
        return self.expr(node, hint)

    def apply(self, node: Node, operator: Operator, *operands: Expr) -> Expr:
        return check_rational(super().apply(node, operator, *operands), node)

    def comparable(self, subject: Expr, other: Expr, place: Node) -> None:
        """A test for a number that an input never takes is merely false; one between sorts is a slip."""
        values = (*(listed_values(subject, self.domains) or ()), *(listed_values(other, self.domains) or ()))
        if any(isinstance(value, str) for value in values):
            super().comparable(subject, other, place)

    def binding(self, node: Node) -> Expr:
        return self.special(node)

    def special(self, node: Node) -> Expr:
        match node:
            case Node("call", [Node(_, _, "table"), Node(_, inputs), table]):
                return table_of(tuple(map(self.expr, inputs)), table, self.names)
            case Node("call"):
                raise self.unknown_call(node)
        raise node.error(f"{node.quoted} cannot stand in a mechanism, which reads only variables and noise")


class _RealResolver(_MechanismResolver):
    """The coefficients of a real variable may hold parameters and roots."""

    def name(self, node: Node, hint: Hint) -> Expr:
        if node.text in self.names.parameters:
            return Param(node.text)
        return self.names.definitions.get(node.text) or super().name(node, hint)

    def apply(self, node: Node, operator: Operator, *operands: Expr) -> Expr:
        return Resolver.apply(self, node, operator, *operands)
