"""Graphs from dagitty, Graphviz and GML, and the removal of latent nodes."""

import itertools
import random

import pygraphviz
import pytest

from pchlogic.api.statements import graph_texts
from pchlogic.documents.graph_text import read_graph
from pchlogic.documents.latents import hide
from pchlogic.documents.loader import load, load_question
from pchlogic.errors import InputError
from pchlogic.graphs.separation import separated
from pchlogic.kernel.diagram import Diagram

NODES = 'node [id 0 label "Z"] node [id 1 label "X"] node [id 2 label "Y"]'
EDGES = 'edge [source 0 target 1] edge [source 1 target 2] edge [source 1 target 2 dir "both"]'


def edges(text):
    return listed(read_graph(text, "graph.txt"))


def listed(diagram):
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
        'digraph { "" + "Z" -> <X> [Dir=back, STYLE=invis]; X -> Y [dir=""]; X -> Y [dir="bo" + "th"] }',
        'digraph { Z [label=<{&#90;>]; Z -> X -> Y // "}\n X -> Y [dir=both] /* { */ }',
        "strict digraph { X -> Z [dir=back]; X -> Z [color=red]; X -> Y; X -> Y [dir=both] }",
        "digraph { X -> Z [key=a]; X -> Z [key=a, dir=back]; X -> Y [key=0]; X -> Y [key=1, dir=both] }",
        'dag { graph [bb="0,0,1,1"] Z -> X -> Y <-> X }',
        f"graph [ directed 1 multigraph 1 {NODES} {EDGES} ]",
        f"graph[directed 1\n# ]\n{EDGES} {NODES}]",
        f'Creator "igraph version 1.0"\nVersion 1\ngraph\n[\ndirected 1 {EDGES} '
        + NODES.replace("label", 'label "a ] b" name')
        + "]",
    ],
)
def test_spellings_of_the_instrument_graph(text):
    assert listed(load(f"graph {text}\ngraph X").theory.diagram) == {"Z>X", "X>Y", "X~Y"}
    assert listed(load_question("components", "", graph=[f"\n {text}\n"]).theory.diagram) == edges(text)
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
        ("digraph { subgraph s { A } subgraph s { B } -> C }", "A>C B>C"),
        ('digraph { node [latent=true] U; node [latent=""] U -> {A B} }', "U:AB"),
        ("digraph { शिक्षा -> आय; €1 -> e\u0301 }", "शिक्षा>आय €1>\u00e9"),
        ("dag { U [u] U -> {A B} }", "U:AB"),
        ("digraph { U [u=1] U -> A }", "U>A"),
        (
            'graph[directed 1 node[id "U" observed "no"] node[id "&#228;"] node[id "B" graphics [x -1.5e2]]'
            ' edge[source "U" target "&#228;"] edge[source "U" target "B"]]',
            "U:Bä",
        ),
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
        ("dag { A <-> A }", "<->", "joins A to itself"),
        ("dag { U [latent] A -> U -> A }", "->", "cycle: A -> U -> A|cycle: U -> A -> U"),
        ("digraph { U [style=dashed]; U -> A }", "U", "say latent=true or latent=false"),
        ("digraph { U [latent=maybe] }", "U", "say latent=true or latent=false"),
        ("dag { U [latent] U -> C  A <-> U <-> B }", "dag", "replace those edges by latent nodes"),
        ("digraph { A -> B [arrowtail=normal, arrowhead=normal] }", "->", "does not draw"),
        ("digraph { A -> B [arrowtail=odot] }", "->", "does not draw"),
        ("digraph { A -> B [dir=both, arrowtail=tee] }", "->", "direction open"),
        ("digraph { A -> B [dir=both, arrowtail=circle] }", "->", "direction open"),
        ("digraph { A -> B [directed=False] }", "->", "called something else"),
        ('digraph { A -> B [edge_type="--"] }', "->", "called something else"),
        ('digraph { A -> B [arrows="to, from"] }', "->", "called something else"),
        ("digraph { 0 [name=1]; 1 [name=0]; 0 -> 1 }", "0", "labelled as the node 1"),
        ("dag { U [controlled] }", "U", "marked `controlled`"),
        ("digraph { subgraph cluster { U; label=Unobserved } }", "U", "may be unobserved"),
        ("digraph { U -> A; subgraph cluster { graph [label=latent] U } }", "U", "may be unobserved"),
        ("digraph { subgraph cluster_hidden { U } }", "U", "may be unobserved"),
        ('digraph { U [shape=none, label=""] }', "U", "may be unobserved"),
        ("digraph { U [latent_var=true] }", "U", "marked `latent_var`"),
        ('digraph { A -> B [edge_type="<>"] }', "->", "called something else"),
        ("dag { A:B -> Y }", "A", "needs quotes"),
        ("dag { U [Latent] }", "U", "marked `Latent`"),
        ("dag { U [unmeasured] }", "U", "marked `unmeasured`"),
        ("dag { U [latent=false] }", "U", "say latent=true or observed=true"),
        ("dag { U [latent, adjusted] }", "U", "cannot be adjusted for"),
        ("dag { U -> A [latent] }", "->", "put it on a node"),
        ("digraph { {U V} [latent=true] }", "latent", "put it on a node"),
        ("digraph { subgraph { latent=true; U } }", "latent", "put it on a node"),
        ("dag { A -> B [dir=back] }", "->", "dagitty does not"),
        ("dag { A -> B [style=invis] }", "->", "dagitty does not"),
        ("digraph { A -> B [lhead=cluster_1] }", "->", "whole cluster"),
        ("digraph { A -> B [color=transparent] }", "->", "no colour"),
        ("digraph { A -> B [type=bidirected] }", "->", "called something else"),
        ("digraph { A -> B [confounding=true] }", "->", "called something else"),
        ("digraph { A -> B [color=white] }", "->", "no colour"),
        ("digraph { A -> B; A -> B [style=dashed] }", "->", "both solid and dashed"),
        ("digraph { U -> {A B} [style=dashed] }", "U", "may be unobserved"),
        ("digraph { U [shape=point]; U -> A }", "U", "may be unobserved"),
        ('digraph { U [label="U (not observed)"]; U -> A }', "U", "may be unobserved"),
        ("digraph { Unmeasured -> A }", "Unmeasured", "may be unobserved"),
        ("dag { blood-pressure -> Y }", "-", "found `-`"),
        ("dag { A → B }", "→", "found `→`"),
        ("digraph { A } digraph { B }", "digraph", "expected the end of the text"),
        (f"graph [ {NODES} {EDGES} ]", "edge", "directed 1"),
        (f"graph [ directed 1 {NODES} edge [source 0 target 3] ]", "edge", "the `id` of a node"),
        (f'graph [ {NODES} node [id 3 label "X"] ]', "node", "a name of its own"),
        (f'graph [ {NODES} node [id 2 label "W"] ]', "node", "a name of its own"),
        (f'graph [ {NODES} edge [source 0 target 1 graphics [arrow "both"]] ]', "edge", "redrawn"),
        (f"graph [ {NODES} edge [source 0 target 1 directed 0] ]", "edge", "direction open"),
        (
            f'graph [ {NODES} edge [source 0 target 1 graphics [targetArrow "none"]] ]',
            "edge",
            "direction open",
        ),
        ('graph [ node [id 0 label "G" isGroup 1] ]', "node", "a group of nodes"),
        ('graph [ node [id 0 label "Unobserved Confounders"] ]', "node", "may be unobserved"),
        (f"graph [ {NODES} ] graph [ {NODES} ]", "", "holds 2 graphs"),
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


