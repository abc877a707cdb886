"""The typed syntax tree, with every name resolved and every `let` written out.

The same operators serve three sorts. A *quantity* has a value at each unit of a model: events, the insides of
`E[ ]` and mechanisms are quantities. A *term* has one real value in a model, and a *formula* one truth value.
`Outcome` and `Table` occur only in quantities; `Prob`, `Mean` and what follows them never do.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, TypeAlias, assert_never

Value: TypeAlias = int | Fraction | str  # a whole number is always an int
Domains: TypeAlias = Mapping[str, tuple[Value, ...]]
Assignment: TypeAlias = tuple[tuple[str, Value], ...]
Relation: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">="]
Operator: TypeAlias = Literal["+", "neg", "*", "/", "^", "min", "max", "abs", "sqrt", "root"]
Connector: TypeAlias = Literal["not", "and", "or", "xor", "implies", "iff"]
Binder: TypeAlias = Literal["sum", "prod", "forall", "exists"]

OWN = ""  # in place of a name: the model of which a term speaks if it names none


@dataclass(frozen=True, slots=True)
class Const:
    """A number or a named value. Truth values are 0 and 1."""

    value: Value


@dataclass(frozen=True, slots=True)
class Param:
    name: str


@dataclass(frozen=True, slots=True)
class Symbol:
    """Stands for a value of `variable`; `name` is its spelling, primes included."""

    variable: str
    name: str

    def primed(self, primes: int) -> Symbol:
        stem = self.name.removesuffix("^*")
        return Symbol(self.variable, stem + "'" * primes + self.name[len(stem) :])


@dataclass(frozen=True, slots=True)
class Outcome:
    """A variable under an intervention. In a mechanism it is a plain input, which may be exogenous."""

    variable: str
    settings: Settings = ()


@dataclass(frozen=True, slots=True)
class Apply:
    """Arithmetic. `+`, `*`, `min` and `max` take any number of operands; `a - b` is `a + neg(b)`.

    `root(k, c0, ..., cn)` is the k-th smallest distinct real root of c0 + c1 t + ... + cn t^n, from k = 1.
    """

    operator: Operator
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Compare:
    """One comparison; a chain is the conjunction of its links."""

    relation: Relation
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class Connective:
    """`and` and `or` take any number of operands, `not` one and the others two."""

    connector: Connector
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Property(Connective):
    """The conjunction that `markov(G)` or its kin stands for. The other fields say how it was written."""

    name: str
    paths: tuple[tuple[str, ...], ...]  # nodes, with an edge between each two; they cover every variable
    model: str = OWN

    def covers(self, domains: Domains) -> bool:
        """Whether its graph is on just these variables, as it was where it was written."""
        return self.model == OWN and {node for path in self.paths for node in path[::2]} == domains.keys()


@dataclass(frozen=True, slots=True)
class Independences(Connective):
    """Likewise for `A _||_ B _||_ C | Z, W=0`."""

    sides: tuple[tuple[Outcome, ...], ...]
    given: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class If:
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(frozen=True, eq=True)
class Table:
    """A mechanism that lists its value for each tuple of inputs."""

    inputs: tuple[Expr, ...]
    rows: Mapping[tuple[Value, ...], Value]

    def __hash__(self) -> int:
        return hash(self.inputs)


@dataclass(frozen=True, slots=True)
class Prob:
    """P(event | do(...), given); the intervention covers the condition too."""

    event: Expr
    given: Expr | None = None
    do: Settings = ()


@dataclass(frozen=True, slots=True)
class Mean:
    """E[quantity | do(...), given]."""

    quantity: Expr
    given: Expr | None = None
    do: Settings = ()


@dataclass(frozen=True, slots=True)
class Bind:
    binder: Binder
    symbols: tuple[Symbol, ...]
    body: Expr


@dataclass(frozen=True, slots=True)
class Independent:
    left: tuple[Outcome, ...]
    right: tuple[Outcome, ...]
    given: tuple[Outcome, ...] = ()


@dataclass(frozen=True, slots=True)
class Collapses:
    """That every model of the theory that agrees with this one on the lower agrees on the higher."""

    higher: int | Expr
    lower: int | tuple[Joint, ...]


@dataclass(frozen=True, slots=True)
class InModel:
    """`M.P(...)`. The body is a `Prob`, a `Mean`, a `Param` or an `Independent`."""

    model: str
    body: Expr


@dataclass(frozen=True, slots=True)
class Joint:
    """A distribution of any outcomes, such as P(Y_x, X, S=1 | Z): one for each value of its own symbols.

    Each column and each condition is an outcome, or an outcome's equation with a fixed value.
    """

    columns: tuple[Expr, ...]
    given: tuple[Expr, ...] = ()
    do: Settings = ()

    @property
    def carrier(self) -> Prob:
        """All its parts in one tree."""
        return Prob(Connective("and", self.columns + self.given), None, self.do)


@dataclass(frozen=True, slots=True)
class Agreement:
    """`agrees(M, N, ...)`, on a layer or on distributions."""

    first: str
    second: str
    on: int | tuple[Joint, ...]


Expr: TypeAlias = (
    Const
    | Param
    | Symbol
    | Outcome
    | Apply
    | Compare
    | Connective
    | If
    | Table
    | Prob
    | Mean
    | Bind
    | Independent
    | InModel
    | Agreement
    | Collapses
)
Settings: TypeAlias = tuple[tuple[str, Expr], ...]  # each variable at most once
Quantity: TypeAlias = Expr
Term: TypeAlias = Expr
Formula: TypeAlias = Expr


def number(value: int | Fraction) -> Const:
    return Const(value.numerator if value.denominator == 1 else value)


class TruthValues(tuple[Value, ...]):
    """The domain 0, 1 of a `prop`, whose bare name is an event."""


class Measurements(tuple[Value, ...]):
    """The many numbers of a table's column, ascending, with what would be slow to work out again."""

    floats: list[float]
    spelled: Mapping[str, Value]  # of cells that have no other reading

    def equal_to(self, value: Fraction) -> tuple[Value, ...]:
        """The one that is, or none."""
        place = bisect.bisect_left(self, value)
        return tuple(each for each in self[place : place + 1] if each == value)


