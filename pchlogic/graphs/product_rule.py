"""A probability that several given distributions fix together, written in the entries of each."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from pchlogic.graphs.distribution import Distribution, Source, plain_views
from pchlogic.syntax.ground import fixed
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Apply,
    Const,
    Domains,
    Joint,
    Prob,
    Term,
    Value,
    event,
    product,
    rebuild,
    total,
)

Tests: TypeAlias = Mapping[str, Value]


def in_entries(term: Term, sources: Sequence[Source], domains: Domains) -> Term:
    """The same term, where P(x, y) has given way to P(y) P(x | y) if only those are given, and so on."""
    if not isinstance(term, Prob):
        return rebuild(term, lambda child: in_entries(child, sources, domains))
    parts = conjuncts(term.event), conjuncts(term.given)
    tested, given = ({o.variable: x for o, x in fixed(each) if not o.settings} for each in parts)
    do = tuple((name, to.value) for name, to in term.do if isinstance(to, Const))
    if (len(tested), len(given), len(do)) != (*map(len, parts), len(term.do)) or tested.keys() & given:
        return term
    views = [(view, source) for source in sources for view in plain_views(source)]

    def entry(tested: Tests, given: Tests) -> Term | None:
        for view, source in views:
            part = {o.variable: x for o, x in fixed(source.columns)} if isinstance(source, Joint) else {}
            moved = part if part.items() <= tested.items() else {}
            outcomes = tuple(v for v in tested if v not in moved)
            if view.determines(Distribution(outcomes, (*given.items(), *moved.items()), do)):
                return Prob(event(tested.items()), event(given.items()) if given else None, term.do)
        return None

    def joined(tested: Tests, given: Tests) -> Iterator[Term]:
        """An entry itself, or the sum over a source's conditions of their law times its entries."""
        yield from filter(None, [entry(tested, given)])
        for view, _ in views:
            inner = {v: x for v, x in tested.items() if v in view.outcomes}
            outer = {v: x for v, x in tested.items() if v not in inner}
            summed = [v for v, _ in view.given if v not in tested and v not in given]
            rows = itertools.product(*(domains[v] for v in summed))
            cases = [outer | dict(zip(summed, row, strict=True)) for row in rows]
            pairs = [(entry(case, given), entry(inner, {**given, **case})) for case in cases]
            if inner and all(law and row for law, row in pairs):
                yield total([product(filter(None, pair)) for pair in pairs])

    for count in range(len(given) + 1):
        for names in itertools.combinations(given, count):
            moved, kept = ({v: x for v, x in given.items() if (v in names) is side} for side in (True, False))
            above = next(joined(tested | moved, kept), None)
            if above and not moved:
                return above
            if above and (below := next(joined(moved, kept), None)):
                return Apply("/", (above, below))
    return term
