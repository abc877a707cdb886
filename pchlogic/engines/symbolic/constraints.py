"""What a theory says about given distributions, beyond their being distributions.

The factorisation gives independences. Each polytope then gives the equations and the facets of its shadow,
such as the instrumental inequalities (Pearl 1995b). The facets may be exponentially many in the given
entries.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pchlogic.engines.lp.cone import Vector
from pchlogic.engines.lp.rationals import independent
from pchlogic.engines.symbolic.linearisation import Linearisation, Part
from pchlogic.engines.symbolic.sources import Entry, Step, names, variable_of
from pchlogic.engines.symbolic.vocabulary import Vocabulary
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel.polynomials import Poly, integral
from pchlogic.syntax.tree import Compare, Domains, Formula, Independent, Outcome, Param, Relation


def constraints(linear: Linearisation) -> tuple[list[Formula], list[str]]:
    """The constraints, and why there may be more."""
    domains = linear.theory.domains
    vocabulary = Vocabulary(domains)
    parts = [part for part in dict.fromkeys(linear.parts().values()) if part.given]
    equal = [
        _independence(source, step, domains) for source, f in linear.c_factors for step in f if step.idle
    ]
    unequal: list[Formula] = []
    for part in parts:
        given, lines = list(part.given), part.polytope.equations
        tested, trivial = _equations(part, domains)
        equal += _comparisons("=", vocabulary.sums(given, tested, trivial), vocabulary)
        facets = part.polytope.facets({n for n, key in enumerate(given, 1) if isinstance(key, Param)})
        unequal += _comparisons("<=", vocabulary.sums(given, facets, lines), vocabulary)
    losses = [*linear.losses, *(part.loss for part in parts if part.loss)]
    if linear.closed:
        losses.append("what is assumed to be positive, or unequal, was allowed to be zero, or equal")
    if linear.ignores_tables:
        losses.append("the numbers in the tables of the given distributions were left out")
    return list(dict.fromkeys(equal + unequal)), losses


def _independence(source: Distribution, step: Step, domains: Domains) -> Formula:
    near, far = (
        source.conditional(step.outcomes, given).entry(domains)
        for given in (step.given, step.given + step.idle)
    )
    if source.do or any(value is not None for _, value in source.given):
        return Compare("=", far, near)
    groups = (step.outcomes, step.idle, names(source.given) + step.given)
    return Independent(*(tuple(map(Outcome, group)) for group in groups))


def _equations(part: Part, domains: Domains) -> tuple[list[Vector], list[Vector]]:
    """Those that are new given that conditionals sum to 1, and those that follow from that alone."""
    lines = part.polytope.equations
    rows: dict[Entry | Param, list[int]] = {}
    for place, entry in enumerate([(), *part.given]):
        for other, sign in _without_first_values(entry, domains):
            row = rows.setdefault(other, [0] * len(lines))
            for index, line in enumerate(lines):
                row[index] += sign * line[place]
    tested = [lines[index] for index in independent(list(rows.values()), len(lines))]
    return tested, [line for index, line in enumerate(lines) if not any(row[index] for row in rows.values())]


def _without_first_values(entry: Entry | Param, domains: Domains) -> Iterator[tuple[Entry | Param, int]]:
    """An entry as a signed sum of entries that are free of one another in a general distribution."""
    if isinstance(entry, Param) or not entry:
        yield entry, 1
        return
    last = entry[-1]
    first, *others = itertools.product(*([(c, x) for x in domains[variable_of(c)]] for c, _ in last.outcomes))
    if last.outcomes != first or last.part:
        yield entry, 1
        return
    yield from _without_first_values(entry[:-1], domains)
    yield from (((*entry[:-1], replace(last, outcomes=other)), -1) for other in others)


def _comparisons(relation: Relation, polys: Sequence[Poly], vocabulary: Vocabulary) -> Iterator[Formula]:
    """`0 relation poly`, with each summand on the side where it is positive."""
    for poly in sorted(filter(None, polys), key=lambda poly: (len(poly), sorted(poly))):
        _, whole = integral(poly)
        left, right = ({m: sign * c for m, c in whole.items() if sign * c > 0} for sign in (-1, 1))
        if relation == "=" and not left.keys() - {()}:
            left, right = right, left
        yield Compare(relation, vocabulary.term(left), vocabulary.term(right))
