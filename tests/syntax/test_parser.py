"""Precedence, shorthand and pasted spellings: each text means the same as its plain, bracketed form."""

from fractions import Fraction

import pytest

from pchlogic.errors import InputError
from pchlogic.syntax.layers import layer
from pchlogic.syntax.parser import parse
from pchlogic.syntax.tree import Apply, Bind, Compare, Const, Outcome, Prob, Symbol

DOMAINS = {
    **dict.fromkeys(["X", "Y", "Z", "M", "P", "E", "order", "Größe", "उम्र", "heart rate", "X_1"], (0, 1)),
    "Dose": ("none", "low", "<5"),
    "T": (-3, Fraction(1, 4), 1),
}


def read(text):
    return parse(text, DOMAINS, ["a", "b", "c"])


def test_the_tree_of_an_adjustment_term():
    x, y, z = (Symbol(name, name.lower()) for name in "XYZ")
    event = Compare("=", Outcome("Y"), y)
    given = Compare("=", Outcome("Z"), z)
    factors = (Prob(event, given, (("X", x),)), Prob(given))
    assert read("sum_z P(y | do(x), z) P(z)") == Bind("sum", (z,), Apply("*", factors))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1", Fraction(1, 10)),
        ("-3", -3),
        ("1/4", Fraction(1, 4)),
        ("2.0", 2),
        ("1e-3", Fraction(1, 1000)),
        ("2^-2", Fraction(1, 4)),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("1 - 2 - 3", -4),
        ("12 / 2 / 3", 2),
    ],
)
def test_rational_arithmetic_is_a_constant(text, value):
    found = read(text)
    assert found == Const(value)
    assert type(found.value) is type(value)


PRECEDENCE = [
    ("a + b * c", "a + (b * c)"),
    ("a / b * c", "(a / b) * c"),
    ("-a^2", "-(a^2)"),
    ("a (1 - b)^2", "a * ((1 - b)^2)"),
    ("a^2 (b)", "(a^2) * b"),
    ("P(x) P(y) / P(z)", "(P(x) * P(y)) / P(z)"),
    ("sum_z P(z) P(y) / P(x) + a", "(sum_z ((P(z) * P(y)) / P(x))) + a"),
    ("P(x) sum_z P(z) prod_y P(y) * a", "P(x) * (sum_z (P(z) * (prod_y (P(y) * a))))"),
    ("a / sum_z P(z) P(x)", "a / (sum_z (P(z) * P(x)))"),
    ("sum_y y P(y)", "sum_y (y * P(y))"),
    ("a < b <= c", "a < b and b <= c"),
    ("not a < b and b < c", "(not (a < b)) and (b < c)"),
    ("a = 0 or b = 0 and c = 0", "a = 0 or (b = 0 and c = 0)"),
    ("a = 0 or b = 0 xor c = 0 or a = 1", "((a = 0 or b = 0) xor c = 0) or a = 1"),
    ("a = 0 implies b = 0 implies c = 0", "a = 0 implies (b = 0 implies c = 0)"),
    ("a = 0 implies b = 0 iff c = 0 or a = 1", "(a = 0 implies b = 0) iff (c = 0 or a = 1)"),
    ("a = 0 and forall z: P(z) > 0 iff b = 0", "a = 0 and (forall z: (P(z) > 0 iff b = 0))"),
    ("a + if b > 0 then b else c + a", "a + (if b > 0 then b else (c + a))"),
    ("X _||_ Y | Z and a = 0", "(X _||_ Y | Z) and a = 0"),
    ("not X _||_ Y", "not (X _||_ Y)"),
    ("P(X=1 or Y=1, Z=1 | M=0 or X=0)", "P((X=1 or Y=1) and Z=1 | (M=0 or X=0))"),
]
SHORTHAND = [
    ("P(y_x)", "P(Y_{X=x} = y)"),
    ("P(y'_x')", "P(Y_{X=x'} = y')"),
    ("P(y_{xz})", "P(y_{x, z})"),
    ("P(Y | do(X), not Z)", "P(Y=y | do(X=x), not Z=z)"),
    ("P(y | z, do(x), do(m))", "P(y | do(x, m), z)"),
    ("P(Y_{X=1, M_{X=0}}=1)", "P(Y_{X=1, M=M_{X=0}}=1)"),
    ("P(Y_{X=1, X=1}=1)", "P(Y_{X=1}=1)"),
    ("sum_Z P(Z)", "sum_z P(z)"),
    ("sum_order P(order) P(order')", "sum_{order} P(order) * P(order=order')"),
    ("P(P=1, e) E[E]", "P(`P`=1, `E`=e) * E[`E`]"),
    ("P(low = Dose)", 'P("low" = Dose)'),
    ("P(X_1=1)", "P(X_{1}=1)"),
    ('P(Dose="low", "heart rate"=1)', "P(Dose=low, `heart rate`=1)"),
    ("X _||_ Y | Z, M", "X _||_ Y | {Z, M}"),
]
PASTED = [
    (
        r"$P\left(y \mid \operatorname{do}(x)\right) \le \sum_{z} \frac{P(y, z)}{P(x)} \cdot P(z)$",
        "P(y | do(x)) <= sum_z P(y, z) / P(x) * P(z)",
    ),
    (r"\[ \mathbb{E}\bigl[Y_{X=1}\,\vert\,Z = 0\bigr] &= \dfrac{1}{2} \]", "E[Y_{X=1} | Z=0] = 1/2"),
    (r"\sum_{x^\prime} \Pr(x^{\prime}) \sum_{z \in Z} \mathbb P(z)", "sum_{x'} P(x') sum_z P(z)"),
    (r"\{Y_x, M\} \perp\!\!\!\perp X \mid Z", "{Y_x, M} _||_ X | Z"),
    (r"\max\{0, P(x)\} \neq \sqrt{2} \land \neg a \geq b^{2}", "max(0, P(x)) != sqrt(2) and not a >= b^2"),
    (r"P(\mathit{Dose} = \text{low}) [P(x) - P(y)]", "P(Dose=low) (P(x) - P(y))"),
    ("∑_z P(y ∣ x′, z) × P(z) − a² ≤ 1 ∧ ¬ X ⊥ Y", "sum_z P(y | x', z) * P(z) - a^2 <= 1 and not X _||_ Y"),
    ("∀ z: Σ_x 𝑃(𝑥, z) ≠ 0 → X ⫫ Y", "forall z: sum_x P(x, z) != 0 implies X _||_ Y"),
    ("\ufeffP(Dose\u00a0=\u00a0“<5”,\r\n y’) ≥ 0", """P(Dose="<5", y') >= 0"""),
    ("Pr(Y(X=1)==1 & !(Z==0)) == E(Y(x))", "P(Y_{X=1}=1 and not Z=0) = E[Y_x]"),
    ("Y(x) _||_ X | Z", "Y_x _||_ X | Z"),
    ("P([X←1]Y=1 ∧ [X<-0, M<-1](Y=0 ∨ Z=Y))", "P(Y_{X=1}=1, Y_{M=1, X=0}=0 or Z_{M=1, X=0}=Y_{M=1, X=0})"),
    ("P([X=1]Y=1 | do(Z:=0))", "P(Y_{X=1}=1 | do(Z=0))"),
    ("E[Y^{X=1} - Y^x]", "E[Y_{X=1} - Y_x]"),
    (r"\sum\limits_z P(yₓ, z) + ∑ₓ E[Yₓ + X₁]", "sum_z P(y_x, z) + sum_x E[Y_x + X_1]"),
    ("E[T<-1]", "E[T < -1]"),
    ("P(Gro\u0308ße=1, उम्र=0)", "P(`Größe`=1, `उम्र`=0)"),
]


