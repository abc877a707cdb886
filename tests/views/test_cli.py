"""The command line: statuses, messages, text and files."""

import json
import re

import pytest

from pchlogic import limits
from pchlogic.documents.loader import load
from pchlogic.questions import evaluation
from pchlogic.views import files
from pchlogic.views.cli.asking import ONE_QUESTION
from tests.support.command import pch, run
from tests.support.records import assert_same, read_model

COPY = "model Copy {\n  U ~ bernoulli(1/3)\n  X := U\n  Y := X\n  %s\n}\n"
BOW = ("--graph", "X -> Y, X <-> Y")
CONFOUNDED = ("--graph", "Z -> X -> Y, Z -> Y")


def test_the_text_of_a_run():
    outcome = run(COPY % "eval P(Y=1) expect 1/3; eval P(y | do(X=1)); eval P(Y=1) / 2 expect 1")
    assert outcome.status == 1
    assert outcome.out == (
        "eval P(Y=1)   # stdin:5\n"
        "  value: 1/3 ~ 0.33333\n"
        "  Rests on exact evaluation. For X, Y in {0, 1}.\n\n"
        "eval P(y | do(X=1))   # stdin:5\n"
        "    y\n"
        "    0  0\n"
        "    1  1\n"
        "  Rests on exact evaluation. For X, Y in {0, 1}.\n\n"
        "eval P(Y=1) / 2   # stdin:5\n"
        "  value: 1/6 ~ 0.16667\n"
        "  but expected 1\n"
        "  Rests on exact evaluation. For X, Y in {0, 1}.\n\n"
        "3 questions: 2 as expected, 1 not as expected.\n"
    )


def test_the_json_of_a_run():
    (result,) = run(COPY % "collapse L2 to L1", "--json").results
    wanted = {"line": 5, "command": "collapse", "verdict": "separates", "ok": True, "evidence": "witness"}
    wanted |= {"domains": {"X": [0, 1], "Y": [0, 1]}, "provisos": []}
    assert wanted.items() <= result.items() and isinstance(result["seconds"], float)
    assert result["models"][0] == {
        "variables": {"X": [0, 1], "Y": [0, 1]},
        "noise": [{"names": ["U"], "table": [[[0], "2/3"], [[1], "1/3"]]}],
        "mechanisms": {
            "X": {"inputs": ["U"], "table": [[[0], 0], [[1], 1]]},
            "Y": {"inputs": ["X"], "table": [[[0], 0], [[1], 1]]},
        },
        "source": "model Copy {\n  var X, Y in {0, 1}\n  U ~ bernoulli(1/3)\n  X := U\n  Y := X\n}",
    }


def test_a_table_past_the_limit_is_an_expression_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "JSON_TABLE_ROWS", 1)
    mechanism = run(COPY % "collapse L2 to L1", "--json").results[0]["models"][0]["mechanisms"]["Y"]
    assert mechanism == {"inputs": ["X"], "expression": "X", "note": "the table would pass 1 rows"}


def test_witnesses_stand_side_by_side_and_paste_back():
    question = ("identify", "P(y | do(x))", *BOW, "--values", 3)
    shown, records = pch(*question).out, pch(*question, "--json").results[0]["models"]
    assert re.search(r"model \w+ \{ +\| model \w+ \{", shown)
    for line, record in zip(re.findall(r"To paste: (.*)", shown), records, strict=True):
        assert_same(read_model(record), *load(line).models.values())


def test_wide_witnesses_stand_one_above_the_other():
    shown = run((COPY % "collapse L2 to L1").replace("U", "U" * 70)).out
    assert "| model" not in shown and "= 0 in model Copy" in shown
    assert list(load(shown[shown.index("    model") : shown.index("  Rests on")]).models) == ["Witness"]


def test_bad_input_is_underlined():
    outcome = run("var X\ncheck P(Xx=1) = 1\n", "--json")
    cause = "unknown name `Xx`; did you mean `X`?"
    assert outcome.status == 2
    assert outcome.err == f"stdin:2:9: {cause}\n  check P(Xx=1) = 1\n          ^^\n"
    assert outcome.json == {
        "results": [],
        "errors": [{"file": "stdin", "line": 2, "column": 9, "cause": cause}],
    }


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "missing.pch"),
        ("run", "x" * 5000),
        ("run", "-", "--timeout", "nan"),
        ("run", "-", "--timeout", "0"),
        ("run", "-", "--values", "0"),
        ("run", "-", "--latex"),
        ("run", "-", "--plot", "plot.doc"),
        ("check", "P(Y=1) = 1", "--grpah", "Y"),
        ("check", "P(Y_1=1) = 1"),
        ("check", ""),
        ("identify", "P(y | do(x)) from"),
        ("cht",),
        ("cht", "--variables", "0"),
        ("cht", "--variables", "2", "--samples", "0"),
        ("cht", "--variables", "2", "--support", "9"),
        ("cht", "--variables", "2", "--support", "3..1"),
        ("nonsense",),
    ],
    ids=lambda arguments: " ".join(arguments)[:40],
)
def test_any_slip_is_status_2_and_one_object(arguments):
    outcome = pch(*arguments, "--json")
    assert (outcome.status, outcome.results) == (2, []) and outcome.json["errors"][0]["cause"]
    assert outcome.err and "Traceback" not in outcome.err


