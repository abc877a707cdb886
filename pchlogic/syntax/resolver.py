"""From the text's trees to typed ones: the operators, which serve all three sorts.

`Resolver` leaves open what a name, a truth value and a probability are. Those differ between terms
(`terms.py`), events (`events.py`) and mechanisms (`equations.py`).
"""

from __future__ import annotations

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias, cast

from pchlogic.syntax import doubts, literals, sorts
from pchlogic.syntax.arithmetic import apply, negative, rational_of
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.names import Names, suggestion
from pchlogic.syntax.spellings import IN_BRACES, INDICATOR, TILDE
from pchlogic.syntax.surface import WORDS, Node, blaming
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Binder,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Operator,
    Outcome,
    Relation,
    Symbol,
    Value,
    conjunction,
    negation,
    walk,
)

# The values of the variable that an expression is compared with or given to.
Hint: TypeAlias = tuple[Value, ...]
_CALLS = ("min", "max", "abs", "sqrt", "root")
_CLAIMS = ("comparison", "conjunction", "disjunction", "negation")
_TRUTHS = {"true": Const(1), "false": Const(0)}


class Resolver(ABC):
    def __init__(self, names: Names) -> None:
        self.names = names
        self.domains: Domains = names.domains
        self.bound: tuple[str, ...] = ()  # the words that the binders around have bound
        self.ranging: tuple[Symbol, ...] = ()  # the symbols that were written as their variables

    @abstractmethod
    def name(self, node: Node, hint: Hint) -> Expr: ...

    @abstractmethod
    def special(self, node: Node) -> Expr:
        """Probabilities, subscripts, tables and the like, each of which only one sort allows."""

    @abstractmethod
    def truth(self, node: Node) -> Expr:
        """Resolve where a truth value is needed."""

    def number(self, node: Node) -> Expr:
        return self.numeric(self.expr(node), node)

    def numeric(self, expr: Expr, node: Node) -> Expr:
        values = sorts.listed_values(expr, self.domains)
        if values and all(isinstance(value, str) for value in values):
            what = "is a named value" if isinstance(expr, Const) else "has named values"
            raise node.error(f"{node.quoted} {what}, with no order or arithmetic: compare it with = or !=")
        return expr

    def expr(self, node: Node, hint: Hint = ()) -> Expr:
        node = node.bare()
        parts = node.children
        match node.kind:
            case "NUMBER":
                return Const(literals.numeral(node.text, node))
            case "STRING":
                return Const(node.text)
            case "NAME":
                return self.name(node, hint)
            case "comparison":
                return self.comparison(parts)
            case "addition":
                return self._addition(node)
            case "product":
                return self.product(node)
            case "signed":
                operand = self.number(parts[1])
                return negative(operand) if parts[0].kind == "-" else operand
            case "power":
                return self.power(node)
            case "fraction":
                return self.apply(node, "/", self.number(parts[1]), self.number(parts[2]))
            case "call" if parts[0].text in _CALLS and len(parts) == 2:
                return self._call(node)
            case "call" if parts[0].text == INDICATOR and len(parts) == 2:
                return self._indicator(node)
            case "if":
                return self.choice(
                    node, self.truth(parts[1]), self.expr(parts[3], hint), self.expr(parts[5], hint)
                )
            case "binding":
                return self.binding(node)
            case "negation":
                self._check_tilde(*parts)
                doubts.negation(parts[0], parts[1], self.names)
                return negation(self.truth(parts[1]))
            case "conjunction":
                operands = list(map(self.truth, parts[::2]))
                doubts.lines(node, operands)
                return self.joined(node, conjunction(operands))
            case "implication":
                doubts.steps(node, self.names)
                *premises, conclusion = map(self.truth, parts[::2])
                for premise in reversed(premises):
                    conclusion = Connective("implies", (premise, conclusion))
                return self.joined(node, conclusion)
            case "disjunction" | "equivalence":
                if node.kind == "equivalence":
                    doubts.steps(node, self.names)
                operands = list(map(self.truth, parts[::2]))
                return self.joined(node, _connect(operands, [part.kind for part in parts[1::2]]))
            case "parens" | "brackets" | "braces" | "row" | "range" | "|":
                if any(part.kind == "independence" for part in parts):
                    raise node.error(IN_BRACES)
                raise node.error(f"one expression is needed here, not {node.quoted}")
        return self.special(node)

    def _check_tilde(self, sign: Node, operand: Node) -> None:
        if sign.span.text != "~":
            return
        written = sign.source.text
        line = written[written.rfind("\n", 0, sign.start) + 1 : operand.end]
        negates = operand.kind == "parens" or any(map(self.names.is_proposition, self.domains))
        if re.search(r"(?:[,|∣]\s*|\w)\Z", line[: sign.start - operand.end]):  # where a tie would stand
            words = (word.text.partition("_")[0] for word in operand.walk())
            negates &= "==" in operand.span.text or any(
                self.names.is_proposition(word) or (word in self.names and word not in self.domains)
                for word in words
            )
        if not negates or re.search(r"\\[A-Za-z]|\$", line):
            raise sign.error(TILDE)

    def joined(self, node: Node, found: Expr) -> Expr:
        """A run of connectives."""
        return found

    def choice(self, node: Node, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
        return If(condition, then, otherwise)

    def apply(self, node: Node, operator: Operator, *operands: Expr) -> Expr:
        with blaming(node):
            if operator in ("sqrt", "^"):
                sorts.check_size(operands[0])
            return apply(operator, *operands)

    def power(self, node: Node) -> Expr:
        return self.apply(node, "^", self.number(node.children[0]), self.number(node.children[2]))

    def _addition(self, node: Node) -> Expr:
        terms = list(map(self.number, node.children[::2]))
        doubts.addition(node, terms, self.names, self.bound)
        signs = ["+", *(sign.kind for sign in node.children[1::2])]
        return self.apply(
            node, "+", *(t if s == "+" else negative(t) for s, t in zip(signs, terms, strict=True))
        )

    def product(self, node: Node) -> Expr:
        factors: list[Expr] = []
        sign, divided = "*", False
        doubts.product(node, self.names)
        for part in node.children:
            if part.kind in ("*", "/"):
                sign = part.text and part.kind  # the `*` of (1 - X) Y has no text
                continue
            if not sign and divided:
                raise node.error("`a / b c` is ambiguous: write `a / (b c)` or `(a / b) * c`")
            factor, divided = self.number(part), sign == "/"
            if divided:
                factors = [self.apply(node, "/", self.apply(node, "*", *factors), factor)]
            else:
                factors.append(factor)
            sign = ""
        return self.apply(node, "*", *factors)

    def _call(self, node: Node) -> Expr:
        function, arguments = node.children[0].text, node.children[1].children
        if not arguments or (function in ("abs", "sqrt") and len(arguments) > 1):
            raise node.error(f"`{function}` takes {'one' if arguments else 'at least one'} argument")
        is_spread = len(arguments) == 1 and re.search(r"\n|\\\\|\\q?quad", arguments[0].span.text)
        if is_spread and function in ("max", "min"):
            raise node.error(f"this `{function}` has one argument; part its rows by commas")
        operands = list(map(self.number, arguments))
        if function in ("max", "min") and len(operands) == 1:
            ranging = set(free_symbols(operands[0])).difference(map(self.names.symbol, self.bound))
            if ranging or isinstance(operands[0], Outcome):
                raise node.error(f"`{function}` does not run over values; list them, parted by commas")
        return self.apply(node, cast(Operator, function), *operands)

    def _indicator(self, node: Node) -> Expr:
        word, group = node.children
        if (
            word.span.text == "I" and "I" in self.domains
        ):  # declared by a file, of which the tokens know nothing
            return self.special(replace(node, children=[word.token("FUNCTION", "I"), group]))
        for item in (item.bare() for item in group.children or [group]):
            if item.kind not in _CLAIMS and not self.names.is_proposition(item.text):
                raise item.error(f"an indicator takes an event such as X=1, and {item.quoted} is none")
        return If(conjunction(list(map(self.truth, group.children))), Const(1), Const(0))

    def comparison(self, parts: Sequence[Node]) -> Expr:
        sides = parts[::2]
        if len(sides) > 2:
            doubts.chain(parts, self.names)
        # A bare word may be a named value, which only the other side can tell.
        found: dict[Node, Expr] = {}
        for side in sorted(sides, key=lambda side: self._doubt(side, side is sides[0])):
            hint = sorts.listed_values(next(iter(found.values())), self.domains) if found else None
            found[side] = self.side(side, side is sides[0], hint or ())
        links = []
        for relation, (left, right) in zip(parts[1::2], itertools.pairwise(sides), strict=True):
            if assigns(relation):
                raise relation.error(
                    f"{relation.quoted} sets a variable, so it stands in `do( )` or in a subscript"
                )
            for one, other in ((left, right), (right, left)):
                if relation.kind in ("=", "!="):
                    self.comparable(found[one], found[other], other)
                else:
                    self.numeric(found[one], one)
            links.append(Compare(cast(Relation, relation.kind), found[left], found[right]))
        return conjunction(links)

    def _doubt(self, side: Node, first: bool) -> int:
        """How likely it is to be a named value."""
        side = side.bare()
        if side.kind not in WORDS:
            return 2 * (side.kind == "if")
        return 2 if side.text not in self.domains else 0 if first else 1

    def side(self, node: Node, first: bool, hint: Hint = ()) -> Expr:
        if first and node.kind == "STRING" and node.text not in hint:
            if node.text in self.domains:
                node = node.token("NAME", node.text)
            elif not any(isinstance(value, str) for value in hint):
                return self.named_value(node, hint)
        if node.kind == "NAME" and node.text in hint and node.text in self.bound:
            doubts.bound_value(node)
        return self.expr(node, hint)

    def comparable(self, subject: Expr, other: Expr, place: Node) -> None:
        """Refuse an equation with a value that the subject never takes."""
        if not isinstance(other, Const):
            if isinstance(subject, Outcome):
                doubts.foreign(place, subject.variable, other, self.names)
            return
        if isinstance(subject, Outcome | Symbol):
            values = self.domains.get(subject.variable)
            if values is not None and other.value not in values:
                raise literals.outside(place, other.value, subject.variable, values)
        elif isinstance(other.value, str) and sorts.listed_values(subject, self.domains) is None:
            raise place.error(f"{place.quoted} is a named value, and is compared with a number")

    def binding(self, node: Node) -> Expr:
        binder, index, *rest, body = node.children
        if binder.span.text in ("\\sum", "\\prod") and "_" not in binder.source.text[binder.end : index.end]:
            raise index.error(f"in LaTeX {index.quoted} is a factor here; an index follows `_`")
        # In sum_{x' != x} the index is a condition, whose first word is bound.
        condition = index if index.kind not in ("names", "NAME") else None
        words = (
            index.children if index.kind == "names" else [next(n for n in index.walk() if n.kind == "NAME")]
        )
        symbols = [self._bound(word) for word in words]
        for word, symbol in zip(words, symbols, strict=True):
            if symbols.count(symbol) > 1:
                raise word.error(f"{word.quoted} is bound twice")
            if len(rest) > 1 and rest[1].text != symbol.variable:
                raise rest[1].error(
                    f"{word.quoted} ranges over {symbol.variable}, or over a set such as {{0, 1}}"
                )
        outer = self.bound
        self.bound += tuple(word.text for word in words)
        inner = self.number(body) if binder.kind in ("sum", "prod") else self.truth(body)
        doubts.binding(node, symbols, inner, self.names, restricted=bool(condition))
        if condition:
            restriction = self._restriction(condition)
            others = set(free_symbols(inner)).difference(map(self.names.symbol, self.bound))
            for other in (symbol for symbol in free_symbols(restriction) if symbol in others):
                self.names.remark(
                    condition, f"binds only its first symbol, so {other.name} ranges over all values"
                )
            if binder.kind in ("sum", "prod"):
                inner = If(restriction, inner, Const(int(binder.kind == "prod")))
            else:
                inner = Connective("implies" if binder.kind == "forall" else "and", (restriction, inner))
        self.bound = outer
        return Bind(cast(Binder, binder.kind), tuple(symbols), inner)

    def _restriction(self, condition: Node) -> Expr:
        found = self.truth(condition)
        if not all(isinstance(part, Symbol | Const | Apply | Compare | Connective) for part in walk(found)):
            raise condition.error("the condition of a binder compares symbols and values only")
        return found

    def _bound(self, word: Node) -> Symbol:
        if symbol := self.names.symbol(word.text):
            return symbol
        if word.text in self.names:
            raise word.error(f"{word.quoted} is {self.names.role(word.text)}, so it cannot be bound")
        hint = suggestion(word.text, [name.lower() for name in self.domains])
        raise word.error(f"{word.quoted} is not the lower-case spelling of a variable{hint}")

    def named_value(self, node: Node, hint: Hint) -> Expr:
        """The last reading of a word."""
        if node.text in hint or self.names.is_value(node.text):
            return Const(node.text)
        if node.text in _TRUTHS:
            return _TRUTHS[node.text]
        raise self.names.unknown(node, hint)

    def unknown_call(self, node: Node) -> Exception:
        function = node.children[0]
        if function.text == "do":
            return node.error("`do(...)` belongs after the `|` of a probability or an expectation")
        if function.text == "table":
            return node.error("a table is a mechanism, written `table(X, U) {(0, 0): 1, ...}`")
        return function.error(f"{function.quoted} cannot stand here{self.names.hint(function.text, _CALLS)}")


def assigns(relation: Node) -> bool:
    """Whether an `=` was written as `:=` or as an arrow."""
    return relation.kind == "=" and relation.text != "="


def divides(operator: Operator, operands: Sequence[Expr]) -> bool:
    """Whether the operation could divide by zero."""
    if operator == "^":
        return (rational_of(operands[1]) or 0) < 0
    return operator == "/" and not rational_of(operands[1])


def _connect(operands: list[Expr], connectors: list[str]) -> Expr:
    """Join from the left. A run of one connector becomes one node or a balanced tree, to stay shallow."""
    result, rest = operands[0], iter(operands[1:])
    for connector, run in itertools.groupby(connectors):
        joined = [result, *itertools.islice(rest, len(list(run)))]
        result = Connective("or", tuple(joined)) if connector == "or" else _balanced(connector, joined)
    return result


def _balanced(connector: str, operands: list[Expr]) -> Expr:
    if len(operands) == 1:
        return operands[0]
    middle = (len(operands) + 1) // 2
    halves = _balanced(connector, operands[:middle]), _balanced(connector, operands[middle:])
    return Connective("xor" if connector == "xor" else "iff", halves)
