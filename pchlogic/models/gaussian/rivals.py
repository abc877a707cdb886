"""Linear models with the same means and covariances as a given one, and other coefficients.

Any coefficients fix the errors, and fit a diagram if errors without an arc come out uncorrelated. Once the
earlier variables have theirs, that is a linear system in the coefficients of the next. It has one solution in
every model unless the variable has a hedge, from which a model with several can be read (Drton, Foygel and
Sullivant 2011). A rival costs one such system for each variable.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.gaussian.functions import ONE, ZERO, Field, Number, echelon, vanishes
from pchlogic.models.gaussian.systems import Sparse, System

Move = tuple[str, int]  # a variable, and one of its free coefficients by number

_DOUBLE_MOVES = 40


class Rivals:
    """Those of a system without parameters, in one diagram on all its variables."""

    def __init__(self, base: System, diagram: Diagram) -> None:
        self._base, self._diagram = base, diagram
        self._freedom: dict[str, int] = {}
        self._first = self._fitted()
        self.complete = not any(self._freedom.values())  # whether there can be no other than the first

    def systems(self, steps: Sequence[Number], near: Sequence[str]) -> Iterator[System]:
        """The variables in `near` have their coefficients moved first."""
        yield from [self._base.with_coefficients(self._first)] if self._first else ()
        moves = [
            (v, n)
            for v in sorted(self._freedom, key=lambda v: v not in near)
            for n in range(self._freedom[v])
        ]
        doubles = itertools.islice(itertools.combinations(moves, 2), _DOUBLE_MOVES)
        for chosen, step in itertools.product([*((move,) for move in moves), *doubles], steps):
            if parents := self._fitted(chosen, step) or self._fitted(chosen, step, sparing=True):
                yield self._base.with_coefficients(parents)

    def _fitted(
        self, moves: Sequence[Move] = (), step: Number = ZERO, *, sparing: bool = False
    ) -> Sparse | None:
        """As close to the base as the equations allow. `sparing` leaves the later variables as they are."""
        diagram, base, sigma = self._diagram, self._base, self._base.observed[1]
        parents = {v: {p: base.parents[v].get(p, ZERO) for p in diagram.parents[v]} for v in diagram.order}

        def with_error(of: str, other: str) -> Number:
            return sigma[of][other] - sum((c * sigma[p][other] for p, c in parents[of].items() if c), ZERO)

        for place, variable in enumerate(diagram.order):
            own, siblings = parents[variable], {variable, *diagram.siblings[variable]}
            rows = []
            for other in (v for v in diagram.order[: None if sparing else place] if v not in siblings):
                budget.tick((len(own) + 1) * (len(parents[other]) + 2))
                row = [with_error(other, p) for p in own]
                gap = with_error(other, variable) - sum(
                    (c * x for c, x in zip(own.values(), row, strict=True)), ZERO
                )
                rows.append([*row, gap])
            rows, basis = echelon(rows, len(own))
            if any(not vanishes(row[-1]) for row in rows[len(basis) :]):
                return None
            free, names = [n for n in range(len(own)) if n not in basis], list(own)
            self._freedom.setdefault(variable, len(free))
            moved = [column for n, column in enumerate(free) if (variable, n) in moves]
            for n, row in zip(basis, rows, strict=False):
                own[names[n]] += row[-1] - step * sum((row[k] for k in moved), ZERO)
            for n in moved:
                own[names[n]] += step
        return parents


def hedge(diagram: Diagram, roots: Sequence[str]) -> tuple[str, ...]:
    """The largest confounded set that holds these variables, and in which all reach them."""
    nodes = diagram.order
    while True:
        part = diagram.induced(diagram.induced(nodes).ancestors(roots))
        smaller = part.sort(reach(roots, part.siblings.__getitem__))
        if len(smaller) == len(nodes):
            return smaller
        nodes = smaller


def hedged(diagram: Diagram, root: str) -> System:
    """A model in which the coefficients of the root can move, if it has a hedge.

    The others of the hedge form trees of arrows into its parents, so that each weighs 1 in their sum. Their
    errors have the Laplacian of the arcs for covariances, so that only the root's siblings see that sum.
    """
    part = diagram.induced(hedge(diagram, [root]))
    distance = {v: n for n, v in enumerate(reach([root], part.parents.__getitem__))}
    tree = {(v, min(part.children[v], key=distance.__getitem__)) for v in part.nodes if v != root}
    parents = {
        v: {p: ONE for p in diagram.parents[v] if v not in distance or ((p, v) in tree and v != root)}
        for v in diagram.order
    }
    errors: dict[str, dict[str, Number]] = {v: {v: ONE} for v in diagram.order}
    for v in (v for v in part.nodes if v != root):
        errors[v] = {v: ONE * len(part.siblings[v]), **{w: -ONE for w in part.siblings[v] if w != root}}
    return System(Field(), parents, {v: {} for v in diagram.order}, errors)
