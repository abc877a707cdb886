"""Answers about models have certificates with their own verdicts, or the command says why not."""

import itertools
import json
from collections import Counter

import pytest

from pchlogic.documents.loader import load
from pchlogic.graphs.properties import PROPERTIES, minimal
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.valuation import holds
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certify, verify
from tests.models.test_markov import Tables, cases
from tests.support import paths
from tests.support.command import run

INSTRUMENT = "graph Z -> X -> Y, X <-> Y; "
CHAIN = "U ~ bernoulli(1/2); V ~ bernoulli(p); X := U; Z := X xor V; Y := Z"


def certified(source):
    (question,) = load(source).questions
    answer = ask(question).answer
    certificate = json.loads(json.dumps(certify(question, answer)))
    return answer, certificate, verify(certificate).verdict


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (f"model M {{ let p = 1/4; {CHAIN}; markov X <- Z <- Y }}", "holds"),
        (f"model M {{ let p = 1/4; {CHAIN}; cbn X <- Z <- Y }}", "fails"),
        (f"model M {{ let p = 1/4; {CHAIN}; faithful X -> Z -> Y }}", "fails"),
        (f"model M {{ let p = 1/4; {CHAIN}; minimal X -> Z -> Y }}", "holds"),
        (f"model M {{ param p in (0, 1); {CHAIN}; markov X, Z -> Y }}", "fails"),
        ("var X, Y; bound P(Y_{X=0}=0 | X=1, Y=1) from P(X, Y), P(Y | do(X))", "sharp"),
        ("var X, Y; param d; assume P(X=1) <= d; bound P(X=1, Y=1) from P(Y)", "sharp"),
        (INSTRUMENT + "assume P(Z=1) = 0; bound P(Y_{X=1}=1) from P(X, Y | Z)", "inconsistent"),
        ("var X; assume P(X=1) > 1; constraints from P(X)", "inconsistent"),
    ],
)
def test_the_file_has_the_verdict_of_the_answer(source, verdict):
    answer, _, shown = certified(source)
    assert answer.verdict == shown == verdict


@pytest.mark.parametrize(
    "source",
    [
        "var X; assume P(X=1) > 1/3; bound P(X=1)",
        "var X, Y; bound P(Y=1) / P(X=1)",
        "var X; param d; bound d + P(X=1)",
        "graph X -> Y; assume positive; bound P(X=1, Y=1)",
    ],
)
def test_an_end_that_no_model_attains_is_certified(source):
    answer, _, shown = certified(source)
    assert not all(answer.attained) and (answer.evidence, shown) == ("certificate", "sharp")


def test_a_table_that_gave_way_to_formulas_is_not_assumed():
    _, certificate, shown = certified("var X, Y; data P(X) {0: 1, 1: 2}; bound P(X=1, Y=1) from P(X), P(Y)")
    assert shown == "sharp" and '"Data"' not in json.dumps(certificate["claims"])


def test_listed_constraints_are_shown_to_be_valid():
    answer, certificate, shown = certified(INSTRUMENT + "constraints from P(X, Y | Z)")
    assert shown == "valid" and certificate["problem"].count("<=") == len(answer.items) == 4


def test_the_command_says_what_is_missing(tmp_path):
    source = """
        graph X -> Y, X <-> Y
        components
        bound P(X=1) - P(X=1)^3
        assume positive
        bound P(X=1, Y=1) from P(X), P(Y)
    """
    done = run(source, "--certificates", tmp_path)
    unwritten, weaker = done.err.splitlines()
    assert done.status == 0 and len(list(tmp_path.iterdir())) == 1
    assert "not written" in unwritten and "solver" in unwritten and "`outer`" in weaker


def test_the_formulas_of_a_graph_follow_the_definitions():
    nodes, verdicts = tuple("ABC"), Counter()
    graphs = [
        Diagram(nodes, arrows, arcs)
        for order in itertools.permutations(nodes)
        for arrows in paths.subsets(list(itertools.combinations(order, 2)))
        for arcs in paths.subsets(list(itertools.combinations(nodes, 2)))
        if len(arrows + arcs) <= 3
    ]
    classes = {frozenset(paths.separations(graph)): graph for graph in graphs}
    for model, diagram in cases(16, "ABC", arrows=0.5, arcs=0.4):
        tables, shown = Tables(model), paths.separations(diagram)
        hidden = paths.separations(Diagram(nodes)) - shown
        truths = {
            "markov": tables.markov(diagram),
            "cbn": tables.causal(diagram),
            "faithful": not any(tables.independent([a], [b], z) for a, b, z in hidden),
        }
        for name, truth in truths.items():
            assert holds(model, PROPERTIES[name](diagram)) == truth, name
            verdicts[name, truth] += 1
        if diagram.arcs and truths["markov"]:
            truth = not any(shown < more and tables.markov(graph) for more, graph in classes.items())
            assert holds(model, minimal(diagram)) == truth
            verdicts["minimal", truth] += 1
    assert len(verdicts) == 8
