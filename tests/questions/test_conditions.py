"""`collapses( )`, `when` and `check generic`: against brute force, in certificates, and as users see them."""

import itertools
from collections import Counter
from dataclasses import replace

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.documents.writer import question_text
from pchlogic.engines.prover.models import satisfies
from pchlogic.errors import InputError
from pchlogic.kernel.rejection import Rejected
from pchlogic.models.elaboration import core_formula, core_term
from pchlogic.questions.conditions.brackets import Elaboration
from pchlogic.questions.conditions.independences import by_strata
from pchlogic.questions.conditions.readings import readings
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import verify
from pchlogic.syntax.ground import closure
from tests.support import naive, rivals
from tests.support.certificates import certified, restated
from tests.support.command import pch, run
from tests.support.conditions import audit, model_of

FLIP = "model M { param p, q in [0, 1]; U ~ bernoulli(p); V ~ bernoulli(q); X := U; Y := X xor V; %s }"
BOW = "graph X -> Y, X <-> Y"
ODDS = "P(Y=1 | X=1) P(Y=0 | X=0) / (P(Y=0 | X=1) P(Y=1 | X=0))"


def test_all_supports_of_two_binary_variables():
    unordered, ordered = (
        load(f"var X, Y; {order}; when collapses(L3, L2)").questions[0] for order in ("", "order X, Y")
    )
    (exact,) = readings(unordered)
    formula = core_formula(closure(exact.question.command.formula, unordered.theory.domains))
    condition, sizes = ask(ordered).answer.condition, Counter()
    for support in range(1, 256):
        weights = {n: n + 1 for n in range(8) if support >> n & 1}
        model = model_of(ordered.theory.domains, {"X": (), "Y": ("X",)}, [("X", "Y")], lambda _, w=weights: w)
        collapses = rivals.collapses(model)
        assert satisfies(model, formula) == collapses
        # In one order, a swap needs all four responses of Y within one value of X.
        kinds = [{n % 4 for n in weights if n // 4 == x} for x in (0, 1)]
        assert naive.holds(model, condition) == all(not ({0, 3} <= k or {1, 2} <= k) for k in kinds)
        sizes[len(weights)] += collapses
    assert +sizes == {1: 8, 2: 22, 3: 32, 4: 16}


def test_generated_theories_agree_with_the_search_for_a_rival():
    tally = sum((audit(seed, 3, simplified=seed == 4) for seed in (2, 4, 8, 10, 11, 13, 19)), Counter())
    assert {("exact", "collapses"), ("exact", "separates"), ("one-sided", "separates")} <= tally.keys()


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("var A, B, C, D, F; check generic not collapses(L3, L2)", "valid"),
        ("var X, Y; check not collapses(L3, L2)", "invalid"),
        ("graph X -> Y; when collapses(L2, L1)", "condition"),
        ("var X, Y in any; check not collapses(L2, L1)", "valid"),
        ("var X, Y in any; check not collapses(L3, L2)", "invalid"),
        ("var X, Y in any; check generic not collapses(L3, L2)", "valid"),
        ("var X, Y in any; graph X -> Y; check generic collapses(L3, L2)", "invalid"),
        ("var X, Y in any; graph X -> Y; check generic collapses(L2, L1)", "valid"),
        ("var X, Y in any; check P(X=1) = 1 implies collapses(P(Y_{X=1}=1), L1)", "valid"),
        ("var X, Y in any; check P(X=1) > 0 implies collapses(P(Y_{X=1}=1), L1)", "invalid"),
        ("var X, Y; assume Y_x _||_ X; check collapses(P(Y_{X=1}=1), L1) iff P(X=1) > 0", "valid"),
        ("var X, Y in any; check collapses(L2, L1) or P(X < 2) = 1", "invalid"),
        ("var X in any; var Y; graph X -> Y; check collapses(P(Y=1), P(Y_{X=2}))", "invalid"),
        ("var X in any; find collapses(P(X=0), P(X=3))", "sat"),
        ("var X, Y in any; find not collapses(L2, L1) and P(X=2) > 0", "sat"),
        ("graph X -> Y; check generic collapses(P(Y=1 | do(X=1)), P(X), P(Y | X))", "valid"),
        (FLIP % "check generic P(Y=1 | X=1) > 1/2", "invalid"),
        ("var X, Y, Z; check generic not collapses(P(Y_{X=1}=1, Y_{X=0}=0), L2)", "invalid"),
        ("var X, Y; check generic not collapses(P(Y=1 | Y_{X=1} > Y_{X=0}), L1)", "valid"),
        ("graph Z -> X -> Y, Z -> Y; check generic not collapses(P(Y_{X=1}=1), P(X, Y))", "valid"),
        ("graph Z -> X -> Y, Z -> Y; check generic collapses(P(Y_{X=1}=1), P(X, Y))", "invalid"),
        ("graph X -> Y -> S; check generic not collapses(P(Y=1 | X=1), P(X, Y, S=1))", "valid"),
        ("graph X -> Y, X -> S; check generic collapses(P(Y=1 | X=1), P(X, Y, S=1))", "valid"),
        ("var A, B, C, X, Y; check generic not collapses(P(Y_{X=1}=1), L1)", "valid"),
        ("var X, Y, Z; assume markovian; check generic not collapses(L2, L1)", "valid"),
        ("var X, Y; assume markovian; assume positive; check collapses(L2, L1) implies X _||_ Y", "valid"),
        ("var X, Y; assume markovian; order X, Y; check generic collapses(L2, L1)", "valid"),
        ("var X, Y, Z; assume Y_x _||_ X | Z; check generic P(Y_{X=1}=1) != P(Y=1 | X=1)", "valid"),
        ("var X, Y; assume Y_x _||_ X; check generic collapses(P(Y_{X=1}=1), L1)", "valid"),
        (f"{BOW}; assume {{Y_{{X=0}}, Y_{{X=1}}}} _||_ X; check generic not collapses(L3, L2)", "valid"),
        (f"{BOW}; assume Y_{{X=0}} _||_ X; check generic not collapses(P(Y_{{X=1}}=1), L1)", "valid"),
        (f"{BOW}; assume E[Y_x | X=1] >= E[Y_x | X=0]; check generic E[Y | X=1] > E[Y_{{X=1}}]", "valid"),
        ("var X, Y, Z; assume X _||_ Z; assume Y _||_ X | Z; check generic not Y _||_ Z", "valid"),
        ("graph X -> Y; assume faithful; check collapses(L2, L1)", "valid"),
        (
            "var X, Y in any; graph X -> Y, X <-> Y; assume markovian; check generic collapses(L2, L1)",
            "valid",
        ),
        (f"graph X -> Y -> S; assume positive; collapse {ODDS} to P(X, Y | S=1)", "collapses"),
    ],
)
def test_answers_have_certificates(text, verdict):
    assert verify(certified(text)).verdict == verdict


