"""A theory: the set of recursive models that fit a structure and some assumptions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from pchlogic.errors import Span
from pchlogic.graphs.distribution import Distribution, Source, plain_views, simplified
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.scm import Model, Parameter
from pchlogic.syntax import ground
from pchlogic.syntax.tree import Assignment, Domains, Formula, Joint, Value

if TYPE_CHECKING:
    from pchlogic.graphs.patterns import Pattern


@dataclass(frozen=True, eq=False)
class Stratum:
    """The law of the outcomes under one intervention and one condition, which has positive probability."""

    do: Assignment
    given: Assignment
    masses: Mapping[tuple[Value, ...], Fraction]  # positive, with sum 1; a missing row is 0
    size: int | None = None  # the number of records, where the table held counts


@dataclass(frozen=True, eq=False)
class Statement:
    span: Span | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Holds(Statement):
    """`assume FORMULA`, for all values of its free symbols."""

    formula: Formula


@dataclass(frozen=True, eq=False)
class Data(Statement):
    distribution: Distribution
    strata: tuple[Stratum, ...]
    weighted: bool = False  # from weights, which are neither exact probabilities nor a sample of known size


@dataclass(frozen=True, eq=False)
class Tally(Holds):
    """`data` on a counterfactual joint or on a part of a table. The formula says all that it does."""

    head: Joint
    table: Data  # with a label for each column, in the order in which the head is printed
    strata: tuple[tuple[ground.Stratum, Stratum], ...]  # each that the table has, with its numbers
    whole: bool  # whether those are all


@dataclass(frozen=True, eq=False)
class Positive(Statement):
    """Every assignment to all the variables has positive probability."""


@dataclass(frozen=True, eq=False)
class Markovian(Statement):
    """No confounding, whatever the graph."""


@dataclass(frozen=True, eq=False)
class Agrees(Statement):
    """The same theory as `model` on a layer, over that model's variables."""

    model: Model
    layer: int


@dataclass(frozen=True, eq=False)
class Order(Statement):
    """Some causal order of the whole model lists these variables in this order."""

    variables: tuple[str, ...]


Assumption: TypeAlias = Holds | Data | Positive | Markovian | Agrees | Order


def _head(said: Assumption) -> Source | None:
    if isinstance(said, Tally):
        return simplified(said.head)
    return said.distribution if isinstance(said, Data) else None


@dataclass(frozen=True, eq=False)
class Theory:
    domains: Domains
    diagram: Diagram | None = None  # its nodes are exactly the variables
    assumptions: tuple[Assumption, ...] = ()
    single_world: bool = False  # `semantics ffrcistg`
    parameters: tuple[Parameter, ...] = ()
    diagram_spans: tuple[Span, ...] = field(default=(), repr=False)  # the `graph` and `latent` statements
    notes: tuple[str, ...] = ()  # what every answer must mention, such as rescaled rows
    selected: tuple[str, ...] = ()  # the data come from the units at which these are 1; no model is ruled out
    adjusted: tuple[str, ...] = ()  # every adjustment set holds these
    # Where a question speaks of several models: each by its name, with its theory or as it is written. The
    # domains are then those of all, the assumptions are about the tuple, and the parameters are constants.
    members: Mapping[str, Theory | Model] = field(default_factory=dict)
    like: Pattern | None = None  # a class of diagrams, in the place of `diagram`
    faithful: bool = False  # `assume faithful`

    @property
    def is_union(self) -> bool:
        """Whether it stands for one theory for each of some diagrams, which `models/unions.py` gives."""
        return self.like is not None or self.faithful or any(t.is_union for t in self.declared.values())

    @property
    def declared(self) -> dict[str, Theory]:
        """The members that range over a theory. They come first."""
        return {name: each for name, each in self.members.items() if isinstance(each, Theory)}

    def says(self, kind: type[Assumption]) -> bool:
        return any(isinstance(assumption, kind) for assumption in self.assumptions)

    def assuming(self, *more: Assumption) -> Theory:
        return replace(self, assumptions=(*self.assumptions, *more))

    @property
    def formulas(self) -> list[Formula]:
        """Those that are assumed to hold."""
        return [each.formula for each in self.assumptions if isinstance(each, Holds)]

    def given(self, sources: Sequence[Source]) -> Theory:
        """Without the tables that these distributions determine, whose numbers give way to formulas."""
        views = [view for source in sources for view in plain_views(source)]

        def determined(said: Assumption) -> bool:
            head = _head(said)
            return head in sources or (
                isinstance(head, Distribution) and any(v.determines(head) for v in views)
            )

        return replace(self, assumptions=tuple(each for each in self.assumptions if not determined(each)))

    def confounded(self, apart: Collection[str] = ()) -> Theory:
        """With an arc between any two variables but those `apart`. It has more models.

        With none apart, each probability is linear in one law of responses.
        """
        if (diagram := self.structure) is None:
            return self
        pairs = itertools.combinations(diagram.nodes, 2)
        arcs = ((a, b) for a, b in pairs if b in diagram.siblings[a] or not (a in apart or b in apart))
        return replace(
            self,
            diagram=Diagram(diagram.nodes, diagram.arrows, tuple(arcs)),
            assumptions=tuple(each for each in self.assumptions if not isinstance(each, Markovian)),
        )

    def whole_tables(self) -> list[Source]:
        """The distributions whose every stratum the data give."""

        def whole(said: Assumption) -> bool:
            if not isinstance(said, Data):
                return isinstance(said, Tally) and said.whole
            ranging = (name for name, at in said.distribution.given + said.distribution.do if at is None)
            return len(said.strata) == math.prod(len(self.domains[name]) for name in ranging)

        return [head for said in self.assumptions if whole(said) and (head := _head(said))]

    @cached_property
    def structure(self) -> Diagram | None:
        """The diagram, less the confounding that `assume markovian` rules out."""
        if self.diagram is not None and self.says(Markovian):
            return Diagram(self.diagram.nodes, self.diagram.arrows)
        return self.diagram
