"""The search over several models: their product, and beside it the ways of `pairing.py`.

The product is complete, but has the unknowns of all the models. With one of them fixed, agreement with it is
data, so that the others often follow from a construction or from a linear program. That only finds witnesses.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

from pchlogic.engines.prover.branching import Branches, Witness
from pchlogic.engines.prover.framing import Footprint, variables
from pchlogic.engines.prover.models import merged, unmerged, value_in
from pchlogic.engines.prover.pairing import Pairing
from pchlogic.engines.prover.search import Decision, Search, premises_of
from pchlogic.engines.system import Unordered
from pchlogic.engines.tasks import NotApplicable, Task, patiently, race, seconded
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.core import Formula, Mean, Parameter, Term, replaced, walk
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.rules import Fact, Prover
from pchlogic.kernel.theory import Holds, Positive, Theory
from pchlogic.models.scm import Model

_HEAD_START = 150_000  # steps, in which the product settles most questions


class TupleSearch(Search):
    """`theory` is the product of the scope, and formulas and witnesses are about that."""

    def __init__(self, scope: Scope, theory: Theory) -> None:
        super().__init__(theory)
        self.scope = scope

    def task(
        self, formula: Formula, threshold: Term | None = None, *, fitting: bool = True
    ) -> Task[Decision]:
        together = super().task(formula, threshold, fitting=fitting)
        if len(self.scope.theories) < 2:
            return together
        if self.theory.diagram is None and threshold is None:
            together = race([together, self._in_any_order(formula)], [2, 1])
        # A pairing makes models, and no values for parameters, such as the level of a bound.
        valued = self.theory.parameters or any(isinstance(node, Parameter) for node in walk(formula))
        places = () if valued else self.scope.theories
        pairings = [self._pairing(place, formula, threshold) for place in places]
        others = [race([each.by_guesses() for each in pairings])]
        if pairings and threshold is None:
            others += (self._from_inside(pairings[0], layer) for layer in (1, 2))
            others.append(race([task for each in pairings if each.layers for task in each.by_exchanges()]))
        return seconded(together, race(others), _HEAD_START, 2 if threshold is None else 4)

    def _in_any_order(self, formula: Formula) -> Task[Decision]:
        """Without graphs the cases of the models' orders multiply, and a proof may need none of them."""
        prover = Prover(Frame(self.theory, (), Footprint(self.theory, formula).variables, None))
        state = yield from patiently("encoding", lambda _: premises_of(prover), 2_000_000)
        with suppress(Unordered):
            if isinstance(found := (yield from Branches(None).start(state, prover.goal(formula))), Fact):
                return found
        raise NotApplicable

    def _pairing(self, place: int, formula: Formula, threshold: Term | None) -> Pairing[Decision]:
        """Its first model stands in that place, and its second in all the others."""
        theories = self.scope.theories
        alike = all(each.domains.keys() == theories[place].domains.keys() for each in theories.values())

        def accept(first: Model, second: Model) -> Witness | None:
            whole = merged(self.scope, {n: first if n == place else second for n in theories})
            return Witness(whole) if self.admits(whole, formula) else None

        layers = (3, 1) if alike and threshold is None else None
        return Pairing(
            Search(theories[place]), (), layers, accept, partial(self._beside, place, formula, threshold)
        )

    def _from_inside(self, pairing: Pairing[Decision], layer: int) -> Task[Decision]:
        """Two models of one theory, which differ by a move that the layer does not see."""
        theory = pairing.search.theory
        if theory.diagram is None or any(each != theory for each in self.scope.theories.values()):
            raise NotApplicable

        def shows(pair: tuple[Model, Model]) -> bool:
            return pairing.accept(*pair) is not None

        positive = theory.says(Positive)
        return (yield from pairing.by_moves(theory, layer, shows, theory.diagram.nodes, positive=positive))

    def _beside(self, place: int, formula: Formula, threshold: Term | None, model: Model) -> Task[Decision]:
        """A witness that has this model in that place."""
        known = merged(self.scope, {place: model})

        def value(node: Term | Formula) -> Term | None:
            own = isinstance(node, Mean) and variables(node) <= known.domains.keys()
            return value_in(known, node) if own and isinstance(node, Mean) else None

        said = (
            Holds(replaced(a.formula, value)) if isinstance(a, Holds) else a for a in self.theory.assumptions
        )
        rest = Search(replace(self.theory, assumptions=tuple(said)))
        found = yield from rest.task(replaced(formula, value), threshold)
        if isinstance(found, Witness):
            others = dict(zip(self.scope.theories, unmerged(self.scope, found.model)[0], strict=True))
            if self.admits(whole := merged(self.scope, {**others, place: model}), formula):
                return Witness(whole, found.approach)
        raise NotApplicable
