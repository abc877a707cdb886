"""Core formulas that are built by a program, with their constants folded away."""

from collections.abc import Iterable
from fractions import Fraction

from pchlogic.kernel import budget
from pchlogic.kernel.core import (
    FALSE,
    TRUE,
    Comparison,
    Every,
    Formula,
    Mean,
    Not,
    Operation,
    Product,
    Quantity,
    Rational,
    Relation,
    Some,
    Sum,
    Term,
)
from pchlogic.kernel.quantities import is_event

_OPPOSITE: dict[str, Relation] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def every(parts: Iterable[Formula]) -> Formula:
    flat = dict.fromkeys(x for part in parts for x in (part.parts if isinstance(part, Every) else [part]))
    return FALSE if FALSE in flat else next(iter(flat)) if len(flat) == 1 else Every(tuple(flat))


def some(parts: Iterable[Formula]) -> Formula:
    flat = dict.fromkeys(x for part in parts for x in (part.parts if isinstance(part, Some) else [part]))
    return TRUE if TRUE in flat else next(iter(flat)) if len(flat) == 1 else Some(tuple(flat))


def opposite(formula: Formula) -> Formula:
    """Its negation, with `not` moved inside."""
    match formula:
        case Every(parts):
            return some(map(opposite, parts))
        case Some(parts):
            return every(map(opposite, parts))
        case Comparison(relation, left, right):
            return Comparison(_OPPOSITE[relation], left, right)
    return Not(formula)


def plainer(formula: Formula) -> Formula:
    """Without the parts that others absorb, and with `P = 0` and `P > 0` for `P <= 0` and `P != 0`."""
    match formula:
        case Every(parts) | Some(parts):
            join, inner = (every, Some) if isinstance(formula, Every) else (some, Every)
            flat = join(map(plainer, parts))
            if not isinstance(flat, type(formula)):
                return flat
            sets = {frozenset(p.parts if isinstance(p, inner) else [p]): p for p in flat.parts}
            budget.tick(len(sets) ** 2 // 10)
            return join(part for own, part in sets.items() if not any(other < own for other in sets))
        case Comparison("<=" | "!=" as relation, Mean(event) as chance, 0) if is_event(event):
            return Comparison("=" if relation == "<=" else ">", chance, 0)
        case Comparison("<=", 1, Mean(event) as chance) if is_event(event):
            return Comparison("=", chance, 1)
    return formula


def combination(weighted: Iterable[tuple[Rational, Term]]) -> Term:
    parts = [c if term == 1 else term if c == 1 else _times(c, term) for c, term in weighted if c]
    return parts[0] if len(parts) == 1 else Sum(tuple(parts)) if parts else 0


def _times(number: Rational, term: Term) -> Term:
    return Product((number, *term.parts) if isinstance(term, Product) else (number, term))


def conjuncts(formula: Formula) -> list[Formula]:
    return [x for part in formula.parts for x in conjuncts(part)] if isinstance(formula, Every) else [formula]


def quantity_of(term: Term) -> Quantity | None:
    """The quantity of which the term is the mean, if it is linear."""
    match term:
        case int() | Fraction():
            return term
        case Mean(quantity):
            return quantity
        case Sum(parts) | Product((int() | Fraction(), _) as parts):
            inner = [each for part in parts if (each := quantity_of(part)) is not None]
            if len(inner) == len(parts):
                return Operation("+" if isinstance(term, Sum) else "*", tuple(inner))
    return None
