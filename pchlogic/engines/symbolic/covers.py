"""A short formula in the signs of some terms that tells two sets of examples apart.

Clauses are grown greedily by information gain and then pruned, as in FOIL (Quinlan 1990), for the formula and
for its negation. The cost is a pass over the literals for each literal that is chosen.
"""

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pchlogic.kernel import budget
from pchlogic.kernel.core import Comparison, Formula, Rational, Relation, Term
from pchlogic.kernel.quantities import RELATIONS
from pchlogic.models.logic import every, some

_RELATIONS: tuple[Relation, ...] = ("=", ">", "<", "!=", ">=", "<=")  # the plainest first
_PAIRED = 120  # literals, of which every two are tried as a clause


@dataclass(frozen=True)
class Literal:
    term: int
    relation: Relation
    cost: float


@dataclass(frozen=True)
class Cover:
    """A disjunction of conjunctions, or with `dual` a conjunction of disjunctions."""

    clauses: tuple[tuple[Literal, ...], ...]
    dual: bool

    @property
    def cost(self) -> float:
        return sum(literal.cost for clause in self.clauses for literal in clause)

    def formula(self, terms: Sequence[tuple[Term, Term]]) -> Formula:
        """Each term is given by its two sides. Those with one left side stand together, lowest first."""
        places = {left: n for n, (left, _) in enumerate(terms)}

        def rank(literal: Literal) -> tuple[int, Rational]:
            left, right = terms[literal.term]
            return -places[left], right if isinstance(right, Rational) else 2

        clauses = sorted(
            (sorted(clause, key=rank) for clause in self.clauses), key=lambda c: (len(c), *map(rank, c))
        )
        outer, inner = (every, some) if self.dual else (some, every)
        return outer(inner(Comparison(x.relation, *terms[x.term]) for x in clause) for clause in clauses)


class Literals:
    """The cheapest comparison for each set of examples. `signs` has a row for each example."""

    def __init__(self, signs: Sequence[Sequence[int]], costs: Sequence[float]) -> None:
        self._everything = (1 << len(signs)) - 1
        self._found: dict[int, Literal] = {}
        budget.tick(len(signs) * len(costs) // 2)
        for term in sorted(range(len(costs)), key=costs.__getitem__):
            masks = {sign: _mask(row[term] == sign for row in signs) for sign in (-1, 0, 1)}
            for rank, relation in enumerate(_RELATIONS):
                holds = sum(mask for sign, mask in masks.items() if RELATIONS[relation](sign, 0))
                if holds not in (0, self._everything):
                    self._found.setdefault(holds, Literal(term, relation, costs[term] + rank / 1000))

    def single(self, labels: Sequence[bool]) -> Cover | None:
        """A truth value, or one comparison."""
        if len(set(labels)) == 1:
            return Cover((), dual=labels[0])
        literal = self._found.get(_mask(labels))
        return None if literal is None else Cover(((literal,),), dual=False)

    def shortest(self, labels: Sequence[bool]) -> Cover | None:
        """None if two examples with the same signs have different labels."""
        found = []
        for dual in (False, True):
            flip = self._everything * dual
            options, wanted = {mask ^ flip: each for mask, each in self._found.items()}, _mask(labels) ^ flip
            if (clauses := _clauses(options, wanted, self._everything & ~wanted)) is None:
                return None
            found.append(Cover(tuple(tuple(map(options.__getitem__, clause)) for clause in clauses), dual))
        return min(found, key=lambda cover: cover.cost)


def _mask(truths: Iterable[bool]) -> int:
    return sum(1 << n for n, truth in enumerate(truths) if truth)


def _clauses(options: dict[int, Literal], wanted: int, unwanted: int) -> list[list[int]] | None:
    """Sets of masks, whose intersections together hold all that is wanted and nothing unwanted."""
    short = [[mask] for mask in options if not mask & unwanted]
    wide = [mask for mask in options if mask & unwanted and mask & wanted][:_PAIRED]
    budget.tick(len(wide) ** 2 // 10)
    short += ([a, b] for a, b in itertools.combinations(wide, 2) if a & b and not a & b & unwanted)
    clauses: list[list[int]] = []
    left = wanted
    while left:
        budget.tick(len(short))
        if (grown := _grown(list(options), left, unwanted)) is None:
            return None
        worth = [
            (_meet(c) & left).bit_count() / (sum(options[mask].cost for mask in c) or 1)
            for c in (*short, grown)
        ]
        clauses.append([*short, grown][worth.index(max(worth))])
        left &= ~_meet(clauses[-1])
    for clause in clauses[::-1]:
        if not wanted & ~functools.reduce(operator.or_, (_meet(c) for c in clauses if c is not clause), 0):
            clauses.remove(clause)
    return clauses


def _grown(masks: list[int], wanted: int, unwanted: int) -> list[int] | None:
    def gain(mask: int) -> float:
        good, bad = (mask & kept).bit_count(), (mask & wrong).bit_count()
        return good * (
            math.log2(good / (good + bad)) - math.log2(kept.bit_count() / (kept | wrong).bit_count())
        )

    clause: list[int] = []
    kept, wrong = wanted, unwanted
    while wrong:
        budget.tick(len(masks))
        if not (useful := [mask for mask in masks if mask & kept and wrong & ~mask]):
            return None
        clause.append(best := max(useful, key=lambda mask: round(gain(mask), 6)))
        kept, wrong = kept & best, wrong & best
    for mask in list(clause):
        if not _meet([other for other in clause if other != mask]) & unwanted:
            clause.remove(mask)
    return clause


def _meet(masks: list[int]) -> int:
    return functools.reduce(operator.and_, masks, -1)
