"""Real variables, against explicit covariance matrices."""

import copy
import json
import random
from fractions import Fraction
from pathlib import Path

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.errors import InputError
from pchlogic.kernel.rejection import Rejected
from pchlogic.questions.answers import Answer, Options, Verdict
from pchlogic.questions.evidence.certificates import verify
from pchlogic.questions.evidence.certification import theorems
from pchlogic.questions.evidence.recording import write
from pchlogic.questions.gaussian.certificates import proved
from pchlogic.questions.gaussian.claims import decided
from pchlogic.questions.gaussian.readings import readings
from tests.support.certificates import with_claim
from tests.support.command import pch, run
from tests.support.covariances import Linear, graph_text, half_trek_identifiable, random_graph

NOISE = "U ~ normal(0, 1); V ~ normal(0, 1)"
INSTRUMENT = "var Z, X, Y in real; graph Z -> X -> Y, X <-> Y; let b = E[Y_{X=1} - Y_{X=0}]\n"


def outcome(rng, model):
    """Its text and its quantity: in no world, in one, or in a nested one."""
    variable, *causes = rng.sample(model.names, rng.choice([1, 1, 2, 3]))
    settings = [(cause, rng.randint(-2, 2)) for cause in causes]
    written = [f"{cause}={value}" for cause, value in settings]
    if causes and rng.random() < 0.3:
        inner, quantity = outcome(rng, model)
        settings[0], written[0] = (causes[0], quantity), f"{causes[0]}={inner}"
    return variable + f"_{{{', '.join(written)}}}" * bool(causes), model.world(settings)[variable]


@pytest.mark.parametrize("seed", range(25))
def test_moments_and_independences_are_those_of_the_matrices(seed):
    rng = random.Random(seed)
    model, asked = Linear(rng, 4, rng.randint(2, 5)), {}
    for _ in range(4):
        (a, b, c, d), quantities = zip(*(outcome(rng, model) for _ in range(4)), strict=True)
        seen = [(*outcome(rng, model), rng.randint(0, 1)) for _ in range(rng.randint(0, 3))]
        bar = " | " * bool(seen) + ", ".join(f"{name}={value}" for name, _, value in seen)
        rest = model.given(quantities, [each[1:] for each in seen])
        asked[f"eval E[{a}{bar}]"] = rest and rest[0][0]
        asked[f"eval Cov[{a}, {b}{bar}]"] = rest and model.covariance(*rest[:2])
        asked[f"eval E[{a} * {b}**2 * {c} * {d}{bar}]"] = rest and model.moment([rest[1], *rest])
        centred = model.given(quantities, [([0, *quantity[1:]], 0) for _, quantity, _ in seen])
        given = " | " * bool(seen) + ", ".join(name for name, _, _ in seen)
        asked[f"check {a} _||_ {b}{given}"] = "invalid" if model.covariance(*centred[:2]) else "valid"
    results = pchlogic.run(model.text(*asked))
    assert [r.verdict if "valid" in r.verdict else r.value for r in results] == list(asked.values())


def observed(model: pchlogic.Model):
    names = list(model.domains)
    terms = [f"E[{a}]" for a in names] + [f"Cov[{a}, {b}]" for a in names for b in names if a <= b]
    return [model.eval(term).value for term in terms]


def assert_separates(theory: str, result):
    """Its models paste back into the theory, agree on L1 and differ on the term."""
    first, second = (pchlogic.Theory(theory + each.source).models[each.name] for each in result.models)
    assert observed(first) == observed(second)
    assert tuple(each.eval(result.term).value for each in (first, second)) == result.values
    assert result.values[0] != result.values[1]


