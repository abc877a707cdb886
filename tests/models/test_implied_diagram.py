"""A graph is read off an order and assumptions only as far as they say it."""

import pytest

from pchlogic.documents.loader import load
from pchlogic.models.implied_diagram import with_diagram

ARROWS, ARCS = {"XZ", "XY", "ZY"}, {"XZ", "XY", "ZY"}
EXCLUDED = "assume P(Y_{x, z} = Y_z) = 1; "


def diagram(text):
    return with_diagram(load(f"var X, Z, Y; {text}; find true").questions[0].theory).diagram


@pytest.mark.parametrize(
    ("said", "arrows", "arcs"),
    [
        ("assume positive", ARROWS, ARCS),
        ("assume P(Y_{X=0, z} != Y_{X=1, z}) = 0", {"XZ", "ZY"}, ARCS),
        ("assume P(Y_{X=0, z} != Y_{X=1, z}) = 1", ARROWS, ARCS),
        ("assume P(Y_{X=0, Z=0} = Y_{X=1, Z=0}) = 1", ARROWS, ARCS),
        ("assume P(Y_{X=0} = Y_{X=1}) = 1", ARROWS, ARCS),
        ("assume P(Y_{X=0, z} = Y_{X=1, z} | X=1) = 1", ARROWS, ARCS),
        ("assume P(Y_{X=0, z} = Z_{X=1}) = 1", ARROWS, ARCS),
        (EXCLUDED + "assume X _||_ {Z_{X=0}, Z_{X=1}, Y_{Z=0}, Y_{Z=1}}", {"XZ", "ZY"}, {"ZY"}),
        (EXCLUDED + "assume X _||_ {Z_{X=0}, Z_{X=1}, Y_{Z=0}}", {"XZ", "ZY"}, ARCS),
        (EXCLUDED + "assume X _||_ {Z_x, Y_z}", {"XZ", "ZY"}, ARCS),
        (EXCLUDED + "assume X _||_ {Z_{X=0}, Z_{X=1}, Y_{Z=0}, Y_{Z=1}} | Z", {"XZ", "ZY"}, ARCS),
        ("assume X _||_ {Z_{X=0}, Z_{X=1}, Y_{Z=0}, Y_{Z=1}}", ARROWS, ARCS),
    ],
)
def test_edges(said, arrows, arcs):
    drawn = diagram(f"order X, Z, Y; {said}")
    assert (set(map("".join, drawn.arrows)), set(map("".join, drawn.arcs))) == (arrows, arcs)


@pytest.mark.parametrize("said", ["order X, Y", "order X, Y; order X, Z", "assume markovian"])
def test_a_partial_order_gives_none(said):
    assert diagram(said) is None
