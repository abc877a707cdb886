"""Whether two models agree on a layer, decided where they differ.

The variables whose mechanisms or noise differ fall into *pieces*, which are independent once the noise that
both models have in common is held fixed. If every piece agrees given that noise, the models agree. If a piece
differs with nothing held, they do not. Otherwise its noise is let go, and it grows.
The cost is that of variable elimination on the largest piece; docs/collapse.md has the test for each layer.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach
from pchlogic.models.hierarchy.response_types import ResponseSpace, outcome_at
from pchlogic.models.inference.elimination import Row, Weights, summed
from pchlogic.models.inference.worlds import Worlds, mass, worlds_of
from pchlogic.models.reals import is_zero
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Outcome, Value

Clue: TypeAlias = tuple[Outcome, ...]  # outcomes whose joint law is not the same in the two models
Law: TypeAlias = tuple[Weights, int]

_SMALL = 4096  # a piece with more cases than this is probed, and split by cases, before they are all listed
_LIKELY = 4  # pivots that are tried before the probes


def disagreement(first: Model, second: Model, layer: int) -> Clue | None:
    """Outcomes of this layer on which two models over the same domains differ; None if there are none."""
    first, second = excess(first, second)
    pair = worlds_of(first), worlds_of(second)
    masses = {block.names: block.masses for block in first.noise}
    common = {block.names for block in second.noise if masses.get(block.names) == block.masses}
    blocks = {v: list(dict.fromkeys(b.names for w in pair for b in w.reads[v])) for v in first.mechanisms}
    readers: dict[tuple[str, ...], list[str]] = {}
    for variable, own in blocks.items():
        for names in own:
            readers.setdefault(names, []).append(variable)
    changed = [v for v, f in first.mechanisms.items() if f != second.mechanisms[v] or set(blocks[v]) - common]
    settled: set[str] = set()
    for variable in changed:
        while variable not in settled:
            members = reach(
                [variable], lambda v: (r for n in blocks[v] if n not in common for r in readers[n])
            )
            held = {n for v in members for n in blocks[v] if n in common and set(readers[n]) - set(members)}
            if len(held) > 1 and math.prod(len(masses[names]) for names in held) > _SMALL:
                common.difference_update(
                    held
                )  # elimination can sum many noises out, but not list their values
                continue
            fixed = {name for block in held for name in block}
            read = (name for v in members for worlds in pair for name in worlds.inputs[v] if name in fixed)
            piece = _Piece(
                pair, tuple(filter(set(members).__contains__, first.mechanisms)), tuple(dict.fromkeys(read))
            )
            clue = piece.clue(layer)
            if clue is None:
                settled.update(members)
            elif not held or (clue := replace(piece, held=()).clue(layer)) is not None:
                return clue
            else:
                common.difference_update(held)
    return None


def excess(first: Model, second: Model) -> tuple[Model, Model]:
    """Models that differ in the same terms. Where only one block's masses differ, what they share cancels."""
    if [block.names for block in first.noise] != [block.names for block in second.noise]:
        return first, second
    pairs = [(a, b) for a, b in zip(first.noise, second.noise, strict=True) if a.masses != b.masses]
    if len(pairs) != 1 or first.mechanisms != second.mechanisms:
        return first, second
    [(one, other)] = pairs
    rows = [row for row, mass in one.masses.items() if other.masses.get(row) is not mass]
    rows += itertools.filterfalse(one.masses.__contains__, other.masses)
    gaps = {row: one.masses.get(row, Fraction(0)) - other.masses.get(row, Fraction(0)) for row in rows}
    if not all(isinstance(gap, Fraction) for gap in gaps.values()) or not any(gaps.values()):
        return first, second
    moved = sum(map(abs, gaps.values())) / 2

    def side(direction: int) -> Model:
        block = Noise(one.names, {row: abs(gap) / moved for row, gap in gaps.items() if gap * direction > 0})
        return replace(first, noise=tuple(block if each is one else each for each in first.noise))

    return side(1), side(-1)


def differing(first: Law, second: Law) -> Iterator[Row]:
    """The rows to which two laws give different masses."""
    (weights, total), (others, other_total) = first, second
    for row in {**weights, **others}:
        a, b = weights.get(row, 0), others.get(row, 0)
        if isinstance(a, int) and isinstance(b, int):
            if a * other_total != b * total:
                yield row
        elif not is_zero(mass(a, total) - mass(b, other_total)):
            yield row


