"""Spellings that have one meaning here, and another in some school.

Where docs/language.md gives the spelling its meaning, it must go on loading, and the answer states the
reading. Else it is refused. What `notation.py` prints is never refused.
Each test looks at one node, and goes deeper only on a rare form.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from pchlogic.syntax import typography
from pchlogic.syntax.arithmetic import is_constant
from pchlogic.syntax.displays import adjacent
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.names import Names, marked
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.sorts import listed_values
from pchlogic.syntax.spellings import AT_LEAST
from pchlogic.syntax.surface import Node
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Independent,
    Mean,
    Outcome,
    Prob,
    Symbol,
    children,
    is_formula,
    symbol_for,
    walk,
)

_ARITHMETIC = ("addition", "product")
_ATOMS = (Compare, Independent)
_SLASHED = re.compile(r"[^([]*(\(\w+ ?/ ?[^\W\d]\w*( ?= ?\w+)?\)|\[\w+ ?/ ?[^\W\d]\w* ?= ?\w+\])")  # P(Y/X=1)
_INDEXED = re.compile(r"(E)_([0-9]+)[(\[]")
_SHORT = 20  # more terms than this are never meant to stand under one `sum` without brackets
_CERTIFIED = "problem"  # the text of a certificate, which an earlier release may have printed


def _refuse(node: Node, cause: str) -> None:
    if node.source.file != _CERTIFIED:
        raise node.error(cause)


def power(node: Node, found: Expr, names: Names) -> None:
    """Nobody raises a quantity to 0 or 1: that is an index, or the `xor` of programming languages."""
    base, sign, raised = node.children
    if raised.bare().text in ("0", "1") and sign.span.text != "**" and not is_constant(found):
        if base.text in names.domains or base.text in names.noise:
            cause = "may be a potential outcome or an `xor`: write that, or `**` for a power"
            _refuse(node, f"{node.quoted} {cause}")
        names.remark(node, "is a power, and neither a potential outcome nor an `xor`")


def product(node: Node, names: Names) -> None:
    parts = node.children
    typography.product(node, names)
    for bar, divisor, sign, factor in zip(parts[1:], parts[2:], parts[3:], parts[4:], strict=False):
        if (bar.kind, sign.kind) == ("/", "*") and divisor.kind != "NUMBER":
            tighter = factor.start - divisor.end == 1 and divisor.start > bar.end
            if tighter or sign.span.text != "*":
                names.remark(
                    factor, f"multiplies the quotient, and is no part of the divisor {divisor.quoted}"
                )


def factors(node: Node, names: Names, bound: Sequence[str]) -> None:
    """Outside events. A PDF may drop the sign of a sum, and leave its index."""
    for word, _ in adjacent(node):
        found = names.symbol(word.text) if word.kind == "NAME" else None
        if found and found not in map(names.symbol, bound):
            names.remark(word, f"is a factor, at each of its values; a sum over them is `sum_{word.text}`")


def indexed_measure(node: Node, names: Names) -> None:
    """E_1[Y] may be under a treatment, in a population or at a time."""
    found = _INDEXED.match(node.source.text, node.start) if node.kind == "NAME" else None
    if found and node.text not in names and found[1] not in names:
        example = f"{found[1]}_{{{names.treatment or 'X'}={found[2]}}}"
        raise node.error(f"{node.quoted} does not say which variable is set: write {example}, or a condition")


def addition(node: Node, terms: Sequence[Expr], names: Names, bound: Sequence[str]) -> None:
    """In `sum_z P(y | z) - P(x | z)` the last z is free."""
    ended: set[Symbol] = set()
    typography.addition(node, names)
    for part in node.children[:-1:2]:  # the odds p/1-p
        if part.kind == "product" and [each.text for each in part.children[-2:]] == ["/", "1"]:
            names.remark(part, "is divided by 1 alone; a longer divisor needs brackets")
    for part, term in zip(node.children[::2], terms, strict=True):
        for symbol in (symbol for symbol in free_symbols(term) if symbol in ended) if ended else ():
            names.remark(part, f"is outside the `sum` or `prod` before it, so its {text(symbol)} is free")
        if (part.children[-1] if part.kind == "product" else part).kind == "binding" and len(terms) < _SHORT:
            last = term if isinstance(term, Bind) else children(term)[-1]
            ended |= set(last.symbols if isinstance(last, Bind) else ()) - set(map(names.symbol, bound))


def binding(node: Node, symbols: Sequence[Symbol], body: Expr, names: Names, *, restricted: bool) -> None:
    binder, index, *_, written = node.children
    if (
        binder.kind in ("sum", "prod")
        and index.kind == "NAME"
        and "_" not in binder.source.text[binder.start : index.end]
    ):
        names.remark(index, f"is the index of its `{binder.kind}`, and no factor")
    for symbol in () if restricted else symbols:
        if not any(part == symbol for part in walk(body)):
            if names.is_proposition(symbol.variable) and any(
                word.text == symbol.variable for word in written.walk()
            ):
                _refuse(
                    index,
                    f"nothing here reads {text(symbol)}, since {symbol.variable} is the event "
                    f"{symbol.variable}=1: write {text(symbol)} for it, or bind {symbol.variable}",
                )
            names.remark(written, f"does not read the {text(symbol)} that is bound before it")
    if written.kind in ("implication", "equivalence") and binder.start == node.start:
        is_unread = set(symbols).isdisjoint(free_symbols(children(body)[-1]))
        if is_unread or (binder.kind, written.kind) == ("exists", "implication"):
            if "\\\\" in written.span.text:
                _refuse(binder, f"it is unclear how many lines this {binder.quoted} covers; use brackets")
            names.remark(written.children[-1], f"is inside the `{binder.kind}`, which brackets can end")
    if written.kind != "product" or not isinstance(body, Apply):
        return
    *_, sign, last = written.children
    divides = (
        binder.source.text[max(binder.start - 9, 0) : binder.start].rstrip().endswith(("/", "÷", "\\div"))
    )
    covers = binder.kind == "prod" or (divides and sign.kind in ("*", "/"))
    if covers and set(symbols).isdisjoint(free_symbols(children(body)[-1])):
        reach = "counts once for each value" if binder.kind == "prod" else "is a part of the divisor"
        names.remark(last, f"is inside the `{binder.kind}`, so it {reach}")


def negation(sign: Node, operand: Node, names: Names) -> None:
    if operand.kind in _ARITHMETIC and sign.span.text != "not":
        names.remark(operand, "is negated as a whole")


def connectives(node: Node, names: Names, *, in_mechanism: bool = True) -> None:
    """In a mechanism a number is a truth value, and among events it is none."""
    parts = node.children
    if {"or", "xor"} <= {sign.kind for sign in parts[1::2]}:
        names.remark(node, "groups from the left")
    for before, sign, number in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        tests = before.kind == "NAME" and number.kind == "comparison" and sign.kind != "implies"
        if (
            in_mechanism
            and not sign.span.text.isalpha()
            and (tests or "addition" in (before.kind, number.kind))
        ):
            names.remark(node, f"is parted at its {sign.quoted}, which binds more loosely than `+` and `=`")
        if number.kind == "NUMBER" and sign.span.text == "=>":
            _refuse(sign, AT_LEAST)
        while before.kind in ("conjunction", "disjunction", "negation"):
            before = before.children[-1]
        is_value = number.kind in ("NUMBER", "braces") and number.bare().kind == "NUMBER"
        if is_value and before.kind == "comparison":
            if not in_mechanism:
                _refuse(number, f"{number.quoted} is no event: several values are `X in {{0, 1}}`")
            names.remark(number, "is a truth value; several values are `X in {0, 1}`")


def steps(node: Node, names: Names) -> None:
    """Papers write F ⇒ G ⇒ H for two steps."""
    parts = node.children
    if len(parts) == 3 and all(part.kind != "implication" for part in parts):
        return
    if "\\\\" in node.span.text:
        _refuse(node, "these lines may be successive steps: write `(F implies G) and (G implies H)`")
    if node.kind == "implication":
        names.remark(node, "is `a implies (b implies c)`, and does not say that each step follows")
    elif len(parts) > 3:
        names.remark(node, "is `(a iff b) iff c`, and does not say that all are equivalent")
    else:
        names.remark(node, "is parted at its `iff`, and does not say that each step follows")


def lines(node: Node, claims: Sequence[Expr]) -> None:
    """A quantifier in one line of a display may be meant for the others. A plain `forall` does no harm."""
    if node.children[1].kind != "LINE":
        return
    free = {symbol for claim in claims for symbol in free_symbols(claim)}
    for line, claim in zip(node.children[::2], claims, strict=True):
        for part in walk(claim):
            if isinstance(part, Bind) and is_formula(part) and (shared := free.intersection(part.symbols)):
                is_plain = part is claim and part.binder == "forall" and isinstance(part.body, _ATOMS)
                if not is_plain or len({each.variable for each in part.symbols}) < len(part.symbols):
                    name = min(map(text, shared))
                    _refuse(line, f"it is unclear whether the {name} of other lines is bound here; use `and`")


def events(node: Node, names: Names) -> None:
    """In Y = X xor Z a connective was meant to bind more tightly than `=`."""
    connectives(node, names, in_mechanism=False)
    parts = node.children
    if len(parts) == 3 and parts[1].span.text == "||" and _may_intervene(parts[0], parts[2]):
        names.remark(parts[1], "is `or`; for other meanings there are `| do( )` and `abs( )`")
    for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        if left.kind == right.kind == "NUMBER":
            _refuse(node, f"{node.quoted} joins no events: several values are `X in {{0, 1}}`")
        if sign.kind == "implies" and sign.span.text != "implies":
            names.remark(node, "is a material implication, and neither a condition nor a counterfactual")
        for test, word in ((left, right), (right, left)) if sign.kind != "implies" else ():
            is_near = test.kind == "comparison" and word.kind == "NAME" and word.text in names.domains
            if is_near and (sign.kind == "xor" or all(s.text in names.domains for s in test.children[::2])):
                if names.is_proposition(word.text):
                    _refuse(
                        node, f"it is unclear whether {word.quoted} is a part of {test.quoted}; use brackets"
                    )
                names.remark(word, f"is an event of its own, and no part of {test.quoted}")


def _may_intervene(left: Node, right: Node) -> bool:
    """As Lauritzen's P(y || x) and P(Y=1 || X=1) do. Code has `==`, and X=0 || X=1 has one variable."""
    first, second = ((side.children or [side])[0].text for side in (left, right))
    return not first == second != "" and "==" not in right.span.text


