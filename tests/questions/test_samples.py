"""`estimate`, `fit` and `discover by`, against exact bounds, finite differences and textbook formulas."""

import math
import random
import sys
from collections import Counter
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import pchlogic
from pchlogic import InputError, Theory
from pchlogic.engines.samples.discovery import mended
from pchlogic.graphs.marks import separations_of
from pchlogic.graphs.patterns import Pattern
from tests.support.command import run
from tests.support.samples import TERMS, drawn

EFFECT = "E[Y_{X=1} - Y_{X=0}]"
ADJUSTED, INSTRUMENT, BOW = "Z -> X -> Y, Z -> Y", "Z -> X -> Y, X <-> Y", "X -> Y, X <-> Y"
Z95 = NormalDist().inv_cdf(0.975)


def cube(*counts):
    """Of three binary variables, the last changing fastest."""
    return {(n >> 2, n >> 1 & 1, n & 1): count for n, count in enumerate(counts)}


COUNTS = cube(200, 60, 50, 70, 40, 45, 90, 210)


def estimate(term, graph, table=COUNTS, head="P(Z, X, Y)", **more):
    return pchlogic.estimate(term, graph=graph, data={head: table}, **more)


def records(size=600):
    rng = np.random.default_rng(0)
    z = rng.integers(0, 2, size)
    x = (rng.random(size) < 0.3 + 0.4 * z).astype(int)
    return pd.DataFrame({"Z": z, "X": x, "Y": np.round(x + z + rng.normal(size=size), 3)})


@pytest.mark.parametrize("seed", [*range(8), 9, 11])
def test_on_counts_that_fit_it_gives_the_exact_bounds(seed):
    text, counts = drawn(random.Random(seed))
    theory, term = Theory(text, data={"P(Z, X, Y)": counts}), TERMS[seed % 4]
    found, exact = theory.estimate(term), theory.bound(term, timeout=10)
    assert (found.verdict, found.evidence) == ("estimate", "statistical")
    reached = exact.answer.inner or (exact.lower, exact.upper)
    assert found.interval[0] <= found.lower <= reached[0] + 1e-9
    assert found.interval[1] >= found.upper >= reached[1] - 1e-9
    if "wider" not in str(found.explanation):
        assert (found.lower, found.upper) == pytest.approx(tuple(map(float, reached)))
    assert theory.fit().p_value > 0.99


@pytest.mark.parametrize(
    ("term", "graph"),
    [
        (EFFECT, ADJUSTED),
        ("E[Y_{X=1}] / E[Y_{X=0}]", ADJUSTED),
        ("E[Y_{X=0} | X=1]^2", ADJUSTED),
        ("P(Y=1 | do(Z=1))", "Z -> X -> Y, Z <-> Y"),
        ("E[Y_{Z=1, X_{Z=0}}]", ADJUSTED),
    ],
)
def test_the_interval_is_that_of_the_delta_method(term, graph):
    found, scale = estimate(term, graph), 10**6
    moved = ({key: n * scale + (key == cell) for key, n in COUNTS.items()} for cell in COUNTS)
    rates = [(estimate(term, graph, table).value - found.value) * scale for table in moved]
    error = math.sqrt(sum(n * rate**2 for n, rate in zip(COUNTS.values(), rates, strict=True)))
    ends = [found.value + side * Z95 * error for side in (-1, 1)]
    if "/" in term:  # on the scale of its logarithm
        ends = [found.value * math.exp(end / found.value - 1) for end in ends]
    assert found.interval == pytest.approx(ends, rel=1e-4)


def two_by_two(term, *counts):
    return estimate(term, "X -> Y", {(n >> 1, n & 1): k for n, k in enumerate(counts)}, "P(X, Y)")


