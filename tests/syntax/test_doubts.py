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
    "the prime may be on y": ["$P(y_x')$", r"P(y_x' \mid x, y)"],
    "needs braces": ["E[Y^x=1] - E[Y^x=0]", "E[Y_X=1]", "Pr[Y^x=1 = 1]"],
    "a part of": ["P(Y = A or B)"],
    "the variable again": ["sum_age P(Y=1 | age=age) P(age=age)"],
    "nothing here reads a": ["sum_a P(B | A) P(A)"],
    "which variable has this value": ["P(1 | x)", "E[Y | 1, z]"],
    "may say that it is true": ["P(+y | +x)"],
    "may set the variable": ["P(Y=1 | X<-1)"],
    "may be a product": ["P(A(not B))"],
    "several values": [r"P(W \in \{0\} \cup \{1\})", "P(W = (0 or 1))"],
    "write [A=1] before": ["P([A](B or X=1))"],
    "an event is X=0": ["P(y | x^0)"],
    "at least is": ["P(y) => 0.5", "P(y) - P(x) => P(z)"],
    "write E_{X=1}": ["E_1[Y]"],
    "may be a range": ["P(x) = 0.2–0.4"],
    "an interval is": ["P(x) in {0..1}"],
    "equation number": ["P(x) = P(y)(3)"],
    "put `and` before": [
        "$P(x)$ $P(y)$",
        r"\[ P(x) \] \[ P(y) \]",
        *(f"P(x) = P(y) {gap} P(z) = 1" for gap in (r"\hspace{1cm}", r"\tag{1}", r"\qquad -")),
        *(rf"\[ P(x) = P(y) \] \[ {sign}P(z) = 1 \]" for sign in ("", "-")),
    ],
    "is needed before": ["P(Y=Y(x) X=1)", "E[Y_{W=2X}]", "E[Y(x)(z)]", "E[Y_{x}(Z_{x'})]"],
    "is no function": ["y(x)", "y(1)"],
    "what this line goes on from": [r"P(y) = P(x) \\ - P(z) \le 1"],
    "ask `separated`": [r"X \perp_G Y"],
    "`a / b c`": ["E[Y / (1 + X)Z]", "E[1/2Y]"],
    "takes an event": ["E[I(X)]", "E[I(X * Y)]", "I(X, Y)"],
    "a list or an interval": ["P(W in [1, 3])"],
    "which side": [r"P(x) = P(y) \in [0, 1]"],
    "put it first": [r"P(y | x) = P(y) \implies X \perp Y \quad \forall x", r"P(y) > 0 \quad \exists y"],
    "a space in LaTeX": [r"P(A \mid~B)"],
    "takes two sides": ["X ⊥ Y ⊥̸ Z"],
    "holds of all units": [r"Y(1) \ge Y(0)", r"Y_{X=1} \ge Y_{X=0}"],
    "a starred value": ["E[Y_{x*z}]", "E[Y_{x∗Z_x}]", "P(y | do(x*z))", "E[Y_{xZ_x*}]"],
    "several values: say": ["E[Y_{01}]", "E[Y(10)]"],
    "braces around the index": ["E[Y_xZ]"],
    "all settings in one index": ["E[Y_x(1 - Z)]"],
    "several names need": ["E[XY]", "E[YI(X=1)]", "E[Y_1X]", "X ⊥ YW"],
    "successive steps": [r"P(x) = 1 \\ \implies P(y) = 1 \\ \implies P(z) = 1"],
    "if a new formula begins": [
        r"\begin{multline} P(y) = \sum_z P(z) \\ \sum_x P(y, x | z) = P(y) \end{multline}",
        r"P(x, y) &= P(y | x) \\ &\quad P(x) \le 1",
        r"Q &= 2 \\ & P(x) \le 1",
        r"\begin{gather} Q = \sum_z P(z) \\ P(y | z) = P(y) \end{gather}",
    ],
    "of other lines": [r"\exists x: P(x) > 0 \\ P(y | x) > 0", r"P(w) > 0 \\ P(y | w) > 0, \forall w \ne 0"],
    "reaches over": [r"P(x) = 1 \implies \\ P(y) = 1 \\ P(z) = 1", r"P(x) = 1 \\ P(y) = 1 \implies P(z) = 1"],
    "may be a proviso": [r"\begin{align} P(y) = P(x) && P(x) > 0 \end{align}", "P(y) &= P(x) && P(x) > 0"],
    "how many lines": [r"\forall z: P(z) > 0 \\ \implies P(y) > 0"],
    "written with `implies`": [r"P(y) &= Q \\ &\text{where } P(x) > 0", r"P(y) = Q \text{ if } X \perp Y"],
    "may be `or`": ["P((Y==1) | ~(X==1))"],
    "indicator's argument": [r"E[\mathbb{1}_{W>0}(W)]", r"E[\mathbb{1}_{W>0}(W - 1)]"],
    "write `not` or `!=`": ["P(Y=1,~(X=1 or Z=1))", "P(Y=1,~X=1)", "P(Y~=1)", "P(y|x)~P(x)"],
    "mixed number": [r"3\frac14"],
    "`* abs( )`": [r"E[X\lvert Y-W\rvert]", "E[2|Y-W|]"],
    "restricts one symbol": [r"P(w) > P(w') \quad \forall w, w' \in \{0, 1\}"],
    "go in braces": [r"X \perp Y \cup W | Z"],
    "number of values": [r"\frac{1}{|W|}"],
    "mutual information": ["I(X; Y | Z) = 0"],
    "environment `cases`": [r"P(y) = \begin{cases} 1 \end{cases}"],
    "a double bar": [r"P(Y=1 \| X=1)", "P(y ‖ x)", r"P(y \parallel x)"],
    "do not nest": ["E[X * Y / P(X=1 | Z)]", "E[E[Y | Z]]"],
    "as in Σ_z": ["Σz P(y | z) P(z)", "Σx,z P(x, z)", "ΠzP(z)"],
    "take no mark": ["P*(y | x)", "P^*(y)", "E'[Y]"],
    "directly after its letter": [r"P(y_{x'}' \mid x, y)", "P(y_{x}')"],
    "claims need `and`": ["Y ⊥ X | Z, W ⊥ X | Z"],
    "in one index": ["E[Y^{1-x}]", "E[Y_{X=1}^{Z=0}]", "E[Y_z^x]", "E[Y_{z}^{x}]"],
    "`Y(1)` does not say": ["E[Y(1)]"],
    "`Y_{1, z}` does not say": ["E[Y_{1, z}]"],
    "no factor follows": ["P(y_x*|x)", "P(y_{x}*|x)"],
    "a power needs its `^`": ["P(x)2", "(P(x)−P(y))2", "E[Y 2]"],
    "after the brackets": ["E^2[Y]", r"\mathbb{E}^{2}(Y)", "P^2(y)"],
}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        *((f"{PLAIN} {written}", cause) for cause, listed in REFUSED.items() for written in listed),
        (f"{TREATED} E[Y(D * Z)]", "may be a product"),
        *((f"{TREATED} E[Z({y})]", "may be a product") for y in ("Y(1)", "Y_1", "Y^1")),
        ("graph D -> M -> W; treatment D; explain E[M(W(1))]", "may be a product"),
        (f"{TREATED} E[y(1) - y(0)]", "a potential outcome Y(1)"),
        ("var A0, A1, Y; explain E[Y^{a_0, a_1}]", "did you mean `a0`"),
        ("graph X ~~ Y", "`X <-> Y`"),
        ("var X, D in {x, y}; explain sum_x P(X=x)", "bound, and a value too"),
        (f"{TREATED} E[Y_{{d*z}}]", "a starred value"),
        (f"{TREATED} E[Z^3]", "a power is Z**3"),
        (f"{TREATED} E[Y^{{1-d}}]", "write Y_{D=1-d}"),
        ("graph Y ~ X + Z", "by its arrows"),
        ("graph dagify(Y ~ X)", "by its arrows"),
        *((f'graph digraph {{ X -> Y [arrowstyle="{s}"] }}', "no plain arrow") for s in ("<|-|>", "<-", "-")),
        ("graph Z-+X", "igraph"),
        (MODEL("V ^ 1"), "an `xor`"),
    ],
)
def test_a_likely_slip_is_refused(source, cause):
    with pytest.raises(InputError) as caught:
        load(source)
    assert cause in caught.value.cause


