"""The laws that `pch cht` samples, and its intervals."""

import math
import pickle
from fractions import Fraction

import pytest

from pchlogic.errors import InputError
from pchlogic.questions.studies.sampling import (
    Prior,
    Sample,
    binomial_interval,
    decide,
    drawn_model,
    prior_for,
    width,
)
from tests.support import naive, rivals


@pytest.mark.parametrize(("support", "rate"), [(1, 1), (2, 22 / 28), (3, 32 / 56), (4, 16 / 70), (5, 0)])
def test_rates_on_sparse_supports(support, rate):
    hits = sum(decide(Prior(2, support=support), 0, index).l3_to_l2 for index in range(600))
    low, high = binomial_interval(hits, 600, 0.999)
    assert low <= rate <= high


@pytest.mark.parametrize(
    "prior", [Prior(2, 3, 2), Prior(3, 2, 2), Prior(2), Prior(3, family="chain"), Prior(1, 3)]
)
def test_the_verdict_is_that_of_the_drawn_model(prior):
    for index in range(12 if prior.support else 2):
        model = drawn_model(prior, 5, index)
        assert sum(mass for _, mass in naive.units(model)) == 1
        assert decide(prior, 5, index) == Sample(prior.variables == 1, rivals.collapses(model))


def test_a_sample_depends_on_its_seed_and_number_alone():
    prior = pickle.loads(pickle.dumps(Prior(2)))
    draws = [
        drawn_model(prior, seed, index).noise[0].masses for seed, index in [(1, 2), (2, 1), (1, 3), (1, 2)]
    ]
    assert [draw == draws[0] for draw in draws] == [True, False, False, True]


def test_masses_are_uniform_on_the_simplex():
    firsts = [drawn_model(Prior(1, 3), 0, index).noise[0].masses[0,] for index in range(400)]
    low, high = binomial_interval(sum(mass > Fraction(1, 2) for mass in firsts), 400, 0.999)
    assert low <= 1 / 4 <= high


def test_a_simplex_too_large_to_list_gives_way_to_the_chain():
    assert [prior_for(n).family for n in (4, 5, 500)] == ["simplex", "chain", "chain"]
    assert decide(prior_for(500), 0, 0) == Sample(False, False)
    with pytest.raises(InputError, match="limit of 1,000,000 responses"):
        prior_for(1000, support=2)
    with pytest.raises(InputError, match="only 8 response types"):
        prior_for(2, support=9)


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (3, 10), (10, 10), (57, 200)])
def test_each_end_of_an_interval_leaves_its_tail(hits, trials):
    def chance(rate, counts):
        return sum(math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in counts)

    low, high = binomial_interval(hits, trials)
    assert low == 0 if hits == 0 else chance(low, range(hits, trials + 1)) == pytest.approx(0.025)
    assert high == 1 if hits == trials else chance(high, range(hits + 1)) == pytest.approx(0.025)


def test_the_range_that_experiments_leave_is_empty_where_the_layers_collapse():
    prior = Prior(2, support=3)
    widths = {decide(prior, 0, index).l3_to_l2: width(prior, 0, index) for index in range(6)}
    assert widths[True] == 0
    assert 0 < width(Prior(2), 0, 0) <= Fraction(1, 2)
