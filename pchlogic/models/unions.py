"""The members of a theory that ranges over diagrams: a class, or under `assume faithful` all of them.

Nothing here searches for a model. A diagram is left out only if exact arithmetic on the data shows that it
has none, so the theory is the union of the theories of those that stay. Where the data give P(V),
faithfulness leaves one class at most, which is found as by FCI (Spirtes, Glymour and Scheines 2000).
An experiment is held against P(V) by fixing (Richardson, Evans, Robins and Shpitser 2023).
"""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from pchlogic import limits
from pchlogic.errors import Span
from pchlogic.graphs.chain_graphs import paths_of
from pchlogic.graphs.classes import (
    EquivalenceClass,
    diagram_with,
    edges_of,
    every_class,
    graph_of,
    inseparable,
    with_marks,
)
from pchlogic.graphs.identification.masks import Graph, closure, image, mask_of, members
from pchlogic.graphs.identification.queries import treatments
from pchlogic.graphs.independences import Screening
from pchlogic.graphs.marks import Kind, kind_of
from pchlogic.graphs.pags import Edges, Link, Marks, local_orientations, orientations, pag
from pchlogic.graphs.properties import faithful
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.laws import Law, Table, laws_of, tables_of
from pchlogic.models.membership import Breach, breach
from pchlogic.models.populations import Populations
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Assumption, Holds, Markovian, Order, Positive, Theory
from pchlogic.syntax.any_values import REAL, real_variables
from pchlogic.syntax.layers import layer
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.regimes import Varied
from pchlogic.syntax.tree import (
    Assignment,
    Connective,
    Const,
    Expr,
    Formula,
    Independent,
    Property,
    Value,
    variables,
)

_ORIENTING = 200_000  # steps; twenty times what the 120 edges of 16 variables take
_WRITTEN_OUT = 11  # variables, for which faithfulness is up to 28,160 statements


