"""Bounds from samples, and bounds as a parameter varies."""

import math
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.engines.statistics.binomial import interval
from pchlogic.engines.statistics.concentration import _logarithm, _plausible
from pchlogic.engines.statistics.regions import confidence_regions
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.theory import Data, Stratum
from pchlogic.models.valuation import evaluate, holds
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
        counts = Counter(rng.choices(list(law.masses), list(map(float, law.masses.values())), k=size))
        masses = {row: Fraction(count, size) for row, count in counts.items()}
        yield Data(source, (Stratum((), (), masses, size),))


@pytest.mark.parametrize("graph", ["Z -> X -> Y, X <-> Y", "X -> Z -> Y, X <-> Y"])
def test_coverage_by_simulation(graph):
    """At a level of one half the region must fail now and then, so the test can tell."""
    asked = question(f"graph {graph}; bound {EFFECT} confidence 0.5")
    [model] = envelopes.models_of(asked.theory.diagram, asked.theory.domains, 1)
    samples, covered = sampled(random.Random(0), model, ("Z", "X", "Y"), 150), 0
    for run in range(40):
        theory = replace(asked.theory, assumptions=(next(samples),))
        [region] = confidence_regions(theory, Fraction(1, 2)).values()
        covered += (inside := holds(model, region.formula))
        if inside and run < 3:
            found = ask(replace(asked, theory=theory)).answer
            assert found.lower <= evaluate(model, asked.command.term) <= found.upper
    assert 20 <= covered < 40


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


def test_the_napkin_is_bounded_through_its_estimand():
    asked = question("graph W -> Z -> X -> Y, W <-> X, W <-> Y; bound P(Y_{X=1}=1) confidence 0.95")
    [model] = envelopes.models_of(asked.theory.diagram, asked.theory.domains, 1)
    data = next(sampled(random.Random(0), model, ("W", "Z", "X", "Y"), 50_000))
    found = ask(replace(asked, theory=replace(asked.theory, assumptions=(data,)))).answer
    assert found.verdict == "outer" and not found.models and "estimand" in found.explanation[0][0]
    assert found.lower <= evaluate(model, asked.command.term) <= found.upper < found.lower + Fraction(1, 8)


ADJUSTED = "var Z in 0..3; graph Z -> X -> Y, Z -> Y"
COVARIATE = "var W in 0..3; graph W -> {Z, X, Y}, Z -> X -> Y, X <-> Y"
MEDIATED = "graph {A, B} -> {X, M, Y}, X -> M -> Y, X -> Y"
DIRECT = [
    (ADJUSTED, EFFECT, True),
    (ADJUSTED, "E[Y_{X=0} | X=1]", True),
    (ADJUSTED, "P(Y_{X=1}=1) / P(Y_{X=0}=1)", True),
    ("var Y in -1..1; graph {A, B} -> X -> Y, {A, B} -> Y", "E[Y_{X=1}**2 - Y_{X=0} | A=1]", True),
    ("var Z in 0..2; graph Z -> {X, M, Y}, X -> M -> Y, X <-> Y", EFFECT, True),
    (MEDIATED, "E[Y_{X=1, M_{X=0}}] - E[Y_{X=0}]", True),
    ("var Z in 0..7; graph Z -> X -> Y, Z -> Y", "P(Y_{X=1}=1, Y_{X=0}=0)", False),
    (COVARIATE, EFFECT, False),
    (COVARIATE, "E[3 - 2 * Y_{X=0} | W=1]", False),
]


def with_data(asked, data):
    return replace(asked, theory=replace(asked.theory, assumptions=(data,)))


@pytest.mark.parametrize(("theory", "term", "identified"), DIRECT)
def test_direct_intervals_hold_the_truth_and_close_in_on_it(theory, term, identified):
    asked = question(f"{theory}; bound {term} confidence 0.9")
    [model] = envelopes.models_of(asked.theory.diagram, asked.theory.domains, 1)
    names, truth, widths = tuple(asked.theory.domains), evaluate(model, asked.command.term), []
    for size in (1, 12, 400, 40_000):
        data = next(sampled(random.Random(size), model, names, size))
        found = ask(with_data(asked, data)).answer
        assert found.verdict == "outer" and ("No estimand" in found.explanation[0][0]) != identified
        low = -math.inf if found.lower is None else found.lower
        high = math.inf if found.upper is None else found.upper
        assert low <= truth <= high
        widths.append(high - low)
    assert widths[-1] < min(widths[:-1]) / (4 if identified else 1)


