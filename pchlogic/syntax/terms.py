"""Terms and formulas: what stands outside P( ) and E[ ], and those themselves."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from pchlogic.errors import InputError
from pchlogic.syntax import doubts, sorts, typography
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.binders import apart
from pchlogic.syntax.covariances import covariance
from pchlogic.syntax.events import EventResolver
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.independence import independence
from pchlogic.syntax.joints import joint_of
from pchlogic.syntax.names import Names
from pchlogic.syntax.notation import unambiguous
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.policies import covering
from pchlogic.syntax.potential_outcomes import splits
from pchlogic.syntax.regimes import model_variables
from pchlogic.syntax.resolver import Hint, Resolver, assigns
from pchlogic.syntax.spellings import AT_LEAST, MOMENTS
from pchlogic.syntax.stages import by_stages
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Apply,
    Collapses,
    Compare,
    Connective,
    Const,
    Expr,
    If,
    Independent,
    InModel,
    Joint,
    Mean,
    Param,
    Prob,
    Symbol,
    children,
    conjunction,
    has_collapses,
    in_model,
    is_formula,
    named_models,
)

Sort: TypeAlias = Literal["term", "formula", "either"]

LAYERS = {"L1": 1, "L2": 2, "L3": 3}
_TERMS = ("prob", "mean", "addition", "product", "fraction", "power", "signed")


def resolve(node: Node, names: Names, sort: Sort = "either", *, collapses: bool = False) -> Expr:
    """The typed tree of a whole term or formula, in which `collapses( )` may stand only if that is said."""
    resolver = _TermResolver(names)
    with blaming(node):
        found = {"term": resolver.number, "formula": resolver.truth, "either": resolver.expr}[sort](node)
        sorts.check_size(found)
        sorts.check_symbols(free := free_symbols(found), names.domains)
    if not collapses and has_collapses(found):
        raise node.error("`collapses( )` can stand only in the formula of `check`, `find` or `when`")
    # A term after `expect` may use the symbols of its question.
    spoken = {*(symbol.variable for symbol in resolver.ranging), *(names.ranging if sort == "term" else ())}
    if stray := next((word for word in resolver.loose if word.text not in spoken), None):
        raise _outside(stray)
    _note_ranging(resolver, free)
    typography.fonts(node, names)
    if free:
        doubts.symbols(node, found, free, names)
    if resolver.numbers:
        doubts.numbers(resolver.numbers, (found, *names.asked), names)
    return apart(found)


def _note_ranging(resolver: Resolver, free: Iterable[Symbol]) -> None:
    resolver.names.ranging += tuple(symbol.variable for symbol in free if symbol in resolver.ranging)


def define(name: str, node: Node, names: Names) -> None:
    """`let`: names a term or a formula, or, if it speaks of bare variables, a part of an event."""
    kinds = {part.kind for part in node.walk()}
    words = (part.text for part in node.walk() if part.kind == "NAME")
    is_quantity = not (
        kinds & {"prob", "mean", "independence", "property", "in_model"} or names.named_in(node)
    ) and ("subscript" in kinds or any(_speaks_of_units(word, names) for word in words))
    resolver = (EventResolver if is_quantity else _TermResolver)(names.widened(node))
    resolver.names.rests_on_order = False
    with blaming(node):
        found = resolver.expr(node)
        sorts.check_size(found)
    if isinstance(resolver, _TermResolver) and resolver.loose:
        raise _outside(resolver.loose[0])
    _note_ranging(resolver, free_symbols(found) if resolver.ranging else ())
    if isinstance(resolver, _TermResolver) and resolver.numbers:
        doubts.numbers(resolver.numbers, (found,), names)
    names.definitions[name] = found
    names.read_with.pop(name, None)
    if resolver.names.rests_on_order:
        names.read_with[name] = Names(parents=names.parents and dict(names.parents), orders=names.orders)
    names.rests_on_graph |= resolver.names.rests_on_graph
    names.cited |= set(named_models(found))
    names.quantities.discard(name)
    if is_quantity:
        names.quantities.add(name)


def _speaks_of_units(word: str, names: Names) -> bool:
    if word in names:
        return word in names.domains or word in names.quantities
    return names.symbol(word) is None and any(names.symbol(base) for base, _ in splits(word))


class Arguments(NamedTuple):
    """The three parts of P(subjects | do(settings), conditions)."""

    subjects: list[Node]
    conditions: list[Node]
    settings: list[Node]


def arguments(node: Node, regimes: Container[str] = ()) -> Arguments:
    _, *index, group = node.children
    items = group.children
    bars = [index for index, item in enumerate(items) if item.kind == "|"]
    if len(bars) > 1:
        raise items[bars[1]].error(
            "a second `|`: conditions are joined by commas, and an absolute value is `abs( )`"
        )
    if not items:
        raise node.error(f"{node.quoted} is empty")
    found = Arguments(items[: bars[0]] if bars else items, [], index)
    for item in index:
        names_a_model = item.kind == "subscript" and len(index) == 1  # the submodel of P_{M_{x}}(y)
        if (
            item.kind == "|"
            or names_a_model
            or (item.kind == "NAME" and item.text != item.text.lower() and item.text not in regimes)
        ):
            raise item.error(
                "the subscript of P is an intervention, as in P_x or P_{X=1}; a marginal needs none"
            )
    for item in items[bars[0] + 1 :] if bars else []:
        parts = item.children[::2] if item.kind == "conjunction" else [item]
        for part in parts if any(map(_is_do, parts)) else [item]:
            if part.kind == "comparison" and assigns(part.children[1]):  # P(y | X := 1)
                found.settings.append(part)
            elif not _is_do(part):
                found.conditions.append(part)
            elif part.children[1].children:
                found.settings.extend(part.children[1].children)
            else:
                raise part.error("this `do` sets no variable")
    return found


def joint(node: Node, names: Names) -> Joint:
    if node.kind != "prob":
        raise node.error(f"a distribution such as P(X, Y) is needed here, and {node.quoted} is none")
    with blaming(node):
        return joint_of(node, arguments(node, names.regimes), names)


def _is_do(node: Node) -> bool:
    return node.kind == "call" and node.children[0].text == "do" and len(node.children) == 2


class _TermResolver(Resolver):
    loose: tuple[Node, ...] = ()  # variables that were read as symbols, which P( ) or E[ ] must do too
    numbers: tuple[tuple[Node, Expr], ...] = ()  # the parts of events that may compute with symbols

    def truth(self, node: Node) -> Expr:
        found = self.expr(node)
        if not _is_truth(found):
            raise node.error(f"{node.quoted} is a term, but a formula is needed here, such as a comparison")
        return found

    def expr(self, node: Node, hint: Hint = ()) -> Expr:
        joined = node.bare().children if node.bare().kind in ("conjunction", "disjunction") else ()
        for number in (part for part in joined if part.kind == "NUMBER"):  # as in P(y) <= P(x) ∧ 1
            raise number.error(
                f"{number.quoted} is no formula: write `min( , )`, `max( , )` or `in {{0, 1}}`"
            )
        match node.bare():
            case Node("implication", [left, sign, *_]) if sign.span.text == "=>" and left.kind in _TERMS:
                raise sign.error(AT_LEAST)
            case Node("call", [Node(_, _, "abs") as bar, Node(_, [Node("NAME", _, name)])]) if (
                bar.span.text != "abs" and name in self.domains and name not in self.bound
            ):
                raise node.error(f"|{name}| may be the number of values of {name}: write that number")
        return super().expr(node, hint)

    def numeric(self, expr: Expr, node: Node) -> Expr:
        self._no_formula(expr, node)
        if any(isinstance(value, str) for value in sorts.listed_values(expr, self.domains) or ()):
            raise node.error(f"{node.quoted} stands for a named value, which is no number")
        return expr

    def _no_formula(self, expr: Expr, node: Node) -> Expr:
        if is_formula(expr):
            raise node.error(f"{node.quoted} is a formula, but a term is needed here")
        return expr

    def side(self, node: Node, first: bool, hint: Hint = ()) -> Expr:
        return self._no_formula(super().side(node, first, hint), node)

    def choice(self, node: Node, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
        found = If(condition, then, otherwise)
        if not is_formula(found):
            self.numeric(then, node.children[3])
            self.numeric(otherwise, node.children[5])
        elif not _is_truth(found):
            raise node.error("one branch of this `if` is a formula, and the other a term")
        return found

    def name(self, node: Node, hint: Hint) -> Expr:
        name = node.text
        if name in hint:
            return Const(name)
        if name in self.names.parameters:
            return Param(name)
        if name in self.names.definitions and name not in self.names.quantities:
            return self.names.definition(name)
        symbol = self.names.symbol(name)
        if symbol is not None and (name not in self.domains or name in self.bound):
            return symbol
        if symbol is not None and symbol.name == name:  # the `dose` of E[y | do(dose)] = 2 * dose
            self.loose += (node,)
            return symbol
        if name in self.names.regimes:
            raise node.error(f"{node.quoted} is a regime, which stands in `do( )` or in a subscript")
        doubts.indexed_measure(node, self.names)
        if name in self.names or _speaks_of_units(name, self.names):
            raise _outside(node)
        return self.named_value(node, hint)

    def product(self, node: Node) -> Expr:
        for left, right in pairwise(node.children):
            if left.kind != "NAME" or left.end < right.start or right.kind != "parens":
                continue
            if left.text in self.domains and left.text not in self.bound and not left.text.islower():
                raise _outside(replace(left, end=right.end))
            is_applied = right.bare().kind in ("NAME", "NUMBER") and right.bare().text not in self.names
            if is_applied and left.text not in (*self.bound, *self.names.parameters, *self.names.definitions):
                raise left.error(
                    f"{left.quoted} is no function: write P( ) for a probability, or `*` to multiply"
                )
        doubts.factors(node, self.names, self.bound)
        return super().product(node)

    def power(self, node: Node) -> Expr:
        match node.children[0]:
            case Node("mean", [Node(_, _, "E"), group]) if group.children:
                if group.children[0].bare().kind in ("addition", "product"):
                    self.names.remark(node, "is a power of the mean; the mean of a power is E[(...)^2]")
        found = super().power(node)
        if node.children[0].text in self.names.definitions:
            doubts.power(node, found, self.names)
        return found

    def special(self, node: Node) -> Expr:
        match node.kind:
            case "prob" | "mean":
                events = EventResolver(self.names)
                events.bound = self.bound
                measure = self._measure(node, events)
                self.ranging += events.ranging
                return measure
            case "independence":
                events = EventResolver(self.names)
                events.bound = self.bound
                claim = independence(node, events)
                self.ranging += events.ranging
                return claim
            case "property" if self.names.properties:
                return self.names.properties(node, self.names)
            case "call" if node.children[0].text == "collapses":
                return self._collapses(node)
            case "in_model":
                return self._in_model(*node.children)
            case "call" if node.children[0].text == "agrees" and len(node.children) == 2:
                return self._agreement(node, node.children[1].children)
            case "call":
                raise self.unknown_call(node)
        raise _outside(node)

    def _in_model(self, label: Node, body: Node) -> Expr:
        inner, own = _TermResolver(self.names.model(label)), self.names.models[label.text]
        inner.bound = self.bound
        if body.kind == "NAME" and body.text not in inner.names:
            raise inner.names.unknown(body)
        found = inner.expr(body)
        self.ranging += inner.ranging
        self.numbers += inner.numbers
        self.loose += inner.loose
        if has_collapses(found):
            raise body.error("`collapses( )` speaks of the one model of a question, and cannot name another")
        if stranger := next((v for v in _own_variables(found) if v not in own.domains), None):
            raise body.error(f"{body.quoted} speaks of {stranger}, which is no variable of {label.text}")
        return in_model(label.text, found, own.parameters | own.pinned)

    def _agreement(self, node: Node, items: list[Node]) -> Agreement:
        """With one name, it compares that model with the one of which the other terms speak."""
        count = next((n for n, item in enumerate(items[:-1]) if item.kind != "NAME"), len(items) - 1)
        if count not in (1, 2) or (count == 2 and items[1].text in LAYERS.keys() - self.names.models.keys()):
            raise node.error(
                "`agrees` takes two models, and then a layer or distributions: "
                "`agrees(M, N, L2)` or `agrees(M, N, P(X, Y), P(Y | do(X)))`"
            )
        labels, shared = items[:count], items[count:]
        sides = [*([self.names] if count == 1 else []), *map(self.names.model, labels)]
        first, second = [OWN, *(label.text for label in labels)][-2:]
        common = {v: domain for v, domain in sides[0].domains.items() if v in sides[1].domains}
        if not common:
            raise node.error("these models have no variable in common")
        if shared[0].kind == "NAME":
            if shared[0].text not in LAYERS:
                raise shared[0].error("a layer is `L1`, `L2` or `L3`")
            return Agreement(first, second, LAYERS[shared[0].text])
        joints = self._joints(shared)
        for item, each in zip(shared, joints, strict=True):
            if stranger := next((v for v in model_variables(each.carrier) if v not in common), None):
                raise item.error(f"{stranger} is not a variable of both models")
        return Agreement(first, second, joints)

    def _collapses(self, node: Node) -> Collapses:
        items = node.children[1].children
        if len(items) < 2 or len(node.children) > 2 or any(item.kind == "|" for item in items):
            raise node.error("this takes what is to be fixed and what fixes it, as in `collapses(L3, L2)`")
        higher, *lower = items
        given: int | tuple[Joint, ...]
        if lower[0].kind != "NAME":
            given = self._joints(lower)
        elif len(lower) > 1 or (given := LAYERS.get(lower[0].text, 3)) == 3:
            raise lower[0].error("a collapse goes to `L1`, to `L2` or to distributions")
        if not self.domains:
            raise node.error("no variable is declared, so there is nothing to collapse")
        if higher.text not in LAYERS or higher.text in self.names.definitions:
            if has_collapses(term := self.number(higher)):
                raise higher.error("one `collapses( )` cannot stand inside another")
            return Collapses(term, given)
        if isinstance(given, int) and LAYERS[higher.text] <= given:
            raise higher.error(
                "a collapse goes from a higher layer to a lower one, as in `collapses(L3, L2)`"
            )
        return Collapses(LAYERS[higher.text], given)

    def _joints(self, items: list[Node]) -> tuple[Joint, ...]:
        joints = tuple(joint(item, self.names) for item in items)
        for item, each in zip(items, joints, strict=True):
            if taken := set(map(self.names.symbol, self.bound)).intersection(free_symbols(each.carrier)):
                raise item.error(
                    f"a distribution is one for each value of {min(map(text, filter(None, taken)))}, "
                    "so that cannot be bound outside it; compare the probabilities with `=`"
                )
        return joints

    def _measure(self, node: Node, events: EventResolver) -> Expr:
        subjects, conditions, settings = arguments(node, self.names.regimes)
        with blaming(node):
            regime = events.enter(settings, set(settings) - set(node.children))
        guard = [self._events(events, conditions)] if conditions else []

        def long(kind: type[Prob | Mean], body: Expr) -> Expr | None:
            with blaming(node):
                return by_stages(kind, body, guard, regime, self.names) if self.names.keeps_sums else None

        def measure(kind: type[Prob | Mean], body: Expr) -> Prob | Mean:
            with blaming(node):
                (inside, *given), do = covering(regime, [body, *guard], self.names)
            found = kind(inside, given[0] if given else None, do)
            if do and (given or len(node.children) > 2):
                doubts.intervention(node, found, self.names)
            return unambiguous(found)

        if node.kind == "prob":
            event = self._events(events, subjects)
            doubts.measure(node, subjects, conditions, self.names)
            events.check_bare(event, *guard, *regime.settings.values())
            for outcome in outcomes_in(event, *guard):
                if self.domains.get(outcome.variable) is REAL:
                    raise node.error(
                        f"{outcome.variable} is real, so it has no P( ): use E[ ], Var[ ] or Cov[ , ]"
                    )
            events.check_total(conjunction([event, *guard]), node)
            events.check_total(conjunction(guard), node)
            return long(Prob, event) or measure(Prob, event)
        word = node.children[0].text
        if word in MOMENTS and len(subjects) != MOMENTS[word]:
            raise node.error("`Var[ ]` takes one quantity, and `Cov[ , ]` two")
        if word not in MOMENTS and len(subjects) > 1:
            raise subjects[1].error("an expectation is taken of one quantity")
        parts = list(map(events.number, subjects))
        doubts.measure(node, subjects, conditions, self.names)
        events.check_bare(*parts, *guard, *regime.settings.values())
        for subject, quantity in zip(subjects, parts, strict=True):
            if isinstance(quantity, Symbol):
                raise subject.error(f"{subject.quoted} is one value; the variable is {quantity.variable}")
            self._note_numbers(subject, quantity, events)
            events.check_total(Apply("*", (*guard, quantity)), node)
        if word not in MOMENTS:
            return long(Mean, parts[0]) or measure(Mean, parts[0])
        joint = measure(Mean, Apply("*", (parts[0], parts[-1])))
        first, second = children(children(joint)[0])
        return covariance(first, second, joint.given, joint.do)

    def _events(self, events: EventResolver, nodes: list[Node]) -> Expr:
        for before, node in pairwise(nodes):
            if (
                node.kind == "NUMBER"
                and before.kind == "comparison"
                and before.children[-1].bare().kind == "NUMBER"
            ):
                raise node.error(
                    f"{node.quoted} is no event: a decimal has a point, and a set is `X in {{0, 1}}`"
                )
        return conjunction([self._event(events, node) for node in nodes])

    def _event(self, events: EventResolver, node: Node) -> Expr:
        parts = [events.truth(node)]
        for part in parts:
            match part:
                case Connective(_, operands):
                    parts += operands
                case Compare(
                    _, Symbol(variable) as symbol, Const()
                ):  # true or false of all units alike: a slip
                    raise node.error(
                        f"{text(symbol)} stands for a value of {variable}; the variable is written {variable}"
                    )
                case Compare():
                    self._note_numbers(node, part, events)
        return parts[0]

    def _note_numbers(self, node: Node, expr: Expr, events: EventResolver) -> None:
        if events.computes or not outcomes_in(expr):
            self.numbers += ((node, expr),)


def _own_variables(expr: Expr) -> list[str]:
    """Those of the parts that name no model."""
    if isinstance(expr, Prob | Mean | Independent):
        return model_variables(expr)
    return [] if isinstance(expr, InModel) else [v for child in children(expr) for v in _own_variables(child)]


def _is_truth(expr: Expr) -> bool:
    if isinstance(expr, If):
        return _is_truth(expr.then) and _is_truth(expr.otherwise)
    return is_formula(expr) or expr in (Const(0), Const(1))


def _outside(node: Node) -> InputError:
    return node.error(
        f"{node.quoted} differs from unit to unit, so it must stand inside P( ) or E[ ]; "
        "what holds of all units is `P(...) = 1`"
    )
