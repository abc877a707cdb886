"""Identities that follow from equations which define a whole distribution, as a factorisation does.

Each probability of the goal is replaced by the sum of the entries that make it up, until none is left that
has a definition. No causal order is needed, so there are no n! cases; the polynomials can grow exponentially.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.prover.premises import unfold
from pchlogic.engines.system import in_each_case
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget, core
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Cell, Frame
from pchlogic.kernel.polynomials import Poly, add, constant, expand, lone, scale, subtract, unknowns
from pchlogic.kernel.rules import Fact, Prover
from pchlogic.kernel.shapes import Atom
from pchlogic.kernel.theory import Holds, Theory

MOST_ROUNDS = 12  # of replacing, since definitions may run in a circle

# For the cells of each distribution, the equation of each entry, by that entry's unknown. One that only
# stands on right sides has none, and is left as it is.
_Definitions: TypeAlias = Mapping[frozenset[Cell], Mapping[int, Fact]]


def has_definitions(theory: Theory, goal: core.Formula) -> bool:
    """A quick test, by form: with no graph, some probability is said to be a product."""

    def defines(formula: core.Node) -> bool:
        if isinstance(formula, core.Comparison):
            sides = isinstance(formula.left, core.Mean) and isinstance(
                formula.right, core.Product | core.Mean
            )
            return formula.relation == "=" and sides and formula.left != formula.right
        return any(map(defines, core.children(formula)))

    said = (each.formula for each in theory.assumptions if isinstance(each, Holds))
    return theory.diagram is None and any(map(defines, (*said, goal)))


def refutation(theory: Theory, goal: core.Formula) -> Fact:
    """In each case of the goal, by an equation that it denies. Else it raises `NotApplicable`."""
    prover = Prover(Frame(theory, (), tuple(theory.domains), None))
    said = (prover.assumption(n) for n, each in enumerate(theory.assumptions) if isinstance(each, Holds))
    if (
        proof := _Rewriting(prover, prover.knowledge((), False), {}).refuted([prover.goal(goal), *said])
    ) is None:
        raise NotApplicable
    return proof


class _Rewriting:
    def __init__(self, prover: Prover, knowledge: Fact, definitions: _Definitions) -> None:
        self.prover, self.frame, self.knowledge = prover, prover.frame, knowledge
        assert isinstance(knowledge.says, Encoder)
        self.encoder, self.definitions = knowledge.says, definitions
        self.images: dict[int, Fact | None] = {}

    def refuted(self, facts: list[Fact]) -> Fact | None:
        atoms, disjunctions = unfold(self.prover, facts)
        here = self._knowing(atoms)
        for atom in atoms if here.definitions else ():
            assert isinstance(atom.says, Atom)
            if atom.says.relation == "!=" and not isinstance(atom.says.term, core.Mean):
                denials = (sign for sign in self._signs(atom) if sign.sign.relation in ("!=", ">"))
                if proof := next(filter(None, map(here._vanishing, denials)), None):
                    return proof
        splits = (fact for fact in disjunctions if fact.given)
        proofs = (in_each_case(self.prover, split, lambda case: here.refuted([case])) for split in splits)
        return next(filter(None, proofs), None)

    def _signs(self, atom: Fact) -> Iterator[Fact]:
        encoded = self.prover.encode(atom, self.knowledge)
        assert isinstance(encoded.says, tuple)
        return (self.prover.part(encoded, n) for n in range(len(encoded.says)))

    def _knowing(self, atoms: list[Fact]) -> _Rewriting:
        """With the distributions whose every entry stands alone on the left of one of these equations."""
        found: dict[frozenset[Cell], dict[int, Fact]] = {}
        for atom in atoms:
            match atom.says:
                case Atom(core.Sum((core.Mean() as left, _)), "="):
                    match list(expand(self.encoder.term(left).powers)):
                        case [(x,)]:
                            found.setdefault(self._cells(x), {}).setdefault(x, atom)
        sizes = self.frame.sizes
        whole = {c: rows for c, rows in found.items() if len(rows) == math.prod(sizes[v] for v, _ in c)}
        if not whole:
            return self
        firsts = (next(self._signs(next(iter(rows.values())))) for rows in whole.values())
        used: _Definitions = {self._cells(x): {} for fact in firsts for x in unknowns(fact.sign.poly)}
        known = {cells: rows for cells, rows in self.definitions.items() if rows}
        return _Rewriting(self.prover, self.knowledge, {**used, **self.definitions, **whole, **known})

    def _cells(self, unknown: int) -> frozenset[Cell]:
        return frozenset(cell for cell, _ in self.frame.table(unknown) or ())

    def _vanishing(self, denial: Fact) -> Fact | None:
        for _ in range(MOST_ROUNDS):
            poly = denial.sign.poly
            if equations := [(lone(x), image) for x in unknowns(poly) if (image := self._image(x))]:
                denial = self.prover.rewrite(denial, equations)
            elif not (normal := self.frame.normal(poly)):
                return self.prover.absurd(denial)
            elif normal != poly:
                denial = self.prover.combine([(constant(1), [denial])], normal)
            else:
                break
        return None

    def _image(self, unknown: int) -> Fact | None:
        """That a table is what the smallest distribution that has its cells says, unless that is circular."""
        if unknown not in self.images:
            cells, table = self._cells(unknown), set(self.frame.table(unknown) or ())
            budget.tick(len(self.definitions))
            covering = [each for each in self.definitions if cells and cells <= each]
            rows = self.definitions[min(covering, key=len)] if covering else {}
            entries = [x for x in rows if table.issubset(self.frame.table(x) or ())]
            self.images[unknown] = self._summed(unknown, [(x, next(self._signs(rows[x]))) for x in entries])
        return self.images[unknown]

    def _summed(self, unknown: int, entries: list[tuple[int, Fact]]) -> Fact | None:
        if not entries or not all((x,) in fact.sign.poly for x, fact in entries):
            return None
        weights = [1 / Fraction(fact.sign.poly[x,]) for x, fact in entries]
        rights: list[Poly] = [
            subtract(lone(x), scale(fact.sign.poly, w)) for (x, fact), w in zip(entries, weights, strict=True)
        ]
        if unknown in unknowns(image := self.frame.marginalised(add(rights))):
            return None
        terms = [(constant(w), [fact]) for (_, fact), w in zip(entries, weights, strict=True)]
        return self.prover.combine(terms, subtract(lone(unknown), image))