def truth_values(node: Node, found: Expr, names: Names, domains: Domains) -> None:
    """Beyond 0 and 1 these signs also stand for operations on bits, a minimum, a maximum or a modular sum."""
    if all(sign.span.text.isalpha() and sign.kind != "xor" for sign in node.children[1::2]):
        return
    if any(not set(listed_values(part, domains) or ()) <= {0, 1} for part in children(found)):
        names.remark(node, "takes each number but 0 as true, and gives 0 or 1")


def comparison(parts: Sequence[Node], names: Names) -> None:
    """Inside an event."""
    if (
        len(parts) > 3
        and parts[1].kind == parts[3].kind == "="
        and parts[2].kind == parts[4].kind == "NUMBER"
    ):
        _refuse(parts[2], "two values follow each other; a setting needs braces, as in Y^{X=1} = 1")
    left, sign, right = parts[:3]
    name = left.text
    is_twice = left.kind == right.kind == "NAME" and name == right.text and name in names.domains
    if is_twice and name not in names.domains[name] and symbol_for(name, names.domains).name == name:
        _refuse(right, f"here {right.quoted} is the variable again; a value of it is {name}'")
    if sign.span.text == "<-" and min(map(str, names.domains.get(left.text, "-")))[0] != "-":
        _refuse(sign, "`<-` may set the variable: write `:=`, or `< -` to compare")


