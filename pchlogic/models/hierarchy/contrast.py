"""Two models in tables, as a paper shows them: what they share, and the response types on which they differ.

A table that is too large to read is left out, and so is one that takes long to work out.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.graphs.distribution import Distribution, Source, entry, ranging
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import linked
from pchlogic.models.hierarchy.response_types import ResponseSpace
from pchlogic.models.inference.worlds import worlds_of
from pchlogic.models.mechanisms import components
from pchlogic.models.reals import is_zero
from pchlogic.models.scm import Model, Real
from pchlogic.models.valuation import Undefined, evaluate, joint
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import Outcome, Symbol, Term, Value

MOST_ROWS = 18
MOST_COLUMNS = 8  # of terms, or of potential outcomes
_MOST_ASSIGNMENTS = 64  # that are evaluated, of which those with probability 0 are not rows
_MOST_TABLES = 3  # of response types
_STEPS = 1_000_000


@dataclass(frozen=True)
class Shared:
    """The values that some terms have in both models, None where they are undefined."""

    symbols: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    rows: tuple[tuple[tuple[Value, ...], tuple[Real | None, ...]], ...]
    complete: bool  # whether no row was left out for having no mass


@dataclass(frozen=True)
class Types:
    """The masses that the two models give to the values of some potential outcomes."""

    outcomes: tuple[Outcome, ...]
    rows: tuple[tuple[tuple[Value, ...], tuple[Real, Real]], ...]

    @property
    def differing(self) -> frozenset[int]:
        return frozenset(n for n, (_, (one, other)) in enumerate(self.rows) if not is_zero(one - other))


def shared(first: Model, second: Model, lower: int | Sequence[Source]) -> Shared | None:
    """Of two models that are known to agree on a layer, or on some distributions."""
    with suppress(budget.GaveUp), budget.within(steps=_STEPS):
        listed = _layer(first, second, lower) if isinstance(lower, int) else lower
        sources = list(itertools.islice(listed, MOST_COLUMNS + 1))
        budget.fit(len(sources), MOST_COLUMNS, "columns")
        terms = tuple(entry(source, first.domains) for source in sources)
        symbols = tuple(dict.fromkeys(symbol for term in terms for symbol in free_symbols(term)))
        choices = [first.domains[symbol.variable] for symbol in symbols]
        budget.fit(math.prod(map(len, choices)), _MOST_ASSIGNMENTS, "rows")
        rows: list[tuple[tuple[Value, ...], tuple[Real | None, ...]]] = []
        for values in itertools.product(*choices):
            binding = dict(zip(symbols, values, strict=True))
            # A condition that has no mass in one of the models asks nothing of the other.
            both = ((_value(first, term, binding), _value(second, term, binding)) for term in terms)
            if any(entries := tuple(None if other is None else one for one, other in both)):
                budget.fit(len(rows) + 1, MOST_ROWS, "rows")
                rows.append((values, entries))
        return (
            Shared(symbols, terms, tuple(rows), len(rows) == math.prod(map(len, choices))) if rows else None
        )
    return None


def _value(model: Model, term: Term, binding: dict[Symbol, Value]) -> Real | None:
    with suppress(Undefined):
        return evaluate(model, term, binding)
    return None


def _layer(first: Model, second: Model, layer: int) -> Iterator[Distribution]:
    """To set a variable that no mechanism reads shows nothing new."""
    names, parents = tuple(first.domains), _parents(first, second)
    causes = [v for v in names if any(v in own for own in parents.values())] if layer > 1 else []
    for size in range(min(len(causes) + 1, len(names)) if layer else 0):
        for do in itertools.combinations(causes, size):
            yield Distribution(tuple(v for v in names if v not in do), (), ranging(do))


def response_types(first: Model, second: Model) -> list[Types]:
    """The first few tables of `differences` that are small enough."""
    with suppress(budget.GaveUp), budget.within(steps=_STEPS):
        tables = (table for _, table in differences(first, second, MOST_COLUMNS))
        return list(itertools.islice((each for each in tables if len(each.rows) <= MOST_ROWS), _MOST_TABLES))
    return []


def differences(first: Model, second: Model, columns: int) -> Iterator[tuple[ResponseSpace, Types]]:
    """Each group of variables that shares no noise with the rest, has few responses, and differs in law."""
    parents, groups = _parents(first, second), [*components(first), *components(second)]
    for group in linked(parents, lambda variable: (each for each in groups if variable in each)):
        space = ResponseSpace(first.domains, parents, tuple(v for v in parents if v in group))
        if space.responses <= columns:
            outcomes = space.outcomes()
            one, other = joint(first, outcomes), joint(second, outcomes)
            domains = [first.domains[outcome.variable] for outcome in outcomes]
            places = {tuple(map(operator.indexOf, domains, kind)): kind for kind in (*one, *other)}
            kinds = (places[place] for place in sorted(places))
            zero = Fraction(0)
            table = Types(outcomes, tuple((k, (one.get(k, zero), other.get(k, zero))) for k in kinds))
            if table.differing:
                yield space, table


def _parents(first: Model, second: Model) -> dict[str, tuple[str, ...]]:
    """Those of either model."""
    one, other = worlds_of(first).parents, worlds_of(second).parents
    return {v: tuple(sorted({*one[v], *other[v]})) for v in first.domains}
