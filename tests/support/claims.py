"""Seeded theories and claims, as .pch text.

Each theory is written around a *planted* model, so that most are consistent and their data have zeros.
Claims are drawn from shapes that are true in some theories and false in others.
"""

import itertools
import random
from dataclasses import dataclass, replace
from fractions import Fraction

from pchlogic.documents.writer import model_text
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.scm import Model
from pchlogic.syntax.parser import parse
from pchlogic.syntax.tree import Outcome, settings
from tests.support import naive
from tests.support.all_types import law_in

COMMANDS = 6  # for each theory

_SIZES = [(0, 1)] * 12 + [(0, 1, 2), (0, 1, 2), (0,), (1,), ("low", "high"), (-1, 2)]
_RANGES = ["(0, 1)", "[0, 1]", "(0, 1/2]", "[1/4, 1)", "(0, inf)", "[0, inf)", "(-inf, inf)", "(-inf, 1]"]
_RELATIONS = ["<=", "<=", ">=", ">=", "<", ">", "=", "!="]


@dataclass(frozen=True)
class Case:
    theory: str
    commands: tuple[str, ...]
    models: tuple[Model, ...]  # of its structure; each may or may not meet its assumptions


def case(seed: int) -> Case:
    return _Writer(random.Random(seed)).case()


