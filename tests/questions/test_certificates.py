"""Certificates verify after a trip through JSON, and none shows what is false."""

import copy
import json
import random
from collections import Counter
from pathlib import Path

import pytest

from pchlogic.documents.loader import load, load_file
from pchlogic.errors import InputError
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import RULES
from pchlogic.models.question import Bound
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certificate_of, verify
from tests.support.command import pch

TESTS = Path(__file__).parent.parent
STORED = {path.stem: json.loads(path.read_bytes()) for path in sorted((TESTS / "stored").glob("*.json"))}
RACES = 3  # questions of race.pch; the later ones take seconds

# For each stored certificate, edits of its problem that make its verdict false.
FALSIFIED = {
    "back_door": [("Z -> Y", "Z -> Y, X <-> Y"), ("P(z)", "P(z | x)")],
    "collapses": [
        ("X -> Y", "X -> Y, X <-> Y"),
        ("assume positive", ""),
        ("Y_{X=1}=1", "Y_{X=1}=1, Y_{X=0}=1"),
    ],
    "consistency": [("<=", "<"), ("<=", ">="), ("Y_{X=1}", "Y_{X=0}"), ("check", "assume P(X=1) = 2; check")],
    "contradictory_orders": [("order Y, X", "")],
    "counterexample": [("check", "graph X -> Y; check"), ("check", "assume P(X=1) = 1; check")],
    "mediated_bounds": [("X -> M", "X -> Y, X -> M"), ("Y_{X=1} > Y_{X=0}", "Y_{X=1} < Y_{X=0}")],
    "natural_bounds": [("do(X=1)", "do(X=0)"), (", X <-> Y", "")],
    "one_order": [(" and ", " or "), ("> 0 and", ">= 0 and")],
    "positive": [("< 0", "< -1/2"), ("+ d", "- d")],
    "root": [("= sqrt(2)\n", "= sqrt(3)\n")],
    "screening": [("> 0", ">= 0")],
    "separates": [("collapse", "assume P(Y_{X=1} != Y_{X=0}) = 0; order X, Y; collapse")],
    "three_orders": [("X_{Z=1} > X_{Z=0}", "Z_{X=1} > Z_{X=0}")],
    "triangle": [("U -> A, B", "U -> A, B, C"), ("= 1/2", "= 1")],
    "unidentifiable": [(", X <-> Y", ""), ("do(X=1))", "do(X=1)) from P(Y | do(X))")],
    "variance": [("<=", "<"), ("1/4", "0.2499")],
}
JUNK = (
    None,
    True,
    -1,
    0,
    1,
    2,
    10**30,
    0.5,
    "",
    "X",
    "=",
    "1/0",
    [],
    [[]],
    {},
    {"step": -1},
    {"number": "-1"},
)


def certified(text):
    (question,) = load(text).questions
    return json.loads(json.dumps(certificate_of(question, ask(question).answer)))


def falsified(name, old, new):
    assert old in STORED[name]["problem"]
    return {**STORED[name], "problem": STORED[name]["problem"].replace(old, new)}


def rejected(certificate, cause=None):
    with pytest.raises((Rejected, InputError), match=cause):
        verify(certificate)