def test_an_odds_ratio_has_woolfs_interval_and_an_efficacy_that_of_katz():
    odds = "(P(Y=1 | X=1) / P(Y=0 | X=1)) / (P(Y=1 | X=0) / P(Y=0 | X=0))"
    factor = math.exp(Z95 * math.sqrt(1 / 90 + 1 / 10 + 1 / 96 + 1 / 4))
    assert two_by_two(odds, 90, 10, 96, 4).interval == pytest.approx((0.375 / factor, 0.375 * factor))
    factor = math.exp(Z95 * math.sqrt(1 / 10 - 1 / 100 + 1 / 4 - 1 / 100))
    efficacy = two_by_two("1 - E[Y_{X=1}] / E[Y_{X=0}]", 90, 10, 96, 4)
    assert efficacy.interval == pytest.approx((1 - 0.4 * factor, 1 - 0.4 / factor))


def test_an_arm_without_events_is_not_taken_for_certain():
    assert two_by_two("E[Y_{X=1}]", 990, 10, 40, 0).interval == pytest.approx((0, Z95**2 / 40))
    assert two_by_two("E[Y_{X=1}]", 990, 10, 0, 40).interval == pytest.approx((1 - Z95**2 / 40, 1))
    assert two_by_two(EFFECT, 990, 10, 40, 0).interval[1] > 0.08
    assert two_by_two("E[Y_{X=1}] / E[Y_{X=0}]", 990, 10, 40, 0).interval[1] > 9


@pytest.mark.parametrize(("usual", "rare"), [(1, 2), (5, 3), (10**10, 10**10 + 500)])
@pytest.mark.parametrize("method", ["", " by doubly robust"])
def test_rare_events_count_alike_however_they_are_coded(usual, rare, method):
    table = {(0, usual): 990, (0, rare): 10, (1, usual): 40}
    found = estimate(f"E[Y_{{X=1}}] - {usual}{method}", "X -> Y", table, "P(X, Y)")
    assert max(end / (rare - usual) for end in found.interval) == pytest.approx(Z95**2 / 40, rel=1e-3)


@pytest.mark.parametrize("odd", ["0.5", "5e-1", "0.50000000000000000001", "1.234", "NA", "-99"])
def test_a_column_of_measurements_is_read_like_any_other(odd, monkeypatch):
    frame = records(1500).astype(str)
    frame.loc[:2, "Y"] = ["0.5", "0.50", odd]
    terms = [EFFECT, "E[(2 - Y / 4)^2 * (Y > 0.5) + (Y <= 0.5) - (Y < 0.5) * X]", "P(Y_{X=1} >= 0.5)"]

    def answers():
        found = [estimate(term, BOW, frame, "P(X, Y) records complete") for term in terms]
        return [x for each in found for x in (each.lower, each.upper, *each.interval)], found[0].notes

    quick, notes = answers()
    monkeypatch.setattr("pchlogic.documents.numerals._MEASUREMENTS", 10**9)
    assert answers() == (pytest.approx(quick), notes)


def test_a_large_offset_leaves_the_interval_as_it_is():
    frame = records(50).round()
    moved = estimate(EFFECT, ADJUSTED, frame.assign(Y=frame.Y + 10**10))
    assert moved.interval == pytest.approx(estimate(EFFECT, ADJUSTED, frame).interval, abs=1e-3)


def test_an_assumption_is_tested_as_well_beside_columns_that_it_does_not_name():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (1000, 2)), columns=["A", "B"])
    frame = frame.assign(X=np.repeat([0, 1], 500), Y=np.repeat([0, 1, 0, 1], [300, 200, 255, 245]))
    found = pchlogic.fit(assume="P(Y=1 | X=1) = P(Y=1 | X=0)", data={"P(A, B, X, Y) records": frame})
    assert found.p_value == pytest.approx(0.0042, rel=0.15)  # Pearson's statistic is 8.2


def test_an_arm_in_which_nobody_passes_a_threshold_refutes_nothing():
    table = {(0, y): 18 for y in range(50)} | {(1, y): 2 for y in range(49)}  # two were to be expected
    assert pchlogic.fit(assume="P(Y > 48 | X=1) = P(Y > 48 | X=0)", data={"P(X, Y)": table}).p_value > 0.05


