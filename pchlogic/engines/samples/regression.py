"""`estimate TERM by regression`, `weighting` or `doubly robust`, for more covariates than strata can hold.

The graph or an assumed ignorability gives the covariates. For each mean under a setting, delicatessen solves
the stacked estimating equations of the models and of that mean (Stefanski and Boos 2002). Its sandwich gives
the influence of each cell, so that any term in such means has its delta-method interval.
"""

from __future__ import annotations

import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pchlogic.engines.samples.derivatives import Reading, Statistic
from pchlogic.engines.samples.estimands import Estimands
from pchlogic.engines.samples.extras import library
from pchlogic.engines.samples.intervals import doubt_of
from pchlogic.engines.samples.plug_in import PlugIn, Range, Scope, scale_of
from pchlogic.engines.samples.records import Floats, Sample
from pchlogic.graphs.adjustment import general
from pchlogic.graphs.separation import separated
from pchlogic.kernel import budget
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.text import name_text, text, value_text
from pchlogic.syntax.tree import (
    Assignment,
    Const,
    Expr,
    Mean,
    Outcome,
    Prob,
    children,
    conjunction,
    event,
    variables,
)

_CATEGORIES = 6  # a number with more values enters a model as a straight line
_COLUMNS = 200
_PENALTY = 1e-7  # on the coefficients, which keeps them finite where a category has only one outcome
_RARE = 0.01  # a chance of treatment


@dataclass(frozen=True)
class _Model:
    """A linear or a logistic regression on the covariates, among some cells."""

    response: Floats
    among: Floats

    @property
    def family(self) -> str:
        return "logistic" if np.isin(self.response[self.among > 0], (0, 1)).all() else "linear"


