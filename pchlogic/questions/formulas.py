"""Estimands that are guessed from models and then proved, and the answer where the language has none.

Once the sources are shown to determine a term it is `identifiable`, whether or not a term equals it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial

from pchlogic.engines.identification.candidates import by_cases
from pchlogic.engines.identification.interpolation import interpolated
from pchlogic.engines.identification.piecewise import Solution, Synthesis
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.projection import Neighbourhood
from pchlogic.engines.identification.provisos import provisos
from pchlogic.engines.identification.rewriting import identified
from pchlogic.engines.identification.values import value_or_none
from pchlogic.engines.tasks import NotApplicable
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.distribution import Distribution, Source
from pchlogic.kernel import budget, core
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.layers import determined
from pchlogic.kernel.theory import Distribution as Table
from pchlogic.models.elaboration import core_sources, core_term, core_theory
from pchlogic.models.question import Check, Identify, Question
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model
from pchlogic.models.theory import Holds, Markovian, Theory
from pchlogic.models.tuples import structure_of
from pchlogic.models.valuation import evaluate, satisfies
from pchlogic.questions.answers import Answer, Evidence, Identification, Line, Options, Verdict
from pchlogic.questions.check import answer_check
from pchlogic.questions.evidence.problems import instances
from pchlogic.questions.trust import by_algorithm
from pchlogic.syntax.ground import Binding, Tests, bindings, closure, event_of, ground, strata, substitute
from pchlogic.syntax.tree import (
    Compare,
    Domains,
    Formula,
    Joint,
    Outcome,
    Prob,
    Settings,
    Term,
    settings,
    variables,
)

_CASES = 64  # choices of values for the free symbols, each of which is a synthesis of its own
_ENTRIES = 200  # of the sources
_GENERAL_STEPS = 300_000  # to prove one formula for all of them
_PIECE_STEPS, _INTERPOLATION_STEPS = 10_000_000, 3_000_000  # for a formula, once the verdict is known

_PROVED: Line = ("The prover shows that the term equals this formula.",)
_ROOT: Line = (
    "The given distributions leave these one solution. It is a root, for which the language has no term.",
)
_AGREEING: Line = ("No two models that agree on the given distributions differ on the term.",)


def by_roots(claims: Sequence[Formula], rests_on: Evidence | None) -> Answer:
    return Answer(
        verdict=Verdict.IDENTIFIABLE, evidence=rests_on, equations=tuple(claims), explanation=(_ROOT,)
    )


def by_agreement(collapse: Answer) -> Answer:
    """From the proof that no two models differ."""
    return replace(collapse, verdict=Verdict.IDENTIFIABLE, explanation=(_AGREEING,))


class Formulas:
    """Over the models of some theories that say that the sources are positive.

    `example` is a model of the first in which the term is defined.
    """

    def __init__(
        self, theories: Sequence[Theory], command: Identify, example: Model, options: Options
    ) -> None:
        self._term, self._sources, self._example = command.term, command.sources, example
        self._options = replace(options, fewest_units=False)
        needs = tuple(map(Holds, provisos(command.term)))
        self._theories = [each.assuming(*needs) for each in theories]
        self._theory = self._theories[0]
        self._homes = {example: self._theory}  # of each model that was found
        self._evidence: Evidence = "algorithm"

    def in_pieces(self, keep: Sequence[str], problem: Problem | None = None) -> Answer | None:
        """Among these variables and the term's. With a `problem`, what its diagram identifies is known."""
        domains, keep = self._theory.domains, list(dict.fromkeys([*keep, *variables(self._term)]))

        @cache
        def chart(theory: Theory, order: tuple[str, ...]) -> tuple[Frame, dict[Term, core.Term]]:
            if len(order) > 1:
                theory = replace(
                    theory, diagram=complete_diagram(order, confounded=not theory.says(Markovian))
                )
            frame = Frame(core_theory(theory), (), keep, None)
            assert frame.diagram is not None
            named = (
                ((problem.estimand(each), each) for each in identified(problem, frame.diagram))
                if problem
                else zip(self._entries, self._entries, strict=True)
            )
            return frame, {label: core_term(ground(each, domains)) for label, each in named}

        def near(term: Term, model: Model) -> Neighbourhood:
            frame, known = chart(self._homes[model], self._order(model))
            return Neighbourhood(frame, model, core_term(ground(term, domains)), known)

        return self._answer(
            lambda t: Synthesis(t, partial(near, t), value_or_none).solution([self._example], self._refute)
        )

    def after(self, collapse: Answer) -> Answer:
        """Once no two models differ. Inequalities may force equations that no case states."""

        def fitted(term: Term) -> Solution:
            return Solution((), interpolated(term, self._entries, self._example, self._refute))

        with suppress(budget.GaveUp), budget.within(steps=_PIECE_STEPS):
            if found := self.in_pieces(tuple(self._theory.domains)):
                return found
        with suppress(budget.GaveUp), budget.within(steps=_INTERPOLATION_STEPS):
            if found := self._answer(fitted):
                return found
        return self._on_data(by_agreement(collapse))

    def _answer(self, solved: Callable[[Term], Solution | None]) -> Answer | None:
        choices = list(itertools.islice(bindings(self._term, self._theory.domains), _CASES + 1))
        budget.fit(len(choices), _CASES, "choices of values for the free symbols")
        solutions: list[tuple[Binding, Solution]] = []
        for at in choices:
            if (solution := solved(substitute(self._term, at))) is None:
                return None
            solutions.append((at, solution))
        cases = [(at, each.estimand) for at, each in solutions if each.estimand]
        if len(cases) < len(solutions):
            return self._on_data(by_roots([c for _, each in solutions for c in each.claims], self._evidence))
        serves = cache(self._serves)
        estimand = by_cases(cases, (lambda general, _: serves(general)) if len(cases) > 1 else None)
        return Identification(
            verdict=Verdict.IDENTIFIABLE, evidence=self._evidence, estimand=estimand, explanation=(_PROVED,)
        )

    def _serves(self, general: Term) -> bool:
        """Whether it is soon seen to be an estimand at all values of the symbols."""
        lower = core_sources(self._sources, self._theory.domains)
        with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=_GENERAL_STEPS):
            if not all(determined(each, lower) for each in instances(general, self._theory)):
                return False
            claims = (*provisos(general), Compare("=", self._term, general))
            closed = [closure(claim, self._theory.domains) for claim in claims]
            return all(satisfies(self._example, c) for c in closed) and not any(map(self._refute, closed))
        budget.tick(0)
        return False

    def _on_data(self, answer: Answer) -> Answer:
        """If the data give the sources, the term is a number, which may be algebraic."""
        if self._theory.parameters or not set(self._sources) <= set(self._theory.whole_tables()):
            return answer
        choices = bindings(self._term, self._theory.domains)
        values = tuple((at, evaluate(self._example, self._term, at)) for at in choices)
        return Identification(
            verdict=Verdict.IDENTIFIABLE,
            evidence=by_algorithm(answer.evidence),
            estimand=by_cases([(at, real_term(value)) for at, value in values]),
            values=values,
            explanation=(("The given distributions fix the term, and the data fix them.",),),
        )

    def _refute(self, claim: Formula) -> Model | None:
        for theory in self._theories:
            found = answer_check(Question(Check(claim), theory), self._options)
            if found.models:
                self._homes[found.models[0]] = theory
                return found.models[0]
            if found.verdict != Verdict.VALID:
                raise NotApplicable
            self._evidence = "solver" if found.evidence == "solver" else self._evidence
        return None

    def _order(self, model: Model) -> tuple[str, ...]:
        """A causal order of the model, if the theory has no graph."""
        if self._theory.diagram is not None or (own := structure_of(model)) is None:
            return ()
        return Diagram(own.nodes, (*own.arrows, *core_theory(self._theory).precedences)).order

    @cached_property
    def _entries(self) -> list[Term]:
        every = (each for source in self._sources for each in _margins(source, self._theory.domains))
        listed = list(itertools.islice(every, _ENTRIES + 1))
        budget.fit(len(listed), _ENTRIES, "entries of the given distributions")
        # Across worlds, a source's condition may have probability 0.
        sure = not any(isinstance(source, Joint) for source in self._sources)
        holds = cache(lambda proviso: sure or not self._refute(proviso))
        return [each for each in dict.fromkeys(listed) if all(map(holds, provisos(each)))]


def _margins(source: Source, domains: Domains) -> Iterator[Term]:
    """Those without first values, which fix it."""
    tables: list[tuple[Sequence[Outcome], Tests, Tests, Settings]]
    if isinstance(source, Distribution):
        outcomes: Sequence[Outcome] = tuple(map(Outcome, source.outcomes))
        each_do = Table(source.outcomes, source.given, source.do).strata(domains)
        tables = [(outcomes, (), tuple((Outcome(v), x) for v, x in at), settings(do)) for do, at in each_do]
    else:
        tables = [(each.outcomes, each.part, each.given, ()) for each in strata(source, domains)]
    for outcomes, part, given, do in tables:
        options = ([(), *(((o, x),) for x in domains[o.variable][1:])] for o in outcomes)
        for tests in filter(None, (sum(choice, ()) + part for choice in itertools.product(*options))):
            yield Prob(event_of(tests), event_of(given) if given else None, do)