def chain(parts: Sequence[Node], names: Names) -> None:
    """In R and C, a comparison may be a side of another."""
    typography.chain(parts, names)
    relations, sides = {sign.kind for sign in parts[1::2]}, parts[::2]
    turns = "!=" in relations or {"<", ">"} <= {relation[0] for relation in relations}
    nests = any(side.kind == "NUMBER" for side in sides[1:-1]) or any(s.text in names.domains for s in sides)
    if turns or (nests and "=" in relations and len(relations) > 1):
        whole = replace(parts[0], end=parts[-1].end)
        names.remark(whole, "is a chain, which compares each side with the next only")


def foreign(node: Node, variable: str, value: Expr, names: Names) -> None:
    """The x of W=x has the values of X."""
    if isinstance(value, Symbol) and names.domains[value.variable] != names.domains[variable]:
        names.remark(node, f"takes the values of {value.variable}, and not those of {variable}")


def measure(node: Node, subjects: Sequence[Node], conditions: Sequence[Node], names: Names) -> None:
    """The parts of P( ) or E[ ] as they are written."""
    for item in (*subjects, *conditions) if node.kind == "prob" else conditions:
        if item.kind == "NUMBER" and conditions:
            _refuse(item, f"{item.quoted} does not say which variable has this value; write X={item.text}")
        if item.kind == "NUMBER":
            names.remark(node, "takes 1 as true and 0 as false, and neither as the value of a variable")
    for item in (item for item in node.children[-1].children if item.kind == "comparison"):
        left, sign, right = item.children[:3]
        is_arrow = sign.kind == "=" and sign.text in ("<-", "←")
        if is_arrow and names.is_proposition(left.text) and right.bare().kind != "NUMBER":
            names.remark(item, f"sets {left.text}, and is no implication")
    first = subjects[0] if subjects else node
    if not conditions and "/" in first.span.text and _SLASHED.fullmatch(node.span.text):
        names.remark(node, "divides; a condition follows `|`")
    if node.children[0].text == "E" and first.kind == "comparison":
        left, sign = first.children[:2]
        if sign.kind == "=" and left.text not in names and re.search(r"[_^][^\W\d]['′]*$", left.span.text):
            _refuse(first, f"{first.quoted} may be a setting, which needs braces, or an event: use P( )")
        names.remark(node, f"is the probability of the whole comparison {first.quoted}")
    if len(conditions) == len(subjects) == 1:
        both = first, conditions[0]
        is_code = all(part.children and "==" in part.span.text for part in both)
        is_same = is_code and first.children[0].text == both[1].children[0].text
        if all(map(_is_mask, both)) or is_same or (is_code and any(map(_is_mask, both))):
            if "~" in node.span.text:
                _refuse(node, "this `|` may be `or`: write that, or `not` for the `~` of a conditional")
            names.remark(node, "is conditional: its `|` is no `or`")