class Modelled(PlugIn):
    def __init__(self, estimands: Estimands, method: str) -> None:
        self.sample, self._recorded = _joined(estimands.samples)
        super().__init__([self.sample], estimands.domains, estimands.ends)
        self._estimands, self._method = estimands, method
        self._remarks: dict[str, None] = {}

    def remarks(self) -> list[tuple[str]]:
        return list(zip(self._remarks))

    def _atom(self, atom: Prob | Mean, scope: Scope) -> Range:
        if free_symbols(atom):
            return self._needs(atom, "its sums are written out")
        body, given = under(children(atom)[0], atom.do), atom.given and under(atom.given, atom.do)
        worlds = {outcome.settings for outcome in outcomes_in(body)}
        if len(worlds) > 1:
            return self._needs(atom, "each mean lies in one world")
        if worlds <= {()} and set(variables(atom)) <= set(self.sample.head.variables) and not atom.do:
            return super()._atom(atom, scope)
        world = tuple((name, to.value) for name, to in next(iter(worlds), ()) if isinstance(to, Const))
        if {len(each) for each in worlds} != {len(world)}:
            return self._needs(atom, "each treatment is set to one value")
        treated, outcomes = [name for name, _ in world], [o.variable for o in outcomes_in(body)]
        covariates = self._covariates(Mean(body), treated, outcomes, variables(given or Const(1)))
        tests = conjuncts(given)
        chosen = [test for test in tests if {o.variable for o in outcomes_in(test)} & set(treated)]
        fixed = [_factual(test) for test in tests if test not in chosen]
        read = outcomes_in(*tests)
        if any(o.settings if o.variable in treated else o.variable not in covariates for o in read):
            return self._needs(atom, "its condition speaks only of the covariates and the actual treatment")
        conditions = world + (self._recorded if set(outcomes) - set(self.sample.head.outcomes) else ())
        return Range.point(self._mean(_factual(body), conditions, covariates, fixed, chosen))

    def _needs(self, atom: Expr, what: str) -> Range:
        raise budget.GaveUp(f"`by {self._method}` takes {text(atom)} only if {what}")

    def _covariates(
        self, mean: Mean, treated: Sequence[str], outcomes: Sequence[str], wanted: Sequence[str]
    ) -> tuple[str, ...]:
        """The measured earlier causes, without those that bear on the outcome only through the treatment."""
        diagram, recorded = self._estimands.design.theory.structure, [name for name, _ in self._recorded]
        measured = set(self.sample.head.variables).difference(treated, outcomes, recorded)
        if not set(outcomes).union(treated) <= self.sample.codes.keys():
            raise budget.GaveUp(f"`by {self._method}` needs one table with the treatment and the outcome")
        if diagram is not None:
            criterion = general(diagram, tuple(treated), tuple(outcomes))
            earlier = set(diagram.ancestors([*treated, *outcomes, *recorded, *wanted])) & measured
            found = list(diagram.sort(earlier.difference(diagram.descendants(treated))))
            for name in [name for name in found if name not in wanted]:
                if separated(diagram, [name], outcomes, {*treated, *found} - {name}):
                    found.remove(name)
            missing = set(outcomes) - set(self.sample.head.outcomes)
            if not criterion.flaw(tuple(found)) and separated(diagram, missing, recorded, [*treated, *found]):
                return tuple(found)
        if not recorded and (estimand := self._estimands.by_ignorability(mean)):
            return tuple(name for name in variables(estimand) if name in measured)
        raise budget.GaveUp(
            f"`by {self._method}` needs measured covariates that make adjustment valid for {text(mean)}, "
            "and there are none; `estimate` without `by` takes any term"
        )

    def _mean(
        self,
        quantity: Expr,
        conditions: Assignment,
        covariates: Sequence[str],
        fixed: list[Expr],
        chosen: list[Expr],
    ) -> Statistic:
        sample = self.sample
        meeting = [sample.values(event(conditions[:count])) for count in range(len(conditions) + 1)]
        y, arm, stratum = sample.values(quantity), meeting[-1], sample.values(conjunction(fixed))
        target = stratum * sample.values(conjunction(chosen))
        design = self._design(covariates, conditions, arm)
        if not target.any():
            raise budget.GaveUp(f"no record has {text(conjunction(fixed + chosen))}")
        shift, scale = scale_of(sample, quantity)
        outcome = _Model((y - shift) / scale, arm)
        if outcome.family == "linear":
            shift, scale = y[arm > 0].mean(), y[arm > 0].std() or 1
        y = (y - shift) / scale
        models = [] if self._method == "weighting" else [_Model(y, arm)]
        if self._method != "regression":
            models += [_Model(after, before) for before, after in itertools.pairwise(meeting)]
            models += [_Model(sample.values(conjunction(chosen)), meeting[0])] * bool(chosen)
        chances: list[Floats] = []

        def equation(mean: float, fitted: list[Floats]) -> Floats:
            if self._method == "regression":
                return target * (fitted[0] - mean)
            first = self._method != "weighting"
            chances[:] = [np.prod(fitted[first : first + len(conditions)], axis=0)]
            weights: Floats = arm * stratum * (fitted[-1] if chosen else 1) / np.maximum(chances[0], 1e-12)
            return weights * (y - fitted[0]) + target * (fitted[0] - mean) if first else weights * (y - mean)

        mean, rates = _solved(sample.weights, design, models, equation)
        if chances and (least := float(chances[0][target > 0].min())) < _RARE:
            rare = f"For some records the fitted chance of {text(event(conditions))} is only {least:.1g}"
            self._remarks[f"{rare}, so the estimate is unstable."] = None
        cells, value = np.arange(len(rates)), np.array([shift + scale * mean])
        size, chance = np.array([sample.weights @ (arm * stratum)]), np.array([mean])
        doubt = doubt_of(scale, chance, chance, chance, size) if outcome.family == "logistic" else None
        return Statistic(value, reading=Reading(sample, cells, 0 * cells, scale * rates), doubt=doubt)

    def _design(self, covariates: Sequence[str], conditions: Assignment, arm: Floats) -> Floats:
        """Orthogonal columns that span an intercept, the lines and the categories."""
        columns, lines, where = [np.ones(len(arm))], [], text(event(conditions))
        if not arm.any():
            raise budget.GaveUp(f"no record has {where}")
        for name in covariates:
            codes, domain = self.sample.codes[name], self.domains[name]
            present = np.unique(codes)
            if len(present) > _CATEGORIES and not any(isinstance(value, str) for value in domain):
                values = self.sample.values(Outcome(name))
                columns.append((values - values.mean()) / values.std())
                lines.append(name)
                continue
            budget.fit(len(columns) + len(present), _COLUMNS, "coefficients")
            if absent := np.setdiff1d(present, codes[arm > 0]).tolist():
                raise budget.GaveUp(
                    f"no record has {name_text(name)}={value_text(domain[absent[0]])} and {where}; "
                    f"merge the rare values of {name_text(name)}"
                )
            columns += [(codes == code).astype(float) for code in present[1:]]
        basis, sizes, _ = np.linalg.svd(np.array(columns).T, full_matrices=False)
        design: Floats = basis[:, sizes > 1e-8 * sizes[0]] * np.sqrt(len(arm))
        if np.linalg.matrix_rank(design[arm > 0], 1e-6) < design.shape[1]:
            raise budget.GaveUp(f"the records with {where} are too few or too alike to fit a model")
        kinds = ((lines, "as straight lines"), ([c for c in covariates if c not in lines], "as categories"))
        terms = "; ".join(f"{', '.join(map(name_text, names))} {how}" for names, how in kinds if names)
        self._remarks[f"The models have main effects of {terms}." if terms else "No covariate is needed."] = (
            None
        )
        return design


