"""The polynomial engines, each alone: proofs replay from JSON, and near misses are never refuted."""

import itertools
import json
import math
import random
from fractions import Fraction

import pytest
from flint import fmpq_mpoly_ctx

from pchlogic.documents.loader import load
from pchlogic.engines import portfolio
from pchlogic.engines.polynomial import boxes, elimination, products, quadratics, substitution
from pchlogic.engines.polynomial.cases import Case
from pchlogic.engines.polynomial.coordinates import dependences
from pchlogic.engines.polynomial.factors import factorise
from pchlogic.engines.polynomial.orthant import Lemma, Orthant, factors
from pchlogic.engines.prover.enclosure import enclosure
from pchlogic.engines.prover.premises import Premises, assumed, positivity, unfold
from pchlogic.engines.prover.search import premises_of
from pchlogic.engines.system import Point, System, degree
from pchlogic.engines.tasks import finish
from pchlogic.kernel import budget, certificate
from pchlogic.kernel.acceptance import accept
from pchlogic.kernel.claims import Claim, Find, Proof, Scope, Verdict
from pchlogic.kernel.core import defined
from pchlogic.kernel.polynomials import add, multiply, unknowns
from pchlogic.kernel.rules import Fact
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certificate_of, verify
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.recording import write
from tests.support.frames import grounded, prover_of, table

TRIANGLE = "latent U -> A, B\nlatent V -> B, C\nlatent W -> A, C\n"
PLAIN = "graph X <-> Y <-> Z <-> X\n"
WALD = "(E[Y | Z=1] - E[Y | Z=0]) / (E[X | Z=1] - E[X | Z=0])"
LATE = f"check E[Y_{{X=1}} - Y_{{X=0}} | X_{{Z=1}} > X_{{Z=0}}] = {WALD}"
NO_DEFIERS = "assume P(X_{Z=1} < X_{Z=0}) = 0\n"
EFFECT = "bound P(Y_{X=1}=1) - P(Y_{X=0}=1)"


def answered(text):
    (question,) = load(text).questions
    answer = ask(question, Options(timeout=120)).answer
    verify(json.loads(json.dumps(certificate_of(question, answer))))
    return answer


@pytest.fixture
def without_z3(monkeypatch):
    monkeypatch.delitem(portfolio.NON_LINEAR, "z3")


def refutes(engine, theory, conjunction, efforts=2):
    """Whether one engine refutes a conjunction; its proof must then replay."""
    prover = prover_of(theory)
    formula = grounded(prover, conjunction)
    goal = defined(formula)
    atoms, _ = unfold(prover, [*itertools.chain(*assumed(prover)), prover.goal(goal)])
    state = Premises(System(prover), (), prover.knowledge((), False)).stating([*atoms, *positivity(prover)])
    for effort in range(efforts):
        try:
            found = engine(state.system, effort)
        except budget.GaveUp:
            return False
        if isinstance(found, Point):
            assert all(map(found.meets, state.system.signs))
            return False
        if isinstance(found, Fact):
            claim = Claim(Find(Scope((prover.frame.theory,)), formula), Verdict.UNSAT)
            theorem = accept(claim, Proof(refutations=(found,)))
            certificate.check(json.loads(json.dumps(write("", [theorem]))))
            return True
    return False


def test_factors_multiply_back_and_are_all_found():
    rng = random.Random(0)
    for _ in range(40):
        lines = [
            {(): rng.randint(1, 3), (x,): 1, (x + 1,): rng.choice([-2, 2])}
            for x in rng.choices(range(3), k=3)
        ]
        poly = multiply({(0,): Fraction(-2, 3)}, *lines)
        ratio = factorise(poly)
        assert ratio.sides() == (poly, {(): 1})
        assert sum(ratio.powers.values()) == 4


def test_dependences_hold_products_where_a_margin_factors():
    prover = prover_of("graph A <-> B <-> C")
    both = [table(prover, ("A", 1), ("B", b), ("C", 1)) for b in (1, 0)]
    ends = multiply(table(prover, ("A", 1)), table(prover, ("C", 1)))
    found = dependences(prover.frame, [x for poly in both for x in unknowns(poly)])
    assert list(found.values()) == [add([*both, {m: -c for m, c in ends.items()}])]


