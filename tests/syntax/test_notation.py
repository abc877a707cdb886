"""Each school's notation means what that school means by it, or is refused with the cause."""

import itertools
import random

import pytest

import pchlogic
from pchlogic.documents.loader import load, load_question
from pchlogic.errors import InputError
from pchlogic.syntax.latex import latex
from pchlogic.syntax.layers import layer
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Bind, Compare, Const, Outcome, Prob, Symbol, conjunction
from tests.support import naive

PLAIN = "var X, Y, Z, M, A, C, age; var W in 0..3; var Dose in {low, high}"
TREATED = "var D in 0..2; var Y, M, X, age; treatment D"
NAMED = "var D in {low, high}; var Y; treatment D"
PROPS = "prop A, B, C, rain; var X"
STAGES = "graph K -> A -> L -> B -> Y"


def read(scope, written):
    return load(f"{scope}\nexplain {written}").questions[0].command.expr


MEANINGS = [
    (PLAIN, "P(Y_x | X=x', Z) - P(Y | do(X), Z)", "P(y_x | x', z) - P(y | do(x), z)"),
    (PLAIN, "P(x)--1 + E(Y)^2 + P(X=Z || Y=Z)", "P(x) + 1 + E[Y]^2 + P(X=Z or Y=Z)"),
    (PLAIN, r"\max\{P(x), \\ P(y) - \\ P(z) \\ \} + 2 · 3", "max(P(x), P(y) - P(z)) + 6"),
    (PLAIN, "prod_z P(z) prod_x P(x | z)", "prod_z (P(z) * (prod_x P(x | z)))"),
    ("graph X, Y, X -> Y", "prod_y (P(y) sum_x P(x))", "prod_y (P(y) * (sum_x P(x)))"),
    ("var A_0, A_1, Y", "E[Y^{a_0=1, a_1=0}]", "E[Y_{A_0=1, A_1=0}]"),
    *(
        (TREATED, f"E[{outcome}]", "E[Y_{D=1}]")
        for outcome in ["Y(1)", "Y_1", "Y_{1}", "Y₁", "Y^1", "Y^{1}", "Y^{(1)}", "Y¹", "Y^{d=1}", "Y[D=1]"]
    ),
    (TREATED, "E[Y^2 - Y^d + age_0]", "E[Y_{D=2} - Y_d + age_{D=0}]"),
    (TREATED, "E[Y_{1M_0} - Y^{0 M^0} + Y^1X]", "E[Y(1, M(0)) - Y(0, M(0)) + Y(1) * X]"),
    (TREATED, "E[Y**2 + Y(1)**2]", "E[(Y)^2 + (Y_{D=1})^2]"),
    (TREATED, "E[Y(1, M(0)) - Y^{d, M^{d^*}}]", "E[Y_{D=1, M_{D=0}} - Y_{d, M_{d^*}}]"),
    (TREATED, "(Y(1), Y^0, Y[D=2, X=1]) _||_ D | X", "{Y_{D=1}, Y_{D=0}, Y_{D=2, X=1}} _||_ D | X"),
    (f"{TREATED}; let Gain = 2 * Y(1) - Y(0)", "E[Gain]", "E[2 * Y_{D=1} - Y_{D=0}]"),
    (NAMED, "E[Y(low) + Y_high + Y^{low}]", "E[Y_{D=low} + Y_{D=high} + Y_{D=low}]"),
    (PROPS, "P(A & ~B | rain)", "P(A=1 and not B=1 | rain=1)"),
    (PROPS, r"P(\sim A | do(B, ~C)) + P(A_{B})", "P(not A=1 | do(B=1, C=0)) + P(A_{B=1}=1)"),
    (PROPS, "~ P(a, X) > 0", "not P(A=a, X=x) > 0"),
    (PROPS, "sum_rain P(rain) + sum_A P(A)", "sum_{rain^*} P(rain=rain^*) + sum_a P(A=a)"),
    (
        PLAIN,
        "P_x(y) + P_{x, z}(y | m) + Pr_{X=1}[Y=1]",
        "P(y | do(x)) + P(y | do(x, z), m) + P(Y=1 | do(X=1))",
    ),
    (PLAIN, r"P(y_{x_{1}}, x₀) + P(y_{a^\ast})", "P(Y_{X=x_1}=y, X=x_0) + P(Y_{A=a^*}=y)"),
    (PLAIN, "P(W in {1, 3}, W ∉ {0..1}, Dose in {low})", "P(W=1 or W=3, not (W=0 or W=1), Dose=low)"),
    (PLAIN, r"\sum_{x' \neq x} P(x')", "sum_{x'} (if x' != x then P(x') else 0)"),
    (PLAIN, r"\sum_{x=0}^1 P(x) \prod_{w=1}^{2} P(w)", "sum_{x in {0, 1}} P(x) prod_{w in {1, 2}} P(w)"),
    (PLAIN, "P(X=1 or false, true)", "P(X=1 or (0), (1))"),
    (PLAIN, "prod_{w in {1, 2}} P(w)", "prod_w (if w = 1 or w = 2 then P(w) else 1)"),
    (PLAIN, "P(y | X := 1) + P(y | X ← 1) + P(y | do(X <- 1))", " + ".join(["P(y | do(X=1))"] * 3)),
    (PLAIN, "E[age^2 + Y²]", "E[age**2 + Y**2]"),
    (PLAIN, r"$P(x) = 1, \qquad (3.19)$", "P(x) = 1"),
    (PLAIN, "$$\nP(x) = 1. \\tag{4} \\label{eq:a}\n$$", "P(x) = 1"),
    (PLAIN, "P(x) = (0.5) (0.3) + 2(3)", "P(x) = 6.15"),
    (
        PLAIN,
        "\\begin{align}\n\\forall z: P(z) &> 0, \\\\[2pt]\n"
        "-P(y) &\\le P(x) \\\\\n&\\quad + 1 \\\\ &< 3.\n\\end{align}",
        "(forall z: P(z) > 0) and -P(y) <= P(x) + 1 < 3",
    ),
    (PLAIN, r"P(x) &=& 1 \\ P(y) = & P(x) \\ & P(z)", "P(x) = 1 and P(y) = P(x) P(z)"),
    (PLAIN, "E[Y_{X=1, Z:=M}] + E[Y_{X=1, Z=M}]", "E[Y_{X=1, Z=M_{X=1}}] + E[Y_{X=1, Z=M}]"),
    (PLAIN, "E[Y | do(X := 1 - X)]", "E[Y | do(X=1 - X)]"),
    (PLAIN, "E[sum_x Y_x | Y_x=1]", "E[sum_{x'} Y_{x'} | Y_x=1]"),
    (PLAIN, "P([Z←x] exists x: Y_x=1)", "P(exists x': Y_{x', Z=x}=1)"),
    (f"{PLAIN}; let All = sum_x Y_x", "sum_x E[All | do(Z=x)]", "sum_x E[sum_{x'} Y_{x'} | do(Z=x)]"),
]


