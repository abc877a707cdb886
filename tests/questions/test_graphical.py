"""The graphical commands, from text to answer."""

import pytest

from pchlogic.documents.loader import load
from pchlogic.errors import InputError
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.text import text

FRONT_DOOR = "graph X -> Z -> Y, X <-> Y"
CONFOUNDED = "graph Z -> X -> Y, Z -> Y"
MEDIATED = "graph X -> M -> Y, X -> Y"
CHAIN = "U ~ bernoulli(1/2); V ~ bernoulli(1/4); W ~ bernoulli(1/3); X := U; Z := X xor V; Y := Z xor W"
PARITY = "U ~ bernoulli(1/2); V ~ bernoulli(1/2); A := U; B := V; C := A xor B"


def answer(*statements):
    (question,) = load("\n".join(statements)).questions
    return ask(question).answer


def words(lines):
    return ["".join(piece if isinstance(piece, str) else text(piece) for piece in line) for line in lines]


@pytest.mark.parametrize(
    ("theory", "command", "reason"),
    [
        (CONFOUNDED, "separated Y_x _||_ X", "The graph does not show it: the path Y_{x} <- Z -> X is open."),
        (
            f"{MEDIATED}; semantics ffrcistg",
            "separated Y_{X=1, M=0} _||_ M_{X=0}",
            "The graph does not show it: it spans worlds that differ at X, "
            "and `semantics ffrcistg` constrains single worlds only.",
        ),
        (
            "graph A -> B -> C",
            "equivalent A -> B <- C",
            "The graph in force shows C _||_ A | B; in the other, the path C -> B <- A is open.",
        ),
        (FRONT_DOOR, "backdoor X to Y given {Z}", "{Z} is no back-door set: Z descends from a treatment."),
        (
            FRONT_DOOR,
            "adjust X to Y given {}",
            "{} is no adjustment set: the non-causal path X <-> Y is open.",
        ),
        (
            MEDIATED,
            "frontdoor X to Y given {M}",
            "{M} is no front-door set: the causal path X -> Y avoids the set.",
        ),
        (
            FRONT_DOOR,
            "derive P(y | do(x)) = P(y | x)",
            "Step 1 is not licensed by rule 2, Y _||_ X without the edges out of X: the path Y <-> X is open",
        ),
        (
            "graph X -> Y, X <-> Y",
            "derive P(y | do(x))",
            "Do-calculus cannot remove the intervention: {Y} and {X, Y} form a hedge.",
        ),
    ],
)
def test_a_failure_names_its_reason(theory, command, reason):
    found = answer(theory, command)
    assert (found.verdict, words(found.explanation)) == ("fails", [reason])


@pytest.mark.parametrize(
    ("theory", "command", "items"),
    [
        (FRONT_DOOR, "components", ["{X, Y}", "{Z}"]),
        (FRONT_DOOR, "factorization", ["P(x, z, y) = P(x) * P(z | x) * P(y | x, z)"]),
        (FRONT_DOOR, "backdoor X to Y", []),
        (f"{FRONT_DOOR}; assume markovian", "backdoor X to Y", ["{}: P(y | do(x)) = P(y | x)"]),
        (CONFOUNDED, "adjust X to Y", ["{Z}: P(y | do(x)) = sum_z P(y | x, z) * P(z)"]),
        (
            "graph A -> B -> C -> D, B <-> D",
            "independences",
            ["C _||_ A | B", "sum_b P(b | a) * P(d | a, b, c) = sum_b P(b | a') * P(d | a', b, c)"],
        ),
    ],
)
def test_listings(theory, command, items):
    assert words(answer(theory, command).items) == items


def test_a_long_list_says_that_it_is_cut():
    forks = ", ".join(f"X <- A{index} -> B{index} -> Y" for index in range(8))
    found = answer(f"graph X -> Y, {forks}", "backdoor X to Y")
    assert len(found.items) == 100
    assert words(found.explanation) == ["The list of minimal back-door sets is cut at 100; there are more."]


def test_a_swig_splits_the_treatment_and_shows_ignorability():
    found = answer(CONFOUNDED, "swig do(X)")
    assert found.fixed == (("X", "X=x"),)
    assert set(found.diagram.arrows) == {("Z", "X"), ("X=x", "Y_{x}"), ("Z", "Y_{x}")}
    assert words(found.explanation) == ["It shows Y_{x} _||_ X | Z"]


