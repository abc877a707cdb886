"""`identify` beyond a diagram's calculus: without a graph, or from counterfactual joints and parts of tables.

A formula comes from the sources as they stand, from a diagram, or from linear algebra on the responses.
Without a graph each causal order lends its complete diagram, whose pairs of models count and whose formulas
must still be proved. The search for two models comes last.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeAlias

from pchlogic.engines.identification.candidates import by_cases
from pchlogic.engines.identification.provisos import definedness, provisos
from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.symbolic.envelope import Bounds
from pchlogic.engines.symbolic.linearisation import Linearisation
from pchlogic.engines.tasks import GROWTH, retried
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.distribution import Distribution, plain_views, positivity
from pchlogic.kernel import budget
from pchlogic.kernel.core import Every
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.layers import determined
from pchlogic.models.implied_diagram import causal_networks
from pchlogic.models.question import Check, Identify, Question
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Holds, Theory
from pchlogic.models.valuation import evaluate
from pchlogic.questions.answers import Answer, Identification, Options, Separation, Unknown, Verdict
from pchlogic.questions.check import answer_check
from pchlogic.questions.evidence.problems import instances, presupposing
from pchlogic.questions.evidence.proofs import example, inconsistency
from pchlogic.questions.pair_search import PairSearch
from pchlogic.syntax.ground import Binding, bindings, ground, substitute
from pchlogic.syntax.tree import Compare, Joint, Term, variables

if TYPE_CHECKING:
    from pchlogic.questions.formulas import Formulas

Handler: TypeAlias = Callable[[Question, Options], Answer]

_ROUTE_STEPS = 3_000_000
_ORDERS = 6  # whose complete diagrams are tried


def determination(theory: Theory, command: Identify, options: Options, by_diagram: Handler) -> Answer:
    """`by_diagram` answers an `identify` under a graph, from plain distributions."""
    answer = _Inquiry(theory, command, options, by_diagram).answer()
    needs = (each for source in command.sources for each in positivity(source, theory.domains))
    listed = tuple(dict.fromkeys([*needs, *provisos(command.term)]))
    return answer if isinstance(answer, Unknown) else replace(answer, provisos=listed)


class _Inquiry:
    def __init__(self, theory: Theory, command: Identify, options: Options, by_diagram: Handler) -> None:
        self.by_diagram = by_diagram
        self.term, self.sources, self.options = command.term, command.sources, options
        self.theory = presupposing(theory, command.sources)
        self.pairs = PairSearch(self.theory, self.term, self.sources)
        self.views = tuple(dict.fromkeys(view for source in self.sources for view in plain_views(source)))

    def answer(self) -> Answer:
        some = example(self.pairs.search, Every(self.pairs.conditions))
        if not isinstance(some, Witness):
            return inconsistency(self.theory, self.pairs.conditions, some)
        routes: list[Callable[[], Answer | None]] = [self._as_it_stands, self._by_diagrams]
        routes += (
            partial(self._by_algebra, each) for each in dict.fromkeys([self.theory, self.theory.confounded()])
        )
        routes.append(partial(self._by_pieces, some.model))
        for route in routes:
            with suppress(budget.GaveUp), budget.within(steps=_ROUTE_STEPS):
                if found := route():
                    break
            budget.tick(0)
        else:
            again = retried("identification", partial(self._by_pieces, some.model), GROWTH * _ROUTE_STEPS)
            found = self.pairs.answer(others=[again])
            if found.verdict == Verdict.COLLAPSES:
                found = self._formulas(some.model).after(found)
        if isinstance(found, Identification):
            return replace(found, values=self._on_data(some.model))
        if isinstance(found, Separation):
            return replace(found, verdict=Verdict.UNIDENTIFIABLE)
        return found

    def _formulas(self, model: Model) -> Formulas:
        from pchlogic.questions.formulas import Formulas

        return Formulas([self._positive], Identify(self.term, self.sources), model, self.options)

    def _by_pieces(self, model: Model) -> Answer | None:
        return self._formulas(model).in_pieces(tuple(self.theory.domains))

    def _formula(self, estimand: Term) -> Identification | None:
        """None unless it is written in the entries of the sources."""
        if not all(determined(each, self.pairs.problem.lower) for each in instances(estimand, self.theory)):
            return None
        return Identification(verdict=Verdict.IDENTIFIABLE, evidence="algorithm", estimand=estimand)

    def _as_it_stands(self) -> Answer | None:
        return self._formula(self.term)

    def _by_algebra(self, theory: Theory) -> Answer | None:
        """The symbolic bounds meet."""
        domains, cases = self.theory.domains, dict[int, tuple[Binding, Term]]()
        for n, binding in enumerate(bindings(self.term, domains)):
            term = substitute(self.term, binding)
            linear = Linearisation(theory, self.sources, [term], hidden=False)
            if (value := Bounds(linear, ground(term, domains)).value()) is None:
                return None
            cases[n] = binding, value

        def fits(general: Term, binding: Binding) -> bool:
            return (binding, substitute(general, binding)) in cases.values()

        return self._formula(by_cases(list(cases.values()), fits))

    def _by_diagrams(self) -> Answer | None:
        """By the one-world distributions that the sources determine."""
        whole, tried = not any(isinstance(source, Joint) for source in self.sources), set()
        for diagram in self._diagrams() if self.views else ():
            question = Question(Identify(self.term, self.views), replace(self.theory, diagram=diagram))
            found = self.by_diagram(question, self.options)
            if isinstance(found, Separation) and whole:
                return replace(found, explanation=())
            if isinstance(found, Identification) and found.estimand not in tried:
                tried.add(found.estimand)
                if self.theory.diagram is not None or self._proves(found.estimand):
                    answer = self._formula(found.estimand)
                    return answer and replace(answer, evidence=found.evidence)
        return None

    def _diagrams(self) -> Iterator[Diagram]:
        if self.theory.diagram is not None:
            yield self.theory.diagram
            return
        yield from causal_networks(self.theory)
        nodes, stated = tuple(self.theory.domains), tuple(self.pairs.problem.theory.precedences)
        own = variables(self.term)
        others = tuple(variable for variable in nodes if variable not in own)
        # A term names its outcome before its treatment, so the reverse order is the likelier one.
        lists = itertools.islice(itertools.permutations(reversed(own)), _ORDERS)
        for order in dict.fromkeys(Diagram((*others, *each), stated).order for each in lists):
            yield complete_diagram(order, nodes=nodes)

    @cached_property
    def _positive(self) -> Theory:
        plain = (source for source in self.sources if isinstance(source, Distribution))
        positive = tuple(Holds(source.positivity(self.theory.domains)) for source in plain)
        return self.theory.assuming(*positive)

    def _proves(self, estimand: Term) -> bool:
        claims = Compare("=", self.term, estimand), *definedness(self.term, estimand, self.theory.domains)
        found = (answer_check(Question(Check(claim), self._positive), self.options) for claim in claims)
        return all((each.verdict, each.evidence) == (Verdict.VALID, "certificate") for each in found)

    def _on_data(self, model: Model) -> tuple[tuple[Binding, Real | None], ...]:
        """The term has one value in all models, if the theory holds each source as a whole table."""
        if not set(self.sources) <= set(self.theory.whole_tables()):
            return ()
        return tuple((at, evaluate(model, self.term, at)) for at in bindings(self.term, self.theory.domains))
