"""Theories: sets of recursive models that fit a structure and some assumptions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from . import budget
from .core import Assignment, Comparison, Domains, Formula, Outcome, Parameter, Rational, Row, Value, do
from .diagram import Diagram
from .rejection import require
from .scm import Scm, require_domains

MOST_STRATA = 1 << 20

Strata: TypeAlias = tuple[tuple[str, Value | None], ...]  # a variable with None ranges over its domain


@dataclass(frozen=True)
class Range:
    """The interval of a real parameter. An end that is None is infinite."""

    name: str
    lower: Rational | None = None
    upper: Rational | None = None
    closed: tuple[bool, bool] = (False, False)

    def limits(self, model: int | None = 0) -> Iterator[Formula]:
        if self.lower is not None:
            yield Comparison(">=" if self.closed[0] else ">", Parameter(self.name, model), self.lower)
        if self.upper is not None:
            yield Comparison("<=" if self.closed[1] else "<", Parameter(self.name, model), self.upper)


@dataclass(frozen=True)
class Distribution:
    """A distribution by its name, such as P(X, Y | Z, S=1, do(W)), without its numbers."""

    outcomes: tuple[str, ...]
    given: Strata = ()
    do: Strata = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.outcomes, *(name for name, _ in self.given + self.do))

    def strata(self, domains: Domains) -> Iterator[tuple[Assignment, Assignment]]:
        """Each intervention with each condition."""
        size = math.prod(len(domains[v]) for v, at in (*self.do, *self.given) if at is None)
        budget.fit(size, MOST_STRATA, "strata of one distribution")
        do, given = (
            itertools.product(*([(v, x) for x in (domains[v] if at is None else [at])] for v, at in part))
            for part in (self.do, self.given)
        )
        return itertools.product(do, given)

    def joints(self, domains: Domains) -> Iterator[Joint]:
        """One for each stratum."""
        for setting, given in self.strata(domains):
            world = do(setting)
            tests = tuple((Outcome(variable, world), value) for variable, value in given)
            yield Joint(tuple(Outcome(variable, world) for variable in self.outcomes), (), tests)


@dataclass(frozen=True)
class Joint:
    """The probability of each row of any outcomes together with `part`, given `given`. Any may be zero."""

    outcomes: tuple[Outcome, ...]
    part: tuple[tuple[Outcome, Value], ...] = ()
    given: tuple[tuple[Outcome, Value], ...] = ()


Source: TypeAlias = Distribution | Joint


@dataclass(frozen=True)
class Holds:
    """The formula is defined and true."""

    formula: Formula


@dataclass(frozen=True)
class Stratum:
    """Under the intervention, the condition has positive probability, and given it these masses hold."""

    do: Assignment
    given: Assignment
    masses: Mapping[Row, Rational]  # a missing row has mass 0


@dataclass(frozen=True)
class Data:
    outcomes: tuple[str, ...]
    strata: tuple[Stratum, ...]


@dataclass(frozen=True)
class Positive:
    """Every assignment to all the variables has positive probability."""


@dataclass(frozen=True)
class Markovian:
    """The variables' responses are independent of each other."""


@dataclass(frozen=True)
class Agrees:
    """Each probability of the layer that reads and sets only these variables is as in that model."""

    model: Scm
    layer: int
    variables: tuple[str, ...]

    def __post_init__(self) -> None:
        require(self.layer in (1, 2, 3), "there is no such layer")
        require(len(set(self.variables)) == len(self.variables), "a variable is listed twice")


@dataclass(frozen=True)
class Order:
    """One causal order of the model, the same for all such assumptions, lists these variables so."""

    variables: tuple[str, ...]


Assumption: TypeAlias = Holds | Data | Positive | Markovian | Agrees | Order


@dataclass(frozen=True)
class Theory:
    """With `single_world`, independences hold only among the responses to one assignment (an FFRCISTG).

    Only the diagram of a product may have cycles. No model has one.
    """

    domains: Domains
    diagram: Diagram | None = None
    assumptions: tuple[Assumption, ...] = ()
    single_world: bool = False
    parameters: tuple[Range, ...] = ()

    def __post_init__(self) -> None:
        require_domains(self.domains)
        if (diagram := self.diagram) is not None:
            require(sorted(diagram.nodes) == sorted(self.domains), "a node is no variable")
            joined = (*diagram.arrows, *diagram.arcs, *(children for _, children in diagram.latents))
            require(all(v in self.domains for group in joined for v in group), "a node is no variable")
        for each in (each for each in self.assumptions if isinstance(each, Agrees)):
            same = (set(each.model.domains[v]) == set(self.domains[v]) for v in each.variables)
            require(all(same), "domains differ")

    def says(self, kind: type[Assumption]) -> bool:
        return any(isinstance(assumption, kind) for assumption in self.assumptions)

    def assuming(self, *more: Assumption) -> Theory:
        return replace(self, assumptions=(*self.assumptions, *more))

    @property
    def precedences(self) -> list[tuple[str, str]]:
        orders = (each.variables for each in self.assumptions if isinstance(each, Order))
        return [pair for order in orders for pair in itertools.pairwise(order)]
