"""The signs that are known of irreducible factors, and division by those that are not 0."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pchlogic.engines.polynomial.factors import as_poly, factorise
from pchlogic.engines.polynomial.support import Support, squeeze
from pchlogic.engines.system import ONE, degree, false
from pchlogic.kernel.polynomials import Factor, Ratio, constant, expand, factored, scale, times
from pchlogic.kernel.rules import Fact, Prover


class Refuted(Exception):
    """Ends the work on a case at its first contradiction."""

    def __init__(self, proof: Fact) -> None:
        super().__init__()
        self.proof = proof


@dataclass
class Signs:
    prover: Prover
    support: Support
    known: dict[Factor, Fact] = field(default_factory=dict)  # each about the factor or its opposite
    mixed: list[Fact] = field(default_factory=list)  # inequalities with several factors of open sign

    def copy(self) -> "Signs":
        return replace(self, known=dict(self.known), mixed=list(self.mixed))

    def of(self, factor: Factor) -> Fact | None:
        return self.known.get(factor) or self.support.sign(factor)

    def nonzero(self, factor: Factor) -> bool:
        return (fact := self.of(factor)) is not None and fact.sign.relation != ">="

    def signed(self, factor: Factor) -> bool:
        return (fact := self.of(factor)) is not None and fact.sign.relation == ">"

    def learn(self, fact: Fact) -> list[Fact]:
        """Take in a sign that is no equation, and give the equations that follow."""
        fact = self.stripped(fact)
        ratio = factorise(fact.sign.poly)
        if list(ratio.powers.values()) == [1]:
            return self._note(next(iter(ratio.powers)), fact)
        if ratio.powers and fact.sign.relation != ">=":
            new = [factor for factor in ratio.powers if not self.nonzero(factor)]
            for factor in new:
                self._note(factor, self._factor_of(fact, ratio, factor))
            if new:
                return self.learn(fact)
        if ratio.powers:
            self.mixed.append(fact)
        return []

    def stripped(self, fact: Fact, keep: int | None = None) -> Fact:
        """With coprime coefficients, and without its non-zero factors, but for those that hold `keep`."""
        if false(fact.sign):
            raise Refuted(self.prover.absurd(fact))
        if not degree(fact.sign.poly):
            return fact
        ratio = factorise(fact.sign.poly)
        ordered = ">" in fact.sign.relation
        idle = {
            factor: power - power % 2 if ordered and not self.signed(factor) else power
            for factor, power in ratio.powers.items()
            if (keep is None or all(keep not in monomial for monomial, _ in factor)) and self.nonzero(factor)
        }
        if not any(idle.values()) and abs(ratio.scale) == 1:
            return fact
        facts, product = self.product(idle, ordered)
        rest = times([ratio, product**-1])
        divisor = self.prover.combine([(constant(max(rest.scale, -rest.scale)), facts)], None)
        fact = self.prover.divide(fact, divisor, scale(expand(rest.powers), 1 if rest.scale > 0 else -1))
        if false(fact.sign):
            raise Refuted(self.prover.absurd(fact))
        return fact

    def product(self, powers: Mapping[Factor, int], positive: bool) -> tuple[list[Fact], Ratio]:
        """Facts about a non-zero multiple of these factors, a positive one if asked, and that multiple."""
        prover, facts, ratios = self.prover, [], []
        for factor, power in powers.items():
            fact = self.of(factor)
            assert fact is not None
            ratio = factored(fact.sign.poly)
            if positive and fact.sign.relation == "!=":
                fact = prover.sharpen(
                    prover.square(fact.sign.poly), prover.combine([(ONE, [fact] * 2)], None)
                )
                ratio, power = ratio**2, (power + 1) // 2
            facts += [fact] * power
            ratios.append(ratio**power)
        return facts, times(ratios)

    def _note(self, factor: Factor, fact: Fact) -> list[Fact]:
        old = self.of(factor)
        if old is None:
            self.known[factor] = fact
            return []
        relations = {old.sign.relation, fact.sign.relation}
        if relations == {">=", "!="}:
            weak, nonzero = (old, fact) if old.sign.relation == ">=" else (fact, old)
            self.known[factor] = self.prover.sharpen(weak, nonzero)
        elif "!=" not in relations and old.sign.poly != fact.sign.poly:
            if ">" not in relations:
                return [squeeze(self.prover, old, fact)]
            raise Refuted(self.prover.absurd(self.prover.combine([(ONE, [old]), (ONE, [fact])], None)))
        elif fact.sign.relation == ">":
            self.known[factor] = fact
        return []

    def _factor_of(self, fact: Fact, ratio: Ratio, factor: Factor) -> Fact:
        """That a factor of what is not 0 is not 0."""
        prover = self.prover
        zero = prover.suppose(as_poly(factor), "=")
        rest = times([ratio, Ratio(-1, {factor: -1})])
        total = prover.combine([(ONE, [fact]), (rest.sides()[0], [zero])], None)
        return prover.conclude(zero, prover.absurd(total))
