"""Signs of polynomials in coordinates that are not negative, with proofs that are written only on demand.

A search computes with FLINT, and most of what it derives leads nowhere. So a `Lemma` holds a recipe, and the
kernel follows it only if a refutation comes to cite that lemma.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, TypeAlias

from flint import fmpq

from pchlogic.engines.system import ONE
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import Monomial, Poly, constant, integral, lone
from pchlogic.kernel.quantities import RELATIONS
from pchlogic.kernel.rules import Fact, Prover

Form: TypeAlias = Any  # FLINT's polynomial over the rationals, here with whole coefficients

MOST_TERMS = 20_000  # FLINT cannot be interrupted


class Swell(NotApplicable):
    """The polynomials have grown too large for this line of search."""


@dataclass(frozen=True, eq=False)
class Lemma:
    form: Form
    relation: str
    needs: frozenset[object]  # the cases that it rests on
    recipe: Callable[[], Fact]

    @cached_property
    def fact(self) -> Fact:
        return self.recipe()

    @property
    def strict(self) -> bool:
        return self.relation == ">"

    @cached_property
    def factors(self) -> list[tuple[Form, int]]:
        return factors(self.form)

    @property
    def irreducible(self) -> bool:
        return [power for _, power in self.factors] == [1]

    @cached_property
    def direction(self) -> int:
        return direction(self.form)

    @cached_property
    def degrees(self) -> list[int]:
        return list(map(int, self.form.degrees()))

    @cached_property
    def axes(self) -> list[int]:
        return held(self.form)

    def holds(self, values: Sequence[fmpq]) -> bool:
        budget.tick(20 + len(self.form))
        return RELATIONS[self.relation](self.form(*values), 0)

    def slope(self, axis: int) -> tuple[Form, Form]:
        """Its derivative, as a factor without the axis and a *shape*. The degree must be 1 or 2."""
        rate = self.form.derivative(axis)
        if self.degrees[axis] == 1:
            return rate, 1
        budget.tick(30 + 4 * len(rate))
        shape = primitive(rate / rate.gcd(rate.derivative(axis)))
        return rate / shape, shape


def factors(form: Form) -> list[tuple[Form, int]]:
    """What is of degree 1 in some axis has one factor that holds it, which a gcd finds far sooner."""
    budget.tick(15 + len(form))
    if form.is_constant():
        return []
    monomial, gen = form.term_content(), form.context().gen
    found = [] if monomial.is_one() else [(gen(n), int(p)) for n, p in enumerate(monomial.degrees()) if p]
    form = form / monomial
    while 1 in (degrees := form.degrees()):
        budget.tick(15 + 2 * len(form))
        rest = form.gcd(form.derivative(degrees.index(1)))
        found.append((primitive(form / rest), 1))
        form = rest
    if not form.is_constant():
        budget.tick(100 + 25 * len(form))
        found += ((factor, int(power)) for factor, power in form.factor()[1])
    return found


def primitive(form: Form) -> Form:
    """The multiple with coprime whole coefficients, of which the first is positive."""
    form = form / form.leading_coefficient()
    return form * math.lcm(*(int(c.q) for c in form.coeffs()))


def derived(form: Form, relation: str, sources: Sequence[Lemma], recipe: Callable[[], Fact]) -> Lemma:
    budget.tick(15)
    return Lemma(form, relation, frozenset().union(*(source.needs for source in sources)), recipe)


def held(form: Form) -> list[int]:
    """The axes that a polynomial holds."""
    return [n for n, power in enumerate(form.degrees()) if power > 0]


def direction(form: Form) -> int:
    """The sign that all its coefficients have, or 0."""
    budget.tick(15 + len(form) // 2)
    coefficients = form.coeffs()
    return 1 if not coefficients or min(coefficients) > 0 else -(max(coefficients) < 0)


@dataclass(frozen=True)
class Orthant:
    """Each axis is an unknown of the kernel, and one is spare for the next change of coordinates."""

    prover: Prover
    ring: Any
    unknowns: Mapping[int, Callable[[], int]]
    signs: Mapping[int, Lemma]  # an axis without one is any real number
    spare: int
    past: tuple[tuple[int, Sequence[Lemma]], ...] = ()  # axes that were given up, with their linear signs

    def sample(self, rng: random.Random) -> list[fmpq]:
        """A point inside, on the axes with which the search began."""
        values = [fmpq(rng.randint(1, 3)) for _ in range(self.ring.nvars())]
        for axis, lemmas in reversed(self.past):
            lows, highs = [fmpq(0)], []
            for lemma in lemmas:
                budget.tick(50 + 2 * len(lemma.form))
                if slope := lemma.form.derivative(axis)(*values):
                    root = -lemma.form.subs({axis: 0})(*values) / slope
                    if lemma.relation == "=":
                        lows, highs = [root], [root]
                    else:
                        (lows if slope > 0 else highs).append(root)
            values[axis] = (max(lows) + min(highs)) / 2 if highs else max(lows) + rng.randint(1, 3)
        return values

    def forgetting(self, axis: int, *lemmas: Lemma) -> Orthant:
        return replace(self, past=(*self.past, (axis, lemmas)))

    @property
    def one(self) -> Lemma:
        return derived(self.ring.constant(1), ">", [], lambda: self.prover.combine([(ONE, [])], None))

    def poly(self, form: Form) -> Poly:
        budget.tick(10 * len(form))
        names = sorted((self.unknowns[n](), n) for n in held(form))
        return {
            tuple(x for x, n in names if row[n] for _ in range(int(row[n]))): int(c)
            for row, c in form.terms()
        }

    def evident(self, form: Form) -> Lemma | None:
        """Pólya's test: the sign of a polynomial or its opposite, if its coefficients have one sign."""
        if not (sign := direction(form)) or not self.signs.keys() >= set(axes := held(form)):
            return None
        form = form * sign
        inside = form.subs({n: 0 for n in axes if not self.signs[n].strict})

        def recipe() -> Fact:
            """Probabilities need no citing, but for one term that makes the sum positive."""
            names = {n: self.unknowns[n]() for n in axes}
            cited = {n for n in axes if not self.prover.frame.table(names[n])}
            strict = None if inside.is_zero() else inside.monomial(0)
            groups: dict[tuple[int, ...], dict[Monomial, int]] = {}
            for row, c in form.terms():
                budget.tick(10)
                every = [n for n in axes if row[n] for _ in range(int(row[n]))]
                own = tuple(every if row == strict else filter(cited.__contains__, every))
                groups.setdefault(own, {})[tuple(sorted(names[n] for n in every if n not in own))] = int(c)
            terms = [(multiplier, [self.signs[n].fact for n in own]) for own, multiplier in groups.items()]
            return self.prover.combine(terms, None)

        return derived(form, ">=" if inside.is_zero() else ">", [self.signs[n] for n in axes], recipe)

    def square(self, form: Form) -> Lemma:
        return derived(form**2, ">=", [], lambda: self.prover.square(self.poly(form)))

    def product(self, form: Form, factors: Sequence[Lemma]) -> Lemma:
        """Of positive factors, and of the number that makes it this polynomial."""

        def recipe() -> Fact:
            number = self.poly(form / math.prod(each.form for each in factors))
            return self.prover.combine([(number, [each.fact for each in factors])], None)

        return derived(form, ">", factors, recipe)

    def absurd(self, *lemmas: Lemma) -> Lemma:
        """From signs whose sum is a constant of the wrong sign."""

        def recipe() -> Fact:
            return self.prover.absurd(self.prover.combine([(ONE, [each.fact]) for each in lemmas], None))

        return derived(self.ring.constant(0), ">", lemmas, recipe)

    def sharpened(self, weak: Lemma, multiple: Lemma) -> Lemma:
        """What is not negative and divides something positive is positive."""
        prover = self.prover

        def recipe() -> Fact:
            zero = prover.suppose(weak.fact.sign.poly, "=")
            terms = [(ONE, [multiple.fact]), (self.poly(-multiple.form / weak.form), [zero])]
            return prover.sharpen(
                weak.fact, prover.conclude(zero, prover.absurd(prover.combine(terms, None)))
            )

        return derived(weak.form, ">", [weak, multiple], recipe)

    def divided(self, lemma: Lemma, divisors: Sequence[Lemma]) -> Lemma:
        """By positive factors, and by what its coefficients have in common."""
        form = lemma.form / math.prod((each.form for each in divisors), start=self.ring.constant(1))
        content = math.gcd(*map(int, form.coeffs()))
        if content == 1 and not divisors:
            return lemma

        def recipe() -> Fact:
            divisor = self.prover.combine([(constant(content), [each.fact for each in divisors])], None)
            return self.prover.divide(lemma.fact, divisor, self.poly(form / content))

        return derived(form / content, lemma.relation, [lemma, *divisors], recipe)

    def at_zero(self, lemma: Lemma, axis: int, slope: Lemma) -> Lemma:
        """An inequality of degree 1 in a weight holds at 0 too, if `slope` says that it does not rise."""
        own = self.signs[axis]

        def recipe() -> Fact:
            return self.prover.combine([(ONE, [lemma.fact]), (ONE, [slope.fact, own.fact])], None)

        return derived(lemma.form.subs({axis: 0}), lemma.relation, [lemma, slope, own], recipe)

    def crossed(self, *pairs: tuple[Lemma, Lemma]) -> Lemma:
        """The sum of some products of two inequalities."""

        def recipe() -> Fact:
            return self.prover.combine([(ONE, [a.fact, b.fact]) for a, b in pairs], None)

        budget.tick(sum(len(a.form) * len(b.form) for a, b in pairs) // 10)
        relation = ">" if any(a.strict and b.strict for a, b in pairs) else ">="
        return derived(sum(a.form * b.form for a, b in pairs), relation, sum(pairs, ()), recipe)

    def extended(self, above: Lemma, below: Lemma) -> tuple[Orthant, Lemma]:
        """With `above / below` on the spare axis, and the equation that says so."""
        prover, axis = self.prover, self.ring.gen(self.spare)

        def named() -> int:
            sides = (frozenset(integral(each.fact.sign.poly)[1].items()) for each in (above, below))
            return prover.frame.unknown(Quotient(frozenset(zip(sides, (1, -1), strict=True))))

        unknown: Callable[[], int] = cache(named)
        equation = derived(
            axis * below.form - above.form, "=", [below], lambda: prover.quotient(lone(unknown()), below.fact)
        )

        def recipe() -> Fact:
            product = prover.combine([(ONE, [equation.fact]), (ONE, [above.fact])], None)
            return prover.divide(product, below.fact, lone(unknown()))

        sign = derived(axis, above.relation, [above, below], recipe)
        unknowns, signs = {**self.unknowns, self.spare: unknown}, {**self.signs, self.spare: sign}
        return replace(self, unknowns=unknowns, signs=signs), equation

    def without(self, lemma: Lemma, axis: int, equation: Lemma, initial: Lemma) -> Lemma:
        """The pseudo-remainder by an equation of degree 1 in the axis, whose initial is ± `initial`."""
        power = lemma.degrees[axis]
        if power < 1:
            return lemma
        image = -equation.form.subs({axis: 0}) * (equation.form.derivative(axis) / initial.form)
        parts, rest = [], lemma.form
        for _ in range(power + 1):
            parts.append(rest.subs({axis: 0}))
            rest = (rest - parts[-1]) / self.ring.gen(axis)
        form = parts.pop()
        for n, part in enumerate(reversed(parts), 1):
            form = form * image + part * initial.form**n
            budget.tick(20 + len(form) * (len(image) + len(initial.form)) // 20)
            if len(form) > MOST_TERMS:
                raise Swell

        def recipe() -> Fact:
            quotient = self.poly((form - lemma.form * initial.form**power) / equation.form)
            terms = [(ONE, [lemma.fact, *[initial.fact] * power]), (quotient, [equation.fact])]
            return self.prover.combine(terms, None)

        return derived(form, lemma.relation, [lemma, equation, initial], recipe)
