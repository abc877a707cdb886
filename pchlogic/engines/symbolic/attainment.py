"""For sharp symbolic bounds: a model, written in the given entries, that attains each end.

Each part gets one noise variable, whose values are its kinds of unit (Balke and Pearl 1997). The equations
that tie their masses to the entries are solved by Gaussian elimination, and the masses that stay free are the
unknowns of the kernel's `Reweighting`. It costs one elimination for each part, cubic in its kinds of unit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.symbolic.envelope import Bounds
from pchlogic.engines.symbolic.linearisation import Linearisation, Part
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.distribution import Source
from pchlogic.kernel import budget, core
from pchlogic.kernel.claims import Reweighting
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.frame import Cell, Frame
from pchlogic.kernel.polynomials import (
    Poly,
    add,
    constant,
    integral,
    lone,
    scale,
    substitute,
    subtract,
    unknowns,
)
from pchlogic.kernel.reals import Ring
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.models.elaboration import Elaborator
from pchlogic.models.theory import Theory
from pchlogic.syntax.ground import ground
from pchlogic.syntax.tree import Param, Term, product

_UNITS = 300  # of one part; the proof has a case for each


def reweightings(theory: Theory, term: Term, sources: Sequence[Source]) -> tuple[Reweighting, ...]:
    """For the lower and the upper end of a term without symbols. The kernel will tell whether they serve."""
    term = ground(term, theory.domains)
    if theory.diagram is None:
        theory = replace(theory, diagram=_complete(theory, term, sources))
    linear = Linearisation(theory, sources, [term], hidden=False)
    if linear.hides:
        linear = Linearisation(theory, sources, [term], hidden=True)
    bounds = Bounds(linear, term)
    return tuple(_Builder(linear).build(bounds, side) for side in (-1, 1))


def _complete(theory: Theory, term: Term, sources: Sequence[Source]) -> Diagram:
    """All edges, in an order that has the variables that are set as early as they may come."""
    linear = Linearisation(theory, sources, [term], hidden=False)
    later, domains = linear.frame.later, theory.domains
    cells = (cell for part in Bounds(linear, term).parts for cell in part.cells)
    moved = {variable for _, world in cells for variable, _ in world}
    early = {v for v in domains if v in moved or moved.intersection(later[v])}
    order = sorted(domains, key=lambda v: (v not in early, -len(later[v])))
    return complete_diagram(order, nodes=domains).mutilated(out_of=domains.keys() - early)


class _Builder:
    """Its polynomials are linear, in unknown masses and in terms about the model that is given."""

    def __init__(self, linear: Linearisation) -> None:
        self._linear, self._ring = linear, Ring()
        self._reader = Elaborator(constants=[each.name for each in linear.theory.parameters])
        self._unknowns: dict[int, str] = {}  # by their numbers in the ring
        self._noise: list[Noise] = []
        self._units: dict[Cell, tuple[core.Exogenous, list[int]]] = {}  # its value at each kind of unit

    def build(self, bounds: Bounds, side: int) -> Reweighting:
        ends = list(bounds.extremes(side))
        signs = [
            sign
            for part in bounds.parts
            if part.tables
            for sign in self._part(part, [end[1:] for end in ends if end[0] is part])
        ]
        limits = []
        for _, whole in map(integral, signs):
            weights = tuple(-whole.pop((x,), 0) for x in self._unknowns)
            if whole or max(weights, default=0) > 0:
                limits.append((weights, self._top(whole)))
        mechanisms = dict(self._mechanisms(self._linear.frame))
        model = Scm(self._linear.theory.domains, tuple(self._noise), mechanisms)
        return Reweighting(model, tuple(self._unknowns.values()), tuple(limits))

    def _part(self, part: Part, ends: Sequence[tuple[Poly, int, Term]]) -> list[Poly]:
        """Add its noise, and give the polynomials that must not be negative."""
        frame, units, name = part.frame, list(part.kinds.values()), f"part {len(self._noise)}"
        budget.fit(len(units), _UNITS, "kinds of unit")
        for place, cell in enumerate(part.cells):
            self._units[cell] = core.Exogenous(name), [unit[place] for unit in units]
        masses = [self._unknown(f"{name}, unit {n}") for n in range(len(units))]
        kinds = [set(zip(part.cells, unit, strict=True)) for unit in units]

        def weighed(x: int) -> Poly:
            if isinstance(meaning := frame.meanings[x], core.Parameter):
                return self._known(Param(meaning.name))
            return add(m for m, kind in zip(masses, kinds, strict=True) if kind.issuperset(part.tables[x]))

        equations = [subtract(add(masses), constant(1))]
        for entry, form in part.given.items():
            if not isinstance(entry, Param):
                given = self._known(product(conditional.term for conditional in entry))
                equations.append(subtract(substitute(form, weighed), given))
        signs = list(masses)
        for row in part.rows:
            (equations if row.relation == "=" else signs).append(substitute(row.poly, weighed))
        signs += (
            scale(subtract(substitute(form, weighed), self._known(end)), way) for form, way, end in ends
        )
        solved = self._solved(equations)
        law = (self._ring.term(substitute(mass, solved.get)) for mass in masses)
        self._noise.append(Noise((name,), {(n,): mass for n, mass in enumerate(law)}))
        return [substitute(sign, solved.get) for sign in signs]

    def _top(self, poly: Poly) -> core.Term:
        """With the rest drawn into a maximum, if there is one."""
        for x in unknowns(poly):
            if isinstance(end := self._ring.atoms[x], core.Extremum) and (c := poly.get((x,))):
                rest = self._ring.term(subtract(poly, {(x,): c}))
                parts = tuple(core.Sum((core.Product((c, each)), rest)) for each in end.parts)
                return core.Extremum("max" if (end.pick == "max") == (c > 0) else "min", parts)
        return self._ring.term(poly)

    def _solved(self, equations: Sequence[Poly]) -> dict[int, Poly]:
        solved: dict[int, Poly] = {}
        for equation in equations:
            rest = substitute(equation, solved.get)
            if (x := next((x for x in self._unknowns if (x,) in rest), None)) is not None:
                step = {x: subtract(lone(x), scale(rest, 1 / Fraction(rest[x,])))}
                solved = {y: substitute(poly, step.get) for y, poly in solved.items()} | step
                del self._unknowns[x]
        return solved

    def _unknown(self, name: str) -> Poly:
        poly, _ = self._ring.fraction(core.Parameter(name, None))
        self._unknowns[len(self._ring.atoms) - 1] = name
        return poly

    def _known(self, term: Term) -> Poly:
        written = self._reader.term(ground(term, self._linear.theory.domains))
        return self._ring.fraction(written, dividing=False)[0]

    def _mechanisms(self, frame: Frame) -> Iterator[tuple[str, core.Quantity]]:
        """A response that is in no part is uniform, so that every condition of a source can occur."""
        domains, diagram = frame.theory.domains, frame.diagram
        assert diagram is not None
        yield from ((v, values[0]) for v, values in domains.items() if v not in diagram.nodes)
        for v in diagram.order:
            die = core.Exogenous(f"die {v}")
            self._noise.append(Noise((die.name,), {(x,): Fraction(1, len(domains[v])) for x in domains[v]}))
            mechanism: core.Quantity = die
            for (variable, setting), (noise, values) in self._units.items():
                if variable == v:
                    tests = (core.Operation("=", (core.Outcome(p), domains[p][at])) for p, at in setting)
                    response = core.Lookup((noise,), {(n,): domains[v][at] for n, at in enumerate(values)})
                    mechanism = core.Operation(
                        "if", (core.Operation("and", tuple(tests)), response, mechanism)
                    )
            yield v, mechanism
