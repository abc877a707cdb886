"""A spelling with another meaning in some school is refused, or the answer says how it was read."""

import pytest

import pchlogic
from pchlogic.documents.loader import load, load_question
from pchlogic.documents.writer import command_text
from pchlogic.errors import InputError

PLAIN = "var X, Y, Z, age; var W in 0..3; prop A, B; let S = X + Y; let Q = P(y | do(x)); explain"
TREATED = "var D in 0..2; var Y, Z; treatment D; explain"
MODEL = "model M {{ U ~ uniform(0..3); V ~ bernoulli(1/2); X := {}; eval E[X] }}".format

REFUSED = {
    "the variable is written": ["P(x > y)", "E[x * y]", "E[y^2]", "Var[x + y]", "P(Y=1 | x = z)"],
    "the prime may be on y": ["P(y_x')", "P(y_x′ | x, y)"],
    "needs braces": ["E[Y^x=1] - E[Y^x=0]", "E[Y_X=1]", "Pr[Y^x=1 = 1]"],
    "a part of": ["P(Y = X ⊕ Z)", "P(X xor Y = 1)", "P(Y = A or B)"],
    "the variable again": ["sum_age P(Y=1 | age=age) P(age=age)"],
    "nothing here reads a": ["sum_a P(B | A) P(A)"],
    "which variable has this value": ["P(1 | x)", "E[Y | 1, z]"],
    "may say that it is true": ["P(+y | +x)"],
    "may set the variable": ["P(Y=1 | X<-1)"],
    "may be a product": ["P(A(not B))"],
    "several values": [r"P(W \in \{0\} \cup \{1\})", "P(W = (0 or 1))"],
    "`**` for a power": ["E[S^1 - S^0]", "Q^1 - Q^0", "E[(X * Y)^1]"],
    "takes no argument": ["Q(1) - Q(0)", "Q[1]"],
    "needs brackets": ["2^1/2"],
    "standard error": ["P(x) = 0.5 (0.02)"],
    "may be a range": ["P(x) = 0.2–0.4"],
    "an interval is": ["P(x) in {0..1}"],
    "equation number": ["P(x) = P(y)(3)"],
    "put `and` before": ["P(x) = 0.5 P(y) = 0.3", "P(x) > 0 P(y) > 0", r"P(x) \qquad P(y)", "$P(x)$ $P(y)$"],
}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        *((f"{PLAIN} {written}", cause) for cause, listed in REFUSED.items() for written in listed),
        (f"{TREATED} E[Y(D * Z)]", "may be a product"),
        ("var X, D in {x, y}; explain sum_x P(X=x)", "bound, and a value too"),
        (MODEL("V ^ 1"), "an `xor`"),
        (MODEL("¬V * U"), "is negated"),
        (MODEL("U = 1 or 2"), "several values"),
    ],
)
def test_a_likely_slip_is_refused(source, cause):
    with pytest.raises(InputError) as caught:
        load(source)
    assert cause in caught.value.cause


NOTED = {
    "not for the variable": ["E[Y * x]", "P(x > y) + P(x, y)"],
    "an index such as 1 is no value": ["P(y | x_1) > P(y | x_0)"],
    "the event is A": ["P(a | b)"],
    "neither a complement": ["P(Y=1 | X')"],
    "differ at all values": ["P(y | x) != P(y)"],
    "as a whole for all": ["P(y | x) = P(y) implies X _||_ Y", "not Y_x _||_ X"],
    "takes the values of X": ["sum_x P(W=x)", "P(y | do(W=x))"],
    "its z is free": ["sum_z P(y | z) P(z) - P(x | z) P(z)"],
    "does not read the z": ["sum_z P(Y=1 | Z=1)"],
    "is the index": ["∑ w P(w)"],
    "once for each value": ["prod_z P(z) / P(x)"],
    "no part of the divisor": ["P(x, y) / P(x)·P(y)", "P(x, y) / P(x)*P(y)"],
    "as a whole under": ["E[[X←1] Y - Z]"],
    "groups from the left": ["P(X=1 or Y=1 xor Z=1)"],
    "is a chain": ["P(X != Y != Z)", "P(X = W > 1)", "P(x) > 0 = P(y) > 0"],
    "under the `do` too": ["P(Y=1 | do(X=0), X=1)"],
    "no marginal": ["P_x(x)"],
    "no product": ["E[Y (X=1)]"],
    "whole comparison": ["E[Y * X=1]"],
    "material implication": ["P(A -> B)"],
    "is no `or`": ["P((X == 1) | (Y == 1))", "P(W == 1 | W == 2)"],
    "natural value": ["P(Y=1 | do(age=age))"],
    "bind age'": ["sum_age E[age * Y] P(age)"],
}


