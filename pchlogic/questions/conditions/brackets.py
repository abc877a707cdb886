"""`collapses(HIGH, LOW)` as formulas without it: one that is sufficient, and one that is necessary.

The kernel does not check this step; docs/conditions.md proves each method, and `pch verify` runs them again.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pchlogic.engines.symbolic.covers import Literals
from pchlogic.engines.symbolic.fibres import Fibres
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.distribution import Distribution, plain_views
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.kernel import budget, core
from pchlogic.kernel import theory as core_theories
from pchlogic.kernel.core import FALSE, TRUE, Comparison, Formula, Term
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.layers import Lower, determined, response_groups
from pchlogic.kernel.obligations import generators
from pchlogic.kernel.theory import Markovian, Order, Theory
from pchlogic.models.elaboration import core_formula, core_number, core_term, core_theory
from pchlogic.models.hierarchy.rivals import changeable
from pchlogic.models.logic import every, opposite, plainer, some
from pchlogic.models.parameters import model_at, real_at, signs
from pchlogic.models.question import Check, Collapse, Generic, Question, When
from pchlogic.models.quotation import quoted
from pchlogic.models.reals import is_constant, real_term
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Data, Holds, Positive
from pchlogic.questions.answers import Answer, Options, Unknown, Verdict
from pchlogic.questions.conditions.given import Given, chains, core_lower, premises, unconditional
from pchlogic.questions.conditions.independences import by_strata
from pchlogic.questions.conditions.orders import fits, in_order, inhabited_orders, stated_orders
from pchlogic.questions.conditions.units import by_units, one_uncertain, without_swap, yields
from pchlogic.questions.dispatch import Handler, handled
from pchlogic.questions.evidence.certification import certified
from pchlogic.questions.model_collapse import decided
from pchlogic.syntax import tree
from pchlogic.syntax.ground import closure

_FEW_TYPES = 32
_EFFECT_STEPS = 200_000  # for the `collapse` under each effect
_STEPS = 1_500_000  # for each method


@dataclass(frozen=True)
class Bracket:
    sufficient: Formula = FALSE
    necessary: Formula = TRUE

    @property
    def exact(self) -> bool:
        return self.sufficient == self.necessary


class Elaboration:
    """Of one ground `collapses( )`. Each of its methods narrows the bracket, the cheap ones first."""

    def __init__(self, question: Question, node: tree.Collapses) -> None:
        self.bracket = Bracket()
        self.losses: dict[str, None] = {}  # why it is not exact
        self._question, self._node = question, node
        self._lower = core_lower(node.lower, question.theory.domains)
        self._theory = core_theory(question.theory)
        self._higher = node.higher if isinstance(node.higher, int) else (core_term(node.higher),)
        self.terms = () if isinstance(self._higher, int) else self._higher
        self._less, self._more = unconditional(node.lower, self._theory)
        self.methods: list[Callable[[], Bracket]] = [
            self._evident,
            self._in_a_model,
            self._by_units,
            self._by_margins,
            self._by_swaps,
            self._by_identification,
            functools.partial(self._by_fibres, first_only=True),
            self._by_effects,
            functools.partial(self._by_fibres, first_only=False),
            self._without_confounding,
            self._by_strata,
            self._under_premises,
            self._where_positive,
            self._throughout,
        ]

    @property
    def sides(self) -> tuple[tree.Expr, tree.Expr]:
        """The sufficient and the necessary formula, with truisms that keep the provisos of the term."""
        kept = [Comparison("!=", core.Division(1, each), 0) for each in core.denominators(*self.terms)]
        stronger, weaker = (
            quoted(core.Every((*kept, side)) if kept else side)
            for side in (self.bracket.sufficient, self.bracket.necessary)
        )
        return stronger, weaker

    def narrow(self, method: Callable[[], Bracket], steps: int = _STEPS) -> None:
        if self.bracket.exact:
            return
        try:
            with budget.within(steps=steps):
                found, old = method(), self.bracket
                new = Bracket(plainer(found.sufficient), plainer(found.necessary))
        except budget.GaveUp as cause:
            budget.tick(0)
            self.losses[str(cause)] = None
            return
        joined = Bracket(some([old.sufficient, new.sufficient]), every([old.necessary, new.necessary]))
        self.bracket = new if new.exact else joined

    def persist(self) -> None:
        """The one method that is complete for linear questions, with far more steps."""
        self.narrow(functools.partial(self._by_fibres, first_only=False), 20 * _STEPS)

    def neglect(self) -> bool:
        """Take it to be false, if it is so in almost every model. Only `check generic` may do that."""
        from pchlogic.questions.conditions.ranks import almost_never

        if not (self.bracket.exact or self._question.model):
            with suppress(budget.GaveUp), budget.within(steps=_STEPS):
                if almost_never(self._theory, self._higher, self._lower):
                    self.bracket = _exactly(FALSE)
                    return True
            budget.tick(0)
        return False

    def _evident(self) -> Bracket:
        if isinstance(self._lower, int) and not changeable(self._theory.domains) and not self._loose():
            return Bracket(TRUE)
        return Bracket(TRUE if self.terms and determined(self.terms[0], self._lower) else FALSE)

    def _collapses(self, model: Model | None, *granted: tree.Expr) -> bool:
        return collapses(replace(self._question, model=model), self._node, granted)

    def _throughout(self) -> Bracket:
        return Bracket(TRUE if self._collapses(self._question.model) else FALSE)

    def _under_premises(self) -> Bracket:
        """What the lower side fixes holds of every rival too, and so may be assumed."""
        command: Any = self._question.command
        said = premises(closure(command.formula, self._question.theory.domains), self._node)
        granted = [] if self._question.model else [each for each in said if self._is_given(each)]
        if not (granted and self._collapses(None, *granted)):
            return Bracket()
        return Bracket(every(map(core_formula, granted)))

    def _where_positive(self) -> Bracket:
        """A premise that `check generic` gets for nothing: the lower side has no zeros."""
        if not isinstance(self._question.command, Generic) or self._question.model:
            return Bracket()
        positive = every(Comparison(">", chain[-1], 0) for chain in chains(self._theory, self._less))
        # Identification knows positivity only by its name.
        said = Positive() if self._lower == 1 else Holds(quoted(positive))
        theory = self._question.theory.assuming(said)
        if positive == TRUE or not collapses(replace(self._question, theory=theory), self._node):
            return Bracket()
        self.bracket = replace(self.bracket, sufficient=FALSE)  # which has been tried, and may be long
        return Bracket(positive)

    def _by_effects(self) -> Bracket:
        """An average effect shows every rival's order, in which the term may collapse."""
        theory, term = self._question.theory, self._node.higher
        if self._lower != 2 or isinstance(term, int) or theory.diagram or self._question.model:
            return Bracket()
        named = [v for v in tree.variables(term) if len(theory.domains[v]) > 1]
        if math.prod(map(len, theory.domains.values())) <= 4:  # the bounds will be exact, and quick
            return Bracket()
        effects: list[Formula] = []
        for cause, effect in itertools.permutations(named, 2):
            row, values = [(effect, theory.domains[effect][-1])], theory.domains[cause][:2]
            shown = Comparison("!=", *(core.chance(row, [(cause, x)]) for x in values))
            with suppress(budget.GaveUp), budget.within(steps=_EFFECT_STEPS):
                effects += [shown] * self._collapses(None, quoted(shown))
        return Bracket(some(effects))

    def _is_given(self, formula: tree.Expr) -> bool:
        """A conditional distribution alone does not fix it: a rival may give the condition no mass."""
        domains = self._question.theory.domains
        return determined(core_formula(closure(formula, domains)), core_lower(self._less, domains))

    def _without_confounding(self) -> Bracket:
        """Every L1 is that of a complete diagram without arcs, whose models may all meet the assumptions.

        What does not collapse among those does not in the theory. That covers ignorability.
        """
        theory = self._question.theory
        said = [each for each in theory.assumptions if isinstance(each, Holds)]
        beyond = [each for each in said if not self._is_given(each.formula)]
        if self._lower != 1 or not (beyond and self.losses) or self._question.model or theory.parameters:
            return Bracket()
        claim = tree.conjunction(closure(each.formula, theory.domains) for each in beyond)
        divisors = core.denominators(core_formula(claim), *self.terms)
        if theory.says(Data) or theory.says(Agrees) or not all(determined(each, 1) for each in divisors):
            return Bracket()
        kept = tuple(each for each in theory.assumptions if each not in beyond)
        for dag in _complete_dags(self._theory):
            plain = replace(theory, diagram=dag, assumptions=kept)
            if _asked(Question(Check(claim), plain)).verdict != Verdict.VALID:
                continue
            condition = _asked(Question(When(self._node), plain)).condition
            if condition is not None and self._is_given(condition):
                necessary = core_formula(condition)
                return Bracket(necessary if self._collapses(None, condition) else FALSE, necessary)
        return Bracket()

    def _by_strata(self) -> Bracket:
        if self._loose():
            return Bracket()
        lower = core_lower(self._more, self._theory.domains)
        higher = self._higher if isinstance(self._higher, int) else [_essence(t, lower) for t in self.terms]
        return Bracket(FALSE, by_strata(self._question.theory, higher, self._more))

    def _in_a_model(self) -> Bracket:
        """Among all models, whether a layer collapses turns only on which masses are zero."""
        model, theory = self._question.model, self._theory
        plain = isinstance(self._lower, int) and not (self.terms or theory.diagram or theory.assumptions)
        if model is None or (model.parameters and not plain):
            return Bracket()
        if not model.parameters or self._lower == 1:
            return _exactly(TRUE if self._collapses(model) else FALSE)
        from pchlogic.engines.solver.parameters import find_point, thin_points

        masses = dict.fromkeys(
            m for block in model.noise for m in block.masses.values() if not is_constant(m)
        )
        frail = [mass for mass in masses if 0 in signs(mass, model.parameters)]
        full = tree.conjunction(tree.Compare("!=", real_term(mass), tree.Const(0)) for mass in frail)
        points = [*filter(None, [find_point(model.parameters, full)]), *thin_points(model)]
        patterns = [[int(real_at(mass, point) != 0) for mass in frail] for point in points]
        verdicts = [self._collapses(model_at(model, point)) for point in points]
        cover = Literals(patterns, [1] * len(frail)).shortest(verdicts)
        assert cover is not None
        return _exactly(cover.formula([(core_number(mass), 0) for mass in frail]))

    def _by_units(self) -> Bracket:
        if isinstance(self._higher, int) and isinstance(self._lower, int):
            return Bracket(*by_units(self._theory, self._higher, self._lower))
        return Bracket()

    def _by_margins(self) -> Bracket:
        theory, diagram = self._theory, self._theory.diagram
        if (self._higher, self._lower) != (3, 2) or diagram is None or theory.single_world:
            return Bracket()
        if any(group[1:] for group in diagram.districts()):
            return Bracket()
        formula = one_uncertain(theory)
        return Bracket(formula, formula if yields(theory, 2) and not theory.says(Order) else TRUE)

    def _by_swaps(self) -> Bracket:
        """With few response types the bounds give a shorter condition, in L2."""
        theory = self._theory
        if (self._higher, self._lower) != (3, 2) or theory.diagram or theory.says(Markovian):
            return Bracket()
        orders = stated_orders(theory)
        responses = response_groups(in_order(theory, orders[0]))[0]
        if math.prod(len(theory.domains[each.variable]) for each in responses) <= _FEW_TYPES:
            return Bracket()
        owns = [fits(theory, in_order(theory, order)) if orders[1:] else TRUE for order in orders]
        formula = every(
            some([opposite(own), without_swap(theory, o)]) for own, o in zip(owns, orders, strict=True)
        )
        whole = len(orders) == 1 or not theory.says(
            Order
        )  # else a rival may have an order that the model lacks
        return Bracket(formula if whole else FALSE, formula if yields(theory, 2) else TRUE)

    def _by_identification(self) -> Bracket:
        """What the diagram identifies collapses in every positive model."""
        from pchlogic.engines.identification.problem import Problem

        theory, diagram, higher = self._question.theory, self._theory.diagram, self._node.higher
        everything = [Distribution(tuple(theory.domains))] * (self._less == 1)
        sources = (
            everything if isinstance(self._less, int) else [d for j in self._less for d in plain_views(j)]
        )
        if diagram is None or not sources or self._loose():
            return Bracket()
        if isinstance(higher, int):
            if (higher, self._lower) != (2, 1) or any(
                {a, b} <= set(group) for group in diagram.districts() for a, b in diagram.arrows
            ):
                return Bracket()
        else:
            problem = Problem.of(theory, higher, sources)
            try:
                problem.estimand(problem.term)
            except NoEstimand:
                return Bracket()
        return Bracket(every(Comparison(">", chain[-1], 0) for chain in chains(self._theory, self._less)))

    def _loose(self) -> bool:
        """Whether the term reads what is in no layer: noise, or a parameter that a rival may value anew."""
        nodes = [] if isinstance(self._node.higher, int) else list(tree.walk(self._node.higher))
        theirs = {tree.Param(each.name) for each in self._theory.parameters}
        noise = (n for n in nodes if isinstance(n, tree.Outcome) and n.variable not in self._theory.domains)
        return any(noise) or not theirs.isdisjoint(nodes)

    def _by_fibres(self, *, first_only: bool) -> Bracket:
        """One move for each order rules out a dense set. All of them decide, if nothing is lost."""
        if first_only and self.bracket.necessary != TRUE:
            return Bracket()
        if self._loose():
            raise budget.GaveUp("the term reads noise, or a parameter of the theory")
        if any(isinstance(n, core.Extremum | core.Choice) for t in self.terms for n in core.walk(t)):
            raise budget.GaveUp("the term is no quotient of polynomials")
        try:
            less = self._given(self._less, first_only)
        except ZeroDivisionError:
            raise budget.GaveUp("a denominator is zero in every model") from None
        if self._less == self._more:
            return less
        self.losses["a conditional distribution is not linear without the law of its conditions"] = None
        return Bracket(less.sufficient, self._given(self._more, first_only).necessary)

    def _given(self, given: Given, first_only: bool) -> Bracket:
        theory, lower = self._theory, core_lower(given, self._theory.domains)
        defined = (*theory.assumptions, *map(core_theories.Holds, core.provisos(*self.terms)))
        orders = () if theory.diagram else inhabited_orders(replace(theory, assumptions=defined))
        families = [theory] if theory.diagram else [in_order(theory, order) for order in orders]
        foreign = len(families) > 1 and not theory.says(Markovian)
        all_fibres = []
        for family in families:
            within = theory if foreign else family
            terms = [_essence(term, lower) for term in self.terms]
            terms = terms or generators(family if self._higher == 3 else within, self._higher)
            all_fibres.append(Fibres(family, terms, chains(within, given), lower, foreign=foreign))
            self.losses |= dict.fromkeys(all_fibres[-1].losses)
        brackets = [
            self._of_one_order(*each, all_fibres, first_only)
            for each in zip(families, all_fibres, strict=True)
        ]
        return Bracket(every(b.sufficient for b in brackets), every(b.necessary for b in brackets))

    def _of_one_order(
        self, family: Theory, fibres: Fibres, others: list[Fibres], first_only: bool
    ) -> Bracket:
        """For the rivals that fit this family."""
        theory = self._theory
        clauses = every(itertools.islice(fibres.clauses(first_only=first_only), 1 if first_only else None))
        own = fits(theory, family) if len(others) > 1 else TRUE
        necessary = TRUE if fibres.losses else some([opposite(own), clauses])
        if first_only or len(others) == 1:
            return Bracket(FALSE if first_only else clauses, necessary)
        if theory.says(Markovian) or not fibres.linear or fibres.widened:
            self.losses["no `order` or `graph` is given, and not all is linear and closed"] = None
        if theory.says(Markovian) or not fibres.linear:
            return Bracket(FALSE, necessary)

        def reached(*, terms: bool) -> Formula:
            return every(c for c in fibres.reaches(terms=terms) if not all(each.always(c) for each in others))

        # Its rivals must have the model's own value. Where no order has a swap, they have its order too.
        plain = (self._higher, self._lower) == (3, 2) and not theory.assumptions
        same = TRUE if plain else own if self._higher == 3 else reached(terms=True)
        sufficient = some([opposite(reached(terms=False)), every([clauses, same])])
        return Bracket(sufficient, necessary if fibres.widened or fibres.losses else sufficient)


