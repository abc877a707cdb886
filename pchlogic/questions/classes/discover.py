"""`discover`: the diagrams that have a model in the theory.

A diagram that has one passes it on to those with more edges, and one that has none passes that on to those
with fewer. Most are settled by the data or by a construction. The prover gets the rest, if possible one
confounded component at a time.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from pchlogic import limits
from pchlogic.documents.writer import diagram_text
from pchlogic.engines.tasks import GROWTH
from pchlogic.graphs.classes import EquivalenceClass, mag_of
from pchlogic.graphs.distribution import Distribution, ranging
from pchlogic.graphs.marks import Kind, pattern_of, shared_marks
from pchlogic.graphs.pags import Edges, Link
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.laws import Law
from pchlogic.models.membership import breach
from pchlogic.models.question import Find, Question
from pchlogic.models.simulation import Component, components, factor, relaxations, simulates, with_arrows
from pchlogic.models.theory import Agrees, Data, Stratum, Theory
from pchlogic.models.unions import Union
from pchlogic.questions.answers import Answer, Discovery, Evidence, Line, Options, Unknown, Verdict
from pchlogic.questions.classes.cases import no_member
from pchlogic.questions.dispatch import handled
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Const, assignments

_FIRST_STEPS = 500_000  # of the prover, for one diagram or component
_NAMED = 3  # undecided diagrams


def answer_discover(question: Question, options: Options) -> Answer:
    union = Union(question.theory)
    members = ((kind, *each) for kind in union.kinds() for each in union.diagrams(kind))
    listed = list(itertools.islice(members, limits.CLASS_MEMBERS + 1))
    if len(listed) > limits.CLASS_MEMBERS:
        first, last = listed[0][0], listed[-1][0]
        shown = diagram_text(pattern_of(union.nodes, first.marks, dags=union.dags))
        return Unknown(
            reason=f"the diagrams to decide pass the limit of {limits.CLASS_MEMBERS:,}",
            explanation=((f"All of them fit: {shown}",),) if first is last else (),
        )
    parts = {edges: union.ordered(edges, kind) for kind, edges, _ in listed}
    search = _Search(union, {part: kind for kind, edges, _ in listed for part in parts[edges]}, parts)
    cause = "no method decides them"
    try:
        search.run()
    except budget.GaveUp as stop:
        cause = str(stop)
    truths = {edges: [search.known.get(part) for part in own] for edges, own in parts.items()}
    found = {edges: mag for _, edges, mag in listed if any(truths[edges])}
    if undecided := [edges for edges in parts if edges not in found and None in truths[edges]]:
        return Unknown(
            reason=f"{len(undecided):,} of {counted(len(parts), 'diagram')} could not be decided: {cause}",
            explanation=(
                (f"Of the others, {len(found):,} have a model.",),
                *((f"Undecided: {diagram_text(union.diagram(each))}",) for each in undecided[:_NAMED]),
            ),
        )
    return _listing(union, found, search.evidence) if found else no_member(union, search.evidence)


def has_model(union: Union, edges: Edges) -> bool | None:
    kind = Kind(each := EquivalenceClass(union.size, mag_of(union.size, edges)), each.marks)
    search = _Search(union, dict.fromkeys(parts := union.ordered(edges, kind), kind), [edges])
    search.run()
    truths = [search.known.get(part) for part in parts]
    return any(truths) or (None if None in truths else False)


def _listing(union: Union, found: dict[Edges, Edges], rests_on: Evidence) -> Discovery:
    mags = set(found.values())
    marks = shared_marks(union.size, mags)
    sometimes = {(min(a, b), max(a, b)) for mag in mags for a, b, _ in mag}.difference(marks.pairs())
    pairs = ", ".join(" and ".join(name_text(union.nodes[n]) for n in pair) for pair in sorted(sometimes))
    notes: list[Line] = [(f"Only some of them join {pairs}.",)] if pairs else []
    pattern = pattern_of(union.nodes, marks, dags=union.dags)
    return Discovery(
        verdict=Verdict.VALUE,
        evidence=rests_on,
        items=tuple((diagram_text(union.diagram(edges)),) for edges in _sorted(found)),
        diagram=pattern,
        undirected=pattern.undirected,
        explanation=tuple(notes),
    )


def _sorted(diagrams: Iterable[Edges]) -> list[Edges]:
    return sorted(diagrams, key=lambda edges: (len(edges), sum(link.arc for link in edges), sorted(edges)))


class _Search:
    """Decides diagrams whose arrows fit the `order`. Those that are not `whole` are parts of members."""

    def __init__(self, union: Union, kinds: dict[Edges, Kind], whole: Collection[Edges]) -> None:
        self.union, self.kinds, self.whole = union, kinds, whole
        self.known: dict[Edges, bool] = {}
        self.evidence: Evidence = "algorithm"
        self._links = sorted({link for edges in kinds for link in edges})
        self._problems: dict[Edges, Sequence[Component | Edges]] = {}  # what is left for the prover
        self._hopes: dict[Edges, Sequence[Component]] = {}  # simpler ones, whose models would do
        self._doubts: dict[Edges, Sequence[Component]] = {}  # simpler ones, each of which must have one
        self._solved: dict[Component | Edges, bool | None] = {}  # None once it has given up
        self._factors: dict[Component, Law] = {}
        self._factor = cache(lambda law, *part: factor(law, union.theory.domains, *part))
        self._tried: dict[Component | Edges, float] = {}  # with how many steps

    def run(self) -> None:
        for edges in sorted(self.kinds, key=len):
            if edges not in self.known:
                self._settle(edges, self._at_a_glance(edges))
        steps = _FIRST_STEPS
        while waiting := [edges for edges in self._problems if edges not in self.known and self._open(edges)]:
            for edges in sorted(waiting, key=self._effort):
                if edges not in self.known:
                    self._settle(edges, self._by_prover(edges, steps))
            steps *= GROWTH

    def _open(self, edges: Edges) -> bool:
        solved = [self._solved.get(each, "open") for each in self._problems[edges]]
        return "open" in solved or self._so_far(edges) is not None

    def _neighbours(self, edges: Edges, *, more: bool) -> list[Edges]:
        links: Iterable[Link] = [link for link in self._links if link not in edges] if more else edges
        return [edges ^ {link} for link in links]

    def _settle(self, edges: Edges, truth: bool | None) -> None:
        def alike(other: Edges) -> bool:
            if other not in self.kinds or other in self.known:
                return False
            return self.kinds[other] is self.kinds[edges] or not self.union.theory.faithful

        if truth is not None:
            found = reach([edges], lambda each: filter(alike, self._neighbours(each, more=truth)))
            self.known.update(dict.fromkeys(found, truth))
            budget.tick(len(found) * len(self._links))

    def _at_a_glance(self, edges: Edges) -> bool | None:
        union, law = self.union, self.union.law
        if (left := union.unsettled(edges)) is None:
            return False
        if not left and not (law and any(link.arc for link in edges)) and edges in self.whole:
            return True
        diagram = union.diagram(edges)
        if edges not in self.whole and any(each.breaks(diagram) for each in union.observed):
            return False
        self._problems[edges] = [edges]
        if left or diagram.latents:
            written = (each.model for each in left if isinstance(each, Agrees) and not each.model.parameters)
            return any(not breach(model, union.member(edges, strict=True)) for model in written) or None
        if law is None or not law.is_positive(union.theory.domains):
            return law is None or simulates(diagram, law) or None
        if union.theory.single_world:  # where a node may not read responses to two values of another
            self._problems[edges] = self._components(diagram, law)
            return self._so_far(edges)
        self._problems[edges] = self._components(exact := with_arrows(diagram, exactly=True), law)
        if (narrower := with_arrows(exact, exactly=False)) != exact and not law.breaks(narrower):
            self._hopes[edges] = self._components(narrower, law)
        if self._so_far(edges) is None:
            self._doubts[edges] = [
                part for wider in relaxations(exact) for part in self._components(wider, law)
            ]
        return self._so_far(edges)

    def _components(self, diagram: Diagram, law: Law) -> list[Component]:
        parts = list(components(diagram))
        for part in (part for part in parts if part not in self._factors):
            self._factors[part] = own = self._factor(law, part[0].nodes, part[1])
            if (broken := own.breaks(part[0])) or simulates(part[0], own):
                self._solved[part] = not broken
        return parts

    def _so_far(self, edges: Edges) -> bool | None:
        if edges in self._hopes and all(map(self._solved.get, self._hopes[edges])):
            return True
        if False in map(self._solved.get, self._doubts.get(edges, ())):
            return False
        truths = [self._solved.get(each) for each in self._problems[edges]]
        return False if False in truths else None if None in truths else True

    def _effort(self, edges: Edges) -> tuple[int, int]:
        return sum(map(self._missing_arcs, self._hopes.get(edges, self._problems[edges]))), len(edges)

    def _missing_arcs(self, problem: Component | Edges) -> int:
        """Inside components. With none, the prover has only a linear program to solve."""
        diagram = self.union.diagram(problem) if isinstance(problem, frozenset) else problem[0]
        return sum(len(group) - 1 - len(diagram.siblings[v]) for group in diagram.districts() for v in group)

    def _by_prover(self, edges: Edges, steps: float) -> bool | None:
        problems = [*self._hopes.get(edges, ()), *self._doubts.get(edges, ()), *self._problems[edges]]
        for problem in sorted(problems, key=self._missing_arcs):
            if (
                self._so_far(edges) is not None
                or problem in self._solved
                or self._tried.get(problem) == steps
            ):
                continue
            self._tried[problem] = steps
            start = budget.spent()
            with budget.within(steps=steps):
                found = handled(Question(Find(Const(1)), self._theory(problem)), Options(verdict_only=True))
            budget.tick(0)
            if not isinstance(found, Unknown):
                self._solved[problem] = found.verdict == Verdict.SAT
                self.evidence = "solver" if found.evidence == "solver" else self.evidence
            elif budget.spent() - start < steps:
                self._solved[problem] = None
        return self._so_far(edges)

    def _theory(self, problem: Component | Edges) -> Theory:
        if isinstance(problem, frozenset):
            return self.union.member(problem, strict=True)
        (diagram, blankets), whole = problem, self.union.theory
        domains, inner = {v: whole.domains[v] for v in diagram.nodes}, tuple(dict(blankets))
        roots = [name for name in diagram.nodes if name not in inner]
        strata = (
            Stratum(do, (), self._factors[problem].masses(inner, do)) for do in assignments(roots, domains)
        )
        data = Data(Distribution(inner, do=ranging(roots)), tuple(strata))
        return Theory(domains, diagram, (data,), whole.single_world)
