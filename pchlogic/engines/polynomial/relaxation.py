"""The linear relaxation of a system: each monomial becomes an unknown of its own, called its *moment*."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from pchlogic.engines.linear.duality import SLACK, dual_bound
from pchlogic.engines.lp import program as lp
from pchlogic.engines.system import System, key, numbered
from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Monomial, Poly
from pchlogic.kernel.rules import Fact

Moments = Mapping[Monomial, float]

TIGHT = 1e-8  # floats that meet the strict inequalities by no more than this are checked exactly


class Relaxation:
    """Of facts over the unknowns of a system. Tables still range over exactly what laws can give them."""

    def __init__(self, system: System, facts: Iterable[Fact]) -> None:
        self.prover = system.prover
        sizes, events = numbered(system.frame, system.unknowns)
        self._program = lp.Program(sizes, events, [lp.Row({SLACK: 1}), lp.Row({SLACK: -1}, 1)])
        self._columns: dict[Monomial, int] = {(x,): x for x in system.unknowns}
        self._facts: dict[object, Fact] = {}
        self.add(facts)

    def add(self, facts: Iterable[Fact]) -> int:
        """Counts those that are new."""
        rows = []
        for fact in facts:
            budget.tick()
            poly, relation = fact.sign.poly, fact.sign.relation
            if relation != "!=" and (name := key(fact.sign)) not in self._facts:
                self._facts[name] = fact
                slack = {SLACK: -1} if relation == ">" else {}
                rows.append(lp.Row(self._form(poly) | slack, poly.get((), 0), relation == "="))
        self._program.add(rows)
        return len(rows)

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

    def least(self, poly: Poly) -> Fact | None:
        """That a polynomial without constant term is at least its least value, if it has one."""
        exact = self._program.minimise(self._form(poly))
        return self._floor(poly, exact) if isinstance(exact, lp.Optimum) else None

    def _form(self, poly: Poly) -> dict[int, int | Fraction]:
        columns = self._columns
        return {columns.setdefault(m, SLACK - 1 - len(columns)): c for m, c in poly.items() if m}

    def _floor(self, poly: Poly, dual: lp.Optimum | lp.Infeasible) -> Fact:
        pairs = zip(dual.multipliers[2:], self._facts.values(), strict=True)
        return dual_bound(self.prover, poly, dual.value, pairs)
