"""Time-outs, expectations and statuses."""

import pkgutil
import typing
from fractions import Fraction

import pytest

from pchlogic.documents.loader import load
from pchlogic.engines.registry import ENGINES
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.question import Command
from pchlogic.questions import dispatch, evaluation
from pchlogic.questions.answers import Answer, Interval, Options
from pchlogic.questions.dispatch import Status, ask, gravest
from pchlogic.questions.expectations import meets

COIN = "model M { param a in (0, 1); U ~ bernoulli(a); V ~ bernoulli(sqrt(2)/2); X := U; Y := V\n%s\n}"
FRONT_DOOR = "graph X -> Z -> Y, X <-> Y\n"
DATA = "graph X -> Y, X <-> Y\ndata P(X, Y) {(0,0): 4, (0,1): 1, (1,0): 2, (1,1): 3}\n"


def status(text: str, **options) -> Status:
    return ask(load(text).questions[-1], Options(**options)).status


def test_every_command_has_a_handler():
    assert set(dispatch.HANDLERS) == set(typing.get_args(Command))
    for name in [*dispatch.HANDLERS.values(), *dispatch.HANDLERS_IN_A_MODEL.values()]:
        assert callable(pkgutil.resolve_name(f"pchlogic.questions.{name}"))


@pytest.mark.parametrize(
    ("text", "met"),
    [
        (COIN % "eval P(X=1) expect 1 - (1 - a)", True),
        (COIN % "eval P(X=1) expect a^2", False),
        ("model M { X := 0; Y := X; collapse P(Y=1 | X=1) to L1 expect undefined }", True),
        ("var X; bound 1 / P(X=1) expect [1, inf]", True),
        ("var X; bound -1 / P(x) expect [-∞, -1]", True),
        ("var X; bound 1 / P(X=1) expect [1, 1000]", False),
        ("var X; bound P(X=1) expect [0, inf]", False),
        ("var X; bound P(X=1) from P(X) expect [-inf, P(X=1)]", False),
        (COIN % "eval P(X=1) expect 1/2", False),
        (COIN % "eval P(Y=1) expect 1/sqrt(2)", True),
        (COIN % "eval P(Y=1) expect 0.70710678118654752440", False),
        (COIN % "eval P(y | do(x)) expect P(y)", True),
        (COIN % "eval P(y) expect sqrt(2)/2", False),
        (COIN % "eval P(X=1 | Y=1, Y=0) expect 0", False),
        (COIN % "eval P(X=1 | Y=1, Y=0)", True),
        (COIN % "check P(X=1) = 2", False),
        (COIN % "check P(X=1) = 2 expect invalid", True),
        (FRONT_DOOR + "separated X _||_ Y | Z", False),
        (FRONT_DOOR + "separated X _||_ Y | Z expect fails", True),
        (FRONT_DOOR + "identify P(z | do(x)) expect P(x, z) / P(x)", True),
        (FRONT_DOOR + "identify P(y | do(x)) expect sum_z P(z | x) sum_{x'} P(y | x', z) P(x')", True),
        (FRONT_DOOR + "identify P(y | do(x)) expect P(y | x)", False),
        (DATA + "bound P(Y_{X=1}=1) expect [0.3, 4/5]", True),
        (DATA + "bound P(Y_{X=1}=1) expect [0.3, 0.8000000000000000001]", False),
        (DATA + "bound P(Y_{X=1}=1) expect 0.3", False),
        (DATA + "bound P(X=1) expect 1/2", True),
        (
            "graph X -> Y, X <-> Y\nbound P(Y_{X=1}=1) from P(X, Y) expect [P(X=1, Y=1), 1 - P(X=1, Y=0)]",
            True,
        ),
        ("graph X -> Y, X <-> Y\nbound P(Y_{X=1}=1) from P(X, Y) expect [0, 1 - P(X=1, Y=0)]", False),
        ("var X; param d in [0, 1]; assume P(X=1) <= d\nbound P(X=1) for d in {0, 1/2} expect [0, d]", True),
        ("var X; param d in [0, 1]; assume P(X=1) <= d\nbound P(X=1) for d in {0, 1/2} expect [0, 0]", False),
    ],
)
def test_expectations_are_compared_exactly(text, met):
    assert status(text) is (Status.OK if met else Status.FAILED)


