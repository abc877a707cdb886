"""A conversation, piped in."""

import pytest

from pchlogic.views.cli.repl import is_unfinished
from tests.support.command import pch


def test_what_is_said_stays_until_it_is_undone():
    entries = [
        "graph X -> Y",
        "graph X <-> Y",
        "identify P(y | do(x))",
        ":undo",
        "identify P(y | do(x))",
        ":show",
    ]
    shown = pch("repl", stdin="\n".join(entries)).out
    assert shown.index("unidentifiable") < shown.index("  identifiable: P(y | x)")
    assert shown.endswith("var X, Y in {0, 1}\ngraph X -> Y\n")


def test_a_slip_changes_nothing_and_the_conversation_goes_on():
    outcome = pch("repl", stdin="var X\nvar Y; check P(W=1) = 1\n:what\n:show\n:reset\n:show\n:quit\n:help\n")
    assert outcome.status == 0 and "unknown name `W`" in outcome.err and "unknown directive" in outcome.err
    assert outcome.out == "var X in {0, 1}\nNothing is declared yet.\n"


def test_the_models_of_a_file_can_be_named(tmp_path):
    (tmp_path / "a.pch").write_text("model A { U ~ bernoulli(1/2); X := U; Y := X }")
    typed = "model B {\n U ~ bernoulli(1/2)\n X := U; Y := U\n}\ncompare A, B\n"
    assert "\n  L1: " in pch("repl", tmp_path / "a.pch", stdin=typed).out


@pytest.mark.parametrize(
    ("entry", "unfinished"),
    [
        ("theory T {", True),
        ("check P(X=1) +", True),
        ("graph X -> Y,\n", True),
        ("check P(X=1) = 1 and", True),
        ("check P(X=1) = 1  # (", False),
        ('var D in {"("}', False),
        ("param a in (0, 1]", False),
        ("", False),
    ],
)
def test_when_an_entry_goes_on(entry, unfinished):
    assert is_unfinished(entry) is unfinished
