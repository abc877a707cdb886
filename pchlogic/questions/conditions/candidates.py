"""The comparisons from which `when` builds a condition."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, TypeAlias

from pchlogic.kernel import claims, core
from pchlogic.kernel.core import Comparison, Rational, Term
from pchlogic.kernel.layers import determined
from pchlogic.kernel.polynomials import Poly, Ratio, expand, factored, integral, plus, times
from pchlogic.kernel.product import obligation, qualified
from pchlogic.kernel.quantities import demands
from pchlogic.kernel.theory import Theory
from pchlogic.models import reals
from pchlogic.models.elaboration import Elaborator
from pchlogic.models.logic import combination
from pchlogic.models.parameters import signs
from pchlogic.models.question import Question, When
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.questions.conditions.given import chains, core_lower, unconditional
from pchlogic.questions.conditions.points import atoms
from pchlogic.syntax import tree
from pchlogic.syntax.text import text

Sides: TypeAlias = tuple[Term, Term]

_MARGINS = 160  # probabilities of the lower layer that are tried


def candidates(question: Question, problem: claims.When) -> tuple[list[Sides], bool]:
    """The sides of each, the last shown first; and whether some that are of no lower layer are left out."""
    assert isinstance(question.command, When)
    formula, model = problem.formula, question.model
    if model is not None:
        reader = Elaborator(constants=[each.name for each in model.parameters])
        found: list[Sides] = []
        for factors in (_factors(function) for function in _functions(problem, formula)):
            found += (_balanced(reader.number(base)) for base in factors)
            turning = [
                b for b, power in factors.items() if power % 2 and {-1, 1} <= signs(b, model.parameters)
            ]
            found += [(core.Product(tuple(map(reader.number, turning))), 0)] * (len(turning) > 1)
        return sorted(_distinct(found), key=lambda sides: text(quoted(sides[0])), reverse=True), False
    own = _distinct((n.left, n.right) for n in core.walk(formula) if isinstance(n, Comparison))
    lowers = [node.lower for node in tree.walk(question.command.formula) if isinstance(node, tree.Collapses)]
    theory = problem.scope.theories[0]
    plain = [
        s for s in own if not any(isinstance(n, core.Extremum | core.Choice) for t in s for n in core.walk(t))
    ]
    cleared = [_balanced(core.difference(*sides)) for sides in plain]
    if not lowers:
        return _distinct([*own, *cleared, *_margins(theory, formula)]), False
    given = [
        link
        for lower in lowers
        if not isinstance(lower, int)
        for c in chains(theory, unconditional(lower, theory)[0])
        for link in c
    ]
    seen = [_balanced(_observed(core.difference(*sides), theory)) for sides in plain]
    found = _distinct(
        [*_margins(theory, formula), *((t, e) for t in given for e in (0, 1)), *cleared, *seen, *own]
    )
    stated = (tree.Compare, tree.Independent)
    if any(isinstance(node, stated) for node in _outside(question.command.formula)):
        return found, False
    fixing = [core_lower(lower, theory.domains) for lower in lowers]

    def shown(term: Term) -> bool:
        parts = core.children(term)
        known = term in given or any(determined(term, lower) for lower in fixing)
        return known or (bool(parts) and all(map(shown, parts)))  # type: ignore[arg-type]

    kept = [sides for sides in found if all(map(shown, sides))]
    return kept, not set(own) <= set(kept)


def _outside(formula: tree.Expr) -> Iterator[tree.Expr]:
    """The parts that stand in no `collapses( )`."""
    if not isinstance(formula, tree.Collapses):
        yield formula
        for child in tree.children(formula):
            yield from _outside(child)


def in_parameters(model: Model, problem: claims.When) -> tuple[tree.Formula, ...]:
    """The provisos of a formula in a model, as far as its parameters may break them."""
    terms = _functions(problem, core.Every(core.provisos(problem.formula)))
    factors = dict.fromkeys(p for term in terms for p in _factors(term))
    doubtful = (factor for factor in factors if 0 in signs(factor, model.parameters))
    return tuple(tree.Compare("!=", reals.real_term(factor), tree.Const(0)) for factor in doubtful)


def substituted(problem: claims.When, formula: core.Formula | None = None) -> core.Formula:
    """A formula about the model, by default the problem's, in its parameters alone."""
    scope = problem.scope
    names = {
        core.Parameter(qualified(scope, None, c.name)): core.Parameter(c.name, None) for c in scope.constants
    }
    return core.replaced(obligation(scope, formula or problem.formula).goal, names.get)  # type: ignore[arg-type]


