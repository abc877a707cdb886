"""Properties of graphs and the wider forms of `_||_`: how they are read, what they mean, how they print."""

import itertools
import json
import math
from collections import Counter

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.documents.writer import command_text
from pchlogic.errors import InputError
from pchlogic.graphs.chain_graphs import paths_of
from pchlogic.graphs.properties import PROPERTIES, factorises
from pchlogic.models.markov import Distributions
from pchlogic.models.valuation import holds
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certify, verify
from pchlogic.syntax.latex import latex
from pchlogic.syntax.parser import parse
from pchlogic.views.mathml import mathml
from tests.models.test_markov import Tables, cases
from tests.support import chain_graphs, naive, paths

PARITY = "U ~ bernoulli(1/2); V ~ bernoulli(1/2); A := U; B := V; C := A xor B"


def only(source):
    (question,) = load(source).questions
    return question


def models(count):
    for own, rng in paths.diagrams(count, "ABCD", arrows=0.5, arcs=0):
        yield (
            naive.random_model_of(rng, own, dict.fromkeys("ABCD", (0, 1)), positive=rng.random() < 0.5),
            own,
            rng,
        )


def test_tests_and_formulas_on_chain_graphs_follow_the_definitions():
    verdicts = Counter()
    for model, dag, rng in models(10):
        graph = rng.choice(
            [g for g in chain_graphs.all_chain_graphs(dag) if len(g.arrows + g.lines) >= len(dag.arrows)]
        )
        tables, distributions = Tables(model), Distributions(model)
        true = {(*map(tuple, sets),): tables.independent(*sets) for *sets, _ in chain_graphs.triples(graph)}

        def shown(graph):
            return {(*map(tuple, sets),) for *sets, separated in chain_graphs.triples(graph) if separated}

        own = shown(graph)
        truths = {"markov": all(map(true.get, own)), "faithful": not any(map(true.get, true.keys() - own))}
        faults = {"markov": distributions.not_markov(graph), "faithful": distributions.unfaithful(graph)}
        if truths["markov"] and len(graph.arrows + graph.lines) < 4:
            rivals = (shown(g) for g in chain_graphs.all_chain_graphs(graph) if graph.arrows or not g.arrows)
            truths["minimal"] = not any(own < more and all(map(true.get, more)) for more in rivals)
            faults["minimal"] = distributions.not_minimal(graph)
        for name, truth in truths.items():
            assert holds(model, PROPERTIES[name](graph)) == truth == (faults[name] is None), paths_of(graph)
            verdicts[name, truth] += 1
    assert len(verdicts) == 6


def test_contexts_and_mutual_independence_follow_the_definitions():
    verdicts = Counter()
    for model, _, _ in models(12):
        tables = Tables(model)
        for written, sides, given, fixed, do in [
            ("A _||_ B | C=0", "AB", "", {"C": 0}, ()),
            ("A _||_ B | D, C=1", "AB", "D", {"C": 1}, ()),
            ("A _||_ B _||_ C", "ABC", "", {}, ()),
            ("A _||_ B _||_ C | D != 0", "ABC", "", {"D": 1}, ()),
            ("A _||_ B | {C=1, do(D=0)}", "AB", "", {"C": 1}, (("D", 0),)),
        ]:
            rows, truth = tables.rows(do), True
            for values in itertools.product((0, 1), repeat=len(sides + given)):
                at = dict(zip(sides + given, values, strict=True))
                events = [
                    {*fixed.items(), *((v, at[v]) for v in part + given)} for part in ("", sides, *sides)
                ]
                whole, joint, *margins = (sum(p for row, p in rows.items() if e <= row) for e in events)
                truth &= joint * whole ** (len(sides) - 1) == math.prod(margins)
            assert holds(model, parse(written, model.domains)) == truth, written
            verdicts[written, truth] += 1
    assert len(verdicts) == 10


def test_the_two_formulas_of_a_causal_bayesian_network_agree():
    verdicts = Counter()
    for model, diagram in cases(24, "ABC", arrows=0.6, arcs=0.4):
        truth = Distributions(model).not_causal(diagram) is None
        assert holds(model, factorises(diagram)) == truth
        verdicts[truth] += 1
    assert len(verdicts) == 2


