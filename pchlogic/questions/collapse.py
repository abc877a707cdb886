"""`collapse` by search: two models of a theory that agree on the lower layer and differ on the higher."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pchlogic import budget
from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.framing import Footprint
from pchlogic.engines.prover.models import unmerged
from pchlogic.engines.prover.pairs import cells, rivalry
from pchlogic.engines.prover.search import Search
from pchlogic.engines.system import ONLY_A_RELAXATION
from pchlogic.engines.tasks import NotApplicable, Task, finish, patiently, race
from pchlogic.engines.witnesses.guessing import guesses
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import core
from pchlogic.kernel.core import Comparison, Every
from pchlogic.models.assembly import assemble
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.rivals import interventional_rivals, observational_rivals
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.models.parameters import inside, model_at
from pchlogic.models.question import Collapse, Identify, Question
from pchlogic.models.reals import is_zero
from pchlogic.models.scm import Model, Parameter
from pchlogic.models.theory import Agrees, Positive, Theory
from pchlogic.models.valuation import evaluate
from pchlogic.questions.answers import (
    Answer,
    Evidence,
    Grounds,
    Identification,
    Line,
    Options,
    Separation,
    Verdict,
)
from pchlogic.questions.evidence.problems import collapse_problem
from pchlogic.questions.evidence.proofs import (
    evidence,
    example,
    explaining,
    grounds,
    inconsistency,
    presupposed,
)
from pchlogic.syntax.ground import bindings, substitute
from pchlogic.syntax.layers import layer
from pchlogic.syntax.tree import Compare, Const, Outcome, Param, Prob, Term, conjunction, walk

EXAMPLES = 3  # guessed models of the theory whose rivals are searched for
PAIRS = 12  # of a cause and an effect, for each of which one more example is sought
RIVALS = 6  # ready-made rivals that are tried for each


def answer_collapse(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, Collapse)
    return _Separator(question.theory, question.command.higher, question.command.lower).answer(question.model)


def separate(theory: Theory, term: Term, sources: Sequence[Distribution], options: Options) -> Answer:
    """Whether models that are positive on the sources, and agree on them, can differ on the term."""
    return _Separator(theory, term, sources).answer(None)


@dataclass
class _Separator:
    theory: Theory
    higher: int | Term
    lower: int | Sequence[Distribution]

    def __post_init__(self) -> None:
        self.problem = collapse_problem(self.theory, self.higher, self.lower)
        self.search = Search(self.problem.theory)
        positive = (
            () if isinstance(self.problem.lower, int) else cells(self.problem.theory, self.problem.lower)
        )
        self.conditions = (*core.provisos(*self.problem.terms), *(Comparison(">", c, 0) for c in positive))
        self.top = self.higher if isinstance(self.higher, int) else layer(self.higher)

    def answer(self, model: Model | None) -> Answer:
        with explaining(self.search):
            found = self._relative(model) if model else self._absolute()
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

    def _absolute(self) -> Answer:
        some = example(self.search, Every(self.conditions))
        if not isinstance(some, Witness):
            return inconsistency(self.theory, self.conditions, some)
        # A parameter is in no layer: two models may agree on every probability, and differ in it.
        loose = not isinstance(self.higher, int) and any(isinstance(n, Param) for n in walk(self.higher))
        if isinstance(self.lower, int) and self.top <= self.lower and not loose:
            reason = (f"It belongs to L{self.lower} already.",)
            return Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=(reason,))
        fixing = (a for a in self.theory.assumptions if isinstance(a, Agrees) and not a.model.parameters)
        if not loose and any(
            a.layer >= self.top and a.model.domains.keys() == self.theory.domains.keys() for a in fixing
        ):
            return Answer(
                verdict=Verdict.COLLAPSES,
                evidence="algorithm",
                explanation=((f"The theory fixes L{self.top}.",),),
            )
        tasks = [self._widening(None, some.model)]
        if isinstance(self.lower, int):
            tasks.insert(0 if isinstance(self.higher, int) else 1, self._by_examples(some.model, self.lower))
        if self.lower == 1 and self.theory.diagram is not None and self.higher != 3 and not loose:
            tasks.append(patiently("identification", lambda _: self._by_identification()))
        return finish(race(tasks))

    def _by_identification(self) -> Answer:
        """Among positive models, to collapse to L1 is to be identifiable."""
        from pchlogic.questions.identify import answer_identify

        theory = self.theory
        term = _hardest_effect(theory) if isinstance(self.higher, int) else self.higher
        answer = answer_identify(
            Question(Identify(term, (Distribution(tuple(theory.domains)),)), theory), Options()
        )
        if isinstance(answer, Separation) and (found := self._separation(*answer.models)):
            return found
        if not (isinstance(answer, Identification) and theory.says(Positive)):
            raise NotApplicable
        if term is self.higher:
            reason: Line = ("It is identifiable, as ", answer.estimand)
        elif term == Const(1):
            reason = ("No arrow lies within a confounded component, so every effect is identifiable.",)
        else:
            raise NotApplicable
        by = Grounds(estimand=answer.estimand) if term is self.higher else None
        return Answer(
            verdict=Verdict.COLLAPSES, evidence=_uncertified(answer), explanation=(reason,), grounds=by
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
            if separation := self._separation(first, second):
                return replace(separation, at=point)
        raise budget.GaveUp(ONLY_A_RELAXATION)

    def _by_examples(self, some: Model, lower: int) -> Task[Answer]:
        """With one model fixed the other often follows from a construction, or from a linear program."""
        tasks = [self._rivalled(some, lower), self._by_guesses(lower)]
        if self.top == 3:
            diagram = self.theory.diagram
            pairs = itertools.permutations(self.theory.domains, 2) if diagram is None else diagram.arrows
            tasks += [self._varied(*pair, lower) for pair in itertools.islice(pairs, PAIRS)]
        return (yield from race(tasks))

    def _varied(self, cause: str, effect: str, lower: int) -> Task[Answer]:
        """From a model whose units respond to the cause in all four ways, so that they can be exchanged."""
        domains = self.theory.domains
        tests = [
            [(core.Outcome(effect, core.do([(cause, x)])), y) for y in domains[effect][:2]]
            for x in domains[cause][:2]
        ]
        kinds = (Comparison(">", core.probability(kind), 0) for kind in itertools.product(*tests))
        found = yield from self.search.task(Every((*self.conditions, *kinds)))
        if not isinstance(found, Witness):
            raise NotApplicable
        return (yield from self._rivalled(found.model, lower))

    def _rivalled(self, model: Model, lower: int) -> Task[Answer]:
        model = replace(model, name="First")
        makers = [observational_rivals] * (lower == 1) + [interventional_rivals] * (self.top == 3)
        for other, _ in itertools.chain(*(itertools.islice(make(model), RIVALS) for make in makers)):
            if separation := self._separation(model, replace(other, name="Second")):
                return separation
        yield
        return (yield from _only(Verdict.SEPARATES, self._widening(model, None)))

    def _by_guesses(self, lower: int) -> Task[Answer]:
        theory, models = self.theory, [assemble(self.theory.domains, {}, [])]
        with suppress(budget.TooLarge):
            models += itertools.islice(guesses(self.problem.theory, tuple(theory.domains)), 2 * EXAMPLES)
        fitting = (
            m for m in models if not theory.parameters and self.search.admits(m, Every(self.conditions))
        )
        return (yield from race([self._rivalled(m, lower) for m in itertools.islice(fitting, EXAMPLES)]))

    def _separation(self, first: Model, second: Model) -> Separation | None:
        """None unless, by exact evaluation, the two models show all that `separates` claims."""
        models = first, second
        if not all(self.search.admits(model, Every(self.conditions)) for model in models):
            return None
        if isinstance(self.lower, int) and disagreement(first, second, self.lower) is not None:
            return None
        if isinstance(self.higher, int):
            clue = disagreement(first, second, self.higher)
            terms = [] if clue is None else [separating_term(first, second, clue)]
        else:
            terms = [
                substitute(self.higher, binding) for binding in bindings(self.higher, self.theory.domains)
            ]
        for term in terms:
            values = evaluate(first, term), evaluate(second, term)
            if not is_zero(values[0] - values[1]):
                return Separation(
                    verdict=Verdict.SEPARATES, evidence="witness", models=models, term=term, values=values
                )
        return None


def _only(verdict: Verdict, task: Task[Answer]) -> Task[Answer]:
    found = yield from task
    if found.verdict != verdict:
        raise NotApplicable
    return found


def _uncertified(answer: Answer) -> Evidence:
    return "solver" if answer.evidence == "solver" else "algorithm"


def _hardest_effect(theory: Theory) -> Term:
    """An effect that the graph does not identify, or 1 if it identifies all (Tian and Pearl 2002)."""
    diagram = theory.structure
    assert diagram is not None
    for group in diagram.districts():
        for cause in (v for v in group if set(diagram.children[v]) & set(group)):
            rest = (Compare("=", Outcome(v), Const(theory.domains[v][-1])) for v in group if v != cause)
            return Prob(conjunction(rest), None, ((cause, Const(theory.domains[cause][-1])),))
    return Const(1)