class Union:
    """With neither a graph nor `faithful`, it has all diagrams. With a plain graph it has that one."""

    def __init__(self, theory: Theory) -> None:
        self.theory, self.nodes, self.dags = theory, tuple(theory.domains), theory.says(Markovian)
        self.size, self.numbers = len(self.nodes), {name: n for n, name in enumerate(self.nodes)}
        self.tables = list(tables_of(theory))
        self.laws = laws_of(self.tables)
        self.observed = [law for law in self.laws if not law.do]
        self.law = next((law for law in self.observed if len(law.names) == self.size), None)  # P(V)
        # The last independence by which the data ruled out a class, and whether it holds in them.
        self.objection: tuple[Screening, bool] | None = None
        orders = (each.variables for each in theory.assumptions if isinstance(each, Order))
        self._precedences = [pair for order in orders for pair in itertools.pairwise(self._numbered(order))]
        self._fixed, self._gives = cache(self._after), cache(self._reproduces)
        self._unmoved = cache(self._leaves_alone)

    def diagram(self, edges: Edges) -> Diagram:
        found, own = diagram_with(self.nodes, edges), self.theory.structure
        return (
            found if own is None else replace(own, arrows=tuple(a for a in own.arrows if a in found.arrows))
        )

    def member(self, edges: Edges, *, strict: bool) -> Theory:
        """Unless `strict`, faithfulness is not asked of its models."""
        diagram = self.diagram(edges)
        more = (_faithfulness(diagram),) if strict and self.is_loose else ()
        said = (*self.theory.assumptions, *more)
        return replace(self.theory, diagram=diagram, assumptions=said, like=None, faithful=False)

    @property
    def is_loose(self) -> bool:
        """Whether faithfulness asks more of a model than the data do."""
        return self.theory.faithful and self.law is None

    def kinds(self) -> Iterator[Kind]:
        theory = self.theory
        if theory.like is not None:
            found: Iterator[Kind] = iter([kind_of(theory.like)])
        else:
            found = (Kind(each, each.marks) for each in self._classes())
        return (kind for kind in found if self._admits(kind.separations))

    def _classes(self) -> Iterator[EquivalenceClass]:
        if (own := self.theory.structure) is not None:
            yield EquivalenceClass.of(own)
        elif self.law and self.theory.faithful:
            pairs = itertools.combinations(range(self.size), 2)
            found = {(a, b): self.law.separator(self.nodes[a], self.nodes[b]) for a, b in pairs}
            links = (Link(*pair, True) for pair in found if found[pair] is None)
            marks = pag(
                graph_of(self.size, links).siblings,
                lambda *pair: self._mask(found[min(pair), max(pair)] or ()),
            )
            first = []
            # The marks of a true PAG need no backtracking, so a longer search would be in vain.
            with suppress(budget.OutOfSteps), budget.within(steps=_ORIENTING):
                first = list(itertools.islice(with_marks(marks, dags=False), 1))
            budget.tick(0)
            yield from first
        else:
            joined = [pair for pair in itertools.combinations(range(self.size), 2) if not self._apart(*pair)]
            for count, each in enumerate(every_class(self.size, joined, dags=self.dags), 1):
                budget.fit(count, limits.CLASSES, "classes of diagrams")
                yield each

    def _apart(self, a: int, b: int) -> bool:
        """Whether faithfulness is seen to leave them no edge."""
        x, y = self.nodes[a], self.nodes[b]
        said = (f for each in self.theory.formulas for f in conjuncts(each))
        sets = filter(None, map(self._sets, said))
        return self.theory.faithful and (
            any(left >> a & right >> b & 1 or left >> b & right >> a & 1 for left, right, _ in sets)
            or any({x, y} <= {*law.names} and law.separator(x, y) is not None for law in self.observed)
        )

    def _admits(self, each: EquivalenceClass) -> bool:
        theory = self.theory
        if any(self.truth(formula, each.graph) is False for formula in theory.formulas):
            return False
        diagram = diagram_with(self.nodes, each.mag)
        for law in self.observed:
            if (found := law.breaks(diagram)) or (theory.faithful and (found := law.unfaithful(diagram))):
                self.objection = found, law.shows(found)
                return False
        constant = self._mask(
            [v for v, values in theory.domains.items() if len(values) == 1 and values is not REAL]
        )
        return not (theory.faithful and image(each.marks.adjacent, constant))

    def truth(self, formula: Formula, graph: Graph) -> bool | None:
        """Of a formula made of independences, where the separations of the graph settle it."""
        if sets := self._sets(formula):
            return graph.separated(*sets) or (False if self.theory.faithful else None)
        if not isinstance(formula, Connective):
            return bool(formula.value) if isinstance(formula, Const) else None
        truths = [self.truth(operand, graph) for operand in formula.operands]
        if formula.connector in ("not", "implies"):
            truths[0] = None if truths[0] is None else not truths[0]
        if formula.connector in ("iff", "xor"):
            return None if None in truths else (truths.count(True) % 2 == 1) == (formula.connector == "xor")
        decisive = formula.connector != "and"
        return decisive if decisive in truths else None if None in truths else not decisive

    def _sets(self, formula: Formula) -> list[int] | None:
        """The three sets of an independence of the actual world, if they do not overlap."""
        if not isinstance(formula, Independent):
            return None
        groups = formula.left, formula.right, formula.given
        names = [outcome.variable for group in groups for outcome in group if not outcome.settings]
        plain = len(set(names)) == sum(map(len, groups))
        return [self._mask([outcome.variable for outcome in group]) for group in groups] if plain else None

    def diagrams(self, kind: Kind) -> Iterator[tuple[Edges, Edges]]:
        """Each with its MAG."""
        if (own := self.theory.structure) is not None:
            return iter([(edges_of(own), kind.separations.mag)])
        if self.dags:
            return ((dag, dag) for dag in self._dags(kind))
        return (
            (each, mag)
            for mag in kind.separations.mags(kind.marks)
            for each in kind.separations.diagrams(mag)
        )

    def largest(self, kind: Kind, relevant: Collection[str] | None = None) -> Iterator[Edges]:
        """An edge permits and never forces, so each model of the kind is a model of one of these.

        Of DAGs that are alike on all possible ancestors of the `relevant` variables, one is given.
        """
        if self.theory.structure is not None:
            found: Iterator[Edges] = (edges for edges, _ in self.diagrams(kind))
        else:
            found = self._dags(kind, relevant) if self.dags else _maximal(kind)
        for edges in found:
            parts = self.ordered(edges, kind) if self.theory.faithful and not self.theory.diagram else [edges]
            yield from (part for part in parts if self.unsettled(part) is not None)

    def apart(self, kind: Kind, exprs: Sequence[Expr]) -> Iterator[Edges]:
        """One of each group of DAGs whose models give P(V) and these expressions the same values.

        Equivalent DAGs differ by reversals of covered edges (Chickering 1995), which keep each experiment
        that sets neither end. A term across worlds also turns on the mechanisms between what it sets and
        what it reads, and on nothing else but P(V).
        """
        across = [each for each in exprs if layer(each) == 3]
        done, split = (self._mask([v for each in some for v in treatments(each)]) for some in (exprs, across))
        read, named = (self._mask([v for each in some for v in variables(each)]) for some in (across, exprs))

        def telling(marks: Marks) -> int:
            above, below = marks.possible_ancestors(read), split
            while more := mask_of(v for v in members(above & ~below) if marks.into[v] & below):
                budget.tick(self.size)
                below |= more
            return done | below

        found = local_orientations(kind.marks, telling, named)
        return (edges for edges in found if self.unsettled(edges) is not None)

    def _dags(self, kind: Kind, relevant: Collection[str] | None = None) -> Iterator[Edges]:
        marks, only, banned = kind.marks, -1, list[Link]()
        if relevant is not None and not self._precedences:
            only = marks.possible_ancestors(self._mask(relevant))
        for node in range(self.size) if self.theory.faithful else ():
            later = reach([node], lambda v: (b for a, b in self._precedences if a == v))
            banned += (Link(other, node) for other in later)
        return orientations(marks, dags=True, banned=frozenset(banned), only=only)

    def ordered(self, edges: Edges, kind: Kind) -> list[Edges]:
        """The largest parts of the diagram whose arrows fit the `order`. Each model is one of a part."""
        found: list[Edges] = []

        def smaller(part: Edges) -> Iterator[Edges]:
            if not (cycle := self._cycle(part)) and not any(part <= other for other in found):
                found.append(part)
            for less in (part - {link} for link in cycle if link[:2] not in self._precedences):
                if not self.theory.faithful or inseparable(graph_of(self.size, less)) == kind.marks.adjacent:
                    yield less

        if not self._precedences:
            return [edges]
        reach([edges], smaller)
        return found

    def fits_order(self, edges: Edges) -> bool:
        return not self._precedences or not self._cycle(edges)

    def _cycle(self, edges: Edges) -> list[Link]:
        """Of its arrows and the steps of the `order`, if there is one."""
        budget.tick(100)
        earlier: dict[int, list[int]] = {}
        for tail, head in (*self._precedences, *(link[:2] for link in sorted(edges) if not link.arc)):
            earlier.setdefault(head, []).append(tail)
        try:
            graphlib.TopologicalSorter(earlier).prepare()
        except graphlib.CycleError as error:
            return list(itertools.starmap(Link, itertools.pairwise(error.args[1])))
        return []

    def unsettled(self, edges: Edges) -> list[Assumption] | None:
        """What a model of the diagram has yet to meet, if it gives P(V) as the data do. None if none can.

        Faithfulness and the `order` are left aside, and the diagram's separations must hold in the data.
        """
        graph, left = graph_of(self.size, edges), dict[Assumption, None]()
        for table in self.tables:
            budget.tick()
            if (steps := self._fixing(graph, table.stratum.do)) is None or self._fixed(steps) is None:
                left[table.said] = None
            elif not self._gives(steps, table):
                return None
        for law in (law for law in self.laws if law.do) if left else ():
            moved = closure(graph.children, self._mask(dict(law.do)), -1)
            if not self._unmoved(law, moved) or law.breaks(diagram_with(self.nodes, edges)):
                return None
        for said in self.theory.assumptions:
            if isinstance(said, Positive) and self.law and not self.law.is_positive(self.theory.domains):
                return None
            if isinstance(said, Holds) and not self.truth(said.formula, graph):
                left[said] = None
            if isinstance(said, Agrees) and (said.layer > 1 or all(t.said is not said for t in self.tables)):
                left[said] = None
        return list(left)

    def _fixing(self, graph: Graph, do: Assignment) -> _Steps | None:
        """A variable can be fixed if none of its descendants shares its confounded component."""
        waiting, steps, left = dict(do), list[tuple[str, Value, int]](), graph.nodes
        while waiting:
            for name in waiting:
                node = 1 << self.numbers[name]
                district = graph.district(node, left)
                if district & closure(graph.children, node, left) == node:
                    break
            else:
                return None
            left ^= node
            steps.append((name, waiting.pop(name), (district | image(graph.parents, district)) & left))
        return tuple(steps)

    def _after(self, steps: _Steps) -> Law | None:
        if not steps:
            return self.law
        (name, value, blanket), before = steps[-1], self._fixed(steps[:-1])
        return before and before.fixed(name, value, [self.nodes[node] for node in members(blanket)])

    def _reproduces(self, steps: _Steps, table: Table) -> bool:
        law = self._fixed(steps)
        return law is not None and law.masses(table.outcomes, table.stratum.given) == table.stratum.masses

    def _leaves_alone(self, law: Law, moved: int) -> bool:
        """Whether an experiment leaves the law of all but these nodes as it is observed."""
        still = [name for name in law.names if not moved >> self.numbers[name] & 1]
        shared = ((other, [name for name in still if name in other.names]) for other in self.observed)
        return all(law.masses(names) == other.masses(names) for other, names in shared)

    def _numbered(self, names: Collection[str]) -> Sequence[int]:
        return [self.numbers[name] for name in names]

    def _mask(self, names: Collection[str]) -> int:
        return mask_of(self._numbered(names))


