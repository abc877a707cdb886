"""Two linear models that agree on the lower and differ on the higher, and `compare`.

Linear algebra proposes pairs with one L1. Where that finds none, the engines search.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from pchlogic.engines.solver.parameters import differing_point
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.gaussian.estimands import partial, random_system
from pchlogic.models.gaussian.functions import ONE, ZERO, Field, vanishes
from pchlogic.models.gaussian.membership import has_full_rank, has_premises, value_in
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.rivals import Rivals, hedge, hedged
from pchlogic.models.gaussian.systems import System, model_at, model_of, system_of
from pchlogic.models.membership import breach, mismatch
from pchlogic.models.question import Question
from pchlogic.models.reals import is_zero
from pchlogic.models.scm import Model
from pchlogic.questions.answers import Answer, Options, Separation, Unknown, Verdict
from pchlogic.questions.gaussian.claims import PROOF_STEPS, decided, example, guesses
from pchlogic.questions.gaussian.dependence import Dependence
from pchlogic.questions.gaussian.readings import charted, families_of, members_of, readings
from pchlogic.questions.gaussian.restating import known_moments, pair, sides
from pchlogic.questions.trust import weakest_of
from pchlogic.syntax.ground import free_symbols, substitute
from pchlogic.syntax.tree import OWN, Mean, Outcome, Term, settings, variables

_FAMILIES = 6  # whose models are tried
_CHARTS = 12  # of those families, likewise
_POINTS = 3  # of a model's parameters, likewise
_INSTANCES = 50  # of a term with free symbols
_RANDOM = 10**4  # the largest parameter of a model that stands for almost all


class Pairs:
    def __init__(self, question: Question, options: Options) -> None:
        self._question, self._options, self._theory = question, options, question.theory
        self._higher, lower = sides(question)
        self._families = families_of(pair(question), self._theory)
        self._listed: list[Diagram] = []
        self._observed = lower == 1 or (
            not isinstance(lower, int) and all(isinstance(s, Distribution) and not s.do for s in lower)
        )
        # Whether the rivals that were tried are all there are.
        self._complete = lower == 1 and not self._theory.parameters

    def _diagrams(self) -> Iterator[Diagram]:
        for n in range(_FAMILIES):
            self._listed += (
                each.diagram for each in itertools.islice(self._families, int(n == len(self._listed)))
            )
            yield from self._listed[n : n + 1]
        self._complete &= len(self._listed) < _FAMILIES

    def of_the_model(self, model: Model) -> Answer:
        for at in itertools.islice(guesses(model.parameters), _POINTS):
            if found := self._rival(model_at(model, at) if at else model):
                return self._witnessed(replace(found, at=at))
        if (
            self._complete
            and not model.parameters
            and (isinstance(self._higher, int) or not free_symbols(self._higher))
        ):
            line = ("One variable after another, the covariances leave no other coefficients that matter.",)
            return Answer(verdict=Verdict.COLLAPSES, evidence="algorithm", explanation=(line,))
        if not has_full_rank(model):
            return Unknown(
                reason="no rival was found, and the search for one needs noise of full rank. "
                "Give each variable a noise of its own"
            )
        return self.searched(self._question)

    def at_random(self) -> Separation | None:
        """A pair with small numbers, if a model with large random ones has a rival."""
        rng = random.Random(0)
        typical = (random_system(each, rng, _RANDOM, intercepts=True) for each in self._diagrams())
        if (found := self._among(typical)) is None:
            return None
        plainer = (
            random_system(self._listed[0], rng, size, intercepts=intercepts)
            for intercepts, size in itertools.product((False, True), (1, 2, 3, 5))
        )
        return self._witnessed(self._among(plainer) or found)

    def at_hedges(self) -> Separation | None:
        systems = (
            hedged(each, v) for each in self._diagrams() for v in each.order if len(hedge(each, [v])) > 1
        )
        found = self._among(systems)
        if found is None and has_premises(self._theory) and (some := example(self._question, self._options)):
            found = self._rival(replace(some, name="First"))
        return found and self._witnessed(found)

    @cached_property
    def typical(self) -> list[tuple[Model, Dependence | None]]:
        """A random model of each of the first few charts, and how the higher depends on the lower there."""
        assert not isinstance(self._higher, int)
        found: list[tuple[Model, Dependence | None]] = []
        families = itertools.islice(families_of(pair(self._question), self._theory), _FAMILIES)
        for family in itertools.islice((part for each in families for part in charted(each)), _CHARTS):
            models = (family.model(at, "First") for at in family.points(random.Random(0)))
            if model := next(filter(self._belongs, models), None):
                dependence = None
                with suppress(InputError, ZeroDivisionError, budget.GaveUp), budget.within(steps=PROOF_STEPS):
                    dependence = Dependence(self._higher, list(known_moments(self._question)), family)
                found.append((model, dependence))
        return found

    @property
    def can_move(self) -> bool:
        """Whether almost every model of some chart has rivals near it."""
        return any(dependence and dependence.needed is None for _, dependence in self.typical)

    def searched_at_random(self) -> Answer:
        """So that a special model does not pass for the rule, wherever a typical one is known."""
        if moved := next(filter(None, (self._rival(first) for first, _ in self.typical)), None):
            return self._witnessed(moved)
        verdicts: list[Answer] = []
        for first, _ in self.typical:
            if self.can_move and (has_premises(self._theory) or len(self.typical) > 1):
                break
            if isinstance(found := self.searched(replace(self._question, model=first)), Separation):
                with suppress(budget.GaveUp), budget.within(steps=PROOF_STEPS):
                    if isinstance(plainer := self.searched(self._question), Separation):
                        return plainer
                return self._witnessed(replace(found, evidence="evaluation"))
            verdicts.append(found)
        untried = len(list(self._diagrams())) == _FAMILIES and next(self._families, None)
        if untried or not verdicts:
            return self.searched(self._question)
        return next((each for each in verdicts if isinstance(each, Unknown)), verdicts[0])

    def searched(self, question: Question) -> Answer:
        model, grounds = question.model, set()
        for reading in readings(pair(question)):
            if (found := decided(reading.question, self._options)).verdict == Verdict.SAT:
                point = found.models[0].values
                at = {each.name: point[each.name] for each in model.parameters} if model else {}
                written = [model_at(model, at) if at else model] if model else []
                first, second = *written, *reading.models(point, "Witness")
                if (separation := _separation(first, second, self._higher)) is None:
                    raise budget.GaveUp("two models differ, but at none of the values that were tried")
                return replace(separation, evidence=found.evidence, at=at)
            if isinstance(found, Unknown):
                return found
            grounds.add(found.evidence)
        return Answer(verdict=Verdict.COLLAPSES, evidence=weakest_of(grounds))

    def _written(self, system: System) -> Model:
        return model_of(system, "First", tuple(self._theory.domains), next(guesses(self._theory.parameters)))

    def _belongs(self, model: Model) -> bool:
        return any(not breach(model, each) for each in members_of(self._theory))

    def _among(self, systems: Iterable[System]) -> Separation | None:
        models = (
            model for model in map(self._written, systems if self._observed else ()) if self._belongs(model)
        )
        return next(filter(None, map(self._rival, models)), None)

    def _rival(self, first: Model) -> Separation | None:
        base, names = system_of(first, Field()), tuple(first.domains)
        near = names if isinstance(self._higher, int) else variables(self._higher)
        steps = (ONE, -ONE, ONE / 16, -ONE / 16) if has_premises(self._theory) else (ONE,)
        for diagram in self._diagrams() if self._observed else ():
            rivals = Rivals(base, diagram)
            self._complete &= rivals.complete
            for system in rivals.systems(steps, diagram.ancestors(near)):
                if self._differs(base, system):
                    second = model_of(
                        system, "Rival" if self._question.model else "Second", names, first.values
                    )
                    if (found := _separation(first, second, self._higher)) and self._belongs(second):
                        return found
        return None

    def _differs(self, base: System, rival: System) -> bool:
        """A quick test, before the rival is written out."""
        if isinstance(self._higher, int):
            return True
        one, other = (Moments(base.numbers, {OWN: each}, self._theory.domains) for each in (base, rival))
        return one.plain(self._higher) != other.plain(self._higher)

    def _witnessed(self, found: Separation) -> Separation:
        with suppress(budget.GaveUp), budget.within(steps=PROOF_STEPS):
            if any(answer.evidence == "witness" for _, answer in shown(self._question, found, self._options)):
                return replace(found, evidence="witness")
        return found


def shown(question: Question, found: Separation, options: Options) -> Iterator[tuple[Question, Answer]]:
    """The pair as the answer to each reading whose families may have it."""
    models = found.models[question.model is not None :]
    for reading in readings(pair(question)):
        with suppress(InputError):  # the errors lack full rank
            if (at := reading.coordinates(models)) is not None:
                yield reading.question, decided(reading.question, options, {**at, **found.at})


def _separation(first: Model, second: Model, higher: int | Term) -> Separation | None:
    for term in _differences(first, second, higher) if isinstance(higher, int) else _instances(higher):
        a, b = value_in(first, term), value_in(second, term)
        if a is not None and b is not None and not is_zero(a - b):
            return Separation(
                verdict=Verdict.SEPARATES,
                evidence="evaluation",
                models=(first, second),
                term=term,
                values=(a, b),
            )
    return None


def _instances(term: Term) -> Iterator[Term]:
    """Enough of them for a polynomial of low degree in its symbols."""
    symbols = free_symbols(term)
    for values in itertools.islice(
        itertools.permutations((1, 0, *range(2, len(symbols) + 4)), len(symbols)), _INSTANCES
    ):
        yield substitute(term, dict(zip(symbols, values, strict=True)))


def _differences(first: Model, second: Model, layer: int) -> Iterator[Term]:
    """Terms of the layer among which one tells the models apart, if any does."""
    numbers = Field()
    one, other = system_of(first, numbers), system_of(second, numbers)
    if layer == 1:
        (means, sigma), (other_means, other_sigma) = one.observed, other.observed
        yield from (Mean(Outcome(v)) for v in means if not vanishes(means[v] - other_means[v]))
        pairs = itertools.combinations_with_replacement(sigma, 2)
        yield from (partial(a, b) for a, b in pairs if not vanishes(sigma[a][b] - other_sigma[a][b]))
        return
    for variable, row in one.parents.items():
        theirs = other.parents[variable]
        causes = [
            p for p in first.domains if not (vanishes(row.get(p, ZERO)) and vanishes(theirs.get(p, ZERO)))
        ]
        for cause in (p for p in causes if not vanishes(row.get(p, ZERO) - theirs.get(p, ZERO))):
            for held, value in itertools.product(([cause], causes), (1, 0)):
                yield Mean(Outcome(variable), None, settings((p, value * (p == cause)) for p in held))
    yield from _differences(first, second, 1)


def answer_compare(question: Question, options: Options) -> Answer:
    """Two linear models that agree on L2 agree on L3."""
    command = question.command
    assert isinstance(command, q.CompareModels)
    first, second = command.first, command.second
    for model, other in ((first, second), (second, first)):
        if (cause := mismatch(model.domains, other.domains)) is not None:
            raise InputError(f"{model.name} cannot be compared with {other.name}: {cause}")
    parameters = tuple(dict.fromkeys(first.parameters + second.parameters))
    for layer, verdict in ((1, Verdict.NONE), (2, Verdict.L1)):
        if found := _separation(first, second, layer):
            if (at := differing_point(parameters, *found.values)) is None:
                raise budget.GaveUp("the models differ only where the parameters leave their ranges")
            return replace(found, verdict=verdict, at=at)
    return Answer(verdict=Verdict.L3, evidence="evaluation")
