"""What the shorthand stands for.

A *ground* term or formula has no symbol, binder, `_||_`, `do` or condition. Its leaves are constants,
parameters, and unconditional `Prob` and `Mean` nodes whose outcomes carry their own sorted settings. A leaf
may name its model, and `agrees` stays as it is.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.tree import (
    Agreement,
    Apply,
    Bind,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Formula,
    If,
    Independent,
    Joint,
    Mean,
    Outcome,
    Param,
    Prob,
    Symbol,
    Value,
    children,
    conjunction,
    disjunction,
    product,
    rebuild,
    total,
    walk,
)

Binding: TypeAlias = Mapping[Symbol, Value]
Tests: TypeAlias = tuple[tuple[Outcome, Value], ...]

FOLDS = {"sum": total, "prod": product, "forall": conjunction, "exists": disjunction}


def free_symbols(expr: Expr) -> tuple[Symbol, ...]:
    found: dict[Symbol, None] = {}
    stack = [expr]
    while stack:
        if isinstance(node := stack.pop(), Symbol):
            found[node] = None
        elif isinstance(node, Bind):
            found |= {symbol: None for symbol in free_symbols(node.body) if symbol not in node.symbols}
        else:
            stack += children(node)[::-1]
    return tuple(found)


def bindings(expr: Expr, domains: Domains) -> Iterator[Binding]:
    """Every choice of values for the free symbols in which two symbols of one variable differ."""
    symbols = free_symbols(expr)
    check_expansion(expr, domains)
    for values in itertools.product(*(domains[symbol.variable] for symbol in symbols)):
        if len({(s.variable, value) for s, value in zip(symbols, values, strict=True)}) == len(symbols):
            yield dict(zip(symbols, values, strict=True))


def check_expansion(expr: Expr, domains: Domains) -> None:
    """Refuse what is too large to write out for all values of its free symbols."""
    check_terms(_size(expr, domains) * _count(free_symbols(expr), domains))


def substitute(expr: Expr, binding: Binding) -> Expr:
    """Put values for free symbols, and expand nothing else."""
    if isinstance(expr, Symbol):
        return Const(binding[expr]) if expr in binding else expr
    if isinstance(expr, Bind):
        binding = {symbol: value for symbol, value in binding.items() if symbol not in expr.symbols}
    return rebuild(expr, lambda child: substitute(child, binding))


def with_plain_events(term: Expr, domains: Domains) -> Expr:
    """With the binders inside `P( )` and `E[ ]` written out: `exists x: Y_x=1` joins several worlds.

    So is each `_||_`, which would otherwise pass for a constant.
    """
    if isinstance(term, Independent):
        return ground(term, domains)
    if not isinstance(term, Prob | Mean):
        return rebuild(term, lambda child: with_plain_events(child, domains))
    if not any(isinstance(node, Bind) for node in walk(term)):
        return term
    check_terms(_size(term, domains))
    return rebuild(term, lambda child: _ground(child, domains, {}, {}))


def fix(expr: Expr, parameter: str, value: Expr) -> Expr:
    """Put a value for a parameter."""
    return value if expr == Param(parameter) else rebuild(expr, lambda child: fix(child, parameter, value))


def ground(expr: Expr, domains: Domains, binding: Binding | None = None) -> Expr:
    """Expand a term or formula. The result is ground if its free symbols all have values in `binding`."""
    check_terms(_size(expr, domains))
    return _ground(expr, domains, binding or {}, {})


def ground_anywhere(estimand: Expr, domains: Domains) -> Expr:
    """A symbol that only an estimand has may take any value, so each free one gets the first."""
    return ground(estimand, domains, {each: domains[each.variable][0] for each in free_symbols(estimand)})


def closure(formula: Expr, domains: Domains) -> Expr:
    """The ground formula that says that `formula` holds for all values of its free symbols."""
    return conjunction(_ground(formula, domains, binding, {}) for binding in bindings(formula, domains))


def for_all_reals(formula: Expr, domains: Domains) -> Expr:
    """With its free symbols of real variables bound. Nothing else in this module may meet those."""
    symbols = tuple(symbol for symbol in free_symbols(formula) if domains[symbol.variable] is REAL)
    return Bind("forall", symbols, formula) if symbols else formula


def denominators(expr: Expr) -> tuple[Expr, ...]:
    """The terms that a ground term or formula presupposes not to be zero, inner ones first."""
    found: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if isinstance(node, Prob | Mean):
            return
        for child in children(node):
            visit(child)
        match node:
            case Apply("/", (_, divisor)) if not (isinstance(divisor, Const) and divisor.value != 0):
                found[divisor] = None

    visit(expr)
    return tuple(found)


def _ground(expr: Expr, domains: Domains, binding: Binding, world: Mapping[str, Expr]) -> Expr:
    def again(child: Expr) -> Expr:
        return _ground(child, domains, binding, world)

    match expr:
        case Compare():
            return Compare(expr.relation, again(expr.left), again(expr.right))
        case Symbol():
            return Const(binding[expr]) if expr in binding else expr
        case Outcome() if not (world or expr.settings):
            return expr
        case Outcome(variable, own):
            merged = {**world, **{name: again(value) for name, value in own}}
            return Outcome(variable, tuple(sorted(merged.items())))
        case Prob(body, given, do) | Mean(body, given, do):
            budget.tick(100)
            inner = {name: again(value) for name, value in do}
            body = _ground(body, domains, binding, inner)
            if given is None:
                return type(expr)(body)
            given = _ground(given, domains, binding, inner)
            joint = (
                Prob(conjunction([body, given])) if isinstance(expr, Prob) else Mean(product([given, body]))
            )
            return Apply("/", (joint, Prob(given)))
        case Bind(binder, symbols, body):
            choices = itertools.product(*(domains[symbol.variable] for symbol in symbols))
            scopes = ({**binding, **dict(zip(symbols, values, strict=True))} for values in choices)
            return FOLDS[binder](_ground(body, domains, scope, world) for scope in scopes)
        case If(condition, then, otherwise):
            # A branch that the symbols rule out is not there, and its denominators presuppose nothing.
            test = again(condition)
            if all(isinstance(node, Const | Compare | Connective) for node in walk(test)):
                return again(then if value_of(test, lambda _: 0) else otherwise)
            return If(test, again(then), again(otherwise))
        case Independent():
            expanded = rebuild(expr, again)
            assert isinstance(expanded, Independent)
            return _independence(expanded, domains)
        case Apply("^", (base, Const(power))) if not isinstance(power, str) and power < 0:
            # A negative power divides, with that proviso.
            return Apply("/", (Const(1), Apply("^", (again(base), Const(-power)))))
    return rebuild(expr, again)


def in_context(
    claim: Independent, context: Sequence[Expr], symbol_of: Callable[[str], Symbol | None]
) -> Formula:
    """P(a, b, c, e) P(c, e) = P(a, c, e) P(b, c, e) for all values, so an impossible event e asks nothing."""
    nodes = [node for expr in (claim, *context) for node in walk(expr)]
    taken = {node for node in nodes if isinstance(node, Symbol)}
    symbols: list[Symbol] = []

    def tests(outcomes: Sequence[Outcome]) -> Iterator[Expr]:
        for outcome in outcomes:
            first = symbol_of(outcome.variable)
            assert first is not None
            primed = map(first.primed, itertools.count())
            symbols.append(next(each for each in primed if each not in taken and each not in symbols))
            yield Compare("=", outcome, symbols[-1])

    a, b, c = (list(tests(group)) for group in (claim.left, claim.right, claim.given))
    abc, only_c, ac, bc = (Prob(conjunction([*part, *c, *context])) for part in (a + b, [], a, b))
    return Bind("forall", tuple(symbols), Compare("=", product([abc, only_c]), product([ac, bc])))


def _independence(claim: Independent, domains: Domains) -> Expr:
    """P(a, b, c) P(c) = P(a, c) P(b, c) for all values: no positivity is needed."""

    _require_listed(claim, domains)

    def events(outcomes: tuple[Outcome, ...]) -> list[tuple[Expr, ...]]:
        tests = ([Compare("=", o, Const(value)) for value in domains[o.variable]] for o in outcomes)
        return list(itertools.product(*tests))

    def prob(*tests: Expr) -> list[Expr]:
        return [Prob(conjunction(tests))] if tests else []

    # The equations for the first value of either side are sums of the others.
    return conjunction(
        Compare("=", product(prob(*a, *b, *c) + prob(*c)), product(prob(*a, *c) + prob(*b, *c)))
        for c, a, b in itertools.product(events(claim.given), events(claim.left)[1:], events(claim.right)[1:])
    )


def _require_listed(expr: Expr, domains: Domains) -> None:
    for node in walk(expr):
        if isinstance(node, Outcome) and domains.get(node.variable) is REAL:
            raise InputError(f"{node.variable} is real, and this needs a list of its values")


class Stratum(NamedTuple):
    """One table of a distribution: the law of the outcomes jointly with `part`, and given `given`."""

    outcomes: tuple[Outcome, ...]
    part: Tests
    given: Tests
    at: Mapping[
        Outcome | Symbol, Value
    ]  # the values of the conditions that range, as they are written, and of the symbols


def strata(joint: Joint, domains: Domains) -> Iterator[Stratum]:
    """Its tables, each of them ground."""
    _require_listed(joint.carrier, domains)
    check_terms(_cells(joint, domains))
    for binding in bindings(joint.carrier, domains):
        parts = children(children(ground(joint.carrier, domains, binding))[0])
        columns, given = parts[: len(joint.columns)], parts[len(joint.columns) :]
        outcomes, ranging = (tuple(o for o in side if isinstance(o, Outcome)) for side in (columns, given))
        written = [each for each in joint.given if isinstance(each, Outcome)]
        for values in itertools.product(*(domains[outcome.variable] for outcome in ranging)):
            at: dict[Outcome | Symbol, Value] = dict([*zip(written, values, strict=True), *binding.items()])
            yield Stratum(outcomes, fixed(columns), (*fixed(given), *zip(ranging, values, strict=True)), at)


def fixed(entries: Iterable[Expr]) -> Tests:
    """Those of a distribution's columns or conditions that have a fixed value."""
    pairs = (children(entry) for entry in entries if isinstance(entry, Compare))
    return tuple((o, x.value) for o, x in pairs if isinstance(o, Outcome) and isinstance(x, Const))


