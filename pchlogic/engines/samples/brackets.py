"""Two formulas in the sampled distributions, between which a term lies.

They come from the symbolic engine, in the largest reduction of the theory that it can take in. The cost is
that of a symbolic bound on one stratum, however many strata and values of the outcome there are.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pchlogic.engines.samples.derivatives import noise
from pchlogic.engines.samples.facets import Localised
from pchlogic.engines.samples.means import by_worlds, parts_with
from pchlogic.engines.samples.plug_in import PlugIn, extremes
from pchlogic.engines.samples.records import Floats, Sample
from pchlogic.engines.samples.reduction import Design, is_monotony, mentioned
from pchlogic.engines.symbolic.envelope import Bounds
from pchlogic.errors import InputError
from pchlogic.graphs.identification.queries import treatments
from pchlogic.graphs.separation import separated
from pchlogic.kernel import budget
from pchlogic.models.theory import Assumption, Holds
from pchlogic.syntax.ground import free_symbols, ground, substitute
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Const,
    Expr,
    If,
    Mean,
    Operator,
    Outcome,
    Param,
    Prob,
    Quantity,
    Symbol,
    Term,
    Value,
    conjunction,
    difference,
    extremum,
    number,
    product,
    rebuild,
    total,
    variables,
    walk,
)

_ATTEMPT_STEPS = 3_000_000
_JOINT_VALUES = 256  # of the variables of a theory that the symbolic engine is given
_FEW_VALUES = 8  # with more, the sharp bounds on a mean rest on cells that are too small
_STRATA = 200_000
_RESAMPLES = 40
_POINTS = 400  # at which the best term of a bound is sought


@dataclass(frozen=True)
class Bracket:
    lower: Term
    upper: Term
    losses: tuple[str, ...] = ()  # why it may be wider than it need be


@dataclass(frozen=True)
class Bracketing:
    design: Design
    samples: Sequence[Sample]
    identified: Callable[[Term], Term | None]

    def best(self, term: Term, mean: Mean | None) -> Bracket | None:
        """The first that is found, unless the next is sharp. `mean` is the term, if that is one."""
        first = None
        for attempt in self._attempts(term, mean):
            with suppress(budget.GaveUp, InputError), budget.within(steps=_ATTEMPT_STEPS):
                found = attempt()
                if first or not found.losses:
                    return first if found.losses else found
                first = found
            budget.tick(0)
        return first

    def _attempts(self, term: Term, mean: Mean | None) -> Iterator[Callable[[], Bracket]]:
        design, diagram, domains = self.design, self.design.theory.structure, self.design.theory.domains
        named = {*variables(term), *design.assumed, *design.chosen}
        if diagram is not None:
            kept = diagram.ancestors(named)
            design = design.among(kept).measured(named.union(*(head.outcomes for head in design.heads)))
            linked = {other for node in kept for other in diagram.siblings[node]}
            if linked.difference(kept, diagram.descendants(named)):
                design = design.losing("confounded variables that are no causes were left out")
        covariates = _covariates(design, mean) if mean else ()
        most = max(len(domains[name]) for name in variables(term))
        stratified = design.within(covariates, domains)
        if not _is_separable(design, covariates):
            stratified = stratified.losing("the strata of the covariates were taken one by one")
        if mean is None or not set(variables(mean.given or Const(1))) <= set(covariates):
            if design.size <= _JOINT_VALUES and (most <= _FEW_VALUES or mean is None):
                yield functools.partial(self._envelope, design, term)
            return
        if design.size <= _JOINT_VALUES and most <= _FEW_VALUES and stratified.losses != design.losses:
            yield functools.partial(self._envelope, design, term)
        choices = [stratified] if math.prod(len(domains[name]) for name in covariates) <= _STRATA else []
        instruments = _instruments(design, mean, covariates) if choices else ()
        if instruments and len({outcome.settings for outcome in outcomes_in(mean.quantity)}) == 1:
            apart = design.within((*covariates, *instruments), domains)
            choices.append(apart.losing("the values of the instruments were taken one by one"))
        # With instruments, it is better that the caller takes the worlds one by one.
        if not instruments or by_worlds(mean) == mean:
            for each in [*choices[:1], *([design] if covariates and mean.given is None else [])]:
                if (margin := each.among(named)) is not each:
                    choices.append(margin.losing("some covariates or instruments were left out"))
        for each in choices:
            best_of = tuple(symbol for symbol in each.covariates if symbol.variable in instruments)
            envelope = functools.partial(self._envelope, given=mean.given, best_of=best_of)
            coin = _coin_for(each, mean.quantity)
            if each.size <= _JOINT_VALUES and most <= (_FEW_VALUES if coin else 2 * _FEW_VALUES):
                yield functools.partial(envelope, each, Mean(mean.quantity))
            if coin:
                yield functools.partial(_by_a_coin, each, mean.quantity, *coin, envelope)

    def _envelope(
        self,
        design: Design,
        term: Term,
        back: Callable[[Term], Term] | None = None,
        *,
        given: Expr | None = None,
        best_of: Sequence[Symbol] = (),
    ) -> Bracket:
        """The mean over the strata, `given` a condition on them; those of instruments give their best.

        `back` undoes a change of variables in a formula.
        """

        def lifted(formula: Term) -> Term:
            return design.conditioned(back(formula) if back else formula)

        summed = replace(design, covariates=tuple(each for each in design.covariates if each not in best_of))
        share = self.identified(Prob(conjunction(summed.stratum), given)) if summed.covariates else Const(1)
        if share is None:
            raise budget.GaveUp("the distribution of the covariates is not known")
        linear = Localised(design.theory, design.heads, [term], hidden=False)
        linear.resampler = lambda terms: self._resamples(list(map(lifted, terms)), design)
        bounds = Bounds(linear, ground(term, design.theory.domains))
        choices = list(itertools.product(*(self.design.theory.domains[each.variable] for each in best_of)))

        def end(pick: Operator, terms: Sequence[Term]) -> Term:
            pairs = itertools.product(map(lifted, terms), choices)
            options = tuple(substitute(each, dict(zip(best_of, at, strict=True))) for each, at in pairs)
            best = extremum(pick, options)
            return Bind("sum", summed.covariates, product([share, best])) if summed.covariates else best

        lows, highs = bounds.terms()
        lower, upper = end("max", lows), end("min", highs)
        losses = [*design.losses, *bounds.losses]
        if any(isinstance(node, Param) for node in walk(Apply("+", lows + highs))):
            losses.append("a parameter was given its whole range in each place")
        return Bracket(lower, upper, () if lower == upper else tuple(losses))

    def _resamples(self, terms: Sequence[Term], design: Design) -> Floats:
        """The sample itself comes first, in each stratum."""
        plug_in, directions = (
            PlugIn(self.samples, self.design.theory.domains),
            noise(self.samples, _RESAMPLES),
        )
        ends = [plug_in.value(term, design.covariates).low for term in terms]
        moved = (end.value + end.changes(directions) * (np.arange(_RESAMPLES) > 0) for end in ends)
        columns = np.array(np.broadcast_arrays(*moved)).reshape(len(terms), -1, _RESAMPLES)
        return columns.T.reshape(-1, len(terms))[:_POINTS]


def _coin_for(design: Design, quantity: Quantity) -> tuple[str, Quantity] | None:
    """A variable Y of many values and without children, and the one f(Y) in which the quantity is linear."""
    theory, read = design.theory, (outcome.variable for outcome in outcomes_in(quantity))
    name = max(read, key=lambda each: len(theory.domains[each]), default=None)
    if name is None:
        return None
    has_children = theory.structure is not None and theory.structure.children[name]
    if has_children or name in {*design.chosen, *treatments(quantity)} or len(theory.domains[name]) < 3:
        return None
    parts = list(parts_with(name, quantity))
    function, *others = {map_outcomes(part, lambda _: Outcome(name)) for part in parts}
    is_alone = all([outcome.variable for outcome in outcomes_in(part)] == [name] for part in parts)
    return (name, function) if is_alone and not others and not free_symbols(function) else None


def _by_a_coin(
    design: Design, quantity: Quantity, name: str, function: Quantity, envelope: Callable[..., Bracket]
) -> Bracket:
    """A mean of f(Y) is that of a coin which is tossed with a chance in proportion to f(Y).

    The coin can take the place of Y in the diagram. This gives Manski's (1990) bounds.
    """
    theory, parts = design.theory, set(parts_with(name, quantity))
    kept = [a for a in theory.assumptions if name not in mentioned(a) or _carries_over(a, name, function)]
    design = design.assuming(kept)
    design = replace(design, theory=replace(design.theory, domains={**theory.domains, name: (0, 1)}))
    budget.fit(design.size, _JOINT_VALUES, "joint values")
    if len(theory.domains) > 2 or len(design.heads) > 1 or kept or len(variables(quantity)) > 2:
        design = design.losing(f"only means of {name_text(name)} were used, and not its whole distribution")

    def bracket(scaled: Callable[[Quantity], Quantity], chance: Quantity) -> Bracket:
        def tossed(part: Quantity) -> Quantity:
            return scaled(outcomes_in(part)[0]) if part in parts else rebuild(part, tossed)

        back = functools.partial(_untossed, name, chance)
        return envelope(design, Mean(tossed(quantity)), back)

    def at(value: Value) -> int | Fraction:
        return numeric(value_of(function, lambda _: value))

    unscaled = bracket(lambda coin: coin, function)
    if unscaled.lower == unscaled.upper:  # an identity that is linear in the chance holds at any scale
        return unscaled
    domain = theory.domains[name]
    values = list(map(at, extremes(domain) if function == Outcome(name) else domain))
    least, span = number(min(values)), number(max(values) - min(values) or 1)
    chance = Apply("/", (difference(function, least), span))
    return bracket(lambda coin: total([least, product([span, coin])]), chance)


def _covariates(design: Design, mean: Mean) -> tuple[str, ...]:
    """The earlier causes of what responds to the treatments, but for instruments."""
    diagram = design.theory.structure
    if diagram is None:
        return ()
    treated, read = treatments(mean), set(variables(mean.quantity))
    later = set(diagram.descendants(treated))
    responding = later.difference(treated).union(outcome.variable for outcome in outcomes_in(mean.quantity))
    near = {other for node in responding for other in diagram.parents[node] + diagram.siblings[node]}
    found = diagram.ancestors(near.union(variables(mean.given or Const(1))) - later - read)
    return found if read.isdisjoint(found) else ()


def _instruments(design: Design, mean: Mean, covariates: Sequence[str]) -> tuple[str, ...]:
    """Earlier variables of which the quantity is independent in each stratum (Manski 1990)."""
    diagram, read = design.theory.structure, outcomes_in(mean.quantity)
    if diagram is None:
        return ()
    found = diagram.sort(
        set(diagram.nodes).difference(diagram.descendants(variables(mean.quantity)), covariates)
    )
    cut = diagram.mutilated(out_of=set(treatments(mean.quantity)))
    is_set = all(
        {v for v, x in o.settings if isinstance(x, Const)} == set(treatments(mean.quantity)) for o in read
    )
    is_few = math.prod(len(design.theory.domains[name]) for name in found) <= _JOINT_VALUES
    return (
        found if is_set and is_few and separated(cut, found, [o.variable for o in read], covariates) else ()
    )


def _is_separable(design: Design, covariates: Sequence[str]) -> bool:
    """Whether every variable that has other causes may respond to them anew in each stratum."""
    if (diagram := design.theory.structure) is None:
        return True
    rest = diagram.induced(set(diagram.nodes).difference(covariates))
    caused = (node for node in rest.nodes if rest.parents[node] or rest.siblings[node])
    return all(set(covariates) <= set(diagram.parents[node]) for node in caused)


def _untossed(name: str, chance: Quantity, formula: Term) -> Term:
    """With a mean of the chance for each probability about the coin."""
    if not isinstance(formula, Prob):
        return rebuild(formula, functools.partial(_untossed, name, chance))
    if name in variables(formula.given or Const(1)):
        raise budget.GaveUp("no record shows how the coin fell")
    tests = conjuncts(formula.event)
    rest = [test for test in tests if name not in variables(test)]
    if rest == tests:
        return formula
    side = chance if Compare("=", Outcome(name), Const(1)) in tests else difference(Const(1), chance)
    return Mean(If(conjunction(rest), side, Const(0)) if rest else side, formula.given, formula.do)


def _carries_over(assumption: Assumption, name: str, function: Quantity) -> bool:
    """Coins that share one uniform number keep the order of their chances, and the order of their means."""
    if not isinstance(assumption, Holds) or function != Outcome(name):
        return False
    match assumption.formula:
        case Compare("<=" | ">=" | "=", Mean(Outcome(one)) as left, Mean(Outcome(other)) as right):
            conditions = conjunction([*conjuncts(left.given), *conjuncts(right.given)])
            return one == other == name and name not in variables(conditions)
    return is_monotony(assumption, name)
