"""One test of all the constraints on the samples, and the one that fits worst."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pchlogic.engines.samples.plug_in import PlugIn
from pchlogic.engines.samples.records import Floats, Ints, Sample, numbered, sums
from pchlogic.engines.samples.screens import Screen
from pchlogic.engines.samples.significance import (
    ChiSquare,
    Distance,
    combined,
    distance,
    independence,
    one_sided,
    tail,
)
from pchlogic.engines.samples.testable import Batch, Testable, excess, quantile_groups
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.syntax.ground import free_symbols, substitute
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Expr,
    Formula,
    Mean,
    Prob,
    conjunction,
    variables,
    walk,
)

_SPARSE = 5  # records for each cell, below which a table is sparse
_MOST_VALUES = 10  # values, past which those of a sparse table are merged
_GROUPS = 5
_LEAST = 4  # records in a stratum that counts
_PADDING = 0.5  # records that each cell adds to a variance, so that an empty one is not taken for impossible
_PADDED_CELLS = 200_000
_DERIVATIVES = 50_000_000


@dataclass(frozen=True)
class Finding:
    """One constraint on its own: a formula, an independence, or that the tables of a distribution agree."""

    constraint: Formula | Screen | Distribution
    p_value: float
    errors: float  # by how many standard errors it is missed
    stratum: Formula | None = None


class Goodness:
    def __init__(self, testable: Testable) -> None:
        self.samples = {sample.head: sample for sample in testable.samples}
        self.findings: list[Finding] = []
        self.skipped = 0  # constraints that speak of an empty stratum
        self.losses = list(testable.losses)  # why the theory may say more
        self._pairs: list[Finding] = []
        self._has_equations = False
        tests = [self._screened(screen) for screen in testable.screens]
        tests += [self._homogeneous(sample) for sample in testable.samples if sample.origins.any()]
        distances = [
            each for batch in testable.batches if batch.comparisons for each in self._distances(batch)
        ]
        self.test = combined([ChiSquare(), *tests, *(each.test for each in distances)])
        self.p_value = self.test.p_value
        if not self._has_equations and not any(test.mean for test in tests):
            self.p_value = one_sided(self.p_value, distances)
        if self._pairs:  # Bonferroni's rule gives them half of the level
            least = min(pair.p_value for pair in self._pairs) * len(self._pairs)
            self.p_value = min(1.0, 2 * self.p_value, 2 * least)

    def worst(self) -> Finding | None:
        """Of an independence, the one variable that matters, if there is one."""
        found = max([*self.findings, *self._pairs], key=_rank, default=None)
        if found and isinstance(screen := found.constraint, Screen) and len(screen.right) > 1:
            return max([found, *self._one_by_one(screen)], key=_rank)
        return found

    def _screened(self, screen: Screen) -> ChiSquare:
        test, sample = self._independence(screen), self.samples[screen.head]
        if test.mean or test.statistic:
            self.findings.append(_finding(screen, test))
            sizes = sums(sample.groups(screen.given), sample.weights)
            if 2 * sizes[sizes < _LEAST].sum() > sizes.sum():
                self.losses.append("most records lie in strata that are too small to test an independence")
        else:
            self.skipped += bool(sample.squares.any())
        if len(screen.right) > 1 and _is_sparse(sample, screen):  # taken together they would show little
            self._pairs += self._one_by_one(screen)
        return test

    def _one_by_one(self, screen: Screen) -> Iterator[Finding]:
        for name in screen.right:
            design = (other for other in screen.right if other != name and other not in screen.head.outcomes)
            pair = replace(screen, right=(name,), given=(*design, *screen.given))
            if (test := self._independence(pair)).mean:
                yield _finding(pair, test)

    def _independence(self, screen: Screen) -> ChiSquare:
        sample = self.samples[screen.head]
        sparse = _is_sparse(sample, screen)

        def column(name: str) -> Ints:
            codes, domain = sample.codes[name], sample.domains[name]
            if sparse and _occurring(sample, name) > _MOST_VALUES and not isinstance(domain[0], str):
                self.losses.append(f"in independences, {name_text(name)} was cut into {_GROUPS} ranges")
                return quantile_groups(codes, sample.weights, domain, _GROUPS)[codes]
            return codes

        left, right = (numbered(*map(column, side)) for side in (screen.left, screen.right))
        return independence(sample, left, right, sample.groups(screen.given))

    def _homogeneous(self, sample: Sample) -> ChiSquare:
        test = independence(
            sample, sample.groups(sample.head.outcomes), sample.origins, sample.groups(sample.design)
        )
        self.findings += [_finding(sample.head, test)] * bool(test.mean)
        return test

    def _distances(self, batch: Batch) -> Iterator[Distance]:
        """One for each stratum. No two share a cell, so one gradient holds the derivatives of all."""
        scope, comparisons = batch.design.covariates, list(batch.comparisons)
        said = batch.design.conditioned(conjunction(comparisons))
        samples, paddings = zip(*(_padded(each, said) for each in batch.samples), strict=True)
        domains = {**samples[0].domains, **batch.design.theory.domains}
        budget.fit(len(comparisons) * sum(len(each.weights) for each in samples), _DERIVATIVES, "derivatives")
        plug_in, shape = (
            PlugIn(samples, domains),
            [len(domains[symbol.variable]) for symbol in reversed(scope)],
        )
        rows, values = [], []
        for comparison in comparisons:
            low, high = plug_in.value(batch.design.conditioned(excess(comparison)), scope)
            known = np.where(low.value == high.value, low.value, np.nan)
            values.append(np.broadcast_to(known, (*shape, 1)).ravel())
            gradient = low.gradient()
            rows.append(np.concatenate([gradient.get(each, 0) * np.sqrt(each.squares) for each in samples]))
        strata = np.concatenate(
            [_strata(each, [symbol.variable for symbol in reversed(scope)], shape) for each in samples]
        )
        noises = np.concatenate(
            [np.sqrt(s.squares) / (s.weights + more) for s, more in zip(samples, paddings, strict=True)]
        )
        order, derivatives, excesses = strata.argsort(kind="stable"), np.array(rows), np.array(values)
        equal = np.array([each.relation == "=" for each in comparisons])
        sure = np.array(list(map(_is_certainty, comparisons)))
        present, starts = np.unique(strata[order], return_index=True)
        for stratum, cells in zip(present.tolist(), np.split(order, starts[1:]), strict=True):
            gaps, block = excesses[:, stratum], derivatives[:, cells]
            errors, known = np.linalg.norm(block, axis=1), ~np.isnan(gaps)
            self.skipped += int((~known).sum())
            drawn = known & ~sure & (errors > 1e-12)
            misses = np.where(equal, abs(gaps), gaps)
            scores = np.where(
                drawn, misses / np.where(drawn, errors, 1), np.where(misses > 1e-9, np.inf, -np.inf)
            )
            if known.any():
                at = {
                    s: domains[s.variable][n]
                    for s, n in zip(scope[::-1], np.unravel_index(stratum, shape), strict=True)
                }
                worst = int(np.where(known, scores, -np.inf).argmax())
                p_value = min(1.0, tail(scores[worst]) * (1 + equal[worst]))
                where = substitute(conjunction(batch.design.stratum), at) if scope else None
                self.findings.append(
                    Finding(batch.comparisons[comparisons[worst]], p_value, scores[worst], where)
                )
            if scores.max() == np.inf:
                yield Distance(ChiSquare(math.inf), 0, 0, gaps)
            elif drawn.any():
                self._has_equations |= bool(equal[drawn].any())
                yield _distance(gaps[drawn], block[drawn], equal[drawn], noises[cells])


def _distance(gaps: Floats, derivatives: Floats, equal: NDArray[np.bool_], noises: Floats) -> Distance:
    """With the variances that the cells have halfway to the nearest point of the theory.

    That is close to the likelihood-ratio statistic, where Wald's own rejects too often in small strata.
    `noises` are the standard errors of the cells' weights, as shares of those.
    """

    def wald(rows: Floats) -> tuple[Distance, Floats]:
        errors = np.linalg.norm(rows, axis=1)
        units = rows / errors[:, None]
        found = distance(gaps / errors, units @ units.T, equal)
        return found, -found.prices @ units

    first, moves = wald(derivatives)
    return (
        wald(derivatives * np.sqrt(np.maximum(1 + moves * noises / 2, 1 / 2)))[0] if first.binding else first
    )


def _finding(constraint: Screen | Distribution, test: ChiSquare) -> Finding:
    return Finding(constraint, test.p_value, test.surprise[1])


def _rank(finding: Finding) -> tuple[float, float]:
    return -finding.p_value, finding.errors


def _is_sparse(sample: Sample, screen: Screen) -> bool:
    cells = math.prod(_occurring(sample, name) for name in screen.left + screen.right + screen.given)
    return float(sample.weights.sum()) < _SPARSE * cells


def _occurring(sample: Sample, name: str) -> int:
    return int(np.count_nonzero(np.bincount(sample.codes[name])))


def _is_certainty(comparison: Compare) -> bool:
    """Whether it rules events out, so that one record refutes it."""
    match comparison:
        case Compare("=", Prob(), Const(0 | 1)) | Compare("=", Const(0 | 1), Prob()):
            return True
        case Compare("=" | "<=", side, Const(0)):
            parts = side.operands if isinstance(side, Apply) and side.operator == "+" else (side,)
            return all(isinstance(part, Prob) for part in parts)
    return False


def _strata(sample: Sample, names: Sequence[str], shape: Sequence[int]) -> Ints:
    if not names or not set(names) <= sample.codes.keys():
        return np.zeros_like(sample.origins)
    return np.asarray(np.ravel_multi_index([sample.codes[name] for name in names], shape))


def _shares(sample: Sample, name: str, said: Expr) -> Floats:
    """Of the padding. The values that the constraints do not tell apart have one share among them."""
    domain, atoms = sample.domains[name], (node for node in walk(said) if isinstance(node, Prob | Mean))
    tests = {n for atom in atoms for n in walk(atom) if isinstance(n, Compare) and name in variables(n)}
    if name in sample.design or any(free_symbols(test) or len(variables(test)) > 1 for test in tests):
        return np.ones(len(domain))
    if not tests:  # a mean has one share for each side
        return np.full(len(domain), min(1, (1 + (name in variables(said))) / len(domain)))
    budget.tick(len(tests) * len(domain))
    kinds = [tuple(value_of(test, lambda _: value) for test in tests) for value in domain]  # noqa: B023
    sizes = Counter(kinds)
    return np.array([1 / sizes[kind] for kind in kinds])


def _padded(sample: Sample, said: Expr) -> tuple[Sample, Floats | float]:
    """With a cell for every combination of values; also what was added to the variance of each."""
    shape = [len(sample.domains[name]) for name in sample.codes]
    size = math.prod(shape)
    if size > _PADDED_CELLS or not sample.squares.any():
        return sample, _PADDING
    places = _strata(sample, list(sample.codes), shape)
    weights, squares = (sums(places, each, size) for each in (sample.weights, sample.squares))
    codes = dict(zip(sample.codes, np.unravel_index(np.arange(size), shape), strict=True))
    padding = _PADDING * np.prod([_shares(sample, v, said)[codes[v]] for v in codes], axis=0)
    origins = np.zeros(size, np.int64)
    return replace(sample, codes=codes, weights=weights, squares=squares + padding, origins=origins), padding
