"""The search for two models of a theory that agree on a layer or on distributions, and differ on more.

It is behind `collapse` and `identify`. The prover is asked for both models at once, which is complete but
costs twice the unknowns. The ways of `engines/prover/pairing.py` take turns with it, as they do for `models`.
Every pair is checked by exact evaluation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.framing import Footprint, variables
from pchlogic.engines.prover.models import holds_of, satisfies, unmerged, value_in
from pchlogic.engines.prover.pairing import Pairing
from pchlogic.engines.prover.pairs import cells, rivalry
from pchlogic.engines.prover.search import Search
from pchlogic.engines.system import ONLY_A_RELAXATION
from pchlogic.engines.tasks import NotApplicable, Task, finish, race, seconded
from pchlogic.graphs.distribution import Source
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Comparison, Every
from pchlogic.kernel.layers import equations
from pchlogic.kernel.theory import Positive
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.models.parameters import inside, model_at
from pchlogic.models.scm import Model, Parameter
from pchlogic.models.theory import Agrees, Data, Theory
from pchlogic.questions.answers import Answer, Separation, Verdict
from pchlogic.questions.evaluation import separation
from pchlogic.questions.evidence.problems import collapse_problem
from pchlogic.questions.evidence.proofs import (
    evidence,
    example,
    explaining,
    grounds,
    inconsistency,
    presupposed,
)
from pchlogic.syntax.layers import layer
from pchlogic.syntax.tree import Joint, Param, Term, walk

HEAD_START = 500_000  # steps for moves in the null space, before the prover writes out two models


@dataclass
class PairSearch:
    """The models must be positive on each `Distribution` of `lower`, but not on a `Joint`."""

    theory: Theory
    higher: int | Term
    lower: int | Sequence[Source]

    def __post_init__(self) -> None:
        self.problem = collapse_problem(self.theory, self.higher, self.lower)
        self.search = Search(self.problem.theory)
        positive = (
            () if isinstance(self.problem.lower, int) else cells(self.problem.theory, self.problem.lower)
        )
        self.conditions = (*core.provisos(*self.problem.terms), *(Comparison(">", c, 0) for c in positive))
        self.top = self.higher if isinstance(self.higher, int) else layer(self.higher)
        self.floor = self.lower if isinstance(self.lower, int) else max(map(_layer_of, self.lower), default=1)
        # A parameter is in no layer: two models may agree on every probability, and differ in it.
        self.loose = not isinstance(self.higher, int) and any(isinstance(n, Param) for n in walk(self.higher))
        layers = (self.top, self.floor) if self.floor < 3 else None
        self.pairing = Pairing(self.search, self.conditions, layers, self._accept, self._complete)

    def answer(self, model: Model | None = None, others: Sequence[Task[Answer]] = ()) -> Answer:
        """With a `model`, that is one of the two. Without, `others` are further methods that take turns."""
        with explaining(self.search, "one term, over few variables"):
            found = self._relative(model) if model else self._absolute(others)
        return replace(found, provisos=presupposed(self.theory, *self.problem.terms))

    def _relative(self, model: Model) -> Answer:
        """The term is known to be defined in the model, whatever its parameters are."""
        if not model.parameters:
            return finish(self._widening(model, None))
        # At one point the search is often linear; and what holds between any two models holds for all points.
        middle = {each.name: inside(each) for each in model.parameters}
        points = tuple(Parameter(name, at, at, (True, True)) for name, at in middle.items())
        member = replace(model_at(model, middle), parameters=points)
        tasks = [_only(Verdict.SEPARATES, self._widening(member, None)), self._widening(model, None)]
        own = {Param(each.name) for each in model.parameters if each not in self.theory.parameters}
        if isinstance(self.higher, int) or own.isdisjoint(walk(self.higher)):
            tasks.append(_only(Verdict.COLLAPSES, self._widening(None, None)))
        return finish(race(tasks))

    def _absolute(self, others: Sequence[Task[Answer]]) -> Answer:
        some = example(self.search, Every(self.conditions))
        if not isinstance(some, Witness):
            return inconsistency(self.theory, self.conditions, some)
        if isinstance(self.lower, int) and self.top <= self.lower and not self.loose:
            reason = (f"It belongs to L{self.lower} already.",)
            return Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=(reason,))
        fixing = (a for a in self.theory.assumptions if isinstance(a, Agrees) and not a.model.parameters)
        if not self.loose and any(
            a.layer >= self.top and a.model.domains.keys() == self.theory.domains.keys() for a in fixing
        ):
            return Answer(
                verdict=Verdict.COLLAPSES,
                evidence="algorithm",
                explanation=((f"The theory fixes L{self.top}.",),),
            )
        tasks = [self._widening(None, some.model)]
        if isinstance(self.lower, int) or all(isinstance(source, Joint) for source in self.lower):
            tasks.insert(0 if isinstance(self.higher, int) else 1, self._by_examples(some.model))
        return finish(seconded(self._from_inside(), race([*tasks, *others]), HEAD_START, 1))

    def _from_inside(self) -> Task[Answer]:
        """Models that agree on a layer agree on all its distributions too."""
        theory, lower, terms = self.problem.theory, self.lower, self.problem.terms
        tabled = self.theory.says(Data) or self.theory.says(Agrees)
        if theory.diagram is None or theory.parameters or tabled or self.floor == 3:
            raise NotApplicable

        def differ(pair: tuple[Model, Model]) -> bool:
            defined = all(satisfies(model, Every(core.provisos(*terms))) for model in pair)
            return defined and any(value_in(pair[0], term) != value_in(pair[1], term) for term in terms)

        causes = theory.diagram.ancestors(variables(*terms) if terms else theory.domains)
        return (
            yield from self.pairing.by_moves(
                replace(theory, diagram=self.theory.structure),
                self.floor,
                self.higher if isinstance(self.higher, int) else differ,
                causes,
                positive=theory.says(Positive) or not isinstance(lower, int),
            )
        )

    def _widening(self, model: Model | None, some: Model | None) -> Task[Answer]:
        """Agreement on the variables that the question touches may be enough, and is far cheaper."""
        problem = (
            self.problem if model is None else collapse_problem(self.theory, self.higher, self.lower, model)
        )
        everything = touched = tuple(self.theory.domains)
        if problem.terms and isinstance(self.lower, int):
            touched = Footprint(problem.theory, Comparison("=", core.Sum(problem.terms), 0)).variables
        for seen in dict.fromkeys([touched, everything]):
            premises, scope, task = rivalry(problem, seen)
            found = yield from Search(task.theory).task(task.goal)
            if not isinstance(found, Witness):
                # A proof about any two models of the theory is none about the one that is written out.
                shown = grounds(found, example=some, premises=premises) if model or some else None
                rests_on = evidence(found) if shown or evidence(found) == "solver" else "algorithm"
                return Answer(verdict=Verdict.COLLAPSES, evidence=rests_on, grounds=shown)
            models, point = unmerged(scope, found.model)
            if model is None:
                first, second = replace(models[0], name="First"), replace(models[1], name="Second")
            else:
                # A rival shares the model's own parameters, but has its own values of the theory's.
                first = model_at(model, point) if point else model
                second = replace(models[0], name="Rival", values={**first.values, **models[0].values})
            if pair := self.checked(first, second):
                return replace(pair, at=point)
        raise budget.GaveUp(ONLY_A_RELAXATION)

    def _by_examples(self, some: Model) -> Task[Answer]:
        exchanges = self.pairing.by_exchanges() if self.top == 3 else []
        return race([self.pairing.beside(some), self.pairing.by_guesses(), *exchanges])

    def _accept(self, first: Model, second: Model) -> Answer | None:
        return self.checked(replace(first, name="First"), replace(second, name="Second"))

    def _complete(self, model: Model) -> Task[Answer]:
        return _only(Verdict.SEPARATES, self._widening(replace(model, name="First"), None))

    def checked(self, first: Model, second: Model) -> Separation | None:
        """None unless, by exact evaluation, the two models show all that `separates` claims."""
        if not all(self.search.admits(model, Every(self.conditions)) for model in (first, second)):
            return None
        if isinstance(self.lower, int) and disagreement(first, second, self.lower) is not None:
            return None
        same = Every(tuple(equations(self.problem.lower, self.theory.domains)))
        if same.parts and not holds_of((first, second), same):
            return None
        if not isinstance(self.higher, int):
            return separation(first, second, self.higher)
        clue = disagreement(first, second, self.higher)
        return None if clue is None else separation(first, second, separating_term(first, second, clue))


def _layer_of(source: Source) -> int:
    return layer(source.carrier) if isinstance(source, Joint) else 1 + bool(source.do)


def _only(verdict: Verdict, task: Task[Answer]) -> Task[Answer]:
    found = yield from task
    if found.verdict != verdict:
        raise NotApplicable
    return found
