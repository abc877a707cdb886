"""`collapses(HIGH, L1)` as a formula in the parameters of a linear model.

A variable without a hedge has the same coefficients in every rival. If those with one are joined by arcs
within each district, the equations of `rivals.py` do not tie them to each other, and the rivals form an
affine space. Gaussian elimination gives that space, with two cases for each pivot that may be zero.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.gaussian.families import diagrams
from pchlogic.models.gaussian.functions import (
    ONE,
    ZERO,
    Function,
    Matrix,
    Number,
    coefficients,
    inverse,
    vanishes,
)
from pchlogic.models.gaussian.membership import has_full_rank, has_premises
from pchlogic.models.gaussian.moments import Moments, is_zero, truisms
from pchlogic.models.gaussian.rivals import hedge
from pchlogic.models.gaussian.systems import System
from pchlogic.models.question import Question
from pchlogic.models.theory import Markovian
from pchlogic.syntax.layers import layer
from pchlogic.syntax.tree import (
    OWN,
    Collapses,
    Const,
    Formula,
    If,
    Outcome,
    Param,
    conjunction,
    difference,
    disjunction,
    negation,
    walk,
)

Gaps = Callable[[System], Sequence[Number]]  # numbers that are all zero if a rival agrees on the higher


def collapses(question: Question, moments: Moments, claim: Collapses) -> Formula:
    theory, model, higher, lower = question.theory, question.model, claim.higher, claim.lower
    base, names = moments.systems[OWN], tuple(theory.domains)
    asked = Const(0) if isinstance(higher, int) else higher
    term = moments.plain(asked)
    parts = truisms(term)
    if (
        base.discrete
        or not isinstance(lower, int)
        or any(Param(p.name) in walk(asked) for p in theory.parameters)
    ):
        raise budget.GaveUp(
            "with real variables, `collapses( )` takes moments of normal variables, and a layer"
        )
    if lower == 2 or (asked is higher and layer(asked) == 1):
        return conjunction(parts)
    if has_premises(theory) or theory.is_union or (model and not has_full_rank(model)):
        raise budget.GaveUp(
            "with real variables, `collapses( )` to L1 needs full rank, one graph and no `assume`"
        )
    # With every arc, a rival may have any coefficients, in any order.
    free = theory.diagram is None and not theory.says(Markovian)
    if not free and len(list(itertools.islice(diagrams(theory, names, names), 2))) > 1:
        raise budget.GaveUp("with real variables, `collapses( )` to L1 needs one causal order here")

    def gaps(rival: System) -> list[Number]:
        if isinstance(higher, int):
            return [
                base.parents[v].get(p, ZERO) - rival.parents[v].get(p, ZERO) for v in names for p in names
            ]
        theirs = Moments(base.numbers, {OWN: rival}, theory.domains).plain(higher)
        try:
            return [base.numbers.of(difference(term, theirs))]
        except ZeroDivisionError:  # a model in which the term is undefined is no rival
            return []

    for diagram in diagrams(theory, names, names):
        parts.append(_agreeing(base, diagram, gaps))
        if parts[-1] == Const(0):
            break
    return conjunction(parts)


def _agreeing(base: System, diagram: Diagram, gaps: Gaps) -> Formula:
    """That each rival in the diagram agrees."""
    loose = [v for v in diagram.order if len(hedge(diagram, [v])) > 1]
    for group in diagram.districts():
        if any(b not in diagram.siblings[a] for a, b in itertools.combinations({*group} & {*loose}, 2)):
            raise budget.GaveUp("the rivals in this graph obey equations that are not linear")
    edges = [(p, v) for v in loose for p in diagram.parents[v]]
    rows = [
        [
            base.covariances([{other: ONE}, base.form(Outcome(p))])[0][1] if v == head else ZERO
            for p, v in edges
        ]
        for head in loose
        for other in diagram.order
        if other != head and other not in diagram.siblings[head]
    ]
    moves = [Param(f"move {n}") for n in range(len(edges))]

    def agrees(steps: Sequence[Number]) -> Formula:
        parents = {v: {p: base.parents[v].get(p, ZERO) for p in diagram.parents[v]} for v in diagram.order}
        for (p, v), step in zip(edges, steps, strict=True):
            parents[v][p] += step
        found = gaps(base.with_coefficients(parents))
        parts = dict.fromkeys(is_zero(c) for gap in found for c in coefficients(gap, moves))
        return Const(0) if Const(0) in parts else conjunction(part for part in parts if part != Const(1))

    def cases(left: Matrix, steps: Sequence[Number]) -> Formula:
        """`steps` is the general solution of the rows so far, and `left` the other rows at it."""
        budget.tick(200)
        entries = ((i, j) for i, row in enumerate(left) for j, entry in enumerate(row) if not vanishes(entry))
        if (
            place := min(entries, key=lambda at: isinstance(left[at[0]][at[1]], Function), default=None)
        ) is None:
            return agrees(steps)
        row, column = left[place[0]], place[1]
        slopes = [entry * inverse(row[column]) for entry in row]
        gone = sum((c * base.numbers.atom(move) for c, move in zip(slopes, moves, strict=True)), ZERO)
        solved = cases(
            [[a - other[column] * b for a, b in zip(other, slopes, strict=True)] for other in left],
            [step - _slope(step, moves[column]) * gone for step in steps],
        )
        if not isinstance(row[column], Function):
            return solved
        without = [[ZERO if (i, j) == place else x for j, x in enumerate(r)] for i, r in enumerate(left)]
        return _choice(is_zero(row[column]), cases(without, steps), solved)

    return cases(rows, [base.numbers.atom(move) for move in moves])


def _slope(step: Number, move: Param) -> Number:
    """Of a function that is linear in the move."""
    if not isinstance(step, Function):
        return ZERO
    above, below = step.parts()
    return step.reduced(above.derivative(step.field.atoms.index(move)), below)


def _choice(test: Formula, then: Formula, otherwise: Formula) -> Formula:
    if then == otherwise:
        return then
    if otherwise == Const(1):
        return negation(test) if then == Const(0) else disjunction([negation(test), then])
    return If(test, then, otherwise)
