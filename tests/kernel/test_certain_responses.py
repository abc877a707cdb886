"""L3 collapses without the responses that are certain, but only to L2 and only where that is proved."""

import pytest

from pchlogic.engines.prover.search import Search
from pchlogic.kernel.claims import Claim, Premises, Verdict
from pchlogic.kernel.layers import response_groups
from pchlogic.kernel.obligations import certain, goals
from pchlogic.kernel.product import obligation
from pchlogic.kernel.rules import Fact, Fork
from tests.support.certificates import problems_of

SURE_X, SURE_Y = "assume P(x) = 0 or P(x) = 1; ", "assume P(y_x) = 0 or P(y_x) = 1; "


@pytest.mark.parametrize(
    ("text", "cited", "refuted"),
    [
        (SURE_X + SURE_Y + "collapse L3 to L2", "XY", True),
        (SURE_X + SURE_Y + "collapse L3 to L1", "XY", False),
        (SURE_X + "collapse L3 to L2", "XY", False),
        (SURE_X + "collapse L3 to L2", "X", False),
    ],
)
def test_goals(text, cited, refuted):
    (problem,) = problems_of("graph X -> Y; " + text)
    responses = (o for group in response_groups(problem.theory) for o in group if o.variable in cited)
    premises = Premises(lemmas=tuple(certain(problem.theory, outcome) for outcome in responses))
    tasks = (obligation(*goal) for goal in goals(Claim(problem, Verdict.COLLAPSES), premises))
    assert all(isinstance(Search(t.theory).decide(t.goal), Fact | Fork) for t in tasks) == refuted
