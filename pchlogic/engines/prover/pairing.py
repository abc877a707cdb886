"""The ways to find a pair of models without writing both out, for `collapse`, `identify` and `models` alike.

One model is moved along the null space of a layer; or it is fixed, and the other is constructed, or sought by
what is then often a linear program. These only propose: the caller says which pairs will do.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.search import Search
from pchlogic.engines.registry import working
from pchlogic.engines.tasks import NotApplicable, Task, race
from pchlogic.engines.witnesses.guessing import guesses
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Comparison, Every, Formula
from pchlogic.kernel.theory import Theory
from pchlogic.models.assembly import assemble
from pchlogic.models.hierarchy.rivals import rivals
from pchlogic.models.hierarchy.units import revised
from pchlogic.models.scm import Model
from pchlogic.syntax.tree import Const, If, assignments, event

T = TypeVar("T")

_EXAMPLES = 3  # guessed models of a theory, each of which is fixed in turn
_RIVALS = 6  # ready-made rivals of each kind that are tried for each
_CHANGES = 32  # single responses that are changed in a model without noise
_EFFECTS = 12  # pairs of a cause and an effect, for each of which one more example is sought


@dataclass(frozen=True)
class Pairing(Generic[T]):
    search: Search  # in the theory of the first model
    conditions: tuple[Formula, ...]  # that the first model must meet
    layers: tuple[int, int] | None  # on which ready-made rivals differ and agree, if any are of use
    accept: Callable[[Model, Model], T | None]  # by exact evaluation
    complete: Callable[[Model], Task[T]]  # the prover's search for the second model

    def beside(self, model: Model) -> Task[T]:
        for other, _ in rivals(model, *self.layers, _RIVALS) if self.layers else ():
            if found := self.accept(model, other):
                return found
        yield
        for other in itertools.islice(_with_one_change(model, self.search.theory), _CHANGES):
            if found := self.accept(model, other):
                return found
            yield
        return (yield from self.complete(model))

    def by_guesses(self) -> Task[T]:
        theory = self.search.theory
        models = () if theory.parameters else _examples(theory)
        fitting = (model for model in models if self.search.admits(model, Every(self.conditions)))
        return (yield from race([self.beside(model) for model in itertools.islice(fitting, _EXAMPLES)]))

    def by_exchanges(self) -> list[Task[T]]:
        """From models whose units respond to a cause in all four ways, so that they can be exchanged."""
        theory = self.search.theory
        pairs = theory.diagram.arrows if theory.diagram else itertools.permutations(theory.domains, 2)
        return [self._varied(*pair) for pair in itertools.islice(pairs, _EFFECTS)]

    def _varied(self, cause: str, effect: str) -> Task[T]:
        domains = self.search.theory.domains
        tests = [
            [(core.Outcome(effect, core.do([(cause, x)])), y) for y in domains[effect][:2]]
            for x in domains[cause][:2]
        ]
        kinds = (Comparison(">", core.probability(kind), 0) for kind in itertools.product(*tests))
        found = yield from self.search.task(Every((*self.conditions, *kinds)))
        if not isinstance(found, Witness):
            raise NotApplicable
        return (yield from self.beside(found.model))

    def by_moves(
        self,
        theory: Theory,
        lower: int,
        higher: int | Callable[[tuple[Model, Model]], bool],
        causes: Sequence[str],
        *,
        positive: bool,
    ) -> Task[T]:
        """The arguments are those of `interior.pairs`."""
        from pchlogic.engines.witnesses.interior import pairs  # brings in numpy

        proposed = pairs(theory, lower, higher, causes, positive=positive)
        while True:
            with working("null-space") as work:
                if (tried := next(proposed, ())) == ():
                    raise NotApplicable
                if tried and (found := self.accept(*tried)):
                    work.results += 1
                    return found
            yield


def _with_one_change(model: Model, theory: Theory) -> Iterator[Model]:
    """A model without noise, with one response changed. What does not see that setting stays as it is."""
    if theory.diagram is None or model.noise:
        return
    for variable, parents in theory.diagram.parents.items():
        for setting in assignments(parents, theory.domains) if parents else ():
            mechanism = If(event(setting), Const(theory.domains[variable][-1]), model.mechanisms[variable])
            yield revised(model, {variable: mechanism}, ())


def _examples(theory: Theory) -> Iterator[Model]:
    """Simple models of its structure: constants, and then random ones. They may break its assumptions."""
    yield assemble(theory.domains, {}, [])
    with suppress(budget.TooLarge):
        yield from itertools.islice(guesses(theory, tuple(theory.domains)), 2 * _EXAMPLES)
