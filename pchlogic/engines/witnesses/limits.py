"""Witnesses for an end that no model attains: models whose masses hold the kernel's infinitesimal."""

import graphlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

from pchlogic.kernel.core import (
    Division,
    Exogenous,
    Lookup,
    Operation,
    Product,
    Quantity,
    Rational,
    Row,
    Sum,
    Term,
    difference,
)
from pchlogic.kernel.diagram import linked
from pchlogic.kernel.reals import SMALL, product, total
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.kernel.valuation import Undefined, Valuation

_ORDERS = 4  # the highest power of the infinitesimal in a mass
_BASES = (2, 4, 16, 256)  # ratios of masses that may stand for one such power
_TINY = Fraction(1, 10**7)  # in its place, to guess an end
_CLOSE = Fraction(1, 10**4)
_PLAIN = 20  # the largest denominator of an end that is guessed


def mixture(limit: Scm, inside: Scm) -> Scm:
    """Each group of variables that share noise behaves as in `limit`, but now and then as in `inside`.

    Raises `graphlib.CycleError` if the two have no causal order in common.
    """
    both = {"limit": limit, "inside": inside}
    noise = [
        Noise(tuple(f"{side} {name}" for name in block.names), block.masses)
        for side, model in both.items()
        for block in model.noise
    ]
    mechanisms: dict[str, Quantity] = {}
    for group in linked(
        limit.domains, lambda v: ((side, m.blocks[u]) for side, m in both.items() for u in m.reads[v])
    ):
        noise.append(Noise((coin := f"coin {group[0]}",), {(0,): difference(1, SMALL), (1,): SMALL}))
        for v in group:
            usual, rare = (_marked(model.mechanisms[v], side) for side, model in both.items())
            mechanisms[v] = Operation("if", (Exogenous(coin), rare, usual))
    order = graphlib.TopologicalSorter({v: limit.parents[v] + inside.parents[v] for v in limit.domains})
    values = {
        name: Sum((at, Product((SMALL, difference(inside.values[name], at)))))
        for name, at in limit.values.items()
        if name in inside.values
    }
    return Scm(limit.domains, tuple(noise), {v: mechanisms[v] for v in order.static_order()}, values)


def receding(model: Scm, ray: Mapping[str, Fraction]) -> Scm:
    """With its parameters infinitely far along the ray."""
    values = {name: Sum((at, Division(ray.get(name, 0), SMALL))) for name, at in model.values.items()}
    return Scm(model.domains, model.noise, model.mechanisms, values)


def extrapolations(model: Scm, term: Term) -> Iterator[tuple[Fraction | None, Scm]]:
    """Simple fractions to which the term seems to tend as the model's small masses vanish, with the paths.

    None is minus infinity.
    """
    if not all(block.rational for block in model.noise):
        return
    paths: list[Callable[[Noise, Term], Noise]] = [_straight, *(partial(_exaggerated, b) for b in _BASES)]
    for path in paths:
        near, limit = (
            replace(model, noise=tuple(path(block, small) for block in model.noise))
            for small in (_TINY, SMALL)
        )
        with suppress(Undefined):
            if isinstance(value := Valuation([near]).value(term), Rational):
                end = Fraction(value).limit_denominator(_PLAIN)
                if value < -1 / _CLOSE:
                    yield None, limit
                if abs(end - value) < _CLOSE:
                    yield end, limit


def _straight(block: Noise, small: Term) -> Noise:
    """From the nearest law of simple fractions towards this one. It keeps what is linear and true of both."""
    rows, weights, whole = block.weighted
    masses = [Fraction(weight, whole) for weight in weights]
    simple = [mass.limit_denominator(_PLAIN) for mass in masses]
    if sum(simple) != 1:
        return block
    moved = (total([at, product([mass - at, small])]) for mass, at in zip(masses, simple, strict=True))
    return Noise(block.names, dict(zip(rows, moved, strict=True)))


def _exaggerated(base: int, block: Noise, small: Term) -> Noise:
    """A mass that is about base^k times less than the largest is multiplied by small^k.

    So the orders of magnitude that bring a model near an end take it all the way.
    """
    rows, weights, whole = block.weighted
    common: dict[Row, int] = {}
    rare: dict[Row, Term] = {}
    most = max(weights)
    for row, weight in zip(rows, weights, strict=True):
        if order := sum(weight * base**k <= most for k in range(1, _ORDERS + 1)):
            rare[row] = product([Fraction(weight, whole), *[small] * order])
        else:
            common[row] = weight
    left, size = total([1, product([-1, total(rare.values())])]), sum(common.values())
    return Noise(block.names, {row: product([Fraction(w, size), left]) for row, w in common.items()} | rare)


def _marked(mechanism: Quantity, side: str) -> Quantity:
    match mechanism:
        case Exogenous(name):
            return Exogenous(f"{side} {name}")
        case Operation(operator, operands):
            return Operation(operator, tuple(_marked(each, side) for each in operands))
        case Lookup(operands, rows):
            return Lookup(tuple(_marked(each, side) for each in operands), rows)
    return mechanism
