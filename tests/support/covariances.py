"""Linear-Gaussian models by brute force: explicit matrices in fractions, and a sum over pairings.

It shares no code with the package. A quantity is a list: its mean, then its weight on each standard source.
"""

import itertools
import random
from fractions import Fraction


class Linear:
    """V = B V + c + A S, where the sources S are independent, with mean 0 and these variances."""

    def __init__(self, rng: random.Random, size: int, sources: int | None = None):
        def small():
            return Fraction(rng.choice([0, 0, 1, 1, -1, 2, -3]), rng.choice([1, 1, 2]))

        self.names = [f"V{n}" for n in range(size)]
        self.variances = [Fraction(rng.randint(1, 4), rng.randint(1, 2)) for _ in range(sources or size + 1)]
        self.coefficients = [[small() for _ in range(n)] for n in range(size)]
        self.noise = [[small() for _ in range(len(self.variances) + 1)] for _ in range(size)]

    def text(self, *commands: str, name: str = "M") -> str:
        lines = [f"var {', '.join(self.names)} in real"]
        lines += (f"S{n} ~ normal(0, {variance})" for n, variance in enumerate(self.variances))
        for v, row, (constant, *loadings) in zip(self.names, self.coefficients, self.noise, strict=True):
            read = [*zip(row, self.names, strict=False), *((c, f"S{n}") for n, c in enumerate(loadings))]
            lines.append(f"{v} := " + " + ".join([f"({constant})", *(f"({c}) * {x}" for c, x in read)]))
        return "\n".join([f"model {name} {{", *lines, *commands, "}"])

    def world(self, settings=()):
        """Each variable, where some are set to numbers or to quantities."""
        found = {}
        for name, row, noise in zip(self.names, self.coefficients, self.noise, strict=True):
            own = [
                x + sum(c * found[p][n] for c, p in zip(row, found, strict=False))
                for n, x in enumerate(noise)
            ]
            value = dict(settings).get(name, own)
            found[name] = value if isinstance(value, list) else [Fraction(value)] + [0] * len(self.variances)
        return found

    def covariance(self, first, second):
        return sum(a * b * v for a, b, v in zip(first[1:], second[1:], self.variances, strict=True))

    def given(self, quantities, equations):
        """Each less its regression on the equations (quantity, value). None if they cannot all hold."""
        rest = [[q[0] - value, *q[1:]] for q, value in equations] + list(quantities)
        for _ in equations:
            gap, *rest = rest
            if variance := self.covariance(gap, gap):
                slopes = [self.covariance(each, gap) / variance for each in rest]
                rest = [
                    [a - s * b for a, b in zip(q, gap, strict=True)]
                    for q, s in zip(rest, slopes, strict=True)
                ]
            elif gap[0]:
                return None
        return rest

    def moment(self, factors):
        """The mean of a product: each factor gives its mean, or is paired with a later one."""
        if not factors:
            return Fraction(1)
        first, *rest = factors
        paired = (
            self.covariance(first, x) * self.moment(rest[:n] + rest[n + 1 :]) for n, x in enumerate(rest)
        )
        return first[0] * self.moment(rest) + sum(paired)


def random_graph(rng: random.Random, size: int, density: float = 0.45):
    pairs = list(itertools.combinations([f"V{n}" for n in range(size)], 2))
    return [p for p in pairs if rng.random() < density + 0.15], [p for p in pairs if rng.random() < density]


def graph_text(size: int, arrows, arcs) -> str:
    names = ", ".join(f"V{n}" for n in range(size))
    edges = [*map(" -> ".join, arrows), *map(" <-> ".join, arcs)]
    return f"var {names} in real\ngraph {', '.join([names, *edges])}\n"


def half_trek_identifiable(size: int, arrows, arcs) -> bool:
    """The criterion of Foygel, Draisma and Drton (2012), by trying every system of half-treks."""
    names = [f"V{n}" for n in range(size)]
    parents = {v: [a for a, b in arrows if b == v] for v in names}
    siblings = {v: [b if a == v else a for a, b in arcs if v in (a, b)] for v in names}

    def paths(start):
        return [[start], *([start, *rest] for a, b in arrows if a == start for rest in paths(b))]

    def right_sides(source):
        return [path for start in (source, *siblings[source]) for path in paths(start)]

    def has_system(sources, targets, used=frozenset()):
        return not targets or any(
            has_system([s for s in sources if s != source], targets[1:], used | set(side))
            for source in sources
            for side in right_sides(source)
            if side[-1] == targets[0] and used.isdisjoint(side)
        )

    solved = set()
    for _, v in itertools.product(names, repeat=2):
        reached = {side[-1] for side in right_sides(v)}
        allowed = [y for y in names if y != v and y not in siblings[v] and (y in solved or y not in reached)]
        solved |= {v} if has_system(allowed, parents[v]) else set()
    return len(solved) == size
