"""`identify`: an estimand, or two models that show that there is none.

The diagram is asked first. Where it gives no formula, routes to either verdict take turns, cheapest first,
and the general search for two models comes last. Routes import what they need, to keep the first one quick.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.provisos import definedness
from pchlogic.engines.tasks import GROWTH, finish, race, retried
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.atoms import Obstacle
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.kernel import budget
from pchlogic.models.parameters import inside
from pchlogic.models.question import Check, Identify, Question
from pchlogic.models.scm import Model
from pchlogic.models.theory import Holds, Theory
from pchlogic.questions.answers import Answer, Identification, Inconsistent, Options, Separation, Verdict
from pchlogic.questions.findings import Findings, has_parameter
from pchlogic.questions.obstacles import given_up, overlaps
from pchlogic.syntax.ground import substitute
from pchlogic.syntax.regimes import draws
from pchlogic.syntax.tree import Compare, Mean, Prob, Term

if TYPE_CHECKING:
    from pchlogic.questions.formulas import Formulas

_BLIND_PAIRS = 3
_ROUTE_STEPS = 2_000_000  # at first, for a route that may not be the one to settle the question
_LARGE = 60  # variables, past which algebra is slower than the search for a small subgraph

Route = Callable[[], Answer | None]


def answer_identify(question: Question, options: Options) -> Answer:
    command = question.command
    assert isinstance(command, Identify)
    inquiry = None
    try:
        if not command.by_diagram(question.theory):
            from pchlogic.questions.determination import determination

            return determination(question.theory, command, options, answer_identify)
        inquiry = _Inquiry(question.theory, command, options, question.written)
        answer = inquiry.answer()
    except budget.OutOfSteps:
        raise
    except budget.GaveUp as cause:
        return given_up(cause, question.theory, inquiry.so_far() if inquiry else ())
    explanation = (*answer.explanation, *(() if question.written else overlaps(command.term)))
    return replace(answer, provisos=inquiry.provisos, explanation=explanation)


class _Inquiry(Findings):
    def answer(self) -> Answer:
        try:
            self.formula = self._by_diagram()
            if answer := self._identified(self.formula):
                return answer
        except NoEstimand as failure:
            self.obstacle = failure if isinstance(failure, Obstacle) else None
        if self.doubtful and isinstance(conflict := self._positive_example, Inconsistent):
            return conflict
        unfinished = []
        for route in self._routes():
            try:
                with budget.within(steps=_ROUTE_STEPS):
                    if answer := route():
                        return answer
            except budget.OutOfSteps:
                unfinished.append(route)
            except budget.GaveUp:
                pass
            budget.tick(0)
        if not unfinished:
            return self._by_search()
        rivals = (*unfinished, self._by_search)
        return finish(race([retried("identification", each, GROWTH * _ROUTE_STEPS) for each in rivals]))

    def _by_diagram(self) -> Term:
        """A random policy is taken as it was written, which keeps its conditions and its stages apart."""
        written = self.written
        if written and isinstance(written.command, Identify) and draws(term := written.command.term):
            for populations in written.populations.values():
                term = populations.term(term)
            try:
                return self.problem.estimand(Problem.of(self.theory, term, ()).term)
            except NoEstimand as failure:
                if isinstance(failure, Obstacle):
                    raise
        return self.problem.estimand(self.problem.term)

    def _routes(self) -> Iterator[Route]:
        if has_parameter(self.problem.term):
            yield self._by_parameters
        elif self.obstacle is None:
            yield self._by_cases
        if self.theory.says(Holds):
            yield self._by_ignorability
        yield self._by_parity
        yield self._by_construction
        if len(self.theory.domains) > _LARGE and not (self.assuming or self.problem.mixed):
            yield self._by_perturbation
        from pchlogic.engines.identification.candidates import guesses, in_samples, scopes

        yield self._by_deduction
        yield from (partial(self._by_proof, guess) for guess in in_samples(self.problem))
        algebra: list[Route] = [partial(self._by_algebra, keep) for keep in scopes(self.problem)]
        yield from algebra[:1]
        if self.theory.says(Holds):
            candidates = (guess for keep in scopes(self.problem) for guess in guesses(self.problem, keep))
            yield from (partial(self._by_proof, guess) for guess in dict.fromkeys(candidates))
        others = algebra[1:]
        if self.problem.mixed:
            yield self._by_compensation
        if self.assuming:
            yield from [*others, self._by_perturbation, self._by_pieces]
        else:
            # Only an assumption can keep a determinant from 0, so pieces serve a term's own cases.
            pieces = [self._by_pieces] * (not isinstance(self.problem.term, Prob | Mean))
            yield from [self._by_perturbation, *others, *pieces, self._by_local_search]

    def _by_parameters(self) -> Answer | None:
        """The same mechanisms, with other values of the parameters."""
        from pchlogic.engines.identification.parity import responsive

        values = {p.name: inside(p, Fraction(1, k)) for k, p in enumerate(self.theory.parameters, 3)}
        for first in (Model("First", {}, (), {}), responsive(self.problem).model("First")):
            models = first, replace(first, name="Second", values=values)
            if answer := self._separated(self.problem.witnesses(models)):
                known = (
                    ()
                    if self.formula is None
                    else (("With the parameters known, it is ", self.formula, "."),)
                )
                return replace(answer, explanation=(*answer.explanation, *known))
        return None

    def _by_cases(self) -> Answer | None:
        """Symbols that may or may not coincide get values first."""
        from pchlogic.engines.identification.candidates import all_bindings, by_cases, unbound

        cases = []
        for binding in all_bindings(self.problem):
            term = unbound(substitute(self.problem.term, binding), self.theory.domains)
            try:
                cases.append((binding, self.problem.estimand(term)))
            except NoEstimand as failure:
                self.obstacle = failure if isinstance(failure, Obstacle) else None
                return None
        return self._identified(by_cases(cases))

    def _by_ignorability(self) -> Answer | None:
        from pchlogic.engines.identification.ignorability import adjustment

        estimand = adjustment(self.problem)
        why = ("The assumptions make the treatment ignorable, which gives adjustment.",)
        return self._identified(estimand, why) if estimand else None

    def _by_deduction(self) -> Answer | None:
        from pchlogic.engines.identification.candidates import deduced

        if (estimand := deduced(self.problem)) is None:
            return None
        self.obstacle = None
        return self._identified(estimand, ("It follows by do-calculus and the rules of probability.",))

    def _by_parity(self) -> Answer | None:
        from pchlogic.engines.identification.parity import parity_witnesses

        return self._separated(parity_witnesses(self.problem, self.obstacle)) if self.obstacle else None

    def _by_construction(self) -> Answer | None:
        from pchlogic.engines.identification.recanting import recanting_witnesses
        from pchlogic.engines.identification.thickets import thicket_witnesses

        if self.obstacle is None:
            return None
        construction = recanting_witnesses if self.obstacle.clash else thicket_witnesses
        return self._separated(construction(self.problem, self.obstacle))

    def _by_perturbation(self) -> Answer | None:
        from pchlogic.engines.identification.perturbation import perturbed_witnesses
        from pchlogic.engines.identification.subgraphs import subgraphs

        found = perturbed_witnesses(subgraphs(self.problem, self.obstacle))
        # These pairs know nothing of the assumptions: if the first few break them, a search does better.
        pairs = itertools.islice(found, _BLIND_PAIRS if self.assuming else None)
        return next(filter(None, map(self._separated, pairs)), None)

    def _by_compensation(self) -> Answer | None:
        from pchlogic.engines.identification.compensation import compensated_witnesses
        from pchlogic.engines.identification.subgraphs import subgraphs

        found = compensated_witnesses(itertools.islice(subgraphs(self.problem, self.obstacle), 1))
        return next(filter(None, map(self._separated, found)), None)

    def _by_local_search(self) -> Answer | None:
        """Under selection two mechanisms may have to change together, which no linear perturbation does."""
        from pchlogic.engines.identification.subgraphs import subgraphs

        subgraph = next(subgraphs(self.problem, self.obstacle), None)
        if subgraph is None:
            return None
        part = subgraph.problem
        domains = {node: part.domains[node] for node in part.diagram.nodes}
        theory = Theory(domains, part.diagram, (), self.theory.single_world, self.theory.parameters)
        sources = [given for given in part.givens if given.outcomes]
        found = self._search(theory, part.term, sources)
        return self._separated(part.witnesses(found.models)) if isinstance(found, Separation) else None

    def _by_algebra(self, keep: tuple[str, ...]) -> Answer | None:
        from pchlogic.engines.identification.candidates import rewritten

        term = rewritten(self.problem, keep)
        if term is None:
            return None
        grounds = (
            "the assumptions and the declared domains" if self.theory.says(Holds) else "the declared domains"
        )
        estimand = self.problem.estimand(term)
        why = f"With {grounds}, the unidentified parts cancel"
        line = (f"{why}.",) if estimand == term else (f"{why}, and the term equals ", term, ".")
        return self._identified(estimand, line)

    def _by_proof(self, guess: Term) -> Answer | None:
        term, proofs = self.command.term, list[Answer]()
        for claim in (Compare("=", term, guess), *definedness(term, guess, self.theory.domains)):
            proofs.append(self._ask(Check(claim), self._positive_theory))
            if proofs[-1].verdict != Verdict.VALID:
                return None
        premises = "The assumptions imply" if self.assuming else "The graph implies"
        answer = self._identified(guess, (f"{premises} this formula.",), *proofs[0].explanation)
        by_solver = any(proof.evidence == "solver" for proof in proofs)
        return replace(answer, evidence="solver") if answer and by_solver else answer

    def _by_search(self) -> Answer:
        example = self._positive_example
        if isinstance(example, Inconsistent):
            return example
        answer = self._search(self.theory, self.command.term, self.command.distributions)
        if isinstance(answer, Separation):
            return replace(answer, verdict=Verdict.UNIDENTIFIABLE, explanation=self._obstacle_lines())
        if answer.verdict != Verdict.COLLAPSES:
            return replace(answer, explanation=(*self._obstacle_lines(), *answer.explanation))
        if not isinstance(example, Model):
            return example
        return self._with_values(self._formulas(example).after(answer))

    def _by_pieces(self) -> Answer | None:
        from pchlogic.engines.identification.candidates import scopes

        if not isinstance(example := self._positive_example, Model):
            return None
        found = (self._formulas(example).in_pieces(keep, self.problem) for keep in scopes(self.problem))
        return next(map(self._with_values, filter(None, found)), None)

    def _formulas(self, example: Model) -> Formulas:
        from pchlogic.questions.formulas import Formulas

        return Formulas([self._positive_theory], self.command, example, self.options)

    def _with_values(self, found: Answer) -> Answer:
        if isinstance(found, Identification) and (
            answer := self._identified(found.estimand, *found.explanation)
        ):
            return replace(answer, evidence=found.evidence)
        return replace(found, explanation=(*self._obstacle_lines(), *found.explanation))

    def _search(self, theory: Theory, term: Term, sources: Sequence[Distribution]) -> Answer:
        from pchlogic.questions.pair_search import PairSearch

        try:
            return PairSearch(theory, term, sources).answer()
        except InputError as limit:  # the search writes the sources out, which the user did not ask for
            raise budget.TooLarge(f"the search for two models is too large: {limit.cause}") from None