CONFIRMS = "X _||_ Z | Y and P(Y=1 | X=1) > P(Y=1) and P(Z=1 | Y=1) > P(Z=1) and P(Z=1 | X=1) {} P(Z=1)"
DEPENDENT = "P(X=1, Y=1) != P(X=1) P(Y=1)"
COVARIANCE = "P(X=1, Y=1) - P(X=1) P(Y=1)"
QUINTIC = "P(X=1)^3 * P(Y=1) * (1 - P(X=1) - P(Y=1)^2)"


@pytest.mark.parametrize(
    ("engine", "theory", "impossible", "possible"),
    [
        (elimination.solve, PLAIN, CONFIRMS.format("<="), CONFIRMS.format(">")),
        (
            elimination.solve,
            PLAIN,
            f"X _||_ Y | Z and X _||_ Z and {DEPENDENT}",
            f"X _||_ Y | Z and {DEPENDENT}",
        ),
        (
            elimination.solve,
            PLAIN,
            f"X _||_ Y | Z and X _||_ Z | Y and {DEPENDENT} and forall y, z: P(y, z) > 0",
            f"X _||_ Y | Z and X _||_ Z | Y and {DEPENDENT} and P(Y=0, Z=0) > 0",
        ),
        (elimination.solve, PLAIN, "P(X=1) * (1 - P(X=1))^2 > 4/27", "P(X=1) * (1 - P(X=1))^2 >= 4/27"),
        (products.refute, PLAIN, f"{COVARIANCE} > 1/4", f"{COVARIANCE} >= 1/4"),
        (products.refute, "var X in 0..3\ngraph X", "E[X*X] < E[X]^2", "E[X*X] <= E[X]^2"),
        (
            products.refute,
            "var X in 0..2\ngraph X <-> Y",
            "E[X*Y]^2 > E[X*X] E[Y*Y]",
            "E[X*Y]^2 > E[X] E[Y*Y]",
        ),
        (boxes.refute, "graph X, Y", f"{QUINTIC} > 0.023", f"{QUINTIC} > 0.021"),
        (boxes.refute, PLAIN, f"{COVARIANCE} > 0.26", f"{COVARIANCE} > 0.24"),
    ],
)
def test_an_engine_refutes_the_impossible_and_not_its_neighbour(engine, theory, impossible, possible):
    assert refutes(engine, theory, impossible)
    assert not refutes(engine, theory, possible)


@pytest.mark.parametrize(
    ("theory", "assumption", "claim"),
    [
        (
            "var X, Y, Z, W\n",
            "assume Y_x _||_ X | {Z, W}\n",
            "check P(y_x) = sum_{z, w} P(y | x, z, w) P(z, w)",
        ),
        (
            "var X, Y\nvar Z in 0..2\n",
            "assume Y_x _||_ X | Z\n",
            "check P(y_x) = sum_z P(y, x, z) / P(x | z)",
        ),
        (
            "var A, L, B, Y\norder A, L, B, Y\nassume Y_{a, b} _||_ A\n",
            "assume Y_{a, b} _||_ B | {A, L}\n",
            "check P(Y=1 | do(A=1, B=0)) = sum_l P(Y=1 | A=1, l, B=0) P(l | A=1)",
        ),
        ("var X, Y, Z, W\n", "assume X _||_ {Y, W} | Z\n", "check X _||_ Y | {Z, W}"),
        ("var Y in 0..2\ngraph Z -> X -> Y, X <-> Y\n", NO_DEFIERS, LATE),
        (
            "var X, Y, Z\n",
            "assume X _||_ Z\n",
            "check (forall z: P(Y=1 | X=1, z) > P(Y=1 | X=0, z)) implies P(Y=1 | X=1) > P(Y=1 | X=0)",
        ),
    ],
)
def test_a_classic_is_certified_and_needs_its_assumption(without_z3, theory, assumption, claim):
    answer = answered(theory + assumption + claim)
    assert (answer.verdict, answer.evidence) == ("valid", "certificate")
    assert answered(theory + claim).verdict == "invalid"