@pytest.mark.parametrize(("scope", "written", "plain"), MEANINGS, ids=[case[1] for case in MEANINGS])
def test_a_spelling_has_its_meaning_and_prints_it(scope, written, plain):
    tree = read(scope, written)
    assert tree == read(scope, plain) == read(scope, text(tree)) == read(scope, latex(tree))


REFUSALS = [
    (PLAIN, r"\sum y P(y)", "is a factor here"),
    (PLAIN, "P(X=1 > Y=1)", "may be a counterfactual"),
    (PLAIN, "E[y_x - y_{x'}]", "the variable is Y_{x}"),
    (PLAIN, r"P(x, y) \le P(x) \wedge 1", "`1` is no formula"),
    (PLAIN, r"0 \vee P(x) - P(y) \le P(x)", "`0` is no formula"),
    (PLAIN, "P(x) = 0 or 1", "`1` is no formula"),
    (PLAIN, r"\max\{P(Y=1 | z)\}", "does not run over values"),
    (PLAIN, "E[max(Y)]", "does not run over values"),
    (PLAIN, "E[Y[X==1]]", "may select rows"),
    (TREATED, "E[Y_0 + D(Y_1)]", "may be a product"),
    (PLAIN, r"P(y) = P(x) \quad (a)", "equation number"),
    (TREATED, "P(D=1 | Y(0), Y(1), X) = P(D=1 | X)", "would share the value y"),
    (TREATED, "E[Y^d | D] = E[Y^d]", "would share the value d"),
    (TREATED, "P(D=1 | age(0), age(1))", "would share the value age"),
    (PLAIN, "P(Y_{X=1} | Y=y)", "would share the value y"),
    (PLAIN, r"P(x) \\ &= 0.5 \\ &P(y) \\ &= 0.3", "put `and` before"),
    (PLAIN, r"P(x) - \\ &\quad - P(y)", "may be one sign"),
    (PLAIN, "P(y_x^* | y)", "this mark is on y"),
    (PLAIN, r"P(y_x^\prime)", "this mark is on y"),
    (PROPS, r"P(A \mid~B)", "a space in LaTeX"),
    (PLAIN, "P(x) = P(y) (2–4)", "equation number"),
    (PLAIN, r"P_{\mathcal{M}_x}(y)", "the subscript of P"),
    (PROPS, "P(~A > ~B)", "may be a counterfactual"),
    (PLAIN, "P((X=0) > (Y=0))", "may be a counterfactual"),
    (PLAIN, "max{\n P(x)\n P(y)\n}", "has one argument"),
    (PLAIN, r"\max(\{P(x) \\ -P(y)\})", "has one argument"),
    (PLAIN, r"\max\{\begin{aligned} P(x) \\ -P(y) \end{aligned}\}", "a new argument of `max`"),
    (PLAIN, r"\min(P(x) \\ P(y), 1)", "a new argument of `min`"),
    (PLAIN, "P(x) = 0·25", "decimal point"),
    (PLAIN, "P(x) = P(y) [3]", "if it is a factor"),
    (TREATED, "E[y_1 - y_0 | D=1]", "a potential outcome is written"),
    (PLAIN, "P(y_1 > y_0)", "a potential outcome is written"),
    *(
        (PLAIN, f"E[{form}]", "treatment X")
        for form in ["Y^1", "Y^0", "Y¹", "Y^{(2)}", "Y(1)", "Y_1", "age_1"]
    ),
    (PLAIN, "P(W=0 or 1)", "several values"),
    (PLAIN, "P(X=1 and not W=Z or 1)", "several values"),
    (PLAIN, "P(W=>1)", "at least is"),
    (PLAIN, "E[Y_{X=1}=1 - Y_{X=0}=1]", "brackets around each event"),
    (PLAIN, "sum_{x=0}^2 P(x)", "not a value of X"),
    (PLAIN, "sum_{w>0}^2 P(w)", "has a lower one"),
    (PLAIN, "P(Y = y^1)", "an event is Y=1"),
    (TREATED, "E[D(1)]", "which variable is set"),
    (TREATED, "E[Y_{01}]", "which variable is set"),
    (TREATED, "E[Y_{M=0}^2]", "a power is Y_{M=0}**2"),
    (TREATED, "E[Y(1, 1)]", "sets no variable"),
    (TREATED, "E[Y^{}]", "one expression is needed"),
    (TREATED, "E[Y^3]", "3 is not a value of D"),
    (TREATED, "E[Y(D)]", "D=D for the one taken"),
    (PROPS, "P(A')", "complement"),
    (PROPS, "P(A^c)", "ambiguous"),
    (PROPS, "P(A^B)", "ambiguous"),
    (PLAIN, "P(X ^ Y)", "ambiguous"),
    (PLAIN, r"P(Y=1 \mid~X=1)", "a space in LaTeX"),
    (PLAIN, "P_X(x)", "a marginal"),
    (PLAIN, "P(Y^* = Y)", "unknown name"),
    (PLAIN, r"P(y | \hat{x})", "no meaning"),
    (PLAIN, r"P(\bar{A})", "no meaning"),
    (PLAIN, r"\begin{vmatrix} P(x) \end{vmatrix}", "no meaning"),
    (PLAIN, "P(Y=1; X=1)", "`;` does none"),
    (PLAIN, "P(X=0,1)", "a decimal has a point"),
    (PLAIN, "P(x) = P(y) (3)", "equation number"),
    (PLAIN, "(3.1) P(x) = P(y)", "equation number"),
    (PLAIN, r"P(x) = P(y) \qquad P(z) = 1", "put `and` before"),
    (PLAIN, r"P(x) = 1 \\ &- P(y) = 0", "unclear"),
    (PLAIN, r"P(x) = 1 \\ P(y) = 1 \\ \implies P(z) = 1", "unclear"),
    (PLAIN, r"\begin{align} P(x) = 1", "never closed"),
    (PLAIN, "f(x)", "no function"),
    (PLAIN, "E[[X=1] Y]", "to multiply"),
    (PLAIN, "P(X := 1)", "sets a variable"),
    (PLAIN, "P(y | do(X=Z, M=A))", "a `graph` or an `order` can rule that out"),
    (STAGES, "P(y | do(A=B, B=L))", "can form a cycle"),
    (f"{STAGES}; let T = P(y | do(A=K, B=L)); graph Z -> K", "T", "must come before"),
]


