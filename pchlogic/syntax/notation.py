"""A tree set in a line, with the brackets that precedence needs. Text and LaTeX fill in the signs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum, auto
from fractions import Fraction
from typing import ClassVar, NamedTuple, assert_never

from pchlogic.syntax.arithmetic import negative, rational_of
from pchlogic.syntax.binders import apart, primed
from pchlogic.syntax.covariances import as_covariance
from pchlogic.syntax.names import marked
from pchlogic.syntax.outcomes import outcomes_in, under
from pchlogic.syntax.regimes import Varied, draws, is_atomic
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Apply,
    Bind,
    Collapses,
    Compare,
    Connective,
    Const,
    Expr,
    If,
    Independences,
    Independent,
    InModel,
    Joint,
    Mean,
    Outcome,
    Param,
    Prob,
    Property,
    Relation,
    Settings,
    Symbol,
    Table,
    Value,
    children,
    rebuild,
)


class Level(IntEnum):
    """Precedence, loosest first."""

    OPEN = auto()  # reaches as far right as it can
    IFF = auto()
    IMPLIES = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    SUM = auto()
    BINDING = auto()  # ends in a `sum` or `prod`, which would take in a further factor
    PRODUCT = auto()
    SIGNED = auto()
    POWER = auto()
    ATOM = auto()


class Piece(NamedTuple):
    text: str
    level: Level = Level.ATOM


_MIRRORED: dict[Relation, Relation] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_CONNECTORS = {"iff": Level.IFF, "implies": Level.IMPLIES, "or": Level.OR, "xor": Level.OR, "and": Level.AND}


class Notation(ABC):
    signs: ClassVar[Mapping[str, str]] = {}  # those that differ from plain text

    def __init__(self) -> None:
        self.in_event = False
        self.mistaken: set[Symbol] = set()  # symbols that were set where they would be read as variables
        self.bare: set[Symbol] = set()  # those that were set as events or settings
        self.loose: set[Symbol] = set()  # those that were set as numbers
        self.bound: list[str] = []
        self.worlds: dict[str, Settings] = {}  # in the present P( ) or E[ ], that of each bare variable

    @abstractmethod
    def name(self, name: str) -> str: ...

    @abstractmethod
    def value(self, value: Value) -> Piece: ...

    @abstractmethod
    def product(self, factors: list[str]) -> str: ...

    @abstractmethod
    def quotient(self, top: Expr, bottom: Expr) -> Piece: ...

    @abstractmethod
    def exponent(self, power: Expr) -> str: ...

    @abstractmethod
    def index(self, symbols: list[str]) -> str:
        """What follows `sum` or `prod`."""

    def sign(self, plain: str) -> str:
        return self.signs.get(plain, plain)

    def words(self, written: str) -> str:
        """A regime, as the user wrote it."""
        return self.name(written)

    def enclose(self, text: str) -> str:
        return f"({text})"

    def call(self, function: str, operands: Iterable[Expr]) -> str:
        return self.sign(function) + self.enclose(", ".join([self.at(operand) for operand in operands]))

    def whole(self, expr: Expr) -> str:
        """In an event `dose` is the variable, so a symbol of that name is set there as `dose'`."""
        written = self.at(expr)
        return self.at(primed(expr, self.mistaken)) if self.mistaken else written

    def at(self, expr: Expr, level: int = Level.OPEN) -> str:
        """In brackets, unless it binds at least as tightly as `level`."""
        piece = self.piece(expr)
        return piece.text if piece.level >= level else self.enclose(piece.text)

    def truth(self, expr: Expr, level: int = Level.OPEN) -> str:
        """Like `at`, where a truth value is needed. In an event the paper's shorthand applies there."""
        if self.in_event:
            match expr:
                case Compare() if short := _shorthand(expr):
                    (symbol, world), variable = short, short[0].variable
                    if symbol.name == variable and self.worlds.setdefault(variable, world) != world:
                        self.mistaken.add(symbol)
                    self.bare.add(symbol)
                    return self.symbol(symbol) + self.subscript(world)
                case Outcome() | Symbol() | Apply() | Table():
                    expr = Compare("!=", expr, Const(0))
                case If(condition, then, otherwise):
                    choice = self._choice(condition, self.truth(then, Level.IFF), self.truth(otherwise))
                    return choice if level == Level.OPEN else self.enclose(choice)
        return self.at(expr, level)

    def symbol(self, symbol: Symbol) -> str:
        stem, marks = marked(symbol.name)
        return self.name(stem) + marks

    def variable_power(self, base: Expr, power: Expr) -> str:
        """Not Y^2, which may be a potential outcome."""
        return f"{self.enclose(self.at(base))}^{self.exponent(power)}"

    def piece(self, expr: Expr) -> Piece:
        match expr:
            case Const(value):
                return self.value(value)
            case Param(name):
                return Piece(self.name(name))
            case Symbol(variable, name):
                if name == variable:
                    (self.mistaken if self.in_event else self.loose).add(expr)
                return Piece(self.symbol(expr))
            case Outcome(variable, world):
                return Piece(self.name(variable) + self.subscript(world))
            case Apply() if means := as_covariance(expr):
                return Piece(self._measure(means[0], means[1].quantity))
            case Apply():
                return self._arithmetic(expr)
            case Compare(relation, left, right):
                tight = self.in_event and relation == "=" and isinstance(right, Const | Symbol)
                sign = "=" if tight and isinstance(left, Outcome) else f" {self.sign(relation)} "
                first, second = self.at(left, Level.SUM), self.at(right, Level.SUM)
                again = self.in_event and isinstance(right, Outcome) and first == second
                return Piece(first + sign + (self.enclose(second) if again else second), Level.COMPARISON)
            case Property():
                owner = "" if expr.model == OWN else f"{self.name(expr.model)}."
                return Piece(owner + self.name(expr.name) + self.enclose(self.graph(expr.paths)))
            case Independences():
                return self._independence(expr.sides, expr.given)
            case Connective():
                return self._connective(expr)
            case If(condition, then, otherwise):
                return Piece(
                    self._choice(condition, self.at(then, Level.IFF), self.at(otherwise)), Level.OPEN
                )
            case Table(inputs, rows):
                entries = ", ".join(
                    f"{self.key(key)}: {self.value(entry).text}" for key, entry in rows.items()
                )
                return Piece(f"{self.call('table', inputs)} {self.braced(entries)}")
            case Prob() | Mean():
                return Piece(self._measure(expr))
            case Bind():
                return self._binding(expr)
            case Independent(first, second, given):
                return self._independence((first, second), given)
            case Collapses(higher, lower):
                sides = [self.layer(higher) if isinstance(higher, int) else self.at(higher)]
                sides += [self.layer(lower)] if isinstance(lower, int) else map(self.joint, lower)
                return Piece(self.sign("collapses") + self.enclose(", ".join(sides)))
            case InModel(model, body):
                return Piece(self.in_model(self.name(model), body))
            case Agreement(one, other, on):
                models = [self.name(name) for name in (one, other) if name != OWN]
                shared = [self.layer(on)] if isinstance(on, int) else map(self.joint, on)
                return Piece(self.sign("agrees") + self.enclose(", ".join([*models, *shared])))
        assert_never(expr)

    def in_model(self, model: str, body: Expr) -> str:
        return f"{model}.{self.at(body, Level.ATOM)}"

    def layer(self, number: int) -> str:
        return self.name(f"L{number}")

    def joint(self, joint: Joint) -> str:
        self.in_event = True
        do = [
            self.name(variable)
            if to == Symbol(variable, variable.lower())
            else self.settings(((variable, to),))
            for variable, to in joint.do
        ]
        conditions = [*([f"{self.sign('do')}({', '.join(do)})"] if do else []), *map(self.at, joint.given)]
        inside = ", ".join(map(self.at, joint.columns))
        self.in_event = False
        return f"P({inside} {self.sign('|')} {', '.join(conditions)})" if conditions else f"P({inside})"

    def _choice(self, condition: Expr, then: str, otherwise: str) -> str:
        test = self.truth(condition, Level.IFF)
        return f"{self.sign('if')} {test} {self.sign('then')} {then} {self.sign('else')} {otherwise}"

    def key(self, values: tuple[Value, ...]) -> str:
        listed = ", ".join(self.value(value).text for value in values)
        return listed if len(values) == 1 else f"({listed})"

    def braced(self, text: str) -> str:
        return self.sign("{") + text + self.sign("}")

    def graph(self, paths: Iterable[Sequence[str]]) -> str:
        spelled = ([self.sign(p) if n % 2 else self.name(p) for n, p in enumerate(path)] for path in paths)
        return ", ".join(map(" ".join, spelled))

    def _independence(self, sides: Iterable[Sequence[Expr]], given: Sequence[Expr]) -> Piece:
        self.in_event = True
        claim = f" {self.sign('_||_')} ".join(map(self._set, sides))
        claim += f" {self.sign('|')} {self._set(given)}" if given else ""
        self.in_event = False
        return Piece(claim, Level.COMPARISON)

    def _set(self, members: Sequence[Expr]) -> str:
        listed = ", ".join(self.at(member, Level.COMPARISON) for member in members)
        return listed if len(members) == 1 else self.braced(listed)

    def subscript(self, world: Settings) -> str:
        return f"_{{{self.settings(world)}}}" if world else ""

    def settings(self, world: Settings) -> str:
        outer, self.in_event = self.in_event, True
        laws = [
            drawn.law for _, value in world if not is_atomic(value) for drawn in draws(value) if drawn.law
        ]
        parts = list(dict.fromkeys(self.words(law.words) for law in laws))
        for variable, value in world:
            match value:
                case _ if any(variable in law.sets for law in laws):
                    pass
                case Varied(_, name, (first, *_)):
                    parts.append(
                        f"{self.sign('vary')} {self.name(first)}" if value.inline else self.name(name)
                    )
                case Symbol(own) | Outcome(own, (_, *_)) if own == variable:
                    self.bare.update([value] if isinstance(value, Symbol) else [])
                    parts.append(self.symbol(value) if isinstance(value, Symbol) else self.at(value))
                case _:
                    parts.append(f"{self.name(variable)}={self.at(value, Level.SUM)}")
        self.in_event = outer
        return ", ".join(parts)

    def _measure(self, expr: Prob | Mean, other: Expr | None = None) -> str:
        """With another quantity, their covariance."""
        expr = unambiguous(expr) if other is None else expr
        self.in_event, self.worlds = True, {}
        inside = self._events(expr.event) if isinstance(expr, Prob) else self.at(expr.quantity)
        if isinstance(expr, Prob) and isinstance(expr.event, Const) and expr.given is not None:
            inside = self.enclose(inside)  # P(1 | x) is refused as a slip for P(Y=1 | x)
        head = "E" if other is None else "Var" if other == children(expr)[0] else "Cov"
        inside += f", {self.at(other)}" if other is not None and head == "Cov" else ""
        conditions = [f"{self.sign('do')}({self.settings(expr.do)})"] if expr.do else []
        conditions += (
            []
            if expr.given is None
            else [self._operand(expr.given) if isinstance(expr.given, Const) else self._events(expr.given)]
        )
        self.in_event = False
        if conditions:
            inside += f" {self.sign('|')} {', '.join(conditions)}"
        return f"P({inside})" if isinstance(expr, Prob) else f"{self.sign(head)}[{inside}]"

    def _events(self, event: Expr) -> str:
        event = _value_first(event)
        if isinstance(event, Connective) and event.connector == "and" and len(event.operands) > 1:
            return ", ".join(map(self._operand, event.operands))
        return self.truth(event)

    def _operand(self, expr: Expr, level: int = Level.OPEN) -> str:
        """Bare, the 1 of `X=0 or 1` would look like a second value of X."""
        return self.enclose(self.at(expr)) if isinstance(expr, Const) else self.truth(expr, level)

    def _connective(self, expr: Connective) -> Piece:
        sign = self.sign(expr.connector)
        if expr.connector == "not":
            return Piece(f"{sign} {self.truth(expr.operands[0], Level.NOT)}", Level.NOT)
        if membership := _membership(expr):
            outcome, values = membership
            listed = self.braced(", ".join(self.value(value).text for value in values))
            return Piece(f"{self.at(outcome)} {self.sign('in')} {listed}", Level.COMPARISON)
        level = _CONNECTORS[expr.connector]
        # Bare, a name beside a comparison would look like a part of it, as in `y = x xor z`.
        tight = Level.SUM if self.in_event and any(map(_is_bare, expr.operands)) else level + 1
        return Piece(f" {sign} ".join([self._operand(operand, tight) for operand in expr.operands]), level)

    def _binding(self, expr: Bind) -> Piece:
        symbols = [self.symbol(symbol) for symbol in expr.symbols]
        self.bound += (symbol.name for symbol in expr.symbols)
        if expr.binder in ("forall", "exists"):
            return Piece(
                f"{self.sign(expr.binder)} {', '.join(symbols)}: {self.truth(expr.body)}", Level.OPEN
            )
        # Papers would not take a `prod` to cover a later `sum` or `prod`.
        covers = expr.binder == "prod" and isinstance(expr.body, Apply)
        body = self.at(expr.body, Level.PRODUCT if covers else Level.BINDING)
        body = self.enclose(body) if body.startswith("-") else body
        return Piece(f"{self.sign(expr.binder)}{self.index(symbols)} {body}", Level.BINDING)

    def _arithmetic(self, expr: Apply) -> Piece:
        match expr:
            case Apply("+" | "*" | "min" | "max", (only,)):
                return self.piece(only)
            case Apply("+", (first, *rest)):
                parts = [self.at(first, Level.BINDING)]
                for term in rest:
                    taken = _subtracted(term)
                    parts.append(("- " if taken else "+ ") + self.at(taken or term, Level.BINDING))
                return Piece(" ".join(parts), Level.SUM)
            case Apply("*", (first, *middle, last)):
                nested = isinstance(first, Apply) and first.operator == "*"
                factors = [self.at(first, Level.POWER if nested else Level.PRODUCT)]
                factors += [self.at(factor, Level.POWER) for factor in middle]
                binds = isinstance(last, Bind) and last.binder in ("sum", "prod")
                factors.append(self.at(last, Level.BINDING if binds else Level.POWER))
                return Piece(self.product(factors), Level.BINDING if binds else Level.PRODUCT)
            case Apply("/", (top, bottom)):
                return self.quotient(top, bottom)
            case Apply("neg", (operand,)):
                return Piece("-" + self.at(operand, Level.POWER), Level.SIGNED)
            case Apply("^", (base, Const(0 | 1) as power)):  # as an exponent it would look like an index
                return Piece(f"{self.at(base, Level.ATOM)}**{self.at(power)}", Level.POWER)
            case Apply("^", (Outcome() | Symbol() as base, power)) if self.in_event:
                return Piece(self.variable_power(base, power), Level.POWER)
            case Apply("^", (base, power)):
                return Piece(f"{self.at(base, Level.ATOM)}^{self.exponent(power)}", Level.POWER)
        return Piece(self.call(expr.operator, expr.operands))


