"""The Python API, with objects built from text and from Python values."""

import concurrent.futures
from fractions import Fraction

import numpy
import pygraphviz
import pytest

import pchlogic
from pchlogic import InputError, Model, Theory

DRUG = """
  Ur ~ bernoulli(0.25); Uz ~ bernoulli(0.95); Ux ~ bernoulli(0.9); Uy ~ bernoulli(0.7)
  Z := Ur and Uz
  X := Z = Ux
  Y := if X = 1 then Ur else Uy = Ur
  let Saved = P(Y_{X=1}=1 | X=0, Y=0)
"""
COUNTS = {(0, 0): 4, (0, 1): 1, (1, 0): 2, (1, 1): 3}
RECORDS = [row for row, count in COUNTS.items() for _ in range(count)]
BOW = "X -> Y, X <-> Y"


def test_the_public_names():
    assert pchlogic.__all__ == pchlogic.importlib.import_module("pchlogic.api").__all__
    assert all(callable(getattr(pchlogic, name)) for name in dir(pchlogic))


def test_a_model_from_text_and_from_functions_is_the_same():
    written = Model(DRUG)
    built = Model(
        noise={"Ur": 0.25, "Uz": Fraction(19, 20), "Ux": {0: 0.1, 1: 0.9}, "Uy": "bernoulli(0.7)"},
        mechanisms={
            "Y": lambda X, Ur, Uy: Ur if X else Uy == Ur,
            "X": lambda Z, Ux: Ux == Z,
            "Z": lambda Ur, Uz: Ur and Uz,
        },
    )
    assert written.eval("Saved").value == built.eval("P(Y_{X=1}=1 | X=0, Y=0)").value == Fraction(1, 46)
    assert (
        pchlogic.compare(written, built).verdict
        == pchlogic.compare(built, Model(built.source)).verdict
        == "L3"
    )


def test_named_values_dependent_noise_and_parameters():
    model = Model(
        variables={"the dose": ["none", "<5", "}; X := 1"]},
        parameters="a in (0, 1)",
        noise={("U", "V"): {(0, 0): "a", (1, 1): "1 - a"}, "W": range(3)},
        mechanisms={
            "the dose": lambda U, W: "none" if U else ["<5", "}; X := 1", "none"][W],
            "Y": lambda V: V,
        },
    )
    assert list(model.domains) == ["the dose", "Y"]
    assert model.eval('P(`the dose`="<5") expect a/3').ok
    assert model.graph.arcs == (("the dose", "Y"),)


def test_text_and_functions_mix():
    model = Model(
        noise={"U": range(1, 4)}, mechanisms={"Z": "2 * Y", "Y": lambda X: X + 1, "X": "U * U", "C": 1}
    )
    assert model.eval("E[Z] + E[C]").value == Fraction(37, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"mechanisms": {"X": lambda Y: Y, "Y": lambda X: X}}, "form a cycle"),
        ({"noise": {"U": [0.2, 0.8]}, "mechanisms": {"X": "U"}}, "of values or of probabilities"),
        ({"mechanisms": {"X": lambda U: U}}, "takes `U`"),
        ({"mechanisms": {"X": lambda: None}}, "neither a finite number nor a string"),
        ({"noise": {"U": {0: 0.5, 1: 0.4}}, "mechanisms": {"X": lambda U: U}}, "9/10"),
        ({"variables": "X", "noise": {"U": range(3)}, "mechanisms": {"X": lambda U: U}}, "domain"),
        ({"noise": dict.fromkeys("ABC", range(99)), "mechanisms": {"X": lambda A, B, C: 0}}, "limit"),
    ],
)
def test_bad_values_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Model(**arguments)


def test_a_witness_can_be_questioned():
    result = Model(DRUG).collapse("L3", to="L2")
    assert not result and result.evidence == "witness"
    assert tuple(model.eval(result.term).value for model in result.models) == result.values
    assert pchlogic.compare(*result.models).verdict == "L2"
    assert pchlogic.check("P(Y=1) = 1/2").models[0].eval("P(Y=1)").value != Fraction(1, 2)