def _faithfulness(diagram: Diagram) -> Holds:
    budget.fit(len(diagram.nodes), _WRITTEN_OUT, "variables in its formula")
    formula = faithful(diagram)
    named = formula if diagram.latents else Property("and", (formula,), "faithful", paths_of(diagram))
    return Holds(named, span=Span("<assume>", "faithful", 0, len("faithful")))


def misfit(model: Model, theory: Theory) -> Breach | None:
    """Why the model belongs to no member. The other assumptions are left to `breach`."""
    said = tuple(each for each in theory.assumptions if isinstance(each, Markovian | Order))
    tabled = theory.faithful and not real_variables(model.domains)
    try:
        if tabled:
            budget.fit(len(model.domains), limits.FAITHFUL_VARIABLES, "variables in a test of faithfulness")
        union = Union(replace(theory, assumptions=(*said, Agrees(model, 1)) if tabled else said))
        largest = (edges for kind in union.kinds() for edges in union.largest(kind))
        nodes = {name: Varied(1, name, tuple(given)) for name, given in model.regimes.items()}
        populations = Populations(nodes, theory.domains)
        candidates = (populations.theory(union.member(edges, strict=True)) for edges in largest)
        if any(not breach(populations.model(model), member) for member in candidates):
            return None
    except budget.TooLarge as doubt:
        return Breach(f"it cannot be shown to fit one of its diagrams: {doubt}")
    cause = (
        "it is faithful to none of its diagrams that fit"
        if theory.faithful
        else "it fits no diagram of the class"
    )
    return Breach(cause, None if theory.faithful else next(iter(theory.diagram_spans), None))


_Steps = tuple[tuple[str, Value, int], ...]  # each variable that is fixed, its value, and its blanket


def _maximal(kind: Kind) -> Iterator[Edges]:
    """The first does not wait for the others, since one member often settles a question."""
    each = kind.separations
    found = (edges for mag in each.mags(kind.marks) for edges in each.largest(mag))
    yield from (kept := list(itertools.islice(found, 1)))
    rest = list(itertools.islice(found, limits.CLASS_MEMBERS + 1))
    budget.fit(len(rest), limits.CLASS_MEMBERS, "diagrams of one class")
    for edges in sorted(rest, key=len, reverse=True):
        budget.tick(len(kept) // 8)
        if not any(edges <= other for other in kept):
            kept.append(edges)
            yield edges
