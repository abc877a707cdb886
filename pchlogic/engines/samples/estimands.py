"""What to estimate: a formula in the sampled distributions, in which some parts may only be bracketed.

A term that cannot be bracketed whole has its operands bracketed one by one, which need not be sharp.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.identification.candidates import deduced, unbound
from pchlogic.engines.identification.ignorability import by_ignorability
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.samples.means import as_mean, by_worlds
from pchlogic.engines.samples.plug_in import limits
from pchlogic.engines.samples.records import Sample, without_tables
from pchlogic.engines.samples.reduction import Design
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import as_stated, treatments
from pchlogic.kernel import budget
from pchlogic.models.theory import Theory
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Apply,
    Const,
    Expr,
    Mean,
    Param,
    Prob,
    Symbol,
    Term,
    conjunction,
    difference,
    event,
    fresh,
    number,
    product,
    rebuild,
    total,
    variables,
    walk,
)

_DEDUCTION_STEPS = 3_000_000
_VERSIONS = 32


class Estimands:
    """A part of a formula that is only bracketed is a parameter, with its two ends in `ends`."""

    def __init__(self, theory: Theory, samples: Sequence[Sample]) -> None:
        self.design = Design(without_tables(theory), tuple(sample.head for sample in samples))
        self.samples, self.domains = samples, theory.domains
        self.ends = {each.name: (_end(each.lower), _end(each.upper)) for each in theory.parameters}
        self.losses: list[str] = []  # why the bounds may be wider than they need be

    def identified(self, term: Term) -> Term | None:
        theory, heads = self.design.theory, self.design.heads
        split = by_worlds(term)
        if all(as_stated(atom, heads, self.domains) or not variables(atom) for atom in _atoms(split)):
            return split
        if theory.structure is None:
            return self.by_ignorability(term)
        problem = Problem.of(theory, term, heads)
        with suppress(NoEstimand):
            return _standardised(problem, problem.estimand(problem.term))
        with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=_DEDUCTION_STEPS):
            return self.by_ignorability(term) or deduced(problem)
        return None

    def by_ignorability(self, term: Term) -> Term | None:
        return by_ignorability(self.design.theory, term, self.design.heads)

    def versions(self, term: Term) -> dict[Term, list[Term]]:
        """An estimand may fix a variable at any value, as the napkin's does. Each has its own records."""
        found: dict[Term, list[Term]] = {}
        for atom in _atoms(by_worlds(term)):
            if free_symbols(atom) or (estimand := self.identified(atom)) is None:
                continue
            summed = {node.variable for node in walk(estimand) if isinstance(node, Symbol)}
            fixed = [name for name in variables(estimand) if name not in {*summed, *variables(atom)}]
            firsts = itertools.islice(
                itertools.product(*(self.domains[name] for name in fixed)), 1, _VERSIONS
            )
            others = (
                self._starting(dict(zip(fixed, first, strict=True))).identified(atom) for first in firsts
            )
            if len(distinct := list(dict.fromkeys([estimand, *filter(None, others)]))) > 1:
                found[estimand] = distinct
        return found

    def _starting(self, firsts: dict[str, object]) -> Estimands:
        moved = {name: tuple(sorted(self.domains[name], key=lambda v: v != x)) for name, x in firsts.items()}
        return Estimands(replace(self.design.theory, domains={**self.domains, **moved}), self.samples)

    def bounded(self, term: Term) -> Term:
        if (estimand := self.identified(term)) is not None:
            return estimand
        from pchlogic.engines.samples.brackets import Bracketing

        written_out = unbound(term, self.domains)
        mean = as_mean(written_out)
        bracket = Bracketing(self.design, self.samples, self.identified).best(term, mean)
        if (bracket is None or bracket.losses) and (filled := self._with_any_missing_values(term)):
            self.losses.append("the missing values were allowed to be anything")
            if bracket is None:
                return filled
            return self._between(Apply("max", (filled, bracket.lower)), Apply("min", (filled, bracket.upper)))
        if bracket:
            self.losses += bracket.losses
            return self._between(bracket.lower, bracket.upper)
        if mean is None:
            term = rebuild(written_out, self.bounded)
        elif mean.given is not None:
            above, below = Mean(product([mean.given, mean.quantity])), Prob(mean.given)
            term = Apply("/", (self.bounded(above), self.bounded(below)))
        elif (split := by_worlds(mean)) != mean:
            term = rebuild(split, self.bounded)
        else:
            self.losses.append("the problem is too large, so a part of the term was given its whole range")
            return self._between(*(number(Fraction(end)) for end in limits(mean, self.domains)))
        if sum(isinstance(node, Param) for node in walk(term)) > 1:
            self.losses.append("the parts of the term were bounded one by one")
        return term

    def _with_any_missing_values(self, term: Term) -> Term | None:
        """The estimand that full records would give, with P(Y | C, R=1) for those that are (Manski 1989)."""
        for sample in self.samples:
            head = sample.head
            recorded = [(name, value) for name, value in head.given if value is not None]
            if recorded and not head.do and len(recorded) == len(head.given):
                full = replace(sample, head=Distribution(head.variables))
                if estimand := Estimands(self.design.theory, [full]).identified(term):
                    with suppress(NoEstimand):
                        return self._filled(estimand, event(recorded))
        return None

    def _filled(self, formula: Term, recorded: Expr) -> Term:
        if not isinstance(formula, Prob | Mean):
            return rebuild(formula, lambda part: self._filled(part, recorded))
        if as_stated(formula, self.design.heads, self.domains):
            return formula
        share = Prob(recorded, formula.given)
        seen = replace(formula, given=conjunction([*conjuncts(formula.given), recorded]))
        is_held = all(as_stated(each, self.design.heads, self.domains) for each in (share, seen))
        if not is_held or (isinstance(formula, Mean) and free_symbols(formula.quantity)):
            raise NoEstimand
        ends = (0, 1) if isinstance(formula, Prob) else limits(Mean(formula.quantity), self.domains)
        unseen = self._between(*(number(Fraction(end)) for end in ends))
        return total([product([share, seen]), product([difference(Const(1), share), unseen])])

    def _between(self, lower: Term, upper: Term) -> Term:
        if lower == upper:
            return lower
        name = fresh("part", self.ends)
        self.ends[name] = lower, upper
        return Param(name)


def _end(value: Fraction | None) -> Term | None:
    return None if value is None else number(value)


def _atoms(term: Term) -> list[Prob | Mean]:
    return [node for node in walk(term) if isinstance(node, Prob | Mean)]


def _standardised(problem: Problem, estimand: Term) -> Term:
    """Over the joint distribution of the covariates, which are seldom as independent as they are drawn."""
    diagram = problem.diagram
    earlier = diagram.sort(set(variables(estimand)).difference(diagram.descendants(treatments(problem.term))))
    arrows = tuple(dict.fromkeys([*diagram.arrows, *itertools.combinations(earlier, 2)]))
    if len(arrows) > len(diagram.arrows) and treatments(problem.term):
        with suppress(NoEstimand):
            joint = replace(problem, diagram=replace(diagram, arrows=arrows)).estimand(problem.term)
            if set(variables(joint)) == set(variables(estimand)):
                return joint
    return estimand
