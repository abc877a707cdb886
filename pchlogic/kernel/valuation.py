"""The value of a term, and the truth of a formula, in a tuple of models that hold no parameter."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import assert_never

from . import budget, core
from .core import Comparison, Formula, Mean, Parameter, Rational, Term, difference
from .quantities import RELATIONS, power
from .reals import SMALL, isolated, product, quotient, sign, total
from .rejection import Rejected, require
from .scm import Scm


class Undefined(Rejected):
    """A denominator is zero."""


@dataclass(frozen=True)
class Valuation:
    """With `lenient`, a product with a factor 0 is 0 whatever its others are, and so for an unused branch."""

    models: Sequence[Scm] = ()
    constants: Mapping[str, Term] = field(default_factory=dict)
    lenient: bool = False
    witnessing: bool = False  # only the numbers of a witness may hold `SMALL`, and never a claim

    def __post_init__(self) -> None:
        for number in self.constants.values():  # else it would pass for a zero denominator of the claim
            NUMBERS.value(number)

    def value(self, term: Term) -> Term:
        """A rational, or else a term of roots and the four operations."""
        budget.tick(1)
        match term:
            case int() | Fraction():
                return term
            case Mean(quantity, model):
                return self.models[model].worlds.mean(quantity)
            case Parameter() if self.witnessing and term == SMALL:
                return term
            case Parameter(name, model):
                values = self.constants if model is None else self.models[model].values
                require(name in values, f"the parameter {name} has no value")
                return NUMBERS.value(values[name])
            case core.Root():
                return isolated(term)
            case core.Sum(parts):
                return total(map(self.value, parts))
            case core.Product(parts):
                vanishes = self.lenient and any(self.satisfies(Comparison("=", part, 0)) for part in parts)
                return 0 if vanishes else product(map(self.value, parts))
            case core.Division(above, below):
                if not sign(divisor := self.value(below)):
                    raise Undefined("a denominator is zero")
                return quotient(self.value(above), divisor)
            case core.Power(base, n):
                return power(x, n) if isinstance(x := self.value(base), Rational) else core.Power(x, n)
            case core.Extremum(pick, parts):
                order = functools.cmp_to_key(compared)
                return (min if pick == "min" else max)(map(self.value, parts), key=order)
            case core.Choice(test, then, otherwise):
                taken, other = (then, otherwise) if self.truth(test) else (otherwise, then)
                if not self.lenient:
                    self.value(other)
                return self.value(taken)
        assert_never(term)

    def truth(self, formula: Formula) -> bool:
        """Every part is evaluated, so that a zero denominator anywhere raises `Undefined`."""
        match formula:
            case Comparison(relation, left, right):
                return RELATIONS[relation](compared(self.value(left), self.value(right)), 0)
            case core.Every(parts):
                return all(list(map(self.truth, parts)))
            case core.Some(parts):
                return any(list(map(self.truth, parts)))
            case core.Not(inner):
                return not self.truth(inner)
            case core.Iff(one, other):
                return self.truth(one) == self.truth(other)
        assert_never(formula)

    def satisfies(self, formula: Formula) -> bool:
        """Whether it is defined and true. Here one false conjunct settles that."""
        if isinstance(formula, core.Every):
            return all(map(self.satisfies, formula.parts))
        try:
            return self.truth(formula)
        except Undefined:
            return False

    def concrete(self, model: Scm) -> Scm:
        """The model with numbers for its parameters, once its masses are seen to be probabilities."""

        def number(term: Term) -> Term:
            value = self.value(term)
            return value if isinstance(value, Rational) or sign(value) else 0

        rational = all(isinstance(value, Rational) for value in model.values.values())
        if not (rational and all(block.rational for block in model.noise)):
            model = model.mapped(number)
        for block in model.noise:
            _, weights, whole = block.weighted
            signs, mass = (weights, sum(weights)) if block.rational else (map(sign, weights), total(weights))
            require(min(signs, default=0) > 0 and not compared(mass, whole), "a law of noise is none")
        return model


def compared(first: Term, second: Term) -> int:
    """The sign of the difference of two numbers."""
    if isinstance(first, Rational) and isinstance(second, Rational):
        return (first > second) - (first < second)
    return sign(difference(first, second))


NUMBERS = Valuation(witnessing=True)
