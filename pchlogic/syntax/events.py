"""What stands inside P( ) and E[ ]: the events and quantities of one unit."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace

from pchlogic.syntax import doubts, literals, policies, sorts, typography
from pchlogic.syntax.any_values import REAL, AnyValues, real_variables
from pchlogic.syntax.arithmetic import is_radical
from pchlogic.syntax.interventions import regime_of
from pchlogic.syntax.mixtures import instances
from pchlogic.syntax.names import Names
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.potential_outcomes import OutcomeResolver, splits
from pchlogic.syntax.regimes import Drawn, Law, Regime
from pchlogic.syntax.resolver import Hint, assigns, divides
from pchlogic.syntax.spellings import INDICATOR, NESTED, STAR
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.text import domain_text, text, value_text
from pchlogic.syntax.tree import (
    Agreement,
    Apply,
    Bind,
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
    Table,
    children,
    is_formula,
    walk,
)

_STALNAKER = "`>` between events may be a counterfactual: write [X := 1] Y=1, or `<`"
# Those that need no `*` between them.
_FACTORS = ("parens", "call", "NUMBER", "fraction", "power", "subscript")


class EventResolver(OutcomeResolver):
    partial = False  # whether something was met that may have no value at some units
    bare: tuple[tuple[Node, Symbol], ...] = ()  # the variables that were read as events, with their values
    adjoined: tuple[Node, ...] = ()  # the factors that had no `*` before them
    in_mechanism = False
    computes = False  # whether a symbol was read as a number
    noise: dict[str, Drawn] = {}  # noqa: RUF012  # of the regime that is being read; replaced, never changed
    outer: tuple[Regime, ...] = ()  # those that cover what is being read

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self.laws: dict[int, Law] = {}  # by its place: one that is read twice, as before `in`, is one draw

    def truth(self, node: Node) -> Expr:
        node = node.bare()
        match node:
            case Node("if", [_, condition, _, then, _, otherwise]):
                return If(self.truth(condition), self.truth(then), self.truth(otherwise))
            case Node("box", [*items, body]):
                return self._boxed(items, self.truth, body)
            case Node("parens", items) if items and all(item.kind != "|" for item in items):
                raise node.error("inside brackets, join events with `and`")
            case Node("STRING", _, name) if name in self.domains:
                node = node.token("NAME", name)
            case Node("signed", [Node("+"), _]) if not self.in_mechanism:
                raise node.error(f"{node.quoted} may say that it is true: write X=1, or leave the `+` out")
        match found := self.expr(node):
            case Outcome() | Symbol() | Drawn() | Apply() | Table() if (
                self.in_mechanism and not self._is_prop(found)
            ):
                values = sorts.listed_values(self.numeric(found, node), self.domains) or ()
                binary = set(values) == {0, 1} and not isinstance(values, AnyValues)
                return Compare("=", found, Const(1)) if binary else Compare("!=", found, Const(0))
            case Outcome(variable):
                value = self.unstated(variable)
                self.bare += ((node, value),) if isinstance(value, Symbol) else ()
                return Compare("=", found, value)
            case Symbol(variable) if self.names.is_proposition(node.text.rstrip("'")):
                raise node.error(f"{node.quoted} is ambiguous: its complement is `not {variable}`")
            case Symbol(variable):
                return Compare("=", Outcome(variable), found)
        if not is_formula(found) and found not in (Const(0), Const(1)):
            raise node.error(f"{node.quoted} is not an event; an event is a comparison, such as Y=1")
        return found

    def _boxed(self, items: Sequence[Node], read: Callable[[Node], Expr], body: Node) -> Expr:
        outer, regime = self.outer, self.enter(items)
        inside = read(body)
        self.outer = outer
        if (
            body.kind in ("comparison", "addition", "product")
            and sum(w.text in self.domains for w in body.walk()) > 1
        ):
            self.names.remark(body, "stands as a whole under the intervention before it")
        return policies.entered(inside, regime, self.names, outer)

    def joined(self, node: Node, found: Expr) -> Expr:
        if self.in_mechanism:
            doubts.connectives(node, self.names)
        else:
            doubts.events(node, self.names)
        return found

    def _is_prop(self, found: Expr) -> bool:
        return isinstance(found, Outcome | Symbol) and self.names.is_proposition(found.variable)

    def unstated(self, variable: str) -> Expr:
        """The value that a variable's bare name stands for."""
        if self.names.is_proposition(variable) and variable not in self.bound:
            return Const(1)
        symbol = self.names.symbol(variable)
        assert symbol is not None
        self.ranging += (symbol,)
        return symbol

    def check_bare(self, *parts: Expr) -> None:
        """The schools give each bare outcome of P(Y(0), Y(1)) or E[Y_x | X] a value of its own."""
        for node, symbol in self.bare:
            places = set().union(*(_places(part, symbol) for part in parts))
            if len(places - {None} if symbol.name == symbol.variable else places) > 1:
                value = f"the value {text(symbol)} with another part of this term"
                advice = (
                    f"write ={text(symbol)} after it for that value, or ={text(symbol.primed(1))} for another"
                )
                if self.names.treatment or node.text not in self.domains:
                    raise node.error(f"{node.quoted} would share {value}: {advice}")
                self.names.remark(node, f"shares {value}; {advice}")

    def numeric(self, expr: Expr, node: Node) -> Expr:
        is_short = node.bare().kind in ("NAME", "subscript", "call") and node.bare().text not in self.names
        if is_short and isinstance(expr, Compare) and isinstance(expr.right, Symbol):  # as in E[y_x]
            raise node.error(f"{node.quoted} is an event; the variable is {text(expr.left)}")
        self.computes |= isinstance(expr, Symbol)
        self._note_hidden(node)
        self.partial |= any(isinstance(value, str) for value in sorts.listed_values(expr, self.domains) or ())
        return super().numeric(expr, node)

    def _note_hidden(self, node: Node) -> None:
        if node.text in self.bound and node.text in self.domains:
            self.names.remark(
                node, f"is the variable where it is compared or computed with; bind {node.text}'"
            )

    def apply(self, node: Node, operator: Operator, *operands: Expr) -> Expr:
        self.partial |= divides(operator, operands)
        found = super().apply(node, operator, *operands)
        return found if real_variables(self.domains) else check_rational(found, node)

    def product(self, node: Node) -> Expr:
        parts: list[Node] = []
        for part in node.children:
            if not parts or {parts[-1].kind, part.kind} & {"*", "/"}:
                self.adjoined += (part,) if parts and parts[-1].kind == "*" and not parts[-1].text else ()
                parts.append(part)
            elif parts[-1].kind == "NAME" and part.kind in ("parens", "brackets"):  # Y(1) or Y[D=1]
                parts[-1] = replace(parts[-1], kind="call", children=[parts[-1], part], text="", end=part.end)
            elif parts[-1].kind in _FACTORS and part.kind in _FACTORS and not _is_an_index(parts[-1], part):
                self.adjoined += (part,)
                parts.append(part)
            elif parts[-1].kind == "brackets" and self.names.is_proposition(name := parts[-1].bare().text):
                raise parts[-1].error(f"write [{name}=1] before a bracket to intervene, or `*` to multiply")
            else:
                raise _no_sign(part)
        return super().product(replace(node, children=parts)) if parts[1:] else self.expr(parts[0])

    def comparison(self, parts: Sequence[Node]) -> Expr:
        """Y=1 - X=1 is no chain of equations."""
        for middle, after in zip(parts[2:-1:2], parts[4::2], strict=True):
            joins = (
                middle.kind in ("addition", "product") and middle.children[0].kind == after.kind == "NUMBER"
            )
            if joins and middle.children[-1].kind != "NUMBER" and {p.kind for p in parts[1::2]} == {"="}:
                raise middle.error("put brackets around each event here, as in (Y=1) - (X=1)")
        if [part.kind for part in (*parts[1:4], *parts[5:])] == ["=", "NUMBER", ">", "=", "NUMBER"]:
            raise parts[3].error(_STALNAKER)
        doubts.comparison(parts, self.names)
        match found := super().comparison(parts):
            case Compare(">", left, right) if not self.in_mechanism and self._are_two_events(left, right):
                raise parts[1].error(_STALNAKER)
        return found

    def _are_two_events(self, *sides: Expr) -> bool:
        """About different variables, as in Stalnaker's A > B."""
        if not all(is_formula(side) or self._is_prop(side) for side in sides):
            return False
        left, right = ({outcome.variable for outcome in outcomes_in(side)} for side in sides)
        return left != right

    def side(self, node: Node, first: bool, hint: Hint = ()) -> Expr:
        before, factors = len(self.bare), len(self.adjoined)
        found = super().side(node, first, hint)
        for factor in self.adjoined[factors:]:  # the comma of P(Y=Y(1) X=1) may be missing
            raise _no_sign(factor)
        if not first:
            self._note_hidden(node)
        if self.bare[before:]:
            name, _ = self.bare[before]
            raise name.error(f"inside a comparison, {name.quoted} needs a value, as in {name.text}=1")
        if isinstance(found, Compare) and node.kind in ("NAME", "subscript") and node.text not in self.names:
            raise node.error(f"{node.quoted} is already an event; to compare, write {text(found.left)}")
        return found

    def name(self, node: Node, hint: Hint) -> Expr:
        name = node.text
        if name in hint:
            if name in self.domains and not set(hint).isdisjoint(self.domains[name]):
                self.names.remark(
                    node, "is the value of that name where it is compared, and not the variable"
                )
            return Const(name)
        if name in self.domains:
            return Outcome(name)
        if name in self.names.definitions:
            return self._definition(node)
        if name in self.noise:
            return self.noise[name]
        if name in self.names.regimes:
            raise node.error(f"{node.quoted} is a regime, which stands in `do( )` or in a subscript")
        if name in self.names.noise and self.in_mechanism:
            return Drawn(name, self.names.noise[name])
        if name in self.names.noise:
            raise node.error(f"{node.quoted} is exogenous; a term speaks of endogenous variables only")
        if name in self.names and real_variables(self.domains):
            return Param(name)
        if name in self.names:
            raise node.error(f"the parameter {node.quoted} cannot stand inside an event")
        if symbol := self.names.symbol(name):
            doubts.symbol(node, symbol, self.names)
        return symbol or self.shorthand(node) or self.named_value(node, hint)

    def _definition(self, node: Node) -> Expr:
        body, known = self.names.definition(node.text), self.names.read_with.get(node.text)
        if known and policies.order_under(self.outer, known) != known:
            raise node.error(
                f"the settings in {node.quoted} go by a graph or an order that the policy around it changes; "
                "write it out here"
            )
        for part in walk(body):
            if isinstance(part, Prob | Mean | Independent | Param | Agreement) and not isinstance(
                part, Drawn
            ):
                raise node.error(
                    f"{node.quoted} names a term or a formula, which cannot stand inside an event"
                )
            check_rational(part, node)
            self.partial |= isinstance(part, Apply) and divides(part.operator, part.operands)
        return body

    def special(self, node: Node) -> Expr:
        match node:
            case Node("subscript", [base, Node("NUMBER", _, index)]) if index.isdigit():
                return self.name(node.token("NAME", f"{base.text}_{index}"), ())
            case Node("subscript", [base, *items]):
                return self.subscript(base, items)
            case Node("call", [Node(_, _, "table"), Node(_, inputs), table]):
                self.partial = True
                return table_of(tuple(map(self.expr, inputs)), table, self.names)
            case Node("noise" | "vary"):
                raise node.error(
                    f"{node.quoted} is an intervention, so it stands in `do( )` or in a subscript"
                )
            case Node("call", [base, group]) if self.names.symbol(base.text) and group.children:
                return self.called(node, base, group)
            case Node("box", [*items, body]):
                if not any(assigns(part) for item in items for part in item.children):
                    raise node.error(
                        f"{node.quoted} is ambiguous: write [X := 1] to intervene, or (X=1) * to multiply"
                    )
                return self._boxed(items, self.expr, body)
            case Node("call", [base, _]) if any(stem in self.domains for stem, _ in splits(base.text)):
                raise node.error(f"{node.quoted} may be a product: write `*`, or all settings in one index")
            case Node("call", [base, *_]) if base.text not in ("P", "Pr", "E"):
                raise self.unknown_call(node)
            case Node("call" | "prob" | "mean"):
                raise node.error(f"{node.quoted} {NESTED}")
        raise node.error(f"{node.quoted} cannot stand inside an event, which speaks of one unit's variables")

    def settings(self, items: Iterable[Node]) -> Settings:
        return policies.nested(regime_of(items, (), self), self.names, self.outer)

    def enter(self, items: Iterable[Node], done: Container[Node] = ()) -> Regime:
        """The regime of the `do` that covers what is read from now on."""
        self.outer += (regime_of(items, done, self),)
        return self.outer[-1]

    def setting(self, node: Node, variable: str, *, mechanism: bool = False) -> Expr:
        """A right side. After `:=` it is read like a mechanism, in which any number but 0 is true."""
        outer, self.in_mechanism = self.in_mechanism, mechanism
        value = self.side(node, False, self.domains[variable])
        if node.text == variable == variable.lower() and not mechanism:
            self.names.remark(
                node, f"is the variable's natural value where it is set to itself; a value is {variable}'"
            )
        if (word := typography.starred(node, self.names)) and node.source.text[word.end] != " ":
            self.names.remark(node, f"is a product; {STAR}")
        self.in_mechanism = outer
        doubts.foreign(node, variable, value, self.names)
        with blaming(node):
            for each in instances(value):
                self._within(each, variable, node)
        return value

    def _within(self, value: Expr, variable: str, place: Node) -> Expr:
        domain = self.domains[variable]
        if isinstance(value, Const):
            if value.value not in domain:
                raise literals.outside(place, value.value, variable, domain)
            return value
        if domain is REAL:
            return self.numeric(value, place)
        listed, allowed = sorts.listed_values(value, self.domains), set(domain)
        if listed is not None and allowed.issuperset(listed) and not self.partial:
            return value
        with blaming(place):
            for found, where in sorts.cases(value, self.domains):
                if found not in (domain if isinstance(domain, AnyValues) else allowed):
                    raise place.error(
                        f"{place.quoted} can be {value_text(found)}{where}, "
                        f"but the domain of {variable} is {domain_text(domain)}"
                    )
        return value

    def check_total(self, quantity: Expr, place: Node) -> None:
        """Refuse a quantity that has no value at some unit."""
        if self.partial and not real_variables(self.domains):
            with blaming(place):
                for each in instances(quantity):
                    list(sorts.cases(each, self.domains))