def is_formula(expr: Expr) -> bool:
    """Whether it has a truth value by its form: a formula, or an event."""
    match expr:
        case Compare() | Connective() | Independent() | Collapses() | Agreement() | Bind("forall" | "exists"):
            return True
        case InModel(_, body):
            return is_formula(body)
        case If(_, then, otherwise):
            return is_formula(then) or is_formula(otherwise)
    return False


def symbol_for(variable: str, declared: Container[str], primes: int = 0) -> Symbol:
    """The paper's symbol for a value: the lower-case name, unless that spells something else."""
    lower = variable.lower()
    clear = lower not in declared and (variable == lower.upper() or lower.upper() not in declared)
    if clear:
        return Symbol(variable, lower + "'" * primes)
    is_event = isinstance(declared, Mapping) and isinstance(declared.get(variable), TruthValues)
    return Symbol(variable, variable + "'" * primes + "^*" * is_event)


def fresh(name: str, *taken: Container[str]) -> str:
    """The name, with the first number after it that makes it new."""
    found, number = name, 1
    while any(found in names for names in taken):
        number += 1
        found = f"{name}{number}"
    return found


def conjunction(parts: Iterable[Expr]) -> Expr:
    operands = tuple(parts)
    return operands[0] if len(operands) == 1 else Connective("and", operands) if operands else Const(1)


def disjunction(parts: Iterable[Expr]) -> Expr:
    operands = tuple(parts)
    return operands[0] if len(operands) == 1 else Connective("or", operands) if operands else Const(0)


def negation(formula: Expr) -> Expr:
    return Connective("not", (formula,))


def total(parts: Iterable[Expr]) -> Expr:
    operands = tuple(parts)
    return operands[0] if len(operands) == 1 else Apply("+", operands) if operands else Const(0)


def product(parts: Iterable[Expr]) -> Expr:
    operands = tuple(parts)
    return operands[0] if len(operands) == 1 else Apply("*", operands) if operands else Const(1)


def extremum(pick: Operator, parts: Iterable[Expr]) -> Expr:
    operands = tuple(parts)
    return operands[0] if len(operands) == 1 else Apply(pick, operands)


def difference(left: Expr, right: Expr) -> Expr:
    return Apply("+", (left, Apply("neg", (right,))))


def settings(assignment: Iterable[tuple[str, Value]]) -> Settings:
    return tuple((variable, Const(value)) for variable, value in assignment)


def event(assignment: Iterable[tuple[str, Value]], do: Iterable[tuple[str, Value]] = ()) -> Expr:
    """The event that the variables take these values, in the world of one intervention."""
    world = settings(do)
    return conjunction(Compare("=", Outcome(variable, world), Const(value)) for variable, value in assignment)


def probability(
    outcomes: Iterable[tuple[str, Value]],
    given: Sequence[tuple[str, Value]] = (),
    do: Iterable[tuple[str, Value]] = (),
) -> Prob:
    """P(outcomes | do(...), given), at these values."""
    return Prob(event(outcomes), event(given) if given else None, settings(do))


def assignments(names: Iterable[str], domains: Domains) -> Iterator[Assignment]:
    """Every choice of values for these variables, the last changing fastest."""
    return itertools.product(*([(name, value) for value in domains[name]] for name in names))


