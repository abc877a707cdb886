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
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import identify
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.theory import Theory
from pchlogic.syntax.ground import bindings, ground, substitute
from pchlogic.syntax.outcomes import demanded, outcomes_in, under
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
    return [node for formula in theory.formulas for node in walk(formula) if isinstance(node, Independent)]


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
            plain = complete_diagram(order, confounded=False)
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
    for formula in problem.theory.formulas:
        for claim in (each for each in instances_of(formula, domains) if isinstance(each, Independent)):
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


def instances_of(formula: Formula, domains: Domains) -> Iterator[Formula]:
    """Its conjuncts, at each value of their free and universal symbols."""
    for part in (p for binding in bindings(formula, domains) for p in demanded(substitute(formula, binding))):
        if isinstance(part, Bind) and part.binder == "forall":
            for values in itertools.product(*(domains[symbol.variable] for symbol in part.symbols)):
                at = dict(zip(part.symbols, values, strict=True))
                yield from instances_of(substitute(part.body, at), domains)
        else:
            yield part
