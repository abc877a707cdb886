"""Whether some model of a theory satisfies a formula: a checked witness, or a refutation.

Proofs come from the projection on the variables that matter, or from the whole diagram. Witnesses may also
come from restrictions and from random models, and every one is evaluated by the kernel. Without a graph it
splits on the causal order as far as it must, which is n! cases at worst.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.prover import definitions, entropies
from pchlogic.engines.prover.branching import Branches, Method, Relaxing, Witness
from pchlogic.engines.prover.framing import Footprint
from pchlogic.engines.prover.models import belongs, satisfies
from pchlogic.engines.prover.premises import Premises, assumed, unfold
from pchlogic.engines.registry import working
from pchlogic.engines.system import ONLY_A_RELAXATION, Hearsay, System, Unordered
from pchlogic.engines.tasks import NotApplicable, Task, finish, gather, patiently, race, seconded
from pchlogic.engines.witnesses.guessing import guesses
from pchlogic.engines.witnesses.restrictions import (
    Latent,
    Restriction,
    finite_latents,
    separate_causes,
    skeleton,
)
from pchlogic.engines.witnesses.suggested import suggested
from pchlogic.kernel import budget
from pchlogic.kernel.core import Formula, Term
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.rejection import require
from pchlogic.kernel.rules import Fact, Fork, Prover, Refutation, refutes
from pchlogic.kernel.theory import Agrees, Data, Order, Theory
from pchlogic.models.scm import Model

Decision: TypeAlias = Witness | Refutation | Hearsay

LATENT_SIZES = (2, 3, 4, 6, 8, 12)
FIT_STEPS = 2_000_000  # for which latents are fitted as arrays before slower methods join in
MOST_HIDDEN = 4  # variables beside the latents that a fit goes through


@dataclass(frozen=True)
class _Goal:
    formula: Formula
    threshold: Term | None
    footprint: Footprint


class Search:
    """Questions about one theory, which share what was encoded and solved for earlier ones."""

    def __init__(self, theory: Theory, guessing: bool = True, graphs: Sequence[Diagram] = ()) -> None:
        """Without `guessing` no random model is tried, which suits goals that are known to have none.

        Random models of the `graphs` are tried too.
        """
        self.theory, self._guessing, self._graphs = theory, guessing, graphs
        # In a product, a model without a graph has arrows both ways, until a case settles its order.
        self._cyclic = theory.diagram is not None and not theory.diagram.acyclic
        self._premises: dict[Hashable, Premises] = {}
        self._restrictions: dict[Hashable, tuple[Restriction, Search]] = {}

    def decide(self, formula: Formula, threshold: Term | None = None) -> Decision:
        """The formula must hold its provisos as conjuncts. `Branches` says what a threshold does."""
        return finish(self.task(formula, threshold))

    def task(
        self, formula: Formula, threshold: Term | None = None, *, fitting: bool = True
    ) -> Task[Decision]:
        """Without `fitting`, no latents are fitted to data, which suits a goal that needs a proof."""
        goal = _Goal(formula, threshold, Footprint(self.theory, formula))
        tasks = [self._ordered(goal, ())]
        if (
            self._guessing
            and threshold is None
            and not (
                self._cyclic or self.theory.says(Data) or self.theory.says(Agrees) or self.theory.parameters
            )
        ):
            tasks.append(self._guess(goal))
        # Without a graph the systems are small, and the numeric search does better than chance.
        handicaps = [1.0, 2.0 if self.theory.diagram else 8.0]
        if threshold is None and not self._cyclic and entropies.denies_independence(self.theory, formula):
            tasks.insert(0, patiently("entropies", lambda _: entropies.refutation(self.theory, formula)))
            handicaps.insert(0, 1)
        if threshold is None and definitions.has_definitions(self.theory, formula):
            tasks.insert(0, patiently("definitions", lambda _: definitions.refutation(self.theory, formula)))
            handicaps.insert(0, 0.2)
        if threshold is None and self._graphs and not (self.theory.says(Data) or self.theory.parameters):
            tasks.insert(0, self._tried(suggested(self.theory, self._graphs), formula))
            handicaps.insert(0, 1)
        # Frames are exact for arcs, but only relax independent latents.
        wait = 10_000 if self.theory.diagram and self.theory.diagram.latents else 100_000
        exact, quick, slow = race(tasks, handicaps), self._fitted(goal, "latents"), self._refitted(goal)
        if not self.lead:
            return seconded(exact, seconded(quick, slow, FIT_STEPS, 1), wait, 1 if threshold is None else 3)
        # What a linear program does not fit to data, the other engines seldom do.
        return seconded(seconded(exact, quick, 1, 1, self.lead), slow, FIT_STEPS, 1) if fitting else exact

    def fitted(self, formula: Formula, threshold: Term, *, patient: bool) -> Task[Decision]:
        """A witness by fitting latents alone."""
        goal = _Goal(formula, threshold, Footprint(self.theory, formula))
        return self._fitted(goal, "more_latents" if patient else "latents")

    def relaxed(self, formula: Formula, threshold: Fraction, rows: int) -> Task[Decision]:
        """A refutation by linear programs alone, with so many independences. It may raise `Lower`."""
        goal = _Goal(formula, threshold, Footprint(self.theory, formula))
        self._confounded(goal)
        return (yield from self._framed(goal, (), goal.footprint.variables, Relaxing(threshold, rows)))

    @property
    def lead(self) -> int:
        """The steps for which a search may do nothing but fit latents."""
        diagram = self.theory.diagram
        return 2 * FIT_STEPS if diagram and self.theory.says(Data) and separate_causes(diagram) else 0

    def admits(self, model: Model, formula: Formula) -> bool:
        return satisfies(model, formula) and belongs(model, self.theory)

    def _guess(self, goal: _Goal) -> Task[Decision]:
        theory, touched = self.theory, goal.footprint.variables
        thin = skeleton(theory, touched) if theory.diagram else Restriction(theory, lambda model: model)
        streams: list[Iterable[Model]] = [map(thin.extend, guesses(thin.theory, touched))]
        if theory.diagram and len(thin.theory.domains) < len(theory.diagram.ancestors(touched)):
            streams.append(guesses(theory, touched))
        return (yield from self._tried(itertools.chain(*streams), goal.formula))

    def _tried(self, guessed: Iterable[Model], formula: Formula) -> Task[Decision]:
        models = iter(guessed)
        while True:
            with working("random-models") as work:
                if (model := next(models, None)) is None:
                    raise budget.GaveUp("no random model fits")
                if self.admits(model, formula):
                    work.results += 1
                    return Witness(model)
            yield

    def _ordered(self, goal: _Goal, precedences: tuple[Edge, ...]) -> Task[Decision]:
        try:
            return (yield from self._projected(goal, precedences))
        except Unordered as need:
            a, b = need.pair
        tasks = [self._ordered(goal, (*precedences, pair)) for pair in ((a, b), (b, a))]
        results = yield from gather(tasks, lambda _, result: isinstance(result, Witness))
        if not isinstance(results, list):
            return results
        before, after = results
        if isinstance(before, Fork | Fact) and isinstance(after, Fork | Fact):
            return Fork((a, b), before, after)
        return Hearsay.SOLVER

    def _projected(self, goal: _Goal, precedences: tuple[Edge, ...]) -> Task[Decision]:
        touched, diagram = goal.footprint.variables, self.theory.diagram
        found = yield from self._framed(goal, precedences, touched)
        if not isinstance(found, Witness) or self.admits(found.model, goal.formula):
            return found
        # The projection allowed more than the hidden variables or the independent latents can do.
        yield
        tasks = []
        if self._cyclic:
            tasks.append(self._exact(goal, precedences, tuple(self.theory.domains)))
        elif diagram is not None and len(ancestors := diagram.ancestors(touched)) > len(touched):
            if len(skeleton(self.theory, touched).theory.domains) < len(ancestors):
                tasks.append(self._restricted(goal, touched, lambda: skeleton(self.theory, touched)))
            tasks.append(self._exact(goal, precedences, ancestors))
        if diagram is not None and diagram.latents:
            tasks.append(self._exact(goal, precedences, touched, "inflating"))
        if not tasks:
            raise budget.GaveUp(ONLY_A_RELAXATION)
        return (yield from race(tasks))

    def _exact(
        self, goal: _Goal, precedences: tuple[Edge, ...], keep: Sequence[str], method: Method = "solve"
    ) -> Task[Decision]:
        found = yield from self._framed(goal, precedences, keep, Branches(goal.threshold, method))
        if isinstance(found, Witness) and not self.admits(found.model, goal.formula):
            raise budget.GaveUp(ONLY_A_RELAXATION)
        return found

    def _restricted(
        self, goal: _Goal, name: Hashable, make: Callable[[], Restriction], fitting: bool = False
    ) -> Task[Decision]:
        if name not in self._restrictions:
            restriction = make()
            self._restrictions[name] = restriction, Search(restriction.theory)
        restriction, search = self._restrictions[name]
        if fitting:
            diagram, footprint = restriction.theory.diagram, Footprint(restriction.theory, goal.formula)
            assert diagram is not None
            keep = diagram.ancestors(footprint.variables)
            found: Decision = yield from search._framed(
                replace(goal, footprint=footprint), (), keep, Branches(goal.threshold, "fitting")
            )
        else:
            found = yield from search.task(goal.formula, goal.threshold)
        if isinstance(found, Witness) and self.admits(model := restriction.extend(found.model), goal.formula):
            if (approach := found.approach) and approach.limit:
                approach = replace(approach, limit=restriction.extend(approach.limit))
            return replace(found, model=model, approach=approach)
        raise budget.GaveUp("no model was found with the hidden variables restricted")

    def _confounded(self, goal: _Goal) -> Diagram:
        """The part of the diagram that matters, if it has separate causes in one district."""
        touched, diagram = goal.footprint.variables, self.theory.diagram
        if diagram is None or self._cyclic or self.theory.says(Order):
            raise NotApplicable
        relevant = diagram.induced(diagram.ancestors(touched))
        if len(relevant.nodes) > len(touched) + MOST_HIDDEN or not separate_causes(relevant):
            raise NotApplicable
        return relevant

    def _fitted(self, goal: _Goal, method: Method) -> Task[Decision]:
        """A witness in which those causes are latents with few values."""
        return (yield from self._exact(goal, (), self._confounded(goal).order, method))

    def _refitted(self, goal: _Goal) -> Task[Decision]:
        explicit = self._explicit(goal, separate_causes(self._confounded(goal)), LATENT_SIZES)
        return (yield from race([self._fitted(goal, "more_latents"), explicit], [1, 3]))

    def _explicit(self, goal: _Goal, causes: Sequence[Latent], sizes: Sequence[int]) -> Task[Decision]:
        """With the latents as variables of these sizes in turn, which is slower but allows parameters."""
        if not sizes:
            raise NotApplicable
        size, *larger = sizes
        first = self._restricted(
            goal, (size, *causes), lambda: finite_latents(self.theory, causes, size), True
        )
        return (yield from seconded(first, self._explicit(goal, causes, larger), size * 50_000, 0.3))

    def _framed(
        self,
        goal: _Goal,
        precedences: tuple[Edge, ...],
        keep: Sequence[str],
        branches: Branches | None = None,
    ) -> Task[Witness | Fact | Hearsay]:
        keep, chains = goal.footprint.layout(precedences, keep)
        name = precedences, keep, chains is None or tuple(chains.items())
        if name not in self._premises:
            prover = Prover(Frame(self.theory, precedences, keep, chains))
            if any(variable in later for variable, later in prover.frame.later.items()):
                return prover.cycle()
            self._premises[name] = yield from patiently("encoding", lambda _: premises_of(prover), 2_000_000)
        state = self._premises[name]
        result = yield from (branches or Branches(goal.threshold)).start(
            state, state.system.prover.goal(goal.formula)
        )
        if isinstance(result, Fact):
            require(refutes(result, self.theory, goal.formula, precedences), "a proof kept a supposition")
        return result


def premises_of(prover: Prover) -> Premises:
    state = Premises(System(prover), (), prover.knowledge((), False))
    for facts in assumed(prover):
        atoms, disjunctions = unfold(prover, facts)
        state = replace(state, pending=(*state.pending, *disjunctions)).stating(atoms)
        if state.system.contradiction() is not None:
            break
    return state