def _is_mask(node: Node) -> bool:
    """An event in the brackets that pandas needs."""
    if node.kind in ("negation", "conjunction"):
        return _is_mask(node.children[-1])
    return node.kind == "parens" and node.bare().kind in ("comparison", "conjunction", "negation")


def settings(items: Sequence[Node], names: Names, bound: Sequence[str]) -> None:
    """Many write Y(x, M) for the outcome at the value that M takes by itself."""
    for item in (item for item in items if item.kind == "NAME"):
        for name in [item.text] if item.text in names or "_" in item.text else item.text:
            is_bare = name in names.domains and name not in bound and not names.is_proposition(name)
            if is_bare and not name.islower():
                names.remark(item, f"sets {name} to each value; for its natural one, write {name}={name}")


def intervention(node: Node, found: Prob | Mean, names: Names) -> None:
    done = {variable for variable, value in found.do if isinstance(value, Const | Symbol)}
    subjects, given = (
        {o for o in outcomes_in(e) if not o.settings} for e in (children(found)[0], found.given)
    )
    if any(outcome.variable in done for outcome in given) or (subjects and subjects <= given):
        names.remark(node, "has its conditions under the `do` too; to condition on the facts, use subscripts")
    if len(node.children) > 2 and any(outcome.variable in done for outcome in subjects):
        names.remark(node, "has an intervention for its subscript, and is no marginal")


