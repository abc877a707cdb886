"""`discover`: the diagrams that have a model in the theory.

A diagram that has one passes it on to those with more edges, and one that has none passes that on to those
with fewer. Most are settled by the data or by a construction. The rest are searched, if possible one
confounded component at a time: by linear programs where its arcs meet at hubs, and else by the prover.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from pchlogic import limits
from pchlogic.documents.writer import diagram_text
from pchlogic.engines.hubs import HubSearch, cliques_at_hubs, with_hubs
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
from pchlogic.models.simulation import (
    Component,
    components,
    factor,
    is_invariant,
    relaxations,
    simulates,
    spared,
    with_arrows,
)
from pchlogic.models.theory import Agrees, Assumption, Data, Stratum, Theory
from pchlogic.models.unions import Union
from pchlogic.questions.answers import Answer, Discovery, Evidence, Line, Options, Unknown, Verdict
from pchlogic.questions.classes.cases import no_member
from pchlogic.questions.classes.products import in_components
from pchlogic.questions.dispatch import handled
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Const, assignments

_FIRST_STEPS = 500_000  # of the prover, for one diagram or component
_BOTH_STEPS = 4_000_000  # from which the prover also tries what the search at hubs has left open
_NAMED = 3  # undecided diagrams


def answer_discover(question: Question, options: Options) -> Answer:
    union = Union(question.theory)
    if product := in_components(union):
        # The marks that all members share are those of a few in which each component takes all its turns.
        return replace(_listing(union, {each: each for each in product.examples}, "algorithm"), items=product)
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
    try:
        search.run()
    except budget.GaveUp as stop:
        search.cause = str(stop)
    truths = {edges: [search.known.get(part) for part in own] for edges, own in parts.items()}
    found = {edges: mag for _, edges, mag in listed if any(truths[edges])}
    if undecided := [edges for edges in parts if edges not in found and None in truths[edges]]:
        share = f"{len(undecided):,} of {counted(len(parts), 'diagram')}"
        return Unknown(
            reason=f"{share} could not be decided: {search.cause}",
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
        self.cause = ""  # for which the last search gave up
        self._links = sorted({link for edges in kinds for link in edges})
        self._problems: dict[Edges, Sequence[Component | Edges]] = {}  # what is left for the prover
        self._hopes: dict[Edges, Sequence[Component]] = {}  # simpler ones, whose models would do
        self._doubts: dict[Edges, Sequence[Component]] = {}  # simpler ones, each of which must have one
        self._solved: dict[Component | Edges, bool | None] = {}  # None once it has given up
        self._factors: dict[Component, list[Law]] = {}  # of P(V), and of each experiment
        self._searches: dict[Component, HubSearch] = {}
        domains = union.theory.domains
        self._factor = cache(lambda law, *part: factor(law, domains, *part))
        self._is_invariant = cache(lambda law, other, part: is_invariant(law, other, domains, *part))
        self._tried: dict[Component | Edges, float] = {}  # with how many steps

    def run(self) -> None:
        for edges in sorted(self.kinds, key=len):
            if edges not in self.known:
                self._settle(edges, self._without_search(edges))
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

    def _without_search(self, edges: Edges) -> bool | None:
        union, law = self.union, self.union.law
        if (left := union.unsettled(edges)) is None:
            return False
        if not left and not (law and any(link.arc for link in edges)) and edges in self.whole:
            return True
        diagram = union.diagram(edges)
        if edges not in self.whole and any(each.breaks(diagram) for each in union.observed):
            return False
        self._problems[edges] = [edges]
        experiments = self._experiments(left)
        if experiments is None or diagram.latents:
            written = (each.model for each in left if isinstance(each, Agrees) and not each.model.parameters)
            return any(not breach(model, union.member(edges, strict=True)) for model in written) or None
        if law is None or not law.is_positive(union.theory.domains):
            return law is None or simulates(diagram, law) or None
        if not all(self._is_invariant(law, e, part) for e in experiments for part in spared(diagram, e)):
            return False
        if union.theory.single_world:  # where a node may not read responses to two values of another
            self._problems[edges] = self._noted(components(diagram), law)
            return self._so_far(edges)
        touched = self._noted((part for part in components(diagram, experiments) if part.experiments), law)
        members = {name for part in touched for name, _ in part.blankets}

        def parts(each: Diagram) -> list[Component]:
            return [
                *touched,
                *(p for p in self._noted(components(each), law) if p.blankets[0][0] not in members),
            ]

        self._problems[edges] = own = parts(exact := with_arrows(diagram, exactly=True))
        if (narrower := with_arrows(exact, exactly=False)) != exact and not law.breaks(narrower):
            self._hopes[edges] = parts(narrower)
        if self._so_far(edges) is None:
            hard = (part for part in own if part not in self._solved and part not in self._searches)
            wider = [part._replace(diagram=each) for part in hard for each in with_hubs(part.diagram)]
            self._doubts[edges] = [
                *(part for each in relaxations(exact) for part in self._noted(components(each), law)),
                *(part for part in self._noted(wider, law) if part in self._searches),
            ]
        return self._so_far(edges)

    def _experiments(self, left: Collection[Assumption]) -> list[Law] | None:
        """The laws that say all that is left, if they are positive and split into factors as P(V) does."""
        union, domains = self.union, self.union.theory.domains
        if not left:
            return []
        tables = (each for each in union.tables if each.said in left)
        whole = all(len(t.outcomes) + len(t.stratum.do) == union.size for t in tables)
        laws = [law for law in union.laws if len(law.names) + len(law.do) == union.size]
        positive = union.law and all(law.is_positive(domains) for law in laws)
        plain = all(isinstance(each, Data) for each in left) and not union.theory.single_world
        return [law for law in laws if law.do] if whole and positive and plain else None

    def _noted(self, found: Iterable[Component], law: Law) -> list[Component]:
        """Each new one gets its factors, and is solved if that takes no search."""
        parts, theory = list(found), self.union.theory
        for part in (part for part in parts if part not in self._factors):
            laws = [
                self._factor(each, part.diagram.nodes, part.blankets) for each in (law, *part.experiments)
            ]
            self._factors[part] = laws
            if laws[0].breaks(part.diagram):
                self._solved[part] = False
            elif not part.experiments and simulates(part.diagram, laws[0]):
                self._solved[part] = True
            elif (
                not theory.single_world
                and (cliques := cliques_at_hubs(part.diagram, theory.domains)) is not None
            ):
                self._searches[part] = HubSearch(part.diagram, theory.domains, cliques, laws)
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
        diagram = self.union.diagram(problem) if isinstance(problem, frozenset) else problem.diagram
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
            if (truth := self._at_hubs(problem, steps)) is not None:
                self._solved[problem] = truth
                continue
            if problem in self._searches and steps < _BOTH_STEPS:
                continue
            start = budget.spent()
            with budget.within(steps=steps):
                found = handled(Question(Find(Const(1)), self._theory(problem)), Options(verdict_only=True))
            budget.tick(0)
            if found.verdict in (Verdict.SAT, Verdict.UNSAT):
                self._solved[problem] = found.verdict == Verdict.SAT
                self.evidence = "solver" if found.evidence == "solver" else self.evidence
            elif budget.spent() - start < steps:
                self._solved[problem], self.cause = None, getattr(found, "reason", "").partition(". Tried")[0]
        return self._so_far(edges)

    def _at_hubs(self, problem: Component | Edges, steps: float) -> bool | None:
        if problem in self._searches:
            try:
                with budget.within(steps=GROWTH * steps):
                    return self._searches[problem].run()
            except budget.TooLarge:
                del self._searches[problem]
            except budget.OutOfSteps:
                budget.tick(0)
        return None

    def _theory(self, problem: Component | Edges) -> Theory:
        if isinstance(problem, frozenset):
            return self.union.member(problem, strict=True)
        whole, members, tables = self.union.theory, dict(problem.blankets), []
        domains = {v: whole.domains[v] for v in problem.diagram.nodes}
        for law in self._factors[problem]:
            inner = tuple(name for name in law.names if name in members)
            roots = [name for name in law.names if name not in members]
            done = tuple(setting for setting in law.do if setting[0] in domains)
            strata = (Stratum(done + at, (), law.masses(inner, at)) for at in assignments(roots, domains))
            tables += [Data(Distribution(inner, do=done + ranging(roots)), tuple(strata))] * bool(inner)
        return Theory(domains, problem.diagram, tuple(tables), whole.single_world)