@pytest.mark.parametrize(("scope", "written", "cause"), REFUSALS, ids=[case[1] for case in REFUSALS])
def test_what_is_ambiguous_is_refused(scope, written, cause):
    with pytest.raises(InputError) as caught:
        read(scope, written)
    assert cause in caught.value.cause


@pytest.mark.parametrize(
    "written",
    [
        "E[log(Y)]",
        "P(y | Do(x))",
        "P(x_1 | x_2)",
        "P(X=True)",
        "P(y | x̂)",
        "P(ȳ)",
        "E[Yᵃ]",
        "P(x) + P(\u0445)",
        "P(xy) + P(x, y)",
        "E[Y_i]",
        "P(A^c)",
    ],
)
def test_no_variable_is_inferred_from_another_notation(written):
    with pytest.raises(InputError, match="is a variable, declare it"):
        load_question("explain", written)


def test_a_binder_inside_an_event_is_estimated_in_each_of_its_worlds():
    known = {"graph": "X -> Y", "data": {"P(X, Y)": {(0, 0): 40, (0, 1): 10, (1, 0): 20, (1, 1): 30}}}
    assert pchlogic.estimate("E[sum_x Y_x]", **known).value == pytest.approx(0.8)
    either = pchlogic.estimate("P(exists x: Y_x=1)", **known)
    assert (either.lower, either.upper) == pytest.approx((0.6, 0.8))


