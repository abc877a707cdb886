"""Assumed independences, such as ignorability, that are linear once a model is taken apart by conditioning.

A _||_ B | D is linear in the conditional law given B and D. So the models of one order are the image of a
product of convex sets, and a linear program finds the moves that keep the independence. The kernel does not
check this; docs/conditions.md has the arguments.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeAlias

from pchlogic.engines.identification.ignorability import instances_of
from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.models import unmerged
from pchlogic.engines.prover.search import Search
from pchlogic.kernel import budget, core
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.core import TRUE, Comparison, Formula, Mean, Operation, Outcome, Quantity, Term
from pchlogic.kernel.density import STRICT, is_clique, made_of
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.layers import MOST_TERMS, response_groups
from pchlogic.kernel.obligations import generators
from pchlogic.kernel.premises import units
from pchlogic.kernel.product import obligation
from pchlogic.kernel.quantities import demands, inputs, is_event
from pchlogic.kernel.theory import Holds, Order, Theory
from pchlogic.kernel.valuation import Valuation, compared
from pchlogic.models import theory as written
from pchlogic.models.elaboration import Elaborator, core_formula, core_model, core_theory
from pchlogic.models.logic import every, opposite, quantity_of, some
from pchlogic.questions.conditions.given import Given, chains
from pchlogic.questions.conditions.orders import fits, in_order, stated_orders
from pchlogic.syntax import tree
from pchlogic.syntax.ground import closure

Group: TypeAlias = tuple[Outcome, ...]
Row: TypeAlias = tuple[tuple[Outcome, core.Value], ...]
Statement: TypeAlias = tuple[
    Group, Group, Group
]  # A _||_ B | D; with no B, a comparison of means of A given D


@dataclass(frozen=True)
class _Level:
    """Each of the `sides` is independent of `other`, given `given`."""

    sides: tuple[Group, ...]
    other: Group
    given: Group


@dataclass(frozen=True)
class _Nest:
    """All outcomes of one level are among the `other` and `given` of the next."""

    levels: tuple[_Level, ...]
    nulls: tuple[Quantity, ...]  # events that have no mass
    compared: tuple[Term, ...]  # the numerators of the means that assumptions compare
    rest: Theory  # with only the orders and the strict assumptions

    @property
    def families(self) -> list[Theory]:
        """Diagrams that are one clique, and together have the models of `rest`."""
        bare = replace(self.rest, assumptions=())
        return [bare] if bare.diagram else [in_order(bare, order) for order in stated_orders(self.rest)]

    def rows(self, outcomes: Sequence[Outcome]) -> list[Row]:
        domains = [self.rest.domains[each.variable] for each in outcomes]
        budget.fit(math.prod(map(len, domains)), MOST_TERMS, "probabilities to compare")
        return [tuple(zip(outcomes, values, strict=True)) for values in itertools.product(*domains)]


def without_independences(theory: written.Theory) -> Theory | None:
    """Its orders and strict assumptions, if the others leave the models of each order irreducible."""
    nest = _nest(theory)
    free = nest and all(_varies_freely(nest, level, f) for level in nest.levels for f in nest.families)
    return nest.rest if nest and free else None


def by_strata(theory: written.Theory, higher: int | Sequence[Term], given: Given) -> Formula:
    """Necessary for the collapse of a layer or of a linear term. The distributions have no conditions."""
    nest = _nest(theory)
    linear = isinstance(higher, int) or None not in map(quantity_of, higher)
    if nest is None or theory.parameters or given == 3 or not linear:
        return TRUE
    # Where no move stays within the strata, one may keep every probability that the assumptions name.
    groups = (side + level.other + level.given for level in nest.levels for side in level.sides or [()])
    named = tuple(core.probability(row) for group in groups for row in nest.rows(group))
    whole = replace(nest, levels=(_Level((), (), ()),), compared=nest.compared + named)
    families, clauses = nest.families, []
    for family in families:
        moves = (_closed(each, family, higher, given) for each in (nest, whole))
        own = fits(nest.rest, family) if families[1:] else TRUE
        clauses.append(some([opposite(own), next((each for each in moves if each != TRUE), TRUE)]))
    return every(clauses)


def _closed(nest: _Nest, family: Theory, higher: int | Sequence[Term], given: Given) -> Formula:
    """That one move is closed both ways, or leaves the higher side alone."""
    level, terms = nest.levels[-1], generators(family, higher)
    strata = nest.rows((*level.other, *level.given))
    kept = [Mean(1), *nest.compared, *(chain[-1] for chain in chains(family, given))]
    budget.fit(len(kept) * len(strata), MOST_TERMS, "probabilities to compare")
    same = [Comparison("=", _change(term, row), 0) for term in kept for row in strata]
    for side in level.sides:
        for a, d in itertools.product(nest.rows(side), nest.rows(level.given)):
            changes = (_change(core.probability(a), b + d) for b in nest.rows(level.other))
            same += (Comparison("=", *pair) for pair in itertools.pairwise(changes))
    allowed = family.assuming(*(Holds(Comparison("=", Mean(null), 0)) for null in nest.nulls))
    scope, moved = Scope((allowed, allowed)), some(Comparison(">", _change(t, ()), 0) for t in terms)
    task = obligation(scope, core.Every((*same, moved)))
    if not isinstance(found := Search(task.theory).decide(task.goal), Witness):
        return TRUE
    pair = [core_model(model) for model in unmerged(scope, found.model)[0]]
    valuation = Valuation(pair)
    term = next(each for each in terms if valuation.value(_change(each, ())))
    rates = [(r, core.probability(row)) for row in strata if (r := valuation.value(_change(term, row)))]
    rate = core.Sum(tuple(map(core.Product, rates))) if rates[1:] else rates[0][1]
    (responses,) = response_groups(family)
    kinds = dict.fromkeys(unit for model in pair for unit, _ in units(model, responses))
    signs = {unit: compared(valuation.value(_change(unit, ())), 0) for unit in kinds}
    idle = [Comparison("=", rate, 0)] * (strata != [()])
    return every(some([*idle, *(Comparison("=", u, 0) for u in kinds if signs[u] == way)]) for way in (-1, 1))


def _change(term: Term, row: Row) -> Term:
    """Of a linear term among the units of this row: in model 0, less in model 1."""

    def within(model: int) -> Term:
        event = core.probability(row).quantity
        return core.replaced(
            term, lambda m: Mean(Operation("*", (event, m.quantity)), model) if isinstance(m, Mean) else None
        )

    return core.difference(within(0), within(1))


def _varies_freely(nest: _Nest, level: _Level, family: Theory) -> bool:
    """Whether, within each value of `given`, some unit joins any values that the two sides can each have."""
    outcomes = tuple(dict.fromkeys(itertools.chain(*level.sides)))
    allowed = [Operation("not", (null,)) for null in nest.nulls]
    frame = Frame(family, (), tuple(family.domains), None)
    encoder = Encoder(frame)

    def possible(row: Row) -> bool:
        chance = Mean(Operation("and", (core.probability(row).quantity, *allowed)))
        return bool(frame.normal(encoder.term(chance).sides()[0]))

    for d in nest.rows(level.given):
        pairs = [(a, b) for a in nest.rows(outcomes) for b in nest.rows(level.other) if possible(a + b + d)]
        if len(pairs) != len({a for a, _ in pairs}) * len({b for _, b in pairs}):
            return False
    return True


def _nest(theory: written.Theory) -> _Nest | None:
    """None unless the structure allows any law of units, and the independences nest."""
    whole, domains = core_theory(theory), theory.domains
    if (diagram := whole.diagram) and (whole.single_world or whole.says(Order)):
        return None
    if diagram and not is_clique(diagram, diagram.nodes):
        return None
    statements: list[Statement] = []
    nulls: list[Quantity] = []
    compared: list[Mean] = []
    rest = []
    for said, elaborated in zip(theory.assumptions, whole.assumptions, strict=True):
        if isinstance(said, written.Order | written.Positive):
            rest.append(elaborated)
        elif not isinstance(said, written.Holds):
            return None
        for part in instances_of(said.formula, domains) if isinstance(said, written.Holds) else ():
            if isinstance(part, tree.Independent):
                statements.append((_group(part.left), _group(part.right), _group(part.given)))
            elif made_of(formula := core_formula(closure(part, domains)), STRICT):
                rest.append(Holds(formula))
            elif (null := _null(formula)) is not None:
                nulls.append(null)
            elif None in (means := list(_means(formula))) or len({frozenset(m[1]) for m in means if m}) != 1:
                return None
            else:
                for mean, given in filter(None, means):
                    compared.append(mean)
                    statements.append(
                        (tuple(o for o in inputs(mean.quantity) if isinstance(o, Outcome)), (), given)
                    )
    levels, strict = _levels(statements), replace(whole, assumptions=tuple(rest))
    nonlinear = any(other or given for _, other, given in statements)
    return _Nest(levels, tuple(nulls), tuple(compared), strict) if levels and nonlinear else None


def _means(node: Formula | Term) -> Iterator[tuple[Mean, Group] | None]:
    """The numerator and the condition of each mean in which it is convex; None for any other part."""
    match node:
        case core.Every() | core.Sum() | Comparison("=" | "<=" | ">=" | "<" | ">"):
            yield from (found for part in core.children(node) for found in _means(part))
        case core.Product((int() | Fraction(), part)):
            yield from _means(part)
        case Mean():
            yield node, ()
        case core.Division(Mean(above) as numerator, Mean(below)):
            tests, others = demands(below)
            factors = above.operands if isinstance(above, Operation) and above.operator == "*" else (above,)
            plain = not others and set(tests) <= set(demands(*factors)[0])
            yield (numerator, tuple(outcome for outcome, _ in tests)) if plain else None
        case _ if not isinstance(node, int | Fraction):
            yield None


def _levels(statements: Sequence[Statement]) -> tuple[_Level, ...] | None:
    """Either side of a statement may be the one that is conditioned on."""
    if not statements:
        return ()
    for other, given in ((side, d) for a, b, d in statements for side in ((b, a) if b else (b,))):
        strata = {*other, *given}
        own = [s for s in statements if s[1] and {*s[2]} == {*given} and {*other} in ({*s[0]}, {*s[1]})]
        earlier = [s for s in statements if s not in own and (s[1] or {*s[2]} != strata)]
        if strata.issuperset(o for s in earlier for group in s for o in group):
            lower, sides = _levels(earlier), (s[0] if {*s[1]} == {*other} else s[1] for s in own)
            return None if lower is None else (*lower, _Level(tuple(sides), other, given))
    return None


def _group(outcomes: Iterable[tree.Outcome]) -> Group:
    found: Any = tuple(map(Elaborator().quantity, outcomes))
    return tuple(found)


def _null(formula: Formula) -> Quantity | None:
    """The event that it says has no mass."""
    match formula:
        case core.Every((only,)):
            return _null(only)
        case Comparison("=" | "<=", Mean(event), 0) if is_event(event):
            return event
        case Comparison("=" | ">=", Mean(event), 1) if is_event(event):
            return Operation("not", (event,))
    return None