def test_a_direct_interval_misses_now_and_then_but_within_its_risk():
    asked = question("var Y in 0..15; graph X -> Y; bound P(Y < 8 | do(X=1)) confidence 0.02")
    rng, misses = random.Random(0), 0
    for _ in range(150):
        counts = Counter((rng.randrange(2), rng.randrange(16)) for _ in range(60))
        masses = {row: Fraction(count, 60) for row, count in counts.items()}
        found = ask(with_data(asked, Data(Distribution(("X", "Y")), (Stratum((), (), masses, 60),)))).answer
        misses += not found.lower <= Fraction(1, 2) <= found.upper
    assert 0 < misses < 0.98 * 150


def test_the_quick_intervals_of_cells_hold_the_exact_ones():
    for trials, risk in ((1, Fraction(1, 2)), (9, Fraction(1, 100)), (300, Fraction(1, 10**4))):
        for hits in range(0, trials + 1, 1 + trials // 25):
            low, high = _plausible(Fraction(hits, trials), _logarithm(2 / risk) / trials)
            lower, upper = interval(hits, trials, risk, 6)
            assert low <= lower + Fraction(2, 10**6) and upper - Fraction(2, 10**6) <= high
            assert high - low < 3 * (upper - lower)


def test_the_errors_of_strata_add_in_squares():
    """With known strata the half-width is Hoeffding's, for 8 strata of 250 records with weights 1/4."""
    rows = ", ".join(f"({z},{x},{y}): 125" for z in range(4) for x in (0, 1) for y in (0, 1))
    known = "data P(Z) {0: 1/4, 1: 1/4, 2: 1/4, 3: 1/4}"
    found = answer(f"{ADJUSTED}; {known}; data P(Z, X, Y) {{{rows}}}; bound {EFFECT} confidence 0.95")
    hoeffding = math.sqrt(math.log(2 / 0.0375) / 2 * 8 / 16 / 250)
    assert hoeffding <= found.upper == -found.lower < hoeffding + 2e-6


def test_a_stratum_without_treated_records_may_have_any_outcome():
    rows = ", ".join(f"({z},{x},0): 100000" for z in range(4) for x in (0, 1) if (z, x) != (0, 1))
    found = answer(f"{ADJUSTED}; data P(Z, X, Y) {{{rows}}}; bound E[Y_{{X=1}}] confidence 0.95")
    assert found.lower == 0 and Fraction(1, 7) < found.upper < Fraction(1, 7) + Fraction(1, 100)


def test_the_effect_on_compliers_with_a_covariate():
    """Half the units comply, and the treatment raises their rate from 1/5 to 3/5."""
    cells = {(0, 0, 0): 14, (0, 0, 1): 6, (1, 0, 0): 6, (1, 0, 1): 4, (1, 1, 0): 4, (1, 1, 1): 6}
    rows = ", ".join(f"({w},{z},{x},{y}): {n * 500}" for w in range(4) for (z, x, y), n in cells.items())
    theory = f"{COVARIATE}; data P(W, Z, X, Y) {{{rows}}}; assume P(X_{{Z=1}} < X_{{Z=0}}) = 0"
    found = answer(f"{theory}; bound E[Y_{{X=1}} - Y_{{X=0}} | X_{{Z=1}} > X_{{Z=0}}] confidence 0.95")
    assert 0.35 < found.lower < 0.4 < found.upper < 0.45


def table(counts):
    return "{" + ", ".join(f"{row}: {count}" for row, count in counts.items()) + "}"


def in_strata(count, cells):
    return table({(z, *row): n for z in range(count) for row, n in cells.items()})


NECESSITY = "P(Y_{X=0}=0 | X=1, Y=1)"
RISKS = {(0, 0): 9 * 10**6, (0, 1): 10**6, (1, 0): 5 * 10**6, (1, 1): 5 * 10**6}  # 0.1 and 0.5


@pytest.mark.parametrize(
    ("theory", "term", "ends"),
    [
        ("graph Z -> X -> Y, Z -> Y", NECESSITY, (0.8, 1)),
        ("assume Y_x _||_ X | Z", EFFECT, (0.4, 0.4)),
        ("assume Y_x _||_ X | Z", "P(Y_{X=1}=1, Y_{X=0}=0)", (0.4, 0.5)),
        ("graph Z -> X -> Y, Z -> Y", "P(Y_{X=1} > Y_{X=0})", (0.4, 0.5)),
        (
            "graph Z -> X -> Y, Z -> Y, X <-> Y; data P(Y | do(X=0)) {0: 8000000, 1: 2000000}",
            NECESSITY,
            (0.4, 1),
        ),
    ],
)
def test_large_samples_give_tian_and_pearls_bounds(theory, term, ends, monkeypatch):
    monkeypatch.setattr("pchlogic.questions.confidence._TRIAL", 0)  # without the search
    data = f"data P(Z, X, Y) {in_strata(9, RISKS)}"
    found = answer(f"var X, Y; var Z in 0..8; {theory}; {data}; bound {term} confidence 0.95")
    assert ends[0] - 0.01 < found.lower <= ends[0] and ends[1] <= found.upper < ends[1] + 0.01


def test_a_search_that_is_cut_short_still_gives_an_interval(monkeypatch):
    monkeypatch.setattr("pchlogic.questions.confidence._SEARCH", 100)
    found = answer(
        f"graph X -> Y; data P(X, Y) {table(RISKS)}; bound E[Y_{{X=1}}] / E[Y_{{X=0}}] confidence 0.9"
    )
    assert found.verdict == "outer" and 4.9 < found.lower < 5 < found.upper < 5.1


def test_more_strata_than_records_leave_the_natural_bounds():
    names = ", ".join(f"C{n}" for n in range(20))
    data = table({(0,) * 20 + row: n // 1000 for row, n in RISKS.items()})
    theory = f"graph {{{names}}} -> {{X, Y}}, X -> Y; data P({names}, X, Y) {data}"
    found = answer(f"{theory}; bound {EFFECT} confidence 0.95")
    assert -0.33 < found.lower < -0.3 and 0.7 < found.upper < 0.73


def test_an_outcome_with_as_many_values_as_records_gets_hoeffdings_interval():
    rows = table({(1, y): 1 for y in range(100, 500)})
    found = answer(f"var Y in 0..600; graph X -> Y; data P(X, Y) {rows}; bound E[Y_{{X=1}}] confidence 0.95")
    radius = 600 * math.sqrt(math.log(2 / 0.0375) / 800)
    assert abs(found.lower - (299.5 - radius)) < 1e-4 and abs(found.upper - (299.5 + radius)) < 1e-4


def test_a_table_may_not_mix_counts_and_probabilities():
    data = "data P(Y | X) {(0,0): 30, (1,0): 10, (0,1): 0.5, (1,1): 0.5}"
    with pytest.raises(InputError, match="one kind"):
        answer(f"graph X -> Y; {data}; bound {EFFECT} confidence 0.95")


def test_a_measured_outcome_gets_the_interval_of_its_exact_values(monkeypatch):
    rows = [(n % 3, n % 2, n % 2 + n * 7919 % 2003 / 2003) for n in range(2000)]

    def ends():
        found = pchlogic.bound(
            f"{EFFECT} confidence 0.95", graph="C -> {X, Y}, X -> Y", data={"P(C, X, Y)": rows}
        )
        return found.lower, found.upper

    low, high = ends()
    monkeypatch.setattr("pchlogic.documents.numerals._MEASUREMENTS", 10**9)
    assert 0.8 < low < 1 < high < 1.2 and ends() == (low, high)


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