NOTED = {
    "a sum over them is `sum_z`": ["P(y | do(x)) = z P(y | x, z)P(z)", "z [P(y | z) - P(z)]"],
    "is no implication": [r"P(A | B \leftarrow A)"],
    "for other meanings there are": ["P(B || A)"],
    "not for the variable": ["E[Y * x]", "P(x > y)", "E[x * y]", "E[y^2]", "Var[x + y]", "P(Y=1 | x = z)"],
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
    "no product": ["E[Y (X=1)]", "E[Y(X==1)]"],
    "whole comparison": ["E[Y * X=1]"],
    "material implication": ["P(A -> B)"],
    "is no `or`": ["P((X == 1) | (Y == 1))", "P(W == 1 | W == 2)", "P((W > 0) & (Z > 0) | (X > 0))"],
    "a starred value": ["E[Y_{X=x*z}]", "E[Y_x* - Y_x]", "E[Y_x*Z_x]"],
    "a negative exponent": [
        "P(y) < 10−3",
        "10-3",
        "10 −3",
        "P(x) −1",
        "P(x)−1P(x,y)",
        "P(x,y)P(x)−1",
        "2−w",
        "(1 + Q)−1/2",
    ],
    "is `or`": ["P(Y=1 || X=1)", "E[Y || X=1]", "P(Y=1, Z=1 || X=1, W=0)"],
    "which brackets can end": ["forall z: P(z) > 0 implies P(Y=1) > 0"],
    "that each step follows": ["Q = 0 implies Q < 1 implies Q < 2", "Q = 0 implies Q < 1 iff 1 > Q"],
    "natural value": ["P(Y=1 | do(age=age))"],
    "its natural one": ["E[Y_{x, Z}]", "E[Y(X)]"],
    "in every font": [r"P(\mathbf{X}=1, X=0)", "P(𝐱, 𝑥)"],
    "LaTeX does not show": ["$P(x) - {P(y) + P(z)}$"],
    "a part of the divisor": [r"P(x) / \sum_z P(y, z) \cdot P(x)"],
    "at both its values": ["X _||_ Y | A"],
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
        ('graph digraph { a [label="X"]; a -> b }; check P(a=1) >= 0', "the one labelled X is a"),
        (MODEL("U & V"), "each number but 0"),
        (MODEL("¬V * U"), "negated as a whole"),
        (MODEL("U = 1 or 2"), "several values"),
        (MODEL("1 - V ∧ V"), "more loosely"),
        (MODEL("V & U == 0"), "more loosely"),
    ],
)
def test_the_answer_states_a_reading_and_the_printed_question_has_it(source, reading):
    (question,) = load(source).questions
    assert any(reading in note for note in question.theory.notes)
    if source.startswith(PLAIN):
        (again,) = load(PLAIN.removesuffix("explain") + command_text(question.command)).questions
        assert again.command == question.command


