"""The value of an estimand on the distributions that a theory fixes."""

from __future__ import annotations

import math
from dataclasses import replace

from pchlogic.engines.identification.candidates import all_bindings, unbound
from pchlogic.engines.identification.problem import Problem
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import as_stated
from pchlogic.kernel import budget
from pchlogic.kernel.premises import samples
from pchlogic.models.elaboration import core_theory
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Data
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.syntax.ground import Binding, substitute
from pchlogic.syntax.tree import Mean, Prob, Term, walk


def on_data(problem: Problem, estimand: Term, model: Model) -> tuple[tuple[Binding, Real | None], ...]:
    """Its value for each choice of the symbols, if the data fix it. `model` is any model of the theory."""
    known = [
        Distribution(s.outcomes, s.given, s.do)
        for a in core_theory(problem.theory).assumptions
        for s in samples(a)
    ]
    if not known:
        return ()
    bindings = all_bindings(problem)
    try:
        terms = [unbound(substitute(estimand, binding), problem.domains) for binding in bindings]
        atoms = (node for term in terms for node in walk(term) if isinstance(node, Prob | Mean))
        stated = all(as_stated(atom, known, problem.domains) for atom in atoms)
    except budget.TooLarge:
        stated = False
    if not stated:
        if not _determined(problem, estimand):
            return ()
        terms = [substitute(problem.term, binding) for binding in bindings]

    return tuple((at, value_or_none(model, term)) for at, term in zip(bindings, terms, strict=True))


def value_or_none(model: Model, term: Term) -> Real | None:
    """None if any part of it is undefined: a factor 0 says nothing of a quotient that grows without bound."""
    try:
        return evaluate(model, term, strict=True)
    except Undefined:
        return None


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
    except NoEstimand:
        return False
    return True
