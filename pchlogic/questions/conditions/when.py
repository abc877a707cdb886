"""`when`: a short formula that is equivalent to the given one.

The shortest formula in some candidate comparisons that fits the examples so far is put to the prover, which
proves it equivalent or gives another example (counterexample-guided synthesis; Solar-Lezama and others 2006).
Each round costs one `check`, and the rounds are few by a fixed limit.
"""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from pchlogic.engines.prover.framing import Footprint
from pchlogic.engines.prover.models import belongs
from pchlogic.engines.symbolic.covers import Cover, Literals
from pchlogic.engines.system import Hearsay
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.kernel import budget, claims, core
from pchlogic.kernel.core import Comparison, Formula, Iff, Not, defined, provisos
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.rules import Fact, Fork
from pchlogic.kernel.theory import Markovian
from pchlogic.kernel.valuation import compared
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.logic import every, opposite, some
from pchlogic.models.parameters import in_range, inside
from pchlogic.models.question import Collapse, Question, When
from pchlogic.models.quotation import quoted
from pchlogic.questions.answers import Answer, Grounds, Line, Options, Verdict
from pchlogic.questions.conditions.candidates import Sides, candidates, in_parameters, substituted
from pchlogic.questions.conditions.points import Nowhere, Point, Points, vacuous, where_defined
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.certification import certified
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.proofs import presupposed
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Collapses, Const

_EXAMPLES = 60  # that are drawn before the prover is asked
_ROUNDS = 12  # formulas that are put to the prover, of each kind
_MOST = 150  # comparisons in a formula that is shortened
_SHORT = 10  # comparisons in a new formula; twice as many if it is urgent
_CELLS = 256  # responses of a unit that is drawn
_STEPS = 1_500_000  # for a new formula, and again for one with the same connectives
_POLISH_STEPS = 400_000  # for the second instead, if the formula has nothing that must go
_LETTERS = 12  # that count as much as one more comparison


def answer_when(question: Question, options: Options) -> Answer:
    return simplified(question, question)


def simplified(reading: Question, question: Question) -> Answer:
    """`reading` is the question without `collapses( )`."""
    (problem,) = problems(reading)
    assert isinstance(problem, claims.When) and isinstance(question.command, When)
    formula, points = problem.formula, Points(problem.scope)
    if not isinstance(first := points.find(where_defined(formula), plain=True), Point):
        return vacuous(question, provisos(formula), first)
    model = question.model
    listed = presupposed(question.theory, formula) if model is None else in_parameters(model, problem)
    wanted, spare = candidates(question, problem)
    synthesis, found = _Synthesis(points, formula, wanted, urgent=spare), None
    condition = formula if model is None else substituted(problem)
    notes: tuple[Line, ...] = (
        (f"No shorter form was found{', nor one in the lower layer alone' * spare}.",),
    )
    drawn = (p for p in _drawn(question, problem) if p.valuation.satisfies(where_defined(formula)))
    examples = itertools.chain([first], drawn)
    for free in (True, False) if _count(formula) <= _MOST else ():
        with suppress(budget.GaveUp), budget.within(steps=_STEPS if free or spare else _POLISH_STEPS):
            (condition, found), notes = synthesis.run(examples, free=free), ()
            break
        budget.tick(0)
    return Answer(
        verdict=Verdict.CONDITION,
        evidence="solver" if found is Hearsay.SOLVER else "certificate",
        condition=quoted(condition),
        provisos=listed,
        explanation=notes,
        grounds=Grounds((found,) if isinstance(found, Fact | Fork) else (), witnesses=(first.witness,)),
    )