def test_subgraphs_and_defaults_are_read_as_graphviz_reads_them():
    generator = random.Random(2)

    def end(depth):
        if depth > 2 or generator.random() < 0.6:
            return f"n{generator.randrange(60)}"
        return generator.choice(["", "subgraph a ", "subgraph b "]) + body(depth + 1)

    def body(depth):
        forms = [
            lambda: f"node [adjusted={generator.choice(['true', 'false'])}]",
            lambda: f"edge [dir={generator.choice(['back', 'both', 'forward'])}]",
            lambda: f"{end(depth)} -> {end(depth)}",
            lambda: end(depth),
            lambda: "subgraph a " + body(depth + 1) if depth < 2 else end(depth),
        ]
        return "{" + "; ".join(generator.choice(forms)() for _ in range(generator.randint(1, 4))) + "}"

    compared = 0
    for _ in range(300):
        text = f"{generator.choice(['', 'strict '])}digraph {{ {body(0)[1:-1]}; {body(0)[1:-1]}; z }}"
        try:
            diagram = read_graph(text, "")
        except InputError as error:
            assert "cycle" in error.cause or "itself" in error.cause
            continue
        theirs = pygraphviz.AGraph(string=text)
        assert set(diagram.adjusted) == {node for node in theirs if node.attr["adjusted"] == "true"}, text
        drawn = {
            {"back": f"{b}>{a}", "both": "~".join(sorted([a, b]))}.get(edge.attr["dir"], f"{a}>{b}")
            for edge in theirs.edges()
            for a, b in [edge]
        }
        # Graphviz draws one edge of a strict graph where an arrow and an arc are written.
        assert drawn <= listed(diagram) if theirs.strict else drawn == listed(diagram), text
        compared += 1
    assert compared > 150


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


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("U [type=latent]", "may be unobserved"),
        ('U [label="Ability (unmeasured)"]', "may be unobserved"),
        ('subgraph cluster { label="Hidden"; U }', "may be unobserved"),
        ('X -> Y [edge_type="o->"]', "called something else"),
        ("X -> Y [type=confounding]", "called something else"),
        ("X -> Y [penwidth=0]", "of size 0"),
        ("X -> Y [arrowsize=0.0]", "of size 0"),
        ('U [shape=record, label="<a> A | <b> B"]', "several fields"),
        ('U [label=<<table><tr><td port="a">A</td><td port="b">B</td></tr></table>>]', "several fields"),
        ("X [label=Y]", "labelled as the node Y"),
    ],
)
def test_a_description_that_the_structure_does_not_bear_out_is_refused(statements, cause):
    with pytest.raises(InputError, match=cause):
        read_graph(f"digraph {{ {statements}; U -> X; U -> Y }}", "g")