def test_a_fit_tells_apart_the_few_who_are_not_zero():
    few = {(0, 0): 450, (1, 0): 450, (0, 1): 50, (1, 2): 50}
    many = {(x, 0): 450 for x in (0, 1)} | {(int(y > 60), y): 1 for y in range(1, 121)}
    for table in (few, many):
        found = pchlogic.fit(graph="X, Y", data={"P(X, Y)": table}, variables={"Y": range(200)})
        assert found.p_value < 1e-15
        assert ("cut into 5 ranges" in str(found)) == (table is many)


def test_monotony_is_tested_on_a_numeric_outcome():
    given = {"graph": "X -> Y", "data": {"P(X, Y) records": records()}}
    assert pchlogic.fit(assume="P(Y_{X=1} >= Y_{X=0}) = 1", **given).verdict == "holds"
    assert pchlogic.fit(assume="P(Y_{X=1} <= Y_{X=0}) = 1", **given).verdict == "fails"


def test_a_fit_that_could_test_none_of_the_assumptions_is_unknown():
    found = pchlogic.fit(assume="P(Y=1) > 0.9 or P(X=1) > 0.9", data={"P(Z, X, Y)": COUNTS})
    assert found.verdict == "unknown"


def test_a_number_needed_to_treat_has_the_inverse_of_the_effects_interval():
    low, high = two_by_two(EFFECT, 70, 30, 50, 50).interval
    assert two_by_two(f"1 / {EFFECT}", 70, 30, 50, 50).interval == pytest.approx((1 / high, 1 / low))
    assert two_by_two(f"1 / {EFFECT}", 70, 30, 65, 35).interval == (-math.inf, math.inf)


def test_a_stratum_of_one_treated_record_has_a_variance():
    """Half of the estimate is that record's outcome, so its standard error is about a quarter."""
    assert (
        0.24
        < estimate("E[Y_{X=1}]", ADJUSTED, cube(200, 200, 50, 50, 250, 249, 0, 1)).answer.standard_error
        < 0.26
    )


def test_outcomes_that_are_missing_for_any_reason_leave_manskis_bounds():
    seen = {(0, 0): 60, (0, 1): 20, (1, 0): 30, (1, 1): 60}
    data = {"P(X, R)": {(0, 0): 20, (0, 1): 80, (1, 0): 10, (1, 1): 90}, "P(X, Y | R=1)": seen}
    found = pchlogic.estimate(EFFECT, graph="X -> Y -> R, X -> R", data=data)
    assert (found.lower, found.upper) == pytest.approx((0.6 - 0.4, 0.7 - 0.2))


def test_counts_may_miss_the_equalities_and_the_exact_answer_says_so():
    theory = Theory(graph="Z -> X -> Y", data={"P(Z, X, Y)": COUNTS})
    assert all(f"`{word}" in str(theory.bound(EFFECT).explanation) for word in ("estimate", "fit"))
    assert theory.estimate(EFFECT).value == pytest.approx(280 / 420 - 105 / 345)


def test_the_json_of_a_value_a_bound_and_a_test():
    assert run(f"graph X -> Y\nestimate {EFFECT} by doubly robust\nfit").err.count("`data` table") > 0
    text = f"graph {BOW}\ndata P(X, Y) {{(0,0): 30, (0,1): 20, (1,0): 10, (1,1): 40}}\n"
    outcome = run(text + f"estimate P(Y=1) confidence 0.9\nestimate {EFFECT} expect estimate\nfit", "--json")
    value, bounds, test = outcome.results
    assert (outcome.status, value["value"], value["confidence"]) == (0, "0.6", "9/10")
    assert float(value["interval"][1]) == pytest.approx(0.6 + 1.644854 * math.sqrt(0.24 / 100))
    assert (bounds["lower"], bounds["upper"], "value" in bounds) == ("-0.3", "0.7", False)
    # The bounds are far apart, so Imbens and Manski's interval is one-sided at each end.
    assert float(bounds["interval"][0]) == pytest.approx(-0.3 - 1.644854 * math.sqrt(0.21 / 100))
    assert (test["verdict"], test["p_value"], test["evidence"]) == ("holds", "1", "statistical")


