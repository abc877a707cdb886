"""Frames: the unknowns in which a proof is written, and the identities among them.

A *cell* is a variable's response to one setting of its parents or, in a frame without a diagram, its
value under one intervention. A *table* gives values to some cells, and as an unknown it stands for the
probability of those values. Values are positions in the domain.
"""

import functools
import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .core import Mean, Parameter, Root
from .diagram import Diagram, Edge, reach
from .polynomials import Factor, Poly, Ratio, add, expand, multiply, substitute, subtract, unknowns
from .rejection import require
from .theory import Markovian, Theory

Setting: TypeAlias = tuple[tuple[str, int], ...]
Cell: TypeAlias = tuple[str, Setting]
Table: TypeAlias = tuple[tuple[Cell, int], ...]  # sorted


@dataclass(frozen=True)
class Quotient:
    """A product of powers of polynomials in earlier unknowns, as one more unknown."""

    powers: frozenset[tuple[Factor, int]]

    @functools.cached_property
    def numerator(self) -> Factor:
        return frozenset((monomial, int(c)) for monomial, c in expand(dict(self.powers)).items())

    @functools.cached_property
    def denominator(self) -> Factor:
        return Quotient(frozenset((factor, -power) for factor, power in self.powers)).numerator

    def equation(self, name: Poly) -> Poly:
        """What is 0 if the denominator is not, where `name` is this unknown."""
        return subtract(multiply(name, dict(sorted(self.denominator))), dict(sorted(self.numerator)))


Unknown: TypeAlias = Table | Quotient | Parameter | Root


def successors(theory: Theory, precedences: Sequence[Edge]) -> dict[str, set[str]]:
    """For each variable, those that must come later."""
    links = Diagram(tuple(theory.domains), (*precedences, *theory.precedences)).children
    return {v: set(reach(links[v], links.__getitem__)) for v in theory.domains}


def _without_idle_arrows(diagram: Diagram, later: Mapping[str, set[str]]) -> Diagram:
    """No mechanism responds to a later variable."""
    arrows = tuple((tail, head) for tail, head in diagram.arrows if tail not in later[head])
    diagram = Diagram(diagram.nodes, arrows, diagram.arcs, diagram.latents)
    require(diagram.acyclic, "the order leaves a cycle in the diagram")
    return diagram


def _chained(theory: Theory, chains: Mapping[str, Sequence[str]], later: Mapping[str, set[str]]) -> Diagram:
    """By composition, a variable is a function of the noise and of its chain, as far as that precedes it."""
    for chain in chains.values():
        require(all(b in later[a] for a, b in itertools.pairwise(chain)), "a chain is not in order")
        require(all(chains[link] == chain for link in chain), "two chains overlap")
    arrows = tuple((p, v) for v in chains for p in itertools.takewhile(v.__ne__, chains[v]))
    # A variable that a chain leaves out could confound any two.
    whole = all(set(chain) == set(theory.domains) for chain in chains.values())
    arcs = () if whole and theory.says(Markovian) else tuple(itertools.combinations(chains, 2))
    return Diagram(tuple(chains), arrows, arcs)


