"""The estimand of one probability or mean: it is factorised, and each factor is sought in the sources.

On effects this does the work of ID and IDC (Shpitser and Pearl 2008), and with several experiments that of
gID (Lee, Correa and Bareinboim 2019). To decide takes polynomial time; the formula can be exponentially long.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pchlogic import limits
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.estimands import Algebra, Product, divide, free_slots, multiply, size
from pchlogic.graphs.identification.factorisation import (
    District,
    Factorisation,
    Impossible,
    NoEstimand,
    Slots,
    Token,
)
from pchlogic.graphs.identification.kernels import Plan, Regime, regimes
from pchlogic.graphs.identification.masks import Graph, image, mask_of, members
from pchlogic.graphs.identification.spelling import Speller, quotient
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.tree import (
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    children,
    conjunction,
    number,
    product,
    total,
    walk,
)


@dataclass(frozen=True)
class Hedge:
    """Every node of `forest` is an ancestor of `roots` inside it, and both sets are districts."""

    roots: tuple[str, ...]
    forest: tuple[str, ...]
    do: tuple[str, ...]  # the intervention of the source in which it stands


class Obstacle(NoEstimand):
    """No source gives the factor of `district` in `atom`, or it joins worlds that differ on `clash`."""

    def __init__(
        self,
        atom: Prob | Mean,
        district: tuple[str, ...],
        hedges: Sequence[Hedge] = (),
        clash: tuple[str, ...] = (),
    ) -> None:
        super().__init__(atom, district, hedges, clash)
        self.atom, self.district, self.hedges, self.clash = atom, district, hedges, clash


@dataclass(frozen=True)
class _Event:
    """Outcomes pinned to values, times a weight that reads other outcomes."""

    pins: tuple[tuple[Outcome, Token], ...] = ()
    weight: Prob | Mean | None = None


@dataclass(frozen=True)
class Factors:
    """What is left of an event's factorisation, and how its sources give it."""

    event: _Event
    factorisation: Factorisation
    plans: Sequence[tuple[Regime, Plan, int]]  # each with the slots in which its kernel is taken


