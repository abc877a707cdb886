"""When all the models of one diagram that agree with a given model on some probabilities agree on some terms.

The given probabilities fix linear forms in the laws of responses, each as long as its context has mass (Tian
and Pearl 2002a). So the rivals of a model fill a product of polytopes, and a term is constant on that, which
is to say that its sharp bounds meet, unless open moves (`moves.py`) change it. docs/collapse.md has the
argument. The cost is exponential in the responses and in the contexts of one polytope.
"""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import TypeAlias

from pchlogic.engines.symbolic.linearisation import Part, tied
from pchlogic.engines.symbolic.moves import Effect, Guard, Shadow
from pchlogic.engines.symbolic.polytope import Combination, Generator, Polytope, form_at
from pchlogic.engines.system import term_of
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import FALSE, Comparison, Every, Formula, Some, Term
from pchlogic.kernel.density import STRICT, conditionals, made_of
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.encoding import Encoder, Sign
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.layers import Lower, determined
from pchlogic.kernel.polynomials import Factor, Monomial, Poly, add, multiply, substitute, subtract, unknowns
from pchlogic.kernel.premises import samples, statement
from pchlogic.kernel.quantities import RELATIONS
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.theory import Positive, Theory
from pchlogic.models.logic import combination, every, opposite, some

Chain: TypeAlias = Sequence[Term]  # given probabilities of ever narrower events

_CONTEXTS = 6  # of one polytope; each set of them is a case