def test_a_bad_file_costs_the_others_nothing(tmp_path):
    (tmp_path / "deeper").mkdir()
    (tmp_path / "a.pch").write_text("check P(")
    (tmp_path / "deeper" / "b.pch").write_text(COPY % "eval P(Y=1)")
    outcome = pch("run", tmp_path, "--json")
    assert (outcome.status, [result["value"] for result in outcome.results]) == (2, ["1/3"])


def test_a_fault_of_ours_is_an_unknown(monkeypatch):
    monkeypatch.setattr(evaluation, "answer_eval", lambda *_: 1 // 0)
    outcome = run(COPY % "eval P(Y=1); check P(X=Y) = 1", "--json")
    assert (outcome.status, [result["verdict"] for result in outcome.results]) == (3, ["unknown", "valid"])


def test_ctrl_c_keeps_the_finished_results(monkeypatch, tmp_path):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(evaluation, "answer_check_in_model", interrupted)
    outcome = run(
        COPY % "eval P(Y=1); check P(X=Y) = 1; eval P(X=1)", "--json", "--report", tmp_path / "r.html"
    )
    assert (outcome.status, len(outcome.results), outcome.json["interrupted"]) == (130, 1, True)
    assert "The run was interrupted." in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_control_characters_never_reach_the_terminal():
    name = "`a\x1b[2J\u202eb`"
    for text in (COPY.replace("Y", name) % "collapse L2 to L1", f"check P({name}=1) = 1"):
        outcome = run(text)
        assert outcome.out + outcome.err and not re.search("[\x1b\u202e]", outcome.out + outcome.err)


ASKED = {
    "check": (["-P(Y=1) <= 0"], "valid"),
    "find": (["P(Y_{X=1} < Y_{X=0}) = 1"], "sat"),
    "bound": (["-P(Y=1)"], "sharp"),
    "identify": (["P(y | do(x))"], "identifiable"),
    "collapse": (["L3", "to", "L2"], "separates"),
    "when": (["P(X=1) >= P(X=0)"], "condition"),
    "explain": (["P(y_x | x')"], "L3"),
    "constraints": (["from P(X, Y, Z)", "--declare", "graph X <-> Y <-> Z <-> X"], "value"),
    "derive": (["P(y | do(x), z) = P(y | x, z)"], "holds"),
    "separated": (["Y_x _||_ X | Z"], "holds"),
    "equivalent": (["Y -> X -> Z, Y -> Z"], "holds"),
    "backdoor": (["X", "to", "Y", "given", "Z"], "holds"),
    "estimate": (["P(X=1)", "confidence", "0.9", "--data", "P(X) {0: 40, 1: 60}"], "estimate"),
    "fit": (["--data", "P(X) {0: 40, 1: 60}"], "holds"),
    **dict.fromkeys(["pag", "discover"], ([], "value")),
    "swig": (["do(X)"], "value"),
    "twin": (["do(X)"], "value"),
    **dict.fromkeys(["frontdoor", "adjust"], (["X to Y"], "value")),
    **dict.fromkeys(["independences", "components", "factorization", "diagram", "cpdag"], ([], "value")),
}


@pytest.mark.parametrize("command", ONE_QUESTION)
def test_each_command_without_a_file(command):
    words, verdict = ASKED[command]
    (result,) = pch(command, *words, *CONFOUNDED, "--json").results
    assert (result["command"], result["verdict"], set(result["domains"])) == (command, verdict, {*"XYZ"})
    shown = pch(command, *words, *CONFOUNDED)
    assert shown.status == 0 and "in {0, 1}" in shown.out


def test_data_from_a_file_with_named_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("X,Y,count\nnone,0,4\nnone,1,1\nhigh,0,2\nhigh,1,3\n")
    question = ("bound", "P(Y_{X=high}=1)", *BOW, "--var", "X in {none, high}", "--data", 'P(X, Y) "d.csv"')
    assert "reaches 4/5" not in pch(*question).out and "reaches 4/5" in pch(*question, "--models").out
    assert "sharp: [3/10, 4/5] = [0.3, 0.8]" in pch(*question, "--plot", "p.svg").out
    assert (tmp_path / "p.svg").read_text(encoding="utf-8").rstrip().endswith("</svg>")


def test_a_declared_domain_is_not_widened():
    outcome = pch("explain", "P(X=3, Y=2)", "--var", "X in 1..3", "--json")
    assert outcome.results[0]["domains"] == {"X": [1, 2, 3], "Y": [0, 1, 2]}


@pytest.mark.parametrize(("kind", "start"), [("svg", "<svg"), ("dot", "digraph"), ("tikz", "\\begin{tikz")])
def test_two_pictures_on_a_line_get_two_files(kind, start, tmp_path):
    run("graph X -> Y\ndiagram; swig do(X)", "--draw", tmp_path / "new", "--format", kind)
    drawn = [path.read_text(encoding="utf-8") for path in (tmp_path / "new").iterdir()]
    assert len(set(drawn)) == 2 and all(start in each for each in drawn)


def test_a_folder_is_made_even_if_it_stays_empty(tmp_path):
    assert pch("explain", "P(x)", "--certificates", tmp_path / "none").status == 0
    assert list((tmp_path / "none").iterdir()) == []


def test_certificates_verify_and_nothing_else_does(tmp_path):
    assert pch("check", "P(x, y) <= P(y_x)", "--certificates", tmp_path / "good").status == 0
    (path,) = (tmp_path / "good").iterdir()
    assert pch("verify", path).status == 0
    certificate = json.loads(path.read_text())
    forged = certificate | {"problem": certificate["problem"].replace("<=", ">=")}
    for content in (json.dumps(forged), "", "[]", "{}", "[" * 100_000, '{"problem": 1}', "\udcff"):
        (tmp_path / "bad.json").write_text(content, errors="surrogateescape")
        outcome = pch("verify", path, tmp_path / "bad.json")
        assert outcome.status == 1 and "bad.json: REJECTED" in outcome.out
    assert pch("verify", tmp_path / "missing.json").status == 1


def test_smtlib_files_are_read_by_z3(tmp_path):
    import z3

    pch("check", "P(x, y) <= P(y_x)", "--smtlib", tmp_path)
    (path,) = tmp_path.iterdir()
    solver = z3.Solver()
    solver.from_file(str(path))
    assert solver.check() == z3.unsat


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    def torn(path, data):
        with path.open("wb") as file:
            file.write(data[:1])
        raise KeyboardInterrupt

    files.write(tmp_path / "out", "old")
    monkeypatch.setattr("pathlib.Path.write_bytes", torn)
    with pytest.raises(KeyboardInterrupt):
        files.write(tmp_path / "out", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    outcome = run(COPY % "eval P(Y=1)", "--report", tmp_path / "file" / "r.html")
    assert outcome.status == 2 and "cannot write" in outcome.err and "1/3" in outcome.out


def test_examples_are_listed_printed_and_suggested():
    assert "hierarchy/example_07" in pch("examples").out
    assert "separates" in run(pch("examples", "example_07").out).out
    assert "did you mean hierarchy/example_07" in pch("examples", "hierarchy/exampel_07").err


def test_cht_shows_both_sides_of_the_theorem(tmp_path):
    smooth = pch("cht", "--variables", 2, "--samples", 100, "--json").json
    assert (smooth["samples"], smooth["collapses"]) == (100, {"L2_to_L1": 0, "L3_to_L2": 0})
    sparse = pch(
        "cht", "--variables", 2, "--samples", 400, "--support", "1..5", "--json", "--jobs", 1
    ).results
    for census, rate in zip(sparse, (1, 22 / 28, 32 / 56, 16 / 70, 0), strict=True):
        assert census["collapses"]["L3_to_L2"] / 400 == pytest.approx(rate, abs=0.07)


def test_cht_widths_are_zero_where_l3_collapses(tmp_path):
    question = ("cht", "--variables", 2, "--samples", 4, "--widths", "--json", "--jobs", 1)
    assert pch(*question, "--support", 1).json["widths"] == ["0"] * 4
    assert not {"0", None} & set(pch(*question, "--plot", tmp_path / "p.png").json["widths"])
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_files_need_no_quotes_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.dot").write_text("dag { X -> Y }")
    (tmp_path / "my data (1).csv").write_text("X,Y\n0,0\n1,1\n1,0\n")
    (tmp_path / "copy.pch").write_text(COPY % "eval P(Y=1)")
    question = ("bound", "P(Y_{X=1}=1)", "--graph", "g.dot", "--data")
    assert "sharp: 1/2" in pch(*question, "P(Y | do(X)) my data (1).csv").out
    counted = pch("bound", "P(X=1)", "--data", 'P(X) my data (1).csv counts "Y"').out
    assert "sharp: 1" in counted and "1 record, from 3 rows of counts in `Y`" in counted
    assert "say which distribution the file holds" in pch(*question, "my data (1).csv").err
    assert "value: 1/3" in pch("copy.pch").out


def test_an_end_is_open_only_where_that_is_shown():
    assert "sharp: [1, inf)" in pch("bound", "1 / P(X=1)").out
    assert "sharp: (0, 1]" in pch("bound", "P(X=1)", "--assume", "P(X=1) > 0").out
    assert pch("bound", "1 / P(X=1)", "--json").results[0]["upper"] == "inf"


@pytest.mark.parametrize("condition", ["S=1", "do(S=1)"])
def test_rows_outside_a_fixed_stratum_are_left_out(condition, tmp_path):
    (tmp_path / "d.csv").write_text("s,Y\n1,1\n1,0\n0,0\n0,NA\n")
    outcome = pch("bound", f"P(Y=1 | {condition})", "--data", f'P(Y | {condition}) "{tmp_path / "d.csv"}"')
    assert "sharp: 1/2" in outcome.out
