"""Bounds from samples, and bounds as a parameter varies."""

import math
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.engines.statistics.binomial import interval
from pchlogic.engines.statistics.regions import confidence_regions
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.theory import Data, Stratum
from pchlogic.models.valuation import evaluate, holds
from pchlogic.questions import confidence
from pchlogic.questions.dispatch import ask
from tests.support import envelopes

EFFECT = "E[Y_{X=1} - Y_{X=0}]"
INSTRUMENT = """graph Z -> X -> Y, X <-> Y
data P(X, Y | Z) {(0,0,0): 341, (0,1,0): 272, (1,0,0): 47, (1,1,0): 41,
                  (0,0,1): 63, (0,1,1): 56, (1,0,1): 180, (1,1,1): 350}
"""


def question(source):
    return load(source).questions[-1]


def answer(source):
    return ask(question(source)).answer


def chance(trials, rate, counts):
    return sum(math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in counts)


@pytest.mark.parametrize(("hits", "trials"), [(0, 1), (1, 1), (0, 30), (7, 30), (29, 30), (130, 400)])
def test_each_end_is_the_last_decimal_with_a_small_tail(hits, trials):
    risk, step = Fraction(1, 50), Fraction(1, 10**4)
    lower, upper = interval(hits, trials, risk, 4)
    more, fewer = range(hits, trials + 1), range(hits + 1)
    assert (
        lower == 0
        if hits == 0
        else chance(trials, lower, more) <= risk / 2 < chance(trials, lower + 2 * step, more)
    )
    assert (
        upper == 1
        if hits == trials
        else chance(trials, upper, fewer) <= risk / 2 < chance(trials, upper - 2 * step, fewer)
    )


def test_huge_samples_meet_the_normal_limit():
    lower, upper = interval(5 * 10**11, 10**12, Fraction(1, 20), 12)
    assert 1.959 < (upper - lower) * 10**6 < 2.1


def sampled(rng, model, outcomes, size):
    source = Distribution(outcomes)
    [law] = envelopes.data_of(model, source).strata
    while True:
        counts = Counter(rng.choices(list(law.masses), list(law.masses.values()), k=size))
        masses = {row: Fraction(count, size) for row, count in counts.items()}
        yield Data(source, (Stratum((), (), masses, size),))


@pytest.mark.parametrize("graph", ["Z -> X -> Y, X <-> Y", "X -> Z -> Y, X <-> Y"])
def test_coverage_by_simulation(graph):
    """At a level of one half the region must fail now and then, so the test can tell."""
    asked = question(f"graph {graph}; bound {EFFECT} confidence 0.5")
    [model] = envelopes.models_of(asked.theory.diagram, asked.theory.domains, 1)
    samples, covered = sampled(random.Random(0), model, ("Z", "X", "Y"), 150), 0
    for run in range(100):
        theory = replace(asked.theory, assumptions=(next(samples),))
        [region] = confidence_regions(theory, Fraction(1, 2)).values()
        covered += (inside := holds(model, region.formula))
        if inside and run < 3:
            found = ask(replace(asked, theory=theory)).answer
            assert found.lower <= evaluate(model, asked.command.term) <= found.upper
    assert 50 <= covered < 100


def test_intervals_grow_with_the_level_and_contain_the_plain_bounds():
    plain, low, high = (
        answer(f"{INSTRUMENT}bound {EFFECT} {how}") for how in ("", "confidence 0.8", "confidence 0.99")
    )
    assert high.lower < low.lower < plain.lower < plain.upper < low.upper < high.upper
    assert (high.confidence, plain.confidence, high.provisos) == (Fraction(99, 100), None, ())


def test_counts_that_miss_an_equality_still_give_an_interval():
    rows = (
        "(0,0,0): 90, (0,0,1): 12, (0,1,0): 9, (0,1,1): 31, (1,0,0): 28, (1,0,1): 5, (1,1,0): 19, (1,1,1): 84"
    )
    theory = f"graph X -> M -> Y; data P(X, M, Y) {{{rows}}}"
    assert answer(f"{theory}; bound {EFFECT}").verdict == "inconsistent"
    found = answer(f"{theory}; bound {EFFECT} confidence 0.95")
    assert found.verdict == "sharp" and 0 < found.lower < found.upper < Fraction(2, 3)


def test_the_napkin_is_bounded_through_its_estimand(monkeypatch):
    asked = question("graph W -> Z -> X -> Y, W <-> X, W <-> Y; bound P(Y_{X=1}=1) confidence 0.95")
    [model] = envelopes.models_of(asked.theory.diagram, asked.theory.domains, 1)
    data = next(sampled(random.Random(0), model, ("W", "Z", "X", "Y"), 50_000))
    monkeypatch.setattr(confidence, "_TRIAL", 0)
    found = ask(replace(asked, theory=replace(asked.theory, assumptions=(data,)))).answer
    assert found.verdict == "outer" and not found.models and "estimand" in found.explanation[0][0]
    assert found.lower <= evaluate(model, asked.command.term) <= found.upper < found.lower + Fraction(1, 8)


def test_a_sample_can_refute_a_theory():
    found = answer(f"{INSTRUMENT}assume P(X_{{Z=1}} <= X_{{Z=0}}) = 1; bound {EFFECT} confidence 0.99")
    assert found.verdict == "inconsistent"
    assert any(statement.startswith("data P(X, Y | Z)") for statement in found.conflict)


def test_probabilities_stay_exact_and_are_no_sample():
    exact = "var X, Y; data P(X) {0: 1/4, 1: 3/4}"
    found = answer(f"{exact}; data P(Y) {{0: 5, 1: 5}}; bound P(X=1) confidence 0.95")
    assert found.lower == found.upper == Fraction(3, 4)
    with pytest.raises(InputError, match="table of counts"):
        answer(f"{exact}; bound P(X=1) confidence 0.95")


def test_each_row_of_a_sweep_is_the_bound_at_that_value():
    theory = INSTRUMENT + "param d in [0, 1]; assume P(X_{Z=1} < X_{Z=0}) = %s\n"
    compliers = "bound E[Y_{X=1} - Y_{X=0} | X_{Z=1} > X_{Z=0}]"
    found = answer(f"{theory % 'd'}{compliers} for d in {{0, 0.05, 0.5}}")
    assert found.verdict == "sharp"
    assert [row.verdict for _, row in found.rows] == ["sharp", "sharp", "inconsistent"]
    for value, row in found.rows[:2]:
        alone = answer(f"{theory % value}{compliers}")
        assert (row.lower, row.upper) == (alone.lower, alone.upper) and (row.lower < row.upper) == (value > 0)