def _solved(
    weights: Floats,
    design: Floats,
    models: Sequence[_Model],
    equation: Callable[[float, list[Floats]], Floats],
) -> tuple[float, Floats]:
    """The mean at which the last equation holds, and its derivative in each weight."""
    deli = library("delicatessen", "delicatessen", "estimators")
    regression = library("delicatessen.estimating_equations", "delicatessen", "estimators").ee_regression
    shares, families = weights / weights.mean(), [model.family for model in models]

    def scores(coefficients: Floats, place: int) -> Floats:
        model = models[place]
        budget.tick(design.size // 100)
        found = regression(coefficients, design, model.response, families[place], model.among)
        return np.asarray(found - _PENALTY * np.array(coefficients)[:, None])

    def stacked(theta: Floats) -> Floats:
        blocks = np.reshape(theta[1:], (len(models), -1))
        fitted = [design @ block for block in blocks]
        fitted = [
            f if kind == "linear" else 1 / (1 + np.exp(-f)) for f, kind in zip(fitted, families, strict=True)
        ]
        return np.vstack([equation(theta[0], fitted), *map(scores, blocks, itertools.count())])

    try:
        with warnings.catch_warnings(action="ignore"):
            start = [np.zeros(1)]
            for place in range(len(models)):  # one by one is quicker, and leaves only the mean to find
                part = deli.MEstimator(
                    lambda theta, n=place: scores(theta, n) * shares, init=[0.0] * design.shape[1]
                )
                part.estimate()
                start.append(np.atleast_1d(part.theta))
            whole = deli.MEstimator(
                lambda theta: stacked(theta) * shares, init=np.concatenate(start), subset=[0]
            )
            whole.estimate()
            theta = np.array(whole.theta)
            return float(theta[0]), np.linalg.inv(whole.bread)[0] @ stacked(theta) / weights.sum()
    except (RuntimeError, ValueError) as cause:
        raise budget.GaveUp(f"the models could not be fitted: {cause}") from None


def _factual(expr: Expr) -> Expr:
    return map_outcomes(expr, lambda outcome: Outcome(outcome.variable))


def _joined(samples: Sequence[Sample]) -> tuple[Sample, Assignment]:
    """The one table of records, and the values at which they have the variables that its head lacks."""
    whole, *others = sorted(samples, key=lambda each: len(each.design))
    if not whole.design and not others:
        return whole, ()
    part = others[0] if len(others) == 1 and not whole.design and not others[0].head.do else None
    recorded = tuple((name, x) for name, x in part.head.given if x is not None) if part else ()
    if part and recorded and whole.codes.keys() <= part.codes.keys():
        inside = whole.values(event(recorded)) > 0
        tallies = Counter[tuple[int, ...]]()
        for each, sign in ((whole, 1.0 * inside), (part, -1.0)):
            rows = zip(*(each.codes[name].tolist() for name in whole.codes), strict=True)
            for row, weight in zip(rows, (sign * each.weights).tolist(), strict=True):
                tallies[row] += weight
        if whole.is_counted and not any(tallies.values()):
            codes = {
                n: np.append(whole.codes.get(n, whole.origins * 0)[~inside], c) for n, c in part.codes.items()
            }
            counts = np.append(whole.weights[~inside], part.weights)
            return replace(
                whole, codes=codes, weights=counts, squares=counts, origins=np.zeros(len(counts), int)
            ), recorded
    raise budget.GaveUp(
        "`by` needs one table P(C, X, Y), "
        "or else P(C, X, R) and P(C, X, Y | R=1) from the same unweighted records"
    )