@pytest.mark.parametrize(
    ("written", "plain", "reading"),
    [
        ("P(y_x')", "P(y_{x'})", "prime in the subscript"),
        ("P(Y_x=1 | X)", "P(Y_x=1 | x)", "shares the value x"),
        ("P(Y = X xor Z)", "P((Y = X) xor z)", "no part of"),
        ("P(y || x)", "P(y or x)", "is `or`"),
        ("E[Y|X||Z=1]", "E[Y | x or Z=1]", "`abs( )`"),
        ("E(Y - X)^2", "E[Y - X] ** 2", "a power of the mean"),
        ("Q^1 - E[S^0]", "Q**1 - E[S**0]", "is a power"),
        ("Q(2) + sum_y y(x)", "Q * 2 + sum_y y * x", "is no function"),
        ("P(x) / P(y)/P(z)", "(P(x) / P(y)) / P(z)", "then again"),
        ("2^1/2", "1", "needs brackets"),
        ("2·3", "6", "no decimal"),
        ("0.5 (0.02) + 0.1(6)", "0.61", "no standard error"),
        (r"2\frac{1}{2}", "1", "no mixed number"),
        ("P(x) -- P(y) +- P(z)", "P(x) - (-P(y)) - P(z)", "two signs"),
        ("P(y) (x)", "P(y) * x", "no equation number"),
        (r"P(x) \qquad P(y)", "P(x) * P(y)", "not two formulas"),
        ("P(x) = 0.5 P(y) = 0.3", "P(x) = 0.5 * P(y) = 0.3", "needs `and`"),
        (r"0 <= P(y) \; P(z) <= 1", "0 <= P(y) * P(z) <= 1", "needs `and`"),
        ("prod_z P(z) prod_x P(x)", "prod_z (P(z) * (prod_x P(x)))", "inside the `prod`"),
        ("Q = 0 iff Q = 1 iff Q > 0", "(Q = 0 iff Q = 1) iff Q > 0", "all are equivalent"),
    ],
)
def test_what_the_first_release_defined_keeps_its_meaning_and_is_noted(written, plain, reading):
    one, other = (load(f"{PLAIN} {each}").questions[0] for each in (written, plain))
    assert one.command == other.command and reading in " ".join(one.theory.notes)


