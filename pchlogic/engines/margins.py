"""What a theory's data say about a term without any search: values where they fix it, and else an interval.

A probability is read from the data, worked out from the tables of `networks/`, or found by its estimand. One
that joins several worlds lies within Fréchet's (1935) inequalities on those of each world. Interval
arithmetic does the rest.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import TypeVar

from pchlogic.engines.networks import couplings, twins
from pchlogic.engines.networks.couplings import Ends
from pchlogic.engines.networks.tables import Candidate, Tables, is_positive, is_table
from pchlogic.engines.prover.enclosure import Enclosure, enclosure
from pchlogic.engines.registry import ENGINES, NotApplicable, working
from pchlogic.errors import InputError
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Division, Formula, Mean, Operation, Outcome, Quantity, Term, Value
from pchlogic.kernel.quantities import RELATIONS, demands, inputs, is_event, numeric, summands, value_of
from pchlogic.kernel.reals import closed
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.valuation import NUMBERS
from pchlogic.models.elaboration import core_formula, core_term, remembered
from pchlogic.models.quotation import quoted
from pchlogic.models.theory import Assumption, Data, Holds, Markovian, Positive, Stratum, Theory
from pchlogic.syntax.ground import closure, ground_anywhere

T = TypeVar("T")


@dataclass(frozen=True)
class Range:
    """A float is an infinity. If `sharp`, and the theory is `evident`, some of its models reach each end."""

    low: Fraction | float
    high: Fraction | float
    sharp: bool


def margins_of(theory: Theory) -> Margins:
    return remembered(lambda: Margins(theory), theory, Margins)


class Margins:
    """Each method gives what it has when the time runs out, and is sound for every model of the theory."""

    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.data = [each for each in theory.assumptions if isinstance(each, Data)]
        self.tables = None if theory.structure is None else Tables(theory, theory.structure)
        self._means: dict[Mean, Ends | None] = {}
        self._values: dict[Term, Fraction | None] = {}

    def range(self, term: Term) -> Range:
        """Over the models in which the term is defined."""
        if (value := self._exactly(term)) is not None:
            return Range(value, value, True)
        low, high = enclosure(term, self.theory.domains, self._known)
        return Range(low, high, low == high or self._affine(term))

    def truth(self, formula: Formula) -> bool | None:
        """Its truth value, if that is seen to be the same wherever it is defined."""
        match formula:
            case core.Comparison(relation, left, right):
                gap = self.range(core.difference(left, right))
                probes = [gap.low, gap.high, *([0] if gap.low < 0 < gap.high else [])]
                found = {RELATIONS[relation](probe, 0) for probe in probes}
                return found.pop() if len(found) == 1 else None
            case core.Not(inner):
                return None if (truth := self.truth(inner)) is None else not truth
            case core.Iff(one, other):
                first, second = self.truth(one), self.truth(other)
                return None if first is None or second is None else first == second
        decisive, truths = isinstance(formula, core.Some), set(map(self.truth, formula.parts))
        return decisive if decisive in truths else None if None in truths else not decisive

    @cached_property
    def evident(self) -> bool:
        """Whether the theory has a Bayesian network for a model, however its responses are coupled."""
        if self.tables is None or self.theory.parameters:
            return False
        network = Candidate(self.theory, self.tables.diagram)
        return bool(_tried(lambda: all(self._follows(network, each) for each in self.theory.assumptions)))

    def _follows(self, network: Candidate, assumption: Assumption) -> bool:
        match assumption:
            case Data(head, strata):
                if is_table(assumption, network.diagram) and len(network.sources[head.outcomes[0]]) == 1:
                    return True
                return all(_reproduced(network, head.outcomes, stratum) for stratum in strata)
            case Holds(formula):
                stated = core_formula(closure(formula, self.theory.domains))
                return bool(self.truth(core.defined(stated)))
            case Positive():
                return all(map(network.positive, self.theory.domains))
        return isinstance(assumption, Markovian)

    def _exactly(self, term: Term) -> Fraction | None:
        """The value, if the data fix each mean in it."""

        def value(node: Term | Formula) -> Term | None:
            if isinstance(node, Mean) and (ends := self._mean(node)) and ends.low == ends.high:
                return ends.low
            return None

        numbers = core.replaced(term, value)
        if any(isinstance(node, Mean | core.Parameter | core.Root) for node in core.walk(numbers)):
            return None
        return _tried(lambda: _rational(numbers))

    def _known(self, node: Term | Quantity) -> Enclosure | None:
        if isinstance(node, Mean) and (ends := self._mean(node)):
            return ends.low, ends.high
        if isinstance(node, Division) and (value := self._identified(node)) is not None:
            return value, value
        return None

    def _affine(self, term: Term) -> bool:
        """Whether it is one mean with sharp ends, shifted and scaled by what the data fix."""
        if isinstance(term, Mean):
            return bool((ends := self._mean(term)) and ends.sharp)
        if not isinstance(term, core.Sum | core.Product | Division):
            return False
        parts = [term.above, term.below] if isinstance(term, Division) else term.parts
        loose = [place for place, part in enumerate(parts) if self._exactly(part) is None]
        return (
            len(loose) == 1
            and self._affine(parts[loose[0]])
            and not (isinstance(term, Division) and loose[0])
        )

    def _mean(self, mean: Mean) -> Ends | None:
        if mean not in self._means:
            parts = [self._product(each) for each in _tried(lambda: list(summands(mean.quantity))) or ()] or [
                None
            ]
            found = [part for part in parts if part is not None]
            loose = [part for part in found if part.low < part.high]
            low, high = Fraction(sum(part.low for part in found)), Fraction(sum(part.high for part in found))
            sharp = len(loose) < 2 and all(part.sharp for part in loose)
            self._means[mean] = Ends(low, high, sharp) if len(found) == len(parts) else None
        return self._means[mean]

    def _product(self, factors: Sequence[Quantity]) -> Ends | None:
        """Fréchet's inequalities are worked out before what is tighter, in case the time runs out."""
        tables, whole = self.tables, Operation("*", tuple(factors))
        if tables and (exact := _tried(partial(couplings.mean, tables, factors, 1), math.inf)):
            return exact
        if (value := self._identified(Mean(factors[0] if len(factors) == 1 else whole))) is not None:
            return Ends(value, value, True)
        numbers = [factor for factor in factors if isinstance(factor, core.Rational)]
        events = [factor for factor in factors if is_event(factor)]
        groups = by_world(events) if len(numbers) + len(events) == len(factors) else []
        start = budget.spent()
        loose = self._frechet(groups) if len(groups) > 1 else None
        # Where the margins take long eliminations, so does all that improves on them.
        steps = ENGINES["margins"].steps + 2 * (budget.spent() - start)
        if tables and (coupled := _tried(partial(couplings.mean, tables, factors, 2), steps)):
            return coupled
        if loose is None:
            return None
        within = (tables and _tried(partial(couplings.stratified, tables, groups), steps)) or loose
        ends = [math.prod(numbers) * end for end in (within.low, within.high)]
        return Ends(min(ends), max(ends), False)

    def _frechet(self, events: Sequence[Quantity]) -> Ends:
        margins = [self._mean(Mean(event)) or Ends(Fraction(0), Fraction(1), False) for event in events]
        low = max(Fraction(0), 1 - sum((1 - each.low for each in margins), Fraction(0)))
        return Ends(low, min(each.high for each in margins), False)

    def _identified(self, term: Term) -> Fraction | None:
        if term not in self._values:
            value = _tried(partial(self._on_data, term))
            self._values[term] = _tried(partial(self._by_estimand, term)) if value is None else value
        return self._values[term]

    def _by_estimand(self, term: Term) -> Fraction:
        """An estimand presupposes positive sources, so only whole tables without a zero count."""
        domains = self.theory.domains
        sources = [data.distribution for data in self.data if is_positive(data, domains)]
        if self.tables is None or not sources:
            raise NotApplicable
        from pchlogic.engines.identification.problem import Problem
        from pchlogic.graphs.identification.factorisation import NoEstimand

        problem = Problem.of(self.theory, quoted(term), sources)
        try:
            estimand = problem.estimand(problem.term)
        except NoEstimand:
            raise NotApplicable from None
        return self._on_data(core_term(ground_anywhere(estimand, domains)))

    def _on_data(self, term: Term) -> Fraction:
        """The value of a term in which each mean, or conditional mean, can be read from one stratum."""

        def value(node: Term | Formula) -> Term | None:
            match node:
                case Division(Mean(above), Mean(below)):
                    for rows in self._strata(above, below):
                        if whole := _weighed(below, rows):
                            return _weighed(above, rows) / whole
                case Mean(quantity):
                    for rows in self._strata(quantity, None):
                        return _weighed(quantity, rows)
                    raise NotApplicable
            return None

        return _rational(core.replaced(term, value))

    def _strata(
        self, above: Quantity, below: Quantity | None
    ) -> Iterator[list[tuple[dict[str, Value], Fraction]]]:
        """The rows of each stratum that holds all that the quantities read, and outside which both are 0."""
        quantities = [above] if below is None else [above, below]
        leaves = [leaf for quantity in quantities for leaf in inputs(quantity) if isinstance(leaf, Outcome)]
        if len(worlds := {leaf.world for leaf in leaves}) != 1:
            return
        tests = [{(o.variable, value) for o, value in demands(*next(summands(q)))[0]} for q in quantities]
        met = set.intersection(*tests) if below is not None and all(map(_one_summand, quantities)) else set()
        settings = set(worlds.pop().settings)
        for data in self.data:
            if {leaf.variable for leaf in leaves} <= set(data.distribution.variables):
                budget.tick(len(data.strata))
                for each in (s for s in data.strata if set(s.do) == settings and met.issuperset(s.given)):
                    fixed, names = dict(each.do + each.given), data.distribution.outcomes
                    yield [(dict(zip(names, row, strict=True)) | fixed, m) for row, m in each.masses.items()]