@pytest.mark.parametrize(
    ("theory", "sides", "thin"),
    [
        ("graph X -> Y -> S", "P(Y=1 | X=1), P(X, Y, S=1)", True),
        ("graph X -> Y -> S", f"{ODDS}, P(X, Y, S=1)", False),
        ("graph X -> Y", "L1, P(X), P(Y)", True),
        ("graph X, Y", "L1, P(X), P(Y)", False),
        ("graph X -> Y; assume X _||_ Y", "L1, P(X), P(Y)", False),
        ("graph X -> Y, X <-> Y; assume markovian", "P(Y_{X=1}=1), L1", False),
        ("var X, Y", "P(Y_{X=1}=1), L1", True),
        ("var X, Y; order Y, X", "P(Y_{X=1}=1), L1", False),
    ],
)
def test_ranks_rule_out_only_what_the_lower_side_leaves_open(theory, sides, thin):
    (question,) = load(f"{theory}; check generic collapses({sides})").questions
    assert Elaboration(question, closure(question.command.formula, question.theory.domains)).neglect() == thin


def test_what_is_false_almost_everywhere_may_be_true_somewhere():
    """If X is constant, the margins fix the joint."""
    (result,) = run("graph X -> Y; check not collapses(L1, P(X), P(Y))", "--json").results
    assert result["verdict"] != "valid"


