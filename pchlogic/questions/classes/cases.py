"""A question about a union, as the same question about each of its largest members.

A formula holds in the union if it does in each case, and a model of a case is one of the union. `pch verify`
works out the cases again, so nothing here searches.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pchlogic.documents.writer import diagram_text, structure_lines
from pchlogic.graphs.calculus.rules import independence
from pchlogic.graphs.distribution import Distribution, entry
from pchlogic.graphs.pags import Edges
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.theory import Agrees, Data, Holds, Markovian, Order, Theory
from pchlogic.models.unions import Union
from pchlogic.questions.answers import Evidence, Inconsistent, Line, Verdict
from pchlogic.syntax.layers import layer
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import OWN, Expr, variables

WITNESSED = (Verdict.INVALID, Verdict.SAT, Verdict.UNIDENTIFIABLE, Verdict.SEPARATES)


@dataclass(frozen=True, eq=False)
class Case:
    """One diagram for each model that ranges over a union, by the model's name."""

    question: q.Question
    choices: dict[str, tuple[Union, Edges]]

    @cached_property
    def strict(self) -> q.Question:
        return self._posed(strict=True) if self.is_loose else self.loose

    @cached_property
    def loose(self) -> q.Question:
        """Without faithfulness, whose formula is exponentially long."""
        return self._posed(strict=False)

    @property
    def is_loose(self) -> bool:
        return any(union.is_loose for union, _ in self.choices.values())

    @cached_property
    def is_bare(self) -> bool:
        """Whether the theory says no more than the diagram. Its faithful models are then dense in it."""
        return not self.question.theory.members and all(
            not union.tables and not union.unsettled(edges) and union.fits_order(edges)
            for union, edges in self.choices.values()
        )

    @property
    def has_law(self) -> bool:
        """Whether the data give P(V)."""
        return all(union.law for union, _ in self.choices.values())

    @property
    def has_data(self) -> bool:
        return any(union.tables for union, _ in self.choices.values())

    @property
    def has_all_observations(self) -> bool:
        """Whether it can give whatever any other member can of the sources, as a DAG can of P(V)."""
        sources = getattr(self.question.command, "sources", ())
        alike = self.question.theory.like is not None and self.question.theory.says(Markovian)
        return alike and self.is_bare and all(isinstance(s, Distribution) and not s.do for s in sources)

    @cached_property
    def diagram(self) -> Diagram:
        ((union, edges),) = self.choices.values()
        return union.diagram(edges)

    def is_within(self, other: Case) -> bool:
        """Whether the other has all its edges, and more."""
        return self is not other and all(
            edges <= other.choices[name][1] for name, (_, edges) in self.choices.items()
        )

    def member(self) -> q.Question:
        return self.strict

    def asking(self, command: q.Command) -> Case:
        return Case(replace(self.question, command=command), self.choices)

    @property
    def name(self) -> str:
        return "; ".join(
            diagram_text(union.diagram(edges)).replace("\n", "; ")
            + (f" (for {name_text(name)})" * (name != OWN))
            for name, (union, edges) in self.choices.items()
        )

    def _posed(self, *, strict: bool) -> q.Question:
        theory, chosen = self.question.theory, {}
        for name, (union, edges) in self.choices.items():
            own = theory.declared.get(name, theory)
            member = union.member(edges, strict=strict)
            more = member.assumptions[len(union.theory.assumptions) :]
            chosen[name] = replace(member, domains=own.domains, assumptions=own.assumptions + more)
        posed = replace(theory, members={**theory.members, **chosen}) if theory.members else chosen[OWN]
        return replace(self.question, theory=posed, expectation=None)