@pytest.mark.parametrize(
    "written",
    [
        "P(y | do(x)) = sum_z P(z | x) sum_{x'} P(y | x', z) P(x')",
        "P(y'_x' | x, y) <= min(1, P(Y_x'=1) / P(x) * 2)",
        "P(x)+P(y)−1 <= 1−P(x) + P(y) − 1 + 2*P(z)-1",
        "P(W=0 || W=1) + P(X==1 || Y==1) + E[Y_x*Z]",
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
        *(
            (w, "a function")
            for w in [
                "E[Y | e(X)]",
                "Y _||_ X | ND(X)",
                "P(x | pa_x)",
                "P(v | pai)",
                "P(y | dox)",
                "P(Not(X=1))",
            ]
        ),
        *((w, "a parameter") for w in ["P(Y=1) = p", r"P(Y=1) < 1 - \epsilon", "P(Y > c)"]),
        *((w, "a named value") for w in ["P(Y=Yes | X=No)", "P(X=T)"]),
        *((w, "a label") for w in ["P(Y_{obs}=1)", "P_{exp}(y)", "E[Y^{obs}]"]),
        *((w, "no name") for w in [r"P(Y = \mathbf{2})", r"P(y | \text{do(X)})", "P_0(y)", "P(y'x')"]),
        *((w, "several variables") for w in ["E[YI(A=1)]", "E[Y1(D=1)]", "E[DY]", "E[Y_1D]"]),
        *((w, "a PDF gives as j") for w in ["P(yjx)", "E[YjX=1]", "P(yjdo(x))", "P(y0jx, z)"]),
        *((w, "do not nest") for w in ["E[Y / P(X=1)]", "E[E(Y | Z)]", "E[Y / p(x | z)]"]),
        *((w, "a potential outcome") for w in ["E[Y1 - Y0]", "P(y | x1) - P(y | x0)"]),
    ],
)
def test_no_variable_is_inferred_from_a_word_of_another_kind(written, cause):
    with pytest.raises(InputError, match=cause):
        load_question("explain", written)


