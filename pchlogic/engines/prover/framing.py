"""The choice of a frame: the variables that a question touches, and no more of their order than it needs."""

import graphlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pchlogic.engines.system import Unordered
from pchlogic.kernel.core import Formula, Mean, Outcome, Quantity, Term, Value, walk
from pchlogic.kernel.diagram import Diagram, Edge, linked
from pchlogic.kernel.frame import successors
from pchlogic.kernel.quantities import inputs
from pchlogic.kernel.theory import Agrees, Data, Holds, Markovian, Order, Theory

# A chain of n variables costs up to n! cases. Without one, impossible units are learnt one at a time, which
# is better for long chains seen in few worlds.
SHORT_CHAIN = 2
LONG_CHAIN = 5
FEW_WORLDS = 8


@dataclass(frozen=True)
class _Reading:
    """The variables of one probability, and those of them that it sets."""

    variables: frozenset[str]
    forced: frozenset[str]
    worlds: int


class Footprint:
    """What a theory and a goal touch."""

    def __init__(self, theory: Theory, goal: Formula) -> None:
        self.theory = theory
        self.readings = list(dict.fromkeys((*_readings(goal), *_assumed(theory))))
        touched = {variable for reading in self.readings for variable in reading.variables}
        self.variables = tuple(variable for variable in theory.domains if variable in touched)

    def layout(
        self, precedences: Sequence[Edge], keep: Sequence[str], *, chained: bool = False
    ) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]] | None]:
        """The kept variables and their chains. Raises `Unordered` while the order leaves too much open.

        Long chains are left out, unless `chained`.
        """
        theory, later = self.theory, successors(self.theory, precedences)
        if any(variable in after for variable, after in later.items()):
            return tuple(keep), None
        if theory.diagram is not None:
            _require_acyclic(theory.diagram, later)
            return tuple(keep), None
        if theory.says(Markovian) and len(theory.domains) <= LONG_CHAIN:
            keep, groups, forced = tuple(theory.domains), [list(theory.domains)], set(theory.domains)
        else:
            forced = {v for reading in self.readings for v in reading.forced} | {v for v in keep if later[v]}
            together = [
                *(r.variables for r in self.readings),
                *(a.variables for a in theory.assumptions if isinstance(a, Order)),
            ]
            groups = linked(keep, lambda v: (n for n, names in enumerate(together) if v in names))
            longest = max((len(forced.intersection(group)) for group in groups), default=0)
            crowded = sum(reading.worlds for reading in self.readings) > FEW_WORLDS
            if not chained and longest > (LONG_CHAIN if crowded else SHORT_CHAIN):
                return tuple(keep), None
        chains = {}
        for group in groups:
            chain = [variable for variable in group if variable in forced]
            for a, b in itertools.combinations(chain, 2):
                if b not in later[a] and a not in later[b]:
                    raise Unordered((a, b))
            chains.update(dict.fromkeys(group, tuple(sorted(chain, key=lambda v: -len(later[v])))))
        return tuple(keep), chains


def _require_acyclic(diagram: Diagram, later: dict[str, set[str]]) -> None:
    """An arrow against the stated order is idle; one on a cycle with it may or may not be."""
    if any(later.values()) or not diagram.acyclic:
        after = {
            v: sorted(rest) + [b for a, b in diagram.arrows if a == v and a not in later[b]]
            for v, rest in later.items()
        }
        try:
            graphlib.TopologicalSorter(after).prepare()
        except graphlib.CycleError as cycle:
            pairs = itertools.pairwise(reversed(cycle.args[1]))
            raise Unordered(next((a, b) for a, b in pairs if b not in later[a])) from None


def variables(*nodes: Term | Formula) -> set[str]:
    """Those that are read or set."""
    return {variable for node in nodes for reading in _readings(node) for variable in reading.variables}


def _readings(formula: Term | Formula) -> Iterator[_Reading]:
    for mean in dict.fromkeys(node for node in walk(formula) if isinstance(node, Mean)):
        outcomes = _outcomes(mean.quantity)
        worlds = {outcome.world.settings for outcome in outcomes} - {()}
        forced = frozenset(variable for world in worlds for variable, _ in world)
        yield _Reading(forced.union(outcome.variable for outcome in outcomes), forced, len(worlds))


def _outcomes(quantity: Quantity) -> list[Outcome]:
    """Those within interventions too."""
    found = [leaf for leaf in inputs(quantity) if isinstance(leaf, Outcome)]
    nested = (to for outcome in found for _, to in outcome.world.settings if not isinstance(to, Value))
    return [*found, *(inner for to in nested for inner in _outcomes(to))]


def _assumed(theory: Theory) -> Iterator[_Reading]:
    for assumption in theory.assumptions:
        match assumption:
            case Holds(formula):
                yield from _readings(formula)
            case Data(outcomes, strata):
                forced = frozenset(variable for stratum in strata for variable, _ in stratum.do)
                given = (variable for stratum in strata for variable, _ in stratum.given)
                yield _Reading(forced.union(outcomes, given), forced, len({s.do for s in strata}))
            case Agrees(_, layer, names):
                yield _Reading(
                    frozenset(names),
                    frozenset(names if layer > 1 else ()),
                    3 ** len(names) if layer > 1 else 0,
                )
