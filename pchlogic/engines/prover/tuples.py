"""The search over several models: their product, and beside it one model fixed at a time.

The product is complete, but has the unknowns of all the models. With one of them fixed, agreement with it is
data, so that the others often follow from a construction or from a linear program. That only finds witnesses.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.prover.branching import Branches, Witness
from pchlogic.engines.prover.framing import Footprint, variables
from pchlogic.engines.prover.models import belongs, merged, unmerged, value_in
from pchlogic.engines.prover.search import Decision, Search, premises_of
from pchlogic.engines.registry import working
from pchlogic.engines.system import Unordered
from pchlogic.engines.tasks import NotApplicable, Task, patiently, race, seconded
from pchlogic.engines.witnesses.guessing import guesses
from pchlogic.kernel import budget
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.core import Formula, Mean, Term, replaced
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.rules import Fact, Prover
from pchlogic.kernel.theory import Holds, Positive, Theory
from pchlogic.models.assembly import assemble
from pchlogic.models.hierarchy.rivals import rivals
from pchlogic.models.scm import Model

EXAMPLES = 3  # guessed models of a theory, each of which is fixed in turn
RIVALS = 6  # ready-made rivals of each kind that are tried for each
_HEAD_START = 150_000  # steps, in which the product settles most questions


def examples(theory: Theory) -> Iterator[Model]:
    """Simple models of its structure: constants, and then random ones. They may break its assumptions."""
    yield assemble(theory.domains, {}, [])
    with suppress(budget.TooLarge):
        yield from itertools.islice(guesses(theory, tuple(theory.domains)), 2 * EXAMPLES)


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
        others = [self._by_examples(formula, threshold)]
        others += (self._from_inside(formula, layer) for layer in (1, 2) if threshold is None)
        return seconded(together, race(others), _HEAD_START, 2 if threshold is None else 4)

    def _in_any_order(self, formula: Formula) -> Task[Decision]:
        """Without graphs the cases of the models' orders multiply, and a proof may need none of them."""
        prover = Prover(Frame(self.theory, (), Footprint(self.theory, formula).variables, None))
        state = yield from patiently("encoding", lambda _: premises_of(prover), 2_000_000)
        with suppress(Unordered):
            if isinstance(found := (yield from Branches(None).start(state, prover.goal(formula))), Fact):
                return found
        raise NotApplicable

    def _from_inside(self, formula: Formula, layer: int) -> Task[Decision]:
        """Two models of one theory, which differ by a move that the layer does not see."""
        theories = self.scope.theories
        (place, theory), *others = theories.items()
        if theory.diagram is None or self.theory.parameters or any(each != theory for _, each in others):
            raise NotApplicable
        from pchlogic.engines.witnesses.interior import Pair, pairs  # brings in numpy

        def whole(pair: Pair) -> Model:
            return merged(self.scope, {n: pair[n != place] for n in theories})

        def shows(pair: Pair) -> bool:
            return self.admits(whole(pair), formula)

        found = pairs(theory, layer, shows, theory.diagram.nodes, positive=theory.says(Positive))
        while True:
            with working("null-space") as work:
                if (tried := next(found, ())) == ():
                    raise NotApplicable
                if tried:
                    work.results += 1
                    return Witness(whole(tried))
            yield

    def _by_examples(self, formula: Formula, threshold: Term | None) -> Task[Decision]:
        tasks = []
        for place, theory in () if self.theory.parameters else self.scope.theories.items():
            fitting = (model for model in examples(theory) if belongs(model, theory))
            tasks += [self._beside(place, m, formula, threshold) for m in itertools.islice(fitting, EXAMPLES)]
        return (yield from race(tasks))

    def _beside(self, place: int, model: Model, formula: Formula, threshold: Term | None) -> Task[Decision]:
        """A witness that has this model in that place."""
        theories = self.scope.theories
        if threshold is None and all(
            each.domains.keys() == model.domains.keys() for each in theories.values()
        ):
            for other, _ in rivals(model, 3, 1, RIVALS):
                whole = merged(self.scope, {n: model if n == place else other for n in theories})
                if self.admits(whole, formula):
                    return Witness(whole)
                yield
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
            others = dict(zip(theories, unmerged(self.scope, found.model)[0], strict=True))
            if self.admits(whole := merged(self.scope, {**others, place: model}), formula):
                return Witness(whole, found.approach)
        raise NotApplicable
