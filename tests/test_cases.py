"""Each case file exits 0, and each witness in its JSON stands up to an independent reading."""

from pathlib import Path

import pytest

from pchlogic.documents.loader import load_file
from tests.support.command import pch
from tests.support.records import assert_shows

CASES = sorted((Path(__file__).parent / "cases").glob("*.pch"))
WITH_MODELS = {"invalid": 1, "sat": 1, "separates": 2, "unidentifiable": 2}
EVIDENCE = ("evaluation", "witness", "certificate", "algorithm", "solver")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    outcome = pch("run", case, "--json")
    assert [(r["line"], r["verdict"], r.get("reason")) for r in outcome.results if not r["ok"]] == []
    assert (outcome.status, outcome.err) == (0, "")
    read = 0
    for result, question in zip(outcome.results, load_file(case).questions, strict=True):
        assert result["line"] == question.span.line
        assert result["evidence"] in EVIDENCE and result["domains"]
        if result["verdict"] in WITH_MODELS and not (question.model and result["command"] == "check"):
            assert len(result["models"]) == (
                len(question.theory.declared) if question.theory.members else WITH_MODELS[result["verdict"]]
            )
        read += assert_shows(result, question)
    assert read or case.stem == "models"
