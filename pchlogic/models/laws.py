"""The exact joint laws that a theory's data give, and the independences that hold in them.

There are n^2 2^n independences of two variables to ask about. Nearly all that fail do so at any one row of
the table, and the masses that agree with a row on each set of variables take one pass of n 2^n additions
(Yates's algorithm). Only what passes at the rows tried so far is tested on the whole table.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from pchlogic import limits
from pchlogic.graphs.identification.masks import Graph, members
from pchlogic.graphs.independences import Screening, basis
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.inference.elimination import Row, Weights, marginal, picker, whole_weights
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Data, Stratum, Theory
from pchlogic.models.valuation import joint
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.tree import Assignment, Domains, Outcome, Value, settings


class Law:
    """Of some variables, under an intervention on others. A missing row has mass 0."""

    def __init__(self, names: Sequence[str], masses: Mapping[Row, Fraction | int], do: Assignment = ()):
        self.names, self.do = tuple(names), tuple(sorted(do))
        self.weights, _ = whole_weights(masses)
        self._dependences: dict[Screening, Row | None] = {}
        self._blankets: dict[tuple[str, frozenset[str]], frozenset[str]] = {}

    def margin(self, names: Sequence[str]) -> Weights:
        budget.tick(len(self.weights))
        return marginal(self.weights, [self.names.index(name) for name in names])

    def masses(self, names: Sequence[str], given: Assignment = ()) -> dict[Row, Fraction]:
        """Empty if the condition is impossible."""
        seen, values = [name for name, _ in given], tuple(value for _, value in given)
        rows = self.margin([*seen, *names]).items()
        part = {row[len(seen) :]: weight for row, weight in rows if row[: len(seen)] == values}
        total = sum(part.values())
        return {row: Fraction(weight, total) for row, weight in part.items()}

    def is_positive(self, domains: Domains) -> bool:
        return len(self.weights) == math.prod(len(domains[name]) for name in self.names)

    def shows(self, statement: Screening) -> bool:
        return self._dependence(statement) is None

    def breaks(self, diagram: Diagram) -> Screening | None:
        """A separation of the diagram, under the intervention, that is no independence."""
        own = diagram.mutilated(into=dict(self.do)) if self.do else diagram
        if len(self.names) < len(diagram.nodes):
            own = own.induced(node for node in own.nodes if node not in dict(self.do)).projection(self.names)
        return next((each for each in basis(own) if not self.shows(each)), None)

    def blanket(self, name: str, among: frozenset[str]) -> frozenset[str]:
        """A part of `among`, with none to spare, that screens the variable off from the rest."""
        if (name, among) not in self._blankets:
            kept = listed = [other for other in self.names if other in among]
            for other in listed:
                fewer = [each for each in kept if each != other]
                if self.shows(Screening(name, tuple(e for e in listed if e not in fewer), tuple(fewer))):
                    kept = fewer
            self._blankets[name, among] = frozenset(kept)
        return self._blankets[name, among]

    def fixed(self, name: str, value: Value, given: Sequence[str]) -> Law | None:
        """Divided by P(value | given), where the variable has the value. None if that may be 0."""
        both, below = self.margin([*given, name]), self.margin(given)
        if any((*row, value) not in both for row in below):
            return None
        ratios, _ = whole_weights({row: Fraction(below[row], both[*row, value]) for row in below})
        place, rest = self.names.index(name), [other for other in self.names if other != name]
        key, kept = self._picker(given), self._picker(rest)
        rows = {kept(row): w * ratios[key(row)] for row, w in self.weights.items() if row[place] == value}
        return Law(rest, rows, (*self.do, (name, value)))

    def separator(self, first: str, second: str) -> tuple[str, ...] | None:
        """A smallest set given which two variables are independent."""
        pair = self.names.index(first), self.names.index(second)
        found = filter(None, (self._screening(*pair, given) for given in self._suspects(*pair)))
        return next((each.given for each in found), None)

    def unfaithful(self, diagram: Diagram) -> Screening | None:
        """An independence that is no separation of the diagram."""
        names = dict.fromkeys([*self.names, *diagram.nodes])
        graph = Graph.of(diagram, {name: n for n, name in enumerate(names)})
        for a, b in itertools.combinations(range(len(self.names)), 2):
            for given in self._suspects(a, b):
                budget.tick(10)
                if not graph.separated(1 << a, 1 << b, given) and (found := self._screening(a, b, given)):
                    return found
        return None

    def _suspects(self, first: int, second: int) -> Iterator[int]:
        """Each set given which two variables may be independent, as a mask of places; small sets first."""
        a, b, corners = 1 << first, 1 << second, self._corners
        budget.tick(len(self._sets) // 4)
        for given in self._sets:
            if not given & (a | b):
                for sums in corners:
                    if sums[given | a | b] * sums[given] != sums[given | a] * sums[given | b]:
                        break
                else:
                    yield given

    def _screening(self, first: int, second: int, given: int) -> Screening | None:
        """The independence of a suspect, if it holds. Else the row at which it fails is tried from now on."""
        names = self.names
        statement = Screening(names[first], (names[second],), tuple(names[n] for n in members(given)))
        known = statement in self._dependences
        if (row := self._dependence(statement)) is None:
            return statement
        if not known:
            self._corners.append(self._sums(row))
        return None

    @cached_property
    def _sets(self) -> list[int]:
        budget.fit(len(self.names), limits.FAITHFUL_VARIABLES, "variables in a test of faithfulness")
        return sorted(range(1 << len(self.names)), key=int.bit_count)

    @cached_property
    def _corners(self) -> list[list[int]]:
        return [self._sums(max(self.weights, key=self.weights.__getitem__))]

    def _sums(self, corner: Row) -> list[int]:
        """For each set of variables, the weight of the rows that agree with the corner on it."""
        sums, bits = [0] * len(self._sets), [1 << n for n in range(len(self.names))]
        budget.tick((len(sums) + 2 * len(self.weights)) * len(bits) // 10)
        for row, weight in self.weights.items():
            sums[sum(bit for bit, x, y in zip(bits, row, corner, strict=True) if x == y)] += weight
        for bit in bits:
            sums = [own if mask & bit else own + sums[mask | bit] for mask, own in enumerate(sums)]
        return sums

    def _dependence(self, statement: Screening) -> Row | None:
        """A row at which it fails. If it holds at each row with mass, no mass is left for the others."""
        if statement not in self._dependences:
            names = (statement.node, *statement.given, *statement.others)
            whole, end = self.margin(names), 1 + len(statement.given)
            budget.tick(4 * len(whole))
            left, right = marginal(whole, range(end)), marginal(whole, range(1, len(names)))
            given = marginal(left, range(1, end))
            wrong = (
                row for row, w in whole.items() if w * given[row[1:end]] != left[row[:end]] * right[row[1:]]
            )
            cell, pick = next(wrong, None), self._picker(names)
            self._dependences[statement] = cell and next(row for row in self.weights if pick(row) == cell)
        return self._dependences[statement]

    def _picker(self, names: Sequence[str]) -> Callable[[Row], Row]:
        return picker([self.names.index(name) for name in names])


def law_of(model: Model, do: Assignment = ()) -> Law | None:
    """None unless it is discrete, and its masses are rational."""
    if real_variables(model.domains):
        return None
    names = [name for name in model.domains if name not in dict(do)]
    masses = joint(model, [Outcome(name, settings(do)) for name in names])
    return Law(names, masses, do) if all(isinstance(mass, Fraction) for mass in masses.values()) else None


class Table(NamedTuple):
    """One stratum of numbers, with the statement that gives it."""

    said: Data | Agrees
    outcomes: tuple[str, ...]
    stratum: Stratum


def tables_of(theory: Theory) -> Iterator[Table]:
    """Of a model with which it agrees on L2, only the experiments on one variable are taken."""
    for said in theory.assumptions:
        if isinstance(said, Data):
            yield from (Table(said, said.distribution.outcomes, stratum) for stratum in said.strata)
        elif isinstance(said, Agrees) and not said.model.parameters:
            single = (((name, x),) for name, values in said.model.domains.items() for x in values)
            for law in filter(
                None, (law_of(said.model, do) for do in [(), *(single if said.layer > 1 else ())])
            ):
                yield Table(said, law.names, Stratum(law.do, (), law.masses(law.names)))


def laws_of(tables: Iterable[Table]) -> list[Law]:
    """Those without a condition, and what the chain rule makes of the others."""
    laws, waiting = list[Law](), dict[tuple[Data | Agrees, Assignment], list[Table]]()
    for table in tables:
        if table.stratum.given:
            waiting.setdefault((table.said, tuple(sorted(table.stratum.do))), []).append(table)
        else:
            laws.append(Law(table.outcomes, table.stratum.masses, table.stratum.do))
    for law in laws:  # which grows
        for key in [key for key in waiting if key[1] == law.do]:
            if longer := _chained(law, waiting[key]):
                laws.append(longer)
                del waiting[key]
    return laws


def _chained(law: Law, tables: Sequence[Table]) -> Law | None:
    """P(a) P(b | a), if the law gives the first factor and the tables all that is needed of the second."""
    given = [name for name, _ in tables[0].stratum.given]
    if not set(given) <= set(law.names):
        return None
    rows = {tuple(value for _, value in each.stratum.given): each.stratum.masses for each in tables}
    weights = law.margin(given)
    if not weights.keys() <= rows.keys():
        return None
    masses = {(*key, *row): w * mass for key, w in weights.items() for row, mass in rows[key].items()}
    return Law([*given, *tables[0].outcomes], masses, law.do)