@pytest.mark.parametrize(
    ("source", "reading"),
    [
        *((f"{PLAIN} {written}", reading) for reading, listed in NOTED.items() for written in listed),
        (f"{TREATED} E[Y^2] - E[Y]^2", "the square is Y**2"),
        ("var X, Y; assume P(y'_x, y_{x'}) = 0; check P(y) >= 0", "two of a variable differ"),
        ("var X, Y; assume P(y | x) = 0.3; check P(y) >= 0", "assumed for all values of y, x"),
        ("var X, Y; models M, N; check M.(sum_x P(y)) > N.P(y)", "does not read the x"),
        ("model M { U ~ normal(0, 4); X := U; eval Var[X] }", "no standard deviation"),
        (MODEL("U & V"), "each number but 0"),
    ],
)
def test_the_answer_states_a_reading_and_the_printed_question_has_it(source, reading):
    (question,) = load(source).questions
    assert any(reading in note for note in question.theory.notes)
    if source.startswith(PLAIN):
        (again,) = load(PLAIN.removesuffix("explain") + command_text(question.command)).questions
        assert again.command == question.command


@pytest.mark.parametrize(
    "written",
    [
        "P(y | do(x)) = sum_z P(z | x) sum_{x'} P(y | x', z) P(x')",
        "P(y'_x' | x, y) <= min(1, P(Y_x'=1) / P(x) * 2)",
        "E[W] = sum_w w P(w) >= P(W > w) P(0 < W <= 2)",
        "P(x) > 0 implies P(A and X=1 | do(Z=1), x) <= 1",
    ],
)
def test_the_usual_notation_gets_no_note(written):
    assert load(f"{PLAIN} {written}; check P(y) >= 0").questions[0].theory.notes == ()


def test_a_note_belongs_to_its_own_question_and_shows_in_the_answer():
    first, second = pchlogic.run("var X; check sum_x P(X=1) = 2 * P(X=1); check P(X=1) <= 1")
    assert "does not read the x" in str(first) and first.verdict == "valid" and second.notes == ()


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        *((w, "a function") for w in ["E[Y | e(X)]", "Y _||_ X | ND(X)", "P(x | pa_x)", "P(Not(X=1))"]),
        *((w, "a parameter") for w in ["P(Y=1) = p", r"P(Y=1) < 1 - \epsilon", "P(Y > c)"]),
        *((w, "a named value") for w in ["P(Y=Yes | X=No)", "P(X=T)"]),
        *((w, "a label") for w in ["P(Y_{obs}=1)", "P_{exp}(y)", "E[Y^{obs}]"]),
        *((w, "no name") for w in [r"P(Y = \mathbf{1})", r"P(y | \text{do(X)})", "P_0(y)", "P(y'x')"]),
        *((w, "a potential outcome") for w in ["E[Y1 - Y0]", "P(y | x1) - P(y | x0)"]),
    ],
)
def test_no_variable_is_inferred_from_a_word_of_another_kind(written, cause):
    with pytest.raises(InputError, match=cause):
        load_question("explain", written)


def test_the_problem_of_a_stored_certificate_is_not_refused():
    assert load("var X, Y; check P(Y = Y) + P(x > y) >= P(1 | x)", "problem").questions


