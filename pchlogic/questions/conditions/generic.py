"""`check generic`: a dense region on which the formula holds, or an open one on which it fails.

For each causal order, a model is sought at which enough of the formula's terms are not zero. The region is
where those terms are not zero; `kernel/density.py` says why that is dense.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.prover.framing import Footprint
from pchlogic.engines.prover.models import belongs
from pchlogic.engines.solver.parameters import point_text
from pchlogic.engines.system import Hearsay
from pchlogic.engines.witnesses.guessing import guesses
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.kernel import budget, claims
from pchlogic.kernel.claims import Premises
from pchlogic.kernel.core import TRUE, Comparison, Every, Formula, Not, Some, Term, defined, provisos
from pchlogic.kernel.density import ordered, require_dense, require_open, require_valued, uncovered
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact, Fork
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.theory import Markovian, Theory
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.hierarchy.response_types import ResponseSpace
from pchlogic.models.logic import every, some
from pchlogic.models.parameters import model_at
from pchlogic.models.question import Check, Question
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.questions.answers import Answer, Grounds, Line, Options, Verdict
from pchlogic.questions.conditions.independences import without_independences
from pchlogic.questions.conditions.orders import responsiveness
from pchlogic.questions.conditions.points import Nowhere, Point, Points, atoms, vacuous, where_defined
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.equations import sides_of
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.proofs import presupposed
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Connective

_GUESSES = 5
_TYPES = 256
_WITNESSES = 1000
_SHOWN = 200  # characters of a region
_UNCHECKED = ("The kernel checks the formula there, but not that the independences leave this region dense.",)


def answer_generic(question: Question, options: Options) -> Answer:
    (problem,) = problems(question)
    assert isinstance(problem, claims.Generic)
    answer = _Generic(question, problem).answer()
    listed = presupposed(question.theory, problem.formula) if question.model is None else ()
    return replace(answer, provisos=listed)


class _Generic:
    def __init__(self, question: Question, problem: claims.Generic) -> None:
        self.question, self.formula, self.scope = question, problem.formula, problem.scope
        self.points = Points(problem.scope)
        self.terms = list(dict.fromkeys(atoms(problem.formula)))
        self.theory = problem.scope.theories.get(0)
        self.shown: list[Nowhere] = []  # the refutations that the answer rests on

    def answer(self) -> Answer:
        conditions = where_defined(self.formula)
        if not isinstance(first := self.points.find(conditions, plain=True), Point):
            return vacuous(self.question, provisos(self.formula), first)
        witnesses: list[Point] = []
        regions: list[Formula] = []
        barren: list[tuple[Edge, ...]] = []
        gap: tuple[Edge, ...] | None = ()
        while gap is not None:
            budget.fit(len(witnesses), _WITNESSES, "causal orders")
            start = self.points.find(conditions, gap, plain=True) if gap else first
            if isinstance(start, Point):
                found = self._region(start, gap)
                if isinstance(found, Answer):
                    return found
                witnesses.append(found[0])
                regions.append(found[1])
            else:
                barren.append(gap)
                self.shown.append(start)
            covers = [*barren, *(model.arrows for each in witnesses for model in each.witness.models)]
            gap = None if self.theory is None or TRUE in regions else uncovered(self.theory, covers)
        return self._valid(some(regions), witnesses, tuple(barren))

    def _region(self, start: Point, gap: tuple[Edge, ...]) -> tuple[Point, Formula] | Answer:
        """A point with these precedences and a region around it that will do; or else `invalid`."""
        point, terms = self._liveliest(start, gap), self.terms
        while True:
            region = every(Comparison("!=", term, 0) for term in terms if point.sign(term))
            failing = self.points.find(defined(Every((region, Not(self.formula)))))
            if not isinstance(failing, Point):
                self.shown.append(failing)
                return point, region
            if answer := self._invalid(failing, terms):
                return answer
            more = Some(tuple(Comparison("!=", term, 0) for term in terms if not point.sign(term)))
            if isinstance(richer := self.points.find(where_defined(self.formula, region, more), gap), Point):
                point = richer
            elif terms is self.terms and (pins := self._pins()):
                terms = [*terms, *pins]
            else:
                raise budget.GaveUp(
                    "the formula fails in a model, but no open set was found on which it does"
                )

    def _liveliest(self, start: Point, gap: tuple[Edge, ...]) -> Point:
        """Of a few models, the first at which most terms are not zero."""
        best, most = start, -1
        for point in itertools.chain([start], self._guesses(gap)):
            count = sum(map(bool, map(point.sign, self.terms)))
            if count > most:
                best, most = point, count
            if most == len(self.terms):
                break
        return best

    def _guesses(self, gap: tuple[Edge, ...]) -> Iterator[Point]:
        """Without a graph, those that have no arrows come first: they fit every order."""
        if self.theory is None or self.theory.parameters:
            return
        theory, conditions = ordered(self.theory, gap), where_defined(self.formula)
        touched, everything = Footprint(theory, self.formula).variables, tuple(theory.domains)
        shapes = [theory.diagram]
        if theory.diagram is None:
            order = Diagram(everything, tuple(theory.precedences)).sort(touched)
            whole = complete_diagram(order, confounded=not theory.says(Markovian), nodes=everything)
            shapes = [replace(whole, arrows=()), whole]
        for diagram in shapes if touched else ():
            with suppress(budget.TooLarge):
                random = itertools.islice(guesses(replace(theory, diagram=diagram), touched), 9, 9 + _GUESSES)
                for model in itertools.chain(random, _uniform(theory) if theory.diagram else ()):
                    point = Point(self.scope, [model], {})
                    if belongs(model, theory) and point.valuation.satisfies(conditions):
                        yield point

    def _pins(self) -> list[Term]:
        """Where these are not zero, the models nearby have the same causal order."""
        if self.theory is None or (self.theory.diagram and not self.theory.precedences):
            return []
        touched = Footprint(self.theory, self.formula).variables
        return [responsiveness(self.theory, *pair, touched) for pair in itertools.permutations(touched, 2)]

    def _invalid(self, point: Point, terms: list[Term]) -> Answer | None:
        """If the formula fails wherever the terms that are not zero at the point keep their signs."""
        signs = ((term, point.sign(term)) for term in terms)
        region = every(Comparison(">" if sign > 0 else "<", term, 0) for term, sign in signs if sign)
        if isinstance(found := self.points.find(defined(Every((region, self.formula)))), Point):
            return None
        try:
            require_open(self.scope, where_defined(self.formula, region))
        except Rejected as cause:
            raise budget.GaveUp(f"a term has cases, so {cause}") from None
        model, at = self.question.model, dict(point.constants)
        return Answer(
            verdict=Verdict.INVALID,
            evidence="solver" if found is Hearsay.SOLVER else "witness",
            models=tuple(point.models) if model is None else (model_at(model, at),) * bool(at),
            explanation=(("It fails around ", point_text(at)),) * bool(at),
            grounds=_grounds([found], [point], Premises(region=region)),
        )

    def _valid(self, region: Formula, witnesses: list[Point], barren: tuple[tuple[Edge, ...], ...]) -> Answer:
        models = [model for each in witnesses for model in each.witness.models]
        try:
            require_open(self.scope, where_defined(self.formula))
            require_dense(self.scope, region, models, barren)
        except Rejected as cause:
            everywhere = self.points.find(defined(Every((TRUE, Not(self.formula)))))
            if isinstance(everywhere, Point):
                with suppress(Rejected):
                    return self._beside_independences(region, models, barren)
                raise budget.GaveUp(
                    f"it holds wherever some terms are not zero, but that was not shown to be dense: {cause}"
                ) from None
            region, barren, self.shown = TRUE, (), [everywhere]
        return Answer(
            verdict=Verdict.VALID,
            evidence="solver" if Hearsay.SOLVER in self.shown else "certificate",
            explanation=(_where(region),),
            grounds=_grounds(self.shown, witnesses, Premises(region=region, barren=barren)),
        )

    def _beside_independences(
        self, region: Formula, models: list[Scm], barren: tuple[tuple[Edge, ...], ...]
    ) -> Answer:
        """The kernel checks the formula on the region, and not that the independences leave that dense."""
        question, rest = self.question, without_independences(self.question.theory)
        if rest is None or question.model is not None:
            raise Rejected("the models of one order may fall into several parts")
        scope = replace(self.scope, models=(rest,))
        require_open(scope, where_defined(self.formula))
        require_valued(scope, self.formula)
        require_dense(scope, region, models, barren)
        claim = Connective("implies", (quoted(region), quoted(self.formula)))
        reading = Question(Check(claim), question.theory)
        found = handled(reading, Options())
        if found.verdict != Verdict.VALID:
            raise Rejected("the region was not shown to be enough")
        evidence = "solver" if Hearsay.SOLVER in self.shown else found.evidence
        return replace(found, evidence=evidence, explanation=(_where(region), _UNCHECKED), reading=reading)


def _where(region: Formula) -> Line:
    if region == TRUE:
        return ("It holds everywhere.",)
    if len(text(shown := quoted(_two_sided(region)))) > _SHOWN:
        return ("It can fail only where a polynomial is zero.",)
    return "It holds wherever ", shown, ", which is almost everywhere."


def _two_sided(region: Formula) -> Formula:
    """With `P(x) != 1` for `1 - P(x) != 0`."""
    if isinstance(region, Comparison):
        sides = sorted(sides_of(region.left), key=lambda side: isinstance(side, int | Fraction))
        return Comparison("!=", *sides)
    assert isinstance(region, Every | Some)
    return type(region)(tuple(dict.fromkeys(map(_two_sided, region.parts))))


def _uniform(theory: Theory) -> Iterator[Model]:
    """The model in which every response to the parents is a fair die of its own."""
    assert theory.diagram is not None
    parents = {variable: theory.diagram.parents[variable] for variable in theory.diagram.order}
    laws = []
    for variable in parents:
        space = ResponseSpace(theory.domains, parents, (variable,))
        budget.fit(space.count, _TYPES, "response types")
        units = (space.unit(space.numbered(n)) for n in range(space.count))
        laws.append(Law((variable,), [(Fraction(1, space.count), unit) for unit in units]))
    yield assemble(theory.domains, parents, laws)


def _grounds(shown: list[Nowhere], points: list[Point], premises: Premises) -> Grounds:
    refutations = tuple(each for each in shown if isinstance(each, Fact | Fork))
    return Grounds(refutations, premises, witnesses=tuple(point.witness for point in points))