class _Synthesis:
    def __init__(self, points: Points, formula: Formula, wanted: list[Sides], *, urgent: bool) -> None:
        """It is `urgent` if the formula itself will not do, since it speaks of a higher layer."""
        self._points, self._formula, self._wanted, self._urgent = points, formula, wanted, urgent
        self._costs = list(map(_cost, wanted))
        self._examples: list[Point] = []
        self._signs: list[list[int]] = []

    def run(self, examples: Iterable[Point], *, free: bool) -> tuple[Formula, Nowhere]:
        """Unless it is `free`, the condition keeps the connectives of the formula."""
        for _ in range(_ROUNDS):
            for point in examples:
                budget.tick(len(self._wanted) * 20)
                self._signs.append([compared(*map(point.value, sides)) for sides in self._wanted])
                self._examples.append(point)
            literals = Literals(self._signs, self._costs)
            cover = literals.shortest(self._labels(self._formula)) if free else None
            options = [self._written(cover), self._respelled(self._formula, literals)]
            if (condition := min(filter(None, options), key=_length, default=None)) is None:
                raise budget.GaveUp("the comparisons do not tell the examples apart")
            if free and _count(condition) > _SHORT + _SHORT * self._urgent:
                raise budget.GaveUp("no short formula fits the examples")
            stated = Comparison("!=", core.Choice(condition, 1, 0), 0)
            found = (
                None
                if condition == self._formula
                else self._points.find(defined(Not(Iff(self._formula, stated))))
            )
            if not isinstance(found, Point):
                return condition, found
            examples = [found]
        raise budget.GaveUp("each formula that was tried has a counterexample")

    def _written(self, cover: Cover | None) -> Formula | None:
        return None if cover is None else cover.formula(self._wanted)

    def _labels(self, formula: Formula) -> list[bool]:
        return [point.truth(formula) for point in self._examples]

    def _respelled(self, formula: Formula, literals: Literals) -> Formula | None:
        """With each comparison as the cheapest candidate that no example tells from it."""
        if isinstance(formula, Comparison):
            return self._written(literals.single(self._labels(formula)))
        parts: list[Any] = [self._respelled(part, literals) for part in core.children(formula)]  # type: ignore[arg-type]
        if None in parts:
            return None
        if isinstance(formula, core.Every | core.Some):
            return (every if isinstance(formula, core.Every) else some)(parts)
        return opposite(*parts) if isinstance(formula, Not) else Iff(*parts)


@functools.lru_cache(maxsize=1024)
def _cost(sides: Sides) -> float:
    written = "".join(text(quoted(side)) for side in sides)
    return 1 + (len(written) + 8 * sum(map(written.count, "*^"))) / _LETTERS


def _count(formula: Formula) -> int:
    return sum(isinstance(node, Comparison) for node in core.walk(formula))


def _length(formula: Formula) -> float:
    return sum(_cost((node.left, node.right)) for node in core.walk(formula) if isinstance(node, Comparison))


def _drawn(question: Question, problem: claims.When) -> Iterator[Point]:
    """Points on the edges of the scope, where conditions change: ends of ranges, or models with few units."""
    rng, scope = random.Random(0), problem.scope
    if question.model is not None:
        shares = [Fraction(n, 4) for n in range(5)]
        for _ in range(_EXAMPLES // 3 if scope.constants else 0):
            at = {each.name: inside(each, rng.choice(shares)) for each in question.model.parameters}
            if all(in_range(at[each.name], each) for each in question.model.parameters):
                yield Point(scope, (), at)
        return
    theory = scope.theories.get(0)
    if theory is None or theory.parameters:
        return
    touched = Footprint(theory, problem.formula).variables
    for n in range(_EXAMPLES):
        diagram = theory.diagram
        if diagram is None:
            shuffled = tuple(rng.sample(list(theory.domains), len(theory.domains)))
            order = Diagram(shuffled, tuple(theory.precedences)).order
            diagram = complete_diagram(order, confounded=not theory.says(Markovian), nodes=shuffled)
        diagram = diagram.induced(diagram.ancestors(touched))
        parents = {variable: diagram.parents[variable] for variable in diagram.order}
        laws = []
        for group in diagram.districts():
            every_cell = ((v, at) for v in group for at in core.assignments(parents[v], theory.domains))
            if len(cells := list(itertools.islice(every_cell, _CELLS + 1))) > _CELLS:
                return
            weights = [rng.randint(1, 3) for _ in range(rng.randint(1, 2 + n // 12))]
            units = ({cell: rng.choice(theory.domains[cell[0]]) for cell in cells} for _ in weights)
            laws.append(
                Law(group, [(Fraction(w, sum(weights)), u) for w, u in zip(weights, units, strict=True)])
            )
        if belongs(model := assemble(theory.domains, parents, laws), theory):
            yield Point(scope, [model], {})


def with_condition(question: Question, answer: Answer) -> Answer:
    """A model that separates at some values of its parameters also says at which it collapses."""
    assert isinstance(question.command, Collapse)
    asked = replace(question, command=When(Collapses(question.command.higher, question.command.lower)))
    with suppress(budget.GaveUp), budget.within(steps=_STEPS):
        found = certified(asked, handled(asked, Options()))
        if not (found.explanation or isinstance(found.condition, Const)):
            return replace(answer, condition=found.condition)
    return answer