class Identifier:
    """Identifies single probabilities and means in one diagram, with the symbols of `query` in scope."""

    def __init__(
        self,
        diagram: Diagram,
        givens: Sequence[Distribution],
        domains: Domains,
        query: Term,
        single_world: bool,
    ) -> None:
        self.diagram, self.domains, self.single_world = diagram, domains, single_world
        self.graph = Graph.of(diagram, diagram.rank)
        self.regimes = regimes(diagram, givens)
        self.algebra = Algebra(len(diagram.nodes))
        self.distinct = free_symbols(query)
        self.taken = {node.name for node in walk(query) if isinstance(node, Symbol)}

    def obstacle(self, atom: Prob | Mean) -> Obstacle | None:
        """Decide, without writing the formula."""
        try:
            self._factors(atom, Slots(self.diagram, self.graph, self.distinct))
        except Obstacle as obstacle:
            return obstacle
        except (Impossible, NoEstimand):
            pass
        return None

    def estimand(self, atom: Prob | Mean) -> Term:
        table = Slots(self.diagram, self.graph, self.distinct)
        try:
            joint, condition = self._factors(atom, table)
        except Impossible:
            return Const(0)
        return self._quotient(
            self._formula(joint, table), joint, self._formula(condition, table), condition, table
        )

    def _quotient(
        self, above: Product, joint: Factors, below: Product, condition: Factors, table: Slots
    ) -> Term:
        budget.fit(size(above) + size(below), limits.ESTIMAND, "symbols to write out the estimand")
        if condition.event.weight is None:
            return self._weighted(divide(above, below), joint, table)
        return quotient(self._weighted(above, joint, table), [self._weighted(below, condition, table)])

    def _factors(self, atom: Prob | Mean, table: Slots) -> tuple[Factors, Factors]:
        joint, condition = (
            Factors(event, part, self._plans(atom, part.districts, table))
            for event, part in self._factorised(atom, table)
        )
        return joint, condition

    def _factorised(self, atom: Prob | Mean, table: Slots) -> list[tuple[_Event, Factorisation]]:
        """The joint event and the condition, without the blocks that cancel."""
        events = events_of(atom, self.domains)
        try:
            below = table.factorise(events[1].pins, outcomes_in(events[1].weight))
        except Impossible:
            raise NoEstimand from None
        above = table.factorise(events[0].pins, outcomes_in(events[0].weight))
        if self.single_world:
            self._require_one_world(atom, above)
            self._require_one_world(atom, below)
        if below.districts:
            opened = mask_of([*above.slot.values(), *below.slot.values()]) & ~mask_of(table.tokens)
            shared = set(above.blocks(opened)) & set(below.blocks(opened))
            cancelled = {d for block in shared if not any(d.slots & opened for d in block) for d in block}
            above, below = (
                replace(part, districts=[d for d in part.districts if d not in cancelled])
                for part in (above, below)
            )
        return [(events[0], above), (events[1], below)]

    def _require_one_world(self, atom: Prob | Mean, factorisation: Factorisation) -> None:
        nodes = reads = 0
        for district in factorisation.districts:
            nodes, reads = nodes | district.nodes, reads | district.reads
        if clash := self._clash(reads):
            readers = nodes & image(self.graph.children, clash)
            raise Obstacle(atom, self._names(readers), clash=self._names(clash))

    def _clash(self, slots: int) -> int:
        """The nodes that have two slots."""
        seen = twice = 0
        while slots:
            copy = slots & self.graph.nodes
            seen, twice, slots = seen | copy, twice | seen & copy, slots >> self.algebra.width
        return twice

    def _plans(
        self, atom: Prob | Mean, districts: Sequence[District], table: Slots
    ) -> list[tuple[Regime, Plan, int]]:
        if clashes := [(clash, each.nodes) for each in districts if (clash := self._clash(each.slots))]:
            clash, nodes = min(clashes, key=lambda pair: pair[0] & -pair[0])  # where the worlds first part
            raise Obstacle(atom, self._names(nodes), clash=self._names(clash))
        plans, hedges = [], []
        for regime in self.regimes:
            candidates = [district for district in districts if self._admits(regime, district, table)]
            served: set[District] = set()
            while candidates:
                slots, group = 0, []
                for district in candidates:
                    if not self._clash(slots | district.slots):
                        slots |= district.slots
                        group.append(district)
                plan = regime.plan(sum(district.nodes for district in group))
                hedges += [(regime, *hedge) for hedge in plan.hedges]
                if not (done := plan.missing | sum(roots for roots, _ in plan.hedges)):
                    plans.append((regime, plan, slots))
                    served.update(group)
                candidates = [d for d in candidates if d not in served and not d.nodes & done]
            districts = [district for district in districts if district not in served]
        if districts:
            nodes = min((district.nodes for district in districts), key=int.bit_count)
            found = (
                Hedge(self._names(roots), self._names(forest), self._names(regime.sources[0].do))
                for regime, roots, forest in hedges
                if roots == nodes
            )
            raise Obstacle(atom, self._names(nodes), tuple(dict.fromkeys(found)))
        return plans

    def _admits(self, regime: Regime, district: District, table: Slots) -> bool:
        """Whether the regime sees the district at work, with the parents' values that it needs."""
        if district.nodes & regime.sources[0].do or self.algebra.nodes(district.slots) & ~regime.graph.nodes:
            return False
        return not regime.fixed or all(
            table.tokens.get(slot) == Const(regime.fixed[node])
            for slot in members(district.slots)
            if (node := slot % self.algebra.width) in regime.fixed
        )

    def _formula(self, factors: Factors, table: Slots) -> Product:
        width, parts = self.algebra.width, []
        for regime, plan, slots in factors.plans:
            kernel = regime.kernel(plan, self.algebra)
            chosen = {slot % width: slot for slot in members(slots >> width << width)}
            for node in members(free_slots(kernel) & ~self.algebra.nodes(slots)):
                # The kernel does not depend on this value, so any will do.
                value = regime.fixed.get(node, self.domains[self.diagram.order[node]][0])
                chosen[node] = table.slot_of(node, Const(value))
            parts.append(self.algebra.substitute(kernel, chosen))
        whole = multiply(*parts)
        return self.algebra.sum(factors.factorisation.hidden & free_slots(whole), whole)

    def _weighted(self, estimand: Product, factors: Factors, table: Slots) -> Term:
        """The sum, over the values of the open outcomes, of their weight times the estimand."""

        def speller(values: Mapping[int, Expr]) -> Speller:
            return Speller(self.diagram.order, self.domains, self.taken, values)

        spell, weight, slot = speller(table.tokens), factors.event.weight, factors.factorisation.slot
        if weight is None:
            return spell.term(estimand)
        opened = [s for s in dict.fromkeys(slot.values()) if s not in table.tokens]
        quantity = children(weight)[0]

        def read(values: Mapping[int, Expr]) -> Expr:
            return map_outcomes(quantity, lambda outcome: values[slot[outcome]])

        plain = type(weight)(read({**table.tokens, **{s: Outcome(spell.name(s)) for s in opened}}))
        if opened and (term := spell.expectation(estimand, mask_of(opened), plain)):
            return term
        if isinstance(weight, Mean) and not any(isinstance(n, Compare | Connective) for n in walk(quantity)):

            def summand() -> Term:
                factor = read({s: spell.symbol(s) for s in slot.values()})
                return product([factor, spell.term(estimand)]) if estimand else factor

            return spell.sum(mask_of(opened), summand) if opened else summand()
        if free_symbols(children(plain)[0]):
            raise NoEstimand
        choices = [self.domains[spell.name(s)] for s in opened]
        budget.fit(math.prod(map(len, choices)) * size(estimand), limits.ESTIMAND, "symbols in the estimand")
        terms = []
        for values in itertools.product(*choices):
            chosen = {**table.tokens, **{s: Const(v) for s, v in zip(opened, values, strict=True)}}
            factor = numeric(value_of(read(chosen), lambda _: 0))
            factor = int(factor != 0) if isinstance(weight, Prob) else factor
            if factor:
                terms.append(product([number(factor)] * (factor != 1) + [speller(chosen).term(estimand)]))
        return total(terms)

    def _names(self, nodes: int) -> tuple[str, ...]:
        return tuple(self.diagram.order[node] for node in members(nodes))


