"""From the user's language to the core logic. Below this, nothing sees a symbol, a binder or a `do`.

What a question means to the kernel is decided here and in `syntax/ground.py`, so `pch verify` runs both
again.
"""

from __future__ import annotations

import functools
import itertools
import math
import threading
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar, assert_never

from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution, Source
from pchlogic.kernel import core
from pchlogic.kernel import theory as theories
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.reals import isolated
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.memory import uncounted
from pchlogic.models import reals
from pchlogic.models.scm import Model, Parameter, Real
from pchlogic.models.sizes import needs_sizes
from pchlogic.models.theory import Agrees, Assumption, Data, Holds, Markovian, Order, Positive, Theory
from pchlogic.syntax import tree
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.ground import closure, strata
from pchlogic.syntax.meaning import RELATIONS, numeric
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Mean,
    Outcome,
    Param,
    Prob,
)

T = TypeVar("T")

_REMEMBERED = 256  # models and statements; a search makes thousands of models, and looks again at few


class _Memory(threading.local):
    def __init__(self) -> None:
        self.entries: dict[tuple[int, ...], tuple[object, Any]] = {}


_memory = _Memory()


def forget() -> None:
    """Each question starts afresh, so that earlier ones cannot change its count of steps."""
    _memory.entries.clear()


def remembered(make: Callable[[], T], *parts: object) -> T:
    """What `make` gave for these very objects. The kernel keeps its work on a model with the model."""
    entries, key = _memory.entries, tuple(map(id, parts))
    entry = entries.pop(key, None) or (parts, make())
    entries[key] = entry
    if len(entries) > _REMEMBERED:
        del entries[next(iter(entries))]
    result: T = entry[1]
    return result


@dataclass(frozen=True)
class Elaborator:
    """For ground trees. `noise` names the exogenous variables, and `constants` the shared parameters."""

    noise: Container[str] = ()
    constants: Container[str] = ()

    def quantity(self, expr: Expr) -> core.Quantity:
        match expr:
            case Const():
                return expr.value
            case Outcome() if expr.variable in self.noise:
                return core.Exogenous(expr.variable)
            case Outcome():
                if not expr.settings:
                    return core.Outcome(expr.variable)
                settings = tuple([(name, self.quantity(value)) for name, value in expr.settings])
                return core.Outcome(expr.variable, core.Intervention(settings))
            case Compare():
                return core.Operation(expr.relation, (self.quantity(expr.left), self.quantity(expr.right)))
        parts = tuple([self.quantity(child) for child in tree.children(expr)])
        match expr:
            case tree.Table(_, rows):
                return core.Lookup(parts, rows)
            case If():
                return core.Operation("if", parts)
            case Connective("and" | "or" | "not" as name) | Apply(
                "+" | "*" | "/" | "^" | "min" | "max" as name
            ):
                return core.Operation(name, parts)
            case Connective("implies"):
                return core.Operation("or", (core.Operation("not", parts[:1]), parts[1]))
            case Connective(connector):
                falsities = tuple(core.Operation("not", (part,)) for part in parts)
                return core.Operation("=" if connector == "iff" else "!=", falsities)
            case Apply("neg" | "abs" as operator):
                negated = core.Operation("*", (-1, *parts))
                return negated if operator == "neg" else core.Operation("max", (*parts, negated))
        raise InputError(
            "only rational arithmetic on variables and values may stand in an event or a mechanism"
        )

    def term(self, expr: Expr) -> core.Term:
        match expr:
            case Prob(event):
                quantity = self.quantity(event)
                return core.Mean(
                    quantity
                    if isinstance(event, Compare | Connective)
                    else core.Operation("and", (quantity,))
                )
            case Const(value):
                return numeric(value)
            case Mean(quantity_):
                return core.Mean(self.quantity(quantity_))
            case Param(name):
                return core.Parameter(name, None if name in self.constants else 0)
            case Apply("sqrt" | "root") | Apply("^", (_, Const(Fraction()))):
                return _algebraic(reals.real_of(expr))
            case Apply("^", (base, Const(int(power)))):
                raised = core.Power(self.term(base), abs(power))
                return raised if power >= 0 else core.Division(1, raised)
            case Apply(operator, operands):
                return _applied(operator, tuple([self.term(operand) for operand in operands]))
            case If(test, then, otherwise):
                return core.Choice(self.formula(test), self.term(then), self.term(otherwise))
            case Compare() | Connective():
                return core.Choice(self.formula(expr), 1, 0)
        raise InputError("a variable can stand only inside P( ) or E[ ]")

    def formula(self, expr: Expr) -> core.Formula:
        match expr:
            case Compare(relation, Const(left), Const(right)):  # these may be named values
                if relation not in ("=", "!="):
                    left, right = numeric(left), numeric(right)
                return core.TRUE if RELATIONS[relation](left, right) else core.FALSE
            case Compare(relation, first, second):
                return core.Comparison(relation, self.term(first), self.term(second))
            case Connective(connector, operands):
                return _connected(connector, tuple([self.formula(operand) for operand in operands]))
            case If(condition, then, otherwise):
                test = self.formula(condition)
                cases = (test, self.formula(then)), (core.Not(test), self.formula(otherwise))
                return core.Some(tuple(map(core.Every, cases)))
            case Const(value):
                return core.TRUE if numeric(value) else core.FALSE
        return core.Comparison("!=", self.term(expr), 0)

    def number(self, real: Real) -> core.Term:
        return real if isinstance(real, Fraction | int) else self.term(reals.real_term(real))


