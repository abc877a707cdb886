"""Whatever the kernel lets a proof derive is true, also where no engine would take that step."""

from collections import Counter

import pytest

from pchlogic.kernel import rules, sizes
from pchlogic.kernel.rejection import require
from tests.support import tableaux, walks

# These give only `false` or an irrational number, and a walk tests facts in a rational model.
UNTESTED = {"absurd", "cases", "cycle", "entropy", "root", "knowledge"}


def test_every_fact_of_a_random_walk_holds():
    tested = sum((walks.walked(seed, 300) for seed in range(40)), Counter())
    assert tested.keys() == {"goal", *rules.RULES} - UNTESTED


def test_no_step_of_a_random_tableau_loses_a_model():
    tested = sum((tableaux.walked(seed, 60) for seed in range(12)), Counter())
    assert tested.keys() == {"name", "split", "cut", "spread", "simplify", "end"}


@pytest.mark.parametrize(
    ("module", "walk", "cause"),
    [
        (rules, walks, "a case is missing"),
        (rules, walks, "a term has no sign"),
        (rules, walks, "a source is read too often"),
        (sizes, tableaux, "these are not the summands"),
        (sizes, tableaux, "the formula may be undefined"),
    ],
)
def test_a_walk_finds_a_check_that_is_left_out(module, walk, cause, monkeypatch):
    monkeypatch.setattr(module, "require", lambda holds, why: require(holds or why == cause, why))
    with pytest.raises(AssertionError):
        for seed in range(40):
            walk.walked(seed, 300)