def test_an_empty_stratum_is_named_and_leaves_bounds():
    found = estimate("E[Y_{X=1}]", ADJUSTED, cube(30, 30, 10, 10, 10, 10, 0, 0))
    assert (found.lower, found.upper) == pytest.approx((0.4, 0.6)) and "value" not in found.to_dict()
    assert "(Z = 1, X = 1)" in str(found.explanation)


def test_a_broken_inequality_is_allowed_for_unless_it_is_far():
    near, far = cube(520, 0, 240, 240, 0, 500, 250, 250), cube(900, 0, 50, 50, 0, 900, 50, 50)
    found = estimate("P(Y=1 | do(X=0))", INSTRUMENT, near)
    assert found.interval[0] < 0.48 < found.lower == found.upper < 0.5 < found.interval[1]
    assert estimate("P(Y=1 | do(X=0))", INSTRUMENT, far).verdict == "inconsistent"
    holds, fails = (pchlogic.fit(graph=INSTRUMENT, data={"P(Z, X, Y)": table}) for table in (near, far))
    assert holds.p_value == pytest.approx(NormalDist().cdf(-0.02 / math.sqrt(0.4996 / 1000)), rel=0.01)
    assert (fails.verdict, fails.constraint) == ("fails", "P(X=0, Y=0 | Z=0) + P(X=0, Y=1 | Z=1) <= 1")


def test_with_too_many_terms_the_bounds_are_still_the_exact_ones():
    rng = random.Random(1)
    counts = {
        (z, x, y): rng.randint(20, 60) + 90 * (z == x) for z in range(3) for x in range(3) for y in range(3)
    }
    theory = Theory(
        f"var Z, X, Y in 0..2\ngraph {INSTRUMENT}",
        data={"P(X, Y | Z)": {k[1:] + k[:1]: n for k, n in counts.items()}},
    )
    found, exact = theory.estimate(EFFECT), theory.bound(EFFECT)
    assert (found.lower, found.upper) == pytest.approx((float(exact.lower), float(exact.upper)))


def test_an_instrument_of_many_values_gives_its_best_bounds_and_is_tested_in_pairs():
    arms = {(x, y, z): 50 for z in range(20) for x in (0, 1) for y in (0, 1)}
    data = {"P(X, Y | Z)": arms | {(1, 1, 7): 150, (1, 0, 9): 150}}
    found = pchlogic.estimate("E[Y_{X=1}]", graph=INSTRUMENT, data=data)
    assert (found.lower, found.upper) == pytest.approx((1 / 2, 1 / 2))
    test = pchlogic.fit(graph=INSTRUMENT, data={"P(X, Y | Z)": arms | {(1, 1, 7): 400, (1, 0, 9): 400}})
    assert (test.verdict, test.constraint) == ("fails", "P(X=1, Y=1 | Z=7) + P(X=1, Y=0 | Z=9) <= 1")


def test_a_numeric_outcome_has_the_textbook_estimates(tmp_path):
    frame = records()
    frame.to_csv(tmp_path / "d.csv", index=False)  # with numbers such as 1.234
    means, treated = frame.groupby(["Z", "X"]).Y.mean(), frame.Y[frame.X == 1]
    standardised = sum(share * (means[z, 1] - means[z, 0]) for z, share in frame.Z.value_counts(True).items())
    file = f'"{tmp_path / "d.csv"}"'
    theory = Theory(f"var Y in {file}\ngraph {ADJUSTED}\ndata P(Z, X, Y) {file}")
    plain = theory.estimate(EFFECT)
    assert plain.value == pytest.approx(standardised)
    for method in ("regression", "weighting", "doubly robust"):  # one binary covariate saturates the models
        assert theory.estimate(f"{EFFECT} by {method}").interval == pytest.approx(plain.interval, rel=1e-4)
    manski = estimate("E[Y_{X=1}]", f"{ADJUSTED}, X <-> Y", frame)
    ends = (treated.sum() + (frame.X == 0).sum() * y for y in (frame.Y.min(), frame.Y.max()))
    assert (manski.lower, manski.upper) == pytest.approx(tuple(end / len(frame) for end in ends))
    late = estimate(
        f"{EFFECT[:-1]} | X_{{Z=1}} > X_{{Z=0}}]", INSTRUMENT, frame, assume="P(X_{Z=1} < X_{Z=0}) = 0"
    )
    arms = frame.groupby("Z").mean().diff().iloc[1]
    assert late.value == pytest.approx(arms.Y / arms.X)