def _distinct(found: Any) -> list[Sides]:
    return [s for s in dict.fromkeys(found) if not all(isinstance(side, Rational) for side in s)]


def _functions(problem: claims.When, formula: core.Formula) -> list[Any]:
    """The functions of a model's parameters whose signs decide the formula."""
    terms = dict.fromkeys(atoms(substituted(problem, formula))) if problem.scope.constants else {}
    return [reals.real_of(quoted(term)) for term in terms]


def _factors(function: Any) -> dict[Any, int]:
    """Its irreducible factors, with their powers."""
    if reals.is_constant(function):
        return {}
    import sympy

    return dict(
        each.as_base_exp() for each in sympy.Mul.make_args(reals.factored(function)) if each.free_symbols
    )


def _margins(theory: Theory, formula: core.Formula) -> Iterator[Sides]:
    """That a probability of few variables is 0 or 1, or that an intervention adds nothing to it."""
    from pchlogic.engines.prover.framing import Footprint

    names, domains = Footprint(theory, formula).variables, theory.domains
    groups = (group for size in range(1, len(names) + 1) for group in itertools.combinations(names, size))
    chances = (
        (row, setting)
        for group in groups
        for count in range(len(group))
        for causes in itertools.combinations(group, count)
        for setting in core.assignments(causes, domains)
        for row in core.assignments([name for name in group if name not in causes], domains)
    )
    for row, setting in list(itertools.islice(chances, _MARGINS))[::-1]:  # so that ties go to the last values
        yield from ((core.chance(row, setting), end) for end in (1, 0)[len(row) > 1 :])
        if setting:
            yield core.chance(row, setting), core.chance([*setting, *row])


def _observed(term: Term, theory: Theory) -> Term:
    """With each probability of responses to one assignment as the conditionals that should equal it."""

    def image(node: Term | core.Formula) -> Term | None:
        if not isinstance(node, core.Mean) or theory.diagram is None or demands(node.quantity)[1]:
            return None
        context: dict[str, Any] = {}
        factors: list[Term] = []
        rank = theory.diagram.rank
        for outcome, value in sorted(demands(node.quantity)[0], key=lambda test: rank[test[0].variable]):
            context |= dict(outcome.world.settings)
            below = sorted(context.items(), key=lambda pair: rank[pair[0]])
            context[outcome.variable] = value
            above = core.chance([*below, (outcome.variable, value)])
            factors.append(core.Division(above, core.chance(below)) if below else above)
        return core.Product(tuple(factors))

    return core.replaced(term, image)


def _balanced(term: Term) -> Sides:
    """The numerator of a rational function, multiplied out, with no minus sign on either side."""
    leaves: dict[Term, int] = {}

    def ratio(node: Term) -> Ratio:
        match node:
            case int() | Fraction():
                return Ratio(node, {})
            case core.Sum(parts):
                return plus(list(map(ratio, parts)))
            case core.Product(parts):
                return times(map(ratio, parts))
            case core.Division(above, below):
                return times([ratio(above), ratio(below) ** -1])
            case core.Power(base, exponent):
                return ratio(base) ** exponent
        return factored({(leaves.setdefault(node, len(leaves)),): 1})

    def written(poly: Poly) -> Term:
        def monomial(unknowns: tuple[int, ...]) -> Term:
            runs = [(list(leaves)[x], len(list(run))) for x, run in itertools.groupby(unknowns)]
            factors = [base if count == 1 else core.Power(base, count) for base, count in runs]
            return core.Product(tuple(factors)) if len(factors) > 1 else factors[0] if factors else 1

        return combination(
            (c, monomial(m)) for m, c in sorted(poly.items(), key=lambda e: (-len(e[0]), e[0]))
        )

    whole = ratio(term)
    poly = integral(expand(whole.powers))[1] if whole.scale else {}
    varying = sorted((m for m in poly if m), key=lambda m: (-len(m), m))
    if not varying:
        return 0, 0
    unit = poly[varying[0]] if len(varying) == 1 else 1 if poly[varying[0]] > 0 else -1
    left = {
        m: Fraction(c, unit) for m, c in poly.items() if m in varying[:1] or (c * unit > 0 and varying[1:])
    }
    return written(left), written({m: Fraction(-c, unit) for m, c in poly.items() if m not in left})
