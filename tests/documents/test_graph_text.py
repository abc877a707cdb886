"""Graphs from dagitty and Graphviz, and the removal of latent nodes."""

import itertools
import random

import pytest

from pchlogic.documents.graph_text import read_graph
from pchlogic.documents.latents import hide
from pchlogic.errors import InputError
from pchlogic.graphs.diagram import Diagram
from pchlogic.graphs.separation import separated


def edges(text):
    diagram = read_graph(text, "graph.txt")
    return {
        *(f"{tail}>{head}" for tail, head in diagram.arrows),
        *("~".join(sorted(arc)) for arc in diagram.arcs),
        *(f"{name}:{''.join(sorted(children))}" for name, children in diagram.latents),
    }


@pytest.mark.parametrize(
    "text",
    [
        "dag { Z -> X -> Y; X <-> Y }",
        "dag{Y<-X<-Z Y<->X X<->Y}",
        "dag { Z -> X, X -> Y, X <-> Y }",
        'dag {\nbb="0,0,1,1"\nX [exposure,pos="0.1,-2"]\nY [outcome]\nX -> Y\nX <-> Y [pos="1,2"]\nZ -> X\n}',
        "pdag g { Z -> { X } { X <-> Y } X -> Y }",
        "digraph { Z -> X -> Y; X -> Y [dir=both, style=dashed] }",
        'strict DiGraph "my graph" { X -> Z [dir="back"]; "X" -> "Y"; Y -> X [dir=both] }',
        "// top\ndigraph G { rankdir=LR /* V */\n# V\nZ:e -> X:w:n -> Y // V\n X -> Y [dir=both]; }",
        "digraph { subgraph cluster_0 { edge [dir=both]; X -> Y } Z -> X; X -> Y }",
        "digraph { edge [dir=both] X -> Y; Z -> X -> Y [dir=forward] }",
        "digraph { graph [pad=.5] node []; Z [label=<<b>Z</b>>]; Z -> X -> Y; X -> Y [dir=both][w=-1] }",
        "digraph { Z -> X [dir=both, arrowtail=none]; X -> Y; X -> Y [dir=both]; Y -> Z [style=invis] }",
        "graph { Z -- X -- Y [dir=forward]; X -- Y [dir=both] }",
    ],
)
def test_spellings_of_the_instrument_graph(text):
    assert edges(text) == {"Z>X", "X>Y", "X~Y"}
    assert sorted(read_graph(text, "").nodes) == ["X", "Y", "Z"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dag { {A B} -> {C, D} }", "A>C A>D B>C B>D"),
        ("digraph { A, B -> C, D }", "A>C A>D B>C B>D"),
        ("dag { A -> { B -> C } }", "A>B A>C B>C"),
        ("dag { node -> edge  Größe.1 -> 年齢 }", "node>edge Größe.1>年齢"),
        (r'digraph { "node" [shape=box]; "node" -> "a\"b" }', 'node>a"b'),
        ("dag { U [latent] U -> {A B C} }", "U:ABC"),
        ("dag { A -> B, U [unobserved], U -> {A B} }", "A>B U:AB"),
        ('digraph { U [observed="no"]; U -> A; U -> B }', "U:AB"),
        ("digraph { { node [latent=true, style=dashed] U } U -> {A B} }", "U:AB"),
        ("digraph { U [style=dashed, latent=false]; U -> A }", "U>A"),
        ("dag { M [latent] X -> M -> Y }", "X>Y"),
        ("dag { M [latent] X -> M -> {A B} }", "X>A X>B M:AB"),
        ("dag { U [latent] V [latent] U -> A  U -> V -> {B C} X -> V }", "X>B X>C U:ABC"),
        ("dag { U [latent] V [latent] U -> {A X} X -> V -> {B C} }", "X>B X>C U:AX V:BC"),
        ("dag { U [latent] U -> {A B} U <-> C  A <-> D }", "U:ABC A~D"),
    ],
)
def test_groups_names_and_latents(text, expected):
    assert edges(text) == set(expected.split())


@pytest.mark.parametrize(
    ("text", "underlined", "cause"),
    [
        ("dag { A -- B }", "--", "leaves its direction open"),
        ("dag { A @-> B }", "@->", "leaves its direction open"),
        ("digraph { A -> B [dir=none] }", "->", "leaves its direction open"),
        ("digraph { A -> B [arrowhead=none] }", "->", "leaves its direction open"),
        ("mag { A -> B }", "mag", "not of direct causes"),
        ("dag { A <-> A }", "<->", "joins A to itself"),
        ("dag { U [latent] A -> U -> A }", "->", "cycle: A -> U -> A|cycle: U -> A -> U"),
        ("digraph { U [style=dashed]; U -> A }", "U", "say latent=true or latent=false"),
        ("digraph { U [latent=maybe] }", "U", "say latent=true or latent=false"),
        ("dag { U [latent] U -> C  A <-> U <-> B }", "dag", "replace those edges by latent nodes"),
        ("dag { }", "dag", "no observed nodes"),
        ("dag { A -> }", "}", "expected .* a name, but found `}`"),
        ("dag { A -> B", "", "but the text ends"),
        ("A -> B", "A", "expected `dag` or `digraph`"),
        ("dag " + "{" * 5000 + "}" * 5000, "dag", "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(text, underlined, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_graph(text, "graph.txt")
    assert caught.value.span.text == underlined


def test_a_long_chain_of_latents():
    names = [f"U{i}" for i in range(2000)]
    text = f"digraph {{ X; Y; Z; node [latent=true]; X -> {' -> '.join(names)} -> {{Y Z}} }}"
    assert edges(text) == {"X>Y", "X>Z", "U0:YZ"}


def test_hiding_keeps_every_separation_under_every_intervention():
    generator = random.Random(1)
    for _ in range(60):
        nodes = tuple("ABCDEFG")
        graph = Diagram(
            nodes, tuple(e for e in itertools.combinations(nodes, 2) if generator.random() < 0.35)
        )
        diagram = hide(graph, generator.sample(nodes, 3))
        for x, y, z, w in itertools.permutations(diagram.nodes):
            for into, given in (((), [z]), ((), [z, w]), ([x], []), ([z], [w])):
                expected = separated(graph.mutilated(into), [x], [y], given)
                assert separated(diagram.mutilated(into), [x], [y], given) == expected
