"""Diagrams of potential outcomes: parallel-worlds networks and single-world intervention graphs.

A *copy* of a variable is its mechanism fed from one source for each parent. Outcomes that come to the same
copy are equal at every unit, and are merged (Shpitser and Pearl 2008). The copies of a variable share its
noise, so the network is the diagram of a model of the outcomes, and its m-separations are sound. Each world
costs one pass over the ancestors of its outcomes.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from pchlogic.graphs.separation import Path, open_path
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge, reach
from pchlogic.syntax.outcomes import map_outcomes, outcomes_in
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Expr, Independent, Outcome, Settings


def relevant(diagram: Diagram, outcome: Outcome) -> Outcome:
    """The same outcome without the settings that cannot reach it."""
    world = dict(outcome.settings)
    reached = reach([outcome.variable], lambda node: () if node in world else diagram.parents[node])
    return Outcome(outcome.variable, tuple((v, world[v]) for v in diagram.sort(world.keys() & reached)))


# What a mechanism reads for one parent: a copy by its number, a value, or an expression in `Outcome(number)`.
Source: TypeAlias = int | Expr


class Copy(NamedTuple):
    variable: str
    inputs: tuple[Source, ...]  # one for each parent
    world: Settings  # the first in which it was met


class ParallelWorlds:
    """The copies that some outcomes need, numbered with parents before their children."""

    def __init__(self, diagram: Diagram, outcomes: Iterable[Outcome] = ()) -> None:
        self._base = diagram
        self._numbers: dict[tuple[str, tuple[Source, ...]], int] = {}
        self._worlds: dict[Settings, dict[str, Source]] = {}
        self.copies: list[Copy] = []
        # The values that some copies are known to have. Copies made later read these, and so merge further.
        self.observed: dict[Source, Expr] = {}
        for outcome in outcomes:
            self.source(outcome)

    def source(self, expr: Expr) -> Source:
        """What the expression comes to, with the copies that it needs added to the network."""
        if not isinstance(expr, Outcome):
            return map_outcomes(expr, self._operand)
        base, world, observed = self._base, self._worlds.setdefault(expr.settings, {}), self.observed
        fixed = dict(expr.settings)
        needed = reach([expr.variable], lambda v: () if v in fixed or v in world else base.parents[v])
        for variable in base.sort([v for v in needed if v not in world]):
            budget.tick()
            if variable in fixed:
                world[variable] = self.source(fixed[variable])
                continue
            inputs = tuple([observed.get(world[parent], world[parent]) for parent in base.parents[variable]])
            world[variable] = self._numbers.setdefault((variable, inputs), len(self.copies))
            if len(self._numbers) > len(self.copies):
                self.copies.append(Copy(variable, inputs, expr.settings))
        return world[expr.variable]

    def _operand(self, outcome: Outcome) -> Expr:
        source = self.observed.get(source := self.source(outcome), source)
        return Outcome(str(source)) if isinstance(source, int) else source

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """For each copy in turn, the first outcome that came to it, under its name."""
        firsts = (Outcome(copy.variable, copy.world) for copy in self.copies)
        return {text(o): o for o in (relevant(self._base, o) if o.settings else o for o in firsts)}

    def diagram(self, names: Sequence[str] = ()) -> Diagram:
        """Its nodes name the copies in turn. Each noise, arc or latent that two copies share is a latent."""
        base, names = self._base, tuple(names or self.outcomes)
        copies: dict[str, list[str]] = {variable: [] for variable in base.nodes}
        for name, copy in zip(names, self.copies, strict=True):
            copies[copy.variable].append(name)
        stem = "U'" if "U" in copies else "U"
        causes = [(f"{stem}_{{{', '.join(group)}}}", group) for group in (*zip(base.nodes), *base.arcs)]
        latents = (
            (name, tuple(copy for variable in group for copy in copies[variable]))
            for name, group in (*causes, *base.latents)
        )
        arrows = ((names[p], names[n]) for n, copy in enumerate(self.copies) for p in _read(copy.inputs))
        return Diagram(names, tuple(arrows), latents=tuple(each for each in latents if len(each[1]) > 1))

    def split_variable(self) -> str | None:
        """A variable that is read in two ways, or has two copies: None if all lies in a single world."""
        read: dict[str, Source] = {}
        copied: dict[str, Copy] = {}
        for copy in self.copies:
            for parent, source in zip(self._base.parents[copy.variable], copy.inputs, strict=True):
                if read.setdefault(parent, source) != source:
                    return parent
            if copied.setdefault(copy.variable, copy) is not copy:
                return copy.variable
        return None


def _read(sources: Iterable[Source]) -> list[int]:
    """The copies of which these sources are functions."""
    groups = ([s] if isinstance(s, int) else [int(o.variable) for o in outcomes_in(s)] for s in sources)
    return list({number: None for group in groups for number in group})


def obstacle(diagram: Diagram, claim: Independent, *, single_world: bool) -> Path | str | None:
    """What keeps the diagram from showing an independence of outcomes.

    It is an open path or, where only single worlds are constrained, a variable at which worlds part.
    """
    outcomes = claim.left + claim.right + claim.given
    if not any(outcome.settings for outcome in outcomes):
        xs, ys, given = ([o.variable for o in group] for group in (claim.left, claim.right, claim.given))
        return open_path(diagram, xs, ys, given)
    network = ParallelWorlds(diagram, outcomes)
    left, right, known = (list(map(network.source, side)) for side in (claim.left, claim.right, claim.given))
    # To know a function of some copies is not to know them, so such a condition is not taken as one.
    right += [source for source in known if not isinstance(source, int)]
    known = [source for source in known if isinstance(source, int)]
    worlds = network.diagram()
    path = open_path(worlds, *([worlds.nodes[n] for n in _read(side)] for side in (left, right, known)))
    return path or (network.split_variable() if single_world else None)


def swig(diagram: Diagram, world: Settings) -> tuple[Diagram, tuple[Edge, ...], Mapping[str, Outcome]]:
    """The single-world intervention graph (Richardson and Robins 2013).

    With it come each split node with its fixed half, and the outcome of each random node.
    """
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