def unambiguous(measure: Prob | Mean) -> Prob | Mean:
    """With its `do` moved into subscripts, if written out it would read a right side in another world."""
    if not outcomes_in(*(value for _, value in measure.do)):
        return measure
    if len(measure.do) == 1 and not any(o.settings for o in outcomes_in(children(measure)[0], measure.given)):
        return measure
    renamed = apart(measure)
    assert isinstance(renamed, Prob | Mean)
    given = renamed.given and under(renamed.given, renamed.do)
    return type(renamed)(under(children(renamed)[0], renamed.do), given)


def _is_bare(event: Expr) -> bool:
    match event:
        case Compare("=", Outcome(variable, ()), Symbol(_, name)):
            return name == variable
    return False


def _membership(expr: Connective) -> tuple[Outcome, list[Value]] | None:
    """The outcome and the numbers, if this is what `W in {1, 3}` stands for."""
    outcomes, values = set[Outcome](), list[Value]()
    for test in expr.operands if expr.connector == "or" else ():
        match test:
            case Compare("=", Outcome() as outcome, Const(int() as value)) if value >= 0:
                outcomes.add(outcome)
                values.append(value)
            case _:
                return None
    return (outcomes.pop(), values) if len(outcomes) == 1 and len(set(values)) == len(values) > 1 else None


def _shorthand(test: Compare) -> tuple[Symbol, Settings] | None:
    """The y and the x of `Y_x=y`. An estimand may have a million of these, so no slow pattern is used."""
    left, right = test.left, test.right
    if test.relation == "=" and isinstance(left, Outcome) and isinstance(right, Symbol):
        return (right, left.settings) if right.variable == left.variable else None
    return None


def _value_first(event: Expr) -> Expr:
    """`1 = x`, since an event `x = 1` is refused as a slip for `X=1`."""
    match event:
        case Compare() if isinstance(event.left, Symbol) and isinstance(event.right, Const):
            return Compare(_MIRRORED.get(event.relation, event.relation), event.right, event.left)
        case Connective():
            return rebuild(event, _value_first)
    return event


def _subtracted(term: Expr) -> Expr | None:
    """What a term of a sum takes away, if it reads best after a minus sign."""
    match term:
        case Apply("neg", (operand,)):
            return operand
        case Const(int() | Fraction() as value) if value < 0:
            return Const(-value)
        case Apply("*", (first, *_)) if (rational_of(first) or 0) < 0:
            return negative(term)
    return None
