"""The outermost shape of a ground formula: a conjunction, a disjunction or the sign of one rational term."""

import itertools
from dataclasses import dataclass

from pchlogic.syntax.ground import denominators
from pchlogic.syntax.meaning import RELATIONS
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Connective,
    Const,
    Expr,
    Formula,
    If,
    Relation,
    Term,
    conjunction,
    difference,
    disjunction,
    negation,
    rebuild,
)

_OPPOSITE: dict[str, Relation] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class Every:
    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Some:
    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Atom:
    """`term relation 0`, where the relation is one of = != > >= and the term makes no choice."""

    term: Term
    relation: str


def provisos(expr: Expr) -> tuple[Formula, ...]:
    return tuple(Compare("!=", divisor, Const(0)) for divisor in denominators(expr))


def shape(formula: Formula, truth: bool = True) -> Every | Some | Atom:
    match formula:
        case Const(value):
            return Every(()) if bool(value) == truth else Some(())
        case Connective("not", (inner,)):
            return shape(inner, not truth)
        case Connective("and" | "or" as connector, operands):
            parts = operands if truth else tuple(map(negation, operands))
            return Every(parts) if (connector == "and") == truth else Some(parts)
        case Connective("implies", (premise, conclusion)):
            return shape(disjunction([negation(premise), conclusion]), truth)
        case Connective(connector, (left, right)):
            return shape(If(left, right, negation(right)), truth == (connector == "iff"))
        case If(test, then, otherwise):
            then, otherwise = (then, otherwise) if truth else (negation(then), negation(otherwise))
            return Some((conjunction([test, then]), conjunction([negation(test), otherwise])))
        case Compare(relation, left, right):
            return _comparison(relation if truth else _OPPOSITE[relation], left, right)
    return shape(Compare("!=", formula, Const(0)), truth)


def _comparison(relation: Relation, left: Term, right: Term) -> Every | Some | Atom:
    match relation, left, right:
        case _, Const(first), Const(second):
            return shape(Const(int(RELATIONS[relation](first, second))))
        case "<" | "<=", _, _:
            return _comparison(">" if relation == "<" else ">=", right, left)
        case ">" | ">=", Apply("min" | "max" as pick, operands), _:
            return (Every if pick == "min" else Some)(tuple(Compare(relation, a, right) for a in operands))
        case ">" | ">=", _, Apply("min" | "max" as pick, operands):
            return (Every if pick == "max" else Some)(tuple(Compare(relation, left, a) for a in operands))
    terms = [left, right]
    for term in terms:
        if options := _options(term):
            return Some(
                tuple(
                    conjunction([test, Compare(relation, _put(left, term, value), _put(right, term, value))])
                    for test, value in options
                )
            )
        if isinstance(term, Apply):
            terms.extend(term.operands)
    return Atom(left if right == Const(0) else difference(left, right), relation)


def _options(term: Term) -> list[tuple[Formula, Term]]:
    """For a term that makes a choice: tests that cover all cases, each with the term's value in its case."""
    match term:
        case Apply("abs", (inner,)):
            return _options(Apply("max", (inner, Apply("neg", (inner,)))))
        case Apply("min" | "max" as pick, operands):
            beats: Relation = "<=" if pick == "min" else ">="
            rivals = reversed(list(itertools.combinations(operands, len(operands) - 1)))
            return [
                (conjunction(Compare(beats, a, b) for b in r), a)
                for a, r in zip(operands, rivals, strict=True)
            ]
        case If(test, then, otherwise):
            return [(test, then), (negation(test), otherwise)]
        case Compare() | Connective():
            return [(term, Const(1)), (negation(term), Const(0))]
    return []


def _put(term: Term, old: Term, new: Term) -> Term:
    if term is old:
        return new
    return rebuild(term, lambda operand: _put(operand, old, new)) if isinstance(term, Apply) else term