def check_graph(seed: int, size: int):
    rng = random.Random(seed)
    arrows, arcs = random_graph(rng, size)
    model, theory = Linear(rng, size), graph_text(size, arrows, arcs)
    model.variances = [Fraction(rng.randint(1, 99)) for _ in range(size + len(arcs))]
    for n, v in enumerate(model.names):
        model.coefficients[n] = [rng.randint(1, 99) * ((p, v) in arrows) for p in model.names[:n]]
        shared = [rng.randint(1, 99) * (v in arc) for arc in arcs]
        model.noise[n] = [rng.randint(1, 99), *(int(v == w) for w in model.names), *shared]
    cause, variable = sorted(rng.sample(model.names, 2))
    term = f"E[{variable}_{{{cause}=1}}]"
    found, strict = pchlogic.run(f"{theory}identify {term}\ncollapse {term} to L1")
    if found.verdict == "identifiable":
        value = pchlogic.Model(model.text()).eval(found.estimand).value
        assert value == model.world([(cause, 1)])[variable][0]
        assert strict.verdict == "collapses" or found.provisos
    else:
        assert not half_trek_identifiable(size, arrows, arcs) and strict.verdict != "collapses"
    for result in (found, strict):
        if result.models:
            assert_separates(theory, result)
    return found.verdict, strict.verdict


def test_estimands_give_the_effect_and_pairs_belong_to_the_graph():
    verdicts = {check_graph(seed, 4) for seed in range(16)}
    assert verdicts == {
        ("identifiable", "collapses"),
        ("identifiable", "separates"),
        ("unidentifiable", "separates"),
    }


@pytest.mark.parametrize(
    "edges",
    [
        "V0 -> V3, V2 -> V3, V0 <-> V1, V0 <-> V2, V1 <-> V2, V2 <-> V3",  # a control beside an instrument
        "V0 -> V1 -> V2 -> V3, V0 <-> V2, V0 <-> V3",  # the napkin
    ],
)
def test_half_treks(edges):
    [found] = pchlogic.run(f"var V0, V1, V2, V3 in real; graph {edges}; identify E[V3 | do(v0, v2)]")
    assert (found.verdict, found.evidence) == ("identifiable", "certificate")


def test_corners():
    results = pchlogic.run(Path(__file__).with_name("real.pch"))
    assert [each.question.span.line for each in results if not each.ok] == []


def test_a_condition_that_may_be_constant_is_a_case_of_its_own():
    model = pchlogic.Model(f"param a; {NOISE}; W ~ normal(0, 1); Z := a*U; X := U + V; Y := U + W")
    assert model.ask("when X _||_ Y | Z expect a != 0").ok
    assert model.check("E[Y | Z=1] * a = 1").verdict == "undefined"
    assert model.eval("E[Y | Z=0]").provisos


def test_discrete_causes_make_a_mixture():
    model = pchlogic.Model("B ~ bernoulli(1/4); U ~ normal(1, 2); X := B; Y := 4*X + U")
    terms = "E[Y]", "Var[Y]", "E[Y**3]", "E[Y_{X=0} | X=1, Y=7]", "Cov[X, Y]", "P(X=1)"
    assert [model.eval(term).value for term in terms] == [2, 5, 44, 3, Fraction(3, 4), Fraction(1, 4)]
    assert [row.value for _, row in model.eval("E[Y | do(x)]").rows] == [1, 5]
    with pytest.raises(InputError, match="depends on a discrete cause"):
        model.eval("E[X | Y=1]")