def collapses(question: Question, node: tree.Collapses, granted: Sequence[tree.Expr] = ()) -> bool:
    """The verdict of `collapse` in the question's theory or model, with these further assumptions."""
    theory = question.theory.assuming(*map(Holds, granted))
    asked = Question(Collapse(node.higher, node.lower), theory, question.model)
    return _asked(asked, decided if question.model else handled).verdict == Verdict.COLLAPSES


def _asked(question: Question, handler: Handler = handled) -> Answer:
    """Once the kernel has seen its evidence."""
    answer = certified(question, handler(question, Options()))
    if isinstance(answer, Unknown):
        raise budget.GaveUp(answer.reason)
    return answer


def _complete_dags(theory: Theory) -> Iterator[Diagram]:
    """Those whose models all have the theory's structure."""
    diagram = theory.diagram
    for order in stated_orders(theory):
        dag = complete_diagram(order, confounded=False, nodes=theory.domains)
        if diagram is None or set(dag.arrows) == set(diagram.arrows):
            yield dag


def _exactly(formula: Formula) -> Bracket:
    return Bracket(formula, formula)


def _essence(term: Term, lower: Lower) -> Term:
    """Without the summands and the denominator that all rivals share."""
    match term:
        case core.Division(above, below) if determined(below, lower):
            return _essence(above, lower)
        case core.Product((int() as factor, rest)) if factor:
            return _essence(rest, lower)
        case core.Sum(parts) if not core.denominators(
            *(loose := [p for p in parts if not determined(p, lower)])
        ):
            return core.Sum(tuple(loose))
        case core.Sum(parts) if len(loose := [p for p in parts if not determined(p, lower)]) == 1:
            return _essence(loose[0], lower)
    return term
