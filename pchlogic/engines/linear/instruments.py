"""The independences of a district that are linear, because the probability of one side is known.

Where no arc joins two sets of variables, P(t and s) = P(t) P(s) for any tables t and s of theirs. If the
linear facts fix P(t), as data do for an instrument, that equation is linear, and a linear program can use it.
"""

import itertools
import weakref
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines import structure
from pchlogic.engines.linear.duality import is_linear
from pchlogic.engines.lp.rationals import null_space
from pchlogic.engines.system import ONE, System, cells_of
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Cell, Frame, Table
from pchlogic.kernel.polynomials import Monomial, Poly, add, constant, lone
from pchlogic.kernel.rules import Fact, Prover

ROWS = (50, 120, 250, 500, 1_000)  # that are added to a district in successive tries, short tables first
MOST_VARIABLES = 8  # of a district, all of whose subsets are tried
MOST_WORLDS = 256  # of one such subset

# Each step of a bound needs the same rows.
_memory: weakref.WeakKeyDictionary[Prover, dict[Hashable, list[Fact]]] = weakref.WeakKeyDictionary()


def linearised(system: System, most: int) -> System:
    """With at most so many of those equations in each district, and with the aim `joined`."""
    frame, prover = system.frame, system.prover
    assert frame.diagram is not None
    facts = [fact for fact in system.signs if is_linear(fact) and fact.sign.relation == "="]
    cells, implied = cells_of(frame, system.unknowns), []
    for district in frame.diagram.districts({variable for variable, _ in cells}):
        own = [cell for cell in cells if cell[0] in district]
        if not structure.free(frame, own) and len(district) <= MOST_VARIABLES:
            implied += _implied(system, facts, own, most)
    if system.aim is not None:
        aim = prover.combine([(ONE, [system.aim])], joined(frame, system.aim.sign.poly))
        # The aim's `!=` says nothing more.
        rest = (f for f in system.signs if f.sign.relation != "!=" or f.sign.poly != system.aim.sign.poly)
        system = replace(system, signs=tuple(aim if f is system.aim else f for f in rest), aim=aim)
    return system.plus(implied)


def joined(frame: Frame, poly: Poly) -> Poly:
    """With one table for each product that lies within a district."""
    return add({_joined(frame, monomial): c} for monomial, c in poly.items())


def _joined(frame: Frame, monomial: Monomial) -> Monomial:
    assert frame.diagram is not None
    found: list[int] = [x for x in monomial if not frame.table(x)]
    for district in frame.diagram.districts():
        own = tuple(x for x in monomial if (table := frame.table(x)) and table[0][0][0] in district)
        whole = tuple(sorted({entry for x in own for entry in frame.table(x) or ()}))
        joins = len(own) > 1 and len(dict(whole)) == len(whole)  # no cell has two values
        found += [frame.unknown(whole)] if joins and frame.product(whole) == {own: 1} else own
    return tuple(sorted(found))


def _implied(system: System, facts: Sequence[Fact], cells: Sequence[Cell], most: int) -> list[Fact]:
    frame, prover = system.frame, system.prover
    sides = {frame.unknown(table): far for table, far in _sides(frame, cells)}
    own = [f for f in facts if set(cells_of(frame, itertools.chain(*f.sign.poly))) <= set(cells)]

    def rows() -> list[Fact]:
        known = dict(_known(prover, own, list(sides)))
        pairs = [(other, x) for x in known for other in _tables(frame, sides[x])]
        pairs.sort(key=lambda pair: len(pair[0]) + len(frame.table(pair[1]) or ()))
        found = []
        for other, x in pairs[:most]:
            budget.tick(150)
            joint = lone(frame.unknown(tuple(sorted((*other, *(frame.table(x) or ()))))))
            factor = lone(frame.unknown(other))
            row = add([joint, {m: known[x].sign.poly.get((), 0) for m in factor}])
            found.append(prover.combine([(factor, [known[x]])], row))
        return found

    memory = _memory.setdefault(prover, {})
    if (name := (most, *own, *cells)) not in memory:
        memory[name] = rows()
    return memory[name]


def _sides(frame: Frame, cells: Sequence[Cell]) -> Iterator[tuple[Table, list[Cell]]]:
    """The tables of one world on each connected set of variables, with the cells that no arc joins to it."""
    diagram, names = frame.diagram, list(dict.fromkeys(variable for variable, _ in cells))
    assert diagram is not None
    for side in (side for n in range(1, len(names)) for side in itertools.combinations(names, n)):
        near = {*side, *(other for variable in side for other in diagram.siblings[variable])}
        if (far := [cell for cell in cells if cell[0] not in near]) and len(diagram.districts(side)) == 1:
            seen = sorted({*side, *(parent for variable in side for parent in diagram.parents[variable])})
            worlds = itertools.product(*(range(frame.sizes[variable]) for variable in seen))
            for values in itertools.islice(worlds, MOST_WORLDS):
                world = dict(zip(seen, values, strict=True))
                table = {(v, tuple((p, world[p]) for p in diagram.parents[v])): world[v] for v in side}
                # The last variable's first value is what its others leave.
                if world[diagram.sort(side)[-1]] and set(table) <= set(cells):
                    yield tuple(sorted(table.items())), far


def _tables(frame: Frame, cells: Sequence[Cell]) -> Iterator[Table]:
    """Those that avoid first values, which span all the others; short ones first."""
    tables = (
        tuple(zip(part, values, strict=True))
        for n in range(1, len(cells) + 1)
        for part in itertools.combinations(cells, n)
        for values in itertools.product(*(range(1, frame.sizes[variable]) for variable, _ in part))
    )
    return itertools.islice(tables, ROWS[-1])


def _known(prover: Prover, equations: Sequence[Fact], tables: Sequence[int]) -> Iterator[tuple[int, Fact]]:
    """Those that a sum of the equations gives a value, each with the equation that says so."""
    polys = [*(fact.sign.poly for fact in equations), ONE, *map(lone, tables)]
    normals = list(map(prover.frame.normal, polys))
    monomials = dict.fromkeys(itertools.chain(*normals))
    count = len(equations)
    for vector in null_space([[poly.get(m, 0) for poly in normals] for m in monomials], len(polys)):
        if len(held := [(x, c) for x, c in zip(tables, vector[count + 1 :], strict=True) if c]) == 1:
            ((x, c),) = held
            terms = [
                (constant(Fraction(-w, c)), [fact]) for w, fact in zip(vector, equations, strict=False) if w
            ]
            yield x, prover.combine(terms, {(x,): 1, (): Fraction(vector[count], c)})