@pytest.mark.parametrize(
    ("graph", "count"),
    [("Z -> X, Y, X -> Y", 1), ("X, Z -> Y, Z -> X", 1), ("X -> Y, Z", 1), ("X, Y, X -> Y", 0)],
)
def test_a_lone_name_that_may_go_on_from_an_arrow_is_noted(graph, count):
    assert sum("adds no edge" in note for note in pchlogic.identify("P(y_x)", graph=graph).notes) == count


@pytest.mark.parametrize("given", ["do(X=1), X=0", "X > 1", "Z_{X=1} > Z_{X=0}", "Y=0, Y_{X=0}=1, X=0"])
def test_a_condition_that_cannot_hold_gives_no_estimate(given):
    data = {"P(Z, X, Y)": dict.fromkeys(itertools.product((0, 1), repeat=3), 9)}
    result = pchlogic.estimate(f"P(Y_{{X=1}}=1 | {given})", graph="Z -> X -> Y", data=data)
    assert result.verdict == "unknown" and "no model has" in result.answer.reason


def test_a_symbol_that_is_left_alone_in_an_answer_reads_back():
    theory = pchlogic.Theory("graph Z -> X -> Y")
    assert theory.check(f"E[z + Y_x | X=0] = {theory.identify('E[z + Y_x | X=0]').estimand}")
    (equation,) = theory.collapse("P(X > 0 or Z = z | do(x))", to="L1").equations
    assert theory.check(equation)


def test_the_polynomial_form_keeps_a_condition_on_symbols():
    (result,) = pchlogic.run("var X in 0..2; explain sum_{x' != x} P(x')")
    form = result.to_dict()["items"][1].partition(": ")[2]
    assert pchlogic.Theory("var X in 0..2").check(f"({form}) = 1 - P(x)").verdict == "valid"


@pytest.mark.parametrize("scope", ["prop A, B, C; param c", "prop A, B; var C; let c = 1", "prop a, b, C"])
def test_an_answer_about_propositions_reads_back(scope):
    treated, outcome = ("A", "B") if "A" in scope else ("a", "b")
    theory = pchlogic.Theory(f"{scope}; graph C -> {treated} -> {outcome}, C -> {outcome}")
    answer = theory.identify(f"P({outcome} | do({treated}))").to_dict()
    assert theory.check(f"P({outcome} | do({treated})) = {answer['estimand']}").verdict == "valid"
    assert theory.extend(assume=answer["provisos"]).check(f"P(C=0, {treated}=0, {outcome}=0) > 0").ok