def test_the_problem_of_a_stored_certificate_is_not_refused():
    assert load("var X, Y; check P(Y = Y) + P(x > y) >= P(1 | x)", "problem").questions


def test_ordinary_short_names_get_no_note():
    question = load_question("explain", "P(Flu=1, Sex=1, age=1, X1=1, X2=0, L0=1, L1=1 | Wet=1, A=1, Y=1)")
    assert question.theory.notes == ()


def test_variables_are_still_inferred():
    question = load_question("explain", "sum_z P(y_{xzw}) + P(X=M) + E[max_dose | A0=1, A1=1] + P(V_t=1)")
    assert set(question.theory.domains) == {*"ZYXWMVT", "max_dose", "A0", "A1"}
    assert ["no label, time or unit" in note for note in question.theory.notes].count(True) == 1
    assert set(load_question("explain", "E[Y_{aM_{a^*}}]").theory.domains) == {*"YAM"}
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
        ("E[Y_{x*} - Y^{xz}] + P(x*|y)", "E[Y_{x^*} - Y_{x, z}] + P(x^* | y)"),
        (r"P(X=1~\text{and}~Y=1)", "P(X=1, Y=1)"),
        (r"\sum_w 1(w>0) P(w)", "sum_w (if w > 0 then 1 else 0) * P(w)"),
        (r"\begin{split} P(x) &= P(y) \\ P(z) &= Q \end{split}", "P(x) = P(y) and P(z) = Q"),
        (
            r"Q > 0 &\implies P(x) > Q \\ Q < 1 &\implies P(y) > Q",
            "(Q > 0 implies P(x) > Q) and (Q < 1 implies P(y) > Q)",
        ),
        (r"Q &\in [0, 1] \\ X &\not\perp Y", "0 <= Q <= 1 and not X _||_ Y"),
        (r"P(x) &= Q \\ Q &\in \{0, 1\}", "P(x) = Q and Q in {0, 1}"),
        (r"\begin{align} E[Y] ={}& Q \\ &- P(x) \\ &{}+ P(z) \end{align}", "E[Y] = Q - P(x) + P(z)"),
        (r"Q &{}\le{}& P(x)", "Q <= P(x)"),
        ("P^{do(X=1)}(Y=1)", "P(Y=1 | do(X=1))"),
        ("P([¬A]¬B) + P([A ∧ B]Y=1)", "P([A := 0] not B) + P([A := 1, B := 1] Y=1)"),
        ("pr(Y=1 | X=1)", "P(Y=1 | X=1)"),
        (r"\frac14 + \frac 1{P(x)} + \frac{P(y)}2 + \sqrt2", "1/4 + 1 / P(x) + P(y) / 2 + sqrt(2)"),
        ("E[Y_{xZ_{x^*}} - Y^{x^*Z^x}] + P(w_{w'z})", "E[Y_{x, Z_{x^*}} - Y_{x^*, Z_x}] + P(w_{w', z})"),
        ("E[(1-X)Y + 2Z + Y_{X=1}(1-X)(1-Z)]", "E[(1-X) * Y + 2 * Z + Y_{X=1} * (1-X) * (1-Z)]"),
        *(
            (f"E[Y {indicator} Z]", "E[Y * (if X=1 then 1 else 0) * Z]")
            for indicator in (r"\mathbb{1}(X=1)", r"\mathbf{1}\{X=1\}", "I[X=1]", "𝟙_{X=1}", "* 1{X=1}")
        ),
        (r"\mathbb{I}(x = x') P(x)", "(if x = x' then 1 else 0) * P(x)"),
        (r"P(y~|~x) ~=~ P(y~\mid z)", "P(y | x) = P(y | z)"),
        (r"P(y)\in[0,1]", "0 <= P(y) <= 1"),
        (r"P(W \in (1, 3]) \not\in [0.5, \infty)", "not 0.5 <= P(1 < W <= 3)"),
        (r"P(y|x) = P(y) \quad\forall x,y", "forall x, y: P(y | x) = P(y)"),
        (r"P(y|x) = P(y),~\forall x, \forall y.", "forall x, y: P(y | x) = P(y)"),
        (r"P(w) > 0 \text{ for all } w \ne 0", "forall w: w != 0 implies P(w) > 0"),
        (
            r"Y_x \perp X, \forall x \in X \\ P(z) > 0 && \forall z",
            "(forall x: Y_x _||_ X) and forall z: P(z) > 0",
        ),
        (r"\begin{split} \sum_z & P(y|z) \\ & \times P(z) \end{split}", "sum_z P(y | z) P(z)"),
        (
            r"\forall x \in X: \exists w \in \{1, 2\}: P(x, w) > 0",
            "forall x: exists w: w in {1, 2} and P(x, w) > 0",
        ),
        (r"2 \left( P(x) \right. \\ \left. + P(y) \right)", "2 (P(x) + P(y))"),
        (r"X \perp\!\!\!\perp_P Y", "X _||_ Y"),
        ("E[|Y - X||Z=1]", "E[abs(Y - X) | Z=1]"),
        ("E[Y*|X||Z=1]", "E[Y * abs(X) | Z=1]"),
        ("P(X=1\n & Y=1)", "P(X=1, Y=1)"),
        (r"Y_{X=1}, Y^{X=0} \perp X, W \mid Z", "{Y_{X=1}, Y_{X=0}} _||_ {X, W} | Z"),
        ("(X ⊥ Y, W | Z) ⇒ (X, Z ⊥ Y)", "X _||_ {Y, W} | Z implies {X, Z} _||_ Y"),
        *(
            (f"X, W {sign} Y | Z", "not {X, W} _||_ Y | Z")
            for sign in (r"\not\perp", r"\not\!\perp\!\!\!\perp", r"\perp\!\!\not\perp", r"\nperp", "⊥\u0338")
        ),
        (r"|P(y|x) - P(y)| + 2\lvert P(z) \rvert", "abs(P(y | x) - P(y)) + 2 * abs(P(z))"),
        (r"\sum_z \left| E[|Y - X| | z] \right|", "sum_z abs(E[abs(Y - X) | z])"),
    ],
)
def test_a_pasted_formula_is_the_plain_one(pasted, plain):
    one, other = (load(f"{PLAIN} {each}").questions[0].command for each in (pasted, plain))
    assert one == other


