"""The schools' spellings of a variable under an intervention: Y_{X=1}, y_x, Y^{a=1}, Y(1) and Y[D=1]."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pchlogic.syntax import doubts, typography
from pchlogic.syntax.interventions import is_regime
from pchlogic.syntax.resolver import Resolver
from pchlogic.syntax.spellings import DEPTHS
from pchlogic.syntax.surface import Node
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Expr,
    Outcome,
    Settings,
    Symbol,
    walk,
)


class OutcomeResolver(Resolver):
    @abstractmethod
    def settings(self, items: Iterable[Node]) -> Settings:
        """What the items of a subscript set."""

    def subscript(self, base: Node, items: list[Node]) -> Expr:
        items = [self._treated(base, items[0]), *items[1:]]
        doubts.settings(items, self.names, self.bound)
        if base.text in self.domains:
            return Outcome(base.text, self.settings(items))
        symbol = self.names.symbol(base.text)
        variable = symbol.variable if symbol else self.names.variable(base)
        assert symbol is not None
        return Compare("=", Outcome(variable, self.settings(items)), symbol)

    def shorthand(self, node: Node) -> Expr | None:
        """y_x, for y_{x}."""
        if self.names.is_value(node.text):
            return None
        for base, index in splits(node.text):
            if self.names.symbol(base):
                if re.search(r"_[^{}]+\^", node.span.text):
                    raise node.error(
                        f"in LaTeX this mark is on {base}: put it before the `_`, or write {base}_{{{index}}}"
                    )
                if index.endswith("'") and "'" not in base and "{" not in node.span.text:
                    if base not in self.domains and typography.is_latex(node):
                        raise node.error(
                            f"the prime may be on {base}, as in LaTeX: "
                            f"write {base}'_{index.rstrip(chr(39))} or {base}_{{{index}}}"
                        )
                    if base.islower():
                        self.names.remark(node, f"is {base}_{{{index}}}, with the prime in the subscript")
                if not (index.islower() or self.names.symbol(index)) and all(map(self.names.symbol, index)):
                    raise node.error(f"{node.quoted} may be a product: write `*`, or braces around the index")
                item = node.token("NUMBER" if re.fullmatch("[0-9]+", index) else "NAME", index)
                return self.subscript(node.token("NAME", base), [item])
        return None

    def power(self, node: Node) -> Expr:
        """Y^{X=1} is a potential outcome, and with a treatment so is Y^1. Y**2 and (Y)^2 are powers."""
        base, sign, raised = node.children
        if sign.span.text == "**" or base.kind not in ("NAME", "subscript", "call"):
            doubts.power(node, found := super().power(node), self.names)
            return found
        items, treatment = raised.bare().members(), self.names.treatment
        if items and base.text in self.domains and (treatment or any(map(self._is_setting, items))):
            named = raised.bare().kind == "NAME" and raised.bare().text != (treatment or "").lower()
            if named and (self.names.is_proposition(base.text) or base.end < sign.start):
                raise node.error(f"{node.quoted} is ambiguous: write `and`, `xor`, `not` or a subscript")
            digit = raised.bare().text if re.fullmatch("[2-9]", raised.bare().text) else ""
            if digit and treatment and int(digit) not in self.domains[treatment]:
                raise node.error(f"{digit} is not a value of {treatment}; a power is {base.text}**{digit}")
            if raised.bare().text == "2" and "(" not in raised.span.text:
                self.names.remark(node, f"is a potential outcome; the square is {base.text}**2")
            return self.subscript(base, items)
        stem = (base.children or [base])[0].text.partition("_")[0]
        symbols = (w for w in raised.walk() if w.text not in self.names and self.names.symbol(w.text))
        for item in (item for item in items if item.kind == "NAME" and item.text not in self.names):
            if not self._is_setting(item) and self.names.symbol(item.text.replace("_", "")):
                raise self.names.unknown(item)
        if stem in self.domains and (any(symbols) or any(item.kind == "comparison" for item in items)):
            raise node.error(
                "an exponent must be a rational number, and a potential outcome names all that is set "
                f"in one index, as in {stem}_{{Z=z, X=1-x}}"
            )
        found = super().power(node)
        if isinstance(found, Apply) and isinstance(found.operands[0], Outcome | Symbol):
            indices = (0, 1, *self.domains[treatment]) if treatment else (0, 1)
            in_brackets = raised.kind == "braces" and raised.children[0].kind == "parens"
            if in_brackets or found.operands[1] in [*map(Const, indices)]:
                raise self._unset(node, base.span.text, raised.bare().span.text)
            if _is_run(raised.bare().text):
                self.names.remark(node, "is a power, and no potential outcome with several settings")
        doubts.power(node, found, self.names)
        return found

    def called(self, node: Node, base: Node, group: Node) -> Expr:
        """Y(X=1) or Y[D=1], and with a treatment Y(1)."""
        if group.kind == "brackets" and "==" in group.span.text:
            raise node.error(f"{node.quoted} may select rows: write `|` for a condition, or `=` to set")
        if group.bare().kind == "addition":
            raise node.error(f"{node.quoted} may be a product: write `*`, or name what is set")
        called = self.subscript(base, group.children)
        settings = any(item.kind == "comparison" for item in group.children)
        if settings and (base.end < group.start or "==" in group.span.text):
            self.names.remark(node, "is a potential outcome, and no product")
        inner = (part for part in walk(called) if isinstance(part, Outcome) and part is not called)
        multiplies = base.text == self.names.treatment and any(base.text in dict(o.settings) for o in inner)
        if multiplies or (not settings and self._may_be_factor(base, group.children)):
            raise node.error(f"{node.quoted} may be a product: write `*`, or a subscript")
        return called

    def _treated(self, base: Node, index: Node) -> Node:
        """The first index of a variable; if it is a bare value, as the setting of the treatment."""
        treatment, value = self.names.treatment, index.bare()
        if (
            value.text == treatment
            and treatment.lower() not in self.names
            and not self.names.is_proposition(treatment)
        ):
            raise index.error(
                f"write {treatment.lower()} for each value, or {treatment}={treatment} for the one taken"
            )
        named = treatment and value.text in self.domains[treatment] and not self.names.symbol(value.text)
        is_value = named or value.kind in ("NUMBER", "signed", "product", "fraction")
        if value.kind == "addition":
            raise index.error(
                f"{index.quoted} sets no variable; write {base.text}_{{{treatment or 'X'}={value.span.text}}}"
            )
        if not is_value or typography.starred(value, self.names):
            return index
        if value.kind == "product" and any(word.text in self.domains for word in value.walk()):
            raise index.error(f"{index.quoted} may be a product or several settings: name what is set")
        whole = _closed(replace(base, end=index.end))
        is_run = _is_run(value.text) and value.text not in map(str, self.domains.get(treatment or "", ()))
        if treatment in (None, base.text) or base.text not in self.domains or is_run:
            raise self._unset(whole, base.text, value.text or value.span.text)
        if (base.text, treatment) == ("Y", "Z") and "D" in self.domains:  # Z is an instrument
            self.names.remark(whole, "sets Z; one that sets D is written Y_{D=1}")
        return replace(
            whole, kind="comparison", children=[base.token("NAME", treatment), base.token("=", "="), index]
        )

    def _unset(self, node: Node, base: str, index: str) -> Exception:
        if _is_run(index):
            example = f"{base}_{{X={index[0]}, M={index[1]}}}"
            return node.error(f"`{index}` may be several values: say which variable is set, as in {example}")
        if base not in self.names and (symbol := self.names.symbol(base)):
            name, treatment = symbol.variable, self.names.treatment
            setting = f"({index})" if treatment else f"_{{{'Z' if name == 'X' else 'X'}={index}}}"
            other = "" if name == treatment else f", and a potential outcome {name}{setting}"
            return node.error(
                f"{base} is a value of {name}, and takes no number: an event is {name}={index}{other}"
            )
        setter = "Z" if base in ("X", self.names.treatment) else "X"  # no variable sets itself
        hint = "" if self.names.treatment else ", or name it once with `treatment X`"
        power = f"; a power is {base}**{index}" if node.kind == "power" else ""
        if base not in self.names and "_" in base:
            return node.error(f"{node.quoted} has two indices: write one, as in Y_{{X=1, M=0}}{power}")
        return node.error(
            f"{node.quoted} does not say which variable is set: "
            f"write {base}_{{{setter}={index}}}{hint}{power}"
        )

    def _is_setting(self, item: Node) -> bool:
        symbol = item.kind == "NAME" and (
            self.names.symbol(item.text) is not None
            or (
                item.text not in self.names and item.text.islower() and all(map(self.names.symbol, item.text))
            )
        )
        return symbol or item.kind == "comparison" or is_regime(item, self.names.regimes)

    def _may_be_factor(self, base: Node, items: list[Node]) -> bool:
        """As in Y(D * Z), in Z(Y(1)) where Y is not known to affect Z, or in the A(B & C) of propositions."""
        first = items[0]
        inner = (first.children or [first])[0].text.partition("_")[0]
        nests = len(items) == 1 and first.text not in self.names and inner in self.domains
        if nests and base.text != "Y" and base.text in self.domains:
            is_idle = not self.names.may_affect(inner, base.text)
            if is_idle or (inner == "Y" and self.names.parents is None):
                return True
        words = [word.text for word in first.walk() if word.text in self.domains]
        return bool(words) and (
            first.kind == "product" or all(map(self.names.is_proposition, [base.text, *words]))
        )


def _closed(node: Node) -> Node:
    """Up to where its brackets close."""
    depth = 0
    for end in range(node.start, len(node.source.text)):
        depth += DEPTHS.get(node.source.text[end], 0)
        if depth <= 0 and end + 1 >= node.end:
            return replace(node, end=end + 1)
    return node


def _is_run(index: str) -> bool:
    """The 01 of Y_{01}."""
    return bool(re.fullmatch("0[0-9]+|[01]{2,}", index))


def splits(name: str) -> Iterator[tuple[str, str]]:
    """The ways to read a name as a base and a subscript, the longest base first."""
    for position in range(len(name) - 2, 0, -1):
        if name[position] == "_":
            yield name[:position], name[position + 1 :]
