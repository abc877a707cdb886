"""The tables P(V | do(parents)) that a theory's data fix, for the variables that nothing confounds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.inference.elimination import Row, Weights, marginal, whole_weights
from pchlogic.models.theory import Data, Theory
from pchlogic.syntax.tree import Domains

Law: TypeAlias = Mapping[Row, Fraction]  # of one variable, whose values are rows of one entry


class Table(NamedTuple):
    """For some values of the parents, the weight of each value of their child. Each row sums to `total`."""

    rows: Mapping[Row, Weights]
    total: int


def is_table(data: Data, diagram: Diagram) -> bool:
    """Whether it gives the law of one variable under `do` of its parents. Some mechanism has any such law."""
    head = data.distribution
    if len(head.outcomes) != 1 or head.given:
        return False
    return {name for name, _ in head.do} == set(diagram.parents[head.outcomes[0]])


def is_positive(data: Data, domains: Domains) -> bool:
    """Whether it has all the strata that its head calls for, and no zero in them."""
    head = data.distribution
    strata = math.prod(len(domains[name]) for name, value in head.given + head.do if value is None)
    rows = math.prod(len(domains[name]) for name in head.outcomes)
    return len(data.strata) == strata and all(len(stratum.masses) == rows for stratum in data.strata)


def cells(theory: Theory) -> int:
    """How many probabilities its data state."""
    tables = (each for each in theory.assumptions if isinstance(each, Data))
    return sum(len(stratum.masses) for data in tables for stratum in data.strata)


class Tables:
    """Each is worked out when it is first asked for. Where data disagree, the first of them counts."""

    def __init__(self, theory: Theory, diagram: Diagram) -> None:
        self.theory, self.diagram = theory, diagram
        self.sources: dict[str, list[Data]] = {}
        self._tables: dict[str, Table] = {}
        self._weights: dict[int, Mapping[Row, int]] = {}  # of each stratum, since whole numbers add faster
        for data in (each for each in theory.assumptions if isinstance(each, Data)):
            for variable in data.distribution.outcomes:
                self.sources.setdefault(variable, []).append(data)

    def __getitem__(self, variable: str) -> Table:
        """It has no row if the variable is confounded."""
        if variable not in self._tables:
            laws: dict[Row, Law] = {}
            for data in () if self.diagram.siblings[variable] else self.sources.get(variable, ()):
                laws = dict(self._rows(variable, data)) | laws
            laws = self._defaults(variable) | laws
            weighed = {
                key: whole_weights(law) for key, law in {id(law): law for law in laws.values()}.items()
            }
            total = math.lcm(*{own for _, own in weighed.values()})
            budget.tick(len(laws) + sum(len(weights) for weights, _ in weighed.values()))
            scaled = {
                key: {value: weight * factor for value, weight in weights.items()}
                for key, (weights, own) in weighed.items()
                for factor in [total // own]
            }
            self._tables[variable] = Table({row: scaled[id(law)] for row, law in laws.items()}, total)
        return self._tables[variable]

    def _defaults(self, variable: str) -> dict[Row, Law]:
        return {}

    def _rows(self, variable: str, data: Data) -> Iterator[tuple[Row, Law]]:
        """A variable's own noise is independent of all that does not descend from it."""
        head, parents = data.distribution, self.diagram.parents[variable]
        seen = [name for name, _ in head.given]
        if variable in dict(head.do) or not set(parents) <= set(head.variables):
            return
        if seen and variable in self.diagram.ancestors(seen):
            return
        varying = [parent for parent in parents if parent in head.outcomes]
        places = [head.outcomes.index(name) for name in (*varying, variable)]
        for stratum in data.strata:
            fixed = dict(stratum.given + stratum.do)
            if len(head.outcomes) == 1:
                yield tuple(map(fixed.__getitem__, parents)), stratum.masses
                continue
            budget.tick(2 * len(stratum.masses))
            groups: dict[Row, dict[Row, int]] = {}
            if id(stratum) not in self._weights:
                self._weights[id(stratum)] = whole_weights(stratum.masses)[0]
            for row, mass in marginal(self._weights[id(stratum)], places).items():
                groups.setdefault(row[:-1], {})[row[-1:]] = mass
            for row, masses in groups.items():
                values, whole = dict(zip(varying, row, strict=True)) | fixed, sum(masses.values())
                law = {v: Fraction(mass, whole) for v, mass in masses.items()}
                yield tuple(map(values.__getitem__, parents)), law


class Candidate(Tables):
    """One network that may fit the data: it has no confounding, and is uniform where they give no row."""

    def __init__(self, theory: Theory, diagram: Diagram) -> None:
        super().__init__(theory, diagram)
        self.diagram = Diagram(
            diagram.nodes, tuple(arrow for arrow in diagram.arrows if arrow[1] in self.sources)
        )

    def positive(self, variable: str) -> bool:
        return all(len(row) == len(self.theory.domains[variable]) for row in self[variable].rows.values())

    def _defaults(self, variable: str) -> dict[Row, Law]:
        domains = self.theory.domains
        settings = [domains[parent] for parent in self.diagram.parents[variable]]
        budget.fit(math.prod(map(len, settings)), limits.EXPANSION, "rows in one table")
        uniform = dict.fromkeys(zip(domains[variable]), Fraction(1, len(domains[variable])))
        return dict.fromkeys(itertools.product(*settings), uniform)