class Frame:
    """Covers the models of `theory` with a causal order that respects `precedences`, seen through `keep`.

    Without a graph, `chains` may name for each variable, in causal order, all that is set where it is read.
    """

    def __init__(
        self,
        theory: Theory,
        precedences: Sequence[Edge],
        keep: Sequence[str],
        chains: Mapping[str, Sequence[str]] | None,
    ) -> None:
        self.theory, self.chains = theory, chains
        self.precedences, self.keep = tuple(precedences), tuple(keep)
        self.later = successors(theory, precedences)
        self.sizes = {variable: len(theory.domains[variable]) for variable in keep}
        self.settable = dict.fromkeys(keep, frozenset(keep))  # where each variable is read
        diagram = None
        if theory.diagram is not None:
            diagram = _without_idle_arrows(theory.diagram, self.later)
        elif chains is not None:
            diagram = _chained(theory, chains, self.later)
            self.settable |= {v: frozenset(chain).intersection(keep) for v, chain in chains.items()}
        self.diagram = None if diagram is None else diagram.projection(keep)
        self.means: dict[Hashable, dict[Mean, Ratio]] = {}  # encoded so far, under each set of known values
        self.meanings: list[Unknown] = []
        self._numbers: dict[Unknown, int] = {}
        self._cells: set[Cell] = set()
        self._products: dict[Table, Poly] = {}
        self._normal: dict[int, Poly] = {}

    def unknown(self, meaning: Unknown) -> int:
        if meaning not in self._numbers:
            if isinstance(meaning, tuple):
                self._require_table(meaning)
            elif isinstance(meaning, Quotient):
                inner = (x for factor, _ in meaning.powers for monomial, _ in factor for x in monomial)
                require(all(0 <= x < len(self.meanings) for x in inner), "a quotient holds a later unknown")
            self._numbers[meaning] = len(self.meanings)
            self.meanings.append(meaning)
        return self._numbers[meaning]

    def _require_table(self, table: Table) -> None:
        require(table and all(a < b for (a, _), (b, _) in itertools.pairwise(table)), "a table is not sorted")
        for (variable, setting), value in table:
            require(0 <= value < self.sizes[variable], "no such value")
            if (variable, setting) not in self._cells:
                names = [name for name, _ in setting]
                wanted = (
                    sorted(set(names) - {variable})
                    if self.diagram is None
                    else self.diagram.parents[variable]
                )
                require(names == list(wanted), f"that is no cell of {variable}")
                require(all(0 <= v < self.sizes[name] for name, v in setting), "no such value")
                self._cells.add((variable, setting))

    def table(self, unknown: int) -> Table | None:
        meaning = self.meanings[unknown]
        return meaning if isinstance(meaning, tuple) else None

    def nonnegative(self, poly: Poly) -> bool:
        """Whether it is a sum of products of probabilities, with positive coefficients."""
        return all(c > 0 and all(self.table(x) is not None for x in m) for m, c in poly.items())

    def pieces(self, table: Table) -> list[Table]:
        """The finest split of a table into parts that are independent in every model."""
        if self.diagram is None or (self.theory.single_world and not _one_world(table)):
            return [table] if table else []
        districts = self.diagram.districts({variable for (variable, _), _ in table})
        return [tuple(entry for entry in table if entry[0][0] in district) for district in districts]

    def product(self, table: Table) -> Poly:
        """The probability of a table, as the product of its pieces."""
        if table not in self._products:
            self._products[table] = {tuple(sorted(map(self.unknown, self.pieces(table)))): 1}
        return self._products[table]

    def normal(self, poly: Poly) -> Poly:
        """The equal polynomial in tables that are in one piece and avoid first values."""
        return substitute(poly, self._normal_table)

    def marginalised(self, poly: Poly) -> Poly:
        """An equal polynomial, where terms that run through all values of one cell are merged."""
        families = self._families(unknowns(poly))
        left, merged = dict(poly), []
        for monomial, c in poly.items() if families else ():
            options = ((i, *family) for i, x in enumerate(monomial) for family in families.get(x, ()))
            for i, members, margin in options:
                others = monomial[:i] + monomial[i + 1 :]
                if all(left.get(tuple(sorted((*others, x)))) == c for x in reversed(members)):
                    merged.append(multiply({others: c}, self.product(margin)))
                    for x in members:
                        del left[tuple(sorted((*others, x)))]
                    break
        return self.marginalised(add([left, *merged])) if merged else poly

    def _families(self, among: Sequence[int]) -> dict[int, list[tuple[list[int], Table]]]:
        """Tables that differ in one cell and add up to the table without it, under their first member."""
        present = {table: x for x in among if (table := self.table(x))}
        families: dict[int, list[tuple[list[int], Table]]] = {}
        for table, x in present.items():
            for j, cell in ((j, cell) for j, (cell, value) in enumerate(table) if value == 0):
                before, after = table[:j], table[j + 1 :]
                varied = [(*before, (cell, value), *after) for value in range(self.sizes[cell[0]])]
                if all(member in present for member in varied):
                    families.setdefault(x, []).append(([present[t] for t in varied], before + after))
        return families

    def _normal_table(self, unknown: int) -> Poly | None:
        table = self.table(unknown)
        if table is not None and unknown not in self._normal:
            self._normal[unknown] = add(
                {monomial: math.prod(sign for sign, _ in choice)}
                for choice in itertools.product(*itertools.starmap(self._without_first, table))
                for monomial in self.product(tuple(entry for _, part in choice for entry in part))
            )
        return self._normal.get(unknown)

    def _without_first(self, cell: Cell, value: int) -> list[tuple[int, Table]]:
        """That the cell has the value, as a signed sum. The first value is 1 less each of the others."""
        if value:
            return [(1, ((cell, value),))]
        return [(1, ()), *((-1, ((cell, other),)) for other in range(1, self.sizes[cell[0]]))]


def _one_world(table: Table) -> bool:
    """Whether all its cells respond to one assignment."""
    seen: dict[str, int] = {}
    return all(seen.setdefault(parent, v) == v for (_, setting), _ in table for parent, v in setting)