def event_of(tests: Iterable[tuple[Outcome, Value]]) -> Expr:
    return conjunction(Compare("=", outcome, Const(value)) for outcome, value in tests)


def _cells(joint: Joint, domains: Domains) -> int:
    outcomes = tuple(each for each in joint.columns + joint.given if isinstance(each, Outcome))
    return math.prod(_count(items, domains) for items in (outcomes, free_symbols(joint.carrier)))


def _count(items: tuple[Symbol | Outcome, ...], domains: Domains) -> int:
    count = 1
    for item in items:
        count *= len(domains[item.variable])
    return count


def _size(expr: Expr, domains: Domains) -> int:
    """How many leaves the expansion has, at most."""
    match expr:
        case Bind(_, symbols, body):
            return _count(symbols, domains) * _size(body, domains)
        case Independent(left, right, given):
            return 4 * _count(left + right + given, domains)
        case Agreement(_, _, tuple(joints)):
            return 4 * sum(_cells(joint, domains) for joint in joints)
        case Prob() | Mean():
            return max([1, *(_size(node, domains) for node in walk(expr) if isinstance(node, Bind))])
    return max(1, sum(_size(child, domains) for child in children(expr)))


def check_terms(size: int) -> None:
    """Refuse an expansion with too many terms."""
    if size > limits.EXPANSION:
        raise InputError(f"written out, this passes the limit of {limits.EXPANSION:,} terms")