def thinned(rng, model):
    """With each noise on two values, which puts zeros in the data and keeps the naive evaluator quick."""

    def thin(noise):
        kept = rng.sample(list(noise.masses), min(2, len(noise.masses)))
        masses = dict(zip(kept, naive.random_masses(rng, len(kept)), strict=True))
        return replace(noise, masses={row: masses.get(row, Fraction(0)) for row in noise.masses})

    return replace(model, noise=tuple(map(thin, model.noise)))


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        names = rng.sample("XYZW", rng.choice([1, *[2] * 7, *[3] * 10, 4, 4]))
        self.domains = {name: rng.choice(_SIZES) for name in sorted(names)}
        self.causal = names
        # The others are hidden: they stand in the structure, and in no claim.
        self.shown = rng.sample(names, len(names) - (len(names) > 2 and self.chance(0.45)))
        self.parameter = self.chance(0.1)
        self.lines = [f"var {v} in {{{', '.join(map(str, d))}}}" for v, d in self.domains.items()]

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def case(self):
        rng = self.rng
        draw = self.structure()
        self.planted = draw()
        if self.parameter:
            self.lines.append(f"param d in {rng.choice(_RANGES)}")
            self.planted = replace(self.planted, values={"d": Fraction(1, 3)})
        for _ in range(rng.choice([0, 0, 0, 1, 1, 1, 2, 2, 3])):
            self.lines.append(self.pick(self.data, self.data, self.premise, self.premise, self.blanket))
        if self.chance(0.06):
            other = self.planted if self.chance(0.8) else naive.random_model(rng, self.domains, units=2)
            self.lines.insert(0, model_text(replace(other, name="M", values={})))
            self.lines.append(f"assume agrees(M, L{rng.choice([1, 2, 2, 3])})")
        makers = [self.check] * 5 + [self.find] * 2 + [self.bound] * 2 + [self.collapse]
        commands = tuple(self.pick(*makers) for _ in range(COMMANDS))
        other = replace(draw(), values=self.planted.values)
        return Case("\n".join(self.lines) + "\n", commands, (self.planted, other))

    # Theories

    def structure(self):
        """Write the graph and its like, and return a way to draw their models."""
        rng, names = self.rng, self.causal
        pairs = list(itertools.combinations(names, 2))
        arrows, arcs, latents = pairs, pairs, []
        graph = self.chance(0.95 if len(names) == 4 else 0.6)
        if graph:
            arrows = [pair for pair in pairs if self.chance(0.4 if len(names) == 4 else 0.6)]
            arcs = [pair for pair in pairs if self.chance(0.3)]
            edges = [*(f"{a} -> {b}" for a, b in arrows), *(f"{a} <-> {b}" for a, b in arcs), *names]
            self.lines.append(f"graph {', '.join(edges)}")
            for name in "ST" if len(names) > 1 and self.chance(0.15) else "":
                if not latents or self.chance(0.5):
                    latents.append((name, tuple(rng.sample(names, rng.choice([2, 2, min(3, len(names))])))))
                    self.lines.append(f"latent {name} -> {', '.join(latents[-1][1])}")
        while len(names) > 1 and self.chance(0.2):
            listed = rng.sample(names, rng.randint(2, len(names)))
            listed = sorted(listed, key=names.index) if self.chance(0.5) else listed
            self.lines.append(f"order {', '.join(listed)}")
            if listed != sorted(listed, key=names.index):
                arrows = [(a, b) for a, b in arrows if b not in listed]
        if self.chance(0.12):
            self.lines.append("assume markovian")
            arcs, latents = [], []
        if self.chance(0.15 if graph else 0.05):
            self.lines.append("semantics ffrcistg")
        positive = self.chance(0.12)
        self.lines += ["assume positive"] * positive
        if arcs is pairs and arrows is pairs and not positive:
            return lambda: naive.random_model(rng, self.domains, units=rng.randint(1, 5), order=names)
        diagram = Diagram(tuple(self.domains), tuple(arrows), tuple(arcs[:2]), tuple(latents))

        def draw():
            model = naive.random_model_of(rng, diagram, self.domains, positive=positive)
            return model if positive else thinned(rng, model)

        return draw

    def data(self):
        rng = self.rng
        listed = rng.sample(
            self.shown, len(self.shown) if self.chance(0.6) else rng.randint(1, len(self.shown))
        )
        given, do = ([listed.pop()] if len(listed) > 1 and self.chance(0.3) else [] for _ in range(2))
        counts, worlds = {}, itertools.product(*([(v, x) for x in self.domains[v]] for v in do))
        for world in worlds:
            law = law_in(self.planted, [Outcome(v, settings(world)) for v in listed + given])
            scale = max(mass.denominator for mass in law.values())
            while any((mass * scale).denominator > 1 for mass in law.values()):
                scale *= max((mass * scale).denominator for mass in law.values())
            counts.update({(*row, *dict(world).values()): int(mass * scale) for row, mass in law.items()})
        if self.chance(0.15):
            counts = {row: rng.randint(1, 4) for row in counts}
        if (given or do) and self.chance(0.3):
            missing = rng.choice(list(counts))[len(listed) :]
            counts = {row: n for row, n in counts.items() if row[len(listed) :] != missing} or counts
        conditions = ", ".join([*given, *(f"do({v})" for v in do)])
        table = ", ".join(f"({', '.join(map(str, row))}): {n}" for row, n in counts.items())
        return f"data P({', '.join(listed)}{' | ' * bool(conditions)}{conditions}) {{{table}}}"

    def premise(self):
        term = self.simple()
        if self.parameter and self.chance(0.6):
            return f"assume {term} {self.rng.choice(['=', '<=', '>'])} d"
        return f"assume {self.around(term) if self.chance(0.7) else self.true_formula()}"

    def blanket(self):
        monotone = "P({0}_{{{1}={2}}} != {0}_{{{1}={3}}}) = 0"
        y, x = self.rng.choice(self.shown), self.rng.choice(self.shown)
        if x == y or self.chance(0.5):
            return f"assume {self.independence()}"
        return f"assume {monotone.format(y, x, self.domains[x][0], self.domains[x][-1])}"

    def around(self, term):
        """A comparison of the term with a number, which the planted model mostly meets."""
        value = self.value(term)
        if value is None or self.chance(0.1):
            return f"{term} {self.rng.choice(_RELATIONS)} {self.number()}"
        relation = self.rng.choice(["=", "=", "<=", ">=", "<", ">"])
        return f"{term} {relation} {value + Fraction({'<': 1, '>': -1}.get(relation, 0), 8)}"

    def true_formula(self):
        formula = self.formula()
        return formula if self.value(formula) != 0 else f"not ({formula})"

    def value(self, text):
        expr = parse(text, self.domains, ["d"] * self.parameter)
        try:
            return naive.evaluate(self.planted, expr, next(naive.bindings(expr, self.domains)))
        except ZeroDivisionError:
            return None

    # Commands

    def check(self):
        return f"check {self.pick(self.law, self.law, self.law, self.symbolic, self.formula)}"

    def find(self):
        if self.chance(0.4):
            return f"find not ({self.law()}) and {self.atom()}"
        return "find " + " and ".join(f"({self.formula()})" for _ in range(self.rng.randint(1, 3)))

    def bound(self):
        if self.chance(0.08):
            y, x = self.rng.choice(self.shown).lower(), self.rng.choice(self.shown).lower()
            return f"bound P({y})" if x == y else f"bound P({y}_{x} | {x})"
        return f"bound {self.pick(self.probability, self.probability, self.simple, self.term)}"

    def collapse(self):
        if self.chance(0.35) and len(self.domains) < 4:
            return f"collapse {self.rng.choice(['L3 to L2', 'L3 to L2', 'L2 to L1', 'L3 to L1'])}"
        return f"collapse {self.simple()} to L{self.rng.randint(1, 2)}"

    def law(self):
        """What probability theory or consistency gives, or just misses."""
        a, b, c = self.event(), self.event(), self.event()
        x, y, z = (self.rng.choice(self.shown) for _ in range(3))
        setting, test, other = self.test(x), self.test(y), self.test(x)
        moved = test.replace("=", f"_{{{setting}}}=")
        weak = self.rng.choice(["<=", "<=", "<=", "<", "="])
        return self.pick(
            lambda: f"P({a}, {b}) {weak} P({self.rng.choice([a, a, c])})",
            lambda: f"P({a}) + P({b}) - 1 {weak} P({a}, {b})",
            lambda: f"P({a}, {b}) {weak} min(P({a}), P({b} or {c}))",
            lambda: f"P({a}, {b}) = P({a}) P({b})",
            lambda: f"P({a}, {b}) {weak} P({a} | {b})",
            lambda: f"P({a} | {b}) P({b}) = P({b} | {a}) P({self.rng.choice([a, a, c])})",
            lambda: f"abs(P({a}) - P({b})) {weak} P(({a}) xor ({b}))",
            lambda: f"P({a}) P(not ({a})) {weak} 1/4",
            lambda: f"P({setting}, {test}) {weak} P({moved})",
            lambda: f"P({moved} | {other}) = P({test} | {setting})",
            lambda: f"P({moved}) = P({test})",
            lambda: f"P({moved}, {self.test(z)}) {weak} P({test}) + P(not {setting})",
            lambda: f"{self.acts(x, y)} and {self.acts(y, z)} implies not {self.acts(z, x)}",
            lambda: f"not ({self.acts(x, y)} and {self.acts(y, x)})",
            lambda: f"{self.independence()} implies {self.independence()}",
            self.independence,
            lambda: self.around(self.simple()),
        )

    def acts(self, cause, effect):
        first, last = self.domains[cause][0], self.domains[cause][-1]
        return f"P({effect}_{{{cause}={first}}} != {effect}_{{{cause}={last}}}) > 0"

    def symbolic(self):
        if len(self.shown) < 2:
            return "sum_{0} P({0}) = 1".format(self.shown[0].lower())
        x, y, *rest = (v.lower() for v in self.rng.sample(self.shown, len(self.shown)))
        shapes = [
            f"P({y} | do({x})) = P({y} | {x})",
            f"P({x}, {y}) <= P({y}_{x})",
            f"exists {y}: P({y}_{x}) >= {self.number()}",
            f"forall {x}': P({y}_{x}) = P({y}_{{{x}'}})",
            f"prod_{x} P({y}_{x}) <= P({y})",
            f"{y.upper()}_{x} _||_ {x.upper()}",
        ]
        if len(self.domains[x.upper()]) > 1:
            shapes.append(f"P({y}_{x} | {x}') = P({y} | {x})")
        for z in rest[:1]:
            shapes += [
                f"P({y} | do({x})) = sum_{z} P({y} | {x}, {z}) P({z})",
                f"P({y} | do({x})) = sum_{z} P({z} | {x}) sum_{{{x}'}} P({y} | {x}', {z}) P({x}')",
                f"P({y} | do({x}, {z})) = P({y} | do({x}), {z})",
                f"P({y} | do({x}, {z})) = P({y} | do({x}))",
                f"P({y.upper()}_{{{x}, {z.upper()}_{x}}} = {y}) = P({y}_{x})",
                f"P({y.upper()}_{{{z.upper()}_{x}}} = {y}) = sum_{z} P({y}_{z}) P({z}_{x})",
            ]
        return self.rng.choice(shapes)

    # Formulas, terms and events

    def formula(self):
        if self.chance(0.6):
            return self.atom()
        if self.chance(0.15):
            return f"(if {self.atom()} then {self.atom()} else {self.atom()})"
        connector = self.rng.choice(["and", "or", "or", "implies", "iff", "xor"])
        return f"({self.atom()}) {connector} ({self.atom()})"

    def atom(self):
        if self.chance(0.1):
            return self.independence()
        right = self.pick(self.number, self.number, self.simple)
        return f"{self.pick(self.simple, self.simple, self.term)} {self.rng.choice(_RELATIONS)} {right}"

    def independence(self):
        given = f" | {self.outcome(self.rng.choice(self.shown), 0.1)}" if self.chance(0.3) else ""
        left, right = self.rng.sample(self.shown * (1 + (len(self.shown) < 2)), 2)
        return f"({self.outcome(left)} _||_ {self.outcome(right, 0.2)}{given})"

    def term(self):
        a, b = self.simple(), "d" if self.parameter and self.chance(0.6) else self.simple()
        return self.rng.choice(
            [
                *(f"{a} + {b}", f"{a} - {b}", f"{a} - 2 * {b}", f"{a} * {b}", f"{a} / {b}", f"{a}^2 - {b}"),
                *(f"{a} / (1 + {b})", f"{b} / ({b} + {a})", f"1 / ({a} - {b})", f"({b} - {a})^(-2)"),
                *(
                    f"min({a}, {b})",
                    f"max({a}, 1 - {b})",
                    f"abs({a} - {b})",
                    f"(if {a} > {b} then {a} else 1/2)",
                ),
            ]
        )

    def simple(self):
        numeric = [v for v in self.shown if not isinstance(self.domains[v][0], str)]
        if not numeric or self.chance(0.8):
            return self.probability()
        a, b = self.outcome(self.rng.choice(numeric), 0.7), self.outcome(self.rng.choice(numeric))
        body = self.rng.choice([a, f"{a} - {b}", f"{a} * ({b} + 1)", f"max({a}, {b})", f"abs({a} - {b})"])
        return f"E[{body}{self.condition()}]"

    def probability(self):
        return f"P({self.event()}{self.condition()})"

    def condition(self):
        parts = [f"do({self.test(self.rng.choice(self.shown))})"] if self.chance(0.15) else []
        parts += [self.comparison()] if self.chance(0.25) else []
        return f" | {', '.join(parts)}" if parts else ""

    def event(self):
        if self.chance(0.6):
            return self.comparison()
        return f"({self.comparison()} {self.rng.choice(['and', 'and', 'or'])} {self.comparison()})"

    def comparison(self):
        v = self.rng.choice(self.shown)
        if self.chance(0.75):
            return f"{self.outcome(v)} {self.rng.choice(['=', '=', '!='])} {self.rng.choice(self.domains[v])}"
        relations = ["=", "!="] + ["<", ">="] * (not isinstance(self.domains[v][0], str))
        return f"{self.outcome(v, 1)} {self.rng.choice(relations)} {self.outcome(v)}"

    def outcome(self, variable, chance=0.5):
        others = [v for v in self.shown if v != variable or self.chance(0.05)]
        if not others or not self.chance(chance):
            return variable
        forced = self.rng.sample(others, 2 if len(others) > 1 and self.chance(0.3) else 1)
        parts = (f"{v}={self.outcome(v, 0.7)}" if self.chance(0.12) else self.test(v) for v in forced)
        return f"{variable}_{{{', '.join(parts)}}}"

    def test(self, variable):
        return f"{variable}={self.rng.choice(self.domains[variable])}"

    def number(self):
        return self.rng.choice(["0", "0", "1", "1/2", "1/2", "1/3", "3/4", "1/4"])
