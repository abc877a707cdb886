"""A question about several models as a question about one.

Any models of some theories, drawn independently, form one model of their *product*, which has all their
variables and parameters under qualified names. A written model needs no variables there: each of its
probabilities is a known function of the constants. So what no model of the product meets, no tuple does.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, assert_never

from .claims import Scope
from .core import Comparison, Every, Formula, Mean, Node, Parameter, Term, chance, replaced
from .diagram import Diagram
from .layers import rows
from .quantities import renamed
from .rejection import require
from .scm import Scm
from .theory import Agrees, Assumption, Data, Holds, Markovian, Order, Positive, Stratum, Theory

T = TypeVar("T")


@dataclass(frozen=True)
class Obligation:
    """To show that the goal is defined and true in no model of the theory."""

    theory: Theory
    goal: Formula


def obligation(scope: Scope, goal: Formula) -> Obligation:
    """That the goal is defined and true nowhere in the scope."""
    theories = scope.theories
    if len(scope.models) == len(theories) == 1 and not (scope.constants or scope.assumptions):
        return Obligation(theories[0], goal)
    copies = [_Copy(scope, n) for n in theories]
    # Independence between the models, and within one of them, can only be stated by a diagram.
    drawn = len(copies) > 1 and any(each.diagram or each.says(Markovian) for each in theories.values())
    diagrams = [copy.diagram() for copy in copies if drawn or copy.theory.diagram]
    whole = Diagram(
        *(sum((getattr(d, part) for d in diagrams), ()) for part in ("nodes", "arrows", "arcs", "latents"))
    )
    graphical = len(diagrams) == len(copies)
    # What speaks of all variables at once holds of the product if it holds of each model.
    common = [
        kind
        for kind in (Markovian, Positive)[: 1 + graphical]
        if all(t.says(kind) for t in theories.values())
    ]
    constants = [replace(each, name=qualified(scope, None, each.name)) for each in scope.constants]
    theory = Theory(
        {copy.name(v): domain for copy in copies for v, domain in copy.theory.domains.items()},
        whole if graphical else None,
        (
            *(each for copy in copies for each in copy.assumptions(common)),
            *(Holds(translated(scope, formula)) for formula in scope.assumptions),
        ),
        any(each.single_world for each in theories.values()),
        (
            *constants,
            *(replace(each, name=copy.name(each.name)) for copy in copies for each in copy.theory.parameters),
        ),
    )
    return Obligation(theory, translated(scope, goal))


def translated(scope: Scope, node: Node) -> Node:
    """What is said of the models of the scope, said of their product."""
    return _translated(scope, node, range(len(scope.models)))


def qualified(scope: Scope, model: int | None, name: str) -> str:
    """The name in the product of a variable or a parameter of one model, or with None of a constant."""
    if len(scope.theories) == 1 and not scope.constants:
        return name
    return f"{'' if model is None else model}.{name}"


def about(node: Node, model: int) -> Node:
    """What is said of the model with index 0, said of another."""

    def moved(leaf: Term | Formula) -> Term | None:
        if not isinstance(leaf, Mean | Parameter) or leaf.model is None:
            return None
        require(leaf.model == 0, "a term speaks of another model")
        return replace(leaf, model=model)

    return replaced(node, moved)


def _translated(scope: Scope, node: Node, places: Sequence[int]) -> Node:
    """`places` gives, for each index that the node may use, the place of that model in the scope."""

    def image(leaf: Term | Formula) -> Term | None:
        if not isinstance(leaf, Mean | Parameter):
            return None
        if isinstance(leaf, Parameter) and leaf.model is None:
            require(any(each.name == leaf.name for each in scope.constants), "no such constant")
            return Parameter(qualified(scope, None, leaf.name))
        assert leaf.model is not None
        model = scope.models[place := places[leaf.model]]
        if isinstance(model, Scm):
            value = model.polynomial(leaf.quantity) if isinstance(leaf, Mean) else model.values[leaf.name]
            return _translated(scope, value, ())
        if isinstance(leaf, Parameter):
            return Parameter(qualified(scope, place, leaf.name))
        return Mean(renamed(leaf.quantity, lambda name: qualified(scope, place, name)))

    return replaced(node, image)


@dataclass(frozen=True)
class _Copy:
    """One theory of the scope, under its qualified names."""

    scope: Scope
    place: int

    @property
    def theory(self) -> Theory:
        return self.scope.theories[self.place]

    def name(self, name: str) -> str:
        return qualified(self.scope, self.place, name)

    def names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.name, names))

    def keyed(self, pairs: Iterable[tuple[str, T]]) -> tuple[tuple[str, T], ...]:
        return tuple((self.name(name), value) for name, value in pairs)

    def node(self, node: Node) -> Node:
        return _translated(self.scope, node, [self.place])

    def diagram(self) -> Diagram:
        """Without one of its own, any variable may read any other."""
        nodes = tuple(self.theory.domains)
        pairs = tuple(itertools.permutations(nodes, 2)) if self.theory.diagram is None else ()
        joined = () if self.theory.says(Markovian) else tuple((a, b) for a, b in pairs if a < b)
        own = self.theory.diagram or Diagram(nodes, pairs, joined)
        arrows, arcs = (
            tuple((self.name(a), self.name(b)) for a, b in edges) for edges in (own.arrows, own.arcs)
        )
        return Diagram(
            self.names(own.nodes), arrows, arcs, self.keyed((u, self.names(c)) for u, c in own.latents)
        )

    def assumptions(self, common: Sequence[type]) -> Iterator[Assumption]:
        """One for each of the theory's."""
        for assumption in self.theory.assumptions:
            match assumption:
                case Holds(formula):
                    yield Holds(self.node(formula))
                case Data(outcomes, strata):
                    copies = (Stratum(self.keyed(s.do), self.keyed(s.given), s.masses) for s in strata)
                    yield Data(self.names(outcomes), tuple(copies))
                case Agrees(model, layer, variables):
                    mechanisms = self.keyed((v, renamed(f, self.name)) for v, f in model.mechanisms.items())
                    copy = Scm(dict(self.keyed(model.domains.items())), model.noise, dict(mechanisms))
                    yield Agrees(copy.mapped(self.node), layer, self.names(variables))
                case Order(variables):
                    yield Order(self.names(variables))
                case Markovian() | Positive() if type(assumption) in common:
                    yield assumption
                case Markovian():
                    yield Holds(Every(()))
                case Positive():
                    cells = map(chance, rows(self.theory, tuple(self.theory.domains)))
                    yield Holds(self.node(Every(tuple(Comparison(">", cell, 0) for cell in cells))))
                case _:
                    assert_never(assumption)
