"""Certificates verify after a trip through JSON, and none shows what is false."""

import copy
import functools
import json
import random
from fractions import Fraction
from pathlib import Path

import pytest

from pchlogic.documents.loader import load, load_file
from pchlogic.kernel.claims import Premises, Verdict
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import RULES
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import Uncertified, certificate_of, certify, verify
from pchlogic.questions.evidence.recording import written
from tests.support.certificates import certified, forged, leaf, restated, with_claim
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
    "positive": [("< 0", "< -2/3"), ("+ d", "- d")],
    "root": [("= sqrt(2)\n", "= sqrt(3)\n")],
    "screening": [("> 0", ">= 0")],
    "separates": [("collapse", "assume P(Y_{X=1} != Y_{X=0}) = 0; order X, Y; collapse")],
    "three_orders": [("X_{Z=1} > X_{Z=0}", "Z_{X=1} > Z_{X=0}")],
    "triangle": [("U -> A, B", "U -> A, B, C"), ("= 1/2", "= 1")],
    "unidentifiable": [(", X <-> Y", ""), ("from P(X, Y)", "from P(Y | do(X))")],
    "variance": [("<=", "<"), ("1/4", "0.2499")],
}
# What the same evidence also shows.
FOLLOWS = {
    "sharp": "outer",
    "valid": "holds",
    "invalid": "fails",
    "separates": "unidentifiable",
    "unidentifiable": "separates",
}
JUNK = (None, True, -1, 0, 1, 2, 10**30, 0.5, "", "X", "=", "1/0", [], [[]], {}, {"Fraction": [1, 0]})


@functools.cache
def fresh(name):
    """The stored problem with a certificate of format 2."""
    return certified(STORED[name]["problem"])


def falsified(own, old, new):
    assert old in own["problem"]
    text = own["problem"].replace(old, new)
    return {**own, "problem": text} if own["version"] == 1 else restated(own, text)


def rejected(certificate, cause=None):
    with pytest.raises(Rejected, match=cause):
        verify(certificate)