def test_weights_give_the_sandwich_and_do_not_make_the_sample_larger():
    frame = records().assign(W=lambda d: 1 + 4 * d.X)
    mean = np.average(frame.Y, weights=frame.W)
    margin = Z95 * np.linalg.norm(frame.W * (frame.Y - mean)) / frame.W.sum()
    for scale in (1, 1000):
        found = pchlogic.estimate("E[Y]", data={"P(Y) weights W": frame.assign(W=scale * frame.W)})
        assert found.interval == pytest.approx((mean - margin, mean + margin))
    with pytest.raises(InputError, match="how large the sample is"):
        pchlogic.estimate("E[Y]", data={"P(Y) weights W": pd.DataFrame({"Y": [0, 1], "W": [40, 60]})})


def test_missing_values_are_left_out_on_request_or_modelled():
    frame = records().assign(R=lambda d: ((d.index % 3 > 0) | (d.Z == 1)).astype(int))
    frame.loc[frame.R == 0, "Y"] = None
    with pytest.raises(InputError, match="add `complete`"):
        estimate(EFFECT, ADJUSTED, frame, "P(Z, X, Y) records")
    complete = estimate(EFFECT, ADJUSTED, frame, "P(Z, X, Y) records complete")
    assert complete.value == estimate(EFFECT, ADJUSTED, frame.dropna(), "P(Z, X, Y) records").value
    assert f"left out {(frame.R == 0).sum()} rows with a missing value" in complete.notes[0]
    declared = Theory("var Y in {-99, 1}", data={"P(Y) complete": {"Y": [-99, 1, 1, None, "NA"]}})
    assert declared.estimate("P(Y=1)").value == pytest.approx(2 / 3)
    tables = dict.fromkeys(["P(Z, X, R) records", "P(Z, X, Y | R=1) records"], frame)
    theory = Theory(variables=frame, graph=f"{ADJUSTED}, Z -> R", data=tables)
    mean = frame.groupby("Z").Y.mean() @ frame.Z.value_counts(True)
    modelled = theory.estimate(f"{EFFECT} by doubly robust")
    assert modelled.interval == pytest.approx(theory.estimate(EFFECT).interval, abs=0.01)
    assert theory.estimate("E[Y]").value == pytest.approx(mean, abs=0.05)


def test_an_experiment_joins_the_observations():
    data = {"P(X, Y)": {(0, 0): 300, (0, 1): 200, (1, 0): 100, (1, 1): 400}}
    data |= {"P(Y | do(X=0))": {0: 70, 1: 30}, "P(Y | do(X=1))": {0: 20, 1: 80}}
    found = pchlogic.estimate("E[Y_{X=0} | X=1]", graph=BOW, data=data)
    assert found.value == pytest.approx((0.3 - 0.2) / 0.5)
    assert pchlogic.fit(graph=BOW, data=data).verdict == "holds"
    data["P(Y | do(X=0))"] = {0: 90, 1: 10}
    assert [pchlogic.fit(graph=graph, data=data).verdict for graph in (BOW, "X -> Y")] == ["fails"] * 2


def test_an_independence_gets_the_p_value_of_chi_square():
    statistic = 0
    for x in (0, 1):
        (a, b), (c, d) = ([COUNTS[z, x, y] for y in (0, 1)] for z in (0, 1))
        statistic += (a + b + c + d) * (a * d - b * c) ** 2 / ((a + b) * (c + d) * (a + c) * (b + d))
    found = pchlogic.fit(graph="Z -> X -> Y", data={"P(Z, X, Y)": COUNTS})
    assert (found.verdict, found.constraint) == ("fails", "Y _||_ Z | X")
    assert math.log(found.p_value) == pytest.approx(-statistic / 2, rel=0.02)


