"""From terms and formulas about real variables to terms and formulas in parameters alone.

Given linear equations, jointly normal quantities stay jointly normal, with a Schur complement for their
covariances. They are independent exactly when they are uncorrelated.
Discrete causes make a mixture of such laws, one for each of their joint values.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from pchlogic.errors import InputError
from pchlogic.graphs.separation import separated
from pchlogic.kernel import budget
from pchlogic.models.gaussian.functions import (
    ONE,
    ZERO,
    Field,
    Function,
    Matrix,
    Number,
    as_term,
    coefficients,
    conditioned,
    echelon,
    inverse,
    is_rational,
    numerator,
    swept,
    vanishes,
)
from pchlogic.models.gaussian.isserlis import Law, mean_of, polynomial_of, times
from pchlogic.models.gaussian.systems import Form, NotAffine, System
from pchlogic.models.inference.worlds import worlds_of
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.arithmetic import rational_of
from pchlogic.syntax.covariances import as_covariance, covariance
from pchlogic.syntax.ground import FOLDS, bindings, denominators, for_all_reals, ground, substitute
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Apply,
    Bind,
    Collapses,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Formula,
    If,
    Independences,
    Independent,
    InModel,
    Joint,
    Mean,
    Outcome,
    Param,
    Prob,
    Quantity,
    Symbol,
    Term,
    conjunction,
    difference,
    disjunction,
    in_model,
    negation,
    product,
    rebuild,
    settings,
    walk,
)

_UNDEFINED = Apply("/", (Const(1), Const(0)))
_CASES = 12  # conditions of one independence whose variance may be zero


def effect(cause: str, variable: str, held: Sequence[str] = ()) -> Term:
    """What a unit of the cause adds to the variable, while some others are held fixed."""
    high, low = (
        Outcome(variable, settings(sorted({**dict.fromkeys(held, 0), cause: value}.items())))
        for value in (1, 0)
    )
    return Mean(difference(high, low))


def generators(variables: Sequence[str], layer: int) -> Iterator[Term]:
    """Terms that determine a layer. A counterfactual is affine in the variables, with effects as weights."""
    yield from (Mean(Outcome(v)) for v in variables)
    yield from (
        covariance(Outcome(a), Outcome(b)) for a, b in itertools.combinations_with_replacement(variables, 2)
    )
    if layer > 1:
        for cause, variable in itertools.permutations(variables, 2):
            yield effect(cause, variable, [v for v in variables if v != variable])


def moments_of(joint: Joint) -> Iterator[Term]:
    """Terms that determine a distribution, for all values of their symbols."""
    if not all(isinstance(column, Outcome) for column in joint.columns):
        raise InputError("a real variable has a fixed value only after the `|`")
    tests = [
        Compare("=", each, Symbol(each.variable, f"given {n}")) if isinstance(each, Outcome) else each
        for n, each in enumerate(joint.given)
    ]
    given = conjunction(tests) if tests else None
    yield from (Mean(column, given, joint.do) for column in joint.columns)
    for first, second in itertools.combinations_with_replacement(joint.columns, 2):
        yield covariance(first, second, given, joint.do)


class _Impossible(Exception):
    """No unit meets the condition."""


class Moments:
    """A real symbol becomes a parameter of its name."""

    def __init__(self, numbers: Field, systems: Mapping[str, System], domains: Domains) -> None:
        self.numbers, self.systems, self.domains = numbers, systems, domains
        self.provisos: dict[Formula, None] = {}  # as the user would write them, less those that are evident
        self.impossible: list[Expr] = []  # the conditions that no unit meets
        self.dependent = False  # whether some condition was constant, or was fixed by the others
        self.collapses: Callable[[Collapses], Formula] = lambda _: Const(1)  # only a theory can tell
        self.taken: Collection[str] = ()  # the names of the user's parameters
        self._divisors: list[Number] = []  # of the term at hand, which may cancel in its value

    def parameter(self, symbol: Symbol) -> Param:
        return Param(f"{symbol.name} of {symbol.variable}" if symbol.name in self.taken else symbol.name)

    def closed(self, formula: Formula, model: str = OWN) -> Formula:
        """For all values of its free symbols."""
        whole = for_all_reals(formula, self.domains)
        return conjunction(self.plain(substitute(whole, at), model) for at in bindings(whole, self.domains))

    def plain(self, expr: Expr, model: str = OWN) -> Expr:
        if (means := as_covariance(expr)) or isinstance(expr, Mean | Prob):
            return self._measure(means or (expr,), model)  # type: ignore[arg-type]
        match expr := _as_division(expr):
            case Param(name) if model in self.systems:
                return self.systems[model].values.get(name, expr)
            case Symbol():
                return self.parameter(expr)
            case InModel(name, body):
                return self.plain(body, name)
            case Independent():
                divisions = truisms(claim := self._unit(expr, self.systems[model]))  # in its settings
                self._divide_by([claim])
                with suppress(ZeroDivisionError):
                    return conjunction([*divisions, self._independence(expr, model)])
                return conjunction(divisions)
            case Independences(operands=[Bind(), *_]) if _reads_real(expr, self.systems[model]):
                raise InputError("among real variables, a condition of `_||_` is a variable or its value")
            case Connective(word, parts):  # without the graph of a `markov( )`, whose variables are gone
                return Connective(word, tuple(self.plain(part, model) for part in parts))
            case Agreement(first, second, on):
                one, other = self.systems[first or model], self.systems[second]
                if one.discrete or other.discrete:
                    raise InputError("models that mix real and discrete variables cannot be compared")
                shared = [v for v in one.parents if v in other.parents]
                terms = (
                    generators(shared, on) if isinstance(on, int) else (t for j in on for t in moments_of(j))
                )
                same = (Compare("=", InModel(first or model, t), InModel(second, t)) for t in terms)
                return conjunction(map(self.closed, same))
            case Collapses():
                return self.collapses(expr)
            case Bind():
                return self._binding(expr, model)
            case Apply(
                "+", (InModel(a, joint), Apply("neg", (Apply("*", (InModel(b, x), InModel(c, y))),)))
            ) if a == b == c:  # M.Cov[X, Y]
                return self.plain(difference(joint, Apply("*", (x, y))), a)
            case Apply("/", (_, below)) if not (rational_of(below) or self.is_positive(below, model)):
                self.provisos[Compare("!=", in_model(model, below), Const(0))] = None
        return rebuild(expr, lambda child: self.plain(child, model))

    def _binding(self, binding: Bind, model: str) -> Expr:
        symbol, *others = binding.symbols
        body = Bind(binding.binder, tuple(others), binding.body) if others else binding.body
        if (values := self.domains[symbol.variable]) is not REAL:
            return FOLDS[binding.binder](self.plain(substitute(body, {symbol: x}), model) for x in values)
        if binding.binder in ("sum", "prod"):
            raise InputError(f"{symbol.variable} is real, so there is no `{binding.binder}` over its values")
        found, x = self.plain(body, model), self.parameter(symbol)
        if any(x in walk(each) for each in denominators(found)):
            raise InputError(f"this divides by a term in {text(symbol)}, which ranges over all real numbers")
        return conjunction([*truisms(found), self._quantified(found, x, binding.binder == "forall")])

    def _quantified(self, formula: Formula, x: Param, every: bool) -> Formula:
        """A polynomial is zero for every x exactly when its coefficients are."""
        match formula:
            case _ if x not in walk(formula):
                return formula
            case Compare("=" | "!=" as relation, left, right) if every == (relation == "="):
                try:
                    gaps = coefficients(self.numbers.of(difference(left, right)), [x])
                except ZeroDivisionError:
                    return Const(0)
                same = conjunction(map(is_zero, gaps))
                return same if every else negation(same)
            case Connective("not", (inner,)):
                return negation(self._quantified(inner, x, not every))
            case If(test, then, otherwise) if x not in walk(test):
                return If(test, self._quantified(then, x, every), self._quantified(otherwise, x, every))
            case Connective("implies", (left, right)):
                return self._quantified(disjunction([negation(left), right]), x, every)
            case Connective("and" | "or" as word, parts) if (
                every == (word == "and") or sum(x in walk(part) for part in parts) == 1
            ):
                return Connective(word, tuple(self._quantified(part, x, every) for part in parts))
        raise InputError(f"here only an equation can be said of every real value of {x.name}")

    def _measure(self, measures: Sequence[Mean | Prob], model: str) -> Term:
        """One mean, or the covariance of the quantities of two."""
        system, first = self.systems[model], measures[0]
        parts = [each.event if isinstance(each, Prob) else each.quantity for each in measures]
        quantities = [self._unit(under(part, first.do), system) for part in parts]
        tests = [self._unit(under(test, first.do), system) for test in conjuncts(first.given)]
        forms: list[Form] = []
        self._divisors, divisors = [], self._divide_by([*quantities, *tests])
        try:
            polynomials = [polynomial_of(quantity, system, forms) for quantity in quantities]
            law = self._law(system, forms, tests, model)
        except (_Impossible, ZeroDivisionError) as cause:
            self.impossible += tests and [conjunction(tests)] * isinstance(cause, _Impossible)
            return _UNDEFINED
        if polynomials == [{(0,): ONE}, {(1,): ONE}] and len(law.parts) == 1:
            value = law.covariances[0][1]
        elif len(polynomials) == 2:
            joint, one, other = (mean_of(each, law) for each in (times(*polynomials), *polynomials))
            value = joint - one * other
        else:
            value = mean_of(polynomials[0], law)
        self._divisors += map(self.numbers.of, divisors)
        kept = dict.fromkeys(as_term(numerator(d)) for d in self._divisors if isinstance(d, Function))
        found = as_term(value)
        return Apply("/", (product([found, *kept]), product(kept))) if kept else found

    def _divide_by(self, quantities: Sequence[Quantity]) -> list[Term]:
        """Their divisors that hold no variable, which become provisos."""
        found = [below for each in quantities for below in denominators(each) if not outcomes_in(below)]
        self.provisos |= dict.fromkeys(Compare("!=", below, Const(0)) for below in found)
        return found

    def _unit(self, quantity: Quantity, system: System) -> Quantity:
        """With parameters for its symbols."""
        quantity = _as_division(quantity)
        if isinstance(quantity, Symbol):
            return self.parameter(quantity)
        if isinstance(quantity, Param):
            return system.values.get(quantity.name, quantity)
        if isinstance(quantity, Bind):
            if any(self.domains[symbol.variable] is REAL for symbol in quantity.symbols):
                raise InputError("inside E[ ], nothing can range over the values of a real variable")
            return self._unit(ground(quantity, self.domains), system)
        return rebuild(quantity, lambda child: self._unit(child, system))

    def _law(self, system: System, forms: list[Form], tests: Sequence[Expr], model: str) -> Law:
        events = [test for test in tests if not _reads_real(test, system)]
        equations = [test for test in tests if test not in events]
        forms, size = [*(system.form(_gap(each)) for each in equations), *forms], len(equations)
        matrix, units = system.covariances(forms), self._units(system, forms, events, model)
        centres = [
            [sum((c * unit.get(k, ZERO) for k, c in f.items()), ZERO) for f in forms] for _, unit in units
        ]
        if any(
            not vanishes(a - b) for each in centres for a, b in zip(each[:size], centres[0], strict=False)
        ):
            raise InputError(
                "a real condition that depends on a discrete cause gives no exact value; "
                "condition on that cause as well"
            )
        if not system.has_full_rank(forms[:size]):
            self._presuppose([row[:size] for row in matrix[:size]], equations, model)
            self.dependent |= len(echelon([row[:size] for row in matrix[:size]], size)[1]) < size
        rest, gaps_left = conditioned([[*row, c] for row, c in zip(matrix, centres[0], strict=True)], size)
        for gap in gaps_left:
            if any(isinstance(node, Param) for node in walk(as_term(gap))):
                raise budget.GaveUp(
                    "the conditions fix each other, and agree only at some values of parameters"
                )
            raise _Impossible
        shifts = [row[-1] - centre for row, centre in zip(rest, centres[0][size:], strict=True)]
        means = ([c + shift for c, shift in zip(each[size:], shifts, strict=True)] for each in centres)
        return Law(rest, [(weight, mean) for (weight, _), mean in zip(units, means, strict=True)])

    def _presuppose(self, matrix: Matrix, tests: Sequence[Expr], model: str) -> None:
        """That no equation is degenerate at some values of the parameters, unless it is so at all."""
        for n, test in enumerate(() if is_rational(matrix) else tests):
            if isinstance(pivot := matrix[0][0], Function) and not vanishes(pivot):
                assert isinstance(test, Compare)
                varying = _gap(test) if outcomes_in(test.right) else test.left
                variance = covariance(varying, varying, conjunction(tests[:n]) if n else None)
                if not self.is_positive(variance, model):
                    self.provisos[Compare("!=", in_model(model, variance), Const(0))] = None
                    self._divisors.append(pivot)
            matrix = swept(matrix)

    def _units(
        self, system: System, forms: Sequence[Form], events: Sequence[Expr], model: str
    ) -> list[tuple[Number, Form]]:
        """The joint values of the discrete quantities in the forms, each with its chance given the events."""
        keys = list(dict.fromkeys(k for form in forms for k in form if not (k is None or isinstance(k, str))))
        if system.discrete is None:
            if events:
                raise InputError(f"the condition `{text(events[0])}` names no variable")
            return [(ONE, {None: ONE})]
        worlds = worlds_of(system.discrete)
        read = (_discrete(each, system) for each in (conjunction(events), *keys))
        units = [
            (
                self.numbers.real(mass),
                {None: ONE, **{k: self.numbers.of(Const(x)) for k, x in zip(keys, row[1:], strict=True)}},
            )
            for row, mass in worlds.masses([worlds.node(each) for each in read]).items()
            if row[0]
        ]
        if vanishes(whole := sum((mass for mass, _ in units), ZERO)):
            raise _Impossible
        if isinstance(whole, Function):
            self.provisos[Compare("!=", in_model(model, Prob(conjunction(events))), Const(0))] = None
            self._divisors.append(whole)
        return [(mass * inverse(whole), unit) for mass, unit in units]

    def _independence(self, claim: Independent, model: str) -> Formula:
        system, outcomes = self.systems[model], (*claim.given, *claim.left, *claim.right)
        if all(self.domains[each.variable] is not REAL for each in outcomes):
            return self.plain(ground(claim, self.domains), model)
        if not (system.discrete or any(each.settings for each in outcomes)) and len({*outcomes}) == len(
            outcomes
        ):
            groups = ([each.variable for each in group] for group in (claim.left, claim.right, claim.given))
            if separated(system.diagram, *groups):  # which spares a determinant
                return Const(1)
        forms, size = [system.form(self._unit(each, system)) for each in outcomes], len(claim.given)
        if any(key is not None and not isinstance(key, str) for form in forms for key in form):
            raise InputError("`_||_` is decided among normal variables, and these have discrete causes")

        def uncorrelated(matrix: Matrix, left: int) -> Formula:
            """A condition of variance zero is a function of the earlier ones, and says nothing more."""
            if not left:
                count = len(claim.left)
                return conjunction(dict.fromkeys(is_zero(x) for row in matrix[:count] for x in row[count:]))
            given = uncorrelated(swept(matrix), left - 1)
            if not isinstance(pivot := matrix[0][0], Function) or vanishes(pivot):
                return given
            return If(is_zero(pivot), uncorrelated([row[1:] for row in matrix[1:]], left - 1), given)

        matrix = system.covariances(forms)
        if system.has_full_rank(forms[:size]) or is_rational(matrix):
            return uncorrelated(conditioned(matrix, size)[0], 0)
        budget.fit(size, _CASES, "conditions that may be degenerate")
        return uncorrelated(matrix, size)

    def is_positive(self, term: Term, model: str = OWN) -> bool:
        """Whether that is evident, as of the variance of a quantity that its conditions leave free."""
        if isinstance(term, Apply) and term.operator == "*":
            return all(self.is_positive(part, model) for part in term.operands)
        means, system = as_covariance(term), self.systems.get(model)
        if not means or means[0] != means[1] or system is None or system.discrete:
            return False
        try:
            parts = (means[0].quantity, *map(_gap, conjuncts(means[0].given)))
            return system.has_full_rank(
                [system.form(self._unit(under(p, means[0].do), system)) for p in parts]
            )
        except (NotAffine, ZeroDivisionError):
            return False


def is_zero(value: Number) -> Formula:
    found = as_term(numerator(value))
    return Const(int(found.value == 0)) if isinstance(found, Const) else Compare("=", found, Const(0))


def truisms(expr: Expr) -> list[Formula]:
    """Formulas that say nothing, and have the same provisos."""
    return [Compare("!=", Apply("/", (Const(1), each)), Const(0)) for each in denominators(expr)]


def _as_division(expr: Expr) -> Expr:
    """A negative power presupposes what a division does."""
    match expr:
        case Apply("^", (base, Const(int(power)))) if power < 0:
            return Apply("/", (Const(1), Apply("^", (base, Const(-power)))))
    return expr


def _reads_real(quantity: Quantity, system: System) -> bool:
    return any(outcome.variable in system.parents for outcome in outcomes_in(quantity))


def _gap(test: Expr) -> Quantity:
    """What a condition says to be zero."""
    if not isinstance(test, Compare) or test.relation != "=":
        raise InputError(
            f"a condition on real variables is an equation such as X=1, and `{text(test)}` is none"
        )
    return test.left if test.right == Const(0) else difference(test.left, test.right)


def _discrete(quantity: Quantity, system: System) -> Quantity:
    """Without its settings of real variables, which no discrete one reads."""

    def kept(outcome: Outcome) -> Outcome:
        world = ((name, _discrete(to, system)) for name, to in outcome.settings if name not in system.parents)
        if outcome.variable in system.parents:
            raise InputError(f"a discrete variable cannot be set by the real {outcome.variable}")
        return Outcome(outcome.variable, tuple(world))

    found = map_outcomes(quantity, kept)
    if any(isinstance(node, Param) for node in walk(found)):
        raise InputError(f"a parameter or a real value cannot stand in the discrete `{text(quantity)}`")
    return found