def test_without_positivity_the_local_property_is_weaker_than_the_global_one():
    local = "A _||_ {C, D, F} | B and C _||_ {A, B, F} | D and B _||_ {C, D, F} | A and D _||_ {A, B, F} | C"
    copies = "U ~ bernoulli(1/2); A := U; B := U; C := U; D := U; F := 0"
    assert ask(only(f"model M {{ {copies}; check {local} }}")).ok
    for command in ("markov A -- B, C -- D expect fails", "check not markov(A -- B, C -- D)"):
        assert ask(only(f"model M {{ {copies}; {command} }}")).ok


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("markov(A→B--C)", "markov(A -> B, B -- C)"),
        ("not cbn(A <- B <-> C)", "not cbn(B -> A, B <-> C)"),
        (r"\text{faithful}(A \to B)", "faithful(A -> B, C)"),
        ("minimal(dag { A -> B -> C })", "minimal(A -> B -> C)"),
        ("A ⊥ B ⊥ C", "A _||_ B _||_ C"),
        ("A_b _||_ B | C, b'", "A_{b} _||_ B | {C, B=b'}"),
        ("A _||_ B | C in {0} and A _||_ C", "A _||_ B | C=0 and A _||_ C"),
        ("A _||_ B | do(C=1)", "A_{C=1} _||_ B_{C=1}"),
    ],
)
def test_they_print_as_they_are_written(written, printed):
    command = only(f"var A, B, C; check {written}").command
    assert command_text(command) == f"check {printed}"
    assert only(f"var A, B, C; check {printed}").command == command
    assert "forall" not in latex(command.formula) and "∀" not in mathml(command.formula)


@pytest.mark.parametrize(
    "source",
    [
        "var A, B; assume markov(A, B); var C; check A _||_ C expect invalid",
        "var A, B; let Apart = markov(A, B); var C; check Apart iff A _||_ B",
        "var A, B, C; assume markov(A -> B); check A _||_ C",
        "graph A -> B, C; assume markov(A, B, C); check A _||_ B",
        "var A, B; models M, N; check M.markov(A, B) and agrees(M, N, L1) implies N.(markov(A, B))",
        f"model M {{ {PARITY} }}; var A, B; check markov(A, B) and M.faithful(A -> C) implies A _||_ B",
        f"model M {{ {PARITY}; minimal(A -- B -- C -- A) }}",
        f"model M {{ {PARITY}; check cbn(A -> C <- B) and not markov(A -- C -- B) }}",
        "model M { param p in (0, 1); U ~ bernoulli(p); A := U; B := U; faithful A -- B }",
        "model M { param p in [0, 1]; U ~ bernoulli(p); A := U; B := U; faithful A -- B expect fails }",
        "var X, Y; assume cbn(X -> Y); check P(y_x, y'_{x'}) >= P(y | x) - P(y | x')",
        "prop rain, wet; check cbn(rain -> wet) implies P(rain | do(wet)) = P(rain)",
        "prop A, B, C; check A _||_ B | C implies A _||_ B | ~C",
        "var o, markov; check markov(o -> markov) and P(markov=1) >= 0",
        "param minimal, a, b; check minimal(a--b) = minimal * (a + b)",
    ],
)
def test_the_certificate_states_the_same_question(source):
    result = ask(question := only(source))
    certificate = json.loads(json.dumps(certify(question, result.answer)))
    assert result.ok and verify(certificate).verdict == result.answer.verdict


def test_variables_are_inferred_from_the_graph():
    assert pchlogic.check("markov(A -> B -> C) iff markov(A -- B -- C)").verdict == "valid"


def test_an_o_is_a_name_unless_it_marks_an_edge():
    assert load("graph o->A<-o, B<-o->C\ngraph D <-o").theory.diagram.children["o"] == tuple("ABCD")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("check cbn(A -- B)", "`cbn` speaks of causes"),
        ("var R in real; check cbn(A -> R)", "the real R has none"),
        ("check markov(A -- B <-> C)", "which has no `<->`"),
        ("check markov(A -> B -- C -- A)", "A -> B lies on a cycle"),
        ("check markov(A -> B -> A)", "cycle"),
        ("check markov(A o-> B)", "leaves a direction open"),
        ("check markov(A - B)", "an edge without direction is `--`"),
        ("check markov(A -> Q)", "unknown variable `Q`"),
        ("check markov(A -> B) + 1 = 1", "is a formula"),
        ("markov A -> B", r"`markov\(G\)` is a formula"),
        ("check A _||_ B | 1 = 1", "a variable or an event"),
        ("check A _||_ B | C=2", "domain"),
        ("check A=0 _||_ B", "independence relates variables"),
        ("graph A -> B -> C; separated A _||_ B | C=0", "no context"),
        (f"var {', '.join(f'V{n}' for n in range(30))}; check faithful(A -> B)", "passes the limit"),
    ],
)
def test_refusals_name_the_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        load(f"var A, B, C; {source}")
