"""Polynomials in the unknowns of a frame, as terms that a user can read and paste back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pchlogic.graphs.separation import separated
from pchlogic.kernel.core import Parameter
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.frame import Cell, Frame, Table
from pchlogic.kernel.polynomials import Poly, Rational, unknowns
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Outcome,
    Param,
    Prob,
    Relation,
    Term,
    conjunction,
    difference,
    event,
    number,
    product,
    settings,
    total,
)

LONGEST = 24  # probabilities in one line, and lines in one chain, that a reader will still follow

RELATIONS: Mapping[str, Relation] = {"=": "=", "!=": "!=", ">": ">", ">=": ">="}


def legible(frame: Frame, poly: Poly) -> bool:
    return len(poly) <= LONGEST and all(
        isinstance(frame.meanings[x], tuple | Parameter) for x in unknowns(poly)
    )


def sign_formula(frame: Frame, sign: Sign, *, observed: bool = False) -> Compare:
    """With the positive terms on the left, and the negative ones on the right."""
    return Compare(RELATIONS[sign.relation], *_sides(frame, sign.poly, observed))


def _sides(frame: Frame, poly: Poly, observed: bool) -> Iterator[Term]:
    for direction in (1, -1):
        terms = sorted((m, c * direction) for m, c in poly.items() if c * direction > 0)
        named = [(c, [_unknown(frame, x, observed) for x in m]) for m, c in terms]
        yield total(product([number(c)] * (c != 1) + factors) for c, factors in _summed_out(frame, named))


def _summed_out(frame: Frame, terms: list[tuple[Rational, list[Term]]]) -> list[tuple[Rational, list[Term]]]:
    """With P(y) for P(X=0, y) + P(X=1, y), which in the frame are responses to different settings."""
    for c, factors in terms:
        if len(factors) != 1 or not isinstance(first := factors[0], Prob):
            continue
        tests = conjuncts(first.event)
        for n, test in enumerate(tests if len(tests) > 1 else ()):
            assert isinstance(test, Compare) and isinstance(test.left, Outcome)
            events = (
                conjunction([*tests[:n], replace(test, right=Const(value)), *tests[n + 1 :]])
                for value in frame.theory.domains[test.left.variable]
            )
            family: list[tuple[Rational, list[Term]]] = [(c, [replace(first, event=e)]) for e in events]
            if all(member in terms for member in family):
                margin = replace(first, event=conjunction(tests[:n] + tests[n + 1 :]))
                return _summed_out(frame, [*(t for t in terms if t not in family), (c, [margin])])
    return terms


def _unknown(frame: Frame, unknown: int, observed: bool = False) -> Term:
    meaning = frame.meanings[unknown]
    if isinstance(meaning, Parameter):
        return Param(meaning.name)
    assert isinstance(meaning, tuple)
    return _probability(frame, meaning, observed)


def _probability(frame: Frame, table: Table, observed: bool = False) -> Term:
    """In one world where the table allows it, and as a conditional if `observed` and the graph agrees."""
    domains = frame.theory.domains
    values = [(variable, value) for (variable, _), value in table]
    world = {*values, *(pair for (_, setting), _ in table for pair in setting)}
    if frame.diagram is None or len(dict(world)) < len(world) or len(dict(values)) < len(values):
        outcomes = (Outcome(v, settings((p, domains[p][x]) for p, x in setting)) for (v, setting), _ in table)
        tests = zip(outcomes, values, strict=True)
        return Prob(conjunction(Compare("=", outcome, Const(domains[v][x])) for outcome, (v, x) in tests))
    seen, forced = ([(v, domains[v][x]) for v, x in part] for part in (values, sorted(world - set(values))))
    causes = tuple(dict(forced))
    if (
        observed
        and forced
        and separated(frame.diagram.mutilated(out_of=causes), tuple(dict(seen)), causes, ())
    ):
        return Prob(event(seen), event(forced))
    return Prob(event(seen), None, settings(forced))


def units_of(frame: Frame, poly: Poly, first: Sequence[Cell] = ()) -> Poly | None:
    """An equal polynomial in disjoint kinds of unit, if they are few. It splits on `first` first."""

    def split(
        terms: Sequence[tuple[Mapping[Cell, int], Rational]], path: Table
    ) -> Iterator[tuple[Table, Rational]]:
        if not (cells := [cell for rest, _ in terms for cell in rest]):
            yield tuple(sorted(path)), sum(weight for _, weight in terms)
            return
        cell = max(dict.fromkeys(cells), key=lambda cell: (cell in first, cells.count(cell)))
        for value in range(frame.sizes[cell[0]]):
            left = [
                ({c: v for c, v in t.items() if c != cell}, w)
                for t, w in terms
                if t.get(cell, value) == value
            ]
            yield from split(left, (*path, (cell, value)))

    whole = []
    for monomial, c in poly.items():
        tables = [frame.table(x) for x in monomial]
        table = tuple(sorted(dict(entry for each in tables for entry in each or ()).items()))
        if None in tables or (len(monomial) > 1 and frame.product(table) != {monomial: 1}):
            return None
        whole.append((dict(table), c))
    found: dict[tuple[int, ...], Rational] = {}
    for count, (table, weight) in enumerate(split(whole, ())):
        if count > 8 * LONGEST:
            return None
        if weight:
            found[(frame.unknown(table),) if table else ()] = weight
    return frame.marginalised(found)


def poly_term(frame: Frame, poly: Poly) -> Term:
    """The positive terms, less the negative ones."""
    plus, minus = _sides(frame, poly, False)
    if minus == Const(0):
        return plus
    return Apply("neg", (minus,)) if plus == Const(0) else difference(plus, minus)
