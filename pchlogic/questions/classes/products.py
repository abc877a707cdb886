"""A large class of DAGs as the product of its chain components, whose edges point independently.

That is a theorem of Andersson, Madigan and Perlman (1997). A member is written out only when it is read.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pchlogic import limits
from pchlogic.documents.writer import diagram_text
from pchlogic.graphs.classes import diagram_with
from pchlogic.graphs.identification.masks import closure, mask_of
from pchlogic.graphs.pags import Edges, orientations
from pchlogic.models.theory import Markovian, Positive
from pchlogic.models.unions import Union
from pchlogic.questions.answers import Line


@dataclass(frozen=True)
class Product(Sequence[Line]):
    """Each factor lists DAGs that differ in one component, which is given as a mask."""

    nodes: tuple[str, ...]
    factors: dict[int, list[Edges]]

    @property
    def examples(self) -> list[Edges]:
        return [dag for dags in self.factors.values() for dag in dags]

    def __len__(self) -> int:
        return math.prod(map(len, self.factors.values()))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(place := range(len(self))[index], range):
            return tuple(map(self.__getitem__, place))
        links = []
        for component, dags in self.factors.items():
            place, choice = divmod(place, len(dags))
            links += [link for link in dags[choice] if component >> link.head & 1]
        return (diagram_text(diagram_with(self.nodes, frozenset(links))),)


def in_components(union: Union) -> Product | None:
    """None unless every member has a model, and they are too many to show but not to list."""
    theory, factors, left = union.theory, dict[int, list[Edges]](), (1 << union.size) - 1
    if not (
        union.dags and theory.like and all(isinstance(a, Markovian | Positive) for a in theory.assumptions)
    ):
        return None
    for each, marks in union.kinds():
        loose = [each.marks.possible_parents(node) & ~into for node, into in enumerate(each.marks.into)]
        alone = mask_of(node for node, near in enumerate(loose) if not near)  # which make one factor
        while left:
            left ^= (component := left & alone or closure(loose, left & -left, -1))
            found = orientations(marks, dags=True, only=component)
            factors[component] = list(itertools.islice(found, limits.CLASS_MEMBERS + 1))
    count = math.prod(map(len, factors.values()))
    return Product(union.nodes, factors) if limits.LISTED < count <= limits.CLASS_MEMBERS else None