def test_variables_are_still_inferred():
    question = load_question("explain", "sum_z P(y_{xzw}) + P(X=M) + E[max_dose | A0=1, A1=1] + P(V_t=1)")
    assert set(question.theory.domains) == {*"ZYXWMVT", "max_dose", "A0", "A1"}
    assert ["no label, time or unit" in note for note in question.theory.notes].count(True) == 1
    assert "no named value" in load_question("explain", "P(Y=1 | do(T=x))").theory.notes[0]


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        (r"0 \le \Pr(X=1)/\Pr(Y=1) \le 1", "0 <= P(X=1) / P(Y=1) <= 1"),
        (r"$\Pr(x, y)/\Pr(x)$.", "P(x, y) / P(x)"),
        (r"P(x)/\sum_z P(x, z)", "P(x) / sum_z P(x, z)"),
        (r"1/\{1 - P(x)\} + 1/\left(P(y)\right) + 1/\mathbb{P}(z)", "1 / (1 - P(x)) + 1 / P(y) + 1 / P(z)"),
        (r"P(x)/\,P(y)", "P(x) / P(y)"),
        (r"P(X=1/\Y=1) > 0 /\ P(y) > 0/\(P(z) > 0)", "P(X=1 and Y=1) > 0 and P(y) > 0 and P(z) > 0"),
        (r"\Sigma_z p(y \mid x,z)p(z)", "sum_z P(y | x, z) P(z)"),
        (r"\sum_zP(y|x,z)P(z)", "sum_z P(y | x, z) P(z)"),
        (r"P(Y{=}1\mid X{=}1) \hspace{1cm} = P(y)\{1-P(y)\}.", "P(Y=1 | X=1) = P(y) (1 - P(y))"),
        ("P(x)\u0338= P(y) and P(x) =\u0338 P(z)", "P(x) != P(y) and P(x) != P(z)"),
        (r"{\rm P}(y) + {\mathbb{E}}[Y] \le 2\,.", "P(y) + E[Y] <= 2"),
        (r"\sum_y yP(y) + \sum_zp(z|x)", "sum_y y P(y) + sum_z P(z | x)"),
        ("pr(Y=1 | X=1)", "P(Y=1 | X=1)"),
    ],
)
def test_a_pasted_formula_is_the_plain_one(pasted, plain):
    one, other = (load(f"{PLAIN} {each}").questions[0].command for each in (pasted, plain))
    assert one == other


def test_a_parameter_called_p_is_still_a_factor():
    one, other = (load(f"var X; param p; check {t} <= 1").questions[0] for t in ("p(1 - p)", "p * (1 - p)"))
    assert one.command == other.command


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (r"P(x) > 0/\Pr(y) > 0", "put a space"),
        (r"0 \le \Pr(x)/\ \Pr(y) \le 1", "put a space"),
        ("P(y) ≤ 5 × 10−2", "power of ten"),
        ("X ⊥\u0338Y", "not (X _||_ Y)"),
        ("P(y | ˆx)", "`ˆ` has no meaning"),
        (r"\max_x P(x)", "takes no index"),
        (r"\mathbb{E}_Z[E[Y | Z]]", "takes no index"),
        ("|P(x) - P(y)| <= 1", "abs( )"),
        (r"X \not\perp Y", "not (X _||_ Y)"),
        (r"X, Y \perp Z", "in braces"),
        ("(X ⊥ Y, W | Z) ⇒ (X ⊥ Y | Z)", "in braces"),
    ],
)
def test_a_refusal_names_what_the_language_has_instead(pasted, cause):
    with pytest.raises(InputError) as caught:
        load(f"{PLAIN} {pasted}")
    assert cause in caught.value.cause


@pytest.mark.parametrize(
    ("claim", "options", "reading"),
    [
        ("(X ⊥ YW | Z) ⇒ (X ⊥ Y | Z)", {}, "not the set {Y, W}"),
        ("P(y | R_y=1) >= 0", {}, "no indicator"),
        ("P(Y=1 | Sex=M) >= 0", {}, "no named value"),
        ("P(Y > 5) = 0", {}, "never holds"),
        ("E[Y(t) | D=t] = E[Y | D=t]", {"treatment": "D"}, "setting a variable T"),
        ("P_m(y | x) >= 0", {}, "is no label"),
        ("P(y) >= 0", {"graph": "pdag { X -- Y }"}, "hidden causes"),
    ],
)
def test_the_answer_states_what_was_taken_for_granted(claim, options, reading):
    assert reading in " ".join(pchlogic.check(claim, **options).notes)


@pytest.mark.parametrize(
    ("claim", "options", "cause"),
    [
        ("E[Y1i | Di=1] = E[Yi | Di=1]", {}, "index of a unit"),
        (
            "P(y) >= 0",
            {"graph": 'digraph { X -> Y [label="unobserved confounding"] }'},
            "called something else",
        ),
    ],
)
def test_a_likely_slip_is_refused_without_a_file(claim, options, cause):
    with pytest.raises(InputError, match=cause):
        pchlogic.check(claim, **options)