@pytest.mark.parametrize("later", ["var x", "param x"])
def test_a_later_name_does_not_capture_an_earlier_symbol(later):
    theory = pchlogic.Theory(f"var X; let Share = P(x); assume P(x) = 1/2; {later}")
    assert theory.check("sum_X Share = 1").verdict == "valid"
    assert pchlogic.Theory(theory.source).check("P(X=1) = 1/2").verdict == "valid"


@pytest.mark.parametrize("seed", range(30))
def test_a_hidden_symbol_changes_neither_layer_nor_value(seed):
    generator = random.Random(seed)
    inner = generator.choice(["sum_{@} Y_{@}", "prod_{@} (Y_{@} + Z_{@})", "(forall @: Y_{@}=1)"])
    rest = generator.choice(["Y_x=1", "do(x)", "do(Z=x)", "do(x, Z=Y)", "do(x), Z=1"])
    term = generator.choice(["sum_x x * ", "sum_x sum_x "]) + f"E[{inner} | {rest}]"
    model = pchlogic.Model(
        "U ~ uniform(0..7); X := U > 2; Z := (U = 1 or U > 4) xor X; Y := (U > 5 or U = 0) xor (X and Z)"
    )
    hidden, distinct = (parse(term.replace("@", name), model.domains) for name in ("x", "x_9"))
    assert layer(hidden) == layer(distinct)
    assert model.eval(text(hidden)).value == naive.evaluate(model.scm, distinct)


def test_a_question_without_a_file():
    data = {"P(D, Y)": {(0, 0): 40, (0, 1): 10, (1, 0): 20, (1, 1): 30}}
    assert pchlogic.bound("E[Y_1 - Y^0] expect [-3/10, 7/10]", treatment="D", data=data).ok
    assert pchlogic.Theory(variables="Y", treatment="D").check("P(Y(1)=1) >= P(D=1, Y=1)").ok
    assert set(load_question("check", "P_{xz}(y_1) >= P(w_{m^*})").theory.domains) == set("XZYWM")


@pytest.mark.parametrize(
    ("source", "ranging"),
    [
        ("check P(A | B) = 1/2", "AB"),
        ("check P(a | B=1) = 1/2", ""),
        ("check sum_a P(A) = 1", ""),
        ("assume E[A | do(B)] = 1/2; check P(A=1) > 0", "B"),
        ("check P(A) > 0; check P(A=1) > 0", ""),
        ("prop A; check P(A) > 0", ""),
    ],
)
def test_a_bare_name_that_ranges_is_noted(source, ranging):
    notes = load(f"var A, B; {source}").questions[-1].theory.notes
    assert [note[0] for note in notes if "ranges over all values" in note] == list(ranging)


@pytest.mark.parametrize(("term", "noted"), [("sum_{a < b} P(a, b)", True), ("sum_{a < b} P(a)", False)])
def test_a_symbol_that_only_looks_summed_is_noted(term, noted):
    notes = load(f"var A, B; check {term} <= 1").questions[-1].theory.notes
    assert any("so b ranges over all values" in note for note in notes) == noted


@pytest.mark.parametrize("seed", range(20))
def test_policies_in_a_do_are_those_of_the_changed_model(seed):
    generator = random.Random(seed)
    names = "ABCDFG"
    noise = [f"U{name} ~ bernoulli(1/{place + 3})" for place, name in enumerate(names)]

    def reading(place):
        return " + ".join(["0", *generator.sample(names[:place], min(place, 2))]) + " = 1"

    own = {name: f"({reading(place)}) xor U{name}" for place, name in enumerate(names)}
    policies = {names[place]: f"({reading(place)})" for place in generator.sample(range(5), 3)}
    first, second = (
        pchlogic.Model("\n".join([*noise, *itertools.starmap("{} := {}".format, rules.items())]))
        for rules in (own, own | policies)
    )
    settings = ", ".join(itertools.starmap("{}={}".format, policies.items()))
    asked = first.eval(f"E[G + 2 * F + 4 * D | do({settings})]")
    assert asked.value == second.eval("E[G + 2 * F + 4 * D]").value
    assert first.ask(asked.to_dict()["question"]).value == asked.value


