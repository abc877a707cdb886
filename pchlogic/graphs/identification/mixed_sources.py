"""Estimands from deductions, for sources that no one factorisation serves: margins, conditionals and strata.

A probability in one world is deduced as it stands. One that spans worlds is factorised as usual, and each
kernel that Tian's algorithm does not find is deduced. A deduction is a do-search (Tikka, Hyttinen and
Karvanen 2021), which is exponential in the variables.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from pchlogic import limits
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.atoms import Factors, Identifier, Obstacle, events_of
from pchlogic.graphs.identification.deduction import Deduction, Head, deduce
from pchlogic.graphs.identification.estimands import Product, Source, divide, free_slots, multiply, size
from pchlogic.graphs.identification.factorisation import District, Factorisation, NoEstimand, Slots
from pchlogic.graphs.identification.masks import mask_of, members
from pchlogic.graphs.identification.spelling import quotient
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import Const, Domains, Expr, Mean, Prob, Symbol, Term, Value


class Deducer(Identifier):
    def __init__(
        self,
        diagram: Diagram,
        givens: Sequence[Distribution],
        domains: Domains,
        query: Term,
        single_world: bool,
    ) -> None:
        super().__init__(diagram, givens, domains, query, single_world)
        self.sources: dict[Head, Source] = {}
        for given in givens:
            masks = [self._mask(names) for names in (given.outcomes, dict(given.given), dict(given.do))]
            pins = frozenset(
                (diagram.rank[v], value) for v, value in given.given + given.do if value is not None
            )
            if given.outcomes:
                outcomes, seen, do = masks
                self.sources[Head(outcomes, seen, do, pins)] = Source(
                    outcomes, seen, do, self.graph.mutilated(do, 0)
                )
        self._deduced: dict[Head, Deduction | None] = {}

    def estimand(self, atom: Prob | Mean) -> Term:
        try:
            return super().estimand(atom)
        except Obstacle as obstacle:
            failure = obstacle
        for method in (self._in_one_world, self._by_kernels):
            if term := method(atom, self._table()):
                return term
        raise failure

    def obstacle(self, atom: Prob | Mean) -> Obstacle | None:
        try:
            if super().obstacle(atom):
                self.estimand(atom)
        except NoEstimand as failure:
            return failure if isinstance(failure, Obstacle) else None
        return None

    def _table(self) -> Slots:
        """The first slot of each node is kept for the formulas of deductions."""
        table = Slots(self.diagram, self.graph, self.distinct)
        for node in members(self.graph.nodes):
            table.slot(node, None)
        return table

    def _in_one_world(self, atom: Prob | Mean, table: Slots) -> Term | None:
        joint, condition = events_of(atom, self.domains)
        read = [*(outcome for outcome, _ in joint.pins), *outcomes_in(joint.weight)]
        world, rank = read[0].settings, self.diagram.rank
        tokens: dict[str, Expr] = dict(world) | {outcome.variable: token for outcome, token in joint.pins}
        if (
            any(outcome.settings != world or outcome.variable in dict(world) for outcome in read)
            or any(tokens[outcome.variable] != token for outcome, token in joint.pins)
            or not all(
                isinstance(t, Const) or (isinstance(t, Symbol) and t.variable == v) for v, t in tokens.items()
            )
        ):
            return None
        slots = {rank[name]: table.slot_of(rank[name], token) for name, token in tokens.items()}
        given = self._mask(outcome.variable for outcome, _ in condition.pins)
        parts = []
        for event in (joint, condition)[: 1 + bool(condition.weight)]:
            opened = {o: slots.get(rank[o.variable], rank[o.variable]) for o in outcomes_in(event.weight)}
            outcomes = self._mask(o.variable for o in (*opened, *dict(event.pins))) & ~given
            formula = self._formula_of(outcomes, given, self._mask(dict(world)), slots, table)
            if formula is None:
                return None
            parts.append(self._weighted(formula, Factors(event, Factorisation((), 0, opened), ()), table))
        return quotient(parts[0], parts[1:])

    def _by_kernels(self, atom: Prob | Mean, table: Slots) -> Term | None:
        formulas = []
        for event, factorisation in self._factorised(atom, table):
            kernels = [self._kernel(district, table) for district in factorisation.districts]
            if None in kernels:
                return None
            whole = multiply(*filter(None, kernels))
            formula = self.algebra.sum(factorisation.hidden & free_slots(whole), whole)
            formulas.append((formula, Factors(event, factorisation, ())))
        return self._quotient(*formulas[0], *formulas[1], table)

    def _kernel(self, district: District, table: Slots) -> Product | None:
        if self._clash(district.slots):
            return None
        slots = {slot % self.algebra.width: slot for slot in members(district.slots)}
        return self._formula_of(district.nodes, 0, mask_of(slots) & ~district.nodes, slots, table)

    def _formula_of(
        self, outcomes: int, given: int, do: int, slots: Mapping[int, int], table: Slots
    ) -> Product | None:
        """P(outcomes | do(do), given), with each node that has one in its slot."""
        nodes = outcomes | given | do
        slots = {node: slot for node, slot in slots.items() if nodes >> node & 1}
        tokens = ((node, table.tokens.get(slot)) for node, slot in slots.items())
        goal = Head(outcomes, given, do, frozenset((n, t.value) for n, t in tokens if isinstance(t, Const)))
        if not outcomes:
            return {}
        if goal not in self._deduced:
            self._deduced[goal] = deduce(self.graph, list(self.sources), goal)
        found = self._deduced[goal]
        return self.algebra.substitute(self._written(found, table), slots) if found else None

    def _written(self, step: Deduction, table: Slots) -> Product:
        """In the first slots of the head's nodes that are not pinned, and in slots with values."""
        algebra, head = self.algebra, step.head

        def at(formula: Product, values: Mapping[int, Value]) -> Product:
            return algebra.substitute(
                formula, {node: table.slot_of(node, Const(v)) for node, v in values.items()}
            )

        if step.rule == "source":
            return at(
                algebra.conditional(self.sources[head], head.outcomes, head.given | head.do),
                dict(sorted(head.pins)),
            )
        pins = {node: value for premise in step.premises for node, value in sorted(premise.head.pins)}
        formula, *others = (at(self._written(premise, table), pins) for premise in step.premises)
        match step.rule:
            case "margin":
                formula = algebra.sum(step.premises[0].head.outcomes ^ head.outcomes, formula)
            case "conditional":
                formula = algebra.conditioned(formula, head.outcomes)
            case "product":
                formula = multiply(formula, *others)
            case "quotient":
                formula = divide(formula, *others)
        budget.fit(size(formula), limits.ESTIMAND, "symbols to write out the estimand")
        # The formula does not depend on the value of a node that has left the head, so any will do.
        left = members(free_slots(formula) & self.graph.nodes & ~head.nodes)
        return at(formula, {node: self.domains[self.diagram.order[node]][0] for node in left})

    def _mask(self, names: Iterable[str]) -> int:
        return mask_of(self.diagram.rank[name] for name in names)