def _is_an_index(left: Node, right: Node) -> bool:
    """As in Y(1)(0), Y_{x}(M_{x'}) or Pearl's Y_{x}(u)."""
    is_outcome = left.kind in ("call", "power", "subscript") and left.children[0].text != INDICATOR
    return is_outcome and right.kind == "parens" and right.bare().kind != "addition"


def _no_sign(factor: Node) -> Exception:
    return factor.error(f"inside an event, `*` or a comma is needed before {factor.quoted}")


def _places(expr: Expr, symbol: Symbol) -> set[Outcome | None]:
    """The outcomes that are said to have this value, and None if it has any other use."""
    match expr:
        case Compare("=", Outcome(symbol.variable) as outcome, value) if value == symbol:
            return {outcome, *_places(outcome, symbol)}
        case Bind() if symbol in expr.symbols:
            return set()
    return {None} if expr == symbol else set().union(*(_places(part, symbol) for part in children(expr)))


def table_of(inputs: tuple[Expr, ...], table: Node, names: Names) -> Table:
    rows = {}
    for key, entry, _ in literals.rows(table, len(inputs)):
        if isinstance(entry, Node) and entry.kind == "NAME" and entry.text in names:
            raise entry.error(f"a table's entries are values, and {entry.quoted} is {names.role(entry.text)}")
        rows[key] = literals.value(entry) if isinstance(entry, Node) else entry
    return Table(inputs, rows)


def check_rational(expr: Expr, place: Node) -> Expr:
    if is_radical(expr):
        raise place.error("only rational arithmetic may stand in an event or a mechanism")
    return expr
