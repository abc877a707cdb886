"""Smaller theories, for formulas that are found once and hold in a large one.

Given a value of an ancestral set of covariates, the other variables still have a model of their part of the
diagram, with arcs where the covariates joined them. So one formula in those serves every stratum.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pchlogic.graphs.cliques import arcs_within
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.theory import Assumption, Holds, Markovian, Order, Positive, Theory
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    conjunction,
    rebuild,
    symbol_for,
    variables,
)


@dataclass(frozen=True)
class Design:
    """A theory without its tables, and the distributions of which there are samples."""

    theory: Theory
    heads: tuple[Distribution, ...]
    covariates: tuple[Symbol, ...] = ()  # the values within which all this is meant
    losses: tuple[str, ...] = ()  # what was left out on the way here

    @property
    def size(self) -> int:
        return math.prod(map(len, self.theory.domains.values()))

    @property
    def assumed(self) -> set[str]:
        """The variables of which the assumptions speak."""
        return {name for each in self.theory.assumptions for name in mentioned(each)}

    @property
    def chosen(self) -> set[str]:
        return {name for head in self.heads for name, _ in head.given + head.do}

    def losing(self, loss: str) -> Design:
        return replace(self, losses=(*self.losses, loss))

    def assuming(self, kept: Sequence[Assumption]) -> Design:
        smaller = replace(self, theory=replace(self.theory, assumptions=tuple(kept)))
        lost = (each for each in self.theory.assumptions if each not in kept)
        harmless = all(isinstance(each, Positive | Markovian) for each in lost)
        return smaller if harmless else smaller.losing("some assumptions were left out")

    def among(self, names: Collection[str]) -> Design:
        """Its margin on some variables, which include those that are `chosen` and `assumed`."""
        theory = self.theory
        domains = {name: values for name, values in theory.domains.items() if name in names}
        if theory.structure is None or len(domains) == len(theory.domains):
            return self
        kept = tuple(each for each in theory.assumptions if not isinstance(each, Markovian))
        heads = tuple(head for each in self.heads if (head := each.among(domains)).outcomes)
        smaller = replace(
            theory, domains=domains, diagram=theory.structure.projection(domains), assumptions=kept
        )
        return replace(self, theory=smaller, heads=tuple(dict.fromkeys(heads)))

    def measured(self, names: Collection[str]) -> Design:
        """Likewise, where no table has the others."""
        margin = self.among(names)
        return margin if margin is self else margin.losing("unmeasured variables were allowed any domain")

    def within(self, covariates: Sequence[str], declared: Domains) -> Design:
        """In one stratum of an ancestral set. Of the assumptions, only that an event is sure carries over."""
        diagram = self.theory.structure
        if not covariates or diagram is None:
            return self
        rest = diagram.induced(set(diagram.nodes).difference(covariates))
        joined = (
            [node for node in rest.nodes if set(diagram.siblings[node]) & set(district)]
            for district in diagram.districts(covariates)
        )
        rest = replace(rest, arcs=rest.arcs + arcs_within(joined))
        seen = [
            h for h in self.heads if set(covariates) <= {*h.outcomes, *(v for v, x in h.given if x is None)}
        ]
        sure = [a for a in self.theory.assumptions if is_sure(a) and set(mentioned(a)).isdisjoint(covariates)]
        design = self.assuming(sure)
        if any(head not in seen and head.among(rest.nodes).outcomes for head in self.heads):
            design = design.losing("the tables without the covariates were left out")
        domains = {name: self.theory.domains[name] for name in rest.nodes}
        return replace(
            design,
            theory=replace(design.theory, domains=domains, diagram=rest),
            heads=tuple(head for each in seen if (head := each.among(domains)).outcomes),
            covariates=tuple(symbol_for(name, declared) for name in covariates),
        )

    @property
    def stratum(self) -> list[Expr]:
        return [Compare("=", Outcome(symbol.variable), symbol) for symbol in self.covariates]

    def conditioned(self, formula: Expr) -> Expr:
        """What a formula of this theory says in the whole one."""
        if isinstance(formula, Prob | Mean) and self.covariates:
            return replace(formula, given=conjunction([*self.stratum, *conjuncts(formula.given)]))
        return rebuild(formula, self.conditioned) if self.covariates else formula


def mentioned(assumption: Assumption) -> Sequence[str]:
    if isinstance(assumption, Holds):
        return variables(assumption.formula)
    if isinstance(assumption, Order):
        return assumption.variables
    return list(getattr(getattr(assumption, "model", None), "domains", ()))


def is_sure(assumption: Assumption) -> bool:
    """Whether it says that something is true of every unit."""
    match assumption:
        case Holds(Compare("=", Prob(), Const(0 | 1)) | Compare("=", Const(0 | 1), Prob())):
            return True
    return False


def is_monotony(assumption: Assumption, name: str) -> bool:
    """Whether it says that in no unit the variable is greater in one world than in another, or differs."""
    match assumption:
        case Holds(Compare("=", Prob(Compare(relation, Outcome(one), Outcome(other)), None), Const(share))):
            weak = (relation in ("<=", ">=", "=")) == (share == 1)
            return is_sure(assumption) and weak and one == other == name
    return False
