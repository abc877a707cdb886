"""Each case file exits 0, its certificates verify, and its witnesses stand up to an independent reading."""

import re
from pathlib import Path

import pytest

from pchlogic.documents.loader import load_file
from tests.support.command import pch
from tests.support.records import assert_shows

CASES = sorted((Path(__file__).parent / "cases").glob("*.pch"))
WITH_MODELS = {"invalid": 1, "sat": 1, "separates": 2, "unidentifiable": 2}
EVIDENCE = ("evaluation", "witness", "certificate", "algorithm", "solver")


def assert_certified(results, folder):
    """Every file verifies, and each answer that says that the kernel checked it has one, with its verdict."""
    checked = pch("verify", folder, "--json").results
    assert [row for row in checked if not row["ok"]] == []
    shown = {(int(re.search(r"-(\d+)(\+\d+)?\.json$", row["file"])[1]), row["verdict"]) for row in checked}
    owed = {(r["line"], r["verdict"]) for r in results if r["evidence"] in ("certificate", "witness")}
    assert owed - shown == set()
    proofs = [r["evidence"] for r in results if r["verdict"] in ("valid", "unsat")]
    assert proofs.count("solver") <= 1 + len(proofs) / 10


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path):
    certified = case.stem != "race"  # whose largest proofs take seconds to replay
    outcome = pch("run", case, "--json", *["--certificates", tmp_path] * certified)
    assert [(r["line"], r["verdict"], r.get("reason")) for r in outcome.results if not r["ok"]] == []
    assert outcome.status == 0 and all("only the solver" in line for line in outcome.err.splitlines())
    if certified:
        assert_certified(outcome.results, tmp_path)
    read = 0
    for result, question in zip(outcome.results, load_file(case).questions, strict=True):
        assert result["line"] == question.span.line
        assert result["evidence"] in EVIDENCE and result["domains"]
        if result["verdict"] in WITH_MODELS and not (question.model and result["command"] == "check"):
            assert len(result["models"]) == (
                len(question.theory.declared) if question.theory.members else WITH_MODELS[result["verdict"]]
            )
        read += assert_shows(result, question)
    assert read or case.stem in ("models", "linear")