def test_an_interval_asks_for_sharp():
    (question,) = load("var X\nbound P(X=1) expect [0, 1]").questions
    for verdict in ("sharp", "outer"):
        answer = Interval(verdict=verdict, lower=Fraction(0), upper=Fraction(1))
        assert meets(question, answer, pytest.fail) is (verdict == "sharp")


@pytest.mark.parametrize(
    "fault", [budget.OutOfTime("late"), budget.TooLarge("big"), MemoryError, RecursionError]
)
def test_giving_up_is_unknown(fault, monkeypatch):
    def handler(question, options):
        raise fault

    monkeypatch.setattr(evaluation, "answer_eval", handler)
    assert status(COIN % "eval P(X=1)") is Status.UNKNOWN
    assert status(COIN % "eval P(X=1) expect a") is Status.UNKNOWN
    assert status(COIN % "eval P(X=1) expect unknown") is Status.OK


def test_a_handler_that_never_ticks_is_stopped(monkeypatch):
    def handler(question, options):
        while True:
            pass

    monkeypatch.setattr(evaluation, "answer_eval", handler)
    monkeypatch.setattr(dispatch, "_GRACE", 0.01)
    assert status(COIN % "eval P(X=1)", timeout=0.01) is Status.UNKNOWN


def test_a_comparison_that_is_left_open_is_no_failure(monkeypatch):
    def handler(question, options):
        raise budget.GaveUp("too hard")

    monkeypatch.setattr(evaluation, "answer_check_in_model", handler)
    result = ask(load(COIN % "eval P(X=1) expect a^2").questions[0])
    assert (result.answer.verdict, result.status, result.doubt) == ("value", Status.UNKNOWN, "too hard")


def test_an_interrupted_handler_passes_on_its_result(monkeypatch):
    def handler(question, options):
        raise budget.Interrupted(Answer(verdict="outer"))

    monkeypatch.setattr(evaluation, "answer_eval", handler)
    with pytest.raises(budget.Interrupted) as stop:
        status(COIN % "eval P(X=1)")
    assert stop.value.finished.answer.verdict == "outer"


def test_an_error_without_a_place_gets_that_of_its_question():
    with pytest.raises(InputError) as error:
        status(FRONT_DOOR + "cpdag")
    assert error.value.span.line == 2


def test_a_failure_outranks_an_unknown():
    assert gravest([]) is Status.OK
    assert gravest([Status.UNKNOWN, Status.OK]) is Status.UNKNOWN
    assert gravest([Status.FAILED, Status.UNKNOWN]) is Status.FAILED
    assert gravest([Status.FAILED, Status.BAD_INPUT]) is Status.BAD_INPUT


@pytest.mark.parametrize(
    "asked", ["eval P(X=1) }", "markov X }", "}; compare M, M", "}; assume agrees(M, L1); bound P(X=1)"]
)
def test_a_law_that_is_negative_only_in_a_sliver_is_refused_by_every_command(asked):
    with pytest.raises(InputError, match="is no probability at a = ") as caught:
        status("model M { param a in (0, 1); U ~ bernoulli((a - 0.123) * (a - 0.1231)); X := U; " + asked)
    assert caught.value.span is not None


def test_a_conflict_tells_the_commands_provisos_from_the_users_statements():
    source = "graph X -> Y; assume P(X=1) = 0; identify P(y | do(x)); bound P(Y=1 | X=1)"
    identify, bound = (ask(question).answer for question in load(source).questions)
    assert identify.conflict == ("assume P(X=1) = 0", "proviso P(x, y) > 0")
    assert (bound.conflict, bound.explanation) == (("assume P(X=1) = 0", "proviso P(X=1) != 0"), ())


def test_a_time_out_comes_with_advice_that_fits(monkeypatch):
    def late(*_):
        raise budget.OutOfTime("the time-out was reached")

    monkeypatch.setattr("pchlogic.questions.symbolic.answer_constraints", late)
    (question,) = load("var Z in 0..2; graph Z -> X; constraints from P(Z, X)").questions
    assert ask(question).answer.reason.endswith("What may help: a longer time-out; smaller domains")


def test_a_search_in_which_no_method_applies_is_unknown_with_advice():
    (question,) = load("graph X -> Y; assume P(X=1) > 0; check P(Y=1) <= 1").questions
    answer = ask(question, Options(without=ENGINES.keys())).answer
    assert answer.verdict == "unknown" and "no method applies. Tried:" in answer.reason