@pytest.mark.parametrize("scope", ["graph X -> I", "graph dag { X -> I }"])
def test_a_variable_called_i_is_no_indicator(scope):
    texts = (r"E[I(X=1) * \mathbb{I}(X=1)]", "E[I_{X=1} * (if X=1 then 1 else 0)]")
    one, other = (load(scope).extend(f"explain {each}").questions[0].command for each in texts)
    assert one == other == load(f"{scope}; explain {texts[0]}").questions[0].command


def test_a_name_of_a_drawing_is_not_cut_into_settings():
    texts = ("E[Y_{pH_{X=1}}]", "E[Y_{pH = pH_{X=1}}]")
    one, other = (load(f"graph dag {{ X -> pH -> Y }}; explain {each}").questions[0] for each in texts)
    assert one.command == other.command


def test_a_parameter_called_p_is_still_a_factor():
    one, other = (load(f"var X; param p; check {t} <= 1").questions[0] for t in ("p(1 - p)", "p * (1 - p)"))
    assert one.command == other.command


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (r"P(x) > 0/\Pr(y) > 0", "put a space"),
        (r"0 \le \Pr(x)/\ \Pr(y) \le 1", "put a space"),
        ("P(y) ≤ 5 × 10−2", "power of ten"),
        ("P(y | ˆx)", "`ˆ` has no meaning"),
        (r"\max_x P(x)", "takes no index"),
        (r"\mathbb{E}_Z[E[Y | Z]]", "takes no index"),
        (r"P(x) \not\le 1", "write `not`"),
        ("X ⊥ Y, W ⊥ Z", "in braces"),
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
        ("Ya ⊥ A", {}, "not Y with an index"),
        ("P(Y1=1) >= P(Y=1, X=1)", {}, "not Y with an index"),
        ("P(y | x0) = P(y | x)", {}, "not x with an index"),
        ("P(yx) >= 0", {}, "not y with an index"),
        ("Yam ⊥ M | A, C", {}, "not Y with an index"),
        ("E[YaMa] >= 0", {}, "not Y with an index"),
        ("P(D1 >= D0) = 1", {}, "not D with an index"),
        ("P(Y=1 | Ak−1=0) >= 0", {}, "not A with an index"),
        ("P(Y > 5) = 0", {}, "never holds"),
        ("E[Y(t) | D=t] = E[Y | D=t]", {"treatment": "D"}, "setting a variable T"),
        ("Y(t) _||_ D", {"treatment": "D"}, "setting a variable T"),
        ("P(y | x, u_y) >= 0", {}, "no noise"),
        ("E[Y(1) - Y(0) | D(1) > D(0)] <= 1", {"treatment": "Z"}, "one that sets D"),
        ("E[Y^{11}] = E[Y^{10}]", {}, "no potential outcome with several"),
        ("E[Y^a | L_0=1] >= 0", {"treatment": "A"}, "L under a treatment"),
        ("P(Y/X=1) >= 0", {"variables": {"X": [1, 2]}}, "divides; a condition"),
        ("P(Y=1)/1-P(Y=1) >= 0", {}, "divided by 1 alone"),
        ("E[Y(1, M)] >= 0", {"treatment": "D"}, "for its natural one"),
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
        ("E[Y^{a_0, a_1}] >= 0", {"graph": "A0 -> A1 -> Y"}, "did you mean `a0`"),
        ("E[y_1 - y_0] >= 0", {"treatment": "D"}, "written Y_1"),
        ("E_1[Y] >= 0", {"treatment": "D"}, "write E_{D=1}"),
        ("P(D1 >= D0) = 1", {"treatment": "Z"}, "a potential outcome"),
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


