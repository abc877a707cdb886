"""Regimes, held against models that are changed by hand, and what they must leave as it was."""

import random
import re
from fractions import Fraction

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.thickets import thicket_witnesses
from pchlogic.errors import InputError
from pchlogic.graphs.identification.atoms import Obstacle
from pchlogic.kernel.diagram import Diagram
from pchlogic.questions.answers import Options, Separation
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.ground import substitute
from pchlogic.syntax.text import text
from pchlogic.views.records import result_record
from tests.support import identification
from tests.support.regimes import (
    Function,
    Model,
    Regime,
    bits,
    graph_text,
    random_diagram,
    random_query,
    random_transport,
    results,
)


def hold_value(seed, size=4):
    rng = random.Random(seed)
    model = Model(rng, random_diagram(rng, size))
    regime = model.random_regime(rng)
    do = "Plan" if regime.varied or seed % 2 else ", ".join(regime.statements())
    term, event, given = random_query(rng, model.diagram, do)
    source = f"model M {{ {model.text(regime)}; eval {term} }}"
    (result,) = results(source)
    assert result.answer.value == model.chance(regime, event, given), source
    return result.answer.verdict


def hold_estimand(seed, size=4):
    """The estimand's text has the changed model's value. Witnesses are pasted back, and asked again."""
    rng = random.Random(seed)
    model = Model(rng, random_diagram(rng, size, arcs=0.2))
    regime = model.random_regime(rng, natural=seed % 2, paths=seed % 3 == 0, vary=False)
    term, event, given = random_query(rng, model.diagram, "Plan")
    if (wanted := model.chance(regime, event, given)) is None:
        return "undefined"
    graph = graph_text(model.diagram)
    source = f"{graph}; regime Plan {{ {'; '.join(regime.statements())} }}; identify {term}"
    answer = results(source)[0].answer
    assert answer.verdict in ("identifiable", "unidentifiable"), source
    if answer.verdict == "identifiable":
        (value,) = results(f"model M {{ {model.text(regime)}; eval {text(answer.estimand)} }}")
        assert value.answer.value == wanted, source
    else:
        assert answer.evidence == "witness", source
    return answer.verdict


def hold_transport(seed, size=5):
    rng = random.Random(seed)
    source = random_transport(rng, size)
    (result,) = results(source)
    question, answer = result.question, result.answer.rooted or result.answer
    assert answer.verdict in ("identifiable", "unidentifiable"), source
    if answer.verdict == "identifiable":
        censuses = identification.censuses_of(rng, question.theory)
        identification.audit_estimand(question.command, answer.estimand, censuses)
    else:
        assert answer.evidence == "witness", source
        assert all(model.domains.keys() == set("ABCDFGHJK"[:size]) for model in result.answer.models)
    return answer.verdict


@pytest.mark.parametrize(("hold", "count"), [(hold_value, 40), (hold_estimand, 25), (hold_transport, 12)])
def test_random_regimes(hold, count):
    assert len({hold(seed) for seed in range(count)}) >= 2


def test_a_value_that_only_another_policy_reads_is_not_captured():
    assert hold_estimand(1134, 5) == "identifiable"


def test_a_long_regime_is_a_sum_over_its_stages(monkeypatch):
    stages = range(1, 31)
    graph = ", ".join(f"L{n} -> A{n} -> L{n + 1}, L{n} -> L{n + 1}" for n in stages)
    plan = "; ".join(f"A{n} := L{n}" for n in stages)
    (result,) = results(f"graph {graph}; regime Plan {{ {plan} }}; identify E[L31 | do(Plan), L1=1]")
    assert "P(l31 | l30, A30=l30)" in text(result.answer.estimand)
    monkeypatch.setattr("pchlogic.syntax.stages.LONG", 0)
    assert "identifiable" in {hold_estimand(seed) for seed in range(1, 9)}


def test_the_mean_of_a_policy_pastes_back():
    policy = "E[X | do(X := table(Z) {0: 1, 1: 0})]"
    estimand = results(f"graph Z -> X; identify {policy}")[0].answer.estimand
    assert results(f"graph Z -> X; check {text(estimand)} = P(Z=0)")[0].ok


