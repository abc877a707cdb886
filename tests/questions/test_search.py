"""The diagrams of a search, against brute force, and what a search reports."""

import graphlib
import itertools

import pytest

from pchlogic.questions.dispatch import ask
from pchlogic.questions.studies.survey import Diagrams
from tests.support.command import pch


def orbit(arrows, arcs, anonymous):
    renamings = (dict(zip(anonymous, image, strict=True)) for image in itertools.permutations(anonymous))
    return frozenset(
        (
            frozenset((new.get(a, a), new.get(b, b)) for a, b in arrows),
            frozenset(frozenset((new.get(a, a), new.get(b, b))) for a, b in arcs),
        )
        for new in renamings
    )


def subsets(items):
    items = list(items)
    return [chosen for size in range(len(items) + 1) for chosen in itertools.combinations(items, size)]


def acyclic(arrows):
    sorter = graphlib.TopologicalSorter()
    for tail, head in arrows:
        sorter.add(head, tail)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return False
    return True


@pytest.mark.parametrize(
    ("nodes", "anonymous", "confounding"),
    [("XYZ", "", True), ("XYZ", "YZ", True), ("XYZ", "XYZ", True), ("WXYZ", "WZ", False)],
)
def test_each_diagram_once_up_to_symmetry(nodes, anonymous, confounding):
    dags = filter(acyclic, subsets(itertools.permutations(nodes, 2)))
    arcs = subsets(itertools.combinations(nodes, 2)) if confounding else [()]
    wanted = {orbit(*edges, anonymous) for edges in itertools.product(dags, arcs)}
    family = Diagrams(nodes, anonymous, confounding)
    found = [orbit(d.arrows, d.arcs, anonymous) for d in map(family.diagram, family.masks())]
    assert len(found) == len(wanted) and set(found) == wanted


def test_the_unlabelled_dags_on_five_nodes():
    assert len(Diagrams("ABCDE", "ABCDE", confounding=False).masks()) == 302  # OEIS A003087


def test_the_bow_is_the_smallest_unidentifiable_diagram():
    outcome = pch("search", "identify P(y | do(x))", "--nodes", 2, "--json")
    survey = outcome.json
    assert (outcome.status, survey["diagrams"], len(survey["holds"])) == (0, 6, 5)
    assert survey["fails"] == survey["smallest_failing"] == ["X -> Y, Y <-> X"]
    assert survey["failure"]["verdict"] == "unidentifiable"


def test_a_bare_formula_is_checked():
    survey = pch("search", "P(y | do(x)) = P(y | x)", "--nodes", 2, "--json").json
    assert survey["largest_holding"] == ["X -> Y"]
    assert survey["smallest_failing"] == ["Y -> X", "Y <-> X"]


def test_further_nodes_and_a_largest_number_of_edges():
    outcome = pch("search", "separated X _||_ Y", "--nodes", 4, "--max-edges", 1, "--no-confounding")
    assert "8 diagrams, up to symmetry" in outcome.out and "holds on 6, fails on 2" in outcome.out


@pytest.mark.parametrize(
    ("question", "nodes", "cause"),
    [
        ("X _||_ Y", 5, "passes the limit of 200,000 diagrams"),
        ("X _||_ Y", 10**9, "passes the limit of 6 nodes"),
        ("X _||_ Y | Z", 2, "needs at least 3 nodes"),
        ("bound P(Y=1)", 2, "end this question with `expect ...`"),
    ],
)
def test_refusals(question, nodes, cause):
    outcome = pch("search", question, "--nodes", nodes)
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize("answers", [4, 6])
def test_ctrl_c_keeps_the_diagrams_that_are_finished(answers, monkeypatch):
    calls = itertools.count()

    def interrupted(question, options):
        if next(calls) == answers:
            raise KeyboardInterrupt
        return ask(question, options)

    monkeypatch.setattr("pchlogic.questions.studies.survey.ask", interrupted)
    outcome = pch("search", "separated X _||_ Y", "--nodes", 2, "--jobs", 1, "--json")
    assert (outcome.status, outcome.json["diagrams"], outcome.json["holds"]) == (130, answers, ["X, Y"])
