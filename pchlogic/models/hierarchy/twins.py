"""Two models of a theory as one model of a theory with two copies of each variable and parameter."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar, assert_never

from pchlogic.graphs.diagram import Diagram
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.mechanisms import pruned, restriction
from pchlogic.models.parameters import reparametrised
from pchlogic.models.scm import Model, Parameter
from pchlogic.models.theory import Agrees, Assumption, Data, Holds, Markovian, Order, Positive, Theory
from pchlogic.syntax.ground import closure
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Expr,
    Mean,
    Outcome,
    Param,
    Prob,
    Symbol,
    conjunction,
    fresh,
    rebuild,
)

T = TypeVar("T")


class Twins:
    """Any two models of `single`, with independent noise, make a model of `theory`."""

    def __init__(self, single: Theory) -> None:
        self.single = single
        self.names = {v: fresh(f"{v} again", single.domains) for v in single.domains}
        taken = [p.name for p in single.parameters]
        self.parameters = {name: fresh(f"{name} again", taken) for name in taken}
        diagram = single.diagram
        if diagram is not None:
            arrows, arcs = (
                (*edges, *((self.names[a], self.names[b]) for a, b in edges))
                for edges in (diagram.arrows, diagram.arcs)
            )
            latents = (
                (f"{name} again", tuple(map(self.names.__getitem__, group)))
                for name, group in diagram.latents
            )
            diagram = Diagram(
                (*diagram.nodes, *self.names.values()), arrows, arcs, (*diagram.latents, *latents)
            )
        own = [self._spelled(assumption) for assumption in single.assumptions]
        self.theory = replace(
            single,
            domains={**single.domains, **{self.names[v]: domain for v, domain in single.domains.items()}},
            diagram=diagram,
            assumptions=(*own, *map(self._copy, own)),
            parameters=(*single.parameters, *map(self._again, single.parameters)),
        )

    def second(self, expr: Expr) -> Expr:
        """What a ground term or formula says of the first model, said of the second."""
        return _renamed(expr, self.names | self.parameters)

    def halves(self, model: Model) -> tuple[Model, Model]:
        back = {copy: variable for variable, copy in self.names.items()}
        first, second = pruned(restriction(model, self.names)), pruned(restriction(model, back))
        mine = {name: model.values[name] for name in self.parameters}
        yours = {name: model.values[copy] for name, copy in self.parameters.items()}
        second = replace(_renamed_model(second, back), name="Second", values=yours)
        return replace(first, name="First", values=mine), second

    def _again(self, each: Parameter) -> Parameter:
        return replace(each, name=self.parameters[each.name])

    def _moved(self, pairs: Iterable[tuple[str, T]]) -> tuple[tuple[str, T], ...]:
        return tuple((self.names[variable], value) for variable, value in pairs)

    def _spelled(self, assumption: Assumption) -> Assumption:
        """Without symbols, and about one copy alone."""
        domains = self.single.domains
        if isinstance(assumption, Positive) and self.single.diagram is None:
            everything = conjunction(Compare("=", Outcome(v), Symbol(v, v)) for v in domains)
            assumption = Holds(Compare(">", Prob(everything), Const(0)))
        return Holds(closure(assumption.formula, domains)) if isinstance(assumption, Holds) else assumption

    def _copy(self, assumption: Assumption) -> Assumption:
        names = self.names
        match assumption:
            case Holds(formula):
                return Holds(self.second(formula))
            case Data(Distribution(outcomes, given, do), strata):
                head = Distribution(tuple(names[v] for v in outcomes), self._moved(given), self._moved(do))
                copies = (replace(s, do=self._moved(s.do), given=self._moved(s.given)) for s in strata)
                return Data(head, tuple(copies))
            case Agrees(model, layer):
                if model.parameters:
                    model = replace(reparametrised(model, self.parameters), values={})
                return Agrees(_renamed_model(model, {v: names[v] for v in model.domains}), layer)
            case Order(variables):
                return Order(tuple(names[v] for v in variables))
            case Positive() | Markovian():
                return assumption
        assert_never(assumption)


def _renamed(expr: Expr, names: Mapping[str, str]) -> Expr:
    if isinstance(expr, Param):
        return Param(names[expr.name])
    changed = rebuild(expr, lambda child: _renamed(child, names))
    if isinstance(changed, Outcome):
        world = tuple(sorted((names[variable], value) for variable, value in changed.settings))
        return Outcome(names.get(changed.variable, changed.variable), world)
    assert not (isinstance(changed, Prob | Mean) and changed.do)
    return changed


def _renamed_model(model: Model, names: Mapping[str, str]) -> Model:
    return replace(
        model,
        domains={names[variable]: domain for variable, domain in model.domains.items()},
        mechanisms={names[v]: _renamed(mechanism, names) for v, mechanism in model.mechanisms.items()},
    )
