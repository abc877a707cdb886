"""What a frame demands of a point beyond the signs: units that can exist, and independent responses.

These demands are many, so they become facts only once a point breaks them. Testing a point's independences
goes through the subsets of each confounded component.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from pchlogic.engines.system import Law, Point, System, Unordered, cells_of
from pchlogic.graphs.cliques import all_siblings
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Cell, Frame, Table
from pchlogic.kernel.polynomials import subtract
from pchlogic.kernel.recursiveness import completion
from pchlogic.kernel.rules import Fact
from pchlogic.models import reals
from pchlogic.models.scm import Real

MOST_LISTED = 5_000  # partial tables that are gone through to state all the demands at once


def keeps(point: Point) -> bool:
    """Whether it keeps all the demands of its frame."""
    return next(_broken(point), None) is None


def _broken(point: Point) -> Iterator[Table]:
    frame = point.frame
    if frame.diagram is None:
        units = (tuple(sorted(unit.items())) for _, unit in coupled(point.laws))
        return (unit for unit in units if not possible(frame, unit))
    return (table for law in point.laws if not free(frame, law[0][1]) for table in _dependences(point, law))


def defects(system: System, point: Point) -> list[Fact]:
    """Facts that the point breaks; none if it keeps all the demands of the frame."""
    frame = system.frame
    if frame.diagram is None:
        cores = dict.fromkeys(_core(frame, unit) for unit in _broken(point))
        for core in cores:
            _require_order(frame, core)
        return [system.prover.impossible({(frame.unknown(core),): 1}) for core in cores]
    return [independence(system, table) for table in itertools.islice(_broken(point), 50)]


def demands(system: System) -> list[Fact]:
    """All the demands on the system's cells, where they are few enough to list."""
    frame = system.frame
    groups = [cells_of(frame, block) for block in system.blocks]
    if frame.diagram is None:
        cores: list[Table] = []
        for table in partial_tables(frame, sorted(itertools.chain(*groups)), 0):
            if not any(set(core) <= set(table) for core in cores) and not possible(frame, table):
                cores.append(table)
        return [system.prover.impossible({(frame.unknown(core),): 1}) for core in cores]
    tables = (
        table for cells in groups if not free(frame, cells) for table in partial_tables(frame, cells, 1)
    )
    return [independence(system, table) for table in tables if len(frame.pieces(table)) > 1]


def free(frame: Frame, cells: Iterable[Cell]) -> bool:
    """Whether the frame allows these cells any joint law."""
    return frame.diagram is None or all_siblings(frame.diagram, {variable for variable, _ in cells})


def has_gaps(system: System) -> bool:
    """Whether the variables of the system's tables have a district that is no clique."""
    cells, diagram = cells_of(system.frame, system.unknowns), system.frame.diagram
    districts = diagram.districts({variable for variable, _ in cells}) if diagram else ()
    return not all(free(system.frame, (cell for cell in cells if cell[0] in each)) for each in districts)


def possible(frame: Frame, table: Table) -> bool:
    return completion(table, frame.sizes, frame.later) is not None


def independence(system: System, table: Table) -> Fact:
    """That the probability of a table is the product of those of its pieces."""
    frame = system.frame
    budget.tick(10 * math.prod(frame.sizes[variable] for (variable, _), value in table if not value))
    return system.prover.combine([], subtract({(frame.unknown(table),): 1}, frame.product(table)))


def coupled(laws: Sequence[Law]) -> Law:
    """A joint law with these margins and few units: the laws laid side by side along the unit interval."""
    joint: Law = laws[0] if laws else [(Fraction(1), {})]
    for law in laws[1:]:
        merged, rest = [], list(law)
        for mass, unit in joint:
            while reals.sign(mass) > 0:
                other, theirs = rest.pop(0)
                if reals.sign(other - mass) > 0:
                    rest.insert(0, (other - mass, theirs))
                    other = mass
                merged.append((other, {**unit, **theirs}))
                mass = mass - other
        joint = merged
    return joint


def _require_order(frame: Frame, core: Table) -> None:
    """A long cycle of influences has many spellings, and one case distinction per link rules out them all."""
    for ((variable, one), a), ((other, two), b) in itertools.pairwise(core) if len(core) > 4 else ():
        causes = dict(set(one) ^ set(two))
        if variable == other and a != b and len(causes) == 1 and variable not in frame.later[min(causes)]:
            raise Unordered((min(causes), variable))


def _core(frame: Frame, table: Table) -> Table:
    """A least part of an impossible table that is still impossible."""
    for entry in table:
        smaller = tuple(other for other in table if other != entry)
        if not possible(frame, smaller):
            table = smaller
    return table


def partial_tables(frame: Frame, cells: Sequence[Cell], first: int) -> list[Table]:
    """The tables over some of the cells that avoid values below `first`, short ones first."""
    options = [[(), *(((cell, v),) for v in range(first, frame.sizes[cell[0]]))] for cell in cells]
    if math.prod(map(len, options)) > MOST_LISTED:
        return []
    return sorted((sum(choice, ()) for choice in itertools.product(*options)), key=len)


def _dependences(point: Point, law: Law) -> Iterator[Table]:
    """Tables whose probability is not the product of that of their pieces."""
    frame = point.frame
    assert frame.diagram is not None
    siblings = frame.diagram.siblings
    for cells in _views(frame, list(law[0][1])):
        names = list(dict.fromkeys(variable for variable, _ in cells))
        budget.fit(2 ** len(names), 1 << 16, "sets of confounded variables")
        for side in (side for n in range(1, len(names)) for side in itertools.combinations(names, n)):
            far = [v for v in names if v not in side and not set(side) & set(siblings[v])]
            if far and len(frame.diagram.districts(side)) == 1:
                left, right, both = (
                    _margin(law, [c for c in cells if c[0] in s]) for s in (side, far, [*side, *far])
                )
                for (a, p), (b, q) in itertools.product(left.items(), right.items()):
                    budget.tick()
                    if reals.sign(both.get(table := tuple(sorted(a + b)), Fraction(0)) - p * q):
                        whole = point.probability(table) - point.at(frame.product(table))
                        if reals.sign(whole):
                            yield table


def _views(frame: Frame, cells: list[Cell]) -> Iterator[list[Cell]]:
    """The sets of cells among which the diagram's independences hold."""
    if not frame.theory.single_world:
        yield cells
        return
    inputs = sorted({parent for _, setting in cells for parent, _ in setting})
    for values in itertools.product(*(range(frame.sizes[parent]) for parent in inputs)):
        world = set(zip(inputs, values, strict=True))
        yield [cell for cell in cells if world.issuperset(cell[1])]


def _margin(law: Law, cells: Sequence[Cell]) -> Mapping[Table, Real]:
    masses: dict[Table, Real] = {}
    for mass, unit in law:
        table = tuple(sorted((cell, unit[cell]) for cell in cells))
        masses[table] = masses.get(table, Fraction(0)) + mass
    return masses