@pytest.mark.parametrize("text", ["pag { X o-> Y }", "pag { Y <-o X }", 'pag { "X" --o Y }'])
def test_a_circle_is_not_taken_for_a_node(text):
    with pytest.raises(InputError, match="a circle is `@` here"):
        read_graph(text, "g")
    assert set(read_graph("pag { X @-> Y; o->Y }", "g").nodes) == {"X", "Y", "o"}


@pytest.mark.parametrize("said", [{"unobserved": ["U"]}, {"bidirected": [("X", "Y")]}])
def test_what_a_graph_object_says_of_itself_is_not_dropped(said):
    networkx = pytest.importorskip("networkx")
    with pytest.raises(InputError, match="is not read"):
        graph_texts(networkx.DiGraph([("U", "X"), ("U", "Y")], **said))


@pytest.mark.parametrize(
    ("statements", "note"),
    [
        ("U [exogenous=True]; X [status=selected]", "not read: exogenous, status."),
        ("X -> Y [Dir=both]", "not read: Dir."),
        ('dir=both; hidden_nodes="U"', "not read: dir, hidden_nodes."),
        ('label="U is unobserved"', "all are observed"),
        ("U [shape=circle]", "observed like them: U."),
        ('U [label=""]', "observed like them: U."),
        ("subgraph cluster { style=dashed; U }", "observed like them: U."),
        ("X -> Y [color=red]; X -> Y", "ordinary like them: X -> Y."),
        ('X -> Y [label="?"]', "ordinary like them: X -> Y."),
        ('X -> Y [linestyle="--"]', "an ordinary arrow"),
        ("X [fontcolor=gray]", "observed like them: X."),
        ("X -> Y; edge [color=gray]", "ordinary like them: U -> X, U -> Y."),
        ("U [color=gray, latent=true]; X -> Y; edge [color=gray]", ""),
        ("X -> Y [style=dashed]", "an ordinary arrow"),
        ('rankdir=LR; node [shape=box, fontname=Arial]; X -> Y [color=red, dir=both, pos="1,2"]', ""),
    ],
)
def test_the_answer_names_what_a_drawing_may_mean_and_does_not_say(statements, note):
    for word in ("", "like"):
        question = load(f"graph {word} digraph {{ {statements}; U -> {{X Y}} }}; check P(y) >= 0").questions[
            0
        ]
        assert [note in each for each in question.theory.notes] == [True] * bool(note)