class Fibres:
    """For a theory with a diagram. `lower` names what the chains spell out.

    Whatever is not linear is left out and listed in `losses`; that only lets more rivals in. With `foreign`,
    the given model need not fit the diagram, which is then one clique.
    """

    def __init__(
        self, theory: Theory, terms: Sequence[Term], chains: Sequence[Chain], lower: Lower, *, foreign: bool
    ) -> None:
        self.losses: list[str] = []
        self._frame = frame = Frame(theory, (), tuple(theory.domains), None)
        self._encoder, self._foreign = Encoder(frame), foreign
        assert frame.diagram is not None
        try:
            _ = Diagram(frame.diagram.nodes, (*frame.diagram.arrows, *theory.precedences)).order
        except graphlib.CycleError:
            self.losses.append("an `order` runs against the graph")
        # Whether a strict condition was dropped. That loses no direction in which a model itself can move.
        self.widened = theory.says(Positive) and not isinstance(lower, int)
        self._positive = theory.says(Positive)
        self._rows: list[Sign] = []
        tables = (row for a in theory.assumptions for s in samples(a) for row in conditionals(theory, s))
        self._assume(Every((*core.provisos(*terms), *map(statement, theory.assumptions), *tables)), lower)
        self._entries: list[tuple[Poly, Term]] = []  # the given probabilities that are linear
        # Each given form, with what it equals, and events of which one must have mass, unless there are none.
        self._given: dict[Factor, tuple[Term, dict[Term, None]]] = {}
        for chain in chains:
            self._give(chain)
        self._terms = terms
        self._targets = [self._encoder.term(term).sides() for term in terms]
        self.linear = all(self._linear(above) and not unknowns(below) for above, below in self._targets)
        self._parts = self._split()

    def clauses(self, *, first_only: bool) -> Iterator[Formula]:
        """Together they say that no open moves change a term. The first is for models of full support."""
        if not self.linear:
            yield from self._derivatives()
            return
        for part in self._parts:
            members = set(part.unknowns)
            own = ({m: c for m, c in above.items() if members.intersection(m)} for above, _ in self._targets)
            moves = self._moves(part, list(filter(None, own)), 1, first_only=first_only)
            yield from (opposite(guard) for guard, _ in moves)

    def reaches(self, *, terms: bool) -> list[Comparison]:
        """That a model of the diagram shares the given probabilities, and with `terms` those, if linear."""
        more = [(above, t) for (above, _), t in zip(self._targets, self._terms, strict=True) if terms]
        forms, values = zip(*self._entries, *more, strict=True) if self._entries or more else ((), ())
        members = {x for form in (*forms, *(row.poly for row in self._rows)) for x in unknowns(form)}
        polytope = _seen(Part(self._frame, sorted(members), self._rows), forms)
        shadow = Shadow(polytope, ())
        inequalities = (
            _compared(">=", shadow.inequality(support), values) for support in shadow.inequalities
        )
        return [*(_compared("=", each, values) for each in polytope.equations), *inequalities]

    def always(self, comparison: Comparison) -> bool:
        """Whether a linear comparison holds at every unit of the diagram."""
        form = self._encoder.term(core.difference(comparison.left, comparison.right)).sides()[0]
        units: list[Generator] = [{(): 1}]
        if unknowns(form):
            units = Part(self._frame, unknowns(form)).polytope.generators
        return all(RELATIONS[comparison.relation](form_at(form, unit), 0) for unit in units)

    def _assume(self, formula: Formula, lower: Lower) -> None:
        if determined(formula, lower):  # so every rival meets it
            return
        match found := shape(formula):
            case Every(parts):
                for part in parts:
                    self._assume(part, lower)
            case _ if made_of(formula, STRICT):
                self.widened = True
            case Some():
                self.losses.append("an assumption has cases")
            case Atom():
                for sign in self._encoder.atom(found):
                    if sign.relation in STRICT:
                        self.widened = True
                    elif self._linear(sign.poly):
                        self._rows.append(sign)
                    else:
                        self.losses.append("an assumption is not linear in the law of the responses")

    def _linear(self, poly: Poly) -> bool:
        return all(len(monomial) < 2 for monomial in poly) and all(map(self._frame.table, unknowns(poly)))

    def _give(self, chain: Chain) -> None:
        """Each link may bring one new linear factor, which it fixes if the link before has mass."""
        known: set[Factor] = set()
        for before, term in itertools.pairwise([1, *chain]):
            ratio = self._encoder.term(term)
            powers, above = ratio.powers, ratio.sides()[0]
            if linear := self._linear(above):
                self._entries.append((above, term))
            new = [factor for factor in powers if factor not in known]
            plain = len(new) < 2 and all(powers[f] == 1 and self._linear(dict(f)) for f in new)
            if not (linear or (plain and not self._foreign)):
                self.losses.append("what is given is not linear in the law of the responses")
                return
            for factor in new:
                if linear:
                    self._given[factor] = combination([(1 / Fraction(ratio.scale), term)]), {}
                elif factor not in self._given or self._given[factor][1]:
                    self._given.setdefault(factor, (self._term(dict(factor)), {}))[1][before] = None
            known.update(new)

    def _split(self) -> list[Part]:
        """The polytopes that the terms touch. Tables that share no response and no form are apart."""
        frame = self._frame
        watched = {x for x in self._watched() if frame.table(x)}
        forms = [*map(dict, self._given), *(row.poly for row in self._rows)]
        parts = [
            Part(frame, sorted(members), [r for r in self._rows if set(members) & {*unknowns(r.poly)}])
            for members in tied(frame, sorted(watched), forms)
            if watched.intersection(members)
        ]
        self.losses += filter(None, (part.loss for part in parts))
        return parts

    def _watched(self) -> set[int]:
        return {x for sides in self._targets for side in sides for x in unknowns(side)}

    def _moves(
        self, part: Part, watched: Sequence[Poly], enough: int, *, first_only: bool = False
    ) -> Iterator[tuple[Formula, Effect]]:
        """Each with the condition under which it is open."""
        members = set(part.unknowns)
        forms = {f: events for f, (_, events) in self._given.items() if members & {*unknowns(dict(f))}}
        contexts = [] if self._positive else list(dict.fromkeys(map(tuple, filter(None, forms.values()))))
        for count in range(len(contexts) + 1):
            budget.fit(len(contexts) if count else 0, _CONTEXTS, "contexts that may have no mass")
            for empty in itertools.combinations(contexts, count):
                seen = [form for form, events in forms.items() if tuple(events) not in empty]
                absent = [Comparison("=", event, 0) for events in empty for event in events]
                values = [self._given[form][0] for form in seen]
                shadow = Shadow(_seen(part, list(map(dict, seen))), watched)
                found: dict[Effect, list[Guard]] = {}
                for guard, effect in itertools.islice(shadow.moves(enough), 1 if first_only else None):
                    line = () if self.linear else max(effect, tuple(-rate for rate in effect))
                    found.setdefault(line, []).append(guard)
                for line, guard in ((e, g) for e, guards in found.items() for g in shadow.merged(guards)):
                    inequalities = (
                        _compared(">", shadow.inequality(support), values) for support in sorted(guard)
                    )
                    yield every([*absent, *inequalities]), line

    def _derivatives(self) -> Iterator[Formula]:
        """Each move gets an unknown step. The coefficient of a product of open steps must be zero."""
        opened: list[Formula] = []
        shifts: dict[int, Poly] = {}
        for part in self._parts:
            tables = sorted(self._watched().intersection(part.unknowns))
            guards: dict[Effect, list[Formula]] = {}
            for guard, effect in self._moves(part, [{(x,): 1} for x in tables], len(tables)):
                guards.setdefault(effect, []).append(guard)
            for effect, cases in guards.items():
                for x, rate in zip(tables, effect, strict=True):
                    shifts[x] = add([shifts.get(x, {(x,): 1}), {(~len(opened),): rate} if rate else {}])
                opened.append(some(cases))
        for above, below in self._targets:
            moved, under = (substitute(side, shifts.get) for side in (above, below))
            if self._coefficients(under):
                moved = subtract(multiply(moved, below), multiply(above, under))
            for steps, coefficient in self._coefficients(moved).items():
                varies = unknowns(self._frame.normal(coefficient))
                zero = Comparison("=", self._term(coefficient), 0) if varies else FALSE
                yield some([*(opposite(opened[~step]) for step in steps), zero])

    def _coefficients(self, poly: Poly) -> dict[Monomial, Poly]:
        """Those of products of steps, whose numbers are negative, unless they are always zero."""
        found: dict[Monomial, dict[Monomial, core.Rational]] = {}
        for monomial, c in poly.items():
            if steps := tuple(x for x in monomial if x < 0):
                found.setdefault(steps, {})[monomial[len(steps) :]] = c
        return {steps: self._frame.marginalised(c) for steps, c in found.items() if self._frame.normal(c)}

    def _term(self, poly: Poly) -> Term:
        factor = partial(term_of, self._frame)
        return combination(
            (c, core.Product(tuple(map(factor, m))) if len(m) > 1 else factor(*m) if m else 1)
            for m, c in poly.items()
        )


def _seen(part: Part, forms: Sequence[Poly]) -> Polytope:
    return Polytope(part.polytope.generators, (), (), forms)


def _compared(relation: core.Relation, weights: Combination, values: Sequence[Term]) -> Comparison:
    """The combination against 0, with what it subtracts on the right."""
    pairs = [*zip(weights[1:], values, strict=True), (weights[0], 1)]
    left, right = (combination((sign * c, term) for c, term in pairs if sign * c > 0) for sign in (1, -1))
    return Comparison(relation, left, right)
