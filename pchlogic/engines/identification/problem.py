"""An identification problem, with the variables that cannot vary taken out."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pchlogic.engines.identification.provisos import plainly_possible, provisos
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.atoms import Identifier
from pchlogic.graphs.identification.queries import identify
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.assembly import with_dice
from pchlogic.models.parameters import inside
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Order, Theory
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.syntax.ground import Binding, free_symbols, ground, substitute, with_plain_events
from pchlogic.syntax.tree import (
    Bind,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    rebuild,
)

# Two models that differ on a term almost always differ at one of the first choices of its symbols.
_BINDINGS = 64


@dataclass(frozen=True)
class Witnesses:
    """Two models that are positive on the sources and agree on them, and differ at `binding`."""

    models: tuple[Model, Model]
    binding: Binding
    values: tuple[Real, Real]


@dataclass(frozen=True)
class Problem:
    theory: Theory
    diagram: Diagram
    givens: tuple[Distribution, ...]
    term: Term

    @staticmethod
    def of(theory: Theory, term: Term, sources: Sequence[Distribution]) -> Problem:
        diagram, domains = theory.structure, theory.domains
        assert diagram is not None
        for order in (a for a in theory.assumptions if isinstance(a, Order)):
            place = {name: index for index, name in enumerate(order.variables)}
            forwards = (
                edge for edge in diagram.arrows if place.get(edge[0], -1) < place.get(edge[1], len(place))
            )
            diagram = replace(diagram, arrows=tuple(forwards))
        term = with_plain_events(term, domains)
        live = {name for name, values in domains.items() if len(values) > 1}
        if len(live) < len(domains):
            diagram, term = diagram.induced(live), _without_constants(term, domains)
        givens = (source.among(live) for source in sources)
        return Problem(theory, diagram, _pooled(list(givens), domains), term)

    @property
    def domains(self) -> Domains:
        return self.theory.domains

    @property
    def mixed(self) -> bool:
        """Whether some source is less than a whole joint law, under its intervention."""
        return any(len(given.outcomes + given.do) < len(self.diagram.nodes) for given in self.givens)

    @cached_property
    def plainly_defined(self) -> bool:
        """Whether the term is defined wherever each variable's own noise can give it every value."""
        return all(plainly_possible(proviso, self.domains) for proviso in provisos(self.term))

    def estimand(self, term: Term, method: type[Identifier] = Identifier) -> Term:
        return identify(
            self.diagram,
            term,
            self.domains,
            self.givens,
            single_world=self.theory.single_world,
            method=method,
        )

    def within(self, diagram: Diagram) -> Problem:
        """The problem in a subgraph; the variables outside it stand apart from all else."""
        nodes = set(diagram.nodes)
        return replace(self, diagram=diagram, givens=tuple(given.among(nodes) for given in self.givens))

    def bindings(self) -> Iterator[Binding]:
        """Lazily, since a term may have more of them than could be listed."""
        groups: dict[str, list[Symbol]] = {}
        for symbol in free_symbols(self.term):
            groups.setdefault(symbol.variable, []).append(symbol)
        choices = (itertools.permutations(self.domains[name], len(group)) for name, group in groups.items())
        for values in itertools.product(*choices):
            yield dict(zip(itertools.chain(*groups.values()), itertools.chain(*values), strict=True))

    def witnesses(self, models: Sequence[Model], valued: Sequence[Model] = ()) -> Witnesses | None:
        """Two models of some variables, completed, if they differ on the term and leave it defined.

        `valued` may hold two models that have the same values, and are quicker to evaluate.
        """
        found, (first, second) = None, self.completed(*models)
        for binding in itertools.islice(self.bindings(), _BINDINGS):
            term = substitute(self.term, binding)
            term = ground(term, self.domains) if valued else term  # which may lack a variable that is summed
            try:
                one, other = (evaluate(model, term) for model in valued or (first, second))
            except Undefined:
                return None
            if found is None and one != other:
                found = Witnesses((first, second), binding, (one, other))
                if self.plainly_defined:
                    break
        return found

    def completed(self, *models: Model) -> list[Model]:
        """Models of the same variables, with each of the others a fair die. They share the work on those."""
        middle = {each.name: inside(each) for each in self.theory.parameters}
        noise = tuple(block for model in models for block in model.noise)
        whole = with_dice(replace(models[0], noise=noise), self.domains)
        dice = {v: die for v, die in whole.mechanisms.items() if v not in models[0].mechanisms}
        return [
            Model(
                m.name,
                self.domains,
                m.noise + whole.noise[len(noise) :],
                {**m.mechanisms, **dice},
                values={**middle, **m.values},
            )
            for m in models
        ]


def _pooled(givens: list[Distribution], domains: Domains) -> tuple[Distribution, ...]:
    """The arms of an experiment, given one by one, are the whole experiment."""
    for given in givens:
        for name in (name for name, value in given.do if value is not None):
            *arms, whole = (
                replace(given, do=tuple((dict(given.do) | {name: value}).items()))
                for value in (*domains[name], None)
            )
            if whole not in givens and all(arm in givens for arm in arms):
                givens.append(whole)
    return tuple(givens)


def _without_constants(expr: Expr, domains: Domains) -> Expr:
    expr = rebuild(expr, lambda child: _without_constants(child, domains))
    match expr:
        case Outcome(variable) | Symbol(variable) if len(domains[variable]) == 1:
            return Const(domains[variable][0])
        case Outcome(variable, world):
            return Outcome(variable, tuple(pair for pair in world if len(domains[pair[0]]) > 1))
        case Prob(_, _, do) | Mean(_, _, do):
            return replace(expr, do=tuple(pair for pair in do if len(domains[pair[0]]) > 1))
        case Bind(binder, symbols, body):
            live = tuple(symbol for symbol in symbols if len(domains[symbol.variable]) > 1)
            return Bind(binder, live, body) if live else body
    return expr
