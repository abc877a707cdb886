"""Estimands as products of powers of conditionals and sums, simplified as they are built.

A *slot* stands for one value of one variable: slot `copy * width + node`. Sets of slots are masks. Equal
factors are the same object, so a quotient cancels by itself. Sums bind lexically. A sum is
simplified by marginalising, and by the chain rule where the separations of the diagram allow it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from pchlogic.graphs.identification.masks import Graph, mask_of, members
from pchlogic.kernel import budget

# Each try at merging costs separation tests, and only a short formula can be made to look like a textbook's.
_MERGED_SUMS = 10


@dataclass(frozen=True, eq=False)
class Source:
    """A given distribution, and the diagram of its world, where the nodes of `do` are roots."""

    outcomes: int
    given: int
    do: int
    graph: Graph


@dataclass(frozen=True, eq=False, slots=True)
class Conditional:
    """P(outcomes | given) in a source; `given` holds the slots of its intervention too."""

    source: Source
    outcomes: int
    given: int
    free: int
    size: int


@dataclass(frozen=True, eq=False, slots=True)
class Sum:
    over: int
    body: Product
    free: int
    size: int


Multiplicand: TypeAlias = Conditional | Sum
Product: TypeAlias = Mapping[Multiplicand, int]  # each factor with its power, which is not 0


def multiply(*products: Product) -> Product:
    result: dict[Multiplicand, int] = {}
    for product in products:
        for factor, power in product.items():
            result[factor] = result.get(factor, 0) + power
    return {factor: power for factor, power in result.items() if power}


def divide(numerator: Product, denominator: Product) -> Product:
    return multiply(numerator, {factor: -power for factor, power in denominator.items()})


def free_slots(factors: Iterable[Multiplicand]) -> int:
    free = 0
    for factor in factors:
        free |= factor.free
    return free


def size(product: Product) -> int:
    """How many values the formula names when it is written out."""
    return sum(factor.size * abs(power) for factor, power in product.items())


def unions(masks: Iterable[int]) -> list[int]:
    """The unions of the masks that overlap, directly or through others."""
    groups: list[int] = []
    seen = 0
    for mask in masks:
        if mask & seen:
            touched = [group for group in groups if group & mask]
            groups = [group for group in groups if not group & mask]
            mask |= sum(touched)
        if mask:
            groups.append(mask)
            seen |= mask
    return groups


class Algebra:
    def __init__(self, width: int) -> None:
        self.width = width
        self._factors: dict[object, Multiplicand] = {}

    def nodes(self, slots: int) -> int:
        nodes = 0
        while slots:
            nodes |= slots & ((1 << self.width) - 1)
            slots >>= self.width
        return nodes

    def conditional(self, source: Source, outcomes: int, given: int) -> Product:
        if not outcomes:
            return {}
        key, free = (source, outcomes, given), outcomes | given
        if key not in self._factors:
            self._factors[key] = Conditional(source, outcomes, given, free, free.bit_count())
        return {self._factors[key]: 1}

    def sum(self, over: int, body: Product) -> Product:
        """The sum over slots that all occur in `body`."""
        while over:
            budget.tick()
            left, body = self._sum_private(over, body)
            if left == over:
                left, body = self._sum_shared(over, body)
            if left == over:
                break
            over = left
        result = {factor: power for factor, power in body.items() if not factor.free & over}
        sums = (
            {self._bind(group, {factor: power for factor, power in body.items() if factor.free & group}): 1}
            for group in unions(factor.free & over for factor in body)
        )
        return multiply(result, *sums)

    def conditioned(self, joint: Product, outcomes: int) -> Product:
        """The joint over its sum on these slots."""
        match list(joint.items()):
            case [(Conditional() as whole, 1)] if not outcomes & ~whole.outcomes:
                return self.conditional(whole.source, outcomes, whole.free ^ outcomes)
        return divide(joint, self.sum(outcomes, joint))

    def substitute(self, product: Product, slots: Mapping[int, int]) -> Product:
        """Put slots of later copies, which no sum inside binds, for free slots of the first copy."""
        done: dict[tuple[Multiplicand, int], Multiplicand] = {}

        def move(mask: int, moved: int) -> int:
            return mask & ~moved | mask_of(slots[slot] for slot in members(mask & moved))

        def change(factor: Multiplicand, moved: int) -> Multiplicand:
            moved &= factor.free
            if moved and (factor, moved) not in done:
                if isinstance(factor, Sum):
                    new = self._bind(factor.over, changed(factor.body, moved))
                else:
                    outcomes, given = move(factor.outcomes, moved), move(factor.given, moved)
                    (new,) = self.conditional(factor.source, outcomes, given)
                done[factor, moved] = new
            return done.get((factor, moved), factor)

        def changed(factors: Product, moved: int) -> Product:
            return multiply(*({change(factor, moved): power} for factor, power in factors.items()))

        moved = mask_of(slot for slot, other in slots.items() if slot != other)
        return changed(product, moved) if moved else product

    def _bind(self, over: int, body: Product) -> Multiplicand:
        key = (over, frozenset(body.items()))
        if key not in self._factors:
            self._factors[key] = Sum(over, body, free_slots(body) & ~over, size(body) + over.bit_count())
        return self._factors[key]

    def _sum_private(self, over: int, body: Product) -> tuple[int, Product]:
        """Carry out the sums over slots that occur in one factor only, last factor first."""
        earlier = [0]
        for factor in body:
            earlier.append(earlier[-1] | factor.free)
        earlier.pop()
        later, parts = 0, []
        for factor, power in reversed(list(body.items())):
            private = factor.free & over & ~(earlier.pop() | later) if power == 1 else 0
            part: Product = {factor: power}
            if isinstance(factor, Sum) and private:
                part = self.sum(factor.over | private, factor.body)
            elif isinstance(factor, Conditional) and (private := private & factor.outcomes):
                part = self.conditional(factor.source, factor.outcomes ^ private, factor.given)
            over ^= private
            later |= free_slots(part)
            parts.append(part)
        return over, multiply(*reversed(parts))

    def _sum_shared(self, over: int, body: Product) -> tuple[int, Product]:
        """Carry out one sum over several factors: one that stands as a divisor, or a chain rule."""
        for factor, power in body.items():
            if power < 0 and isinstance(factor, Sum) and not factor.over & ~over:
                inside = {other: p for other, p in body.items() if other.free & factor.over}
                if inside == factor.body:
                    return over ^ factor.over, multiply(divide(body, inside), {factor: 1})
        if over.bit_count() <= _MERGED_SUMS:
            for slot in reversed(list(members(over))):
                inside = {factor: power for factor, power in body.items() if factor.free >> slot & 1}
                if joint := self._merge(inside, 1 << slot):
                    marginal = self._pruned(joint.source, joint.outcomes ^ 1 << slot, joint.given)
                    # Slots that nothing else holds must stay, or their sum would lose its summand.
                    result = multiply(divide(body, inside), marginal)
                    if not over & ~(free_slots(result) | 1 << slot):
                        return over ^ 1 << slot, result
        return over, body

    def _merge(self, product: Product, slot: int) -> Conditional | None:
        """The product as one conditional that has `slot` among its outcomes, if the separations allow."""
        parts = [
            factor for factor, power in product.items() if power == 1 and isinstance(factor, Conditional)
        ]
        everything = free_slots(parts)
        if len(parts) < len(product) or self.nodes(everything).bit_count() < everything.bit_count():
            return None
        outcomes = 0
        for part in parts:
            if part.source is not parts[0].source or part.outcomes & outcomes:
                return None
            outcomes |= part.outcomes
        if not outcomes & slot:
            return None
        source, known = parts[0].source, everything & ~outcomes
        for part in sorted(parts, key=lambda part: self.nodes(part.outcomes)):
            sets = (self.nodes(mask) for mask in (part.outcomes, known & ~part.given, part.given))
            if part.given & ~known or not source.graph.separated(*sets):
                return None
            known |= part.outcomes
        return Conditional(source, outcomes, everything & ~outcomes, everything, 0)

    def _pruned(self, source: Source, outcomes: int, given: int) -> Product:
        """The conditional, without the conditions that do not matter and that the source lets go."""
        for slot in members(given):
            node, rest = self.nodes(1 << slot), given ^ 1 << slot
            if node & source.outcomes and source.graph.separated(
                self.nodes(outcomes), node, self.nodes(rest)
            ):
                given = rest
        return self.conditional(source, outcomes, given)
