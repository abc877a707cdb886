"""Irreducible factors, by FLINT."""

from collections import Counter

from flint import fmpq_mpoly_ctx

from pchlogic.kernel import budget
from pchlogic.kernel.polynomials import Factor, Monomial, Poly, Ratio, Rational, factored, times, unknowns
from pchlogic.memory import uncounted

MOST_TERMS = 5_000  # factoring cannot be interrupted, and an elimination that swells this far is lost


def factorise(poly: Poly) -> Ratio:
    budget.tick(20 + 8 * len(poly))  # here, because what `_split` does depends on earlier questions
    rough = factored(poly)
    return times([Ratio(rough.scale, {}), *(_split(f) ** power for f, power in rough.powers.items())])


def as_poly(factor: Factor) -> Poly:
    return dict(sorted(factor))


def by_power(poly: Poly, unknown: int) -> dict[int, Poly]:
    """What each power of an unknown is multiplied by."""
    parts: dict[int, dict[Monomial, Rational]] = {}
    for monomial, c in poly.items():
        power = monomial.count(unknown)
        parts.setdefault(power, {})[tuple(x for x in monomial if x != unknown) if power else monomial] = c
    return dict(parts)


def coefficient(poly: Poly, unknown: int) -> tuple[int, Poly]:
    """The degree in an unknown, and what its highest power is multiplied by."""
    return max(by_power(poly, unknown).items(), default=(0, {}))


@uncounted
def _split(factor: Factor) -> Ratio:
    """Of a polynomial that no unknown divides."""
    poly = dict(factor)
    # One term that is alone in holding an unknown, to the first power, leaves no room for a second factor.
    if len(poly) == 1 or 1 in Counter(x for monomial in poly for x in monomial).values():
        return Ratio(1, {factor: 1})
    if len(poly) > MOST_TERMS:
        raise budget.TooLarge(f"this needs more than {MOST_TERMS:,} terms in a polynomial to factor")
    names = unknowns(poly)
    places = {x: n for n, x in enumerate(names)}
    terms = {}
    for monomial, c in poly.items():
        exponents = [0] * len(names)
        for x in monomial:
            exponents[places[x]] += 1
        terms[tuple(exponents)] = c
    # Over the integers python-flint overflows while sorting factors with long coefficients.
    unit, parts = fmpq_mpoly_ctx.get(("x", len(names))).from_dict(terms).factor()
    if [power for _, power in parts] == [1]:
        return Ratio(1, {factor: 1})
    ratios = [Ratio(int(unit), {})]
    for part, power in parts:
        plain: dict[Monomial, Rational] = {
            tuple(x for x, e in zip(names, row, strict=True) if e for _ in range(int(e))): int(c)
            for row, c in part.terms()
        }
        ratios.append(factored(plain) ** int(power))
    return times(ratios)
