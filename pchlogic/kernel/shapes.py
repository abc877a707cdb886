"""The outermost shape of a formula: a conjunction, a disjunction or the sign of one rational term."""

from dataclasses import dataclass
from typing import assert_never

from .core import (
    FALSE,
    TRUE,
    Choice,
    Comparison,
    Every,
    Extremum,
    Formula,
    Iff,
    Not,
    Rational,
    Relation,
    Some,
    Term,
    difference,
    replaced,
    walk,
)
from .quantities import RELATIONS

_OPPOSITE: dict[str, Relation] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class Atom:
    """`term relation 0`, where the relation is one of = != > >= and the term makes no choice."""

    term: Term
    relation: str


def shape(formula: Formula, truth: bool = True) -> Every | Some | Atom:
    """Of the formula, or with `truth` false of its negation. Where it is defined, the two are equivalent."""
    match formula:
        case Not(inner):
            return shape(inner, not truth)
        case Every(parts):
            return formula if truth else Some(tuple(map(Not, parts)))
        case Some(parts):
            return formula if truth else Every(tuple(map(Not, parts)))
        case Iff(left, right):
            then, otherwise = (right, Not(right)) if truth else (Not(right), right)
            return Some((Every((left, then)), Every((Not(left), otherwise))))
        case Comparison(relation, first, second):
            return _comparison(relation if truth else _OPPOSITE[relation], first, second)
    assert_never(formula)


def _comparison(relation: Relation, left: Term, right: Term) -> Every | Some | Atom:
    if isinstance(left, Rational) and isinstance(right, Rational):
        return TRUE if RELATIONS[relation](left, right) else FALSE
    match relation, left, right:
        case "<" | "<=", _, _:
            return _comparison(">" if relation == "<" else ">=", right, left)
        case ">" | ">=", Extremum(pick, parts), _:
            return (Every if pick == "min" else Some)(tuple(Comparison(relation, a, right) for a in parts))
        case ">" | ">=", _, Extremum(pick, parts):
            return (Every if pick == "max" else Some)(tuple(Comparison(relation, left, a) for a in parts))
    whole = Comparison(relation, left, right)
    choice = next((node for node in walk(whole) if isinstance(node, Extremum | Choice)), None)
    if choice is None:
        return Atom(left if right == 0 else difference(left, right), relation)

    def taking(value: Term) -> Formula:
        return replaced(whole, lambda node: value if node == choice else None)

    return Some(tuple(Every((test, taking(value))) for test, value in _options(choice)))


def _options(term: Extremum | Choice) -> list[tuple[Formula, Term]]:
    """Tests that cover all cases, each with the term's value in its case."""
    if isinstance(term, Choice):
        return [(term.test, term.then), (Not(term.test), term.otherwise)]
    beats: Relation = "<=" if term.pick == "min" else ">="
    return [
        (Every(tuple(Comparison(beats, a, b) for m, b in enumerate(term.parts) if m != n)), a)
        for n, a in enumerate(term.parts)
    ]
