"""A claim that the kernel accepts must also answer the text that `pch verify` prints."""

import pytest

from pchlogic.documents.loader import load
from pchlogic.kernel.certificate import check
from pchlogic.kernel.core import Parameter
from pchlogic.kernel.rejection import Rejected
from pchlogic.questions.classes.cases import Cases
from pchlogic.questions.evidence.certificates import verify
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.recording import write
from tests.support.certificates import certified, proved, witness

FOLLOWING = "models A; param c in [0, 1]; param d in [0, 1]; assume A.P(X=1) = c; bound A.P(X=1)"


@pytest.mark.parametrize("verdict", ["sharp", "outer"])
@pytest.mark.parametrize(
    "text",
    [
        f"var X, Y; {FOLLOWING}",
        f"var X, Y; {FOLLOWING} for d in {{0, 1}}",
        f"graph like X -> Y; assume markovian; {FOLLOWING}",
    ],
    ids=["plain", "sweep", "class"],
)
def test_the_ends_of_a_bound_do_not_follow_a_parameter(text, verdict):
    """The term takes every value from 0 to 1, and `sharp: c, c` was accepted."""
    (question,), end = load(text).questions, Parameter("c", None)
    members = [case.strict for case in Cases(question)] if question.over_union else [question]

    def theorem(problem):
        point = witness("var X, Y; X := 0; Y := 0", **{each.name: 0 for each in problem.scope.constants})
        return proved(problem, verdict, end, end, witnesses=[point])

    data = write(text, [theorem(problem) for member in members for problem in problems(member)])
    assert check(data)
    with pytest.raises(Rejected, match="an end is no number"):
        verify(data)


@pytest.mark.parametrize("noise", ["U ~ bernoulli(1/2); X := U", "X := V"], ids=["discrete", "singular"])
def test_a_model_with_real_variables_is_printed_as_it_was_checked(noise):
    """The print had a theory around it, which this model breaks."""
    data = certified(f"model M {{ V ~ normal(0, 1); {noise}; Y := X + V; check Var[Y] > 1 }}")
    assert verify(data).problem == data["problem"]
