"""Adjustment under an assumed `Y_x _||_ X | Z`, for any number of covariates (Rosenbaum and Rubin 1983).

Then the law of (Z, X, Y_x) is, for each x, that of a model of Z -> X -> Y, Z -> Y with no confounding and the
same observations. So that diagram's estimands hold for every term that stays in one such world at a time.
The cost is that of identification by a diagram, once the assumptions are written out.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pchlogic.engines.identification.problem import Problem
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import identify
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.theory import Holds, Theory
from pchlogic.syntax.ground import bindings, ground, substitute
from pchlogic.syntax.outcomes import conjuncts, outcomes_in, under
from pchlogic.syntax.tree import (
    Bind,
    Const,
    Domains,
    Formula,
    Independent,
    Mean,
    Outcome,
    Prob,
    Settings,
    Symbol,
    Term,
    walk,
)

_Roles = tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]  # covariates, treatments, outcomes


def by_ignorability(theory: Theory, term: Term, sources: Sequence[Distribution]) -> Term | None:
    """With a diagram or without."""
    if not (claims := independences_in(theory)):
        return None
    if theory.structure is not None:
        return adjustment(Problem.of(theory, term, sources))
    # Any covariate might follow the treatment, so none may be read under a setting.
    covariates = {outcome.variable for claim in claims for outcome in claim.given}
    if any(o.settings and o.variable in covariates for o in outcomes_in(ground(term, theory.domains))):
        return None
    return adjustment(Problem(theory, Diagram(tuple(theory.domains)), tuple(sources), term))


def independences_in(theory: Theory) -> list[Independent]:
    formulas = (each.formula for each in theory.assumptions if isinstance(each, Holds))
    return [node for formula in formulas for node in walk(formula) if isinstance(node, Independent)]


def adjustment(problem: Problem) -> Term | None:
    atoms = (under(atom, atom.do) for atom in walk(problem.term) if isinstance(atom, Prob | Mean))
    read = [node for atom in atoms for node in walk(atom) if isinstance(node, Outcome)]
    for covariates, treatments, outcomes in _ignorable(problem):
        order = (*covariates, *treatments, *outcomes)
        if (
            len(set(order)) == len(order)
            and set(covariates).isdisjoint(problem.diagram.descendants(treatments))
            and all(outcome.variable in order and _sets(outcome, treatments) for outcome in read)
        ):
            plain = Diagram(order, tuple(itertools.combinations(order, 2)))
            givens = [
                g.among(order) for g in problem.givens if not g.do and set(order) >= dict(g.given).keys()
            ]
            with suppress(NoEstimand):
                return identify(plain, problem.term, problem.domains, givens, single_world=True)
    return None


def _sets(outcome: Outcome, treatments: tuple[str, ...]) -> bool:
    """Whether it is factual, or sets just the treatments, to values."""
    world = dict(outcome.settings)
    return not world or (
        world.keys() == set(treatments) and all(isinstance(v, Const | Symbol) for v in world.values())
    )


def _ignorable(problem: Problem) -> list[_Roles]:
    """The roles for which the assumptions state the independence at every value of the treatments."""
    domains, live = problem.domains, problem.diagram.rank
    worlds: dict[_Roles, set[Settings]] = {}
    for assumption in problem.theory.assumptions:
        for claim in _independences(assumption.formula, domains) if isinstance(assumption, Holds) else ():
            for potential, factual in ((claim.left, claim.right), (claim.right, claim.left)):
                for world in dict.fromkeys(outcome.settings for outcome in potential if outcome.settings):
                    groups = (
                        [outcome.variable for outcome in claim.given],
                        [name for name, _ in world],
                        [outcome.variable for outcome in potential if outcome.settings == world],
                    )
                    if (
                        all(isinstance(value, Const) and Outcome(name) in factual for name, value in world)
                        and not any(outcome.settings for outcome in claim.given)
                        and all(name in live for group in groups for name in group)
                    ):
                        z, x, y = map(problem.diagram.sort, groups)
                        worlds.setdefault((z, x, y), set()).add(tuple(sorted(world)))
    return [
        roles for roles, seen in worlds.items() if len(seen) == math.prod(len(domains[x]) for x in roles[1])
    ]


def _independences(formula: Formula, domains: Domains) -> Iterator[Independent]:
    for binding in bindings(formula, domains):
        for claim in conjuncts(substitute(formula, binding)):
            if isinstance(claim, Independent):
                yield claim
            elif isinstance(claim, Bind) and claim.binder == "forall":
                yield from _independences(claim.body, domains)