def test_a_stroke_may_have_its_sign_in_braces():
    written = (r"X, Z \centernot{\perp\!\!\!\perp} Y", "not {X, Z} _||_ Y")
    assert len({load(f"{PLAIN} {each}").questions[0].command.expr for each in written}) == 1


@pytest.mark.parametrize(("sign", "verdict"), [("+", "valid"), ("-", "invalid")])
def test_a_sum_goes_on_in_the_third_column(sign, verdict):
    display = rf"\begin{{eqnarray}} P(y) &=& P(y, x) \\ &&{sign} P(y, x') \end{{eqnarray}}"
    assert pchlogic.check(display).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ("E[Y | X=O] >= 0", "may be a named value"),
        ("E[Y_1^0] >= 0", "has two indices"),
        ("E[Y_(D=1)] >= 0", "goes in braces"),
        ("P(y_[d]) >= 0", "goes in braces"),
        ("E[Y_{xMx'}] >= 0", "several settings"),
        ("P(D(1) > D(0)) >= 0", "write D_{Z=1}"),
    ],
)
def test_slips_of_the_pen_are_refused(claim, cause):
    with pytest.raises(InputError, match=cause):
        pchlogic.check(claim, treatment="D")


def test_words_as_older_papers_set_them():
    assert pchlogic.check(r"P(y | {\rm do}(x)) = P(y_x)").verdict == "valid"
    assert pchlogic.check(r"pr\{Y=1\} + pr\{Y=0\} = 1").verdict == "valid"
