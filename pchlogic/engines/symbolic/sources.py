"""Given distributions, split into the c-factors that a diagram makes linear.

Take the variables in a causal order. The product of their conditionals over one confounded component is
the probability of a response table of that component alone (Tian and Pearl 2002a).
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from pchlogic.graphs.distribution import Distribution, Source, plain_views
from pchlogic.graphs.independences import blanket
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.syntax.ground import event_of, fixed, strata
from pchlogic.syntax.tree import Assignment, Domains, Joint, Outcome, Prob, Value, settings

_ENTRIES = 20_000  # of one factor; a formula in more could not be read


@dataclass(frozen=True)
class Step:
    """Consecutive variables of one component, with the earlier outcomes that they do and do not depend on."""

    outcomes: tuple[str, ...]
    given: tuple[str, ...] = ()
    idle: tuple[str, ...] = ()


Row: TypeAlias = tuple[tuple[str | Outcome, Value], ...]  # of variables, or of outcomes in their own worlds


def variable_of(column: str | Outcome) -> str:
    return column if isinstance(column, str) else column.variable


@dataclass(frozen=True)
class Conditional:
    outcomes: Row
    given: Row
    do: Assignment
    part: Row = ()  # what the whole table has fixed before the bar, so that it does not add up to 1

    @property
    def term(self) -> Prob:
        event, given = (
            event_of((Outcome(column) if isinstance(column, str) else column, value) for column, value in row)
            for row in (self.outcomes + self.part, self.given)
        )
        return Prob(event, given if self.given else None, settings(self.do))

    def renamed(self, images: Mapping[tuple[str, Value], tuple[str, Value]]) -> "Conditional":
        def row(entries: Row) -> Row:
            return tuple((c, images.get((variable_of(c), x), (c, x))[1]) for c, x in entries)

        do = tuple(images.get(pair, pair) for pair in self.do)
        return Conditional(row(self.outcomes), row(self.given), do, self.part)


CFactor: TypeAlias = tuple[Step, ...]
Entry: TypeAlias = tuple[Conditional, ...]  # their product is one value of a factor


def names(part: Sequence[tuple[str, object]]) -> tuple[str, ...]:
    return tuple(name for name, _ in part)


def c_factors(diagram: Diagram | None, source: Distribution) -> list[CFactor]:
    """One for each component; just one where there is no diagram, or an outcome causes a condition."""
    given = names(source.given)
    if diagram is None:
        return [(Step(source.outcomes),)]
    seen = diagram.mutilated(into=names(source.do)).projection(source.outcomes + given)
    if len(seen.ancestors(given)) > len(given):
        return [(Step(source.outcomes),)]
    placed, result = list(given), {district: list[Step]() for district in seen.districts()}
    while len(placed) < len(seen.nodes):
        budget.tick()
        # A component that can be finished at once gets a single, joint conditional.
        runs = {district: _ready(seen, district, placed) for district in result}
        district = max(runs, key=lambda d: (bool(runs[d]), set(d) <= {*placed, *runs[d]}))
        run = runs[district]
        context, earlier = {*placed, *run}, placed[len(given) :]
        near = set().union(*(blanket(seen, node, context) for node in run))
        read, idle = (tuple(node for node in earlier if (node in near) is kept) for kept in (True, False))
        result[district].append(Step(tuple(run), read, idle))
        placed += run
    return [tuple(steps) for steps in result.values() if steps]


def entries(source: Distribution, factor: CFactor, domains: Domains) -> Iterator[Entry]:
    ranges: dict[str, Sequence[Value]] = {
        name: domains[name] if value is None else [value] for name, value in source.do + source.given
    }
    ranges |= {name: domains[name] for step in factor for name in step.given + step.outcomes}
    budget.fit(math.prod(map(len, ranges.values())), _ENTRIES, "entries of a given distribution")
    do, given = names(source.do), names(source.given)
    for values in itertools.product(*ranges.values()):
        at = dict(zip(ranges, values, strict=True))
        parts = ((step.outcomes, given + step.given, do) for step in factor)
        yield tuple(Conditional(*(tuple((v, at[v]) for v in part) for part in triple)) for triple in parts)


def joint_entries(source: Joint, others: Sequence[Distribution], domains: Domains) -> Iterator[Entry]:
    """Each row, times the probability of its condition if another source gives that."""
    for stratum in strata(source, domains):
        given: Row = tuple((o if o.settings else o.variable, x) for o, x in stratum.given)
        law = Distribution(tuple(column for column, _ in given if isinstance(column, str)))
        known = 0 < len(given) == len(law.outcomes) and any(other.determines(law) for other in others)
        for values in itertools.product(*(domains[outcome.variable] for outcome in stratum.outcomes)):
            row = Conditional(tuple(zip(stratum.outcomes, values, strict=True)), given, (), stratum.part)
            yield (Conditional(given, (), ()), row) if known else (row,)


@dataclass(frozen=True)
class Selected:
    """A selected sample whose size is known. That makes it a part of a table, such as P(X, Y, S=1 | Z)."""

    sample: Distribution
    selection: Assignment  # those of its conditions whose probability is known

    @property
    def size(self) -> Distribution:
        rest = tuple(pair for pair in self.sample.given if pair not in self.selection)
        return Distribution(names(self.selection), rest, self.sample.do)

    def table(self, diagram: Diagram | None, others: Sequence[Distribution]) -> Distribution:
        """The whole table, given the outcomes that come before the selection if their law is known."""
        outcomes, size, early = self.sample.outcomes, self.size, tuple[str, ...]()
        if diagram is not None:
            seen = diagram.mutilated(into=names(size.do)).projection(outcomes + names(self.sample.given))
            late = seen.descendants(reach(size.outcomes, seen.siblings.__getitem__))
            early = tuple(name for name in outcomes if name not in late)
        if not any(other.determines(replace(size, outcomes=early)) for other in others):
            early = ()
        return size.conditional((*(name for name in outcomes if name not in early), *size.outcomes), early)

    def entries(self, table: Distribution, domains: Domains) -> Iterator[Entry]:
        step = Step(table.outcomes[: -len(self.selection)])
        return ((replace(row, part=self.selection),) for (row,) in entries(table, (step,), domains))


def selections(source: Source, others: Sequence[Distribution]) -> Iterator[Selected]:
    """The ways to take it as a selected sample of known size."""
    if isinstance(source, Joint):
        part = tuple((outcome.variable, value) for outcome, value in fixed(source.columns))
        whole = (view for view in plain_views(source) if len(view.outcomes + part) == len(source.columns))
        yield from (Selected(view, part) for view in whole if part)
        return
    for sample, other in itertools.product((source, *joined(source, others)), others):
        selection = tuple((name, x) for name, x in sample.given if x is not None and name in other.outcomes)
        if selection and other.determines((found := Selected(sample, selection)).size):
            yield found


def joined(source: Distribution, others: Sequence[Distribution]) -> Iterator[Distribution]:
    """The wider distributions that a conditional makes with a law of its conditions."""
    for other in others:
        loose = tuple(name for name, value in source.given if value is None and name in other.outcomes)
        rest = tuple(pair for pair in source.given if pair[0] not in loose)
        if loose and other.determines(Distribution(loose, rest, source.do)):
            yield Distribution(loose + source.outcomes, rest, source.do)


def _ready(diagram: Diagram, district: Sequence[str], placed: Sequence[str]) -> list[str]:
    """The members of a component that can follow the variables placed, with no other between."""
    run: list[str] = []
    for node in district:
        if node not in placed and all(parent in placed or parent in run for parent in diagram.parents[node]):
            run.append(node)
    return run
