"""The response types that a theory's assumptions leave possible, such as the monotone ones.

Only the assumptions that call an event impossible, or certain, are read. Whoever builds a model from these
types must still test it against the others.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Every
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.polynomials import Poly, scale
from pchlogic.kernel.premises import statement
from pchlogic.kernel.quantities import is_event
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.theory import Holds, Theory
from pchlogic.models.assembly import Unit

Response: TypeAlias = tuple[int, ...]  # a position in the domain for each row of the parents' values
_Part: TypeAlias = list[tuple[int, int]]  # the responses to some rows

MOST_ROWS = 1 << 10  # of the parents of one variable


class Supports:
    def __init__(self, theory: Theory) -> None:
        frame = Frame(theory, (), tuple(theory.domains), None)
        assert frame.diagram is not None
        self.diagram, self.sizes, self.domains = frame.diagram, frame.sizes, theory.domains
        self.rows: dict[str, list[tuple[int, ...]]] = {}
        for variable, parents in self.diagram.parents.items():
            rows = itertools.product(*(range(self.sizes[parent]) for parent in parents))
            self.rows[variable] = list(itertools.islice(rows, MOST_ROWS + 1))
            budget.fit(len(self.rows[variable]), MOST_ROWS, "settings of one variable's parents")
        encoder = Encoder(frame)
        self._impossible: dict[str, list[dict[str, _Part]]] = {variable: [] for variable in self.sizes}
        for monomial in (m for atom in asserted(theory) for m in vanishing(encoder, atom)):
            parts: dict[str, _Part] = {}
            for (variable, setting), value in (entry for x in monomial for entry in frame.table(x) or ()):
                row = self.rows[variable].index(tuple(position for _, position in setting))
                parts.setdefault(variable, []).append((row, value))
            for variable in parts:
                self._impossible[variable].append(parts)

    def allows(self, variable: str, response: Response, others: Mapping[str, Sequence[Response]]) -> bool:
        """Whether the response can have mass, if the other variables have theirs independently."""
        budget.tick(len(self._impossible[variable]))
        types = {**others, variable: [response]}
        return not any(
            all(
                any(all(t[row] == value for row, value in part) for t in types[v])
                for v, part in event.items()
            )
            for event in self._impossible[variable]
        )

    def unit(self, variables: Sequence[str], kinds: Sequence[Response]) -> Unit:
        return {
            (variable, setting): self.domains[variable][value]
            for variable, kind in zip(variables, kinds, strict=True)
            for setting, value in zip(
                core.assignments(self.diagram.parents[variable], self.domains), kind, strict=True
            )
        }

    def constants(self, variable: str) -> list[Response]:
        return [(value,) * len(self.rows[variable]) for value in range(self.sizes[variable])]

    def steps(self, variable: str, parents: Iterable[str]) -> Iterator[list[Response]]:
        """Responses that move between two neighbouring values as these parents pass some thresholds.

        Each list has those for one choice of thresholds and values: up or down, as all or any are passed.
        """
        places = [self.diagram.parents[variable].index(parent) for parent in parents]
        levels = (range(1, self.sizes[self.diagram.parents[variable][place]]) for place in places)
        for *thresholds, top in itertools.product(*levels, range(1, self.sizes[variable])):
            budget.tick(len(self.rows[variable]))
            passed = [
                [row[p] >= t for p, t in zip(places, thresholds, strict=True)] for row in self.rows[variable]
            ]
            yield [
                tuple(top - (joined(row) != up) for row in passed) for up in (1, 0) for joined in (all, any)
            ]


def asserted(theory: Theory) -> Iterator[Atom]:
    return (
        atom for each in theory.assumptions if isinstance(each, Holds) for atom in _atoms(statement(each))
    )


def vanishing(encoder: Encoder, atom: Atom) -> Poly:
    """A sum of products of probabilities that the atom says is 0; empty if it says no such thing."""
    if atom.relation not in ("=", ">="):
        return {}
    above, below = encoder.term(_as_complement(atom.term)).sides()
    up, down = (encoder.frame.nonnegative(scale(above, sign)) for sign in (1, -1))
    return (
        above if ((up or down) if atom.relation == "=" else down and encoder.frame.nonnegative(below)) else {}
    )


def _atoms(formula: core.Formula) -> Iterator[Atom]:
    """The comparisons that the formula asserts outright."""
    match shape(formula):
        case Every(parts):
            for part in parts:
                yield from _atoms(part)
        case Atom() as atom:
            yield atom


def _as_complement(term: core.Term) -> core.Term:
    """With P(a) - 1 as -P(not a), which shows that it is a sum of probabilities."""
    match term:
        case core.Sum((1, core.Product((-1, other)))):
            return core.negated(_as_complement(core.difference(other, 1)))
        case core.Sum((core.Mean(sure), core.Product((-1, 1)))) if is_event(sure):
            return core.negated(core.Mean(core.Operation("not", (sure,))))
        case core.Sum((core.Division(core.Mean(joint), core.Mean(given)), core.Product((-1, 1)))):
            match joint:
                case core.Operation("and", (sure, condition)) if condition == given:
                    return core.negated(
                        core.Mean(core.Operation("and", (core.Operation("not", (sure,)), given)))
                    )
    return term