_LEAVES = frozenset([Const, Param, Symbol])


def children(expr: Expr) -> tuple[Expr, ...]:
    # Commonest first, and without positional patterns: every pass over a large sum spends its time here.
    match expr:
        case Compare():
            return expr.left, expr.right
        case Outcome():
            return tuple([value for _, value in expr.settings]) if expr.settings else ()
        case Const() | Param() | Symbol() | Agreement():
            return ()
        case Apply() | Connective():
            return expr.operands
        case Prob() | Mean():
            body = expr.event if isinstance(expr, Prob) else expr.quantity
            parts = (body, *[value for _, value in expr.do]) if expr.do else (body,)
            return parts if expr.given is None else (*parts, expr.given)
        case If(condition, then, otherwise):
            return condition, then, otherwise
        case Table(inputs):
            return inputs
        case Bind(_, _, body) | InModel(_, body):
            return (body,)
        case Independent(first, second, condition_set):
            return first + second + condition_set
        case Collapses(higher):
            return () if isinstance(higher, int) else (higher,)
    assert_never(expr)


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node, parents first, from left to right."""
    stack = [expr]
    while stack:
        node = stack.pop()
        yield node
        if type(node) not in _LEAVES:
            stack += children(node)[::-1]


def has_collapses(expr: Expr) -> bool:
    return any(isinstance(node, Collapses) for node in walk(expr))


def rebuild(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The same node with each child changed. Under `_||_`, an outcome must stay an outcome."""
    if type(expr) in _LEAVES or (type(expr) is Outcome and not expr.settings):
        return expr

    def world(pairs: Settings) -> Settings:
        return tuple((variable, change(value)) for variable, value in pairs)

    def outcomes(group: tuple[Outcome, ...]) -> tuple[Outcome, ...]:
        changed = tuple(new for new in map(change, group) if isinstance(new, Outcome))
        assert len(changed) == len(group)
        return changed

    match expr:
        case Const() | Param() | Symbol() | Agreement():
            return expr
        case Outcome(variable, pairs):
            return Outcome(variable, world(pairs))
        case Apply(operator, operands):
            return Apply(operator, tuple(map(change, operands)))
        case Connective(connector, operands):
            parts = tuple(map(change, operands))  # a `Property` keeps its name only while it says the same
            return (
                expr if type(expr) is not Connective and parts == operands else Connective(connector, parts)
            )
        case Table(inputs, rows):
            return Table(tuple(map(change, inputs)), rows)
        case Compare(relation, left, right):
            return Compare(relation, change(left), change(right))
        case If(condition, then, otherwise):
            return If(change(condition), change(then), change(otherwise))
        case Prob(body, given, do) | Mean(body, given, do):
            return type(expr)(change(body), None if given is None else change(given), world(do))
        case Bind(binder, symbols, body):
            return Bind(binder, symbols, change(body))
        case Independent(first, second, condition_set):
            return Independent(outcomes(first), outcomes(second), outcomes(condition_set))
        case Collapses(higher, lower):
            return Collapses(higher if isinstance(higher, int) else change(higher), lower)
        case InModel(model, body):
            return in_model(model, change(body))
    assert_never(expr)


def in_model(model: str, expr: Expr, parameters: Container[str] | None = None) -> Expr:
    """What the expression says, said of that model. It has these parameters, or by default all."""
    match expr:
        case _ if model == OWN:
            return expr
        case Prob() | Mean() | Independent():
            return InModel(model, expr)
        case Param(name) if parameters is None or name in parameters:
            return InModel(model, expr)
        case Agreement(first, second, on) if first == OWN:
            return Agreement(model, second, on)
        case InModel():
            return expr
        case Property() if expr.model == OWN:
            return replace(expr, operands=tuple(in_model(model, part) for part in expr.operands), model=model)
    return rebuild(expr, lambda child: in_model(model, child, parameters))


def named_models(expr: Expr) -> tuple[str, ...]:
    """In order of appearance."""
    found: dict[str, None] = {}
    for node in walk(expr):
        if isinstance(node, InModel):
            found[node.model] = None
        elif isinstance(node, Agreement):
            found |= {name: None for name in (node.first, node.second) if name != OWN}
    return tuple(found)


def variables(expr: Expr) -> tuple[str, ...]:
    """The variables that are read or set, in order of appearance."""
    found: dict[str, None] = {}
    for node in walk(expr):
        if isinstance(node, Outcome):
            found[node.variable] = None
            found.update((variable, None) for variable, _ in node.settings)
        elif isinstance(node, Prob | Mean):
            found.update((variable, None) for variable, _ in node.do)
    return tuple(found)