@pytest.mark.parametrize(("direct", "verdict"), [(0, "holds"), (1, "fails")])
def test_a_verma_constraint_is_tested(direct, verdict):
    counts = Counter()
    for n in range(32):
        u, a, b, c, d = (n >> shift & 1 for shift in range(5))
        chances = (b, 2 + 3 * a + 3 * u), (c, 3 + 4 * b), (d, 1 + 3 * c + 3 * u + 2 * direct * a)
        counts[a, b, c, d] += math.prod(p if value else 10 - p for value, p in chances)
    found = pchlogic.fit(graph="A -> B -> C -> D, B <-> D", data={"P(A, B, C, D)": counts})
    assert found.verdict == verdict and (not direct or "D=" in found.constraint)


def test_assumptions_are_tested_too():
    def verdict(assumption):
        return pchlogic.fit(graph=ADJUSTED, assume=assumption, data={"P(Z, X, Y)": COUNTS}).verdict

    held = [f"{EFFECT} = 0.25", f"{EFFECT} >= 0", "P(Y_{X=1} < Y_{X=0}) = 0"]
    broken = [f"{EFFECT} <= 0", "X _||_ Z", "P(X=1 | Z=0) = 0", "P(Y_{X=1} > Y_{X=0}) = 0"]
    assert list(map(verdict, held + broken)) == ["holds"] * 3 + ["fails"] * 4


def test_a_class_of_diagrams_gets_the_hull():
    found = estimate("E[Y_{X=1}]", "Z -- X -- Y", assume="markovian")
    assert (found.lower, found.upper) == pytest.approx((385 / 765, 280 / 420))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("estimate P(X=1)", "needs a `data` table of records or counts"),
        ("data P(X) {0: 0.5, 1: 0.5}; fit", "needs a `data` table of records or counts"),
        ("estimate P(X=1) by magic", "by doubly robust"),
        ("estimate P(X=1) confidence 95", "strictly between 0 and 1"),
        ("discover by magic", "pc, fci, ges or lingam"),
        ("data P(X | Y) {(0,0): 5, (1,1): 5}; discover by pc", "needs one table"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        pchlogic.run(f"var X, Y\n{text}")


@pytest.mark.parametrize(
    ("method", "graph"),
    [("pc", "Z -> Y, X -> Y"), ("ges", "Z -> Y, X -> Y"), ("fci", "Z o-> Y, X o-> Y")],
)
def test_discovery_finds_a_collider(method, graph):
    data = {"P(Z, X, Y)": cube(90, 10, 50, 50, 50, 50, 10, 90)}
    found = pchlogic.ask(f"discover by {method}", data=data)
    assert (found.items, found.evidence) == ((f"graph {graph}",), "statistical")
    assert Theory(found.items[0], data=data).fit().verdict == "holds"


def test_lingam_directs_a_chain():
    x, u, v = np.random.default_rng(0).uniform(-1, 1, (3, 500))
    frame = pd.DataFrame({"Z": 2 * x + u + v, "X": x, "Y": 2 * x + u}).round(2)
    assert pchlogic.ask("discover by lingam", data={"P(Z, X, Y)": frame}).items == ("graph X -> Y -> Z",)


@pytest.mark.parametrize("kind", ["pdag", "pag"])
def test_marks_of_no_diagram_are_mended(kind):
    square = (("A", "B"), ("B", "C"), ("C", "D"), ("D", "A"))
    found = mended(Pattern(tuple("ABCD"), square, kind=kind))
    assert separations_of(found) and {frozenset((a, b)) for a, _, b in found.edges} == set(
        map(frozenset, square)
    )


@pytest.mark.parametrize(
    ("command", "module", "extra"),
    [
        ("discover by pc", "causallearn.search.ConstraintBased.PC", "discovery"),
        (f"estimate {EFFECT} by weighting", "delicatessen", "estimators"),
    ],
)
def test_without_its_library_a_command_says_how_to_install_it(command, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'pchlogic\[{extra}\]'"):
        pchlogic.ask(command, graph=ADJUSTED, data={"P(Z, X, Y)": COUNTS})
