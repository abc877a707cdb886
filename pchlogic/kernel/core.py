"""The core logic: ground quantities, terms and formulas, with no shorthand left.

A *quantity* has a value at each unit of a model. A *term* has a real value, and a *formula* a truth value, in
a tuple of models. A term or formula is *defined* only where none of its denominators is zero.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeAlias, TypeVar

from .rejection import require

Rational: TypeAlias = int | Fraction
Value: TypeAlias = int | Fraction | str
Row: TypeAlias = tuple[Value, ...]
Domains: TypeAlias = Mapping[str, tuple[Value, ...]]
Assignment: TypeAlias = tuple[tuple[str, Value], ...]
Relation: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">="]
Operator: TypeAlias = Relation | Literal["+", "*", "/", "^", "min", "max", "not", "and", "or", "if"]


# Quantities


@dataclass(frozen=True)
class Intervention:
    """Sets each variable to the value that a quantity has at the unit. The names are sorted."""

    settings: tuple[tuple[str, Quantity], ...] = ()

    def __post_init__(self) -> None:
        require(all(a < b for (a, _), (b, _) in itertools.pairwise(self.settings)), "unsorted settings")


@dataclass(frozen=True)
class Outcome:
    """The value of a variable under an intervention."""

    variable: str
    world: Intervention = Intervention()


@dataclass(frozen=True)
class Exogenous:
    """The value of a noise variable. Only a mechanism may read it."""

    name: str


@dataclass(frozen=True)
class Operation:
    """Truth values are 0 and 1, and any number but 0 is true."""

    operator: Operator
    operands: tuple[Quantity, ...]


@dataclass(frozen=True)
class Lookup:
    """The value that a table lists for the values of its inputs."""

    operands: tuple[Quantity, ...]
    rows: Mapping[Row, Value]

    def __hash__(self) -> int:
        return hash(self.operands)


Quantity: TypeAlias = Value | Outcome | Exogenous | Operation | Lookup


# Terms


@dataclass(frozen=True)
class Mean:
    """The expectation of a quantity in the model with this index. That of an event is its probability."""

    quantity: Quantity
    model: int = 0

    def __post_init__(self) -> None:
        require(self.model >= 0, "there is no such model")


@dataclass(frozen=True)
class Parameter:
    """A real coordinate of the model with this index, or with None a constant that all the models share."""

    name: str
    model: int | None = 0

    def __post_init__(self) -> None:
        require(self.model is None or self.model >= 0, "there is no such model")


@dataclass(frozen=True)
class Root:
    """The one number from `low` to `high` at which c0 + c1 t + ... + cn t^n is zero."""

    coefficients: tuple[int, ...]
    low: Rational
    high: Rational


@dataclass(frozen=True)
class Sum:
    parts: tuple[Term, ...]


@dataclass(frozen=True)
class Product:
    parts: tuple[Term, ...]


@dataclass(frozen=True)
class Division:
    above: Term
    below: Term


@dataclass(frozen=True)
class Power:
    base: Term
    exponent: int

    def __post_init__(self) -> None:
        require(self.exponent >= 0, "an exponent is negative")


@dataclass(frozen=True)
class Extremum:
    pick: Literal["min", "max"]
    parts: tuple[Term, ...]

    def __post_init__(self) -> None:
        require(self.parts, f"the {self.pick} of nothing")


@dataclass(frozen=True)
class Choice:
    test: Formula
    then: Term
    otherwise: Term


Term: TypeAlias = Rational | Mean | Parameter | Root | Sum | Product | Division | Power | Extremum | Choice


# Formulas


@dataclass(frozen=True)
class Comparison:
    relation: Relation
    left: Term
    right: Term


@dataclass(frozen=True)
class Every:
    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Some:
    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Not:
    formula: Formula


@dataclass(frozen=True)
class Iff:
    left: Formula
    right: Formula


Formula: TypeAlias = Comparison | Every | Some | Not | Iff
Node = TypeVar("Node", bound=Term | Formula)

TRUE, FALSE = Every(()), Some(())


# Building


def do(assignment: Iterable[tuple[str, Value]]) -> Intervention:
    return Intervention(tuple(sorted(assignment, key=lambda pair: pair[0])))


def probability(tests: Iterable[tuple[Outcome, Value]], model: int = 0) -> Mean:
    """That each outcome has its value."""
    return Mean(Operation("and", tuple(Operation("=", test) for test in tests)), model)


def chance(row: Iterable[tuple[str, Value]], setting: Iterable[tuple[str, Value]] = ()) -> Mean:
    """P(row | do(setting))"""
    world = do(setting)
    return probability((Outcome(variable, world), value) for variable, value in row)


def negated(term: Term) -> Term:
    match term:
        case int() | Fraction():
            return -term
        case Product((-1, inner)):
            return inner
        case Extremum(pick, parts):
            return Extremum("min" if pick == "max" else "max", tuple(map(negated, parts)))
    return Product((-1, term))


def difference(left: Term, right: Term) -> Term:
    return Sum((left, Product((-1, right))))


def assignments(variables: Iterable[str], domains: Domains) -> Iterator[Assignment]:
    """Every choice of values for these variables, the last changing fastest."""
    return itertools.product(*([(name, value) for value in domains[name]] for name in variables))


# Taking apart


def children(node: Term | Formula) -> tuple[Term | Formula, ...]:
    match node:
        case Sum() | Product() | Every() | Some() | Extremum():
            return node.parts
        case Comparison() | Iff():
            return node.left, node.right
        case Division():
            return node.above, node.below
        case Power():
            return (node.base,)
        case Not():
            return (node.formula,)
        case Choice():
            return node.test, node.then, node.otherwise
    return ()


def walk(node: Term | Formula) -> Iterator[Term | Formula]:
    """Every term and formula in it, parents first, from left to right."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(children(node))


def replaced(node: Node, image: Callable[[Term | Formula], Term | None]) -> Node:
    """With its image in the place of each outermost term that has one."""
    result: Any = image(node)
    if result is None:
        parts: Any = tuple([replaced(child, image) for child in children(node)])
        match node:
            case Sum() | Product() | Every() | Some():
                result = type(node)(parts)
            case Extremum():
                result = Extremum(node.pick, parts)
            case Comparison():
                result = Comparison(node.relation, *parts)
            case Power():
                result = Power(parts[0], node.exponent)
            case _:
                result = type(node)(*parts) if parts else node
    return result  # type: ignore[no-any-return]


def denominators(*nodes: Term | Formula) -> tuple[Term, ...]:
    """Each once, inner ones first and then from left to right. Rationals other than 0 are left out."""
    found: dict[Term, None] = {}

    def visit(node: Term | Formula) -> None:
        for child in children(node):
            visit(child)
        if isinstance(node, Division) and not (isinstance(node.below, Rational) and node.below):
            found[node.below] = None

    for node in nodes:
        visit(node)
    return tuple(found)


def provisos(*nodes: Term | Formula) -> tuple[Formula, ...]:
    """What must hold for them to be defined."""
    return tuple(Comparison("!=", denominator, 0) for denominator in denominators(*nodes))


def defined(formula: Formula) -> Formula:
    """The formula with its provisos spelled out, so that a proof can cite them."""
    return Every((*provisos(formula), formula))
