"""Squares that can be read off a system: semidefinite quadratics, and quotients whose numerator is a square.

A quadratic is never negative exactly if it is a sum of squares, which Lagrange's reduction finds in cubic
time.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.system import ONE, System, degree
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import (
    Monomial,
    Poly,
    Rational,
    add,
    constant,
    expand,
    integral,
    lone,
    multiply,
    scale,
    subtract,
)
from pchlogic.kernel.rules import Fact, Prover


def has_square(fact: Fact) -> bool:
    poly = fact.sign.poly
    top = degree(poly)
    return fact.sign.relation != "!=" and top > 1 and any(len(m) == top and m[::2] == m[1::2] for m in poly)


def squared(fact: Fact) -> list[int]:
    """The unknowns whose squares it adds."""
    return [m[0] for m, c in fact.sign.poly.items() if len(m) == 2 and m[0] == m[1] and c > 0]


def completed(system: System) -> System:
    """Where a sum of squares is said not to be positive, with each of them 0 instead."""
    prover = system.prover
    for fact in filter(has_square, system.signs):
        poly = fact.sign.poly
        poly = system.frame.normal(poly) if degree(poly) == 2 else poly
        for side in (1, -1) if fact.sign.relation == "=" else (1,):
            if degree(poly) > 1 and (squares := _of_monomials(scale(poly, -side))):
                stated = prover.combine([(constant(side), [fact])], scale(poly, side))
                terms = [(constant(weight), [prover.square(form)]) for weight, form in squares]
                if fact.sign.relation == ">":
                    return system.plus([prover.combine([(ONE, [stated]), *terms], None)])
                others = tuple(other for other in system.signs if other is not fact)
                aim = None if system.aim is fact else system.aim
                return replace(system, signs=others, aim=aim).plus(_zeros(prover, stated, terms))
    raise NotApplicable


def _of_monomials(poly: Poly) -> list[tuple[Rational, Poly]]:
    """`_squares`, where each monomial whose square is a term is read as an unknown."""
    roots = sorted(m[::2] for m in poly if m and m[::2] == m[1::2])
    budget.tick(len(roots) ** 2)
    names: dict[Monomial, Monomial] = {(): ()} | {root: (n,) for n, root in enumerate(roots)}
    pairs = (*itertools.combinations(names, 2), *zip(names, names, strict=True))
    spelled = {tuple(sorted(a + b)): names[a] + names[b] for a, b in pairs}
    if not poly.keys() <= spelled.keys():
        return []
    squares = _squares({spelled[m]: c for m, c in poly.items()})
    return [(weight, {roots[m[0]] if m else (): c for m, c in form.items()}) for weight, form in squares]


def _squares(poly: Poly) -> list[tuple[Rational, Poly]]:
    """Positive weights and affine forms whose weighted squares add up to a quadratic, if there are any."""
    rows: dict[Monomial, dict[Monomial, Rational]] = {}  # the terms, by their last unknown
    for monomial, c in poly.items():
        rows.setdefault(monomial[-1:], {})[monomial[:-1]] = c
    found: list[tuple[Rational, Poly]] = []
    while rows:
        lead = max(rows)
        if not (row := {m: c for m, c in rows.pop(lead).items() if c}):
            continue
        if (pivot := row.get(lead, 0)) <= 0:
            return []
        content, form = integral({**row, lead: 2 * pivot})
        found.append((weight := Fraction(content**2, 4 * pivot), form))
        rest = {m: c for m, c in form.items() if m != lead}
        for monomial, c in multiply(rest, rest).items():
            terms = rows.setdefault(monomial[-1:], {})
            terms[monomial[:-1]] = terms.get(monomial[:-1], 0) - weight * c
    return found


def _zeros(prover: Prover, fact: Fact, squares: list[tuple[Poly, list[Fact]]]) -> Iterator[Fact]:
    """That each is the square of 0, from the sign of minus their sum. Halving keeps the proof short."""
    if middle := len(squares) // 2:
        for half, others in itertools.permutations([squares[:middle], squares[middle:]]):
            yield from _zeros(prover, prover.combine([(ONE, [fact]), *others], None), half)
        return
    [(weight, [square])] = squares
    nonzero = prover.suppose(square.arguments[0], "!=")
    positive = prover.sharpen(square, prover.combine([(ONE, [nonzero, nonzero])], None))
    total = prover.combine([(ONE, [fact]), (weight, [positive])], None)
    yield prover.conclude(nonzero, prover.absurd(total))


def with_tangents(system: System, height: int) -> System | None:
    """A weaker system of lower degree, in which tangents stand for each quotient r = n² / d with d > 0.

    They are r >= 2 t n - t² d, for t a fraction up to that height, or an unknown that the system squares.
    Their sum is Cauchy–Schwarz in Engel's form.
    """
    prover = system.prover
    slopes = sorted({Fraction(p, q) for p in range(1, height + 1) for q in range(1, height + 1)})
    centres = [lone(x) for x in dict.fromkeys(x for fact in system.signs for x in squared(fact))]
    positive = {frozenset(f.sign.poly.items()): f for f in system.signs if f.sign.relation == ">"}
    equations = {frozenset(f.sign.poly.items()): f for f in system.signs if f.sign.relation == "="}
    tangents: dict[Fact, list[Fact]] = {}
    for x in system.unknowns:
        if not isinstance(quotient := system.frame.meanings[x], Quotient):
            continue
        powers, below = (
            dict(sorted(quotient.powers, key=lambda entry: sorted(entry[0]))),
            dict(quotient.denominator),
        )
        equation = equations.get(
            frozenset(subtract(multiply(lone(x), below), dict(quotient.numerator)).items())
        )
        if equation and all(n % 2 == 0 if n > 0 else factor in positive for factor, n in powers.items()):
            root = expand({factor: n // 2 for factor, n in powers.items()})
            divisor = prover.combine(
                [(ONE, [positive[f] for f, n in powers.items() for _ in range(-n)])], None
            )
            sides = (1,) if system.frame.nonnegative(root) else (1, -1)
            tangents[equation] = [
                prover.divide(
                    system.add(equation, prover.square(subtract(root, multiply(below, t)))),
                    divisor,
                    add([lone(x), scale(multiply(root, t), -2), multiply(below, t, t)]),
                )
                for t in (*(constant(side * slope) for slope in slopes for side in sides), *centres)
            ]
    signs = (each for fact in system.signs for each in tangents.get(fact, [fact]))
    return System(prover).plus(signs) if tangents else None
