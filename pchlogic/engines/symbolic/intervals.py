"""Symbolic bounds on a quotient, a maximum or a minimum, by interval arithmetic on those of its parts.

The rules are those of Moore (1966), with terms for the ends. Each part is bounded once, and the result need
not be sharp.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.kernel import budget
from pchlogic.models.elaboration import core_term
from pchlogic.syntax.arithmetic import negative
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Domains,
    Formula,
    Term,
    extremum,
    number,
    product,
    total,
)


@dataclass(frozen=True)
class Ends:
    """The term is at least each of `lower` and at most each of `upper`, wherever the provisos hold."""

    lower: tuple[Term, ...]
    upper: tuple[Term, ...]
    provisos: tuple[Formula, ...] = ()

    @property
    def low(self) -> Term:
        return extremum("max", self.lower)

    @property
    def high(self) -> Term:
        return extremum("min", self.upper)


def composed(term: Term, domains: Domains, bounds: Callable[[Term], Ends]) -> Ends:
    """For a ground term. `bounds` gives those of a part, and gives up if it cannot."""
    if not isinstance(term, Apply):
        raise budget.GaveUp("it has no parts")
    parts = list(map(bounds, term.operands))
    provisos = [proviso for part in parts for proviso in part.provisos]
    ranges = [enclosure(core_term(operand), domains) for operand in term.operands]
    lower: Sequence[Term]
    upper: Sequence[Term]
    match term.operator, parts:
        case "neg", [part]:
            lower, upper = _negated(part.upper), _negated(part.lower)
        case "+", _:
            lower, upper = [total(part.low for part in parts)], [total(part.high for part in parts)]
        case "*", [_, part] if isinstance(factor := term.operands[0], Const):
            ends = (part.lower, part.upper) if ranges[0][0] >= 0 else (part.upper, part.lower)
            lower, upper = ([product([factor, end]) for end in side] for side in ends)
        case "max", _:
            lower, upper = [end for p in parts for end in p.lower], [extremum("max", [p.high for p in parts])]
        case "min", _:
            lower, upper = [extremum("min", [p.low for p in parts])], [end for p in parts for end in p.upper]
        case "abs", [part]:
            lower = [*part.lower, *_negated(part.upper)]
            upper = [extremum("max", [part.high, *_negated([part.low])])]
        case "/", [above, below] if ranges[1][0] >= 0 and below.low != Const(0):
            provisos.append(Compare(">", below.low, Const(0)))
            signed = ranges[0][0] < 0  # and then either end of the divisor may be the worse
            lows, highs = (below.high, below.low)[: 1 + signed], (below.low, below.high)[: 1 + signed]
            lower = [extremum("min", [Apply("/", (above.low, divisor)) for divisor in lows])]
            lower = [above.low] if above.low == Const(0) else lower
            upper = [extremum("max", [Apply("/", (above.high, divisor)) for divisor in highs])]
        case _:
            raise budget.GaveUp("bounds on its parts do not bound it")
    least, most = (
        [number(end)] if isinstance(end, Fraction) else [] for end in enclosure(core_term(term), domains)
    )
    return Ends(*(tuple(dict.fromkeys(each)) for each in ([*least, *lower], [*most, *upper], provisos)))


def _negated(terms: Sequence[Term]) -> list[Term]:
    return list(map(negative, terms))
