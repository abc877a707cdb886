"""The rules of proof. docs/certificates.md states each, and why it is sound.

A `Fact` can be made only here. It holds in every model that its frame covers and that meets its suppositions.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from types import MappingProxyType
from typing import Any, TypeAlias

from . import premises
from .core import Assignment, Comparison, Every, Formula, Rational, Root, Some, chance
from .diagram import Diagram, Edge
from .encoding import FALSE, Encoder, Sign
from .entropy import Shannon, written_out
from .extremes import least, rays
from .frame import Cell, Frame, Quotient, Setting, Table, Unknown
from .polynomials import (
    Poly,
    Ratio,
    add,
    at_vertex,
    constant,
    integral,
    multiply,
    scale,
    substitute,
    subtract,
    unknowns,
)
from .quantities import RELATIONS
from .reals import isolated
from .recursiveness import completion
from .rejection import Rejected, Sealed, _seal, require
from .shapes import Atom, shape
from .theory import Positive, Theory

RULES = frozenset(
    "assumption ranges row positive cycle part case cases suppose conclude knowledge encode "  # noqa: SIM905
    "combine sharpen divide square quotient root rewrite absurd "
    "mean impossible inflation finner vertices entropy".split()
)


class Fact(Sealed):
    says: Every | Some | Atom | Sign | tuple[Sign, ...] | Encoder
    given: frozenset[Hashable]  # its suppositions
    frame: Frame
    rule: str
    arguments: tuple[Any, ...]

    @property
    def sign(self) -> Sign:
        if not isinstance(self.says, Sign):
            raise Rejected("this step needs the sign of a polynomial")
        return self.says


@dataclass(frozen=True)
class Fork:
    """One refutation for the orders that put the first variable of `pair` earlier, and one for the others."""

    pair: Edge
    before: Refutation
    after: Refutation


Refutation: TypeAlias = Fork | Fact


@dataclass(frozen=True, eq=False)
class Goal:
    """The supposition that a formula is defined and true."""

    formula: Formula


def refutes(proof: Refutation, theory: Theory, goal: Formula, precedences: tuple[Edge, ...] = ()) -> bool:
    """Whether it shows that the goal fails in every model of the theory whose order has these precedences."""
    if isinstance(proof, Fork):
        first, second = proof.pair
        cases = ((proof.before, (first, second)), (proof.after, (second, first)))
        return first != second and all(
            refutes(case, theory, goal, (*precedences, pair)) for case, pair in cases
        )
    if type(proof) is not Fact or not set(proof.frame.precedences) <= set(precedences):
        return False
    supposed = all(isinstance(each, Goal) and each.formula == goal for each in proof.given)
    return proof.says is FALSE and supposed and includes(proof.frame.theory, theory)


def includes(wider: Theory, theory: Theory) -> bool:
    """Whether it is the same theory, but perhaps with arcs for its latents, and with more arcs."""
    own, other = theory.diagram, wider.diagram
    if own is None or other is None or own == other:
        return wider == theory
    joined = all(set(others) <= set(other.siblings[v]) for v, others in own.siblings.items())
    return joined and wider == replace(theory, diagram=Diagram(own.nodes, own.arrows, other.arcs))


def cited(arguments: Any) -> list[Fact]:
    """The facts among the arguments of a step, whose other parts must be plain data."""
    if isinstance(arguments, list | tuple):
        return [fact for argument in arguments for fact in cited(argument)]
    if type(arguments) is Fact:
        return [arguments]
    require(
        isinstance(arguments, Rational | str | MappingProxyType | Ratio | Shannon | None),
        "a step cites what is no fact",
    )
    return []


def _fact(
    frame: Frame, says: Any, rule: str, *arguments: Any, given: frozenset[Hashable] | None = None
) -> Fact:
    facts = cited(arguments)
    require(all(fact.frame is frame for fact in facts), "a fact from another frame")
    if given is None:
        given = frozenset().union(*(fact.given for fact in facts))
    return _seal(Fact, says=says, given=given, frame=frame, rule=rule, arguments=arguments)


class Prover:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.samples = functools.cache(lambda index: premises.samples(frame.theory.assumptions[index]))

    def _exact(self, poly: Poly) -> Poly:
        """A copy that its maker cannot change, with rational coefficients and the frame's unknowns."""
        require(set(map(type, poly.values())) <= {int, Fraction}, "a coefficient is not exact")
        used = set().union(*poly)
        require(not used or 0 <= min(used) <= max(used) < len(self.frame.meanings), "no such unknown")
        return MappingProxyType({monomial: c for monomial, c in poly.items() if c})

    def _values(self, setting: Setting) -> Assignment:
        require(len(dict(setting)) == len(setting), "a variable is given two values")
        return tuple((variable, self.frame.theory.domains[variable][value]) for variable, value in setting)

    def _meaning(self, poly: Poly) -> Unknown | None:
        """Of a polynomial that is one unknown."""
        match list(poly.items()):
            case [((unknown,), 1)]:
                return self.frame.meanings[unknown]
        return None

    def _table(self, poly: Poly) -> Table:
        if not isinstance(table := self._meaning(poly), tuple):
            raise Rejected("this step needs a single table")
        return table

    # Premises

    def goal(self, formula: Formula) -> Fact:
        """The formula to refute. That it is defined is a part of the supposition."""
        given = frozenset([Goal(formula)])
        return _seal(Fact, says=shape(formula), given=given, frame=self.frame, rule="goal", arguments=())

    def assumption(self, index: int) -> Fact:
        return _fact(
            self.frame, shape(premises.statement(self.frame.theory.assumptions[index])), "assumption", index
        )

    def ranges(self) -> Fact:
        return _fact(self.frame, premises.ranges(self.frame.theory), "ranges")

    def row(self, index: int, stratum: int, row: Setting) -> Fact:
        formula = self.samples(index)[stratum].conditional(self._values(row))
        return _fact(self.frame, shape(formula), "row", index, stratum, row)

    def positive(self, row: Setting) -> Fact:
        require(self.frame.theory.says(Positive), "the theory does not assume positivity")
        return _fact(self.frame, shape(Comparison(">", chance(self._values(row)), 0)), "positive", row)

    def cycle(self) -> Fact:
        require(any(v in later for v, later in self.frame.later.items()), "the order has no cycle")
        return _fact(self.frame, FALSE, "cycle")

    # Logic

    def part(self, fact: Fact, index: int) -> Fact:
        if isinstance(fact.says, tuple):
            return _fact(self.frame, fact.says[index], "part", fact, index)
        if isinstance(fact.says, Every):
            return _fact(self.frame, shape(fact.says.parts[index]), "part", fact, index)
        raise Rejected("only a conjunction has parts")

    def case(self, fact: Fact, index: int) -> Fact:
        if not isinstance(fact.says, Some):
            raise Rejected("only a disjunction has cases")
        return _fact(
            self.frame, shape(fact.says.parts[index]), "case", fact, index, given=fact.given | {(fact, index)}
        )

    def cases(self, fact: Fact, refutations: Sequence[Fact]) -> Fact:
        require(isinstance(fact.says, Some) and len(fact.says.parts) == len(refutations), "a case is missing")
        require(all(refutation.says is FALSE for refutation in refutations), "a case is not refuted")
        given = fact.given.union(*(r.given - {(fact, index)} for index, r in enumerate(refutations)))
        return _fact(self.frame, FALSE, "cases", fact, refutations, given=given)

    def suppose(self, poly: Poly, relation: str) -> Fact:
        require(relation in ("=", "!=", ">", ">="), "no such relation")
        sign = Sign(self._exact(poly), relation)
        return _fact(self.frame, sign, "suppose", sign.poly, relation, given=frozenset([sign]))

    def conclude(self, supposition: Fact, refutation: Fact) -> Fact:
        require(supposition.rule == "suppose" and refutation.says is FALSE, "the supposition is not refuted")
        relation = {"=": "!=", "!=": "=", ">": ">=", ">=": ">"}[supposition.sign.relation]
        opposite = Sign(scale(supposition.sign.poly, -1 if ">" in relation else 1), relation)
        return _fact(
            self.frame,
            opposite,
            "conclude",
            supposition,
            refutation,
            given=refutation.given - supposition.given,
        )

    # Algebra

    def knowledge(self, facts: Sequence[Fact], naming: bool) -> Fact:
        encoder = Encoder(self.frame, [fact.sign for fact in facts], naming)
        return _fact(self.frame, encoder, "knowledge", facts, naming)

    def encode(self, fact: Fact, knowledge: Fact, ratios: Sequence[Ratio] | None = None) -> Fact:
        """A file states `ratios`, for each denominator and for the whole term. A search need not."""
        if not isinstance(fact.says, Atom) or not isinstance(knowledge.says, Encoder):
            raise Rejected("only a comparison can be encoded")
        return _fact(self.frame, knowledge.says.atom(fact.says, ratios), "encode", fact, knowledge, ratios)

    def combine(self, terms: Sequence[tuple[Poly, Sequence[Fact]]], result: Poly | None) -> Fact:
        """The sign of a sum of multipliers times products of facts; `result` may restate that sum."""
        terms = [(self._exact(multiplier), facts) for multiplier, facts in terms]
        result = None if result is None else self._exact(result)
        signs = []
        for multiplier, facts in terms:
            relations = {fact.sign.relation for fact in facts}
            number = list(multiplier) == [()]
            if "=" in relations or not multiplier:
                continue
            if "!=" in relations and ">=" not in relations and number:
                signs.append("!=")
            else:
                require("!=" not in relations and self.frame.nonnegative(multiplier), "a term has no sign")
                signs.append(">" if () in multiplier and ">=" not in relations else ">=")
        require("!=" not in signs or len(signs) == 1, "the sum has no sign")
        relation = "=" if not signs else ">" if ">" in signs else signs[0]
        total = add(multiply(multiplier, *(fact.sign.poly for fact in facts)) for multiplier, facts in terms)
        if result is not None:
            require(not self.frame.normal(subtract(total, result)), "the sum is not as stated")
        return _fact(
            self.frame, Sign(total if result is None else result, relation), "combine", terms, result
        )

    def sharpen(self, weak: Fact, nonzero: Fact) -> Fact:
        poly, relations = weak.sign.poly, (weak.sign.relation, nonzero.sign.relation)
        require(relations == (">=", "!=") and nonzero.sign.poly in (poly, scale(poly, -1)), "it may be 0")
        return _fact(self.frame, Sign(poly, ">"), "sharpen", weak, nonzero)

    def divide(self, fact: Fact, divisor: Fact, quotient: Poly) -> Fact:
        quotient = self._exact(quotient)
        allowed = (">", "!=") if fact.sign.relation in ("=", "!=") else (">",)
        require(divisor.sign.relation in allowed, "the divisor's sign is not known")
        remainder = subtract(fact.sign.poly, multiply(divisor.sign.poly, quotient))
        require(not self.frame.normal(remainder), "the quotient is not as stated")
        return _fact(self.frame, Sign(quotient, fact.sign.relation), "divide", fact, divisor, quotient)

    def square(self, poly: Poly) -> Fact:
        poly = self._exact(poly)
        return _fact(self.frame, Sign(multiply(poly, poly), ">="), "square", poly)

    def quotient(self, name: Poly, divisor: Fact) -> Fact:
        """What an unknown that stands for n / d means, where d is positive."""
        name = self._exact(name)
        if not isinstance(meaning := self._meaning(name), Quotient):
            raise Rejected("this step needs a single quotient")
        require(len(dict(meaning.powers)) == len(meaning.powers), "a factor occurs twice")
        require(all(type(c) is int for f, _ in meaning.powers for _, c in f), "a coefficient is not whole")
        above, below = dict(sorted(meaning.numerator)), dict(sorted(meaning.denominator))
        require((divisor.sign.poly, divisor.sign.relation) == (below, ">"), "the divisor may be 0")
        return _fact(self.frame, Sign(subtract(multiply(name, below), above), "="), "quotient", name, divisor)

    def root(self, name: Poly) -> Fact:
        """The polynomial and the interval that define an irrational constant."""
        name = self._exact(name)
        if not isinstance(root := self._meaning(name), Root):
            raise Rejected("this step needs a single root")
        isolated(root)
        zero = add(multiply(constant(c), *[name] * n) for n, c in enumerate(root.coefficients))
        ends = subtract(name, constant(root.low)), subtract(constant(root.high), name)
        return _fact(self.frame, (Sign(zero, "="), *(Sign(end, ">=") for end in ends)), "root", name)

    def rewrite(self, fact: Fact, equations: Sequence[tuple[Poly, Fact]]) -> Fact:
        """Put x - e / c for each unknown x, where e = 0 is its equation and c the coefficient of x in e."""
        equations = [(self._exact(x), equation) for x, equation in equations]
        images = {}
        for x, equation in equations:
            (((unknown,), _),) = x.items()
            require(equation.sign.relation == "=", "only an equation can rewrite")
            poly = equation.sign.poly
            images[unknown] = subtract({(unknown,): 1}, scale(poly, 1 / Fraction(poly[unknown,])))
        return _fact(
            self.frame,
            Sign(substitute(fact.sign.poly, images.get), fact.sign.relation),
            "rewrite",
            fact,
            equations,
        )

    def absurd(self, fact: Fact) -> Fact:
        poly = self.frame.normal(fact.sign.poly)
        require(
            not unknowns(poly) and not RELATIONS[fact.sign.relation](poly.get((), 0), 0), "no contradiction"
        )
        return _fact(self.frame, FALSE, "absurd", fact)

    # Probability

    def mean(self, poly: Poly) -> Fact:
        """What is not negative at any unit is not negative on average."""
        poly = self._exact(poly)
        terms = [(dict(self._table({m: 1}) if m else ()), c) for m, c in integral(poly)[1].items()]
        sizes = {cell: self.frame.sizes[cell[0]] for cells, _ in terms for cell in cells}
        require(least(terms, sizes) >= 0, "some unit makes this negative")
        return _fact(self.frame, Sign(poly, ">="), "mean", poly)

    def impossible(self, table: Poly) -> Fact:
        frame, table = self.frame, self._exact(table)
        require(frame.diagram is None, "with a diagram, every table is possible")
        require(completion(self._table(table), frame.sizes, frame.later) is None, "some unit has this table")
        return _fact(self.frame, Sign(table, "="), "impossible", table)

    def entropy(self, proof: Shannon, denial: Fact, premises: Sequence[Fact]) -> Fact:
        """One fact denies an independence that follows from those which the others state."""
        domains, said = self.frame.theory.domains, [fact.says for fact in premises]
        proof.check(self.frame.theory, lambda triple: shape(written_out(triple, domains)) in said)
        require(denial.says == shape(written_out(proof.conclusion, domains), False), "that is not denied")
        return _fact(self.frame, FALSE, "entropy", proof, denial, premises)

    def sources(self) -> Mapping[str, tuple[str, ...]]:
        """Each variable's independent causes: its latents, and the noise that its arcs share."""
        diagram = self.frame.diagram
        if diagram is None or self.frame.theory.single_world:
            raise Rejected("this frame has no independent sources")
        found = {
            v: tuple(f"latent {n}" for n, (_, group) in enumerate(diagram.latents) if v in group)
            for v in diagram.nodes
        }
        for district in Diagram(diagram.nodes, diagram.arrows, diagram.arcs).districts():
            for variable in district if len(district) > 1 or not found[district[0]] else ():
                found[variable] += (f"noise {district[0]}",)
        return found

    def inflation(self, terms: Sequence[tuple[Rational, Sequence[tuple[Poly, Setting]]]]) -> Fact:
        """`mean` for a larger model that has numbered copies of each source.

        A term is a weight and tables, each read from the copies that it names. They share no copy, so they
        are independent.
        """
        terms = [
            (weight, [(self._exact(poly), copies) for poly, copies in factors]) for weight, factors in terms
        ]
        sources = self.sources()
        events = []
        weights = integral({(n,): weight for n, (weight, _) in enumerate(terms)})[1]
        for n, (_, factors) in enumerate(terms):
            cells: dict[tuple[Cell, Setting], int] = {}
            used: list[tuple[str, int]] = []
            for poly, copies in factors:
                tags = {c: tuple((s, dict(copies)[s]) for s in sources[c[0]]) for c, _ in self._table(poly)}
                cells.update({(cell, tags[cell]): value for cell, value in self._table(poly)})
                used += set().union(*tags.values())
            require(len(set(used)) == len(used), "two tables of a term share a source")
            events.append((cells, weights[n,]))
        sizes = {copy: self.frame.sizes[copy[0][0]] for cells, _ in events for copy in cells}
        require(least(events, sizes) >= 0, "some unit makes this negative")
        total = add(multiply(constant(weight), *(poly for poly, _ in factors)) for weight, factors in terms)
        return _fact(self.frame, Sign(total, ">="), "inflation", terms)

    def finner(self, joint: Poly, power: int, parts: Sequence[tuple[Poly, int]]) -> Fact:
        """A power of a table is at most a product of powers of its parts that read no source more often."""
        joint, parts = self._exact(joint), [(self._exact(part), count) for part, count in parts]
        require(all(0 < n <= 100 for n in (power, *(n for _, n in parts))), "a power is out of range")
        sources, reads, whole = self.sources(), Counter[str](), set(self._table(joint))
        for part, count in parts:
            require(set(self._table(part)) <= whole, "that is no part of the table")
            reads.update({source: count for (v, _), _ in self._table(part) for source in sources[v]})
        require(max(reads.values(), default=0) <= power, "a source is read too often")
        product = multiply(*(part for part, count in parts for _ in range(count)))
        sign = Sign(subtract(product, multiply(*[joint] * power)), ">=")
        return _fact(self.frame, sign, "finner", joint, power, parts)

    def vertices(self, poly: Poly, polytopes: Sequence[Sequence[Fact]], lemmas: Sequence[Fact]) -> Fact:
        """What is affine on each polytope in turn, and not negative at its vertices, is not negative."""
        poly = self._exact(poly)
        left = [integral(poly)[1]]
        for facts in polytopes:
            axes = sorted({x for fact in facts for x in unknowns(fact.sign.poly)})
            require(
                all(self.frame.table(x) is not None for x in axes), "a polytope's unknowns must be tables"
            )
            rows = []
            for fact in facts:
                require(
                    fact.sign.relation != "!=" and max(map(len, fact.sign.poly), default=0) < 2, "not a facet"
                )
                whole = integral(fact.sign.poly)[1]
                rows.append(
                    ([whole.get(m, 0) for m in [(), *((x,) for x in axes)]], fact.sign.relation == "=")
                )
            corners = rays(len(axes) + 1, rows)
            require(all(corner[0] for corner in corners), "the polytope is not bounded")
            near = set(axes).__contains__
            require(all(sum(map(near, m)) < 2 for rest in left for m in rest), "not affine")
            rests = (
                at_vertex(rest, dict(zip(axes, ys, strict=True)), t) for t, *ys in corners for rest in left
            )
            left = list({frozenset(rest.items()): rest for rest in rests}.values())
        shown = {frozenset(integral(f.sign.poly)[1].items()) for f in lemmas if f.sign.relation != "!="}
        doubtful = (integral(rest)[1] for rest in left if not self.frame.nonnegative(rest))
        require(all(frozenset(rest.items()) in shown for rest in doubtful), "negative at some vertex")
        return _fact(self.frame, Sign(poly, ">="), "vertices", poly, polytopes, lemmas)