def pin(test: Expr, domains: Domains) -> tuple[Outcome, Token] | None:
    """The outcome and the value, if the test says that the one has the other."""
    match test:
        case Compare("=", Outcome() as outcome, other) | Compare("=", other, Outcome() as outcome):
            if isinstance(other, Const) and other.value in domains[outcome.variable]:
                return outcome, other
            if isinstance(other, Symbol) and other.variable == outcome.variable:
                return outcome, other
    return None


def events_of(atom: Prob | Mean, domains: Domains) -> tuple[_Event, _Event]:
    """The numerator and the denominator."""

    def split(event: Expr | None) -> tuple[tuple[tuple[Outcome, Token], ...], list[Expr]]:
        tests = {test: pin(test, domains) for test in (under(part, atom.do) for part in conjuncts(event))}
        return tuple(filter(None, tests.values())), [test for test in tests if not tests[test]]

    pins, tests = split(atom.given)
    below = _Event(pins, Prob(conjunction(tests)) if tests else None)
    if isinstance(atom, Mean):
        factors = [conjunction(tests)] if tests else []
        return _Event(pins, Mean(product([*factors, under(atom.quantity, atom.do)]))), below
    more_pins, more_tests = split(atom.event)
    tests += more_tests
    return _Event(more_pins + pins, Prob(conjunction(tests)) if tests else None), below
