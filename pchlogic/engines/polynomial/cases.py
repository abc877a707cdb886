"""One case of a search in an orthant: what is known to be positive there, and what is still to be met."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pchlogic.engines.polynomial.orthant import Form, Lemma, Orthant, Swell, derived, direction, factors
from pchlogic.engines.polynomial.support import squeeze
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import constant
from pchlogic.kernel.rules import Fact


class Closed(Exception):
    """Ends the work on a case at its first contradiction."""

    def __init__(self, proof: Lemma) -> None:
        super().__init__()
        self.proof = proof


class Case:
    """Lemmas without their positive factors. Raises `Closed` if one of them evidently fails."""

    def __init__(self, orthant: Orthant, lemmas: Sequence[Lemma]) -> None:
        self.orthant = orthant
        self.positive: list[Lemma] = []  # evidently not negative, and known not to be 0
        self.open: list[Lemma] = []
        for lemma in lemmas:
            self._test(lemma)
        for lemma in sorted(lemmas, key=lambda lemma: (len(lemma.form), not lemma.strict)):
            self._add(lemma)
        if self.orthant is not orthant:  # more weights are known to be positive
            for lemma in self.open:
                self._test(lemma)
        self.open = [lemma for lemma in self.open if not self._is_met(lemma)]
        self.lemmas = [*self.positive, *self.open]

    def _is_met(self, lemma: Lemma) -> bool:
        """Its sign may be evident though its factors' are not, as in x^3 + y^3, or were not when it came."""
        sign = self.orthant.evident(lemma.form) if lemma.relation != "=" and lemma.direction > 0 else None
        return sign is not None and sign.form == lemma.form and (sign.strict or not lemma.strict)

    def _test(self, lemma: Lemma) -> None:
        orthant = self.orthant
        if lemma.form.is_zero():
            if lemma.strict:
                raise Closed(orthant.absurd(lemma))
        elif lemma.form.is_constant():
            if lemma.relation == "=" or direction(lemma.form) < 0:
                raise Closed(orthant.absurd(lemma))
        elif lemma.direction < 0 and (sign := orthant.evident(lemma.form)) and (sign.strict or lemma.strict):
            raise Closed(orthant.absurd(lemma, sign))
        elif lemma.relation == "=" and lemma.direction > 0:

            def opposite() -> Fact:
                return orthant.prover.combine([(constant(-1), [lemma.fact])], None)

            self._test(derived(-lemma.form, "=", [lemma], opposite))

    def sign(self, form: Form) -> Lemma | None:
        """What is known of a polynomial or its opposite."""
        known = [each for each in (*self.positive, *self.open) if len(each.form) == len(form)]
        budget.tick(5 + len(known))
        found = [each for each in known if each.relation != "=" and each.form in (form, -form)]
        return max(filter(None, [self.orthant.evident(form), *found]), key=lambda s: s.strict, default=None)

    def _add(self, lemma: Lemma) -> None:
        if lemma.form.is_constant():
            return
        divisors: list[Lemma] = []
        signs: list[Lemma | None] = []  # of the other factors
        for factor, power in lemma.factors:
            if (sign := self.sign(factor)) is None and power > 1:
                signs += [None] * (power % 2)
                sign, power = self.orthant.square(factor), power // 2
            if sign and not sign.strict and lemma.strict:
                sign = self.orthant.sharpened(sign, lemma)
                self._note(sign)
            if sign and sign.strict:
                divisors += [sign] * power
            else:
                signs += [sign] * power
        rest = self.orthant.divided(lemma, divisors)
        if divisors:
            self._test(rest)
        known = [sign.form for sign in signs if sign]
        if len(known) < len(signs) or (known and (rest.relation == "=" or math.prod(known) != rest.form)):
            self._open(rest)

    def _open(self, lemma: Lemma) -> None:
        """Opposite inequalities make an equation; else a search would split on their sign for ever."""
        prover, weak = self.orthant.prover, (each for each in self.open if each.relation == ">=")
        other = next((each for each in weak if lemma.relation == ">=" and each.form == -lemma.form), None)
        if other is None:
            self.open.append(lemma)
        else:
            zero = derived(lemma.form, "=", [lemma, other], lambda: squeeze(prover, lemma.fact, other.fact))
            self.open[self.open.index(other)] = zero

    def _note(self, positive: Lemma) -> None:
        if len(positive.form) == 1 and positive.form.total_degree() == 1 and direction(positive.form) > 0:
            self.orthant = replace(self.orthant, signs={**self.orthant.signs, positive.axes[0]: positive})
        elif self.orthant.evident(positive.form) or any(power > 1 for _, power in positive.factors):
            self.positive.append(positive)
        else:
            self.open = [*(each for each in self.open if each.form != positive.form), positive]

    def doubts(self, form: Form) -> list[Form]:
        """The factors that keep its coefficients from having one sign."""
        evident = self.orthant.evident
        return [] if evident(form) else [factor for factor, _ in factors(form) if not evident(factor)]

    def positive_or_doubt(self, form: Form) -> Lemma | Form:
        """That a polynomial or its opposite is positive, or else a factor that may be 0."""
        if (whole := self.sign(form)) and whole.strict:
            return whole
        known = []
        for factor, power in factors(form):
            if (sign := self.sign(factor)) is None:
                return whole.form if whole else factor
            if not sign.strict:
                return sign.form
            known += [sign] * power
        return self.orthant.product(form * direction(form / math.prod(each.form for each in known)), known)

    def solves(self, equation: Lemma, axis: int) -> bool:
        return isinstance(self.positive_or_doubt(equation.form.derivative(axis)), Lemma)

    def projected(self, axis: int) -> list[Lemma]:
        """By Fourier and Motzkin, without an axis that only inequalities hold, with slopes of known sign.

        Quadratics of one shape bound the same function of the axis, so they are paired like linear ones.
        """
        lower: list[tuple[Lemma, Lemma, Form]] = []
        upper: list[tuple[Lemma, Lemma, Form]] = []
        for lemma in (self.orthant.signs[axis], *(each for each in self.open if each.degrees[axis])):
            slope, shape = lemma.slope(axis)
            positive = self.positive_or_doubt(slope)
            assert isinstance(positive, Lemma)
            (lower if positive.form == slope else upper).append((lemma, positive, shape))
        crossed = (self.orthant.crossed((a, q), (b, p)) for a, p, s in lower for b, q, t in upper if s == t)
        return [*(each for each in self.lemmas if not each.degrees[axis]), *crossed]

    def absorbing(self, lemma: Lemma, axis: int) -> tuple[Orthant, list[Lemma]]:
        """Without the axis x. An equation is solved for it; an inequality g gets a new axis in its place.

        That is g itself for a lower bound on x. For an upper bound it is x / g, or g / x if g may be 0.
        """
        prover, own = self.orthant.prover, self.orthant.signs.get(axis)
        if lemma.relation == "=":
            equation = lemma
        elif own is not None and lemma.form == -own.form:
            equation = derived(own.form, "=", [own, lemma], lambda: squeeze(prover, own.fact, lemma.fact))
        elif own is not None and direction(lemma.form.derivative(axis)) < 0:
            self.orthant, equation = self.orthant.extended(*((own, lemma) if lemma.strict else (lemma, own)))
        else:
            self.orthant, equation = self.orthant.extended(lemma, self.orthant.one)
        orthant, initial = self.orthant, self.positive_or_doubt(equation.form.derivative(axis))
        if not isinstance(initial, Lemma):
            raise Swell
        lemmas = [orthant.without(each, axis, equation, initial) for each in (*self.lemmas, own) if each]
        signs = {n: sign for n, sign in orthant.signs.items() if n != axis}
        return replace(orthant.forgetting(axis, equation), signs=signs, spare=axis), lemmas
