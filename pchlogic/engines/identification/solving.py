"""Polynomial equations, solved for the unknown quantities in terms of the known ones.

An equation is used only where it is linear in some quantity, with a coefficient that cannot be zero. Every
step is then an equivalence, so a term that loses all its unknowns is a function of the known quantities.
On linear equations this is Gaussian elimination; on others each substitution may multiply the degrees.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from pchlogic.engines.polynomial.factors import by_power, factorise
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Factor, Poly, add, expand, multiply, scale, unknowns


class Elimination:
    def __init__(self) -> None:
        self.known: set[int] = set()
        self._nonzero: list[Poly] = []
        self._pending: list[Poly] = []
        self._solved: list[tuple[int, Poly, Poly]] = []  # a quantity, and the quotient that it equals

    def assume_nonzero(self, poly: Poly) -> None:
        self._nonzero.append(poly)

    def solve(self, equations: Iterable[Poly]) -> None:
        """Take in the equations `poly = 0`, those with constant pivots first."""
        self._pending += equations
        divisors: set[Factor] | None = None
        while self._pending:
            count, waiting, self._pending = len(self._solved), self._pending, []
            for equation in waiting:
                (equation,) = self.reduced([equation])
                if equation and not self._pivot(equation, divisors):
                    self._pending.append(equation)
            if len(self._solved) == count and divisors is not None:
                return
            divisors = self.divisors() if len(self._solved) == count else None

    def divisors(self) -> set[Factor]:
        """The irreducible polynomials that are known not to be zero."""
        return {factor for poly in self._nonzero for factor in factorise(self.reduced([poly])[0]).powers}

    def reduced(self, polys: Sequence[Poly]) -> Sequence[Poly]:
        """The polynomials without the solved quantities, all times one factor that is not zero."""
        present = {x for poly in polys for x in unknowns(poly)}
        for x, above, below in self._solved:
            if x in present:
                budget.tick()
                parts = [by_power(poly, x) for poly in polys]
                degree = max(max(part, default=0) for part in parts)
                polys = [
                    add(multiply(c, *[above] * k, *[below] * (degree - k)) for k, c in part.items())
                    for part in parts
                ]
                present = {x for poly in polys for x in unknowns(poly)}
        return polys

    def _pivot(self, equation: Poly, divisors: set[Factor] | None) -> bool:
        if divisors is not None:
            equation = expand({f: 1 for f in factorise(equation).powers if f not in divisors})
        quantities = unknowns(equation)
        for x in reversed([x for x in quantities if x not in self.known] or quantities):
            parts = by_power(equation, x)
            lead, rest = parts[1] if max(parts) == 1 else {}, parts.get(0, {})
            if lead.keys() == {()}:
                self._solved.append((x, scale(rest, Fraction(-1) / lead[()]), {(): 1}))
                return True
            usable = divisors is not None and lead and self.known.issuperset(unknowns(lead))
            if usable and (divisors or set()).issuperset(factorise(lead).powers):
                self._solved.append((x, scale(rest, -1), lead))
                return True
        return False
