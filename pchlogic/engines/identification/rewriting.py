"""A term rewritten, at the declared domains and under the assumptions, in probabilities that are identified.

Every probability is a polynomial in the kernel's free coordinates. The identified probabilities and the
assumptions are equations in those coordinates, and the term is identified if they remove every one from it.
There is a coordinate for each table of responses, so this is for a few variables. The coordinates are doubly
exponential in the number of parents; `solving.py` eliminates them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.solving import Elimination
from pchlogic.engines.polynomial.factors import factorise
from pchlogic.engines.prover.framing import variables
from pchlogic.engines.witnesses.supports import asserted, vanishing
from pchlogic.graphs.identification.atoms import Obstacle
from pchlogic.kernel import budget, core
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Frame, Table
from pchlogic.kernel.polynomials import (
    Monomial,
    Poly,
    Rational,
    add,
    constant,
    multiply,
    scale,
    subtract,
    times,
    unknowns,
)
from pchlogic.kernel.shapes import Atom
from pchlogic.models.elaboration import core_term, core_theory
from pchlogic.syntax.ground import denominators, ground
from pchlogic.syntax.tree import (
    Apply,
    Const,
    Mean,
    Prob,
    Term,
    children,
    number,
    probability,
    product,
    rebuild,
    total,
)

_KNOWN = 3000  # identified probabilities; elimination among more takes many seconds
_ALL_MARGINS = 300  # up to this many, every probability of one world is on offer for a short formula
_RATIONAL = ("+", "neg", "*", "/", "^")

_Addends = Sequence[tuple[Rational, Term]]


class Rewriter:
    """For the ground `terms`, looking only at the variables of `keep`."""

    def __init__(self, problem: Problem, keep: Sequence[str], terms: Sequence[Term]) -> None:
        self.problem = problem
        self.frame = Frame(core_theory(problem.theory), (), keep, None)
        self.encoder, self.system = Encoder(self.frame), Elimination()
        self._meanings: dict[int, Prob] = {}  # of the unknowns that stand for identified probabilities
        equations: list[Poly] = []
        assert self.frame.diagram is not None
        for known in identified(problem, self.frame.diagram, margins=_ALL_MARGINS):
            above, below = self._sides(ground(known, problem.domains))
            self.system.known.add(x := self.frame.unknown(core.Parameter(str(len(equations)), None)))
            self._meanings[x] = known
            self.system.assume_nonzero({(x,): 1})
            equations.append(subtract(above, multiply({(x,): 1}, below)))
        self.system.solve(equations)
        equations += [side for term in terms for part in _rational_parts(term) for side in self._sides(part)]
        for divisor in (divisor for term in terms for divisor in denominators(term)):
            if _rational_parts(divisor) == [divisor]:  # a `max` or an `if` has no polynomial
                self.system.assume_nonzero(self._sides(divisor)[0])
        atoms = [atom for atom in asserted(self.frame.theory) if set(keep).issuperset(variables(atom.term))]
        for atom in (atom for atom in atoms if atom.relation in (">", "!=")):
            self.system.assume_nonzero(self.frame.normal(self.encoder.term(atom.term).sides()[0]))
        self.system.solve(entailed(self.encoder, atoms, equations))
        self.words = [(x, self.system.reduced([{(x,): 1}, constant(1)])) for x in sorted(self.system.known)]

    def rewritten(self, term: Term) -> Term | None:
        parts = {part: self._quotient(part) for part in _rational_parts(term)}

        def put(node: Term) -> Term:
            return parts.get(node) or rebuild(node, put)

        return None if None in parts.values() else put(term)

    def equal(self, first: Term, second: Term) -> bool:
        """Whether the second is defined, and equal to the first, wherever the first is defined."""
        if any(_rational_parts(term) != [term] for term in (first, second)):
            return False
        (a, b), (c, d) = (self.system.reduced(self._sides(term)) for term in (first, second))
        # A divisor that cancels must not be 0 either.
        granted, needed = (
            [below, *(self.system.reduced(self._sides(each))[0] for each in denominators(term))]
            for below, term in ((b, first), (d, second))
        )
        safe = self.system.divisors().union(*(factorise(each).powers for each in granted))
        defined = all(each and set(factorise(each).powers) <= safe for each in needed)
        return defined and multiply(a, d) == multiply(b, c)

    def _sides(self, term: Term) -> list[Poly]:
        return [self.frame.normal(side) for side in self.encoder.term(core_term(term)).sides()]

    def _quotient(self, term: Term) -> Term | None:
        above, below = self.system.reduced(self._sides(term))
        if not below:
            return None
        ratio = times([factorise(above), factorise(below) ** -1])
        if not all(self.system.known.issuperset(unknowns(dict(factor))) for factor in ratio.powers):
            return None
        size = Fraction(ratio.scale)
        sides: tuple[list[_Addends], list[_Addends]] = [], []
        for factor, power in sorted(ratio.powers.items(), key=lambda pair: sorted(pair[0])):
            addends = self._addends(dict(sorted(factor)))
            size *= Fraction(addends[0][0]) ** power
            sides[power < 0].extend(
                [[(Fraction(c) / addends[0][0], word) for c, word in addends]] * abs(power)
            )
        if size < 0 and (at := next((i for i, s in enumerate(sides[0]) if len(s) > 1), None)) is not None:
            size, sides[0][at] = -size, [(-c, word) for c, word in sides[0][at]]
        numerator = product([number(size)] * (size != 1) + list(map(linear_combination, sides[0])))
        return Apply("/", (numerator, product(map(linear_combination, sides[1])))) if sides[1] else numerator

    def _addends(self, poly: Poly) -> _Addends:
        """The polynomial as a short sum: greedily, take out the known probability that shortens it most."""
        words = [
            (x, scale(above, Fraction(1) / below[()]))
            for x, (above, below) in self.words
            if below.keys() == {()}
        ]
        addends: dict[Monomial, Rational] = {}
        while poly:
            budget.tick()
            options = (
                (c, x, subtract(poly, scale(word, c)))
                for x, word in words
                if len(word) > 1
                for c in dict.fromkeys(Fraction(poly[m]) / word[m] for m in word if m in poly)
            )
            best = min(options, key=lambda option: len(option[2]), default=None)
            if best is None or len(best[2]) + 1 >= len(poly):
                break
            addends[best[1],] = best[0] + addends.get((best[1],), 0)
            poly = best[2]
        ordered = sorted(add([addends, poly]).items(), reverse=True)
        return [(c, product(map(self._meanings.__getitem__, monomial))) for monomial, c in ordered]


def identified(problem: Problem, diagram: Diagram, margins: int = 0) -> Iterator[Prob]:
    """In a projection: the kernels of confounded sets, in which the coordinates are linear, and the sources.

    Then come all other probabilities of one world, if they are no more than `margins`.
    """
    domains = problem.domains
    nodes = [node for node in diagram.order if len(domains[node]) > 1]
    budget.fit(2 ** len(nodes), _KNOWN, "sets of variables")
    subsets = [s for size in range(len(nodes) + 1) for s in itertools.combinations(nodes, size)]
    heads: list[tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]] = [
        (s, (), tuple(p for p in nodes if p not in s and any(p in diagram.parents[v] for v in s)))
        for s in subsets[1:]
        if len(diagram.districts(s)) == 1
    ]
    for source in problem.givens:
        given, do = tuple(dict(source.given)), tuple(dict(source.do))
        if set(nodes).issuperset(given + do):
            heads += [(s, given, do) for s in subsets[1:] if set(source.outcomes).issuperset(s)]
    if math.prod(2 * len(domains[node]) + 1 for node in nodes) <= margins:
        heads += [(s, (), do) for s in subsets[1:] for do in subsets if set(do).isdisjoint(s)]
    count = 0
    for outcomes, given, do in dict.fromkeys(heads):
        ranges = (domains[v][::-1] if v in outcomes else domains[v] for v in outcomes + given + do)
        for values in itertools.product(*ranges):
            budget.fit(count := count + 1, _KNOWN, "probabilities to solve for")
            row = dict(zip(outcomes + given + do, values, strict=True))
            known = probability(*([(v, row[v]) for v in names] for names in (outcomes, given, do)))
            try:
                problem.estimand(known)
            except Obstacle:
                continue
            yield known


def entailed(encoder: Encoder, atoms: Sequence[Atom], polys: Sequence[Poly]) -> list[Poly]:
    """The equations among the atoms, and what their impossible events entail for the unknowns of `polys`."""
    frame, equations, impossible = encoder.frame, [], []
    for atom in atoms:
        if events := vanishing(encoder, atom):
            impossible += [[frame.table(x) or () for x in monomial] for monomial in events]
        elif atom.relation == "=":
            equations.append(frame.normal(encoder.term(atom.term).sides()[0]))
    # A part of an impossible event is impossible, whichever coordinate marks it out.
    coordinates = {x for poly in (*polys, *equations) for x in unknowns(poly)}
    tables = [(), *filter(None, map(frame.table, sorted(coordinates)))]
    for pieces in impossible:
        parts: dict[tuple[Table, ...], None] = {}
        for index, table in itertools.product(range(len(pieces)), tables):
            budget.fit(len(equations) + len(parts), 10 * _KNOWN, "equations")
            narrower = tuple(sorted((dict(table) | dict(pieces[index])).items()))
            parts[(*pieces[:index], narrower, *pieces[index + 1 :])] = None
        equations += [frame.normal(multiply(*map(frame.product, part))) for part in parts]
    return equations


def linear_combination(addends: _Addends) -> Term:
    parts = []
    for c, word in sorted(addends, key=lambda addend: addend[0] < 0):
        size = number(c if c > 0 else -c)
        part = size if word == Const(1) else word if abs(c) == 1 else product([size, *_factors(word)])
        parts.append(part if c > 0 else Apply("neg", (part,)))
    return total(parts)


def _factors(term: Term) -> Sequence[Term]:
    return term.operands if isinstance(term, Apply) and term.operator == "*" else [term]


def _rational_parts(term: Term) -> list[Term]:
    """The largest subterms without `min`, `max`, `abs` or cases."""

    def rational(node: Term) -> bool:
        inside = isinstance(node, Apply) and node.operator in _RATIONAL and all(map(rational, node.operands))
        return inside or isinstance(node, Prob | Mean | Const)

    return [term] if rational(term) else [part for child in children(term) for part in _rational_parts(child)]