@pytest.mark.parametrize("seed", range(3))
def test_selection_on_the_outcome_has_its_closed_form(without_z3, seed):
    """The data fix P(x | y), and P(Y=1) ranges from P(Y=1, S=1) to 1 - P(Y=0, S=1)."""
    rng = random.Random(seed)
    seen = {(x, y): Fraction(rng.randint(1, 20), 100) for x in (0, 1) for y in (0, 1)}
    rows = "".join(f"assume P(X={x}, Y={y}, S=1) = {mass}\n" for (x, y), mass in seen.items())
    answer = answered(f"graph X -> Y -> S, X <-> Y\n{rows}{EFFECT}")
    zero, one = (seen[0, y] + seen[1, y] for y in (0, 1))
    agreement = [q * seen[1, 1] / one + (1 - q) * seen[0, 0] / zero for q in (one, 1 - zero)]
    assert (answer.verdict, answer.lower, answer.upper) == ("sharp", min(agreement) - 1, max(agreement))


def test_a_selected_sample_alone_leaves_open_ends(without_z3):
    data = "data P(X, Y | S=1) {(0,0): 3, (0,1): 1, (1,0): 2, (1,1): 4}"
    answer = answered(f"graph X -> Y -> S, X <-> Y\n{data}\n{EFFECT}")
    assert (answer.verdict, answer.lower, answer.upper) == ("sharp", Fraction(-2, 5), Fraction(4, 5))
    assert answer.attained == (False, False)


@pytest.mark.parametrize(
    ("theory", "formula", "verdict"),
    [
        (TRIANGLE, "P(A=B, B=C) > 0.95 and P(A=1) = 1/2", "unsat"),
        (TRIANGLE, "P(A=B, B=C) = 1/2 and P(A=1) = 1/2", "sat"),
        (TRIANGLE, "P(A + B + C = 1) = 1 and P(A=1) = 1/3 and P(B=1) = 1/3", "unsat"),
        (TRIANGLE, "P(A + B + C = 1) = 1 and P(A=1) = 1/3 and P(B=1) = 2/3", "sat"),
        ("var A, B, C in 0..2\n" + TRIANGLE, "P(A=B, B=C) = 1 and P(A=1) = 1/3 and P(A=2) = 1/3", "unsat"),
    ],
)
def test_inflation_tells_what_three_latents_can_do(without_z3, theory, formula, verdict):
    assert answered(f"{theory}find {formula}").verdict == verdict


def substitutes(system, effort):
    """As an engine, with its first two attempts."""
    task = substitution.solve(system)
    try:
        next(task), next(task)
    except StopIteration as stop:
        return stop.value


def test_substitution_refutes_only_what_has_no_solution():
    """Each system is made to hold in a law, often a degenerate one, and then one of its signs is turned."""
    events = {"X=1": (2, 3), "Y=1": (1, 3), "X=1, Y=1": (3,), "X=0, Y=1": (1,), "X=Y": (0, 3)}
    refuted = 0
    for rng in map(random.Random, range(12)):
        weights = [1, *(rng.randrange(3) for _ in range(3))]
        law = {name: Fraction(sum(weights[n] for n in units), sum(weights)) for name, units in events.items()}
        sides = [
            (f"P({a}) P({b}) - P({c})", law[a] * law[b] - law[c])
            for a, b, c in (rng.choices(list(law), k=3) for _ in range(3))
        ]
        true = [f"{term} {rng.choice(['=', '>=', '<='])} {value}" for term, value in sides]
        assert not refutes(substitutes, "graph X <-> Y", " and ".join(true), 1)
        turned = f"{sides[0][0]} > {sides[0][1]} and {sides[0][0]} <= {sides[0][1]}"
        refuted += refutes(substitutes, "graph X <-> Y", " and ".join([turned, *true[1:]]), 1)
    assert refuted >= 10