class Frame:
    """The part of a pandas data frame that is read."""

    columns = ("Y", "X")

    def to_dict(self, orient):
        return [{"Y": y, "X": x} for x, y in RECORDS] if orient == "records" else {}


@pytest.mark.parametrize(
    "rows",
    [
        COUNTS,
        {row: count / 10 for row, count in COUNTS.items()},
        RECORDS,
        numpy.array(RECORDS),
        numpy.array(RECORDS, dtype=bool),
        [{"Y": y, "X": x, "id": "other"} for x, y in RECORDS],
        [{"X": x, "Y": y, "count": count} for (x, y), count in COUNTS.items()],
        Frame(),
    ],
)
def test_data_as_people_hold_them(rows):
    result = pchlogic.bound("P(Y_{X=1}=1)", graph=BOW, data={"P(X, Y)": rows})
    assert (result.verdict, result.lower, result.upper) == ("sharp", Fraction(3, 10), Fraction(4, 5))


def test_a_theory_grows_without_changing(tmp_path):
    (tmp_path / "d.csv").write_text("X,Y\n" + "".join(f"{x},{y}\n" for x, y in RECORDS))
    plain = Theory(graph=[("X", "Y")], data={"P(X, Y)": tmp_path / "d.csv"})
    confounded = plain.extend(graph="X <-> Y")
    assert plain.identify("P(Y=1 | do(X=1))").value == Fraction(3, 5)
    assert [(at, row.lower) for at, row in confounded.bound("P(Y=1 | do(x))").rows] == [
        ({"x": 0}, Fraction(1, 10)),
        ({"x": 1}, Fraction(3, 10)),
    ]
    assert plain.graph.arcs == () and Theory(confounded.source).graph.arcs == (("X", "Y"),)


def test_an_estimand_goes_into_a_further_question():
    theory = Theory(graph="X -> Z -> Y, X <-> Y")
    assert theory.check(f"P(y | do(x)) = {theory.identify('P(y | do(x))').estimand}")


def test_a_file_keeps_its_blocks(tmp_path):
    (tmp_path / "a.pch").write_text(
        "theory T { graph X -> Y; let A = P(Y=1)\nmodel M { X := 1; Y := X; eval A } }"
    )
    loaded = pchlogic.load(tmp_path / "a.pch")
    assert loaded.models["M"].eval("2 * A").value == 2
    assert loaded.theories["T"].ask("separated X _||_ Y").verdict == "fails"
    assert [result.value for result in pchlogic.run(str(tmp_path / "a.pch"))] == [1]
    assert pchlogic.run(pchlogic.examples()["hierarchy/example_07"]).ok


def test_a_result_is_true_or_false_only_when_it_is_so():
    assert pchlogic.check("P(x, y) <= P(y_x)") and not pchlogic.check("P(y) = P(y_x)")
    result = pchlogic.check("P(Y=1) = 1", assume="P(Y=1) = 2")
    with pytest.raises(TypeError, match="`inconsistent` is neither true nor false"):
        bool(result)
    with pytest.raises(AttributeError, match="`inconsistent`, does not have an estimand"):
        _ = result.estimand


def test_certificates():
    certificate = pchlogic.check("P(x, y) <= P(y_x)").certificate()
    pchlogic.verify(certificate)
    with pytest.raises(InputError, match="rejected"):
        pchlogic.verify(certificate | {"problem": certificate["problem"].replace("<=", ">")})


def test_threads_share_a_model_and_a_theory():
    model, theory = Model(DRUG), Theory(graph=BOW, data={"P(X, Y)": COUNTS})
    jobs = [lambda: model.eval("Saved").value, lambda: theory.bound("P(Y_{X=1}=1)").upper] * 6
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: job(), jobs)) == [Fraction(1, 46), Fraction(4, 5)] * 6


def test_studies():
    census = pchlogic.cht(2, support=3, samples=12, jobs=1)
    assert census.l3_to_l2 == sum(bool(census.model(index).collapse()) for index in range(12))
    survey = pchlogic.search("identify P(y | do(x))", nodes=2, jobs=1)
    assert [(d.arrows, len(d.arcs)) for d in survey.smallest_failing] == [((("X", "Y"),), 1)]


