"""Random walks through the kernel's rules, with each fact held against one model by the naive evaluator.

No engine chooses the steps, so these reach uses of the rules that no proof has. Most steps are refused. Where
a rule takes an inequality, the walk offers ever weaker ones, so that the first to be accepted is tight.
"""

import itertools
import math
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from pchlogic.kernel import budget
from pchlogic.kernel.core import Every, Some, denominators
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.encoding import FALSE, Encoder, Sign
from pchlogic.kernel.frame import Frame, Quotient
from pchlogic.kernel.polynomials import Ratio, add, constant, multiply, primitive, scale, subtract
from pchlogic.kernel.rules import Goal, Prover, includes
from pchlogic.kernel.shapes import Atom
from pchlogic.kernel.theory import Order
from pchlogic.models.elaboration import core_formula, core_theory
from pchlogic.models.question import Check, Find
from pchlogic.models.quotation import quoted
from pchlogic.syntax.ground import closure
from tests.support import naive
from tests.support.frames import Reading
from tests.support.verdicts import defined, posed

REFUSALS = (ArithmeticError, LookupError, TypeError, ValueError, budget.GaveUp)
MOST_STEPS = 200_000  # of one move
RELATIONS = ("=", "!=", ">", ">=")
LONGEST = 24  # terms of a sign that is used again


def walked(seed: int, steps: int) -> Counter:
    """How often each rule gave a fact that was tested. A false one raises AssertionError."""
    rng, tested = random.Random(seed), Counter()
    cases = list(posed(seed))
    _, question, models = cases[0]
    claims = [q.command.formula for _, q, _ in cases if isinstance(q.command, Check | Find)]
    goals = [core_formula(closure(claim, question.theory.domains)) for claim in claims]
    for model in models:
        if frame := _frame(rng, core_theory(question.theory), model):
            tested += _Walk(rng, frame, model, goals).run(steps)
    return tested


def _frame(rng, theory, model):
    """One that claims to cover the model. Its arcs and chains are drawn blindly, for the kernel to judge."""
    order, names = list(model.mechanisms), list(theory.domains)
    pairs = [] if theory.says(Order) else list(itertools.combinations(order, 2))
    for _ in range(8):
        wider, diagram = theory, theory.diagram
        if diagram and rng.random() < 0.3:
            arcs = tuple(pair for pair in itertools.combinations(names, 2) if rng.random() < 0.7)
            wider = replace(theory, diagram=Diagram(diagram.nodes, diagram.arrows, arcs))
        lists = [[v for v in rng.choice([order, order, names]) if rng.random() < 0.8] for _ in range(2)]
        chains = rng.choice([None, dict.fromkeys(names, lists[0]), {v: rng.choice(lists) for v in names}])
        known = [pair for pair in pairs if rng.random() < (0.9 if chains else 0.4)]
        try:
            if includes(wider, theory):
                return Frame(wider, known, [v for v in names if rng.random() < 0.9] or names, chains)
        except REFUSALS:
            continue
    return None


class _Lenient(Reading):
    """A quotient whose divisor is 0 stands for some number or other."""

    def _value(self, meaning):
        if isinstance(meaning, Quotient) and not self(dict(meaning.denominator)):
            return Fraction(-7, 3)
        return super()._value(meaning)


