"""A confidence interval made for one term, where intervals for all cells of the data would be slow and wide.

The term is bounded by terms over the data (`observables.py`). The largest multilinear parts of those share
the risk, and each gets an interval (`concentration.py`). Interval arithmetic joins them.
"""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction

from pchlogic.engines.prover.enclosure import Enclosure, enclosure
from pchlogic.engines.statistics.concentration import confidence_interval
from pchlogic.engines.statistics.conditionals import Conditionals, NotMultilinear, Polynomial
from pchlogic.engines.statistics.observables import between, estimand_of
from pchlogic.kernel import core
from pchlogic.kernel.core import Division, Mean, Term
from pchlogic.models.quotation import quoted
from pchlogic.models.theory import Theory

_DIGITS = 6  # to which the ends are rounded outwards


def direct_interval(term: Term, estimand: Term | None, theory: Theory, risk: Fraction) -> Enclosure:
    limits = _limits(term, theory) if estimand is None else {id(term): (estimand, estimand)}
    conditionals = Conditionals(theory)
    polynomials: dict[int, Polynomial] = {}

    def collect(node: Term | core.Formula) -> None:
        with suppress(NotMultilinear):
            polynomials[id(node)] = conditionals.polynomial(node)  # type: ignore[arg-type]
            return
        for child in core.children(node):
            collect(child)

    for end in {id(end): end for ends in limits.values() for end in ends}.values():
        collect(end)
    distinct = {frozenset(each.items()): each for each in polynomials.values()}
    share = risk / max(1, sum(any(each) for each in distinct.values()))
    intervals = {key: confidence_interval(each, theory, share) for key, each in distinct.items()}

    def sampled(node: object) -> Enclosure | None:
        if id(node) not in polynomials:
            return None
        low, high = intervals[frozenset(polynomials[id(node)].items())]
        return Fraction(low), Fraction(high)

    def bounded(node: object) -> Enclosure | None:
        if id(node) not in limits:
            return None
        low, high = limits[id(node)]
        ends = enclosure(low, theory.domains, sampled)
        return ends if high is low else (ends[0], enclosure(high, theory.domains, sampled)[1])

    low, high = enclosure(term, theory.domains, bounded)
    grid = 10**_DIGITS
    return (
        low if isinstance(low, float) else Fraction(math.floor(low * grid), grid),
        high if isinstance(high, float) else Fraction(math.ceil(high * grid), grid),
    )


def _limits(node: Term | core.Formula, theory: Theory) -> dict[int, tuple[Term, Term]]:
    """For each mean or identified quotient in it, by its identity, since large terms are slow to hash."""
    if isinstance(node, Mean):
        return {id(node): ends} if (ends := between(node, theory)) else {}
    if isinstance(node, Division) and (estimand := estimand_of(quoted(node), theory)) is not None:
        return {id(node): (estimand, estimand)}
    return {key: ends for child in core.children(node) for key, ends in _limits(child, theory).items()}
