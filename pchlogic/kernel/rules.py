"""The rules of proof. docs/certificates.md states each, and why it is sound.

A `Fact` can be made only here. It holds in every model that its frame covers and that meets its suppositions.
"""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from types import MappingProxyType
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from . import premises
from .core import Assignment, Comparison, Every, Formula, Rational, Root, Some, chance
from .diagram import Diagram, Edge
from .encoding import FALSE, Encoder, Sign
from .entropy import Shannon, written_out
from .extremes import least, rays
from .frame import Frame, Quotient, Setting, Table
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

P = ParamSpec("P")
T = TypeVar("T")
Statement: TypeAlias = Every | Some | Atom | Sign | tuple[Sign, ...] | Encoder

RULES: set[str] = set()
_PLAIN = (int, str, type(None), Fraction, Ratio, Shannon)


class Fact(Sealed):
    says: Statement
    given: frozenset[Hashable]  # its suppositions
    frame: Frame
    rule: str
    arguments: tuple[Any, ...]
    cited: tuple[Fact, ...]  # those among the arguments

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
    if other != Diagram(own.nodes, own.arrows, other.arcs) or wider != replace(theory, diagram=other):
        return False
    return all(set(others) <= set(other.siblings[v]) for v, others in own.siblings.items())


@dataclass(frozen=True)
class _Supposing:
    """What a rule gives, if its suppositions are not just those of the facts that it cites."""

    says: Statement
    given: frozenset[Hashable]


def _rule(
    check: Callable[Concatenate[Prover, P], Statement | _Supposing],
) -> Callable[Concatenate[Prover, P], Fact]:
    """The step that applies the rule to its own copy of the arguments, and seals what that gives."""
    RULES.add(name := check.__name__)

    @functools.wraps(check)
    def step(prover: Prover, /, *places: Any, **named: Any) -> Fact:
        places = inspect.signature(check).bind(prover, *places, **named).args[1:] if named else places
        frame, facts = prover.frame, list[Fact]()
        arguments = _copied(places, frame, facts)
        says = check(prover, *arguments)  # type: ignore[call-arg]
        given = frozenset().union(*[fact.given for fact in facts])
        if isinstance(says, _Supposing):
            given, says = says.given, says.says
        made = {"rule": name, "arguments": arguments, "cited": tuple(facts)}
        return _seal(Fact, says=says, given=given, frame=frame, **made)

    return step


def _copied(argument: Any, frame: Frame, facts: list[Fact]) -> Any:
    """A copy that its maker cannot change, of exact data about this frame. `facts` gets those in it."""
    if type(argument) is Fact:
        require(argument.frame is frame, "a fact from another frame")
        facts.append(argument)
    elif isinstance(argument, (list, tuple)):
        return tuple([_copied(each, frame, facts) for each in argument])
    elif isinstance(argument, (dict, MappingProxyType)):  # a polynomial
        require(set(map(type, argument.values())) <= {int, Fraction}, "a coefficient is not exact")
        require(all(list(m) == sorted(m) for m in argument if len(m) > 1), "a monomial is not sorted")
        used = set().union(*argument)
        require(not used or 0 <= min(used) <= max(used) < len(frame.meanings), "no such unknown")
        return MappingProxyType({monomial: c for monomial, c in argument.items() if c})
    else:
        require(isinstance(argument, _PLAIN), "a step cites what is no fact")
    return argument


