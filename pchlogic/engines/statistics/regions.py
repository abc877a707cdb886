"""Exact confidence regions for tables of counts, as assumptions that are linear in each confounded component.

A table gives way to a Clopper-Pearson interval for every conditional of its factorisation, and the union
bound shares the risk among them.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from pchlogic.engines.symbolic.sources import Conditional, Step, c_factors
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.elaboration import remembered
from pchlogic.models.theory import Assumption, Data, Holds, Tally, Theory
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import (
    Assignment,
    Compare,
    Formula,
    Outcome,
    Symbol,
    Value,
    assignments,
    conjunction,
    number,
)

_INTERVALS = 100_000  # for one conditional distribution; no program with more rows would be solved
_ONE_PROGRAM = 300  # intervals
_DIGITS = range(4, 13)  # of the intervals' ends: one more than the number of records has, within this range


@dataclass(frozen=True)
class _Rate:
    """Given the number of records that meet its condition, the hits of a conditional are binomial."""

    conditional: Conditional
    hits: int
    trials: int

    def limits(self, risk: Fraction) -> Iterator[Formula]:
        from pchlogic.engines.statistics.binomial import interval  # brings in FLINT

        digits = min(max(len(str(self.trials)) + 1, _DIGITS[0]), _DIGITS[-1])
        lower, upper = interval(self.hits, self.trials, risk, digits)
        if lower > 0:
            yield Compare(">=", self.conditional.term, number(lower))
        if upper < 1:
            yield Compare("<=", self.conditional.term, number(upper))


def plausible(theory: Theory, level: Fraction) -> Theory:
    """The theory with each table of counts giving way to its confidence region."""
    regions = confidence_regions(theory, level)
    return replace(theory, assumptions=tuple(regions.get(a, a) for a in theory.assumptions))


def confidence_regions(theory: Theory, level: Fraction) -> dict[Assumption, Holds]:
    """For each table of counts, an assumption. All are true together with probability at least `level`."""
    return remembered(lambda: _regions(theory, level), theory, level)


def interval_count(theory: Theory) -> int:
    """How many intervals a sample could call for. The risk is shared among them all, whichever one does."""
    steps, joints = _samples(theory)
    count = sum(
        _conditions(theory, data, step) * _cell_count(theory, step) for data in steps for step in steps[data]
    )
    return count + sum(math.prod(map(len, _columns(theory, tally))) for tally in joints)


def is_one_program(theory: Theory) -> bool:
    """Whether the region is one linear program of a modest size, as for an instrument without covariates."""
    steps = (step for each in _samples(theory)[0].values() for step in each)
    return interval_count(theory) <= _ONE_PROGRAM and sum(bool(step.given) for step in steps) <= 1


def _samples(theory: Theory) -> tuple[dict[Data, list[Step]], list[Tally]]:
    """The tables of counts, each with the conditionals of its factorisation, and the counted joints."""
    tallies = [a for a in theory.assumptions if isinstance(a, Tally)]
    stated = [*(a for a in theory.assumptions if isinstance(a, Data)), *(t.table for t in tallies)]
    if any(a.weighted for a in stated):
        # Their sum is no sample size, and an unseen record could have any weight, so no interval is exact.
        raise InputError("`confidence` needs counts or records; weights do not tell how large a sample is")
    # In a table of probabilities, a lone 1 is a probability too.
    if any(not all(sizes) and max(sizes) > 1 for a in stated for sizes in [[s.size or 0 for s in a.strata]]):
        raise InputError(
            "a table has counts in one stratum and probabilities in another; `confidence` needs one kind"
        )
    tables = [a for a in theory.assumptions if isinstance(a, Data) and all(s.size for s in a.strata)]
    joints = [t for t in tallies if all(s.size for s in t.table.strata)]
    if not (tables or joints):
        raise InputError("`confidence` needs a `data` table of counts, and this theory has none")
    diagram = completed(theory).structure
    return {data: [s for f in c_factors(diagram, data.distribution) for s in f] for data in tables}, joints


def _regions(theory: Theory, level: Fraction) -> dict[Assumption, Holds]:
    steps, joints = _samples(theory)
    count = interval_count(theory)
    risk = (1 - level) / max(1, count)
    regions: dict[Assumption, Holds] = {
        tally: Holds(
            conjunction(limit for r in _joint_rates(theory, tally) for limit in r.limits(risk)),
            span=tally.span,
        )
        for tally in joints
    }
    for data in steps:
        rates = (rate for step in steps[data] for rate in _rates(theory, data, step))
        regions[data] = Holds(conjunction(limit for r in rates for limit in r.limits(risk)), span=data.span)
    return regions


def completed(theory: Theory) -> Theory:
    """With an arc between any two variables of one component; the theory itself if that adds no model."""
    diagram = theory.structure
    if diagram is None:
        return theory
    districts = diagram.districts()
    arcs = tuple(pair for district in districts for pair in itertools.combinations(district, 2))
    whole = (group for _, group in diagram.latents if diagram.sort(group) in districts)
    joined = [*diagram.arcs, *(pair for group in whole for pair in itertools.combinations(group, 2))]
    if set(map(frozenset, joined)) == set(map(frozenset, arcs)):
        return theory
    return replace(theory, diagram=Diagram(diagram.nodes, diagram.arrows, arcs))


def _conditions(theory: Theory, data: Data, step: Step) -> int:
    ranging = (name for name, value in data.distribution.do + data.distribution.given if value is None)
    return math.prod(len(theory.domains[name]) for name in (*ranging, *step.given))


def _cell_count(theory: Theory, step: Step) -> int:
    """How many values of a step need an interval; of two, one implies the other's."""
    count = math.prod(len(theory.domains[name]) for name in step.outcomes)
    return count - 1 if count < 3 else count


def _cells(theory: Theory, step: Step) -> list[Assignment]:
    budget.fit(count := _cell_count(theory, step), _INTERVALS, "confidence intervals")
    return list(assignments(step.outcomes, theory.domains))[1 if count < 3 else 0 :]


def _columns(theory: Theory, tally: Tally) -> list[tuple[Value, ...]]:
    """The values of each outcome, condition and symbol that ranges."""
    head = tally.head
    ranging = (*head.columns, *head.given, *free_symbols(head.carrier))
    return [theory.domains[each.variable] for each in ranging if isinstance(each, Outcome | Symbol)]


def _joint_rates(theory: Theory, tally: Tally) -> Iterator[_Rate]:
    """One for each row: a counterfactual joint has no factorisation by components."""
    for stratum, counted in tally.strata:
        for row in itertools.product(*(theory.domains[outcome.variable] for outcome in stratum.outcomes)):
            cell = Conditional(tuple(zip(stratum.outcomes, row, strict=True)), stratum.given, ())
            yield _Rate(cell, int(counted.masses.get(row, 0) * (counted.size or 0)), counted.size or 0)


def _rates(theory: Theory, data: Data, step: Step) -> Iterator[_Rate]:
    cells = _cells(theory, step)
    for stratum in data.strata:
        counts: dict[Assignment, Counter[Assignment]] = {}
        for values, mass in stratum.masses.items():
            at = dict(zip(data.distribution.outcomes, values, strict=True))
            given, cell = (tuple((name, at[name]) for name in part) for part in (step.given, step.outcomes))
            counts.setdefault(given, Counter())[cell] += int(mass * (stratum.size or 0))
        budget.fit(len(data.strata) * len(counts) * len(cells), _INTERVALS, "confidence intervals")
        for (given, hits), cell in itertools.product(counts.items(), cells):
            yield _Rate(Conditional(cell, stratum.given + given, stratum.do), hits[cell], hits.total())
