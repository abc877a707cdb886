"""The value of an estimand on the distributions that a theory fixes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic import budget
from pchlogic.engines.identification.candidates import all_bindings, unbound
from pchlogic.engines.identification.problem import Problem
from pchlogic.graphs.identification.atoms import Obstacle, pin
from pchlogic.graphs.identification.factorisation import Unsupported
from pchlogic.kernel.premises import Sample, samples
from pchlogic.models.reals import calculate, real_term
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Data
from pchlogic.models.valuation import Undefined, Valuation
from pchlogic.syntax.ground import Binding, ground, substitute
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Apply,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Term,
    Value,
    children,
    rebuild,
    walk,
)


class _NoSample(Exception):
    pass


def on_data(problem: Problem, estimand: Term, model: Model) -> tuple[tuple[Binding, Real | None], ...]:
    """Its value for each choice of the symbols, if the data fix it. `model` is any model of the theory."""
    known = [sample for assumption in problem.theory.assumptions for sample in samples(assumption)]
    if not known:
        return ()
    bindings = all_bindings(problem)
    try:
        reader = _Reader(known, problem.domains)
        terms = [reader.numbers(unbound(substitute(estimand, b), problem.domains)) for b in bindings]
    except (_NoSample, budget.TooLarge):
        if not _determined(problem, estimand):
            return ()
        terms = [substitute(problem.term, binding) for binding in bindings]

    def value(term: Term) -> Real | None:
        try:  # strictly: a factor 0 says nothing of a quotient that grows without bound
            return Valuation(model, strict=True).value(ground(term, problem.domains))
        except Undefined:
            return None

    return tuple(zip(bindings, map(value, terms), strict=True))


def _determined(problem: Problem, estimand: Term) -> bool:
    """Whether whole tables of data identify the estimand in their turn, as those of a Bayesian network do."""
    confounded, tables = any(problem.diagram.siblings.values()), []
    for data in (a for a in problem.theory.assumptions if isinstance(a, Data)):
        head = data.distribution
        strata = math.prod(len(problem.domains[name]) for name, v in head.given + head.do if v is None)
        cells = math.prod(len(problem.domains[name]) for name in head.outcomes)
        if len(data.strata) == strata and (
            not confounded or all(len(s.masses) == cells for s in data.strata)
        ):
            tables.append(head.among(problem.diagram.parents))
    try:
        replace(problem, givens=tuple(tables)).estimand(estimand)
    except (Obstacle, Unsupported):
        return False
    return True


class _Reader:
    def __init__(self, known: Sequence[Sample], domains: Domains) -> None:
        self.known, self.domains = known, domains

    def numbers(self, term: Term) -> Term:
        """With a quotient of numbers for each probability."""
        return self._read(term) if isinstance(term, Prob | Mean) else rebuild(term, self.numbers)

    def _read(self, atom: Prob | Mean) -> Term:
        budget.tick()
        pins = {(p[0].variable, p[1]) for test in conjuncts(atom.given) if (p := pin(test, self.domains))}
        read = {node.variable for node in walk(atom) if isinstance(node, Outcome)}
        for sample in self.known:
            if (
                {(name, Const(value)) for name, value in sample.do} == set(atom.do)
                and pins.issuperset((name, Const(value)) for name, value in sample.given)
                and read <= {*sample.outcomes, *dict(sample.given)}
            ):
                names = tuple(name for name in sample.outcomes if name in read)
                above: list[Real] = [Fraction(0)]
                below: list[Real] = [Fraction(0)]
                for values, mass in sample.margin(names).items():
                    row = dict(sample.given) | dict(zip(names, values, strict=True))
                    if atom.given is None or _at(atom.given, row):
                        weight = _at(children(atom)[0], row)
                        above.append(mass * (weight if isinstance(atom, Mean) else int(weight != 0)))
                        below.append(mass)
                return Apply("/", (real_term(calculate("+", above)), real_term(calculate("+", below))))
        raise _NoSample


def _at(quantity: Expr, row: dict[str, Value]) -> int | Fraction:
    return numeric(value_of(quantity, lambda outcome: row[outcome.variable]))