GRAPH = "graph Z -> X -> M -> Y, X -> Y, Z -> Y"
NOISY = "U ~ bernoulli(1/2); V ~ bernoulli(1/4); X := U; Y := X xor V"
COIN = "regime C { X ~ bernoulli(1/2) }"
WRITTEN = f"var X, Y; {COIN}; model W {{ {NOISY} }}"
COUNTS = "data P(X, Y) {(0,0): 40, (0,1): 10, (1,0): 10, (1,1): 40}"
TWO_SAMPLES = f"regime T {{ vary X }}; {COUNTS}; data P(X | do(T)) {{0: 10, 1: 90}}"
PINNED = (
    "graph X; param p in (0, 1); regime G { X ~ bernoulli(p) }; let Q = p * E[X]; "
    "model M { let p = 2/7; X := 1 }"
)


@pytest.mark.parametrize(
    "source",
    [
        # A root stands for `vary`, and changes the meaning of nothing else.
        "graph X -> Y; regime T { vary X }; assume positive; check P(x | do(T)) > 0 expect invalid",
        "graph X -> Y; regime T { vary X }; assume positive; check P(x) > 0 and P(x | do(T)) >= 0",
        "graph X -> Y; regime T { vary X }; collapse P(x | do(T)) to L2 expect separates",
        "graph X, Y; regime T { vary X, Y }; assume P(X=1 | do(T)) = 1; check X _||_ Y",
        "graph X; regime T { vary X }; models M, N; find agrees(M, N, L3) and M.E[X_T] > N.E[X_T] expect sat",
        "var X, Y; regime T { vary Y }; check P(x | do(T, y)) = P(x | do(y))",
        "var X, Y; regime T { vary Y }; check P(x | do(T)) = P(x) expect invalid",
        "var X, Y; identify P(y | do(x)) from P(X, Y | do(X ~ bernoulli(1/3))) expect identifiable",
        "var X, Y in any; graph X -> Y; regime T { vary X }; check P(y | do(T, x)) = P(y | do(x))",
        "graph X; regime T { vary X }; model M { X := 0; regime T { X := 1 }; check P_{T}(X=1) = 1 }",
        f"{GRAPH}; explain P(y | do(R ~ bernoulli(1/2), X := Z or R, M := X)) expect L2",
        "model M { X := 0; let V = E[X_G]; regime G { X := 1 }; eval V expect 1 }",
        f"{GRAPH}; explain P(y | do(X := Z or X)) expect L3",
        f"{GRAPH}; explain P(y | do(X := M)) expect L3",
        f"{GRAPH}; explain P(m | do(X -> M := 1)) expect L3",
        f"{GRAPH}; regime D {{ X := not Z }}; separated M_D _||_ Z_D | X_D",
        f"{GRAPH}; regime T {{ vary Z }}; separated Y _||_ T | X expect fails",
        f"{GRAPH}; regime S {{ R ~ bernoulli(1/2); X := R; Z := R }}; separated X_S _||_ Z_S expect fails",
        f"{GRAPH}; param p in (0, 1); identify P(y | do(X ~ bernoulli(p))) expect unidentifiable",
        # A policy is a mechanism, and follows the subscripts under it.
        f"{GRAPH}; regime R {{ X := Z }}; check E[Y_{{Z=1}} | do(R)] = E[Y_{{Z=1, X=1}}]",
        f"{GRAPH}; regime T {{ vary Z }}; check E[X_T | do(X := Z)] = E[Z_T]",
        f"{GRAPH}; check E[Y_{{M=1}} | do(X -> Y := 0)] = E[Y_{{X=0, M=1}}]",
        f"{GRAPH}; check P([X := Z] X_{{Z=1}}=1) = 1 and X_{{Z=1}} _||_ Z | do(X := Z)",
        "graph A, B, C, D; check E[D_{B := A, D := C} | do(C := B)] = E[A]",
        "graph A, B, C, D; check P([C := B] D_{B := A, D := C}=1) = E[A]",
        "graph A, B, C, D; check P([B := A, D := C] D=1 | do(C := B)) = E[A]",
        "graph Z, A -> M -> Y, A -> Y; check P([M := Z] Y_{A -> Y := 0, Z=1}=1) = E[Y_{A=0, M=1}]",
        "graph B, C, D; check E[D | do(D := C_{B=1}, C := B)] = 1",
        "graph Z, W, A -> Y; check E[Y | do(A -> Y := W_{Z=1}, W := Z)] = E[Y_{A=1}]",
        f"{GRAPH}; let Q = Y_{{X -> Y := 0, Z=1}}; check E[Q | do(X := not Z)] = E[Y_{{X=0, Z=1}}]",
        # Noise is no value that can leave a probability.
        f"{GRAPH}; regime S {{ X ~ bernoulli(1/3) }}; derive P(m_S, x_S) = P(m_S) P(x_S) expect fails",
        "var X, Z in any; graph Z -> X; derive P(X=1 | do(X := Z != 2)) = 1 expect fails",
        "graph Z -> X; check E[X | do(X := not z)] = 1 - z",
        # Noise responds to nothing, and is independent across worlds, whatever the theory says.
        "var Y, Z; regime G { Z ~ bernoulli(1/3) }; regime T { vary Y }; "
        "collapse E[Y | do(G, T)] to P(Y_G | do(T)) expect collapses",
        "graph X -> Y; semantics ffrcistg; regime G { X ~ bernoulli(1/3) }; "
        "collapse E[Y_G * Y_{X=0}] to P(Y_G, Y_{X=0}) expect collapses",
        # A model's value for a parameter reaches the laws and definitions of its theory.
        f"{PINNED}; check M.E[X | do(G)] = 2/7",
        f"{PINNED}; check M.Q = 2/7",
        f"{PINNED}; assume E[X] = M.E[X | do(G)]; check E[X] = 2/7",
        f"{PINNED}; assume agrees(M, P(X | do(G))); check p = 2/7",
        f"{PINNED}; check agrees(M, P(X | do(G))) implies p = 2/7",
        f"{WRITTEN}; assume E[Y_C] = W.E[X_C * Y_C]; check E[Y_C] = 3/8",
        f"{WRITTEN}; assume agrees(W, P(X, Y | do(C))); check E[Y_{{X=1}}] = 3/4",
        # Statements mean what they do with no regime.
        "graph X -> Y; regime T { vary X }; assume positive; data P(X, Y) {(0,0): 1/2, (1,1): 1/2}; "
        "identify E[Y | do(T, X=1)] expect inconsistent",
        f"graph X -- Y; assume markovian; {COIN}; data P(X, Y) {{(0,0): 4, (0,1): 1, (1,0): 1, (1,1): 2}}; "
        "data P(Y | do(C)) {0: 5/8, 1: 3/8}; discover expect 1",
        # A variable of any size has more values than 0 and 1.
        "var Z in any; graph Z -> X; check E[X | do(X := not Z)] = P(Z=0)",
        "var X in any; check P(X=2 | do(X := if X = 0 then 2 else X)) = P(X=0) + P(X=2)",
        "var Y in any; graph X -> Y; assume P(Y_{X=0}=1) = P(Y_{X=1}=1); "
        "check X _||_ Y | do(X ~ bernoulli(1/2)) expect invalid",
        "var Y in any; graph X -> Y; assume X _||_ Y | do(X ~ bernoulli(1/2)); check P(y_x) = P(y_{X=0})",
        "var X in any; regime R { A ~ bernoulli(1/2); B ~ bernoulli(1/2); C ~ uniform(1..5); "
        "X := A and B and C = 1 }; check P(X=0 | do(R)) = 19/20",
        "var Z in any; graph Z -> X -> Y; let V = Y_{X = (z > 1)} = 1; "
        "derive P(V, X=1) = P(V) - P(V, X = (z > 1)) expect fails",
        "graph X; check P(X_{X ~ bernoulli(1/2)} in {0, 1}) = 1",
        "graph X; models M, N; param p in (0, 1); check M.E[X | do(X ~ bernoulli(p))] = p",
        f"{GRAPH}; models K; let Q = E[Y | do(X := Z, M := X)]; check K.Q = K.E[Y_{{X=Z, M=Z}}]",
        "var Z in 0..3; graph Z -> X; check E[X | do(X := Z in {1, 3})] = P(Z=1) + P(Z=3)",
    ],
)
def test_a_regime_leaves_the_rest_as_it_was(source):
    assert [result.ok for result in results(source)] == [True]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("regime R { X := Y }", "cycle: X reads Y"),
        ("regime R { X := M; M := X }", "can form a cycle"),
        ("regime R { X := 1; X ~ bernoulli(1/2) }", "X is set to both a random value and 1"),
        ("regime R { X := 1 }; identify P(y | do(R, X=0))", "X is set to both 1 and 0"),
        ("regime R { vary X; X := 1 }", "both varies X and sets it"),
        ("regime R { vary Z }; regime T { vary Z }; check P(Y_R=1 | do(T)) > 0", "R and T both vary Z"),
        ("regime R { Z -> M := 1 }", "Z -> M is not in the diagram"),
        ("regime R { X -> M := 1; X -> M -> Y := 0 }", "X -> M begins X -> M -> Y"),
        ("regime R { X -> M -> Y := 1; M := 0 }", "M is set, which cuts X -> M -> Y"),
        ("regime R { X ~ uniform(0..2) }", "2 is not a value of X"),
        ("regime R { Q ~ bernoulli(1/2) }", "nothing in this regime reads it"),
        ("check E[Y_{X -> Y := 1} | do(X -> M := 0)] > 0", "list them in one"),
        ("let Q = Y_{X -> Y := 0, Z=1}; check E[Q | do(M := Z)] > 0", "the policy around it changes"),
        ("regime R { Y := Y_{X -> Y := 0, Z=1} }", "write them as nested subscripts"),
        ("data P(Y | do(X -> Y := 1)) {0: 1, 1: 1}; graph W -> Y", "these arrows must come before"),
        ("diagram do(X := Y)", "only `twin` can draw"),
        ("regime R { vary Z }; check P(y | R) > 0", "is a regime"),
        ("regime R { vary Z }; model K { Z := 1; X := Z; M := X; Y := M; eval E[Y_R] }", "must give it"),
    ],
)
def test_what_has_no_meaning_is_refused(source, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        results(f"{GRAPH}; {source}")


@pytest.mark.parametrize("known", ["graph A, B, C, D", "var A, B, C, D; order B, C, A, D"])
def test_a_definition_that_goes_by_one_graph_is_not_read_in_a_model_of_another(known):
    model = "model K { C := 1; A := 0; B := A; D := 0 }"
    with pytest.raises(InputError, match="`R` go by a graph or an order"):
        results(f"{model}; {known}; let Q = E[D | do(A := C, D := B)]; let R = 1 - Q; eval K.R")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("var A, B, C, D; order A, C, B, D; check E[D_{B := A, D := C} | do(C := B)] > 0", "form a cycle"),
        ("model K { A := 0 }; graph A -> Y; assume E[Y_{A -> Y := 1}] = K.E[A]; graph W -> Y", "come before"),
        ("graph like X -> Y, Z; model K { X := 0; Y := X; Z := 1; regime R { vary X := Z } }", "no diagram"),
        (
            "model K { U ~ normal(0, 1); X := U; eval E[X_{Q ~ bernoulli(1/2), X := Q * X}] }",
            "`Q * X` is",
        ),
        ("var Z in any; graph Z -> X; check E[X_{X := table(Z) {0: 1, 1: 0} = 1}] > 0", "have a value"),
        ("model K { U ~ bernoulli(1/2); X := 0; Y := U; diagram do(X := U) }", "no picture shows it"),
        (
            "theory A { graph X -> Y; regime T { vary X } }; graph X -> Y; regime T { vary Y }; "
            "let Q = E[X_T]; models K in A; check K.Q = K.E[X_T]",
            "two regimes named T",
        ),
        ("var Z, Y; collapse L1 to P(Y, Z), P(Y | do(Z ~ bernoulli(1/3)))", "a whole layer needs a graph"),
        (
            "theory A { param p; model M { let p = 1; X := 0 } }; var X; models K; param p; "
            "let Q = p * E[X]; check M.Q = K.Q",
            "two parameters p",
        ),
        (
            "graph X -> Y; param p in (0, 1); collapse L1 to P(X, Y), P(Y | do(X ~ bernoulli(p)))",
            "parameters",
        ),
        (f"graph X -> Y; model M {{ {NOISY}; collapse E[Y_{{X=1}}] to P(X, Y), P(Y | do(X := V)) }}", "own"),
        (f"graph X -> Y; model M {{ {NOISY}; derive P(y | do(x)) from P(X, Y | do(X := V)) }}", "own"),
        (f"graph X -- Y; assume markovian; {TWO_SAMPLES}; estimate E[Y | do(T)]", "with a class"),
        (f"graph X -- Y; {TWO_SAMPLES}; fit", "with a class"),
        (f"graph X -> Y; {TWO_SAMPLES}; discover by pc", "one population"),
        (f"{WRITTEN}; assume E[Y | do(vary Y)] = W.E[Y]", "only after `models`"),
        ("var X in real; identify E[X] from P(X | do(Q ~ bernoulli(1/2), X := Q + X))", "finitely many"),
    ],
)
def test_a_regime_that_its_theory_cannot_carry_is_refused(source, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        results(source)


@pytest.mark.parametrize(
    "source",
    [
        "graph X -- Y; model K { X := 0; Y := X; regime R { vary X := 1 }; eval E[Y_R] expect 1 }",
        "graph A -> B -> C; data P(C | do(A := 1 - A, B := A)) {0: 1, 1: 0}; check E[C_{B=1-A}] = 0",
    ],
)
def test_a_question_with_regimes_reads_back_from_its_certificate(source):
    (result,) = pchlogic.run(source + "\n")
    assert result.ok and pchlogic.verify(result.certificate()).verdict == result.verdict


def test_a_later_arrow_may_not_close_a_cycle_in_a_regime():
    with pytest.raises(InputError, match="the regime `R` has a cycle"):
        results("var A, B; regime R { A := B }; graph A -> B")


def test_a_trial_of_two_values_says_nothing_of_a_third():
    with pytest.raises(InputError, match="give it values"):
        results("var X in any; graph X -> Y; identify P(y | do(x)) from P(X, Y | do(X ~ bernoulli(1/3)))")


@pytest.mark.parametrize(
    "question",
    [
        "P(y, x | do(X := not Z))",
        "E[X | do(X := table(Z) {0: 1, 1: 0})]",
        "P(z | do(Some), X=0)",
        "P(y | do(x)) from P(Z, X, Y | do(Trial))",
    ],
)
def test_the_derivation_of_a_policy_pastes_back(question):
    regimes = (
        f"regime {n} {{ R ~ bernoulli(1/3); X := Z {op} R }}" for n, op in [("Some", "or"), ("Trial", "xor")]
    )
    theory = f"graph Z -> X -> Y, Z -> Y; {'; '.join(regimes)}"
    steps = result_record(results(f"{theory}; derive {question}")[0])["items"]
    assert results(f"{theory}; derive " + "\n".join(steps))[0].answer.verdict == "holds"


def test_a_question_is_shown_as_written_with_its_command():
    record = pchlogic.Theory("graph X; regime T { vary X }").bound("E[X | do(T)]").to_dict()
    assert (record["command"], record["question"]) == ("bound", "bound E[X | do(T)]")


def test_the_noise_of_a_regime_is_no_part_of_a_model():
    (result,) = results(f"graph X, Y; {COIN}; collapse L3 to P(X, Y), P(X, Y | do(C))")
    assert result.answer.verdict == "collapses" and "1/2" not in str(list(map(text, result.answer.equations)))
    (question,) = load(f"graph X -> Y; {COIN}; collapse E[Y | do(X=1)] to P(Y | do(C))").questions
    said = result_record(ask(question, Options(fewest_units=True)))["explanation"]
    assert any("not counted" in line for line in said) and not any("Fewer" in line for line in said)


def test_a_table_under_a_random_regime_gives_way_to_formulas():
    theory, bound = f"graph X -> Y, X <-> Y; {COIN}", "bound E[Y | do(X=1)] from P(Y | do(C))"
    bare, tabled = results(f"{theory}; {bound}; data P(Y | do(C)) {{0: 1/4, 1: 3/4}}; {bound}")
    assert result_record(tabled)["lower"] == result_record(bare)["lower"]


def test_the_diagram_of_a_regime():
    regime = "regime R { vary M; Q ~ bernoulli(1/2); Z := Q; X := Z xor Q }"
    graph = result_record(results(f"{GRAPH}, X <-> Y; {regime}; diagram do(R, X -> Y := 0)")[0])["graph"]
    assert sorted(map("".join, graph["arrows"])) == ["MY", "RM", "XM", "ZX", "ZY"]
    assert (graph["arcs"], graph["selection"]) == ([["Z", "X"]], ["R"])


def test_the_diagram_of_a_written_regime_has_what_its_mechanisms_read():
    model = "U ~ bernoulli(1/4); X := 0; Y := U; Z := 0; regime R { vary X := Y; vary Z := U }"
    graph = result_record(results(f"model K {{ {model}; diagram do(R) }}")[0])["graph"]
    assert sorted(map("".join, graph["arrows"])) == ["RX", "RZ", "YX"]
    assert list(map(sorted, graph["arcs"])) == [["Y", "Z"]]


def test_the_diagram_of_an_edge_has_what_is_sent_along_it():
    record = result_record(results("graph X -> Y, Z, W; diagram do(X -> Y := Z, W ~ bernoulli(1/2))")[0])
    assert record["graph"]["arrows"] == [["Z", "Y"]] and "W is drawn at random." in record["explanation"]


def test_a_random_trial_is_reweighted():
    rng = random.Random(1)
    model = Model(rng, Diagram(("A", "B", "C"), (("A", "B"), ("A", "C"), ("B", "C")), (("B", "C"),)))
    plan = Regime({"R": Fraction(1, 5)}, {"B": Function(("A", "R"), {(a, r): a ^ r for a, r in bits(2)})})
    theory = f"{graph_text(model.diagram)}; regime Plan {{ {'; '.join(plan.statements())} }}"
    for term, given in [("P(C=1 | do(B=0))", {}), ("E[C | do(B=0), A=1]", {"A": 1}), ("E[C | do(B=0)]", {})]:
        estimand = results(f"{theory}; identify {term} from P(A, B, C | do(Plan))")[0].answer.estimand
        assert "do(B" not in text(estimand)
        value = results(f"model M {{ {model.text(plan)}; eval {text(estimand)} }}")[0].answer.value
        assert value == model.chance(Regime(policies={"B": Function((), {(): 0})}), {"C": 1}, given)


def test_a_thicket_gets_witnesses_without_a_search():
    """Each experiment leaves the other's hedge."""
    graph = "graph A -> Y, B -> Y, C -> A, A <-> Y, B <-> Y; regime T { vary Y }"
    sources = "P(B, C, Y | do(A)), P(A, C, Y | do(B)), P(C, Y | do(T, A, B))"
    (question,) = load(f"{graph}; identify P(y | do(a, b)) from {sources}").questions
    problem = Problem.of(question.theory, question.command.term, question.command.sources)
    with pytest.raises(Obstacle) as caught:
        problem.estimand(problem.term)
    found = thicket_witnesses(problem, caught.value)
    term = substitute(problem.term, found.binding)
    answer = Separation(verdict="unidentifiable", models=found.models, term=term, values=found.values)
    identification.audit_witnesses(question.theory, question.command, answer)


@pytest.mark.parametrize(
    ("graph", "regime", "named"),
    [
        ("A -> L -> M0, L -> Y", "A -> L -> Y := 1", "L is a recanting witness"),
        ("A -> L -> M0, A -> K -> Y, K <-> L", "A -> K := 1", "{L, K} is a recanting district"),
    ],
)
def test_a_path_effect_names_what_recants(graph, regime, named):
    chain = " -> ".join(f"M{n}" for n in range(12))
    (result,) = results(f"graph {graph}, {chain} -> Y; identify E[Y | do({regime}, A=0)]")
    assert (result.answer.verdict, result.answer.evidence) == ("unidentifiable", "witness")
    assert any(named in line for line in result_record(result)["explanation"])
