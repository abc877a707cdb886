"""The points of a question's scope: the models of a theory, or the values of a model's parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

from pchlogic.engines.prover.branching import Branches, Witness
from pchlogic.engines.prover.framing import Footprint
from pchlogic.engines.prover.identities import identity
from pchlogic.engines.prover.models import unmerged
from pchlogic.engines.prover.premises import Premises
from pchlogic.engines.prover.search import Search
from pchlogic.engines.system import Hearsay, System, Unordered
from pchlogic.engines.tasks import finish
from pchlogic.kernel import budget, claims, core
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.core import Every, Formula, Term
from pchlogic.kernel.density import ordered
from pchlogic.kernel.diagram import Edge
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.product import obligation
from pchlogic.kernel.rules import Fact, Prover, Refutation
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.theory import Theory
from pchlogic.kernel.valuation import Valuation, compared
from pchlogic.models.elaboration import core_model, core_number
from pchlogic.models.question import Question
from pchlogic.models.scm import Model, Real
from pchlogic.questions.answers import Answer, Verdict
from pchlogic.questions.evidence.proofs import example, inconsistency

# None where nothing varies, and evaluation shows that the formula fails.
Nowhere: TypeAlias = Refutation | Hearsay | None

_VARIABLES = 4  # from which on the causal orders cost more than a try without them
_CLASH_STEPS = 1_000_000


@dataclass(frozen=True)
class Point:
    scope: Scope
    models: Sequence[Model]
    constants: Mapping[str, Real]

    @cached_property
    def witness(self) -> claims.Witness:
        numbers = {name: core_number(value) for name, value in self.constants.items()}
        return claims.Witness(tuple(map(core_model, self.models)), numbers)

    @cached_property
    def valuation(self) -> Valuation:
        numbers, given = Valuation((), self.witness.constants), iter(self.witness.models)
        models = [
            numbers.concrete(each if isinstance(each, Scm) else next(given)) for each in self.scope.models
        ]
        return Valuation(models, numbers.constants)

    @cached_property
    def value(self) -> Callable[[Term], Term]:
        return cache(self.valuation.value)

    @cached_property
    def truth(self) -> Callable[[Formula], bool]:
        return cache(self.valuation.truth)

    def sign(self, term: Term) -> int:
        return compared(self.value(term), 0)


class Points:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._searches: dict[tuple[Edge, ...], Search] = {}

    def find(
        self, goal: Formula, precedences: tuple[Edge, ...] = (), *, plain: bool = False
    ) -> Point | Nowhere:
        """The goal holds its provisos. Precedences need a theory. `plain` tries fair coins first."""
        if self.scope.settled:
            point = Point(self.scope, (), {})
            return point if point.valuation.satisfies(goal) else None
        task = obligation(self.scope, goal)
        search = self._searches.setdefault(precedences, Search(ordered(task.theory, precedences)))
        if not plain and (fact := _in_any_order(search.theory, task.goal)):
            return fact
        found = example(search, task.goal) if plain else search.decide(task.goal)
        if not isinstance(found, Witness):
            return found
        if self.scope.theories:
            return Point(self.scope, [found.model], {})
        return Point(self.scope, *unmerged(self.scope, found.model))


def _in_any_order(theory: Theory, goal: Formula) -> Fact | None:
    """A clash of signs needs no causal order, of which many variables have too many to go through."""
    touched = Footprint(theory, goal).variables
    if (theory.diagram is not None and theory.precedences) or len(touched) < _VARIABLES:
        return None
    prover = Prover(Frame(theory, (), touched, None))
    state = Premises(System(prover), (), prover.knowledge((), False))
    with suppress(budget.GaveUp, Unordered), budget.within(steps=_CLASH_STEPS):
        supposed = prover.goal(goal)
        if (proof := identity(state, supposed)) or theory.diagram is not None:
            return proof
        found = finish(Branches(None).explore(state, [supposed]))
        return found if isinstance(found, Fact) else None
    return None


def vacuous(question: Question, conditions: Sequence[Formula], refutation: Nowhere) -> Answer:
    """The answer where the formula is defined nowhere."""
    if question.model is None and refutation is not None:
        return inconsistency(question.theory, conditions, refutation)
    varies = question.model is not None and question.model.parameters
    reason = ("It divides by zero, whatever the parameters are." if varies else "It divides by zero.",)
    return Answer(verdict=Verdict.UNDEFINED, evidence="evaluation", explanation=(reason,))


def atoms(formula: Formula) -> Iterator[Term]:
    """Rational functions whose signs decide it."""
    found = shape(formula)
    if isinstance(found, Atom):
        yield found.term
    else:
        for part in found.parts:
            yield from atoms(part)


def where_defined(formula: Formula, *conditions: Formula) -> Formula:
    return Every((*core.provisos(formula, *conditions), *conditions))