@pytest.mark.parametrize("word", ["generic", "markov", "faithful", "collapses", "Var", "cov"])
def test_a_declared_name_wins_over_a_word_of_the_language(word):
    small = f"param {word} in [0, 1/2]"
    claims = [
        (small, f"{word} P(X=1) <= 1/2"),
        (small, f"{word} (1 - {word}) + {word} [1 - {word}] <= 1/2"),
        (f"graph dag {{ X -> {word} }}", f"{word}(X=1) _||_ X"),
        (f"var {word.capitalize()}", f"sum_{{{word.lower()}}} {word.lower()} (1 - 1) = 0"),
    ]
    for scope, claim in claims[: 3 if word == "collapses" else 4]:
        (joint,) = load(f"var X; {scope}; check {claim}").questions
        (apart,) = load(f"var X; {scope}").extend(f"check {claim}").questions
        assert (
            joint.command == apart.command == load_question("check", claim, declare=["var X", scope]).command
        )
        assert pchlogic.Theory(f"var X; {scope}").check(claim)
    assert word in pchlogic.check(f"P({word}=1) <= 1").domains or word == "collapses"


@pytest.mark.parametrize("scope", ["var Var, Cov", "param Var, Cov"])
def test_moments_are_printed_and_read_beside_names_like_them(scope):
    result = pchlogic.Theory(f"var X, Y; {scope}").check("E[X * Y] - E[X] E[Y] <= 1 + E[X * X] - E[X] E[X]")
    assert "Cov[X, Y] <= 1 + " in pchlogic.verify(result.certificate()).problem


def test_an_answer_spells_no_symbol_like_a_regime():
    theory = pchlogic.Theory("graph Z -> X -> Y, Z -> Y; regime z { X := 1 }")
    assert theory.check(f"P(y | do(z)) = {theory.identify('P(y | do(z))').estimand}")


@pytest.mark.parametrize(
    ("chance", "cause"), [("(p - 1/3)^2 - 1/1000", "may be negative"), ("p * p / p", "may be zero")]
)
def test_a_regime_s_law_holds_at_all_values_of_its_parameters(chance, cause):
    theory = pchlogic.Theory("var X; param p in [0, 1]")
    with pytest.raises(InputError, match=cause):
        theory.bound(f"P(X=1 | do(X ~ bernoulli({chance})))")
    assert theory.check("P(X=1 | do(X ~ bernoulli(2 * p / (2 * p + 1 - p)))) >= p")


def test_an_estimand_may_hold_the_symbol_that_a_variable_s_own_name_stands_for():
    theory = pchlogic.Theory("var dose, y in real; graph dose -> y")
    result = theory.identify("E[y | do(dose)]")
    assert theory.check(f"{result.estimand} = E[y | do(dose)]")
    assert theory.identify(f"E[y | do(dose)] expect {result.estimand}").ok
    assert pchlogic.verify(result.certificate()).verdict == "identifiable"
    for slip in ("check dose > 0", "assume dose > 0", "bound dose", "let Q = dose * E[y]"):
        with pytest.raises(InputError, match="differs from unit to unit"):
            theory.extend(f"assume E[y | dose] = 0; {slip}")


@pytest.mark.parametrize("term", ["E[y | do(x := 1 - x)]", "P(y, z | do(x := 1 - z))", "P(y_{x=1 - x} | x)"])
def test_a_symbol_is_not_printed_where_it_would_be_read_as_its_variable(term):
    theory = pchlogic.Theory("graph z -> x -> y")
    estimand = theory.identify(term).estimand
    assert theory.check(f"{term} = {estimand}") and theory.check(f"{term} = {estimand.latex()}")


def test_a_model_s_value_of_a_parameter_holds_in_its_theory_s_regime():
    theory = "var X; param p, q in (0, 1); regime R { X ~ bernoulli(p) }"
    (result,) = pchlogic.run(f"{theory}; model M {{ let p = 1/4; X := 0; eval 4 * P(X=1 | do(R)) }}")
    assert result.value == 1 and type(result.verdict) is type(result.to_dict()["verdict"]) is str


def test_one_value_of_a_lower_case_variable_in_two_worlds_is_printed_so_that_it_reads_back():
    age, worlds = Symbol("age", "age"), [(), (("X", Const(1)),)]
    both = Prob(conjunction([Compare("=", Outcome("age", world), age) for world in worlds]))
    assert read(PLAIN, text(Bind("sum", (age,), both))) == read(PLAIN, "sum_{age'} P(age', age'_{X=1})")


def test_a_fraction_that_lost_its_bar_is_no_product():
    with pytest.raises(InputError, match="may be a denominator"):
        load_question("check", "P(y | x) = P(x, y)\nP(x)")
