"""Guesses for the tableau: the summands of a comparison, and lemmas that may help. The kernel checks each."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias, TypeGuard

from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.schemas import (
    Form,
    Schema,
    Symbol,
    Triple,
    for_all,
    form,
    has,
    independence,
    is_test,
    provisos,
    put,
    symbols,
    walk,
)
from pchlogic.kernel.sizes import Branch, Coarsening
from pchlogic.kernel.sums import Sums
from pchlogic.kernel.theory import Theory
from pchlogic.models.schematic import factors_of

MOST_CHOICES = 12  # of summands, for one comparison and one variable

# The outcome by whose values each mean is divided: this one, the first of these that the mean does not fix,
# or with None the one that suits the mean.
Choice: TypeAlias = Form | list[Form] | None


def nodes(schema: Schema, head: str) -> list[Form]:
    return list(dict.fromkeys(node for node in walk(schema) if _is(node, head)))


def mentioned(theory: Theory, formulas: Iterable[Schema]) -> tuple[str, ...]:
    """The variables that are read or set, or for whose values a symbol stands."""
    inside = [node for formula in formulas for node in walk(formula)]
    found = {node.parts[0] for node in inside if _is(node, "outcome") or _is(node, "set")}
    found |= {node.variable for node in inside if isinstance(node, Symbol)}
    return tuple(variable for variable in theory.domains if variable in found)


def triple_of(formula: Any) -> Triple | None:
    """The independence that it is."""
    body = formula
    while body.head == "all":
        body = body.parts[1]
    with suppress(AttributeError, LookupError, ValueError, Rejected):
        means = (*body.parts[1].parts, body.parts[0].parts[1])
        ac, bc, c = (tuple(test.parts[0] for test in mean.parts[0].parts) for mean in means)
        triple = ac[: len(ac) - len(c)], bc[: len(bc) - len(c)], c
        if all(o.head == "outcome" for o in ac + bc) and independence(triple) == formula:
            return triple
    return None


class Guesser:
    def __init__(self, theory: Theory, variables: Sequence[str]) -> None:
        self.open, self.graphical = variables, theory.diagram is not None
        self._sums = Sums(replace(theory, diagram=None), {})
        self._loose: dict[Form, list[Form]] = {}

    def loose(self, mean: Form) -> list[Form]:
        """The outcomes of open variables over whose values the mean is a sum, inner ones first."""
        if mean not in self._loose:
            summed = {s.variable for node in nodes(self._sums.simplified(mean), "sum") for s in node.bound}
            tests = (test.parts for test in factors_of(mean.parts[0]) if _is(test, "="))
            fixed = [o for a, b in tests for o, other in ((a, b), (b, a)) if not has(other, "outcome")]
            free = (o for o in _outcomes(mean) if o not in fixed)
            self._loose[mean] = [o for o in free if o.parts[0] in summed.intersection(self.open)]
        return self._loose[mean]

    def called_for(self, schema: Schema) -> list[str]:
        """The variable of each loose outcome, and then of each sum over an open one."""
        read = (str(o.parts[0]) for mean in nodes(schema, "E") for o in self.loose(mean))
        summed = (s.variable for node in walk(schema) if _is(node, "sum") for s in node.bound)
        return [*read, *(variable for variable in summed if variable in self.open)]

    def spreads(
        self, branch: Branch, live: Sequence[int], comparison: Form, symbol: Symbol
    ) -> Iterator[Form]:
        """Comparisons of summands that get further, the likeliest first."""
        variable = symbol.variable
        named = [value for values in branch.named.values() for value in values]
        pool = [o for o in _outcomes(comparison) if o.parts[0] == variable and symbols(o).issubset(named)]
        for o in (o for n in live for o in _outcomes(branch.known[n][0]) if o.parts[0] == variable):
            bound = sorted(symbols(o).difference(named), key=repr)
            rows = itertools.product(*(branch.named[s.variable] for s in bound))
            pool += [put(o, dict(zip(bound, row, strict=True))) for row in rows]  # type: ignore[misc]
        if self.graphical:  # the responses on which the means call
            sums = Coarsening(branch, mentioned(branch.theory, [comparison])).sums
            calls = (o for mean in nodes(comparison, "E") for o in _outcomes(sums.simplified(mean)))
            pool += [o for o in calls if o.parts[0] == variable and symbols(o).issubset(named)]
        pool = list(dict.fromkeys([*pool, form("outcome", variable)]))
        loose = [o for mean in nodes(comparison, "E") for o in self.loose(mean) if o in pool]
        # Equal sums often have their own outcomes for summands, and an inequality holds unit by unit.
        choices: list[Choice] = [*pool, pool, None]
        if loose or self.graphical:
            choices = [None, *choices] if comparison.head == "=" else [*loose, None, *choices]
        ways = (itertools.product(*(self._summands(t, symbol, c) for t in comparison.parts)) for c in choices)
        rounds = itertools.zip_longest(*(itertools.islice(way, MOST_CHOICES) for way in ways))
        found = (Form(comparison.head, pair) for pair in dict.fromkeys(itertools.chain(*rounds)) if pair)
        if before := self.called_for(comparison).count(variable):
            return (each for each in found if self.called_for(each).count(variable) < before)
        return (each for each in found if _breadth(each) > _breadth(comparison))

    def _summands(self, term: Schema, symbol: Symbol, choice: Choice) -> list[Schema]:
        """Terms whose sum over the symbol it is."""

        def again(part: Schema) -> list[Schema]:
            return self._summands(part, symbol, choice)

        match term:
            case 0:
                return [0]
            case Form("sum", (Symbol(symbol.variable) as own, body)):
                return [put(body, {own: symbol})]
            case Form("sum", (own, body)):
                return [form("sum", own, part) for part in again(body)]
            case Form("+", parts):
                rows = itertools.islice(itertools.product(*map(again, parts)), MOST_CHOICES)
                return [form("+", *row) for row in rows]
            case Form("*", parts) if places := [
                n for n, part in enumerate(parts) if has(part, "E") and not _is(part, "inverse")
            ]:
                calling = [n for n in places if symbol.variable in self.called_for(parts[n])]
                inside = ((n, new) for n in calling or places for new in again(parts[n]))
                found: list[Schema] = [form("*", *parts[:n], new, *parts[n + 1 :]) for n, new in inside]
                return found + ([] if calling else [form("*", share, term) for share in again(form("E", 1))])
            case Form("E"):
                return [_part(term, self._divisor(term, symbol.variable, choice), symbol)]
        return [form("*", share, term) for share in again(form("E", 1))]

    def _divisor(self, mean: Form, variable: str, choice: Choice) -> Form:
        if isinstance(choice, Form):
            return choice
        loose = [o for o in self.loose(mean) if o.parts[0] == variable]
        if choice is not None:
            return next((o for o in choice if o in loose or o not in _outcomes(mean)), choice[0])
        worlds: list[Any] = [o.parts[1:] for o in _outcomes(mean)]
        world = next((w for w in worlds if all(setting.parts[0] != variable for setting in w)), ())
        return loose[0] if loose else form("outcome", variable, *world)

    def lemmas(self, formula: Schema) -> Iterator[Schema]:
        """What follows from a true formula, but only by a sum over values that have no names."""
        if triple := triple_of(formula):  # decomposition
            a, b, c = triple
            lefts, rights = ([side, *([(o,) for o in side] if self._joins(side) else ())] for side in (a, b))
            yield from (independence((x, y, c)) for x in lefts for y in rights if (x, y) != (a, b))
            return
        match formula:
            case Form("all", (Symbol() as bound, body)):
                yield from (for_all([bound], lemma) for lemma in self.lemmas(body))
            case Form("and", parts):
                yield from (lemma for part in parts for lemma in self.lemmas(part))
            case Form("if", (test, body, otherwise)):
                yield from (form("if", test, lemma, otherwise) for lemma in self.lemmas(body))
            case Form("=", (Form("E", (event,)) | Form("*", (Form("E", (event,)), _)), 0 | 1 as value)):
                mean = form("E", form("not", event) if value and is_test(event) else event)
                equated = {
                    side
                    for test in nodes(event, "=")
                    if all(has(s, "outcome") for s in test.parts)
                    for side in test.parts
                }
                for o in (o for o in self.loose(mean) if o in equated):  # a part of an event is no likelier
                    symbol = Symbol(str(o.parts[0]), "#part")
                    yield for_all([symbol], form("not", form("<", mean, _part(mean, o, symbol))))

    def variances(self, comparison: Schema) -> Iterator[Schema]:
        """For each mean that it squares, that the squares of the distances from it add up to 0 or more."""
        for factors in (product.parts for product in nodes(comparison, "*")):
            for centre in dict.fromkeys(each for each in factors if factors.count(each) > 1):
                if (said := self._squares(centre)) is not None:
                    yield form("not", form("<", said, 0))

    def _squares(self, centre: Schema) -> Schema | None:
        """The centre is a sum of means, perhaps over the probability of a condition."""
        condition: list[Schema] = []
        means = centre
        match centre:
            case Form("*", (means, Form("inverse", (Form("E", (event,)),)))):
                condition = factors_of(event)
        parts: Any = means.parts if _is(means, "+") else [means]
        if not all(_is(part, "E") for part in parts) or not any(map(self.loose, parts)):
            return None
        quantity = form(
            "+", *(form("*", *(f for f in factors_of(*m.parts) if f not in condition)) for m in parts)
        )
        values = {o: Symbol(str(o.parts[0]), f"#value{n}") for n, o in enumerate(_outcomes(quantity))}
        distance = form("+", _replaced(quantity, values), form("*", -1, centre))
        mass = form("E", form("*", *condition, *(form("=", *pair) for pair in values.items())))
        total: Schema = form("*", mass, distance, distance)
        for symbol in values.values():
            total = form("sum", symbol, total)
        return total

    def _joins(self, side: Sequence[Form]) -> bool:
        return len(side) > 1 and any(o.parts[0] in self.open for o in side)


def averages(formula: Schema) -> Iterator[tuple[Symbol, Form, bool]]:
    """A `<` that has one truth value at every value of a symbol, with weights that may make its sums known.

    The weight is 1, the chance of that value, or a denominator that reads it.
    """
    if not _is(formula, "all"):
        return
    (symbol,), body, truth = formula.bound, formula.parts[1], True
    while _is(body, "not"):
        body, truth = body.parts[0], not truth
    if _is(body, "<"):
        below = [each.parts[0] for each in nodes(body, "inverse") if symbol in each.symbols]
        for weight in dict.fromkeys(
            [1, form("E", form("=", form("outcome", symbol.variable), symbol)), *below]
        ):
            yield symbol, form("<", *(form("*", weight, side) for side in body.parts)), truth


def conditioned(comparison: Form) -> Iterator[tuple[Form, Schema]]:
    """With P(y_x, x, z) P(z) / P(x, z) for each P(y_x, z), where P(x, z) is among its denominators.

    Gives the equations between those, and what the comparison then becomes.
    """
    means = [mean for mean in nodes(comparison, "E") if mean.symbols <= comparison.symbols]
    granted = provisos(comparison)
    for below in (mean for mean in means if form("not", form("=", mean, 0)) in granted):
        tests, images = factors_of(below.parts[0]), {}
        for mean in means:
            own = factors_of(mean.parts[0])
            treated = [form("=", form("outcome", s.parts[0]), s.parts[1]) for s in nodes(mean, "set")]
            if (new := [test for test in tests if test not in own]) and all(t in treated for t in new):
                shared = form("E", form("and", *(test for test in tests if test in own)))
                images[mean] = form("*", form("E", form("*", *new, *own)), shared, form("inverse", below))
        if images:
            yield form("and", *(form("=", *pair) for pair in images.items())), _replaced(comparison, images)


def _is(schema: Schema, head: str) -> TypeGuard[Form]:
    return isinstance(schema, Form) and schema.head == head


def _part(mean: Form, outcome: Form, symbol: Symbol) -> Form:
    return form("E", form("*", form("=", outcome, symbol), *mean.parts))


def _outcomes(schema: Schema) -> list[Form]:
    """Inner ones first."""
    return sorted(nodes(schema, "outcome"), key=lambda outer: len(nodes(outer, "outcome")))


def _breadth(schema: Schema) -> int:
    return sum(len(nodes(node, "outcome")) for node in walk(schema) if _is(node, "E"))


def _replaced(schema: Schema, images: Mapping[Form, Schema]) -> Schema:
    if not isinstance(schema, Form):
        return schema
    return images.get(schema) or Form(schema.head, tuple(_replaced(part, images) for part in schema.parts))