def test_a_collapse_to_tables_of_a_selected_sample_is_found_by_identification():
    theory = "graph Z -> X -> Y, Z -> Y, X -> S; assume positive"
    (result,) = pchlogic.run(f"{theory}; collapse P(Y=1 | do(X=1)) to P(X, Y, Z | S=1), P(Z)")
    assert (result.verdict, result.evidence) == ("collapses", "algorithm")


def test_a_one_sided_condition_shows_only_the_verdicts_of_its_side():
    """The necessary condition is true of models that do not collapse."""
    (question,) = load("graph X -> Y, X <-> Y; find collapses(L2, L1)").questions
    weaker = next(each for each in readings(question) if each.carries("unsat") and not each.carries("sat"))
    own = certified(question_text(weaker.question))
    assert verify(own).verdict == "sat"
    with pytest.raises(Rejected, match="not about the problem"):
        verify({**own, "problem": question_text(question)})


def test_a_conditional_distribution_alone_does_not_fix_a_premise():
    """A rival may treat nobody."""
    claim = "graph X -> Y; check P(Y=1 | X=1) = 1/2 implies collapses(P(Y=1 | do(X=1)), %s)"
    results = (run(claim % lower, "--json").results[0] for lower in ("P(Y | X)", "P(X), P(Y | X)"))
    assert [result["verdict"] for result in results] == ["invalid", "valid"]


def test_where_no_method_applies_the_reason_is_given():
    (result,) = run("graph X -> Y, X <-> Y; when collapses(P(Y=1), P(Y | X))", "--json").results
    assert result["verdict"] == "unknown" and "not linear" in result["reason"]


@pytest.mark.parametrize(
    ("theory", "formula"),
    [
        ("var X, Y, Z; assume X _||_ Y and X _||_ Y | Z", "not X _||_ Z"),
        ("var X, Y; assume X _||_ Y; assume P(X=1, Y=1) = 0", "P(X=1) > 0"),
        ("graph X -> Y; assume X _||_ Y", "0 < P(X=1) < 1"),
    ],
)
def test_independences_that_split_the_models_into_parts_make_nothing_generic(theory, formula):
    """The formula holds on almost all of one part, and nowhere on another."""
    (result,) = run(f"{theory}; check generic {formula}", "--json").results
    assert result["verdict"] == "invalid" or "not shown to be dense" in result["reason"]


def test_a_move_by_strata_is_closed_in_every_model_that_collapses():
    (question,) = load(f"{BOW}; assume Y_{{X=0}} _||_ X; collapse P(Y_{{X=1}}=1) to L1").questions
    theory, seen = question.theory, Counter()
    necessary = by_strata(theory, [core_term(question.command.higher)], 1)
    for xs, ys in itertools.product(([0], [1], [0, 1]), ([0], [3], [1, 2], [0, 1, 2, 3])):
        weights = {4 * x + y: 1 for x in xs for y in ys}
        model = model_of(theory.domains, {"X": (), "Y": ("X",)}, [("X", "Y")], lambda _, w=weights: w)
        seen[ask(replace(question, model=model)).answer.verdict, satisfies(model, necessary)] += 1
    assert seen.keys() == {("collapses", True), ("separates", True), ("separates", False)}


def test_a_condition_is_shown_and_compared_by_equivalence():
    outcome = pch("when", "collapses(L2, L1)", "--graph", "X -> Y")
    assert "condition: P(X=1) > 0 and P(X=1) < 1" in outcome.out
    assert run("graph X -> Y; when collapses(L2, L1) expect P(x) > 0").status == 0
    assert run("graph X -> Y; when collapses(L2, L1) expect P(X=1) > 0").status == 1
    assert run("var X; when P(X=1) <= 1", "--json").results[0]["condition"] == "true"
    assert str(pchlogic.Theory("var X").when("P(X=1) >= 1").condition) == "P(X=1) = 1"


