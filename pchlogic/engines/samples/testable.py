"""What a theory says about its samples: independences, and equations and inequalities between probabilities.

The independences of `screens.ordered` are tested one by one. The other constraints may overlap, so they are
tested together. They come from the graph (Tian and Pearl 2002b), from the assumptions, from identifying one
table by another, and from the polytopes of `constraints`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from pchlogic.engines.identification.ignorability import instances_of
from pchlogic.engines.samples.estimands import Estimands
from pchlogic.engines.samples.records import Floats, Ints, Sample
from pchlogic.engines.samples.reduction import Design, is_monotony, is_sure, mentioned
from pchlogic.engines.samples.screens import Screen, is_repeated, ordered, seen_in, unordered
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.independences import family
from pchlogic.graphs.marks import example_of
from pchlogic.graphs.separation import separated
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.theory import Agrees, Assumption, Holds, Markovian, Positive, Theory
from pchlogic.syntax.ground import bindings, free_symbols, substitute
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Domains,
    Expr,
    Formula,
    Independent,
    Outcome,
    Param,
    Prob,
    Term,
    difference,
    rebuild,
    variables,
    walk,
)

_Lister: TypeAlias = Callable[[Design], dict[Compare, Formula | Screen]]

_COMPARISONS = 2_000
_ATTEMPT_STEPS = 3_000_000
_EQUATIONS = 200  # into which one statement is written out
_FEW_VALUES = 8
_GROUPS = (4, 2)  # into which the values of an outcome are merged, where there are too many


@dataclass(frozen=True)
class Batch:
    """Comparisons that hold in each stratum of a design, each with what it is called."""

    design: Design
    samples: Sequence[Sample]
    comparisons: dict[Compare, Formula | Screen]


class Testable:
    def __init__(self, theory: Theory, samples: Sequence[Sample]) -> None:
        """Of a class of diagrams, only the separations that they share are taken."""
        is_class = theory.like is not None
        said = tuple(each for each in theory.assumptions if not (is_class and isinstance(each, Markovian)))
        diagram = theory.structure if theory.like is None else example_of(theory.like)
        theory = replace(theory, assumptions=said)
        self.theory, self.samples, self._estimands = theory, samples, Estimands(theory, samples)
        self.losses: list[str] = []  # why the theory may say more
        whole = self._estimands.design
        heads = [head for head in whole.heads if not (is_class and head.do)]
        listed = (screen for head in heads for screen in ordered(diagram, head))
        self.screens = [screen for screen in listed if not is_repeated(screen, whole.heads)]
        self._assumed: list[Screen] = []
        stated: dict[Compare, Formula | Screen] = {}
        rest = [each for each in whole.theory.assumptions if not self._state(each, stated) or is_sure(each)]
        design = replace(whole, theory=replace(whole.theory, assumptions=tuple(rest)))
        batch = Batch(whole, samples, {}) if is_class else self._implied(design)
        if is_class:
            self._assumed += (screen for head in heads for screen in unordered(diagram, head))
            self.losses += ["of a class, only the independences were used"] * bool(rest or len(samples) > 1)
        elif not batch.design.covariates or batch.design.losses:
            stated |= {each: each for each in self._across(whole)}
        self.batches = [batch, Batch(whole, samples, stated)]
        if not batch.design.covariates and batch.samples is samples:
            self.batches = [replace(batch, comparisons=stated | batch.comparisons)]
        joint = self.batches[-1].comparisons
        if len(samples) > 1 and joint:  # equations between tables may imply what each says on its own
            self._assumed, self.screens = self._assumed + self.screens, []
        for screen in self._assumed:
            if (joint or len(self._assumed) > 1) and screen.size(theory.domains) <= _EQUATIONS:
                joint |= dict.fromkeys(screen.equations(theory.domains), screen)
            else:
                self.screens.append(screen)

    def _state(self, assumption: Assumption, stated: dict[Compare, Formula | Screen]) -> bool:
        """Take it in, and tell whether that is all of it."""
        if not isinstance(assumption, Holds):
            return isinstance(assumption, Positive)
        whole = True
        for claim in instances_of(assumption.formula, self.theory.domains):
            if isinstance(claim, Independent) and (screen := self._screen(claim)):
                diagram = self.theory.structure
                if diagram is None or not separated(diagram, screen.left, screen.right, screen.given):
                    self._assumed.append(screen)
            elif isinstance(claim, Compare) and not any(isinstance(node, Param) for node in walk(claim)):
                left, right = map(self._estimands.identified, (claim.left, claim.right))
                whole &= bool(left and right)
                if left and right and claim.relation != "!=":
                    stated[Compare(claim.relation, left, right)] = claim
            else:
                whole = False
        return whole

    def _screen(self, claim: Independent) -> Screen | None:
        groups = (claim.left, claim.right, claim.given)
        if any(outcome.settings for group in groups for outcome in group):
            return None
        one, other, given = (tuple(outcome.variable for outcome in group) for group in groups)
        for sample, (left, right) in itertools.product(self.samples, [(one, other), (other, one)]):
            head = sample.head
            is_whole = not head.do and all(x is None and v in right + given for v, x in head.given)
            if is_whole and set(left + right + given) <= set(head.variables):
                return Screen(head, left, right, given)
        return None

    def _across(self, design: Design) -> Iterator[Compare]:
        """A table that the others identify must agree with them."""
        heads, domains = list(design.heads), self.theory.domains
        for head in sorted(heads, key=lambda head: (not head.do, len(head.variables))):
            others = [sample for sample in self.samples if sample.head in heads and sample.head != head]
            if not others or math.prod(len(domains[name]) for name in head.variables) > _EQUATIONS:
                continue
            entry = head.entry(domains)
            if (estimand := Estimands(self.theory, others).identified(entry)) not in (None, entry):
                assert estimand is not None
                heads.remove(head)
                yield from (
                    Compare("=", substitute(entry, at), substitute(estimand, at))
                    for at in bindings(entry, domains)
                )

    def _implied(self, whole: Design) -> Batch:
        """By the graph and the remaining assumptions, in the first reduction that is small enough."""
        measured = {name for head in whole.heads for name in head.variables}
        design = whole.measured(measured | whole.assumed)
        diagram = design.theory.structure
        confounded = [node for node in diagram.order if diagram.siblings[node]] if diagram else []
        said = any(isinstance(each, Holds | Agrees) for each in design.theory.assumptions)
        if diagram is not None and len(design.heads) == 1 and not said:
            free = {node for group in diagram.districts() if _is_saturated(diagram, group) for node in group}
            confounded = [node for node in confounded if node not in free]
        if not (confounded or said or len(design.heads) > 1):
            self.losses += design.losses
            return Batch(whole, self.samples, {})
        choices = [design]
        if diagram is not None and (confounded or said):
            # Assumptions tie the responses of a variable together, as confounding does those of several.
            tied = (node for node in design.assumed if design.assumed.intersection(diagram.parents[node]))
            confounded = list(diagram.sort({*confounded, *tied})) or list(diagram.order[-1:])
            if len(design.heads) == 1 and not said:
                design = design.among(family(diagram, confounded) | design.chosen)
            choices = list(_stratified(design, confounded, self.theory.domains))
        for choice in choices:
            for smaller, samples, listed in self._coarser(choice):
                with suppress(budget.GaveUp, InputError), budget.within(steps=_ATTEMPT_STEPS):
                    return Batch(smaller, samples, listed(smaller))
                budget.tick(0)
        self.losses.append("its inequalities and Verma constraints are too many to list")
        self.screens += [
            screen for head in design.heads for screen in unordered(design.theory.structure, head)
        ]
        return Batch(whole, self.samples, {})

    def _coarser(self, design: Design) -> Iterator[tuple[Design, Sequence[Sample], _Lister]]:
        """With fewer values of the outcomes, and of an instrument, step by step."""
        stages = [(design, self.samples)] * (_merged(design, self.samples, _FEW_VALUES)[0] is design)
        stages += (
            merged for count in _GROUPS if (merged := _merged(design, self.samples, count))[0] is not design
        )
        diagram, domains = design.theory.structure, design.theory.domains
        roots = (n for n in diagram.nodes if not diagram.parents[n] + diagram.siblings[n]) if diagram else ()
        instrument = max(
            (n for n in roots if n not in design.assumed), key=lambda n: len(domains[n]), default=""
        )
        is_paired = len(domains.get(instrument, ())) > 2
        for place, stage in enumerate(stages):
            if not is_paired or (not place and len(domains[instrument]) <= _FEW_VALUES):
                yield *stage, self._listed
            if is_paired:
                yield *stage, partial(self._in_pairs, instrument)

    def _in_pairs(self, name: str, design: Design) -> dict[Compare, Formula | Screen]:
        """What holds for two values of an unconfounded root holds for any two."""
        values, known = design.theory.domains[name], len(self.losses)
        if any(x is not None for head in design.heads for v, x in head.given + head.do if v == name):
            raise budget.GaveUp("a table fixes its value")
        two = replace(design.theory, domains={**design.theory.domains, name: values[:2]})
        found = self._listed(replace(design, theory=two))
        losses, self.losses[known:] = self.losses[known:], []
        budget.fit(len(found) * math.comb(len(values), 2), _COMPARISONS, "constraints")

        def moved(expr: Expr, images: dict[Expr, Expr]) -> Expr:
            if isinstance(expr, Prob) and name in variables(expr.event):
                raise budget.GaveUp("its own distribution matters")
            if isinstance(expr, Prob):
                expr = replace(expr, do=tuple((v, images[x] if v == name else x) for v, x in expr.do))
            if isinstance(expr, Compare) and expr.left == Outcome(name):
                return replace(expr, right=images[expr.right])
            return rebuild(expr, lambda child: moved(child, images))

        every: dict[Compare, Formula | Screen] = {}
        for pair, (formula, label) in itertools.product(itertools.combinations(values, 2), found.items()):
            images: dict[Expr, Expr] = {
                Const(old): Const(new) for old, new in zip(values, pair, strict=False)
            }
            image = Compare(formula.relation, moved(formula.left, images), moved(formula.right, images))
            every[image] = label if isinstance(label, Screen) else image
        self.losses += [*losses, f"the values of {name_text(name)} were taken two at a time"]
        return every

    def _listed(self, design: Design) -> dict[Compare, Formula | Screen]:
        from pchlogic.engines.symbolic.constraints import constraints
        from pchlogic.engines.symbolic.linearisation import Linearisation

        theory, found = design.theory, dict[Compare, Formula | Screen]()
        linear = Linearisation(theory, design.heads, [], hidden=False)
        linear.c_factors, linear.closed = [], False  # the independences are listed already
        formulas, losses = constraints(linear)
        for head in design.heads:
            for screen in unordered(theory.structure, head):
                budget.fit(screen.size(theory.domains), _EQUATIONS, "equations")
                found |= dict.fromkeys(screen.equations(theory.domains), screen)
            formulas += _verma(theory, head) if losses else ()
        if any(isinstance(node, Param) for formula in formulas for node in walk(formula)):
            losses.append("the constraints with a parameter were left out")
        plain = (
            f for f in formulas if isinstance(f, Compare) and not any(isinstance(n, Param) for n in walk(f))
        )
        self.losses += [*design.losses, *losses]
        return {formula: formula for formula in plain} | found


def excess(comparison: Compare) -> Term:
    """It is 0 where an equation holds, and at most 0 where an inequality does."""
    gap = difference(comparison.left, comparison.right)
    return Apply("neg", (gap,)) if comparison.relation in (">", ">=") else gap


def quantile_groups(codes: Ints, weights: Floats, domain: Sequence[object], count: int) -> Ints:
    """For each value, which of so many groups of about equal weight it falls in. A heavy value fills one."""
    order = np.array(
        sorted(range(len(domain)), key=lambda n: (0, n) if isinstance(domain[n], str) else (1, domain[n]))
    )
    shares = np.bincount(codes, weights, len(domain))[order]
    for _ in range(4 * count):
        shares = np.minimum(shares, shares.sum() / count)
    shares /= shares.sum()
    groups = np.empty(len(domain), np.int64)
    groups[order] = np.minimum((shares.cumsum() - shares / 2) * count, count - 1)
    return groups


def _verma(theory: Theory, head: Distribution) -> Iterator[Formula]:
    from pchlogic.graphs.verma import verma_constraints

    if theory.structure is not None and not head.given + head.do:
        for formula in verma_constraints(seen_in(theory.structure, head), theory.domains):
            primed = [symbol for symbol in free_symbols(formula) if "'" in symbol.name]
            for at in bindings(formula, theory.domains):
                budget.tick(1_000)
                if all(at[symbol] == theory.domains[symbol.variable][0] for symbol in primed):
                    yield substitute(formula, at)


def _is_saturated(diagram: Diagram, district: Sequence[str]) -> bool:
    """Whether it can have any law given its parents."""
    outside = {frozenset(diagram.parents[node]).difference(district) for node in district}
    shared = any(set(district) <= set(group) for _, group in diagram.latents)
    arcs = (len(diagram.only_arcs.siblings[node]) for node in district)
    return len(outside) == 1 and (shared or min(arcs) == len(district) - 1)


def _stratified(design: Design, confounded: Sequence[str], declared: Domains) -> Iterator[Design]:
    """Within the strata of what causes all the confounded variables, and failing that the last of them."""
    diagram = design.theory.structure
    assert diagram is not None
    common = set.intersection(*(set(diagram.parents[node]) for node in confounded)) - design.assumed
    shared = diagram.sort(node for node in common if common.issuperset(diagram.ancestors([node])))
    first = design.within(shared, declared)
    yield from [first] if first.losses == design.losses else [design, first]
    wide = diagram.ancestors(set(diagram.parents[confounded[-1]]).difference(diagram.descendants(confounded)))
    if wide != shared:
        yield design.within(wide, declared).losing("the strata of the covariates were taken one by one")


def _merged(design: Design, samples: Sequence[Sample], count: int) -> tuple[Design, Sequence[Sample]]:
    """A function of a variable without children can take its place. This one keeps their order."""
    theory, diagram = design.theory, design.theory.structure
    for name, values in theory.domains.items():
        if (
            diagram
            and len(values) > count
            and not diagram.children[name]
            and name not in design.chosen
            and all(name not in mentioned(each) or is_monotony(each, name) for each in theory.assumptions)
        ):
            holder = next(sample for sample in samples if name in sample.codes)
            groups = quantile_groups(holder.codes[name], holder.weights, values, count)
            domain = {name: tuple(range(count))}
            samples = [
                replace(
                    each,
                    domains={**each.domains, **domain},
                    codes={**each.codes, name: groups[each.codes[name]]},
                )
                if name in each.codes
                else each
                for each in samples
            ]
            design = replace(
                design, theory=replace(design.theory, domains={**design.theory.domains, **domain})
            )
            design = design.losing(
                f"the values of {name_text(name)} were merged into {count} groups, numbered from 0"
            )
    return design, samples
