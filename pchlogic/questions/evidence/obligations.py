"""What has to be refuted for each verdict. Answering and `pch verify` both start here, so it is trusted."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pchlogic import budget
from pchlogic.graphs.diagram import Diagram
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel.formulas import provisos
from pchlogic.kernel.premises import listed
from pchlogic.models.hierarchy.twins import Twins
from pchlogic.models.mechanisms import restriction
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Positive, Theory
from pchlogic.models.valuation import evaluate
from pchlogic.syntax.ground import bindings, ground
from pchlogic.syntax.tree import (
    Apply,
    Assignment,
    Compare,
    Const,
    Formula,
    Outcome,
    Prob,
    Relation,
    Term,
    Value,
    assignments,
    conjunction,
    disjunction,
    event,
    negation,
    product,
    settings,
)

MOST_TERMS = 20_000  # probabilities that are compared between two models


@dataclass(frozen=True)
class Obligation:
    """No model of the theory satisfies the goal. With `twins`, a model of the theory is a pair of models."""

    theory: Theory
    goal: Formula
    twins: Twins | None = None


def claim_is(claim: Formula, truth: bool) -> Formula:
    """That a ground claim is defined and has this truth value."""
    return conjunction([*provisos(claim), claim if truth else negation(claim)])


def beyond(conditions: Sequence[Formula], end: Term, relation: Relation, term: Term) -> Formula:
    return conjunction([*conditions, Compare(relation, end, term)])


def facing(term: Term, side: int) -> Term:
    """The term whose least value gives the lower (0) or, negated, the upper (1) end."""
    return Apply("neg", (term,)) if side else term


def instances(term: Term, theory: Theory) -> list[Term]:
    return [ground(term, theory.domains, binding) for binding in bindings(term, theory.domains)]


def conditions_of(theory: Theory, higher: int | Term) -> tuple[Formula, ...]:
    return () if isinstance(higher, int) else provisos(conjunction(instances(higher, theory)))


def rival(theory: Theory, model: Model, higher: int | Term, lower: int, seen: Sequence[str]) -> Obligation:
    """Another model agrees with this one on the lower layer over `seen`, and differs on the higher."""
    rivals = replace(theory, assumptions=(*theory.assumptions, Agrees(restriction(model, seen), lower)))
    relation: Relation = "!="
    if higher == 3:
        # Masses add up to 1, so a model that differs gives less to some unit of this one.
        groups = [(outcomes, listed(model, outcomes)) for outcomes in _responses(theory)]
        terms, relation = [_equal(outcomes, row) for outcomes, law in groups for row, _ in law], "<"
    else:
        terms = _compared(theory, higher)
    differences = (Compare(relation, term, real_term(evaluate(model, term, strict=True))) for term in terms)
    return Obligation(rivals, conjunction([*conditions_of(theory, higher), disjunction(differences)]))


def pair(
    theory: Theory, higher: int | Term, lower: int | Sequence[Distribution], seen: Sequence[str]
) -> Obligation:
    """Two models agree on a layer over `seen`, or on positive distributions, and differ on the higher."""
    twins = Twins(theory)
    conditions = list(conditions_of(theory, higher))
    if lower == 2:
        shared = list(_factors(theory, seen))
    elif lower == 1 and not theory.says(Positive):
        shared = [Prob(event(row)) for row in _rows(theory, seen)]
    else:
        sources = [Distribution(tuple(seen))] if isinstance(lower, int) else lower
        shared = [term for source in sources for term in conditionals(theory, source)]
        conditions += positive_on(theory, sources)
    parts = [*conditions, *map(twins.second, conditions), *(Compare("=", t, twins.second(t)) for t in shared)]
    # The two models can change places, so one direction will do.
    differences = disjunction(Compare(">", term, twins.second(term)) for term in _compared(theory, higher))
    return Obligation(twins.theory, conjunction([*parts, differences]), twins)


def positive_on(theory: Theory, sources: Iterable[Distribution]) -> list[Formula]:
    return [
        Compare(">", Prob(event(given + row, do)), Const(0))
        for source in sources
        for do, given in _strata(theory, source)
        for row in _rows(theory, source.outcomes)
    ]


def _compared(theory: Theory, higher: int | Term) -> list[Term]:
    """Terms that fix all of the higher layer, or the instances of the user's term."""
    if not isinstance(higher, int):
        return instances(higher, theory)
    if higher == 2:
        return list(_factors(theory, tuple(theory.domains)))
    terms = []
    for outcomes in _responses(theory):
        rows = _rows(theory, [outcome.variable for outcome in outcomes])
        terms += [_equal(outcomes, [value for _, value in row]) for row in rows]
    return terms