def places(data):
    """Each container inside JSON data, with each of its keys."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield data, key
        yield from places(data[key])


def witness(source, **parameters):
    return {"source": f"model M {{ {source} }}", "parameters": parameters}


def first_format(problem, verdict, **rest):
    head = {"format": "pchlogic certificate", "version": 1, "problem": problem, "verdict": verdict}
    return {**head, "models": [], "proofs": {}, **rest}


def by_steps(problem, *steps, unknowns=()):
    return forged(problem, "unsat", refutations=[leaf(*steps, unknowns=unknowns)])


def test_the_first_races_are_certified():
    """The other case files are certified where they are run, in test_cases.py."""
    for question in load_file(TESTS / "cases" / "race.pch").questions[:RACES]:
        answer = ask(question).answer
        assert verify(json.loads(json.dumps(certificate_of(question, answer)))).verdict == answer.verdict


@pytest.mark.parametrize(
    "path", sorted((TESTS / "stored" / "format_2").iterdir()), ids=lambda path: path.stem
)
def test_version_2_is_read_for_ever(path):
    """These files are never written again either."""
    verified = verify(path)
    assert not verified.reproved and verified.verdict == json.loads(path.read_bytes())["verdict"]


@pytest.mark.parametrize("name", STORED)
def test_version_1_is_read_for_ever(name):
    """These files are never written again: a change that rejects one needs a new version of the format."""
    verified = verify(STORED[name])
    assert verified.reproved and verified.verdict == STORED[name]["verdict"]
    for old, new in FALSIFIED[name]:
        rejected(falsified(STORED[name], old, new))


def test_a_file_of_version_1_says_that_it_was_proved_again():
    outcome = pch("verify", TESTS / "stored" / "back_door.json")
    assert outcome.status == 0 and "again" in outcome.out


@pytest.mark.parametrize("name", STORED)
def test_a_proof_shows_its_own_problem_only(name):
    assert not verify(fresh(name)).reproved
    for old, new in FALSIFIED[name]:
        false = falsified(fresh(name), old, new)
        rejected(false)
        rejected({**fresh(name), "problem": false["problem"]}, "not about the problem")


def test_these_problems_use_every_rule():
    more = [
        "var X, Y, Z in 0..3; assume X _||_ Y | Z; assume X _||_ Z; check X _||_ Y",
        "var X; check P(X=1) + sqrt(2) > 1",
        "var X, Y; assume positive; check P(X=1) > P(X=1, Y=1)",
        "var A, B, C; latent U -> A, B; latent V -> B, C; latent W -> A, C; "
        "check P(A=1, B=1) + P(B=1, C=1) <= P(B=1) + P(A=1) P(C=1)",
        "var A, B, C; find P(B=1 | A=1) > P(B=1) and P(C=1 | A=1) > P(C=1) and "
        "P(C=1 | A=1) - P(C=1) >= P(C=1 | A=1, B=1) - P(C=1 | B=1) and "
        "P(B=1 or C=1 | A=1) <= P(B=1 or C=1)",
    ]
    files = [*map(fresh, STORED), *map(certified, more)]
    used = {step[0] for place, key in places(files) if key == "steps" for step in place[key]}
    assert used == {*RULES, "goal"}


@pytest.mark.parametrize("name", STORED)
def test_no_other_verdict_or_proof_will_do(name):
    own = fresh(name)
    (entry,) = own["claims"]
    for verdict in (verdict.value for verdict in Verdict if verdict != own["verdict"]):
        rejected({**own, "verdict": verdict}, "another verdict")
        if verdict != FOLLOWS.get(own["verdict"]):
            rejected(with_claim(own, verdict=verdict))
    (foreign,) = fresh("root" if name == "one_order" else "one_order")["claims"][0]["refutations"]
    proofs = entry["refutations"]
    for n in range(len(proofs)):
        rejected(with_claim(own, refutations=[*proofs[:n], foreign, *proofs[n + 1 :]]))
    if entry["witnesses"]:
        rejected(with_claim(own, witnesses=entry["witnesses"][1:]), "one witness|not reached")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", STORED)
def test_damage_never_crashes_and_never_shows_what_is_false(name, version):
    rng, own = random.Random(name), {**STORED[name], "proofs": {}} if version == 1 else fresh(name)
    lies = [falsified(own, *edit) for edit in FALSIFIED[name]]
    for attempt in range(6 if version == 1 else 30):
        false = attempt % 2
        certificate = json.loads(json.dumps(rng.choice(lies) if false else own))
        spots = list(places(certificate))
        (place, key), (other, its) = rng.choice(spots), rng.choice(spots)
        if rng.random() < 0.15:
            del place[key]
        else:
            place[key] = copy.deepcopy(rng.choice(JUNK) if rng.random() < 0.6 else other[its])
        try:
            verify(certificate)
        except Rejected:
            continue
        assert not false


def test_both_orders_need_a_proof():
    own = fresh("one_order")
    (fork,) = own["claims"][0]["refutations"]
    for proof in (
        fork["before"],
        {**fork, "after": fork["before"]},
        {**fork, "order": fork["order"][::-1]},
        {"order": fork["order"], "before": fork["before"]},
    ):
        rejected(with_claim(own, refutations=[proof]))
    cycle = leaf(["cycle"], keep=())
    rejected(with_claim(own, refutations=[{"order": ["X", "X"], "before": cycle, "after": cycle}]))


def test_a_bound_is_held_to_its_ends():
    own, lower, upper = fresh("natural_bounds"), Fraction(2, 5), Fraction(7, 10)
    (entry,) = own["claims"]
    assert entry["claim"]["Claim"][2] == written((lower, upper))
    for ends in [(Fraction(1, 3), upper), (Fraction(1, 2), upper), (lower, None), (upper, lower)]:
        rejected(with_claim(own, results=written(ends)))
    rejected(with_claim(own, results=written((Fraction(1, 2), upper)), verdict="outer"), "step")
    rejected(with_claim(own, results=written((lower, None)), refutations=entry["refutations"][:1]), "reached")
    for one in entry["witnesses"]:
        rejected(with_claim(own, witnesses=[one, one]), "not reached")


def test_a_bound_of_version_1_is_held_to_its_ends():
    own = STORED["natural_bounds"]
    assert (own["lower"], own["upper"]) == ("2/5", "7/10")
    rejected({**own, "lower": "1/3"})
    rejected({**own, "lower": "1/2", "attained": [False, True], "verdict": "outer"})
    rejected({**own, "upper": None})


@pytest.mark.parametrize("seen", [[], ["X"], ["Y"], ["X", "X"], ["X", "Y", "Z"], "Y", None])
def test_a_forged_seen_shows_nothing(seen):
    own = certified(
        "graph X -> Y; model M { U ~ bernoulli(1/2); X := U; Y := 0; collapse P(Y_{X=1}=1) to L1 }"
    )
    false = falsified(own, "graph X -> Y", "graph X -> Y, X <-> Y")
    rejected(with_claim(false, premises=written(Premises(seen=seen))))


def test_steps_that_are_no_steps():
    problem, one = "var X; find P(X=1) > 0", {(): 1}
    rejected(by_steps(problem), "malformed")
    rejected(by_steps(problem, ["suppose", one, "="], ["absurd", 0]), "not refuted")
    rejected(by_steps(problem, ["suppose", one, "="], ["absurd", -1]), "none before it")
    rejected(by_steps(problem, ["absurd", 0]), "none before it")
    inexact = {**leaf(), "steps": [["square", [[[], 0.5]]]]}
    rejected(forged(problem, "unsat", refutations=[inexact]), "not of a type")
    for name in ("_fact", "sources", "samples", "__init__"):
        rejected(by_steps(problem, [name]), "no such rule")
    squarings = (["combine", [[one, [n, n]]], None] for n in range(60))
    rejected(by_steps(problem, ["square", {(): 3}], *squarings), "too long")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([[["X", []], 2]], "no such value"),
        ([[["X", []], -1]], "no such value"),
        ([[["X", []], 0], [["X", []], 1]], "not sorted"),
        ([[["X", [["X", 0]]], 1]], "no cell"),
        ([[["Y", []], 0]], "malformed"),
    ],
)
def test_tables_that_are_no_tables(table, cause):
    rejected(by_steps("var X; find P(X=1) > 0", ["goal"], unknowns=[table]), cause)


@pytest.mark.parametrize("statement", ['data P(X) "{}"', 'graph "{}"', 'network "{}"'])
def test_a_certificate_reads_no_file(statement, tmp_path):
    (path := tmp_path / "x.csv").write_text("X\n1\n")
    named = f"var X; {statement.format(path.as_posix())}; "
    rejected(first_format(named + "find P(X=1) = 1", "sat", models=[witness("X := 1")]), "cannot name a file")
    model = {"source": named + "model M { X := 1 }", "parameters": {}}
    rejected(first_format("var X; find P(X=1) = 1", "sat", models=[model]), "cannot name a file")


def test_a_witness_must_belong_to_the_theory():
    coins = witness("U ~ bernoulli(1/2); A := U; B := U; C := U")
    claim = "; find P(A=B, B=C) = 1 and P(A=1) = 1/2"
    verify(first_format("graph A <-> B <-> C <-> A" + claim, "sat", models=[coins]))
    for theory in ("latent U -> A, B; latent V -> B, C; latent W -> A, C", "graph A <-> B <-> C"):
        rejected(first_format(theory + claim, "sat", models=[coins]))
    problem = "var X; param d in (0, 1); find d >= 1"
    rejected(first_format(problem, "sat", models=[witness("X := 1", d="1")]), "range")
    rejected(first_format(problem, "sat", models=[witness("X := 1")]))
    rejected(
        first_format("var X; find P(X=1 | X=0) >= 0", "sat", models=[witness("X := 1")]), "does not show"
    )


def test_a_parameter_separates_no_layers():
    models = [witness("X := 1", d=value) for value in ("0", "1")]
    problem = "var X; param d; collapse L2 to L1"
    rejected(first_format(problem, "separates", models=models, term="d", values=["0", "1"]))


def test_the_order_of_a_models_noise_does_not_matter():
    own = certified(
        "model M { U ~ {0: 1/6, 1: 1/3, 2: 1/2}; X := U }; assume agrees(M, L3); check P(X=0) = 1/6"
    )
    assert "0: 1/6, 1: 1/3, 2: 1/2" in own["problem"]
    verify(restated(own, own["problem"].replace("0: 1/6, 1: 1/3, 2: 1/2", "2: 1/2, 0: 1/6, 1: 1/3")))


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


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (
            "var Z in {5}; graph Z -> X -> Y, X <-> Y; assume markov(X -> Y, Z); "
            "when collapses(E[Y | do(vary X)], L1)",
            "condition",
        ),
        (
            "param d in [1/4, 1/2]; var Z in {5}; graph Z -> X -> Y, X <-> Y; assume P(X=1) <= d; "
            "bound E[Y_{X=1, Z_{X=0}}] from P(X, Y)",
            "outer",
        ),
        (
            "var X, Y, Z in real; graph Z -> X -> Y, X <-> Y; models M, N; "
            "assume agrees(M, N, L2); bound M.E[Y | do(X -> Y := 1)]",
            "sharp",
        ),
        (
            "var Z in {5}; graph Z -> X -> Y, X <-> Y; "
            "data P(Y | do(X)) {(0,0): 4, (1,0): 1, (0,1): 2, (1,1): 3}; "
            "identify sum_z P(z) E[Y | z, X=1] from P(Y | do(X)), P(X, Z)",
            "unidentifiable",
        ),
        (
            "graph X -> Y, X <-> Y; models M, N; assume agrees(M, N, L2); bound M.Cov[X, Y] - N.E[Y | X=1]",
            "sharp",
        ),
        ("graph X -> Y; param d in (0, 1); identify P(Y=1 | do(x))", "identifiable"),
    ],
)
def test_what_is_written_verifies(text, verdict):
    assert verify(certified(text)).verdict == verdict


@pytest.mark.parametrize(
    ("command", "verdict", "cause"),
    [
        ("check P(Y=1 | X=1) * P(X=1) = p", "valid", "rescues no term"),
        ("eval 1 / (p - p)", "undefined", "cannot state"),
    ],
)
def test_what_no_certificate_can_state_is_said_plainly(command, verdict, cause):
    (question,) = load(
        f"model M {{ param p in [0, 1]; U ~ bernoulli(p); X := U; Y := X; {command} }}"
    ).questions
    answer = ask(question).answer
    assert answer.verdict == verdict
    with pytest.raises(Uncertified, match=cause):
        certify(question, answer)
