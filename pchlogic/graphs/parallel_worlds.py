"""Diagrams of potential outcomes: parallel-world networks and single-world intervention graphs.

A *copy* of a variable is its mechanism fed from one source for each parent. Outcomes that come to the same
copy are equal at every unit, and are merged. The copies of a variable share its noise, so the network is the
diagram of a model of the outcomes, and its m-separations are sound.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from pchlogic import budget
from pchlogic.graphs.diagram import Diagram, Edge, reach
from pchlogic.graphs.separation import Path, open_path
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Expr, Independent, Outcome, Settings, rebuild, walk


def relevant(diagram: Diagram, outcome: Outcome) -> Outcome:
    """The same outcome without the settings that cannot reach it."""
    world = dict(outcome.settings)
    reached = reach([outcome.variable], lambda node: () if node in world else diagram.parents[node])
    return Outcome(outcome.variable, tuple((v, world[v]) for v in diagram.sort(world.keys() & reached)))


# What a mechanism reads for one parent: a value, a copy, or an expression in copies.
_Source: TypeAlias = Expr


class Network:
    """The copies that some outcomes need. Each is named after the first outcome that came to it."""

    def __init__(self, diagram: Diagram, outcomes: Iterable[Outcome]) -> None:
        self._base = diagram
        self._named: dict[tuple[str, tuple[_Source, ...]], str] = {}
        self._inputs: dict[str, tuple[_Source, ...]] = {}
        self._worlds: dict[Settings, dict[str, _Source]] = {}
        self.outcomes: dict[str, Outcome] = {}
        for outcome in outcomes:
            self._source(outcome)

    def copy(self, outcome: Outcome) -> str | None:
        """The node that equals the outcome, if one does."""
        source = self._source(outcome)
        return source.variable if isinstance(source, Outcome) else None

    def copies(self, outcomes: Iterable[Outcome]) -> list[str]:
        """The nodes of which these outcomes are functions."""
        return _read(map(self._source, outcomes))

    def diagram(self) -> Diagram:
        """With a latent for each variable's noise, each arc and each latent that two copies share."""
        base = self._base
        copies: dict[str, list[str]] = {variable: [] for variable in base.nodes}
        for name, outcome in self.outcomes.items():
            copies[outcome.variable].append(name)
        stem = "U'" if "U" in copies else "U"
        causes = [(f"{stem}_{{{', '.join(group)}}}", group) for group in (*zip(base.nodes), *base.arcs)]
        latents = (
            (name, tuple(copy for variable in group for copy in copies[variable]))
            for name, group in (*causes, *base.latents)
        )
        return Diagram(
            tuple(self.outcomes),
            tuple((parent, name) for name, sources in self._inputs.items() for parent in _read(sources)),
            latents=tuple(latent for latent in latents if len(latent[1]) > 1),
        )

    def split_variable(self) -> str | None:
        """A variable that is read in two ways, or has two copies: None if all lies in a single world."""
        read: dict[str, _Source] = {}
        copied: dict[str, str] = {}
        for name, outcome in self.outcomes.items():
            for parent, source in zip(self._base.parents[outcome.variable], self._inputs[name], strict=True):
                if read.setdefault(parent, source) != source:
                    return parent
            if copied.setdefault(outcome.variable, name) != name:
                return outcome.variable
        return None

    def _source(self, expr: Expr) -> _Source:
        if not isinstance(expr, Outcome):
            return rebuild(expr, self._source)
        base, world = self._base, self._worlds.setdefault(expr.settings, {})
        fixed = dict(expr.settings)
        needed = reach([expr.variable], lambda v: () if v in fixed or v in world else base.parents[v])
        for variable in base.sort(v for v in needed if v not in world):
            budget.tick()
            if variable in fixed:
                world[variable] = self._source(fixed[variable])
                continue
            key = variable, tuple(world[parent] for parent in base.parents[variable])
            if key not in self._named:
                outcome = relevant(base, Outcome(variable, expr.settings)) if fixed else Outcome(variable)
                name = self._named[key] = text(outcome)
                self.outcomes[name], self._inputs[name] = outcome, key[1]
            world[variable] = Outcome(self._named[key])
        return world[expr.variable]


def _read(sources: Iterable[_Source]) -> list[str]:
    return list(
        {node.variable: None for source in sources for node in walk(source) if isinstance(node, Outcome)}
    )


def obstacle(diagram: Diagram, claim: Independent, *, single_world: bool) -> Path | str | None:
    """What keeps the diagram from showing an independence of outcomes.

    It is an open path or, where only single worlds are constrained, a variable at which worlds part.
    """
    outcomes = claim.left + claim.right + claim.given
    if not any(outcome.settings for outcome in outcomes):
        xs, ys, given = ([o.variable for o in group] for group in (claim.left, claim.right, claim.given))
        return open_path(diagram, xs, ys, given)
    network = Network(diagram, outcomes)
    # To know a function of some copies is not to know them, so such a condition is not taken as one.
    given = [copy for outcome in claim.given if (copy := network.copy(outcome))]
    ys = network.copies(claim.right + tuple(o for o in claim.given if not network.copy(o)))
    path = open_path(network.diagram(), network.copies(claim.left), ys, given)
    return path or (network.split_variable() if single_world else None)


def swig(diagram: Diagram, world: Settings) -> tuple[Diagram, tuple[Edge, ...], Mapping[str, Outcome]]:
    """The split graph, each split node with its fixed half, and the outcome of each random node."""
    fixed = {variable: f"{variable}={text(value)}" for variable, value in world}
    outcomes = {
        node: relevant(diagram, Outcome(node, tuple(pair for pair in world if pair[0] != node)))
        for node in diagram.nodes
    }
    names = {node: text(outcome) for node, outcome in outcomes.items()}
    split = Diagram(
        (*names.values(), *fixed.values()),
        tuple((fixed.get(tail, names[tail]), names[head]) for tail, head in diagram.arrows),
        tuple((names[a], names[b]) for a, b in diagram.arcs),
        tuple((name, tuple(map(names.__getitem__, group))) for name, group in diagram.latents),
    )
    halves = tuple((names[variable], half) for variable, half in fixed.items())
    return split, halves, {names[node]: outcome for node, outcome in outcomes.items()}