def _diagram(theory: Theory, seen: Sequence[str]) -> Diagram:
    """Without a graph any variable may be a parent of any other, so this one has cycles."""
    if theory.structure is not None:
        return theory.structure.projection(seen)
    return Diagram(
        tuple(seen), tuple(itertools.permutations(seen, 2)), tuple(itertools.combinations(seen, 2))
    )


def _factors(theory: Theory, seen: Sequence[str]) -> Iterator[Term]:
    """P(c | do(the other parents of C)) for each confounded set C. Every L2 term is a polynomial in these."""
    diagram = _diagram(theory, seen)
    groups = [frozenset([variable]) for variable in seen]
    known, count = set(groups), 0
    for group in groups:
        members = [variable for variable in seen if variable in group]
        outside = sorted({p for variable in members for p in diagram.parents[variable]} - group)
        for do, row in itertools.product(_rows(theory, outside), _rows(theory, members)):
            budget.fit(count := count + 1, MOST_TERMS, "interventional probabilities")
            yield Prob(event(row, do))
        for larger in (group | {s} for variable in members for s in diagram.siblings[variable]):
            if larger not in known:
                known.add(larger)
                groups.append(larger)


def _responses(theory: Theory) -> list[list[Outcome]]:
    """All the responses, in groups that are independent."""
    diagram = _diagram(theory, tuple(theory.domains))
    whole = theory.diagram is None or theory.single_world
    return [
        [Outcome(v, settings(do)) for v in group for do in _rows(theory, sorted(diagram.parents[v]))]
        for group in ([diagram.nodes] if whole else diagram.districts())
    ]


def conditionals(theory: Theory, source: Distribution) -> Iterator[Term]:
    """Products of conditionals that together fix a positive distribution, one for each district."""
    groups: Sequence[Sequence[str]] = [source.outcomes]
    order = source.outcomes
    if theory.structure is not None:
        diagram = theory.structure.mutilated(dict(source.do)).projection([*order, *dict(source.given)])
        order, groups = diagram.sort(order), diagram.districts(order)
    for (do, given), group in itertools.product(_strata(theory, source), groups):
        for row in _rows(theory, order[: max(map(order.index, group)) + 1]):
            joints = [Prob(event(given + row[:n], do)) for n in range(len(row) + 1)]
            yield product(
                Apply("/", (joints[n + 1], joints[n])) for n, (v, _) in enumerate(row) if v in group
            )


def _strata(theory: Theory, source: Distribution) -> Iterator[tuple[Assignment, Assignment]]:
    do, given = (
        itertools.product(*([(v, x) for x in theory.domains[v] if fixed in (None, x)] for v, fixed in part))
        for part in (sorted(source.do), source.given)
    )
    return itertools.product(do, given)


def _rows(theory: Theory, variables: Sequence[str]) -> list[Assignment]:
    budget.fit(math.prod(len(theory.domains[v]) for v in variables), MOST_TERMS, "probabilities to compare")
    return list(assignments(variables, theory.domains))


def _equal(outcomes: Sequence[Outcome], values: Iterable[Value]) -> Term:
    return Prob(conjunction(Compare("=", o, Const(value)) for o, value in zip(outcomes, values, strict=True)))
