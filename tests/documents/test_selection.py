"""The marks `[selected]` and `[adjusted]`: honoured, or refused, and kept when a question is written back."""

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.documents.writer import command_text, question_text
from pchlogic.errors import InputError

GRAPH = 'dag { "in \\"study\\"" [selected, latent]; W [adjusted]; X -> {Y "in \\"study\\""}; W -> Y }'


@pytest.mark.parametrize("command", ["identify P(y | do(x))", "constraints", "adjust X to Y"])
def test_a_question_that_is_written_back_keeps_the_marks(command):
    (question,) = load(f"graph {GRAPH}\n{command}").questions
    (again,) = load(question_text(question)).questions
    assert (again.theory.selected, again.theory.adjusted) == (('in "study"',), ("W",))
    assert (again.command, again.theory.notes) == (question.command, question.theory.notes)
    assert command.startswith("adjust") or command_text(again.command).endswith('| `in "study"`=1)')


def test_a_certificate_speaks_of_the_selected_data():
    result = pchlogic.identify("P(y | do(x))", graph="dag { S [selected] X -> Y -> S }")
    assert result.verdict == "unidentifiable"
    pchlogic.verify(result.certificate())


@pytest.mark.parametrize(
    ("graph", "sets"),
    [
        ("dag { C [adjusted] X <- A -> C <- B -> Y <- X }", ["{A, C}", "{B, C}"]),
        ("dag { M [adjusted] X -> M -> Y }", []),
        ("dag { X [adjusted] X -> Y }", ["{}"]),
        ("dag { S [selected] X -> {S Y} }", ["{}"]),
        ("dag { S [selected] X -> Y -> S }", []),
    ],
)
def test_the_listed_sets_and_their_formulas(graph, sets):
    items = [str(item).split(": ") for item in pchlogic.ask("adjust X to Y", graph=graph).items]
    assert sorted(nodes for nodes, _ in items) == sets
    for _, formula in items:
        assert ("S=1" in formula) == ("selected" in graph)
        assert pchlogic.check(formula, graph=graph).verdict == "valid"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("data P(X, Y) {(0,0): 1, (1,1): 1}; bound P(Y=1)", "put S=1 after the `|`"),
        ("var S in {in_study, out}; components", "needs the value 1"),
        ("collapse P(y | do(x)) to L1", "use `identify`"),
        ("derive P(y | do(x))", "use `identify`"),
        ("independences", "use `constraints`"),
        ("adjust X to Y given {W, S}", "always 1"),
        ("backdoor X to Y given {}", "W is marked as adjusted"),
        ("equivalent dag { S [selected] }", "no selected node"),
    ],
)
def test_what_cannot_honour_a_mark_is_refused(text, cause):
    with pytest.raises(InputError) as caught:
        load(f"graph dag {{ S [selected]; W [adjusted]; X -> Y -> S }}\n{text}")
    assert cause in caught.value.cause and caught.value.span is not None
