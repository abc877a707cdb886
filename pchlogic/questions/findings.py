"""What a route of `identify` finds, as an answer about the whole theory.

An estimand counts once the theory is seen to have a positive model, and two models once they meet its
assumptions.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.engines.identification.provisos import provisos
from pchlogic.graphs.identification.atoms import Obstacle
from pchlogic.kernel import budget
from pchlogic.models.question import Check, Command, Find, Identify, Question, Written
from pchlogic.models.reals import is_zero
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Holds, Markovian, Order, Positive, Theory
from pchlogic.models.valuation import evaluate, satisfies
from pchlogic.questions.answers import (
    DESPITE_ZEROS,
    Answer,
    Identification,
    Inconsistent,
    Line,
    Options,
    Separation,
    Verdict,
)
from pchlogic.questions.obstacles import obstacle_lines
from pchlogic.syntax.ground import Binding, closure, free_symbols, substitute
from pchlogic.syntax.tree import Compare, Const, Formula, Param, Term, conjunction, rebuild, variables, walk

_POSITIVE_CELLS = 256  # a larger source is taken as positive without asking if the assumptions allow that


class Findings:
    def __init__(self, theory: Theory, command: Identify, options: Options, written: Written | None) -> None:
        self.theory, self.command, self.options, self.written = theory, command, options, written
        self.problem = Problem.of(theory, _spelled(command.term, theory), command.distributions)
        self.assuming = not all(isinstance(a, Positive | Markovian | Order) for a in theory.assumptions)
        # Whether it takes a search to see that there is a model at all.
        self.doubtful = self.assuming or theory.says(Order) or not self.problem.plainly_defined
        self.obstacle: Obstacle | None = None
        self.formula: Term | None = None  # by the diagram; it may hold parameters
        self._awaiting: Term | None = None  # an estimand, while a model of the theory is sought

    def so_far(self) -> tuple[Line, ...]:
        if self._awaiting is None:
            return self._obstacle_lines()
        return (
            ("The theory was not shown to have a model. If it has one, the term equals ", self._awaiting),
        )

    @cached_property
    def provisos(self) -> tuple[Formula, ...]:
        positive = (source.positivity(self.theory.domains) for source in self.command.distributions)
        return tuple(dict.fromkeys([*positive, *provisos(self.command.term)]))

    def _identified(self, estimand: Term, *why: Line) -> Answer | None:
        """The answer, once the theory is seen to have a model in which the question makes sense."""
        if self.theory.parameters and has_parameter(estimand):  # no given distribution shows its value
            return None
        explanation = (*self._obstacle_lines(), *why) if why else ()
        answer = Identification(
            verdict=Verdict.IDENTIFIABLE, evidence="algorithm", estimand=estimand, explanation=explanation
        )
        if not self.doubtful:
            return answer
        from pchlogic.engines.identification.values import on_data

        self._awaiting = estimand
        example = positive = self._positive_example
        if isinstance(positive, Inconsistent) and not why:
            # The diagram's formulas hold wherever they are defined, so data may have harmless zeros.
            example = self._example(self.theory)
        self._awaiting = None
        if not isinstance(example, Model):
            return example
        values: tuple[tuple[Binding, Real | None], ...] = ()
        with suppress(budget.TooLarge):
            values = on_data(self.problem, estimand, example)
        if isinstance(positive, Inconsistent):
            if not values or any(value is None for _, value in values):
                return positive
            explanation = (DESPITE_ZEROS,)
        return replace(answer, values=values, explanation=explanation)

    def _separated(self, witnesses: Witnesses | None) -> Answer | None:
        from pchlogic.models.membership import breach

        if not witnesses or any(breach(model, self.theory) for model in witnesses.models):
            return None
        term, values = (
            substitute(self.command.term, self._with_constants(witnesses.binding)),
            witnesses.values,
        )
        if has_parameter(term):  # the witnesses were sought before it had a value
            first, second = witnesses.models
            needs = closure(conjunction(provisos(self.command.term)), self.theory.domains)
            if not all(satisfies(m, needs) for m in witnesses.models):
                return None
            values = evaluate(first, term), evaluate(second, term)
            if is_zero(values[0] - values[1]):
                return None
        return Separation(
            verdict=Verdict.UNIDENTIFIABLE,
            evidence="witness",
            models=witnesses.models,
            term=term,
            values=values,
            explanation=self._obstacle_lines(),
        )

    def _with_constants(self, binding: Binding) -> Binding:
        """With the symbols of the variables that have one value."""
        symbols = free_symbols(self.command.term)
        return {symbol: binding.get(symbol, self.theory.domains[symbol.variable][0]) for symbol in symbols}

    def _obstacle_lines(self) -> tuple[Line, ...]:
        roots = self.written.roots if self.written else ()
        return obstacle_lines(self.obstacle, self.problem, roots) if self.obstacle else ()

    @cached_property
    def _positive_theory(self) -> Theory:
        domains = self.theory.domains
        claims = (source.positivity(domains) for source in self.command.distributions)
        small = (c for c in claims if math.prod(len(domains[v]) for v in variables(c)) <= _POSITIVE_CELLS)
        return self.theory.assuming(*map(Holds, small))

    def _example(self, theory: Theory) -> Model | Answer:
        """A model in which the term is defined, or else the answer that says why none was found."""
        from pchlogic.models.membership import breach

        needs = tuple(map(Holds, provisos(self.command.term)))
        (dice,) = self.problem.completed(Model("Example", {}, (), {}))
        if not breach(dice, self.theory.assuming(*needs)):
            return dice
        theory = theory.assuming(*needs)
        found = self._ask(Find(Const(1)), theory)
        if found.verdict == Verdict.UNSAT:  # `check` says which statements conflict
            return self._ask(Check(Const(1)), theory)
        return found.models[0] if found.models else found

    @cached_property
    def _positive_example(self) -> Model | Answer:
        return self._example(self._positive_theory)

    def _ask(self, command: Command, theory: Theory) -> Answer:
        from pchlogic.questions.check import answer_check, answer_find

        handler = answer_check if isinstance(command, Check) else answer_find
        return handler(Question(command, theory), self.options)


def has_parameter(term: Term) -> bool:
    return any(isinstance(node, Param) for node in walk(term))


def _spelled(term: Term, theory: Theory) -> Term:
    """Each parameter that an assumption equates with a term in probabilities gives way to that term."""
    if not isinstance(term, Param):
        return rebuild(term, lambda child: _spelled(child, theory)) if has_parameter(term) else term
    equations = (
        f for f in theory.formulas if isinstance(f, Compare) and f.relation == "=" and not free_symbols(f)
    )
    others = (b for f in equations for a, b in ((f.left, f.right), (f.right, f.left)) if a == term)
    return next((other for other in others if not has_parameter(other)), term)