@dataclass(frozen=True)
class _Piece:
    """Some variables, and the noise that is held. With noise held, a clue shows only that the test failed."""

    pair: tuple[Worlds, Worlds]
    members: tuple[str, ...]
    held: tuple[str, ...] = ()

    @cached_property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        return {v: tuple(dict.fromkeys(p for w in self.pair for p in w.parents[v])) for v in self.members}

    @cached_property
    def causes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(itertools.chain.from_iterable(self.parents.values())))

    def clue(self, layer: int) -> Clue | None:
        if layer == 3:
            return self._counterfactual()
        blocks = ((w, {block for v in self.members for block in w.reads[v]}) for w in self.pair)
        draws = max(math.prod(len(worlds.support(block)) for block in read) for worlds, read in blocks)
        if self._cases(self.causes) * draws <= 16 * _SMALL and self._cases(self.members) <= _SMALL:
            clue = self._interventional()
            return clue if clue is None or layer == 2 else self._observational()
        one, other = (worlds.functions for worlds in self.pair)
        votes = Counter(
            p for v in self.members if one[v].quantity != other[v].quantity for p in self.parents[v]
        )
        pivots = sorted(self.causes, key=lambda cause: -votes[cause])
        if layer == 2 and any(map(self._agrees_by_cases, pivots[:_LIKELY])):
            return None
        for member in self.members if len(self.members) > 1 else ():
            if (clue := _Piece(self.pair, (member,)).clue(layer)) is not None:
                return clue
        if layer == 1:
            return self._observational()
        return None if any(map(self._agrees_by_cases, pivots[_LIKELY:])) else self._interventional()

    def _observational(self) -> Clue | None:
        """The two divergences between the models add up to 0 if all pieces agree with their parents."""
        outcomes = tuple(map(Outcome, dict.fromkeys(self.causes + self.members)))
        return outcomes if self._differ(outcomes) else None

    def _interventional(self) -> Clue | None:
        """For each assignment, compare the laws of the set of variables that would respond with it."""
        causes, start = self.causes, len(self.causes) + len(self.held)
        sources = [causes.index(v) if v in causes else None for v in self.members]

        def patterns(worlds: Worlds) -> Law:
            free = {cause: worlds.network.free(worlds.domains[cause]) for cause in causes}
            responses = [worlds.response(member, free) for member in self.members]
            law = worlds.network.law([*free.values(), *(worlds.noise(n) for n in self.held), *responses])
            # A variable that nothing here reads keeps its value, which serves all assignments at once.
            return _image(
                law,
                lambda row: (
                    *row[:start],
                    *[x if k is None else x == row[k] for x, k in zip(row[start:], sources, strict=True)],
                ),
            )

        def agreeing(row: Row) -> list[str]:
            return [v for v, x in zip(self.members, row[start:], strict=True) if v not in causes or x]

        # No larger pattern differs, so the chance that at least these variables agree differs too.
        row = max(differing(*map(patterns, self.pair)), key=lambda row: len(agreeing(row)), default=None)
        if row is None:
            return None
        seen = agreeing(row)
        world = {cause: value for cause, value in zip(causes, row, strict=False) if cause not in seen}
        return tuple(outcome_at(variable, world) for variable in seen)

    def _counterfactual(self) -> Clue | None:
        outcomes = self._responses({})
        units = max(worlds.units for worlds in self.pair)
        if min(units, self._cases([outcome.variable for outcome in outcomes])) > 16 * _SMALL:
            for couple in itertools.islice(itertools.combinations(outcomes, 2), _SMALL // 16):
                if replace(self, held=())._differ(couple):
                    return couple
        return outcomes if self._differ(outcomes) else None

    def _agrees_by_cases(self, pivot: str) -> bool:
        """An experiment shows the responses to one value of the pivot, and whether the pivot takes it."""
        for value in self.pair[0].domains[pivot]:
            outcomes = self._responses({pivot: value})
            own = [outcome.variable == pivot for outcome in outcomes] + [False] * len(self.held)

            def blur(row: Row, value: Value = value, own: list[bool] = own) -> Row:
                return tuple(x == value if blurred else x for x, blurred in zip(row, own, strict=True))

            try:
                laws = [_image(self._law(worlds, outcomes), blur) for worlds in self.pair]
            except budget.TooLarge:
                return False
            if next(differing(*laws), None) is not None:
                return False
        return True

    def _responses(self, fixed: Mapping[str, Value]) -> Clue:
        domains = {**self.pair[0].domains, **{name: (value,) for name, value in fixed.items()}}
        return ResponseSpace(domains, self.parents, self.members).outcomes()

    def _differ(self, outcomes: Sequence[Outcome]) -> bool:
        return next(differing(*(self._law(worlds, outcomes) for worlds in self.pair)), None) is not None

    def _law(self, worlds: Worlds, outcomes: Sequence[Outcome]) -> Law:
        return worlds.law([*map(worlds.node, outcomes), *(worlds.noise(name) for name in self.held)])

    def _cases(self, variables: Sequence[str]) -> int:
        return math.prod(len(self.pair[0].domains[variable]) for variable in variables)


def _image(law: Law, change: Callable[[Row], Row]) -> Law:
    return summed(map(change, law[0]), law[0].values()), law[1]
