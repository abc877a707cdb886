"""`var X in any` as a user meets it: answers, what they say of the domains, and refusals."""

import pytest

from pchlogic.documents.loader import load
from pchlogic.documents.writer import question_text
from pchlogic.engines.tasks import finish
from pchlogic.errors import InputError
from pchlogic.kernel.rejection import Rejected
from pchlogic.models.sizes import generalised
from pchlogic.questions.answers import Options
from pchlogic.questions.any_size import _by_formula
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certify, verify
from pchlogic.questions.evidence.certification import theorems, unchecked
from pchlogic.questions.evidence.recording import write
from pchlogic.views.records import result_record
from pchlogic.views.wording import domains_of, domains_text
from tests.support.certificates import certified

ANY = "var X, Y, Z in any; "


def asked(text, **options):
    (question,) = load(text).questions
    return ask(question, Options(**options))


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("check P(Y_{X=1} != Y_{X=0}) >= abs(P(Y_{X=1} = y) - P(Y_{X=0} = y))", "valid"),
        ("assume Y_x _||_ X | Z; check E[Y | do(x)] = sum_z E[Y | x, z] P(z)", "valid"),
        ("graph Z -> X -> Y, X <-> Y; check P(x, y | z) + P(x, y' | z') <= 1", "valid"),
        ("check P(x) + P(x') + P(x'') = 1", "invalid"),
        ("check (sum_{x in {0, 1}} 1) = 2", "valid"),
        ("check (sum_x 1) <= 7", "invalid"),
        ("find exists x, y: P(x, y) > P(y_x)", "unsat"),
        ("find forall x: P(x) < 1/3", "sat"),
        ("assume P(x) > 1/2; check P(y) = 1", "inconsistent"),
        ("graph Z -> X -> Y, Z -> Y; collapse P(y_x | x') to L2", "collapses"),
        ("graph Z -> X -> Y, X <-> Y; identify P(y | do(x))", "unidentifiable"),
    ],
)
def test_each_verdict_has_a_certificate(text, verdict):
    result = asked(ANY + text)
    verified = verify(certify(result.question, result.answer))
    assert result.answer.verdict == verified.verdict == verdict
    assert verified.problem.startswith("var X, Y, Z in any\n")


def test_no_verdict_for_every_size_stands_unchecked():
    assert unchecked(asked(ANY + "check (sum_x P(x)) = 1").answer).verdict == "unknown"


def test_a_witness_has_small_sizes():
    (model,) = asked(ANY + "check exists x: P(x) >= 1/4").answer.models
    assert [len(values) for values in model.domains.values()] == [5, 2, 2]


def test_small_sizes_passing_is_not_valid():
    answer = asked("var X in any; check P(exists x: X = x) = 1").answer
    assert answer.verdict == "unknown"
    assert "exists x" in answer.reason
    assert "`valid` where the sizes of (X) are (2), (3)" in answer.explanation[0][0]


def test_a_formula_that_lists_values_is_no_estimand():
    graph = "var X, Y in any; graph X -> Y; "
    assert asked(graph + "identify E[Y | do(x)]").answer.verdict == "identifiable"
    # At each size the diagram gives this as a sum of so many terms, which is too few at the next.
    assert asked(graph + "identify P(Y_{X=0} > X)", timeout=0.5).answer.verdict == "unknown"
    assert asked(graph + "identify E[Y_{X=0} * (X=1)]", timeout=0.5).answer.verdict == "unknown"


@pytest.mark.parametrize(
    "claim",
    [
        "W_{W := A + B} _||_ A",
        "P(A=1) > 0 or (if (if 1=1 then 1=1 else P(A=0) > 0) then 0 else P(B=0 | A=1)) = 7",
    ],
)
def test_a_schema_says_no_less_than_the_text(claim):
    """The assumption leaves no small witness to get ahead of a false proof."""
    text = f"var Z in any; var W in 0..2; var A, B; assume P(z) < 1/3; check {claim}"
    assert asked(text).answer.verdict == "invalid"


def test_free_symbols_have_room_to_differ():
    """With two values for three symbols, the assumption would say nothing."""
    (model,) = asked("var X in any; assume P(x) + P(x') + P(x'') = 1; check P(X=0) = 5").answer.models
    assert len(model.domains["X"]) == 3