def test_substitution_finds_a_rational_solution():
    prover = prover_of(PLAIN)
    goal = defined(
        grounded(prover, "P(X=1 | Y=1) > P(X=1) and P(Z=1 | X=1) > P(Z=1) and P(Z=1 | Y=1) = P(Z=1)")
    )
    state = Premises(System(prover), (), prover.knowledge((), False))
    system = state.stating(unfold(prover, [prover.goal(goal)])[0]).system
    point = finish(substitution.solve(system))
    assert isinstance(point, Point) and all(map(point.meets, system.signs))
    assert all(sum(mass for mass, _ in law) == 1 and min(mass for mass, _ in law) > 0 for law in point.laws)


@pytest.mark.parametrize(
    ("claim", "near_miss"),
    [
        ("sum_{x, y} P(x, y)^2 >= 1/4", "sum_{x, y} P(x, y)^2 > 1/4"),
        ("sum_{x, y} 1 / P(x, y) >= 16", "sum_{x, y} 1 / P(x, y) >= 16.1"),
        ("P(X=1) * sqrt(2) <= 1.41422", "P(X=1) * sqrt(2) <= 1.41421"),
        ("P(X=1) P(Y=1) + sqrt(2) != 0", "P(X=1) + sqrt(2) != 2"),
    ],
)
def test_squares_and_roots_have_certificates(claim, near_miss):
    answer = answered(f"var X, Y\ncheck {claim}")
    assert (answer.verdict, answer.evidence) == ("valid", "certificate")
    assert answered(f"var X, Y\ncheck {near_miss}").verdict == "invalid"


def test_a_value_with_an_irrational_denominator_has_a_certificate():
    model = "model M { param p in [0, 1]; U ~ bernoulli(p); X := U\n eval sqrt(2) / (sqrt(2) + P(X=1)) }"
    assert answered(model).verdict == "value"


def test_factors_with_long_coefficients():
    parts = [{(0,): 10**30, (1,): 1}, {(0,): 3, (1,): 7}, {(0,): 1, (1,): 10**40}]
    assert factorise(multiply(*parts)).powers == {frozenset(part.items()): 1 for part in parts}


def test_a_linear_equation_that_an_independence_makes_non_linear():
    theory = "graph Z -> Y -> X, Z <-> X <-> Y\ndata P(X, Z) {(1,0): 3, (0,0): 2, (1,1): 5, (0,1): 5}"
    assert answered(f"{theory}\ncheck prod_z P(y_z) <= P(y)").verdict == "valid"


def test_a_case_leaves_open_nothing_that_is_evident():
    ring = fmpq_mpoly_ctx.get(("x", 3))
    x, y, _ = ring.gens()
    weights = {n: Lemma(ring.gen(n), ">=", frozenset(), None) for n in range(2)}
    lemmas = [Lemma(form, ">=", frozenset(), None) for form in (x**3 + y**3, x - y)]
    case = Case(Orthant(None, ring, {}, weights, 2), lemmas)
    assert [lemma.form for lemma in case.open] == [x - y]


def test_opposite_inequalities_make_an_equation():
    ring = fmpq_mpoly_ctx.get(("x", 3))
    x, y, _ = ring.gens()
    weights = {n: Lemma(ring.gen(n), ">=", frozenset(), None) for n in range(2)}
    lemmas = [Lemma(form, ">=", frozenset(), None) for form in (x * y - 1, 1 - x * y)]
    assert [lemma.relation for lemma in Case(Orthant(None, ring, {}, weights, 2), lemmas).open] == ["="]


def test_factors_by_gcds_are_those_of_flint():
    x, y, z = fmpq_mpoly_ctx.get(("x", 3)).gens()
    parts = [x, y, 2 * x - 3 * y, x * y + 6 * z, 4 - z, x**2 + y**2, y**2 - 2 * z**2]
    for rng in map(random.Random, range(40)):
        form = math.prod(rng.choices(parts, k=rng.randint(1, 4)), start=rng.choice((-6, 1, 4)))
        assert sorted(factors(form), key=str) == sorted(((f, int(n)) for f, n in form.factor()[1]), key=str)


GAP = "(P(Y=1 | X=1, Z=1) - P(Y=1 | X=1, Z=0))^2"


