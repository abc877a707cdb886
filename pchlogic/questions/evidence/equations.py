"""The textbook proof of an equation that holds because some kind of unit is assumed away, such as defiers.

The two sides are equal in every model but for a remainder, to which only those units add. Two quotients are
compared above and below the line. Each step is checked here by the kernel's normal form.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from pchlogic.kernel import core
from pchlogic.kernel.core import Comparison, Division, Every, Mean, Not, Operation, Product, Sum, Term
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Frame, Table
from pchlogic.kernel.polynomials import Poly, scale, subtract
from pchlogic.kernel.quantities import is_event
from pchlogic.kernel.rules import Fact, Goal
from pchlogic.kernel.shapes import Atom
from pchlogic.models.quotation import quoted
from pchlogic.questions.answers import Line
from pchlogic.questions.evidence.phrasing import poly_term, units_of
from pchlogic.questions.evidence.recording import steps
from pchlogic.syntax import tree
from pchlogic.syntax.outcomes import conjuncts

_MOST_EQUATIONS = 4  # in one claim
_MOST_TERMS = 6  # in one remainder


def sides_of(term: Term) -> tuple[Term, Term]:
    """The two terms of which an atom's is the difference."""
    match term:
        case Sum((left, Product((-1, right)))):
            return left, right
    return term, 0


def by_null_events(proof: Fact) -> list[Line]:
    """No lines if the claim is no equation, or if it needs more than that some events have probability 0."""
    goal = next((each.formula for each in proof.given if isinstance(each, Goal)), None)
    denied = goal.parts[-1] if isinstance(goal, Every) and goal.parts else goal
    equations = list(_conjuncts(denied.formula)) if isinstance(denied, Not) else []
    nulls = _null_events(proof)
    if not nulls or not 0 < len(equations) <= _MOST_EQUATIONS:
        return []
    said: list[tree.Expr] = []
    divided = False
    for equation in equations:
        if not isinstance(equation, Comparison) or equation.relation != "=":
            return []
        for pairs in _comparisons(equation.left, equation.right):
            found = [_with_remainder(proof.frame, *pair, nulls) for pair in pairs if pair[0] != pair[1]]
            if found and all(found):
                said += filter(None, found)
                divided |= len(pairs) > 1 or pairs[0] != (equation.right, equation.left)
                break
        else:
            return []
    lines: list[Line] = [("by response types, ", each) for each in dict.fromkeys(said)]
    lines += (("the assumptions give ", quoted(Comparison("=", null, 0))) for null in nulls)
    end = "Only such units add to the extra terms, so those are 0" + (
        "; dividing gives the claim." if divided else "."
    )
    return [*((f"({n}) ", *line) for n, line in enumerate(lines, 1)), (end,)]


def _conjuncts(formula: core.Formula) -> Iterator[core.Formula]:
    if isinstance(formula, Every):
        for part in formula.parts:
            yield from _conjuncts(part)
    else:
        yield formula


def _null_events(proof: Fact) -> list[Mean]:
    """The probabilities that the proof takes to be 0 on the word of an assumption."""
    found: dict[Mean, None] = {}
    for fact in steps(proof):
        if isinstance(fact.says, Atom) and not fact.given and fact.says.relation in ("=", ">="):
            match fact.says.relation, sides_of(fact.says.term):
                case ("=", (Mean(event), 0)) | (_, (0, Mean(event))) if is_event(event):
                    found[Mean(event)] = None
                case ("=", (1, Mean(event))) | (_, (Mean(event), 1)) if is_event(event):
                    found[Mean(Operation("not", (event,)))] = None
    return list(found)


def _comparisons(left: Term, right: Term) -> Iterator[list[tuple[Term, Term]]]:
    """Ways to have the equation from others between polynomials, each with the right side first."""
    yield [(right, left)]
    if isinstance(left, Division) and isinstance(right, Division):
        yield [(right.above, left.above), (right.below, left.below)]
    for quotient, other in ((left, right), (right, left)):
        if isinstance(quotient, Division):
            yield [(Product((other, quotient.below)), quotient.above)]


def _with_remainder(frame: Frame, first: Term, second: Term, nulls: Sequence[Mean]) -> tree.Expr | None:
    """`first = second + remainder`, if only units of the null events add to the remainder."""
    encoder = Encoder(frame)

    def polynomial(term: Term) -> Poly | None:
        if any(isinstance(node, core.Extremum | core.Choice) for node in core.walk(term)):
            return None
        above, below = encoder.term(term).sides()
        return scale(above, 1 / Fraction(below[()])) if below.keys() == {()} else None

    def equation(*remainder: tree.Expr) -> tree.Expr:
        return tree.Compare("=", _flat(quoted(first)), tree.total([_flat(quoted(second)), *remainder]))

    if (gap := polynomial(core.difference(first, second))) is None:
        return None
    if not (normal := frame.normal(gap)):
        return equation()
    for candidate in _within(nulls, second):
        for sign in (1, -1):
            if not subtract(normal, frame.normal(scale(polynomial(candidate) or {}, sign))):
                return equation(quoted(candidate if sign > 0 else core.negated(candidate)))
    absent = [table for null in nulls for table in _tables(frame, polynomial(null) or {})]
    rest = units_of(frame, gap, [cell for table in absent for cell, _ in table])
    if rest is None or len(rest) > _MOST_TERMS:
        return None
    if not all(any(set(null) <= set(table) for null in absent) for table in _tables(frame, rest)):
        return None
    return equation(*(poly_term(frame, {monomial: c}) for monomial, c in rest.items()))


def _flat(term: tree.Expr) -> tree.Expr:
    """The numerator of a conditional joins two lists of events, which read best as one."""
    match term:
        case tree.Prob(event, None, ()):
            return tree.Prob(tree.conjunction(conjuncts(event)))
    return term


def _within(nulls: Sequence[Mean], term: Term) -> Iterator[Mean]:
    """The null events, and the term's own quantity among their units."""
    yield from nulls
    match term:
        case Mean(Operation("*", (_, quantity))) | Mean(quantity):
            yield from (Mean(Operation("*", (null.quantity, quantity))) for null in nulls)


def _tables(frame: Frame, poly: Poly) -> list[Table]:
    return [tuple(entry for x in monomial for entry in frame.table(x) or ()) for monomial in poly]
