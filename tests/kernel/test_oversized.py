"""A few lines of a file can stand for vast work. The kernel must count it, or refuse before it starts."""

import pytest

from pchlogic.kernel import budget
from pchlogic.kernel.certificate import check
from pchlogic.kernel.claims import Collapse, Find, Scope, Witness
from pchlogic.kernel.core import TRUE, Iff, chance
from pchlogic.kernel.density import require_open
from pchlogic.kernel.entropy import Shannon
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.schemas import outcome
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.theory import Distribution, Theory
from tests.support.certificates import forged, leaf

DOMAINS = {f"V{n}": (0, 1) for n in range(40)}
SCOPE = Scope((Theory(DOMAINS),))


def test_a_region_whose_cases_double_at_each_level():
    region = TRUE
    for _ in range(40):
        region = Iff(region, TRUE)
    with pytest.raises(budget.OutOfSteps), budget.within(steps=10_000):
        require_open(SCOPE, region)


def test_an_independence_of_many_outcomes():
    sum_of_nothing = Shannon((tuple(map(outcome, DOMAINS)), (), ()), (), ())
    proof = leaf(("goal",), ("entropy", sum_of_nothing, 0, ()), keep=())
    with pytest.raises(Rejected, match="too large"):
        check(forged(Find(SCOPE, TRUE), "unsat", refutations=[proof]))


def test_a_distribution_with_many_strata():
    source = Distribution(("V0",), do=tuple((v, None) for v in DOMAINS if v != "V0"))
    term, model = chance([("V0", 1)]), Scm(DOMAINS, (), dict.fromkeys(DOMAINS, 0))
    problem = Collapse(SCOPE, (term,), (source,))
    with pytest.raises(Rejected, match="too large"):
        check(forged(problem, "separates", term, witnesses=[Witness((model, model))]))
