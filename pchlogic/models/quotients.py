"""Functions of parameters in lowest terms. FLINT does the arithmetic, since sympy's own is slow."""

import math
from typing import Any

import flint
import sympy

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.models import algebraic


def lowest_terms(function: sympy.Expr) -> sympy.Expr:
    """Zero, if it is so identically. Roots, minima and the like count as further unknowns."""
    unknowns = sorted(_unknowns(function), key=sympy.default_sort_key)
    ring: Any = flint.fmpq_mpoly_ctx.get(("x", len(unknowns)), "lex")
    above, below = _quotient(function, dict(zip(unknowns, ring.gens(), strict=True)), ring)
    common = above.gcd(below)
    above, below = above / common, below / common
    above, below = above / below.leading_coefficient(), below / below.leading_coefficient()
    scale = math.lcm(*(int(coefficient.q) for coefficient in above.coeffs() + below.coeffs()))
    above, below = _expression(above * scale, unknowns), _expression(below * scale, unknowns)
    if not all(unknown.free_symbols for unknown in unknowns):  # algebraic coefficients may hide a zero
        coefficients = sympy.expand(above).as_coefficients_dict(*function.free_symbols).values()
        if all(not each.free_symbols and algebraic.sign(each) == 0 for each in coefficients):
            return sympy.S.Zero
    return above / below


def _operands(function: sympy.Expr) -> tuple[sympy.Expr, ...]:
    if function.is_Pow and function.exp.is_Integer:
        return (function.base,)
    return function.args if function.is_Add or function.is_Mul else ()


def _unknowns(function: sympy.Expr) -> set[sympy.Expr]:
    found, stack = set(), [function]
    while stack:
        part = stack.pop()
        stack += (operands := _operands(part))
        if not operands and not part.is_Rational:
            found.add(part)
    return found


def _quotient(function: sympy.Expr, unknowns: dict[sympy.Expr, Any], ring: Any) -> tuple[Any, Any]:
    one = ring.constant(1)
    if function.is_Rational:
        return ring.constant(flint.fmpq(int(function.p), int(function.q))), one
    if function in unknowns:
        return unknowns[function], one
    (above, below), *others = (_quotient(part, unknowns, ring) for part in _operands(function))
    if function.is_Pow:
        power = int(function.exp)
        terms = math.comb(max(len(above), len(below)) + abs(power) - 1, abs(power))
        _fit(terms)
        return (above**power, below**power) if power > 0 else (below**-power, above**-power)
    for top, bottom in others:
        if function.is_Add and bottom == below:
            above += top
            continue
        _fit((len(above) + len(below)) * (len(top) + len(bottom)))
        above, below = above * bottom + top * below if function.is_Add else above * top, below * bottom
    return above, below


def _fit(steps: int) -> None:
    budget.fit(steps, 10 * limits.TABLE_ROWS, "steps in one product of polynomials")


def _expression(polynomial: Any, unknowns: list[sympy.Expr]) -> sympy.Expr:
    budget.fit(len(polynomial), limits.EXPANSION // 10, "terms in one polynomial")
    terms = []
    for powers, coefficient in polynomial.terms():
        budget.tick()
        factors = (unknown ** int(power) for unknown, power in zip(unknowns, powers, strict=True) if power)
        terms.append(sympy.Mul(sympy.Rational(int(coefficient.p), int(coefficient.q)), *factors))
    return sympy.Add(*terms)
