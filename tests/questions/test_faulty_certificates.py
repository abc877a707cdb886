"""What `pch verify` prints, and its answer to files that release 0.1.0 wrongly accepted."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from pchlogic.documents.loader import load
from pchlogic.kernel.rejection import Rejected
from pchlogic.questions.answers import Answer, Verdict
from pchlogic.questions.evidence.certificates import verify
from pchlogic.questions.evidence.certification import theorems
from pchlogic.questions.evidence.recording import write
from tests.support.certificates import certified, problems_of, proved, witness
from tests.support.command import pch

FAULTS = Path(__file__).parent.parent / "faults"
CAUSES = {
    "duplicate_keys": "a key occurs twice",
    "formal_difference": "agree on the term",
    "identify_provisos": "undefined in a witness",
    "own_parameter": "not as stated",
    "shadow_collapse": "not one of those that were asked about",
    "shared_parameter_collapses": "counterexample",
    "signed_mass_layer": "law of noise",
    "undefined_at_an_end": "counterexample",
}


@pytest.mark.parametrize("path", sorted((FAULTS / "certificates").iterdir()), ids=lambda path: path.stem)
def test_a_false_certificate_is_rejected(path):
    outcome = pch("verify", path)
    assert (outcome.status, outcome.err) == (1, "")
    assert CAUSES[path.stem] in outcome.out.partition("REJECTED")[2]


def test_a_slow_certificate_ends_at_the_time_out():
    outcome = pch("verify", "--timeout", "0.3", FAULTS / "slow_certificate.json")
    assert outcome.status == 1 and "time-out" in outcome.out


def test_the_claim_and_the_verdict_are_printed(tmp_path):
    data = certified("graph X -> Y; assume P(X=1) <= 1/3; bound P(X=1, Y=1)")
    # What would only mislead a reader of the file is not shown.
    data["problem"] = data["problem"].strip() + " expect inconsistent  # check P(X=1) = 2\n"
    (path := tmp_path / "bound.json").write_text(json.dumps(data))
    outcome = pch("verify", path)
    *_, graph, assumption, command, verdict = map(str.strip, outcome.out.splitlines())
    assert (graph, assumption, command) == ("graph X -> Y", "assume P(X=1) <= 1/3", "bound P(X=1, Y=1)")
    assert outcome.status == 0 and verdict.startswith("verdict: sharp: 0, ") and "1/3" in verdict


@pytest.mark.parametrize(
    ("source", "results"),
    [
        (
            "assume markovian; assume Var[X] = 1 and Cov[X, Y] = 1/2; bound E[Y_{X=1} - Y_{X=0}]",
            ("0", "(1/2)"),
        ),
        ("graph X -> Y; check Var[X] > 0", ()),
    ],
)
def test_with_real_variables_too_only_what_was_checked_is_printed(source, results):
    data = certified(f"var X, Y in real; {source}")
    shown = verify({**data, "problem": data["problem"].strip() + " expect inconsistent  # a remark"})
    assert (shown.problem, shown.results) == (data["problem"], (results,))


def test_a_verdict_of_another_command_is_rejected():
    data = json.dumps(certified("graph X -> Y; collapse L3 to L2"))
    with pytest.raises(Rejected, match="no verdict"):
        verify(json.loads(data.replace("separates", "unidentifiable")))


def made(text, *claim, witnesses):
    (problem,) = problems_of(text)
    return write(text, [proved(problem, *claim, witnesses=witnesses)])


def test_constraints_are_no_bound():
    with pytest.raises(Rejected, match="no verdict"):
        verify(made("graph X -> Y; constraints", "outer", 0, 0, witnesses=[]))


def test_symbolic_ends_are_not_sharp_for_being_attained_once():
    text = "graph X -> Y, X <-> Y; bound P(Y_{X=1}=1) from P(X, Y)"
    ends = [witness(f"var X, Y; X := 0; Y := {y}") for y in (0, 1)]
    assert verify(made(text, "outer", 0, 1, witnesses=ends)).verdict == "outer"
    with pytest.raises(Rejected, match="sharp"):
        made(text, "sharp", 0, 1, witnesses=ends)


def test_a_swept_parameter_is_fixed_in_a_model_too():
    own = certified(
        "model M { param p in (0, 1); U ~ bernoulli(p); X := U }; assume agrees(M, L1); "
        "bound P(X=1) for p in {1/4, 1/2}"
    )
    ends = [[Fraction(end.strip("()")) for end in row] for row in verify(own).results]
    assert ends == [[Fraction(1, 4)] * 2, [Fraction(1, 2)] * 2]


def test_a_row_without_a_result_keeps_its_place(tmp_path):
    data = certified("model M { X := 1; Y := 1; eval P(Y=1 | x) }")
    (path := tmp_path / "rows.json").write_text(json.dumps(data))
    assert pch("verify", path).out.splitlines()[-1].strip() == "verdict: value: -; 1"


def test_zeros_in_the_data_are_inconsistent_only_if_they_leave_the_term_open():
    def claimed(rows):
        text = f"graph X -> Y; data P(X, Y) {{{rows}}}; identify P(Y=1 | do(X=1))"
        return write(text, theorems(*load(text).questions, Answer(verdict=Verdict.INCONSISTENT)))

    assert verify(claimed("(0, 0): 1, (0, 1): 2")).verdict == "inconsistent"
    with pytest.raises(Rejected, match="have zeros"):
        verify(claimed("(0, 0): 1, (1, 0): 1, (1, 1): 2"))
