"""How a term about real variables depends on the known ones, when all are functions of the parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from pchlogic.engines.identification.implicitisation import implicit, needed
from pchlogic.models.gaussian.estimands import Atoms
from pchlogic.models.gaussian.families import Family
from pchlogic.models.gaussian.functions import (
    ONE,
    ZERO,
    Field,
    Function,
    as_term,
    inverse,
)
from pchlogic.models.gaussian.moments import Moments
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.tree import OWN, Param, Term


class Dependence:
    """Of a term on the known terms and its own symbols, in one family."""

    def __init__(self, term: Term, known: Sequence[Term], family: Family) -> None:
        """Raises `InputError` if it has cases, and `ZeroDivisionError` if it is undefined."""
        numbers = Field()
        moments = Moments(numbers, {OWN: family.system(numbers)}, family.theory.domains)
        self._target = numbers.of(moments.plain(term))
        constants = [atom for atom in numbers.atoms if not isinstance(atom, Param)]
        values = {t: numbers.of(moments.plain(t)) for t in (*constants, *free_symbols(term), *known)}
        self._values = {t: value.parts() for t, value in values.items() if isinstance(value, Function)}

    @cached_property
    def needed(self) -> list[Term] | None:
        """None if the term can move while all the known ones stay."""
        if not isinstance(self._target, Function):
            return []
        places, terms = needed([*self._values.values(), self._target.parts()]), list(self._values)
        return None if places is None else [terms[n] for n in places]

    def formula(self) -> Term | None:
        """A guess, which must be proved."""
        if not self.needed:
            return None if self.needed is None else as_term(self._target)
        for fit in implicit([*map(self._values.__getitem__, self.needed), self._target.parts()]):
            atoms, sides = Atoms(), [ZERO, ZERO]
            names = [*map(atoms, self.needed), ONE]
            for monomial, c in fit.items():
                sides[len(self.needed) in monomial] += math.prod((names[n] for n in monomial), start=c)
            return atoms.written(as_term(-sides[0] * inverse(sides[1])))
        return None