def test_a_notebook(tmp_path, capsys):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell(ipython_dir=str(tmp_path), config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_line_magic("load_ext", "pchlogic")

    def cell(line, text):
        return shell.run_cell_magic("pch", line, text)

    def shown(value):
        return shell.display_formatter.format(value)[0]

    assert "<svg" in shown(cell("", "model A { U ~ bernoulli(1/2); X := U; Y := X }"))["text/html"]
    results = cell("", "model B { U ~ bernoulli(1/2); X := U; Y := U }\ncompare A, B")
    assert "<mfrac>" in shown(results)["text/html"] and shown(results)["text/plain"].startswith(
        "compare A, B"
    )
    cell("bow", f"graph {BOW}")
    assert cell("--after bow", "identify P(y | do(x))")[0].verdict == "unidentifiable"
    assert shown(shell.user_ns["bow"].graph)["image/svg+xml"].startswith("<svg")
    assert (
        "<math>" in shown(results[0].term)["text/html"] and "<svg" in shown(results[0].models[0])["text/html"]
    )
    with pytest.raises(Exception, match=r"never closed\n  check P\(\n         \^"):
        cell("", "check P(")


def test_records_outside_a_fixed_stratum_are_left_out():
    records = [{"S": 1, "Y": 1}, {"S": 1, "Y": 0}, {"S": 0, "Y": 0}]
    assert pchlogic.bound("P(Y=1 | S=1)", data={"P(Y | S=1)": records}).lower == Fraction(1, 2)


class Digraph(list):
    """The part of a networkx graph that is read: it iterates over its nodes."""

    edges = (("X", "Y"),)
    successors = None


def test_a_graph_object_keeps_its_marks():
    network = Digraph("UXY")
    network.nodes = {"U": {"observed": False}, "X": {"note": 'a "b" \\', "latent": None}, "Y": {}}
    network.edges = {("U", "X"): {}, ("U", "Y"): {}, ("X", "Y", 0): {"weight": 0.5}}
    assert Theory(graph=network).source.splitlines()[1:] == ["graph X -> Y", "latent U -> X, Y"]


def test_other_graph_objects_keep_their_meaning_or_are_refused():
    network = Digraph("UXY")
    network.edges, network.latents = [("U", "X"), ("U", "Y")], {"U"}
    assert "latent U -> X, Y" in Theory(graph=network).source
    assert Theory(graph=pygraphviz.AGraph("digraph { X -> Y [dir=both] }")).graph.arcs == (("X", "Y"),)
    network.edges = [("X", "Y", "bidirected")]
    for graph in (network, [("X", "Y", "<->")], [("X", "Y", 0.5)], [{"X", "Y"}]):
        with pytest.raises(InputError, match="<->"):
            Theory(graph=graph)


def test_a_graph_object_has_its_defaults_and_distinct_names():
    network = Digraph("XY")
    network.graph = {"edge": {"dir": '"back"'}}
    assert Theory(graph=network).graph.arrows == (("Y", "X"),)
    network.latents = "XY"
    for graph, cause in [
        (network, "no node"),
        (Digraph(["X", "Y", 1, "1"]), "print alike"),
        (object(), "is not read"),
    ]:
        with pytest.raises(InputError, match=cause):
            Theory(graph=graph)


def test_a_graph_in_gml_as_text_or_as_a_file(tmp_path):
    text = '\n  graph[directed 1 node[id "X"] node[id "Y"] edge[source "X" target "Y"]]\n'
    (path := tmp_path / "study.gml").write_text(text)
    for graph in (text, path, str(path)):
        assert Theory(graph=graph).graph.arrows == (("X", "Y"),)


def test_a_graph_object_keeps_its_edges():
    graph = Theory(graph=Digraph("XYZ")).graph
    assert (graph.nodes, graph.arrows) == (("X", "Y", "Z"), (("X", "Y"),))
    with pytest.raises(InputError, match="parents or children"):
        Theory(graph={"X": ["Y"], "Y": []})
