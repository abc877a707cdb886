"""Pictures hold every node and edge, and names stay text."""

import itertools
import re
from xml.etree import ElementTree

import pytest

from pchlogic.kernel.diagram import Diagram
from pchlogic.questions.answers import Picture
from pchlogic.views import drawing

SVG = "{http://www.w3.org/2000/svg}"
MIXED = Picture(
    verdict="value",
    diagram=Diagram(("X", "X=x", "Y_{x}", "Z"), (("X=x", "Y_{x}"),), (("X", "Y_{x}"),), (("U", ("X", "Z")),)),
    undirected=(("Z", "Y_{x}"),),
    fixed=(("X", "X=x"),),
)


def groups(picture, kind):
    return [g for g in ElementTree.fromstring(drawing.svg(picture)).iter(f"{SVG}g") if g.get("class") == kind]


def chain(names):
    return Picture(verdict="value", diagram=Diagram(tuple(names), tuple(itertools.pairwise(names))))


def test_each_kind_of_edge_has_its_own_look_and_none_is_merged():
    looks = [
        (len(edge.findall(f"{SVG}polygon")), "stroke-dasharray" in edge.find(f"{SVG}path").attrib)
        for edge in groups(MIXED, "edge")
    ]
    assert sorted(looks) == [(0, False), (1, False), (1, True), (1, True), (2, True)]
    assert len(groups(MIXED, "node")) == 4


def test_tikz_joins_each_edge_to_the_right_half_of_a_split_node():
    edges = re.findall(r"\\draw\[(.*?)\] \((.*?)\).*\((.*?)\);", drawing.tikz(MIXED))
    assert edges == [
        ("->", "n0.east", "n1"),
        ("-", "n2", "n1"),
        ("->, dashed, gray", "n3", "n0.west"),
        ("->, dashed, gray", "n3", "n2"),
        ("<->, dashed", "n0.200", "n1"),
    ]


def test_names_stay_text():
    names = ["<script>&amp;", "a\\N\\", 'q"];x', "node", "#0", "Größe", "\\input{x}$%"]
    labels = ["".join(t.text for t in node.iter(f"{SVG}text")) for node in groups(chain(names), "node")]
    assert labels == names
    assert r"\text{\textbackslash{}input\{x\}\$\%}" in drawing.tikz(chain(names))


@pytest.mark.parametrize("size", [250, 1_600])
def test_large_pictures_are_whole(size):
    assert drawing.tikz(chain([f"V{index}" for index in range(size)])).count(r"\draw") == size - 1
