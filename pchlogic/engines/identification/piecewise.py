"""A formula for a term, piece by piece, guided by counterexamples (Alur, Radhakrishna and Udupa 2017).

Each model that no piece fits yields a new one. The pieces are joined so as to fit all the models so far: as
a `max` of `min`s (Ovchinnikov 2002), or else by a decision tree. The prover then proves the whole, or adds a
model. There may be a piece for each choice of cases in the assumptions, so exponentially many.

A piece of degree above 1 is no term. It is stated by its equation and the signs of its derivatives, which
leave one root at most (Thom's lemma; Basu, Pollack and Roy 2006).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import TypeAlias

from pchlogic.engines.identification.projection import Neighbourhood, Relation, raised
from pchlogic.engines.identification.provisos import nonzero_divisors
from pchlogic.engines.identification.rewriting import linear_combination
from pchlogic.kernel import budget
from pchlogic.models.reals import normal, sign
from pchlogic.models.scm import Model, Real
from pchlogic.syntax.meaning import numeric
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Expr,
    Formula,
    If,
    Term,
    conjunction,
    difference,
    disjunction,
    extremum,
    product,
)

Refuter: TypeAlias = Callable[[Formula], Model | None]  # a counterexample, or None once the claim is proved

_ZERO, _ONE = Const(0), Const(1)


@dataclass(frozen=True)
class Solution:
    """Claims that are proved and that leave the term one value, and that value if it is a term."""

    claims: tuple[Formula, ...]
    estimand: Term | None


@dataclass(frozen=True)
class _Piece:
    relation: Relation
    signs: tuple[Formula, ...]  # of the derivatives


class Synthesis:
    """`value` is None where a term is undefined. With `generic`, divisors are presupposed not to be 0."""

    def __init__(
        self,
        term: Term,
        near: Callable[[Model], Neighbourhood],
        value: Callable[[Model, Term], Real | None],
        *,
        generic: bool = False,
    ) -> None:
        self._term, self._near, self._generic = term, near, generic
        self._models: list[Model] = []
        self._pieces: dict[_Piece, Neighbourhood] = {}
        self._value = cache(lambda n, each: value(self._models[n], each))
        self._borders = cache(lambda near: [*near.borders()])

    def solution(self, examples: Sequence[Model], refute: Refuter) -> Solution | None:
        """It is defined in the examples, as the term must be."""
        found = None
        while examples:
            start = len(self._models)
            self._models += examples
            seen = range(len(self._models))
            if not all(map(self._is_fitted, seen[start:])) or (found := self._joined()) is None:
                return None
            if not all(self._holds(n, claim) for n in seen for claim in found.claims):
                return None
            needs = nonzero_divisors(found.estimand) if found.estimand and not self._generic else []
            examples = list(itertools.islice(filter(None, map(refute, (*needs, *found.claims))), 1))
        return found

    def _is_fitted(self, n: int) -> bool:
        """Whether a piece fits this model, once it has given its own."""
        if any(self._fits(n, piece) for piece in self._pieces):
            return True
        near = self._near(self._models[n])
        if (relation := near.relation()) is None:
            return False
        if self._generic and relation.quotient is None and relation.coefficients[-1] != _ONE:
            *lower, lead = relation.coefficients
            monic = (c if c == _ZERO else Apply("/", (c, lead)) for c in lower)
            relation = replace(relation, coefficients=(*monic, _ONE))
        slopes = (self._derivative(relation, order) for order in range(1, len(relation.coefficients) - 1))
        signs = (Compare(">=" if self._holds(n, Compare(">=", s, _ZERO)) else "<=", s, _ZERO) for s in slopes)
        self._pieces[piece := _Piece(relation, tuple(signs))] = near
        return self._fits(n, piece)

    def _derivative(self, relation: Relation, order: int) -> Term:
        """Of c1 t + c2 t^2 + ..., divided by the factorial of the order."""
        addends: list[tuple[int | Fraction, Term]] = []
        for power, c in list(enumerate(relation.coefficients))[max(order, 1) :]:
            size = numeric(c.value) if isinstance(c, Const) else 1
            word: list[Term] = [] if isinstance(c, Const) else [c]
            word += [raised(self._term, power - order)] * (power > order)
            addends += [(size * math.comb(power, order), product(word))] * bool(size)
        return linear_combination(addends[::-1])

    def _claims(self, piece: _Piece) -> tuple[Formula, ...]:
        """They leave the term one value."""
        constant, *others = piece.relation.coefficients
        others = [c for c in others if c != _ZERO]
        proper = (
            [] if any(isinstance(c, Const) for c in others) else [Compare("!=", c, _ZERO) for c in others]
        )
        equation = Compare("=", self._derivative(piece.relation, 0), constant)
        return equation, *piece.signs, *[disjunction(proper)] * bool(proper)

    def _holds(self, n: int, formula: Formula) -> bool:
        budget.tick(5)
        return self._value(n, If(formula, _ONE, _ZERO)) == 1

    def _fits(self, n: int, piece: _Piece) -> bool:
        return self._holds(n, conjunction(self._claims(piece)))

    def _quotient(self, relation: Relation) -> Term | None:
        """Defined in all the models so far, since a case that is not taken must have a value too."""
        above, below, *_ = relation.coefficients
        if relation.quotient is None or all(self._value(n, below) for n in range(len(self._models))):
            return relation.quotient
        return Apply("/", (above, If(Compare("=", below, _ZERO), _ONE, below)))

    def _joined(self) -> Solution | None:
        everywhere = range(len(self._models))
        pieces = self._cover(everywhere)
        if all(piece.relation.quotient for piece in pieces):
            terms = [term for piece in pieces if (term := self._quotient(piece.relation))]
            found = self._lattice(terms) or self._tree(everywhere, dict(zip(pieces, terms, strict=True)))
            return None if found is None else Solution((Compare("=", self._term, found),), found)
        if len(pieces) == 1:
            return Solution(self._claims(pieces[0]), None)
        found = self._tree(everywhere, {piece: conjunction(self._claims(piece)) for piece in pieces})
        return None if found is None else Solution((found,), None)

    def _cover(self, among: Sequence[int]) -> list[_Piece]:
        """Few pieces, of which one fits each of these models."""
        chosen = []
        while among:
            misses = {piece: [n for n in among if not self._fits(n, piece)] for piece in self._pieces}
            chosen.append(min(misses, key=lambda piece: (len(misses[piece]), len(piece.signs))))
            among = misses[chosen[-1]]
        return [piece for piece in self._pieces if piece in chosen]

    def _lattice(self, terms: Sequence[Term]) -> Term | None:
        """Each model has a `min` of pieces that is the term there, and no larger in the other models."""

        def excess(n: int, each: Term) -> int:
            gap = self._value(n, difference(each, self._term))
            return 1 if gap is None else sign(normal(gap))

        rows = [[excess(n, each) for each in terms] for n in range(len(self._models))]

        def least(group: Sequence[int]) -> list[int]:
            return [min((row[i] for i in group), default=1) for row in rows]

        groups: list[list[int]] = []
        for n, row in enumerate(rows):
            if any(least(group)[n] == 0 for group in groups):
                continue
            group = [i for i, gap in enumerate(row) if gap >= 0]
            for spare in sorted(group, key=row.__getitem__, reverse=True):
                gaps = least(fewer := [i for i in group if i != spare])
                group = fewer if max(gaps) == gaps[n] == 0 else group
            if max(least(group)) > 0:
                return None
            groups.append(group)
        return extremum("max", [extremum("min", [terms[i] for i in group]) for group in groups])

    def _tree(self, among: Sequence[int], leaves: dict[_Piece, Expr]) -> Expr | None:
        """Each test is one that leaves the fewest pieces on its two sides."""

        def count(side: Sequence[int]) -> int:
            own = [{piece for piece in leaves if self._fits(n, piece)} for n in side]
            few = (some for size in (1, 2) for some in itertools.combinations(leaves, size))
            return next((len(some) for some in few if all(map(set(some).intersection, own))), 3)

        if fitting := [piece for piece in leaves if all(self._fits(n, piece) for n in among)]:
            return leaves[fitting[0]]
        splits = (
            (test, [[n for n in among if self._holds(n, test) == truth] for truth in (True, False)])
            for test in self._tests(list(leaves))
        )
        proper = [(test, sides) for test, sides in splits if all(sides)]
        if not proper:
            return None
        test, sides = min(proper, key=lambda split: sum(map(count, split[1])))
        then, otherwise = (self._tree(side, leaves) for side in sides)
        return then and otherwise and If(test, then, otherwise)

    def _tests(self, pieces: Sequence[_Piece]) -> Iterator[Formula]:
        """The signs of what the assumptions compare, of what may vanish, and of the gaps between pieces."""
        compared = [relation for piece in pieces for relation in self._borders(self._pieces[piece])]
        relations = [*compared, *(piece.relation for piece in pieces)]
        terms = [*(border for each in relations for border in each.borders), *map(self._quotient, compared)]
        pairs = [(each, _ZERO) for each in dict.fromkeys(terms) if each]
        own = filter(None, (self._quotient(piece.relation) for piece in pieces))
        for left, right in (*pairs, *itertools.combinations(own, 2)):
            yield from (Compare(relation, left, right) for relation in (">", ">=", "="))