@pytest.mark.parametrize(
    ("premises", "impossible", "possible"),
    [
        # One square, bounded from both sides.
        (
            f"P(Z=1 | X=1) * {GAP} > P(Z=1 | X=0) * P(Y=1 | X=0) and P(Y=1 | X=0) > {GAP}",
            "P(Z=1 | X=1) <= P(Z=1 | X=0)",
            "P(Z=1 | X=1) <= 1.01 * P(Z=1 | X=0)",
        ),
        # False for weights of the chain rule, but for their upper bounds.
        (
            "P(Y=1 | X=1, Z=1) - P(Y=1 | X=1) >= 1/2",
            "P(Z=1 | X=1) > 1/2",
            "P(Z=1 | X=1) >= 1/2",
        ),
    ],
)
def test_substitution_proves_it_in_its_first_attempts(premises, impossible, possible):
    assert refutes(substitutes, PLAIN, f"{premises} and {impossible}", 1)
    assert not refutes(substitutes, PLAIN, f"{premises} and {possible}", 1)


def test_an_irrational_solution_does_not_wait_for_the_proofs():
    (question,) = load("var X, Y; find P(X=1) P(Y=1) = 1/5 and P(X=1) + P(Y=1) = 1").questions
    result = ask(question)
    assert result.answer.verdict == "sat" and "boxes" not in {work.engine for work in result.work}


def test_a_sum_of_products_with_a_constant_is_not_parted():
    (question,) = load("var A, B; check 1 + P(A=1) * P(B=1) != 0").questions
    assert ask(question).answer.verdict == "valid"


SPREAD = "var Y in 0..2; graph X -> Y, X <-> Y; data P(X, Y) {(0,0): 5, (0,2): 1, (1,1): 3, (1,2): 6};"
RECORDED = "data P(W, Y) {(0,0): 30, (0,1): 20, (1,0): 15, (1,1): 35};"


@pytest.mark.parametrize(
    ("text", "lower", "upper"),
    [
        # The most spread has effects of -2, -1, 0 and 2, with masses 1, 3, 1 and 10 in 15.
        (f"{SPREAD} bound Var[Y_{{X=1}} - Y_{{X=0}}]", "0", "32/15"),
        # Errors only weaken the observed difference of 3/10, at most by the factor 1 - 2 * 0.15.
        (f"graph X -> Y, X -> W; assume P(W != X) <= 0.15; {RECORDED} {EFFECT}", "3/10", "3/7"),
    ],
)
def test_branch_and_bound_closes_a_bound_exactly(without_z3, text, lower, upper):
    answer = answered(text)
    assert (answer.verdict, answer.lower, answer.upper) == ("sharp", Fraction(lower), Fraction(upper))


@pytest.mark.parametrize(
    ("term", "ends"),
    [("Var[Y_{X=1} - Y]", (0, 4)), ("Var[Y | X=1]", (0, 1)), ("Cov[X, Y]", (-2, 2))],
)
def test_a_variance_starts_within_its_range(term, ends):
    (question,) = load(f"var X; var Y in 0..2; bound {term}").questions
    assert enclosure(problems(question)[0].term, question.theory.domains) == ends


def test_a_sum_of_squares_of_products_gives_its_equations():
    prover = prover_of("var A, B; graph A <-> B; assume sum_{a, b} (P(a, b) - P(a) P(b))^2 = 0")
    signs = quadratics.completed(premises_of(prover).system).signs
    assert [(fact.sign.relation, degree(fact.sign.poly)) for fact in signs] == [("=", 2)] * 4


@pytest.mark.parametrize(("power", "verdict"), [("^2", "valid"), ("", "invalid")])
def test_finner_on_a_square_of_latents(power, verdict):
    ring = "latent U -> A, B; latent V -> B, C; latent W -> C, D; latent Q -> D, A;"
    claim = f"check P(A=1, B=1, C=1, D=1){power} <= P(A=1) P(B=1) P(C=1) P(D=1)"
    assert answered(ring + claim).verdict == verdict


def test_a_sure_event_is_stated_as_its_null_complement():
    prover = prover_of("graph U -> X -> Y, U -> Y; assume P(Y_{X=1} = Y_{X=0}) = 1")
    (sign,) = premises_of(prover).system.signs
    assert sign.sign.relation == "=" and prover.frame.nonnegative(sign.sign.poly)