@pytest.mark.parametrize(("text", "plain"), PRECEDENCE + SHORTHAND + PASTED)
def test_a_text_means_its_plain_form(text, plain):
    assert read(text) == read(plain)


def test_an_error_points_into_the_pasted_text():
    with pytest.raises(InputError) as caught:
        read(r"𝑃(Y=1 \mid \operatorname{do}(X − 1 = 2)) ≤ 1")
    assert caught.value.span.text == "X − 1 = 2"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a < 1", 1),
        ("X _||_ Y | Z", 1),
        ("P(y | do(x), z)", 2),
        ("P(Y_{X=1}=1 | Z_{X=1}=0)", 2),
        ("P(Y_{X=1, Z=0}=1, M_{Z=0, X=1}=1)", 2),
        ("P(Y_{X=1}=1, M=0 | do(X=1))", 2),
        ("E[2 * (Y_{X=1} - Y_{X=0}) / 3 + Z]", 2),
        ("E[sum_x Y_x]", 2),
        ("P(y_x) - P(y_{x'})", 2),
        ("Y_x _||_ Z_x", 2),
        ("P(Y_{X=1}=1 | X=0)", 3),
        ("P(y_x, y'_{x'})", 3),
        ("P(Y_{X=1} > Y_{X=0})", 3),
        ("P(forall x: Y_x = 1)", 3),
        ("E[Y_{X=1} * Y_{X=0}]", 3),
        ("E[Y_{X=1} - Y_{X=0} | Z=1]", 3),
        ("E[Y_{M_{X=0}}]", 3),
        ("P(y | do(X=Z))", 3),
        ("Y_x _||_ X", 3),
    ],
)
def test_layers(text, expected):
    assert layer(read(text)) == expected
