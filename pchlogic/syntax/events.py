"""What stands inside P( ) and E[ ]: variables under interventions, and the paper's shorthand for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pchlogic.syntax import literals, sorts
from pchlogic.syntax.arithmetic import is_radical
from pchlogic.syntax.resolver import Hint, Resolver, divides
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.text import domain_text, text, value_text
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Expr,
    If,
    Independent,
    Mean,
    Operator,
    Outcome,
    Param,
    Prob,
    Settings,
    Symbol,
    rebuild,
    symbol_for,
    walk,
)


class EventResolver(Resolver):
    partial = False  # whether something was met that may have no value at some units
    bare: tuple[Node, ...] = ()  # the variables that were read as events

    def truth(self, node: Node) -> Expr:
        node = node.bare()
        match node:
            case Node("if", [_, condition, _, then, _, otherwise]):
                return If(self.truth(condition), self.truth(then), self.truth(otherwise))
            case Node("box", [*items, body]):
                return _under(self.settings(items), self.truth(body))
            case Node("parens", items) if items and all(item.kind != "|" for item in items):
                raise node.error("inside brackets, join events with `and`")
            case Node("STRING", _, name) if name in self.domains:
                node = node.token("NAME", name)
        match found := self.expr(node):
            case Outcome(variable):
                self.bare += (node,)
                return Compare("=", found, symbol_for(variable, self.names))
            case Symbol(variable):
                return Compare("=", Outcome(variable), found)
        if not sorts.is_formula(found) and found not in (Const(0), Const(1)):
            raise node.error(f"{node.quoted} is not an event; an event is a comparison, such as Y=1")
        return found

    def numeric(self, expr: Expr, node: Node) -> Expr:
        self.partial |= any(isinstance(value, str) for value in sorts.listed_values(expr, self.domains) or ())
        return super().numeric(expr, node)

    def apply(self, node: Node, operator: Operator, *operands: Expr) -> Expr:
        self.partial |= divides(operator, operands)
        return check_rational(super().apply(node, operator, *operands), node)

    def product(self, node: Node) -> Expr:
        for left, right in zip(node.children, node.children[1:], strict=False):
            if not {left.kind, right.kind} & {"*", "/"}:
                raise right.error(f"inside an event, `*` or a comma is needed before {right.quoted}")
        return super().product(node)

    def power(self, node: Node) -> Expr:
        base, _, raised = node.children
        if base.text in self.domains and all(map(self._is_setting, raised.members())):  # Y^{X=1}
            return self._subscript(base, raised.members())
        return super().power(node)

    def _is_setting(self, item: Node) -> bool:
        return item.kind == "comparison" or (item.kind == "NAME" and self.names.symbol(item.text) is not None)

    def side(self, node: Node, first: bool, hint: Hint = ()) -> Expr:
        before = len(self.bare)
        found = super().side(node, first, hint)
        if self.bare[before:]:
            name = self.bare[before]
            raise name.error(f"inside a comparison, {name.quoted} needs a value, as in {name.text}=1")
        if isinstance(found, Compare) and node.kind in ("NAME", "subscript") and node.text not in self.names:
            raise node.error(f"{node.quoted} is already an event; to compare, write {text(found.left)}")
        return found

    def name(self, node: Node, hint: Hint) -> Expr:
        name = node.text
        if name in hint:
            return Const(name)
        if name in self.domains:
            return Outcome(name)
        if name in self.names.definitions:
            return self._definition(node)
        if name in self.names.noise:
            raise node.error(f"{node.quoted} is exogenous; a term speaks of endogenous variables only")
        if name in self.names:
            raise node.error(f"the parameter {node.quoted} cannot stand inside an event")
        return self.names.symbol(name) or self._shorthand(node) or self.named_value(node, hint)

    def _definition(self, node: Node) -> Expr:
        body = self.names.definitions[node.text]
        for part in walk(body):
            if isinstance(part, Prob | Mean | Independent | Param):
                raise node.error(
                    f"{node.quoted} names a term or a formula, which cannot stand inside an event"
                )
            check_rational(part, node)
            self.partial |= isinstance(part, Apply) and divides(part.operator, part.operands)
        return body

    def _shorthand(self, node: Node) -> Expr | None:
        """y_x, for y_{x}."""
        if self.names.is_value(node.text):
            return None
        for base, index in splits(node.text):
            if self.names.symbol(base) and index[0].isdigit():
                variable = base.rstrip("'")
                raise node.error(
                    f"{node.quoted} does not say which variable is set; write {variable}_{{X={index}}}"
                )
            if self.names.symbol(base):
                return self._subscript(node.token("NAME", base), [node.token("NAME", index)])
        return None

    def special(self, node: Node) -> Expr:
        match node:
            case Node("subscript", [base, Node("NUMBER", _, index)]) if f"{base.text}_{index}" in self.names:
                return self.name(node.token("NAME", f"{base.text}_{index}"), ())
            case Node("subscript", [base, *items]):
                return self._subscript(base, items)
            case Node("call", [base, group]) if self.names.symbol(base.text) and group.children:
                return self._subscript(base, group.children)
            case Node("box", [*items, body]):
                return _under(self.settings(items), self.expr(body))
            case Node("call", [base, *_]) if base.text not in ("P", "E"):
                raise self.unknown_call(node)
        raise node.error(f"{node.quoted} cannot stand inside an event, which speaks of one unit's variables")

    def _subscript(self, base: Node, items: list[Node]) -> Expr:
        if base.text in self.domains:
            return Outcome(base.text, self.settings(items))
        symbol = self.names.symbol(base.text)
        variable = symbol.variable if symbol else self.names.variable(base)
        assert symbol is not None
        return Compare("=", Outcome(variable, self.settings(items)), symbol)

    def settings(self, items: Iterable[Node]) -> Settings:
        found: dict[str, Expr] = {}
        for item in items:
            for variable, value in self._setting(item):
                if found.setdefault(variable, value) != value:
                    raise item.error(
                        f"contradictory intervention: {variable} is set to both "
                        f"{text(found[variable])} and {text(value)}"
                    )
        return tuple(found.items())

    def _setting(self, item: Node) -> Iterator[tuple[str, Expr]]:
        item = item.bare()
        match item:
            case Node("comparison", [Node("NAME" | "STRING") as target, Node("="), given]):
                variable = self.names.variable(target)
                yield variable, self._within(self.expr(given, self.domains[variable]), variable, given)
            case Node("conjunction", parts) | Node("call", [Node(_, _, "do"), Node(_, parts)]):
                yield from self.settings(part for part in parts if part.kind != "and")
            case Node("NAME" | "STRING", _, name) if symbol := self.names.symbol(name):
                yield symbol.variable, symbol
            case Node("NAME", _, name) if self._spells_symbols(name):
                yield from self.settings(item.token("NAME", letter) for letter in name)
            case Node("NAME" | "subscript" | "call" | "power") if isinstance(
                nested := self.expr(item), Outcome
            ):
                yield nested.variable, nested
            case _:
                raise item.error(f"{item.quoted} sets no variable; write X=1, x or M_{{X=0}}")

    def _spells_symbols(self, name: str) -> bool:
        """Whether each of its letters is one, as in y_{xz}."""
        return name not in self.names and all(map(self.names.symbol, name))

    def _within(self, value: Expr, variable: str, place: Node) -> Expr:
        domain = self.domains[variable]
        if isinstance(value, Const):
            if value.value not in domain:
                raise literals.outside(place, value.value, variable, domain)
            return value
        listed, allowed = sorts.listed_values(value, self.domains), set(domain)
        if listed is not None and allowed.issuperset(listed) and not self.partial:
            return value
        with blaming(place):
            for found, where in sorts.cases(value, self.domains):
                if found not in allowed:
                    raise place.error(
                        f"{place.quoted} can be {value_text(found)}{where}, "
                        f"but the domain of {variable} is {domain_text(domain)}"
                    )
        return value

    def check_total(self, quantity: Expr, place: Node) -> None:
        """Refuse a quantity that has no value at some unit."""
        if self.partial:
            with blaming(place):
                for _ in sorts.cases(quantity, self.domains):
                    pass


def check_rational(expr: Expr, place: Node) -> Expr:
    if is_radical(expr):
        raise place.error("only rational arithmetic may stand in an event or a mechanism")
    return expr


def splits(name: str) -> Iterator[tuple[str, str]]:
    """The ways to read a name as a base and a subscript, the longest base first."""
    for position in range(len(name) - 2, 0, -1):
        if name[position] == "_":
            yield name[:position], name[position + 1 :]


def _under(world: Settings, quantity: Expr) -> Expr:
    """[X <- 1] before an event: its variables are read in that world, but their own subscripts win."""
    inner = rebuild(quantity, lambda child: _under(world, child))
    if isinstance(inner, Outcome):
        return Outcome(inner.variable, tuple((dict(world) | dict(inner.settings)).items()))
    return inner
