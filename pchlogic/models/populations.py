"""Other populations and unknown mechanisms, as roots that are added to a theory or a model.

`vary X` is a selection node (Pearl and Bareinboim 2011): a parent of X with no parents and no confounding,
which the regime sets to 1. Every statement and term that does not name the regime sets it to 0, so what the
node would be of itself never counts, and P(V), the layers and `assume positive` keep their meaning.
"""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution, Source, simplified
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.mechanisms import pruned
from pchlogic.models.scm import Model
from pchlogic.models.theory import (
    Agrees,
    Assumption,
    Data,
    Holds,
    Order,
    Positive,
    Stratum,
    Tally,
    Theory,
)
from pchlogic.syntax.ground import check_terms
from pchlogic.syntax.mixtures import folded
from pchlogic.syntax.outcomes import outcomes_in, under
from pchlogic.syntax.regimes import Varied
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import (
    Agreement,
    Collapses,
    Compare,
    Const,
    Domains,
    Expr,
    If,
    Independent,
    InModel,
    Joint,
    Mean,
    Outcome,
    Prob,
    Quantity,
    Settings,
    children,
    probability,
    rebuild,
    settings,
    symbol_for,
    variables,
    walk,
)

_OFF, _ON = Const(0), Const(1)


@dataclass(frozen=True)
class Populations:
    """The selection nodes of one model, each by its regime's name. A `label` goes before those names."""

    nodes: Mapping[str, Varied]
    domains: Domains  # without the nodes
    label: str = ""
    free: Collection[str] = ()  # the nodes that a question reads, and that are therefore not set

    @cached_property
    def roots(self) -> dict[str, str]:
        """For each root, its regime."""
        return {self.label + name: name for name in self.nodes}

    @cached_property
    def _baseline(self) -> Settings:
        return tuple((root, _OFF) for root in self.roots if root not in self.free)

    # From regimes to roots

    def term(self, expr: Expr) -> Expr:
        match expr:
            case _ if not self.nodes:
                return expr
            case Prob(body, given, do) | Mean(body, given, do):
                do = self._world(do)
                atom = type(expr)(self._rooted(body), given and self._rooted(given), do)
                self._check_apart(under(part, do) for part in (children(atom)[0], atom.given) if part)
                return atom
            case Independent():
                return under(self._rooted(expr), self._baseline)
            case Collapses(higher, lower):
                return Collapses(self.higher(higher), self.lower(lower))
            case Agreement(_, _, tuple()):  # of distributions that name no regime; see `theory`
                return expr
            case InModel():
                return expr
        return rebuild(expr, self.term)

    def higher(self, higher: int | Expr) -> int | Expr:
        if isinstance(higher, int) and self.nodes:
            raise InputError("where an assumption speaks of `vary`, a term can collapse, but no whole layer")
        return higher if isinstance(higher, int) else self.term(higher)

    def lower(self, lower: int | tuple[Joint, ...]) -> int | tuple[Joint, ...]:
        """A layer holds the model's own distributions, and none of another population."""
        if not self.nodes:
            return lower
        return tuple(map(self.joint, self._layer(lower) if isinstance(lower, int) else lower))

    def joint(self, joint: Joint) -> Joint:
        columns, given = (tuple(map(self._rooted, part)) for part in (joint.columns, joint.given))
        return Joint(columns, given, self._world(joint.do))

    def source(self, source: Source) -> Source:
        if isinstance(source, Distribution):
            return replace(source, do=(*source.do, *((root, 0) for root in self.roots)))
        return simplified(self.joint(source))

    def theory(self, theory: Theory, *, pinned: bool = False) -> Theory:
        """If `pinned`, or for `agrees`, each root is 0 of itself too, so that it need not be set."""
        if not self.nodes:
            return theory
        domains = {**dict.fromkeys(self.roots, (0, 1)), **theory.domains}
        said = [self._assumption(each, theory) for each in theory.assumptions]
        if pinned or theory.says(Agrees):
            said += (Holds(Compare("=", probability([(root, 0)]), _ON)) for root in self.roots)
        if (diagram := theory.diagram) is None:
            said += self._exclusions(domains)
        else:
            diagram = replace(diagram, nodes=tuple(domains), arrows=(*diagram.arrows, *self.arrows))
        return replace(theory, domains=domains, diagram=diagram, assumptions=tuple(said))

    @property
    def arrows(self) -> list[tuple[str, str]]:
        return [(root, v) for root, name in self.roots.items() for v in self.nodes[name].variables]

    def model(self, model: Model) -> Model:
        """A variable for which it gives no other mechanism keeps its own."""
        if not self.nodes:
            return model
        mechanisms: dict[str, Quantity] = {**dict.fromkeys(self.roots, _OFF), **model.mechanisms}
        for root, variable in self.arrows:
            other = model.regimes.get(self.roots[root], {}).get(variable, model.mechanisms[variable])
            mechanisms[variable] = If(Outcome(root), other, mechanisms[variable])
        arrows = ((c, v) for v, f in mechanisms.items() for c in variables(f) if c in mechanisms)
        try:
            order = Diagram(tuple(mechanisms), tuple(arrows)).order
        except graphlib.CycleError as error:
            cycle = " -> ".join(map(name_text, error.args[1]))
            raise InputError(f"the mechanisms of a model and of its `vary` form a cycle: {cycle}") from None
        domains = {**dict.fromkeys(self.roots, (0, 1)), **model.domains}
        return replace(model, domains=domains, mechanisms={v: mechanisms[v] for v in order}, regimes={})

    def _world(self, do: Settings) -> Settings:
        """Its right sides are read outside it, which is in the model's own population."""
        own = {name: under(value, self._baseline) for name, value in self._settings(do)}
        return (*own.items(), *(pair for pair in self._baseline if pair[0] not in own))

    def _settings(self, world: Settings) -> Settings:
        return tuple(
            (self.label + name, _ON) if isinstance(value, Varied) else (name, self._rooted(value))
            for name, value in world
        )

    def _rooted(self, expr: Expr) -> Expr:
        if isinstance(expr, Outcome):
            return Outcome(expr.variable, self._settings(expr.settings))
        return rebuild(expr, self._rooted)

    def _check_apart(self, parts: Iterable[Expr]) -> None:
        heads = [variable for _, variable in self.arrows]
        nodes = (node for part in parts for node in walk(part)) if len(set(heads)) < len(heads) else ()
        for world in (dict(node.settings) for node in nodes if isinstance(node, Outcome)):
            seen: dict[str, str] = {}
            for root, variable in (arrow for arrow in self.arrows if world.get(arrow[0]) == _ON):
                if (other := seen.setdefault(variable, self.roots[root])) != self.roots[root]:
                    raise InputError(
                        f"contradictory intervention: {other} and {self.roots[root]} both vary {variable}"
                    )

    def _layer(self, layer: int) -> Iterator[Joint]:
        names = tuple(self.domains)
        check_terms(len(names) << len(names) if layer == 2 else 0)
        for size in range(len(names) if layer == 2 else 1):
            for chosen in itertools.combinations(names, size):
                world = tuple((name, symbol_for(name, self.domains)) for name in chosen)
                yield Joint(tuple(Outcome(name) for name in names if name not in chosen), (), world)

    def _assumption(self, said: Assumption, theory: Theory) -> Assumption:
        match said:
            case Tally():
                return self._tally(said)
            case Holds():
                return replace(said, formula=self.term(said.formula))
            case Data(head, strata):
                at = tuple((root, 0) for root in self.roots)
                rows = tuple(replace(stratum, do=stratum.do + at) for stratum in strata)
                return replace(said, distribution=replace(head, do=head.do + at), strata=rows)
            case Positive():
                everything = Distribution(tuple(theory.domains)).positivity(theory.domains)
                return Holds(self.term(everything), span=said.span)
        return said

    def _tally(self, said: Tally) -> Assumption:
        """The table of another population is one of an experiment on its root."""
        head = self.joint(said.head)
        at = tuple((root, value) for root, value in head.do if root in self.roots)
        found = []
        for each, numbers in said.strata:
            part, given = (tuple((self._at(o, at), x) for o, x in tests) for tests in (each.part, each.given))
            outcomes = tuple(self._at(outcome, at) for outcome in each.outcomes)
            found.append((each._replace(outcomes=outcomes, part=part, given=given), numbers))
        if not isinstance(plain := simplified(head), Distribution):
            return replace(said, formula=self.term(said.formula), head=head, strata=tuple(found))
        strata = []
        for each, numbers in found:
            world, seen = dict(each.outcomes[0].settings), {o.variable: x for o, x in each.given}
            do = tuple((name, to.value) for name, _ in plain.do if isinstance(to := world[name], Const))
            conditions = tuple((name, seen[name]) for name, _ in plain.given)
            strata.append(Stratum(do, conditions, numbers.masses, numbers.size))
        return Data(plain, tuple(strata), said.table.weighted, span=said.span)

    def _at(self, outcome: Outcome, world: Settings) -> Outcome:
        (moved,) = outcomes_in(under(self._rooted(outcome), world))
        return moved

    def _exclusions(self, domains: Domains) -> Iterator[Assumption]:
        """Without a graph: a root comes before the variables that it varies, and no other responds to it."""
        yield from (Order(arrow) for arrow in self.arrows)
        for root, variable in itertools.product(self.roots, self.domains):
            if (root, variable) not in self.arrows:
                others = tuple((v, symbol_for(v, domains)) for v in domains if v not in (root, variable))
                one, other = (Outcome(variable, (*others, *settings([(root, at)]))) for at in (0, 1))
                yield Holds(Compare("=", Prob(Compare("=", one, other)), _ON))

    # From roots back to regimes

    def shown(self, expr: Expr) -> Expr:
        def world(pairs: Settings) -> Settings:
            kept = (pair for pair in pairs if pair[0] not in self.roots or pair[1] != _OFF)
            return tuple(
                (self.roots[name], self.nodes[self.roots[name]])
                if name in self.roots and value == _ON
                else (name, value)
                for name, value in kept
            )

        match expr := rebuild(expr, self.shown):
            case Outcome(variable, pairs):
                return Outcome(variable, world(pairs))
            case Prob() | Mean():
                return replace(expr, do=world(expr.do))
        return expr

    def parted(self, model: Model, dropped: Mapping[str, Const] = {}) -> Model:
        """With each regime's mechanisms apart from its own. `dropped` are roots that nothing reads."""
        off = {**dict(self._baseline), **dropped}
        if not off.keys() & model.domains.keys():
            return model
        own = {v: _where(f, off) for v, f in model.mechanisms.items() if v not in off}
        regimes = {
            name: {
                v: _where(model.mechanisms[v], off | {root: _ON})
                for v in self.nodes[name].variables
                if v in own
            }
            for root, name in self.roots.items()
        }
        others = {f"{name} {v}": f for name, each in regimes.items() for v, f in each.items()}
        noise = pruned(replace(model, mechanisms=own | others)).noise
        domains = {v: values for v, values in model.domains.items() if v not in off}
        return replace(model, domains=domains, noise=noise, mechanisms=own, regimes=regimes)


def _where(mechanism: Quantity, at: Mapping[str, Expr]) -> Quantity:
    """The mechanism at these values of some of its inputs."""
    if isinstance(mechanism, Outcome):
        return at.get(mechanism.variable, mechanism)
    return folded(rebuild(mechanism, lambda part: _where(part, at)))