def _reproduced(network: Candidate, outcomes: Sequence[str], stratum: Stratum) -> bool:
    world = core.do(stratum.do)
    given = [(Outcome(name, world), value) for name, value in stratum.given]
    return twins.law(network, [Outcome(name, world) for name in outcomes], given) == stratum.masses


def _one_summand(quantity: Quantity) -> bool:
    return len(list(itertools.islice(summands(quantity), 2))) == 1


def _weighed(quantity: Quantity, rows: Sequence[tuple[dict[str, Value], Fraction]]) -> Fraction:
    budget.tick(4 * len(rows))
    total = Fraction(0)
    for row, mass in rows:
        if value := numeric(value_of(quantity, lambda leaf: row[leaf.variable])):  # noqa: B023
            total += value * mass
    return total


def _rational(term: Term) -> Fraction:
    if not closed(term) or not isinstance(value := NUMBERS.value(term), core.Rational):
        raise NotApplicable
    return Fraction(value)


def by_world(events: Sequence[Quantity]) -> list[Quantity]:
    """A conjunction, as one event for each set of worlds that its conjuncts read."""
    tests, others = demands(*events)
    groups: dict[frozenset[core.Intervention], list[Quantity]] = {}
    for conjunct in (*(Operation("=", test) for test in tests), *others):
        worlds = frozenset(leaf.world for leaf in inputs(conjunct) if isinstance(leaf, Outcome))
        groups.setdefault(worlds, []).append(conjunct)
    return [Operation("and", tuple(group)) for group in groups.values()]


def _tried(work: Callable[[], T], steps: float = ENGINES["margins"].steps) -> T | None:
    with suppress(budget.GaveUp, Rejected, InputError), working("margins"), budget.within(steps=steps):
        return work()
    return None
