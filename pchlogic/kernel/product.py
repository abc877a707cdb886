"""A question about several models as a question about one.

Any models of some theories, drawn independently, form one model of their *product*, which has all their
variables and parameters under qualified names. A written model needs no variables there: each of its
probabilities is a known function of the constants. So what no model of the product meets, no tuple does.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, assert_never

from .claims import Scope
from .core import Comparison, Every, Formula, Mean, Node, Parameter, Term, chance, replaced
from .diagram import Diagram, complete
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
    if _is_one_theory(scope):
        return Obligation(theories[0], goal)
    # Independence between the models, and within one of them, can only be stated by a diagram.
    drawn = len(theories) > 1 and any(each.diagram or each.says(Markovian) for each in theories.values())
    graphical = drawn or all(each.diagram for each in theories.values())
    # What speaks of all variables at once holds of the product if it holds of each model.
    kinds = (Markovian, Positive) if graphical else (Markovian,)
    common = [kind for kind in kinds if all(each.says(kind) for each in theories.values())]
    copies = [_copy(scope, n, graphical, common) for n in theories]
    constants = [replace(each, name=qualified(scope, None, each.name)) for each in scope.constants]
    diagram = (_joined([c.diagram for c in copies], part) for part in ("nodes", "arrows", "arcs", "latents"))
    theory = Theory(
        {variable: values for copy in copies for variable, values in copy.domains.items()},
        Diagram(*diagram) if graphical else None,
        (*_joined(copies, "assumptions"), *(Holds(translated(scope, each)) for each in scope.assumptions)),
        any(copy.single_world for copy in copies),
        (*constants, *_joined(copies, "parameters")),
    )
    return Obligation(theory, translated(scope, goal))


def _is_one_theory(scope: Scope) -> bool:
    return len(scope.models) == len(scope.theories) == 1 and not (scope.constants or scope.assumptions)


def _joined(owners: Iterable[object], part: str) -> tuple[Any, ...]:
    return tuple(item for owner in owners for item in getattr(owner, part))


def translated(scope: Scope, node: Node) -> Node:
    """What is said of the models of the scope, said of their product."""
    return node if _is_one_theory(scope) else _translated(scope, node, range(len(scope.models)))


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


def _copy(scope: Scope, place: int, graphical: bool, common: Sequence[type]) -> Theory:
    """One theory of the scope, under its qualified names, with one assumption for each of its own."""
    theory, name = scope.theories[place], functools.partial(qualified, scope, place)

    def names(variables: Iterable[str]) -> Any:
        return tuple(map(name, variables))

    def keyed(pairs: Iterable[tuple[str, T]]) -> tuple[tuple[str, T], ...]:
        return tuple((name(variable), value) for variable, value in pairs)

    def node(node: Node) -> Node:
        return _translated(scope, node, [place])

    def assumed(assumption: Assumption) -> Assumption:
        match assumption:
            case Holds(formula):
                return Holds(node(formula))
            case Data(outcomes, strata):
                copies = (Stratum(keyed(s.do), keyed(s.given), s.masses) for s in strata)
                return Data(names(outcomes), tuple(copies))
            case Agrees(model, layer, variables):
                mechanisms = keyed((v, renamed(f, name)) for v, f in model.mechanisms.items())
                copy = Scm(dict(keyed(model.domains.items())), model.noise, dict(mechanisms))
                return Agrees(copy.mapped(node), layer, names(variables))
            case Order(variables):
                return Order(names(variables))
            case Markovian() | Positive() if type(assumption) in common:
                return assumption
            case Markovian():
                return Holds(Every(()))
            case Positive():
                cells = map(chance, rows(theory, tuple(theory.domains)))
                return Holds(node(Every(tuple(Comparison(">", cell, 0) for cell in cells))))
        assert_never(assumption)

    diagram = None
    if graphical:
        own = theory.diagram or complete(tuple(theory.domains), confounded=not theory.says(Markovian))
        latents = keyed((latent, names(children)) for latent, children in own.latents)
        arrows, arcs = (tuple(map(names, edges)) for edges in (own.arrows, own.arcs))
        diagram = Diagram(names(own.nodes), arrows, arcs, latents)
    parameters = tuple(replace(each, name=name(each.name)) for each in theory.parameters)
    assumptions = tuple(map(assumed, theory.assumptions))
    return Theory(dict(keyed(theory.domains.items())), diagram, assumptions, theory.single_world, parameters)
