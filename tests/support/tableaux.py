"""Random walks through the tableau for every domain size, beside one model and a naive reading of schemas.

The model meets the first branch. It must then meet some case of every step that is accepted, and the goal of
every `End`.
"""

import itertools
import math
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from pchlogic.kernel import budget, core
from pchlogic.kernel.schemas import Form, Symbol, form, outcome, put, require_closed
from pchlogic.kernel.sizes import Branch, Coarsening, Cut, Name, Split, Spread
from pchlogic.kernel.theory import Theory
from pchlogic.kernel.valuation import Valuation
from tests.support import naive
from tests.support.claims import thinned
from tests.support.walks import MOST_STEPS, REFUSALS

NAMES = "XYZ"
_STRICT = {
    "+": sum,
    "*": math.prod,
    "min": min,
    "max": max,
    "inverse": lambda v: 1 / Fraction(v[0]),
    "=": lambda v: int(v[0] == v[1]),
    "is": lambda v: int(v[0] == v[1]),
    "<": lambda v: int(v[0] < v[1]),
    "not": lambda v: int(not v[0]),
    "and": lambda v: int(all(v)),
    "or": lambda v: int(any(v)),
}


def value(schema, model, scope, unit=None):
    """Raises ZeroDivisionError where the schema is not defined."""

    def of(part, inner=scope):
        return value(part, model, inner, unit)

    match schema:
        case Form("outcome", (variable, *settings)):
            asked = ((name, of(to)) for name, to in (each.parts for each in settings))
            world = tuple((name, to if to in model.domains[name] else 0) for name, to in asked)
            if world not in unit.solved:
                unit.solved[world] = naive.solve(model, unit, world)
            return unit.solved[world][variable]
        case Form("E" | "table", parts):
            values = ((math.prod(value(p, model, scope, u) for p in parts), m) for u, m in naive.units(model))
            return sum(each * mass for each, mass in values if each)
        case Form("sum" | "all" as head, (*bound, body)):
            rows = itertools.product(*(model.domains[symbol.variable] for symbol in bound))
            found = [of(body, {**scope, **dict(zip(bound, row, strict=True))}) for row in rows]
            return sum(found) if head == "sum" else int(all(found))
        case Form("if", (test, then, otherwise)):
            return of(then if of(test) else otherwise)
        case Form(head, parts):
            return _STRICT[head](list(map(of, parts)))
    return scope[schema] if isinstance(schema, Symbol) else schema


def walked(seed: int, steps: int) -> Counter:
    """How often each kind of step was accepted and tested. An unsound one raises AssertionError."""
    return _Walk(random.Random(seed)).run(steps)