def test_variance_and_covariance_of_discrete_variables():
    model = pchlogic.Model("B ~ bernoulli(1/3); C ~ bernoulli(1/2); X := B; Y := X + C")
    terms = "Var[X]", r"\operatorname{Cov}(X, Y)", "Var[Y | X=1]", "Cov[Y_{X=0}, Y | do(X=1)]"
    assert [model.eval(term).value for term in terms] == [Fraction(2, 9)] * 2 + [Fraction(1, 4)] * 2
    assert pch("check", "Cov[X, Y] <= 1/4").status == 0
    assert run("param Var, cov; check Var (1 + cov) = Var + cov (Var)").status == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"model M {{ {NOISE}; X := U; eval P(X=1) }}", "X is real, so it has no P"),
        (f"model M {{ {NOISE}; X := U * V }}", "`U \\* V` is not affine"),
        (f"model M {{ {NOISE}; X := U > 0 }}", "is not affine"),
        (f"model M {{ {NOISE}; var X; X := U }}", "cannot read the real `U`"),
        (f"model M {{ {NOISE}; X := U; eval E[X | X > 0] }}", "is an equation such as X=1"),
        (f"model M {{ {NOISE}; X := U; eval E[abs(X)] }}", "only for a polynomial"),
        (f"model M {{ {NOISE}; X := U; eval E[1 / X] }}", "only for a polynomial"),
        (f"model M {{ {NOISE}; X := U; Y := V; eval E[Y | do(Y := X**2)] }}", "is not affine"),
        (f"model M {{ {NOISE}; X := U; eval sum_x E[X | x] }}", "no `sum` over its values"),
        (f"model M {{ param a; {NOISE}; X := U / a }}", "is a divisor, and zero"),
        ("model M { U ~ normal(0, -1); X := U }", "this variance is negative"),
        ("model M { param s; U ~ normal(0, s); X := U }", "this variance is negative at s"),
        ("model M { U ~ normal(0); X := U }", "takes the mean and the variance"),
        ("model M { (U, V) ~ normal((0, 0), ((1, 2), (2, 1))); X := U }", "not positive semidefinite"),
        ("model M { (U, V) ~ normal((0, 0), ((0, 1), (1, 1))); X := U }", "not positive semidefinite"),
        ("model M { (U, V) ~ normal((0, 0), ((1, 0), (1, 1))); X := U }", "not symmetric"),
        ("var X in real; graph Z -> X; check E[X] = 0", "Z is discrete, and a theory cannot mix"),
        ("var X in real; data P(X) {0: 1}", "it has no table"),
        ("var X in real; constraints", "needs probabilities of discrete variables"),
        ("var X, Y in real; bound E[Y | x]", "ranges over all real numbers"),
        ("var X, Y in real; assume E[X | x] > 0; check E[X] = 0", "only an equation"),
        ("var X in real; check Cov[X] = 0", "takes one quantity"),
        (f"var X, Y in real; graph X, Y; model M {{ {NOISE}; X := U; Y := U + V }}", "are confounded"),
        (f"var X, Y in real; order Y, X; model M {{ {NOISE}; X := U; Y := X + V }}", "no order fits"),
        (f"var X in real; assume Var[X] = 2; model M {{ {NOISE}; X := U }}", "false in it"),
        (f"var X, Y in real; model M {{ {NOISE}; X := U; Y := X }}", "full rank"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        pchlogic.Theory(text)


@pytest.mark.parametrize(
    "question",
    [
        "identify b expect Cov[Z, Y] / Cov[Z, X]",
        "collapse b to L1 expect separates",
        "when collapses(b, L1) expect Cov[Z, X] != 0",
        "check generic not Z _||_ Y",
        "assume Var[X] = 1 and Cov[X, Y] = 1/2; bound b expect [-inf, inf]",
    ],
)
def test_a_certificate_holds_of_its_own_problem_alone(question):
    [result] = pchlogic.run(INSTRUMENT + question)
    certificate = json.loads(json.dumps(result.certificate()))
    assert result.ok and verify(certificate).verdict == result.verdict
    forged = copy.deepcopy(certificate)
    forged["problem"] = certificate["problem"].replace("graph ", "graph Z -> Y, Z <-> X, ")
    with pytest.raises(Rejected):
        verify(forged)


def test_a_model_without_full_rank_is_told_why_its_collapse_has_no_certificate(tmp_path):
    text = "model M { U ~ normal(0, 1); X := U; Y := 2 * X; collapse L2 to L1 expect separates }"
    assert "rivals need noise of full rank" in run(text, "--certificates", str(tmp_path)).err


def test_an_estimand_in_a_certificate_must_be_observable():
    [result] = pchlogic.run(INSTRUMENT + "check b = b")
    forged = result.certificate()
    forged["problem"] = forged["problem"].replace("check", "identify").replace("] = E[", "] expect E[")
    with pytest.raises(Rejected):
        verify(forged)


def test_large_models_and_graphs():
    chain = "".join(f"U{n} ~ normal(0, 1); V{n} := V{n - 1} / 2 + U{n}\n" for n in range(1, 200))
    model = pchlogic.Model("U0 ~ normal(0, 1); V0 := U0\n" + chain)
    assert model.eval("E[V199_{V0=3} | V0=1, V198=4]").value == 2 + Fraction(2, 2**199)
    arrows = [(f"V{a}", f"V{b}") for b in range(20) for a in range(max(0, b - 3), b)]
    asked = "check E[V19 | do(v0)] = E[V19 | v0]; check V19 _||_ V0 | V9 expect invalid"
    assert pchlogic.run(graph_text(20, arrows, []) + asked).ok
    (negative,) = pchlogic.run(graph_text(20, arrows, [("V3", "V19")]) + "find Cov[V0, V19] < 0")
    assert negative.verdict == "sat" and negative.models[0].eval("Cov[V0, V19]").value < 0


def test_views(tmp_path):
    text = INSTRUMENT + "collapse L2 to L1; identify b"
    assert r"\operatorname{Cov}[Z, Y]" in run(text, "--latex").out
    assert run(text, "--report", tmp_path / "page.html").status == 0
    assert "Normal" in (tmp_path / "page.html").read_text("utf-8")
    pair = run(text, "--json").results[0]
    assert pair["domains"]["X"] == {"real": True}
    assert [block["names"] for block in pair["models"][1]["noise"]] == [["U_Z"], ["U_X", "U_Y"]]


@pytest.mark.parametrize(
    "text",
    [
        INSTRUMENT + "collapse b to L1",  # its pair has an instrument of no effect
        "var Z, X, Y in real; graph Z -> X -> Y, X <-> Y, Z -> Y, Z <-> Y; let c = Cov[Z, X]\n"
        "check E[Y_{X=X_{Z=1}} - Y_{X=X_{Z=0}}] = 0 / (if c = 0 then 1 else 0)",
    ],
)
def test_special_models_certify_no_identification(text):
    forged = pchlogic.run(text)[0].certificate()
    for old, new in (
        ("collapse", "identify"),
        (" to L1", ""),
        ("check", "identify"),
        ("] = 0 /", "] expect 0 /"),
    ):
        forged["problem"] = forged["problem"].replace(old, new)
    with pytest.raises(Rejected, match="special models only"):
        verify(forged)


@pytest.mark.parametrize(
    "text",
    [
        "assume E[Y_{X=1} - Y_{X=0}] = 0; check generic E[X_{Y=1} - X_{Y=0}] != 0",
        "assume markovian; assume faithful; check generic not X _||_ Y",
    ],
)
def test_a_failure_at_limits_of_other_models_refutes_no_generic_claim(text):
    assert pchlogic.run("var X, Y in real; " + text)[0].verdict != "invalid"


def test_conditions_across_worlds_that_fix_each_other():
    term = "Var[Y | Y_{Z=0}=0, Y_{X=0}=0, X_{Z=0}=0]"
    theory = pchlogic.Theory("var Z, X, Y in real; graph Z -> X -> Y")
    assert theory.ask(f"identify {term} expect Cov[Z, Y]^2 / Var[Z]").ok
    assert all(theory.check(each) for each in theory.collapse(term, to="L1").equations)


ON_Y, ON_X = "E[Y_{X=1} - Y_{X=0}]", "E[X_{Y=1} - X_{Y=0}]"
BOW = "graph X -> Y, X <-> Y; "


@pytest.mark.parametrize(
    ("theory", "true", "false"),
    [
        ("", f"{ON_X} = 0 / {ON_Y}", f"identify {ON_X} from P(Y | do(X)) expect 0 / {ON_Y}"),
        (
            f"{BOW}assume Cov[X, Y] * {ON_Y} = 0; ",
            f"{ON_Y} = 0 / Cov[X, Y]",
            f"identify {ON_Y} expect 0 / Cov[X, Y]",
        ),
        *(
            (theory, f"{term} = {estimand}", f"identify {term} {sources} expect {estimand}")
            for theory, term, sources, estimand in [
                ("graph X -> Y; ", ON_Y, "", "0 / (if Cov[X, Y] = 0 then 1 else 0)"),
                ("", ON_X, "from P(X | do(Y)), P(Y | do(X))", f"0 / {ON_Y}"),
                (BOW, f"{ON_Y} / (if Cov[X, Y] * {ON_Y} = 0 then 1 else 0)", "", "0 / Cov[X, Y]"),
            ]
        ),
        *(
            (BOW, f"({asked}) iff ({result})", f"when {asked} expect {result}")
            for asked, result in [
                ("Cov[X, Y] != 0", "0 / Cov[X, Y] = 0"),
                ("Cov[X, Y] != 0", "Cov[X, Y]^(-1) != 0"),
                (f"{ON_Y} != 0", "E[Y - Y | Y - Y_{X=0} = 1] = 0"),
            ]
        ),
    ],
)
def test_a_result_cannot_divide_the_models_away_in_which_it_is_wrong(theory, true, false):
    head = f"var X, Y in real; {theory}"
    data = pchlogic.run(f"{head}check {true}")[0].certificate()
    assert verify(data).verdict == "valid"
    with pytest.raises(Rejected, match="special models only"):
        verify({**data, "problem": head + false})


@pytest.mark.parametrize(
    "text",
    [
        "graph X -> Y, X <-> Y; assume Var[X] < 0; collapse L3 to L1",
        "graph X, Y; model M { U ~ normal(0, 1); V ~ normal(0, 1); X := U; Y := V; collapse 1 / E[X] to L1 }",
    ],
    ids=["inconsistent", "undefined"],
)
def test_a_collapse_needs_a_model_in_which_it_is_defined(text):
    (question,) = load(text := f"var X, Y in real; {text}").questions
    with pytest.raises(Rejected, match="special models only"):
        verify(write(text, proved(question, Answer(verdict=Verdict.COLLAPSES))))


def refuted_in_one_reading(text):
    (question,) = load(text).questions
    rows = ((each.question, decided(each.question, Options())) for each in readings(question))
    return write(text, theorems(*next(row for row in rows if row[1].verdict == "invalid")))


def test_a_failure_in_a_thin_member_of_a_class_is_not_generic():
    text = f"var X, Y in real; graph X -- Y; assume markovian; order X, Y; check generic {ON_Y} != 0"
    with pytest.raises(Rejected, match="special models only"):
        verify(refuted_in_one_reading(text))


def test_a_negative_variance_refutes_nothing():
    text = "model M { param p; U ~ normal(0, (p - 37) * (p - 38)); X := U; check Var[X] >= 0 }"
    with pytest.raises(Rejected, match="its problem is refused"):
        verify(refuted_in_one_reading(text))


def test_a_check_has_not_the_verdicts_of_a_property():
    data = pchlogic.run(f"var X, Y in real; {BOW}check {ON_Y} = 0")[0].certificate()
    with pytest.raises(Rejected, match="no verdict"):
        verify(with_claim(data, verdict="fails"))


def test_conditions_that_a_bottleneck_ties_are_not_projected_apart():
    """Both conditions speak of one sum of A and B. Without M they would fix A."""
    others = [f"N{n}" for n in range(6)]
    graph = ", ".join(["A -> M -> C, B -> M -> D", *(f"C <- {each} -> D" for each in others)])
    theory = pchlogic.Theory(f"var A, B, M, C, D, {', '.join(others)} in real; graph {graph}")
    claim = "Var[A | C - C_{A=0, B=0} = 0, D - D_{A=0, B=0} = 0] = 0 or Cov[A, C] > 0"
    assert theory.check(claim).verdict == "invalid"
