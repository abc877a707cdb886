"""Frames: the unknowns in which a proof is written, and the identities among them.

A *cell* is a variable's response to one setting of its parents or, in a frame without a diagram, its
value under one intervention. A *table* gives values to some cells, and as an unknown it stands for the
probability of those values. Values are positions in the domain.
"""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pchlogic.graphs.diagram import Diagram, Edge, reach
from pchlogic.kernel.polynomials import Factor, Poly, Ratio, add, multiply, substitute, unknowns
from pchlogic.models.theory import Markovian, Order, Theory
from pchlogic.syntax.tree import Expr

Setting: TypeAlias = tuple[tuple[str, int], ...]
Cell: TypeAlias = tuple[str, Setting]
Table: TypeAlias = tuple[tuple[Cell, int], ...]  # sorted


@dataclass(frozen=True)
class Quotient:
    numerator: Factor
    denominator: Factor


Unknown: TypeAlias = Table | Quotient | Expr  # an Expr is a parameter or an irrational constant


class Rejected(ValueError):
    """A step of a proof does not follow."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Rejected(cause)


def successors(theory: Theory, precedences: Sequence[Edge]) -> dict[str, set[str]]:
    """For each variable, those that must come later."""
    stated = (itertools.pairwise(a.variables) for a in theory.assumptions if isinstance(a, Order))
    links = Diagram(tuple(theory.domains), (*precedences, *itertools.chain(*stated))).children
    return {v: set(reach(links[v], links.__getitem__)) for v in theory.domains}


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
        self.theory, self.keep, self.chains = theory, tuple(keep), chains
        self.later = later = successors(theory, precedences)
        self.sizes = {variable: len(theory.domains[variable]) for variable in keep}
        self.settable = dict.fromkeys(keep, frozenset(keep))
        diagram = theory.structure
        if diagram is not None:
            arrows = tuple((tail, head) for tail, head in diagram.arrows if tail not in later[head])
            diagram = Diagram(diagram.nodes, arrows, diagram.arcs, diagram.latents)
        elif chains is not None:
            for variable, chain in chains.items():
                require(all(b in later[a] for a, b in itertools.pairwise(chain)), "a chain is not in order")
                require(all(chains[link] == chain for link in chain), "two chains overlap")
                self.settable[variable] = frozenset(chain).intersection(keep)
            # By composition, a variable outside its chain is a function of that chain and the noise.
            arrows = tuple((p, v) for v in chains for p in itertools.takewhile(v.__ne__, chains[v]))
            whole = all(set(chain) == set(theory.domains) for chain in chains.values())
            arcs = () if whole and theory.says(Markovian) else tuple(itertools.combinations(chains, 2))
            diagram = Diagram(tuple(chains), arrows, arcs)
        self.diagram = None if diagram is None else diagram.projection(keep)
        self.means: dict[Hashable, dict[Expr, Ratio]] = {}  # encoded so far, under each set of known values
        self.meanings: list[Unknown] = []
        self._numbers: dict[Unknown, int] = {}
        self._products: dict[Table, Poly] = {}
        self._normal: dict[int, Poly] = {}

    def unknown(self, meaning: Unknown) -> int:
        if meaning not in self._numbers:
            self._numbers[meaning] = len(self.meanings)
            self.meanings.append(meaning)
        return self._numbers[meaning]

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
        present = {table: x for x in unknowns(poly) if (table := self.table(x))}
        families: dict[int, list[tuple[list[int], Table]]] = {}
        for table, x in present.items():
            for j, cell in ((j, cell) for j, (cell, value) in enumerate(table) if value == 0):
                varied = [(*table[:j], (cell, v), *table[j + 1 :]) for v in range(self.sizes[cell[0]])]
                if all(member in present for member in varied):
                    families.setdefault(x, []).append(
                        ([present[t] for t in varied], table[:j] + table[j + 1 :])
                    )
        left, merged = dict(poly), []
        for monomial, c in poly.items() if families else ():
            for i, (family, rest) in (
                (i, entry) for i, x in enumerate(monomial) for entry in families.get(x, ())
            ):
                others = monomial[:i] + monomial[i + 1 :]
                if all(left.get(tuple(sorted((*others, x)))) == c for x in reversed(family)):
                    merged.append(multiply({others: c}, self.product(rest)))
                    for x in family:
                        del left[tuple(sorted((*others, x)))]
                    break
        return self.marginalised(add([left, *merged])) if merged else poly

    def _normal_table(self, unknown: int) -> Poly | None:
        table = self.table(unknown)
        if table is not None and unknown not in self._normal:
            # "The first value" is "no other value".
            options = [
                [(1, ((cell, value),))] if value else [(1, ()), *((-1, ((cell, v),)) for v in range(1, size))]
                for cell, value in table
                for size in [self.sizes[cell[0]]]
            ]
            self._normal[unknown] = add(
                {monomial: -1 if sum(sign < 0 for sign, _ in choice) % 2 else 1}
                for choice in itertools.product(*options)
                for monomial in self.product(tuple(entry for _, part in choice for entry in part))
            )
        return self._normal.get(unknown)


def _one_world(table: Table) -> bool:
    """Whether all its cells respond to one assignment."""
    seen: dict[str, int] = {}
    return all(seen.setdefault(parent, v) == v for (_, setting), _ in table for parent, v in setting)
