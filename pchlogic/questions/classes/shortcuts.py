"""What the members that were asked spare the others.

The theory without its graph has the models of every member, and so has, on some of the variables, the class
of the separations among those. So once the first members give the answer that such a wider theory gives, the
rest can add nothing. And a member whose bounds lie within those of others needs no sharper ones.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from pchlogic.graphs.classes import diagram_with, edges_of
from pchlogic.graphs.identification.masks import image, mask_of, members
from pchlogic.graphs.patterns import Pattern
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.theory import Markovian, Order, Theory
from pchlogic.questions.answers import DESPITE_ZEROS, Answer, Options, Verdict
from pchlogic.questions.classes.cases import Case, Cases, graphless
from pchlogic.questions.classes.faithfulness import answered
from pchlogic.questions.classes.hull import as_outer, covers, hull
from pchlogic.questions.classes.members import Row, asked, weakest
from pchlogic.questions.dispatch import handled
from pchlogic.questions.relevance import about, named
from pchlogic.questions.trust import by_algorithm
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import OWN

T = TypeVar("T")

_STEPS = 1_000_000  # before the theory is asked without its graph, and for that
_SMALL_STEPS = 500_000  # a class that takes more to list is first asked about the question's neighbourhood
_MARGIN_STEPS = 20_000_000  # for the class of one neighbourhood
_SETTLED = (Verdict.VALID, Verdict.UNSAT, Verdict.SHARP, Verdict.IDENTIFIABLE)


class Shortcuts:
    def __init__(self, cases: Cases, options: Options) -> None:
        self._cases, self._options, self._question = cases, options, cases.question
        self._rows: list[Row] = []  # with a verdict that leaves nothing open
        self.answer: Answer | None = None  # of the union, if the cases were cut short

    def ask(self, case: Case, options: Options) -> Answer:
        is_bound = isinstance(self._question.command, q.Bound)
        answer = answered(case, options, lambda outer: is_bound and covers(self._rows, outer))
        if answer.verdict in _SETTLED:
            self._rows.append(Row(case, answer))
        return answer

    def __iter__(self) -> Iterator[Case]:
        """A quick union is asked in full, since only that gives a certificate."""
        for some, margin in self._neighbourhoods():
            yield from some
            with suppress(budget.OutOfSteps), budget.within(steps=_MARGIN_STEPS):
                found = handled(margin, replace(self._options, progress=None))
                names = ", ".join(map(name_text, margin.theory.domains))
                self.answer = self._so_far(found, f"in each diagram with the separations among {names}")
            if self.answer is not None:
                return
        start, steps = budget.spent(), _STEPS
        for case in self._cases:
            if self._rows and budget.spent() - start > steps:
                steps *= 2
                self.answer = self._so_far(self._graphless, "with any diagram allowed")
                if self.answer is not None:
                    return
            yield case

    def _neighbourhoods(self) -> Iterator[tuple[list[Case], q.Question]]:
        """For ever more variables: members that differ among them, and the question about them alone."""
        question, theory = self._question, self._question.theory
        if theory.like is None or theory.members or theory.says(Markovian) or theory.says(Order):
            return
        if (names := _named(question)) is None or _listed(self._cases, _SMALL_STEPS)[1]:
            return
        (union,) = self._cases.unions.values()
        for each, marks in union.kinds():
            near, seen = mask_of(union.numbers[name] for name in names), 0
            causes = [marks.possible_parents(node) | into for node, into in enumerate(marks.into)]
            while seen != near != each.graph.nodes:
                # First, for each node, a member whose arrows point away from it.
                centres = (*(1 << node for node in members(near)), near)
                mags = (mag for centre in centres for mag in each.mags(marks, centre))
                found, _ = _listed((edges for mag in mags for edges in each.largest(mag, near)), _STEPS)
                fitting = (edges for edges in dict.fromkeys(found) if union.unsettled(edges) is not None)
                keep = union.diagram(each.mag).projection([union.nodes[node] for node in members(near)])
                yield [Case(question, {OWN: (union, edges)}) for edges in fitting], _among(question, keep)
                seen, near = near, near | image(causes, near)

    def _so_far(self, wide: Answer | None, where: str) -> Answer | None:
        rows = self._rows
        if wide is None or not rows or DESPITE_ZEROS in (*wide.explanation, *rows[0].answer.explanation):
            return None
        if wide.verdict in (Verdict.VALID, Verdict.UNSAT, Verdict.IDENTIFIABLE):
            found = replace(wide, grounds=None, explanation=(), cases=())
        elif isinstance(self._question.command, q.Bound) and covers(rows, as_outer(wide)):
            found = hull(rows)
        else:
            return None
        line = (f"The answer is the same {where}, so not all of the theory's were asked.",)
        return replace(
            found, evidence=by_algorithm(weakest(rows), wide.evidence), explanation=(*found.explanation, line)
        )

    @cached_property
    def _graphless(self) -> Answer | None:
        question = self._question
        if isinstance(question.command, q.Check | q.Find | q.Bound) and not question.theory.members:
            with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=_STEPS):
                return asked(graphless(question), replace(self._options, progress=None))
        return None


def _listed(items: Iterable[T], steps: int) -> tuple[list[T], bool]:
    """Those that come soon, and whether they are all."""
    found: list[T] = []
    with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=steps):
        found.extend(items)
        return found, True
    budget.tick(0)
    return found, False


def _named(question: q.Question) -> list[str] | None:
    """The variables without which it cannot be put. None if no wider theory could settle it."""
    match question.command:
        case _ if question.model or question.has_collapses:
            return None
        case q.Check(expr) | q.Find(expr) | q.Bound(expr):
            return named(expr)
        case q.Identify(term, sources) as command if (
            command.distributions == sources and not question.is_real
        ):
            return [*named(term), *(v for each in command.distributions for v, _ in each.given + each.do)]
    return None


def _among(question: q.Question, diagram: Diagram) -> q.Question:
    """About the class of a projection, under the assumptions that name no other variable."""
    theory, command, keep = question.theory, question.command, set(diagram.nodes)
    if isinstance(command, q.Identify):
        margins = (source.among(keep) for source in command.distributions)
        command = replace(command, sources=tuple(each for each in margins if each.outcomes))
    domains = {name: values for name, values in theory.domains.items() if name in keep}
    said = tuple(each for each in theory.assumptions if keep.issuperset(about(each)))
    plain = diagram_with(diagram.nodes, edges_of(diagram))
    like = Pattern(tuple(domains), plain.arrows, plain.arcs)
    return q.Question(command, Theory(domains, None, said, theory.single_world, theory.parameters, like=like))
