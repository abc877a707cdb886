"""Which of many equations between products give another, if they are multiplied and divided.

Where no factor is zero that is linear algebra on their exponents (Eisenbud and Sturmfels 1996). It only picks
premises: the prover still has to deal with the zeros.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction

from pchlogic.engines.lp.rationals import null_space
from pchlogic.kernel.core import Comparison, Division, Every, Formula, Not, Product, Term


def multiplying(said: Mapping[int, Formula], goals: Collection[int]) -> tuple[int, ...] | None:
    """The numbers of a least set that gives an equation which a goal denies, and of all that state none."""
    stated = [(n, row) for n, formula in said.items() for row in _equations(formula)]
    for denied in (f.formula for n, f in said.items() if n in goals and isinstance(f, Not)):
        for wanted in _equations(denied):
            columns = [*(row for _, row in stated), wanted]
            factors = dict.fromkeys(factor for column in columns for factor in column)
            matrix = [[Fraction(column[factor]) for column in columns] for factor in factors]
            for weights in (each for each in null_space(matrix, len(columns)) if each[-1]):
                used = {n for (n, _), weight in zip(stated, weights, strict=False) if weight}
                return tuple(n for n in said if n in used or all(n != m for m, _ in stated))
    return None


def _equations(formula: Formula) -> Iterator[Counter[Term]]:
    if isinstance(formula, Every):
        yield from (row for part in formula.parts for row in _equations(part))
    elif (
        isinstance(formula, Comparison) and formula.relation == "=" and 0 not in (formula.left, formula.right)
    ):
        yield _exponents(Division(formula.left, formula.right))


def _exponents(term: Term) -> Counter[Term]:
    found = Counter[Term]()
    match term:
        case Product(parts):
            for part in parts:
                found.update(_exponents(part))
        case Division(above, below):
            found.update(_exponents(above))
            found.subtract(_exponents(below))
        case _ if term != 1:
            found[term] = 1
    return found
