"""The formula of a term that the sources are known to determine, by rational interpolation.

A quotient of polynomials in the entries of the sources is fitted to the term in the models seen so far, which
is a linear system. The prover either proves it or gives a model that it does not fit, and that joins the
others. Each such model lowers the dimension of the fits, so a degree takes no more rounds than it has
unknowns.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

from pchlogic.engines.identification.piecewise import Refuter
from pchlogic.engines.identification.rewriting import linear_combination
from pchlogic.engines.identification.values import value_or_none
from pchlogic.engines.lp.rationals import null_space
from pchlogic.engines.tasks import NotApplicable
from pchlogic.models.scm import Model
from pchlogic.syntax.tree import Apply, Compare, Const, Term, conjunction, product

_DEGREE = 3
_MONOMIALS = 200


def interpolated(term: Term, entries: Sequence[Term], example: Model, refute: Refuter) -> Term:
    """Of a term without symbols. Raises `NotApplicable` if no quotient of that size is the term."""
    entries, models = [each for each in entries if value_or_none(example, each) is not None], [example]
    samples: list[list[Fraction]] = []
    for degree in range(_DEGREE + 1):
        if math.comb(len(entries) + degree, degree) > _MONOMIALS:
            break
        places = range(len(entries))
        monomials = [m for n in range(degree + 1) for m in itertools.combinations_with_replacement(places, n)]
        words = [product(entries[n] for n in monomial) for monomial in monomials]
        while True:
            samples += (
                [_rational(model, each) for each in (*entries, term)] for model in models[len(samples) :]
            )
            if (fit := _fit(samples, monomials)) is None:
                break
            unit = next(filter(None, fit[1]))
            above, below = (
                linear_combination(
                    [(Fraction(c, unit), word) for c, word in zip(side, words, strict=True) if c]
                )
                for side in fit
            )
            claim = [Compare("!=", below, Const(0)), Compare("=", product([term, below]), above)]
            if (counterexample := refute(conjunction(claim))) is None:
                return above if below == Const(1) else Apply("/", (above, below))
            models.append(counterexample)
    raise NotApplicable


def _fit(
    samples: Sequence[Sequence[Fraction]], monomials: Sequence[Sequence[int]]
) -> tuple[Sequence[int], Sequence[int]] | None:
    """A numerator, and a denominator that is 0 at no sample. A sample ends with the term's value."""
    width = len(monomials)
    values = [[math.prod(sample[n] for n in monomial) for monomial in monomials] for sample in samples]
    rows = [[*row, *(-sample[-1] * x for x in row)] for row, sample in zip(values, samples, strict=True)]
    for vector in null_space(rows, 2 * width):
        if all(sum(c * x for c, x in zip(vector[width:], row, strict=True)) for row in values):
            return vector[:width], vector[width:]
    return None


def _rational(model: Model, term: Term) -> Fraction:
    if not isinstance(value := value_or_none(model, term), int | Fraction):
        raise NotApplicable
    return Fraction(value)