class Prover:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.samples = functools.cache(lambda index: premises.samples(frame.theory.assumptions[index]))

    def _values(self, setting: Setting) -> Assignment:
        require(len(dict(setting)) == len(setting), "a variable is given two values")
        return tuple((variable, self.frame.theory.domains[variable][value]) for variable, value in setting)

    def _meaning(self, poly: Poly, kind: type[T], word: str) -> T:
        """Of a polynomial that is one unknown of this kind."""
        match list(poly.items()):
            case [((unknown,), 1)] if isinstance(meaning := self.frame.meanings[unknown], kind):
                return meaning
        raise Rejected(f"this step needs a single {word}")

    def _table(self, poly: Poly) -> Table:
        return self._meaning(poly, tuple, "table")

    def _require_nonnegative(self, events: Sequence[tuple[Mapping[Any, int], int]]) -> None:
        """The weights of the events that hold add up to no less than 0. A cell starts with its variable."""
        sizes = {cell: self.frame.sizes[cell[0]] for cells, _ in events for cell in cells}
        require(least(events, sizes) >= 0, "some unit makes this negative")

    # Premises

    def goal(self, formula: Formula) -> Fact:
        """The formula to refute. That it is defined is a part of the supposition."""
        says, given = shape(formula), frozenset([Goal(formula)])
        return _seal(Fact, says=says, given=given, frame=self.frame, rule="goal", arguments=(), cited=())

    @_rule
    def assumption(self, index: int) -> Statement:
        return shape(premises.statement(self.frame.theory.assumptions[index]))

    @_rule
    def ranges(self) -> Every:
        return premises.ranges(self.frame.theory)

    @_rule
    def row(self, index: int, stratum: int, row: Setting) -> Statement:
        """One conditional probability of the data, or of a model that the theory agrees with."""
        return shape(self.samples(index)[stratum].conditional(self._values(row)))

    @_rule
    def positive(self, row: Setting) -> Statement:
        require(self.frame.theory.says(Positive), "the theory does not assume positivity")
        return shape(Comparison(">", chance(self._values(row)), 0))

    @_rule
    def cycle(self) -> Sign:
        require(any(v in later for v, later in self.frame.later.items()), "the order has no cycle")
        return FALSE

    # Logic

    @_rule
    def part(self, fact: Fact, index: int) -> Statement:
        if isinstance(fact.says, tuple):
            return fact.says[index]
        if isinstance(fact.says, Every):
            return shape(fact.says.parts[index])
        raise Rejected("only a conjunction has parts")

    @_rule
    def case(self, fact: Fact, index: int) -> _Supposing:
        if not isinstance(fact.says, Some):
            raise Rejected("only a disjunction has cases")
        return _Supposing(shape(fact.says.parts[index]), fact.given | {(fact, index)})

    @_rule
    def cases(self, fact: Fact, refutations: Sequence[Fact]) -> _Supposing:
        """A disjunction whose every case is refuted. Each refutation may suppose its own case."""
        require(isinstance(fact.says, Some) and len(fact.says.parts) == len(refutations), "a case is missing")
        require(all(refutation.says is FALSE for refutation in refutations), "a case is not refuted")
        left = (refutation.given - {(fact, index)} for index, refutation in enumerate(refutations))
        return _Supposing(FALSE, fact.given.union(*left))

    @_rule
    def suppose(self, poly: Poly, relation: str) -> _Supposing:
        require(relation in ("=", "!=", ">", ">="), "no such relation")
        return _Supposing(sign := Sign(poly, relation), frozenset([sign]))

    @_rule
    def conclude(self, supposition: Fact, refutation: Fact) -> _Supposing:
        """The opposite of a supposed sign that is refuted."""
        require(supposition.rule == "suppose" and refutation.says is FALSE, "the supposition is not refuted")
        relation = {"=": "!=", "!=": "=", ">": ">=", ">=": ">"}[supposition.sign.relation]
        opposite = Sign(scale(supposition.sign.poly, -1 if ">" in relation else 1), relation)
        return _Supposing(opposite, refutation.given - supposition.given)

    # Algebra

    @_rule
    def knowledge(self, facts: Sequence[Fact], naming: bool) -> Encoder:
        return Encoder(self.frame, [fact.sign for fact in facts], naming)

    @_rule
    def encode(self, fact: Fact, knowledge: Fact, ratios: Sequence[Ratio] | None = None) -> tuple[Sign, ...]:
        """A file states `ratios`, for each denominator and for the whole term. A search need not."""
        if not isinstance(fact.says, Atom) or not isinstance(knowledge.says, Encoder):
            raise Rejected("only a comparison can be encoded")
        return knowledge.says.atom(fact.says, ratios)

    @_rule
    def combine(self, terms: Sequence[tuple[Poly, Sequence[Fact]]], result: Poly | None) -> Sign:
        """The sign of a sum of multipliers times products of facts; `result` may restate that sum."""
        signs = []  # of the terms that may be other than 0
        for multiplier, facts in terms:
            relations = {fact.sign.relation for fact in facts}
            if "=" in relations or not multiplier:
                continue
            if "!=" in relations and ">=" not in relations and list(multiplier) == [()]:
                signs.append("!=")
            else:
                require("!=" not in relations and self.frame.nonnegative(multiplier), "a term has no sign")
                has_constant = () in multiplier
                signs.append(">" if has_constant and ">=" not in relations else ">=")
        require("!=" not in signs or len(signs) == 1, "the sum has no sign")
        relation = "=" if not signs else ">" if ">" in signs else signs[0]
        total = add(multiply(multiplier, *(fact.sign.poly for fact in facts)) for multiplier, facts in terms)
        require(result is None or not self.frame.normal(subtract(total, result)), "the sum is not as stated")
        return Sign(total if result is None else result, relation)

    @_rule
    def sharpen(self, weak: Fact, nonzero: Fact) -> Sign:
        """From p >= 0 and p != 0, p > 0."""
        poly, relations = weak.sign.poly, (weak.sign.relation, nonzero.sign.relation)
        require(relations == (">=", "!=") and nonzero.sign.poly in (poly, scale(poly, -1)), "it may be 0")
        return Sign(poly, ">")

    @_rule
    def divide(self, fact: Fact, divisor: Fact, quotient: Poly) -> Sign:
        """From the sign of d q, that of q."""
        allowed = (">", "!=") if fact.sign.relation in ("=", "!=") else (">",)
        require(divisor.sign.relation in allowed, "the divisor's sign is not known")
        remainder = subtract(fact.sign.poly, multiply(divisor.sign.poly, quotient))
        require(not self.frame.normal(remainder), "the quotient is not as stated")
        return Sign(quotient, fact.sign.relation)

    @_rule
    def square(self, poly: Poly) -> Sign:
        return Sign(multiply(poly, poly), ">=")

    @_rule
    def quotient(self, name: Poly, divisor: Fact) -> Sign:
        """What an unknown that stands for n / d means, where d is positive."""
        meaning = self._meaning(name, Quotient, "quotient")
        require(len(dict(meaning.powers)) == len(meaning.powers), "a factor occurs twice")
        require(all(type(c) is int for f, _ in meaning.powers for _, c in f), "a coefficient is not whole")
        positive = divisor.sign.relation == ">" and divisor.sign.poly == dict(meaning.denominator)
        require(positive, "the divisor may be 0")
        return Sign(meaning.equation(name), "=")

    @_rule
    def root(self, name: Poly) -> tuple[Sign, ...]:
        """The polynomial and the interval that define an irrational constant."""
        root = isolated(self._meaning(name, Root, "root"))
        zero = add(multiply(constant(c), *[name] * n) for n, c in enumerate(root.coefficients))
        ends = subtract(name, constant(root.low)), subtract(constant(root.high), name)
        return Sign(zero, "="), *(Sign(end, ">=") for end in ends)

    @_rule
    def rewrite(self, fact: Fact, equations: Sequence[tuple[Poly, Fact]]) -> Sign:
        """Put x - e / c for each unknown x, where e = 0 is its equation and c the coefficient of x in e."""
        images = {}
        for x, equation in equations:
            (((unknown,), _),) = x.items()
            require(equation.sign.relation == "=", "only an equation can rewrite")
            poly = equation.sign.poly
            images[unknown] = subtract({(unknown,): 1}, scale(poly, 1 / Fraction(poly[unknown,])))
        return Sign(substitute(fact.sign.poly, images.get), fact.sign.relation)

    @_rule
    def absurd(self, fact: Fact) -> Sign:
        poly, holds = self.frame.normal(fact.sign.poly), RELATIONS[fact.sign.relation]
        require(not unknowns(poly) and not holds(poly.get((), 0), 0), "no contradiction")
        return FALSE

    # Probability

    @_rule
    def mean(self, poly: Poly) -> Sign:
        """What is not negative at any unit is not negative on average."""
        whole = integral(poly)[1]
        self._require_nonnegative([(dict(self._table({m: 1}) if m else ()), c) for m, c in whole.items()])
        return Sign(poly, ">=")

    @_rule
    def impossible(self, table: Poly) -> Sign:
        """No unit of a recursive model has these outcomes together."""
        frame = self.frame
        require(frame.diagram is None, "with a diagram, every table is possible")
        require(completion(self._table(table), frame.sizes, frame.later) is None, "some unit has this table")
        return Sign(table, "=")

    @_rule
    def entropy(self, proof: Shannon, denial: Fact, premises: Sequence[Fact]) -> Sign:
        """One fact denies an independence that follows from those which the others state."""
        domains, said = self.frame.theory.domains, [fact.says for fact in premises]
        proof.check(self.frame.theory, lambda triple: shape(written_out(triple, domains)) in said)
        require(denial.says == shape(written_out(proof.conclusion, domains), False), "that is not denied")
        return FALSE

    def sources(self) -> Mapping[str, tuple[str, ...]]:
        """Each variable's independent causes: its latents, and the noise that its arcs share."""
        diagram = self.frame.diagram
        if diagram is None or self.frame.theory.single_world:
            raise Rejected("this frame has no independent sources")
        latents = {f"latent {n}": children for n, (_, children) in enumerate(diagram.latents)}
        found = {v: tuple(name for name in latents if v in latents[name]) for v in diagram.nodes}
        for district in Diagram(diagram.nodes, diagram.arrows, diagram.arcs).districts():
            if len(district) > 1 or not found[district[0]]:  # else a latent can carry its own noise
                for variable in district:
                    found[variable] += (f"noise {district[0]}",)
        return found

    @_rule
    def inflation(self, terms: Sequence[tuple[Rational, Sequence[tuple[Poly, Setting]]]]) -> Sign:
        """`mean` for a larger model with numbered copies of each source (Wolfe, Spekkens and Fritz 2019).

        A term is a weight and tables, each read from the copies that it names. They share no copy, so they
        are independent.
        """
        sources, events = self.sources(), []
        weights = integral({(n,): weight for n, (weight, _) in enumerate(terms)})[1]
        for n, (_, factors) in enumerate(terms):
            cells: dict[tuple[str, Setting, Setting], int] = {}  # each with the copies that it reads
            used: list[tuple[str, int]] = []
            for poly, copies in factors:
                table, numbers = self._table(poly), dict(copies)
                read = {v: tuple((source, numbers[source]) for source in sources[v]) for (v, _), _ in table}
                cells.update({(v, setting, read[v]): value for (v, setting), value in table})
                used += set().union(*read.values())
            require(len(set(used)) == len(used), "two tables of a term share a source")
            events.append((cells, weights[n,]))
        self._require_nonnegative(events)
        return Sign(add(multiply(constant(w), *(poly for poly, _ in factors)) for w, factors in terms), ">=")

    @_rule
    def finner(self, joint: Poly, power: int, parts: Sequence[tuple[Poly, int]]) -> Sign:
        """A power of a table is at most a product of powers of its parts that read no source more often.

        This is Hölder's inequality for functions of independent sources (Finner 1992).
        """
        require(all(0 < n <= 100 for n in (power, *(n for _, n in parts))), "a power is out of range")
        sources, reads, whole = self.sources(), Counter[str](), set(self._table(joint))
        for part, count in parts:
            require(set(self._table(part)) <= whole, "that is no part of the table")
            reads.update({source: count for (v, _), _ in self._table(part) for source in sources[v]})
        require(max(reads.values(), default=0) <= power, "a source is read too often")
        product = multiply(*(part for part, count in parts for _ in range(count)))
        return Sign(subtract(product, multiply(*[joint] * power)), ">=")

    @_rule
    def vertices(self, poly: Poly, polytopes: Sequence[Sequence[Fact]], lemmas: Sequence[Fact]) -> Sign:
        """What is affine on each polytope in turn, and not negative at its vertices, is not negative."""
        left = [integral(poly)[1]]  # what is still to be shown, with the vertices so far put in
        for facts in polytopes:
            axes = sorted({x for fact in facts for x in unknowns(fact.sign.poly)})
            require(all(map(self.frame.table, axes)), "a polytope's unknowns must be tables")
            points = _vertices(axes, [fact.sign for fact in facts])
            is_axis = set(axes).__contains__
            require(all(sum(map(is_axis, m)) < 2 for rest in left for m in rest), "not affine")
            rests = (at_vertex(rest, *point) for point in points for rest in left)
            left = list({frozenset(rest.items()): rest for rest in rests}.values())
        shown = {frozenset(integral(f.sign.poly)[1].items()) for f in lemmas if f.sign.relation != "!="}
        doubtful = (integral(rest)[1] for rest in left if not self.frame.nonnegative(rest))
        require(all(frozenset(rest.items()) in shown for rest in doubtful), "negative at some vertex")
        return Sign(poly, ">=")


def _vertices(axes: Sequence[int], facets: Sequence[Sign]) -> list[tuple[dict[int, int], int]]:
    """Of the polytope that the signs cut from the orthant, each as whole numerators and their denominator."""
    rows = []
    for sign in facets:
        require(sign.relation != "!=" and all(len(m) < 2 for m in sign.poly), "not a facet")
        whole = integral(sign.poly)[1]
        rows.append(([whole.get(m, 0) for m in [(), *((x,) for x in axes)]], sign.relation == "="))
    corners = rays(len(axes) + 1, rows)  # of the cone over it, with the denominator as the first axis
    require(all(corner[0] for corner in corners), "the polytope is not bounded")
    return [(dict(zip(axes, above, strict=True)), below) for below, *above in corners]