class _Walk:
    def __init__(self, rng, frame, model, goals):
        self.rng, self.frame, self.model, self.goals = rng, frame, model, goals
        self.prover, self.reading, self.facts, self.truths = Prover(frame), _Lenient(frame, model), [], {}

    def run(self, steps):
        tested = Counter()
        moves = [name for name in dir(self) if name.startswith("by_")]
        for move in self.rng.choices(moves, k=steps):
            try:
                with budget.within(steps=MOST_STEPS):
                    fact = getattr(self, move)()
            except REFUSALS:
                continue
            if all(map(self.met, fact.given)):
                assert self.true(fact.says), f"`{fact.rule}` gave a false fact"
                tested[fact.rule] += 1
            if not isinstance(fact.says, Sign) or len(fact.says.poly) <= LONGEST:
                self.facts.append(fact)
        return tested

    # Truth in the model

    def met(self, supposition):
        if isinstance(supposition, tuple):
            fact, index = supposition
            return self.true(fact.says.parts[index])
        return self.true(supposition.formula if isinstance(supposition, Goal) else supposition)

    def true(self, said):
        match said:
            case Sign():
                return self.reading.meets(said)
            case tuple() | Encoder():
                return all(map(self.true, said if isinstance(said, tuple) else said.known))
            case Atom(term, relation):
                term = quoted(term)
                return defined(self.model, term) and naive.RELATIONS[relation](self.value(term), 0)
        if said not in self.truths:
            self.truths[said] = defined(self.model, quoted(said)) and bool(self.value(quoted(said)))
        return self.truths[said]

    def value(self, expr):
        return naive.evaluate(self.model, expr)

    # Arguments

    def fact(self, *kinds, relations=RELATIONS):
        """A recent one is likelier, so that steps build on each other."""
        found = [f for f in self.facts if isinstance(f.says, kinds or Sign)]
        found = [f for f in found if not isinstance(f.says, Sign) or f.says.relation in relations]
        return self.rng.choice(found[-self.rng.choice([3, 10, 1000]) :])

    def some(self, make, most=3):
        return [make() for _ in range(self.rng.randint(0, most))]

    def cell(self):
        rng, frame = self.rng, self.frame
        variable = rng.choice(frame.keep)
        others = sorted(v for v in frame.keep if v != variable and rng.random() < 0.5)
        names = frame.diagram.parents[variable] if frame.diagram else others
        return variable, tuple((name, rng.randrange(frame.sizes[name])) for name in names)

    def table(self, cells=None):
        """The unknown of a table; by default over new cells, and then one that the model may have."""
        cells = set(cells or [self.cell(), *self.some(self.cell, 2)])
        for _ in range(3):
            entries = sorted((cell, self.rng.randrange(self.frame.sizes[cell[0]])) for cell in cells)
            if self.reading(poly := {(self.frame.unknown(tuple(entries)),): 1}):
                break
        return poly

    def related(self, count):
        """Tables over a few cells, so that they overlap."""
        cells = [self.cell() for _ in range(3)]
        return [self.table(self.rng.sample(cells, self.rng.randint(1, 3))) for _ in range(count)]

    def number(self):
        return self.rng.choice([1, 1, 1, -1, -1, 2, Fraction(-1, 2), 0])

    def unknown(self):
        return {(self.rng.randrange(len(self.frame.meanings)),): 1}

    def poly(self):
        """Often one that is 0 in the model, where `>` and `>=` differ."""
        if self.rng.random() < 0.3:
            return scale(self.fact().sign.poly, self.number())
        poly = add(scale(multiply(*self.some(self.unknown, 2)), self.number()) for _ in range(2))
        return subtract(poly, constant(self.reading(poly))) if self.rng.random() < 0.4 else poly

    def row(self):
        names = self.rng.sample(self.frame.keep, self.rng.randint(1, len(self.frame.keep)))
        return [(name, self.rng.randrange(self.frame.sizes[name])) for name in names]

    def tightest(self, step):
        """The step, with the least constant for which it is accepted."""
        low, high, fact = -64, 64, step(4)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                fact, high = step(Fraction(middle, 16)), middle
            except REFUSALS:
                low = middle
        return fact

    def false(self):
        """False, from a sign and one that is nearly its opposite. One of the two is a supposition."""
        first = self.fact()
        second = self.prover.suppose(scale(first.sign.poly, -1), self.rng.choice(RELATIONS))
        self.facts.append(second)
        return self.prover.absurd(self.prover.combine([(constant(1), [f]) for f in (first, second)], None))

    # Moves

    def by_goal(self):
        return self.prover.goal(self.rng.choice(self.goals))

    def by_premise(self):
        prover, index = self.prover, self.rng.randrange(-1, 3)
        return self.rng.choice(
            [
                *(prover.ranges, prover.cycle, lambda: prover.assumption(index)),
                *(lambda: prover.positive(self.row()), lambda: prover.row(index, index % 2, self.row())),
            ]
        )()

    def by_part(self):
        return self.prover.part(self.fact(Every, Some), self.rng.randrange(-1, 3))

    def by_sign(self):
        return self.prover.part(self.fact(tuple), self.rng.choice([0, 0, -1, 1]))

    def by_case(self):
        return self.prover.case(self.fact(Every, Some), self.rng.randrange(-1, 3))

    def by_cases(self):
        fact = self.fact(Every, Some)
        refuted = [f for f in self.facts if f.says is FALSE]
        count = len(fact.says.parts) - (self.rng.random() < 0.2)
        return self.prover.cases(fact, self.rng.choices(refuted, k=count))

    def by_suppose(self):
        return self.prover.suppose(self.rng.choice([self.poly, self.table])(), self.rng.choice(RELATIONS))

    def by_conclude(self):
        refutation, supposition = self.false(), self.facts[-1]
        pairs = [(supposition, refutation), (self.fact(), refutation), (supposition, self.fact())]
        return self.prover.conclude(*self.rng.choices(pairs, [4, 1, 1])[0])

    def by_absurd(self):
        return self.false() if self.rng.random() < 0.5 else self.prover.absurd(self.fact())

    def by_encode(self):
        atom, naming = self.fact(Atom), self.rng.random() < 0.5
        knowledge = self.prover.knowledge(self.some(self.fact), naming)
        if self.rng.random() < 0.5:
            return self.prover.encode(atom, knowledge)
        # As in a file: the ratios are stated, here with a factor that may or may not belong there.
        terms = (*denominators(atom.says.term), atom.says.term)
        ratios = list(map(knowledge.says.term, terms))
        if self.rng.random() < 0.7:
            n, (_, factor) = self.rng.randrange(len(ratios)), primitive(self.poly())
            powers = {**ratios[n].powers, factor: self.rng.choice([1, -1, 2])}
            ratios[n] = Ratio(ratios[n].scale * self.rng.choice([1, 1, -1]), powers)
        return self.prover.encode(atom, knowledge, ratios)

    def by_combine(self):
        def term():
            multiplier = self.rng.choice([lambda: constant(self.number()), self.unknown, self.poly])()
            return multiplier, self.some(self.fact, 2)

        terms = [term(), *self.some(term, 2)]
        total = add(multiply(m, *(fact.sign.poly for fact in facts)) for m, facts in terms)
        restated = self.rng.choice([None, None, self.frame.marginalised(total), self.poly()])
        return self.prover.combine(terms, restated)

    def by_sharpen(self):
        weak = self.fact()
        other = self.prover.suppose(scale(weak.sign.poly, self.number()), self.rng.choice(RELATIONS))
        return self.prover.sharpen(weak, other if self.rng.random() < 0.7 else self.fact())

    def by_divide(self):
        divisor, quotient = self.fact(), self.poly()
        product = self.prover.suppose(multiply(divisor.sign.poly, quotient), self.rng.choice(RELATIONS))
        return self.prover.divide(product, divisor, quotient if self.rng.random() < 0.8 else self.poly())

    def by_square(self):
        return self.prover.square(self.poly())

    def by_quotient(self):
        divisor = self.fact()
        powers = [(primitive(self.poly())[1], 1), (primitive(divisor.sign.poly)[1], -1)]
        return self.prover.quotient({(self.frame.unknown(Quotient(frozenset(powers))),): 1}, divisor)

    def by_rewrite(self):
        def equation():
            fact = self.fact(relations=self.rng.choice([RELATIONS, ("=",), ("=",)]))
            return {self.rng.choice(list(fact.sign.poly)): 1}, fact

        first = equation()
        holding = self.prover.suppose(add([multiply(first[0], self.poly()), self.poly()]), ">=")
        return self.prover.rewrite(holding, [first, *self.some(equation, 1)])

    def by_mean(self):
        parts = self.related(3) + ([self.poly()] if self.rng.random() < 0.2 else [])
        poly = add(scale(part, self.number()) for part in parts)
        return self.tightest(lambda least: self.prover.mean(add([poly, constant(least)])))

    def by_impossible(self):
        return self.prover.impossible(self.table([self.cell() for _ in range(self.rng.randint(2, 4))]))

    def by_inflation(self):
        sources = sorted({source for each in self.prover.sources().values() for source in each})
        tables = self.related(4)

        def factor():
            return self.rng.choice(tables), [(source, self.rng.randrange(2)) for source in sources]

        factors = [factor() for _ in range(3)]
        terms = [(self.number(), self.rng.sample(factors, self.rng.randint(1, 2))) for _ in range(3)]
        return self.tightest(lambda least: self.prover.inflation([*terms, (least, [])]))

    def by_finner(self):
        joint = self.table([self.cell() for _ in range(3)])
        entries = self.frame.table(*min(joint))
        parts = (tuple(e for e in entries if self.rng.random() < 0.5) or entries[:1] for _ in range(3))
        counted = [({(self.frame.unknown(part),): 1}, self.rng.randint(1, 2)) for part in parts]
        return self.tightest(lambda power: self.prover.finner(joint, math.ceil(2 * power), counted))

    def by_vertices(self):
        groups = [self.related(2) for _ in range(2)]

        def facet(tables):
            poly = add(scale(table, self.number()) for table in tables)
            slack = self.rng.choice([0, 0, Fraction(1, 4)]) - self.reading(poly)
            return self.prover.suppose(add([poly, constant(slack)]), self.rng.choice(RELATIONS))

        def facets(tables):
            boxed = [self.prover.mean(subtract(constant(1), t)) for t in tables if self.rng.random() < 0.9]
            return boxed + self.some(lambda: facet(tables), 2)

        def factor(tables):
            poly = add(scale(table, self.number()) for table in tables)
            return add([poly, constant(self.rng.choice([self.number(), -self.reading(poly)]))])

        first = factor(groups[0])
        poly = multiply(first, first if self.rng.random() < 0.2 else factor(groups[1]))
        polytopes, lemmas = list(map(facets, groups)), self.some(self.fact, 1)
        return self.tightest(lambda c: self.prover.vertices(add([poly, constant(c)]), polytopes, lemmas))