class Cases:
    def __init__(self, question: q.Question) -> None:
        theory = question.theory
        self.question = question
        ranging = {name: each for name, each in (theory.declared or {OWN: theory}).items() if each.is_union}
        self.unions = {name: Union(_exact(each, question.command)) for name, each in ranging.items()}

    def __iter__(self) -> Iterator[Case]:
        first, *others = (self._largest(union) for union in self.unions.values())
        rests = list(itertools.product(*others))
        choices = ((one, *rest) for one in first for rest in rests)
        cases = (Case(self.question, dict(zip(self.unions, each, strict=True))) for each in choices)
        return iter(_dense(cases)) if isinstance(self.question.command, q.Generic) else cases

    def _largest(self, union: Union) -> Iterator[tuple[Union, Edges]]:
        """Where any model of the question's ancestors can be extended, one diagram stands for many."""
        named = (
            None
            if union.is_loose or (union.theory.says(Order) and not union.theory.faithful)
            else self._named(union)
        )
        experiments = any(table.stratum.do for table in union.tables)
        exprs = self._expressions(union)
        for kind in union.kinds():
            seen = set[Diagram]()
            alike = not experiments and not union.unsettled(kind.separations.mag)
            found = union.apart(kind, exprs) if exprs else union.largest(kind, named if alike else None)
            for edges in found:
                if named is not None and (union.dags or not union.tables) and not union.unsettled(edges):
                    diagram = union.diagram(edges)
                    if (part := diagram.induced(diagram.ancestors(named))) in seen:
                        continue
                    seen.add(part)
                yield union, edges

    def _expressions(self, union: Union) -> Sequence[Expr]:
        """All that is said and asked about a class of DAGs. Nothing if it is more than terms can say."""
        theory = union.theory
        if not union.dags or theory.structure or self.question.theory.members or self.question.has_collapses:
            return ()
        match self.question.command:
            case q.Check(expr) | q.Find(expr) | q.Bound(expr):
                exprs = [expr]
            case q.Identify(term, sources):
                exprs = [term, *(entry(source, theory.domains) for source in sources)]
            case _:
                return ()
        for said in theory.assumptions:
            if isinstance(said, Holds | Data):
                exprs.append(
                    said.formula if isinstance(said, Holds) else said.distribution.entry(theory.domains)
                )
            elif isinstance(said, Order) or (isinstance(said, Agrees) and said.layer > 1):
                return ()
        return () if theory.single_world and max(map(layer, exprs)) == 3 else exprs

    def _named(self, union: Union) -> Sequence[str] | None:
        """None unless the answer turns on the ancestors of these variables alone."""
        match self.question.command:
            case _ if self.question.theory.members or self.question.has_collapses:
                return None
            case q.Check(expr) | q.Find(expr) | q.Bound(expr):
                return variables(expr)
            case q.Identify(term, sources) if union.dags and sources == (Distribution(union.nodes),):
                return variables(term)  # since equivalent DAGs give the same P(V)
        return None


def _dense(cases: Iterable[Case]) -> list[Case]:
    """Without those whose models are limits of the models of a bare case with more edges."""
    kept: list[Case] = []
    for case in sorted(cases, key=lambda case: -sum(len(edges) for _, edges in case.choices.values())):
        budget.tick(len(kept))
        if not any(case.is_within(other) and other.is_bare for other in kept):
            kept.append(case)
    return kept


def graphless(question: q.Question) -> q.Question:
    """Over a theory that has the models of every member, and more."""
    return replace(question, theory=replace(question.theory, diagram=None, like=None, faithful=False))


def _exact(theory: Theory, command: q.Command) -> Theory:
    """Without the tables that the command does not take as they stand."""
    if isinstance(command, q.SymbolicBound | q.Constraints):
        return theory.given(command.sources)
    if isinstance(command, q.ConfidenceBound):
        return replace(theory, assumptions=tuple(a for a in theory.assumptions if not isinstance(a, Data)))
    return theory


def no_member(union: Union, rests_on: Evidence | None = "algorithm") -> Inconsistent:
    from pchlogic.questions.evidence.proofs import brief

    theory, lines = union.theory, list[Line]()
    if union.objection and (theory.like or theory.diagram or (union.law and theory.faithful)):
        statement, holds = union.objection
        claim = independence([statement.node], statement.others, statement.given)
        drawn = theory.like or theory.diagram
        graph = "the graph" if drawn else "the one class of diagrams that joins the same pairs as they do"
        lines.append(
            ("In the data ", claim, f" holds, but {graph} does not show it.")
            if holds
            else ("In the data ", claim, f" fails, but {graph} shows it.")
        )
    elif union.laws:
        lines.append(("No diagram has a model that gives these data and meets the other statements.",))
    if any(table.stratum.size for table in union.tables):
        lines.append(
            ("Counts are taken as exact probabilities. For a sample, use `discover by pc` or its kin.",)
        )
    conflict = (*structure_lines(theory), *map(brief, theory.assumptions))
    return Inconsistent(conflict=conflict, evidence=rests_on, explanation=tuple(lines))