def test_the_domains_are_stated_with_the_values_that_the_text_names():
    result = asked("var X, Y in any; var Z; assume P(X=3) > 0; check P(X > 2) > 0")
    assert result.answer.verdict == "valid"
    assert domains_text(domains_of(result.question)) == "X in any (at least 4 values); Y in any; Z in {0, 1}"
    assert result_record(result)["domains"] == {
        "X": {"any": True, "least_size": 4},
        "Y": {"any": True, "least_size": 2},
        "Z": [0, 1],
    }
    assert question_text(result.question).startswith("var X, Y in any\nvar Z in {0, 1}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bound P(Y=1)", "sharp bounds differ"),
        ("explain P(y)", "writes out every value"),
        ("data P(X) {0: 1, 1: 1}", "a table has one size"),
        ("model M { X := 0; Y := 0; Z := 0 }", "a model has one size"),
        ("var X in 0..1", "already has the domain any"),
        ("var W in all", "or `any`"),
        ("check P(X = -1) = 0", "not a value of X"),
        ("check P(y | do(X := 1 - X)) >= 0", "not sure to be a value of X"),
        ("check P(Y_{X=Z} = y) >= 0", "not sure to be a value of X"),
        ("var T; check P(Y_{T=Z} = y) >= 0", "not sure to be a value of T"),
        ("check E[1 / (Y - 2)] < 0", "not sure to have a value"),
        ("check P(X = 1000000000) = 0", "passes the limit"),
        ("models M, N; check M.P(x) = N.P(x)", "`any` domain"),
    ],
)
def test_what_has_no_meaning_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        load(ANY + text)


def test_entropies_serve_fixed_domains():
    premises = "A _||_ B | {C, D}", "C _||_ D | A", "C _||_ D | B", "A _||_ B"
    result = asked("; ".join(["var A, B, C, D", *(f"assume {each}" for each in premises), "check C _||_ D"]))
    assert (result.answer.verdict, result.answer.evidence) == ("valid", "certificate")
    assert "Shannon's inequalities" in result.answer.explanation[-1][0]


SEQUENTIAL = """
    var A, L, B, Y in 0..2
    assume Y_{a, b} _||_ A
    assume Y_{a, b} _||_ B | L, A=a
    check P(y | do(a, b)) = sum_l P(y | a, l, b) P(l | a)
"""


def test_a_proof_for_every_size_serves_declared_sizes_and_only_those():
    result = asked(SEQUENTIAL)
    assert (result.answer.verdict, result.answer.evidence) == ("valid", "certificate")
    assert "looks at no size" in str(result.answer.explanation)
    certificate = certify(result.question, result.answer)
    assert "in 0..2" in verify(certificate).problem
    # At other sizes the file shows no model, so the verdict might be `inconsistent`.
    with pytest.raises(Rejected, match="not about the problem"):
        verify(certificate | {"problem": certificate["problem"].replace("0..2", "0..3")})


@pytest.mark.parametrize(
    "text",
    [
        "var X, Y; check P(y | do(X := 1 - X)) >= 0",
        "var X in {1, 2}; check P(x) >= 0",
        "var X; param p; check P(x) >= p",
        "var X; find P(X=1) > 0",
    ],
)
def test_what_is_no_instance_of_a_question_for_every_size(text):
    (question,) = load(text).questions
    assert generalised(question) is None


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("var Y in any; check E[Y**2] >= E[Y]^2", "valid"),
        ("var X, Y in any; check Var[Y | X=1] >= 0", "valid"),
        ("var X, Y in any; graph X <-> Y; collapse L3 to L1", "collapses"),
        ("var X, Y, Z in any; graph X -> Z -> Y, X <-> Y; identify P(y | do(x))", "identifiable"),
    ],
)
def test_variances_layers_and_estimands_have_certificates(text, verdict):
    assert verify(certified(text)).verdict == verdict


def test_a_certified_estimand_reads_only_the_sources():
    """With the same positivity, so that the kernel has nothing against it."""
    data = certified("var X, Y in any; graph X -> Y; identify P(x | do(y)) from P(Y, X)")
    with pytest.raises(Rejected, match="needs more than is given"):
        verify({**data, "problem": data["problem"].replace("from P(Y, X)", "from P(Y | X)")})


@pytest.mark.parametrize("declared", ["any", "0..9"])
def test_a_symbol_of_another_variable_passes_the_strata_that_are_given(declared):
    term, given = "P(Y=1 | X=z)", "P(Y | X=0), P(Y | X=1), P(Y | X=2)"
    text = (
        f"var X in {declared}; var Y, Z in any; graph X -> Y, Z; identify {term} from {given} expect {term}"
    )
    inquiry = _by_formula(*load(text).questions, Options())
    with pytest.raises(Rejected, match="needs more than is given"):
        verify(write(text, theorems(inquiry.question, finish(inquiry.proof()))))


def test_an_estimand_for_all_models_does_not_show_that_one_is_faithful():
    data = certified("var X, Y in any; graph X -> Y; assume X _||_ Y; identify P(y | do(x))")
    assert verify(data).verdict == "identifiable"
    with pytest.raises(Rejected, match="another theory"):
        verify({**data, "problem": data["problem"].replace("assume", "assume faithful; assume")})