def places(data):
    """Each container inside JSON data, with each of its keys."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield data, key
        yield from places(data[key])


def witness(source, **parameters):
    return {"source": f"model M {{ {source} }}", "parameters": parameters}


def forged(problem, verdict, **rest):
    head = {"format": "pchlogic certificate", "version": 1, "problem": problem, "verdict": verdict}
    return {**head, "models": [], "proofs": {}, **rest}


def by_steps(problem, *steps, unknowns=()):
    proof = {"keep": ["X"], "chains": None, "unknowns": list(unknowns), "steps": list(steps)}
    return forged(problem, "unsat", proofs={"none": proof})


def test_the_case_files_are_certified():
    proved = Counter()
    for path in sorted((TESTS / "cases").glob("*.pch")):
        for question in load_file(path).questions[: RACES if path.stem == "race" else None]:
            answer = ask(question).answer
            certificate = certificate_of(question, answer)
            if certificate is not None:
                verify(json.loads(json.dumps(certificate)))
            if answer.evidence in ("certificate", "witness") and isinstance(question.command, Bound):
                assert certificate is not None, question.span
            if question.model is None and answer.verdict in ("valid", "unsat"):
                proved[certificate is not None] += 1
    assert proved.total() > 30 and proved[True] >= 0.9 * proved.total()


@pytest.mark.parametrize("name", STORED)
def test_version_1_is_read_for_ever(name):
    """These files are never written again: a change that rejects one needs a new version of the format."""
    verify(STORED[name])
    for old, new in FALSIFIED[name]:
        rejected(falsified(name, old, new))


def test_the_stored_files_use_every_rule():
    used = {step[0] for place, key in places(STORED) if key == "steps" for step in place[key]}
    assert used == {*RULES, "goal"}


@pytest.mark.parametrize("name", STORED)
def test_no_other_verdict_or_proof_will_do(name):
    own = STORED[name]
    verdicts = ("valid", "invalid", "sat", "unsat", "inconsistent", "collapses", "separates", "sharp", "L1")
    proofs = {"empty": own["proofs"].get("none"), **own["proofs"]}
    for verdict in (verdict for verdict in verdicts if verdict != own["verdict"]):
        rejected({**own, "verdict": verdict, "proofs": proofs})
    foreign = STORED["root" if name == "one_order" else "one_order"]["proofs"]["none"]
    for key in own["proofs"]:
        rejected({**own, "proofs": {**own["proofs"], key: foreign}})
    if own["models"]:
        rejected({**own, "models": own["models"][1:]}, "must hold")


@pytest.mark.parametrize("name", STORED)
def test_damage_never_crashes_and_never_shows_what_is_false(name):
    rng = random.Random(name)
    for attempt in range(40):
        false = attempt % 2
        certificate = copy.deepcopy(falsified(name, *rng.choice(FALSIFIED[name])) if false else STORED[name])
        spots = list(places(certificate))
        (place, key), (other, own) = rng.choice(spots), rng.choice(spots)
        if rng.random() < 0.15:
            del place[key]
        else:
            place[key] = copy.deepcopy(rng.choice(JUNK) if rng.random() < 0.6 else other[own])
        try:
            verify(certificate)
        except (Rejected, InputError):
            continue
        assert not false


def test_both_orders_need_a_proof():
    own = STORED["one_order"]
    fork = own["proofs"]["none"]
    for proof in (
        fork["before"],
        {**fork, "after": fork["before"]},
        {**fork, "order": ["Y", "X"]},
        {"order": fork["order"], "before": fork["before"]},
    ):
        rejected({**own, "proofs": {"none": proof}})
    cycle = {"keep": [], "chains": None, "unknowns": [], "steps": [["cycle"]]}
    rejected(
        {**own, "proofs": {"none": {"order": ["X", "X"], "before": cycle, "after": cycle}}}, "two variables"
    )


def test_a_bound_is_held_to_its_ends():
    own = STORED["natural_bounds"]
    assert (own["lower"], own["upper"]) == ("2/5", "7/10")
    rejected({**own, "lower": "1/3"}, "no model attains")
    rejected({**own, "lower": "1/2", "attained": [False, True], "verdict": "outer"}, "step")
    rejected({**own, "attained": [False, True]}, "cannot be certified sharp")
    rejected({**own, "upper": None}, "infinite")
    rejected({**own, "models": own["models"][::-1]}, "no model attains")


@pytest.mark.parametrize("seen", [[], ["X"], ["Y"], ["X", "X"], ["X", "Y", "Z"], "Y", None])
def test_a_forged_seen_shows_nothing(seen):
    rejected({**falsified("collapses", "X -> Y", "X -> Y, X <-> Y"), "seen": seen})


def test_steps_that_are_no_steps():
    problem, one = "var X; find P(X=1) > 0", {"polynomial": [["1", []]]}
    rejected(by_steps(problem), "malformed")
    rejected(by_steps(problem, ["suppose", one, "="], ["absurd", {"step": -1}]), "free of suppositions")
    rejected(by_steps(problem, ["absurd", {"step": 0}]), "malformed")
    rejected(by_steps(problem, ["square", {"polynomial": [[0.5, []]]}]), "exact")
    for name in ("_fact", "sources", "samples", "__init__"):
        rejected(by_steps(problem, [name]), "no such rule")
    squarings = (["combine", [[one, [{"step": n}] * 2]], None] for n in range(60))
    rejected(by_steps(problem, ["square", {"polynomial": [["3", []]]}], *squarings), "too long")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([[["X", []], 2]], "no such value"),
        ([[["X", []], -1]], "no such value"),
        ([[["X", []], 0], [["X", []], 1]], "two values"),
        ([[["X", [["X", 0]]], 1]], "no cell"),
        ([[["Y", []], 0]], "malformed"),
    ],
)
def test_tables_that_are_no_tables(table, cause):
    rejected(by_steps("var X; find P(X=1) > 0", ["goal"], unknowns=[{"table": table}]), cause)


@pytest.mark.parametrize("statement", ['data P(X) "{}"', 'graph "{}"', 'network "{}"'])
def test_a_certificate_reads_no_file(statement, tmp_path):
    (path := tmp_path / "x.csv").write_text("X\n1\n")
    named = f"var X; {statement.format(path.as_posix())}; "
    rejected(forged(named + "find P(X=1) = 1", "sat", models=[witness("X := 1")]), "cannot name a file")
    model = {"source": named + "model M { X := 1 }", "parameters": {}}
    rejected(forged("var X; find P(X=1) = 1", "sat", models=[model]), "cannot name a file")


def test_a_witness_must_belong_to_the_theory():
    coins = witness("U ~ bernoulli(1/2); A := U; B := U; C := U")
    claim = "; find P(A=B, B=C) = 1 and P(A=1) = 1/2"
    verify(forged("graph A <-> B <-> C <-> A" + claim, "sat", models=[coins]))
    for theory in ("latent U -> A, B; latent V -> B, C; latent W -> A, C", "graph A <-> B <-> C"):
        rejected(forged(theory + claim, "sat", models=[coins]), "not one of the theory")
    problem = "var X; param d in (0, 1); find d >= 1"
    rejected(forged(problem, "sat", models=[witness("X := 1", d="1")]), "outside")
    rejected(forged(problem, "sat", models=[witness("X := 1")]), "no value")
    rejected(forged("var X; find P(X=1 | X=0) >= 0", "sat", models=[witness("X := 1")]), "is 0")


def test_a_parameter_separates_no_layers():
    models = [witness("X := 1", d=value) for value in ("0", "1")]
    problem = "var X; param d; collapse L2 to L1"
    rejected(forged(problem, "separates", models=models, term="d", values=["0", "1"]))


def test_the_order_of_a_models_noise_does_not_matter():
    own = certified(
        "model M { U ~ {0: 1/6, 1: 1/3, 2: 1/2}; X := U }; assume agrees(M, L3); check P(X=0) = 1/6"
    )
    assert "0: 1/6, 1: 1/3, 2: 1/2" in own["problem"]
    verify({**own, "problem": own["problem"].replace("0: 1/6, 1: 1/3, 2: 1/2", "2: 1/2, 0: 1/6, 1: 1/3")})


def test_unknowns_keep_their_numbers():
    """The sign that `encode` gives an equation turns on the numbering."""
    verify(
        certified(
            "var W, Y, Z; assume Z _||_ W; find P(Z_{W=0}=0) <= 0 and (Z_{W=0} _||_ W_{Z=0} xor Z _||_ W) "
            "and P(W_{Z=0} = W | W=1) <= P(Z=0, Z_{W=W_{Z=1}} != 0 | W_{Z=1}=0)"
        )
    )


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\xff", b"[" * 100_000, b'{"format": 1e999}', b"1" * 5000], ids=len
)
def test_a_file_that_is_no_certificate(content, tmp_path):
    (path := tmp_path / "broken.json").write_bytes(content)
    outcome = pch("verify", path)
    assert (outcome.status, outcome.err) == (1, "") and "REJECTED" in outcome.out