def symbols(node: Node, found: Expr, free: Sequence[Symbol], names: Names) -> None:
    """Free ones that look like fixed values."""
    if numbered := [symbol for symbol in free if re.search(r"_[01]+$", symbol.name[len(symbol.variable) :])]:
        names.remark(node, f"is for all values of {_listed(numbered)}: an index such as 1 is no value")
    if truths := [symbol for symbol in free if names.is_proposition(symbol.variable)]:
        names.remark(node, f"is for both values of {_listed(truths)}; the event is {truths[0].variable}")
    if isinstance(found, Compare) and found.relation == "!=":
        names.remark(node, f"says that the two sides differ at all values of {_listed(free)}")
    if isinstance(found, Connective) and found.connector in ("not", "implies", "iff"):
        first, *rest = (set(free_symbols(part)) for part in found.operands)
        other = set().union(*rest)
        if first != other if found.connector == "iff" else first - other:
            names.remark(node, f"is as a whole for all values of {_listed(free)}; `forall` can cover a part")


def assumed(node: Node, formula: Expr, names: Names) -> None:
    """Many papers write x and x' for 1 and 0."""
    free = free_symbols(formula)
    if len({symbol.variable for symbol in free}) < len(free):
        names.remark(node, f"is assumed for all values of {_listed(free)} in which two of a variable differ")
    elif free and isinstance(formula, Compare) and any(_is_level(side) for side in children(formula)):
        names.remark(node, f"is assumed for all values of {_listed(free)}")


def _is_level(side: Expr) -> bool:
    return isinstance(side, Const) and side.value not in (0, 1)


def numbers(parts: Sequence[tuple[Node, Expr]], whole: Sequence[Expr], names: Names) -> None:
    """Parts of events that compute with symbols. In P(x > y) those may be meant as variables."""
    free = {symbol for expr in whole for symbol in free_symbols(expr)}
    values = {symbol for expr in whole for part in walk(expr) for symbol in _values(part)}
    for node, part in parts:
        for symbol in (symbol for symbol in free_symbols(part) if symbol in free):
            is_idle, is_fixed = symbol not in values, not outcomes_in(part)
            words = f"{text(symbol)} stands for a value of {symbol.variable}"
            is_printed = isinstance(part, Compare) and isinstance(part.left, Const) and part.right == symbol
            if is_idle and is_fixed and not is_printed and re.search("_[0-9]+$", symbol.name):  # E[y_1 - y_0]
                hint = f"a potential outcome is written {symbol.variable}_1 after `treatment D`"
                _refuse(node, f"{words}; {hint}")
            if is_idle or is_fixed:
                names.remark(node, f"is for all values of {text(symbol)}: {words}, and not for the variable")


def _values(expr: Expr) -> Iterator[Symbol]:
    """The symbols to which it sets a variable, or with which it compares their own."""
    for _, value in expr.settings if isinstance(expr, Outcome) else getattr(expr, "do", ()):
        yield from free_symbols(value)
    for one, other in pairwise((expr.left, expr.right, expr.left)) if isinstance(expr, Compare) else ():
        if isinstance(one, Symbol | Apply):
            own = {outcome.variable for outcome in outcomes_in(other)}
            yield from (symbol for symbol in free_symbols(one) if symbol.variable in own)


def bound_value(node: Node) -> None:
    _refuse(node, f"{node.quoted} is bound, and a value too: put it in quotes, or bind another symbol")


def symbol(node: Node, found: Symbol, names: Names) -> None:
    if marked(node.text)[0] == found.variable != marked(found.name)[0]:
        names.remark(node, f"is a value of {found.variable}, and neither a complement nor another variable")


def _listed(symbols: Sequence[Symbol]) -> str:
    return ", ".join(map(text, symbols))
