"""The plain form of a term or formula: polynomials in unconditional probabilities, with denominators cleared.

It is equivalent to the original wherever no denominator is zero. Free symbols stay symbols.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.syntax.arithmetic import apply, is_constant, negative, rational_of
from pchlogic.syntax.ground import denominators, ground
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Formula,
    If,
    InModel,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    Value,
    children,
    conjunction,
    disjunction,
    in_model,
    is_formula,
    negation,
    product,
    rebuild,
    total,
)


def plain_form(expr: Expr, domains: Domains) -> tuple[Expr, tuple[Formula, ...]]:
    """The plain form, and the provisos under which it says the same."""
    expanded = ground(expr, domains)
    writer = _Writer(domains)
    provisos = (
        Compare(">" if _is_probability(divisor) else "!=", writer.term(divisor, cleared=True), Const(0))
        for divisor in denominators(expanded)
    )
    plain = writer.formula(expanded) if is_formula(expanded) else writer.term(expanded)
    return plain, tuple(dict.fromkeys(provisos))


class _Ratio(NamedTuple):
    above: Term
    below: Counter[Term]  # factors, with their powers


class _Writer:
    def __init__(self, domains: Domains) -> None:
        self.domains = domains
        self.cases = 0

    def formula(self, formula: Formula) -> Formula:
        match formula:
            case Connective():
                return rebuild(formula, self.formula)
            case If(guard, then, otherwise):
                self._count_cases(2)
                guard = self.formula(guard)
                branches = ((guard, then), (negation(guard), otherwise))
                return disjunction(conjunction([test, self.formula(branch)]) for test, branch in branches)
            case Compare(relation, left, right):
                if split := _first_choice(formula):
                    return self.formula(split)
                (left, right), common = _over_common([self._ratio(left), self._ratio(right)])
                if relation not in ("=", "!="):
                    # Multiplying by a square keeps an inequality, whatever the denominator's sign.
                    unsigned = [
                        factor for factor, power in common.items() if power % 2 and not _is_mass(factor)
                    ]
                    left, right = _times([left, *unsigned]), _times([right, *unsigned])
                return Compare(relation, left, right)
        return formula

    def term(self, term: Term, *, cleared: bool = False) -> Term:
        """One quotient of polynomials in each case; `cleared` keeps only its numerator."""
        if split := term if isinstance(term, If) else _first_choice(term):
            self._count_cases(2)
            branches = (self.term(branch, cleared=cleared) for branch in (split.then, split.otherwise))
            return If(self.formula(split.condition), *branches)
        above, below = self._ratio(term)
        return above if cleared or not below else Apply("/", (above, _times(_powers(below))))

    def _ratio(self, term: Term) -> _Ratio:
        budget.tick()
        match term:
            case Mean(quantity):
                return _Ratio(self._mean(quantity), Counter())
            case InModel(model, Mean(quantity)):
                return _Ratio(in_model(model, self._mean(quantity)), Counter())
            case Apply("+", operands):
                numerators, common = _over_common([self._ratio(operand) for operand in operands])
                return _Ratio(_plus(numerators), common)
            case Apply("neg", (operand,)):
                above, below = self._ratio(operand)
                return _Ratio(negative(above), below)
            case Apply("*", operands):
                ratios = [self._ratio(operand) for operand in operands]
                return _Ratio(_times(r.above for r in ratios), sum((r.below for r in ratios), Counter()))
            case Apply("/", (top, Const(value))) if value and not isinstance(value, str):
                return self._ratio(Apply("*", (apply("/", Const(1), Const(value)), top)))
            case Apply("/", operands):
                (above, below), (divisor, lifted) = map(self._ratio, operands)
                below = below + Counter(_factors(divisor))
                return _Ratio(_times([above, *_powers(lifted - below)]), below - lifted)
            case Apply("^", (base, Const(int(power)))) if not is_constant(base):
                above, below = self._ratio(base)
                return _Ratio(
                    apply("^", above, Const(power)), +Counter({f: p * power for f, p in below.items()})
                )
        return _Ratio(term, Counter())

    def _mean(self, quantity: Expr) -> Term:
        """An expectation as a weighted sum of probabilities, summand by summand."""
        match quantity:
            case Apply("+", operands):
                return _plus(map(self._mean, operands))
            case Apply("neg", (operand,)):
                return negative(self._mean(operand))
            case Apply("*", (guard, Apply("+" | "neg") as inner)):
                return self._mean(rebuild(inner, lambda operand: Apply("*", (guard, operand))))
            case Apply("*", (guard, inner)) if is_formula(guard):
                return self._weighted(inner, [guard])
        return self._weighted(quantity, [])

    def _weighted(self, quantity: Expr, guards: list[Expr]) -> Term:
        if is_formula(quantity):
            return Prob(conjunction([quantity, *guards]))
        leaves = list(dict.fromkeys(_leaves(quantity)))
        domains = [self.domains[leaf.variable] for leaf in leaves]
        self._count_cases(math.prod(map(len, domains)))
        terms = []
        for values in itertools.product(*domains):
            at: dict[Expr, Value] = dict(zip(leaves, values, strict=True))
            tests = [Compare("=", leaf, Const(value)) for leaf, value in at.items()]
            try:
                weight = numeric(value_of(_put(quantity, at), at.__getitem__))
            except InputError:
                continue  # the loader has made sure that the guard rules these values out
            if weight:
                terms.append(
                    _times([Const(weight), *([Prob(conjunction(tests + guards))] if tests + guards else [])])
                )
        return total(terms)

    def _count_cases(self, more: int) -> None:
        self.cases += more
        budget.fit(self.cases, limits.EXPLAINED_CASES, "cases to write out")


def _first_choice(expr: Expr) -> If | None:
    """`expr` as a choice between the two cases of its first `if`, `min`, `max` or `abs`."""
    if isinstance(expr, Prob | Mean):
        return None
    match expr:
        case If():
            return expr
        case Apply("abs", (operand,)):
            return If(Compare(">=", operand, Const(0)), operand, negative(operand))
        case Apply("min" | "max" as operator, (first, *rest)) if rest:
            others = Apply(operator, tuple(rest)) if rest[1:] else rest[0]
            wins = (Compare("<=" if operator == "min" else ">=", first, other) for other in rest)
            return If(conjunction(wins), first, others)
    for child in children(expr):
        if inner := _first_choice(child):
            return If(
                inner.condition, _replaced(expr, child, inner.then), _replaced(expr, child, inner.otherwise)
            )
    return None


def _replaced(parent: Expr, child: Expr, other: Expr) -> Expr:
    return rebuild(parent, lambda each: other if each is child else each)


def _over_common(ratios: list[_Ratio]) -> tuple[list[Term], Counter[Term]]:
    """The numerators over the least common denominator, and that denominator."""
    common: Counter[Term] = Counter()
    for ratio in ratios:
        for factor, power in ratio.below.items():
            common[factor] = max(common[factor], power)
    budget.fit(len(common) * len(ratios), limits.EXPANSION, "factors to clear the denominators")
    return [_times([ratio.above, *_powers(common - ratio.below)]) for ratio in ratios], common


def _powers(factors: Counter[Term]) -> list[Term]:
    return [factor if power == 1 else Apply("^", (factor, Const(power))) for factor, power in factors.items()]


def _factors(term: Term) -> list[Term]:
    match term:
        case Apply("*", operands):
            return [factor for operand in operands for factor in _factors(operand)]
        case Apply("neg", (operand,)):
            return [Const(-1), *_factors(operand)]
    return [term]


def _times(terms: Iterable[Term]) -> Term:
    """One coefficient, then each other factor once, with its power."""
    factors = [factor for term in terms for factor in _factors(term)]
    coefficient = apply("*", Const(1), *(factor for factor in factors if rational_of(factor) is not None))
    others = _powers(Counter(factor for factor in factors if rational_of(factor) is None))
    if coefficient == Const(0) or not others:
        return coefficient
    if coefficient == Const(-1):
        return negative(product(others))
    return product(others if coefficient == Const(1) else [coefficient, *others])


def _plus(terms: Iterable[Term]) -> Term:
    groups = (
        term.operands if isinstance(term, Apply) and term.operator == "+" else (term,) for term in terms
    )
    return total(summand for group in groups for summand in group if summand != Const(0))


def _is_mass(term: Term) -> bool:
    """Whether its form shows that it is not negative."""
    match term:
        case Apply("+" | "*" | "^", operands):
            return all(map(_is_mass, operands))
    return _is_probability(term) or (rational_of(term) or 0) > 0


def _is_probability(term: Term) -> bool:
    return isinstance(term.body if isinstance(term, InModel) else term, Prob)


def _put(quantity: Expr, values: Mapping[Expr, Value]) -> Expr:
    return (
        Const(values[quantity])
        if quantity in values
        else rebuild(quantity, lambda child: _put(child, values))
    )


def _leaves(quantity: Expr) -> list[Outcome | Symbol]:
    if isinstance(quantity, Outcome | Symbol):
        return [quantity]
    return [leaf for child in children(quantity) for leaf in _leaves(child)]
