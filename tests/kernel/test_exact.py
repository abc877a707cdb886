"""The kernel's algorithms against brute force."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from pchlogic.kernel import extremes, polynomials
from pchlogic.kernel.recursiveness import completion


def random_poly(rng, unknowns=3):
    terms = (
        {
            tuple(sorted(rng.choices(range(unknowns), k=rng.randint(0, 3)))): Fraction(
                rng.randint(-4, 4), rng.randint(1, 3)
            )
        }
        for _ in range(rng.randint(0, 4))
    )
    return polynomials.add(terms)


def at(poly, point):
    assert all(c and list(monomial) == sorted(monomial) for monomial, c in poly.items())
    return sum((c * math.prod(point[x] for x in monomial) for monomial, c in poly.items()), Fraction(0))


def test_arithmetic_commutes_with_evaluation():
    for seed in range(300):
        rng = random.Random(seed)
        f, g, h = (random_poly(rng) for _ in range(3))
        point = [Fraction(rng.randint(-999, 999), 1009) for _ in range(3)]
        a, b, c = (at(poly, point) for poly in (f, g, h))
        assert at(polynomials.subtract(polynomials.multiply(f, g, h), f), point) == a * b * c - a
        assert at(polynomials.substitute(f, {0: g, 1: h}.get), point) == at(f, [b, c, point[2]])
        size, whole = polynomials.integral(f)
        assert size > 0 and size * at(whole, point) == a and math.gcd(*whole.values()) == bool(f)
        first, second, third = map(polynomials.factored, (f, g, h))
        if b and c:
            parts = [
                polynomials.times([first, second**-1]),
                polynomials.times([second**2, third**-1]),
                second**-2,
            ]
            above, below = polynomials.plus(parts, lambda poly: poly).sides()
            assert at(above, point) / at(below, point) == a / b + b**2 / c + 1 / b**2


@pytest.mark.parametrize("most", [extremes.MOST_ENTRIES, 3], ids=["eliminating", "branching"])
def test_least(most, monkeypatch):
    monkeypatch.setattr(extremes, "MOST_ENTRIES", most)
    for seed in range(200):
        rng = random.Random(seed)
        sizes = {cell: rng.randint(1, 3) for cell in range(5)}
        scopes = (rng.sample(range(5), rng.randint(0, 4)) for _ in range(rng.randint(0, 9)))
        terms = [({c: rng.randrange(sizes[c]) for c in scope}, rng.randint(-5, 5)) for scope in scopes]
        units = itertools.product(*map(range, sizes.values()))
        totals = (sum(w for event, w in terms if all(u[c] == v for c, v in event.items())) for u in units)
        assert extremes.least(terms, sizes) == min(totals)


def determinant(rows):
    minors = ([row[:n] + row[n + 1 :] for row in rows[1:]] for n in range(len(rows)))
    return sum((-1) ** n * rows[0][n] * determinant(minor) for n, minor in enumerate(minors)) if rows else 1


def test_rays():
    """On an extreme ray independent constraints are tight, one fewer than there are axes."""
    for seed in range(150):
        rng = random.Random(seed)
        d = rng.randint(2, 4)
        rows = [
            ([rng.randint(-2, 2) for _ in range(d)], rng.random() < 0.2) for _ in range(rng.randint(0, 4))
        ]
        rows += rows[:1]
        walls = [*rows, *(([int(i == j) for j in range(d)], False) for i in range(d))]
        expected = set()
        for tight, side in itertools.product(itertools.combinations(walls, d - 1), (1, -1)):
            ray = [
                side * (-1) ** n * determinant([row[:n] + row[n + 1 :] for row, _ in tight]) for n in range(d)
            ]
            rates = [(sum(a * y for a, y in zip(row, ray, strict=True)), equal) for row, equal in walls]
            if any(ray) and all(rate == 0 if equal else rate >= 0 for rate, equal in rates):
                expected.add(tuple(y // math.gcd(*ray) for y in ray))
        assert sorted(extremes.rays(d, rows)) == sorted(expected)


def realisable(table, sizes, order):
    """Whether some mechanisms in this order give the table: all their responses that matter are tried."""
    wanted = dict(table)

    def extend(worlds, left):
        if not left:
            return True
        variable = left[0]
        calls = sorted({path for world, path in worlds.items() if variable not in dict(world)})
        for values in itertools.product(range(sizes[variable]), repeat=len(calls)):
            responses = dict(zip(calls, values, strict=True))
            now = {w: dict(w).get(variable, responses.get(path)) for w, path in worlds.items()}
            fits = all(wanted.get((variable, w), value) == value for w, value in now.items())
            if fits and extend({w: (*worlds[w], value) for w, value in now.items()}, left[1:]):
                return True
        return False

    return extend({world: () for _, world in wanted}, order)


def test_completion():
    verdicts = []
    for seed in range(600):
        rng = random.Random(seed)
        sizes = {v: rng.choice([1, 2, 2, 2, 2, 3]) for v in "ABCD"[: rng.randint(2, 4)]}
        wanted = {}
        for _ in range(rng.randint(2, 6)):
            variable = rng.choice(list(sizes))
            world = tuple(
                (v, rng.randrange(n)) for v, n in sizes.items() if v != variable and rng.random() < 0.45
            )
            wanted[variable, world] = rng.randrange(sizes[variable])
        listed = rng.sample(list(sizes), rng.randint(0, len(sizes)))
        later = {v: set(listed[listed.index(v) + 1 :] if v in listed else ()) for v in sizes}
        orders = [o for o in itertools.permutations(sizes) if [v for v in o if v in listed] == listed]
        table = tuple(sorted(wanted.items()))
        verdicts.append(any(realisable(table, sizes, order) for order in orders))
        assert (completion(table, sizes, later) is not None) == verdicts[-1], seed
    assert 100 < sum(verdicts) < 500