def test_a_twin_network_shares_what_the_intervention_cannot_change():
    found = answer(CONFOUNDED, "twin do(X)").diagram
    assert found.nodes == ("Z", "X", "Y", "Y_{x}")
    assert found.latents == (("U_{Y}", ("Y", "Y_{x}")),)


def test_the_mediation_formula_needs_a_cross_world_independence():
    steps = """derive P(Y_{X=1, M_{X=0}}=1) = sum_m P(Y_{X=1, m}=1, m_{X=0}) =
        sum_m P(Y_{X=1, m}=1) P(m_{X=0}) = sum_m P(Y=1 | X=1, m) P(m | X=0)"""
    assert answer(MEDIATED, steps).verdict == "holds"
    assert answer(MEDIATED, "semantics ffrcistg", steps).verdict != "holds"


def test_a_printed_derivation_can_be_pasted_back():
    napkin = "graph W -> Z -> X -> Y, W <-> X, W <-> Y"
    lines = words(answer(napkin, "derive E[Y | do(x)]").items)
    assert answer(napkin, "derive " + "\n".join(lines)).verdict == "holds"


def test_a_step_that_is_no_rule_is_refuted_or_left_unknown():
    false = answer(CONFOUNDED, "derive P(y) = sum_z P(y | z)")
    assert (false.verdict, len(false.models)) == ("fails", 1)
    assert answer(CONFOUNDED, "derive P(Y=0) = 1 - P(Y=1)").verdict == "holds"
    leap = answer(FRONT_DOOR, "derive P(y | do(x)) = sum_z P(z | x) sum_{x'} P(y | x', z) P(x')")
    assert leap.verdict == "unknown"
    assert leap.reason.startswith("step 1 is true, but is not a use of the rules")


@pytest.mark.parametrize(
    ("model", "command", "reason"),
    [
        (CHAIN, "markov X <- Z <- Y", None),
        (CHAIN, "markov X -> Z <- Y", "The Markov condition fails: P(Y=0 | X=0) is 7/12, but P(Y=0) is 1/2."),
        (CHAIN, "cbn X -> Z -> Y", None),
        (
            CHAIN,
            "cbn X <- Z <- Y",
            "The missing bidirected link condition fails: P(Z=0 | Y=0) is 2/3, but P(Z=0 | do(Y=0)) is 1/2.",
        ),
        (
            CHAIN,
            "minimal X -> Z -> Y, X -> Y",
            "The model is Markov to a graph that shows all that this one does, and Y _||_ X | Z.",
        ),
        (
            CHAIN,
            "minimal X -> Z <-> Y, Z -> Y",
            "The model is Markov to a graph that shows all that this one does, and Y _||_ X | Z.",
        ),
        (CHAIN, "minimal X <-> Z -> Y", None),
        (PARITY, "minimal A -> C <- B", None),
        (PARITY, "faithful A -> C <- B", "A _||_ C holds in the model, but the path A -> C is open."),
    ],
)
def test_a_model_against_a_graph(model, command, reason):
    found = answer(f"model M {{ {model}; {command} }}")
    assert (found.verdict, words(found.explanation)) == (("fails", [reason]) if reason else ("holds", []))


def test_a_property_must_hold_for_all_values_of_a_parameter():
    model = "param a in (0, 1); U ~ bernoulli(1/2); V ~ bernoulli(a); X := U; Y := X xor V"
    assert answer(f"model M {{ {model}; faithful X -> Y }}").verdict == "fails"  # at a = 1/2
    assert answer(f"model M {{ {model.replace('(0, 1)', '(0, 1/2)')}; minimal X -> Y }}").verdict == "holds"
    assert answer(f"model M {{ {model}; markov X <- Y }}").verdict == "holds"
    assert answer(f"model M {{ {model}; markov X, Y }}").verdict == "fails"


def test_pairwise_independent_noise_is_not_taken_for_independent():
    noise = "(U, V, W) ~ {(0,0,0): 1/4, (0,1,1): 1/4, (1,0,1): 1/4, (1,1,0): 1/4}"
    assert (
        answer(f"model M {{ {noise}; A := U; B := V; C := W; separated {{A, B}} _||_ C }}").verdict == "fails"
    )


@pytest.mark.parametrize(
    ("statements", "cause"),
    [("var X, Y; separated X _||_ Y", "needs a graph"), (f"{FRONT_DOOR}; cpdag", "without `<->`")],
)
def test_refusals(statements, cause):
    with pytest.raises(InputError, match=cause):
        answer(statements)
