"""The exact value of a term, and the truth of a formula, in one model."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.inference.worlds import worlds_of
from pchlogic.models.parameters import signs
from pchlogic.models.reals import calculate, is_constant, real_of, real_term
from pchlogic.models.scm import Model, Real
from pchlogic.syntax.ground import Binding, closure, ground
from pchlogic.syntax.meaning import RELATIONS, value_of
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Connective,
    Const,
    Formula,
    If,
    Mean,
    Outcome,
    Param,
    Prob,
    Term,
    Value,
    conjunction,
    disjunction,
    negation,
)

TRUE, FALSE = Const(1), Const(0)


class Undefined(ArithmeticError):
    """A term divides by this ground term, which is zero in the model."""

    def __init__(self, denominator: Term) -> None:
        super().__init__(denominator)
        self.denominator = denominator


def evaluate(model: Model, term: Term, binding: Binding | None = None, *, strict: bool = False) -> Real:
    return Valuation(model, strict=strict).value(ground(term, model.domains, binding))


def holds(model: Model, formula: Formula, *, strict: bool = False) -> bool:
    """Whether it is true for all values of its free symbols, and of the model's parameters."""
    valuation = Valuation(model, strict=strict)
    residue = valuation.truth(closure(formula, model.domains))
    if residue != FALSE and (residue != TRUE or valuation.hazards):
        raise budget.GaveUp("its truth for all values of the parameters takes a solver")
    return residue == TRUE


def satisfies(model: Model, formula: Formula) -> bool:
    """Whether a ground formula is defined and true."""
    try:
        return Valuation(model, strict=True).truth(formula) == TRUE
    except Undefined:
        return False


def joint(model: Model, outcomes: Sequence[Outcome]) -> dict[tuple[Value, ...], Real]:
    """The positive masses of ground outcomes, from any worlds."""
    worlds = worlds_of(model)
    return worlds.masses([worlds.node(outcome) for outcome in outcomes])


class Valuation:
    """Evaluates ground terms and formulas. With `strict`, not even a factor 0 rescues an undefined one.

    Parameters stay symbolic. `hazards` lists each denominator that may vanish for some of their values, with
    the formula, in the parameters alone, that says when this leaves the whole undefined.
    """

    def __init__(self, model: Model, *, strict: bool = False) -> None:
        self.model = model
        self.strict = strict
        self.worlds = worlds_of(model)
        self.hazards: list[tuple[Term, Formula]] = []

    def value(self, term: Term) -> Real:
        match term:
            case Prob(event):
                return self.worlds.probability(event)
            case Mean(quantity):
                return self.worlds.mean(quantity)
            case Param(name) if name in self.model.values:
                return self.model.values[name]
            case Const() | Param():
                return real_of(term)
            case Apply("*", factors) if not self.strict:
                return self._product(factors)
            case Apply(operator, operands):
                values = [self.value(operand) for operand in operands]
                if operator == "/":
                    self._divide_by(operands[1], values[1])
                elif operator == "^" and isinstance(values[1], Fraction) and values[1] < 0:
                    self._divide_by(operands[0], values[0])
                return calculate(operator, values)
            case If(condition, then, otherwise):
                branch = then if self._settled(condition) else otherwise
                if self.strict:
                    self.value(otherwise if branch is then else then)
                return self.value(branch)
            case Compare() | Connective():
                return Fraction(self._settled(term))
        raise InputError("a variable can stand only inside P( ) or E[ ]")

    def truth(self, formula: Formula) -> Formula:
        """TRUE or FALSE, or else what is left to decide about the parameters."""
        match formula:
            case Compare(relation, Const(left), Const(right)):
                return Const(value_of(Compare(relation, Const(left), Const(right)), _no_outcomes))
            case Compare(relation, left, right):
                gap = calculate("+", [self.value(left), -self.value(right)])
                truths = {RELATIONS[relation](each, 0) for each in signs(gap, self.model.parameters)}
                return (
                    Const(int(truths.pop())) if len(truths) == 1 else Compare(relation, real_term(gap), FALSE)
                )
            case Connective(connector, operands):
                parts = tuple(self.truth(operand) for operand in operands)
                if all(isinstance(part, Const) for part in parts):
                    return Const(value_of(Connective(connector, parts), _no_outcomes))
                if connector == "and":
                    return FALSE if FALSE in parts else conjunction(part for part in parts if part != TRUE)
                if connector == "or":
                    return TRUE if TRUE in parts else disjunction(part for part in parts if part != FALSE)
                return Connective(connector, parts)
            case If(condition, then, otherwise):
                test = self.truth(condition)
                if isinstance(test, Const) and not self.strict:
                    return self.truth(then if test == TRUE else otherwise)
                cases = conjunction([condition, then]), conjunction([negation(condition), otherwise])
                return self.truth(disjunction(cases))
        return self.truth(Compare("!=", formula, FALSE))

    def _settled(self, formula: Formula) -> bool:
        residue = self.truth(formula)
        if not isinstance(residue, Const):
            raise budget.GaveUp("a condition inside a term turns on the values of the parameters")
        return residue == TRUE

    def _divide_by(self, denominator: Term, value: Real) -> None:
        if value == 0:
            raise Undefined(denominator)
        if not is_constant(value) and 0 in signs(value, self.model.parameters):
            self.hazards.append((denominator, Compare("=", real_term(value), FALSE)))

    def _product(self, factors: Sequence[Term]) -> Real:
        start = len(self.hazards)
        values: list[Real] = []
        risks: list[list[Formula]] = []
        failure = None
        for factor in factors:
            before = len(self.hazards)
            try:
                values.append(self.value(factor))
            except Undefined as undefined:
                failure = failure or undefined
                continue
            risks.append([when for _, when in self.hazards[before:]])
            if values[-1] == 0 and not risks[-1]:
                del self.hazards[start:]
                return Fraction(0)
        if failure is not None:
            if 0 not in values:
                raise failure
            self.hazards.append((failure.denominator, TRUE))
        if len(self.hazards) > start:
            unrescued = [
                disjunction([Compare("!=", real_term(value), FALSE), *own])
                for value, own in zip(values, risks, strict=True)
            ]
            # A rescued product is 0, which the function in lowest terms must then be too.
            lost = Compare("!=", real_term(calculate("*", values)), FALSE)
            harm = disjunction([conjunction(unrescued), lost])
            self.hazards[start:] = [(d, conjunction([when, harm])) for d, when in self.hazards[start:]]
        return calculate("*", values)


def _no_outcomes(outcome: Outcome) -> Value:
    raise AssertionError(outcome)
