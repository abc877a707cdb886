"""From the core logic back to the user's language, so that what an engine found can be shown."""

from __future__ import annotations

from fractions import Fraction
from typing import assert_never

from pchlogic.kernel import core
from pchlogic.kernel.quantities import is_event
from pchlogic.models import reals
from pchlogic.models.scm import Real
from pchlogic.syntax import tree
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, Expr, If, Outcome, Param, number


def quoted(node: core.Term | core.Formula) -> Expr:
    """For a term or formula about one model."""
    parts = tuple(map(quoted, core.children(node)))
    match node:
        case int() | Fraction():
            return number(node)
        case core.Mean(quantity):
            return (tree.Prob if is_event(quantity) else tree.Mean)(_quantity(quantity))
        case core.Parameter(name):
            return Param(name)
        case core.Root():
            return reals.real_term(_root(node))
        case core.Product((-1, _)):
            return Apply("neg", parts[1:])
        case core.Sum() | core.Product():
            return tree.total(parts) if isinstance(node, core.Sum) else tree.product(parts)
        case core.Division():
            return _conditional(*parts) or Apply("/", parts)
        case core.Power(_, exponent):
            return Apply("^", (*parts, Const(exponent)))
        case core.Extremum(pick):
            return Apply(pick, parts)
        case core.Choice():
            return If(*parts)
        case core.Comparison(relation):
            return Compare(relation, *parts)
        case core.Every() | core.Some():
            return tree.conjunction(parts) if isinstance(node, core.Every) else tree.disjunction(parts)
        case core.Not() | core.Iff():
            return Connective("not" if isinstance(node, core.Not) else "iff", parts)
    assert_never(node)


def _conditional(above: Expr, below: Expr) -> Expr | None:
    """The conditional probability or mean that is written out as this quotient, if there is one."""
    match above, below:
        case tree.Prob(Connective("and", (event, given)), None), tree.Prob(same, None) if given == same:
            return tree.Prob(event, given)
        case tree.Mean(Apply("*", (given, quantity)), None), tree.Prob(same, None) if given == same:
            return tree.Mean(quantity, given)
    return None


def real(term: core.Term) -> Real:
    """The value of a term without probabilities."""
    return Fraction(term) if isinstance(term, core.Rational) else reals.real_of(quoted(term))


def _root(root: core.Root) -> Real:
    from pchlogic.models import algebraic

    inside = (r for r in algebraic.roots(root.coefficients) if reals.sign(r - root.low) > 0)
    return reals.normal(next(inside))


def _quantity(quantity: core.Quantity) -> Expr:
    match quantity:
        case core.Outcome(variable, world):
            return Outcome(variable, tuple((name, _quantity(value)) for name, value in world.settings))
        case core.Exogenous(name):
            return Outcome(name)
        case core.Lookup(operands, rows):
            return tree.Table(tuple(map(_quantity, operands)), rows)
        case core.Operation(operator, operands):
            parts = tuple(map(_quantity, operands))
            match operator:
                case "and":
                    return tree.conjunction(parts)
                case "or" | "not":
                    return Connective(operator, parts)
                case "if":
                    return If(*parts)
                case "*" if len(parts) == 2 and operands[0] == -1:
                    return Apply("neg", parts[1:])
                case "+" | "*" | "/" | "^" | "min" | "max":
                    return Apply(operator, parts)
            return Compare(operator, *parts)
    return Const(quantity)