class _Walk:
    def __init__(self, rng):
        self.rng, self.scope = rng, {}
        opened = tuple(name for name in NAMES if rng.random() < 0.8)
        least = {name: tuple(range(rng.randint(1, 2) if name in opened else 2)) for name in NAMES}
        domains = {v: tuple(range(len(d) + rng.randint(0, 2) * (v in opened))) for v, d in least.items()}
        diagram = naive.random_diagram(rng, NAMES, arcs=0.2) if rng.random() < 0.7 else None
        model = naive.random_model_of(rng, diagram, domains) if diagram else naive.random_model(rng, domains)
        self.model = thinned(rng, model)
        named = {name: () if name in opened else least[name] for name in NAMES}
        self.branch = Branch(Theory(least, diagram, (), rng.random() < 0.2), opened, (), named)

    def run(self, steps):
        tested = Counter()
        moves = self.assume, self.assume, self.name, self.split, self.split, self.cut, self.spread, self.end
        for move in self.rng.choices([*moves, self.simplify], k=steps):
            try:
                with budget.within(steps=MOST_STEPS):
                    tested[move.__name__] += move()
            except REFUSALS:
                continue
        return tested

    def meets(self, known, scope):
        try:
            return all(bool(value(formula, self.model, scope)) == truth for formula, truth in known)
        except ZeroDivisionError:
            return False

    def follow(self, step):
        """Go on in a case that the model meets, with any value for a new symbol."""
        found = []
        for case in self.branch.after(step):
            new = [s for values in case.named.values() for s in values if isinstance(s, Symbol)]
            new = [symbol for symbol in new if symbol not in self.scope]
            for row in itertools.product(*(self.model.domains[symbol.variable] for symbol in new)):
                scope = {**self.scope, **dict(zip(new, row, strict=True))}
                apart = all(len({scope.get(x, x) for x in xs}) == len(xs) for xs in case.named.values())
                if apart and self.meets(case.known[len(self.branch.known) :], scope):
                    found.append((case, scope))
        assert found, f"{step} loses a model"
        self.branch, self.scope = self.rng.choice(found)
        return 1

    # Schemas

    def symbol(self):
        return Symbol(self.rng.choice(NAMES), self.rng.choice("ab"))

    def place(self, variable, bound):
        """Mostly a value of this variable; else one of another, or a number that a domain may lack."""
        near = [*bound, *self.scope]
        own = [symbol for symbol in near if symbol.variable == variable]
        return self.rng.choice(own * 6 + near + [0, 0, 1, 2])

    def outcome(self, bound, variable=None, nested=True):
        variable = variable or self.rng.choice(NAMES)

        def setting(name):
            inner = nested and self.rng.random() < 0.15
            return self.outcome(bound, nested=False) if inner else self.place(name, bound)

        return outcome(
            variable, [(v, setting(v)) for v in NAMES if v != variable and self.rng.random() < 0.3]
        )

    def mean(self, bound):
        def test():
            read = self.outcome(bound)
            other = self.place(read.parts[0], bound) if self.rng.random() < 0.9 else self.outcome(bound)
            return form("=" if self.rng.random() < 0.9 else "<", read, other)

        head = self.rng.choice(["and", "and", "and", "or", "+"])
        event = form(head, *(test() for _ in range(self.rng.randint(1, 2))))
        return form("E", form("*", self.outcome(bound), event) if self.rng.random() < 0.1 else event)

    def term(self, bound=(), depth=2):
        head = self.rng.choice(["E", "E", "sum", "sum", "sum", "*", "*", "+", "inverse", "max", "if", ""])
        if head == "E" or not depth:
            return self.mean(bound)
        if head == "sum":
            symbol = self.symbol()
            return form(head, symbol, self.term((*bound, symbol), depth - 1))
        if not head:
            return self.rng.choice([0, 1, -1, Fraction(1, 2), *bound, *self.scope])
        test = [self.formula(bound, 0)] * (head == "if")
        return form(head, *test, *(self.term(bound, depth - 1) for _ in range(1 + (head != "inverse"))))

    def formula(self, bound=(), depth=2):
        head = self.rng.choice(["all", "all", "all", "not", "and", "or", "if", "="]) if depth else "="
        if head == "all":
            symbol = self.symbol()
            return form(head, symbol, self.formula((*bound, symbol), depth - 1))
        if head == "=":
            return form(self.rng.choice("=<"), self.term(bound, depth), self.term(bound, 1))
        return form(head, *(self.formula(bound, depth - 1) for _ in range({"not": 1, "if": 3}.get(head, 2))))

    # Moves

    def assume(self, formula=None):
        formula = formula or self.formula()
        require_closed(formula, list(self.scope))
        truth = bool(value(formula, self.model, self.scope))
        self.branch = replace(self.branch, known=(*self.branch.known, (formula, truth)))
        return 0

    def name(self):
        variable, number = self.rng.choice(NAMES), self.rng.randrange(3)
        self.follow(Name(variable, number))
        assert number in self.model.domains[variable], "a value that the model lacks has a name"
        return 1

    def split(self):
        return self.follow(Split(-self.rng.randint(1, 3)))

    def cut(self):
        return self.follow(Cut(self.formula(depth=1)))

    def spread(self):
        new = Symbol(self.rng.choice(NAMES), "new")

        def summand(whole):
            """By the form of the whole, but with no regard to whether it adds up."""
            share = form("=", self.outcome((new,), self.rng.choice([new.variable, None])), new)
            match whole:
                case Form("sum", (own, body)) if self.rng.random() < 0.7:
                    return put(body, {own: new})
                case Form("E", (quantity,)) if self.rng.random() < 0.8:
                    return form("E", form("*", share, quantity))
                case Form("+" | "*" | "max" | "sum" as head, parts) if self.rng.random() < 0.8:
                    return form(head, *(summand(p) if self.rng.random() < 0.7 else p for p in parts))
            return form("*", form("E", form("*", share, 1)), whole)

        self.assume(whole := form(self.rng.choice("=<"), self.term(), self.term(depth=1)))
        return self.follow(Spread(-1, new, *map(summand, whole.parts)))

    def simplify(self):
        term = self.term(depth=3)
        expected = value(term, self.model, self.scope)
        normal = Coarsening(self.branch, self.keep()).sums.simplified(term)
        assert self.meets([(form("=", normal, expected), True)], self.scope), f"{term.key} changes its value"
        return 1

    def keep(self):
        return self.rng.choice([None, NAMES, NAMES, self.rng.sample(NAMES, 2)])

    def end(self):
        small = Coarsening(self.branch, self.keep())
        goal = small.goal(self.branch.known[-self.rng.randint(1, 2) :])
        assert goal is not None, "what the model meets is false by the normal form"
        numbers = {each.name: self.constant(meaning) for meaning, each in small.constants.items()}
        limits = [limit for each in small.constants.values() for limit in each.limits(None)]
        said = core.replaced(core.Every((goal, *limits)), lambda node: self.table(node, small.theory.domains))
        assert Valuation((), numbers).satisfies(said), "the goal of an `End` loses a model"
        return 1

    def constant(self, meaning):
        """Of a sum, its terms at values without a name."""
        whole = value(meaning, self.model, self.scope)
        if isinstance(meaning, Symbol):
            return whole
        rows = itertools.product(*(self.branch.named[symbol.variable] for symbol in meaning.bound))
        named = (put(meaning.parts[-1], dict(zip(meaning.bound, row, strict=True))) for row in rows)
        return whole - sum(value(each, self.model, self.scope) for each in named)

    def table(self, node, domains):
        """The probability in the model of the named values that a table of the small one stands for."""
        if not isinstance(node, core.Mean):
            return None

        def named(variable, small):
            return self.branch.named[variable][domains[variable].index(small)]

        def test(read, small):
            world = [(variable, named(variable, to)) for variable, to in read.world.settings]
            return form("=", outcome(read.variable, world), named(read.variable, small))

        tests = (test(*each.operands) for each in node.quantity.operands)
        return value(form("table", *tests), self.model, self.scope)
