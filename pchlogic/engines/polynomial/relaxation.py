"""The linear relaxation of a system: each monomial becomes an unknown of its own, called its *moment*.

That is the linearisation step of Sherali and Adams (1990). The linear program has a row for each sign and a
column for each monomial.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from pchlogic.engines.linear.duality import SLACK, Linear, dual_bound
from pchlogic.engines.lp import program as lp
from pchlogic.engines.system import Point, System, key, numbered
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Monomial, Poly
from pchlogic.kernel.rules import Fact

Moments = Mapping[Monomial, float]

TIGHT = 1e-8  # floats that meet the strict inequalities by no more than this are checked exactly


class Deferred(NamedTuple):
    """A sign whose proof is written only if a contradiction cites it."""

    poly: Poly
    relation: str
    proof: Callable[[], Fact]


def deferred(fact: Fact) -> Deferred:
    return Deferred(fact.sign.poly, fact.sign.relation, lambda: fact)


class Relaxation:
    """Of facts over the unknowns of a system. Tables still range over exactly what laws can give them."""

    def __init__(self, system: System, facts: Iterable[Fact]) -> None:
        self.prover, self._unknowns = system.prover, system.unknowns
        sizes, events = numbered(system.frame, system.unknowns)
        self._program = lp.Program(sizes, events, [lp.Row({SLACK: 1}), lp.Row({SLACK: -1}, 1)])
        self._columns: dict[Monomial, int] = {(x,): x for x in system.unknowns}
        self._names: set[Hashable] = set()
        self._signs: list[Deferred] = []
        self.add(facts)

    def add(self, facts: Iterable[Fact]) -> int:
        """Counts those that are new."""
        new = []
        for fact in facts:
            budget.tick()
            if fact.sign.relation != "!=" and (name := key(fact.sign)) not in self._names:
                self._names.add(name)
                new.append(deferred(fact))
        self.extend(new)
        return len(new)

    def extend(self, signs: Iterable[Deferred], scaled: bool = False) -> None:
        """If `scaled`, a strict sign's margin is measured by its largest coefficient."""
        rows = []
        for sign in signs:
            poly, relation = sign.poly, sign.relation
            slack = (
                {SLACK: min((min(c, -c) for c in poly.values()), default=-1) if scaled else -1}
                if relation == ">"
                else {}
            )
            rows.append(lp.Row(self._form(poly) | slack, poly.get((), 0), relation == "="))
            self._signs.append(sign)
        self._program.add(rows)

    def solve(self) -> Fact | Moments:
        """A contradiction, or a value for each monomial."""
        found: lp.Point[float] | lp.Point[Fraction] | None = self._program.estimate({SLACK: -1})
        if found is None or found.values[SLACK] < TIGHT:
            exact = self._program.minimise({SLACK: -1})
            assert not isinstance(exact, lp.Unbounded)
            if isinstance(exact, lp.Infeasible) or not exact.value:
                return self.prover.absurd(self._floor({}, exact))
            found = exact
        return {(): 1.0} | {m: float(found.values.get(x, 0)) for m, x in self._columns.items()}

    def lowest(self, poly: Poly) -> tuple[float, list[Deferred]] | None:
        """A guess at what `least` would show, and at the signs that it would cite."""
        if (found := self._program.estimate(self._form(poly))) is None:
            return None
        return found.value, [sign for w, sign in zip(found.multipliers[2:], self._signs, strict=True) if w]

    def point(self) -> Point | None:
        """An exact solution, but for the products."""
        found = self._program.minimise({SLACK: -1})
        return Linear(self.prover, [], self._unknowns).point(found) if isinstance(found, lp.Optimum) else None

    def least(self, poly: Poly) -> Fact | None:
        """That a polynomial without constant term is at least its least value, if it has one."""
        exact = self._program.minimise(self._form(poly))
        return self._floor(poly, exact) if isinstance(exact, lp.Optimum) else None

    def _form(self, poly: Poly) -> dict[int, int | Fraction]:
        columns = self._columns
        return {columns.setdefault(m, SLACK - 1 - len(columns)): c for m, c in poly.items() if m}

    def _floor(self, poly: Poly, dual: lp.Optimum | lp.Infeasible) -> Fact:
        pairs = zip(dual.multipliers[2:], self._signs, strict=True)
        return dual_bound(self.prover, poly, dual.value, [(w, sign.proof()) for w, sign in pairs if w])
