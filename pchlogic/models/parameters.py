"""The signs that a function of parameters takes over their ranges, as far as that needs no solver."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from pchlogic.kernel import budget
from pchlogic.models.reals import factored, is_constant, normal, parameter, sign
from pchlogic.models.scm import Model, Noise, Parameter, Real

_ANY = frozenset((-1, 0, 1))
_CORNERS = 8  # with more parameters in one factor, its corners are not listed


def signs(real: Real, parameters: Sequence[Parameter]) -> frozenset[int]:
    """Holds every sign that it takes where it is defined, and perhaps more."""
    if is_constant(real):
        return frozenset((sign(real),))
    import sympy

    if not sympy.S(real).is_rational_function():
        return _ANY
    ranges = {parameter(each.name): each for each in parameters}
    found = frozenset((1,))
    for factor in sympy.Mul.make_args(factored(real)):
        base, power = (factor, 1) if is_constant(factor) else factor.as_base_exp()
        own = {each ** abs(int(power)) for each in _polynomial_signs(base, ranges) if each or power > 0}
        found = frozenset(a * b for a in found for b in own)
    return found


def inside(each: Parameter, share: Fraction = Fraction(1, 2)) -> Fraction:
    """A point of the range, which is not an end of it unless the range is a point."""
    if each.lower is None:
        return share if each.upper is None else each.upper - share
    return each.lower + share * (1 if each.upper is None else each.upper - each.lower)


def real_at(real: Real, point: Mapping[str, Real]) -> Real:
    """Its value at a point; at a pole, a sympy value that is not finite."""
    if isinstance(real, Fraction | int):
        return real
    found = real.subs({parameter(name): value for name, value in point.items()}, simultaneous=True)
    return normal(found) if found.is_finite or found.free_symbols else found


def model_at(model: Model, point: Mapping[str, Real]) -> Model:
    """The model in which the parameters that `point` names have their values there."""
    noise = (Noise(b.names, {row: real_at(m, point) for row, m in b.masses.items()}) for b in model.noise)
    free = tuple(each for each in model.parameters if each.name not in point)
    return replace(model, noise=tuple(noise), parameters=free, values={**model.values, **point})


def in_range(value: Real, each: Parameter) -> bool:
    above = each.lower is None or sign(value - each.lower) >= (0 if each.closed[0] else 1)
    return above and (each.upper is None or sign(each.upper - value) >= (0 if each.closed[1] else 1))


def _polynomial_signs(polynomial: Any, ranges: Mapping[Any, Parameter]) -> frozenset[int]:
    """From the coefficients in the Bernstein basis, whose members are positive inside the box."""
    if is_constant(polynomial):
        return frozenset((sign(polynomial),))
    import sympy

    symbols = sorted(polynomial.free_symbols, key=str)
    if len(symbols) > _CORNERS or any(symbol not in ranges for symbol in symbols):
        return _ANY
    moved = sympy.Poly(polynomial, *symbols)
    for symbol in symbols:  # after this each parameter runs over the positive numbers
        budget.tick()
        each, own = ranges[symbol], sympy.Poly(moved.as_expr(), symbol)
        if each.lower is None and each.upper is None:
            return _ANY
        if each.lower is None or each.upper is None:
            above, below = each.upper - symbol if each.lower is None else each.lower + symbol, 1
        else:
            above, below = each.lower + each.upper * symbol, 1 + symbol
        moved = own.transform(sympy.Poly(above, symbol), sympy.Poly(below, symbol))
    found = {sign(c) for c in sympy.Poly(moved.as_expr(), *symbols).coeffs()} - {0}
    if len(found) != 1:
        return _ANY
    if not any(itertools.chain.from_iterable(ranges[symbol].closed for symbol in symbols)):
        return frozenset(found)
    for symbol in symbols:
        each = ranges[symbol]
        for end in itertools.compress((each.lower, each.upper), each.closed):
            found |= _polynomial_signs(sympy.expand(polynomial.subs(symbol, end)), ranges)
    return frozenset(found)
