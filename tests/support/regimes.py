"""Seeded binary models and regimes, as text, beside a simulation that changes the model by hand."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.kernel.diagram import Diagram
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask


def results(text):
    return [ask(question, Options(timeout=30)) for question in load(text).questions]


def random_diagram(rng, size, arrows=0.55, arcs=0.3):
    nodes = tuple("ABCDFGHJK"[:size])
    pairs = list(itertools.combinations(nodes, 2))
    return Diagram(nodes, *(tuple(p for p in pairs if rng.random() < share) for share in (arrows, arcs)))


def graph_text(diagram):
    edges = [*map(" -> ".join, diagram.arrows), *map(" <-> ".join, diagram.arcs)]
    return "graph " + ", ".join([*diagram.nodes, *edges])


@dataclass
class Function:
    inputs: tuple
    rows: dict

    @staticmethod
    def random(rng, inputs):
        return Function(tuple(inputs), {row: rng.randrange(2) for row in bits(len(inputs))})

    def __call__(self, read):
        return self.rows[tuple(map(read, self.inputs))]

    def __str__(self):
        if not self.inputs:
            return str(self.rows[()])
        entries = (f"({', '.join(map(str, key))}): {value}" for key, value in self.rows.items())
        return f"table({', '.join(self.inputs)}) {{{', '.join(entries)}}}"


def bits(count):
    return itertools.product((0, 1), repeat=count)


@dataclass
class Regime:
    noise: dict = field(default_factory=dict)
    policies: dict = field(default_factory=dict)
    paths: dict = field(default_factory=dict)
    varied: dict = field(default_factory=dict)

    def statements(self, given=False):
        return [
            *(f"{name} ~ bernoulli({p})" for name, p in self.noise.items()),
            *(f"{variable} := {policy}" for variable, policy in self.policies.items()),
            *(f"{' -> '.join(path)} := {value}" for path, value in self.paths.items()),
            *(f"vary {v} := {other} xor U{v}" if given else f"vary {v}" for v, other in self.varied.items()),
        ]


class Model:
    """Each variable is a function of its parents and its arcs' coins, flipped by noise of its own."""

    def __init__(self, rng, diagram):
        self.diagram = diagram
        coins = {v: [f"U{a}{b}" for a, b in diagram.arcs if v in (a, b)] for v in diagram.nodes}
        names = [*(f"U{v}" for v in diagram.nodes), *(f"U{a}{b}" for a, b in diagram.arcs)]
        self.noise = {name: Fraction(rng.randrange(1, 4), 7) for name in names}
        self.mechanisms = {v: Function.random(rng, (*diagram.parents[v], *coins[v])) for v in diagram.nodes}

    def random_regime(self, rng, *, natural=True, paths=True, vary=True):
        regime, nodes = Regime(), self.diagram.nodes
        for place, variable in enumerate(nodes):
            if vary and rng.random() < 0.15:
                regime.varied[variable] = Function.random(rng, self.mechanisms[variable].inputs)
            elif rng.random() < 0.35:
                inputs = [v for v in nodes[: place + natural] if rng.random() < 0.45]
                if rng.random() < 0.5:
                    inputs.append(coin := f"R{rng.choice([variable, variable, ''])}")
                    regime.noise[coin] = Fraction(rng.randrange(1, 5), 5)
                regime.policies[variable] = Function.random(rng, inputs)
        for _ in range(rng.randrange(4) * paths):
            path = (rng.choice(nodes),)
            while (onward := self.diagram.children[path[-1]]) and (len(path) < 2 or rng.random() < 0.5):
                path += (rng.choice(onward),)
            begins = any(other[: len(path)] == path[: len(other)] for other in regime.paths)
            if path[1:] and not begins and regime.policies.keys().isdisjoint(path[1:]):
                regime.paths[path] = rng.randrange(2)
        return (
            regime
            if regime.statements()
            else self.random_regime(rng, natural=natural, paths=paths, vary=vary)
        )

    def text(self, regime):
        laws = (f"{name} ~ bernoulli({p})" for name, p in self.noise.items())
        mechanisms = (f"{v} := {function} xor U{v}" for v, function in self.mechanisms.items())
        return "; ".join([*laws, *mechanisms, f"regime Plan {{ {'; '.join(regime.statements(True))} }}"])

    def law(self, regime):
        """The mass of each row of the variables under the regime."""
        noise, law = self.noise | regime.noise, Counter()
        for draw in bits(len(noise)):
            unit, mass = dict(zip(noise, draw, strict=True)), Fraction(1)
            for name, p in noise.items():
                mass *= p if unit[name] else 1 - p
            law[tuple(self._value((v,), unit, regime) for v in self.diagram.nodes)] += mass
        return law

    def _value(self, route, unit, regime, natural=False):
        """Of the first node of a route, as the next one reads it."""
        node = route[0]
        if node in unit:
            return unit[node]
        for path, value in () if natural else regime.paths.items():
            if route[: len(path)] == path:
                return value
        if node in regime.policies and not natural:
            return regime.policies[node](lambda read: self._value((read,), unit, regime, read == node))
        function = regime.varied.get(node, self.mechanisms[node])
        return function(lambda read: self._value((read, *route), unit, regime)) ^ unit[f"U{node}"]

    def chance(self, regime, event, given):
        """None if the condition has no mass."""
        rows = [(dict(zip(self.diagram.nodes, row, strict=True)), p) for row, p in self.law(regime).items()]
        below, above = (
            sum(p for row, p in rows if tests.items() <= row.items()) for tests in (given, event | given)
        )
        return above / below if below else None


def random_query(rng, diagram, do):
    """A probability under the regime: its text, its event and its condition."""
    chosen = rng.sample(diagram.nodes, rng.randrange(1, 4))
    cut = rng.randrange(1, len(chosen) + 1)
    event, given = ({v: rng.randrange(2) for v in part} for part in (chosen[:cut], chosen[cut:]))
    above, below = ([f"{v}={x}" for v, x in part.items()] for part in (event, given))
    return f"P({', '.join(above)} | {', '.join([f'do({do})', *below])})", event, given


def random_transport(rng, size):
    """An effect in one population, from whole laws of several populations and experiments."""
    diagram = random_diagram(rng, size, 0.5, 0.45)
    nodes, lines, sources = diagram.nodes, [graph_text(diagram)], []
    for name in ("T1", "T2"):
        lines.append(f"regime {name} {{ vary {', '.join(rng.sample(nodes, rng.randrange(1, 3)))} }}")
    for _ in range(rng.randrange(1, 5)):
        do = [v for v in nodes[:-1] if rng.random() < 0.25]
        settings = [*do, *rng.choice([[], [], ["T1"], ["T2"]])]
        listed = ", ".join(v for v in nodes if v not in do)
        sources.append(f"P({listed} | do({', '.join(settings)}))" if settings else f"P({listed})")
    *others, outcome = (v.lower() for v in nodes)
    rng.shuffle(others)
    cut = rng.randrange(1, 3)
    do, given = [*others[:cut], *rng.choice([[], ["T1"]])], others[cut : cut + (rng.random() < 0.3)]
    term = f"P({outcome} | {', '.join([f'do({chr(44).join(do)})', *given])})"
    return "\n".join([*lines, f"identify {term} from {', '.join(sources)}"])