PLAIN = Elaborator()
core_term, core_formula, core_number = PLAIN.term, PLAIN.formula, PLAIN.number


def _applied(operator: str, parts: tuple[core.Term, ...]) -> core.Term:
    match operator:
        case "+":
            return core.Sum(parts)
        case "*":
            return core.Product(parts)
        case "/":
            return core.Division(*parts)
        case "neg":
            return core.Product((-1, *parts))
        case "abs":
            return core.Extremum("max", (*parts, core.Product((-1, *parts))))
        case "min" | "max":
            return core.Extremum(operator, parts)
    raise InputError("an exponent must be a rational number")


def _connected(connector: tree.Connector, parts: tuple[core.Formula, ...]) -> core.Formula:
    match connector:
        case "and":
            return core.Every(parts)
        case "or":
            return core.Some(parts)
        case "not":
            return core.Not(*parts)
        case "implies":
            return core.Some((core.Not(parts[0]), parts[1]))
        case "iff":
            return core.Iff(*parts)
        case "xor":
            return core.Not(core.Iff(*parts))
    assert_never(connector)


@uncounted
def _algebraic(number: Real) -> core.Term:
    """Its minimal polynomial, with the widest dyadic interval that the kernel accepts for it."""
    if isinstance(number, Fraction):
        return number
    from pchlogic.models.algebraic import isolation

    polynomial, (below, _) = isolation(number)
    low = Fraction(next(k for k in itertools.count(math.floor(below)) if reals.sign(number - k - 1) < 0))
    for width in (Fraction(1, 2**bits) for bits in itertools.count()):
        if reals.sign(number - low - width) > 0:
            low += width
        with suppress(Rejected):
            return isolated(core.Root(polynomial, low, low + width))
    raise AssertionError


def core_range(parameter: Parameter) -> theories.Range:
    return theories.Range(parameter.name, parameter.lower, parameter.upper, parameter.closed)


def core_sources(sources: Iterable[Source], domains: Domains) -> tuple[theories.Source, ...]:
    found: list[theories.Source] = []
    for source in sources:
        if isinstance(source, Distribution):
            found.append(theories.Distribution(source.outcomes, source.given, source.do))
        else:
            found += core_joints(source, domains)
    return tuple(found)


def core_joints(joint: tree.Joint, domains: Domains) -> Iterator[theories.Joint]:
    """One for each stratum."""
    outcome: Any = PLAIN.quantity
    for each in strata(joint, domains):
        part, given = (tuple((outcome(o), value) for o, value in tests) for tests in (each.part, each.given))
        yield theories.Joint(tuple(map(outcome, each.outcomes)), part, given)


def core_model(model: Model) -> Scm:
    """Its parameters become constants, and each is also its value of any theory's parameter of that name."""

    def make() -> Scm:
        own = Elaborator(constants=[each.name for each in model.parameters])
        values = {each.name: own.term(Param(each.name)) for each in model.parameters}
        return _scm(model, own, values | {name: own.number(value) for name, value in model.values.items()})

    return remembered(make, model.domains, model.noise, model.mechanisms, model.parameters, model.values)


def _scm(model: Model, numbers: Elaborator, values: dict[str, core.Term]) -> Scm:
    _needs_discrete(model.domains)
    reader = Elaborator({name for block in model.noise for name in block.names})
    noise = tuple(
        block.rational or Noise(block.names, {row: numbers.number(m) for row, m in block.masses.items()})
        for block in model.noise
    )
    return Scm(model.domains, noise, {v: reader.quantity(f) for v, f in model.mechanisms.items()}, values)


def _needs_discrete(domains: Domains) -> None:
    if real := real_variables(domains):
        raise InputError(f"{real[0]} is real, and this needs discrete variables")


def core_theory(theory: Theory) -> theories.Theory:
    """Its assumptions correspond one to one, and in order, to the statements of the theory."""

    def make() -> theories.Theory:
        graph, domains = theory.structure, theory.domains
        needs_sizes(domains, "this needs one domain for each variable")
        _needs_discrete(domains)
        return theories.Theory(
            domains,
            graph
            if graph is None or type(graph) is Diagram
            else Diagram(graph.nodes, graph.arrows, graph.arcs, graph.latents),
            tuple(
                remembered(functools.partial(_assumption, a, domains), a, domains) for a in theory.assumptions
            ),
            theory.single_world,
            tuple(map(core_range, theory.parameters)),
        )

    return remembered(make, theory)


def _assumption(statement: Assumption, domains: Domains) -> theories.Assumption:
    match statement:
        case Holds(formula):
            return theories.Holds(core_formula(closure(formula, domains)))
        case Data(head, rows):
            return theories.Data(
                head.outcomes, tuple(theories.Stratum(s.do, s.given, s.masses) for s in rows)
            )
        case Positive():
            return theories.Positive()
        case Markovian():
            return theories.Markovian()
        case Agrees(model, layer):  # its parameters are the theory's
            return theories.Agrees(_scm(model, PLAIN, {}), layer, tuple(model.domains))
        case Order(variables):
            return theories.Order(variables)
    assert_never(statement)