def test_the_dot_of_igraph_goes_by_its_names():
    text = "/* Created by igraph 0.10.8 */ digraph { 0 [name=X]; 1 [name=Y]; 0 -> 1 }"
    assert edges(text) == {"X>Y"}
    with pytest.raises(InputError, match="of its own"):
        edges(text.replace("Y", "X"))


@pytest.mark.parametrize("rest", ["Edge [source 0 target 1] ]", "] edge [source 0 target 1]"])
def test_an_edge_that_gml_would_pass_over_is_refused(rest):
    with pytest.raises(InputError, match="directly in its `graph`"):
        edges(f"graph [ directed 1 {NODES} {rest}")


@pytest.mark.parametrize(
    "body",
    [
        "X, Z -> Y; Z -> X",
        "Z -> X, Y",
        "Z -> {X Y}, W",
        "W, {X Z} -> Y",
        "Z, X -> Y <-> Z",
    ],
)
def test_a_node_is_not_left_beside_its_edge(body):
    with pytest.raises(InputError, match="outside the edge beside it"):
        read_graph(f"dag {{ {body} }}", "g")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("digraph { Z -> X, M -> Y }", "each of `X, M`"),
        ("digraph { heart rate -> Y }", "leaves heart outside"),
        ("dag { heart rate -> Y }", "leaves heart outside"),
        ("dag { X -> heart rate -> Y }", "`heart rate` is two nodes"),
        ('dag { "Unmeasured confounder" -> {X Y} }', "whatever the name says"),
        ("digraph { 0 [name=Z]; 0 -> 1 }", "labelled Z is 0"),
        ("digraph { X [observed=True]; U -> X }", "observed like X: U."),
        ("digraph { U [style=dashed, observed=true]; U -> X }", ""),
        ('digraph { Z -> X; X -> Y [label="b"] }', ""),
        ("dag { Age -> X; age -> Y }", "`Age` and `age` are two nodes"),
        ("dag { U [latent]; U1 -> {X Y} }", "confounds nothing"),
        ("dag { U V [latent]; {U V} -> {X Y} }", "only the last of `U V`"),
        ("digraph { U -> {X Y}; node [latent=true]; U }", "does not have that mark"),
        ("digraph { A:B -> Y }", "at a port"),
        ("dag { X < - > Y }", "no edge or mark"),
        ("dag { adjusted Z; Z -> Y }", "no edge or mark"),
        ("digraph { A, B -> C, D }", ""),
        ("dag { X Y X -> Y; W\n Z -> Y\n V }", ""),
        ("dag { age -> tar tar -> cancer age -> cancer }", ""),
    ],
)
def test_notes_on_what_is_typed_by_hand(text, note):
    assert [note in each for each in read_graph(text, "g").notes] == [True] * bool(note)


def test_a_mark_is_not_lost_in_silence():
    with pytest.raises(InputError, match="only the last of `U, V`"):
        read_graph("dag { U, V [latent]; {U V} -> {X Y} }", "g")
    assert "whatever the name says" in load("graph Unmeasured -> {X, Y}").theory.notes[0]


def test_python_values_that_are_no_list_of_arrows_are_refused():
    networkx = pytest.importorskip("networkx")
    arc = networkx.DiGraph([("X", "Y", {"dir": "both"})])
    hidden = networkx.DiGraph([("U", "X")])
    hidden.nodes["U"]["latent"] = True
    for graph in (
        networkx.Graph(arc).edges,
        arc.edges,
        hidden.edges,
        ["ZX", "XY"],
        ("X", "Y"),
        {"Z": ["X", "Y"]}.items(),
    ):
        with pytest.raises(InputError):
            graph_texts(graph)
    assert graph_texts(networkx.DiGraph([("X", "Y")]).edges) == ["X -> Y"]