def test_an_answer_says_what_the_kernel_did_not_check():
    assert "does not check the step" in run("var X, Y; check not collapses(L2, L1)").out
    assert "does not check the step" not in run("var X, Y; check generic P(X=1) > 0").out


def test_what_is_said_of_a_one_sided_reading_is_not_said_of_the_question():
    monotone = "graph X -> Y; assume P(Y_{X=1} < Y_{X=0}) = 0; check collapses(L3, L2)"
    assert run(monotone).status == 0 and "needs none" not in run(monotone).out
    # The first readings ask for three constant units, and for a positive model.
    assert "has 2 units" in run("var X, Y; check collapses(L3, L2)", "--fewest-units").out
    assert "has 1 unit" in run("graph X -> Y; find collapses(P(Y_{X=1}=1), L1)", "--fewest-units").out


def test_a_witness_in_latex_has_the_values_of_its_parameters():
    outcome = run("var X; param d in [0, 1]; assume P(X=1) = d; find d = 1/3", "--latex")
    assert r"d &\leftarrow \textstyle \frac{1}{3}" in outcome.out


def test_a_model_says_at_which_parameters_it_collapses():
    (result,) = run(FLIP % "collapse L3 to L2", "--json").results
    assert (result["verdict"], result["condition"]) == ("separates", "q = 0 or q = 1")
    assert "condition" not in run(FLIP % "collapse L2 to L1", "--json").results[0]


def test_the_new_words_are_not_reserved():
    text = "param generic, collapses in [0, 1]; let when = 1; "
    text += "check generic >= 0; check generic - when <= collapses (when + 1)"
    assert [result["verdict"] for result in run(text, "--json").results] == ["valid", "valid"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("assume collapses(L3, L2)", "only in the formula of"),
        ("bound if collapses(L3, L2) then 1 else 0", "only in the formula of"),
        ("check collapses(L2, L2)", "from a higher layer"),
        ("check collapses(P(X=1), L3)", "goes to `L1`"),
        ("check collapses(L3)", "what fixes it"),
        ("check forall x: collapses(L2, P(Y | do(x)))", "one for each value"),
        ("find generic P(X=1) > 0", "unknown name"),
    ],
)
def test_misuse_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        load(f"var X, Y; {text}")


def test_cht_samples_the_models_of_a_diagram():
    census = pch("cht", "--graph", "X -> Y", "--samples", 4, "--jobs", 1, "--json").json
    assert census["collapses"] == {"L2_to_L1": 4, "L3_to_L2": 0} and census["graph"] == "X -> Y"
    assert (census["theorem"]["verdict"], census["theorem"]["evidence"]) == ("valid", "certificate")
    assert pchlogic.cht(graph="X -> Y, X <-> Y", samples=4, support=1, jobs=1).l3_to_l2 == 4
    assert pch("cht", "--graph", "X -> Y", "--variables", 2).status == 2


def test_search_keeps_to_required_and_forbidden_edges():
    asked = (
        "search",
        "separated X _||_ Y | M",
        "--nodes",
        3,
        "--jobs",
        1,
        "--json",
        "--require",
        "X -> M -> Y",
    )
    survey = pch(*asked, "--forbid", "X <-> {M, Y}", "--forbid", "X -> Y").json
    assert (survey["holds"], survey["smallest_failing"]) == (["X -> M -> Y"], ["X -> M -> Y, Y <-> M"])
    assert "both required and forbidden" in pch(*asked, "--forbid", "M -> Y").err
    assert "cycle" in pch(*asked, "--require", "Y -> X").err


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("var X; when 2 P(X=1) > 1", "> 1", ">= 1"),
        ("var X; check generic P(X=1) > 0", "> 0", "> 1/3"),
        ("var X; check generic P(X=1) > 1/2", "> 1/2", "!= 1/2"),
    ],
)
def test_evidence_does_not_carry_over(text, old, new):
    own = certified(text)
    assert verify(own) and old in own["problem"]
    with pytest.raises(Rejected):
        verify(restated(own, own["problem"].replace(old, new)))
